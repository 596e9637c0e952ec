"""Draw every class equally often, however few pictures it has."""

from collections.abc import Sequence

import torch

from solutions._seeding import ShuffledSampler


class BalancedSampler(ShuffledSampler):
    """As many draws an epoch as there are ``labels``, with replacement, each class equally likely.

    >>> labels = [0] * 990 + [1] * 10
    >>> 400 < sum(labels[index] for index in BalancedSampler(labels, seed=0)) < 600
    True
    """

    def __init__(self, labels: Sequence[int], seed: int) -> None:
        super().__init__(len(labels), seed)
        targets = torch.tensor(labels)
        self.weights = 1 / targets.bincount().double()[targets]

    def draw_order(self) -> torch.Tensor:
        return self.weights.multinomial(self.count, replacement=True, generator=self.generator)
