"""What the commands share: their output, and their common options."""

import contextlib
import os
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from autograde import i18n
from autograde.i18n import LANGUAGES, VARIABLE, known
from solutions import DataError

if TYPE_CHECKING:
    from autograde.course import Course


def say(message: RenderableType = "", *, style: str | None = None) -> None:
    """Print to standard output. Plain text is not wrapped, so that paths can be copied."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(message, style=style, soft_wrap=isinstance(message, str))


def notice(sentence: str) -> None:
    say(f"Note: {sentence}", style="yellow")


def complain(message: str) -> None:
    """Print an error to standard error."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(f"Error: {message}", style="red")


def short(path: Path) -> str:
    """A path from the current folder if it lies inside, and whole otherwise."""
    whole, here = path.resolve(), Path.cwd().resolve()
    return str(whole.relative_to(here) if here in whole.parents else whole)


@contextlib.contextmanager
def progress(label: str, *, counted: bool = False) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal. Yields a function that takes the share done, in 0…1.

    With ``counted`` that is called once for each item, and the bar says "3/60".
    """
    console = Console(stderr=True)
    count = [MofNCompleteColumn()] if counted else []
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), *count)
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(label, total=None if counted else 1)

        def advance(share: float) -> None:
            done = bar.tasks[0].completed + 1 if counted else share
            bar.update(task, completed=done, total=round(done / share) if counted else 1)

        yield advance


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


LanguageOption = Annotated[
    Language | None,
    typer.Option(help="English or Simplified Chinese. It is remembered; at first it is en."),
]


def for_student(key: str, /, **parameters: object) -> str:
    return i18n.say("student", key, **parameters)


def refuse_unknown_language() -> None:
    """A check passes over a mistyped variable, so that it costs no marks. A command can say so."""
    if (name := os.environ.get(VARIABLE)) and not known(name):
        raise DataError(
            f'{VARIABLE} is "{name}", and there is no such edition.\n'
            f"Set it to one of {', '.join(LANGUAGES)}, or unset it."
        )


def read_pairs(texts: list[str] | None, example: str) -> dict[str, str]:
    """The values by name. ``example`` shows the right form in an error."""
    pairs: dict[str, str] = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise DataError(f'"{text}" needs two parts with = between them.\nWrite: {example}')
        if pairs.setdefault(name, value) != value:
            raise DataError(f'"{name}" is given twice.\nKeep one.')
    return pairs


CHAPTER_HELP = "Such as 1, tabular or 01_tabular."
Chapter = Annotated[str, typer.Argument(help=CHAPTER_HELP)]


def find(chapter: str) -> "tuple[Course, str]":
    """The course around the current folder, and the full name of one of its chapters."""
    from autograde.course import Course
    from autograde.course.manual_marks import record_older_results

    course = Course.around(Path.cwd())
    chapter = course.chapter(chapter)
    record_older_results(course, chapter)
    return course, chapter
