"""Building blocks for judges. Each tests one named property of a record, and yields findings.

``what`` names the thing judged, in the plural: a term of ``autograde/i18n``, or your own words.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograde.checking.exercise import Record
from autograde.checking.findings import Finding, Unjudgeable

# One tensor or array: its shape, dtype, range and values.

Shape = Sequence[int | str | None]

_DTYPE_CAUSES = {
    ("float64", "float32"): "numpy-float64",
    ("int32", "int64"): "int32-labels",
    ("uint8", "float32"): "still-bytes",
    ("float32", "int64"): "float-labels",
    ("float64", "int64"): "float-labels",
    ("int64", "float32"): "whole-numbers",
}
# By the ``family`` of a snapshot.
_KIND_CAUSES = {
    "method": "method-not-called",
    "function": "function-not-called",
    "class": "class-not-called",
    "iterator": "iterator-for-list",
    "view": "view-for-list",
    "callable": "not-applied",
}


def array(
    seen: Record,
    what: str,
    *,
    shape: Shape | None = None,
    dtype: Any = None,
    range: tuple[float, float] | None = None,
    cause: str | None = None,
) -> Iterator[Finding]:
    """The snapshot has this shape, dtype and range, and no NaN or infinity in that range.

    A dtype such as ``"torch.float32"`` or ``torch.float32`` asks for a tensor as well;
    ``"float32"`` or NumPy's takes an array too. In a shape, a string or ``None`` is any size.
    ``cause``, an entry of ``[causes]``, explains a wrong shape in place of the usual guess.

    >>> from autograde.probes import snapshot
    >>> [finding.id for finding in array(snapshot(np.ones((4, 1))), "targets", shape=(4,))]
    ['shape']
    """
    values = values_of(seen, what)
    if shape is not None and not _fits(values.shape, shape):
        yield wrong_shape(what, values.shape, shape, cause)
    if dtype is not None:
        is_torch = str(dtype).startswith("torch.")
        wanted = str(dtype).removeprefix("torch.") if is_torch else np.dtype(dtype).name
        if is_torch and seen["kind"] != "tensor":
            yield _not_tensor(seen, what)
        elif (got := seen.get("dtype", values.dtype.name)) != wanted:
            finding = Finding("dtype", "dtype", {"what": what, "got": got, "want": wanted})
            yield finding.because(_DTYPE_CAUSES.get((got, wanted)))
    if range is not None:
        yield from _within(values, what, *range)


def laid_out(
    seen: Record,
    what: str,
    shape: Sequence[int],
    dtype: Any = "torch.float32",
    *,
    cause: str | None = None,
) -> Iterator[Finding]:
    """Like :func:`array`, but more or fewer values than ``shape`` holds end the judging."""
    if (values := values_of(seen, what)).size != np.prod(shape):
        raise Unjudgeable(wrong_shape(what, values.shape, shape, cause))
    yield from array(seen, what, shape=shape, dtype=dtype, cause=cause)


def values_of(seen: Record, what: str) -> np.ndarray:
    """The numbers in a snapshot, from a list too. Anything else ends the judging."""
    if "values" in seen:
        return seen["values"]
    items = seen["items"] if seen["kind"] == "sequence" else [{}]
    shapes = {item["values"].shape if "values" in item else None for item in items}
    if None not in shapes and len(shapes) <= 1:
        return np.array([item["values"] for item in items])
    cause = None
    if seen["kind"] == "table":
        cause = "table-to-tensor"
    elif seen.get("family") == "image":
        cause = "pil-is-no-tensor"
    elif None not in shapes:
        cause = "ragged-lists"
    elif {item.get("kind") for item in items} == {"number", "sequence"}:
        cause = "list-in-list"
    elif odd := next((item for item in items if item.get("family") in _KIND_CAUSES), None):
        cause = _KIND_CAUSES[odd["family"]]
    raise wrong_kind(seen, "not-numbers", what=what, cause=cause)


def parts(seen: Record, count: int, what: str) -> list[Record]:
    """The members of a tuple or list of ``count``. Anything else ends the judging."""
    if seen["kind"] != "sequence":
        raise wrong_kind(seen, "not-tuple", what=what)
    if len(seen["items"]) != count:
        told = {"what": what, "got": len(seen["items"]), "want": count}
        raise Unjudgeable(Finding("shape", "tuple-length", told))
    return seen["items"]


def members(seen: Record, what: str) -> list[Record]:
    """The members of a list or tuple of any length. Anything else ends the judging."""
    if seen["kind"] != "sequence":
        raise wrong_kind(seen, "not-list", what=what)
    return seen["items"]


def untouched(record: Record) -> Iterator[Finding]:
    """The answer left its arguments as they were."""
    for name in record["changed"]:
        yield Finding("behaviour", "argument-changed", {"name": name})


def close(got: np.ndarray, want: ArrayLike, tolerance: float = 1e-5) -> bool:
    """The same values in the same order, whatever the shape, and as near as the dtype allows."""
    if got.size != np.size(want):
        return False
    tolerance = max(tolerance, 5e-3 if got.dtype == np.float16 else 0)
    with np.errstate(all="ignore"):
        return np.allclose(got.ravel(), np.ravel(want), rtol=tolerance, atol=tolerance)


def identify(got: np.ndarray, suspects: Mapping[str, Any], tolerance: float = 1e-5) -> str | None:
    """The name of the first suspect that is :func:`close`: list the right result, then mistakes.

    >>> identify(np.array([4.0]), {"right": [2.0], "variance": [4.0]})
    'variance'
    """
    return next((name for name, want in suspects.items() if close(got, want, tolerance)), None)


def wrong_kind(seen: Record, finding: str, **parameters: Any) -> Unjudgeable:
    """The end of judging, for something of another type than was asked for."""
    finding = "nothing-returned" if seen["kind"] == "none" else finding
    family = seen.get("family", "")
    causes = _KIND_CAUSES
    if finding == "not-loader":
        causes = causes | {"dataset": "dataset-for-loader", "iterator": "iterator-for-loader"}
    if cause := parameters.pop("cause", None) or causes.get(family):
        parameters["cause"] = cause
    return Unjudgeable(Finding("shape", finding, parameters | {"got": seen["type"]}))


def untraceable(what: str) -> Unjudgeable:
    """The end of judging, for a result that cannot be matched with the answer's input."""
    return Unjudgeable(Finding("content", "untraceable", {"what": what}))


