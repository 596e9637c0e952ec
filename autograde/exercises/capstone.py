"""The checks of chapter 8: the capstone."""

from collections.abc import Generator, Iterator
from itertools import combinations
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges
from autograde.exercises.image_files import (
    call_on_files,
    call_on_root,
    draw_classes,
    file_numbers,
    image_file,
    label_of,
    left_alone,
    stored,
    text_file,
    touched,
    truncated,
)
from autograde.exercises.image_folder import NAMES, by_256, is_steady, loaders_probe, traced
from autograde.exercises.images import draw_images, draw_smooth_image


def _path_of(seen: Record, case: Case) -> str:
    """Which of the case's files this is. Anything else ends the judging."""
    if seen["kind"] != "text":
        raise Unjudgeable(Finding("dtype", "not-a-path", {"got": seen["type"]}))
    path = seen["text"].removeprefix("/")
    if not any(file["path"] == path for file in case["files"]):
        raise Unjudgeable(Finding("content", "path-leads-nowhere"))
    return path


# usable_pictures


_ODD_MODES = [(".jpg", "L"), (".jpg", "CMYK"), (".png", "RGBA"), (".png", "P")]


def _usable_pictures_cases(random: np.random.Generator) -> Iterator[Case]:
    """A messy set; then a small one that itself lies in a hidden folder, as a cache does."""
    classes, numbers = draw_classes(random, 3), file_numbers(random)
    (pixels,) = draw_images(random, 1, 3, 32, 40)

    def name(ending: str, start: str = "") -> str:
        home = f"{random.choice(['train', 'valid'])}/{random.choice(classes)}"
        return f"{home}/{start}{next(numbers)}{ending}"

    plain = [name(ending) for ending in (".png", ".png", ".jpg", ".jpg", ".png", ".jpg")]
    awkward = [name(ending) for ending in (".JPG", ".jpeg", ".PNG", ".v2.png")]
    awkward += [name(".png", "more/")]
    plain.insert(0, f"{next(numbers)}.png")
    hidden = [name(".png", "."), name("-checkpoint.png", ".ipynb_checkpoints/")]
    hidden += [f"__MACOSX/{name('.png')}", f"train/.old/bee/{next(numbers)}.jpg"]
    # Each file under the finding that it earns if it is treated wrongly.
    planted = {
        "usable-missing": [image_file(path, pixels) for path in plain + awkward],
        "underscore-missing": [image_file(name(".png", start), pixels) for start in ("_", "__/")],
        "odd-mode-missing": [image_file(name(end), pixels, mode=mode) for end, mode in _ODD_MODES],
        "litter-taken": [image_file(path, pixels) for path in hidden]
        + [text_file(name(".jpg", "._")), text_file(".DS_Store")],
        "other-file-listed": [image_file(name(".png.bak"), pixels), text_file(name(".txt"))],
        "unopenable-taken": [text_file(name(".png"), ""), text_file(name(".jpg"), "<html>404")],
        "truncated-taken": [truncated(image_file(name(end), pixels)) for end in (".jpg", ".png")],
    }
    files = [file | {"if wrong": finding} for finding in planted for file in planted[finding]]
    yield {"files": files}
    yield {"files": files[:3], "root": ".cache/set"}


def _usable_pictures_probe(answer: Any, case: Case) -> Record:
    return call_on_files(answer, case, lambda root: {"root": root})


@judges("usable_pictures", _usable_pictures_cases, _usable_pictures_probe, content=1, behaviour=1)
def _usable_pictures_judge(case: Case, record: Record) -> Iterator[Finding]:
    got = [_path_of(item, case) for item in criteria.members(record["result"], "usable")]
    if not got:
        if "root" in case:
            yield Finding("content", "root-taken-for-hidden")
            return
        told = {"what": "usable", "cause": "perhaps-suffix-test"}
        yield Finding("content", "listing-empty", told).fatal()
    wanted = {file["path"] for file in case["files"] if file["if wrong"].endswith("-missing")}
    # Listing next to nothing avoids the broken files too, but shows no test of them.
    is_sparse = len(wanted.intersection(got)) < len(wanted) / 3
    for file in case["files"]:
        if (file["path"] in got) != (file["path"] in wanted):
            mistake, told = file["if wrong"], {"path": file["path"]}
            if file["path"] in wanted:
                mistake = _unlike_all_found(file["path"], got) or mistake
            elif mistake == "litter-taken":
                told["entry"] = _junk_in(file["path"])
            if mistake in ("unopenable-taken", "truncated-taken"):
                yield Finding("behaviour", mistake, told)
            else:
                yield Finding("content", mistake, told, ("behaviour",) if is_sparse else ())
    if len(set(got)) < len(got):
        yield Finding("content", "listed-twice", {"path": max(got, key=got.count)})
    yield from left_alone(record)


