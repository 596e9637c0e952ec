"""The argument that names a chapter of the course around the current folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from autograde.course import Course

CHAPTER_HELP = "Such as 1, tabular or 01_tabular."
Chapter = Annotated[str, typer.Argument(help=CHAPTER_HELP)]


def find(chapter: str) -> "tuple[Course, str]":
    from autograde.course import Course

    course = Course.around(Path.cwd())
    return course, course.chapter(chapter)
