"""Who is in the class: its lists, its accounts in Canvas and Moodle, and removing a student.

A class list, or a list of times, is read as a spreadsheet, Canvas or Moodle saves it.
"""

import contextlib
import json
import re
import shutil
import warnings
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from autograde.course.folder import RECORDS_FOLDER, STUDENT_ID_RULE, Course, is_student_id
from autograde.course.submissions import next_numbered_folder, remove_if_empty
from autograde.course.times import read_time
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole

# The gradebook's fields, and the headings that mean them, the best first.
_HEADINGS = {
    "id": ("id", "student_id", "username", "student", "学号", "學號", "用户名"),
    "first_name": ("first_name", "given_name", "firstname", "名"),
    "last_name": (
        *("last_name", "surname", "family_name", "lastname", "姓"),
        *("name", "full_name", "姓名", "全名"),
    ),
    "email": ("email", "email_address", "e_mail", "邮箱", "email地址"),
    "lms_user_id": ("lms_user_id", "canvas_id"),
}
_TIME_HEADINGS = (
    *("submitted", "submitted_at", "timestamp", "提交时间"),
    *("last_modified_(submission)", "最后修改（学生）", "最後修改（學生）"),
)
_REMEDY = "Save the list as CSV UTF-8 or xlsx, with one row of headings and then only students."
_PARTICIPANT = re.compile(r"(\D+?)\s*(\d+)")
_MOODLE_TIME = re.compile(r"-|.*\d\d.*\d:\d\d.*")

_Row = dict[str, str]


@dataclass(frozen=True)
class TimeRow:
    """A row in a list of times."""

    place: str
    ids: list[str]  # The student's id, address, or both.
    time: datetime | None
    text: str  # The time as it is written.
    # The rest is in Moodle's worksheet only.
    participant: str = ""  # Moodle's number for this student in this assignment.
    name: str = ""  # With blind marking, the word for "Participant".
    others: dict[str, str] = field(default_factory=dict)  # One of these may be the group.


def read_roster(path: Path) -> dict[str, dict[str, str]]:
    """Each student's id, with the names, address and Canvas id that the roster gives."""
    rows = _read_rows(path)
    if not rows:
        raise DataError(f"{path}: it lists no student.\nGive each student a row.")
    columns = _columns(rows)
    # Moodle's lists have an "ID number" that may be empty, and otherwise only an address.
    if all(row.get("id_number") for row in rows.values()):
        columns.setdefault("id", "id_number")
    if "email" in columns and all("@" in row[columns["email"]] for row in rows.values()):
        columns.setdefault("id", columns["email"])
    if "id" not in columns:
        raise DataError(
            f"{path}: no column holds the students' ids (found: {', '.join(_headings(rows))}).\n"
            'Head that column "id".'
        )
    students: dict[str, dict[str, str]] = {}
    seen = set()
    for place, row in rows.items():
        details = {name: row[column] for name, column in columns.items()}
        student = details.pop("id")
        if not is_student_id(student):
            raise DataError(f'{place}: "{student}" cannot be an id.\nChange it: {STUDENT_ID_RULE}')
        # Ids name folders, and on Windows and macOS a folder's name has no case.
        if student.casefold() in seen:
            raise DataError(f'{place}: "{student}" is listed twice.\nGive each student one row.')
        seen.add(student.casefold())
        students[student] = {name: value for name, value in details.items() if value}
    return students


def read_times(path: Path, zone: str) -> list[TimeRow]:
    """The rows of Moodle's grading worksheet, or of a table of ids and times."""
    rows = _read_rows(path)
    headings, columns = _headings(rows), _columns(rows)
    time_column = next((name for name in _TIME_HEADINGS if name in headings), None)
    id_columns = [columns.get("id", "id_number"), columns.get("email", "email")]
    id_columns = [name for name in id_columns if name in headings]
    if not time_column or not (id_columns or "identifier" in headings):
        raise DataError(
            f"{path}: it needs a column of students and one of times "
            f'(found: {", ".join(headings)}).\nHead them "id" and "submitted".'
        )
    used = {"identifier", time_column, *id_columns, *columns.values()}
    time_rows = []
    for place, row in rows.items():
        text = row[time_column]
        try:
            time = None if text in ("", "-") else read_time(text, zone=zone)
        except DataError as error:
            raise DataError(f"{place}: {error}") from error
        ids = [row[name] for name in id_columns if row[name]]
        if participant := _PARTICIPANT.fullmatch(row.get("identifier", "")):
            name = row.get("full_name") or participant[1]
            others = {heading: cell for heading, cell in row.items() if heading not in used}
            time_rows.append(TimeRow(place, ids, time, text, participant[2], name, others))
        else:
            time_rows.append(TimeRow(place, ids, time, text))
    return time_rows


