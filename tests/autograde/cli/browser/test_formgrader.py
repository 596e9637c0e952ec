"""A class graded by ``class grade``, seen in real formgrader and a real browser."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat import v4
from playwright.sync_api import expect

from autograde import workspace
from autograde.course import Course
from autograde.course.pages.report import class_report
from solutions.files import write_whole

CHAPTER, NOTEBOOK = "01_sums", "sums_exercises"
TRAP = '<img src="x" onerror="window.ran=1"><script>window.ran=1</script>'
SHOWS_TRAPS = f"""\
from IPython.display import HTML, SVG, Javascript, Markdown, display
trap = {TRAP!r}
def triple(x):
    display(HTML(trap), Markdown(trap), Javascript("window.ran=1"))
    display(SVG('<svg xmlns="http://www.w3.org/2000/svg" onload="top.ran=1"/>'))
    print(trap)
    raise ValueError(trap)
triple(1)"""


@pytest.fixture(scope="module")
def root(tiny_course, tmp_path_factory, run_module, edit, right):
    root = shutil.copytree(tiny_course, tmp_path_factory.mktemp("formgrader") / "course")
    name = f"{CHAPTER}/{NOTEBOOK}.ipynb"
    edit(root / "release" / name, to=root / "submitted/ann" / name, **right)
    path = root / "submitted/scripter" / name
    edit(root / "release" / name, to=path, double=right["double"], triple=SHOWS_TRAPS)
    notebook = nbformat.read(path, as_version=4)
    notebook.cells += [
        v4.new_markdown_cell(f"**My notes** {TRAP}\n\n<details><summary>More</summary></details>"),
        v4.new_markdown_cell('<link rel="stylesheet" href="mine.css">\n\n![mine](mine.png)'),
        v4.new_raw_cell(TRAP, metadata={"tags": [f'">{TRAP}']}),
    ]
    nbformat.write(notebook, path)
    run_module("autograde", "class", "grade", "1", "--jobs", "1", cwd=root)
    write_whole(root / f"reports/{CHAPTER}.html", class_report(Course(root), [CHAPTER]))
    return root


@pytest.fixture(scope="module")
def formgrader(root, serving, tmp_path_factory):
    """The address of formgrader, and the token that opens it."""
    home = tmp_path_factory.mktemp("jupyter")
    # Installing Loaderlab puts this file among the environment's settings.
    extension = Path(workspace.__file__).with_name("jupyter_server_config.json")
    write_whole(home / "config/jupyter_server_config.d/loaderlab.json", extension.read_bytes())
    # As on JupyterHub, it starts above the course, and before the course has its settings.
    write_whole(home / "config/nbgrader_config.py", f"c.CourseDirectory.root = {str(root)!r}")
    settings = (root / "nbgrader_config.py").rename(root / "later.py")
    with serving("jupyter_server", "--allow-root", cwd=root.parent, home=home) as server:
        settings.rename(root / "nbgrader_config.py")
        yield f"{server.url}formgrader", server.token


@pytest.mark.thorough
def test_formgrader_shows_the_marks_and_runs_no_students_script(root, formgrader, page):
    address, token = formgrader
    page.set_extra_http_headers({"Authorization": f"token {token}"})
    page.goto(f"{address}/manage_submissions/{CHAPTER}")
    for student, mark in (("ann", "2 / 2"), ("scripter", "1 / 2")):
        row = page.get_by_role("row").filter(has=page.get_by_text(student, exact=True))
        expect(row).to_contain_text(mark)
    page.goto(f"{address}/gradebook/{CHAPTER}/{NOTEBOOK}")
    expect(page.get_by_role("row").filter(has_text="2 / 2")).to_have_count(1)
    page.get_by_role("row").filter(has_text="1 / 2").get_by_text("Submission #").click()
    page.wait_for_url("**/submissions/**")
    for cell, mark in (("double_check", "1"), ("triple_check", "0")):
        expect(page.locator(f"input#{cell}")).to_have_attribute("placeholder", mark)
    expect(page.locator("strong", has_text="My notes")).to_be_visible()
    expect(page.locator("summary", has_text="More")).to_be_visible()
    assert page.evaluate("window.ran") is None

    # Its button for feedback writes our page, not nbgrader's.
    ours = root / f"feedback/ann/{CHAPTER}/{NOTEBOOK}.html"
    before, graded = ours.read_bytes(), page.url
    ours.unlink()
    page.goto(f"{address}/manage_submissions/{CHAPTER}")
    row = page.get_by_role("row").filter(has=page.get_by_text("ann", exact=True))
    row.locator(".generate-feedback a").click()
    expect(page.locator(".modal-title")).to_have_text("Success")
    assert ours.read_bytes() == before
    page.goto(graded)

    # The same page does run the script of a notebook that was not sanitised.
    name = f"scripter/{CHAPTER}/{NOTEBOOK}.ipynb"
    shutil.copy(root / "submitted" / name, root / "autograded" / name)
    page.reload()
    assert page.evaluate("window.ran") == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [(f"feedback/scripter/{CHAPTER}/{NOTEBOOK}.html", "1 / 2"), (f"reports/{CHAPTER}.html", "1.5")],
    ids=["feedback", "report"],
)
@pytest.mark.thorough
def test_our_pages_run_no_script_and_load_nothing(root, page, name, words):
    requests, complaints, papers = [], [], set()
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((root / name).as_uri())
    expect(page.locator("main")).to_contain_text(words)
    expect(page.locator("main")).to_contain_text(TRAP)
    assert (requests, complaints, page.evaluate("window.ran")) == ([page.url], [], None)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2

    # Should markup ever slip through, the page's policy still stops it.
    slipped = root / "slipped.html"
    slipped.write_bytes((root / name).read_bytes().replace(b"<main>", TRAP.encode()))
    page.goto(slipped.as_uri())
    assert page.evaluate("window.ran") is None and "Content Security Policy" in complaints[0]
