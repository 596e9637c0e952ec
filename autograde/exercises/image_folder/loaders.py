"""``folder_loader(root, size, batch_size)`` and ``mended_folder_loaders(root, size, …)``"""

from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises.image_folder import folders
from autograde.exercises.picture_files import Resized, draw_files

_NAMES = {
    "": ("pictures", "pictures", "labels"),
    "train/": ("training pictures", "training pictures", "train-folder labels"),
    "valid/": ("valid-folder pictures", "valid-folder pictures", "valid-folder labels"),
}


def cases(random: np.random.Generator) -> Iterator[Case]:
    """A tidy folder; one with hidden pictures; one with every mode, and hidden files that fail."""
    for trouble in ("none", "hidden pictures", "modes"):
        classes = folders.draw_classes(random, 4 if trouble == "none" else 3)
        counts = [4, 2, 3, 2] if trouble == "none" else [3, 1, 3]
        paths = folders.draw_paths(random, classes, counts)
        if trouble == "hidden pictures":
            paths += [".ipynb_checkpoints/1-checkpoint.png", f"{classes[0]}/.2.jpg"]
        files = draw_files(random, paths, ("RGB", "L", "RGBA") if trouble == "modes" else ("RGB",))
        if trouble == "modes":
            files += folders.not_pictures(".DS_Store", f"{classes[0]}/.DS_Store")
            files += folders.not_pictures(f"{classes[1]}/.cache/.index", f"{classes[2]}/._4.jpg")
        yield _case(random, files, classes)


def split_cases(random: np.random.Generator) -> Iterator[Case]:
    classes = sorted(folders.draw_classes(random, 5))
    kept = np.delete(classes, random.integers(4))  # Any but the last, so that labels shift.
    homes = [f"train/{name}" for name in classes] + [f"valid/{name}" for name in kept]
    paths = folders.draw_paths(random, homes, [5, 4, 6, 4, 4, 3, 2, 3, 3])
    yield _case(random, draw_files(random, paths), classes)


def _case(random: np.random.Generator, files: list[Case], classes: list[str]) -> Case:
    # The numbers of pictures are primes above 6, so the last batch is short.
    sizes = {"size": int(random.integers(24, 41)), "batch_size": int(random.integers(3, 7))}
    return {"files": files, "classes": sorted(classes), **sizes}


def probe(answer: Any, case: Case) -> Record:
    sizes = {key: case[key] for key in ("size", "batch_size")}
    return folders.call_in_folder(answer, case, lambda got, _: probes.run_loaders(got), **sizes)


def judge(case: Case, record: Record) -> Iterator[Finding]:
    orders = yield from _judge_loader(case, "", record["result"])
    yield from criteria.in_fixed_order(orders, "pictures")
    yield from folders.left_alone(record)


def split_judge(case: Case, record: Record) -> Iterator[Finding]:
    train, valid = criteria.parts(record["result"], 2, "train and valid loaders")
    orders = yield from _judge_loader(case, "train/", train)
    classes = [folders.class_of(case["files"][index]["path"]) for index in orders[0]]
    for finding in criteria.shuffled(orders, "training pictures"):
        by_class = Finding("behaviour", "class-by-class", finding.parameters)
        yield by_class if classes == sorted(classes) else finding
    orders = yield from _judge_loader(case, "valid/", valid)
    yield from criteria.in_fixed_order(orders, "valid-folder pictures")
    yield from folders.left_alone(record)


def _judge_loader(
    case: Case, folder: str, seen: Record
) -> Generator[Finding, None, list[np.ndarray]]:
    """Judge the loader of one folder, and return the files of each epoch, by position."""
    batches = criteria.Batches(seen, _NAMES[folder])
    what, size = batches.what, case["size"]
    yield from batches.laid_out(case["batch_size"], (3, size, size), "torch.int64")

    files = [file for file in case["files"] if "pixels" in file]
    resized = _traced(batches, files)
    ends = np.cumsum([len(epoch) for epoch in batches.inputs])[:-1]
    orders = np.split(resized.order, ends)
    paths = [file["path"] for file in files]
    if any(not paths[index].startswith(folder) for index in resized.order):
        yield Finding("content", "other-folder-read", {"what": what}).fatal()

    mirrored = np.array(["mirrored" in mistakes for mistakes in resized.mistakes])
    is_flipped_at_random = 0 < mirrored.sum() < len(mirrored)
    yield from resized.findings(allowed=["mirrored"] if is_flipped_at_random else [])
    if is_flipped_at_random:
        told = {"what": what, "share": float(mirrored.mean())}
        pictures = resized.beside_wanted(int(mirrored.argmax()))
        yield Finding("behaviour", "mirrored-unasked", told, pictures=pictures)
    elif not _is_steady(np.concatenate(batches.inputs), resized.order):
        yield Finding("behaviour", "changed-at-random", {"what": what})

    is_wanted = np.array(
        [path.startswith(folder) and not folders.is_hidden(path) for path in paths]
    )
    for order, labels in zip(orders, batches.targets, strict=True):
        kept = is_wanted[order]
        for index in np.sort(order[~kept]):
            yield Finding("content", "hidden-file-read", {"path": paths[index]})
        if kept.all():
            yield from criteria.each_once(order, int(is_wanted.sum()), case["batch_size"], what)
        names = [folders.class_of(paths[index]) for index in order[kept]]
        yield from _labelled(labels[kept], names, case, batches.targets_name)
    return orders


def _is_steady(pictures: np.ndarray, order: np.ndarray) -> bool:
    """A file gives the same picture each time that it is read."""
    _, first, again = np.unique(order, return_index=True, return_inverse=True)
    return np.allclose(pictures, pictures[first[again]], atol=1e-4, equal_nan=True)


def _traced(batches: criteria.Batches, files: list[Case]) -> Resized:
    if len({epoch.shape[1:] for epoch in batches.inputs}) > 1:
        raise Unjudgeable(Finding("behaviour", "changed-at-random", {"what": batches.what}))
    try:
        sources = [file["pixels"] for file in files]
        return Resized(np.concatenate(batches.inputs), sources, batches.what)
    except Unjudgeable:
        first, second = (np.sort(epoch, axis=None) for epoch in batches.inputs[:2])
        if np.array_equal(first, second, equal_nan=True):
            raise
        told = {"what": batches.what}
        raise Unjudgeable(Finding("behaviour", "changed-at-random", told)) from None


def _labelled(got: np.ndarray, names: list[str], case: Case, what: str) -> Iterator[Finding]:
    want = np.array([case["classes"].index(name) for name in names])
    if got.size != want.size:
        yield Finding("content", "targets-changed", {"what": what})
        return
    got = got.ravel()
    if np.array_equal(got, want):
        return
    if np.array_equal(got, want + 1):
        mistake = "labels-shifted"
    elif np.array_equal(got, np.unique(want, return_inverse=True)[1]):
        mistake = "own-class-map"
    elif len(set(zip(got, want, strict=True))) == len(set(got)) == len(set(want)):
        mistake = "labels-unsorted"
    else:
        mistake = "labels-not-classes"
    first = int((got != want).argmax())
    told = {
        "what": what,
        "folder": names[first],
        "got": got[first].item(),
        "want": int(want[first]),
    }
    yield Finding("content", mistake, told)


FOLDER_LOADER = Exercise("folder_loader", cases, probe, judge)
# The broken version has one fault under each of these, so it earns nothing as it stands.
MENDED_FOLDER_LOADERS = Exercise(
    "mended_folder_loaders",
    split_cases,
    probe,
    split_judge,
    {"range": 1, "content": 1, "behaviour": 1},
)
