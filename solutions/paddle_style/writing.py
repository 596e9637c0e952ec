"""Split a folder of class folders, and write its list files and label map."""

import csv
import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from solutions.errors import DataError, check_switch
from solutions.files import write_whole
from solutions.folders import scan_folder
from solutions.image_files import split_samples
from solutions.paddle_style.list_files import SEPARATOR, is_image_name
from solutions.splits import SplitPlan, check_fractions

_FILE_NAMES = ("train_list.txt", "valid_list.txt", "test_list.txt", "label_list.txt")


class ListFiles(NamedTuple):
    """The paths that :func:`write_lists` wrote. A split that was left out is ``None``."""

    train: Path
    valid: Path | None
    test: Path | None
    label_map: Path


def write_lists(
    folder: str | Path,
    destination: str | Path | None = None,
    *,
    valid: float = 0.1,
    test: float = 0.1,
    seed: int = 0,
    overwrite: bool = False,
) -> ListFiles:
    """Split a folder of class folders, and write a list file for each split and a label map.

    Args:
        folder: Holds one subfolder of images for each class.
        destination: The folder for the files. By default, ``folder`` itself. Paths start from
            it, or are absolute if the two share no folder.
        valid: The fraction of each class for validation.
        test: The fraction of each class for testing.
        seed: The same seed gives the same splits. Identical images stay in one split, and adding
            an image moves at most two others.
        overwrite: Replace existing lists, and remove the list of a split that is now left out.
            Otherwise, if any of the files exists, nothing is written.

    Returns:
        The paths ``.train``, ``.valid``, ``.test`` and ``.label_map``, of UTF-8 files. A split that
        is left out is ``None``.

    >>> import tempfile
    >>> from solutions import data
    >>> with tempfile.TemporaryDirectory() as destination:
    ...     lists = write_lists(data.locate("flowers-starter"), destination, test=0)
    >>> [path and path.name for path in lists]
    ['train_list.txt', 'valid_list.txt', None, 'label_list.txt']
    """
    check_switch("overwrite", overwrite)
    folder = Path(os.path.expanduser(folder)).resolve()
    destination = folder if destination is None else Path(os.path.expanduser(destination)).resolve()
    _check_destination(destination, folder, overwrite)

    scan = scan_folder(folder)
    if scan.has_splits and all(problem.kind != "layout" for problem in scan.problems):
        raise DataError(
            f"{folder}: its folders look like splits, not classes.\n"
            "Give the folder that holds the class folders, or use solutions.image_folder.load."
        )
    for problem in scan.problems:
        if problem.kind != "doubt":
            raise DataError(f"{problem.path}: {problem.message}")
    check_fractions(valid, test)
    splits, _ = split_samples(scan.samples, SplitPlan(valid, test, seed), classes=scan.classes)

    # Where the two share a folder, paths are relative, so that both can be moved together.
    is_near = destination.parts[:2] == folder.parts[:2]
    start = Path(os.path.relpath(folder, destination)) if is_near else folder
    texts = [
        "".join(_line((start / path.relative_to(folder)).as_posix(), label) for path, label in part)
        for part in splits.values()
    ]
    texts.append("".join(_line(label, name) for label, name in enumerate(scan.classes)))

    files = [destination / name for name in _FILE_NAMES]
    for file, text in zip(files, texts, strict=True):
        if text:
            write_whole(file, text)
        else:
            file.unlink(missing_ok=True)  # An older list would overlap the new training split.
    return ListFiles(*(file if file.exists() else None for file in files))  # type: ignore[arg-type]


def _check_destination(destination: Path, folder: Path, overwrite: bool) -> None:
    if folder in destination.parents:
        raise ValueError(
            f"{destination} would be taken for a class, or a part of one.\n"
            f"Write the lists to {folder} itself, or to a folder outside it."
        )
    if destination.is_file():
        raise ValueError(f"{destination} is a file.\nGive the folder that is to hold the lists.")
    existing = [name for name in _FILE_NAMES if (destination / name).exists()]
    if existing and not overwrite:
        raise FileExistsError(
            f"{destination} already holds {', '.join(existing)}, so nothing was written.\n"
            "Give another destination, or pass overwrite=True."
        )


def _line(first: str | int, second: str | int) -> str:
    """A path and its label, or a label and its name."""
    is_path = isinstance(first, str)
    name = str(first if is_path else second)
    if re.search("[\\\\\r\n\ufeff\ud800-\udfff]", name):
        raise DataError(
            f"{name!a}: a list file cannot hold a backslash, a line break or an undecodable byte "
            "in a name.\nRename it."
        )
    # Paddle's own tools know no quoting, so quote only the names that would be misread.
    may_end_in_a_label = is_path and not is_image_name(name) and re.search(SEPARATOR, name)
    if not may_end_in_a_label and not re.search(rf"""^(?:["':：]|{SEPARATOR})|[\s,;]$""", name):
        return f"{first} {second}\n"
    line = io.StringIO()
    writer = csv.writer(line, delimiter=" ", lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([first, second])
    return line.getvalue()
