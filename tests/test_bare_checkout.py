"""A machine with a GPU may have torch, the table and image libraries, and nothing else of ours."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
ABSENT = """
    autograde IPython ipykernel jupyter_client jupyter_core jupyterlab nbclient nbconvert nbformat
    nbgrader traitlets zmq nltk jieba hypothesis openpyxl platformdirs pooch matplotlib tensorboard
    typer rich psutil kornia paddle albumentations spdl
""".split()

BARE = f"""
import importlib.util, runpy, sys
from pathlib import Path

root = Path(sys.argv[1])
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != root]
assert importlib.util.find_spec("solutions") is None
sys.modules.update(dict.fromkeys({ABSENT}))  # Importing one of these now fails.

benchmark = str(root / "tests" / "benchmarks" / "gpu.py")
before = list(sys.path)
import pytest
status = pytest.main([str(root / "tests" / "cuda"), "-q", "--tb=short", "-p", "no:cacheprovider"])

sys.path[:] = before
for name in [name for name in sys.modules if name.split(".")[0] in ("solutions", "made_up")]:
    del sys.modules[name]
sys.argv = [benchmark, "--device=cpu", "--scale=0.001", "--workers=0"]
runpy.run_path(benchmark, run_name="__main__")
sys.exit(status)
"""


@pytest.mark.thorough
def test_the_device_tests_and_the_gpu_benchmark_need_nothing_more(tmp_path):
    result = subprocess.run(
        [sys.executable, "-c", BARE, str(ROOT)],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    for words in (" passed", "sentence pairs", "Without kornia", "pipeline"):
        assert words in result.stdout
