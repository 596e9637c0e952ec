"""Work with one image: read it, convert it between libraries, and the two usual recipes.

An image here is an upright RGB uint8 tensor ``[3, H, W]``. The loaders' own code is in
``image_files.py`` (reading and splitting) and ``image_dataset.py`` (the Dataset and its steps).

>>> from PIL import Image
>>> image = from_pil(Image.new("RGB", (640, 480), "red"))
>>> image.shape, eval_transform()(image).shape
(torch.Size([3, 480, 640]), torch.Size([3, 224, 224]))
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from solutions.errors import DataError, check_count
from solutions.image_dataset import (
    CROP_SHARE,
    IMAGENET,
    ImageDataset,
    checked_statistics,
    per_channel,
    trim_thin,
)
from solutions.image_files import EXTENSIONS, channels_first, from_pil, read_image
from solutions.summaries import summarize

__all__ = [
    "EXTENSIONS",
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "ImageDataset",
    "eval_transform",
    "from_bgr",
    "from_pil",
    "read_image",
    "to_bgr",
    "to_pil",
    "train_transform",
    "undo_normalize",
]

IMAGENET_MEAN, IMAGENET_STD = IMAGENET


def train_transform(
    size: int = 224, *, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD
) -> v2.Compose:
    """A random resized crop, a left–right flip half the time, scaling to 0…1, and Normalize.

    Args:
        size: The side of the result, in pixels.
        mean, std: For Normalize: three numbers each on the 0…1 scale, or one for all channels.

    Returns:
        A transform from a uint8 tensor ``[3, H, W]`` or a PIL image to float32 ``[3, size, size]``.

    >>> train_transform(64)(Image.new("RGB", (320, 240))).shape
    torch.Size([3, 64, 64])
    """
    check_count("size", size)
    augment = [v2.RandomResizedCrop(int(size)), v2.RandomHorizontalFlip()]
    return v2.Compose([ToPicture(), *augment, *_scale_and_normalize(mean, std)])


def eval_transform(
    size: int = 224, *, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD
) -> v2.Compose:
    """The shorter side resized to 8/7 of ``size``, a centre crop, scaling to 0…1, and Normalize.

    Args:
        size, mean, std: As in :func:`train_transform`.

    Returns:
        A transform like that of :func:`train_transform`, in which nothing is random.

    >>> eval_transform(64, mean=[0.5], std=[0.5])(Image.new("RGB", (320, 240))).unique()
    tensor([-1.])
    """
    check_count("size", size)
    crop = [Resize(round(size / CROP_SHARE)), v2.CenterCrop(int(size))]
    return v2.Compose([ToPicture(), *crop, *_scale_and_normalize(mean, std)])


class ToPicture(torch.nn.Module):
    """Let only a plain uint8 tensor ``[3, H, W]`` through, made from a PIL image if need be.

    v2's transforms hand back untouched whatever they do not take for an image, such as an array.
    """

    def forward(self, image: Tensor | Image.Image) -> Tensor:
        if isinstance(image, Image.Image):
            return from_pil(image)
        check_image(image)
        return image.as_subclass(Tensor)


class Resize(v2.Resize):
    """torchvision's Resize for use before a centre crop, which first trims a very thin image."""

    def forward(self, image: Any) -> Any:
        return super().forward(trim_thin(image))


def undo_normalize(images: Tensor, mean: Any, std: Any) -> Tensor:
    """The inverse of Normalize: ``images * std + mean``.

    Args:
        images: Float ``[…, C, H, W]``.
        mean, std: What Normalize was given: a number for each channel, or one for all.

    Returns:
        A tensor of the same shape and dtype, usually from 0 to 1.

    >>> undo_normalize(torch.full((1, 1, 1), 2.0), mean=[0.5], std=[0.25])
    tensor([[[1.]]])
    """
    mean, std = per_channel(mean, images), per_channel(std, images)
    if count := {len(mean), len(std)} - {1, images.shape[-3]}:
        raise ValueError(
            f"{count.pop()} means or deviations do not fit images of shape {list(images.shape)}. "
            "Give one for each channel."
        )
    return images * std + mean


def _scale_and_normalize(mean: Sequence[float], std: Sequence[float]) -> list[v2.Transform]:
    return [v2.ToDtype(torch.float32, scale=True), v2.Normalize(*checked_statistics(mean, std))]


# Converting between libraries.


def to_pil(picture: Tensor) -> Image.Image:
    """Convert a tensor to a PIL image.

    Args:
        picture: RGB uint8 ``[3, H, W]``, on any device.

    Returns:
        An RGB PIL image.

    >>> to_pil(torch.zeros(3, 2, 5, dtype=torch.uint8)).size
    (5, 2)
    """
    return Image.fromarray(_channels_last(picture))


def from_bgr(array: np.ndarray) -> Tensor:
    """Convert what ``cv2.imread`` gives to a tensor.

    Args:
        array: BGR uint8 ``[H, W, 3]``.

    Returns:
        An RGB uint8 tensor ``[3, H, W]``.

    >>> from_bgr(np.array([[[0, 0, 255]]], dtype=np.uint8)).flatten().tolist()
    [255, 0, 0]
    """
    if array is None:
        raise TypeError(
            "Got None, which is what cv2.imread returns for a file that it cannot read. "
            "Use read_image(path), which says why."
        )
    if not isinstance(array, np.ndarray) or array.dtype != np.uint8 or array.shape[2:] != (3,):
        raise ValueError(
            f"Expected a NumPy uint8 array [H, W, 3], but got {summarize(array)}. "
            "cv2.imread(path) gives one when called without flags."
        )
    return channels_first(array[:, :, ::-1])


def to_bgr(picture: Tensor) -> np.ndarray:
    """Convert a tensor for OpenCV.

    Args:
        picture: RGB uint8 ``[3, H, W]``, on any device.

    Returns:
        A contiguous BGR uint8 array ``[H, W, 3]``.

    >>> to_bgr(torch.tensor([255, 0, 0], dtype=torch.uint8).reshape(3, 1, 1)).tolist()
    [[[0, 0, 255]]]
    """
    return _channels_last(picture)[:, :, ::-1].copy()


def check_image(image: Tensor) -> None:
    """Refuse whatever is not a uint8 tensor ``[3, H, W]``, and say how to make it one."""
    if isinstance(image, np.ndarray):
        remedy = (
            "An array does not say whether it is RGB or BGR: "
            "use from_bgr(array) for OpenCV's, or from_pil(Image.fromarray(array)) for RGB."
        )
    elif not isinstance(image, Tensor):
        remedy = "read_image(path) and from_pil(image) give one."
    elif image.dtype != torch.uint8:
        remedy = "Give it unscaled; from 0 to 1, (image * 255).round().byte() leads back."
    elif image.ndim != 3 or len(image) != 3 or image.numel() == 0:
        remedy = "Give one image at a time, with its three channels first."
    else:
        return
    raise DataError(f"Expected a uint8 tensor [3, H, W], but got {summarize(image)}.\n{remedy}")


def _channels_last(image: Tensor) -> np.ndarray:
    check_image(image)
    return image.permute(1, 2, 0).cpu().numpy()
