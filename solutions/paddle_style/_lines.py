"""One line of a list file. It is read from the right, since only the path may hold anything."""

import re
from collections.abc import Iterator
from pathlib import Path

from solutions._decoding import read_text
from solutions.images import EXTENSIONS

SEPARATOR = r"(?:\s*+[,;，；、]\s*+|\s++)"
EXTENSION = rf"(?i:{'|'.join(map(re.escape, EXTENSIONS))})"

# Spreadsheets quote labels, and write 3 as 3.0.
_LABEL = re.compile(rf'{SEPARATOR}"?([-+]?\d{{1,99}}+)(?:\.0++)?"?')
_LABELS = re.compile(rf"(?:{_LABEL.pattern})++")
_UNQUOTED = re.compile(rf"(.+?)({_LABELS.pattern})")
_QUOTED = re.compile(rf"""(["'])((?:\1\1|(?!\1).)++)\1({SEPARATOR}.*|)""")
_PICTURE_THEN_MORE = re.compile(rf"""(.*?{EXTENSION})["']?({SEPARATOR}.*|)""")


def read_lines(path: Path, encoding: str | None) -> dict[int, str]:
    """The lines that hold something, by line number, without spaces or separators at the end."""
    lines = enumerate(read_text(path, encoding=encoding).split("\n"), 1)
    return {number: text for number, line in lines if (text := line.strip().rstrip(",; \t"))}


def readings(line: str) -> Iterator[tuple[str, list[int]]]:
    """Each way to read ``line`` as a path and labels. There is none for a bad line.

    Only a path without a picture's extension can leave a doubt:

    >>> list(readings("img 2.jpg 1, 0"))
    [('img 2.jpg', [1, 0])]
    >>> list(readings("img 2 1"))
    [('img', [2, 1]), ('img 2', [1])]
    """
    if quoted := _QUOTED.fullmatch(line):
        mark, name, rest = quoted.groups()
        name = name.replace(2 * mark, mark)
        if not rest:  # A spreadsheet with one column quotes the whole line.
            yield from readings(name)
        elif _LABELS.fullmatch(rest):
            yield name, _labels(rest)
    elif match := _UNQUOTED.fullmatch(line):
        yield match[1], _labels(match[2])
        if not is_picture_name(match[1]):
            for label in list(_LABEL.finditer(line, match.end(1)))[1:]:
                yield line[: label.start()], _labels(line[label.start() :])


def _labels(text: str) -> list[int]:
    return [int(label) for label in _LABEL.findall(text)]


def is_picture_name(name: str) -> bool:
    return name.lower().endswith(EXTENSIONS)


def after_picture(line: str) -> str | None:
    """What follows the first picture's name, separator and all; ``None`` if there is no name."""
    match = _PICTURE_THEN_MORE.fullmatch(line)
    return match[2] if match else None


def is_well_formed(line: str) -> bool:
    """In "a.jpg cat 1", the fault is the word, not a missing file called "a.jpg cat"."""
    for name, _ in readings(line):
        return is_picture_name(name) or not after_picture(name)
    return False


def fault(line: str) -> str:
    """Why a line has no reading."""
    rest = after_picture(line)
    if rest is None:
        return f"{quote(line)} is not a picture's path followed by labels"
    if not rest:
        return f"{quote(line)} has no label"
    for word in re.split(SEPARATOR, rest)[1:]:
        if not _LABEL.fullmatch(f" {word}"):
            return f"the label {quote(word)} is not a whole number" if word else "a label is empty"
    return f"{quote(line)} has a stray quotation mark"


def quote(text: str) -> str:
    """A piece of the file, short enough for a message."""
    return f'"{text}"' if len(text) <= 120 else f'"{text[:60]} ... {text[-55:]}"'
