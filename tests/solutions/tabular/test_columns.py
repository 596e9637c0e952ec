"""What each kind of feature and target column becomes."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from solutions import tabular


def load_feature(cells, **options):
    frame = pd.DataFrame({"x": cells}).assign(y=0.5)
    loaders = tabular.load(frame, "y", valid=0, test=0, **options)
    return loaders.feature_names, loaders.train.dataset.tensors[0].tolist()


def load_target(cells, **options):
    return tabular.load(pd.DataFrame({"y": cells}).assign(x=1), "y", valid=0, test=0, **options)


def test_features_equal_those_of_a_scikit_learn_pipeline():
    frame = tabular.table("penguins").drop(columns="species")
    numbers = list(frame.select_dtypes("number"))
    loaders = tabular.load("penguins", standardize=True)
    pipeline = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(sparse_output=False), ["island", "sex"]),
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    expected = pipeline.fit(frame.iloc[loaders.rows.train]).transform(frame)
    names = [name.replace("<missing>", "nan").replace("=", "_") for name in loaders.feature_names]
    np.testing.assert_array_equal(loaders.preparation(frame), expected[names].astype(np.float32))


@pytest.mark.parametrize(
    "cells",
    [
        [1.0, np.nan, 0.0, 1.0],
        pd.array([1, None, 0, 1], dtype="Int8"),
        pd.array([1, None, 0, 1], dtype="Float32"),
        pd.array([True, None, False, True], dtype="boolean"),
        pd.array(["1", None, "0.0", "1e0"], dtype="string"),
        pd.arrays.SparseArray([1, np.nan, 0, 1]),
        [True, None, False, True],
        [True, True, False, True],
        ["TRUE", " ", "false", "True"],
        [Decimal(1), None, 0, " 1 "],
    ],
    ids=str,
)
def test_numbers_in_any_dtype(cells):
    assert load_feature(cells) == (["x"], [[1], [1], [0], [1]])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_in_any_dtype(dtype):
    assert load_feature(pd.Series(["b", None, "a", "b "], dtype=dtype)) == (
        ["x=<missing>", "x=a", "x=b"],
        [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]],
    )


def test_numbers_are_categories_on_request():
    expected = (["x=1", "x=2"], [[0, 1], [1, 0]])
    assert load_feature([2.0, 1.0], categorical="x") == expected
    assert load_feature(pd.Categorical([2, 1], categories=[1, 2, 3])) == expected


def test_a_leading_zero_marks_a_code():
    assert load_feature(["02134", "10001"])[0] == ["x=02134", "x=10001"]


def test_codes_that_differ_only_as_text_stay_apart():
    names, rows = load_feature(["1.1", "1.10", "01", "1"], categorical=["x"])
    assert names == ["x=01", "x=1", "x=1.1", "x=1.10"]
    assert np.argmax(rows, axis=1).tolist() == [2, 3, 0, 1]


@pytest.mark.parametrize("cells", [[np.nan] * 7, [None] * 7, [0.1] * 7, [3e38] * 7, [5, None]])
def test_empty_and_constant_columns_standardise_to_zero(cells):
    np.testing.assert_allclose(load_feature(cells, standardize=True)[1], 0, atol=1e-12)


def test_standardising_keeps_digits_that_float32_would_lose():
    assert load_feature([1_700_000_001, 1_700_000_003], standardize=True)[1] == [[-1], [1]]


@pytest.mark.parametrize(
    "index",
    [list("dcba"), [7, 7, 7, 7], pd.MultiIndex.from_product([[2, 1], [1, 0]])],
    ids=["text", "repeated", "two levels"],
)
def test_the_frame_may_have_any_index_and_is_left_alone(index):
    frame = pd.DataFrame({"x": [1, None, 3, 9], "c": list("aaba"), "y": [0.5, 1, 2, 3]}, index)
    original = frame.copy(deep=True)
    features, targets = tabular.load(frame, "y", valid=0, test=0).train.dataset.tensors
    assert features.tolist() == [[1, 1, 0], [3, 1, 0], [3, 0, 1], [9, 1, 0]]
    features.zero_()
    targets.zero_()
    pd.testing.assert_frame_equal(frame, original)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["b", "a", "b"], ["a", "b"]),
        ([10, 9, -1] * 2, [-1, 9, 10]),
        ([10.0, 9.0], [9, 10]),
        (["10", "9"], ["9", "10"]),
        ([True, False], [False, True]),
        (pd.array([True, False], dtype="boolean"), [False, True]),
        (pd.array([8, 3], dtype="Int64"), [3, 8]),
        (pd.Categorical([0.5, 0.25], categories=[0.5, 0.25, 7]), [0.25, 0.5]),
        (list(range(20)) * 2, list(range(20))),
        (list(range(18, 60)) * 2, None),
        ([250, 310, 120, 990], None),
        ([0.5, 1.5] * 9, None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_task_is_inferred(cells, classes):
    loaders = load_target(cells)
    assert repr(loaders.classes) == repr(classes)
    assert loaders.preparation.decode(loaders.train.dataset.tensors[1]) == list(cells)


def test_the_task_can_be_stated():
    amounts = load_target([3, 8, 3], task="regression").train.dataset.tensors[1]
    assert (amounts.tolist(), amounts.dtype) == ([3, 8, 3], torch.float32)
    assert load_target([4.5, 1.0], task="classification").classes == [1, 4.5]
    assert load_target(range(99), task="classification").classes == list(range(99))
    assert load_target([1, 2, 2, 1, "other"], categorical="y").classes == ["1", "2", "other"]


def test_a_class_with_one_row_is_kept_for_training():
    frame = pd.DataFrame({"x": range(21), "y": ["a", "b"] * 10 + ["rare"]})
    for seed in range(10):
        assert 20 in tabular.load(frame, "y", valid=0.4, test=0.4, seed=seed).rows.train
