"""The batch transforms as pure functions: nothing is random, and the result is a new tensor.

The images may be on any device. The argument after them has an entry for each image, as a CPU
tensor, an array or a list. Results are contiguous, and on the images' device.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from solutions.batch_transforms import checks, kernels
from solutions.batch_transforms.base import Floats, Integers
from solutions.batch_transforms.checks import PerChannel, PerImage, Size, check_images, per_image
from solutions.errors import check_count
from solutions.image_files import height_and_width

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "crop",
    "horizontal_flip",
    "normalize",
    "resized_crop",
    "rotate",
]


def resized_crop(images: Tensor, boxes: PerImage, size: Size) -> Tensor:
    """Cut a box from each image and resize it, bilinear and antialiased.

    Args:
        images: ``[B, C, H, W]``, uint8 or floats in 0…1.
        boxes: int64 ``[B, 4]``: top, left, height and width.
        size: The new (height, width), or one number for a square.

    Returns:
        ``[B, C, height, width]``, of the same dtype and range.

    >>> resized_crop(torch.tensor([[[[0.0, 0.5, 1.0]]]]), [(0, 1, 1, 2)], 1).tolist()
    [[[[0.75]]]]
    """
    check_images(images)
    checked = per_image("boxes", boxes, "int64", (len(images), 4))
    _check_inside(checked[:, :2], checked[:, 2:], images.shape[2:])
    return kernels.resized_crop(images, checked, height_and_width(size))


def crop(images: Tensor, corners: PerImage, size: Size, *, padding: int = 0) -> Tensor:
    """Pad with black, then cut a part of the same size from each image.

    Args:
        images: ``[B, C, H, W]``, uint8 or floats in 0…1.
        corners: int64 ``[B, 2]``: top and left, counted in the padded image.
        size: The part's (height, width), or one number for a square.
        padding: Pixels to add on all four sides.

    Returns:
        ``[B, C, height, width]``, of the same dtype and range.

    >>> crop(torch.ones(1, 1, 1, 1), [(1, 0)], (1, 2), padding=1).tolist()
    [[[[0.0, 1.0]]]]
    """
    check_images(images)
    check_count("padding", padding, least=0)
    sides = height_and_width(size)
    checked = per_image("corners", corners, "int64", (len(images), 2))
    padded = [side + 2 * padding for side in images.shape[2:]]
    _check_inside(checked, np.full_like(checked, sides), padded)
    return kernels.crop(images, checked, sides, int(padding))


def horizontal_flip(images: Tensor, flips: PerImage) -> Tensor:
    """Mirror some of the images, left to right.

    Args:
        images: ``[B, C, H, W]``, uint8 or floats in 0…1.
        flips: bool ``[B]``, True for the images to mirror.

    Returns:
        A new batch of the same shape, dtype and range.

    >>> horizontal_flip(torch.tensor([[[[0.0, 1.0]]]] * 2), [True, False]).flatten(1).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    check_images(images)
    flips = per_image("flips", flips, "bool", (len(images),))
    if not kernels.suits_loops(images):
        chosen = kernels.send(flips, images).view(-1, 1, 1, 1)
        return torch.where(chosen, images.flip(3), images).contiguous()
    result = images.new_empty(images.shape)
    for place, piece, chosen in kernels.pieces(result, images, torch.from_numpy(flips)):
        rows = np.flatnonzero(chosen.numpy())
        if len(rows) == len(piece):
            place.copy_(piece.flip(3))
        else:
            place.copy_(piece)
            if len(rows):
                mirrored = piece.index_select(0, torch.from_numpy(rows)).flip(3)
                kernels.as_array(place)[rows] = kernels.as_array(mirrored)
    return result


def rotate(
    images: Tensor,
    angles: PerImage,
    *,
    interpolation: str = "nearest",
    center: Sequence[float] | None = None,
) -> Tensor:
    """Rotate each image by its own angle. Uncovered corners are black.

    Args:
        images: ``[B, C, H, W]``, uint8 or floats in 0…1.
        angles: ``[B]``, in degrees anticlockwise.
        interpolation: ``"nearest"`` or ``"bilinear"``.
        center: (x, y) from the top left corner, by default ``(W / 2, H / 2)``.

    Returns:
        A new batch of the same shape, dtype and range.

    >>> rotate(torch.tensor([[[[0.0, 1.0]]]]), [180]).tolist()
    [[[[1.0, 0.0]]]]
    """
    check_images(images)
    checks.check_interpolation(interpolation)
    if center is None:
        center = images.shape[3] / 2, images.shape[2] / 2
    elif not checks.is_pair(center):
        raise ValueError(f"center={center!r}: give (x, y) in pixels, or None for the middle.")
    radians = np.radians(per_image("angles", angles, "float64", (len(images),)))

    # Each new pixel is read from where it lay before the turn.
    height, width = images.shape[2:]
    cosine, sine = np.cos(radians)[:, None], np.sin(radians)[:, None]
    xs, ys = np.arange(width) + 0.5 - center[0], np.arange(height) + 0.5 - center[1]
    # A pixel's old (x, y) is a part that depends on its column plus one that depends on its row.
    by_column = np.stack([cosine * xs, sine * xs], axis=1)
    by_row = np.stack([center[0] - sine * ys, center[1] + cosine * ys], axis=1)
    scale = 2 / np.array([[width], [height]])  # For grid_sample, an image runs from −1 to 1.

    def sample(images: Tensor, by_column: Tensor, by_row: Tensor) -> Tensor:
        grid = (by_row.unsqueeze(3) + by_column.unsqueeze(2)).movedim(1, 3)
        # A CPU fetches memory far sooner in a straight line, so a copy pays for itself.
        values = images.to(grid.dtype, copy=kernels.suits_loops(images))
        turned = grid_sample(values, grid, interpolation, align_corners=False)
        needs_rounding = images.dtype == torch.uint8 and interpolation != "nearest"
        return turned.round_() if needs_rounding else turned

    parts = (kernels.send(part, images) for part in (by_column * scale, by_row * scale - 1))
    return kernels.in_pieces(sample, images.shape, images, *parts)


