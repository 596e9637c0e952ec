"""Bugs in targets that say where objects are. The data is chapter 10's scenes."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import interpolate
from torch.utils.data import TensorDataset

from autograde.doctor.bug_bank.entry import Pair, Samples, bug, loaders
from autograde.doctor.bug_bank.images import flip

TRAIN, VALID = slice(0, 64), slice(64, None)
WIDTH = 64


@cache
def scenes() -> tuple[Tensor, list[dict[str, Tensor]]]:
    """Images ``[80, 3, 48, 64]`` from 0 to 1, and each one's mask, boxes and labels."""
    from solutions import segmentation

    images, targets = zip(*segmentation.scenes(80), strict=True)
    return torch.stack(images) / 255, list(targets)


def collate(samples: list[Any]) -> tuple[Tensor, list[Any]]:
    """Stack the images, and keep their boxes in a list."""
    images, boxes = zip(*samples, strict=True)
    return torch.stack(images), [{"boxes": each} for each in boxes]


class RandomlyFlipped(Samples):
    """Flips half of the images, and gives their targets to ``flip_target``."""

    def __init__(self, images: Tensor, targets: Any, flip_target: Callable[[Any], Any]) -> None:
        super().__init__(images, targets)
        self.flip_target = flip_target

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image, target = super().__getitem__(index)
        if torch.rand(()) < 0.5:
            return image.flip(-1), self.flip_target(target)
        return image, target


def mirror_x(boxes: Tensor) -> Tensor:
    """Mirror both x values of xyxy boxes. The left edge is then the right one."""
    x1, y1, x2, y2 = boxes.unbind(dim=1)
    return torch.stack([WIDTH - x1, y1, WIDTH - x2, y2], dim=1)


def flip_boxes(boxes: Tensor) -> Tensor:
    """The xyxy boxes of the flipped image."""
    return mirror_x(boxes)[:, [2, 1, 0, 3]]


def _flipped(key: str, flip_target: Callable[[Any], Any], kind: Any = RandomlyFlipped) -> Pair:
    images, targets = scenes()
    chosen = [target[key] for target in targets]
    train = kind(images[TRAIN], chosen[TRAIN], flip_target)
    valid = Samples(images[VALID], chosen[VALID])
    return loaders(train, valid, collate_fn=collate if key == "boxes" else None)


def _with_boxes(images: Tensor, boxes: list[Tensor]) -> Pair:
    datasets = (Samples(images[rows], boxes[rows]) for rows in (TRAIN, VALID))
    return loaders(*datasets, collate_fn=collate)


@bug(finding="loader-target-not-flipped", classes=4)
def mask_not_flipped(broken: bool) -> Pair:
    """The mask is a plain tensor, so a v2 transform flips only the image."""
    return _flipped("mask", torch.clone if broken else torch.fliplr)


@bug(finding="loader-target-not-flipped")
def boxes_not_flipped(broken: bool) -> Pair:
    """The transform is given only the image, so half of the boxes mark the wrong side."""
    return _flipped("boxes", torch.clone if broken else flip_boxes)


@bug(finding="loader-boxes-reversed")
def box_edges_not_swapped(broken: bool) -> Pair:
    """A flip by hand mirrors x1 and x2, and forgets that they must change places."""
    return _flipped("boxes", mirror_x if broken else flip_boxes)


@bug(finding="loader-boxes-xywh")
def xywh_for_xyxy(broken: bool) -> Pair:
    """COCO's boxes go to a model that takes two corners, and are not converted."""
    from torchvision.ops import box_convert

    images, targets = scenes()
    form = "xywh" if broken else "xyxy"
    return _with_boxes(images, [box_convert(each["boxes"], "xyxy", form) for each in targets])


@bug(finding="loader-boxes-empty")
def empty_boxes_kept(broken: bool) -> Pair:
    """Boxes outside the crop are clamped to its edge, and stay in the target with no area."""
    images, targets = scenes()
    boxes = [each["boxes"].minimum(torch.tensor([24, 48, 24, 48])) for each in targets]
    if not broken:
        boxes = [each[each[:, 2] > each[:, 0]] for each in boxes]
    return _with_boxes(images[..., :24], boxes)


def segmented() -> tuple[Tensor, Tensor]:
    """The images, and their masks ``[80, 1, 48, 64]`` of four classes."""
    images, targets = scenes()
    return images, torch.stack([target["mask"][None] for target in targets])


@bug(
    finding="loader-mask-blended",
    classes=4,
    report="https://github.com/huggingface/datasets/issues/6865",
)
def mask_interpolated(broken: bool) -> Pair:
    """Bilinear resizing blends neighbouring class numbers into values that are no class."""
    x, masks = segmented()
    x = interpolate(x, 24, mode="bilinear")
    masks = interpolate(masks.float(), 24, mode="bilinear" if broken else "nearest")
    return loaders(*(TensorDataset(x[rows], masks[rows]) for rows in (TRAIN, VALID)))


@bug(
    finding="loader-mask-scaled",
    classes=4,
    report="https://github.com/pytorch/pytorch/issues/53959",
)
def mask_scaled(broken: bool) -> Pair:
    """ToTensor divides a mask by 255 too, so that .long() later turns every class into 0."""
    x, masks = segmented()
    masks = masks / 255 if broken else masks
    return loaders(*(TensorDataset(x[rows], masks[rows]) for rows in (TRAIN, VALID)))


class _FlippedApart(RandomlyFlipped):
    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return flip(self.inputs[index]), flip(self.targets[index])


@bug(
    finding="loader-mask-misaligned",
    classes=4,
    report="https://github.com/thuanz123/realfill/issues/4",
)
def mask_augmented_apart(broken: bool) -> Pair:
    """A random flip is called once for the image and once for its mask, and draws twice."""
    return _flipped("mask", torch.fliplr, _FlippedApart if broken else RandomlyFlipped)


@bug(
    finding="loader-boxes-outside",
    report="https://github.com/albumentations-team/albumentations/issues/1363",
)
def boxes_not_resized(broken: bool) -> Pair:
    """The image is shrunk, and its boxes keep the coordinates of the original."""
    images, targets = scenes()
    boxes = [target["boxes"] / (1 if broken else 2) for target in targets]
    return _with_boxes(interpolate(images, scale_factor=0.5), boxes)
