"""Turn a chapter's source into the students' copy, and hand it out."""

import sys
from pathlib import Path

from nbgrader.converters import GenerateAssignment
from nbgrader.exchange import ExchangeError
from nbgrader.exchange.default import ExchangeReleaseAssignment
from nbgrader.preprocessors import InstantiateTests

from autograde.course._converting import KeepsCause, convert
from autograde.course._folder import CONFIG_FILE, Course
from autograde.course._points import refuse_mismatched_points
from autograde.notebooks import read_notebook, student_copy
from solutions import DataError

HAS_EXCHANGE = sys.platform != "win32"


class _Generate(KeepsCause, GenerateAssignment):
    pass


def release(course: Course, chapter: str) -> Path | None:
    """Generate a chapter anew and put it in the exchange. Return its place there, if any."""
    generate(course, chapter)
    if not HAS_EXCHANGE:
        return None
    step = course.tool(ExchangeReleaseAssignment, chapter, force=True)
    try:
        step.start()
    except ExchangeError as error:
        raise DataError(
            f"The exchange refused {chapter}: {error}\nCheck c.Exchange.root in {CONFIG_FILE}, "
            f"or hand out {course.folder('release', chapter)} yourself."
        ) from error
    return Path(step.dest_path)


def generate(course: Course, chapter: str) -> None:
    """Write ``release/CHAPTER`` from ``source/CHAPTER``, and its tests into the gradebook."""
    source = course.folder("source", chapter)
    notebooks = {path: read_notebook(path) for path in sorted(source.glob("*.ipynb"))}
    generator = course.tool(_Generate, chapter, force=True)
    if not any("AUTOTEST" in cell.source for item in notebooks.values() for cell in item.cells):
        # This step starts a kernel even when it has nothing to do.
        generator.preprocessors = [
            step for step in generator.preprocessors if step is not InstantiateTests
        ]
    # nbgrader deletes the last release before it looks at the source.
    earlier = {
        path: path.read_bytes() for path in course.folder("release", chapter).glob("*.ipynb")
    }
    try:
        for path, notebook in notebooks.items():
            student_copy(notebook)
            refuse_mismatched_points(notebook, path)
        convert(generator)
    except (DataError, OSError):
        raise
    except Exception as error:
        for path, content in earlier.items():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        reason = str(error).partition("\n")[0].rstrip(".")
        raise DataError(
            f"{source}: nbgrader cannot make the students' copy: {reason}.\n"
            f"Correct the notebook, then run: loaderlab class release {chapter}"
        ) from error
