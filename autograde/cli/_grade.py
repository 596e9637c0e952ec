"""``class grade`` and ``demo``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Column, Table

from autograde.cli._chapter import Chapter, find
from autograde.cli._console import progress, say, short

if TYPE_CHECKING:
    from autograde.course import Course

_JOBS = min(os.cpu_count() or 1, 4)


def grade(
    chapter: Chapter,
    jobs: Annotated[int, typer.Option(min=1, help="How many notebooks run at once.")] = _JOBS,
    force: Annotated[bool, typer.Option("--force", help="Grade unchanged work again.")] = False,
) -> None:
    """Grade new and changed work in submitted/, and write feedback pages."""
    _grade(*find(chapter), jobs=jobs, force=force)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the class goes.")] = Path(
        "demo-class"
    ),
) -> None:
    """Build a small made-up class, grade it for real, and show the marks."""
    from autograde.demo import build_class

    say("Making up a class and grading it. This takes about a minute.")
    course, chapter = build_class(folder)
    _grade(course, chapter, jobs=_JOBS, force=False)
    page = next(course.folder("feedback", chapter, "demo-careless").glob("*.html"), None)
    if page:
        say(f"Open this one in a browser: {page.as_uri()}")
    say(f"Then try, inside {short(course.root)}: loaderlab class export")


def _grade(course: "Course", chapter: str, *, jobs: int, force: bool) -> None:
    from autograde.course import grade

    with progress(f"Grading {chapter}") as advance:
        marks = grade(course, chapter, jobs=jobs, force=force, on_progress=advance)
    if all(mark.status == "missing" for mark in marks):
        say(f"Nothing to grade in {short(course.folder('submitted', chapter, 'STUDENT'))}")
        say(f"Bring the work in with: loaderlab class collect {chapter}")
        return
    table = Table(
        Column("Student", overflow="fold"),
        Column("Status", no_wrap=True),
        Column("Mark", justify="right", no_wrap=True),
        Column("Note", overflow="fold"),
        title=chapter,
        box=box.SIMPLE_HEAD,
    )
    for mark in marks:
        score = "" if mark.score is None else f"{round(mark.score, 2):g} / {mark.max_score:g}"
        table.add_row(
            mark.student, mark.status, score, mark.note, style=None if score else "yellow"
        )
    say(table)
    say(f"Feedback pages are in {short(course.folder('feedback', chapter, 'STUDENT'))}")
    if any(mark.status == "grader fault" for mark in marks):
        raise typer.Exit(1)
