"""Image files: read one as a tensor, and split many so that copies of an image stay together.

On a first reading, stop after ``split_samples``. The rest deals with unusual and damaged files.
"""

import hashlib
import os
import re
import struct
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from torch import Tensor

from solutions.errors import DataError, is_integer, warn
from solutions.splits import SplitPlan, join_groups
from solutions.summaries import summarize

EXTENSIONS = (".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")

# For "train", "valid" and "test": a (path, label) for each image.
SplitSamples = dict[str, list[tuple[Path, Any]]]
Map = Callable[[Any, Any], Iterable[Any]]  # Python's `map`, or one that uses threads.


def read_image(path: str | Path, *, bits: int | None = None) -> Tensor:
    """Read a JPEG, PNG, WebP, BMP, TIFF or GIF file. Its content decides, not its extension.

    HEIC, which phones write, is read too if the package pillow-heif is installed. Of an animation
    or several pages, it is the first. Colour profiles are ignored. Only PNG has checksums: in the
    other formats, changed bytes that still decode go unnoticed.

    While it reads, it overrides Pillow's global ``LOAD_TRUNCATED_IMAGES`` and ``MAX_IMAGE_PIXELS``.
    Threads may call it at once, but one that uses Pillow directly in that moment sees the change.

    Args:
        path: The file. ``DataError`` is raised if it is missing, cut short or no image, or has
            over 250 million pixels, or float, signed or 32-bit ones.
        bits: For a 16-bit file, how many bits its camera used. See :func:`from_pil`.

    Returns:
        An upright RGB uint8 tensor ``[3, H, W]``, from 0 to 255.

    >>> from solutions import data
    >>> image = read_image(data.locate("flowers-starter") / "cat/cat_01.jpg")
    >>> image.dtype, len(image)
    (torch.uint8, 3)
    """
    check_bits(bits)
    with opened(path) as image:
        return from_pil(image, bits=bits)


@dataclass(frozen=True)
class FileReader:
    """:func:`read_image`, with the same ``bits`` and ``channels`` for a whole dataset."""

    bits: int | None = None
    channels: int = 3

    def __call__(self, path: Path) -> Any:
        image = read_image(path, bits=self.bits)
        return to_grey(image) if self.channels == 1 else image


def check_channels(channels: int) -> None:
    """Refuse a ``channels=`` that ``FileReader`` cannot give."""
    if not is_integer(channels) or channels not in (1, 3):
        raise ValueError(f"channels={channels!r}: give 3 for RGB, or 1 for grey.")


def height_and_width(size: Any) -> tuple[int, int]:
    """Check ``size=``. One number means a square."""
    sides = size if np.shape(size) == (2,) else (size, size)
    if not all(is_integer(side) and side > 0 for side in sides):
        raise ValueError(
            f"size={size!r}: give (height, width) or one number, in whole pixels above 0."
        )
    return int(sides[0]), int(sides[1])


# Splitting.


