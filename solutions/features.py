"""Turn the columns of a table into numbers: impute, scale, one-hot encode, and label the target.

``fit_feature`` and ``fit_target`` look at a ``Column`` and return what they found, as plain
numbers and names. Its ``encode`` then converts that column, or the same column of new data.
A ``Preparation`` holds all that was found, and can be saved.
"""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.utils.data import DataLoader

from solutions.columns import FEW_VALUES, Column, Columns, Numbers, differ_by_case, mostly_unique
from solutions.errors import DataError, warn
from solutions.loaders import stream_loader
from solutions.preparation import BasePreparation, decode_labels
from solutions.splits import Integers
from solutions.table_layout import MISSING_IN_TEXT, Layout, Notation, is_missing
from solutions.table_pieces import RowDataset, TablePieces
from solutions.tables import ReadOptions, Table, open_table, quote_names

Task = Literal["classification", "regression"]
Label = str | int | float | bool
_MOST_CATEGORIES = 1000
_MOST_ONE_HOT_BYTES = 2 * 10**9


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
    if len(categories) > _MOST_CATEGORIES or _is_too_varied(column):
        raise column.error(
            f'it has {len(categories):,} different values in training, such as "{categories[-1]}", '
            "and each would become a feature.\nRemove any units, if they are numbers. "
            f'Or pass drop=["{column.name}"] to leave it out, '
            f'groups="{column.name}" if it says whose row this is, or '
            f'categorical=["{column.name}"] if they are categories.'
        )
    return CategoryFeature(column.name, categories)


def _is_too_varied(column: Column) -> bool:
    """Text that is mostly unique, or numbers with units, cannot be categories or classes."""
    return mostly_unique(len(column.values), len(column.cells)) or column.has_units()


def _fit_numbers(name: str, values: Numbers, standardize: bool) -> NumberFeature:
    missing = np.isnan(values)
    median = 0.0 if missing.all() else float(np.median(values[~missing], overwrite_input=True))
    values[missing] = median
    if standardize:
        lowest, deviation = float(values.min()), float(values.std())
        if deviation <= 1e-15 * abs(lowest) or lowest == values.max():
            return NumberFeature(name, median, lowest, 1.0)  # Constant: do not divide by zero.
        return NumberFeature(name, median, float(values.mean()), deviation)
    if offset := _float32_offset(values):
        warn(
            f'The values of "{name}" are too large for float32 to tell apart, so a middle value '
            f"from training, {offset:,.15g}, is subtracted from all."
        )
    return NumberFeature(name, median, offset, 1.0)


