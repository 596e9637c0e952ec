"""Audit an image folder, with or without a table of labels, or a list file. No file is changed.

The checks here are about where the images lie and how they are labelled. ``image_contents`` looks
inside them.
"""

import difflib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from torchvision.datasets.folder import is_image_file

from autograde.doctor.image_contents import (
    Sample,
    check_balance,
    check_contents,
    count_classes,
    listed,
)
from autograde.doctor.report import Diagnosis, OnProgress, Report, Severity, one_line
from autograde.i18n import say
from solutions import DataError, label_tables
from solutions.folders import (
    SPLIT_WORDS,
    FolderScan,
    class_order,
    is_junk,
    normalized_name,
    scan_folder,
)
from solutions.label_tables import MatchedTable, Row, SplitOf
from solutions.paddle_style import read_label_map
from solutions.paddle_style.list_files import ListScan, scan_list

_SPLIT_WORD = re.compile(rf"(?<![a-z])({'|'.join(SPLIT_WORDS)})(?=list|[^a-z]|$)")


def _split_in(name: str) -> str | None:
    """The one split that the name of a file or folder mentions.

    >>> [_split_in(name) for name in ("Val_list.txt", "trainval.txt", "train_val.txt")]
    ['valid', None, None]
    """
    words = _SPLIT_WORD.findall(name.lower())
    return SPLIT_WORDS[words[0]] if len(words) == 1 else None


