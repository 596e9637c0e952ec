"""Read list files, which have ``path label [label…]`` on each line.

``scan_list`` returns the samples and a list of problems. ``read_list`` and the loader stop at the
first problem. The doctor reports them all.
"""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, NamedTuple

from solutions.errors import DataError
from solutions.files import read_text
from solutions.image_files import EXTENSIONS


class Entry(NamedTuple):
    """A line whose image exists."""

    path: Path
    labels: list[int]
    line: int


class LineProblem(NamedTuple):
    """Something that is wrong with one line."""

    kind: Literal["malformed", "missing", "label-count"]
    line: int
    #: The cause and, on a second line, the remedy.
    message: str
    #: For a missing image: its labels, and another folder in which it does exist.
    labels: tuple[int, ...] = ()
    found_in: Path | None = None


class ListScan(NamedTuple):
    """What :func:`scan_list` found."""

    samples: list[Entry]
    problems: list[LineProblem]
    lines: dict[int, str]


def read_list(
    path: str | Path, *, root: str | Path | None = None, encoding: str | None = None
) -> list[tuple[Path, list[int]]]:
    r"""Read a list file. Every image must exist, and every line must have as many labels.

    A path may be relative or absolute, quoted or not, with either kind of slash, and may hold
    spaces and commas. So labels are taken from the right, and in ``scan 2 1`` the file that exists
    decides. Labels are whole numbers, such as ``3``, ``-1``, ``0002`` and ``3.0``, and are never
    renumbered. Blank lines are skipped. A heading or a comment raises ``DataError``.

    So does a list that seems to hold OCR texts of digits, after a tab: very long ones, ones with
    uneven leading zeros, or a long one of its own for nearly every image. If they are class
    numbers, put a space in place of the tab.

    Args:
        path: The list file. Spaces, tabs, commas or semicolons stand before each label.
        root: The folder from which its paths start. By default, the list file's folder.
        encoding: Needed unless the file is in UTF-8, UTF-16, GBK or Windows-1252.

    Returns:
        The absolute path and the labels of each line, in the file's order.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Path(folder, "my cat 2.jpg").touch()
    ...     _ = Path(folder, "train.txt").write_bytes(b"my cat 2.jpg\t1,0\r\n\r\n")
    ...     [(image.name, labels) for image, labels in read_list(Path(folder, "train.txt"))]
    [('my cat 2.jpg', [1, 0])]
    """
    return [(entry.path, entry.labels) for entry in read_entries(path, root, encoding)]


def read_entries(path: str | Path, root: str | Path | None, encoding: str | None) -> list[Entry]:
    """``read_list`` for a loader, which needs the line numbers for its error messages."""
    scan = scan_list(path, root=root, encoding=encoding, max_problems=100)
    if scan.problems:
        first = scan.problems[0]
        raise DataError(f"{Path(path).name}, line {first.line}: {first.message}")
    return scan.samples


def lists_by_split(train: str | Path, own: dict[str, Any]) -> dict[str, Path]:
    """The list file of training, and that of each split in a ``SplitPlan.own``."""
    for split, file in own.items():
        if not isinstance(file, str | os.PathLike):
            raise TypeError(
                f"{split}= takes a fraction or a list file, not a {type(file).__name__}."
            )
    return {split: Path(file) for split, file in ({"train": train} | own).items()}


def read_paths(file: Path) -> list[Path]:
    """The image on each line of a list file. Its labels are passed over, and may be left out."""
    paths = []
    for number, line in read_lines(file, None).items():
        found = find_file(line, file.parent) or _scan_line(number, line, file.parent)
        if isinstance(found, LineProblem):
            if is_image_name(line):
                found = missing_image(number, line, [], file.parent)
            raise DataError(f"{file.name}, line {number}: {found.message}")
        paths.append(found if isinstance(found, Path) else found.path)
    return paths


