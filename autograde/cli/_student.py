"""``start``, ``check`` and ``reset``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding
from rich.text import Text

from autograde.cli._console import complain, progress, say, short
from autograde.cli._language import LanguageOption
from solutions import DataError

if TYPE_CHECKING:
    from autograde.workspace import ExerciseResult, NotebookResult

# Each state has a sign as well as a colour, for logs and for colour-blind readers.
_LOOKS = {"passed": ("[+]", "green"), "failed": ("[x]", "red"), "not attempted": ("[ ]", "dim")}


def start(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="By default the one you are in, or ./workspace."),
    ] = None,
    lang: LanguageOption = None,
    launch: Annotated[bool, typer.Option(help="Open JupyterLab.")] = True,
) -> None:
    """Lay out your workspace and open it in JupyterLab. Your changes are never overwritten."""
    from autograde import workspace

    folder = folder or workspace.default_folder()
    changes = workspace.lay_out(folder, language=lang.value if lang else None)
    say(f"Your workspace is {folder.resolve()}", style="bold")
    for verb, names in (("Added", changes.added), ("Updated", changes.updated)):
        for name in names:
            say(f"  {verb} {name}")
    for name in changes.outdated:
        chapter, slash, _ = name.partition("/")
        remedy = f"run: loaderlab reset {chapter}" if slash else "delete yours and start again."
        say(f"  Kept your {name}. For the course's newer one, {remedy}", style="yellow")
    if launch:
        say("Opening JupyterLab. Leave this window open; press Ctrl+C twice here to stop.")
        workspace.launch(folder)


def reset(
    chapter: Annotated[str, typer.Argument(help="Such as 1, tabular or 01_tabular.")],
) -> None:
    """Get a fresh copy of a chapter. The old one is kept beside it."""
    from autograde import workspace

    fresh, old = workspace.reset(workspace.find_workspace(), chapter)
    say(f"A fresh copy is in {short(fresh)}")
    if old:
        say(f"Your old copy is in {short(old)}")
        say(
            "If the chapter is open in JupyterLab, close its tabs without saving and open it again."
        )


def check(
    notebooks: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[NOTEBOOK]...", help="By default all exercises in your workspace."),
    ] = None,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds allowed for each cell.")] = 60,
) -> None:
    """Run your exercises afresh, and show your marks and what to mend."""
    from autograde import workspace

    paths = [
        path
        for given in notebooks or workspace.exercises_in(workspace.find_workspace())
        for path in sorted(given.glob("*_exercises.ipynb")) or [given]
    ]
    exercises, unreadable = [], 0
    for path in paths:
        try:
            with progress(f"Running {path.name}") as advance:
                result = workspace.check_notebook(path, timeout=timeout, on_cell=advance)
        except DataError as error:
            complain(str(error))
            unreadable += 1
        else:
            _show(path, result)
            exercises += result.exercises
    if len(paths) > 1 and exercises:
        left_out = f" ({unreadable} of the notebooks could not be read)" if unreadable else ""
        say(f"In all: {_summary(exercises)}{left_out}", style="bold")
    if waiting := [exercise for exercise in exercises if exercise.status != "passed"]:
        say(f"Next: {waiting[0].name}")
    if unreadable:
        raise typer.Exit(2)


def _show(path: Path, result: "NotebookResult") -> None:
    say(short(path), style="bold")
    width = max(len(exercise.name) for exercise in result.exercises)
    for exercise in result.exercises:
        sign, colour = _LOOKS[exercise.status]
        mark = f"{round(exercise.score, 2):g} / {exercise.max_score:g}"
        say(f"  {sign} {exercise.name:<{width}}  {mark:>8}  {exercise.status}", style=colour)
        for finding in exercise.findings:
            say(Padding(Text(finding), (0, 0, 0, 8), expand=False))
    for note in result.notes:
        say(Padding(Text(f"Note: {note}", style="yellow"), (0, 0, 0, 2), expand=False))
    say(f"  {_summary(result.exercises)}\n")


def _summary(exercises: "list[ExerciseResult]") -> str:
    passed = sum(exercise.status == "passed" for exercise in exercises)
    score = round(sum(exercise.score for exercise in exercises), 2)
    max_score = sum(exercise.max_score for exercise in exercises)
    return f"{passed} of {len(exercises)} exercises passed, {score:g} / {max_score:g} marks"