def _not_tensor(seen: Record, what: str) -> Finding:
    cause = "to-tensor"
    if seen["type"] in ("Series", "Index"):
        cause = "table-to-tensor"
    elif any(item["kind"] == "tensor" for item in seen.get("items", ())):
        cause = "stack-the-list"
    return Finding("dtype", "not-tensor", {"what": what, "got": seen["type"], "cause": cause})


def wrong_shape(what: str, got: Sequence[int], want: Shape, cause: str | None = None) -> Finding:
    """A finding for two shapes that differ, with this ``cause``, or else the likely one."""
    told = {"what": what, "got": _written(got), "want": _written(want)}
    return Finding("shape", "shape", told).because(cause or _likely_cause(list(got), list(want)))


def _likely_cause(got: list[int], want: list[int | str | None]) -> str | None:
    if len(want) == 1 and got[1:] == [1]:
        return "column-of-targets"
    if len(want) in (3, 4) and want[-3] == 1 and _fits(got, want[:-3] + want[-2:]):
        return "no-channel"
    if len(want) in (3, 4) and _fits(got, [*want[:-3], *want[-2:], want[-3]]):
        return "channels-last"
    if len(got) < len(want) and got == _without_ones(want):
        return "squeezed"
    if len(got) >= len(want) and _without_ones(got) == _without_ones(want):
        return "one-misplaced" if len(got) == len(want) else "one-too-many"
    if sorted(map(str, got)) == sorted(map(str, want)):
        return "axes-swapped"
    return "dimensions-merged" if len(want) > 1 and _is_merged(got, want) else None


def _without_ones(shape: Shape) -> list[int | str | None]:
    return [size for size in shape if size != 1]


def _is_merged(got: Shape, want: Shape) -> bool:
    """Whether the first two dimensions have become one, as under ``cat`` in place of ``stack``."""
    first, second, *rest = want
    return isinstance(first, int) and isinstance(second, int) and got == [first * second, *rest]


