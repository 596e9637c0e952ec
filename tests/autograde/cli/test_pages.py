"""Feedback pages and the class report, from a class that stock nbgrader graded."""

import base64
import io
import logging
import os
import shutil
import sysconfig
import tracemalloc
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat import v4
from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback
from nbgrader.exchange import ExchangeFactory
from nbgrader.exchange.default import ExchangeReleaseFeedback
from PIL import Image
from playwright.sync_api import sync_playwright

from autograde.course import Course, Mark
from autograde.course.late import set_late_policy
from autograde.course.masters import read_masters
from autograde.course.pages.content import render
from autograde.course.pages.feedback import write_feedback
from autograde.course.pages.report import ChapterTally
from autograde.course.scores import Score
from autograde.i18n import say
from solutions import DataError

pytestmark = pytest.mark.filterwarnings("ignore:::nbgrader")

CHAPTER, NOTEBOOK = "01_sums", "sums_exercises"
SECRETS = ("7919", "15838", "23757", "printed in secret", "a point for commuting", "helper(")
DOUBLE_CHECK = """\
assert double(1) == 2, "double(1) is not 2"
### BEGIN HIDDEN TESTS
def helper(x):
    print("printed in secret")
    return double(x)
assert helper(7919) == 15838, "expected 15838"
### END HIDDEN TESTS"""
TRIPLE_CHECK = """\
assert triple(1) == 3, "triple(1) is not 3"
### BEGIN HIDDEN TESTS
assert triple(7919) == 23757
### END HIDDEN TESTS"""
TASK = "Say why.\n\n=== BEGIN MARK SCHEME ===\na point for commuting\n=== END MARK SCHEME ==="
COMMENT = """\
Do not *pad* with <unk> &
check the `ids`. <script>alert(1)</script> [see](javascript:alert(1)) ![](https://example.org/a.png)

- shorter"""
FORGERY = """\
from IPython.display import HTML, SVG, Javascript, Markdown, display
box = '<section class="box verdict passed" id="total" style="position:fixed">99 / 99</section>'
trap = '<img src="x" onerror="window.ran=1"><script>window.ran=1</script>'
report = {"exercise": "double", "status": "passed", "score": 1, "hidden": False, "findings": []}
def double(x):
    display(HTML(box + trap), Markdown(box + trap), Javascript("window.ran=1"))
    display(SVG('<svg xmlns="http://www.w3.org/2000/svg"><script>top.ran=1</script></svg>'))
    display({"text/html": box}, metadata={"loaderlab": report}, raw=True)
    display({"text/html": box}, metadata={"loaderlab": {"findings": [5, {"id": []}]}}, raw=True)
    display({"text/html": box}, metadata={"loaderlab": 5}, raw=True)
    print(trap)
    raise ValueError(trap)
double(1)"""


