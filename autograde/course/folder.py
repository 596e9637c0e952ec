"""A course's folder, as its ``nbgrader_config.py`` describes it."""

import contextlib
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import find_all_files
from traitlets.config import Config

from autograde.chapters import full_name
from autograde.course.config import open_config
from autograde.i18n import ENGLISH, known
from autograde.records import read_record
from solutions import DataError

COURSE_FILE = "loaderlab_course.json"
RECORDS_FOLDER = ".loaderlab"
STUDENT_ID_RULE = "a student id is made of letters, digits, spaces and . _ - @ '" + (
    ", and is no device's name such as con or aux" if sys.platform == "win32" else ""
)
#: The pattern of the names that no file can have on Windows.
DEVICE_NAME = r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?"

# nbgrader's log gives advice about its own commands. We report its exceptions instead.
_SILENT = logging.Logger("nbgrader", level=logging.CRITICAL + 1)


def is_student_id(text: str) -> bool:
    """Whether ``text`` is safe as a folder's name on this system, and in nbgrader's file patterns.

    >>> is_student_id("2024-017"), is_student_id("../source")
    (True, False)
    """
    if sys.platform == "win32" and re.fullmatch(DEVICE_NAME, text, re.IGNORECASE):
        return False
    return re.fullmatch(r"\w([\w .@'-]{0,98}\w)?", text) is not None


def refuse_pattern_characters(root: Path) -> None:
    """nbgrader reads a course's path as a file pattern, and would find nothing."""
    if re.search(r"\[.+\]", str(root)):
        raise DataError(
            f"{root}: nbgrader cannot work in a path with square brackets.\nUse another folder."
        )


def _keep_private(root: Path) -> None:
    """On a shared server, students could read the answers in a folder of the usual mode."""
    mode = root.stat().st_mode
    if mode & 0o007 == 0o005:  # Any other mode was chosen on purpose, or is Windows's.
        with contextlib.suppress(OSError):  # It is a colleague's.
            root.chmod(mode & ~(0o007 if mode & 0o020 else 0o077))  # A group that writes teaches.
            warnings.warn(f"Any account could read {root}. It is private now.", stacklevel=1)


class Course:
    """An instructor's course.

    Args:
        root: The folder that ``class init`` made.
    """

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        refuse_pattern_characters(self.root)
        record = read_record(self.root / COURSE_FILE, "course")
        if not isinstance(record.get("secret_seed"), int):
            raise DataError(
                f"{self.root / COURSE_FILE}: the file is damaged.\nRestore it from a backup. Or "
                "delete it and run `loaderlab class init` again, which draws new hidden cases."
            )
        _keep_private(self.root)
        self.secret_seed: int = record["secret_seed"]
        self.language = known(record.get("language")) or ENGLISH
        self.config = open_config(self.root)
        self.directory = CourseDirectory(config=self.config, log=_SILENT)
        self._closed_gradebooks: list[Gradebook] = []

    @classmethod
    def around(cls, folder: Path) -> "Course":
        """The course that ``folder`` is, or is inside."""
        for candidate in (folder, *folder.parents):
            if (candidate / COURSE_FILE).is_file():
                return cls(candidate)
        raise DataError(
            f"{folder} is not in a course: there is no {COURSE_FILE} here or above.\n"
            "Go into your course's folder, or make one with: loaderlab class init DIR"
        )

    @property
    def course_id(self) -> str:
        return self.directory.course_id

    def folder(self, step: str, chapter: str = ".", student: str = ".") -> Path:
        """Where a step ("source", "release", "submitted", "autograded", "feedback") keeps files."""
        name = getattr(self.directory, f"{step}_directory")
        return Path(self.directory.format_path(name, student, chapter))

    def supporting_files(self, step: str, chapter: str, student: str = ".") -> dict[str, Path]:
        """The files that nbgrader copies along with a folder's notebooks, by their paths in it."""
        folder = self.folder(step, chapter, student)
        paths = map(Path, find_all_files(str(folder), [*self.directory.ignore, "*.ipynb"]))
        return {path.relative_to(folder).as_posix(): path for path in sorted(paths)}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second ``grade`` or ``release`` out of the course."""
        (records := self.root / RECORDS_FOLDER).mkdir(exist_ok=True)
        try:
            with filelock.FileLock(records / "grading.lock", timeout=0):
                yield
        except filelock.Timeout:
            raise DataError(
                f"{self.root} is being graded already, or released.\nWait until that ends."
            ) from None

    @contextlib.contextmanager
    def gradebook(self) -> Iterator[Gradebook]:
        """A connection, for use in a ``with`` block."""
        try:  # One that was closed connects again, and need not compile its queries anew.
            gradebook = self._closed_gradebooks.pop()
        except IndexError:
            gradebook = Gradebook(self.directory.db_url, self.course_id)
        with gradebook:
            yield gradebook
        self._closed_gradebooks.append(gradebook)

    def chapter(self, text: str) -> str:
        """The full name of a chapter, or of an assignment of the instructor's own."""
        folders = {path.parent.name for path in self.folder("source").glob("[!.]*/*.ipynb")}
        return full_name(text, sorted(folders.union(self.chapters())))

    def chapters(self) -> list[str]:
        """The assignments that the gradebook knows."""
        with self.gradebook() as gradebook:
            return sorted(item.name for item in gradebook.assignments if item.notebooks)

    def students(self) -> list[str]:
        """Everyone in the gradebook or with a folder of submissions."""
        folders = (path for path in self.folder("submitted").glob("*") if path.is_dir())
        names = {path.name for path in folders if not path.name.startswith((".", "__"))}
        with self.gradebook() as gradebook:
            return sorted(names.union(student.id for student in gradebook.students))

    def tool(self, kind: type, chapter: str, student: str = "*", **options: object) -> Any:
        """One of nbgrader's converters or exchange steps, set up as its own command would."""
        config = Config()
        config.merge(self.config.copy())
        directory = CourseDirectory(config=config, log=_SILENT)
        directory.assignment_id, directory.student_id = chapter, student
        tool = kind(coursedir=directory, config=config, log=_SILENT)
        for name, value in options.items():
            setattr(tool, name, value)
        return tool


def require_released(course: Course, chapter: str) -> None:
    """Raise ``DataError`` unless the gradebook knows the chapter."""
    if chapter not in course.chapters():
        raise DataError(
            f"{chapter} is not in the gradebook yet.\nRun: loaderlab class release {chapter}"
        )


def joined(*phrases: str) -> str:
    """One note of the phrases that are not empty, each once.

    >>> joined("graded a.ipynb", "", "repaired: copied (double)")
    'graded a.ipynb; repaired: copied (double)'
    """
    return "; ".join(filter(None, dict.fromkeys(phrases)))


def printable(note: str) -> str:
    """A note may quote a file's name or a kernel's words, which may hold anything."""
    return "".join(character if character.isprintable() else "?" for character in note)
