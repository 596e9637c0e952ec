"""Crop and flip: pixels change places, and keep their values."""

import math
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from solutions.batch_transforms import _hardware
from solutions.batch_transforms._chance import Integers

_SMALL = 2**14  # Values in a picture below which a call for each picture costs too much.


def crop(images: Tensor, corners: Integers, size: tuple[int, int], padding: int) -> Tensor:
    shape = (*images.shape[:2], *size)
    if _hardware.suits_loops(images) and math.prod(shape[1:]) > _SMALL:
        result = images.new_empty(shape)
        _copy_each(_as_array(images), corners - padding, _as_array(result))
        return result
    padded = pad(images, [padding] * 4) if padding else images
    if _hardware.suits_loops(images):
        return _pick_windows(padded, corners, size)
    return _gather_windows(padded, _hardware.send(corners, images), size)


def _copy_each(pictures: NDArray[Any], corners: Integers, results: NDArray[Any]) -> None:
    """A corner may lie outside its picture, which saves making a padded copy."""
    height, width = results.shape[2:]
    for picture, (top, left), result in zip(pictures, corners.tolist(), results, strict=True):
        part = picture[:, max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        if part.shape != result.shape:
            result.fill(0)
        result[:, max(-top, 0) :, max(-left, 0) :][:, : part.shape[1], : part.shape[2]] = part


def _pick_windows(images: Tensor, corners: Integers, size: tuple[int, int]) -> Tensor:
    # A view of every possible crop, [B, C, top, left, height, width], which costs nothing.
    windows = sliding_window_view(_as_array(images), size, axis=(2, 3))
    chosen = windows[np.arange(len(images)), :, corners[:, 0], corners[:, 1]]
    return torch.from_numpy(chosen).view(images.dtype).contiguous()


def _gather_windows(images: Tensor, corners: Tensor, size: tuple[int, int]) -> Tensor:
    rows = corners[:, :1] + torch.arange(size[0], device=images.device)
    columns = corners[:, 1:] + torch.arange(size[1], device=images.device)
    _, channels, _, width = images.shape
    strips = images.gather(2, rows[:, None, :, None].expand(-1, channels, -1, width))
    return strips.gather(3, columns[:, None, None, :].expand(-1, channels, size[0], -1))


def flip(images: Tensor, flips: NDArray[np.bool_]) -> Tensor:
    if not _hardware.suits_loops(images):
        chosen = _hardware.send(flips, images).view(-1, 1, 1, 1)
        return torch.where(chosen, images.flip(3), images).contiguous()
    result = images.new_empty(images.shape)
    for place, piece, chosen in _hardware.pieces(result, images, torch.from_numpy(flips)):
        rows = np.flatnonzero(chosen.numpy())
        if len(rows) == len(piece):
            place.copy_(piece.flip(3))
        else:
            place.copy_(piece)
            if len(rows):
                mirrored = piece.index_select(0, torch.from_numpy(rows)).flip(3)
                _as_array(place)[rows] = _as_array(mirrored)
    return result


def _as_array(images: Tensor) -> NDArray[Any]:
    """The same memory for NumPy, which copies rows sooner than torch but has no bfloat16."""
    return (images.view(torch.int16) if images.dtype == torch.bfloat16 else images).numpy()
