"""The Chinese edition and the last release's notebooks, mostly on the real first chapter."""

import contextlib
import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest

from autograde import Finding, Report, chapters
from autograde.course import Course, marks
from autograde.course.grading.autograder import find_notebooks
from autograde.course.masters import Master, named_cells
from autograde.course.pages.copying import Leads, find_leads
from autograde.course.repair import likeness, repair
from autograde.editions import edition
from autograde.i18n import say
from autograde.notebooks import is_test, notebook_bytes, student_copy
from autograde.workspace.checking import not_begun

# What `loaderlab start` of that release wrote in en/ and zh/, less the lessons after the first.
OLD = Path(__file__).with_name("old_workspaces_f5bae74.zip")
SHIPPED = {chapter.name: chapter.exercises for chapter in chapters.all_chapters()[1:9]}
FIRST = chapters.find_chapter(1)
NAME = Path(FIRST.name, FIRST.exercises.name)
EXERCISES = "workspace" / NAME
LESSON = EXERCISES.with_name(FIRST.lesson.name)


@pytest.fixture(autouse=True)
def _first_chapter_only(tmp_path, monkeypatch):
    shutil.copytree(FIRST.lesson.parent, tmp_path / "lessons" / FIRST.name)
    monkeypatch.setattr(chapters, "LESSONS", tmp_path / "lessons")
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    monkeypatch.chdir(tmp_path)


def is_chinese(text):
    return re.search("[\u4e00-\u9fff]", text) is not None


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def in_chinese(path):
    return all(is_chinese(cell.source) for cell in cells(path, "markdown"))


def forget_language(path):
    """Make a record as it was before there were editions."""
    record = json.loads(path.read_bytes())
    record.pop("language", None)
    path.write_text(json.dumps(record), encoding="utf-8")


def old_notebook(language, source):
    with zipfile.ZipFile(OLD) as old:
        return nbformat.reads(old.read(f"{language}/{source.parent.name}/{source.name}"), 4)


def every_edition(source):
    """The students' copies of one chapter: today's and the last release's, in both languages."""
    new = {language: student_copy(edition(source, language)) for language in ("en", "zh")}
    return new | {f"old_{language}": old_notebook(language, source) for language in new}


@pytest.mark.parametrize("chapter", SHIPPED)
def test_no_edition_needs_repair_in_a_course_of_another(chapter):
    editions = every_edition(SHIPPED[chapter])
    for released in editions.values():
        master = Master(released, named_cells(released))
        for notebook in editions.values():
            assert likeness(notebook, master) == (1, False)
            repaired, repairs = repair(notebook, master)
            assert repairs == []
            assert [cell.source for cell in repaired.cells if cell.cell_type == "markdown"] == [
                cell.source for cell in released.cells if cell.cell_type == "markdown"
            ]


