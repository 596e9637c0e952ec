"""Splits of a table that are not random: in order of time, and the user's own.

``splits.py`` makes the random ones.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from solutions.columns import (
    GROUP_OR_DROP,
    Column,
    check_no_shared_owner,
    other_columns,
)
from solutions.duplicates import sure_duplicates
from solutions.errors import DataError, warn
from solutions.features import Columns
from solutions.splits import Integers, Split
from solutions.table_formats import join_arrays
from solutions.table_layout import MISSING_IN_TEXT
from solutions.tables import ReadOptions, Table, open_table, quote_names

# A date in two or three parts, and then perhaps a time of day.
_DATE_AND_REST = r"^([0-9A-Za-z]+(?:[-/., 年月]+[0-9A-Za-z]+){1,2}?)[日月]?((?:[ T]+\d+:.*)?)$"
_DATE_FORMATS = (
    "%Y-%m-%d %d-%m-%Y %m-%d-%Y %y-%m-%d %d-%m-%y %m-%d-%y %d-%b-%Y %d-%b-%y %d-%B-%Y "
    "%b-%d-%Y %B-%d-%Y %Y-%m %m-%Y %b-%Y %B-%Y"
).split()


# In order of time.


def split_by_time(column: Column, *, valid: float, test: float) -> Split:
    """Give the latest rows to the test split, and those before them to the validation split.

    In a random split, a model is tested on days whose neighbours it has trained on. It then scores
    much better than it will on the real future.

    Args:
        column: Each row's time: dates, or numbers such as years.
        valid: The fraction for validation.
        test: The fraction for testing.

    Returns:
        Row indices. Equal times stay in one split, so a split is only as near to its fraction as
        that allows.

    >>> days = Table(pd.DataFrame({"day": [3, 1, 2, 3, 1]}), "example")
    >>> split_by_time(Column.of(days, "day"), valid=0.2, test=0.2)
    Split(train=array([1, 4]), valid=array([2]), test=array([0, 3]))
    """
    [ranks] = _ranks([column])
    rows_before = np.concatenate([[0], np.cumsum(np.bincount(ranks))])  # For each rank.
    end, needed = ranks.max() + 1, 1 + bool(valid) + bool(test)
    if end < needed:
        raise column.error(
            f"{needed} splits need {needed} different times, and it has only {end}.\n"
            "Use a column of finer times, or pass valid=0 or test=0."
        )

    def start(fraction: float, stop: int, earliest: int) -> int:
        """The rank at which a split that ends before ``stop`` should begin."""
        sizes = rows_before[stop] - rows_before[earliest:stop]
        return earliest + int(np.abs(sizes - fraction * len(ranks)).argmin()) if fraction else stop

    test_start = start(test, end, earliest=1 + bool(valid))
    valid_start = start(valid, test_start, earliest=1)
    split_of_row = np.digitize(ranks, [valid_start, test_start])
    return Split(*(np.flatnonzero(split_of_row == split) for split in range(3)))


def _ranks(columns: list[Column]) -> list[Integers]:
    """Number the times of all ``columns`` together: 0 for the earliest, 1 for the next…."""
    for column in columns:
        column.check_filled("time")
    cells = pd.concat([column.cells for column in columns], ignore_index=True)
    if cells.dtype.kind in "iuf" and _are_dates_out_of_order(cells.to_numpy(float)):
        raise columns[0].error(
            f"{columns[0].text(0)} looks like a date, but was read as a number, which sorts "
            f"differently.\n{_remedy(columns[0].name)}"
        )
    if cells.dtype.kind in "iufmM" or getattr(cells.dtype, "ordered", False):
        ranks = pd.factorize(cells, sort=True)[0]
    elif any(np.isnan(each.parsed).any() or each.has_leading_zeros() for each in columns):
        ranks = _ranks_of_dates(columns)
    else:
        ranks = pd.factorize(np.concatenate([each.parsed for each in columns]), sort=True)[0]
    return np.split(ranks, np.cumsum([len(column.cells) for column in columns])[:-1])


def _are_dates_out_of_order(numbers: NDArray[np.float64]) -> bool:
    """Whether these are dates such as 15.01, 12.2021, 2021.9 and 2021.10, 150121 or 12152021."""
    whole, decimals = numbers // 1, np.round(numbers % 1 * 10_000, 3)

    def are_years(values: NDArray[np.float64]) -> bool:
        return bool(np.isin(values, np.arange(1900, 2101)).all())

    if not decimals.any():
        if 10_100 < whole.min() < 100_000 < whole.max() < 311_300:  # 010121 has lost its zero.
            return bool(np.isin(whole // 100 % 100, np.arange(1, 32)).all())
        before_year = whole // 10_000  # 20 is also the start of 202109, which does sort well.
        is_day_or_month = (
            (before_year >= 1) & (before_year <= 3112) & ~np.isin(before_year, [19, 20])
        )
        return are_years(whole % 10_000) and bool(is_day_or_month.all())
    if are_years(whole):
        months = {*range(1000, 10_000, 1000), 1100, 1200}
        return {1100, 2000} <= set(decimals) <= months
    if whole.min() >= 1 and 12 < whole.max() <= 31 and set(decimals) <= {*range(100, 1300, 100)}:
        return len(set(decimals)) > 1  # The days of one month do sort well.
    return are_years(decimals) and whole.max() <= 12


def _remedy(name: str) -> str:
    return (
        f'Get the table with frame = read_table(path, dtype={{"{name}": str}}), and say how its '
        f'dates are written: frame["{name}"] = pd.to_datetime(frame["{name}"], format="%d/%m/%Y").'
    )


def _ranks_of_dates(columns: list[Column]) -> Integers:
    """Try every way to write a date. Those that fit all the cells must agree on their order."""
    texts = np.concatenate([np.array(each.values, object)[each.codes] for each in columns])
    codes, distinct = pd.factorize(texts)
    readings = {"ISO8601": pd.to_datetime(distinct, format="ISO8601", utc=True, errors="coerce")}
    if readings["ISO8601"].hasnans:
        parts = pd.Series(distinct).str.extract(_DATE_AND_REST).fillna("")
        dates = parts[0].str.replace("[-/., 年月]+", "-", regex=True)
        for form in _DATE_FORMATS:
            times = pd.to_datetime(dates, format=form, errors="coerce")
            if not times.hasnans:
                as_iso = times.dt.strftime("%Y-%m-%d") + parts[1]
                times = pd.to_datetime(as_iso, format="mixed", utc=True, errors="coerce")
            readings[form] = pd.DatetimeIndex(times)

    remedy = _remedy(columns[0].name)
    orders = [pd.factorize(each, sort=True)[0] for each in readings.values() if not each.hasnans]
    if not orders:
        best = min(readings.values(), key=lambda times: times.isna().sum())
        text = distinct[best.isna().argmax()]
        column = next(column for column in columns if text in column.values)
        row = int(np.argmax(column.codes == column.values.index(text)))
        raise column.error(f'"{text}" is not a date, or not written like the rest.\n{remedy}', row)
    for form, times in readings.items():  # Python reads 68 as 2068, and 69 as 1969.
        if "%y" in form and not times.hasnans and times.year.max() - times.year.min() > 90:
            raise columns[0].error(
                f"its years have two digits, so the century is in doubt.\n{remedy}"
            )
    for other in orders[1:]:
        if (differs := other != orders[0]).any():
            text = distinct[differs.argmax()]
            raise columns[0].error(f'in "{text}", which part is the day is in doubt.\n{remedy}')
    return orders[0][codes]


# The user's own.


def open_own_splits(
    sources: dict[str, Any],
    reading: ReadOptions,
    columns: Columns,
    targets: NDArray[Any],
    train: Integers,
) -> dict[str, tuple[Table, Integers]]:
    """Read the tables that were given as ``valid=`` and ``test=``, and check that none leaks.

    Args:
        sources: A file, a DataFrame or ``(X, y)`` under ``"valid"``, ``"test"`` or both.
        reading: How the training table was read.
        columns: The training table's.
        targets: Its targets.
        train: Its training rows.

    Returns:
        For each of the ``sources``, its ``Table`` and its rows that are in no earlier table.
    """
    tables, opened = {"source": columns.targets[0].table}, {}
    duplicates = sure_duplicates(columns.features, targets, columns.equal_rows)
    for split, source in sources.items():
        if isinstance(source, tuple):
            source = join_arrays(source, [column.name for column in columns.targets])[0]
        own = open_table(source, reading, f"the table in {split}=")
        _check_has_targets(own, split, columns.targets)
        is_duplicate = np.zeros(len(own.frame), bool)
        for name, other in tables.items():
            known = duplicates if name == "source" else None
            is_duplicate |= _shared_rows(own, other, split, name, known, columns.groups)
            if columns.groups:
                _check_no_shared_group(columns.groups.name, own, other)
            others = other_columns(other, columns.not_features | columns.categorical)
            check_no_shared_owner(others, own, GROUP_OR_DROP)
        if columns.time:
            _check_later(Column.of(own, columns.time.name, "for time="), columns.time, train)
        tables[split] = own
        opened[split] = own, np.flatnonzero(~is_duplicate)
    return opened


def _check_has_targets(own: Table, split: str, targets: list[Column]) -> None:
    """A competition's ``test.csv`` has none."""
    if own.frame.empty:
        raise DataError(f"{own.title}: it is empty.\nPass {split}=0 if you want no such split.")
    names = [column.name for column in targets]
    # Without a header, a table that lacks the target may have another column under its number.
    is_narrow = not own.has_header and len(own.names) < len(targets[0].table.names)
    if is_narrow or any(
        name not in own.indices or Column.of(own, name).missing.all() for name in names
    ):
        raise DataError(
            f"{own.title}: it has no target {quote_names(names)}, so no model can be scored on it."
            f"\nPass {split}=0, and predict its rows with loaders.preparation.loader(source)."
        )


