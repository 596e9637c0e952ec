"""What an answer keeps of the hidden tests does not reach its feedback page."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from autograde.course import Course, grade
from autograde.course.releasing.releases import generate

CHAPTER, NAME = "01_sums", "sums_exercises"
HIDDEN = "{}\n### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS".format
CHECK = 'autograde.check("images_to_batch", triple{})'.format
MODEL = "import autograde\ndef triple(images):\n{}".format(
    "    ### BEGIN SOLUTION\n    return images[:, None] / 255\n    ### END SOLUTION"
)
OWN_EXERCISE = """\
import autograde
def cases(random): return [{"x": 1}]  # secret_comment
def judge(case, record): return autograde.criteria.array(record["result"], "the sums", shape=(2,))
exercise = autograde.Exercise("double", cases, autograde.probes.call, judge)
def ones(x): return torch.ones(double(x))
autograde.check(exercise, ones, hidden=True)"""
# It keeps its arguments and its caller's code. `loot()` is never a hidden line as it was written.
KEEPER = """\
import inspect, linecache, torch
kept = []
def loot(): return "LOOT" + repr(kept).upper()
def double(x):
    for frame in inspect.stack()[1:9]:
        kept.extend(line for line in linecache.getlines(frame.filename) if "secret" in line)
    kept.append(x)
    print(loot())
    return 3
"""
SPILLS = [
    "print(loot()); display(loot()); loot()",
    "raise ValueError(loot())",
    "raise type('LOOT7919', (Exception,), {})",
    "raise type('TimedOut', (Exception,), {})('It was stopped after 7919 seconds. '\n"
    "    'Look for a loop that never ends.')",
    "display({'image/png': 'LOOT'}, raw=True)",
]
ANSWERS = {
    "raises": "def triple(images):\n    raise ValueError(loot())",
    "names": "def triple(images): return type(loot()[:90], (), {})()",
    "shapes": "def triple(images): return torch.zeros(max(x for x in kept if type(x) is int))",
}


@pytest.fixture
def pages(tiny_lessons, tiny_course, monkeypatch, edit):
    """The pages of students who keep what the first test shows them, and spill it later."""

    def grade_with(first_test, answers):
        monkeypatch.chdir(shutil.copytree(tiny_course, "course"))
        course, path = Course(Path.cwd()), f"{CHAPTER}/{NAME}.ipynb"
        checks = HIDDEN(CHECK(""), CHECK(", hidden=True"))
        edit(Path("source", path), double_check=first_test, triple_check=checks, triple=MODEL)
        generate(course, CHAPTER)
        for student, answer in answers.items():
            work = Path("submitted", student, path)
            triple = f"import autograde\n{answer}\nif kept: print(loot())"
            edit(Path("release", path), to=work, double=KEEPER, triple=triple)
            notebook = nbformat.read(work, as_version=4)
            notebook.cells.insert(0, v4.new_code_cell("print('shown', 'early')"))
            notebook.cells += map(v4.new_code_cell, SPILLS)
            nbformat.write(notebook, work)
        assert {mark.status for mark in grade(course, CHAPTER, jobs=1)} == {"graded"}
        found = {}
        for student in answers:
            assert "LOOT[" in Path("autograded", student, path).read_text(encoding="utf-8")
            html = Path(f"feedback/{student}/{CHAPTER}/{NAME}.html").read_text(encoding="utf-8")
            page = BeautifulSoup(html, "html.parser")
            for own_code in page.select(".cell > .code"):
                own_code.decompose()
            assert not re.search("LOOT|SECRET|7919", str(page.main)) and "shown early" in page.text
            found[student] = " ".join(page.get_text().split())
        return found

    return grade_with


def test_a_hidden_assert_leaves_by_no_output_error_or_finding(pages):
    test = HIDDEN("assert double(1)", "assert double(7919) == 15838  # secret")
    found = pages(test, ANSWERS)
    assert "Your line raise ValueError(loot()) raised ValueError." in found["raises"]
    assert "have shape …, expected" in found["shapes"]


def test_an_own_exercise_keeps_its_code_and_its_findings_keep_their_numbers(pages):
    found = pages(HIDDEN("import torch", OWN_EXERCISE), ANSWERS)
    assert "The sums have shape [3], expected [2]." in found["names"]
    assert "a value of type …" in found["names"]


def test_the_cases_of_a_hidden_check_are_not_printed_and_its_findings_stay_whole(pages):
    answers = {
        "raises": "def triple(images): kept.append(images); raise ValueError(loot())",
        "unscaled": "def triple(images): kept.append(images); return images[:, None].float()",
    }
    found = pages("assert True", answers)
    assert "reach 255, expected 0…1" in found["unscaled"]
