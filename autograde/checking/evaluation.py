"""Cases, probe and judge, run one after another in this process."""

import zlib
from typing import Any

import numpy as np

from autograde.checking.exercise import Case, Exercise, find
from autograde.checking.judging import judge_outcomes, not_callable
from autograde.checking.probing import require_plain, run_probe
from autograde.checking.report import Report


def evaluate(exercise: str | Exercise, answer: Any, seed: int = 0) -> Report:
    """Try ``answer`` on the cases that ``seed`` draws, and report without showing anything.

    >>> evaluate("images_to_batch", lambda images: images[:, None] / 255, seed=3).passed
    True
    """
    exercise = find(exercise)
    if not callable(answer):
        return not_callable(exercise, type(answer).__name__)
    trials = (
        (case, run_probe(exercise, answer, case, case_seed))
        for case, case_seed in draw_cases(exercise, seed)
    )
    return judge_outcomes(exercise, trials)


def draw_cases(exercise: Exercise, seed: int) -> list[tuple[Case, int]]:
    """The cases for this seed, each with a seed for the answer's own random numbers."""
    random = np.random.default_rng([seed, zlib.crc32(exercise.id.encode())])
    cases = list(exercise.cases(random))
    require_plain(cases, f"the cases of {exercise.id}")
    return [(case, int(random.integers(2**32))) for case in cases]
