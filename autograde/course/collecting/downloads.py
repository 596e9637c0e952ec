"""List the files of a folder or a zip, and sort them by who uploaded them.

Nothing is unpacked until it is asked for, by name.
"""

import contextlib
import io
import os
import re
import shutil
import stat
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import chardet

from autograde.course.roster import TimeRow
from autograde.course.submissions import is_junk
from solutions import DataError
from solutions.files import sample_of

MAX_MEMBERS = 100_000
MAX_FILE_MEGABYTES = 300
_MAX_INDEX_BYTES = 30_000_000
_NAME_ENCODINGS = ["utf-8", "gb18030", "cp850"]  # Western Windows names files in a zip in cp850.
# A download may unpack to this much, or to this many times its size, whichever is more.
_FREE_BYTES, _MAX_RATIO = 2_000_000_000, 100


@dataclass(frozen=True)
class File:
    """One file of a download. ``read`` raises ``DataError`` with a short cause."""

    parts: tuple[str, ...]
    size: int
    dated: str  # The file's own date. It orders versions, and is no time of submission.
    read: Callable[[], bytes]

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def is_notebook(self) -> bool:
        """Whether it is named as one. A browser may add an ending of its own."""
        return self.name.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


@contextlib.contextmanager
def open_download(path: Path) -> Iterator[list[File]]:
    """The files of a folder or a zip; or a notebook by itself."""
    if path.is_dir():
        yield _files_of_folder(path)
    elif not path.is_file():
        raise DataError(f"{path}: there is no such folder or zip.\nCheck the name.")
    elif path.suffix.lower() == ".ipynb":
        yield [_file_on_disk(path.resolve(), (path.name,))]
    else:
        with path.open("rb", buffering=0) as stream:
            try:
                files = files_of_zip(stream)
            except DataError as error:
                raise DataError(
                    f"{path}: {error}.\nDownload it again, or unpack it and name the folder."
                ) from error
            # A member over its own limit is never read, so it is no reason to refuse the rest.
            total = sum(file.size for file in files if file.size <= MAX_FILE_MEGABYTES * 1e6)
            if total > max(_FREE_BYTES, _MAX_RATIO * path.stat().st_size):
                raise DataError(
                    f"{path}: it would unpack to {total / 1e9:.0f} GB, over {_MAX_RATIO} times "
                    "its size.\nIf you trust it, unpack it and name the folder."
                )
            yield files


class _ShortReads(io.BufferedReader):
    """zipfile takes in a whole index with one read, before anything can be counted."""

    def read(self, size: int | None = -1) -> bytes:
        if size is not None and size > _MAX_INDEX_BYTES:
            raise DataError(f"the zip's list of files is over {_MAX_INDEX_BYTES // 10**6} MB")
        return super().read(size)


def files_of_zip(stream: Any) -> list[File]:
    """The members of the zip in an open binary ``stream``."""
    try:
        archive = zipfile.ZipFile(_ShortReads(stream))
    except DataError:
        raise
    except Exception as error:  # zipfile lets all kinds out, depending on the damage.
        raise DataError("it is not a zip, or is damaged or cut short") from error
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise DataError(f"the zip has over {MAX_MEMBERS:,} files")
    files = []
    for member, name in zip(members, _names(members), strict=True):
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if parts and not name.endswith("/") and not any(map(_is_left_out, parts)):
            dated = "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*member.date_time)
            files.append(File(parts, member.file_size, dated, partial(_unpack, archive, member)))
    return sorted(files, key=lambda file: file.parts)


def _names(members: list[zipfile.ZipInfo]) -> list[str]:
    """Without the UTF-8 flag, a name is in the encoding of the computer that made the zip."""
    names = [member.orig_filename for member in members]
    unflagged = [index for index, member in enumerate(members) if not member.flag_bits & 0x800]
    raw = b"\n".join(names[index].encode("cp437").replace(b"\n", b" ") for index in unflagged)
    # Long English words, such as Moodle's "assignsubmission", would outweigh a short Chinese name.
    sample = sample_of(io.BytesIO(re.sub(rb"(?<![\x80-\xff])[A-Za-z_]{6,}", b" ", raw)))
    guess = chardet.detect(sample, include_encodings=_NAME_ENCODINGS, no_match_encoding="cp850")
    with contextlib.suppress(UnicodeDecodeError):  # The names then stay as zipfile read them.
        text = raw.decode(guess["encoding"] or "cp850")
        for index, name in zip(unflagged, text.split("\n"), strict=False):
            names[index] = name
    return [unicodedata.normalize("NFC", name).replace("\\", "/") for name in names]


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise DataError("it is locked with a password")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise DataError("it is a link")
    # Only for these does zipfile stop at the stated size; bzip2 and LZMA can swell without bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DataError("it is packed by an unusual method")
    content = io.BytesIO()
    try:
        with archive.open(member) as packed:
            shutil.copyfileobj(packed, content)
    except Exception as error:
        raise DataError("it is damaged in the zip") from error
    return content.getvalue()


def _files_of_folder(folder: Path) -> list[File]:
    files = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_left_out(name)]
        # os.walk enters no link. Listed as a file, it is named in the report.
        links = [name for name in folders if Path(place, name).is_symlink()]
        for path in (Path(place, name) for name in names + links if not _is_left_out(name)):
            parts = path.relative_to(folder).parts
            files.append(_file_on_disk(path, parts))
    return sorted(files, key=lambda file: file.parts)


