"""A student's progress through the course, read from what their saved notebooks show.

Notebooks are read as plain JSON here: importing nbformat and nbgrader would take seconds.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from autograde.chapters import Chapter, all_chapters
from autograde.i18n import catalogue

#: The file that makes a folder a workspace.
MANIFEST = ".loaderlab_workspace.json"

Cell = dict[str, Any]


@dataclass(frozen=True)
class ChapterProgress:
    """The notebook in which a chapter's exercises are done, and whether each has passed."""

    chapter: Chapter
    notebook: Path
    passed: dict[str, bool]


def progress() -> None:
    """Show how many exercises of each chapter you have passed, with a link to the next one.

    Nothing is run: an exercise counts if its check showed a pass when you last saved its notebook.
    So clearing a notebook's outputs clears its count, until you run it again.

    It needs a workspace around the current folder:

    >>> import contextlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    ...     Path(MANIFEST).touch()
    ...     progress()  # doctest: +ELLIPSIS
    0 of ... exercises passed. Next: read chapter 0, then try ...
    00_basics: 0/...
    """
    from IPython import get_ipython
    from IPython.display import display

    # The kernel's first folder, because the notebook may have moved to another since.
    folder = Path(getattr(get_ipython(), "starting_dir", ".")).resolve()
    if (workspace := workspace_around(folder)) is None:
        print(catalogue()["progress"]["no workspace"].format(folder=folder))
    elif hasattr(get_ipython(), "kernel"):
        display(progress_output(workspace, folder), raw=True)
    else:
        print(progress_output(workspace, folder)["text/plain"])


def workspace_around(folder: Path) -> Path | None:
    """The workspace that ``folder`` is, or is in."""
    return next((top for top in (folder, *folder.parents) if (top / MANIFEST).is_file()), None)


def progress_output(workspace: Path, folder: Path, language: str | None = None) -> dict[str, str]:
    """The progress as plain text, and as Markdown whose links work in a notebook in ``folder``."""
    words = catalogue(language)["progress"]
    rows = [_chapter_progress(workspace, chapter) for chapter in all_chapters()]
    passed = [has_passed for row in rows for has_passed in row.passed.values()]
    count = words["count"].format(passed=sum(passed), count=len(passed))

    def link(text: object, path: Path, place: str = "") -> str:
        return f"[{text}]({quote(Path(os.path.relpath(path, folder)).as_posix())}{place})"

    plain = linked = words["finished"]
    if found := _next_exercise(rows):
        row, name = found
        sentence = words["next" if any(row.passed.values()) else "next chapter"]
        chapter = words["numbered"].format(number=_number(row))
        plain = sentence.format(exercise=name, chapter=chapter)
        linked = sentence.format(
            exercise=link(name, row.notebook, f"#cell-id={name}_task"),
            chapter=link(chapter, workspace / row.chapter.name / row.chapter.lesson.name),
        )
    table = (
        [words["chapter"], *(link(_number(row), row.notebook) for row in rows)],
        [":--", *[":-:"] * len(rows)],
        [words["passed"], *map(_share, rows)],
    )
    lines = ["| " + " | ".join(columns) + " |" for columns in table]
    shares = [f"{row.chapter.name}: {_share(row)}" for row in rows]
    return {
        "text/plain": "\n".join([f"{count} {plain}", *shares]),
        "text/markdown": "\n".join([f"**{count}** {linked}", "", *lines]),
    }


def _number(row: ChapterProgress) -> int:
    return int(row.chapter.name.partition("_")[0])


def _share(row: ChapterProgress) -> str:
    return f"{sum(row.passed.values())}/{len(row.passed)}" + " ✓" * all(row.passed.values())


def _next_exercise(rows: list[ChapterProgress]) -> tuple[ChapterProgress, str] | None:
    """The first that is left, from the last chapter with a pass on: earlier ones may be skipped."""
    start = max((place for place, row in enumerate(rows) if any(row.passed.values())), default=0)
    in_turn = rows[start:] + rows[:start]
    return next(((row, name) for row in in_turn for name, ok in row.passed.items() if not ok), None)


def _chapter_progress(workspace: Path, chapter: Chapter) -> ChapterProgress:
    notebook = find_exercises(workspace, chapter)
    tests = _named(notebook, "grade")
    passed = {
        name.removesuffix("_check"): _shows_a_pass(tests.get(name, {}))
        for name in _named(chapter.exercises, "grade")
    }
    return ChapterProgress(chapter, notebook, passed)


def _shows_a_pass(cell: Cell) -> bool:
    reports = [output.get("metadata", {}).get("loaderlab") for output in cell.get("outputs", [])]
    return {report.get("status") for report in reports if report} == {"passed"}


def find_exercises(workspace: Path, chapter: Chapter) -> Path:
    """The chapter's exercises notebook or, if that holds no work, the newest renamed one that does.

    ``loaderlab start`` puts a blank notebook back beside a renamed one.
    """
    usual = workspace / chapter.name / chapter.exercises.name
    answers = _named(chapter.exercises, "solution").keys()

    def holds_work(path: Path) -> bool:
        cells = (cell for name, cell in _named(path, "solution").items() if name in answers)
        return any("raise NotImplementedError()" not in "".join(cell["source"]) for cell in cells)

    if holds_work(usual):
        return usual
    given = {path.name for path in chapter.notebooks}
    found = (path for folder in (usual.parent, workspace) for path in folder.glob("*.ipynb"))
    others = [path for path in found if path.name not in given and path.is_file()]
    others.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    blank = (path for path in others if answers & _named(path, "solution").keys())
    return next(filter(holds_work, others), usual if usual.exists() else next(blank, usual))


def _named(path: Path, role: str) -> dict[str, Cell]:
    """The cells with this nbgrader role, by name. An absent or damaged notebook has none."""
    try:
        return {
            found["grade_id"]: cell
            for cell in json.loads(path.read_bytes())["cells"]
            if (found := cell["metadata"].get("nbgrader", {})).get(role) and "source" in cell
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
