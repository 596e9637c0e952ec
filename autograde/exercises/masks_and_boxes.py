"""The checks of chapter 10: masks and boxes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from PIL import Image

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges


def _as_shape(got: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A wrong shape is not held against the values too."""
    return got.T if got.shape == shape[::-1] != shape else got.reshape(shape)


def _empty_boxes(seen: Record) -> Iterator[Finding]:
    """What no boxes must look like."""
    return criteria.array(seen, "boxes", shape=(0, 4), dtype="torch.float32", cause="no-boxes")


# mask_to_tensor(mask)


def _mask_cases(random: np.random.Generator) -> Iterator[Case]:
    for has_palette in (False, True):
        classes = [0, 1, *random.choice(range(3, 20), 3, replace=False), 255]
        shape = int(random.integers(8, 12)), int(random.integers(14, 20))
        mask = random.permutation(np.resize(classes, np.prod(shape))).reshape(shape)
        palette = random.integers(30, 256, 768).tolist() if has_palette else None
        yield {"mask": mask.astype(np.uint8), "palette": palette}


def _mask_file(case: Case) -> Image.Image:
    image = Image.fromarray(case["mask"])
    if case["palette"]:
        image.putpalette(case["palette"])
    return image


def _mask_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"mask": _mask_file(case)})


@judges("mask_to_tensor", _mask_cases, _mask_probe, shape=1, dtype=1, content=2)
def _mask_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen, want = record["result"], case["mask"].astype(np.int64)
    got = criteria.values_of(seen, "mask values")
    cause = "mask-as-rgb" if got.size == 3 * want.size else None
    cause = "mask-has-channel" if got.shape == (1, *want.shape) else cause
    yield from criteria.laid_out(seen, "mask values", want.shape, "torch.int64", cause=cause)

    grey = np.array(_mask_file(case).convert("L"))
    suspects = {
        "right": want,
        "mask-colours": grey,
        "mask-divided": want / 255,
        "mask-divided-and-cut": want // 255,
        "mask-renumbered": np.unique(want, return_inverse=True)[1],
        "mask-multiplied": want * 255,
        "mask-reshaped": want.reshape(want.shape[::-1]).T,
    }
    mistake = criteria.identify(_as_shape(got, want.shape), suspects)
    got = got.reshape(want.shape)
    mistake = mistake or criteria.identify(got, suspects)
    colours = np.array(_mask_file(case).convert("RGB")).transpose(2, 0, 1)
    if mistake is None and any(criteria.close(got, channel) for channel in colours):
        mistake = "mask-colours"
    if mistake is None and criteria.close(got[want != 255], want[want != 255]):
        mistake = "mask-255-changed"
    if mistake is None and got.dtype.kind in "biu" and 0 <= got.min() <= got.max() <= 1:
        mistake = "mask-only-0-and-1"
    if mistake is None:
        raise criteria.untraceable("mask values")
    elif mistake != "right":
        yield Finding("content", mistake)


# xywh_to_xyxy(boxes)


def _convert_cases(random: np.random.Generator) -> Iterator[Case]:
    for count in (6, 1):
        # No two numbers are equal, and none is whole.
        numbers = random.permutation(np.arange(5, 90))[: 4 * count] + 0.25
        yield {"boxes": numbers.reshape(count, 4).astype(np.float32), "about": "box-per-row"}
    yield {"boxes": np.zeros((0, 4), np.float32), "about": "given-no-boxes"}


@judges("xywh_to_xyxy", _convert_cases, probes.call_with_tensors, shape=1, content=2, behaviour=1)
def _convert_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen, given = record["result"], case["boxes"]
    if not len(given):
        yield from _empty_boxes(seen)
        return
    got = criteria.values_of(seen, "boxes")
    cause = "boxes-stacked-as-rows" if got.size == given.size else "box-per-row"
    yield from criteria.laid_out(seen, "boxes", given.shape, cause=cause)

    x, y, w, h = given.T
    columns = {
        "right": (x, y, x + w, y + h),
        "unchanged": (x, y, w, h),
        "boxes-converted-backwards": (x, y, w - x, h - y),
        "boxes-from-centre": (x - w / 2, y - h / 2, x + w / 2, y + h / 2),
        "boxes-sides-swapped": (x, y, x + h, y + w),
        "boxes-one-short": (x, y, x + w - 1, y + h - 1),
        "boxes-xxyy": (x, x + w, y, y + h),
        "boxes-y-upwards": (x, y, x + w, y - h),
        "boxes-rounded": tuple(np.floor([x, y, x + w, y + h])),
    }
    suspects = {name: np.stack(each, axis=1) for name, each in columns.items()}
    rows = _as_shape(got, given.shape)
    mistake = criteria.identify(rows, suspects)
    if not mistake and got.shape != given.shape:  # The columns may have been joined end to end.
        mistake = criteria.identify(got.reshape(4, -1).T, suspects)
    if mistake == "unchanged":
        yield Finding("content", mistake, {"what": "boxes"}).fatal()
    elif not mistake:
        yield _other_box("box-converted-otherwise", given, rows, suspects["right"]).fatal()
    elif mistake != "right":
        yield Finding("content", mistake)
    yield from criteria.untouched(record)


