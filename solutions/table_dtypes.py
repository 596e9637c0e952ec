"""Apply the ``na_values=`` and ``dtype=`` that a user states for a table."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any

import pandas as pd

from solutions.errors import DataError
from solutions.table_layout import COMMA, POINT, is_number


def mask_missing(cells: pd.Series, na_values: Collection[str]) -> pd.Series:
    """Make the cells that equal one of ``na_values`` missing. "-999" also finds -999.0."""
    if not na_values or cells.dtype.kind == "b":
        return cells
    numbers = [
        float((POINT if POINT.fits(text) else COMMA).plain(text))
        for text in na_values
        if is_number(text)
    ]
    if cells.dtype.kind in "iuf":  # In float32, -99.9 is another number than in float64.
        marks = pd.array(numbers, dtype=cells.dtype) if cells.dtype.kind == "f" else numbers
        return cells.mask(cells.isin(marks)) if numbers else cells
    return cells.mask(cells.isin(numbers) | cells.astype(str).str.strip().isin(na_values))


def stated_dtypes(names: dict[int, Hashable], file: str, stated: Any) -> dict[int, Any]:
    """``dtype=``, which is one type or a dict by name, as a dict by the columns' indices.

    Every name for text becomes ``str``.
    """
    if not isinstance(stated, Mapping):
        stated = {name: stated for name in names.values() if stated is not None and name != ""}
    by_text = {str(name): str if _is_text(dtype) else dtype for name, dtype in stated.items()}
    if unknown := [name for name in stated if str(name) not in map(str, names.values())]:
        raise DataError(
            f"{file}: dtype= names the column {unknown[0]!r}, which is not there.\n"
            f"The columns are {list(names.values())}."
        )
    return {at: by_text[str(name)] for at, name in names.items() if str(name) in by_text}


def _is_text(dtype: Any) -> bool:
    return dtype in (str, object, "str", "object", "string") or isinstance(dtype, pd.StringDtype)


def cast(column: pd.Series, dtype: Any, name: Hashable, place: Callable[[int], str]) -> pd.Series:
    """Convert a column, refusing where ``astype`` would round, wrap or make a value up."""
    target = pd.api.types.pandas_dtype(dtype)
    if target.kind not in "iufb":
        return column.astype(target)
    numbers = pd.to_numeric(column, errors="coerce")
    wrong = numbers.isna() & column.notna()
    if target.kind != "f":
        bits = 1 if target.kind == "b" else 8 * target.itemsize
        lowest = -(2 ** (bits - 1)) if target.kind == "i" else 0
        wrong |= ~(numbers.between(lowest, lowest + 2**bits - 1) & (numbers.round() == numbers))
        if isinstance(target, pd.api.extensions.ExtensionDtype):
            wrong &= column.notna()
    if wrong.any():
        # "1,5" is text only because of a word in its column, so point at the word.
        words = wrong & ~column.astype(str).fillna("").map(is_number)
        row = int((words if words.any() else wrong).argmax())
        raise DataError(
            f'{place(row)}, column "{name}": "{column.iloc[row]}" does not fit {target}.\n'
            "Correct the cell, or pass another dtype=."
        )
    return numbers.astype(target)