def _shared_rows(
    own: Table,
    other: Table,
    split: str,
    argument: str,
    duplicates: Integers | None,
    groups: Column | None,
) -> NDArray[np.bool_]:
    """The rows to leave out because ``other`` has them. A split with very many is refused."""
    names = [name for name in own.indices if other.names.count(name) == own.names.count(name) == 1]
    if groups and groups.name in names:  # One patient may have been given two ids.
        names.remove(groups.name)
    ours, theirs = _fingerprints(own, names), _fingerprints(other, names)
    if np.array_equal(np.sort(ours), np.sort(theirs)):
        raise DataError(
            f"{own.title}: {split}= and {argument}= are the same table.\nGive other rows. "
            f"For another sheet of one workbook, pass {split}=read_table(path, sheet=…)."
        )
    shared = ours.isin(theirs)
    # How often the other table's own samples are equal shows what chance gives.
    samples = theirs if duplicates is None else theirs[np.unique(duplicates)]
    by_chance = samples.duplicated(keep=False).mean() * len(ours)
    if shared.sum() <= 1 + 2 * (by_chance + np.sqrt(by_chance)):  # Small counts vary much.
        return np.zeros(len(ours), bool)
    found = f"{own.title}: {shared.sum():,} of its {len(shared):,} rows are in {argument}= too"
    if shared.sum() > max(4, len(ours) / 10):
        raise DataError(
            f"{found}, so a model would score too well.\nUse drop_duplicates() before you split, "
            "and oversample only afterwards. Or give load the whole table, to split for you."
        )
    warn(f"{found}. They are left out, as they would make the score too good.")
    return shared.to_numpy()


