"""Checks of one split's labels: their range, and that they vary and stay with their inputs."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
from torch.utils.data import default_collate

from autograde.doctor.loaders.batches import Pass
from autograde.doctor.loaders.splits import Remark, Split
from autograde.doctor.loaders.text import IGNORED
from autograde.doctor.report import first_few

FEWEST_SAMPLES = 20
MOST_NAMED = 10
_STEPS_READ_AGAIN = 8


def check_label_range(split: Split) -> Iterator[Remark]:
    """Labels are integers from 0 to C − 1."""
    field, classes = split.target, split.classes
    if field is None or not field.has_values:
        yield split.not_checked("no-labels")
        return
    are_whole_floats = field.is_float and field.is_one_number and field.is_whole
    if classes is not None and (field.is_integer or are_whole_floats):
        values = np.concatenate([each.ravel() for each in field.rows or field.some_values])
        found = {*np.unique(values[np.isfinite(values)]).tolist(), field.low, field.high}
        outside = {int(label) for label in found - {IGNORED} if not 0 <= label < classes}
        # −1 often marks a token, a pixel or one of several tasks that has no label, and 255 a
        # pixel. That is right if the loss skips them. But −1 and 1 alone mean "no" and "yes".
        has_parts = not field.is_one_number and found != {-1, 1}
        marks = {-1, 255} if len(field.shape) > 2 else {-1}
        for mark in sorted(outside & marks) if has_parts else ():
            outside.remove(mark)
            yield split.not_checked("ignore-index", field=field.name, label=mark)
        if wrong := sorted(outside):
            details = {"last": classes - 1, "labels": first_few(wrong, MOST_NAMED)}
            yield split.problem("error", "labels-outside", field=field.name, **details)
        if field.is_float and classes > 2:
            yield split.problem("warning", "float-labels", field=field.name)


def has_one_class(split: Split) -> bool:
    """Whether enough of training was read to say that all its labels are the same."""
    field = split.target
    is_enough = split.is_training and split.is_broad and split.seen.count >= FEWEST_SAMPLES
    return is_enough and field is not None and field.is_one_number and field.low == field.high


def check_several_classes(split: Split) -> Iterator[Remark]:
    """Training has more than one label."""
    if has_one_class(split) and (field := split.target):
        details = {"field": field.name, "label": field.low, "samples": split.seen.count}
        if split.classes is None:  # Training without labels often has a dummy one.
            yield split.problem("note", "one-class", **details)
        else:
            yield split.problem("error" if split.is_whole else "warning", "one-class", **details)


def check_labels_follow_inputs(split: Split) -> Iterator[Remark]:
    """An input keeps its label, wherever it stands in a batch."""
    field = split.target
    if not (split.is_training and split.ran_twice and field and field.is_one_number):
        return
    # A contrastive loss rightly takes each sample's position for its label.
    if not field.is_whole or all((rows[:, 0] == np.arange(len(rows))).all() for rows in field.rows):
        return
    before, after = _labelled_inputs(split, split.first), _labelled_inputs(split, split.second)
    if split.has_fixed_plan or not _have_same_inputs(before, after):
        # The two epochs cannot show it, so a few batches are read forwards and backwards.
        loader = split.loader
        if not (split.plans and loader.batch_sampler is not None):
            return
        if loader.collate_fn is default_collate:
            return
        steps = split.plans[0].indices[:_STEPS_READ_AGAIN]
        both = split.read_with(steps=[rows[::way] for rows in steps for way in (1, -1)])
        batches = both.by_batch(_labelled_inputs(split, both))
        before, after = list(chain(*batches[:-1:2])), list(chain(*batches[1::2]))
    if len(set(before)) >= FEWEST_SAMPLES and _have_same_inputs(before, after):
        count = (Counter(before) - Counter(after)).total()
        if count > 0.1 * len(before):
            details = {"field": field.name, "count": count, "samples": len(before)}
            yield split.problem("warning", "labels-change", **details)


def _labelled_inputs(split: Split, read: Pass) -> list[tuple[bytes, bytes]]:
    labels = read.fingerprints_of([str(split.target_name)])
    return list(zip(split.input_fingerprints(read), labels, strict=False))


def _have_same_inputs(ours: list[tuple[bytes, bytes]], theirs: list[tuple[bytes, bytes]]) -> bool:
    return sorted(pair[0] for pair in ours) == sorted(pair[0] for pair in theirs)
