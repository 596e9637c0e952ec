"""The grader's end: start the workers, and hand each notebook to a free one."""

import contextlib
import hashlib
import os
import pickle
import queue
import site
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from nbformat import NotebookNode
from traitlets.config import Config

from autograde.runner.launcher import OWN_PROCESS_GROUP, imports_of, room_for_scratch
from autograde.runner.limits import Settings, read_settings
from autograde.runner.messages import Job, Run
from autograde.start_up import python_calling


class Stopped(Exception):
    """The runner was stopped before this notebook had its result."""


def code_digest(notebook: NotebookNode, folder: Path) -> str:
    """What a submission's hidden cases depend on: its code cells and its Python files.

    Give the notebook as it was handed in. A repaired one changes with the instructor's cells.
    """
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    digest = hashlib.sha256(ascii(code).encode())
    for path in sorted(folder.rglob("*.py")):
        if path.is_file() and not path.is_symlink():
            digest.update(path.read_bytes())
    return digest.hexdigest()


class Runner:
    """Runs notebooks, ``jobs`` at a time, inside a ``with`` block. Any thread may call it."""

    def __init__(self, config: Config, *, seed: int, private: Iterable[Path], jobs: int) -> None:
        self._settings, self._seed, self._jobs = read_settings(config, private), seed, jobs
        self._free: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        self._workers: list[_Worker] = []
        self._lock = threading.Lock()
        self._stopped = False
        #: What is not protected on this machine, and what is wrong with the model answers.
        self.notices: list[str] = []

    def __enter__(self) -> Self:
        for _ in range(self._jobs):
            self._free.put(self._new_worker())
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def run(
        self,
        notebook: NotebookNode,
        *,
        folder: Path,
        model: NotebookNode,
        model_folder: Path | None = None,
        submission: str | None = None,
    ) -> Run:
        """Run ``notebook`` beside copies of the files in ``folder``, and mark its test cells.

        ``model`` has the model answers and the same tests. It runs unconfined, beside copies of
        the files in ``model_folder``, which must hold nothing of a student's. The hidden cases
        are drawn for ``submission``, a :func:`code_digest`: by default, that of ``notebook``.
        """
        submission = submission or code_digest(notebook, folder)
        model_folder = model_folder and model_folder.resolve()
        job = Job(notebook, folder.resolve(), model, model_folder, submission)
        worker = self._free.get()
        try:
            run = worker.ask(job, self._seed)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            if self._stopped:
                raise Stopped from None
            run = Run(notebook, "grader fault", f"a worker of the grader ended: {worker.end()}")
            worker = self._new_worker()
        finally:
            self._free.put(worker)
        with self._lock:
            self.notices += [notice for notice in run.notices if notice not in self.notices]
        return run

    def stop(self) -> None:
        """End every worker and kernel. Calls of ``run`` raise :class:`Stopped` from now on."""
        with self._lock:
            self._stopped = True
            for worker in self._workers:
                worker.close_input()
            for worker in self._workers:
                worker.end()

    def _new_worker(self) -> "_Worker":
        with self._lock:
            if self._stopped:
                raise Stopped
            self._workers.append(_Worker(self._settings))
            return self._workers[-1]


class _Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_warm = False
        self._folder = tempfile.TemporaryDirectory(
            prefix="lab", dir=room_for_scratch(), ignore_cleanup_errors=True
        )
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            # Not multiprocessing, whose children would run the caller's script again.
            self._process: Any = subprocess.Popen(
                python_calling("autograde.runner.worker", "main"),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder.name,
                env=worker_environment(settings, self._folder.name),
                **OWN_PROCESS_GROUP,
            )

    def ask(self, job: Job, seed: int) -> Run:
        if not self._is_warm:
            self._send((self._settings, imports_of(job.model)))
            pickle.load(self._process.stdout)  # Only now has the fork server been forked.
            self._send(seed)
            self._is_warm = True
        self._send(job)
        return pickle.load(self._process.stdout)

    def close_input(self) -> None:
        """The worker then ends its kernel and itself, as it does if the grader is killed."""
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def end(self) -> str:
        """Wait for the worker to be gone, and return the last line of its log."""
        self.close_input()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._process.stdout.close()
        words = ""
        with contextlib.suppress(OSError):
            words = self._log.read_text("utf-8", "replace").strip().rpartition("\n")[2][:200]
        self._folder.cleanup()
        return words or f"exit status {self._process.returncode}"

    def _send(self, message: object) -> None:
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()


# Everything else is withheld: an instructor's environment holds tokens and passwords.
_PASSED_ON = (
    "PATH HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ LD_LIBRARY_PATH DYLD_LIBRARY_PATH "
    "PYTHONHOME PYTHONUTF8 XDG_CACHE_HOME LOADERLAB_SYSTEM_DATA SYSTEMROOT WINDIR COMSPEC PATHEXT "
    "USERNAME USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA PROCESSOR_ARCHITECTURE LOADERLAB_LANG"
).split()
# A worker stands in another folder, so these must not be relative.
_PATH_LISTS = ("PYTHONPATH", "LOADERLAB_DATA", "LOADERLAB_CACHE")
# One thread, one order of sets and no GPU: a mark must not depend on the run or the machine.
_FIXED = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",
    "CUDA_VISIBLE_DEVICES": "-1",  # On Windows, an empty value is the same as none.
    "NBGRADER_EXECUTION": "autograde",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}


def worker_environment(settings: Settings, folder: str) -> dict[str, str]:
    """For a worker whose temporary files go into ``folder``."""

    def given(names: Iterable[str]) -> dict[str, str]:
        return {name: os.environ[name] for name in names if name in os.environ}

    def absolute(paths: str) -> str:
        parts = filter(None, paths.split(os.pathsep))
        return os.pathsep.join(str(Path(os.path.expanduser(part)).absolute()) for part in parts)

    paths = {name: absolute(value) for name, value in given(_PATH_LISTS).items()}
    own = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder) | {"PYTHONUSERBASE": site.getuserbase()}
    return given(_PASSED_ON) | paths | _FIXED | own | given(settings.environment)