def _unlike_all_found(path: str, found: list[str]) -> str | None:
    """The finding for a missing file, if no file of its depth, or of its suffix, was found."""
    if all(other.count("/") != path.count("/") for other in found):
        return "depth-missed"
    if all(PurePosixPath(other).suffix != PurePosixPath(path).suffix for other in found):
        return "suffix-missed"
    return None


def _junk_in(path: str) -> str:
    return next(name for name in path.split("/") if name.startswith(".") or name == "__MACOSX")


# class_labels


# Their first letters differ, so they sort alike whatever becomes of the gap between the words.
_TWO_WORDS = ["ankle boot", "duffel bag", "flip flop", "knee sock", "rain coat", "woolly hat"]


def _draw_names(random: np.random.Generator, count: int) -> list[str]:
    """Sorted names of two words, in lower case."""
    return sorted(random.permutation(_TWO_WORDS)[:count].tolist())


def _respelt(random: np.random.Generator, names: list[str]) -> list[str]:
    """Each of up to five names in another way."""
    ways = random.permutation(["capitals", "_", "-", "", "  "])
    return [
        name.upper() if way == "capitals" else name.replace(" ", way)
        for name, way in zip(names, ways, strict=False)
    ]


def _class_labels_cases(random: np.random.Generator) -> Iterator[Case]:
    """No two folders of one split differ in case alone: Windows and macOS would make them one."""
    names = _draw_names(random, 5)
    # Here no look-up can raise, so a wrong way to simplify names gets its own finding.
    train = {name: name for name in names}
    train |= {name.replace(" ", gap): name for name, gap in zip(names, ("_", "-"), strict=False)}
    yield _class_labels_case(random, train, {name: name for name in names[2:]})

    lone = draw_classes(random, 2)
    shared = {"shirt": "shirt", "T-shirt": "t shirt", "Zebra": "zebra"}
    # "top" sorts after "t-shirt" but before "tshirt". Only a digit tells the vests apart.
    shared |= {name: name for name in ("top", "vest 1", "vest 2")}
    # Training has every class, since the lessons take the class map from it alone.
    train = {name: name for name in [*names, *lone]} | shared
    valid = dict(zip(_respelt(random, names), names, strict=True)) | {lone[1]: lone[1]}
    valid |= {"Shirt": "shirt", "Zebra": "zebra"}
    yield _class_labels_case(random, train, valid)


def _class_labels_case(
    random: np.random.Generator, train: dict[str, str], valid: dict[str, str]
) -> Case:
    """``train`` and ``valid`` give the class of each folder."""
    homes = [f"train/{name}" for name in train] + [f"valid/{name}" for name in valid]
    homes += ["train/.ipynb_checkpoints", "valid/__MACOSX"]
    paths = [f"{home}/1.png" for home in homes] + ["train/LICENSE", "valid/.DS_Store"]
    keys = {folder: name.replace(" ", "") for folder, name in (train | valid).items()}
    order = sorted(set(keys.values()))
    image = image_file("1.png", random.integers(0, 256, (3, 4, 4), dtype=np.uint8))
    return {
        "files": [image | {"path": path} for path in paths],
        "labels": {folder: order.index(key) for folder, key in keys.items()},
        "valid": sorted(valid, key=keys.__getitem__),
    }


@judges("class_labels", _class_labels_cases, call_on_root, content=2, behaviour=1)
def _class_labels_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen, want = record["result"], case["labels"]
    if seen["kind"] != "mapping" or any(key["kind"] != "text" for key in seen["keys"]):
        raise criteria.wrong_kind(seen, "not-class-map")
    got = {
        key["text"]: label_of(label) for key, label in zip(seen["keys"], seen["items"], strict=True)
    }
    entries = {file["path"].split("/")[1]: file["path"].count("/") > 1 for file in case["files"]}
    for name in sorted(got.keys() - entries.keys()):
        yield Finding("content", "key-not-folder", {"entry": name}).fatal()
    junk = sorted(got.keys() - want.keys())
    for name in junk:
        mistake = "litter-as-class" if entries[name] else "file-as-class"
        yield Finding("content", mistake, {"entry": name})

    own_labels = {name: label for label, name in enumerate(case["valid"])}
    if own_labels.items() <= got.items():
        name = next(name for name in own_labels if got[name] != want[name])
        told = {"entry": name, "got": got[name], "want": want[name]}
        yield Finding("content", "valid-numbered-alone", told, ("behaviour",))
    elif mistakes := list(_grouping(got, want)):
        yield from mistakes
    else:
        labels = np.array([got[name] for name in want])
        # Junk takes up labels, and has been told. The classes can still be in the right order.
        ranks = np.unique(labels, return_inverse=True)[1] if junk else labels
        for name, rank in zip(want, ranks, strict=True):
            if rank != want[name]:
                told = {"entry": name, "got": got[name], "want": want[name]}
                yield Finding("behaviour", "classes-misnumbered", told)
    yield from left_alone(record)


