"""The random transforms. Each draws its parameter in ``draw`` and uses it in ``apply``.

They draw from Python's ``random`` exactly when and as Paddle's do, so one seed serves both.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from solutions.paddle_style.transforms import _checks, functional
from solutions.paddle_style.transforms._checks import Numbers, Picture

ParameterT = TypeVar("ParameterT")


class _RandomTransform(ABC, Generic[ParameterT]):
    def draw(self) -> ParameterT:
        """A new random parameter."""
        return self._draw(random)

    @abstractmethod
    def _draw(self, source: Any) -> ParameterT:
        """``source`` is the module ``random``, or a ``random.Random`` of one thread's own."""

    @abstractmethod
    def apply(self, image: Picture, parameter: ParameterT, /) -> Picture:
        """The picture under a parameter that ``draw`` gave."""

    def __call__(self, image: Picture) -> Picture:
        return self.apply(image, self.draw())


@dataclass
class _RandomFactor(_RandomTransform[float]):
    value: Numbers
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        low, high = self._bounds()
        if not 0 <= low <= high:
            raise ValueError(f"value={self.value!r}: give (low, high) with 0 <= low <= high.")
        _checks.check_keys(keys)

    def _bounds(self) -> tuple[float, float]:
        low, high = _interval("value", self.value, around=1)
        return (max(low, 0) if np.ndim(self.value) == 0 else low), high

    def _draw(self, source: Any) -> float:
        low, high = self._bounds()
        # Paddle draws nothing in this case, and a draw here would shift every later one.
        return 1.0 if low == high == 1 else source.uniform(low, high)


class BrightnessTransform(_RandomFactor):
    """Multiply uint8 by a factor from ``1 − value`` to ``1 + value``, or from ``(low, high)``.

    >>> 0.8 <= BrightnessTransform(0.2).draw() <= 1.2
    True
    """

    def apply(self, image: Picture, factor: float, /) -> Picture:
        return functional.adjust_brightness(image, factor)


class ContrastTransform(_RandomFactor):
    """Stretch uint8 about the grey 74, by a factor drawn as in :class:`BrightnessTransform`.

    >>> ContrastTransform(0.2).apply(np.array([[74, 174]], np.uint8), 1.125).tolist()
    [[74, 186]]
    """

    def apply(self, image: Picture, factor: float, /) -> Picture:
        return functional.adjust_contrast(image, factor)


@dataclass
class RandomHorizontalFlip(_RandomTransform[bool]):
    """Mirror ``[H, W, C]`` left to right, with probability ``prob``.

    >>> RandomHorizontalFlip(1)(np.array([[1, 2]], np.uint8)).tolist()
    [[2, 1]]
    """

    prob: float = 0.5
    keys: InitVar[Sequence[str] | None] = None

    def __post_init__(self, keys: Sequence[str] | None) -> None:
        if not _checks.is_number(self.prob) or not 0 <= self.prob <= 1:
            raise ValueError(f"prob={self.prob!r}: give a probability from 0 to 1.")
        _checks.check_keys(keys)

    def _draw(self, source: Any) -> bool:
        return source.random() < self.prob

    def apply(self, image: Picture, flip: bool, /) -> Picture:
        _checks.check_channels_last(image)
        return functional.hflip(image) if flip else image


@dataclass
class RandomRotation(_RandomTransform[float]):
    """Turn ``[H, W, C]`` by an angle from ``−degrees`` to ``degrees``, or from ``(low, high)``.

    The other arguments are those of :func:`rotate`.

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
        _interval("degrees", self.degrees, around=0)
        _checks.check_rotation(self.interpolation, self.center, self.fill)
        _checks.check_keys(keys)

    def _draw(self, source: Any) -> float:
        return source.uniform(*_interval("degrees", self.degrees, around=0))

    def apply(self, image: Picture, angle: float, /) -> Picture:
        return functional.rotate(
            image, angle, self.interpolation, self.expand, self.center, self.fill
        )


def _interval(name: str, value: Numbers, *, around: float) -> tuple[float, float]:
    """A pair as it is, or one number as that far on either side of ``around``."""
    if _checks.are_numbers(value, 2):
        low, high = np.asarray(value).tolist()
        return low, high
    if _checks.is_number(value) and (reach := np.asarray(value).item()) >= 0:
        return around - reach, around + reach
    raise ValueError(f"{name}={value!r}: give a number, 0 or more, or a pair (low, high).")
