"""Turn a chapter's source into the students' copy, and hand it out."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.converters import GenerateAssignment
from nbgrader.utils import rmtree

from autograde.course.config import CONFIG_FILE
from autograde.course.exchange import hand_out
from autograde.course.folder import Course
from autograde.course.grading.session import as_nbgrader
from autograde.course.masters import AUTOTEST, Master, named_cells, remember_release
from autograde.course.nbgrader_internals import RaisingConverter, import_steps, is_step
from autograde.course.papers import is_practical, write_papers
from autograde.course.releasing import checks
from autograde.course.releasing.gradebook import save_release
from autograde.notebooks import read_notebook, role
from solutions import DataError


class _Generate(RaisingConverter, GenerateAssignment):
    pass


def release(
    course: Course, chapter: str, *, on_notice: Callable[[str], None] = lambda sentence: None
) -> Path | None:
    """Generate and test a chapter, and put it in the exchange: ``class release``.

    Args:
        course: The course.
        chapter: The full name, which ``course.chapter("1")`` gives.
        on_notice: Gets each note for the instructor, such as why the exchange was not used.

    Returns:
        The chapter's place in the exchange, or ``None`` if it was not put there.
    """
    generate(course, chapter, run_answers=True, on_notice=on_notice)
    return hand_out(course, chapter, on_notice)


def generate(
    course: Course,
    chapter: str,
    *,
    run_answers: bool = False,
    on_notice: Callable[[str], None] = lambda sentence: None,
) -> None:
    """Write ``release/CHAPTER`` from ``source/CHAPTER``, and its cells into the gradebook.

    A source that is not fit to hand out raises ``DataError``, and leaves the last release in place.
    """
    sources = _read_notebooks(course.folder("source", chapter))
    for name, notebook in sources.items():
        path = course.folder("source", chapter) / f"{name}.ipynb"
        checks.refuse_bad_markers(course, notebook, path)
        checks.refuse_mismatched_points(notebook, path)
    with course.locked(), as_nbgrader(course):
        folder = course.folder("release", chapter)
        with contextlib.suppress(DataError):  # A damaged copy is one reason to release again.
            remember_release(course.directory, chapter, _read_notebooks(folder))
        with _restored_on_error(folder):
            masters = _convert(course, chapter, sources)
            checks.refuse_leaks(course, chapter, sources, masters)
            # A practical's answers are in its keys, and each is run when its paper is graded.
            if run_answers and not is_practical(course, chapter):
                checks.refuse_failing_answers(course, chapter, masters)
            save_release(course, chapter, masters)
        if is_practical(course, chapter) and (kept := write_papers(course, chapter)):
            on_notice(
                f"Someone has worked in papers/{chapter}, so these are left as they are: "
                f"{', '.join(kept)}. For a fresh paper, move that folder away and repeat this."
            )


def _read_notebooks(folder: Path) -> dict[str, NotebookNode]:
    return {path.stem: read_notebook(path) for path in sorted(folder.glob("[!.]*.ipynb"))}


@contextlib.contextmanager
def _restored_on_error(folder: Path) -> Iterator[None]:
    """Move ``folder`` aside for the block, and put it back if the block fails."""
    aside = folder.with_name(f".{folder.name}.previous")
    if folder.exists():
        _remove(aside)
        folder.rename(aside)
    try:
        yield
    except BaseException:
        _remove(folder)
        if aside.exists():
            aside.rename(folder)
        raise
    _remove(aside)


def _remove(folder: Path) -> None:
    if folder.exists():
        rmtree(str(folder))


def _convert(
    course: Course, chapter: str, sources: Mapping[str, NotebookNode]
) -> dict[str, Master]:
    """Have nbgrader write the students' copy, and keep what it would save in the gradebook."""
    with_tests: dict[str, dict[str, NotebookNode]] = {}

    def keep_cells(notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        for cell in notebook.cells:
            _drop_model_images(cell)
        with_tests[resources["nbgrader"]["notebook"]] = {
            name: copy.deepcopy(cell)
            for name, cell in named_cells(notebook).items()
            if any(role(cell).get(key) for key in ("grade", "solution", "task", "locked"))
        }
        return notebook, resources

    generator = course.tool(_Generate, chapter, force=True, no_database=True)
    has_autotests = any(AUTOTEST in cell.source for item in sources.values() for cell in item.cells)
    generator.preprocessors = [
        keep_cells if is_step(step, preprocessors.SaveCells) else step
        for step in import_steps(generator.preprocessors)
        # This step starts a kernel even when it has nothing to do.
        if has_autotests or step is not preprocessors.InstantiateTests
    ]
    if keep_cells not in generator.preprocessors:
        raise DataError(
            f"{CONFIG_FILE}: without SaveCells in c.GenerateAssignment.preprocessors, nothing can "
            "be graded.\nPut that step back."
        )
    try:
        generator.start()
    except (DataError, OSError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise DataError(
            f"{course.folder('source', chapter)}: nbgrader cannot make the students' copy: "
            f"{reason}.\nCorrect the notebook, then run: loaderlab class release {chapter}"
        ) from error
    released = _read_notebooks(course.folder("release", chapter))
    return {name: Master(released[name], cells) for name, cells in with_tests.items()}


def _drop_model_images(cell: NotebookNode) -> None:
    """nbgrader takes out the text of a written answer, but leaves the images pasted into it."""
    if role(cell).get("solution") and "attachments" in cell:
        text = unquote(cell.source)
        cell.attachments = {key: image for key, image in cell.attachments.items() if key in text}
