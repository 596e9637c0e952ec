"""Segmentation: each image has a mask, which holds a class number for each of its pixels.

A line of a segmentation list file has two paths, as in ``images/1.jpg masks/1.png``.
"""

import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torchvision import tv_tensors
from torchvision.ops import masks_to_boxes
from torchvision.transforms import v2

from solutions import vision
from solutions.errors import DataError, check_count, check_seed, check_switch
from solutions.image_dataset import ImageLoaders, check_normalize, errors_name_file
from solutions.image_files import (
    SplitSamples,
    check_bits,
    fit_bits,
    height_and_width,
    opened,
    read_image,
    set_upright,
    split_samples,
)
from solutions.image_folder import Preparation
from solutions.loaders import BatchDataset, LoaderOptions, make_loaders
from solutions.paddle_style.list_files import (
    SEPARATOR,
    after_image,
    find_file,
    is_image_name,
    lists_by_split,
    missing_image,
    quote,
    read_lines,
)
from solutions.samplers import seeded_by
from solutions.splits import SplitPlan

__all__ = ["SCENE_CLASSES", "load", "read_list", "read_mask", "scenes"]


def load(
    list_file: str | Path,
    size: int | Sequence[int] = 256,
    *,
    batch_size: int = 64,
    valid: float | str | Path = 0.1,
    test: float | str | Path = 0.1,
    folds: int | None = None,
    fold: int | None = None,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    augment: Callable[..., Any] | bool | None = True,
    normalize: Any = None,
    binary: bool | None = None,
    bits: int | None = None,
    root: str | Path | None = None,
    encoding: str | None = None,
    distributed: bool = False,
    drop_last: bool = False,
) -> ImageLoaders[Preparation]:
    """Make training, validation and test loaders from a segmentation list file.

    Args:
        list_file: Has ``image mask`` on each line.
        size: ``(height, width)``, or the side of a square. The whole image is resized to it, and
            its mask with nearest interpolation.
        batch_size: Images in a batch.
        valid: The fraction used for validation, or a list file of its own.
        test: The fraction used for testing, or a list file of its own.
        folds: For cross-validation: cut what ``test`` leaves into this many parts.
        fold: Which of those parts, from 0, is the validation split.
        seed: Fixes the splits, the order and the augmentation.
        device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.
        num_workers: Processes that read and transform the files. Nothing is cached.
        augment: For training only, before resizing: ``True`` (a left-right flip), ``False``, or a
            v2 transform, which is called once as ``augment(image, mask)`` and must leave the image
            uint8. Pixels that it adds get class 0. For 255, give it
            ``fill={tv_tensors.Mask: 255, "others": 0}``.
        normalize: ``(mean, std)`` or ``"imagenet"``. By default, images stay in 0…1.
        binary: ``True`` gives two classes: values over 127 become 1, and the rest 0. ``False``
            keeps the files' own numbers, so 255 can mean "ignore". By default it is ``True`` if
            the training masks are black (0) and white (255).
        bits: How many bits the 16-bit images use. By default it is fitted on the training split.
        root: The folder that the paths start from. By default, the list file's.
        encoding: The encoding of the list files, such as "gbk".
        distributed: Give each ``torch.distributed`` process its own part of every split.
        drop_last: Leave out the short last batch, in training only.

    Returns:
        ``.train``, ``.valid`` and ``.test``: DataLoaders of RGB float32 ``[B, 3, H, W]``, with
        int64 masks ``[B, H, W]`` of class numbers. Also ``.skipped`` and ``.preparation``.

    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (9, 9)).save(f"{folder}/1.jpg")
    ...     Image.new("L", (9, 9), 7).save(f"{folder}/1.png")
    ...     _ = Path(folder, "all.txt").write_text("1.jpg 1.png")
    ...     images, masks = next(iter(load(f"{folder}/all.txt", 2, valid=0, test=0).train))
    >>> images.shape, masks.tolist()
    (torch.Size([1, 3, 2, 2]), [[[7, 7], [7, 7]]])
    """
    # Check the arguments.
    options = LoaderOptions(batch_size, seed, device, num_workers, distributed, drop_last)
    plan = SplitPlan(valid, test, seed, folds, fold)
    size = height_and_width(size)
    check_bits(bits)
    check_switch("binary", binary or False)
    if normalize is True:
        raise ValueError('normalize=True is not offered here. Give (mean, std) or "imagenet".')
    statistics = check_normalize(normalize)
    random_steps = _random_steps(augment)

    # 1. Read: an (image, mask) pair of paths for each line.
    pairs = {}
    for split, file in lists_by_split(list_file, plan.own).items():
        pairs[split] = read_list(file, root=root, encoding=encoding)
        _check_column_order(file, pairs[split])

    # 2. Split. Copies of an image stay in one split.
    splits, copies = split_samples(pairs, plan)

    # 3. Fit, on the training split. The other splits are only checked.
    bits = bits or fit_bits(splits)
    if binary is None:
        binary = _fit_binary(splits)
    elif binary:
        _check_no_mask_is_emptied(splits)
    steps = [v2.Resize(size), v2.ToDtype(torch.float32, scale=True)]
    steps += [v2.Normalize(*statistics)] if statistics else []
    mean, std = statistics or (None, None)
    # For new images, later. The batches do not need it.
    preparation = Preparation(classes=None, size=size, mean=mean, std=std, bits=bits, crop=False)

    # 4. Datasets. Only the first one augments.
    datasets = [
        SegmentationDataset(splits["train"], v2.Compose(random_steps + steps), binary, bits),
        SegmentationDataset(splits["valid"], v2.Compose(steps), binary, bits),
        SegmentationDataset(splits["test"], v2.Compose(steps), binary, bits),
    ]

    # 5. Loaders. Each stacks `batch_size` items of its dataset into a batch.
    return ImageLoaders(*make_loaders(datasets, options), preparation, copies)


