"""``fashion_loader(root, train, batch_size)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde import criteria
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.vision.fashion_files import call_with_root, draw_set

NAMES = {
    "train": ("training samples", "training pictures", "labels"),
    "test": ("test samples", "test pictures", "labels"),
}


def cases(random: np.random.Generator) -> Iterator[Case]:
    for split in NAMES:
        yield draw_set(random) | {"split": split}


def probe(answer: Any, case: Case) -> Record:
    is_train = case["split"] == "train"
    return call_with_root(answer, case, train=is_train, batch_size=case["batch_size"])


def judge(case: Case, record: Record) -> Iterator[Finding]:
    yield from judge_split(case, case["split"], record["result"])


def judge_split(
    case: Case, split: str, seen: Record, *, mean: float = 0, std: float = 1, flips: bool = False
) -> Iterator[Finding]:
    """Judge the loader of one split, which mirrors its pictures at random if it ``flips``."""
    batches = criteria.Batches(seen, NAMES[split])
    what = batches.inputs_name
    own, other = case[split]["pictures"], case["test" if split == "train" else "train"]["pictures"]
    for finding in batches.laid_out(case["batch_size"], own.shape[1:], "torch.int64"):
        yield finding if batches.inputs[0][0].size == own[0].size else finding.fatal()

    candidates = np.concatenate([own, own[..., ::-1], other, other[..., ::-1]])
    orders, mirrored = [], []
    for pictures, labels in zip(batches.inputs, batches.targets, strict=True):
        found = criteria.trace_pictures(pictures, candidates, what)
        if found.max() >= 2 * len(own):
            yield Finding("content", "wrong-split", {"what": what}, spoils=("behaviour", "range"))
            return
        is_mirrored, order = np.divmod(found, len(own))
        upright = pictures.reshape(own[order].shape)
        upright = np.where(is_mirrored[:, None, None, None], upright[..., ::-1], upright)
        yield from criteria.pixels(upright, own[order], what, mean=mean, std=std)
        yield from criteria.each_once(order, len(own), case["batch_size"], batches.what)
        yield from criteria.labelled(labels, case[split]["labels"][order], "labels")
        orders.append(order)
        mirrored.append(is_mirrored[order.argsort()])

    if split == "train":
        yield from criteria.shuffled(orders, batches.what)
    elif any((np.diff(order) < 0).any() for order in orders):
        yield Finding("behaviour", "evaluation-shuffled", {"what": batches.what})
    yield from _mirroring(mirrored, flips, what)


def _mirroring(epochs: list[np.ndarray], is_wanted: bool, what: str) -> Iterator[Finding]:
    share = float(np.concatenate(epochs).mean())
    told = {"what": what, "share": share}
    if not is_wanted:
        if share:
            yield Finding("behaviour", "mirrored-unasked", told)
    # Over at least 165 fair flips, the share leaves these bounds less than once in 10¹⁰ runs.
    elif not 0.24 < share < 0.76:
        yield Finding("behaviour", "mirrored-share", told)
    elif all(np.array_equal(epochs[0], epoch) for epoch in epochs[1:]):
        yield Finding("behaviour", "mirrored-once", told)


FASHION_LOADER = Exercise("fashion_loader", cases, probe, judge)
