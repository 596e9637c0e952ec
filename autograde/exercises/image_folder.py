"""The checks of chapter 4: image folders."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from threading import Event
from typing import Any

import numpy as np
import torch
from PIL import ExifTags, Image
from torch.utils.data import Dataset

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges
from autograde.exercises.image_files import (
    call_on_files,
    call_on_root,
    draw_classes,
    draw_files,
    file_numbers,
    folder_of,
    label_of,
    left_alone,
    stored,
    text_file,
)
from autograde.exercises.images import Resized


def _draw_paths(
    random: np.random.Generator,
    folders: Sequence[str],
    counts: Sequence[int],
    suffixes: Sequence[str] = (".jpg", ".png"),
) -> list[str]:
    """So many files in each folder, under names that tell nothing of their class."""
    numbers = file_numbers(random)
    homes = np.repeat(folders, counts)
    return [
        f"{home}/{next(numbers)}{suffixes[index % len(suffixes)]}"
        for index, home in enumerate(homes)
    ]


def _class_of(path: str) -> str:
    return PurePosixPath(path).parent.name


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in path.split("/"))


# find_classes


def _find_classes_cases(random: np.random.Generator) -> Iterator[Case]:
    awkward = ["1", "2", "10", "sea urchin", "st. bernard", "_other", "Zebu"]
    for classes in (draw_classes(random, 6), draw_classes(random, 2) + awkward):
        paths = _draw_paths(random, classes, [1] * len(classes))
        paths += [".ipynb_checkpoints/a.png", ".git/HEAD", "__MACOSX/._a.jpg"]
        paths += [".DS_Store", "LICENSE", "notes.txt"]
        yield {"files": [*map(text_file, paths)], "classes": sorted(classes)}


@judges("find_classes", _find_classes_cases, call_on_root, content=2, behaviour=1)
def _find_classes_judge(case: Case, record: Record) -> Iterator[Finding]:
    want, items = case["classes"], _listed(record["result"], "class names", "perhaps-bare-name")
    for item in items:
        if item["kind"] != "text":
            yield Finding("dtype", "class-not-text", {"got": item["type"]}).fatal()
    got = [item["text"] for item in items]
    entries = {file["path"].partition("/")[0]: "/" in file["path"] for file in case["files"]}
    if any(name not in entries and Path(name).name in entries for name in got):
        yield Finding("dtype", "class-is-path").fatal()
    if not set(got) & set(want) or set(got) - set(entries):
        raise criteria.untraceable("class names")

    # A sorted listing with nothing taken out is no answer yet, so junk spoils the order too.
    for name in sorted(set(got) - set(want)):
        mistake = "litter-as-class" if entries[name] else "file-as-class"
        yield Finding("content", mistake, {"entry": name}, spoils=("behaviour",))
    if missing := [name for name in want if name not in got]:
        yield Finding("content", "class-missing", {"entry": missing[0]})
    if got != sorted(set(got)):
        yield Finding("behaviour", "classes-unsorted", {"got": got, "want": sorted(set(got))})
    yield from left_alone(record)


# list_samples


def _list_samples_cases(random: np.random.Generator) -> Iterator[Case]:
    suffixes = (".jpg", ".png", ".JPG", ".jpeg", ".PNG")
    for classes, absent in (
        (sorted(draw_classes(random, 3)), None),
        (sorted(draw_classes(random, 4), reverse=True), 1),
    ):
        present = [name for label, name in enumerate(classes) if label != absent]
        images = _draw_paths(random, present, [4, 6, 5], suffixes)
        images.append(f"{present[0]}/copy of 7.v2.jpg")
        junk = ["._7.jpg", ".DS_Store", "Thumbs.db", "7.jpg.txt", ".ipynb_checkpoints/7.png"]
        junk = [f"{random.choice(present)}/{name}" for name in junk] + ["unsorted/7.jpg"]
        files = [*map(text_file, images + junk)]
        yield {"files": files, "images": images, "classes": classes}


def _list_samples_probe(answer: Any, case: Case) -> Record:
    return call_on_files(answer, case, lambda root: {"root": root, "classes": [*case["classes"]]})


@judges("list_samples", _list_samples_cases, _list_samples_probe, content=2, behaviour=1)
def _list_samples_judge(case: Case, record: Record) -> Iterator[Finding]:
    samples = [*map(_sample, _listed(record["result"], "folder samples", "perhaps-suffix-test"))]
    paths, classes = [path for path, _ in samples], case["classes"]
    if not set(paths) <= {file["path"] for file in case["files"]}:
        yield Finding("content", "sample-not-a-file").fatal()
    if not set(paths) & set(case["images"]):
        raise criteria.untraceable("folder samples")

    for path in sorted(set(paths) - set(case["images"])):
        mistake = "other-file-listed" if _class_of(path) in classes else "other-class-listed"
        mistake = "hidden-file-read" if _is_hidden(path) else mistake
        yield Finding("content", mistake, {"path": path})
    if missing := [path for path in case["images"] if path not in paths]:
        yield _missing(missing, paths)
    if len(set(paths)) < len(paths):
        yield Finding("content", "listed-twice", {"path": max(paths, key=paths.count)})

    samples = [(path, label) for path, label in samples if path in case["images"]]
    for path, label in samples:
        if label != (want := classes.index(_class_of(path))):
            yield Finding(
                "content", "label-not-position", {"path": path, "got": label, "want": want}
            )
    keys = [(label, PurePosixPath(path).name) for path, label in samples]
    if keys != sorted(keys):
        yield Finding("behaviour", "samples-unsorted")
    yield from left_alone(record)


def _missing(missing: list[str], found: list[str]) -> Finding:
    """Name a missing file, and what sets it apart from those that were found."""
    homes = {_class_of(path) for path in found}
    if len(homes) == 1 and (others := [path for path in missing if _class_of(path) not in homes]):
        return Finding("content", "only-one-class", {"path": others[0], "folder": homes.pop()})
    suffixes = {PurePosixPath(path).suffix for path in found}
    if all(PurePosixPath(path).suffix not in suffixes for path in missing):
        return Finding("content", "suffix-missed", {"path": missing[0]})
    return Finding("content", "sample-missing", {"path": missing[0]})


def _listed(seen: Record, what: str, cause: str) -> list[Record]:
    if not criteria.members(seen, what):
        raise Unjudgeable(Finding("content", "listing-empty", {"what": what, "cause": cause}))
    return seen["items"]


def _sample(seen: Record) -> tuple[str, int]:
    path, label = criteria.parts(seen, 2, "path and label")
    if path["kind"] != "text":
        if label["kind"] == "text":
            raise Unjudgeable(Finding("shape", "pair-swapped", {"what": "path and label"}))
        raise Unjudgeable(Finding("content", "sample-not-a-file"))
    return path["text"].removeprefix("/"), label_of(label)


# open_picture


_SIXTEEN_BITS = "I;16"
_SUFFIXES = {"RGB": ".jpg", "L": ".jpg", "CMYK": ".jpg"}
# JPEG and a palette of 256 colours move a pixel by under 5 levels on average.
_TOLERANCE = 8


def _open_picture_cases(random: np.random.Generator) -> Iterator[Case]:
    kinds = [(mode, 1) for mode in ("RGB", "L", "P", "RGBA", "CMYK", _SIXTEEN_BITS)]
    for mode, orientation in kinds + [("RGB", number) for number in (6, 8, 3, 2, 4, 5, 7)]:
        (file,) = draw_files(random, ["picture"], ["L" if mode in ("L", _SIXTEEN_BITS) else "RGB"])
        yield {"pixels": file["pixels"], "mode": mode, "orientation": orientation}
        if mode == _SIXTEEN_BITS:
            with_white = file["pixels"].copy()
            with_white[:, :, :12] = 255  # Divided by 255, pure white wraps round to black.
            yield {"pixels": with_white, "mode": mode, "orientation": orientation}


def _open_picture_probe(answer: Any, case: Case) -> Record:
    pixels = stored(case["pixels"], case["orientation"])
    if case["mode"] == _SIXTEEN_BITS:
        # The low byte runs against the high one, so an answer that keeps the wrong one shows.
        levels = pixels[0].astype(np.uint16) * 255 + 255
        image = Image.fromarray(np.where(pixels[0] == 255, np.uint16(65535), levels))
    else:
        image = Image.fromarray(pixels.transpose(1, 2, 0))
        is_palette = case["mode"] == "P"
        image = image.quantize(method=2) if is_palette else image.convert(case["mode"])
    exif = Image.Exif()
    if case["orientation"] != 1:
        exif[ExifTags.Base.Orientation] = case["orientation"]
    with folder_of([]) as folder:
        path = folder / f"picture{_SUFFIXES.get(case['mode'], '.png')}"
        image.save(path, quality=95, subsampling=0, exif=exif or b"")
        return probes.call(answer, {"path": path}, observe=_observe_image)


def _observe_image(result: Any) -> Record:
    if not isinstance(result, Image.Image):
        return probes.snapshot(result)
    colours = np.array(result.convert("RGB")).transpose(2, 0, 1)
    return {"kind": "image", "mode": result.mode, "colours": colours}


# A bare Image.open fails each of these.
@judges("open_picture", _open_picture_cases, _open_picture_probe, shape=1, range=1, content=1)
def _open_picture_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen, want = record["result"], case["pixels"]
    if seen["kind"] != "image":
        raise criteria.wrong_kind(seen, "not-pil-image")
    got = seen["colours"]
    told = {"mode": case["mode"], "orientation": case["orientation"], "what": "images"}
    images = (got / 255, want / 255) if got.size else None
    if seen["mode"] != "RGB":
        yield Finding("shape", "mode-not-rgb", told | {"got": seen["mode"]})

    turn = next((n for n in range(1, 9) if _alike(got, stored(want, n))), None)
    if turn == 1:
        return
    if turn:
        mistake = "exif-ignored" if turn == case["orientation"] else "turned-wrongly"
        yield Finding("content", mistake, told, images=images)
    elif any(_alike(got[::-1], stored(want, n)) for n in (1, case["orientation"])):
        yield Finding("content", "channels-reversed", told, images=images)
    elif sorted(got.shape) != sorted(want.shape):
        sizes = {"got": [*got.shape[:0:-1]], "want": [*want.shape[:0:-1]]}
        yield Finding("shape", "picture-resized", sizes).fatal()
    elif case["mode"] == _SIXTEEN_BITS:
        mistake = "sixteen-bits-clipped" if got.min() == 255 else "sixteen-bits-misread"
        yield Finding("range", mistake, images=images)
    else:
        finding = Finding("content", "colours-misread", told, images=images)
        yield finding.fatal() if case["mode"] == "RGB" and case["orientation"] == 1 else finding


def _alike(got: np.ndarray, want: np.ndarray) -> bool:
    return got.shape == want.shape and np.abs(got.astype(int) - want).mean() < _TOLERANCE


# folder_loader and mended_folder_loaders


def _folder_loader_cases(random: np.random.Generator) -> Iterator[Case]:
    """A tidy folder; one with hidden images; one with every mode, and hidden files that fail."""
    for trouble in ("none", "hidden images", "modes"):
        classes = draw_classes(random, 4 if trouble == "none" else 3)
        counts = [4, 2, 3, 2] if trouble == "none" else [3, 1, 3]
        paths = _draw_paths(random, classes, counts)
        if trouble == "hidden images":
            paths += [".ipynb_checkpoints/1-checkpoint.png", f"{classes[0]}/.2.jpg"]
        files = draw_files(random, paths, ("RGB", "L", "RGBA") if trouble == "modes" else ("RGB",))
        if trouble == "modes":
            files += map(text_file, [".DS_Store", f"{classes[0]}/.DS_Store"])
            files += map(text_file, [f"{classes[1]}/.cache/.index", f"{classes[2]}/._4.jpg"])
        yield _loader_case(random, files, classes)


def _mended_cases(random: np.random.Generator) -> Iterator[Case]:
    classes = sorted(draw_classes(random, 5))
    kept = np.delete(classes, random.integers(4))  # Any but the last, so that labels shift.
    homes = [f"train/{name}" for name in classes] + [f"valid/{name}" for name in kept]
    paths = _draw_paths(random, homes, [5, 4, 6, 4, 4, 3, 2, 3, 3])
    yield _loader_case(random, draw_files(random, paths), classes)


def _loader_case(random: np.random.Generator, files: list[Case], classes: list[str]) -> Case:
    # The numbers of images are primes above 6, so the last batch is short.
    sizes = {"size": int(random.integers(24, 41)), "batch_size": int(random.integers(3, 7))}
    return {"files": files, "classes": sorted(classes), **sizes}


def loaders_probe(answer: Any, case: Case) -> Record:
    sizes = {key: case[key] for key in ("size", "batch_size")}
    observe = partial(probes.run_loaders, epochs=2)  # Enough to tell a fixed order from a new one.
    return call_on_files(answer, case, lambda root: {"root": root, **sizes}, observe)


@judges("folder_loader", _folder_loader_cases, loaders_probe)
def _folder_loader_judge(case: Case, record: Record) -> Iterator[Finding]:
    orders = yield from _judge_loader(case, "", record["result"])
    yield from criteria.in_fixed_order(orders, "images")
    yield from left_alone(record)


@judges("mended_folder_loaders", _mended_cases, loaders_probe, range=1, content=1, behaviour=1)
def _mended_judge(case: Case, record: Record) -> Iterator[Finding]:
    train, valid = criteria.parts(record["result"], 2, "train and valid loaders")
    orders = yield from _judge_loader(case, "train/", train)
    classes = [_class_of(case["files"][index]["path"]) for index in orders[0]]
    for finding in criteria.shuffled(orders, "train-folder images"):
        by_class = Finding("behaviour", "class-by-class", finding.parameters)
        yield by_class if classes == sorted(classes) else finding
    orders = yield from _judge_loader(case, "valid/", valid)
    yield from criteria.in_fixed_order(orders, "valid-folder images")
    yield from left_alone(record)


#: For each split's folder, the terms that word its findings.
NAMES = {
    "": ("images", "images", "labels"),
    "train/": ("train-folder images", "train-folder images", "train-folder labels"),
    "valid/": ("valid-folder images", "valid-folder images", "valid-folder labels"),
}


def _judge_loader(
    case: Case, folder: str, seen: Record
) -> Generator[Finding, None, list[np.ndarray]]:
    """Judge the loader of one folder, and return the files of each epoch, by index."""
    batches = criteria.Batches(seen, NAMES[folder])
    what, size = batches.what, case["size"]
    yield from batches.laid_out(case["batch_size"], (3, size, size), "torch.int64")

    files = [file for file in case["files"] if "pixels" in file]
    resized = traced(batches, files)
    orders = batches.by_epoch(resized.order)
    paths = [file["path"] for file in files]
    if any(not paths[index].startswith(folder) for index in resized.order):
        yield Finding("content", "other-folder-read", {"what": what}).fatal()

    mirrored = np.array(["mirrored" in mistakes for mistakes in resized.mistakes])
    is_flipped_at_random = 0 < mirrored.sum() < len(mirrored)
    yield from resized.findings(allowed=["mirrored"] if is_flipped_at_random else [])
    yield from by_256(batches)
    if is_flipped_at_random:
        told = {"what": what, "share": float(mirrored.mean())}
        images = resized.beside_wanted(int(mirrored.argmax()))
        yield Finding("behaviour", "mirrored-unasked", told, images=images)
    elif not is_steady(np.concatenate(batches.inputs), resized.order):
        yield Finding("behaviour", "changed-at-random", {"what": what})

    is_wanted = np.array([path.startswith(folder) and not _is_hidden(path) for path in paths])
    for order, labels in zip(orders, batches.targets, strict=True):
        kept = is_wanted[order]
        for index in np.sort(order[~kept]):
            yield Finding("content", "hidden-file-read", {"path": paths[index]})
        missing = [paths[index] for index in np.flatnonzero(is_wanted) if index not in order]
        if missing and not seen["drop_last"] and len(set(order)) == len(order):
            yield _missing(missing, [paths[index] for index in order])
        elif kept.all():
            yield from criteria.each_once(order, int(is_wanted.sum()), case["batch_size"], what)
        names = [_class_of(paths[index]) for index in order[kept]]
        yield from _labelled(labels[kept], names, case, batches.targets_name)
    return orders


def by_256(batches: criteria.Batches) -> Iterator[Finding]:
    """Resizing blurs the scale too much to show this, but every value is a whole 256th."""
    values = batches.inputs[0]
    most = float(values.max())
    if 0 < most < 1 and not (values * 256 % 1).any():
        told = {"what": batches.what, "most": most, "high": most * 256 / 255}
        yield Finding("range", "by-256", told)


def is_steady(images: np.ndarray, order: np.ndarray) -> bool:
    """A file gives the same image each time that it is read."""
    _, first, again = np.unique(order, return_index=True, return_inverse=True)
    return np.allclose(images, images[first[again]], atol=1e-4, equal_nan=True)


def traced(batches: criteria.Batches, files: list[Case]) -> Resized:
    """The images of every epoch, each matched with its file."""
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


# split_folder


_TRAIN, _VALID = 1, 2
_MOST_ITEMS = 200


def _stamp(mark: int, is_made: Event) -> Callable[[Any], torch.Tensor]:
    """A transform that gives ``[image's number, sum of marks, whether the sets were made]``."""

    # A function, since an answer may deep-copy its dataset, and a copy would not see the event.
    def transform(image: Any) -> torch.Tensor:
        if isinstance(image, torch.Tensor) and image.shape == (3,):
            return image + torch.tensor([0, mark, 0])
        if not isinstance(image, Image.Image):
            raise TypeError(f"this transform takes a PIL image, not {type(image).__name__}")
        return torch.tensor([int(np.array(image).max()), mark, int(is_made.is_set())])

    return transform


def _split_folder_cases(random: np.random.Generator) -> Iterator[Case]:
    for _ in range(2):
        classes = sorted(draw_classes(random, 4))
        # A fifth of each of these, and of their sum, is exact in floating point.
        counts = random.permutation([5, 10, 20, 25]).tolist()
        files = [
            {"path": path, "mode": "RGB", "pixels": np.full((3, 2, 2), number, np.uint8)}
            for number, path in enumerate(sorted(_draw_paths(random, classes, counts, [".png"])))
        ]
        yield {"files": files, "classes": classes, "labels": np.repeat(range(4), counts)}


def _split_folder_probe(answer: Any, case: Case) -> Record:
    is_made = Event()
    stamps = {"train": _stamp(_TRAIN, is_made), "valid": _stamp(_VALID, is_made)}

    def read(dataset: Any) -> Record:
        if not hasattr(dataset, "__getitem__") or isinstance(dataset, str | dict):
            return {"kind": "other", "type": type(dataset).__name__}
        return probes.snapshot([dataset[i] for i in range(min(len(dataset), _MOST_ITEMS))])

    def observe(result: Any) -> Record:
        if not isinstance(result, list | tuple) or len(result) != 2:
            return probes.snapshot(result)
        for dataset in result:
            with suppress(Exception):  # The error comes again below.
                dataset[0]  # A dataset that keeps what it has read will give this early stamp.
        is_made.set()
        return probes.snapshot(()) | {"items": [*map(read, result)]}

    return call_on_files(answer, case, lambda root: {"root": root, **stamps}, observe)


@judges("split_folder", _split_folder_cases, _split_folder_probe, content=1, behaviour=1)
def _split_folder_judge(case: Case, record: Record) -> Iterator[Finding]:
    labels = case["labels"]
    pair = criteria.parts(record["result"], 2, "train and valid sets")
    train, valid = (_stamps_of(seen, len(labels)) for seen in pair)
    if (train[:, 1] == _VALID).all() and (valid[:, 1] == _TRAIN).all() and len(train) < len(valid):
        yield Finding("content", "pair-swapped", {"what": "train and valid sets"}).fatal()

    both = np.concatenate([train, valid])
    yield from criteria.labelled(both[:, 3], labels[both[:, 0]], "labels")
    if shared := len(np.intersect1d(train[:, 0], valid[:, 0])):
        finding = Finding("content", "picture-in-both-sets", {"count": shared})
        yield finding.fatal() if shared == len(labels) else finding
    else:
        yield from criteria.each_once(both[:, 0], len(labels), 1, "images")
        yield from _stratified(valid[:, 0], case)

    marks = set(train[:, 1]), set(valid[:, 1])
    if marks == ({_TRAIN}, {_TRAIN}):
        yield Finding("behaviour", "both-sets-augmented")
    elif marks == ({_VALID}, {_VALID}):
        yield Finding("behaviour", "neither-set-augmented")
    elif marks != ({_TRAIN}, {_VALID}):
        yield Finding("behaviour", "set-transform-wrong")
    elif not both[:, 2].all():
        is_made_ahead = not (train[:, 2].any() and valid[:, 2].any())
        mistake = "transform-applied-once" if is_made_ahead else "transform-cached"
        yield Finding("behaviour", mistake)
    yield from left_alone(record)


def _stamps_of(seen: Record, count: int) -> np.ndarray:
    """A row for each item: its stamp, then its label."""
    if seen["kind"] != "sequence":
        raise Unjudgeable(Finding("shape", "set-not-dataset", {"got": seen["type"]}))
    if not seen["items"]:
        raise Unjudgeable(Finding("content", "set-empty"))
    rows = []
    for item in seen["items"]:
        image, label = criteria.parts(item, 2, "item")
        stamp = image.get("values", np.empty(0))
        if stamp.shape != (3,) or stamp[0] not in range(count):
            raise Unjudgeable(Finding("behaviour", "set-transform-wrong"))
        rows.append([*stamp, label_of(label)])
    return np.array(rows).astype(int)


def _stratified(valid: np.ndarray, case: Case) -> Iterator[Finding]:
    is_from_an_end = is_evenly_spaced = True
    for label, name in enumerate(case["classes"]):
        chosen = np.isin(np.nonzero(case["labels"] == label)[0], valid)
        fifth = len(chosen) // 5
        if chosen.sum() != fifth:
            told = {"folder": name, "got": int(chosen.sum()), "count": len(chosen), "want": fifth}
            yield Finding("content", "class-not-a-fifth", told)
            return
        is_from_an_end &= bool(chosen[:fifth].all() or chosen[-fifth:].all())
        is_evenly_spaced &= bool((np.diff(np.flatnonzero(chosen)) == 5).all())
    # By chance: 2/5 × 2/45 × 2/4845 × 2/53130, or 3 in 10¹⁰.
    if is_from_an_end:
        yield Finding("content", "valid-from-one-end")
    # By chance: 5/45 × 5/4845 × 5/53130, or 1 in 10⁸.
    elif is_evenly_spaced:
        yield Finding("content", "valid-every-fifth")


# balanced_loader


_COUNT = 300
_SHAPE = (3, 2, 2)


class _Numbered(Dataset[tuple[torch.Tensor, int]]):
    """Like an ImageFolder, but each image's pixels tell its index."""

    def __init__(self, classes: list[str], targets: list[int]) -> None:
        self.classes, self.targets, self._labels = classes, targets, tuple(targets)
        self.class_to_idx = {name: label for label, name in enumerate(classes)}
        self.samples = [(f"{classes[label]}/{i}.jpg", label) for i, label in enumerate(targets)]

    def __len__(self) -> int:
        return _COUNT

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return torch.full(_SHAPE, range(_COUNT)[index] / _COUNT), self._labels[index]


def _balanced_loader_cases(random: np.random.Generator) -> Iterator[Case]:
    for counts in ([225, 55, 20], [200, 60, 25, 15]):
        yield {
            "classes": sorted(draw_classes(random, len(counts))),
            "targets": np.repeat(range(len(counts)), random.permutation(counts)).tolist(),
            "batch_size": int(random.choice([32, 40, 48, 64])),
        }


def _balanced_loader_probe(answer: Any, case: Case) -> Record:
    dataset = _Numbered(case["classes"], [*case["targets"]])
    arguments = {"dataset": dataset, "batch_size": case["batch_size"]}
    record = probes.call(answer, arguments, observe=probes.run_loaders)
    if not isinstance(dataset.targets, list) or dataset.targets != case["targets"]:
        record["changed"].append("dataset")
    return record


@judges("balanced_loader", _balanced_loader_cases, _balanced_loader_probe, content=2, behaviour=1)
def _balanced_loader_judge(case: Case, record: Record) -> Iterator[Finding]:
    batches = criteria.Batches(record["result"], ("images", "images", "labels"))
    targets = np.array(case["targets"])
    orders = [_indices(epoch) for epoch in batches.inputs]
    yield from batches.laid_out(case["batch_size"], _SHAPE, "torch.int64")
    for order, labels in zip(orders, batches.targets, strict=True):
        yield from criteria.labelled(labels, targets[order], "labels")
        if len(order) != _COUNT:
            told = {"got": len(order), "want": _COUNT}
            yield Finding("content", "balanced-epoch-length", told, spoils=("behaviour",))
            return

    drawn = np.concatenate(orders)
    shares = np.bincount(targets[drawn], minlength=len(case["classes"])) / len(drawn)
    listed = {"got": ", ".join(f"{share:.0%}" for share in shares), "want": 1 / len(shares)}
    # A plain loader is fresh and mixed too, so without balance that earns nothing.
    if drawn.max() < len(shares):
        yield Finding("content", "weight-per-class", {"count": len(shares)}, ("behaviour",))
    elif all(len(np.unique(order)) == _COUNT for order in orders):
        yield Finding("content", "drawn-without-replacement", listed, ("behaviour",))
    # Of 900 fair draws, one of 7 shares strays by 0.1 with a chance below 14·e⁻¹⁸ = 2 in 10⁷
    # (Hoeffding's bound).
    elif np.abs(shares - 1 / len(shares)).max() > 0.1:
        counts = np.bincount(targets)
        is_worse = shares[counts.argmax()] > counts.max() / _COUNT + 0.1
        cause = "weights-inverted" if is_worse else None
        yield Finding("content", "classes-unbalanced", listed | {"cause": cause}, ("behaviour",))
    else:
        yield from _varied(orders, targets)
    yield from criteria.untouched(record)


def _indices(images: np.ndarray) -> np.ndarray:
    values = images.reshape(len(images), -1) * float(_COUNT)
    indices = values[:, :1].round()
    if not (np.isin(indices, range(_COUNT)).all() and np.abs(values - indices).max() < 0.01):
        raise criteria.untraceable("images")
    return indices[:, 0].astype(int)


def _varied(orders: list[np.ndarray], targets: np.ndarray) -> Iterator[Finding]:
    # Fair draws reach over 230 images on average, and 100 or fewer with a chance below
    # exp(−2 × 130² / 900) = 5 in 10¹⁷ (McDiarmid's bound). The other two tests are safer still.
    largest = np.bincount(targets).argmax()
    chosen = [set(order[targets[order] == largest]) for order in orders]
    if all(epoch == chosen[0] for epoch in chosen) or len(np.unique(orders)) <= 100:
        yield Finding("behaviour", "drawn-once")
    if any(np.count_nonzero(np.diff(targets[order])) <= targets.max() for order in orders):
        yield Finding("behaviour", "balanced-but-unmixed")
