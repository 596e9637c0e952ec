"""What once gave a wrong result or a leak, with no option passed."""

import numpy as np
import pandas as pd
import pytest
import torch

from solutions import DataError, load_preparation, tabular

WHOLE = {"valid": 0, "test": 0}


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def train(write, tmp_path):
    """The preparation of a training file, saved and loaded again."""

    def train(text, target="y", written_in="utf-8", **options):
        loaders = tabular.load(write(text, "train.csv", written_in), target, **WHOLE, **options)
        loaders.preparation.save(tmp_path / "saved.json")
        return load_preparation(tmp_path / "saved.json")

    return train


# Reading.


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("order", [["text", "label"], ["label", "text"]], ids=["IMDb", "SMS Spam"])
def test_a_quotation_mark_in_a_tsv_is_an_ordinary_character(write, order, header, closed):
    texts = [f"Well, plain remark number {number}." for number in range(30)]
    texts[5], texts[9] = '"It began well.', 'The screen measures 15"' if closed else "Fine."
    labels = [0, 1] * 15 if order[0] == "text" else ["ham", "spam"] * 15
    rows = pd.DataFrame({"text": texts, "label": labels})[order].to_numpy().tolist()
    lines = ["\t".join(map(str, row)) for row in [order] * header + rows]
    assert tabular.read_table(write("\n".join(lines))).to_numpy().tolist() == rows


def test_a_tsv_from_a_spreadsheet_keeps_its_quoted_cells(write):
    frame = tabular.read_table(write('a\tb\n"two\nlines"\t1\n"a\ttab, ""too"""\t2\n'))
    assert frame["a"].tolist() == ["two\nlines", 'a\ttab, "too"']


def test_doubled_tabs_between_numbers(write):
    rows = [[10.5 + row, row / 4, 1 + row % 3] for row in range(40)]
    lines = [("\t\t" if row[1] == 2 else "\t").join(map(str, row)) for row in rows]
    assert tabular.read_table(write("\n".join(lines))).to_numpy().tolist() == rows


@pytest.mark.parametrize("mark", ["NuLL", "n/A", "NONE", "nAn"])
def test_a_mark_for_a_missing_number_in_any_case(write, mark):
    years = tabular.read_table(write(f"year,y\n1990,0\n{mark},1\n1992,0\n"))["year"]
    assert years.fillna(0).tolist() == [1990, 0, 1992]


def test_r_names_a_single_column_too(write):
    frame = tabular.read_table(write('"x"\n"1" 2.5\n"2" 3.5\n"3" 1.5\n'))
    assert frame.to_dict("list") == {"x": [2.5, 3.5, 1.5]}


# New data is read as the training data was.

COMMAS = 'w,y\n"1,100",0\n"2,5",1\n'


@pytest.mark.parametrize(
    ("training", "options", "new", "expected"),
    [
        (COMMAS, {}, 'w,y\n"1,100",0\n', [1.1]),
        (COMMAS, {}, 'w\n"1,100"\n', None),
        (COMMAS, {}, "w,y\n1.5,0\n", [1.5]),
        ("w;y\n1.100;0\n2,5;1\n", {}, "w;y\n1.100;0\n", [1100]),
        ("w;y\n1.100;0\n2,5;1\n", {}, "w,y\n1.100,0\n", [1.1]),
        ("w;y\n1.100;0\n2,5;1\n", {}, 'w,y\n"1,100",0\n', None),
        ("w;y\n1,100;0\n2,200;1\n", {"decimal": ","}, "w;y\n3,300;0\n", [3.3]),
        ("w;y\n1;0\n2;1\n", {}, "w;y\n3,300;0\n", None),
        ("w:y\n1_100:0\n2:1\n", {"sep": ":", "thousands": "_"}, "w:y\n3_300:0\n", [3300]),
        ("G,H\nw,y\n1,0\n2,1\n3,0\n", {"skip_rows": 1}, "G,H\nw,y\n5,0\n6,1\n7,0\n", [5, 6, 7]),
        ("G,H\nw,y\n1,0\n2,1\n3,0\n", {"skip_rows": 1}, "w,y\n5,0\n", [5]),
        ("1.5,0\n2.5,1\n", {"names": ["w", "y"]}, "3.5,\n", [3.5]),
        ("1.5,0\n2.5,1\n", {"names": ["w", "y"]}, "w,y\n3.5,0\n", [3.5]),
        ("a,a\n1.5,0\n2.5,1\n", {"names": ["w", "y"]}, "a,a\n3.5,0\n", [3.5]),
    ],
)
def test_a_new_file_is_read_as_training_was(train, write, training, options, new, expected):
    preparation = train(training, **options)
    if expected is None:
        with pytest.raises(DataError, match="Pass decimal="):
            preparation(write(new))
    else:
        assert preparation(write(new))[:, 0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("training", "cell"), [("w;y\n1.200;0\n2,5;1\n", "1.200"), ('w,y\n"1,200",0\n2,1\n', "1,200")]
)
def test_text_in_memory_is_read_as_the_training_file_was(train, training, cell):
    preparation = train(training)
    assert preparation({"w": cell}).tolist() == [[1200]]
    assert preparation(pd.DataFrame({"w": [cell, 1.125, "0.5"]})).tolist() == [
        [1200],
        [1.125],
        [0.5],
    ]


