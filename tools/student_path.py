"""Do what a student does, and then the demo, with the Python that runs this file.

    python tools/student_path.py DIR [STEP ...]

DIR must be new. Each step says "ok" or why it failed, and DIR/log.txt has all that was printed.
It needs no test library, so it runs in any student's installation. tools/wine.py runs it on a
Windows Python.
"""

import argparse
import contextlib
import csv
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import nbformat
import psutil
import requests
from nbclient import NotebookClient
from nbformat import NotebookNode, v4

from autograde.chapters import all_chapters, find_chapter
from autograde.notebooks import grade_id, is_test, read_notebook, role
from solutions import data

WORKSPACE = Path("我的 course", "work space")
LOADERLAB = [sys.executable, "-m", "autograde"]
PATIENCE_SECONDS = 900

LOADERS = """
import shutil, torch
from pathlib import Path
from solutions import data, image_folder, paddle_style, tabular, text, vision

flowers = shutil.copytree(data.locate("flowers-starter"), "花 images")
lists = paddle_style.write_lists(flowers, "列表 files")
penguins = shutil.copy(data.locate("penguins"), "企鹅 1.csv")
pairs = shutil.copy(data.locate("tatoeba-starter"), "句子 1.txt")
for load, *arguments in [
    (tabular.load, penguins, "species"),
    (vision.load, "fashion-mnist-starter"),
    (image_folder.load, flowers, 32),
    (paddle_style.load, lists.train),
    (text.load, pairs),
]:
    assert list(load(*arguments).train)
    alone, helped = (load(*arguments, num_workers=n, fast=False).train for n in (0, 2))
    assert helped.num_workers == 2
    torch.testing.assert_close(list(helped), list(alone), rtol=0, atol=0)

def cache_after_an_epoch():
    list(image_folder.load(flowers, 32, cache_dir="缓存 1").train)
    return {entry: entry.stat().st_mtime_ns for entry in Path("缓存 1").rglob("*")}

assert cache_after_an_epoch() == cache_after_an_epoch() != {}, "Images were decoded again."
"""
OWN_DATASET = """
import os
from torch.utils.data import DataLoader, Dataset
from solutions import workers

class Squares(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return index**2, os.getpid()

loader = DataLoader(Squares(), None, num_workers=2, multiprocessing_context=workers.context())
squares, processes = zip(*loader)
assert squares == (0, 1, 4, 9) and len({*processes} - {os.getpid()}) == 2
"""


def start() -> None:
    """Lay out a Chinese workspace, which every other step needs."""
    loaderlab("start", WORKSPACE, "--no-launch", "--lang", "zh")


def reset() -> None:
    """A second start, and a reset, lose no work."""
    work = answer(1).read_bytes()
    assert "Added" not in loaderlab("start", WORKSPACE, "--no-launch")
    if sys.platform == "win32":  # It does not let an open file be moved.
        with in_workspace(find_chapter(1).exercises).open("rb"):
            loaderlab("reset", "1", status=2)
    loaderlab("reset", "1", cwd=WORKSPACE / "01_tabular")
    assert (WORKSPACE / "01_tabular_old_1/tabular_exercises.ipynb").read_bytes() == work


def lesson() -> None:
    """Run lesson 1."""
    run_file(in_workspace(find_chapter(1).lesson))


def exercises() -> None:
    """In a kernel, a wrong answer fails its checks, and the right ones pass."""
    notebook = run_file(answer(1, mistake=("torch.float32", "torch.float64")))
    assert statuses(notebook) == {"passed", "failed"}, statuses(notebook)


def check() -> None:
    """`loaderlab check` gives the same marks in each encoding of its output."""
    answer(1, mistake=("torch.float32", "torch.float64"))
    english, chinese = (loaderlab("check", encoding=name) for name in ("cp1252", "gbk"))
    assert "float64" in english and "passed" in english and "通过" in chinese
    signs = [re.findall(r"(?m)^  \[([+x])\]", printed) for printed in (english, chinese)]
    assert signs[0] == signs[1] and set(signs[0]) == {"+", "x"}, signs


