"""Load a folder of images, whose labels are the names of its subfolders, or are in a table.

>>> from solutions import data
>>> images, labels = next(iter(load(data.locate("flowers-starter"), batch_size=4).train))
>>> images.shape, labels.dtype
(torch.Size([4, 3, 224, 224]), torch.int64)
"""

import os
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch

from solutions.errors import check_switch, warn
from solutions.folders import (
    FolderScan,
    find_unreadable,
    is_junk,
    normalized_name,
    scan_folder,
    usable_samples,
)
from solutions.image_dataset import (
    IMAGENET,
    ChannelStatistics,
    Defaults,
    ImageDataset,
    ImageLoaders,
    NormalizeOption,
    Pipeline,
    RandomCropAndFlip,
    ResizeToSize,
    Size,
    Step,
    Transform,
    make_pipelines,
)
from solutions.image_files import (
    FileReader,
    SplitSamples,
    check_bits,
    check_channels,
    fit_bits,
    split_samples,
)
from solutions.image_preparation import ImagePreparation, fit_mean_and_std
from solutions.image_recipes import adapt_transforms
from solutions.loaders import LoaderOptions, make_loaders
from solutions.samplers import BalancedSampler
from solutions.splits import SplitPlan

__all__ = ["Preparation", "load"]


def _steps(size: Size, augment: bool, crop: bool = True) -> list[Step]:
    """The two pipelines of chapter 3. After these steps, both scale to 0…1 and normalize."""
    if augment:
        return [Step(RandomCropAndFlip(size))]
    return [Step(ResizeToSize(size, crop))]  # For 224: Resize(256), then CenterCrop(224).


def _defaults(channels: int) -> Defaults:
    grey = ChannelStatistics(mean=(0.449,), std=(0.226,))  # The averages of ImageNet's three.
    statistics = grey if channels == 1 else IMAGENET
    return Defaults(
        shape=(channels, 224, 224), statistics=statistics, steps=_steps, rounds_like="ToDtype"
    )


class _DefaultFraction(float):
    """A fraction that is marked as the default. If the data is split already, it becomes 0."""


_A_TENTH = _DefaultFraction(0.1)


