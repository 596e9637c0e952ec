"""A chapter's files in each language.

English is the one source. An edition swaps its Markdown cells, the words in its diagrams and
pages, and those lines of code that hold a comment or a text to show.
"""

import itertools
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from nbformat import NotebookNode

from autograde.i18n import ENGLISH, NOTEBOOK_KEY, translate
from autograde.notebooks import notebook_bytes, read_notebook

#: Takes a text's key and its English, and gives the text to use.
Change = Callable[[str, str], str]

_LINE = re.compile(r"\S.*")
# Fenced code, a row of a table, or a paragraph.
_BLOCK = re.compile(r"^```(?s:.*?)^```|^\|.*|^[^|\n].*(\n[^|\n].*)*", re.MULTILINE)
_SVG_TEXT = re.compile(r"(?<=>)[^<>]*[A-Za-z][^<>]*(?=</text|</?tspan|</title)")


def edition(source: Path, language: str) -> NotebookNode:
    """The English notebook at ``source``, in ``language``."""
    notebook = read_notebook(source)
    if language != ENGLISH:
        notebook.metadata[NOTEBOOK_KEY] = language
        for cell in notebook.cells:
            cell.source = _map_cell(cell, partial(translate, language, catalogue_name(source)))
    return notebook


def edition_bytes(source: Path, language: str) -> bytes:
    """The content of a notebook, an SVG diagram or a Markdown page, in ``language``."""
    if language == ENGLISH:
        return source.read_bytes()
    if source.suffix != ".ipynb":
        return _map_file(source, partial(translate, language, catalogue_name(source))).encode()
    return notebook_bytes(edition(source, language))


def catalogue_name(source: Path) -> str:
    """A notebook or a page has a catalogue of its own. A chapter's diagrams share one.

    >>> catalogue_name(Path("lessons/01_tabular/diagrams/splits.svg"))
    'tabular_diagrams'
    """
    if source.suffix == ".svg":
        return f"{source.parents[1].name.partition('_')[2]}_diagrams"
    return source.stem


def notebook_texts(notebook: NotebookNode) -> dict[str, str]:
    """Everything in a notebook that an edition may swap, by its key."""
    texts: dict[str, str] = {}
    for cell in notebook.cells:
        _map_cell(cell, texts.setdefault)
    return texts


def file_texts(source: Path) -> dict[str, str]:
    """The same for a diagram or a page."""
    texts: dict[str, str] = {}
    _map_file(source, texts.setdefault)
    return texts


def _map_cell(cell: NotebookNode, change: Change) -> str:
    if cell.cell_type == "markdown":
        return change(cell.get("id", ""), cell.source)
    return _map_matches(_LINE, cell.source, f"{cell.get('id')} line", change)


def _map_file(source: Path, change: Change) -> str:
    pattern, part = (_SVG_TEXT, "label") if source.suffix == ".svg" else (_BLOCK, "block")
    return _map_matches(pattern, source.read_text("utf-8"), f"{source.stem} {part}", change)


def _map_matches(pattern: re.Pattern[str], text: str, key: str, change: Change) -> str:
    numbers = itertools.count(1)
    return pattern.sub(lambda match: change(f"{key} {next(numbers)}", match[0]), text)
