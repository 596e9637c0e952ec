"""Find the pictures that are alike, without comparing all pairs."""

import pickle
from collections import Counter
from collections.abc import Hashable
from typing import IO, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet  # type: ignore[import-untyped]

from autograde.doctor.pictures._likeness import SIDE, Thumbnail, are_alike

Key = TypeVar("Key", bound=Hashable)

_FREQUENCIES = 8  # Along each side.
_LEAST_COSINE = 0.95
# A bit is the side of a random plane on which a signature lies. At a cosine of 0.98 it differs
# with chance acos(0.98) / π = 0.064, so a band agrees with 0.936²⁰ = 0.27, and all 32 fail with
# 0.73³² = 0.00005. Unrelated pictures share a band about 32 times in 2²⁰.
_BANDS, _BITS = 32, 20
_NEIGHBOURS = 6  # In one bucket, on each side.
_MOST_FAILURES = 8  # For one picture. Its likeliest partners are tried first.

_STEPS = np.arange(_FREQUENCIES)
_COSINES = np.cos(np.pi * _STEPS[:, None] * (np.arange(SIDE) + 0.5) / SIDE).astype(np.float32)
# A photograph's amplitudes fall as 1 / frequency. This evens them out, and drops the mean.
_WEIGHTS = np.hypot(_STEPS[:, None], _STEPS).astype(np.float32)


class Index(Generic[Key]):
    """Keeps a signature of each picture in memory, and its thumbnail in ``store``."""

    def __init__(self, store: IO[bytes]) -> None:
        self._store = store
        self._keys: list[Key] = []
        self._offsets: list[int] = []
        self._signatures = bytearray()
        #: After :meth:`groups`, the pictures that had more lookalikes than were tried.
        self.crowded: set[Key] = set()

    def add(self, key: Key, thumbnail: Thumbnail) -> None:
        self._keys.append(key)
        self._offsets.append(self._store.tell())
        pickle.dump(thumbnail, self._store)
        self._signatures += _signature(thumbnail).tobytes()

    def groups(self) -> list[list[Key]]:
        """Each set of two or more pictures that likeness links, in the order of adding."""
        signatures = np.frombuffer(self._signatures, np.float32).reshape(-1, _FREQUENCIES**2)
        linked = DisjointSet(range(len(signatures)))
        failures: Counter[int] = Counter()
        for pair in _candidates(signatures):
            first, second = divmod(int(pair), len(signatures))
            if linked.connected(first, second):
                continue
            if min(failures[first], failures[second]) >= _MOST_FAILURES:
                self.crowded.update((self._keys[first], self._keys[second]))
            elif are_alike(self._thumbnail(first), self._thumbnail(second)):
                linked.merge(first, second)
            else:
                failures.update((first, second))
        groups = sorted(sorted(rows) for rows in linked.subsets() if len(rows) > 1)
        return [[self._keys[row] for row in rows] for rows in groups]

    def _thumbnail(self, row: int) -> Thumbnail:
        self._store.seek(self._offsets[row])
        return pickle.load(self._store)


def _signature(thumbnail: Thumbnail) -> NDArray[np.float32]:
    """The lowest frequencies of the cosine transform, as a vector of length 1."""
    brightness = thumbnail.brightness.astype(np.float32)
    spectrum = (_COSINES @ (brightness - brightness.mean()) @ _COSINES.T * _WEIGHTS).ravel()
    return spectrum / max(float(np.linalg.norm(spectrum)), 1e-6)


def _candidates(signatures: NDArray[np.float32]) -> NDArray[np.int64]:
    """Pairs that share a band of the hash, as ``first * count + second``, the closest first.

    However full a bucket is, a picture meets only its neighbours along one more random
    direction, where its copies stand close by. So the pairs grow no faster than the pictures.
    """
    count, length = signatures.shape
    random = np.random.default_rng(0)
    pairs, cosines = np.empty(0, np.int64), np.empty(0, np.float32)
    for _ in range(_BANDS):
        along = signatures @ random.standard_normal((length, _BITS + 1), np.float32)
        buckets = (along[:, :_BITS] > 0) @ (1 << np.arange(_BITS))
        order = np.lexsort((along[:, _BITS], buckets))
        for step in range(1, _NEIGHBOURS + 1):
            both = np.sort([order[:-step], order[step:]], axis=0).astype(np.int64)
            first, second = both[:, buckets[both[0]] == buckets[both[1]]]
            cosine = np.einsum("ij,ij->i", signatures[first], signatures[second])
            is_close = cosine >= _LEAST_COSINE
            pairs = np.concatenate([pairs, (first * count + second)[is_close]])
            cosines = np.concatenate([cosines, cosine[is_close]])
        pairs, kept = np.unique(pairs, return_index=True)
        cosines = cosines[kept]
    return pairs[np.argsort(-cosines, kind="stable")]
