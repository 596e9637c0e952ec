"""From a due date to the files that an instructor uploads. Every student here is made up."""

import csv
import io
import shutil
from datetime import datetime
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

from autograde.course import Mark
from autograde.course.export import marks_as_csv
from autograde.course.submissions import read_timestamp
from autograde.course.times import read_time
from solutions import DataError

RELEASED = Path("release/01_sums/sums_exercises.ipynb")
DUE = "2027-01-15 23:59 Asia/Shanghai"


@pytest.fixture
def _course(tiny_lessons, tiny_course, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tiny_course, "my course"))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2027-01-15 23:59", "2027-01-15 22:59"),
        ("2027-07-15 23:59", "2027-07-15 21:59"),
        ("2027-01-15", "2027-01-14 23:00"),
        ("17.01.2027 00:05", "2027-01-16 23:05"),
        ("1/17/2027 00:05", "2027-01-16 23:05"),
        ("2027/1/5 8:00 UTC", "2027-01-05 08:00"),
        ("2027-01-15T23:59:30Z", "2027-01-15 23:59:30"),
        ("2027-01-15T23:59:30.5-05:00", "2027-01-16 04:59:30"),
        ("2027-01-15 23:59 UTC+8", "2027-01-15 15:59"),
        ("2027-01-15 23:59 +0530", "2027-01-15 18:29"),
        ("Saturday, 16 January 2027, 12:05 AM", "2027-01-15 23:05"),
        ("Friday, January 15, 2027, 12:05\u202fPM", "2027-01-15 11:05"),
        ("2027年01月15日 星期五 23:59", "2027-01-15 22:59"),
        ("2027年 01月 15日(五.) 23:59", "2027-01-15 22:59"),
        ("2027年 01月 15日(金曜日) 23:59", "2027-01-15 22:59"),
        ("2027/1/15 下午11:59", "2027-01-15 22:59"),
        ("Montag, 15. März 2027, 23:59", "2027-03-15 22:59"),
        ("lundi 15 février 2027, 23:59", "2027-02-15 22:59"),
        ("martes, 19 de enero de 2027, 11:59 p. m.", "2027-01-19 22:59"),
        ("пятница, 15 января 2027, 23:59", "2027-01-15 22:59"),
    ],
)
def test_times_as_they_are_written(text, meant):
    assert read_time(text, zone="Europe/Paris") == datetime.fromisoformat(meant)


@pytest.mark.parametrize(
    "text",
    [
        "01/02/2027 10:00",
        "27-01-15",
        "2027-01-15 23:59 CST",
        "2027-02-30",
        "2027-01-15 9:00 A/B",
        "2027-01-15 CST",
        "2027-01-15 9 pm",
        "mar 19 ene 2027",
        "15 2027",
    ],
)
def test_a_time_with_two_meanings_or_none_is_refused(text):
    with pytest.raises(DataError):
        read_time(text)