def test_a_new_file_without_a_header_loses_no_row_and_no_column(train, write):
    preparation = train("1.5,a,0\n2.5,b,1\n5.5,a,1\n", target=2)
    assert preparation(write(",b,\n")).tolist() == [[2.5, 0, 1]]


def test_text_that_looks_like_numbers_in_a_short_file_stays_text(train, write):
    preparation = train("version,y\n1.1,0\n1.10,1\nbeta,0\nalpha,1\n")
    assert preparation(write("version,y\n1.10,0\n")).tolist() == [[0, 1, 0, 0]]


@pytest.mark.parametrize("encoding", ["big5", "utf-8", "utf-16"])
def test_a_stated_encoding_is_remembered(train, write, encoding):
    preparation = train("國家,y\n臺灣,0\n日本,1\n", written_in="big5", encoding="big5")
    assert preparation(write("國家,y\n日本,0\n", encoding=encoding)).tolist() == [[1, 0]]


def test_marks_for_missing_values_hold_for_dataframes(train, tmp_path):
    text = "age,size,town,y\n20,1,a,0\n-999,?,unknown,1\n40,3,b,0\n"
    preparation = train(text, na_values=[-999, "unknown"])
    frame = pd.read_csv(tmp_path / "train.csv")
    assert preparation(frame)[1].tolist() == [30, 2, 1, 0, 0]
    assert torch.equal(preparation(frame), preparation(tmp_path / "train.csv"))
    loaders = tabular.load(frame[["age", "y"]], "y", na_values=-999, **WHOLE)
    assert loaders.train.dataset.tensors[0].tolist() == [[20], [30], [40]]


def test_the_region_na_is_not_lost_when_pandas_makes_it_missing(train, tmp_path):
    preparation = train("region,y\nNA,0\nEU,1\nAS,0\n")
    with pytest.raises(DataError, match=r'row 0, column "region".*\n.*keep_default_na=False'):
        preparation(pd.read_csv(tmp_path / "train.csv"))
    kept = pd.read_csv(tmp_path / "train.csv", keep_default_na=False)
    assert preparation(kept).argmax(dim=1).tolist() == [2, 1, 0]
    assert (
        preparation({"region": None}).tolist() == preparation({"region": ""}).tolist() == [[0] * 3]
    )


def test_nor_is_the_category_none_beside_missing_values(train, tmp_path):
    preparation = train("wall,y\nNone,0\nStone,1\nNA,0\n")
    frame = pd.read_csv(tmp_path / "train.csv", keep_default_na=False)
    assert preparation(frame).equal(preparation(tmp_path / "train.csv"))
    with pytest.raises(DataError, match='the category "None" as pandas reads it'):
        preparation(frame.where(frame != "None"))


def test_the_mark_zero_is_not_false(train, tmp_path):
    preparation = train("size,ok,y\n0,false,1\n4,true,2\n6,true,1\n", na_values=0)
    assert preparation(tmp_path / "train.csv")[0].tolist() == [5, 0]


@pytest.mark.parametrize("given", ["Male", "MALE", "male.", "ｍａｌｅ"])
def test_a_category_is_known_in_another_spelling(train, given):
    preparation = train("sex,y\nmale,0\nfemale,1\n")
    assert preparation(pd.DataFrame({"sex": [given]})).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["yes", "Yes", "yes", "NO", "no", "no"], ["no", "yes"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["AABB", "AaBb", "aabb"], ["AABB", "AaBb", "aabb"]),
    ],
)
def test_spellings_are_one_category_unless_case_has_a_meaning(cells, categories):
    loaders = tabular.load(pd.DataFrame({"x": cells, "y": 0.5}), "y", **WHOLE)
    assert loaders.feature_names == [f"x={category}" for category in categories]
    assert loaders.train.dataset.tensors[0].sum() == len(cells)


