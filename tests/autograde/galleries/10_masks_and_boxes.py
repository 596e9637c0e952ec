"""Answers to chapter 10: right ones unlike the model's, and wrong ones with their findings."""

import random

import numpy as np
import torch
from torch.nn.functional import interpolate, one_hot
from torch.nn.utils.rnn import pad_sequence
from torchvision import tv_tensors
from torchvision.ops import box_area, box_convert, clip_boxes_to_image
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F


def numbers(mask):
    return torch.tensor(np.array(mask)).long()


def columns(formula, dim=1):
    return lambda boxes: torch.stack(formula(*boxes.unbind(1)), dim)


def in_place(boxes):
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def by_rows(boxes):
    return torch.tensor([[x, y, x + w, y + h] for x, y, w, h in boxes.tolist()])


def collated(targets, join=torch.stack):
    return lambda samples: (join([x for x, _ in samples]), targets([y for _, y in samples]))


def zipped(samples):
    images, targets = zip(*samples, strict=True)
    return torch.stack(images), targets


def padded(targets):
    boxes = pad_sequence([target["boxes"] for target in targets], batch_first=True)
    return [target | {"boxes": each} for target, each in zip(targets, boxes, strict=True)]


def blend(x, weight):
    return weight * x + (1 - weight) * x.roll(1, 0)


def mixed(for_images, for_targets=None, encode=lambda y, classes: one_hot(y, classes).float()):
    return lambda x, y, classes, weight: (
        for_images(x, weight),
        (for_targets or for_images)(encode(y, classes), weight),
    )


def overwritten(images, labels, classes, weight):
    targets = torch.zeros(len(labels), classes)
    for i, label in enumerate(labels):
        targets[i, label] = weight
        targets[i, labels[i - 1]] = 1 - weight
    return blend(images, weight), targets


def nearest(mask, size, mode="nearest"):
    return interpolate(mask[None, None].float(), size, mode=mode)[0, 0].long()


def pair(for_mask=nearest, p=0.5, dim=-1, scale=255, flips_mask=True, **resizing):
    def answer(image, mask, size):
        image, mask = F.resize(image, [size, size], **resizing) / scale, for_mask(mask, size)
        if random.random() < p:
            return image.flip(dim), mask.flip(dim) if flips_mask else mask
        return image, mask

    return answer


def composed(wrap=tv_tensors.Mask, sides=lambda size: (size, size)):
    def answer(image, mask, size):
        steps = [v2.RandomHorizontalFlip(), v2.Resize(sides(size)), v2.ToDtype(torch.float32, True)]
        return v2.Compose(steps)(tv_tensors.Image(image), wrap(mask))

    return answer


def flipped_apart(image, mask, size):
    flip = v2.RandomHorizontalFlip()
    return flip(F.resize(image, [size, size])) / 255, flip(nearest(mask, size))


def cropped(
    shift=lambda top, left: [left, top] * 2,
    clip=lambda boxes, height, width: clip_boxes_to_image(boxes, (height, width)),
    keep=lambda boxes: box_area(boxes) > 0,
    take=lambda labels, kept: labels[kept],
):
    def answer(boxes, labels, top, left, height, width):
        boxes = clip(boxes - torch.tensor(shift(top, left)), height, width)
        return boxes[keep(boxes)], take(labels, keep(boxes))

    return answer


def with_torchvision(boxes, labels, top, left, height, width):
    boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=(200, 200))
    boxes, kept = F.sanitize_bounding_boxes(F.crop(boxes, top, left, height, width))
    return boxes, labels[kept]


def looped(finish, touching=0):
    def answer(boxes, labels, top, left, height, width):
        rows, kept = [], []
        for i, (x1, y1, x2, y2) in enumerate(boxes.tolist()):
            x1, y1 = max(x1 - left, 0), max(y1 - top, 0)
            x2, y2 = min(x2 - left, width), min(y2 - top, height)
            if x2 + touching > x1 and y2 + touching > y1:
                rows.append([x1, y1, x2, y2])
                kept.append(i)
        return finish(torch.tensor(rows)), labels[kept]

    return answer


def one_dict_for_all(targets):
    kept, target = [], {}
    for each in targets:
        target.update(each)
        kept.append(target)
    return kept


def mixes_the_labels(images, labels, classes, weight):
    return blend(images, weight), one_hot(blend(labels, weight).long(), classes).float()


def clamps_first(boxes, labels, top, left, height, width):
    boxes = clip_boxes_to_image(boxes, (height, width))
    return cropped(clip=lambda boxes, *_: boxes)(boxes, labels, top, left, height, width)


def clamps_in_the_old_image(boxes, labels, top, left, height, width):
    corner, size = torch.tensor([left, top] * 2), torch.tensor([width, height] * 2)
    answer = cropped(clip=lambda boxes, *_: boxes.clamp(corner, corner + size))
    return answer(boxes, labels, top, left, height, width)


def keeps_whole_boxes(boxes, labels, top, left, height, width):
    boxes = boxes - torch.tensor([left, top] * 2)
    whole = (boxes == clip_boxes_to_image(boxes, (height, width))).all(1)
    return boxes[whole], labels[whole]


