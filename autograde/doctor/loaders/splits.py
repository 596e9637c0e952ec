"""Run one loader in the ways that the checks need, and keep what it gave as a ``Split``."""

import copy
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import index
from typing import Any

import numpy as np
import torch
from torch.utils import data

from autograde.doctor.loaders.batches import Field, Limits, Pass, read
from autograde.doctor.report import Problem, Severity
from autograde.i18n import say
from autograde.torch_internals import ITERATOR
from solutions.loaders import DeviceLoader
from solutions.samplers import AlreadyDistributed, ShuffledSampler, unwrapped

#: What a check yields: a problem, or a sentence on what it could not look at.
Remark = Problem | str

_MOST_INDICES = 200_000
_UNIFORM_SAMPLERS = (data.RandomSampler, data.SubsetRandomSampler, ShuffledSampler)
# Ten batches fall into the same order again once in 10! = 3.6 million epochs. Fewer do so at most
# every second epoch, and so 20 more times running once in a million.
_ENOUGH_BATCHES = 10
_MORE_EPOCHS = 20
_FEWEST_KEYS = 20
_LABEL_NAME = re.compile(r"(^|\.)(labels?|targets?|y|class(es)?|cls)(_ids?|_idx)?$", re.IGNORECASE)
_OTHER_NAME = re.compile(r"len|size|weight|offset|(^|[._])(ids?|idx|index|indices)$", re.IGNORECASE)


def sentence(key: str, **parameters: Any) -> str:
    """One of the sentences of the summary, or of what was not checked."""
    return say("doctor", f"loaders-{key}", **parameters)


@dataclass
class Plan:
    """An epoch's ``steps`` as the sampler gave them, and the ``indices`` of each."""

    steps: list[Any]
    indices: list[list[int]]
    is_complete: bool

    @cached_property
    def order(self) -> np.ndarray:
        return np.array([row for rows in self.indices for row in rows], np.int64)

    @property
    def has_batches(self) -> bool:
        """If not, each step is one item of the dataset, which may be a batch by itself."""
        return _is_batch(self.steps[0])


@dataclass
class Split:
    """A loader, and its ``first`` and ``second`` epochs, as far as the limits allowed."""

    name: str
    loader: Any
    limits: Limits
    classes: int | None
    first: Pass
    second: Pass
    #: The pass that best stands for all the data.
    seen: Pass
    needs_set_epoch: bool
    #: The name of the field of labels or targets.
    target_name: str | None
    #: One epoch's plan, and another's that differs if any does.
    plans: tuple[Plan, Plan] | None = None

    def problem(self, severity: Severity, key: str, places: Any = (), **details: Any) -> Problem:
        return Problem(severity, f"loader-{key}", {"split": self.name, **details}, places)

    def not_checked(self, key: str, **details: Any) -> str:
        return sentence(key, split=self.name, **details)

    def read_with(self, *, steps: list[Any] | None = None, **options: Any) -> Pass:
        """One more pass, with the loader changed as :func:`altered` changes it."""
        loader = altered(self.loader, steps=steps, **options)
        return read(loader, self.limits, self.first.layout.batch_size)

    @property
    def is_training(self) -> bool:
        return self.name == "train"

    @property
    def num_workers(self) -> int:
        return self.loader.num_workers if isinstance(self.loader, data.DataLoader) else 0

    @property
    def target(self) -> Field | None:
        return self.seen.fields.get(self.target_name or "")

    @property
    def inputs(self) -> list[Field]:
        """The fields that hold a sample's content, without its label, index or length."""
        others = [field for field in self.seen.fields.values() if field is not self.target]
        return [field for field in others if len(field.shape) > 1 or "*" in field.name] or others

    def input_fingerprints(self, of: Pass | None = None) -> list[bytes]:
        """A hash of each sample's inputs, unless only lengths or offsets go sample by sample."""
        cut = [field for field in self.inputs if len(field.fingerprints) == self.seen.count]
        if len(cut) < len(self.inputs) and all(field.is_one_number for field in cut):
            return []
        return (of or self.seen).fingerprints_of(field.name for field in self.inputs)

    @property
    def ran_twice(self) -> bool:
        passes = self.first, self.second, self.seen
        return bool(self.second.sizes) and not any(each.error for each in passes)

    @property
    def has_fixed_plan(self) -> bool:
        return self.plans is not None and self.plans[0].indices == self.plans[1].indices

    @property
    def has_same_samples(self) -> bool:
        """Whether two whole epochs gave the same values, in whatever order."""
        ours, theirs = self.first.fingerprints, self.second.fingerprints
        return self.first.is_complete and bool(ours) and sorted(ours) == sorted(theirs)

    @property
    def is_sharded(self) -> bool:
        """Whether other processes may be loading the rest of the data."""
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_world_size() > 1
        return any(getattr(each, "num_replicas", 1) != 1 for each in _samplers(self.loader))

    @property
    def is_whole(self) -> bool:
        """Whether what was seen is all that the loader will ever give."""
        if self.plans is None:
            return self.first.is_complete and self.first.count == self.second.count
        is_same = np.array_equal(np.sort(self.plans[0].order), np.sort(self.plans[1].order))
        return self.first.is_complete and is_same and not self.is_sharded

    @property
    def is_fair(self) -> bool:
        """Whether each of the split's samples was as likely to be seen as any other."""
        sampler = unwrapped(getattr(self.loader, "sampler", None))
        is_uniform = self.plans is not None and type(sampler) in _UNIFORM_SAMPLERS
        return self.is_whole or (is_uniform and self.loader.batch_size is not None)

    @property
    def is_broad(self) -> bool:
        """Whether what was seen comes from all over the split, and not only from its beginning."""
        return self.first.is_complete or (self.plans is not None and self.plans[0].is_complete)


