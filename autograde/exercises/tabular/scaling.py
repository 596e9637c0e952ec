"""``standardize(train, test)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding

# Room for any epsilon up to 0.001 in the divisor, since no column's spread is below 0.5.
_TOLERANCE = 4e-3


def cases(random: np.random.Generator) -> Iterator[Case]:
    for test_rows, columns, has_constant in ((12, 4, False), (9, 5, True), (1, 3, False)):
        spreads = random.permutation(np.geomspace(0.6, 300, columns))
        centres = spreads * random.uniform(1, 4, columns) * random.choice([-1, 1], columns)
        noise = random.normal(size=(int(random.integers(20, 50)), columns))
        train = centres + spreads * (noise - noise.mean(axis=0)) / noise.std(axis=0)
        # The test rows lie well to one side, so that any use of their statistics shows.
        test = centres + spreads * random.uniform(1, 4, (test_rows, columns))
        if has_constant:
            column, level = random.integers(columns), random.integers(1, 8)
            train[:, column] = level
            test[:, column] = level + random.integers(2, size=test_rows) / 2
        yield {"train": train.astype(np.float32), "test": test.astype(np.float32)}


def probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {name: torch.from_numpy(rows) for name, rows in case.items()})


def judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = criteria.parts(record["result"], 2, "train and test")
    got = [criteria.values_of(part, "scaled values") for part in seen]
    given = [case["train"].astype(float), case["test"].astype(float)]
    if [part.size for part in got] != [part.size for part in given]:
        told = {"got": [list(part.shape) for part in got], "want": [[*p.shape] for p in given]}
        yield Finding("shape", "other-tables", told).fatal()

    varies = given[0].std(axis=0) > 0
    stacked = np.concatenate([part.reshape(-1, len(varies)) for part in got]).astype(float)
    mistake = _explain(stacked[:, varies], given[0], given[1], varies)
    if mistake in ("untraceable", "unchanged"):
        yield Finding("content", mistake, {"what": "scaled values"}).fatal()

    for part, rows in zip(seen, given, strict=True):
        yield from criteria.array(part, "scaled values", shape=rows.shape, dtype="torch.float32")
    if not np.isfinite(stacked[:, ~varies]).all():
        yield Finding("range", "constant-column", {"column": int(varies.argmin())})
    if mistake in ("test-by-itself", "fitted-on-both"):
        yield Finding("behaviour", mistake)
    elif mistake:
        yield Finding("content", mistake, spoils=("range",))
    yield from criteria.untouched(record)


def _explain(
    got: np.ndarray, train: np.ndarray, test: np.ndarray, varies: np.ndarray
) -> str | None:
    """None if the rows of both tables are right, else the mistake that gives them."""
    both = np.concatenate([train, test])

    def matches(candidate: np.ndarray, rows: slice = slice(None)) -> bool:
        return np.allclose(
            got[rows], candidate[rows][:, varies], _TOLERANCE, _TOLERANCE, equal_nan=True
        )

    train_is_right = False
    for correction in (0, 1):
        with np.errstate(all="ignore"):
            suspects = _suspects(train, both, correction)
        for mistake, candidate in suspects.items():
            if matches(candidate):
                return mistake
        train_is_right |= matches(suspects[None], slice(len(train)))
    if train_is_right:
        left_alone = matches(both, slice(len(train), None))
        return "test-not-scaled" if left_alone else "test-by-itself"
    with np.errstate(all="ignore"):
        follows = np.corrcoef(got[: len(train), 0], train[:, varies][:, 0])[0, 1]
    return "not-standard" if abs(follows) > 0.9 else "untraceable"


def _suspects(train: np.ndarray, both: np.ndarray, correction: int) -> dict[str | None, np.ndarray]:
    mean, std = train.mean(axis=0), train.std(axis=0, ddof=correction)
    row_mean = both.mean(axis=1, keepdims=True)
    return {
        None: (both - mean) / std,
        "unchanged": both,
        "fitted-on-both": (both - both.mean(axis=0)) / both.std(axis=0, ddof=correction),
        "one-mean-for-all": (both - train.mean()) / train.std(ddof=correction),
        "scaled-by-row": (both - row_mean) / both.std(axis=1, ddof=correction, keepdims=True),
        "divided-by-variance": (both - mean) / std**2,
        "only-centred": both - mean,
        "not-centred": both / std,
        "missing-brackets": both - mean / std,
        "min-max": (both - train.min(axis=0)) / np.ptp(train, axis=0),
    }


STANDARDIZE = Exercise(
    "standardize", cases, probe, judge, {"range": 1, "content": 1, "behaviour": 2}
)
