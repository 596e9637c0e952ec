import ctypes
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
import torch

from solutions.fast.prefetch import choose_threads, prefetched, stop_if_closed


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("loaderlab")]


def test_results_and_errors_arrive_in_order():
    def slower_first(number):
        time.sleep(number / 100)
        return 6 // number

    results = prefetched(slower_first, [3, 2, 1, 0, 1], threads=4, ahead=4)
    assert [next(results) for _ in range(3)] == [2, 3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert not our_threads()


def test_it_works_only_so_far_ahead_and_dropping_it_ends_the_threads():
    items = count()
    results = prefetched(abs, items, threads=2, ahead=3)
    assert next(results) == 0
    assert next(items) == 4
    assert our_threads()
    del results
    assert not our_threads()


@pytest.mark.skipif(os.name == "nt", reason="sends itself a signal")
def test_ctrl_c_does_not_wait_for_long_work():
    finished = []

    def work(_):
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)
        for _ in range(1000):
            time.sleep(0.01)
            stop_if_closed()
        finished.append(True)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(prefetched(work, [0], threads=1, ahead=1))
    finally:
        signal.signal(signal.SIGINT, before)
    assert not finished
    assert not our_threads()


def passes_in_a_forked_child(check):
    if not (child := os.fork()):
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_fork_waits_for_work_that_holds_a_lock():
    lock, started = threading.Lock(), threading.Event()

    def work(seconds):
        with lock:
            if seconds:
                started.set()
                time.sleep(seconds)

    results = prefetched(work, [0, 0.2], threads=1, ahead=2)
    next(results), started.wait()
    assert passes_in_a_forked_child(lambda: not lock.locked())


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_fork_waits_for_a_thread_that_is_ending():
    """OpenCV takes a lock in a destructor of the thread's own data. This one sleeps instead."""
    libc, key = ctypes.CDLL(None), ctypes.c_uint()
    assert libc.pthread_key_create(ctypes.byref(key), libc.usleep) == 0

    def end_slowly(microseconds):
        libc.pthread_setspecific(key, ctypes.c_void_p(microseconds))
        return Path(f"/proc/self/task/{threading.get_native_id()}")

    [thread] = prefetched(end_slowly, [300_000], threads=1, ahead=1)
    assert passes_in_a_forked_child(lambda: True)
    assert not thread.exists()


def test_torch_keeps_to_one_thread_in_ours_and_in_no_other():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        for inside in prefetched(lambda _: torch.get_num_threads(), range(4), threads=2, ahead=2):
            with ThreadPoolExecutor(1) as theirs:
                elsewhere = theirs.submit(torch.get_num_threads).result()
            assert (inside, torch.get_num_threads(), elsewhere) == (1, 3, 3)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("threads", [0, -1, 1.5, True, "2"])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(ValueError, match="threads="):
        choose_threads(threads)
