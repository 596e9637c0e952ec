"""What runs inside a student's kernel. It keeps honest work going, and guards no mark."""

import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

import psutil
from ipykernel.iostream import OutStream
from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from ipykernel.zmqshell import ZMQInteractiveShell
from traitlets import Type
from traitlets.config import Config

from autograde.runner.launcher import Scratch, hide_gpu, kill_below, preload
from autograde.runner.messages import CellOptions, in_one_line
from autograde.runner.outputs import IMAGES, OUTPUTS_PER_CELL, PER_NOTEBOOK, TEXT_PER_CELL


class _App(IPKernelApp):
    def init_heartbeat(self) -> None:
        """The worker watches the process itself."""

    def load_config_file(self, *arguments: object, **more: object) -> None:
        """A mark must not depend on the instructor's own settings for IPython."""


def serve(scratch: Scratch) -> NoReturn:
    """Run cells until the worker kills this process."""
    try:
        _move_into(scratch)
        connection = json.loads(scratch.connection.read_bytes())
        config = Config()
        config.HistoryManager.enabled = False
        config.InteractiveShell.xmode, config.InteractiveShell.colors = "Plain", "nocolor"
        app = _App.instance(
            config=config,
            connection_file=str(scratch.connection),
            kernel_class=GradingKernel,
            outstream_class=f"{__name__}.Stream",
            capture_fd_output=False,
        )
        app.initialize([])
        app.kernel.shell.prepare(scratch, connection["checks"])
        seed_everything()
        if not scratch.own_folder:
            hide_gpu()
        app.start()
    except BaseException as error:
        scratch.progress.write_text(in_one_line(error), encoding="utf-8")
    finally:
        os._exit(1)


def start_cold() -> NoReturn:
    """The entry of a kernel that is not forked. ``ColdLauncher`` gives the arguments."""
    worker, root, own_folder, *imports = sys.argv[1:]
    threading.Thread(target=_end_with, args=[psutil.Process(int(worker))], daemon=True).start()
    preload(imports)
    serve(Scratch(Path(root), Path(own_folder) if own_folder else None))


def _end_with(worker: psutil.Process) -> None:
    while worker.is_running():
        time.sleep(0.5)
    kill_below(psutil.Process())
    os._exit(1)


