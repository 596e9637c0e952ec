"""Decode for the fast paths: channels last, and no larger than the caller needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import JpegImagePlugin

from solutions.images._formats import JPEG_END
from solutions.images._modes import is_upright, lies_on_its_side, to_upright_rgb
from solutions.images._reading import opened

Pixels = NDArray[np.uint8]

REDUCTIONS = (1, 2, 4, 8)  # A JPEG decoder can skip the detail that these would average away.


@dataclass(frozen=True, slots=True)
class Decoded:
    """Read-only RGB ``[h, w, 3]``: a picture of ``height`` × ``width``, shrunk by ``reduction``."""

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


def decode(path: Path, most_reduction: Callable[[int, int], float] | None = None) -> Decoded:
    """What ``read_image`` gives or raises, shrunk by up to ``most_reduction(side, other side)``.

    >>> from solutions import data
    >>> picture = decode(data.locate("flowers-starter") / "cat/cat_01.jpg", lambda *sides: 3)
    >>> picture.reduction, round(picture.height / len(picture.pixels))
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
            upright = to_upright_rgb(image)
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
    if not content.endswith(JPEG_END) or (cv2 := opencv()) is None:
        return None
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is not None:
        pixels.flags.writeable = False
    return pixels


@cache
def opencv() -> Any:
    """OpenCV 4.11 or newer, if it is here. Pictures can be read without it."""
    try:
        import cv2
    except ImportError:
        return None
    return cv2 if hasattr(cv2, "IMREAD_COLOR_RGB") else None
