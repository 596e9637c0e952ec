"""``class init`` and ``class release``."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograde.cli._chapter import Chapter, find
from autograde.cli._console import say, short
from autograde.cli._language import LanguageOption
from autograde.cli._pairs import read_pairs

if TYPE_CHECKING:
    from autograde.course import Course


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the course goes.")],
    roster: Annotated[
        Path | None,
        typer.Option(help='A class list (CSV or xlsx) from Canvas, Moodle, or with a column "id".'),
    ] = None,
    lang: LanguageOption = None,
) -> None:
    """Make an nbgrader course with every chapter, or add what an existing one lacks."""
    from autograde.course import create
    from autograde.course._creating import in_other_language

    course, generated = create(folder, roster=roster, language=lang.value if lang else None)
    say(f"Your course is {course.root}", style="bold")
    say(f"  Generated {', '.join(generated)}" if generated else "  It has every chapter already.")
    for chapter in in_other_language(course) if lang else ():
        say(
            f"  Kept your {chapter} in its language, as it differs from the course's. For the "
            f"other edition, move {short(course.folder('source', chapter))} away and repeat this.",
            style="yellow",
        )
    say(f"  Students: {len(course.students())}")
    say("Keep the folder private: it holds the answers and the seed of the hidden tests.")
    say(f"Next, inside it: loaderlab class release {course.chapters()[0]}")


def release(
    chapter: Chapter,
    due: Annotated[
        str | None,
        typer.Option(metavar="TIME", help='Such as "2027-01-15 23:59 Europe/Paris", or none.'),
    ] = None,
    late_penalty: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Of the marks earned, for each day begun."),
    ] = None,
    extension: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STUDENT=TIME",
            help="A student's own due date, or none. By itself it hands out nothing anew.",
        ),
    ] = None,
) -> None:
    """Make the students' copy of a chapter from its source, and put it in the exchange."""
    from autograde.course import release
    from autograde.course._lateness import set_terms

    course, chapter = find(chapter)
    extensions = read_pairs(extension, '--extension "s017=2027-01-18 23:59"')
    for_class = due is not None or late_penalty is not None
    # First, so that a mistyped date hands out nothing.
    if for_class or extensions:
        set_terms(course, chapter, due=due, late_penalty=late_penalty, extensions=extensions)
    if for_class or not extensions:
        in_exchange = release(course, chapter)
        say(f"The students' copy is in {short(course.folder('release', chapter))}")
        if in_exchange:
            say(f"It is also in the exchange: {short(in_exchange)}")
        else:
            say("Hand it out yourself: nbgrader's exchange does not run on Windows.")
    _tell_terms(course, chapter)


def _tell_terms(course: "Course", chapter: str) -> None:
    from autograde.course._lateness import due_date, terms_of
    from autograde.course._times import show_time

    if not (due := due_date(course, chapter)):
        return
    terms = terms_of(course, chapter)
    say(f"Due {show_time(due, terms.zone)} ({terms.zone or 'the time zone of this computer'})")
    if terms.percent:
        say(f"  Each day begun after that costs {terms.percent:g}% of the marks earned.")
    for student, until in sorted(terms.extensions.items()):
        say(f"  {student} has until {show_time(datetime.fromisoformat(until), terms.zone)}")
