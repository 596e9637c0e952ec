"""What happens to marks when the work or the assignment changes after grading."""

import json
import shutil
from pathlib import Path

import pytest
from nbgrader.converters import Autograde, GenerateAssignment

from autograde.course import marks
from autograde.runner import Runner

WRONG = "def double(x): return x + 1"
LOOK = "changed since marked by hand, look again: "
pytestmark = pytest.mark.filterwarnings("ignore:::nbgrader")


def add_essay(sums):
    sums.add("why", "So.", markdown=True, grade=True, solution=True, points=4)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def current(sums):
    return {mark.student: mark for mark in marks(sums.course, sums.chapter)}


def results(rows):
    return {student: (mark.score, mark.note) for student, mark in rows.items()}


def test_manual_marks_go_with_the_answer_that_they_were_for(sums, edit, right):
    add_essay(sums)
    sums.generate()
    uses_helper = {"first": "def twice(x): return x + 1", "double": "double = twice"}
    uses_file = {"double": "from helpers import double"}
    first_tries = {"helper": uses_helper, "file": uses_file}
    students = ("corrected", "blank", "rewritten", "other", "damaged", *first_tries)
    for student in students:
        answers = right | {"double": WRONG, "why": "Because."} | first_tries.get(student, {})
        edit(sums.released, to=sums.submitted(student), **answers)
    write(module := sums.submitted("file").with_name("helpers") / "__init__.py", WRONG)
    sums.grade()
    for student in students:
        sums.mark(student, "double_check", 0.25)
        sums.mark(student, "double", comment="Try it on 7.")
        sums.mark(student, "why", 3, comment="Well put.")

    edit(sums.submitted("corrected"), double=right["double"])
    edit(sums.submitted("blank"), why="YOUR ANSWER HERE")
    edit(sums.submitted("rewritten"), why="Since.")
    edit(sums.submitted("other"), first="x = 5", double=f"{WRONG}  \n\n", triple="triple = abs")
    write(sums.submitted("other").with_name("x") / "log.txt", "A folder named as a variable is.")
    fixed = uses_helper | {"first": "def twice(x): return 2 * x", "why": "Because."}
    edit(sums.released, to=sums.submitted("helper"), **right | fixed)
    write(module, right["double"])
    whole = sums.submitted("damaged").read_bytes()
    sums.submitted("damaged").write_bytes(b"{")
    assert sums.grade()["damaged"].status == "unreadable"
    sums.submitted("damaged").write_bytes(whole)
    assert results(sums.grade()) == {
        **dict.fromkeys(("corrected", "helper", "file"), (5, LOOK + "double")),
        "blank": (1.25, LOOK + "why"),
        "rewritten": (1.25, "still to be marked by hand: why"),
        "other": (3.25, ""),
        "damaged": (4.25, ""),
    }
    assert "Well put." in sums.page("corrected") and "Try it on 7." not in sums.page("corrected")
    assert "Well put." not in sums.page("blank") and "Try it on 7." in sums.page("blank")
    for words in ("double_check: the answer changed", "Mark: 0.25", "Try it on 7.", WRONG):
        assert words in sums.archived("corrected")
    assert "Mark: 3" in sums.archived("blank") and "Because." in sums.archived("blank")
    assert not sums.archived("other")

    sums.mark("helper", "double_check", 1)
    edit(sums.submitted("corrected"), triple="triple = (3).__mul__")
    rows = results(sums.grade())
    assert (rows["helper"], rows["corrected"]) == ((5, ""), (5, LOOK + "double"))


def test_a_task_or_a_notebook_that_changed_loses_its_mark(sums, assignment, edit, right):
    extra = assignment(sums.chapter, "extra")
    extra.add("style", "Write tidy code.", markdown=True, task=True, locked=True, points=2)
    sums.generate()
    for student in ("same", "changed", "dropped"):
        edit(sums.released, to=sums.submitted(student), **right)
        edit(extra.released, to=extra.submitted(student), first="tidy = 1")
    for student in sums.grade():
        extra.mark(student, "style", 2)
    edit(sums.submitted("same"), first="unrelated = 1")
    edit(extra.submitted("changed"), first="untidy=1")
    extra.submitted("dropped").unlink()
    rows = sums.grade()
    assert {student: mark.exercises["style"] for student, mark in rows.items()} == {
        "same": 2,
        "changed": None,
        "dropped": 0,
    }
    edit(extra.released, to=extra.submitted("dropped"), first="tidy = 2")
    assert results(sums.grade())["dropped"] == (2, "still to be marked by hand: style")


