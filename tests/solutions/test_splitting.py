import itertools
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solutions.splits import SplitPlan, split_rows

fractions = st.sampled_from([0, 0.01, 0.1, 0.25, 0.45])


@given(
    st.lists(st.integers(0, 6), min_size=1, max_size=200), fractions, fractions, st.integers(0, 99)
)
def test_each_row_is_in_one_split_and_each_class_is_trained_on(labels, valid, test, seed):
    with warnings.catch_warnings(action="ignore"):
        split = split_rows(len(labels), valid=valid, test=test, seed=seed, labels=labels)
    assert sorted(np.concatenate(split)) == list(range(len(labels)))
    assert set(np.array(labels)[split.train]) == set(labels)
    assert (valid or not len(split.valid)) and (test or not len(split.test))


@given(st.lists(st.integers(20, 300), min_size=2, max_size=6), st.integers(0, 99))
def test_each_class_keeps_its_share(sizes, seed):
    labels = np.repeat(range(len(sizes)), sizes)
    split = split_rows(len(labels), valid=0.1, test=0.25, seed=seed, labels=labels)
    for rows, fraction in ((split.valid, 0.1), (split.test, 0.25)):
        assert len(rows) == round(fraction * len(labels))
        assert np.abs(np.bincount(labels[rows]) - fraction * np.array(sizes)).max() < 1.5


def test_a_seed_fixes_the_split_across_releases():
    order = np.random.RandomState(7).permutation(20)
    split = split_rows(20, valid=0.1, test=0.2, seed=7)
    assert split.test.tolist() == sorted(order[:4]) == [1, 2, 5, 17]
    assert split.valid.tolist() == sorted(order[4:6])


def test_the_test_rows_do_not_depend_on_valid():
    labels = np.arange(90) % 4
    first, second = (split_rows(90, valid=v, test=0.2, seed=1, labels=labels) for v in (0, 0.3))
    assert first.test.tolist() == second.test.tolist()


def test_too_few_rows_for_a_split_is_said():
    with pytest.warns(UserWarning, match="too few for a valid split"):
        split = split_rows(3, valid=0.1, test=0, seed=0, labels=[0, 1, 2])
    assert split.train.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"valid": 10}, "valid=10"),
        ({"test": float("nan")}, "test=nan"),
        ({"valid": 0.5, "test": 0.5}, "nothing to train on"),
        ({"seed": -1}, "seed=-1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        split_rows(10, **({"valid": 0.1, "test": 0.1, "seed": 0} | options))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 3)), min_size=1), st.booleans())
def test_no_group_is_in_two_splits(rows, stable):
    groups, labels = np.array(rows).T
    with warnings.catch_warnings(action="ignore"):
        split = split_rows(
            len(rows), valid=0.2, test=0.2, seed=0, labels=labels, groups=groups, by_hash=stable
        )
    assert sorted(np.concatenate(split)) == list(range(len(rows)))
    assert sum(len(set(groups[part])) for part in split) == len(set(groups))


def test_a_rare_class_inside_mixed_groups_reaches_every_split():
    groups = np.arange(500) // 5
    labels = (groups < 10) & (np.arange(500) % 5 == 4)
    split = split_rows(500, valid=0.1, test=0.2, seed=0, labels=labels, groups=groups)
    assert [labels[part].sum() for part in split] == [7, 1, 2]


@pytest.mark.parametrize("classes", [1, 2, 5, 40])
def test_one_more_name_moves_a_couple_of_others_at_most(classes):
    def places(labels):
        names = [f"{n}.jpg" for n in range(len(labels))]
        split = split_rows(
            len(names), valid=0.1, test=0.1, seed=0, labels=labels, groups=names, by_hash=True
        )
        # Each class rounds on its own, so the errors add up as chance does.
        assert all(abs(len(part) - len(names) / 10) <= 1 + classes**0.5 for part in split[1:])
        return np.isin(range(len(names)), split.valid) + 2 * np.isin(range(len(names)), split.test)

    labels = np.random.RandomState(0).randint(classes, size=500)
    series = [places(labels[:count]) for count in range(400, 500)]
    moved = [np.count_nonzero(a != b[:-1]) for a, b in itertools.pairwise(series)]
    assert max(moved) <= 2


@pytest.mark.parametrize("by_hash", [False, True])
def test_folds_share_out_what_the_test_split_leaves_by_class_and_group(by_hash):
    groups = np.arange(400) // 2
    labels = (groups < 50) + 2 * (groups == 199)  # The last class has one group.
    options = {"test": 0.1, "seed": 1, "labels": labels, "groups": groups, "by_hash": by_hash}
    splits = [split_rows(400, valid=0.1, folds=5, fold=fold, **options) for fold in range(5)]
    test = split_rows(400, valid=0.1, **options).test

    assert sorted(np.concatenate([test, *(split.valid for split in splits)])) == list(range(398))
    for split in splits:
        assert np.array_equal(split.test, test) and {398, 399} <= set(split.train)
        assert not set(groups[split.train]) & set(groups[split.valid])
        assert sum(labels[split.valid] == 1) == 18 and 70 <= len(split.valid) <= 72


@pytest.mark.parametrize(
    ("folds", "fold", "cause"),
    [(5, None, "together"), (1, 0, "2 or more"), (3, 3, "0 to 2"), (9, 0, "fewer folds")],
)
def test_folds_that_cannot_be_made_are_refused(folds, fold, cause):
    with pytest.raises(ValueError, match=cause):
        split_rows(8, valid=0, test=0, seed=0, folds=folds, fold=fold)


@pytest.mark.parametrize("own", ["dev.csv", Path("val"), (np.ones(3), np.ones(3)), [("a", "b")]])
def test_a_plan_holds_nothing_out_for_a_split_of_the_users_own(own):
    plan = SplitPlan(own, np.float32(0.5), seed=0)
    assert list(plan.own) == ["valid"] and plan.own["valid"] is own
    assert [len(rows) for rows in plan.split_rows(10)] == [5, 0, 5]


def test_under_folds_a_plan_does_not_count_valid():
    plan = SplitPlan(0.5, 0.5, seed=0, folds=5, fold=0)
    assert [len(rows) for rows in plan.split_rows(20)] == [8, 2, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, 0.1, 0), "valid=None: give a fraction"),
        (("dev.csv", 1, 0), "test=1: give a fraction"),
        ((0.5, 0.5, 0), "nothing to train on"),
        ((0.1, 0.1, 0, 5), "together"),
        (("dev.csv", 0.1, 0, 5, 0), "Leave out valid="),
    ],
)
def test_a_plan_is_checked_when_it_is_made(arguments, message):
    with pytest.raises(ValueError, match=message):
        SplitPlan(*arguments)
