"""From a picture of any size to float32 ``[3, size, size]`` in 0…1, through the user's steps."""

import torch
from torch import Tensor
from torchvision.transforms import v2

from solutions._user_transforms import Transform, check_augment, check_transform
from solutions.images import eval_transform, train_transform
from solutions.show import describe

_UNCHANGED = {"mean": (0.0,), "std": (1.0,)}
_MOST_OUTSIDE = 0.25  # A Normalize sends about half of all values below 0.


class Pipeline:
    """``augment``, then ``transform``, then the usual resize and crop unless they set the size.

    ``augment=True`` is the recipe's random crop and flip. ``in_unit_range`` refuses a
    ``transform`` that normalises, for a caller that is going to do so itself.

    >>> Pipeline(8, augment=True)(torch.zeros(3, 20, 30, dtype=torch.uint8)).shape
    torch.Size([3, 8, 8])
    """

    def __init__(
        self,
        size: int,
        *,
        augment: Transform | bool = False,
        transform: Transform | None = None,
        in_unit_range: bool = False,
    ) -> None:
        usual = eval_transform(size, **_UNCHANGED)
        self.shape = (3, size, size)
        self.fit = v2.Compose(
            [step for step in usual.transforms if isinstance(step, v2.Resize | v2.CenterCrop)]
        )
        self.steps: list[Transform] = []

        # Odd and oblong, so that only a step which sets the size can arrive at a square.
        shape: tuple[int, ...] = (3, 2 * size + 33, 3 * size + 49)
        if augment is True:
            self.steps.append(train_transform(size, **_UNCHANGED))
            shape = self.shape
        elif augment is False and transform is None:
            self.steps.append(usual)  # It resizes before it scales, which is quicker.
            shape = self.shape
        else:
            self.steps.append(v2.ToDtype(torch.float32, scale=True))
        if not isinstance(augment, bool):
            remedy = "Take Normalize out of it, or only training would get it. Use normalize=."
            shape = _checked("augment", check_augment(augment, shape), remedy)
            self.steps.append(augment)
        if transform is not None:
            remedy = "Take Normalize out of it, or pass normalize=False." if in_unit_range else ""
            shape = _checked("transform", check_transform(transform, shape), remedy)
            self.steps.append(transform)
        self.sets_size = shape == self.shape

    def __call__(self, picture: Tensor) -> Tensor:
        for step in self.steps:
            picture = step(picture)
        return picture if self.sets_size and picture.shape == self.shape else self.fit(picture)


def _checked(argument: str, result: Tensor, range_remedy: str) -> tuple[int, ...]:
    """The shape of what a step made of a made-up picture. Without a remedy, any range will do."""
    if len(result) != 3:
        raise ValueError(
            f"{argument}= returned {describe(result)}, but batches have three channels. "
            "For grey, use v2.Grayscale(num_output_channels=3)."
        )
    # Not the extremes: added noise and RandomErasing(value="random") push a few values far out.
    if range_remedy and (result != result.clamp(0, 1)).float().mean() > _MOST_OUTSIDE:
        raise ValueError(
            f"{argument}= returned {describe(result)}, expected 0 to 1. {range_remedy}"
        )
    return tuple(result.shape)