def _fits(got: Sequence[int], want: Shape) -> bool:
    return len(got) == len(want) and all(
        isinstance(wanted, str | None) or size == wanted
        for size, wanted in zip(got, want, strict=True)
    )


def _written(shape: Shape) -> str:
    return "[" + ", ".join("any" if size is None else str(size) for size in shape) + "]"


def _within(values: np.ndarray, what: str, low: float, high: float) -> Iterator[Finding]:
    if not values.size:
        yield Finding("range", "no-values", {"what": what})
    elif count := int((~np.isfinite(values)).sum()):
        yield Finding("range", "not-finite", {"what": what, "count": count})
    else:
        least, most = float(values.min()), float(values.max())
        # Rounding in float32 may step just over a bound that is met in exact arithmetic.
        if least < low - 1e-6 * max(1, abs(low)) or most > high + 1e-6 * max(1, abs(high)):
            told = {"what": what, "least": least, "most": most, "low": low, "high": high}
            are_bytes = (low, high) == (0, 1) and least >= 0 and 2 < most <= 255
            is_whole = np.array_equal(values, np.round(values))
            yield Finding("range", "unscaled" if are_bytes and is_whole else "range", told)


# A DataLoader: its batches, what they hold, and in which order.


def epochs_of(seen: Record, what: str) -> list[list[Record]]:
    """The batches of a recorded loader, by epoch. An empty or endless epoch ends the judging."""
    if seen["kind"] != "loader":
        raise wrong_kind(seen, "not-loader", what=what)
    if seen["endless"] or not all(seen["epochs"]):
        problem = "endless" if seen["endless"] else "used-up" if seen["epochs"][0] else "empty"
        raise Unjudgeable(Finding("content", f"loader-{problem}", {"what": what}))
    return seen["epochs"]


class Batches:
    """A recorded loader of (inputs, targets) pairs. Anything else ends the judging.

    ``inputs`` and ``targets`` have an array for each epoch, with one entry for each sample.
    ``names`` words the findings: the loader's samples, their inputs, and their targets.
    """

    def __init__(self, seen: Record, names: tuple[str, str, str]) -> None:
        self.what, self.inputs_name, self.targets_name = names
        epochs = epochs_of(seen, self.what)
        self._pairs = [[parts(batch, 2, "batch") for batch in epoch] for epoch in epochs]
        self.inputs = [self._joined(epoch, 0, self.inputs_name) for epoch in self._pairs]
        self.targets = [self._joined(epoch, 1, self.targets_name) for epoch in self._pairs]
        if not all(epoch.size for epoch in self.inputs + self.targets):
            raise Unjudgeable(Finding("content", "loader-empty", {"what": self.what}))
        if any(len(x) != len(y) for x, y in zip(self.inputs, self.targets, strict=True)):
            raise Unjudgeable(Finding("shape", "not-batched", {"what": self.what}))

    def _joined(self, epoch: list[list[Record]], side: int, what: str) -> np.ndarray:
        batches = [np.atleast_1d(values_of(pair[side], what)) for pair in epoch]
        try:
            return np.concatenate(batches)
        except ValueError:
            told = {"what": what, "first": list(batches[0].shape), "last": list(batches[-1].shape)}
            raise Unjudgeable(Finding("shape", "uneven-batches", told)) from None

    def by_epoch(self, values: np.ndarray) -> list[np.ndarray]:
        """Cut an array with an entry for each sample of every epoch into those epochs."""
        return np.split(values, np.cumsum([len(epoch) for epoch in self.inputs])[:-1])

    def laid_out(
        self, batch_size: int, sample_shape: Sequence[int], target_dtype: str
    ) -> Iterator[Finding]:
        """Float32 ``[B, *sample_shape]`` with ``[B]`` targets, and at most one short batch."""
        for epoch in self._pairs:
            sizes = []
            for inputs, targets in epoch:
                size = len(np.atleast_1d(values_of(inputs, self.inputs_name)))
                sizes.append(size)
                shape = (size, *sample_shape)
                yield from array(inputs, self.inputs_name, shape=shape, dtype="torch.float32")
                yield from array(targets, self.targets_name, shape=(size,), dtype=target_dtype)
            yield from batch_sizes(sizes, batch_size, self.what)


