"""Let a loader run, then put back all that running it moved.

Copying the loader would not do: data is too large, handles refuse it, and a copy's functions would
still draw from the generators of the notebook. So the state is noted where it lies.
"""

import io
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import chain, islice
from operator import is_
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from autograde.checking.tracebacks import _is_own
from solutions.workers._explaining import _names

_MOST_OBJECTS = 100_000
_MOST_MEMBERS = 1000  # Of one list or dict. Longer ones hold samples, which keep no state.
_MOST_ARRAY_BYTES = 100_000_000
# These belong to whatever holds them.
_PLAIN = (dict, list, tuple, set, deque, partial, io.IOBase, np.ndarray, torch.Tensor)

_is_users = cache(_is_own)


def is_one_shot(value: Any) -> bool:
    """Whether it is an iterator whose place cannot be put back, as that of a user's class can."""
    if not isinstance(value, Iterator):
        return False
    code = getattr(type(value).__next__, "__code__", None)
    return code is None or not _is_users(code.co_filename)


class Loan:
    """Stands in for a one-shot iterator, and keeps what is taken so that it can be given back."""

    def __init__(self, iterator: Iterator[Any]) -> None:
        self._iterator = iterator
        self._taken: list[Any] = []
        self._repaid: Iterator[Any] | None = None

    def __iter__(self) -> "Loan":
        return self

    def __next__(self) -> Any:
        self._taken.append(next(self._iterator))
        return self._taken[-1]

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_iterator"), name)

    def repaid(self) -> Iterator[Any]:
        """An iterator that gives what the original would have given."""
        if self._repaid is None:
            self._repaid = chain(self._taken, self._iterator) if self._taken else self._iterator
        return self._repaid


class Ledger:
    """Notes the state of all that a loader can reach, and how to put each part back."""

    def __init__(self, undo: ExitStack) -> None:
        self.undo = undo
        self.loans: dict[int, Loan] = {}
        self.arrays: list[np.ndarray] = []

    @property
    def has_borrowed(self) -> bool:
        """Whether anything has come from a one-shot iterator."""
        return any(loan._taken for loan in self.loans.values())

    def note_all(self, root: Any) -> None:
        waiting, seen = deque([(root, True)]), {id(root): root}
        while waiting and len(seen) < _MOST_OBJECTS:
            value, is_state = waiting.popleft()
            if self._note_generator(value):
                continue
            if value is not root and not isinstance(value, _PLAIN):
                is_state = _keeps_loading_state(value)
            for inner in _held_by(value):
                if not isinstance(inner, str | int | float | None) and id(inner) not in seen:
                    seen[id(inner)] = inner
                    waiting.append((inner, is_state))
            if is_state:
                self._note(value)
        room = _MOST_ARRAY_BYTES
        for array in sorted(self.arrays, key=lambda array: array.nbytes):
            if (room := room - array.nbytes) >= 0 and array.flags.writeable:
                self.undo.callback(_refill_array, array, array.copy())

    def _note(self, value: Any) -> None:
        if isinstance(value, torch.Tensor | np.ndarray) and not isinstance(value, np.memmap):
            with suppress(TypeError, RuntimeError):  # On a device, sparse, or in a graph.
                self.arrays.append(value if isinstance(value, np.ndarray) else value.numpy())
        elif isinstance(value, io.IOBase):
            with suppress(OSError, ValueError):
                self.undo.callback(self._rewind, value, value.tell())
        elif isinstance(value, dict | list | set | deque):
            self._note_container(value)
        elif isinstance(value, FunctionType):
            for variable, assign in _variables(value):
                if isinstance(variable, int | float):
                    self.undo.callback(assign, variable)
                self._lend(variable, assign)
        elif isinstance(value, DataLoader):
            self._set_workers_aside(value)

    def _note_generator(self, value: Any) -> bool:
        if isinstance(value, np.random.Generator):
            value = value.bit_generator
        if isinstance(value, np.random.BitGenerator):
            self.undo.callback(setattr, value, "state", value.state)
        elif isinstance(value, torch.Generator | np.random.RandomState):
            self.undo.callback(value.set_state, value.get_state())  # type: ignore[arg-type]
        elif isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
            self.undo.callback(value.setstate, value.getstate())
        else:
            return False
        return True

    def _note_container(self, container: Any) -> None:
        if isinstance(container, dict | list):
            pairs = container.items() if isinstance(container, dict) else enumerate(container)
            for key, member in list(islice(pairs, _MOST_MEMBERS)):
                self._lend(member, partial(container.__setitem__, key))
        members = dict(container) if isinstance(container, dict) else list(container)
        self.undo.callback(_refill, container, members)

    def _lend(self, value: Any, assign: Callable[[Any], None]) -> None:
        if isinstance(value, Loan | io.IOBase) or not is_one_shot(value):
            return
        loan = self.loans.setdefault(id(value), Loan(value))
        assign(loan)
        self.undo.callback(lambda: assign(loan.repaid()))

    def _set_workers_aside(self, loader: DataLoader[Any]) -> None:
        """The user's persistent workers sleep on, and ours end when their iterator is dropped."""
        state = vars(loader)
        theirs: dict[str, Any] = {
            name: state[name] for name in ("_iterator", "in_order") if name in state
        }
        self.undo.callback(lambda: state.update(theirs))
        state.update(_iterator=None, in_order=True)

    def _rewind(self, file: io.IOBase, place: int) -> None:
        if not self.has_borrowed:  # Or what a reader of this file gave back would come twice.
            with suppress(OSError, ValueError):
                file.seek(place)


