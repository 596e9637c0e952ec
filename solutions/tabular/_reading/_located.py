"""A table together with how its file was read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from solutions.tabular._reading._grid import Grid


@dataclass(frozen=True, repr=False)
class Places:
    """Where each row stood. It can be kept without keeping the file's text in memory."""

    prefix: str
    lines: Sequence[int]

    def __call__(self, row_position: int) -> str:
        """Give ``'scores.csv, line 14'`` or ``'book.xlsx, sheet "A", row 14'``."""
        return f"{self.prefix} {self.lines[row_position]}"


@dataclass(frozen=True, eq=False, repr=False)
class LocatedTable:
    """A table that remembers where in its file each row stood."""

    frame: pd.DataFrame
    place: Places
    body: Grid
    positions: list[int]  # Of the frame's columns among the body's cells.
    has_index: bool
    filled_lines: list[int]
    header_line: int | None
    decimal: str

    def skipped_lines(self) -> list[int]:
        """The titles, notes, totals and repeated headers that were left out."""
        used = {*self.body.lines, self.header_line}
        return [line for line in self.filled_lines if line not in used]

    def missing_marks(self) -> list[str]:
        """What the file says where the frame has a gap."""
        gaps, positions = self.frame.isna().to_numpy(), np.array(self.positions)
        marks: set[str] = set()
        for row in np.flatnonzero(gaps.any(axis=1)).tolist():
            cells = self.body.cells(row)
            marks.update(cells[position] for position in positions[gaps[row]])
        return sorted(marks)