def batch_sizes(sizes: Sequence[int], batch_size: int, what: str) -> Iterator[Finding]:
    """An epoch's batches are full, but for at most one shorter one."""
    if max(sizes) > batch_size or sum(size != batch_size for size in sizes) > 1:
        yield Finding("shape", "batch-size", {"what": what, "got": sizes[0], "want": batch_size})


def each_once(rows: np.ndarray, count: int, batch_size: int, what: str) -> Iterator[Finding]:
    """``rows``, the source of each sample of an epoch, has each of 0…count−1 once."""
    distinct = len(np.unique(rows))
    told = {"what": what, "got": len(rows), "distinct": distinct, "want": count}
    if distinct < len(rows):
        yield Finding("content", "repeated", told)
    elif len(rows) < count:
        dropped = len(rows) == count - count % batch_size
        yield Finding("content", "last-batch-dropped" if dropped else "lost", told)


def labelled(got: np.ndarray, want: np.ndarray, what: str) -> Iterator[Finding]:
    """Each sample came with its own target. A wrong dtype is not held against it twice."""
    want = want.astype(got.dtype)
    if got.size != want.size:
        yield Finding("content", "targets-changed", {"what": what})
    elif not close(got, want):
        only_moved = close(np.sort(got, axis=None), np.sort(want, axis=None))
        yield Finding("content", "mispaired" if only_moved else "targets-changed", {"what": what})


def shuffled(orders: Sequence[np.ndarray], what: str) -> Iterator[Finding]:
    """No two epochs have the same order. With 20 samples, chance fails this once in 10¹⁷ runs."""
    if any(np.array_equal(first, second) for first, second in combinations(orders, 2)):
        as_given = np.array_equal(orders[0], np.sort(orders[0]))
        yield Finding("behaviour", "not-shuffled" if as_given else "shuffled-once", {"what": what})


def in_fixed_order(orders: Sequence[np.ndarray], what: str) -> Iterator[Finding]:
    """Every epoch has the same order."""
    if not all(np.array_equal(orders[0], order) for order in orders[1:]):
        yield Finding("behaviour", "evaluation-shuffled", {"what": what})


# Images. Where the pixels lie and how they are scaled are judged apart.

_ALIKE = 0.995  # The correlation above which two images are one, but for scale.
#: ImageNet's mean and standard deviation, each ``[3, 1, 1]``.
IMAGENET = np.reshape([0.485, 0.456, 0.406, 0.229, 0.224, 0.225], (2, 3, 1, 1))


