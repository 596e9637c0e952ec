"""Grade a chapter with nbgrader's own ``Autograde``, one submission to a thread."""

import contextlib
import os
import subprocess
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import filelock
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbgrader.converters import Autograde
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.preprocessors import Execute
from nbgrader.utils import rmtree

from autograde.course._converting import KeepsCause, convert
from autograde.course._feedback import write_feedback
from autograde.course._folder import STUDENT_ID_RULE, Course, is_student_id
from autograde.course._marks import Mark, fingerprint, marks, record_outcome
from autograde.notebooks import copied_cells, grade_ids, read_notebook
from solutions import DataError

# SQLite bears one writer. A thread holds this throughout, except while its kernel runs.
_TURN = threading.Lock()


class _Execute(Execute):
    @contextlib.contextmanager
    def setup_kernel(self, **options: Any) -> Iterator[None]:
        options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        options.setdefault("env", dict(os.environ))
        _TURN.release()
        try:
            with super().setup_kernel(**options):
                yield
        finally:
            _TURN.acquire()
            # nbgrader is about to delete this variable, which another thread may have done.
            os.environ["NBGRADER_EXECUTION"] = "autograde"


class _Autograde(KeepsCause, Autograde):
    pass


def grade(
    course: Course,
    chapter: str,
    *,
    jobs: int = 1,
    force: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> list[Mark]:
    """Grade what is new or changed (with ``force``, all), and write every feedback page anew."""
    # nbgrader goes to the course's folder and back. If we are there already, no thread notices.
    with _alone(course), contextlib.chdir(course.root), warnings.catch_warnings():
        # nbgrader's own use of SQLAlchemy and nbformat; an instructor can do nothing about it.
        warnings.filterwarnings("ignore", module="nbgrader|nbformat")
        handed_in = [mark for mark in marks(course, chapter) if mark.status != "missing"]
        pool = ThreadPoolExecutor(jobs)
        try:
            tasks = [
                pool.submit(_handle, course, chapter, mark.student, force or mark.score is None)
                for mark in handed_in
            ]
            for done, task in enumerate(as_completed(tasks), start=1):
                task.result()
                on_progress(done / len(tasks))
        finally:
            pool.shutdown(cancel_futures=True)
        return marks(course, chapter)


@contextlib.contextmanager
def _alone(course: Course) -> Iterator[None]:
    (course.root / ".loaderlab").mkdir(exist_ok=True)
    try:
        with filelock.FileLock(course.root / ".loaderlab" / "grading.lock", timeout=0):
            yield
    except filelock.Timeout:
        raise DataError(f"{course.root} is being graded already.\nWait until that ends.") from None


def _handle(course: Course, chapter: str, student: str, run: bool) -> None:
    with _TURN:
        with course.gradebook() as gradebook:
            graded = fingerprint(course, gradebook, chapter, student)
        if run:
            # What an earlier submission earned must not pass for this one's result.
            for step in ("autograded", "feedback"):
                if (folder := course.folder(step, chapter, student)).exists():
                    rmtree(str(folder))
        status, note = _autograde(course, chapter, student) if run else ("graded", "")
        if status == "graded":
            try:
                write_feedback(course, chapter, student)
            except Exception as error:
                note = f"no feedback page: {_in_one_line(error)}"
        record_outcome(course, chapter, student, graded=graded, status=status, note=note)


def _autograde(course: Course, chapter: str, student: str) -> tuple[str, str]:
    """The submission's status, and a note that explains it."""
    try:
        if problem := _why_unreadable(course, chapter, student):
            return "unreadable", problem
        grader = course.tool(_Autograde, chapter, student, force=True)
        grader.autograde_preprocessors = [
            _Execute if step is Execute else step for step in grader.autograde_preprocessors
        ]
        convert(grader)
    except CellTimeoutError:
        return "timed out", "a cell ran on after it was interrupted"
    except DeadKernelError:
        return "crashed", "the kernel died"
    except Exception as error:  # One submission must never stop the others.
        return "grader fault", _in_one_line(error)
    return "graded", ""


def _why_unreadable(course: Course, chapter: str, student: str) -> str | None:
    if not is_student_id(student):
        return f"rename the folder: {STUDENT_ID_RULE}"
    folder = course.folder("submitted", chapter, student)
    for name, cells in course.cell_names(chapter).items():
        if not (folder / name).is_file():
            others = ", ".join(sorted(path.name for path in folder.glob("*.ipynb")))
            return f"no {name}" + (f"; rename the right one of: {others}" if others else "")
        try:
            notebook = read_notebook(folder / name)
        except DataError as error:
            return str(error).partition("\n")[0].replace(str(folder / name), name).rstrip(".")
        if cells and cells.isdisjoint(grade_ids(notebook)):
            return f"{name} has none of this chapter's answer and test cells"
        if copies := copied_cells(notebook):
            return f"{name} has copies of the cell {', '.join(copies)}; keep one of each"
        try:
            MetadataValidator().validate_nb(notebook)
        except Exception as error:
            return f"{name} has damaged nbgrader metadata ({_in_one_line(error)})"
    return None


def _in_one_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0][:200]
