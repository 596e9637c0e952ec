"""Run a lesson on the starter data, and keep its outputs until they could change.

The lesson tests fill the same cache, so CI runs each notebook once in each language.
"""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from nbclient import NotebookClient
from nbformat import NotebookNode

from autograde.editions import edition
from autograde.i18n import ENGLISH, VARIABLE
from autograde.i18n.translating import FOLDER as CATALOGUES
from autograde.notebooks import notebook_bytes, read_notebook
from solutions.files import write_whole

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "build" / "book-cache" / sys.implementation.cache_tag


def with_outputs(source: Path, language: str) -> NotebookNode:
    """The lesson at ``source`` in ``language``. It runs only if the cache lacks its outputs."""
    notebook, kept = edition(source, language), CACHE / language / source.name
    if kept.is_file() and (ran := read_notebook(kept)).metadata.key == _key(notebook):
        for cell, old in zip(_code(notebook), _code(ran), strict=True):
            cell.outputs = old.outputs
        return notebook
    print(f"Running {source.name} ({language})", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        execute(notebook, Path(folder), {VARIABLE: language})
    keep(notebook, source, language)
    return notebook


def execute(notebook: NotebookNode, folder: Path, environment: Mapping[str, str]) -> None:
    """Fill in a notebook's outputs, with a kernel in ``folder`` that finds no downloaded data."""
    with tempfile.TemporaryDirectory() as system, tempfile.TemporaryDirectory() as downloads:
        variables = {name: value for name, value in os.environ.items() if name != "LOADERLAB_DATA"}
        variables |= {"LOADERLAB_SYSTEM_DATA": system, "LOADERLAB_CACHE": downloads, **environment}
        NotebookClient(notebook, timeout=600).execute(cwd=str(folder), env=variables)
    hide_folders(notebook, folder, ROOT)


def hide_folders(notebook: NotebookNode, *folders: Path) -> None:
    """In the outputs, put ``…`` for these folders of this machine, and for any temporary one."""
    temporary = re.escape(tempfile.gettempdir() + os.sep) + r"[\w-]+"
    pattern = re.compile("|".join([*(re.escape(str(folder)) for folder in folders), temporary]))
    for output in (output for cell in _code(notebook) for output in cell.outputs):
        if "text" in output:
            output.text = pattern.sub("…", output.text)
        for kind, content in output.get("data", {}).items():
            if kind.startswith("text/"):
                output.data[kind] = pattern.sub("…", content)


def keep(notebook: NotebookNode, source: Path, language: str) -> None:
    """Put a lesson that has just run into the cache, in place of its last run."""
    notebook.metadata.key = _key(notebook)
    write_whole(CACHE / language / source.name, notebook_bytes(notebook))


def _code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _key(notebook: NotebookNode) -> str:
    """A digest of all that the outputs depend on, which the lesson's prose is not part of."""
    sources = [cell.source for cell in _code(notebook)]
    return hashlib.sha256(repr((sources, _packages_digest())).encode()).hexdigest()


@cache
def _packages_digest() -> str:
    """Of the libraries' versions, and of our packages with their data and messages."""
    versions = sorted({f"{found.name} {found.version}" for found in metadata.distributions()})
    digest = hashlib.sha256(repr(versions).encode())
    for path in sorted([*ROOT.glob("solutions/**/*"), *ROOT.glob("autograde/**/*")]):
        is_prose = (
            path.suffix == ".po" and not (CATALOGUES / ENGLISH / f"{path.stem}.toml").exists()
        )
        if path.is_file() and not is_prose and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()
