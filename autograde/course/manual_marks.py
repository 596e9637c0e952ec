"""Keep a manual mark or comment only while it fits the answer and the points that it was for.

A mark that no longer fits moves to ``replaced/STUDENT/CHAPTER/manual_marks.txt``. Its cell gets
nbgrader's flag ``needs_manual_grade``, which formgrader shows and ``marks`` reports.
"""

import contextlib
import copy
import json
import re
import textwrap
from collections.abc import Container, Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, from_dict
from nbgrader.api import Comment, Grade
from nbgrader.coursedir import CourseDirectory
from sqlalchemy import or_
from sqlalchemy.orm import object_session

from autograde.course.code_analysis import defined, modified, used
from autograde.course.folder import RECORDS_FOLDER, Course
from autograde.course.masters import Master
from autograde.course.pages.sanitizer import SanitizeCells
from autograde.course.repair import repair
from autograde.course.results import Outcomes
from autograde.course.submissions import STAMP_FILES, file_digests
from autograde.notebooks import grade_id, read_cells, role
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole

ARCHIVE_FILE = "manual_marks.txt"


class GradedWork:
    """The record of what a student's work was when it was last graded, and so marked by hand.

    ``editable`` names the instructor's files that a student's own file may replace.
    """

    def __init__(
        self, directory: CourseDirectory, chapter: str, student: str, editable: Container[str] = ()
    ) -> None:
        self._directory, self._editable = directory, editable
        self._source = Path(directory.format_path(directory.source_directory, ".", chapter))
        self._submitted = Path(
            directory.format_path(directory.submitted_directory, student, chapter)
        )
        self._path = _record_path(directory, chapter, student)
        self._notebooks: dict[str, Any] = read_record(self._path, "answers").get("notebooks", {})

    def has(self, name: str) -> bool:
        return name in self._notebooks

    def record(
        self, name: str, notebook: NotebookNode, files: Mapping[str, str] | None = None
    ) -> None:
        """Remember that ``notebook`` is being graded, with ``files``: by default, the student's."""
        cells = [{key: cell[key] for key in cell if key != "outputs"} for cell in notebook.cells]
        files = file_digests(self._submitted) if files is None else files
        self._notebooks[name] = {"cells": cells, "files": files}
        write_record(self._path, "answers", notebooks=self._notebooks)

    def archive_changed(self, entry: Any, notebook: NotebookNode, master: Master) -> list[str]:
        """Archive the manual marks of the gradebook's ``entry`` whose answers ``notebook`` changes.

        Returns the names of their cells. The caller commits, and then calls ``record``.
        """
        if not (rows := _entered_by_hand(entry)):
            return []
        recorded = self._notebooks.get(entry.name, {"cells": [], "files": {}})
        old = repair(from_dict({"cells": recorded["cells"], "metadata": {}}), master)[0]
        new = repair(notebook, master)[0]
        # What `record_older_results` read had been sanitised.
        sanitised = SanitizeCells().preprocess(copy.deepcopy(new), {})[0]
        old_files, new_files = map(self._own, (recorded["files"], file_digests(self._submitted)))
        changed = {}
        for name in {row.name for row in rows}:
            answer = answer_to(name, old, old_files, master)
            if all(answer != answer_to(name, item, new_files, master) for item in (new, sanitised)):
                changed[name] = "\n\n".join(text for text, _ in answer)
        rows = [row for row in rows if row.name in changed]
        archive(self._directory, rows, "the answer changed", answers=changed)
        for name in changed:
            _ask_for_another_look(entry, name, master)
        return sorted(changed)

    def _own(self, files: Mapping[str, str]) -> dict[str, str]:
        """The student's files that lie beside the notebook when it runs."""
        return {
            name: digest
            for name, digest in files.items()
            if ".ipynb" not in name.lower() and name not in STAMP_FILES
            if name in self._editable or not (self._source / name).exists()
        }