def split_samples(
    samples: SplitSamples,
    plan: SplitPlan,
    map: Map = map,
    groups: dict[Path, str] | None = None,
    classes: Sequence[str] = (),
) -> tuple[SplitSamples, dict[Path, str]]:
    """Make the three splits, so that no image is in two of them.

    An image's content decides its split, not its name. So copies stay together, and adding or
    removing an image moves at most two others.

    Args:
        samples: The ``(path, label)`` of ``"train"``, and of any split that is already made.
        plan: What to hold out of ``"train"``, for each split that is not made yet.
        map: Python's ``map``, or one that uses threads.
        groups: The group of each path, such as its patient. A group stays in one split too.
        classes: The name of each label, if a new class would change the numbers of the others.

    Returns:
        The samples of all three splits, and the reason for each file that was left out.

    >>> from solutions import data
    >>> cats = [(path, 0) for path in sorted(data.locate("flowers-starter").glob("cat/*"))]
    >>> splits, copies = split_samples({"train": cats}, SplitPlan(valid=0.25, test=0, seed=0))
    >>> [len(part) for part in splits.values()]
    [27, 9, 0]
    """
    if plan.folds and "valid" in samples:
        raise ValueError(
            f"folds={plan.folds} takes the validation split from the training images, but there "
            "is one already. Pass valid=0 to leave that one out."
        )
    splits = {name: samples.get(name, []) for name in ("train", "valid", "test")}
    valid = 0 if "valid" in samples else plan.valid
    test = 0 if "test" in samples else plan.test
    if not (valid or test or plan.folds or splits["valid"] or splits["test"]):
        return splits, {}
    paths = [path for part in splits.values() for path, _ in part]
    keys = _image_keys(paths, map)
    splits, copies = _without_copies_across(splits, keys)

    pool = splits["train"]
    labels = np.array([label for _, label in pool]).reshape(len(pool), -1)
    are_classes = labels.shape[1] == 1 and labels.dtype != object  # Not several, and not masks.
    if are_classes and classes:
        labels = np.array(classes)[labels]
    together: Any = [keys[path] for path, _ in pool]
    if groups:
        together = join_groups([groups[path] for path, _ in pool], together)
    rows = SplitPlan(valid, test, plan.seed, plan.folds, plan.fold).split_rows(
        len(pool),
        labels=labels[:, 0] if are_classes else None,
        groups=together,
        by_hash=True,
    )
    for name, chosen in rows._asdict().items():
        if len(chosen):
            splits[name] = [pool[row] for row in chosen]
    return splits, copies


def _without_copies_across(
    splits: SplitSamples, keys: dict[Path, str]
) -> tuple[SplitSamples, dict[Path, str]]:
    """Splits that someone else made may share images. Only the earlier split keeps those."""
    kept: SplitSamples = {name: [] for name in splits}
    earlier: dict[str, str] = {}
    copies: dict[Path, str] = {}
    for name, part in splits.items():
        for path, label in part:
            if keys[path] in earlier:
                copies[path] = earlier[keys[path]]
            else:
                kept[name].append((path, label))
        earlier |= {keys[path]: f"the {name} split has it as {path}." for path, _ in kept[name]}
    if copies:
        path, reason = next(iter(copies.items()))
        warn(
            f"Left {len(copies):,} images out of validation and testing, because an earlier split "
            f"has them too and the scores would be too good (see .skipped). The first:\n"
            f"{path}: {reason}"
        )
    return kept, copies


def _image_keys(paths: list[Path], map: Map) -> dict[Path, str]:
    """The ``image_key`` of each file. A copy of a JPEG in another format gets the JPEG's key."""
    keys = dict(zip(paths, map(image_key, paths), strict=True))
    jpegs = [path for path in paths if keys[path].startswith("JPEG ")]
    keys = {path: key.removeprefix("JPEG ") for path, key in keys.items()}
    if not 0 < len(jpegs) < len(paths):
        return keys
    # Decoding is slow, so only a JPEG with the size of another file is compared.
    # They are sorted so that names do not decide between two JPEGs with the same pixels.
    sizes = dict(zip(paths, map(_count_pixels, paths), strict=True))
    other_sizes = {sizes[path] for path in sizes.keys() - jpegs}
    jpegs = sorted((path for path in jpegs if sizes[path] in other_sizes), key=keys.__getitem__)
    originals = dict(zip(map(_hash_pixels, jpegs), (keys[path] for path in jpegs), strict=True))
    return {path: originals.get(key, key) for path, key in keys.items()}


def image_key(path: Path) -> str:
    """A name for an image's content, which all its copies share.

    Args:
        path: An image file. One that cannot be read gets a key from its name.

    Returns:
        A hash of the pixels. A JPEG changes its pixels whenever it is saved, so for one of those
        it is "JPEG " and a hash of the compressed data without the tags, which is far quicker.

    >>> from solutions import data
    >>> cats = sorted(data.locate("flowers-starter").glob("cat/*"))
    >>> image_key(cats[0]) == image_key(cats[0]) != image_key(cats[1])
    True
    """
    with suppress(OSError), path.open("rb") as file:
        if file.read(2) == b"\xff\xd8":
            return "JPEG " + hashlib.sha256(_without_tags(file.read())).hexdigest()
    return _hash_pixels(path)


