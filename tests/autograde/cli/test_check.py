import copy
import io
import os
import re
from pathlib import Path

import nbformat
import pytest
from nbgrader.utils import compute_checksum

from autograde.workspace.server_extension import Validator

EXERCISES = Path("workspace/01_sums/sums_exercises.ipynb")
OTHER = Path("workspace/02_signs/signs_exercises.ipynb")


@pytest.fixture(autouse=True)
def _workspace(tiny_lessons, loaderlab):
    loaderlab("start", "--no-launch")


def states(printed):
    return dict(re.findall(r"\[.\] (\w+) .* / 1  ([a-z ]+)\n", printed))


def test_three_states_look_different_and_the_file_is_unchanged(loaderlab, edit, right):
    before = edit(EXERCISES, double=right["double"], triple="triple = abs").read_bytes()
    edit(OTHER, first="begun = True")
    printed = loaderlab("check")
    assert states(printed) == {"double": "passed", "triple": "failed", "negate": "not attempted"}
    assert len(set(re.findall(r"\[.\]", printed))) == 3
    assert "In all: 1 of 3 exercises passed, 1 / 3 marks\nNext: triple" in printed
    assert EXERCISES.read_bytes() == before


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("while True: print('[/bold]')", "endless loop"),
        ("import os; os._exit(1)", "ended Python"),
        ("return input()", "called input()"),
        ("return (", "SyntaxError"),
    ],
)
def test_trouble_costs_only_its_own_exercise(loaderlab, edit, body, words):
    answers = {"double": f"def double(x):\n    {body}", "triple": "def triple(x): return k * x"}
    printed = loaderlab("check", edit(EXERCISES, first="k = 3", **answers), "--timeout", 2)
    assert states(printed) == {"double": "failed", "triple": "passed"}
    assert words in printed


def test_a_cell_of_ones_own_that_ends_python_costs_nothing(loaderlab, edit, right):
    printed = loaderlab("check", edit(EXERCISES, first="exit()", **right))
    assert "2 / 2 marks" in printed
    assert 'begins "exit()" ended Python' in printed


def test_the_notebook_runs_in_its_own_folder_and_as_the_grader_runs_it(loaderlab, edit, right):
    Path("workspace/factor.txt").write_text("2", encoding="utf-8")
    reads = f"k = int(open('../factor.txt').read()) * (str(Path.home()) == {str(Path.home())!r})"
    double = f"from pathlib import Path\n{reads}\nprint(1 / 0)\ndef double(x): return k * x"
    printed = loaderlab("check", edit(EXERCISES, double=double, triple=right["triple"]))
    assert "2 / 2 marks" in printed and "ZeroDivisionError" in printed


def test_deleted_and_edited_tests_are_put_back(loaderlab, edit, right):
    edit(EXERCISES, double=right["double"], double_check=None, triple_check="pass")
    printed = loaderlab("check", EXERCISES.parent)
    assert states(printed) == {"double": "passed", "triple": "not attempted"}
    assert '"double_check" is missing' in printed
    assert '"triple_check" was edited' in printed


def test_a_copied_cell_is_pointed_out_and_counts_once(loaderlab, edit, right):
    notebook = nbformat.read(edit(EXERCISES, **right), as_version=4)
    notebook.cells.append(copy.deepcopy(notebook.cells[-1]))
    notebook.cells[-1].id = "copy"
    nbformat.write(notebook, EXERCISES)
    printed = loaderlab("check", EXERCISES)
    assert 'several copies of the cell "triple_check"' in printed
    assert "2 / 2 marks" in printed


def test_a_chapter_is_named_by_its_number_and_found_under_another_name(loaderlab, edit, right):
    edit(EXERCISES, **right).rename(EXERCISES.with_name("Ana's sums (1).ipynb"))
    loaderlab("start", "--no-launch")  # It puts a blank notebook beside it.
    assert "2 / 2 marks" in loaderlab("check", "1")
    assert "01_sums, 02_signs" in loaderlab("check", "9", status=2)
    assert "no such file" in loaderlab("check", "9.ipynb", status=2)


def test_validate_agrees_on_a_split_answer_and_a_missing_check(loaderlab, edit):
    edit(EXERCISES, double="def double(x):", triple="triple = abs", triple_check=None)
    notebook = nbformat.read(EXERCISES, as_version=4)
    half = notebook.cells[0] | {"id": "half", "source": "    return x + x"}
    notebook.cells.insert(1, nbformat.from_dict(half))
    nbformat.write(notebook, EXERCISES)
    assert states(loaderlab("check", "sums")) == {"double": "passed", "triple": "failed"}
    (failed,) = Validator().validate(EXERCISES)["failed"]
    assert failed["raw_error"].startswith("triple: failed")
    assert '"double" was split' in failed["raw_error"]