@pytest.mark.usefixtures("_course")
def test_bad_terms_change_nothing(loaderlab):
    def refusal(*options):
        return loaderlab("class", "release", "1", *options, status=2)

    Path("submitted/s1").mkdir()
    assert "no due date" in refusal("--late-penalty", 10)
    assert "0 to 100" in refusal("--due", DUE, "--late-penalty", 101)
    assert "not in the class" in refusal("--due", DUE, "--extension", "s2=2027-02-01")
    assert "before the due date" in refusal("--due", DUE, "--extension", "s1=2026-02-01")
    with Path("nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    assert "of its own" in refusal("--due", DUE, "--late-penalty", 10)
    assert "Due" not in loaderlab("class", "release", "1")


@pytest.mark.usefixtures("_course")
@pytest.mark.filterwarnings("ignore:::nbgrader.api")
def test_an_odd_timestamp_stops_no_export(loaderlab):
    with Gradebook("sqlite:///gradebook.db") as gradebook:
        for student in ("folder", "words", "marked"):
            Path("submitted", student, "01_sums").mkdir(parents=True)
            gradebook.add_student(student)
            gradebook.add_submission("01_sums", student)
    Path("submitted/folder/01_sums/timestamp.txt").mkdir()
    Path("submitted/words/01_sums/timestamp.txt").write_bytes(b"soon \xff")
    Path("submitted/marked/01_sums/timestamp.txt").write_text("2027-01-16 12:00", "utf-8-sig")
    loaderlab("class", "release", "1", "--due", DUE)
    assert loaderlab("class", "export", "1").count("time unknown") == 1
    with Gradebook("sqlite:///gradebook.db") as gradebook:
        submissions = gradebook.find_assignment("01_sums").submissions
        times = {item.student_id: item.timestamp for item in submissions}
    assert times == {"folder": None, "words": None, "marked": datetime(2027, 1, 16, 12)}


@pytest.mark.usefixtures("_course")
@pytest.mark.thorough
def test_stock_nbgrader_applies_the_terms_and_exports_follow_every_change(
    loaderlab, run_module, edit, right
):
    def rows():
        table = csv.DictReader(io.StringIO(loaderlab("class", "export", "1")))
        return {row["student"]: row for row in table}

    def scores():
        ours = [float(row["score"]) for row in rows().values() if row["score"]]
        assert ours == in_gradebook()
        return ours

    def in_gradebook():
        with Gradebook("sqlite:///gradebook.db") as gradebook:
            found = (gradebook.find_submission("01_sums", name) for name in ("11", "12", "13"))
            return [item.score - item.late_submission_penalty for item in found]

    with Gradebook("sqlite:///gradebook.db") as gradebook:
        for name in ("11", "12", "13"):
            gradebook.add_student(name, last_name=f"={name}", lms_user_id=name, email=f"{name}@x")
        gradebook.add_student("absent")
    config = Path("nbgrader_config.py").read_bytes()
    printed = loaderlab("class", "release", "1", "--due", DUE, "--late-penalty", 25)
    assert "Due Friday 2027-01-15 23:59:59 UTC+0800" in printed
    assert Path("nbgrader_config.py").read_bytes() == config
    loaderlab("class", "release", "1", "--extension", "12=2027-01-16")
    for name in ("11", "12", "13"):
        edit(RELEASED, to=Path(f"in/a_{name}_9{name}_a.ipynb"), **right)
    times = "id,submitted\n11,2027-01-17 00:00\n12,2027-01-17 00:00\n"
    Path("times.csv").write_text(times, encoding="utf-8")
    printed = loaderlab("class", "collect", "1", "--from", "in", "--times", "times.csv")
    assert "After the due date: 11, Sunday 2027-01-17 00:00:00 UTC+0800" in printed

    run_module("nbgrader", "autograde", "01_sums", cwd=Path.cwd())
    assert in_gradebook() == [1.0, 1.5, 2.0]
    assert list(rows()["11"].items())[3:] == [
        ("score", "1.0"),
        ("max_score", "2.0"),
        ("note", ""),
        ("late_penalty", "1.0"),
        ("double", "1.0"),
        ("triple", "1.0"),
    ]
    assert "1.5 / 2" in loaderlab("class", "grade", "1", "--force", "--jobs", 1)
    assert in_gradebook() == [1.0, 1.5, 2.0]
    assert "time unknown" in rows()["13"]["note"]
    assert set(list(rows()["absent"].values())[5:]) == {""}

    assert loaderlab("class", "export", "--format", "canvas").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,01_sums",
        "Points Possible,,,,,2.0",
        "'=11,11,,,,1.0",
        "'=12,12,,,,1.5",
        "'=13,13,,,,2.0",
        "Note: Left out, as they have no score: absent",
    ]
    assert loaderlab("class", "export", "1", "--format", "moodle").splitlines()[:4] == [
        "Student id,Email address,01_sums",
        "11,11@x,1.0",
        "12,12@x,1.5",
        "13,13@x,2.0",
    ]

    loaderlab("class", "release", "1", "--extension", "11=2027-01-17", "--extension", "12=none")
    assert scores() == [2.0, 1.0, 2.0]
    loaderlab("class", "release", "1", "--due", "2027-01-16 23:59")
    assert scores() == [2.0, 1.5, 2.0]
    with Gradebook("sqlite:///gradebook.db") as gradebook:
        gradebook.find_grade("double_check", RELEASED.stem, "01_sums", "12").manual_score = 0
        gradebook.update_or_create_assignment("01_sums", duedate="2027-01-15 15:59:59 UTC")
    assert scores() == [2.0, 0.5, 2.0]
    loaderlab("class", "release", "1", "--due", "none")
    assert scores() == [2.0, 1.0, 2.0]


@pytest.mark.usefixtures("_course")
def test_later_work_of_unknown_time_keeps_the_penalty(loaderlab, edit, right):
    def row(*options):
        printed = loaderlab("class", "collect", "1", "--from", "in", *options)
        loaderlab("class", "grade", "1")
        return printed, next(csv.DictReader(io.StringIO(loaderlab("class", "export", "1"))))

    loaderlab("class", "release", "1", "--due", DUE, "--late-penalty", 25)
    edit(RELEASED, to=Path("in/s1.ipynb"), double=right["double"])
    Path("times.csv").write_text("id,submitted\ns1,2027-01-16 09:00\n", encoding="utf-8")
    assert row("--times", "times.csv")[1]["score"] == "0.75"

    edit(RELEASED, to=Path("in/s1.ipynb"), **right)
    printed, mark = row()
    assert mark["score"] == "1.5"
    assert "counted as that of the work that it replaced" in mark["note"]
    assert "--times" in printed

    Path("times.csv").write_text("id,submitted\ns1,2027-01-17 09:00\n", encoding="utf-8")
    mark = row("--times", "times.csv")[1]
    assert (mark["score"], mark["note"]) == ("1.0", "")


