"""Open JupyterLab on a workspace."""

import contextlib
from pathlib import Path

from autograde.workspace._first_page import FIRST_PAGE


def launch(workspace: Path) -> None:
    """Serve the workspace, opened on its first page, until the server is stopped."""
    from jupyterlab.labapp import LabApp  # Slow to import, and only needed here.

    arguments = [
        f"--ServerApp.root_dir={workspace.resolve()}",
        f"--LabApp.default_url=/lab/tree/{FIRST_PAGE}",
        # In a container root is often the only user, and Jupyter would refuse to start.
        "--ServerApp.allow_root=True",
        # Otherwise the address to open is lost among forty lines about extensions.
        "--log-level=ERROR",
    ]
    with contextlib.chdir(workspace):
        LabApp.launch_instance(argv=arguments)
