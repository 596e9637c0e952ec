"""Chapter 6 needs no Paddle, and what it says of Paddle is true."""

import re
import warnings

import nbformat
import pytest
from nbclient import NotebookClient

from autograde.chapters import LESSONS


@pytest.fixture
def notebook():
    return nbformat.read(LESSONS / "06_paddle_style" / "paddle_style.ipynb", as_version=4)


def test_the_lesson_runs_without_paddle(notebook, tmp_path):
    notebook.cells.insert(0, nbformat.v4.new_code_cell("import sys; sys.modules['paddle'] = None"))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert outputs[0].text.startswith("Paddle is not installed")
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


def test_the_table_of_built_in_sets_is_paddles(notebook, peer):
    with warnings.catch_warnings(action="ignore"):
        paddle = peer("paddle")
    (table,) = (cell.source for cell in notebook.cells if "Paddle's built-in sets" in cell.source)
    names = {*paddle.vision.datasets.__all__, *paddle.text.__all__}
    assert set(re.findall(r"`([A-Z]\w+)`", table)) == {n for n in names if "iterbi" not in n}
