"""Checks of class labels: their range, their counts, and the folders that they come from."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from math import sqrt

import numpy as np
from torch.utils.data import default_collate

from autograde.doctor.loaders.batches import Field, Pass
from autograde.doctor.loaders.splits import Remark, Split, sentence, source_datasets
from autograde.doctor.loaders.text import IGNORED
from autograde.doctor.report import first_few
from solutions.folders import is_junk

_FEW_CLASSES = 20
_FEWEST_TOKENS = 3
_FEWEST_SAMPLES = 20
_UNEVEN = 3
_MOST_NAMED = 10
_STEPS_READ_AGAIN = 8


def _are_whole_floats(field: Field) -> bool:
    return field.is_float and field.is_one_number and field.is_whole


def check_label_range(split: Split) -> Iterator[Remark]:
    """Labels are integers from 0 to C − 1."""
    field, classes = split.target, split.classes
    if field is None or not field.has_values:
        yield split.not_checked("no-labels")
    elif classes is not None and (field.is_integer or _are_whole_floats(field)):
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
            details = {"last": classes - 1, "labels": first_few(wrong, _MOST_NAMED)}
            yield split.problem("error", "labels-outside", field=field.name, **details)
        if field.is_float and classes > 2:
            yield split.problem("warning", "float-labels", field=field.name)


def _has_one_class(split: Split) -> bool:
    field = split.target
    is_enough = split.is_training and split.is_broad and split.seen.count >= _FEWEST_SAMPLES
    return is_enough and field is not None and field.is_one_number and field.low == field.high


def check_several_classes(split: Split) -> Iterator[Remark]:
    """Training has more than one label."""
    if _has_one_class(split) and (field := split.target):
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
    if len(set(before)) >= _FEWEST_SAMPLES and _have_same_inputs(before, after):
        count = (Counter(before) - Counter(after)).total()
        if count > 0.1 * len(before):
            details = {"field": field.name, "count": count, "samples": len(before)}
            yield split.problem("warning", "labels-change", **details)


def _labelled_inputs(split: Split, read: Pass) -> list[tuple[bytes, bytes]]:
    labels = read.fingerprints_of([str(split.target_name)])
    return list(zip(split.input_fingerprints(read), labels, strict=False))


def _have_same_inputs(ours: list[tuple[bytes, bytes]], theirs: list[tuple[bytes, bytes]]) -> bool:
    return sorted(pair[0] for pair in ours) == sorted(pair[0] for pair in theirs)


def _class_numbers(split: Split) -> Iterator[dict[str, int]]:
    """The ``class_to_idx`` of each dataset, such as an ``ImageFolder``, whose labels follow it."""
    for dataset in source_datasets(getattr(split.loader, "dataset", None)):
        known = getattr(dataset, "class_to_idx", None)
        if isinstance(known, dict) and not getattr(dataset, "target_transform", None):
            yield {str(name): int(number) for name, number in known.items()}


def check_class_folders(splits: list[Split]) -> Iterator[Remark]:
    """No class is a junk folder, and folders named by number keep their order."""
    reported: list[dict[str, int]] = []
    for split in splits:
        for numbers in _class_numbers(split):
            if numbers in reported:
                continue
            reported.append(numbers)
            for name in filter(is_junk, numbers):
                yield split.problem("error", "junk-class", name=name, number=numbers[name])
            names = sorted(numbers, key=numbers.__getitem__)
            if all(name.isdecimal() for name in names) and names != sorted(names, key=int):
                yield split.problem("note", "class-order", names=first_few(names, _MOST_NAMED))


def check_same_class_numbers(splits: list[Split]) -> Iterator[Remark]:
    """A class has the same number in every split."""
    earlier: dict[str, int] = {}
    for split in splits:
        for numbers in _class_numbers(split):
            for name, number in numbers.items():
                if (before := earlier.setdefault(name, number)) != number:
                    details = {"name": name, "number": number, "before": before}
                    yield split.problem("error", "class-numbers", **details)
                    return


def check_class_counts(splits: list[Split]) -> Iterator[Remark]:
    """Labels begin at 0, every split has every class, and training's classes are even."""
    counts: dict[str, Counter[int]] = {}
    for split in splits:
        if (field := split.target) is None or not field.has_values:
            continue
        if field.is_one_number and (field.is_integer or (split.classes and field.is_whole)):
            if counted := _count(field, split.classes):
                counts[split.name] = counted
        else:
            yield split.not_checked("not-classes", field=field.name)
    if not (splits := [split for split in splits if split.name in counts]):
        return
    first = splits[0]
    if first.classes is None:
        together = sum(counts.values(), Counter[int]())
        if not _look_like_classes(together) or _are_tokens(first):
            yield first.not_checked("not-classes", field=first.target_name)
            return
        yield sentence("no-classes")
        yield from _from_zero(first, counts[first.name], together)
    for split in splits:
        if not (split.classes and _has_one_class(split)):
            yield from _all_present(split, splits, counts)
    if first.is_training:
        yield from _balanced(first, counts[first.name])


