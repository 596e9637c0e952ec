"""How grading went for each submission.

The gradebook cannot tell a zero from a submission that could not be graded, nor notice that a
file was replaced. So ``grade`` keeps a record of what it graded, and writes it last: until then,
whatever is in the gradebook counts for nothing.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from autograde.course.folder import RECORDS_FOLDER, Course
from autograde.course.papers import is_practical, key_path
from autograde.course.submissions import entries_in, file_digest, file_digests
from autograde.notebooks import is_test, read_notebook, role
from autograde.records import read_record, write_record
from solutions import DataError

WITH_MARKS = ("graded", "timed out", "crashed")
#: The key in the metadata of a graded notebook which says that ``grade`` wrote it.
STAMP = "loaderlab"


class Status(NamedTuple):
    """Where a submission stands now.

    ``has_marks`` says that the gradebook's marks are for this work and these tests. ``limits`` is
    a digest of the settings that it ran under, and is empty unless today's ``grade`` ran it.
    """

    status: str
    note: str = ""
    has_marks: bool = False
    limits: str = ""


class Outcomes:
    """The records of one chapter, which is ``assignment`` in the gradebook."""

    def __init__(self, course: Course, assignment: Any) -> None:
        self.course, self.chapter = course, assignment.name
        self._checksums: dict[str, list[str]] = {}  # Of each notebook's graded cells.
        cells = []
        for notebook in assignment.notebooks:
            graded = {cell.name for cell in notebook.grade_cells}
            tasks = sorted((cell.name, cell.max_score) for cell in notebook.task_cells)
            saved = notebook.source_cells
            self._checksums[notebook.name] = [
                cell.checksum for cell in saved if cell.name in graded
            ]
            code = [cell for cell in saved if cell.cell_type == "code" or cell.name in graded]
            cells.append([notebook.name, notebook.kernelspec, tasks, [c.checksum for c in code]])
        files = course.supporting_files("source", self.chapter)
        self._assignment = digest(
            [cells, {name: file_digest(path) for name, path in files.items()}]
        )

    def fingerprint(self, student: str) -> str:
        """Changes with the student's files, the chapter's code and points, or its other files."""
        parts = [self._assignment, file_digests(self._folder("submitted", student))]
        if (key := key_path(self.course, self.chapter, student)).is_file():  # Of a practical.
            parts.append(file_digest(key))
        return digest(parts)

    def record(self, student: str, status: str, note: str, *, graded: str, limits: str) -> None:
        """Remember how grading went for the submission with the fingerprint ``graded``."""
        fields = {"graded": graded, "result": self._result(student), "limits": limits}
        write_record(self._path(student), "outcome", status=status, note=note, **fields)

    def status(self, student: str) -> Status:
        if not entries_in(self._folder("submitted", student)):
            return Status("missing")
        record = read_record(self._path(student), "outcome")
        result, fingerprint = (
            (self._result(student), self.fingerprint(student))
            if "limits" in record
            else self._as_first_recorded(student)
        )
        if not record or record.get("result") != result:
            # Whatever is in autograded/ came from nbgrader's own command, or was cut short.
            is_graded = self._is_graded_by_nbgrader(student)
            return Status("graded", has_marks=True) if is_graded else Status("not graded")
        if record.get("graded") != fingerprint:
            return Status("not graded", "the work or the assignment changed after grading")
        has_marks = record["status"] in (WITH_MARKS if record["version"] > 1 else ["graded"])
        return Status(record["status"], record["note"], has_marks, record.get("limits", ""))

    def _result(self, student: str) -> str:
        notebooks = sorted(self._folder("autograded", student).glob("*.ipynb"))
        return digest({path.name: file_digest(path) for path in notebooks})

    def _as_first_recorded(self, student: str) -> tuple[str | None, str]:
        """The result and the fingerprint in the form that records without ``limits`` have."""
        result, work = (
            _first_digest(self._folder(step, student)) for step in ("autograded", "submitted")
        )
        tests = sorted(checksum for cells in self._checksums.values() for checksum in cells)
        return result, hashlib.sha256(f"{work} {tests}".encode()).hexdigest()

    def _is_graded_by_nbgrader(self, student: str) -> bool:
        """Whether nbgrader's own command ran this work to its end, with today's tests."""
        if is_practical(self.course, self.chapter):  # It has no keys, so it gives zeros.
            return False
        handed_in = max(p.lstat().st_mtime for p in entries_in(self._folder("submitted", student)))
        paths = list(self._folder("autograded", student).glob("*.ipynb"))
        return bool(paths) and all(
            path.stat().st_mtime >= handed_in and self._was_run_by_nbgrader(path) for path in paths
        )

    def _was_run_by_nbgrader(self, path: Path) -> bool:
        try:
            notebook = read_notebook(path)
        except DataError:
            return False
        checksums = {role(cell).get("checksum") for cell in notebook.cells}
        return (
            STAMP not in notebook.metadata
            and checksums.issuperset(self._checksums.get(path.stem, []))
            and all(
                cell.execution_count or cell.outputs for cell in notebook.cells if is_test(cell)
            )
        )

    def _folder(self, step: str, student: str) -> Path:
        return self.course.folder(step, self.chapter, student)

    def _path(self, student: str) -> Path:
        return self.course.root / RECORDS_FOLDER / "outcomes" / self.chapter / f"{student}.json"


def digest(value: object) -> str:
    """A short text that changes when ``value`` does."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _first_digest(folder: Path) -> str | None:
    """What records without ``limits`` hold for a folder. It misses files such as __init__.py."""
    parts = [
        name.encode("utf-8", "replace") + bytes.fromhex(content)
        for name, content in file_digests(folder).items()
        if not any(part.startswith((".", "__")) for part in name.split("/"))
    ]
    return hashlib.sha256(b"".join(parts)).hexdigest() if parts else None
