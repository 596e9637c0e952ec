"""What the gradebook says: the score of each cell, and each student's mark in a chapter."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from nbgrader import api

from autograde.course.folder import Course, joined, require_released
from autograde.course.late import AWAITS_TIME, awaits_time
from autograde.course.results import Outcomes
from autograde.course.roster import full_name


@dataclass(frozen=True)
class Score:
    """The mark of one cell."""

    points: float
    automatic: float | None
    manual: float | None
    extra: float | None
    is_flagged: bool = False

    @property
    def earned(self) -> float:
        return ((self.automatic or 0.0) if self.manual is None else self.manual) + (self.extra or 0)

    @property
    def is_waiting(self) -> bool:
        """Whether it is still to be marked by hand."""
        return self.automatic is None and self.manual is None and self.points > 0

    @property
    def needs_another_look(self) -> bool:
        """nbgrader's own regrade flags every manual mark, so only one that now costs is listed."""
        if self.automatic is None or not self.is_flagged:
            return False
        return self.manual is None or self.manual < self.automatic

    def verdict(self, *, attempted: bool = True) -> str:
        """A key of ``[verdicts]`` in ``i18n/en/pages.toml``."""
        if self.is_waiting:
            return "waiting"
        if not self.points:
            return "no points"
        if self.earned >= self.points - 1e-9:
            return "passed"
        return "partly" if self.earned > 0 else "failed" if attempted else "not attempted"


@dataclass
class Scoresheet:
    """One submission. Scores and comments are kept by notebook, and then by cell."""

    name: str
    handed_in: datetime | None
    late_penalty: float = 0.0
    scores: dict[str, dict[str, Score]] = field(default_factory=dict)
    comments: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def every_score(self) -> list[Score]:
        return [score for scores in self.scores.values() for score in scores.values()]

    @property
    def total(self) -> float:
        """What was earned, less the late penalty."""
        return max(0.0, sum(score.earned for score in self.every_score) - self.late_penalty)


def read_scores(
    gradebook: api.Gradebook, chapter: str, student: str | None = None
) -> dict[str, Scoresheet]:
    """The scoresheet of each student who has one in the gradebook, or of ``student`` alone."""
    work, part = api.SubmittedAssignment, api.SubmittedNotebook
    grade, cell = api.Grade, api.BaseCell
    parts = (
        gradebook.db.query(work.student_id, api.Notebook.name)
        .select_from(work)
        .join(api.Assignment, api.Assignment.id == work.assignment_id)
        .join(part, part.assignment_id == work.id)
        .join(api.Notebook, api.Notebook.id == part.notebook_id)
        .filter(api.Assignment.name == chapter, *[work.student_id == student] * bool(student))
    )

    def cells(table: Any, *columns: Any) -> Any:
        rows = parts.join(table, table.notebook_id == part.id).join(cell, cell.id == table.cell_id)
        return rows.add_columns(cell.name, *columns)

    sheets: dict[str, Scoresheet] = {}
    details = (api.Student.first_name, api.Student.last_name, work.timestamp)
    named = parts.join(api.Student, api.Student.id == work.student_id)
    for owner, notebook, *name, time, penalty in named.add_columns(
        *details, part.late_submission_penalty
    ):
        sheet = sheets.setdefault(owner, Scoresheet(full_name(*name), time))
        sheet.late_penalty += penalty or 0
        sheet.scores[notebook], sheet.comments[notebook] = {}, {}
    points = (grade.max_score, grade.auto_score, grade.manual_score, grade.extra_credit)
    for owner, notebook, key, *values in cells(grade, *points, grade.needs_manual_grade):
        sheets[owner].scores[notebook][key] = Score(*values)
    for owner, notebook, key, text in cells(api.Comment, api.Comment.manual_comment):
        if text:
            sheets[owner].comments[notebook][key] = text
    return sheets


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
        # Read before the scores: a record is written only when its scores are in.
        statuses = {student: outcomes.status(student) for student in course.students()}
        sheets = read_scores(gradebook, chapter)

    rows = []
    for student, (status, note, has_marks, _) in statuses.items():
        if has_marks and student not in sheets:
            status, note, has_marks = "not graded", "", False
        elif has_marks and awaits_time(course, chapter, student):
            status, note, has_marks = "not graded", AWAITS_TIME, False
        exercises: dict[str, float | None] = dict.fromkeys(titles)
        if not has_marks:
            rows.append(Mark(student, chapter, status, None, max_score, note, exercises))
            continue
        sheet = sheets[student]
        cells = {title: sheet.scores[name][cell] for title, (name, cell) in titles.items()}
        exercises |= {key: round(s.earned, 6) for key, s in cells.items() if not s.is_waiting}
        if waiting := [title for title, cell in cells.items() if cell.is_waiting]:
            note = joined(note, f"still to be marked by hand: {', '.join(waiting)}")
        if changed := [title for title, cell in cells.items() if cell.needs_another_look]:
            note = joined(note, f"changed since marked by hand, look again: {', '.join(changed)}")
        score, penalty = round(sheet.total, 4), round(sheet.late_penalty, 4)
        rows.append(Mark(student, chapter, status, score, max_score, note, exercises, penalty))
    return rows


def _titles(assignment: Any) -> dict[str, tuple[str, str]]:
    """For each exercise's name, its notebook and its graded cell."""
    cells = []
    for notebook in assignment.notebooks:
        graded = {cell.name for cell in (*notebook.grade_cells, *notebook.task_cells)}
        cells += [
            (notebook.name, cell.name) for cell in notebook.source_cells if cell.name in graded
        ]
    uses = Counter(cell.removesuffix("_check") for _, cell in cells)
    return {
        short if uses[short] == 1 else f"{notebook}/{cell}": (notebook, cell)
        for notebook, cell in cells
        for short in [cell.removesuffix("_check")]
    }
