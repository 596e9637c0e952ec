"""The checks of chapter 0: tensors, a Dataset, a loader and the training loop."""

from collections.abc import Container, Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges
from autograde.exercises.tabular import draw_table, trace_rows


def _draw_samples(random: np.random.Generator, count: int, columns: int) -> Case:
    labels = random.permutation(np.arange(count) % 3)
    return {"features": draw_table(random, count, columns).astype(np.float32), "labels": labels}


def _as_rows(case: Case) -> list[list[float]]:
    pairs = zip(case["features"].tolist(), case["labels"].tolist(), strict=True)
    return [[*features, label] for features, label in pairs]


def _as_dataset(case: Case) -> TensorDataset:
    return TensorDataset(torch.tensor(case["features"]), torch.tensor(case["labels"]).long())


# rows_to_tensors(rows)


def _rows_cases(random: np.random.Generator) -> Iterator[Case]:
    for columns in (2, 5, 1):
        yield _draw_samples(random, int(random.integers(8, 14)), columns)


def _rows_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"rows": _as_rows(case)})


@judges("rows_to_tensors", _rows_cases, _rows_probe, shape=1, dtype=1, content=2)
def _rows_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = criteria.parts(record["result"], 2, "features then labels")
    features, labels = map(criteria.values_of, seen, ("features", "labels"))
    yield from _columns(features, labels, case)
    # Other columns than were asked for have been told already, and are no second mistake.
    if features.size == case["features"].size:
        yield from criteria.array(seen[0], "features", shape=case["features"].shape)
    if labels.size == case["labels"].size:
        yield from criteria.array(seen[1], "labels", shape=case["labels"].shape)
    yield from criteria.array(seen[0], "features", dtype="torch.float32")
    yield from criteria.array(seen[1], "labels", dtype="torch.int64")
    yield from criteria.untouched(record)


