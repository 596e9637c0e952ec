"""Read a label map: the file that gives each label a name, as in ``0 cat``."""

import csv
import os
import re
from decimal import Decimal
from pathlib import Path

from solutions.errors import DataError
from solutions.paddle_style.list_files import SEPARATOR, after_image, quote, read_lines

_NUMBER = r"[-+]?\d{1,18}(?:\.0+)?|\d(?:\.\d+)?[eE]\+\d\d"  # As spreadsheets write it, too.
_NUMBERED = re.compile(rf'"?({_NUMBER})"?(?:\s*[:：]\s*|{SEPARATOR})(.+)')
_NUMBER_LAST = re.compile(rf".+(?:{SEPARATOR}|[:：])(\d{{1,18}})")
_MAP_FORMAT = 'Write a number and then a name on each line, as in "0 cat".'


def read_label_map(path: str | Path, *, encoding: str | None = None) -> dict[int, str]:
    r"""Read the names of the classes.

    Args:
        path: A file with lines such as ``0 cat``, or with names alone, which count from 0.
            A space, tab, comma or colon follows the number.
        encoding: As in :func:`read_list`.

    Returns:
        The name of each label, in rising order of the labels.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "labels.txt").write_bytes(b"0 cat\n1 guinea pig, cavy\n")
    ...     read_label_map(Path(folder, "labels.txt"))
    {0: 'cat', 1: 'guinea pig, cavy'}
    """
    file = Path(os.path.expanduser(path))
    lines = read_lines(file, encoding)
    if not lines:
        raise DataError(f"{file.name}: the label map is empty.\n{_MAP_FORMAT}")
    first_number, first_line = next(iter(lines.items()))
    if all(after_image(line) for line in lines.values()):
        raise DataError(
            f"{file.name}, line {first_number}: this looks like a list of images, not a label "
            f"map: {quote(first_line)}.\nRead it with read_list."
        )
    matches = {number: _NUMBERED.fullmatch(_unquoted(line)) for number, line in lines.items()}
    if 2 * sum(map(bool, matches.values())) < len(lines):
        return _number_from_zero(file.name, lines)

    names: dict[int, str] = {}
    for number, match in matches.items():
        if match is None:
            raise DataError(
                f"{file.name}, line {number}: {quote(lines[number])} is not a number and a "
                f"name.\n{_MAP_FORMAT}"
            )
        if (label := int(Decimal(match[1]))) in names:
            raise DataError(
                f"{file.name}, line {number}: label {label} is already {quote(names[label])}.\n"
                "Give each class its own number."
            )
        names[label] = _unquoted(match[2])
    return dict(sorted(names.items()))


def _number_from_zero(name: str, lines: dict[int, str]) -> dict[int, str]:
    """Without numbers, a name's line is its label, so refuse what makes the lines doubtful."""
    first = next(iter(lines))
    if all(_NUMBER_LAST.fullmatch(line) for line in lines.values()):
        raise DataError(
            f"{name}, line {first}: the number in {quote(lines[first])} could be a label or part "
            f"of the name.\n{_MAP_FORMAT}"
        )
    for expected, number in enumerate(lines, first):
        if number != expected:
            raise DataError(
                f"{name}, line {expected}: a blank line among names that have no numbers.\n"
                f"Delete it if it is not a class. Or: {_MAP_FORMAT}"
            )
    return dict(enumerate(map(_unquoted, lines.values())))


def _unquoted(name: str) -> str:
    is_quoted = re.fullmatch(r'"(?:""|[^"]){1,9999}"', name)
    return next(csv.reader([name]))[0] if is_quoted else name
