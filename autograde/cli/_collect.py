"""``class collect``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograde.cli._chapter import Chapter, find
from autograde.cli._console import say

if TYPE_CHECKING:
    pass


def collect(
    chapter: Chapter,
    origin: Annotated[
        Path | None,
        typer.Option("--from", help="A folder of STUDENT.ipynb files or STUDENT/ folders."),
    ] = None,
) -> None:
    """Bring in students' work, from the exchange or from a folder."""
    from autograde.course import collect_exchange, collect_folder

    course, chapter = find(chapter)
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
