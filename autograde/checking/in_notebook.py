"""What a notebook calls: ``check``, ``expect`` and ``hint``."""

import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.display import display

from autograde import criteria, probes
from autograde.checking.display import in_console
from autograde.checking.evaluation import evaluate, judge_outcomes
from autograde.checking.exercise import Exercise, built_in, find
from autograde.checking.marks import Mark, mark_for
from autograde.checking.probing import captured_output
from autograde.checking.report import Report, hint_as_html
from autograde.checking.tracebacks import describe_error
from autograde.i18n import catalogue, say

_HINTS_GIVEN: Counter[str] = Counter()
#: The course's own exercises whose check has passed in this kernel.
PASSED: set[str] = set()


def check(
    exercise: str | Exercise, answer: Any, *, hidden: bool = False, points: float = 1
) -> Mark:
    """Show how ``answer`` does and, as the last line of a test cell, earn the cell's mark.

    It does not raise for a wrong answer, so in a script write ``assert check(...)``. What the
    answer prints or warns is kept out of the cell.

    Args:
        exercise: An exercise, or its id.
        answer: The function or class to check.
        hidden: Whether to draw other cases, from the secret seed in the course's
            ``loaderlab_course.json``. Outside a course that seed is fixed.
        points: What the cell is worth.

    Returns:
        ``points`` times the lowest score of the cell's checks. It is true only if all passed.

    >>> check("images_to_batch", lambda images: images[:, None] / 255, hidden=True, points=2)
    images_to_batch, hidden cases: passed
    2.0
    """
    # The kernel's first folder, because the notebook may have moved to another since.
    folder = Path(getattr(get_ipython(), "starting_dir", ".")).resolve()
    try:
        with captured_output():  # A first check imports libraries, which may warn.
            report = evaluate(exercise, answer, hidden_seed(folder) if hidden else 0)
    except KeyboardInterrupt as interrupt:
        # It is still raised, so that Run All stops. IPython shows this in place of the traceback.
        told = _interrupted(interrupt)
        interrupt._render_traceback_ = lambda: told  # type: ignore[attr-defined]
        raise
    is_ours = built_in().get(report.exercise) is find(exercise)
    if has_solution := report.passed and is_ours and not hidden and not is_grading():
        PASSED.add(report.exercise)
    return _shown(replace(report, hidden=hidden, has_solution=has_solution), points)


def is_grading() -> bool:
    """Whether ``class grade`` or ``nbgrader autograde`` is running this notebook."""
    return os.environ.get("NBGRADER_EXECUTION") == "autograde"


def _interrupted(interrupt: KeyboardInterrupt) -> list[str]:
    told = [say("report", "interrupted")]
    if (place := describe_error(interrupt))["code"]:
        told.append(say("report", "interrupted at", line=place["line"], code=place["code"]))
    return told


def expect(
    value: Any,
    *,
    shape: Sequence[int | str | None] | None = None,
    dtype: Any = None,
    range: tuple[float, float] | None = None,
    name: str = "result",
    points: float = 1,
) -> Mark:
    """Check a tensor or array in one line. Each property given earns an equal share.

    Args:
        value: The tensor or array.
        shape: Its sizes. A string or ``None`` stands for any size.
        dtype: Its dtype. One of torch's asks for a tensor too.
        range: Its least and greatest allowed value. NaN and infinity lie in no range.
        name: What the report calls it.
        points: What the cell is worth.

    Returns:
        The cell's mark, as :func:`check` gives it.

    >>> import torch
    >>> expect(torch.rand(8, 1, 28, 28), shape=("B", 1, 28, 28), dtype=torch.float32, range=(0, 1))
    result: passed
    1.0
    """
    asked: dict[Any, Any] = {"shape": shape, "dtype": dtype, "range": range}
    weights = {criterion: 1 for criterion, wanted in asked.items() if wanted is not None}
    if not weights:
        raise ValueError("expect needs a shape, a dtype or a range to check.")
    exercise = Exercise(
        name,
        cases=lambda random: [{}],
        probe=lambda answer, case: probes.snapshot(answer, most=sys.maxsize),  # A whole dataset.
        judge=lambda case, record: criteria.array(record, "values", **asked),
        weights=weights,
    )
    outcome = {"record": exercise.probe(value, {}), "error": None, "printed": "", "reference": None}
    return _shown(judge_outcomes(exercise, [({}, outcome)]), points)


def hint(exercise: str | Exercise) -> None:
    """Show the next hint, under those that you have had. Hints cost nothing.

    Args:
        exercise: An exercise, or its id.

    >>> hint("row_fractions")  # doctest: +ELLIPSIS
    Hint 1 of 3...
    """
    exercise = find(exercise)
    hints = exercise.hints or catalogue()["hints"].get(exercise.id, [])
    if not hints:
        show(say("report", "no hints", exercise=exercise.id))
    _HINTS_GIVEN[exercise.id] += 1
    for number, text in enumerate(hints[: _HINTS_GIVEN[exercise.id]], start=1):
        heading = say("report", "hint", number=number, count=len(hints))
        text = " ".join(text.split())
        plain = say("report", "in turn", first=heading, second=text)
        show(plain, {"text/html": hint_as_html(heading, text)})


def _shown(report: Report, points: float) -> Mark:
    bundle, metadata = report._repr_mimebundle_()
    show(bundle["text/plain"], bundle, metadata)
    if not report.passed and os.environ.get("NBGRADER_EXECUTION") == "validate":
        # nbgrader's own Validate shows only stderr. Without any, a stub gets "Partial credit".
        print(bundle["text/plain"], file=sys.stderr)
    return mark_for(report.score, points)


def show(
    text: str, rich: dict[str, str] | None = None, metadata: dict[str, Any] | None = None
) -> None:
    """Print ``text``. A notebook gets its ``rich`` forms too, which are keyed by media type."""
    if rich and hasattr(get_ipython(), "kernel"):
        display({"text/plain": text} | rich, metadata=metadata, raw=True)
    else:
        print(in_console(text))


COURSE_FILE = "loaderlab_course.json"
# Outside a course, hidden tests still run, and on other cases than the visible ones.
_WITHOUT_COURSE = 2**40


def hidden_seed(folder: Path) -> int:
    """The secret seed of the course that ``folder`` lies in."""
    # The outermost file wins: one further in may have come with a submission.
    for parent in reversed([folder, *folder.parents]):
        if (parent / COURSE_FILE).is_file():
            return int(json.loads((parent / COURSE_FILE).read_bytes())["secret_seed"])
    return _WITHOUT_COURSE
