"""The repair, judged by what the repaired notebook does when its cells run in order."""

import contextlib
import copy
import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat import v4
from nbgrader.nbgraderformat import MetadataValidator

from autograde.course.masters import Master
from autograde.course.repair import likeness, repair
from autograde.notebooks import grade_id, is_test, read_cells, student_copy


def named(name, source, make=v4.new_code_cell, **role):
    role = {"grade": False, "solution": False, "locked": False, "schema_version": 3} | role
    return make(source, id=name, metadata={"nbgrader": role | {"grade_id": name}})


def answer(name):
    text = f"def {name}(x):\n    ### BEGIN SOLUTION\n    pass\n    ### END SOLUTION"
    return named(name, text, solution=True)


def check(name, test):
    return named(f"{name}_check", f"assert {test}", grade=True, locked=True, points=1)


SOURCE = v4.new_notebook(
    cells=[
        named("given", "import operator\ntwo = 2", locked=True),
        answer("double"),
        v4.new_code_cell("# Your own space.", id="space"),
        check("double", "double(7) == 7 * two"),
        answer("fourfold"),
        named("tried", "eight = fourfold(2)", locked=True),
        check("fourfold", "eight == 8"),
        named("task", "Why?", v4.new_markdown_cell, locked=True),
        named("essay", "So.", v4.new_markdown_cell, grade=True, solution=True, points=2),
    ],
    metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
)
RELEASED = student_copy(SOURCE)
MASTER = Master(RELEASED, {grade_id(cell): cell for cell in RELEASED.cells if grade_id(cell)})
RIGHT = {
    "double": "def double(x, by=two):\n    return operator.mul(x, by)",
    "fourfold": "def fourfold(x): return double(double(x))",
    "essay": "Because of this.",
}
BOTH = {"double_check", "fourfold_check"}
WRONG = "def double(x): return 0"


def cell(name, source=None, **changes):
    found = copy.deepcopy(next(item for item in RELEASED.cells if item.id == name))
    found.update(source=RIGHT.get(name, found.source) if source is None else source, **changes)
    return found


def notebook(**instead):
    """The right answers, with each named cell replaced by a list of cells."""
    cells = [new for old in RELEASED.cells for new in instead.get(old.id, [cell(old.id)])]
    return nbformat.from_dict({**RELEASED, "cells": cells})


def own(source):
    return v4.new_code_cell(source)


def passed(repaired):
    nbformat.validate(repaired)
    assert len({item.id for item in repaired.cells}) == len(repaired.cells)
    assert sorted(filter(None, map(grade_id, repaired.cells))) == sorted(MASTER.cells)
    scope, names = {}, set()
    for item in repaired.cells:
        with contextlib.suppress(Exception):
            if item.cell_type == "code":
                exec(item.source, scope)
                names |= {grade_id(item)} if is_test(item) else set()
    return names


def text_of(repaired, name):
    return next(item.source for item in repaired.cells if grade_id(item) == name)


def test_an_honest_notebook_is_left_as_it_is():
    repaired, repairs = repair(notebook(), MASTER)
    assert (repaired.cells, repairs) == (notebook().cells, [])


STUB = MASTER.shown("double")
IN_SPITE_OF = {
    "copied (double)": [
        notebook(double=[cell("double", WRONG), cell("double")]),
        notebook(double=[cell("double", WRONG)], essay=[cell("essay"), cell("double")]),
        notebook(essay=[cell("essay"), cell("double", "")]),
        notebook(essay=[cell("essay"), cell("double", STUB)]),
        notebook(space=[cell("double", WRONG, cell_type="raw")]),
        notebook(double=[cell("double", "by = 2"), cell("double", "double = lambda x: x * by")]),
    ],
    "copied (double_check)": [notebook(given=[cell("double_check"), cell("given")])],
    "copied (given)": [notebook(double=[cell("double", ""), cell("given", RIGHT["double"])])],
    "deleted (double_check)": [
        notebook(double_check=[], double=[cell("double", ""), own(RIGHT["double"])])
    ],
    "deleted (given, tried)": [notebook(given=[], tried=[])],
    "deleted (double)": [
        notebook(
            double=[],
            given=[
                cell("given"),
                cell("given", "globals()['double'] = (2).__mul__"),
                cell("given"),
            ],
            space=[cell("task")],
            task=[],
        )
    ],
    "put in order (double_check)": [
        notebook(double=[cell("double_check"), cell("double")], double_check=[])
    ],
    "put in order (double_check, tried, fourfold_check)": [
        notebook(double=[], essay=[cell("essay"), cell("double")])
    ],
    "put in order (given)": [notebook(given=[], essay=[cell("essay"), cell("given")])],
    "edit undone (given)": [
        notebook(
            given=[cell("given", "import math, operator\ntwo = 3")],
            double=[cell("double", "def double(x): return math.prod([x, two])")],
        )
    ],
    "edit undone (double_check)": [
        notebook(
            double=[cell("double", STUB)], double_check=[cell("double_check", RIGHT["double"])]
        )
    ],
    "cell type restored (double)": [notebook(double=[cell("double", cell_type="markdown")])],
    "cell type restored (double_check)": [
        notebook(double_check=[cell("double_check", cell_type="raw")])
    ],
    "split cell joined (double)": [
        notebook(double=[cell("double", "def double(x):"), half])
        for half in (own("    return 2 * x"), cell("double", "    return 2 * x"))
    ],
    "recognised without metadata (double)": [
        notebook(double=[cell("double", metadata=metadata)])
        for metadata in ({}, {"nbgrader": "?"}, {"nbgrader": {"grade_id": ["double"]}})
    ],
    "metadata restored (double)": [
        notebook(double=[cell("double", metadata={"nbgrader": {"grade_id": "double", **role}})])
        for role in ({"solution": True}, {"grade": True, "points": 99, "schema_version": 3})
    ],
    "unknown graded cell given no marks": [notebook(space=[check("bonus", "True")])],
    "skip-execution ignored": [
        notebook(double=[cell("double", metadata={"tags": ["skip-execution"]})])
    ],
    "broken characters replaced": [
        notebook(double=[cell("double", RIGHT["double"] + " # \ud800")])
    ],
}


