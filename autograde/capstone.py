"""Chapter 8's data: a folder of images with errors planted in it, different for each student.

>>> from autograde.capstone import messy_set
>>> messy = messy_set("ada")
>>> sorted(entry.name for entry in messy.root.iterdir())
['train', 'valid']
>>> len(messy.planted["misspelt class"])
1
"""

import atexit
import hashlib
import io
import os
import shutil
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from solutions.vision import read_split

__all__ = ["MessySet", "messy_set"]

# In the order of FashionMNIST's labels. Its own "T-shirt/top" cannot name a folder.
_NAMES = "t_shirt trouser pullover dress coat sandal shirt sneaker bag ankle_boot".split()
_CLASSES = sorted(_NAMES)
# In grey levels, as a root mean square over the pixels. Saving again moves an image by under 4.
_LEAST_DISTANCE = 16
# For each EXIF orientation, the quarter turns anticlockwise that a viewer will undo.
_QUARTER_TURNS = {6: 1, 3: 2, 8: 3}
_MESSY, _TEST = PurePosixPath("clothes"), PurePosixPath("test")
_TRAIN, _VALID = _MESSY / "train", _MESSY / "valid"
_IMAGES_OF_A_CLASS = {_TRAIN: 100, _VALID: 40, _TEST: 70}
_FINDER_NOTES = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        "
_THUMBNAIL_CACHE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0")


@dataclass(frozen=True)
class MessySet:
    """Where a messy set is, and what was planted in it. Printing it gives nothing away."""

    #: Holds ``train/CLASS/*.png`` and ``valid/CLASS/*.png``, with the errors.
    root: Path
    #: Holds ``CLASS/*.png``: clean images of every class, none of them in ``root``.
    test: Path
    #: Each error's files. For "misspelt class" and "missing class", the folder in ``valid``.
    planted: dict[str, list[Path]] = field(repr=False)
    #: For each "exact copy", "re-saved copy" and "copy in another class", what it was made from.
    originals: dict[Path, Path] = field(repr=False)


def messy_set(seed: int | str, folder: str | Path | None = None) -> MessySet:
    """Make a messy dataset from the FashionMNIST starter. No image has more than one error.

    Args:
        seed: A whole number or any text. It gives the same images, names and errors on every
            system, and 7 is the same as "7".
        folder: Where to write it: a new or empty folder, or one that holds this very set, which is
            then used as it is. By default a temporary folder, which is deleted when Python exits.

    Returns:
        The messy folder, a clean test folder, and the list of what was planted.

    >>> len(list(messy_set(7).test.iterdir()))
    10
    """
    plan = _Plan(_generator(seed))
    plan.add_junk()
    plan.spoil_files()
    plan.add_contradictions()
    plan.add_leaks()
    if folder is None:
        # Not tied to the result's lifetime, which `messy_set(7).root` would end at once.
        folder = tempfile.mkdtemp(prefix="loaderlab-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    home = Path(os.path.expanduser(folder)).resolve()
    _write(home, {home / name: content for name, content in plan.files.items()})
    return MessySet(
        root=home / _MESSY,
        test=home / _TEST,
        planted={
            error: [home / name for name in sorted(names)] for error, names in plan.planted.items()
        },
        originals={home / copy: home / original for copy, original in plan.originals.items()},
    )


def _generator(seed: int | str) -> np.random.RandomState:
    """``RandomState``, since NumPy promises never to change its numbers."""
    if not isinstance(seed, Integral | str):
        raise TypeError(f"seed={seed!r}: give a whole number, or a text such as your student id.")
    digest = hashlib.sha256(unicodedata.normalize("NFC", str(seed)).encode("utf-8")).digest()
    return np.random.RandomState(np.frombuffer(digest, dtype="<u4"))


def _write(home: Path, files: dict[Path, bytes]) -> None:
    if home.exists() and (not home.is_dir() or any(home.iterdir())):
        if all(path.is_file() and path.read_bytes() == content for path, content in files.items()):
            return
        raise FileExistsError(
            f"{home}: this holds something other than the unchanged set of this seed, and nothing "
            "is overwritten.\nGive a new or empty folder, or none for a temporary one."
        )
    for parent in {path.parent for path in files}:
        parent.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)