def test_nbgraders_own_commands_keep_manual_marks_right_too(sums, edit, right):
    edit(sums.released, to=sums.submitted("s1"), double=WRONG, triple="triple = abs")
    sums.grade()
    sums.mark("s1", "double_check", 0.25)
    sums.mark("s1", "triple_check", 0.5)
    edit(sums.submitted("s1"), double=right["double"])
    sums.set_points(triple_check=2)
    sums.course.tool(GenerateAssignment, sums.chapter, force=True).start()
    sums.course.tool(Autograde, sums.chapter, force=True).start()
    assert current(sums)["s1"].exercises == {"double": 1, "triple": 1}
    assert "Mark: 0.25" in sums.archived("s1")

    sums.set_points(triple_check=4)
    sums.course.tool(GenerateAssignment, sums.chapter, force=True).start()
    assert current(sums)["s1"].status == "not graded"
    notices = []
    assert results(sums.grade(on_notice=notices.append)) == {"s1": (3, "")}
    assert any("points of triple_check were changed" in notice for notice in notices)


def test_every_change_that_could_move_a_mark_regrades(sums, edit, right):
    with sums.editing() as cells:
        answers = dict(cells)
        cells.clear()
    sums.add("given", "from course_data import step\nseven = 6", locked=True)
    with sums.editing() as cells:
        cells |= answers
        cells["triple_check"].source = "assert triple(seven) == 21 * step"
    write(data := sums.source.with_name("course_data") / "__init__.py", "step = 1")
    sums.generate()
    edit(sums.released, to=sums.submitted("s1"), **right | {"double": "from mine import double"})
    write(mine := sums.submitted("s1").with_name("mine") / "__init__.py", WRONG)

    def regraded():
        assert current(sums)["s1"].status == "not graded"
        notices.clear()
        mark = sums.grade(on_notice=notices.append)["s1"]
        return mark.exercises["double"], mark.exercises["triple"], mark.note

    def differences():
        return [notice.partition(". ")[0] for notice in notices if "differs" in notice]

    notices = []
    assert regraded() == (0, 0, "") and not differences()
    write(mine, right["double"])
    edit(sums.source, given="from course_data import step\nseven = 7")
    assert regraded() == (1, 0, "")
    assert differences() == ["source/01_sums differs from the release in sums_exercises.ipynb"]
    sums.generate()
    assert regraded() == (1, 1, "") and not differences()
    write(data, "step = 2")
    assert regraded() == (1, 0, "")
    assert differences() == ["source/01_sums differs from the release in course_data/__init__.py"]
    shutil.rmtree(mine.parent)
    assert regraded() == (0, 0, "")


def test_a_higher_limit_regrades(sums, edit, right):
    config = Path("nbgrader_config.py")
    settings = config.read_text(encoding="utf-8")
    write(config, settings + "c.Loaderlab.disk_megabytes = 1\n")
    writes = "for name in 'abc': open(name, 'wb', 0).write(bytes(500_000))"
    edit(sums.released, to=sums.submitted("s1"), first=writes, **right)
    assert sums.grade()["s1"].status == "crashed"
    write(config, settings)
    assert sums.grade()["s1"].status == "graded"


