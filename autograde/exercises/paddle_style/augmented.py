"""Criteria for pictures that were augmented in ways that the check cannot know.

No single read proves anything: it may be cropped, turned, grey or of another hue. So each picture
has a tint and a brightness of its own, and the criteria ask whether those show on average.
"""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np

from autograde.checking.exercise import Record
from autograde.checking.findings import Finding

# Light orange, dark blue, light blue and dark red: none is itself with red and blue swapped.
_TINTS = np.array([[135, 100, 50], [0, 15, 110], [45, 130, 160], [70, 0, 0]], dtype=np.uint8)


def tinted(pixels: np.ndarray, number: int) -> np.ndarray:
    """Uint8 ``[3, H, W]``. Over four pictures, the values reach from about 10 to 240."""
    return pixels // 2 + _TINTS[number % len(_TINTS), :, None, None]


def summarise(picture: np.ndarray) -> Record:
    """What the criteria need of one read, whose channels may be first or last."""
    picture = np.moveaxis(picture, 2, 0) if picture.shape[0] != 3 else picture
    rows = picture[:, ::8].astype(np.float32)
    # After a reshape, red, green and blue take turns along each row.
    near, third = (np.abs(rows[..., step:] - rows[..., :-step]).mean() for step in (1, 3))
    return {
        "digest": zlib.crc32(picture.tobytes()),
        "colour": picture.mean(axis=(1, 2), dtype=np.float64).tolist(),
        "ends": [float(picture.min()), float(picture.max())],
        "is_striped": bool(near > 2 * third),
    }


def faults(
    reads: Sequence[Record], rows: np.ndarray, sources: Sequence[np.ndarray], mode: str
) -> Iterator[Finding]:
    """What the summarised reads leave in doubt. ``rows`` has the source of each.

    A right answer may leave doubt after a few reads, but not after some hundreds.
    """
    told = {"mode": mode}
    got = np.array([read["colour"] for read in reads])
    ends = np.array([read["ends"] for read in reads])
    if not np.isfinite(ends).all():
        yield Finding("range", "augmented-not-finite", told, spoils=("content",))
        return
    want = np.array([source.mean(axis=(1, 2)) for source in sources])[rows] / 127.5 - 1
    if not _follow(got, want, rows):
        yield Finding("content", "not-from-the-files", told, spoils=("range", "behaviour"))
        return

    # Any hue, even one drawn from the whole circle, leaves red on its own side of blue half the
    # time. After 320 reads, chance takes the share down to 0.33 less than once in 10⁸ runs.
    sides = (np.sign((got[:, 0] - got[:, 2]) * (want[:, 0] - want[:, 2])) + 1) / 2
    if np.mean([read["is_striped"] for read in reads]) > 0.5:
        yield Finding("content", "reshaped", {"what": "pictures"})
    elif sides.mean() < 0.25 + 1.5 / np.sqrt(len(reads)):
        yield Finding("content", "augmented-bgr", told)

    least, most = float(ends.min()), float(ends.max())
    if least < -1.001 or most > 1.001:
        yield Finding("range", "augmented-out-of-range", told | {"least": least, "most": most})
    elif least > -0.55 or most < 0.55:
        yield Finding("range", "augmented-other-scale", told | {"least": least, "most": most})


def _follow(got: np.ndarray, want: np.ndarray, rows: np.ndarray) -> bool:
    """The mean colours rise and fall with those of the files, in one of four ways of looking."""
    views = (
        (got, want),
        (got[:, ::-1], want),  # BGR is a fault, but another one.
        (got.sum(axis=1), want.sum(axis=1)),  # Brightness outlasts a change of hue.
        (np.abs(got), np.abs(want)),  # The distance from grey outlasts an inversion.
    )
    same_line = rows[:, None] == rows
    averaging = same_line / same_line.sum(axis=1, keepdims=True)
    # The first bound is three standard errors of a chance correlation: 0.17 after 320 reads.
    # The second tells pictures that always come with another line's labels.
    return any(
        _correlation(seen, wanted) > 3 / np.sqrt(len(rows))
        and _correlation(averaging @ seen, wanted) > 0.75
        for seen, wanted in views
    )


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float((first * second).sum() / lengths) if lengths > 1e-9 else 0
