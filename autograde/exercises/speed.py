"""The checks of chapter 7: fast loaders. No check reads a clock."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from io import IOBase
from itertools import chain, pairwise
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils.data import DataLoader, IterableDataset

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.checking.probing import seed_globally
from autograde.exercises import judges
from autograde.exercises.image_files import folder_of
from autograde.exercises.images import dimmed, draw_images
from autograde.exercises.indices import (
    are_not_tuples,
    batches_of,
    indices_below,
    record_batches,
    record_indices,
    whole_numbers,
)
from autograde.exercises.tabular import draw_table, trace_rows
from autograde.probes.loaders import leaves_code_behind, run_stream, run_thriftily
from autograde.probes.snapshots import items_of

# collate_labels(samples)


def _collate_cases(random: np.random.Generator) -> Iterator[Case]:
    size, width = int(random.integers(5, 9)), int(random.integers(9, 13))
    # With as many labels as samples, transposing keeps the shape and only the values show it.
    for rows, label_count in ((size, 3), (4, 4), (1, 2), (size, 1)):
        labels = random.permutation(40)[: rows * label_count].reshape(rows, label_count)
        yield {"features": draw_table(random, rows, width).astype(np.float32), "labels": labels}


def _collate_probe(answer: Any, case: Case) -> Record:
    features = [torch.tensor(row) for row in case["features"]]
    samples = list(zip(features, case["labels"].tolist(), strict=True))
    return probes.call(answer, {"samples": samples})


def _is_transposed_list(seen: Record, size: int, label_count: int) -> bool:
    """Whether labels are what default collation makes of Python lists: K tensors of length B."""
    items = seen["items"] if seen["kind"] == "sequence" else []
    shapes = [item["values"].shape if item["kind"] == "tensor" else None for item in items]
    return shapes == [(size,)] * label_count


def _with_rows_as_arrays(seen: Record) -> Record:
    """A list of lists has the wrong type, but its numbers can still be judged."""
    if seen["kind"] != "sequence":
        return seen
    rows = [row | {"values": criteria.values_of(row, "labels")} for row in seen["items"]]
    return seen | {"items": rows}


@judges("collate_labels", _collate_cases, _collate_probe, shape=1, dtype=1, content=1)
def _collate_judge(case: Case, record: Record) -> Iterator[Finding]:
    features, labels = case["features"], case["labels"]
    seen_features, seen_labels = criteria.parts(record["result"], 2, "features and labels")
    got_features = criteria.values_of(seen_features, "features")
    seen_labels = _with_rows_as_arrays(seen_labels)
    got_labels = criteria.values_of(seen_labels, "labels")
    if criteria.close(got_features, labels):
        yield Finding("content", "pair-swapped", {"what": "features and labels"}).fatal()
    if not criteria.close(got_features, features, 1e-3):
        raise criteria.untraceable("features")
    if got_features.shape == (features.size,) and len(features) > 1:
        told = {"got": features.size, "want": list(features.shape)}
        yield Finding("shape", "features-end-to-end", told).fatal()
    is_transposed = criteria.close(got_labels, labels.T)
    if is_transposed and _is_transposed_list(seen_labels, *labels.shape):
        # This is what a loader does with no collate_fn at all.
        yield Finding("shape", "labels-transposed", {"count": labels.shape[1]}).fatal()

    yield from criteria.laid_out(seen_features, "features", features.shape)
    yield from criteria.array(seen_labels, "labels", shape=labels.shape, dtype="torch.int64")
    if not criteria.close(got_labels, labels):
        yield Finding("content", "labels-by-column" if is_transposed else "other-label-rows")
    yield from criteria.untouched(record)


# training_batches(count, batch_size)


# Of 36 or more indices in batches of 6 or more, chance gives two calls the same batches less
# than once in 10²⁰ runs.
_ENOUGH_TO_SHUFFLE = 36


def _batches_cases(random: np.random.Generator) -> Iterator[Case]:
    size, full = int(random.integers(6, 10)), int(random.integers(6, 9))
    for count in (full * size + 1, full * size, full * size + 2, size + 1, size - 2):
        yield {"count": count, "batch_size": size}


def _batches_probe(answer: Any, case: Case) -> Record:
    return {"epochs": [record_batches(answer(*case.values())) for _ in range(2)]}


@judges("training_batches", _batches_cases, _batches_probe, shape=2, content=1, behaviour=1)
def _batches_judge(case: Case, record: Record) -> Iterator[Finding]:
    count = case["count"]
    epochs = []
    for batches in map(batches_of, record["epochs"]):
        epochs.append([whole_numbers(batch).tolist() for batch in batches])
        if sum(map(len, epochs[-1])) != count - 1:  # Or a leftover index was added to the others.
            epochs[-1] = [indices_below(batch, count) for batch in batches]
        yield from _judge_epoch(epochs[-1], count, case["batch_size"])
        yield from are_not_tuples(batches)
    if count >= _ENOUGH_TO_SHUFFLE:
        first, second = ({frozenset(batch) for batch in batches} for batches in epochs)
        if first == second:
            are_runs = all(max(batch) - min(batch) < len(batch) for batch in first if batch)
            yield Finding("behaviour", "batches-of-neighbours" if are_runs else "batches-repeat")


def _judge_epoch(batches: list[list[int]], count: int, size: int) -> Iterator[Finding]:
    indices = [index for batch in batches for index in batch]
    sizes = [len(batch) for batch in batches]
    told = {"count": count, "size": size, "got": len(indices), "distinct": len(set(indices))}
    has_twins = len({tuple(batch) for batch in batches}) == len(batches) - 1
    if len(set(indices) & set(range(count))) < len(indices) == count - 1:
        yield Finding("content", "indices-not-once", told, ("shape",)).because("perhaps-added")
    elif has_twins and len(batches) > 2 and len(set(indices)) == count - size:
        yield Finding("content", "batch-replaced", told, spoils=("shape",))
    elif len(set(indices)) <= count - size:
        yield Finding("content", "indices-not-once", told).fatal()
    elif not indices:
        yield Finding("content", "no-batches", told, spoils=("shape",))
    elif len(set(indices)) == len(indices) < count:
        # Losing the sample is no way of keeping it out of a batch of one.
        yield Finding("content", "leftover-dropped", told, spoils=("shape",))
    elif len(set(indices)) == count and sorted(sizes) == [1, *_right_sizes(count, size)]:
        yield Finding("content", "leftover-twice", told, spoils=("shape",))
    elif sorted(indices) != list(range(count)):
        yield Finding("content", "indices-not-once", told, spoils=("shape",))
    elif set(sizes) == {1}:
        yield Finding("shape", "other-batch-sizes", told | {"sizes": sizes[:12]}).fatal()
    elif 1 in sizes:
        yield Finding("shape", "batch-of-one", told)
    elif sorted(sizes) != _right_sizes(count, size):
        finding = Finding("shape", "other-batch-sizes", told | {"sizes": sizes[-12:]})
        yield finding.because("leftover-joins" if count % size == 1 else None)


def _right_sizes(count: int, size: int) -> list[int]:
    """From the smallest to the largest."""
    full, left = divmod(count, size)
    if left == 1:
        return [size] * (full - 1) + [size + 1]
    return [left] * bool(left) + [size] * full


# flip_some(images, flips)


def _flip_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(12, 17))
    mixed = random.permutation(np.arange(size) < size // 2 - 1)
    # The first is as wide as it is long, so flips that broadcast along the width raise no error.
    for flips, channels, width in (
        (mixed, 3, size),
        (~mixed[:-1], 1, 24),
        (np.zeros(3, bool), 3, 20),
        (np.ones(1, bool), 3, 20),
    ):
        images = draw_images(random, len(flips), channels, 18, width)
        yield {"images": (images / 255).astype(np.float32), "flips": flips}


@judges("flip_some", _flip_cases, probes.call_with_tensors, content=1, behaviour=1)
def _flip_judge(case: Case, record: Record) -> Iterator[Finding]:
    images, flips, seen = case["images"], case["flips"], record["result"]
    got = criteria.values_of(seen, "images")
    mirrored, chosen = images[..., ::-1], flips[:, None, None, None]
    want = np.where(chosen, mirrored, images)
    if flips.any() and not flips.all() and criteria.close(got, mirrored[flips]):
        yield Finding("shape", "only-flipped-returned").fatal()
    yield from criteria.laid_out(seen, "images", images.shape)

    got = got.reshape(images.shape)
    suspects = {
        "right": want,
        "unchanged": images,
        "all-flipped": mirrored,
        "others-flipped": np.where(chosen, images, mirrored),
        "flipped-on-other-axis": np.where(chosen, images[:, :, ::-1], images),
        "flipped-on-channels": np.where(chosen, images[:, ::-1], images),
        "flipped-regrouped": np.concatenate([mirrored[flips], images[~flips]]),
    }
    suspects["flipped-on-batch"] = images.copy()
    suspects["flipped-on-batch"][flips] = images[flips][::-1]
    if len(flips) == images.shape[-1]:
        suspects["flips-along-width"] = np.where(flips, mirrored, images)
    mistake = criteria.identify(got, suspects)
    if criteria.close(got, np.where(chosen, images[::-1], images)):
        mistake = mistake or "flipped-on-batch"
    if criteria.close(got, np.concatenate([images[~flips], mirrored[flips]])):
        mistake = mistake or "flipped-regrouped"
    if mistake is None:
        are_whole = all(
            criteria.close(image, source) or criteria.close(image, source[..., ::-1])
            for image, source in zip(got, images, strict=True)
        )
        mistake = "flips-ignored" if are_whole else "untraceable"
    if mistake != "right":
        worst = np.nan_to_num(np.abs(got - want)).mean(axis=(1, 2, 3)).argmax()
        worst_pair = got[worst].astype(float), want[worst]
        yield Finding("content", mistake, {"what": "images"}, images=worst_pair).fatal()
    yield from criteria.untouched(record)


# gather_batches(images, labels, order, batch_size)


def _gather_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(12, 16))
    count = 4 * size + int(random.integers(2, 6))
    images = draw_images(random, count, 3, 14, 18)
    yield _gather_case(random, images, random.permutation(count), size)
    # One process's part of an epoch, which ends in a batch of one.
    images = dimmed(draw_images(random, 30, 1, 20, 16))
    yield _gather_case(random, images, random.permutation(30)[:13], 4)


def _gather_case(
    random: np.random.Generator, images: np.ndarray, order: np.ndarray, size: int
) -> Case:
    labels = random.permutation(len(images))
    return {"images": images, "labels": labels, "order": order, "batch_size": size}


def _gather_probe(answer: Any, case: Case) -> Record:
    tally = _Tally(case["images"][0].size)

    def epoch(images: torch.Tensor, *others: Any) -> Record:
        with tally, tally.following(images, "array"), tally.following(images, "asarray"):
            return probes.read_out(answer(images, *others))

    record = probes.call_with_tensors(epoch, case, observe=dict)
    return record | {"single_images": tally.single_images, "most_floats": tally.most_floats}


@judges(
    "gather_batches",
    _gather_cases,
    _gather_probe,
    shape=1,
    dtype=1,
    range=1,
    content=2,
    behaviour=3,
)
def _gather_judge(case: Case, record: Record) -> Iterator[Finding]:
    source, order, size, seen = case["images"], case["order"], case["batch_size"], record["result"]
    if seen["kind"] != "sequence":
        raise criteria.wrong_kind(seen, "not-batches")
    images, labels = [], []
    for batch in seen["items"]:
        if "values" in batch:
            raise criteria.wrong_kind(batch, "batch-not-pair")
        seen_images, seen_labels = criteria.parts(batch, 2, "batch")
        got = criteria.values_of(seen_images, "images")
        if got.shape == source.shape[1:] and len(seen["items"]) == len(order):
            raise Unjudgeable(Finding("shape", "samples-not-batched", {"size": size}))
        if not got.size:
            yield Finding("shape", "gathered-empty", {"want": len(order), "count": len(source)})
            continue
        length = max(got.size // source[0].size, 1)
        yield from criteria.laid_out(seen_images, "images", (length, *source.shape[1:]))
        yield from criteria.array(seen_labels, "labels", shape=(length,), dtype="torch.int64")
        images.append(got.reshape(length, -1))
        labels.append(criteria.values_of(seen_labels, "labels").ravel())
    if not images:
        raise Unjudgeable(Finding("content", "nothing-gathered"))

    rows = criteria.trace_pictures(np.concatenate(images), source, "images")
    yield from criteria.pixels(np.concatenate(images), source[rows], "images")
    if not criteria.close(np.concatenate(labels), case["labels"][rows]):
        yield Finding("content", "labels-not-gathered")
    if not np.array_equal(rows, order):
        full = len(order) // size * size
        parts = {
            "short-batch-missing": order[:full],
            "only-first-batch": order[:size],
            "only-last-batch": order[full:],
        }
        mistake = criteria.identify(rows, parts) or "order-not-followed"
        yield Finding("content", mistake, {"got": len(rows), "want": len(order)})
    sizes = [len(batch) for batch in images]
    if set(sizes[:-1]) - {size} or sizes[-1] > size:
        cause = "perhaps-chunk" if sizes[0] == -(-len(order) // size) else None
        yield Finding("shape", "gathered-sizes", {"sizes": sizes[:8], "size": size, "cause": cause})

    # With no batch of one, work on whole batches has no need of any tensor that is one image.
    if len(order) % size != 1 and record["single_images"] >= len(rows):
        yield Finding("behaviour", "sample-by-sample")
    if record["most_floats"] >= source.size:
        yield Finding("behaviour", "whole-set-as-floats")
    if seen.get("overwritten"):
        yield Finding("behaviour", "buffer-reused")
    yield from criteria.untouched(record)


class _Tally(TorchFunctionMode):
    """Notes the tensors that are made: how many are one image, and the largest of floats.

    Images that are turned into a NumPy array are followed there.
    """

    def __init__(self, image_size: int) -> None:
        super().__init__()
        self.image_size = image_size
        self.single_images = 0
        self.most_floats = 0
        self._followed = _followed_by(self)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, np.ndarray) and result.ndim == 4:
            return result.view(self._followed)
        for made in result if isinstance(result, tuple | list) else [result]:
            if isinstance(made, torch.Tensor):
                self.note(made.numel(), is_float=made.is_floating_point())
        return result

    def following(self, images: torch.Tensor, name: str) -> AbstractContextManager[Any]:
        """``np.array(images)`` and ``np.asarray(images)`` alone would lose the trail."""
        convert = getattr(np, name)

        def followed(*args: Any, **options: Any) -> Any:
            array = convert(*args, **options)
            return array.view(self._followed) if args and args[0] is images else array

        return mock.patch.object(np, name, followed)

    def note(self, size: int, *, is_float: bool) -> None:
        self.single_images += size == self.image_size
        if is_float:
            self.most_floats = max(self.most_floats, size)


def _followed_by(tally: _Tally) -> type[np.ndarray]:
    class Followed(np.ndarray):
        def __array_finalize__(self, source: Any) -> None:
            tally.note(self.size, is_float=self.dtype.kind == "f")

        def __reduce_ex__(self, protocol: Any) -> Any:
            return np.asarray(self).__reduce_ex__(protocol)  # A worker is sent a plain array.

    # A DataLoader knows an array by these names, and findings should call it so too.
    Followed.__module__, Followed.__name__ = "numpy", "ndarray"
    return Followed


# ShardedStream(path)


def _stream_cases(random: np.random.Generator) -> Iterator[Case]:
    # Neither two nor three workers can share these lines out evenly.
    count = 6 * int(random.integers(6, 9)) + int(random.choice([1, 5]))
    for num_workers in (2, 3, 0):
        # Multiples of six, so that sharing out by value leaves workers idle.
        yield {"numbers": 6 * (100 + random.permutation(900)[:count]), "num_workers": num_workers}


def _stream_probe(answer: Any, case: Case) -> Record:
    text = "".join(f"{number}\n" for number in case["numbers"])
    with folder_of([{"path": "numbers.txt", "text": text}]) as folder:
        dataset = answer(folder / "numbers.txt")
        if not isinstance(dataset, IterableDataset):
            return {"other": probes.snapshot(dataset)}
        opens_early = any(
            isinstance(value, IOBase) and not value.closed for value in vars(dataset).values()
        )
        try:
            return {"epochs": run_stream(dataset, case["num_workers"]), "opens_early": opens_early}
        except AttributeError as error:
            if case["num_workers"] or error.obj is not None:
                raise
            if error.name not in ("id", "num_workers"):
                raise
            return {"needs_workers": True}
        except TypeError as error:
            if not (returned := re.search(r"non-iterator of type '(.*?)'", str(error))):
                raise
            return {"returned": returned[1]}


@judges("ShardedStream", _stream_cases, _stream_probe, content=2, behaviour=2)
def _stream_judge(case: Case, record: Record) -> Iterator[Finding]:
    if "other" in record:
        raise criteria.wrong_kind(record["other"], "not-iterable-dataset")
    if "returned" in record:
        raise Unjudgeable(Finding("content", "stream-not-iterator", {"got": record["returned"]}))
    if "needs_workers" in record:
        yield Finding("behaviour", "stream-needs-workers")
        return
    want, count = case["numbers"].tolist(), case["num_workers"]
    first, second = (
        [[_number(item) for item in share] for share in epoch] for epoch in record["epochs"]
    )
    got = [number for share in first for number in share]
    told = {"workers": count, "got": len(got), "distinct": len(set(got)), "want": len(want)}
    if count == 2 and not got:
        yield Finding("content", "stream-empty").fatal()
    if got and set(got) <= set(range(len(want) + 1)):  # The file's numbers are all larger.
        yield Finding("content", "stream-line-numbers").fatal()
    if set(got) - set(want):
        raise criteria.untraceable("stream items")
    if count and all(sorted(share) == sorted(want) for share in first):
        yield Finding("content", "stream-not-sharded", told).fatal()
    for item in (item for share in record["epochs"][0] for item in share):
        if not item.get("dtype", "").startswith(("int", "uint")):
            yield Finding("dtype", "stream-item-type", {"got": item["type"]})

    sizes = [len(share) for share in first]
    if sorted(got) != sorted(want):
        if not count:
            yield Finding("behaviour", "stream-incomplete-alone", told)
        elif len(set(got)) < len(got):
            yield Finding("content", "stream-overlaps", told)
        elif sizes == [len(want) // count] * count:
            yield Finding("content", "stream-rest-lost", told)
        elif record["opens_early"]:
            yield Finding("content", "stream-file-shared", told)
        else:
            yield Finding("content", "stream-gaps", told)
    elif not count and got != want:
        yield Finding("behaviour", "stream-reordered")
    elif min(sizes) < len(want) / len(sizes) / 2:
        yield Finding("behaviour", "stream-workers-idle", {"sizes": sizes}, spoils=("content",))
    elif sorted(number for share in second for number in share) != sorted(want):
        yield Finding("behaviour", "stream-used-up")


def _number(item: Record) -> float:
    """The value of an item, from text too, so that its type and its place are judged apart."""
    if "values" in item and item["values"].size == 1:
        return item["values"].item()
    if item["kind"] == "text" and item["text"].strip().isdecimal():
        return float(item["text"])
    raise Unjudgeable(Finding("dtype", "stream-item-type", {"got": item["type"]}))


# mended_noisy_loader(features, labels, batch_size, std)


_WIDTH, _LABEL_COUNT = 8, 3
# Rows lie hundreds apart, so they can be traced even through noise that was not scaled by `std`.
_MOST_NOISE = 8


def _noisy_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(24, 30))
    count = 4 * size + int(random.integers(5, 12))
    yield {
        "features": draw_table(random, count, _WIDTH).astype(np.float32),
        "labels": random.integers(0, 50, (count, _LABEL_COUNT)).tolist(),
        "batch_size": size,
        "std": float(random.choice([0.05, 0.06, 0.07])),
    }


def _noisy_probe(answer: Any, case: Case) -> Record:
    def observe(result: Any) -> Record:
        if not isinstance(result, DataLoader):
            return probes.snapshot(result)
        setting = {"workers": int(result.num_workers), "stranded": leaves_code_behind(result)}
        # Only workers.context("fork") has this: where fork is merely the default, it is None.
        setting["forks"] = getattr(result.multiprocessing_context, "_start_method", None) == "fork"
        return run_thriftily(result, epochs=2) | setting

    return probes.call_with_tensors(answer, case, observe=observe)


@judges("mended_noisy_loader", _noisy_cases, _noisy_probe, shape=1, content=1, behaviour=1)
def _noisy_judge(case: Case, record: Record) -> Iterator[Finding]:
    source, size, seen = case["features"], case["batch_size"], record["result"]
    orders, noises = [], []
    for epoch in criteria.epochs_of(seen, "rows"):
        features: list[np.ndarray] = []
        labels: list[np.ndarray] = []
        for batch in epoch:
            yield from _read_batch(batch, features, labels)
        yield from criteria.batch_sizes([len(batch) for batch in features], size, "rows")
        got = np.concatenate(features)
        rows = trace_rows(got / _MOST_NOISE, source / _MOST_NOISE)
        if rows is None:
            raise Unjudgeable(Finding("content", "noisy-rows-untraceable", {"std": case["std"]}))
        yield from criteria.each_once(rows, len(source), size, "rows")
        if not criteria.close(np.concatenate(labels), np.array(case["labels"])[rows]):
            yield Finding("content", "other-label-rows")
        orders.append(rows)
        noises.append((got.astype(float) - source[rows]) / case["std"])

    yield from _fresh_noise(*noises, std=case["std"])
    yield from criteria.shuffled(orders, "rows")
    if seen["workers"] < 2:
        yield Finding("behaviour", "workers-removed", {"got": seen["workers"]})
    if seen["stranded"]:
        yield Finding("behaviour", "code-not-sent")
    if seen["forks"]:
        yield Finding("behaviour", "fork-demanded")
    yield from criteria.untouched(record)


def _read_batch(
    batch: Record, features: list[np.ndarray], labels: list[np.ndarray]
) -> Iterator[Finding]:
    """Judge its layout, and add its values to the lists, with transposed labels put right."""
    seen_features, seen_labels = criteria.parts(batch, 2, "batch")
    got = criteria.values_of(seen_features, "features")
    length = max(got.size // _WIDTH, 1)
    yield from criteria.laid_out(seen_features, "features", (length, _WIDTH))
    features.append(got.reshape(length, _WIDTH))
    got = criteria.values_of(seen_labels, "labels")
    if _is_transposed_list(seen_labels, length, _LABEL_COUNT):
        yield Finding("shape", "labels-transposed", {"count": _LABEL_COUNT})
        got = got.T
    else:
        shape = (length, _LABEL_COUNT)
        yield from criteria.array(seen_labels, "labels", shape=shape, dtype="torch.int64")
    labels.append(got.ravel())


def _fresh_noise(first: np.ndarray, second: np.ndarray, *, std: float) -> Iterator[Finding]:
    """Each epoch's noise is ``[N, F]``, in units of the standard deviation asked for."""
    noise = np.concatenate([first, second])
    spread = float(np.sqrt((noise**2).mean()))
    told = {"mean": float(noise.mean()) * std, "got": float(noise.std()) * std, "want": std}
    if spread < 0.01:
        yield Finding("behaviour", "noise-missing")
    elif spread < 0.3:  # So faint that the rounding of float32 would hide a repeat.
        yield Finding("behaviour", "noise-size", told)
    elif noise.std(axis=1).max() < 0.01:
        yield Finding("behaviour", "noise-one-per-row")
    else:
        # Two fresh rows agree to 0.01 in all eight values once in 10¹⁸ pairs. A tenth may repeat
        # all the same, as some do when each read draws a seed from a small range.
        within = np.tril(_alike(first, first), -1).any(axis=1).mean() > 0.1
        across = _alike(second, first).any(axis=1).mean() > 0.1
        if within and across:
            yield Finding("behaviour", "generator-copied")
        elif within or across:
            yield Finding("behaviour", "workers-draw-alike" if within else "noise-every-epoch")
        # Over some 1,500 values, each bound is more than nine standard errors away: 1 in 10¹⁸.
        elif abs(noise.mean()) > 0.25 or not 0.8 < spread < 1.25:
            yield Finding("behaviour", _size_mistake(noise * std), told)


