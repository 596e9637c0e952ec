"""Build the whole web edition with its command, and read it in Chromium from file://.

The first test runs the notebooks that the everyday tests leave out. So, after those, the build
finds every lesson's outputs in the cache. Otherwise it runs the rest itself.
"""

import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from autograde.chapters import all_chapters
from autograde.i18n import LANGUAGES
from autograde.notebooks import read_notebook

pytestmark = pytest.mark.thorough
ROOT = Path(__file__).parents[2]
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 740}
every_language = pytest.mark.parametrize("language", LANGUAGES)


@pytest.mark.parametrize(
    ("path", "language"),
    [
        pytest.param(path, language, id=f"{path.stem}-{language}")
        for chapter in all_chapters()
        for path in filter(None, (chapter.lesson, chapter.further))
        for language in LANGUAGES
        if (path, language) != (chapter.lesson, "en")
    ],
)
def test_lesson_runs_offline_without_errors_or_warnings(path, language, check_lesson):
    check_lesson(path, language)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    command = [sys.executable, ROOT / "tools" / "build_book.py", folder]
    return folder, subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(built):
    assert (built[0] / "index.html").is_file(), built[1].stderr
    return built[0]


@cache
def parsed(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def page_of(notebook):
    return f"{notebook.parent.name}/{notebook.stem}.html"


@pytest.fixture(scope="module")
def tab(chromium, site):
    """An offline page, and a list of its errors and of its requests that leave the site."""
    problems, allowed = [], (f"{site.as_uri()}/", "data:")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        expect.set_options(timeout=60_000)
        page = browser.new_page(offline=True)
        page.set_default_timeout(120_000)
        page.on("request", lambda it: it.url.startswith(allowed) or problems.append(it.url))
        page.on("console", lambda it: it.type == "error" and problems.append((page.url, it.text)))
        page.on("pageerror", lambda error: problems.append((page.url, error.message)))
        yield page, problems


@pytest.fixture
def page(tab):
    page, problems = tab
    problems.clear()
    page.set_viewport_size(DESKTOP)
    yield page
    assert problems == []


def test_the_build_has_no_warnings(built):
    assert (built[1].stderr, built[1].returncode) == ("", 0)


def test_every_link_and_image_leads_somewhere(site):
    dead = set()
    anchors = cache(lambda path: {element["id"] for element in parsed(path).select("[id]")})
    for path in site.rglob("*.html"):
        for element in parsed(path).select("a[href], link[href], [src]"):
            address = urlsplit(element.get("href") or element["src"])
            if address.scheme == "data" or (address.scheme and element.name == "a"):
                continue
            target = (path.parent / (unquote(address.path) or path.name)).resolve()
            is_there = not address.netloc and target.is_relative_to(site) and target.is_file()
            if not is_there or (
                address.fragment and unquote(address.fragment) not in anchors(target)
            ):
                dead.add((path.name, address.geturl()))
    assert not dead


def test_no_file_names_a_folder_of_this_machine(site):
    folders = {ROOT, Path(sys.prefix), Path(sys.base_prefix, "lib"), Path.home()}
    names = [re.escape(f"{folder}/") for folder in folders]
    pattern = "|".join([*names, re.escape(tempfile.gettempdir()) + "/(?:tmp|pytest|ipykernel)"])
    for path in (*site.rglob("*.html"), *site.rglob("*.js")):
        text = re.sub(r"base64,[\w+/=]+", "", path.read_text("utf-8"))
        assert not re.findall(rf"(?<!\w)(?:{pattern}).{{0,40}}", text), path


@every_language
def test_lessons_have_their_figures_and_no_raw_markdown(site, language):
    for path in (path for chapter in all_chapters() for path in chapter.notebooks):
        article = parsed(site / language / page_of(path)).article
        assert bool(article.select(".cell_output img")) != path.stem.endswith("_exercises"), path
        texts = (text for text in article.strings if not text.find_parent(["code", "pre"]))
        assert not [text for text in texts if re.search(r"\*\*|`|\]\(", text)], path
        assert bool(re.search("[一-龥]", article.h1.text)) == (language == "zh")


@every_language
def test_no_model_answer_or_hidden_test_is_published(site, language):
    assert not [path for path in site.rglob("*") if {".ipynb", ".doctree"} & {*path.suffixes}]
    for chapter in all_chapters():
        text = parsed(site / language / page_of(chapter.exercises)).article.text
        source = "\n".join(cell.source for cell in read_notebook(chapter.exercises).cells)
        answers = re.findall("### BEGIN SOLUTION\n(.*?)### END SOLUTION", source, re.S)
        given = re.sub("### BEGIN SOLUTION.*?### END SOLUTION", "", source, flags=re.S)
        lines = {line.split("#")[0].strip() for answer in answers for line in answer.splitlines()}
        assert not [line for line in lines if line in text and line not in given], chapter
        assert text.count("raise NotImplementedError()") >= len(answers) >= 5
        assert "hidden=True" not in text


def test_the_reference_has_the_docstrings(site):
    load = parsed(site / "en/api/solutions.tabular.html").find(id="solutions.tabular.load")
    assert "Return type" not in load.parent.text
    assert "standardize" in [name.text for name in load.parent.select(".field-list li strong")]


def test_every_page_fits_a_desktop_and_a_phone_in_both_themes(site, page):
    look = """() => ({
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        broken: [...document.images].filter(image => !image.naturalWidth).map(image => image.src),
        hasLightText: getComputedStyle(document.body).color.match(/\\d+/)[0] > 128,
    })"""
    wrong = []
    # The theme moves nothing, so each page is seen at both widths and in both themes in two looks.
    sizes = [DESKTOP, PHONE]
    for path in sorted(site.rglob("*.html")):
        sizes.reverse()
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        for size, theme in zip(sizes, ("light", "dark"), strict=True):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=theme)
            seen = page.evaluate(look)
            if seen != {"overflow": 0, "broken": [], "hasLightText": theme == "dark"}:
                wrong.append((path.relative_to(site), size["width"], theme, seen))
    assert not wrong


