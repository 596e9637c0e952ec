"""Read one pass over a loader: take each batch apart into fields, and measure each field."""

import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any

import numpy as np
import torch

from autograde.checking.tracebacks import let_go_of_workers

_DEEPEST = 6
LONGEST_TUPLE = 16  # A longer list has an item for each sample, not for each field.
_VALUES_PER_BATCH = 2048
_WIDEST_ROW = 4096
_SMALLEST_IMAGE = 8
MOST_EXAMPLES = 64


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


class Layout:
    """Takes batches apart. It remembers what each list holds, which a short last batch may hide.

    >>> list(Layout(2).take_apart((torch.ones(2, 3), {"label": torch.ones(2)})))
    ['0', '1.label']
    """

    def __init__(self, batch_size: int | None) -> None:
        self.batch_size = batch_size
        self.lists_of_samples: set[str] = set()
        #: The lists of K tensors ``[B]`` that collation made from each sample's list, with K.
        self.transposed: dict[str, int] = {}

    def take_apart(self, batch: Any) -> Batch:
        """The fields of a batch, by their paths."""
        parts = dict(self._walk(batch, ()))
        numbers = [part for part in parts.values() if part.values is not None]
        # With batch_size=None an item may be a single sample: one array, and a bare label.
        if self.batch_size is None and sum(bool(part.shape) for part in numbers) == 1 < len(
            numbers
        ):
            for part in numbers:
                part.shape, part.values = (1, *part.shape), np.asarray(part.values)[None]
        return parts

    def _walk(self, value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Part]]:
        name = ".".join(path) or "batch"
        is_list = isinstance(value, list | tuple) and bool(value) and not hasattr(value, "_fields")
        if is_list and name not in self.lists_of_samples and self._is_transposed(value, path):
            self.transposed[name] = len(value)

        if isinstance(value, torch.Tensor | np.ndarray | np.generic | Real):
            yield name, _numbers(value)
        elif len(path) >= _DEEPEST or (members := _members(value, is_batch=not path)) is None:
            yield name, Part(type(value).__name__, ())
        elif is_list and all(isinstance(item, str | bytes) for item in value):
            yield name, Part("str", (len(value),), items=list(value))
        elif is_list and all(isinstance(item, Real) for item in value):
            yield name, Part(type(value[0]).__name__, (len(value),), np.array(value))
        elif name in self.transposed and len(value) > LONGEST_TUPLE and _are_columns(value):
            yield name, _numbers(torch.stack(list(value), dim=1))
        elif is_list and (name in self.lists_of_samples or self._holds_samples(value, path)):
            self.lists_of_samples.add(name)
            yield from _joined([dict(self._walk(item, (*path, "*"))) for item in value])
        else:
            for key, member in members:
                yield from self._walk(member, (*path, str(key)))

    def _is_transposed(self, items: Sequence[Any], path: tuple[str, ...]) -> bool:
        could_be = len(items) > (1 if path else LONGEST_TUPLE) and "*" not in path
        return could_be and _are_columns(items) and len(items[0]) == self.batch_size != len(items)

    def _holds_samples(self, items: Sequence[Any], path: tuple[str, ...]) -> bool:
        if len(items) > LONGEST_TUPLE:
            return True
        size = self.batch_size
        are_batches = all(size in getattr(item, "shape", ())[:2] for item in items)
        are_alike = len({(type(item), getattr(item, "ndim", None)) for item in items}) == 1
        return len(items) == size and are_alike and not are_batches and (bool(path) or size > 2)


def _are_columns(items: Sequence[Any]) -> bool:
    are_flat = all(isinstance(item, torch.Tensor) and item.ndim == 1 for item in items)
    return are_flat and len({(len(item), item.dtype) for item in items}) == 1


def _members(value: Any, *, is_batch: bool) -> list[tuple[Any, Any]] | None:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if is_dataclass(value):
        return [(each.name, getattr(value, each.name)) for each in fields(value)]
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


def _count_samples(batch: Batch, batch_size: int | None, axes: Mapping[str, int]) -> int:
    lengths = [part.shape[0] for part in batch.values() if len(part.shape) == 1]
    if lengths:
        return batch_size if batch_size and batch_size in lengths else min(lengths)
    sizes = (part.shape[axes.get(name, 0)] for name, part in batch.items() if len(part.shape) > 1)
    return next(sizes, 1)


