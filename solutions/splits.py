"""Divide rows into training, validation and test splits. Every kind of data splits here.

On a first reading, follow ``split_rows``, and skip ``by_hash`` and ``folds``.
"""

import hashlib
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solutions.errors import check_count, check_seed, is_integer, warn

Integers = NDArray[np.int64]
_TRAIN, _VALID, _TEST = range(3)


class Split(NamedTuple):
    """Row indices in rising order. A split that was not asked for is empty."""

    train: Integers
    valid: Integers
    test: Integers


class SplitPlan:
    """The splits that the arguments of a ``load`` ask for, checked before any data is read.

    Args:
        valid, test: A fraction to hold out. Anything but a number is the user's own split, such
            as a file, a folder or a DataFrame.
        seed, folds, fold: As in ``split_rows``.

    Attributes:
        own: The user's own splits, by name. Their fractions, ``valid`` or ``test``, are 0.
        will_split: Whether any rows of the main data will be held out.

    >>> plan = SplitPlan(valid="dev.csv", test=0.2, seed=0)
    >>> plan.own, [len(rows) for rows in plan.split_rows(10)]
    ({'valid': 'dev.csv'}, [8, 0, 2])
    """

    def __init__(
        self, valid: Any, test: Any, seed: int, folds: int | None = None, fold: int | None = None
    ) -> None:
        given = {"valid": valid, "test": test}
        self.own = {name: it for name, it in given.items() if not isinstance(it, Real | None)}
        self.valid: float = 0 if "valid" in self.own else valid
        self.test: float = 0 if "test" in self.own else test
        self.seed, self.folds, self.fold = seed, folds, fold
        _check_options(self.valid, self.test, seed, folds, fold)
        self.will_split = bool(self.valid or self.test or folds)
        if folds and "valid" in self.own:
            raise ValueError("With folds=, one fold is the validation split. Leave out valid=.")

    def split_rows(self, count: int, **options: Any) -> Split:
        """The function ``split_rows``, with this plan's fractions, seed and folds."""
        options |= {"folds": self.folds, "fold": self.fold}
        return split_rows(count, valid=self.valid, test=self.test, seed=self.seed, **options)


def split_rows(
    count: int,
    *,
    valid: float,
    test: float,
    seed: int,
    labels: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    by_hash: bool = False,
    folds: int | None = None,
    fold: int | None = None,
) -> Split:
    """Split the indices 0…count−1 at random.

    The rows of each class are shuffled, and then cut into three parts::

        7 2 | 9 4 | 0 5 8 1 6 3
        test valid  train

    Args:
        count: The number of rows.
        valid: The fraction for validation. It gets ``round(valid * count)`` rows, and at least one.
        test: The fraction for testing, likewise.
        seed: The same seed gives the same splits.
        labels: A class for each row. Each class then keeps its share of every split (a stratified
            split), and at least one row for training.
        groups: A name or number for each row. Rows of one group stay in one split, and the
            fractions count groups instead of rows.
        by_hash: Order the groups by a hash of their names, not by a shuffle. Adding or removing
            one then moves at most two others, but a split's size may be a little off its fraction.
        folds: For cross-validation: cut the rows that are not for testing into this many parts.
        fold: Which of those parts, from 0, is the validation split. ``valid`` is then not used.

    Returns:
        ``.train``, ``.valid`` and ``.test``, each int64 ``[n]``. If there are too few rows for a
        split, it stays empty, with a warning.

    >>> [len(rows) for rows in split_rows(150, valid=0.1, test=0.2, seed=0)]
    [105, 15, 30]
    >>> split_rows(4, valid=0.5, test=0, seed=0, groups=["Ann", "Bo", "Ann", "Bo"]).valid.tolist()
    [1, 3]
    >>> [split_rows(6, valid=0, test=0, seed=0, folds=3, fold=i).valid.tolist() for i in range(3)]
    [[3, 5], [0, 2], [1, 4]]
    """
    _check_options(valid, test, seed, folds, fold)

    # 1. Number the classes and the groups from 0. Without groups, each row is a group of its own.
    labels = np.zeros(count, np.int64) if labels is None else labels
    class_names, classes = np.unique(labels, return_inverse=True)
    names = group_of_row = np.arange(count)
    if groups is not None:
        groups = np.array(groups, object) if isinstance(groups, list) else groups
        names, group_of_row = np.unique(groups, return_inverse=True)
        # Now one class for each group. A class may be left without any.
        used, classes = np.unique(rarest_classes(classes, group_of_row), return_inverse=True)
        class_names = class_names[used]

    # 2. Shuffle. NumPy never changes RandomState, so a seed gives the same splits on every system.
    # That is why this is not scikit-learn's splitter.
    generator = np.random.RandomState(seed)
    if by_hash:
        order, tie_break = _hashes(names, seed).argsort(), _hashes(class_names, seed)
    else:
        order, tie_break = (generator.permutation(len(each)) for each in (names, class_names))
    by_class, sizes = _sort_into_classes(order, classes), np.bincount(classes)

    # 3. Take the test groups first, so that changing `valid` leaves them as they are.
    split_of_group = np.full(len(names), _TRAIN)
    spare = sizes - 1  # Each class keeps one group for training.
    test_counts = _share_out("test", test, sizes, spare, tie_break, by_hash)
    remaining = []
    for members, test_count in zip(by_class, test_counts, strict=True):
        split_of_group[members[:test_count]] = _TEST
        remaining.append(members[test_count:])

    # 4. Take the validation groups from those that remain.
    if folds:
        split_of_group[_one_fold(remaining, folds, fold, by_hash)] = _VALID
    else:
        if by_hash:  # A class that rounded its test share up rounds this one down.
            tie_break = 1 - tie_break
        valid_counts = _share_out("valid", valid, sizes, spare - test_counts, tie_break, by_hash)
        for members, valid_count in zip(remaining, valid_counts, strict=True):
            if by_hash:  # From the other end, so that a new test group pushes none along.
                members = members[::-1]
            split_of_group[members[:valid_count]] = _VALID

    # 5. Each row goes where its group went.
    split_of_row = split_of_group[group_of_row]
    return Split(*(np.flatnonzero(split_of_row == split) for split in (_TRAIN, _VALID, _TEST)))