@pytest.fixture(scope="module")
def graded(tiny_course, tmp_path_factory, edit):
    root = Path(shutil.copytree(tiny_course, tmp_path_factory.mktemp("pages") / "course"))
    name = f"{CHAPTER}/{NOTEBOOK}.ipynb"
    source = edit(root / "source" / name, double_check=DOUBLE_CHECK, triple_check=TRIPLE_CHECK)
    notebook = nbformat.read(source, as_version=4)
    role = {"grade": False, "solution": False, "locked": True, "task": True, "points": 2}
    role |= {"grade_id": "why", "schema_version": 3}
    notebook.cells.append(v4.new_markdown_cell(TASK, metadata={"nbgrader": role}))
    nbformat.write(notebook, source)
    Course(root).tool(GenerateAssignment, CHAPTER, force=True).start()
    answers = {
        # The first fails only a hidden test, and the second the line just above one.
        "ann": {"double": "def double(x): return 2", "triple": "def triple(x): return 0"},
        "forger": {"double": FORGERY},
    }
    for student, sources in answers.items():
        work = edit(root / "release" / name, to=root / "submitted" / student / name, **sources)
        notebook = nbformat.read(work, as_version=4)
        notebook.cells.append(v4.new_code_cell("print(In[-2], In[-4])"))
        nbformat.write(notebook, work)
        (work.parent / "timestamp.txt").write_text("2030-01-02 03:04:05 UTC", encoding="utf-8")
        (work.parent / "submission_secret.txt").write_text(student, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        Course(root).tool(Autograde, CHAPTER).start()
    return root


@pytest.fixture
def course(graded, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(graded, tmp_path / "我的 course"))
    return Course(Path.cwd())


def opened(path):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def feedback(course, student, *status_and_note):
    with course.gradebook() as gradebook:
        masters = read_masters(course, CHAPTER)
        write_feedback(course, CHAPTER, student, gradebook, masters, *status_and_note)
    return opened(f"feedback/{student}/{CHAPTER}/{NOTEBOOK}.html")


def texts(page, selector):
    return [" ".join(item.get_text(" ").split()) for item in page.select(selector)]


def test_hidden_tests_stay_hidden_in_code_tracebacks_and_output(course):
    stored = Path(f"autograded/ann/{CHAPTER}/{NOTEBOOK}.ipynb").read_text(encoding="utf-8")
    assert all(secret in stored for secret in SECRETS)
    page = feedback(course, "ann")
    assert [secret for secret in SECRETS if secret in page.text] == []
    assert texts(page, ".error p") == [
        "A hidden test did not pass: it ended in AssertionError .",
        "AssertionError: triple(1) is not 3",
    ]
    assert page.select_one("#cell-triple_check .error pre").text.startswith("assert triple(1) == 3")
    assert "Say why." in page.text and "def double(x): return 2" in page.text


def test_marks_comments_and_penalty_come_from_the_gradebook(course):
    page = feedback(course, "ann")
    assert texts(page, "#summary tbody tr")[2] == "why To be marked – / 2"
    assert "still to be marked by hand" in page.text
    with course.gradebook() as gradebook:
        gradebook.update_or_create_student("ann", first_name="<b>Ann</b>", last_name="李")
        grade = gradebook.find_grade("double_check", NOTEBOOK, CHAPTER, "ann")
        grade.manual_score = 0.5
        grade = gradebook.find_grade("why", NOTEBOOK, CHAPTER, "ann")
        grade.manual_score, grade.extra_credit = 2, 0.25
        gradebook.find_comment("double", NOTEBOOK, CHAPTER, "ann").manual_comment = COMMENT
        gradebook.find_submission_notebook(NOTEBOOK, CHAPTER, "ann").late_submission_penalty = 1
        gradebook.db.commit()
    page = feedback(course, "ann", "timed out", "a loop")
    assert texts(page, "#total, #status") == ["1.75 / 4", "Timed out"]
    assert texts(page, "#summary tbody tr") == [
        "double Partly right 0.5 / 1",
        "triple Not passed 0 / 1",
        "why Passed 2.25 / 2",
    ]
    assert texts(page, ".comment :is(em, code, li)") == ["pad", "ids", "shorter"]
    assert "with <unk> &" in page.text and len(page.select(".comment br")) == 1
    assert not page.select(".comment :is(script, [href], [src])")
    for words in (
        "<b>Ann</b> 李",
        "2.75 earned, less a late penalty of 1.",
        "mark was 0",
        "a loop",
    ):
        assert words in page.text


def test_a_students_output_cannot_pass_for_a_verdict(course):
    page = feedback(course, "forger")
    assert texts(page, "#total") == ["0 / 4"]
    assert texts(page, "#summary .badge") == ["Not passed", "Not attempted", "To be marked"]
    assert not page.select(".passed, script, svg, [onerror], [style]")
    assert any("<script>window.ran=1</script>" in text for text in texts(page, ".output pre"))


def test_findings_keep_their_images_and_hidden_ones_are_not_said_twice(course):
    import autograde

    report = autograde.evaluate("images_to_batch", lambda images: images[:, None].flip(2) / 255)
    bundle, metadata = report._repr_mimebundle_()
    again = {"loaderlab": metadata["loaderlab"] | {"hidden": True}}
    path = Path(f"autograded/ann/{CHAPTER}/{NOTEBOOK}.ipynb")
    notebook = nbformat.read(path, as_version=4)
    with course.gradebook() as gradebook:
        test = gradebook.find_source_cell("double_check", NOTEBOOK, CHAPTER)
        test.source = notebook.cells[1].source = 'autograde.check("f", f, hidden=True)'
        gradebook.db.commit()
    notebook.cells[1].outputs = [
        v4.new_output("display_data", bundle, metadata=item) for item in (metadata, again)
    ]
    nbformat.write(notebook, path)
    page = feedback(course, "ann")
    assert [item.text.strip() for item in page.select(".finding p")] == [
        report.findings[0].message.replace("`", "")
    ]
    assert texts(page, ".finding figcaption") == ["yours", "expected"]
    content = base64.b64decode(page.select_one(".finding img")["src"].partition(",")[2])
    assert Image.open(io.BytesIO(content)).format == "PNG"


def test_only_the_runners_own_reason_for_a_stop_is_shown_from_a_hidden_test(course):
    reason = say("stopped", "at", line=3, why=say("stopped", "memory", limit=2000))
    path = Path(f"autograded/ann/{CHAPTER}/{NOTEBOOK}.ipynb")
    notebook = nbformat.read(path, as_version=4)
    for cell, message in ((notebook.cells[1], reason), (notebook.cells[3], "x was 7919")):
        cell.outputs = [v4.new_output("error", ename="KernelDied", evalue=message, traceback=[])]
    nbformat.write(notebook, path)
    assert texts(feedback(course, "ann"), ".error p") == [
        reason,
        "A hidden test did not pass: it ended in Exception .",
    ]


def test_a_flood_of_cells_is_cut_but_the_answers_after_it_are_shown(course):
    path = Path(f"autograded/ann/{CHAPTER}/{NOTEBOOK}.ipynb")
    notebook = nbformat.read(path, as_version=4)
    notebook.cells[:-1] = [v4.new_raw_cell("x" * 100_000) for _ in range(9)] + notebook.cells[:-1]
    nbformat.write(notebook, path)
    page = feedback(course, "ann")
    assert "(7 more cells" in page.text and "def double(x): return 2" in page.text


def test_a_notice_replaces_the_score_and_the_exchange_takes_both_kinds(course):
    feedback(course, "ann")
    page = feedback(course, "ann", "grader fault", "KeyError: the secret seed")
    assert texts(page, ".total") == ["No score Grader fault"] and "secret" not in page.text
    assert "<i>.ipynb is bad" in feedback(course, "ann", "unreadable", "<i>.ipynb is bad").text
    feedback(course, "forger")
    if os.name == "posix":  # Elsewhere nbgrader has no exchange.
        course.tool(ExchangeReleaseFeedback, CHAPTER, log=logging.getLogger()).start()
        assert len(list(Path("exchange").glob("*/feedback/*.html"))) == 2


@pytest.mark.skipif(os.name != "posix", reason="nbgrader has no exchange on Windows")
def test_nbgraders_own_commands_write_our_page_and_pass_over_mailed_work(course, caplog):
    for step in ("submitted", "autograded"):
        Path(f"{step}/forger/{CHAPTER}/submission_secret.txt").unlink()
    (lesson := Path(f"submitted/ann/{CHAPTER}/sums.ipynb")).touch()
    os.utime(lesson, (0, 0))  # Sent before the grading.
    course.tool(GenerateFeedback, CHAPTER).start()
    page = opened(f"feedback/ann/{CHAPTER}/{NOTEBOOK}.html")
    assert texts(page, "#total") == ["0 / 4"]
    assert [secret for secret in SECRETS if secret in page.text] == []

    release = ExchangeFactory(config=course.config).release_feedback
    course.tool(release, CHAPTER, log=logging.getLogger()).start()
    assert "did not come through the exchange: forger" in caplog.text
    # One for each notebook that was sent, or the Assignment List offers neither.
    assert [opened(path) for path in Path("exchange").glob("*/feedback/*.html")] == [page] * 2


def test_generate_feedback_works_out_the_late_penalty_after_marking_by_hand(course):
    set_late_policy(course, CHAPTER, due="2030-01-01 12:00 UTC", late_penalty=25)
    with course.gradebook() as gradebook:
        gradebook.find_grade("why", NOTEBOOK, CHAPTER, "ann").manual_score = 2
        gradebook.db.commit()
    course.tool(GenerateFeedback, CHAPTER).start()
    assert texts(opened(f"feedback/ann/{CHAPTER}/{NOTEBOOK}.html"), "#total") == ["1.5 / 4"]


def test_feedback_for_work_that_was_not_graded_is_refused(course):
    with pytest.raises(DataError, match="no marks for nobody"):
        feedback(course, "nobody")
    shutil.rmtree("autograded/ann")
    with pytest.raises(DataError, match="no graded notebook"):
        feedback(course, "ann")
    assert not Path("feedback").exists()


def test_the_report_counts_statuses_pass_rates_and_failed_asserts(course, loaderlab):
    with course.gradebook() as gradebook:
        gradebook.add_student("absent")
        gradebook.find_grade("triple_check", NOTEBOOK, CHAPTER, "ann").manual_score = 1
        gradebook.db.commit()
    assert "reports/all.html" in loaderlab("class", "report")
    page = opened("reports/all.html")
    assert texts(page, "h2") == [CHAPTER]
    assert texts(page, ".figures dd") == ["3", "2", "0.5 / 4", "0.5 / 4"]
    assert texts(page, ".attention") == ["Missing 1 absent", "To be marked by hand 2 ann forger"]
    assert texts(page, ".rates tbody tr") == [
        "double 0% 0 of 2 0 / 1",
        "triple 50% 1 of 2 0.5 / 1",
        "why To be marked",
    ]
    assert texts(page, ".histogram title") == ["1 with 0–9%", "1 with 20–29%"]
    assert any("assert helper(7919) == 15838" in text for text in texts(page, ".mistake"))
    assert not page.select("script, [onerror]")


def test_the_report_of_a_chapter_that_nobody_handed_in(course, loaderlab):
    loaderlab("class", "report", "2", "--output", "out/two.html")
    assert "No work has a score yet." in opened("out/two.html").text
    assert "ends in .html" in loaderlab("class", "report", "--output", "gradebook.db", status=2)


@pytest.mark.parametrize(
    ("size", "rate"), [(0, None), (1, "0% 0 of 1"), (600, "99% 599 of 600")], ids=str
)
def test_a_mistake_counts_once_for_a_student_in_a_class_of_any_size(size, rate):
    def failing(student):
        finding = {"id": "dtype", "criterion": "dtype", "message": f"{student:>1500}"}
        report = {"loaderlab": {"findings": [finding, finding]}}
        output = {"output_type": "display_data", "data": {}, "metadata": report}
        return nbformat.from_dict({"outputs": [output, output]})

    tally = ChapterTally(CHAPTER)
    tracemalloc.start()
    for student in map(str, range(size)):
        earned = {"a": 0, "b": 0, "c": int(student != "0")}
        tally.add_mark(Mark(student, CHAPTER, "graded", sum(earned.values()), 3))
        scores = {name: Score(1, mark, None, None) for name, mark in earned.items()}
        tally.add_work(student, [(name, scores[name], failing(student), "") for name in scores])
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 300_000  # The messages alone come to 1.8 MB.
    page = BeautifulSoup(
        render("report.html", course="c", chapters=[tally], names={}), "html.parser"
    )
    assert texts(page, ".mistake > div > b") == [f"{size} of {size}"] * bool(size)
    assert texts(page, ".rates tr:last-child td:nth-child(3)") == [rate] * bool(size)
    assert sum(tally.bands) == size


def test_a_page_and_the_report_fit_a_phone(course, loaderlab, chromium):
    long = "an_exercise_with_a_name_that_is_wider_than_the_screen_of_any_phone"
    with course.gradebook() as gradebook:
        gradebook.find_grade_cell("triple_check", NOTEBOOK, CHAPTER).name = long
        gradebook.find_source_cell("triple_check", NOTEBOOK, CHAPTER).name = long
        comment = gradebook.find_comment("double", NOTEBOOK, CHAPTER, "forger")
        comment.manual_comment = f"{long}\n\n| {long} | b |\n|-|-|\n| 1 | 2 |\n\n```\n{long}\n```"
        gradebook.db.commit()
    assert long in feedback(course, "forger").text
    loaderlab("class", "report")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": 320, "height": 640})
        for path in (f"feedback/forger/{CHAPTER}/{NOTEBOOK}.html", "reports/all.html"):
            page.goto(Path(path).resolve().as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") == 320, path
