"""Turn pictures of any layout and scale into pixels that can be drawn honestly."""

from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from solutions._channels import PerChannel, undo_normalize
from solutions.show._describe import describe

_CHANNEL_COUNTS = (1, 3)
_ROUNDING = 1e-3
_MAGENTA = (1.0, 0.0, 1.0)


def separate(images: Any, label_count: int | None) -> Any:
    """Give a sequence of pictures, whether ``images`` is one picture or many."""
    if isinstance(images, Image.Image):
        return [images]
    if isinstance(images, list | tuple):
        return images
    if not isinstance(images, Tensor | np.ndarray) or images.ndim not in (2, 3, 4):
        raise _not_pictures(images)
    if images.ndim == 3:
        has_channels = images.shape[0] in _CHANNEL_COUNTS or images.shape[2] in _CHANNEL_COUNTS
        # [3, H, W] is one colour picture, unless three labels say that it is three grey ones.
        return [images] if has_channels and label_count != len(images) else images
    return [images] if images.ndim == 2 else images


def to_pixels(
    pictures: list[Any], mean: PerChannel | None, std: PerChannel | None
) -> tuple[list[Tensor], list[str]]:
    """Float ``[H, W, 3]`` in 0…1 for each picture, and notes on whatever that took."""
    if (mean is None) != (std is None):
        raise ValueError("Give both mean= and std=, as you gave them to Normalize, or neither.")
    scaled = [_undo_scaling(_channels_first(picture), mean, std) for picture in pictures]
    finite = torch.cat([picture[picture.isfinite()] for picture in scaled])
    low, high = (finite.min().item(), finite.max().item()) if len(finite) else (0.0, 1.0)

    notes = []
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        notes.append(f"Values run from {low:.4g} to {high:.4g}, not 0 to 1: rescaled for display.")
        # One scale for all the pictures, so that they can still be compared.
        low, high = min(low, 0), max(high, 1)
        scaled = [(picture - low) / (high - low) for picture in scaled]
    elif 0 < high < 1.001 / 255:
        notes.append(f"The brightest value is only {high:.2g}, so this looks black.")
    if len(finite) < sum(picture.numel() for picture in scaled):
        notes.append("Magenta marks NaN or infinity.")

    pixels = [picture.expand(3, -1, -1).permute(1, 2, 0) for picture in scaled]
    magenta = torch.tensor(_MAGENTA)
    return [rgb.clamp(0, 1).where(rgb.isfinite().all(2, True), magenta) for rgb in pixels], notes


def _channels_first(picture: Any) -> Tensor:
    given = picture
    if isinstance(picture, Image.Image):
        # Converting a 16-bit or float picture would clip it.
        is_grey = picture.mode in ("L", "F") or picture.mode.startswith("I")
        picture = np.asarray(picture if is_grey else picture.convert("RGB"))
    if isinstance(picture, np.ndarray) and picture.dtype.kind in "biuf":
        picture = torch.from_numpy(picture.copy())
    if isinstance(picture, Tensor) and picture.numel():
        if picture.is_meta:
            raise ValueError("A tensor on the meta device has a shape but no pixels to draw.")
        picture = picture.detach().cpu()
        if picture.ndim == 2:
            return picture.unsqueeze(0)
        if picture.ndim == 3 and picture.shape[0] in _CHANNEL_COUNTS:
            return picture
        if picture.ndim == 3 and picture.shape[2] in _CHANNEL_COUNTS:
            return picture.permute(2, 0, 1)
    raise _not_pictures(given)


def _undo_scaling(picture: Tensor, mean: PerChannel | None, std: PerChannel | None) -> Tensor:
    if picture.dtype == torch.uint8:
        return picture / 255
    if mean is None or std is None:
        return picture.float()
    return undo_normalize(picture.float(), mean, std)


def _not_pictures(value: Any) -> ValueError:
    return ValueError(
        f"Cannot draw {describe(value)}. A picture is [H, W], [C, H, W] or [H, W, C] with 1 or 3 "
        "channels, or a PIL image. Give one, a list or a batch; for a loader's batch, write "
        "grid(images, labels)."
    )