def _fingerprints(table: Table, names: list[str]) -> pd.Series:
    """A number for each row, which does not depend on the dtypes that its cells were read as."""
    plain = {}
    for column in (Column.of(table, name) for name in names):
        if column.cells.dtype.kind in "biuf":
            plain[column.name] = column.parsed
        else:
            texts = column.cells.astype(str).str.strip()
            plain[column.name] = np.where(
                column.cells.isna() | texts.isin(MISSING_IN_TEXT), "", texts
            )
    return pd.util.hash_pandas_object(pd.DataFrame(plain, copy=False), index=False)


def _check_no_shared_group(name: str, own: Table, other: Table) -> None:
    """Refuse two tables that are different splits, if one group has rows in both."""
    column = Column.of(own, name, "for groups=")
    column.check_filled("group")
    column.refuse(
        column.indices_in(sorted({*Column.of(other, name).usual_spellings().values()})) >= 0,
        f"is in {other.title} too, so it would be in two splits.\n"
        "Keep each group's rows in one table, or join the tables and let load split them.",
    )


def _check_later(column: Column, training: Column, rows: Integers) -> None:
    """Refuse a split of the user's own, unless it is later than these ``rows`` of ``training``."""
    ranks, training_ranks = _ranks([column, training])
    last = rows[training_ranks[rows].argmax()]
    column.refuse(
        ranks <= training_ranks[last],
        f'is not after the last time in training, "{training.text(last)}".\n'
        f'Keep only later rows here, or pass drop=["{column.name}"] instead of time=.',
    )
