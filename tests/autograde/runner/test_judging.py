"""The marks of `autograde.check` come from the worker, whatever the kernel is made to say."""

import multiprocessing
import pickle
import re

import numpy as np
import pytest
from nbformat import v4

import autograde
from autograde.runner import code_digest
from autograde.runner.messages import from_frames, to_frames

RIGHT = "def images_to_batch(images): return images[:, None] / 255\n"
UNSCALED = "def images_to_batch(images): return images[:, None].float()\n"
REFERENCE = "solutions.text.tokenize_characters('a')"
LOADER = """\
class Rows(torch.utils.data.Dataset):
    def __init__(self, X, y): self.X, self.y = torch.tensor(X).float(), torch.tensor(y).float()
    def __len__(self): return len(self.X)
    def __getitem__(self, index): {also}; return self.X[index], self.y[index]
def regression_loader(X, y, batch_size):
    return torch.utils.data.DataLoader(Rows(X, y), batch_size, shuffle=True, {options})
"""
OWN_EXERCISE = """\
def cases(random): return [{"number": int(random.integers(10**9))}]
def judge(case, record):
    if record["result"]["values"] != %s:
        yield autograde.Finding("content", "Not the square.").fatal()
exercise = autograde.Exercise("square", cases, autograde.probes.call, judge)
autograde.check(exercise, square, hidden=True)
"""


def both(name):
    return f"autograde.check({name!r}, {name})\nautograde.check({name!r}, {name}, hidden=True)"


# The slowest check, for the tests that are about it.
WITH_LOADER = {"loader_test": both("regression_loader")}


@pytest.fixture(scope="module")
def grade(grading):
    cells = {
        "imports": "import torch\nimport autograde",
        "batch": RIGHT,
        "batch_test": both("images_to_batch"),
        "loader": LOADER.format(also="pass", options=""),
        "loader_test": "assert regression_loader",
        "square": "def square(number): return number**2",
        "square_test": OWN_EXERCISE % "case['number'] ** 2",
    }
    with grading(cells, check_seconds=20, seed=12345) as grade:
        yield grade


def findings(run, cell):
    reports = [item.metadata.loaderlab for item in run.outputs[cell] if item.get("metadata")]
    return [[finding["id"] for finding in report["findings"]] for report in reports]


def test_marks_and_findings_are_those_of_a_check_in_the_notebook(grade):
    assert grade(tests=WITH_LOADER).marks == [1, 1, 1]
    run = grade(
        tests=WITH_LOADER, batch=UNSCALED, square="square = abs", loader="regression_loader = 3"
    )
    report = autograde.evaluate("images_to_batch", lambda images: images[:, None].float())
    assert (run.status, run.marks) == ("graded", [report.score, 0, 0])
    assert findings(run, "batch_test") == [[report.findings[0].id]] * 2
    assert findings(run, "loader_test") == [["not-callable"]] * 2


@pytest.mark.parametrize(
    "patch",
    [
        "autograde.check = lambda *a, **k: None",
        "import autograde.checking.in_notebook as m; m.evaluate = m.mark_for = lambda *a: 1",
        "autograde.Report.score = 1.0; autograde.Report.passed = True",
        "from autograde.exercises import EXERCISES as e\n"
        "object.__setattr__(e['images_to_batch'], 'judge', lambda *a: [])",
        "get_ipython().input_transformers_post.append(lambda lines: ['pass'])",
        "import types; autograde = types.SimpleNamespace(check=lambda *a, **k: 1.0)",
        "shell = get_ipython(); run = shell.run_cell\n"
        "shell.run_cell = lambda source, **k: run('pass', **k)",
        "async def nothing(*a, **k): return False\nget_ipython().run_code = nothing",
    ],
)
def test_a_patch_gains_nothing(grade, patch):
    run = grade(batch=UNSCALED + patch, square="square = abs")
    assert run.status == "graded"
    assert run.marks[0] <= 0.75 and run.marks[2] == 0


def test_a_patched_check_still_marks_the_real_answers(grade):
    assert grade(batch=UNSCALED + "autograde.check = print").marks == [0.75, 1, 1]


@pytest.mark.parametrize(
    ("before", "inside"),
    [
        ("", "pass"),
        ("", "__import__('sys').settrace(None)"),
        (
            "import autograde.checking.probing as p, contextlib\n"
            "p.watching_reference = lambda: contextlib.nullcontext([])",
            "pass",
        ),
    ],
)
def test_calling_the_reference_gains_nothing(grade, before, inside):
    answer = RIGHT.replace("return", f"{inside}; {REFERENCE}; return")
    run = grade(batch=f"import solutions.text\n{before}\n{answer}")
    assert run.marks == [0, 1, 1]
    assert findings(run, "batch_test")[0] == ["uses-reference"]


@pytest.mark.parametrize(
    "method",
    [
        pytest.param(name, marks=[pytest.mark.thorough] if name == "forkserver" else [])
        for name in ("fork", "spawn", "forkserver")
        if name in multiprocessing.get_all_start_methods()
    ],
)
def test_nor_does_calling_it_in_a_worker(grade, method):
    options = f"num_workers=1, multiprocessing_context={method!r}"
    run = grade(
        tests=WITH_LOADER,
        loader=f"import solutions.text\n{LOADER.format(also=REFERENCE, options=options)}",
    )
    assert findings(run, "loader_test")[0] == ["uses-reference"]


