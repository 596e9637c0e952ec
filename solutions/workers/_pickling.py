"""Pickle a notebook's classes and functions by value, and know the classes when they come back."""

import functools
import io
import os
import pickle
import sys
from collections import ChainMap
from multiprocessing import parent_process
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import ForkingPickler
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from solutions.workers._explaining import explain

# A class that came back by value would overwrite the notebook's own methods with copies that no
# longer see its variables. So each class leaves with a ticket, and only the ticket returns.
Ticket = tuple[int, int]  # The process that has the class, and the class's id there.
_sent: dict[Ticket, type] = {}
_received: WeakKeyDictionary[type, Ticket] = WeakKeyDictionary()

_CachedFunction = type(functools.cache(len))


def pack(value: Any, *, sharing: bool = True, importing_script: bool = False) -> bytes:
    """Bytes for :func:`unpack` in another process, or a ``PicklingError`` that names the obstacle.

    With ``sharing``, tensors, locks and queues are shared as multiprocessing does it, not copied.
    With ``importing_script``, what the main script defines at its top level goes by name.
    """
    file = io.BytesIO()
    pickler = (_SharingPickler if sharing else _Pickler)(file, importing_script)
    try:
        pickler.dump(value)
    except Exception as error:
        raise pickle.PicklingError(explain(value, pickler.latest, error)) from error
    _sent.update(pickler.tickets)
    pickler.dump(dict(pickler.tickets))
    return file.getvalue()


def unpack(packed: bytes) -> Any:
    """The value that :func:`pack` was given."""
    unpickler = pickle.Unpickler(io.BytesIO(packed))
    value = unpickler.load()
    for ticket, kind in unpickler.load().items():
        _received[kind] = ticket
    return value


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, importing_script: bool) -> None:
        super().__init__(file, pickle.DEFAULT_PROTOCOL)
        self.importing_script = importing_script
        self.tickets: dict[Ticket, type] = {}
        self.latest: Any = None

    def reducer_override(self, value: Any) -> Any:
        self.latest = value
        kind = type(value)
        if self.importing_script and callable(value) and _is_named_in_main(value):
            return NotImplemented
        if issubclass(kind, type) and _is_going_home(value):
            return _redeem, (_received[value],)
        # cloudpickle stumbles on a lock in the first of these, and only names the second.
        if kind is functools.cached_property:
            return kind, (value.func,), {"attrname": value.attrname}
        if kind is _CachedFunction and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if issubclass(kind, type) and reduced is not NotImplemented:
            self.tickets[os.getpid(), id(value)] = value
        return reduced


class _SharingPickler(_Pickler):
    dispatch_table = ChainMap(  # noqa: RUF012
        *cloudpickle.Pickler.dispatch_table.maps,
        ForkingPickler._extra_reducers,  # type: ignore[attr-defined]
    )


def _is_named_in_main(value: Any) -> bool:
    return vars(sys.modules["__main__"]).get(getattr(value, "__qualname__", "")) is value


def _is_going_home(kind: type) -> bool:
    parent = parent_process()
    if parent is None or kind not in _received or get_spawning_popen() is not None:
        return False
    return _received[kind][0] == parent.pid


def _redeem(ticket: Ticket) -> type:
    return _sent[ticket]


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
