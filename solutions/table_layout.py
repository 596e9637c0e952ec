"""Work out how a table was written: its separator, its title, its header and its numbers.

``tables.py`` calls this before pandas parses the file. Each decision looks at a sample of rows.
Where the sample could mean two things, a ``DataError`` names the option that settles it.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import chain, filterfalse, islice, pairwise
from typing import Literal

from solutions.errors import DataError

SAMPLE_ROWS = 100
SPACES = " "  # As a separator, this stands for runs of spaces and tabs.
NO_SEPARATOR = "\x1f"  # No table holds it, so each line is a single cell.
OWN_SEPARATOR = "\x1e"  # Nor this, so it can join the cells of a workbook or of a spaced table.

Header = bool | Literal["auto"]
Cells = list[str]


@dataclass(frozen=True)
class Layout:
    """How a file was read. A preparation saves it, to read new files in the same way."""

    sep: str
    encoding: str | None  # None for a workbook.
    sheet: str | None
    header: Cells | None  # As the file has it.
    names: list[str | None]  # One for each cell of a row: None if it is no column, "" for an index.
    decimal: str | None  # None if no number had a point or a comma.
    thousands: str | None


# Cells: missing values and numbers.

MISSING_IN_TEXT = frozenset({"", *"? NA N/A N/a n/A n/a #N/A <NA> NaN nan NULL null \\N".split()})
# Among words these can be real values ("None" for no garage, "-" for a minus strand).
MISSING_IN_NUMBERS = MISSING_IN_TEXT | set("None n.a. -nan . .. - -- --- – — 缺失".split())
_MISSING_IN_ANY_CASE = {mark.lower() for mark in MISSING_IN_NUMBERS}
_TO_ASCII = str.maketrans("０１２３４５６７８９．＋－−–’\xa0\u202f\u2009", "0123456789.+---'   ")
_DECORATION = re.compile(r"^[(<>~≈≤≥]|[)%‰元-]$|[$€£¥￥₹]")


def is_missing(cell: str) -> bool:
    """Whether this cell, among numbers, is a usual mark for a missing value."""
    return cell.lower() in _MISSING_IN_ANY_CASE


def to_ascii(text: str) -> str:
    """Replace full-width digits, and typographic signs and spaces."""
    return text if text.isascii() else text.translate(_TO_ASCII)


@dataclass(frozen=True)
class Notation:
    """A way to write numbers: a decimal mark, and the marks that may group thousands beside it."""

    decimal: str
    thousands: str

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        point = re.escape(self.decimal)
        whole = "[0-9]+"
        for mark in map(re.escape, self.thousands):
            whole += rf"|[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+"
        if "," in self.thousands:
            whole += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # India's 12,34,567.
        digits = rf"(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+"
        return re.compile(rf"[+-]?(?:(?:{digits})(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))")

    def fits(self, cell: str) -> bool:
        """Whether the cell is a number in this notation."""
        return self._pattern.fullmatch(to_ascii(cell)) is not None

    def fits_all(self, cells: Iterable[str]) -> bool:
        """Whether every cell is."""
        return all(map(self._pattern.fullmatch, map(to_ascii, cells)))

    def plain(self, number: str) -> str:
        """The number as Python spells it."""
        number = to_ascii(number)
        for mark in self.thousands:
            number = number.replace(mark, "")
        return number.replace(self.decimal, ".")


POINT = Notation(".", ", '")
COMMA = Notation(",", ". '")


@lru_cache(maxsize=4096)  # Each decision about the layout asks again about the same cells.
def is_number(cell: str) -> bool:
    """Whether the cell is a number as people write one: ``1,234.5``, ``1 234,5`` or ``−3``."""
    return POINT.fits(cell) or COMMA.fits(cell)


def looks_numeric(cell: str) -> bool:
    """Whether it is a number, perhaps with a currency, a percent sign or brackets."""
    return is_number(cell) or is_number(_DECORATION.sub("", cell).strip())


# Rows. The csv module cannot serve here: after a stray quotation mark, it swallows rows.


@dataclass(frozen=True)
class Rows:
    """The rows that are not blank, each as its text and with the line on which it starts."""

    texts: list[str]
    lines: Sequence[int]
    sep: str
    name: str  # The file's.
    encoding: str | None = None
    sheet: str | None = None
    dropped_lines: Sequence[int] = ()  # No data, such as ",,,", yet pandas counts each as a row.

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice) -> "Rows":
        return replace(self, texts=self.texts[rows], lines=self.lines[rows])

    def cells(self, row: int) -> Cells:
        """One row, split."""
        return split_cells(self.texts[row], self.sep)

    @cached_property
    def sample(self) -> list[Cells]:
        """The first rows, split."""
        return [split_cells(text, self.sep) for text in self.texts[:SAMPLE_ROWS]]

    def place(self, row: int) -> str:
        """Such as ``scores.csv, line 14``."""
        return place(self.name, self.sheet, self.lines[row])

    def quote(self, row: int) -> str:
        """The start of a row, for a message."""
        text = ", ".join(self.cells(row))
        return f'"{text[:60]}..."' if len(text) > 60 else f'"{text}"'


def place(name: str, sheet: str | None, line: int) -> str:
    """A line of a file, or a row of a workbook, as a message names it."""
    return f"{name}, line {line}" if sheet is None else f'{name}, sheet "{sheet}", row {line}'


def split_text(
    text: str, name: str, sep: str | None, skip_rows: int, like: Layout | None = None
) -> Rows:
    """Split the file ``name`` into rows. Without ``sep``, the separator is found first."""
    text, first_line, sep = start_of_table(text, name, sep, skip_rows, like)
    return rows_of(text, name, sep, first_line)


def start_of_table(
    text: str, name: str, sep: str | None, skip_rows: int, like: Layout | None
) -> tuple[str, int, str]:
    """The text below ``skip_rows``, the number of its first line, and its separator."""
    if re.match(r'\s*(<(!doctype|html|\?xml|table)|\[?\s*\{\s*")', text[:200], re.IGNORECASE):
        raise DataError(
            f"{name}: this is a web page, XML or JSON, not a table of rows and columns.\n"
            "Download the raw file, or save the table as CSV or xlsx. pd.read_json can read JSON."
        )
    if excel_hint := re.match(r'"?sep=(.)"?[,;\t ]*[\r\n]', text, re.IGNORECASE):
        sep, skip_rows = sep or excel_hint[1], max(skip_rows, 1)
    if skip_rows:
        text = "".join(_LINE_END.split(text, maxsplit=skip_rows)[skip_rows:])
    if text.startswith("```"):
        text = re.sub("(?m)^```[^\r\n]*", "", text)
    return text, skip_rows + 1, sep or _find_separator(text, name, like)


def rows_of(text: str, name: str, sep: str, first_line: int) -> Rows:
    """Split text, which starts on ``first_line`` of the file ``name``, into rows."""
    rows = dict(_each_row(text, sep, name, first_line))
    lines, empty = list(filter(rows.get, rows)), list(filterfalse(rows.get, rows))
    return Rows(list(filter(None, rows.values())), lines, sep, name, dropped_lines=empty)


def end_of_row(text: str, sep: str, after: int) -> int:
    """Where the row ends that has the character ``text[after]``."""
    return next(row.end() for row in _patterns(sep)[0].finditer(text) if row.end() > after)


def count_line_ends(text: str) -> int:
    """Each of CR, LF and CRLF counts once."""
    return len(_LINE_END.findall(text))


def split_cells(row: str, sep: str) -> Cells:
    """Split one row. Quotation marks that do not enclose a whole cell are ordinary characters."""
    if sep == SPACES:
        if '"' not in row and row.isascii():
            return row.split()
        cells = re.findall(rf'"({_inside_quotes()})"(?!\S)|([^ \t\u3000]+)', row)
    elif '"' not in row:
        return list(map(str.strip, row.split(sep)))
    else:
        cells = _patterns(sep)[1].findall(sep + row)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in cells]


def join_cells(cells: Iterable[str], sep: str) -> str:
    """The opposite of ``split_cells``."""
    special = {sep, '"', "\n", "\r"}
    return sep.join(
        cell if special.isdisjoint(cell) else '"' + cell.replace('"', '""') + '"' for cell in cells
    )


def extent(cells: Cells) -> int:
    """The number of cells up to the last one that is filled."""
    return max((position for position, cell in enumerate(cells, 1) if cell), default=0)


_LINE_END = re.compile("\r\n?|\n")


def _inside_quotes(never: str = "") -> str:
    return rf'[^"{never}]*+(?:""[^"{never}]*+)*+'  # Possessive, so no input makes it backtrack.


@cache
def _patterns(sep: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A row with its line end; and a separator with the cell after it, quoted or bare."""
    inside = _inside_quotes()
    if sep in ("\t", SPACES):
        # Many such files quote nothing, so quotes around both a tab and a line end are text.
        inside = _inside_quotes("\r\n") + ("|" + _inside_quotes("\t")) * (sep == "\t")
    mark = re.escape(sep)
    cell = rf'(?> *"({inside})" *(?![^{mark}\r\n])|([^{mark}\r\n]*))'
    row = r"[^\r\n]*" if sep == SPACES else rf'[^"\r\n]*+(?!")|{cell}(?:{mark}{cell})*'
    return re.compile(rf"({row})(?:\r\n?|\n|\Z)"), re.compile(mark + cell)


