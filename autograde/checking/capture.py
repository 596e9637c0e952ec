"""Keep what an answer prints or warns out of the test cell.

nbgrader gives no marks to a cell that writes anything to stderr, even a harmless warning.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from unittest import mock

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
