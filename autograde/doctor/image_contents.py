"""The checks that any labelled images get, wherever they are listed: balance, contents, copies."""

import hashlib
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from autograde.doctor.image_copies import SIDE, CopySearch, Thumbnail, thumbnail_of
from autograde.doctor.report import OnProgress, Report, Severity, first_few, one_line
from solutions import DataError
from solutions.fast.prefetch import choose_threads, prefetched
from solutions.folders import OTHER_EXTENSIONS, class_order
from solutions.image_files import is_upright, lies_on_its_side, opened, to_upright_rgb


class Sample(NamedTuple):
    """An image in a folder, or on a line of a list."""

    place: str  # What the report calls it.
    path: Path
    split: str
    label: str | None
    is_audited: bool = True  # False in another split's list, which is only searched for copies.


def listed(names: Sequence[object]) -> str:
    """The first few names, for a message.

    >>> listed(["cat", 3])
    '`cat`, `3`'
    """
    return first_few([f"`{name}`" for name in names], 8)


def count_classes(report: Report, samples: list[Sample]) -> dict[str, Counter[str]]:
    """Note the counts as facts, and return the size of each class in each labelled split."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sample in samples:
        if sample.label is not None:
            counts[sample.split][sample.label] += 1
    audited = [sample for sample in samples if sample.is_audited]
    labels = Counter(sample.label for sample in audited if sample.label is not None)
    report.facts |= {
        "pictures": len(audited),  # Ids and keys with this word are stored in users' JSON.
        "classes": {name: labels[name] for name in sorted(labels, key=class_order)},
        "splits": dict(Counter(sample.split for sample in samples if sample.split)),
    }
    return dict(counts)


def check_balance(report: Report, counts: Counter[str]) -> None:
    """Classes with a third of the largest one's images, or fewer."""
    ranked = counts.most_common()
    (largest, most), (smallest, fewest) = ranked[0], ranked[-1]
    rare = [name for name, count in reversed(ranked) if most >= 3 * count]
    values = {"largest": largest, "most": most, "smallest": smallest, "fewest": fewest}
    report.add("note", "pictures-imbalance", rare, **values)


class Decoded(NamedTuple):
    """What the checks need of a readable image."""

    digest: bytes
    mode: str
    size: tuple[int, int]  # Width and height, when upright.
    is_upright: bool
    is_blank: bool


def check_contents(report: Report, samples: list[Sample], progress: OnProgress) -> None:
    """Decode each image once, and run every check that needs its pixels."""
    progress(0.0)
    paths = list(dict.fromkeys(sample.path for sample in samples))
    with tempfile.SpooledTemporaryFile(2**24) as store:  # Beyond 16 MB, thumbnails go to disk.
        search = CopySearch(store)
        images, errors = _decode_all(paths, search, progress)
        alike = search.groups()

    audited = [sample for sample in samples if sample.is_audited]
    readable = {sample: images[sample.path] for sample in audited if sample.path in images}
    summarize_sizes(report, list(readable.values()))
    check_unreadable(report, {one: errors[one.path] for one in audited if one.path in errors})
    check_modes(report, readable)
    turned = [[sample] for sample, image in readable.items() if not image.is_upright]
    _add_images(report, "note", "pictures-turned", turned)
    blank = [[sample] for sample, image in readable.items() if image.is_blank]
    _add_images(report, "note", "pictures-blank", blank)

    same_bytes = defaultdict(list)
    for sample in samples:
        if sample.path in images:
            same_bytes[images[sample.path].digest].append(sample)
    check_copies(report, "copies", "error", [same for same in same_bytes.values() if same[1:]])
    near = [[sample for digest in group for sample in same_bytes[digest]] for group in alike]
    check_copies(report, "near-copies", "warning", near)
    if search.crowded:
        report.skip("images-crowded", count=len(search.crowded))
    report.skip("images-not-searched")
    progress(1.0)


def _decode_all(
    paths: list[Path], search: CopySearch, progress: OnProgress
) -> tuple[dict[Path, Decoded], dict[Path, str]]:
    """The readable images, which also go into ``search``, and the error of each other one."""
    images, errors, digests = {}, {}, set()
    threads = choose_threads(None)
    with closing(prefetched(_decode, paths, threads=threads, ahead=16 * threads)) as results:
        for done, (path, result) in enumerate(zip(paths, results, strict=True), 1):
            if isinstance(result, str):
                errors[path] = result
            else:
                image, thumbnail = result
                images[path] = image
                if not image.is_blank and image.digest not in digests:
                    digests.add(image.digest)
                    search.add(image.digest, thumbnail)
            if done % 16 == 0:
                progress(0.95 * done / len(paths))
    return images, errors