def _each_row(text: str, sep: str, name: str, first_line: int = 1) -> Iterator[tuple[int, str]]:
    """Each row's line and text. A row of empty cells has the text ``""``; a blank line is none."""
    # Between pipes, a row of dashes is the rule under a Markdown header.
    blank = sep + " \t\xa0\u3000" + ("-:" if sep == "|" else "")
    row_pattern, cell_pattern = _patterns(sep)
    line, left_open = first_line, re.compile(rf' *"{_inside_quotes()}\Z')
    for match in row_pattern.finditer(text):
        row = match[1].removeprefix("# ") if sep == SPACES else match[1]  # numpy.savetxt's header.
        if '"' not in row:
            if row.lstrip(blank):
                yield line, row
            elif row.strip(" " if sep == "\t" else " \t"):
                yield line, ""
        else:
            cells = cell_pattern.finditer(sep + row) if sep not in ("\t", SPACES) else ()
            if any(cell[2] and left_open.match(cell.string, cell.start(2)) for cell in cells):
                raise DataError(
                    f"{name}, line {line}: a cell opens with a quotation mark that is never closed."
                    '\nClose it or remove it; inside a quoted cell, write a quotation mark as "".'
                )
            is_filled = row.lstrip(blank + '"') or sep not in row or any(split_cells(row, sep))
            yield line, row if is_filled else ""
            line += count_line_ends(row)
        line += 1


