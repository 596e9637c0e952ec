"""Run a student's notebook afresh and read the marks from what its test cells showed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode, v4
from nbgrader.utils import determine_grade

from autograde.chapters import all_chapters
from autograde.course.masters import Master, named_cells
from autograde.course.repair import likeness, repair_by_kind
from autograde.editions import edition
from autograde.i18n import ENGLISH, NOTEBOOK_KEY, known, say
from autograde.i18n.language import speaking_as_in
from autograde.notebooks import (
    grade_id,
    grade_ids,
    is_as_given,
    is_test,
    read_notebook,
    role,
    student_copy,
)
from autograde.runner import GraderFault
from autograde.runner.submission import run_in_place
from solutions import DataError

# Errors that have a message of their own, under [student] in i18n/en/workspace.toml.
_TROUBLES = {
    "TimedOut": "endless",
    "KernelDied": "died",
    "SystemExit": "died",
    "StdinNotImplementedError": "input",
}
# The same for the repairs that a student should know of.
_REPAIRS = {
    "split cell joined": "split",
    "copied": "copied",
    "deleted": "missing",
    "edit undone": "edited",
}
_PRACTICAL_CHECK = re.compile(r'autograde\.check\("\w+_runs"')


@dataclass(frozen=True)
class ExerciseResult:
    """One test cell's mark. ``status`` is "passed", "failed" or "not attempted"."""

    name: str
    status: str
    score: float
    max_score: float
    findings: list[str]


@dataclass(frozen=True)
class NotebookResult:
    """Every exercise's result, and what else about the notebook its author should know."""

    exercises: list[ExerciseResult]
    notes: list[str]


def check_notebook(
    path: Path, *, timeout: int = 60, on_cell: Callable[[float], None] = lambda share: None
) -> NotebookResult:
    """Repair the notebook as the grader does, and run it. The file is not changed.

    ``timeout`` is in seconds, for each cell.
    """
    with speaking_as_in(path):
        notebook = read_notebook(path)
        master = _master_of(notebook)
        if not any(map(master.is_test, master.cells)):
            cause = say("student", "no checks", path=path)
            raise DataError(f"{cause}\n{say('student', 'no checks remedy')}")
        notebook, repairs = repair_by_kind(notebook, master)
        notes = [
            say("student", key, name=name)
            for kind, key in _REPAIRS.items()
            for name in dict.fromkeys(repairs[kind])
            if master.is_code(name)
        ]
        try:
            run_in_place(notebook, path.resolve().parent, seconds=timeout, on_cell=on_cell)
        except GraderFault as error:
            raise DataError(f"{path}: {error}.\n{say('student', 'no kernel remedy')}") from error
        exercises = []
        for cell in notebook.cells:
            if is_test(cell):
                exercises.append(_result(cell, timeout))
            elif trouble := _trouble(cell, timeout):
                line = cell.source.strip().splitlines()[0][:60]
                notes.append(say("student", "cell trouble", line=line, trouble=trouble))
        if any(_PRACTICAL_CHECK.match(cell.source) for cell in filter(is_test, notebook.cells)):
            notes.append(say("practical", "checks").replace("**", ""))  # These are no marks.
    return NotebookResult(exercises, notes)


def not_begun(path: Path) -> list[ExerciseResult]:
    """The exercises of a notebook whose code is all as it was handed out. Otherwise, none."""
    notebook = read_notebook(path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if not all(is_as_given(cell) if grade_id(cell) else _is_comments(cell) for cell in cells):
        return []
    return [
        ExerciseResult(_name(cell), "not attempted", 0.0, cell.metadata.nbgrader.points, [])
        for cell in filter(is_test, _master_of(notebook).released.cells)
    ]


def _is_comments(cell: NotebookNode) -> bool:
    return all(line.lstrip().startswith("#") for line in cell.source.splitlines() if line.strip())


def _master_of(notebook: NotebookNode) -> Master:
    """What the notebook began as: the chapter that it is, with its instructor's changes, if any."""
    given = _chapter_of(notebook)
    place = 0
    for cell in notebook.cells:
        names = list(map(grade_id, given.cells))
        if not (name := grade_id(cell)):
            continue
        if name not in names:
            given.cells.insert(place, cell)
        elif is_as_given(cell):
            given.cells[place := names.index(name)] = cell
        else:
            place = names.index(name)
        place += 1
    return Master(given, named_cells(given))


def _chapter_of(notebook: NotebookNode) -> NotebookNode:
    """The students' copy of the chapter that fits best. An instructor's own assignment has none."""
    present = {*grade_ids(notebook), *(cell.get("id") for cell in notebook.cells)}

    def shared(path: Path) -> int:
        cells = read_notebook(path).cells
        return sum(grade_id(c) in present for c in cells if is_test(c) or role(c).get("solution"))

    source = max((chapter.exercises for chapter in all_chapters()), key=shared)
    given = student_copy(edition(source, known(notebook.metadata.get(NOTEBOOK_KEY)) or ENGLISH))
    share, _ = likeness(notebook, Master(given, named_cells(given)))
    return given if share else v4.new_notebook()


def _result(cell: NotebookNode, timeout: int) -> ExerciseResult:
    reports = [
        output.metadata["loaderlab"]
        for output in cell.outputs
        if "loaderlab" in output.get("metadata", {})
    ]
    findings = [finding["message"] for report in reports for finding in report["findings"]]
    score, max_score = determine_grade(cell)
    errors = {output.ename for output in cell.outputs if output.output_type == "error"}
    if trouble := _trouble(cell, timeout):
        score = 0.0
        findings.append(say("student", "check trouble", trouble=trouble))
    elif not errors and not reports and score < max_score:
        findings.append(say("student", "warned"))
    statuses = {report["status"] for report in reports}
    if "NotImplementedError" in errors or statuses == {"not attempted"}:
        status, findings = "not attempted", []
    else:
        status = "passed" if score == max_score and not findings else "failed"
    return ExerciseResult(_name(cell), status, score, max_score, list(dict.fromkeys(findings)))


def _name(cell: NotebookNode) -> str:
    return (grade_id(cell) or "test").removesuffix("_check")


def _trouble(cell: NotebookNode, timeout: int) -> str | None:
    """What went wrong in a cell, apart from an answer that was not attempted."""
    for output in cell.get("outputs", []):
        if output.output_type != "error" or output.ename == "NotImplementedError":
            continue
        if output.ename in _TROUBLES:
            return say("student", _TROUBLES[output.ename], seconds=timeout)
        error = f"{output.ename}: {output.evalue.strip()[:300]}".rstrip(".: ")
        return say("student", "raised", error=error)
    return None
