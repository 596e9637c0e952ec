"""The fast path for a large table: if its file is tidy, pandas reads it straight from the disk.

pandas misreads an untidy file without a word: it pads a short row, for one. So while it parses,
a second thread checks that the file goes on as it began.
"""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from solutions import files, table_layout
from solutions.table_layout import SPACES
from solutions.tables import Csv, ReadOptions, Table, parse_csv, split_at_header

_BLOCK_BYTES = 2**20  # It stays in the processor's cache, and threads seldom wait for each other.


def read_tidy_file(path: Path, options: ReadOptions) -> Table:
    """Read a UTF-8 file that has one whole row on each line. Any other is a ``ValueError``."""
    size = path.stat().st_size
    _require(options.encoding in (None, "utf-8") and options.sheet is None)
    _require(not options.skip_footer and size <= files.MAX_BYTES)
    with path.open("rb") as file:
        head = [file.readline() for _ in range(2 * table_layout.SAMPLE_ROWS)]
    text = files.decode(b"".join(head), name=path.name, encoding="utf-8")
    rows = table_layout.split_text(
        text, path.name, options.sep, options.skip_rows or 0, options.like
    )
    top, header, body = split_at_header(replace(rows, encoding="utf-8"), options)
    first = table_layout.not_empty(body).lines[0]
    lines = range(first, first + size)  # More than enough, until they have been counted.
    body, width = replace(body, lines=lines), len(header or body.cells(0))
    _require(width > 1 and {*map(len, body.sample)} == {width} and not body.dropped_lines)
    # Runs of spaces, Markdown's rule and an old Mac's line ends all need tidying.
    _require(rows.sep != SPACES and not re.search(r"\r[^\n]|--:? *\|", text))

    start = sum(map(len, head[: first - 1]))
    csv = _CsvFile(body, path, start, top.texts[-1] if header else "")
    table = parse_csv(csv, top, header, options)
    _require(not _has_empty_rows(table.frame))
    titles = [line for line in top.lines if line != table.header_line]
    return replace(table, lines=lines[: len(table.frame)], skipped_lines=titles)


def _require(is_tidy: bool) -> None:
    if not is_tidy:
        raise ValueError("This file needs the plain path.")


@dataclass(frozen=True)
class _CsvFile(Csv):
    """The rows stay on the disk, where pandas can read them with several threads."""

    path: Path
    start: int  # The byte at which they begin.
    header: str

    def source(self) -> dict[str, Any]:
        return {"filepath_or_buffer": self.path, "skiprows": self.body.lines[0] - 1}

    def read_and_find_zeros(self, whole: list[int], **how: Any) -> tuple[pd.DataFrame, bool]:
        with ThreadPoolExecutor(1) as pool:
            check = pool.submit(_check_rest, self, whole)
            frame = self.read(**how)
        count, has_zeros = check.result()
        _require(len(frame) == count)
        return frame, has_zeros

    def untidy(self, frame: pd.DataFrame, words: list[int]) -> list[int]:
        return [at for at in words if not _is_tidy(frame[at])]


def _is_tidy(words: pd.Series) -> bool:
    """ASCII with no space around a cell is tidy. Arrow holds the letters end to end."""
    chunks = pa.table({"words": words}).column(0).chunks if words.dtype == "str" else []
    letters = [np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in chunks]
    lowest = min((each.min(initial=127) for each in letters), default=0)  # Below 0: not ASCII.
    return bool(lowest > ord(" ") or (lowest > 0 and words.str.strip().equals(words)))


