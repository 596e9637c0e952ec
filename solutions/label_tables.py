"""Label images from a table of file names and classes, as Kaggle gives it.

``scan_labelled`` gives the samples and problems that ``folders.scan_folder`` gives for class
folders. It has two steps, which the doctor uses too: ``match_table`` finds each row's image, and
``label_images`` gives each image its class and its split.
"""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from solutions.columns import Column, check_ids, check_no_shared_owner
from solutions.errors import DataError
from solutions.folders import (
    SPLIT_NAMED,
    FolderScan,
    Problem,
    Sample,
    class_order,
    list_images,
    normalized_name,
)
from solutions.image_files import EXTENSIONS
from solutions.tables import ReadOptions, Table, scan_table

_CLASS_WORD = r"(label(?!l?e[rd])|class(?!ifie[rd])|category|target|species|breed|标签|类别)"
_CLASS_HEADING = re.compile(rf"({_CLASS_WORD}(e?s)?[-_ ]?)+(id|idx|name)?", re.IGNORECASE)
_SPLIT_HEADING = re.compile(r"(?i)split|partition|is[-_ ]?(train(ing)?|val(id)?|test)")
# What stands above row numbers.
_INDEX_HEADING = re.compile(r"|Unnamed: \d+|(?i:index|idx|no\.?|#)|序号|序號")
_SPLIT_FOLDER = re.compile(rf"({'|'.join(SPLIT_NAMED)})[-_ ]?(images?|imgs?|data|set|\d*)")
_MISSING = re.compile(r"|NA|(?i:nan|#?n/a)")

Parts = tuple[str, ...]  # Of a path.
SplitOf = dict[Path, str | None]  # Every image, with the split that its folder is named for.

_GROUP_OR_LEAVE_OUT = (
    'Pass groups="{0}" to keep each in one split. If that does not matter here, pass a '
    "DataFrame without this column, such as one of only the names and the classes."
)


class Row(NamedTuple):
    """A row of a labels table."""

    place: str  # Such as "labels.csv, line 14".
    line: int
    name: str
    images: list[Path]  # Those that fit the name. There should be exactly one.
    label: str | None
    split: str = ""  # As the table spells it, if it has a column of splits.
    group: str = ""


class MatchedTable(NamedTuple):
    """The rows, and the headings of the columns that may hold classes. Rows use the first."""

    title: str
    rows: list[Row]
    class_columns: list[str]
    groups: Column | None = None  # With a cell for each row, as the other columns have.
    others: Sequence[Column] = ()


def scan_labelled(
    root: Path,
    labels: Any,
    own: Mapping[str, Any],
    encoding: str | None = None,
    groups: str | None = None,
) -> FolderScan:
    """List the images below ``root``, and label them from a table.

    Args:
        root: Holds the images, at any depth. Those in a folder such as ``val`` are of that split.
        labels: A file or DataFrame with file names, with or without extension, and classes.
            It may have a column of splits.
        own: For ``"valid"`` or ``"test"``: a table of its own, or a folder that ``labels`` covers.
        encoding: The encoding of the tables.
        groups: The heading of the column that says whose image each is.

    Returns:
        The classes, the samples of each split, and a problem for each row or image left over.

    >>> from solutions import data
    >>> table = pd.DataFrame({"id": ["cat_01", "cat_02"], "mood": ["sleepy", "awake"]})
    >>> scan = scan_labelled(data.locate("flowers-starter") / "cat", table, {})
    >>> scan.classes, [label for _, label in scan.samples["train"]], len(scan.problems)
    (['awake', 'sleepy'], [1, 0], 34)
    """
    split_of = {image: split_by_folder(image, root) for image in list_images(root)}
    sources = {"train": labels}
    for split, source in own.items():
        if isinstance(source, str | os.PathLike) and Path(os.path.expanduser(source)).is_dir():
            folder = _as_spelt_in(split_of, Path(os.path.expanduser(source)).absolute())
            split_of |= dict.fromkeys(list_images(folder), split)
        else:
            sources[split] = source
    tables = {
        split: match_table(source, split_of, split, encoding, groups)
        for split, source in sources.items()
    }
    return label_images(root, split_of, tables, own)