# Which files there are


class _Plan:
    """Each file's bytes, each error's paths, and each copy's original. It starts out clean."""

    def __init__(self, random: np.random.RandomState) -> None:
        self.planted: dict[str, list[PurePosixPath]] = defaultdict(list)
        self.originals: dict[PurePosixPath, PurePosixPath] = {}
        self._random = random
        # Copies are numbered like the rest, so that no name gives one away.
        self._names = (f"{number:04}.png" for number in random.permutation(10_000))
        self._valid_folders = self._spoil_classes()
        self._untouched: dict[PurePosixPath, np.ndarray] = {}

        stock = _distinct_images(random, sum(_IMAGES_OF_A_CLASS.values()))
        for split, count in _IMAGES_OF_A_CLASS.items():
            folders = self._valid_folders if split == _VALID else {n: split / n for n in _CLASSES}
            for name, folder in folders.items():
                for _ in range(count):
                    self._untouched[folder / next(self._names)] = stock[name].pop()
        self.files = {path: _plain(pixels) for path, pixels in self._untouched.items()}

    def _spoil_classes(self) -> dict[str, PurePosixPath]:
        """Each class's folder in ``valid``: one is missing, and one is spelt differently."""
        # Only the labels after a spoilt class move, so one of the two comes early in the order.
        early = self._random.randint(3)
        pair = self._random.permutation([early, self._random.randint(early + 1, len(_CLASSES))])
        missing, misspelt = (_CLASSES[label] for label in pair)
        spellings = {misspelt.title(), misspelt.upper(), misspelt.replace("_", " ")} - {misspelt}

        folders = {name: _VALID / name for name in _CLASSES}
        folders[misspelt] = _VALID / sorted(spellings)[self._random.randint(len(spellings))]
        self.planted["misspelt class"].append(folders[misspelt])
        self.planted["missing class"].append(folders.pop(missing))
        return folders

    def add_leaks(self) -> None:
        """Copy training images into ``valid``: so many that the score shows it."""
        folders = [_TRAIN / name for name in self._valid_folders]
        stores = {"exact copy": _plain, "re-saved copy": _saved_again}
        for error, store in stores.items():
            for path, pixels in self._take(150, 190, folders):
                self._copy(error, path, self._valid_folders[path.parent.name], store(pixels))

    def add_contradictions(self) -> None:
        """File training images under a second class."""
        for path, _ in self._take(15, 25, [_TRAIN]):
            others = [name for name in _CLASSES if name != path.parent.name]
            folder = _TRAIN / others[self._random.randint(len(others))]
            self._copy("copy in another class", path, folder, self.files[path])

    def spoil_files(self) -> None:
        """Store images of both splits cut short, in odd modes, and turned."""
        for split in (_TRAIN, _VALID):
            for path, pixels in self._take(2, 4, [split]):
                self._put("truncated", path, _truncated(pixels))
        for store in (_sixteen_bit, _with_alpha, _with_palette):
            for path, pixels in self._take(25, 45, [_MESSY]):
                self._put("odd mode", path, store(pixels))
        for orientation in _QUARTER_TURNS:
            for path, pixels in self._take(25, 45, [_MESSY]):
                self._put("rotated", path, _rotated(pixels, orientation))

    def add_junk(self) -> None:
        """Leave what Jupyter, macOS and Windows leave."""
        for number, (path, _) in enumerate(self._take(2, 4, [_TRAIN])):
            # The first lies beside the classes, where ImageFolder takes it for one.
            folder = (path.parent if number else _TRAIN) / ".ipynb_checkpoints"
            self._put("litter", folder / f"{path.stem}-checkpoint.png", self.files[path])
        for path, _ in self._take(3, 6, [_MESSY]):
            self._put("litter", path.with_name(f"._{path.name}"), _FINDER_NOTES)
        for folder in {path.parent for path, _ in self._take(2, 4, [_MESSY])}:
            self._put("litter", folder / "Thumbs.db", _THUMBNAIL_CACHE)

    def _take(
        self, least: int, most: int, folders: list[PurePosixPath]
    ) -> Iterator[tuple[PurePosixPath, np.ndarray]]:
        """Some images from below ``folders`` that no other error has taken, or will take."""
        starts = tuple(f"{folder}/" for folder in folders)
        paths = [path for path in self._untouched if str(path).startswith(starts)]
        count = self._random.randint(least, most + 1)
        for index in self._random.permutation(len(paths))[:count]:
            yield paths[index], self._untouched.pop(paths[index])

    def _copy(
        self, error: str, original: PurePosixPath, folder: PurePosixPath, content: bytes
    ) -> None:
        copy = folder / next(self._names)
        self.originals[copy] = original
        self._put(error, copy, content)

    def _put(self, error: str, path: PurePosixPath, content: bytes) -> None:
        self.files[path] = content
        self.planted[error].append(path)


