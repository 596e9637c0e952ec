"""The checks of chapter 1: tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges

# Tables for the cases, made so that any row can be told from the others.

_NAMES = ["width", "depth", "mass", "age", "price", "height", "speed", "rooms", "score"]


def draw_table(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Float64 values with decimals, of which any two lie at least 2 apart."""
    count = rows * columns
    values = 3 * random.permutation(count) - count // 3 + random.uniform(0.1, 0.9, count)
    return values.reshape(rows, columns)


def _draw_frame(random: np.random.Generator, rows: int, columns: int, target_at: int) -> Case:
    """A table as plain data, with column names that are not in alphabetical order."""
    names = [str(name) for name in random.permutation(_NAMES)[:columns]]
    features = names[:target_at] + names[target_at + 1 :]
    if features == sorted(features):
        names.reverse()
    return {
        "values": draw_table(random, rows, columns),
        "names": names,
        "target": names[target_at],
        "index": None,
    }


def _as_frame(case: Case) -> Any:
    import pandas as pd  # Slow to import, and most exercises do without it.

    return pd.DataFrame(case["values"], columns=case["names"], index=case["index"])


def _features_and_targets(case: Case) -> tuple[np.ndarray, np.ndarray]:
    at = case["names"].index(case["target"])
    return np.delete(case["values"], at, axis=1), case["values"][:, at]


def trace_rows(got: np.ndarray, source: np.ndarray) -> np.ndarray | None:
    """For each row of ``got``, its index in ``source``; None if one is not from there."""
    got, source = got.reshape(len(got), -1), source.reshape(len(source), -1)
    if got.shape[1] != source.shape[1]:
        return None
    distances = np.abs(got[:, None].astype(float) - source[None]).max(axis=2)
    return distances.argmin(axis=1) if (distances.min(axis=1) < 1).all() else None


# table_to_tensors(frame, target)


def _table_cases(random: np.random.Generator) -> Iterator[Case]:
    for columns, target_at in ((5, 2), (4, 3), (2, 0)):
        rows = int(random.integers(8, 20))
        # One index skips numbers, lacks a 0 and is out of order, as after a filter and a shuffle.
        index = 1 + random.permutation(2 * rows)[:rows] if columns == 4 else None
        yield _draw_frame(random, rows, columns, target_at) | {"index": index}


def _table_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"frame": _as_frame(case), "target": case["target"]})


@judges("table_to_tensors", _table_cases, _table_probe, shape=1, dtype=1, content=2)
def _table_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen_features, seen_targets = criteria.parts(record["result"], 2, "features and targets")
    features = criteria.values_of(seen_features, "features")
    targets = criteria.values_of(seen_targets, "targets")
    want_features, want_targets = _features_and_targets(case)
    if targets.size > len(want_targets) and criteria.close(targets, want_features):
        yield Finding("content", "pair-swapped", {"what": "features and targets"}).fatal()
    table = case["values"].astype(features.dtype)

    kept_target = criteria.close(features, table)
    features_fit = criteria.close(features, want_features.astype(features.dtype))
    column = criteria.identify(
        targets, dict(zip(case["names"], case["values"].T.astype(targets.dtype), strict=True))
    )
    if not (np.isin(features, table).any() or column):
        raise criteria.untraceable("features")

    shape = table.shape if kept_target else want_features.shape
    yield from criteria.array(seen_features, "features", shape=shape, dtype="torch.float32")
    yield from criteria.array(
        seen_targets, "targets", shape=want_targets.shape, dtype="torch.float32"
    )
    if column and column != case["target"]:
        yield Finding("content", "wrong-target", {"got": column, "want": case["target"]})
    elif np.isin(want_targets.astype(features.dtype), features).all():
        yield Finding("content", "target-in-features", {"target": case["target"]})
    elif not features_fit:
        moved = criteria.close(np.sort(features, axis=None), np.sort(want_features, axis=None))
        yield Finding("content", "features-reordered" if moved else "features-changed")
    elif not column:
        yield Finding("content", "targets-changed", {"what": "targets"})
    yield from criteria.untouched(record)


