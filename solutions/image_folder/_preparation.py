"""What turns a photograph into the model's input, in training and ever after."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from PIL import Image
from torch import Tensor

from solutions._channels import normalize
from solutions._errors import DataError
from solutions._preparation import BasePreparation
from solutions._user_transforms import (
    Transform,
    UnsavedTransform,
    check_handed_back,
    description_of,
)
from solutions.image_folder._pipelines import Pipeline
from solutions.images import IMAGENET_MEAN, IMAGENET_STD, eval_transform, from_pil, read_image
from solutions.images._converting import check_picture


@dataclass(frozen=True)
class Preparation(BasePreparation):
    """Call it with pictures to get float32 ``[N, 3, size, size]``, prepared as the test split is.

    It takes one picture or a list, of any sizes: paths, PIL images or uint8 tensors ``[3, H, W]``.
    ``classes`` names each label. ``mean`` and ``std`` are ``None`` if values stay in 0…1.

    >>> Preparation(["cat", "dog"], size=32)(Image.new("L", (640, 480))).shape
    torch.Size([1, 3, 32, 32])
    """

    kind: ClassVar[str] = "image_folder"
    version: ClassVar[int] = 1

    classes: list[str]
    size: int = 224
    mean: tuple[float, ...] | None = IMAGENET_MEAN
    std: tuple[float, ...] | None = IMAGENET_STD
    transform: Transform | None = None
    _pipeline: Transform = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.mean is not None or self.std is not None:
            eval_transform(mean=self.mean or (), std=self.std or ())  # Refuses unsound figures.
        is_unsaved = isinstance(self.transform, UnsavedTransform)
        object.__setattr__(self, "_pipeline", self.transform if is_unsaved else self._steps(False))

    def __call__(self, pictures: Any) -> Tensor:
        is_batch = isinstance(pictures, Tensor) and pictures.ndim == 4
        several = pictures if is_batch or isinstance(pictures, list | tuple) else [pictures]
        if len(several) == 0:
            raise DataError("There are no pictures to prepare.\nGive at least one.")
        return self._normalize(torch.stack([self._pipeline(_read(each)) for each in several]))

    def _steps(self, augment: Transform | bool) -> Pipeline:
        """Everything that comes before normalising."""
        normalizes = self.mean is not None
        return Pipeline(
            self.size, augment=augment, transform=self.transform, in_unit_range=normalizes
        )

    def _normalize(self, images: Tensor) -> Tensor:
        return normalize(images, self.mean, self.std) if self.mean and self.std else images

    def with_transform(self, transform: Transform) -> Self:
        """A copy of a loaded preparation, with the ``transform`` that its file could not hold."""
        check_handed_back(transform, self.transform)
        return replace(self, transform=transform)

    def state(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "size": int(self.size),
            "mean": self.mean and list(self.mean),
            "std": self.std and list(self.std),
            "transform": description_of(self.transform),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        mean, std, description = state["mean"], state["std"], state["transform"]
        return cls(
            classes=list(state["classes"]),
            size=state["size"],
            mean=None if mean is None else tuple(mean),
            std=None if std is None else tuple(std),
            transform=None if description is None else UnsavedTransform(description),
        )


def _read(picture: Any) -> Tensor:
    if isinstance(picture, str | Path):
        return read_image(picture)
    if isinstance(picture, Image.Image):
        return from_pil(picture)
    try:
        check_picture(picture)
    except ValueError as error:
        raise DataError(str(error)) from None
    return picture.as_subclass(Tensor)
