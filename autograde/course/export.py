"""Marks as CSV: our own table, the term's totals, and the forms that Canvas and Moodle import."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from autograde.course.exchange import was_handed_out
from autograde.course.folder import Course, joined
from autograde.course.late import due_date, lateness_note, update_penalties
from autograde.course.papers import original_of, read_practical
from autograde.course.roster import canvas_ids, full_names
from autograde.course.scores import Mark, marks
from autograde.course.submissions import SubmissionFolder
from solutions import DataError

_COLUMNS = ("student", "assignment", "status", "score", "max_score", "note")

#: For each student and assignment, the marks of its original and of its resits.
_Marks = dict[str, dict[str, list[Mark]]]
#: For each student, the score in each column.
_Scores = dict[str, list[float | None]]


@dataclass
class Export:
    """A CSV file's text, and what the instructor should know before using it."""

    text: str
    warnings: list[str] = field(default_factory=list)


def export(course: Course, chapters: Sequence[str], *, form: str = "csv") -> Export:
    """The current marks in the form "csv", "totals", "canvas" or "moodle"."""
    if form == "csv":
        rows = [row for chapter in chapters for row in _current_marks(course, chapter)]
        return Export(marks_as_csv(rows, details=True))
    attempts = _attempts(course, chapters)
    by_student: _Marks = {
        student: {first: [] for first in attempts} for student in course.students()
    }
    cautions = []
    for first, names in attempts.items():
        for row in (row for name in names for row in _current_marks(course, name)):
            by_student[row.student][first].append(row)
            if caution := _caution(row):
                cautions.append(f"{row.student}, {row.assignment}: {caution}")
    if form == "totals":
        result = _totals(course, attempts, by_student)
    else:
        result = _for_lms(course, list(attempts), by_student, form)
    result.warnings += cautions
    return result


def _attempts(course: Course, chapters: Sequence[str]) -> dict[str, list[str]]:
    """Each assignment that the class has been set, with the list of itself and its resits."""
    attempts: dict[str, list[str]] = {}
    wanted = {original_of(course, chapter) for chapter in chapters}
    for name in sorted({*course.chapters(), *chapters}):
        if (first := original_of(course, name)) in wanted and is_released(course, name):
            attempts.setdefault(first, [first])
            if name != first:
                attempts[first].append(name)
    return dict(sorted(attempts.items()))


def _is_unfinished(row: Mark) -> bool:
    """Whether work waits to be graded or marked by hand, so that its score so far is too low."""
    if row.score is None:
        return row.status in ("not graded", "grader fault")
    return None in row.exercises.values()


def _best(attempts: list[Mark]) -> float | None:
    """A student's best mark, out of the original's points; none if one is unfinished."""
    if any(map(_is_unfinished, attempts)):
        return None
    points = attempts[0].max_score
    scores = (
        round(row.score * (points / row.max_score if row.max_score else 1), 4)
        for row in attempts
        if row.score is not None
    )
    return max(scores, default=None)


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

    Args:
        rows: The marks.
        details: Add the late penalty, and a column for each exercise.

    Returns:
        The CSV text.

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
    update_penalties(course, chapter)
    return [
        replace(row, note=joined(row.note, lateness_note(course, chapter, row.student)))
        for row in marks(course, chapter)
    ]


def _caution(row: Mark) -> str:
    """Why work that was handed in has no score, or one that may still change."""
    if row.status == "missing":
        return ""
    if row.score is None:
        return joined(f"no score ({row.status})", row.note)
    return row.note if "by hand" in row.note or "LATE" in row.note else ""