# regression_loader and classification_loader(X, y, batch_size)


def _regression_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(7, 13))
    layouts = (
        (4 * size + int(random.integers(2, size)), int(random.integers(3, 7)), size),
        (2 * (size + 6) + 1, 1, size + 6),  # One feature, and a last batch of one.
        (int(random.integers(22, 30)), 13, 64),  # Fewer rows than a batch.
    )
    for rows, columns, batch_size in layouts:
        table = draw_table(random, rows, columns + 1)
        yield {"X": table[:, 1:].copy(), "y": table[:, 0].copy(), "batch_size": batch_size}


def _classification_cases(random: np.random.Generator) -> Iterator[Case]:
    # The last sample happens to lack some classes, and the others must keep their numbers.
    for classes, case in zip(
        ([0, 1, 2], [0, 1], [1, 2, 5]), _regression_cases(random), strict=True
    ):
        labels = random.permutation(np.resize(classes, len(case["X"])))
        yield case | {"y": labels.astype(np.int32)}


def _loader_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, case, observe=probes.run_loaders)


@judges(
    "regression_loader", _regression_cases, _loader_probe, shape=1, dtype=1, content=1, behaviour=1
)
@judges(
    "classification_loader",
    _classification_cases,
    _loader_probe,
    shape=1,
    dtype=1,
    content=1,
    behaviour=1,
)
def _loader_judge(case: Case, record: Record) -> Iterator[Finding]:
    features, targets, batch_size = case["X"], case["y"], case["batch_size"]
    name, dtype = ("labels", "int64") if targets.dtype == np.int32 else ("targets", "float32")
    is_empty = record["result"]["kind"] == "loader" and not record["result"]["epochs"][0]
    if is_empty and len(features) < batch_size:
        told = {"what": "rows", "got": 0, "want": len(features)}
        yield Finding("content", "last-batch-dropped", told)
        return
    batches = criteria.Batches(record["result"], ("rows", "features", name))
    traced = [trace_rows(epoch, features) for epoch in batches.inputs]
    orders = [order for order in traced if order is not None]
    if len(orders) < len(traced):
        if not _resembles(batches.inputs[0], features):
            raise criteria.untraceable("features")
        yield Finding("content", "features-changed", spoils=("behaviour",))
    else:
        for order, got, got_targets in zip(orders, batches.inputs, batches.targets, strict=True):
            if not criteria.close(got, features[order].astype(got.dtype)):
                yield Finding("content", "features-changed")
            yield from criteria.each_once(order, len(features), batch_size, "rows")
            yield from criteria.labelled(got_targets, targets[order], name)
        yield from criteria.shuffled(orders, "rows")
    yield from batches.laid_out(batch_size, features.shape[1:], f"torch.{dtype}")
    yield from criteria.untouched(record)


def _resembles(got: np.ndarray, features: np.ndarray) -> bool:
    """Whether the first column is the given one, shifted or scaled, in any order."""
    if len(got) != len(features) or not got.size:
        return False
    columns = np.sort([got.reshape(len(got), -1)[:, 0], features[:, 0]]).astype(float)
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(columns)[0, 1] > 0.999999)


# encode_labels(labels)


def _encode_cases(random: np.random.Generator) -> Iterator[Case]:
    start = int(random.integers(3, 6))
    skipping = start + np.cumsum(random.integers(2, 5, size=5))
    for classes in (skipping, np.arange(start, start + 6), np.array([-1, start, 100 + start])):
        # The largest class comes first, so that the order of appearance is never the sorted one.
        yield {"labels": np.r_[classes[-1], random.permutation(np.repeat(classes, 4))]}


