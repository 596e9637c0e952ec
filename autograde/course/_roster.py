"""Read a class list as a spreadsheet saves it."""

import re
from pathlib import Path

from autograde.course._folder import STUDENT_ID_RULE, is_student_id
from solutions import DataError

# The gradebook's fields, and the headings that mean them, the best first.
_HEADINGS = {
    "id": ("id", "student_id", "username", "student", "学号"),
    "first_name": ("first_name", "given_name"),
    "last_name": ("last_name", "surname", "family_name", "name", "姓名"),
    "email": ("email", "email_address", "e_mail", "邮箱"),
}


def read_roster(path: Path) -> dict[str, dict[str, str]]:
    """Each student's id, with the names and address that the roster gives."""
    from solutions.tabular import read_table  # It brings pandas, which only a roster needs.

    table = read_table(path, dtype=str).fillna("")
    headings = {re.sub(r"[\s-]+", "_", str(name).strip().casefold()): name for name in table}
    columns = {
        field: headings[found[0]]
        for field, spellings in _HEADINGS.items()
        if (found := [spelling for spelling in spellings if spelling in headings])
    }
    if "id" not in columns:
        raise DataError(
            f"{path}: no column holds the students' ids (found: {', '.join(map(str, table))}).\n"
            'Head that column "id".'
        )
    students: dict[str, dict[str, str]] = {}
    seen = set()
    for number, row in enumerate(table.to_dict("records"), start=1):
        details = {field: row[column].strip() for field, column in columns.items()}
        student, place = details.pop("id"), f"{path}, row {number} below the headings"
        if not is_student_id(student):
            raise DataError(f'{place}: "{student}" cannot be an id.\nChange it: {STUDENT_ID_RULE}')
        # Ids name folders, and on Windows and macOS a folder's name has no case.
        if student.casefold() in seen:
            raise DataError(f'{place}: "{student}" is listed twice.\nGive each student one row.')
        seen.add(student.casefold())
        students[student] = {field: value for field, value in details.items() if value}
    return students
