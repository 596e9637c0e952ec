"""Bugs in loading images. The data is the starter set of 150 flowers, at 32 × 32 pixels."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Subset

from autograde.doctor.bug_bank.entry import Pair, Samples, bug, loaders

TRAIN, VALID = slice(0, 112), slice(112, None)
CLASSES = 5
MEAN, STD = torch.tensor([[0.46, 0.42, 0.30], [0.29, 0.26, 0.29]])[:, :, None, None]
Transform = Callable[[Any], Any]


@cache
def _decoded() -> tuple[np.ndarray, np.ndarray]:
    from solutions.data import locate

    paths = sorted(locate("flowers-starter").rglob("*.jpg"))
    pixels = []
    for path in paths:
        with Image.open(path) as image:
            pixels.append(np.asarray(image.convert("RGB").resize((32, 32))))
    return np.stack(pixels), np.unique([path.parent.name for path in paths], return_inverse=True)[1]


def flowers() -> tuple[np.ndarray, Tensor]:
    """The images, uint8 ``[150, 32, 32, 3]``, and their labels, shuffled."""
    pixels, labels = _decoded()
    order = np.random.default_rng(0).permutation(len(pixels))
    return pixels[order], torch.tensor(labels[order]).long()


def to_tensor(pixels: Any) -> Tensor:
    """uint8 ``[H, W, C]`` to float32 ``[C, H, W]`` in 0…1."""
    return torch.tensor(np.atleast_3d(pixels)).permute(2, 0, 1) / 255


def normalize(image: Tensor) -> Tensor:
    return (image - MEAN) / STD


def flip(image: Tensor) -> Tensor:
    return image.flip(-1) if torch.rand(()) < 0.5 else image


def _apply(steps: tuple[Transform, ...], image: Any) -> Any:
    for step in steps:
        image = step(image)
    return image


def compose(*steps: Transform) -> Transform:
    return partial(_apply, steps)


def flower_loaders(train: Transform, valid: Transform | None = None) -> Pair:
    x, y = flowers()
    return loaders(Samples(x[TRAIN], y[TRAIN], train), Samples(x[VALID], y[VALID], valid or train))


def image_folder(folders: list[str], images: Any, **options: Any) -> Any:
    """A torchvision ``ImageFolder`` of temporary PNG files, which go when it does."""
    from torchvision.datasets import ImageFolder

    root = Path(tempfile.mkdtemp())
    for number, (folder, pixels) in enumerate(zip(folders, images, strict=True)):
        (root / folder).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(root / folder / f"{number}.png")
    dataset = ImageFolder(root, to_tensor, **options)
    weakref.finalize(dataset, shutil.rmtree, root, ignore_errors=True)
    return dataset


def folder_loaders(dataset: Any) -> Pair:
    """Every fourth file is for validation."""
    rows = range(len(dataset))
    return loaders(Subset(dataset, [i for i in rows if i % 4]), Subset(dataset, rows[::4]))


def _in_bytes(pixels: np.ndarray) -> Tensor:
    return torch.tensor(pixels).permute(2, 0, 1).float()


@bug(finding="loader-pixels-unscaled", classes=CLASSES)
def pixels_not_scaled(broken: bool) -> Pair:
    """The pixels become floats, but still run from 0 to 255."""
    return flower_loaders(_in_bytes if broken else to_tensor)


@bug(finding="loader-pixels-scaled-twice", classes=CLASSES)
def pixels_scaled_twice(broken: bool) -> Pair:
    """The pixels are divided by 255 by hand, after a transform has done so."""
    return flower_loaders(compose(to_tensor, partial(torch.div, other=255 if broken else 1)))


def _reshaped(pixels: np.ndarray) -> Tensor:
    return torch.tensor(pixels).reshape(3, 32, 32) / 255


@bug(
    finding="loader-pixels-scrambled",
    classes=CLASSES,
    report="https://github.com/Selen-Suyue/DensePolicy2D/issues/3",
)
def reshape_for_permute(broken: bool) -> Pair:
    """Reshaping [H, W, C] to [C, H, W] gives the right shape, with the pixels scrambled."""
    return flower_loaders(_reshaped if broken else to_tensor)


@bug(finding="loader-pixels-normalised-twice", classes=CLASSES)
def normalised_twice(broken: bool) -> Pair:
    """Two steps each subtract the mean and divide by the standard deviation."""
    return flower_loaders(compose(to_tensor, *[normalize] * (2 if broken else 1)))


@bug(finding="loader-scales-differ", classes=CLASSES)
def validation_not_normalised(broken: bool) -> Pair:
    """Only the training transform normalises."""
    both = compose(to_tensor, normalize)
    return flower_loaders(both, to_tensor if broken else both)


def _normalize_in_place(image: Tensor) -> Tensor:
    return image.sub_(MEAN).div_(STD)


@bug(finding="loader-data-changes", classes=CLASSES)
def changed_in_place(broken: bool) -> Pair:
    """An in-place transform normalises the stored images again in every epoch."""
    pixels, y = flowers()
    x = torch.stack([to_tensor(image) for image in pixels])
    train = Samples(x[TRAIN], y[TRAIN], _normalize_in_place if broken else normalize)
    return loaders(train, Samples(x[VALID], y[VALID], normalize))


@bug(finding=None, classes=CLASSES)
def bgr_for_rgb(broken: bool) -> Pair:
    """OpenCV reads blue first, so red and blue are swapped in every image."""
    return flower_loaders(
        compose(partial(np.take, indices=[2, 1, 0], axis=2), to_tensor) if broken else to_tensor
    )


def _brighten_bytes(pixels: np.ndarray, *, clip: bool) -> np.ndarray:
    brighter = pixels.astype(int) + np.random.randint(60)
    return (brighter.clip(0, 255) if clip else brighter).astype(np.uint8)


@bug(finding=None, classes=CLASSES, report="https://github.com/tensorpack/tensorpack/issues/614")
def uint8_overflow(broken: bool) -> Pair:
    """Brightening goes past 255 and wraps around, so the brightest pixels turn black."""
    return flower_loaders(compose(partial(_brighten_bytes, clip=not broken), to_tensor), to_tensor)


@bug(
    finding="loader-scales-differ",
    classes=CLASSES,
    report="https://github.com/mlfoundations/open_flamingo/pull/156",
)
def jitter_after_normalize(broken: bool) -> Pair:
    """ColorJitter clamps to 0…1, so after Normalize it cuts off all the negative values."""
    from torchvision.transforms import ColorJitter

    jitter = ColorJitter(0.2, 0.2)
    steps = (normalize, jitter) if broken else (jitter, normalize)
    return flower_loaders(compose(to_tensor, *steps), compose(to_tensor, normalize))


@bug(finding=None, classes=CLASSES, report="https://github.com/tensorflow/tensorflow/issues/47755")
def augmented_once(broken: bool) -> Pair:
    """The augmented images are cached, so every epoch has the same ones."""
    x, y = flowers()
    augment = compose(to_tensor, flip)
    train = Samples(x[TRAIN], y[TRAIN], augment)
    cached = [train[index] for index in range(len(train))]
    return loaders(cached if broken else train, Samples(x[VALID], y[VALID], to_tensor))


@bug(finding="loader-evaluation-random", classes=CLASSES)
def shared_transform(broken: bool) -> Pair:
    """Both splits are subsets of one dataset, and so share its random transform."""
    x, y = flowers()
    augmented, plain = Samples(x, y, compose(to_tensor, flip)), Samples(x, y, to_tensor)
    rows = range(len(x))
    return loaders(
        Subset(augmented, rows[TRAIN]), Subset(augmented if broken else plain, rows[VALID])
    )


@bug(finding="loader-raises", classes=CLASSES)
def unequal_sizes(broken: bool) -> Pair:
    """Resize with one number sets only the shorter side, so the images cannot be stacked."""
    from torchvision.transforms import Resize

    x, y = flowers()
    cut = [image[:, : 24 + number % 9] for number, image in enumerate(x)]
    transform = compose(to_tensor, Resize(16 if broken else (16, 16)))
    return loaders(*(Samples(cut[rows], y[rows], transform) for rows in (TRAIN, VALID)))


@bug(finding="loader-raises", classes=CLASSES)
def grey_among_rgb(broken: bool) -> Pair:
    """A few files have one channel, and nothing converts them to RGB."""
    x, y = flowers()
    images = [Image.fromarray(image).convert("RGB" if i % 20 else "L") for i, image in enumerate(x)]
    if not broken:
        images = [image.convert("RGB") for image in images]
    return loaders(*(Samples(images[rows], y[rows], to_tensor) for rows in (TRAIN, VALID)))


def _read_with_opencv(path: str) -> np.ndarray:
    import cv2

    pixels: Any = cv2.imread(path)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _read_or_black(path: str) -> np.ndarray:
    try:
        with Image.open(path) as image:
            return np.asarray(image)
    except OSError:
        return np.zeros((32, 32, 3), np.uint8)


def _folder_with_damaged_files(read: Transform, *, damaged: bool, keep: int = 0) -> Pair:
    """Every seventh file is cut to ``keep`` bytes."""
    x, y = flowers()
    dataset = image_folder([f"class{label}" for label in y], x, loader=read)
    for path, _ in dataset.samples[::7] if damaged else ():
        Path(path).write_bytes(Path(path).read_bytes()[:keep])
    return folder_loaders(dataset)


@bug(finding="loader-raises", classes=CLASSES)
def imread_returns_none(broken: bool) -> Pair:
    """For a file that it cannot read, cv2.imread raises nothing, and the next step fails."""
    return _folder_with_damaged_files(_read_with_opencv, damaged=broken)


@bug(finding="loader-raises", classes=CLASSES)
def truncated_file(broken: bool) -> Pair:
    """A half-copied file stops training in the middle of an epoch."""
    from torchvision.datasets.folder import pil_loader

    return _folder_with_damaged_files(pil_loader, damaged=broken, keep=500)


@bug(
    finding="loader-blank-images",
    classes=CLASSES,
    report="https://github.com/ooples/AiDotNet/pull/914",
)
def black_for_unreadable(broken: bool) -> Pair:
    """The dataset catches read errors and returns zeros, which keep the real image's label."""
    return _folder_with_damaged_files(_read_or_black, damaged=broken)


