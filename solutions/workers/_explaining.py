"""Say where in a dataset, function or batch the thing lies that cannot be pickled."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_MOST_VISITS = 1_000_000


def explain(root: Any, obstacle: Any, error: Exception) -> str:
    """The place, the cause and the remedy."""
    place = _find(root, obstacle) or "A value"
    return (
        f"{place} is a {type(obstacle).__name__}, which cannot be sent between processes "
        f"({error}).\nKeep what it is made from, such as a path, make it in __getitem__ or "
        "__iter__, and leave it out of the batch. Or use no workers."
    )


def _find(root: Any, obstacle: Any) -> str:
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
        for name in _names(function.__code__):
            if name in function.__globals__:
                yield name, function.__globals__[name]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
