"""Tell, on any platform, whether a loader's workers would start on Windows and macOS."""

import io
import pickle
from contextlib import suppress
from types import FunctionType
from typing import Any

import torch
from torch.utils.data import DataLoader

from solutions import workers


def leaves_code_behind(loader: DataLoader[Any]) -> bool:
    """Whether spawned workers would lack a class or function that they cannot import.

    >>> leaves_code_behind(DataLoader(range(4), num_workers=1, collate_fn=lambda batch: batch))
    True
    """
    if not loader.num_workers or type(loader.multiprocessing_context) is type(workers.context()):
        return False
    pickler = _NoticingPickler(io.BytesIO())
    with suppress(Exception):  # It may fail at a lock too, say, which is another matter.
        pickler.dump((loader.dataset, loader.collate_fn, loader.worker_init_fn))
    return pickler.met_own_code


class _NoticingPickler(pickle.Pickler):
    met_own_code = False

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return tuple, ()  # It holds no code, and is slow to pickle.
        if isinstance(value, type | FunctionType):
            # Lambdas and what a function defines have names such as "make.<locals>.Rows".
            self.met_own_code |= value.__module__ == "__main__" or "<" in value.__qualname__
        return NotImplemented
