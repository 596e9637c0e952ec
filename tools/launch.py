"""What run.py does: make .venv, install with pip, and run the command. Standard library only.

A stamp file in .venv records the last finished install, so later runs start at once.
"""

import ctypes
import hashlib
import json
import os
import platform
import shutil
import signal
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[1]
PYPROJECT = ROOT / "pyproject.toml"
VENV = ROOT / ".venv"
STAMP = VENV / "loaderlab-install-v1.json"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
LOADERLAB = PYTHON.with_stem("loaderlab")
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
DEEPEST_FILE = 160  # Characters below .venv. JupyterLab has it, at about 155.


def main(arguments: list[str]) -> NoReturn:
    cpu = "--cpu" in arguments
    arguments = [argument for argument in arguments if argument != "--cpu"]
    testing = arguments[:1] == ["test"]
    extras = ["book", "dev", "peers"] if testing else []

    # What activating .venv would do.
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", os.defpath)])
    os.environ["VIRTUAL_ENV"] = str(VENV)
    os.environ.pop("PYTHONHOME", None)

    if reason_to_install(extras):
        if problem := problem_with_this_computer():
            fail(problem)
        with closing(wait_for_other_installs()):
            if reason := reason_to_install(extras):  # Another run may have done it by now.
                say(reason)
                install(extras, cpu)
    if cpu and not read_stamp()["cpu"]:
        say(f"Keeping the torch that is installed. For the small one, first delete {VENV}")

    if testing:
        # The debugger and live output both need the tests in one process.
        parallel = [] if {"--pdb", "-s"} & set(arguments) else ["-n", "2", "--dist", "loadfile"]
        say("Running the tests.")
        os.chdir(ROOT)
        become([str(PYTHON), "-m", "pytest", *parallel, *arguments[1:]])
    if not arguments:
        say("Opening the course.")
    become([str(LOADERLAB), *(arguments or ["start", str(ROOT / "workspace")])])


def reason_to_install(extras: list[str]) -> str | None:
    stamp = read_stamp()
    if stamp["folder"] != str(VENV):
        return "The project has moved, and .venv works only where it was made."
    if not stamp["pyproject"]:
        return "Loaderlab is not installed yet."
    if not python_works():
        return "The Python in .venv does not work."
    if stamp["pyproject"] != digest(PYPROJECT.read_bytes()):
        return "pyproject.toml has changed."
    if not LOADERLAB.exists() or not set(stamp["packages"]) <= set(packages()):
        return "Some of what was installed is gone."
    if not set(extras) <= set(stamp["extras"]):
        return "The tests need more packages."
    return None


def problem_with_this_computer() -> str | None:
    """What would make the install fail, or torch fail to start, after a long download."""
    if platform.system() == "Darwin" and platform.machine() == "x86_64":
        return (
            "This Python is for Intel Macs, and PyTorch no longer supports them.\n"
            "On a Mac with an Apple chip (M1 or later), install Python from python.org instead.\n"
            "On an Intel Mac, use another computer, or Colab: see docs/installing.md."
        )
    # Not platform.machine(), which on Windows names the processor, whatever Python was built for.
    unsupported = {"win-arm64": "Windows on Arm", "win32": "32-bit Windows"}
    if kind := unsupported.get(sysconfig.get_platform()):
        return (
            f"This Python is for {kind}, for which pip finds no PyTorch.\n"
            'Install Python with "Windows installer (64-bit)" from python.org, and use that one.\n'
            "If it does not run here, use another computer, or Colab: see docs/installing.md."
        )
    if platform.system() == "Windows":
        try:
            ctypes.CDLL("msvcp140.dll")
        except OSError:
            return (
                "PyTorch needs Microsoft's Visual C++ Redistributable, which is not installed.\n"
                "Install https://aka.ms/vs/17/release/vc_redist.x64.exe and run this again."
            )
    with tempfile.TemporaryDirectory(dir=ROOT) as folder:
        deepest = Path(f"{folder}/{'x' * 70}/".ljust(len(str(VENV)) + DEEPEST_FILE, "x"))
        try:
            deepest.parent.mkdir()
            deepest.touch()
        except OSError:
            return (
                "The path of this folder is too long for the files that pip will put in it:\n"
                f"  {ROOT}\nMove it to a short path, such as C:\\loaderlab, and run this again."
            )
    return None


