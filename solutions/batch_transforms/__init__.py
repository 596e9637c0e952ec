"""Augment a whole batch at once, on any device, with other random parameters for each image.

A torchvision transform that is given a batch treats all its images alike. These do not.
They take uint8, or floats in 0…1, as ``[B, C, H, W]``, and never change what they are given.
Gradients flow back to float images.

Seeds and parameters stay on the CPU, and pixel values are not checked, so the CPU never waits for
a GPU. There, the resized crop is two matrix products: it ignores autocast, but follows
``torch.set_float32_matmul_precision``, and one NaN spreads over its whole channel.

>>> import torch
>>> recipe = Compose([RandomResizedCrop(24), RandomHorizontalFlip(), Normalize(0.5, 0.5)])
>>> batch = recipe(torch.zeros(8, 3, 32, 32, dtype=torch.uint8))
>>> batch.shape, batch.dtype
(torch.Size([8, 3, 24, 24]), torch.float32)
"""

from solutions.batch_transforms import functional
from solutions.batch_transforms.transforms import (
    Compose,
    Normalize,
    RandomBrightness,
    RandomContrast,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
)

__all__ = [
    "Compose",
    "Normalize",
    "RandomBrightness",
    "RandomContrast",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomRotation",
    "functional",
]