def load(
    root: str | Path,
    size: int | Sequence[int] | None = None,
    *,
    labels: Any = None,
    groups: str | None = None,
    channels: int = 3,
    batch_size: int = 64,
    valid: Any = _A_TENTH,
    test: Any = _A_TENTH,
    folds: int | None = None,
    fold: int | None = None,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    augment: Transform | bool | None = True,
    transform: Transform | None = None,
    normalize: NormalizeOption = None,
    balance: bool = False,
    skip_bad: bool = False,
    verify: bool = True,
    bits: int | None = None,
    encoding: str | None = None,
    distributed: bool = False,
    drop_last: bool = False,
    fast: bool = True,
    threads: int | None = None,
    cache_megabytes: float = 1000,
    cache_dir: str | Path | None = None,
) -> "FolderLoaders":
    """Make training, validation and test loaders from a folder of images.

    Args:
        root: Holds a folder for each class, or train, valid and test folders that do. With
            ``labels``, it only has to hold the images.
        size: The side of a square, or ``(height, width)``. By default, the size that your
            transforms give, or else 224.
        labels: A table file or DataFrame with file names, with or without extension, and classes.
            A column of ``train``, ``valid`` and ``test`` sets the splits.
        groups: A column of ``labels`` that says whose image this is, such as ``"patient_id"``. No
            group is then in two splits, and the fractions count groups.
        channels: 3 for RGB, or 1 to read every image as grey. The default ``normalize`` is then
            ImageNet's averages: mean 0.449 and std 0.226.
        batch_size: Images in a batch.
        valid: The fraction used for validation, or a folder of its own, or with ``labels`` a
            table of its own. 0 means no validation split. If the data is split already, the
            default takes nothing from training.
        test: The same, for testing.
        folds: For cross-validation: cut what ``test`` leaves into this many parts.
        fold: Which of those parts, from 0, is the validation split.
        seed: Fixes the splits, the order and the augmentation.
        device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.
        num_workers: Processes that run your own transforms, side by side and with no cache.
        augment: For training only: ``True`` (a random crop and flip), ``False``, or a transform.
        transform: A transform for every split, with nothing random in it.
        normalize: ``"imagenet"``, ``(mean, std)``, ``True`` to measure the training split, or
            ``False``. By default, the Normalize in your transforms, or else ``"imagenet"``.
        balance: In training, draw every class equally often, with replacement. An epoch keeps
            its length.
        skip_bad: Leave out the files that cannot be used, instead of raising ``DataError``.
        verify: Decode every image now, so that a damaged one does not stop an epoch later.
            With ``False`` it raises ``DataError`` then, even with ``skip_bad``.
        bits: Only for 16-bit PNG or TIFF, of which a camera may fill only 12 bits, for example.
            By default it is fitted on the training split.
        encoding: The encoding of the ``labels`` file.
        distributed: Give each ``torch.distributed`` process its own part of every split.
        drop_last: Leave out the short last batch, in training only.
        fast: Decode on threads, and keep the decoded images for later epochs. The samples and
            their order stay the same, but a large image's training crop may differ a little.
        threads: How many of those threads. By default, one for each core, up to eight. With
            several processes on a machine, share the cores out.
        cache_megabytes: The most memory for the kept images, of all splits together.
        cache_dir: A folder in which to keep them instead, for later runs too.

    Returns:
        ``.train``, ``.valid`` and ``.test``: DataLoaders of normalized float32 ``[B, C, H, W]``
        with int64 labels ``[B]``. Each ``.dataset`` has ``.paths`` and ``.targets``. Also
        ``.classes``, ``.preparation``, ``.counts`` as ``{split: {class: images}}``, and
        ``.skipped`` as ``{path: reason}``.

    >>> from solutions import data
    >>> loaders = load(data.locate("flowers-starter"), size=64)
    >>> loaders.classes[1], sum(counts["cat"] for counts in loaders.counts.values())
    ('cat', 36)
    """
    # Check the arguments.
    root = Path(os.path.expanduser(root)).absolute()
    options = LoaderOptions(batch_size, seed, device, num_workers, distributed, drop_last, fast)
    plan = SplitPlan(valid, test, seed, folds, fold)
    if groups is not None and (labels is None or not isinstance(groups, str)):
        raise ValueError('groups= names a column of the table in labels=, such as "patient_id".')
    check_bits(bits)
    check_channels(channels)
    _check_cache_is_outside(root, cache_dir)
    for name, switch in (("balance", balance), ("skip_bad", skip_bad), ("verify", verify)):
        check_switch(name, switch)

    # A pipeline is a function from one image to the model's input.
    defaults = _defaults(channels)
    if transform is None and augment in (True, False, None):
        training, evaluation = make_pipelines(defaults, size, augment, normalize)
    else:  # You gave your own transforms.
        training, evaluation = adapt_transforms(defaults, size, augment, transform, normalize)
    _check_statistics_fit(channels, evaluation)

    # Only for speed (chapter 7). On a first reading, take `speedup` to be None, as with fast=False.
    module = options.import_fast("images")
    speedup = module.FastFiles(threads, cache_megabytes, cache_dir, num_workers) if module else None
    map_files = speedup.map if speedup else map

    def find_bad_files(paths: list[Path]) -> dict[Path, str]:
        read = FileReader(bits or 16, channels)  # With 16, any 16-bit file can be read.
        if speedup:
            return speedup.find_unreadable(paths, read, training)
        return find_unreadable(paths, read)

    # 1. Read: list a (path, label) for each image, and check that it can be decoded.
    scan = _scan(root, labels, groups, plan, encoding)
    samples, skipped = usable_samples(scan, skip_bad=skip_bad, verify=verify, check=find_bad_files)

    # 2. Split. Copies of an image stay in one split. If your own splits share an image, train keeps
    # it, or else valid. `copies` lists the removed ones.
    if scan.has_splits:
        plan.valid = _given_fraction("valid", plan.valid, samples)
        plan.test = _given_fraction("test", plan.test, samples)
    splits, copies = split_samples(samples, plan, map_files, scan.groups, scan.classes)
    if distributed:
        options.check_processes_agree("the names of the images", _checksums(splits))

    # 3. Fit, on the training split only. `fit_bits` gets the other splits only to check them.
    read = FileReader(bits or fit_bits(splits, map_files), channels)
    if normalize is True:
        fit_mean_and_std([training, evaluation], splits["train"], read, options, speedup)
    # For new images, later. The batches do not need it.
    height, width = evaluation.size
    preparation = Preparation(
        classes=scan.classes,
        size=height if height == width else (height, width),
        mean=evaluation.mean,
        std=evaluation.std,
        transform=transform,
        bits=read.bits,
        crop=evaluation.crop,
        channels=channels,
    )

    # 4. Datasets, whose items are `(pipeline(read(image)), label)`. Only the first one augments.
    datasets = [
        ImageDataset(splits["train"], training, read),
        ImageDataset(splits["valid"], evaluation, read),
        ImageDataset(splits["test"], evaluation, read),
    ]

    # 5. Loaders. Each stacks `batch_size` items of its dataset into a batch.
    sampler = BalancedSampler(datasets[0].targets, seed, options.shard) if balance else None
    loaders = make_loaders(datasets, options, sampler=sampler, fast=speedup)
    return FolderLoaders(*loaders, preparation, skipped | copies, _count(splits, scan.classes))


