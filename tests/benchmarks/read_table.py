"""Time ``read_table`` against ``pandas.read_csv``, which is told each file's form.

Run ``python tests/benchmarks/read_table.py [ROWS]``. It exits with 1 if the goal is missed.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from solutions.tabular import read_table

FORMS = {"commas": {}, "semicolons, decimal commas": {"sep": ";", "decimal": ","}}
MOST_RATIO = 1.2


def make_table(rows):
    random = np.random.default_rng(0)
    columns = {f"x{number}": random.normal(50, 20, rows).round(4) for number in range(14)}
    columns |= {f"n{number}": random.integers(0, 10_000, rows) for number in range(4)}
    columns |= {f"c{number}": random.choice(["red", "green", "blue"], rows) for number in range(2)}
    return pd.DataFrame(columns)


def timed(read, path, **options):
    start, cpu_start = time.perf_counter(), time.process_time()
    read(path, **options)
    return time.perf_counter() - start, time.process_time() - cpu_start


def main(rows=1_000_000):
    table, missed = make_table(rows), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for form, options in FORMS.items():
            table.to_csv(path, index=False, **options)
            pd.testing.assert_frame_equal(read_table(path), pd.read_csv(path, **options))
            # The machine's speed changes, so they take turns, and each round has its own ratio.
            rounds = np.array(
                [(timed(pd.read_csv, path, **options), timed(read_table, path)) for _ in range(41)]
            )
            theirs, ours = np.median(rounds[:, :, 0], axis=0)
            ratio, cpu_ratio = np.median(rounds[:, 1] / rounds[:, 0], axis=0)
            print(
                f"{form}: {ours:.2f} s against {theirs:.2f} s, median ratio {ratio:.2f} "
                f"(goal {MOST_RATIO}); in processor time {cpu_ratio:.2f}"
            )
            if ratio > MOST_RATIO:
                missed.append(form)
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
