"""run.py for real, with venv and pip, on a tiny stand-in project and no package index."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and venv layout")

PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "loaderlab"
version = "1"
dependencies = ["torch>=1", "torchvision"]

[project.optional-dependencies]
book = []
dev = ["pytest"]
peers = ["peer"]
"""

# Hands pip a wheel made beforehand. A file called "stall" holds it up until it is interrupted.
BACKEND = """
import os, shutil, time

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    if os.path.exists("stall"):
        with open("stall", "w") as pipe:
            pipe.write("building")
        time.sleep(60)
    return os.path.basename(shutil.copy("loaderlab-1-py3-none-any.whl", wheel_directory))
"""

# Stands in for both loaderlab and pytest, and tells how it was run.
REPORTER = """
import json, os, sys, time
import torch

def main():
    report = dict(arguments=sys.argv[1:], cwd=os.getcwd(), path=os.environ["PATH"])
    try:
        print(json.dumps(dict(report, torch=torch.BUILD, module=__name__)), flush=True)
        time.sleep(60 if "wait" in sys.argv else 0)
    except KeyboardInterrupt:
        sys.exit(42)
    sys.exit(7 if "fail" in sys.argv else 0)

if __name__ == "__main__":
    main()
"""


def write_wheel(folder, name, source="", metadata="", entry_points=""):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-1.dist-info"
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{metadata}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/entry_points.txt", entry_points)
        wheel.writestr(f"{info}/RECORD", "")


