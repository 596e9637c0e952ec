import subprocess
import sys
from pathlib import Path

import pytest


def test_help_loads_nothing_heavy():
    program = (
        "import atexit, sys; from autograde.cli import main\n"
        "atexit.register(lambda: print({'torch', 'pandas', 'nbgrader'} & set(sys.modules)))\n"
        "main(['--help'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], encoding="utf-8")
    assert all(command in printed for command in ("start", "check", "demo", "data", "class"))
    assert printed.endswith("set()\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["start", "--lang", "fr"], "is not one of"),
        (["start", "a file"], "is a file"),
        (["start", "a file/inside"], "Check the path"),
        (["check"], "loaderlab start"),
        (["check", "absent.ipynb"], "no such file"),
        (["reset", "1"], "loaderlab start"),
        (["class", "grade", "1"], "loaderlab class init"),
        (["class", "init", "a file"], "is a file"),
        (["class", "init", "[2026]"], "square brackets"),
        (["demo", "."], "Name a new folder"),
        (["data", "fetch", "no-such-set"], "no-such-set"),
    ],
)
def test_an_expected_fault_is_a_message_and_changes_nothing(
    tiny_lessons, loaderlab, arguments, words
):
    Path("a file").touch()
    assert words in loaderlab(*arguments, status=2)
    assert list(Path().iterdir()) == [Path("a file")]


@pytest.mark.parametrize("encoding", ["ascii", "gbk"])
def test_a_narrow_console_does_not_crash(tmp_path, run_module, encoding):
    arguments = ("autograde", "start", "课程 😀", "--no-launch")
    assert "Your workspace" in run_module(*arguments, cwd=tmp_path, PYTHONIOENCODING=encoding).out