# The separator: try each one, and see which splits the first rows best.


class _Trial:
    """How the first rows look under one separator."""

    def __init__(self, text: str, sep: str) -> None:
        self.sep = sep
        self.texts: dict[int, str] = {}  # By line.
        with suppress(DataError):  # If this is the separator, the full reading will report it.
            self.texts.update(islice((it for it in _each_row(text, sep, "") if it[1]), SAMPLE_ROWS))
        self.rows = [split_cells(row, sep) for row in self.texts.values()]
        widths = Counter(len(row) for row in reversed(self.rows) if len(row) > 1)
        self.width, count = widths.most_common(1)[0] if widths else (1, 0)
        self.regular_share = count / max(len(self.rows), 1)
        self.regular_rows = [row for row in self.rows if len(row) == self.width]
        cells = [cell for row in self.regular_rows for cell in row[:50] if cell]
        self.numeric_share = sum(map(is_number, cells)) / max(len(cells), 1)

    def splits_most_rows(self) -> bool:
        split = [len(row) > 1 for row in self.rows]
        # Title lines may outnumber the rows of a short table.
        return any(split) and (sum(split) >= len(split) / 2 or all(split[-3:]))

    def merit(self) -> tuple[float, bool, float]:
        """Decimal commas split regularly too, so any other separator that yields numbers wins."""
        return self.regular_share, self.sep != "," and self.numeric_share > 0, self.numeric_share

    def has_column_of_numbers(self) -> bool:
        """Sentences, names and addresses have spaces too, but no such column."""
        if not self.splits_most_rows() or self.regular_share < 0.5:
            return False
        if len(self.rows[0]) == 1 and self.numeric_share <= 0.5:
            return False
        columns = zip(*(self.regular_rows[1:] or self.regular_rows), strict=True)
        return any(sum(map(is_number, column)) > len(column) / 2 for column in columns)

    def may_be_one_column(self) -> bool:
        """Names such as ``Lee, Ann`` and tags such as ``war|drama`` split regularly too."""
        line, first = min(self.texts.items())
        is_title = first.startswith("#") or line + 1 not in self.texts
        if self.sep in ("\t", SPACES) or len(self.rows[0]) > 1 or is_title:
            return False
        is_prose = all(
            row.count(self.sep) == row.count(self.sep + " ") for row in self.texts.values()
        )
        if any(all(map(is_number, cells)) for cells in zip(*self.regular_rows, strict=True)):
            return is_prose  # As in "High Street, 12". No header stands above the numbers.
        return self.numeric_share < 0.1


