"""Bugs in loading a table. The data is scikit-learn's wine set: 178 rows, 13 columns, 3 classes."""

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

from autograde.doctor.bug_bank.entry import Pair, Samples, bug, loaders

TRAIN, VALID = slice(0, 128), slice(128, None)


def wine() -> tuple[Tensor, Tensor]:
    """The features as they were measured, float32 ``[178, 13]``, and the labels, shuffled."""
    from sklearn.datasets import load_wine

    x, y = load_wine(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(x))
    return torch.tensor(x[order]).float(), torch.tensor(y[order]).long()


def standardized(x: Tensor, fitted_on: slice = TRAIN) -> Tensor:
    return (x - x[fitted_on].mean(0)) / x[fitted_on].std(0)


def split(x: Tensor, y: Tensor) -> tuple[TensorDataset, TensorDataset]:
    return TensorDataset(x[TRAIN], y[TRAIN]), TensorDataset(x[VALID], y[VALID])


@bug(finding="loader-float64", classes=3)
def float64_features(broken: bool) -> Pair:
    """The features keep NumPy's float64, which the model's float32 layers refuse."""
    x, y = wine()
    return loaders(*split(standardized(x.double() if broken else x), y))


@bug(finding="loader-narrow-labels", classes=3)
def int32_labels(broken: bool) -> Pair:
    """The labels are int32, which cross_entropy refuses."""
    x, y = wine()
    return loaders(*split(standardized(x), y.int() if broken else y))


@bug(finding="loader-labels-outside", classes=3)
def labels_from_one(broken: bool) -> Pair:
    """The classes keep the file's numbers, 1 to C, where the loss takes 0 to C − 1."""
    x, y = wine()
    return loaders(*split(standardized(x), y + 1 if broken else y))


@bug(finding="loader-not-finite", classes=3)
def missing_values(broken: bool) -> Pair:
    """Missing values reach the model as NaN, and make the loss NaN."""
    x, y = wine()
    x = standardized(x)
    x[::25, 4] = torch.nan
    return loaders(*split(x if broken else x.nan_to_num(0), y))


@bug(finding="loader-not-finite", classes=3)
def constant_column(broken: bool) -> Pair:
    """A constant column is divided by its standard deviation, which is 0."""
    x, y = wine()
    x[:, 2] = 1
    deviation = x[TRAIN].std(0)
    if not broken:
        deviation[deviation == 0] = 1
    return loaders(*split((x - x[TRAIN].mean(0)) / deviation, y))


@bug(finding="loader-feature-scales", classes=3)
def unscaled_features(broken: bool) -> Pair:
    """One column is thousands of times larger than another, and drowns it out."""
    x, y = wine()
    return loaders(*split(x if broken else standardized(x), y))


@bug(finding="loader-scales-differ", classes=3)
def validation_not_scaled(broken: bool) -> Pair:
    """Only the training split is standardised."""
    x, y = wine()
    scaled = standardized(x)
    if broken:
        scaled[VALID] = x[VALID]
    return loaders(*split(scaled, y))


@bug(finding="loader-fitted-before-split", classes=3)
def scaled_before_the_split(broken: bool) -> Pair:
    """The mean and standard deviation come from all rows, so validation leaks into training."""
    x, y = wine()
    return loaders(*split(standardized(x, slice(None) if broken else TRAIN), y))


@bug(
    finding="loader-fitted-on-evaluation",
    classes=3,
    report="https://github.com/AIStream-Peelout/flow-forecast/issues/482",
)
def scaler_for_each_split(broken: bool) -> Pair:
    """Validation is standardised with its own statistics, not those of training."""
    x, y = wine()
    scaled = standardized(x)
    if broken:
        scaled[VALID] = standardized(x, VALID)[VALID]
    return loaders(*split(scaled, y))


