"""Paddle's image transforms, under its names and arguments, on NumPy arrays and OpenCV.

After the same ``random.seed`` they give what ``paddle.vision.transforms`` gives, bit for bit.
The one exception is ``to_rgb=True``, which here swaps blue and red in either layout.
They take one NumPy array, and raise an error where Paddle would misread it: on floats for
brightness, and on ``[C, H, W]`` for a resize, flip or rotation.

A random transform also has ``.draw()``, for its parameter, and ``.apply(image, parameter)``.

>>> import numpy as np
>>> recipe = Compose([Resize((128, 64), "nearest"), Transpose(), Normalize(127.5, 127.5)])
>>> image = recipe(np.full((30, 40, 3), 255, np.uint8))
>>> image.shape, image.dtype, float(image.max())
((3, 128, 64), dtype('float32'), 1.0)
"""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass
from numbers import Real
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from solutions.batch_transforms.checks import bounds, is_pair
from solutions.image_files import height_and_width

__all__ = [
    "BrightnessTransform",
    "Compose",
    "ContrastTransform",
    "Normalize",
    "RandomHorizontalFlip",
    "RandomRotation",
    "Resize",
    "Transpose",
    "adjust_brightness",
    "adjust_contrast",
    "hflip",
    "normalize",
    "resize",
    "rotate",
]

Array = NDArray[Any]
Size = int | Sequence[int]
Numbers = float | Sequence[float]

_INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "area": cv2.INTER_AREA,
    "bicubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}
CONTRAST_PIVOT = 74  # Paddle turns about this fixed grey, not about the image's own mean.


# Transforms that do the same every time.


@dataclass
class Compose:
    """Several transforms as one.

    Args:
        transforms: A list of them, in the order in which to apply them.

    >>> Compose([Resize((4, 2)), Transpose()])(np.zeros((9, 9, 3), np.uint8)).shape
    (3, 4, 2)
    """

    transforms: Sequence[Callable[[Any], Any]]

    def __post_init__(self) -> None:
        if not isinstance(self.transforms, Sequence) or not all(
            callable(step) and not isinstance(step, type) for step in self.transforms
        ):
            raise TypeError(
                f"transforms={self.transforms!r}: give a list of transforms, each with its "
                "brackets, such as [Resize((128, 64)), Transpose()]."
            )

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data


@dataclass
class Resize:
    """Resize ``[H, W, C]``.

    Args:
        size: ``(height, width)``. One number sets the shorter side.
        interpolation: As in :func:`resize`.
        keys: Paddle's. Only ``None`` and ``("image",)`` are taken.

    >>> Resize((128, 64), "nearest")(np.zeros((9, 9, 3), np.uint8)).shape
    (128, 64, 3)
    """

    size: Size
    interpolation: str = "bilinear"
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        height_and_width(self.size)
        _check_interpolation(self.interpolation)
        _check_keys(keys)

    def __call__(self, image: Array) -> Array:
        return resize(image, self.size, self.interpolation)


@dataclass
class Transpose:
    """Reorder the axes. Grey gains a channel.

    Args:
        order: By default, from ``[H, W, C]`` to ``[C, H, W]``.
        keys: Paddle's. Only ``None`` and ``("image",)`` are taken.

    >>> Transpose()(np.zeros((4, 2), np.uint8)).shape
    (1, 4, 2)
    """

    order: Sequence[int] = (2, 0, 1)
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        if np.shape(self.order) != (3,) or sorted(self.order) != [0, 1, 2]:
            raise ValueError(f"order={self.order!r}: name each of the axes 0, 1 and 2 once.")
        _check_keys(keys)

    def __call__(self, image: Array) -> Array:
        _check_array(image)
        return np.atleast_3d(image).transpose(self.order)


@dataclass
class Normalize:
    """``(value − mean) / std``, with no division by 255.

    As in Paddle, a single number stands for three, so a grey image comes out with 3 channels.

    Args:
        mean, std, data_format, to_rgb: As in :func:`normalize`.
        keys: Paddle's. Only ``None`` and ``("image",)`` are taken.

    >>> Normalize(127.5, 127.5)(np.zeros((3, 1, 1), np.uint8)).ravel().tolist()
    [-1.0, -1.0, -1.0]
    """

    mean: Numbers = 0.0
    std: Numbers = 1.0
    data_format: str = "CHW"
    to_rgb: bool = False
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        _check_normalization(self.mean, self.std, self.data_format)
        _check_keys(keys)

    def __call__(self, image: Array) -> Array:
        mean, std = (
            np.repeat(values, 3).tolist() if np.ndim(values) == 0 else values
            for values in (self.mean, self.std)
        )
        return normalize(image, mean, std, self.data_format, self.to_rgb)


