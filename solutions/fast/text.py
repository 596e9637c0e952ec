"""The fast path for sentence pairs: the batches of ``collate``, each gathered from one array."""

from collections.abc import Iterator, Sequence
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from solutions.loaders import to_device
from solutions.text.pairs import BatchFirstPairBatch, PairBatch, PairDataset


def padded_batches(
    dataset: PairDataset,
    indices: Tensor,
    seeds: Tensor,
    batch_size: int,
    device: torch.device,
    *,
    pad_ids: tuple[int, int],
    batch_first: bool,
) -> Iterator[PairBatch]:
    """The ``FastPath`` of a PairDataset. Its first call joins the dataset's ids into arrays."""
    if dataset not in _joined:
        _joined[dataset] = (
            _Sentences(dataset.source_ids, pad_ids[0]),
            _Sentences(dataset.target_ids, pad_ids[1]),
        )
    sources, targets = _joined[dataset]
    order, batch_class = indices.numpy(), BatchFirstPairBatch if batch_first else PairBatch
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        batch = batch_class(sources.padded(rows, batch_first), *targets.padded(rows, batch_first))
        yield batch if device.type == "cpu" else to_device(batch, device)


class _Sentences:
    """Every sentence's ids end to end, with a single ``<pad>`` after each.

    A padded table would be simpler, but one long sentence would make all of its rows long.
    """

    def __init__(self, sentences: Sequence[Sequence[int]], pad_id: int) -> None:
        self.ids = np.fromiter(chain.from_iterable((*ids, pad_id) for ids in sentences), np.int64)
        self.lengths = np.fromiter(map(len, sentences), np.int64)
        self.ends = np.cumsum(self.lengths + 1) - 1
        self.steps = np.arange(self.lengths.max(initial=0))[:, None]

    def padded(self, rows: NDArray[np.int64], batch_first: bool) -> tuple[Tensor, Tensor]:
        """int64 ids ``[T, B]`` or ``[B, T]``, and lengths ``[B]``."""
        lengths, ends = self.lengths[rows], self.ends[rows]
        places = self.steps[: lengths[lengths.argmax()]] + (ends - lengths)
        # Past its end, a sentence reads its own <pad> over and over.
        np.minimum(places, ends, out=places)
        ids = self.ids.take(places.T if batch_first else places)
        return torch.from_numpy(ids), torch.from_numpy(lengths)


_joined: WeakKeyDictionary[PairDataset, tuple[_Sentences, _Sentences]] = WeakKeyDictionary()
