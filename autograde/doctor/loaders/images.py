"""Checks of images, and of the masks and boxes that belong to them."""

import math
import re
from collections.abc import Iterator

import numpy as np

from autograde.doctor.loaders.batches import MOST_EXAMPLES, Field, channels_first
from autograde.doctor.loaders.splits import Remark, Split

_MASK_NAME = re.compile(r"mask|seg", re.IGNORECASE)
_BOXES_NAME = re.compile(r"boxes$", re.IGNORECASE)


def _images(split: Split) -> Field | None:
    """The first field of images (not of masks), if they all have the same number of channels."""
    fields = (field for field in split.inputs if field.is_image)
    field = min(fields, key=lambda field: bool(_MASK_NAME.search(field.name)), default=None)
    if field is None or len({ranges.shape for ranges in field.channel_ranges}) > 1:
        return None
    return field if field.has_values else None


def _sides(image: np.ndarray) -> tuple[int, ...]:
    images = channels_first(image[None])
    return () if images is None else images.shape[2:]


def check_pixel_range(split: Split) -> Iterator[Remark]:
    """Pixels are divided by 255 once, and normalised at most once."""
    if (field := _images(split)) is None:
        return
    details = {"field": field.name, "low": field.low, "high": field.high}
    if not field.is_float:
        if field.dtypes[0] == "uint8" and field.high > 1:
            yield split.problem("note", "pixels-bytes", **details)
        return
    ranges = np.array(field.channel_ranges)
    lows, highs = np.fmin.reduce(ranges[:, 0]), np.fmax.reduce(ranges[:, 1])
    values = np.concatenate(field.some_values[:8])
    # Spectrograms and depth maps have one channel too, but more than 256 levels.
    are_pixels = len(lows) == 3 or len(np.unique(values)) <= 256
    # Normalize divides by 0.1 at the least, which takes 255 to 2,550 and 1/255 to 0.04.
    if field.low >= -5 and field.high > 32:
        if (are_pixels and field.high <= 2550) or 254 <= field.high <= 255.01:
            yield split.problem("warning", "pixels-unscaled", **details)
    elif 0.001 < (highs - lows).max() <= 0.04 and abs(field.low) <= 5:
        if are_pixels or (field.low >= 0 and 0.9 < field.high * 255 < 1.001):
            yield split.problem("warning", "pixels-scaled-twice", **details)
    else:
        # Once, the standard deviation is about 1. Twice, it is 1/std: from 3 to 10. With only
        # the mean subtracted from 0…255, as some old models want, it is above 15.
        is_wide = field.low < 0 < field.high and field.high - field.low > 8
        twice_by_halves = field.high <= 1.001 and np.allclose(lows, -3, atol=1e-3)
        if (are_pixels and is_wide and 1.8 < values.std() < 15) or twice_by_halves:
            yield split.problem("warning", "pixels-normalised-twice", **details)


def check_pixel_order(split: Split) -> Iterator[Remark]:
    """Neighbouring pixels are alike. After a wrong reshape, undoing it makes them more alike."""
    if (field := _images(split)) is None or len(field.channel_ranges[0][0]) == 1:
        return
    votes = []
    for example in field.examples[:16]:
        if (images := channels_first(example[None].astype(np.float32))) is None:
            continue
        channels, height, width = images.shape[1:]
        if example.shape[0] == channels:
            undone = example.reshape(height, width, channels).transpose(2, 0, 1)
        else:
            undone = example.reshape(channels, height, width)
        votes.append(_roughness(undone.astype(np.float32)) < 0.7 * _roughness(images[0]))
    if sum(votes) > 0.75 * len(votes):
        yield split.problem("error", "pixels-scrambled", field=field.name)


def _roughness(image: np.ndarray) -> float:
    return sum(float(abs(np.diff(image, axis=axis)).mean()) for axis in (1, 2))


def check_blank_images(split: Split) -> Iterator[Remark]:
    """No images are one flat colour, as the stand-ins for unreadable files are."""
    if (field := _images(split)) is None:
        return
    ranges = np.array(field.channel_ranges)
    blank = np.flatnonzero((ranges[:, 0] == ranges[:, 1]).all(axis=1))
    if not len(blank) or len(set(field.fingerprints)) == 1:  # All equal is another finding.
        return
    # A crop or a scan may show only background, but then rarely, or always with the same label.
    labels = split.target.all_rows if split.target and split.target.is_one_number else None
    has_many_labels = (
        labels is not None and len(labels) == len(ranges) and len(np.unique(labels[blank])) > 1
    )
    is_grave = has_many_labels and len(blank) >= max(3, 0.03 * len(ranges))
    counts = {"count": len(blank), "samples": len(ranges)}
    yield split.problem(
        "warning" if is_grave else "note", "blank-images", field=field.name, **counts
    )


def _mask(split: Split) -> Field | None:
    """The field with one target value for each pixel of the image."""
    if (images := _images(split)) is None or not (sides := _sides(images.examples[0])):
        return None
    for field in split.seen.fields.values():
        is_named = field is split.target or _MASK_NAME.search(field.name)
        has_their_size = field.examples and field.examples[0].squeeze().shape == sides
        if is_named and has_their_size and field is not images:
            return field
    return None


