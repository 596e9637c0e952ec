"""Choose a table's features, and turn them into numbers: impute, scale and one-hot encode.

``choose_columns`` finds the target, and keeps ids and free text out of the features.
``fit_feature`` looks at a ``Column`` and returns what it found, as plain numbers and names. Its
``encode`` then converts that column, or the same column of new data. A ``Preparation`` holds all
that was found, and can be saved.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.utils.data import DataLoader

from solutions.columns import (
    ID_NAME,
    Column,
    Names,
    Numbers,
    Target,
    Task,
    check_ids,
    find_equal_rows,
    find_names,
    fit_target,
    float32_offset,
    is_too_varied,
    why_no_feature,
)
from solutions.errors import DataError, warn
from solutions.loaders import stream_loader
from solutions.preparation import BasePreparation, decode_labels
from solutions.splits import Integers
from solutions.table_layout import Layout, Notation, is_missing
from solutions.table_pieces import RowDataset, TablePieces
from solutions.tables import ReadOptions, Table, open_table, quote_names

_MOST_CATEGORIES = 1000
_MOST_ONE_HOT_BYTES = 2 * 10**9


# Which column is what.


@dataclass
class Columns:
    """The part that each column plays."""

    targets: list[Column]
    is_target_list: bool  # Even a list of one target gives [B, 1].
    groups: Column | None
    time: Column | None
    categorical: set[str]
    not_features: set[str] = field(default_factory=set)  # As the caller said.
    features: list[Column] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    @cached_property
    def group_numbers(self) -> Integers | None:
        """Each row's group, numbered by sorted name: the order of the rows changes no split."""
        return pd.factorize(self.groups.group_names(), sort=True)[0] if self.groups else None

    @cached_property
    def equal_rows(self) -> Integers | None:
        """For each row, the first row that has the same features. ``None`` if all rows differ."""
        return find_equal_rows(self.features)


def choose_columns(
    data: Table,
    *,
    target: Names,
    groups: str | int | None = None,
    time: str | int | None = None,
    categorical: Names = (),
    drop: Names = (),
    will_split: bool = True,
) -> Columns:
    """Find the columns that the caller named. All others are features, but for ids and free text.

    Args:
        data: The table.
        target: The column to predict, or a list of them.
        groups: A column that says whose row this is.
        time: A column that says when.
        categorical: Columns that hold categories, whatever they look like.
        drop: Columns to leave out.
        will_split: Whether any of the table's rows will be held out.

    Returns:
        A ``Columns``. Its ``left_out`` has the ids and free text, of which a warning tells too.

    >>> table = Table(pd.DataFrame({"age": [30, 31], "town": ["A", "B"], "ill": [0, 1]}), "example")
    >>> [column.name for column in choose_columns(table, target=-1, drop="town").features]
    ['age']
    """
    if data.frame.empty:
        raise DataError(
            f"{data.title}: the table is empty ({len(data.frame)} rows, {len(data.names)} columns)."
            "\nCheck the file, or the filter that made it."
        )
    targets = _find_targets(data, target)
    columns = Columns(
        [Column.of(data, name) for name in targets],
        is_target_list=_is_list(target),
        groups=_find_one(data, groups, "groups"),
        time=_find_one(data, time, "time"),
        categorical=set(find_names(data, categorical, "for categorical=")),
    )
    taken = {
        "drop": find_names(data, drop, "to drop"),
        "groups": [columns.groups.name] if columns.groups else [],
        "time": [columns.time.name] if columns.time else [],
    }
    for argument, names in taken.items():
        if both := set(names) & set(targets):
            raise DataError(
                f'{data.title}: "{min(both)}" is both the target and in {argument}=.\n'
                f"Take it out of {argument}=: the target is never a feature."
            )

    not_features = columns.not_features = set(targets).union(*taken.values())
    names = sorted(columns.categorical - {*data.names}) + data.names  # Some may be in the index.
    for column in (Column.of(data, name) for name in names if name not in not_features):
        reason = None if column.name in columns.categorical else why_no_feature(column)
        if reason is None:
            columns.features.append(column)
        else:
            columns.left_out[column.name] = reason.removeprefix("repeating ")
        if reason == "repeating id":
            _check_within_groups(column, columns)
    _tell_what_is_left_out(columns, data)
    _check_index_leaks(data, columns, {*names, *not_features}, will_split)
    return columns