def _find_separator(text: str, name: str, like: Layout | None) -> str:
    if like:
        same = _Trial(text, like.sep)
        if same.regular_share == 1 and len(like.names) - same.width in (0, 1):  # 1: no target.
            return like.sep
    # In a tie the first wins: a comma is the likeliest to stand inside a cell.
    usual = "\t;|," + (like.sep.strip() if like else "")
    trials = [trial for sep in usual if (trial := _Trial(text, sep)).splits_most_rows()]
    best, spaced = max(trials, key=_Trial.merit, default=None), _Trial(text, SPACES)
    if best and best.sep != "," and best.numeric_share:
        # Names such as "week 1" split at spaces too, so only doubled tabs speak for spaces here.
        is_padded = best.sep == "\t" and best.regular_share < spaced.regular_share == 1
        return SPACES if is_padded and spaced.width == best.width else best.sep
    if best and best.sep == "\t" and best.regular_share > 0.9:
        # "Room 1" is one cell. But numbers that are lined up with spaces are several.
        is_lined_up = spaced.regular_share == 1 and all("  " in it for it in spaced.texts.values())
        if spaced.numeric_share < (0.6 if is_lined_up else 0.9):
            return best.sep
    if spaced.has_column_of_numbers():
        margin = 0.3 if best and best.regular_share >= spaced.regular_share else 0
        if best is None or spaced.numeric_share > best.numeric_share + margin:
            best = spaced
    if best is None:
        if len(spaced.rows) > 1 and spaced.regular_share == 1:
            raise DataError(
                f"{name}: every line has {spaced.width} words, which may be {spaced.width} columns "
                'or one.\nPass sep=" " to split at spaces, or sep="\\t" to keep each line whole.'
            )
        return NO_SEPARATOR
    lines = [best.sep.join(row) for row in best.rows[1:]]
    if best.sep in (",", SPACES) and len(best.rows[0]) == 1 and all(map(is_number, lines)):
        raise DataError(
            f'{name}: lines such as "{max(lines, key=len)}" may hold one number or several.\n'
            f'Pass sep=";" to read one column, or sep="{best.sep}" and skip_rows=1 if the first '
            "line is a title."
        )
    if best.may_be_one_column() and not (like and like.sep == best.sep):
        raise DataError(
            f'{name}: "{best.rows[0][0]}" may be the name of the only column, or a title.\n'
            f'Pass sep="\\t" to keep each line whole, or sep="{best.sep}" to split the lines.'
        )
    return best.sep


# The top of the table: titles and the header.

_DATE_OR_TIME = re.compile(r"[0-9]{1,4}([-/.:])[0-9]{1,2}\1[0-9]{1,4}([ T].*)?")
# What a column's name seldom is: a sentence, or a file's name or a code such as P0012.
_KINDS_OF_TEXT = re.compile(r"[.!?。！？]$|(\S+ ){5}"), re.compile(r"^\S+(\.\w{3,4}|[0-9]{3})$")
_YEAR = re.compile(r"(18|19|20)[0-9]{2}")


