"""Run a probe. This is the only part of a check that has to share a process with the answer."""

import copy
import os
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.reference_watch import watching_reference
from autograde.checking.tracebacks import describe_error, let_go_of_workers


def run_probe(exercise: Exercise, answer: Any, case: Case, seed: int) -> Record:
    """Try ``answer`` on one case, and tell what happened as plain data.

    The outcome holds the probe's ``record`` or an ``error``, what was ``printed``, and the
    ``reference`` module that was called, if any.
    """
    record = error = None
    case = copy.deepcopy(case)  # The judge needs it as it was, whatever the answer does to it.
    with captured_output() as output, _seeded(seed), watching_reference() as called:
        try:
            record = exercise.probe(answer, case)
        except (Exception, SystemExit) as raised:
            error = describe_error(raised)
            let_go_of_workers(raised)
    require_plain(record, f"the record of {exercise.id}")
    reference = called[0] if called else None
    return {"record": record, "error": error, "printed": output.text, "reference": reference}


def require_plain(value: Any, where: str) -> None:
    """Refuse what could cross between processes only by pickle. That is a bug in the check."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            require_plain(item, where)
    elif not (
        isinstance(value, str | int | float | None)
        or (isinstance(value, np.ndarray) and not value.dtype.hasobject)
    ):
        raise TypeError(
            f"There is a {type(value).__name__} in {where}, which may hold only dicts, lists, "
            "strings, numbers and NumPy arrays. Pass it through autograde.probes.snapshot."
        )


def seed_globally(seed: int) -> None:
    """Seed the global generators. With a new seed, this imitates another process."""
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """The same answer gets the same mark, and the notebook's own random numbers do not move."""
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        with torch.random.fork_rng(devices=[]):
            seed_globally(seed)
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


# Keep what an answer prints or warns out of the test cell.
#
# nbgrader gives no marks to a cell that writes anything to stderr, even a harmless warning.


_KEPT = 2000  # characters


class Captured:
    """The end of what was written, however much that was."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-_KEPT:]
        return len(text)


class _Diverted:
    """A stream with everything that the real one has, whose writing goes elsewhere."""

    def __init__(self, stream: Any, captured: Captured) -> None:
        self._stream = stream
        self.write = captured.write

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def captured_output() -> Iterator[Captured]:
    """Catch prints, warnings and log records, and silence the stderr of C code and workers."""
    captured = Captured()
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            # A logging handler made earlier holds on to the stream itself.
            with suppress(AttributeError, TypeError):
                stack.enter_context(mock.patch.object(stream, "write", captured.write))
            diverted: Any = _Diverted(stream, captured)
            stack.enter_context(redirect(diverted))
        with suppress(OSError):  # A windowed program may have no descriptor 2.
            stack.enter_context(_silenced_descriptor(2))
        yield captured


@contextmanager
def _silenced_descriptor(descriptor: int) -> Iterator[None]:
    original = os.dup(descriptor)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), descriptor)
            yield
    finally:
        os.dup2(original, descriptor)
        os.close(original)