def label_images(
    root: Path, split_of: SplitOf, tables: Mapping[str, MatchedTable], own: Collection[str] = ()
) -> FolderScan:
    """Label the images from each split's table. ``own`` has the splits that the user gave."""
    named: set[Path] = set()
    found: dict[str, dict[Path, Row]] = {split: {} for split in ["train", *own]}
    first_of_group: dict[str, tuple[str, Row]] = {}
    problems = []
    for table_split, table in tables.items():
        if not table.rows:
            raise DataError(
                f"{table.title}: no column names the images in {root}, such as "
                f'"{min(split_of).name}".\nGive the folder that the table belongs to. In a '
                "DataFrame, names such as 007 must be text: read it with dtype=str."
            )
        if table_split != "train" and table.others:
            check_no_shared_owner(
                tables["train"].others, table.others[0].table, _GROUP_OR_LEAVE_OUT
            )
        for row in _checked_rows(table):
            named.update(row.images)
            if problem := _problem_of_row(row, root):
                problems.append(problem)
                continue
            [image] = row.images
            split = table_split
            if split == "train":
                split = SPLIT_NAMED.get(row.split.lower()) or split_of[image] or "train"
            _check_rows_agree(row, found.setdefault(split, {}).setdefault(image, row))
            other_split, other = first_of_group.setdefault(row.group, (split, row))
            if row.group and other_split != split:
                raise DataError(
                    f'{row.place}: "{row.group}" is in the {other_split} split too ({other.place}),'
                    f" so the {split} score would be too good.\nKeep each group's images in one "
                    "split, or give them all as training images and let load split them."
                )
    problems += images_without_rows(split_of, named)

    classes = sorted({str(row.label) for row in found["train"].values()}, key=class_order)
    if not classes:
        raise DataError(f"{root}: no training image has a class.\nCheck the folder and labels=.")
    _check_spellings(found["train"].values())
    label_of = {name: label for label, name in enumerate(classes)}
    samples: dict[str, list[Sample]] = {split: [] for split in found}
    for split, rows in found.items():
        for image, row in rows.items():
            if row.label in label_of:
                samples[split].append((image, label_of[row.label]))
            else:
                message = (
                    f'no training image has its class "{row.label}" ({row.place}).\n'
                    "Correct the class, or remove the row."
                )
                problems.append(Problem("unknown-class", image, message, [image], split))
    has_splits = bool(found.keys() - {"train", *own})
    group_of = {image: row.group for image, row in found["train"].items() if row.group}
    return FolderScan(classes, samples, problems, {"train": root}, has_splits, group_of)


def split_by_folder(image: Path, root: Path) -> str | None:
    """The split that a folder between ``root`` and the image is named for, as ``test_images``."""
    for name in image.parts[len(root.parts) : -1]:
        if match := _SPLIT_FOLDER.fullmatch(name.lower()):
            return SPLIT_NAMED[match[1]]
    return None


def _as_spelt_in(images: Iterable[Path], folder: Path) -> Path:
    """``../data/val`` and ``/home/ann/data/val`` are one folder, whose images must count once."""
    known = {
        above
        for parent in {image.parent for image in images}
        for above in (parent, *parent.parents)
    }
    return next(filter(folder.samefile, sorted(known)), folder)


def _checked_rows(table: MatchedTable) -> list[Row]:
    """The rows with their groups, if the table has one class for each and no id that could leak."""
    title, rows, class_columns, groups, others = table
    if groups:
        rows = [row._replace(group=g) for row, g in zip(rows, groups.group_names(), strict=True)]
    together = [row.group or row.name for row in rows]
    check_ids(others, together, _GROUP_OR_LEAVE_OUT, labels=[row.label for row in rows])
    if len(class_columns) != 1:
        maybe = f" It could be any of {class_columns}." if class_columns else ""
        raise DataError(
            f"{title}: it is unclear which column holds the classes.{maybe}\nPass a DataFrame "
            'with only the names, the classes and any groups, as in labels=table[["id", "breed"]].'
        )
    labels = {row.label for row in rows}
    for row in rows:
        if reason := why_no_class(row.label or "", labels):
            raise DataError(f"{row.place}: {reason}")
        if row.split and row.split.lower() not in SPLIT_NAMED:
            raise DataError(
                f'{row.place}: a column seems to give the splits, but "{row.split}" is not '
                '"train", "valid" or "test".\nWrite those, or leave that column out.'
            )
    return rows


