"""A batch in one line: dtype, shape, range and device."""

import reprlib
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import torch
from PIL import Image

_MOST_PARTS = 6


class _Line(str):
    """Text that a notebook shows without quotation marks."""

    def __repr__(self) -> str:
        return str(self)


def describe(batch: Any) -> str:
    """One line on a tensor, array or PIL image, or on a tuple, list or dict of them.

    The range is that of the finite values; NaNs and infinities are counted beside it.

    >>> describe((torch.zeros(64, 1, 28, 28), torch.arange(64)))
    (float32 [64, 1, 28, 28] all 0 on cpu; int64 [64] from 0 to 63 on cpu)
    >>> describe(np.array([1.5, np.nan, 4]))
    NumPy float64 [3] from 1.5 to 4 with 1 NaN
    """
    return _Line(_account(batch))


def _account(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        return _join(dtype, list(value.shape), _tensor_range(value), f"on {value.device}")
    if isinstance(value, Image.Image):
        size = f"{value.width} wide, {value.height} high,"
        return _join("PIL image", value.mode, size, _range(np.asarray(value)))
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        kind = "NumPy" if isinstance(value, np.ndarray | np.generic) else type(value).__name__
        return _join(kind, array.dtype, list(array.shape), _range(array))
    if isinstance(value, Mapping | tuple | list):
        return _collection(value)
    return _join(type(value).__name__, " ".join(reprlib.repr(value).split()))


def _collection(parts: Mapping[Any, Any] | tuple[Any, ...] | list[Any]) -> str:
    if isinstance(parts, Mapping):
        accounts = (f"{name}: {_account(part)}" for name, part in parts.items())
        opening, closing = "{", "}"
    else:
        accounts = (_account(part) for part in parts)
        opening, closing = ("(", ")") if isinstance(parts, tuple) else ("[", "]")
    shown = list(islice(accounts, len(parts) if len(parts) <= _MOST_PARTS else 2))
    if len(shown) < len(parts):
        shown.append(f"and {len(parts) - len(shown):,} more")
    return opening + "; ".join(shown) + closing


def _tensor_range(tensor: torch.Tensor) -> str:
    if tensor.is_meta or tensor.is_complex():
        return ""
    values = tensor.detach().cpu().to_dense()
    if values.is_floating_point() and values.itemsize < 4:
        values = values.float()  # NumPy has no bfloat16.
    return _range(values.numpy())


def _range(array: np.ndarray) -> str:
    if array.dtype.kind not in "biuf" or array.size == 0:
        return ""
    oddities = []
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        counts = {"NaN": np.isnan(array).sum(), "infinite": np.isinf(array).sum()}
        oddities = [f"{count:,} {name}" for name, count in counts.items() if count]
        array = array[finite]
    span = ""
    if array.size:
        low, high = array.min().item(), array.max().item()
        span = f"all {_number(low)}" if low == high else f"from {_number(low)} to {_number(high)}"
    return _join(span, "with " + " and ".join(oddities) if oddities else "")


def _number(value: float) -> str:
    if not isinstance(value, float):
        return str(value)
    # Adding 0 turns −0.0 into 0.0.
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value + 0:.4g}"


def _join(*words: object) -> str:
    return " ".join(text for word in words if (text := str(word)))
