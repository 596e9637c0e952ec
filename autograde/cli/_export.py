"""``class export``."""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from autograde.cli._chapter import CHAPTER_HELP
from autograde.cli._console import say, short
from solutions._writing import write_whole


class Form(enum.StrEnum):
    csv = "csv"
    canvas = "canvas"
    moodle = "moodle"


def export(
    chapter: Annotated[str | None, typer.Argument(help=f"{CHAPTER_HELP} By default all.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write to this file, in a form that Excel opens.")
    ] = None,
    form: Annotated[
        Form, typer.Option("--format", help="Our own table, or one that Canvas or Moodle imports.")
    ] = Form.csv,
) -> None:
    """Print the marks as CSV. Work that is missing or could not be graded has an empty score."""
    from autograde.course import Course
    from autograde.course._exporting import export

    course = Course.around(Path.cwd())
    table = export(course, [course.chapter(chapter)] if chapter else course.chapters(), form=form)
    if output:
        write_whole(output, table.text.encode("utf-8-sig"))
        say(f"The marks are in {short(output)}")
    elif sys.stdout.isatty():
        say(table.text.rstrip("\n"))
    else:
        # Bytes, so that no student's id is lost to the console's encoding.
        typer.echo(table.text.encode("utf-8"), nl=False)
    for warning in table.warnings:
        typer.echo(f"Note: {warning}", err=True)
