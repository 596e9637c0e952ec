"""``loaderlab start`` in real JupyterLab and a real browser."""

import json
import os
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from autograde.chapters import all_chapters


@pytest.fixture
def first_address(tmp_path):
    """Start the course, and give the page that Jupyter would have opened in the browser."""
    (tmp_path / "config").mkdir()
    settings = {"ServerApp": {"open_browser": False}, "LabApp": {"open_browser": False}}
    (tmp_path / "config/jupyter_lab_config.json").write_text(json.dumps(settings), encoding="utf-8")
    # Many people have a "python3" kernel of their own, which lacks our packages.
    stray = tmp_path / "data/kernels/python3/kernel.json"
    stray.parent.mkdir(parents=True)
    stray.write_text('{"argv": ["absent"], "display_name": "Stray"}', encoding="utf-8")
    environment = {
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_DATA_DIR": str(tmp_path / "data"),
        "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime"),
        "JUPYTER_PREFER_ENV_PATH": "0",
    }
    command = [sys.executable, "-m", "autograde", "start"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment) as server:
        try:
            deadline = time.monotonic() + 120
            while not (pages := list(tmp_path.glob("runtime/jpserver-*-open.html"))):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield pages[0].as_uri()
        finally:
            server.terminate()


def test_it_opens_on_the_first_page_whose_links_lead_to_the_exercises(chromium, first_address):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(first_address)
        expect(page.get_by_role("heading", name="How to work")).to_be_visible(timeout=90_000)
        links = page.get_by_role("link", name="exercises")
        expect(links).to_have_count(len(all_chapters()))
        links.first.click()
        expect(page.get_by_role("tab", name=all_chapters()[0].exercises.name)).to_be_visible(
            timeout=60_000
        )
        expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible(timeout=60_000)
