"""Keep decoded images in a folder, so that later runs map them into memory and decode nothing.

The folder holds a few large files, the *packs*. A pack is the pixels of many images, then their
index as JSON, then the length of that index in eight bytes.

A pack gets its name only when it is whole, and it never changes afterwards. So a run may be killed,
readers need no lock, and no mapped file is ever replaced, which Windows would refuse. Writers take
turns, so that processes which decode the same images store them only once.
"""

import json
import math
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL
import torch
from filelock import FileLock

from solutions.errors import warn
from solutions.fast.decoding import Decoded, ImageCache, Pixels, file_stamp

# Raise the number when decoding, resizing or the format changes: older packs are then deleted.
_MADE_BY = f"2, Pillow {PIL.__version__}, OpenCV {cv2.__version__}, torch {torch.__version__}"
PACK_BYTES = 100_000_000  # New images wait in memory until there are this many, or until `save`.
MOST_SMALL_PACKS = 20  # More than these are merged.
_INDEX_BYTES = 200  # For one entry, roughly.
_LOCK_SECONDS = 600

Key = tuple[str, str]  # An image's path, and the form in which it is kept.
Stamp = tuple[int, ...]


class _Entry(NamedTuple):
    """A row of a pack's index."""

    key: Key
    stamp: Stamp
    shape: list[int] | None  # None for a number or a text, which is then `details` itself.
    details: Any
    pack: str
    start: int
    end: int


