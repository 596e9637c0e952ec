"""Save a release in the gradebook, also when work on it has been graded.

nbgrader's own ``SaveCells`` then refuses to add or remove a cell, and rescales no mark.
"""

import json
from collections.abc import Mapping
from typing import Any

from nbgrader import api
from nbgrader.utils import is_grade, is_locked, is_solution, is_task

from autograde.course.folder import Course
from autograde.course.manual_marks import archive, follow_points
from autograde.course.masters import Master

# Each of the gradebook's kinds of cell, how to know one, and the rows that it has for each student.
_KINDS = (
    (api.GradeCell, is_grade, [api.Grade]),
    (api.SolutionCell, is_solution, [api.Comment]),
    (api.TaskCell, is_task, [api.Grade, api.Comment]),
)


def save_release(course: Course, chapter: str, masters: Mapping[str, Master]) -> None:
    """Give the gradebook the notebooks and cells of ``masters``: all of them, or none."""
    with course.gradebook() as gradebook:
        assignment = gradebook.update_or_create_assignment(chapter)
        follow_points(course.directory, assignment)  # An older course has no record of them.
        gradebook.db.commit()
        entries = {entry.name: entry for entry in assignment.notebooks}
        for name in entries.keys() - masters.keys():
            _save_cells(course, gradebook, entries[name], {})
            for row in (*entries[name].submissions, entries[name]):
                gradebook.db.delete(row)
        for name, master in masters.items():
            if not (entry := entries.get(name)):
                gradebook.db.add(entry := api.Notebook(name=name, assignment=assignment))
                gradebook.db.add_all(
                    [
                        api.SubmittedNotebook(notebook=entry, assignment=submission)
                        for submission in list(assignment.submissions)
                    ]
                )
            entry.kernelspec = json.dumps(master.released.metadata.get("kernelspec", {}))
            _save_cells(course, gradebook, entry, master.cells)
        gradebook.db.flush()
        gradebook.db.expire_all()  # So that the lists of cells are read again.
        follow_points(course.directory, assignment)
        gradebook.db.commit()


def _save_cells(
    course: Course, gradebook: api.Gradebook, entry: Any, cells: Mapping[str, Any]
) -> None:
    """Add, change and remove the cells of the gradebook's notebook ``entry``."""
    database = gradebook.db
    saved = [*entry.grade_cells, *entry.solution_cells, *entry.task_cells]
    for kind, is_kind, tables in _KINDS:
        rows = {row.name: row for row in saved if isinstance(row, kind)}
        for name, cell in cells.items():
            if not is_kind(cell):
                continue
            values = {}
            if api.Grade in tables:
                values = {"max_score": cell.metadata.nbgrader.points, "cell_type": cell.cell_type}
            if row := rows.pop(name, None):
                for column, value in values.items():
                    setattr(row, column, value)
                continue
            database.add(row := kind(name=name, notebook=entry, **values))
            for table in tables:
                database.add_all([table(cell=row, notebook=work) for work in entry.submissions])
        for withdrawn in rows.values():
            marks = [*withdrawn.grades, *withdrawn.comments]
            archive(course.directory, marks, "the cell was withdrawn")
            for row in (*marks, withdrawn):
                database.delete(row)

    # These hold the cells' text. No mark refers to them, and their order is that of the exercises.
    for row in list(entry.source_cells):
        database.delete(row)
    database.flush()
    for name, cell in cells.items():
        text = {"source": cell.source, "checksum": cell.metadata.nbgrader.get("checksum")}
        database.add(
            api.SourceCell(
                name=name, notebook=entry, cell_type=cell.cell_type, locked=is_locked(cell), **text
            )
        )
