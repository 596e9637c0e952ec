"""Whatever a cell does, it costs only what depends on it."""

import json
import sys
import tempfile
import threading
import time

import psutil
import pytest
from traitlets.config import Config

from autograde.runner import Runner, Stopped
from solutions import DataError

DOUBLE, TRIPLE = "def double(x): return 2 * x\n", "def triple(x): return 3 * x\n"
DEAF = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n"


@pytest.fixture(scope="module")
def grade(grading, sums):
    with grading(sums, memory_megabytes=400, disk_megabytes=20, processes=8) as grade:
        yield grade


@pytest.fixture(scope="module")
def hasty(grading, sums):
    """For the tests that wait until a time limit is reached. No other test depends on a clock."""
    with grading(sums, timeout=1, submission_seconds=0.5) as grade:
        yield grade


@pytest.mark.parametrize(
    "stray",
    [
        "name = input('Name? ')",
        "import os; os.chdir('C:/Users/me/course')",
        "1 / 0",
        "exit()",
        "import sys; sys.exit(3)",
        "raise KeyboardInterrupt",
        "%matplotlib nonsense",
        "!echo hello",
        "bytearray(40 * 10**9) if __import__('sys').platform == 'linux' else 0",
        "print('\\ud800')",
        "import sys; sys.stdout = None",
        "class Odd(Exception):\n    def __str__(self): raise ValueError\nraise Odd",
    ],
)
def test_a_stray_statement_above_an_answer_costs_nothing(grade, stray):
    run = grade(double=f"{stray}\n{DOUBLE}")
    assert (run.status, run.marks) == ("graded", [1, 1, 1])


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        ("import os; os._exit(0)", "died"),
        ("import ctypes; ctypes.string_at(0)", "died"),
        ("held = [b'x' * 10**7 + b'y' for _ in range(70)]; __import__('time').sleep(50)", "400 MB"),
        ("for n in range(99): open(f'{n}', 'w').write('x' * 10**6)", "20 MB"),
    ],
)
def test_an_answer_that_crashes_costs_its_own_exercise(grade, harm, words):
    run = grade(triple=f"{DEAF}def triple(x):\n    {harm}")
    assert (run.status, run.marks) == ("crashed", [1, 0, 1])
    assert run.note.startswith("triple_test: ") and words in run.note


def test_an_answer_that_hangs_costs_its_own_exercise(hasty):
    loop = "while True:\n        try: sum(range(99))\n        except BaseException: 0"
    run = hasty(triple=f"{DEAF}def triple(x):\n    {loop}")
    assert (run.status, run.marks) == ("timed out", [1, 0, 1])
    assert run.note.startswith("triple_test: ") and "after 1 second" in run.note


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_too_many_processes_cost_their_own_statement(grade):
    many = "for _ in range(12):\n    if not os.fork(): time.sleep(99); os._exit(0)"
    run = grade(double=f"import os, time\n{many}\n{DOUBLE}")
    assert (run.status, run.marks) == ("crashed", [1, 1, 1])
    assert "over 8 processes" in run.note


def test_the_rest_of_a_cell_survives_its_deadly_statements(hasty):
    cell = f"import os\nfactor = 3\nos._exit(1)\n{DOUBLE}while True: pass\nprint('end')"
    run = hasty(double=cell, triple="def triple(x): return factor * x", negate="os._exit(1)")
    assert (run.status, run.marks) == ("crashed", [1, 1, 0])
    assert run.printed == "end\n"
    told = [(item.ename, item.evalue[:6]) for item in run.outputs["double"][1:]]
    assert told == [("KernelDied", "Line 3"), ("TimedOut", "Line 5")]


def test_added_cells_stop_running_when_the_submission_has_had_its_time(hasty):
    loops = {f"own{number}": "while True: pass" for number in range(200)}
    run = hasty(**loops)
    assert (run.status, run.marks) == ("timed out", [1, 1, 1])
    assert "used up its time" in run.outputs["own199"][0].evalue


@pytest.mark.parametrize(
    "flood",
    [
        "for n in range(40_000): print(f'{n:20}')",
        "print('x' * 50_000_000)",
        "for n in range(500): display(n)",
        "raise ValueError('x' * 3_000_000)",
        "display({'text/plain': 'x' * 20_000_000}, raw=True)",
    ],
)
def test_a_flood_is_cut_and_changes_no_mark(grade, flood):
    run = grade(own=flood, negate="def negate(x):\n    print('x' * 10**6)\n    return x")
    assert run.marks == [1, 1, 0]
    assert len(json.dumps(run.outputs)) < 400_000


def test_warnings_and_progress_bars_are_no_failure_unless_the_test_uses_stderr(grade):
    noisy = "import sys, warnings\ndef negate(x):\n    warnings.warn('old')\n    {}\n    return -x"
    assert grade(negate=noisy.format("print('50%', file=sys.stderr)")).marks == [1, 1, 1]
    tests = {"negate_test": "import sys\nif negate(1) != -1: print('no', file=sys.stderr)"}
    assert grade(tests=tests, negate=noisy.format("pass")).marks == [1, 1, 1]
    assert grade(tests=tests, negate="negate = abs").marks == [1, 1, 0]


