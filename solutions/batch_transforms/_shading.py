"""Brightness, contrast and normalising: values change, and pixels stay where they are."""

import numpy as np
import torch
from torch import Tensor

from solutions.batch_transforms import _hardware
from solutions.batch_transforms._chance import Floats

_GREY = np.array([0.2989, 0.587, 0.114])  # How bright red, green and blue look, as in torchvision.


def white(images: Tensor) -> int:
    return 255 if images.dtype == torch.uint8 else 1


def brighten(images: Tensor, factors: Floats) -> Tensor:
    def multiply(images: Tensor, factors: Tensor) -> Tensor:
        return (images * factors).clamp_(0, white(images))

    each = _hardware.send(factors, images).view(-1, 1, 1, 1)
    return _hardware.in_pieces(multiply, images.new_empty(images.shape), images, each)


def stretch(images: Tensor, factors: Floats, pivot: float | None) -> Tensor:
    def about_pivot(images: Tensor, factors: Tensor) -> Tensor:
        values = images.to(factors.dtype)
        grey = _mean_grey(values, images.dtype) if pivot is None else pivot
        return (values - grey).mul_(factors).add_(grey).clamp_(0, white(images))

    each = _hardware.send(factors, images).view(-1, 1, 1, 1)
    return _hardware.in_pieces(about_pivot, images.new_empty(images.shape), images, each)


def _mean_grey(values: Tensor, dtype: torch.dtype) -> Tensor:
    if values.shape[1] == 1:
        return values.mean(dim=(1, 2, 3), keepdim=True)
    # torchvision rounds each pixel's grey down, which only uint8 pictures need to copy.
    if dtype != torch.uint8:
        values = values.mean(dim=(2, 3), keepdim=True)
    red, green, blue = values.split(1, dim=1)
    greys = (red * _GREY[0]).add_(green, alpha=_GREY[1]).add_(blue, alpha=_GREY[2])
    return (greys.floor_() if dtype == torch.uint8 else greys).mean(dim=(2, 3), keepdim=True)


def normalize(images: Tensor, means: Floats, deviations: Floats) -> Tensor:
    scale, shift = np.broadcast_arrays(1 / (deviations * white(images)), -means / deviations)
    # Spelt out along a row: torch's vector code lets only one operand stand still.
    rows = np.stack([scale, shift])[..., None, None].repeat(images.shape[3], axis=3)
    scales, shifts = _hardware.send(rows, images)
    result = images.to(scales.dtype, memory_format=torch.contiguous_format)
    result = torch.addcmul(
        shifts, result, scales, out=result if images.dtype == torch.uint8 else None
    )
    return result.to(images.dtype if images.is_floating_point() else result.dtype).contiguous()
