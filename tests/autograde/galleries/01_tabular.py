"""Answers to chapter 1: right ones unlike the model's, and wrong ones with their findings."""

from itertools import cycle

import numpy as np
import pandas as pd
import torch
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder, StandardScaler
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    Dataset,
    IterableDataset,
    RandomSampler,
    TensorDataset,
    default_collate,
)


def f32(values):
    return torch.tensor(np.array(values, order="C"), dtype=torch.float32)


def i64(values):
    return torch.tensor(np.asarray(values), dtype=torch.int64)


def popped(frame, target):
    targets = frame.pop(target)
    return f32(frame), f32(targets)


def masked(frame, target):
    table = f32(frame)
    is_target = torch.tensor([name == target for name in frame])
    return [table[:, ~is_target], table[:, is_target][:, 0]]


class Rows(Dataset):
    def __init__(self, features, targets):
        self.features, self.targets = features, targets

    def __len__(self):
        return len(self.targets)

    def __getitem__(self, index):
        return self.features[index], self.targets[index]


class Stream(IterableDataset):
    def __init__(self, features, targets):
        self.pairs = list(zip(features, targets, strict=True))

    def __iter__(self):
        return (self.pairs[row] for row in np.random.default_rng().permutation(len(self.pairs)))


def table_loader(targets, features=f32, dataset=TensorDataset, **options):
    def answer(X, y, batch_size):
        settings = {"batch_size": batch_size, "shuffle": True} | options
        return DataLoader(dataset(features(X), targets(y)), **settings)

    return answer


def whole_batches(targets):
    def answer(X, y, batch_size):
        sampler = BatchSampler(RandomSampler(X), batch_size, drop_last=False)
        return DataLoader(TensorDataset(f32(X), targets(y)), sampler=sampler, batch_size=None)

    return answer


def right_loaders(targets):
    return [
        table_loader(lambda y: targets(y).numpy(), lambda X: X.astype("float32"), Rows),
        table_loader(targets, dataset=Stream, shuffle=False),
        table_loader(targets, generator=torch.Generator().manual_seed(0), pin_memory=True),
        whole_batches(targets),
    ]


def wrong_loaders(targets):
    right = table_loader(targets)

    def shuffled_once(X, y, batch_size):
        order = np.random.permutation(len(X))
        return table_loader(targets, shuffle=False)(X[order], y[order], batch_size)

    def with_replacement(X, y, batch_size):
        sampler = RandomSampler(X, replacement=True)
        return table_loader(targets, shuffle=False, sampler=sampler)(X, y, batch_size)

    def shuffled_in_place(X, y, batch_size):
        order = np.random.permutation(len(X))
        X[:], y[:] = X[order], y[order]
        return right(X, y, batch_size)

    return [
        (table_loader(targets, torch.from_numpy), "dtype"),
        (table_loader(lambda y: targets(y)[:, None]), "shape"),
        (table_loader(targets, lambda X: f32(X).squeeze()), "shape"),
        (table_loader(targets, shuffle=False), "not-shuffled"),
        (table_loader(targets, drop_last=True), "last-batch-dropped"),
        (table_loader(targets, batch_size=64), "batch-size"),
        (table_loader(targets, batch_size=None), "not-batched"),
        (table_loader(targets, lambda X: f32(np.random.permutation(X))), "mispaired"),
        (table_loader(targets, lambda X: f32((X - X.mean(0)) / X.std(0))), "features-changed"),
        (table_loader(targets, lambda X: f32(X.round())), "features-changed"),
        (table_loader(targets, lambda X: X), "error-at-line"),
        (shuffled_once, "shuffled-once"),
        (with_replacement, "repeated"),
        (shuffled_in_place, "argument-changed"),
        (lambda X, y, size: right(X[:-1], y[:-1], size), "lost"),
        (lambda X, y, size: right(X, y, size).dataset, "not-loader"),
        (lambda X, y, size: DataLoader(f32(X), size), "not-tuple"),
        (lambda X, y, size: right(np.zeros_like(X), y, size), "untraceable"),
    ]


def by_dict(classes):
    def answer(labels):
        found = classes(labels.tolist())
        return torch.tensor([found.index(label) for label in labels]), found

    return answer


def by_encoder(labels):
    encoder = LabelEncoder()
    return i64(encoder.fit_transform(labels)), encoder.classes_


def recoded(change):
    return lambda labels: (change(by_encoder(labels)[0]), np.unique(labels))


