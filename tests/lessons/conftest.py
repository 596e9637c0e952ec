"""Real kernels that have the starter data alone, and whose use of the network is on record."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from autograde.editions import edition
from autograde.i18n import VARIABLE
from tools.book.execution import execute, keep

WATCH = Path(__file__).with_name("network_watch")


@pytest.fixture
def run_watched(tmp_path, tmp_path_factory):
    """Run a notebook in `tmp_path`. `.attempts` holds its children's too, as (event, detail)."""

    def run(notebook, language="en"):
        log = tmp_path_factory.mktemp("watch") / "log"
        environment = {
            "NETWORK_WATCH_LOG": str(log),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(WATCH), os.getenv("PYTHONPATH")])),
            VARIABLE: language,
        }
        execute(notebook, tmp_path, environment)
        notes = [tuple(json.loads(line)) for line in log.read_bytes().splitlines()]
        assert notes[0][0] == "watching" and "ipykernel" in notes[0][1]
        return SimpleNamespace(
            outputs=[output for cell in notebook.cells for output in cell.get("outputs", [])],
            attempts=[note for note in notes if note[0] != "watching"],
        )

    return run


@pytest.fixture
def check_lesson(tmp_path, run_watched):
    """Run a lesson afresh, and leave its outputs in the cache from which the book is built."""

    def check(path, language):
        notebook = edition(path, language)
        run = run_watched(notebook, language)
        keep(notebook, path, language)

        assert run.attempts == []
        # matplotlib warns of each character that it draws as an empty box.
        assert [output.text for output in run.outputs if output.get("name") == "stderr"] == []
        assert any("image/png" in output.get("data", {}) for output in run.outputs)
        # TensorBoard's logs are the one thing that a lesson leaves for its reader.
        assert {left.name for left in tmp_path.iterdir()} <= {"runs"}

    return check