def _place(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()


# Image folders.


def audit_folder(
    root: Path, *, on_progress: OnProgress, labels: Any = None, **options: Any
) -> Diagnosis:
    """Audit every image below ``root``. A folder that holds none raises ``DataError``.

    ``labels`` is a table of file names and classes, and ``options`` are its ``encoding`` and
    ``groups``. If there are no class folders, such a table is looked for.
    """
    if unknown := options.keys() - {"encoding", "groups"}:
        raise TypeError(f"A folder takes labels=, encoding= and groups=, not {min(unknown)}=.")
    report, scan = Report(), scan_folder(root)
    images = {path for samples in scan.samples.values() for path, _ in samples}
    images |= {path for problem in scan.problems for path in problem.images}

    rows = []
    if labels is not None or len(scan.classes) < 2:
        split_of = {image: label_tables.split_by_folder(image, root) for image in sorted(images)}
        rows = _read_label_tables(report, root, split_of, labels, options)
    if options.get("groups") and not rows:
        raise DataError(f"{root}: {say('doctor', 'images-no-groups', name=options['groups'])}")
    if rows:
        check_rows_and_files(report, root, rows, split_of)
        check_junk(report, root, set(), images)
        samples = _samples_of_rows(root, rows, split_of)
    else:
        classless = {one.path for one in scan.problems if one.kind in ("no-classes", "unlabelled")}
        class_parents = set(scan.folders.values()) - classless
        check_layout(report, root, scan)
        check_empty_folders(report, root, scan, class_parents, images)
        check_junk(report, root, class_parents, images)
        samples = _samples_of_scan(root, scan)

    counts = count_classes(report, samples)
    _summarize_folder(report)
    if counts:
        training = next(
            (one for one in counts if _split_in(Path(one).name) == "train"), min(counts)
        )
        if not rows:
            samples = check_classes_of_splits(report, samples, counts, training)
            check_class_order(report, list(counts[training]))
        check_balance(report, counts[training])
    check_contents(report, samples, on_progress)
    return report.finish(root, "image folder")


def _samples_of_scan(root: Path, scan: FolderScan) -> list[Sample]:
    """Also the images that a loader could not label, unless they lie outside the splits."""
    samples = []
    for split, folder in scan.folders.items():
        name = _place(folder, root) if folder != root else split if scan.has_splits else ""
        labels: dict[Path, str | None] = {
            path: scan.classes[label] for path, label in scan.samples[split]
        }
        for problem in scan.problems:
            if problem.split == split:
                is_class = problem.kind == "unknown-class"
                label = normalized_name(problem.path.name) if is_class else None
                labels |= dict.fromkeys(problem.images, label)
        samples += [Sample(_place(path, root), path, name, one) for path, one in labels.items()]
    for problem in scan.problems:
        if problem.kind == "unlabelled" and not problem.split:  # As test/ beside cats/ and dogs/.
            name = _place(problem.path, root)
            samples += [Sample(_place(path, root), path, name, None) for path in problem.images]
    return samples


def _summarize_folder(report: Report) -> None:
    count, classes, splits = (report.facts[key] for key in ("pictures", "classes", "splits"))
    if classes:
        report.summarize(
            "images-classes", count=count, number=len(classes), names=listed([*classes])
        )
    else:
        report.summarize("images-flat", count=count)
    if tables := report.facts.get("tables"):
        report.summarize("images-tables", names=listed(tables))
    if len(splits) > 1:
        sizes = ", ".join(f"`{split}` {size:,}" for split, size in splits.items())
        report.summarize("images-splits", sizes=sizes)
    else:
        report.skip("images-no-splits")


def check_layout(report: Report, root: Path, scan: FolderScan) -> None:
    """What ``image_folder.load`` would refuse or warn of, and images that it could not label."""
    for kind, path, message, images, _ in scan.problems:
        if kind in ("layout", "doubt"):
            cause = one_line(f"{path}: {message}")
            report.add("warning", "folder-layout", [path.name], cause=cause)
        elif kind in ("no-classes", "unlabelled") and images and path != root:
            report.add("note", "folder-unlabelled", [_place(path, root)], split=_place(path, root))
    for kind in ("stray", "outside-splits"):
        paths = [path for one in scan.problems if one.kind == kind for path in one.images]
        report.add("warning", f"folder-{kind}", [_place(path, root) for path in paths])


def check_empty_folders(
    report: Report, root: Path, scan: FolderScan, class_parents: set[Path], images: set[Path]
) -> None:
    """The scan lets an empty class pass outside training, but ``ImageFolder`` stops at it."""
    filled = {above for one in {path.parent for path in images} for above in (one, *one.parents)}
    inner = [one for parent in class_parents for one in parent.iterdir() if not is_junk(one.name)]
    empty = {*scan.folders.values(), *filter(Path.is_dir, inner)} - filled
    report.add("warning", "folder-empty", [_place(folder, root) for folder in sorted(empty)])


def check_junk(report: Report, root: Path, class_parents: set[Path], images: set[Path]) -> None:
    """What torchvision's ``ImageFolder`` makes of the other files, if given ``class_parents``."""
    as_class, as_sample, harmless, passed_over = [], [], [], []
    for path, is_folder in _files_and_junk_folders(root):
        in_class = any(parent in class_parents for parent in path.parents[1:])
        if path in images:
            if in_class and not is_image_file(path.name):
                passed_over.append(path)
        elif is_folder and path.parent in class_parents:
            as_class.append(path)
        elif in_class:
            files = sorted(path.rglob("*")) if is_folder else [path]
            taken = [file for file in files if is_image_file(file.name)]
            as_sample += taken
            harmless += [] if taken else [path]
        elif is_junk(path.name):  # A licence or a table beside the classes is not junk.
            harmless.append(path)
    report.add("error", "folder-litter-class", [_place(path, root) for path in as_class])
    report.add("error", "folder-litter-sample", [_place(path, root) for path in as_sample])
    report.add("note", "folder-litter", [_place(path, root) for path in harmless])
    report.add("note", "folder-passed-over", [_place(path, root) for path in passed_over])


def _files_and_junk_folders(root: Path) -> Iterator[tuple[Path, bool]]:
    """Each path, and whether it is a folder. The scan has already refused links that loop."""
    for folder, subfolders, files in os.walk(root, followlinks=True):
        yield from ((Path(folder, name), True) for name in sorted(filter(is_junk, subfolders)))
        yield from ((Path(folder, name), False) for name in sorted(files))
        subfolders[:] = sorted(name for name in subfolders if not is_junk(name))


def check_classes_of_splits(
    report: Report, samples: list[Sample], counts: dict[str, Counter[str]], training: str
) -> list[Sample]:
    """Classes that a split misspells, adds or lacks. Returns the samples with spellings fixed."""
    fixed: dict[tuple[str, str | None], str] = {}
    known = sorted(counts[training], key=class_order)
    for split, classes in counts.items():
        lacking = {name.casefold(): name for name in known if name not in classes}
        unknown, values = [], {"split": split, "training": training}
        for name in sorted(classes.keys() - set(known), key=class_order):
            if close := difflib.get_close_matches(name.casefold(), lacking, n=1, cutoff=0.7):
                meant = fixed[split, name] = lacking.pop(close[0])
                place = f"{split}/{name}"
                report.add(
                    "error", "folder-class-misspelt", [place], name=name, meant=meant, **values
                )
            else:
                unknown.append(name)
        places = [f"{split}/{name}" for name in unknown]
        report.add("error", "folder-class-unknown", places, names=listed(unknown), **values)
        names = list(lacking.values())
        places = [f"{training}/{name}" for name in names]
        report.add("warning", "folder-class-lacking", places, names=listed(names), **values)
    # Otherwise a copy in the misspelt class would also count as a conflict of labels.
    return [one._replace(label=fixed.get((one.split, one.label), one.label)) for one in samples]


def check_class_order(report: Report, classes: list[str]) -> None:
    """``ImageFolder`` sorts names as text, so that 10 comes before 2."""
    as_text, by_value = sorted(classes), sorted(classes, key=class_order)
    moved = [ours for ours, theirs in zip(by_value, as_text, strict=True) if ours != theirs]
    report.add("note", "folder-class-order", moved, order=listed(as_text))


# Folders whose labels are in a table, as Kaggle gives them.


def check_rows_and_files(report: Report, root: Path, rows: list[Row], split_of: SplitOf) -> None:
    """Rows without a file, and files without a row."""
    report.add("error", "folder-row-without-file", [row.place for row in rows if not row.images])
    named = {image for row in rows for image in row.images}
    problems = list(label_tables.images_without_rows(split_of, named))
    lacking = [_place(one.path, root) for one in problems if one.kind == "stray"]
    report.add("warning", "folder-file-without-row", lacking)
    # A folder that no row leads to, such as Kaggle's `test`, is unlabelled on purpose.
    if folders := sorted(one.path for one in problems if one.kind == "unlabelled"):
        report.skip("images-no-table", names=listed([_place(one, root) for one in folders]))


def check_table_classes(
    report: Report, root: Path, split_of: SplitOf, tables: dict[str, MatchedTable]
) -> None:
    """What else ``image_folder.load`` refuses: bad classes, and a group in two splits."""
    # A table with none of the training classes, such as a competition's test.csv, has no labels.
    known = {row.label for row in tables["train"].rows if row.label}
    tables = {
        split: one for split, one in tables.items() if known & {row.label for row in one.rows}
    }
    tables = {"train": tables["train"]} | tables  # It goes first, as in the loader.
    named = {image for one in tables.values() for row in one.rows for image in row.images}
    try:
        problems = label_tables.label_images(root, split_of, tables).problems
        causes = [f"{one.path.name}: {one.message}" for one in problems if one.path in named]
    except DataError as error:
        causes = [str(error)]
    report.add("error", "folder-table-refused", [one_line(cause) for cause in causes])


def _read_label_tables(
    report: Report, root: Path, split_of: SplitOf, given: Any, options: dict[str, Any]
) -> list[Row]:
    """The rows of the given table, or else of each table nearby that names these images."""
    all_rows, with_classes = [], {}
    for source in _tables_near(root) if given is None else [given]:
        name = Path(source).name if isinstance(source, str | os.PathLike) else "labels"
        is_submission = "submission" in name.lower()  # Its labels are made up.
        split = "test" if is_submission else _split_in(name)
        try:
            table = label_tables.match_table(source, split_of, split or "train", **options)
        except DataError as error:
            if given is not None:
                raise
            report.skip("images-file-unread", name=name, cause=one_line(error))
            continue
        if rows := table.rows:
            report.facts.setdefault("tables", []).append(name)
        elif given is not None:
            raise DataError(f"{name}: {say('doctor', 'images-no-names', folder=root)}")
        has_classes = not is_submission and _has_classes(rows)
        if has_classes and len(table.class_columns) == 1:
            with_classes[split or "train"] = table
        elif rows and split != "test":
            report.skip("images-other-task", name=name)  # The table may well be right.
        all_rows += [
            row._replace(
                place=say("doctor", "images-line", list=name, line=row.line, text=row.name),
                label=row.label if has_classes else None,
                split=_split_in(row.split) or split or "",
            )
            for row in rows
        ]
    if "train" in with_classes:
        check_table_classes(report, root, split_of, with_classes)
    return all_rows


def _tables_near(root: Path) -> list[Path]:
    """Those in ``root``, or else those beside it that are named for it or for labels."""

    def tables_in(folder: Path) -> list[Path]:
        return [one for one in sorted(folder.glob("*.[cCtT][sS][vV]")) if not is_junk(one.name)]

    root = root.resolve()
    wanted = re.compile(f"label|{re.escape(_split_in(root.name) or root.name)}", re.IGNORECASE)
    return tables_in(root) or [one for one in tables_in(root.parent) if wanted.search(one.stem)]


def _has_classes(rows: list[Row]) -> bool:
    """One class for each image: not measurements, lists of tags, or a row for each object."""
    labels, names = {row.label for row in rows if row.label}, {row.name for row in rows}
    return (
        0 < len(labels) <= max(20, len(rows) / 2)
        and len(names) > 0.8 * len(rows)
        and not any(label_tables.why_no_class(label, labels) for label in labels)
    )


def _samples_of_rows(root: Path, rows: list[Row], split_of: SplitOf) -> list[Sample]:
    """An image's split is in its row, or its table's name (``val.csv``), or else its folder's."""
    labels = {path: row.label for row in rows if row.label for path in row.images}
    found = {(path, row.split): row.label for row in rows if row.split for path in row.images}
    for path in split_of.keys() - {path for path, _ in found}:
        mentioned = filter(None, map(_split_in, path.parent.relative_to(root).parts))  # train_v2
        found[path, split_of[path] or next(mentioned, "")] = labels.get(path)
    return [
        Sample(_place(path, root), path, split, found[path, split] or labels.get(path))
        for path, split in sorted(found)
    ]


# List files.

_LABEL_MAPS = ("label_list.txt", "labels.txt", "label_map.txt", "classes.txt")


class ImageList(NamedTuple):
    """A list file, the folder from which its paths start, and its scan."""

    file: Path
    root: Path
    scan: ListScan

    def place(self, line: int) -> str:
        text = self.scan.lines[line]
        text = text if len(text) <= 200 else f"{text[:200]}…"
        return say("doctor", "images-line", list=self.file.name, line=line, text=text)

    def labels(self) -> set[int]:
        """Every label that stands alone on a line, whether or not its image exists."""
        found = {one.labels[0] for one in self.scan.samples if len(one.labels) == 1}
        return found | {one.labels[0] for one in self.scan.problems if len(one.labels) == 1}


def audit_list(
    path: Path,
    *,
    on_progress: OnProgress,
    root: str | Path | None = None,
    encoding: str | None = None,
) -> Diagnosis:
    """Audit every line of a list file, and search the other splits' lists for its images.

    ``root`` and ``encoding`` are those of ``read_list``. A file that cannot be read, is empty, or
    is another kind of list raises ``DataError``.
    """
    report = Report()
    own = _read_list(path.absolute(), root, encoding)
    lengths = Counter(len(entry.labels) for entry in own.scan.samples)
    usual = max(lengths, key=lengths.__getitem__, default=0)
    report.facts |= {"lines": len(own.scan.lines), "labels_per_line": usual, "root": str(own.root)}
    report.summarize("images-lines", lines=len(own.scan.lines), found=len(own.scan.samples))
    if root is None and own.root != own.file.parent:
        report.add("note", "list-root", [own.file.name], root=own.root.as_posix())
    check_lines(report, own, usual)

    lists = [own, *_read_other_splits(report, own.file, root, encoding)]
    samples = []
    for one in lists:
        for image, labels, line in one.scan.samples:
            # A line with too many or too few labels has been reported, and contradicts no other.
            label = " ".join(map(str, labels)) if len(labels) == usual else None
            samples.append(Sample(one.place(line), image, one.file.name, label, one is own))
    counts = count_classes(report, samples)
    if usual == 1:
        check_labels(report, lists, _read_label_map(report, own.file.parent, encoding))
        check_balance(report, counts[own.file.name])
    elif usual:
        report.facts["classes"] = {}
        report.skip("images-several-labels", count=usual)
    check_contents(report, samples, on_progress)
    return report.finish(path, "list file")


def _read_list(file: Path, root: str | Path | None, encoding: str | None) -> ImageList:
    """If no image is found from the list's folder, but some are from another, use that one."""
    scan = scan_list(file, root=root, encoding=encoding)
    if root is None and not scan.samples:
        root = next((problem.found_in for problem in scan.problems if problem.found_in), None)
        scan = scan_list(file, root=root, encoding=encoding) if root else scan
    return ImageList(file, Path(root or file.parent), scan)


def _read_other_splits(
    report: Report, file: Path, root: str | Path | None, encoding: str | None
) -> list[ImageList]:
    """The lists beside ``file`` whose names differ from its name only in the split."""
    split, pattern = _split_in(file.name), _SPLIT_WORD.sub("*", file.name.lower())
    lists = []
    for other in sorted(file.parent.iterdir()) if split else []:
        is_alike = _SPLIT_WORD.sub("*", other.name.lower()) == pattern
        if is_alike and _split_in(other.name) not in (split, None):
            try:
                lists.append(_read_list(other, root, encoding))
            except DataError as error:
                report.skip("images-file-unread", name=other.name, cause=one_line(error))
    names = report.facts["siblings"] = [one.file.name for one in lists]
    if names:
        report.summarize("images-siblings", names=listed(names))
        report.skip("images-siblings-unaudited", names=listed(names))
    else:
        report.skip("images-no-siblings")
    return lists


def _read_label_map(report: Report, folder: Path, encoding: str | None) -> tuple[str, int] | None:
    """The name of the label map in ``folder``, and its number of classes."""
    for name in _LABEL_MAPS:
        if (folder / name).is_file():
            try:
                classes = len(read_label_map(folder / name, encoding=encoding))
            except DataError as error:
                report.skip("images-file-unread", name=name, cause=one_line(error))
            else:
                report.summarize("images-label-map", name=name, count=classes)
                return name, classes
    return None


def check_lines(report: Report, own: ImageList, usual: int) -> None:
    """Lines that are malformed, name a missing file, or have an unusual number of labels."""
    causes: dict[str, dict[str, str]] = defaultdict(dict)
    for problem in own.scan.problems:
        causes[problem.kind][own.place(problem.line)] = one_line(problem.message)
    report.add_causes("list-malformed", causes["malformed"])
    report.add_causes("list-missing", causes["missing"])
    report.add("error", "list-label-count", list(causes["label-count"]), usual=usual)


def check_labels(report: Report, lists: list[ImageList], label_map: tuple[str, int] | None) -> None:
    """Labels of the first list that lie outside 0…C−1, or that the training list lacks."""
    own = lists[0]
    labels = {own.place(line): some[0] for _, some, line in own.scan.samples if len(some) == 1}
    low, high = min(labels.values()), max(labels.values())
    report.summarize("images-labels", count=len(set(labels.values())), low=low, high=high)
    used = {_split_in(one.file.name): one.labels() for one in reversed(lists)}

    severity: Severity
    if label_map:
        (name, classes), id, severity = label_map, "list-label-outside-map", "error"
    else:
        # Without the training list, an unused number may be only a class that this split lacks.
        is_certain = "train" in used or None in used or low < 0
        name, id, severity = "", "list-label-outside", "warning" if is_certain else "note"
        classes = max(1, len({label for some in used.values() for label in some if label >= 0}))
    outside = {place: label for place, label in labels.items() if not 0 <= label < classes}
    values = {"labels": listed(sorted(set(outside.values()))), "classes": classes, "map": name}
    report.add(severity, id, list(outside), last=classes - 1, **values)

    if "train" in used:
        known = used["train"] | set(outside.values())
        untrained = {place: label for place, label in labels.items() if label not in known}
        names = listed(sorted(set(untrained.values())))
        report.add("warning", "list-label-untrained", list(untrained), labels=names)
