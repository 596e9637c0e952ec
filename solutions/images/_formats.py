"""The few files that Pillow would decode wrongly without a word: mend them, or refuse them."""

from typing import BinaryIO

from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin

from solutions._errors import DataError

_Tag = ExifTags.Base
JPEG_END = b"\xff\xd9"
_UNCOMPRESSED, _SEPARATE_PLANES, _YCBCR = 1, 2, 6  # Values of TIFF tags.


def prepare(image: Image.Image, file: BinaryIO) -> None:
    """Look at an image that has just been opened from ``file``, before it is decoded."""
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        _check_jpeg(file)
    elif isinstance(image, PngImagePlugin.PngImageFile):
        _check_png(file)
        _scale_transparent_colour(image)
    elif isinstance(image, TiffImagePlugin.TiffImageFile):
        _check_tiff(image)


def _check_jpeg(file: BinaryIO) -> None:
    # An unfinished download may be padded with zeros, which would decode as pixels. Opening has
    # left the file just past its header, so a thumbnail's end marker is not mistaken for this one.
    if file.read().rfind(JPEG_END) < 0:
        raise OSError("its end marker is missing")


def _check_png(file: BinaryIO) -> None:
    # Decoding skips the pixels' checksums. Verifying uses an image up, so it gets its own.
    with Image.open(file, formats=["PNG"]) as image:
        image.verify()


def _scale_transparent_colour(image: PngImagePlugin.PngImageFile) -> None:
    # Pillow brings these pixels to 8 bits, but not the colour that stands for "transparent".
    stored_as, colour = image.tile[0][3], image.info.get("transparency")
    if colour is not None and stored_as in ("L;2", "L;4"):
        image.info["transparency"] = colour * 255 // (3 if stored_as == "L;2" else 15)
    elif colour is not None and stored_as == "RGB;16B":
        image.info["transparency"] = tuple(value // 256 for value in colour)


def _check_tiff(image: TiffImagePlugin.TiffImageFile) -> None:
    tags = image.tag_v2
    is_deep = max(tags.get(_Tag.BitsPerSample, (1,))) > 8
    has_planes = tags.get(_Tag.PlanarConfiguration) == _SEPARATE_PLANES
    is_ycbcr = tags.get(_Tag.PhotometricInterpretation) == _YCBCR
    if tags.get(_Tag.Compression, _UNCOMPRESSED) != _UNCOMPRESSED:
        return  # libtiff reads these, and gets them right.
    if image.mode == "L" or not (is_ycbcr or (is_deep and has_planes)):
        return
    raise DataError(
        "an uncompressed TIFF in YCbCr, or with separate 16-bit planes, is not read.\n"
        "Save it with LZW compression, or as PNG."
    )
