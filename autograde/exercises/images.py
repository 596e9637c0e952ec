"""Images for cases: draw them, and recognise them after an answer has resized them.

They are drawn so that any turn, mirror or swap of channels shows.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from autograde import criteria
from autograde.checking.exercise import Case
from autograde.checking.findings import Finding

# Drawing


def letter_f(height: int, width: int) -> np.ndarray:
    """A mask ``[H, W]`` of the letter F, which no turn or mirror leaves as it was."""
    rows, columns = np.arange(height)[:, None] / height, np.arange(width) / width
    stem = (columns >= 0.2) & (columns < 0.35) & (rows >= 0.15) & (rows < 0.85)
    top = (columns >= 0.2) & (columns < 0.75) & (rows >= 0.15) & (rows < 0.3)
    middle = (columns >= 0.2) & (columns < 0.6) & (rows >= 0.45) & (rows < 0.6)
    return stem | top | middle


def draw_images(
    random: np.random.Generator, count: int, channels: int, height: int, width: int
) -> np.ndarray:
    """Uint8 ``[N, C, H, W]``: a bright F, red if in colour, on each image's own dark pattern.

    Every image holds both 0 and 255.
    """
    tiles = random.integers(0, 110, (count, channels, 7, 7))
    images = tiles[:, :, np.arange(height)[:, None] * 7 // height, np.arange(width) * 7 // width]
    images[:, :, letter_f(height, width)] = np.array([235, 70, 10])[:channels, None]
    images += random.integers(0, 20, images.shape)
    images[:, :, 0, 0], images[:, :, 0, 1] = 0, 255
    return np.ascontiguousarray(images, dtype=np.uint8)


def draw_smooth_image(
    random: np.random.Generator, height: int, width: int, *, grey: bool = False
) -> np.ndarray:
    """Uint8 ``[3, H, W]``: a soft F, red if in colour, on the image's own blend of colours.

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
    ground = _linear_weights(rows[:, 0], 6) @ blend @ _linear_weights(columns, 6).T
    ink = np.array([210, 210, 210] if grey else [210, 40, 20])[:, None, None]
    return (ground + letter * (ink - ground)).round().astype(np.uint8)


def dimmed(images: np.ndarray) -> np.ndarray:
    """Neither 0 nor 255 is left, which shows up an answer that scales by the values it finds."""
    return images // 2 + 20


def draw_statistics(random: np.random.Generator) -> dict[str, list[float]]:
    """A ``mean`` and a ``std`` for each of three channels, unlike any well-known constants."""
    mean = random.permutation([0.25, 0.38, 0.6]) + random.uniform(0, 0.05, 3)
    std = random.permutation([0.12, 0.17, 0.32]) + random.uniform(0, 0.03, 3)
    return {"mean": mean.round(3).tolist(), "std": std.round(3).tolist()}


def statistics_of(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The case's ``mean`` and ``std``, shaped to meet an image ``[3, H, W]``."""
    return np.reshape(case["mean"], (3, 1, 1)), np.reshape(case["std"], (3, 1, 1))


# Recognising


_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)

# Each way to fill the frame, with the mistake that it is. Libraries differ on where the pixels of
# a whole image lie: OpenCV's and torch's "nearest" read each one's corner, not its centre.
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


def _fitted(source: np.ndarray, framing: str, height: int, width: int) -> np.ndarray:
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
        weights.append(_linear_weights(places, source_size))
    image = weights[0] @ (source / np.float32(255)) @ weights[1].T
    return np.tensordot([_LUMA] * 3, image, 1) if framing == "grey" else image


def _linear_weights(places: np.ndarray, size: int) -> np.ndarray:
    """The matrix that reads ``size`` pixels linearly at ``places`` in 0…1, and black beyond."""
    positions = np.clip(places * size - 0.5, 0, size - 1)[:, None]
    weights = np.maximum(1 - np.abs(positions - np.arange(size)), 0)
    return (weights * (np.abs(places - 0.5) <= 0.5)[:, None]).astype(np.float32)


