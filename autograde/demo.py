"""A small made-up class, to try grading. Each student is named for what they hand in."""

import copy
import re
from pathlib import Path

from nbformat import NotebookNode, v4

from autograde.chapters import find_chapter
from autograde.course import Course, create
from autograde.course.config import CONFIG_FILE
from autograde.course.papers import key_path, paper_path
from autograde.course.practicals import set_practical
from autograde.notebooks import grade_id, notebook_bytes, read_notebook
from solutions import DataError
from solutions.files import write_whole

_PRACTICAL = "practical"
_INSTRUCTORS_LINES = re.compile(r"(?m)^( *### (BEGIN|END) SOLUTION *|problem_\d+\.set_key.*)\n?")
_NOTICE = "MADE_UP.txt"
_MISTAKES = {"shuffle=True": "shuffle=False", "torch.float32": "torch.float64"}
_SHORT_LIMIT = """
# So that the demo's endless loop is soon over.
c.Loaderlab.check_seconds = 10
"""
_PATCH = "import autograde\n\nautograde.check = lambda *arguments, **options: None"


def build_class(root: Path) -> tuple[Course, str]:
    """Make a course with submissions for its first chapter. Return it and that chapter's name."""
    if root.is_file() or (any(root.glob("*")) and not (root / _NOTICE).is_file()):
        raise DataError(
            f"{root} is in use, and the demo would put made-up students into it.\n"
            "Name a new folder: loaderlab demo DIR"
        )
    root.mkdir(0o700, parents=True, exist_ok=True)
    write_whole(root / _NOTICE, "Made by `loaderlab demo`. No student here is a real person.\n")
    course, _ = create(root)
    settings = (root / CONFIG_FILE).read_text(encoding="utf-8")
    if _SHORT_LIMIT not in settings:
        write_whole(root / CONFIG_FILE, settings + _SHORT_LIMIT)
        course = Course(root)
    chapter = find_chapter(1)
    name = chapter.exercises.name
    released = read_notebook(course.folder("release", chapter.name) / name)
    answers = _answers_in(course.folder("source", chapter.name) / name)
    model = _filled(released, answers)
    first = next(iter(answers))
    heading = answers[first].partition("\n")[0]
    submissions = {
        "demo-model-answers": model,
        "demo-careless": _filled(released, {key: _with_mistakes(answers[key]) for key in answers}),
        "demo-half-done": _filled(released, dict(list(answers.items())[: len(answers) // 2])),
        "demo-untouched": _filled(released, {}),
        "demo-damaged-file": model[: len(model) // 2],
        "demo-copied-cell": _filled(_with_copy(released, first), answers),
        "demo-renamed-file": model,
        "demo-endless-loop": _filled(
            released, answers | {first: f"{heading}\n    while True:\n        pass"}
        ),
        "demo-dead-kernel": _filled(
            released, answers | {first: f"import os\n\n\n{heading}\n    os._exit(1)"}
        ),
        "demo-patched-check": _filled(released, {}, first=_PATCH),
    }
    for student, content in submissions.items():
        file = "my answers (1).ipynb" if student == "demo-renamed-file" else name
        write_whole(course.folder("submitted", chapter.name, student) / file, content)
    with course.gradebook() as gradebook:
        for student in (*submissions, "demo-nothing-sent"):
            gradebook.update_or_create_student(student)
    return course, chapter.name


def sit_practical(course: Course) -> str:
    """Set the class a practical, and have some of them hand it in. Return its name."""
    set_practical(course, _PRACTICAL, [1, 5])
    file = f"{_PRACTICAL}.ipynb"

    def worked(student: str, *cells: str) -> bytes:
        answers = _answers_in(key_path(course, _PRACTICAL, student))
        paper = read_notebook(paper_path(course, _PRACTICAL, student))
        return _filled(paper, {name: answers[name] for name in cells})

    first, second = (("bugs_1", "fixed_1", "test_1"), ("bugs_2", "fixed_2", "test_2"))
    submissions = {
        "demo-model-answers": worked("demo-model-answers", *first, *second),
        "demo-half-done": worked("demo-half-done", *first),
        "demo-untouched": worked("demo-untouched"),
        "demo-renamed-file": worked("demo-model-answers", *first, *second),
    }
    for student, content in submissions.items():
        write_whole(course.folder("submitted", _PRACTICAL, student) / file, content)
    return _PRACTICAL


def _answers_in(source: Path) -> dict[str | None, str]:
    return {
        grade_id(cell): _INSTRUCTORS_LINES.sub("", cell.source)
        for cell in read_notebook(source).cells
        if cell.metadata.get("nbgrader", {}).get("solution")
    }


def _filled(released: NotebookNode, answers: dict[str | None, str], first: str = "") -> bytes:
    notebook = copy.deepcopy(released)
    for cell in notebook.cells:
        cell.source = answers.get(grade_id(cell), cell.source)
    if first:
        notebook.cells.insert(0, v4.new_code_cell(first, id="own"))
    return notebook_bytes(notebook)


def _with_copy(released: NotebookNode, name: str | None) -> NotebookNode:
    notebook = copy.deepcopy(released)
    place = [grade_id(cell) for cell in notebook.cells].index(name)
    notebook.cells.insert(place, copy.deepcopy(notebook.cells[place]))
    notebook.cells[place].id = "copy"
    return notebook


def _with_mistakes(answer: str) -> str:
    for right, wrong in _MISTAKES.items():
        answer = answer.replace(right, wrong)
    return answer