# Random transforms. Each draws its parameter in `draw`, and uses it in `apply`.
# They draw from Python's `random` exactly when and as Paddle's do, so one seed serves both.

ParameterT = TypeVar("ParameterT")


class _RandomTransform(ABC, Generic[ParameterT]):
    @abstractmethod
    def draw(self, source: Any = random) -> ParameterT:
        """Choose a parameter at random.

        Args:
            source: Python's ``random``, or a ``random.Random`` of your own.

        Returns:
            The factor, the angle, or whether to flip.
        """

    @abstractmethod
    def apply(self, image: Array, parameter: ParameterT, /) -> Array:
        """Transform an image, with nothing random.

        Args:
            image: An array ``[H, W, C]``.
            parameter: What ``draw`` gave.

        Returns:
            An array of the same dtype.
        """

    def __call__(self, image: Array) -> Array:
        return self.apply(image, self.draw())


@dataclass
class _RandomFactor(_RandomTransform[float]):
    value: Numbers
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        self.bounds = bounds("value", self.value, around=1, least=0)
        _check_keys(keys)

    def draw(self, source: Any = random) -> float:
        # Paddle draws nothing in this case, and a draw here would shift every later one.
        return 1.0 if self.bounds == (1, 1) else source.uniform(*self.bounds)


class BrightnessTransform(_RandomFactor):
    """Multiply uint8 by a random factor.

    Args:
        value: The factor's ``(low, high)``, or one number for ``(1 − value, 1 + value)``.
        keys: Paddle's. Only ``None`` and ``("image",)`` are taken.

    >>> 0.8 <= BrightnessTransform(0.2).draw() <= 1.2
    True
    """

    def apply(self, image: Array, factor: float, /) -> Array:
        return adjust_brightness(image, factor)


class ContrastTransform(_RandomFactor):
    """Stretch uint8 about the grey 74, by a random factor.

    Args:
        value, keys: As in :class:`BrightnessTransform`.

    >>> ContrastTransform(0.2).apply(np.array([[74, 174]], np.uint8), 1.125).tolist()
    [[74, 186]]
    """

    def apply(self, image: Array, factor: float, /) -> Array:
        return adjust_contrast(image, factor)


@dataclass
class RandomHorizontalFlip(_RandomTransform[bool]):
    """Mirror ``[H, W, C]`` left to right, at random.

    Args:
        prob: The probability that an image is mirrored.
        keys: Paddle's. Only ``None`` and ``("image",)`` are taken.

    >>> RandomHorizontalFlip(1)(np.array([[1, 2]], np.uint8)).tolist()
    [[2, 1]]
    """

    prob: float = 0.5
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        if not _is_number(self.prob) or not 0 <= self.prob <= 1:
            raise ValueError(f"prob={self.prob!r}: give a probability from 0 to 1.")
        _check_keys(keys)

    def draw(self, source: Any = random) -> bool:
        return source.random() < self.prob

    def apply(self, image: Array, flip: bool, /) -> Array:
        _check_channels_last(image)
        return hflip(image) if flip else image


@dataclass
class RandomRotation(_RandomTransform[float]):
    """Turn ``[H, W, C]`` by a random angle.

    Args:
        degrees: ``(low, high)``, or one number for ``(−degrees, degrees)``.
        interpolation, expand, center, fill: As in :func:`rotate`.
        keys: Paddle's. Only ``None`` and ``("image",)`` are taken.

    >>> -15 <= RandomRotation(15).draw() <= 15
    True
    """

    degrees: Numbers
    interpolation: str = "nearest"
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Numbers = 0
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        degrees: Any = self.degrees  # Paddle takes a pair in either order.
        self.bounds = degrees if is_pair(degrees) else bounds("degrees", degrees, around=0)
        _check_rotation(self.interpolation, self.center, self.fill)
        _check_keys(keys)

    def draw(self, source: Any = random) -> float:
        return source.uniform(*self.bounds)

    def apply(self, image: Array, angle: float, /) -> Array:
        return rotate(image, angle, self.interpolation, self.expand, self.center, self.fill)


# The same as functions, on an array [H, W, C] or [H, W], which they never change.


