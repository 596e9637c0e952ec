"""Work out what a transform does from what it makes of test charts.

Images of one colour show what it does to values, whatever it crops. Then a chart whose red is
each pixel's column, and whose green is its row, shows which part it took and which way round.
The chart's blue is a letter F, whose edges show a blur.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises.images import draw_statistics, letter_f, statistics_of

# Draw the charts, and record what a transform makes of them.


def draw_case(random: np.random.Generator, width: int, height: int, draws: int) -> Case:
    """The arguments of a transform, the chart's size (256 at most), and how often to try it."""
    levels = np.array([0, 255, 30, 70, 110, 150, 190, 230])
    # These orders leave no two channels alike, so that a swap of channels shows.
    colours = np.stack([levels, levels[[1, 3, 0, 7, 2, 6, 4, 5]], levels[[5, 6, 7, 4, 0, 1, 2, 3]]])
    return {
        "size": int(random.integers(28, 37)),
        "colours": random.permutation(colours.T),
        **draw_statistics(random),
        "width": width,
        "height": height,
        "draws": draws,
    }


def _chart_of(case: Case) -> Image.Image:
    rows, columns = np.indices((case["height"], case["width"]))
    channels = [columns, rows, 255 * letter_f(*rows.shape)]
    return Image.fromarray(np.stack(channels, axis=2).astype(np.uint8))


def probe(answer: Any, case: Case) -> Record:
    def observe(transform: Any) -> Record:
        if not callable(transform):
            return probes.snapshot(transform)
        chart = _chart_of(case)
        flats = [Image.new("RGB", chart.size, tuple(rgb)) for rgb in case["colours"].tolist()]
        return {
            "kind": "transform",
            "first": probes.snapshot(transform(chart)),
            "flats": [_profiles(transform(flat)) for flat in flats],
            "charts": [_profiles(transform(chart)) for _ in range(case["draws"])],
        }

    arguments = {name: case[name] for name in ("size", "mean", "std")}
    return probes.call(answer, arguments, observe=observe)


def _profiles(result: Any) -> Record:
    """An image in brief: each channel's mean across and down, its spread and its largest step."""
    values = probes.snapshot(result).get("values")
    if values is None or values.ndim != 3 or len(values) != 3 or min(values.shape[1:]) < 8:
        return {"shape": [] if values is None else [*values.shape]}
    values = np.ascontiguousarray(values, float)  # Interleaved channels are slow to reduce.
    steps = [np.abs(np.diff(values, axis=axis)).max(axis=(1, 2)) for axis in (1, 2)]
    return {
        "shape": [*values.shape],
        "across": values.mean(axis=1),
        "down": values.mean(axis=2),
        "spread": np.ptp(values, axis=(1, 2)),
        "step": np.maximum(*steps),
    }


# Read from the record what the transform did to shape, values and geometry.

WHAT = "transformed images"

#: Left, top, right and bottom, in the chart's pixels.
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Crops:
    """The part of the chart that each draw shows, in the chart's pixels."""

    width: np.ndarray
    height: np.ndarray
    centre_x: np.ndarray
    centre_y: np.ndarray
    mirrored: np.ndarray


def read_crops(case: Case, seen: Record) -> tuple[list[Finding], Crops | None]:
    """The findings on shape, dtype and values; and the crops, unless those hide them."""
    if seen["kind"] != "transform":
        cause = None
        if seen["kind"] == "sequence":
            cause = "list-not-composed"
        elif seen["kind"] == "tensor" or seen.get("family") == "image":
            cause = "image-for-transform"
        raise criteria.wrong_kind(seen, "not-transform", cause=cause)
    findings = [*_layout(case, seen), *_values(case, seen)]
    ids = {finding.id for finding in findings}
    if "colours-changed" in ids:
        return findings, None

    # Each output channel's own line back to the bytes that went in, right or wrong as it may be.
    red, green = (2, 1) if "channels-reversed" in ids else (0, 1)
    levels, colours = _levels(seen), case["colours"].T
    to_x, to_y = np.polyfit(levels[red], colours[0], 1), np.polyfit(levels[green], colours[1], 1)
    width, centre_x = _spans([draw["across"][red] for draw in seen["charts"]], to_x)
    height, centre_y = _spans([draw["down"][green] for draw in seen["charts"]], to_y)
    tilt, _ = _spans([draw["down"][red] for draw in seen["charts"]], to_x)
    if np.abs(tilt).max() > 3:
        return [*findings, Finding("content", "turned", spoils=("behaviour",))], None
    if not np.abs([width, height]).min() > 2:
        raise criteria.untraceable(WHAT)
    if (height < 0).any():
        findings.append(Finding("content", "flipped-vertically"))
    return findings, Crops(np.abs(width), np.abs(height), centre_x, centre_y, width < 0)