def record_older_results(course: Course, chapter: str) -> None:
    """Where there is no record, as after an older Loaderlab, take the notebooks that were marked.

    This has to happen before any regrade, nbgrader's own included, deletes them.
    """
    folders = {
        student: folder
        for student in course.students()
        if (folder := course.folder("autograded", chapter, student)).is_dir()
        and not _record_path(course.directory, chapter, student).exists()
    }
    if not folders or chapter not in course.chapters():
        return
    with course.gradebook() as gradebook:
        outcomes = Outcomes(course, gradebook.find_assignment(chapter))
    for student, folder in folders.items():
        files = file_digests(folder)
        if outcomes.status(student).has_marks:  # Leave out the files that running it wrote.
            own = file_digests(course.folder("submitted", chapter, student))
            files = {name: files.get(name, digest) for name, digest in own.items()}
        work = GradedWork(course.directory, chapter, student)
        for path in folder.glob("*.ipynb"):
            with contextlib.suppress(DataError):  # It was cut short, so nobody has marked it.
                work.record(path.stem, read_cells(path), files)


def _record_path(directory: CourseDirectory, chapter: str, student: str) -> Path:
    return Path(directory.root, RECORDS_FOLDER, "answers", chapter, f"{student}.json")


def _entered_by_hand(entry: Any) -> list[Any]:
    query = object_session(entry).query  # type: ignore[union-attr]
    marked = or_(Grade.manual_score.is_not(None), Grade.extra_credit.is_not(None))
    return [
        *query(Grade).filter(Grade.notebook_id == entry.id, marked),
        *query(Comment).filter(Comment.notebook_id == entry.id, Comment.manual_comment != ""),
    ]


def _ask_for_another_look(entry: Any, name: str, master: Master) -> None:
    """Flag a cell, or for an answer that has no points of its own, the next cell that has."""
    names = list(master.cells)
    graded = next(filter(master.is_graded, names[names.index(name) :]), None)
    for grade in entry.grades:
        if grade.name == graded:
            grade.needs_manual_grade = True
            if not master.is_task(grade.name):
                # On a cell with no automatic score, the flag only means "not marked yet".
                grade.auto_score = grade.auto_score or 0


def answer_to(
    name: str, notebook: NotebookNode, files: Mapping[str, str], master: Master
) -> list[tuple[str, str]]:
    """What a mark on the cell ``name`` is for, as pairs of a text and what is attached to it.

    That is what the student wrote in the answer, in the cells that it needs and in the files that
    it names. A task may be answered anywhere, so its mark is for all that the student wrote.
    """
    cells = notebook.cells
    places = {grade_id(cell): place for place, cell in enumerate(cells)}
    if master.is_task(name):
        chosen = set(range(len(cells)))
    else:
        answers = master.answers_tested_by(name) if master.is_test(name) else []
        chosen = {places[item] for item in (name, *answers)}
        if master.is_answer(name) and master.is_graded(name):  # It may go on in the cells below.
            below = places[name] + 1
            while below < len(cells) and _is_own(cells[below], master):
                chosen.add(below)
                below += 1
        chosen = _with_needed_code(chosen, cells)
    written = [
        (_tidy(cell.source), json.dumps(cell.get("attachments"), sort_keys=True))
        for cell in map(cells.__getitem__, sorted(chosen))
        if role(cell).get("solution") or (_is_own(cell, master) and cell.source.strip())
    ]
    text = "\n".join(cells[place].source for place in chosen)
    named = files if master.is_task(name) else _named_files(text, files)
    return written + [(f"(with the file {file})", files[file]) for file in sorted(named)]


def _named_files(text: str, files: Iterable[str]) -> set[str]:
    """The files that ``text`` may import or open. One module may import another, so all count.

    >>> sorted(_named_files("data = open('a.txt')", ["a.txt", "data/b.txt", "tools.py"]))
    ['a.txt']
    """
    named, modules = set(), set()
    for file in files:
        top = file.partition("/")[0]
        if file.endswith(".py"):
            modules.add(file)
            pattern = rf"\b{re.escape(top.removesuffix('.py'))}\b"
        else:  # A folder's name may also be a variable's, so it counts only as part of a path.
            pattern = re.escape(top) if "." in top else rf"\b{re.escape(top)}[/\\'\"]"
        if re.search(pattern, text):
            named.add(file)
    return named | modules if named & modules else named


