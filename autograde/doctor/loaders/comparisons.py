"""Checks between the splits: that they are prepared alike, and that nothing leaks across."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import combinations
from math import sqrt
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch.utils.data import ConcatDataset, Subset

from autograde.doctor.loaders.batches import Field
from autograde.doctor.loaders.splits import Remark, Split, sentence
from autograde.doctor.loaders.values import measured_columns
from autograde.doctor.report import Severity, first_few

_FEWEST_SAMPLES = 8
_MOST_COLUMNS = 100
_RUN = 8  # So many different values in a row do not come twice by chance.


def _shared_inputs(splits: list[Split]) -> Iterator[tuple[Split, Field, Field]]:
    """Each held-out split, with a field of training's inputs and its own field of that name."""
    if splits[0].is_training:
        for split in splits[1:]:
            for ours in splits[0].inputs:
                theirs = split.seen.fields.get(ours.name)
                if theirs is not None and ours.has_values and theirs.has_values:
                    yield split, ours, theirs


def _tables(ours: Field, theirs: Field) -> tuple[np.ndarray, np.ndarray] | None:
    known, new = ours.table, theirs.table
    if known is None or new is None or known.shape[1] != new.shape[1]:
        return None
    return known, new


def check_same_shapes(splits: list[Split]) -> Iterator[Remark]:
    """A table has the same number of columns in every split, and an image of channels."""
    for split, ours, theirs in _shared_inputs(splits):
        if ours.is_image and theirs.is_image:
            known, new = ({each.shape for each in one.channel_ranges} for one in (ours, theirs))
        elif ours.is_float and len(ours.shape) == 2 and len(ours.rows) > 1:
            known, new = ({each.shape[1:] for each in one.rows} for one in (ours, theirs))
        else:
            continue
        if len(known) == len(new) == 1 and known != new:
            shapes = {"shape": str(theirs.shape[1:]), "train_shape": str(ours.shape[1:])}
            yield split.problem("warning", "shapes-differ", field=ours.name, **shapes)


def check_same_scale(splits: list[Split]) -> Iterator[Remark]:
    """Held-out inputs lie in the range of training's, as a whole and column by column."""
    train = splits[0]
    for split, ours, theirs in _shared_inputs(splits):
        if not (ours.is_float or theirs.is_float):
            continue  # Ids have no scale.
        is_small = min(train.seen.count, split.seen.count) < _FEWEST_SAMPLES
        is_enough = train.is_broad and split.is_broad and not is_small
        shifts: dict[int, int] = {}
        if (tables := _tables(ours, theirs)) is None:
            differs = _ranges_differ(ours, theirs, is_enough)
        else:
            known, new = tables
            columns = measured_columns(known) if train.is_broad else []
            verdicts = [_compare_column(known[:, i], new[:, i], is_enough) for i in columns]
            differs = bool(columns) and 2 * sum(each[0] for each in verdicts) >= len(columns)
            shifts = {i: each[1] for i, each in zip(columns, verdicts, strict=True) if each[1]}
        if differs:
            ranges = {"low": theirs.low, "high": theirs.high}
            ranges |= {"train_low": ours.low, "train_high": ours.high}
            yield split.problem("warning", "scales-differ", field=ours.name, **ranges)
        elif shifts:
            # Columns that change places move both ways. A trend over time mostly moves one way.
            is_swap = len(set(shifts.values())) == 2
            details = {"field": ours.name, "columns": first_few(list(shifts), 10)}
            yield split.problem("warning" if is_swap else "note", "columns-differ", **details)
        elif not is_enough:
            yield split.not_checked("scale", field=ours.name)


def _ranges_differ(ours: Field, theirs: Field, is_enough: bool) -> bool:
    """The least of the usual mistakes, 0…1 against −1…1, doubles the range.

    Noise and erasing widen the extremes but not the bulk, and dull images narrow the bulk but
    not the extremes. So both must differ.
    """
    fields = ours, theirs
    values = [np.concatenate(field.some_values) for field in fields]
    deciles = np.array([np.quantile(each, [0.1, 0.9]) for each in values])
    extremes = np.array([field.high - field.low for field in fields])
    if not extremes.all():
        return False
    if ours.is_image and is_enough:
        for unit, centred in ((0, 1), (1, 0)):
            is_unit = fields[unit].low >= 0 and fields[unit].high <= 1.001
            if is_unit and (values[centred] < 0).mean() > 0.3 and deciles[centred, 0] < -0.45:
                return True
    factor = 1.8 if is_enough and ours.is_image else 20
    wide, narrow = extremes.argmax(), extremes.argmin()
    bulk = np.ptp(deciles, axis=1)
    if extremes[wide] > factor * extremes[narrow] and not bulk.any():  # Nearly all is background.
        return ours.is_image
    return bool(extremes[wide] > factor * extremes[narrow] and bulk[wide] > factor * bulk[narrow])


