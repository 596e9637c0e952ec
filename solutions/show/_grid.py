"""Pictures in a labelled grid."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from solutions._channels import PerChannel
from solutions.show._figure import present
from solutions.show._pictures import separate, to_pixels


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
    """Show the first ``limit`` pictures, each under its label, or write them to ``path``.

    ``images`` is a batch, a list or a single picture: tensors on any device, arrays or PIL images,
    grey or RGB, uint8 or float. ``mean`` and ``std`` undo a Normalize. Values still outside 0…1
    are rescaled, never clipped, and a note on the figure says so.

    ``labels`` are texts or numbers, and ``classes`` gives the numbers their names. Where
    ``predictions`` differs from ``labels``, the picture gets a red frame and both names.

    >>> import tempfile, torch
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     grid(torch.rand(2, 1, 8, 8), [0, 1], classes=["cat", "dog"], path=f"{folder}/pets.png")
    """
    if columns < 1 or limit < 1:
        raise ValueError(f"columns={columns} and limit={limit}: both must be 1 or more.")
    if predictions is not None and labels is None:
        raise ValueError("predictions= needs the true labels too: grid(images, labels, ...).")
    labels, predictions = _as_list(labels), _as_list(predictions)
    pictures = separate(images, None if labels is None else len(labels))
    count = len(pictures)
    if count == 0:
        raise ValueError("There are no pictures to draw. Give at least one.")

    pixels, notes = to_pixels(list(pictures[:limit]), mean, std)
    if count > limit:
        notes.insert(0, f"The first {limit} of {count:,}.")
    captions = [[name] for name in _names(labels, "labels", count, classes)[:limit]]
    if labels is not None and predictions is not None:
        guesses = _names(predictions, "predictions", count, classes)
        for caption, guess, label, prediction in zip(
            captions, guesses, labels, predictions, strict=False
        ):
            # Compare numbers where both are numbers, since two classes may share a name.
            by_name = isinstance(label, str) or isinstance(prediction, str)
            is_right = guess == caption[0] if by_name else prediction == label
            if not is_right:
                caption.append(f"taken for {guess}")

    present(pixels, captions, title, notes, columns, path)


def _as_list(values: Any) -> list[Any] | None:
    if values is None:
        return None
    values = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(values, str | int | float):
        return [values]
    return [value.tolist() if hasattr(value, "tolist") else value for value in values]


def _names(
    values: list[Any] | None, argument: str, count: int, classes: Sequence[str] | None
) -> list[str]:
    if values is None:
        return [""] * count
    if len(values) != count:
        raise ValueError(f"{count} pictures but {len(values)} {argument}. Give one for each.")
    names = []
    for value in values:
        if isinstance(value, list) and argument == "predictions" and isinstance(value[0], float):
            raise ValueError("predictions= takes classes, not scores: use scores.argmax(dim=1).")
        if classes is not None and not isinstance(value, str):
            if not isinstance(value, Integral) or not 0 <= int(value) < len(classes):
                raise ValueError(
                    f"{argument} holds {value}, but classes= has names for 0 to "
                    f"{len(classes) - 1}. Give the classes that belong to these {argument}."
                )
            value = classes[int(value)]
        names.append(f"{value:g}" if isinstance(value, float) else str(value))
    return names
