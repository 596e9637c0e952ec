"""A new student's way through chapter 1 in real JupyterLab, and their instructor's beside it."""

import getpass
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from playwright.sync_api import expect

from autograde import chapters
from autograde.notebooks import is_test

CHAPTERS = chapters.all_chapters()
TABLES = chapters.find_chapter(1)
NAME, LESSON, EXERCISES = TABLES.name, TABLES.lesson, TABLES.exercises
COUNT = sum(map(is_test, nbformat.read(EXERCISES, as_version=4).cells))
UNSHUFFLED = """\
def regression_loader(X, y, batch_size):
    rows = TensorDataset(torch.tensor(X).float(), torch.tensor(y).float())
    return DataLoader(rows, batch_size)"""


@pytest.fixture
def instructor(loaderlab, tmp_path, monkeypatch):
    """Runs `loaderlab class …` in a course whose first chapter is released."""
    shutil.copytree(LESSON.parent, tmp_path / "lessons" / NAME)  # The others only take time.
    monkeypatch.setattr(chapters, "LESSONS", tmp_path / "lessons")
    loaderlab("class", "init", tmp_path / "my-course")
    monkeypatch.chdir(tmp_path / "my-course")
    loaderlab("class", "release", "1")

    def run(*arguments):
        with ThreadPoolExecutor(1) as thread:  # Playwright's event loop holds this one.
            return thread.submit(loaderlab, "class", *arguments).result()

    return run


@pytest.fixture
def lab(serving, tmp_path):
    """`loaderlab start`, as a student who has been given the exchange's settings."""
    home = tmp_path / "home"
    (home / "config").mkdir(parents=True)
    (home / "config/nbgrader_config.py").write_text(
        f"c.Exchange.root = {str(tmp_path / 'my-course/exchange')!r}\n"
        "c.CourseDirectory.course_id = 'my-course'\n",
        encoding="utf-8",
    )
    # By default the cells out of view are drawn in idle moments, which a busy machine never has.
    settings = home / "config/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_bytes(b'{"windowingMode": "none"}')
    # Many people have a "python3" kernel of their own, which lacks our packages.
    stray = home / "data/kernels/python3/kernel.json"
    stray.parent.mkdir(parents=True)
    stray.write_text('{"argv": ["absent"], "display_name": "Stray"}', encoding="utf-8")
    with serving("autograde", "start", cwd=home, home=home) as server:
        yield server


@pytest.mark.skipif(sys.platform == "win32", reason="nbgrader has no exchange on Windows")
@pytest.mark.thorough
def test_from_the_first_page_to_the_feedback(instructor, lab, page, run_module, tmp_path):
    open_the_course(page, lab)
    read_the_glossary(page)
    use_the_terminal(page)
    run_the_lesson(page)
    notebook = follow_link(page, f"{COUNT} exercises", EXERCISES)
    answer_wrongly_and_mend(page, notebook)
    validate(page, notebook)
    follow_the_progress(page)
    submit(page)

    assert "1 new" in instructor("collect", "1")
    graded = instructor("grade", "1", "--jobs", "1")
    assert re.search(rf"{re.escape(getpass.getuser())} +graded +1 / {COUNT}", graded)
    assert f"nbgrader release_feedback {NAME}" in graded
    run_module("nbgrader", "release_feedback", NAME, cwd=tmp_path / "my-course")

    feedback = open_the_feedback(page)
    expect(feedback.locator("#total")).to_have_text(f"1 / {COUNT}")
    rows = feedback.locator("#summary tr")
    expect(rows.filter(has_text="regression_loader")).to_contain_text("Passed")
    expect(rows.filter(has_text="Not attempted")).to_have_count(COUNT - 1)
    expect(feedback.locator("main")).to_contain_text("DataLoader(rows, batch_size, shuffle=True)")


def open_the_course(page, lab):
    page.goto(lab.opening)
    expect(page.get_by_role("heading", name="How to work")).to_be_visible()
    expect(page.get_by_role("link", name="exercises")).to_have_count(len(CHAPTERS))
    expect(page.get_by_text(re.compile(r"^0 of \d+ exercises passed"))).to_be_visible()
    expect(page).to_have_title(re.compile("Loaderlab"))
    files = page.locator(".jp-DirListing-itemText")
    folders = (chapter.name for chapter in CHAPTERS)
    pages = ["00_start_here.ipynb", "cheat_sheet.md", "glossary.md", "recipes.md"]
    expect(files).to_have_text([*folders, *pages])


def read_the_glossary(page):
    page.locator(".jp-DirListing-item", has_text="glossary.md").dblclick()
    expect(page.locator(".jp-MarkdownViewer table").first).to_be_visible()


