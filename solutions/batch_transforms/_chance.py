"""Random numbers that follow from each sample's seed alone, made for a whole batch at once.

A generator for each sample would be slow, and one for the batch would make a picture's fate depend
on its neighbours. So the numbers are a hash of the seed, their purpose and a counter.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


def new_seeds(seeds: Integers, purpose: str, count: int) -> Integers:
    """``count`` unrelated seeds from each one, as ``[count, B]``."""
    return _bits(seeds, purpose, count).view(np.int64)


def uniform(seeds: Integers, purpose: str, count: int = 1) -> Floats:
    """``count`` numbers from 0 to just under 1 for each seed, as ``[count, B]``.

    >>> bool(uniform(np.array([7, 8]), "flip")[0, 1] == uniform(np.array([8]), "flip")[0, 0])
    True
    """
    return (_bits(seeds, purpose, count) >> 11) * 2.0**-53


def between(chance: Floats, low: float, high: float) -> Floats:
    """Stretch what :func:`uniform` gave to ``low``…``high``."""
    return low + chance * (high - low)


def up_to(chance: Floats, most: Integers) -> Integers:
    """Turn what :func:`uniform` gave into whole numbers from 0 to ``most``, both included."""
    return (chance * (most + 1)).astype(np.int64)


def _bits(seeds: Integers, purpose: str, count: int) -> NDArray[np.uint64]:
    counters = np.arange(count, dtype=np.uint64) + np.uint64(zlib.crc32(purpose.encode()) << 32)
    return _scramble(_scramble(seeds.view(np.uint64)) + counters[:, None] * _GOLDEN_STEP)


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The output function of SplitMix64: each bit that goes in flips half of those coming out."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.bitwise_xor(bits, bits >> 31)
