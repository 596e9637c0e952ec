"""The preprocessors that a submission goes through, in the order in which they run.

Most stand in for one of nbgrader's. Its own steps open the gradebook anew, commit after every
cell, and check the schema before each cell's metadata, which costs more than running the notebook.
"""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode, v4
from nbgrader import preprocessors
from nbgrader.api import BaseCell, Comment, Grade, Gradebook
from nbgrader.preprocessors import Execute, NbGraderPreprocessor
from nbgrader.utils import compute_checksum, determine_grade, is_solution, is_task

from autograde.course.manual_marks import ARCHIVE_FILE, GradedWork, follow_points
from autograde.course.masters import named_cells, read_master
from autograde.course.nbgrader_internals import converter_of, import_steps, is_step, kill_kernel
from autograde.course.papers import practical_record
from autograde.course.repair import likeness, repair
from autograde.runner import GraderFault

Converted = tuple[NotebookNode, dict[str, Any]]


class RepairCells(NbGraderPreprocessor):
    """Give ``nbgrader autograde`` what ``class grade`` does before it runs a notebook.

    It repairs copied, deleted, moved and edited cells, and keeps manual marks in step with
    answers and points. A course's ``nbgrader_config.py`` puts it first among the sanitisers.
    """

    def preprocess(self, notebook: NotebookNode, resources: dict[str, Any]) -> Converted:
        place, converter = resources["nbgrader"], converter_of(self)
        name, chapter, student = place["notebook"], place["assignment"], place["student"]
        directory = converter.coursedir
        if practical_record(Path(directory.root), chapter).is_file():
            raise GraderFault(
                f"{chapter} is a practical, and nbgrader does not know its keys. "
                f"Run: loaderlab class grade {chapter}"
            )
        work = GradedWork(
            directory, chapter, student, converter.exclude_overwriting.get(chapter, ())
        )
        with Gradebook(place["db_url"], directory.course_id) as gradebook:
            entry = gradebook.find_submission_notebook(name, chapter, student)
            master = read_master(entry.notebook, directory)
            if rescaled := follow_points(directory, entry.notebook.assignment):
                self.log.warning(
                    "New points, so manual marks are rescaled: %s", ", ".join(rescaled)
                )
            # nbgrader has deleted the last result by now, so without a record nothing is known.
            if work.has(name) and (changed := work.archive_changed(entry, notebook, master)):
                self.log.warning(
                    "Changed since marked by hand, look again: %s. The marks are in %s",
                    ", ".join(changed),
                    Path("replaced", student, chapter, ARCHIVE_FILE),
                )
            gradebook.db.commit()
        work.record(name, notebook)
        if not likeness(notebook, master, has_its_name=True).share:
            return notebook, resources
        notebook, repairs = repair(notebook, master)
        if repairs:
            self.log.warning("Repaired: %s", ", ".join(repairs))
        return notebook, resources


class RunConfined(NbGraderPreprocessor):
    """Hand the notebook to the runner."""

    def preprocess(self, notebook: NotebookNode, resources: dict[str, Any]) -> Converted:
        converter = converter_of(self)
        session = converter.session
        model = converter.model(resources["nbgrader"]["notebook"])
        with session.unlocked():
            run = session.runner.run(
                notebook,
                folder=Path(resources["metadata"]["path"]),
                model=model,
                submission=converter.code_digest,
                model_folder=session.course.folder("source", session.chapter),
            )
        if run.status == "grader fault":
            raise GraderFault(run.note)  # Or the steps after this one would save marks.
        converter.report(run.status, run.note)
        return run.notebook, resources


