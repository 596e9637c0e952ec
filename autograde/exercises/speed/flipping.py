"""``flip_some(images, flips)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.pictures import draw_pictures


def cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(12, 17))
    mixed = random.permutation(np.arange(size) < size // 2 - 1)
    # The first is as wide as it is long, so flips that broadcast along the width raise no error.
    for flips, channels, width in (
        (mixed, 3, size),
        (~mixed[:-1], 1, 24),
        (np.zeros(3, bool), 3, 20),
        (np.ones(1, bool), 3, 20),
    ):
        pictures = draw_pictures(random, len(flips), channels, 18, width)
        yield {"images": (pictures / 255).astype(np.float32), "flips": flips}


def probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {name: torch.tensor(values) for name, values in case.items()})


def judge(case: Case, record: Record) -> Iterator[Finding]:
    images, flips, seen = case["images"], case["flips"], record["result"]
    got = criteria.values_of(seen, "pictures")
    mirrored, chosen = images[..., ::-1], flips[:, None, None, None]
    want = np.where(chosen, mirrored, images)
    if flips.any() and not flips.all() and criteria.close(got, mirrored[flips]):
        yield Finding("shape", "only-flipped-returned").fatal()
    yield from criteria.laid_out(seen, "pictures", images.shape)

    got = got.reshape(images.shape)
    suspects = {
        "right": want,
        "unchanged": images,
        "all-flipped": mirrored,
        "others-flipped": np.where(chosen, images, mirrored),
        "flipped-on-other-axis": np.where(chosen, images[:, :, ::-1], images),
        "flipped-on-channels": np.where(chosen, images[:, ::-1], images),
        "flipped-regrouped": np.concatenate([mirrored[flips], images[~flips]]),
    }
    if len(flips) == images.shape[-1]:
        suspects["flips-along-width"] = np.where(flips, mirrored, images)
    mistake = criteria.identify(got, suspects)
    if criteria.close(got, np.concatenate([images[~flips], mirrored[flips]])):
        mistake = mistake or "flipped-regrouped"
    if mistake is None:
        are_whole = all(
            criteria.close(picture, source) or criteria.close(picture, source[..., ::-1])
            for picture, source in zip(got, images, strict=True)
        )
        mistake = "flips-ignored" if are_whole else "untraceable"
    if mistake != "right":
        worst = np.nan_to_num(np.abs(got - want)).mean(axis=(1, 2, 3)).argmax()
        pictures = got[worst].astype(float), want[worst]
        yield Finding("content", mistake, {"what": "pictures"}, pictures=pictures).fatal()
    yield from criteria.untouched(record)


FLIP_SOME = Exercise("flip_some", cases, probe, judge, {"content": 1, "behaviour": 1})