@every_language
def test_a_prediction_reveals_its_answer_and_a_slider_works(site, page, language):
    page.goto((site / language / "07_speed/speed.html").as_uri())
    choices = page.locator(".choices").first
    expect(choices.get_by_text("✓")).to_be_hidden()
    choices.locator(".right summary").click()
    expect(choices.get_by_text("✓")).to_be_visible()
    expect(choices.get_by_text("✗").first).to_be_hidden()

    panel = page.locator("[oninput]")
    before = panel.locator("svg:visible").inner_html()
    panel.get_by_role("slider").first.press("ArrowRight")
    assert panel.locator("svg:visible").inner_html() != before


@pytest.mark.parametrize(
    ("language", "query", "found"),
    [
        ("en", "broadcasting", "00_basics/basics.html"),
        ("en", "read_table", "api/solutions.tabular.html"),
        ("zh", "张量", "00_basics/basics.html"),
        ("zh", "数据泄漏", "01_tabular/tabular.html"),
        ("zh", "如何处理缺失值", "01_tabular/tabular.html"),
        ("zh", "ImageFolder类别", "04_image_folder/image_folder.html"),
        ("zh", "饕餮麒麟", None),
    ],
)
def test_search(site, page, language, query, found):
    page.goto((site / language / "index.html").as_uri())
    page.locator(".sidebar-search").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator(".search-summary")).to_contain_text(re.compile(r"\S"))
    results = page.locator("ul.search a").evaluate_all("all => all.map(it => it.href)")
    assert any(found in result for result in results) if found else not results


@pytest.mark.parametrize(("language", "size"), [("en", DESKTOP), ("zh", PHONE)])
def test_slides_advance_through_all_of_a_lesson(site, page, language, size):
    to_the_end = """() => {
        const shown = new Set(), cells = [...document.querySelectorAll('.cell, .choices, h2')];
        for (let n = 0; n < 200 && shown.size < cells.length; n++) {
            cells.filter(cell => cell.checkVisibility()).forEach(cell => shown.add(cell));
            document.getElementById('slide-next').click();
        }
        return cells.length - shown.size;
    }"""
    page.set_viewport_size(size)
    page.goto((site / language / "00_basics/basics.html").as_uri())
    page.locator("#show-slides").click()
    expect(page.locator("#slide-number")).to_have_text(re.compile(r"^1 / \d\d"))
    expect(page.locator("article h1")).to_be_in_viewport()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#slide-number")).to_have_text(re.compile("^2 /"))
    expect(page.locator("article h1")).to_be_hidden()
    for chapter in all_chapters():
        page.goto((site / language / page_of(chapter.lesson)).as_uri() + "?slides")
        assert page.evaluate(to_the_end) == 0


@every_language
def test_a_pasted_error_finds_its_cause(site, page, language):
    page.goto((site / language / "errors.html").as_uri())
    pasted = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x784 and 128x10)"
    page.locator("#error-filter").fill(pasted)
    expect(page.locator("#error-matches .mistake").first).to_contain_text("nn.Linear(9, 1)")


@every_language
@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_cheat_sheet_prints_on_one_page(site, page, language, paper):
    page.goto((site / language / "cheat_sheet.html").as_uri())
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
