"""The checks of chapter 3: transforms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import charts, judges
from autograde.exercises.charts import Box, Crops
from autograde.exercises.images import dimmed, draw_images, draw_statistics, statistics_of

# bgr_to_tensor(image) and undo_normalize(picture, mean, std)


def _image_cases(random: np.random.Generator) -> Iterator[Case]:
    height, width = int(random.integers(16, 24)), int(random.integers(33, 40))
    square, oblong = (draw_images(random, 1, 3, *size)[0] for size in ((30, 30), (height, width)))
    for image in (square, dimmed(oblong)):
        yield {"image": image, **draw_statistics(random)}


def _bgr_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"image": case["image"][::-1].transpose(1, 2, 0).copy()})


@judges("bgr_to_tensor", _image_cases, _bgr_probe, shape=1, dtype=1, range=1, content=1)
def _bgr_judge(case: Case, record: Record) -> Iterator[Finding]:
    source = case["image"]
    got = criteria.values_of(record["result"], "pixels")
    if got.dtype == np.uint8 and np.array_equal(got, source[::-1].transpose(1, 2, 0)):
        yield Finding("content", "unchanged", {"what": "pixels"}).fatal()
    yield from criteria.laid_out(record["result"], "pixels", source.shape)
    yield from criteria.pixels(got[None], source[None], "pixels")
    yield from criteria.untouched(record)


def _normalized(case: Case) -> np.ndarray:
    mean, std = statistics_of(case)
    return (case["image"] / 255 - mean) / std


def _undo_probe(answer: Any, case: Case) -> Record:
    image = torch.tensor(_normalized(case), dtype=torch.float32)
    return probes.call(answer, {"picture": image, "mean": case["mean"], "std": case["std"]})


@judges("undo_normalize", _image_cases, _undo_probe, range=3, content=1)
def _undo_judge(case: Case, record: Record) -> Iterator[Finding]:
    got = criteria.values_of(record["result"], "pixels")
    if criteria.close(got, _normalized(case)):
        yield Finding("content", "unchanged", {"what": "pixels"}).fatal()
    yield from criteria.laid_out(record["result"], "pixels", case["image"].shape)
    yield from _undone(got, case)
    yield from criteria.untouched(record)


def _undone(got: np.ndarray, case: Case) -> Iterator[Finding]:
    given, want = _normalized(case), case["image"] / 255
    mean, std = statistics_of(case)
    suspects = {
        "undone-out-of-order": (given + mean) * std,
        "normalised-again": (given - mean) / std,
        "mean-not-restored": given * std,
        "std-not-restored": given + mean,
        "mean-subtracted": given * std - mean,
        "divided-by-std": given / std + mean,
        "undone-swapped": given * mean + std,
        "undone-with-imagenet": given * criteria.IMAGENET[1] + criteria.IMAGENET[0],
        "undone-with-first-channel": given * std[0] + mean[0],
        "undone-by-clipping": given.clip(0, 1),
    }
    for mistake, values in suspects.items():
        if criteria.close(got, values, 1e-4) or criteria.close(got, values.clip(0, 1), 1e-4):
            yield Finding("range", mistake, images=(got.reshape(want.shape), want))
            return
    for finding in criteria.pixels(got[None], case["image"][None], "pixels"):
        if finding.id in ("wrong-scale", "stretched", "normalised-unasked"):
            yield Finding("range", "undone-otherwise", images=finding.images)
        else:
            yield finding


# eval_transform, train_transform and mended_transform, each of (size, mean, std)

_DRAWS = 240  # The bounds on chance, here and in `charts`, are for this many.


def _eval_cases(random: np.random.Generator) -> Iterator[Case]:
    yield charts.draw_case(random, 250, int(random.integers(140, 170)), draws=12)
    yield charts.draw_case(random, int(random.integers(140, 170)), 250, draws=12)


@judges("eval_transform", _eval_cases, charts.probe)
def _eval_judge(case: Case, record: Record) -> Iterator[Finding]:
    findings, crops = charts.read_crops(case, record["result"])
    width, height = case["width"], case["height"]
    side = min(width, height)
    box = ((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2)
    if crops is not None:
        if np.ptp(_measures(crops), axis=1).max() > 0.5 or len(set(crops.mirrored)) > 1:
            findings.append(Finding("behaviour", "evaluation-random"))
        elif crops.mirrored.any():
            findings.append(Finding("content", "mirrored", {"what": charts.WHAT}))
        elif not _shows(crops, box, case):
            mistake = "not-central-square"
            if _shows(crops, (0, 0, width, height), case):
                _, rows, columns = record["result"]["charts"][0]["shape"]
                mistake = "squashed" if rows == columns else "not-cropped"
            findings.append(_part(mistake, crops, case))
    if findings:  # The last shows the answer's image beside the wanted one.
        findings[-1] = replace(findings[-1], images=charts.beside(case, record["result"], box))
    yield from findings
    yield from criteria.untouched(record)


def _train_cases(random: np.random.Generator) -> Iterator[Case]:
    # Nearly square, so that few of the crops that torchvision draws fail to fit.
    width, height = random.permutation([240, int(random.integers(196, 204))]).tolist()
    yield charts.draw_case(random, width, height, _DRAWS)


@judges("train_transform", _train_cases, charts.probe)
def _train_judge(case: Case, record: Record) -> Iterator[Finding]:
    findings, crops = charts.read_crops(case, record["result"])
    yield from findings
    if crops is not None:
        # Enlarging blurs a tiny crop, so blur is told only where the crops' areas are right.
        # It comes before their ratios, which a blur makes too rough to measure.
        geometry = [*_resized_at_random(crops, case)]
        if all(finding.id == "crop-ratio" for finding in geometry):
            geometry = [*charts.left_sharp(record["result"])] or geometry
        yield from geometry
        yield from charts.flips_half_the_time(crops)
    yield from criteria.untouched(record)


def _mended_cases(random: np.random.Generator) -> Iterator[Case]:
    # With no crops to measure, a small chart will do, and is quicker to resize.
    width, height = random.permutation([120, int(random.integers(90, 100))]).tolist()
    yield charts.draw_case(random, width, height, _DRAWS)


@judges("mended_transform", _mended_cases, charts.probe, shape=1, range=1, behaviour=1)
def _mended_judge(case: Case, record: Record) -> Iterator[Finding]:
    findings, crops = charts.read_crops(case, record["result"])
    yield from findings
    if crops is not None:
        if not _shows(crops, (0, 0, case["width"], case["height"]), case):
            yield _part("not-whole-image", crops, case)
        yield from charts.flips_half_the_time(crops)
    yield from criteria.untouched(record)


def _resized_at_random(crops: Crops, case: Case) -> Iterator[Finding]:
    """Each outcome that is waited for has a chance above 0.09 a draw: 0.91²⁴⁰ is below 10⁻⁹."""
    area = crops.width * crops.height / (case["width"] * case["height"])
    ratio = crops.width / crops.height
    places = [
        ((centre - side / 2) / np.maximum(whole - side, 1))[whole - side > 40]
        for centre, side, whole in (
            (crops.centre_x, crops.width, case["width"]),
            (crops.centre_y, crops.height, case["height"]),
        )
    ]
    margins = [
        (crops.centre_x - crops.width / 2).min(),
        (crops.centre_y - crops.height / 2).min(),
    ]
    if np.ptp(area) < 0.02:
        moves = max(np.ptp(crops.centre_x), np.ptp(crops.centre_y)) > case["width"] / case["size"]
        yield Finding("content", "crop-size-fixed" if moves else "crop-not-random")
    elif max(margins) > 13:
        yield Finding("content", "crop-edges-missed")
    elif not (0.068 < area.min() < 0.175 and area.max() > 0.68):
        yield Finding("content", "crop-area", {"least": area.min(), "most": area.max()})
    elif not (0.7 < ratio.min() < 0.87 and 1.15 < ratio.max() < 1.43):
        yield Finding("content", "crop-ratio", {"least": ratio.min(), "most": ratio.max()})
    elif not all((place < 0.3).any() and (place > 0.7).any() for place in places):
        yield Finding("content", "crop-place-fixed")


def _measures(crops: Crops) -> np.ndarray:
    return np.array([crops.width, crops.height, crops.centre_x, crops.centre_y])


def _shows(crops: Crops, box: Box, case: Case) -> bool:
    """Whether every draw shows ``box``. Rounding a size or an offset moves it an output pixel."""
    left, top, right, bottom = box
    wanted = np.array([right - left, bottom - top, (left + right) / 2, (top + bottom) / 2])
    pixel = max(wanted[:2]) / case["size"]
    return bool(np.abs(_measures(crops).T - wanted).max() < 1.5 * pixel + 1)


def _part(finding: str, crops: Crops, case: Case) -> Finding:
    told = {"got_width": crops.width[0], "got_height": crops.height[0]}
    return Finding("content", finding, told | {name: case[name] for name in ("width", "height")})


# random_crop(picture, height, width)

# Among 3 × 4 places, 600 fair draws leave one out less than once in 10²⁰ runs, and give one row
# or column 0.11 more than its share less than once in 10⁷.
_CROP_DRAWS = 600
_MOST_EXCESS = 0.11


def _crop_cases(random: np.random.Generator) -> Iterator[Case]:
    height, width = int(random.integers(4, 7)), int(random.integers(9, 12))
    for spare_rows, spare_columns, draws in ((2, 3, _CROP_DRAWS), (0, 0, 2)):
        shape = (3, height + spare_rows, width + spare_columns)
        values = (1 + random.permutation(np.prod(shape))) / np.prod(shape)
        image = values.reshape(shape).astype(np.float32)
        yield {"image": image, "height": height, "width": width, "draws": draws}


def _crop_probe(answer: Any, case: Case) -> Record:
    def draw_all(*arguments: Any) -> list[Any]:
        return [answer(*arguments) for _ in range(case["draws"])]

    image = torch.from_numpy(case["image"])
    return probes.call(draw_all, {"picture": image, "h": case["height"], "w": case["width"]})


@judges("random_crop", _crop_cases, _crop_probe, shape=1, content=1, behaviour=2)
def _crop_judge(case: Case, record: Record) -> Iterator[Finding]:
    image, shape = case["image"], (3, case["height"], case["width"])
    # Hundreds of draws give a dozen different crops, and each needs judging only once.
    known: dict[tuple[Any, ...], tuple[int, int]] = {}
    places, draws = [], record["result"]["items"]
    for seen in draws:
        crop = criteria.values_of(seen, "crops")
        key = seen["kind"], crop.shape, crop.tobytes()
        if key not in known:
            if crop.shape == image.shape != shape and np.array_equal(crop, image):
                yield Finding("content", "unchanged", {"what": "crops"}).fatal()
            cause = _why_misshapen(crop, draws, case) if crop.shape != shape else None
            yield from criteria.laid_out(seen, "crops", shape, cause=cause)
            known[key] = _place(crop, image)
        places.append(known[key])
    yield from criteria.untouched(record)
    if image.shape != shape:
        rows, columns = image.shape[1] - shape[1] + 1, image.shape[2] - shape[2] + 1
        yield from _equally_likely(places, rows, columns)


def _why_misshapen(crop: np.ndarray, draws: list[Record], case: Case) -> str | None:
    """The cause of a crop's wrong shape, where the shapes of all the draws show one."""
    height, width = case["height"], case["width"]
    shapes = {seen["values"].shape for seen in draws if "values" in seen}
    if crop.ndim != 3 or not shapes or any(len(shape) != 3 for shape in shapes):
        return None
    if {shape[2] for shape in shapes} == {case["image"].shape[2]} != {width}:
        return "width-not-cropped"
    _, rows, columns = crop.shape
    if (3, height, width) in shapes and rows <= height and columns <= width:
        corner = case["image"][:, height - rows : height, width - columns : width]
        return "crop-end-fixed" if crop.size and np.array_equal(crop, corner) else "crop-past-edge"
    if shapes == {(3, height, height)}:
        return "crop-square"
    return "crop-sides-swapped" if max(shape[2] for shape in shapes) == height else None


