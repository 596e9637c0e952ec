"""Checks of the numbers in any batch, and of the columns of a table."""

from collections.abc import Iterator

import numpy as np
import torch

from autograde.doctor.loaders.batches import LONGEST_TUPLE
from autograde.doctor.loaders.splits import Remark, Split, sentence

_FEWEST_SAMPLES = 20


def check_dtypes(split: Split) -> Iterator[Remark]:
    """Every field has a dtype that layers and losses take."""
    used = [split.target_name, *(field.name for field in split.inputs)]
    for name, field in split.seen.fields.items():
        if "float64" in field.dtypes and torch.get_default_dtype() != torch.float64:
            yield split.problem("warning" if name in used else "note", "float64", field=name)
        if narrow := sorted({"int32", "int16", "int8"} & set(field.dtypes)):
            if name == split.target_name:
                yield split.problem("warning", "narrow-labels", field=name, dtype=narrow[0])
            elif "int32" in narrow:
                yield split.problem("note", "int32", field=name)
        if field.dtypes[0] != "str" and not field.has_values and not field.not_finite:
            yield split.not_checked("no-values", field=name)


def check_finite(split: Split) -> Iterator[Remark]:
    """No field has NaN or infinity, except that an attention mask may hold −inf."""
    for name in split.seen.fields:
        for each in (split.first, split.second, split.seen):
            field = each.fields.get(name)
            if field and (field.nans or (field.infinities and "mask" not in name.lower())):
                # Only the first pass counts its batches as the user's next epoch will.
                numbers = field.not_finite if each is split.first else []
                places = [[sentence("batch", number=number)] for number in numbers]
                counts = {"samples": each.count, "nans": field.nans, "infinities": field.infinities}
                yield split.problem("error", "not-finite", places, field=name, **counts)
                break


def check_lists_not_transposed(split: Split) -> Iterator[Remark]:
    """No sample holds a Python list of numbers, which collation turns into a list of tensors."""
    for name, count in split.first.layout.transposed.items():
        # A short one may be meant: one tensor for each of a model's heads.
        is_long = count > LONGEST_TUPLE
        yield split.problem(
            "warning" if is_long else "note", "list-transposed", field=name, count=count
        )


def check_inputs_vary(split: Split) -> Iterator[Remark]:
    """Different samples have different inputs."""
    seen = split.seen
    if any(len(field.fingerprints) != seen.count for field in split.inputs):
        return
    if not (inputs := split.input_fingerprints()) or seen.count < 8:
        return
    # A buffer that is filled again for each sample gives batches that differ only from each other.
    large = [batch for batch in seen.by_batch(inputs) if len(batch) >= 4]
    each_batch_is_one = len(large) >= 4 and all(len(set(batch)) == 1 for batch in large)
    is_meant = split.plans is not None and len(set(split.plans[0].indices[0])) == 1
    if len(set(inputs)) == 1 or (each_batch_is_one and not is_meant):
        names = ", ".join(field.name for field in split.inputs)
        yield split.problem("error", "inputs-equal", field=names)


def check_target_not_in_inputs(split: Split) -> Iterator[Remark]:
    """No input column is the target, as it is or scaled."""
    if not split.is_training or split.target is None or not split.target.is_one_number:
        return
    if (targets := split.target.all_rows) is None or len(targets) < _FEWEST_SAMPLES:
        return
    if len(targets) - np.unique(targets, return_counts=True)[1].max() < 5:
        return  # A few rare labels may match a rare category by chance.
    y = targets[:, 0] - targets.mean(dtype=np.float64)
    for field in split.inputs:
        if (rows := field.all_rows) is not None and len(rows) == len(y):
            x = rows - rows.mean(axis=0, dtype=np.float64)
            correlations = y @ x / (np.linalg.norm(y) * np.linalg.norm(x, axis=0))
            # A copy differs only by rounding. The last value of a slow series comes close, too.
            for column in np.flatnonzero(abs(correlations) > 1 - 1e-9)[:1]:
                yield split.problem(
                    "warning", "target-in-inputs", field=field.name, column=int(column)
                )


def check_feature_scales(split: Split) -> Iterator[Remark]:
    """The columns of a table have similar sizes."""
    if not split.is_training or split.seen.count < _FEWEST_SAMPLES:
        return
    for field in split.inputs:
        if field.is_float and (table := field.table) is not None:
            table = table[:: 1 + len(table) // 1000]
            deviations = np.nanstd(table, axis=0)
            columns = [column for column in measured_columns(table) if deviations[column] > 0]
            if not columns:
                continue
            small, large = (pick(columns, key=deviations.__getitem__) for pick in (min, max))
            if deviations[large] > max(10, 100 * deviations[small]):
                ratio = float(deviations[large] / deviations[small])
                details = {"field": field.name, "small": small, "large": large, "ratio": ratio}
                yield split.problem("note", "feature-scales", **details)


def measured_columns(table: np.ndarray) -> list[int]:
    """The columns with more than two values. One-hot columns are rarely scaled."""
    is_between = (table > np.nanmin(table, axis=0)) & (table < np.nanmax(table, axis=0))
    return np.flatnonzero(is_between.any(axis=0)).tolist()
