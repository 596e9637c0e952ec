"""The Dataset of all three image loaders, and the steps that it puts each image through.

    training:    image → augment → transform → resize → divide by 255 → normalize
    evaluation:  image →           transform → resize → divide by 255 → normalize

Each of those rows is a ``Pipeline``. ``make_pipelines`` makes both from a loader's own steps.
If you pass your own transforms, ``image_recipes.py`` makes them instead.
The order can differ: ``paddle_style`` resizes first by default.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms import v2

from solutions.batch_transforms.base import BatchTransform
from solutions.batch_transforms.checks import mean_and_std
from solutions.image_files import height_and_width, read_image
from solutions.loaders import BatchDataset, Loaders, PreparationT
from solutions.samplers import seeded_by

Transform = Callable[..., Any]
Library = Literal["ToTensor", "ToDtype", "Paddle"]
NormalizeOption = Literal["imagenet"] | bool | tuple[Any, Any] | None
Size = tuple[int, int]  # Height and width.
Shape = tuple[int, ...]  # Channels, height and width.

# "float" (from 0 to 1) and "uint8" are tensors [C, H, W], and "tensor" is either of them.
# "array" is NumPy uint8 [H, W, C].
ImageType = Literal["float", "uint8", "tensor", "pil", "array", "float array"]


class ImageDataset(BatchDataset[tuple[Any, Any]]):
    """The Dataset behind all three image loaders: read one image, and transform it.

    Args:
        samples: A ``(path, label)`` for each image. To change the dataset, change ``.samples``:
            ``.paths`` and ``.targets`` are only copies of its two columns.
        transform: Turns an image into the model's input.
        read: Turns a path into an image. In ``vision`` the "paths" are images in memory already.

    >>> from solutions import data
    >>> from solutions.images import eval_transform
    >>> path = data.locate("flowers-starter") / "cat/cat_01.jpg"
    >>> image, label = ImageDataset([(path, 1)], eval_transform(32))[0]
    >>> image.shape, label
    (torch.Size([3, 32, 32]), 1)
    """

    def __init__(
        self,
        samples: Sequence[tuple[Any, Any]],
        transform: Callable[..., Any],
        read: Callable[[Any], Any] = read_image,
    ) -> None:
        self.samples = samples
        self.transform = transform
        self.read = read

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        image = self.read(path)
        # `index` is an int with a `.seed` from the sampler, so that a run can be repeated exactly.
        with seeded_by(index), errors_name_file(path, image):
            if isinstance(self.transform, Pipeline):  # Batch transforms take it as an argument.
                return self.transform(image, getattr(index, "seed", None)), label
            return self.transform(image), label

    @cached_property
    def paths(self) -> list[Any]:
        """The path of each sample."""
        return [path for path, _ in self.samples]

    @cached_property
    def targets(self) -> list[Any]:
        """The label of each sample."""
        return [label for _, label in self.samples]


@dataclass(frozen=True, repr=False)
class ImageLoaders(Loaders[PreparationT]):
    """The three loaders and their preparation, with the reason for each path in ``skipped``."""

    skipped: dict[Path, str]

    @property
    def classes(self) -> Any:
        """The name of each label. For a list file without a label map, ``None``."""
        return self.preparation.classes  # type: ignore[attr-defined]


@contextmanager
def errors_name_file(path: Any, image: Any) -> Iterator[None]:
    """If a transform fails inside ``with``, add to its error which file it failed on."""
    try:
        yield
    except Exception as error:
        if isinstance(path, str | Path):
            error.add_note(f"The image was {path}, of shape {list(np.shape(image))}.")
        raise


# The pipeline: what a loader passes to ImageDataset as its transform.


class ChannelStatistics(NamedTuple):
    """One number for each channel, in the form that ``Normalize(mean, std)`` takes."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