def scan_list(
    file: str | Path,
    *,
    root: str | Path | None = None,
    encoding: str | None = None,
    max_problems: int | None = None,
) -> ListScan:
    r"""Read every line of a list file, good or bad, without opening the images.

    Args:
        file: The list file. If it is empty, or another kind of file, ``DataError`` is raised.
        root, encoding: As in :func:`read_list`.
        max_problems: Stop after this many bad lines.

    Returns:
        ``.samples``, with the path, labels and line number of each image that exists;
        ``.problems``; and ``.lines``, the text of each line by its number.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "train.txt").write_bytes(b"gone.jpg 0\nno_label.jpg\n")
    ...     [problem[:2] for problem in scan_list(Path(folder, "train.txt")).problems]
    [('missing', 1), ('malformed', 2)]
    """
    file = Path(os.path.expanduser(file)).absolute()
    folder = file.parent if root is None else Path(os.path.expanduser(root)).absolute()
    lines = read_lines(file, encoding)
    if not lines:
        raise DataError(f"{file.name}: the list is empty.\n{_LIST_FORMAT}")
    _refuse_ocr_digits(file.name, lines)

    samples: list[Entry] = []
    problems: list[LineProblem] = []
    for number, line in lines.items():
        result = _scan_line(number, line, folder)
        if isinstance(result, Entry):
            samples.append(result)
        else:
            problems.append(result)
            if len(problems) == max_problems:
                break
    if len(problems) >= len(samples):
        _refuse_other_kinds(file.name, lines)
    return ListScan(samples, [*problems, *_uneven_label_counts(samples)], lines)


def read_lines(file: Path, encoding: str | None) -> dict[int, str]:
    """The lines that are not blank, by line number, without separators at the end."""
    lines = enumerate(read_text(file, encoding=encoding).split("\n"), 1)
    return {number: text for number, line in lines if (text := line.strip().rstrip(",; \t"))}


def _scan_line(number: int, line: str, folder: Path) -> Entry | LineProblem:
    readings = list(_split_line(line))
    found = [(path, labels) for name, labels in readings if (path := find_file(name, folder))]
    if len(found) > 1:
        message = (
            f'both "{found[0][0].name}" and "{found[1][0].name}" exist, so it is unclear where '
            "the labels begin.\nPut the path in double quotation marks."
        )
    elif found and max(map(abs, found[0][1])) >= 2**63:
        message = "a label is too large for int64.\nNumber the classes from 0."
    elif found:
        return Entry(*found[0], number)
    # In "a.jpg cat 1", the error is the word "cat", not a missing file called "a.jpg cat".
    elif readings and (is_image_name(readings[0][0]) or not after_image(readings[0][0])):
        return missing_image(number, *readings[0], folder)
    else:
        message = f"{_why_malformed(line)}.\n{_LIST_FORMAT} It has no headings or comments."
    return LineProblem("malformed", number, message)


def find_file(name: str, folder: Path) -> Path | None:
    """The file that a line names, with either kind of slash, or ``None``."""
    name = name.replace("\\", "/")
    # macOS may spell é as two characters, where other systems use one.
    forms = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
    for spelling in dict.fromkeys([name, *forms]):
        # Path.is_file raises on a name that is too long.
        if os.path.isfile(path := folder / spelling):  # noqa: PTH113
            return path
    return None


def missing_image(number: int, name: str, labels: list[int], folder: Path) -> LineProblem:
    """The problem of a line whose file is not in ``folder``, with the likeliest remedy."""
    others = (folder.parent, folder / "images", Path.cwd())
    found_in = next((other for other in others if find_file(name, other)), None)
    cause = f"no file {quote(name)} (looked in {folder})."
    if found_in:
        remedy = f"It is in another folder: pass root={found_in.as_posix()!r}."
    elif PureWindowsPath(name).anchor:
        cause = f"no file {quote(name)}."
        remedy = (
            "The path is absolute, so it may belong to another computer. "
            "Write paths from the list file's folder."
        )
    else:
        remedy = (
            "Check the spelling, capitals too. "
            "Paths are read from the list file's folder; pass root= to use another."
        )
    if not found_in and not name.isascii():  # A short file in GBK can also be valid UTF-8.
        remedy += ' If the name looks garbled, pass the list\'s encoding=, as in encoding="gbk".'
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        cause = f"this system's locale cannot spell the file name {name!a}."
        remedy = "Set the environment variable PYTHONUTF8=1, and start Python again."
    return LineProblem("missing", number, f"{cause}\n{remedy}", tuple(labels), found_in)


