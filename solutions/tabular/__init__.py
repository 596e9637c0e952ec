"""Tables to batches: float32 features ``[B, F]`` with float32 or int64 targets ``[B]``.

Start reading at ``_load.py``, which holds the whole recipe. ``_fast.py`` is the fast path.

>>> from solutions import tabular
>>> tabular.load("penguins")
<TableLoaders train: 276, valid: 34, test: 34; 11 features; classification of "species">
"""

from solutions.tabular._load import TableLoaders, load
from solutions.tabular._preparation import Preparation
from solutions.tabular._reading import read_table
from solutions.tabular._sources import table

__all__ = ["Preparation", "TableLoaders", "load", "read_table", "table"]
