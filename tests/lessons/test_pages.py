"""The web edition's parts, without Sphinx or a browser. test_book.py builds the whole."""

import re

import nbformat
import pytest
from nbformat import v4
from PIL import Image

from autograde.chapters import LESSONS, find_chapter
from autograde.editions import edition_bytes
from tools import build_book
from tools.book import execution
from tools.book.mistakes import EXAMPLES, error_index, mistakes


def test_each_mistake_raises_an_error_that_gets_its_cause():
    causes = [cause for cause, codes in EXAMPLES.items() for _ in codes]
    pairs = zip(causes, mistakes(), strict=True)
    assert [(cause, found) for cause, found in pairs if found.cause != cause] == []


@pytest.mark.parametrize(("language", "remedy"), [("en", "convert them"), ("zh", "转换")])
def test_the_error_index_puts_a_cause_beside_the_real_message(language, remedy):
    (entry,) = re.findall("<samp>RuntimeError: mat1 and mat2 must have.*", error_index(language))
    assert remedy in entry and "tensor.double()" in entry


def test_the_cheat_sheet_runs_and_gives_what_it_says(tmp_path, monkeypatch):
    english, chinese = (
        re.findall(
            "```python(.*?)```", edition_bytes(LESSONS / "cheat_sheet.md", it).decode(), re.S
        )
        for it in ("en", "zh")
    )
    assert english == chinese
    monkeypatch.chdir(tmp_path)
    Image.new("L", (30, 20), 255).save("cat.jpg")
    exec("\n".join(english), names := {"print": lambda report: names.update(report=report)})

    assert names["features"].mean(0).abs().max() < 1e-5
    assert names["pixels"].shape == (3, 224, 224) and names["pixels"].mean() == pytest.approx(1)
    assert (names["ids"] != names["pad"]).long().tolist() == [[1, 1], [1, 0]]
    assert names["model"].weight.grad is not None and names["report"].passed


def test_a_lesson_runs_again_only_when_its_outputs_could_change(tmp_path, monkeypatch):
    runs = []

    def execute(notebook, *_):
        runs.append(notebook.cells[1].source)
        notebook.cells[1].outputs = [v4.new_output("stream", text=f"run {len(runs)}")]

    def shown(prose, code):
        cells = [v4.new_markdown_cell(prose), v4.new_code_cell(code)]
        nbformat.write(v4.new_notebook(cells=cells), tmp_path / "lesson.ipynb")
        execution._packages_digest.cache_clear()
        above, below = execution.with_outputs(tmp_path / "lesson.ipynb", "en").cells
        return above.source, below.outputs[0].text

    monkeypatch.setattr(execution, "execute", execute)
    monkeypatch.setattr(execution, "ROOT", tmp_path)
    monkeypatch.setattr(execution, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(execution.metadata, "distributions", list)
    try:
        assert shown("One.", "1") == ("One.", "run 1")
        assert shown("Two.", "1") == ("Two.", "run 1")
        assert shown("Two.", "2") == ("Two.", "run 2")
        (tmp_path / "solutions").mkdir()
        (tmp_path / "solutions" / "tabular.py").write_text("changed")
        assert shown("Two.", "2") == ("Two.", "run 3")
    finally:
        execution._packages_digest.cache_clear()


@pytest.mark.parametrize("mine", ["en/notes.txt", "index.html"])
def test_a_folder_with_other_pages_is_left_alone(mine, tmp_path):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    with pytest.raises(build_book.DataError, match="is not from an earlier build"):
        build_book.build(tmp_path, ["en"], [find_chapter(0)])
    assert (tmp_path / mine).read_text() == "mine"
