"""Criteria for pictures. Where the pixels lie and how they are scaled are judged apart."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from autograde.checking.findings import Finding, Unjudgeable
from autograde.criteria._arrays import close, identify

_ALIKE = 0.995  # The correlation above which two pictures are one, but for scale.
_IMAGENET = np.reshape([0.485, 0.456, 0.406, 0.229, 0.224, 0.225], (2, 3, 1, 1))


def pixels(
    got: np.ndarray, source: np.ndarray, what: str, *, mean: ArrayLike = 0, std: ArrayLike = 1
) -> Iterator[Finding]:
    """``got`` is ``(source / 255 − mean) / std``, for uint8 ``source`` ``[N, C, H, W]``.

    ``mean`` and ``std`` are numbers, or have one for each channel.
    A wrong shape or dtype is left to :func:`array`, and not held against the pixels.
    """
    if got.size != source.size:
        raise Unjudgeable(Finding("content", "untraceable", {"what": what}))
    mean, std = (np.reshape(np.asarray(figures, float), (-1, 1, 1)) for figures in (mean, std))
    want = (source / 255 - mean) / std
    views = list(_views(got, source.shape))
    for mistake, moved in _arrangements(source):
        for view in views:
            if _correlations(view, moved).min() > _ALIKE:
                if mistake:
                    yield Finding("content", mistake, {"what": what}, pictures=_worst(view, want))
                yield from _scale(view, moved, what, mean, std)
                return

    pictures = _worst(views[0], want)
    if got.any() and identify(views[0], {"down": source // 255, "near": (source / 255).round()}):
        raise Unjudgeable(Finding("range", "rounded-away", {"what": what}, pictures=pictures))
    if _correlations(np.sort(got, axis=None), np.sort(source, axis=None)).min() > 0.99999:
        yield Finding("content", "scrambled", {"what": what}, ("range",), pictures)
    elif max(np.abs(_correlations(view, source)).mean() for view in views) > 0.7:
        yield Finding("content", "pixels-changed", {"what": what}, ("range",), pictures)
    else:
        raise Unjudgeable(Finding("content", "untraceable", {"what": what}, pictures=pictures))


def trace_pictures(got: np.ndarray, source: np.ndarray, what: str) -> np.ndarray:
    """For each picture of ``got``, its position in ``source``, whatever its scale."""
    if len(got) and got[0].size == source[0].size:
        likeness = (
            unit_rows(got.reshape(len(got), -1)) @ unit_rows(source.reshape(len(source), -1)).T
        )
        if likeness.max(axis=1).min() > _ALIKE:
            return likeness.argmax(axis=1)
    raise Unjudgeable(Finding("content", "untraceable", {"what": what}))


def _views(got: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """The ways to read an answer of the wrong shape as pictures of the right one."""
    if got.shape != shape and got.ndim == len(shape):
        for axes in permutations(range(got.ndim)):
            if got.transpose(axes).shape == shape:
                yield got.transpose(axes)
    yield got.reshape(shape)


def _arrangements(source: np.ndarray) -> Iterator[tuple[str | None, np.ndarray]]:
    """The pixels where they belong, then where each well-known mistake puts them."""
    yield None, source
    yield "reshaped", source.transpose(0, 2, 3, 1).reshape(source.shape)
    yield "channels-reversed", source[:, ::-1]
    yield "mirrored", source[..., ::-1]
    yield "wrong-axis-reversed", source[:, ::-1, :, ::-1]
    yield "upside-down", source[:, :, ::-1]
    yield "transposed", source.swapaxes(2, 3).reshape(source.shape)


def _scale(
    got: np.ndarray, source: np.ndarray, what: str, mean: np.ndarray, std: np.ndarray
) -> Iterator[Finding]:
    unit = source / 255
    want = (unit - mean) / std
    if close(got, want, 2e-4):
        return
    suspects = {"scaled-twice": (unit / 255 - mean) / std, "by-256": (source / 256 - mean) / std}
    if not mean.any() and (std == 1).all():
        suspects["unscaled"] = source
        mistake = identify(got, suspects, 2e-4)
        if not mistake and got.min() < 0:
            mistake = "normalised-unasked"
        elif not mistake and abs(got.max() - 1) < 1e-4:
            mistake = "stretched"
    else:
        suspects["not-normalised"] = unit
        suspects["normalised-twice"] = (want - mean) / std
        suspects["normalised-bytes"] = (source - mean) / std
        suspects["mean-and-std-swapped"] = (unit - std) / np.where(mean, mean, np.nan)
        suspects["normalised-by-variance"] = (unit - mean) / std**2
        suspects["unscaled-and-raw"] = source
        suspects["constants-half"] = (unit - 0.5) / 0.5
        if len(mean) == 3:
            suspects["constants-imagenet"] = (unit - _IMAGENET[0]) / _IMAGENET[1]
        mistake = identify(got, suspects, 2e-4)
    told = {"what": what, "least": float(got.min()), "most": float(got.max())}
    told |= {"low": float(want.min()), "high": float(want.max())}
    yield Finding("range", mistake or "wrong-scale", told, pictures=_worst(got, want))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows centred and of length one, so that their products are correlations."""
    rows = np.where(np.isfinite(rows), rows, 0).astype(np.float64)
    with np.errstate(all="ignore"):
        rows -= rows.mean(axis=-1, keepdims=True)
        return np.nan_to_num(rows / np.linalg.norm(rows, axis=-1, keepdims=True))


def _correlations(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """One for each channel of each picture, since each may have a scale of its own."""
    planes = (*want.shape[:-2], -1)
    return (unit_rows(got.reshape(planes)) * unit_rows(want.reshape(planes))).sum(axis=-1)


def _worst(got: np.ndarray, want: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(all="ignore"):
        index = np.abs(got - want).mean(axis=(1, 2, 3)).argmax()
    return got[index].astype(np.float64), want[index]
