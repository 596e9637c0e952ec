"""Set a practical: write its outline, and a key and a paper for each student.

The pipelines bring torch, so the rest of the package imports only ``papers``.
"""

import contextlib
import re
from collections.abc import Callable, Collection

from autograde.course.folder import Course, is_student_id
from autograde.course.papers import (
    is_practical,
    key_path,
    original_of,
    read_practical,
    update_practical,
)
from autograde.course.releasing.releases import generate
from autograde.doctor.bug_bank.pipelines import PIPELINES
from autograde.i18n import speaking
from autograde.notebooks import notebook_bytes
from autograde.practical import paper
from autograde.practical.draws import draw_paper, paper_code, pipelines_for
from solutions import DataError
from solutions.files import write_whole


def set_practical(
    course: Course,
    name: str,
    chapters: Collection[int] = (),
    *,
    resit_of: str | None = None,
    on_notice: Callable[[str], None] = lambda sentence: None,
) -> list[str]:
    """Make the practical ``name``, or add papers for new students. No key is ever replaced.

    Args:
        course: The course, whose roster says who gets a paper.
        name: The assignment's name.
        chapters: The numbers of its chapters, which are needed only the first time. A resit has
            by default those of the practical that it repeats.
        resit_of: An earlier practical. The better of a student's two marks then counts, once.
            "none" says that it is no resit.
        on_notice: Gets each note for the instructor.

    Returns:
        The students who had no paper before.
    """
    if not re.fullmatch(r"\w[\w-]{0,59}", name) or name.casefold() == "none":
        raise DataError(f'"{name}" cannot name a practical.\nUse letters, digits, _ and -.')
    if not (students := list(filter(is_student_id, course.students()))):
        raise DataError(
            "The course has no students, and each needs a paper of their own.\n"
            "Add them with: loaderlab class init . --roster FILE"
        )
    earlier = _repeated(course, name, resit_of) if resit_of else ""
    problems = _problems(course, name, chapters, earlier)
    update_practical(course, name, problems=problems)
    if resit_of:
        update_practical(course, name, resit_of=earlier)
    pipelines = [PIPELINES[kind] for kind in problems]
    secret = f"{course.secret_seed} {name}"
    new = [student for student in students if not key_path(course, name, student).is_file()]
    with speaking(course.language):
        if not (source := course.folder("source", name) / f"{name}.ipynb").is_file():
            write_whole(source, notebook_bytes(paper.outline(name, pipelines)))
        for student in new:
            variants = draw_paper(pipelines, secret, student)
            key = paper.key(name, variants, student, paper_code(secret, student))
            write_whole(key_path(course, name, student), notebook_bytes(key))
    generate(course, name, on_notice=on_notice)
    return new


def _repeated(course: Course, name: str, resit_of: str) -> str:
    """The original of the practical that ``resit_of`` names; empty for "none"."""
    if resit_of.casefold() == "none":
        return ""
    others = [item for item in course.chapters() if is_practical(course, item) and item != name]
    others = [item for item in others if original_of(course, item) != name]
    if resit_of not in others:
        raise DataError(
            f'{name} cannot be a resit of "{resit_of}".\n'
            f"Name an earlier practical: {', '.join([*others, 'none'])}."
        )
    return original_of(course, resit_of)


def _problems(course: Course, name: str, chapters: Collection[int], earlier: str) -> list[str]:
    """The ids of the practical's pipelines, which are fixed when it is first made."""
    asked = pipelines_for(chapters)
    if fixed := read_practical(course, name).get("problems"):
        had = [PIPELINES[kind].chapters for kind in fixed]
        if asked and [pipeline.chapters for pipeline in asked] != had:
            raise DataError(
                f"{name} is on other chapters, and its papers may have been handed out.\n"
                "Leave --chapters out, or give the new practical another name."
            )
        return fixed
    taken = {item.name.casefold(): item.name for item in course.folder("source").glob("*")}
    with contextlib.suppress(DataError):  # A practical named "1" would hide chapter 1.
        taken[name.casefold()] = course.chapter(name)
    if other := taken.get(name.casefold()):
        raise DataError(
            f'The course already has an assignment "{name}": {other}.\n'
            "Choose another name, as in: loaderlab class practical midterm --chapters 1-4"
        )
    if not (asked or earlier):
        raise DataError(f"{name} needs chapters.\nName them, as in: --chapters 1-4")
    return [pipeline.id for pipeline in asked] or read_practical(course, earlier)["problems"]
