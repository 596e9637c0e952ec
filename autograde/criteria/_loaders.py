"""Criteria for a DataLoader: its batches, what they hold, and in which order."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from autograde.checking.exercise import Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.criteria._arrays import array, close, parts, values_of, wrong_kind


class Batches:
    """A recorded loader of (inputs, targets) pairs. Anything else ends the judging.

    ``inputs`` and ``targets`` have an array for each epoch, with one entry for each sample.
    ``names`` words the findings: the loader's samples, their inputs, and their targets.
    """

    def __init__(self, seen: Record, names: tuple[str, str, str]) -> None:
        self.what, self.inputs_name, self.targets_name = names
        if seen["kind"] != "loader":
            raise wrong_kind(seen, "not-loader", what=self.what)
        if seen["endless"] or not all(seen["epochs"]):
            problem = "endless" if seen["endless"] else "used-up" if seen["epochs"][0] else "empty"
            raise Unjudgeable(Finding("content", f"loader-{problem}", {"what": self.what}))
        self._pairs = [[parts(batch, 2, "batch") for batch in epoch] for epoch in seen["epochs"]]
        self.inputs = [self._joined(epoch, 0, self.inputs_name) for epoch in self._pairs]
        self.targets = [self._joined(epoch, 1, self.targets_name) for epoch in self._pairs]
        if not all(epoch.size for epoch in self.inputs + self.targets):
            raise Unjudgeable(Finding("content", "loader-empty", {"what": self.what}))
        if any(len(x) != len(y) for x, y in zip(self.inputs, self.targets, strict=True)):
            raise Unjudgeable(Finding("shape", "not-batched", {"what": self.what}))

    def _joined(self, epoch: list[list[Record]], side: int, what: str) -> np.ndarray:
        batches = [np.atleast_1d(values_of(pair[side], what)) for pair in epoch]
        try:
            return np.concatenate(batches)
        except ValueError:
            told = {"what": what, "first": list(batches[0].shape), "last": list(batches[-1].shape)}
            raise Unjudgeable(Finding("shape", "uneven-batches", told)) from None

    def laid_out(
        self, batch_size: int, sample_shape: Sequence[int], target_dtype: str
    ) -> Iterator[Finding]:
        """Float32 ``[B, *sample_shape]`` with ``[B]`` targets, and at most one short batch."""
        for epoch in self._pairs:
            sizes = []
            for inputs, targets in epoch:
                size = len(np.atleast_1d(values_of(inputs, self.inputs_name)))
                sizes.append(size)
                shape = (size, *sample_shape)
                yield from array(inputs, self.inputs_name, shape=shape, dtype="torch.float32")
                yield from array(targets, self.targets_name, shape=(size,), dtype=target_dtype)
            if max(sizes) > batch_size or sum(size != batch_size for size in sizes) > 1:
                told = {"what": self.what, "got": sizes[0], "want": batch_size}
                yield Finding("shape", "batch-size", told)


def each_once(rows: np.ndarray, count: int, batch_size: int, what: str) -> Iterator[Finding]:
    """``rows``, the source of each sample of an epoch, has each of 0…count−1 once."""
    distinct = len(np.unique(rows))
    told = {"what": what, "got": len(rows), "distinct": distinct, "want": count}
    if distinct < len(rows):
        yield Finding("content", "repeated", told)
    elif len(rows) < count:
        dropped = len(rows) == count - count % batch_size
        yield Finding("content", "last-batch-dropped" if dropped else "lost", told)


def labelled(got: np.ndarray, want: np.ndarray, what: str) -> Iterator[Finding]:
    """Each sample came with its own target. A wrong dtype is not held against it twice."""
    want = want.astype(got.dtype)
    if got.size != want.size:
        yield Finding("content", "targets-changed", {"what": what})
    elif not close(got, want):
        only_moved = close(np.sort(got, axis=None), np.sort(want, axis=None))
        yield Finding("content", "mispaired" if only_moved else "targets-changed", {"what": what})


def shuffled(orders: Sequence[np.ndarray], what: str) -> Iterator[Finding]:
    """No two epochs have the same order. With 20 samples, chance fails this once in 10¹⁷ runs."""
    if any(np.array_equal(first, second) for first, second in combinations(orders, 2)):
        as_given = np.array_equal(orders[0], np.sort(orders[0]))
        yield Finding("behaviour", "not-shuffled" if as_given else "shuffled-once", {"what": what})


def in_fixed_order(orders: Sequence[np.ndarray], what: str) -> Iterator[Finding]:
    """Every epoch has the same order."""
    if not all(np.array_equal(orders[0], order) for order in orders[1:]):
        yield Finding("behaviour", "evaluation-shuffled", {"what": what})
