"""Bugs of time series, and of streams that are read from shards."""

import random
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, Subset, TensorDataset, get_worker_info

from autograde.doctor.bug_bank.entry import Pair, bug, loaders


@bug(finding="loader-targets-overlap")
def split_without_gap(broken: bool) -> Pair:
    """The last training windows and the first validation windows have targets on the same days."""
    length, horizon = 16, 6
    noise = torch.randn(500, 2, generator=torch.Generator().manual_seed(0))
    series = torch.sin(torch.arange(500) / 8)[:, None] + 0.2 * noise
    both = series.unfold(0, length + horizon, 1).transpose(1, 2)
    windows = TensorDataset(both[:, :length], both[:, length:, 0])
    gap = 0 if broken else length + horizon - 1
    return loaders(Subset(windows, range(320 - gap)), Subset(windows, range(320, len(windows))))


class Shards(IterableDataset[Any]):
    """Rows in shards of 20. Each worker shuffles the list of shards, and then takes its share."""

    def __init__(self, rows: torch.Tensor, *, seed_each_worker: bool) -> None:
        self.shards, self.seed_each_worker, self.epoch = rows.split(20), seed_each_worker, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        info = get_worker_info()
        worker, count = (0, 1) if info is None else (info.id, info.num_workers)
        order = list(self.shards)
        random.Random(self.epoch + worker * self.seed_each_worker).shuffle(order)
        for shard in order[worker::count]:
            yield from ((row[1:], row[0]) for row in shard)


@bug(finding="loader-workers-lose-samples")
def shards_shuffled_apart(broken: bool) -> Pair:
    """The workers take their shares from different orders, so some shards are never read."""
    rows = torch.randn(580, 5, generator=torch.Generator().manual_seed(0))
    train = Shards(rows[:480], seed_each_worker=broken)
    valid = TensorDataset(rows[480:, 1:], rows[480:, 0])
    return DataLoader(train, 16, num_workers=2), DataLoader(valid, 16)


@bug(finding="loader-windows-overlap", report="https://github.com/zzx-JLU/ECLGCNN/issues/5")
def overlapping_windows(broken: bool) -> Pair:
    """A series is cut into sliding windows before the split, so both splits hold each moment."""
    generator = torch.Generator().manual_seed(0)
    series = torch.sin(torch.arange(400) / 8) + 0.2 * torch.randn(400, generator=generator)
    if broken:
        windows = series.unfold(0, 25, 1)[torch.randperm(376, generator=generator)]
        parts = windows[:296], windows[296:]
    else:
        parts = series[:300].unfold(0, 25, 1), series[300:].unfold(0, 25, 1)
    return loaders(*(TensorDataset(part[:, :-1], part[:, -1]) for part in parts))