class Project:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "my 课程"
        (self.root / "tools").mkdir(parents=True)
        for name in ("run.py", "tools/launch.py"):
            shutil.copy(REPOSITORY / name, self.root / name)
        (self.root / "pyproject.toml").write_text(PYPROJECT, encoding="utf-8")
        (self.root / "backend.py").write_text(BACKEND, encoding="utf-8")
        metadata = (
            "Requires-Dist: torch\nRequires-Dist: torchvision\n"
            "Provides-Extra: book\nRequires-Dist: sphinx; extra == 'book'\n"
            "Provides-Extra: dev\nRequires-Dist: pytest; extra == 'dev'\n"
            "Provides-Extra: peers\nRequires-Dist: peer; extra == 'peers'\n"
        )
        script = "[console_scripts]\nloaderlab = loaderlab:main\n"
        write_wheel(self.root, "loaderlab", REPORTER, metadata, script)
        for build in ("large", "small"):
            for name in ("torch", "torchvision"):
                self.publish(build, name, f"BUILD = {build!r}", "Requires-Dist: typing-extensions")
            self.publish(build, "typing_extensions")
        self.publish("large", "pytest", REPORTER)
        self.publish("large", "peer")
        self.publish("large", "sphinx")
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PIP_")},
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_CACHE_DIR": "1",
            "PIP_INDEX_URL": (folder / "large").as_uri(),
            "LOADERLAB_CPU_INDEX": (folder / "small").as_uri(),
        }

    def publish(self, index, name, source="", metadata=""):
        folder, file = self.folder / index / name.replace("_", "-"), f"{name}-1-py3-none-any.whl"
        write_wheel(folder, name, source, metadata)
        with zipfile.ZipFile(folder / file) as wheel:
            (folder / f"{file}.metadata").write_bytes(wheel.read(f"{name}-1.dist-info/METADATA"))
        # PyTorch's index offers the metadata apart, under the name that old pips understand.
        offer = 'data-dist-info-metadata="true"' if index == "small" else ""
        link = f'<!DOCTYPE html><a href="{file}" {offer}>{name}</a>'
        (folder / "index.html").write_text(link, encoding="utf-8")

    @property
    def site(self):
        return next(self.root.glob(".venv/lib/*/site-packages"))

    def start(self, *arguments, python=sys.executable):
        return subprocess.Popen(
            [python, self.root / "run.py", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
            # A test run started in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run(self, *arguments, code=0, **options):
        return finish(self.start(*arguments, **options), code)


def finish(process, code=0):
    """The stand-in's report, which must be all of standard output, and what run.py said."""
    output, said = process.communicate(timeout=180)
    assert process.returncode == code, said
    assert "Traceback" not in said or code == 128 + signal.SIGINT  # pip's backend prints one.
    return json.loads(output or "null"), said


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("run").resolve())
    return project, [finish(process) for process in (project.start(), project.start())]


@pytest.fixture
def project(first_run):
    """One installed project for all, since making a venv takes seconds. Leave it working."""
    return first_run[0]


def test_two_first_runs_at_once_install_once_and_open_the_course(first_run):
    project, runs = first_run
    for report, _ in runs:
        assert report["arguments"] == ["start", str(project.root / "workspace")]
    said = "".join(said for _, said in runs)
    assert said.count("run.py: Making") == said.count("run.py: Installed.") == 1


def test_later_runs_are_silent_and_pass_everything_through(project):
    report, said = project.run("check", "a b.ipynb", "fail", code=7)
    assert said == ""
    assert report["arguments"] == ["check", "a b.ipynb", "fail"]
    assert report["cwd"] == str(project.folder)
    assert report["path"].split(os.pathsep)[0] == str(project.root / ".venv" / "bin")


def test_ctrl_c_is_the_commands_to_handle(project):
    with project.start("wait") as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 42


def test_test_installs_the_extras_and_runs_pytest_in_the_project(project):
    report, _ = project.run("test", "-k", "fail", code=7)
    assert (report["module"], report["cwd"]) == ("__main__", str(project.root))
    assert report["arguments"] == ["-n", "2", "--dist", "loadfile", "-k", "fail"]
    assert (project.site / "peer.py").exists() and (project.site / "sphinx.py").exists()
    report, said = project.run("test", "--pdb")
    assert report["arguments"] == ["--pdb"]
    assert "Installing" not in said


def test_a_changed_pyproject_reinstalls_and_an_interruption_is_survived(project):
    (project.root / "pyproject.toml").write_text(PYPROJECT + "# edited\n", encoding="utf-8")
    stall = project.root / "stall"
    os.mkfifo(stall)
    process = project.start()
    assert stall.read_text(encoding="utf-8") == "building"
    os.killpg(process.pid, signal.SIGINT)
    _, said = finish(process, 128 + signal.SIGINT)
    assert "pyproject.toml has changed" in said
    assert "Run this again" in said
    stall.unlink()
    # What pip leaves when it is stopped in the middle of a package.
    (project.site / "torch-1.dist-info" / "INSTALLER").unlink()
    (project.site / "torch.py").unlink()
    report, said = project.run()
    assert report["torch"] == "large"
    assert "Making" not in said


def test_a_failed_install_says_what_to_do_and_a_lost_package_comes_back(project):
    shutil.rmtree(project.site / "torch-1.dist-info")
    (project.site / "torch.py").unlink()
    index = project.folder / "large"
    index.rename(project.folder / "away")
    report, said = project.run(code=1)
    (project.folder / "away").rename(index)
    assert report is None
    assert "PIP_INDEX_URL" in said
    assert project.run()[0]["torch"] == "large"


def test_cpu_leaves_an_installed_torch_alone_and_says_so(project):
    report, said = project.run("--cpu", "demo")
    assert (report["torch"], report["arguments"]) == ("large", ["demo"])
    assert "Keeping the torch" in said


def test_the_stamp_of_an_earlier_release_or_none_keeps_the_venv(project):
    project.run("test")
    (kept := project.site / "kept.txt").touch()
    stamp = project.root / ".venv" / "loaderlab-install-v1.json"
    released = {
        "folder": str(project.root / ".venv"),
        "cpu": False,
        "extras": ["dev", "peers"],
        "pyproject": hashlib.sha256((project.root / "pyproject.toml").read_bytes()).hexdigest(),
        "packages": ["loaderlab", "peer", "pip", "pytest", "torch", "torchvision"],
    }
    stamp.write_text(json.dumps(released), encoding="utf-8")
    assert project.run()[1] == "run.py: Opening the course.\n"
    stamp.unlink()
    assert "Requirement already satisfied: torch" in project.run()[1]
    assert kept.exists()


@pytest.mark.thorough
def test_a_broken_venv_is_made_again_and_cpu_is_remembered_after_a_move(tmp_path):
    project = Project(tmp_path)
    (project.root / ".venv" / "bin").mkdir(parents=True)
    (project.root / ".venv" / "pyvenv.cfg").touch()
    (project.root / ".venv" / "bin" / "python").symlink_to(tmp_path / "uninstalled")
    # On Debian 12 this Python brings pip 23.0.1, which fails on the index of small builds.
    trial = "import ensurepip, tomllib"
    debians = subprocess.run(f"/usr/bin/python3 -c '{trial}'", shell=True).returncode == 0
    report, _ = project.run("--cpu", python="/usr/bin/python3" if debians else sys.executable)
    assert report["torch"] == "small"
    assert (project.site / "typing_extensions.py").exists()
    project.root = project.root.rename(tmp_path / "moved")
    report, said = project.run(python=project.root / ".venv" / "bin" / "python")
    assert "has moved" in said
    assert report["torch"] == "small"


def test_a_python_without_ensurepip_is_told_the_debian_package(tmp_path):
    project = Project(tmp_path)
    # `python -m` looks in the working folder first, and this module fails as Debian's does.
    (project.root / "ensurepip.py").write_text("raise SystemExit('No ensurepip')", encoding="utf-8")
    _, said = project.run(code=1)
    assert f"apt install python3.{sys.version_info.minor}-venv" in said


@pytest.mark.parametrize(
    ("system", "machine", "build", "words"),
    [
        ("Darwin", "x86_64", "macosx-10.15-universal2", "Intel Macs"),
        ("Windows", "ARM64", "win-arm64", "Windows on Arm"),
        ("Windows", "AMD64", "win32", "32-bit Windows"),
        ("Windows", "ARM64", "win-amd64", "Visual C++"),  # Which no POSIX system has.
    ],
)
def test_a_computer_that_cannot_run_torch_is_told_so_first(system, machine, build, words, tmp_path):
    project = Project(tmp_path)
    (tmp_path / "sitecustomize.py").write_text(
        "import platform, sysconfig\n"
        f"platform.system = lambda: {system!r}\n"
        f"platform.machine = lambda: {machine!r}\n"
        f"sysconfig.get_platform = lambda: {build!r}\n",
        encoding="utf-8",
    )
    project.environment["PYTHONPATH"] = str(tmp_path)
    assert words in project.run(code=1)[1]
    assert not (project.root / ".venv").exists()


def test_a_folder_too_deep_for_the_libraries_is_told_so_first(tmp_path):
    folder = tmp_path  # Windows' limit is 260 characters. This system has one too.
    while len(str(folder)) < os.pathconf(tmp_path, "PC_PATH_MAX") - 160:
        folder /= "x" * 20
    project = Project(folder)
    before = set(project.root.iterdir())
    assert "too long" in project.run(code=1)[1]
    assert set(project.root.iterdir()) == before


def test_an_old_python_is_told_what_to_do(tmp_path):
    project = Project(tmp_path)
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")) / "versions"
    pythons = [
        python for old in ("2.7", "3.6", "3.10") for python in pyenv.glob(f"{old}.*/bin/python")
    ]
    # One that only claims to be old, for machines without the real ones.
    pretend = (
        "import runpy, sys; sys.version_info = (3, 9); runpy.run_path('run.py', {}, '__main__')"
    )
    for command in [*([python, "run.py"] for python in pythons), [sys.executable, "-c", pretend]]:
        result = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
        assert result.returncode == 1
        assert result.stderr.startswith("Loaderlab needs Python 3.11 or newer")
    assert not (project.root / ".venv").exists()
