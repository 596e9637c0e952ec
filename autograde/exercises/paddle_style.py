"""The checks of chapter 6: reading and writing list files, and a dataset over them."""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges
from autograde.exercises.image_files import draw_files, file_numbers, folder_of
from autograde.exercises.images import Resized, dimmed, draw_images

# parse_line(line)


_GAPS = {"\t": "line-has-tabs", "  ": "line-has-two-spaces"}


def _draw_labels(random: np.random.Generator, count: int) -> list[int]:
    """Different numbers in no order. The first has two digits, and is never the smallest."""
    return [int(random.integers(40, 100)), *random.permutation(12)[: count - 1].tolist()]


def _line_cases(random: np.random.Generator) -> Iterator[Case]:
    for count, gap, end in ((1, " ", "\n"), (3, " ", ""), (2, "\t", "\n"), (4, "  ", " \r\n")):
        path = f"{random.choice(['Cats', 'Dogs', 'Birds'])}/{random.integers(100, 1000)}.jpg"
        labels = _draw_labels(random, count)
        line, about = gap.join([path, *map(str, labels)]) + end, _GAPS.get(gap)
        yield {"line": line, "path": path, "labels": labels, "about": about}


def _line_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"line": case["line"]})


@judges("parse_line", _line_cases, _line_probe, shape=1, dtype=1, content=1)
def _line_judge(case: Case, record: Record) -> Iterator[Finding]:
    path, labels = criteria.parts(record["result"], 2, "path and labels")
    if path["kind"] != "text":
        is_swapped = labels["kind"] == "text"
        told = {"what": "path and labels", "got": path["type"]}
        raise Unjudgeable(Finding("dtype", "pair-swapped" if is_swapped else "path-not-str", told))
    if PurePosixPath(case["path"]).stem not in path["text"]:
        raise criteria.untraceable("paths")
    if len(path["text"].split()) > 1:
        raise Unjudgeable(Finding("content", "line-not-split", {"line": repr(case["line"])}))
    if path["text"] != case["path"]:
        told = {"got": repr(path["text"]), "want": repr(case["path"])}
        yield Finding("content", "path-changed", told)
    yield from _list_of_labels(labels, case["labels"])


def _list_of_labels(seen: Record, want: list[int]) -> Iterator[Finding]:
    """The snapshot is a flat list of these whole numbers."""
    if seen["kind"] == "array" and seen["values"].ndim == 1:
        items = [probes.snapshot(value) for value in seen["values"]]
    elif seen["kind"] == "sequence":
        items = seen["items"]
    elif seen["kind"] in ("number", "text"):
        items = [seen]
        yield Finding("shape", "labels-not-in-list", {"got": seen["type"]})
    else:
        raise Unjudgeable(Finding("shape", "labels-not-in-list", {"got": seen["type"]}))

    for item in items:
        if item["kind"] != "number" or item["values"].dtype.kind not in "iu":
            yield Finding("dtype", "label-not-int", {"got": item["type"]})
    yield from _same_labels([_number(item) for item in items], want)


def _same_labels(got: Sequence[Any], want: list[int]) -> Iterator[Finding]:
    """The labels are those of their line, all of them and in its order."""
    told = {"got": str(list(got)), "want": str(want)}
    if list(got) == want[:1] != want:
        yield Finding("content", "first-label-only", told)
    elif list(got) != want:
        mistakes = {
            "labels-reversed": want[::-1],
            "last-label-only": want[-1:],
            "labels-by-digit": [int(digit) for label in want for digit in str(label)],
        }
        cause = next((name for name, labels in mistakes.items() if labels == list(got)), None)
        yield Finding("content", "not-the-lines-labels", told | {"cause": cause})


def _number(item: Record) -> Any:
    """A label of the wrong type is read all the same, so that the mistake counts once."""
    if item["kind"] == "text":
        return int(item["text"]) if item["text"].strip().isdecimal() else item["text"]
    return item["values"].tolist() if "values" in item else None


# read_list_file(list_file)