def _other_box(finding: str, given: np.ndarray, got: np.ndarray, want: np.ndarray) -> Finding:
    """A finding that shows the first wrong box."""
    row = next(row for row in range(len(want)) if not criteria.close(got[row], want[row]))
    boxes = {"given": given[row], "got": got[row], "expected": want[row]}
    return Finding("content", finding, {name: _written(box) for name, box in boxes.items()})


def _written(box: np.ndarray) -> str:
    return "[" + ", ".join(f"{float(number):g}" for number in box) + "]"


# collate_scenes(samples)


def _collate_cases(random: np.random.Generator) -> Iterator[Case]:
    for counts in ([2, 3, 1, 4, 1], [2, 0, 1, 2], [2, 2], [3]):
        corners = [random.integers(0, 5, (count, 2)) for count in counts]
        yield {
            "images": random.random((len(counts), 3, 8, 10), dtype=np.float32),
            "boxes": [np.hstack([each, each + 3]).astype(np.float32) for each in corners],
            "labels": [random.integers(1, 50, count) for count in counts],
            "about": "samples-are-pairs",
        }


def _collate_probe(answer: Any, case: Case) -> Record:
    samples = [
        (torch.tensor(image), {"boxes": torch.tensor(boxes), "labels": torch.tensor(labels)})
        for image, boxes, labels in zip(case["images"], case["boxes"], case["labels"], strict=True)
    ]
    return probes.call(answer, {"samples": samples})


@judges("collate_scenes", _collate_cases, _collate_probe, shape=1, dtype=1, content=2)
def _collate_judge(case: Case, record: Record) -> Iterator[Finding]:
    images, targets = criteria.parts(record["result"], 2, "images and targets")
    if targets["kind"] == "tensor" and images["kind"] == "sequence":
        yield Finding("shape", "pair-swapped", {"what": "images and targets"}).fatal()
    want, got = case["images"], criteria.values_of(images, "images")
    has_boxes = [len(boxes) > 0 for boxes in case["boxes"]]
    if not all(has_boxes) and criteria.close(got, want[has_boxes]):
        yield Finding("content", "empty-sample-dropped")
        return
    yield from criteria.laid_out(images, "images", want.shape)
    if criteria.close(got, want / 255, 1e-7):
        yield Finding("content", "images-scaled-again")
    elif got.shape == want.shape and not criteria.close(got, want):
        is_moved = criteria.close(np.sort(got, axis=0), np.sort(want, axis=0))
        finding = Finding(
            "content", "samples-reordered" if is_moved else "untraceable", {"what": "images"}
        )
        yield finding.fatal()
    yield from _targets_kept(targets, case)
    yield from criteria.untouched(record)


def _targets_kept(targets: Record, case: Case) -> Iterator[Finding]:
    if targets["kind"] != "sequence":
        mistake = "targets-in-one-dict" if targets["kind"] == "mapping" else "targets-not-list"
        yield Finding("content", mistake, {"got": targets["type"]})
        return
    if len(targets["items"]) != len(case["boxes"]):
        yield Finding(
            "content", "target-count", {"got": len(targets["items"]), "want": len(case["boxes"])}
        )
        return
    for index, target in enumerate(targets["items"]):
        keys = [key.get("text") for key in target.get("keys", ())]
        if not {"boxes", "labels"} <= set(keys):
            yield Finding("content", "target-not-dict", {"got": target["type"]})
            return
        for name, dtype in (("boxes", "torch.float32"), ("labels", "torch.int64")):
            seen, want = target["items"][keys.index(name)], case[name][index]
            got = criteria.values_of(seen, name)
            if not criteria.close(got, want):
                is_padded = got.ndim == want.ndim and criteria.close(got[: len(want)], want)
                yield Finding("content", "targets-padded" if is_padded else "target-of-another")
                return
            yield from criteria.array(seen, name, shape=want.shape, dtype=dtype)