def _compare_column(known: np.ndarray, new: np.ndarray, is_enough: bool) -> tuple[bool, int]:
    """Whether the new values are on another scale; and 1 or −1 if nearly all are above or below."""
    known, new = known[np.isfinite(known)], new[np.isfinite(new)]
    if not len(new):
        return False, 0
    above, below = int((new > known.max()).sum()), int((new < known.min()).sum())
    # If both come from one source, the k most extreme of all values are all new ones with a
    # chance of m/(n+m) · (m−1)/(n+m−1) · …, and there are k+1 ways to share them between the ends.
    steps = np.arange(above + below)
    chance = (len(steps) + 1) * np.prod((len(new) - steps) / (len(known) + len(new) - steps))
    is_outside = len(steps) > len(new) / 3 and chance < 1e-6
    is_sliver = 0 < 20 * np.ptp(new) < np.ptp(np.quantile(known, [0.25, 0.75]))
    is_apart = is_outside and max(above, below) > 0.9 * len(new)
    return is_outside or (is_sliver and is_enough), int(np.sign(above - below)) * int(is_apart)


def check_known_codes(splits: list[Split]) -> Iterator[Remark]:
    """A column of category codes has no code above training's."""
    for split, ours, theirs in _shared_inputs(splits):
        if not (ours.is_integer and splits[0].is_fair and (tables := _tables(ours, theirs))):
            continue
        for column, (known, new) in enumerate(zip(*(table.T for table in tables), strict=True)):
            codes = np.unique(known)
            are_codes = codes[0] in (0, 1) and np.ptp(codes) < len(codes) <= len(known) / 10
            # Had training as many of them, a part of it would show none once in e¹⁵ = 3 million.
            expected = (new > codes[-1]).mean() * len(known)
            if are_codes and expected > (0 if splits[0].is_whole else 15):
                details = {"column": column, "code": int(new.max()), "last": int(codes[-1])}
                yield split.problem("note", "unseen-codes", field=ours.name, **details)
                break


def check_fitted_on_training(splits: list[Split]) -> Iterator[Remark]:
    """Only training has a mean of exactly 0 and a standard deviation of exactly 1."""
    train = splits[0]
    seen: dict[str, list[np.ndarray]] = {}
    for split, ours, theirs in _shared_inputs(splits):
        if not (ours.is_float and split.is_whole and (tables := _tables(ours, theirs))):
            continue
        parts = seen.setdefault(ours.name, [tables[0]])
        parts.append(tables[1])
        together = _is_standardized(np.concatenate(parts))
        if _is_standardized(tables[1]):
            yield split.problem("warning", "fitted-on-evaluation", field=ours.name)
        elif train.is_whole and together and not _is_standardized(tables[0]):
            yield split.problem("warning", "fitted-before-split", field=ours.name)


def _is_standardized(table: np.ndarray) -> bool:
    columns = table[:, measured_columns(table)[:_MOST_COLUMNS]]
    is_centred = abs(np.nanmean(columns, axis=0)) < 1e-4
    # NumPy and scikit-learn divide by n, and torch and pandas by n − 1.
    errors = [abs(np.nanstd(columns, axis=0, ddof=ddof) - 1) for ddof in (0, 1)]
    return 2 * (is_centred & (np.minimum(*errors) < 1e-4)).sum() > columns.shape[1]


def check_splits_apart(splits: list[Split]) -> Iterator[Remark]:
    """No sample is in two splits: by where it comes from, or else by its values."""
    origins = {split.name: _origins(split) for split in splits}
    for first, second in combinations(splits, 2):
        ours, theirs = origins[first.name], origins[second.name]
        if not (shared := [origin for origin in theirs if origin in ours]):
            yield from _equal_samples(first, second)
            continue
        places = [
            [origin]
            if isinstance(origin, str)
            else [f"{each.name}.dataset[{origins[each.name][origin]}]" for each in (first, second)]
            for origin in shared
        ]
        details = {"first": first.name, "count": len(shared), "samples": len(theirs)}
        severity: Severity = "error" if first.is_training else "warning"
        yield second.problem(severity, "splits-share", places, **details)


def _origins(split: Split) -> dict[Hashable, int]:
    """Each index of the split by what it stands for, which is the same under any transform."""
    if split.plans is None:
        return {}
    rows = np.unique(split.plans[0].order)
    try:
        return dict(zip(_trace(split.loader.dataset, rows), rows.tolist(), strict=True))
    except (LookupError, TypeError, ValueError):  # A subclass may count in its own way.
        return {}


