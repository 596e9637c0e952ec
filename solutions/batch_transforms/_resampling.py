"""Resize and rotate: each new pixel is read from somewhere between the old ones."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from solutions.batch_transforms import _hardware
from solutions.batch_transforms._chance import Floats, Integers

_LONGEST_FOR_MATRICES = 64  # Pixels a side. On a CPU, longer rows hold too many idle zeros.


def resized_crop(images: Tensor, boxes: Integers, size: tuple[int, int]) -> Tensor:
    result = images.new_empty(*images.shape[:2], *size)
    if _hardware.suits_loops(images) and max(*images.shape[2:], *size) > _LONGEST_FOR_MATRICES:
        for picture, (top, left, height, width), place in zip(
            images.split(1), boxes.tolist(), result, strict=False
        ):
            place.copy_(_resize(picture[..., top : top + height, left : left + width], size)[0])
        return result

    def multiply(images: Tensor, boxes: Tensor) -> Tensor:
        down = _weights(boxes[:, 0], boxes[:, 2], images.shape[2], size[0])
        across = _weights(boxes[:, 1], boxes[:, 3], images.shape[3], size[1])
        rows = images.to(boxes.dtype).flatten(1, 2) @ across
        return _rounded_for(images, down.mT[:, None] @ rows.unflatten(1, images.shape[1:3]))

    kind = images.device.type
    # Under autocast the products would have three digits, too few for 256 levels.
    with torch.autocast(kind, enabled=False) if kind != "meta" else nullcontext():
        return _hardware.in_pieces(multiply, result, images, _hardware.send(boxes * 1.0, images))


def _resize(picture: Tensor, size: tuple[int, int]) -> Tensor:
    if picture.dtype == torch.uint8:
        return interpolate(picture, size, mode="bilinear", antialias=True)
    shrinks = picture.shape[2] > size[0] or picture.shape[3] > size[1]
    values = picture.to(_hardware.working_dtype(picture))
    return interpolate(values, size, mode="bilinear", antialias=shrinks)


def _weights(starts: Tensor, lengths: Tensor, old: int, new: int) -> Tensor:
    """``[B, old, new]``: the share that each old pixel along one axis has in each new one.

    A share falls off with distance, to nothing at one old or one new pixel, whichever is larger.
    That is antialiasing: when a picture shrinks, every old pixel still counts.
    """
    starts, lengths = starts.view(-1, 1, 1), lengths.view(-1, 1, 1)
    middles = torch.arange(max(old, new), dtype=starts.dtype, device=starts.device) + 0.5
    step = lengths / new
    reach = step.clamp(min=1)
    sources = middles[:old, None] - starts
    sources = sources.masked_fill((sources < 0) | (sources > lengths), torch.inf)
    shares = (sources - middles[:new] * step).abs_().neg_().add_(reach).clamp_(min=0)
    return shares.div_(shares.sum(dim=1, keepdim=True))


def rotate(images: Tensor, angles: Floats, interpolation: str, center: Sequence[float]) -> Tensor:
    height, width = images.shape[2:]
    # Where each new pixel lies in the old picture is the sum of a part that depends on its column
    # and one that depends on its row. grid_sample wants (x, y), from −1 to 1 across the picture.
    cosine, sine = np.cos(np.radians(angles))[:, None], np.sin(np.radians(angles))[:, None]
    xs, ys = np.arange(width) + 0.5 - center[0], np.arange(height) + 0.5 - center[1]
    x_scale, y_scale = 2 / width, 2 / height
    by_column = np.stack([cosine * x_scale * xs, sine * y_scale * xs], axis=2)
    by_row = np.stack(
        [(center[0] - sine * ys) * x_scale - 1, (center[1] + cosine * ys) * y_scale - 1], axis=2
    )

    def sample(images: Tensor, by_column: Tensor, by_row: Tensor) -> Tensor:
        grid = (by_row.mT[..., None] + by_column.mT.contiguous()[:, :, None]).movedim(1, 3)
        turned = grid_sample(images.to(grid.dtype), grid, interpolation, align_corners=False)
        return turned if interpolation == "nearest" else _rounded_for(images, turned)

    parts = (_hardware.send(part, images) for part in (by_column, by_row))
    return _hardware.in_pieces(sample, images.new_empty(images.shape), images, *parts)


def _rounded_for(images: Tensor, values: Tensor) -> Tensor:
    return values.round_() if images.dtype == torch.uint8 else values
