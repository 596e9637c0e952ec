"""Work ahead of the training loop: on a few threads, and by copying to the GPU one batch early.

Decoders and torch release the GIL, so threads do overlap.
"""

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from torch import Tensor

from solutions.errors import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # Beyond this they mostly wait for the GIL.
_PATIENCE = 0.1  # Seconds. On Windows, Ctrl-C cannot break into a wait.
_FORK_PATIENCE = 10  # Seconds. A fork may hold a lock that one of our threads needs.
_ours = threading.local()
_unfinished: set[Future[Any]] = set()
_ending: deque[int] = deque(maxlen=64)  # The system's ids of the threads that were stopped last.


def choose_threads(threads: int | None) -> int:
    """Check ``threads=``. ``None`` is one for each core that this process may use, up to eight.

    >>> choose_threads(3)
    3
    """
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(_MOST_THREADS, cores or 1)
    check_count("threads", threads)
    return int(threads)


def prefetched(
    function: Callable[[Item], Result], items: Iterable[Item], *, threads: int, ahead: int
) -> Generator[Result, None, None]:
    """``map(function, items)``, with up to ``ahead`` results in the making or waiting.

    Results and errors of ``function`` arrive in order. ``items`` is read on the caller's thread.
    Closing or dropping the generator waits only for the calls that have begun, and leaves no
    thread. Inside ``function``, torch keeps to the one thread.

    >>> list(prefetched(abs, [-1, -2, 3], threads=2, ahead=2))
    [1, 2, 3]
    """
    items, process, closed = iter(items), os.getpid(), threading.Event()
    thread_ids: list[int] = []
    pool = ThreadPoolExecutor(threads, "loaderlab", _settle_in, (_openmp(), closed, thread_ids))

    def submit(item: Item) -> Future[Result]:
        _unfinished.add(future := pool.submit(function, item))
        future.add_done_callback(_unfinished.discard)
        return future

    try:
        pending = deque(map(submit, islice(items, max(1, ahead))))
        while pending:
            while not pending[0].done():
                wait([pending[0]], _PATIENCE)
            pending.extend(map(submit, islice(items, 1)))
            yield pending.popleft().result()
    finally:
        # The garbage collector may get here in a forked child, which has the pool's locks but not
        # its threads, or on one of those threads, which cannot wait for itself.
        if os.getpid() == process:
            closed.set()
            pool.shutdown(wait=not hasattr(_ours, "closed"), cancel_futures=True)
            _ending.extend(thread_ids)


def _wait_for_threads() -> None:
    """A forked worker gets OpenCV's locks, but not the threads that hold them, and would hang.

    A thread takes one even while it ends, which before Python 3.13 is after ``join`` has returned.
    """
    if hasattr(_ours, "closed"):  # One of our threads cannot wait for itself.
        return
    deadline = time.monotonic() + _FORK_PATIENCE
    ending = [Path(f"/proc/self/task/{each}") for each in _ending.copy()]
    while (_unfinished or any(map(Path.exists, ending))) and time.monotonic() < deadline:
        time.sleep(0.001)
    _ending.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_wait_for_threads, after_in_child=_unfinished.clear)


def stop_if_closed() -> None:
    """A long ``function`` calls this now and then, so that a loop left early need not wait."""
    if hasattr(_ours, "closed") and _ours.closed.is_set():
        raise CancelledError


@cache
def _openmp() -> list[Any]:
    # Microsoft's runtime has one setting for all threads. torch uses another.
    libraries = ThreadpoolController().select(user_api="openmp").lib_controllers
    return [library for library in libraries if library.prefix != "vcomp"]


def _settle_in(openmp: list[Any], closed: threading.Event, thread_ids: list[int]) -> None:
    """Stop torch from starting a team of its own for each of our threads.

    OpenMP's setting belongs to the thread, whereas ``torch.set_num_threads`` would reach others.
    """
    _ours.closed = closed
    thread_ids.append(threading.get_native_id())
    torch.get_num_threads()  # A thread's first call sets it up, which would undo what follows.
    for library in openmp:
        library.set_num_threads(1)


_MOST_SPARE = 3


class Recycler:
    """Hands out empty tensors of at most ``shape``. One that is kept, even in part, stays as it is.

    >>> recycler = Recycler((4, 2), np.float32)
    >>> first = recycler.take(4)
    >>> address, row = first.data_ptr(), first[0]
    >>> del first
    >>> (second := recycler.take(4)).data_ptr() == address
    False
    >>> del row
    >>> recycler.take(3).data_ptr() == address
    True
    """

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self.shape, self.dtype = shape, dtype
        self.spare: deque[NDArray[Any]] = deque(maxlen=_MOST_SPARE)

    def take(self, count: int) -> Tensor:
        """A tensor with ``count`` on its first axis."""
        # NumPy asks the system for huge pages, which are far quicker to fill afresh than torch's.
        memory = self.spare.pop() if self.spare else np.empty(self.shape, self.dtype)
        view = memory[:count]  # The tensor and all its views keep this alive.
        weakref.finalize(view, self.spare.append, memory)
        return torch.from_numpy(view)


def uploaded(
    batches: Iterable[Sequence[Tensor]], device: torch.device
) -> Generator[list[Tensor], None, None]:
    """Each batch of CPU tensors on ``device``. Closing this closes ``batches``.

    On CUDA the next batch is copied from pinned memory while the caller works on this one.

    >>> [part.device.type for part in next(uploaded([[torch.ones(2)]], torch.device("meta")))]
    ['meta']
    """
    source = iter(batches)
    try:
        if device.type == "cuda":
            yield from _one_ahead(source, device)
        else:
            for batch in source:
                yield [part.to(device) for part in batch]
    finally:
        if hasattr(source, "close"):
            source.close()


def _one_ahead(source: Iterator[Sequence[Tensor]], device: torch.device) -> Iterator[list[Tensor]]:
    stream = _copying_stream(torch.cuda.current_device() if device.index is None else device.index)
    coming = _start_copy(next(source, None), stream)
    while coming is not None:
        current = coming
        try:
            coming = _start_copy(next(source, None), stream)
        except Exception:
            yield _await_copy(*current, stream)  # The error belongs to the batch after this one.
            raise
        yield _await_copy(*current, stream)


@cache
def _copying_stream(index: int) -> torch.cuda.Stream:
    """One for each GPU: torch keeps freed memory apart for each stream that it has seen."""
    return torch.cuda.Stream(index)


def _start_copy(
    batch: Sequence[Tensor] | None, stream: torch.cuda.Stream
) -> tuple[list[Tensor], torch.cuda.Event] | None:
    if batch is None:
        return None
    with torch.cuda.stream(stream):
        copies = [part.pin_memory().to(stream.device, non_blocking=True) for part in batch]
    return copies, stream.record_event()


def _await_copy(
    copies: list[Tensor], done: torch.cuda.Event, stream: torch.cuda.Stream
) -> list[Tensor]:
    """Make the GPU wait for the copy. The host does not."""
    working = torch.cuda.current_stream(stream.device)
    working.wait_event(done)
    for copy in copies:
        copy.record_stream(working)  # Or a later copy could take its memory while it is in use.
    return copies
