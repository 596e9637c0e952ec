"""torchvision's small image datasets, by name: FashionMNIST, MNIST, KMNIST and CIFAR-10.

>>> images, labels = next(iter(load("fashion-mnist-starter").train))
>>> images.shape, labels.dtype
(torch.Size([64, 1, 28, 28]), torch.int64)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
import torchvision
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader

from solutions import batch_transforms
from solutions.errors import DataError, check_switch
from solutions.image_dataset import (
    Defaults,
    ImageDataset,
    ImageLoaders,
    NormalizeOption,
    Size,
    Step,
    Transform,
    check_normalize,
    make_pipelines,
)
from solutions.image_files import opened, to_upright_rgb
from solutions.image_preparation import ImagePreparation, channel_statistics, fit_mean_and_std
from solutions.image_recipes import adapt_transforms
from solutions.loaders import LoaderOptions, make_loader, make_loaders
from solutions.samplers import OrderedSampler
from solutions.splits import SplitPlan, check_fractions
from solutions.summaries import summarize

__all__ = ["Preparation", "channel_statistics", "load", "tensors"]

_READERS = {
    "fashion-mnist": torchvision.datasets.FashionMNIST,
    "fashion-mnist-starter": torchvision.datasets.FashionMNIST,
    "mnist": torchvision.datasets.MNIST,
    "kmnist": torchvision.datasets.KMNIST,
    "cifar-10": torchvision.datasets.CIFAR10,
}


def _steps(size: Size, augment: bool, crop: bool = True) -> list[Step]:
    """A random shift, and no flip, which would spoil digits. Then a pipeline scales to 0…1."""
    return [Step(batch_transforms.RandomCrop(size, padding=size[0] // 8))] if augment else []


def _defaults(shape: tuple[int, ...]) -> Defaults:
    return Defaults(shape=shape, statistics=None, steps=_steps, same_size=True)


def load(
    name: str,
    *,
    batch_size: int = 64,
    valid: float = 0.1,
    test: float = 0.1,
    folds: int | None = None,
    fold: int | None = None,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    augment: Transform | bool | None = None,
    transform: Transform | None = None,
    normalize: NormalizeOption = None,
    download: bool = True,
    distributed: bool = False,
    drop_last: bool = False,
    fast: bool = True,
) -> "ImageLoaders[Preparation]":
    """Make training, validation and test loaders from a named dataset.

    Args:
        name: ``"fashion-mnist"``, ``"fashion-mnist-starter"``, ``"mnist"``, ``"kmnist"`` or
            ``"cifar-10"``.
        batch_size: Images in a batch.
        valid: The fraction of the official training split that is used for validation.
        test: 0 leaves out the official test split. Any other fraction gives all of it.
        folds: For cross-validation: cut the official training split into this many parts.
        fold: Which of those parts, from 0, is the validation split.
        seed: Fixes the split, the order and the augmentation.
        device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.
        num_workers: Processes that run your own transforms.
        augment: For training only: a transform, or ``True`` for a random shift of up to an
            eighth of the side. If it changes the size, evaluation is resized to match.
        transform: A transform for every split, with nothing random in it.
        normalize: ``True`` to measure the training split, ``(mean, std)``, ``"imagenet"`` or
            ``False``. By default, the Normalize in your transforms, or else none. Three means, as
            in ``"imagenet"``, turn grey images into three channels.
        download: Fetch the dataset if it is missing.
        distributed: Give each ``torch.distributed`` process its own part of every split.
        drop_last: Leave out the short last batch, in training only.
        fast: Prepare whole batches at once, where the transforms allow it.

    Returns:
        ``.train``, ``.valid`` and ``.test``: DataLoaders of float32 ``[B, C, H, W]``, from 0 to 1
        unless normalized, with int64 labels ``[B]``. Also ``.classes`` and ``.preparation``.

    >>> from torchvision.transforms import v2
    >>> loaders = load("fashion-mnist-starter", augment=v2.RandomHorizontalFlip())
    >>> loaders, loaders.classes[1]
    (<ImageLoaders train: 5,400, valid: 600, test: 1,000>, 'Trouser')
    """
    # Check the arguments.
    options = LoaderOptions(batch_size, seed, device, num_workers, distributed, drop_last, fast)
    # The test images are not taken from training, so `valid` and `test` may add up to more than 1.
    # That is why they are checked apart.
    check_fractions(valid=valid, test=0)
    check_fractions(valid=0, test=test)
    plan = SplitPlan(valid, 0, seed, folds, fold)
    check_normalize(normalize)

    # Only for speed (chapter 7). On a first reading, take `speedup` to be None, as with fast=False.
    module = options.import_fast("images")
    speedup = module.stored_batches if module else None

    # 1. Read.
    images, labels, classes = read_split(name, train=True, download=download)
    options.check_processes_agree("the labels", labels.numpy())  # Only for several GPUs.

    # 2. Split. The test images are the official ones, all of them.
    rows = plan.split_rows(len(labels), labels=labels.numpy())
    train_samples = StoredSamples(images[rows.train], labels[rows.train])
    valid_samples = StoredSamples(images[rows.valid], labels[rows.valid])
    test_samples: Sequence[Any] = []
    if test:
        test_images, test_labels, _ = read_split(name, train=False, download=download)
        test_samples = StoredSamples(test_images, test_labels)

    # A pipeline is a function from one image to the model's input.
    defaults = _defaults(tuple(images.shape[1:]))
    if transform is None and augment in (True, False, None):
        training, evaluation = make_pipelines(defaults, None, augment, normalize)
    else:  # You gave your own transforms.
        training, evaluation = adapt_transforms(defaults, None, augment, transform, normalize)
    read = torch.clone  # The images are in memory, so to read one is to copy it.

    # 3. Fit, on the training split only.
    if normalize is True:
        fit_mean_and_std([training, evaluation], train_samples, read, options, speedup)
    # For new images, later. The batches do not need it.
    preparation = Preparation(
        classes, defaults.shape, evaluation.mean, evaluation.std, transform, evaluation.size
    )

    # 4. Datasets, whose items are `(pipeline(read(image)), label)`. Only the first one augments.
    datasets = [
        ImageDataset(train_samples, training, read),
        ImageDataset(valid_samples, evaluation, read),
        ImageDataset(test_samples, evaluation, read),
    ]

    # 5. Loaders. Each stacks `batch_size` items of its dataset into a batch.
    return ImageLoaders(*make_loaders(datasets, options, fast=speedup), preparation, skipped={})


def tensors(
    name: str,
    *,
    split: Literal["train", "test"] = "test",
    preparation: "Preparation | None" = None,
    download: bool = True,
) -> tuple[Tensor, Tensor]:
    """A whole official split at once.

    Args:
        name: As in :func:`load`.
        split: ``"test"``, or ``"train"``, which includes the validation images.
        preparation: The loaders' ``.preparation``, if you trained with transforms or normalizing.
        download: Fetch the dataset if it is missing.

    Returns:
        float32 ``[N, C, H, W]``, from 0 to 1 without a preparation, and int64 labels ``[N]``.

    >>> images, labels = tensors("fashion-mnist-starter", split="test")
    >>> images.shape, labels.shape
    (torch.Size([1000, 1, 28, 28]), torch.Size([1000]))
    """
    if split not in ("train", "test"):
        raise ValueError(
            f'split={split!r}: the official splits are "train" and "test". '
            "For a validation split, use load(name).valid."
        )
    images, labels, _ = read_split(name, train=split == "train", download=download)
    return (images.float().div_(255) if preparation is None else preparation(images)), labels


def read_split(name: str, *, train: bool, download: bool) -> tuple[Tensor, Tensor, list[str]]:
    """An official split: uint8 ``[N, C, H, W]``, int64 labels ``[N]``, and the classes' names."""
    from solutions import data  # Here, because a saved preparation needs none of its libraries.

    check_switch("download", download)
    if name not in _READERS:
        raise DataError(f'"{name}" is not an image dataset. Choose from: {", ".join(_READERS)}.')
    root = data.fetch(name) if download else data.locate(name)
    stored = _READERS[name](root, train=train)
    images, labels = torch.as_tensor(stored.data), torch.as_tensor(stored.targets)
    # Grey images are stored as [N, H, W], and colour ones as [N, H, W, 3].
    images = images.unsqueeze(1) if images.ndim == 3 else images.permute(0, 3, 1, 2)
    return images.contiguous(), labels.long(), list(stored.classes)


