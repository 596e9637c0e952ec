"""The direction of imports, and what the wheel holds."""

import ast
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from autograde.chapters import all_chapters

ROOT = Path(__file__).parents[1]
JUPYTER = {"IPython", "ipykernel", "nbclient", "nbformat", "nbgrader"}


def imported_by(folder, but=()):
    names = set()
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {name.partition(".")[0] for name in names if not name.startswith(but)}


def test_solutions_knows_nothing_of_the_course():
    assert "torch" in imported_by("solutions")
    assert not imported_by("solutions") & {"autograde", *JUPYTER}


@pytest.mark.parametrize("folder", ["checking", "criteria", "exercises", "probes"])
def test_checks_never_ask_solutions(folder):
    assert "autograde" in imported_by(f"autograde/{folder}")
    assert "solutions" not in imported_by(f"autograde/{folder}", but="solutions.workers")


CONFINED = """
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
with Runner(Config(), seed=0, private=[], jobs=1) as runner:
    run = runner.run(notebook, folder=Path("work"), model=v4.new_notebook())
print([[output.get("ename") for output in cell.outputs] for cell in run.notebook.cells])
"""


def test_the_wheel_lays_out_a_workspace_and_has_its_data(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    python("-m", "autograde", "start", "work", "--no-launch", "--lang", "zh")
    assert "第 1 章" in (tmp_path / "work" / "00_start_here.ipynb").read_text(encoding="utf-8")
    assert all((tmp_path / "work" / c.name / c.lesson.name).is_file() for c in all_chapters())
    for code in (
        "from autograde.chapters import LESSONS; print(LESSONS)",
        "from solutions import data; print(data.locate('boston'))",
        "from autograde import wording; wording.say('terms', 'rows'); print(wording.__file__)",
    ):
        assert Path(python("-c", code)).is_relative_to(tmp_path / "site")
    if sys.platform == "linux":  # Installed, the lessons lie among the libraries.
        (tmp_path / "site" / "neighbour.py").touch()
        assert python("-c", CONFINED) == "[[], ['PermissionError']]"
