"""``regression_loader(X, y, batch_size)`` and ``classification_loader(X, y, batch_size)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Criterion, Finding
from autograde.exercises.tabular.tables import draw_table, trace_rows


def regression_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(7, 13))
    layouts = (
        (4 * size + int(random.integers(2, size)), int(random.integers(3, 7)), size),
        (2 * (size + 6) + 1, 1, size + 6),  # One feature, and a last batch of one.
        (int(random.integers(22, 30)), 13, 64),  # Fewer rows than a batch.
    )
    for rows, columns, batch_size in layouts:
        table = draw_table(random, rows, columns + 1)
        yield {"X": table[:, 1:].copy(), "y": table[:, 0].copy(), "batch_size": batch_size}


def classification_cases(random: np.random.Generator) -> Iterator[Case]:
    # The last sample happens to lack some classes, and the others must keep their numbers.
    for classes, case in zip(([0, 1, 2], [0, 1], [1, 2, 5]), regression_cases(random), strict=True):
        labels = random.permutation(np.resize(classes, len(case["X"])))
        yield case | {"y": labels.astype(np.int32)}


def probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, case, observe=probes.run_loaders)


def judge(case: Case, record: Record) -> Iterator[Finding]:
    features, targets, batch_size = case["X"], case["y"], case["batch_size"]
    name, dtype = ("labels", "int64") if targets.dtype == np.int32 else ("targets", "float32")
    is_empty = record["result"]["kind"] == "loader" and not record["result"]["epochs"][0]
    if is_empty and len(features) < batch_size:
        told = {"what": "rows", "got": 0, "want": len(features)}
        yield Finding("content", "last-batch-dropped", told)
        return
    batches = criteria.Batches(record["result"], ("rows", "features", name))
    traced = [trace_rows(epoch, features) for epoch in batches.inputs]
    orders = [order for order in traced if order is not None]
    if len(orders) < len(traced):
        if not _resembles(batches.inputs[0], features):
            yield Finding("content", "untraceable", {"what": "features"}).fatal()
        yield Finding("content", "features-changed", spoils=("behaviour",))
    else:
        for order, got, got_targets in zip(orders, batches.inputs, batches.targets, strict=True):
            if not criteria.close(got, features[order].astype(got.dtype)):
                yield Finding("content", "features-changed")
            yield from criteria.each_once(order, len(features), batch_size, "rows")
            yield from criteria.labelled(got_targets, targets[order], name)
        yield from criteria.shuffled(orders, "rows")
    yield from batches.laid_out(batch_size, features.shape[1:], f"torch.{dtype}")
    yield from criteria.untouched(record)


def _resembles(got: np.ndarray, features: np.ndarray) -> bool:
    """Whether the first column is the given one, shifted or scaled, in any order."""
    if len(got) != len(features) or not got.size:
        return False
    columns = np.sort([got.reshape(len(got), -1)[:, 0], features[:, 0]]).astype(float)
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(columns)[0, 1] > 0.999999)


_WEIGHTS: dict[Criterion, float] = {"shape": 1, "dtype": 1, "content": 1, "behaviour": 1}
REGRESSION_LOADER = Exercise("regression_loader", regression_cases, probe, judge, _WEIGHTS)
CLASSIFICATION_LOADER = Exercise(
    "classification_loader", classification_cases, probe, judge, _WEIGHTS
)