def _columns(features: np.ndarray, labels: np.ndarray, case: Case) -> Iterator[Finding]:
    """The features are all columns of the rows but the last, and the labels are the last."""
    table = np.c_[case["features"], case["labels"]]
    if criteria.close(features, case["labels"]) and criteria.close(labels, case["features"]):
        yield Finding("content", "pair-swapped", {"what": "features then labels"}).fatal()
    table = table.astype(features.dtype)
    suspects = {
        "right": table[:, :-1],
        "label-in-features": table,
        "last-row-cut": table[:-1],
        "first-column-cut": table[:, 1:],
        "columns-transposed": table[:, :-1].T,
    }
    suspects |= {f"first {count}": table[:, :count] for count in range(1, table.shape[1] - 1)}
    suspects["decimals-lost"] = np.trunc(table[:, :-1])
    suspects["first row"] = table[0, :-1]
    mistake = criteria.identify(features, suspects)
    if mistake is None:
        raise criteria.untraceable("features")
    elif mistake == "first row":
        yield Finding("content", "first-row-only").fatal()
    elif mistake.startswith("first "):
        told = {"got": features.size // len(table), "want": table.shape[1] - 1}
        yield Finding("content", "columns-left-out", told, spoils=("shape",))
    elif mistake != "right":
        yield Finding("content", mistake, spoils=("shape",))
    elif not criteria.close(labels, case["labels"]):
        yield Finding("content", "labels-not-last-column")


# row_fractions(table)


def _fractions_cases(random: np.random.Generator) -> Iterator[Case]:
    for shape in ((4, 4), (7, 3), (1, 5)):  # A square table broadcasts either way without an error.
        yield {"table": random.uniform(1, 20, shape).astype(np.float32)}


@judges("row_fractions", _fractions_cases, probes.call_with_tensors, shape=1, dtype=1, content=2)
def _fractions_judge(case: Case, record: Record) -> Iterator[Finding]:
    table = case["table"].astype(float)
    sums = table.sum(axis=1, keepdims=True)
    suspects = {
        "right": table / sums,
        "unchanged": table,
        "divided-by-column-sums": table / table.sum(axis=0),
        "divided-by-total": table / table.sum(),
        "divided-by-row-means": table / table.mean(axis=1, keepdims=True),
        "only-row-sums": sums,
        "fractions-floored": table // sums,
    }
    if table.shape[0] == table.shape[1]:
        suspects["sums-along-columns"] = table / sums.T
        suspects["column-sums-down-rows"] = table / table.sum(axis=0)[:, None]
    got = criteria.values_of(record["result"], "fractions")
    mistake = criteria.identify(got, suspects, 1e-4) or "other-fractions"
    if mistake != "right":
        yield Finding("content", mistake, {"what": "fractions"}).fatal()
    yield from criteria.array(
        record["result"], "fractions", shape=table.shape, dtype="torch.float32"
    )
    yield from criteria.untouched(record)


# RowDataset(rows)


def _dataset_probe(answer: Any, case: Case) -> Record:
    def use(rows: list[list[float]]) -> Record:
        dataset = answer(rows)
        indices = [*range(len(case["labels"]))]
        # Backwards first: a sample must depend on its index, and not on the reads before it.
        samples = [probes.snapshot(dataset[index]) for index in indices[::-1]][::-1]
        again = [probes.snapshot(dataset[index]) for index in indices]
        return {"samples": samples, "again": again, "length": len(dataset)}

    return probes.call(use, {"rows": _as_rows(case)}, observe=dict)


@judges("RowDataset", _rows_cases, _dataset_probe, shape=1, dtype=1, content=2)
def _dataset_judge(case: Case, record: Record) -> Iterator[Finding]:
    used = record["result"]
    count, columns = case["features"].shape
    pairs = [criteria.parts(sample, 2, "one sample") for sample in used["samples"]]
    features = [criteria.values_of(pair[0], "features").ravel() for pair in pairs]
    labels = [criteria.values_of(pair[1], "labels").ravel() for pair in pairs]
    if all(np.array_equal(features[0], other) for other in features):
        yield Finding("content", "index-ignored").fatal()
    if [label.size for label in labels] == case["labels"].tolist():
        yield Finding("shape", "label-as-length").fatal()
    yield from _columns(np.concatenate(features), np.concatenate(labels), case)

    for seen_features, seen_label in pairs:
        shape = [columns] if features[0].size == columns else None
        yield from criteria.array(seen_features, "features", shape=shape, dtype="torch.float32")
        if criteria.values_of(seen_label, "labels").shape:
            yield Finding("shape", "label-not-one-number", {"got": seen_label["type"]})
        elif seen_label["type"] != "int" and features[0].size == columns:
            yield from criteria.array(seen_label, "labels", dtype="int64")
    if used["length"] != count:
        yield Finding("content", "wrong-length", {"got": used["length"], "want": count})
    for sample, first in zip(used["again"], features, strict=True):
        second = criteria.values_of(criteria.parts(sample, 2, "one sample")[0], "features")
        if not criteria.close(second, first):
            yield Finding("behaviour", "sample-changes")
    yield from criteria.untouched(record)


# make_batches(dataset, batch_size, shuffle)


def _batches_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(6, 10))
    for count, shuffle, about in (
        (4 * size + 3, True, None),
        (3 * size + 1, False, None),
        (4 * size, True, "dataset-is-plain"),
    ):
        options = {"batch_size": size, "shuffle": shuffle, "about": about}
        yield _draw_samples(random, count, 3) | options


def _batches_probe(answer: Any, case: Case) -> Record:
    dataset: Any = _as_dataset(case)
    if case["about"]:  # A TensorDataset also takes slices and lists, which the task does not grant.
        dataset = list(dataset)
    arguments = dataset, case["batch_size"], case["shuffle"]
    with mock.patch.object(
        DataLoader, "__init__", autospec=True, side_effect=DataLoader.__init__
    ) as make_loader:
        epochs = [probes.read_out(answer(*arguments)) for _ in range(2)]
    return {"epochs": epochs, "made a loader": make_loader.called}


