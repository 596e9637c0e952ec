"""Pillow's settings are global, and many scripts change them. Hold them still while we read."""

import os
import re
import threading
import warnings
from contextlib import ExitStack, suppress
from typing import Any

from PIL import Image, ImageFile

MOST_PIXELS = 250_000_000  # The largest phone cameras take 200 million.

_SILENCE = ("ignore", None, Warning, re.compile(r"PIL\."), 0)


class _StrictPillow:
    """Inside ``with``, Pillow refuses truncated files, has our size limit and does not warn.

    Threads share it: the first one in changes the settings, and the last one out restores them.
    The user's loop runs meanwhile, so only our own changes are undone. ``catch_warnings`` would
    also drop the filters that the loop has added.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._readers == 0:
                self._change(ImageFile, "LOAD_TRUNCATED_IMAGES", False)
                self._change(Image, "MAX_IMAGE_PIXELS", MOST_PIXELS)
                filters: Any = warnings.filters
                filters.insert(0, _SILENCE)
                self._undo.callback(_remove_silence, filters)
            self._readers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._readers -= 1
            if self._readers == 0:
                self._undo.close()

    def _change(self, module: object, name: str, value: object) -> None:
        self._undo.callback(_restore, module, name, value, getattr(module, name))
        setattr(module, name, value)

    def _after_fork(self) -> None:
        """The threads that were reading, and may have held the lock, are not in the child."""
        self._lock = threading.Lock()
        self._readers = 0
        self._undo.close()


def _restore(module: object, name: str, ours: object, before: object) -> None:
    if getattr(module, name) is ours:
        setattr(module, name, before)


def _remove_silence(filters: list[Any]) -> None:
    with suppress(ValueError):  # warnings.resetwarnings() came first.
        filters.remove(_SILENCE)


strict_pillow = _StrictPillow()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=strict_pillow._after_fork)