def _check_index_leaks(data: Table, columns: Columns, settled: set[str], will_split: bool) -> None:
    """An index is no feature, but its dates and ids can leak across splits as a column's can."""
    for level, name in enumerate(data.frame.index.names):
        if name in settled:
            continue
        labels = data.frame.index.get_level_values(level)
        has_dates = isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex)
        if has_dates and will_split and not (columns.time or columns.groups):
            raise DataError(
                f"{data.title}: its index holds dates, and a random split would train on the "
                "future.\nName the index in time= to test on the latest rows, or in drop= if their "
                'order does not matter. frame.rename_axis("date") gives it a name.'
            )
        if isinstance(name, str) and ID_NAME.fullmatch(name):
            _check_within_groups(Column.of(data, name), columns)


def _is_list(given: object) -> bool:
    """A tuple is no list here, but the name of one column."""
    return isinstance(given, Iterable) and not isinstance(given, str | tuple)


def _find_targets(data: Table, target: Any) -> list[str]:
    given = list(target) if _is_list(target) else [target]
    # As in scikit-learn's fit(X, y). Labels 0, 1 and 2 would be taken for three columns.
    has_one_for_each_row = _is_list(target) and len(given) == len(data.frame)
    if has_one_for_each_row and len({*map(data.name_of, given)} & {*data.names}) < len(given):
        raise TypeError(
            "target takes the names of columns, not a value for each row. "
            "Give features and targets as one pair: load((X, y))."
        )
    if names := find_names(data, given, "to use as the target"):
        return names
    raise DataError(
        f"{data.title}: which column should be predicted?\n"
        f"Pass target= with one of {quote_names(data.names)}, or target=-1 for the last."
    )


def _find_one(data: Table, name: str | int | None, argument: str) -> Column | None:
    if _is_list(name):
        raise TypeError(f"{argument} takes the name of one column, not a {type(name).__name__}.")
    return None if name is None else Column.of(data, data.name_of(name), f"for {argument}=")


def _tell_what_is_left_out(columns: Columns, data: Table) -> None:
    left_out = ", ".join(f'"{name}" ({reason})' for name, reason in columns.left_out.items())
    if not columns.features:
        targets = quote_names([column.name for column in columns.targets])
        cause = f", as these are not features: {left_out}" if left_out else ""
        raise DataError(
            f"{data.title}: no column is left to predict {targets} from{cause}.\n"
            "Keep at least one column of numbers or categories beside the target."
        )
    if left_out:
        warn(
            f"{data.title}: these columns are not features, and were left out: {left_out}.\nName "
            "them in drop= to say that you agree, or in categorical= to make each value a feature."
        )


def _check_within_groups(column: Column, columns: Columns) -> None:
    remedy = (
        'drop=["{0}"] if that does not matter here, or categorical=["{0}"] to make each value a '
        "feature. If it is a quantity, rename it."
    )
    if not (columns.groups or columns.time):
        remedy = 'groups="{0}" to keep each in one split, ' + remedy
    groups = columns.group_numbers if columns.groups else np.arange(len(column.cells))
    check_ids([column], groups, "Pass " + remedy)


# Features.


@dataclass(frozen=True)
class NumberFeature:
    """A missing value becomes ``fill``. Then every value becomes ``(value − mean) / scale``."""

    name: str
    fill: float
    mean: float
    scale: float

    def __post_init__(self) -> None:
        if not np.isfinite([self.fill, self.mean, self.scale]).all() or self.scale <= 0:
            raise ValueError(f'the statistics of "{self.name}" are not usable')

    @property
    def output_names(self) -> list[str]:
        """The one feature has the column's name."""
        return [self.name]

    def encode(self, column: Column, rows: Integers, out: NDArray[np.float32]) -> None:
        """Write the feature of these ``rows`` into ``out``, which is ``[len(rows), 1]``."""
        values = column.numbers()
        values = (np.where(np.isnan(values), self.fill, values) - self.mean) / self.scale
        column.check_range(values, " once standardised")
        # Cast last: float32 cannot tell 1,700,000,001 from 1,700,000,002 until the mean is gone.
        out[:, 0] = values[rows]


