"""The papers of a practical: one assignment, in which a few cells differ for each student.

Those cells are read from the student's key in ``keys/``, and never drawn again. So what was handed
out is what is graded, whatever a later Loaderlab would draw. The papers are in ``papers/``, because
every exchange shows the whole class all that is in ``release/``.
"""

import copy
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.utils import compute_checksum

from autograde.course.folder import RECORDS_FOLDER, Course
from autograde.course.masters import Master, named_cells
from autograde.course.submissions import file_digests
from autograde.notebooks import grade_id, notebook_bytes, read_notebook, role
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole

_GIVEN = re.compile(r"paper|pipeline_\d+")
_ANSWERS = re.compile(r"(bugs|fixed|test)_\d+")
_CODE = re.compile(r"\bpaper-[0-9a-f]{8}\b")  # It says whose paper a cell is from.
# A check sees only a call that is made while it runs, so the code is searched as well.
_AIDS = re.compile(r"(?m)^[^#\n]*?\b(diagnose|audit|solutions|bug_bank|set_key)\b")
_OTHERS_PAPER, _FROM_OTHERS = "this is the paper of", "has cells from the paper of"
_MENTIONS = "its code mentions"


def practical_record(root: Path, name: str) -> Path:
    """The file that makes an assignment a practical, and lists its problems."""
    return root / RECORDS_FOLDER / "practicals" / f"{name}.json"


def is_practical(course: Course, name: str) -> bool:
    return practical_record(course.root, name).is_file()


def read_practical(course: Course, name: str) -> dict[str, Any]:
    """A practical's record: its ``problems``, and ``resit_of`` if the instructor has said."""
    return read_record(practical_record(course.root, name), "practical")


def update_practical(course: Course, name: str, **fields: object) -> None:
    record = read_practical(course, name) | fields
    write_record(practical_record(course.root, name), "practical", **record)


def original_of(course: Course, name: str) -> str:
    """The practical of which ``name`` is a resit. For any other assignment, ``name`` itself."""
    earlier = read_practical(course, name).get("resit_of")
    return original_of(course, earlier) if earlier else name


def key_path(course: Course, name: str, student: str) -> Path:
    return course.root / "keys" / name / f"{student}.ipynb"


def paper_path(course: Course, name: str, student: str) -> Path:
    return course.root / "papers" / name / student / f"{name}.ipynb"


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
        self._given = {key: cell.source for key, cell in cells.items() if _GIVEN.fullmatch(key)}
        self._answers = {key: cell.source for key, cell in cells.items() if _ANSWERS.fullmatch(key)}

    def handed_out(self, outline: NotebookNode) -> NotebookNode:
        """The student's copy, from the outline's."""
        return _with_sources(outline, self._given)

    def model(self, outline: NotebookNode) -> NotebookNode:
        """The model notebook, from the outline's."""
        return _with_sources(outline, self._given | self._answers)

    def master(self, outline: Master) -> Master:
        """What the student's work is repaired against."""
        cells = self.handed_out(NotebookNode(cells=list(outline.cells.values())))
        earlier = [self.master(release) for release in outline.earlier]
        return Master(self.handed_out(outline.released), named_cells(cells), earlier)

    def notes_on(self, work: NotebookNode) -> list[str]:
        """What the instructor should look into. Raises ``DataError`` if it is another paper."""
        own = set(_CODE.findall(self._given.get("paper", "")))
        found = {code for cell in work.cells for code in _CODE.findall(cell.source)}
        keys = sorted(self._key.parent.glob("*.ipynb")) if found - own else []
        others = ", ".join(
            key.stem
            for key in keys
            if any(code.encode() in key.read_bytes() for code in found - own)
        )
        if found and not own & found:
            no_key = f"this paper fits no key in keys/{self._key.parent.name}"
            raise DataError(f"{_OTHERS_PAPER} {others}" if others else no_key)
        code = "\n".join(cell.source for cell in work.cells if cell.cell_type == "code")
        aids = ", ".join(sorted(set(_AIDS.findall(code))))
        notes = [] if found else ["it has no paper code, so it may be another paper"]
        leads = ((_FROM_OTHERS, others), (_MENTIONS, aids))
        return notes + [f"{lead} {names}" for lead, names in leads if names]


def without_leads(note: str) -> str:
    """A note as the student may read it: it accuses nobody, and names no classmate.

    >>> without_leads("graded a.ipynb; has cells from the paper of s017")
    'graded a.ipynb'
    """
    leads = (_OTHERS_PAPER, _FROM_OTHERS, _MENTIONS)
    return "; ".join(phrase for phrase in note.split("; ") if not phrase.startswith(leads))


def write_papers(course: Course, name: str) -> list[str]:
    """Write ``papers/NAME/STUDENT/`` from the released outline, for each student who has a key.

    Returns the students whose folders are left as they are, because someone has worked in them.
    """
    students = [item for item in course.students() if key_path(course, name, item).is_file()]
    if not students:
        raise DataError(
            f"keys/{name} has no keys, and the papers are made from them.\n"
            f"Put the folder back, or make it again with: loaderlab class practical {name}"
        )
    outline = read_notebook(course.folder("release", name) / f"{name}.ipynb")
    files = course.supporting_files("release", name)
    written, kept = read_practical(course, name).get("papers", {}), []
    try:
        for student in students:
            path = paper_path(course, name, student)
            if file_digests(path.parent) not in ({}, written.get(student)):
                kept.append(student)
                continue
            paper = notebook_bytes(Paper(course, name, student).handed_out(outline))
            shutil.rmtree(path.parent, ignore_errors=True)
            write_whole(path, paper)
            for place, file in files.items():
                write_whole(path.parent / place, file.read_bytes())
            written[student] = file_digests(path.parent)
    finally:
        update_practical(course, name, papers=written)
    return kept


def _with_sources(notebook: NotebookNode, sources: Mapping[str, str]) -> NotebookNode:
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if (name := grade_id(cell)) and name in sources:
            cell.source = sources[name]
            if "checksum" in role(cell):
                cell.metadata.nbgrader.checksum = compute_checksum(cell)
    return notebook
