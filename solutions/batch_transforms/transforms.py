"""The transforms. Each draws parameters for every image, and passes them to ``functional``.

The parameters are distributed as in torchvision's transforms of the same names, and in its
``ColorJitter``.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from solutions.batch_transforms import checks, functional
from solutions.batch_transforms.base import (
    BatchTransform,
    Integers,
    between,
    new_seeds,
    uniform,
    up_to,
)
from solutions.batch_transforms.checks import Numbers, PerChannel, Size
from solutions.errors import check_count
from solutions.image_files import height_and_width

_ATTEMPTS = 10


@dataclass
class RandomResizedCrop(BatchTransform[Tensor]):
    """Cut a random box from each image and resize it, bilinear and antialiased.

    The parameters are int64 ``[B, 4]``: top, left, height and width.

    Args:
        size: The new (height, width), or one number for a square.
        scale: The least and the greatest fraction of the image's area that the box covers.
        ratio: The least and the greatest width of the box, divided by its height.

    >>> RandomResizedCrop(8, scale=(1, 1), ratio=(2, 2)).draw([7], [(30, 60)])
    tensor([[ 0,  0, 30, 60]])
    """

    size: Size
    _: KW_ONLY
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def __post_init__(self) -> None:
        height_and_width(self.size)
        checks.interval("scale", self.scale, least=0)
        if checks.interval("ratio", self.ratio, least=0)[0] == 0:
            raise ValueError(f"ratio={self.ratio!r}: a width over a height must be above 0.")

    def apply(self, images: Tensor, parameters: Tensor) -> Tensor:
        return functional.resized_crop(images, parameters, self.size)

    def _draw(self, seeds: Integers, sizes: Integers) -> Tensor:
        draws = uniform(seeds, "resized crop", 2 * _ATTEMPTS + 2)
        area = sizes.prod(axis=1) * between(draws[:_ATTEMPTS], *self.scale)
        stretch = np.exp(between(draws[_ATTEMPTS:-2], *np.log(self.ratio)))
        attempts = np.sqrt(np.stack([area / stretch, area * stretch], axis=2)).round()
        fits = (attempts > 0) & (attempts <= sizes)
        fits = fits[..., 0] & fits[..., 1]

        sides = attempts[fits.argmax(axis=0), np.arange(len(seeds))].astype(np.int64)
        boxes = np.hstack([up_to(draws[-2:].T, sizes - sides), sides])
        if (failed := ~fits.any(axis=0)).any():
            boxes[failed] = self._central_boxes(sizes[failed])
        return torch.from_numpy(boxes)

    def _central_boxes(self, sizes: Integers) -> Integers:
        """For when no attempt fits: the largest box of an allowed ratio, in the middle."""
        heights, widths = sizes.T
        longest = np.stack([widths / self.ratio[0], heights * self.ratio[1]], axis=1)
        sides = longest.round().clip(1, sizes).astype(np.int64)
        return np.hstack([(sizes - sides) // 2, sides])


@dataclass
class RandomCrop(BatchTransform[Tensor]):
    """Pad each image with black, and cut out a random part.

    The parameters are int64 ``[B, 2]``: top and left, counted in the padded image.

    Args:
        size: The part's (height, width), or one number for a square.
        padding: Pixels to add on all four sides.

    >>> RandomCrop(32, padding=4)(torch.zeros(8, 3, 32, 32)).shape
    torch.Size([8, 3, 32, 32])
    """

    size: Size
    _: KW_ONLY
    padding: int = 0

    def __post_init__(self) -> None:
        height_and_width(self.size)
        check_count("padding", self.padding, least=0)

    def apply(self, images: Tensor, parameters: Tensor) -> Tensor:
        return functional.crop(images, parameters, self.size, padding=self.padding)

    def _draw(self, seeds: Integers, sizes: Integers) -> Tensor:
        room = sizes + 2 * self.padding - height_and_width(self.size)
        if (room < 0).any():
            height, width = sizes[room.min(axis=1).argmin()]
            raise ValueError(
                f"A crop of size={self.size!r} does not fit an image {height} high and {width} "
                f"wide with padding={self.padding}. Crop less, pad more, or use RandomResizedCrop."
            )
        return torch.from_numpy(up_to(uniform(seeds, "crop", 2).T, room))


@dataclass
class RandomHorizontalFlip(BatchTransform[Tensor]):
    """Mirror some of the images left to right. The parameters are bool ``[B]``.

    Args:
        p: The probability that an image is mirrored.

    >>> RandomHorizontalFlip(1)(torch.tensor([[[0.0, 1.0]]]))
    tensor([[[1., 0.]]])
    """

    p: float = 0.5

    def __post_init__(self) -> None:
        if not checks.is_number(self.p) or not 0 <= self.p <= 1:
            raise ValueError(f"p={self.p!r}: give a probability from 0 to 1.")

    def apply(self, images: Tensor, parameters: Tensor) -> Tensor:
        return functional.horizontal_flip(images, parameters)

    def _draw(self, seeds: Integers, sizes: Integers) -> Tensor:
        return torch.from_numpy(uniform(seeds, "flip")[0] < self.p)


@dataclass
class RandomRotation(BatchTransform[Tensor]):
    """Rotate each image by a random angle. Uncovered corners are black.

    The parameters are float64 ``[B]``: degrees anticlockwise.

    Args:
        degrees: ``(low, high)``, or one number for ``(−degrees, degrees)``.
        interpolation: ``"nearest"`` or ``"bilinear"``.

    >>> RandomRotation((90, 90))(torch.tensor([[[0.0, 1.0], [0.0, 0.0]]])).tolist()
    [[[1.0, 0.0], [0.0, 0.0]]]
    """

    degrees: Numbers
    _: KW_ONLY
    interpolation: str = "nearest"

    def __post_init__(self) -> None:
        checks.bounds("degrees", self.degrees, around=0)
        checks.check_interpolation(self.interpolation)

    def apply(self, images: Tensor, parameters: Tensor) -> Tensor:
        return functional.rotate(images, parameters, interpolation=self.interpolation)

    def _draw(self, seeds: Integers, sizes: Integers) -> Tensor:
        bounds = checks.bounds("degrees", self.degrees, around=0)
        return torch.from_numpy(between(uniform(seeds, "rotation")[0], *bounds))


@dataclass
class _RandomFactor(BatchTransform[Tensor]):
    amount: Numbers

    def __post_init__(self) -> None:
        checks.bounds("amount", self.amount, around=1, least=0)

    def _draw(self, seeds: Integers, sizes: Integers) -> Tensor:
        bounds = checks.bounds("amount", self.amount, around=1, least=0)
        return torch.from_numpy(between(uniform(seeds, type(self).__name__)[0], *bounds))


class RandomBrightness(_RandomFactor):
    """Multiply each image by a random factor.

    The parameters are float64 ``[B]``: the factors.

    Args:
        amount: The factor's ``(low, high)``, or one number for ``(1 − amount, 1 + amount)``.

    >>> RandomBrightness((2, 2))(torch.tensor([[[50, 200]]], dtype=torch.uint8)).tolist()
    [[[100, 255]]]
    """

    def apply(self, images: Tensor, parameters: Tensor) -> Tensor:
        return functional.adjust_brightness(images, parameters)


class RandomContrast(_RandomFactor):
    """Multiply each value's distance from the image's mean grey by a random factor.

    The parameters are float64 ``[B]``: the factors.

    Args:
        amount: The factor's ``(low, high)``, or one number for ``(1 − amount, 1 + amount)``.

    >>> RandomContrast((2, 2))(torch.tensor([[[90, 110]]], dtype=torch.uint8)).tolist()
    [[[80, 120]]]
    """

    def apply(self, images: Tensor, parameters: Tensor) -> Tensor:
        return functional.adjust_contrast(images, parameters)


@dataclass
class Normalize(BatchTransform[None]):
    """``(value − mean) / std`` for each channel. uint8 becomes float32.

    Nothing is random, so the parameters are ``None``.

    Args:
        mean: One number, or one for each channel. uint8 images count as 0…1.
        std: The standard deviation, likewise.

    >>> Normalize(0.5, 0.25)(torch.zeros(1, 1, 1, dtype=torch.uint8))
    tensor([[[-2.]]])
    """

    mean: PerChannel
    std: PerChannel

    def __post_init__(self) -> None:
        # As plain numbers: a tensor on a GPU would be read back for every batch.
        self.mean, self.std = checks.mean_and_std(self.mean, self.std)

    def apply(self, images: Tensor, parameters: None = None) -> Tensor:
        return functional.normalize(images, self.mean, self.std)

    def _draw(self, seeds: Integers, sizes: Integers) -> None:
        return None


@dataclass
class Compose(BatchTransform[list[Any]]):
    """Several transforms as one. The parameters are a list, with an entry for each step.

    Args:
        transforms: This package's transforms, in the order in which to apply them.

    >>> Compose([RandomHorizontalFlip(1), Normalize(0.5, 0.5)]).draw([7], [(32, 32)])
    [tensor([True]), None]
    """

    transforms: Sequence[BatchTransform[Any]]

    def __post_init__(self) -> None:
        if not (
            isinstance(self.transforms, Sequence)
            and self.transforms
            and all(isinstance(step, BatchTransform) for step in self.transforms)
        ):
            raise TypeError(
                f"transforms={self.transforms!r}: give a list of this package's transforms, each "
                "with its brackets, such as [RandomCrop(28), RandomHorizontalFlip()]. "
                "Call any other transform before or after them."
            )
        is_normalized = False
        for step in _single_steps(self):
            if is_normalized and isinstance(step, RandomBrightness | RandomContrast):
                raise ValueError(
                    f"{type(step).__name__} clips its result to 0 to 1, which would ruin "
                    "normalized images. Put it before Normalize."
                )
            is_normalized |= isinstance(step, Normalize)

    def apply(self, images: Tensor, parameters: list[Any]) -> Tensor:
        if not isinstance(parameters, list | tuple) or len(parameters) != len(self.transforms):
            raise ValueError(
                f"parameters must be a list with an entry for each of the {len(self.transforms)} "
                "steps, as draw gives it."
            )
        for step, own in zip(self.transforms, parameters, strict=True):
            images = step.apply(images, own)
        return images

    def _draw(self, seeds: Integers, sizes: Integers) -> list[Any]:
        parameters = []
        # With the same seeds, two steps of one kind would always draw the same.
        seeds_by_step = new_seeds(seeds, "steps", len(self.transforms))
        for step, own in zip(self.transforms, seeds_by_step, strict=True):
            parameters.append(step._draw(own, sizes))
            for crop in _single_steps(step):
                if isinstance(crop, RandomCrop | RandomResizedCrop):  # Later steps meet its size.
                    sizes = np.full_like(sizes, height_and_width(crop.size))
        return parameters


def _single_steps(step: BatchTransform[Any]) -> list[BatchTransform[Any]]:
    if isinstance(step, Compose):
        return [single for each in step.transforms for single in _single_steps(each)]
    return [step]