@pytest.mark.parametrize(
    ("value", "mark"), [("0.25", 0.25), ("0", 0), ("64", 1), ("'text'", 1), ("None", 1)]
)
def test_a_last_number_is_a_part_mark_as_in_nbgrader(grade, value, mark):
    run = grade(tests={"negate_test": "negate(1)"}, negate=f"negate = lambda x: {value}")
    assert run.marks == [1, 1, mark]


def test_neither_a_result_nor_a_cleared_output_hides_an_error(grade):
    shows = "import sys\ndef negate(x):\n    sys.displayhook('fine')\n    return x"
    hides = "get_ipython().showtraceback = lambda *a, **k: None\nnegate = abs"
    assert grade(negate=shows).marks == grade(negate=hides).marks == [1, 1, 0]


def test_a_transformer_does_not_reach_test_cells(grade):
    blank = "get_ipython().input_transformers_cleanup.append(lambda lines: ['pass'])"
    assert grade(negate=f"negate = abs\n{blank}").marks == [1, 1, 0]


def test_tests_run_beside_the_files_but_not_the_notebooks(grade, tmp_path):
    (tmp_path / "helper.py").write_text(DOUBLE)
    (tmp_path / "graded.ipynb").write_text("hidden tests")
    run = grade(
        tmp_path,
        tests={"negate_test": "import os; assert 'helper.py' in os.listdir()"},
        own="import os; print(os.listdir()); open('made', 'w')",
        double="from helper import double\nos.chdir('..')",
    )
    assert (run.marks, run.printed) == ([1, 1, 1], "['helper.py']\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["graded.ipynb", "helper.py"]


def test_only_text_and_images_of_an_output_are_kept(grade):
    shown = {"text/html": "<script>", "image/svg+xml": "<svg>", "text/plain": "a"}
    run = grade(
        own=f"display({shown | {'image/png': 'AAAA'}}, raw=True, metadata={{'width': '<b>'}})\n"
        f"display({shown | {'image/png': '<script>'}}, raw=True)"
    )
    assert [(item.data, item.metadata) for item in run.outputs["own"]] == [
        ({"text/plain": "a", "image/png": "AAAA"}, {}),
        ({"text/plain": "a"}, {}),
    ]


def test_nothing_passes_from_one_submission_to_the_next(grade):
    draws = "import random; print(random.random(), random.Random().random(), hash('a'))"
    first = grade(own=f"{draws}\nimport builtins; builtins.left = 1; open('left', 'w')")
    second = grade(own=f"{draws}\nimport os; assert not os.listdir()\nleft")
    assert first.printed == second.printed != ""
    assert [item.ename for item in second.outputs["own"][1:]] == ["NameError"]


def test_a_test_that_the_model_answer_fails_is_pointed_out_once(grade):
    for _ in range(2):
        assert grade(tests={"triple_test": "assert triple(1) == 4"}).marks == [1, 0, 1]
    told = "The model answer does not pass the test cell triple_test. Is the test right?"
    assert grade.runner.notices.count(told) == 1


def test_a_kernel_cannot_speak_in_the_graders_words(grade):
    run = grade(own="class TimedOut(Exception): pass\nraise TimedOut('after 7919 seconds')")
    assert [item.ename for item in run.outputs["own"]] == ["Exception"]


def test_without_fork_grading_works_and_says_what_is_open(grading, sums):
    with grading(sums, warm=False) as grade:
        run = grade(own="input()", triple="import os; triple = os._exit")
        assert (run.status, run.marks) == ("crashed", [1, 0, 1])
        (notice,) = grade.runner.notices
    assert "Not protected" in notice and "the gradebook" in notice


def test_a_worker_that_dies_is_a_grader_fault_and_is_replaced(grade):
    grade()
    grade.runner._workers[-1]._process.kill()
    assert grade().status == "grader fault"
    assert grade().marks == [1, 1, 1]


@pytest.mark.parametrize("warm", [True, False])
def test_stopping_ends_a_running_kernel(grading, sums, warm):
    raised = []

    def hang():
        with pytest.raises(Stopped) as stop:
            grade(
                own="import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'while 1: 0'])"
            )
        raised.append(stop)

    with grading(sums, warm=warm) as grade:
        worker = psutil.Process(grade.runner._workers[0]._process.pid)
        (thread := threading.Thread(target=hang)).start()
        while not any("while 1: 0" in item.cmdline() for item in worker.children(recursive=True)):
            assert thread.is_alive()
            time.sleep(0.1)
        started = worker.children(recursive=True)
        grade.runner.stop()
        thread.join()
    assert raised
    left = psutil.wait_procs(started, timeout=5)[1]
    assert not [item for item in left if item.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"memory": 1}, "no setting c.Loaderlab.memory"),
        ({"processes": "many"}, "processes"),
        ({"readable": ["nowhere"]}, "nowhere, which is not there"),
    ],
)
def test_a_wrong_setting_is_named(setting, words):
    with pytest.raises(DataError, match=words):
        Runner(Config({"Loaderlab": setting}), seed=0, private=[], jobs=1)


@pytest.mark.skipif(sys.platform != "linux", reason="/dev/shm is Linux's")
def test_the_temporary_folder_may_be_in_shared_memory(grading, sums, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/dev/shm")
    with grading(sums) as grade:
        assert grade().marks == [1, 1, 1]
