"""Run a DataLoader for a few epochs, and record its batches."""

import copy
import multiprocessing
from itertools import islice
from typing import Any

from torch.utils.data import DataLoader

from autograde.probes._snapshots import Snapshot, snapshot

EPOCHS = 3
MOST_BATCHES = 500


def run_loaders(result: Any) -> Snapshot:
    """Like :func:`snapshot`, but a DataLoader, alone or in a tuple, is run for three epochs.

    Its kind is then ``loader``, with ``epochs``: lists of batches, cut short if it is ``endless``.

    >>> [len(epoch) for epoch in run_loaders(DataLoader(range(5), batch_size=2))["epochs"]]
    [3, 3, 3]
    """
    if isinstance(result, list | tuple) and any(isinstance(item, DataLoader) for item in result):
        return snapshot(()) | {"items": [run_loaders(item) for item in result]}
    if not isinstance(result, DataLoader):
        return snapshot(result)
    if not result.num_workers:
        return _run(result)
    context = result.multiprocessing_context
    default = multiprocessing.get_start_method(allow_none=True)
    method = context.get_start_method() if context else default
    if (method or multiprocessing.get_all_start_methods()[0]) != "fork":
        # A spawned worker cannot import a class from a notebook, and takes seconds to start.
        # Neither makes the answer wrong.
        return _run(_without_workers(result))
    try:
        return _run(result)
    except Exception:
        # A worker's error arrives as text. Raised here, it points at the student's line.
        _run(_without_workers(result))
        raise


def _run(loader: DataLoader[Any]) -> Snapshot:
    epochs: list[list[Snapshot]] = []
    endless = False
    while len(epochs) < EPOCHS and not endless:
        epochs.append([snapshot(batch) for batch in islice(loader, MOST_BATCHES + 1)])
        endless = len(epochs[-1]) > MOST_BATCHES
    return {"kind": "loader", "type": type(loader).__name__, "epochs": epochs, "endless": endless}


def _without_workers(loader: DataLoader[Any]) -> DataLoader[Any]:
    alone = copy.copy(loader)
    alone.num_workers = 0
    alone.timeout = 0
    return alone