# mix_up(images, labels, classes, weight)


def _mix_cases(random: np.random.Generator) -> Iterator[Case]:
    for low, high in ((0.6, 0.9), (0.1, 0.4)):
        classes = int(random.integers(7, 10))
        # Two neighbours share a class, and the last class is not in the batch.
        labels = random.permutation(classes - 1)[[0, 1, 1, 2, 3, 4]]
        images = random.random((6, 3, 4, 5), dtype=np.float32)
        weight = round(float(random.uniform(low, high)), 2)
        yield {"images": images, "labels": labels, "classes": classes, "weight": weight}


@judges("mix_up", _mix_cases, probes.call_with_tensors, shape=1, dtype=1, content=2)
def _mix_judge(case: Case, record: Record) -> Iterator[Finding]:
    images, targets = criteria.parts(record["result"], 2, "images and targets")
    source, weight = case["images"], case["weight"]
    one_hot = np.eye(case["classes"])[case["labels"]]
    if criteria.values_of(targets, "targets").shape == source.shape:
        yield Finding("shape", "pair-swapped", {"what": "images and targets"}).fatal()
    yield from criteria.untouched(record)
    is_one_short = criteria.values_of(images, "images").shape == source[1:].shape
    cause = "one-sample-lost" if is_one_short else None
    yield from criteria.laid_out(images, "images", source.shape, cause=cause)
    yield from _mixed(criteria.values_of(images, "images"), source, weight, "images")

    got = criteria.values_of(targets, "targets")
    cause = None
    if got.shape == (len(source),):
        cause = "labels-not-one-hot"
    elif got.ndim == 2 and len(got) == len(source) and got.shape[1] > case["labels"].max():
        cause, one_hot = "classes-not-given", np.eye(case["classes"], got.shape[1])[case["labels"]]
    shape = (len(source), case["classes"])
    for finding in criteria.array(
        targets, "targets", shape=shape, dtype="torch.float32", cause=cause
    ):
        yield finding if got.size == one_hot.size else replace(finding, spoils=("content",))
    if got.size == one_hot.size:
        yield from _mixed(_as_shape(got, one_hot.shape), one_hot, weight, "targets")


def _mixed(got: np.ndarray, own: np.ndarray, weight: float, what: str) -> Iterator[Finding]:
    def mix(partner: np.ndarray, share: float = weight) -> np.ndarray:
        return share * own + (1 - share) * partner

    before = np.roll(own, 1, axis=0)
    suspects = {
        "right": mix(before),
        "not-mixed": own,
        "mix-weights-swapped": mix(before, 1 - weight),
        "mix-with-next": mix(np.roll(own, -1, axis=0)),
        "mix-rolled-flat": mix(np.roll(own, 1)),
        "mix-rolled-other-dimension": mix(np.roll(own, 1, axis=1)),
        "mix-with-reversed": mix(own[::-1]),
        "mix-parentheses": weight * own + 1 - weight * before,
        "mix-sum-not-one": weight * (own + before),
        "mix-first-left-out": mix(np.concatenate([own[:1], before[1:]])),
    }
    mistake = criteria.identify(got, suspects)
    is_shared = (own == before).reshape(len(own), -1).all(axis=1)
    others_fit = criteria.close(got[~is_shared], mix(before)[~is_shared])
    if mistake is None and is_shared.any() and others_fit:
        mistake = "mix-same-class"
    if mistake is None and criteria.close(got, weight * own + before):
        mistake = "mix-sum-not-one"
    share = np.sum((got - before) * (own - before)) / np.sum((own - before) ** 2)
    if mistake is None and criteria.close(got, mix(before, share), 1e-4):
        mistake = "mix-other-share"
    if mistake is None and np.isin(got, (0, 1)).all():
        mistake = "mix-whole-numbers"
    if mistake != "right":
        told = {"what": what, "share": float(share), "want": weight}
        finding = Finding("content", mistake or "mixed-otherwise", told)
        yield finding.fatal() if what == "images" and mistake in (None, "not-mixed") else finding


# mended_pair(image, mask, size)
#
# The image and the mask are 3 × 4 flat squares. Any way of resizing keeps the squares' centres.

_PAIR_DRAWS = 80  # A fair coin stays between 20% and 80% of these in all but one run in 10⁷.
_PAIR_CLASSES = (0, 4, 9, 255)
_SQUARE = np.ones((8, 8), np.uint8)


