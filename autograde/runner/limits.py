"""The limits of a submission, and the monitor that holds a running kernel to them."""

import contextlib
import math
import os
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from traitlets import Bool, Float, Integer, List, TraitError, Unicode
from traitlets.config import Config, Configurable

from autograde.runner.launcher import Launched, Scratch
from solutions import DataError


class Loaderlab(Configurable):
    """The settings ``c.Loaderlab``. A new course's ``nbgrader_config.py`` explains each."""

    check_seconds = Float(30, min=0.1).tag(config=True)
    submission_seconds = Float(600, min=0.1).tag(config=True)
    memory_megabytes = Integer(2000, min=100).tag(config=True)
    disk_megabytes = Integer(1000, min=1).tag(config=True)
    processes = Integer(64, min=1).tag(config=True)
    readable = List(Unicode()).tag(config=True)
    environment = List(Unicode()).tag(config=True)
    warm = Bool(True).tag(config=True)
    namespaces = Bool(True).tag(config=True)


@dataclass(frozen=True)
class Settings:
    """The same as plain values, which go to each worker and kernel. None is secret."""

    cell_seconds: float
    check_seconds: float
    submission_seconds: float
    memory_megabytes: int
    disk_megabytes: int
    processes: int
    readable: list[Path]
    environment: list[str]
    warm: bool
    namespaces: bool
    #: Folders that stay private even where they lie inside a readable one.
    private: list[Path]


def time_limit_alone(seconds: float) -> Settings:
    """For students who run their own notebook on their own machine."""
    unlimited = ("submission_seconds", "memory_megabytes", "disk_megabytes", "processes")
    given = Loaderlab().trait_values(config=True)
    given.update(dict.fromkeys(unlimited, math.inf))
    return Settings(cell_seconds=seconds, private=[], **given)


def read_settings(config: Config, private: Iterable[Path]) -> Settings:
    """Check ``c.Loaderlab`` and ``c.Execute.timeout``."""
    from nbgrader.preprocessors import Execute  # Workers import this module, and need no nbgrader.

    names = Loaderlab.class_trait_names(config=True)
    if unknown := sorted(config.Loaderlab.keys() - names):
        raise DataError(
            f"nbgrader_config.py: there is no setting c.Loaderlab.{unknown[0]}.\n"
            f"There are: {', '.join(names)}."
        )
    try:
        given = Loaderlab(config=config).trait_values(config=True)
        timeout = Execute(config=config).timeout
    except TraitError as error:
        raise DataError(f"nbgrader_config.py: {error}\nCorrect the setting.") from error
    root = Path(config.CourseDirectory.get("root", "."))
    given["readable"] = [(root / os.path.expanduser(name)).resolve() for name in given["readable"]]
    for folder in given["readable"]:
        if not folder.exists():
            raise DataError(
                f"nbgrader_config.py: c.Loaderlab.readable names {folder}, which is not there.\n"
                "Correct the path, or take it out."
            )
    return Settings(
        cell_seconds=timeout if timeout and timeout > 0 else math.inf,
        private=[Path(path).resolve() for path in private],
        **given,
    )


# However busy the machine, a limit stretches no further than this.
_MOST_STRETCH = 20
_SECONDS_BETWEEN_READINGS = 0.04
# Linux reports a wait only when it is over, so the excess is set against the seconds that follow.
_MOST_SECONDS_CARRIED = 2.0
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


class KernelEnded(Exception):
    """A kernel cannot go on. ``reason`` is a key of ``[stopped]`` in the i18n catalogue."""

    def __init__(self, reason: str, limit: float = 0) -> None:
        super().__init__(reason)
        self.reason, self.limit = reason, limit


class ResourceMonitor:
    """The limits on memory, processes and disk, and the time lost to a busy machine."""

    def __init__(self, launched: Launched, scratch: Scratch, settings: Settings) -> None:
        self._launched, self._scratch, self._settings = launched, scratch, settings
        self._given_bytes = scratch.bytes_used()
        self._read_at, self._readings = time.monotonic(), self._read_threads()
        self._carried = 0.0

    def seconds_waited(self) -> float:
        """How long, since the last call, the kernel or its workers were ready but had no core."""
        now = time.monotonic()
        if (passed := now - self._read_at) < _SECONDS_BETWEEN_READINGS:
            return 0.0
        before, self._readings, self._read_at = self._readings, self._read_threads(), now
        ran = [0.0]
        for thread, (running, waiting) in self._readings.items():
            was_running, was_waiting = before.get(thread, (0.0, 0.0))
            ran.append(running - was_running)
            self._carried += max(waiting - was_waiting, 0)
        # An idle machine would need this long too: workers that wait for each other gain nothing.
        needed = max(*ran, sum(ran) / (os.cpu_count() or 1), passed / _MOST_STRETCH)
        waited = min(self._carried, max(passed - needed, 0))
        self._carried = min(self._carried - waited, _MOST_SECONDS_CARRIED)
        return waited

    def is_alive(self) -> bool:
        try:
            return self._launched.kernel.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def enforce(self) -> None:
        """Raise :class:`KernelEnded` if the kernel and its children are over a limit."""
        settings, processes = self._settings, self._processes()
        if len(processes) > settings.processes:
            raise KernelEnded("processes", settings.processes)
        most = settings.memory_megabytes * 10**6
        # The first measure is quick, but counts a shared page once for each process.
        if sum(map(_resident, processes)) > most and sum(map(_own_share, processes)) > most:
            raise KernelEnded("memory", settings.memory_megabytes)
        if self._scratch.bytes_used() - self._given_bytes > settings.disk_megabytes * 10**6:
            raise KernelEnded("disk", settings.disk_megabytes)

    def _processes(self) -> set[int]:
        launched = self._launched
        return {launched.kernel.pid, *_descendants(launched.top)} - launched.own

    def _read_threads(self) -> dict[str, tuple[float, float]]:
        """The seconds that each thread has run, and waited for a core. Only Linux tells."""
        readings = {}
        for process in self._processes() if sys.platform == "linux" else ():
            for thread, content in _of_each_thread(process, "schedstat"):
                running, waiting, _ = content.split()
                readings[thread] = int(running) / 1e9, int(waiting) / 1e9
        return readings


def _of_each_thread(process: int, name: str) -> Iterator[tuple[str, bytes]]:
    with contextlib.suppress(OSError):  # A process or a thread may end at any moment.
        for thread in Path(f"/proc/{process}/task").iterdir():
            with contextlib.suppress(OSError):
                yield thread.name, (thread / name).read_bytes()


def _descendants(top: psutil.Process) -> list[int]:
    if not _LISTS_CHILDREN:
        try:
            return [process.pid for process in top.children(recursive=True)]
        except psutil.Error:
            return []
    # psutil reads the parent of every process on the machine, which is too slow after each cell.
    found = [top.pid]
    for process in found:
        for _, children in _of_each_thread(process, "children"):
            found += map(int, children.split())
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
