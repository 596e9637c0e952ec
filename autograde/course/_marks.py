"""Where each submission stands. Scores come from the gradebook, but only when they are current.

The gradebook cannot tell a zero from a submission that could not be graded, nor notice that a
file was replaced. So ``grade`` keeps a record of what it graded and how that went.
"""

import contextlib
import csv
import dataclasses
import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nbgrader.api import Gradebook, MissingEntry

from autograde._records import read_record, write_record
from autograde.course._folder import Course, is_litter
from autograde.notebooks import is_test, read_notebook
from solutions import DataError


@dataclass(frozen=True)
class Mark:
    """One student's result in one chapter. ``score`` is ``None`` unless the status is "graded".

    The others are "missing", "not graded", "unreadable", "timed out", "crashed", "grader fault".
    """

    student: str
    assignment: str
    status: str
    score: float | None
    max_score: float
    note: str = ""
    exercises: dict[str, float | None] = dataclasses.field(default_factory=dict, hash=False)
    late_penalty: float = 0.0


def marks(course: Course, chapter: str) -> list[Mark]:
    """Every student's mark in a chapter, with any manual marks and late penalty."""
    course.cell_names(chapter)
    students = course.students()
    with course.gradebook() as gradebook:
        return [_mark(course, gradebook, chapter, student) for student in students]


def marks_as_csv(rows: Iterable[Mark]) -> str:
    """A table with a heading line, in which a lacking score is an empty field.

    >>> print(marks_as_csv([Mark("s1", "01_tabular", "missing", None, 7)]), end="")
    student,assignment,status,score,max_score,note
    s1,01_tabular,missing,,7,
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(field.name for field in dataclasses.fields(Mark)[:6])
    writer.writerows(dataclasses.astuple(row)[:6] for row in rows)
    return text.getvalue()


def digest_of(folder: Path) -> str | None:
    """A digest of a folder's files; ``None`` if it has none."""
    files = _files_in(folder)
    digest = hashlib.sha256()
    for path in files:
        digest.update(path.relative_to(folder).as_posix().encode("utf-8", "replace"))
        # A file that cannot be opened is reported when its own submission is graded.
        with contextlib.suppress(OSError), path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest() if files else None


def fingerprint(course: Course, gradebook: Gradebook, chapter: str, student: str) -> str:
    """Changes when the student's files or the chapter's tests do."""
    tests = sorted(
        gradebook.find_source_cell(cell.name, notebook.name, chapter).checksum
        for notebook in gradebook.find_assignment(chapter).notebooks
        for cell in notebook.grade_cells
    )
    submission = digest_of(course.folder("submitted", chapter, student))
    return hashlib.sha256(f"{submission} {tests}".encode()).hexdigest()


def record_outcome(
    course: Course, chapter: str, student: str, *, graded: str, status: str, note: str
) -> None:
    """Remember how grading went for the submission with the fingerprint ``graded``."""
    result = digest_of(course.folder("autograded", chapter, student))
    path = _record_path(course, chapter, student)
    write_record(path, "outcome", graded=graded, result=result, status=status, note=note)


def _mark(course: Course, gradebook: Gradebook, chapter: str, student: str) -> Mark:
    max_score = gradebook.find_assignment(chapter).max_score
    status, note = _standing(course, gradebook, chapter, student)
    if status != "graded":
        return Mark(student, chapter, status, None, max_score, note)
    try:
        submission = gradebook.find_submission(chapter, student)
    except MissingEntry:
        return Mark(student, chapter, "not graded", None, max_score)
    grades = [grade for notebook in submission.notebooks for grade in notebook.grades]
    if waiting := [item.name for item in grades if item.auto_score is item.manual_score is None]:
        note = f"still to be marked by hand: {', '.join(waiting)}"
    score = max(0.0, submission.score - (submission.late_submission_penalty or 0))
    return Mark(student, chapter, status, round(score, 4), max_score, note)


def _standing(course: Course, gradebook: Gradebook, chapter: str, student: str) -> tuple[str, str]:
    submitted = _files_in(course.folder("submitted", chapter, student))
    if not submitted:
        return "missing", ""
    autograded = course.folder("autograded", chapter, student)
    record = read_record(_record_path(course, chapter, student), "outcome")
    if record and record.get("result") == digest_of(autograded):
        if record.get("graded") == fingerprint(course, gradebook, chapter, student):
            return record["status"], record["note"]
        return "not graded", "the work or its tests changed after grading"
    # No record of ours fits, so whatever is there came from stock nbgrader or was cut short.
    handed_in = max(path.stat().st_mtime for path in submitted)
    results = list(autograded.glob("*.ipynb"))
    if results and all(path.stat().st_mtime >= handed_in and _was_run(path) for path in results):
        return "graded", ""
    return "not graded", ""


def _was_run(path: Path) -> bool:
    try:
        tests = filter(is_test, read_notebook(path).cells)
    except DataError:
        return False
    return all(cell.execution_count or cell.outputs for cell in tests)


def _files_in(folder: Path) -> list[Path]:
    paths = sorted(folder.rglob("*"))
    return [path for path in paths if path.is_file() and not is_litter(path.relative_to(folder))]


def _record_path(course: Course, chapter: str, student: str) -> Path:
    return course.root / ".loaderlab" / "outcomes" / chapter / f"{student}.json"
