"""Files with planted faults, and a call that notices when an answer changes one."""

import io
import os
from collections.abc import Callable, Iterator, Set
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import ExifTags, Image, ImageFile

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises.picture_files import folder_of

_DEEPEST = 3
_QUARTER_TURNS = {1: 0, 2: 0, 3: 2, 4: 2, 5: 3, 6: 1, 7: 1, 8: 3}


def picture_file(
    path: str, pixels: np.ndarray, *, mode: str = "RGB", orientation: int = 1, note: str = ""
) -> Case:
    """A ``path`` with the ``bytes`` that show uint8 ``[3, H, W]``.

    A ``note`` goes into the file's metadata, so that copies of one picture differ in their bytes.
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


def text_file(path: str, text: str = "Not a picture.") -> Case:
    return {"path": path, "bytes": np.frombuffer(text.encode(), np.uint8)}


def truncated(file: Case) -> Case:
    """The header is whole, so the file opens. Only decoding it fails."""
    return file | {"bytes": file["bytes"][: len(file["bytes"]) * 3 // 4]}


def stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """How a file with this EXIF orientation stores these pixels."""
    turned = np.rot90(pixels, _QUARTER_TURNS[orientation], axes=(1, 2))
    return turned[..., ::-1] if orientation in (2, 4, 5, 7) else turned


def touched(random: np.random.Generator, pixels: np.ndarray) -> np.ndarray:
    """The same picture but for one step of blue in one pixel."""
    changed = pixels.copy()
    changed[2, random.integers(2, pixels.shape[1]), random.integers(pixels.shape[2])] ^= 1
    return changed


def file_numbers(random: np.random.Generator) -> Iterator[int]:
    """For names that tell nothing of what a file holds."""
    return iter((100 + random.permutation(900)).tolist())


def call_on_files(
    answer: Any,
    case: Case,
    arguments_for: Callable[[Path], dict[str, Any]],
    observe: Callable[[Any], Record] | None = None,
) -> Record:
    """Write the case's files, and record what the answer makes of ``arguments_for(root)``.

    Unless ``observe`` is given, a path in the result is recorded from the root: ``/train/1.png``.
    """
    # Another cell may have told Pillow to accept truncated files, which is no fault of this answer.
    with folder_of([]) as folder, mock.patch.object(ImageFile, "LOAD_TRUNCATED_IMAGES", False):
        root = folder / case.get("root", "set")
        written = {file["path"]: file["bytes"].tobytes() for file in case["files"]}
        for name, content in written.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)

        arguments = arguments_for(root)
        before = {name: repr(value) for name, value in arguments.items()}
        result = answer(*arguments.values())
        seen = observe(result) if observe else probes.snapshot(_from_root(result, root.resolve()))

        # Where case is ignored, only a listing shows that "Bag" has become "bag".
        listed = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}
        return {
            "result": seen,
            "changed": [name for name in arguments if repr(arguments[name]) != before[name]],
            "altered": [
                name
                for name, content in written.items()
                if name not in listed or (root / name).read_bytes() != content
            ],
        }


def members(seen: Record, what: str) -> list[Record]:
    """The items of a list. Anything else ends the judging."""
    if seen["kind"] != "sequence":
        raise criteria.wrong_kind(seen, "not-a-listing", what=what)
    return seen["items"]


def path_of(seen: Record, case: Case) -> str:
    """Which of the case's files this is. Anything else ends the judging."""
    if seen["kind"] != "text":
        raise Unjudgeable(Finding("dtype", "not-a-path", {"got": seen["type"]}))
    path = seen["text"].removeprefix("/")
    if not any(file["path"] == path for file in case["files"]):
        raise Unjudgeable(Finding("content", "path-leads-nowhere"))
    return path


def label_of(seen: Record) -> int:
    """A whole number of any type. Anything else ends the judging."""
    if not seen.get("dtype", "").startswith(("int", "uint")) or seen["values"].ndim:
        raise Unjudgeable(Finding("dtype", "class-number-type", {"got": seen["type"]}))
    return int(seen["values"])


def _from_root(value: Any, root: Path, depth: int = 0) -> Any:
    if isinstance(value, str | os.PathLike):
        path = Path(value).resolve()
        return f"/{path.relative_to(root).as_posix()}" if root in path.parents else "?"
    if depth == _DEEPEST:
        return value
    if isinstance(value, list | tuple | Set) or (isinstance(value, np.ndarray) and value.ndim):
        return [_from_root(item, root, depth + 1) for item in value]
    return value