# Ids.


@pytest.mark.parametrize(
    "name",
    [
        "Patient No.",
        *"Id PassengerId customer_id userid index UDI UID MRN row_num".split(),
        *"订单号 编号 CLIENTNUM SK_ID_CURR".split(),
    ],
)
def test_an_id_is_left_out_and_listed(name):
    frame = tabular.table("iris").assign(**{name: np.arange(150) * 7})
    with pytest.warns(UserWarning, match=f'left out: "{name}"'):
        loaders = tabular.load(frame, "target")
    assert loaders.left_out == {name: "id"} and f'left out: "{name}"' in repr(loaders)
    assert torch.equal(loaders.preparation(frame), tabular.load("iris").preparation(frame))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("paid", range(150)),
        ("COVID", [0, 1] * 75),
        ("claim_num", np.arange(150) * 7 % 40),
        ("week_no", np.arange(150) // 3),
        ("row", [1, 2, 3] * 50),
        ("index", [1.33] * 150),
        ("SNR", np.arange(150) * 7 % 40),
        ("member", [0, 1] * 75),
    ],
)
def test_other_numbers_are_features(name, cells):
    assert (
        name in tabular.load(tabular.table("iris").assign(**{name: cells}), "target").feature_names
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("has_id", ["No", "Yes"]),
        ("device", ["desktop", "phone", "tablet"]),
        ("size", [f"{band}{cup}" for band in range(30, 46, 2) for cup in "ABCD"]),
    ],
)
def test_categories_that_look_like_ids_or_units(name, values):
    loaders = tabular.load(pd.DataFrame({name: values * 5, "y": 0.5}), "y", **WHOLE)
    assert loaders.feature_names == [f"{name}={value}" for value in values]


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize(
    "name", ["serial_number", "InvoiceNo", "encounter_nbr", "bill_no", "CustomerKey", "pk"]
)
def test_the_number_of_a_document_is_an_id(name):
    frame = pd.DataFrame({name: range(500, 540), "x": [0.5, 1.5] * 20, "y": [0, 1] * 20})
    with pytest.warns(UserWarning, match="left out"):
        assert tabular.load(frame, "y", **WHOLE).left_out == {name: "id"}


@pytest.mark.filterwarnings("ignore:.*left out")
def test_a_patient_in_two_own_tables_needs_a_decision():
    first = pd.DataFrame({"id": range(40), "patient_id": range(40), "x": np.arange(40) / 7})
    first["y"] = first["id"] % 2
    later = first[:10].assign(x=first["x"] + 0.01)
    with pytest.raises(DataError, match=r'row 0, column "patient_id".*\n.*groups="patient_id"'):
        tabular.load(first, "y", test=later)
    with pytest.raises(DataError, match='groups="patient_id"'):
        tabular.load(first.set_index("patient_id"), "y", test=later.set_index("patient_id"))
    assert len(tabular.load(first, "y", test=later, drop="patient_id").rows.test) == 10
    others = later.assign(patient_id=range(40, 50))  # A plain id may start again.
    assert len(tabular.load(first, "y", test=others).rows.test) == 10


def test_a_counter_that_r_named_is_left_out_but_a_day_is_not():
    frame = tabular.table("iris").reset_index(names="X")
    assert tabular.load(frame, "target").left_out == {"X": "id"}
    assert not tabular.load(frame.rename(columns={"X": "day"}), "target").left_out
    assert not tabular.load(frame[["X", "target"]], "target").left_out


@pytest.mark.parametrize("order", [np.arange(150), np.random.RandomState(0).permutation(150)])
def test_a_row_counter_without_a_header_is_left_out(write, order):
    frame = tabular.table("iris").iloc[order]
    path = write(frame.to_csv(header=False))
    with pytest.warns(UserWarning, match="left out"):
        loaders = tabular.load(path, 5)
    assert (loaders.left_out, loaders.feature_names) == ({"0": "id"}, ["1", "2", "3", "4"])
    assert loaders.preparation(path).shape == (150, 4)


