"""Decode for the fast paths: channels last, and no larger than the caller needs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import JpegImagePlugin

from solutions.images._modes import lies_on_its_side, to_upright_rgb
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
