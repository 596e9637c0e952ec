"""Use a batch's memory again once nobody holds the batch. New memory is slow to fill."""

import weakref
from collections import deque
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_MOST_SPARE = 3


class Recycler:
    """Hands out empty tensors of at most ``shape``. One that is kept, even in part, stays as it is.

    >>> recycler = Recycler((4, 2), np.float32)
    >>> first = recycler.take(4)
    >>> address, row = first.data_ptr(), first[0]
    >>> del first
    >>> (second := recycler.take(4)).data_ptr() == address
    False
    >>> del row
    >>> recycler.take(3).data_ptr() == address
    True
    """

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self.shape, self.dtype = shape, dtype
        self.spare: deque[NDArray[Any]] = deque(maxlen=_MOST_SPARE)

    def take(self, count: int) -> Tensor:
        """A tensor with ``count`` on its first axis."""
        # NumPy asks the system for huge pages, which are far quicker to fill afresh than torch's.
        memory = self.spare.pop() if self.spare else np.empty(self.shape, self.dtype)
        view = memory[:count]  # The tensor and all its views keep this alive.
        weakref.finalize(view, self.spare.append, memory)
        return torch.from_numpy(view)
