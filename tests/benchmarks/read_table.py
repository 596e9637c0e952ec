"""Time ``read_table`` against ``pandas.read_csv``, which is told each file's form.

Run ``python tests/benchmarks/read_table.py [ROWS]``.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from solutions.tabular import read_table

FORMS = {"commas": {}, "semicolons, decimal commas": {"sep": ";", "decimal": ","}}


def make_table(rows):
    random = np.random.default_rng(0)
    columns = {f"x{number}": random.normal(50, 20, rows).round(4) for number in range(14)}
    columns |= {f"n{number}": random.integers(0, 10_000, rows) for number in range(4)}
    columns |= {f"c{number}": random.choice(["red", "green", "blue"], rows) for number in range(2)}
    return pd.DataFrame(columns)


def timed(read, path, **options):
    start = time.perf_counter()
    frame = read(path, **options)
    return frame, time.perf_counter() - start


def main(rows=1_000_000):
    table = make_table(rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for form, options in FORMS.items():
            table.to_csv(path, index=False, **options)
            expected, theirs = timed(pd.read_csv, path, **options)
            frame, ours = timed(read_table, path)
            pd.testing.assert_frame_equal(frame, expected)
            print(f"{form}: {ours:.1f} s against {theirs:.1f} s, ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
