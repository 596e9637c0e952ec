"""A right answer earns its mark on a busy machine, on a Mac, and on an older Linux."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

only_on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it imitates others on Linux")

SLOW_WORKER = """\
import multiprocessing, os, time
def work():
    os.sched_setaffinity(0, [{core}])
    while time.process_time() < 0.5: pass
def load():
    (worker := multiprocessing.get_context("fork").Process(target=work)).start()
    worker.join()
"""
STARTERS = """\
from solutions import data
print([data.locate(name).is_dir() for name in ("flowers-starter", "fashion-mnist-starter")])
"""
MAC = """\
import torch
torch._C._mps_is_available = lambda: True
assert torch.backends.mps.is_available()
"""


@contextlib.contextmanager
def crowded(core):
    spin = f"import os; os.sched_setaffinity(0, [{core}]); print(flush=True)\nwhile True: pass"
    with contextlib.ExitStack() as stack:
        for _ in range(6):
            # Linux may share a core between sessions first, and only then between their processes.
            other = subprocess.Popen(
                [sys.executable, "-c", spin], stdout=subprocess.PIPE, start_new_session=True
            )
            stack.enter_context(other)
            stack.callback(other.kill)
            other.stdout.readline()
        yield


@only_on_linux
@pytest.mark.thorough
def test_the_time_that_a_worker_waits_for_a_core_is_not_the_students(grading):
    core = min(os.sched_getaffinity(0))
    timed = "start = time.monotonic(); load(); print(time.monotonic() - start)"
    with grading({"load": SLOW_WORKER.format(core=core), "load_test": timed}, timeout=2) as grade:
        grade()
        with crowded(core):
            run = grade()
        assert (run.status, run.marks) == ("graded", [1])
        assert float(run.outputs["load_test"][0].text) > 2
        asleep = SLOW_WORKER.format(core=core).replace("pass", "time.sleep(9)")
        assert grade(load=asleep).status == "timed out"


@only_on_linux
def test_on_a_mac_workers_find_room_for_their_sockets_and_no_gpu(grading, machine, monkeypatch):
    cells = machine(MAC) | {
        "imports": "import tempfile, torch",
        "socket": "path = f'{tempfile.gettempdir()}/torch-shm-dir-XXXXXX/manager.sock'",
        "loader_test": "assert list(torch.utils.data.DataLoader([1], num_workers=1, timeout=9))",
        "socket_test": "assert len(path) < 104",
        "gpu_test": "assert not torch.backends.mps.is_available()",
    }
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        as_long = len("/private/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T")
        (folder := Path(f"{top}/".ljust(as_long, "T"))).mkdir()
        monkeypatch.setattr(tempfile, "tempdir", str(folder))
        with grading(cells, timeout=20) as grade:
            assert grade().marks == [1, 1, 1]


def test_a_kernel_that_is_not_forked_is_seeded_too(grading):
    with grading({"draw": "import numpy; print(numpy.random.rand())"}, warm=False) as grade:
        assert grade().printed == grade().printed != ""


@only_on_linux
def test_the_first_landlock_lets_starter_datasets_unpack(grading, machine, monkeypatch, tmp_path):
    from autograde.runner.sandbox import landlock_version

    if not landlock_version():
        pytest.skip("this machine has no Landlock")
    monkeypatch.setenv("LOADERLAB_CACHE", str(tmp_path / "cache"))
    cells = machine("from py_landlock import landlock_sys as s; s.get_abi_version = lambda: 1")
    with grading(cells, namespaces=False) as grade:
        run = grade(
            own="import os; os.mkdir('a'); open('a/b', 'w'); os.rename('a/b', 'b')",
            machine=STARTERS,
        )
    assert "cross-device" in run.outputs["own"][-1].evalue
    told = "".join(item.get("text") or item.evalue for item in run.outputs["machine"])
    assert told == "[True, True]\n"
