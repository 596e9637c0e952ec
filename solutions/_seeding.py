"""Make order and augmentation follow from a seed, whatever the number of workers.

Transforms draw from the global generators, and which worker gets which sample is not ours to
choose. So the sampler hands out a seed with each index, and the dataset augments under that seed.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch.utils.data import Sampler


class SeededIndex(int):
    """An ordinary index that also carries the seed for this one visit to its sample."""

    seed: int


class ShuffledSampler(Sampler[int]):
    """Each of ``count`` indices once an epoch, in a new order each time.

    >>> sorted(ShuffledSampler(4, seed=0))
    [0, 1, 2, 3]
    """

    def __init__(self, count: int, seed: int) -> None:
        self.count = count
        self.generator = torch.Generator().manual_seed(int(seed))

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        order = self.draw_order().tolist()
        seeds = torch.randint(2**32, (self.count,), generator=self.generator).tolist()
        for position, seed in zip(order, seeds, strict=True):
            index = SeededIndex(position)
            index.seed = seed
            yield index

    def draw_order(self) -> torch.Tensor:
        """The indices of the next epoch."""
        return torch.randperm(self.count, generator=self.generator)


@contextmanager
def seeded_by(index: int) -> Iterator[None]:
    """Seed torch, NumPy and ``random`` from a :class:`SeededIndex`, and put them back afterwards.

    A plain ``int`` leaves them alone, so ``dataset[3]`` is as random as in any other dataset.
    """
    if not isinstance(index, SeededIndex):
        yield
        return
    before = torch.get_rng_state(), np.random.get_state(), random.getstate()
    torch.default_generator.manual_seed(index.seed)
    np.random.seed(index.seed)
    random.seed(index.seed)
    try:
        yield
    finally:
        torch.set_rng_state(before[0])
        np.random.set_state(before[1])
        random.setstate(before[2])