def flips_half_the_time(crops: Crops) -> Iterator[Finding]:
    """Over 240 fair flips, the share strays 0.18 from a half less than once in 10⁷ runs."""
    share = float(crops.mirrored.mean())
    if share in (0, 1):
        yield Finding("behaviour", "flip-not-random", {"share": share})
    elif abs(share - 0.5) > 0.18:
        yield Finding("behaviour", "flip-share", {"share": share})


def left_sharp(seen: Record) -> Iterator[Finding]:
    """Shrinking, by any interpolation, leaves half of an edge's height in one step.

    Over 97% of crops hold an edge of the F. Of 240, under 85% do less than once in 10¹⁰ runs.
    """
    steps = np.array([draw["step"] for draw in seen["charts"]]) / np.ptp(_levels(seen), axis=1)
    if (steps.max(axis=1) > 0.45).mean() < 0.85:
        yield Finding("content", "blurred")


def beside(case: Case, seen: Record, box: Box) -> tuple[np.ndarray, np.ndarray] | None:
    """The answer's image of the chart, and the one that shows ``box`` rightly normalised."""
    got = criteria.values_of(seen["first"], WHAT)
    if got.ndim != 3 or len(got) != 3:
        return None
    image = _chart_of(case).resize((case["size"],) * 2, box=box)
    mean, std = statistics_of(case)
    return got.astype(float), (np.asarray(image).transpose(2, 0, 1) / 255 - mean) / std


def _layout(case: Case, seen: Record) -> list[Finding]:
    """The findings on shape and dtype. A result that is no colour image ends the judging."""
    shape, cause = (3, case["size"], case["size"]), None
    drawn = criteria.values_of(seen["first"], WHAT).shape
    if len(drawn) == 3 == drawn[0]:
        cause = "shorter-side" if min(drawn[1:]) == case["size"] else "size-ignored"
    findings = [
        *criteria.array(seen["first"], WHAT, shape=shape, dtype="torch.float32", cause=cause)
    ]
    draws = seen["flats"] + seen["charts"]
    if not all("across" in draw for draw in draws):
        raise Unjudgeable(findings[0] if findings else Finding("shape", "shape-varies"))
    if any(draw["shape"] != draws[0]["shape"] for draw in draws):
        findings.append(Finding("shape", "shape-varies"))
    return findings


def _values(case: Case, seen: Record) -> list[Finding]:
    """The findings on what became of the flat colours."""
    levels = _levels(seen)
    if not np.isfinite(levels).all() or not np.ptp(levels, axis=1).all():
        raise criteria.untraceable(WHAT)
    if np.max([flat["spread"] for flat in seen["flats"]]) > 0.02 * np.ptp(levels):
        raise Unjudgeable(Finding("content", "flat-not-flat"))

    # As images one pixel high, with a column for each colour.
    got, given = levels[None, :, None], case["colours"].T[None, :, None]
    mean, std = statistics_of(case)
    if np.abs((got * std + mean) * 255 - given).max() <= 0.5:
        return []
    findings = [*criteria.pixels(got, given, WHAT, mean=mean, std=std)]
    if any(found.criterion == "content" and found.id != "channels-reversed" for found in findings):
        return [Finding("content", "colours-changed", spoils=("range", "behaviour"))]
    return [replace(finding, images=None) for finding in findings]


def _levels(seen: Record) -> np.ndarray:
    """What each of the K flat colours became, as ``[3, K]``."""
    return np.stack([flat["across"].mean(axis=1) for flat in seen["flats"]], axis=1)


def _spans(profiles: list[np.ndarray], line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each profile rises from edge to edge, and its middle, both mapped by ``line``."""
    rises, middles = [], []
    for profile in profiles:
        inner = profile[2:-2]  # Resizing blurs the edges.
        places = np.arange(len(inner)) - (len(inner) - 1) / 2
        rises.append(places @ inner / (places @ places) * len(profile))
        middles.append(inner.sum() / len(inner))
    return line[0] * np.array(rises), np.polyval(line, middles) + 0.5
