"""Each student's folder in ``submitted/``. Work that is replaced is kept in ``replaced/``."""

import contextlib
import hashlib
import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from nbgrader.utils import parse_utc, rmtree

from autograde.course.folder import RECORDS_FOLDER, Course
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole

TIMESTAMP_FILE = "timestamp.txt"
#: nbgrader's own files beside a student's: when the work came in, and where its feedback goes.
STAMP_FILES = (TIMESTAMP_FILE, "submission_secret.txt")

_JUNK = re.compile(
    r"\.(ipynb_checkpoints|virtual_documents|git|venv|DS_Store|[_~].*|Trash.*|\w+_cache)"
    r"|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini"
)


@dataclass
class Collected:
    """What one collection did.

    ``new``, ``replaced`` and ``unchanged`` list students, and ``origins`` has the upload that each
    one's work came from. ``left`` has the reason for each thing that was left behind.
    """

    new: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return (
            f"{len(self.new)} new, {len(self.replaced)} replaced, "
            f"{len(self.unchanged)} unchanged, {len(self.left)} left behind"
        )

    @property
    def problems(self) -> list[str]:
        """A line for each remark, and for each thing that was left behind."""
        left = [f"Left behind: {name}: {reason}" for name, reason in self.left.items()]
        return [*(f"Note: {remark}" for remark in self.remarks), *left]


class Origin(NamedTuple):
    """What a download said of the work."""

    upload: int = 0  # Canvas numbers its uploads in order.
    dated: str = ""  # The newest file's own date.
    late: bool = False  # Canvas said so, of this work or of the work that it replaced.
    inherited_time: str = ""  # The time of the work that it replaced, if its own is unknown.
    group: str = ""  # The group that handed it in.
    stated_time: str = ""  # The time as a list of times wrote it, perhaps without a zone.


class SubmissionFolder:
    """The place of one student's work on one chapter."""

    def __init__(self, course: Course, chapter: str, student: str) -> None:
        self.path = course.folder("submitted", chapter, student)
        self._course = course
        self._results = [
            course.folder(step, chapter, student) for step in ("autograded", "feedback")
        ]
        self._archive = course.root / "replaced" / student / chapter
        self._record = course.root / RECORDS_FOLDER / "collected" / chapter / f"{student}.json"

    @property
    def is_empty(self) -> bool:
        return not any(self.path.glob("*"))

    @property
    def origin(self) -> Origin:
        record = read_record(self._record, "origin")
        return Origin(**{name: record[name] for name in Origin._fields if name in record})

    @property
    def time(self) -> datetime | None:
        """The time that counts for a late penalty, in UTC, if there is one."""
        return read_timestamp(self.path)

    @property
    def has_inherited_time(self) -> bool:
        """Whether ``time`` is that of the work which this replaced: the earliest it can be."""
        return bool(time := self.time) and str(time) == self.origin.inherited_time

    def replaced(self) -> list[Path]:
        """The folders of the student's earlier work, oldest first."""
        folders = (path for path in self._archive.glob("*") if path.name.isdecimal())
        return sorted(folders, key=lambda path: int(path.name))

    def put(self, files: dict[str, bytes], time: datetime | None, origin: Origin) -> None:
        """Make ``files`` the student's work, together with its time, or change nothing."""
        with draft_folder(self._course) as drafts:
            for name, content in files.items():
                write_whole(drafts / "work" / name, content)
            if time:
                _write_timestamp(drafts / "work", time)
            self.move_in(drafts / "work", origin)

    def move_in(self, draft: Path, origin: Origin) -> None:
        """Make a finished folder inside ``draft_folder`` the student's work, or change nothing."""
        # Whatever needs room on the disk comes first. After that there are only renames.
        new_record = self._record.with_suffix(".part")
        with contextlib.ExitStack() as undo:
            undo.callback(new_record.unlink, missing_ok=True)
            write_record(new_record, "origin", **origin._asdict())
            self.path.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(remove_if_empty, self.path.parent)
            if self.path.exists():
                undo.callback(shutil.move, self._move_to_archive(), self.path)
            draft.rename(self.path)
            undo.callback(self.path.rename, draft)
            new_record.replace(self._record)
            undo.pop_all()

    def update(self, time: datetime | None, origin: Origin) -> None:
        """Keep what a later download says of the work that is here."""
        if time and time != self.time:
            _write_timestamp(self.path, time)
        write_record(self._record, "origin", **origin._asdict())

    def set_aside(self) -> None:
        """Move the work to ``replaced/``."""
        self.discard_results()
        self._move_to_archive()
        self._record.unlink(missing_ok=True)

    def discard_results(self) -> None:
        """Delete the graded notebooks and the pages, lest they pass for those of other work."""
        for folder in self._results:
            aside = folder.with_name(f".{folder.name}.discarded")  # So that no part of it is left.
            if aside.exists():
                rmtree(str(aside))
            if folder.exists():
                rmtree(str(folder.rename(aside)))

    def _move_to_archive(self) -> Path:
        place = next_numbered_folder(self._archive)
        shutil.move(self.path, place)
        return place