def _move_into(scratch: Scratch) -> None:
    own = ["IPYTHONDIR", "JUPYTER_RUNTIME_DIR"]
    if not scratch.own_folder:
        from solutions.data import cache_folder

        os.environ["LOADERLAB_CACHE"] = str(cache_folder())  # It stays, though HOME moves.
        os.environ.pop("XDG_CACHE_HOME", None)
        own += ["HOME", "TMPDIR", "TEMP", "TMP"]
    os.environ.update(dict.fromkeys(own, str(scratch.root)))
    tempfile.tempdir = None
    os.chdir(scratch.work)
    # As IPython does, but for Python's -P: after the standard library, before other packages.
    others = (index for index, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(next(others, 0), "")
    sys.argv = ["ipykernel_launcher.py"]


def seed_everything() -> None:
    """Seed the global generators, and those that a notebook makes without giving a seed."""
    entropy = random.Random(0)
    # Each worker process must still draw numbers of its own, as it would from the system.
    if sys.platform != "win32":
        os.register_at_fork(
            after_in_parent=entropy.random,
            after_in_child=lambda: entropy.seed(entropy.getrandbits(128)),
        )
    seed = random.Random.seed

    def seeded(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, entropy.getrandbits(128) if a is None else a, version)

    random.Random.seed = seeded  # type: ignore[method-assign]
    random.seed(0)
    if "numpy" in sys.modules:
        import numpy as np

        np.random.seed(0)
        np.random.bit_generator.randbits = entropy.getrandbits  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


class Stream(OutStream):
    """Stops sending a little after the worker has stopped keeping."""

    def write(self, string: str) -> int | None:  # type: ignore[override]
        if not isinstance(string, str):
            return super().write(string)  # It raises the usual error.
        written = Shell.options.written.get(self.name, 0)
        # A forked child has no way to the output socket: ipykernel's goes through TCP.
        if written <= TEXT_PER_CELL and os.getpid() == self._master_pid:
            Shell.options.written[self.name] = written + len(string)
            super().write(string[: TEXT_PER_CELL + 1])
        return len(string)


class Shell(ZMQInteractiveShell):
    """Goes on after a student's failing statement, and runs a test cell as it was written."""

    options = CellOptions()

    def prepare(self, scratch: Scratch, address: str) -> None:
        """Get ready for the first cell. Checks are judged by whoever listens at ``address``."""
        self._work = scratch.work
        self._progress = scratch.progress.open("wb", buffering=0)
        self._address, self._streams = address, (sys.stdout, sys.stderr)
        self._checks: Any = None
        self.display_pub.register_hook(self._bounded)
        self.displayhook.register_hook(self._bounded)
        self._own_cleanup = list(self.input_transformers_cleanup)
        warnings.showwarning = _show_warning

    def begin(self, options: CellOptions) -> None:
        """Take the options for the next cell."""
        Shell.options = options
        self._note_progress(0, 0)
        if options.has_checks and self._checks is None:
            from autograde.runner.checks import KernelChecks  # It brings torch.

            self._checks = KernelChecks(self._address, lambda: self.options)
        if options.is_test:
            with contextlib.suppress(OSError):
                os.chdir(self._work)
            self.input_transformers_cleanup[:] = self._own_cleanup
            self.input_transformers_post, self.ast_transformers = [], []
            if self._checks is not None:
                self._checks.undo_patches()

    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> bool:
        """Run one top-level statement. IPython ends the cell if this returns true."""
        options = self.options
        if not options.depth:  # A magic such as %%capture runs statements of its own.
            options.statement += 1
            if options.statement == options.stop or options.statement in options.skip:
                return options.statement == options.stop
            lines = [line for _, _, line in code_obj.co_lines() if line]
            self._note_progress(options.statement, min(lines, default=0))
        options.depth += 1
        try:
            return await super().run_code(code_obj, result, async_=async_) and options.is_test
        finally:
            options.depth -= 1
            # ipykernel flushes both before it replies.
            sys.stdout, sys.stderr = sys.stdout or self._streams[0], sys.stderr or self._streams[1]
            if not options.depth:
                time.sleep(options.pause)

    def ask_exit(self) -> None:
        """A stray ``exit()`` must not end the grading. Under stock nbgrader it would: say so."""
        if not self.options.is_test:
            self._showtraceback(SystemExit, "exit() was ignored", [])

    def system(self, cmd: str) -> None:
        """``!command``, without the terminal that IPython would want for it."""
        command, pipe = self.var_expand(cmd, depth=1), subprocess.PIPE
        with subprocess.Popen(
            command, shell=True, stdout=pipe, stderr=subprocess.STDOUT, errors="replace"
        ) as process:
            while process.stdout and (text := process.stdout.read(4096)):
                print(text, end="")
        self.user_ns["_exit_code"] = process.returncode

    def _note_progress(self, statement: int, line: int) -> None:
        with contextlib.suppress(OSError, ValueError):
            self._progress.seek(0)
            self._progress.write(b"%19d %19d" % (statement, line))

    def _bounded(self, message: dict[str, Any]) -> dict[str, Any] | None:
        content, options = message["content"], self.options
        bears_on_mark = message["msg_type"] == "execute_result" or "loaderlab" in (
            content.get("metadata") or {}
        )
        options.shown += 1
        if options.is_muted or (options.shown > 2 * OUTPUTS_PER_CELL and not bears_on_mark):
            return None
        if data := content.get("data"):
            small = [kind for kind in IMAGES if 0 < len(data.get(kind, "")) < PER_NOTEBOOK]
            content["data"] = {kind: data[kind] for kind in small}
            content["data"]["text/plain"] = str(data.get("text/plain", ""))[: TEXT_PER_CELL + 1]
        return message

    def _showtraceback(self, etype: Any, evalue: Any, stb: list[str]) -> None:
        text = ""
        with contextlib.suppress(Exception):  # An exception's own __str__ may raise.
            text = str(evalue)[:TEXT_PER_CELL]
        super()._showtraceback(etype, text, [line[:TEXT_PER_CELL] for line in stb[-200:]])


class GradingKernel(IPythonKernel):
    """Hands the worker's options to the shell."""

    shell_class = Type(Shell)

    def init_metadata(self, parent: dict[str, Any]) -> dict[str, Any]:
        self.shell.begin(CellOptions(**parent["metadata"]["loaderlab"]))  # type: ignore[union-attr]
        return super().init_metadata(parent)


def _show_warning(
    message: Warning | str, category: type[Warning], *place: Any, **more: Any
) -> None:
    """On stdout, because stderr is how some tests say that they failed."""
    print(f"{category.__name__}: {message}")
