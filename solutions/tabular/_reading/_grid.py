"""Rows of cells with the line that each came from, whatever the file's format."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

# What stands between the quotes of a cell. Possessive, so that no input makes it backtrack.
INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'


@dataclass(frozen=True)
class Grid:
    """Each row stays one string of well-formed CSV, so that pandas can parse them in bulk."""

    records: list[str]
    lines: list[int]
    widths: list[int]
    sep: str
    origin: str  # 'scores.csv' or 'book.xlsx, sheet "A"'
    unit: str = "line"
    # As the file has them. A workbook has neither.
    file_encoding: str | None = None
    file_sep: str | None = None

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: slice) -> "Grid":
        return replace(
            self, records=self.records[rows], lines=self.lines[rows], widths=self.widths[rows]
        )

    def take(self, rows: list[int]) -> "Grid":
        return replace(
            self,
            records=[self.records[row] for row in rows],
            lines=[self.lines[row] for row in rows],
            widths=[self.widths[row] for row in rows],
        )

    def cells(self, row: int) -> list[str]:
        return split_cells(self.records[row], self.sep)

    def rows(self) -> list[list[str]]:
        return [self.cells(row) for row in range(len(self))]

    def place(self, row: int) -> str:
        return f"{self.origin}, {self.unit} {self.lines[row]}"

    def quote(self, row: int) -> str:
        """The start of a row, for a message."""
        text = ", ".join(self.cells(row))
        return f'"{text[:60]}..."' if len(text) > 60 else f'"{text}"'


def split_cells(record: str, sep: str) -> list[str]:
    """Split one row. Quotes that do not enclose a whole cell are ordinary characters."""
    if '"' not in record:
        return [cell.strip() for cell in record.split(sep)]
    cells = _cell_pattern(sep).findall(sep + record)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in cells]


def join_cells(cells: Iterable[str], sep: str) -> str:
    special = {sep, '"', "\n", "\r"}
    return sep.join(
        cell if special.isdisjoint(cell) else '"' + cell.replace('"', '""') + '"' for cell in cells
    )


def extent(cells: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((position for position, cell in enumerate(cells, 1) if cell), default=0)


@cache
def _cell_pattern(sep: str) -> re.Pattern[str]:
    sep = re.escape(sep)
    return re.compile(rf'{sep}(?: *"({INSIDE_QUOTES})" *(?={sep}|\Z)|([^{sep}]*))')