@dataclass(eq=False, repr=False)
class SegmentationDataset(BatchDataset[tuple[Tensor, Tensor]]):
    """A Dataset that reads an image and its mask, and gives both to ``transform`` in one call."""

    pairs: Sequence[tuple[Path, Path]]
    transform: Callable[..., Any]
    binary: bool = False
    bits: int | None = None

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        image_path, mask_path = self.pairs[index]
        image, numbers = read_image(image_path, bits=self.bits), _mask_values(mask_path)
        if self.binary:  # Before the transform, which may add pixels of 255.
            numbers = _is_white(numbers)
        mask = torch.from_numpy(numbers.astype(np.int64))
        if image.shape[1:] != mask.shape:
            raise DataError(
                f"{mask_path}: the mask's height and width are {list(mask.shape)}, but those of "
                f"{image_path.name}, set upright, are {list(image.shape[1:])}.\n"
                "Check that the two belong together, and save them at the same size."
            )
        # `index` is an int with a `.seed` from the sampler, so that a run can be repeated exactly.
        with seeded_by(index), errors_name_file(image_path, image):
            # The type Mask tells v2 to move it with the image, but never to change its numbers.
            image, mask = self.transform(tv_tensors.Image(image), tv_tensors.Mask(mask))
        return image.as_subclass(Tensor), mask.as_subclass(Tensor).long()


def _random_steps(augment: Any) -> list[Any]:
    if isinstance(augment, bool | None):
        return [v2.RandomHorizontalFlip()] if augment else []
    if not callable(augment) or type(augment).__module__ == "torchvision.transforms.transforms":
        raise ValueError(
            f"augment={augment!r} cannot take an image together with its mask. "
            "Give True, False, or a transform from torchvision.transforms.v2."
        )
    return [augment, _check_not_scaled]


