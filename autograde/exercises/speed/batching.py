"""``training_batches(count, batch_size)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.speed.indices import indices_of, read_out

# Of 36 or more indices in batches of 6 or more, chance gives two calls the same batches less
# than once in 10²⁰ runs.
_ENOUGH_TO_SHUFFLE = 36


def cases(random: np.random.Generator) -> Iterator[Case]:
    size, full = int(random.integers(6, 10)), int(random.integers(6, 9))
    for count in (full * size + 1, full * size, full * size + 2, size + 1, size - 2):
        yield {"count": count, "batch_size": size}


def probe(answer: Any, case: Case) -> Record:
    return {"epochs": [probes.call(answer, case, observe=read_out)["result"] for _ in range(2)]}


def judge(case: Case, record: Record) -> Iterator[Finding]:
    count = case["count"]
    epochs = [_batches_of(seen, count) for seen in record["epochs"]]
    for batches in epochs:
        yield from _judge_epoch(batches, count, case["batch_size"])
    if count >= _ENOUGH_TO_SHUFFLE:
        first, second = ({frozenset(batch) for batch in batches} for batches in epochs)
        if first == second:
            are_runs = all(max(batch) - min(batch) < len(batch) for batch in first if batch)
            yield Finding("behaviour", "batches-of-neighbours" if are_runs else "batches-repeat")


def _batches_of(seen: Record, count: int) -> list[list[int]]:
    if seen["kind"] == "sequence":
        return [indices_of(batch, count).tolist() for batch in seen["items"]]
    raise criteria.wrong_kind(seen, "not-list", what="batches of indices")


def _judge_epoch(batches: list[list[int]], count: int, size: int) -> Iterator[Finding]:
    indices = [index for batch in batches for index in batch]
    sizes = [len(batch) for batch in batches]
    told = {"count": count, "size": size, "got": len(indices), "distinct": len(set(indices))}
    has_twins = len({tuple(batch) for batch in batches}) == len(batches) - 1
    if has_twins and len(batches) > 2 and len(set(indices)) == count - size:
        yield Finding("content", "batch-replaced", told, spoils=("shape",))
    elif len(set(indices)) <= count - size:
        yield Finding("content", "indices-not-once", told).fatal()
    elif not indices:
        yield Finding("content", "no-batches", told, spoils=("shape",))
    elif len(set(indices)) == len(indices) < count:
        # Losing the sample is no way of keeping it out of a batch of one.
        yield Finding("content", "leftover-dropped", told, spoils=("shape",))
    elif sorted(indices) != list(range(count)):
        yield Finding("content", "indices-not-once", told, spoils=("shape",))
    elif set(sizes) == {1}:
        yield Finding("shape", "other-batch-sizes", told | {"sizes": sizes[:12]}).fatal()
    elif 1 in sizes:
        yield Finding("shape", "batch-of-one", told)
    elif sorted(sizes) not in _right_sizes(count, size):
        yield Finding("shape", "other-batch-sizes", told | {"sizes": sizes[-12:]})


def _right_sizes(count: int, size: int) -> list[list[int]]:
    full, left = divmod(count, size)
    if left == 1:
        return [sorted([size] * (full - 1) + end) for end in ([size + 1], [size - 1, 2])]
    return [[left] * bool(left) + [size] * full]


TRAINING_BATCHES = Exercise(
    "training_batches", cases, probe, judge, {"shape": 2, "content": 1, "behaviour": 1}
)
