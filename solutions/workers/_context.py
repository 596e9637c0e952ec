"""A multiprocessing context whose processes and queues carry code by value."""

import multiprocessing
import pickle
import sys
from multiprocessing import queues
from multiprocessing.context import BaseContext
from multiprocessing.process import BaseProcess
from typing import Any

from solutions.workers._pickling import pack, unpack


def context(start_method: str | None = None) -> BaseContext:
    """What to pass as a DataLoader's ``multiprocessing_context``, with one worker or more.

    Workers start in your platform's way. ``"spawn"`` tries that of Windows and macOS anywhere.

    >>> from torch.utils.data import DataLoader
    >>> loader = DataLoader(range(4), num_workers=2, multiprocessing_context=context())
    >>> len(loader)
    4
    """
    methods = multiprocessing.get_all_start_methods()
    if start_method is not None and start_method not in methods:
        raise ValueError(f"start_method={start_method!r}: give one of {methods}, or leave it out.")
    return _Context(start_method)


class _Context(BaseContext):
    def __init__(self, start_method: str | None) -> None:
        self._start_method = start_method

    def get_start_method(self, allow_none: bool = False) -> str:
        # Asking multiprocessing for its default would fix it, and fail a later set_start_method.
        chosen = self._start_method or multiprocessing.get_start_method(allow_none=True)
        return chosen or multiprocessing.get_all_start_methods()[0]

    def get_context(self, method: str | None = None) -> Any:
        return multiprocessing.get_context(method or self.get_start_method())

    def Process(self, *args: Any, **options: Any) -> BaseProcess:
        if self.get_start_method() == "fork":  # A forked worker has everything already.
            return self.get_context().Process(*args, **options)
        process = _Process(*args, **options)
        process.method = self.get_start_method()
        return process

    def Queue(self, maxsize: int = 0) -> "queues.Queue[Any]":
        kind = queues.Queue if self.get_start_method() == "fork" else _Queue
        return kind(maxsize, ctx=self.get_context())


class _Process(BaseProcess):
    method: str
    _start_method = None

    @staticmethod
    def _Popen(process: "_Process") -> Any:
        plain: Any = multiprocessing.get_context(process.method)
        return plain.Process._Popen(process)

    def __getstate__(self) -> dict[str, Any]:
        # This runs as the process starts, the one moment when locks and queues can be pickled.
        state = vars(self).copy()
        work = {name: state.pop(name) for name in ("_target", "_args", "_kwargs")}
        try:
            return state | {"packed": pack(work)}
        except pickle.PicklingError:
            if not hasattr(sys.modules["__main__"], "__file__"):
                raise
            # A worker imports a script anew, and so may make for itself what cannot be sent.
            return state | {"packed": pack(work, importing_script=True)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unpack(state.pop("packed")), **state)


class _Queue(queues.Queue):  # Not subscriptable before Python 3.12.
    def put(self, obj: Any, block: bool = True, timeout: float | None = None) -> None:
        super().put(_Parcel(obj), block, timeout)


class _Parcel:
    """Goes into a queue, and comes out as its contents."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return unpack, (pack(self.contents),)
        except pickle.PicklingError as error:
            # A queue drops what it cannot pickle, and the loader would wait for it for ever.
            return _fail, (str(error),)


def _fail(message: str) -> None:
    raise pickle.PicklingError(message)