def _check_not_scaled(image: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    if getattr(image, "dtype", None) != torch.uint8:
        raise ValueError(
            "augment= must keep the image a uint8 tensor, or training would be scaled unlike "
            "validation. Leave ToDtype and Normalize out of it, and pass normalize=."
        )
    return image, mask


# Reading.


def read_list(
    path: str | Path, *, root: str | Path | None = None, encoding: str | None = None
) -> list[tuple[Path, Path]]:
    """Read a segmentation list file. Every file that it names must exist.

    Args:
        path: The list file. Spaces, a tab or a comma stand between the two paths of a line.
        root: The folder from which its paths start. By default, the list file's folder.
        encoding: Needed unless the file is in UTF-8, UTF-16, GBK or Windows-1252.

    Returns:
        The absolute paths of the image and the mask of each line, in the file's order.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ("my cat.jpg", "my cat.png"):
    ...         Path(folder, name).touch()
    ...     _ = Path(folder, "all.txt").write_text("my cat.jpg my cat.png")
    ...     [path.name for path in read_list(Path(folder, "all.txt"))[0]]
    ['my cat.jpg', 'my cat.png']
    """
    file = Path(os.path.expanduser(path)).absolute()
    folder = file.parent if root is None else Path(os.path.expanduser(root)).absolute()
    form = 'Each line has an image and then its mask, as in "a.jpg a.png". There is no heading.'
    pairs = []
    for number, line in read_lines(file, encoding).items():
        # A name may hold spaces, so the first one ends at its extension.
        rest = after_image(line) or ""
        names = [line.removesuffix(rest), re.sub(f"^{SEPARATOR}", "", rest)]
        names = [name.strip("\"'") for name in names]
        if not all(map(is_image_name, names)) or after_image(names[1]):
            raise DataError(f"{file.name}, line {number}: {quote(line)} is not two paths.\n{form}")
        image, mask = (find_file(name, folder) for name in names)
        if image is None or mask is None:
            problem = missing_image(number, names[1] if image else names[0], [], folder)
            raise DataError(f"{file.name}, line {number}: {problem.message}")
        pairs.append((image, mask))
    if not pairs:
        raise DataError(f"{file.name}: the list is empty.\n{form}")
    return pairs


def read_mask(path: str | Path) -> Tensor:
    """Read the class numbers in a grey or palette image, such as a PNG.

    Args:
        path: The file. A JPEG, or an RGB file with colours, raises ``DataError``.

    Returns:
        int64 ``[H, W]``. No number is scaled or changed, so 255 stays 255.

    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("L", (2, 1), 255).save(f"{folder}/mask.png")
    ...     read_mask(f"{folder}/mask.png")
    tensor([[255, 255]])
    """
    return torch.from_numpy(_mask_values(path).astype(np.int64))


def _mask_values(path: str | Path) -> np.ndarray:
    remedy = "Save each mask as a grey or palette PNG of class numbers, and list it second."
    with opened(path) as file:
        if file.format in ("JPEG", "MPO"):
            raise DataError(f"a JPEG cannot be a mask, because it changes the numbers.\n{remedy}")
        # No `convert`: it would replace a palette's indices, the classes, with their colours.
        numbers = np.atleast_3d(np.asarray(set_upright(file)))
        channels = numbers[..., :-1] if file.mode.endswith("A") else numbers
        if file.mode == "F" or (channels != numbers[..., :1]).any():
            raise DataError(f"this mask holds colours or floats, not class numbers.\n{remedy}")
    return numbers[..., 0]


def _fit_binary(splits: SplitSamples) -> bool:
    """Whether 255 is the object, as in black and white masks, and not the mark for "ignore"."""
    # Up to 25 training masks vote, so that one unusual file cannot decide. Empty ones do not vote.
    # If all are empty, the next split votes.
    for part in splits.values():
        paths = sorted(mask for _, mask in part)
        Random(0).shuffle(paths)
        masks = islice(filter(np.any, map(_mask_values, paths)), 25)
        if votes := [_looks_black_and_white(mask) for mask in masks]:
            break
    if not votes or sum(votes) < len(votes) / 2:
        return False
    for path in (mask for part in splits.values() for _, mask in part):
        if (greys := _greys(_mask_values(path))).size:
            raise DataError(
                f"{path}: the masks that show something look black and white, but this one has "
                f"greys such as {greys.max()}.\nIf 255 is the object, and the greys come from "
                "resizing or editing, pass binary=True. If they are classes, and 255 means "
                '"ignore", pass binary=False.'
            )
    return True


def _check_no_mask_is_emptied(splits: SplitSamples) -> None:
    for path in (mask for part in splits.values() for _, mask in part):
        if (mask := _mask_values(path)).any() and not _is_white(mask).any():
            raise DataError(
                f"{path}: binary=True keeps only values over 127, but this mask's highest is "
                f"{mask.max()}.\nIf the masks hold class numbers, pass binary=False. Otherwise, "
                "save this one with 255 for the object."
            )


def _is_white(mask: np.ndarray) -> np.ndarray:
    return mask if mask.dtype == bool else mask > 127


def _looks_black_and_white(mask: np.ndarray) -> bool:
    """It may have a few stray pixels, or light greys from resizing. Few class numbers reach 200."""
    greys = _greys(mask)
    return bool(greys.size <= (mask == 255).sum() / 100 or 200 <= greys.max() < 255)


def _greys(mask: np.ndarray) -> np.ndarray:
    """The values that are neither black nor white. In a 1-bit file, white is True."""
    white = True if mask.dtype == bool else 255
    return mask[(mask != 0) & (mask != white)]


def _check_column_order(list_file: Path, pairs: list[tuple[Path, Path]]) -> None:
    """A grey image would pass as a mask. But an image has many values, and a mask has few."""

    def has_many_values(path: Path) -> bool:
        with opened(path) as file:
            return len(np.unique(np.asarray(file))) > 32

    sample = pairs[:: math.ceil(len(pairs) / 8)]  # Up to eight, from all over the list.
    swapped = [(a, b) for a, b in sample if has_many_values(b) and not has_many_values(a)]
    if len(swapped) > len(sample) / 2:
        first, second = swapped[0]
        raise DataError(
            f'{list_file.name}: the columns seem swapped: "{first.name}" looks like a mask, and '
            f'"{second.name}" like an image.\nWrite the image first on each line, then its mask.'
        )


# Made-up data for chapter 10.

SCENE_CLASSES = ("background", "trouser", "bag", "sneaker")
_FASHION_LABELS = {1: 1, 2: 8, 3: 7}  # FashionMNIST's own number for each of those objects.


def scenes(
    count: int, *, split: Literal["train", "test"] = "train", seed: int = 0
) -> list[tuple[Tensor, dict[str, Tensor]]]:
    """Paste one to three FashionMNIST objects on each of ``count`` backgrounds, with no overlap.

    Args:
        count: The number of scenes.
        split: The part of ``fashion-mnist-starter`` that the objects come from.
        seed: The same seed gives the same scenes.

    Returns:
        For each scene, a uint8 image ``[3, 48, 64]`` and a dict: ``"mask"``, int64 ``[48, 64]``;
        ``"boxes"``, float32 xyxy ``[N, 4]``; ``"labels"``, int64 ``[N]``. See ``SCENE_CLASSES``.

    >>> image, target = scenes(1)[0]
    >>> image.shape, list(target)
    (torch.Size([3, 48, 64]), ['mask', 'boxes', 'labels'])
    """
    check_count("count", count)
    check_seed(seed)
    clothes, labels = vision.tensors("fashion-mnist-starter", split=split)
    objects = {label: clothes[labels == theirs, 0] for label, theirs in _FASHION_LABELS.items()}
    random = np.random.RandomState(seed)
    return [_scene(objects, random) for _ in range(count)]


def _scene(
    objects: dict[int, Tensor], random: np.random.RandomState
) -> tuple[Tensor, dict[str, Tensor]]:
    image = torch.tensor(random.randint(20, 60, (3, 1, 1)) + random.randint(20, size=(3, 48, 64)))
    mask = torch.zeros(48, 64, dtype=torch.int64)
    boxes: list[Tensor] = []
    labels: list[int] = []
    for label in random.randint(1, 4, size=6).tolist():  # Most tries find their place taken.
        grey = objects[label][random.randint(len(objects[label]))]
        covered = grey > 0.1
        top, left = random.randint(48 - 28 + 1), random.randint(64 - 28 + 1)
        place = mask[top : top + 28, left : left + 28]
        if len(labels) < 3 and not place[covered].any():
            place[covered] = label
            colour = torch.tensor(random.uniform(160, 255, (3, 1)))
            pixels = colour * (0.4 + 0.6 * grey[covered])
            image[:, top : top + 28, left : left + 28][:, covered] = pixels.long()
            # masks_to_boxes gives the last column and row, and a box ends one after them.
            boxes.append(
                masks_to_boxes(covered[None]) + torch.tensor([left, top, left + 1, top + 1])
            )
            labels.append(label)
    return image.byte(), {"mask": mask, "boxes": torch.cat(boxes), "labels": torch.tensor(labels)}