def _pair_cases(random: np.random.Generator) -> Iterator[Case]:
    # Each row has every class, so no square equals its mirror image.
    classes = np.array([random.permutation(_PAIR_CLASSES) for _ in range(2)])
    classes = np.vstack([classes, np.roll(classes[0], 1)])
    colours = random.integers(20, 236, (3, 3, 4)).astype(np.uint8)
    size = int(random.integers(26, 31))
    yield {"classes": classes, "colours": colours, "size": size, "about": "mask-is-2d"}


def _pair_probe(answer: Any, case: Case) -> Record:
    def draw_all(*arguments: Any) -> list[Any]:
        return [answer(*arguments) for _ in range(_PAIR_DRAWS)]

    image, mask = (torch.tensor(np.kron(case[name], _SQUARE)) for name in ("colours", "classes"))
    return probes.call(draw_all, {"image": image, "mask": mask, "size": case["size"]})


@judges("mended_pair", _pair_cases, _pair_probe, range=1, content=1, behaviour=1)
def _pair_judge(case: Case, record: Record) -> Iterator[Finding]:
    if record["changed"]:  # Later calls then got other inputs, so nothing more can be told.
        yield next(criteria.untouched(record)).fatal()
    known: dict[tuple[str, bytes], bool | None] = {}  # The draws have only a few different results.
    flips = []
    for draw in record["result"]["items"]:
        image, mask = criteria.parts(draw, 2, "image and mask")
        pixels, classes = map(criteria.values_of, (image, mask), ("pixels", "mask values"))
        if pixels.ndim < 3 == classes.ndim:
            yield Finding("shape", "pair-swapped", {"what": "image and mask"}).fatal()
        for what, seen, look in (
            ("pixels", image, _look_at_image),
            ("mask values", mask, _look_at_mask),
        ):
            values = criteria.values_of(seen, what)
            key = f"{what} {seen['kind']} {values.shape}", values.tobytes()
            if key not in known:
                findings, known[key] = look(seen, case)
                yield from findings
            flips.append(known[key])
    if None not in flips:
        yield from _flipped_together(np.array(flips[::2]), np.array(flips[1::2]))


def _centres(values: np.ndarray) -> np.ndarray:
    """The values near the centre of each square: ``[4, …, 3, 4]``."""
    height, width = values.shape[-2:]
    return np.array(
        [
            values[..., ((np.arange(3) + down) * height / 3).astype(int), :][
                ..., ((np.arange(4) + right) * width / 4).astype(int)
            ]
            for down, right in product((0.4, 0.6), repeat=2)
        ]
    )


def _is_mirrored(got: np.ndarray, want: np.ndarray, tolerance: float) -> bool | None:
    """Whether the squares are ``want`` mirrored, or ``want`` itself. ``None`` if neither."""
    centres = _centres(got)
    for mirrored, squares in ((False, want), (True, want[..., ::-1])):
        if np.abs(centres - squares).max() <= tolerance:
            return mirrored
    return None


def _elsewhere(got: np.ndarray, want: np.ndarray, tolerance: float, what: str) -> Unjudgeable:
    is_upside_down = _is_mirrored(got, want[..., ::-1, :], tolerance) is not None
    mistake = "pair-upside-down" if is_upside_down else "pair-not-whole"
    return Unjudgeable(Finding("content", mistake, {"what": what}))


def _look_at_image(seen: Record, case: Case) -> tuple[list[Finding], bool | None]:
    shape, got = (3, case["size"], case["size"]), criteria.values_of(seen, "pixels")
    cause = _why_not_square(got, case, unresized="not-resized")
    findings = [*criteria.laid_out(seen, "pixels", shape, cause=cause)]
    got = got.transpose(2, 0, 1) if got.shape == shape[::-1] else got.reshape(shape)
    for mistake, scale in ((None, 255), ("unscaled", 1), ("scaled-twice", 255**2)):
        if (mirrored := _is_mirrored(got * float(scale), case["colours"], 12)) is not None:
            told = {"what": "pixels", "most": float(got.max()), "high": case["colours"].max() / 255}
            return findings + ([Finding("range", mistake, told)] if mistake else []), mirrored
    raise _elsewhere(got * 255.0, case["colours"], 12, "pixels")


def _why_not_square(got: np.ndarray, case: Case, *, unresized: str) -> str | None:
    sides = got.shape[-2:]
    if sides == (24, 32):
        return unresized
    return "shorter-side" if len(set(sides)) == 2 and min(sides) == case["size"] else None


