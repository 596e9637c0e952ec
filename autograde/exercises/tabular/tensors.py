"""``table_to_tensors(frame, target)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.tabular.tables import as_frame, draw_frame, features_and_targets


def cases(random: np.random.Generator) -> Iterator[Case]:
    for columns, target_at in ((5, 2), (4, 3), (2, 0)):
        rows = int(random.integers(8, 20))
        # One index has gaps, lacks a 0 and is out of order, as after a filter and a shuffle.
        index = 1 + random.permutation(2 * rows)[:rows] if columns == 4 else None
        yield draw_frame(random, rows, columns, target_at) | {"index": index}


def probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"frame": as_frame(case), "target": case["target"]})


def judge(case: Case, record: Record) -> Iterator[Finding]:
    seen_features, seen_targets = criteria.parts(record["result"], 2, "features and targets")
    features = criteria.values_of(seen_features, "features")
    targets = criteria.values_of(seen_targets, "targets")
    want_features, want_targets = features_and_targets(case)
    if targets.size > len(want_targets) and criteria.close(targets, want_features):
        yield Finding("content", "pair-swapped", {"what": "features and targets"}).fatal()
    table = case["values"].astype(features.dtype)

    kept_target = criteria.close(features, table)
    features_fit = criteria.close(features, want_features.astype(features.dtype))
    column = criteria.identify(
        targets, dict(zip(case["names"], case["values"].T.astype(targets.dtype), strict=True))
    )
    if not (np.isin(features, table).any() or column):
        yield Finding("content", "untraceable", {"what": "features"}).fatal()

    shape = table.shape if kept_target else want_features.shape
    yield from criteria.array(seen_features, "features", shape=shape, dtype="torch.float32")
    yield from criteria.array(
        seen_targets, "targets", shape=want_targets.shape, dtype="torch.float32"
    )
    if column and column != case["target"]:
        yield Finding("content", "wrong-target", {"got": column, "want": case["target"]})
    elif kept_target:
        yield Finding("content", "target-in-features", {"target": case["target"]})
    elif not features_fit:
        moved = criteria.close(np.sort(features, axis=None), np.sort(want_features, axis=None))
        yield Finding("content", "features-reordered" if moved else "features-changed")
    elif not column:
        yield Finding("content", "targets-changed", {"what": "targets"})
    yield from criteria.untouched(record)


TABLE_TO_TENSORS = Exercise(
    "table_to_tensors", cases, probe, judge, {"shape": 1, "dtype": 1, "content": 2}
)
