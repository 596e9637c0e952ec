"""Whether two pictures are one, resized or saved again. Their thumbnails decide."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 64
_COLOUR_SIDE = 8
_BLOCKS = 8  # Along each side.
_TINY = 48  # Pixels on the shorter side.
_BLANK_RANGE = 4  # Levels of 0…255.
_MOST_ERROR, _MOST_BLOCK_ERROR = 0.25, 0.4  # Shares of the pictures' own standard deviation.


class _Tolerance(NamedTuple):
    """How far a copy may lie from its original, in levels of 0…255."""

    side: int  # Compared at this size: detail that one picture cannot hold is no difference.
    noise: float  # The root mean square difference may be this,
    share: float  # and this share of the standard deviation on top.
    block_noise: float
    colour: int


# Set between the copies that tests/benchmarks/doctor.py makes and the nearest different pictures:
# two starter crops are 3.6 apart at a deviation of 30, and two garments of 28 × 28 are 5.3 apart.
_BOTH_LARGE = _Tolerance(SIDE, noise=1.5, share=0.05, block_noise=3, colour=18)
_ONE_SMALL = _Tolerance(SIDE // 2, noise=2, share=0.07, block_noise=3, colour=18)
_ONE_TINY = _Tolerance(SIDE // 4, noise=3, share=0.1, block_noise=6, colour=30)
_BOTH_TINY = _Tolerance(SIDE // 2, noise=4, share=0, block_noise=6, colour=18)


class Thumbnail(NamedTuple):
    """A picture squeezed to a square, so that a change of proportions makes no difference."""

    brightness: NDArray[np.uint8]  # [SIDE, SIDE]
    colour: NDArray[np.uint8] | None  # [8, 8, 3]; None for a file that holds no colour.
    shorter_side: int  # Of the picture itself.

    @property
    def is_blank(self) -> bool:
        return bool(np.ptp(self.brightness) <= _BLANK_RANGE)


def thumbnail_of(
    image: Image.Image,
    box: tuple[float, float, float, float] | None,
    shorter_side: int,
    is_grey: bool,
) -> Thumbnail:
    """Of the part of an RGB image that lies in ``box``."""
    small = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)
    colour = None if is_grey else np.asarray(small.reduce(SIDE // _COLOUR_SIDE))
    return Thumbnail(np.asarray(small.convert("L")), colour, shorter_side)


def are_alike(first: Thumbnail, second: Thumbnail) -> bool:
    """Whether they differ by no more than resampling and compression do, in every part.

    Two crops of one photograph fail at its edges, and two objects on one backdrop fail in the
    blocks that hold them, however small the average difference is.
    """
    allowed = _tolerance(*sorted((first.shorter_side, second.shorter_side)))
    if _colour_difference(first, second) > allowed.colour:
        return False
    pair = np.stack([first.brightness, second.brightness]).astype(np.float32)
    if allowed.side < SIDE:
        pair = _blocks(pair, allowed.side).mean(-1).reshape(2, allowed.side, allowed.side)
    squares, deviation = (pair[0] - pair[1]) ** 2, pair.std((1, 2)).min()
    most = min(allowed.noise + allowed.share * deviation, _MOST_ERROR * deviation)
    if np.sqrt(squares.mean()) > most:
        return False
    errors = np.sqrt(_blocks(squares[None], _BLOCKS)[0].mean(-1))
    deviations = _blocks(pair, _BLOCKS).std(-1).max(0)
    return bool((errors <= allowed.block_noise + _MOST_BLOCK_ERROR * deviations).all())


def _tolerance(smaller: int, larger: int) -> _Tolerance:
    if smaller >= _TINY:
        return _BOTH_LARGE if smaller >= 2 * SIDE else _ONE_SMALL
    return _ONE_TINY if larger >= 2 * _TINY else _BOTH_TINY


def _colour_difference(first: Thumbnail, second: Thumbnail) -> int:
    if first.colour is None or second.colour is None:
        return 0
    return int(np.abs(first.colour.astype(np.int16) - second.colour).max())


def _blocks(squares: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """``[N, S, S]`` as ``[N, count², pixels of a block]``."""
    side = squares.shape[-1] // count
    cut = squares.reshape(-1, count, side, count, side).swapaxes(2, 3)
    return cut.reshape(-1, count * count, side * side)
