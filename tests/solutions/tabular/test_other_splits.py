"""Splits of the user's own, splits in order of time, and folds."""

import numpy as np
import pandas as pd
import pytest
import torch

from solutions import DataError, tabular

DAYS = pd.date_range("2023-12-03", periods=40)


@pytest.fixture
def visits():
    rows = np.arange(60)
    return pd.DataFrame({"patient": rows // 3, "x": rows + 0.5, "y": rows // 3 % 2})


def test_own_splits_are_converted_with_what_training_fitted():
    frame = tabular.table("penguins")
    train, valid, test = frame[::2], frame[1::4], frame[3::4].iloc[:, ::-1]
    loaders = tabular.load(train, "species", valid=valid, test=test, standardize=True)
    alone = tabular.load(train, "species", valid=0, test=0, standardize=True).preparation
    assert loaders.preparation == alone
    for loader, part in ((loaders.valid, valid), (loaders.test, test)):
        features, labels = loader.dataset.tensors
        assert torch.equal(features, alone(part))
        assert alone.decode(labels) == part["species"].tolist()
    assert loaders.rows.test.tolist() == list(range(86))


def test_an_own_file_is_read_as_the_training_file_was(tmp_path):
    train, test = tmp_path / "adult.data", tmp_path / "adult.test"
    train.write_text("0,5;1.10;low\n2,5;1.1x;high\n" * 10, encoding="utf-8")
    test.write_text("|a title\n1,100;1.10;high.\n-999;1.10;low.\n", encoding="utf-8")
    loaders = tabular.load(train, -1, test=test, categorical=1, na_values=-999, header=False)
    features, labels = loaders.test.dataset.tensors
    assert torch.equal(features, torch.tensor([[1.1, 1, 0], [1.5, 1, 0]]))
    assert loaders.preparation.decode(labels) == ["high", "low"]
    assert (len(loaders.rows.train), len(loaders.rows.valid)) == (18, 2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda later: later.drop(columns="y"), r'(?s)no target "y".*preparation\.loader'),
        (lambda later: later.assign(y=None), 'no target "y"'),
        (lambda later: later.assign(y=2), 'test=, row 0 .*"2" was not a class in training'),
        (lambda later: later.assign(patient=4.0), '"4" is in the DataFrame too'),
        (lambda later: later.assign(patient=12), '"12" is in the table in valid= too'),
        (lambda later: later.drop(columns="patient"), 'no column "patient" for groups='),
        (lambda later: later.drop(columns="x"), 'no column "x"'),
        (lambda later: later[:0], "it is empty"),
    ],
)
def test_an_own_split_that_cannot_be_scored_or_leaks_is_refused(visits, change, words):
    options = {"groups": "patient", "valid": visits[30:45]}
    assert len(tabular.load(visits[:30], "y", test=visits[45:], **options).test.dataset) == 15
    with pytest.raises(DataError, match=words):
        tabular.load(visits[:30], "y", test=change(visits[45:]), **options)


def test_a_named_index_can_be_the_groups_or_the_time_and_its_ids_do_not_leak(visits):
    indexed = visits.set_index("patient")
    for argument in ("groups", "time"):
        found, expected = (
            tabular.load(it, "y", **{argument: "patient"}) for it in (indexed, visits)
        )
        assert found.rows.test.tolist() == expected.rows.test.tolist()
    with pytest.raises(DataError, match='groups="patient"'):
        tabular.load(indexed, "y")
    assert tabular.load(indexed, "y", drop="patient").feature_names == ["x"]
    assert (
        len(tabular.load(indexed, "y", categorical="patient", valid=0, test=0).feature_names) == 21
    )


def test_a_day_is_the_same_group_in_a_dataframe_and_in_a_file(tmp_path):
    frame = pd.DataFrame({"day": DAYS, "x": range(40), "y": 0.5})
    frame[29:].assign(x=-1).to_csv(path := tmp_path / "test.csv", index=False)
    with pytest.raises(DataError, match='"2024-01-01" is in the DataFrame too'):
        tabular.load(frame[:30], "y", groups="day", test=path)


def test_days_that_lost_their_leading_zero_are_refused():
    frame = pd.DataFrame({"day": DAYS.strftime("%d%m%y").astype(int), "x": 1, "y": 0.5})
    with pytest.raises(DataError, match="looks like a date"):
        tabular.load(frame, "y", time="day")