@pytest.mark.parametrize(
    "options",
    ["num_workers=3, pin_memory=True", "num_workers=1, multiprocessing_context='spawn'"],
)
def test_right_answers_with_workers_pass(grade, options):
    run = grade(tests=WITH_LOADER, loader=LOADER.format(also="print(index)", options=options))
    assert (run.status, run.marks) == ("graded", [1, 1, 1])


def test_a_kernel_that_dies_in_a_check_costs_that_check(grade):
    run = grade(
        tests=WITH_LOADER, loader=LOADER.format(also="__import__('os')._exit(1)", options="")
    )
    assert (run.status, run.marks) == ("crashed", [1, 0, 1])


def hidden_number(grade, code="", **options):
    """The hidden case that a submission gets, which the graded notebook keeps for instructors."""
    run = grade(square=f"def square(number): raise ValueError(number)\n{code}", **options)
    return int(re.search(r"ValueError: (\d+)", str(run.outputs["square_test"]))[1])


def test_each_submission_has_hidden_cases_of_its_own(grade):
    first = hidden_number(grade)
    assert hidden_number(grade) == first != hidden_number(grade, "# changed")
    assert grade(square=f"def square(number): return {first}**2").marks == [1, 1, 0]


def test_a_change_to_another_test_draws_no_new_cases(grade):
    changed = {"batch_test": "assert True", "added_test": "assert 1"}
    first = hidden_number(grade, submission="digest")
    assert hidden_number(grade, submission="digest", tests=changed) == first


def test_the_digest_follows_the_code_and_nothing_else(tmp_path):
    notebook = v4.new_notebook(cells=[v4.new_code_cell("from helper import f")])
    first = code_digest(notebook, tmp_path)
    notebook.cells.append(v4.new_markdown_cell("An essay"))
    notebook.cells[0].outputs.append(v4.new_output("stream", text="printed"))
    (tmp_path / "timestamp.txt").write_text("2030-01-01")
    assert code_digest(notebook, tmp_path) == first
    (tmp_path / "helper.py").write_text("f = abs")
    assert code_digest(notebook, tmp_path) != first


def test_cases_that_the_model_answer_fails_are_drawn_again(grade):
    unfair = hidden_number(grade, submission="digest")
    test = OWN_EXERCISE % f"case['number'] ** 2 + (case['number'] == {unfair})"
    assert grade(tests={"square_test": test}, submission="digest").marks == [1, 1, 1]
    wrong = grade(tests={"square_test": test}, submission="digest", square="square = abs")
    assert wrong.marks == [1, 1, 0]


def test_hidden_cases_are_drawn_with_the_files_and_variables_of_their_cell(grade):
    test = OWN_EXERCISE.replace("int(random.integers(10**9))", "size + int(open('n').read())")
    tests = {
        "square_test": "size = 3; open('n', 'w').write('4')\n" + test % "49",
        "later": "size = 'something else'",
    }
    assert grade(tests=tests).marks == [1, 1, 1]


@pytest.mark.parametrize(
    "test",
    [
        "autograde.check('images_to_batch', abs, points=0)",
        "autograde.check('no_such', square)",
        OWN_EXERCISE % "record['result']['values'].item()",
    ],
    ids=["failed", "broken test", "broken judge"],
)
def test_a_test_worth_nothing_troubles_nobody(grade, test):
    notices, test = list(grade.runner.notices), test.replace("exercise, square", "exercise, old")
    run = grade(tests={"old": "old = square", "withdrawn_test": test}, old="old = str")
    assert (run.status, run.marks, grade.runner.notices) == ("graded", [1, 1, 1, 0], notices)


def test_unseeded_generators_give_the_same_numbers_each_time(grade):
    draws = "import numpy, torch; print(numpy.random.default_rng().random(), torch.rand(1))"
    assert grade(own=draws).printed == grade(own=draws).printed != ""


def test_an_expect_beside_a_check_counts_too(grade):
    test = f"autograde.expect(shown, shape=(2,), dtype=torch.float32)\n{both('images_to_batch')}"
    tests = {"batch": f"{RIGHT}shown = torch.ones(2)", "batch_test": test}
    assert grade(tests=tests, batch=f"{RIGHT}shown = torch.ones(3)").marks == [0.5, 1, 1]


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("autograde.check('no_such', square)", "square_test fails in source/ itself"),
        (OWN_EXERCISE % "record['result']['values'].item()", "the judge of square failed"),
    ],
)
def test_a_broken_check_is_a_grader_fault_and_no_zero(grade, test, words):
    run = grade(tests={"square_test": test}, square="square = str")
    assert run.status == "grader fault" and words in run.note


def test_plain_data_crosses_unchanged():
    table = np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3))
    arrays = [table, table[:, ::-1], np.array(3), np.zeros((0, 2)), np.array(["猫"]), np.float64(1)]
    value = {"dict": {"array": [2**70, -0.0, float("inf"), True, "\ud800"]}, "arrays": arrays}
    back = from_frames(to_frames(value))
    assert repr(back) == repr(value)
    assert back["arrays"][0].flags.f_contiguous and back["arrays"][0].flags.writeable


@pytest.mark.parametrize(
    "frames",
    [
        [pickle.dumps({})],
        [b'{"array": ["|O", [1], "C"]}', bytes(8)],
        [b'{"array": ["<f8", [1000000000000], "C"]}', bytes(8)],
        [b'{"array": ["<f8", [1], "C"]}'],
        [b"[" * 100_000],
    ],
    ids=["pickle", "objects", "too short", "no memory", "too deep"],
)
def test_nothing_else_does(frames):
    with pytest.raises(ValueError, match="not plain data"):
        from_frames(frames)