def install(extras: list[str], cpu: bool) -> None:
    pyproject, stamp = PYPROJECT.read_bytes(), read_stamp()
    no_venv = (
        "Python could not make .venv. On Debian and Ubuntu it lacks ensurepip until you run:\n"
        f"  sudo apt install python{VERSION}-venv\n"
        "Elsewhere, see the error above. Then run this again."
    )
    if stamp["folder"] != str(VENV) or not python_works():
        say(f"Making {VENV} with Python {VERSION}.")
        (VENV / "pyvenv.cfg").unlink(missing_ok=True)  # A half-deleted one must not look sound.
        python = getattr(sys, "_base_executable", sys.executable)  # Not the one being deleted.
        run([python, "-m", "venv", "--clear", "--without-pip", VENV], no_venv)
    for folder in packages().values():
        # An interrupted pip would take these for installed. It writes both files last.
        if not (folder / "INSTALLER").exists() or not (folder / "RECORD").exists():
            shutil.rmtree(folder)
    if "pip" not in packages():
        run([PYTHON, "-m", "ensurepip", "--default-pip"], no_venv)

    # A torch that is installed stays the kind that it is.
    cpu = stamp["cpu"] or (cpu and "torch" not in packages())
    write_stamp(stamp, cpu=cpu, pyproject="")
    if cpu:
        say("Installing torch's small build from PyTorch's own index.")
        # What they need comes with the rest, below. On that index, Debian 12's pip cannot match
        # the name typing-extensions with typing_extensions.
        index = os.environ.get("LOADERLAB_CPU_INDEX", CPU_INDEX)
        pip_install("--no-deps", "--index-url", index, "torch", "torchvision")
    say("Installing with pip. The first time takes some minutes and, on Linux, up to 6 GB.")
    extras = sorted({*stamp["extras"], *extras})
    pip_install("--editable", f".[{','.join(extras)}]" if extras else ".")
    write_stamp(stamp, cpu=cpu, pyproject=digest(pyproject), extras=extras, packages=[*packages()])
    say("Installed.")
    if platform.system() == "Windows" and shutil.which("nvidia-smi") and not stamp["packages"]:
        say("This torch does not use your GPU, and the course needs none. See docs/installing.md.")


def pip_install(*arguments: str) -> None:
    # An older wheel beats compiling the newest release, as OpenCV's would need on macOS 14.
    options = ["--prefer-binary", "--disable-pip-version-check", "--no-user"]
    run(
        [PYTHON, "-m", "pip", "install", *options, *arguments],
        "The install failed; pip gives the cause above. Run this again to carry on.\n"
        "  No connection, or a slow one: set PIP_INDEX_URL to a mirror near you.\n"
        "  No space left: python run.py --cpu takes a far smaller torch.\n"
        "  No version of torch found: torch may not support this computer or this Python.\n"
        f"  To try another Python, delete {VENV} first.",
    )


def read_stamp() -> dict[str, Any]:
    empty = {"folder": str(VENV), "cpu": False, "extras": [], "pyproject": "", "packages": []}
    try:
        return empty | json.loads(STAMP.read_bytes())
    except (OSError, ValueError, TypeError):
        return empty


def write_stamp(stamp: dict[str, Any], **changes: Any) -> None:
    STAMP.write_text(json.dumps(stamp | changes | {"folder": str(VENV)}), encoding="utf-8")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def packages() -> dict[str, Path]:
    site = "Lib" if sys.platform == "win32" else "lib/python*"
    folders = sorted(VENV.glob(f"{site}/site-packages/*.dist-info"))
    return {folder.name.partition("-")[0].lower(): folder for folder in folders}


def python_works() -> bool:
    code = "import sys; assert sys.version_info >= (3, 11) and sys.prefix != sys.base_prefix"
    try:
        return subprocess.run([PYTHON, "-I", "-c", code], capture_output=True).returncode == 0
    except OSError:
        return False


def wait_for_other_installs() -> sqlite3.Connection:
    """Take a lock. SQLite's is the standard library's only one that works on every system."""
    name = f"loaderlab-{digest(os.fsencode(f'{Path.home()} {VENV}'))[:16]}.lock"
    lock, waiting = sqlite3.connect(Path(tempfile.gettempdir(), name), timeout=0.5), False
    while True:
        try:
            return lock.execute("BEGIN EXCLUSIVE").connection
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                return lock  # A file system without locks.
            if not waiting:
                say("Another run.py is installing. Waiting for it.")
            waiting = True


def run(command: list[str | Path], advice: str) -> None:
    # Standard output belongs to the command that follows: it may be a CSV on its way to a file.
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        fail(advice)


def become(command: list[str]) -> NoReturn:
    """Replace this process with ``command``, so that Ctrl-C and the exit code are its own."""
    if sys.platform != "win32":
        os.execv(command[0], command)
    # Windows has no true exec. It sends Ctrl-C to both processes, and this one ignores it.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.run(command).returncode)


def say(message: str) -> None:
    print(f"run.py: {message}", file=sys.stderr, flush=True)


def fail(message: str, code: int = 1) -> NoReturn:
    say(message)
    sys.exit(code)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        fail("Interrupted. Run this again to carry on.", 128 + signal.SIGINT)
    except OSError as error:
        fail(f"{error}\nClose whatever uses {VENV}, and check that you may write there.")
