"""Check ``read_table``'s options, and put them in the form that the reader uses."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from solutions._errors import DataError
from solutions.tabular._reading._grid import Grid
from solutions.tabular._reading._layout import Header
from solutions.tabular._reading._numbers import COMMA, POINT, Notation, stray_text, to_ascii
from solutions.tabular._reading._records import SPACES


def check_separator(sep: str | None) -> str | None:
    sep = {r"\s+": SPACES, r"\t": "\t"}.get(sep or "", sep)
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n'):
        raise ValueError(f'sep must be one ASCII character (" " for runs of spaces), not {sep!r}.')
    return sep


def check_header(header: Header | None) -> Header:
    # pandas means "no header" by None and "the first row" by 0, which equals False.
    if header is None:
        return False
    if header != "auto" and not isinstance(header, bool):
        raise ValueError(
            f'header must be True, False or "auto", not {header!r}. '
            "Use skip_rows= for the lines above it."
        )
    return header


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int) or count < 0):
            raise ValueError(f"{name} must be a whole number, 0 or more, not {count!r}.")


def stated_notation(decimal: str | None, thousands: str | None) -> Notation | None:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}.')
    if thousands is None:
        return {None: None, ".": POINT, ",": COMMA}[decimal]
    if len(thousands) > 1 or thousands.isdigit() or thousands == decimal:
        raise ValueError(f"thousands must be one mark other than decimal, not {thousands!r}.")
    return Notation(decimal or ("," if thousands == "." else "."), to_ascii(thousands))


def stated_marks(na_values: str | float | Iterable[str | float] | None) -> frozenset[str] | None:
    if na_values is None:
        return None
    if isinstance(na_values, Mapping):
        raise ValueError("na_values must be a list of marks; it holds for every column.")
    if isinstance(na_values, str) or not isinstance(na_values, Iterable):
        return frozenset({str(na_values)})
    return frozenset(map(str, na_values))


def stated_dtypes(dtype: Any, names: dict[int, Hashable], origin: str) -> dict[int, Any]:
    """Map column positions to the types asked for."""
    if not isinstance(dtype, Mapping):
        return {} if dtype is None else {one: dtype for one, name in names.items() if name != ""}
    for name in dtype:
        if name not in names.values():
            raise DataError(
                f"{origin}: dtype= names the column {name!r}, which is not there.\n"
                f"The columns are {list(names.values())}."
            )
    return {position: dtype[name] for position, name in names.items() if name in dtype}


def is_text(dtype: Any) -> bool:
    return dtype in (str, object, "str", "object", "string") or isinstance(dtype, pd.StringDtype)


def cast(column: pd.Series, dtype: Any, name: Hashable, body: Grid) -> pd.Series:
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
        row = stray_text(column)
        row = int(wrong.argmax()) if row is None else row
        raise DataError(
            f'{body.place(row)}, column "{name}": "{column.iloc[row]}" does not fit {target}.\n'
            "Correct the cell, or pass another dtype=."
        )
    return numbers.astype(target)