def find_header(
    rows: Rows, header: Header, marks: Collection[str], *, titles: bool, like: Layout | None
) -> tuple[Cells | None, int]:
    """The column names, if there are any, and the index of the first row of data.

    ``marks`` are the user's own for a missing value. ``titles`` says whether to look for any.
    """
    sample = rows.sample
    if like and like.header and header == "auto":
        for index, row in enumerate(sample):
            is_same = set(row) <= set(like.header) and len(set(like.header) - set(row)) <= 1
            if is_same and len(row) > 1 and not _lacks_row_name(rows[index : index + SAMPLE_ROWS]):
                return row, index + 1
    missing = {*filter(is_missing, chain(*sample)), *marks}
    start = _count_titles(sample, header, missing) if titles and not _lacks_row_name(rows) else 0
    rows = rows[start : start + SAMPLE_ROWS] if start else rows
    first, *below = rows.sample
    if header is not False and _lacks_row_name(rows):
        return ["", *first], start + 1
    found = _is_header(first, below, missing) if header == "auto" else header
    if like and like.header is None and header == "auto":
        found = bool(found) and set(first) <= set(like.names)
    if found is None:
        raise DataError(
            f"{rows.place(0)}: {rows.quote(0)} could be the column names or a row of data.\n"
            f"Pass header=True or header=False; if it is a title, skip_rows={rows.lines[0]}."
        )
    if found and header == "auto" and len(below) > 2:
        words, numbers = _over_numbers(below[0], _numeric_columns(below[1:], missing), missing)
        # One unit is enough in a row that is otherwise empty. A dash says "no unit".
        filled = set(below[0]) - {""}
        is_units = len(words) > 1 or (len(first) > 1 and filled and filled <= {*words, "-"})
        # A heading over several columns leaves empty cells, and the names are below it.
        is_names = words and "" in first[1:] and "" not in below[0]
        if (is_units or is_names) and not numbers and below[0] != first:
            raise DataError(
                f"{rows.place(1)}: {rows.quote(1)} looks like a second header or a row of units.\n"
                f"Pass skip_rows={rows.lines[0]} to take the names from it, skip_rows="
                f"{rows.lines[1]} with names=[...] to leave both out, or header=True if it is data."
            )
    return (first, start + 1) if found else (None, start)