def _uneven_label_counts(samples: list[Entry]) -> Iterator[LineProblem]:
    """Blame the lines that differ from most, even if one of them comes first."""
    for usual, _ in Counter(len(entry.labels) for entry in samples).most_common(1):
        example = next(entry for entry in samples if len(entry.labels) == usual)
        for entry in samples:
            if (count := len(entry.labels)) != usual:
                message = (
                    f"{count} label{'s' * (count > 1)}, but line {example.line} has {usual}.\n"
                    "A batch needs as many on every line. If an image can be in several classes, "
                    "write a 0 or a 1 for each class."
                )
                yield LineProblem("label-count", entry.line, message)


# Splitting a line. A path may hold spaces and commas without being quoted, which no CSV reader
# allows, so the labels are taken from the right.

SEPARATOR = r"(?:\s*+[,;，；、]\s*+|\s++)"
_LABEL = re.compile(rf'{SEPARATOR}"?([-+]?\d{{1,99}}+)(?:\.0++)?"?')  # Also "3" and 3.0.
_LABELS = re.compile(rf"(?:{_LABEL.pattern})++")
_PATH_THEN_LABELS = re.compile(rf"(.+?)({_LABELS.pattern})")
_QUOTED_THEN_MORE = re.compile(rf"""(["'])((?:\1\1|(?!\1).)++)\1({SEPARATOR}.*|)""")
_EXTENSION = rf"(?i:{'|'.join(map(re.escape, EXTENSIONS))})"
_IMAGE_THEN_MORE = re.compile(rf""".*?{_EXTENSION}["']?({SEPARATOR}.*|)""")
_LIST_FORMAT = 'A list file has a path and whole-number labels on each line, as in "cats/1.jpg 0".'


def _split_line(line: str) -> Iterator[tuple[str, list[int]]]:
    """Each way to read ``line`` as a path and labels. Only a path without an extension has two.

    >>> list(_split_line("img 2.jpg 1, 0")), list(_split_line("img 2 1"))
    ([('img 2.jpg', [1, 0])], [('img', [2, 1]), ('img 2', [1])])
    """
    if quoted := _QUOTED_THEN_MORE.fullmatch(line):
        mark, name, rest = quoted.groups()
        name = name.replace(2 * mark, mark)
        if not rest:  # A spreadsheet with one column quotes the whole line.
            yield from _split_line(name)
        elif _LABELS.fullmatch(rest):
            yield name, _labels_in(rest)
    elif match := _PATH_THEN_LABELS.fullmatch(line):
        yield match[1], _labels_in(match[2])
        if not is_image_name(match[1]):
            for label in list(_LABEL.finditer(line, match.end(1)))[1:]:
                yield line[: label.start()], _labels_in(line[label.start() :])


def _labels_in(text: str) -> list[int]:
    return [int(label) for label in _LABEL.findall(text)]


def is_image_name(name: str) -> bool:
    """Whether it ends in the extension of an image."""
    return name.lower().endswith(EXTENSIONS)


def after_image(line: str) -> str | None:
    """What follows the first image's name, or ``None`` if the line has no such name."""
    match = _IMAGE_THEN_MORE.fullmatch(line)
    return match[1] if match else None


def names_an_image(line: str, folder: Path) -> bool:
    """Whether a line of text could come from a list file.

    Args:
        line: The line, without its line end.
        folder: Where to look for a file whose name has no image's extension.

    Returns:
        True if it has an image's name, or a file that exists followed by labels.

    >>> names_an_image("cats/1.jpg 0", Path()), names_an_image("path label", Path())
    (True, False)
    """
    is_named = after_image(line) is not None
    return is_named or any(find_file(name, folder) for name, _ in _split_line(line))


