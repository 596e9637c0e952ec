"""Marks as CSV: our own table, the term's totals, and the forms that Canvas and Moodle import."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from autograde.course.exchange import was_handed_out
from autograde.course.folder import Course, joined
from autograde.course.late import due_date, lateness_note, settle
from autograde.course.results import Mark, marks
from autograde.course.roster import canvas_ids, full_names
from autograde.course.submissions import SubmissionFolder

# The work is there and will have a score, so a total without it would be too low.
_AWAITING_SCORE = ("not graded", "grader fault")
_COLUMNS = ("student", "assignment", "status", "score", "max_score", "note")


@dataclass
class Export:
    """A CSV file's text, and what the instructor should know before using it."""

    text: str
    warnings: list[str] = field(default_factory=list)


def export(course: Course, chapters: Sequence[str], *, form: str = "csv") -> Export:
    """The current marks in the form "csv", "totals", "canvas" or "moodle"."""
    if form == "totals":
        chapters = [chapter for chapter in chapters if is_released(course, chapter)]
    rows = [row for chapter in chapters for row in _current_marks(course, chapter)]
    if form == "csv":
        return Export(marks_as_csv(rows, details=True))
    if form == "totals":
        result = _totals(course, chapters, rows)
    else:
        # An empty column would wipe the marks of an assignment that was graded some other way.
        graded = {row.assignment for row in rows if row.score is not None}
        chapters = [chapter for chapter in chapters if chapter in graded] or chapters
        build = {"canvas": _for_canvas, "moodle": _for_moodle}[form]
        result = build(course, chapters, {(row.student, row.assignment): row.score for row in rows})
    result.warnings += [
        f"{row.student}, {row.assignment}: {doubt}" for row in rows if (doubt := _doubt(row))
    ]
    return result


def is_released(course: Course, chapter: str) -> bool:
    """Whether the class has been set a chapter. ``class init`` alone does not do that.

    Students may have it from ``loaderlab start``, so a due date or anyone's work counts too.
    """
    folders = (SubmissionFolder(course, chapter, student) for student in course.students())
    return (
        was_handed_out(course, chapter)
        or due_date(course, chapter) is not None
        or not all(folder.is_empty for folder in folders)
    )


def marks_as_csv(rows: Iterable[Mark], *, details: bool = False) -> str:
    """A table with a heading line, in which a missing score is an empty field.

    ``details`` adds the late penalty and a column for each exercise.

    >>> print(marks_as_csv([Mark("s1", "01_tabular", "missing", None, 7)]), end="")
    student,assignment,status,score,max_score,note
    s1,01_tabular,missing,,7,
    """
    rows = list(rows)
    exercises = list(dict.fromkeys(name for row in rows for name in row.exercises))
    headings = [*_COLUMNS, "late_penalty"]
    headings += [f"{name} (exercise)" if name in headings else name for name in exercises]
    table: list[Sequence[object]] = [headings]
    for row in rows:
        penalty = None if row.score is None else row.late_penalty
        points = [row.exercises.get(name) for name in exercises]
        table.append([*(getattr(row, name) for name in _COLUMNS), penalty, *points])
    return _as_csv(line if details else line[: len(_COLUMNS)] for line in table)


def _current_marks(course: Course, chapter: str) -> list[Mark]:
    settle(course, chapter)
    due = due_date(course, chapter)
    return [
        replace(row, note=joined(row.note, lateness_note(course, chapter, row.student, due)))
        for row in marks(course, chapter)
    ]


def _doubt(row: Mark) -> str:
    """Why work that was handed in has no score, or one that may still change."""
    if row.status == "missing":
        return ""
    if row.score is None:
        return joined(f"no score ({row.status})", row.note)
    return row.note if "by hand" in row.note or "LATE" in row.note else ""


def _totals(course: Course, chapters: Sequence[str], rows: list[Mark]) -> Export:
    names, by_place = full_names(course), {(row.student, row.assignment): row for row in rows}
    table: list[Sequence[object]] = [["student", "name", *chapters, "total", "max_total", "note"]]
    for student in course.students():
        own = [by_place[student, chapter] for chapter in chapters]
        total: float | None = round(sum((row.score or 0.0 for row in own), 0.0), 4)
        if any(row.status in _AWAITING_SCORE for row in own):
            total = None
        notes = [
            f"{row.assignment}: {note}"
            for row in own
            if (note := "missing" if row.status == "missing" else _doubt(row))
        ]
        scores, most = (row.score for row in own), round(sum(row.max_score for row in own), 4)
        table.append([student, names.get(student), *scores, total, most, joined(*notes)])
    return Export(_as_csv(table), [] if chapters else ["No chapter has been released."])


def _for_canvas(
    course: Course, chapters: Sequence[str], scores: dict[tuple[str, str], float | None]
) -> Export:
    ids = canvas_ids(course)
    with course.gradebook() as gradebook:
        worth = [gradebook.find_assignment(chapter).max_score for chapter in chapters]
        names = {
            student.id: ", ".join(filter(None, (student.last_name, student.first_name)))
            for student in gradebook.students
        }
    table: list[Sequence[object]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *chapters],
        ["Points Possible", "", "", "", "", *worth],
    ]
    unknown = []
    for student in course.students():
        # Canvas tries the ID, then the SIS ids, then the name, which two people may have.
        if student in ids:
            who = [names.get(student) or student, ids[student], "", ""]
        else:
            who = [student, "", student, student]
            unknown.append(student)
        table.append([*who, "", *(scores[student, chapter] for chapter in chapters)])
    warning = f"No Canvas id, so Canvas will try ours as SIS id and login: {', '.join(unknown)}"
    return Export(_as_csv(table), [warning] if unknown else [])


def _for_moodle(
    course: Course, chapters: Sequence[str], scores: dict[tuple[str, str], float | None]
) -> Export:
    with course.gradebook() as gradebook:
        emails = {student.id: student.email for student in gradebook.students if student.email}
    students = course.students()
    table: list[Sequence[object]] = [["Student id", "Email address", *chapters]]
    for student in students:
        own = (scores[student, chapter] for chapter in chapters)
        # Given an empty address, Moodle puts the row's marks on the student of the row above.
        # Given an unknown one, it stops.
        address = emails.get(student, f"no address for {student}")
        table.append([student, address, *("-" if score is None else score for score in own)])
    unknown = [student for student in students if student not in emails]
    warning = (
        'No email address, so map "Student id" in Moodle, or add addresses with '
        f"`class init . --roster FILE`: {', '.join(unknown)}"
    )
    return Export(_as_csv(table), [warning] if unknown else [])


def _as_csv(table: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, line) for line in table)
    return text.getvalue()


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from reading text as a formula, also where it splits at semicolons.

    >>> _as_text("=1+1"), _as_text("a;@b"), _as_text(-1.5), _as_text("-")
    ("'=1+1", "a;'@b", -1.5, '-')
    """
    if not isinstance(cell, str) or cell == "-":
        return cell
    return re.sub(
        r'(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])', r"\1'", re.sub(r"[\x00-\x1f]", " ", cell)
    )