@contextmanager
def undone(loader: Any) -> Iterator[Ledger]:
    """Afterwards the loader, all that it holds and the global generators are as they were."""
    with ExitStack() as undo:
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.callback(random.setstate, random.getstate())
        if torch.cuda.is_initialized():
            undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        if torch.backends.mps.is_available():
            undo.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        ledger = Ledger(undo)
        ledger.note_all(loader)
        yield ledger


def _held_by(value: Any) -> list[Any]:
    if isinstance(value, dict | list | tuple | set | deque):
        return list(islice(value.values() if isinstance(value, dict) else value, _MOST_MEMBERS))
    if isinstance(value, MethodType | BuiltinMethodType):
        return [value.__self__, getattr(value, "__func__", None)]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, FunctionType):
        return [value.__defaults__, *(variable for variable, _ in _variables(value))]
    if isinstance(value, type):
        return [*vars(value).values(), *value.__bases__] if _is_users_class(value) else []
    is_standard = _package(type(value)) in sys.stdlib_module_names
    if (is_standard and not isinstance(value, SimpleNamespace)) or is_one_shot(value):
        return []  # Threads, queues and loggers have lives of their own.
    if isinstance(value, torch.Tensor | np.ndarray | ModuleType):
        return []
    return [getattr(value, "__dict__", None), type(value)]


def _variables(function: FunctionType) -> list[tuple[Any, Callable[[Any], None]]]:
    """What a user's function shares with the code around it, and how to assign to each."""
    held: list[tuple[Any, Callable[[Any], None]]] = []
    if _is_users(function.__code__.co_filename):
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # It has no value yet.
                held.append((cell.cell_contents, partial(setattr, cell, "cell_contents")))
        known = function.__globals__
        names = known.keys() & set(_names(function.__code__))
        held += [(known[name], partial(known.__setitem__, name)) for name in names]
    return held


def _keeps_loading_state(value: Any) -> bool:
    """In other libraries' objects only generators are put back.

    A picture that Pillow has read in the meantime, say, would get back a file that is closed.
    """
    if isinstance(value, Dataset | Sampler | DataLoader | FunctionType | SimpleNamespace | type):
        return True
    kind = type(value)
    return hasattr(kind, "set_epoch") or _package(kind) == "solutions" or _is_users_class(kind)


def _is_users_class(kind: type) -> bool:
    if _package(kind) in sys.stdlib_module_names:
        return False
    return _is_users(getattr(sys.modules.get(kind.__module__), "__file__", None) or "<cell>")


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _refill(container: Any, members: Any) -> None:
    is_dict = isinstance(container, dict)
    now, then = (each.values() if is_dict else each for each in (container, members))
    if len(now) != len(then) or not all(map(is_, now, then)):
        container.clear()
        (container.extend if isinstance(container, list | deque) else container.update)(members)


def _refill_array(array: np.ndarray, values: np.ndarray) -> None:
    if array.shape == values.shape and not np.array_equal(array, values):
        array[...] = values
