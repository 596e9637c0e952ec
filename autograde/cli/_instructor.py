"""``class init|release|collect|grade|export`` and ``demo``."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Column, Table

from autograde.cli._console import progress, say, short
from solutions._writing import write_whole

if TYPE_CHECKING:
    from autograde.course import Course

app = typer.Typer(help="Teach a class: release, collect, grade, export.", no_args_is_help=True)

_CHAPTER_HELP = "Such as 1, tabular or 01_tabular."
_Chapter = Annotated[str, typer.Argument(help=_CHAPTER_HELP)]
# Each kernel holds its own torch, so memory runs out before cores do.
_JOBS = min(os.cpu_count() or 1, 4)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the course goes.")],
    roster: Annotated[
        Path | None, typer.Option(help='A CSV or xlsx class list with a column headed "id".')
    ] = None,
) -> None:
    """Make an nbgrader course with every chapter, or add what an existing one lacks."""
    from autograde.course import create

    course, generated = create(folder, roster=roster)
    say(f"Your course is {course.root}", style="bold")
    say(f"  Generated {', '.join(generated)}" if generated else "  It has every chapter already.")
    say(f"  Students: {len(course.students())}")
    say("Keep the folder private: it holds the answers and the seed of the hidden tests.")
    say(f"Next, inside it: loaderlab class release {course.chapters()[0]}")


@app.command()
def release(chapter: _Chapter) -> None:
    """Make the students' copy of a chapter from its source, and put it in the exchange."""
    from autograde.course import release

    course, chapter = _find(chapter)
    in_exchange = release(course, chapter)
    say(f"The students' copy is in {short(course.folder('release', chapter))}")
    if in_exchange:
        say(f"It is also in the exchange: {short(in_exchange)}")
    else:
        say("Hand it out yourself: nbgrader's exchange does not run on Windows.")


@app.command()
def collect(
    chapter: _Chapter,
    origin: Annotated[
        Path | None,
        typer.Option("--from", help="A folder of STUDENT.ipynb files or STUDENT/ folders."),
    ] = None,
) -> None:
    """Bring in students' work, from the exchange or from a folder."""
    from autograde.course import collect_exchange, collect_folder

    course, chapter = _find(chapter)
    known = course.students()
    found = collect_folder(course, chapter, origin) if origin else collect_exchange(course, chapter)
    say(
        f"{chapter}: {len(found.new)} new, {len(found.replaced)} replaced, "
        f"{len(found.unchanged)} unchanged, {len(found.left)} left behind",
        style="bold",
    )
    for student in found.new:
        say(
            f"  New: {student}"
            + (" (not in the class before)" if known and student not in known else "")
        )
    for student in found.replaced:
        say(f"  Replaced: {student}")
    for name, reason in found.left.items():
        say(f"  Left behind: {name}: {reason}", style="yellow")


@app.command()
def grade(
    chapter: _Chapter,
    jobs: Annotated[int, typer.Option(min=1, help="How many notebooks run at once.")] = _JOBS,
    force: Annotated[bool, typer.Option("--force", help="Grade unchanged work again.")] = False,
) -> None:
    """Grade new and changed work in submitted/, and write feedback pages."""
    _grade(*_find(chapter), jobs=jobs, force=force)


@app.command()
def export(
    chapter: Annotated[str | None, typer.Argument(help=f"{_CHAPTER_HELP} By default all.")] = None,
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


def _find(chapter: str) -> "tuple[Course, str]":
    from autograde.course import Course

    course = Course.around(Path.cwd())
    return course, course.chapter(chapter)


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
