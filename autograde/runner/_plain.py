"""Plain data as frames of bytes: JSON, then the memory of each array. Reading runs no code."""

import json
import sys
from collections.abc import Sequence
from typing import Any


def to_frames(value: Any) -> list[bytes]:
    """Pack dicts, lists, strings, numbers, ``None`` and NumPy arrays.

    >>> import numpy as np
    >>> from_frames(to_frames({"rows": [np.arange(2, dtype="uint8"), None]}))
    {'rows': [array([0, 1], dtype=uint8), None]}
    """
    arrays: list[bytes] = []
    numpy = sys.modules.get("numpy")  # Where it was never imported, there is no array.

    def pack(item: Any) -> Any:
        if isinstance(item, dict):
            return {"dict": {key: pack(part) for key, part in item.items()}}
        if isinstance(item, list):
            return [pack(part) for part in item]
        if numpy and isinstance(item, numpy.ndarray | numpy.generic):
            order = "F" if item.flags.f_contiguous and item.ndim > 1 else "C"
            arrays.append(item.tobytes(order))
            layout = numpy.lib.format.dtype_to_descr(item.dtype), item.shape, order
            return {"array" if isinstance(item, numpy.ndarray) else "scalar": layout}
        return item

    return [json.dumps(pack(value)).encode(), *arrays]


def from_frames(frames: Sequence[bytes]) -> Any:
    """Unpack them. Frames that are anything else raise ``ValueError``."""
    arrays = iter(frames[1:])

    def unpack(item: Any) -> Any:
        if isinstance(item, list):
            return [unpack(part) for part in item]
        if not isinstance(item, dict):
            return item
        if "dict" in item:
            return {key: unpack(part) for key, part in item["dict"].items()}
        import numpy as np

        description, shape, order = item.get("array") or item["scalar"]
        dtype = np.lib.format.descr_to_dtype(description)
        memory = bytearray(next(arrays))
        if dtype.hasobject or (not dtype.itemsize and shape):
            raise ValueError("an array of objects or of nothing")
        array = np.ndarray(shape, dtype, memory, order=order)
        return array if "array" in item else array[()]

    try:
        return unpack(json.loads(frames[0]))
    except Exception as error:  # Damage shows as almost any exception, RecursionError among them.
        raise ValueError(f"not plain data: {error}") from error
