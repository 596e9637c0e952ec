import contextlib
import csv
import getpass
import io
import json
import shutil
import sqlite3
import sys
from pathlib import Path

import nbformat
import pytest
from alembic.script import ScriptDirectory
from nbgrader.api import Gradebook
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory
from nbgrader.dbutil import ALEMBIC_DIR
from nbgrader.exchange.default import ExchangeFetchAssignment, ExchangeSubmit
from traitlets.config import Config

NAME = "sums_exercises.ipynb"
SOURCE = Path("source/01_sums", NAME)
RELEASED = Path("release/01_sums", NAME)


@pytest.fixture(autouse=True)
def _course(assignment):
    """Every test starts inside a copy of the tiny course."""


@pytest.fixture
def exported(loaderlab):
    def read():
        rows = csv.DictReader(io.StringIO(loaderlab("class", "export", "1")))
        return {row["student"]: (row["status"], row["score"]) for row in rows}

    return read


def submitted(student):
    return Path("submitted", student, "01_sums", NAME)


def test_init_again_keeps_everything_and_adds_what_is_lacking(loaderlab, edit, third_chapter):
    edit(SOURCE, first="mine = True")
    kept = [SOURCE, RELEASED, Path("loaderlab_course.json"), Path("nbgrader_config.py")]
    before = [path.read_bytes() for path in kept]
    third_chapter()
    assert "Generated 03_tens\n" in loaderlab("class", "init", ".")
    assert [path.read_bytes() for path in kept] == before
    assert Path("release/03_tens/tens_exercises.ipynb").exists()


def test_the_gradebook_has_the_version_that_nbgrader_upgrades_from():
    with contextlib.closing(sqlite3.connect("gradebook.db")) as database:
        versions = database.execute("SELECT version_num FROM alembic_version").fetchall()
    assert versions == [(ScriptDirectory(ALEMBIC_DIR).get_current_head(),)]


def test_each_course_has_its_own_seed_and_is_private(loaderlab):
    loaderlab("class", "init", "../other")
    ours, theirs = (
        json.loads(Path(folder, "loaderlab_course.json").read_bytes())
        for folder in (".", "../other")
    )
    assert ours.pop("secret_seed") != theirs.pop("secret_seed")
    assert ours == theirs == {"format": "loaderlab-course", "version": 1}
    assert sys.platform == "win32" or Path("../other").stat().st_mode & 0o777 == 0o700


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.filterwarnings("default:Any account")
@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o775, 0o770), (0o711, 0o711)])
def test_any_command_closes_a_course_that_everyone_can_read(loaderlab, before, after):
    Path().chmod(before)
    assert ("private now" in loaderlab("class", "export", "1")) == (before != after)
    assert Path().stat().st_mode & 0o777 == after


@pytest.mark.parametrize(
    ("name", "words"), [("loaderlab_course.json", "damaged"), ("nbgrader_config.py", "SyntaxError")]
)
def test_damaged_settings_are_named_and_never_replaced(loaderlab, name, words):
    Path(name).write_bytes(b"{")
    assert words in loaderlab("class", "init", ".", status=2)
    assert Path(name).read_bytes() == b"{"


@pytest.mark.parametrize(
    ("roster", "encoding"),
    [
        ("ID;Last name\r\n007;学生甲\r\n0012;学生乙\r\n", "utf-8-sig"),
        ("学号,姓名\n007,学生甲\n0012,学生乙\n", "gbk"),
    ],
)
def test_a_roster_keeps_its_leading_zeros(loaderlab, exported, roster, encoding):
    Path("roster.csv").write_bytes(roster.encode(encoding))
    loaderlab("class", "init", ".", "--roster", "roster.csv")
    assert exported() == {"007": ("missing", ""), "0012": ("missing", "")}
    with Gradebook("sqlite:///gradebook.db") as gradebook:
        assert gradebook.find_student("007").last_name == "学生甲"


@pytest.mark.parametrize(
    ("roster", "words"),
    [
        ("who,email\ns1,a\n", 'Head that column "id"'),
        ("id\ns1\nS1\n", "listed twice"),
        ("id,email\ns1,a\n,b\n", "row 2"),
        ("id,email\n../s1,a\n", "cannot be an id"),
    ],
)
def test_a_bad_roster_makes_no_course(loaderlab, roster, words):
    Path("roster.csv").write_text(roster, encoding="utf-8")
    assert words in loaderlab("class", "init", "../other", "--roster", "roster.csv", status=2)
    assert not Path("../other").exists()


def test_reweighting_a_cell_needs_its_checks_to_follow(loaderlab, edit):
    notebook = nbformat.read(edit(SOURCE, double_check="autograde.check('d', d)"), as_version=4)
    notebook.cells[1].metadata.nbgrader.points = 2.5
    nbformat.write(notebook, SOURCE)
    shutil.rmtree(RELEASED.parent)
    assert "Write points=2.5" in loaderlab("class", "init", ".", status=2)
    edit(SOURCE, double_check="autograde.check('d', d, points=2.5)")
    loaderlab("class", "init", ".")
    assert "points=2.5" in RELEASED.read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="nbgrader has no exchange on Windows")
