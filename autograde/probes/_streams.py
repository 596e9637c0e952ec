"""Read a stream as a DataLoader's workers would, and record what each of them gives."""

from itertools import islice
from typing import Any

import torch

from autograde.probes._loaders import MOST_BATCHES
from autograde.probes._snapshots import Snapshot, snapshot
from autograde.probes._turns import Equipment, Turn, copied, play


def run_stream(dataset: Any, num_workers: int) -> list[list[list[Snapshot]]]:
    """The items of an ``IterableDataset``, by epoch and then by worker, for two epochs.

    The workers are persistent, and take turns in this process. With none, there is one reader.

    >>> from torch.utils.data import IterableDataset, get_worker_info
    >>> class Ids(IterableDataset):
    ...     def __iter__(self):
    ...         yield f"worker {get_worker_info().id}"
    >>> [[item["text"] for item in share] for share in run_stream(Ids(), 2)[0]]
    [['worker 0'], ['worker 1']]
    """
    most = MOST_BATCHES + 1
    if not num_workers:
        return [[[snapshot(item) for item in islice(dataset, most)]] for _ in range(2)]
    seed = int(torch.empty((), dtype=torch.int64).random_())
    equipment = Equipment(dataset, collate_fn=snapshot, worker_init_fn=None)
    unbatched = {"batch_size": None}
    return [
        [
            play(copied(equipment), Turn(worker, num_workers, seed, [unbatched] * epochs, most))
            for worker in range(num_workers)
        ]
        for epochs in (1, 2)
    ]
