"""Look at data: a batch in one line, images in a labelled grid, and a pipeline step by step.

Importing this module also lets every matplotlib figure draw Chinese, by adding fonts to the end of
``rcParams["font.family"]``. A later style replaces that list; each drawing here adds them again.

>>> import torch
>>> describe(torch.eye(3))
float32 [3, 3] from 0 to 1 on cpu
"""

import math
import os
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor

from solutions.fonts import add_chinese_fonts
from solutions.summaries import summarize

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter

__all__ = ["describe", "grid", "trace"]

PerChannel = float | Sequence[float] | Tensor
Step = Callable[[Any], Any]

add_chinese_fonts()


def describe(batch: Any) -> str:
    """Describe a batch in one line: its dtype, shape, range and device.

    Args:
        batch: A tensor, array, DataFrame or PIL image, or a tuple, list or dict of them.

    Returns:
        The line. The range is that of the finite values; NaNs and infinities are counted beside it.
        A collection of more than six parts shows its first two.

    >>> describe((torch.zeros(64, 1, 28, 28), torch.arange(64)))
    (float32 [64, 1, 28, 28] all 0 on cpu; int64 [64] from 0 to 63 on cpu)
    >>> describe(np.array([1.5, np.nan, 4]))
    NumPy float64 [3] from 1.5 to 4 with 1 NaN
    """
    return _Line(summarize(batch))


class _Line(str):
    """Text that a notebook shows without quotation marks."""

    def __repr__(self) -> str:
        return str(self)


def grid(
    images: Any,
    labels: Any = None,
    *,
    classes: Sequence[str] | None = None,
    predictions: Any = None,
    mean: PerChannel | None = None,
    std: PerChannel | None = None,
    title: str | None = None,
    columns: int = 8,
    limit: int = 32,
    path: str | Path | None = None,
) -> None:
    """Show images in a grid, each under its label.

    uint8 is drawn as 0…255, and anything else as 0…1. Values outside that are rescaled, on one
    scale for the whole grid, and NaN is magenta. A note on the figure says when either happened,
    or when the images are too dark to see.

    Args:
        images: A batch, a list or one image: tensors on any device, arrays or PIL images, grey or
            RGB, with channels first or last. ``[3, H, W]`` is one RGB image, unless it comes with
            three labels.
        labels: A text or a number for each image.
        classes: The names of the numbers.
        predictions: A class for each image. A wrong one gets a red frame and both names.
        mean, std: What ``Normalize`` was given, to undo it on float images.
        title: The figure's title.
        columns: Images in a row.
        limit: The most images to draw.
        path: Write the figure to this file (PNG, SVG or PDF) instead of showing it.

    >>> import tempfile, torch
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     grid(torch.rand(2, 1, 8, 8), [0, 1], classes=["cat", "dog"], path=f"{folder}/pets.png")
    """
    if columns < 1 or limit < 1:
        raise ValueError(f"columns={columns} and limit={limit}: both must be 1 or more.")
    if predictions is not None and labels is None:
        raise ValueError("predictions= needs the true labels too: grid(images, labels, ...).")
    labels, predictions = _as_list(labels), _as_list(predictions)
    images = _separate(images, None if labels is None else len(labels))
    count = len(images)
    if count == 0:
        raise ValueError("There are no images to draw. Give at least one.")
    pixels, notes = _to_pixels(images[:limit], mean, std)
    if count > limit:
        notes.insert(0, f"The first {limit} of {count:,}.")

    labels = [""] * count if labels is None else labels
    captions = [[name] for name in _names(labels, "labels", count, classes)]
    if predictions is not None:
        for at, name in enumerate(_names(predictions, "predictions", count, classes)):
            # Compare numbers where both are numbers, since two classes may share a name.
            by_name = isinstance(labels[at], str) or isinstance(predictions[at], str)
            is_right = name == captions[at][0] if by_name else predictions[at] == labels[at]
            if not is_right:
                captions[at].append(f"predicted {name}")
    _draw(pixels, captions[:limit], title, notes, columns, path)


def _separate(images: Any, label_count: int | None) -> Any:
    """Give a sequence of images, whether ``images`` is one image or many."""
    if isinstance(images, list | tuple) or getattr(images, "ndim", 0) == 4:
        return images
    if getattr(images, "ndim", 0) == 3:
        has_channels = images.shape[0] in _CHANNEL_COUNTS or images.shape[2] in _CHANNEL_COUNTS
        # [3, H, W] is one RGB image, unless three labels say that it is three grey ones.
        if not has_channels or label_count == len(images):
            return images
    return [images]


def _as_list(values: Any) -> list[Any] | None:
    if values is None:
        return None
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, str | int | float):
        return [values]
    return [value.tolist() if hasattr(value, "tolist") else value for value in values]