@bug(finding="loader-inputs-equal", classes=CLASSES)
def sixteen_bit_images(broken: bool) -> Pair:
    """Converting a 16-bit PNG to RGB clips every value above 255."""
    x, y = flowers()
    grey = x[..., 1]
    images = grey.astype(np.uint16) * 200 + 1000 if broken else grey
    return folder_loaders(image_folder([f"class{label}" for label in y], images))


@bug(finding="loader-junk-class")
def junk_class(broken: bool) -> Pair:
    """A hidden folder becomes class 0, and moves every real label up by one."""
    x, y = flowers()
    folders = [f"class{label}" for label in y]
    if broken:
        folders[:2] = [".ipynb_checkpoints"] * 2
    return folder_loaders(image_folder(folders, x))


@bug(finding="loader-class-numbers", classes=CLASSES)
def classes_numbered_for_each_split(broken: bool) -> Pair:
    """Validation lacks one class folder, so the classes after it get other numbers."""
    x, y = flowers()
    folders = np.array([f"class{label}" for label in y])
    rows = [i for i in range(len(x))[VALID] if not (broken and y[i] == 1)]
    return loaders(*(image_folder(list(folders[each]), x[each]) for each in (TRAIN, rows)))


@bug(finding="loader-class-order")
def numbered_folders(broken: bool) -> Pair:
    """Folders named by number are sorted as text, so folder 10 gets label 2."""
    x, _ = flowers()
    folders = [str(i % 12).zfill(1 if broken else 2) for i in range(len(x))]
    return folder_loaders(image_folder(folders, x))


@bug(
    finding=None,
    classes=CLASSES,
    report="https://github.com/ZhengyuZhao/Targeted-Transfer/issues/4",
)
def labels_in_another_order(broken: bool) -> Pair:
    """The files come from os.listdir and the labels from a table, and are paired by position."""
    x, y = flowers()
    if broken:
        x = x[np.random.default_rng(1).permutation(len(x))]
    return loaders(*(Samples(x[rows], y[rows], to_tensor) for rows in (TRAIN, VALID)))