def _decode(path: Path) -> tuple[Decoded, Thumbnail] | str:
    """For a file that ``read_image`` would refuse, this returns the cause."""
    try:
        with opened(path) as image:
            mode, (width, height) = image.mode, image.size
            # A JPEG is decoded small, but still to its end. Its sides are then rounded up, and
            # the box says which part of them is the image.
            drafted = image.draft(None, (2 * SIDE, 2 * SIDE))
            # A camera may fill only 10 of the 16 bits, and the image would then seem blank.
            highest = int(np.asarray(image).max()) if mode.startswith("I;16") else 2**16 - 1
            rgb = to_upright_rgb(image, max(8, highest.bit_length()))
            upright = is_upright(image)
            size = (height, width) if lies_on_its_side(image) else (width, height)
            is_grey = Image.getmodebase(mode) == "L" and mode != "P"
            box = drafted[1] if drafted and upright else None
            thumbnail = thumbnail_of(rgb, box, shorter_side=min(size), is_grey=is_grey)
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").digest()
    except DataError as error:
        return one_line(error).removeprefix(f"{path}: ")
    return Decoded(digest, mode, size, upright, thumbnail.is_blank), thumbnail


def summarize_sizes(report: Report, images: list[Decoded]) -> None:
    modes = Counter(image.mode for image in images)
    report.facts |= {"readable": len(images), "modes": dict(modes.most_common())}
    if images:
        sizes = [list(image.size) for image in images]
        least, most = (pick(sizes, key=lambda size: size[0] * size[1]) for pick in (min, max))
        extremes = {"smallest": least, "largest": most}
        report.facts |= extremes
        key = "images-one-size" if least == most else "images-sizes"
        report.summarize(key, count=len(images), modes=listed(list(modes)), **extremes)


def check_unreadable(report: Report, errors: dict[Sample, str]) -> None:
    """A file in a format that we do not read may well be intact, so it is not called damaged."""
    causes, other_formats = {}, {}
    for sample, error in errors.items():
        if (extension := sample.path.suffix.lower()) in OTHER_EXTENSIONS:
            other_formats[sample.place] = extension
        else:
            causes[sample.place] = error
    report.add_causes("pictures-unreadable", causes)
    formats = listed(sorted(set(other_formats.values())))
    report.add("warning", "pictures-other-format", list(other_formats), formats=formats)


def check_modes(report: Report, images: dict[Sample, Decoded]) -> None:
    """Grey, palette, transparent and CMYK images among RGB ones, and 16-bit images."""
    modes = Counter(image.mode for image in images.values())
    deep = {mode for mode in modes if mode.startswith("I;16")}
    usual = "L" if modes["L"] > modes["RGB"] else "RGB"  # In a grey dataset, grey is not odd.
    odd = set(modes) - deep - {usual}
    for id, chosen in (("pictures-odd-mode", odd), ("pictures-sixteen-bits", deep)):
        groups = [[sample] for sample, image in images.items() if image.mode in chosen]
        _add_images(report, "note", id, groups, modes=listed(sorted(chosen)), usual=usual)


def check_copies(report: Report, kind: str, severity: Severity, groups: list[list[Sample]]) -> None:
    """A group of copies that crosses both splits and classes is reported under both."""
    across_splits, across_classes, within = [], [], []
    for group in groups:
        if not any(sample.is_audited for sample in group):
            continue
        crosses_splits = len({sample.split for sample in group}) > 1
        crosses_classes = len({sample.label for sample in group} - {None}) > 1
        if crosses_splits:
            across_splits.append(group)
        if crosses_classes:
            across_classes.append(group)
        if not crosses_splits and not crosses_classes:
            within.append(group)
    _add_images(report, severity, f"pictures-{kind}-across-splits", across_splits)
    _add_images(report, severity, f"pictures-{kind}-across-classes", across_classes)
    _add_images(report, "note", f"pictures-{kind}", within)


def _add_images(
    report: Report, severity: Severity, id: str, groups: list[list[Sample]], **values: object
) -> None:
    places = [[sample.place for sample in group] for group in groups]
    paths = [[sample.path for sample in group] for group in groups]
    report.add_groups(severity, id, places, paths, **values)