def _names(
    values: list[Any], argument: str, count: int, classes: Sequence[str] | None
) -> list[str]:
    if len(values) != count:
        raise ValueError(f"{count} images but {len(values)} {argument}. Give one for each.")
    names = []
    for value in values:
        if isinstance(value, list) and argument == "predictions" and isinstance(value[0], float):
            raise ValueError("predictions= takes classes, not logits: use logits.argmax(dim=1).")
        if classes is not None and not isinstance(value, str):
            if not isinstance(value, int) or not 0 <= value < len(classes):
                raise ValueError(
                    f"{argument} holds {value}, but classes= has names for 0 to "
                    f"{len(classes) - 1}. Give the classes that belong to these {argument}."
                )
            value = classes[value]
        names.append(f"{value:g}" if isinstance(value, float) else str(value))
    return names


# trace: a pipeline, step by step.

_MOST_COLUMNS = 5
_NO_IMAGE = torch.full((1, 1, 3), 0.9)


def trace(
    pipeline: Any,
    picture: Any,
    *,
    title: str | None = None,
    writer: "SummaryWriter | None" = None,
    path: str | Path | None = None,
) -> None:
    """Print and draw what each step of a pipeline does to an image, with ``Normalize`` undone.

    The printed lines give the true values. A note marks values outside 0…1, an image too dark to
    see, and an array that a v2 step handed back untouched. A step that raises an error ends the
    trace: it is marked, and the error is printed.

    Args:
        pipeline: A v1 or v2 ``Compose``, an ``nn.Sequential``, a list, or one transform, nested as
            you like. ``RandomApply`` and the like count as one step.
        picture: The image for the first step. It is not changed. Of a batch, the first is drawn.
        title: The figure's title, and the group in TensorBoard (``"trace"`` by default).
        writer: A ``SummaryWriter``. Each image is also logged as drawn, at step 0, under a tag such
            as ``title/02 Resize``. An error is logged as text.
        path: Write the figure to this file (PNG, SVG or PDF) instead of showing it.

    >>> import tempfile
    >>> from torchvision.transforms import v2
    >>> image = torch.zeros(3, 8, 8, dtype=torch.uint8)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     trace([v2.CenterCrop(4)], image, path=f"{folder}/steps.png")
    0. input       uint8 [3, 8, 8] all 0 on cpu
    1. CenterCrop  uint8 [3, 4, 4] all 0 on cpu
    """
    stages = list(_run(list(_flatten(pipeline)), picture))
    _print(stages)
    if writer is not None:
        _log(stages, writer, title or "trace")
    pixels = [_NO_IMAGE if stage.pixels is None else stage.pixels for stage in stages]
    captions = [_caption(number, stage) for number, stage in enumerate(stages)]
    rows = math.ceil(len(stages) / _MOST_COLUMNS)
    _draw(pixels, captions, title, [], math.ceil(len(stages) / rows), path)


@dataclass
class _Stage:
    """What one step gave, noted at once, since the next step may change it in place."""

    name: str
    summary: str
    pixels: Tensor | None = None
    notes: list[str] = field(default_factory=list)
    failed: bool = False


def _flatten(pipeline: Any) -> Iterator[Step]:
    # Going by name covers v1, v2 and Paddle, and leaves RandomApply's `transforms` together.
    if type(pipeline).__name__ == "Compose":
        pipeline = list(pipeline.transforms)
    if isinstance(pipeline, list | tuple | torch.nn.Sequential):
        for part in pipeline:
            yield from _flatten(part)
    elif callable(pipeline) and not isinstance(pipeline, type):
        yield pipeline
    else:
        raise TypeError(
            f"Expected a transform, but got {summarize(pipeline)}. Write trace(pipeline, image), "
            "and make each transform with brackets, as in ToImage()."
        )


def _run(steps: list[Step], image: Any) -> Iterator[_Stage]:
    # A step may work in place, and the caller's image must not change.
    value = image.detach().clone() if isinstance(image, Tensor) else copy(image)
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
        stage.notes.append("Only the first image is drawn.")
        value = value[0]
    try:
        for normalize in to_undo:
            value = _undo_normalize(value, normalize.mean, normalize.std)
        (stage.pixels,), notes = _to_pixels([value])
    except (ValueError, IndexError):  # Not every value is an image, and the trace goes on.
        return stage
    if to_undo:
        stage.notes.append("Drawn with Normalize undone.")
    stage.notes += notes
    return stage


def _print(stages: list[_Stage]) -> None:
    names = [f"{number}. {stage.name}" for number, stage in enumerate(stages)]
    width = max(map(len, names)) + 2
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for name, stage in zip(names, stages, strict=True):
        notes = [textwrap.indent(note, " " * width) for note in stage.notes]
        text = "\n".join([name.ljust(width) + stage.summary, *notes])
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


# For both grid and trace: from any kind of image to RGB pixels.

_CHANNEL_COUNTS = (1, 3)
_ROUNDING = 1e-3
_MAGENTA = torch.tensor([1.0, 0.0, 1.0])


