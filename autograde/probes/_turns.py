"""Play a DataLoader's workers one after another, and get the batches that forked ones give.

Spawning them takes seconds for each worker, epoch and case. Taking turns, they need one process.
"""

import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset
from torch.utils.data._utils import worker as torch_worker


@dataclass
class Equipment:
    """What each worker gets a copy of."""

    dataset: Any
    collate_fn: Any
    worker_init_fn: Any


@dataclass
class Turn:
    """One worker's life: for each epoch, the options of a loader that reads its share."""

    worker: int
    num_workers: int
    base_seed: int
    epochs: list[dict[str, Any]]
    most_batches: int


def share_out(loader: DataLoader[Any], most_batches: int) -> list[dict[str, Any]]:
    """Draw the next epoch's indices, and deal them to the workers as torch does."""
    count = loader.num_workers
    if isinstance(loader.dataset, IterableDataset):
        return [{"batch_size": loader.batch_size, "drop_last": loader.drop_last}] * count
    if loader.batch_sampler is None:
        indices = list(islice(loader.sampler, most_batches))
        return [{"batch_size": None, "sampler": indices[first::count]} for first in range(count)]
    batches = list(islice(loader.batch_sampler, most_batches))
    return [{"batch_sampler": batches[first::count]} for first in range(count)]


def play(equipment: Equipment, turn: Turn) -> list[Any]:
    """The worker's batches in the last of its epochs."""
    batches: list[Any] = []
    with _as_worker(equipment.dataset, turn):
        if equipment.worker_init_fn is not None:
            equipment.worker_init_fn(turn.worker)
        for options in turn.epochs:
            loader = DataLoader(
                equipment.dataset,
                collate_fn=equipment.collate_fn,
                generator=torch.Generator(),  # Or starting it would move the worker's own.
                **options,
            )
            batches = list(islice(loader, turn.most_batches))
    return batches


def copied(equipment: Equipment) -> Equipment:
    """A copy within this process. Attributes that allow none, such as locks, stay shared."""
    with suppress(Exception):
        return copy.deepcopy(equipment)
    with suppress(Exception):
        dataset = copy.copy(equipment.dataset)
        copies: dict[int, Any] = {id(equipment.dataset): dataset}
        for name, value in vars(equipment.dataset).items():
            with suppress(Exception):
                attempt = dict(copies)  # A failed copy leaves half-made objects in it.
                vars(dataset)[name] = copy.deepcopy(value, attempt)
                copies = attempt
        return Equipment(dataset, equipment.collate_fn, equipment.worker_init_fn)
    return equipment


@contextmanager
def _as_worker(dataset: Any, turn: Turn) -> Iterator[None]:
    before = torch.get_rng_state(), np.random.get_state(), random.getstate()
    threads, outer = torch.get_num_threads(), torch_worker._worker_info
    seed = turn.base_seed + turn.worker
    torch.default_generator.manual_seed(seed)
    np.random.seed(torch_worker._generate_state(turn.base_seed, turn.worker))
    random.seed(seed)
    torch_worker._worker_info = torch_worker.WorkerInfo(
        id=turn.worker, num_workers=turn.num_workers, seed=seed, dataset=dataset
    )
    try:
        yield
    finally:
        torch_worker._worker_info = outer
        torch.set_num_threads(threads)
        torch.set_rng_state(before[0])
        np.random.set_state(before[1])
        random.setstate(before[2])
