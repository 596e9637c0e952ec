import base64
import io

import numpy as np
from bs4 import BeautifulSoup
from PIL import Image

from autograde import Diagnosis, Problem

NASTY = "<b>x</b>\x1b[2J\x9b\r\u202e\udc80"


def diagnosis(*problems, name="table.csv"):
    return Diagnosis(name, "table", list(problems), summary=[name], not_checked=[name])


def repeats(places, pictures=()):
    return Problem("note", "table-repeats", {"count": len(places)}, places, pictures)


def test_data_reaches_neither_the_terminal_nor_the_page_as_it_is():
    leak = Problem("error", "table-leak-copy", {"column": NASTY, "target": "y"}, [[NASTY]])
    shown = diagnosis(leak, name=NASTY)
    assert repr(shown).replace("\n", "").isprintable()
    page = BeautifulSoup(shown._repr_html_(), "html.parser")
    assert page.b is None and page.text.isprintable()
    for text in (repr(shown), page.text):
        assert text.count(r"<b>x</b>\x1b[2J\x9b\r\u202e\udc80") == 5
        assert all(part in text for part in ("Error", leak.why, leak.lesson, "Leave the column"))


def test_only_the_first_places_are_shown_and_all_are_in_the_dict():
    shown = diagnosis(repeats([[f"{group}/{one}" for one in range(9)] for group in range(30)]))
    for text in (repr(shown), shown._repr_html_()):
        assert "4/3 and 5 more" in text and "and 25 more" in text and "5/0" not in text
    assert shown.as_dict()["findings"][0]["places"][29][8] == "29/8"


def test_thumbnails_are_small_and_few_and_survive_a_bad_file(tmp_path):
    Image.new("RGB", (1600, 1200), "red").save(tmp_path / "red.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "red.jpg").read_bytes()[:2000])
    grey = np.zeros((8, 8, 1), np.uint8)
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
