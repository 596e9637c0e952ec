"""The instructor's notebook, against which a submission is repaired and graded."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, from_dict, v4
from nbgrader import preprocessors
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from autograde.course.folder import RECORDS_FOLDER, Course, require_released
from autograde.course.nbgrader_internals import build_step, import_steps, is_step
from autograde.course.submissions import file_digest
from autograde.notebooks import grade_id, is_test, read_notebook, role, student_copy
from autograde.records import read_record, write_record

#: nbgrader writes the tests of a cell with this word by running the notebook.
AUTOTEST = "AUTOTEST"


@dataclass(frozen=True)
class Master:
    """One notebook of an assignment.

    ``released`` is what students get. ``cells`` are its named cells, with the hidden tests.
    ``earlier`` are the releases before this one, oldest first, which students may still hold.
    """

    released: NotebookNode
    cells: dict[str, NotebookNode]
    earlier: list["Master"] = field(default_factory=list)

    def is_answer(self, name: str) -> bool:
        return bool(role(self.cells[name]).get("solution"))

    def is_test(self, name: str) -> bool:
        return is_test(self.cells[name])

    def is_task(self, name: str) -> bool:
        """Whether it sets a task that is marked by hand, and may be answered anywhere."""
        return bool(role(self.cells[name]).get("task"))

    def is_graded(self, name: str) -> bool:
        return bool(role(self.cells[name]).get("grade")) or self.is_task(name)

    def is_code(self, name: str) -> bool:
        return self.cells[name].cell_type == "code"

    def points(self, name: str) -> float:
        return float(self.cells[name].metadata.nbgrader.points) if self.is_graded(name) else 0.0

    def shown(self, name: str) -> str:
        """A cell's text as students got it."""
        return self._released_cells.get(name, self.cells[name]).source

    def answers_tested_by(self, test: str) -> list[str]:
        """The answers between a test and the tests of the exercise before."""
        names = list(self.cells)
        answers: list[str] = []
        for name in reversed(names[: names.index(test)]):
            if self.is_answer(name):
                answers.append(name)
            elif answers and self.is_test(name):
                break
        return answers

    @cached_property
    def unnamed(self) -> set[str]:
        """The text of each cell that has no name, in this release or an earlier one."""
        cells = (cell for master in (self, *self.earlier) for cell in master.released.cells)
        return {cell.source for cell in cells if not grade_id(cell)}

    @cached_property
    def texts(self) -> set[str]:
        """The text of each cell of this release."""
        return {cell.source for cell in self.released.cells}

    def release_of(self, notebook: NotebookNode) -> "Master":
        """The release from which a student's notebook differs least; of equals, the latest."""
        found = _features(notebook)
        releases = [self, *reversed(self.earlier)]
        return min(releases, key=lambda master: len(_features(master.released) ^ found))

    @cached_property
    def _released_cells(self) -> dict[str, NotebookNode]:
        return named_cells(self.released)


def secret_markers(config: Config) -> dict[str, str]:
    """The marker that ends an answer, hidden tests and a mark scheme, by the one that begins it."""
    answers = preprocessors.ClearSolutions(config=config)
    tests = preprocessors.ClearHiddenTests(config=config)
    scheme = preprocessors.ClearMarkScheme(config=config)
    return {
        answers.begin_solution_delimeter: answers.end_solution_delimeter,
        tests.begin_test_delimeter: tests.end_test_delimeter,
        scheme.begin_mark_scheme_delimeter: scheme.end_mark_scheme_delimeter,
    }


def named_cells(notebook: NotebookNode) -> dict[str, NotebookNode]:
    """The cells that nbgrader knows, by name and in order."""
    return {name: cell for cell in notebook.cells if (name := grade_id(cell))}


def _features(notebook: NotebookNode) -> set[object]:
    """What tells two releases apart: their texts, names and points, and the order of the names."""
    named = named_cells(notebook)
    points = {(name, str(role(cell).get("points"))) for name, cell in named.items()}
    return {*(cell.source.strip() for cell in notebook.cells), *points, tuple(named)}


def read_masters(course: Course, chapter: str) -> dict[str, Master]:
    """The master of each notebook of a chapter, by name."""
    require_released(course, chapter)
    with course.gradebook() as gradebook:
        entries = gradebook.find_assignment(chapter).notebooks
        return {entry.name: read_master(entry, course.directory) for entry in entries}