def returns_xywh(*given):
    boxes, labels = cropped()(*given)
    return box_convert(boxes, "xyxy", "xywh"), labels


def crops_the_centre(image, mask, size):
    return pair()(F.center_crop(image, 16), F.center_crop(mask, 16), size)


def returns_the_old_boxes(boxes, labels, *crop):
    kept = cropped()(boxes, torch.arange(len(boxes)), *crop)[1]
    return boxes[kept], labels[kept]


def if_none_is_left(result):
    def answer(boxes, labels, *crop):
        kept = cropped()(boxes, labels, *crop)
        return kept if len(kept[1]) else result(boxes, labels)

    return answer


RIGHT = {
    "mask_to_tensor": [
        lambda mask: F.pil_to_tensor(mask)[0].long(),
        lambda mask: tv_tensors.Mask(mask, dtype=torch.int64).squeeze(0),
        lambda mask: (F.to_image(mask).squeeze() / 255 * 255).round().long(),
    ],
    "xywh_to_xyxy": [
        lambda boxes: box_convert(boxes, "xywh", "xyxy"),
        lambda boxes: in_place(boxes.clone()),
        lambda boxes: by_rows(boxes).reshape(-1, 4),
    ],
    "collate_scenes": [zipped, collated(lambda targets: [dict(each) for each in targets])],
    "mix_up": [
        mixed(lambda x, w: torch.stack([w * x[i] + (1 - w) * x[i - 1] for i in range(len(x))])),
        mixed(lambda x, w: x.roll(1, 0).lerp(x, w), encode=lambda y, n: torch.eye(n)[y]),
        mixed(blend, encode=one_hot),
    ],
    "mended_pair": [
        composed(),
        pair(lambda mask, size: nearest(mask, size, "nearest-exact")),
        pair(interpolation=InterpolationMode.BICUBIC),
    ],
    "crop_boxes": [cropped(), with_torchvision, looped(lambda boxes: boxes.reshape(-1, 4))],
}