def scaled_by(figures):
    def answer(train, test):
        mean, std = figures(train, test)
        return (train - mean) / std, (test - mean) / std

    return answer


def usual(rows):
    return rows.mean(0), rows.std(0) + 1e-8


def scaled_alone(rows):
    return (rows - rows.mean(0)) / (rows.std(0, correction=0) + 1e-8)


def by_scaler(train, test):
    scaler = StandardScaler().fit(train.numpy())
    return f32(scaler.transform(train.numpy())), f32(scaler.transform(test.numpy()))


def cleaned_afterwards(train, test):
    std, mean = torch.std_mean(train, dim=0, keepdim=True)
    return [torch.nan_to_num((rows - mean) / std) for rows in (train, test)]


def scaled_in_place(train, test):
    mean, std = usual(train)
    return train.sub_(mean).div_(std), test.sub_(mean).div_(std)


def table_pipeline(
    split=lambda frame: train_test_split(frame, test_size=0.2),
    fill=lambda rows, train, frame: rows.fillna(train.mean()),
    features=f32,
    targets=f32,
    shuffles=(True, False),
):
    def answer(frame, target, batch_size):
        parts = split(frame)
        filled = [fill(rows, parts[0], frame) for rows in parts]
        return [
            DataLoader(
                TensorDataset(features(rows.drop(columns=target)), targets(rows[target])),
                batch_size,
                shuffle,
            )
            for rows, shuffle in zip(filled, shuffles, strict=True)
        ]

    return answer


def imputed(rows, train, frame):
    return SimpleImputer().set_output(transform="pandas").fit(train).transform(rows)


