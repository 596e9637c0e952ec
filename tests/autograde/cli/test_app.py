import contextlib
import io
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
def test_an_expected_error_is_a_message_and_changes_nothing(
    tiny_lessons, loaderlab, arguments, words
):
    Path("a file").touch()
    assert words in loaderlab(*arguments, status=2)
    assert list(Path().iterdir()) == [Path("a file")]


@pytest.mark.parametrize(
    ("encoding", "words"), [("ascii", "Your workspace"), ("gbk", "你的工作区")]
)
def test_a_narrow_console_gets_what_it_can_show(tiny_lessons, loaderlab, encoding, words):
    console = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    with contextlib.redirect_stdout(console):
        loaderlab("start", "课程 😀", "--no-launch", "--lang", "zh")
    assert words in console.buffer.getvalue().decode(encoding)