def test_work_goes_through_the_exchange(loaderlab, edit, right, exported, tmp_path):
    assert "class release 01_sums" in loaderlab("class", "collect", "1", status=2)
    loaderlab("class", "release", "1")
    (home := tmp_path / "home").mkdir()
    places = {"root": str(Path("exchange").resolve()), "cache": str(home / "cache")}
    directory = CourseDirectory(root=str(home), course_id="my-course", assignment_id="01_sums")
    as_student = {
        "coursedir": directory,
        "authenticator": Authenticator(),
        "config": Config({"Exchange": places}),
    }
    with contextlib.chdir(home):
        ExchangeFetchAssignment(**as_student).start()
        edit(home / "01_sums" / NAME, **right)
        ExchangeSubmit(**as_student).start()
    assert "1 new" in loaderlab("class", "collect", "1")
    assert "1 unchanged" in loaderlab("class", "collect", "1")
    loaderlab("class", "grade", "1")
    student = getpass.getuser()
    assert exported() == {student: ("graded", "2.0")}

    edit(RELEASED, to=Path("mail", f"{student}.ipynb"), double="sent later by mail")
    loaderlab("class", "collect", "1", "--from", "mail")
    assert "1 unchanged" in loaderlab("class", "collect", "1")
    assert b"sent later by mail" in submitted(student).read_bytes()


def test_collect_from_a_folder_lists_what_it_leaves(loaderlab, edit):
    for place in ("s1.ipynb", "s2/work/copy (1).ipynb", f"s3_{NAME}", NAME, "s4/a.ipynb"):
        edit(RELEASED, to=Path("in", place))
    for place in ("s4/b.ipynb", "s2/.ipynb_checkpoints/a.ipynb", f"s2/01_sums_old_1/{NAME}"):
        edit(RELEASED, to=Path("in", place), double="another version")
    edit(Path("release/02_signs/signs_exercises.ipynb"), to=Path("in/s5.ipynb"))
    Path("in/s6.pdf").touch()
    Path("in/s7.ipynb").write_bytes(b"{")
    printed = loaderlab("class", "collect", "1", "--from", "in")
    assert {path.name for path in Path("submitted").iterdir()} == {"s1", "s2", "s3", "s7"}
    assert b"another version" not in submitted("s2").read_bytes()
    for left in (NAME, "s4", "s5.ipynb", "s6.pdf"):
        assert f"Left behind: {left}:" in printed

    edit(Path("in/s1.ipynb"), double="second try")
    assert "0 new, 1 replaced, 3 unchanged" in loaderlab("class", "collect", "1", "--from", "in")
    assert b"second try" in submitted("s1").read_bytes()
    assert b"second try" not in Path("replaced/s1/01_sums/1", NAME).read_bytes()


def test_only_changes_are_regraded_and_no_stale_mark_is_exported(loaderlab, edit, right, exported):
    edit(RELEASED, to=submitted("s1"), double=right["double"])
    assert exported() == {"s1": ("not graded", "")}
    loaderlab("class", "grade", "1")
    result = Path("autograded/s1/01_sums", NAME)
    written = result.stat().st_mtime_ns
    with Gradebook("sqlite:///gradebook.db") as gradebook:
        gradebook.find_grade("double_check", Path(NAME).stem, "01_sums", "s1").manual_score = 0.5
        gradebook.db.commit()
    loaderlab("class", "grade", "1")
    assert result.stat().st_mtime_ns == written
    (page,) = Path("feedback").rglob("*.html")
    assert "0.5" in page.read_text(encoding="utf-8")

    edit(submitted("s1"), **right)
    assert exported() == {"s1": ("not graded", "")}
    loaderlab("class", "grade", "1")
    assert exported() == {"s1": ("graded", "1.5")}

    submitted("s1").write_bytes(b"{")
    loaderlab("class", "grade", "1")
    assert exported() == {"s1": ("unreadable", "")}
    assert "damaged" in page.read_text(encoding="utf-8")
    assert not result.exists()


@pytest.mark.filterwarnings("ignore:::nbgrader.api")
def test_grading_that_was_cut_short_is_no_zero_and_resumes(loaderlab, edit, right, exported):
    lengths = {"not-run": None, "half-written": 100}
    for student, length in lengths.items():
        content = edit(RELEASED, to=submitted(student), **right).read_bytes()
        with Gradebook("sqlite:///gradebook.db") as gradebook:
            gradebook.add_student(student)
            gradebook.add_submission("01_sums", student)
        result = edit(RELEASED, to=Path("autograded", student, "01_sums", NAME))
        result.write_bytes(content[:length])
    assert exported() == dict.fromkeys(lengths, ("not graded", ""))
    loaderlab("class", "grade", "1", "--jobs", 1)
    assert exported() == dict.fromkeys(lengths, ("graded", "2.0"))


def test_export_covers_every_chapter_and_writes_a_file_for_excel(loaderlab):
    Path("submitted/学生甲").mkdir()
    loaderlab("class", "export", "--output", "marks.csv")
    assert Path("marks.csv").read_bytes().decode("utf-8").splitlines() == [
        "\ufeffstudent,assignment,status,score,max_score,note,late_penalty,double,triple,negate",
        "学生甲,01_sums,missing,,2.0,,,,,",
        "学生甲,02_signs,missing,,1.0,,,,,",
    ]