# A case for each quirk, so that an answer which stumbles on one keeps its credit for the others.
_QUIRKS: tuple[dict[str, Any], ...] = (
    {},
    {"gap": "\t", "end": "\r\n", "blank": ["", " \t"], "about": "list-has-blank-lines"},
    {"slash": "\\", "about": "list-has-backslashes"},
    {"names": ["old cats/my cat {}.jpg", "2024 trip/{} 7 b.png"], "about": "list-has-spaces"},
    {"names": ["猫/小猫{}.jpg", "玫瑰/{}.png"], "about": "list-has-chinese"},
    {"start": "\ufeff"},
)


def _read_cases(random: np.random.Generator) -> Iterator[Case]:
    for number, quirk in enumerate(_QUIRKS):
        names = quirk.get("names", ["Dogs/{}.jpg", "birds/{}.png"])
        stems = random.choice(range(100, 1000), int(random.integers(4, 7)), replace=False)
        paths = [names[row % 2].format(stem) for row, stem in enumerate(stems)]
        labels = [_draw_labels(random, 1 + number % 3) for _ in paths]
        lines = [
            quirk.get("gap", " ").join([path.replace("/", quirk.get("slash", "/")), *map(str, row)])
            for path, row in zip(paths, labels, strict=True)
        ]
        blank, end = quirk.get("blank", []), quirk.get("end", "\n")
        text = quirk.get("start", "") + end.join([*lines[:2], *blank, *lines[2:], *blank])
        text += "" if number == 2 else end
        yield {"text": text, "paths": paths, "labels": labels, "about": quirk.get("about")}


def _read_probe(answer: Any, case: Case) -> Record:
    files = [{"path": path, "text": ""} for path in case["paths"]]
    with folder_of([*files, {"path": "train.txt", "text": case["text"]}]) as temporary:
        folder = temporary.resolve()
        return {"result": probes.snapshot(_paths_as_text(answer(folder / "train.txt"), folder))}


def _paths_as_text(value: Any, folder: Path, depth: int = 0) -> Any:
    """Each path in the list's folder becomes ``FOLDER/…``, which reads alike on every system."""
    if isinstance(value, list | tuple) and depth < 2:
        return [_paths_as_text(item, folder, depth + 1) for item in value]
    if not isinstance(value, str | os.PathLike):
        return value
    path = Path(value)
    if path.is_relative_to(folder):
        return f"FOLDER/{path.relative_to(folder).as_posix()}"
    return value if isinstance(value, str) else path.as_posix()


@judges("read_list_file", _read_cases, _read_probe, dtype=1, content=2, behaviour=1)
def _read_judge(case: Case, record: Record) -> Iterator[Finding]:
    entries = criteria.members(record["result"], "entries")
    pairs = [criteria.parts(entry, 2, "entry") for entry in entries]
    paths = [path.get("text", "") for path, _ in pairs]
    if not any(_is_like(got, want) for got in paths for want in case["paths"]):
        raise criteria.untraceable("paths")
    if len(pairs) != len(case["paths"]):
        counts = {"got": len(pairs), "want": len(case["paths"])}
        cause = "only-one-entry" if len(pairs) == 1 else None
        yield Finding("content", "entry-count", counts | {"cause": cause}, spoils=("dtype",))
        return

    names = [path.removeprefix("FOLDER/") for path in paths]
    if names != case["paths"] and sorted(names) == sorted(case["paths"]):
        yield Finding("content", "entries-reordered", spoils=("dtype",))
        return
    for row, (path, name) in enumerate(zip(paths, names, strict=True)):
        if name == path:
            yield Finding("behaviour", "folder-not-joined", {"got": path})
        elif name != (want := case["paths"][row]):
            told = {"got": repr(name), "want": repr(want)}
            yield Finding("content", _path_mistake(name, want), told)
        yield from _list_of_labels(pairs[row][1], case["labels"][row])


def _is_like(got: str, want: str) -> bool:
    """``got`` has the number that was drawn for ``want``, or is its first word."""
    return re.findall(r"\d{3}", want)[-1] in got or got.endswith(want.split()[0])


def _path_mistake(got: str, want: str) -> str:
    if got.startswith("train.txt/"):
        return "joined-to-the-list"
    if "\\" in got:
        return "backslash-kept"
    if "\ufeff" in got:
        return "byte-order-mark-kept"
    if re.fullmatch(rf"{re.escape(want)}[\s\d]+", got):
        return "label-in-path"
    if not got.isascii() and not set(got) & {char for char in want if not char.isascii()}:
        return "path-misdecoded"
    return (
        "path-cut-at-space" if " " in want and got.count(" ") < want.count(" ") else "path-changed"
    )