def test_exercises_are_withdrawn_added_and_reweighted_after_grading(sums, edit, right):
    add_essay(sums)
    sums.add("how", "Thus.", markdown=True, grade=True, solution=True, points=1)
    sums.generate()
    answers = right | {"triple": "def triple(x): return double(x) + x", "why": "As.", "how": "So."}
    for student in ("right", "colab"):
        edit(sums.released, to=sums.submitted(student), **answers)
    edit(sums.released, to=sums.submitted("edits"), **answers, triple_check="pass")
    edit(sums.released, to=sums.submitted("blank"))
    content = json.loads(sums.submitted("colab").read_bytes())
    for cell in content["cells"]:
        cell["metadata"] = {"id": cell.pop("id")}
    write(sums.submitted("colab"), json.dumps(content))
    before = sums.grade()
    for student in ("right", "colab", "edits"):
        sums.mark(student, "why", 3, comment="Well put.")
    sums.mark("right", "how", 1, comment="Neat.")

    with sums.editing() as cells:
        del cells["double"], cells["double_check"], cells["how"]
    sums.set_points(why=2, triple_check=3)
    sums.add("imports", "from fractions import Fraction")
    sums.add("halves", "assert triple(Fraction(1, 2)) == 1.5", grade=True, locked=True, points=2)
    sums.generate()
    edit(sums.released, to=sums.submitted("new"), triple=right["triple"])
    edit(sums.released, to=sums.submitted("deletes"), triple=right["triple"], halves=None)
    after = sums.grade()
    assert results(after) == {
        "right": (6.5, ""),
        "colab": (6.5, before["colab"].note.partition(";")[0]),
        "edits": (6.5, "repaired: edit undone (triple_check)"),
        "blank": (0, ""),
        "new": (5, ""),
        "deletes": (5, "repaired: deleted (halves)"),
    }
    assert after["right"].exercises == {"triple": 3, "why": 1.5, "halves": 2}
    assert after["right"].max_score == 7
    assert "Well put." in sums.page("right")
    assert "how: the cell was withdrawn\nMark: 1" in sums.archived("right")
    assert "Neat." in sums.archived("right")


def test_a_corrected_ordinary_cell_reaches_all_but_those_who_rewrote_it(sums, edit, right):
    sums.add("settings", "size = 6")
    sums.add("sized", "assert double(size) >= 14", grade=True, locked=True, points=1)
    sums.generate()
    for student, size in (("kept", 6), ("rewrote", 3)):
        path = edit(sums.released, to=sums.submitted(student), **right)
        write(path, path.read_text(encoding="utf-8").replace("size = 6", f"size = {size}"))
    sums.add("settings", "size = 7")
    sums.generate()
    assert results(sums.grade()) == {"kept": (3, ""), "rewrote": (2, "")}


def test_a_corrected_test_lists_the_manual_mark_that_now_costs(sums, edit, right, monkeypatch):
    def run(*arguments, submission, **options):
        drawn_for.append(submission)
        return real_run(*arguments, submission=submission, **options)

    drawn_for, real_run = [], Runner.run
    monkeypatch.setattr(Runner, "run", run)
    edit(sums.source, double_check="assert double(2) == 5")
    sums.generate()
    edit(sums.released, to=sums.submitted("s1"), **right)
    sums.grade()
    sums.mark("s1", "double_check", 0.5)
    edit(sums.source, double_check="assert double(2) == 4")
    sums.generate()
    assert results(sums.grade()) == {"s1": (1.5, LOOK + "double")}
    assert drawn_for[0] and drawn_for[0] == drawn_for[1], "the hidden cases were drawn anew"


def test_a_mark_out_of_no_points_is_archived_and_not_rescaled(sums, edit, right):
    add_essay(sums)
    sums.generate()
    edit(sums.released, to=sums.submitted("s1"), why="As.", **right)
    sums.grade()
    sums.mark("s1", "why", 3)
    sums.set_points(why=0)
    sums.generate()
    assert results(sums.grade()) == {"s1": (2, "")}
    sums.set_points(why=4)
    sums.generate()
    assert results(sums.grade()) == {"s1": (2, "still to be marked by hand: why")}
    assert "the points went from 4 to 0\nMark: 3" in sums.archived("s1")


def test_notebooks_are_added_and_removed_after_grading(sums, assignment, edit, right):
    (old := assignment(sums.chapter, "old")).add(
        "why", "So.", markdown=True, grade=True, solution=True, points=4
    )
    sums.generate()
    edit(sums.released, to=sums.submitted("s1"), **right)
    edit(old.released, to=old.submitted("s1"), why="As.")
    sums.grade()
    old.mark("s1", "why", 3)
    old.source.unlink()
    (new := assignment(sums.chapter, "new")).add(
        "free", "assert True", grade=True, locked=True, points=1
    )
    sums.generate()
    shutil.copy(new.released, new.submitted("s1"))
    mark = sums.grade()["s1"]
    assert (mark.score, mark.max_score) == (3, 3)
    assert "Mark: 3" in sums.archived("s1")
