"""Notice an answer that lets ``solutions`` or the doctor do its work. Best effort, not security."""

import inspect
import mmap
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any
from unittest import mock

_WATCHED = ("solutions.", "autograde.doctor.")
_ALLOWED = ("solutions.data.", "solutions.show.", "solutions.workers.")
_FORKS = "multiprocessing.popen_fork."


@contextmanager
def watching_reference() -> Iterator[list[str]]:
    """Yield a list that, when the block ends, has the first watched module to be called."""
    called: list[str] = []
    note = mmap.mmap(-1, 100)  # Shared with forked workers, whose own lists would be lost.

    def on_event(frame: FrameType, event: str, _: Any) -> None:
        module = str(frame.f_globals.get("__name__"))
        is_watched = module.startswith(_WATCHED) or module == "autograde.doctor"
        if is_watched and event == "call" and not note[0] and not _is_allowed(frame):
            name = ".".join(module.split(".")[:2]).encode()[:100]
            note[: len(name)] = name

    # Tracing that follows no lines is the cheaper hook, but a debugger or coverage may hold it.
    is_traced = sys.gettrace() is not None
    if is_traced and sys.getprofile() is not None:
        yield called
        return
    set_hook: Any = sys.setprofile if is_traced else sys.settrace
    in_threads = threading.gettrace()
    set_hook(on_event)
    threading.settrace(in_threads or on_event)
    try:
        # Nor can an answer simply switch the watch off.
        with mock.patch.object(sys, set_hook.__name__, _ignoring(set_hook)):
            yield called
    finally:
        set_hook(None)
        threading.settrace(in_threads)
        if note[0]:
            called.append(note[:].rstrip(b"\0").decode(errors="replace"))


def _ignoring(set_hook: Any) -> Any:
    """A stand-in for ``sys.settrace`` that serves new threads, but not the watched one."""
    watched = threading.get_ident()
    return lambda hook: None if threading.get_ident() == watched else set_hook(hook)


def _module(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}."


def _is_allowed(frame: FrameType | None) -> bool:
    """Importing is not calling, and ``data`` and ``show`` may use the rest for themselves.

    Nor does a generator count: one left over from another cell wakes whenever it is collected.
    Nor does a hook that a module has asked Python to run whenever a worker is forked.
    """
    while frame is not None:
        module, code = _module(frame), frame.f_code
        is_no_call = code.co_name == "<module>" or code.co_flags & inspect.CO_GENERATOR
        is_no_call |= bool(frame.f_back and _module(frame.f_back) == _FORKS)
        if (is_no_call and module.startswith(_WATCHED)) or module.startswith(_ALLOWED):
            return True
        frame = frame.f_back
    return False
