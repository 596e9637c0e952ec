"""Checks of an epoch as a whole: that it runs, which samples it has, and what the next changes."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import BatchSampler

from autograde.checking.tracebacks import is_own
from autograde.doctor.loaders.batches import Limits, Pass, read
from autograde.doctor.loaders.copies import WouldUseUp, random_state_restored, reachable
from autograde.doctor.loaders.splits import Remark, Split, is_ordinary, is_stream, sentence
from autograde.doctor.loaders.text import masked_language_fields
from autograde.doctor.report import Problem

_STEPS_READ_AGAIN = 20
_FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n(?:    (.*)\n)?', re.MULTILINE)
# The first that matches "ERROR in FILE" is the likely cause. Each is worded as loaders-cause-NAME.
_CAUSES = {
    "label-lookup": r"^KeyError: .*\d.* in .*pandas",
    "none-in-batch": r"default_collate: .*NoneType",
    "imread-none": r"!(_src|ssize)\.empty\(\)|'NoneType' object (has no attribute '(shape|astype"
    r"|transpose|copy)|is not subscriptable)|(Got|got) <class 'NoneType'>",
    "channels": r"stack expects .* got \[(\d), \d+, \d+\] at .* and \[(?!\1,)\d, \d+, \d+\]"
    r"|output with shape \[\d, \d+, \d+\] doesn't match|size of tensor a \(4\) .* tensor b \(3\)",
    "image-sizes": r"stack expects .* got \[\d+, \d+, \d+\]",
    "unequal-sizes": r"stack expects each tensor|batch should be of equal size|not resizable",
    "pil-in-batch": r"default_collate: .*PIL",
    "damaged-image": r"truncated|cannot identify image file|broken (data stream|PNG)",
    "no-file": r"^FileNotFoundError",
    "index-too-large": r"^IndexError: .*out.of.(range|bounds)",
    "negative-stride": r"stride in the given numpy array is negative",
    "normalize-first": r"Normalize\(\) does not support PIL|img should be Tensor Image"
    r"|Input tensor should be a float tensor",
    "worker-died": r"DataLoader worker .*(exited unexpectedly|killed by signal)",
}


def failures(split: Split) -> Iterator[Remark]:
    """An exception, or no batches in the first or the second epoch."""
    failed = next((each for each in (split.first, split.second, split.seen) if each.error), None)
    if failed and WouldUseUp.__name__ in str(failed.error):
        # A loader with its own __iter__ may keep an endless iterator, to keep its workers alive.
        yield split.problem("warning" if is_ordinary(split.loader) else "note", "stored-generator")
    elif failed:
        yield _raised(split, failed)
    elif not split.first.sizes:
        yield split.problem("error", "empty")
    elif not split.second.sizes:
        yield split.problem("error", "used-up")
    if not split.ran_twice:
        yield split.not_checked("broken")
    elif not split.first.is_complete:
        yield split.not_checked("rest", samples=split.seen.count)


def _raised(split: Split, failed: Pass) -> Problem:
    """The error in its own words, its likely cause, and the user's own line if it passed one.

    These are taken from the traceback's text, which is all that comes back from a worker.
    """
    text = failed.error or ""
    frames = list(_FRAME.finditer(text))
    start, file = (frames[-1].end(), frames[-1][1]) if frames else (0, "")
    lines = [line for line in text[start:].splitlines() if line[:1].strip()]
    error = (lines or text.splitlines())[0].strip(" +")
    placed = f"{error} in {file}"
    cause = next((name for name, sign in _CAUSES.items() if re.search(sign, placed)), "unknown")
    own = [frame for frame in frames if frame[3] and is_own(frame[1])]
    places = [[sentence("line", line=frame[2], code=frame[3][:200])] for frame in own[-1:]]
    details = {"error": error[:300].rstrip(" ."), "cause": sentence(f"cause-{cause}")}
    return split.problem("error", "raises", places, batches=len(failed.sizes), **details)


def check_length(split: Split) -> Iterator[Remark]:
    """``len(loader)`` is the number of batches."""
    if split.plans and split.plans[0].is_complete:
        counts = {len(plan.steps) for plan in split.plans}
    elif split.first.is_complete and not is_stream(split.loader):  # A stream's is an estimate.
        counts = {len(split.first.sizes), len(split.second.sizes)}
    else:
        return
    try:
        length = len(split.loader)
    except Exception:  # It need not have a length.
        return
    if len(counts) == 1 and length not in counts:
        yield split.problem("warning", "wrong-length", length=length, batches=counts.pop())


def check_last_batch(split: Split) -> Iterator[Remark]:
    """Training does not end on a single sample."""
    if not split.is_training:
        return
    if split.first.is_complete:
        sizes = split.first.sizes
    elif split.plans and split.plans[0].is_complete and split.plans[0].has_batches:
        sizes = [len(rows) for rows in split.plans[0].indices]
    else:
        yield split.not_checked("last-batch")
        return
    if sizes[-1] == 1 < max(sizes):
        yield split.problem("note", "last-batch-of-one", samples=sum(sizes), size=max(sizes))


def check_sampler_reach(split: Split) -> Iterator[Remark]:
    """The sampler does not draw the same few samples over and over."""
    if split.plans is None or not hasattr(split.loader.dataset, "__len__"):
        return
    draws, size = len(split.plans[0].order), len(split.loader.dataset)
    counts = Counter(np.concatenate([plan.order for plan in split.plans]).tolist())
    # The share of draws that came up only once is the chance that the next is a new sample.
    finds_more = sum(count == 1 for count in counts.values()) > 0.02 * draws
    if 4 * len(counts) <= min(draws, size) and not finds_more:
        yield split.problem("error", "few-samples-drawn", count=len(counts), samples=size)


def check_shuffled(split: Split) -> Iterator[Remark]:
    """Training has a new order in each epoch."""
    if not split.is_training:
        return
    first, second = split.first, split.second
    if split.needs_set_epoch:
        yield split.not_checked("set-epoch")
    if first.is_complete and len(first.sizes) == 1:
        return  # In a single batch, order changes nothing.
    inputs = first.fingerprints_of(name for name in first.fields if name != split.target_name)
    is_same = len(set(inputs)) > 1 and first.fingerprints == second.fingerprints
    has_same_targets = split.target_name is not None and (
        first.fingerprints_of([split.target_name]) == second.fingerprints_of([split.target_name])
    )
    if split.plans is not None:
        # The values must repeat too: a dataset may ignore its index, and draw by itself.
        if split.has_fixed_plan and (is_same or has_same_targets):
            is_sorted = (np.diff(split.plans[0].order) >= 0).all()
            yield split.problem("warning", "not-shuffled" if is_sorted else "shuffled-once")
        elif split.has_fixed_plan and split.target_name is None:
            yield split.not_checked("order")
    elif isinstance(split.loader, list | tuple):
        yield split.not_checked("list")
    elif is_same and len(first.sizes) > 1:
        # An endless stream is started once, so it may well begin the same way every time.
        has_end = first.is_complete or hasattr(getattr(split.loader, "dataset", 0), "__len__")
        yield split.problem("warning" if has_end else "note", "not-shuffled")
    elif is_same or has_same_targets or not first.fingerprints:
        yield split.not_checked("order")


def check_evaluation_complete(split: Split) -> Iterator[Remark]:
    """Evaluation serves every one of its samples."""
    loader = split.loader
    if split.is_training:
        return
    if is_stream(loader) and loader.drop_last and split.first.is_complete:
        served, total = split.first.count, split.read_with(drop_last=False).count
    elif split.plans and split.plans[0].is_complete:
        served = total = len(split.plans[0].order)
        if isinstance(loader.batch_sampler, BatchSampler):
            sampler: Any = getattr(loader.batch_sampler, "sampler", ())
            total = len(sampler) if hasattr(type(sampler), "__len__") else served
        # A sampler may pick one split out of a shared dataset, but that is never nearly all of it.
        size = len(loader.dataset) if hasattr(loader.dataset, "__len__") else 0
        if 0.9 * size < served < size:
            total = size
    else:
        return
    if served < total:
        yield split.problem("warning", "samples-skipped", count=total - served, samples=total)


def check_evaluation_repeatable(split: Split) -> Iterator[Remark]:
    """Evaluation has the same samples, with the same values, in each epoch."""
    if split.is_training:
        return
    first, second = split.first, split.second
    if split.plans is not None and not split.has_fixed_plan:
        plan, other = split.plans
        if plan.is_complete and not np.array_equal(np.sort(plan.order), np.sort(other.order)):
            yield split.problem("warning", "evaluation-resampled")
        else:
            yield split.problem("note", "evaluation-shuffled")
        if split.has_same_samples:
            return
        first, second = (split.read_with(steps=plan.steps[:_STEPS_READ_AGAIN]) for _ in range(2))
        if first.error or second.error:
            yield _raised(split, first if first.error else second)
            return
    # A masked language model's collator hides other tokens each time, on purpose.
    names = [name for name in first.fields if name not in masked_language_fields(first)]
    if len(names) < len(first.fields):
        yield split.not_checked("masked-language")
    ours, theirs = first.fingerprints_of(names), second.fingerprints_of(names)
    if ours == theirs:
        return
    if sorted(ours) == sorted(theirs):
        yield split.problem("note", "evaluation-shuffled")
    elif split.plans is None and not first.is_complete:
        yield split.problem("note", "evaluation-varies")
    else:
        changed = [
            name
            for name in names
            if sorted(first.fingerprints_of([name])) != sorted(second.fingerprints_of([name]))
        ]
        yield split.problem("warning", "evaluation-random", field=", ".join(changed or names))


def check_stored_data(split: Split) -> Iterator[Remark]:
    """Reading a sample does not change what the dataset has stored."""
    if split.plans is None or split.loader.batch_sampler is None or split.has_same_samples:
        return
    loader, rows = split.loader, split.plans[0].indices[0][:16]
    # As a collate_fn, the test runs where the dataset is meant to run: in a worker, if it has any.
    test = partial(_test_stored_data, loader.dataset, loader.collate_fn, rows)
    result = split.read_with(steps=[rows], num_workers=min(1, split.num_workers), collate_fn=test)
    if any(field.high == 1 for field in result.fields.values()):
        yield split.problem("error", "data-changes")


def _test_stored_data(
    dataset: Any, collate: Callable[[Any], Any], rows: list[int], samples: Any
) -> np.ndarray:
    """Whether equal random numbers give other values later, and the stored data has changed too.

    Either alone is harmless: a transform may have an unseeded generator, and a dataset a cache.
    """

    def load() -> list[bytes]:
        batch = collate([dataset[row] for row in rows])
        return read([batch], Limits(1, np.inf), len(rows)).fingerprints

    def replay(times: int = 1) -> list[list[bytes]]:
        with random_state_restored((dataset, collate)):
            return [load() for _ in range(times)]

    first, second = replay(), replay()
    replay(times=2)  # Other random numbers too: erasing the same patch again would change nothing.
    if first == second == replay():
        return np.array([False])
    stored = _checksums(dataset)
    for _ in range(3):
        load()
        if _checksums(dataset) != stored:
            return np.array([True])
    return np.array([False])


def _checksums(dataset: Any) -> list[int]:
    """One for each array in memory, and for each list of plain numbers or texts."""
    checksums = []
    for value in reachable(dataset, everything=True):
        if isinstance(value, torch.Tensor) and value.is_cpu:
            with suppress(TypeError, RuntimeError):  # NumPy cannot show every tensor.
                value = value.numpy()
        if type(value) is np.ndarray and value.dtype.kind in "biuf":
            checksums.append(zlib.crc32(np.ascontiguousarray(value).data))
        elif isinstance(value, list):
            checksums.append(hash(tuple(item for item in value if isinstance(item, int | str))))
    return checksums
