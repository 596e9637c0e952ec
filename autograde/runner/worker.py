"""A worker's main loop: take notebooks from the grader until it closes the pipe or dies."""

import _thread
import contextlib
import copy
import json
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
import time
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from nbformat import NotebookNode

from autograde.runner.launcher import ColdLauncher, Launcher, hide_gpu, libraries_for, preload
from autograde.runner.limits import Settings
from autograde.runner.messages import GraderFault, Job, Run, in_one_line
from autograde.runner.model import ModelResult, run_model, uses_checks
from autograde.runner.submission import Submission

_SECONDS_TO_TIDY = 5


def main() -> None:
    """Serve the grader, which holds the other ends of standard input and output."""
    home = Path.cwd()
    requests, results = _take(0, "rb"), _take(1, "wb")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt, EOFError, BrokenPipeError):
            _serve(requests, results)
    except BaseException as error:
        print(in_one_line(error), file=sys.__stderr__, flush=True)
        os._exit(1)
    os.chdir(home.parent)
    shutil.rmtree(home, ignore_errors=True)
    os._exit(0)  # Taking torch apart would cost a second.


def _serve(requests: IO[bytes], results: IO[bytes]) -> None:
    def reply(message: object) -> None:
        pickle.dump(message, results)
        results.flush()

    settings, imports = pickle.load(requests)
    preload(imports)
    hide_gpu()
    launcher = _choose_launcher(settings, close=[requests.fileno(), results.fileno()])
    reply("forked")
    seed = pickle.load(requests)
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    assignments: dict[str, Assignment] = {}
    with contextlib.closing(launcher):
        while True:
            try:
                job = jobs.get(timeout=0.1)  # A wait without end would be deaf to `_listen`.
            except queue.Empty:
                continue
            cells = [(cell.source, cell.metadata.get("nbgrader")) for cell in job.model.cells]
            key = json.dumps(cells)
            if key not in assignments:
                assignments[key] = Assignment(job, launcher, settings, seed)
            try:
                run = assignments[key].grade(job)
            except Exception as error:
                run = Run(job.notebook, "grader fault", in_one_line(error))
            reply(run)


def _choose_launcher(settings: Settings, *, close: list[int]) -> Launcher:
    """The best that this machine has. A fork must not hold the descriptors in ``close``."""
    if sys.platform == "linux" and settings.warm:
        from autograde.runner.sandbox import ForkServer

        return ForkServer(settings, close)
    (launcher := ColdLauncher()).preload(list(sys.modules))
    return launcher


def _listen(requests: IO[bytes], jobs: "queue.SimpleQueue[Job]") -> None:
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            jobs.put(pickle.load(requests))
    _thread.interrupt_main()
    time.sleep(_SECONDS_TO_TIDY)
    os._exit(1)


def _take(descriptor: int, mode: str) -> IO[Any]:
    """Keep a standard stream for ourselves, so that no print or ``input`` reaches it."""
    own = os.fdopen(os.dup(descriptor), mode)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, descriptor)
    os.close(nothing)
    return own


_MOST_NOTES = 3


class Assignment:
    """What a worker learns of a notebook once, for all the students who hand it in."""

    def __init__(self, job: Job, launcher: Launcher, settings: Settings, seed: int) -> None:
        self._model, self._files = job.model, job.model_folder
        self._launcher, self._settings, self._seed = launcher, settings, seed

    def grade(self, job: Job) -> Run:
        """Raise :class:`GraderFault` rather than give a mark that cannot be trusted."""
        self._launcher.preload(libraries_for(job.notebook))
        submission = Submission(self._launcher, self._settings, job.folder, self._tests)
        submission.run(job.notebook, digest=job.submission)
        notices = [
            self._notice_for(name) for name in submission.failed if name in self._confined_failures
        ]
        if unprotected := self._launcher.unprotected:
            notices.append(
                f"Not protected on this machine: a submission can {'; '.join(unprotected)}. "
                "For more, grade in a container or an account that holds nothing else."
            )
        notes = list(dict.fromkeys(note.rstrip(".") for _, note in submission.incidents))
        note = "; ".join(notes[:_MOST_NOTES] + ["…"] * (len(notes) > _MOST_NOTES))
        status = submission.incidents[0][0] if submission.incidents else "graded"
        return Run(job.notebook, status, note, notices)

    @property
    def _tests(self) -> dict[str, ModelResult]:
        tests = self._unconfined if uses_checks(self._model) else {}
        for name, tried in tests.items():
            if tried.is_unknown and tried.has_points:
                raise GraderFault(
                    f"the test cell {name} fails in source/ itself ({tried.error}); "
                    "correct it, and release again"
                )
        return tests

    @cached_property
    def _unconfined(self) -> dict[str, ModelResult]:
        before = set(sys.modules)
        tests = run_model(self._model, self._files, self._seed, self._settings.cell_seconds)
        self._launcher.preload(name for name in list(sys.modules) if name not in before)
        return tests

    @cached_property
    def _confined_failures(self) -> dict[str, NotebookNode]:
        """The test cells that the model answers fail when they run as a student's do."""
        submission = Submission(self._launcher, self._settings, self._files, self._tests)
        submission.run(copy.deepcopy(self._model))
        return submission.failed

    def _notice_for(self, name: str) -> str:
        """What to say of a test that the model answers fail too. It may be a grader fault."""
        if not self._unconfined[name].passed:
            return f"The model answer does not pass the test cell {name}. Is the test right?"
        errors = [
            item for item in self._confined_failures[name].outputs if item.output_type == "error"
        ]
        cause = f" ({errors[0].ename}: {errors[0].evalue[:120]})" if errors else ""
        raise GraderFault(
            f"even the model answer fails {name} when confined{cause}; give it what it needs "
            "with c.Loaderlab in nbgrader_config.py"
        )