def jupyterlab() -> None:
    """`loaderlab start` serves the first page, and Validate names a wrong answer."""
    path = answer(1, mistake=("torch.float32", "torch.float64")).relative_to(WORKSPACE)
    settings = Path("jupyter").resolve()
    settings.mkdir()
    closed = {"LabApp": {"open_browser": False}, "ServerApp": {"ip": "127.0.0.1"}}
    (settings / "jupyter_lab_config.json").write_text(json.dumps(closed), encoding="utf-8")
    folders = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"), str(settings))
    with Path("jupyter.txt").open("wb") as log:
        server = psutil.Popen(
            [*LOADERLAB, "start"], cwd=WORKSPACE, env=os.environ | folders, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not any(settings.glob("jpserver-*.html")):  # Written after the .json file.
            assert server.poll() is None and time.monotonic() < deadline, "See jupyter.txt."
            time.sleep(1)
        details = json.loads(next(settings.glob("jpserver-*.json")).read_bytes())
        url, session = details["url"], requests.Session()
        session.headers["Authorization"], session.trust_env = f"token {details['token']}", False
        assert '"appName": "Loaderlab"' in session.get(f"{url}lab").text
        assert session.get(f"{url}api/contents/00_start_here.ipynb").json()["type"] == "notebook"
        reply = session.post(f"{url}assignments/validate", json={"path": path.as_posix()}).json()
        assert "float64" in str(reply) and "未通过" in str(reply), reply
    finally:
        for process in (*server.children(recursive=True), server):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def doctor() -> None:
    """The doctor names a broken image, in a folder and a file with Chinese names."""
    folder = shutil.copytree(data.locate("flowers-starter"), WORKSPACE / "照片 1")
    Path(folder, "cat", "坏 1.jpg").write_bytes(b"no image")
    assert "坏 1.jpg" in loaderlab("doctor", "照片 1", status=1, encoding="gbk")
    assert " 1.jpg" in loaderlab("doctor", "照片 1", status=1, encoding="cp1252")


def loaders() -> None:
    """In a notebook, the five loaders give the same batches with two workers as without."""
    run_notebook(v4.new_notebook(cells=[v4.new_code_cell(LOADERS)]), WORKSPACE)


def own_dataset() -> None:
    """Two workers read a Dataset that a notebook defines."""
    run_notebook(v4.new_notebook(cells=[v4.new_code_cell(OWN_DATASET)]), WORKSPACE)


def demo() -> None:
    """The demo grades its class, and the exported marks are what each student's name says."""
    loaderlab("demo", "示例 class")
    exported = loaderlab("class", "export", cwd=WORKSPACE / "示例 class", encoding="utf-8")
    rows = csv.DictReader(exported.lstrip("\ufeff").splitlines())
    shares = {
        row["student"].removeprefix("demo-"): float(row["score"]) / float(row["max_score"])
        for row in rows
        if row["assignment"] == "01_tabular" and row["score"]
    }
    for student in ("model-answers", "copied-cell", "renamed-file"):
        assert shares[student] == 1, shares
    for student in ("careless", "half-done", "endless-loop", "dead-kernel"):
        assert 0 < shares[student] < 1, shares
    assert shares["untouched"] == shares["patched-check"] == 0, shares


def whole_chapter(number: int) -> None:
    """Run a chapter's notebooks. Its model answers pass every check."""
    for path in find_chapter(number).notebooks:
        if path == find_chapter(number).exercises:
            assert (found := statuses(run_file(answer(number)))) == {"passed"}, found
        else:
            run_file(in_workspace(path))


def loaderlab(
    *arguments: str | Path, cwd: Path = WORKSPACE, status: int = 0, encoding: str = "cp1252"
) -> str:
    """Run a command whose output is a pipe in ``encoding``, and return that output."""
    done = subprocess.run(
        [*LOADERLAB, *arguments],
        cwd=None if arguments[0] == "start" else cwd,
        env=os.environ | {"PYTHONIOENCODING": encoding},
        capture_output=True,
        encoding=encoding,
    )
    with Path("log.txt").open("a", encoding="utf-8") as log:
        print("$ loaderlab", *arguments, f"\n{done.stdout}{done.stderr}", file=log)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr[-3000:]
    return done.stdout


def in_workspace(source: Path) -> Path:
    return WORKSPACE / source.parent.name / source.name


def answer(number: int, mistake: tuple[str, str] = ("", "")) -> Path:
    """Write the model answers into a chapter's exercises, with one replacement."""
    source = find_chapter(number).exercises
    model = {grade_id(cell): cell.source for cell in read_notebook(source).cells}
    notebook = read_notebook(in_workspace(source))
    for cell in notebook.cells:
        if role(cell).get("solution"):
            typed = re.sub(r".*### (BEGIN|END) SOLUTION\n?", "", model[grade_id(cell)])
            cell.source = typed.replace(*mistake)
    nbformat.write(notebook, in_workspace(source))
    return in_workspace(source)


def run_file(path: Path) -> NotebookNode:
    return run_notebook(read_notebook(path), path.parent)


def run_notebook(notebook: NotebookNode, folder: Path) -> NotebookNode:
    return NotebookClient(
        notebook, kernel_name="python3", timeout=PATIENCE_SECONDS, startup_timeout=PATIENCE_SECONDS
    ).execute(cwd=str(folder))


def statuses(notebook: NotebookNode) -> set[str]:
    outputs = (output for cell in filter(is_test, notebook.cells) for output in cell.outputs)
    reports = (output.get("metadata", {}).get("loaderlab") for output in outputs)
    return {report["status"] for report in reports if report}


def main() -> int:
    usual = (start, lesson, exercises, check, jupyterlab, reset, doctor, loaders, own_dataset, demo)
    steps: dict[str, Callable[[], None]] = {step.__name__: step for step in usual}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", metavar="DIR", type=Path)
    choices = f"By default: {', '.join(steps)}. A number runs all of that chapter."
    parser.add_argument("steps", metavar="STEP", nargs="*", default=list(steps), help=choices)
    arguments = parser.parse_args()
    for number in range(len(all_chapters())):
        steps[str(number)] = partial(whole_chapter, number)
    if unknown := set(arguments.steps) - steps.keys():
        parser.error(f"there is no step {unknown.pop()}. {choices}")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    arguments.folder.mkdir(parents=True)
    os.chdir(arguments.folder)
    os.environ["LOADERLAB_CACHE"] = str(Path("cache").resolve())
    print(f"Python {platform.python_version()} on {platform.platform()}, torch {version('torch')}")

    failures = 0
    for name in dict.fromkeys(["start", *arguments.steps]):
        began, outcome = time.monotonic(), "ok"
        try:
            steps[name]()
        except Exception:
            failures, outcome = failures + 1, f"FAILED\n{traceback.format_exc()}"
        print(f"{name} ({time.monotonic() - began:.0f} s): {outcome}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