def _count(field: Field, classes: int | None) -> Counter[int]:
    labels = np.concatenate(field.rows).ravel()
    labels = labels[np.isfinite(labels) & (labels != IGNORED)].astype(np.int64)
    if classes is not None:
        labels = labels[(labels >= 0) & (labels < classes)]
    return Counter(labels.tolist())


def _look_like_classes(counts: Counter[int]) -> bool:
    """Token ids, counts and ages are many, and skip numbers or begin far from 0."""
    if len(counts) <= _FEW_CLASSES:
        return max(counts) <= 2 * _FEW_CLASSES
    is_dense = min(counts) <= 1 and len(counts) >= 0.95 * (max(counts) + 1)
    return is_dense and counts.total() >= 2 * len(counts)


def _are_tokens(split: Split) -> bool:
    """Whether the target has the range of a field of ids, as a next word has."""
    highest = split.target.high if split.target else 0
    sequences = (each for each in split.inputs if each.is_integer and len(each.shape) == 2)
    return highest > _FEWEST_TOKENS and any(
        0.8 * each.high <= highest <= each.high + 1 for each in sequences
    )


def _from_zero(split: Split, own: Counter[int], together: Counter[int]) -> Iterator[Remark]:
    low, high = min(together), max(together)
    # With 15 samples a class, a class 0 as common as the rest is missed once in e¹⁵ = 3 million.
    lacks_zero = low > 0 and split.is_fair and own.total() >= 15 * (len(together) + 1)
    if low < 0 or (lacks_zero and low < high):
        details = {"field": split.target_name, "low": low, "high": high}
        yield split.problem("warning", "labels-not-from-zero", **details)


def _all_present(
    split: Split, splits: list[Split], counts: dict[str, Counter[int]]
) -> Iterator[Remark]:
    own = counts[split.name]
    known = set(range(split.classes)) if split.classes else set().union(*counts.values())
    if not (missing := sorted(known - own.keys())):
        return
    # Had the samples been dealt out at random, all k of a class would lie among the m of the other
    # split, and none among these n, with a chance under (m / (m + n))^k. Any class might.
    chance = min(
        len(known) * (theirs.total() / (theirs.total() + own.total())) ** theirs[label]
        for other in splits
        if other.is_fair or other is split
        for theirs in [counts[other.name]]
        for label in missing
    )
    details = {"labels": first_few(missing, _MOST_NAMED), "samples": split.seen.count}
    is_elsewhere = any(counts[other.name][label] > 1 for other in splits for label in missing)
    is_untaught = split.is_training and is_elsewhere and own.total() >= 10 * len(known)
    is_grave = (split.is_fair and chance < 1e-6) or (split.is_whole and is_untaught)
    if is_grave or split.is_whole:
        yield split.problem("warning" if is_grave else "note", "classes-missing", **details)
    else:
        yield split.not_checked("unseen-classes", **details)


def _balanced(split: Split, counts: Counter[int]) -> Iterator[Remark]:
    if not split.is_broad:
        yield split.not_checked("balance")
        return
    (common, most), (rare, least) = counts.most_common()[0], counts.most_common()[-1]
    # A drawn count strays by its square root. In sorted data, whole batches hit or miss a class.
    unit = 1 if split.is_fair or split.first.is_complete else max(split.seen.sizes)
    margins = [0 if split.is_whole else 3 * sqrt(count * unit) for count in (most, least)]
    if most >= _FEWEST_SAMPLES and most - margins[0] >= _UNEVEN * (least + margins[1]):
        yield split.problem("note", "imbalance", common=common, most=most, rare=rare, least=least)


CHECKS = [check_label_range, check_several_classes, check_labels_follow_inputs]
CHECKS_OF_ALL_SPLITS = [check_class_folders, check_same_class_numbers, check_class_counts]
