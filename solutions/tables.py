"""Read a table from a file, as people really save it.

For a clean CSV file, ``read_table`` gives what ``pd.read_csv`` gives. The rest of this file is for
all the others. ``table_layout.py`` finds the separator, the title and the header. Then pandas
parses the rows. Columns that it leaves as text get a second look, as ``1.234,5`` is a number too.
"""

import io
import math
import os
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from solutions import files, table_formats, table_layout
from solutions.errors import DataError, is_integer
from solutions.table_dtypes import cast, mask_missing, stated_dtypes
from solutions.table_formats import GZIP, JSON_LINES, PARQUET, XLS, ZIP
from solutions.table_layout import (
    COMMA,
    MISSING_IN_TEXT,
    POINT,
    SPACES,
    Cells,
    Header,
    Layout,
    Notation,
    Rows,
)

MissingValues = str | float | Iterable[str | float] | None

_TWO_CAPITALS = re.compile("[A-Z]{2}")
_LARGE_BYTES = 2**18
_LIKE_A_SUMMARY = (
    "looks like a summary of the rows above.\n"
    "Pass skip_footer=1 to leave it out, or skip_footer=0 to keep it as data."
)
# pandas 3.1 reads floats exactly, and deprecates the option that older versions need for it.
_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}


def read_table(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: Header | None = "auto",
    names: Sequence[Hashable] | None = None,
    skip_rows: int | None = None,
    skip_footer: int | None = None,
    encoding: str | None = None,
    dtype: Any = None,
    na_values: MissingValues = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    r"""Read a text table such as CSV, a workbook, Parquet or JSON Lines; gzipped, zipped or not.

    Whatever you leave out is worked out from the file. Where the file could mean two things,
    a ``DataError`` names the option that settles it. Parquet and JSON Lines have their own names
    and types, so they take only ``dtype``, ``na_values`` and (JSON Lines) ``encoding``.

    Args:
        path: A file of at most 1 GiB, unpacked. Its contents tell the format, not its name.
        sep: The character between cells; ``" "`` stands for runs of spaces and tabs. That one,
            comma, semicolon, tab, pipe and Excel's ``sep=`` line are found without it.
        decimal: ``"."`` or ``","``.
        thousands: The mark that groups digits; ``""`` for none.
        header: Whether the first row holds names. Without any, columns are numbered from 0.
            A single column that lacks its name is named by position, as in ``column_3``.
        names: Column names, in place of those found.
        skip_rows: How many lines stand above the table, blank ones included.
        skip_footer: How many rows at the end are not data, blank ones not included. Notes, and a
            total that is the sum of the rows above, are found without it; 0 keeps them.
        encoding: For text that is not UTF-8, UTF-16, GBK/GB18030 or Windows-1252.
        dtype: One type, or a dict by column. ``str`` keeps cells as written, empty ones too.
        na_values: Your own marks for a missing value, such as -999. The usual ones are an empty
            cell, ``NA``, ``N/A``, ``NaN``, ``NULL``, ``#N/A`` and ``?``, and among numbers also
            ``None``, ``-`` and ``.``. In text columns, your marks replace them. Among two-letter
            codes, ``NA`` is a value.
        sheet: A sheet's name, or its index from 0. It is needed if several visible ones have data.

    Returns:
        A DataFrame whose columns are int64, float64, bool or text. A missing value is NaN.
        Dates, ids with leading zeros and integers too long to hold exactly stay text.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "harvest.csv")
    ...     _ = path.write_text("Harvest\n\nfruit;kg\npear;1.200,5\nfig;n/a\n", encoding="utf-16")
    ...     read_table(path)
      fruit      kg
    0  pear  1200.5
    1   fig     NaN
    """
    text_options = sep, decimal, thousands, header, names, skip_rows, skip_footer, encoding
    return scan_table(path, ReadOptions(*text_options, dtype, na_values, sheet)).frame


@dataclass
class ReadOptions:
    """The options of :func:`read_table`, checked before any data is read."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: Header | None = "auto"
    names: Sequence[Hashable] | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    encoding: str | None = None
    dtype: Any = None
    na_values: Any = None
    sheet: str | int | None = None
    #: For new data: how the training file was read, and which of its columns were text.
    like: Layout | None = field(default=None, kw_only=True)
    text_columns: Collection[str] = field(default=(), kw_only=True)
    #: Fill in ``Table.missing_marks``, which takes a second pass over the file.
    list_marks: bool = field(default=False, kw_only=True)
    #: Use ``solutions.fast``, which reads the same table sooner.
    fast: bool = field(default=True, kw_only=True)

    @classmethod
    def of(cls, given: dict[str, Any], **more: Any) -> "ReadOptions":
        """From a function's ``**read_options``, where a misspelt argument ends up too."""
        known = [option.name for option in fields(cls) if not option.kw_only]
        if unknown := [name for name in given if name not in known]:
            raise TypeError(
                f"Unexpected argument {quote_names(unknown)}. Check its spelling; "
                f"the options of read_table are {quote_names(known)}."
            )
        return cls(**given, **more)

    def __post_init__(self) -> None:
        sep = self.sep = {r"\s+": SPACES, r"\t": "\t"}.get(self.sep or "", self.sep)
        if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n'):
            raise ValueError(f'sep must be one ASCII character (" " for spaces), not {sep!r}.')
        # pandas means "no header" by None and "the first row" by 0, which equals False.
        if self.header not in ("auto", None) and not isinstance(self.header, bool):
            raise ValueError(
                f'header must be True, False or "auto", not {self.header!r}. '
                "Use skip_rows= for the lines above it."
            )
        for name, count in (("skip_rows", self.skip_rows), ("skip_footer", self.skip_footer)):
            if count is not None and (not is_integer(count) or count < 0):
                raise ValueError(f"{name} must be a whole number, 0 or more, not {count!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}.')
        if (mark := self.thousands) and (len(mark) > 1 or mark.isdigit() or mark == self.decimal):
            raise ValueError(f"thousands must be one mark other than decimal, not {mark!r}.")
        if isinstance(marks := self.na_values, Mapping):
            raise ValueError("na_values must be a list of marks; it holds for every column.")
        if marks is not None:
            is_one = isinstance(marks, str) or not isinstance(marks, Iterable)
            self.na_values = sorted({str(mark) for mark in ([marks] if is_one else marks)})

    @property
    def training_encoding(self) -> str | None:
        """For new data, the encoding of the training file."""
        return self.like.encoding if self.like else None

    def notations(self) -> list[Notation]:
        """The ways in which the file's numbers may be written: just one, if it was stated."""
        if self.thousands is not None:
            decimal = self.decimal or ("," if self.thousands == "." else ".")
            return [Notation(decimal, table_layout.to_ascii(self.thousands))]
        either = {".": POINT, ",": COMMA}
        if self.like and self.like.decimal:
            either[self.like.decimal] = Notation(self.like.decimal, self.like.thousands or "")
        return [either[self.decimal]] if self.decimal else list(either.values())


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A DataFrame that can say where it, and each of its rows, came from."""

    frame: pd.DataFrame
    title: str
    first_row: int = field(default=0, kw_only=True)  # If this is a piece of a larger table.
    y_columns: int = field(default=0, kw_only=True)  # If it was joined from (X, y).
    # The rest is known only for a text file or a workbook.
    layout: Layout | None = None
    lines: Sequence[int] = ()
    header_line: int | None = None
    skipped_lines: Sequence[int] = ()  # Titles, notes, totals and repeated headers.
    dropped_lines: Sequence[int] = ()  # Empty rows and repeated headers, below the header.
    missing_marks: Sequence[str] = ()  # What the file says where the frame has NaN.
    shows_decimal: bool = False  # Whether a number, such as 0,5, proved the decimal mark.

    @cached_property
    def names(self) -> list[str]:
        """The columns' names as text, so that 13 and ``"13"`` are the same column."""
        return [str(name) for name in self.frame.columns]

    @cached_property
    def indices(self) -> dict[str, list[int]]:
        """Where each name stands. A DataFrame may have a name twice."""
        indices = defaultdict(list)
        for index, name in enumerate(self.names):
            indices[name].append(index)
        return dict(indices)

    @cached_property
    def has_header(self) -> bool:
        """Whether the columns have names, and not just the numbers 0, 1, 2…."""
        return self.names != [str(number) for number in range(self.frame.shape[1])]

    @property
    def positions(self) -> list[int]:
        """Each row's position in the table as pandas reads it, which keeps rows that we drop."""
        dropped = np.searchsorted(self.dropped_lines, self.lines) if self.lines else 0
        return (self.first_row + np.arange(len(self.frame)) + dropped).tolist()

    def place(self, row: int) -> str:
        """Such as ``scores.csv, line 14``, for a message."""
        if self.lines:
            sheet = self.layout.sheet if self.layout else None
            return table_layout.place(self.title, sheet, self.lines[row])
        number, label = self.first_row + row, str(self.frame.index[row])
        return f"{self.title}, row {number}" + ("" if label == str(number) else f" (index {label})")

    def name_of(self, column: object) -> str:
        """A column's name as text. −1 stands for the last column (of X, if there is a y)."""
        name, width = str(column), len(self.names) - self.y_columns
        if is_integer(column) and name not in self.indices and -width <= int(name) < 0:
            return self.names[width + int(name)]
        return name

    def piece(self, start: int, stop: int) -> "Table":
        """These rows as a table of their own, whose messages still give the right places."""
        frame, lines = self.frame.iloc[start:stop], self.lines[start:stop]
        return replace(self, frame=frame, lines=lines, first_row=self.first_row + start)


def open_table(source: Any, options: ReadOptions, title: str = "the DataFrame") -> Table:
    """Take a table in whatever form the user has it.

    Args:
        source: A file's path, a DataFrame, an array ``[N, F]``, or one row as a dict.
        options: How to read a file. Only ``na_values`` and ``dtype`` apply to the others.
        title: What messages call it, if it is not a file.

    Returns:
        A ``Table``, whose ``.frame`` is the DataFrame.

    >>> open_table({"age": 30, "city": "Oslo"}, ReadOptions()).names
    ['age', 'city']
    """
    if isinstance(source, str | os.PathLike):
        return scan_table(Path(source), options)
    return apply_options(Table(table_formats.to_frame(source), title), options)


def scan_table(path: str | Path, options: ReadOptions) -> Table:
    """Do what :func:`read_table` does, and also say how the file was read.

    Args:
        path: The file.
        options: What is known about it.

    Returns:
        The DataFrame as ``.frame``, with its ``.layout`` and each row's line.

    >>> from solutions import data
    >>> boston = scan_table(data.locate("boston"), ReadOptions())
    >>> boston.layout.sep, boston.skipped_lines, boston.header_line, boston.lines[0]
    (',', [1], 2, 3)
    """
    table = _try_fast_path(Path(os.path.expanduser(path)), options) or _read_file(path, options)
    if table.layout and options.skip_footer is None:
        check_last_row(table, lambda name: table.frame[name].sum())
    return table


def _read_file(path: str | Path, options: ReadOptions) -> Table:
    # 1. Read the file. Its first bytes tell the format, as its name often does not.
    name, data = Path(path).name, files.read_bytes(path)
    if data.startswith((GZIP, ZIP)):
        data = table_formats.unpack(data, name)
    if data.startswith(PARQUET):
        return apply_options(Table(table_formats.read_parquet(data, name), name), options)
    if data.startswith((ZIP, XLS)):
        rows = _read_workbook(data, name, options)
    else:
        if options.sheet is not None and not options.like:
            raise DataError(f"{name}: this is not a workbook.\nLeave out sheet=.")
        training = options.training_encoding
        encoding = options.encoding or files.detect_encoding(io.BytesIO(data), name, training)
        text = files.decode(data, name=name, encoding=encoding)
        if JSON_LINES.match(text):
            frame, lines = table_formats.read_json_lines(text, name)
            return apply_options(Table(frame, name, lines=lines), options)
        rows = table_layout.split_text(
            text, name, options.sep, options.skip_rows or 0, options.like
        )
        rows = replace(rows, encoding=encoding)
        del text
    del data

    # 2. Find the table among the rows: titles may stand above it, and a total and notes below.
    top, header, body = split_at_header(without_notes(rows, options), options)
    body = table_layout.without_repeats(body, top, header)
    body, total = split_at_total(body, options)

    # 3. Let pandas parse it.
    table = parse_rows(top, header, body, options)
    if total:
        check_total(total, [table])
    used = {*table.lines, table.header_line}
    return replace(table, skipped_lines=[line for line in rows.lines if line not in used])


def quote_names(names: Sequence[object], most: int = 60) -> str:
    """Names in quotes, for a message. A very long list keeps its two ends."""
    quoted = [f'"{name}"' for name in names]
    if len(quoted) > most:
        quoted[most // 2 : -most // 2] = [f"({len(quoted) - most:,} more)"]
    return ", ".join(quoted)


# From a file to rows that pandas can parse.


def _try_fast_path(file: Path, options: ReadOptions) -> Table | None:
    """A large file that is tidy already can skip the tidying. Ignore this on a first reading."""
    # Whatever goes wrong here, the plain path either copes with it or explains it.
    with suppress(OSError, ValueError):
        if options.fast and file.stat().st_size > _LARGE_BYTES and find_spec("solutions.fast"):
            return import_module("solutions.fast.tables").read_tidy_file(file, options)
    return None


def _read_workbook(data: bytes, name: str, options: ReadOptions) -> Rows:
    from solutions.workbooks import read_sheet  # Slow to import, and most tables are text.

    like = options.like
    usual = like.decimal if like and like.sheet else None
    stated = options.notations()[0].decimal if len(options.notations()) == 1 else None
    return read_sheet(
        data,
        name=name,
        sheet=options.sheet,
        usual_sheet=like.sheet if like else None,
        skip_rows=options.skip_rows or 0,
        decimal=stated or usual or ".",
    )


def apply_options(table: Table, options: ReadOptions) -> Table:
    """``na_values`` and ``dtype``, for a table that came with its columns and types already."""
    text_only = "sep decimal thousands names skip_rows skip_footer sheet".split()
    needless = [name for name in text_only if getattr(options, name) is not None]
    needless += ["header"] * (options.header != "auto")
    if needless and not options.like:  # Otherwise they are the training file's.
        raise TypeError(
            f"Unexpected argument {quote_names(needless)}: it applies only to a text file or a "
            f"workbook, and {table.title} is neither."
        )
    if options.dtype is None and not options.na_values:
        return table
    frame = table.frame.copy(deep=False)
    dtypes = stated_dtypes(dict(enumerate(frame.columns)), table.title, options.dtype)
    for at, name in enumerate(frame.columns):
        column = mask_missing(frame.iloc[:, at], options.na_values or ())
        if dtypes.get(at) is str:
            column = column.astype(str).where(column.notna())
        elif at in dtypes:
            column = cast(column, dtypes[at], name, table.place)
        frame.isetitem(at, column)
    return replace(table, frame=frame)


def without_notes(rows: Rows, options: ReadOptions) -> Rows:
    """Leave out the last rows that are not data, such as ``Source: the census``."""
    notes = table_layout.count_notes(rows) if options.skip_footer is None else options.skip_footer
    return rows[: max(len(rows) - notes, 0)]


def split_at_header(rows: Rows, options: ReadOptions) -> tuple[Rows, Cells | None, Rows]:
    """The rows above the data; the column names, if the last of those has them; and the data."""
    header, start = table_layout.find_header(
        table_layout.not_empty(rows),
        options.header or False,
        options.na_values or (),
        titles=options.skip_rows is None,
        like=options.like,
    )
    below = [line for line in rows.dropped_lines if not start or line > rows.lines[start - 1]]
    return rows[:start], header, replace(rows[start:], dropped_lines=below)


def split_at_total(body: Rows, options: ReadOptions) -> tuple[Rows, Rows | None]:
    """The data, and its last row apart if that is labelled as a total or an average."""
    has_total = options.skip_footer is None and table_layout.ends_in_summary(body)
    return (body[:-1], body[-1:]) if has_total else (body, None)


def check_total(total: Rows, pieces: Iterable[Table]) -> None:
    """Let a summary row go only if it is the sum of the rows above, so that nothing is lost."""
    sums: dict[int, float] = defaultdict(float)  # For each cell of a row.
    count = 0
    for piece in pieces:
        assert piece.layout
        count += len(piece.frame)
        for name, value in piece.frame.sum(numeric_only=True).items():
            sums[piece.layout.names.index(str(name))] += value
    matches = []
    for at, cell in enumerate(total.cells(0)):
        readings = [float(each.plain(cell)) for each in (POINT, COMMA) if each.fits(cell)]
        if readings and at in sums:
            matches.append(any(math.isclose(it, sums[at], rel_tol=1e-4) for it in readings))
    if count < 2 or sum(matches) <= len(matches) / 2:
        raise DataError(f"{total.place(0)}: {total.quote(0)} {_LIKE_A_SUMMARY}")


def check_last_row(table: Table, sum_of: Callable[[Hashable], float]) -> None:
    """Ask about a total without a label that we know. ``sum_of`` a column includes that row."""
    tail = table.frame.tail(1000)
    names = [name for name, dtype in tail.dtypes.items() if dtype.kind in "if"]
    numbers = np.nan_to_num(tail[names].to_numpy(float, na_value=np.nan), posinf=0, neginf=0)
    above, last = numbers[:-1], numbers[-1]
    # A total is the largest of its column, or its row has an empty cell where no other row has.
    is_missing = tail.isna().to_numpy()
    has_gap = (is_missing[-1] & ~is_missing[:-1].any(axis=0)).any()
    stands_out = (abs(above) < abs(last)).all(axis=0) | (has_gap & (last != 0))
    terms = np.count_nonzero(above, axis=0)
    totals = [
        at
        for at in np.flatnonzero(stands_out & (terms >= 3))  # 1, 2, 3 adds up by chance.
        if math.isclose(sum_of(names[at]), 2 * last[at], rel_tol=1e-4)
    ]
    # So may a single sum of three numbers, or one column among very many.
    is_chance = terms[totals].sum() <= 3 or len(totals) < np.count_nonzero(last) / 10
    if not is_chance:
        raise DataError(f"{table.place(len(table.frame) - 1)}: this row {_LIKE_A_SUMMARY}")


def parse_rows(top: Rows, header: Cells | None, body: Rows, options: ReadOptions) -> Table:
    """Tidy and parse the ``body``. ``top`` is the header and the rows above it."""
    body = table_layout.even_out(table_layout.not_empty(body), header)
    return parse_csv(Csv(body), top, header, options)


# From rows to columns.


@dataclass(frozen=True)
class Csv:
    """Well-formed CSV, ready for pandas. ``fast/tables.py`` has a version that stays on disk."""

    body: Rows

    @cached_property
    def data(self) -> bytes:
        """The rows as the contents of a file."""
        return "\n".join([*self.body.texts, ""]).encode()

    def source(self) -> dict[str, Any]:
        """Where pandas finds the rows."""
        return {"filepath_or_buffer": io.BytesIO(self.data), "skip_blank_lines": False}

    def read_and_find_zeros(self, whole: list[int], **how: Any) -> tuple[pd.DataFrame, bool]:
        """``read``; and whether a ``whole`` column may have had a cell like ``007``, now 7."""
        edge = rf'\s"{re.escape(self.body.sep)}'
        zeros = whole and re.search(rf"0(?<![^{edge}]0)[0-9]+[{edge}]".encode(), self.data)
        return self.read(**how), bool(zeros)

    def untidy(self, frame: pd.DataFrame, words: list[int]) -> list[int]:
        """The columns of ``words`` that may have spaces to strip or accents to join: all."""
        return words

    def read(self, **how: Any) -> pd.DataFrame:
        """Parse it with pandas. The columns are numbered from 0."""
        body = self.body
        with warnings.catch_warnings():
            # A column of mixed types is noticed by the caller, and read again.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                **self.source(),
                sep=body.sep,
                header=None,
                names=range(len(body.cells(0))),
                skipinitialspace=f"{body.sep} " in body.texts[0],  # It slows pandas by half.
                keep_default_na=False,
                compression=None,
                **_EXACT_FLOATS,
                **how,
            )

    def read_text(self, columns: list[int], options: ReadOptions) -> dict[int, "_TextColumn"]:
        """Go back for these columns, as they are written. Most files need none."""
        frame = self.read(usecols=columns, dtype=object, na_filter=False) if columns else {}
        return {at: _TextColumn(frame[at], options) for at in columns}


def parse_csv(csv: Csv, top: Rows, header: Cells | None, options: ReadOptions) -> Table:
    """Name the columns, and give each its type. ``top`` is the header and the rows above it."""
    body = csv.body
    first_cells = zip(*body.sample, strict=True)
    sample = [_TextColumn(np.array(cells, dtype=object), options) for cells in first_cells]
    blank = [at for at, it in enumerate(sample) if it.is_empty() and not (header and header[at])]
    empty = [at for at, column in csv.read_text(blank, options).items() if column.is_empty()]
    place = top.place(-1) if header else body.place(0)
    names = _name_columns(header, sample, empty, place, options)
    dtypes = {at: str for at, name in names.items() if str(name) in options.text_columns}
    if options.dtype is not None:
        dtypes |= stated_dtypes(names, body.name, options.dtype)
    as_written = [at for at, dtype in dtypes.items() if dtype is str]

    parsed, texts, proven = _read_columns(csv, sample, as_written, options)
    undecided = [column for at, column in texts.items() if at not in as_written]
    proven = _proven_notation(undecided, proven, body, options)
    notation = proven or _usual_notation(undecided, body, top.sep, options)
    columns = {}
    for at, name in names.items():
        if at in as_written:
            columns[name] = texts[at].as_text(options.na_values or ())
            continue
        column = texts[at].converted(notation or POINT) if at in texts else parsed[at]
        if options.na_values and column.dtype.kind in "if":
            column = mask_missing(column, options.na_values)
        columns[name] = cast(column, dtypes[at], name, body.place) if at in dtypes else column
    frame = pd.DataFrame(columns, copy=False)

    marks: set[str] = set()
    if options.list_marks:
        with_missing = [at for at, name in names.items() if frame[name].hasnans]
        for at, text in csv.read_text(with_missing, options).items():
            marks.update(text.cells[code] for code in set(text.codes[frame[names[at]].isna()]))
    layout = Layout(
        sep=top.sep,
        encoding=top.encoding,
        sheet=top.sheet,
        header=header,
        names=[str(names[at]) if at in names else None for at in range(len(sample))],
        decimal=notation.decimal if notation else None,
        thousands=notation.thousands if notation else None,
    )
    # A saved index becomes the index again: as a feature, it would leak the order of the rows.
    return Table(
        frame.set_index("").rename_axis(None) if "" in columns else frame,
        title=body.name,
        layout=layout,
        lines=body.lines,
        dropped_lines=body.dropped_lines,
        header_line=top.lines[-1] if header else None,
        missing_marks=sorted(marks),
        shows_decimal=proven is not None,
    )


def _read_columns(
    csv: Csv, sample: list["_TextColumn"], as_written: list[int], options: ReadOptions
) -> tuple[pd.DataFrame, dict[int, "_TextColumn"], Notation | None]:
    """What pandas made of each column; those to take as text; and any notation that is proven."""
    numeric = [at for at, column in enumerate(sample) if column.notations and at not in as_written]
    proofs = {at: sample[at].notations[0] for at in numeric if len(sample[at].notations) == 1}
    proven = next(iter(proofs.values())) if len(set(proofs.values())) == 1 else None
    if proven and proven.decimal == csv.body.sep:  # pandas cannot do that.
        numeric, proven = [], None
    others = sorted(set(range(len(sample))) - set(numeric))
    # In a column of words, pandas can find the missing values itself, unless the user has marks.
    words = []
    if options.na_values is None:
        words = [at for at in others if at not in as_written and sample[at].has_words()]
    marks = [*table_layout.MISSING_IN_NUMBERS, *(options.na_values or ())]
    whole = [at for at in numeric if not sample[at].first_marked()]
    frame, has_zeros = csv.read_and_find_zeros(
        whole,
        decimal=proven.decimal if proven else ".",
        na_values=dict.fromkeys(numeric, marks) | dict.fromkeys(words, MISSING_IN_TEXT),
        # Any dtype= slows pandas by half, and it leaves a column of words as text anyway.
        dtype={at: object for at in others if sample[at].notations} or None,
    )
    if not any(frame[at].dtype.kind in "if" for at in proofs):
        proven = None  # The column that showed the decimal mark has turned out to be text.

    texts, read_again, untidy = {}, [], csv.untidy(frame, words)
    for at, values in frame.items():
        if at in numeric:
            is_right = values.dtype.kind in ("if" if proven else "i")
            # Whole numbers may be ids, which would lose their zeros or their last digits.
            if is_right and at in whole:
                is_exact = values.dtype.kind == "i" and not options.na_values
                is_right = not has_zeros and (is_exact or not values.abs().max() >= 2**53)
        elif pd.api.types.infer_dtype(values) == "string":
            is_right = True
            if at in untidy or at not in words:
                texts[at] = _TextColumn(values.fillna(""), options)
        else:
            is_right = values.dtype == bool and at not in as_written
        if not is_right:
            read_again.append(at)
    return frame, texts | csv.read_text(read_again, options), proven


class _TextColumn:
    """A column of text, held as its distinct cells so that each is looked at only once."""

    def __init__(self, column: pd.Series | np.ndarray, options: ReadOptions) -> None:
        self.column, self.marks = column, options.na_values
        self.as_read = pd.unique(column).tolist()
        self.cells = list(map(str.strip, self.as_read))
        marks = set(self.marks or ())
        self.present = [not (table_layout.is_missing(cell) or cell in marks) for cell in self.cells]
        self.values = list(compress(self.cells, self.present))
        #: The notations in which all its values are numbers.
        self.notations = [each for each in options.notations() if each.fits_all(self.values)]

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's index in ``cells``."""
        return pd.factorize(self.column)[0]

    def is_empty(self) -> bool:
        return self.cells == [""]

    def has_words(self) -> bool:
        """Whether no further rows could make it numbers, booleans or two-letter codes."""
        others = (cell for cell in self.values if cell.lower() not in ("true", "false"))
        return not self.notations and not all(map(_TWO_CAPITALS.fullmatch, others))

    def first_marked(self) -> str | None:
        """The first value with a point or a comma."""
        return next((cell for cell in self.values if "." in cell or "," in cell), None)

    def row_of(self, cell: str) -> int:
        return int(np.argmax(self.codes == self.cells.index(cell)))

    def as_text(self, missing: Collection[str], cells: Cells | None = None) -> pd.Series:
        values = [np.nan if cell in missing else cell for cell in cells or self.cells]
        if values == self.as_read:
            return pd.Series(self.column).infer_objects()
        return pd.Series(pd.Series(np.array(values, dtype=object)).array.take(self.codes))

    def converted(self, notation: Notation) -> pd.Series:
        """Numbers if every value is one; else True and False; else text."""
        if self.notations and (numbers := self._numbers(notation)) is not None:
            return pd.Series(numbers[self.codes])
        if all(cell.lower() in ("true", "false") for cell in self.cells):
            return pd.Series(np.array([cell.lower() == "true" for cell in self.cells])[self.codes])
        missing = MISSING_IN_TEXT if self.marks is None else {"", *self.marks}
        words = {cell for cell in self.cells if cell not in missing}
        if self.marks is None and len(words) > 1 and all(map(_TWO_CAPITALS.fullmatch, words)):
            missing -= {"NA"}  # Namibia, or North America.
        # macOS writes "é" as two characters, which would make a second category.
        return self.as_text(missing, [unicodedata.normalize("NFC", cell) for cell in self.cells])

    def _numbers(self, notation: Notation) -> np.ndarray | None:
        """``None`` for ids, whose zeros or digits a number would lose."""
        notation = notation if notation in self.notations else self.notations[0]
        plain, is_full = list(map(notation.plain, self.values)), all(self.present)
        if plain and all(cell.lstrip("+-").isdigit() for cell in plain):
            if any(len(cell) > 20 or (cell[0] == "0" and len(cell) > 1) for cell in plain):
                return None
            whole = list(map(int, plain))
            if max(map(abs, whole)) >= (2**63 if is_full else 2**53):
                return None
            if is_full:
                return np.array(whole, np.int64)
        numbers = np.full(len(self.cells), np.nan)
        numbers[self.present] = list(map(float, plain))
        return numbers


def _proven_notation(
    columns: list[_TextColumn], known: Notation | None, body: Rows, options: ReadOptions
) -> Notation | None:
    """Find the file's decimal mark. One ``0,5`` anywhere shows what ``1,234`` means."""
    if len(options.notations()) == 1:
        return options.notations()[0]
    for column in (column for column in columns if len(column.notations) == 1):
        [proven] = column.notations
        if known and proven != known:
            cell = next(cell for cell in column.values if not known.fits(cell))
            raise DataError(
                f'{body.place(column.row_of(cell))}: "{cell}" has the decimal mark '
                f'"{proven.decimal}", but another column has the other.\n'
                'Pass decimal="." or decimal=","; columns that do not fit stay text.'
            )
        known = proven
    return known


def _usual_notation(
    columns: list[_TextColumn], body: Rows, sep: str, options: ReadOptions
) -> Notation | None:
    """No number shows the decimal mark. So take the training file's, or a point if that is safe."""
    either = {notation.decimal: notation for notation in options.notations()}
    known = None
    usual = options.like.decimal if options.like else None
    if usual and options.like and options.like.sep == sep:
        return either[usual]
    for column in columns:
        if column.notations and (marked := column.first_marked()):
            # Where the comma is the decimal mark, spreadsheets separate with semicolons.
            if sep == ";" or ("," in marked and (sep != "," or usual == ",")):
                point, comma = POINT.plain(marked), COMMA.plain(marked)
                raise DataError(
                    f'{body.place(column.row_of(marked))}: "{marked}" could mean {point} or '
                    f'{comma}.\nPass decimal="." for {point}, or decimal="," for {comma}.'
                )
            known = either["."]
    return known


def _name_columns(
    header: Cells | None,
    sample: list[_TextColumn],
    empty: list[int],
    place: str,
    options: ReadOptions,
) -> dict[int, Hashable]:
    """The name of each cell of a row that is worth keeping. A saved index is named ``""``."""
    width, like = len(sample), options.like
    kept = [at for at in range(width) if at not in empty] or [0]
    names: dict[int, Hashable]
    if like and like.header == header and len(like.names) == width:
        names = {at: name for at, name in enumerate(like.names) if name is not None}
    elif header is None:
        names = {at: at - kept[0] for at in range(kept[0], kept[-1] + 1)}
    else:
        names = {at: unicodedata.normalize("NFC", header[at]) or f"column_{at + 1}" for at in kept}
        if (
            like and like.header and {*header} & {*like.header} - {*like.names}
        ):  # The training file's columns may have been renamed with names=.
            renamed = dict(zip(like.header, like.names, strict=False))
            names |= {at: new for at in kept if header[at] and (new := renamed.get(header[at]))}
        first = sample[kept[0]]
        is_unique = len(first.cells) == len(first.column) and all(first.cells)
        are_words = is_unique and not any(map(table_layout.is_number, first.cells))
        is_index = are_words or all(cell.isdigit() for cell in first.cells)
        if len(kept) > 1 and header[kept[0]] in ("", "Unnamed: 0") and is_index:
            names[kept[0]] = ""
    if options.names is not None:
        given, named = list(options.names), [at for at in names if names[at] != ""]
        fitting = [each for each in (named, names, range(width)) if len(each) == len(given)]
        if not fitting:
            raise DataError(
                f"{place}: the table has {len(named)} columns, but names= has {len(given)}.\n"
                "Give one name for each column."
            )
        names = dict(sorted((names | dict(zip(fitting[0], given, strict=True))).items()))
    for name, count in Counter(names.values()).most_common(1):
        if count > 1:
            raise DataError(
                f'{place}: {count} columns are named "{name}".\nRename them or pass distinct '
                "names=[...]; if this row only groups the real names, pass skip_rows=."
            )
    return names