def test_so_is_one_that_has_lost_rows_but_not_a_feature_that_repeats(write):
    frame = tabular.table("iris").sample(100, random_state=0)
    frame.insert(0, "age", np.random.default_rng(0).integers(150, size=100))
    with pytest.warns(UserWarning, match="left out"):
        assert tabular.load(write(frame.to_csv(header=False)), -1).left_out == {"0": "id"}


@pytest.mark.parametrize(
    "name", ["empno", "SEQN", "eid", "itemid", "身份证号", "住院号", "用户编码", "Column1", "_c0"]
)
def test_ids_as_other_programs_name_them_are_left_out(name):
    with pytest.warns(UserWarning, match="left out"):
        loaders = tabular.load(tabular.table("iris").reset_index(names=name), "target")
    assert loaders.left_out == {name: "id"}


def test_spaces_in_a_header_mean_the_same_whoever_reads_the_file(write):
    path = write("age, bmi, y\n20, 21.5, 0\n30, 25.5, 1\n")
    ours = tabular.load(path, -1, **WHOLE).preparation
    theirs = tabular.load(pd.read_csv(path), -1, **WHOLE).preparation
    assert ours(pd.read_csv(path)).tolist() == theirs(path).tolist() == [[20, 21.5], [30, 25.5]]


def test_a_mark_stays_a_category_under_a_header_with_spaces(write):
    path = write("age, work, y\n20, ?, 0\n30, State, 1\n")
    preparation = tabular.load(pd.read_csv(path), -1, **WHOLE).preparation
    assert preparation(path).tolist() == [[20, 1, 0], [30, 0, 1]]


def test_steps_answers_and_open_ended_counts_are_features(write):
    rows = np.arange(60)
    frame = pd.DataFrame(
        {"X": 2 * rows, "是否有身份证号": rows % 2, "children": ["0", "1", "2+"] * 20}
    )
    loaders = tabular.load(write(frame.assign(y=rows / 7).to_csv(index=False)), "y")
    assert loaders.feature_names == [
        "X",
        "是否有身份证号",
        "children=0",
        "children=1",
        "children=2+",
    ]


def test_a_date_without_dashes_is_no_category():
    frame = pd.DataFrame({"date": ["20141013T000000", "20141209T000000"] * 9, "y": 0.5})
    with pytest.raises(DataError, match='time="date"'):
        tabular.load(frame, "y")


def test_numbers_between_spaces_may_end_in_a_tab_and_a_name(write):
    path = write('18.0   8   307.0   70  1\t"ford torino"\n9.0    4   98.00   71  3\t"fiat 128"\n')
    assert tabular.read_table(path).to_numpy().tolist() == [
        [18, 8, 307, 70, 1, "ford torino"],
        [9, 4, 98, 71, 3, "fiat 128"],
    ]
    assert tabular.read_table(write("up\t18 26 95 5\nup\t7 12 3 40\n"), header=False).shape == (
        2,
        2,
    )


def test_two_spaces_may_have_an_empty_cell_between_them(write):
    frame = pd.DataFrame(np.arange(36).reshape(12, 3) + 0.5, columns=["a", "b", "c"])
    frame = frame.mask(np.eye(12, 3, -4, dtype=bool))
    path = write(frame.to_csv(sep=" ", index=False))
    pd.testing.assert_frame_equal(tabular.read_table(path), frame)
    preparation = tabular.load(frame.assign(y=0.5), "y").preparation
    assert next(iter(preparation.loader(path)))[0].equal(preparation(frame))


def test_a_first_row_of_categories_among_numbers_is_not_lost_as_a_header(write):
    path = write("\n".join(["low,more,good", *["low,2,bad", "high,3,good", "high,more,bad"] * 4]))
    with pytest.raises(DataError, match="header=False"):
        tabular.read_table(path)
    loaders = tabular.load(path, -1, header=False, **WHOLE)
    assert loaders.feature_names[2:] == ["1=2", "1=3", "1=more"]
    words = write("word,count\n" + "count,1\nword,2\n" * 4)
    assert list(tabular.read_table(words)) == ["word", "count"]


