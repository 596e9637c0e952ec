"""Copy any value into plain data, and notice whether a call changed its arguments."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, ValuesView
from functools import cache
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, Sampler

Snapshot = dict[str, Any]

# Far above any right answer to a case, and low enough that a wrong one cannot fill the memory.
_MOST_VALUES = 20_000_000
_DEEPEST = 6
#: What is read of a generator, so that an endless one is merely wrong.
MOST_YIELDED = 500

_FAMILIES: dict[str, Any] = {
    "class": type,
    "dataset": Dataset,
    "iterator": Iterator,
    "view": Set | ValuesView,
    "image": Image.Image,
    "callable": Callable,
}


def snapshot(value: Any, _depth: int = 0, *, most: int = _MOST_VALUES) -> Snapshot:
    """A dict with the value's ``kind``, its ``type`` and, by kind:

    - tensor, array, number: ``dtype``, and ``values`` as an array
    - sequence: ``items``; mapping, table: ``keys`` and ``items``; text: ``text``
    - none: nothing more; other: its ``family``, such as "class" or "method", if it has one

    An array of more than ``most`` values, or a list of a thousandth as many items, is "other".

    >>> snapshot(torch.ones(2))
    {'kind': 'tensor', 'type': 'Tensor', 'dtype': 'float32', 'values': array([1., 1.], dtype=float32)}
    """  # noqa: E501
    kind, details = _describe(value, _depth, most) if _depth < _DEEPEST else ("other", {})
    return {"kind": kind, "type": type(value).__name__, **details}


def _describe(value: Any, depth: int, most: int) -> tuple[str, dict[str, Any]]:
    def each(items: Any) -> list[Snapshot]:
        return [snapshot(item, depth + 1, most=most) for item in items]

    if value is None:
        return "none", {}
    if isinstance(value, str):
        return "text", {"text": str(value)}
    if isinstance(value, torch.Tensor) and value.numel() <= most:
        return _describe_tensor(value)
    if isinstance(value, np.ndarray | np.generic | Real):
        values = np.array(value)
        if values.dtype.kind in "OU" and values.ndim == 1 and values.size <= most // 1000:
            return "sequence", {"items": each(values.tolist())}
        if values.dtype.kind in "biuf" and values.size <= most:
            kind = "array" if isinstance(value, np.ndarray) else "number"
            return kind, {"dtype": _name_of(values.dtype), "values": values}
    elif isinstance(value, list | tuple | range) and len(value) <= most // 1000:
        return "sequence", {"items": each(value)}
    elif isinstance(value, Mapping) and len(value) <= most // 1000:
        return "mapping", {"keys": each(value), "items": each(value.values())}
    elif _library_of(value) == "paddle" and hasattr(value, "numpy"):
        return _describe(value.numpy(), depth, most)
    elif _library_of(value) == "pandas" and hasattr(value, "to_numpy"):
        if value.ndim == 1:
            return _describe(value.to_numpy(), depth, most)
        columns = [value.index, *(column for _, column in value.items())]
        return "table", {"keys": each(["index", *value.columns]), "items": each(columns)}
    return "other", {"family": _family(value)}


def _family(value: Any) -> str | None:
    if inspect.isroutine(value):
        return "function" if inspect.isfunction(value) else "method"
    return next((name for name, kind in _FAMILIES.items() if isinstance(value, kind)), None)


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    """NumPy works it out anew each time, which is most of the cost of recording a number."""
    return dtype.name


def _library_of(value: Any) -> str:
    """Told by name, so that a library which the answer does not use is never imported."""
    return type(value).__module__.partition(".")[0]


def _describe_tensor(tensor: torch.Tensor) -> tuple[str, dict[str, Any]]:
    if tensor.is_meta or tensor.is_nested or tensor.is_complex():
        return "other", {}
    copy = tensor.detach().cpu().to_dense()
    try:
        values = np.array(copy.numpy(force=True))
    except TypeError:  # NumPy has no bfloat16; float16 tells a judge how rough the values are.
        values = np.array(copy.half().numpy())
    return "tensor", {"dtype": str(tensor.dtype).removeprefix("torch."), "values": values}


def call(
    answer: Callable[..., Any],
    arguments: Mapping[str, Any],
    *,
    observe: Callable[[Any], Snapshot] = snapshot,
) -> dict[str, Any]:
    """Record the ``result``, as ``observe`` sees it, and the names of ``changed`` arguments.

    Arguments are passed by position, so an answer may name them as it likes.

    >>> call(lambda values: values.sort(), {"numbers": [2, 1]})["changed"]
    ['numbers']
    """
    before = {name: snapshot(value) for name, value in arguments.items()}
    result = observe(answer(*arguments.values()))
    changed = [name for name in arguments if not same(before[name], snapshot(arguments[name]))]
    return {"result": result, "changed": changed}


def call_with_tensors(
    answer: Callable[..., Any],
    case: Mapping[str, Any],
    *,
    observe: Callable[[Any], Snapshot] = snapshot,
) -> dict[str, Any]:
    """Like :func:`call`, but the case's arrays become tensors, and its ``about`` is left out."""
    arguments = {
        name: torch.tensor(value) if isinstance(value, np.ndarray) else value
        for name, value in case.items()
        if name != "about"
    }
    return call(answer, arguments, observe=observe)


def items_of(value: Any) -> Iterator[Any] | None:
    """The first items of a generator, sampler or loader. ``None`` for anything else."""
    is_lazy = isinstance(value, Iterator | Sampler | DataLoader) and isinstance(value, Iterable)
    return islice(value, MOST_YIELDED) if is_lazy else None


def read_out(value: Any) -> Snapshot:
    """Like :func:`snapshot`, but a generator, sampler or loader is read into a list.

    It is then ``overwritten`` if making a later item changed an earlier one.
    """
    if (items := items_of(value)) is None:
        return snapshot(value)
    kept = [(item, snapshot(item)) for item in items]
    overwritten = not all(same(seen, snapshot(item)) for item, seen in kept)
    return snapshot([]) | {"items": [seen for _, seen in kept], "overwritten": overwritten}


def same(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, dict):
        return same(list(first.values()), list(second.values()))
    if isinstance(first, list):
        return len(first) == len(second) and all(map(same, first, second))
    if isinstance(first, np.ndarray):
        has_same_bytes = first.shape == second.shape and first.tobytes() == second.tobytes()
        return has_same_bytes or np.array_equal(first, second, equal_nan=True)  # Far slower.
    return bool(first == second)
