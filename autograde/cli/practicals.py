"""``class practical`` and ``practice``."""

import itertools
import re
import secrets
from pathlib import Path
from typing import Annotated

import typer

from autograde import i18n
from autograde.cli.console import notice, say, short
from autograde.i18n.language import language_of, speaking_as_in
from solutions import DataError
from solutions.files import write_whole

_CHAPTERS_HELP = "Such as 1-4 or 1,5,7. Each gives one problem; 2 and 3 share one."


def practical(
    name: Annotated[str, typer.Argument(help="The assignment's name, such as midterm.")],
    chapters: Annotated[str | None, typer.Option(metavar="LIST", help=_CHAPTERS_HELP)] = None,
    resit_of: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="An earlier practical, or none. A student's better mark then counts, once. "
            "The chapters are by default the same.",
        ),
    ] = None,
) -> None:
    """Make a debugging practical, with a different paper and a key for each student.

    Run it again after students join: it makes their papers, and changes no other. The same course,
    name and student id always give the same paper. To correct the wording or the points, edit the
    outline in source/NAME/ and run it again. Other files in that folder go with every paper.
    """
    from autograde.course import Course
    from autograde.course.papers import key_path, original_of, paper_path
    from autograde.course.practicals import set_practical

    course = Course.around(Path.cwd())
    numbers = _numbers(chapters) if chapters else ()
    new = set_practical(course, name, numbers, resit_of=resit_of, on_notice=notice)
    say(f"{name}: {len(new)} new, in a class of {len(course.students())}", style="bold")
    say(f"  Give each student only their own: {short(paper_path(course, name, 'STUDENT').parent)}")
    say(f"  Keep the keys private: {short(key_path(course, name, 'STUDENT'))}")
    if (first := original_of(course, name)) != name:
        say(f"  It is a resit of {first}: each student's better mark counts.")
    else:
        say("  It counts in everyone's total. For a resit, add --resit-of NAME.")
    say(f"Afterwards: loaderlab class collect {name} --from DOWNLOAD")


def practice(
    chapters: Annotated[str, typer.Option(metavar="LIST", help=_CHAPTERS_HELP)] = "1-3",
) -> None:
    """Get a new notebook of pipelines with bugs to find, whose checks tell you what is wrong."""
    from autograde.notebooks import notebook_bytes, student_copy
    from autograde.practical import paper
    from autograde.practical.draws import pipelines_for

    pipelines = pipelines_for(_numbers(chapters))
    folder = Path("practice")
    stems = (f"practice_{number}" for number in itertools.count(1))
    stem = next(stem for stem in stems if not any(folder.glob(f"{stem}[._]*")))
    own, key = folder / f"{stem}.ipynb", folder / f"{stem}_key.ipynb"
    with i18n.speaking(language_of(Path.cwd())):
        notebook = paper.practice(pipelines, secrets.randbelow(10**9))
    write_whole(own, notebook_bytes(student_copy(notebook)))
    write_whole(key, notebook_bytes(notebook))
    with speaking_as_in(own):
        say(i18n.say("practical", "practice written", paper=short(own)), style="bold")
        say(i18n.say("practical", "practice open", key=short(key)))


def _numbers(text: str) -> set[int]:
    """The chapters in a list with ranges.

    >>> sorted(_numbers("1-3, 5"))
    [1, 2, 3, 5]
    """
    numbers: set[int] = set()
    for part in re.split("[,，]", text):
        match = re.fullmatch(r"\s*(\d\d?)\s*(?:-\s*(\d\d?)\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise DataError(f'"{text}" is not a list of chapters.\nWrite it like 1-4 or 1,5,7.')
        numbers.update(span)
    return numbers
