"""Refuse wrong input, in words that name the argument. No check reads from a device."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Size = int | Sequence[int]
Numbers = float | Sequence[float]
PerChannel = float | Sequence[float] | Tensor
PerImage = Tensor | NDArray[Any] | Sequence[Any]

_DTYPES = (torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.float64)
_KINDS = {"bool": "b", "int64": "iu", "float64": "iuf"}
_WORDS = {"bool": "True or False", "int64": "whole numbers", "float64": "finite numbers"}


def check_images(images: object) -> None:
    if not isinstance(images, Tensor):
        raise TypeError(
            f"Batch transforms take one tensor [B, C, H, W], not a {type(images).__name__}. "
            "Pass the images without their labels, and join a list of them with torch.stack."
        )
    if images.dtype not in _DTYPES:
        raise TypeError(f"The images are {images.dtype}. Give uint8, or floats in 0 to 1.")
    shape = list(images.shape)
    if len(shape) != 4 or 0 in shape[1:]:
        raise ValueError(
            f"Expected images [B, C, H, W], but the shape is {shape}. "
            "Add a missing axis with .unsqueeze()."
        )
    if shape[1] > 4 and shape[3] in (1, 3, 4):
        raise ValueError(
            f"Images of shape {shape[1:]} seem to have their channels last. Move them with "
            ".movedim(-1, 1)."
        )


def per_image(name: str, values: Any, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """``values`` as an array of ``dtype`` and ``shape``, whose first axis is the batch."""
    if isinstance(values, Tensor):
        if values.device.type != "cpu":
            raise ValueError(
                f"{name} is on {values.device}. Keep it on the CPU, wherever the images are: "
                "reading it back would make the CPU wait for the device."
            )
        values = (values.double() if values.is_floating_point() else values).numpy(force=True)
    array = np.asarray(values)
    if array.size == 0 == shape[0]:
        return np.empty(shape, dtype)
    if array.shape != shape:
        raise ValueError(
            f"{name} has the shape {list(array.shape)}, expected {list(shape)}: "
            "one entry for each image."
        )
    if array.dtype.kind not in _KINDS[dtype] or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold {_WORDS[dtype]}, but begins {array[:3].tolist()}.")
    return array.astype(dtype)


def check_interpolation(interpolation: object) -> None:
    if interpolation not in ("nearest", "bilinear"):
        raise ValueError(f'interpolation={interpolation!r}: give "nearest" or "bilinear".')


def interval(name: str, pair: Any, *, least: float = -math.inf) -> tuple[float, float]:
    if not is_pair(pair) or not least <= pair[0] <= pair[1]:
        floor = f"{least:g} <= " if math.isfinite(least) else ""
        raise ValueError(f"{name}={pair!r}: give (low, high) with {floor}low <= high.")
    return float(pair[0]), float(pair[1])


def bounds(
    name: str, value: Any, *, around: float, least: float = -math.inf
) -> tuple[float, float]:
    """A pair as it is, or one number as that far on either side of ``around``."""
    if isinstance(value, Sequence):
        return interval(name, value, least=least)
    if not is_number(value) or value < 0:
        raise ValueError(f"{name}={value!r}: give a number, 0 or more, or a pair (low, high).")
    return max(least, around - float(value)), around + float(value)


def mean_and_std(mean: Any, std: Any) -> tuple[list[float], list[float]]:
    means, deviations = _per_channel("mean", mean), _per_channel("std", std)
    if min(deviations) <= 0:
        raise ValueError(f"std={std!r}: the values are divided by it, so it must be above 0.")
    return means, deviations


def _per_channel(name: str, given: Any) -> list[float]:
    values = given.ravel().tolist() if isinstance(given, Tensor | np.ndarray) else given
    values = values if isinstance(values, Sequence) else [values]
    if not values or not all(map(is_number, values)):
        raise ValueError(f"{name}={given!r}: give one number, or one for each channel.")
    return [float(value) for value in values]


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_pair(values: object) -> bool:
    return isinstance(values, Sequence) and len(values) == 2 and all(map(is_number, values))