def _totals(course: Course, attempts: dict[str, list[str]], by_student: _Marks) -> Export:
    _refuse_undeclared_resit(course, attempts)
    names, columns = full_names(course), [name for own in attempts.values() for name in own]
    table: list[Sequence[object]] = [["student", "name", *columns, "total", "max_total", "note"]]
    for student, own in by_student.items():
        rows = [row for group in own.values() for row in group]
        total: float | None = round(sum((_best(group) or 0.0 for group in own.values()), 0.0), 4)
        if any(map(_is_unfinished, rows)):
            total = None
        absent = [name for name in own if all(row.status == "missing" for row in own[name])]
        notes = [
            f"{row.assignment}: {note}"
            for row in rows
            if (note := "missing" if row.assignment in absent else _caution(row))
        ]
        most = round(sum(group[0].max_score for group in own.values()), 4)
        scores = (row.score for row in rows)
        table.append([student, names.get(student), *scores, total, most, joined(*notes)])
    return Export(_as_csv(table), [] if attempts else ["No chapter has been released."])


def _refuse_undeclared_resit(course: Course, names: Iterable[str]) -> None:
    """A resit that counted by itself would add to the ``max_total`` of all who did not need it."""
    seen: dict[tuple[str, ...], str] = {}
    for name in names:
        record = read_practical(course, name)
        if "problems" not in record or "resit_of" in record:
            continue
        if (other := seen.setdefault(tuple(record["problems"]), name)) != name:
            raise DataError(
                f"{other} and {name} are on the same chapters, so one may be a resit.\n"
                f"Say so with: loaderlab class practical {name} --resit-of {other}\n"
                "If both count, give --resit-of none."
            )


def _for_lms(course: Course, chapters: list[str], by_student: _Marks, form: str) -> Export:
    """An import clears the LMS's entry for each empty field, so the file must have none."""
    best = {
        student: {name: _best(group) for name, group in own.items()}
        for student, own in by_student.items()
    }
    chapters = [name for name in chapters if any(own[name] is not None for own in best.values())]
    rows = {student: [own[name] for name in chapters] for student, own in best.items()}
    scored = {student: row for student, row in rows.items() if set(row) - {None}}
    if partial := [student for student, row in scored.items() if None in row]:
        raise DataError(
            f"These students have no score in some chapter: {', '.join(partial)}. Importing an "
            f"empty score would clear what you entered in {form.title()}.\n"
            f"Export one chapter at a time: loaderlab class export {chapters[0]} --format {form}"
        )
    result = (_for_canvas if form == "canvas" else _for_moodle)(course, chapters, scored)
    if left_out := [student for student in rows if student not in scored]:
        result.warnings.append(f"Left out, as they have no score: {', '.join(left_out)}")
    return result


def _for_canvas(course: Course, chapters: list[str], rows: _Scores) -> Export:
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
    for student, scores in rows.items():
        # Canvas tries the ID, then the SIS ids, then the name, which two people may have.
        if student in ids:
            table.append([names.get(student) or student, ids[student], "", "", "", *scores])
        else:
            table.append([student, "", student, student, "", *scores])
    unknown = [student for student in rows if student not in ids]
    warning = f"No Canvas id, so Canvas will try ours as SIS id and login: {', '.join(unknown)}"
    return Export(_as_csv(table), [warning] if unknown else [])


def _for_moodle(course: Course, chapters: list[str], rows: _Scores) -> Export:
    with course.gradebook() as gradebook:
        emails = {student.id: student.email for student in gradebook.students if student.email}
    table: list[Sequence[object]] = [["Student id", "Email address", *chapters]]
    for student, scores in rows.items():
        # Given an empty address, Moodle puts the row's marks on the student of the row above.
        # Given an unknown one, it stops.
        address = emails.get(student, f"no address for {student}")
        table.append([student, address, *scores])
    unknown = [student for student in rows if student not in emails]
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

    >>> _as_text("=1+1"), _as_text("a;@b"), _as_text(-1.5)
    ("'=1+1", "a;'@b", -1.5)
    """
    if not isinstance(cell, str):
        return cell
    return re.sub(
        r'(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])', r"\1'", re.sub(r"[\x00-\x1f]", " ", cell)
    )
