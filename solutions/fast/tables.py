"""The fast path for a large table: if its file is tidy, pandas reads it straight from the disk.

pandas misreads an untidy file without a word: it pads a short row, for one. So while it parses,
a second thread checks that the file goes on as it began.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from solutions import files, table_layout
from solutions.table_layout import SPACES, Rows
from solutions.tables import Csv, ReadOptions, Table, has_leading_zeros, parse_csv, split_at_header

_BLOCK_BYTES = 2**18  # Small enough to stay in the processor's cache.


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
    width = len(header or table_layout.not_empty(body).cells(0))
    _require(width > 1 and {*map(len, body.sample())} == {width} and not body.dropped_lines)
    # Runs of spaces, Markdown's rule and an old Mac's line ends all need tidying.
    _require(rows.sep != SPACES and not re.search(r"\r[^\n]|--:? *\|", text))

    first = body.lines[0]
    start = sum(map(len, head[: first - 1]))
    lines = range(first, first + size)  # More than enough, until they have been counted.
    with ThreadPoolExecutor(1) as pool:
        check = pool.submit(
            _check_rest, path, start, body, top.texts[-1].encode() if header else b""
        )
        csv = Csv(path, replace(body, lines=lines), lambda: check.result()[1])
        table = parse_csv(csv, top, header, options)
    count = check.result()[0]
    _require(len(table.frame) == count and not _has_empty_rows(table.frame))
    titles = [line for line in top.lines if line != table.header_line]
    return replace(table, lines=lines[:count], skipped_lines=titles)


def _require(is_tidy: bool) -> None:
    if not is_tidy:
        raise ValueError("This file needs the plain path.")


def _check_rest(path: Path, start: int, body: Rows, header: bytes) -> tuple[int, bool]:
    """How many rows there are from the byte ``start`` on, and whether any has leading zeros."""
    width, letters, count, has_zeros = len(body.cells(0)), set(header), 0, False
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(_BLOCK_BYTES) + file.readline():
            if not file.peek(1):
                block = block.rstrip(b"\r\n") + b"\n"
                last = block[block.rfind(b"\n", 0, -1) + 1 :].decode().rstrip("\r\n")
            _require(b"\0" not in block and (block.isascii() or "\ufeff" not in block.decode()))
            # Finding one byte is ten times quicker, and most blocks lack some letter of the header.
            if header and all(letter in block for letter in letters):
                _require(header not in block)
            count += _count_rows(block, body.sep, width)
            has_zeros = has_zeros or has_leading_zeros(block, body.sep)
    end = replace(body, texts=[*body.texts, last])
    _require(not table_layout.count_notes(end) and not table_layout.ends_in_summary(end))
    return count, has_zeros


def _count_rows(block: bytes, sep: str, width: int) -> int:
    """A row that is too long would hide a short one here, but pandas refuses it."""
    if b'"' in block:
        edge = re.escape(sep) + r"\r\n"
        quoted = rf'"(?<![^{edge}]")[^"\r\n]*+(?:""[^"\r\n]*+)*+"(?![^{edge}])'
        block = re.sub(quoted.encode(), b"", block)
        _require(b'"' not in block)
    characters = np.frombuffer(block, np.uint8)
    lines, separators = (np.count_nonzero(characters == ord(mark)) for mark in ("\n", sep))
    _require(separators == lines * (width - 1))
    return int(lines)


def _has_empty_rows(frame: pd.DataFrame) -> bool:
    for at in np.argsort([dtype.kind == "O" for dtype in frame.dtypes]):  # Numbers are quicker.
        cells = frame.iloc[:, at]
        is_empty = cells.isna() | (cells == "") if cells.dtype.kind == "O" else cells.isna()
        if not is_empty.any():
            return False
        frame = frame[is_empty]
    return True
