"""Crop and flip: pixels change places, and keep their values."""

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
    result = images.new_empty(*images.shape[:2], *size)
    if _hardware.suits_loops(images) and result.shape[1:].numel() > _SMALL:
        _copy_each(_as_array(images), corners - padding, _as_array(result))
        return result
    choose = _pick_windows if _hardware.suits_loops(images) else _gather_windows

    def cut(images: Tensor, corners: Tensor) -> Tensor:
        return choose(pad(images, [padding] * 4) if padding else images, corners, size)

    return _hardware.in_pieces(cut, result, images, _hardware.send(corners, images))


def _copy_each(pictures: NDArray[Any], corners: Integers, results: NDArray[Any]) -> None:
    """A corner may lie outside its picture, which saves making a padded copy."""
    height, width = results.shape[2:]
    for picture, (top, left), result in zip(pictures, corners.tolist(), results, strict=True):
        part = picture[:, max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        if part.shape != result.shape:
            result.fill(0)
        result[:, max(-top, 0) :, max(-left, 0) :][:, : part.shape[1], : part.shape[2]] = part


def _pick_windows(images: Tensor, corners: Tensor, size: tuple[int, int]) -> Tensor:
    # A view of every possible crop, [B, C, top, left, height, width], which costs nothing.
    windows = sliding_window_view(_as_array(images), size, axis=(2, 3))  # type: ignore[call-overload]
    tops, lefts = corners.numpy().T
    return torch.from_numpy(windows[np.arange(len(images)), :, tops, lefts]).view(images.dtype)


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
    if images.shape[1:].numel() > _SMALL:
        result = images.new_empty(images.shape)
        for picture, is_flipped, place in zip(images, flips, result, strict=True):
            place.copy_(picture.flip(2) if is_flipped else picture)
        return result
    result = images.clone(memory_format=torch.contiguous_format)
    rows = torch.from_numpy(np.flatnonzero(flips))
    _as_array(result)[flips] = _as_array(images.index_select(0, rows).flip(3))
    return result


def _as_array(images: Tensor) -> NDArray[Any]:
    """The same memory for NumPy, which copies rows sooner than torch but has no bfloat16."""
    return (images.view(torch.int16) if images.dtype == torch.bfloat16 else images).numpy()
