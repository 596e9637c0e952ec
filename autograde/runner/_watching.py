"""Hold a running kernel to its limits, from outside."""

import contextlib
import time
from pathlib import Path

import psutil

from autograde.runner._launching import Launched
from autograde.runner._scratch import Scratch
from autograde.runner._settings import Settings

# However busy the machine, a limit stretches no further than this.
_MOST_STRETCH = 5
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


class Ended(Exception):
    """A kernel cannot go on. ``reason`` is a key of the wording's ``[stopped]``."""

    def __init__(self, reason: str, limit: float = 0) -> None:
        super().__init__(reason)
        self.reason, self.limit = reason, limit


class Watch:
    """The limits on memory, processes and disk, and a clock that is fair on a busy machine."""

    def __init__(self, launched: Launched, scratch: Scratch, settings: Settings) -> None:
        self._launched, self._scratch, self._settings = launched, scratch, settings
        self._given_bytes = scratch.bytes_used()
        self._clock = 0.0
        self._last = time.monotonic(), self._seconds_queued()

    def seconds(self) -> float:
        """A clock that stands while the kernel is ready to run but has no core."""
        now, queued = time.monotonic(), self._seconds_queued()
        passed, waited = now - self._last[0], max(queued - self._last[1], 0)
        self._clock += max(passed - waited, passed / _MOST_STRETCH)
        self._last = now, queued
        return self._clock

    def is_alive(self) -> bool:
        try:
            return self._launched.kernel.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def enforce(self) -> None:
        """Raise :class:`Ended` if the kernel and its children are over a limit."""
        settings, launched = self._settings, self._launched
        processes = {launched.kernel.pid, *_descendants(launched.top)} - launched.own
        if len(processes) > settings.processes:
            raise Ended("processes", settings.processes)
        most = settings.memory_megabytes * 10**6
        # The first measure is quick, but counts a shared page once for each process.
        if sum(map(_resident, processes)) > most and sum(map(_own_share, processes)) > most:
            raise Ended("memory", settings.memory_megabytes)
        if self._scratch.bytes_used() - self._given_bytes > settings.disk_megabytes * 10**6:
            raise Ended("disk", settings.disk_megabytes)

    def _seconds_queued(self) -> float:
        try:
            fields = Path(f"/proc/{self._launched.kernel.pid}/schedstat").read_bytes().split()
            return int(fields[1]) / 1e9
        except (OSError, IndexError):
            return 0


def _descendants(top: psutil.Process) -> list[int]:
    if not _LISTS_CHILDREN:
        try:
            return [process.pid for process in top.children(recursive=True)]
        except psutil.Error:
            return []
    # psutil reads the parent of every process on the machine, which is too slow after each cell.
    found = [top.pid]
    for process in found:
        with contextlib.suppress(OSError):
            for thread in Path(f"/proc/{process}/task").iterdir():
                with contextlib.suppress(OSError):
                    found += map(int, (thread / "children").read_bytes().split())
    return found[1:]


def _resident(process: int) -> int:
    try:
        return psutil.Process(process).memory_info().rss
    except psutil.Error:
        return 0


def _own_share(process: int) -> int:
    try:
        memory = psutil.Process(process).memory_full_info()
    except psutil.Error:
        return _resident(process)
    return getattr(memory, "pss", memory.uss)