def test_a_file_like_the_titanic_loads_as_it_is(write):
    lines = ["PassengerId,Survived,Name,Sex,Age,Ticket,Fare"]
    for n in range(1, 81):
        ticket = f"PC {17000 + n}" if n % 4 == 0 else 340000 + n - n % 10 // 9 * 2
        sex, age = ("male", "female")[n % 2], "" if n % 7 == 0 else 20 + n % 30
        lines.append(f'{n},{n % 3 // 2},"Smith, Mr. No{n}",{sex},{age},{ticket},{n / 8}')
    with pytest.warns(UserWarning, match="left out"):
        loaders = tabular.load(write("\n".join(lines)), "Survived")
    assert loaders.left_out == {"PassengerId": "id", "Name": "free text", "Ticket": "free text"}
    assert loaders.feature_names == ["Sex=female", "Sex=male", "Age", "Fare"]


@pytest.fixture(params=[int, "P{}".format], ids=["numbers", "text"])
def visits(request):
    who = np.arange(300) // 5
    return pd.DataFrame({"patient_id": map(request.param, who), "x": who % 7.5, "y": who % 2})


def test_an_id_that_repeats_needs_a_decision(visits):
    with pytest.raises(DataError, match=r'(?s)in 5 rows.*groups="patient_id".*drop=.*categorical='):
        tabular.load(visits, "y")
    assert tabular.load(visits, "y", drop="patient_id").feature_names == ["x"]
    assert len(tabular.load(visits, "y", categorical="patient_id").feature_names) == 61


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("S.No", [1, *range(1, 90)]),
        ("index", [*range(30)] * 3),
        ("subject", [*range(0, 60, 2)] * 3),
        ("subject", [f"S{number}" for number in range(30)] * 3),
        ("Sample code number", [*range(0, 60, 2)] * 3),
    ],
)
def test_a_counter_that_repeats_is_no_feature_either(name, cells):
    with pytest.raises(DataError, match=f'groups="{name}"'):
        tabular.load(pd.DataFrame({name: cells, "x": 1, "y": 0.5}), "y")


def test_a_hospital_number_with_leading_zeros_needs_a_decision_too():
    frame = pd.DataFrame({"住院号": [f"{row // 5:06}" for row in range(150)], "x": 1, "y": 0.5})
    with pytest.raises(DataError, match='groups="住院号"'):
        tabular.load(frame, "y")


def test_no_group_is_in_two_splits(visits):
    def patients(frame):
        loaders = tabular.load(frame, "y", groups="patient_id")
        assert loaders.feature_names == ["x"]
        assert loaders.test.dataset.tensors[1].bincount().tolist() == [15, 15]
        return [set(frame.patient_id.iloc[rows]) for rows in loaders.rows]

    assert list(map(len, patients(visits))) == [48, 6, 6]
    assert patients(visits[::-1]) == patients(visits)


def test_a_second_id_may_repeat_only_within_a_group(visits):
    with pytest.warns(UserWarning, match="visit_id"):
        tabular.load(visits.assign(visit_id=visits.patient_id), "y", groups="patient_id")
    with pytest.raises(DataError, match='column "device_id": this looks like an id'):
        tabular.load(visits.assign(device_id=np.arange(300) % 9), "y", groups="patient_id")


def test_bad_groups(visits):
    with pytest.raises(DataError, match='Did you mean "patient_id"'):
        tabular.load(visits, "y", groups="patient")
    with pytest.raises(DataError, match="both the target and in groups="):
        tabular.load(visits, "y", groups="y")
    with pytest.raises(DataError, match=r"row 7.*the group is missing"):
        tabular.load(visits.assign(g=visits.x.where(visits.index != 7)), "y", groups="g")


# Duplicates.


def test_no_test_row_of_the_real_wine_is_a_copy_of_a_training_row(real_file):
    frame = tabular.read_table(real_file("tables/winequality-red.csv"))
    splits = [frame.iloc[rows].drop_duplicates() for rows in tabular.load(frame, "quality").rows]
    assert frame.duplicated().sum() == 240 and not pd.concat(splits).duplicated().any()


@pytest.mark.parametrize("options", [{}, {"folds": 3, "fold": 1}])
def test_rows_that_were_oversampled_stay_in_one_split(options):
    frame = tabular.table("penguins").sample(1000, replace=True, random_state=0)
    splits = [{*frame.index[rows]} for rows in tabular.load(frame, "species", **options).rows]
    assert all(splits) and sum(map(len, splits)) == frame.index.nunique()