# bgr_to_input(image)


_SCALE_CAUSES = {"scaled-twice": "mean-in-bytes", "not-normalised": "from-unit-range"}


def _array_or_tensor(
    seen: Record, what: str, shape: Sequence[int], dtype: str
) -> Iterator[Finding]:
    """The shape and the dtype, with advice that fits an array where it is one."""
    for finding in criteria.array(seen, what, shape=shape, dtype=dtype):
        is_about_array = finding.id == "dtype" and seen["kind"] != "tensor"
        is_too_wide = (seen.get("dtype"), dtype) == ("float64", "float32")
        cause = "array-float64" if is_too_wide else "array-astype"
        yield finding.because(cause) if is_about_array else finding


def _with_paddle_advice(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The same findings, with the causes that a wrong scale has in Paddle's recipe."""
    for finding in findings:
        cause = _SCALE_CAUSES.get(finding.id)
        yield finding.because(cause) if cause else finding


def _bgr_cases(random: np.random.Generator) -> Iterator[Case]:
    height, width = int(random.integers(33, 40)), int(random.integers(16, 24))
    yield {"images": draw_images(random, 1, 3, height, width)}
    yield {"images": dimmed(draw_images(random, 1, 3, width, height))}


def _as_opencv(case: Case) -> np.ndarray:
    return case["images"][0, ::-1].transpose(1, 2, 0).copy()


def _bgr_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"image": _as_opencv(case)})


def _wrapped_around(got: np.ndarray, source: np.ndarray) -> bool:
    """``got`` is a multiple of ``source - 127`` or ``source - 128``, computed in uint8."""
    suspects = [image - middle for image in (source, source[::-1]) for middle in (127, 128)]
    return any(criteria.close(got * (one.max() / max(got.max(), 1e-9)), one) for one in suspects)


@judges("bgr_to_input", _bgr_cases, _bgr_probe, shape=1, dtype=1, range=1, content=1)
def _bgr_judge(case: Case, record: Record) -> Iterator[Finding]:
    source, seen = case["images"], record["result"]
    got = criteria.values_of(seen, "images")
    if np.array_equal(got, _as_opencv(case)):
        yield Finding("content", "unchanged", {"what": "images"}).fatal()
    for finding in _array_or_tensor(seen, "images", source.shape[1:], "float32"):
        if finding.id == "shape" and got.shape == (3, *source.shape[:1:-1]):
            finding = finding.because("all-dimensions-reversed")
        yield finding if got.size == source.size else finding.fatal()
    if _wrapped_around(got, source[0]):
        yield Finding("range", "uint8-wrapped", spoils=("content",))
    else:
        yield from _with_paddle_advice(
            criteria.pixels(got[None], source, "images", mean=0.5, std=0.5)
        )
    yield from criteria.untouched(record)


# ListDataset(list_file, mode) and mended_test_set(list_file): reading the samples


_SHAPE = (3, 128, 64)
_FEWEST_ROUNDS = 3
# A step taken one time in twenty is missed by all of these once in 10⁷ runs: 0.95 ** 320.
_MOST_READS = 320


def _draw_list(random: np.random.Generator, count: int, labels_each: int) -> Case:
    """``files`` and their ``labels``, in the list's order. A first label tells its line."""
    stems = random.choice(range(100, 1000), count, replace=False)
    forms = ["{}.jpg", "images/{}.png", "images/{}.jpg"]
    files = draw_files(random, [forms[n % 3].format(stem) for n, stem in enumerate(stems)], ["RGB"])
    for file, number in zip(files, random.permutation(count), strict=True):
        file["pixels"] = _tinted(file["pixels"], number)
    labels = random.integers(0, 9, (count, labels_each))
    labels[:, 0] = random.choice(range(10, 300), count, replace=False)
    return {"files": files, "labels": labels}