def rarest_classes(labels: Integers, groups: Integers) -> Integers:
    """One class for each group: its rarest, so that rare classes reach every split.

    Args:
        labels, groups: Each has a number, counted from 0, for every row.

    Returns:
        The class of each group.

    >>> rarest_classes(labels=np.array([0, 0, 0, 1]), groups=np.array([0, 0, 1, 1])).tolist()
    [0, 1]
    """
    class_of_group = np.zeros(groups.max(initial=-1) + 1, np.int64)
    rarest_first = sorted(_sort_into_classes(np.arange(len(labels)), labels), key=len)
    for rows in reversed(rarest_first):  # A rarer class overwrites a commoner one.
        class_of_group[groups[rows]] = labels[rows]
    return class_of_group


def split_texts(
    samples: list[Any],
    own: dict[str, list[Any]],
    plan: SplitPlan,
    groups: Integers,
    keys: list[Integers],
    labels: ArrayLike = 0,
) -> list[list[Any]]:
    """Split the samples of a text loader, so that no text is in two splits.

    Args:
        samples: The samples to split.
        own: The samples of each split that the user gave.
        plan: The fractions, the seed and the folds.
        groups: A number for each of ``samples``. Those with the same number stay together.
        keys: As in ``without_repeats``, for ``samples`` and then for those of ``own``.
        labels: The class of each of ``samples``, for a stratified split.

    Returns:
        The training, validation and test samples.

    >>> samples, plan = ["I'm home.", "Go.", "I am home."], SplitPlan(valid=0.5, test=0, seed=0)
    >>> split_texts(samples, {}, plan, groups=np.array([1, 0, 1]), keys=[np.array([2, 0, 1])])
    [['Go.'], ["I'm home.", 'I am home.'], []]
    """
    # Stratify by size too: groups of 1 to 9 samples, of 10 to 99, and so on. The only group of its
    # size always trains, so a giant one cannot take over a held-out split.
    sizes = np.digitize(np.bincount(groups)[groups], 10 ** np.arange(1, 10))
    split = plan.split_rows(len(samples), labels=10 * np.asarray(labels) + sizes, groups=groups)

    splits = {name: rows for name, rows in split._asdict().items() if name not in own}
    for name, given in own.items():
        splits[name] = len(samples) + np.arange(len(given))
        samples = samples + given
    split = without_repeats(splits, keys, lambda row: f"{samples[row]!r:.80}")
    return [[samples[row] for row in rows] for rows in split]


def without_repeats(
    splits: dict[str, Integers], keys: list[Integers], describe: Callable[[int], str]
) -> Split:
    """Leave out, with a warning, the rows that repeat one of an earlier split.

    Joining their groups instead would not do: one "thanks" from each user links all the users.

    Args:
        splits: The rows of ``"train"``, and then those of ``"valid"`` and ``"test"``.
        keys: Each has a number for every row. Two rows repeat each other if any key is equal.
        describe: Names a row, for the warning.

    Returns:
        The rows that are kept.
    """
    kept, earlier = {}, np.zeros(len(keys[0]), bool)
    for name, rows in splits.items():
        seen = np.any([np.isin(key[rows], key[earlier]) for key in keys], axis=0)
        if seen.any():
            warn(
                f"{seen.sum():,} of the {len(rows):,} samples in {name}= repeat a sample or a "
                f"group of an earlier split, such as {describe(int(rows[seen][0]))}. They are left "
                "out, as they would make the score too good."
            )
        kept[name], earlier[rows] = rows[~seen], True
    return Split(**kept)