@pytest.mark.parametrize(
    "more",
    [{"y": lambda it: it.a}, {name: lambda it: it.a * 9 + it.b * 3 + it.c for name in "def"}],
    ids=["few categories decide the target", "columns repeat each other"],
)
def test_rows_that_are_equal_by_chance_are_split_like_any_others(more):
    frame = pd.DataFrame(np.random.RandomState(0).randint(3, size=(500, 4)), columns=[*"abcy"])
    frame = frame.assign(**more)
    expected = tabular.load(frame.assign(a=range(500)), "y").rows.test
    assert tabular.load(frame, "y").rows.test.tolist() == expected.tolist()


def answers(columns, rows=1000):
    """Three answers to each question. A tenth of the rows have class 1, whatever their answers."""
    cells = np.random.RandomState(0).randint(3, size=(rows, columns))
    return pd.DataFrame(cells).add_prefix("q").assign(y=(np.arange(rows) < rows / 10).astype(int))


def oversampled(frame, times=8):
    rare = frame[frame["y"] == 1]
    return pd.concat([frame, rare.sample(times * len(rare), replace=True, random_state=0)])


@pytest.mark.parametrize(
    ("frame", "index"),
    [
        *((oversampled(answers(columns)), False) for columns in (4, 5, 6, 8, 9)),
        (oversampled(answers(7), times=2), False),
        (oversampled(answers(7), times=20), False),
        (oversampled(answers(8).assign(y=np.arange(1000) // 997), times=300), False),
        (pd.get_dummies(oversampled(answers(6)), columns=[f"q{n}" for n in range(6)]), False),
        (pd.concat([answers(7)] * 2), False),
        (pd.concat([answers(7).assign(y=np.arange(1000) / 7)] * 2), False),
        (oversampled(answers(2)), True),
    ],
)
@pytest.mark.filterwarnings("ignore:.*as after oversampling")
def test_oversampled_rows_of_a_few_categories_stay_in_one_split(frame, index):
    loaders = tabular.load(frame if index else frame.reset_index(drop=True), "y")
    splits = [{*frame.index[rows]} for rows in loaders.rows]
    assert all(splits) and sum(map(len, splits)) == 1000


def test_a_row_that_was_drawn_far_more_often_than_the_others_stays_in_one_split():
    measured = answers(5)
    measured[measured.columns[:5]] = np.random.RandomState(0).rand(1000, 5)
    frame = measured.loc[measured.index.repeat([50] + [3] * 99 + [1] * 900)]
    loaders = tabular.load(frame.reset_index(drop=True), "y")
    assert sum(len({*frame.index[rows]}) for rows in loaders.rows) == 1000


def test_a_class_of_few_different_rows_is_split_row_by_row_with_the_warning_s_remedy():
    frame = answers(8)
    frame.iloc[:100, :8] = np.indices((100, 8))[0] % 3
    with pytest.warns(UserWarning, match="(?s)as after oversampling.*groups="):
        tabular.load(frame, "y")
    loaders = tabular.load(frame.assign(row=range(1000)), "y", groups="row")
    assert loaders.test.dataset.tensors[1].bincount().tolist() == [90, 10]


def test_classes_of_one_size_are_not_oversampled_if_one_has_a_few_values_of_its_own():
    minutes = np.concatenate([np.zeros(200), np.arange(200) % 20 + 1])
    frame = pd.DataFrame({"waiting": minutes, "y": ["car"] * 200 + ["bus"] * 200})
    assert tabular.load(frame, "y").test.dataset.tensors[1].bincount().tolist() == [20, 20]


@pytest.mark.parametrize("index", [np.repeat([0, 1, 2, 3], [400, 100, 200, 300]), np.zeros(1000)])
def test_a_number_that_fills_much_of_the_index_does_not_make_duplicates(index):
    counted = pd.DataFrame({"sex": [0, 0, 1, 1], "y": [0, 1, 0, 1]})
    frame = counted.loc[counted.index.repeat([400, 100, 200, 300])].set_axis(index.astype(int))
    assert [len(rows) for rows in tabular.load(frame, "y").rows] == [800, 100, 100]


@pytest.mark.parametrize("columns", [2, 4, 5, 6, 8])
@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_table_of_categories_that_was_not_oversampled_is_split_row_by_row(columns, share):
    frame = answers(columns)
    risk = frame["q0"] + frame["q1"] + np.random.RandomState(1).randn(1000)
    frame["y"] = risk > risk.quantile(1 - share)
    expected = tabular.load(frame.assign(q0=range(1000)), "y").rows.test
    assert tabular.load(frame, "y").rows.test.tolist() == expected.tolist()


@pytest.mark.filterwarnings("error")
def test_oversampling_only_the_training_table_leaves_an_own_test_table_whole():
    frame = answers(6).sample(frac=1, random_state=0)
    loaders = tabular.load(oversampled(frame[:800]), "y", valid=0, test=frame[800:])
    assert len(loaders.test.dataset) == 200


def test_people_who_give_the_same_answers_in_a_survey_are_all_scored():
    random = np.random.RandomState(0)
    answers = 3 + 1.3 * random.randn(1000, 1) + 0.5 * random.randn(1000, 10)
    frame = pd.DataFrame(answers.round().clip(1, 5)).assign(y=lambda it: it.sum(axis=1) > 30)
    by_school = tabular.load(frame.assign(school=np.arange(1000) % 20), "y", groups="school")
    assert list(map(len, by_school.rows)) == [800, 100, 100]
    assert len(tabular.load(frame[:800], "y", test=frame[800:]).rows.test) == 200
    with pytest.raises(DataError, match="are in source= too"):  # Real duplicates still show.
        tabular.load(frame[:800], "y", test=frame[700:900])


def test_many_rows_of_zeros_do_not_swamp_one_split():
    frame = pd.DataFrame(np.random.RandomState(0).rand(300, 20)).assign(y=[0, 1] * 150)
    frame.iloc[:100] = 0
    assert list(map(len, tabular.load(frame, "y").rows)) == [240, 30, 30]


def test_a_table_that_was_oversampled_and_then_split_by_hand_is_refused():
    frame = tabular.table("penguins").sample(1000, replace=True, random_state=0)
    with pytest.raises(DataError, match=r"(?s)of its 200 rows are in source= too.*oversample"):
        tabular.load(frame[:800], "species", test=frame[800:])
    train = frame[frame.index % 2 == 0]
    assert len(tabular.load(train, "species", test=tabular.table("penguins")[1::2]).rows.test)


@pytest.fixture
def distinct():
    return pd.DataFrame(np.random.RandomState(0).rand(400, 3)).assign(y=np.arange(400) / 7)


def test_a_few_duplicates_stay_in_one_split(distinct):
    frame = distinct.iloc[np.r_[0:40, 0:2]]
    for seed in range(5):
        splits = [{*frame.index[rows]} for rows in tabular.load(frame, "y", seed=seed).rows]
        assert sum(map(len, splits)) == 40


def test_a_patient_who_has_two_ids_is_in_one_split(distinct):
    frame = distinct.iloc[np.r_[0:400, 0:200]].assign(patient=np.arange(600) // 5)
    with pytest.warns(UserWarning, match="earlier split, such as the DataFrame, row"):
        loaders = tabular.load(frame, "y", groups="patient", valid=0.3, test=0.3)
    splits = [{*frame.index[rows]} for rows in loaders.rows]
    assert all(splits) and sum(map(len, splits)) == 400
    assert len(loaders.test.dataset) == len(loaders.rows.test)


@pytest.mark.parametrize("groups", [None, "patient"])
def test_a_few_duplicates_in_an_own_split_are_left_out(distinct, groups):
    train, test = distinct[:200], distinct[198:]
    if groups:
        train, test = train.assign(patient=range(200)), test.assign(patient=-1)
    with pytest.warns(UserWarning, match="2 of its 202 rows are in source= too. They are left out"):
        loaders = tabular.load(train, "y", test=test, groups=groups)
    assert loaders.rows.test.tolist() == list(range(2, 202))
    assert loaders.test.dataset.tensors[1].tolist() == pytest.approx(distinct["y"][200:].tolist())


# The target.


@pytest.mark.parametrize("mark", ["?", "NA", "nan"])
def test_a_mark_for_a_missing_value_is_no_class_in_a_dataframe(mark):
    frame = pd.DataFrame({"x": 0.5, "y": ["low", "high", mark]})
    with pytest.raises(DataError, match=r"row 2.*looks like a missing target"):
        tabular.load(frame, "y", **WHOLE)
    assert mark in tabular.load(frame, "y", categorical="y", **WHOLE).classes
    assert "NA" in tabular.load(frame.assign(y=["EU", "NA", "AS"]), "y", **WHOLE).classes


def test_a_target_that_is_named_like_codes_is_not_taken_for_regression():
    frame = pd.DataFrame({"x": 0.5, "TripType": [*range(3, 40), 999] * 2})
    with pytest.raises(DataError, match='task="classification" or task="regression"'):
        tabular.load(frame, "TripType")


@pytest.mark.parametrize("first", [0, 1, 65])
def test_many_numbered_classes_are_not_taken_for_regression(first):
    frame = pd.DataFrame({"x": 0.5, "y": first + np.arange(260) % 26})
    with pytest.raises(DataError, match='task="classification" or task="regression"'):
        tabular.load(frame, "y")
    assert len(tabular.load(frame, "y", task="classification").classes) == 26
    assert len(tabular.load(frame.rename(columns={"y": "label"}), "label").classes) == 26


@pytest.mark.parametrize("rows", [300, 3000])
def test_classes_of_unequal_sizes_may_start_anywhere_but_scores_are_regression(rows):
    draw = np.random.default_rng(0)
    letters = pd.DataFrame({"x": 0.5, "y": draw.integers(ord("A"), ord("Z") + 1, rows)})
    with pytest.raises(DataError, match='task="classification" or task="regression"'):
        tabular.load(letters, "y")
    scores = letters.assign(y=draw.normal(78, 6, rows).round())
    assert tabular.load(scores, "y").classes is None


@pytest.mark.parametrize("other", ["low.", "Low", "LOW", " low "])
def test_two_spellings_are_one_class(other):
    frame = pd.DataFrame({"x": 0.5, "y": ["low", "high", "low", other]})
    loaders = tabular.load(frame, "y", **WHOLE)
    assert loaders.classes == ["high", "low"]
    assert loaders.train.dataset.tensors[1].tolist() == [1, 0, 1, 1]


def test_letters_in_two_cases_need_a_decision():
    frame = pd.DataFrame({"x": 0.5, "y": list("aAbB")})
    with pytest.raises(DataError, match=r'(?s)"A" and "a" could be one class or two.*categorical='):
        tabular.load(frame, "y", **WHOLE)
    assert tabular.load(frame, "y", categorical="y", **WHOLE).classes == list("ABab")


# float32.


@pytest.mark.parametrize("first", [1_699_999_999, 1_400_000_000, 0, -1])
@pytest.mark.parametrize("seconds", [np.arange(100) * 2, np.r_[0:50, 10**7 : 10**7 + 50]])
def test_timestamps_stay_apart(seconds, first):
    frame = pd.DataFrame({"when": [first, *1_700_000_000 + seconds], "y": 0.5})
    with pytest.warns(UserWarning, match="is subtracted"):
        loaders = tabular.load(frame, "y", **WHOLE)
    assert loaders.train.dataset.tensors[0][1:, 0].diff().tolist() == np.diff(seconds).tolist()
    assert torch.equal(loaders.preparation(frame), loaders.train.dataset.tensors[0])


def test_a_target_that_float32_would_blur_is_refused():
    frame = pd.DataFrame({"x": 0.5, "y": 1_700_000_000 + np.arange(100) * 2})
    with pytest.raises(DataError, match="Subtract a constant"):
        tabular.load(frame, "y")


@pytest.mark.filterwarnings("ignore:.*is not UTF-8")
@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("女", "utf-8"),
        ("café", "utf-8"),
        ("°C", "utf-8"),
        ("café crème brûlée à côté née", "cp1252"),
    ],
)
def test_a_new_row_may_have_another_encoding_than_a_gbk_training_file(write, word, encoding):
    training = write(f"kind,x,y\n北京的男人,1.5,0\n{word},2.5,1\n", "train.csv", "gb18030")
    loaders = tabular.load(training, "y", categorical="kind", encoding="gb18030", **WHOLE)
    new = write(f"kind,x\n{word},2.5\n", encoding=encoding)
    assert loaders.preparation(new).tolist() == [loaders.train.dataset[1][0].tolist()]


@pytest.mark.filterwarnings("ignore:.*is not UTF-8")
def test_a_new_gbk_row_that_is_valid_utf8_too_asks_for_its_encoding(write):
    loaders = tabular.load(write("sex,x,y\n男,1.5,0\n女,2.5,1\n", "train.csv", "gbk"), "y", **WHOLE)
    new = write("sex,x\n女,2.5\n", encoding="gbk")
    with pytest.raises(DataError, match=r'(?s)"女" in GBK.*"Ů" in UTF-8.*encoding="gb18030"'):
        loaders.preparation(new)
    expected = loaders.train.dataset[1][0]
    assert loaders.preparation(new, encoding="gb18030").tolist() == [expected.tolist()]