def _to_pixels(
    images: Any, mean: PerChannel | None = None, std: PerChannel | None = None
) -> tuple[list[Tensor], list[str]]:
    """Float ``[H, W, 3]`` in 0…1 for each image, and notes on whatever that took."""
    if (mean is None) != (std is None):
        raise ValueError("Give both mean= and std=, as you gave them to Normalize, or neither.")
    scaled = []
    for image in map(_channels_first, images):
        if image.dtype == torch.uint8:
            image = image / 255
        elif mean is not None and std is not None:
            image = _undo_normalize(image.float(), mean, std)
        scaled.append(image.float())
    finite = torch.cat([image[image.isfinite()] for image in scaled])
    low, high = (finite.min().item(), finite.max().item()) if len(finite) else (0.0, 1.0)

    notes = []
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        notes.append(f"Values run from {low:.4g} to {high:.4g}, not 0 to 1: rescaled for display.")
        # One scale for all the images, so that they can still be compared.
        low, high = min(low, 0), max(high, 1)
        scaled = [(image - low) / (high - low) for image in scaled]
    elif 0 < high < 1.001 / 255:
        notes.append(f"The brightest value is only {high:.2g}, so this looks black.")
    if len(finite) < sum(image.numel() for image in scaled):
        notes.append("Magenta marks NaN or infinity.")

    pixels = [image.expand(3, -1, -1).permute(1, 2, 0) for image in scaled]
    return [rgb.clamp(0, 1).where(rgb.isfinite().all(2, True), _MAGENTA) for rgb in pixels], notes


def _channels_first(image: Any) -> Tensor:
    given = image
    if isinstance(image, Image.Image):
        # Converting a 16-bit or float image would clip it.
        is_grey = image.mode in ("L", "F") or image.mode.startswith("I")
        image = np.asarray(image if is_grey else image.convert("RGB"))
    if isinstance(image, np.ndarray) and image.dtype.kind in "biuf":
        image = torch.from_numpy(image.copy())
    if isinstance(image, Tensor) and image.numel():
        image = image.detach().cpu()
        if image.ndim == 2:
            return image.unsqueeze(0)
        if image.ndim == 3 and image.shape[0] in _CHANNEL_COUNTS:
            return image
        if image.ndim == 3 and image.shape[2] in _CHANNEL_COUNTS:
            return image.permute(2, 0, 1)
    raise ValueError(
        f"Cannot draw {summarize(given)}. An image is [H, W], [C, H, W] or [H, W, C] with 1 or 3 "
        "channels, or a PIL image. Give one, a list or a batch; for a loader's batch, write "
        "grid(images, labels)."
    )


def _undo_normalize(image: Tensor, mean: PerChannel, std: PerChannel) -> Tensor:
    means, stds = (torch.as_tensor(each).to(image).reshape(-1, 1, 1) for each in (mean, std))
    if {len(means), len(stds)} - {1, image.shape[-3]}:
        raise ValueError(
            f"mean={mean} and std={std} do not fit an image of shape {list(image.shape)}. "
            "Give one number for each channel."
        )
    return image * stds + means


# For both: from pixels to a figure.

_WIDTH_INCHES = 9
_LINE_INCHES = 0.17
_PADDING_INCHES = 0.12  # What a flat image's row still needs for the layout's padding.
_LETTERS_PER_INCH = 13
_RED = "#c62828"


def _draw(
    pixels: list[Tensor],
    captions: list[list[str]],
    title: str | None,
    notes: list[str],
    columns: int,
    path: str | Path | None,
) -> None:
    """Draw ``[H, W, 3]`` images. A second part in a caption is an error, and turns it red."""
    add_chinese_fonts()  # Again, in case a style has replaced the fonts since the import.
    figure = pyplot.figure() if path is None else Figure()

    columns = min(columns, len(pixels))
    rows = math.ceil(len(pixels) / columns)
    side = min(_WIDTH_INCHES / columns, 1.8)
    width = max(columns * side, 4)
    # Rows of wide images are lower than squares, or white bands would lie between them.
    tallest = max(rgb.shape[0] / rgb.shape[1] for rgb in pixels)
    row_height = min(side, side * tallest + _PADDING_INCHES)
    texts = [_wrap(caption, side) for caption in captions]
    footnote = _wrap([" ".join(notes)], width)
    caption_lines = max(len(text.splitlines()) for text in texts)
    lines = rows * caption_lines + len(footnote.splitlines()) + (2 if title else 0)

    figure.set_size_inches(width, rows * row_height + lines * _LINE_INCHES)
    figure.set_layout_engine("constrained")
    if title:
        figure.suptitle(title, parse_math=False)
    if footnote:
        figure.supxlabel(footnote, fontsize=9)
    cells = figure.add_gridspec(rows, columns)
    for index, (rgb, text) in enumerate(zip(pixels, texts, strict=True)):
        axes = figure.add_subplot(cells[index], xticks=[], yticks=[])
        axes.imshow(rgb.numpy())
        axes.set_title(text, fontsize=9, pad=4, parse_math=False)
        if len(captions[index]) > 1:
            axes.title.set_color(_RED)
            axes.spines[:].set(color=_RED, linewidth=3)

    if path is None:
        # Showing here and returning nothing draws it once, wherever in a cell the call stands.
        pyplot.show()
    else:
        figure.savefig(os.path.expanduser(path), bbox_inches="tight")


def _wrap(parts: list[str], inches: float) -> str:
    letters = max(8, int(inches * _LETTERS_PER_INCH))
    return "\n".join(textwrap.fill(line, letters) for part in parts for line in part.splitlines())