def _grouping(got: dict[str, int], want: dict[str, int]) -> Iterator[Finding]:
    """Every folder has a label, which it shares with those of its own class alone."""
    for name in want:
        if name not in got:
            yield Finding("content", "folder-without-label", {"entry": name}, ("behaviour",))
    for first, second in combinations([name for name in want if name in got], 2):
        is_one_class = want[first] == want[second]
        if (got[first] == got[second]) != is_one_class:
            mistake = "one-class-two-labels" if is_one_class else "two-classes-one-label"
            yield Finding("content", mistake, {"first": first, "second": second}, ("behaviour",))


# duplicate_groups


def _duplicate_groups_cases(random: np.random.Generator) -> Iterator[Case]:
    """Copies and lookalikes of every kind; then a set with no copies.

    Files of one ``family`` come from one image. They are either copies or mere lookalikes.
    """
    numbers = file_numbers(random)
    images = list(draw_images(random, 11, 3, 20, 24))
    grey = draw_images(random, 1, 1, 20, 24)[0].repeat(3, axis=0)
    retouched = touched(random, images[5])
    refolded = images[6].transpose(1, 2, 0).reshape(24, 20, 3).transpose(2, 0, 1)

    def file(pixels: np.ndarray, ending: str = ".png", **how: Any) -> Case:
        return image_file(f"{random.choice(['a', 'b'])}/{next(numbers)}{ending}", pixels, **how)

    # Each family under the finding that it earns if it is treated wrongly.
    copies = [
        ("copy-missed", [file(images[0]) for _ in range(3)]),
        ("copy-missed", [file(images[1], ".jpg") for _ in range(2)]),
        ("copy-in-other-bytes", [file(images[2], note=note) for note in ("", "saved again")]),
        ("copy-in-other-mode", [file(images[3], mode=mode) for mode in ("RGB", "RGBA")]),
        ("copy-in-other-mode", [file(grey, mode=mode) for mode in ("L", "RGB", "P")]),
        ("copy-turned", [file(images[4], orientation=number) for number in range(1, 9)]),
    ]
    namesakes = [file(images[8]) | {"path": "a/1.png"}, file(images[9]) | {"path": "b/1.png"}]
    lookalikes = [
        ("near-copy-grouped", [file(images[5]), file(retouched)]),
        ("other-size-grouped", [file(images[6]), file(refolded)]),
        ("near-copy-grouped", [file(images[7]), file(images[7][..., ::-1])]),
        ("namesakes-grouped", namesakes),
        ("", [file(images[10])]),
    ]
    files = [
        member | {"family": number, "is copy": number < len(copies), "if wrong": finding}
        for number, (finding, family) in enumerate(copies + lookalikes)
        for member in family
    ]
    files = [files[index] for index in random.permutation(len(files))]
    yield {"files": files}
    yield {"files": list({file["family"]: file for file in files}.values())[:4]}


def _duplicate_groups_probe(answer: Any, case: Case) -> Record:
    return call_on_files(
        answer, case, lambda root: {"paths": [root / file["path"] for file in case["files"]]}
    )


@judges(
    "duplicate_groups", _duplicate_groups_cases, _duplicate_groups_probe, content=2, behaviour=1
)
def _duplicate_groups_judge(case: Case, record: Record) -> Iterator[Finding]:
    groups = [
        [_path_of(item, case) for item in criteria.members(group, "paths of a group")]
        for group in criteria.members(record["result"], "groups of copies")
    ]
    together = {frozenset(pair) for group in groups for pair in combinations(set(group), 2)}
    found, missed = 0, []
    for first, second in combinations(case["files"], 2):
        told = {"first": first["path"], "second": second["path"]}
        is_together = frozenset(told.values()) in together
        if first["family"] != second["family"]:
            if is_together:
                yield Finding("behaviour", "strangers-grouped", told).fatal()
        elif not first["is copy"]:
            if is_together:
                yield Finding("behaviour", first["if wrong"], told)
        elif is_together:
            found += 1
        else:
            missed.append(Finding("content", first["if wrong"], told))
    if missed and not found:
        yield next(finding for finding in missed if finding.id == "copy-missed").fatal()
    yield from missed

    paths = [path for group in groups for path in group]
    if any(len(group) < 2 for group in groups):
        yield Finding("shape", "group-of-one")
    if len(set(paths)) < len(paths):
        yield Finding("shape", "grouped-twice", {"path": max(paths, key=paths.count)})
    yield from left_alone(record)


# without_leaks


_SPLITS = ("train", "valid")
# Where each image's copies lie. A capital letter is a copy with another label.
_PLAN = "t t t t t v v v v tt vv tv tv ttv tvv tT tV vV ttV".split()
# These two validation images look like the first two training images, but are no copies.
_MIRRORED, _TOUCHED = 5, 6


