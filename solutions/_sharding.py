"""Share a split out among the processes of a distributed run."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Shard:
    """One process's part. Every process must draw the same order, and takes every nth of it.

    >>> Shard(rank=1, count=2).exact(torch.arange(5)), Shard(rank=1, count=2).even(torch.arange(5))
    (tensor([1, 3]), tensor([1, 3, 0]))
    """

    rank: int = 0
    count: int = 1

    def exact(self, order: Tensor) -> Tensor:
        """For evaluation: no sample is repeated, so parts may differ in length by one."""
        return order[self.rank :: self.count]

    def even(self, order: Tensor) -> Tensor:
        """For training: the first samples come again, or one process would wait for ever."""
        if self.count == 1:
            return order
        places = torch.arange(self.rank, self.even_length(len(order)) * self.count, self.count)
        return order[places % len(order)]

    def even_length(self, length: int) -> int:
        """How many of ``length`` samples :meth:`even` gives each process."""
        return -(-length // self.count)


WHOLE = Shard()


def choose_shard(distributed: bool) -> Shard:
    """This process's part if ``distributed``, and otherwise the whole."""
    if not isinstance(distributed, bool):
        raise ValueError(f"distributed={distributed!r}: give True or False.")
    if not distributed:
        return WHOLE
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        raise ValueError(
            "distributed=True, but this process is in no process group. Start it with torchrun, "
            "and call torch.distributed.init_process_group() before load()."
        )
    return Shard(torch.distributed.get_rank(), torch.distributed.get_world_size())