def _probe_modes(answer: Callable[..., Any], case: Case, modes: list[str]) -> Record:
    """Record the items of ``answer(list_file, mode)`` for each mode."""
    with (
        _list_file_of(case) as list_file,
        _way_in(lambda given: answer(given, modes[0]), list_file) as (given, needs_folder),
    ):
        datasets = {mode: _read(answer(given, mode), case, mode) for mode in modes}
    return {"datasets": datasets, "needs_folder": needs_folder}


def _has_the_sides(shape: tuple[int, ...]) -> bool:
    """An image of this shape can be judged: its channels are first or last, its sides right."""
    return sorted(shape) == sorted(_SHAPE) and shape[1] != 3


def _rows_of(reads: list[Record], case: Case) -> np.ndarray:
    """The line that each read's labels come from, or failing that, the one at its index."""
    lines = {label: row for row, label in enumerate(case["labels"][:, 0].tolist())}
    return np.array([lines.get(read["label"], read["index"]) for read in reads])


def _varies(reads: list[Record]) -> bool:
    """Some item gave two different images."""
    indices = {read["index"] for read in reads}
    return len({(read["index"], read["digest"]) for read in reads}) > len(indices)


@contextmanager
def _list_file_of(case: Case) -> Iterator[Path]:
    text = "".join(
        f"{file['path']} {' '.join(map(str, labels))}\n"
        for file, labels in zip(case["files"], case["labels"], strict=True)
    )
    files = [*case["files"], {"path": "list.txt", "text": text}]
    with folder_of(file | {"path": f"pets/{file['path']}"} for file in files) as folder:
        # On Windows, cv2.imread opens no path with a Chinese user name in it. That is no bug
        # in the answer, so it gets a short path that leaves the name out.
        is_plain = str(folder).isascii()
        with nullcontext() if is_plain else chdir(folder):
            yield (folder if is_plain else Path()) / "pets" / "list.txt"


@contextmanager
def _way_in(make: Callable[[Any], Any], list_file: Path) -> Iterator[tuple[Path | str, bool]]:
    """The list file as the answer can take it, and whether it must be run in the list's folder."""

    def works(given: Path | str) -> bool:
        with suppress(Exception):
            make(given)[0]
            return True
        return False

    for path, needs_folder in ((list_file, False), (list_file.absolute(), True)):
        with chdir(path.parent) if needs_folder else nullcontext():
            if (takes_path := works(path)) or works(str(path)):
                yield path if takes_path else str(path), needs_folder
                return
    yield list_file, False  # The error comes again, and is shown.


def _read(dataset: Any, case: Case, mode: str) -> Record:
    """``items`` has a first round in full, and ``odd`` a later item that is laid out otherwise.

    Rounds go on while the reads leave doubt, so that a right answer is seldom kept long.
    """
    record: Record = {"length": len(dataset), "items": [], "odd": [], "reads": []}
    record["has_reversed_view"] = False
    count, reads = min(record["length"], len(case["files"])), record["reads"]
    sources = [file["pixels"] for file in case["files"]]
    while count and len(reads) < _MOST_READS:
        for index in range(count):
            sample = dataset[index]
            item = probes.snapshot(sample)
            if len(reads) < count:
                record["items"].append(item)
            elif not record["odd"] and _shapes_and_dtypes(item) != _shapes_and_dtypes(
                record["items"][index]
            ):
                record["odd"].append(item)
            if not _is_readable(item):
                return record
            record["has_reversed_view"] |= any(map(_is_reversed_view, sample))
            image, labels = item["items"]
            reads.append(_summarise(image["values"]) | {"index": index, "label": _first(labels)})
        if len(reads) >= _FEWEST_ROUNDS * count:
            if not _varies(reads):
                if mode != "train":
                    break
            elif not any(_doubts(reads, _rows_of(reads, case), sources, mode)):
                break
    return record


def _shapes_and_dtypes(item: Record) -> list[Any]:
    return [(np.shape(part.get("values")), part.get("dtype")) for part in item.get("items", [])]


def _is_readable(item: Record) -> bool:
    if item["kind"] != "sequence" or len(item["items"]) != 2:
        return False
    return _has_the_sides(np.shape(item["items"][0].get("values")))


def _is_reversed_view(part: Any) -> bool:
    """A snapshot is a copy, so it cannot show this."""
    return isinstance(part, np.ndarray) and any(stride < 0 for stride in part.strides)