def why_no_class(label: str, labels: Set[str | None]) -> str | None:
    """The cause and the remedy, if ``label``, one of a table's ``labels``, is no single class."""
    if re.fullmatch(r"-?\d*[.,]\d+|-?[\d.]+e-\d+", label):
        return (
            f"{label} looks like a measurement, not a class.\n"
            "Give classes as names or whole numbers."
        )
    words = re.split(r"[\s,;|]+", label)
    is_several = len(words) > 1 and (labels >= {*words} or all(map(str.isdigit, words)))
    if is_several or re.fullmatch(r"\[.*[ ,].*\]", label):
        return (
            f'"{label}" looks like several classes, but an image can have only one.\n'
            'If it is one, join its words with "_". For several, write a list file with '
            "a 0 or a 1 for each class, and use solutions.paddle_style.load."
        )
    return None


def _check_rows_agree(row: Row, first: Row) -> None:
    for what, here, there in (("class", row.label, first.label), ("group", row.group, first.group)):
        if here != there:
            raise DataError(
                f'{row.place}: "{row.name}" has the {what} "{here}", but "{there}" in '
                f"{first.place}.\nGive each image one {what}."
            )


def _problem_of_row(row: Row, root: Path) -> Problem | None:
    if not row.images:
        message = f"{row.place} names this image, but it is not there.\nAdd it, or remove the row."
        return Problem("stray", root / (row.name or f"({row.place})"), message)
    if len(row.images) > 1:
        message = (
            f'"{row.name}" in {row.place} could mean this image or {row.images[1]}.\n'
            "Write the name with its folder and its extension."
        )
    elif row.label is None:
        message = f"{row.place} gives this image no class.\nFill it in."
    else:
        return None
    return Problem("stray", row.images[0], message, row.images)


def images_without_rows(split_of: SplitOf, named: set[Path]) -> Iterator[Problem]:
    """One problem for each image, or one for a whole folder that no row leads to."""
    labelled_folders = {image.parent for image in named}
    unlabelled = defaultdict(list)
    for image in (image for image in split_of if image not in named):
        if image.parent in labelled_folders:
            message = "this image has no row in the table, so no label.\nAdd one, or move it away."
            yield Problem("stray", image, message, [image], split_of[image])
        else:
            unlabelled[image.parent].append(image)
    for folder, images in unlabelled.items():
        message = "no row of the table names an image here.\nAdd rows, or move the images away."
        yield Problem("unlabelled", folder, message, images, split_of[images[0]])


def _check_spellings(rows: Iterable[Row]) -> None:
    """``cat``, ``Cat`` and ``cat.`` are one class with typing errors. ``a`` and ``A`` are two."""
    first_with: dict[str, Row] = {}
    for label, row in {str(row.label): row for row in rows}.items():
        plain = unicodedata.normalize("NFKC", label).rstrip(".。") or label
        other = first_with.setdefault(plain.casefold() if len(plain) > 1 else plain, row)
        if other is not row:
            raise DataError(
                f'{row.place}: the class "{label}" looks like "{other.label}" in {other.place}.\n'
                "Spell them alike if they are one class, and less alike if they are two."
            )


# From a table to rows with images.


