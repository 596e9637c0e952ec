"""Decide whether a row holds column names or data, from the rows below it."""

import re
from collections.abc import Collection
from itertools import pairwise

from solutions.tabular._reading._numbers import is_amount

Row = list[str]

_DATE_OR_TIME = re.compile(r"[0-9]{1,4}([-/.:])[0-9]{1,2}\1[0-9]{1,4}([ T].*)?")
_YEAR = re.compile(r"(18|19|20)[0-9]{2}")


def is_header(row: Row, below: list[Row], missing: Collection[str]) -> bool | None:
    """Answer None where the row could be either."""
    below = [other for other in below if other != row]
    if not below:
        return not any(map(is_amount, row))
    numeric = numeric_columns(below, missing)
    words, numbers = cells_over_numbers(row, numeric, missing)
    if not numbers:
        if words:
            return True
        return None if any(column < len(row) for column in numeric) else _heads_text(row, below)
    if _are_numbered_names(numbers):
        positions = [column for column in numeric if column < len(row) and row[column] in numbers]
        under = [[other[column] for column in positions if column < len(other)] for other in below]
        if words or not any(map(_are_numbered_names, under)):
            is_years = len(numbers) > 1 and all(map(_YEAR.fullmatch, numbers))
            has_fractions = any(re.search("[.,]", cell) for other in under for cell in other)
            is_positions = numbers[:2] == ["0", "1"] and (has_fractions or len(numbers) > 4)
            if words or is_years or is_positions or not row[0]:
                return True
            if len(numbers) > 1 or not _has_similar(numbers[0], under):
                return None
    if not words:
        return False
    return True if len(words) > len(numbers) else None


def numeric_columns(rows: list[Row], missing: Collection[str]) -> list[int]:
    """The positions of the columns that hold mostly numbers."""
    numeric = []
    for column in range(max(map(len, rows), default=0)):
        cells = [row[column] for row in rows if column < len(row) and row[column] not in missing]
        if cells and sum(map(is_amount, cells)) >= len(cells) / 2:
            numeric.append(column)
    return numeric


def cells_over_numbers(row: Row, numeric: list[int], missing: Collection[str]) -> tuple[Row, Row]:
    """The words and the numbers that ``row`` has in the numeric columns."""
    cells = [row[column] for column in numeric if column < len(row) and row[column] not in missing]
    return [cell for cell in cells if not is_amount(cell)], list(filter(is_amount, cells))


def _heads_text(row: Row, below: list[Row]) -> bool | None:
    """With no numbers to go by, a name is what does not come again in its column."""
    filled = [(column, cell) for column, cell in enumerate(row) if cell]
    repeats = 0
    for column, cell in filled:
        under = [other[column] for other in below if column < len(other)]
        if _DATE_OR_TIME.fullmatch(cell) and any(map(_DATE_OR_TIME.fullmatch, under)):
            return False
        repeats += cell in under
    if not repeats:
        return True
    return False if repeats > len(filled) / 2 else None


def _are_numbered_names(cells: Row) -> bool:
    """Years, pandas' 0, 1, 2, or a long even series such as wavelengths."""
    if not cells or not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    if all(map(_YEAR.fullmatch, cells)):
        return all(step > 0 for step in steps) or all(step < 0 for step in steps)
    if cells[0] == "0" and steps == {1}:
        return True
    return len(cells) > 4 and len(steps) == 1 and min(steps) > 0


def _has_similar(year: str, under: list[Row]) -> bool:
    """A lone 1984 above 2250 and 1320 is a value like them."""
    return any(cell.isdigit() and len(cell) == len(year) for other in under for cell in other)