def _read_rows(path: Path) -> dict[str, _Row]:
    """Each student's row under plain English headings, by its place for a message."""
    cells = _read_cells(path)
    translated = _worksheet_headings(cells)
    headings = [translated.get(heading, heading) for heading in cells]
    rows = {}
    for number, line in enumerate(zip(*cells.values(), strict=True), start=1):
        row: _Row | None = dict(zip(headings, line, strict=True))
        if row and {"id", "sis_login_id"} <= row.keys():
            row = _from_canvas(row)
        if row:
            rows[f"{path}, row {number} below the headings"] = row
    return rows


def _read_cells(path: Path) -> dict[str, list[str]]:
    """The cells of each column, by its heading in lower case."""
    from solutions.tabular import read_table  # It brings pandas, which only these lists need.

    # The remedy that read_table gives is one of its own arguments, which a command lacks.
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        try:
            # Canvas has rows of settings under its headings, which look like a second header.
            table = read_table(path, header=True, dtype=str).fillna("")
        except DataError as error:
            cause, _, remedy = str(error).partition("\n")
            raise DataError(f"{cause}\n{_REMEDY if '=' in remedy else remedy}") from error
    for warning in caught:
        cause = str(warning.message).partition("\n")[0]
        warnings.warn(f"{cause}\nIs that wrong? {_REMEDY}", warning.category, stacklevel=1)
    return {
        re.sub(r"[\s-]+", "_", str(name).strip().casefold()): [cell.strip() for cell in table[name]]
        for name in table
    }


def _worksheet_headings(cells: dict[str, list[str]]) -> dict[str, str]:
    """English for the headings of Moodle's grading worksheet.

    Each language and each release words them anew, but the columns and their order are the same:
    "Participant 501", the name, ids and address, the status, and later two columns of times.
    """
    headings = list(cells)
    times = [name for name in headings if all(map(_MOODLE_TIME.fullmatch, cells[name]))]
    is_worksheet = (
        len(headings) >= 7
        and len(times) >= 2
        and headings[0] not in _HEADINGS["id"]
        and all(map(_PARTICIPANT.fullmatch, cells[headings[0]]))
    )
    if not is_worksheet or headings[0] == "identifier":
        return {"识别码": "identifier"}
    english = {headings[0]: "identifier"}
    if cells.keys().isdisjoint(_TIME_HEADINGS):
        english[times[-2]] = "submitted"  # The last time is that of the grade.
    english |= {name: "id_number" for name in headings if name in ("学号", "學號")}
    for name in headings:
        if any(cells[name]) and all(re.fullmatch(r"(\S+@\S+)?", cell) for cell in cells[name]):
            english[name] = "email"
            break
    # With blind marking the status stands here, and most students have the same one.
    names = cells[headings[1]]
    if "email" in english.values() or len(set(names)) > len(names) * 2 / 3:
        english[headings[1]] = "full_name"
    return english


def _from_canvas(row: _Row) -> _Row | None:
    """A row of Canvas's gradebook under plain headings; ``None`` for one that is no student's."""
    last, _, first = row.get("student", "").partition(",")
    last, first = row.get("lastname", last), row.get("firstname", first.strip())
    if (last, first) == ("Student", "Test") or (not row["id"] and last in ("", "Points Possible")):
        return None
    email = row["sis_login_id"] if "@" in row["sis_login_id"] else ""
    return row | {"first_name": first, "last_name": last, "lms_user_id": row["id"], "email": email}


def _headings(rows: dict[str, _Row]) -> list[str]:
    return list(next(iter(rows.values()), {}))


def _columns(rows: dict[str, _Row]) -> dict[str, str]:
    """The heading of each of the gradebook's fields that the table has."""
    return {
        name: found[0]
        for name, spellings in _HEADINGS.items()
        if (found := [spelling for spelling in spellings if spelling in _headings(rows)])
    }


def find_student(course: Course, text: str) -> str:
    """The id that ``text`` is, in any case of letters."""
    students = course.students()
    found = [text] if text in students else [s for s in students if s.casefold() == text.casefold()]
    if not found:
        raise DataError(f'"{text}" is not in the class.\nUse an id that `class export` lists.')
    return found[0]


