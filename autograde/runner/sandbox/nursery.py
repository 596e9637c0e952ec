"""A process that has done the imports and knows no secret, from which kernels are forked."""

import contextlib
import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from autograde.runner._jobs import GraderFault, in_one_line
from autograde.runner._launching import Launched, kill_below
from autograde.runner._scratch import Scratch
from autograde.runner._settings import Settings
from autograde.runner._warming import preload
from autograde.runner.kernel.starting import serve
from autograde.runner.sandbox import landlock, linux
from autograde.runner.sandbox.readable import link_packages, listable_folders, readable_paths

# ipykernel imports these only as it starts, or on a first error.
_LATE_IMPORTS = (
    "ipykernel.debugger IPython.core.completerlib IPython.extensions.storemagic "
    "IPython.core.magics.namespace IPython.terminal.debugger stack_data"
).split()


class Nursery:
    """The worker's handle on that process."""

    is_warm = True

    def __init__(self, settings: Settings, close: Sequence[int]) -> None:
        preload(_LATE_IMPORTS)
        gc.freeze()  # A collection in a fork would touch, and so copy, every page.
        is_isolated = settings.namespaces and _succeeds(lambda: linux.isolate(Path.cwd(), 1))
        self.gaps = landlock.gaps(is_isolated)
        self._line, theirs = multiprocessing.Pipe()

        def nurse() -> None:
            self._line.close()
            for descriptor in close:
                os.close(descriptor)
            _nurse(theirs, settings, is_isolated)

        self._id = _fork(nurse)
        theirs.close()

    def preload(self, names: Iterable[str]) -> None:
        self._line.send(list(names))

    @contextlib.contextmanager
    def launch(self, scratch: Scratch) -> Iterator[Launched]:
        self._line.send(scratch)
        started = self._line.recv()
        if isinstance(started, str):
            raise GraderFault(f"the kernel could not be confined: {started}")
        try:
            kernel, warden, own = started
            yield Launched(psutil.Process(kernel), psutil.Process(warden), frozenset(own))
        finally:
            self._line.send(None)
            self._line.recv()

    def close(self) -> None:
        self._line.close()
        os.waitpid(self._id, 0)


def _nurse(line: Connection, settings: Settings, is_isolated: bool) -> None:
    while True:
        request = line.recv()
        if isinstance(request, list):
            preload(request)
            gc.freeze()
        elif request is not None:
            readable = readable_paths(settings)
            _succeeds(lambda: _ward(line, request, settings, readable, is_isolated))  # noqa: B023
            line.send("it ended")


def _ward(
    line: Connection, scratch: Scratch, settings: Settings, readable: list[Path], is_isolated: bool
) -> None:
    """Start a kernel, and leave nothing of it once the worker says so, or is gone."""

    def kernel() -> None:
        line.close()
        try:
            _confine(scratch, settings, readable, is_isolated)
        except Exception as error:
            scratch.progress.write_text(in_one_line(error), encoding="utf-8")
            raise
        serve(scratch)

    def first_process() -> None:
        line.close()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Orphans come here, and need no reaping.
        while True:
            signal.pause()

    linux.adopt_orphans()
    own = []
    if is_isolated:
        linux.isolate(scratch.root, settings.memory_megabytes)
        own.append(_fork(first_process))  # When it dies, so does its whole namespace, at once.
    kernel_id = _fork(kernel)
    try:
        line.send((kernel_id, os.getpid(), own))
        line.recv()
    finally:
        for process in own:
            os.kill(process, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.killpg(kernel_id, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while True:
                if not is_isolated:
                    kill_below(psutil.Process())
                os.wait()


def _confine(scratch: Scratch, settings: Settings, readable: list[Path], is_isolated: bool) -> None:
    os.setsid()
    nothing = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nothing, 2)
    os.close(nothing)
    has_own_proc = is_isolated and linux.mount_own_proc()
    link_packages(scratch.root / "packages")
    linux.set_limits(settings, is_isolated)
    linux.drop_privileges()
    processes = Path("/proc" if has_own_proc else "/proc/self")
    landlock.confine([*readable, processes], listable_folders(settings), scratch.root)


def _fork(work: Callable[[], object]) -> int:
    if child := os.fork():
        return child
    status = 1
    try:
        work()
        status = 0
    finally:
        os._exit(status)


def _succeeds(work: Callable[[], object]) -> bool:
    return os.waitpid(_fork(work), 0)[1] == 0
