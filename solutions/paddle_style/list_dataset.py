"""The Dataset of Paddle's tutorials, with the steps of ``load``, for a DataLoader of your own."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torchvision.transforms import v2

from solutions.image_dataset import ImageDataset
from solutions.image_files import check_bits, height_and_width
from solutions.image_recipes import flatten_recipe
from solutions.paddle_style import transforms
from solutions.paddle_style.list_files import read_entries
from solutions.paddle_style.loading import DEFAULTS, SIZE, ListReader, samples_of


class ListDataset(ImageDataset):
    """The images of one list file, for PyTorch's DataLoader or Paddle's.

    An item is an RGB float32 array ``[3, 128, 64]`` from −1 to 1, and an int64 array ``[K]``.

    Args:
        list_file: Has ``path label [label…]`` on each line.
        mode: ``"train"`` changes contrast and brightness, mirrors and turns, all at random. Any
            other mode only resizes.
        size: ``(height, width)``, or the side of a square.
        transform: Replaces the whole recipe. It gets an RGB uint8 array ``[H, W, 3]``.
        root, encoding: As in :func:`read_list`.
        bits: How many bits the 16-bit files use, as in ``read_image``.

    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (9, 9), "red").save(Path(folder, "red.png"))
    ...     _ = Path(folder, "test.txt").write_bytes(b"red.png 1 0")
    ...     image, labels = ListDataset(Path(folder, "test.txt"), mode="test")[0]
    >>> image.shape, image[:, 0, 0].tolist(), labels.tolist()
    ((3, 128, 64), [1.0, -1.0, -1.0], [1, 0])
    """

    def __init__(
        self,
        list_file: str | Path,
        mode: str = "train",
        *,
        size: int | Sequence[int] | None = None,
        transform: Callable[[NDArray[Any]], Any] | None = None,
        root: str | Path | None = None,
        encoding: str | None = None,
        bits: int | None = None,
    ) -> None:
        if transform is None:
            size = height_and_width(SIZE if size is None else size)
            steps = [step.function for step in DEFAULTS.steps(size, augment=mode == "train")]
            steps += [transforms.Transpose(), transforms.Normalize(127.5, 127.5)]
            transform = transforms.Compose(steps)
        elif size is not None:
            raise ValueError("transform= replaces the resizing too: put a Resize in it, not size=.")
        else:
            _check_takes_arrays(transform)
        check_bits(bits)
        self.list_file = Path(list_file)
        entries = read_entries(list_file, root, encoding)
        read = ListReader(bits, entries={self.list_file: entries})
        super().__init__(samples_of(entries), transform, read)

    def __getitem__(self, index: int) -> tuple[Any, NDArray[np.int64]]:
        image, labels = super().__getitem__(index)
        if isinstance(image, np.ndarray):
            # PyTorch refuses a view that runs backwards, as a mirrored one may.
            image = np.ascontiguousarray(image)
        return image, labels.copy()


def _check_takes_arrays(recipe: Any) -> None:
    """Most of v2's steps hand an array back untouched, without a word."""
    steps = flatten_recipe("transform", recipe)
    first = next((step for step in steps if type(step).__module__ != transforms.__name__), None)
    converters = v2.ToImage | v2.ToPILImage | v2.ToTensor | v2.Lambda
    if isinstance(first, v2.Transform) and not isinstance(first, converters):
        raise ValueError(f"transform=: {first} would get an array. Put v2.ToImage() before it.")
