"""Work out what a path holds from its first lines, since ``.txt`` and ``.tsv`` can be anything."""

import re
from pathlib import Path
from typing import Literal

from autograde.wording import say
from solutions import DataError
from solutions._decoding import detect_encoding
from solutions.paddle_style import _lines
from solutions.tabular._reading._numbers import is_amount
from solutions.text._pairs import _CREDIT

Kind = Literal["folder", "list", "table", "pairs"]

_SAMPLE_BYTES = 2**18
_SAMPLE_LINES = 2000
_LONGEST_LINE = 2000
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # gzip, xlsx and xls.
_LETTER = re.compile(r"[^\W\d_]")
_CODE = re.compile(r"[!-~]*\d[!-~]*")  # Such as "u0017" or "2024-01-05T10:00".


def recognise(path: Path) -> Kind:
    """``"folder"``, ``"list"``, ``"pairs"``, or else ``"table"``."""
    if path.is_dir():
        return "folder"
    if _lines.is_picture_name(path.name):
        raise DataError(f"{path}: {say('doctor', 'audit-one-picture')}")
    lines = _first_lines(path)
    if _is_list(lines, path):
        return "list"
    return "pairs" if _are_pairs(lines) else "table"


def _first_lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        data = file.read(_SAMPLE_BYTES)
    if data.startswith(_PACKED):
        return []
    if len(data) == _SAMPLE_BYTES:
        data = data.rpartition(b"\n")[0] or data  # Half a character would hide the encoding.
    try:
        encoding = detect_encoding(data, path.name)
    except DataError:
        encoding = "latin-1"  # The layout still shows, and its reader will name the fault.
    lines = re.split("[\r\n]+", data.decode(encoding, "replace").replace("\ufeff", ""))
    return [line[:_LONGEST_LINE] for line in lines[:_SAMPLE_LINES] if line.strip()]


def _is_list(lines: list[str], path: Path) -> bool:
    def names_a_picture(line: str) -> bool:
        return _lines.after_picture(line) is not None or any(
            _exists(path.parent, name) for name, _ in _lines.readings(line)
        )

    named = [names_a_picture(line.strip()) for line in lines[:100]]
    # A list file has no header, so "image,label" above the pictures makes a table.
    has_header = path.suffix.lower() in (".csv", ".tsv") and named[:1] == [False]
    return sum(named) > len(named) / 2 and not has_header


def _exists(folder: Path, name: str) -> bool:
    try:
        return (folder / name.replace("\\", "/")).is_file()
    except (OSError, ValueError):
        return False


def _are_pairs(lines: list[str]) -> bool:
    """Two columns of varied text, and perhaps a credit. Labels, ids and numbers make a table."""
    split = [line.rstrip().split("\t") for line in dict.fromkeys(lines)]
    rows = [[cell.strip() for cell in cells] for cells in split if len(cells) in (2, 3)]
    if not rows or len(rows) < len(split) / 2:
        return False
    for side in ([cells[0] for cells in rows], [cells[1] for cells in rows]):
        if sum(map(_is_text, side)) <= len(side) / 2 or len(set(side)) <= len(side) / 4:
            return False
    labels = [cells[2] for cells in rows if len(cells) == 3 and not _may_be_credit(cells[2])]
    return len(labels) <= len(rows) / 2


def _is_text(cell: str) -> bool:
    return bool(_LETTER.search(cell)) and not is_amount(cell) and not _CODE.fullmatch(cell)


def _may_be_credit(cell: str) -> bool:
    return len(cell.split()) > 2 or bool(_CREDIT.search(cell))
