"""Preparing new rows, and the saved preparation."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from solutions import DataError, load_preparation, tabular

# Written by the first release. It must open for ever: add files, and never change this one.
VERSION_1 = Path(__file__).with_name("preparation_version_1.json")


@pytest.fixture(scope="module")
def preparation():
    return tabular.load("penguins", standardize=True, categorical="year").preparation


@pytest.fixture
def penguins():
    return tabular.table("penguins")


def test_columns_are_matched_by_name(preparation, penguins):
    shuffled = penguins.iloc[:, ::-1].drop(columns="species").assign(note=pd.Timestamp("2020"))
    assert torch.equal(preparation(shuffled), preparation(penguins))


@pytest.mark.parametrize("row", [0, 3, 343])
def test_a_row_alone_is_prepared_as_it_is_in_company(preparation, penguins, tmp_path, row):
    expected = preparation(penguins)[[row]]
    penguins.iloc[[row]].to_csv(tmp_path / "one.csv", index=False)
    assert torch.equal(preparation(tmp_path / "one.csv"), expected)
    assert torch.equal(preparation(pd.DataFrame([penguins.iloc[row].to_dict()])), expected)
    assert torch.equal(preparation(penguins.iloc[row].to_frame().T), expected)


@pytest.mark.parametrize("header", ["size,garage,land,y\n", ""])
def test_each_line_of_a_file_means_alone_what_it_meant_in_training(tmp_path, header):
    lines = ["1,None,US,0.5", "-999,big,NA,1.5", "3,NA,DE,2.5", "8,-,,3.5"]
    path = tmp_path / "houses.csv"
    target, options = "y" if header else 3, {"header": bool(header)}
    for marks, size in (({}, -999), ({"na_values": [-999]}, 3)):
        path.write_text(header + "\n".join(lines), encoding="utf-8")
        loaders = tabular.load(path, target, valid=0, test=0, **options, **marks)
        loaders.preparation.save(tmp_path / "saved.json")
        restored = load_preparation(tmp_path / "saved.json")
        features = loaders.train.dataset.tensors[0]
        assert features[:, 0].tolist() == [1, size, 3, 8]
        for line, expected in zip(lines, features, strict=True):
            path.write_text(header + line, encoding="utf-8")
            assert restored(path, **options).tolist() == [expected.tolist()]


def test_no_rows_give_an_empty_tensor(preparation, penguins):
    assert preparation(penguins.head(0)).shape == (0, 13)


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        *(([1, 2], given, [1, 0]) for given in (1, 1.0, "1", "1.0", " 1")),
        (["1.0", "2.0"], 1, [1, 0]),
        (["007", "A12"], 7, [1, 0]),
        (["FALSE", "TRUE"], True, [0, 1]),
        ([False, True], 1, [0, 1]),
        (np.array([0.1, 0.2], dtype=np.float32), 0.1, [1, 0]),
        (["007", "07"], 7, [0, 0]),
        ([2**60, 5], 2**60 + 1, [0, 0]),
        (["a", "b"], "c", [0, 0]),
        (["a", "b"], None, [0, 0]),
        (["NA", "US"], None, [0, 0]),
        ([None, "US"], "NA", [1, 0]),
    ],
)
def test_a_category_is_known_in_any_dtype_and_an_unseen_one_is_all_zeros(trained, given, expected):
    frame = pd.DataFrame({"x": trained, "y": 0.5})
    preparation = tabular.load(frame, "y", categorical="x", valid=0, test=0).preparation
    assert preparation(pd.DataFrame({"x": [given]})).tolist() == [expected]


def test_bad_new_rows_are_refused(preparation, penguins):
    with pytest.raises(DataError, match='no column "island"'):
        preparation(penguins.drop(columns="island"))
    with pytest.raises(DataError, match='row 0, column "body_mass_g": "heavy" is not a number'):
        preparation(penguins.head(1).assign(body_mass_g="heavy"))


def test_a_value_that_overflows_only_when_scaled_is_refused():
    frame = pd.DataFrame({"x": [0, 1e-9], "y": 0.5})
    preparation = tabular.load(frame, "y", standardize=True, valid=0, test=0).preparation
    with pytest.raises(DataError, match="once standardised"):
        preparation(pd.DataFrame({"x": [1e35]}))


def test_columns_without_names_are_never_shifted():
    frame = pd.DataFrame(np.arange(8).reshape(2, 4) + 0.5)
    target_last = tabular.load(frame, 3, valid=0, test=0).preparation
    assert target_last(frame.iloc[:1, :3]).tolist() == [[0.5, 1.5, 2.5]]

    target_first = tabular.load(frame, 0, drop=3, valid=0, test=0).preparation
    assert target_first(frame.head(1)).tolist() == [[1.5, 2.5]]
    with pytest.raises(DataError, match="cannot be matched"):
        target_first(pd.DataFrame([[1.5, 2.5, 3.5]]))


def test_labels_go_there_and_back(preparation):
    labels = preparation.encode(pd.Series(["Gentoo", "Adelie"], index=[5, 2]))
    assert (labels.tolist(), labels.dtype) == ([2, 0], torch.int64)
    assert preparation.decode(labels) == preparation.decode([2, 0]) == ["Gentoo", "Adelie"]
    assert preparation.decode(labels[0]) == "Gentoo"
    with pytest.raises(DataError, match='"Emperor" was not a class'):
        preparation.encode(["Emperor"])


@pytest.mark.parametrize(
    ("labels", "words"), [([-1], "0 to 2"), ([3], "0 to 2"), (torch.zeros(2, 3), "argmax")]
)
def test_decode_refuses_what_is_not_a_label(preparation, labels, words):
    with pytest.raises(ValueError, match=words):
        preparation.decode(labels)


def test_regression_outputs_decode_to_a_flat_list():
    outputs = torch.tensor([[1.5], [2.0]], requires_grad=True)
    assert tabular.load("diabetes").preparation.decode(outputs) == [1.5, 2.0]


def test_a_version_1_file_still_opens():
    preparation = load_preparation(VERSION_1)
    rows = pd.DataFrame({"size": [7, None], "城市": ["北京", None]})
    assert preparation(rows).tolist() == [[2, 0, 0, 1], [0, 1, 0, 0]]
    assert preparation.decode([1, 0]) == [8, 3]


@pytest.mark.parametrize("damage", [{"scale": 0}, {"mean": None}, {"fill": "x"}, {"extra": 1}])
def test_a_damaged_file_is_refused(tmp_path, damage):
    saved = json.loads(VERSION_1.read_bytes())
    saved["state"]["features"][0].update(damage)
    (tmp_path / "damaged.json").write_text(json.dumps(saved), encoding="utf-8")
    with pytest.raises(DataError, match="damaged"):
        load_preparation(tmp_path / "damaged.json")


ROW = st.fixed_dictionaries(
    {
        "number": st.none() | st.integers(-(10**12), 10**12).map(lambda value: value / 1000),
        "flag": st.none() | st.booleans(),
        "code": st.none() | st.integers(0, 3) | st.text(max_size=3),
        "y": st.sampled_from(["a", "b", "企鹅"]),
    }
)


@settings(max_examples=20)
@given(st.lists(ROW, min_size=8, max_size=30), st.booleans(), st.integers(0, 2**32 - 1))
def test_a_saved_preparation_repeats_every_split_bit_for_bit(
    tmp_path_factory, rows, standardize, seed
):
    frame = pd.DataFrame(rows)
    loaders = tabular.load(frame, "y", categorical="code", standardize=standardize, seed=seed)
    path = tmp_path_factory.getbasetemp() / "preparation.json"
    loaders.preparation.save(path)
    restored = load_preparation(path)

    assert sorted(np.concatenate(loaders.rows)) == list(range(len(frame)))
    for loader, part in zip(
        (loaders.train, loaders.valid, loaders.test), loaders.rows, strict=True
    ):
        features, labels = loader.dataset.tensors
        assert features.isfinite().all()
        assert torch.equal(restored(pd.DataFrame([rows[row] for row in part])), features)
        assert restored.decode(labels) == frame["y"].iloc[part].tolist()


def test_what_the_releases_saved_gives_the_tensors_that_they_gave():
    """24195be and f5bae74 wrote the same two files from this table, byte for byte."""
    folder = Path(__file__).with_name("released")
    path, expected = folder / "houses.csv", json.loads((folder / "tensors.json").read_bytes())
    assert load_preparation(folder / "preparation.json")(path).tolist() == expected["features"]

    options = {"standardize": True, "categorical": "floors", "na_values": [-999], "drop": "note"}
    loaders = tabular.load(path, "price_band", **options)
    assert loaders.preparation(path).tolist() == expected["features"]
    assert loaders.rows.valid.tolist() == expected["valid_rows"]
    assert loaders.rows.test.tolist() == expected["test_rows"]


@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_names_of_your_own_hold_for_a_new_file_without_the_target(tmp_path, header):
    (train := tmp_path / "train.csv").write_text(header + "1,2,0.5\n3,4,1.5\n" * 5)
    (new := tmp_path / "new.csv").write_text(header.replace(",c", "") + "5,6\n7,8\n")
    preparation = tabular.load(train, "y", names=["u", "v", "y"]).preparation
    assert preparation(new).tolist() == [[5, 6], [7, 8]]


def test_categories_of_numbers_and_of_dates_are_recognised_in_a_file(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "size;day;y\n" + "1,5;2024-01-31;0\n2,5;2024-02-01;1\n" * 5
    )
    frame = tabular.read_table(path).astype({"size": "category", "day": "datetime64[s]"})
    preparation = tabular.load(frame, "y", categorical="day").preparation
    assert preparation(path)[:2].tolist() == [[1, 0, 1, 0], [0, 1, 0, 1]]
