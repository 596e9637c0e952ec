"""Work out what a transform does from what it makes of test charts.

Pictures of one colour show what it does to values, whatever it crops. Then a chart whose red is
each pixel's column, and whose green is its row, shows which part it took and which way round.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises.pictures import draw_statistics, letter_f

WHAT = "transformed pictures"


def draw_case(random: np.random.Generator, width: int, height: int, draws: int) -> Case:
    """The arguments of a transform, the chart's size (256 at most), and how often to try it."""
    levels = np.array([0, 255, 30, 70, 110, 150, 190, 230])
    # These orders leave no two channels alike, so that a swap of channels shows.
    colours = np.stack([levels, levels[[1, 3, 0, 7, 2, 6, 4, 5]], levels[[5, 6, 7, 4, 0, 1, 2, 3]]])
    chart = {"width": width, "height": height, "draws": draws}
    size = int(random.integers(28, 37))
    return {
        "size": size,
        "colours": random.permutation(colours.T),
        **draw_statistics(random),
        **chart,
    }


def _chart(case: Case) -> np.ndarray:
    rows, columns = np.indices((case["height"], case["width"]))
    return np.stack([columns, rows, 255 * letter_f(*rows.shape)], axis=2).astype(np.uint8)


def probe(answer: Any, case: Case) -> Record:
    def observe(transform: Any) -> Record:
        if not callable(transform):
            return probes.snapshot(transform)
        chart = Image.fromarray(_chart(case))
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
    """A picture in brief: each channel's mean across and down, and its spread."""
    values = probes.snapshot(result).get("values")
    if values is None or values.ndim != 3 or len(values) != 3 or min(values.shape[1:]) < 8:
        return {"shape": [] if values is None else [*values.shape]}
    values = values.astype(float)
    brief = {"across": values.mean(axis=1), "down": values.mean(axis=2)}
    return brief | {"shape": [*values.shape], "spread": np.ptp(values, axis=(1, 2))}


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
        raise criteria.wrong_kind(seen, "not-transform")
    shape = (3, case["size"], case["size"])
    findings = [*criteria.array(seen["first"], WHAT, shape=shape, dtype="torch.float32")]
    findings = [_explained(finding, seen["charts"][0]["shape"], case) for finding in findings]
    draws = seen["flats"] + seen["charts"]
    if not all("across" in draw for draw in draws):
        raise Unjudgeable(findings[0] if findings else Finding("shape", "shape-varies"))
    if any(draw["shape"] != draws[0]["shape"] for draw in draws):
        findings.append(Finding("shape", "shape-varies"))

    colours = case["colours"].T  # [3, K], like `got`
    got = np.stack([flat["across"].mean(axis=1) for flat in seen["flats"]], axis=1)
    if not np.isfinite(got).all() or not np.ptp(got, axis=1).all():
        raise Unjudgeable(Finding("content", "untraceable", {"what": WHAT}))
    if np.max([flat["spread"] for flat in seen["flats"]]) > 0.02 * np.ptp(got):
        raise Unjudgeable(Finding("content", "flat-not-flat"))
    mean, std = (np.reshape(case[name], (3, 1)) for name in ("mean", "std"))
    if np.abs((got * std + mean) * 255 - colours).max() > 0.5:
        as_pictures = got[None, :, None], colours[None, :, None]
        for finding in criteria.pixels(*as_pictures, WHAT, mean=case["mean"], std=case["std"]):
            findings.append(replace(finding, pictures=None))
    told = {finding.id for finding in findings if finding.criterion == "content"}
    if told - {"channels-reversed"}:
        return [
            *findings[:-1],
            Finding("content", "colours-changed", spoils=("range", "behaviour")),
        ], None

    # Each output channel's own line back to the bytes that went in, right or wrong as it may be.
    red, green = (2, 1) if told else (0, 1)
    to_x, to_y = np.polyfit(got[red], colours[0], 1), np.polyfit(got[green], colours[1], 1)
    width, centre_x = _spans([np.polyval(to_x, draw["across"][red]) for draw in seen["charts"]])
    height, centre_y = _spans([np.polyval(to_y, draw["down"][green]) for draw in seen["charts"]])
    tilt, _ = _spans([np.polyval(to_x, draw["down"][red]) for draw in seen["charts"]])
    if np.abs(tilt).max() > 3:
        return [*findings, Finding("content", "turned", spoils=("behaviour",))], None
    if not np.abs([width, height]).min() > 2:
        raise Unjudgeable(Finding("content", "untraceable", {"what": WHAT}))
    if (height < 0).any():
        findings.append(Finding("content", "flipped-vertically"))
    return findings, Crops(np.abs(width), np.abs(height), centre_x, centre_y, width < 0)


def _explained(finding: Finding, shape: list[int], case: Case) -> Finding:
    if finding.id != "shape" or len(shape) != 3 or shape[0] != 3:
        return finding
    cause = "shorter-side" if min(shape[1:]) == case["size"] else "size-ignored"
    return replace(finding, parameters=finding.parameters | {"cause": cause})


def _spans(profiles: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """How far each profile rises from edge to edge, and its middle. Resizing blurs the edges."""
    rises, middles = [], []
    for profile in profiles:
        inner = profile[2:-2]
        places = np.arange(len(inner)) - (len(inner) - 1) / 2
        rises.append(places @ inner / (places @ places) * len(profile))
        middles.append(inner.mean() + 0.5)
    return np.array(rises), np.array(middles)


def beside(case: Case, seen: Record, box: tuple[float, float, float, float]) -> Any:
    """The answer's picture of the chart, and the one that shows ``box`` rightly normalised."""
    got = criteria.values_of(seen["first"], WHAT)
    if got.ndim != 3 or len(got) != 3:
        return None
    picture = Image.fromarray(_chart(case)).resize((case["size"],) * 2, box=box)
    mean, std = (np.reshape(case[name], (3, 1, 1)) for name in ("mean", "std"))
    return got.astype(float), (np.asarray(picture).transpose(2, 0, 1) / 255 - mean) / std


def flips_half_the_time(crops: Crops) -> Iterator[Finding]:
    """Over 240 fair flips, the share strays 0.18 from a half less than once in 10⁷ runs."""
    share = float(crops.mirrored.mean())
    if share in (0, 1):
        yield Finding("behaviour", "flip-not-random", {"share": share})
    elif abs(share - 0.5) > 0.18:
        yield Finding("behaviour", "flip-share", {"share": share})
