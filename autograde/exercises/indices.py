"""Answers that give indices or batches of indices, as samplers do: record them, and read them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.probes.snapshots import items_of


def record_indices(indices: Any) -> Record:
    """Like ``snapshot``, but a list of integers becomes one array, far quicker to record."""
    are_integers = isinstance(indices, list) and all(type(index) is int for index in indices)
    return probes.snapshot(np.array(indices) if are_integers else indices)


def record_batches(batches: Any) -> Record:
    """The same for a list of batches, or for a generator or sampler of them."""
    items = batches if isinstance(batches, list | tuple) else items_of(batches)
    if items is None:
        return probes.snapshot(batches)
    return probes.snapshot([]) | {"items": [record_indices(batch) for batch in items]}


def whole_numbers(seen: Record) -> np.ndarray:
    """A flat list of integers. Anything else ends the judging."""
    if any(item["kind"] == "sequence" for item in seen.get("items", ())):
        raise Unjudgeable(Finding("content", "indices-nested"))
    values = criteria.values_of(seen, "indices")
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        raise Unjudgeable(Finding("content", "not-indices"))
    return values.astype(np.int64)


def indices_below(seen: Record, count: int) -> list[int]:
    """The same, each from 0 to ``count`` − 1."""
    values = whole_numbers(seen)
    if (outside := values[(values < 0) | (values >= count)]).size:
        told = {"got": int(outside[0]), "count": count, "last": count - 1}
        raise Unjudgeable(Finding("content", "index-out-of-range", told))
    return values.tolist()


def batches_of(seen: Record) -> list[Record]:
    """The batches in a list. Single numbers in their place end the judging."""
    batches = criteria.members(seen, "batches of indices")
    if any("values" in batch and batch["values"].ndim == 0 for batch in batches):
        raise Unjudgeable(Finding("content", "indices-not-batched"))
    return batches


def are_not_tuples(batches: Iterable[Record]) -> Iterator[Finding]:
    """An array or a tensor of indices picks rows as a list does. A tuple does not."""
    if any(batch["type"] == "tuple" for batch in batches):
        yield Finding("dtype", "batch-is-tuple")