@dataclass(frozen=True)
class CategoryFeature:
    """A 0/1 feature for each category. ``""`` is a missing value. An unseen one is 0 in all."""

    name: str
    categories: list[str]

    @property
    def output_names(self) -> list[str]:
        """Such as ``island=Dream``."""
        return [f"{self.name}={category or '<missing>'}" for category in self.categories]

    def encode(self, column: Column, rows: Integers, out: NDArray[np.float32]) -> None:
        """Write the ones of these ``rows`` into ``out``: zeros, ``[len(rows), categories]``."""
        indices = column.indices_in(self.categories)[rows]
        seen = np.flatnonzero(indices >= 0)
        out[seen, indices[seen]] = 1


Feature = NumberFeature | CategoryFeature


def fit_feature(
    column: Column, train: Integers, *, standardize: bool = False, categorical: bool = False
) -> Feature:
    """Work out how to convert one column, from its training rows alone.

    Args:
        column: The whole column.
        train: The indices of the training rows.
        standardize: Scale numbers to mean 0 and standard deviation 1.
        categorical: Take the values for categories, whatever they are and as they are spelt.

    Returns:
        The statistics of a column of numbers, or the categories of any other.

    >>> sizes = Column.of(Table(pd.DataFrame({"size": [1, None, 3, 100]}), "example"), "size")
    >>> fit_feature(sizes, train=np.array([0, 1, 2]))
    NumberFeature(name='size', fill=2.0, mean=0.0, scale=1.0)
    """
    if categorical:
        return CategoryFeature(column.name, sorted(column.take(train).values))
    if column.holds_numbers():
        return _fit_numbers(column.name, column.numbers()[train], standardize)

    categories = sorted(set(column.take(train).usual_spellings().values()))
    if len(categories) > _MOST_CATEGORIES or is_too_varied(column):
        raise column.error(
            f'it has {len(categories):,} different values in training, such as "{categories[-1]}", '
            "and each would become a feature.\nRemove any units, if they are numbers. "
            f'Or pass drop=["{column.name}"] to leave it out, '
            f'groups="{column.name}" if it says whose row this is, or '
            f'categorical=["{column.name}"] if they are categories.'
        )
    return CategoryFeature(column.name, categories)


def _fit_numbers(name: str, values: Numbers, standardize: bool) -> NumberFeature:
    missing = np.isnan(values)
    median = 0.0 if missing.all() else float(np.median(values[~missing], overwrite_input=True))
    values[missing] = median
    if standardize:
        lowest, deviation = float(values.min()), float(values.std())
        if deviation <= 1e-15 * abs(lowest) or lowest == values.max():
            return NumberFeature(name, median, lowest, 1.0)  # Constant: do not divide by zero.
        return NumberFeature(name, median, float(values.mean()), deviation)
    if offset := float32_offset(values):
        warn(
            f'The values of "{name}" are too large for float32 to tell apart, so a middle value '
            f"from training, {offset:,.15g}, is subtracted from all."
        )
    return NumberFeature(name, median, offset, 1.0)


def encode_rows(features: list[Feature], columns: list[Column], rows: Integers) -> Tensor:
    """These rows as float32 ``[len(rows), F]``. Each feature fills its own columns of it."""
    widths = [len(feature.output_names) for feature in features]
    result = np.zeros((len(rows), sum(widths)), dtype=np.float32)
    # Each part is a view of some columns of `result`: writing into the part fills `result`.
    parts = np.split(result, np.cumsum(widths)[:-1], axis=1)
    for feature, column, part in zip(features, columns, parts, strict=True):
        feature.encode(column, rows, out=part)
    return torch.from_numpy(result)


def check_one_hot_size(features: list[Feature], data: Table) -> None:
    """Refuse so many categories that their features would not fit in memory."""
    widths = {f.name: len(f.categories) for f in features if isinstance(f, CategoryFeature)}
    size = 4 * len(data.frame) * sum(widths.values())
    if size > _MOST_ONE_HOT_BYTES:
        widest = sorted(widths, key=widths.__getitem__, reverse=True)[:5]
        raise DataError(
            f"{data.title}: a feature for each category would take {size / 1e9:.1f} GB, and the "
            f"limit is 2 GB. The columns with most are {quote_names(widest)}.\n"
            "Merge their rare values, or drop them and give them to an nn.Embedding."
        )