def _hash_pixels(path: Path) -> str:
    try:
        with opened(path) as image:
            pixels = _sixteen_bit_values(image)
            pixels = np.asarray(to_upright_rgb(image)) if pixels is None else pixels
            return hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest()
    except DataError:
        return f"{path.parent.name}/{path.name}"  # Reading it will say what is wrong.


def _count_pixels(path: Path) -> int:
    with suppress(DataError), opened(path) as image:
        return image.width * image.height
    return 0


def _without_tags(jpeg: bytes) -> bytes:
    """Leave out a JPEG's EXIF and comments: the segments FFE0 to FFFE, each with its length."""
    start, tables = 0, b""
    while jpeg[start : start + 1] == b"\xff" and jpeg[start + 1 : start + 2] != b"\xda":
        end = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        if jpeg[start + 1 : start + 2] < b"\xe0":
            tables += jpeg[start:end]
        start = end
    return tables + jpeg[start:]


# From any PIL image to upright RGB.


def from_pil(image: Image.Image, *, bits: int | None = None) -> Tensor:
    """Convert a PIL image of any mode. Grey is repeated, and transparent parts lie on white.

    Args:
        image: It is turned upright, if its EXIF tag says so. ``Image.rotate`` keeps that tag, so
            set an image upright yourself only with ``ImageOps.exif_transpose``.
        bits: For a 16-bit image, how many bits its camera used: ``2**bits - 1`` becomes 255.
            Without it that is 16, but an image whose values all fit in 12 raises ``DataError``.

    Returns:
        An RGB uint8 tensor ``[3, H, W]``, from 0 to 255.

    >>> from_pil(Image.new("CMYK", (1, 1), (0, 255, 255, 0))).flatten().tolist()
    [255, 0, 0]
    >>> from_pil(Image.new("I;16", (1, 1), 4095), bits=12).flatten().tolist()
    [255, 255, 255]
    """
    if not isinstance(image, Image.Image):
        raise TypeError(f"Expected a PIL image, but got {summarize(image)}. Use PIL.Image.open.")
    check_bits(bits)
    return channels_first(np.asarray(to_upright_rgb(image, bits)))


def to_grey(image: Tensor) -> Tensor:
    """From RGB uint8 ``[3, H, W]`` to ``[1, H, W]``. An image that was grey keeps its values."""
    grey = Image.fromarray(image.permute(1, 2, 0).cpu().numpy()).convert("L")
    return torch.from_numpy(np.array(grey))[None].to(image.device)


def channels_first(array: np.ndarray) -> Tensor:
    """From an array ``[H, W, C]`` to a new tensor ``[C, H, W]``."""
    return torch.from_numpy(array.transpose(2, 0, 1).copy())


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


def to_upright_rgb(image: Image.Image, bits: int | None = 16) -> Image.Image:
    """The image as a viewer shows it on a white page. It may be ``image`` itself."""
    tiff_tags = getattr(image, "tag_v2", {})
    if image.mode in ("I", "F") or set(tiff_tags.get(_Tag.SampleFormat, ())) - {_UNSIGNED}:
        raise DataError(
            "the pixels are floats, signed or 32-bit numbers, so no value is known to be white.\n"
            "Scale them yourself, and save the image with 8 or 16 bits."
        )
    values = _sixteen_bit_values(image) if image.mode.startswith("I;16") or bits != 16 else None
    image.load()
    pixels = image if values is None else _to_eight_bits(image, values, bits)
    if pixels.has_transparency_data:
        page = Image.new("RGBA", pixels.size, "white")
        pixels = Image.alpha_composite(page, pixels.convert("RGBA"))
    return set_upright(image, pixels if pixels.mode == "RGB" else pixels.convert("RGB"))