def test_work_that_canvas_marks_late_has_no_score_until_its_time_is_given(
    sums, loaderlab, edit, right
):
    def total(*options):
        loaderlab("class", "collect", "1", "--from", "in", *options)
        sums.grade()
        return loaderlab("class", "export", "--format", "totals").splitlines()[1]

    edit(RELEASED, to=Path("in/ann_LATE_11_900_a.ipynb"), **right)
    assert total().startswith("11,ann,2.0,2.0,")
    loaderlab("class", "release", "1", "--due", DUE, "--late-penalty", 25)
    assert total().startswith('11,ann,,,2.0,"01_sums: no score (not graded); Canvas marks it LATE')
    assert "2 / 2" not in sums.page("11") and "LATE" in sums.page("11")
    Path("times.csv").write_text("id,submitted\n11,2027-01-17 09:00\n", encoding="utf-8")
    assert total("--times", "times.csv") == "11,ann,1.0,1.0,2.0,"


@pytest.mark.usefixtures("_course")
def test_times_that_came_before_the_zone_are_read_in_that_zone(loaderlab, edit):
    for student in ("s1", "s2"):
        edit(RELEASED, to=Path(f"in/{student}.ipynb"))
    times = "id,submitted\ns1,2027-01-15 23:00\ns2,2027-01-15 23:00 UTC\n"
    Path("times.csv").write_text(times, encoding="utf-8")
    loaderlab("class", "collect", "1", "--from", "in", "--times", "times.csv")
    for zone in ("+13:30", "UTC"):  # Only the first zone that is named is theirs.
        loaderlab("class", "release", "1", "--due", f"2027-01-15 23:59 {zone}")
        stamps = [read_timestamp(folder) for folder in sorted(Path("submitted").glob("*/01_sums"))]
        assert stamps == [datetime(2027, 1, 15, 9, 30), datetime(2027, 1, 15, 23)]


@pytest.mark.usefixtures("_course")
def test_totals_have_each_released_chapter_and_wait_for_ungraded_work(loaderlab, edit, right):
    def totals():
        loaderlab("class", "export", "--format", "totals", "--output", "totals.csv")
        return Path("totals.csv").read_text(encoding="utf-8-sig").splitlines()

    Path("roster.csv").write_text("id,名,姓\ns1,Ann,Madeup\ns2,甲,学生\n", encoding="utf-8")
    loaderlab("class", "init", ".", "--roster", "roster.csv")
    loaderlab("class", "release", "1", "--due", DUE, "--late-penalty", 25)
    edit(RELEASED, to=Path("submitted/s1/01_sums", RELEASED.name), **right)
    Path("submitted/s1/01_sums/timestamp.txt").write_text("2027-01-16 09:00 UTC", encoding="utf-8")
    assert totals() == [
        "student,name,01_sums,total,max_total,note",
        "s1,Ann Madeup,,,2.0,01_sums: no score (not graded)",
        "s2,学生甲,,0.0,2.0,01_sums: missing",
    ]
    loaderlab("class", "grade", "1")
    loaderlab("class", "release", "2")
    second = Path("release/02_signs/signs_exercises.ipynb")
    for student in ("s1", "s2"):
        edit(
            second, to=Path("submitted", student, *second.parts[1:]), negate="negate = (-1).__mul__"
        )
    loaderlab("class", "grade", "2", "--jobs", 1)
    assert totals()[:2] == [
        "student,name,01_sums,02_signs,total,max_total,note",
        "s1,Ann Madeup,1.5,1.0,2.5,3.0,",
    ]
    printed = loaderlab("class", "export", "--format", "moodle", status=2)
    assert "no score in some chapter: s2" in printed and "s1" not in printed
    assert "\ns1,,s1,s1,,1.5\nNote" in loaderlab("class", "export", "1", "--format", "canvas")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "a\r=1", 'a;"=1'])
def test_text_stays_text_in_a_spreadsheet(text):
    table = marks_as_csv([Mark(text, "a", "graded", 1, 2, text, {text: 1.0})], details=True)
    for separator in ",;":
        lines = list(csv.reader(io.StringIO(table, newline=""), delimiter=separator))
        assert len(lines) == 2
        cells = [cell.lstrip(' "') for line in lines for cell in line]
        assert not any(cell.startswith(tuple("=+-@\t")) for cell in cells)


def test_chapters_share_one_table():
    rows = [
        Mark("s1", "a", "crashed", 1.0, 2.0, "", {"first": 1.0, "score": 0.0}),
        Mark("s1", "b", "graded", 0.5, 1.0, "", {"other": 1.0}, 0.5),
    ]
    assert marks_as_csv(rows, details=True).splitlines() == [
        "student,assignment,status,score,max_score,note,late_penalty,first,score (exercise),other",
        "s1,a,crashed,1.0,2.0,,0.0,1.0,0.0,",
        "s1,b,graded,0.5,1.0,,0.5,,,1.0",
    ]
    assert marks_as_csv(rows).splitlines()[1] == "s1,a,crashed,1.0,2.0,"
