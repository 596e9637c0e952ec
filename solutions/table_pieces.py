"""Read a table piece by piece, for a file that is too large to hold in memory.

Each piece is parsed by the code in ``tables.py``, under the header that the first piece has.
One row must not be longer than ``files.BLOCK_SIZE``.
"""

import math
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from solutions import files, table_formats, table_layout, tables
from solutions.errors import DataError
from solutions.table_formats import JSON_LINES, PARQUET, XLS, ZIP
from solutions.table_layout import POINT, Layout, Rows
from solutions.tables import ReadOptions, Table

PIECE_CELLS = 2**20  # Of a Parquet file, and of the features.


class RowDataset:
    """Each row's sample, with its position. Only one piece is in memory at a time.

    Args:
        pieces: The table.
        prepare: Takes some rows, and gives a tensor or a list with a sample for each.
    """

    def __init__(self, pieces: "TablePieces", prepare: Callable[[Table], Any]) -> None:
        self.pieces, self.prepare = pieces, prepare
        # Trying one row reports a missing column now, and not in the middle of a loop.
        sizes = [math.prod(np.shape(prepare(piece.piece(0, 1)))) for piece in islice(pieces, 1)]
        self.rows_at_once = 1 + PIECE_CELLS // max([1, *sizes])

    def __len__(self) -> int:
        return self.pieces.row_count

    def __iter__(self) -> Iterator[tuple[Any, int]]:
        for piece in self.pieces:
            for start in range(0, len(piece.frame), self.rows_at_once):
                rows = piece.piece(start, start + self.rows_at_once)
                samples = self.prepare(rows)
                yield from ((samples[at], position) for at, position in enumerate(rows.positions))