def match_table(
    source: Any,
    split_of: SplitOf,
    split: str,
    encoding: str | None = None,
    groups: str | None = None,
) -> MatchedTable:
    """Find a table's column of file names, its classes, and the image of each row.

    Args:
        source: A file or a DataFrame.
        split_of: Every image, with the split that its folder is named for, if any.
        split: The one that the table is for. It tells ``train/1.jpg`` from ``test/1.jpg``.
        encoding: The encoding of the file.
        groups: The heading of the column of groups, if there is one.

    Returns:
        ``.title``, ``.class_columns``, ``.rows``, which is empty if no column names images,
        ``.groups``, and ``.others``: the columns that hold no names, classes, splits or groups.
    """
    table = _read(source, encoding)
    columns = [list(map(_text, table.frame.iloc[:, i])) for i in range(table.frame.shape[1])]
    cells = list(zip(*columns, strict=True))
    if not cells:
        return MatchedTable(table.title, [], [])

    # Find the headings, and leave out the columns that are empty, count rows or hold the groups.
    used = [i for i, column in enumerate(columns) if any(column)]
    top, headings = 0, table.names
    if table.layout:  # Below any title, a file has headings or data. The file name will tell which.
        top = next((i for i, row in enumerate(cells) if 2 * sum(map(bool, row)) > len(used)), 0)
        headings = list(cells[top])
    used = [i for i in used if headings[i] != groups]
    values = {i: set(columns[i][top + bool(table.layout) :]) - {"", headings[i]} for i in used}
    indices = [i for i in used if _INDEX_HEADING.fullmatch(headings[i]) and len(used) > 2]
    used = [i for i in used if i not in indices or not all(map(str.isdigit, values[i]))]

    # The names are in the column that fits the most images.
    by_ending = cache(partial(_by_ending, split_of))
    matches = {i: _find_images(set(columns[i]), by_ending, split_of, split) for i in used}
    # A row counter also fits images called 1.jpg, 2.jpg…, so longer names win a tie.
    names = max(used, key=lambda i: sum(map(len, matches[i])), default=None)
    if names is None or not _is_column_of_names(columns[names], matches[names], split_of):
        return MatchedTable(table.title, [], [])

    # The other columns may hold splits and classes.
    others = [i for i in used if i != names and i not in indices]
    for other in others:
        fits_too = matches[other].keys() == matches[names].keys()
        if fits_too and columns[other][top + 1 :] != columns[names][top + 1 :]:
            raise DataError(
                f'{table.title}: "{headings[names]}" and "{headings[other]}" could each hold the '
                "file names.\nDelete the one that does not."
            )
    splits = [
        i
        for i in others
        if _holds_splits(headings[i], values[i] | ({""} & {*columns[i][top:]}), len(others) == 1)
    ]
    classes = _class_columns({i: headings[i] for i in others if i not in splits})

    # The rows, without any title and headings.
    kept = [row for row in range(len(cells)) if row >= top or cells[row][names] in matches[names]]
    if table.layout and _starts_with_headings(cells[top:], names, matches[names]):
        kept = [row for row in kept if cells[row] != cells[top]]  # Joined files repeat them.
    rows = []
    for row in kept:
        name, label = cells[row][names], cells[row][classes[0]] if classes else ""
        line = table.lines[row] if table.layout else row
        known = None if _MISSING.fullmatch(label) else label
        images, own_split = matches[names].get(name, []), cells[row][splits[0]] if splits else ""
        rows.append(Row(table.place(row), line, name, images, known, own_split))

    # The same rows as a table, in which to look for groups and ids.
    texts = [["" if _MISSING.fullmatch(cell) else cell for cell in cells[row]] for row in kept]
    frame = pd.DataFrame(texts, table.frame.index[kept], headings, dtype=object)
    table = replace(table, frame=frame, lines=[row.line for row in rows if table.layout])
    group_column = Column.of(table, groups, "for groups=") if groups else None
    unused = [i for i in others if i not in (*splits, *classes[:1])]
    rest = [Column(table, headings[i], frame.iloc[:, i]) for i in unused]
    return MatchedTable(table.title, rows, [headings[i] for i in classes], group_column, rest)


def _holds_splits(heading: str, values: set[str], is_only_column: bool) -> bool:
    """Beside only the names, a column called ``is_valid`` is the class."""
    words = {*map(str.lower, values)} - {""}
    may_be = re.fullmatch(r"(?i)(sub|data)?set|usage|phase", heading) and words & SPLIT_NAMED.keys()
    is_named_so = not is_only_column and bool(may_be or _SPLIT_HEADING.fullmatch(heading))
    return (is_named_so and len(values) > 1) or (len(words) > 1 and words <= SPLIT_NAMED.keys())


def _class_columns(headings: dict[int, str]) -> list[int]:
    """Those that may hold the classes, the likeliest first. ``label_source`` settles nothing."""
    likely = [i for i, heading in headings.items() if re.search(_CLASS_WORD, heading.lower())]
    if len(likely) == 1 and not _CLASS_HEADING.fullmatch(headings[likely[0]]):
        return list(dict.fromkeys([*likely, *headings]))
    return list(headings) if len(headings) == 1 else likely


