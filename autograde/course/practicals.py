"""Set a practical: write its outline, and a key and a paper for each student."""

import re
from collections.abc import Collection

from autograde.course.config import guard_papers
from autograde.course.folder import Course, is_student_id
from autograde.course.papers import key_path, practical_record
from autograde.course.releasing.releases import generate
from autograde.doctor.bug_bank.pipelines import PIPELINES
from autograde.i18n import speaking
from autograde.notebooks import notebook_bytes
from autograde.practical import paper
from autograde.practical.draws import draw_paper, paper_code, pipelines_for
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole


def set_practical(course: Course, name: str, chapters: Collection[int] = ()) -> list[str]:
    """Make the practical ``name``, or add papers for new students. No paper is ever replaced.

    Args:
        course: The course, whose roster says who gets a paper.
        name: The assignment's name.
        chapters: The numbers of its chapters, which are needed only the first time.

    Returns:
        The students who had no paper before.
    """
    if not re.fullmatch(r"\w[\w-]{0,59}", name):
        raise DataError(f'"{name}" cannot name a practical.\nUse letters, digits, _ and -.')
    if not (students := list(filter(is_student_id, course.students()))):
        raise DataError(
            "The course has no students, and each needs a paper of their own.\n"
            "Add them with: loaderlab class init . --roster FILE"
        )
    pipelines = [PIPELINES[kind] for kind in _problems(course, name, chapters)]
    secret = f"{course.secret_seed} {name}"
    new = [student for student in students if not key_path(course, name, student).is_file()]
    with speaking(course.language):
        if not (source := course.folder("source", name) / f"{name}.ipynb").is_file():
            write_whole(source, notebook_bytes(paper.outline(name, pipelines)))
        for student in new:
            variants = draw_paper(pipelines, secret, student)
            key = paper.key(name, variants, student, paper_code(secret, student))
            write_whole(key_path(course, name, student), notebook_bytes(key))
    guard_papers(course.root, course.config)
    generate(course, name)
    return new


def _problems(course: Course, name: str, chapters: Collection[int]) -> list[str]:
    """The ids of the practical's pipelines, which are settled when it is first made."""
    path = practical_record(course.root, name)
    asked = pipelines_for(chapters)
    if settled := read_record(path, "practical").get("problems"):
        had = [PIPELINES[kind].chapters for kind in settled]
        if asked and [pipeline.chapters for pipeline in asked] != had:
            raise DataError(
                f"{name} is on other chapters, and its papers may have been handed out.\n"
                "Leave --chapters out, or give the new practical another name."
            )
        return settled
    taken = [*course.chapters(), *(item.name for item in course.folder("source").glob("*"))]
    if name.casefold() in map(str.casefold, taken):
        raise DataError(f"The course already has an assignment {name}.\nChoose another name.")
    if not asked:
        raise DataError(f"{name} needs chapters.\nName them, as in: --chapters 1-4")
    problems = [pipeline.id for pipeline in asked]
    write_record(path, "practical", problems=problems)
    return problems