def _float32_offset(values: Numbers, *, is_target: bool = False) -> float:
    """What to subtract from values that lie so far from 0 that float32 merges some; or else 0."""
    # Only those near the middle count: among timestamps, a 0 may stand for "never".
    sample = np.unique(values[:: len(values) // 10_000 + 1])
    middle = float(sample[len(sample) // 2])
    if np.mean(np.abs(sample - middle) < abs(middle) / 3) < 0.9:
        return 0.0
    near = values[np.abs(values - middle) < abs(middle) / 3]
    rounded = near.astype(np.float32)
    is_blurred = np.ptp(near) > 0 and np.abs(rounded - near).max() > near.std() / 1000
    # Above 2**24, float32 lacks even some of the whole numbers. A target can bear that.
    merges = abs(middle) > 2**24 and len(np.unique(rounded)) < len(np.unique(near))
    return middle if is_blurred or (merges and not is_target) else 0.0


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


# The target.

_CLASS_NAME = re.compile(r"(?i)(.*[\W_])?(labels?|class|category)([\W_]?id)?|类别|标签|類別|標籤")


@dataclass(frozen=True)
class Target:
    """A column's name, and its classes in the order of their labels (``None`` in regression)."""

    name: str
    classes: list[Label] | None

    def encode(self, column: Column) -> NDArray[Any]:
        """int64 labels 0…C−1, or float32 values in regression: ``[N]``."""
        if self.classes is None:
            _refuse_missing(column, np.isnan(values := column.numbers()))
            return values.astype(np.float32)
        _refuse_missing(column, column.missing)
        labels = column.indices_in(self.classes)
        column.refuse(
            labels < 0,
            "was not a class in training.\n"
            f"Correct it or leave the row out. The classes are {quote_names(self.classes)}.",
        )
        return labels


def fit_target(column: Column, task: Task | None = None, *, categorical: bool = False) -> Target:
    """Settle the task, and list the classes.

    Args:
        column: The column to predict.
        task: ``"classification"`` or ``"regression"``, if it is known.
        categorical: Take the values for classes, whatever they are and as they are spelt.

    Returns:
        A ``Target`` with the classes in sorted order, or with ``None`` for regression.

    >>> grades = Column.of(Table(pd.DataFrame({"y": ["low", "high", "low."]}), "example"), "y")
    >>> fit_target(grades).classes
    ['high', 'low']
    """
    if task is not None and task not in get_args(Task):
        raise ValueError(f'task={task!r}: give "classification" or "regression", or leave it out.')
    _refuse_missing(column, column.missing)
    if task != "regression" and not categorical and column.holds_numbers():
        task = task or infer_task(column)
        if task is None:
            raise column.error(
                f"the target has {len(column.values):,} different whole numbers, which could be "
                'classes or quantities.\nPass task="classification" or task="regression".'
            )
    if task == "regression":
        if offset := _float32_offset(column.numbers(), is_target=True):
            raise column.error(
                "its values are too large for float32 to tell apart.\n"
                f"Subtract a constant, such as {offset:,.15g}, from the target."
            )
        return Target(column.name, None)

    if categorical:
        return Target(column.name, _sorted_classes(column, column.values))

    # In a file, "?" is a missing value. In a DataFrame, it must not silently become a class.
    are_countries = all(re.fullmatch("[A-Z]{2}", text) for text in column.values)  # NA is Namibia.
    if not (column.table.layout or are_countries):
        column.refuse(
            column.where(lambda text: text in MISSING_IN_TEXT),
            "looks like a missing target, and a target is never guessed.\n"
            f'Leave out such rows, or pass categorical=["{column.name}"] if it is a class.',
        )
    spellings = sorted(set(column.usual_spellings().values()))
    if alike := differ_by_case(spellings):
        raise column.error(
            f'"{alike[0][0]}" and "{alike[0][1]}" could be one class or two.\nGive them one '
            f'spelling, or pass categorical=["{column.name}"] to keep them apart.'
        )
    if task is None and _is_too_varied(column):
        raise column.error(
            f"the target has {len(spellings):,} different values in {len(column.cells):,} rows, "
            f'such as "{spellings[-1]}".\nIf they are numbers, remove their units. '
            'If they really are classes, pass task="classification".'
        )
    return Target(column.name, _sorted_classes(column, spellings))


def infer_task(column: Column) -> Task | None:
    """The task for a target of numbers, or ``None`` if it could be either."""
    values = column.numbers()
    if (values % 1).any():
        return "regression"
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > max(2, len(values) // 2):
        return "regression"
    if len(distinct) <= FEW_VALUES or _CLASS_NAME.fullmatch(column.name):
        return "classification"
    # Numbered classes leave out few numbers. They start at 0 or 1, or are all of one size.
    is_dense = len(distinct) >= 0.9 * (distinct[-1] - distinct[0] + 1)
    is_balanced = counts.max() <= 1.5 * counts.min() and counts.min() >= 5
    may_be_codes = is_balanced or re.search(r"(?i)(type|code)$|[\W_]id$", column.name)
    return None if may_be_codes or (is_dense and distinct[0] in (0, 1)) else "regression"


def _sorted_classes(column: Column, texts: list[str]) -> list[Label]:
    """Numbers stay numbers, so that 10 sorts after 9. Anything else goes by its text."""
    kind = pd.api.types.infer_dtype(column.cells.drop_duplicates().tolist())
    if kind == "boolean":
        return sorted(text == "True" for text in texts)
    if kind in ("integer", "floating", "mixed-integer-float"):
        column.numbers()  # Refuses infinities.
        return sorted(int(text) if text.lstrip("-").isdigit() else float(text) for text in texts)
    are_digits = all(text.isdecimal() for text in texts)
    return [*sorted(sorted(texts), key=int if are_digits else str)]


def _refuse_missing(column: Column, missing: NDArray[np.bool_]) -> None:
    if len(rows := np.flatnonzero(missing)):
        label = np.asarray(column.cells.name).tolist()  # 13, not "13" or np.int64(13).
        raise column.error(
            f"the target is missing (in {len(rows):,} of {len(column.cells):,} rows), "
            "and a target is never guessed.\nFill it in, or get the table as a DataFrame and pass "
            f"frame.dropna(subset=[{label!r}]).",
            rows[0],
        )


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
        return ReadOptions.of(
            options, like=self._layout, text_columns=self._text_columns, fast=fast
        )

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
    if "NA" in categories and "NA" not in column.values:
        for row, cell in enumerate(column.cells):
            if isinstance(cell, float) and np.isnan(cell):
                raise column.error(
                    'NaN may be a missing value, or the category "NA" as pandas reads it.\n'
                    "Give the file itself, or read it with keep_default_na=False. If the value is "
                    'missing, write it as "".',
                    row,
                )