def test_a_lesson_that_defines_an_answer_is_never_graded_for_it(loaderlab, edit):
    """The Assignment List hands in the chapter's whole folder."""
    loaderlab("start", "--no-launch")
    given = student_copy(edition(FIRST.exercises, "en"))
    masters = {NAME.stem: Master(given, named_cells(given))}
    edit(LESSON, first="def standardize(train, test): return train, test")
    assert find_notebooks(EXERCISES.parent, masters)[1] == []
    edit(EXERCISES, standardize="mine = 1").rename(EXERCISES.with_name("mine.ipynb"))
    assert find_notebooks(EXERCISES.parent, masters)[1] == ["graded mine.ipynb"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_workspace_of_the_last_release_keeps_its_work(loaderlab, edit, language):
    shutil.unpack_archive(OLD)
    work = Path(language, NAME)
    assert len(not_begun(work)) == 7
    mine = edit(work, standardize="mine = 1").read_bytes()
    loaderlab("start", language, "--no-launch")
    assert work.read_bytes() == mine
    loaderlab("start", "fresh", "--no-launch", "--lang", language)
    for path in Path("fresh").rglob("[!.]*.*"):
        if (name := path.relative_to("fresh")) != NAME:
            assert (language / name).read_bytes() == path.read_bytes()


def test_a_workspace_remembers_its_language_and_switching_keeps_work(loaderlab, edit):
    loaderlab("start", "--no-launch")
    forget_language(Path("workspace/.loaderlab_workspace.json"))
    assert "Updated" not in loaderlab("start", "--no-launch")
    english = LESSON.read_bytes()
    mine = edit(EXERCISES, first="mine = 1").read_bytes()

    assert "已保留你的 01_tabular" in loaderlab("start", "--no-launch", "--lang", "zh")
    assert "已更新" not in loaderlab("start", "--no-launch")
    assert EXERCISES.read_bytes() == mine
    assert in_chinese(LESSON)
    page = cells("workspace/00_start_here.ipynb", "markdown")[-1]
    assert re.search(r"\[第 1 章：.*\| \[\d+&nbsp;题\]", page.source)

    loaderlab("reset", "1")
    assert in_chinese(EXERCISES)
    loaderlab("start", "--no-launch", "--lang", "en")
    assert LESSON.read_bytes() == english


def test_where_the_language_comes_from(loaderlab, monkeypatch, tmp_path):
    def speaks_chinese():
        return is_chinese(say("terms", "shape"))

    loaderlab("start", "--no-launch", "--lang", "zh")
    assert not speaks_chinese()
    monkeypatch.setenv("JPY_SESSION_NAME", shutil.copy(EXERCISES, str(tmp_path)))
    assert speaks_chinese()
    monkeypatch.delenv("JPY_SESSION_NAME")
    monkeypatch.chdir(EXERCISES.parent)
    assert speaks_chinese()
    monkeypatch.setenv("LOADERLAB_LANG", "en")
    assert not speaks_chinese()
    monkeypatch.setenv("LOADERLAB_LANG", "fr")
    assert speaks_chinese()
    assert "one of en, zh" in loaderlab("check", status=2)


@pytest.mark.parametrize("encoding", ["ascii", "gbk"])
def test_a_narrow_console_gets_what_it_can_show(loaderlab, monkeypatch, encoding):
    def printed():
        console = io.TextIOWrapper(io.BytesIO(), encoding=encoding, write_through=True)
        with contextlib.redirect_stdout(console):
            print(Report("sum", [Finding("range", "unscaled", told)], {"range": 1}))
        return console.buffer.getvalue().decode(encoding)

    told = {"what": "pictures", "most": 255}
    loaderlab("start", "--no-launch", "--lang", "zh")
    monkeypatch.chdir("workspace")
    assert ("图像" if encoding == "gbk" else "The images") in printed()
    monkeypatch.setenv("LOADERLAB_LANG", "zh")
    assert ("图像" if encoding == "gbk" else "??") in printed()


def test_a_notebook_takes_its_language_into_the_kernel_of_check(loaderlab):
    role = {"grade_id": "own_check", "grade": True, "solution": False, "locked": True, "points": 1}
    test = "from autograde.i18n import say\nassert not say('terms', 'shape').isascii()"
    notebook = nbformat.v4.new_notebook(metadata=edition(FIRST.exercises, "zh").metadata)
    notebook.cells = [nbformat.v4.new_code_cell(test, metadata={"nbgrader": role})]
    nbformat.write(notebook, "fetched.ipynb")
    assert "1 / 1  通过" in loaderlab("check", "fetched.ipynb")


@pytest.mark.thorough
def test_all_editions_grade_alike_in_a_course_that_became_chinese(loaderlab, edit, monkeypatch):
    loaderlab("class", "init", "course")
    assert Course(Path("course")).language == "en"
    assert "Generated" in loaderlab("class", "init", "course", "--lang", "zh")
    assert "Generated" not in loaderlab("class", "init", "course")
    monkeypatch.chdir("course")
    assert in_chinese("release" / NAME)

    answers = {
        cell.id: cell.source
        for cell in cells(FIRST.exercises, "code")
        if cell.metadata.get("nbgrader", {}).get("solution")
    }
    last = list(answers)[-1]
    answers[last] = f"def {last}(*given, **named): return None"
    del answers["encode_labels"]
    # Nothing of a model answer may come out in grading, with or without a pass before it.
    answers["standardize"] += '\nautograde.check("standardize", standardize)'
    answers["standardize"] += '\nautograde.solution("standardize")'
    answers = {name: re.sub("### .* SOLUTION", "", code) for name, code in answers.items()}
    # That no pair of editions needs a repair is tested above, without running them.
    editions = {name: every_edition(FIRST.exercises)[name] for name in ("old_en", "zh")}
    for language, notebook in editions.items():
        path = Path("submitted", language, NAME)
        path.parent.mkdir(parents=True)
        path.write_bytes(notebook_bytes(notebook))
        edit(path, **answers)
    loaderlab("class", "grade", "1", "--jobs", "1")

    rows = marks(Course(Path()), FIRST.name)
    assert [(row.score, row.note) for row in rows] == [(rows[0].max_score - 2, "")] * 2
    assert find_leads(Course(Path()), FIRST.name) == Leads()
    for language in editions:
        graded = Path("autograded", language, NAME)
        assert cells(graded, "markdown") == cells("release" / NAME, "markdown")
        report = list(filter(is_test, cells(graded, "code")))[-1].outputs[0].metadata.loaderlab
        assert is_chinese(message := report.findings[0].message)
        page = Path("feedback", language, NAME).with_suffix(".html").read_text(encoding="utf-8")
        assert '<html lang="zh' in page
        assert "未作答" in page and "Your own space" not in page
        assert "评分时不显示参考答案" in (printed := str(cells(graded, "code")))
        assert "想和参考答案对照" not in printed
        assert max(message.split("`"), key=len) in page
    loaderlab("class", "report")
    assert '<html lang="zh' in Path("reports/all.html").read_text(encoding="utf-8")

    mine = edit("source" / NAME, first="mine = 1").read_bytes()
    assert "Kept your 01_tabular" in loaderlab("class", "init", ".", "--lang", "en")
    assert ("source" / NAME).read_bytes() == mine