def _look_at_mask(seen: Record, case: Case) -> tuple[list[Finding], bool | None]:
    shape, got = (case["size"], case["size"]), criteria.values_of(seen, "mask values")
    cause = _why_not_square(got, case, unresized="mask-not-wrapped")
    cause = "mask-has-channel" if got.shape == (1, *shape) else cause
    is_divided = 0 < got.max(initial=0) <= 1.5 and (got % 1).any()
    dtype = None if is_divided else "torch.int64"  # Dividing made it a float, and that is one bug.
    findings = [*criteria.laid_out(seen, "mask values", shape, dtype, cause=cause)]
    got = got.reshape(shape).astype(float)
    if np.isin(got, (0, 1)).all():
        findings.append(Finding("range", "mask-only-0-and-1", spoils=("content", "behaviour")))
        return findings, None
    if is_divided:
        findings.append(Finding("range", "mask-divided"))
        got *= 255 / _centres(got).max()
    if (mirrored := _is_mirrored(got, case["classes"], 3)) is None:
        raise _elsewhere(got, case["classes"], 3, "mask values")
    is_known = np.isclose(got[..., None], _PAIR_CLASSES, atol=0.01).any(axis=-1)
    if not is_known.all():
        findings.append(
            Finding("content", "mask-has-new-numbers", {"got": f"{got[~is_known][0]:.3g}"})
        )
    return findings, mirrored


def _flipped_together(images: np.ndarray, masks: np.ndarray) -> Iterator[Finding]:
    told = {"images": images.mean(), "masks": masks.mean(), "share": (images != masks).mean()}
    if (images != masks).any():
        mistake = "flipped-apart" if images.any() and masks.any() else "only-one-flipped"
        yield Finding("behaviour", mistake, told)
    elif not 0.2 <= images.mean() <= 0.8:
        yield Finding("behaviour", "pair-flip-share", {"share": images.mean()})


# crop_boxes(boxes, labels, top, left, height, width)


_CROP = ("top", "left", "height", "width")


def _crop_cases(random: np.random.Generator) -> Iterator[Case]:
    top, left, height, width = (int(random.integers(low, low + 4)) for low in (12, 21, 33, 47))
    bottom, right = top + height, left + width
    x, y = left + int(random.integers(3, 7)), top + int(random.integers(3, 7))
    kept = [
        [x, y, x + 13, y + 11],  # Inside; then across each edge; then around the crop.
        [left - 5, y, x, y + 9],
        [x, top - 4, x + 9, y],
        [right - 6, y, right + 7, y + 8],
        [x, bottom - 5, x + 8, bottom + 6],
        [left - 2, top - 3, right + 2, bottom + 3],
    ]
    gone = [
        [2, y, left - 4, y + 7],  # Beyond each edge; then touching one.
        [x, 1, x + 7, top - 3],
        [right + 3, y, right + 9, y + 6],
        [x, bottom + 2, x + 6, bottom + 9],
        [left - 8, y, left, y + 5],
        [x, bottom, x + 5, bottom + 7],
    ]
    crop = {"top": top, "left": left, "height": height, "width": width}
    for boxes, about in (
        (kept + gone, None),
        (gone[:4], "all-boxes-outside"),
        ([], "given-no-boxes"),
    ):
        shuffled = random.permutation(np.array(boxes, np.float32).reshape(-1, 4))
        labels = 1 + random.permutation(len(boxes))
        yield {"boxes": shuffled, "labels": labels, **crop, "about": about}