def use_the_terminal(page):
    """The server has no TTY here. The terminal is drawn on a canvas, so a file gives the answer."""
    page.locator(".lm-MenuBar").get_by_text("File", exact=True).click()
    page.locator(".lm-Menu").get_by_text("New", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Terminal", exact=True).click()
    expect(page.locator(".xterm-helper-textarea")).to_be_focused()
    page.keyboard.type("loaderlab --help && touch found.txt\n")
    expect(page.locator(".jp-DirListing-item", has_text="found.txt")).to_be_visible()


def run_the_lesson(page):
    lesson = follow_link(page, "Chapter 1", LESSON)
    diagram = lesson.locator('.jp-MarkdownOutput img[src*=".svg"]').first
    page.wait_for_function("image => image.naturalWidth > 0", arg=diagram.element_handle())
    choice = lesson.locator(".jp-MarkdownOutput details").first
    expect(choice.locator("p").first).to_be_hidden()
    choice.locator("summary").click()
    expect(choice.locator("p").first).to_be_visible()
    folded = lesson.locator(".jp-InputPlaceholder").first
    expect(folded).to_contain_text("# ")
    choose(page, "Run", "Run All Cells")
    cells = nbformat.read(LESSON, as_version=4).cells
    last = sum(cell.cell_type == "code" for cell in cells)
    error = lesson.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
    expect(
        lesson.locator(".jp-InputPrompt", has_text=f"[{last}]:").or_(error).first
    ).to_be_attached()
    assert error.all_inner_texts() == []
    expect(lesson.locator(".jp-OutputArea img").first).to_be_attached()
    # By now they would have come.
    assert page.get_by_text("Jupyter news").count() == 0
    assert page.get_by_text("Create Assignment").count() == 0


def answer_wrongly_and_mend(page, notebook):
    imports = cell_with(notebook, "import autograde")
    answer = cell_with(notebook, "def regression_loader")
    hint = cell_with(notebook, 'hint("regression_loader")')
    check = cell_with(notebook, 'check("regression_loader"')
    run(page, imports)
    run(page, answer, replacing=UNSHUFFLED)
    report = run(page, check)
    expect(report).to_contain_text("regression_loader: not right yet")
    expect(report).to_contain_text("come in their original order every epoch")
    expect(report).to_contain_text(re.compile(r"Mark: 0\.\d+ of 1"))

    expect(run(page, hint, replacing='autograde.hint("regression_loader")')).to_contain_text(
        re.compile(r"Hint 1 of \d\. \S")
    )

    run(page, answer, replacing=UNSHUFFLED.removesuffix(")") + ", shuffle=True)")
    expect(run(page, check)).to_contain_text('autograde.solution("regression_loader")')
    # The comment stays, because the cell is found by it.
    code = '# hint("regression_loader")\nautograde.solution("regression_loader")'
    shown = run(page, hint, replacing=code)
    expect(shown.locator("pre code")).to_contain_text("def regression_loader(")


def validate(page, notebook):
    notebook.get_by_role("button", name="Validate").click()  # It saves first.
    results = page.locator(".jp-Dialog")
    expect(results).to_contain_text("Validation Results")
    expect(results).to_contain_text("table_to_tensors: not attempted")
    expect(results.get_by_text("The following cell failed")).to_have_count(COUNT - 1)
    expect(results).not_to_contain_text("regression_loader")
    results.get_by_role("button", name="Ok").click()


def follow_the_progress(page):
    page.get_by_role("tab", name="00_start_here.ipynb").click()
    first = page.get_by_role("tabpanel", name="00_start_here.ipynb")
    shown = run(page, cell_with(first, "autograde.progress()"))
    expect(shown).to_contain_text(f"1/{COUNT}")
    shown.get_by_role("link", name="table_to_tensors").click()
    notebook = page.get_by_role("tabpanel", name=EXERCISES.name)
    expect(notebook.get_by_role("heading", name=re.compile(r"^1\. "))).to_be_in_viewport()


def submit(page):
    choose(page, "Nbgrader", "Assignment List")
    page.locator("#fetched_assignments_list").get_by_role("button", name="Submit").click()
    expect(page.locator("#submitted_assignments_list")).to_contain_text(NAME)


def open_the_feedback(page):
    submitted = page.locator("#submitted_assignments_list")
    page.locator("#refresh_assignments_list").click()
    expect(submitted).to_contain_text("feedback available to fetch")
    submitted.get_by_role("button", name="Fetch Feedback").click()
    submitted.get_by_text("view feedback").click()
    name = EXERCISES.with_suffix(".html").name
    page.locator(".jp-DirListing-item", has_text=name).dblclick()
    return page.get_by_role("tabpanel", name=name).frame_locator("iframe")


def follow_link(page, words, path):
    """From the first page, open a notebook and wait for its kernel."""
    page.get_by_role("tab", name="00_start_here.ipynb").click()
    page.get_by_role("link", name=words).first.click()
    expect(page.get_by_role("tab", name=path.name)).to_be_visible()
    status = page.locator("#jp-main-statusbar")
    expect(status).to_contain_text(path.name)
    notebook = page.get_by_role("tabpanel", name=path.name)
    expect(notebook.locator('.jp-Notebook-ExecutionIndicator[data-status="idle"]')).to_be_visible()
    expect(status).to_contain_text("Python 3 (ipykernel) | Idle")
    return notebook


def choose(page, menu, item):
    page.locator(".lm-MenuBar").get_by_text(menu, exact=True).click()
    page.locator(".lm-Menu").get_by_text(item, exact=True).click()


def cell_with(notebook, code):
    return notebook.locator(".jp-CodeCell", has_text=code).first


def run(page, cell, *, replacing=None):
    """Run a cell, after typing over its code, and give its output."""
    active = re.compile("jp-mod-active")
    cell.locator(".cm-content").click()
    expect(cell).to_have_class(active)
    if replacing:
        expect(cell.locator(".cm-content")).to_be_focused()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(replacing)  # Key by key, the editor may add indents.
    page.keyboard.press("Shift+Enter")
    expect(cell).not_to_have_class(active)
    return cell.locator(".jp-OutputArea")