def _file_on_disk(path: Path, parts: tuple[str, ...]) -> File:
    status = path.lstat()

    def read() -> bytes:
        if not stat.S_ISREG(status.st_mode):
            raise DataError("it is a link, or not an ordinary file")
        try:
            return path.read_bytes()
        except OSError as error:
            raise DataError(f"it cannot be opened ({error.strerror})") from error

    dated = datetime.fromtimestamp(max(status.st_mtime, 86_400)).isoformat(timespec="seconds")
    parts = tuple(unicodedata.normalize("NFC", part) for part in parts)
    return File(parts, status.st_size, dated, read)


def _is_left_out(name: str) -> bool:
    return is_junk(name) or (name.startswith(".") and name != "..")


# NAME[_LATE]_USER_UPLOAD_FILE. Typed text and links have no upload; anonymous work has no name.
# A name keeps its combining marks (Hindi, Thai), which \w does not match.
_CANVAS = re.compile(
    r"(?:(?P<name>[\w\xa1-\U0010ffff]*?)_)??(?P<late>LATE_)?"
    r"(?P<key>anon_[A-Za-z0-9]{5}|(?<=_)[1-9]\d*)_"
    r"(?:(?P<number>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
# NAME_NUMBER_assignsubmission_PLUGIN is a folder, or with _FILE after it a file. The name and the
# number are a participant's or a group's. The default group has no number.
_MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<key>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")


@dataclass
class Upload:
    """One person's or one group's files, under the names that they gave them."""

    system: str  # "canvas", "moodle" or "plain"
    key: str  # What ``--match`` knows it by: the number in its name, or a plain file's whole name
    name: str
    label: str  # What a message calls it
    files: list[File] = field(default_factory=list)
    marked_late: bool = False
    number: int = 0  # Canvas numbers its uploads in order.
    time_row: TimeRow | None = None  # Its row in Moodle's worksheet
    group: str = ""  # The group's key, if this is one member's share of a group's upload

    @property
    def dated(self) -> str:
        """The newest file's own date."""
        return max(file.dated for file in self.files)


def sort_into_uploads(
    files: list[File], is_known: Callable[[str], bool], stem: str
) -> list[Upload]:
    """Group ``files``. ``stem`` is the zip's own name, which a folder around them often has."""
    while _is_wrapped(files, is_known, stem):
        files = [replace(file, parts=file.parts[1:]) for file in files]
    canvas_names = defaultdict(set)
    for file in files:
        if match := _CANVAS.fullmatch(file.path):
            canvas_names[match["key"]].add(match["name"])

    uploads: dict[tuple[str, str], Upload] = {}

    def upload_of(system: str, key: str, name: str, label: str) -> Upload:
        return uploads.setdefault((system, key), Upload(system, key, name, label.strip()))

    for file in files:
        top, below = file.parts[0], file.parts[1:]
        canvas = None if below else _CANVAS.fullmatch(top)
        if moodle := _MOODLE.fullmatch(top):
            name, number = moodle["name"], moodle["key"]
            label = f"{name} (Moodle number {number})" if number else name
            upload = upload_of("moodle", number or name, name, label)
            parts = below or (moodle["file"] or top,)
        # With two names on one number, the files only look like Canvas's: ann_2027_11_a.ipynb.
        elif canvas and len(canvas_names[canvas["key"]]) == 1:
            name, key = canvas["name"] or "", canvas["key"]
            upload = upload_of("canvas", key, name, f"{name} (Canvas user {key})")
            upload.marked_late |= bool(canvas["late"])
            upload.number = max(upload.number, int(canvas["number"] or 0))
            parts = (canvas["file"] or top,)
        else:
            name = top if below else top[: len(top) - len(file.suffix)]
            upload, parts = upload_of("plain", top, name, top), below or (top,)
        upload.files.append(replace(file, parts=parts))
    for upload in uploads.values():
        if upload.system == "canvas":
            upload.files = _with_module_names(upload.files)
    return list(uploads.values())


def is_from_lms(name: str) -> bool:
    """Whether Canvas or Moodle made this name of a file or folder.

    >>> is_from_lms("madeupann_LATE_11_501_work-1.ipynb"), is_from_lms("s017_work.ipynb")
    (True, False)
    """
    return bool(_CANVAS.fullmatch(name) or _MOODLE.fullmatch(name))


def _is_wrapped(files: list[File], is_known: Callable[[str], bool], stem: str) -> bool:
    """Whether all is in one folder that holds the class, and not one student's work."""
    tops = {file.parts[0] for file in files}
    if len(tops) != 1 or any(len(file.parts) == 1 for file in files):
        return False
    top, inside = tops.pop(), {file.parts[1] for file in files}
    if is_known(top) or _MOODLE.fullmatch(top):
        return False
    names = (re.sub(r"\.(ipynb|zip)$", "", name) for name in inside)
    return top == stem or any(map(is_from_lms, inside)) or any(map(is_known, names))


def _with_module_names(files: list[File]) -> list[File]:
    """Canvas calls a resubmitted helper.py helper-1.py, under which nothing can import it.

    Its zip holds one attempt only, so part-1.py and part-2.py are two files, and keep their names.
    """
    names = [re.sub(r"-\d+(?=\.py$)", "", file.name) for file in files]
    uses = Counter(names)
    return [
        replace(file, parts=(name,)) if uses[name] == 1 else file
        for file, name in zip(files, names, strict=True)
    ]
