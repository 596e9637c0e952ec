"""Each made-up student is named for what they hand in."""

import copy
import re
from pathlib import Path

from nbformat import NotebookNode

from autograde.chapters import all_chapters
from autograde.course import Course, create
from autograde.notebooks import grade_id, notebook_bytes, read_notebook
from solutions import DataError
from solutions._writing import write_whole

_NOTICE = "MADE_UP.txt"
_SLIPS = {"shuffle=True": "shuffle=False", "torch.float32": "torch.float64"}


def build_class(root: Path) -> tuple[Course, str]:
    """Make a course with submissions for its first chapter. Return it and that chapter's name."""
    if root.is_file() or (any(root.glob("*")) and not (root / _NOTICE).is_file()):
        raise DataError(
            f"{root} is in use, and the demo would put made-up students into it.\n"
            "Name a new folder: loaderlab demo DIR"
        )
    write_whole(root / _NOTICE, "Made by `loaderlab demo`. No student here is a real person.\n")
    course, _ = create(root)
    chapter = all_chapters()[0]
    name = chapter.exercises.name
    released = read_notebook(course.folder("release", chapter.name) / name)
    answers = {
        grade_id(cell): re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION *\n?", "", cell.source)
        for cell in read_notebook(course.folder("source", chapter.name) / name).cells
        if cell.metadata.get("nbgrader", {}).get("solution")
    }
    model = _filled(released, answers)
    submissions = {
        "demo-model-answers": model,
        "demo-careless": _filled(released, {key: _with_slips(answers[key]) for key in answers}),
        "demo-half-done": _filled(released, dict(list(answers.items())[: len(answers) // 2])),
        "demo-untouched": _filled(released, {}),
        "demo-damaged-file": model[: len(model) // 2],
    }
    for student, content in submissions.items():
        write_whole(course.folder("submitted", chapter.name, student) / name, content)
    with course.gradebook() as gradebook:
        for student in (*submissions, "demo-nothing-sent"):
            gradebook.update_or_create_student(student)
    return course, chapter.name


def _filled(released: NotebookNode, answers: dict[str | None, str]) -> bytes:
    notebook = copy.deepcopy(released)
    for cell in notebook.cells:
        cell.source = answers.get(grade_id(cell), cell.source)
    return notebook_bytes(notebook)


def _with_slips(answer: str) -> str:
    for right, wrong in _SLIPS.items():
        answer = answer.replace(right, wrong)
    return answer
