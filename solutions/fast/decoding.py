"""Decode image files quickly, and keep the result for later epochs."""

import math
import os
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import JpegImagePlugin

from solutions.image_files import JPEG_END, is_upright, lies_on_its_side, opened, to_upright_rgb

ImageT = TypeVar("ImageT")

_BOOKKEEPING = 700  # Bytes an entry, roughly. It matters for millions of tiny images.

# Windows does not record when a file was last changed in any way, but only a time that copying and
# unzipping carry over. Nor does the size tell uncompressed images apart, so some bytes have to.
KNOWN_BY_CONTENT = (".bmp", ".tif", ".tiff") if os.name == "nt" else ()
_SAMPLE_BYTES = 2**16

_lock = threading.Lock()


class ImageCache:
    """Holds one image for each of the first files that fit into ``megabytes``.

    An epoch visits every file once, so dropping the oldest would drop each before its next visit.
    An image is anything with ``nbytes`` that owns its memory. It is shared, so do not change it.
    Threads may share a cache, and a pickled copy starts empty.

    >>> cache, file = ImageCache(megabytes=1), Path(__file__)
    >>> cache.get(file, "whole", lambda _: np.zeros(1)), cache.get(file, "whole", np.ones_like)
    (array([0.]), array([0.]))
    """

    def __init__(self, megabytes: float) -> None:
        is_number = isinstance(megabytes, Real) and not isinstance(megabytes, bool)
        if not is_number or math.isnan(megabytes) or megabytes < 0:
            raise ValueError(
                f"cache_megabytes={megabytes!r}: give the memory that decoded images may take, "
                "such as 1000, or 0 to keep none."
            )
        self.megabytes = megabytes
        self.nbytes = 0
        self._entries: dict[Path, tuple[Any, Any, Any]] = {}  # A stamp, a form and an image.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.megabytes,)

    def find(self, path: Path, stamp: tuple[int, ...]) -> tuple[str | None, Any]:
        """The form and the image kept for the file with this ``file_stamp``, or two ``None``."""
        kept_stamp, form, image = self._entries.get(path, (None, None, None))
        return (form, image) if kept_stamp == stamp else (None, None)

    def get(self, path: Path, form: str, load: Callable[[Any], ImageT]) -> ImageT:
        """The image kept for ``path`` in ``form``, unless the file has changed since.

        Otherwise ``load(other)`` takes its place. ``other`` is the file in another form, or None.
        """
        stamp = file_stamp(path)  # Before decoding, in case the file changes meanwhile.
        kept_form, kept = self.find(path, stamp)
        if kept_form == form:
            return kept
        image: Any = load(kept)
        with _lock:
            if old := self._entries.pop(path, None):
                self.nbytes -= old[-1].nbytes + _BOOKKEEPING
            if self.nbytes + image.nbytes + _BOOKKEEPING <= self.megabytes * 1e6:
                self._entries[path] = stamp, form, image
                self.nbytes += image.nbytes + _BOOKKEEPING
        return image


def file_stamp(path: str | Path) -> tuple[int, ...]:
    """Changes when the file does, even if one of the same size and time is copied over it."""
    try:
        status = os.stat(path)  # noqa: PTH116 (quicker, and it takes a str too)
        changed = status.st_ctime_ns
        if KNOWN_BY_CONTENT and str(path).lower().endswith(KNOWN_BY_CONTENT):
            with Path(path).open("rb") as file:
                file.seek(max(0, status.st_size - _SAMPLE_BYTES) // 2)
                changed = zlib.crc32(file.read(_SAMPLE_BYTES))
    except OSError:
        return ()  # Reading it will say what is wrong.
    return status.st_mtime_ns, changed, status.st_size, status.st_ino


Pixels = NDArray[np.uint8]

REDUCTIONS = (1, 2, 4, 8)  # A JPEG decoder can skip the detail that these would average away.


@dataclass(frozen=True, slots=True)
class Decoded:
    """Read-only RGB ``[h, w, 3]``: an image of ``height`` × ``width``, shrunk by ``reduction``."""

    pixels: Pixels
    height: int
    width: int
    reduction: int

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes


def reduction_within(most: float) -> int:
    """The strongest of ``REDUCTIONS`` that is not above ``most``, and at least 1.

    >>> reduction_within(0.5), reduction_within(7.9)
    (1, 4)
    """
    return max(reduction for reduction in REDUCTIONS if reduction <= max(1, most))


def decode(
    path: Path, most_reduction: Callable[[int, int], float] | None = None, bits: int | None = None
) -> Decoded:
    """What ``read_image`` gives or raises, shrunk by up to ``most_reduction(side, other side)``.

    >>> from solutions import data
    >>> image = decode(data.locate("flowers-starter") / "cat/cat_01.jpg", lambda *sides: 3)
    >>> image.reduction, round(image.height / len(image.pixels))
    (2, 2)
    """
    with opened(path) as image:
        width, height = image.size
        most = min(most_reduction(height, width), height, width) if most_reduction else 1
        reduction = reduction_within(most)
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            if reduction == 1 and (pixels := _decode_ordinary(image)) is not None:
                return Decoded(pixels, height, width, reduction)
            image.draft(None, (width // reduction, height // reduction))
            upright = to_upright_rgb(image)
            if lies_on_its_side(image):
                width, height = height, width
        else:
            upright = to_upright_rgb(image, bits)
            width, height = upright.size
            if reduction > 1:
                upright = upright.reduce(reduction)
        return Decoded(np.asarray(upright), height, width, reduction)


def _decode_ordinary(image: JpegImagePlugin.JpegImageFile) -> Pixels | None:
    """The same pixels a third sooner: Pillow keeps four bytes for each, and has to repack them.

    ``None`` leaves to Pillow whatever is not whole, upright and RGB.
    """
    if image.mode != "RGB" or not is_upright(image) or image.fp is None:
        return None
    image.fp.seek(0)
    content = image.fp.read()
    # OpenCV would decode half a file without a word.
    if not content.endswith(JPEG_END):
        return None
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    pixels: Any = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is not None:
        pixels.flags.writeable = False
    return pixels