def _read(source: Any, encoding: str | None) -> Table:
    if isinstance(source, pd.DataFrame):
        return _with_index(Table(source, "the labels table"))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"Labels come from a file or a DataFrame, not a {type(source).__name__}.")
    try:
        return scan_table(Path(source), ReadOptions(header=False, dtype=str, encoding=encoding))
    except TypeError:  # Parquet and JSON Lines name their columns, so they take no header=.
        return _with_index(scan_table(Path(source), ReadOptions(encoding=encoding)))
    except DataError as error:
        if not re.search(r"\b(sep|sheet|skip_\w+)=", str(error)):
            raise
        remedy = "That option is tabular.read_table's. Pass the DataFrame that it gives as labels=."
        raise DataError(f"{error}\n{remedy}") from error


def _with_index(table: Table) -> Table:
    """An index that is not just row numbers becomes a column: it may hold the file names."""
    index = table.frame.index
    if index.name in table.frame.columns or not (index.name or index.dtype.kind == "O"):
        return table
    return replace(table, frame=table.frame.reset_index(allow_duplicates=True))


def _text(cell: Any) -> str:
    """One empty cell makes pandas, or a spreadsheet, turn the 3 of a whole column into 3.0."""
    text = "" if pd.isna(cell) is True else normalized_name(str(cell).strip())
    return whole[1] if (whole := re.fullmatch(r"(-?\d+)\.0+", text)) else text


def _by_ending(images: Iterable[Path], length: int) -> dict[Parts, list[Path]]:
    """The images by the last ``length`` parts of their paths, with and without the extension."""
    found = defaultdict(list)
    for image in images:
        for name in {image.stem, image.name}:
            found[tuple(map(normalized_name, (*image.parts[-length:-1], name)))].append(image)
    return found


def _longest_ending(parts: Parts, by_ending: Callable[[int], dict[Parts, list[Path]]]) -> Parts:
    """As much of a row's path as some image's ends in. Its start may be another machine's."""
    length = 0
    while length < len(parts) and parts[-length - 1 :] in by_ending(length + 1):
        length += 1
    return parts[-length:] if length >= min(len(parts), 2) else ()


def _find_images(
    cells: Collection[str],
    by_ending: Callable[[int], dict[Parts, list[Path]]],
    split_of: SplitOf,
    split: str,
) -> dict[str, list[Path]]:
    """The images that each cell can mean. Those of the table's own split come first."""
    paths = {cell: tuple(cell.replace("\\", "/").removeprefix("./").split("/")) for cell in cells}
    endings = {cell: _longest_ending(parts, by_ending) for cell, parts in paths.items()}
    # If ann/scan/1.jpg is lost, its row must not mean bo/scan/1.jpg, which another row fits better.
    taken = {ending[start:] for ending in endings.values() for start in range(1, len(ending))}
    found: dict[str, list[Path]] = {}
    elsewhere: dict[str | None, dict[str, list[Path]]] = defaultdict(dict)
    for cell, ending in endings.items():
        if not ending or (ending in taken and ending != paths[cell]):
            continue
        images = by_ending(len(ending))[ending]
        own = [image for image in images if split_of[image] == split]
        own = own or [image for image in images if split_of[image] is None or len(ending) > 1]
        if own:
            found[cell] = own
        else:
            elsewhere[split_of[images[0]]][cell] = images
    # If train/7.jpg is lost, its row must not label test/7.jpg. But a table may cover both splits.
    sizes = Counter(split_of.values()) if elsewhere else {}
    for other, here in elsewhere.items():
        if 2 * len(here) > min(sizes[other], len(cells)):
            found |= here
    return found


def _is_column_of_names(
    column: list[str], found: dict[str, list[Path]], images: Collection[Path]
) -> bool:
    """It must fit half of the rows, or half of the images in the folders that it leads to."""
    folders = {image.parent for some in found.values() for image in some}
    size = sum(image.parent in folders for image in images)
    return bool(found) and 2 * len(found) >= min(len(set(column)) - 1, size)


def _starts_with_headings(cells: list[tuple[str, ...]], names: int, found: Collection[str]) -> bool:
    """A first row whose image is lost is data all the same, if other rows share its class."""
    first = cells[0]
    if first[names] in found or first[names].lower().endswith(EXTENSIONS):
        return False
    below = (row for row in cells if row != first)
    return not any(a == b != "" for row in below for a, b in zip(first, row, strict=True))
