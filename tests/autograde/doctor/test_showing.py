import base64
import io
import sys

import pytest
from bs4 import BeautifulSoup
from PIL import Image

from autograde import Diagnosis, Problem

NASTY = "<b>x</b>\x1b[2J\x9b\r\u202e\udc80"


def diagnosis(*problems, name="table.csv"):
    return Diagnosis(name, "table", list(problems), summary=[name], not_checked=[name])


def repeats(places, images=()):
    return Problem("note", "table-repeats", {"count": len(places)}, places, images)


def test_data_reaches_neither_the_terminal_nor_the_page_as_it_is():
    leak = Problem("error", "table-leak-copy", {"column": NASTY, "target": "y"}, [[NASTY]])
    shown = diagnosis(leak, name=NASTY)
    assert repr(shown).replace("\n", "").isprintable()
    page = BeautifulSoup(shown._repr_html_(), "html.parser")
    assert page.b is None and page.text.isprintable()
    for text in (repr(shown), page.text):
        assert text.count(r"<b>x</b>\x1b[2J\x9b\r\u202e\udc80") == 5
        assert all(part in text for part in ("Error", leak.why, leak.lesson, leak.remedy[:9]))


def test_only_the_first_places_are_shown_and_all_are_in_the_dict():
    shown = diagnosis(repeats([[f"{group}/{one}" for one in range(9)] for group in range(30)]))
    for text in (repr(shown), shown._repr_html_()):
        assert "4/3 and 5 more" in text and "and 25 more" in text and "5/0" not in text
    assert shown.as_dict()["findings"][0]["places"][29][8] == "29/8"


def test_thumbnails_are_small_and_few_and_survive_a_bad_file(tmp_path):
    Image.new("RGB", (1600, 1200), "red").save(tmp_path / "red.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "red.jpg").read_bytes()[:2000])
    Image.new("L", (8, 8)).save(grey := tmp_path / "grey.png")
    group = [tmp_path / "red.jpg", tmp_path / "cut.jpg", tmp_path / "gone.jpg", grey]
    page = diagnosis(repeats([list("abcd")], [group]))._repr_html_()
    red, black = (
        Image.open(io.BytesIO(base64.b64decode(tag["src"].partition(",")[2])))
        for tag in BeautifulSoup(page, "html.parser").find_all("img")
    )
    assert (red.size, black.size) == ((128, 96), (96, 96))
    assert red.getpixel((5, 5))[0] > 250
    many = [repeats([["a"] * 9] * 9, [[grey] * 9] * 9)] * 9
    assert diagnosis(*many)._repr_html_().count("<img") == 60


def test_the_page_opens_with_the_verdict_and_folds_the_details():
    problem = repeats([["line 7"]])
    page = BeautifulSoup(diagnosis(problem)._repr_html_(), "html.parser")
    assert page.find(open=True) is None and "line 7" in page.details.div.text
    for details in page.find_all("details"):
        details.div.decompose()
    assert page.text.index("Notes: 1") < page.text.index(problem.message[:9])
    assert problem.why[:9] not in page.text
    assert "Notes: 1" in repr(diagnosis(problem)).split("\n")[1]


def test_examples_come_from_all_over_and_differ_between_findings(tmp_path):
    images = [[tmp_path / f"{number}.png"] for number in range(50)]
    for (path,) in images:
        Image.new("L", (4, 4)).save(path)
    problem = repeats([[f"{number}"] for number in range(50)], images)
    page = BeautifulSoup(diagnosis(problem, problem)._repr_html_(), "html.parser")
    shown = [int(tag.parent.text) for tag in page.find_all("img")]
    assert shown == [0, 10, 20, 30, 40, 1, 11, 21, 31, 41]


@pytest.mark.parametrize("folder", [".", "08_capstone", "mine/deeper"])
def test_the_lesson_is_a_link_only_where_it_exists(tmp_path, monkeypatch, folder):
    problem, here = repeats([["a"]]), tmp_path / folder
    here.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(here)
    monkeypatch.delitem(sys.modules, "IPython", raising=False)

    def link():
        return BeautifulSoup(diagnosis(problem)._repr_html_(), "html.parser").a

    assert link() is None
    lesson = tmp_path / problem.lesson
    lesson.parent.mkdir(exist_ok=True)
    lesson.touch()
    assert not link()["href"].startswith("/")
    assert (here / link()["href"]).samefile(lesson)
