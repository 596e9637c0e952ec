"""The fast path: the batches of ``_batches.collate``, each gathered at once from one array."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from solutions.text._batches import PairBatch, collate
from solutions.text._language import PAD

Rows = NDArray[np.int64]


class Sentences:
    """Every sentence's ids end to end, with a single ``<pad>`` after each.

    A padded table would be simpler, but one long sentence would make all of its rows long.
    """

    def __init__(self, sentences: Iterable[list[int]]) -> None:
        self.ids = np.fromiter(chain.from_iterable([*ids, PAD] for ids in sentences), np.int64)
        self.ends = np.flatnonzero(self.ids == PAD)
        self.lengths = np.diff(self.ends, prepend=-1).astype(np.int64) - 1
        self.steps = np.arange(self.lengths.max(initial=0))[:, None]

    def one(self, row: int) -> list[int]:
        """The ids of one sentence."""
        return self.ids[self.ends[row] - self.lengths[row] : self.ends[row]].tolist()

    def padded(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """int64 ids ``[T, B]`` and lengths ``[B]``."""
        lengths, ends = self.lengths[rows], self.ends[rows]
        places = self.steps[: lengths[lengths.argmax()]] + (ends - lengths)
        # Past its end, a sentence reads its own <pad> over and over.
        ids = self.ids.take(np.minimum(places, ends, out=places))
        return torch.from_numpy(ids), torch.from_numpy(lengths)


class EncodedPairs(Dataset[Any]):
    """``dataset[i]`` is the two lists of ids of ``dataset.pairs[i]``.

    An array of indices gives a whole batch. No tokenizer is kept, so workers never need one.
    """

    def __init__(
        self,
        pairs: list[tuple[str, str]],
        sources: Iterable[list[int]],
        targets: Iterable[list[int]],
        *,
        fast: bool = True,
    ) -> None:
        self.pairs = pairs
        self.sources = Sentences(sources)
        self.targets = Sentences(targets)
        self.fast = fast

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int | Rows) -> Any:
        if not isinstance(index, np.ndarray):
            return self.sources.one(index), self.targets.one(index)
        if self.fast:
            return PairBatch(self.sources.padded(index), *self.targets.padded(index))
        return collate([self[row] for row in index.tolist()])


def already_collated(batch: PairBatch) -> PairBatch:
    """Spare the DataLoader its walk through a batch that is finished."""
    return batch