@judges("encode_labels", _encode_cases, probes.call, shape=1, dtype=1, range=2, content=2)
def _encode_judge(case: Case, record: Record) -> Iterator[Finding]:
    labels = case["labels"]
    seen_codes, seen_classes = criteria.parts(record["result"], 2, "codes and classes")
    codes = criteria.values_of(seen_codes, "codes")
    classes = criteria.values_of(seen_classes, "classes")
    want_classes, first_seen, want = np.unique(labels, return_index=True, return_inverse=True)

    if criteria.close(classes, want) and criteria.close(codes, want_classes):
        yield Finding("content", "pair-swapped", {"what": "codes and classes"})
        return
    if criteria.close(codes, labels):
        yield Finding("range", "labels-not-encoded").fatal()
    if criteria.close(codes, np.arange(len(want_classes))):
        yield Finding("shape", "codes-per-class", {"got": codes.size, "want": labels.size}).fatal()
    if criteria.close(codes, first_seen):
        yield Finding("shape", "codes-are-first-rows").fatal()
    # Any numbering at all gives one code to each class, and one class to each code.
    pairs = set(zip(codes.ravel().tolist(), labels.tolist(), strict=False))
    if codes.size != labels.size or not len(pairs) == len(want_classes) == len(np.unique(codes)):
        raise criteria.untraceable("codes")

    yield from criteria.array(seen_codes, "codes", shape=labels.shape, dtype="torch.int64")
    if not criteria.close(np.unique(codes), np.arange(len(want_classes))):
        told = {"least": codes.min().item(), "most": codes.max().item(), "count": len(want_classes)}
        shifted = labels - labels.min() + codes.min()
        suspects = {"codes-from-one": want + 1, "codes-with-gaps": shifted}
        finding = criteria.identify(codes, suspects) or "codes-out-of-range"
        yield Finding("range", finding, told | {"last": len(want_classes) - 1})
    elif not criteria.close(codes, want):
        by_appearance = criteria.close(codes, first_seen.argsort().argsort()[want])
        yield Finding("content", "codes-by-appearance" if by_appearance else "codes-unsorted")
        return
    if classes.ndim != 1 or not criteria.close(classes, want_classes):
        told = {"got": classes.ravel()[:12].tolist(), "want": want_classes.tolist()}
        yield Finding("content", "wrong-classes", told)
    yield from criteria.untouched(record)


# standardize(train, test)


# Room for any epsilon up to 0.001 in the divisor, since no column's spread is below 0.5.
_TOLERANCE = 4e-3


def _standardize_cases(random: np.random.Generator) -> Iterator[Case]:
    for test_rows, columns, has_constant in ((12, 4, False), (9, 5, True), (1, 3, False)):
        spreads = random.permutation(np.geomspace(0.6, 300, columns))
        centres = spreads * random.uniform(1, 4, columns) * random.choice([-1, 1], columns)
        noise = random.normal(size=(int(random.integers(20, 50)), columns))
        train = centres + spreads * (noise - noise.mean(axis=0)) / noise.std(axis=0)
        # The test rows lie well to one side, so that any use of their statistics shows.
        test = centres + spreads * random.uniform(1, 4, (test_rows, columns))
        if has_constant:
            column, level = random.integers(columns), random.integers(1, 8)
            train[:, column] = level
            test[:, column] = level + random.integers(2, size=test_rows) / 2
        yield {"train": train.astype(np.float32), "test": test.astype(np.float32)}


@judges(
    "standardize", _standardize_cases, probes.call_with_tensors, range=1, content=1, behaviour=2
)
def _standardize_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = criteria.parts(record["result"], 2, "train and test")
    got = [criteria.values_of(part, "scaled values") for part in seen]
    given = [case["train"].astype(float), case["test"].astype(float)]
    if [part.size for part in got] != [part.size for part in given]:
        told = {"got": [list(part.shape) for part in got], "want": [[*p.shape] for p in given]}
        yield Finding("shape", "other-tables", told).fatal()

    varies = given[0].std(axis=0) > 0
    stacked = np.concatenate([part.reshape(-1, len(varies)) for part in got]).astype(float)
    mistake = _explain(stacked[:, varies], given[0], given[1], varies)
    if mistake in ("untraceable", "unchanged"):
        yield Finding("content", mistake, {"what": "scaled values"}).fatal()

    for part, rows in zip(seen, given, strict=True):
        yield from criteria.array(part, "scaled values", shape=rows.shape, dtype="torch.float32")
    if not np.isfinite(stacked[:, ~varies]).all():
        yield Finding("range", "constant-column", {"column": int(varies.argmin())})
    if mistake in ("test-by-itself", "fitted-on-both"):
        yield Finding("behaviour", mistake)
    elif mistake:
        yield Finding("content", mistake, spoils=("range",))
    yield from criteria.untouched(record)