def test_validate_leaves_other_courses_and_sources_to_nbgrader(edit, monkeypatch):
    monkeypatch.setattr("nbgrader.validator.Validator.validate", lambda *_: "nbgrader's")
    source = edit(EXERCISES, to=EXERCISES.with_name("source.ipynb"), double="### BEGIN SOLUTION")
    assert Validator().validate(source) == "nbgrader's"
    # On JupyterHub the workspace is the home folder, which holds other courses too.
    fetched = edit(EXERCISES, to=Path("workspace/other/sums.ipynb"), double_check=None)
    assert Validator().validate(fetched) == "nbgrader's"
    failed = Validator().validate(edit(fetched, first="import autograde"))["failed"]
    assert [entry["source"] for entry in failed] == ["double", "triple"]


def test_validate_speaks_chinese_though_the_servers_output_cannot(loaderlab, monkeypatch):
    loaderlab("start", "--no-launch", "--lang", "zh")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert Validator().validate(OTHER)["failed"][0]["raw_error"] != "negate: not attempted"


def test_an_instructors_own_version_of_a_test_is_the_one_that_runs(loaderlab, edit, right):
    notebook = nbformat.read(edit(EXERCISES, **right), as_version=4)
    notebook.cells[-1].source = "assert triple(1) == 4"
    notebook.cells[-1].metadata.nbgrader.checksum = compute_checksum(notebook.cells[-1])
    nbformat.write(notebook, EXERCISES)
    printed = loaderlab("check", "1")
    assert states(printed) == {"double": "passed", "triple": "failed"}
    assert "Note" not in printed


@pytest.mark.parametrize("content", [b"", b"[]", b'{"cells": [', b'{"nbformat": 4}', b"\xff\xfe"])
def test_a_damaged_file_is_named(loaderlab, content):
    EXERCISES.write_bytes(content)
    assert "damaged" in loaderlab("check", EXERCISES, status=2)


def test_a_damaged_file_does_not_hide_the_other_chapters(loaderlab, edit):
    EXERCISES.write_bytes(b"{")
    edit(OTHER, first="begun = True")
    assert states(loaderlab("check", status=2)) == {"negate": "not attempted"}


def test_a_chapter_that_was_not_begun_is_run_only_when_named(loaderlab):
    assert loaderlab("check") == (
        f"{EXERCISES}: not begun\n{OTHER}: not begun\n"
        "In all: 0 of 3 exercises passed, 0 / 3 marks\nNext: double\n"
    )
    assert states(loaderlab("check", OTHER)) == {"negate": "not attempted"}


def test_a_students_commands_speak_the_workspaces_language(loaderlab, edit, right, monkeypatch):
    assert "你的工作区在" in loaderlab("start", "--no-launch", "--lang", "zh")
    edit(EXERCISES, double=right["double"], triple="triple = abs")
    printed = loaderlab("check")
    for words in (
        "1 / 1  通过",
        "这项检查因出错而中止：AssertionError",
        "还没开始",
        "下一题：triple",
    ):
        assert words in printed
    assert "全新的副本" in loaderlab("reset", "1")
    assert "LOADERLAB_LANG" not in os.environ
    monkeypatch.setenv("LOADERLAB_LANG", "en")
    assert "Next: double" in loaderlab("check")


def test_a_practicals_checks_are_not_passed_off_as_marks(loaderlab):
    role = {"grade_id": "bugs_1_check", "grade": True, "points": 1}
    cells = [
        nbformat.v4.new_code_cell("from unittest.mock import Mock\nautograde = Mock(check=print)"),
        nbformat.v4.new_code_cell('autograde.check("bugs_1_runs")', metadata={"nbgrader": role}),
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "paper.ipynb")
    assert "only whether an answer runs" in loaderlab("check", "paper.ipynb")


def test_a_lesson_is_not_checked(loaderlab):
    assert "no checks" in loaderlab("check", "workspace/01_sums/sums.ipynb", status=2)


def test_a_kernel_that_cannot_start_is_named(loaderlab, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "nowhere")
    assert "the kernel did not start" in loaderlab("check", EXERCISES, status=2)
