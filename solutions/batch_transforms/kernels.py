"""How ``functional`` works through a batch, and its two longest operations: crop and resize.

Each operation has two ways. A CPU is fastest on pieces that fit its cache. A GPU is fastest on the
whole batch at once, and the CPU must never wait for it.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, interpolate, pad

from solutions.batch_transforms.base import Floats, Integers

_VALUES_IN_CACHE = 2**18  # A megabyte as float32.


def suits_loops(images: Tensor) -> bool:
    """Whether to work through the batch bit by bit. Autograd wants it whole, as a GPU does."""
    return images.device.type == "cpu" and not images.requires_grad


def working_dtype(images: Tensor) -> torch.dtype:
    return torch.float64 if images.dtype == torch.float64 else torch.float32


def send(values: NDArray[Any], images: Tensor) -> Tensor:
    """Put parameters where ``images`` are, without waiting for the work queued there."""
    tensor = torch.from_numpy(values)
    if tensor.is_floating_point():
        tensor = tensor.to(working_dtype(images))
    if images.is_cuda:
        return tensor.contiguous().pin_memory().to(images.device, non_blocking=True)
    return tensor.to(images.device)


def in_pieces(
    work: Callable[..., Tensor], shape: tuple[int, ...], images: Tensor, *each: Tensor
) -> Tensor:
    """``work(images, *each)``, whose result has ``shape``, in the dtype of ``images``."""
    if len(images) and not suits_loops(images):
        return work(images, *each).to(images.dtype).contiguous()
    result = images.new_empty(shape)
    for place, *arguments in pieces(result, images, *each):
        store(work(*arguments), place)
    return result


def pieces(result: Tensor, images: Tensor, *each: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """A few images at a time, so that the values in between stay in the CPU's cache."""
    largest = max(images.shape[1:].numel(), result.shape[1:].numel())
    count = max(1, _VALUES_IN_CACHE // largest) * torch.get_num_threads()
    if len(images):
        yield from zip(*(whole.split(count) for whole in (result, images, *each)), strict=True)


def store(values: Tensor, place: Tensor) -> None:
    """``place.copy_(values)``. To uint8, torch gets there several times sooner through int16."""
    narrows = values.is_floating_point() and place.dtype == torch.uint8
    place.copy_(values.to(torch.int16) if narrows else values)


# Crop: pixels change places, and keep their values.


_FEW_VALUES = 2**14  # Values in an image below which a call for each image costs too much.


def crop(images: Tensor, corners: Integers, size: tuple[int, int], padding: int) -> Tensor:
    shape = (*images.shape[:2], *size)
    if suits_loops(images) and math.prod(shape[1:]) > _FEW_VALUES:
        result = images.new_empty(shape)
        _copy_each(as_array(images), corners - padding, as_array(result))
        return result
    padded = pad(images, [padding] * 4) if padding else images
    if suits_loops(images):
        return _pick_windows(padded, corners, size)
    return _gather_windows(padded, send(corners, images), size)


def _copy_each(images: NDArray[Any], corners: Integers, results: NDArray[Any]) -> None:
    """A corner may lie outside its image, which saves making a padded copy."""
    height, width = results.shape[2:]
    for image, (top, left), result in zip(images, corners.tolist(), results, strict=True):
        part = image[:, max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        if part.shape != result.shape:
            result.fill(0)
        result[:, max(-top, 0) :, max(-left, 0) :][:, : part.shape[1], : part.shape[2]] = part


def _pick_windows(images: Tensor, corners: Integers, size: tuple[int, int]) -> Tensor:
    # A view of every possible crop, [B, C, top, left, height, width], which costs nothing.
    windows = sliding_window_view(as_array(images), size, axis=(2, 3))
    chosen = windows[np.arange(len(images)), :, corners[:, 0], corners[:, 1]]
    return torch.from_numpy(chosen).view(images.dtype).contiguous()


def _gather_windows(images: Tensor, corners: Tensor, size: tuple[int, int]) -> Tensor:
    rows = corners[:, :1] + torch.arange(size[0], device=images.device)
    columns = corners[:, 1:] + torch.arange(size[1], device=images.device)
    _, channels, _, width = images.shape
    strips = images.gather(2, rows[:, None, :, None].expand(-1, channels, -1, width))
    return strips.gather(3, columns[:, None, None, :].expand(-1, channels, size[0], -1))


def as_array(images: Tensor) -> NDArray[Any]:
    """The same memory for NumPy, which copies rows sooner than torch but has no bfloat16."""
    return (images.view(torch.int16) if images.dtype == torch.bfloat16 else images).numpy()


# Resize each image's box, first down the image and then across it.
#
# A new pixel is a weighted mean of old ones. A weight falls off with distance, to nothing at one
# old or one new pixel, whichever is larger. That is antialiasing: every old pixel counts.


_FEW_PIXELS = 64 * 64  # Pixels in an image up to which a call for each image costs too much.


def resized_crop(images: Tensor, boxes: Integers, size: tuple[int, int]) -> Tensor:
    shape = (*images.shape[:2], *size)
    if len(images) == 0:
        return images.new_empty(shape)
    is_large = max(images.shape[2:].numel(), size[0] * size[1]) > _FEW_PIXELS
    if is_large and images.dtype == torch.uint8 and suits_loops(images):
        return _one_by_one(images, boxes, images.new_empty(shape))
    tops, lefts, heights, widths = boxes.T
    down, across = _taps(tops, heights, size[0], images), _taps(lefts, widths, size[1], images)
    method = _by_sums if suits_loops(images) else _by_matrices

    def resize(images: Tensor, *taps: Tensor) -> Tensor:
        values = method(images.to(working_dtype(images)), *taps)
        return values.round_() if images.dtype == torch.uint8 else values

    kind = images.device.type
    # Under autocast the products would have three digits, too few for 256 levels.
    with torch.autocast(kind, enabled=False) if kind != "meta" else nullcontext():
        return in_pieces(resize, shape, images, *down, *across)


def _one_by_one(images: Tensor, boxes: Integers, result: Tensor) -> Tensor:
    """torch's own code for uint8 is quicker than anything that turns them into floats."""
    for image, box, place in zip(images.split(1), boxes.tolist(), result.split(1), strict=True):
        top, left, height, width = box
        part = image[..., top : top + height, left : left + width]
        place.copy_(interpolate(part, place.shape[2:], mode="bilinear", antialias=True))
    return result


def _taps(starts: Integers, lengths: Integers, new: int, images: Tensor) -> tuple[Tensor, Tensor]:
    """On one axis, the old pixels that each new one reads, and their weights: ``[B, new, K]``."""
    # Boxes of one length share their weights.
    distinct, kinds = np.unique(lengths, return_inverse=True)
    ends = distinct[:, None]
    middles, reach = (np.arange(new) + 0.5) * (ends / new), np.maximum(ends / new, 1)
    count = int(np.ceil(2 * reach.max()))
    places = np.maximum(middles - reach + 0.5, 0).astype(np.int64) + np.arange(count)[:, None, None]
    weights = np.maximum(reach - np.abs(places + 0.5 - middles), 0) * (places < ends)
    weights /= weights.sum(axis=0)
    places, weights = (part.transpose(1, 2, 0) for part in (np.minimum(places, ends - 1), weights))
    return (
        send(places.take(kinds, axis=0) + starts[:, None, None], images),
        send(weights.take(kinds, axis=0), images),
    )


def _by_sums(
    values: Tensor, rows: Tensor, row_weights: Tensor, columns: Tensor, column_weights: Tensor
) -> Tensor:
    """For a CPU, which adds up whole rows quickly. So columns are turned into rows, and back."""
    return _sum_rows(_sum_rows(values, rows, row_weights).mT, columns, column_weights).mT


def _sum_rows(values: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """``embedding_bag`` is made for word vectors, but is just that: weighted sums of table rows."""
    count, channels, height, width = values.shape
    firsts = torch.arange(0, count * channels * height, height, device=values.device)
    sums = embedding_bag(
        (firsts.view(count, channels, 1, 1) + rows.unsqueeze(1)).flatten(0, 2),
        values.contiguous().view(-1, width),
        per_sample_weights=weights.unsqueeze(1).expand(-1, channels, -1, -1).flatten(0, 2),
        mode="sum",
    )
    return sums.view(count, channels, -1, width)


def _by_matrices(
    values: Tensor, rows: Tensor, row_weights: Tensor, columns: Tensor, column_weights: Tensor
) -> Tensor:
    """For a GPU, which multiplies matrices so quickly that their many zeros do not matter."""
    down = _matrices(rows, row_weights, values.shape[2])
    across = _matrices(columns, column_weights, values.shape[3])
    narrow = values.flatten(1, 2) @ across.mT
    return down.unsqueeze(1) @ narrow.unflatten(1, values.shape[1:3])


def _matrices(places: Tensor, weights: Tensor, old: int) -> Tensor:
    return weights.new_zeros(*weights.shape[:2], old).scatter_add_(2, places, weights)


# Brightness and contrast: values change, and pixels stay where they are.


_RED, _GREEN, _BLUE = 0.2989, 0.587, 0.114  # How bright each looks, as in torchvision.

# From float values and their factors to new values, written to the third argument if there is one.
_Change = Callable[[Tensor, Tensor, Tensor | None], Tensor]


def changed(images: Tensor, change: _Change, factors: Floats) -> Tensor:
    each = send(factors, images).view(-1, 1, 1, 1)
    if not suits_loops(images):
        return change(images.to(each.dtype), each, None).to(images.dtype).contiguous()
    result = images.new_empty(images.shape)
    for place, piece, own in pieces(result, images, each):
        if images.dtype == each.dtype:
            change(piece, own, place)
        else:
            values = piece.to(each.dtype)
            store(change(values, own, values), place)
    return result


def mean_grey(values: Tensor, dtype: torch.dtype) -> Tensor:
    if values.shape[1] == 1:
        return values.mean(dim=(1, 2, 3), keepdim=True)
    if dtype == torch.uint8:  # torchvision rounds each pixel's grey down first.
        return _grey(values).floor_().mean(dim=(2, 3), keepdim=True)
    return _grey(values.mean(dim=(2, 3), keepdim=True))


def _grey(values: Tensor) -> Tensor:
    red, green, blue = values.split(1, dim=1)
    return (red * _RED).add_(green, alpha=_GREEN).add_(blue, alpha=_BLUE)