def pixels(
    got: np.ndarray, source: np.ndarray, what: str, *, mean: ArrayLike = 0, std: ArrayLike = 1
) -> Iterator[Finding]:
    """``got`` is ``(source / 255 − mean) / std``, for uint8 ``source`` ``[N, C, H, W]``.

    ``mean`` and ``std`` are numbers, or have one for each channel.
    A wrong shape or dtype is left to :func:`array`, and not held against the pixels.
    """
    if got.size != source.size:
        raise untraceable(what)
    mean, std = (np.reshape(np.asarray(values, float), (-1, 1, 1)) for values in (mean, std))
    want = (source / 255 - mean) / std
    views = list(_views(got, source.shape))
    for mistake, moved in _arrangements(source):
        for view in views:
            if _correlations(view, moved).min() > _ALIKE:
                if mistake:
                    yield Finding("content", mistake, {"what": what}, images=_worst(view, want))
                yield from _scale(view, moved, what, mean, std)
                return

    images = _worst(views[0], want)
    if got.any() and identify(views[0], {"down": source // 255, "near": (source / 255).round()}):
        raise Unjudgeable(Finding("range", "rounded-away", {"what": what}, images=images))
    if _correlations(np.sort(got, axis=None), np.sort(source, axis=None)).min() > 0.99999:
        yield Finding("content", "scrambled", {"what": what}, ("range",), images)
    elif max(np.abs(_correlations(view, source)).mean() for view in views) > 0.7:
        yield Finding("content", "pixels-changed", {"what": what}, ("range",), images)
    else:
        raise Unjudgeable(Finding("content", "untraceable", {"what": what}, images=images))


def trace_pictures(got: np.ndarray, source: np.ndarray, what: str) -> np.ndarray:
    """For each image of ``got``, its index in ``source``, whatever its scale."""
    if len(got) and got[0].size == source[0].size:
        likeness = (
            unit_rows(got.reshape(len(got), -1)) @ unit_rows(source.reshape(len(source), -1)).T
        )
        if likeness.max(axis=1).min() > _ALIKE:
            return likeness.argmax(axis=1)
    raise untraceable(what)


def _views(got: np.ndarray, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    """The ways to read an answer of the wrong shape as images of the right one."""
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
    yield "height-for-channels", source[:, ::-1, ::-1]
    yield "transposed", source.swapaxes(2, 3).reshape(source.shape)
    if source.shape[1] == 3:
        yield "channel-overwritten", source[:, [0, 1, 0]]
        yield "channel-overwritten", source[:, [2, 1, 2]]


def _scale(
    got: np.ndarray, source: np.ndarray, what: str, mean: np.ndarray, std: np.ndarray
) -> Iterator[Finding]:
    unit = source / 255
    if mistake := scale_mistake(got, unit, mean, std, lambda suspect: close(got, suspect, 2e-4)):
        want = (unit - mean) / std
        yield wrong_scale(mistake, what, got, want, _worst(got, want))


def scale_mistake(
    got: np.ndarray, unit: np.ndarray, mean: Any, std: Any, fits: Callable[[np.ndarray], bool]
) -> str | None:
    """``None`` if ``got`` is ``(unit − mean) / std``, and otherwise the id of its mistake.

    ``unit`` has the pixels in 0…1, and ``fits`` says whether ``got`` equals a suspect.
    """
    want = (unit - mean) / std
    if not np.isfinite(got).all():
        return "wrong-scale"
    if fits(want):
        return None
    if close(got, (unit * 255 / 256 - mean) / std, 2e-4):  # A rough fit could not tell this one.
        return "by-256"
    suspects = {"scaled-twice": (unit / 255 - mean) / std}
    otherwise = "wrong-scale"
    if np.all(mean == 0) and np.all(std == 1):
        suspects["unscaled"] = unit * 255
        if got.min() < 0:
            otherwise = "normalised-unasked"
        elif abs(got.max() - 1) < 1e-4:
            otherwise = "stretched"
    else:
        suspects["not-normalised"] = unit
        suspects["normalised-twice"] = (want - mean) / std
        suspects["normalised-bytes"] = (unit * 255 - mean) / std
        suspects["mean-and-std-swapped"] = (unit - std) / np.where(mean, mean, np.nan)
        suspects["normalised-by-variance"] = (unit - mean) / std**2
        suspects["unscaled-and-raw"] = unit * 255
        suspects["constants-half"] = (unit - 0.5) / 0.5
        if np.size(mean) == 3:
            suspects["constants-imagenet"] = (unit - IMAGENET[0]) / IMAGENET[1]
    return next((name for name, suspect in suspects.items() if fits(suspect)), otherwise)


def wrong_scale(
    mistake: str, what: str, got: np.ndarray, want: np.ndarray, shown: tuple[np.ndarray, np.ndarray]
) -> Finding:
    """The finding for a :func:`scale_mistake`, with both ranges and a pair of images."""
    told = {"what": what, "least": float(got.min()), "most": float(got.max())}
    told |= {"low": float(want.min()), "high": float(want.max())}
    return Finding("range", mistake, told, images=shown)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows centred and of length one, so that their products are correlations."""
    rows = np.where(np.isfinite(rows), rows, 0).astype(np.float64)
    with np.errstate(all="ignore"):
        rows -= rows.mean(axis=-1, keepdims=True)
        return np.nan_to_num(rows / np.linalg.norm(rows, axis=-1, keepdims=True))


def _correlations(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """One for each channel of each image, since each may have a scale of its own."""
    planes = (*want.shape[:-2], -1)
    return (unit_rows(got.reshape(planes)) * unit_rows(want.reshape(planes))).sum(axis=-1)


def _worst(got: np.ndarray, want: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(all="ignore"):
        index = np.abs(got - want).mean(axis=(1, 2, 3)).argmax()
    return got[index].astype(np.float64), want[index]
