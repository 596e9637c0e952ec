"""Rotate: each new pixel is read from where it lay before the turn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from solutions.batch_transforms import _hardware
from solutions.batch_transforms._chance import Floats


def rotate(images: Tensor, angles: Floats, interpolation: str, center: Sequence[float]) -> Tensor:
    height, width = images.shape[2:]
    cosine, sine = np.cos(np.radians(angles))[:, None], np.sin(np.radians(angles))[:, None]
    xs, ys = np.arange(width) + 0.5 - center[0], np.arange(height) + 0.5 - center[1]
    # A pixel's old (x, y) is a part that depends on its column plus one that depends on its row.
    by_column = np.stack([cosine * xs, sine * xs], axis=1)
    by_row = np.stack([center[0] - sine * ys, center[1] + cosine * ys], axis=1)
    scale = 2 / np.array([[width], [height]])  # For grid_sample, a picture runs from −1 to 1.

    def sample(images: Tensor, by_column: Tensor, by_row: Tensor) -> Tensor:
        grid = (by_row.unsqueeze(3) + by_column.unsqueeze(2)).movedim(1, 3)
        # A CPU fetches memory far sooner in a straight line, so a copy pays for itself.
        values = images.to(grid.dtype, copy=_hardware.suits_loops(images))
        turned = grid_sample(values, grid, interpolation, align_corners=False)
        needs_rounding = images.dtype == torch.uint8 and interpolation != "nearest"
        return turned.round_() if needs_rounding else turned

    parts = (_hardware.send(part, images) for part in (by_column * scale, by_row * scale - 1))
    return _hardware.in_pieces(sample, images.shape, images, *parts)