def test_one_table_cannot_be_two_splits(visits):
    with pytest.raises(DataError, match="test= and source= are the same table"):
        tabular.load(visits, "y", drop="patient", test=visits.copy())


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        DAYS.tz_localize("Asia/Shanghai"),
        DAYS.to_period("D"),
        DAYS.date,
        np.arange(40) * 2.5,
        np.arange(40).astype(str),
        *map(DAYS.strftime, ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M"]),
        *map(DAYS.strftime, ["%d %b %Y", "%B %d, %Y"]),
        [f"{day.year}年{day.month}月{day.day}日" for day in DAYS],
        [f"{day.year}/{day.month}/{day.day}" for day in DAYS],
        [f"{day.month}/{day.day}/{day.year % 100}" for day in DAYS],
        pd.date_range("2024-02-13", periods=40, freq="30min").strftime("%m/%d/%Y %I:%M %p"),
    ],
    ids=lambda times: str(times[0]),
)
def test_the_earliest_rows_train_and_the_latest_test(times):
    frame = pd.DataFrame({"when": times, "x": range(40), "y": 0.5}).sample(frac=1, random_state=0)
    loaders = tabular.load(frame, "y", time="when", valid=0.2)
    found = [sorted(frame["x"].iloc[rows]) for rows in loaders.rows]
    assert found == [[*range(28)], [*range(28, 36)], [*range(36, 40)]]
    assert loaders.feature_names == ["x"]


@pytest.mark.parametrize(
    ("options", "years"),
    [
        ({}, [{2007}, {2008}, {2009}]),
        ({"valid": 0}, [{2007, 2008}, set(), {2009}]),
        ({"test": 0, "valid": 0.6}, [{2007}, {2008, 2009}, set()]),
    ],
)
def test_equal_times_stay_in_one_split(options, years):
    loaders = tabular.load("penguins", time="year", **options)
    assert [set(tabular.table("penguins")["year"].iloc[rows]) for rows in loaders.rows] == years


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (["01/02/2024", "02/01/2024", "03/01/2024"], "which part is the day is in doubt"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], 'row 2, column "t": "01/15/2024" is not a'),
        (["2024-01-01", "soon", "2024-01-03"], 'row 1, column "t": "soon" is not a date'),
        ([1, None, 3], 'row 1, column "t": the time is missing'),
        ([1, 1, 2], "3 splits need 3 different times"),
    ],
)
def test_times_without_a_clear_order_are_refused(times, words):
    with pytest.raises(DataError, match=words):
        tabular.load(pd.DataFrame({"t": times, "x": 1, "y": 0.5}), "y", time="t")


def test_a_date_column_is_told_of_time_and_an_own_split_must_be_later():
    frame = pd.DataFrame({"day": DAYS, "x": 1, "y": 0.5})
    with pytest.raises(DataError, match='pass time="day"'):
        tabular.load(frame, "y")
    as_text = frame.astype({"day": str})
    assert len(tabular.load(frame[:30], "y", time="day", test=as_text[30:]).test.dataset) == 10
    with pytest.raises(DataError, match='"2024-01-01" is not after the last time in training'):
        tabular.load(frame[:30], "y", time="day", valid=0, test=as_text[29:])


def test_an_index_of_dates_is_not_split_at_random_unasked():
    frame = pd.DataFrame({"x": range(40), "y": 0.5}, DAYS)
    panel = frame.assign(shop=1).set_index("shop", append=True)
    for arguments in ([frame, "y"], [panel, "y"], [(frame[["x"]], frame["y"])]):
        with pytest.raises(DataError, match="its index holds dates"):
            tabular.load(*arguments)
    assert len(tabular.load(frame, "y", valid=0, test=0).rows.train) == 40
    named = frame.rename_axis("date")
    assert tabular.load(named, "y", time="date").rows.test.tolist() == [36, 37, 38, 39]
    assert tabular.load(named, "y", drop="date").feature_names == ["x"]


def test_a_class_that_appears_only_later_is_reported():
    frame = pd.DataFrame({"day": DAYS, "x": 1, "y": ["a", "b"] * 19 + ["new"] * 2})
    with pytest.warns(UserWarning, match='"new" of "y" has no training row'):
        tabular.load(frame, "y", time="day")