@dataclass(eq=False)
class StoredSamples(Sequence[tuple[Tensor, int]]):
    """``(image, label)`` pairs, held as uint8 ``[N, C, H, W]`` and int64 ``[N]``."""

    images: Tensor
    labels: Tensor

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Any:
        return self.images[index], int(self.labels[index])


@dataclass(frozen=True)
class Preparation(ImagePreparation):
    """Prepares new images as the test split was prepared. ``load`` makes it.

    It takes paths, PIL images, and uint8 tensors or arrays with their channels first, last or (if
    grey) absent. Floats, another size, and 16-bit or partly transparent images raise ``DataError``.

    Args:
        classes: The name of each label.
        shape: A raw image's ``(C, H, W)``.
        mean, std: For Normalize, or ``None`` to leave it out.
        transform: The ``transform`` that ``load`` was given.
        size: The ``(height, width)`` in a batch, if the transforms changed it.
        is_version_1: Set by ``load_preparation`` for an older file. Leave it out.

    >>> preparation = Preparation(["cat", "dog"], (1, 1, 2), mean=(0.5,), std=(0.25,))
    >>> preparation(Image.new("L", (2, 1), "white"))
    tensor([[[[2., 2.]]]])
    """

    kind: ClassVar[str] = "vision"

    classes: list[str]
    shape: tuple[int, ...]
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    transform: Transform | None = None
    size: tuple[int, int] | None = None
    is_version_1: bool = False

    def check(self) -> None:
        super().check()
        if len(self.shape) != 3 or not all(isinstance(size, int) for size in self.shape):
            raise ValueError(f"shape={self.shape}: give (channels, height, width).")

    @property
    def defaults(self) -> Defaults:
        return _defaults(self.shape)

    def __call__(self, images: Any) -> Tensor:
        """Prepare new images as the test split was prepared.

        Args:
            images: Paths, PIL images, or uint8 tensors or arrays: one, or several.

        Returns:
            float32 ``[N, C, H, W]``.
        """
        pipeline, batch = self.pipeline, _stack(images, self.shape)
        if pipeline.steps:
            batch = torch.stack([pipeline.run(image, seed=0) for image in batch])
        return pipeline.finish(batch)

    @property
    def file_reader(self) -> Any:
        return self.read

    def read(self, image: Any) -> Tensor:
        batch = _stack(image, self.shape)
        if len(batch) != 1:
            raise DataError(f"Got {summarize(image)} in a list.\nGive one image in each place.")
        return batch[0].clone()

    def loader(
        self, source: Any, batch_size: int = 64, device: str | torch.device = "cpu"
    ) -> DataLoader[Any]:
        if not isinstance(source, Tensor | np.ndarray) or source.ndim < 2:
            return super().loader(source, batch_size, device)
        options, images = LoaderOptions(batch_size, device=device), _stack(source, self.shape)
        samples = StoredSamples(images.cpu(), torch.arange(len(images)))
        dataset = ImageDataset(samples, self.pipeline, read=torch.clone)
        module = options.import_fast("images")
        speedup = module.stored_batches if module else None
        return make_loader(dataset, OrderedSampler(dataset), options, fast=speedup)


