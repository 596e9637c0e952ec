"""Criteria for one tensor or array: its shape, dtype, range and values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from autograde.checking.exercise import Record
from autograde.checking.findings import Finding, Unjudgeable

Shape = Sequence[int | str | None]

_DTYPE_CAUSES = {
    ("float64", "float32"): "numpy-float64",
    ("int32", "int64"): "int32-labels",
    ("uint8", "float32"): "still-bytes",
    ("float32", "int64"): "float-labels",
    ("float64", "int64"): "float-labels",
    ("int64", "float32"): "whole-numbers",
}


def array(
    seen: Record,
    what: str,
    *,
    shape: Shape | None = None,
    dtype: Any = None,
    range: tuple[float, float] | None = None,
) -> Iterator[Finding]:
    """The snapshot has this shape, dtype and range, and no NaN or infinity in that range.

    A dtype such as ``"torch.float32"`` or ``torch.float32`` asks for a tensor as well;
    ``"float32"`` or NumPy's takes an array too. In a shape, a string or ``None`` is any size.

    >>> from autograde.probes import snapshot
    >>> [finding.id for finding in array(snapshot(np.ones((4, 1))), "targets", shape=(4,))]
    ['shape']
    """
    values = values_of(seen, what)
    if shape is not None and not _fits(values.shape, shape):
        yield wrong_shape(what, values.shape, shape)
    if dtype is not None:
        is_torch = str(dtype).startswith("torch.")
        wanted = str(dtype).removeprefix("torch.") if is_torch else np.dtype(dtype).name
        if is_torch and seen["kind"] != "tensor":
            yield Finding("dtype", "not-tensor", {"what": what, "got": seen["type"]})
        elif (got := seen.get("dtype", values.dtype.name)) != wanted:
            cause = _DTYPE_CAUSES.get((got, wanted))
            yield Finding(
                "dtype", "dtype", {"what": what, "got": got, "want": wanted, "cause": cause}
            )
    if range is not None:
        yield from _within(values, what, *range)


def laid_out(seen: Record, what: str, shape: Sequence[int]) -> Iterator[Finding]:
    """A float32 tensor of this shape. With more or fewer values than that, the judging ends."""
    for finding in array(seen, what, shape=shape, dtype="torch.float32"):
        yield finding if values_of(seen, what).size == np.prod(shape) else finding.fatal()


def values_of(seen: Record, what: str) -> np.ndarray:
    """The numbers in a snapshot, from a list too. Anything else ends the judging."""
    if "values" in seen:
        return seen["values"]
    items = seen["items"] if seen["kind"] == "sequence" else [{}]
    shapes = {item["values"].shape if "values" in item else None for item in items}
    if None not in shapes and len(shapes) <= 1:
        return np.array([item["values"] for item in items])
    raise wrong_kind(seen, "not-numbers", what=what)


def parts(seen: Record, count: int, what: str) -> list[Record]:
    """The members of a tuple or list of ``count``. Anything else ends the judging."""
    if seen["kind"] != "sequence":
        raise wrong_kind(seen, "not-tuple", what=what)
    if len(seen["items"]) != count:
        told = {"what": what, "got": len(seen["items"]), "want": count}
        raise Unjudgeable(Finding("shape", "tuple-length", told))
    return seen["items"]


def untouched(record: Record) -> Iterator[Finding]:
    """The answer left its arguments as they were."""
    for name in record["changed"]:
        yield Finding("behaviour", "argument-changed", {"name": name})


def close(got: np.ndarray, want: np.ndarray, tolerance: float = 1e-5) -> bool:
    """The same values in the same order, whatever the shape, and as near as the dtype allows."""
    if got.size != want.size:
        return False
    tolerance = max(tolerance, 5e-3 if got.dtype == np.float16 else 0)
    with np.errstate(all="ignore"):
        return np.allclose(got.ravel(), want.ravel(), rtol=tolerance, atol=tolerance)


def identify(
    got: np.ndarray, suspects: Mapping[str, np.ndarray], tolerance: float = 1e-5
) -> str | None:
    """The name of the first suspect that is :func:`close`: list the right result, then mistakes.

    >>> identify(np.array([4.0]), {"right": np.array([2.0]), "variance": np.array([4.0])})
    'variance'
    """
    return next((name for name, want in suspects.items() if close(got, want, tolerance)), None)


def wrong_kind(seen: Record, finding: str, **parameters: Any) -> Unjudgeable:
    """The end of judging, for something of another type than was asked for."""
    finding = "nothing-returned" if seen["kind"] == "none" else finding
    return Unjudgeable(Finding("shape", finding, parameters | {"got": seen["type"]}))


def wrong_shape(what: str, got: Sequence[int], want: Shape) -> Finding:
    """A finding for two shapes that differ, with the likely cause."""
    got, want = list(got), list(want)
    cause = None
    if len(want) == 1 and got[1:] == [1]:
        cause = "column-of-targets"
    elif len(want) in (3, 4) and want[-3] == 1 and _fits(got, want[:-3] + want[-2:]):
        cause = "no-channel"
    elif len(want) in (3, 4) and _fits(got, [*want[:-3], *want[-2:], want[-3]]):
        cause = "channels-last"
    elif len(got) < len(want) and got == [size for size in want if size != 1]:
        cause = "squeezed"
    elif sorted(map(str, got)) == sorted(map(str, want)):
        cause = "axes-swapped"
    told = {"what": what, "got": _written(got), "want": _written(want), "cause": cause}
    return Finding("shape", "shape", told)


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
