"""The teaching plan follows the lessons as they are."""

import re
from pathlib import Path

import nbformat
import pytest

CHAPTERS = sorted((Path(__file__).parents[2] / "lessons").glob("[0-9]*"))


@pytest.mark.parametrize("folder", CHAPTERS, ids=lambda folder: folder.name)
def test_a_chapter_fills_an_hour_with_its_real_sections_and_exercises(folder, read_page):
    number, topic = int(folder.name[:2]), folder.name[3:]
    sections = read_page("docs/teaching.md").sections
    plan = next(text for anchor, text in sections.items() if anchor.startswith(f"{number}-"))
    lesson = nbformat.read(folder / f"{topic}.ipynb", 4).cells
    cells = nbformat.read(folder / f"{topic}_exercises.ipynb", 4).cells
    exercises = [cell.id.removesuffix("_check") for cell in cells if cell.id.endswith("_check")]

    assert sum(map(int, re.findall(r"^\| (\d+) \|", plan, re.M))) == 60
    in_class = re.findall(r"^\| \d+ \| (\d+)(?:–(\d+))?:", plan, re.M)
    planned = [n for first, last in in_class for n in range(int(first), int(last or first) + 1)]
    prose = "\n".join(cell.source for cell in lesson if cell.cell_type == "markdown")
    assert sorted(planned) == [int(n) for n in re.findall(r"^## (\d+)\. ", prose, re.M)]

    assert f"Exercise `{exercises[0]}`" in plan
    assert re.search(
        rf"^\| {number}\. .*\| {len(exercises)} \| \S+ \|$", sections["plan-a-term"], re.M
    )