def _place(crop: np.ndarray, image: np.ndarray) -> tuple[int, int]:
    """Where the crop's top left corner lies. What is no window on the image ends the judging."""
    crop = crop[0] if crop.ndim == 4 and len(crop) == 1 else crop
    if crop.ndim == 3:
        top, left = divmod(int(np.abs(image[0] - crop[0, 0, 0]).argmin()), image.shape[2])
        if criteria.close(crop, image[:, top : top + crop.shape[1], left : left + crop.shape[2]]):
            return top, left
    mistake = "not-a-window" if np.isin(crop, image).all() else "untraceable"
    raise Unjudgeable(Finding("content", mistake, {"what": "crops"}))


def _equally_likely(places: list[tuple[int, int]], rows: int, columns: int) -> Iterator[Finding]:
    found = len(set(places))
    if found == 1:
        yield Finding("behaviour", "crop-always-same")
    elif found < rows * columns:
        stops_short = set(places) == set(np.ndindex(rows - 1, columns - 1))
        tops, lefts = (np.unique(side).tolist() for side in np.transpose(places))
        told = {"got": found, "want": rows * columns, "tops": tops, "lefts": lefts}
        told |= {"last_top": rows - 1, "last_left": columns - 1}
        yield Finding("behaviour", "last-place-missed" if stops_short else "places-missed", told)
    else:
        shares = [np.bincount(side) / len(side) for side in np.transpose(places)]
        if max(share.max() - share.mean() for share in shares) > _MOST_EXCESS:
            yield Finding("behaviour", "places-uneven")
