"""Between our RGB tensors, Pillow's images and OpenCV's BGR arrays. Each result is a copy."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from solutions.images._modes import to_upright_rgb
from solutions.show import describe


def from_pil(image: Image.Image) -> Tensor:
    """Turn a PIL image of any mode into an upright RGB uint8 tensor ``[3, H, W]``.

    Grey is repeated three times, transparent parts lie on white, and 16 bits are scaled to 8.
    Float, signed and 32-bit pixels have no agreed white, so they raise ``DataError``.

    >>> from_pil(Image.new("CMYK", (1, 1), (0, 255, 255, 0))).flatten().tolist()
    [255, 0, 0]
    """
    if not isinstance(image, Image.Image):
        raise TypeError(f"Expected a PIL image, but got {describe(image)}. Use PIL.Image.open.")
    return _channels_first(np.asarray(to_upright_rgb(image)))


def to_pil(picture: Tensor) -> Image.Image:
    """Turn an RGB uint8 tensor ``[3, H, W]`` into a PIL image.

    >>> to_pil(torch.zeros(3, 2, 5, dtype=torch.uint8)).size
    (5, 2)
    """
    return Image.fromarray(_channels_last(picture))


def from_bgr(array: np.ndarray) -> Tensor:
    """Turn OpenCV's BGR uint8 array ``[H, W, 3]`` into an RGB uint8 tensor ``[3, H, W]``.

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
            f"Expected a NumPy uint8 array [H, W, 3], but got {describe(array)}. "
            "cv2.imread(path) gives one when called without flags."
        )
    return _channels_first(array[:, :, ::-1])


def to_bgr(picture: Tensor) -> np.ndarray:
    """Turn an RGB uint8 tensor ``[3, H, W]`` into OpenCV's BGR uint8 array ``[H, W, 3]``.

    >>> to_bgr(torch.tensor([255, 0, 0], dtype=torch.uint8).reshape(3, 1, 1)).tolist()
    [[[0, 0, 255]]]
    """
    return _channels_last(picture)[:, :, ::-1].copy()


def check_picture(picture: Tensor) -> None:
    """Refuse whatever is not a uint8 tensor ``[3, H, W]``, and say how to make it one."""
    if isinstance(picture, np.ndarray):
        remedy = (
            "An array does not say whether it is RGB or BGR: "
            "use from_bgr(array) for OpenCV's, or from_pil(Image.fromarray(array)) for RGB."
        )
    elif not isinstance(picture, Tensor):
        remedy = "read_image(path) and from_pil(image) give one."
    elif picture.dtype != torch.uint8:
        remedy = "Give it unscaled; from 0 to 1, (picture * 255).round().byte() leads back."
    elif picture.ndim != 3 or len(picture) != 3 or picture.numel() == 0:
        remedy = "Give one picture at a time, with its three channels first."
    else:
        return
    raise ValueError(f"Expected a uint8 tensor [3, H, W], but got {describe(picture)}.\n{remedy}")


def _channels_first(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.transpose(2, 0, 1).copy())


def _channels_last(picture: Tensor) -> np.ndarray:
    check_picture(picture)
    return picture.permute(1, 2, 0).cpu().numpy()
