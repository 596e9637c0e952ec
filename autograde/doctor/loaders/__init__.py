"""``diagnose``: run a user's loaders a little, and report what is wrong with them.

``copies`` keeps the loaders safe, ``batches`` reads one pass, and ``splits`` makes the passes.
Each other module is a topic, and every function in it whose name begins with ``check_`` is run.
"""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from autograde.doctor.loaders import (
    all_classes,
    comparisons,
    epochs,
    images,
    labels,
    text,
    values,
    workers,
)
from autograde.doctor.loaders.batches import Limits
from autograde.doctor.loaders.copies import is_one_shot, random_state_restored, working_copy
from autograde.doctor.loaders.splits import Remark, Split, examine, sentence
from autograde.doctor.report import Diagnosis, Problem
from solutions.errors import check_count

__all__ = ["diagnose"]


def diagnose(
    train: Iterable[Any],
    valid: Iterable[Any] | None = None,
    test: Iterable[Any] | None = None,
    *,
    classes: int | None = None,
    label: str | int | None = None,
    batches: int = 200,
    megabytes: float = 200,
) -> Diagnosis:
    """Look for the usual bugs in DataLoaders, or in anything else that gives batches.

    It reads a copy of the loaders, and restores the random generators afterwards.

    Args:
        train: The training loader, or a list of its batches. A batch is a tensor or array, or any
            nesting of tuples, lists, dicts and dataclasses. An iterator raises ``TypeError``,
            since reading would use it up.
        valid: The validation loader, if there is one.
        test: The test loader, if there is one.
        classes: The number of classes. Without it no label can be found too large, and floats
            count as continuous targets.
        label: The position (``1``), key (``"grade"``) or path (``"1.y"``) of the labels in a
            batch. By default they are the field named ``label``, ``target``, ``y`` or ``class``,
            or else the first that has one number for each sample, and is no id or length.
        batches: The most batches to read in one pass over a loader.
        megabytes: The most data to read in one pass. The batch that crosses it is the last.

    Returns:
        The findings, the gravest first, and what could not be checked. ``facts["train"]`` has
        ``batches``, ``samples``, ``whole_epoch``, ``label``, ``first_batch_seconds``,
        ``samples_per_second`` (of a short pass with no model), and ``fields`` with each one's
        ``shape``, ``dtype``, ``device``, ``min`` and ``max``.

    >>> from torch.utils.data import DataLoader, TensorDataset
    >>> rows = TensorDataset(torch.rand(40, 3, dtype=torch.float64), torch.arange(40) % 2)
    >>> [problem.id for problem in diagnose(DataLoader(rows, batch_size=8)).findings]
    ['loader-not-shuffled', 'loader-float64']
    """
    given = {"train": train, "valid": valid, "test": test}
    loaders = {name: each for name, each in given.items() if each is not None or name == "train"}
    for name, loader in loaders.items():
        _require_loader(name, loader)
    _require_options(classes, label, batches, megabytes)
    classes = None if classes is None else int(classes)
    limits = Limits(int(batches), float(megabytes))

    splits: list[Split] = []
    remarks: list[Remark] = []
    copies = working_copy(loaders)
    quiet = warnings.catch_warnings(action="ignore")
    with random_state_restored(copies), quiet, np.errstate(all="ignore"):
        for name, loader in copies.items():
            if problem := workers.spawn_problem(name, loaders[name]):
                remarks.append(problem)
                if problem.severity == "error":
                    loader = workers.without_workers(loader)
                    remarks.append(sentence("without-workers", split=name))
            splits.append(examine(name, loader, limits, label, classes, next(iter(splits), None)))
        remarks += _run_checks(splits)

    facts = {split.name: _facts(split) for split in splits}
    return Diagnosis(
        subject="loaders",
        kind="loaders",
        findings=[remark for remark in remarks if isinstance(remark, Problem)],
        facts=facts,
        summary=[line for name in facts for line in _summary(name, facts[name])],
        not_checked=list(dict.fromkeys(remark for remark in remarks if isinstance(remark, str))),
    )


def _run_checks(splits: list[Split]) -> Iterator[Remark]:
    for split in splits:
        yield from epochs.failures(split)
        if split.ran_twice:
            for check in _checks_in(epochs, workers):
                yield from check(split)
        if split.first.sizes:
            for check in _checks_in(values, images, text, labels):
                yield from check(split)
    if read := [split for split in splits if split.first.sizes]:
        for check in _checks_in(all_classes, comparisons):
            yield from check(read)
    if len(splits) == 1:
        yield sentence("one-split")
    yield sentence("never")


def _checks_in(*modules: ModuleType) -> list[Any]:
    members = (member for module in modules for member in vars(module).items())
    return [function for name, function in members if name.startswith("check_")]


def _require_loader(name: str, loader: Any) -> None:
    kind = type(loader).__name__
    if is_one_shot(loader):
        raise TypeError(
            f"{name} is a {kind}, which can be read only once, so looking at it would use it up. "
            "Give the loader that it came from, or a list of its batches."
        )
    if isinstance(loader, Dataset | torch.Tensor | np.ndarray):
        raise TypeError(f"{name} is a {kind}, not a loader. Give DataLoader({name}, batch_size=…).")
    if isinstance(loader, str | os.PathLike):
        raise TypeError(f"{name} is a path, not a loader. For files, use autograde.audit(path).")
    is_several = isinstance(loader, list | tuple) and any(isinstance(x, DataLoader) for x in loader)
    if is_several or isinstance(loader, Mapping) or not isinstance(loader, Iterable):
        raise TypeError(
            f"{name} is a {kind}, not a loader. Give each split's DataLoader or list of batches: "
            "diagnose(loaders.train, loaders.valid, loaders.test)."
        )


def _require_options(classes: Any, label: Any, batches: Any, megabytes: Any) -> None:
    check_count("classes", 2 if classes is None else classes, least=2)
    check_count("batches", batches, least=2)
    if isinstance(megabytes, bool) or not isinstance(megabytes, Real) or not float(megabytes) > 0:
        raise ValueError(f"megabytes={megabytes!r}: give a number above 0.")
    if isinstance(label, bool) or not isinstance(label, str | Integral | None):
        raise ValueError(f"label={label!r}: give the labels' position or key in a batch.")


def _facts(split: Split) -> dict[str, Any]:
    """A split's fields, how much of it was read, and how fast."""
    first, speed = split.first, None
    if first.sizes:
        # The first batch of each worker has waited for it to start.
        skipped = max(1, split.num_workers)
        if len(first.sizes) < 3 * skipped:
            skipped = 0
        seconds = first.arrivals[-1] - (first.arrivals[skipped - 1] if skipped else 0)
        speed = sum(first.sizes[skipped:]) / max(seconds, 1e-6)
    return {
        "batches": len(split.seen.sizes),
        "samples": split.seen.count,
        "whole_epoch": first.is_complete,
        "samples_per_second": speed,
        "first_batch_seconds": next(iter(first.arrivals), None),
        "label": split.target_name,
        "fields": {name: field.as_facts() for name, field in split.seen.fields.items()},
    }


def _summary(name: str, facts: dict[str, Any]) -> Iterator[str]:
    """A line for the split, and one for each of its fields."""
    if facts["batches"]:
        yield sentence("read-all" if facts["whole_epoch"] else "read-some", split=name, **facts)
    for field, details in facts["fields"].items():
        sizes = ", ".join("*" if size is None else str(size) for size in details["shape"])
        key = "field-target" if field == facts["label"] else "field"
        key = "field-bare" if details["min"] is None else key
        yield sentence(key, split=name, field=field, **details | {"shape": f"[{sizes}]"})
