"""Workers that take turns give the very batches that forked workers give."""

import os
import random
import sys
import threading

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, get_worker_info

from autograde.probes import run_loaders


def epochs(dataset, method, kind=DataLoader, **options):
    torch.manual_seed(0)
    record = run_loaders(kind(dataset, num_workers=2, multiprocessing_context=method, **options))
    return [[batch["values"].tolist() for batch in epoch] for epoch in record["epochs"]]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forked workers are the measure")
@pytest.mark.parametrize("picklable", [True, False])
@pytest.mark.parametrize("persistent", [True, False])
@pytest.mark.parametrize(("streams", "batch_size"), [(True, 2), (False, 2), (False, None)])
def test_the_batches_are_those_of_fork(streams, batch_size, persistent, picklable):
    class Noise(Dataset):
        def __init__(self):
            self.kept = np.random.default_rng(0)
            self.guard = None if picklable else threading.Lock()

        def __len__(self):
            return 5

        def __getitem__(self, index):
            draws = self.kept.random(), random.random(), np.random.rand(), torch.rand(()).item()
            return torch.tensor([index, self.worker, *draws])

    class Stream(Noise, IterableDataset):
        def __iter__(self):
            return (self[index] for index in range(1 + 4 * self.worker))

    class Doubling(DataLoader):
        def __iter__(self):
            return (2 * batch for batch in super().__iter__())

    options = {
        "batch_size": batch_size,
        "shuffle": not streams,
        "persistent_workers": persistent,
        "worker_init_fn": lambda worker: setattr(get_worker_info().dataset, "worker", worker),
    }
    make = Stream if streams else Noise
    forked, spawned = (epochs(make(), method, Doubling, **options) for method in ("fork", "spawn"))
    assert spawned == forked
    assert get_worker_info() is None


def test_one_other_process_serves_every_worker_and_is_replaced_if_it_dies():
    def processes():
        return set(np.ravel(epochs(range(4), "spawn", collate_fn=lambda _: os.getpid())))

    (first,) = processes() | processes()
    assert first != os.getpid()
    with pytest.raises(RuntimeError, match="exited unexpectedly"):
        epochs(range(4), "spawn", collate_fn=lambda _: os._exit(1))
    assert processes().isdisjoint({first, os.getpid()})


def test_an_error_that_only_workers_meet_is_raised_at_its_line():
    with pytest.raises(ZeroDivisionError) as raised:
        epochs(range(4), "spawn", worker_init_fn=lambda worker: 1 / worker)
    assert raised.traceback[-1].name == "<lambda>"


def test_a_students_own_module_is_read_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 22):
        (tmp_path / "own_collate.py").write_text(f"def collate(_): return {value}", "utf-8")
        collate = __import__("own_collate").collate
        assert epochs(range(1), "spawn", collate_fn=collate)[0] == [value]
        del sys.modules["own_collate"]
