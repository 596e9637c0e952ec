"""How long a check takes, beside a bare DataLoader epoch. Run: python tests/benchmarks/checks.py"""

import runpy
import statistics
import timeit
from pathlib import Path

import torch
from torch.utils.data import DataLoader, TensorDataset

import autograde


def seconds(work):
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=7))


def main():
    loader = DataLoader(TensorDataset(torch.rand(10_000, 13)), batch_size=64, shuffle=True)
    epoch = seconds(lambda: list(loader))
    print(f"{'an epoch of 10,000 rows':<26}{epoch:7.3f} s")
    for path in sorted(Path(__file__).parents[1].glob("autograde/galleries/*.py")):
        for name, answers in runpy.run_path(str(path))["RIGHT"].items():
            taken = seconds(lambda name=name, answers=answers: autograde.evaluate(name, answers[0]))
            print(f"{name:<26}{taken:7.3f} s {taken / epoch:6.2f} epochs")


if __name__ == "__main__":
    main()