def _check_rest(csv: _CsvFile, whole: list[int]) -> tuple[int, bool]:
    """How many rows there are, and whether a ``whole`` column may have leading zeros."""
    body, header = csv.body, csv.header.encode()
    width, letters, count, has_zeros = len(body.cells(0)), set(header), 0, False
    size = _BLOCK_BYTES + 8 * max(map(len, body.texts))
    masks = np.empty((2, size), bool)  # New ones for each block would take half as long again.
    with csv.path.open("rb") as file:
        file.seek(csv.start)
        while block := file.read(size):
            if len(block) < size:
                block = block.rstrip(b"\r\n") + b"\n"
            end = block.rfind(b"\n") + 1
            _require(end > 1)
            file.seek(end - len(block), os.SEEK_CUR)
            last = block[block.rfind(b"\n", 0, end - 1) + 1 : end]

            characters = np.frombuffer(block, np.int8, end)
            is_edge, mask = masks[:, :end]
            separators = int(np.count_nonzero(np.equal(characters, ord(body.sep), out=is_edge)))
            # This counts spaces, quotation marks, NUL and all that is not ASCII as line ends.
            lines = np.count_nonzero(np.less_equal(characters, ord('"'), out=mask))
            has_others = separators != lines * (width - 1)
            if has_others or 0 in whole:  # Otherwise, a whole number follows a separator.
                is_edge |= mask
            if has_others:  # The block has some of those, so look closer.
                _require(b"\0" not in block)
                _require(characters.min() > 0 or "\ufeff" not in block[:end].decode())
                lines = np.count_nonzero(np.equal(characters, ord("\n"), out=mask))
                if b'"' in block:
                    separators = _without_quoted_cells(block[:end], body.sep).count(ord(body.sep))
                # A row that is too long would hide a short one here, but pandas refuses it.
                _require(separators == lines * (width - 1))
            count += int(lines)
            # Finding one byte is ten times quicker, and most blocks lack some letter of the header.
            if header and all(letter in block for letter in letters):
                _require(header not in block)
            if whole and not has_zeros:
                has_zeros = _has_leading_zeros(characters, body.sep, masks[:, :end])
    rows = replace(body, texts=[*body.texts, last.decode().rstrip("\r\n")])
    _require(not table_layout.count_notes(rows) and not table_layout.ends_in_summary(rows))
    return count, has_zeros


def _without_quoted_cells(lines: bytes, sep: str) -> bytes:
    edge = re.escape(sep) + r"\r\n"
    quoted = rf'"(?<![^{edge}]")[^"\r\n]*+(?:""[^"\r\n]*+)*+"(?![^{edge}])'
    lines = re.sub(quoted.encode(), b"", lines)
    _require(b'"' not in lines)
    return lines


def _has_leading_zeros(characters: np.ndarray, sep: str, masks: np.ndarray) -> bool:
    """Whether a cell is like ``007``. The first of two ``masks`` marks what stands before cells."""
    is_before, mask = masks[:, :-2]  # Whether it is the character before such a cell.
    is_before &= np.equal(characters[1:-1], ord("0"), out=mask)
    is_before &= np.greater_equal(characters[2:], ord("0"), out=mask)  # Rules out 0.5 early.
    if not is_before.any() and characters[0] != ord("0"):
        return False
    at = np.flatnonzero(is_before)
    at = at[characters[at] >= 0] + 2  # Not the 01 of 2024年01月.
    if characters[0] == ord("0"):
        at = np.append(1, at)
    codes = characters.view(np.uint8)
    while len(at := at[codes[at] - ord("0") < 10] + 1):  # Step along each run of digits.
        if ((codes[at] <= ord('"')) | (codes[at] == ord(sep))).any():
            return True
    return False


def _has_empty_rows(frame: pd.DataFrame) -> bool:
    if any(dtype in (np.int64, bool) for dtype in frame.dtypes):  # These have no missing value.
        return False
    for at in np.argsort([dtype.kind == "O" for dtype in frame.dtypes]):  # Numbers are quicker.
        cells = frame.iloc[:, at]
        is_empty = cells.isna() | (cells == "") if cells.dtype.kind == "O" else cells.isna()
        if not is_empty.any():
            return False
        frame = frame[is_empty]
    return True