@bug(finding="loader-splits-overlap", classes=3)
def splits_overlap(broken: bool) -> Pair:
    """Each split is drawn from all the rows, so most validation rows are in training too."""
    x, y = wine()
    x = standardized(x)
    rows = np.random.default_rng(1).permutation(len(x))[VALID] if broken else VALID
    return loaders(TensorDataset(x[TRAIN], y[TRAIN]), TensorDataset(x[rows], y[rows]))


@bug(finding="loader-classes-missing", classes=3)
def split_without_shuffling(broken: bool) -> Pair:
    """The file is sorted by class and cut in two, so training never sees the last class."""
    x, y = wine()
    if broken:
        x, y = x[y.argsort(stable=True)], y.sort().values
    return loaders(*split(standardized(x), y))


@bug(finding="loader-one-class", classes=2)
def one_class(broken: bool) -> Pair:
    """The labels are made by a comparison that is never true, so all of them are 0."""
    x, y = wine()
    names = np.array(["Barolo", "Grignolino", "Barbera"])[y]
    labels = torch.tensor(names == ("barolo" if broken else "Barolo")).long()
    return loaders(*split(standardized(x), labels))


@bug(finding="loader-target-in-inputs", classes=3)
def target_among_features(broken: bool) -> Pair:
    """The target's column was not dropped, so the model reads the answer from its input."""
    x, y = wine()
    table = torch.column_stack([x, y])
    return loaders(*split(standardized(table if broken else table[:, :-1]), y))


@bug(finding="loader-unseen-codes", classes=3)
def unseen_category(broken: bool) -> Pair:
    """A category met only in validation gets a new code, for which the embedding has no row."""
    x, y = wine()
    x, regions = standardized(x), torch.arange(len(x)) % 4  # Code 0 stands for "unknown".
    regions[-5:] = 4 if broken else 0
    rows = [{"numbers": x[i], "codes": regions[i, None], "label": y[i]} for i in range(len(x))]
    return loaders(rows[TRAIN], rows[VALID])


@bug(finding="loader-raises", classes=3)
def label_lookup(broken: bool) -> Pair:
    """After a split, series[i] looks for the index label i, not the row at position i."""
    import pandas as pd

    x, y = wine()
    x, labels = standardized(x), pd.Series(y.numpy())
    train, valid = labels.iloc[TRAIN], labels.iloc[VALID]
    if not broken:
        train, valid = train.to_numpy(), valid.to_numpy()
    return loaders(Samples(x[TRAIN], train), Samples(x[VALID], valid))


@bug(finding=None)
def targets_as_a_column(broken: bool) -> Pair:
    """Targets [B, 1] meet predictions [B], and the loss compares each with all the others."""
    x = standardized(wine()[0])
    return loaders(*split(x[:, 1:], x[:, :1] if broken else x[:, 0]))


@bug(finding="loader-not-shuffled", classes=3)
def not_shuffled(broken: bool) -> Pair:
    """Every epoch has the same batches in the same order."""
    x, y = wine()
    train, valid = split(standardized(x), y)
    return DataLoader(train, 16, shuffle=not broken), DataLoader(valid, 16)


@bug(
    finding="loader-columns-differ",
    classes=3,
    report="https://github.com/scikit-learn/scikit-learn/issues/7242",
)
def columns_in_another_order(broken: bool) -> Pair:
    """The validation file has two of its columns the other way round."""
    x, y = wine()
    if broken:
        x[VALID, [0, 3]] = x[VALID, [3, 0]]
    return loaders(*split(standardized(x), y))


@bug(
    finding="loader-shapes-differ",
    classes=3,
    report="https://github.com/jeongyoonlee/Kaggler/pull/8",
)
def one_hot_for_each_split(broken: bool) -> Pair:
    """Validation lacks a rare category, so encoding it alone gives one column fewer."""
    x, y = wine()
    x, regions = standardized(x), torch.arange(len(x)) % 3
    regions[:4] = 3

    def encoded(rows: slice) -> TensorDataset:
        known = regions[rows if broken else TRAIN].unique()
        return TensorDataset(torch.column_stack([x[rows], regions[rows, None] == known]), y[rows])

    return loaders(encoded(TRAIN), encoded(VALID))
