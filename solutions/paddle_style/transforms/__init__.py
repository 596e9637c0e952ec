"""Paddle's picture transforms, under its names and arguments, on NumPy arrays and OpenCV.

After the same ``random.seed`` they give what ``paddle.vision.transforms`` gives, bit for bit.
The one exception is ``to_rgb=True``, which here swaps blue and red in either layout.

>>> import numpy as np
>>> recipe = Compose([Resize((128, 64), "nearest"), Transpose(), Normalize(127.5, 127.5)])
>>> image = recipe(np.full((30, 40, 3), 255, np.uint8))
>>> image.shape, image.dtype, float(image.max())
((3, 128, 64), dtype('float32'), 1.0)
"""

from solutions.paddle_style.transforms._fixed import Compose, Normalize, Resize, Transpose
from solutions.paddle_style.transforms._random import (
    BrightnessTransform,
    ContrastTransform,
    RandomHorizontalFlip,
    RandomRotation,
)
from solutions.paddle_style.transforms.functional import (
    adjust_brightness,
    adjust_contrast,
    hflip,
    normalize,
    resize,
    rotate,
)

__all__ = [
    "BrightnessTransform",
    "Compose",
    "ContrastTransform",
    "Normalize",
    "RandomHorizontalFlip",
    "RandomRotation",
    "Resize",
    "Transpose",
    "adjust_brightness",
    "adjust_contrast",
    "hflip",
    "normalize",
    "resize",
    "rotate",
]