@judges("make_batches", _batches_cases, _batches_probe, shape=1, dtype=1, content=1, behaviour=1)
def _batches_judge(case: Case, record: Record) -> Iterator[Finding]:
    if record["made a loader"]:
        yield Finding("behaviour", "dataloader-used").fatal()
    count, batch_size = len(case["labels"]), case["batch_size"]
    orders = []
    for epoch in record["epochs"]:
        pairs = _batch_pairs(epoch)
        if all(criteria.values_of(labels, "labels").ndim == 0 for _, labels in pairs):
            yield Finding("shape", "samples-for-batches").fatal()
        indices = []
        for seen_features, seen_labels in pairs:
            features = criteria.values_of(seen_features, "features")
            labels = criteria.values_of(seen_labels, "labels")
            if not features.size:
                yield Finding("shape", "empty-batch").fatal()
            rows = None if features.size % 3 else features.reshape(-1, 3)
            traced = None if rows is None else trace_rows(rows, case["features"])
            if traced is None or not criteria.close(features, case["features"][traced]):
                raise criteria.untraceable("features")
            indices.append(traced)
            if not criteria.close(labels, case["labels"][traced]):
                yield Finding("content", "labels-of-other-samples")
            yield from _collated(seen_features, "features", (len(traced), 3), "torch.float32")
            yield from _collated(seen_labels, "labels", (labels.size,), "torch.int64")

        sizes, order = [len(batch) for batch in indices], np.concatenate(indices)
        told = {"got": len(order), "distinct": len(set(order)), "want": count}
        if set(sizes[:-1]) - {batch_size} or sizes[-1] > batch_size:
            yield Finding("shape", "wrong-batch-sizes", {"got": sizes[:4], "want": batch_size})
        if len(set(order)) < len(order):
            yield Finding("content", "samples-twice", told)
        elif len(pairs) == 1 and len(order) < count:
            yield Finding("content", "one-batch-only", told)
        elif len(order) < count:
            is_end_lost = case["shuffle"] or order.max() < len(order)
            is_short_batch = is_end_lost and len(order) == count - count % batch_size
            yield Finding("content", "short-batch-lost" if is_short_batch else "samples-lost", told)
        orders.append(order)
    yield from _ordered(orders, batch_size, shuffle=case["shuffle"])


def _batch_pairs(epoch: Record) -> list[list[Record]]:
    if not criteria.members(epoch, "batches"):
        raise Unjudgeable(Finding("content", "list-without-batches"))
    if any(batch["kind"] != "sequence" for batch in epoch["items"]):
        raise Unjudgeable(Finding("shape", "not-pairs-in-list"))
    samples = epoch["items"][0]["items"]
    if len(samples) > 2 and all(len(sample.get("items", ())) == 2 for sample in samples):
        raise Unjudgeable(Finding("shape", "not-collated"))
    return [criteria.parts(batch, 2, "features then labels") for batch in epoch["items"]]


def _collated(seen: Record, what: str, shape: tuple[int, ...], dtype: str) -> Iterator[Finding]:
    if seen["kind"] == "sequence":
        yield Finding("dtype", "not-stacked", {"what": what})
    elif len(shape) == 2 and shape[0] > 1 and seen["values"].ndim == 1:
        yield Finding("shape", "joined-end-to-end", {"got": seen["values"].size, "want": [*shape]})
    else:
        yield from criteria.array(seen, what, shape=shape, dtype=dtype)