def _size_mistake(noise: np.ndarray) -> str:
    if noise.min() > -0.001 and 0.45 < noise.mean() / noise.max() < 0.55:
        return "noise-uniform"
    return "noise-unscaled" if 0.8 < noise.std() < 1.25 else "noise-size"


def _alike(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.array([np.abs(others - row).max(axis=1) < 0.01 for row in rows])


# rank_indices(count, rank, world_size, seed, epoch)


def _rank_cases(random: np.random.Generator) -> Iterator[Case]:
    for world_size, left in ((4, 1), (3, 0), (2, 1)):
        yield {
            "count": world_size * int(random.integers(25, 31)) + left,
            "world_size": world_size,
            "seed": int(random.integers(100, 1000)),
        }


def _rank_probe(answer: Any, case: Case) -> Record:
    count, world_size, seed = case["count"], case["world_size"], case["seed"]
    states = np.random.default_rng(seed)

    def share(rank: int, seed: int, epoch: int) -> Record:
        # Each rank is a process of its own, whose global generators are in a state of their own.
        seed_globally(int(states.integers(2**32)))
        indices = answer(count, rank, world_size, seed, epoch)
        return record_indices(list(items) if (items := items_of(indices)) else indices)

    runs = {
        "first": (seed, 0),
        "second": (seed, 1),
        "second again": (seed, 1),
        "seed 0": (0, 0),
        "seed 0, second": (0, 1),
    }
    return {name: [share(rank, *run) for rank in range(world_size)] for name, run in runs.items()}


@judges("rank_indices", _rank_cases, _rank_probe, shape=1, content=1, behaviour=1)
def _rank_judge(case: Case, record: Record) -> Iterator[Finding]:
    count = case["count"]
    runs = {name: [indices_below(seen, count) for seen in record[name]] for name in record}
    if runs["second"] != runs["second again"]:
        yield Finding("behaviour", "ranks-unseeded").fatal()
    for shares in runs.values():
        yield from _judge_shares(shares, count)

    # With 25 or more indices to a rank, chance gives the same shares less than once in 10¹⁴ runs.
    # Of their 49 or more steps half rise, give or take 0.045: 0.3 off is rarer than once in 10⁹.
    members = {name: [set(share) for share in shares] for name, shares in runs.items()}
    steps = np.concatenate([np.diff(share) for share in runs["first"]])
    # As rarely are a third of the steps equal, or half of the neighbours the same in two runs.
    are_regular = np.bincount(steps % count).max() > len(steps) / 3
    neighbours = {name: set(chain(*map(pairwise, shares))) for name, shares in runs.items()}
    most_kept = max(len(neighbours["first"] & neighbours[name]) for name in ("second", "seed 0"))
    if abs((steps > 0).mean() - 0.5) > 0.3 or are_regular:
        yield Finding("behaviour", "ranks-unshuffled")
    elif runs["second"] == runs["first"]:
        yield Finding("behaviour", "epoch-ignored")
    elif members["second"] == members["first"]:
        yield Finding("behaviour", "shares-fixed")
    elif runs["first"] == runs["seed 0"]:
        is_ignored = runs["second"] == runs["seed 0, second"]
        yield Finding("behaviour", "rank-seed-ignored" if is_ignored else "rank-seed-cancelled")
    elif runs["seed 0"] == runs["seed 0, second"]:
        yield Finding("behaviour", "rank-epoch-cancelled")
    elif most_kept > len(steps) / 2:
        yield Finding("behaviour", "ranks-rotated")


def _judge_shares(shares: list[list[int]], count: int) -> Iterator[Finding]:
    world_size, sizes = len(shares), [len(share) for share in shares]
    distinct, want = len({index for share in shares for index in share}), -(-count // world_size)
    told = {"count": count, "ranks": world_size, "distinct": distinct, "sizes": sizes, "want": want}
    if all(set(share) == set(shares[0]) for share in shares):
        yield Finding("content", "ranks-alike", told).fatal()
    if distinct <= count - world_size:
        yield Finding("content", "ranks-disagree", told).fatal()
    if distinct < count:
        yield Finding("content", "ranks-lose-samples", told)
    if len(set(sizes)) > 1:
        yield Finding("shape", "shares-uneven", told)
    elif sizes[0] > want:
        yield Finding("shape", "shares-too-long", told)
    elif distinct == count and (most := max(Counter(chain(*shares)).values())) > 2:
        yield Finding("content", "one-sample-pads", told | {"most": most})
