"""Every lesson runs in a real kernel, offline, and every notebook keeps the course's form."""

import ast
import re
from xml.etree import ElementTree

import nbformat
import pytest

from autograde.chapters import all_chapters
from autograde.checking.exercise import built_in
from autograde.editions import edition, edition_bytes

NOTEBOOKS = [path for chapter in all_chapters() for path in chapter.notebooks]
LESSONS = [path for path in NOTEBOOKS if not path.stem.endswith("_exercises")]
every_chapter = pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def sources(path, cell_type, language="en"):
    return [cell.source for cell in edition(path, language).cells if cell.cell_type == cell_type]


@every_chapter
def test_lesson_runs_offline_without_errors_or_warnings(chapter, check_lesson):
    check_lesson(chapter.lesson, "en")  # test_book.py runs the further and the Chinese notebooks.


@every_notebook
def test_notebooks_are_valid_and_have_no_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@every_notebook
def test_every_notebook_imports_solutions_and_links_onward(path):
    assert re.search(r"^(from|import) solutions", "\n".join(sources(path, "code")), re.M)
    assert re.search(r"\]\([^)]+\.ipynb", edition(path, "en").cells[-1].source)


@every_notebook
def test_links_and_diagrams_are_there(path):
    targets = re.findall(r"\]\(([^):#]+)[)#]", "\n".join(sources(path, "markdown")))
    missing = {target for target in targets if not (path.parent / target).exists()}
    assert missing <= {"../00_start_here.ipynb"}  # Each workspace makes its own.


@every_lesson
def test_open_cells_are_short_and_folded_ones_say_what_they_hold(path):
    for cell in edition(path, "en").cells:
        if cell.metadata.get("jupyter", {}).get("source_hidden"):
            assert cell.source.startswith("# "), cell.id
        elif cell.cell_type == "code":
            assert len(re.findall(r"\S.*", cell.source)) < 18, cell.id


@every_chapter
def test_predictions_can_be_clicked_and_have_one_right_answer(chapter):
    asked = {
        path: [text for text in sources(path, "markdown") if "**Predict" in text]
        for path in chapter.notebooks
    }
    assert len(asked[chapter.lesson]) >= 3
    for text in (text for texts in asked.values() for text in texts):
        assert text.count("✓") == 1 and text.count("✗") == text.count("<summary>") - 1 > 0, text


@every_chapter
def test_diagrams_are_shown_and_valid_in_each_language(chapter):
    prose = "".join(text for path in chapter.notebooks for text in sources(path, "markdown"))
    assert chapter.diagrams
    for path in chapter.diagrams:
        assert f"](diagrams/{path.name})" in prose
        english, chinese = (edition_bytes(path, language) for language in ("en", "zh"))
        assert english != chinese
        for content in (english, chinese):
            assert ElementTree.fromstring(content).tag.endswith("svg")


class WithoutTexts(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.Constant("") if isinstance(node.value, str) else node

    def visit_JoinedStr(self, node):  # Chinese may name the values in another order.
        values = [self.visit(part) for part in node.values if not isinstance(part, ast.Constant)]
        return ast.JoinedStr(sorted(values, key=ast.dump))


@every_notebook
def test_the_chinese_code_differs_only_in_comments_and_texts(path):
    def form(source):
        return ast.dump(WithoutTexts().visit(ast.parse(re.sub(r"(?m)^%", "# ", source))))

    for english, chinese in zip(sources(path, "code"), sources(path, "code", "zh"), strict=True):
        assert form(english) == form(chinese), chinese


def test_each_exercise_has_a_task_an_answer_a_hint_and_both_tests():
    found = []
    for chapter in all_chapters():
        cells = {cell.id: cell for cell in nbformat.read(chapter.exercises, as_version=4).cells}
        names = [name.removesuffix("_check") for name in cells if name.endswith("_check")]
        assert len(names) >= 5
        assert any(name.startswith("mended_") for name in names)
        for name in names:
            visible, hidden = cells[f"{name}_check"].source.split("### BEGIN HIDDEN TESTS")
            assert f'check("{name}", {name})' in visible
            assert f'check("{name}", {name}, hidden=True)' in hidden
            assert f'hint("{name}")' in cells[f"{name}_hint"].source
            assert cells[name].metadata.nbgrader.solution
            assert cells[f"{name}_task"].metadata.nbgrader.locked
        found += names
    assert sorted(found) == sorted(built_in())


@every_chapter
def test_the_files_and_names_that_a_lesson_sends_its_reader_to_exist(chapter):
    package = chapter.lesson.parents[2] / "solutions"
    files = [path.as_posix() for path in package.rglob("*.py")]
    code = " ".join(path.read_text("utf-8") for path in package.rglob("*.py"))
    (text,) = (text for text in sources(chapter.lesson, "markdown") if "Read the reference" in text)
    spans = re.findall(r"`([\w./]+)[^`]*`", text.partition("## Recap")[0])
    named = [span for span in spans if span.endswith(".py")]
    names = {span.rpartition(".")[2] for span in spans if span not in named and "/" not in span}
    assert not [name for name in named if not any(file.endswith(f"/{name}") for file in files)]
    own = re.findall(r"(?:def|class) (\w+)", "\n".join(sources(chapter.lesson, "code")))
    assert names - {*own, *re.findall(r"\w+", code + " ".join(files))} == set()
