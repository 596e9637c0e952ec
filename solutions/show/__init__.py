"""Look at data: a batch in one line, pictures in a labelled grid, and a pipeline step by step.

>>> import torch
>>> describe(torch.eye(3))
float32 [3, 3] from 0 to 1 on cpu
"""

from solutions.show._describe import describe
from solutions.show._grid import grid
from solutions.show._trace import trace

__all__ = ["describe", "grid", "trace"]
