"""Become a real IPython kernel that lives in its scratch folder."""

import json
import os
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NoReturn

import psutil
from ipykernel.kernelapp import IPKernelApp
from traitlets.config import Config

from autograde.runner._jobs import in_one_line
from autograde.runner._launching import kill_below
from autograde.runner._scratch import Scratch
from autograde.runner.kernel import repeatable, shell


class _App(IPKernelApp):
    def init_heartbeat(self) -> None:
        """The worker watches the process itself."""

    def load_config_file(self, *arguments: object, **options: object) -> None:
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
            kernel_class=shell.GradingKernel,
            outstream_class=f"{shell.Stream.__module__}.Stream",
            capture_fd_output=False,
        )
        app.initialize([])
        app.kernel.shell.prepare(scratch, connection["checks"])
        repeatable.seed_everything()
        app.start()
    except BaseException as error:
        scratch.progress.write_text(in_one_line(error), encoding="utf-8")
    finally:
        os._exit(1)


def start_cold() -> NoReturn:
    """The entry of a kernel that is not forked. Its arguments: scratch folder, worker's id."""
    threading.Thread(target=_end_with, args=[psutil.Process(int(sys.argv[2]))], daemon=True).start()
    serve(Scratch(Path(sys.argv[1])))


def _end_with(worker: psutil.Process) -> None:
    while worker.is_running():
        time.sleep(0.5)
    kill_below(psutil.Process())
    os._exit(1)


def _move_into(scratch: Scratch) -> None:
    from solutions.data._storing import cache_folder

    os.environ["LOADERLAB_CACHE"] = str(cache_folder())  # It stays where it is, though HOME moves.
    os.environ.pop("XDG_CACHE_HOME", None)
    for name in ("HOME", "TMPDIR", "TEMP", "TMP", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        os.environ[name] = str(scratch.root)
    tempfile.tempdir = None
    os.chdir(scratch.work)
    # As IPython does, but for Python's -P: after the standard library, before other packages.
    others = (index for index, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(next(others, 0), "")
    sys.argv = ["ipykernel_launcher.py"]
