"""``collate_labels(samples)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.tabular.tables import draw_table


def cases(random: np.random.Generator) -> Iterator[Case]:
    size, width = int(random.integers(5, 9)), int(random.integers(9, 13))
    # With as many labels as samples, transposing keeps the shape and only the values show it.
    for rows, label_count in ((size, 3), (4, 4), (1, 2), (size, 1)):
        labels = random.permutation(40)[: rows * label_count].reshape(rows, label_count)
        yield {"features": draw_table(random, rows, width).astype(np.float32), "labels": labels}


def probe(answer: Any, case: Case) -> Record:
    features = [torch.tensor(row) for row in case["features"]]
    samples = list(zip(features, case["labels"].tolist(), strict=True))
    return probes.call(answer, {"samples": samples})


def is_transposed_list(seen: Record, size: int, label_count: int) -> bool:
    """Whether labels are what default collation makes of Python lists: K tensors of length B."""
    items = seen["items"] if seen["kind"] == "sequence" else []
    shapes = [item["values"].shape if item["kind"] == "tensor" else None for item in items]
    return shapes == [(size,)] * label_count


def _with_rows_as_arrays(seen: Record) -> Record:
    """A list of lists has the wrong type, but its numbers can still be judged."""
    if seen["kind"] != "sequence":
        return seen
    rows = [row | {"values": criteria.values_of(row, "labels")} for row in seen["items"]]
    return seen | {"items": rows}


def judge(case: Case, record: Record) -> Iterator[Finding]:
    features, labels = case["features"], case["labels"]
    seen_features, seen_labels = criteria.parts(record["result"], 2, "features and labels")
    got_features = criteria.values_of(seen_features, "features")
    seen_labels = _with_rows_as_arrays(seen_labels)
    got_labels = criteria.values_of(seen_labels, "labels")
    if criteria.close(got_features, labels):
        yield Finding("content", "pair-swapped", {"what": "features and labels"}).fatal()
    if not criteria.close(got_features, features, 1e-3):
        yield Finding("content", "untraceable", {"what": "features"}).fatal()
    is_transposed = criteria.close(got_labels, labels.T)
    if is_transposed and is_transposed_list(seen_labels, *labels.shape):
        # This is what a loader does with no collate_fn at all.
        yield Finding("shape", "labels-transposed", {"count": labels.shape[1]}).fatal()

    yield from criteria.laid_out(seen_features, "features", features.shape)
    yield from criteria.array(seen_labels, "labels", shape=labels.shape, dtype="torch.int64")
    if not criteria.close(got_labels, labels):
        yield Finding("content", "labels-by-column" if is_transposed else "other-label-rows")
    yield from criteria.untouched(record)


COLLATE_LABELS = Exercise(
    "collate_labels", cases, probe, judge, {"shape": 1, "dtype": 1, "content": 1}
)
