"""Follow one picture through a pipeline of transforms, step by step."""

import math
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from solutions._channels import undo_normalize
from solutions.show._describe import describe
from solutions.show._figure import present
from solutions.show._pictures import to_pixels

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter

Step = Callable[[Any], Any]

_MOST_COLUMNS = 5
_NO_PICTURE = torch.full((1, 1, 3), 0.9)


@dataclass
class _Stage:
    """What one step gave, noted at once, since the next step may change it in place."""

    name: str
    account: str
    pixels: Tensor | None = None
    notes: list[str] = field(default_factory=list)
    failed: bool = False


def trace(
    pipeline: Any,
    picture: Any,
    *,
    title: str | None = None,
    writer: "SummaryWriter | None" = None,
    path: str | Path | None = None,
) -> None:
    """Print and draw what each step of ``pipeline`` makes of ``picture``.

    ``pipeline`` is a v1 or v2 ``Compose``, a list, or one transform, nested as you like. A step
    that raises ends the trace: it is marked, and its error is printed. Pictures are drawn with
    Normalize undone. ``writer`` logs them to TensorBoard too, under ``title``, and ``path`` writes
    the figure to a file instead of showing it.

    >>> import tempfile
    >>> from torchvision.transforms import v2
    >>> picture = torch.zeros(3, 8, 8, dtype=torch.uint8)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     trace([v2.CenterCrop(4)], picture, path=f"{folder}/steps.png")
    0. input       uint8 [3, 8, 8] all 0 on cpu
    1. CenterCrop  uint8 [3, 4, 4] all 0 on cpu
    """
    stages = list(_run(list(_flatten(pipeline)), _copy(picture)))
    _print(stages)
    if writer is not None:
        _log(stages, writer, title or "trace")
    pixels = [_NO_PICTURE if stage.pixels is None else stage.pixels for stage in stages]
    captions = [_caption(number, stage) for number, stage in enumerate(stages)]
    rows = math.ceil(len(stages) / _MOST_COLUMNS)
    present(pixels, captions, title, [], math.ceil(len(stages) / rows), path)


def _flatten(pipeline: Any) -> Iterator[Step]:
    # Going by name covers v1, v2 and Paddle, and leaves RandomApply's `transforms` together.
    if type(pipeline).__name__ == "Compose":
        pipeline = list(pipeline.transforms)
    if isinstance(pipeline, list | tuple | torch.nn.Sequential):
        for part in pipeline:
            yield from _flatten(part)
    elif isinstance(pipeline, type):
        name = pipeline.__name__
        raise TypeError(f"The pipeline holds the class {name}. Make one with brackets: {name}().")
    elif callable(pipeline):
        yield pipeline
    else:
        raise TypeError(
            f"Expected a transform, but got {describe(pipeline)}. "
            "Write trace(pipeline, picture), with a Compose or a list of transforms first."
        )


def _copy(picture: Any) -> Any:
    if isinstance(picture, Tensor):
        return picture.detach().clone()
    return picture.copy() if isinstance(picture, np.ndarray | Image.Image) else picture


def _run(steps: list[Step], value: Any) -> Iterator[_Stage]:
    to_undo: list[Any] = []
    yield _look_at("input", value, to_undo)
    for step in steps:
        name = getattr(step, "__name__", type(step).__name__)
        try:
            result = step(value)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            yield _Stage(name, "<-- fails here", notes=[cause], failed=True)
            return
        if not (isinstance(result, Tensor) and result.is_floating_point()):
            to_undo = []
        elif name == "Normalize" and hasattr(step, "mean") and hasattr(step, "std"):
            to_undo = [step, *to_undo]
        stage = _look_at(name, result, to_undo)
        is_v2 = type(step).__module__.startswith("torchvision.transforms.v2")
        if is_v2 and result is value and isinstance(value, np.ndarray):
            stage.notes.append("Nothing was done: v2 skips NumPy arrays. Put v2.ToImage() first.")
        yield stage
        value = result


def _look_at(name: str, value: Any, to_undo: list[Any]) -> _Stage:
    stage = _Stage(name, describe(value))
    if isinstance(value, Tensor | np.ndarray) and value.ndim == 4 and len(value):
        stage.notes.append("Only the first picture is drawn.")
        value = value[0]
    try:
        for normalize in to_undo:
            value = undo_normalize(value, normalize.mean, normalize.std)
        (stage.pixels,), notes = to_pixels([value], None, None)
    except (ValueError, IndexError):  # Not every value is a picture, and the trace goes on.
        return stage
    if to_undo:
        notes = [" ".join(["Drawn with Normalize undone.", *notes])]
    stage.notes += notes
    return stage


def _print(stages: list[_Stage]) -> None:
    names = [f"{number}. {stage.name}" for number, stage in enumerate(stages)]
    width = max(map(len, names)) + 2
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for name, stage in zip(names, stages, strict=True):
        notes = [textwrap.indent(note, " " * width) for note in stage.notes]
        text = "\n".join([name.ljust(width) + stage.account, *notes])
        # An error may quote a path that this console cannot show.
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def _log(stages: list[_Stage], writer: "SummaryWriter", title: str) -> None:
    for number, stage in enumerate(stages):
        tag = f"{title}/{number:02} {stage.name}"
        if stage.failed:
            writer.add_text(tag, stage.notes[0], 0)
        elif stage.pixels is not None:
            # Given floats, add_image would round down.
            writer.add_image(tag, (stage.pixels * 255).round().byte(), 0, dataformats="HWC")
    writer.flush()


def _caption(number: int, stage: _Stage) -> list[str]:
    name = f"{number}. {stage.name}"
    if stage.failed:
        return [name, "fails here"]
    if stage.pixels is None:
        return [f"{name}\ncannot be drawn"]
    height, width, _ = stage.pixels.shape
    return [f"{name}\n{height} high, {width} wide"]
