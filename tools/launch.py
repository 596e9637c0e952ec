"""What run.py does once it knows that Python is new enough. Standard library only."""

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
PYPROJECT = ROOT / "pyproject.toml"
VENV = ROOT / ".venv"
RECORD = VENV / "loaderlab-install-v1.json"
LOCK = VENV / "loaderlab-install.lock"
SCRIPTS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
PYTHON = SCRIPTS / ("python.exe" if sys.platform == "win32" else "python")
LOADERLAB = PYTHON.with_stem("loaderlab")
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


@dataclass
class Record:
    """What is known of .venv. Only an install that ran to its end fills in ``pyproject``."""

    folder: str = str(VENV)
    cpu: bool = False
    extras: list[str] = field(default_factory=list)
    pyproject: str = ""
    packages: list[str] = field(default_factory=list)

    @classmethod
    def read(cls) -> "Record":
        try:
            return cls(**json.loads(RECORD.read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def write(self) -> None:
        RECORD.write_text(json.dumps(asdict(self)), encoding="utf-8")


def main(arguments: list[str]) -> NoReturn:
    cpu = "--cpu" in arguments
    arguments = [argument for argument in arguments if argument != "--cpu"]
    enter_venv()
    if arguments[:1] == ["test"]:
        offered = read_project().get("optional-dependencies", {})
        prepare([extra for extra in ("dev", "peers") if extra in offered], cpu=cpu)
        # The debugger and live output both need the tests in one process.
        parallel = [] if {"--pdb", "-s"} & set(arguments) else ["-n", "2", "--dist", "loadfile"]
        say("Running the tests.")
        os.chdir(ROOT)
        hand_over([str(PYTHON), "-m", "pytest", *parallel, *arguments[1:]])
    prepare([], cpu=cpu)
    if not arguments:
        say("Opening the course.")
    hand_over([str(LOADERLAB), *(arguments or ["start", str(ROOT / "workspace")])])


def enter_venv() -> None:
    """Do for our child processes what activating .venv would."""
    os.environ["PATH"] = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", os.defpath)])
    os.environ["VIRTUAL_ENV"] = str(VENV)
    os.environ.pop("PYTHONHOME", None)


def prepare(extras: list[str], *, cpu: bool) -> None:
    """See to it that .venv holds the project with these extras."""
    if reason_to_install(extras):
        with only_installer():
            if reason := reason_to_install(extras):  # Another run may have done it by now.
                say(reason)
                install(extras, cpu=cpu)
    if cpu and not Record.read().cpu:
        say(f"Keeping the torch that is installed. For the small one, first delete {VENV}")


def reason_to_install(extras: list[str]) -> str | None:
    record = Record.read()
    if not (VENV / "pyvenv.cfg").exists():
        return "Loaderlab is not installed yet."
    if record.folder != str(VENV):
        return "The project has moved, and .venv works only where it was made."
    if not python_runs("pass"):
        return "The Python in .venv does not work."
    if not record.pyproject:
        return "No finished install is on record, so carrying on from what .venv holds."
    if record.pyproject != pyproject_digest():
        return "pyproject.toml has changed."
    if not LOADERLAB.exists() or not set(record.packages) <= set(installed_packages()):
        return "Some of what was installed is gone."
    if not set(extras) <= set(record.extras):
        return "The tests need more packages."
    return None


def install(extras: list[str], *, cpu: bool) -> None:
    project, digest, old = read_project(), pyproject_digest(), Record.read()
    if old.folder != str(VENV) or not python_runs("pass") or not ensure_pip():
        make_venv()
        cpu = cpu or old.cpu
    forget_half_installed_packages()
    offered = project.get("optional-dependencies", {})
    # A torch that is installed stays the kind that it is.
    record = Record(
        cpu=old.cpu if "torch" in installed_packages() else cpu,
        extras=old.extras,
    )
    record.write()
    # New extras go on record only with success: one that cannot be had must not bar the course.
    record.extras = sorted({*old.extras, *extras} & set(offered))
    if record.cpu:
        say("Installing torch's small build from PyTorch's own index.")
        torch = [line for line in project["dependencies"] if re.match(r"torch(vision)?\b", line)]
        pip_install("--index-url", os.environ.get("LOADERLAB_CPU_INDEX", CPU_INDEX), *torch)
    say("Installing with pip. The first time takes some minutes and, on Linux, up to 6 GB.")
    pip_install("--editable", f".[{','.join(record.extras)}]" if record.extras else ".")
    record.pyproject, record.packages = digest, installed_packages()
    record.write()
    say("Installed.")


def make_venv() -> None:
    say(f"Making {VENV} with Python {VERSION}.")
    (VENV / "pyvenv.cfg").unlink(missing_ok=True)  # So that a half-deleted one never looks sound.
    for entry in VENV.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry != LOCK:
            entry.unlink()
    # sys.executable may be the very Python that was just deleted.
    python = getattr(sys, "_base_executable", sys.executable)
    if subprocess.run([python, "-m", "venv", VENV], stdout=sys.stderr).returncode:
        fail(
            "Python could not make .venv. On Debian and Ubuntu it lacks ensurepip until you run:\n"
            f"  sudo apt install python{VERSION}-venv\n"
            "Elsewhere, see the error above. Then run this again."
        )


def python_runs(code: str) -> bool:
    """Whether .venv has a Python of its own, new enough, in which ``code`` succeeds."""
    sound = "import sys; assert sys.version_info >= (3, 11) and sys.prefix != sys.base_prefix"
    command = [str(PYTHON), "-I", "-c", f"{sound}; {code}"]
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def ensure_pip() -> bool:
    """Add pip to a .venv that another tool made, rather than throw away all that it holds."""
    has_pip = "import pip._internal.commands.install"
    return python_runs(has_pip) or (
        python_runs("import ensurepip; ensurepip.bootstrap()") and python_runs(has_pip)
    )


def package_records() -> list[Path]:
    site = "Lib" if sys.platform == "win32" else "lib/python*"
    return sorted(VENV.glob(f"{site}/site-packages/*.dist-info"))


def installed_packages() -> list[str]:
    return [folder.name.partition("-")[0].lower() for folder in package_records()]


def forget_half_installed_packages() -> None:
    """pip would take these for installed. It writes INSTALLER after a package's own files."""
    for folder in package_records():
        if not (folder / "INSTALLER").exists() or not (folder / "RECORD").exists():
            shutil.rmtree(folder)


def pip_install(*arguments: str) -> None:
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", "--no-user"]
    # Standard output belongs to the command that follows: it may be a CSV on its way to a file.
    if subprocess.run([*command, *arguments], cwd=ROOT, stdout=sys.stderr).returncode:
        fail(
            "The install failed; pip gives the cause above. Run this again to carry on.\n"
            "  No connection, or a slow one: set PIP_INDEX_URL to a mirror near you.\n"
            "  No space left: python run.py --cpu takes a far smaller torch.\n"
            "  No version of torch found: torch may not support this computer or this Python.\n"
            f"  To try another Python, delete {VENV} first."
        )


def read_project() -> dict:
    try:
        return tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    except (ValueError, KeyError) as error:
        fail(f"{PYPROJECT} cannot be read ({error}). Correct it, or restore the original.")


def pyproject_digest() -> str:
    return hashlib.sha256(PYPROJECT.read_bytes()).hexdigest()


@contextmanager
def only_installer() -> Iterator[None]:
    """Hold a lock that the system lets go of however this process ends."""
    VENV.mkdir(exist_ok=True)
    with LOCK.open("ab") as file:
        if not try_to_lock(file.fileno()):
            say("Another run.py is installing. Waiting for it.")
            while not try_to_lock(file.fileno()):
                time.sleep(0.5)
        yield


def try_to_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error means a file system without locks, where we go on without one.
        return not isinstance(error, BlockingIOError | PermissionError)
    return True


def hand_over(command: list[str]) -> NoReturn:
    """Become ``command``, so that Ctrl-C and the exit code are its own."""
    if sys.platform != "win32":
        os.execv(command[0], command)
    # Windows has no true exec. It sends Ctrl-C to both processes, and this one sits it out.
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
