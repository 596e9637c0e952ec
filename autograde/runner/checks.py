"""``autograde.check`` in two halves: the worker draws cases and judges, and the kernel probes."""

import hashlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import zmq
from nbformat import NotebookNode, v4

from autograde.checking import in_notebook
from autograde.checking.evaluation import draw_cases, evaluate, judge_outcomes, not_callable
from autograde.checking.exercise import Case, Exercise, Record, built_in, find
from autograde.checking.marks import Mark, mark_for
from autograde.checking.probing import run_probe
from autograde.checking.report import Report
from autograde.runner.client import Execution
from autograde.runner.limits import KernelEnded
from autograde.runner.messages import CellOptions, GraderFault, from_frames, in_one_line, to_frames

Frames = list[bytes]

_MOST_DRAWS = 4
_OUTCOME = {"record": object, "error": dict | None, "printed": str, "reference": str | None}


class _NoOutcome(Exception):
    """The cell ended, or sent something else, where a probe's outcome was due."""


class Verdict(NamedTuple):
    """A check's score in 0…1, and the output that shows its report."""

    score: float
    report: NotebookNode


class Check:
    """One call of ``autograde.check``, as the instructor's own notebook makes it.

    ``at_its_cell`` brings back the folder and the variables that the notebook had at that call.
    """

    def __init__(
        self,
        exercise: str | Exercise,
        model_answer: Any,
        hidden: bool,
        secret_seed: int,
        at_its_cell: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.exercise, self.hidden = find(exercise), hidden
        self._model_answer, self._secret_seed = model_answer, secret_seed
        self._at_its_cell = at_its_cell
        start = time.monotonic()
        self.model_score = evaluate(exercise, model_answer, secret_seed if hidden else 0).score
        self.model_seconds = time.monotonic() - start
        self._visible_trials = [] if hidden else self._draw(0)

    def is_asked_by(self, message: dict[str, Any]) -> bool:
        return (message.get("exercise"), message.get("hidden")) == (self.exercise.id, self.hidden)

    def judge(
        self, execution: Execution, opening: dict[str, Any], submission: str, so_far: float
    ) -> Verdict | None:
        """``None`` if the kernel did not see it through. ``so_far`` is the cell's lowest score."""
        try:
            if kind := opening.get("not callable"):
                report = not_callable(self.exercise, str(kind)[:100], hidden=self.hidden)
            elif self.hidden:
                report = self._hidden_report(execution, submission, so_far)
            else:
                report = self._report(execution, self._visible_trials)
            data, metadata = report._repr_mimebundle_()
        except _NoOutcome:
            return None
        except (KernelEnded, GraderFault):
            raise
        except Exception as error:
            raise GraderFault(
                f"the judge of {self.exercise.id} failed: {in_one_line(error)}"
            ) from error
        return Verdict(report.score, v4.new_output("display_data", data=data, metadata=metadata))

    def _hidden_report(self, execution: Execution, submission: str, so_far: float) -> Report:
        seeds = [self._seed(submission, draw) for draw in range(_MOST_DRAWS)]
        report = self._report(execution, self._draw_at_its_cell(seeds[0]))
        if report.score >= so_far or report.status == "not attempted":
            return report
        # Nobody has tried these cases before. If the model answer fails them too, they are unfair.
        fair = next(filter(self._model_passes, seeds), seeds[0])
        return report if fair == seeds[0] else self._report(execution, self._draw_at_its_cell(fair))

    def _seed(self, submission: str, draw: int) -> int:
        """From the cases of one submission, nothing can be learned about those of another."""
        digest = hashlib.sha256(f"{self._secret_seed} {submission} {draw}".encode()).digest()
        return int.from_bytes(digest[:16])

    def _model_passes(self, seed: int) -> bool:
        with self._at_its_cell():
            return evaluate(self.exercise, self._model_answer, seed).passed

    def _draw_at_its_cell(self, seed: int) -> list[Frames]:
        with self._at_its_cell():
            return self._draw(seed)

    def _draw(self, seed: int) -> list[Frames]:
        """Each case with the seed for the answer's random numbers, ready to send."""
        cases = draw_cases(self.exercise, seed)
        return [to_frames({"case": case, "seed": own}) for case, own in cases]

    def _report(self, execution: Execution, trials: list[Frames]) -> Report:
        return judge_outcomes(self.exercise, self._outcomes(execution, trials), hidden=self.hidden)

    def _outcomes(
        self, execution: Execution, trials: list[Frames]
    ) -> Iterator[tuple[Case, Record]]:
        for trial in trials:
            execution.kernel.send_to_check(trial)
            outcome = execution.next_from_check() or {}
            if failure := outcome.get("failure"):
                raise GraderFault(f"the probe of {self.exercise.id} failed: {str(failure)[:200]}")
            if not all(isinstance(outcome.get(key, ...), kind) for key, kind in _OUTCOME.items()):
                raise _NoOutcome
            yield from_frames(trial)["case"], outcome


class KernelChecks:
    """Takes the place of ``autograde.check`` in a kernel: probes the cases that it is sent."""

    def __init__(self, address: str, options: Callable[[], CellOptions]) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context().socket(zmq.DEALER)
        self._socket.connect(address)
        self._options, self._ordinary = options, in_notebook.check
        in_notebook.check = self.check
        self._exercises = dict(built_in())
        ours = [module for name, module in sys.modules.items() if name.split(".")[0] == "autograde"]
        self._modules = {module: dict(vars(module)) for module in ours}
        self._code = {
            value: value.__code__
            for contents in self._modules.values()
            for value in contents.values()
            if isinstance(value, FunctionType)
        }

    def undo_patches(self) -> None:
        """Put ``autograde`` back as it was, so that a patched check marks the real answer."""
        for module, contents in self._modules.items():
            now = vars(module)
            for name in now.keys() - contents.keys():
                if not isinstance(now[name], ModuleType):
                    del now[name]
            now.update(contents)
            sys.modules[contents["__name__"]] = module
        for function, code in self._code.items():
            function.__code__ = code
        built_in().update(self._exercises)

    def check(
        self, exercise: str | Exercise, answer: Any, *, hidden: bool = False, points: float = 1
    ) -> Mark:
        options = self._options()
        if not options.is_test or options.is_muted:
            return self._ordinary(exercise, answer, hidden=hidden, points=points)
        exercise = find(exercise)
        while self._socket.poll(0):  # An answer to a check that was cut short.
            self._socket.recv_multipart()
        kind = None if callable(answer) else type(answer).__name__
        reply = self._ask({"exercise": exercise.id, "hidden": bool(hidden), "not callable": kind})
        options.is_muted = True
        try:
            while "case" in reply:
                try:
                    outcome = run_probe(exercise, answer, reply["case"], reply["seed"])
                except Exception as error:  # What the answer itself raises is in the outcome.
                    outcome = {"failure": in_one_line(error)}
                reply = self._ask(outcome)
        finally:
            options.is_muted = False
        return mark_for(reply["score"], points)

    def _ask(self, message: dict[str, Any]) -> dict[str, Any]:
        self._socket.send_multipart(to_frames(message))
        return from_frames(self._socket.recv_multipart())
