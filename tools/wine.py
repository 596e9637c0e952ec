"""Run tools/student_path.py on a Windows Python under Wine, on Linux.

    python tools/wine.py DIR [STEP ...]

The first run downloads Python and the newest Windows wheels into DIR, which holds all that this
makes. Delete DIR to start again. It needs micromamba and, on Debian 12:

    apt-get install --no-install-recommends wine wine64 binutils-mingw-w64-x86-64

Wine is not Windows: it has no 260-character limit on paths, no virus scanner that holds files
open, and here no GPU. What Wine 8 lacks is replaced below, and nowhere in the product.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON_VERSION = "3.14"

DLL_OVERRIDES = (
    "mscoree,mshtml=",  # Wine would download Mono and Gecko.
    "winedbg.exe,winemenubuilder.exe=",  # No debugger after a crash, no entries in your menus.
    "wbemprox=",  # It calls VariantToString, which Wine lacks.
    # Microsoft's own runtime, which comes with this Python: Wine's lacks crealf.
    "ucrtbase,msvcp140,msvcp140_atomic_wait,vcruntime140,vcruntime140_1,vcomp140=n,b",
)
# Rust extensions get their random numbers from this DLL.
BCRYPT_EXPORTS = "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
SITECUSTOMIZE = """
import _winapi, os

del _winapi.CopyFile2  # Without it, shutil copies by reading and writing.
os.environ["KMP_AFFINITY"] = "disabled"  # OpenMP would call GetNumaNodeProcessorMaskEx.
os.getppid = lambda: __import__("psutil").Process().ppid()  # Python's calls PssCaptureSnapshot.
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("steps", metavar="STEP", nargs="*", help="As for student_path.py.")
    arguments = parser.parse_args()
    folder, steps = arguments.folder.resolve(), arguments.steps
    if any(folder.glob("*")) and not (folder / "prefix").is_dir():
        parser.error(f"{folder} is in use. Name a new folder.")
    (folder / "prefix").mkdir(parents=True, exist_ok=True)
    os.environ.update(
        WINEPREFIX=str(folder / "prefix"),
        WINEDEBUG="-all",
        WINEDLLOVERRIDES=";".join(DLL_OVERRIDES),
        LC_ALL="C.UTF-8",  # Windows programs then get code page 1252, and any file name works.
        MAMBA_ROOT_PREFIX=str(folder / "downloads"),
        PYTHONPYCACHEPREFIX=on_windows(folder / "bytecode"),
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each process would compile torch again.
    # In the foreground, it is scheduled together with its clients, which wait for it constantly.
    server = subprocess.Popen(["wineserver", "--foreground", "--persistent"])
    try:
        run("wineboot")  # Started by a later command, Wine's services would hold its output open.
        if not (folder / "installed").exists():
            install(folder)
            (folder / "installed").touch()
        (folder / "venv/Lib/site-packages/loaderlab.pth").write_text(on_windows(ROOT), "utf-8")
        script, work = ROOT / "tools/student_path.py", folder / "run"
        shutil.rmtree(work, ignore_errors=True)
        return wine(folder / "venv/Scripts/python.exe", *map(on_windows, (script, work)), *steps)
    finally:
        subprocess.run(["wineserver", "--kill"])  # Only that of WINEPREFIX.
        server.wait()


def install(folder: Path) -> None:
    """Make a Wine prefix, a Windows Python, and a virtual environment as run.py does."""
    python, venv = folder / "python", folder / "venv"
    create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]
    run(*create, python, "--platform", "win-64", f"python={PYTHON_VERSION}")
    for name in ("lib", "bin"):  # Laid out for Linux. Wine would confuse `lib` with `Lib`.
        shutil.rmtree(python / name, ignore_errors=True)
    (python / "Lib/sitecustomize.py").write_text(SITECUSTOMIZE, encoding="utf-8")

    run("wine", "winecfg", "-v", "win10")
    (exports := folder / "bcryptprimitives.def").write_text(BCRYPT_EXPORTS, encoding="utf-8")
    dll = folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", dll, exports)
    if wine(python / "python.exe", "-m", "venv", "--without-pip", on_windows(venv)):
        sys.exit("The Windows Python could not make a virtual environment.")

    # Unlike pip, uv applies the requirements' environment markers for another system.
    run(*create, folder / "uv", "uv")
    run(
        *(folder / "uv/bin/uv", "pip", "install", "--quiet", "--no-cache"),
        *("--python", sys.executable, "--python-platform", "windows"),
        *("--python-version", PYTHON_VERSION, "--target", venv / "Lib/site-packages"),
        *("--requirements", ROOT / "pyproject.toml"),
    )
    # With --target, Jupyter's kernel and pages land among the packages.
    for name in ("share", "etc"):
        (venv / "Lib/site-packages" / name).rename(venv / name)


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def wine(*command: str | Path) -> int:
    """Run a Windows program. Its output goes through a pipe: Python under Wine refuses a file."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["wine", *command], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
    ) as process:
        for line in process.stdout or ():
            print(line.decode(errors="replace").rstrip(), flush=True)
    return process.returncode


def on_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


if __name__ == "__main__":
    sys.exit(main())