def _why_malformed(line: str) -> str:
    rest = after_image(line)
    if rest is None:
        return f"{quote(line)} is not an image's path followed by labels"
    if not rest:
        return f"{quote(line)} has no label"
    for word in re.split(SEPARATOR, rest)[1:]:
        if not word:
            return "a label is empty"
        if not _LABEL.fullmatch(f" {word}"):
            return f"the label {quote(word)} is not a whole number"
    return f"{quote(line)} has a stray quotation mark"


def quote(text: str) -> str:
    """A piece of the file, short enough for a message."""
    return f'"{text}"' if len(text) <= 120 else f'"{text[:60]} ... {text[-55:]}"'


# Other kinds of file that people take for list files.

_NUMBER_FIRST = re.compile(rf"\d+(?:{SEPARATOR}|[:：])")
_ONLY_NUMBERS = re.compile(r'(?:[-+.\d\s,;，；、"\[\]]|[eE][-+])*+')


def _refuse_other_kinds(name: str, lines: dict[int, str]) -> None:
    """If most lines belong to one other kind of file, name that kind."""
    kinds = {number: _other_kinds(line) for number, line in islice(lines.items(), 1000)}
    for kind in kinds[next(iter(lines))]:
        fitting = [number for number, fits in kinds.items() if fits[kind]]
        if 2 * len(fitting) > len(kinds):
            raise DataError(
                f"{name}, line {fitting[0]}: this looks like {kind}: "
                f"{quote(lines[fitting[0]])}.\n{_LIST_FORMAT}"
            )


def _other_kinds(line: str) -> dict[str, object]:
    """Whether the line fits each kind. The narrower kinds come first."""
    after = after_image(line)
    rest = after or ""
    has_words, number_first = not _ONLY_NUMBERS.fullmatch(rest), _NUMBER_FIRST.match(line)
    return {
        "a segmentation list, which solutions.segmentation.load reads": (
            is_image_name(rest.rstrip("\"'"))
        ),
        "a list of pairs of images": after_image(rest),
        "a detection list, with annotation files": rest.lower().endswith((".xml", ".json")),
        "an OCR detection list, with text boxes": '"transcription"' in rest,
        "an OCR list, or a list with class names": rest.startswith("\t") and has_words,
        "a list with class names, or OCR texts, in place of numbers": has_words,
        "a list with its labels before its paths, or with none": number_first and after == "",
        "a label map, which read_label_map reads": (
            (number_first and after is None) or not re.search(r"[./\\]|\d$", line)
        ),
    }


def _refuse_ocr_digits(name: str, lines: dict[int, str]) -> None:
    """An OCR list of meter readings or captchas would pass as a list file, and lose its zeros."""
    texts = []
    for line in lines.values():
        if not (match := re.fullmatch(r"[^\t]+\t(\d+)", line)):
            return
        texts.append(match[1])
    if sign := _sign_of_ocr(texts):
        raise DataError(
            f"{name}, line {next(iter(lines))}: this looks like an OCR list whose texts are "
            f"digits: a tab follows each path, and {sign}.\n"
            "If they are class numbers after all, put a space in place of each tab."
        )


def _sign_of_ocr(texts: list[str]) -> str | None:
    """Class numbers are small, come up again or lie close together, and are padded alike."""
    if sum(len(text.lstrip("0")) >= 8 for text in texts) > len(texts) / 2:
        return "the numbers are too long to be classes"
    shortest = min(map(len, texts))
    padded = [text for text in texts if len(text) > 1 and text.startswith("0")]
    if uneven := [text for text in padded if len(text) > shortest]:
        return f"the leading zeros of {quote(uneven[0])} are not padding"
    values = [float(text) for text in texts]
    are_distinct = len(set(texts)) >= 0.9 * len(texts)
    are_far_apart = max(values) - min(values) > max(1000, 10 * len(texts))
    if shortest >= 4 and are_distinct and are_far_apart and len(texts) >= (3 if padded else 10):
        return "nearly every image has a long number of its own"
    return None
