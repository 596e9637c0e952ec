"""Which language to speak. Code does the same in every edition, so it cannot say.

The first of these that applies decides:

1. ``LOADERLAB_LANG``. It rules messages and pages, and not which notebooks are handed out.
2. Under ``class grade`` and ``class report``, the course's language.
3. The notebook's metadata. ``loaderlab check`` reads it, and so do the kernels of JupyterLab and
   nbconvert, which name the notebook in ``JPY_SESSION_NAME``.
4. The record of the nearest workspace or course around the folder.
5. English.

On a console whose encoding has no Chinese, 3 and 4 give English.
"""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

ENGLISH = "en"
LANGUAGES = (ENGLISH, "zh")
VARIABLE = "LOADERLAB_LANG"
#: In a notebook's metadata. An English notebook has none.
NOTEBOOK_KEY = "loaderlab_language"

_RECORDS = (".loaderlab_workspace.json", "loaderlab_course.json")


def known(name: object) -> str | None:
    """The language that ``name`` stands for, if there is such an edition.

    >>> known("zh_CN.UTF-8"), known("fr")
    ('zh', None)
    """
    code = str(name).lower().replace("-", "_").partition("_")[0]
    return code if code in LANGUAGES else None


def current_language() -> str:
    """That of ``LOADERLAB_LANG``, or else of the running notebook, its workspace or its course."""
    if chosen := known(os.environ.get(VARIABLE)):
        return chosen
    # A kernel's first folder, because the notebook may have moved to another since.
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    try:
        folder = Path(getattr(shell, "starting_dir", None) or Path.cwd())
    except OSError:
        return ENGLISH
    # Jupyter's server names the kernel's notebook, which lies in that folder.
    return legible(_remembered(folder, Path(os.environ.get("JPY_SESSION_NAME", "")).name))


def language_of(folder: Path, notebook: str = "") -> str:
    """The language of a notebook in ``folder``, or else of the workspace or course around it."""
    if notebook and (found := _noted(folder / notebook, "metadata", NOTEBOOK_KEY)):
        return found
    records = (parent / name for parent in (folder, *folder.parents) for name in _RECORDS)
    return next(filter(None, (_noted(path, "language") for path in records)), ENGLISH)


_remembered = lru_cache(maxsize=8)(language_of)


def legible(language: str) -> str:
    """``language``, or English where standard output would make question marks of it."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return language if "中".encode(encoding, "ignore") else ENGLISH


@contextlib.contextmanager
def speaking(language: str) -> Iterator[None]:
    """Have all threads and new processes use ``language``, unless one has been chosen already."""
    before = os.environ.get(VARIABLE)
    if known(before):
        yield
        return
    os.environ[VARIABLE] = language
    try:
        yield
    finally:
        os.environ.pop(VARIABLE, None)
        if before is not None:
            os.environ[VARIABLE] = before


def speaking_as_in(path: Path) -> contextlib.AbstractContextManager[None]:
    """Speak the language of a notebook or a folder, if the console can show it."""
    path = path.resolve()
    language = language_of(path) if path.is_dir() else language_of(path.parent, path.name)
    return speaking(legible(language))


def _noted(path: Path, *keys: str) -> str | None:
    # A file that is absent, private or damaged must not cost an answer its mark.
    try:
        content = path.read_bytes()
        if keys[-1].encode() not in content:  # Spares parsing an English notebook.
            return None
        value = json.loads(content)
        for key in keys:
            value = value[key]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return known(value)