class RunUnconfined(Execute):
    """nbgrader's own step, which keeps what a notebook earned before its kernel was lost."""

    def preprocess(self, notebook: NotebookNode, resources: dict[str, Any]) -> Converted:
        converter = converter_of(self)
        self._reached, self._timed_out = 0, False
        try:
            with (
                converter.session.unlocked(),
                converter.session.own_kernel(lambda: kill_kernel(self)),
            ):
                notebook, resources = super().preprocess(notebook, resources)
        except (CellTimeoutError, DeadKernelError) as error:
            died = isinstance(error, DeadKernelError)
            name, status = ("KernelDied", "crashed") if died else ("TimedOut", "timed out")
            cause = "the kernel died" if died else "a cell ran on after it was interrupted"
            converter.report(status, f"{cause}, and the cells below did not run")
            # To nbgrader, a test without output has passed.
            for cell in notebook.cells[self._reached :]:
                if cell.cell_type == "code":
                    cell.outputs = [
                        v4.new_output("error", ename=name, evalue=cause, traceback=[cause])
                    ]
        if self._timed_out:
            converter.report("timed out", "a cell was interrupted")
        return notebook, resources

    def preprocess_cell(
        self, cell: NotebookNode, resources: dict[str, Any], index: int
    ) -> Converted:
        self._reached = index
        converter_of(self).session.raise_if_stopped()
        cell, resources = super().preprocess_cell(cell, resources, index)
        errors = {output.get("ename") for output in cell.get("outputs", ())}
        self._timed_out |= "CellTimeoutError" in errors
        return cell, resources

    def setup_kernel(self, **options: Any) -> Any:
        return super().setup_kernel(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)


class SaveGrades(NbGraderPreprocessor):
    """Save each cell's automatic score and comment, in one transaction."""

    def preprocess(self, notebook: NotebookNode, resources: dict[str, Any]) -> Converted:
        place, session = resources["nbgrader"], converter_of(self).session
        cells = named_cells(notebook)
        with session.transaction() as gradebook:
            entry = gradebook.find_submission_notebook(
                place["notebook"], place["assignment"], place["student"]
            )
            for table, save in ((Grade, _save_score), (Comment, _save_comment)):
                rows = gradebook.db.query(table, BaseCell.name).filter(BaseCell.id == table.cell_id)
                for row, name in rows.filter(table.notebook_id == entry.id):
                    if cell := cells.get(name):
                        save(row, cell)
        return notebook, resources


def _save_score(grade: Any, cell: NotebookNode) -> None:
    before = grade.auto_score
    grade.auto_score = None if is_task(cell) else determine_grade(cell)[0]
    if grade.needs_manual_grade and before is not None:
        return  # It is listed for another look, and stays so until the instructor has looked.
    if grade.manual_score is None:
        grade.needs_manual_grade = grade.auto_score is None
    else:  # A corrected test may now give more than the mark that overrides it.
        grade.needs_manual_grade = round(grade.auto_score or 0, 4) != round(before or 0, 4)


def _save_comment(comment: Any, cell: NotebookNode) -> None:
    is_blank = is_solution(cell) and cell.metadata.nbgrader.get("checksum") == compute_checksum(
        cell
    )
    comment.auto_comment = "No response." if is_blank else None


# The repair leaves nothing for the first six to do, and ``update_penalties`` for the last.
_NEEDLESS = (
    RepairCells,
    preprocessors.ClearOutput,
    preprocessors.DeduplicateIds,
    preprocessors.OverwriteKernelspec,
    preprocessors.OverwriteCells,
    preprocessors.CheckCellMetadata,
    preprocessors.AssignLatePenalties,
)


def with_our_steps(steps: Iterable[Any], *, confined: bool) -> list[Any]:
    """The configured steps, with ours in place of nbgrader's. Any other is left as it is."""
    chosen = []
    for step in import_steps(steps):
        if step is Execute:
            step = RunConfined if confined else RunUnconfined
        elif is_step(step, Execute):
            step = type(step.__name__, (RunUnconfined, step), {})
        elif step is preprocessors.SaveAutoGrades:
            step = SaveGrades
        if step not in _NEEDLESS:
            chosen.append(step)
    return chosen
