"""Arrays and dicts in place of a DataFrame, and targets other than one named column."""

import numpy as np
import pandas as pd
import pyarrow
import pytest
import torch
from sklearn.datasets import load_iris

from solutions import DataError, load_preparation, tabular

X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    "arguments",
    [
        [(X, Y)],
        [(X.tolist(), Y.tolist())],
        [(torch.tensor(X, requires_grad=True), torch.tensor(Y))],
        [(pd.DataFrame(X, index=range(5, 155), columns=[*"abcd"]), pd.Series(Y, name="kind"))],
        [np.c_[X, Y], -1],
        [pyarrow.table([*X.T, Y], names=[*"abcdy"]), "y"],
    ],
)
def test_arrays_give_the_batches_of_the_named_set(arguments):
    batches = list(tabular.load(*arguments).train)
    torch.testing.assert_close(batches, list(tabular.load("iris").train), rtol=0, atol=0)


def test_own_splits_and_new_rows_may_be_arrays_too():
    loaders = tabular.load((X[::2], Y[::2]), test=(X[1::2], Y[1::2]))
    features, labels = loaders.test.dataset.tensors
    assert torch.equal(features, torch.tensor(X[1::2]).float())
    assert labels.tolist() == Y[1::2].tolist()
    assert torch.equal(loaders.preparation(X[1::2]), features)
    with pytest.raises(DataError, match="cannot be matched"):
        loaders.preparation(np.c_[Y, X])
    with pytest.raises(DataError, match="cannot be matched"):
        tabular.load((X, Y), test=(np.c_[Y, X], Y))


@pytest.mark.parametrize(
    ("pair", "words"),
    [
        ((X, Y[1:]), r"X has 150 rows, but y has the shape \[149\]"),
        ((X[:, 0], Y), r"shape \[150\], but a table is \[rows, columns\]"),
        (([[1, 2], [3]], [0, 1]), "differ in length"),
        (([(1, 2), (3,)], [0, 1]), "differ in length"),
        ([X, Y], r"round brackets: \(X, y\)"),
        ((pd.DataFrame(X)[::-1], pd.Series(Y)), "same index in different orders"),
        ((pd.DataFrame({"x": 1, "y": Y}), pd.Series(Y, name="y")), '2 columns are called "y"'),
    ],
)
def test_arrays_that_do_not_fit(pair, words):
    with pytest.raises(DataError, match=words):
        tabular.load(pair)


@pytest.mark.parametrize("targets", [Y, Y.tolist(), torch.tensor(Y), pd.Series(X[:, 0])])
def test_y_as_the_second_argument_is_not_taken_for_names_of_columns(targets):
    with pytest.raises(TypeError, match=r"load\(\(X, y\)\)"):
        tabular.load(X, targets)


def test_the_last_column_of_a_pair_is_the_last_of_x():
    loaders = tabular.load((np.c_[X[:, 1:], Y], X[:, 0]), categorical=-1, drop=-2)
    assert (loaders.task, loaders.feature_names) == ("regression", ["0", "1", "3=0", "3=1", "3=2"])


def test_x_may_be_one_series_and_each_y_may_have_its_own_name():
    x, y = pd.Series(X[:, 0], name="length"), pd.Series(Y, name="kind")
    loaders = tabular.load((x[::2], y[::2]), test=(x[1::2], y[1::2].rename("label")))
    assert loaders.feature_names == ["length"]
    assert loaders.test.dataset.tensors[1].tolist() == Y[1::2].tolist()


def test_a_mark_for_a_missing_target_does_not_become_nan():
    frame = pd.DataFrame({"x": X[:, 0], "y": [*map(str, X[:-1, 1]), "NA"]})
    with pytest.raises(DataError, match=r"row 149.*the target is missing"):
        tabular.load(frame, "y", task="regression")
    with pytest.raises(DataError, match=r"test=, row 9.*the target is missing"):
        tabular.load(frame[:100], "y", test=frame[140:])


def test_one_row_may_be_a_dict():
    frame, preparation = tabular.table("penguins"), tabular.load("penguins").preparation
    row = frame.iloc[3]  # It has missing values.
    for given in (row, row.to_dict(), [row.to_dict()], frame[3:4].to_dict("list")):
        assert torch.equal(preparation(given), preparation(frame[3:4]))


def test_several_quantities():
    frame = pd.DataFrame(X, columns=[*"abcd"])
    loaders = tabular.load(frame, ["d", "a"])
    targets = next(iter(loaders.valid))[1]
    assert torch.equal(targets, torch.tensor(X[loaders.rows.valid][:, [3, 0]]).float())
    assert (loaders.feature_names, loaders.classes) == (["b", "c"], None)
    assert loaders.preparation.decode(targets) == targets.tolist()
    assert next(iter(tabular.load(frame, [-1]).train))[1].shape == (64, 1)
    assert next(iter(tabular.load((X[:, :2], X[:, 2:])).train))[1].shape == (64, 2)


def test_several_labels_keep_their_shares_and_survive_saving(tmp_path):
    frame = pd.DataFrame({"x": X[:100, 0], "pet": ["cat", "dog"] * 50, "rare": [1] * 10 + [0] * 90})
    loaders = tabular.load(frame, ["pet", "rare"])
    labels = loaders.test.dataset.tensors[1]
    assert (labels.dtype, labels[:, 1].sum()) == (torch.int64, 1)

    loaders.preparation.save(tmp_path / "saved.json")
    restored = load_preparation(tmp_path / "saved.json")
    held_out = frame.iloc[loaders.rows.test]
    assert restored.classes == [["cat", "dog"], [0, 1]]
    assert restored.decode(labels) == held_out[["pet", "rare"]].to_numpy().tolist()
    assert torch.equal(restored.encode(held_out), labels)
    assert torch.equal(restored.encode(restored.decode(labels)), labels)
    with pytest.raises(ValueError, match=r"\[N, 2\]"):
        restored.decode([0, 1])
    with pytest.raises(ValueError, match=r"\[N, 1\]"):
        tabular.load(frame, "x").preparation.decode(torch.zeros(4, 3))


def test_targets_of_two_kinds_ask_for_the_task():
    with pytest.raises(DataError, match=r'(?s)"target_1" would be classes.*task='):
        tabular.load((X[:, 1:], np.c_[X[:, 0], Y]))
