"""The fast path of list files: that of other image files, and Paddle's recipe on whole batches."""

import random
from collections.abc import Callable
from typing import Any

from torch import Tensor

from solutions.batch_transforms import functional
from solutions.fast.images import FastFiles
from solutions.image_dataset import Step
from solutions.paddle_style import transforms
from solutions.paddle_style.loading import RANDOM_STEPS


class FastLists(FastFiles):
    """Caches the resized images, and runs the recipe's random steps on whole batches."""

    def is_resize(self, step: Step) -> bool:
        resize = step.function
        is_one_size = type(resize) is transforms.Resize and isinstance(resize.size, tuple)
        return is_one_size and step.input_type == "array"

    def batch_version(self, step: Step, index: int) -> Callable[[Tensor, Tensor], Tensor] | None:
        if step.function == RANDOM_STEPS:
            return _random_steps
        return super().batch_version(step, index)


def _random_steps(images: Tensor, seeds: Tensor) -> Tensor:
    """The recipe's four steps on uint8, with the parameters that the plain path would draw."""
    steps: Any = RANDOM_STEPS.transforms
    drawn = [[step.draw(source) for step in steps] for source in map(random.Random, seeds.tolist())]
    contrasts, brightnesses, flips, angles = zip(*drawn, strict=True)
    images = functional.adjust_contrast(images, contrasts, pivot=transforms.CONTRAST_PIVOT)
    images = functional.adjust_brightness(images, brightnesses)
    images = functional.horizontal_flip(images, flips)
    # OpenCV counts from the middle of the first pixel, so its (W / 2, H / 2) is half a pixel on.
    height, width = images.shape[2:]
    return functional.rotate(images, angles, center=((width + 1) / 2, (height + 1) / 2))