# The targets.


@dataclass(frozen=True)
class Targets:
    """One target, which becomes ``[N]``, or a list of K, which become ``[N, K]``."""

    each: list[Target]
    is_list: bool

    @classmethod
    def fit(cls, columns: Columns, task: Task | None) -> Self:
        """Fit each target. They share one tensor, so they must share one task."""
        each = [
            fit_target(column, task, categorical=column.name in columns.categorical)
            for column in columns.targets
        ]
        with_classes = [target.name for target in each if target.classes is not None]
        if 0 < len(with_classes) < len(each):
            raise DataError(
                f"{columns.targets[0].table.title}: {quote_names(with_classes)} would be classes, "
                'and the other targets quantities.\nPass task="regression" or '
                'task="classification" for all of them, or load them one at a time.'
            )
        return cls(each, columns.is_target_list)

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [target.name for target in self.each]

    def encode(self, columns: list[Column]) -> NDArray[Any]:
        """int64 labels, or float32 values in regression."""
        parts = [target.encode(column) for target, column in zip(self.each, columns, strict=True)]
        return np.stack(parts, axis=1) if self.is_list else parts[0]


# All that was fitted.


@dataclass(repr=False)
class Preparation(BasePreparation):
    """What ``tabular.load`` fitted, and only it makes one. Call it to prepare new rows.

    >>> from solutions.tabular import load, table
    >>> preparation = load("penguins", standardize=True).preparation
    >>> preparation(table("penguins").head(2)).shape
    torch.Size([2, 11])
    >>> preparation.decode(torch.tensor([2, 0]))
    ['Gentoo', 'Adelie']
    """

    kind = "tabular"
    version = 3  # Version 2 has only one target. Version 1 also lacks "layout" and "text_columns".

    _features: list[Feature]
    _targets: Targets
    _columns: list[str]
    _na_values: list[str] | None
    _layout: Layout | None
    # These are read as written: alone in a short file, "1.10" would become 1.1 and "None" missing.
    _text_columns: list[str]

    @classmethod
    def of(
        cls, features: list[Feature], targets: Targets, data: Table, na_values: list[str] | None
    ) -> Self:
        """From what was fitted on ``data``, and from how ``data`` was read."""
        text_columns = [
            feature.name
            for feature in features
            if isinstance(feature, CategoryFeature) and Column.of(data, feature.name).is_text()
        ]
        return cls(features, targets, data.names, na_values, data.layout, text_columns)

    @property
    def task(self) -> Task:
        """``"classification"`` or ``"regression"``."""
        return "regression" if self._targets.each[0].classes is None else "classification"

    @property
    def classes(self) -> list[Any] | None:
        """What each label 0…C−1 stands for (a list for each, if the targets are a list)."""
        if self.task == "regression":
            return None
        lists = [list(target.classes or ()) for target in self._targets.each]
        return lists if self._targets.is_list else lists[0]

    @property
    def feature_names(self) -> list[str]:
        """A name for each of the F columns, such as ``"year"`` or ``"island=Dream"``."""
        return [name for feature in self._features for name in feature.output_names]

    def __call__(self, source: Any, **read_options: Any) -> Tensor:
        """Convert new rows exactly as the training rows were converted.

        Args:
            source: A file, a DataFrame, an array ``[N, F]``, or one row as a dict. Columns are
                found by name, and any others are ignored. Without a header, they must be the
                training table's, in order; a target at the end may be left out.
            **read_options: Those of ``read_table``. Where a file leaves something in doubt,
                such as what ``1,100`` means, it is read as the training file was.

        Returns:
            float32 ``[N, F]``, on the CPU.
        """
        return self.features_of(open_table(source, self.read_options(read_options)))

    def loader(
        self,
        source: Any,
        batch_size: int = 64,
        device: str | torch.device = "cpu",
        **read_options: Any,
    ) -> DataLoader[Any]:
        """Convert new rows a batch at a time, in order. A large file is read piece by piece.

        Args:
            source: What a call of the preparation takes. It needs no target column. A text,
                JSON Lines or Parquet file may be of any size, with rows of up to a million
                characters. A workbook is read whole.
            batch_size: Rows in a batch.
            device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.
            **read_options: Those of ``read_table``.

        Returns:
            Batches of float32 features ``[B, F]``, and int64 ``[B]``: each row's position in
            ``source``, for ``frame.iloc``. In a file, rows are counted as ``pd.read_csv`` and
            ``pd.read_excel`` count them: an empty row such as ``,,,`` is left out, but counts.

        >>> from solutions.tabular import load, table
        >>> loader = load("iris").preparation.loader(table("iris").head(3), batch_size=2)
        >>> [(list(features.shape), positions.tolist()) for features, positions in loader]
        [([2, 4], [0, 1]), ([1, 4], [2])]
        """
        pieces = TablePieces(source, self.read_options(read_options))
        return stream_loader(RowDataset(pieces, self.features_of), batch_size, device)

    def read_options(self, given: dict[str, Any], *, fast: bool = True) -> ReadOptions:
        """How to read a new file: with the ``given`` options, and else as the training file."""
        options = {"na_values": self._na_values} | given
        as_text = {*self._text_columns, *map(str.strip, self._text_columns)}
        return ReadOptions.of(options, like=self._layout, text_columns=as_text, fast=fast)

    def features_of(self, data: Table) -> Tensor:
        """The features of a table that has been read: float32 ``[N, F]``."""
        self._check_numbering(data)
        if self._layout and not self._layout.header and not data.has_header:
            # The training file had no header either, but names= may have named its columns.
            width = len(data.names)
            if len(self._columns) >= width and {*self._columns[width:]} <= {*self._targets.names}:
                data = replace(data, frame=data.frame.set_axis(self._columns[:width], axis=1))
        columns = []
        for feature in self._features:
            column = self._column(data, feature.name, isinstance(feature, NumberFeature))
            if isinstance(feature, CategoryFeature) and self._layout and not data.layout:
                _refuse_lost_na(column, feature.categories)
            columns.append(column)
        return encode_rows(self._features, columns, np.arange(len(data.frame)))

    def targets_of(self, data: Table) -> Tensor:
        """The targets of a table that has been read: ``[N]`` or ``[N, K]``."""
        columns = [self._column(data, it.name, it.classes is None) for it in self._targets.each]
        return torch.from_numpy(self._targets.encode(columns))

    def _column(self, data: Table, name: str, holds_numbers: bool) -> Column:
        """In a DataFrame or a dict too, the text "1.200" means what it did in the training file."""
        if name not in data.indices:  # In the header "age, bmi", only pandas keeps the space.
            alike = (each for each in data.names if each.strip() == name.strip())
            name = next((each for each in alike if each not in self._columns), name)
        column, layout = Column.of(data, name, "though training had one"), self._layout
        if data.layout or not (holds_numbers and layout and layout.decimal and column.is_text()):
            return column
        notation = Notation(layout.decimal, layout.thousands or "")

        def plain(cell: Any) -> Any:
            fits = isinstance(cell, str) and notation.fits(cell.strip())
            return notation.plain(cell.strip()) if fits else cell

        return replace(column, cells=column.cells.astype(object).map(plain))

    def _check_numbering(self, data: Table) -> None:
        """Without a header, leaving one column out renames all those after it."""
        targets = self._targets.names

        def are_numbered(names: list[str]) -> bool:
            return all(name == str(at) or name in targets for at, name in enumerate(names))

        if not (are_numbered(self._columns) and are_numbered(data.names)):
            return
        without_targets = [name for name in self._columns if name not in targets]
        if data.names not in (self._columns, without_targets, [f.name for f in self._features]):
            raise DataError(
                f"{data.title}: it has {len(data.names)} columns and no header, but the training "
                f"table had {len(self._columns)}, target included, so they cannot be matched.\n"
                "Give the same columns in the same order; the target's cells may be empty."
            )

    def encode(self, targets: Iterable[Any]) -> Tensor:
        """Convert raw target values as the loaders do.

        Args:
            targets: A list, or one column of a DataFrame. For K targets, a DataFrame or ``[N, K]``.

        Returns:
            ``[N]`` or ``[N, K]``: int64 labels 0…C−1, or float32 values in regression.

        >>> from solutions.tabular import load
        >>> load("iris").preparation.encode(["virginica", "setosa"])
        tensor([2, 0])
        """
        names, is_list = self._targets.names, self._targets.is_list
        if isinstance(targets, str) or (isinstance(targets, pd.DataFrame) and not is_list):
            raise TypeError("encode takes a list of target values, or one column of a DataFrame.")
        if not isinstance(targets, pd.DataFrame):
            values = targets.tolist() if isinstance(targets, Tensor) else list(targets)
            targets = pd.DataFrame(values if is_list else {names[0]: values}, columns=names)
        return self.targets_of(open_table(targets, self.read_options({}), "the targets"))

    def decode(self, predictions: Tensor | ArrayLike) -> Any:
        """Turn predictions back into the values that the table had.

        Args:
            predictions: Labels ``[N]``, or one label. In regression, values ``[N]`` or ``[N, 1]``.
                For K targets, ``[N, K]``.

        Returns:
            A list of classes, or one class. In regression, a list of floats. For K targets, a
            list of rows.

        >>> from solutions.tabular import load
        >>> load("iris").preparation.decode([2, 0])
        ['virginica', 'setosa']
        """
        values, each = torch.as_tensor(predictions), self._targets.each
        if self.task == "classification" and not self._targets.is_list:
            return decode_labels(values, each[0].classes or ())
        if not self._targets.is_list and values.shape[1:] in ((), (1,)):
            return (values.squeeze(1) if values.ndim == 2 else values).tolist()
        if values.shape[1:] != (len(each),):
            raise ValueError(f"decode takes [N, {len(each)}] here, not {list(values.shape)}.")
        if self.task == "regression":
            return values.tolist()
        columns = map(decode_labels, values.T, self.classes or ())
        return [list(row) for row in zip(*columns, strict=True)]

    def state(self) -> dict[str, Any]:
        targets = [asdict(target) for target in self._targets.each]
        return {
            "columns": list(self._columns),
            "na_values": self._na_values,
            "layout": self._layout and asdict(self._layout),
            "text_columns": self._text_columns,
            "target": targets if self._targets.is_list else targets[0],
            "features": [asdict(feature) for feature in self._features],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        features: list[Feature] = [
            CategoryFeature(**saved) if "categories" in saved else NumberFeature(**saved)
            for saved in state["features"]
        ]
        if version == 1:  # It read a column as written if a category looked like a missing value.
            text_columns = [
                saved["name"]
                for saved in state["features"]
                if any(text and is_missing(text) for text in saved.get("categories", ()))
            ]
            state = state | {"layout": None, "text_columns": text_columns}
        is_list = isinstance(state["target"], list)
        each = [Target(**saved) for saved in (state["target"] if is_list else [state["target"]])]
        layout = Layout(**state["layout"]) if state["layout"] else None
        reading = state["na_values"], layout, state["text_columns"]
        return cls(features, Targets(each, is_list), state["columns"], *reading)

    def __str__(self) -> str:
        targets = quote_names(self._targets.names, most=6)
        return f"{len(self.feature_names):,} features; {self.task} of {targets}"

    def __repr__(self) -> str:
        return f"<Preparation: {self}>"


def _refuse_lost_na(column: Column, categories: list[str]) -> None:
    """``pd.read_csv`` makes each "NA" a NaN, though in the training file it was North America."""
    # It does the same to "None", which we can undo only if training had no missing value.
    marks = ["NA", "None"] if "" in categories else ["NA"]
    if lost := [mark for mark in marks if mark in categories and mark not in column.values]:
        for row, cell in enumerate(column.cells):
            if isinstance(cell, float) and np.isnan(cell):
                raise column.error(
                    f'NaN may be a missing value, or the category "{lost[0]}" as pandas reads it.\n'
                    "Give the file itself, or read it with keep_default_na=False. If the value is "
                    'missing, write it as "".',
                    row,
                )
