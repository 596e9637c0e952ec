"""Keep decoded pictures from one epoch to the next, as many as a memory limit allows."""

import math
import os
import threading
import weakref
from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any, TypeVar

DEFAULT_MEGABYTES = 1000

Picture = TypeVar("Picture")

_BOOKKEEPING = 500  # Bytes an entry, roughly. It matters for millions of tiny pictures.
_caches: "weakref.WeakSet[PictureCache]" = weakref.WeakSet()


class PictureCache:
    """Holds the first pictures that fit into ``megabytes``, and never replaces one.

    An epoch visits every picture once, so dropping the oldest would drop each before its next
    visit. A picture is anything with ``nbytes`` that owns its memory, such as a tensor or an array.
    It is shared, so do not change it. Threads may share a cache, and a pickled copy starts empty.

    >>> import torch
    >>> cache = PictureCache(megabytes=1)
    >>> cache.get("cat", lambda: torch.zeros(1)), cache.get("cat", lambda: torch.ones(1))
    (tensor([0.]), tensor([0.]))
    """

    def __init__(self, megabytes: float = DEFAULT_MEGABYTES) -> None:
        is_number = isinstance(megabytes, Real) and not isinstance(megabytes, bool)
        if not is_number or math.isnan(megabytes) or megabytes < 0:
            raise ValueError(
                f"cache_megabytes={megabytes!r}: give the memory that decoded pictures may take, "
                "such as 1000, or 0 to keep none."
            )
        self.megabytes = megabytes
        self.nbytes = 0
        self._pictures: dict[Hashable, Any] = {}
        self._lock = threading.Lock()
        _caches.add(self)

    def __len__(self) -> int:
        return len(self._pictures)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.megabytes,)

    def get(self, key: Hashable, load: Callable[[], Picture]) -> Picture:
        """The picture kept under ``key``, or else ``load()``, which is kept if there is room."""
        picture: Any = self._pictures.get(key)
        if picture is None:
            picture = load()
            cost = picture.nbytes + _BOOKKEEPING
            with self._lock:
                if key not in self._pictures and self.nbytes + cost <= self.megabytes * 1e6:
                    self._pictures[key] = picture
                    self.nbytes += cost
        return picture


def _unlock_all() -> None:
    # A forked child would wait for ever for a lock that one of its parent's threads held.
    for cache in _caches:
        cache._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_all)
