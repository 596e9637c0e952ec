"""``class init`` and ``class release``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograde.cli._chapter import Chapter, find
from autograde.cli._console import say, short

if TYPE_CHECKING:
    pass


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


def release(chapter: Chapter) -> None:
    """Make the students' copy of a chapter from its source, and put it in the exchange."""
    from autograde.course import release

    course, chapter = find(chapter)
    in_exchange = release(course, chapter)
    say(f"The students' copy is in {short(course.folder('release', chapter))}")
    if in_exchange:
        say(f"It is also in the exchange: {short(in_exchange)}")
    else:
        say("Hand it out yourself: nbgrader's exchange does not run on Windows.")
