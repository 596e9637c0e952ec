"""The page on which JupyterLab opens. It is a notebook, so it opens rendered."""

from pathlib import Path

from nbformat import NotebookNode, v4

from autograde.chapters import Chapter, all_chapters
from autograde.notebooks import is_test, read_notebook

FIRST_PAGE = "00_start_here.ipynb"
_KERNEL = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}


def first_page() -> NotebookNode:
    """The chapters, how to work and how to hand in."""
    template = Path(__file__).with_name("first_page.md").read_text(encoding="utf-8")
    text = template.replace("{chapters}", "\n".join(map(_row, all_chapters())))
    cell = v4.new_markdown_cell(text.strip(), id="first-page", metadata={"editable": False})
    return v4.new_notebook(cells=[cell], metadata={"kernelspec": _KERNEL})


def _row(chapter: Chapter) -> str:
    heading, _, rest = read_notebook(chapter.lesson).cells[0].source.partition("\n")
    summary = " ".join(rest.strip().partition("\n\n")[0].split())
    count = sum(map(is_test, read_notebook(chapter.exercises).cells))
    columns = (
        f"**[{heading.lstrip('# ')}]({chapter.name}/{chapter.lesson.name})**",
        summary,
        f"[{count}&nbsp;exercises]({chapter.name}/{chapter.exercises.name})",
    )
    return "| " + " | ".join(column.replace("|", r"\|") for column in columns) + " |"