def examine(
    name: str,
    loader: Any,
    limits: Limits,
    label: str | int | None,
    classes: int | None,
    train: Split | None,
) -> Split:
    """Read two epochs, and run the sampler alone. A held-out split is given its ``train``."""
    size = getattr(loader, "batch_size", None)
    size = getattr(getattr(loader, "batch_sampler", None), "batch_size", size)
    size = size if isinstance(size, int) else None
    epochs = itertools.count()

    def next_epoch() -> bool:
        return name == "train" and begin_epoch(loader, next(epochs))

    def next_plan() -> Plan | None:
        next_epoch()
        return _draw_plan(loader)

    def next_pass() -> Pass:
        next_epoch()
        return read(loader, limits, size)

    needs_set_epoch = next_epoch()
    first = read(loader, limits, size)
    target = _find_target(first, label, classes, train)
    if name == "test" and label is None and target and train and train.target:
        target = None if _is_unlabelled(first.fields[target], first.count, train.target) else target
    second = first if first.error or not first.sizes else next_pass()
    split = Split(name, loader, limits, classes, first, second, first, needs_set_epoch, target)
    if not second.sizes:
        return split

    if (plan := next_plan()) is None:
        is_short = first.is_complete and 1 < len(first.sizes) < _ENOUGH_BATCHES
        # Starting workers so often would take minutes, and a stream mixes single samples.
        if split.is_training and is_short and not split.num_workers:
            for _ in range(_MORE_EPOCHS - 1):
                if split.second.fingerprints == first.fingerprints:
                    split.second = next_pass()
        return split
    other = plan
    for _ in range(1 if len(plan.steps) >= _ENOUGH_BATCHES else _MORE_EPOCHS):
        if other.indices == plan.indices:
            other = next_plan() or plan
    split.plans = plan, other
    if split.has_fixed_plan and not first.is_complete and not first.error:
        # The data may be sorted by class, so its beginning says little of the rest.
        places = np.unique(np.linspace(0, len(plan.steps) - 1, len(first.sizes)).round())
        spread = split.read_with(steps=[plan.steps[int(place)] for place in places])
        split.seen = spread if spread.sizes else first
    return split


def is_ordinary(loader: Any) -> bool:
    """Whether it is a DataLoader that does what its attributes say."""
    return getattr(type(loader), "__iter__", None) in (
        data.DataLoader.__iter__,
        DeviceLoader.__iter__,
    )


def is_stream(loader: Any) -> bool:
    return is_ordinary(loader) and isinstance(loader.dataset, data.IterableDataset)


def altered(loader: Any, *, steps: list[Any] | None = None, **options: Any) -> Any:
    """A copy of a DataLoader with other ``options``, which loads these ``steps`` in every epoch."""
    twin = copy.copy(loader)
    vars(twin).update(options | {ITERATOR: None})
    if steps is not None:
        batches = None if loader.batch_sampler is None else steps
        vars(twin).update(sampler=steps, batch_sampler=batches)
    return twin


def begin_epoch(loader: Any, epoch: int) -> bool:
    """Call ``set_epoch`` as a training loop must, and tell whether there was need."""
    is_needed = False
    holders: list[Any] = [loader, getattr(loader, "dataset", None), *_samplers(loader)]
    for holder in holders:
        counts_by_itself = isinstance(holder, ShuffledSampler | AlreadyDistributed)
        if hasattr(type(holder), "set_epoch") and not counts_by_itself:
            with suppress(Exception):
                holder.set_epoch(epoch)
                is_needed = True
    return is_needed


