"""Numbers as people write them: ``1,234.5``, ``1.234,5``, ``1 234,5``, ``−3``."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from solutions.tabular._reading._missing import AMONG_NUMBERS

_TO_ASCII = str.maketrans("０１２３４５６７８９．＋－−–’\xa0\u202f\u2009", "0123456789.+---'   ")
_DECORATION = re.compile(r"^[(<>~≈≤≥]|[)%‰元-]$|[$€£¥￥₹]")
_LEADING_ZERO = re.compile("0[0-9]")
_LARGEST_EXACT_FLOAT = 2**53


@dataclass(frozen=True)
class Notation:
    """A decimal mark, and the marks that may group thousands beside it."""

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
        return self._pattern.fullmatch(to_ascii(cell)) is not None

    def plain(self, cells: Iterable[str]) -> list[str]:
        """Rewrite numbers as Python spells them."""
        text = to_ascii("\n".join(cells))
        for mark in self.thousands:
            text = text.replace(mark, "")
        return text.replace(self.decimal, ".").split("\n") if text else []


POINT = Notation(".", ", '")
COMMA = Notation(",", ". '")


def to_ascii(text: str) -> str:
    return text if text.isascii() else text.translate(_TO_ASCII)


def is_number(cell: str) -> bool:
    return POINT.fits(cell) or COMMA.fits(cell)


def is_amount(cell: str) -> bool:
    """A number, perhaps with a currency, a percent sign or an accountant's brackets."""
    return is_number(cell) or is_number(_DECORATION.sub("", cell).strip())


def parse_numbers(cells: list[str], notation: Notation, *, has_gaps: bool) -> np.ndarray | None:
    """Give int64 or float64; or None for ids, whose zeros or digits a number would lose."""
    plain = notation.plain(cells)
    if not plain or not all(cell.lstrip("+-").isdigit() for cell in plain):
        return np.array(plain, dtype=np.float64)
    if any(_LEADING_ZERO.match(cell) or len(cell) > 20 for cell in plain):
        return None
    integers = [int(cell) for cell in plain]
    if max(map(abs, integers)) >= (_LARGEST_EXACT_FLOAT if has_gaps else 2**63):
        return None
    return np.array(integers, dtype=np.float64 if has_gaps else np.int64)


def stray_text(column: pd.Series) -> int | None:
    """Find the first cell that keeps a mostly numeric text column from being numbers.

    >>> stray_text(pd.Series(["1,5", None, "2,5", "about 3"]))
    3
    >>> stray_text(pd.Series(["red", "green", "7"])) is None
    True
    """
    return next(iter(stray_rows(column)), None)


def stray_rows(column: pd.Series) -> list[int]:
    """Find all such cells."""
    if pd.api.types.is_numeric_dtype(column):
        return []
    codes, values = pd.factorize(column)
    cells = [str(value).strip() for value in values]
    counts = np.bincount(codes[codes >= 0], minlength=len(cells))
    present = np.array([cell not in AMONG_NUMBERS for cell in cells], dtype=bool)
    amounts = np.array([is_amount(cell) for cell in cells], dtype=bool)
    if counts[amounts].sum() <= counts[present].sum() / 2:
        return []
    readings = [np.array([notation.fits(cell) for cell in cells]) for notation in (POINT, COMMA)]
    numbers = max(readings, key=lambda fits: counts[fits].sum())
    return np.flatnonzero(np.isin(codes, np.flatnonzero(present & ~numbers))).tolist()
