"""What ``SanitizeCells`` leaves, as formgrader's own Markdown renderer reads it."""

import copy

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbconvert.filters import strip_files_prefix
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import v4
from nbgrader.utils import compute_checksum

from autograde.course.pages.sanitizer import SanitizeCells


def sanitized(*cells, **metadata):
    notebook = v4.new_notebook()
    notebook.update(cells=list(cells), metadata=metadata)
    notebook, _ = SanitizeCells().preprocess(notebook, {})
    nbformat.validate(notebook)
    return notebook


def in_formgrader(cell):
    renderer = IPythonRenderer(escape=False, attachments=cell.get("attachments"))
    markup = MarkdownWithMath(renderer=renderer).render(cell.source)
    return BeautifulSoup(strip_files_prefix(markup), "html.parser")


@pytest.mark.parametrize(
    "source",
    [
        "<script>ran()</script>",
        "<img src=x onerror=ran()>",
        "$$\n<img src=x onerror=ran()>\n$$",
        "```\n\n</div>\n\n<script>ran()</script>\n```",
        "<pre>\r\r&lt;b&gt;\r\r[a](javascript:ran())</pre>",
        "[a](javascript:ran())",
        "[a](files/javascript:ran())",
        "[a](mine.html)",
        "[a]\n\n[a]: data:text/html,ran",
        "<svg><a xlink:href='javascript:ran()'>a</a></svg>",
        "<input class=score id=double_check value=1 style='position:fixed'>",
        "double_check\n---",
        r"$\href{javascript:ran()}{a}$",
        r"$\hr<!---->ef{javascript:ran()}{a}$ $&#92;href{javascript:ran()}{a}$",
        "![a](attachment:absent.png) ![b](/logout) ![c](../../api/x.png)",
        pytest.param("> " * 5000 + "<script>ran()</script>", id="deep"),
        pytest.param("<script>ran()</script>" * 5000, id="long"),
    ],
)
def test_nothing_that_runs_leads_elsewhere_or_restyles_is_left(source):
    page = in_formgrader(sanitized(v4.new_markdown_cell(source)).cells[0])
    assert not page.select("script, svg, input")
    assert {name for tag in page.find_all() for name in tag.attrs} <= {"rel", "alt"}
    assert r"\href" not in page.text


def test_honest_markdown_looks_as_it_did():
    source = (
        "<details><summary>Why?</summary>\n\n`a < b`, **so** $x_1 * y_1 * z$\n\n</details>\n\n"
        "| a |\n|---|\n| 1 |\n\n```\nif a:\n\n    b\n```\n\n"
        "[docs](https://example.org) ![plot](attachment:my%20plot.png) ![](figures/a.png)"
    )
    cell = v4.new_markdown_cell(source, attachments={"my plot.png": {"image/png": "AAAA"}})
    page = in_formgrader(sanitized(cell).cells[0])
    shown = [tag.text for tag in page.select("summary, details code, strong, td, pre")]
    assert shown == ["Why?", "a < b", "so", "1", "if a:\n\n    b\n"]
    assert "$x_1 * y_1 * z$" in page.text and page.a["href"] == "https://example.org"
    assert [tag["src"] for tag in page("img")] == ["data:image/png;base64,AAAA", "figures/a.png"]


def test_code_plain_words_and_the_instructors_cells_are_not_changed():
    role = {"grade": True, "solution": True, "locked": False, "grade_id": "why", "points": 1}
    answer = v4.new_markdown_cell(
        "<font>HERE</font> ![](attachment:a)", metadata={"nbgrader": role}
    )
    answer.metadata.nbgrader.checksum = compute_checksum(answer)
    answer.attachments = {"a": {"image/png": '"><script>ran()</script>'}}
    edited = copy.deepcopy(answer) | {"id": "edited", "source": "<script>ran()</script>"}
    others = [v4.new_code_cell("'<script>'"), v4.new_markdown_cell("Because *x* > 1.")]
    cells = sanitized(answer, nbformat.from_dict(edited), *copy.deepcopy(others)).cells
    assert compute_checksum(cells[0]) == cells[0].metadata.nbgrader.checksum
    assert in_formgrader(cells[0]).img["src"] == "data:image/png;base64,"
    assert "script" not in cells[1].source and cells[2:] == others


def test_raw_cells_ids_and_metadata_hold_no_markup():
    trap = '"><script>ran()</script>'
    cell = v4.new_raw_cell(trap)
    cell.update(id=trap, metadata={"tags": [trap, "fine"], "alt": trap, "format": "text/html"})
    language = {"name": trap, "pygments_lexer": trap}
    notebook = sanitized(cell, widgets={"state": trap}, title=trap, language_info=language)
    assert "<" not in nbformat.writes(notebook)
    assert notebook.cells[0].metadata == {"tags": ["fine"]}
