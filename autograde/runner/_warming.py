"""Import once, before forking, what every kernel would otherwise import for itself."""

import contextlib
import importlib
import re
from collections.abc import Iterable

from nbformat import NotebookNode

_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import ([\w., ]+)", re.MULTILINE)
_FOR_CHECKS = (
    "autograde.exercises",
    "autograde.runner._judging",
    "autograde.runner.kernel.checks",
    "matplotlib.pyplot",
)
# A student's notebook may choose among these, and name no other: the nursery is not confined.
_ON_REQUEST = {
    "cv2": ["cv2"],
    "jieba": ["jieba"],
    "nltk": ["nltk"],
    "pandas": ["pandas"],
    "scipy": ["scipy.ndimage", "scipy.stats"],
    "sklearn": ["sklearn.impute", "sklearn.model_selection", "sklearn.preprocessing"],
    "torchvision": ["torchvision", "torchvision.transforms.v2"],
}


def libraries_for(notebook: NotebookNode) -> list[str]:
    """The course's slow libraries that a student's notebook imports."""
    packages = dict.fromkeys(name.partition(".")[0] for name in imports_of(notebook))
    return [name for package in packages for name in _ON_REQUEST.get(package, [])]


def imports_of(notebook: NotebookNode) -> list[str]:
    """The modules that a notebook seems to import. A wrong guess costs only time.

    >>> from nbformat import v4
    >>> imports_of(v4.new_notebook(cells=[v4.new_code_cell("from a import b, c as d")]))
    ['a', 'a.b', 'a.c']
    """
    names: list[str] = []
    for cell in notebook.cells:
        for package, listed in _IMPORT.findall(cell.source if cell.cell_type == "code" else ""):
            own = [part.split()[0] for part in listed.split(",") if part.strip()]
            names += [package, *(f"{package}.{name}" for name in own)] if package else own
    if any(name.partition(".")[0] == "autograde" for name in names):
        names += _FOR_CHECKS
    return list(dict.fromkeys(names))


def preload(names: Iterable[str]) -> None:
    """Import those of ``names`` that can be imported."""
    for name in names:
        with contextlib.suppress(Exception, SystemExit):
            importlib.import_module(name)
