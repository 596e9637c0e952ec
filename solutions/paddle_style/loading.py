"""From a list file to three DataLoaders, as in the tutorials of Paddle, a deep-learning library.

A line of a list file has a path and then K labels, as in ``cats/1.jpg 0``. Usually K is 1.
A batch's labels are then ``[B, 1]``: give ``labels.squeeze(1)`` to ``cross_entropy``.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from solutions.errors import DataError
from solutions.folders import may_be_image
from solutions.image_dataset import (
    ChannelStatistics,
    Defaults,
    ImageDataset,
    ImageLoaders,
    NormalizeOption,
    Size,
    Step,
    Transform,
    convert,
    make_pipelines,
)
from solutions.image_files import FileReader, check_bits, fit_bits, split_samples
from solutions.image_preparation import ImagePreparation, fit_mean_and_std
from solutions.image_recipes import adapt_transforms
from solutions.loaders import LoaderOptions, make_loaders
from solutions.paddle_style import transforms
from solutions.paddle_style.label_maps import read_label_map
from solutions.paddle_style.list_files import Entry, lists_by_split, read_entries, read_paths
from solutions.splits import SplitPlan

SIZE = (128, 64)
# solutions/fast/images.py does these four steps to a whole batch at once.
RANDOM_STEPS = transforms.Compose(
    (
        transforms.ContrastTransform(0.2),
        transforms.BrightnessTransform(0.2),
        transforms.RandomHorizontalFlip(0.5),
        transforms.RandomRotation(15),
    )
)


def _steps(size: Size, augment: bool, crop: bool = True) -> list[Step]:
    """They work on arrays ``[H, W, 3]``. Then a pipeline moves the channels first, and scales."""
    resize = Step(transforms.Resize(size, "nearest"), input_type="array")
    return [resize, Step(RANDOM_STEPS, input_type="array")] if augment else [resize]


DEFAULTS = Defaults(
    shape=(3, *SIZE),
    statistics=ChannelStatistics(mean=(0.5,), std=(0.5,)),  # From 0…1 to −1…1.
    steps=_steps,
    rounds_like="Paddle",
    input_type="array",  # These two matter only for your own transforms.
    resizes_first=True,
)


def load(
    list_file: str | Path,
    *,
    batch_size: int = 64,
    valid: float | str | Path = 0.1,
    test: float | str | Path = 0.1,
    folds: int | None = None,
    fold: int | None = None,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    size: int | Sequence[int] | None = None,
    augment: Transform | bool | None = True,
    transform: Transform | None = None,
    normalize: NormalizeOption = None,
    bits: int | None = None,
    label_map: str | Path | None = None,
    root: str | Path | None = None,
    encoding: str | None = None,
    distributed: bool = False,
    drop_last: bool = False,
    fast: bool = True,
    threads: int | None = None,
    cache_megabytes: float = 1000,
    cache_dir: str | Path | None = None,
) -> "ImageLoaders[Preparation]":
    """Make training, validation and test loaders from a list file.

    Args:
        list_file: Has ``path label [label…]`` on each line.
        batch_size: Images in a batch.
        valid: The fraction used for validation, or a list file of its own. A fraction is
            stratified if each line has one label.
        test: The same, for testing.
        folds: For cross-validation: cut what ``test`` leaves into this many parts.
        fold: Which of those parts, from 0, is the validation split.
        seed: Fixes the splits, the order and the augmentation.
        device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.
        num_workers: Processes that run your own transforms, side by side and with no cache.
        size: ``(height, width)``, or the side of a square. By default, the size that your
            transforms give, or else ``(128, 64)``. The whole image is resized, with nearest
            interpolation. That happens before your own steps. If they change the size, it happens
            after them.
        augment: For training only: ``True`` (the recipe's random steps), ``False``, or a transform.
        transform: A transform for every split, with nothing random in it.
        normalize: ``(mean, std)``, ``"imagenet"``, ``True`` to measure the training split, or
            ``False``. By default, the Normalize in your transforms, or else to −1…1.
        bits: Only for 16-bit PNG or TIFF, of which a camera may fill only 12 bits, for example.
            By default it is fitted on the training split.
        label_map: A file that names the classes, numbered from 0. Without it, ``.classes`` is
            ``None``.
        root: The folder that the paths start from. By default, the list file's.
        encoding: The encoding of the list files and the label map.
        distributed: Give each ``torch.distributed`` process its own part of every split.
        drop_last: Leave out the short last batch, in training only.
        fast: Decode on threads, and keep the resized images for later epochs. With
            ``augment=True``, under 2 pixels in 1,000 then differ from ``fast=False``.
        threads: How many of those threads. By default, one for each core, up to eight.
        cache_megabytes: The most memory for the kept images.
        cache_dir: A folder in which to keep them instead, for later runs too.

    Returns:
        ``.train``, ``.valid`` and ``.test``: DataLoaders of RGB float32 ``[B, 3, H, W]`` from −1
        to 1, with int64 labels ``[B, K]``. Also ``.classes``, ``.skipped`` and ``.preparation``.

    >>> import tempfile
    >>> from solutions import data
    >>> from solutions.paddle_style import write_lists
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lists = write_lists(data.locate("flowers-starter"), folder)
    ...     loaders = load(lists.train, valid=lists.valid, test=0, label_map=lists.label_map)
    >>> len(loaders.classes), loaders.test
    (5, None)
    """
    # Check the arguments.
    options = LoaderOptions(batch_size, seed, device, num_workers, distributed, drop_last, fast)
    plan = SplitPlan(valid, test, seed, folds, fold)
    check_bits(bits)

    # A pipeline is a function from one image to the model's input.
    if transform is None and augment in (True, False, None):
        training, evaluation = make_pipelines(DEFAULTS, size, augment, normalize)
    else:  # You gave your own transforms.
        training, evaluation = adapt_transforms(DEFAULTS, size, augment, transform, normalize)

    # Only for speed (chapter 7). On a first reading, take `speedup` to be None, as with fast=False.
    module = options.import_fast("images")
    speedup = module.FastFiles(threads, cache_megabytes, cache_dir, num_workers) if module else None
    map_files = speedup.map if speedup else map

    # 1. Read: a (path, labels) for each line.
    list_files = lists_by_split(list_file, plan.own)
    entries = {file: read_entries(file, root, encoding) for file in list_files.values()}
    label_count = _count_labels(entries, list_files["train"])
    classes = None if label_map is None else _read_classes(Path(label_map), encoding, entries)
    samples = {split: samples_of(entries[file]) for split, file in list_files.items()}

    # 2. Split. Copies of an image stay in one split. If your own splits share an image, train keeps
    # it, or else valid. `copies` lists the removed ones.
    splits, copies = split_samples(samples, plan, map_files, classes=classes or ())

    # 3. Fit, on the training split only. `fit_bits` gets the other splits only to check them.
    read = ListReader(bits or fit_bits(splits, map_files), entries=entries)
    if normalize is True:
        fit_mean_and_std([training, evaluation], splits["train"], read, options, speedup)
    # For new images, later. The batches do not need it.
    preparation = Preparation(
        evaluation.size, label_count, classes, evaluation.mean, evaluation.std, transform, read.bits
    )

    # 4. Datasets, whose items are `(pipeline(read(image)), label)`. Only the first one augments.
    datasets = [
        ImageDataset(splits["train"], training, read),
        ImageDataset(splits["valid"], evaluation, read),
        ImageDataset(splits["test"], evaluation, read),
    ]

    # 5. Loaders. Each stacks `batch_size` items of its dataset into a batch.
    return ImageLoaders(*make_loaders(datasets, options, fast=speedup), preparation, copies)


@dataclass(frozen=True)
class ListReader(FileReader):
    """Reads a file as a uint8 array ``[H, W, 3]``. Pillow reads it, so it is RGB already."""

    entries: dict[Path, list[Entry]] = field(default_factory=dict, repr=False)  # By list file.

    def __call__(self, path: Path) -> NDArray[np.uint8]:
        try:
            return convert(super().__call__(path), "array")
        except DataError as error:
            for file, entries in self.entries.items():
                for entry in entries:
                    if entry.path == path:
                        raise DataError(f"{file.name}, line {entry.line}: {error}") from error
            raise  # This path is in no list file.


def samples_of(entries: list[Entry]) -> list[tuple[Path, Any]]:
    """The labels are arrays, because a DataLoader would turn lists into K tensors of length B."""
    return [(entry.path, np.array(entry.labels, np.int64)) for entry in entries]


@dataclass(frozen=True)
class Preparation(ImagePreparation):
    """Prepares new images as the test split was prepared. ``load`` makes it.

    Args:
        size: ``(height, width)``.
        label_count: The number of labels on a line.
        classes: The label map's names, if there was one.
        mean, std: For Normalize, on the scale from 0 to 1, or ``None`` to leave it out.
        transform: The ``transform`` that ``load`` was given.
        bits: How many bits the 16-bit files use.

    >>> from PIL import Image
    >>> Preparation(size=(1, 2))(Image.new("RGB", (9, 9), "red")).tolist()
    [[[[1.0, 1.0]], [[-1.0, -1.0]], [[-1.0, -1.0]]]]
    """

    kind: ClassVar[str] = "paddle_style"
    defaults: ClassVar[Defaults] = DEFAULTS
    is_version_1 = False  # Version 1 of this preparation had no transform.

    size: tuple[int, int] = SIZE
    label_count: int = 1
    classes: list[str] | None = None
    mean: tuple[float, ...] | None = (0.5,)
    std: tuple[float, ...] | None = (0.5,)
    transform: Transform | None = None
    bits: int | None = None

    def loader(
        self, source: Any, batch_size: int = 64, device: str | torch.device = "cpu"
    ) -> DataLoader[Any]:
        if isinstance(source, str | Path):
            file = Path(os.path.expanduser(source))
            if file.is_file() and not may_be_image(file):
                source = read_paths(file)
        return super().loader(source, batch_size, device)


def _count_labels(entries: dict[Path, list[Entry]], train: Path) -> int:
    count = len(entries[train][0].labels)
    for file, (first, *_) in entries.items():
        if len(first.labels) != count:
            raise DataError(
                f"{file.name}, line {first.line}: the number of labels is {len(first.labels)}, "
                f"but in {train.name} it is {count}.\nGive lists of the same task."
            )
    return count


def _read_classes(label_map: Path, encoding: str | None, entries: dict[Path, Any]) -> list[str]:
    """Lines with several labels are not checked, because the map may then name the columns."""
    names = read_label_map(label_map, encoding=encoding)
    if unused := set(range(len(names))) - set(names):
        raise DataError(
            f"{label_map.name}: no class has the number {min(unused)}.\nA model's outputs count "
            "0, 1, 2 and so on: renumber the classes, in the lists too, or leave out label_map=."
        )
    for file, lines in entries.items():
        for _, labels, line in lines:
            if len(labels) == 1 and labels[0] not in names:
                raise DataError(
                    f"{file.name}, line {line}: label {labels[0]} is not in "
                    f"{label_map.name}, which names 0 to {len(names) - 1}.\n"
                    "Correct the label, or add its class to the label map."
                )
    return list(names.values())
