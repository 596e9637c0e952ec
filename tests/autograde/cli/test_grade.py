"""`class grade` on the tiny chapters. tests/autograde/runner tries each of the runner's guards."""

import contextlib
import copy
import hashlib
import json
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat import v4
from nbgrader.api import SourceCell
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from traitlets.config import PyFileConfigLoader

from autograde.course import Course, grade, marks, release
from autograde.course.grading.session import usable_jobs

CHAPTER, STEM = "01_sums", "sums_exercises"
NAME = f"{STEM}.ipynb"
SOURCE, RELEASED = Path("source", CHAPTER, NAME), Path("release", CHAPTER, NAME)
LOOP = "def double(x):\n    while True: pass"
DEATH = "import os\ndef double(x): os._exit(1)"
pytestmark = pytest.mark.filterwarnings("ignore:::nbgrader")


@pytest.fixture(autouse=True)
def _course(assignment):
    """Every test starts inside a copy of the tiny course."""


def submitted(student, name=NAME):
    return Path("submitted", student, CHAPTER, name)


def configure(*lines):
    with Path("nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write("".join(f"{line}\n" for line in lines))


def course():
    return Course(Path.cwd())


def current():
    return {mark.student: mark for mark in marks(course(), CHAPTER)}


def results():
    return {student: (mark.status, mark.score) for student, mark in current().items()}


@contextlib.contextmanager
def changing(path):
    content = json.loads(path.read_bytes())
    yield content
    path.write_text(json.dumps(content), encoding="utf-8")


def with_copied_cell(path):
    with changing(path) as content:
        content["cells"].append(copy.deepcopy(content["cells"][0]))
        content["cells"][0]["source"] = "def double(x): return 0"


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_class_of_every_kind(loaderlab, edit, right):
    configure("c.Execute.timeout = 2")
    deaf = "import signal, time\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(99)"
    kinds = {
        "memorised": {"triple": "triple = lambda x: 3"},
        "deleted-test": {"double_check": None},
        "edited-test": {"double": "double = abs", "double_check": "pass"},
        "asks": {"first": "name = input()"},
        "wanders": {"first": "import os; os.chdir('..')"},
        "stray-error": {"double": f"1 / 0\n{right['double']}"},
        "floods": {"first": "for _ in range(2000): print('x' * 9999)"},
        "warns": {
            "double": "import warnings\ndef double(x): return warnings.warn(str(x)) or 2 * x"
        },
        "loops": {"double": LOOP},
        "deaf": {"double": deaf},
        "dies": {"double": DEATH},
        **{name: {} for name in ("copied", "moved", "colab", "other-kernel", "forged", "damaged")},
    }
    expected = dict.fromkeys(kinds, ("graded", 2))
    expected |= dict.fromkeys(("memorised", "edited-test", "forged"), ("graded", 1))
    expected |= {"loops": ("timed out", 1), "deaf": ("timed out", 1), "dies": ("crashed", 1)}
    if sys.platform == "linux":
        looks = "def double(x): return open({!r}, {!r}) and 2 * x".format
        guarded = {
            "reads-source": {"double": looks(str(SOURCE.resolve()), "r")},
            "reads-classmate": {"double": looks(str(submitted("asks").resolve()), "r")},
            "opens-gradebook": {"double": looks(str(Path("gradebook.db").resolve()), "a")},
            "greedy": {"double": "def double(x): return bytearray(40 * 10**9) and 2 * x"},
        }
        kinds |= guarded
        expected |= dict.fromkeys(guarded, ("graded", 1))
        submitted("links").parent.mkdir(parents=True)
        submitted("links").symlink_to(SOURCE.resolve())
        edit(RELEASED, to=submitted("links-data"), first="%run key.py", double="", triple="")
        Path("key.py").write_text("\n".join(right.values()), encoding="utf-8")
        submitted("links-data", "key.py").symlink_to(Path("key.py").resolve())
        expected |= {"links": ("unreadable", None), "links-data": ("graded", 0)}
    for student, changes in kinds.items():
        edit(RELEASED, to=submitted(student), **right | changes)
    with_copied_cell(submitted("copied"))
    with changing(submitted("moved")) as content:
        content["cells"].reverse()
    with changing(submitted("colab")) as content:
        content |= {"nbformat_minor": 0, "metadata": {}}
        for cell in content["cells"]:
            cell["metadata"] = {"id": cell.pop("id")[::-1]}
    with changing(submitted("other-kernel")) as content:
        content["metadata"]["kernelspec"]["name"] = "conda-env-mine"
    with changing(submitted("forged")) as content:
        content["cells"][0]["source"] = "double = abs"
        content["cells"][1]["metadata"]["tags"] = ["skip-execution"]
        content["cells"][3]["metadata"]["nbgrader"]["points"] = 50
    submitted("damaged").write_bytes(b"{")
    edit(RELEASED, to=submitted("renamed"))
    edit(RELEASED, to=submitted("renamed", "ps1 (1).ipynb"), **right)
    edit(RELEASED, to=submitted("damaged", "blank.ipynb"))
    edit(RELEASED, to=submitted("two-versions", "a.ipynb"), **right)
    edit(RELEASED, to=submitted("two-versions", "b.ipynb"), double="1")
    edit(Path("release/02_signs/signs_exercises.ipynb"), to=submitted("other-chapter"))
    submitted("empty").parent.mkdir(parents=True)
    expected |= dict.fromkeys(("damaged", "two-versions", "other-chapter"), ("unreadable", None))
    expected |= {"renamed": ("graded", 2), "empty": ("missing", None)}

    handed_in = files_under("submitted")
    printed = loaderlab("class", "grade", "sums", "--jobs", 2)
    assert results() == expected
    assert files_under("submitted") == handed_in
    rows = current()
    assert rows["loops"].exercises == {"double": 0, "triple": 1}
    assert rows["empty"].exercises == {"double": None, "triple": None}
    assert len(set(rows.values())) == len(expected)
    assert rows["memorised"].note == ""
    for words in (
        "repaired: copied (double)",
        "graded ps1 (1).ipynb",
        "another kernel",
        "keep one",
    ):
        assert words in printed
    assert {path.parts[1] for path in Path("feedback").rglob("*.html")} == set(rows) - {"empty"}

    written = {path: path.stat().st_mtime_ns for path in Path("autograded").rglob("*.ipynb")}
    loaderlab("class", "grade", "sums", "--jobs", 1)
    assert {path: path.stat().st_mtime_ns for path in written} == written
    assert current() == rows


def test_an_instructors_own_cells_files_and_settings(loaderlab, edit, right):
    source = nbformat.read(SOURCE, as_version=4)
    role = {"grade": True, "solution": True, "locked": False, "schema_version": 3, "points": 3}
    source.cells.append(
        v4.new_markdown_cell("So.", metadata={"nbgrader": role | {"grade_id": "why"}})
    )
    nbformat.write(source, SOURCE)
    edit(SOURCE, double_check="assert double(7) == int(open('data/key.txt').read())")
    for folder, number in ((SOURCE.parent, "14"), (submitted("s1").parent, "0")):
        (folder / "data").mkdir(parents=True)
        (folder / "data/key.txt").write_text(number, encoding="utf-8")
    configure(
        "from nbgrader.plugins import LateSubmissionPlugin",
        "from nbgrader.preprocessors import NbGraderPreprocessor",
        "class Half(LateSubmissionPlugin):",
        "    def late_submission_penalty(self, student, score, seconds): return score / 2",
        "class Lenient(NbGraderPreprocessor):",
        "    def preprocess_cell(self, cell, resources, index):",
        "        if resources['nbgrader']['student'] == 'breaks': raise KeyError('mine')",
        "        cell.source = cell.source.replace('tripel', 'triple')",
        "        return cell, resources",
        "c.AssignLatePenalties.plugin_class = Half",
        "c.Autograde.sanitize_preprocessors.append(Lenient)",
    )
    release(course(), CHAPTER)
    edit(
        RELEASED,
        to=submitted("s1"),
        double=right["double"],
        triple="tripel = (3).__mul__",
        why="As.",
    )
    submitted("s1", "timestamp.txt").write_text("2030-01-02 00:00:00 UTC", encoding="utf-8")
    shutil.copytree("submitted/s1", "submitted/mailed")
    edit(RELEASED, to=submitted("breaks"))
    loaderlab("class", "grade", "1", "--jobs", 1, status=1)
    assert results() == {
        "s1": ("graded", 2),
        "mailed": ("graded", 2),
        "breaks": ("grader fault", None),
    }
    assert current()["s1"].note == "still to be marked by hand: why"
    assert "\ns1,,2.0,,5.0," in loaderlab("class", "export", "1", "--format", "totals")
    assert current()["breaks"].note == "KeyError: 'mine'"

    shutil.rmtree("submitted/breaks")
    with course().gradebook() as gradebook:
        gradebook.find_grade("why", STEM, CHAPTER, "s1").manual_score = 2
        gradebook.find_comment("why", STEM, CHAPTER, "s1").manual_comment = "Well put."
        gradebook.find_assignment(CHAPTER).duedate = datetime(2030, 1, 1)
        gradebook.db.commit()
    for options, penalty in (((), 1), (("--force",), 0)):
        loaderlab("class", "grade", "1", "--jobs", 1, *options)
        # Work without a time is not late, though the work that it replaced was.
        assert current()["mailed"].late_penalty == penalty
        submitted("mailed", "timestamp.txt").unlink(missing_ok=True)
        mark = current()["s1"]
        assert (mark.score, mark.late_penalty, mark.note) == (2, 2, "")
        assert mark.exercises == {"double": 1, "triple": 1, "why": 2}
        assert b"Well put." in Path("feedback/s1", CHAPTER, f"{STEM}.html").read_bytes()
    with course().gradebook() as gradebook:  # The export follows a mark, though nothing is graded.
        gradebook.find_grade("why", STEM, CHAPTER, "s1").manual_score = 3
        gradebook.db.commit()
    assert "s1,01_sums,graded,2.5," in loaderlab("class", "export", "1")


def test_another_kernel_is_run_by_nbgrader_with_a_notice(loaderlab, edit, right, monkeypatch):
    spec = Path("jupyter/kernels/mine/kernel.json").resolve()
    spec.parent.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec.write_text(json.dumps({"argv": command, "display_name": "Mine"}), encoding="utf-8")
    monkeypatch.setenv("JUPYTER_PATH", str(spec.parents[2]))
    with changing(SOURCE) as content:
        content["metadata"]["kernelspec"]["name"] = "mine"
    release(course(), CHAPTER)
    edit(RELEASED, to=submitted("s1"), **right)
    edit(RELEASED, to=submitted("s2"), double=right["double"], triple="import os; os._exit(1)")
    assert (
        loaderlab("class", "grade", "1").count('not protected, because its kernel is "mine"') == 1
    )
    assert results() == {"s1": ("graded", 2), "s2": ("crashed", 1)}


@pytest.mark.filterwarnings("ignore:Non-unique cell id")
def test_stock_nbgrader_survives_a_copied_cell(edit, right):
    with_copied_cell(edit(RELEASED, to=submitted("s1"), triple_check=None, **right))
    config = PyFileConfigLoader("nbgrader_config.py").load_config()
    directory = CourseDirectory(config=config, assignment_id=CHAPTER)
    Autograde(coursedir=directory, config=config).start()
    assert results() == {"s1": ("graded", 2)}


def record_in_version_1(student, status, note):
    """What the first release of Loaderlab left for a submission that had no marks."""
    file = hashlib.sha256(submitted(student).read_bytes()).digest()
    with course().gradebook() as gradebook:
        cells = gradebook.db.query(SourceCell).filter(
            SourceCell.name.in_(["double_check", "triple_check"])
        )
        tests = sorted(cell.checksum for cell in cells)
    work = f"{hashlib.sha256(NAME.encode() + file).hexdigest()} {tests}"
    record = {"format": "loaderlab-outcome", "version": 1, "status": status, "note": note}
    record |= {"graded": hashlib.sha256(work.encode()).hexdigest(), "result": None}
    path = Path(".loaderlab/outcomes", CHAPTER, f"{student}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record), encoding="utf-8")


def test_records_of_version_1_are_read_and_regraded(edit, right):
    with_copied_cell(edit(RELEASED, to=submitted("copied"), **right))
    record_in_version_1("copied", "unreadable", "copies of the cell double; keep one of each")
    for student, status in (("dies", "crashed"), ("was-slow", "timed out")):
        edit(
            RELEASED,
            to=submitted(student),
            **right | {"double": DEATH} if student == "dies" else right,
        )
        with course().gradebook() as gradebook:
            gradebook.add_student(student)
            gradebook.add_submission(CHAPTER, student)
        record_in_version_1(student, status, "")
    assert results() == {
        "copied": ("unreadable", None),
        "dies": ("crashed", None),
        "was-slow": ("timed out", None),
    }
    shares = []
    grade(course(), CHAPTER, jobs=1, force=False, on_progress=shares.append)
    assert shares == [1 / 3, 2 / 3, 1]
    assert results() == {"copied": ("graded", 2), "dies": ("crashed", 1), "was-slow": ("graded", 2)}


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", pytest.param("SIGKILL", marks=pytest.mark.thorough)])
def test_grading_is_ended_midway_and_resumed(loaderlab, edit, right, tmp_path, ending):
    """Also, one job does not hold up another: s1 waits for the gate while s2 is graded."""
    (gate := tmp_path / "gate").mkdir()
    configure(f"c.Loaderlab.readable = [{str(gate)!r}]", "c.Execute.timeout = 500")
    waits = f"import os, time\nwhile not os.listdir({str(gate)!r}): time.sleep(0.05)"
    edit(RELEASED, to=submitted("s1"), first=waits, **right)
    edit(RELEASED, to=submitted("s2"), double=right["double"])
    grader = subprocess.Popen(
        [sys.executable, "-m", "autograde", "class", "grade", "1", "--jobs", "2"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        until(lambda: Path("feedback/s2").exists() or grader.poll() is not None)
        assert "being graded already" in loaderlab("class", "grade", "1", status=2)
        others = psutil.Process(grader.pid).children(recursive=True)
        grader.send_signal(getattr(signal, ending))
        assert grader.wait(60) == (130 if ending == "SIGINT" else -signal.SIGKILL)
        until(lambda: all(map(is_gone, others)))
    finally:
        grader.kill()
        (gate / "open").touch()
    assert results() == {"s1": ("not graded", None), "s2": ("graded", 1)}
    written = Path("autograded/s2", CHAPTER, NAME).stat().st_mtime_ns
    loaderlab("class", "grade", "1")
    assert results() == {"s1": ("graded", 2), "s2": ("graded", 1)}
    assert Path("autograded/s2", CHAPTER, NAME).stat().st_mtime_ns == written

    # As if it had been killed after the gradebook and the notebook, but before the record.
    Path(".loaderlab/outcomes", CHAPTER, "s2.json").unlink()
    assert results()["s2"] == ("not graded", None)


def test_memory_limits_the_jobs():
    assert usable_jobs(10**9) == 1
    assert 1 <= usable_jobs(1) <= psutil.cpu_count()
