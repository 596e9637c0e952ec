"""Open JupyterLab on a workspace."""

import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

from autograde.workspace.layout import FIRST_PAGE

_PAGE = {
    "appName": "Loaderlab",  # In the title of the browser's tab.
    "buildCheck": False,
    "disabledExtensions": [
        # A pop-up that asks about news from the web.
        "@jupyterlab/apputils-extension:announcements",
        # An instructor's tools. The first changes what a cell is worth, and whether it is graded.
        "@jupyter/nbgrader:create-assignment",
        "@jupyter/nbgrader:course-list",
        "@jupyter/nbgrader:formgrader",
    ],
}
# The glossary opens as a page to read, not as text to edit.
_LAB = {
    "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}}
}
# An installation has this among Jupyter's own settings. A checkout on PYTHONPATH has not.
_SERVER = Path(__file__).with_name("jupyter_server_config.json")


def launch(workspace: Path) -> None:
    """Serve the workspace, opened on its first page, until the server is stopped."""
    from jupyterlab.labapp import LabApp  # Slow to import, and only needed here.

    # The settings hold for this server alone, and leave no file among the student's.
    with tempfile.TemporaryDirectory(prefix="loaderlab-") as settings:
        files = {"page_config": _PAGE, "overrides": _LAB, "jupyter_server_config": _server()}
        for name, content in files.items():
            Path(settings, f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
        Path(settings, "nbgrader_config.py").touch()  # nbgrader warns if there is none.
        folders = os.pathsep.join(filter(None, (os.environ.get("JUPYTER_CONFIG_PATH"), settings)))
        arguments = [
            f"--ServerApp.root_dir={workspace.resolve()}",
            f"--LabApp.default_url=/lab/tree/{FIRST_PAGE}",
            f"--LabApp.app_settings_dir={settings}",
            "--LabApp.extension_manager=readonly",  # The other one searches the web.
            # In a container root is often the only user, and Jupyter would refuse to start.
            "--ServerApp.allow_root=True",
            # Otherwise the address to open is lost among forty lines about extensions.
            "--log-level=ERROR",
            "--LabApp.log_level=ERROR",
        ]
        with contextlib.chdir(workspace), mock.patch.dict(os.environ, JUPYTER_CONFIG_PATH=folders):
            LabApp.launch_instance(argv=arguments)


def _server() -> dict[str, Any]:
    settings = json.loads(_SERVER.read_bytes())
    if os.name != "nt":
        # Without a TTY, Jupyter would start a login shell, which resets PATH and loses `loaderlab`.
        shell = os.environ.get("SHELL") or "sh"
        settings["ServerApp"]["terminado_settings"] = {"shell_command": [shell]}
    return settings
