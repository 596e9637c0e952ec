"""A value in one line, for error messages and for ``show.describe``. It needs no matplotlib."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image

_MOST_PARTS = 6


def summarize(value: Any) -> str:
    """The text of ``show.describe``."""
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
    count = len(parts) if len(parts) <= _MOST_PARTS else 2
    more = [f"and {len(parts) - count:,} more"] if count < len(parts) else []
    if isinstance(parts, Mapping):
        shown = [f"{name}: {summarize(parts[name])}" for name in list(parts)[:count]]
        return "{" + "; ".join(shown + more) + "}"
    inside = "; ".join([*map(summarize, parts[:count]), *more])
    return f"({inside})" if isinstance(parts, tuple) else f"[{inside}]"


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
    finite, words = array[np.isfinite(array)], []
    if finite.size:
        low, high = _number(finite.min().item()), _number(finite.max().item())
        words.append(f"all {low}" if finite.min() == finite.max() else f"from {low} to {high}")
    counts = {"NaN": np.isnan(array).sum(), "infinite": np.isinf(array).sum()}
    if others := [f"{count:,} {name}" for name, count in counts.items() if count]:
        words.append("with " + " and ".join(others))
    return " ".join(words)


def _number(value: float) -> str:
    if not isinstance(value, float):
        return str(value)
    # Adding 0 turns −0.0 into 0.0.
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value + 0:.4g}"


def _join(*words: object) -> str:
    return " ".join(text for word in words if (text := str(word)))