@judges("crop_boxes", _crop_cases, probes.call_with_tensors, shape=1, content=3, behaviour=1)
def _crop_judge(case: Case, record: Record) -> Iterator[Finding]:
    boxes, labels = criteria.parts(record["result"], 2, "boxes and labels")
    got, got_labels = criteria.values_of(boxes, "boxes"), criteria.values_of(labels, "labels")
    if got.ndim == 1 and got_labels.shape[1:] == (4,):
        yield Finding("shape", "pair-swapped", {"what": "boxes and labels"}).fatal()
    if case["about"] and not got.size:
        yield from _empty_boxes(boxes)
        yield from criteria.array(labels, "labels", dtype="torch.int64")
        yield from _labels_kept(got_labels, case["labels"][:0], case)
        return
    if got.size and got.shape[1:] != (4,):
        yield criteria.wrong_shape("boxes", got.shape, ("M", 4), "boxes-stacked-as-rows").fatal()

    ways = sorted(_ways_to_crop(case), key=lambda way: len(way[0]))
    mistakes, _, kept = next(
        (way for way in ways if criteria.close(got, way[1])), (None, None, None)
    )
    if mistakes is None or kept is None:
        yield _cropped_otherwise(got, case, *ways[0][1:]).fatal()
    elif case["about"]:  # With fewer boxes, most mistakes give the same result as another.
        if mistakes == ["empty-boxes-kept"] or criteria.close(got, case["boxes"]):
            yield Finding("content", "empty-boxes-kept").because(case["about"])
    else:
        if criteria.close(got, case["boxes"]):
            yield Finding("content", "unchanged", {"what": "boxes"}).fatal()
        yield from (Finding("content", mistake) for mistake in mistakes)
        yield from criteria.array(boxes, "boxes", dtype="torch.float32")
        yield from criteria.array(labels, "labels", shape=("M",), dtype="torch.int64")
        yield from _labels_kept(got_labels, case["labels"][kept], case)
        yield from criteria.untouched(record)


def _labels_kept(got: np.ndarray, want: np.ndarray, case: Case) -> Iterator[Finding]:
    if not criteria.close(got, want):
        are_all = criteria.close(got, case["labels"])
        yield Finding("behaviour", "labels-not-removed" if are_all else "labels-of-other-boxes")


def _ways_to_crop(case: Case) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
    """Each way to do the three steps: its mistakes, the boxes that it gives, and which it keeps."""
    top, left, height, width = (case[side] for side in _CROP)
    corner, size = np.array([left, top] * 2), np.array([width, height] * 2)
    shifts = {
        "": corner,
        "boxes-not-moved": 0,
        "boxes-moved-crosswise": corner[::-1],
        "boxes-moved-backwards": -corner,
        "boxes-one-corner-moved": corner * [1, 1, 0, 0],
    }
    far = np.inf
    limits = [
        ("", 0, size),
        ("boxes-not-clamped", -far, far),
        ("boxes-clamped-at-0-only", 0, far),
        ("boxes-not-clamped-at-0", -far, size),
        ("boxes-clamped-crosswise", 0, size[::-1]),
        ("boxes-clamped-one-short", 0, size - 1),
        ("boxes-clamped-in-old-image", corner, size + corner),
        ("boxes-clamped-before-moving", -corner, size - corner),
        ("boxes-clamped-at-one-limit", 0, width),
        ("boxes-clamped-at-one-limit", 0, height),
        ("", np.array([0, 0, -far, -far]), size + np.array([far, far, 0, 0])),  # Also right.
    ]
    for (shift, by), (limit, low, high) in product(shifts.items(), limits):
        moved = case["boxes"] - by
        boxes = np.clip(moved, low, high)
        wide, high_enough = (boxes[:, 2:] > boxes[:, :2]).T
        centres = (moved[:, :2] + moved[:, 2:]) / 2
        rules = [
            ("", wide & high_enough),
            ("", ((moved[:, 2:] > 0) & (moved[:, :2] < size[:2])).all(axis=1)),
            ("empty-boxes-kept", np.ones(len(boxes), bool)),
            ("boxes-tested-one-way", wide | high_enough),
            ("boxes-tested-one-way", wide),
            ("boxes-tested-one-way", high_enough),
            ("touching-boxes-kept", ((moved[:, 2:] >= 0) & (moved[:, :2] <= size[:2])).all(axis=1)),
            ("cut-boxes-removed", ((moved >= 0) & (moved <= size)).all(axis=1)),
            ("cut-boxes-removed", ((centres >= 0) & (centres <= size[:2])).all(axis=1)),
            ("wrong-boxes-kept", ~(wide & high_enough)),
        ]
        for rule, kept in rules:
            yield [mistake for mistake in (shift, limit, rule) if mistake], boxes[kept], kept


def _cropped_otherwise(got: np.ndarray, case: Case, want: np.ndarray, kept: np.ndarray) -> Finding:
    if criteria.close(got, case["boxes"][kept]):
        return Finding("content", "old-boxes-returned")
    if got.shape == want.shape:
        finding = _other_box("box-cropped-otherwise", case["boxes"][kept], got, want)
        crop = {side: case[side] for side in _CROP}
        return replace(finding, parameters=finding.parameters | crop)
    told = {"got": got.size // 4, "want": len(want), "given": len(kept)}
    return Finding("content", "box-count", told)
