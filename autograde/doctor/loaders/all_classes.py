"""Checks of the classes of all splits together: their folders, their numbers and their counts."""

from collections import Counter
from collections.abc import Iterator
from math import sqrt

import numpy as np

from autograde.doctor.loaders.batches import Field
from autograde.doctor.loaders.labels import FEWEST_SAMPLES, MOST_NAMED, has_one_class
from autograde.doctor.loaders.splits import Remark, Split, sentence, source_datasets
from autograde.doctor.loaders.text import IGNORED
from autograde.doctor.report import first_few
from solutions.folders import is_junk

_FEW_CLASSES = 20
_FEWEST_TOKENS = 3
_UNEVEN = 3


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
                yield split.problem("note", "class-order", names=first_few(names, MOST_NAMED))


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
        if not (split.classes and has_one_class(split)):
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
    details = {"labels": first_few(missing, MOST_NAMED), "samples": split.seen.count}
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
    if most >= FEWEST_SAMPLES and most - margins[0] >= _UNEVEN * (least + margins[1]):
        yield split.problem("note", "imbalance", common=common, most=most, rare=rare, least=least)
