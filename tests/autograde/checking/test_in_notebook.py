"""`check`, `expect` and `hint` in a real kernel, marked by nbgrader's own rule."""

import json
import signal

import nbformat
import numpy as np
import pytest
import torch
from nbclient import NotebookClient
from nbgrader.utils import determine_grade

import autograde
from autograde.checking.exercise import built_in
from autograde.checking.in_notebook import COURSE_FILE, hidden_seed
from autograde.i18n import catalogue
from autograde.model_answers import model_answer

SET_UP = """
import logging, os, torch, autograde
from torch.utils.data import DataLoader, TensorDataset
logging.basicConfig()
os.chdir(os.path.expanduser("~"))
right = lambda images: images[:, None] / 255
unscaled = lambda images: images[:, None].float()
def untouched(images):
    raise NotImplementedError()
def noisy(X, y, batch_size):
    logging.warning("a log record")
    os.write(2, b"from C")
    rows = TensorDataset(torch.tensor(X).float(), torch.tensor(y).float())
    return DataLoader(rows, batch_size, shuffle=True, num_workers=4, pin_memory=True)
def faulty(images):
    images = images.float()
    return images.unsqueeze(9)
seen = {}
def memoriser(images):
    return seen.get(images.numpy().tobytes(), torch.zeros_like(right(images)))
def learner(images):
    return seen.setdefault(images.numpy().tobytes(), right(images))
autograde.evaluate("images_to_batch", learner, seed=0)
autograde.evaluate("images_to_batch", learner, seed=99)
"""
CELLS = {
    "right": ('autograde.check("images_to_batch", right)', 1),
    "partly": ('autograde.check("images_to_batch", unscaled)', 0.75),
    "untouched": ('autograde.check("images_to_batch", untouched)', 0),
    "noisy": ('autograde.check("regression_loader", noisy)', 1),
    "faulty": ('autograde.check("images_to_batch", faulty)', 0),
    "worst first": (
        'autograde.check("images_to_batch", unscaled)\nautograde.check("images_to_batch", right)',
        0.75,
    ),
    "semicolon": ('autograde.check("images_to_batch", unscaled);', 0),
    "other value": ('autograde.check("images_to_batch", unscaled)\n"Done"', 0),
    "right, not last": ('autograde.check("images_to_batch", right)\nprint("done")', 1),
    "knows the secret": ('autograde.check("images_to_batch", memoriser, hidden=True)', 1),
    "knows the visible": (
        'seen.clear(); autograde.evaluate("images_to_batch", learner)\n'
        'assert autograde.check("images_to_batch", memoriser)\n'
        'autograde.check("images_to_batch", memoriser, hidden=True)',
        0,
    ),
    "expect": ("autograde.expect(torch.ones(2, 3), shape=(None, 3), range=(0, 0.5))", 0.5),
    "ordinary": ("1 / 4", 0.25),
    "solution": ('autograde.solution("images_to_batch")\nautograde.solution("standardize")', 1),
    "hints": ('autograde.hint("standardize")\nautograde.hint("standardize")', 1),
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    course = tmp_path_factory.mktemp("course")
    (course / COURSE_FILE).write_text(json.dumps({"secret_seed": 99}))
    (course / "autograded").mkdir()
    graded = {"nbgrader": {"grade": True, "points": 1}}
    sources = [SET_UP, *(source for source, _ in CELLS.values())]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(source, metadata=graded) for source in sources]
    )
    folder = {"metadata": {"path": course / "autograded"}}
    NotebookClient(notebook, kernel_name="python3", resources=folder).execute()
    return dict(zip(CELLS, notebook.cells[1:], strict=True))


@pytest.mark.parametrize("name", CELLS)
def test_mark(cells, name):
    assert determine_grade(cells[name]) == (CELLS[name][1], 1), cells[name].outputs