def _count_titles(rows: list[Cells], header: Header, missing: Collection[str]) -> int:
    """Count the lines above the table: those much emptier or narrower than its rows."""
    later = rows[len(rows) // 2 :]
    width = Counter(map(len, reversed(later))).most_common(1)[0][0]
    used = len({column for row in later for column, cell in enumerate(row[:width]) if cell})

    def may_be_title(row: Cells) -> bool:
        filled = sum(map(bool, row))
        is_series_header = filled == 1 and used == 2 and not row[0] and len(row) == 2
        is_sparse = filled <= used / 2 or (filled < used and row[0].endswith((":", "：")))
        is_comment = filled > width or (row[0].startswith("#") and len(row) != width)
        return not is_series_header and (is_sparse or len(row) < used or is_comment)

    count = next((count for count, row in enumerate(rows) if not may_be_title(row)), 0)
    if not count:
        return 0
    titles, first, below = rows[:count], rows[count], rows[count + 1 :]
    numeric = _numeric_columns(below or [first], missing)
    if header is not False and below and _is_header(first, below, missing) is not False:
        is_certain = any(_over_numbers(first, numeric, missing))
        if is_certain or len(titles[-1]) < used - 1 or sum(map(bool, titles[-1])) == 1:
            return count
    # Right above data, a sparse row may be data too, or a header with empty cells.
    for index, row in enumerate(titles):
        is_short = extent(row) == 1 or len(row) <= used / 2
        is_prose = is_short and not is_number(row[0]) and row[0] not in missing
        if not (row[0].startswith("#") or (is_prose and (len(row) == 1 or 0 in numeric))):
            return index
    return count


def _is_header(row: Cells, below: list[Cells], missing: Collection[str]) -> bool | None:
    """Words above numbers are names. ``None`` means that the row could be names or data."""
    below = [other for other in below if other != row]
    if not below:
        return not any(map(looks_numeric, row))
    numeric = [column for column in _numeric_columns(below, missing) if column < len(row)]
    words, numbers = _over_numbers(row, numeric, missing)
    in_numeric = Counter(other[at] for other in below for at in numeric if at < len(other))
    if words and all(in_numeric[word] > max(2, len(below) / 10) for word in words):
        return None  # They may be categories, as "more" is among 2 and 4.
    if not numbers:
        return True if words else None if numeric else _heads_text(row, below)
    if _are_numbered_names(numbers):
        columns = [column for column in numeric if row[column] in numbers]
        under = [[other[column] for column in columns if column < len(other)] for other in below]
        if words or not any(map(_are_numbered_names, under)):
            cells = [cell for other in under for cell in other]
            is_years = len(numbers) > 1 and all(map(_YEAR.fullmatch, numbers))
            has_fractions = any("." in cell or "," in cell for cell in cells)
            is_counting = numbers[:2] == ["0", "1"] and (has_fractions or len(numbers) > 4)
            if words or is_years or is_counting or not row[0]:
                return True
            # A lone 1984 above 2250 and 1320 is a value like them.
            if len(numbers) > 1 or not any(cell.isdigit() and len(cell) == 4 for cell in cells):
                return None
    if not words:
        return False
    return True if len(words) > len(numbers) else None


def _numeric_columns(rows: list[Cells], missing: Collection[str]) -> list[int]:
    numeric = []
    for column in range(max(map(len, rows), default=0)):
        cells = [row[column] for row in rows if column < len(row) and row[column] not in missing]
        if cells and sum(map(looks_numeric, cells)) >= len(cells) / 2:
            numeric.append(column)
    return numeric


def _over_numbers(row: Cells, numeric: list[int], missing: Collection[str]) -> tuple[Cells, Cells]:
    """The words and the numbers that ``row`` has in the ``numeric`` columns."""
    cells = [row[column] for column in numeric if column < len(row) and row[column] not in missing]
    return [cell for cell in cells if not looks_numeric(cell)], list(filter(looks_numeric, cells))


def _heads_text(row: Cells, below: list[Cells]) -> bool | None:
    """With no numbers to go by, a name is what does not come again in a column of categories."""
    comes_again, like_data = [], 0
    for column, cell in enumerate(row):
        under = [other[column] for other in below if column < len(other)]
        if _DATE_OR_TIME.fullmatch(cell) and any(map(_DATE_OR_TIME.fullmatch, under)):
            return False
        is_free_text = len(under) >= 10 and len(set(under)) > len(under) / 2 and cell not in under
        if cell and not is_free_text:
            comes_again.append(cell in under)
        for kind in _KINDS_OF_TEXT:
            if kind.search(cell) and len([*filter(kind.search, under)]) > len(under) / 2:
                like_data += 1
    if not any(comes_again):
        return None if like_data >= len(row) / 2 else True
    return False if sum(comes_again) > len(comes_again) / 2 else None


def _are_numbered_names(cells: Cells) -> bool:
    """Years, pandas' 0, 1, 2, or a long even series such as wavelengths."""
    if not cells or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    if all(map(_YEAR.fullmatch, cells)):
        return all(step > 0 for step in steps) or all(step < 0 for step in steps)
    if cells[0] == "0" and steps == {1}:
        return True
    return len(cells) > 4 and len(steps) == 1 and min(steps) > 0


def _lacks_row_name(rows: Rows) -> bool:
    """R's ``write.table`` starts each row with its name, and leaves that out of the header."""
    first, *below = rows.sample
    if not below or any(len(row) != len(first) + 1 for row in below) or any(map(is_number, first)):
        return False
    labels = [row[0] for row in below]
    is_counted = labels == [str(number) for number in range(1, len(labels) + 1)]
    is_quoted = rows.texts[0].startswith('"') and rows.texts[1].startswith('"')
    if len(first) == 1:  # Usually a title.
        return is_quoted and is_counted
    is_named = len(set(labels)) == len(labels) and not any(map(is_number, labels))
    is_tabbed = rows.sep in ("\t", SPACES) and (is_counted or is_named)
    return any(row[-1] for row in below) and (is_quoted or is_tabbed)


# The bottom of the table: notes and totals.

_NOTE = re.compile(r"[*#] |©|(source|notes?|注|备注|说明|(数据|资料)?来源)\s*[:：]", re.IGNORECASE)
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|average|mean"
    r"|合\s*计|总\s*计|總計|合計|平均值?)\s*[:：]?",
    re.IGNORECASE,
)