def _explain(
    got: np.ndarray, train: np.ndarray, test: np.ndarray, varies: np.ndarray
) -> str | None:
    """None if the rows of both tables are right, else the mistake that gives them."""
    both = np.concatenate([train, test])

    def matches(candidate: np.ndarray, rows: slice = slice(None)) -> bool:
        return np.allclose(
            got[rows], candidate[rows][:, varies], _TOLERANCE, _TOLERANCE, equal_nan=True
        )

    train_is_right = False
    for correction in (0, 1):
        with np.errstate(all="ignore"):
            suspects = _suspects(train, both, correction)
        for mistake, candidate in suspects.items():
            if matches(candidate):
                return mistake
        train_is_right |= matches(suspects[None], slice(len(train)))
    if train_is_right:
        left_alone = matches(both, slice(len(train), None))
        return "test-not-scaled" if left_alone else "test-by-itself"
    with np.errstate(all="ignore"):
        follows = np.corrcoef(got[: len(train), 0], train[:, varies][:, 0])[0, 1]
    return "not-standard" if abs(follows) > 0.9 else "untraceable"


def _suspects(train: np.ndarray, both: np.ndarray, correction: int) -> dict[str | None, np.ndarray]:
    mean, std = train.mean(axis=0), train.std(axis=0, ddof=correction)
    row_mean = both.mean(axis=1, keepdims=True)
    return {
        None: (both - mean) / std,
        "unchanged": both,
        "fitted-on-both": (both - both.mean(axis=0)) / both.std(axis=0, ddof=correction),
        "one-mean-for-all": (both - train.mean()) / train.std(ddof=correction),
        "one-std-for-all": (both - mean) / train.std(ddof=correction),
        "scaled-by-row": (both - row_mean) / both.std(axis=1, ddof=correction, keepdims=True),
        "divided-by-variance": (both - mean) / std**2,
        "only-centred": both - mean,
        "not-centred": both / std,
        "missing-brackets": both - mean / std,
        "std-plus-one": (both - mean) / (std + 1),
        "min-max": (both - train.min(axis=0)) / np.ptp(train, axis=0),
    }


# mended_table_loaders(frame, target, batch_size)


