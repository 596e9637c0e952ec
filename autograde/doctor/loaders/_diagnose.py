"""Check the arguments, run each loader, and gather what the checks say."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from autograde.doctor._diagnosis import Diagnosis, Problem
from autograde.doctor.loaders import _order, _workers
from autograde.doctor.loaders._labels import guess_target, sound_labels
from autograde.doctor.loaders._overlap import apart
from autograde.doctor.loaders._plans import altered
from autograde.doctor.loaders._sampling import Limits
from autograde.doctor.loaders._scales import same_scale
from autograde.doctor.loaders._spawning import spawn_problem
from autograde.doctor.loaders._splits import Remark, Split, examine, sentence, workers_of
from autograde.doctor.loaders._summary import facts_of, summary_of
from autograde.doctor.loaders._undoing import is_one_shot, undone
from autograde.doctor.loaders._values import sound_values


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
    """Look for the usual mistakes in DataLoaders, or in anything else that gives batches.

    ``classes`` is the number of classes. ``label`` is the position, key or dotted path of the
    labels in a batch, if the guess is wrong. Each pass over a loader ends after ``batches`` or
    ``megabytes``. Afterwards the loaders and the random generators are as they were.

    >>> from torch.utils.data import DataLoader, TensorDataset
    >>> rows = TensorDataset(torch.rand(40, 3, dtype=torch.float64), torch.arange(40) % 2)
    >>> [problem.id for problem in diagnose(DataLoader(rows, batch_size=8)).findings]
    ['loader-not-shuffled', 'loader-float64']
    """
    given = {"train": train, "valid": valid, "test": test}
    loaders = {name: each for name, each in given.items() if each is not None or name == "train"}
    for name, loader in loaders.items():
        _check_loader(name, loader)
    _check_options(classes, label, batches, megabytes)
    classes = None if classes is None else int(classes)
    limits = Limits(int(batches), float(megabytes))

    splits: list[Split] = []
    remarks: list[Remark] = []
    for name, loader in loaders.items():
        if obstacle := spawn_problem(name, loader):
            remarks.append(obstacle)
        with undone(loader) as ledger, warnings.catch_warnings(action="ignore"):
            if obstacle and obstacle.severity == "error":
                loader = altered(loader, num_workers=0, timeout=0, persistent_workers=False)
                remarks.append(sentence("without-workers", split=name))
            split = examine(name, loader, limits)
            split.is_one_shot = ledger.has_borrowed
            split.target = _target(split, label, classes)
            remarks += _behaviour(split, limits)
        splits.append(split)
    with np.errstate(all="ignore"):
        remarks += _contents([split for split in splits if split.first.sizes], classes)
    if len(splits) == 1:
        remarks.append(sentence("one-split"))
    remarks.append(sentence("never"))

    facts = {split.name: facts_of(split) for split in splits}
    return Diagnosis(
        subject="loaders",
        kind="loaders",
        findings=[remark for remark in remarks if isinstance(remark, Problem)],
        facts=facts,
        summary=[line for name in facts for line in summary_of(name, facts[name])],
        not_checked=list(dict.fromkeys(remark for remark in remarks if isinstance(remark, str))),
    )


def _behaviour(split: Split, limits: Limits) -> Iterator[Remark]:
    """The checks that may run the loader again."""
    yield from _order.runs(split)
    if not split.second.sizes or any(sample.error for sample in split.samples):
        yield sentence("broken", split=split.name)
        return
    if not split.first.is_complete:
        yield sentence("rest", split=split.name, samples=split.sample.count)
    if split.is_one_shot:
        return
    if split.name == "train":
        yield from _order.shuffled(split)
        yield from _order.last_batch(split)
        yield from _workers.own_random_numbers(split, limits)
    else:
        yield from _order.repeatable(split, limits)
    yield from _workers.own_samples(split, limits)
    if not workers_of(split.loader):
        yield sentence("no-workers")


def _contents(splits: list[Split], classes: int | None) -> Iterator[Remark]:
    for split in splits:
        yield from sound_values(split)
    yield from sound_labels(splits, classes)
    for first, second in combinations(splits, 2):
        if first.name == "train":
            yield from same_scale(first, second)
        yield from apart(first, second)


def _target(split: Split, label: str | int | None, classes: int | None) -> str | None:
    names = list(split.first.fields)
    if label is None or not names:
        return guess_target(split.first, has_classes=classes is not None)
    if str(label) in names:
        return str(label)
    tops = list(dict.fromkeys(name.partition(".")[0] for name in names))
    if not isinstance(label, str) and -len(tops) <= label < len(tops) and tops[label] in names:
        return tops[label]
    if split.name == "train":
        raise ValueError(f"label={label!r}: train has no such field. Give one of {names}.")
    return None  # A test split may well have no labels.


def _check_loader(name: str, loader: Any) -> None:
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
    if isinstance(loader, Mapping) or not isinstance(loader, Iterable):
        raise TypeError(
            f"{name} is a {kind}, not a loader. Give each split's DataLoader or list of batches: "
            "diagnose(loaders.train, loaders.valid, loaders.test)."
        )


def _check_options(classes: Any, label: Any, batches: Any, megabytes: Any) -> None:
    for name, value in (("classes", 2 if classes is None else classes), ("batches", batches)):
        if not isinstance(value, Integral) or value < 2:
            raise ValueError(f"{name}={value!r}: give a whole number, 2 or more.")
    if isinstance(megabytes, bool) or not isinstance(megabytes, Real) or not float(megabytes) > 0:
        raise ValueError(f"megabytes={megabytes!r}: give a number above 0.")
    if isinstance(label, bool) or not isinstance(label, str | Integral | None):
        raise ValueError(f"label={label!r}: give the labels' position or key in a batch.")