def _samplers(loader: Any) -> list[Any]:
    batch_sampler = getattr(loader, "batch_sampler", None)
    return [batch_sampler, *(getattr(owner, "sampler", None) for owner in (loader, batch_sampler))]


def _draw_plan(loader: Any) -> Plan | None:
    """The next epoch's plan, if a sampler gives one in whole numbers."""
    if not is_ordinary(loader) or is_stream(loader):
        return None
    plan, total = Plan([], [], is_complete=True), 0
    try:
        for step in loader.sampler if loader.batch_sampler is None else loader.batch_sampler:
            if total >= _MOST_INDICES:
                plan.is_complete = False
                break
            rows = [int(index(row)) for row in (step if _is_batch(step) else [step])]
            # Plain numbers, since an index of ours carries a seed that would hide randomness.
            plan.steps.append(rows if loader.batch_sampler is not None else copy.copy(step))
            plan.indices.append(rows)
            total += max(1, len(rows))
    except Exception:  # Reading the loader reports a sampler's error, if it is one.
        return None
    return plan if plan.steps else None


def _is_batch(step: Any) -> bool:
    return isinstance(step, list | range) or (
        isinstance(step, np.ndarray | torch.Tensor) and step.ndim == 1
    )


def source_datasets(dataset: Any) -> Iterator[Any]:
    """The datasets under any ``Subset`` and ``ConcatDataset``."""
    if isinstance(dataset, data.Subset):
        yield from source_datasets(dataset.dataset)
    elif isinstance(dataset, data.ConcatDataset):
        for part in dataset.datasets:
            yield from source_datasets(part)
    else:
        yield dataset


def _find_target(
    seen: Pass, label: str | int | None, classes: int | None, train: Split | None
) -> str | None:
    """The name of the field that ``label`` means; without ``label``, a guess."""
    names = list(seen.fields)
    if label is None or not names:
        field = seen.fields.get(train.target_name or "") if train else None
        field = field or _guess_target(list(seen.fields.values()), classes)
        return field.name if field else None
    if str(label) in names:
        return str(label)
    tops = list(dict.fromkeys(name.partition(".")[0] for name in names))
    if not isinstance(label, str) and -len(tops) <= label < len(tops) and tops[label] in names:
        return tops[label]
    if train is None:
        raise ValueError(f"label={label!r}: train has no such field. Give one of {names}.")
    return None  # A test split may well have no labels.


def _guess_target(fields: list[Field], classes: int | None) -> Field | None:
    """The field with a label's name, or else the first with one number for each sample."""
    if len(fields) < 2:
        return None
    named = [field for field in fields if _LABEL_NAME.search(field.name)]
    # A batch may begin with its labels, but if it begins with a float, that is a feature.
    others = [*fields[1:], fields[0]] if fields[0].is_integer else fields[1:]
    others = [field for field in others if not _OTHER_NAME.search(field.name)]
    single = [field for field in others if field.is_one_number and not _is_length(field, fields)]
    if len(single) > 1 and not single[0].name[0].isdigit():
        single = []  # Named columns, of which any may be the target.
    # Ids, lengths and offsets have many more values than there are classes.
    single.sort(key=lambda one: one.is_integer and one.distinct > 2 * (classes or 10))
    second = [field for field in others if field.name == "1" and not field.is_one_number]
    # Two fields of ids are a sentence and its translation, which both make the sample.
    if classes is None and fields[0].is_integer and not fields[0].is_image:
        second = []
    return next(iter([*named, *single, *second]), None)


def _is_unlabelled(field: Field, count: int, trained: Field) -> bool:
    """For inference, each sample has its own key or a −1 in the label's place."""
    if not (field.is_integer and field.is_one_number):
        return False
    # Labels may all differ too, if training has as many of about that size.
    has_many = trained.is_integer and trained.is_one_number and trained.distinct >= count
    are_keys = field.distinct == count >= _FEWEST_KEYS
    return field.high < 0 or (are_keys and not (has_many and field.high <= 2 * trained.high))


def _is_length(field: Field, fields: list[Field]) -> bool:
    """Whether in every batch its greatest value is the length of a padded field."""
    longest = [rows.max() for rows in field.rows]
    return field.low >= 1 and any(
        longest == [shape[1 - other.axis] for shape in other.shapes if len(shape) > 1]
        for other in fields
        if other.is_integer or None in other.shape
    )
