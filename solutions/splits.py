"""Divide rows into training, validation and test splits. Every kind of data splits here.

A seed gives the same splits on every system. That is why this is not scikit-learn's splitter,
and why it draws from ``RandomState``, whose numbers NumPy promises never to change.
"""

import hashlib
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solutions.errors import check_count, check_seed, is_integer, warn

Integers = NDArray[np.int64]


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
        check_folds(folds, fold)
        check_fractions(0 if folds else self.valid, self.test)
        check_seed(seed)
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
        folds: For cross-validation: cut what ``test`` leaves into this many parts.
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
    check_folds(folds, fold)
    check_fractions(0 if folds else valid, test)
    check_seed(seed)
    # Without groups, each row is a group of its own. Without labels, there is one class.
    names = group_of_row = np.arange(count)
    classes = np.zeros(count, np.int64)
    if labels is not None:
        classes = np.unique(labels, return_inverse=True)[1]
    if groups is not None:
        groups = np.array(groups, object) if isinstance(groups, list) else groups
        names, group_of_row = np.unique(groups, return_inverse=True)
        classes = _class_of_each_group(classes, group_of_row)
    sizes = np.bincount(classes)

    # Shuffle, and number each class's groups in that order: `place` counts 0, 1, 2… in each class.
    random = np.random.RandomState(seed)
    order = _order_by_hash(names, seed) if by_hash else random.permutation(len(names))
    order = order[np.argsort(classes[order], kind="stable")]
    place = np.empty(len(names), np.int64)
    for members in np.split(order, np.cumsum(sizes)[:-1]):
        place[members] = np.arange(len(members))

    # The test rows are taken first, so that changing `valid` leaves them as they are.
    tie_break = random.permutation(len(sizes))
    for_test = _share_out("test", test, sizes, sizes - 1, tie_break, by_hash)
    in_test = place < for_test[classes]
    if folds:
        left = sizes - for_test
        in_valid = _fold_of(place - for_test[classes], classes, left, folds, by_hash) == fold
    else:
        for_valid = _share_out("valid", valid, sizes, sizes - 1 - for_test, tie_break, by_hash)
        if by_hash:  # From the other end, so that a change among the test rows pushes none along.
            in_valid = place >= (sizes - for_valid)[classes]
        else:
            in_valid = ~in_test & (place < (for_test + for_valid)[classes])

    masks = (~in_valid & ~in_test, in_valid, in_test)
    return Split(*(np.flatnonzero(mask[group_of_row]).astype(np.int64) for mask in masks))


def split_texts(
    samples: list[Any],
    own: dict[str, list[Any]],
    plan: SplitPlan,
    texts: Integers,
    links: Integers,
    labels: ArrayLike = 0,
) -> list[list[Any]]:
    """Split the samples of a text loader, so that no text is in two splits.

    Args:
        samples: The samples to split.
        own: The samples of each split that the user gave.
        plan: The fractions, the seed and the folds.
        texts: A number for each sample's text, followed by those of ``own``. Samples that have the
            same number stay together.
        links: Likewise, for a second reason to stay together, such as the same translation.
        labels: The class of each of ``samples``, for a stratified split.

    Returns:
        The training, validation and test samples. A split in ``own`` loses those that repeat an
        earlier one, with a warning.

    >>> samples, plan = ["I'm home.", "Go.", "I am home."], SplitPlan(valid=0.5, test=0, seed=0)
    >>> split_texts(samples, {}, plan, texts=np.array([2, 0, 1]), links=np.array([7, 8, 7]))
    [['Go.'], ["I'm home.", 'I am home.'], []]
    """
    count = len(samples)
    groups = join_groups(texts[:count], links[:count])

    # Stratify by size too: groups of 1 to 9 samples, of 10 to 99, and so on. The only group of its
    # size always trains, so a giant one cannot take over a held-out split.
    sizes = np.digitize(np.bincount(groups)[groups], 10 ** np.arange(1, 10))
    split = plan.split_rows(count, labels=10 * np.asarray(labels) + sizes, groups=groups)
    splits = {name: [samples[row] for row in rows] for name, rows in split._asdict().items()}

    for name, given in own.items():
        earlier, rows = slice(count), slice(count, count + len(given))
        seen = np.isin(texts[rows], texts[earlier]) | np.isin(links[rows], links[earlier])
        if seen.any():
            warn(
                f"{seen.sum():,} of the {len(given):,} samples in {name}= repeat a text or a "
                f"group of an earlier split, such as {given[seen.argmax()]!r:.80}. They are left "
                "out, as they would make the score too good."
            )
        splits[name] = list(compress(given, ~seen))
        count += len(given)
    return list(splits.values())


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


