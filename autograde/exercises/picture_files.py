"""Picture files for cases, and criteria for pictures that an answer has read and resized.

The pictures are smooth, so that every interpolation, and JPEG too, gives much the same result.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from autograde.checking.exercise import Case
from autograde.checking.findings import Finding, Unjudgeable
from autograde.criteria._pictures import unit_rows

# At 24 pixels a side or more, every interpolation correlates above 0.99 with its source, and
# another picture below 0.9. The edge of a crop or of a bar is rounded, so those match less well.
_ALIKE = 0.96
_ALIKE_WHEN = {"cropped-not-resized": 0.92, "padded-not-resized": 0.85}
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def draw_picture(
    random: np.random.Generator, height: int, width: int, *, grey: bool = False
) -> np.ndarray:
    """Uint8 ``[3, H, W]``: a soft F, red if in colour, on the picture's own blend of colours.

    Values keep clear of 0 and 255, so a bicubic overshoot stays in range and a stretch shows.
    """
    rows, columns = (np.arange(height)[:, None] + 0.5) / height, (np.arange(width) + 0.5) / width

    def between(places: np.ndarray, start: float, end: float) -> np.ndarray:
        return np.clip(np.minimum(places - start, end - places) / 0.08 + 0.5, 0, 1)

    letter = np.maximum.reduce(
        [
            between(rows, 0.15, 0.85) * between(columns, 0.2, 0.36),
            between(rows, 0.15, 0.3) * between(columns, 0.2, 0.75),
            between(rows, 0.46, 0.6) * between(columns, 0.2, 0.6),
        ]
    )
    blend = random.uniform(20, 160, (1 if grey else 3, 6, 6))
    ground = _weights(rows[:, 0], 6) @ blend @ _weights(columns, 6).T
    ink = np.array([210, 210, 210] if grey else [210, 40, 20])[:, None, None]
    return (ground + letter * (ink - ground)).round().astype(np.uint8)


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
        pixels = draw_picture(random, height, width, grey=mode == "L")
        files.append({"path": path, "mode": mode, "pixels": pixels})
    return files


@contextmanager
def folder_of(files: Iterable[Case]) -> Iterator[Path]:
    """A temporary folder of what :func:`draw_files` drew, and of dicts of ``path`` and ``text``."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for file in files:
            path = Path(folder, file["path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            if "text" in file:
                path.write_bytes(file["text"].encode())
            else:
                image = Image.fromarray(file["pixels"].transpose(1, 2, 0)).convert(file["mode"])
                image.save(path, quality=95, subsampling=0, compress_level=0)
        yield Path(folder)


class Resized:
    """An answer's pictures, each matched with one of ``sources``, whatever its size and scale.

    ``order`` holds each picture's position in ``sources``, and ``mistakes`` the ids of what else
    befell it. A picture that matches none ends the judging. Shape and dtype are not judged.

    >>> sources = [file["pixels"] for file in draw_files(np.random.default_rng(0), "ab")]
    >>> resized = Resized(sources[1][None, :, ::2, ::-2] / 255, sources, "pictures")
    >>> resized.order.tolist(), [finding.id for finding in resized.findings()]
    ([1], ['mirrored'])
    """

    def __init__(self, got: np.ndarray, sources: Sequence[np.ndarray], what: str) -> None:
        self.what, self._sources, self._got = what, sources, _channels_first(got, what)
        self.order = np.full(len(got), -1)
        self.mistakes: list[tuple[str, ...]] = [()] * len(got)
        self._matches: dict[int, tuple[np.ndarray, np.ndarray]] = {}

        @cache
        def framed(framing: str, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
            pictures = np.stack([_frame(source, framing, height, width) for source in sources])
            return pictures, _signatures(pictures)

        for framing, move, swap in product(_FRAMINGS, _UNDO, (None, "channels-reversed")):
            (waiting,) = np.nonzero(self.order < 0)
            if not len(waiting):
                return
            restored = _UNDO[move](self._got[waiting])[:, :: -1 if swap else 1]
            candidates, signatures = framed(framing, *restored.shape[2:])
            likeness = _signatures(restored) @ signatures.T
            least = _ALIKE_WHEN.get(_FRAMINGS[framing] or "", _ALIKE)
            for row in np.nonzero(likeness.max(axis=1) > least)[0]:
                index, source = waiting[row], likeness[row].argmax()
                self.order[index] = source
                self.mistakes[index] = tuple(filter(None, (_FRAMINGS[framing], move, swap)))
                self._matches[index] = restored[row], candidates[source]
        if self.order.min() < 0:
            raise Unjudgeable(Finding("content", "untraceable", {"what": what}))

    def findings(
        self, *, mean: float = 0, std: float = 1, allowed: Sequence[str] = ()
    ) -> Iterator[Finding]:
        """Each is ``(source / 255 − mean) / std``, resized whole, but for ``allowed`` mistakes."""
        told = set(allowed)
        for index, mistakes in enumerate(self.mistakes):
            for mistake in mistakes:
                if mistake not in told:
                    told.add(mistake)
                    pictures = self.beside_wanted(index, mean=mean, std=std)
                    yield Finding("content", mistake, {"what": self.what}, pictures=pictures)
        for index in range(len(self.order)):
            got, unit = self._matches[index]
            if scale := _scale_mistake(got, unit, mean, std):
                pictures = self.beside_wanted(index, mean=mean, std=std)
                ranges = {"least": float(got.min()), "most": float(got.max())}
                ranges |= {"low": float(pictures[1].min()), "high": float(pictures[1].max())}
                yield Finding("range", scale, {"what": self.what, **ranges}, pictures=pictures)
                return

    def beside_wanted(
        self, index: int, *, mean: float = 0, std: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """One of the answer's pictures and what it should be, for a finding's ``pictures``."""
        wanted = _frame(self._sources[self.order[index]], "whole", *self._got.shape[2:])
        return self._got[index], (wanted - mean) / std


# Each way to fill the frame, with the mistake that it is. Libraries differ on where the pixels of
# a whole picture lie: OpenCV's and torch's "nearest" read each one's corner, not its centre.
_FRAMINGS = {
    "whole": None,
    "whole, by corners": None,
    "whole, end to end": None,
    "grey": "colour-lost",
    "inner": "cropped-not-resized",
    "middle": "cropped-not-resized",
    "middle, closer": "cropped-not-resized",
    "middle, unscaled": "cropped-not-resized",
    "corner, unscaled": "cropped-not-resized",
    "bars": "padded-not-resized",
    "bars after": "padded-not-resized",
}
_UNDO = {
    None: lambda got: got,
    "mirrored": lambda got: got[..., ::-1],
    "reshaped": lambda got: got.reshape(len(got), *got.shape[2:], 3).transpose(0, 3, 1, 2),
    "transposed": lambda got: got.swapaxes(2, 3),
    "upside-down": lambda got: got[:, :, ::-1],
}


def _frame(source: np.ndarray, framing: str, height: int, width: int) -> np.ndarray:
    """Float32 ``[3, height, width]`` in 0…1."""
    shares = np.array([height, width]) / source.shape[1:]
    zoom = {
        "middle": shares.max(),
        "middle, closer": shares.max() * 256 / 224,
        "middle, unscaled": 1,
        "corner, unscaled": 1,
        "bars": shares.min(),
        "bars after": shares.min(),
    }.get(framing)
    weights = []
    for size, share, source_size in zip((height, width), shares, source.shape[1:], strict=True):
        places = (np.arange(size) + (0 if framing == "whole, by corners" else 0.5)) / size
        if framing == "whole, end to end":
            places = np.linspace(0.5, source_size - 0.5, size) / source_size
        elif framing == "inner":
            places = (places - 0.5) * 224 / 256 + 0.5
        elif zoom is not None:
            anchor = 0 if framing in ("corner, unscaled", "bars after") else 0.5
            places = (places - anchor) * share / zoom + anchor
        weights.append(_weights(places, source_size))
    picture = weights[0] @ (source / np.float32(255)) @ weights[1].T
    return np.tensordot([_LUMA] * 3, picture, 1) if framing == "grey" else picture


def _weights(places: np.ndarray, size: int) -> np.ndarray:
    """The matrix that reads ``size`` pixels linearly at ``places`` in 0…1, and black beyond."""
    positions = np.clip(places * size - 0.5, 0, size - 1)[:, None]
    weights = np.maximum(1 - np.abs(positions - np.arange(size)), 0)
    return (weights * (np.abs(places - 0.5) <= 0.5)[:, None]).astype(np.float32)


def _channels_first(got: np.ndarray, what: str) -> np.ndarray:
    """``[N, 3, H, W]``, from an answer whose channels may be last, or too few or too many."""
    got = got[:, None] if got.ndim == 3 else got
    if got.ndim == 4 and got.shape[1] > 4:
        got = got.transpose(0, 3, 1, 2)
    if got.ndim != 4 or not got.size or got.shape[1] not in (1, 3, 4) or min(got.shape[2:]) < 8:
        raise Unjudgeable(Finding("content", "untraceable", {"what": what}))
    return (got.repeat(3, axis=1) if got.shape[1] == 1 else got[:, :3]).astype(np.float64)


def _signatures(pictures: np.ndarray) -> np.ndarray:
    """Rows whose products are the mean correlation of two pictures' channels."""
    return unit_rows(pictures.reshape(len(pictures), 3, -1)).reshape(len(pictures), -1) / np.sqrt(3)


def _scale_mistake(got: np.ndarray, unit: np.ndarray, mean: float, std: float) -> str | None:
    def fits(suspect: np.ndarray) -> bool:
        """Interpolation moves single pixels, but hardly a channel's mean and spread."""
        spread = suspect.std(axis=(1, 2))
        is_centred = np.abs((got - suspect).mean(axis=(1, 2))) < 0.2 * spread
        return bool((is_centred & (np.abs(got.std(axis=(1, 2)) - spread) < 0.2 * spread)).all())

    want = (unit - mean) / std
    suspects = {None: want, "scaled-twice": (unit / 255 - mean) / std}
    if (mean, std) == (0, 1):
        suspects["unscaled"] = unit * 255
    else:
        suspects["not-normalised"] = unit
        suspects["normalised-twice"] = (want - mean) / std
        suspects["normalised-bytes"] = (unit * 255 - mean) / std
        suspects["mean-and-std-swapped"] = (unit - std) / (mean or 1)
    if not np.isfinite(got).all():
        return "wrong-scale"
    for mistake, suspect in suspects.items():
        if fits(suspect):
            return mistake
    if (mean, std) == (0, 1) and got.min() < 0:
        return "normalised-unasked"
    return "stretched" if (mean, std) == (0, 1) and abs(got.max() - 1) < 1e-4 else "wrong-scale"