def resize(img: Array, size: Size, interpolation: str = "bilinear") -> Array:
    """Resize to ``(height, width)``. One number sets the shorter side and keeps the proportions.

    Args:
        img: An array ``[H, W, C]`` or ``[H, W]``.
        size: ``(height, width)``, or the shorter side.
        interpolation: ``"nearest"``, ``"bilinear"``, ``"area"``, ``"bicubic"`` or ``"lanczos"``.

    Returns:
        A new array of that size, with the same dtype.

    >>> resize(np.zeros((30, 60, 3), np.uint8), 10).shape
    (10, 20, 3)
    """
    _check_channels_last(img)
    height_and_width(size)
    _check_interpolation(interpolation)
    if np.ndim(size) == 0:
        size = [int(np.asarray(size)) * side // min(img.shape[:2]) for side in img.shape[:2]]
    height, width = np.asarray(size).tolist()
    resized = cv2.resize(img, (width, height), interpolation=_INTERPOLATIONS[interpolation])
    return _with_channels_of(img, resized)


def hflip(img: Array) -> Array:
    """Mirror left to right. As in Paddle, ``[H, W, 1]`` comes back as ``[H, W]``.

    Args:
        img: An array ``[H, W, C]`` or ``[H, W]``.

    Returns:
        A new array with the same dtype.

    >>> hflip(np.array([[1, 2, 3]], np.uint8)).tolist()
    [[3, 2, 1]]
    """
    _check_channels_last(img)
    return cv2.flip(img, 1)


def adjust_brightness(img: Array, brightness_factor: float) -> Array:
    """``value · factor`` on uint8, clipped to 0…255 and rounded down.

    Args:
        img: A uint8 array.
        brightness_factor: 0 gives black, and 1 changes nothing.

    Returns:
        A new uint8 array of the same shape.

    >>> adjust_brightness(np.array([[5, 200]], np.uint8), 1.5).tolist()
    [[7, 255]]
    """
    return _stretch(img, brightness_factor, pivot=0)


def adjust_contrast(img: Array, contrast_factor: float) -> Array:
    """``(value − 74) · factor + 74`` on uint8, clipped to 0…255 and rounded down.

    Args:
        img: A uint8 array.
        contrast_factor: 0 gives flat grey, and 1 changes nothing.

    Returns:
        A new uint8 array of the same shape.

    >>> adjust_contrast(np.array([[10, 74, 100]], np.uint8), 2).tolist()
    [[0, 74, 126]]
    """
    return _stretch(img, contrast_factor, pivot=CONTRAST_PIVOT)


def rotate(
    img: Array,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Numbers = 0,
) -> Array:
    """Turn anticlockwise by ``angle`` degrees about ``center``, by default ``(W / 2, H / 2)``.

    Args:
        img: An array ``[H, W, C]`` or ``[H, W]``.
        angle: In degrees.
        interpolation: As in :func:`resize`.
        expand: Enlarge the image to keep its corners.
        center: ``(x, y)`` in pixels.
        fill: The colour of what is uncovered. As in Paddle, one number fills the first channel.

    Returns:
        A new array with the same dtype.

    >>> rotate(np.zeros((30, 60, 3), np.uint8), 90, expand=True).shape
    (60, 30, 3)
    """
    _check_channels_last(img)
    _check_rotation(interpolation, center, fill)
    if not _is_number(angle):
        raise ValueError(f"angle={angle!r}: give a number of degrees.")
    height, width = img.shape[:2]
    x, y = (width / 2, height / 2) if center is None else map(float, center)
    matrix: Any = cv2.getRotationMatrix2D((x, y), float(angle), 1)
    canvas = _room_to_turn(width, height, angle, x, y) if expand else (width, height)
    matrix[:, 2] += np.subtract(canvas, (width, height)) / 2
    colour = np.atleast_1d(fill).tolist()
    turned = cv2.warpAffine(
        img, matrix, canvas, flags=_INTERPOLATIONS[interpolation], borderValue=colour
    )
    return _with_channels_of(img, turned)


def normalize(
    img: Array, mean: Numbers, std: Numbers, data_format: str = "CHW", to_rgb: bool = False
) -> Array:
    """``(value − mean) / std`` for each channel, with no division by 255. uint8 becomes float32.

    Args:
        img: An array with its channels where ``data_format`` says.
        mean, std: One number, or one for each channel, in RGB order.
        data_format: ``"CHW"`` or ``"HWC"``.
        to_rgb: First turn BGR into RGB. (Paddle's reverses the last axis, which mirrors CHW.)

    Returns:
        A new float array of the same shape.

    >>> blue = np.array([255, 0, 0], np.uint8).reshape(3, 1, 1)
    >>> normalize(blue, 127.5, 127.5, to_rgb=True).ravel().tolist()
    [-1.0, -1.0, 1.0]
    """
    _check_array(img)
    _check_normalization(mean, std, data_format)
    axis = 0 if data_format == "CHW" else 2
    img = np.expand_dims(img, axis) if img.ndim == 2 else img
    channels = img.shape[axis]
    if channels > 4 or len({channels, np.size(mean), np.size(std)} - {1}) > 1:
        raise ValueError(
            f'With data_format="{data_format}", an image of shape {list(img.shape)} has '
            f"{channels} channels, which does not fit mean={mean} and std={std}. "
            'Use "CHW" after Transpose and "HWC" before it, with one number for each channel.'
        )
    if to_rgb:
        if channels not in (1, 3):
            raise ValueError(f"to_rgb=True needs a BGR image, but this has {channels} channels.")
        img = np.flip(img, axis)
    shape = (-1, 1, 1) if axis == 0 else (1, 1, -1)
    shift, scale = (np.asarray(values, np.float32).reshape(shape) for values in (mean, std))
    return (img - shift) / scale


def _stretch(image: Array, factor: float, *, pivot: int) -> Array:
    """Move every value away from ``pivot``, through a table of the 256 possible results."""
    _check_array(image)
    if image.dtype != np.uint8:
        raise TypeError(
            f"Brightness and contrast work on uint8 in 0…255, not {image.dtype}. "
            "Put this step before Normalize."
        )
    if not _is_number(factor) or factor < 0:
        raise ValueError(f"A factor of {factor!r}: give 0 or more, where 1 changes nothing.")
    table = ((np.arange(256) - pivot) * factor + pivot).clip(0, 255).astype(np.uint8)
    return table.take(image)


def _room_to_turn(width: int, height: int, angle: float, x: float, y: float) -> tuple[int, int]:
    """The width and height of the pixel grid that holds all four turned corners."""
    # Without rounding, cos 90° is 6e-17, and the image would gain a row.
    cosine, sine = (round(ratio(math.radians(angle)), 15) for ratio in (math.cos, math.sin))
    columns, rows = np.meshgrid([0, width], [0, height])
    across = cosine * columns - sine * rows + (x - (cosine * x - sine * y))
    down = sine * columns + cosine * rows + (y - (sine * x + cosine * y))
    return (
        math.ceil(across.max()) - math.floor(across.min()),
        math.ceil(down.max()) - math.floor(down.min()),
    )


def _with_channels_of(original: Array, result: Array) -> Array:
    """OpenCV drops a channel axis of length 1."""
    return result.reshape(*result.shape[:2], *original.shape[2:])


# Refusing what the transforms cannot do, in words that name the argument.


def _check_array(image: object) -> None:
    if image is None:
        raise TypeError(
            "The image is None, which is what cv2.imread gives for a file that it cannot read. "
            "Check the path, or use solutions.images.read_image, which says what is wrong."
        )
    if not isinstance(image, np.ndarray):
        raise TypeError(
            f"These transforms take one NumPy array, not a {type(image).__name__}. Use "
            "np.asarray(image) on a PIL image, and image.permute(1, 2, 0).numpy() on a tensor."
        )
    if image.ndim not in (2, 3) or image.size == 0:
        raise ValueError(f"An array of shape {list(image.shape)} is not one image.")


def _check_channels_last(image: Array) -> None:
    """OpenCV would take ``[3, H, W]`` for an image three pixels high, without a word."""
    _check_array(image)
    if image.ndim == 3 and image.shape[2] > 4:
        raise ValueError(
            f"Expected [H, W, C] with at most 4 channels, but the shape is {list(image.shape)}. "
            "Put this step before Transpose."
        )


def _check_interpolation(name: object) -> None:
    if name not in list(_INTERPOLATIONS):
        raise ValueError(f"interpolation={name!r}: choose from {', '.join(_INTERPOLATIONS)}.")


def _check_keys(keys: Sequence[str] | None) -> None:
    if keys is not None and list(keys) != ["image"]:
        raise ValueError(
            f"keys={keys!r}: these transforms change one image, and no boxes or masks. "
            "Leave keys out."
        )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _are_numbers(values: Any, *lengths: int) -> bool:
    return np.ndim(values) == 1 and len(values) in lengths and all(map(_is_number, values))


def _check_rotation(interpolation: str, center: Sequence[float] | None, fill: Numbers) -> None:
    _check_interpolation(interpolation)
    if center is not None and not _are_numbers(center, 2):
        raise ValueError(f"center={center!r}: give (x, y) in pixels, or None for the middle.")
    if not _is_number(fill) and not _are_numbers(fill, 1, 2, 3, 4):
        raise ValueError(f"fill={fill!r}: give a number for each channel, such as (0, 0, 0).")


def _check_normalization(mean: Numbers, std: Numbers, data_format: str) -> None:
    if data_format not in ("CHW", "HWC"):
        raise ValueError(f"data_format={data_format!r}: choose from CHW, HWC.")
    for name, values in (("mean", mean), ("std", std)):
        if not _is_number(values) and not _are_numbers(values, 1, 2, 3, 4):
            raise ValueError(f"{name}={values!r}: give one number, or one for each channel.")
    if not np.all(std):
        raise ValueError(f"std={std!r}: the values are divided by it, so it cannot be 0.")
