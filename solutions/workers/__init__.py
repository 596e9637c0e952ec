"""Let DataLoader workers use what a notebook defines, on Windows and macOS too.

There, and everywhere from Python 3.14, a worker is a new Python that has run none of your cells.
Pass ``multiprocessing_context=workers.context()``, and it is sent the code along with the data.
"""

from solutions.workers._context import context

__all__ = ["context"]
