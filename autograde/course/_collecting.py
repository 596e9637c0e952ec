"""Bring students' work into ``submitted/``, from nbgrader's exchange or from a plain folder."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.exchange import ExchangeError
from nbgrader.exchange.default import ExchangeCollect

from autograde.course._folder import STUDENT_ID_RULE, Course, is_litter, is_student_id
from autograde.course._marks import digest_of
from autograde.course._releasing import HAS_EXCHANGE
from autograde.notebooks import grade_ids, read_notebook
from solutions import DataError
from solutions._writing import write_whole


@dataclass
class Collected:
    """Whose work came in, and for each thing left behind, why."""

    new: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)


class _Collect(ExchangeCollect):
    def init_src(self) -> None:
        super().init_src()
        # Work that came another way has no timestamp. nbgrader would delete it, newer or not.
        self.passed_over = {
            record["username"] for record in self.src_records if record["username"] in self.undated
        }
        self.src_records: list[dict[str, str]] = [
            record for record in self.src_records if record["username"] not in self.undated
        ]


def collect_exchange(course: Course, chapter: str) -> Collected:
    """Take each student's latest submission from the exchange."""
    remedy = f"collect from a folder: loaderlab class collect {chapter} --from FOLDER"
    if not HAS_EXCHANGE:
        raise DataError(f"nbgrader's exchange does not run on Windows.\nInstead, {remedy}")
    before = {
        name: digest_of(course.folder("submitted", chapter, name)) for name in course.students()
    }
    undated = {
        name
        for name, digest in before.items()
        if digest and not (course.folder("submitted", chapter, name) / "timestamp.txt").exists()
    }
    step = course.tool(_Collect, chapter, update=True, undated=undated)
    try:
        step.start()
    except (ExchangeError, RuntimeError, ValueError) as error:
        raise DataError(
            f"Collecting from the exchange failed. {error}\n"
            f"Run `loaderlab class release {chapter}` first, or {remedy}"
        ) from error
    collected = Collected()
    for student in sorted(record["username"] for record in step.src_records):
        if not before.get(student):
            collected.new.append(student)
        elif before[student] != digest_of(course.folder("submitted", chapter, student)):
            collected.replaced.append(student)
        else:
            collected.unchanged.append(student)
    for student in sorted(step.passed_over):
        folder = course.folder("submitted", chapter, student)
        collected.left[student] = f"{folder} came another way; move it away to take this one"
    return collected


def collect_folder(course: Course, chapter: str, folder: Path) -> Collected:
    """Take ``STUDENT.ipynb`` files and ``STUDENT/`` folders. Older work goes to ``replaced/``."""
    if not folder.is_dir():
        raise DataError(
            f"{folder} is not a folder.\n"
            "Name one that holds STUDENT.ipynb files or STUDENT/ folders. Unpack a zip first."
        )
    expected = course.cell_names(chapter)
    known = {student.casefold(): student for student in course.students()}
    entries = defaultdict(list)
    collected = Collected()
    for entry in sorted(folder.iterdir()):
        if is_litter(Path(entry.name)):
            continue
        student = entry.name if entry.is_dir() else entry.stem
        for name in expected:
            student = student.removesuffix(Path(name).stem).rstrip("_- ")
        if not entry.is_dir() and entry.suffix != ".ipynb":
            collected.left[entry.name] = "not a notebook"
        elif not is_student_id(student):
            collected.left[entry.name] = f"its name does not say whose it is: {STUDENT_ID_RULE}"
        else:
            entries[known.setdefault(student.casefold(), student)].append(entry)

    for student, own in entries.items():
        try:
            files = _choose(own, expected)
        except DataError as error:
            collected.left[", ".join(entry.name for entry in own)] = str(error)
            continue
        target = course.folder("submitted", chapter, student)
        if all(
            (target / name).is_file() and (target / name).read_bytes() == content
            for name, content in files.items()
        ):
            collected.unchanged.append(student)
            continue
        if target.exists():
            _set_aside(target, course.root / "replaced" / student / chapter)
            collected.replaced.append(student)
        else:
            collected.new.append(student)
        for name, content in files.items():
            write_whole(target / name, content)
    return collected


def _choose(entries: list[Path], expected: dict[str, set[str]]) -> dict[str, bytes]:
    """For each notebook of the chapter, the one file among a student's that is it."""
    paths = [entry for entry in entries if entry.is_file()] + [
        path
        for entry in entries
        for path in sorted(entry.rglob("*.ipynb"))
        if path.is_file() and not is_litter(path.relative_to(entry))
    ]
    files = {}
    for name, cells in expected.items():
        found = [path for path in paths if path.name == name or _may_be(path, cells, len(paths))]
        # In a whole workspace, `reset` may have left older copies beside the chapter's folder.
        found = [path for path in found if "_old_" not in path.parent.name] or found
        if len({path.read_bytes() for path in found}) > 1:
            raise DataError(f"{len(found)} different notebooks could be {name}; keep one")
        if found:
            files[name] = found[0].read_bytes()
    if not files:
        raise DataError("no notebook with this chapter's exercises")
    return files


def _may_be(path: Path, cells: set[str], candidates: int) -> bool:
    try:
        return not cells.isdisjoint(grade_ids(read_notebook(path)))
    except DataError:
        # A student whose only file is damaged did hand in: that is "unreadable", not "missing".
        return candidates == 1


def _set_aside(folder: Path, archive: Path) -> None:
    archive.mkdir(parents=True, exist_ok=True)
    places = (archive / str(number) for number in itertools.count(1))
    folder.rename(next(place for place in places if not place.exists()))
