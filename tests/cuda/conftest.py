"""These tests run from a checkout that was never installed: ``pytest tests/cuda``."""

import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parents[1]), str(HERE)]


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    from made_up import MadeUp

    return MadeUp(tmp_path_factory.mktemp("made_up")).write()
