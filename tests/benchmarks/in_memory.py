"""Set ``tabular.load`` and ``vision.load`` beside the usual loaders, and at ten times the data.

Run ``python tests/benchmarks/in_memory.py``. It needs the full FashionMNIST
(``loaderlab data fetch fashion-mnist``), and exits with 1 if a goal is missed.
"""

import multiprocessing
import os
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import torch
from torch.utils.data import DataLoader, TensorDataset
from torchvision import datasets, transforms

from solutions import DataError, data, tabular, vision
from solutions.vision import read_split

BATCH_SIZE = 64
ROWS, COLUMNS = 100_000, 13
# Tenfold, with room for noise, and for a set that has outgrown the processor's cache.
MOST_TIME_GROWTH = 15
MOST_MEMORY_GROWTH = 12
MOST_TABLE_PEAK = 5  # Times the table's size in float32.


def values(copies):
    return np.random.default_rng(0).standard_normal((ROWS * copies, COLUMNS + 1), np.float32)


def our_table(copies=1):
    frame = pd.DataFrame(values(copies))
    return tabular.load(frame, COLUMNS, batch_size=BATCH_SIZE, valid=0, test=0).train


def our_file(path):
    return tabular.load(path, -1, batch_size=BATCH_SIZE).train


def our_images(copies=1):
    def repeated(name, **options):
        images, labels, classes = read_split(name, **options)
        if copies == 1:
            return images, labels, classes
        return images.repeat(copies, 1, 1, 1), labels.repeat(copies), classes

    options = {"batch_size": BATCH_SIZE, "valid": 0, "test": 0, "download": False}
    with mock.patch("solutions.vision.read_split", repeated):
        return vision.load("fashion-mnist", **options).train


def their_table(workers=0):
    table = torch.from_numpy(values(1))
    return shuffled(TensorDataset(table[:, :-1].clone(), table[:, -1].clone()), workers)


def their_images(workers=0):
    root = data.locate("fashion-mnist")
    return shuffled(datasets.FashionMNIST(root, transform=transforms.ToTensor()), workers)


def shuffled(dataset, workers):
    return DataLoader(
        dataset, BATCH_SIZE, shuffle=True, num_workers=workers, persistent_workers=workers > 0
    )


def epoch_seconds(loader):
    start = time.perf_counter()
    count = sum(targets.shape[0] for _, targets in loader)
    seconds = time.perf_counter() - start
    assert count == len(loader.dataset)
    return seconds


def median_epoch(loader):
    return statistics.median(epoch_seconds(loader) for _ in range(5))


def at_their_best(theirs):
    """The loader with the fastest number of workers, by a whole epoch once they are running."""
    cores = min(os.cpu_count() or 1, 8)
    loaders = [theirs(workers) for workers in sorted({0, cores // 2, cores} - {1})]
    for loader in loaders:
        list(islice(loader, 50))
    seconds = [epoch_seconds(loader) for loader in loaders]
    for loader, taken in zip(loaders, seconds, strict=True):
        print(f"  a trial of the peer, {loader.num_workers} workers: {taken:.2f} s")
    return loaders[seconds.index(min(seconds))]


def resident(process):
    return process.memory_info().rss


def allocated(process):
    """Without mapped files, where the system tells them apart, as Linux does.

    pandas maps a CSV file. Its pages are the system's cache, which plain reading fills as well.
    """
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def peak_megabytes(work, size):
    """What ``work`` returns, and the most that the ``size`` of the process grew by meanwhile."""
    process, done = psutil.Process(), threading.Event()
    seen = [size(process)]

    def watch():
        while not done.wait(0.001):
            seen.append(size(process))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = work()
    finally:
        done.set()
        watcher.join()
    return result, (max(*seen, size(process)) - seen[0]) / 1e6


def memory_of(size, make, *arguments):
    loader, loading = peak_megabytes(lambda: make(*arguments), size)
    return loading, peak_megabytes(lambda: epoch_seconds(loader), size)[1]


def in_a_new_process(*arguments, size=resident):
    """An old one would use again the memory that it has freed, and seem not to grow."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(memory_of, size, *arguments).result()


def compare(title, ours, theirs, goal):
    print(f"{title}, batch {BATCH_SIZE}, shuffled")
    small, large, peer = ours(), ours(10), at_their_best(theirs)
    # Taking turns spreads any change in the machine's speed over all alike.
    rounds = [(epoch_seconds(peer), median_epoch(small), epoch_seconds(large)) for _ in range(3)]
    their_time, our_time, large_time = map(statistics.median, zip(*rounds, strict=True))
    ratio, growth = their_time / our_time, large_time / our_time
    print(f"  an epoch: {our_time:.4f} s; the peer, {peer.num_workers} workers: {their_time:.2f} s")
    print(f"  {ratio:.0f}x (goal {goal}x)")
    print(f"  ten times the data: {large_time:.3f} s, {growth:.1f}x as long")
    del small, large, peer

    memory = {
        "ours": in_a_new_process(ours),
        "the peer, no workers": in_a_new_process(theirs),
        "ten times the data": in_a_new_process(ours, 10),
    }
    for name, (loading, epoch) in memory.items():
        print(f"  peak memory, {name}: {loading:.0f} MB to load, {epoch:.0f} MB more in an epoch")
    return {
        f"{title}: {goal}x": ratio >= goal,
        f"{title}: time grows in proportion": growth <= MOST_TIME_GROWTH,
        f"{title}: memory grows in proportion": sum(memory["ten times the data"])
        <= MOST_MEMORY_GROWTH * sum(memory["ours"]),
    }


def table_peak():
    """The DataFrame is made inside the measurement, so it counts too."""
    table = values(10)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(table).to_csv(path := Path(folder, "table.csv"), index=False)
        peaks = {
            "a DataFrame": in_a_new_process(our_table, 10)[0],
            "a CSV file": in_a_new_process(our_file, path, size=allocated)[0],
        }
        mapped = in_a_new_process(our_file, path)[0]
    megabytes = table.nbytes / 1e6
    print(f"  peak memory of loading ten times the data, which is {megabytes:.0f} MB in float32")
    for name, peak in peaks.items():
        print(f"    from {name}: {peak / megabytes:.1f}x (goal {MOST_TABLE_PEAK}x)")
    print(f"    from the CSV file, counting its mapped pages too: {mapped / megabytes:.1f}x")
    return {
        f"peak memory from {name}": peak <= MOST_TABLE_PEAK * megabytes
        for name, peak in peaks.items()
    }


def main():
    try:
        data.locate("fashion-mnist")
    except DataError as error:
        sys.exit(str(error))
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, wall time")
    goals = compare(f"{ROWS:,} x {COLUMNS}", our_table, their_table, 30) | table_peak()
    goals |= compare("FashionMNIST", our_images, their_images, 80)
    if missed := [goal for goal, met in goals.items() if not met]:
        sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
