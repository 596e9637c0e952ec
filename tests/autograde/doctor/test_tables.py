import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from autograde import audit
from solutions import DataError, data, tabular


def found(diagnosis):
    """Each finding by its id. Asking for the dict also words every one of them."""
    return {finding["id"]: finding for finding in diagnosis.as_dict()["findings"]}


def alarms(diagnosis):
    return {name for name, finding in found(diagnosis).items() if finding["severity"] != "note"}


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    label = random.integers(3, size=300)
    return pd.DataFrame(
        {
            "length": (label + random.normal(5, 0.5, 300)).round(2),
            "width": random.normal(size=300).round(3),
            "mass": random.integers(1000, 90000, 300),
            "site": random.choice(["north", "south"], 300),
            "label": label,
        }
    )


@pytest.fixture
def saved(tmp_path):
    def save(table, **options):
        table.to_csv(tmp_path / "table.csv", **{"index": False} | options)
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize("target", [None, "label", "mass", "length"])
def test_a_clean_table_has_no_findings(frame, saved, target):
    assert found(audit(saved(frame), target=target)) == {}


@pytest.mark.parametrize("name", ["iris", "wine", "diabetes", "boston", "penguins"])
def test_no_alarm_on_the_bundled_tables(name):
    source = data.locate(name) if name in ("boston", "penguins") else tabular.table(name)
    for target in (None, {"boston": "MEDV", "penguins": "species"}.get(name, "target")):
        assert alarms(audit(source, target=target)) == set()


@pytest.mark.parametrize(
    ("name", "target", "notes"),
    [
        ("housing.data", "13", set()),
        ("penguins-chinese.csv", None, {"table-missing"}),
        ("winequality-red.csv", "quality", {"table-repeats", "table-imbalance", "table-labels"}),
    ],
)
def test_no_alarm_on_real_tables(real_file, name, target, notes):
    path = real_file(f"tables/{name}")
    diagnosis = audit(path, target=target or tabular.read_table(path).columns[0])
    assert found(diagnosis).keys() == notes
    assert diagnosis.passed and audit(path).passed


@pytest.mark.parametrize("other", ["versicolor", "virginica"])
def test_petals_that_part_two_irises_are_honest(other):
    iris = tabular.table("iris")
    diagnosis = audit(iris[iris.target.isin(["setosa", other])], target="target")
    assert diagnosis.passed and "table-leak-separation" in found(diagnosis)


def test_no_alarm_on_many_strong_features_or_on_noise_in_tiny_tables():
    assert audit(datasets.load_breast_cancer(as_frame=True).frame, target="target").passed
    random = np.random.default_rng(0)
    for rows in (2, 4, 8, 12, 16, 24):
        noise = pd.DataFrame(random.integers(2, size=(rows, 100)))
        assert not any("leak" in name for name in found(audit(noise, target=0)))


def test_it_says_how_the_file_was_read_and_counts_its_lines(tmp_path):
    text = '收成\n\n水果;重量;备注\n梨;1,5;"两\n行"\n\n桃;n/a;好\n枣;;好\n合计;1,5;\n'
    (path := tmp_path / "harvest.csv").write_bytes(text.encode("gbk"))
    diagnosis = audit(path)
    expected = {
        "encoding": "gb18030",
        "separator": ";",
        "header_line": 3,
        "skipped_lines": [1, 9],
        "decimal": ",",
        "missing_marks": ["", "n/a"],
    }
    assert {key: diagnosis.facts[key] for key in expected} == expected
    assert found(diagnosis)["table-missing"]["places"] == [["line 7"], ["line 8"]]
    assert "repeated headers: 1, 9." in repr(diagnosis)


def test_rows_of_a_workbook_and_of_a_frame(frame, tmp_path):
    frame.loc[7, "width"] = np.nan
    frame.to_excel(tmp_path / "book.xlsx", startrow=2)
    book = audit(tmp_path / "book.xlsx")
    assert found(book)["table-missing"]["places"] == [["row 11"]]
    assert book.passed and "saved index" in repr(book)
    assert found(audit(frame[5:]))["table-missing"]["places"] == [["index 7"]]
    assert found(audit(frame.set_index("site")))["table-missing"]["places"] == [["position 7"]]


