"""The column to predict: amounts as float32, or classes as int64 labels 0…C−1."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from solutions.tabular._columns import Column
from solutions.tabular._features import looks_like_ids
from solutions.tabular._sources import listed

Task = Literal["classification", "regression"]
Label = str | int | float | bool

_MOST_INFERRED_CLASSES = 20


@dataclass(frozen=True)
class Target:
    """A column's name, and its classes in the order of their labels (``None`` in regression)."""

    name: str
    classes: list[Label] | None

    def encode(self, column: Column) -> Tensor:
        """int64 labels, or float32 amounts: ``[N]``."""
        _refuse_gaps(column)
        if self.classes is None:
            return torch.from_numpy(column.numbers().astype(np.float32))
        labels = column.positions_in(self.classes)
        if (labels < 0).any():
            row = int(labels.argmin())
            raise column.error(
                f'"{column.texts[row]}" was not a class in training.\n'
                f"Correct it or leave the row out. The classes are {listed(self.classes)}.",
                row,
            )
        return torch.from_numpy(labels)


def learn_target(column: Column, task: Task | None, *, categorical: bool) -> Target:
    """Settle the task, if it was not stated, and list the classes in sorted order."""
    if task is not None and task not in get_args(Task):
        raise ValueError(f'task={task!r}: give "classification" or "regression", or leave it out.')
    _refuse_gaps(column)
    if task == "regression":
        return Target(column.name, None)

    stated = task is not None or categorical
    numeric = not categorical and column.holds_numbers()
    if numeric and not stated and not _are_class_numbers(column):
        return Target(column.name, None)
    classes = _classes(column)
    if not stated and looks_like_ids(len(classes), len(column.cells)):
        raise column.error(
            f"the target has {len(classes):,} different values in {len(column.cells):,} rows, "
            f'such as "{classes[-1]}".\nIf they are amounts, remove their units. '
            'If they really are classes, pass task="classification".'
        )
    return Target(column.name, classes)


def _are_class_numbers(column: Column) -> bool:
    distinct = np.unique(column.numbers())
    most = min(_MOST_INFERRED_CLASSES, max(2, len(column.cells) // 2))
    return len(distinct) <= most and bool((distinct % 1 == 0).all())


def _classes(column: Column) -> list[Label]:
    """Numbers stay numbers, so that 10 sorts after 9. Anything else goes by its text."""
    texts, first_rows = np.unique(column.texts, return_index=True)
    cells = column.cells.iloc[first_rows].tolist()
    kind = pd.api.types.infer_dtype(cells)
    if kind == "boolean":
        return sorted(bool(cell) for cell in cells)
    if kind in ("integer", "floating", "mixed-integer-float"):
        column.numbers()  # Refuses infinities.
        return sorted(int(text) if text.lstrip("-").isdigit() else float(text) for text in texts)
    if all(text.isdecimal() for text in texts):
        return sorted(texts, key=int)
    return texts.tolist()


def _refuse_gaps(column: Column) -> None:
    gaps = np.flatnonzero(column.gaps)
    if len(gaps):
        label = np.asarray(column.cells.name).tolist()  # 13, not "13" or np.int64(13).
        raise column.error(
            f"the target is missing (in {len(gaps):,} of {len(column.cells):,} rows), "
            "and a target is never guessed.\nFill it in, or get the table as a DataFrame and pass "
            f"frame.dropna(subset=[{label!r}]).",
            gaps[0],
        )