def _first(labels: Record) -> Any:
    values = np.ravel((labels.get("items") or [labels])[0].get("values", []))
    return values[0].item() if values.size else None


# ListDataset and mended_test_set: judging the samples


_TO_RGB_BUG = ("mirrored", "channels-reversed")


def _dataset_cases(random: np.random.Generator) -> Iterator[Case]:
    yield _draw_list(random, 4, labels_each=1) | {"mode": "test", "trains": False}
    yield _draw_list(random, 8, labels_each=3) | {"mode": "val", "trains": True}
    yield _draw_list(random, 5, labels_each=2) | {"mode": "eval", "trains": False}


def _dataset_probe(answer: Any, case: Case) -> Record:
    return _probe_modes(answer, case, [case["mode"], *["train"] * case["trains"]])


def _repair_cases(random: np.random.Generator) -> Iterator[Case]:
    for count, labels_each in ((4, 3), (5, 1)):
        yield _draw_list(random, count, labels_each) | {"mode": "test", "trains": False}


def _repair_probe(answer: Any, case: Case) -> Record:
    return _probe_modes(lambda list_file, _: answer(list_file), case, ["test"])


@judges("ListDataset", _dataset_cases, _dataset_probe)
@judges("mended_test_set", _repair_cases, _repair_probe, shape=1, dtype=1, range=1, content=1)
def _dataset_judge(case: Case, record: Record) -> Iterator[Finding]:
    failed = set()
    evaluation = record["datasets"][case["mode"]]
    for finding in _evaluation(case, evaluation):
        failed.add(finding.criterion)
        yield finding
    if record["needs_folder"]:
        yield Finding("content", "paths-from-working-folder")
    if not case["trains"]:
        return

    training = record["datasets"]["train"]
    yield from _layout(case, training)
    yield from _labels(case, training, _rows_of(training["reads"], case))
    # A mistake that both modes have is told once, where it can be told exactly.
    yield from (f for f in _on_average(case, training, "train") if f.criterion not in failed)
    if not _varies(training["reads"]):
        plain, first = ({read["digest"] for read in d["reads"]} for d in (evaluation, training))
        yield Finding("behaviour", "never-augmented" if first <= plain else "augmented-once")


def _evaluation(case: Case, dataset: Record) -> Iterator[Finding]:
    yield from _layout(case, dataset)
    if _varies(dataset["reads"]):
        for finding in _on_average(case, dataset, case["mode"]):
            if finding.id == "not-from-the-files":
                raise criteria.untraceable("images")
            yield finding
        yield Finding("behaviour", "always-augmented", {"mode": case["mode"]})
        yield from _labels(case, dataset, _rows_of(dataset["reads"], case))
        return

    images = np.stack([item["items"][0]["values"] for item in dataset["items"]])
    resized = Resized(images, [file["pixels"] for file in case["files"]], "images")
    has_bug = all(set(_TO_RGB_BUG) <= set(mistakes) for mistakes in resized.mistakes)
    if has_bug:
        beside = resized.beside_wanted(0, mean=0.5, std=0.5)
        told = {"what": "images", "cause": "to-rgb-bug"}
        yield _legible(Finding("content", "wrong-axis-reversed", told, images=beside))
    allowed = _TO_RGB_BUG if has_bug else ()
    findings = resized.findings(mean=0.5, std=0.5, allowed=allowed)
    yield from map(_legible, _with_paddle_advice(findings))
    yield from _labels(case, dataset, resized.order)


