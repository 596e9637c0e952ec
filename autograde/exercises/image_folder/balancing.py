"""``balanced_loader(dataset, batch_size)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises.image_folder.folders import draw_classes

_COUNT = 300
_SHAPE = (3, 2, 2)


class _Numbered(Dataset[tuple[torch.Tensor, int]]):
    """Like an ImageFolder, but each picture's pixels tell its position."""

    def __init__(self, classes: list[str], targets: list[int]) -> None:
        self.classes, self.targets, self._labels = classes, targets, tuple(targets)
        self.class_to_idx = {name: label for label, name in enumerate(classes)}
        self.samples = [(f"{classes[label]}/{i}.jpg", label) for i, label in enumerate(targets)]

    def __len__(self) -> int:
        return _COUNT

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return torch.full(_SHAPE, range(_COUNT)[index] / _COUNT), self._labels[index]


def cases(random: np.random.Generator) -> Iterator[Case]:
    for counts in ([225, 55, 20], [200, 60, 25, 15]):
        yield {
            "classes": sorted(draw_classes(random, len(counts))),
            "targets": np.repeat(range(len(counts)), random.permutation(counts)).tolist(),
            "batch_size": int(random.choice([32, 40, 48, 64])),
        }


def probe(answer: Any, case: Case) -> Record:
    dataset = _Numbered(case["classes"], [*case["targets"]])
    arguments = {"dataset": dataset, "batch_size": case["batch_size"]}
    record = probes.call(answer, arguments, observe=probes.run_loaders)
    if not isinstance(dataset.targets, list) or dataset.targets != case["targets"]:
        record["changed"].append("dataset")
    return record


def judge(case: Case, record: Record) -> Iterator[Finding]:
    batches = criteria.Batches(record["result"], ("pictures", "pictures", "labels"))
    targets = np.array(case["targets"])
    orders = [_positions(epoch) for epoch in batches.inputs]
    yield from batches.laid_out(case["batch_size"], _SHAPE, "torch.int64")
    for order, labels in zip(orders, batches.targets, strict=True):
        yield from criteria.labelled(labels, targets[order], "labels")
        if len(order) != _COUNT:
            told = {"got": len(order), "want": _COUNT}
            yield Finding("content", "balanced-epoch-length", told, spoils=("behaviour",))
            return

    drawn = np.concatenate(orders)
    shares = np.bincount(targets[drawn], minlength=len(case["classes"])) / len(drawn)
    listed = {"got": ", ".join(f"{share:.0%}" for share in shares), "want": 1 / len(shares)}
    # A plain loader is fresh and mixed too, so without balance that earns nothing.
    if drawn.max() < len(shares):
        yield Finding("content", "weight-per-class", {"count": len(shares)}, ("behaviour",))
    elif all(len(np.unique(order)) == _COUNT for order in orders):
        yield Finding("content", "drawn-without-replacement", listed, ("behaviour",))
    # Of 900 fair draws, one of 7 shares strays by 0.1 with a chance below 14·e⁻¹⁸ = 2 in 10⁷
    # (Hoeffding's bound).
    elif np.abs(shares - 1 / len(shares)).max() > 0.1:
        yield Finding("content", "classes-unbalanced", listed, ("behaviour",))
    else:
        yield from _varied(orders, targets)
    yield from criteria.untouched(record)


def _positions(pictures: np.ndarray) -> np.ndarray:
    values = pictures.reshape(len(pictures), -1) * float(_COUNT)
    positions = values[:, :1].round()
    if not (np.isin(positions, range(_COUNT)).all() and np.abs(values - positions).max() < 0.01):
        raise Unjudgeable(Finding("content", "untraceable", {"what": "pictures"}))
    return positions[:, 0].astype(int)


def _varied(orders: list[np.ndarray], targets: np.ndarray) -> Iterator[Finding]:
    # Fair draws reach over 230 pictures on average, and 100 or fewer with a chance below
    # exp(−2 × 130² / 900) = 5 in 10¹⁷ (McDiarmid's bound). The other two tests are safer still.
    reached = len(np.unique(orders))
    largest = np.bincount(targets).argmax()
    chosen = [set(order[targets[order] == largest]) for order in orders]
    if all(epoch == chosen[0] for epoch in chosen):
        yield Finding("behaviour", "drawn-once")
    elif reached <= 100:
        yield Finding("content", "few-pictures-reached", {"got": reached, "count": _COUNT})
    if any(np.count_nonzero(np.diff(targets[order])) <= targets.max() for order in orders):
        yield Finding("behaviour", "balanced-but-unmixed")


BALANCED_LOADER = Exercise("balanced_loader", cases, probe, judge, {"content": 2, "behaviour": 1})