def read_master(entry: Any, directory: CourseDirectory) -> Master:
    """The master of the gradebook's notebook ``entry``.

    The gradebook says what each cell holds and is worth. Only a file says where it stands.
    """
    chapter = entry.assignment.name
    release, source = (
        Path(directory.format_path(step, ".", chapter), f"{entry.name}.ipynb")
        for step in (directory.release_directory, directory.source_directory)
    )
    released = v4.new_notebook()
    if release.is_file():
        released = read_notebook(release)
    elif source.is_file():
        released = student_copy(read_notebook(source))
    if kernel := json.loads(entry.kernelspec or "{}"):
        released.metadata.kernelspec = from_dict(kernel)

    layout = named_cells(released)
    places = {name: place for place, name in enumerate(layout)}
    saved = sorted(entry.source_cells, key=lambda cell: places.get(cell.name, len(places)))
    cells = {cell.name: _as_cell(cell, entry, layout.get(cell.name)) for cell in saved}
    history = map(from_dict, _read_history(directory, chapter).get(entry.name, []))
    earlier = [Master(old, named_cells(old)) for old in history if old.cells != released.cells]
    return Master(released, cells, earlier)


def _as_cell(saved: Any, entry: Any, released: NotebookNode | None) -> NotebookNode:
    """The gradebook's row ``saved`` as a notebook cell."""
    grades, tasks, answers = (
        {cell.name: cell for cell in cells}
        for cells in (entry.grade_cells, entry.task_cells, entry.solution_cells)
    )
    metadata = {
        "schema_version": 3,
        "grade_id": saved.name,
        "cell_type": saved.cell_type,
        "grade": saved.name in grades,
        "solution": saved.name in answers,
        "task": saved.name in tasks,
        "locked": saved.locked,
    }
    if saved.checksum:
        metadata["checksum"] = saved.checksum
    if marked := (grades | tasks).get(saved.name):
        metadata["points"] = marked.max_score
    cell = copy.deepcopy(released) if released else from_dict({"id": saved.name, "metadata": {}})
    cell.update(cell_type=saved.cell_type, source=saved.source)
    cell.metadata["nbgrader"] = metadata
    return cell


def remember_release(
    directory: CourseDirectory, chapter: str, notebooks: Mapping[str, NotebookNode]
) -> None:
    """Keep the students' copy, so that a later change to it is not taken for a student's edit."""
    history = _read_history(directory, chapter)
    new = [
        name
        for name, notebook in notebooks.items()
        if all(old["cells"] != notebook.cells for old in history.get(name, []))
    ]
    for name in new:
        history.setdefault(name, []).append(notebooks[name])
    if new:
        write_record(_history_path(directory, chapter), "history", notebooks=history)


def _read_history(directory: CourseDirectory, chapter: str) -> dict[str, list[Any]]:
    return read_record(_history_path(directory, chapter), "history").get("notebooks", {})


def _history_path(directory: CourseDirectory, chapter: str) -> Path:
    return Path(directory.root, RECORDS_FOLDER, "history", f"{chapter}.json")


def unreleased_changes(course: Course, chapter: str, masters: Mapping[str, Master]) -> list[str]:
    """The files of ``source/CHAPTER`` that a new release would change. Use ``as_nbgrader``."""
    source = course.folder("source", chapter)
    names = masters.keys() | {path.stem for path in source.glob("[!.]*.ipynb")}
    changed = [
        f"{name}.ipynb"
        for name in sorted(names)
        if name not in masters or not _is_released(course, source / f"{name}.ipynb", masters[name])
    ]
    if not course.folder("release", chapter).is_dir():
        return changed
    ours, theirs = (
        {(name, file_digest(path)) for name, path in course.supporting_files(step, chapter).items()}
        for step in ("source", "release")
    )
    return changed + sorted({name for name, _ in ours ^ theirs})


def _is_released(course: Course, path: Path, master: Master) -> bool:
    """Whether the source at ``path`` gives the cells of ``master``. Model answers may differ."""
    generator = course.tool(GenerateAssignment, path.parent.name)
    exporter = generator.exporter_class(parent=generator)
    resources = {"nbgrader": {"assignment": path.parent.name, "notebook": path.stem}}
    try:
        notebook = read_notebook(path)
        for step in import_steps(generator.preprocessors):
            if is_step(step, preprocessors.SaveCells):
                break
            if step not in (preprocessors.InstantiateTests, preprocessors.CheckCellMetadata):
                notebook, resources = build_step(step, exporter)(notebook, resources)
    except Exception:  # It could not be released as it is, so it has changed.
        return False
    saved = [master.cells.get(grade_id(cell) or "", cell) for cell in master.released.cells]
    return len(saved) == len(notebook.cells) and all(
        (AUTOTEST in ours.source or ours.source == theirs.source)
        and (grade_id(ours), _points(ours)) == (grade_id(theirs), _points(theirs))
        for ours, theirs in zip(notebook.cells, saved, strict=True)
    )


def _points(cell: NotebookNode) -> object:
    return role(cell).get("points") if role(cell).get("grade") or role(cell).get("task") else None