def _trace(dataset: Any, rows: np.ndarray) -> list[Hashable]:
    if isinstance(dataset, Subset):
        return _trace(dataset.dataset, np.asarray(dataset.indices)[rows])
    if isinstance(dataset, ConcatDataset):
        starts = np.array([0, *dataset.cumulative_sizes])
        owners = np.searchsorted(starts, rows, side="right") - 1
        parts = [
            iter(_trace(part, rows[owners == number] - starts[number]))
            for number, part in enumerate(dataset.datasets)
        ]
        return [next(parts[owner]) for owner in owners]
    identity: Hashable = id(dataset)
    if type(dataset).__module__.startswith("torchvision."):
        # One dataset is often opened twice, so that each split can have its own transform.
        if hasattr(dataset, "class_to_idx") and hasattr(dataset, "samples"):
            return [str(dataset.samples[row][0]) for row in rows]
        if hasattr(dataset, "train") and hasattr(dataset, "data"):
            identity = hash((len(dataset), np.asarray(dataset.data[:100]).tobytes()))
    return [(identity, row) for row in rows.tolist()]


def _equal_samples(first: Split, second: Split) -> Iterator[Remark]:
    ours, theirs = first.input_fingerprints(), second.input_fingerprints()
    known = Counter(ours)
    if equal := [number for number, sample in enumerate(theirs) if sample in known]:
        # Tables repeat rows by nature. Then a held-out row has a twin in the other split about as
        # often as that split's own rows have; 3 more are granted, as 0 twins prove no rate of 0.
        # The count is about Poisson, which passes 2μ + 5√μ + 2 under once in 10,000 at any μ.
        twins = sum(count for count in known.values() if count > 1)
        expected = len(theirs) * (twins + 3) / len(ours)
        distinct = len({theirs[number] for number in equal})
        # A few rows may all be known by chance. Images are far too many for that.
        fewest = 3 if any(field.is_image for field in second.inputs) else 20
        is_leak = distinct > min(
            2 * expected + 5 * sqrt(expected) + 2,
            # Or nearly all are known, though most of the other split's own rows are unlike.
            max(0.9 * len(theirs), fewest) if twins < len(ours) / 2 else len(theirs),
        )
        numbers = equal if second.seen is second.first else []
        places = [[sentence("sample", split=second.name, number=number)] for number in numbers]
        details = {"first": first.name, "count": len(equal), "samples": len(theirs)}
        if is_leak:
            yield second.problem("warning", "splits-overlap", places, **details)
        else:
            yield second.problem("note", "splits-have-equals", places, **details)
    if not (ours and theirs and first.is_whole and second.is_whole):
        yield second.not_checked("overlap-partly", first=first.name)
    elif sorted(first.first.fingerprints) != sorted(first.second.fingerprints):
        yield second.not_checked("overlap-random", first=first.name)


def check_windows_apart(splits: list[Split]) -> Iterator[Remark]:
    """No training window of a series begins inside a held-out window, or shares its targets."""
    for split, ours, theirs in _shared_inputs(splits):
        known, new = ours.all_rows, theirs.all_rows
        if not ours.is_float or known is None or new is None or new.shape[1] <= _RUN:
            continue
        starts = {row[:_RUN].tobytes() for row in known if len(set(row[:_RUN])) >= _RUN - 1}
        windows = new[:: 1 + len(new) // 100]
        count = sum(
            any(run.tobytes() in starts for run in sliding_window_view(window[1:], _RUN))
            for window in windows
        )
        if count > max(2, 0.3 * len(windows)):
            details = {"field": ours.name, "count": count, "samples": len(windows)}
            yield split.problem("warning", "windows-overlap", **details)
        elif split.target and _targets_overlap(splits[0], split, ours, theirs):
            yield split.problem("warning", "targets-overlap", field=split.target.name)


def _targets_overlap(train: Split, split: Split, ours: Field, theirs: Field) -> bool:
    """Whether a held-out window and its targets are those of a training window, one step on.

    Both are ``[B, steps]`` or ``[B, steps, features]``. A target of one step cannot overlap.
    """

    def keys(inputs: Field, targets: Field | None, part: slice) -> set[bytes]:
        if targets is None or not targets.is_float:
            return set()
        x, y = _steps(inputs), _steps(targets)
        if x is None or y is None or len(x) != len(y) or y.shape[1] < 2:
            return set()
        return {
            window.tobytes() + target.tobytes()
            for window, target in zip(x[:, part], y[:, part], strict=True)
            if len(np.unique(window[:, 0])) >= _RUN - 1
        }

    later = keys(theirs, split.target, slice(-1))
    return bool(later and later & keys(ours, train.target, slice(1, None)))


def _steps(field: Field) -> np.ndarray | None:
    """Every sample as ``[steps, features]``, if all have the same shape."""
    rows, shape = field.all_rows, field.shape
    if rows is None or field.axis or len(shape) not in (2, 3) or shape[1] is None:
        return None
    return rows.reshape(len(rows), shape[1], -1)