# The images, and the ways to store one


def _distinct_images(random: np.random.RandomState, count: int) -> dict[str, list[np.ndarray]]:
    """For each class, ``count`` uint8 ``[28, 28]`` images, no two of them nearly the same.

    FashionMNIST has near copies of its own, which would be errors that nobody planted.
    """
    pixels, targets, _ = read_split("fashion-mnist-starter", train=True, download=False)
    images, labels = pixels[:, 0].numpy(), targets.numpy()
    drawn = np.concatenate(
        [
            random.permutation(np.flatnonzero(labels == label))[: count * 3 // 2]
            for label in range(len(_NAMES))
        ]
    )
    # Centred, each sum is a whole number below 2**24, so float32 is exact on every processor.
    rows = images[drawn].reshape(len(drawn), -1).astype(np.float32) - 128
    products = (rows @ rows.T).astype(np.int32)
    squares = products.diagonal()
    is_close = squares[:, None] + squares - 2 * products < _LEAST_DISTANCE**2 * rows.shape[1]
    kept = drawn[is_close.argmax(axis=1) == np.arange(len(drawn))]  # Close to no earlier one.
    return {
        name: list(images[kept[labels[kept] == label][:count]]) for label, name in enumerate(_NAMES)
    }


def _plain(pixels: np.ndarray) -> bytes:
    """An 8-bit grey PNG."""
    return _encoded(Image.fromarray(pixels))


def _sixteen_bit(pixels: np.ndarray) -> bytes:
    """White is 65,535."""
    return _encoded(Image.fromarray(pixels.astype(np.uint16) * 257))


def _with_alpha(pixels: np.ndarray) -> bytes:
    """RGBA, and opaque, as a screenshot is."""
    return _encoded(Image.fromarray(pixels).convert("RGBA"))


def _with_palette(pixels: np.ndarray) -> bytes:
    """The palette runs from white to black, so its indices cannot pass for brightnesses."""
    image = Image.fromarray(255 - pixels)
    image.putpalette([level for level in range(255, -1, -1) for _ in "RGB"])
    return _encoded(image)


def _rotated(pixels: np.ndarray, orientation: int) -> bytes:
    """Stored turned, with the EXIF tag that sets it upright."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return _encoded(Image.fromarray(np.rot90(pixels, _QUARTER_TURNS[orientation])), exif=exif)


def _saved_again(pixels: np.ndarray) -> bytes:
    """Through JPEG and back: the same to the eye, with other bytes and slightly other pixels."""
    with Image.open(io.BytesIO(_encoded(Image.fromarray(pixels), "JPEG", quality=92))) as lossy:
        return _plain(np.asarray(lossy))


def _truncated(pixels: np.ndarray) -> bytes:
    """The header is whole, so the file opens, and fails only when it is decoded."""
    whole = _plain(pixels)
    return whole[: len(whole) // 2]


def _encoded(image: Image.Image, file_format: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()