def _without_leaks_cases(random: np.random.Generator) -> Iterator[Case]:
    numbers = file_numbers(random)
    files = []
    images = list(draw_images(random, len(_PLAN), 3, 12, 12))
    images[_MIRRORED] = images[0][..., ::-1]
    images[_TOUCHED] = touched(random, images[1])
    for image, pixels in enumerate(images):
        usual, other = random.permutation(4)[:2].tolist()
        for place in _PLAN[image]:
            split = "train" if place in "tT" else "valid"
            path = f"{split}/{next(numbers)}.png"
            sample = {"split": split, "label": usual if place.islower() else other}
            files.append(image_file(path, pixels, note=path) | sample | {"of": image})
    files = [files[index] for index in random.permutation(len(files))]
    yield {"files": sorted(files, key=lambda file: file["split"])}


def _without_leaks_probe(answer: Any, case: Case) -> Record:
    return call_on_files(
        answer,
        case,
        lambda root: {
            split: [(root / file["path"], file["label"]) for file in _of(split, case)]
            for split in _SPLITS
        },
    )


@judges("without_leaks", _without_leaks_cases, _without_leaks_probe, content=1, behaviour=1)
def _without_leaks_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = criteria.parts(record["result"], 2, "train and valid lists")
    got = [_paths(part, split, case) for part, split in zip(seen, _SPLITS, strict=True)]
    kept = got[0] + got[1]
    given = [file["path"] for file in case["files"]]
    if kept == given:
        yield Finding("content", "nothing-dropped").fatal()

    families = [[file for file in case["files"] if file["of"] == of] for of in range(len(_PLAN))]
    findings = [finding for family in families for finding in _family(family, kept)]
    # Throwing most images away leaves no leak either, but shows no search for one.
    if sum(finding.id == "good-picture-dropped" for finding in findings) > len(_PLAN) / 2:
        yield next(f for f in findings if f.id == "good-picture-dropped").fatal()
    yield from findings
    if len(set(kept)) < len(kept):
        yield Finding("content", "listed-twice", {"path": max(kept, key=kept.count)})
    elif kept != sorted(kept, key=given.index):
        yield Finding("content", "kept-reordered")
    yield from left_alone(record)


def _of(split: str, case: Case) -> list[Case]:
    return [file for file in case["files"] if file["split"] == split]


def _paths(seen: Record, split: str, case: Case) -> list[str]:
    labels = {file["path"]: file["label"] for file in _of(split, case)}
    paths = []
    for sample in criteria.members(seen, "folder samples"):
        first, second = criteria.parts(sample, 2, "path and label")
        path = _path_of(first, case)
        if labels.get(path) != label_of(second):
            raise Unjudgeable(Finding("content", "sample-moved", {"path": path}))
        paths.append(path)
    if not paths:
        raise Unjudgeable(Finding("content", "listing-empty", {"what": "folder samples"}))
    return paths


def _family(copies: list[Case], kept: list[str]) -> Iterator[Finding]:
    """Of one image's copies the first is left, or none if their labels disagree."""
    left = [file for file in copies if file["path"] in kept]
    first = copies[0]["path"]
    told = {"first": first, "path": left[-1]["path"] if left else first}
    if len({file["label"] for file in copies}) > 1:
        if left:
            yield Finding("content", "contradiction-kept", told)
    elif not left:
        cause = "duplicates-agree" if len(copies) > 1 else None
        cause = "perhaps-lookalike" if copies[0]["of"] in (0, 1, _MIRRORED, _TOUCHED) else cause
        yield Finding("content", "good-picture-dropped", told | {"cause": cause})
    elif len({file["split"] for file in left}) > 1:
        yield Finding("behaviour", "leak-kept", told)
    elif len(left) > 1:
        yield Finding("content", "repeat-kept", told | {"first": left[0]["path"]})
    elif told["path"] != first:
        yield Finding("content", "later-copy-kept", told)


# leaky_columns


_VERDICTS = ("constant", "id", "giveaway")
_COLUMN_NAMES = (
    "age area batch code depth grade mass price rank region score shift site size stage".split()
)


def _leaky_columns_cases(random: np.random.Generator) -> Iterator[Case]:
    """A target of numbers; a target of words; a table with nothing wrong; two short tables."""
    for classes, count, makers in (
        ([0, 1, 2], random.integers(200, 260), (_harmless, _leaky)),
        (["low", "mid", "top"], random.integers(200, 260), (_harmless, _leaky)),
        ([4, 7, 9], random.integers(200, 260), (_harmless,)),
        ([0, 1, 2], 12, (_short,)),
        (["no", "yes"], 40, (_short, _borderline)),
    ):
        labels = random.permutation(np.arange(count) % len(classes))
        columns = [("target-reported", np.array(classes)[labels])]
        columns += [column for make in makers for column in make(random, labels)]
        names = random.permutation(_COLUMN_NAMES).tolist()
        planted = [
            {
                "name": name,
                "kind": kind,
                "values": values if values.dtype.kind != "U" else values.tolist(),
            }
            for name, (kind, values) in zip(names, columns, strict=False)
        ]
        order = random.permutation(len(planted))
        yield {"columns": [planted[index] for index in order], "target": names[0]}


