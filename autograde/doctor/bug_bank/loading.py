"""Bugs in datasets, samplers, collation and workers, whatever the kind of data."""

import math
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils import data
from torch.utils.data import DataLoader, TensorDataset

from autograde.doctor.bug_bank.entry import Pair, Samples, bug, loaders
from autograde.doctor.bug_bank.tables import TRAIN, VALID, split, standardized, wine


def wine_splits() -> tuple[TensorDataset, TensorDataset]:
    x, y = wine()
    return split(standardized(x), y)


@bug(finding="loader-samples-skipped", classes=3)
def drop_last_in_validation(broken: bool) -> Pair:
    """The last, smaller batch of validation is dropped, so its samples are never scored."""
    train, valid = wine_splits()
    return DataLoader(train, 32, shuffle=True), DataLoader(valid, 32, drop_last=broken)


@bug(finding="loader-empty", classes=3)
def only_batch_dropped(broken: bool) -> Pair:
    """The dataset is smaller than one batch, and drop_last drops that batch."""
    train, valid = wine_splits()
    return DataLoader(train, 256, shuffle=True, drop_last=broken), DataLoader(valid, 256)


@bug(finding="loader-last-batch-of-one", classes=3)
def last_batch_of_one(broken: bool) -> Pair:
    """Training ends on a batch of one sample, which BatchNorm refuses."""
    train, valid = wine_splits()
    train_loader = DataLoader(data.Subset(train, range(113)), 16, True, drop_last=not broken)
    return train_loader, DataLoader(valid, 16)


@bug(finding="loader-shuffled-once", classes=3)
def shuffled_once(broken: bool) -> Pair:
    """The sampler is a list that was shuffled once, so every epoch repeats its order."""
    train, valid = wine_splits()
    order = np.random.default_rng(0).permutation(len(train)).tolist()
    sampler = order if broken else data.SubsetRandomSampler(order)
    return DataLoader(train, 16, sampler=sampler), DataLoader(valid, 16)


@bug(finding="loader-few-samples-drawn", classes=3)
def sampler_given_class_weights(broken: bool) -> Pair:
    """WeightedRandomSampler gets a weight for each class, so it draws only the first few rows."""
    train, valid = wine_splits()
    labels = train.tensors[1]
    weights = 1 / labels.bincount()
    sampler = data.WeightedRandomSampler((weights if broken else weights[labels]).tolist(), 128)
    return DataLoader(train, 16, sampler=sampler), DataLoader(valid, 16)


class _Batches(data.Sampler[list[int]]):
    def __init__(self, count: int, size: int, *, round_up: bool) -> None:
        self.count, self.size, self.round_up = count, size, round_up

    def __iter__(self) -> Iterator[list[int]]:
        return (rows.tolist() for rows in torch.randperm(self.count).split(self.size))

    def __len__(self) -> int:
        return math.ceil(self.count / self.size) if self.round_up else self.count // self.size


@bug(
    finding="loader-wrong-length", classes=3, report="https://github.com/pytorch/vision/issues/9127"
)
def wrong_length(broken: bool) -> Pair:
    """The batch sampler's __len__ leaves out the last batch, and misleads the scheduler."""
    train, valid = wine_splits()
    batches = _Batches(len(train), 24, round_up=not broken)
    return DataLoader(train, batch_sampler=batches), DataLoader(valid, 24)


class _FirstRow(Samples):
    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self.inputs[0], self.targets[index]


@bug(finding="loader-inputs-equal", classes=3)
def index_ignored(broken: bool) -> Pair:
    """__getitem__ returns the same input for every index."""
    kind = _FirstRow if broken else Samples
    return loaders(*(kind(each.tensors[0], each.tensors[1]) for each in wine_splits()))


@bug(finding="loader-list-transposed")
def list_as_label(broken: bool) -> Pair:
    """A list of K labels is collated into K tensors of length B, not one tensor [B, K]."""
    x, y = wine()
    labels = torch.column_stack([y, x[:, 0] > 13, x[:, 9] > 5])
    samples = list(zip(standardized(x), labels.tolist() if broken else labels, strict=True))
    return loaders(samples[TRAIN], samples[VALID])


class _Stream(data.IterableDataset[Any]):
    def __init__(self, dataset: TensorDataset, *, sharded: bool = True) -> None:
        self.dataset, self.sharded = dataset, sharded

    def __iter__(self) -> Iterator[Any]:
        rows, worker = list(range(len(self.dataset))), data.get_worker_info()
        if worker and self.sharded:
            rows = rows[worker.id :: worker.num_workers]
        random.shuffle(rows)
        return (self.dataset[row] for row in rows)


class _StartedOnce(_Stream):
    def __init__(self, dataset: TensorDataset) -> None:
        super().__init__(dataset)
        self.samples = super().__iter__()

    def __iter__(self) -> Iterator[Any]:
        return self.samples


@bug(finding="loader-stored-generator", classes=3)
def generator_made_once(broken: bool) -> Pair:
    """The dataset makes its generator in __init__, so every epoch after the first is empty."""
    train, valid = wine_splits()
    return DataLoader(_StartedOnce(train) if broken else _Stream(train), 16), DataLoader(valid, 16)


def _with_workers(dataset: Any, shuffle: bool = False) -> DataLoader[Any]:
    return DataLoader(dataset, 16, shuffle, num_workers=2, persistent_workers=True)


@bug(finding="loader-workers-repeat-samples", classes=3)
def stream_not_sharded(broken: bool) -> Pair:
    """Each worker runs through the whole IterableDataset, so every sample comes twice."""
    train, valid = wine_splits()
    return _with_workers(_Stream(train, sharded=not broken)), DataLoader(valid, 16)


def _add_noise(row: Tensor, generator: np.random.Generator | None = None) -> Tensor:
    return row + 0.1 * torch.tensor((generator or np.random).normal(size=len(row))).float()


@bug(finding="loader-workers-repeat-numbers", classes=3)
def generator_on_the_dataset(broken: bool) -> Pair:
    """Each worker gets a copy of the dataset's random generator, and draws the same numbers."""
    train, valid = wine_splits()
    noise = partial(_add_noise, generator=np.random.default_rng(0) if broken else None)
    noisy = Samples(train.tensors[0], train.tensors[1], noise)
    return _with_workers(noisy, shuffle=True), DataLoader(valid, 16)


@bug(finding="loader-spawn-code", classes=3)
def lambda_with_workers(broken: bool) -> Pair:
    """A lambda cannot be sent to a spawned worker, so the loader fails on Windows and macOS."""
    train, valid = wine_splits()
    collate = (lambda samples: data.default_collate(samples)) if broken else data.default_collate
    return DataLoader(train, 16, True, num_workers=1, collate_fn=collate), DataLoader(valid, 16)
