"""What each feature column becomes, learnt from the training rows.

scikit-learn does the learning. Only the numbers and names that it finds are kept, so a saved
preparation is plain JSON and does not depend on scikit-learn's version.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import Tensor

from solutions.tabular._columns import Column
from solutions.tabular._sources import Table

_FEW_CATEGORIES = 20
_MOST_CATEGORIES = 1000
_MOST_ONE_HOT_CELLS = 2**30  # 4 GB as float32.


@dataclass(frozen=True)
class NumberFeature:
    """One column: gaps become ``fill``, then every value becomes ``(value − mean) / scale``."""

    name: str
    fill: float
    mean: float
    scale: float

    def __post_init__(self) -> None:
        if not np.isfinite([self.fill, self.mean, self.scale]).all() or self.scale <= 0:
            raise ValueError(f'the statistics of "{self.name}" are not usable')

    @property
    def output_names(self) -> list[str]:
        return [self.name]

    def encode(self, column: Column) -> NDArray[np.float32]:
        values = column.numbers()
        # Cast last: float32 cannot tell 1,700,000,001 from 1,700,000,002 until the mean is gone.
        values = (np.where(np.isnan(values), self.fill, values) - self.mean) / self.scale
        column.check_range(values, " once standardised")
        return values.astype(np.float32)[:, None]


@dataclass(frozen=True)
class CategoryFeature:
    """A 0/1 column for each category, where ``""`` is a gap. An unseen one is 0 in them all."""

    name: str
    categories: list[str]

    @property
    def output_names(self) -> list[str]:
        return [f"{self.name}={category or '<missing>'}" for category in self.categories]

    def encode(self, column: Column) -> NDArray[np.bool_]:
        return column.positions_in(self.categories)[:, None] == np.arange(len(self.categories))


Feature = NumberFeature | CategoryFeature


def learn_features(
    columns: list[Column], categorical: set[str], train: NDArray[np.int64], *, standardize: bool
) -> list[Feature]:
    """A feature for each column, in their order. Statistics come from the ``train`` rows alone."""
    numeric = [
        column for column in columns if column.name not in categorical and column.holds_numbers()
    ]
    numbers = _learn_numbers(numeric, train, standardize=standardize) if numeric else {}
    return [
        numbers.get(column.name)
        or _learn_categories(column, train, declared=column.name in categorical)
        for column in columns
    ]


def encode_features(features: list[Feature], table: Table) -> Tensor:
    """Every row of ``table`` as float32 ``[N, F]``."""
    blocks = [feature.encode(table.column(feature.name)) for feature in features]
    return torch.from_numpy(np.hstack(blocks, dtype=np.float32))


def _learn_numbers(
    columns: list[Column], train: NDArray[np.int64], *, standardize: bool
) -> dict[str, NumberFeature]:
    values = np.column_stack([column.numbers()[train] for column in columns])
    # A column without one training value is kept, and filled with 0.
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    filled = imputer.fit_transform(values)
    means, scales = np.zeros(len(columns)), np.ones(len(columns))
    if standardize:
        # StandardScaler gives a constant column the scale 1, so nothing is divided by zero.
        scaler = StandardScaler().fit(filled)
        scales = scaler.scale_
        # Rounding can put the mean of equal values beside them, and then they would not become 0.
        means = scaler.mean_.clip(filled.min(axis=0), filled.max(axis=0))
    statistics = np.column_stack([imputer.statistics_, means, scales]).tolist()
    return {
        column.name: NumberFeature(column.name, *found)
        for column, found in zip(columns, statistics, strict=True)
    }


def _learn_categories(
    column: Column, train: NDArray[np.int64], *, declared: bool
) -> CategoryFeature:
    seen = column.texts[train]
    categories = OneHotEncoder().fit(seen[:, None]).categories_[0].tolist()
    count = len(categories)
    found = f'{count:,} different values in {len(seen):,} training rows, such as "{categories[-1]}"'
    if not declared and (count > _MOST_CATEGORIES or looks_like_ids(count, len(seen))):
        raise column.error(
            f"it has {found}, and each would become a feature.\n"
            f'If they are ids or free text, pass drop=["{column.name}"]. If they are amounts, '
            f'remove their units. If they are categories, pass categorical=["{column.name}"].'
        )
    if count * len(column.cells) > _MOST_ONE_HOT_CELLS:
        raise column.error(
            f"it has {found}, and a feature for each would take more than 4 GB.\n"
            "Merge the rare values, or drop the column and give it to an nn.Embedding."
        )
    return CategoryFeature(column.name, categories)


def looks_like_ids(distinct: int, rows: int) -> bool:
    """Are there many values, which hardly repeat?"""
    return distinct > max(_FEW_CATEGORIES, rows / 2)