WRONG = {
    "mask_to_tensor": [
        (lambda mask: numbers(mask.convert("L")), "mask-colours"),
        (lambda mask: numbers(mask.convert("RGB")), "shape"),
        (lambda mask: F.pil_to_tensor(mask).long(), "shape"),
        (lambda mask: numbers(mask).byte(), "dtype"),
        (lambda mask: numbers(mask) / 255, "dtype mask-divided"),
        (lambda mask: (numbers(mask) / 255).long(), "mask-divided-and-cut"),
        (lambda mask: numbers(mask) % 255, "mask-255-changed"),
        (lambda mask: numbers(mask).unique(return_inverse=True)[1], "mask-renumbered"),
        (lambda mask: (numbers(mask) > 0).long(), "mask-only-0-and-1"),
        (lambda mask: F.to_image(mask)[0].long() * 255, "mask-multiplied"),
        (lambda mask: numbers(mask).reshape(mask.size).T, "mask-reshaped"),
    ],
    "xywh_to_xyxy": [
        (lambda boxes: boxes, "unchanged"),
        (lambda boxes: box_convert(boxes, "cxcywh", "xyxy"), "boxes-from-centre"),
        (lambda boxes: box_convert(boxes, "xyxy", "xywh"), "boxes-converted-backwards"),
        (columns(lambda x, y, w, h: [x, y, x + h, y + w]), "boxes-sides-swapped"),
        (columns(lambda x, y, w, h: [x, y, x + w, y + h], dim=0), "shape"),
        (columns(lambda x, y, w, h: [x, y, x + w, x + h]), "box-converted-otherwise"),
        (in_place, "argument-changed"),
        (by_rows, "shape"),
        (columns(lambda x, y, w, h: [x, y, x + w - 1, y + h - 1]), "boxes-one-short"),
        (columns(lambda x, y, w, h: [x, x + w, y, y + h]), "boxes-xxyy"),
        (columns(lambda x, y, w, h: [x, y, x + w, y - h]), "boxes-y-upwards"),
        (lambda boxes: box_convert(boxes, "xywh", "xyxy").int().float(), "boxes-rounded"),
    ],
    "collate_scenes": [
        (collated(list, join=list), "not-tensor"),
        (collated(list, join=torch.cat), "shape"),
        (collated(padded), "targets-padded"),
        (collated(lambda targets: [each["boxes"] for each in targets]), "target-not-dict"),
        (collated(lambda targets: {"boxes": [y["boxes"] for y in targets]}), "targets-in-one-dict"),
        (collated(lambda targets: [y for y in targets if len(y["boxes"])]), "target-count"),
        (
            lambda samples: zipped([s for s in samples if len(s[1]["boxes"])]),
            "empty-sample-dropped",
        ),
        (lambda samples: zipped(samples[::-1]), "samples-reordered"),
        (torch.utils.data.default_collate, "error targets-in-one-dict"),
        (collated(list, join=lambda images: torch.stack(images) / 255), "images-scaled-again"),
        (collated(lambda targets: torch.cat([y["boxes"] for y in targets])), "targets-not-list"),
        (collated(one_dict_for_all), "target-of-another"),
    ],
    "mix_up": [
        (mixed(lambda x, w: blend(x, 1 - w)), "mix-weights-swapped"),
        (mixed(lambda x, w: w * x + (1 - w) * x.roll(-1, 0)), "mix-with-next"),
        (mixed(lambda x, w: w * x + (1 - w) * x.roll(1)), "mix-rolled-flat"),
        (mixed(blend, lambda y, w: y), "not-mixed"),
        (mixed(blend, encode=lambda y, classes: y), "shape"),
        (mixed(blend, encode=lambda y, classes: one_hot(y)), "shape"),
        (mixed(lambda x, w: blend(x, 0.5)), "mix-other-share"),
        (mixed(lambda x, w: w * x + 1 - w * x.roll(1, 0)), "mix-parentheses"),
        (mixed(lambda x, w: w * x + (1 - w) * x.roll(2, 0)), "mixed-otherwise"),
        (overwritten, "mix-same-class"),
        (mixed(lambda x, w: w * x + (1 - w) * x.roll(1, 1), blend), "mix-rolled-other-dimension"),
        (mixed(lambda x, w: w * x + (1 - w) * x.flip(0)), "mix-with-reversed"),
        (mixed(lambda x, w: w * x + w * x.roll(1, 0)), "mix-sum-not-one"),
        (mixed(lambda x, w: torch.cat([x[:1], blend(x, w)[1:]])), "mix-first-left-out"),
        (mixes_the_labels, "mix-whole-numbers"),
        (mixed(lambda x, w: w * x[1:] + (1 - w) * x[:-1]), "shape:one-sample-lost"),
    ],
    "mended_pair": [
        (flipped_apart, "flipped-apart"),
        (pair(lambda mask, size: nearest(mask, size, "bilinear")), "mask-has-new-numbers"),
        (pair(lambda mask, size: nearest(mask, size) / 255), "mask-divided"),
        (pair(lambda mask, size: nearest(mask, size) // 255), "mask-only-0-and-1"),
        (pair(lambda mask, size: nearest(mask, size)[None]), "shape"),
        (pair(flips_mask=False), "only-one-flipped"),
        (pair(p=0), "pair-flip-share"),
        (pair(dim=-2), "pair-upside-down"),
        (pair(scale=1), "unscaled"),
        (composed(wrap=lambda mask: mask), "shape"),
        (composed(sides=lambda size: size), "shape"),
        (crops_the_centre, "pair-not-whole"),
        (lambda image, mask, size: (image / 255, nearest(mask, size)), "shape:not-resized"),
    ],
    "crop_boxes": [
        (cropped(shift=lambda top, left: 0), "boxes-not-moved"),
        (cropped(shift=lambda top, left: [top, left] * 2), "boxes-moved-crosswise"),
        (cropped(clip=lambda boxes, h, w: boxes), "boxes-not-clamped"),
        (cropped(clip=lambda b, h, w: clip_boxes_to_image(b, (w, h))), "boxes-clamped-crosswise"),
        (cropped(keep=lambda boxes: box_area(boxes) >= 0), "empty-boxes-kept"),
        (cropped(keep=lambda boxes: boxes[:, 2] > boxes[:, 0]), "boxes-tested-one-way"),
        (cropped(keep=lambda boxes: box_area(boxes) > 1000), "box-count"),
        (cropped(take=lambda labels, kept: labels), "labels-not-removed"),
        (cropped(take=lambda labels, kept: labels[: kept.sum()]), "labels-of-other-boxes"),
        (looped(lambda boxes: boxes.reshape(-1, 4), touching=0.5), "touching-boxes-kept"),
        (looped(lambda boxes: boxes), "shape"),
        (cropped(shift=lambda top, left: [-left, -top] * 2), "boxes-moved-backwards"),
        (cropped(shift=lambda top, left: [left, top, 0, 0]), "boxes-one-corner-moved"),
        (cropped(clip=lambda boxes, h, w: boxes.clamp(min=0)), "boxes-clamped-at-0-only"),
        (
            cropped(clip=lambda b, h, w: b.minimum(torch.tensor([w, h] * 2))),
            "boxes-not-clamped-at-0",
        ),
        (
            cropped(clip=lambda b, h, w: clip_boxes_to_image(b, (h - 1, w - 1))),
            "boxes-clamped-one-short",
        ),
        (cropped(clip=lambda boxes, h, w: boxes.clamp(0, w)), "boxes-clamped-at-one-limit"),
        (clamps_first, "boxes-clamped-before-moving"),
        (clamps_in_the_old_image, "boxes-clamped-in-old-image"),
        (keeps_whole_boxes, "cut-boxes-removed"),
        (cropped(keep=lambda boxes: box_area(boxes) == 0), "wrong-boxes-kept empty-boxes-kept"),
        (returns_the_old_boxes, "old-boxes-returned"),
        (returns_xywh, "box-cropped-otherwise"),
        (if_none_is_left(lambda boxes, labels: (boxes, labels)), "empty-boxes-kept"),
        (if_none_is_left(lambda boxes, labels: (torch.zeros(0, 4), labels)), "labels-not-removed"),
    ],
}
