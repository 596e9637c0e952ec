"""Let DataLoader workers use what a notebook defines, on Windows and macOS too.

There, and everywhere from Python 3.14, a worker is a new Python that has run none of your cells.
Pass ``multiprocessing_context=workers.context()``, and it is sent the code along with the data.
"""

import functools
import io
import multiprocessing
import os
import pickle
import sys
from collections import ChainMap, deque
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import parent_process, queues
from multiprocessing.context import BaseContext, get_spawning_popen
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

__all__ = ["context"]


def context(start_method: str | None = None) -> BaseContext:
    """What to pass as a DataLoader's ``multiprocessing_context``, with one worker or more.

    It sends the dataset, its transforms, ``collate_fn`` and ``worker_init_fn``, with the variables
    and imports that they name. A batch may hold objects of your own classes. A variable that you
    reach through ``eval`` or ``globals()`` is not sent. Connections, generators and thread locks
    cannot be sent: keep a path instead, and open it in ``__getitem__`` or ``__iter__``.

    Args:
        start_method: By default, your platform's. ``"spawn"`` is that of Windows and macOS, so on
            Linux it shows what a classmate gets there.

    Returns:
        A multiprocessing context that sends workers the code that a notebook defines.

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
        super().put(_Packed(obj), block, timeout)


class _Packed:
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


# A class that came back by value would overwrite the notebook's own methods with copies that no
# longer see its variables. So each class is sent with an id, and only the id comes back.
_ClassId = tuple[int, int]  # The process that has the class, and the class's id there.
_sent: dict[_ClassId, type] = {}
_received: WeakKeyDictionary[type, _ClassId] = WeakKeyDictionary()

_CachedFunction = type(functools.cache(len))


def pack(value: Any, *, sharing: bool = True, importing_script: bool = False) -> bytes:
    """Bytes for :func:`unpack` in another process, or a ``PicklingError`` that names the obstacle.

    With ``sharing``, tensors, locks and queues are shared as multiprocessing does it, not copied.
    With ``importing_script``, what the main script defines at its top level goes by name.
    """
    file = io.BytesIO()
    pickler = (_SharingPickler if sharing else Pickler)(file, importing_script)
    try:
        pickler.dump(value)
    except Exception as error:
        raise pickle.PicklingError(_explain(value, pickler.latest, error)) from error
    _sent.update(pickler.class_ids)
    pickler.dump(dict(pickler.class_ids))
    return file.getvalue()


def unpack(packed: bytes) -> Any:
    """The value that :func:`pack` was given."""
    unpickler = pickle.Unpickler(io.BytesIO(packed))
    value = unpickler.load()
    for class_id, kind in unpickler.load().items():
        _received[kind] = class_id
    return value


class Pickler(cloudpickle.Pickler):
    """Pickles code by value. After an error, ``latest`` is what could not be pickled."""

    def __init__(self, file: io.BytesIO, importing_script: bool) -> None:
        super().__init__(file, pickle.DEFAULT_PROTOCOL)
        self.importing_script = importing_script
        self.class_ids: dict[_ClassId, type] = {}
        self.latest: Any = None

    def reducer_override(self, value: Any) -> Any:
        self.latest = value
        kind = type(value)
        if self.importing_script and callable(value) and is_named_in_main(value):
            return NotImplemented
        if issubclass(kind, type) and _came_from_parent(value):
            return _sent_class, (_received[value],)
        # cloudpickle stumbles on a lock in the first of these, and only names the second.
        if kind is functools.cached_property:
            return kind, (value.func,), {"attrname": value.attrname}
        if kind is _CachedFunction and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if issubclass(kind, type) and reduced is not NotImplemented:
            self.class_ids[os.getpid(), id(value)] = value
        return reduced


class _SharingPickler(Pickler):
    dispatch_table = ChainMap(  # noqa: RUF012
        *cloudpickle.Pickler.dispatch_table.maps,
        ForkingPickler._extra_reducers,  # type: ignore[attr-defined]
    )


def is_named_in_main(value: Any) -> bool:
    """Whether the notebook or script defines this function or class at its top level."""
    return vars(sys.modules["__main__"]).get(getattr(value, "__qualname__", "")) is value


def _came_from_parent(kind: type) -> bool:
    parent = parent_process()
    if parent is None or kind not in _received or get_spawning_popen() is not None:
        return False
    return _received[kind][0] == parent.pid


def _sent_class(class_id: _ClassId) -> type:
    return _sent[class_id]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


_MOST_VISITS = 1_000_000


def _explain(root: Any, obstacle: Any, error: Exception) -> str:
    """The place, the cause and the remedy."""
    place = find_place(root, obstacle) or "A value"
    return (
        f"{place} is a {type(obstacle).__name__}, which cannot be sent between processes "
        f"({error}).\nKeep what it is made from, such as a path, make it in __getitem__ or "
        "__iter__, and leave it out of the batch. Or use no workers."
    )


def find_place(root: Any, obstacle: Any) -> str:
    """Where ``obstacle`` is inside ``root``, such as ``MyDataset.file``; empty if not found."""
    waiting = deque([("", root)])
    seen = {id(root)}
    while waiting and len(seen) < _MOST_VISITS:
        place, value = waiting.popleft()
        if value is obstacle:
            return place
        for inner_place, inner in _parts(place, value):
            if id(inner) not in seen:
                seen.add(id(inner))
                waiting.append((inner_place, inner))
    return ""


def _parts(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield place and f"{place}[{key!r}]", item
    elif isinstance(value, MethodType):
        yield from ((place, value.__self__), (place, value.__func__))
    elif isinstance(value, FunctionType):
        for name, item in _variables(value):
            yield f"The variable {name}, used by {value.__qualname__},", item
    elif isinstance(value, type):
        yield from ((place, base) for base in value.__bases__)
        yield from ((f"{value.__name__}.{name}", item) for name, item in vars(value).items())
    elif not isinstance(value, ModuleType):
        for name, item in getattr(value, "__dict__", {}).items():
            yield f"{type(value).__name__}.{name}", item
        yield place, type(value)


def _variables(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            yield name, cell.cell_contents
    if function.__module__ == "__main__":
        for name in code_names(function.__code__):
            if name in function.__globals__:
                yield name, function.__globals__[name]


def code_names(code: CodeType) -> Iterator[str]:
    """The global names and attributes that this code uses, inner functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_names(constant)
