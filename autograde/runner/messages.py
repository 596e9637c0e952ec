"""What passes between the grader, its workers and their kernels."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbformat import NotebookNode


@dataclass(frozen=True)
class Job:
    """A student's notebook, and the same with the model answers, each with the files beside it."""

    notebook: NotebookNode
    folder: Path
    model: NotebookNode
    #: The instructor's files alone: the model answers run unconfined.
    model_folder: Path | None
    #: What the hidden cases are drawn for: see ``code_digest``.
    submission: str


@dataclass(frozen=True)
class Run:
    """A notebook with its outputs, from which nbgrader reads each test cell's mark.

    ``status`` is "graded", "timed out", "crashed" or "grader fault". The last has no marks.
    """

    notebook: NotebookNode
    status: str
    note: str = ""
    #: What the instructor should hear once, not for each student.
    notices: list[str] = field(default_factory=list)


class GraderFault(Exception):
    """The submission has no mark, and the student is not to blame."""


def in_one_line(error: BaseException) -> str:
    """An exception as a note. A :class:`GraderFault` is worded as one already."""
    if isinstance(error, GraderFault):
        return str(error)
    return f"{type(error).__name__}: {error}".partition("\n")[0][:200]


@dataclass
class CellOptions:
    """How the worker wants a cell run, and how far it has got."""

    is_test: bool = False
    #: Whether the notebook has checks to judge, in this cell or in any other.
    has_checks: bool = False
    #: Top-level statements to leave out, by their place in the cell, and the one to stop at.
    skip: list[int] = field(default_factory=list)
    stop: int | None = None
    #: Seconds to wait after each statement, for the worker to see which one broke a limit.
    pause: float = 0

    # The kernel keeps the rest.
    statement: int = -1
    depth: int = 0
    shown: int = 0
    written: dict[str, int] = field(default_factory=dict)
    #: Set while a check runs an answer, whose display could give the hidden cases away.
    is_muted: bool = False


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