@contextlib.contextmanager
def draft_folder(course: Course) -> Iterator[Path]:
    """A hidden folder for unfinished work. It is in ``submitted/``, so one rename puts it there."""
    path = course.folder("submitted") / f".collecting-{uuid.uuid4().hex[:8]}"
    path.mkdir(parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def next_numbered_folder(parent: Path) -> Path:
    """The first of ``parent/1``, ``parent/2`` and so on that is not there yet."""
    parent.mkdir(parents=True, exist_ok=True)
    places = (parent / str(number) for number in itertools.count(1))
    return next(place for place in places if not place.exists())


def remove_if_empty(folder: Path) -> None:
    """An empty folder in ``submitted/`` would count as a student."""
    with contextlib.suppress(OSError):
        folder.rmdir()


def read_timestamp(folder: Path) -> datetime | None:
    """The time in a folder's ``timestamp.txt``, in UTC. A link is not followed."""
    path = folder / TIMESTAMP_FILE
    if not is_plain_file(path):
        return None
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
        return parse_utc(text) if text else None
    except (ValueError, OverflowError, OSError) as error:
        raise DataError(
            f'{path}: it holds no time.\nWrite one like "2027-01-15 15:59:00 UTC", '
            "or delete the file."
        ) from error


def _write_timestamp(folder: Path, time: datetime) -> None:
    write_whole(folder / TIMESTAMP_FILE, f"{time:%Y-%m-%d %H:%M:%S.%f} UTC")


def is_junk(name: str) -> bool:
    """Whether Jupyter, Python, an archiver or the system left a file or folder of this name.

    >>> is_junk("__pycache__"), is_junk("._a.ipynb"), is_junk("__init__.py"), is_junk(".env")
    (True, True, False, False)
    """
    return _JUNK.fullmatch(name) is not None


def is_plain_file(path: Path) -> bool:
    """A student's link could lead to the instructor's files, so none is ever followed."""
    return path.is_file() and not path.is_symlink()


def entries_in(folder: Path) -> list[Path]:
    """The files and links at any depth, less junk. A folder that is a link is its only entry."""
    if folder.is_symlink():
        return [folder]
    paths = (Path(top, name) for top, inner, names in os.walk(folder) for name in inner + names)
    return sorted(
        path
        for path in paths
        if (path.is_symlink() or path.is_file())
        and not any(map(is_junk, path.relative_to(folder).parts))
    )


def file_digest(path: Path) -> str:
    """Empty for a file that cannot be opened, which is reported when it is needed."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def file_digests(folder: Path) -> dict[str, str]:
    """A digest for each file in a student's folder, by its path there. Links are not followed."""
    return {
        path.relative_to(folder).as_posix(): "" if path.is_symlink() else file_digest(path)
        for path in entries_in(folder)
    }


def own_digests(folder: Path) -> dict[str, str]:
    """The same, for the student's own files alone."""
    digests = file_digests(folder)
    return {name: digest for name, digest in digests.items() if name not in STAMP_FILES}
