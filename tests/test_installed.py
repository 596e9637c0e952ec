"""The wheel, installed by pip under an awkward path, and used by someone who is not root.

A git address gives the same wheel, so all that is shown here holds for it too.
The libraries that it declares are linked in from this environment, to spare installing 6 GB.
"""

import contextlib
import csv
import errno
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograde.chapters import all_chapters

ROOT = Path(__file__).parents[1]
LIBRARIES = Path(sysconfig.get_path("purelib"))
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
JUNK = re.compile(r"(^|/)(__pycache__|runs|\.ipynb_checkpoints|\.\w+_cache|\.venv)/|\.pyc$")
C_HEADERS = (".h", ".hpp", ".cuh")  # Thousands of files that nothing reads.
# As pip begins a command whose Python has a space in its path.
STARTS_OWN_PYTHON = """#!/bin/sh\n'''exec' "{}" "$0" "$@"\n' '''\n"""
# A newcomer has none of these set, and has not activated the environment.
NOT_INHERITED = ("PYTHON", "PIP_", "VIRTUAL_ENV", "LOADERLAB", "JUPYTER", "IPYTHON", "MPL", "XDG_")


def declared_by(wheel):
    """The installed distributions that a wheel asks for, directly or through one another."""
    (own,) = metadata.distributions(path=[str(wheel)])
    found, seen, waiting = {}, set(), [(own, "")]
    while waiting:
        distribution, extra = waiting.pop()
        for requirement in map(Requirement, distribution.requires or []):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                name = canonicalize_name(requirement.name)
                found.setdefault(name, metadata.distribution(name))
                new = {(name, extra) for extra in ("", *requirement.extras)} - seen
                seen |= new
                waiting += [(found[name], extra) for _, extra in new]
    return found.values()


def public_temporary_folder():
    """The usual one, unless it is root's own, or in /dev/shm, which confinement hides."""
    usual = Path(tempfile.gettempdir()).resolve()
    is_open = all(folder.stat().st_mode & stat.S_IXOTH for folder in (usual, *usual.parents))
    if usual.is_relative_to("/dev/shm"):
        return Path("/tmp")
    return usual if is_open or not IS_ROOT else Path("/tmp")


def python_for_nobody():
    """A Python of this version that the user nobody can run. Root's own may lie in its home."""
    name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    trial = "import sqlite3, venv"
    for python in (os.path.realpath(sys.executable), shutil.which(name, path=os.defpath)):
        try:
            subprocess.run([python or name, "-I", "-c", trial], cwd="/", check=True, **AS_NOBODY)
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    return None


class Installation:
    """A new virtual environment and a home folder, both with spaces and Chinese in their paths."""

    def __init__(self, top):
        self.prefix, self.home = top / "我的 环境", top / "家 home"
        layout = dict.fromkeys(("base", "platbase"), str(self.prefix))
        self.site = Path(sysconfig.get_path("purelib", "venv", layout))
        self.scripts = Path(sysconfig.get_path("scripts", "venv", layout))
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self.environment = inherited | {
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)),
            "PATH": os.defpath,
            "COLUMNS": "200",
            "PYTHONIOENCODING": "utf-8",
            "PIP_CONFIG_FILE": os.devnull,
            "LOADERLAB_SYSTEM_DATA": str(top / "no data"),
        }
        self.readable = []
        top.chmod(0o755)
        self.home.mkdir()
        python = python_for_nobody() if IS_ROOT else None
        self.user = AS_NOBODY if python else {}
        if self.user:
            os.chown(self.home, NOBODY, NOBODY)
        self._execute(python or sys.executable, "-m", "venv", "--without-pip", self.prefix)

    def borrow(self, distributions):
        """Link in each one's own files: its code, its commands and what it gives Jupyter."""
        records = [line for item in distributions for line in item.read_text("RECORD").splitlines()]
        names = {name for name, *_ in csv.reader(records) if not name.endswith(C_HEADERS)}
        for folder in {os.path.dirname(name) for name in names}:  # noqa: PTH120
            (self.site / folder).resolve().mkdir(parents=True, exist_ok=True)
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # Someone has cleared the bytecode.
                self._borrow_file(f"{LIBRARIES}/{name}", f"{self.site}/{name}")

    def install(self, wheel):
        """With no index, so pip fails unless all that the wheel asks for is there."""
        pip = [sys.executable, "-m", "pip", "--python", self.prefix, "--no-cache-dir"]
        self._execute(*pip, "install", "--no-index", wheel)

    def run(self, program, *arguments):
        """Run one of the environment's programs as its user, and return what it printed."""
        return self._execute(self.scripts / program, *arguments, **self.user)

    def _borrow_file(self, source, target):
        is_command = f"../{self.scripts.name}/" in target
        if is_command and (script := Path(source).read_bytes()).startswith(b"#!"):
            start = STARTS_OWN_PYTHON.format(self.scripts / "python").encode()
            Path(target).write_bytes(start + script.partition(b"\n")[2])
            Path(target).chmod(0o755)
            return
        try:
            os.link(source, target)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.EPERM):
                raise
            Path(target).symlink_to(source)
            if not self.readable:  # A confined kernel follows no link out of its environment.
                self.readable = [str(LIBRARIES)]
                settings = self.prefix / "etc" / "jupyter" / "nbgrader_config.json"
                settings.write_bytes(
                    json.dumps({"Loaderlab": {"readable": self.readable}}).encode()
                )

    def _execute(self, *command, **user):
        done = subprocess.run(
            command, cwd=self.home, env=self.environment, capture_output=True, timeout=900, **user
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode("utf-8", "replace")
        return done.stdout.decode("utf-8").strip()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("built")
    build = [sys.executable, "-m", "hatchling", "build", "-d", folder, "-t"]
    subprocess.run([*build, "sdist"], cwd=ROOT, check=True)
    (sdist,) = folder.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder / "source")
    (source,) = (folder / "source").iterdir()
    subprocess.run([*build, "wheel"], cwd=source, check=True)
    (wheel,) = folder.glob("*.whl")
    return source, wheel


