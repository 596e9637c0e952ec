"""Tables for cases, made so that any row can be told from the others."""

from typing import Any

import numpy as np

from autograde.checking.exercise import Case

_NAMES = ["width", "depth", "mass", "age", "price", "height", "speed", "rooms", "score"]


def draw_table(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Float64 values with decimals, of which any two lie at least 2 apart."""
    count = rows * columns
    values = 3 * random.permutation(count) - count // 3 + random.uniform(0.1, 0.9, count)
    return values.reshape(rows, columns)


def draw_frame(random: np.random.Generator, rows: int, columns: int, target_at: int) -> Case:
    """A table as plain data, with column names that are not in alphabetical order."""
    names = [str(name) for name in random.permutation(_NAMES)[:columns]]
    features = names[:target_at] + names[target_at + 1 :]
    if features == sorted(features):
        names.reverse()
    return {
        "values": draw_table(random, rows, columns),
        "names": names,
        "target": names[target_at],
        "index": None,
    }


def as_frame(case: Case) -> Any:
    import pandas as pd  # Slow to import, and most exercises do without it.

    return pd.DataFrame(case["values"], columns=case["names"], index=case["index"])


def features_and_targets(case: Case) -> tuple[np.ndarray, np.ndarray]:
    at = case["names"].index(case["target"])
    return np.delete(case["values"], at, axis=1), case["values"][:, at]


def trace_rows(got: np.ndarray, source: np.ndarray) -> np.ndarray | None:
    """For each row of ``got``, its position in ``source``; None if one is not from there."""
    got, source = got.reshape(len(got), -1), source.reshape(len(source), -1)
    if got.shape[1] != source.shape[1]:
        return None
    distances = np.abs(got[:, None].astype(float) - source[None]).max(axis=2)
    return distances.argmin(axis=1) if (distances.min(axis=1) < 1).all() else None
