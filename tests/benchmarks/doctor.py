"""Time and peak memory of the audit of an image folder, and how well it finds near copies.

Run ``python tests/benchmarks/doctor.py [--images N]``. It audits N / 10 and N made-up images
(20,000 by default), each in a fresh process, and exits with 1 if a goal is missed. Times are by the
clock, so use an idle machine. ``--recall FOLDER`` instead copies each image in that folder's
class folders in several ways, and counts the copies that are found and the false pairs.
``--cleanvision FOLDER`` plants copies among that folder's images, and runs ``audit`` beside
CleanVision's search for duplicates: ours must be as fast, and find every pair that theirs finds.
"""

import argparse
import contextlib
import io
import itertools
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import autograde.doctor.images  # noqa: F401 (its import is not to be timed)
from autograde import audit

MOST_GROWTH, MOST_MEMORY_GROWTH = 13, 1.25  # At ten times the images, with room for noise.
EVERY = 100  # One image in so many has a resized copy.
BILINEAR, NEAREST = Image.Resampling.BILINEAR, Image.Resampling.NEAREST


def scaled(image, factor, *resampling):
    return image.resize([round(side * factor) for side in image.size], *resampling)


COPIES = {  # The change, and the JPEG quality.
    "saved at quality 75": (lambda image: image, 75),
    "saved at quality 30": (lambda image: image, 30),
    "224 x 224, bilinear": (lambda image: image.resize((224, 224), BILINEAR), 75),
    "twice the size": (lambda image: scaled(image, 2), 75),
    "half the size": (lambda image: scaled(image, 0.5), 75),
    "half the size, quality 50": (lambda image: scaled(image, 0.5), 50),
    "half the size, nearest": (lambda image: scaled(image, 0.5, NEAREST), 75),
    "a quarter of the size": (lambda image: scaled(image, 0.25), 75),
    "32 x 32": (lambda image: image.resize((32, 32)), 75),
}


def near_groups(diagnosis):
    problems = (problem for problem in diagnosis.findings if "near-copies" in problem.id)
    return {tuple(group) for problem in problems for group in problem.places}


def tally(groups):
    """An image and its copy have one file name. How many were paired, and how many wrongly?"""
    true = sum(len({Path(place).name for place in group}) == 1 for group in groups)
    return true, len(groups) - true


def make(root, start, stop):
    """Images of 320 × 240. A tenth show one backdrop, and crowd the hash's buckets."""
    backdrop = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    for number in range(start, stop):
        random = np.random.default_rng(number + 1)
        patches = random.integers(0, 256, (24, 32, 3), np.uint8)
        if number % 10 == 5:
            patches = np.where(random.random((24, 32, 1)) < 0.03, patches, backdrop)
        image = Image.fromarray(patches).resize((320, 240), BILINEAR)
        copies = {"train": image} | ({} if number % EVERY else {"valid": scaled(image, 0.6)})
        for split, image in copies.items():
            folder = root / split / f"class{number // EVERY % 2}"
            folder.mkdir(parents=True, exist_ok=True)
            image.save(folder / f"{number}.jpg")


def measure(root):
    process, done = psutil.Process(), threading.Event()
    memory = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            memory.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    diagnosis = audit(root)
    seconds = time.perf_counter() - start
    done.set()
    return seconds, memory[0] / 1e6, max(memory) / 1e6, *tally(near_groups(diagnosis))