@dataclass(frozen=True)
class Preparation(ImagePreparation):
    """Prepares new images as the test split was prepared. ``load`` makes it.

    Args:
        classes: The name of each label.
        size: The side of the square, or ``(height, width)``.
        mean, std: For Normalize, or ``None`` to leave it out.
        transform: The ``transform`` that ``load`` was given.
        bits: How many bits the 16-bit files use.
        crop: Whether an image reaches ``size`` by a resize and centre crop, or is stretched.
        channels: 3 for RGB, or 1 for grey.
        is_version_1: Set by ``load_preparation`` for an older file. Leave it out.

    >>> from PIL import Image
    >>> Preparation(["cat", "dog"], size=32)(Image.new("L", (640, 480))).shape
    torch.Size([1, 3, 32, 32])
    """

    kind: ClassVar[str] = "image_folder"

    classes: list[str] | None
    size: int | tuple[int, int] = 224
    mean: tuple[float, ...] | None = IMAGENET.mean
    std: tuple[float, ...] | None = IMAGENET.std
    transform: Transform | None = None
    bits: int | None = None
    crop: bool = True
    channels: int = 3
    is_version_1: bool = False

    @property
    def defaults(self) -> Defaults:
        return _defaults(self.channels)


@dataclass(frozen=True, repr=False)
class FolderLoaders(ImageLoaders[Preparation]):
    """ImageLoaders, with the number of images as ``counts[split][class name]``."""

    counts: dict[str, dict[str, int]]


def _check_statistics_fit(channels: int, pipeline: Pipeline) -> None:
    if pipeline.mean and max(len(pipeline.mean), len(pipeline.std)) > channels:
        raise ValueError(
            "channels=1, but the mean and std to normalize with are for three channels. Give one "
            "of each. Or leave out channels=: a grey image is then repeated three times."
        )


def _check_cache_is_outside(root: Path, cache_dir: str | Path | None) -> None:
    if isinstance(cache_dir, str | Path):
        folder, root = Path(os.path.expanduser(cache_dir)).resolve(), root.resolve()
        if folder.is_relative_to(root) and not any(map(is_junk, folder.relative_to(root).parts)):
            raise ValueError(
                f"cache_dir={cache_dir!r} lies among the images, and would be taken for a class. "
                'Give a folder outside, or a hidden one such as ".cache".'
            )


def _scan(
    root: Path, labels: Any, groups: str | None, plan: SplitPlan, encoding: str | None
) -> FolderScan:
    """List and label the images. A fraction of 0 leaves out that split's folder, if it has one."""
    # `plan.own` holds the folders or tables that you gave as valid= or test=, by the split's name.
    if labels is None:
        scan = scan_folder(root, own=plan.own)
    else:
        from solutions.label_tables import scan_labelled  # It needs pandas, a slow import.

        scan = scan_labelled(root, labels, plan.own, encoding, groups)
    for split, fraction in (("valid", plan.valid), ("test", plan.test)):
        if split not in plan.own and fraction == 0:
            scan = scan.without(split)
    return scan


def _given_fraction(split: str, fraction: float, samples: SplitSamples) -> float:
    """If the data is split already, only a fraction that the user gave is taken from training."""
    if isinstance(fraction, _DefaultFraction):
        return 0
    if fraction and split in samples:
        warn(f"{split}={fraction} is not used, because the data has that split already.")
    return fraction


def _count(splits: SplitSamples, classes: list[str]) -> dict[str, dict[str, int]]:
    counts = {split: Counter(label for _, label in part) for split, part in splits.items() if part}
    return {
        split: {name: count[label] for label, name in enumerate(classes)}
        for split, count in counts.items()
    }


def _checksums(splits: SplitSamples) -> list[int]:
    """For distributed runs. Only file names count, because folders may differ between machines."""
    names = (f"{path.name} {label}" for part in splits.values() for path, label in part)
    return [zlib.crc32(ascii(normalized_name(name)).encode()) for name in names]
