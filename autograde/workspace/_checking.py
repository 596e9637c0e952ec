"""Run a student's notebook afresh and read the marks from what its test cells showed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.utils import compute_checksum, determine_grade

from autograde.chapters import all_chapters
from autograde.notebooks import (
    copied_cells,
    grade_id,
    grade_ids,
    is_test,
    read_notebook,
    student_copy,
)
from autograde.wording import language_of, legible, speaking
from autograde.workspace._running import run_cells
from solutions import DataError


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
    """Run the notebook, for at most ``timeout`` seconds a cell. The file is not changed."""
    notebook = read_notebook(path)
    notes = [
        f'There are several copies of the cell "{name}", and the grader cannot read that. '
        "Keep one, and paste any code that you still need into a new cell."
        for name in copied_cells(notebook)
    ]
    notes += _restore_tests(notebook)
    if not any(map(is_test, notebook.cells)):
        raise DataError(
            f"{path}: this notebook has no test cells.\n"
            "Check a notebook whose name ends in _exercises.ipynb."
        )
    path = path.resolve()
    with speaking(legible(language_of(path.parent, path.name))):
        stopped = run_cells(notebook, path.parent, timeout=timeout, on_cell=on_cell)
    exercises = {}
    for index, cell in enumerate(notebook.cells):
        if is_test(cell):
            exercises[grade_id(cell)] = _result(cell, stopped.get(index))
        elif trouble := stopped.get(index) or _error(cell):
            first_line = cell.source.strip().splitlines()[0][:60]
            notes.append(f'The cell that begins "{first_line}" {trouble}.')
    return NotebookResult(list(exercises.values()), notes)


def _restore_tests(notebook: NotebookNode) -> list[str]:
    """Put back deleted and edited test cells, as the grader does."""
    present = set(grade_ids(notebook))
    source = max(
        (read_notebook(chapter.exercises) for chapter in all_chapters()),
        key=lambda source: len(present.intersection(_answer_and_test_ids(source))),
    )
    if present.isdisjoint(_answer_and_test_ids(source)):
        return []  # An instructor's own assignment.
    notes = []
    place = len(notebook.cells)
    for original in reversed(student_copy(source).cells):
        name = grade_id(original)
        found = [index for index, cell in enumerate(notebook.cells) if grade_id(cell) == name]
        if name and found:
            place = found[-1]
            if is_test(original) and _was_edited(notebook.cells[place]):
                notebook.cells[place] = original
                notes.append(f'The test cell "{name}" was edited. The original was run instead.')
        elif is_test(original):
            notebook.cells.insert(place, original)
            notes.append(f'The test cell "{name}" is missing. The original was run instead.')
    return notes[::-1]


def _answer_and_test_ids(notebook: NotebookNode) -> list[str | None]:
    return [
        grade_id(cell)
        for cell in notebook.cells
        if is_test(cell) or cell.metadata.get("nbgrader", {}).get("solution")
    ]


def _was_edited(cell: NotebookNode) -> bool:
    checksum = cell.metadata.nbgrader.get("checksum")
    return not is_test(cell) or checksum not in (None, compute_checksum(cell))


def _result(cell: NotebookNode, stopped: str | None) -> ExerciseResult:
    reports = [
        output.metadata["loaderlab"]
        for output in cell.outputs
        if "loaderlab" in output.get("metadata", {})
    ]
    findings = [finding["message"] for report in reports for finding in report["findings"]]
    score, max_score = determine_grade(cell)
    errors = {output.ename for output in cell.outputs if output.output_type == "error"}
    if trouble := stopped or _error(cell):
        score = 0.0
        findings.append(f"The test {trouble}.")
    elif not errors and score < max_score and not findings and not reports:
        findings.append("The test wrote a warning, or gave less than full marks.")
    if "NotImplementedError" in errors or {report["status"] for report in reports} == {
        "not attempted"
    }:
        status, findings = "not attempted", []
    else:
        status = "passed" if score == max_score and not findings else "failed"
    name = (grade_id(cell) or "test").removesuffix("_check")
    return ExerciseResult(name, status, score, max_score, list(dict.fromkeys(findings)))


def _error(cell: NotebookNode) -> str | None:
    for output in cell.get("outputs", []):
        if output.output_type != "error" or output.ename == "NotImplementedError":
            continue
        if output.ename == "StdinNotImplementedError":
            return "called input(), and nobody is there to type when a notebook is graded"
        return f"stopped with {output.ename}: {output.evalue.strip()[:300]}".rstrip(".: ")
    return None