def _leaky(random: np.random.Generator, labels: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Each column with its verdict."""
    count = len(labels)
    wards = np.array([["oak", "elm"], ["ash", "yew"], ["fir", "box"]])
    return [
        ("constant", np.full(count, 2.5)),
        ("constant", np.full(count, "north")),
        ("id", 1000 + random.permutation(3 * count)[:count]),
        ("id", np.array([f"K{number}" for number in random.permutation(count)])),
        ("giveaway", wards[labels, random.integers(2, size=count)]),
        # Right in 95.4% to 97% of the rows, in codes that do not rise with the labels.
        ("giveaway", np.array([20, 50, 10])[_altered(random, labels, 0.03)]),
        ("giveaway", _subdivided(labels, 20)),
    ]


def _short(random: np.random.Generator, labels: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """In so few rows an id fits "giveaway" too, but the first verdict counts."""
    return [("constant", np.full(len(labels), 7)), ("id", random.permutation(len(labels)))]


def _borderline(random: np.random.Generator, labels: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Right in 19 + 19 rows of 40. Two equal halves add up to 0.95 with no rounding error."""
    values = labels.copy()
    for label in (0, 1):
        values[random.choice(np.flatnonzero(labels == label))] = 1 - label
    return [("giveaway", values), ("giveaway", 5 * labels)]


def _subdivided(labels: np.ndarray, count: int) -> np.ndarray:
    """Exactly this many different values, each found in one class alone."""
    values = labels.copy()
    for label in range(3):
        values[labels == label] = np.resize(np.arange(label, count, 3), (labels == label).sum())
    return values


def _harmless(random: np.random.Generator, labels: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """Each column with the finding that it earns if it is reported."""
    count = len(labels)
    # The rare values are each found in one class alone, but most rows have the usual one.
    rare = np.where(np.arange(count) < 19, np.arange(count) + 1, 0)
    return [
        ("measurement-reported", random.permutation(count) + random.integers(1, 4, count) / 4),
        ("repeats-reported", 100 + random.permutation(count) % (count * 4 // 5)),
        ("repeats-reported", _subdivided(labels, 21)),
        ("rare-values-reported", rare),
        # Right in 92% to 94% of the rows.
        ("useful-column-reported", _altered(random, labels, 0.06)),
        ("useful-column-reported", _altered(random, labels, 0.25)),
        ("useful-column-reported", np.array(["red", "tan", "blue"])[_altered(random, labels, 0.4)]),
    ]


def _altered(random: np.random.Generator, labels: np.ndarray, share: float) -> np.ndarray:
    """Exactly this share of each class, rounded up, is given one of the other two labels."""
    altered = labels.copy()
    for label in range(3):
        (rows,) = np.nonzero(labels == label)
        chosen = random.permutation(rows)[: int(np.ceil(share * len(rows)))]
        altered[chosen] = (label + random.integers(1, 3, len(chosen))) % 3
    return altered


def _leaky_columns_probe(answer: Any, case: Case) -> Record:
    import pandas as pd  # Slow to import, and most exercises do without it.

    table = pd.DataFrame({column["name"]: column["values"] for column in case["columns"]})
    before = table.copy()
    result = probes.snapshot(answer(table, case["target"]))
    return {"result": result, "changed": [] if table.equals(before) else ["table"]}


@judges("leaky_columns", _leaky_columns_cases, _leaky_columns_probe, content=1, behaviour=1)
def _leaky_columns_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = record["result"]
    if seen["kind"] != "mapping":
        raise criteria.wrong_kind(seen, "not-verdicts")
    got = {
        key.get("text"): verdict.get("text")
        for key, verdict in zip(seen["keys"], seen["items"], strict=True)
    }
    kinds = {column["name"]: column["kind"] for column in case["columns"]}
    if got.keys() - kinds.keys() or set(got.values()) - set(_VERDICTS):
        yield Finding("shape", "verdict-unknown").fatal()
    leaky = [name for name, kind in kinds.items() if kind in _VERDICTS]
    if leaky and not any(got.get(name) == kinds[name] for name in leaky):
        yield Finding("content", "no-leaky-column-found").fatal()
    for column in case["columns"]:
        name, kind, values = column["name"], column["kind"], np.asarray(column["values"]).tolist()
        told = {"column": name, "got": got.get(name), "want": kind, "start": str(values[:3])[1:-1]}
        told |= {"distinct": len(set(values)), "rows": len(values)}
        if kind not in _VERDICTS:
            if name in got:
                yield Finding("behaviour", kind, told)
        elif name not in got:
            cause = _why_missed(column, case, got) if kind == "giveaway" else None
            yield Finding("content", f"{kind}-column-missed", told | {"cause": cause})
        elif got[name] != kind:
            yield Finding("content", "other-verdict", told)
    yield from criteria.untouched(record)


def _why_missed(missed: Case, case: Case, got: dict[Any, Any]) -> str | None:
    """What the giveaways that were found say of one that was not."""
    giveaways = [column for column in case["columns"] if column["kind"] == "giveaway"]
    found = [len(set(column["values"])) for column in giveaways if column["name"] in got]
    if not found:
        return "no-giveaway-found"
    if len(set(missed["values"])) == 2:
        return "exactly-95"
    if max(found) == 3:
        return "perhaps-other-axis"
    target = next(column for column in case["columns"] if column["name"] == case["target"])
    pairs = set(zip(missed["values"], target["values"], strict=True))
    return "giveaway-has-exceptions" if len(pairs) > len(set(missed["values"])) else None


# mended_pipeline


_COUNT, _CLASSES = 45, 5


def _mended_pipeline_cases(random: np.random.Generator) -> Iterator[Case]:
    """The rows run class by class, and hold each image two or three times.

    So a fifth of the 112 rows, drawn at random, is free of leaks less than once in 10¹⁵ runs.
    """
    gaps = random.permutation([1, 1, 2, 2, 3])
    gaps[random.integers(1, _CLASSES)] = 4
    # The classes do not come in the order of their codes, so numbering them as met is wrong.
    classes = np.roll(np.arange(_CLASSES), random.integers(1, _CLASSES))
    yield {
        "images": draw_images(random, _COUNT, 1, 14, 16),
        "labels": classes[np.arange(_COUNT) * _CLASSES // _COUNT],
        "rows": np.repeat(np.arange(_COUNT), 2 + random.permutation(_COUNT) % 2),
        "codes": gaps.cumsum().astype(np.int64),
        "batch_size": int(random.choice([5, 7, 8])),
    }


def _mended_pipeline_probe(answer: Any, case: Case) -> Record:
    arguments = {
        "images": case["images"][case["rows"], 0],
        "codes": case["codes"][case["labels"][case["rows"]]],
        "batch_size": case["batch_size"],
    }
    return probes.call(answer, arguments, observe=probes.run_loaders)


@judges(
    "mended_pipeline",
    _mended_pipeline_cases,
    _mended_pipeline_probe,
    dtype=1,
    range=1,
    content=1,
    behaviour=1,
)
def _mended_pipeline_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = criteria.parts(record["result"], 2, "train and valid loaders")
    sources = case["images"]
    train: list[np.ndarray] = []
    valid: list[np.ndarray] = []
    for part, what, orders in zip(
        seen, ("train-folder images", "valid-folder images"), (train, valid), strict=True
    ):
        batches = criteria.Batches(part, (what, "images", "labels"))
        yield from batches.laid_out(case["batch_size"], sources.shape[1:], "torch.int64")
        for images, labels in zip(batches.inputs, batches.targets, strict=True):
            order = criteria.trace_pictures(images, sources, what)
            yield from criteria.pixels(images, sources[order], what)
            yield from _labelled(labels, case["labels"][order], case["codes"])
            orders.append(order)

    for train_order, valid_order in zip(train, valid, strict=True):
        yield from _divided(train_order, valid_order, sources)
    if any(not np.array_equal(np.sort(order), np.sort(valid[0])) for order in valid):
        yield Finding("content", "changed-at-random", {"what": "valid-folder images"})
    yield from _shuffled(train)
    yield from criteria.in_fixed_order(valid, "valid-folder images")
    yield from criteria.untouched(record)


def _shuffled(orders: list[np.ndarray]) -> Iterator[Finding]:
    """The cleaned data has no original order, so never and only once cannot be told apart."""
    for finding in criteria.shuffled(orders, "train-folder images"):
        yield Finding("behaviour", "one-order-for-ever", finding.parameters)


def _labelled(got: np.ndarray, want: np.ndarray, codes: np.ndarray) -> Iterator[Finding]:
    if got.size != want.size:
        yield Finding("range", "targets-changed", {"what": "labels"})
    elif len(set(zip(got.ravel().tolist(), want, strict=True))) > len(set(want)):
        yield Finding("range", "codes-mispaired")
    elif not criteria.close(got, want):
        first = int((got.ravel() != want).argmax())
        told = {"code": int(codes[want[first]]), "codes": codes.tolist()}
        told |= {"got": got.ravel()[first].item(), "want": int(want[first])}
        yield Finding("range", "code-mislabelled", told)


def _divided(train: np.ndarray, valid: np.ndarray, sources: np.ndarray) -> Iterator[Finding]:
    if shared := len(np.intersect1d(train, valid)):
        yield Finding("content", "copies-across-splits", {"count": shared})
        return
    both = np.concatenate([train, valid])
    told = {"got": len(both), "want": _COUNT, "what": "images"}
    if len(np.unique(both)) < len(both):
        yield Finding("content", "copies-within-split", told)
    elif len(both) < _COUNT:
        yield Finding("content", "lost", told)
    elif abs(len(valid) - _COUNT / 5) > 1:
        yield Finding("content", "not-a-fifth", {"got": len(valid), "count": _COUNT})
    else:
        # Eight or more of 45, drawn at random, lie at an end of either order twice in 10⁸ runs.
        by_pixels = np.argsort(sorted(range(_COUNT), key=lambda row: sources[row].tobytes()))
        for places in (np.arange(_COUNT), by_pixels):
            held, rest = places[valid], places[train]
            if held.max() < rest.min() or held.min() > rest.max():
                yield Finding("content", "fifth-from-one-end")


# clean_loaders


def _clean_loaders_cases(random: np.random.Generator) -> Iterator[Case]:
    """``files`` are written. ``sources`` are the images that an answer might make of them.

    A source's ``fate`` is the split that it belongs in, or else the finding that it earns.
    """
    names, numbers = _draw_names(random, 4), file_numbers(random)
    homes = {"train": [*names[:3], names[3].title()], "valid": _respelt(random, names)}
    # Validation lacks a class, and not the last one, so that its own numbering would be wrong.
    present = np.delete(np.arange(4), random.integers(3)).tolist()
    files: list[Case] = []
    sources: list[Case] = []

    def name(split: str, label: int, start: str = "", ending: str = ".png") -> str:
        return f"{split}/{homes[split][label]}/{start}{next(numbers)}{ending}"

    def plant(fate: str, label: int, *paths: str, mode: str = "RGB", turned: bool = False) -> None:
        """One image. Its copies differ from the first file in their mode and their bytes."""
        height, width = int(random.integers(48, 53)), int(random.integers(56, 65))
        pixels = draw_smooth_image(random, height, width, grey=mode == "L")
        orientation = 6 if turned else 1
        files.append(image_file(paths[0], pixels, mode=mode, orientation=orientation))
        files.extend(image_file(path, pixels, mode="RGBA") for path in paths[1:])
        sources.append({"pixels": pixels, "fate": fate, "label": label, "paths": list(paths)})
        if turned:
            on_its_side = {"pixels": stored(pixels, 6), "upright": len(sources) - 1}
            sources.append(sources[-1] | on_its_side)

    first, second, third = random.permutation(present).tolist()
    for number, mode in enumerate(["RGB", "L", "RGB", "RGBA", "RGB", "L", "RGB"]):
        ending = ".png" if mode == "RGBA" else (".png", ".jpg", ".JPG")[number % 3]
        plant("train", number % 4, name("train", number % 4, ending=ending), mode=mode)
    for label, mode in zip(present * 2, ["RGB", "L", "RGBA", "RGB"], strict=False):
        plant("valid", label, name("valid", label), mode=mode)
    plant("train", first, name("train", first), turned=True)
    plant("valid", second, name("valid", second), turned=True)
    plant("train", third, name("train", third), name("train", third))
    plant("valid", first, name("valid", first), name("valid", first))
    plant("train", first, name("train", first), name("valid", first))
    plant("train", second, name("train", second), name("valid", second), mode="L")
    plant("train", third, name("train", third), name("valid", third), turned=True)
    plant("contradiction-kept", first, name("train", first), name("train", second))
    plant("contradiction-kept", second, name("train", second), name("valid", third))
    outvoted = name("valid", first)
    plant("contradiction-kept", third, name("train", third), name("train", third), outvoted)
    plant("litter-taken", first, name("train", first, ".ipynb_checkpoints/"))
    plant("litter-taken", first, name("valid", first, "."))
    plant("litter-taken", first, f"train/__MACOSX/{next(numbers)}.png")
    for split, ending in (("train", ".jpg"), ("valid", ".png")):
        plant("truncated-taken", third, name(split, third, ending=ending))
        files[-1] = truncated(files[-1])
    for split, pixels in zip(("train", "valid"), _lookalikes(random), strict=True):
        path = name(split, first)
        files.append(image_file(path, pixels))
        lookalike = {"pixels": pixels, "fate": split, "label": first, "paths": [path]}
        sources.append(lookalike | {"is lookalike": True})
    junk = [name("train", second, "._"), name("train", first, ending=".txt"), "valid/.DS_Store"]
    files += [*map(text_file, junk), text_file(name("train", second), "")]
    # 13 and 7 images are left, so the last batches are short.
    sizes = {"size": int(random.integers(24, 33)), "batch_size": int(random.integers(3, 7))}
    yield {"files": files, "sources": sources, **sizes}


def _lookalikes(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """No copies, but the same once resized: they differ by one step, in the flat bar of the F."""
    pixels = draw_smooth_image(random, 90, 96)
    touched = pixels.copy()
    touched[2, 20, 45] += 1
    return pixels, touched


@judges(
    "clean_loaders",
    _clean_loaders_cases,
    loaders_probe,
    shape=1,
    dtype=1,
    range=1,
    content=4,
    behaviour=3,
)
def _clean_loaders_judge(case: Case, record: Record) -> Iterator[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(_judge_splits(case, record))
    except Unjudgeable as stop:  # What came before it, such as a wrong shape, may be its cause.
        findings.append(stop.finding)
    kept = {"repeat-kept", "leak-kept", "contradiction-kept"}
    if kept <= {finding.id for finding in findings}:
        yield Finding("content", "no-duplicate-dropped", spoils=("behaviour",))
        findings = [finding for finding in findings if finding.id not in kept]
    yield from findings


def _judge_splits(case: Case, record: Record) -> Iterator[Finding]:
    train, valid = criteria.parts(record["result"], 2, "train and valid loaders")
    orders = yield from _judge_split(case, "train", train)
    yield from _shuffled(orders)
    orders = yield from _judge_split(case, "valid", valid)
    yield from criteria.in_fixed_order(orders, "valid-folder images")
    yield from left_alone(record)


def _judge_split(
    case: Case, split: str, seen: Record
) -> Generator[Finding, None, list[np.ndarray]]:
    """Judge one loader, and return the sources of each epoch, by index.

    Two shuffles of 13 images are the same less than once in 10⁹ runs.
    """
    batches = criteria.Batches(seen, NAMES[f"{split}/"])
    what, size = batches.what, case["size"]
    # Resized, the two lookalikes are one, so each stands for both in its own split.
    sources = [one for one in case["sources"] if one["fate"] == split or "is lookalike" not in one]
    yield from batches.laid_out(case["batch_size"], (3, size, size), "torch.int64")
    resized = traced(batches, sources)
    yield from resized.findings()
    yield from by_256(batches)
    if not is_steady(np.concatenate(batches.inputs), resized.order):
        yield Finding("behaviour", "changed-at-random", {"what": what})

    for index in resized.order:
        if "upright" in sources[index]:
            yield Finding("content", "exif-ignored", {"orientation": 6})
    upright = np.array([sources[index].get("upright", index) for index in resized.order])
    orders = batches.by_epoch(upright)
    for order, labels in zip(orders, batches.targets, strict=True):
        yield from _chosen(sources, split, order.tolist(), what, seen["drop_last"])
        if labels.size != order.size:
            yield Finding("content", "targets-changed", {"what": batches.targets_name})
            continue
        for index, label in zip(order, labels.ravel().tolist(), strict=True):
            source = sources[index]
            if source["fate"] == split and label != source["label"]:
                told = {"path": source["paths"][0], "got": label, "want": source["label"]}
                yield Finding("content", "picture-mislabelled", told)
    return orders


def _chosen(
    sources: list[Case], split: str, order: list[int], what: str, drop_last: bool
) -> Iterator[Finding]:
    """An epoch has each image that belongs in this split once, and no other."""
    wanted = {
        index
        for index, source in enumerate(sources)
        if source["fate"] == split and "upright" not in source
    }
    lost = [sources[index] for index in sorted(wanted.difference(order))]
    for index in sorted(wanted.union(order)):
        fate, paths = sources[index]["fate"], sources[index]["paths"]
        told = {"first": paths[0], "path": paths[-1]}
        if fate not in ("train", "valid"):
            entry = _junk_in(paths[0]) if fate == "litter-taken" else None
            yield Finding("content", fate, {"path": paths[0], "entry": entry})
        elif fate != split and paths[-1].startswith(split):
            yield Finding("behaviour", "leak-kept", told)
        elif fate != split:
            yield Finding("content", "other-folder-read", {"what": what}).fatal()
        elif order.count(index) > 1 and len(paths) > 1:
            yield Finding("content", "repeat-kept", told)
        elif order.count(index) > 1:
            yield Finding("content", "listed-twice", {"path": paths[0]})
        elif index not in order:
            cause = "drop-last-set" if drop_last else _why_lost(lost)
            yield Finding("content", "good-picture-dropped", {"path": paths[0], "cause": cause})


def _why_lost(lost: list[Case]) -> str | None:
    if all("is lookalike" in source for source in lost):
        return "perhaps-lookalike"
    return "duplicates-of-one-class" if all(len(source["paths"]) > 1 for source in lost) else None
