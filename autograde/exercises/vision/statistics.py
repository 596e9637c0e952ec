"""``channel_statistics(loader)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding

# With over 2,000 pixels a channel, the two definitions of the deviation lie closer than this.
_TOLERANCE = 5e-4


def cases(random: np.random.Generator) -> Iterator[Case]:
    for channels in (3, 1):
        size = int(random.integers(5, 9))
        count = 3 * size + 2
        # Each picture is brighter than the last, so no batch can stand for the whole.
        brightness = np.linspace(0.05, 0.7, count)[:, None, None, None]
        pictures = brightness + random.uniform(0, 0.3, (count, channels, 10, 14))
        pictures *= random.permutation([1, 0.8, 0.6])[:channels, None, None]
        yield {"pictures": pictures.astype(np.float32), "batch_size": size}


def probe(answer: Any, case: Case) -> Record:
    pictures = torch.from_numpy(case["pictures"])
    dataset = TensorDataset(pictures, torch.arange(len(pictures)) % 10)
    return probes.call(answer, {"loader": DataLoader(dataset, batch_size=case["batch_size"])})


def judge(case: Case, record: Record) -> Iterator[Finding]:
    pictures, size = case["pictures"].astype(float), case["batch_size"]
    seen_mean, seen_std = criteria.parts(record["result"], 2, "mean and std")
    mean, std = criteria.values_of(seen_mean, "means"), criteria.values_of(seen_std, "deviations")
    batches = [pictures[start : start + size] for start in range(0, len(pictures), size)]
    mean_mistake = criteria.identify(mean, _suspects(np.mean, pictures, batches), _TOLERANCE)
    std_suspects = _suspects(np.std, pictures, batches)
    std_mistake = criteria.identify(std, std_suspects, _TOLERANCE) or criteria.identify(
        std, std_suspects | {"variance-returned": std_suspects["right"] ** 2}, 4 * _TOLERANCE
    )
    if criteria.close(mean, std_suspects["right"], _TOLERANCE):
        yield Finding("content", "pair-swapped", {"what": "mean and std"})
        return
    if not mean_mistake and not std_mistake:
        yield _statistic("other-statistic", "means", mean, pictures.mean(axis=(0, 2, 3))).fatal()

    for seen, what in ((seen_mean, "means"), (seen_std, "deviations")):
        yield from criteria.array(seen, what, shape=pictures.shape[1:2], dtype="torch.float32")
    if mean_mistake != "right":
        want = pictures.mean(axis=(0, 2, 3))
        yield _statistic(mean_mistake or "other-statistic", "means", mean, want)
    elif std_mistake != "right":
        want = std_suspects["right"]
        yield _statistic(std_mistake or "other-statistic", "deviations", std, want)


def _suspects(
    statistic: Any, pictures: np.ndarray, batches: list[np.ndarray]
) -> dict[str, np.ndarray]:
    of_batches = np.array([statistic(batch, axis=(0, 2, 3)) for batch in batches])
    rows = np.hstack([batch.reshape(pictures.shape[1], -1) for batch in batches])
    return {
        "right": statistic(pictures, axis=(0, 2, 3)),
        "averaged-over-batches": of_batches.mean(axis=0),
        "spread-within-batches": np.average(of_batches, axis=0, weights=[*map(len, batches)]),
        "spread-within-pictures": statistic(pictures, axis=(2, 3)).mean(axis=0),
        "first-batch-only": of_batches[0],
        "last-batch-only": of_batches[-1],
        "channels-pooled": np.array(statistic(pictures)),
        "channels-mixed": statistic(rows, axis=1),
    }


def _statistic(mistake: str, what: str, got: np.ndarray, want: np.ndarray) -> Finding:
    shown = [np.round(values.astype(float).ravel()[:6], 4).tolist() for values in (got, want)]
    return Finding("content", mistake, {"what": what, "got": shown[0], "want": shown[1]})


CHANNEL_STATISTICS = Exercise(
    "channel_statistics", cases, probe, judge, {"shape": 1, "dtype": 1, "content": 4}
)
