"""What a kernel starts from: its scratch folder, its imports and its process."""

import contextlib
import importlib
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import psutil
from nbformat import NotebookNode

from autograde.start_up import python_calling

# A socket's path may have 103 bytes on macOS, whose temporary folder takes 56. Our two folders
# take 24, and the sockets through which DataLoader workers share tensors up to 35.
_LONGEST_ROOM = 40
#: Options of ``Popen`` with which Ctrl-C reaches only the grader. The second is for Windows.
OWN_PROCESS_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


@dataclass(frozen=True)
class Scratch:
    """The one folder in which a confined kernel may write, and the places in it."""

    root: Path
    #: Where a notebook lies that its own author runs. It then works there, and not on copies.
    own_folder: Path | None = None

    @property
    def work(self) -> Path:
        """The kernel's working folder."""
        return self.own_folder or self.root / "work"

    @property
    def connection(self) -> Path:
        """Jupyter's connection file, with the address for checks under ``checks``."""
        return self.root / "kernel.json"

    @property
    def progress(self) -> Path:
        """The number and line of the statement that is running, which outlive a dead kernel."""
        return self.root / "progress"

    def last_statement(self) -> tuple[int, int] | None:
        """What :attr:`progress` holds, unless the kernel has made something else of it."""
        try:
            if not stat.S_ISREG(self.progress.lstat().st_mode):
                return None
            with self.progress.open("rb") as file:
                number, line = map(int, file.read(40).split())
        except (OSError, ValueError):
            return None
        return number, line

    def bytes_used(self) -> int:
        """Each file counts as a block at least, so that a flood of empty ones is noticed too."""
        return sum(max(status.st_size, 4096) for _, status in _walk(self.root))


def room_for_scratch() -> str | None:
    """The folder to make scratch folders in; ``None`` for the usual temporary one."""
    usual = Path(tempfile.gettempdir()).resolve()
    is_too_long = len(os.fsencode(usual)) > _LONGEST_ROOM and sys.platform != "win32"
    # A confined kernel has a /dev/shm of its own.
    return "/tmp" if is_too_long or usual.is_relative_to("/dev/shm") else None


def copy_supporting_files(folder: Path | None, target: Path) -> None:
    """Copy all but links and notebooks: the graded notebook holds the hidden tests."""
    target.mkdir(exist_ok=True)
    if folder is None:
        return
    for path, status in _walk(folder):
        if stat.S_ISDIR(status.st_mode):
            (target / path.relative_to(folder)).mkdir()
        elif stat.S_ISREG(status.st_mode) and path.suffix != ".ipynb":
            shutil.copyfile(path, target / path.relative_to(folder))


def _walk(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    waiting = [root]
    while waiting:
        try:
            found = [(path, path.lstat()) for path in waiting.pop().iterdir()]
        except OSError:  # The kernel may be changing the folder.
            continue
        yield from found
        waiting += [path for path, status in found if stat.S_ISDIR(status.st_mode)]


_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import ([\w., ]+)", re.MULTILINE)
_FOR_CHECKS = (
    "autograde.exercises",
    "autograde.runner.checks",
    "matplotlib.pyplot",
)
# A student's notebook may choose among these, and name no other: the fork server is not confined.
_ON_REQUEST = {
    "cv2": ["cv2"],
    "jieba": ["jieba"],
    "nltk": ["nltk"],
    "numpy": ["numpy"],
    "pandas": ["pandas"],
    "scipy": ["scipy.ndimage", "scipy.stats"],
    "sklearn": ["sklearn.impute", "sklearn.model_selection", "sklearn.preprocessing"],
    "torch": ["torch"],
    "torchvision": ["torchvision", "torchvision.transforms.v2"],
}


def libraries_for(notebook: NotebookNode) -> list[str]:
    """The course's slow libraries that a student's notebook imports."""
    packages = dict.fromkeys(name.partition(".")[0] for name in imports_of(notebook))
    return [name for package in packages for name in _ON_REQUEST.get(package, [])]


def imports_of(notebook: NotebookNode) -> list[str]:
    """The modules that a notebook seems to import. A wrong guess costs only time.

    >>> from nbformat import v4
    >>> imports_of(v4.new_notebook(cells=[v4.new_code_cell("from a import b, c as d")]))
    ['a', 'a.b', 'a.c']
    """
    names: list[str] = []
    for cell in notebook.cells:
        for package, listed in _IMPORT.findall(cell.source if cell.cell_type == "code" else ""):
            own = [part.split()[0] for part in listed.split(",") if part.strip()]
            names += [package, *(f"{package}.{name}" for name in own)] if package else own
    if any(name.partition(".")[0] == "autograde" for name in names):
        names += _FOR_CHECKS
    return list(dict.fromkeys(names))


def preload(names: Iterable[str]) -> None:
    """Import those of ``names`` that can be imported."""
    for name in names:
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(name)


def hide_gpu() -> None:
    """A mark must not depend on the machine. ``CUDA_VISIBLE_DEVICES`` hides all but a Mac's."""
    if "torch" in sys.modules:
        from autograde.torch_internals import hide_mps

        hide_mps()


@dataclass(frozen=True)
class Launched:
    """A kernel, and the process below which everything that it starts is found."""

    kernel: psutil.Process
    top: psutil.Process
    #: Processes below ``top`` that are the grader's own.
    own: frozenset[int] = frozenset()


class Launcher(Protocol):
    """Starts one kernel at a time."""

    is_warm: bool
    #: What a submission could do here, each to follow "A submission can".
    unprotected: list[str]

    def launch(self, scratch: Scratch) -> contextlib.AbstractContextManager[Launched]:
        """Start a kernel. When the block ends, it and all that it started are gone."""

    def preload(self, names: Iterable[str]) -> None:
        """Have later kernels find these modules imported, if that is possible."""

    def close(self) -> None:
        """Start no more."""


# A kernel seeds these, and hides the GPU from torch, only if they are imported before it starts.
_SEEDED = {"numpy", "torch"}


class ColdLauncher:
    """Starts Python anew for each kernel, with no confinement."""

    is_warm = False

    def __init__(self) -> None:
        self._imports: set[str] = set()
        self.unprotected = [
            "read and change all your files (the answers, the seed and the gradebook among them)",
            "use the network",
            "end your other programs or leave one of its own running",
        ]

    @contextlib.contextmanager
    def launch(self, scratch: Scratch) -> Iterator[Launched]:
        command = python_calling("autograde.runner.kernel", "start_cold")
        arguments = [os.getpid(), scratch.root, scratch.own_folder or "", *sorted(self._imports)]
        process = subprocess.Popen(
            [*command, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **OWN_PROCESS_GROUP,
        )
        kernel = psutil.Process(process.pid)
        try:
            yield Launched(kernel, kernel)
        finally:
            kill_below(kernel)
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()

    def preload(self, names: Iterable[str]) -> None:
        self._imports |= _SEEDED.intersection(names)

    def close(self) -> None:
        """Nothing outlives a kernel."""


def kill_below(top: psutil.Process) -> None:
    """Kill the descendants that a process has now."""
    with contextlib.suppress(psutil.Error):
        for process in top.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                process.kill()
