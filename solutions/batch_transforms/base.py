"""What every batch transform does: draw parameters, and apply them."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sized
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from solutions.batch_transforms.checks import PerImage, check_images, per_image

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
ParametersT = TypeVar("ParametersT")


class BatchTransform(ABC, Generic[ParametersT]):
    """A call is :meth:`draw`, then :meth:`apply`. A subclass writes ``_draw`` and ``apply``."""

    def __call__(self, images: Tensor, seeds: PerImage | int | None = None) -> Tensor:
        """Transform each image with random parameters of its own.

        Args:
            images: ``[B, C, H, W]``, or one image ``[C, H, W]``: uint8, or floats in 0…1.
            seeds: int64 ``[B]``. By default they are drawn from torch's global generator.

        Returns:
            A new tensor on the same device. Only ``Normalize`` changes the dtype and the range.
        """
        if isinstance(images, Tensor) and images.ndim == 3:
            if len(images) > 4:
                raise ValueError(
                    f"The shape {list(images.shape)} would be one image of {len(images)} "
                    "channels. If it is, add .unsqueeze(0). Grey images [B, H, W] need "
                    ".unsqueeze(1), and an image [H, W, C] needs .movedim(-1, 0)."
                )
            alone: Any = seeds if seeds is None or np.ndim(seeds) else [seeds]
            return self(images.unsqueeze(0), alone)[0]
        check_images(images)
        if seeds is None:
            seeds = torch.randint(2**62, (len(images),), device="cpu")
        checked = per_image("seeds", seeds, "int64", (len(images),))
        sizes = np.full((len(images), 2), images.shape[2:], np.int64)
        return self.apply(images, self._draw(checked, sizes))

    def draw(self, seeds: PerImage, sizes: PerImage) -> ParametersT:
        """Choose each image's parameters. They depend only on its seed and its size.

        Args:
            seeds: int64 ``[B]``.
            sizes: int64 ``[B, 2]``: heights and widths.

        Returns:
            The parameters, on the CPU. Each transform's docstring gives their form.
        """
        count = len(seeds) if isinstance(seeds, Sized) and np.ndim(seeds) else 1
        checked = per_image("seeds", seeds, "int64", (count,))
        sides = per_image("sizes", sizes, "int64", (count, 2))
        if (sides < 1).any():
            raise ValueError(f"sizes holds {sides.min()}: heights and widths must be above 0.")
        return self._draw(checked, sides)

    @abstractmethod
    def apply(self, images: Tensor, parameters: ParametersT) -> Tensor:
        """Transform a batch, with nothing random.

        Args:
            images: ``[B, C, H, W]``, uint8 or floats in 0…1.
            parameters: What :meth:`draw` gave.

        Returns:
            A new batch, as from a call.
        """

    @abstractmethod
    def _draw(self, seeds: Integers, sizes: Integers) -> ParametersT:
        """As :meth:`draw`, from checked arrays."""


# Random numbers that follow from each sample's seed alone, made for a whole batch at once.
#
# A generator for each sample would be slow, and one for the batch would make an image's result
# depend on its neighbours. So the numbers are a hash of the seed, their purpose and a counter.


_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


def new_seeds(seeds: Integers, purpose: str, count: int) -> Integers:
    """``count`` unrelated seeds from each one, as ``[count, B]``."""
    return _bits(seeds, purpose, count).view(np.int64)


def uniform(seeds: Integers, purpose: str, count: int = 1) -> Floats:
    """``count`` numbers from 0 to just under 1 for each seed, as ``[count, B]``.

    >>> bool(uniform(np.array([7, 8]), "flip")[0, 1] == uniform(np.array([8]), "flip")[0, 0])
    True
    """
    return (_bits(seeds, purpose, count) >> 11) * 2.0**-53


def between(draws: Floats, low: float, high: float) -> Floats:
    """Stretch what :func:`uniform` gave to ``low``…``high``."""
    return low + draws * (high - low)


def up_to(draws: Floats, most: Integers) -> Integers:
    """Turn what :func:`uniform` gave into whole numbers from 0 to ``most``, both included."""
    return (draws * (most + 1)).astype(np.int64)


def _bits(seeds: Integers, purpose: str, count: int) -> NDArray[np.uint64]:
    counters = np.arange(count, dtype=np.uint64) + np.uint64(zlib.crc32(purpose.encode()) << 32)
    return _scramble(_scramble(seeds.view(np.uint64)) + counters[:, None] * _GOLDEN_STEP)


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The output function of SplitMix64: each bit that goes in flips half of those coming out."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.bitwise_xor(bits, bits >> 31)
