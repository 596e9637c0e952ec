"""Brightness, contrast and normalising: values change, and pixels stay where they are."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from solutions.batch_transforms import _hardware
from solutions.batch_transforms._chance import Floats

_RED, _GREEN, _BLUE = 0.2989, 0.587, 0.114  # How bright each looks, as in torchvision.

# From float values and their factors to new values, written to the third argument if there is one.
_Change = Callable[[Tensor, Tensor, Tensor | None], Tensor]


def white(images: Tensor) -> int:
    return 255 if images.dtype == torch.uint8 else 1


def brighten(images: Tensor, factors: Floats) -> Tensor:
    def multiply(values: Tensor, factors: Tensor, out: Tensor | None) -> Tensor:
        return torch.mul(values, factors, out=out).clamp_(0, white(images))

    return _changed(images, multiply, factors)


def stretch(images: Tensor, factors: Floats, pivot: float | None) -> Tensor:
    def about_pivot(values: Tensor, factors: Tensor, out: Tensor | None) -> Tensor:
        grey = _mean_grey(values, images.dtype) if pivot is None else pivot
        return torch.sub(values, grey, out=out).mul_(factors).add_(grey).clamp_(0, white(images))

    return _changed(images, about_pivot, factors)


def normalize(images: Tensor, means: Floats, deviations: Floats) -> Tensor:
    both = np.stack(np.broadcast_arrays(1 / (deviations * white(images)), -means / deviations))
    # Spelt out along a row, because torch's vector code lets only one operand stand still.
    scale, shift = _hardware.send(both[..., None, None].repeat(images.shape[3], axis=3), images)
    if images.is_floating_point():
        return torch.addcmul(shift, images, scale).to(images.dtype).contiguous()
    if not _hardware.suits_loops(images):
        return torch.addcmul(shift, images, scale).contiguous()
    result = images.new_empty(images.shape, dtype=torch.float32)
    for place, piece in _hardware.pieces(result, images):
        torch.addcmul(shift, place.copy_(piece), scale, out=place)
    return result


def _changed(images: Tensor, change: _Change, factors: Floats) -> Tensor:
    each = _hardware.send(factors, images).view(-1, 1, 1, 1)
    if not _hardware.suits_loops(images):
        return change(images.to(each.dtype), each, None).to(images.dtype).contiguous()
    result = images.new_empty(images.shape)
    for place, piece, own in _hardware.pieces(result, images, each):
        if images.dtype == each.dtype:
            change(piece, own, place)
        else:
            values = piece.to(each.dtype)
            _hardware.store(change(values, own, values), place)
    return result


def _mean_grey(values: Tensor, dtype: torch.dtype) -> Tensor:
    if values.shape[1] == 1:
        return values.mean(dim=(1, 2, 3), keepdim=True)
    if dtype == torch.uint8:  # torchvision rounds each pixel's grey down first.
        return _grey(values).floor_().mean(dim=(2, 3), keepdim=True)
    return _grey(values.mean(dim=(2, 3), keepdim=True))


def _grey(values: Tensor) -> Tensor:
    red, green, blue = values.split(1, dim=1)
    return (red * _RED).add_(green, alpha=_GREEN).add_(blue, alpha=_BLUE)