@pytest.fixture(scope="module")
def installed(built):
    # Not pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="installed", dir=public_temporary_folder()) as top:
        installation = Installation(Path(top).resolve())
        installation.borrow(declared_by(built[1]))
        installation.install(built[1])
        yield installation


@pytest.fixture(scope="module")
def workspace(installed):
    installed.run("loaderlab", "start", "我的 work", "--no-launch", "--lang", "zh")
    return installed.home / "我的 work"


def files_in(top, folder="."):
    paths = (path for path in (top / folder).rglob("*") if path.is_file())
    return {path.relative_to(top).as_posix() for path in paths}


def test_the_archives_hold_the_whole_course_and_no_junk(built):
    source, wheel = built
    assert [name for name in files_in(source) if JUNK.search(name)] == []
    assert {"run.py", "tools/launch.py", "docs/installing.md"} <= files_in(source)
    wanted = {
        re.sub("^lessons/", "autograde/lessons/", name)
        for folder in ("solutions", "autograde", "lessons")
        for name in files_in(ROOT, folder)
        if not JUNK.search(name) and "/." not in name
    }
    with zipfile.ZipFile(wheel) as archive:
        names = {re.sub(r".*\.data/data/", "", name) for name in archive.namelist()}
    wanted.add("etc/jupyter/jupyter_server_config.d/loaderlab.json")  # The Validate button.
    assert {name for name in names if ".dist-info/" not in name} == wanted


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_address_gives_the_same_wheel(built, tmp_path, monkeypatch):
    source, wheel = built
    # As Git for Windows is set up. A starter file whose line ends changed would fail its checksum.
    settings = "[core]\nautocrlf = true\n[user]\nname = test\nemail = test@example.com\n"
    (tmp_path / "gitconfig").write_text(settings, encoding="utf-8")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    repository = shutil.copytree(source, tmp_path / "repository")
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run(["git", *command], cwd=repository, check=True, capture_output=True)
    pip = [sys.executable, "-m", "pip", "wheel", "--no-cache-dir", "--no-index", "--no-deps"]
    address = f"git+{repository.as_uri()}"
    subprocess.run([*pip, "--no-build-isolation", address], cwd=tmp_path, check=True)

    def checksums(path):
        with zipfile.ZipFile(path) as archive:
            return {member.filename: member.CRC for member in archive.infolist()}

    assert checksums(tmp_path / wheel.name) == checksums(wheel)


@pytest.mark.skipif(os.name != "posix", reason="root is POSIX's")
@pytest.mark.thorough
def test_its_user_is_not_root(installed):
    if IS_ROOT and not installed.user:
        stop = pytest.fail if os.environ.get("LOADERLAB_TEST_REQUIRE_ALL") else pytest.skip
        stop("the wheel was tried as root: no Python of this version runs as the user nobody")
    code = f"import os; print(os.geteuid() != 0, os.access({str(installed.site)!r}, os.W_OK))"
    assert installed.run("python", "-c", code) == f"True {not IS_ROOT}"


