"""The fast path for data in memory: gather many batches' rows at once, then cut them apart.

A DataLoader makes several Python calls for each sample, and they cost far more than copying it.
A *chunk* here is the rows of several batches.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from solutions.fast.prefetch import uploaded

# On the CPU a chunk should stay in the cache. On a GPU, starting a kernel is what costs.
_CPU_CHUNK_BYTES = 2**20
_DEVICE_CHUNK_BYTES = 2**23


def tensor_batches(
    dataset: Any, indices: Tensor, seeds: Tensor, batch_size: int, device: torch.device
) -> Iterator[list[Tensor]] | None:
    """The ``FastPath`` of a TensorDataset. It reads ``dataset.tensors`` anew each epoch."""
    tensors = dataset.tensors
    if not all(part.is_cpu and not part.requires_grad for part in tensors):
        return None
    length = chunk_length(sum(part[0].nbytes for part in tensors), batch_size, device)
    return in_batches(gather_chunks(tensors, indices, length, device), batch_size)


def chunk_length(sample_bytes: int, batch_size: int, device: torch.device) -> int:
    """How many samples to prepare at once: a whole number of batches, and at least one."""
    most = _CPU_CHUNK_BYTES if device.type == "cpu" else _DEVICE_CHUNK_BYTES
    return batch_size * max(1, most // (sample_bytes * batch_size))


def gather_chunks(
    tensors: Sequence[Tensor], indices: Tensor, length: int, device: torch.device
) -> Iterator[list[Tensor]]:
    """New tensors on ``device`` that hold ``length`` rows of the CPU ``tensors`` at a time.

    No copy is kept on the device: it would go out of date when someone changes the dataset.
    """
    chunks = (
        [part.index_select(0, indices[start : start + length]) for part in tensors]
        for start in range(0, len(indices), length)
    )
    return uploaded(chunks, device)


def in_batches(chunks: Iterable[Sequence[Tensor]], batch_size: int) -> Iterator[list[Tensor]]:
    """Cut each chunk into batches, without copying.

    >>> list(in_batches([[torch.arange(3)]], batch_size=2))
    [[tensor([0, 1])], [tensor([2])]]
    """
    for chunk in chunks:
        # After a plain split, autograd would take a change to one batch for a change to them all.
        # What this one makes unsafe is changing the whole chunk, which nobody else holds.
        yield from map(list, zip(*(part.unsafe_split(batch_size) for part in chunk), strict=True))