def _is_own(cell: NotebookNode, master: Master) -> bool:
    return not grade_id(cell) and cell.source not in master.unnamed


def _with_needed_code(chosen: set[int], cells: list[NotebookNode]) -> set[int]:
    """Add the places of the code cells that the chosen ones use, even through others."""
    code = {place: cell.source for place, cell in enumerate(cells) if cell.cell_type == "code"}
    # An answer does not need another answer just because that one repeats an import.
    other_answers = {place for place in code if role(cells[place]).get("solution")} - chosen
    imported = set().union(
        *(defined(code[place], only_imports=True) for place in code.keys() - other_answers)
    )
    gives = {
        place: (defined(text) - imported if place in other_answers else defined(text))
        | (modified(text) - imported)
        for place, text in code.items()
    }
    while True:
        needed = set().union(*(used(code[place]) for place in chosen if place in code))
        more = {place for place in code if gives[place] & needed} - chosen
        if not more:
            return chosen
        chosen = chosen | more


def _tidy(text: str) -> str:
    """Without the blank lines and the spaces at the ends of lines, which an editor may change."""
    return "\n".join(line.rstrip() for line in text.splitlines() if line.strip())


def _rescale(directory: CourseDirectory, cell: Any, old_points: float) -> None:
    """Give each mark on the gradebook's ``cell`` the share of its points that it had before."""
    if not old_points or not cell.max_score:  # A mark out of 0 has no share to keep.
        marked = [grade for grade in cell.grades if grade.manual_score is not None]
        archive(directory, marked, f"the points went from {old_points:g} to {cell.max_score:g}")
        for grade in marked:
            grade.needs_manual_grade = bool(cell.max_score)
    factor = cell.max_score / old_points if old_points else 0
    for grade in cell.grades:
        if grade.auto_score is not None:
            grade.auto_score = round(grade.auto_score * factor, 6)
        if grade.manual_score is not None:
            grade.manual_score = round(grade.manual_score * factor, 6)


def archive(
    directory: CourseDirectory,
    rows: Iterable[Any],
    reason: str,
    *,
    answers: Mapping[str, str] | None = None,
) -> None:
    """Move what was entered by hand in the gradebook's grades and comments ``rows`` to files."""
    for row in rows:
        if isinstance(row, Grade):
            entered = {"Mark": row.manual_score, "Extra credit": row.extra_credit}
            row.manual_score = row.extra_credit = None
        else:
            entered = {"Comment": row.manual_comment or None}
            row.manual_comment = None
        if not (lines := [f"{key}: {item}" for key, item in entered.items() if item is not None]):
            continue
        if answers:
            lines.append("For this answer:\n" + textwrap.indent(answers[row.name], "    "))
        heading = f"{date.today()}, {row.notebook.name}.ipynb, {row.name}: {reason}"
        submission = row.notebook.assignment
        path = Path(
            directory.root, "replaced", submission.student_id, submission.name, ARCHIVE_FILE
        )
        before = path.read_bytes() if path.is_file() else b""
        write_whole(path, before + "\n".join([heading, *lines, "\n"]).encode("utf-8", "replace"))


def follow_points(directory: CourseDirectory, assignment: Any) -> list[str]:
    """Rescale the marks of the cells whose points have changed since the last call.

    Returns those cells' names. The caller commits.
    """
    path = Path(directory.root, RECORDS_FOLDER, "points", f"{assignment.name}.json")
    before, now, changed = read_record(path, "points").get("points", {}), {}, []
    for entry in assignment.notebooks:
        for cell in (*entry.grade_cells, *entry.task_cells):
            now[key := f"{entry.name}/{cell.name}"] = cell.max_score
            if before.get(key, cell.max_score) != cell.max_score:
                _rescale(directory, cell, before[key])
                changed.append(cell.name)
    if now != before:
        write_record(path, "points", points=now)
    return changed
