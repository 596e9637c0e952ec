"""Take the READMEs' pictures again: a wrong answer and its report, in real JupyterLab.

Run ``python tools/make_feedback_pictures.py``. It needs Chromium, and a font with Chinese.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from playwright.sync_api import Page, expect, sync_playwright

from autograde.chapters import Chapter
from autograde.editions import edition
from autograde.notebooks import notebook_bytes, student_copy

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
PICTURES = {"en": "feedback.png", "zh": "feedback.zh.png"}
CHAPTER, EXERCISE = Chapter("02_vision"), "colour_to_batch"
ANSWER = """\
def colour_to_batch(images):
    n, height, width, channels = images.shape
    return torch.tensor(images).reshape(n, channels, height, width) / 255"""
PATIENCE_SECONDS = 300


def write_notebook(path: Path, language: str) -> None:
    """The chapter's imports, the wrong answer and its check."""
    notebook = student_copy(edition(CHAPTER.exercises, language))
    cells = {cell.id: cell for cell in notebook.cells}
    cells[EXERCISE].source = ANSWER
    notebook.cells = [cells["imports"], cells[EXERCISE], cells[f"{EXERCISE}_check"]]
    notebook.cells.append(nbformat.v4.new_code_cell())  # It takes the cursor and its frame.
    path.write_bytes(notebook_bytes(notebook))


def take_screenshot(page: Page, picture: Path) -> None:
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()
    page.locator(".lm-MenuBar").get_by_text("Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    answer, check = (page.locator(".jp-CodeCell").nth(place) for place in (1, 2))
    expect(check.locator(".jp-OutputArea-executeResult")).to_be_visible()
    top, bottom = answer.bounding_box(), check.bounding_box()
    assert top and bottom
    height = bottom["y"] + bottom["height"] - top["y"] - 4  # Short of the next cell's frame.
    page.screenshot(path=picture, clip={**top, "height": height})


def main() -> None:
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        home = Path(folder)
        (home / "workspace").mkdir()
        for language in PICTURES:
            write_notebook(home / "workspace" / f"{language}.ipynb", language)
        settings = {"LabApp": {"open_browser": False}, "ServerApp": {"open_browser": False}}
        (home / "jupyter_lab_config.json").write_text(json.dumps(settings), encoding="utf-8")
        places = {f"JUPYTER_{kind}_DIR": folder for kind in ("CONFIG", "DATA", "RUNTIME")}
        command = [sys.executable, "-m", "autograde", "start"]
        with subprocess.Popen(command, cwd=home, env=os.environ | places) as server:
            try:
                while not any(home.glob("jpserver-*-open.html")) and server.poll() is None:
                    time.sleep(0.2)
                details = json.loads(next(home.glob("jpserver-*.json")).read_bytes())
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                for language, name in PICTURES.items():
                    page = browser.new_page(viewport={"width": 1250, "height": 1100})
                    page.set_default_timeout(PATIENCE_SECONDS * 1000)
                    address = f"{details['url']}lab/workspaces/{language}/tree/{language}.ipynb"
                    page.goto(f"{address}?token={details['token']}")
                    take_screenshot(page, FOLDER / name)
                    page.close()
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