def full_names(course: Course) -> dict[str, str]:
    """The name of each student who has one."""
    with course.gradebook() as gradebook:
        names = {item.id: full_name(item.first_name, item.last_name) for item in gradebook.students}
    return {student: name for student, name in names.items() if name}


def full_name(first: str | None, last: str | None) -> str:
    """A name in Chinese characters has the family name first, and no space.

    >>> full_name("Ann", "Madeup"), full_name("甲", "学生"), full_name(None, "Madeup")
    ('Ann Madeup', '学生甲', 'Madeup')
    """
    first, last = first or "", last or ""
    if all("\u3400" <= character <= "\u9fff" for character in last + first):
        return last + first
    return f"{first} {last}".strip()


class Accounts:
    """The course's record of whose each Canvas or Moodle account is. Changes last once saved."""

    def __init__(self, course: Course) -> None:
        self._path = course.root / RECORDS_FOLDER / "matches.json"
        record = read_record(self._path, "matches")
        #: Under "canvas", or a system and a chapter, the student of each account.
        self.scopes: dict[str, dict[str, str]] = record.get("accounts", {})
        #: The students who came with their work, and are on no roster.
        self.added: set[str] = set(record.get("added", []))

    def save(self) -> None:
        write_record(self._path, "matches", accounts=self.scopes, added=sorted(self.added))


def canvas_ids(course: Course) -> dict[str, str]:
    """Each student's Canvas user id, where it is known. A match overrules the roster."""
    with course.gradebook() as gradebook:
        ids = {student.id: student.lms_user_id or "" for student in gradebook.students}
    matched = Accounts(course).scopes.get("canvas", {})
    ids = {student: key for student, key in ids.items() if matched.get(key, student) == student}
    ids |= {student: key for key, student in matched.items() if key.isdecimal()}
    return {student: key for student, key in ids.items() if key.isdecimal()}


def add_students(course: Course, roster: dict[str, dict[str, str]]) -> None:
    """Enter a roster's students in the gradebook, with their names and addresses."""
    with course.gradebook() as gradebook:
        for student, details in roster.items():
            gradebook.update_or_create_student(student, **details)
    accounts = Accounts(course)
    if accounts.added & roster.keys():
        accounts.added -= roster.keys()
        accounts.save()


def remove_student(course: Course, student: str) -> Path:
    """Take a student out of the class. Return the folder that now has their work and marks."""
    student = find_student(course, student)
    archive = next_numbered_folder(course.root / "removed" / student)
    places = {
        archive / step / chapter: course.folder(step, chapter, student)
        for step in ("submitted", "autograded", "feedback")
        for chapter in _chapters_with_files(course, step, student)
    }
    places[archive / "replaced"] = course.root / "replaced" / student
    records = course.root / RECORDS_FOLDER
    for record in records.glob("*/*/*.json"):
        if record.stem == student:
            places[archive / "records" / record.relative_to(records)] = record

    with course.locked(), course.gradebook() as gradebook, contextlib.ExitStack() as undo:
        entry = next((item for item in gradebook.students if item.id == student), None)
        marks = json.dumps(_entries_of(entry) if entry else {}, indent=1, ensure_ascii=False)
        write_whole(archive / "gradebook.json", marks + "\n")
        for target, source in places.items():
            if source.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(source, target)
                undo.callback(shutil.move, target, source)
        if entry:
            gradebook.remove_student(student)
        undo.pop_all()
    for step in ("submitted", "autograded", "feedback"):
        remove_if_empty(course.folder(step, student=student))
    return archive


def why_removed(course: Course, student: str) -> str:
    """What to say of work from someone who is not in the class, if they once were."""
    if not (course.root / "removed" / student).is_dir():
        return ""
    return f"{student} was removed from the class; to take this, add them to the roster again"


def _chapters_with_files(course: Course, step: str, student: str) -> set[str]:
    """The course's chapters, and whatever else was put into the student's folder."""
    folder = course.folder(step, student=student)
    others = folder.glob("*") if folder.name == student else ()
    return {*course.chapters(), *(path.name for path in others)}


def _entries_of(student: Any) -> dict[str, Any]:
    """All that the gradebook has on a student, with the marks and comments given by hand."""
    submissions = {
        submission.assignment.name: {
            "submission": submission.to_dict(),
            "grades": [item.to_dict() for part in submission.notebooks for item in part.grades],
            "comments": [item.to_dict() for part in submission.notebooks for item in part.comments],
        }
        for submission in student.submissions
    }
    return {"student": student.to_dict(), "assignments": submissions}