def check_mask_values(split: Split) -> Iterator[Remark]:
    """A segmentation mask holds class numbers, neither scaled nor blended."""
    if (field := _mask(split)) is None or not field.is_float or field.is_whole:
        return
    values = np.concatenate(field.some_values)
    levels = np.unique(values[values != 1]) * 255  # 255 marks the pixels to ignore.
    is_whole = values % 1 == 0
    if np.allclose(levels, levels.round(), atol=1e-3) and field.low >= 0:
        if levels.max() < (split.classes or 32) - 0.5:
            yield split.problem("warning", "mask-scaled", field=field.name, high=field.high)
    # Heat maps and mattes are mostly 0 or 1 too, so it takes a class above 1, or `classes`.
    elif is_whole.mean() > 0.5 and (split.classes or (values[is_whole] > 1).mean() > 0.05):
        yield split.problem("warning", "mask-blended", field=field.name)


def _boxes(split: Split) -> list[Field]:
    """The fields with four numbers for each object."""
    return [
        field
        for name, field in split.seen.fields.items()
        if _BOXES_NAME.search(name)
        and all(boxes.shape[-1:] == (4,) for boxes in field.examples if boxes.size)
    ]


def check_targets_follow_image(split: Split) -> Iterator[Remark]:
    """When the same image comes again its mask has not moved, and a flip moves its target too."""
    images, mask = _images(split), _mask(split)
    targets = [*([mask] if mask else []), *_boxes(split)]
    if not (split.is_training and split.ran_twice and split.plans and images and targets):
        return
    steps = split.plans[0].steps[: math.ceil(MOST_EXAMPLES / split.first.sizes[0])]
    passes = [split.read_with(steps=steps).fields for _ in range(2)]
    for target in targets:
        names = images.name, target.name
        if not all(name in fields for fields in passes for name in names):
            continue
        moved, stayed = 0, []
        examples = (fields[name].examples for name in names for fields in passes)
        for image, again, ours, theirs in zip(*examples, strict=False):
            is_same = np.array_equal(ours, theirs)
            if np.array_equal(image, again):
                # A mask that is drawn at random, as for inpainting, changes its sum too.
                moved += target is mask and not is_same and np.isclose(ours.sum(), theirs.sum())
            elif _is_mirrored(image, again) and _is_lopsided(
                ours, image, are_boxes=target is not mask
            ):
                stayed.append(is_same)
        if moved >= 3:
            yield split.problem("warning", "mask-misaligned", field=target.name)
        elif len(stayed) >= 3 and all(stayed):
            yield split.problem("warning", "target-not-flipped", field=target.name)


def _is_mirrored(image: np.ndarray, other: np.ndarray) -> bool:
    first, second = channels_first(image[None]), channels_first(other[None])
    return first is not None and second is not None and np.array_equal(first[..., ::-1], second)


def _is_lopsided(target: np.ndarray, image: np.ndarray, *, are_boxes: bool) -> bool:
    """Whether a flip must change the target. For boxes, that must hold in every usual format."""
    if not are_boxes:
        return not np.array_equal(target.squeeze(), target.squeeze()[:, ::-1])
    boxes = _without_padding(target)
    if len(boxes) == 0:
        return False
    x, y, third, fourth = boxes.mean(axis=0) / (1 if boxes.max() <= 1 else _sides(image)[1])
    return all(abs(twice - 1) > 0.05 for twice in (x + third, 2 * x + third, 2 * x, y + fourth))


def _without_padding(boxes: np.ndarray) -> np.ndarray:
    rows = boxes.reshape(-1, 4).astype(float)
    return rows[np.ptp(rows, axis=1) > 0]


def check_boxes(split: Split) -> Iterator[Remark]:
    """Training's boxes fit their images. Evaluation may keep those of the original size."""
    if not split.is_training or (images := _images(split)) is None:
        return
    for field in _boxes(split):
        samples = [
            (_without_padding(boxes), sides)
            for image, boxes in zip(images.examples, field.examples, strict=False)
            if (sides := _sides(image))
        ]
        outside = [boxes.max() > 1.25 * max(sides) for boxes, sides in samples if boxes.size]
        if sum(outside) > 0.1 * len(outside):
            counts = {"count": int(sum(outside)), "samples": len(outside)}
            yield split.problem("warning", "boxes-outside", field=field.name, **counts)

        # A box in pixels ends after it begins, unless another format than xyxy fits.
        rows = [[*box, *sides[::-1]] for boxes, sides in samples for box in boxes]
        if not rows or field.high <= 2:  # Fractions of the image are usually cxcywh.
            continue
        first, second, size = np.split(np.array(rows), 3, axis=1)
        backwards = int((second < first).any(axis=1).sum())
        empty = int((second == first).any(axis=1).sum())
        fit_xywh, fit_cxcywh = (
            ((start >= -1) & (start + second <= size + 1)).all(axis=1).mean()
            for start in (first, first - second / 2)
        )
        details = {"field": field.name, "boxes": len(rows)}
        if not backwards and empty >= 3:
            yield split.problem("warning", "boxes-empty", count=empty, **details)
        elif backwards >= max(3, 0.1 * len(rows)):
            if max(fit_xywh, fit_cxcywh) < 0.6:
                yield split.problem("warning", "boxes-reversed", count=backwards, **details)
            elif fit_xywh == 1 > fit_cxcywh:
                yield split.problem("note", "boxes-xywh", count=backwards, **details)
