"""Put the course's files into a workspace, and never overwrite a student's work."""

import contextlib
import hashlib
import itertools
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode, v4

from autograde.chapters import Chapter, all_chapters, all_pages, full_name
from autograde.editions import edition, edition_bytes
from autograde.i18n import ENGLISH, NOTEBOOK_KEY, catalogue, known
from autograde.notebooks import (
    is_test,
    notebook_bytes,
    read_notebook,
    student_copy,
    written_content,
)
from autograde.overview import MANIFEST, find_exercises, progress_output, workspace_around
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole

FIRST_PAGE = "00_start_here.ipynb"
TEMPLATE = Path(__file__).with_name("first_page.md")
_KERNEL = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}


@dataclass
class Changes:
    """Names of files, from the workspace's top."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # Changed by both student and course.


def default_folder() -> Path:
    """The workspace that the current folder is in or holds, or else ``./workspace``."""
    usual = Path.cwd() / "workspace"
    if folder := workspace_around(Path.cwd()) or workspace_around(usual):
        return folder
    found = sorted(manifest.parent for manifest in Path.cwd().glob(f"*/{MANIFEST}"))
    if len(found) > 1:
        names = ", ".join(folder.name for folder in found)
        raise DataError(f"{Path.cwd()} holds several workspaces: {names}.\nGo into one first.")
    return found[0] if found else usual


def find_workspace() -> Path:
    """The :func:`default_folder`, which must be a workspace already."""
    if not ((folder := default_folder()) / MANIFEST).is_file():
        raise DataError(
            f"There is no workspace in or around {Path.cwd()}.\n"
            "Go into yours first, or make one with: loaderlab start"
        )
    return folder


def exercises_in(workspace: Path) -> list[Path]:
    """The exercises notebooks of the chapters handed out so far, or where they belong."""
    handed_out = {workspace / name for name in _read_manifest(workspace)}
    paths = (find_exercises(workspace, chapter) for chapter in all_chapters())
    return [path for path in paths if path in handed_out or path.exists()]


def lay_out(workspace: Path, *, language: str | None = None) -> Changes:
    """Add the files that are lacking, and bring the untouched ones up to date.

    The workspace remembers ``language``, which is English until one is given.
    """
    if workspace.exists() and not workspace.is_dir():
        raise DataError(f"{workspace} is a file.\nName a folder for the workspace.")
    language = language or _language(workspace)
    files = {FIRST_PAGE: notebook_bytes(first_page(workspace, language))}
    files |= {path.name: edition_bytes(path, language) for path in all_pages()}
    for chapter in all_chapters():
        files |= _files_of(chapter, language)
    return _hand_out(workspace, files, language)


def reset(workspace: Path, chapter: str) -> tuple[Path, Path | None]:
    """Give a fresh copy of a chapter. Return its folder, and that of the old copy, if any."""
    name = full_name(chapter, [chapter.name for chapter in all_chapters()])
    language = _language(workspace)  # This refuses a newer workspace before anything is moved.
    files = _files_of(Chapter(name), language)
    folder, old = workspace / name, None
    if contents := sorted(folder.glob("*")):
        candidates = (workspace / f"{name}_old_{number}" for number in itertools.count(1))
        old = next(candidate for candidate in candidates if not candidate.exists())
        _move_all(contents, old)  # The folder itself stays: a terminal or a kernel may be in it.
    _hand_out(workspace, files, language)
    return folder, old


def _move_all(paths: list[Path], new_folder: Path) -> None:
    """Move all of them, or none: Windows refuses to move a file that a program has open."""
    with contextlib.ExitStack() as undo:
        new_folder.mkdir()
        undo.callback(new_folder.rmdir)
        for path in paths:
            undo.callback(path.rename(new_folder / path.name).rename, path)
        undo.pop_all()


def _files_of(chapter: Chapter, language: str) -> dict[str, bytes]:
    files = {}
    for path in sorted(chapter.lesson.parent.rglob("*")):
        name = path.relative_to(chapter.lesson.parent.parent)
        if path == chapter.exercises:
            files[name.as_posix()] = notebook_bytes(student_copy(edition(path, language)))
        elif path in (*chapter.notebooks, *chapter.diagrams):
            files[name.as_posix()] = edition_bytes(path, language)
        elif path.is_file() and not any(map(_is_generated, name.parts)):
            files[name.as_posix()] = path.read_bytes()
    return files


def _is_generated(name: str) -> bool:
    return name.startswith((".", "__")) or name == "runs"  # TensorBoard's logs


def _hand_out(workspace: Path, files: dict[str, bytes], language: str) -> Changes:
    handed_out = _read_manifest(workspace)
    changes = Changes()
    for name, content in files.items():
        path, latest = workspace / name, _digest(name, content)
        if not path.exists():
            write_whole(path, content)
            changes.added.append(name)
        elif (present := _digest(name, before := path.read_bytes())) == latest:
            if written_content(before) != written_content(content):  # The progress has moved on.
                write_whole(path, content)
        elif present == handed_out.get(name):
            write_whole(path, content)
            changes.updated.append(name)
        else:
            if handed_out.get(name) != latest:
                changes.outdated.append(name)
            continue
        handed_out[name] = latest
    write_record(workspace / MANIFEST, "workspace", language=language, files=handed_out)
    return changes


def _read_manifest(workspace: Path) -> dict[str, str]:
    """A digest of each file as it was handed out, which tells whether it has been touched."""
    # Without a manifest, every file that differs counts as the student's own.
    files = read_record(workspace / MANIFEST, "workspace").get("files")
    return files if isinstance(files, dict) else {}


def _language(workspace: Path) -> str:
    return known(read_record(workspace / MANIFEST, "workspace").get("language")) or ENGLISH


def _digest(name: str, content: bytes) -> str:
    # Running the first page's progress cell is no work of the student's.
    return hashlib.sha256(written_content(content, outputs=name != FIRST_PAGE)).hexdigest()


def first_page(workspace: Path, language: str) -> NotebookNode:
    """The progress so far, the chapters, how to work and how to hand in."""
    rows = "\n".join(_row(chapter, language) for chapter in all_chapters())
    text = edition_bytes(TEMPLATE, language).decode().replace("\r\n", "\n")
    above, below = map(str.strip, text.replace("{chapters}", rows).split("{progress}"))
    shown = v4.new_output("display_data", progress_output(workspace, workspace, language))
    cells = [
        v4.new_markdown_cell(above, id="welcome"),
        v4.new_code_cell("import autograde\nautograde.progress()", id="progress", outputs=[shown]),
        v4.new_markdown_cell(below, id="first-page"),
    ]
    for cell in cells:
        cell.metadata.editable = False
    return v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL, NOTEBOOK_KEY: language})


def _row(chapter: Chapter, language: str) -> str:
    heading, _, rest = edition(chapter.lesson, language).cells[0].source.partition("\n")
    summary = " ".join(rest.strip().partition("\n\n")[0].split())
    count = sum(map(is_test, read_notebook(chapter.exercises).cells))
    words = catalogue(language)["first-page"]
    onward = ((words["exercises"], chapter.exercises), (words["further"], chapter.further))
    links = (f"[{text.format(count=count)}]({chapter.name}/{to.name})" for text, to in onward if to)
    columns = (
        f"**[{heading.lstrip('# ')}]({chapter.name}/{chapter.lesson.name})**",
        summary,
        "<br>".join(links),
    )
    return "| " + " | ".join(column.replace("|", r"\|") for column in columns) + " |"