def _stack(images: Any, shape: tuple[int, ...]) -> Tensor:
    """One image, a batch or a list, as uint8 ``[N, *shape]``. Nothing is resized."""
    channels, height, width = shape
    if isinstance(images, list | tuple) and images:
        return torch.cat([_stack(image, shape) for image in images])
    if isinstance(images, str | Path):
        with opened(images) as image:
            return _stack(image, shape)

    pixels = _to_array(images, channels) if isinstance(images, Image.Image) else images
    if isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8:
        pixels = torch.from_numpy(pixels.copy())
    if not isinstance(pixels, Tensor) or pixels.dtype != torch.uint8:
        raise DataError(
            f"Got {summarize(images)}, but raw images are PIL images, or uint8 tensors or "
            "arrays from 0 to 255.\nPass them as they were read, before any scaling."
        )

    if pixels.ndim <= 4 and pixels.shape[-3:] == (channels, height, width):
        return pixels.reshape(-1, *shape)
    if pixels.ndim <= 4 and pixels.shape[-3:] == (height, width, channels):
        return pixels.movedim(-1, -3).reshape(-1, *shape).contiguous()
    if pixels.ndim <= 3 and channels == 1 and pixels.shape[-2:] == (height, width):
        return pixels.reshape(-1, *shape)
    raise DataError(
        f"Got {summarize(images)}, but the training images were "
        f"{'grey' if channels == 1 else 'RGB'}, {width} wide and {height} high.\n"
        "Resize or convert yours to match."
    )


def _to_array(image: Image.Image, channels: int) -> np.ndarray:
    """Upright grey or RGB, unless Pillow would clip values or uncover hidden pixels."""
    if image.mode == "F" or image.mode.startswith("I"):
        raise DataError(
            f"Got {summarize(image)}, which has more than 8 bits a pixel.\n"
            "Scale it to uint8 from 0 to 255 first."
        )
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if np.asarray(image.getchannel("A")).min() < 255:
            raise DataError(
                f"Got {summarize(image)}, which is partly transparent.\n"
                "Paste it onto a background like that of the training images first."
            )
    return np.asarray(to_upright_rgb(image).convert("L" if channels == 1 else "RGB"))
