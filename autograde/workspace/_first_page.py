"""The page on which JupyterLab opens. It is a notebook, so it opens rendered."""

from pathlib import Path

from nbformat import NotebookNode, v4

from autograde.chapters import Chapter, all_chapters
from autograde.editions import edition
from autograde.notebooks import is_test, read_notebook
from autograde.wording import catalogue, translate

FIRST_PAGE = "00_start_here.ipynb"
TEMPLATE = Path(__file__).with_name("first_page.md")
_KERNEL = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}


def first_page(language: str) -> NotebookNode:
    """The chapters, how to work and how to hand in."""
    template = TEMPLATE.read_text(encoding="utf-8").strip()
    rows = "\n".join(_row(chapter, language) for chapter in all_chapters())
    text = translate(language, "first_page", "first_page", template).replace("{chapters}", rows)
    cell = v4.new_markdown_cell(text, id="first-page", metadata={"editable": False})
    return v4.new_notebook(cells=[cell], metadata={"kernelspec": _KERNEL})


def _row(chapter: Chapter, language: str) -> str:
    heading, _, rest = edition(chapter.lesson, language).cells[0].source.partition("\n")
    summary = " ".join(rest.strip().partition("\n\n")[0].split())
    count = sum(map(is_test, read_notebook(chapter.exercises).cells))
    exercises = catalogue(language)["first-page"]["exercises"].format(count=count)
    columns = (
        f"**[{heading.lstrip('# ')}]({chapter.name}/{chapter.lesson.name})**",
        summary,
        f"[{exercises}]({chapter.name}/{chapter.exercises.name})",
    )
    return "| " + " | ".join(column.replace("|", r"\|") for column in columns) + " |"
