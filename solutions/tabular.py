"""From a table to batches: float32 features ``[B, F]``, with int64 or float32 targets ``[B]``.

``load`` is the whole recipe: read, split, fit, Dataset, loaders. ``tables.py`` reads the file,
``columns.py`` tells what each column holds, and ``features.py`` turns the features into numbers.

On a first reading, follow ``load`` as if it were called with ``fast=False``, and skip ``groups``,
``time``, ``folds`` and splits of your own.

>>> load("penguins")
<TableLoaders train: 276, valid: 34, test: 34; 11 features; classification of "species">
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.utils.data import TensorDataset

from solutions.columns import Names, Task
from solutions.duplicates import group_duplicates, sure_duplicates
from solutions.errors import DataError, check_switch, warn
from solutions.features import (
    Columns,
    Preparation,
    Targets,
    check_one_hot_size,
    choose_columns,
    encode_rows,
    fit_feature,
)
from solutions.loaders import BatchDataset, LoaderOptions, Loaders, make_loaders
from solutions.splits import Integers, Split, SplitPlan, rarest_classes, without_repeats
from solutions.table_formats import join_arrays
from solutions.table_splits import open_own_splits, split_by_time
from solutions.tables import ReadOptions, Table, open_table, quote_names, read_table

__all__ = ["Preparation", "TableLoaders", "load", "read_table", "table"]

Source: TypeAlias = str | Path | pd.DataFrame | NDArray[Any] | tuple[Any, Any]

_BUILT_IN_TARGETS = {
    "boston": "MEDV",
    "diabetes": "target",
    "iris": "target",
    "penguins": "species",
    "wine": "target",
}


def load(
    source: Source,
    target: Names = None,
    *,
    batch_size: int = 64,
    valid: float | Source = 0.1,
    test: float | Source = 0.1,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    distributed: bool = False,
    drop_last: bool = False,
    fast: bool = True,
    task: Task | None = None,
    standardize: bool = False,
    categorical: Names = (),
    drop: Names = (),
    groups: str | int | None = None,
    time: str | int | None = None,
    folds: int | None = None,
    fold: int | None = None,
    **read_options: Any,
) -> "TableLoaders":
    """Make training, validation and test loaders from a table.

    A missing number gets the training median. Text becomes a 0/1 feature for each category seen
    in training. Ids and free text are left out (see ``.left_out``). A row and its duplicate are not
    put in two splits, but rows that are equal by chance may be.

    Args:
        source: A file, a DataFrame (it is never changed), arrays ``(X, y)``, or a name that
            :func:`table` knows. A ``Path`` is always a file.
        target: The column to predict, or a list of columns. A built-in dataset has its own. Without
            a header, columns are numbered from 0. In any argument, -1 is the last one (of ``X``).
        batch_size: Rows in a batch.
        valid: The fraction of the rows for validation, or a table of your own, which is read with
            the same ``read_options``.
        test: Likewise, for testing.
        seed: Fixes the splits and the order of each epoch.
        device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.
        num_workers: Processes that prepare batches. They start only with ``fast=False``.
        distributed: Give each ``torch.distributed`` process its own part of every split.
        drop_last: Leave out the short last batch, in training only.
        fast: ``False`` gives the same batches from the plain code, a row at a time.
        task: ``"classification"`` or ``"regression"``. By default, classification for text,
            true/false, and up to 20 whole numbers that repeat (more, if the column has a name such
            as ``label``). If it could be either, ``load`` raises an error.
        standardize: Scale numbers by the training mean and standard deviation (``np.std``).
            A constant column becomes 0. Categories and targets are never scaled.
        categorical: Columns that hold categories, whatever they look like, such as postcodes.
            Every spelling in them is a category of its own.
        drop: Columns to leave out.
        groups: A column that says whose row this is, such as ``"patient_id"``. No group is then in
            two splits, the fractions count groups, and the column is not a feature. This and
            ``time`` may also name a DataFrame's index.
        time: A column of dates or numbers. The earliest rows are then for training, and the latest
            are for testing. The column is not a feature.
        folds: For cross-validation: cut the rows that are not for testing into this many parts.
        fold: Which of those parts, from 0, is the validation split.
        **read_options: For a file, the options of :func:`read_table`. ``na_values`` and ``dtype``
            apply to a DataFrame too.

    Returns:
        ``.train``, ``.valid`` and ``.test`` give float32 features ``[B, F]``, and targets ``[B]``
        (``[B, K]`` for K targets): int64 labels 0…C−1, or float32 values in their own unit.
        ``.preparation`` converts new rows.

    >>> loaders = load("boston", drop="B", standardize=True)
    >>> features, prices = next(iter(loaders.train))
    >>> features.shape, prices.shape, prices.dtype
    (torch.Size([64, 12]), torch.Size([64]), torch.float32)
    """
    options = LoaderOptions(batch_size, seed, device, num_workers, distributed, drop_last, fast)
    check_switch("standardize", standardize)
    plan = SplitPlan(valid, test, seed, folds, fold)
    if time is not None and (folds or groups is not None):
        raise ValueError(
            "time= cannot be used with folds= or groups=, which mix early and late rows. To "
            "predict the future, keep time= alone, and name any column of groups in drop=. "
            "Otherwise, name the times in drop= instead."
        )

    # 1. Read the table, and decide which columns are the features.
    reading = ReadOptions.of(read_options, fast=fast)
    data, target = _open(source, target, reading)
    columns = choose_columns(
        data,
        target=target,
        groups=groups,
        time=time,
        categorical=categorical,
        drop=drop,
        will_split=plan.will_split,
    )
    # The classes are listed from all rows: the split needs them, and their names leak nothing.
    target_encoder = Targets.fit(columns, task)
    targets = target_encoder.encode(columns.targets)
    options.check_processes_agree("the targets", targets)  # Only for several GPUs.

    # 2. Split the rows. Each class keeps its share of every split, and duplicates stay together.
    train_rows, valid_rows, test_rows = _split(plan, columns, targets)
    rows = {"train": train_rows, "valid": valid_rows, "test": test_rows}

    # 3. Fit on the training rows alone, so that nothing of the other splits leaks into training.
    # An encoder turns one column into numbers.
    encoders = [
        fit_feature(
            column,
            train_rows,
            standardize=standardize,
            categorical=column.name in columns.categorical,
        )
        for column in columns.features
    ]
    check_one_hot_size(encoders, data)
    preparation = Preparation.of(encoders, target_encoder, data, reading.na_values)
    options.check_processes_agree("the number of features", len(preparation.feature_names))

    # 4. Convert every split with what was fitted, and put it in a Dataset.
    datasets = {}
    for split, part in rows.items():
        features = encode_rows(encoders, columns.features, part)
        datasets[split] = TableDataset(features, torch.from_numpy(targets[part]))
    if plan.own:  # Only if valid= or test= is a table of your own.
        own_reading = preparation.read_options(read_options, fast=fast)
        own_tables = open_own_splits(plan.own, own_reading, columns, targets, train_rows)
        for split, (own, kept) in own_tables.items():
            features = preparation.features_of(own)[kept]
            datasets[split] = TableDataset(features, preparation.targets_of(own)[kept])
            rows[split] = kept

    # 5. Make the loaders. A DataLoader stacks (collates) `batch_size` rows into one batch, and only
    # the training loader shuffles. By default, code in fast/ takes a whole batch's rows at once.
    fast_tensors = options.import_fast("tensors")
    fast_path = fast_tensors.tensor_batches if fast_tensors else None
    loaders = make_loaders(list(datasets.values()), options, fast=fast_path)
    return TableLoaders(*loaders, preparation, Split(**rows), columns.left_out)


def _open(source: Source, target: Names, reading: ReadOptions) -> tuple[Table, Names]:
    """The table and its target. A built-in dataset wins over a file of the same name."""
    if isinstance(source, tuple):
        if target is not None:
            raise TypeError("With (X, y), the target is y. Leave out target=.")
        frame, names = join_arrays(source)
        joined = open_table(frame, reading, "(X, y)")
        return replace(joined, y_columns=1 if isinstance(names, str) else len(names)), names
    if isinstance(source, str) and source in _BUILT_IN_TARGETS:
        target = _BUILT_IN_TARGETS[source] if target is None else target
        return open_table(table(source), reading, source), target
    if isinstance(source, str) and source == Path(source).stem and not os.path.lexists(source):
        raise DataError(
            f'"{source}" is neither a file in {Path.cwd()} nor the name of a table.\n'
            f"Give a file's path, or one of {quote_names(list(_BUILT_IN_TARGETS))}."
        )
    return open_table(source, reading), target


def _split(plan: SplitPlan, columns: Columns, targets: NDArray[Any]) -> Split:
    """The rows of each split: at random, or in order of time."""
    has_classes = targets.dtype == np.int64
    classes = _one_class_each(targets) if has_classes else None
    is_random = plan.will_split and not columns.time
    first = columns.equal_rows if is_random else None  # None if all rows differ.
    if columns.time:
        rows = split_by_time(columns.time, valid=plan.valid, test=plan.test)
    elif columns.groups:
        rows = plan.split_rows(len(targets), labels=classes, groups=columns.group_numbers)
        if (duplicates := sure_duplicates(columns.features, targets, first)) is not None:
            rows = without_repeats(rows._asdict(), [duplicates], columns.groups.table.place)
    else:
        groups = None if first is None else group_duplicates(columns.features, targets, first)
        rows = plan.split_rows(len(targets), labels=classes, groups=groups)
    if has_classes:
        for column, labels in zip(columns.targets, np.atleast_2d(targets.T), strict=True):
            if (unseen := ~np.isin(labels, labels[rows.train])).any():
                name = column.text(int(unseen.argmax()))
                warn(
                    f'The class "{name}" of "{column.name}" has no training row, so no model can '
                    "learn it. Leave its rows out, or merge it with another class."
                )
    return rows


def _one_class_each(labels: Integers) -> Integers:
    """With several targets, a row counts as its rarest class."""
    if labels.ndim == 1:
        return labels
    row_of_cell, column_of_cell = np.indices(labels.shape)
    classes = labels + column_of_cell * (labels.max() + 1)  # No two columns share a number.
    return rarest_classes(classes.ravel(), row_of_cell.ravel())


class TableDataset(TensorDataset, BatchDataset[Any]):
    """``dataset[i]`` is row ``i`` of each of its ``tensors``: the features and the target.

    That is all ``TensorDataset``'s work. ``BatchDataset`` only lets the fast path be used.
    """


@dataclass(frozen=True, repr=False)
class TableLoaders(Loaders["Preparation"]):
    """What :func:`load` returns."""

    #: ``rows.train``, ``rows.valid`` and ``rows.test``: each dataset's rows, for ``frame.iloc``.
    #: For a file, ``frame`` is ``read_table``'s. For a split of your own, it is that table.
    rows: Split
    #: The columns that were left out automatically, and why: ``"id"`` or ``"free text"``.
    left_out: dict[str, str]

    @property
    def task(self) -> Task:
        """``"classification"`` or ``"regression"``."""
        return self.preparation.task

    @property
    def classes(self) -> list[Any] | None:
        """What each label 0…C−1 stands for; ``None`` in regression."""
        return self.preparation.classes

    @property
    def feature_names(self) -> list[str]:
        """A name for each of the F columns of a batch."""
        return self.preparation.feature_names

    def __repr__(self) -> str:
        left_out = f"; left out: {quote_names(list(self.left_out))}" if self.left_out else ""
        return f"{super().__repr__()[:-1]}; {self.preparation}{left_out}>"


def table(name: str) -> pd.DataFrame:
    """Get one of the built-in datasets.

    Args:
        name: For classification, ``"iris"``, ``"penguins"`` (with missing values and categories)
            or ``"wine"`` (scikit-learn's cultivars, not wine quality). For regression,
            ``"diabetes"`` or ``"boston"``. Boston's column ``B`` is a formula of each town's share
            of Black residents, for which scikit-learn removed it. ``drop="B"`` leaves it out,
            but other columns can stand in for it.

    Returns:
        A DataFrame with the features and the target, as they were published.

    >>> table("penguins").shape
    (344, 8)
    """
    if name not in _BUILT_IN_TARGETS:
        raise DataError(
            f'There is no table called "{name}".\n'
            f"Choose from {quote_names(list(_BUILT_IN_TARGETS))}, or open a file with read_table."
        )
    # These imports are slow, and a table of your own needs neither.
    if name in ("boston", "penguins"):
        from solutions import data

        return read_table(data.locate(name))
    from sklearn import datasets

    if name == "diabetes":
        # By default scikit-learn scales this table with statistics of all its rows: a leak.
        return datasets.load_diabetes(as_frame=True, scaled=False).frame
    bunch = (datasets.load_iris if name == "iris" else datasets.load_wine)(as_frame=True)
    return bunch.frame.assign(target=bunch.target_names[bunch.target])
