"""``mended_image_loaders(root, batch_size, mean, std)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde import criteria
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.vision.fashion_files import call_with_root, draw_set
from autograde.exercises.vision.loader import judge_split


def cases(random: np.random.Generator) -> Iterator[Case]:
    mean, std = round(random.uniform(0.4, 0.48), 2), round(random.uniform(0.2, 0.3), 2)
    yield draw_set(random) | {"mean": float(mean), "std": float(std)}


def probe(answer: Any, case: Case) -> Record:
    return call_with_root(answer, case, **{key: case[key] for key in ("batch_size", "mean", "std")})


def judge(case: Case, record: Record) -> Iterator[Finding]:
    train, test = criteria.parts(record["result"], 2, "train and test loaders")
    yield from judge_split(case, "train", train, mean=case["mean"], std=case["std"], flips=True)
    yield from judge_split(case, "test", test, mean=case["mean"], std=case["std"])


# The broken version has one fault under each of these, so it earns nothing as it stands.
MENDED_IMAGE_LOADERS = Exercise(
    "mended_image_loaders", cases, probe, judge, {"range": 1, "content": 1, "behaviour": 1}
)
