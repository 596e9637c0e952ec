"""Take a batch of any make apart into named fields, and find which axis counts its samples."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from numbers import Real
from typing import Any

import numpy as np
import torch

_DEEPEST = 6
_LONGEST_TUPLE = 16  # A longer list has an item for each sample, not for each field.


@dataclass
class Part:
    """One field of one batch. ``values`` is a copy, or ``None`` where there are no numbers."""

    dtype: str
    shape: tuple[int, ...]
    values: np.ndarray | None = None
    device: str = "cpu"
    #: For a list with an item for each sample: texts, or arrays that need not stack.
    items: list[Any] | None = None

    @property
    def nbytes(self) -> int:
        texts = sum(len(item) for item in self.items or () if isinstance(item, str | bytes))
        return texts + (0 if self.values is None else self.values.nbytes)


Batch = dict[str, Part]


def take_apart(batch: Any, size: int | None, listed: set[str]) -> Batch:
    """Fields by their paths. ``listed`` remembers the lists that hold ``size`` samples.

    >>> list(take_apart((torch.ones(2, 3), {"label": torch.ones(2)}), 2, set()))
    ['0', '1.label']
    """

    def walk(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Part]]:
        name = ".".join(path) or "batch"
        if isinstance(value, torch.Tensor | np.ndarray | np.generic | Real):
            yield name, _numbers(value)
        elif len(path) >= _DEEPEST or (members := _members(value, is_batch=not path)) is None:
            yield name, Part(type(value).__name__, ())
        elif _is_plain_list(value) and all(isinstance(item, str | bytes) for item in value):
            yield name, Part("str", (len(value),), items=list(value))
        elif _is_plain_list(value) and all(isinstance(item, Real) for item in value):
            yield name, Part(type(value[0]).__name__, (len(value),), np.array(value))
        elif _is_plain_list(value) and (name in listed or _holds_samples(value, size, path)):
            listed.add(name)
            yield from _joined([dict(walk(item, (*path, "*"))) for item in value])
        else:
            for key, member in members:
                yield from walk(member, (*path, str(key)))

    parts = dict(walk(batch, ()))
    numbers = [part for part in parts.values() if part.values is not None]
    # With batch_size=None an item may be a single sample: one array, and a bare label.
    if size is None and sum(bool(part.shape) for part in numbers) == 1 < len(numbers):
        for part in numbers:
            part.shape, part.values = (1, *part.shape), np.asarray(part.values)[None]
    return parts


def _is_plain_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and not hasattr(value, "_fields")


def _holds_samples(items: Sequence[Any], size: int | None, path: tuple[str, ...]) -> bool:
    if len(items) > _LONGEST_TUPLE:
        return True
    are_batches = all(size in getattr(item, "shape", ())[:2] for item in items)
    are_alike = len({(type(item), getattr(item, "ndim", None)) for item in items}) == 1
    return len(items) == size and are_alike and not are_batches and (bool(path) or size > 2)


def _members(value: Any, *, is_batch: bool) -> list[tuple[Any, Any]] | None:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if is_dataclass(value):
        return [(field.name, getattr(value, field.name)) for field in fields(value)]
    if is_batch or hasattr(value, "to"):
        held = getattr(value, "__dict__", {}).items()
        kinds = torch.Tensor | np.ndarray | tuple
        return [pair for pair in held if isinstance(pair[1], kinds)] or None
    return None


def _numbers(value: Any) -> Part:
    if not isinstance(value, torch.Tensor):
        array = np.array(value)
        dtype = type(value).__name__ if type(value) in (int, float) else array.dtype.name
        return Part(dtype, array.shape, array if array.dtype.kind in "biuf" else None)
    dtype, device = str(value.dtype).removeprefix("torch."), str(value.device)
    if value.is_nested:
        return Part(dtype, (value.size(0),), device=device)
    if value.is_meta or value.is_complex() or value.is_quantized or value.layout != torch.strided:
        return Part(dtype, tuple(value.shape), device=device)
    try:
        values = value.numpy(force=True).copy()
    except TypeError:  # NumPy has no bfloat16.
        values = value.float().numpy(force=True)
    return Part(dtype, values.shape, values, device)


def _joined(samples: list[Batch]) -> Iterator[tuple[str, Part]]:
    for name, first in samples[0].items():
        arrays = [sample[name].values for sample in samples if name in sample]
        items = [array for array in arrays if array is not None]
        if len(items) < len(samples):
            yield name, Part(first.dtype, (len(samples),))
        else:
            flat = np.concatenate([item.ravel() for item in items])
            yield name, Part(first.dtype, (len(samples),), flat, first.device, items)


def count_samples(batch: Batch, size: int | None, axes: Mapping[str, int]) -> int:
    """How many samples a batch holds, where ``size`` is what the loader was asked for."""
    lengths = [part.shape[0] for part in batch.values() if len(part.shape) == 1]
    if lengths:
        return size if size in lengths and size else min(lengths)
    sizes = (part.shape[axes.get(name, 0)] for name, part in batch.items() if len(part.shape) > 1)
    return next(sizes, 1)


def sample_axes(batches: Sequence[Batch], size: int | None) -> dict[str, int]:
    """1 for each field that is ``[T, B]``, and otherwise 0. All batches vote: T may equal B."""
    votes: Counter[str] = Counter()
    for batch in batches:
        wide = {name: part for name, part in batch.items() if len(part.shape) > 1}
        is_known = any(len(part.shape) == 1 for part in batch.values())
        count = count_samples(batch, size, {}) if is_known else size
        rows, columns = ({part.shape[axis] for part in wide.values()} for axis in (0, 1))
        if not is_known and len(rows) > 1 == len(columns):
            is_known, count = True, min(columns)
        for name, part in wide.items():
            are_ids = len(part.shape) == 2 and part.dtype in ("int32", "int64")
            if is_known or are_ids:
                votes[name] += 2 * ((part.shape[1] == count) - (part.shape[0] == count))
            if are_ids and part.values is not None and min(part.shape) > 1:
                # Every sentence begins with <SOS>.
                votes[name] += int(np.ptp(part.values[0]) == 0 < np.ptp(part.values[:, 0]))
    return {name: int(vote > 0) for name, vote in votes.items()}
