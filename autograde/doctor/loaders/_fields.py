"""What is kept of one field over many batches: a few figures, and a fingerprint of each sample."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np

from autograde.doctor.loaders._batches import Part

_VALUES_A_BATCH = 2048
_WIDEST_TABLE = 2000
_SMALLEST_PICTURE = 8


@dataclass
class Field:
    """``shape`` is the largest batch's, with ``None`` for another size that varies."""

    name: str
    axis: int
    dtypes: list[str] = field(default_factory=list)
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    device: str = "cpu"
    low: float = np.inf
    high: float = -np.inf
    is_whole: bool = True
    nans: int = 0
    infinities: int = 0
    #: The batches with a NaN or an infinity, counted from 0.
    spoilt: list[int] = field(default_factory=list)
    #: For each batch: some finite values, each channel's least and greatest, and narrow rows.
    some_values: list[np.ndarray] = field(default_factory=list)
    channel_ranges: list[np.ndarray] = field(default_factory=list)
    rows: list[np.ndarray] = field(default_factory=list)
    fingerprints: list[bytes] = field(default_factory=list)

    @property
    def shape(self) -> list[int | None]:
        alike = [shape for shape in self.shapes if len(shape) == len(self.shapes[0])]
        return [
            max(sizes) if axis == self.axis or len(set(sizes)) == 1 else None
            for axis, sizes in enumerate(zip(*alike, strict=True))
        ]

    @property
    def has_values(self) -> bool:
        return self.low <= self.high

    @property
    def is_float(self) -> bool:
        return "float" in self.dtypes[0]

    @property
    def is_integer(self) -> bool:
        return self.dtypes[0].startswith(("int", "uint"))

    @property
    def is_one_number(self) -> bool:
        """Whether it is ``[B]`` or ``[B, 1]``."""
        return bool(self.rows) and all(rows.shape[1] == 1 for rows in self.rows)

    def add(self, part: Part, number: int, count: int) -> None:
        """Take in batch ``number``, of ``count`` samples."""
        if part.dtype not in self.dtypes:
            self.dtypes.append(part.dtype)
        self.shapes.append(part.shape)
        self.device = part.device
        if part.values is not None and part.values.size:
            self._measure(part.values, number)
        samples: Any = part.items
        if samples is None and part.values is not None and part.values.ndim > self.axis:
            samples = np.moveaxis(part.values, self.axis, 0)
        if samples is None or len(samples) != count:
            return
        self.fingerprints += map(_fingerprint, samples)
        if part.items is None and samples.size:
            if samples.ndim <= 2 and samples[0].size <= _WIDEST_TABLE:
                self.rows.append(samples.reshape(count, -1))
            elif (channels := _channels(samples)) is not None:
                ranges = np.fmin.reduce(channels, (0, 2, 3)), np.fmax.reduce(channels, (0, 2, 3))
                self.channel_ranges.append(np.array(ranges, float))

    def _measure(self, values: np.ndarray, number: int) -> None:
        values = values.ravel()
        if not (finite := np.isfinite(values)).all():
            self.nans += int(np.isnan(values).sum())
            self.infinities += int(np.isinf(values).sum())
            self.spoilt.append(number)
            values = values[finite]
        if values.size:
            self.low = min(self.low, float(values.min()))
            self.high = max(self.high, float(values.max()))
            if values.size > _VALUES_A_BATCH:  # A fixed stride could meet only the borders.
                places = np.random.default_rng(number).integers(values.size, size=_VALUES_A_BATCH)
                values = values[places]
            self.some_values.append(values.astype(np.float64))
            self.is_whole &= bool((self.some_values[-1] % 1 == 0).all())

    def as_facts(self) -> dict[str, Any]:
        low, high = (self.low, self.high) if self.has_values else (None, None)
        told = {"shape": self.shape, "dtype": self.dtypes[0], "device": self.device}
        return told | {"min": low, "max": high}


def _channels(samples: np.ndarray) -> np.ndarray | None:
    """``[B, C, H, W]``, if the samples are shaped like pictures."""
    if samples.ndim == 3 and samples.shape[1] == samples.shape[2]:
        samples = samples[:, None]
    if samples.ndim == 4:
        for view in (samples, np.moveaxis(samples, 3, 1)):
            if view.shape[1] in (1, 3, 4) and min(view.shape[2:]) >= _SMALLEST_PICTURE:
                return view
    return None


def _fingerprint(sample: Any) -> bytes:
    if isinstance(sample, str):
        sample = sample.encode(errors="backslashreplace")
    elif not isinstance(sample, bytes):
        if sample.ndim == 1 and sample.dtype.kind == "i" and sample.size:
            # A sentence is the same however much padding, 0 or 1, its batch gave it.
            padding = 1 if sample[-1] == 1 < sample.max() else 0
            sample = sample[: np.flatnonzero(sample != padding).max(initial=-1) + 1]
        sample = sample.tobytes()
    return blake2b(sample, digest_size=8).digest()