def check_folds(folds: int | None, fold: int | None) -> None:
    """Refuse ``folds`` without ``fold``, or the reverse, and a fold that does not exist."""
    if folds is None and fold is None:
        return
    if folds is None or fold is None:
        raise ValueError("Give folds= and fold= together, as in folds=5, fold=0.")
    check_count("folds", folds, least=2)
    if not is_integer(fold) or not 0 <= fold < folds:
        raise ValueError(f"fold={fold!r}: with folds={folds}, give a number from 0 to {folds - 1}.")


def _fold_of(
    place: Integers, classes: Integers, sizes: Integers, folds: int, by_hash: bool
) -> Integers:
    """Each group's fold. −1 is for test groups, and a class's only group, which always trains."""
    sizes = np.where(sizes > 1, sizes, 0)
    if sizes.sum() < folds:
        raise ValueError(
            f"folds={folds}: only {sizes.sum()} independent samples can be shared out. "
            "Pass fewer folds."
        )
    # Deal the classes one after another, like cards, so that the folds are equally large.
    turn = (np.cumsum(sizes) - sizes)[classes] + place
    if by_hash:  # Cut large classes into blocks instead, so that one new group moves few others.
        is_large = sizes[classes] >= folds
        turn = np.where(is_large, place * folds // np.maximum(sizes[classes], 1), turn)
    return np.where((place >= 0) & (sizes[classes] > 0), turn % folds, -1)


def _class_of_each_group(classes: Integers, group_of_row: Integers) -> Integers:
    """A group with several classes counts as its rarest, which is the easiest to leave out."""
    rarest_first = np.lexsort((classes, np.bincount(classes)[classes]))
    first_of_group = np.unique(group_of_row[rarest_first], return_index=True)[1]
    return np.unique(classes[rarest_first[first_of_group]], return_inverse=True)[1]


def _order_by_hash(names: NDArray[Any], seed: int) -> Integers:
    """An order that looks random, in which two names stay in the same order whatever is added."""
    hashes = [hashlib.sha256(f"{seed} {name!a}".encode()).hexdigest() for name in names.tolist()]
    return np.array(sorted(range(len(names)), key=hashes.__getitem__), np.int64)


def _share_out(
    split: str,
    fraction: float,
    sizes: Integers,
    spare: Integers,
    tie_break: Integers,
    by_hash: bool,
) -> Integers:
    """How many each class gives to a split: by its size, and no more than it can spare."""
    if by_hash:
        # Each class rounds its own share up or down, so that it does not depend on the others.
        rounded = (fraction * sizes + (tie_break + 0.5) / len(sizes)).astype(np.int64)
        if (shares := np.minimum(rounded, spare)).any():
            return shares
    count = sizes.sum()
    wanted = max(1, round(fraction * int(count))) if fraction else 0
    ideal = wanted * sizes / max(count, 1)
    shares = np.minimum(ideal.astype(np.int64), spare)
    while (left := min(wanted, spare.sum()) - shares.sum()) > 0:
        neediest = np.lexsort((tie_break, shares - ideal))
        shares[neediest[(shares < spare)[neediest]][:left]] += 1
    if wanted and not shares.any():
        warn(
            f"{count} independent samples are too few for a {split} split, so there is none. "
            f"Pass {split}=0 to say that you want none."
        )
    return shares