def adjust_brightness(images: Tensor, factors: PerImage) -> Tensor:
    """Multiply each image by its own factor.

    Args:
        images: ``[B, C, H, W]``, uint8 or floats in 0…1.
        factors: ``[B]``, each 0 or more. 1 changes nothing.

    Returns:
        A new batch of the same shape and dtype, clipped to its range. uint8 is rounded down.

    >>> adjust_brightness(torch.full((2, 1, 1, 1), 0.5), [0.5, 3]).flatten().tolist()
    [0.25, 1.0]
    """
    check_images(images)

    def multiply(values: Tensor, factors: Tensor, out: Tensor | None) -> Tensor:
        return torch.mul(values, factors, out=out).clamp_(0, _white(images))

    return kernels.changed(images, multiply, _factors(factors, len(images)))


def adjust_contrast(images: Tensor, factors: PerImage, *, pivot: float | None = None) -> Tensor:
    """Compute ``(value − pivot) · factor + pivot`` for each image.

    Args:
        images: ``[B, C, H, W]``, uint8 or floats in 0…1.
        factors: ``[B]``, each 0 or more. 1 changes nothing.
        pivot: A grey on the images' own scale. By default, each image's mean grey.

    Returns:
        A new batch of the same shape and dtype, clipped to its range. uint8 is rounded down.

    >>> adjust_contrast(torch.full((1, 1, 1, 1), 100, dtype=torch.uint8), [2], pivot=74).item()
    126
    """
    check_images(images)
    if pivot is None and images.shape[1] not in (1, 3):
        raise ValueError(
            f"Contrast needs the mean grey, which images of {images.shape[1]} channels "
            "do not have. Give RGB or grey images."
        )
    white = _white(images)
    if pivot is not None and not (checks.is_number(pivot) and 0 <= pivot <= white):
        raise ValueError(f"pivot={pivot!r}: for {images.dtype}, give a grey from 0 to {white}.")

    def about_pivot(values: Tensor, factors: Tensor, out: Tensor | None) -> Tensor:
        grey = kernels.mean_grey(values, images.dtype) if pivot is None else pivot
        return torch.sub(values, grey, out=out).mul_(factors).add_(grey).clamp_(0, white)

    return kernels.changed(images, about_pivot, _factors(factors, len(images)))


def normalize(images: Tensor, mean: PerChannel, std: PerChannel) -> Tensor:
    """Compute ``(value − mean) / std`` for each channel.

    Args:
        images: ``[B, C, H, W]``, uint8 or floats in 0…1.
        mean: One number, or one for each channel. uint8 images count as 0…1.
        std: The standard deviation, likewise.

    Returns:
        ``[B, C, H, W]``, no longer in 0…1. uint8 becomes float32, and floats keep their dtype.

    >>> normalize(torch.ones(1, 2, 1, 1), mean=[0.5, 0], std=0.25).flatten().tolist()
    [2.0, 4.0]
    """
    check_images(images)
    means, deviations = checks.mean_and_std(mean, std)
    if {len(means), len(deviations)} - {1, images.shape[1]}:
        raise ValueError(
            f"mean={means} and std={deviations} do not fit images of shape "
            f"{list(images.shape[1:])}. Give one number for each channel."
        )
    if images.dtype == torch.uint8 and max(means) > 1:
        raise ValueError(
            f"mean={means} is above 1, but uint8 images count as 0 to 1. "
            "Divide mean and std by 255."
        )
    both = np.stack(
        np.broadcast_arrays(
            1 / np.multiply(deviations, _white(images)), -np.divide(means, deviations)
        )
    )
    # Spelt out along a row, because torch's vector code lets only one operand stand still.
    scale, shift = kernels.send(both[..., None, None].repeat(images.shape[3], axis=3), images)
    if images.is_floating_point():
        return torch.addcmul(shift, images, scale).to(images.dtype).contiguous()
    if not kernels.suits_loops(images):
        return torch.addcmul(shift, images, scale).contiguous()
    result = images.new_empty(images.shape, dtype=torch.float32)
    for place, piece in kernels.pieces(result, images):
        torch.addcmul(shift, place.copy_(piece), scale, out=place)
    return result


def _white(images: Tensor) -> int:
    return 255 if images.dtype == torch.uint8 else 1


def _factors(factors: PerImage, count: int) -> Floats:
    checked = per_image("factors", factors, "float64", (count,))
    if (checked < 0).any():
        raise ValueError(f"A factor of {checked.min()}: give 0 or more, where 1 changes nothing.")
    return checked


def _check_inside(corners: Integers, sides: Integers, size: Sequence[int]) -> None:
    outside = (corners < 0) | (sides < 1) | (corners + sides > size)
    if outside.any():
        index = outside.any(axis=1).argmax()
        raise ValueError(
            f"Image {index}: a crop of size {sides[index].tolist()} at {corners[index].tolist()} "
            f"is empty or does not lie within {list(size)}. "
            "Draw the parameters for the size that the images have."
        )
