"""Drive the commands as a user does. Most tests use tiny chapters, whose kernels need no torch."""

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import nbformat
import pytest
from nbformat import v4
from traitlets.config import Config

from autograde import chapters
from autograde.cli import main
from autograde.course import Course, create, grade
from autograde.course.grading.session import new_runner
from autograde.course.releasing.releases import generate
from autograde.runner import Runner, read_settings
from autograde.runner.model import uses_checks

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# As `python -m`, but seconds sooner.
QUICK_START = """
import runpy, sys
from autograde.start_up import skip_slow_imports
skip_slow_imports()
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""


def graded_cell(name, source, make=v4.new_code_cell, **role):
    metadata = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return make(source, id=name, metadata={"nbgrader": metadata | role | {"grade_id": name}})


def write_chapter(folder, number, topic, factors):
    lesson = [v4.new_markdown_cell(f"# Chapter {number}: {topic}\n\nAll about\n{topic}.", id="top")]
    exercises = []
    for name, factor in factors.items():
        answer = f"    ### BEGIN SOLUTION\n    return {factor} * x\n    ### END SOLUTION"
        hidden = f"### BEGIN HIDDEN TESTS\nassert {name}(7) == {7 * factor}\n### END HIDDEN TESTS"
        test = f"assert {name}(1) == {factor}\n{hidden}"
        exercises += [
            graded_cell(name, f"def {name}(x):\n{answer}", solution=True),
            graded_cell(f"{name}_check", test, grade=True, locked=True, points=1),
        ]
    folder = folder / f"{number:02}_{topic}"
    folder.mkdir(parents=True)
    for name, cells in ((topic, lesson), (f"{topic}_exercises", exercises)):
        notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
        nbformat.write(notebook, folder / f"{name}.ipynb")


def write_tiny_lessons(folder):
    write_chapter(folder, 1, "sums", {"double": 2, "triple": 3})
    write_chapter(folder, 2, "signs", {"negate": -1})
    return folder


class KeptRunner:
    """Real workers that outlive a command, since starting one takes longer than most tests.

    A course with limits or files of its own gets new workers, as every course does in use.
    """

    runners: ClassVar[dict] = {}
    lock = threading.Lock()

    def __init__(self, course, private):
        self._course, self._private, self.notices = course, private, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def run(self, notebook, *, model, **options):
        # Without checks, a kernel is forked from a process that has no torch, which is quicker.
        kind = uses_checks(model), os.environ.get("LOADERLAB_LANG") or "en"
        with self.lock:
            if kind not in self.runners:
                runner = Runner(self._course.config, seed=7, private=[self._private], jobs=1)
                self.runners[kind] = runner.__enter__()
        run = self.runners[kind].run(notebook, model=model, **options)
        self.notices += [notice for notice in run.notices if notice not in self.notices]
        return run

    @classmethod
    def stop(cls):
        while cls.runners:
            cls.runners.popitem()[1].stop()


@pytest.fixture(autouse=True)
def _kept_workers(tmp_path_factory, monkeypatch):
    def make(course, jobs):
        default = read_settings(Config({"Execute": {"timeout": 120}}), [])
        if read_settings(course.config, []) != default or course.supporting_files("source", "."):
            return new_runner(course, jobs)
        return KeptRunner(course, tmp_path_factory.getbasetemp())

    for module in ("grading.chapter", "releasing.checks"):
        monkeypatch.setattr(f"autograde.course.{module}.new_runner", make)


def pytest_runtest_teardown(nextitem):
    if nextitem is None or not nextitem.path.is_relative_to(Path(__file__).parent):
        KeptRunner.stop()


@pytest.fixture
def tiny_lessons(tmp_path, monkeypatch):
    """Stand in for the real chapters, and work in an empty folder with an awkward name."""
    folder = write_tiny_lessons(tmp_path / "lessons")
    monkeypatch.setattr(chapters, "LESSONS", folder)
    (tmp_path / "我的 work").mkdir()
    monkeypatch.chdir(tmp_path / "我的 work")
    return folder


@pytest.fixture(scope="session")
def tiny_course(tmp_path_factory):
    """A course of the tiny chapters, to be copied: making a gradebook takes seconds."""
    top = tmp_path_factory.mktemp("tiny")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chapters, "LESSONS", write_tiny_lessons(top / "lessons"))
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        course, names = create(top / "my course")
    for name in names:  # Once here, so that releasing an unchanged chapter runs nothing.
        generate(course, name, run_answers=True)
    return course.root


@pytest.fixture
def third_chapter(tiny_lessons):
    """Call it, and the course has grown."""
    return lambda: write_chapter(tiny_lessons, 3, "tens", {"tenfold": 10})


@pytest.fixture
def loaderlab(capsys, monkeypatch):
    """`loaderlab("start", "--no-launch")` runs in this process and checks the exit status."""
    monkeypatch.setenv("COLUMNS", "200")
    for variable in ("PATH", "JUPYTER_PATH"):  # Undone afterwards; the command changes them.
        monkeypatch.setenv(variable, os.environ.get(variable, ""))

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ending.value.code == status, printed
        return printed.out + printed.err

    return run


@pytest.fixture(scope="session")
def run_module():
    """`run_module("nbgrader", "autograde", …, cwd=…)` runs a process and returns its output."""

    def run(*arguments, cwd, status=0, **environment):
        done = subprocess.run(
            [sys.executable, "-c", QUICK_START, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | environment,
            capture_output=True,
            timeout=900,
        )
        errors = done.stderr.decode("utf-8", "replace")
        assert done.returncode == status, errors
        return SimpleNamespace(out=done.stdout.decode("utf-8", "replace"), err=errors)

    return run


@pytest.fixture(scope="session")
def edit():
    """`edit(path, to=other, double="…", triple_check=None)` rewrites or deletes cells by name."""

    def change(path, *, to=None, first=None, **sources):
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            cell.source = sources.get(
                cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source
            )
        notebook.cells = [cell for cell in notebook.cells if cell.source is not None]
        if first:
            notebook.cells.insert(0, v4.new_code_cell(first))
        target = to or path
        target.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, target)
        return target

    return change


@pytest.fixture(scope="session")
def right():
    """Right answers to the first tiny chapter."""
    return {"double": "def double(x): return x + x", "triple": "def triple(x): return x + x + x"}


class Assignment:
    """One notebook of a course in the current folder, as its instructor and students handle it."""

    def __init__(self, chapter, stem):
        self.chapter, self.stem = chapter, stem
        self.source = Path("source", chapter, f"{stem}.ipynb")
        self.released = Path("release", chapter, f"{stem}.ipynb")

    @property
    def course(self):
        return Course(Path.cwd())

    def submitted(self, student):
        return Path("submitted", student, self.chapter, f"{self.stem}.ipynb")

    @contextlib.contextmanager
    def editing(self):
        """Yields the source's cells by name, to be changed, deleted or added to."""
        notebook = v4.new_notebook(metadata={"kernelspec": KERNEL})
        if self.source.exists():
            notebook = nbformat.read(self.source, as_version=4)
        cells = {cell.id: cell for cell in notebook.cells}
        yield cells
        notebook.cells = list(cells.values())
        self.source.parent.mkdir(exist_ok=True)
        nbformat.write(notebook, self.source)

    def add(self, name, source, *, markdown=False, **role):
        """Add a cell at the end of the source. Without a role it is an ordinary cell."""
        make = v4.new_markdown_cell if markdown else v4.new_code_cell
        with self.editing() as cells:
            cells[name] = graded_cell(name, source, make, **role) if role else make(source, id=name)

    def set_points(self, **points):
        with self.editing() as cells:
            for name, value in points.items():
                cells[name].metadata.nbgrader.points = value

    def generate(self):
        """Release without running the model answers, which takes seconds."""
        generate(self.course, self.chapter)

    def grade(self, **options):
        return {row.student: row for row in grade(self.course, self.chapter, jobs=1, **options)}

    def mark(self, student, cell, score=None, *, comment=None):
        """Do what formgrader does when a mark or a comment is typed."""
        place = (cell, self.stem, self.chapter, student)
        with self.course.gradebook() as gradebook:
            if comment:
                gradebook.find_comment(*place).manual_comment = comment
            if score is not None:
                row = gradebook.find_grade(*place)
                row.manual_score, row.needs_manual_grade = score, False
            gradebook.db.commit()

    def page(self, student):
        path = Path("feedback", student, self.chapter, f"{self.stem}.html")
        return path.read_text(encoding="utf-8")

    def archived(self, student):
        path = Path("replaced", student, self.chapter, "manual_marks.txt")
        return path.read_text(encoding="utf-8") if path.exists() else ""


@pytest.fixture
def assignment(tiny_lessons, tiny_course, monkeypatch):
    """Enter a copy of the tiny course. `assignment(chapter, stem)` is one of its notebooks."""
    monkeypatch.chdir(shutil.copytree(tiny_course, "my course"))
    return Assignment


@pytest.fixture
def sums(assignment):
    return assignment("01_sums", "sums_exercises")