def _batch_axes(batches: Sequence[Batch], batch_size: int | None) -> dict[str, int]:
    """1 for each field that is ``[T, B]``, and otherwise 0. All batches vote: T may equal B."""
    votes: Counter[str] = Counter()
    for batch in batches:
        wide = {name: part for name, part in batch.items() if len(part.shape) > 1}
        is_known = any(len(part.shape) == 1 for part in batch.values())
        count = _count_samples(batch, batch_size, {}) if is_known else batch_size
        rows, columns = ({part.shape[axis] for part in wide.values()} for axis in (0, 1))
        if not is_known and len(rows) > 1 == len(columns):
            is_known, count = True, min(columns)
        for name, part in wide.items():
            are_ids = len(part.shape) == 2 and part.dtype in ("int32", "int64")
            if is_known or are_ids:
                votes[name] += 2 * ((part.shape[1] == count) - (part.shape[0] == count))
            if are_ids and part.values is not None and min(part.shape) > 1:
                # Every sentence begins with the start token.
                votes[name] += int(np.ptp(part.values[0]) == 0 < np.ptp(part.values[:, 0]))
    return {name: int(vote > 0) for name, vote in votes.items()}


@dataclass
class Field:
    """What is kept of one field over many batches."""

    name: str
    #: The axis that counts its samples.
    axis: int
    dtypes: list[str] = field(default_factory=list)
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    device: str = "cpu"
    low: float = np.inf
    high: float = -np.inf
    is_whole: bool = True
    nans: int = 0
    infinities: int = 0
    #: The batches with a NaN or an infinity, counted from 0.
    not_finite: list[int] = field(default_factory=list)
    #: A few finite values of each batch.
    some_values: list[np.ndarray] = field(default_factory=list)
    #: Each batch as ``[B, values]``, unless it is wide or holds images.
    rows: list[np.ndarray] = field(default_factory=list)
    #: For each image, the least and greatest value of each channel: ``[2, C]``.
    channel_ranges: list[np.ndarray] = field(default_factory=list)
    #: The first samples, whole.
    examples: list[np.ndarray] = field(default_factory=list)
    #: A hash of each sample.
    fingerprints: list[bytes] = field(default_factory=list)

    @property
    def shape(self) -> list[int | None]:
        """The largest batch's shape, with ``None`` for any other size that varies."""
        alike = [shape for shape in self.shapes if len(shape) == len(self.shapes[0])]
        return [
            max(sizes) if axis == self.axis or len(set(sizes)) == 1 else None
            for axis, sizes in enumerate(zip(*alike, strict=True))
        ]

    @property
    def has_values(self) -> bool:
        return self.low <= self.high

    @property
    def is_float(self) -> bool:
        return "float" in self.dtypes[0]

    @property
    def is_integer(self) -> bool:
        return self.dtypes[0].startswith(("int", "uint"))

    @property
    def is_image(self) -> bool:
        return bool(self.channel_ranges)

    @property
    def is_one_number(self) -> bool:
        """Whether it is ``[B]`` or ``[B, 1]``."""
        return bool(self.rows) and all(rows.shape[1] == 1 for rows in self.rows)

    @property
    def distinct(self) -> int:
        """How many different values it has, if it has one number for each sample."""
        return len(np.unique(np.concatenate(self.rows)))

    @property
    def all_rows(self) -> np.ndarray | None:
        """Every sample as a row, ``[N, values]``, if all have the same size."""
        is_even = len({rows.shape[1] for rows in self.rows}) == 1
        return np.concatenate(self.rows) if is_even and len(self.rows) == len(self.shapes) else None

    @property
    def table(self) -> np.ndarray | None:
        """All batches as one float64 table, if each is ``[B]`` or ``[B, columns]``."""
        rows = self.all_rows if len(self.shape) <= 2 else None
        return None if rows is None else rows.astype(np.float64)

    def as_facts(self) -> dict[str, Any]:
        low, high = (self.low, self.high) if self.has_values else (None, None)
        facts = {"shape": self.shape, "dtype": self.dtypes[0], "device": self.device}
        return facts | {"min": low, "max": high}

    def add(self, part: Part, number: int, count: int) -> None:
        """Take in batch ``number``, of ``count`` samples."""
        if part.dtype not in self.dtypes:
            self.dtypes.append(part.dtype)
        self.shapes.append(part.shape)
        self.device = part.device
        if part.values is not None and part.values.size:
            self._measure(part.values.ravel(), number)
        samples: Any = part.items
        if samples is None and part.values is not None and part.values.ndim > self.axis:
            samples = np.moveaxis(part.values, self.axis, 0)
        if samples is None or not count or len(samples) != count:
            return
        self.fingerprints += map(_fingerprint, samples)
        if part.values is None:
            return
        self.examples += map(np.copy, samples[: MOST_EXAMPLES - len(self.examples)])
        for stack in [samples] if part.items is None else [item[None] for item in samples]:
            if (images := channels_first(stack)) is not None:
                ranges = np.fmin.reduce(images, (2, 3)), np.fmax.reduce(images, (2, 3))
                self.channel_ranges += list(np.stack(ranges, axis=1).astype(float))
            elif part.items is None and 0 < stack[0].size <= _WIDEST_ROW:
                self.rows.append(stack.reshape(count, -1))

    def _measure(self, values: np.ndarray, number: int) -> None:
        if not (finite := np.isfinite(values)).all():
            self.nans += int(np.isnan(values).sum())
            self.infinities += int(np.isinf(values).sum())
            self.not_finite.append(number)
            values = values[finite]
        if values.size:
            self.low = min(self.low, float(values.min()))
            self.high = max(self.high, float(values.max()))
            if values.size > _VALUES_PER_BATCH:  # A fixed stride could meet only the borders.
                generator = np.random.default_rng(number)
                values = values[generator.integers(values.size, size=_VALUES_PER_BATCH)]
            self.some_values.append(values.astype(np.float64))
            self.is_whole &= bool((self.some_values[-1] % 1 == 0).all())


