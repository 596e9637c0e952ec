"""Pillow's settings are global, and many scripts change them. Hold them still while we read."""

import threading
import warnings
from contextlib import ExitStack

from PIL import Image, ImageFile

MOST_PIXELS = 250_000_000  # The largest phone cameras take 200 million.


class _StrictPillow:
    """Inside ``with``, Pillow refuses truncated files, has our size limit and does not warn.

    Threads share it: the first one in changes the settings, and the last one out restores them.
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
                self._undo.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module=r"PIL\.")
            self._readers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._readers -= 1
            if self._readers == 0:
                self._undo.close()

    def _change(self, module: object, name: str, value: object) -> None:
        self._undo.callback(setattr, module, name, getattr(module, name))
        setattr(module, name, value)


strict_pillow = _StrictPillow()