def _ordered(orders: list[np.ndarray], batch_size: int, *, shuffle: bool) -> Iterator[Finding]:
    first, second = orders
    if len(first) < 20 or len(set(first)) < len(first):
        return  # What is wrong with the content has been told, and hides the order.
    is_sorted = bool((np.diff(first) > 0).all())
    if not shuffle:
        if not is_sorted:
            yield Finding("behaviour", "shuffled-unasked")
    elif np.array_equal(first, second):
        yield Finding("behaviour", "order-kept" if is_sorted else "same-order-each-call")
    elif np.count_nonzero(np.diff(first // batch_size)) == first.max() // batch_size:
        yield Finding("behaviour", "same-batch-members")


# The model of exercises 5 and 6.


class _WatchedLinear(nn.Linear):
    """A linear model that notes its mode, and whether gradients are on, each time it runs."""

    def __init__(self, case: Case) -> None:
        classes, columns = case["weight"].shape
        super().__init__(columns, classes, bias=False)
        self.weight = nn.Parameter(torch.tensor(case["weight"]))
        self.calls: list[dict[str, bool]] = []
        self.refused: str | None = None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        self.refused = None if torch.is_tensor(features) else type(features).__name__
        self.calls.append({"training": self.training, "gradients": torch.is_grad_enabled()})
        return super().forward(features)


def _use_model(answer: Any, model: _WatchedLinear, case: Case, *more: Any) -> Record:
    result = None
    try:
        result = answer(model, DataLoader(_as_dataset(case), case["batch_size"]), *more)
    except TypeError:
        if not model.refused:  # Otherwise torch's words would say to convert what was passed.
            raise
    return {"result": probes.snapshot(result), "calls": model.calls, "refused": model.refused}


def _ran_on_features(record: Record) -> Iterator[Finding]:
    if record["refused"]:
        yield Finding("content", "model-given-other", {"got": record["refused"]}).fatal()
    if not record["calls"]:
        yield Finding("content", "model-not-called").fatal()


def _model_cases(random: np.random.Generator) -> Iterator[Case]:
    for classes, batch_size, left_over in ((3, 8, 3), (4, 11, 2)):
        count = 3 * batch_size + left_over
        yield {
            "features": random.normal(size=(count, 5)).astype(np.float32),
            "labels": random.integers(classes, size=count),
            "weight": random.normal(size=(classes, 5)).astype(np.float32),
            "batch_size": batch_size,
        }


def _in_batches(values: np.ndarray, case: Case) -> list[np.ndarray]:
    return np.split(values, range(case["batch_size"], len(values), case["batch_size"]))


# predict_labels(model, loader)


def _predict_probe(answer: Any, case: Case) -> Record:
    return _use_model(answer, _WatchedLinear(case), case)


@judges("predict_labels", _model_cases, _predict_probe, shape=1, dtype=1, content=2, behaviour=2)
def _predict_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen, logits = record["result"], case["features"] @ case["weight"].T
    yield from _ran_on_features(record)
    batches = _in_batches(logits, case)
    if seen["kind"] == "sequence" and len(seen["items"]) == len(batches):
        yield Finding("shape", "batches-not-joined").fatal()
    suspects = {
        "right": logits.argmax(axis=1),
        "true-labels-returned": case["labels"],
        "compared-with-labels": logits.argmax(axis=1) == case["labels"],
        "accuracy-returned": np.mean(logits.argmax(axis=1) == case["labels"]),
        "logits-returned": logits,
        "largest-logit-returned": logits.max(axis=1),
        "argmax-down-rows": np.concatenate([batch.argmax(axis=0) for batch in batches]),
        "argmax-of-whole-batch": np.array([batch.argmax() for batch in batches]),
        "first-batch-predicted": batches[0].argmax(axis=1),
        "last-batch-predicted": batches[-1].argmax(axis=1),
    }
    got = criteria.values_of(seen, "predictions")
    mistake = criteria.identify(got, suspects, 1e-4) or "other-predictions"
    if mistake == "right":
        yield from criteria.array(seen, "predictions", shape=[len(logits)], dtype="torch.int64")
    else:
        told = {"got": got.size, "want": len(logits)}
        yield Finding("content", mistake, told, spoils=("shape", "dtype"))
    if any(call["training"] for call in record["calls"]):
        yield Finding("behaviour", "inference-in-training-mode")
    if any(call["gradients"] for call in record["calls"]):
        yield Finding("behaviour", "inference-with-gradients")


# mended_epoch(model, loader, optimizer)

_LEARNING_RATE = 0.5


def _epoch_probe(answer: Any, case: Case) -> Record:
    model = _WatchedLinear(case).eval()
    optimizer = torch.optim.SGD(model.parameters(), lr=_LEARNING_RATE)
    record = _use_model(answer, model, case, optimizer)
    return record | {"weight": probes.snapshot(model.weight)["values"]}


@judges("mended_epoch", _model_cases, _epoch_probe, dtype=1, range=1, content=1, behaviour=1)
def _epoch_judge(case: Case, record: Record) -> Iterator[Finding]:
    yield from _ran_on_features(record)
    got = criteria.values_of(record["result"], "loss")
    if got.size != 1:
        yield Finding("shape", "loss-not-one-number", {"got": got.size}).fatal()
    if record["result"]["kind"] != "number":
        yield Finding("dtype", "loss-not-float", {"got": record["result"]["type"]})
    if any(call["gradients"] and not call["training"] for call in record["calls"]):
        yield Finding("behaviour", "trained-in-evaluation-mode")

    every = range(len(_in_batches(case["labels"], case)))
    runs = {
        "right": _train(case, steps=every, clears=every),
        "gradients-add-up": _train(case, steps=every, clears=()),
        "weights-unchanged": _train(case, steps=(), clears=()),
        "first-step-only": _train(case, steps=every[:1], clears=every),
        "last-step-only": _train(case, steps=every[-1:], clears=every),
        "one-step-for-all": _train(case, steps=every[-1:], clears=()),
    }
    mistake = criteria.identify(record["weight"], {name: runs[name][0] for name in runs}, 1e-4)
    if mistake != "right":
        # Where the training is unknown or cut short, so are the losses that it met.
        is_known = mistake not in (None, "first-step-only")
        yield Finding("content", mistake or "other-weights", spoils=() if is_known else ("range",))
        if not is_known:
            return
    yield from _mean_loss(got, runs[str(mistake)][1], case)


def _train(
    case: Case, *, steps: Container[int], clears: Container[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The final weights and each sample's loss, given the batches at which to step and to clear."""
    weight, gradient, losses = case["weight"].astype(float), 0.0, []
    batches = zip(*(_in_batches(case[name], case) for name in ("features", "labels")), strict=True)
    for number, (features, labels) in enumerate(batches):
        exponentials = np.exp(features @ weight.T)
        probabilities = exponentials / exponentials.sum(axis=1, keepdims=True)
        one_hot = np.eye(len(weight))[labels]
        losses.append(-np.log((probabilities * one_hot).sum(axis=1)))
        kept = 0.0 if number in clears else gradient
        gradient = kept + (probabilities - one_hot).T @ features / len(labels)
        if number in steps:
            weight = weight - _LEARNING_RATE * gradient
    return weight, np.concatenate(losses)


def _mean_loss(got: np.ndarray, losses: np.ndarray, case: Case) -> Iterator[Finding]:
    means = np.array([batch.mean() for batch in _in_batches(losses, case)])
    suspects = {
        "right": losses.mean(),
        "loss-per-batch": losses.sum() / len(means),
        "mean-of-batch-means": means.mean(),
        "loss-divided-twice": means.sum() / len(losses),
        "short-batch-as-full": means.sum() * case["batch_size"] / len(losses),
        "loss-per-last-batch": losses.sum() / (len(losses) % case["batch_size"]),
        "loss-not-divided": losses.sum(),
        "loss-of-last-batch": means[-1],
    }
    mistake = criteria.identify(got, suspects, 2e-5) or "other-loss"
    if mistake != "right":
        yield Finding("range", mistake, {"got": float(got.item()), "want": float(losses.mean())})
