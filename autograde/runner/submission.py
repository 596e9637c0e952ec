"""Run one notebook from top to bottom, whatever its cells do to their kernel.

A statement that hangs, or kills the kernel, is left out: a new kernel runs the cells before it
again, and goes on from there. So it costs only what depends on that one statement.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from nbformat import NotebookNode

from autograde.cells import grade_id, is_test, role
from autograde.i18n import say
from autograde.runner.client import Execution, Kernel, running_kernel
from autograde.runner.launcher import ColdLauncher, Launcher, libraries_for
from autograde.runner.limits import KernelEnded, Settings, time_limit_alone
from autograde.runner.messages import CellOptions, GraderFault, to_frames
from autograde.runner.model import ModelResult
from autograde.runner.outputs import OutputBudget, error_output, mark_test

if TYPE_CHECKING:
    from autograde.runner.checks import Verdict

_MOST_STATEMENTS_LEFT_OUT = 3  # Then the rest of the cell goes too.
_TIMES_THE_MODEL = 20  # A check that is slow even for the model answer gets longer.
_MOST_RESTARTS = 50
_SEEN_LATE = ("memory", "processes", "disk")
_SECONDS_TO_BE_SEEN = 0.5


@dataclass
class _Step:
    """A code cell, and which of its top-level statements must not run again."""

    cell: NotebookNode
    place: str
    skip: list[int] = field(default_factory=list)
    stop: int | None = None
    pause: float = 0
    endings: list[NotebookNode] = field(default_factory=list)


def run_in_place(
    notebook: NotebookNode, folder: Path, *, seconds: float, on_cell: Callable[[float], None]
) -> None:
    """Run a notebook for its own author: as the grader does, but in ``folder`` and unconfined.

    There is no model notebook, so the kernel judges its own checks, and its reports are kept.
    """
    launcher = ColdLauncher()
    launcher.preload(libraries_for(notebook))
    submission = Submission(launcher, time_limit_alone(seconds), folder, {}, in_place=True)
    submission.run(notebook, on_cell=on_cell)


class Submission:
    """Gives a notebook its outputs, and keeps what went wrong."""

    def __init__(
        self,
        launcher: Launcher,
        settings: Settings,
        files: Path | None,
        tests: Mapping[str, ModelResult],
        *,
        in_place: bool = False,
    ) -> None:
        self._launcher, self._settings, self._tests = launcher, settings, tests
        self._new_kernel = partial(running_kernel, launcher, settings, files, in_place=in_place)
        self._stack = contextlib.ExitStack()
        self._kernel: Kernel | None = None
        self._done: list[_Step] = []
        self._budget = OutputBudget(keeps_reports=in_place)
        self._seconds_used = 0.0
        #: For each cell that was stopped: "timed out" or "crashed", and where and why.
        self.incidents: list[tuple[str, str]] = []
        #: The test cells that did not earn all their points.
        self.failed: dict[str, NotebookNode] = {}

    def run(
        self,
        notebook: NotebookNode,
        *,
        digest: str = "",
        on_cell: Callable[[float], None] = lambda share: None,
    ) -> None:
        """The hidden cases are drawn for ``digest``. ``on_cell`` gets the share that is done."""
        with self._stack:
            count = 0
            for number, cell in enumerate(notebook.cells, start=1):
                if cell.cell_type != "code":
                    continue
                count += 1
                cell.execution_count, cell.outputs = count, []
                step = _Step(cell, grade_id(cell) or f"cell {number}")
                if is_test(cell):
                    self._run_test(step, digest)
                elif _has_code(cell.source):
                    self._run_other(step)
                on_cell(number / len(notebook.cells))

    def _run_other(self, step: _Step) -> None:
        while step.stop is None:
            if self._is_out_of_time(step):
                step.cell.outputs.append(error_output("TimedOut", say("stopped", "skipped")))
                break
            execution = self._start(step, self._ready_kernel(), self._budget)
            self._finish(step, execution)
            step.cell.outputs = execution.outputs.finished()
            if self._kernel is not None:
                break
        step.cell.outputs += step.endings
        self._done.append(step)

    def _run_test(self, step: _Step, digest: str) -> None:
        waiting = list(self._tests.get(step.place, ModelResult()).checks)
        has_points = bool(role(step.cell).get("points"))
        harmless = () if has_points else (GraderFault,)  # A withdrawn test may well be broken.
        due = len(waiting)
        judged: list[Verdict] = []
        execution = self._start(step, self._ready_kernel(), self._budget)
        try:
            while opening := execution.next_from_check():
                verdict = None
                if check := next((item for item in waiting if item.is_asked_by(opening)), None):
                    waiting = [item for item in waiting if item is not check]
                    so_far = min((earlier.score for earlier in judged), default=1)
                    seconds = self._seconds_for_check(check.model_seconds)
                    with execution.within(seconds), contextlib.suppress(*harmless):
                        verdict = check.judge(execution, opening, digest, so_far)
                    if verdict:
                        judged.append(verdict)
                if execution.reply is None:
                    score = verdict.score if verdict else 0
                    execution.kernel.send_to_check(to_frames({"score": score}))
        except KernelEnded as ending:
            self._lose_kernel(step, ending)
        self._seconds_used += execution.seconds_used
        reports = [verdict.report for verdict in judged]
        step.cell.outputs = execution.outputs.finished() + reports + step.endings
        is_whole = (execution.reply or {}).get("status") == "ok" and len(judged) == due
        scores = [verdict.score for verdict in judged]
        if not mark_test(step.cell, execution.outputs, scores, is_whole) and has_points:
            self.failed[step.place] = step.cell
        self._done.append(step)

    def _ready_kernel(self) -> Kernel:
        """The kernel, or a new one that has been through the earlier cells."""
        while self._kernel is None:
            self._kernel = self._stack.enter_context(self._new_kernel())
            for step in self._done:
                if self._kernel and step.stop != 0 and not self._is_out_of_time(step):
                    self._finish(step, self._start(step, self._kernel, OutputBudget(0)))
        return self._kernel

    def _start(self, step: _Step, kernel: Kernel, budget: OutputBudget) -> Execution:
        options = CellOptions(
            is_test=is_test(step.cell),
            has_checks=any(tried.checks for tried in self._tests.values()),
            skip=step.skip,
            stop=step.stop,
            pause=step.pause,
        )
        return kernel.execute(step.cell.source, options, self._settings.cell_seconds, budget)

    def _finish(self, step: _Step, execution: Execution) -> None:
        """Wait for a cell in which nothing is judged."""
        try:
            while execution.next_from_check():
                execution.kernel.send_to_check(to_frames({"score": 1}))
        except KernelEnded as ending:
            self._lose_kernel(step, ending)
        self._seconds_used += execution.seconds_used

    def _lose_kernel(self, step: _Step, ending: KernelEnded) -> None:
        assert self._kernel is not None
        statement, line = self._kernel.scratch.last_statement() or (0, 0)
        self._kernel = None
        self._stack.close()
        if ending.reason in _SEEN_LATE and not (step.pause or is_test(step.cell)):
            step.pause = _SECONDS_TO_BE_SEEN  # Once more, slowly: a later statement may be running.
            return
        if statement in step.skip or statement == step.stop or len(self.incidents) > _MOST_RESTARTS:
            step.stop = 0
        elif is_test(step.cell) or len(step.skip) + 1 >= _MOST_STATEMENTS_LEFT_OUT:
            step.stop = min(statement, statement if step.stop is None else step.stop)
        else:
            step.skip.append(statement)
        why = say("stopped", ending.reason, limit=ending.limit)
        # The kernel wrote the number, which must not carry anything else onto the feedback page.
        has_line = not is_test(step.cell) and 0 < line <= len(step.cell.source.splitlines())
        told = say("stopped", "at", line=line, why=why) if has_line else why
        is_slow = ending.reason == "time"
        step.endings.append(error_output("TimedOut" if is_slow else "KernelDied", told))
        self.incidents.append(("timed out" if is_slow else "crashed", f"{step.place}: {why}"))

    def _is_out_of_time(self, step: _Step) -> bool:
        """Past the submission's limits, only the chapter's own cells run, and they are few."""
        is_spent = self._seconds_used > self._settings.submission_seconds
        if grade_id(step.cell) or not (is_spent or len(self.incidents) > _MOST_RESTARTS):
            return False
        why = say("stopped", "submission", limit=self._settings.submission_seconds)
        if ("timed out", why) not in self.incidents:
            self.incidents.append(("timed out", why))
        return True

    def _seconds_for_check(self, model_seconds: float) -> float:
        if not self._launcher.is_warm:  # Its first check imports torch, and its workers do again.
            return self._settings.cell_seconds
        return max(self._settings.check_seconds, round(_TIMES_THE_MODEL * model_seconds))


def _has_code(source: str) -> bool:
    lines = (line.strip() for line in source.splitlines())
    return any(line and not line.startswith("#") for line in lines)