def test_each_patient_is_validated_once_and_each_fold_is_fitted_anew(visits):
    options = {"groups": "patient", "standardize": True, "folds": 4, "test": 0.2}
    folds = [tabular.load(visits, "y", fold=fold, **options) for fold in range(4)]
    parts = [folds[0].rows.test, *(loaders.rows.valid for loaders in folds)]
    patients = [patient for rows in parts for patient in set(visits["patient"].iloc[rows])]
    assert sorted(patients) == list(range(20))
    for loaders in folds:
        assert loaders.rows.test.tolist() == parts[0].tolist()
        assert loaders.valid.dataset.tensors[1].bincount().tolist() == [6, 6]
        assert abs(loaders.train.dataset.tensors[0].mean()) < 1e-6


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"time": "x", "groups": "patient"}, "cannot be used with"),
        ({"time": "x", "folds": 2, "fold": 0}, "keep time= alone"),
        ({"valid": "valid.csv", "folds": 2, "fold": 0}, "Leave out valid="),
        ({"folds": 2}, "together"),
        ({"time": "y"}, "both the target and in time="),
    ],
)
def test_arguments_that_contradict_each_other(visits, options, words):
    with pytest.raises(ValueError, match=words):
        tabular.load(visits, "y", **options)


@pytest.mark.parametrize(
    "written",
    ["{0:%m.%Y}", "{0.year}.{0.month}", "{0.month}15{0.year}", "{0:%m%Y}"],
)
def test_dates_that_sort_wrongly_as_numbers_are_refused(tmp_path, written):
    months = pd.date_range("2021", periods=36, freq="MS")
    rows = "".join(f"{written.format(month)},{i % 7},{i / 3}\n" for i, month in enumerate(months))
    (tmp_path / "sales.csv").write_text(f"month,x,y\n{rows}", encoding="utf-8")
    try:
        loaders = tabular.load(tmp_path / "sales.csv", "y", time="month")
    except DataError as error:
        assert "to_datetime" in str(error)
    else:
        assert loaders.rows.test.tolist() == [32, 33, 34, 35]


@pytest.mark.parametrize("written", ["%Y%m", "%Y%m%d", "%Y.%m"])
def test_dates_that_sort_well_as_numbers_are_taken(written):
    months = pd.date_range("2019", periods=36, freq="MS").strftime(written).astype(float)
    frame = pd.DataFrame({"month": months, "x": np.arange(36) % 7, "y": np.arange(36) / 3})
    assert tabular.load(frame, "y", time="month").rows.test.tolist() == [32, 33, 34, 35]


def test_two_digit_years_around_1969_are_refused():
    days = [f"12/31/{year}" for year in range(60, 99)]
    frame = pd.DataFrame({"day": days, "x": np.arange(39) % 7, "y": np.arange(39) / 3})
    with pytest.raises(DataError, match="century"):
        tabular.load(frame, "y", time="day")


def test_an_own_split_that_was_taken_from_the_training_table_is_refused(tmp_path):
    kinds = ["brick", None, "stone", "NA"] * 25
    frame = pd.DataFrame({"wall": kinds, "area": np.arange(100) / 4, "y": np.arange(100) / 3})
    frame.to_csv(path := tmp_path / "houses.csv", index=False)
    for source, test, cause in (
        (path, path, "same table"),
        (frame, frame.sample(frac=1, random_state=0), "same table"),
        (frame[:80], frame[60:], "20 of its 40 rows"),
    ):
        with pytest.raises(DataError, match=cause):
            tabular.load(source, "y", test=test)
    coarse = frame.assign(area=frame.area // 9, y=frame.index % 2).sample(frac=1, random_state=0)
    assert len(tabular.load(coarse[:80], "y", test=coarse[80:]).test.dataset) == 20


def test_none_means_the_same_whether_pandas_or_we_read_the_file(tmp_path):
    rows = "".join(f"{'None' if i % 2 else 'Brick'},{i / 3}\n" for i in range(20))
    (path := tmp_path / "houses.csv").write_text(f"veneer,y\n{rows}", encoding="utf-8")
    for training in (path, pd.read_csv(path)):
        preparation = tabular.load(training, "y").preparation
        assert preparation(path).tolist() == preparation(pd.read_csv(path)).tolist()
        assert preparation(path).sum() == 20


def test_days_and_months_that_were_read_as_numbers_are_not_sorted():
    frame = pd.DataFrame({"day": [15.01, 20.01, 1.02, 9.02] * 5, "x": range(20), "y": [0, 1] * 10})
    with pytest.raises(DataError, match="looks like a date"):
        tabular.load(frame, "y", time="day")


def test_the_index_of_x_holds_groups_as_a_dataframes_does():
    patients = pd.Index([f"p{row // 4}" for row in range(80)], name="patient_id")
    features = pd.DataFrame({"x": [row // 4 + 0.5 for row in range(80)]}, patients)
    pair = features, pd.Series([0, 1] * 40, patients)
    with pytest.raises(DataError, match="groups="):
        tabular.load(pair)
    loaders = tabular.load(pair, groups="patient_id")
    train, test = ({*it.dataset.tensors[0][:, 0].tolist()} for it in (loaders.train, loaders.test))
    assert test and not train & test