def scale_up(root, most):
    results, made, all_found = [], 0, True
    for count in (most // 10, most):
        make(root, made, count)
        made, planted = count, len(range(0, count, EVERY))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, before, peak, true, false = pool.submit(measure, root).result()
        print(
            f"{count:,} images: {seconds:.1f} s, peak {peak:.0f} MB ({peak - before:.0f} MB "
            f"above the imports), {true} of {planted} copies found, {false} false groups"
        )
        results.append(np.array([seconds, peak]))
        all_found &= (true, false) == (planted, 0)
    growth, memory_growth = results[1] / results[0]
    print(f"Time grows {growth:.1f} times (goal: at most {MOST_GROWTH}).")
    print(f"Peak memory grows {memory_growth:.2f} times (goal: at most {MOST_MEMORY_GROWTH}).")
    return all_found and growth <= MOST_GROWTH and memory_growth <= MOST_MEMORY_GROWTH


def recall(source, root):
    originals = sorted(source.glob("*/*.jpg"))
    for folder in ("originals", "copies"):
        (root / folder).mkdir()
    for number, path in enumerate(originals):
        shutil.copyfile(path, root / f"originals/{number}.jpg")
    wrong = 0
    for name, (change, quality) in COPIES.items():
        for number, path in enumerate(originals):
            with Image.open(path) as image:
                change(image).save(root / f"copies/{number}.jpg", quality=quality)
        true, false = tally(near_groups(audit(root)))
        print(f"{name}: {true} of {len(originals)} found, {false} false groups")
        wrong += false
    return not wrong


PLANTED = {"exact": None} | {
    name: COPIES[name]
    for name in (
        "saved at quality 75",
        "saved at quality 30",
        "224 x 224, bilinear",
        "half the size",
    )
}


def pairs_in(groups):
    names = (sorted(Path(place).name for place in group) for group in groups)
    return {pair for group in names for pair in itertools.combinations(group, 2)}


def by_audit(root):
    findings = audit(root).findings
    return pairs_in(group for one in findings if "copies" in one.id for group in one.places)


def by_cleanvision(root, jobs):
    from cleanvision import Imagelab

    kinds = {"exact_duplicates": {}, "near_duplicates": {}}
    with contextlib.redirect_stderr(io.StringIO()):  # Its progress bar.
        lab = Imagelab(str(root), verbose=False)
        lab.find_issues(kinds, n_jobs=jobs, verbose=False)
    return pairs_in(group for kind in kinds for group in lab.info[kind]["sets"])


def timed(search):
    """The pairs, and the best of three runs by the clock and in CPU time, workers included."""
    runs = []
    for _ in range(3):
        start = np.array([time.perf_counter(), sum(os.times()[:4])])
        pairs = search()
        runs.append([time.perf_counter(), sum(os.times()[:4])] - start)
    return pairs, *np.min(runs, axis=0)


def beside_cleanvision(source, root):
    """Every second image gets one copy. CleanVision looks only for duplicates, its quickest way."""
    planted = {name: set() for name in PLANTED}
    for number, path in enumerate(sorted(source.glob("*/*.jpg"))):
        folder = root / path.parent.name
        folder.mkdir(exist_ok=True)
        original, copy = folder / f"{number}.jpg", folder / f"{number}_copy.jpg"
        shutil.copyfile(path, original)
        if number % 2 == 0:
            name = list(PLANTED)[number // 2 % len(PLANTED)]
            planted[name].add((original.name, copy.name))
            if PLANTED[name] is None:
                shutil.copyfile(path, copy)
            else:
                change, quality = PLANTED[name]
                with Image.open(path) as image:
                    change(image).save(copy, quality=quality)

    searches = {
        "audit": lambda: by_audit(root),
        "CleanVision, one process": lambda: by_cleanvision(root, 1),
        "CleanVision, every core": lambda: by_cleanvision(root, os.cpu_count()),
    }
    results = {name: timed(search) for name, search in searches.items()}
    for name, (pairs, seconds, cpu) in results.items():
        false = len(pairs.difference(*planted.values()))
        print(f"{name}: {seconds:.2f} s, {cpu:.2f} s of CPU time, {false} false pairs")
        for kind, wanted in planted.items():
            print(f"  {kind}: {len(pairs & wanted)} of {len(wanted)}")
    (ours, seconds, _), *theirs = results.values()
    missed = set().union(*(pairs for pairs, _, _ in theirs)) - ours
    speed = min(their_seconds for _, their_seconds, _ in theirs) / seconds
    print(f"audit is {speed:.2f} times as fast (goal: at least 1).")
    print(f"Pairs that only CleanVision found: {len(missed)} (goal: none).")
    return speed >= 1 and not missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=20_000, metavar="N")
    parser.add_argument("--recall", type=Path, metavar="FOLDER")
    parser.add_argument("--cleanvision", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.cleanvision:
            return 0 if beside_cleanvision(arguments.cleanvision, Path(folder)) else 1
        if arguments.recall:
            return 0 if recall(arguments.recall, Path(folder)) else 1
        return 0 if scale_up(Path(folder), arguments.images) else 1


if __name__ == "__main__":
    sys.exit(main())
