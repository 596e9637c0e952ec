"""The papers of a practical: one assignment, in which a few cells differ for each student.

Those cells are read from the student's key in ``keys/``, and never drawn again. So what was handed
out is what is graded, whatever a later Loaderlab would draw.
"""

import copy
import re
from collections.abc import Mapping
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.utils import compute_checksum

from autograde.course.folder import RECORDS_FOLDER, Course
from autograde.course.masters import Master, named_cells
from autograde.notebooks import grade_id, notebook_bytes, read_notebook, role
from solutions import DataError
from solutions.files import write_whole

_GIVEN = re.compile(r"paper|pipeline_\d+")
_ANSWERS = re.compile(r"(bugs|fixed|test)_\d+")
_CODE = re.compile(r"\bpaper-[0-9a-f]{8}\b")
_AIDS = re.compile(r"(?m)^[^#\n]*?\b(diagnose|audit|solutions|bug_bank|set_key)\b")


def practical_record(root: Path, name: str) -> Path:
    """The file that makes an assignment a practical, and lists its problems."""
    return root / RECORDS_FOLDER / "practicals" / f"{name}.json"


def is_practical(course: Course, name: str) -> bool:
    return practical_record(course.root, name).is_file()


def key_path(course: Course, name: str, student: str) -> Path:
    return course.root / "keys" / name / f"{student}.ipynb"


def paper_path(course: Course, name: str, student: str) -> Path:
    return course.folder("release", name) / student / f"{name}.ipynb"


class Paper:
    """One student's paper. Raises ``DataError`` if their key cannot be read."""

    def __init__(self, course: Course, name: str, student: str) -> None:
        self._key = key_path(course, name, student)
        if not self._key.is_file():
            raise DataError(
                f"there is no keys/{name}/{self._key.name}; restore it, or make it with: "
                f"loaderlab class practical {name}"
            )
        cells = named_cells(read_notebook(self._key))
        #: The text of the cells that this student alone was given, by name.
        self.given = {key: cell.source for key, cell in cells.items() if _GIVEN.fullmatch(key)}
        self._answers = {key: cell.source for key, cell in cells.items() if _ANSWERS.fullmatch(key)}

    def handed_out(self, outline: NotebookNode) -> NotebookNode:
        """The student's copy, from the outline's."""
        return _with_sources(outline, self.given)

    def model(self, outline: NotebookNode) -> NotebookNode:
        """The model notebook, from the outline's."""
        return _with_sources(outline, self.given | self._answers)

    def master(self, outline: Master) -> Master:
        """What the student's work is repaired against."""
        cells = self.handed_out(NotebookNode(cells=list(outline.cells.values())))
        earlier = [self.master(release) for release in outline.earlier]
        return Master(self.handed_out(outline.released), named_cells(cells), earlier)

    def other_owners(self, work: NotebookNode) -> tuple[list[str], bool]:
        """The students whose papers have cells in ``work``, and whether this one has any."""
        own, found = set(_CODE.findall(self.given.get("paper", ""))), codes_in(work)
        keys = sorted(self._key.parent.glob("*.ipynb")) if found - own else []
        others = [key.stem for key in keys if codes_in(read_notebook(key)) & (found - own)]
        return others, bool(own & found)


def write_papers(course: Course, name: str) -> None:
    """Write ``release/NAME/STUDENT/`` for each student who has a key."""
    if not any(key_path(course, name, student).is_file() for student in course.students()):
        raise DataError(
            f"keys/{name} has no keys, and the papers are made from them.\n"
            f"Put the folder back, or make it again with: loaderlab class practical {name}"
        )
    folder = course.folder("release", name)
    outline = read_notebook(folder / f"{name}.ipynb")
    for student in course.students():
        if key_path(course, name, student).is_file():
            paper = Paper(course, name, student).handed_out(outline)
            write_whole(paper_path(course, name, student), notebook_bytes(paper))


def aids_in(work: NotebookNode) -> list[str]:
    """The tools that the code names. A check sees only a call that is made while it runs."""
    code = (cell.source for cell in work.cells if cell.cell_type == "code")
    return sorted({name for source in code for name in _AIDS.findall(source)})


def codes_in(notebook: NotebookNode) -> set[str]:
    """The codes that say whose paper a notebook's cells are from."""
    return {code for cell in notebook.cells for code in _CODE.findall(cell.source)}


def _with_sources(notebook: NotebookNode, sources: Mapping[str, str]) -> NotebookNode:
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if (name := grade_id(cell)) and name in sources:
            cell.source = sources[name]
            if "checksum" in role(cell):
                cell.metadata.nbgrader.checksum = compute_checksum(cell)
    return notebook
