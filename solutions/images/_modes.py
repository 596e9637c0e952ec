"""Bring any PIL image to upright 8-bit RGB. ``convert("RGB")`` alone gets several kinds wrong."""

import struct
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from solutions._errors import DataError

_Tag = ExifTags.Base
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_UNSIGNED, _WHITE_IS_ZERO = 1, 0  # Values of TIFF tags.


def to_upright_rgb(image: Image.Image) -> Image.Image:
    """The picture as a viewer shows it on a white page. It may be ``image`` itself."""
    tiff_tags = getattr(image, "tag_v2", {})
    if image.mode in ("I", "F") or set(tiff_tags.get(_Tag.SampleFormat, ())) - {_UNSIGNED}:
        raise DataError(
            "the pixels are floats, signed or 32-bit numbers, so no value is known to be white.\n"
            "Scale them yourself, and save the picture with 8 or 16 bits."
        )
    image.load()  # Pillow turns a TIFF as it loads, so the orientation is read afterwards.
    turn = _turn(image)
    if image.mode.startswith("I;16"):
        image = _to_eight_bits(image, tiff_tags)
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    return image if turn is None else image.transpose(turn)


def is_upright(image: Image.Image) -> bool:
    """Whether the picture is stored as it is shown."""
    return _turn(image) is None


def lies_on_its_side(image: Image.Image) -> bool:
    """Whether setting the picture upright swaps its height and its width."""
    return _turn(image) in (_TURNS[5], _TURNS[6], _TURNS[7], _TURNS[8])


def _turn(image: Image.Image) -> Image.Transpose | None:
    # ImageOps.exif_transpose also rewrites the other tags, and fails on some cameras' odd ones.
    try:
        return _TURNS.get(image.getexif().get(_Tag.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # Unreadable EXIF: the pixels are still good.
        return None


def _to_eight_bits(image: Image.Image, tiff_tags: Any) -> Image.Image:
    values = np.asarray(image)
    white = 2 ** tiff_tags.get(_Tag.BitsPerSample, (16,))[0] - 1  # A TIFF may have 12 bits.
    levels = np.linspace(0, 255, white + 1).round().astype(np.uint8)
    if tiff_tags.get(_Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        levels = 255 - levels
    if "transparency" in image.info:
        levels[image.info["transparency"]] = 255
    return Image.fromarray(levels[values])