def _repair_cases(random: np.random.Generator) -> Iterator[Case]:
    for columns, target_at in ((4, 1), (5, 4)):
        rows = int(random.integers(70, 90))
        case = _draw_frame(random, rows, columns, target_at)
        # Half of the rows lack one feature each, so both splits have values to impute.
        missing = random.permutation(rows)[: rows // 2]
        features = np.delete(np.arange(columns), target_at)
        case["values"][missing, random.choice(features, len(missing))] = np.nan
        yield case | {"batch_size": int(random.integers(6, 12))}


def _repair_probe(answer: Any, case: Case) -> Record:
    arguments = {"frame": _as_frame(case), "target": case["target"], "size": case["batch_size"]}
    return probes.call(answer, arguments, observe=probes.run_loaders)


@judges(
    "mended_table_loaders", _repair_cases, _repair_probe, shape=1, dtype=1, content=1, behaviour=1
)
def _repair_judge(case: Case, record: Record) -> Iterator[Finding]:
    features, targets = _features_and_targets(case)
    seen = criteria.parts(record["result"], 2, "train and valid loaders")
    train = criteria.Batches(seen[0], ("training rows", "features", "targets"))
    valid = criteria.Batches(seen[1], ("validation rows", "features", "targets"))
    train_orders, valid_orders = _orders(train, targets), _orders(valid, targets)
    if abs(len(train_orders[0]) - len(targets) / 5) <= 1 and len(set(map(tuple, valid_orders))) > 1:
        yield Finding("content", "pair-swapped", {"what": "train and valid loaders"}).fatal()

    for batches, orders in ((train, train_orders), (valid, valid_orders)):
        yield from batches.laid_out(case["batch_size"], features.shape[1:], "torch.float32")
        for order, got in zip(orders, batches.inputs, strict=True):
            yield from _values(got, features, order, np.unique(train_orders), batches is valid)
    for train_rows, valid_rows in zip(train_orders, valid_orders, strict=True):
        yield from _divided(train_rows, valid_rows, len(targets))
    yield from criteria.shuffled(train_orders, "training rows")
    yield from criteria.in_fixed_order(valid_orders, "validation rows")
    yield from criteria.untouched(record)


def _orders(batches: criteria.Batches, targets: np.ndarray) -> list[np.ndarray]:
    """The source of each row, known by its target, since its features may have been filled in."""
    orders = []
    for epoch in batches.targets:
        order = trace_rows(epoch, targets)
        if order is None:
            raise criteria.untraceable("targets")
        if not criteria.close(epoch, targets[order].astype(epoch.dtype)):
            raise Unjudgeable(Finding("content", "targets-changed", {"what": "targets"}))
        orders.append(order)
    return orders


def _divided(train: np.ndarray, valid: np.ndarray, count: int) -> Iterator[Finding]:
    if shared := len(np.intersect1d(train, valid)):
        is_tail = np.array_equal(np.sort(valid), np.arange(len(train), count))
        cause = "reset-index" if is_tail else "split-twice"
        told = {"count": shared, "valid": len(valid), "cause": cause}
        yield Finding("content", "splits-overlap", told)
        return
    yield from criteria.each_once(np.concatenate([train, valid]), count, 1, "rows")
    if len(train) + len(valid) != count:
        return
    if abs(len(valid) - count / 5) > 1:
        yield Finding(
            "content", "valid-size", {"got": len(valid), "count": count, "want": count / 5}
        )
    elif np.ptp(np.diff(np.sort(valid))) == 0:
        yield Finding("content", "split-not-random")


def _values(
    got: np.ndarray, features: np.ndarray, rows: np.ndarray, train: np.ndarray, is_valid: bool
) -> Iterator[Finding]:
    given = features[rows]
    missing = np.isnan(given)
    if got.size != given.size or not criteria.close(
        got.reshape(missing.shape)[~missing], given[~missing]
    ):
        yield Finding("content", "features-changed", spoils=("behaviour",))
        return
    filled, columns = got.reshape(missing.shape)[missing], missing.nonzero()[1]
    if np.isnan(filled).any():
        yield Finding("behaviour", "gaps-left", {"count": int(np.isnan(filled).sum())})
        return
    sources = {"right": features[train], "filled-before-split": features}
    if is_valid and not missing.all(axis=0).any():
        sources["valid-filled-by-itself"] = given
    means = {name: np.nanmean(source, axis=0)[columns] for name, source in sources.items()}
    medians = [np.nanmedian(source, axis=0)[columns] for source in sources.values()]
    is_median = any(criteria.close(filled, median, 1e-4) for median in medians)
    otherwise = "filled-with-median" if is_median else "filled-otherwise"
    mistake = criteria.identify(filled, means, 1e-4) or otherwise
    if mistake != "right":
        yield Finding("behaviour", mistake)


# stratified_split(labels, valid_fraction, seed)


def _split_cases(random: np.random.Generator) -> Iterator[Case]:
    for fraction, sizes in ((0.2, [400, 150, 90]), (0.5, [300, 60]), (0.3, [200] * 5 + [20])):
        # One class is so rare that its share may round to no rows at all.
        counts = random.permutation([3, *(sizes + random.integers(8, size=len(sizes)))])
        labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
        # The same seed twice, and then another. 0 is a seed too.
        seed = 0 if fraction == 0.5 else int(random.integers(1, 10_000))
        yield {"labels": labels, "fraction": fraction, "seeds": [seed, seed, seed + 1]}


def _split_probe(answer: Any, case: Case) -> Record:
    calls = []
    for seed in case["seeds"]:
        labels = torch.tensor(case["labels"], dtype=torch.int64)
        arguments = {"labels": labels, "valid_fraction": case["fraction"], "seed": seed}
        calls.append(probes.call(answer, arguments))
    return {"calls": calls}


@judges("stratified_split", _split_cases, _split_probe, content=3, behaviour=1)
def _split_judge(case: Case, record: Record) -> Iterator[Finding]:
    labels, fraction = case["labels"], case["fraction"]
    held_out = []
    for call in record["calls"]:
        seen = criteria.parts(call["result"], 2, "train and valid rows")
        train, valid = (criteria.values_of(part, "row numbers").ravel() for part in seen)
        yield from _are_indices(train, valid, labels)
        for part in seen:
            yield from criteria.array(part, "row numbers", shape=["rows"], dtype="torch.int64")
        yield from _stratified(train.astype(int), valid.astype(int), labels, fraction)
        yield from criteria.untouched(call)
        held_out.append(set(valid.tolist()))
    if held_out[0] != held_out[1]:
        yield Finding("behaviour", "seed-not-used")
    elif held_out[0] == held_out[2]:
        yield Finding("behaviour", "same-for-every-seed")
    else:
        yield from _scattered(held_out[0], labels)


def _are_indices(train: np.ndarray, valid: np.ndarray, labels: np.ndarray) -> Iterator[Finding]:
    """Both splits hold indices into ``labels``. Anything else ends the judging."""
    both = np.sort(np.concatenate([train, valid]))
    sizes = np.bincount(labels)
    for label in range(len(sizes)):
        if np.array_equal(both, np.flatnonzero(labels == label)):
            yield Finding("content", "one-class-only", {"label": label}).fatal()
    if np.array_equal(both, np.sort(np.concatenate([np.arange(size) for size in sizes]))):
        yield Finding("content", "indices-within-class").fatal()
    if not np.isin(both, np.arange(len(labels))).all() or len(np.unique(both)) <= len(labels) / 10:
        yield Finding("content", "not-row-numbers", {"last": len(labels) - 1}).fatal()
    if not (len(train) and len(valid)):
        yield Finding("content", "split-empty").fatal()


def _scattered(valid: set[int], labels: np.ndarray) -> Iterator[Finding]:
    """A block, even one that wraps round, and a stride have at most two lengths of step.

    The largest class holds out 60 rows or more, at most half. By chance, their steps have only
    two lengths less than once in 10⁹ runs.
    """
    label = int(np.bincount(labels).argmax())
    is_held_out = np.isin(np.flatnonzero(labels == label), list(valid))
    steps = np.diff(np.flatnonzero(is_held_out))
    # With far fewer or more rows than were asked for, it is their number that is told.
    if len(steps) >= 50 and is_held_out.mean() < 0.55 and len(set(steps)) <= 2:
        yield Finding("behaviour", "class-not-shuffled", {"label": label})


def _stratified(
    train: np.ndarray, valid: np.ndarray, labels: np.ndarray, fraction: float
) -> Iterator[Finding]:
    sizes = np.bincount(labels)
    if shared := len(np.intersect1d(train, valid)):
        yield Finding("content", "splits-overlap", {"count": shared, "valid": len(valid)})
        return
    yield from criteria.each_once(np.concatenate([train, valid]), len(labels), 1, "rows")
    got = np.bincount(labels[valid], minlength=len(sizes))
    # Rounding up or down, and scikit-learn's sharing out of remainders, all stay below 2.
    errors = np.abs(got - fraction * sizes)
    if errors.max() < 2:
        return
    if np.abs(sizes - got - fraction * sizes).max() < 2:
        yield Finding("content", "pair-swapped", {"what": "train and valid rows"})
    elif abs(len(valid) - fraction * len(labels)) > len(sizes):
        told = {"got": len(valid), "count": len(labels), "want": fraction * len(labels)}
        yield Finding("content", "valid-size", told)
    else:
        worst = int(errors.argmax())
        told = {"label": worst, "got": int(got[worst]), "count": int(sizes[worst])}
        yield Finding("content", "not-stratified", told | {"want": fraction * int(sizes[worst])})