class TablePieces:
    """A table as several smaller ``Table``s, in order. Each ``for`` loop reads the file anew.

    The file is read once at the start, to count its rows and to see its decimal mark. If its last
    row is labelled as a total, it is read once more, to check that.

    Args:
        source: What :func:`solutions.tables.open_table` takes. A DataFrame, a workbook or a small
            file is one piece.
        options: What is known about it.

    >>> from solutions import data
    >>> pieces = TablePieces(data.locate("penguins"), ReadOptions())
    >>> pieces.row_count, [len(piece.frame) for piece in pieces]
    (344, [344])
    """

    def __init__(self, source: Any, options: ReadOptions) -> None:
        self.options = options
        self.whole: Table | None = None
        start = _start_if_large(source)
        if start is None or start.startswith((ZIP, XLS)):
            self.whole = tables.open_table(source, options)
            self.row_count = len(self.whole.frame)
            return
        self.path = Path(os.path.expanduser(source)).absolute()
        self.is_parquet = start.startswith(PARQUET)
        self.encoding = options.encoding or (None if self.is_parquet else self._find_encoding())
        self.json_columns: dict[str, None] = {}  # The keys of all lines, in order.
        self.total: Rows | None = None
        self._count_rows()
        if self.total:
            tables.check_total(self.total, self)

    def __iter__(self) -> Iterator[Table]:
        return iter([self.whole]) if self.whole else self._pieces(self.options)

    def _count_rows(self) -> None:
        self.row_count = 0
        shown: dict[str | None, int] = {}
        piece, sums = None, Counter[Hashable]()
        # A later piece may show what "1,234" means, so for now any reading of it will do.
        for piece in self._pieces(self.options, guess_decimal=True):
            self.row_count += len(piece.frame)
            if piece.layout:
                sums.update(piece.frame.sum(numeric_only=True).to_dict())
            if piece.layout and piece.shows_decimal:
                shown.setdefault(piece.layout.decimal, piece.lines[0])
        if piece and piece.layout and self.options.skip_footer is None:
            tables.check_last_row(piece, sums.__getitem__)
        if len(shown) > 1:
            raise DataError(
                f'{self.path.name}: its decimal mark is "." after line {shown["."]:,}, and "," '
                f"after line {shown[',']:,}.\nSave the file with one, or pass decimal=."
            )
        if shown:
            self.options = replace(self.options, decimal=next(iter(shown)))

    def _pieces(self, options: ReadOptions, guess_decimal: bool = False) -> Iterator[Table]:
        if self.is_parquet:
            return self._parquet_pieces(options)
        if JSON_LINES.match(next(self._blocks())):
            return self._json_pieces(options)
        return self._text_pieces(options, guess_decimal)

    def _parquet_pieces(self, options: ReadOptions) -> Iterator[Table]:
        from pyarrow.parquet import ParquetFile  # Slow to import.

        def frames(file: IO[bytes]) -> Iterator[Any]:
            with table_formats.parquet_errors(self.path.name):
                parquet = ParquetFile(file, buffer_size=2**16, pre_buffer=False)
                for batch in parquet.iter_batches(1 + PIECE_CELLS // len(parquet.schema)):
                    yield batch.to_pandas()

        first_row = 0
        with _open(self.path) as file:
            for frame in frames(file):
                if isinstance(frame.index, pd.RangeIndex):
                    frame.index += first_row
                piece = Table(frame, self.path.name, first_row=first_row)
                yield tables.apply_options(piece, options)
                first_row += len(frame)

    def _json_pieces(self, options: ReadOptions) -> Iterator[Table]:
        line, first_row = 1, 0
        for text in self._blocks():
            frame, lines = table_formats.read_json_lines(text, self.path.name, line)
            self.json_columns |= dict.fromkeys(frame.columns)
            frame = frame.reindex(columns=list(self.json_columns))
            piece = Table(frame, self.path.name, lines=lines, first_row=first_row)
            yield tables.apply_options(piece, options)
            line += table_layout.count_line_ends(text)
            first_row += len(frame)

    def _text_pieces(self, options: ReadOptions, guess_decimal: bool) -> Iterator[Table]:
        top, header, end = None, None, 0
        for rows, is_last in self._rows(options):
            if is_last:
                rows = tables.without_notes(rows, options)
            if top is None:
                top, header, rows = tables.split_at_header(rows, options)
                if guess_decimal:
                    options = replace(options, like=_with_a_decimal_mark(options.like, rows.sep))
            rows = table_layout.without_repeats(rows, top, header)
            if is_last:
                rows, self.total = tables.split_at_total(rows, options)
            first_row, end = end, end + len(rows) + len(rows.dropped_lines)
            if not rows:
                continue
            piece = tables.parse_rows(top, header, rows, options)
            yield replace(piece, first_row=first_row)
            # Later pieces name their columns as this one does.
            assert piece.layout
            like = options.like or replace(piece.layout, decimal=None, thousands=None)
            options = replace(options, like=replace(like, header=header, names=piece.layout.names))

    def _rows(self, options: ReadOptions) -> Iterator[tuple[Rows, bool]]:
        """The rows of each piece, and whether it is the last."""
        name, blocks = self.path.name, self._blocks()
        text = next(blocks) + next(blocks, "")
        text, line, sep = table_layout.start_of_table(
            text, name, options.sep, options.skip_rows or 0, options.like
        )
        for block in blocks:
            # A quoted cell may go on for many lines, so the cut is made well before the end.
            end = table_layout.end_of_row(text, sep, after=len(text) - files.BLOCK_SIZE)
            yield table_layout.rows_of(text[:end], name, sep, line), False
            line += table_layout.count_line_ends(text[:end])
            text = text[end:] + block
        yield table_layout.rows_of(text, name, sep, line), True

    def _blocks(self) -> Iterator[str]:
        with _open(self.path) as file:
            yield from files.read_blocks(file, self.path.name, self.encoding)

    def _find_encoding(self) -> str:
        with _open(self.path) as file:
            return files.detect_encoding(file, self.path.name, self.options.training_encoding)


def _start_if_large(source: Any) -> bytes | None:
    """The first bytes of a file that makes several pieces, or ``None`` for anything else."""
    if not isinstance(source, str | os.PathLike):
        return None
    with _open(source) as file:
        start = file.read(2 * files.BLOCK_SIZE)
    # Parquet is packed, so even a small file may hold a large table.
    return start if len(start) == 2 * files.BLOCK_SIZE or start.startswith(PARQUET) else None


@contextmanager
def _open(path: Any) -> Iterator[IO[bytes]]:
    with files.open_file(path) as file, table_formats.unpacked(file, Path(path).name) as contents:
        yield contents


def _with_a_decimal_mark(like: Layout | None, sep: str) -> Layout:
    """A layout under which no number is in doubt."""
    like = like or Layout(sep, None, None, None, [], None, None)
    if like.decimal is None:
        like = replace(like, decimal=POINT.decimal, thousands=POINT.thousands)
    return replace(like, sep=sep)
