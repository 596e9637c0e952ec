"""How grading went for each submission, and each student's mark.

The gradebook cannot tell a zero from a submission that could not be graded, nor notice that a
file was replaced. So ``grade`` keeps a record of what it graded, and writes it last: until then,
whatever is in the gradebook counts for nothing.
"""

import hashlib
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nbgrader.api import Grade, Gradebook, SubmittedAssignment, SubmittedNotebook

from autograde.course.folder import RECORDS_FOLDER, Course, joined, require_released
from autograde.course.papers import is_practical, key_path
from autograde.course.submissions import entries_in, file_digest, file_digests
from autograde.notebooks import is_test, read_notebook, role
from autograde.records import read_record, write_record
from solutions import DataError

WITH_MARKS = ("graded", "timed out", "crashed")
#: The key in the metadata of a graded notebook which says that ``grade`` wrote it.
STAMP = "loaderlab"


class Status(NamedTuple):
    """Where a submission stands now.

    ``has_marks`` says that the gradebook's marks are for this work and these tests. ``limits`` is
    a digest of the settings that it ran under, and is empty unless today's ``grade`` ran it.
    """

    status: str
    note: str = ""
    has_marks: bool = False
    limits: str = ""


class Outcomes:
    """The records of one chapter, which is ``assignment`` in the gradebook."""

    def __init__(self, course: Course, assignment: Any) -> None:
        self.course, self.chapter = course, assignment.name
        self._checksums: dict[str, list[str]] = {}  # Of each notebook's graded cells.
        cells = []
        for notebook in assignment.notebooks:
            graded = {cell.name for cell in notebook.grade_cells}
            tasks = sorted((cell.name, cell.max_score) for cell in notebook.task_cells)
            saved = notebook.source_cells
            self._checksums[notebook.name] = [
                cell.checksum for cell in saved if cell.name in graded
            ]
            code = [cell for cell in saved if cell.cell_type == "code" or cell.name in graded]
            cells.append([notebook.name, notebook.kernelspec, tasks, [c.checksum for c in code]])
        files = course.supporting_files("source", self.chapter)
        self._assignment = digest(
            [cells, {name: file_digest(path) for name, path in files.items()}]
        )

    def fingerprint(self, student: str) -> str:
        """Changes with the student's files, the chapter's code and points, or its other files."""
        parts = [self._assignment, file_digests(self._folder("submitted", student))]
        if (key := key_path(self.course, self.chapter, student)).is_file():  # Of a practical.
            parts.append(file_digest(key))
        return digest(parts)

    def record(self, student: str, status: str, note: str, *, graded: str, limits: str) -> None:
        """Remember how grading went for the submission with the fingerprint ``graded``."""
        fields = {"graded": graded, "result": self._result(student), "limits": limits}
        write_record(self._path(student), "outcome", status=status, note=note, **fields)

    def status(self, student: str) -> Status:
        if not entries_in(self._folder("submitted", student)):
            return Status("missing")
        record = read_record(self._path(student), "outcome")
        result, fingerprint = (
            (self._result(student), self.fingerprint(student))
            if "limits" in record
            else self._as_first_recorded(student)
        )
        if not record or record.get("result") != result:
            # Whatever is in autograded/ came from nbgrader's own command, or was cut short.
            is_graded = self._is_graded_by_nbgrader(student)
            return Status("graded", has_marks=True) if is_graded else Status("not graded")
        if record.get("graded") != fingerprint:
            return Status("not graded", "the work or the assignment changed after grading")
        has_marks = record["status"] in (WITH_MARKS if record["version"] > 1 else ["graded"])
        return Status(record["status"], record["note"], has_marks, record.get("limits", ""))

    def _result(self, student: str) -> str:
        notebooks = sorted(self._folder("autograded", student).glob("*.ipynb"))
        return digest({path.name: file_digest(path) for path in notebooks})

    def _as_first_recorded(self, student: str) -> tuple[str | None, str]:
        """The result and the fingerprint in the form that records without ``limits`` have."""
        result, work = (
            _first_digest(self._folder(step, student)) for step in ("autograded", "submitted")
        )
        tests = sorted(checksum for cells in self._checksums.values() for checksum in cells)
        return result, hashlib.sha256(f"{work} {tests}".encode()).hexdigest()

    def _is_graded_by_nbgrader(self, student: str) -> bool:
        """Whether nbgrader's own command ran this work to its end, with today's tests."""
        if is_practical(self.course, self.chapter):  # It has no keys, so it gives zeros.
            return False
        handed_in = max(p.lstat().st_mtime for p in entries_in(self._folder("submitted", student)))
        paths = list(self._folder("autograded", student).glob("*.ipynb"))
        return bool(paths) and all(
            path.stat().st_mtime >= handed_in and self._was_run_by_nbgrader(path) for path in paths
        )

    def _was_run_by_nbgrader(self, path: Path) -> bool:
        try:
            notebook = read_notebook(path)
        except DataError:
            return False
        checksums = {role(cell).get("checksum") for cell in notebook.cells}
        return (
            STAMP not in notebook.metadata
            and checksums.issuperset(self._checksums.get(path.stem, []))
            and all(
                cell.execution_count or cell.outputs for cell in notebook.cells if is_test(cell)
            )
        )

    def _folder(self, step: str, student: str) -> Path:
        return self.course.folder(step, self.chapter, student)

    def _path(self, student: str) -> Path:
        return self.course.root / RECORDS_FOLDER / "outcomes" / self.chapter / f"{student}.json"