@pytest.mark.parametrize(
    ("name", "values", "problem"),
    [
        ("extra", 7, "table-constant"),
        ("extra", np.nan, "table-constant"),
        ("extra", np.random.default_rng(0).permutation(300) + 1000, "table-id"),
        ("extra", [f"S-{number}" for number in range(300)], "table-id"),
        ("customerId", np.arange(300) ** 2, "table-id"),
        ("extra", [np.inf] + [1.5, 2.5, 3.5] * 99 + [0, 0], "table-infinite"),
        ("extra", ["yes", None, None] * 100, None),
        ("paid", np.arange(300) ** 2, None),
        ("year", np.arange(1800, 2100), None),
        ("extra", pd.date_range("2020", periods=300), None),
        ("extra", [f"what I saw on day {number}" for number in range(300)], None),
        ("review", [f"很好{chr(0x4E00 + number)}" for number in range(300)], None),
        ("photo", [f"cats/{number}.jpg" for number in range(300)], None),
    ],
)
def test_columns(frame, saved, name, values, problem):
    frame[name] = values
    for source in (frame, saved(frame)):
        diagnosis = audit(source, target="label")
        assert alarms(diagnosis) == ({problem} if problem else set())
        assert not problem or f"`{name}`" in found(diagnosis)[problem]["message"]


def test_every_stray_word_is_listed(frame, saved):
    frame["mass"] = frame.mass.astype(object)
    frame.loc[[3, 250], "mass"] = ["3.2 kg", "unknown"]
    assert found(audit(saved(frame)))["table-mixed"]["places"] == [["line 5"], ["line 252"]]
    assert found(audit(frame))["table-mixed"]["places"] == [["index 3"], ["index 250"]]


def test_other_spellings_of_a_category(frame):
    frame.loc[[3, 9, 20], "site"] = ["North", "south.", "ｎｏｒｔｈ"]
    frame["genotype"] = ["AA", "Aa", "aa"] * 100
    (problem,) = audit(frame).findings
    assert problem.places == [["index 3"], ["index 9"], ["index 20"]]
    assert "`North` beside `north`" in problem.message


def test_repeats_are_a_note_and_a_copy_with_another_label_is_more(frame, saved):
    repeated = audit(saved(pd.concat([frame, frame[:1]])), target="label")
    assert found(repeated)["table-repeats"]["places"] == [["line 2", "line 302"]]
    assert repeated.passed
    relabelled = pd.concat([frame, frame[4:5].assign(label=(frame.label[4] + 1) % 3)])
    conflict = found(audit(saved(relabelled.assign(id=range(301))), target="label"))
    assert conflict["table-conflicts"]["places"] == [["line 6", "line 302"]]
    coarse = audit(frame[["site", "label"]], target="label")
    assert coarse.passed and "table-ambiguous" in found(coarse)


@pytest.mark.parametrize(
    ("labels", "problem", "severity"),
    [
        ([0] * 280 + [1] * 20, "table-imbalance", "note"),
        ([1, 2, 3] * 100, "table-labels", "note"),
        ([0, 1] * 149 + [None, 1], "table-no-target", "warning"),
        ([1] * 300, "table-constant-target", "error"),
        ([f"{number} kg" for number in range(300)], "table-odd-target", "warning"),
    ],
)
def test_targets(frame, labels, problem, severity):
    findings = found(audit(frame.assign(label=labels), target="label"))
    assert {name: one["severity"] for name, one in findings.items()} == {problem: severity}


@pytest.mark.parametrize(
    ("target", "make", "way"),
    [
        ("label", lambda f: f.label, "copy"),
        ("label", lambda f: f.label.where(f.index != 5, 9).where(f.index % 7 > 0), "copy"),
        ("site", lambda f: f.site, "copy"),
        ("mass", lambda f: f.mass, "copy"),
        ("mass", lambda f: -np.log(f.mass), "monotonic"),
        ("mass", lambda f: (f.mass * 1.2 + 100 * f.width).round(-2), "monotonic"),
        ("mass", lambda f: (f.mass * 2).where(f.index % 150 > 0, -1), "monotonic"),
        ("label", lambda f: f.label.map({0: 7, 1: -2, 2: 3}), "recoding"),
        ("label", lambda f: f.label.map({0: "a", 1: "b", 2: "c"}), "recoding"),
        ("label", lambda f: f.label + f.width / 50, "recoding"),
        ("label", lambda f: f.site + f.label.astype(str), "lookup"),
        ("mass", lambda f: f.mass > 40000, "cut"),
        ("site", lambda f: f.width.abs().where(f.site == "north", -f.width.abs()), "cut"),
        ("label", lambda f: f.width.where(f.label != 1), "gaps"),
        ("label", lambda f: f.width.where((f.label == 1) & (f.width > -0.7)), "gaps"),
        ("mass", lambda f: f.width.where(f.mass > 60000), "gaps"),
    ],
)
def test_a_feature_that_gives_the_target_away(frame, saved, target, make, way):
    diagnosis = audit(saved(frame.assign(extra=make(frame))), target=target)
    assert alarms(diagnosis) == {f"table-leak-{way}"}
    assert diagnosis.findings[0].parameters == {"column": "extra", "target": target}