class DiskCache:
    """Like ``ImageCache``, in a folder. It holds uint8 arrays, ``Decoded``, numbers and text.

    Threads may share it. What ``get`` has added reaches other processes after ``save``.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cache = DiskCache(folder)
    ...     _ = cache.get(Path(__file__), "answer", lambda _: 42)
    ...     cache.save()
    ...     DiskCache(folder).find(Path(__file__), "answer")
    42
    """

    is_temporary = False

    def __init__(self, folder: str | Path, megabytes: float = math.inf) -> None:
        self.megabytes = megabytes
        self._packs: dict[str, list[_Entry]] = {}
        self._entries: dict[Key, _Entry] = {}  # The newest for each key.
        self._maps: dict[str, Pixels] = {}
        self._unsaved: dict[Key, tuple[Stamp, Any]] = {}
        self._saved_bytes = self._unsaved_bytes = 0
        self._can_write = self._may_be_outdated = True
        try:
            self.folder = Path(os.path.expanduser(folder)).absolute()
            self.folder.mkdir(parents=True, exist_ok=True)
            self._read_indexes()
        except (OSError, TypeError) as error:
            raise ValueError(
                f"cache_dir={folder!r} cannot be made ({error}). Give a folder that you may write."
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return DiskCache, (self.folder, self.megabytes)

    def find(self, path: Path, form: str) -> Any:
        """What is kept for ``path`` in ``form``, or ``None`` if the file is new or has changed."""
        key = str(path), form
        if key not in self._entries and key not in self._unsaved:
            return None
        stamp = file_stamp(key[0])
        if (unsaved := self._unsaved.get(key)) and unsaved[0] == stamp:
            return unsaved[1]
        if (entry := self._entries.get(key)) and entry.stamp == stamp:
            return self._read(entry)
        self._may_be_outdated = True
        return None

    def get(self, path: Path, form: str, load: Callable[[Any], Any]) -> Any:
        """As ``find``, but what is missing comes from ``load(None)``, and is kept."""
        if (value := self.find(path, form)) is not None:
            return value
        # Before decoding: if the file changes meanwhile, the entry is out of date at once.
        stamp, value = file_stamp(path), load(None)
        size = getattr(value, "nbytes", 0) + _INDEX_BYTES
        fits = self._saved_bytes + self._unsaved_bytes + size <= self.megabytes * 1e6
        if stamp and fits and self._can_write:
            self._unsaved[str(path), form] = stamp, value
            self._unsaved_bytes += size
            self.save(least_bytes=PACK_BYTES)
        return value

    def save(self, least_bytes: int = 0) -> None:
        """Write the new entries, and delete old ones. So a run that adds nothing writes nothing."""
        if not self._unsaved or self._unsaved_bytes < least_bytes:
            return
        if self.is_temporary and not self.folder.is_dir():  # The lock would make it again.
            self._can_write, self._unsaved = False, {}
            return
        try:
            with FileLock(self.folder / "loaderlab.lock", timeout=_LOCK_SECONDS):
                if self._unsaved_bytes < least_bytes:
                    return  # Another thread was first.
                unsaved, self._unsaved_bytes = self._unsaved.copy(), 0
                self._read_indexes()
                self._clean_up()
                self._write(
                    (key, stamp, value)
                    for key, (stamp, value) in unsaved.items()
                    if getattr(self._entries.get(key), "stamp", None) != stamp
                )
                for key in unsaved:
                    self._unsaved.pop(key, None)
        except OSError as error:
            self._can_write, self._unsaved = False, {}
            warn(
                f"The cache cannot write to {self.folder} ({error.strerror or error}), so some "
                "images are decoded in every epoch. Free some space, or pass another cache_dir=."
            )

    def _read_indexes(self) -> None:
        """Catch up with the packs that any process has added or deleted."""
        names = {path.name for path in self.folder.glob("loaderlab-*.pack")}
        for name in self._packs.keys() - names:
            self._forget(self._packs.pop(name))
            self._maps.pop(name, None)
        for name in sorted(names - self._packs.keys()):  # The oldest first.
            self._packs[name] = _read_index(self.folder / name)
            self._entries.update({entry.key: entry for entry in self._packs[name]})
        self._saved_bytes = sum(map(_size, self._packs.values()))

    def _forget(self, entries: Iterable[_Entry]) -> None:
        for entry in entries:
            if self._entries.get(entry.key) is entry:
                self._entries.pop(entry.key, None)

    def _read(self, entry: _Entry) -> Any:
        if entry.shape is None:
            return entry.details
        try:
            if (pack := self._maps.get(entry.pack)) is None:
                pack = self._maps[entry.pack] = _map(self.folder / entry.pack)
            pixels = pack[entry.start : entry.end].reshape(entry.shape)
        except (OSError, RuntimeError, ValueError):  # The pack has been deleted, or cut short.
            self._forget([entry])
            return None
        return Decoded(pixels, *entry.details) if entry.details else pixels

    def _write(self, items: Iterable[tuple[Key, Stamp, Any]]) -> None:
        pack, size = [], 0
        for item in items:
            pack.append(item)
            size += getattr(item[2], "nbytes", 0) + _INDEX_BYTES
            if size >= PACK_BYTES:
                _write_pack(self.folder, pack, self.is_temporary)
                pack, size = [], 0
        if pack:
            _write_pack(self.folder, pack, self.is_temporary)
        self._read_indexes()

    def _clean_up(self) -> None:
        """Rewrite the packs of which half is out of date, and merge small ones."""
        small = [name for name, entries in self._packs.items() if _size(entries) < PACK_BYTES / 10]
        old = set(small) if len(small) > MOST_SMALL_PACKS else set()
        if self._may_be_outdated:  # Not at every save, because it looks at every image file.
            self._may_be_outdated = False
            entries = self._entries.copy().values()
            self._forget(each for each in entries if each.stamp != file_stamp(each.key[0]))
            for name, in_pack in self._packs.items():
                current = (each.end - each.start + _INDEX_BYTES for each in self._current(name))
                if sum(current) <= _size(in_pack) / 2:
                    old.add(name)
            for draft in self.folder.glob("loaderlab-*.part"):  # Of runs that were killed.
                _delete(draft)
        if old:
            kept = [entry for name in old for entry in self._current(name)]
            items = ((entry.key, entry.stamp, self._read(entry)) for entry in kept)
            self._write(item for item in items if item[2] is not None)
        for name in old:
            self._maps.pop(name, None)
            _delete(self.folder / name)

    def _current(self, pack: str) -> Iterator[_Entry]:
        return (each for each in self._packs.get(pack, []) if self._entries.get(each.key) is each)


class WorkerCache(DiskCache):
    """Stands in for an ``ImageCache`` in a worker, whose own memory may end with the epoch.

    It still uses the images that a forked worker inherited. The rest go into the workers' folder.
    """

    is_temporary = True

    def __init__(self, folder: Path, inherited: ImageCache) -> None:
        super().__init__(folder, inherited.megabytes)
        self.inherited = inherited

    def get(self, path: Path, form: str, load: Callable[[Any], Any]) -> Any:
        kept_form, kept = self.inherited.find(path, file_stamp(path))
        return kept if kept_form == form else super().get(path, form, lambda _: load(kept))


def _size(entries: list[_Entry]) -> int:
    return entries[-1].end + _INDEX_BYTES * len(entries) if entries else 0


def _write_pack(folder: Path, items: list[tuple[Key, Stamp, Any]], is_temporary: bool) -> None:
    draft, index = folder / f"loaderlab-{time.time_ns():020}-{uuid.uuid4().hex}.part", []
    try:
        with draft.open("wb") as file:
            for key, stamp, value in items:
                details = None
                if isinstance(value, Decoded):
                    details = [value.height, value.width, value.reduction]
                    value = value.pixels
                if isinstance(value, np.ndarray):
                    file.write(np.ascontiguousarray(value).data)
                    index.append([*key, stamp, value.shape, details])
                else:
                    index.append([*key, stamp, None, value])
            text = json.dumps({_MADE_BY: index}).encode()
            file.write(text + len(text).to_bytes(8))
            if not is_temporary:
                file.flush()
                os.fsync(file.fileno())  # Or a power cut could leave a whole index behind zeros.
        draft.replace(draft.with_suffix(".pack"))
    finally:
        _delete(draft)


def _read_index(pack: Path) -> list[_Entry]:
    """No entries, if the pack is damaged or of another version."""
    entries, name, start = [], pack.name, 0
    try:
        with pack.open("rb") as file:
            index_end = file.seek(-8, os.SEEK_END)
            length = int.from_bytes(file.read(8))
            pixels_end = file.seek(index_end - length)
            rows = json.loads(file.read(length))[_MADE_BY]
        for path, form, stamp, shape, details in rows:
            end = start + math.prod(shape or [0])
            entries.append(_Entry((path, form), tuple(stamp), shape, details, name, start, end))
            start = end
    except (OSError, ValueError, OverflowError, LookupError, TypeError):
        return []
    return entries if start == pixels_end else []


def _map(pack: Path) -> Pixels:
    if os.name == "nt":  # There, all of torch's map would count against the page file.
        return np.asarray(np.memmap(pack, mode="r"))
    # Unlike NumPy's, torch's map keeps no file open, and macOS allows only 256 of those.
    size = pack.stat().st_size
    return torch.from_file(str(pack), size=size, dtype=torch.uint8, device="cpu").numpy()


def _delete(file: Path) -> None:
    with suppress(OSError):  # Windows refuses while any process has it mapped. A later run will.
        file.unlink()
