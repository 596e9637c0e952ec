"""``mended_pipeline(images, codes, batch_size)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.pictures import draw_pictures

_COUNT, _CLASSES = 45, 5


def cases(random: np.random.Generator) -> Iterator[Case]:
    """The rows run class by class, and hold each picture two or three times.

    So a fifth of the 112 rows, drawn at random, is free of leaks less than once in 10¹⁵ runs.
    """
    gaps = random.permutation([1, 1, 2, 2, 3])
    gaps[random.integers(1, _CLASSES)] = 4
    # The classes do not come in the order of their codes, so numbering them as met is wrong.
    classes = np.roll(np.arange(_CLASSES), random.integers(1, _CLASSES))
    yield {
        "pictures": draw_pictures(random, _COUNT, 1, 14, 16),
        "labels": classes[np.arange(_COUNT) * _CLASSES // _COUNT],
        "rows": np.repeat(np.arange(_COUNT), 2 + random.permutation(_COUNT) % 2),
        "codes": gaps.cumsum().astype(np.int64),
        "batch_size": int(random.choice([5, 7, 8])),
    }


def probe(answer: Any, case: Case) -> Record:
    arguments = {
        "images": case["pictures"][case["rows"], 0],
        "codes": case["codes"][case["labels"][case["rows"]]],
        "batch_size": case["batch_size"],
    }
    return probes.call(answer, arguments, observe=probes.run_loaders)


def judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = criteria.parts(record["result"], 2, "train and valid loaders")
    sources = case["pictures"]
    train: list[np.ndarray] = []
    valid: list[np.ndarray] = []
    for part, what, orders in zip(
        seen, ("training pictures", "valid-folder pictures"), (train, valid), strict=True
    ):
        batches = criteria.Batches(part, (what, "pictures", "labels"))
        yield from batches.laid_out(case["batch_size"], sources.shape[1:], "torch.int64")
        for pictures, labels in zip(batches.inputs, batches.targets, strict=True):
            order = criteria.trace_pictures(pictures, sources, what)
            yield from criteria.pixels(pictures, sources[order], what)
            yield from _labelled(labels, case["labels"][order], case["codes"])
            orders.append(order)

    for train_order, valid_order in zip(train, valid, strict=True):
        yield from _divided(train_order, valid_order, sources)
    if any(not np.array_equal(np.sort(order), np.sort(valid[0])) for order in valid):
        yield Finding("content", "changed-at-random", {"what": "valid-folder pictures"})
    if any(criteria.shuffled(train, "training pictures")):
        yield Finding("behaviour", "one-order-for-ever", {"what": "training pictures"})
    yield from criteria.in_fixed_order(valid, "valid-folder pictures")
    yield from criteria.untouched(record)


def _labelled(got: np.ndarray, want: np.ndarray, codes: np.ndarray) -> Iterator[Finding]:
    if got.size != want.size:
        yield Finding("range", "targets-changed", {"what": "labels"})
    elif not criteria.close(got, want):
        first = int((got.ravel() != want).argmax())
        told = {"code": int(codes[want[first]]), "codes": codes.tolist()}
        told |= {"got": got.ravel()[first].item(), "want": int(want[first])}
        yield Finding("range", "code-mislabelled", told)


def _divided(train: np.ndarray, valid: np.ndarray, sources: np.ndarray) -> Iterator[Finding]:
    if shared := len(np.intersect1d(train, valid)):
        yield Finding("content", "copies-across-splits", {"count": shared})
        return
    both = np.concatenate([train, valid])
    told = {"got": len(both), "want": _COUNT, "what": "pictures"}
    if len(np.unique(both)) < len(both):
        yield Finding("content", "copies-within-split", told)
    elif len(both) < _COUNT:
        yield Finding("content", "lost", told)
    elif abs(len(valid) - _COUNT / 5) > 1:
        yield Finding("content", "not-a-fifth", {"got": len(valid), "count": _COUNT})
    else:
        # Eight or more of 45, drawn at random, lie at an end of either order twice in 10⁸ runs.
        by_pixels = np.argsort(sorted(range(_COUNT), key=lambda row: sources[row].tobytes()))
        for places in (np.arange(_COUNT), by_pixels):
            held, rest = places[valid], places[train]
            if held.max() < rest.min() or held.min() > rest.max():
                yield Finding("content", "fifth-from-one-end")


# The broken version has one fault under each of these, so it earns nothing as it stands.
MENDED_PIPELINE = Exercise(
    "mended_pipeline", cases, probe, judge, {"dtype": 1, "range": 1, "content": 1, "behaviour": 1}
)
