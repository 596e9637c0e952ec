"""The template of docs/teaching.md, used as that page says."""

import csv
import io
import shutil
from pathlib import Path

TEMPLATE = Path(__file__).parents[3] / "docs" / "own_exercise.ipynb"
LOOP = "np.array([series[i : i + length] for i in range(len(series) - length + 1)])"


def test_the_template_grades_and_keeps_its_answer(
    tiny_lessons, tiny_course, loaderlab, edit, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(tiny_course, "my course"))
    Path("source/homework").mkdir()
    shutil.copy(TEMPLATE, "source/homework/homework.ipynb")
    loaderlab("class", "release", "homework")
    released = Path("release/homework/homework.ipynb")
    results = {
        "right": f"torch.tensor({LOOP}).float()",
        "float64": f"torch.tensor({LOOP})",
        "reversed": f"torch.tensor({LOOP}).float().flip(0)",
    }
    for student, result in results.items():
        answer = f"def windows(series, length): return {result}"
        edit(released, to=Path("in", f"{student}.ipynb"), windows=answer)
    loaderlab("class", "collect", "homework", "--from", "in")
    loaderlab("class", "grade", "homework", "--jobs", 1)

    rows = csv.DictReader(io.StringIO(loaderlab("class", "export", "homework")))
    assert {row["student"]: float(row["score"]) for row in rows} == {
        "right": 1,
        "float64": 0.5,
        "reversed": 0,
    }
    page = Path("feedback/reversed/homework/homework.html").read_text(encoding="utf-8")
    assert "Row i must hold" in page
    for handed_out in (page, released.read_text(encoding="utf-8")):
        assert "unfold" not in handed_out and "judge(" not in handed_out
