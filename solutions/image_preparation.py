"""What the three image loaders fit: measure it, apply it to new images, and save it."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader

from solutions.errors import DataError
from solutions.folders import list_images
from solutions.image_dataset import (
    ChannelStatistics,
    Defaults,
    ImageDataset,
    Pipeline,
    Step,
    Transform,
    scaled,
)
from solutions.image_files import (
    FileReader,
    check_bits,
    check_channels,
    from_pil,
    height_and_width,
    to_grey,
)
from solutions.image_recipes import adapt_transforms, ends_at_size
from solutions.images import check_image
from solutions.loaders import LoaderOptions, make_loader
from solutions.preparation import BasePreparation, decode_labels
from solutions.samplers import OrderedSampler


class ImagePreparation(BasePreparation):
    """The base of the three image preparations, which are dataclasses with these fields.

    JSON cannot hold code, so a loaded ``transform`` is only a description, as a ``str``.
    ``is_version_1`` marks a transform from such a file. It ran whole, on floats, with any Normalize
    in its place, and what it gave was cropped unless it had the right size.
    """

    version: ClassVar[int] = 2

    __match_args__: ClassVar[tuple[str, ...]]  # The names of the fields.
    classes: Any
    size: Any
    mean: tuple[float, ...] | None
    std: tuple[float, ...] | None
    transform: Any
    is_version_1: bool
    bits: int | None = None
    channels = 3
    crop = True

    @property
    def defaults(self) -> Defaults:
        """Those of the loader that made it."""
        raise NotImplementedError

    @property
    def file_reader(self) -> FileReader:
        """What the loader read its files with."""
        return FileReader(self.bits, self.channels)

    def __call__(self, images: Any) -> Tensor:
        """Prepare new images as the test split was prepared.

        Args:
            images: A path, a PIL image or a uint8 tensor ``[3, H, W]``, or a list of them.

        Returns:
            float32 ``[N, C, H, W]``.
        """
        return torch.stack([self.pipeline(self.read(image)) for image in _as_list(images)])

    def read(self, image: Any) -> Tensor:
        """From a path, a PIL image or a tensor to uint8 ``[C, H, W]``, as the loader read it."""
        if isinstance(image, str | Path):
            return self.file_reader(Path(image))
        if isinstance(image, Image.Image):
            image = from_pil(image, bits=self.bits)
        elif self.channels == 1 and isinstance(image, Tensor) and image.shape[:-2] == (1,):
            image = image.expand(3, -1, -1)
        check_image(image)
        image = image.as_subclass(Tensor)
        return to_grey(image) if self.channels == 1 else image

    def loader(
        self, source: Any, batch_size: int = 64, device: str | torch.device = "cpu"
    ) -> DataLoader[Any]:
        """Prepare many images without labels, in order, reading only a few batches at a time.

        Args:
            source: A folder, whose images at any depth are taken in the order of their names. Or
                what the preparation can be called with, such as a list of paths. For
                ``paddle_style``, also a list file, with or without labels.
            batch_size: Images in a batch.
            device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.

        Returns:
            A DataLoader of float32 ``[B, C, H, W]``, with each file's path as a ``str``. Images
            that are no files come with their int64 positions ``[B]`` instead.

        >>> from solutions import data, image_folder
        >>> cats = data.locate("flowers-starter") / "cat"
        >>> images, paths = next(iter(image_folder.Preparation(["a"], 8).loader(cats)))
        >>> images.shape, Path(paths[0]).name
        (torch.Size([36, 3, 8, 8]), 'cat_01.jpg')
        """
        options = LoaderOptions(batch_size, device=device)
        if isinstance(source, str | Path) and Path(os.path.expanduser(source)).is_dir():
            source = list_images(source)
        items = _as_list(source.cpu() if isinstance(source, Tensor) else source)
        are_files = all(isinstance(item, str | Path) for item in items)
        if are_files:  # Made absolute, so that a change of the working folder does no harm.
            samples: Any = [(Path(os.path.expanduser(one)).absolute(), str(one)) for one in items]
        else:
            samples = [(item, position) for position, item in enumerate(items)]

        module = options.import_fast("images")
        speedup = module.FastFiles(cache_megabytes=0) if module else None
        read = self.file_reader if are_files else self.read
        dataset = ImageDataset(samples, self.pipeline, read)
        return make_loader(dataset, OrderedSampler(dataset), options, fast=speedup)

    def decode(self, labels: Any) -> Any:
        """Turn labels back into the names of their classes.

        Args:
            labels: Integers ``[N]`` or ``[N, 1]``, such as ``logits.argmax(dim=1)``, or one label.

        Returns:
            A list of names, or one name.

        >>> from solutions import image_folder
        >>> image_folder.Preparation(["cat", "dog"]).decode(torch.tensor([1, 0]))
        ['dog', 'cat']
        """
        if self.classes is None:
            raise ValueError("The classes have no names. paddle_style.load takes a label_map=.")
        values = torch.as_tensor(labels)
        is_column = values.shape[1:] == (1,)  # As a list file's labels are.
        return decode_labels(values[:, 0] if is_column else values, self.classes)

    @cached_property
    def pipeline(self) -> Pipeline:
        """What one image goes through, as in the test split."""
        self.check()
        if isinstance(self.transform, str):
            raise DataError(
                f"JSON cannot hold code, so this preparation lacks transform={self.transform}.\n"
                "Hand it back: preparation = load_preparation(path).with_transform(transform)."
            )
        recipe = None if self.is_version_1 else self.transform
        _, pipeline = adapt_transforms(self.defaults, self.size, False, recipe, False, self.crop)
        if self.is_version_1:
            to_float = partial(scaled, like=pipeline.rounds_like)
            steps = [Step(to_float, "uint8"), Step(self.transform, "float")]
            is_sized = ends_at_size(steps, pipeline.size, self.defaults)
            pipeline.steps = steps if is_sized else steps + pipeline.steps
        if self.mean:
            pipeline.mean, pipeline.std = self.mean, self.std
        return pipeline

    def check(self) -> None:
        """Refuse fields that no ``load`` would have set, as in a damaged file."""
        mean, std = self.mean or (), self.std or ()
        if bool(mean) != bool(std) or not all(map(math.isfinite, (*mean, *std))) or 0 in std:
            raise ValueError(
                f"mean={self.mean} and std={self.std}: give one of each for every channel, "
                "finite and with no std of 0."
            )
        if self.size is not None:
            height_and_width(self.size)
        check_bits(self.bits)
        check_channels(self.channels)

    def with_transform(self, transform: Transform) -> Self:
        """Give a loaded preparation the ``transform`` that its file could not hold.

        Args:
            transform: The same that ``load`` was given.

        Returns:
            A copy that can be called.
        """
        if self.transform is None or transform is None:
            raise ValueError(
                f"The training images had transform={self.transform!r}, so "
                f"transform={transform!r} would prepare new ones differently."
            )
        copy = replace(self, transform=transform)  # type: ignore[type-var]
        _ = copy.pipeline  # A transform that cannot be used raises now.
        return copy

    def state(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in self.__match_args__}
        if self.transform is not None:
            described = " ".join(str(self.transform).split())
            state["transform"] = getattr(self.transform, "__name__", described)
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        fields = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in state.items()
        }
        if state["classes"] is not None:
            fields["classes"] = list(state["classes"])
        if version == 1 and state.get("transform") is not None:
            fields["is_version_1"] = True
        if version == 1 and "bits" in cls.__match_args__:
            fields["bits"] = 16
        preparation = cls(**fields)
        preparation.check()
        return preparation


def _as_list(images: Any) -> list[Any]:
    """One image or path, a batch, or any collection of them, such as a column of a table."""
    if hasattr(images, "columns"):
        raise TypeError('Got a whole table. Give its column of paths, as in table["path"].')
    if isinstance(images, Tensor | np.ndarray):
        is_one = images.ndim not in (1, 4)  # With one dimension, it is an array of paths.
    else:
        is_one = isinstance(images, str | bytes) or not isinstance(images, Iterable)
    several = [images] if is_one else list(images)
    if not several:
        raise DataError("There are no images to prepare.\nGive at least one.")
    return several


# Measuring each channel's mean and standard deviation, as normalize=True asks.

_VALUES_AT_ONCE = 2**20  # 8 MB as float64.
_LEAST_STD = 1e-6


def fit_mean_and_std(
    pipelines: list[Pipeline], samples: Sequence[Any], read: Any, options: LoaderOptions, fast: Any
) -> None:
    """Set ``mean`` and ``std`` in the training and evaluation pipelines, from all of ``samples``.

    They are measured without augmentation. In a distributed run, every process gets the same.
    """
    dataset = ImageDataset(samples, pipelines[-1], read)
    on_the_cpu = LoaderOptions(num_workers=options.num_workers)
    in_order = make_loader(dataset, OrderedSampler(dataset), on_the_cpu, fast=fast)
    mean, std = channel_statistics(in_order)
    # Dividing a constant channel by its deviation would give NaN, or turn rounding into noise.
    std = tuple(value if value > _LEAST_STD else 1.0 for value in std)
    for pipeline in pipelines:
        pipeline.mean, pipeline.std = mean, std


def channel_statistics(images: Tensor | Iterable[Any]) -> ChannelStatistics:
    """The mean and standard deviation of each channel, over every pixel of every image.

    Args:
        images: A tensor ``[N, C, H, W]``, or a loader of such tensors or of ``(images, labels)``.
            uint8 counts as 0…1. Batches may differ in size, and only one is held at a time.

    Returns:
        ``.mean`` and ``.std``, each a tuple of ``C`` floats. The variance divides by the number
        of pixels, not by one less.

    >>> channel_statistics(torch.tensor([0.0, 1.0]).reshape(2, 1, 1, 1))
    ChannelStatistics(mean=(0.5,), std=(0.5,))
    """
    count, mean, squares = 0, torch.zeros(()), torch.zeros(())
    for piece in _pieces(images):
        if count and piece.shape[1] != len(mean):
            raise ValueError(
                f"One batch has {len(mean)} channels and a later one {piece.shape[1]}. "
                "Convert all the images to the same mode first."
            )
        # Merging deviations (Chan's rule) keeps the digits that mean(x²) − mean(x)² loses.
        variance, centre = torch.var_mean(piece, dim=(0, 2, 3), correction=0)
        added = piece[:, 0].numel()
        share, distance = added / (count + added), centre - mean
        squares = squares + variance * added + distance**2 * count * share
        mean = mean + distance * share
        count += added
    if count == 0:
        raise ValueError("There are no images to measure. Give at least one.")
    if not mean.isfinite().all():
        raise ValueError("The images hold NaN or infinity. Fix or drop those images first.")
    return ChannelStatistics(tuple(mean.tolist()), tuple((squares / count).sqrt().tolist()))


def _pieces(images: Tensor | Iterable[Any]) -> Iterator[Tensor]:
    """The images as float64 on the CPU, a few at a time."""
    for batch in [images] if isinstance(images, Tensor) else images:
        if isinstance(batch, tuple | list):
            batch = batch[0]
        if not isinstance(batch, Tensor) or batch.ndim != 4:
            found = list(batch.shape) if isinstance(batch, Tensor) else type(batch).__name__
            raise ValueError(
                f"Expected a tensor [N, C, H, W], or a loader of them, but met {found}. "
                "Grey images [N, H, W] need .unsqueeze(1), and a dataset needs a DataLoader."
            )
        if batch.shape[1] > 4 and batch.shape[3] in (1, 3, 4):
            raise ValueError(
                f"Images of shape {list(batch.shape)} seem to have their channels last. "
                "Move them with .permute(0, 3, 1, 2)."
            )
        if batch.numel():
            for piece in batch.detach().split(max(1, _VALUES_AT_ONCE // batch[0].numel())):
                values = piece.cpu().double()
                yield values / 255 if piece.dtype == torch.uint8 else values
