"""Image files for cases: draw them, write them, and call an answer on them.

The images are smooth, so that every interpolation, and JPEG too, gives much the same result.
"""

import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import ExifTags, Image, ImageFile

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises.images import draw_smooth_image

# All in lower case, since paths sort with regard to case on some systems and not on others.
_NAMES = ["ant", "bee", "cat", "crab", "dog", "eel", "fox", "goat", "hen", "moth", "owl", "yak"]
_QUARTER_TURNS = {1: 0, 2: 0, 3: 2, 4: 2, 5: 3, 6: 1, 7: 1, 8: 3}
_DEEPEST = 3


# Drawing


def draw_classes(random: np.random.Generator, count: int) -> list[str]:
    """Names in no order."""
    return random.permutation(_NAMES)[:count].tolist()


def draw_files(
    random: np.random.Generator, paths: Iterable[str], modes: Sequence[str] = ("RGB", "L", "RGBA")
) -> list[Case]:
    """For each path, a dict of ``path``, ``mode`` and ``pixels``: oblong, 48 to 96 pixels a side.

    Modes are taken in turn. JPEG has no alpha, so there RGBA becomes RGB.
    """
    files = []
    for number, path in enumerate(paths):
        mode = modes[number % len(modes)]
        mode = "RGB" if mode == "RGBA" and not path.lower().endswith(".png") else mode
        height, width = random.permutation([random.integers(48, 57), random.integers(80, 97)])
        pixels = draw_smooth_image(random, height, width, grey=mode == "L")
        files.append({"path": path, "mode": mode, "pixels": pixels})
    return files


def image_file(
    path: str, pixels: np.ndarray, *, mode: str = "RGB", orientation: int = 1, note: str = ""
) -> Case:
    """A ``path`` with the ``bytes`` that show uint8 ``[3, H, W]``.

    A ``note`` goes into the file's metadata, so that copies of one image differ in their bytes.
    """
    image = Image.fromarray(stored(pixels, orientation).transpose(1, 2, 0))
    # Straight from RGB, a palette would be the web's 216 colours, and lose most greys.
    image = (image.convert("L") if mode == "P" else image).convert(mode)
    exif = Image.Exif()
    if orientation != 1:
        exif[ExifTags.Base.Orientation] = orientation
    if note:
        exif[ExifTags.Base.ImageDescription] = note
    kind = "JPEG" if path.lower().endswith((".jpg", ".jpeg")) else "PNG"
    file = io.BytesIO()
    image.save(file, kind, quality=95, subsampling=0, compress_level=0, exif=exif or b"")
    return {"path": path, "bytes": np.frombuffer(file.getvalue(), np.uint8)}


def text_file(path: str, text: str = "Not an image.") -> Case:
    return {"path": path, "text": text}


def truncated(file: Case) -> Case:
    """The header is whole, so the file opens. Only decoding it fails."""
    return file | {"bytes": file["bytes"][: len(file["bytes"]) * 3 // 4]}


def stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """How a file with this EXIF orientation stores these pixels."""
    turned = np.rot90(pixels, _QUARTER_TURNS[orientation], axes=(1, 2))
    return turned[..., ::-1] if orientation in (2, 4, 5, 7) else turned


def touched(random: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """The same image but for one step of blue in one pixel."""
    changed = pixels.copy()
    changed[2, random.integers(2, pixels.shape[1]), random.integers(pixels.shape[2])] ^= 1
    return changed


def file_numbers(random: np.random.Generator) -> Iterator[int]:
    """For names that tell nothing of what a file holds."""
    return iter((100 + random.permutation(900)).tolist())


# Calling an answer


@contextmanager
def folder_of(files: Iterable[Case]) -> Iterator[Path]:
    """A temporary folder of files: each has a ``path``, and ``pixels``, ``text`` or ``bytes``."""
    # On Windows a file that the answer left open cannot be deleted.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for file in files:
            path = Path(folder, file["path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            if "pixels" in file:
                file = image_file(file["path"], file["pixels"], mode=file["mode"])
            path.write_bytes(file["bytes"].tobytes() if "bytes" in file else file["text"].encode())
        yield Path(folder)


def call_on_files(
    answer: Any,
    case: Case,
    arguments_for: Callable[[Path], dict[str, Any]],
    observe: Callable[[Any], Record] | None = None,
) -> Record:
    """Write the case's files, and record what the answer makes of ``arguments_for(root)``.

    Unless ``observe`` is given, a path in the result is recorded from the root: ``/train/1.png``.
    """
    home = case.get("root", "set")
    files = [file | {"path": f"{home}/{file['path']}"} for file in case["files"]]
    # Another cell may have told Pillow to accept truncated files. This answer is not to blame.
    with folder_of(files) as folder, mock.patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", False):
        root = folder / home
        written = {file["path"]: (root / file["path"]).read_bytes() for file in case["files"]}
        arguments = arguments_for(root)
        before = {name: repr(value) for name, value in arguments.items()}
        result = answer(*arguments.values())
        seen = observe(result) if observe else probes.snapshot(_from_root(result, root.resolve()))
        return {
            "result": seen,
            "changed": [name for name in arguments if repr(arguments[name]) != before[name]],
            "altered": _altered(root, written),
        }


def call_on_root(answer: Any, case: Case) -> Record:
    """The probe for an answer that takes the root alone, and gives names in place of paths."""
    return call_on_files(answer, case, lambda root: {"root": root}, probes.snapshot)


def _altered(root: Path, written: dict[str, bytes]) -> list[str]:
    # Where case is ignored, only a listing shows that "Bag" has become "bag".
    listed = {f"{home}{os.sep}{name}" for home, _, names in os.walk(root) for name in names}
    return [
        name
        for name, content in written.items()
        if str(path := root / name) not in listed or path.read_bytes() != content
    ]


def _from_root(value: Any, root: Path, depth: int = 0) -> Any:
    if isinstance(value, str | os.PathLike):
        path = Path(value).resolve()
        start = len(root.parts)
        return "/" + "/".join(path.parts[start:]) if path.parts[:start] == root.parts else "?"
    if depth == _DEEPEST:
        return value
    if isinstance(value, list | tuple | Set) or (isinstance(value, np.ndarray) and value.ndim):
        return [_from_root(item, root, depth + 1) for item in value]
    return value


def left_alone(record: Record) -> Iterator[Finding]:
    """The answer changed neither its arguments nor the files."""
    yield from criteria.untouched(record)
    if record["altered"]:
        yield Finding("behaviour", "folder-altered", {"path": record["altered"][0]})


def label_of(seen: Record) -> int:
    """A whole number of any type. Anything else ends the judging."""
    if not seen.get("dtype", "").startswith(("int", "uint")) or seen["values"].ndim:
        raise Unjudgeable(Finding("dtype", "class-number-type", {"got": seen["type"]}))
    return int(seen["values"])
