"""A table that cannot be used gets the place, the cause and the remedy."""

import datetime
import re

import numpy as np
import pandas as pd
import pytest

from solutions import DataError, tabular

NUMBERS = list(range(39))


def refusal(source, *arguments, **options):
    with pytest.raises(DataError) as caught:
        tabular.load(source, *arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([*NUMBERS, "12 kg"], 'row 39, column "x": "12 kg" is not a plain number'),
        ([*NUMBERS, "1_0"], 'row 39, column "x": "1_0" is not a plain number'),
        ([1, 2] * 20 + ["?"], 'row 40, column "x": "?" is not a plain number'),
        (["1", "2,5"] * 20, 'row 1, column "x": "2,5" is not a plain number'),
        (["1,5", "2.5", "3,5"], 'row 1, column "x": "2.5" is not a plain number'),
        (["1", "NA", "#DIV/0!", "2"], 'row 2, column "x": "#DIV/0!" is not a plain number'),
        (["5", "12%", "13%"], 'row 1, column "x": "12%" is not a plain number'),
        ([f"{number}.5 kg" for number in NUMBERS], "Remove any units"),
        ([*NUMBERS, -np.inf], 'row 39, column "x": -inf is beyond float32'),
        ([*NUMBERS, "inf"], 'row 39, column "x": inf is beyond float32'),
        ([*NUMBERS, 1e39], 'row 39, column "x": 1e+39 is beyond float32'),
        ([*NUMBERS, [1, 2]], 'row 39, column "x": the cell holds a list'),
        ([*NUMBERS, 2j], "each would become a feature"),
        ([f"{number} kmpl" for number in NUMBERS] * 3, "Remove any units"),
        (NUMBERS + ["unknown"] * 60, 'row 39, column "x": "unknown" is not a plain number'),
        ([f"c{number % 1001}" for number in range(9000)], "1,001 different values"),
        (pd.date_range("2020", periods=40), "dates or times"),
        (pd.date_range("2020", periods=40, tz="UTC"), "dates or times"),
        (pd.to_timedelta(range(40), unit="s"), "dates or times"),
        ([datetime.date(2020, 1, 1)] * 40, "dates or times"),
        (["2020-01-31", "2020-02-01 10:00"] * 20, "dates or times"),
        (["31/01/2020", None] * 20, "dates or times"),
        *(
            (pd.date_range("2020", periods=40).strftime(form), "dates or times")
            for form in ("%d %b %Y", "%B %d, %Y", "%d.%m.%y", "%Y-%m", "%b-%Y")
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_feature_is_refused_until_it_is_dropped(cells, words):
    frame = pd.DataFrame({"x": cells}).assign(fine=1, y=0.5)
    assert words in refusal(frame, "y")
    assert tabular.load(frame, "y", drop=["x"]).feature_names == ["fine"]


@pytest.mark.parametrize(
    "cells",
    [
        [*NUMBERS, "many"],
        [f"user{number}" for number in range(40)],
        pd.date_range("2020", periods=40),
    ],
    ids=["stray text", "ids", "dates"],
)
def test_categorical_overrules_the_refusal(cells):
    frame = pd.DataFrame({"x": cells}).assign(y=0.5)
    assert len(tabular.load(frame, "y", categorical="x").feature_names) == 32


def test_one_hot_columns_have_a_limit_of_size():
    frame = pd.DataFrame({"x": range(50_000), "y": 0.5})
    assert "the limit is 2 GB" in refusal(frame, "y", categorical="x")


def test_the_one_hot_limit_covers_all_columns_together():
    words = pd.Categorical.from_codes(np.arange(200_000) % 900, [f"c{n}" for n in range(900)])
    frame = pd.DataFrame(dict.fromkeys("abcd", words)).assign(y=np.arange(200_000) / 2)
    assert "would take 2.9 GB" in refusal(frame, "y")


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        ([1.5, np.nan, np.nan], {}, 'row 1, column "y": the target is missing (in 2 of 3 rows)'),
        (["a", "b", " "], {}, "frame.dropna(subset=['y'])"),
        ([*NUMBERS, np.inf], {}, "row 39"),
        ([0, 1, np.inf], {"task": "classification"}, "row 2"),
        ([0, 1] * 20 + ["one"], {"task": "classification"}, '"one" is not a plain number'),
        (["a", "b"], {"task": "regression"}, '"a" is not a number'),
        ([f"${number}" for number in NUMBERS], {}, '"$0" is not a plain number'),
        ([f"{number} acres" for number in NUMBERS] * 3, {}, "remove their units"),
    ],
)
def test_a_bad_target(cells, options, words):
    assert words in refusal(pd.DataFrame({"y": cells}).assign(x=1), "y", **options)


def test_a_cell_is_placed_by_its_line_in_the_file(tmp_path):
    lines = ["height,y", "", *(f"{number},0.5" for number in NUMBERS), "", "tall,0.5"]
    path = tmp_path / "people.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    assert refusal(path, "y").startswith('people.csv, line 43, column "height": "tall" is not')


def test_a_cell_is_placed_by_position_and_index_in_a_frame():
    frame = pd.DataFrame({"x": [1, np.inf], "y": 0.5}, index=["first", "second"])
    assert "row 1 (index second)" in refusal(frame, "y", valid=0, test=0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"target": "Species"},
        {"target": "species", "drop": "nothing"},
        {"target": "species", "categorical": ["nothing"]},
    ],
)
def test_a_missing_or_unknown_name_lists_the_columns(options):
    frame = tabular.table("penguins")
    message = refusal(frame, **options)
    assert all(f'"{name}"' in message for name in frame.columns)
    assert ('Did you mean "species"?' in message) == (options == {"target": "Species"})


def test_a_long_list_of_columns_keeps_its_ends():
    message = refusal(pd.DataFrame(np.zeros((2, 785))), "label")
    assert '"29", (725 more), "755"' in message
    assert message.endswith('"784".')


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (pd.DataFrame(), {}, "empty"),
        (pd.DataFrame(columns=["x", "y"]), {}, "empty"),
        (pd.DataFrame({"y": [1, 2]}), {}, "no column is left"),
        (pd.DataFrame({"x": [1], "y": [1]}), {"drop": "y"}, "both the target and in drop="),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), {}, '2 columns are called "x"'),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "y", "y"]), {}, '2 columns are called "y"'),
        (pd.DataFrame([[1, 2, 3]], columns=[1, "1", "y"]), {}, '2 columns are called "1"'),
    ],
)
def test_a_bad_layout(frame, options, words):
    assert words in refusal(frame, "y", **options)


def test_an_unknown_set_lists_the_known_ones():
    assert '"iris", "penguins"' in refusal("irsi")
    with pytest.raises(DataError, match='"iris", "penguins"'):
        tabular.table("irsi")


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        ("iris", {"batchsize": 3}, TypeError, '"batchsize"'),
        ("iris", {"groups": ["a", "b"]}, TypeError, "one column"),
        ("iris", {"task": "classify"}, ValueError, '"classification" or "regression"'),
        (3, {}, TypeError, "a DataFrame, an array or a dict, not int"),
        ("iris", {"sep": ";"}, TypeError, "only to a text file or a workbook"),
    ],
)
def test_a_bad_argument(source, options, error, words):
    with pytest.raises(error, match=re.escape(words)):
        tabular.load(source, **options)
