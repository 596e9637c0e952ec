"""Run the instructor's own notebook in the worker, to learn which checks each test cell makes.

A student's kernel therefore never says what is checked, nor supplies the judge.
"""

import _thread
import contextlib
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import mock

from IPython.core.interactiveshell import InteractiveShell
from nbformat import NotebookNode
from traitlets.config import Config

from autograde.cells import grade_id, is_test, role
from autograde.checking.marks import Mark, mark_for
from autograde.runner.launcher import copy_supporting_files
from autograde.runner.messages import in_one_line

if TYPE_CHECKING:
    from autograde.runner.checks import Check


@dataclass
class ModelResult:
    """How a test cell went with the model answers."""

    checks: list["Check"] = field(default_factory=list)
    error: str | None = None
    #: Whether it has checks that the error may have kept us from seeing.
    is_unknown: bool = False
    #: A test worth nothing has been withdrawn, and may be as broken as it likes.
    has_points: bool = True

    @property
    def passed(self) -> bool:
        return not self.error and all(check.model_score == 1 for check in self.checks)


class _Shell(InteractiveShell):
    def enable_gui(self, gui: str | None = None) -> None:
        """Let ``%matplotlib inline`` pass."""

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        """Nobody would read it."""


def uses_checks(model: NotebookNode) -> bool:
    """Whether the notebook may call ``autograde.check``."""
    return any("autograde" in cell.source for cell in model.cells if cell.cell_type == "code")


def run_model(
    model: NotebookNode, files: Path | None, seed: int, seconds: float
) -> dict[str, ModelResult]:
    """Each test cell by its name. A cell that takes over ``seconds`` is interrupted."""
    code = [cell for cell in model.cells if cell.cell_type == "code"]
    is_imported = any(re.search(r"from autograde import .*\bcheck\b", cell.source) for cell in code)
    calls_check = re.compile(r"\bcheck\(" if is_imported else r"\bautograde\.check\(")
    found: dict[str, ModelResult] = {}
    work = Path(tempfile.mkdtemp(), "work")  # It is needed until the worker ends, and goes then.
    copy_supporting_files(files, work)
    _Shell.clear_instance()  # Judges from an earlier notebook keep their own globals.
    config = Config({"HistoryManager": {"enabled": False}})
    shell = _Shell.instance(config=config, ipython_dir=str(work.parent))

    @contextlib.contextmanager
    def back_at(folder: Path, variables: dict[str, Any]) -> Iterator[None]:
        with _inside(folder, work), mock.patch.dict(shell.user_ns, variables), _at_most(seconds):
            yield

    def record(exercise: Any, answer: Any, *, hidden: bool = False, points: float = 1) -> Mark:
        from autograde.runner.checks import Check  # It brings torch.

        at_this_cell = partial(back_at, Path.cwd(), dict(shell.user_ns))
        tried.checks.append(Check(exercise, answer, bool(hidden), seed, at_this_cell))
        return mark_for(1, points)

    with contextlib.ExitStack() as stack:
        stack.enter_context(_inside(work, work))
        if uses_checks(model):
            stack.enter_context(mock.patch("autograde.checking.in_notebook.check", record))
        for cell in code:
            tried = ModelResult()
            with _at_most(seconds):
                result = shell.run_cell(cell.source)
            if error := result.error_before_exec or result.error_in_exec:
                tried.error = in_one_line(error)
                tried.is_unknown = bool(calls_check.search(cell.source))
            if is_test(cell):
                tried.has_points = bool(role(cell).get("points"))
                found[str(grade_id(cell))] = tried
    return found


@contextlib.contextmanager
def _inside(folder: Path, modules: Path) -> Iterator[None]:
    with contextlib.chdir(folder), mock.patch.object(sys, "path", [*sys.path, str(modules)]):
        yield


@contextlib.contextmanager
def _at_most(seconds: float) -> Iterator[None]:
    alarm = threading.Timer(min(seconds, threading.TIMEOUT_MAX), _thread.interrupt_main)
    alarm.start()
    try:
        yield
    finally:
        alarm.cancel()