def test_an_id_and_a_rare_flag_are_no_leaks(frame):
    assert alarms(audit(frame.sort_values("mass").assign(id=range(300)), target="mass")) == {
        "table-id"
    }
    rare = frame.assign(label=frame.index < 5, flag=frame.index > 294)
    assert audit(rare, target="label").passed


def test_cells_that_cannot_be_examined_are_named(frame):
    diagnosis = audit(frame.assign(tags=[[1]] * 300))
    assert diagnosis.passed and "`tags`" in diagnosis.not_checked[-1]


def test_bad_calls(frame):
    with pytest.raises(DataError, match='Did you mean "label"'):
        audit(frame, target="Label")
    with pytest.raises(DataError, match="no cells"):
        audit(frame[:0])
    with pytest.raises(TypeError, match=r"autograde\.diagnose"):
        audit([frame])
    with pytest.raises(ValueError, match="kind must be"):
        audit(frame, kind="csv")


def patients(count=60, visits=5, noise=0.2, seed=0):
    """The features say whose row it is, and the label is a coin flip for each patient."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), visits)
    values = random.normal(size=(count, 6))[who] + random.normal(0, noise, (len(who), 6))
    return (
        pd.DataFrame(values).add_prefix("x").assign(who=who, y=random.integers(2, size=count)[who])
    )


def sensor(rows=600, noise=0.0):
    """Every column drifts slowly, and none has to do with another."""
    walks = np.random.default_rng(0).normal(size=(rows, 6)).cumsum(axis=0)
    frame = pd.DataFrame(walks, columns=[*"abcde", "y"])
    y = np.sin(frame.y / 2) + np.random.default_rng(1).normal(0, noise, rows)
    return frame.assign(y=y, day=pd.date_range("2020", periods=rows))


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        (shuffled(patients()), "table-groups"),
        (shuffled(patients(20, 100)), "table-groups"),
        (shuffled(patients()).assign(who=lambda f: "P" + f.who.astype(str)), "table-groups"),
        (patients(noise=9).rename(columns={"who": "patient_id"}), "table-groups"),
        (patients().drop(columns="who"), "table-neighbours"),
        (shuffled(patients()).drop(columns="who"), "table-clusters"),
        (sensor().drop(columns="day"), "table-neighbours"),
        (shuffled(sensor()), "table-neighbours"),
        # Weaker leaks, where the most similar row scores about 0.6.
        (shuffled(patients(noise=0.4)), "table-groups"),
        (patients(noise=0.4).drop(columns="who"), "table-neighbours"),
        (sensor(noise=0.3), "table-neighbours"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_related_rows_that_a_random_split_would_part(frame, problem):
    assert alarms(audit(frame, target="y")) - {"table-leak-lookup"} == {problem}


@pytest.mark.parametrize(
    "frame",
    [
        patients(300, 1).drop(columns="who"),
        patients(noise=2).assign(y=lambda f: f.x0 + f.x1 + f.x2 > 0),
        sensor().assign(y=lambda f: f.a + f.b),
        pd.DataFrame(
            np.c_[datasets.make_circles(600, noise=0.05, random_state=0)], columns=[*"aby"]
        ),
        datasets.load_digits(as_frame=True).frame.rename(columns={"target": "y"}).iloc[:, 1:],
    ],
    ids=[
        "one row each",
        "an honest rule for patients",
        "an honest rule in time",
        "rings",
        "digits",
    ],
)
def test_no_alarm_where_a_random_split_is_fair(frame):
    assert not alarms(audit(frame, target="y")) - {"table-constant"}


def test_a_target_of_minus_one_is_the_last_column():
    frame = pd.DataFrame({"a": range(9), "b": [0, 1, 2] * 3})
    assert audit(frame, target=-1).facts["target"] == "b"
    assert audit(frame, target="-1").facts["target"] == "b"


def test_no_alarm_on_penguins_whatever_is_kept_or_predicted():
    penguins = tabular.table("penguins")
    assert audit(penguins, target="island").passed  # It is sorted by island within each species.
    assert audit(penguins.drop(columns=["island", "year"]), target="species").passed


def test_marks_for_missing_values_hold_for_a_frame(frame):
    frame.loc[7, "mass"] = -999
    assert found(audit(frame, na_values=[-999]))["table-missing"]["places"] == [["index 7"]]


def test_a_named_index_can_be_the_target():
    frame = pd.DataFrame({"a": [0, 1, 2] * 20, "b": [0, 1, 2] * 20}).set_index("b")
    assert audit(frame, target="b").findings[0].id == "table-leak-copy"
