"""A student's commands: ``start``, ``check`` and ``reset``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding
from rich.text import Text

from autograde.checking.display import in_console
from autograde.cli.console import (
    Chapter,
    LanguageOption,
    complain,
    for_student,
    progress,
    say,
    short,
)
from autograde.i18n.language import speaking_as_in
from solutions import DataError

if TYPE_CHECKING:
    from autograde.workspace.checking import ExerciseResult, NotebookResult
    from autograde.workspace.layout import Changes


def start(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR]", help="By default the one in or around here, or ./workspace."
        ),
    ] = None,
    lang: LanguageOption = None,
    launch: Annotated[bool, typer.Option(help="Open JupyterLab.")] = True,
) -> None:
    """Lay out your workspace and open it in JupyterLab. Your changes are never overwritten."""
    from autograde.workspace import launching, layout

    folder = folder or layout.default_folder()
    is_new = not any(folder.glob("*"))
    changes = layout.lay_out(folder, language=lang.value if lang else None)
    with speaking_as_in(folder):
        say(for_student("workspace", folder=folder.resolve()), style="bold")
        if is_new:
            say(f"  {for_student('laid out', count=len(changes.added))}")
        else:
            _tell(changes)
        if launch:
            say(for_student("opening"))
    if launch:  # Only now, so that each kernel goes by its own notebook's language.
        launching.launch(folder)


def reset(chapter: Chapter) -> None:
    """Get a fresh copy of a chapter. The old one is kept beside it."""
    from autograde.workspace import layout

    fresh, old = layout.reset(layout.find_workspace(), chapter)
    with speaking_as_in(fresh):
        say(for_student("fresh copy", folder=short(fresh)))
        if old:
            say(for_student("old copy", folder=short(old)))
            say(for_student("reopen"))


def _tell(changes: "Changes") -> None:
    for verb, names in (("added", changes.added), ("updated", changes.updated)):
        for name in names:
            say(f"  {for_student(verb, name=name)}")
    for name in changes.outdated:
        chapter, slash, _ = name.partition("/")
        kept = for_student("kept in chapter" if slash else "kept", name=name, chapter=chapter)
        say(f"  {kept}", style="yellow")


# Each state has a sign as well as a colour, for logs and for colour-blind readers.
_LOOKS = {"passed": ("[+]", "green"), "failed": ("[x]", "red"), "not attempted": ("[ ]", "dim")}


def check(
    notebooks: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[CHAPTER]...",
            help="A chapter's number or name, or a notebook. By default, all that you have begun.",
        ),
    ] = None,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds allowed for each cell.")] = 60,
) -> None:
    """Run your exercises afresh, and show your marks and what to fix.

    Cells that were deleted, split, copied or moved are repaired as the grader does it.
    If a chapter's notebook is missing or blank, the newest renamed copy with work in it is run.
    Exit 0, whatever the marks; 2: a notebook could not be read.
    """
    from autograde.workspace import layout

    paths = [path for given in notebooks or () for path in _notebooks_named(given)]
    paths = paths or layout.exercises_in(layout.find_workspace())
    exercises, unreadable = [], 0
    for path in paths:
        try:
            with speaking_as_in(path):
                exercises += _check_one(path, timeout, is_named=bool(notebooks))
        except DataError as error:
            complain(str(error))
            unreadable += 1
    with speaking_as_in(paths[0] if paths else Path()):
        if len(paths) > 1 and exercises:
            key = "in all that were read" if unreadable else "in all"
            say(for_student(key, summary=_summary(exercises), count=unreadable), style="bold")
        if waiting := [exercise for exercise in exercises if exercise.status != "passed"]:
            say(for_student("next", name=waiting[0].name))
    if unreadable:
        raise typer.Exit(2)


def _notebooks_named(given: Path) -> list[Path]:
    """The notebooks that a chapter's number or name, a folder or a file stands for."""
    from autograde.chapters import all_chapters, find_chapter
    from autograde.overview import find_exercises
    from autograde.workspace.layout import find_workspace

    if not given.exists() and not given.suffix:
        return [find_exercises(find_workspace(), find_chapter(str(given)))]
    for chapter in all_chapters():
        if given.is_dir() and given.resolve().name == chapter.name:
            return [find_exercises(given.resolve().parent, chapter)]
    return sorted(given.glob("*_exercises.ipynb")) or [given]


def _check_one(path: Path, timeout: int, *, is_named: bool) -> "list[ExerciseResult]":
    from autograde.workspace.checking import check_notebook, not_begun

    # Each run costs seconds, and a beginner's marks would scroll away above the other chapters.
    if not is_named and (waiting := not_begun(path)):
        say(for_student("not begun", name=short(path)), style="dim")
        return waiting
    with progress(for_student("running", name=path.name)) as advance:
        result = check_notebook(path, timeout=timeout, on_cell=advance)
    _show(path, result)
    return result.exercises


def _show(path: Path, result: "NotebookResult") -> None:
    say(short(path), style="bold")
    width = max(len(exercise.name) for exercise in result.exercises)
    for exercise in result.exercises:
        sign, colour = _LOOKS[exercise.status]
        mark = f"{round(exercise.score, 2):g} / {exercise.max_score:g}"
        status = for_student(exercise.status)
        say(f"  {sign} {exercise.name:<{width}}  {mark:>8}  {status}", style=colour)
        for finding in exercise.findings:
            _indented(finding, 8)
    for note in result.notes:
        _indented(for_student("note", note=note), 2, style="yellow")
    say(f"  {_summary(result.exercises)}\n")


def _indented(text: str, columns: int, *, style: str = "") -> None:
    say(Padding(Text(in_console(text, "replace"), style=style), (0, 0, 0, columns), expand=False))


def _summary(exercises: "list[ExerciseResult]") -> str:
    return for_student(
        "summary",
        passed=sum(exercise.status == "passed" for exercise in exercises),
        count=len(exercises),
        score=round(sum(exercise.score for exercise in exercises), 2),
        points=sum(exercise.max_score for exercise in exercises),
    )