def _legible(finding: Finding) -> Finding:
    """Show the wanted image at its proper size, and let no wrong scale hide a wrong content."""
    if finding.images is None:
        return finding
    got, wanted = finding.images
    if finding.criterion == "content":
        got = np.interp(got, (got.min(), got.max()), (wanted.min(), wanted.max()))
    for axis in (1, 2):
        wanted = wanted.take(np.arange(_SHAPE[axis]) * wanted.shape[axis] // _SHAPE[axis], axis)
    return replace(finding, images=(got, wanted))


def _on_average(case: Case, dataset: Record, mode: str) -> Iterator[Finding]:
    sources = [file["pixels"] for file in case["files"]]
    return _doubts(dataset["reads"], _rows_of(dataset["reads"], case), sources, mode)


def _layout(case: Case, dataset: Record) -> Iterator[Finding]:
    """The length, and each item's shapes and dtypes. What cannot be read ends the judging."""
    items = [criteria.parts(item, 2, "list item") for item in dataset["items"] + dataset["odd"]]
    for image, labels in items:
        shape = criteria.values_of(image, "images").shape
        if "values" not in image:
            told = {"what": "images", "got": image["type"]}
            raise Unjudgeable(Finding("dtype", "not-numbers", told))
        is_readable = _has_the_sides(shape) and shape == items[0][0]["values"].shape
        for finding in _array_or_tensor(image, "images", _SHAPE, "float32"):
            if finding.id == "shape" and shape == (3, 64, 128):
                finding = Finding("shape", "height-and-width-swapped")
            elif finding.id == "shape" and len(shape) == 3 and shape[0] == 3:
                finding = finding.because("not-128-by-64")
            yield finding if is_readable else finding.fatal()
        if not is_readable:  # This one is right, so the first is not.
            raise Unjudgeable(criteria.wrong_shape("images", items[0][0]["values"].shape, _SHAPE))

        if any(label["kind"] == "text" for label in labels.get("items", [labels])):
            raise Unjudgeable(Finding("dtype", "label-not-int", {"got": "str"}))
        is_list = labels["kind"] == "sequence"
        for finding in _array_or_tensor(labels, "labels", case["labels"].shape[1:], "int64"):
            if finding.criterion == "shape" or not is_list:
                yield finding
        if is_list:
            yield Finding("dtype", "labels-in-list", {"got": labels["type"]})

    if dataset["has_reversed_view"]:
        yield Finding("behaviour", "reversed-view")
    got, want = dataset["length"], len(case["files"])
    if got != want:
        cause = "empty-last-line" if got == want + 1 else None
        finding = Finding("content", "list-length", {"got": got, "want": want, "cause": cause})
        yield finding if got >= want - 1 else finding.fatal()


def _labels(case: Case, dataset: Record, rows: np.ndarray) -> Iterator[Finding]:
    """Each line comes once, in any order, and its image with its labels."""
    rows = rows[: len(dataset["items"])]
    if len(set(rows)) < len(rows):
        yield Finding("content", "line-repeated")
    for item, row in zip(dataset["items"], rows, strict=True):
        got = criteria.values_of(item["items"][1], "labels")
        yield from _same_labels(got.ravel().tolist(), case["labels"][row].tolist())


# ListDataset: judging images that were augmented in ways that the check cannot know


# No single read proves anything: it may be cropped, rotated, grey or of another hue. So each image
# has a tint and a brightness of its own, and the criteria ask whether those show on average.
# Light orange, dark blue, light blue and dark red: none is itself with red and blue swapped.
_TINTS = np.array([[135, 100, 50], [0, 15, 110], [45, 130, 160], [70, 0, 0]], dtype=np.uint8)


def _tinted(pixels: np.ndarray, number: int) -> np.ndarray:
    """Uint8 ``[3, H, W]``. Over four images, the values reach from about 10 to 240."""
    return pixels // 2 + _TINTS[number % len(_TINTS), :, None, None]


def _summarise(image: np.ndarray) -> Record:
    """What the criteria need of one read, whose channels may be first or last."""
    image = np.moveaxis(image, 2, 0) if image.shape[0] != 3 else image
    rows = image[:, ::8].astype(np.float32)
    # After a reshape, red, green and blue take turns along each row.
    near, third = (np.abs(rows[..., step:] - rows[..., :-step]).mean() for step in (1, 3))
    return {
        "digest": zlib.crc32(image.tobytes()),
        "colour": image.mean(axis=(1, 2), dtype=np.float64).tolist(),
        "ends": [float(image.min()), float(image.max())],
        "is_striped": bool(near > 2 * third),
    }


def _doubts(
    reads: Sequence[Record], rows: np.ndarray, sources: Sequence[np.ndarray], mode: str
) -> Iterator[Finding]:
    """What the summarised reads leave in doubt. ``rows`` has the source of each.

    A right answer may leave doubt after a few reads, but not after some hundreds.
    """
    told = {"mode": mode}
    got = np.array([read["colour"] for read in reads])
    ends = np.array([read["ends"] for read in reads])
    if not np.isfinite(ends).all():
        yield Finding("range", "augmented-not-finite", told, spoils=("content",))
        return
    want = np.array([source.mean(axis=(1, 2)) for source in sources])[rows] / 127.5 - 1
    if not _follow(got, want, rows):
        yield Finding("content", "not-from-the-files", told, spoils=("range", "behaviour"))
        return

    # Any hue, even one drawn from the whole circle, leaves red on its own side of blue half the
    # time. After 320 reads, chance takes the share down to 0.33 less than once in 10⁸ runs.
    sides = (np.sign((got[:, 0] - got[:, 2]) * (want[:, 0] - want[:, 2])) + 1) / 2
    if np.mean([read["is_striped"] for read in reads]) > 0.5:
        yield Finding("content", "reshaped", {"what": "images"})
    elif sides.mean() < 0.25 + 1.5 / np.sqrt(len(reads)):
        yield Finding("content", "augmented-bgr", told)
    elif _changes_only_to_bgr(got, want):
        yield Finding("content", "sometimes-bgr", told)

    least, most = float(ends.min()), float(ends.max())
    if least < -1.001 or most > 1.001:
        yield Finding("range", "augmented-out-of-range", told | {"least": least, "most": most})
    elif least > -0.55 or most < 0.55:
        yield Finding("range", "augmented-other-scale", told | {"least": least, "most": most})


def _changes_only_to_bgr(got: np.ndarray, want: np.ndarray) -> bool:
    """Whether nearly every read whose hue has changed has red and blue swapped.

    A flip along the wrong axis does that. A random hue, or a random order of the channels, gives
    other hues far more often. An inversion may give this hue, but not with these values.
    """
    bgr, hues = want[:, ::-1], criteria.unit_rows(got)
    # Cosines of angles on the colour wheel. A swap turns each tint by some 120° or more.
    is_changed = (hues * criteria.unit_rows(want)).sum(axis=1) < 0.7
    is_near_bgr = (hues * criteria.unit_rows(bgr)).sum(axis=1) > 0.9
    is_inverted = np.abs(got + want).max(axis=1) < 0.1
    swapped = (is_changed & is_near_bgr & ~is_inverted).sum()
    return bool(swapped > max(0.8 * is_changed.sum(), 0.02 * len(got)))


def _follow(got: np.ndarray, want: np.ndarray, rows: np.ndarray) -> bool:
    """The mean colours rise and fall with those of the files, in one of four ways of looking."""
    views = (
        (got, want),
        (got[:, ::-1], want),  # BGR is a mistake, but another one.
        (got.sum(axis=1), want.sum(axis=1)),  # Brightness outlasts a change of hue.
        (np.abs(got), np.abs(want)),  # The distance from grey outlasts an inversion.
    )
    same_line = rows[:, None] == rows
    averaging = same_line / same_line.sum(axis=1, keepdims=True)
    # The first bound is three standard errors of a chance correlation: 0.17 after 320 reads.
    # The second tells images that always come with another line's labels.
    return any(
        _correlation(seen, wanted) > 3 / np.sqrt(len(rows))
        and _correlation(averaging @ seen, wanted) > 0.75
        for seen, wanted in views
    )


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float((first * second).sum() / lengths) if lengths > 1e-9 else 0


# write_list_file(root, list_file)


_OLD_LINE = "from/an/earlier/run.jpg 0"
_MOST_BYTES = 100_000


def _write_cases(random: np.random.Generator) -> Iterator[Case]:
    for root, is_messy in (("", False), ("images/", False), ("images/", True)):
        classes = random.permutation(["tulip", "daisy", "rose", "iris", "poppy", "aster"]).tolist()
        classes = classes[:4] + ["玫瑰"] * is_messy
        suffixes = [".jpg", ".png", *[".JPG", ".jpeg"] * is_messy]
        stems = file_numbers(random)
        labels = {
            f"{root}{name}/{next(stems)}{suffix}": sorted(classes).index(name)
            for name in classes
            for suffix in suffixes
        }
        junk = [f"{classes[0]}/._1.jpg", f"{classes[1]}/Thumbs.db", ".thumbnails/2.jpg", "a.txt"]
        yield {
            "root": root,
            "labels": labels,
            "classes": sorted(classes),
            "junk": [root + path for path in junk if is_messy],
            "is_there": is_messy,
            "about": "folder-has-junk" if is_messy else None,
        }


def _write_probe(answer: Any, case: Case) -> Record:
    black = np.zeros((3, 8, 8), np.uint8)
    files: list[Case] = [{"path": path, "mode": "RGB", "pixels": black} for path in case["labels"]]
    files += [{"path": path, "text": ""} for path in case["junk"]]
    if case["is_there"]:
        files.append({"path": "train.txt", "text": _OLD_LINE + "\n"})
    with folder_of(files) as temporary:
        folder = temporary.resolve()
        list_file = folder / "train.txt"
        result = probes.snapshot(answer(folder / case["root"], list_file))
        written = list_file.read_bytes()[:_MOST_BYTES] if list_file.is_file() else b""
    text = written.decode("utf-8-sig", errors="replace").replace(f"{folder}{os.sep}", "FOLDER/")
    return {"result": result, "text": text.replace(f"{folder.as_posix()}/", "FOLDER/")}


@judges("write_list_file", _write_cases, _write_probe, content=1, behaviour=1)
def _write_judge(case: Case, record: Record) -> Iterator[Finding]:
    lines = [line for line in record["text"].splitlines() if line.strip()]
    if _OLD_LINE in lines:
        lines.remove(_OLD_LINE)
        if lines:
            yield Finding("behaviour", "list-appended")
    if not lines:
        raise Unjudgeable(Finding("content", "list-not-written"))

    known = {PurePosixPath(path).name: path for path in (*case["labels"], *case["junk"])}
    listed = []
    for line in lines:
        written, *labels = line.split()
        if len(labels) != 1 or not labels[0].isdecimal():
            is_run_on = len(lines) == 1 and all(name in line for name in known)
            told: dict[str, Any] = {"line": repr(line[:80])}
            told["cause"] = "no-line-endings" if is_run_on else None
            if len(labels) == 1 and labels[0] in case["classes"]:
                told["cause"] = "name-for-label"
            raise Unjudgeable(Finding("shape", "not-a-list-line", told))
        path = known.get(PurePosixPath(written.replace("\\", "/")).name)
        if path is None:
            raise criteria.untraceable("paths")
        if path in case["junk"]:
            yield Finding("content", "junk-listed", {"got": path})
            continue
        listed.append(path)
        if written.removeprefix("./") != path:
            told = {"got": written, "want": path}
            yield Finding("behaviour", _written_path_mistake(written), told)
        if int(labels[0]) != case["labels"][path]:
            told = {"path": path, "got": int(labels[0]), "want": case["labels"][path]}
            yield Finding("content", "listed-label", told)

    if missing := case["labels"].keys() - listed:
        cause = None
        if len({case["labels"][path] for path in listed}) == 1:
            cause = "one-class-listed"
        elif not _suffixes(missing) & _suffixes(listed):
            cause = "suffix-not-listed"
        yield Finding("content", "image-not-listed", {"want": min(missing), "cause": cause})
    elif len(listed) > len(case["labels"]):
        yield Finding("content", "image-listed-twice")
    names = [item.get("text") for item in record["result"].get("items", [])]
    if record["result"]["kind"] == "none":
        yield Finding("content", "classes-not-returned")
    elif record["result"]["kind"] != "sequence" or None in names:
        kinds = [item["type"] for item in record["result"].get("items", [])][:1]
        got = record["result"]["type"] + "".join(f"[{kind}]" for kind in kinds)
        yield Finding("content", "classes-not-names", {"got": got, "want": str(case["classes"])})
    elif names != case["classes"]:
        yield Finding("content", "class-names", {"got": str(names), "want": str(case["classes"])})


def _suffixes(paths: Iterable[str]) -> set[str]:
    return {PurePosixPath(path).suffix for path in paths}


def _written_path_mistake(written: str) -> str:
    if written.startswith("FOLDER/"):
        return "absolute-path-listed"
    if "\ufffd" in written:
        return "list-not-utf8"
    return "backslash-listed" if "\\" in written else "path-from-elsewhere"