def cut(frame):
    return frame[: len(frame) * 4 // 5], frame[len(frame) * 4 // 5 :]


def overlapping(frame):
    train = frame.sample(frac=0.8).reset_index(drop=True)
    return train, frame.drop(train.index)


def split_by_sklearn(stratify=True, seeded=lambda seed: seed, convert=i64):
    def answer(labels, fraction, seed):
        options = {"stratify": labels if stratify else None, "random_state": seeded(seed)}
        parts = train_test_split(np.arange(len(labels)), test_size=fraction, **options)
        return tuple(map(convert, parts))

    return answer


def split_by_pandas(labels, fraction, seed):
    rows = pd.Series(labels.numpy())
    valid = rows.groupby(rows).sample(frac=fraction, random_state=seed).index
    return i64(rows.index.difference(valid)), i64(valid)


def split_rounding(rounded):
    def answer(labels, fraction, seed):
        torch.manual_seed(seed)
        order = torch.randperm(len(labels))
        groups = [order[labels[order] == label] for label in set(labels.tolist())]
        valid = torch.cat([rows[: int(rounded(fraction * len(rows)))] for rows in groups])
        return order[~torch.isin(order, valid)], valid

    return answer


def split_rotated(labels, fraction, seed):
    groups = [torch.where(labels == label)[0].roll(seed) for label in labels.unique()]
    cuts = [rows.tensor_split([round(fraction * len(rows))]) for rows in groups]
    return torch.cat([rest for _, rest in cuts]), torch.cat([first for first, _ in cuts])


def split_within_classes(labels, fraction, seed):
    orders = torch.cat([torch.randperm(int(size)) for size in labels.bincount()])
    return orders.tensor_split([100])


def without_brackets(train, test):
    mean, std = train.mean(0), train.std(0)
    std[std == 0] = 1
    return train - mean / std, test - mean / std


def streamed(rows):
    class Streamed(IterableDataset):
        def __init__(self, features, targets):
            self.rows = rows(zip(features, targets, strict=True))

        def __iter__(self):
            return self.rows

    return table_loader(f32, dataset=Streamed, shuffle=False)


RIGHT = {
    "table_to_tensors": [masked, lambda frame, target: popped(frame.copy(), target)],
    "regression_loader": right_loaders(f32),
    "classification_loader": right_loaders(i64),
    "encode_labels": [
        by_dict(lambda labels: sorted(set(labels))),
        by_encoder,
        lambda labels: torch.unique(torch.from_numpy(labels), return_inverse=True)[::-1],
    ],
    "standardize": [
        by_scaler,
        cleaned_afterwards,
        scaled_by(lambda train, _: (train.mean(0), train.std(0) + 1e-3)),
        scaled_by(lambda train, _: (train.mean(0), (train.var(0, correction=0) + 1e-5).sqrt())),
        scaled_by(lambda train, _: (train.mean(0), train.std(0).clamp(min=1e-12))),
    ],
    "mended_table_loaders": [
        table_pipeline(fill=imputed),
        table_pipeline(split=lambda frame: cut(frame.astype("float32").sample(frac=1))),
    ],
    "stratified_split": [
        split_by_sklearn(),
        split_by_pandas,
        split_rounding(np.floor),
        split_rounding(np.ceil),
    ],
}

WRONG = {
    "table_to_tensors": [
        (lambda f, t: (torch.tensor(f.drop(columns=t).to_numpy()), f32(f[t])), "dtype"),
        (lambda f, t: (f32(f.drop(columns=t)), i64(f[t])), "dtype"),
        (lambda f, t: (f.drop(columns=t).to_numpy(), f[t]), "not-tensor"),
        (lambda f, t: (f32(f.drop(columns=t)), f32(f[[t]])), "shape"),
        (lambda f, t: (f32(f), f32(f[t])), "target-in-features"),
        (lambda f, t: (f32(f.iloc[:, :-1]), f32(f[t])), "target-in-features"),
        (lambda f, t: (f32(f.iloc[:, :-1]), f32(f.iloc[:, -1])), "wrong-target"),
        (lambda f, t: (f32(f[f.columns.difference([t])]), f32(f[t])), "features-reordered"),
        (lambda f, t: (torch.zeros(len(f), f.shape[1] - 1), torch.zeros(len(f))), "untraceable"),
        (lambda f, t: (f32(f.drop(columns=t)), torch.tensor(f[t]).float()), "error-at-line"),
        (lambda f, t: masked(f, t)[::-1], "pair-swapped"),
        (popped, "argument-changed"),
    ],
    "regression_loader": [
        *wrong_loaders(f32),
        (table_loader(i64), "dtype"),
        (table_loader(lambda y: f32(y / y.max())), "targets-changed"),
        (streamed(iter), "loader-used-up"),
        (streamed(cycle), "loader-endless"),
        (
            table_loader(
                f32, collate_fn=lambda rows: [x.squeeze(0) for x in default_collate(rows)]
            ),
            "uneven-batches",
        ),
    ],
    "classification_loader": [
        (table_loader(i64, shuffle=False), "not-shuffled"),
        (table_loader(i64, drop_last=True), "last-batch-dropped"),
        (table_loader(torch.from_numpy), "dtype"),
        (table_loader(f32), "dtype"),
        (table_loader(lambda y: i64(y - y.min())), "targets-changed"),
        (table_loader(lambda y: i64(y) + 1), "targets-changed"),
        (table_loader(lambda y: torch.nn.functional.one_hot(i64(y))), "shape targets-changed"),
    ],
    "encode_labels": [
        (lambda labels: (i64(labels), np.unique(labels)), "labels-not-encoded"),
        (lambda labels: (i64(labels - labels.min()), np.unique(labels)), "codes-with-gaps"),
        (recoded(lambda codes: codes + 1), "codes-from-one"),
        (recoded(torch.unique), "codes-per-class"),
        (recoded(lambda codes: codes * 4), "codes-out-of-range"),
        (recoded(torch.Tensor.int), "dtype"),
        (recoded(torch.Tensor.numpy), "not-tensor"),
        (recoded(torch.zeros_like), "untraceable"),
        (by_dict(lambda labels: list(dict.fromkeys(labels))), "codes-by-appearance"),
        (by_dict(lambda labels: sorted(set(labels), key=str)), "codes-unsorted"),
        (lambda labels: (by_encoder(labels)[0], range(len(set(labels)))), "wrong-classes"),
        (lambda labels: by_encoder(labels)[::-1], "pair-swapped"),
        (lambda labels: np.unique(labels, return_index=True)[::-1], "codes-are-first-rows"),
    ],
    "standardize": [
        (lambda train, test: (scaled_alone(train), scaled_alone(test)), "test-by-itself"),
        (lambda train, test: (scaled_alone(train), test), "test-not-scaled"),
        (scaled_by(lambda train, test: usual(torch.cat([train, test]))), "fitted-on-both"),
        (scaled_by(lambda train, _: (train.mean(0), train.std(0))), "constant-column"),
        (scaled_by(lambda train, _: (train.mean(), train.std())), "one-mean-for-all"),
        (scaled_by(lambda train, _: (train.mean(0), train.var(0) + 1e-8)), "divided-by-variance"),
        (scaled_by(lambda train, _: (train.mean(0), 1)), "only-centred"),
        (scaled_by(lambda train, _: (0, usual(train)[1])), "not-centred"),
        (scaled_by(lambda t, _: (t.amin(0), t.amax(0) - t.amin(0) + 1e-8)), "min-max"),
        (scaled_by(lambda train, _: (train.mean(0), train.std(0) + 1)), "std-plus-one"),
        (scaled_by(lambda train, _: (train.mean(0), train.std())), "one-std-for-all"),
        (scaled_by(lambda train, _: (train.mean(0), 2 * usual(train)[1])), "not-standard"),
        (scaled_by(lambda train, _: usual(train.double())), "dtype"),
        (scaled_in_place, "argument-changed"),
        (lambda train, test: (train, test), "unchanged"),
        (lambda train, test: by_scaler(train, test)[::-1], "other-tables"),
        (lambda train, test: by_scaler(train, test)[0], "not-tuple"),
        (lambda train, test: (torch.zeros_like(train), torch.zeros_like(test)), "untraceable"),
        (lambda train, test: (torch.randn_like(train), torch.randn_like(test)), "untraceable"),
        (lambda *both: [scaled_alone(rows.T).T for rows in both], "scaled-by-row"),
        (without_brackets, "missing-brackets"),
    ],
    "mended_table_loaders": [
        (table_pipeline(split=overlapping), "splits-overlap"),
        (table_pipeline(split=cut), "split-not-random"),
        (table_pipeline(split=lambda f: (f.drop(f.index[::5]), f[::5])), "split-not-random"),
        (table_pipeline(split=lambda f: train_test_split(f, test_size=0.3)), "valid-size"),
        (table_pipeline(split=lambda f: train_test_split(f.dropna(), test_size=0.2)), "lost"),
        (table_pipeline(fill=lambda rows, _, f: rows.fillna(f.mean())), "filled-before-split"),
        (table_pipeline(fill=lambda rows, *_: rows.fillna(rows.mean())), "valid-filled-by-itself"),
        (table_pipeline(fill=lambda rows, *_: rows.fillna(0)), "filled-otherwise"),
        (table_pipeline(fill=lambda rows, t, _: rows.fillna(t.median())), "filled-with-median"),
        (lambda *given: table_pipeline()(*given)[::-1], "pair-swapped"),
        (table_pipeline(fill=lambda rows, *_: rows), "gaps-left"),
        (table_pipeline(features=lambda rows: torch.tensor(rows.to_numpy())), "dtype"),
        (table_pipeline(targets=lambda column: f32(column)[:, None]), "shape"),
        (table_pipeline(targets=lambda column: torch.zeros(len(column)) - 1e6), "untraceable"),
        (table_pipeline(shuffles=(True, True)), "evaluation-shuffled"),
        (table_pipeline(split=lambda f: (f.sample(frac=1), f[:0])), "loader-empty"),
        (
            table_pipeline(split=lambda f: (f.sample(frac=0.8), f.sample(frac=0.2))),
            "splits-overlap:split-twice",
        ),
    ],
    "stratified_split": [
        (split_by_sklearn(stratify=False), "not-stratified"),
        (split_by_sklearn(seeded=lambda seed: None), "seed-not-used"),
        (split_by_sklearn(seeded=lambda seed: 42), "same-for-every-seed"),
        (split_by_sklearn(seeded=lambda seed: seed or None), "seed-not-used"),
        (split_rounding(lambda share: int(share) or 999), "not-stratified"),
        (split_rotated, "class-not-shuffled"),
        (split_by_sklearn(convert=list), "not-tensor"),
        (split_by_sklearn(convert=f32), "dtype"),
        (lambda *given: split_by_pandas(*given)[::-1], "pair-swapped"),
        (lambda y, _, seed: split_by_pandas(y, 0.25, seed), "valid-size"),
        (lambda y, _, seed: split_by_pandas(y, 0, seed), "split-empty"),
        (lambda y, *_: torch.where(y == 0)[0].tensor_split([2]), "one-class-only"),
        (split_within_classes, "indices-within-class"),
        (lambda y, *rest: (torch.arange(len(y)), split_by_pandas(y, *rest)[1]), "splits-overlap"),
        (lambda y, *rest: [y[rows] for rows in split_by_pandas(y, *rest)], "not-row-numbers"),
    ],
}