# At 24 pixels a side or more, every interpolation correlates above 0.99 with its source, and
# another image below 0.9. The edge of a crop or of a bar is rounded, so those match less well.
_ALIKE = 0.96
_ALIKE_WHEN = {"cropped-not-resized": 0.92, "padded-not-resized": 0.85}
_UNDO = {
    None: lambda got: got,
    "mirrored": lambda got: got[..., ::-1],
    "reshaped": lambda got: got.reshape(len(got), *got.shape[2:], 3).transpose(0, 3, 1, 2),
    "transposed": lambda got: got.swapaxes(2, 3),
    "upside-down": lambda got: got[:, :, ::-1],
}


class Resized:
    """An answer's images, each matched with one of ``sources``, whatever its size and scale.

    ``order`` holds each image's position in ``sources``, and ``mistakes`` the ids of what else
    happened to it. An image that matches none ends the judging. Shape and dtype are not judged.

    >>> from autograde.exercises.image_files import draw_files
    >>> sources = [file["pixels"] for file in draw_files(np.random.default_rng(0), "ab")]
    >>> resized = Resized(sources[1][None, :, ::2, ::-2] / 255, sources, "images")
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
            images = np.stack([_fitted(source, framing, height, width) for source in sources])
            return images, _signatures(images)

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
            raise criteria.untraceable(what)

    def findings(
        self, *, mean: float = 0, std: float = 1, allowed: Sequence[str] = ()
    ) -> Iterator[Finding]:
        """Each is ``(source / 255 − mean) / std``, resized whole, but for ``allowed`` mistakes."""
        told = set(allowed)
        for index, mistakes in enumerate(self.mistakes):
            for mistake in mistakes:
                if mistake not in told:
                    told.add(mistake)
                    images = self.beside_wanted(index, mean=mean, std=std)
                    yield Finding("content", mistake, {"what": self.what}, images=images)
        for index in range(len(self.order)):
            got, unit = self._matches[index]
            if scale := criteria.scale_mistake(got, unit, mean, std, partial(_has_scale_of, got)):
                images = self.beside_wanted(index, mean=mean, std=std)
                yield criteria.wrong_scale(scale, self.what, got, images[1], images)
                return

    def beside_wanted(
        self, index: int, *, mean: float = 0, std: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """One of the answer's images and what it should be, for a finding's ``images``."""
        wanted = _fitted(self._sources[self.order[index]], "whole", *self._got.shape[2:])
        return self._got[index], (wanted - mean) / std


def _channels_first(got: np.ndarray, what: str) -> np.ndarray:
    """``[N, 3, H, W]``, from an answer whose channels may be last, or too few or too many."""
    got = got[:, None] if got.ndim == 3 else got
    if got.ndim == 4 and got.shape[1] > 4:
        got = got.transpose(0, 3, 1, 2)
    if got.ndim != 4 or not got.size or got.shape[1] not in (1, 3, 4) or min(got.shape[2:]) < 8:
        raise criteria.untraceable(what)
    return (got.repeat(3, axis=1) if got.shape[1] == 1 else got[:, :3]).astype(np.float64)


def _signatures(images: np.ndarray) -> np.ndarray:
    """Rows whose products are the mean correlation of two images' channels."""
    channels = criteria.unit_rows(images.reshape(len(images), 3, -1))
    return channels.reshape(len(images), -1) / np.sqrt(3)


def _has_scale_of(got: np.ndarray, suspect: np.ndarray) -> bool:
    """Interpolation moves single pixels, but hardly a channel's mean and spread."""
    spread = suspect.std(axis=(1, 2))
    is_centred = np.abs((got - suspect).mean(axis=(1, 2))) < 0.2 * spread
    return bool((is_centred & (np.abs(got.std(axis=(1, 2)) - spread) < 0.2 * spread)).all())
