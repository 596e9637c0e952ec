"""``PictureDataset(images, labels, transform=None)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.pictures import dimmed, draw_pictures


class _Shift:
    """A transform that can be changed between reads, as a random one changes by itself."""

    amount = 1000.0
    given: tuple[int, ...] = ()

    def __call__(self, picture: Any) -> Any:
        self.given = tuple(picture.shape)
        return picture + self.amount


def cases(random: np.random.Generator) -> Iterator[Case]:
    for height, width in ((28, 28), (20, 34)):
        pictures = draw_pictures(random, int(random.integers(6, 12)), 1, height, width)
        labels = random.permutation(12)[: len(pictures)]
        yield {"pictures": pictures if height == width else dimmed(pictures), "labels": labels}


def probe(answer: Any, case: Case) -> Record:
    def use(images: torch.Tensor, labels: torch.Tensor) -> dict[str, Any]:
        plain = answer(images, labels)
        length = len(plain)
        epochs = [[probes.snapshot(plain[i]) for i in range(len(labels))] for _ in range(2)]
        shift = _Shift()
        transformed = answer(images, labels, shift)
        reads = []
        for amount in (10.0, 20.0):
            shift.amount = amount
            reads.append(probes.snapshot(transformed[1]))
        return {"length": length, "epochs": epochs, "transformed": reads, "given": [*shift.given]}

    images = torch.tensor(case["pictures"][:, 0])
    labels = torch.tensor(case["labels"], dtype=torch.int64)
    return probes.call(use, {"images": images, "labels": labels}, observe=dict)


def judge(case: Case, record: Record) -> Iterator[Finding]:
    source, used = case["pictures"], record["result"]
    pictures, labels = [], []
    for item in used["epochs"][0] + used["epochs"][1]:
        picture, label = criteria.parts(item, 2, "item")
        pictures.append(criteria.values_of(picture, "pictures"))
        labels.append(criteria.values_of(label, "labels"))
        for finding in (
            *criteria.array(picture, "pictures", shape=source.shape[1:], dtype="torch.float32"),
            *criteria.array(label, "labels", shape=(), dtype="int64"),
        ):
            fits = pictures[-1].size == source[0].size and labels[-1].size == 1
            yield finding if fits else finding.fatal()

    first, second = np.stack([p.ravel() for p in pictures]).reshape(2, len(source), -1)
    yield from criteria.pixels(first, source, "pictures")
    got_labels = np.concatenate([label.ravel() for label in labels])
    yield from criteria.labelled(got_labels, np.tile(case["labels"], 2), "labels")
    if used["length"] != len(source):
        yield Finding("content", "dataset-length", {"got": used["length"], "want": len(source)})
    if not np.array_equal(first, second):
        yield Finding("behaviour", "changes-when-read")
    elif mistake := _transform_mistake(used["transformed"], first[1].astype(float)):
        yield Finding("behaviour", mistake)
    elif used["given"] != [*pictures[0].shape]:
        told = {"got": used["given"], "want": [*source.shape[1:]]}
        yield Finding("behaviour", "transform-given-other", told)
    yield from criteria.untouched(record)


def _transform_mistake(items: list[Record], plain: np.ndarray) -> str | None:
    got = np.concatenate(
        [criteria.values_of(criteria.parts(i, 2, "item")[0], "pictures").ravel() for i in items]
    )
    shifts = {
        "right": (10, 20),
        "transform-ignored": (0, 0),
        "transform-applied-once": (_Shift.amount, _Shift.amount),
        "transform-cached": (10, 10),
        "transform-piles-up": (10, 30),
        "transform-before-scaling": (10 / 255, 20 / 255),
    }
    suspects = {name: plain + np.array(amounts)[:, None] for name, amounts in shifts.items()}
    mistake = criteria.identify(got, suspects, 1e-4) or "transform-result-changed"
    return None if mistake == "right" else mistake


PICTURE_DATASET = Exercise("PictureDataset", cases, probe, judge)