@pytest.mark.thorough
def test_it_sees_neither_the_checkout_nor_what_the_wheel_does_not_declare(installed):
    names = ["pytest", "hatchling", "hypothesis", "paddle", "pip", "tests", "tools", "torch"]
    code = (
        "import importlib.util, json, sys;"
        f"print(json.dumps([[n for n in {names} if importlib.util.find_spec(n)], sys.path]))"
    )
    found, search_path = json.loads(installed.run("python", "-c", code))
    assert found == ["torch"]
    assert not {ROOT, LIBRARIES} & set(map(Path, search_path))


@pytest.mark.thorough
def test_start_lays_out_every_chapter(workspace):
    assert "第 1 章" in (workspace / "00_start_here.ipynb").read_text(encoding="utf-8")
    for chapter in all_chapters():
        assert (workspace / chapter.name / chapter.lesson.name).is_file()
        assert (workspace / chapter.name / chapter.exercises.name).is_file()


LESSON = """
from autograde.start_up import skip_slow_imports; skip_slow_imports()
import json, pathlib, sys, nbclient, nbformat
path = pathlib.Path(sys.argv[1])
notebook = nbformat.read(path, as_version=4)
nbclient.NotebookClient(notebook, timeout=600).execute(cwd=str(path.parent))
print(json.dumps([output for cell in notebook.cells for output in cell.get("outputs", [])]))
"""


@pytest.mark.thorough
def test_a_lesson_runs_and_needs_no_paddle(installed, workspace):
    lesson = workspace / "06_paddle_style" / "paddle_style_further.ipynb"
    outputs = json.loads(installed.run("python", "-c", LESSON, lesson))
    printed = [(output["name"], output["text"]) for output in outputs if "text" in output]
    assert printed[0][1].startswith("没有安装飞桨")  # "Paddle is not installed".
    assert [text for stream, text in printed if stream == "stderr"] == []
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 1


PROJECT = """
import json
from autograde import i18n
from autograde.chapters import LESSONS
from solutions import data, text

i18n.say("terms", "rows")
batch = next(iter(text.load(data.locate("tatoeba-starter"), batch_size=8).train))
places = [LESSONS, data.locate("boston"), i18n.__file__, text.__file__]
print(json.dumps([[str(place) for place in places], str(batch.trg.dtype), batch.trg.shape[1]]))
"""


@pytest.mark.thorough
def test_a_project_imports_it_and_loads_its_data(installed):
    places, dtype, batch_size = json.loads(installed.run("python", "-c", PROJECT))
    assert all(Path(place).is_relative_to(installed.site) for place in places), places
    assert (dtype, batch_size) == ("torch.int64", 8)


@pytest.mark.thorough
def test_the_demo_grades_its_class(installed):
    printed = installed.run("loaderlab", "demo", "演示 class")
    for row in ("model-answers +graded +7 / 7", "untouched +graded +0 / 7", "loop +timed out +6 /"):
        assert re.search(row, printed), printed
    assert len(list((installed.home / "演示 class").glob("feedback/demo-*/*/*.html"))) == 14


CONFINED = """
from autograde.start_up import skip_slow_imports; skip_slow_imports()
import sys
from pathlib import Path
from nbformat import v4
from traitlets.config import Config
from autograde.chapters import all_chapters
from autograde.runner import Runner
cells = [
    "import importlib; importlib.invalidate_caches(); import neighbour, autograde.editions",
    f"open({str(all_chapters()[0].exercises)!r})",
]
notebook = v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in cells])
Path("empty").mkdir()
config = Config({"Loaderlab": {"readable": sys.argv[1:]}})
with Runner(config, seed=0, private=[], jobs=1) as runner:
    run = runner.run(notebook, folder=Path("empty"), model=v4.new_notebook())
print([[output.get("ename") for output in cell.outputs] for cell in run.notebook.cells])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="kernels are confined on Linux")
@pytest.mark.thorough
def test_a_submission_reads_the_libraries_but_not_the_lessons_among_them(installed):
    (installed.site / "neighbour.py").touch()
    printed = installed.run("python", "-c", CONFINED, *installed.readable)
    assert printed == "[[], ['PermissionError']]"