def count_notes(rows: Rows) -> int:
    """Count the last lines that hold nothing but a source or a footnote."""
    for count in range(len(rows)):
        first, *rest = rows.cells(-1 - count)
        if any(rest) or not _NOTE.match(first) or looks_numeric(first.lstrip("#")):
            # If the data is marked like that too (hashtags, ids), those are rows.
            return 0 if _NOTE.match(first) or not rest else count
    return 0


def ends_in_summary(rows: Rows) -> bool:
    """Whether the last row is labelled as a total or an average, unlike the rows above it."""
    last = rows.cells(-1) if len(rows) > 1 else []
    column, label = next(((column, cell) for column, cell in enumerate(last) if cell), (0, ""))
    if not _SUMMARY.fullmatch(label) or not any(map(looks_numeric, last)):
        return False
    return all(row[column : column + 1] != [label] for row in rows[-SAMPLE_ROWS:-1].sample)


# The rows in between.


def not_empty(rows: Rows) -> Rows:
    """The same rows, or an error if there are none."""
    if not rows:
        raise DataError(
            f"{rows.name}: there are no rows of data.\nSave or download the file again; "
            "if its only row is data, pass header=False. Check any skip_rows= and skip_footer=."
        )
    return rows


def without_repeats(body: Rows, top: Rows, header: Cells | None) -> Rows:
    """Files joined end to end repeat their header. In one column, that may as well be a value."""
    if not header or (again := top.texts[-1]) not in body.texts or len(top.cells(-1)) < 2:
        return body
    kept = {line: text for line, text in zip(body.lines, body.texts, strict=True) if text != again}
    dropped = sorted({*body.dropped_lines, *body.lines} - kept.keys())
    return replace(body, texts=list(kept.values()), lines=list(kept), dropped_lines=dropped)


def even_out(body: Rows, header: Cells | None) -> Rows:
    """Write the rows as well-formed CSV, all of one width. Only stray separators may differ."""
    first = header or body.cells(0)
    sep = OWN_SEPARATOR if body.sep == SPACES else body.sep
    width, filled = len(first), extent(first)
    if body.sep == SPACES and all(_is_single_spaced(text, width) for text in body.texts):
        body = replace(body, texts=[text.replace(" ", sep) for text in body.texts], sep=sep)
    needed = max(filled, *(extent(row[:width]) for row in body.sample))
    texts = list(body.texts)
    for row, text in enumerate(texts):
        if '"' in text or text.count(sep) != width - 1 or body.sep == SPACES:
            cells = body.cells(row)
            # An unquoted separator pushes a cell into the first empty column, or beyond them all.
            if len(cells) < needed or (len(cells) > width and extent(cells) > filled):
                raise _ragged_error(body, row, width, "header" if header else "first row")
            # To pandas an empty line has no cells, where ours has one that is empty.
            texts[row] = join_cells((cells + [""] * width)[:width], sep) or '""'
    return replace(body, texts=texts, sep=sep)


def _is_single_spaced(row: str, width: int) -> bool:
    """As ``to_csv(sep=" ")`` writes it, where two spaces have an empty cell between them."""
    return row.count(" ") == width - 1 and '"' not in row and "\t" not in row


def _ragged_error(body: Rows, row: int, width: int, first: str) -> DataError:
    count, rest = len(body.cells(row)), body[row:]
    if count > width:
        remedy = "Put quotes round any cell that holds the separator, or pass the right sep=."
        if "\t\t" in body.texts[row]:
            remedy += ' If several tabs count as one, pass sep=" ".'
    elif len(rest) <= 5 and max(map(len, rest.sample)) < width:
        remedy = (
            "The file may be cut short: get it again, "
            f"or pass skip_footer={len(rest)} to end the table above this line."
        )
    else:
        remedy = "Give every missing value its empty cell, or pass the right sep=."
    if row <= 1:
        remedy += " If the table starts further down, pass skip_rows=."
    return DataError(
        f"{body.place(row)}: {count} cell{'s' * (count != 1)} where the {first} has {width}: "
        f"{body.quote(row)}.\n{remedy}"
    )