def set_upright(file: Image.Image, pixels: Image.Image | None = None) -> Image.Image:
    """Turn the file's image, or ``pixels`` that were converted from it, as its EXIF tag says."""
    file.load()  # Pillow turns a TIFF as it loads, so the orientation is read afterwards.
    pixels, turn = pixels or file, _turn(file)
    return pixels if turn is None else pixels.transpose(turn)


def is_upright(image: Image.Image) -> bool:
    """Whether the image is stored as it is shown."""
    return _turn(image) is None


def lies_on_its_side(image: Image.Image) -> bool:
    """Whether setting the image upright swaps its height and its width."""
    return _turn(image) in (_TURNS[5], _TURNS[6], _TURNS[7], _TURNS[8])


def _turn(image: Image.Image) -> Image.Transpose | None:
    # ImageOps.exif_transpose also rewrites the other tags, and fails on some cameras' odd ones.
    try:
        return _TURNS.get(image.getexif().get(_Tag.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):  # Unreadable EXIF: the pixels are still good.
        return None


# 16-bit files. Many cameras and scanners fill only 10, 12 or 14 of the bits, and do not say so.

_DEPTHS = (8, 10, 12, 14, 16)
_DARK = 2**12  # At 16 bits, all values under this are nearly black.


def fit_bits(splits: SplitSamples, map: Map = map) -> int | None:
    """The fewest bits that hold every value in the 16-bit files of the training split.

    One number serves the whole dataset, so that a dark image stays darker than a bright one.

    Args:
        splits: The ``(path, label)`` of each split. The held-out ones must fit too.
        map: Python's ``map``, or one that uses threads.

    Returns:
        8, 10, 12, 14 or 16, or ``None`` if no training file has 16 bits.

    >>> print(fit_bits({"train": [(Path("cat.jpg"), 0)]}))
    None
    """
    paths = [path for part in splits.values() for path, _ in part]
    paths = [path for path in paths if not path.name.lower().endswith((".jpg", ".jpeg"))]
    peaks = dict(zip(paths, map(_highest_value, paths), strict=True))
    highest = max((peaks.get(path, 0) for path, _ in splits["train"]), default=0)
    bits = min(depth for depth in _DEPTHS if highest < 2**depth) if highest else None
    for path, peak in peaks.items():
        try:
            _check_peak(peak, None if bits == 16 else bits)
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
    return bits


def check_bits(bits: int | None) -> None:
    """Refuse a ``bits=`` that no 16-bit file can have."""
    if bits is not None and not (is_integer(bits) and 1 <= bits <= 16):
        raise ValueError(f"bits={bits!r}: give the bits that a 16-bit file uses, such as 12.")


def _highest_value(path: Path) -> int:
    """The highest value of a 16-bit file, and 0 for any other."""
    with suppress(DataError), opened(path) as image:  # Reading it will say what is wrong.
        if (values := _sixteen_bit_values(image)) is not None and _stated_bits(image) == 16:
            return int(values.max())
    return 0


def _check_peak(peak: int, bits: int | None) -> None:
    if bits is None and 0 < peak < _DARK:
        raise DataError(
            f"this 16-bit image has no value above {peak:,}, so it is either nearly black or from "
            "a camera with fewer bits.\nPass bits=16 if it is dark, or the camera's bits, as in "
            "bits=12. The files of one dataset must all have the same."
        )
    if bits is not None and peak >= 2**bits:
        raise DataError(
            f"this 16-bit image has the value {peak:,}, which does not fit in the {bits} bits "
            "that were given, or that the training images use.\n"
            f"Load with bits={peak.bit_length()} or more."
        )


def _stated_bits(image: Image.Image) -> int:
    return getattr(image, "tag_v2", {}).get(_Tag.BitsPerSample, (16,))[0]  # A TIFF may say 12.


def _sixteen_bit_values(image: Image.Image) -> NDArray[np.uint16] | None:
    """``[H, W]`` or ``[H, W, 3]``, if the image has 16 bits. Call this before ``image.load()``."""
    if image.mode.startswith("I;16"):
        return np.asarray(image)
    tiles = getattr(image, "tile", None)
    if not (tiles and image.mode.startswith("RGB") and re.search(";16[BLN]", str(tiles[0].args))):
        return None
    # Of colour, Pillow keeps only the high bytes. Told the other byte order, it keeps the low ones.
    low = Image.open(image.fp)  # type: ignore[attr-defined]
    low.seek(image.tell())
    if tiles[0].args == "LA;16B":  # Grey and alpha. Read as RGBA, the low byte of grey is green.
        low.tile = [tile._replace(args="RGBA") for tile in tiles]
        return np.asarray(low)[..., 1:2] + np.asarray(image)[..., :3] * np.uint16(256)
    low.tile = [tile._replace(args=_other_byte_order(tile.args)) for tile in tiles]
    return np.asarray(low)[..., :3] + np.asarray(image)[..., :3] * np.uint16(256)


def _other_byte_order(layout: Any) -> Any:
    if isinstance(layout, tuple):
        return (_other_byte_order(layout[0]), *layout[1:])
    return layout[:-1] + ("L" if layout.endswith("B") else "B")


def _to_eight_bits(image: Image.Image, values: NDArray[np.uint16], bits: int | None) -> Image.Image:
    if _stated_bits(image) < 16:
        bits = _stated_bits(image)
    _check_peak(int(values.max()), bits)
    if values.ndim == 3 and bits is None:
        return image  # Pillow's high bytes.
    levels = np.linspace(0, 255, 2 ** (bits or 16)).round().astype(np.uint8)
    if getattr(image, "tag_v2", {}).get(_Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        levels = 255 - levels
    pixels = levels[values]
    if image.mode == "RGBA":
        pixels = np.dstack([pixels, np.asarray(image.getchannel("A"))])
    elif values.ndim == 2 and "transparency" in image.info:
        pixels[values == image.info["transparency"]] = 255
    return Image.fromarray(pixels)


# Opening a file, and saying why it cannot be read.

MOST_PIXELS = 250_000_000  # The largest phone cameras take 200 million.
JPEG_END = b"\xff\xd9"
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF")
_HEIC_START = re.compile(rb"....ftyp(hei[cmsx]|hev[cx]|m[is]f1)", re.DOTALL)
_UNCOMPRESSED, _SEPARATE_PLANES, _YCBCR = 1, 2, 6  # Values of TIFF tags.


@contextmanager
def opened(path: str | Path) -> Iterator[Image.Image]:
    """A checked image, to be decoded inside ``with``, where a failure becomes a ``DataError``."""
    path = Path(os.path.expanduser(path))
    with _open(path) as file, strict_pillow:
        try:
            is_heic = _HEIC_START.match(file.read(12)) and _can_read_heic()
            with Image.open(file, formats=["HEIF"] if is_heic else _FORMATS) as image:
                if image.width * image.height > MOST_PIXELS:
                    raise Image.DecompressionBombError
                _check_file(image, file)
                yield image
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        except Image.DecompressionBombError:
            raise DataError(
                f"{path}: the image has over {MOST_PIXELS:,} pixels, which is the limit.\n"
                "Shrink it, or cut it into tiles."
            ) from None
        except UnidentifiedImageError:
            file.seek(0)
            raise DataError(f"{path}: {_why_unknown(file.read(64))}") from None
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders raise many kinds, even SyntaxError.
            raise DataError(
                f"{path}: the image is cut short or damaged ({error}).\n"
                "Copy or download it again, or remove it."
            ) from error


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except FileNotFoundError:
        start = "" if path.is_absolute() else f" It is read from {Path.cwd()}."
        raise DataError(f"{path}: there is no such file.\nCheck the path.{start}") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise DataError(
            f"{path}: cannot be opened ({cause}).\nGive an image file that you may read."
        ) from error


def _can_read_heic() -> bool:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        return False
    register_heif_opener()
    return True


def _why_unknown(start: bytes) -> str:
    again = "Copy or download it again, or remove it."
    if not start:
        return f"the file is empty.\n{again}"
    if _HEIC_START.match(start) and _can_read_heic():
        return f"this is HEIC, but it is cut short or damaged.\n{again}"
    if _HEIC_START.match(start):
        return 'this is HEIC, which needs a further package.\nRun "pip install pillow-heif".'
    if start[4:8] == b"ftyp":
        return "this is AVIF or a video, which is not read.\nExport it as JPEG or PNG."
    if start.startswith(b"version https://git-lfs"):
        return 'this is a Git LFS pointer, not the image.\nRun "git lfs pull".'
    if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return f"this is a web page, not an image.\n{again}"
    if start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return (
            "this TIFF is cut short, damaged, or of a kind that is not read, such as float colour "
            "or many bands.\nCopy it again, or export it as 8-bit or 16-bit grey or RGB."
        )
    return (
        "this is no JPEG, PNG, WebP, BMP, TIFF or GIF image, or its header is damaged.\n"
        "Copy it again, convert it to one of those, or remove it."
    )


def _check_file(image: Image.Image, file: BinaryIO) -> None:
    """Look for what Pillow would misread, before the image is decoded."""
    # An unfinished download may be padded with zeros, which would decode as pixels. Opening has
    # left the file just past its header, so a thumbnail's end marker is not mistaken for this one.
    if image.format in ("JPEG", "MPO") and file.read().rfind(JPEG_END) < 0:
        raise OSError("its end marker is missing")
    if image.format == "PNG":
        # Decoding skips the pixels' checksums. Verifying uses an image up, so it gets its own.
        with Image.open(file, formats=["PNG"]) as second:
            second.verify()
        _scale_transparent_colour(image)
    elif image.format == "TIFF":
        _check_tiff(image)


def _scale_transparent_colour(image: Any) -> None:
    # Pillow brings these pixels to 8 bits, but not the colour that stands for "transparent".
    stored_as, colour = image.tile[0][3], image.info.get("transparency")
    if colour is not None and stored_as in ("L;2", "L;4"):
        image.info["transparency"] = colour * 255 // (3 if stored_as == "L;2" else 15)
    elif colour is not None and stored_as == "RGB;16B":
        image.info["transparency"] = tuple(value // 256 for value in colour)


def _check_tiff(image: Any) -> None:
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


_SILENCE = ("ignore", None, Warning, re.compile(r"PIL\."), 0)
_SETTINGS = ((ImageFile, "LOAD_TRUNCATED_IMAGES", False), (Image, "MAX_IMAGE_PIXELS", MOST_PIXELS))


@contextmanager
def _our_settings() -> Iterator[None]:
    filters: Any = warnings.filters
    filters.insert(0, _SILENCE)
    before = [getattr(module, name) for module, name, _ in _SETTINGS]
    for module, name, ours in _SETTINGS:
        setattr(module, name, ours)
    yield
    for (module, name, ours), theirs in zip(_SETTINGS, before, strict=True):
        if getattr(module, name) is ours:
            setattr(module, name, theirs)
    with suppress(ValueError):  # warnings.resetwarnings() came first.
        filters.remove(_SILENCE)


class _StrictPillow:
    """Inside ``with``, Pillow refuses truncated files, has our size limit and does not warn.

    Threads share it: the first one in changes the settings, and the last one out restores them.
    The user's loop runs meanwhile, so only our own changes are undone. ``catch_warnings`` would
    also drop the filters that the loop has added.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._readers == 0:
                self._undo.enter_context(_our_settings())
            self._readers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._readers -= 1
            if self._readers == 0:
                self._undo.close()

    def _after_fork(self) -> None:
        """The threads that were reading, and may have held the lock, are not in the child."""
        self._lock = threading.Lock()
        self._readers = 0
        self._undo.close()


strict_pillow = _StrictPillow()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=strict_pillow._after_fork)
