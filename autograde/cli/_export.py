"""``class export``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograde.cli._chapter import CHAPTER_HELP
from autograde.cli._console import say, short
from solutions._writing import write_whole

if TYPE_CHECKING:
    pass


def export(
    chapter: Annotated[str | None, typer.Argument(help=f"{CHAPTER_HELP} By default all.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write to this file, in a form that Excel opens.")
    ] = None,
) -> None:
    """Print the marks as CSV. Work that is missing or could not be graded has an empty score."""
    from autograde.course import Course, marks, marks_as_csv

    course = Course.around(Path.cwd())
    chapters = [course.chapter(chapter)] if chapter else course.chapters()
    table = marks_as_csv(mark for name in chapters for mark in marks(course, name))
    if output:
        write_whole(output, table.encode("utf-8-sig"))
        say(f"The marks are in {short(output)}")
    elif sys.stdout.isatty():
        say(table.rstrip("\n"))
    else:
        # Bytes, so that no student's id is lost to the console's encoding.
        typer.echo(table.encode("utf-8"), nl=False)