def digest(value: object) -> str:
    """A short text that changes when ``value`` does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _first_digest(folder: Path) -> str | None:
    """What records without ``limits`` hold for a folder. It misses files such as __init__.py."""
    parts = [
        name.encode("utf-8", "replace") + bytes.fromhex(content)
        for name, content in file_digests(folder).items()
        if not any(part.startswith((".", "__")) for part in name.split("/"))
    ]
    return hashlib.sha256(b"".join(parts)).hexdigest() if parts else None


@dataclass(frozen=True)
class Mark:
    """One student's result in one chapter.

    "graded", "timed out" and "crashed" have a ``score``, from which ``late_penalty`` has been
    taken. With "missing", "not graded", "unreadable" and "grader fault" it is ``None``.
    ``exercises`` has each graded cell's points by its id less ``_check``, or
    ``None`` where there are none yet.
    """

    student: str
    assignment: str
    status: str
    score: float | None
    max_score: float
    note: str = ""
    exercises: dict[str, float | None] = field(default_factory=dict, hash=False)
    late_penalty: float = 0.0


class _Points(NamedTuple):
    """One cell of one submission. ``earned`` is ``None`` until it is marked."""

    earned: float | None
    needs_another_look: bool


_NO_POINTS = _Points(None, False)


def marks(course: Course, chapter: str) -> list[Mark]:
    """Read a chapter's marks, without grading.

    Args:
        course: The course.
        chapter: The full name, which ``course.chapter("1")`` gives.

    Returns:
        A mark for each student, with any manual marks and late penalty.
    """
    require_released(course, chapter)
    with course.gradebook() as gradebook:
        assignment = gradebook.find_assignment(chapter)
        outcomes, titles = Outcomes(course, assignment), _titles(assignment)
        max_score = assignment.max_score
        # Read before the points: a record is written only when its points are in.
        statuses = {student: outcomes.status(student) for student in course.students()}
        points, penalties = _points(gradebook, assignment)

    rows = []
    for student, (status, note, has_marks, _) in statuses.items():
        if has_marks and student not in penalties:
            status, note, has_marks = "not graded", "", False
        if not has_marks:
            nothing: dict[str, float | None] = dict.fromkeys(titles.values())
            rows.append(Mark(student, chapter, status, None, max_score, note, nothing))
            continue
        cells = {title: points[student].get(cell, _NO_POINTS) for cell, title in titles.items()}
        exercises = {title: cell.earned for title, cell in cells.items()}
        if waiting := [title for title, cell in cells.items() if cell.earned is None]:
            note = joined(note, f"still to be marked by hand: {', '.join(waiting)}")
        if changed := [title for title, cell in cells.items() if cell.needs_another_look]:
            note = joined(note, f"changed since marked by hand, look again: {', '.join(changed)}")
        penalty = round(penalties[student], 4)
        score = max(0.0, sum(filter(None, exercises.values())) - penalties[student])
        rows.append(
            Mark(student, chapter, status, round(score, 4), max_score, note, exercises, penalty)
        )
    return rows


def _titles(assignment: Any) -> dict[str, str]:
    """For each graded cell's key in the gradebook, its exercise's name."""
    cells = []
    for notebook in assignment.notebooks:
        graded = {cell.name: cell for cell in (*notebook.grade_cells, *notebook.task_cells)}
        cells += [graded[cell.name] for cell in notebook.source_cells if cell.name in graded]
    uses = Counter(cell.name.removesuffix("_check") for cell in cells)
    return {
        cell.id: short if uses[short] == 1 else f"{cell.notebook.name}/{cell.name}"
        for cell in cells
        for short in [cell.name.removesuffix("_check")]
    }


def _points(
    gradebook: Gradebook, assignment: Any
) -> tuple[dict[str, dict[str, _Points]], dict[str, float]]:
    """The whole class's points by student and cell, and its late penalties, in two queries."""
    submitted = (
        gradebook.db.query(SubmittedAssignment.student_id)
        .join(SubmittedNotebook, SubmittedNotebook.assignment_id == SubmittedAssignment.id)
        .filter(SubmittedAssignment.assignment_id == assignment.id)
    )
    penalties: dict[str, float] = defaultdict(float)
    for student, penalty in submitted.add_columns(SubmittedNotebook.late_submission_penalty):
        penalties[student] += penalty or 0
    worthless = {
        cell.id
        for notebook in assignment.notebooks
        for cell in (*notebook.grade_cells, *notebook.task_cells)
        if not cell.max_score
    }
    points: dict[str, dict[str, _Points]] = defaultdict(dict)
    grades = submitted.join(Grade, Grade.notebook_id == SubmittedNotebook.id).add_columns(
        Grade.cell_id, Grade.auto_score, Grade.manual_score, Grade.score, Grade.needs_manual_grade
    )
    for student, cell, automatic, manual, score, is_flagged in grades:
        if automatic is None:
            is_waiting = manual is None and cell not in worthless
            points[student][cell] = _Points(None if is_waiting else round(score, 6), False)
        else:
            # nbgrader's own regrade flags every manual mark, so only one that now costs is listed.
            is_in_doubt = is_flagged and (manual is None or manual < automatic)
            points[student][cell] = _Points(round(score, 6), is_in_doubt)
    return points, penalties