def channels_first(samples: np.ndarray) -> np.ndarray | None:
    """``[B, C, H, W]``, if the samples are shaped like images."""
    if samples.ndim == 3 and samples.shape[1] == samples.shape[2]:
        samples = samples[:, None]
    if samples.ndim == 4:
        for view in (samples, np.moveaxis(samples, 3, 1)):
            if view.shape[1] in (1, 3, 4) and min(view.shape[2:]) >= _SMALLEST_IMAGE:
                return view
    return None


def _fingerprint(sample: Any) -> bytes:
    if isinstance(sample, str):
        sample = sample.encode(errors="backslashreplace")
    elif not isinstance(sample, bytes):
        if sample.ndim == 1 and sample.dtype.kind == "i" and sample.size:
            # A sentence is the same however much padding, 0 or 1, its batch gave it.
            padding = 1 if sample[-1] == 1 < sample.max() else 0
            sample = sample[: np.flatnonzero(sample != padding).max(initial=-1) + 1]
        sample = sample.tobytes()
    return blake2b(sample, digest_size=8).digest()


@dataclass(frozen=True)
class Limits:
    """How much one pass may read."""

    batches: int
    megabytes: float


@dataclass
class Pass:
    """What one pass over a loader gave."""

    layout: Layout
    fields: dict[str, Field] = field(default_factory=dict)
    #: The samples in each batch.
    sizes: list[int] = field(default_factory=list)
    #: The seconds from the start to each batch.
    arrivals: list[float] = field(default_factory=list)
    #: Whether the epoch came to its end.
    is_complete: bool = False
    #: The traceback of the error that ended it.
    error: str | None = None

    @property
    def count(self) -> int:
        return sum(self.sizes)

    @cached_property
    def fingerprints(self) -> list[bytes]:
        """One for each sample, of all its fields. None at all, if no field is one of samples."""
        return self.fingerprints_of(self.fields)

    def fingerprints_of(self, names: Iterable[str]) -> list[bytes]:
        columns = [self.fields[name].fingerprints for name in names if name in self.fields]
        whole = [column for column in columns if len(column) == self.count]
        return [b"".join(parts) for parts in zip(*whole, strict=True)]

    def by_batch(self, items: list[Any]) -> list[list[Any]]:
        """Cut a list with an item for each sample into this pass's batches."""
        return [items[start:stop] for start, stop in pairwise(accumulate(self.sizes, initial=0))]


def read(loader: Any, limits: Limits, batch_size: int | None) -> Pass:
    """Make one pass. A loader's error ends it, and is kept.

    >>> read([[1, 2], [3, 4], [5]], Limits(batches=2, megabytes=1), None).sizes
    [2, 2]
    """
    result, room = Pass(Layout(batch_size)), limits.megabytes * 1e6
    batches: list[Batch] = []
    source, end, start = None, object(), time.perf_counter()
    # The batches are only copied here: workers would run ahead while they were being measured.
    while True:
        try:
            source = iter(loader) if source is None else source
            batch = next(source, end)
        except Exception as error:
            result.error = "".join(traceback.format_exception(error, chain=False))
            let_go_of_workers(error)
            break
        result.is_complete = batch is end
        if result.is_complete or len(batches) == limits.batches or room <= 0:
            break
        result.arrivals.append(time.perf_counter() - start)
        batches.append(result.layout.take_apart(batch))
        room -= sum(part.nbytes for part in batches[-1].values())
    del source

    axes = _batch_axes(batches, batch_size)
    for number, parts in enumerate(batches):
        result.sizes.append(_count_samples(parts, batch_size, axes))
        for name, part in parts.items():
            if name not in result.fields:
                result.fields[name] = Field(name, axes.get(name, 0))
            result.fields[name].add(part, number, result.sizes[-1])
    return result