IMAGENET = ChannelStatistics(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


@dataclass(frozen=True)
class Step:
    """One transform, and the type of image that it takes. Any other type is converted first."""

    function: Transform
    input_type: ImageType = "tensor"

    def __call__(self, image: Any, seed: int | Tensor | None = None) -> Any:
        image = convert(image, self.input_type)
        if isinstance(self.function, BatchTransform):
            return self.function(image, seed)
        return self.function(image)


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """All that differs between the three loaders.

    Args:
        shape: Of an image in a batch.
        statistics: To normalize with.
        steps: ``steps(size, augment, crop=True)`` gives the loader's own steps.
        rounds_like: The library whose numbers it gives, to the last digit.
        input_type: What a user's transform gets, if nothing shows that it needs another type.
        resizes_first: Resizing comes before a user's transforms, if those keep the size.
        same_size: All raw images have ``shape`` already.
    """

    shape: Shape
    statistics: ChannelStatistics | None
    steps: Callable[..., list[Step]]
    rounds_like: Library = "ToTensor"
    input_type: ImageType = "float"
    resizes_first: bool = False
    same_size: bool = False


@dataclass
class Pipeline:
    """Turns one image into float32 ``[C, *size]``: its steps, scaling to 0…1, and Normalize.

    ``crop`` says whether evaluation reaches ``size`` with a centre crop.
    """

    steps: list[Step]
    size: Size
    mean: Any
    std: Any
    rounds_like: Library
    crop: bool = True

    def __call__(self, image: Any, seed: int | Tensor | None = None) -> Tensor:
        return self.finish(self.run(image, seed))

    def run(self, image: Any, seed: int | Tensor | None, start: int = 0) -> Tensor:
        """The steps from ``start`` on. If all are batch transforms, ``image`` may be a batch."""
        for index, step in enumerate(self.steps[start:], start):
            image = step(image, None if seed is None else seed_for_step(seed, index))
        return convert(image, "tensor")

    def finish(self, images: Tensor) -> Tensor:
        """Scale an image or a batch to 0…1, and normalize it."""
        if self.mean is None:
            return scaled(images, self.rounds_like).contiguous()
        return normalized(images, self.mean, self.std, self.rounds_like).contiguous()


# Libraries round the next two formulas differently. `like` changes only the last digit, so that a
# loader gives exactly what its lesson gives, and a saved preparation what it always gave.


def scaled(images: Tensor, like: Library) -> Tensor:
    """``images / 255``, as a new tensor. Floats are not divided again."""
    if images.dtype != torch.uint8:
        return images.clone()
    return images.float().mul_(1 / 255) if like == "ToDtype" else images.float().div_(255)


def normalized(images: Tensor, mean: Any, std: Any, like: Library = "ToTensor") -> Tensor:
    """``(images / 255 - mean) / std``, as a new tensor. Floats are not divided by 255 again."""
    if images.shape[-3] == 1 and 3 in (len(mean), len(std)):  # Grey, for a model that takes RGB.
        images = images.repeat_interleave(3, dim=-3)
    if like == "Paddle":  # It keeps 0…255, and scales the mean and the std up instead.
        values, white = images.float() if images.dtype == torch.uint8 else images * 255, 255
    else:
        values, white = scaled(images, like), 1
    return values.sub_(white * per_channel(mean, values)).div_(white * per_channel(std, values))


def per_channel(numbers: Any, images: Tensor) -> Tensor:
    """A tensor ``[C, 1, 1]``, with the dtype and the device of ``images``."""
    return torch.as_tensor(numbers, dtype=images.dtype, device=images.device).reshape(-1, 1, 1)


def make_pipelines(
    defaults: Defaults, size: Any, augment: Any, normalize: NormalizeOption
) -> tuple[Pipeline, Pipeline]:
    """Make a loader's two pipelines from its own steps.

    Args:
        defaults: The loader's own steps, size and statistics, for arguments that are ``None``.
        size: The side of a square, or ``(height, width)``.
        augment: Whether training gets the loader's random steps.
        normalize: ``"imagenet"`` or ``(mean, std)``. ``False`` leaves Normalize out. So does
            ``True``: the loader then measures the statistics.

    Returns:
        The pipelines for training and evaluation. Both give float32 ``[C, H, W]``, on one scale.

    >>> from solutions.paddle_style.loading import DEFAULTS
    >>> training, evaluation = make_pipelines(DEFAULTS, 32, True, None)
    >>> evaluation.steps[0].function
    Resize(size=(32, 32), interpolation='nearest')
    """
    size = height_and_width(defaults.shape[1:] if size is None else size)
    statistics = defaults.statistics if normalize is None else check_normalize(normalize)
    mean, std = statistics or (None, None)
    like = defaults.rounds_like
    training = Pipeline(defaults.steps(size, augment=bool(augment)), size, mean, std, like)
    evaluation = Pipeline(defaults.steps(size, augment=False), size, mean, std, like)
    return training, evaluation


# The default steps of image_folder.load.

CROP_SHARE = 224 / 256  # How much of the shorter side evaluation keeps.
_MOST_ASPECT_RATIO = 32


@dataclass(frozen=True)
class ResizeToSize:
    """Bring an image to ``size``: whole and stretched, or with ``crop`` as ImageNet's recipe does.

    That resizes to 8/7 of ``size`` (256 for 224), keeping the proportions, and keeps the centre.
    """

    size: Size
    crop: bool

    def __call__(self, image: Tensor) -> Tensor:
        (height, width), functional = self.size, v2.functional
        if not self.crop:
            return functional.resize(image, [height, width])
        image = trim_thin(image, math.ceil(max(self.size) / min(self.size)))
        scale = max(height / image.shape[1], width / image.shape[2]) / CROP_SHARE
        larger = [round(scale * side) for side in image.shape[1:]]
        image = functional.resize(
            image, [round(height / CROP_SHARE)] if height == width else larger
        )
        return functional.center_crop(image, [height, width])


@dataclass(frozen=True)
class RandomCropAndFlip:
    """torchvision's RandomResizedCrop and RandomHorizontalFlip, with the drawing in a method.

    That lets the fast path draw the same crop for the same seed.
    """

    size: Size
    scale: tuple[float, float] = (0.08, 1.0)

    def __call__(self, image: Tensor) -> Tensor:
        box, flip = self.draw(random, *image.shape[1:])
        image = v2.functional.resized_crop(image, *box, list(self.size))
        return image.flip(-1) if flip else image

    def draw(self, source: Any, height: int, width: int) -> tuple[list[int], bool]:
        """The crop's top, left, height and width, and whether to flip. ``source`` is ``random``."""
        wanted = self.size[1] / self.size[0]
        for _ in range(10):
            area = height * width * source.uniform(*self.scale)
            ratio = wanted * (4 / 3) ** source.uniform(-1, 1)
            rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < rows <= height and 0 < columns <= width:
                top, left = source.randint(0, height - rows), source.randint(0, width - columns)
                break
        else:  # A very oblong image: take its centre.
            rows = min(height, math.ceil(width / wanted * 4 / 3))
            columns = min(width, math.ceil(height * wanted * 4 / 3))
            top, left = (height - rows) // 2, (width - columns) // 2
        return [top, left, rows, columns], source.random() < 0.5


def trim_thin(image: Any, crop_ratio: int = 1) -> Any:
    """Cut the ends off an image that is over 32 times as oblong as the crop that follows.

    A centre crop would drop them anyway, but only after 20,000 × 1 pixels had become gigabytes.
    """
    sides = v2.functional.get_size(image)
    most = _MOST_ASPECT_RATIO * crop_ratio * min(sides)
    if max(sides) <= most:
        return image
    # As much off one end as off the other, so that the centre stays where it is.
    return v2.functional.center_crop(image, [min(side, most + (side - most) % 2) for side in sides])


# Small helpers of the pipeline.


def seed_for_step(seed: Any, index: int) -> Any:
    """With one seed for all steps, two of the same kind would always draw the same."""
    return seed + index * 2**32


def convert(image: Any, wanted: ImageType) -> Any:
    """Convert an image. Steps may change what they get, so a uint8 tensor is copied for them."""
    if wanted == "pil" and isinstance(image, Image.Image):
        return image
    if not isinstance(image, Tensor):
        if wanted == "array" and getattr(image, "dtype", 0) == np.uint8 and image.shape[2:] == (3,):
            return np.ascontiguousarray(image)
        pixels = torch.from_numpy(np.atleast_3d(np.array(image, order="C")))
        # The channels are last, unless a step has moved them already.
        image = pixels.movedim(-1, 0) if pixels.shape[-1] in (1, 3) else pixels
        image = image.float() if image.is_floating_point() else image
    image = image.as_subclass(Tensor)
    is_uint8 = image.dtype == torch.uint8
    if wanted in ("float", "float array"):
        image = image.float().div_(255) if is_uint8 else image
    elif wanted != "tensor":
        image = image.clone() if is_uint8 else (image * 255).round().clamp(0, 255).byte()
    if wanted == "pil":
        return v2.functional.to_pil_image(image)
    return image.movedim(0, -1).contiguous().cpu().numpy() if wanted.endswith("array") else image


# Checks of normalize=.


def check_normalize(normalize: Any) -> ChannelStatistics | None:
    """Check ``normalize=``, and give the statistics that it names, if any."""
    if isinstance(normalize, bool | None):
        return None
    if isinstance(normalize, str) and normalize == "imagenet":
        return IMAGENET
    if isinstance(normalize, tuple | list | np.ndarray | Tensor) and len(normalize) == 2:
        return ChannelStatistics(*checked_statistics(*normalize))
    raise ValueError(
        f"normalize={normalize!r}: give True or False (measure the training split, or stay from "
        '0 to 1), "imagenet", or (mean, std).'
    )


def checked_statistics(mean: Any, std: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """``mean`` and ``std`` as tuples, if Normalize can use them on values from 0 to 1."""
    means, deviations = mean_and_std(mean, std)
    for argument, given, numbers in (("mean", mean, means), ("std", std, deviations)):
        if len(numbers) not in (1, 3):
            raise ValueError(f"{argument}={given!r}: give three numbers, for red, green and blue.")
        if max(numbers) > 1:
            raise ValueError(
                f"{argument}={given!r} seems meant for pixels from 0 to 255, but they run from "
                "0 to 1 when they are normalized. Divide these numbers by 255."
            )
    return tuple(means), tuple(deviations)
