"""Resize each picture's box, first down the picture and then across it.

A new pixel is a weighted mean of old ones. A weight falls off with distance, to nothing at one old
or one new pixel, whichever is larger. That is antialiasing: on shrinking, every old pixel counts.
"""

from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, interpolate

from solutions.batch_transforms import _hardware
from solutions.batch_transforms._chance import Integers

_SMALL = 64 * 64  # Pixels in a picture up to which a call for each picture costs too much.


def resized_crop(images: Tensor, boxes: Integers, size: tuple[int, int]) -> Tensor:
    shape = (*images.shape[:2], *size)
    if len(images) == 0:
        return images.new_empty(shape)
    is_large = max(images.shape[2:].numel(), size[0] * size[1]) > _SMALL
    if is_large and images.dtype == torch.uint8 and _hardware.suits_loops(images):
        return _one_by_one(images, boxes, images.new_empty(shape))
    tops, lefts, heights, widths = boxes.T
    down, across = _taps(tops, heights, size[0], images), _taps(lefts, widths, size[1], images)
    method = _by_sums if _hardware.suits_loops(images) else _by_matrices

    def resize(images: Tensor, *taps: Tensor) -> Tensor:
        values = method(images.to(_hardware.working_dtype(images)), *taps)
        return values.round_() if images.dtype == torch.uint8 else values

    kind = images.device.type
    # Under autocast the products would have three digits, too few for 256 levels.
    with torch.autocast(kind, enabled=False) if kind != "meta" else nullcontext():
        return _hardware.in_pieces(resize, shape, images, *down, *across)


def _one_by_one(images: Tensor, boxes: Integers, result: Tensor) -> Tensor:
    """torch's own code for uint8 is quicker than anything that turns them into floats."""
    for picture, box, place in zip(images.split(1), boxes.tolist(), result.split(1), strict=True):
        top, left, height, width = box
        part = picture[..., top : top + height, left : left + width]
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
        _hardware.send(places.take(kinds, axis=0) + starts[:, None, None], images),
        _hardware.send(weights.take(kinds, axis=0), images),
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