def test_the_report_is_shown_once_with_pictures_and_metadata(cells):
    report, mark = cells["partly"].outputs
    assert report.data["text/html"].count("<img") == 2
    assert report.metadata.loaderlab.findings[0].id == "unscaled"
    assert mark.data["text/html"] == "Mark: 0.75 of 1"
    assert cells["untouched"].outputs[0].metadata.loaderlab.status == "not attempted"


def test_an_exception_names_the_line_of_the_cell(cells):
    assert (
        "`return images.unsqueeze(9)`, raised `IndexError"
        in (cells["faulty"].outputs[0].data["text/plain"])
    )


def test_a_later_cell_has_its_result_as_usual(cells):
    assert cells["ordinary"].outputs[0].output_type == "execute_result"


def test_hints_come_one_more_at_a_time(cells):
    shown = [output.data["text/plain"][:11] for output in cells["hints"].outputs]
    assert shown == ["Hint 1 of 3", "Hint 1 of 3", "Hint 2 of 3"]


def test_a_pass_offers_the_model_answer_and_nothing_else_does(cells):
    assert 'solution("images_to_batch")' in cells["right"].outputs[0].data["text/plain"]
    for name in ("partly", "knows the secret"):
        assert "solution" not in str(cells[name].outputs)
    shown, refused = cells["solution"].outputs
    assert "```python\ndef images_to_batch(" in shown.data["text/markdown"]
    assert "Pass the check of standardize first" in refused.text


def test_each_model_answer_is_found_and_has_a_commentary():
    for name in built_in():
        assert name in (code := model_answer(name)) and "###" not in code
    assert catalogue()["commentaries"].keys() == built_in().keys()


def test_an_instructors_answer_is_never_shown(capsys):
    own = autograde.Exercise("standardize", lambda random: [{}], lambda *_: {}, lambda *_: [])
    assert autograde.check(own, abs)
    autograde.solution(own)
    autograde.solution("standardize")
    printed = capsys.readouterr().out
    assert "not published" in printed
    assert "def " not in printed and "autograde.solution" not in printed


def test_an_interrupted_check_shows_the_students_line_and_no_traceback():
    def endless(images):
        while True:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as raised:
        autograde.check("images_to_batch", endless)
    advice, place = raised.value._render_traceback_()
    assert "look for an endless loop" in advice
    assert place.endswith("signal.raise_signal(signal.SIGINT)")


def test_a_submitted_course_file_does_not_choose_the_seed(tmp_path):
    (tmp_path / "student").mkdir()
    for folder, seed in ((tmp_path, 5), (tmp_path / "student", 0)):
        (folder / COURSE_FILE).write_text(json.dumps({"secret_seed": seed}))
    assert hidden_seed(tmp_path / "student") == 5


@pytest.mark.parametrize(
    ("value", "asked", "mark", "told"),
    [
        (
            torch.rand(4, 3),
            {"shape": ("B", 3), "dtype": torch.float32, "range": (0, 1)},
            3,
            "passed",
        ),
        (np.ones(4, "float32"), {"dtype": np.float32}, 3, "passed"),
        (np.ones(4, "float32"), {"dtype": torch.float32}, 0, "expected a tensor"),
        (torch.ones(4, 1).double(), {"shape": [4], "range": (0, 1)}, 1.5, "That is a column"),
        (torch.tensor([0.0, 255.0]), {"range": (0, 1)}, 0, "not divided by 255"),
        (torch.tensor([torch.nan]), {"range": (0, 1)}, 0, "NaN"),
        (torch.ones(0), {"range": (0, 1)}, 0, "empty"),
        (torch.zeros(1).expand(26_000, 28, 28), {"shape": ("N", 28, 28)}, 3, "passed"),
        ([0] * 20_001, {"shape": [20_001]}, 3, "passed"),
        (None, {"shape": [4]}, 0, "`return` missing"),
    ],
)
def test_expect(value, asked, mark, told, capsys):
    earned = autograde.expect(value, **asked, points=3)
    assert (earned, bool(earned)) == (mark, mark == 3)
    assert told in capsys.readouterr().out
