"""Look at data: a batch in one line, and pictures in a labelled grid.

>>> import torch
>>> describe(torch.eye(3))
float32 [3, 3] from 0 to 1 on cpu
"""

from solutions.show._describe import describe
from solutions.show._grid import grid

__all__ = ["describe", "grid"]