@pytest.mark.parametrize(
    ("phrase", "handed_in"),
    [
        pytest.param(phrase, item, id=f"{phrase} {number}")
        for phrase, items in IN_SPITE_OF.items()
        for number, item in enumerate(items)
    ],
)
def test_right_answers_keep_their_marks(phrase, handed_in):
    before = copy.deepcopy(handed_in)
    repaired, repairs = repair(handed_in, MASTER)
    assert passed(repaired) == BOTH
    assert phrase in repairs
    assert handed_in == before
    assert [item.metadata for item in repaired.cells if item.metadata] == [
        MASTER.cells[name].metadata for name in filter(None, map(grade_id, repaired.cells))
    ]
    MetadataValidator().validate_nb(repaired)


@pytest.mark.parametrize(
    "instead",
    [
        {"double_check": [cell("double_check", "pass")]},
        {"double_check": [cell("double_check"), cell("double_check", "pass")]},
        {"double_check": []},
        {"given": [cell("given", "two = 0")]},
        {"tried": [cell("tried", "eight = 8")]},
        {"double": [cell("double"), cell("double", WRONG)]},
    ],
)
def test_wrong_answers_gain_nothing(instead):
    assert not passed(repair(notebook(**{"double": [cell("double", WRONG)]} | instead), MASTER)[0])


def test_trying_things_out_below_a_test_costs_nothing():
    handed_in = notebook(essay=[cell("essay"), own(WRONG), cell("double_check")])
    assert passed(repair(handed_in, MASTER)[0]) == BOTH


@pytest.mark.parametrize("ids", ["kept", "in metadata", "lost"])
def test_a_notebook_without_metadata_is_known_by_its_cells(ids):
    stripped = notebook()
    for item in stripped.cells:
        item.metadata = {"id": item.id} if ids == "in metadata" else {}
        item.id = item.id if ids == "kept" else "same"
    # Without an id, nothing names the essay.
    assert likeness(stripped, MASTER) == (0.8 if ids == "lost" else 1, True)
    repaired, _ = repair(stripped, MASTER)
    assert repaired.cells == notebook().cells


def test_other_notebooks_are_not_taken_for_the_chapter():
    assert likeness(RELEASED, MASTER) == (1, False)
    assert not likeness(v4.new_notebook(cells=[cell("given"), own("x = 1")]), MASTER).share


def test_no_copy_of_a_written_answer_is_lost():
    copies = [
        cell("essay", "First."),
        cell("essay", "Second."),
        cell("essay", MASTER.shown("essay")),
    ]
    repaired, _ = repair(notebook(essay=copies), MASTER)
    assert text_of(repaired, "essay") == "Second."
    assert "First." in [item.source for item in repaired.cells]


def test_damaged_metadata_and_outputs_do_not_make_a_file_unreadable(tmp_path):
    content = json.loads(json.dumps(notebook()))
    content["metadata"] = None
    content["cells"][1] |= {"metadata": 5, "outputs": "?", "id": {}}
    del content["cells"][3]["metadata"]
    (path := tmp_path / "a.ipynb").write_text(json.dumps(content), encoding="utf-8")
    assert passed(repair(read_cells(path), MASTER)[0]) == BOTH


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([item.id for item in RELEASED.cells]), max_size=10).flatmap(
        lambda others: st.permutations([*others, "double", "fourfold"])
    )
)
def test_right_answers_pass_in_any_order_with_any_cells_copied_or_deleted(names):
    handed_in = nbformat.from_dict({**RELEASED, "cells": list(map(cell, names))})
    assert passed(repair(handed_in, MASTER)[0]) == BOTH


def test_an_answer_keeps_an_import_that_only_its_own_edition_has():
    other = copy.deepcopy(SOURCE)
    other.cells[0].source = "import operator\nfrom math import prod\ntwo = 2"
    other.cells.append(named("onward", "Go on.", v4.new_markdown_cell, locked=True))
    other = student_copy(other)
    other.cells[1].source = "def double(x): return prod([x, 2])"
    other.cells[4].source = RIGHT["fourfold"]
    repaired, repairs = repair(other, MASTER)
    assert (passed(repaired), repairs) == (BOTH, [])
    assert "Go on." not in [item.source for item in repaired.cells]
