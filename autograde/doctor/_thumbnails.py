"""Small pictures to go inside a notebook's output."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image

from solutions import DataError
from solutions.images._converting import from_pil
from solutions.images._reading import opened

_BOX = (144, 96)


def thumbnail(picture: Path | np.ndarray) -> str | None:
    """A file, or uint8 ``[H, W, C]``, as a ``data:`` address; ``None`` if it cannot be read."""
    try:
        pixels = _read(picture) if isinstance(picture, Path | str) else np.asarray(picture)
    except DataError:
        return None
    if not pixels.size:
        return None
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        pixels = pixels[:, :, :3] if pixels.shape[2] > 3 else pixels[:, :, 0]
    image = Image.fromarray(np.ascontiguousarray(pixels))
    scale = min(_BOX[0] / image.width, _BOX[1] / image.height)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BICUBIC)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def _read(path: Path) -> np.ndarray:
    with opened(path) as image:
        image.draft(None, (2 * _BOX[0], 2 * _BOX[0]))  # A JPEG is then decoded small.
        return from_pil(image).permute(1, 2, 0).numpy()