def join_groups(first: ArrayLike, second: ArrayLike) -> NDArray[Any]:
    """Groups for rows that must stay together for either of two reasons.

    Args:
        first, second: Each has a name or number for every row.

    Returns:
        A name for each row: the least ``first`` of all the rows that are linked to it.

    >>> join_groups(["Ann", "Bo", "Bo", "Cy"], [7, 7, 8, 9]).tolist()
    ['Ann', 'Ann', 'Ann', 'Cy']
    """
    from scipy.sparse import coo_array  # type: ignore[import-untyped]
    from scipy.sparse.csgraph import connected_components  # type: ignore[import-untyped]

    # In a graph of all the names, each row links its first to its second.
    names, starts = np.unique(first, return_inverse=True)
    ends = len(names) + np.unique(second, return_inverse=True)[1]
    links = coo_array((np.ones(len(ends)), (starts, ends)), shape=(2 * len(ends),) * 2)
    component = connected_components(links, directed=False)[1]
    return names[np.unique(component, return_index=True)[1][component[starts]]]


def check_fractions(valid: float, test: float) -> None:
    """Refuse fractions that are out of range or leave nothing to train on."""
    for name, fraction in (("valid", valid), ("test", test)):
        if not isinstance(fraction, Real) or not 0 <= fraction < 1:
            raise ValueError(
                f"{name}={fraction!r}: give a fraction from 0 up to 1, such as 0.1 for a tenth."
            )
    if valid + test >= 1:
        raise ValueError(
            f"valid={valid} and test={test} leave nothing to train on: keep their sum below 1."
        )


def _check_options(
    valid: float, test: float, seed: int, folds: int | None, fold: int | None
) -> None:
    if (folds is None) != (fold is None):
        raise ValueError("Give folds= and fold= together, as in folds=5, fold=0.")
    if folds is not None:
        check_count("folds", folds, least=2)
        if not is_integer(fold) or fold not in range(folds):
            raise ValueError(f"fold={fold!r}: with folds={folds}, give one from 0 to {folds - 1}.")
    check_fractions(0 if folds else valid, test)
    check_seed(seed)


def _sort_into_classes(indices: Integers, classes: Integers) -> list[Integers]:
    """The indices of class 0, those of class 1…, each in the order in which they were given."""
    in_class_order = indices[np.argsort(classes[indices], kind="stable")]
    return np.split(in_class_order, np.cumsum(np.bincount(classes)))[:-1]


def _one_fold(by_class: list[Integers], folds: int, fold: int | None, by_hash: bool) -> Integers:
    """The groups in this fold. The classes are dealt in turn, like cards, for equal folds."""
    chosen, dealt = [], 0
    for members in by_class:
        if len(members) > 1:  # A class's only group always trains.
            places = np.arange(len(members))
            fold_of_member = (dealt + places) % folds
            if by_hash and len(members) >= folds:  # In blocks, one new group moves few others.
                fold_of_member = places * folds // len(members)
            chosen.append(members[fold_of_member == fold])
            dealt += len(members)
    if dealt < folds:
        raise ValueError(
            f"folds={folds}: only {dealt} independent samples can be shared out. Pass fewer folds."
        )
    return np.concatenate(chosen)


def _hashes(names: NDArray[Any], seed: int) -> NDArray[Any]:
    """For each name, a number from 0 to 1. It looks random, but no other name has a say in it."""
    hashes = [hashlib.sha256(f"{seed} {name!a}".encode()).hexdigest() for name in names.tolist()]
    return np.array([int(digits[:13], 16) / 16**13 for digits in hashes])


def _share_out(
    split: str,
    fraction: float,
    sizes: Integers,
    spare: Integers,
    tie_break: NDArray[Any],
    by_hash: bool,
) -> Integers:
    """How many each class gives to a split: by its size, and no more than it can spare."""
    if by_hash:
        # Each class rounds its own share up or down, so that it does not depend on the others.
        rounded = (fraction * sizes + tie_break).astype(np.int64)
        if (shares := np.minimum(rounded, spare)).any():
            return shares
    count = sizes.sum()
    wanted = max(1, round(fraction * int(count))) if fraction else 0
    ideal = wanted * sizes / max(count, 1)
    shares = np.minimum(ideal.astype(np.int64), spare)
    # Rounding down leaves some over. Give one each to the classes that lost most by it.
    while (left_over := min(wanted, spare.sum()) - shares.sum()) > 0:
        lost_most = np.lexsort((tie_break, shares - ideal))  # The last key decides first.
        can_give = lost_most[shares[lost_most] < spare[lost_most]]
        shares[can_give[:left_over]] += 1
    if wanted and not shares.any():
        warn(
            f"{count} independent samples are too few for a {split} split, so there is none. "
            f"Pass {split}=0 to say that you want none."
        )
    return shares
