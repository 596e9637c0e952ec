"""Which equal rows of a table are duplicates of one sample, and which are equal by chance?

A duplicate in the test split makes a model score too well, as it has trained on that very row. But
two people can give the same answers to a few questions, and they are different samples.

Each function takes ``first``, from ``find_equal_rows``: for each row, the first one equal to it.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from solutions.columns import FEW_VALUES, Column, comparable_cells
from solutions.errors import warn
from solutions.splits import Integers

_RARE = 0.1  # A row is rare if chance would give it fewer equal rows than this, on average.


def group_duplicates(
    features: list[Column], targets: NDArray[Any], first: Integers
) -> Integers | None:
    """Find the rows that must stay together in a random split.

    Args:
        features: The columns that were compared.
        targets: The target of each row.
        first: For each row, the first row that has the same features.

    Returns:
        For each row, the first row that it repeats, or else itself. ``None`` if there are no
        duplicates.
    """
    # There are three signs of a duplicate, and each may find some that the others miss.
    rare = _rare_duplicates(features, targets, first)
    oversampled = _oversampled_duplicates(targets, first)
    by_index = _duplicates_by_index(features[0].cells.index, first)
    if oversampled is not None and rare is None:  # Then it is only a guess.
        warn(
            f"{features[0].table.title}: some rows repeat far more than others, as after "
            "oversampling. So equal rows are kept in one split, and count as one row.\n"
            "Oversample only after you split. If the equal rows are different samples, number the "
            "rows in a new column, and name it in groups=."
        )
    found = [duplicates for duplicates in (rare, oversampled, by_index) if duplicates is not None]
    return np.min(found, axis=0) if found else None


def sure_duplicates(
    features: list[Column], targets: NDArray[Any], first: Integers | None
) -> Integers | None:
    """As ``group_duplicates``, but only if they are sure enough for us to leave rows out.

    In a survey, many people give the same answers, and others differ from them in just one answer.
    So the result is ``None`` if nearly all the equal rows have such a near neighbour.
    """
    if first is None or (duplicates := _rare_duplicates(features, targets, first)) is None:
        return None
    columns = comparable_cells(features)

    def hashes(at: int) -> NDArray[np.uint64]:  # Their sum over the columns identifies a row.
        return pd.util.hash_array(pd.util.hash_array(columns[at]) + np.uint64(at))

    whole = pd.Series(sum(map(hashes, range(len(columns))))).drop_duplicates()
    near = np.zeros(len(duplicates), bool)
    for at, cells in enumerate(columns):
        if len(pd.unique(cells)) <= FEW_VALUES:
            near[whole.index] |= (whole - hashes(at)[whole.index]).duplicated(keep=False).to_numpy()
    return None if near[duplicates][duplicates != np.arange(len(near))].mean() > 0.9 else duplicates


def _rare_duplicates(
    features: list[Column], targets: NDArray[Any], first: Integers
) -> Integers | None:
    """The equal rows that chance would hardly give, such as those with the same measurements."""
    # For each row: how many others like it would chance give? With a few categories, many.
    count = len(targets)
    by_chance = np.full(count, float(count))
    for cells in comparable_cells(features):
        if by_chance.sum() > _RARE:  # Below that, more columns would change nothing.
            codes = pd.factorize(cells)[0] + 1
            by_chance *= (np.bincount(codes)[codes] - 1) / count
    # A row that fills a tenth of the table, such as one of zeros, is not rare either.
    sizes = np.bincount(first)[first]
    is_rare = (by_chance < _RARE) & (sizes > 1) & (sizes <= max(FEW_VALUES, count / 10))
    # Chance makes some rare rows equal too. One pair proves nothing: the iris flowers have one.
    if is_rare.sum() <= 2 + 2 * by_chance[by_chance < _RARE].sum():
        return None

    duplicates = np.where(is_rare, first, np.arange(count))
    # Duplicates have the same target. Rows that are equal by chance often do not.
    agree = (targets == targets[duplicates])[duplicates != np.arange(count)]
    return duplicates if agree.sum() > 0.9 * agree.size else None


def _oversampled_duplicates(targets: NDArray[Any], first: Integers) -> Integers | None:
    """The equal rows, if the rows of a class or of the whole table were repeated.

    Chance gives some rows often, but it leaves many *singles*: rows that occur only once.
    Repeating leaves few.
    """
    samples = pd.DataFrame(targets).assign(first=first).value_counts(sort=False)
    counts = [samples]  # For each class, how often each row occurs.
    if targets.dtype == np.int64 and targets.ndim == 1:
        counts = [part.droplevel(0) for _, part in samples.groupby(level=0)]

    # The class with the most singles was not oversampled, so it shows what chance does.
    usual = max(counts, key=lambda each: (np.sum(each == 1), len(each)))
    repeated = [each for each in counts if _was_oversampled(each, usual)]
    # Was the whole table saved twice? By chance, the factor below would be 1.5 at most, not 4.
    _, once, twice, thrice = np.bincount(samples, minlength=4)[:4]
    if twice**2 > 4 * (once + 5) * (thrice + 5):
        repeated.append(samples)
    if not repeated:
        return None
    # A row that is far commoner than the copies, such as one of zeros, is many different samples.
    copies = max(each.median() for each in repeated)
    return np.where(np.bincount(first)[first] > 10 * copies, np.arange(len(first)), first)


def _was_oversampled(counts: "pd.Series[int]", usual: "pd.Series[int]") -> bool:
    """Compare a class with the ``usual`` one, by how often each of their rows occurs."""
    # One sign: the same size and similar rows, but far fewer different ones, and few singles.
    lacks_rows = len(usual) - len(counts) >= 10 * (1 + np.sum(counts == 1))
    if counts.sum() == usual.sum() and lacks_rows and counts.index.isin(usual.index).mean() > 0.5:
        return True
    if np.sum(usual == 1) <= FEW_VALUES:  # Too few to compare with.
        return False

    def singles_and_distinct(each: "pd.Series[int]") -> tuple[float, float]:
        """The counts to expect if both classes were cut to the size of the smaller one."""
        kept = min(counts.sum(), usual.sum()) / each.sum()
        return np.sum(each * kept * (1 - kept) ** (each - 1)), np.sum(1 - (1 - kept) ** each)

    singles, distinct = singles_and_distinct(counts)
    share = min(1, np.divide(*singles_and_distinct(usual)))
    expected, noise = share * distinct, np.sqrt(share * (1 - share) * distinct)
    return bool(singles < min(expected / 2, expected - 2 * noise - 1))


def _duplicates_by_index(index: pd.Index, first: Integers) -> Integers | None:
    """The equal rows that have the same row number too: pandas keeps it when it repeats a row."""
    if index.name is not None or index.dtype.kind not in "iu" or index.is_unique:
        return None
    if index.value_counts().max() > len(index) / 10:  # So common a number is not one sample's.
        return None
    rows = pd.Series(np.arange(len(first)))
    duplicates = rows.groupby([first, index.to_numpy()]).transform("min")
    return None if duplicates.equals(rows) else duplicates.to_numpy()
