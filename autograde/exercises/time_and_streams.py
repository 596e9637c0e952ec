"""The checks of chapter 11: windows of a time series, and sharded and resumable streams."""

import copy
from collections.abc import Iterator
from itertools import chain, combinations, islice, pairwise, product
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.checking.probing import seed_globally
from autograde.exercises import judges
from autograde.exercises.indices import are_not_tuples, indices_below, record_indices, whole_numbers
from autograde.probes.snapshots import MOST_YIELDED, same

# WindowDataset(series, length, horizon)


def _window_cases(random: np.random.Generator) -> Iterator[Case]:
    length, days = int(random.integers(6, 9)), int(random.integers(20, 24))
    for count, columns, horizon in ((days, 3, 4), (days - 8, 1, 1), (length + 2, 2, 2)):
        # No value comes twice, so each tells its day and its column.
        series = random.permutation(count * columns).reshape(count, columns) + 100.25
        yield {"series": series.astype(np.float32), "length": length, "horizon": horizon}


def _window_count(case: Case) -> int:
    return len(case["series"]) - case["length"] - case["horizon"] + 1


def _window_probe(answer: Any, case: Case) -> Record:
    def observe(dataset: Any) -> Record:
        count = len(dataset)
        items = [dataset[index] for index in range(min(count, _window_count(case)))]
        return {"count": count, "items": [probes.snapshot(item) for item in items]}

    record = probes.call_with_tensors(answer, case, observe=observe)
    length, horizon = case["length"], case["horizon"]
    short = torch.tensor(case["series"][: length + horizon - 2])
    try:
        return record | {"short is empty": len(answer(short, length, horizon)) == 0}
    except (ValueError, RuntimeError):  # Of a negative length; of unfold or stack.
        return record | {"short is empty": False}


@judges("WindowDataset", _window_cases, _window_probe, shape=1, content=2, behaviour=1)
def _window_judge(case: Case, record: Record) -> Iterator[Finding]:
    series, length, horizon = case["series"], case["length"], case["horizon"]
    count, want = record["result"]["count"], _window_count(case)
    told = {"days": len(series), "length": length, "horizon": horizon}
    if count == want and not record["short is empty"]:
        yield Finding("behaviour", "windows-none-fit", told | {"days": length + horizon - 2})
    if count != want:
        key = "windows-too-many" if count > want else "windows-too-few"
        finding = Finding("behaviour", key, told | {"got": count, "want": want})
        yield finding.fatal() if want > 1 and not count else finding
    for index, item in enumerate(record["result"]["items"]):
        inputs, targets = criteria.parts(item, 2, "window item")
        end = index + length
        findings = [
            *_judge_days(inputs, "window inputs", series, series[index:end], index),
            *_judge_days(targets, "targets", series, series[end : end + horizon, 0], index),
        ]
        yield from findings
        if any(finding.criterion == "content" for finding in findings):
            break  # Near the end of the series, the same mistake would look like another.
    yield from criteria.untouched(record)


def _judge_days(
    seen: Record, what: str, series: np.ndarray, want: np.ndarray, index: int
) -> Iterator[Finding]:
    """Say which days and columns of the series these are, if not the wanted ones."""
    got = criteria.values_of(seen, what)
    told = {"what": what, "index": index}
    if want.ndim == 1 < len(want) and criteria.close(got, want.mean()):
        yield Finding("content", "window-mean", spoils=("shape",))
        return
    if not got.size or not np.isin(got, series).all():
        yield Finding("content", "window-values", told, spoils=("shape",))
        return
    (days, columns), (want_days, want_columns) = (
        np.nonzero(np.isin(series, values)) for values in (got, want)
    )
    told |= {"first": int(days[0]), "last": int(days[-1])}
    told |= {"low": int(want_days[0]), "high": int(want_days[-1])}
    if set(days) != set(want_days):
        is_early = want.ndim == 1 and days[0] < want_days[0]
        key = "window-target-early" if is_early else "window-days"
        yield Finding("content", key, told, spoils=("shape",))
    elif set(columns) != set(want_columns):
        told |= {"got": np.unique(columns).tolist(), "want": np.unique(want_columns).tolist()}
        yield Finding("content", "window-columns", told, spoils=("shape",))
    else:
        yield from criteria.array(seen, what, shape=want.shape, dtype="torch.float32")
        if got.shape == want.shape and not criteria.close(got, want):
            yield Finding("content", "window-order", told)


# split_in_time(count, size, length, horizon)


def _split_cases(random: np.random.Generator) -> Iterator[Case]:
    for length, horizon in ((int(random.integers(6, 10)), int(random.integers(3, 6))), (1, 1)):
        count, size = int(random.integers(110, 130)), int(random.integers(16, 20))
        yield {"count": count, "size": size, "length": length, "horizon": horizon}


@judges("split_in_time", _split_cases, probes.call, content=1, behaviour=2)
def _split_judge(case: Case, record: Record) -> Iterator[Finding]:
    count, size = case["count"], case["size"]
    seen = criteria.parts(record["result"], 3, "three splits")
    train, valid, test = splits = [sorted(indices_below(part, count)) for part in seen]
    told = case | {"sizes": [len(split) for split in splits], "last": count - 1}
    if not all(splits):
        yield Finding("content", "time-split-sizes", told).fatal()
    if any(split != list(range(split[0], split[-1] + 1)) for split in splits):
        yield Finding("behaviour", "time-split-scattered").fatal()
    if not train[0] < valid[0] < test[0]:
        yield Finding("behaviour", "time-split-order").fatal()

    if len(valid) != size or len(test) != size:
        yield Finding("content", "time-split-sizes", told)
    if train[0] != 0 or test[-1] != count - 1:
        yield Finding("content", "time-split-ends", told | {"first": train[0], "got": test[-1]})
    want = case["length"] + case["horizon"] - 1
    for earlier, later in pairwise(splits):
        gap = later[0] - earlier[-1] - 1
        if gap != want:
            told |= {"earlier": earlier[-1], "later": later[0], "end": earlier[-1] + want}
            yield Finding("behaviour", "gap-too-small" if gap < want else "gap-too-large", {**told})


# past_mean(values, days)


def _mean_cases(random: np.random.Generator) -> Iterator[Case]:
    for count, days in ((24, int(random.choice([5, 7]))), (17, 2), (12, 1)):
        yield {"values": random.uniform(5, 30, count).astype(np.float32), "days": days}


def _mean_probe(answer: Any, case: Case) -> Record:
    warmer = torch.tensor(case["values"])
    warmer[len(warmer) // 2 :] += 50
    record = probes.call_with_tensors(answer, case)
    return record | {"warmer": probes.snapshot(answer(warmer, case["days"]))}


def _means(values: np.ndarray, back: int) -> np.ndarray:
    """For each day, the mean of that day and up to ``back`` days before it."""
    return np.array([values[max(0, day - back) : day + 1].mean() for day in range(len(values))])


@judges("past_mean", _mean_cases, _mean_probe, shape=1, content=2, behaviour=1)
def _mean_judge(case: Case, record: Record) -> Iterator[Finding]:
    values, days, seen = case["values"], case["days"], record["result"]
    got, want = criteria.values_of(seen, "rolling means").ravel(), _means(values, days - 1)
    told = {"days": days, "count": len(values), "got": got.size}
    yield from criteria.untouched(record)
    if got.size < want.size and criteria.close(got, want[days - 1 :], 1e-4):
        yield Finding("shape", "mean-first-days-lost", told, spoils=("content",))
        return
    yield from criteria.laid_out(seen, "rolling means", values.shape)
    if criteria.close(got, want, 1e-4):
        return

    half, warmer = len(values) // 2, criteria.values_of(record["warmer"], "rolling means").ravel()
    if np.isfinite(got[half - 1]) and not criteria.close(
        np.nan_to_num(got[:half]), np.nan_to_num(warmer[:half])
    ):
        yield Finding("behaviour", "mean-sees-future", {"day": half}).fatal()
    if criteria.close(got[days - 1 :], want[days - 1 :], 1e-4):
        divided = (np.cumsum(values) / days)[: days - 1]
        key = "mean-first-days" if np.isfinite(got).all() else "mean-first-days-nan"
        key = "mean-first-days-divided" if criteria.close(got[: days - 1], divided, 1e-4) else key
        first = {"got": float(np.nan_to_num(got[0])), "want": float(want[0])}
        yield Finding("content", key, told | first)
        return
    suspects = {
        "unchanged": values,
        "mean-without-today": np.roll(want, 1),
        "mean-day-too-many": _means(values, days),
        "mean-of-all-days": _means(values, len(values)),
        "mean-is-sum": want * days,
    }
    if days > 2:
        suspects["mean-today-left-out"] = np.roll(_means(values, days - 2), 1)
    mistake = criteria.identify(got[days:], {k: v[days:] for k, v in suspects.items()}, 1e-4)
    mistake = "mean-without-today" if mistake == "mean-today-left-out" else mistake
    day = int(np.flatnonzero(~np.isclose(got, want, 1e-4, 1e-4))[-1])
    told |= {"what": "values", "day": day, "got": float(got[day]), "want": float(want[day])}
    yield Finding("content", mistake or "mean-wrong", told).fatal()


# mended_forecast_loaders(series, train_days, length, batch_size)


def _forecast_cases(random: np.random.Generator) -> Iterator[Case]:
    train_days = int(random.integers(60, 70))
    days = train_days + int(random.integers(36, 42))
    # With a trend, the statistics of the training days are far from those of any other days.
    series = random.normal(size=(days, 2)) + np.linspace(0, 4, days)[:, None]
    yield {
        "series": (series * [3, 8] + [10, 60]).astype(np.float32),
        "train_days": train_days,
        "length": int(random.integers(9, 12)),
        "batch_size": int(random.integers(13, 17)),
    }


def _forecast_probe(answer: Any, case: Case) -> Record:
    return probes.call_with_tensors(answer, case, observe=probes.run_loaders)


@judges(
    "mended_forecast_loaders", _forecast_cases, _forecast_probe, range=1, content=1, behaviour=1
)
def _forecast_judge(case: Case, record: Record) -> Iterator[Finding]:
    series, cut, length = case["series"].astype(float), case["train_days"], case["length"]
    windows = sliding_window_view(series, length, axis=0).swapaxes(1, 2)
    names, starts, reach = ("training windows", "validation windows"), [], length
    scalings: dict[str, list[str]] = {}
    for what, seen in zip(names, criteria.parts(record["result"], 2, "two loaders"), strict=True):
        batches = criteria.Batches(seen, (what, "window inputs", "targets"))
        for finding in batches.laid_out(case["batch_size"], windows.shape[1:], "torch.float32"):
            yield finding if batches.inputs[0].shape[1:] == windows.shape[1:] else finding.fatal()
        starts.append([_trace_windows(epoch, windows, what) for epoch in batches.inputs])
        inputs, first = batches.inputs[0], starts[-1][0]
        if mistake := _scaling_mistake(inputs, windows[first], series, cut):
            scalings.setdefault(mistake, []).append(what)
        for finding in _judge_targets(batches.targets[0], inputs, series, first):
            reach = length - 1 if finding.id == "forecast-target-in-window" else reach
            yield finding

    for mistake, where in scalings.items():
        yield Finding("range", mistake, {"what": "window inputs" if where[1:] else where[0]})
    train, valid = (epochs[0] for epochs in starts)
    if train.min() >= cut and valid.max() < cut:
        yield Finding("behaviour", "pair-swapped", {"what": "two loaders"}).fatal()
    told = {"cut": cut, "end": int(train.max()) + reach, "first": int(valid.min())}
    if np.isin(valid, train).any():
        yield Finding("behaviour", "forecast-same-windows")
    elif train.max() > valid.min():
        yield Finding("behaviour", "forecast-splits-mixed")
    elif told["end"] >= cut or told["first"] < cut:
        yield Finding("behaviour", "forecast-cut-crossed", told)
    else:
        for what, got, days in zip(names, (train, valid), (cut, len(series) - cut), strict=True):
            if len(set(got)) < max(len(got), days - length):
                counts = {"got": len(got), "distinct": len(set(got)), "want": days - length}
                yield Finding("content", "forecast-window-count", counts | {"what": what})
    yield from criteria.shuffled(starts[0], names[0])
    yield from criteria.in_fixed_order(starts[1], names[1])
    yield from criteria.untouched(record)


def _trace_windows(got: np.ndarray, windows: np.ndarray, what: str) -> np.ndarray:
    """The first day of each window, however its columns were scaled."""
    ours, theirs = (criteria.unit_rows(each.swapaxes(1, 2)) for each in (got, windows))
    likeness = np.einsum("ifl,jfl->ij", ours, theirs) / windows.shape[2]
    if likeness.max(axis=1).min() < 0.999:
        raise Unjudgeable(Finding("content", "forecast-not-windows", {"what": what}))
    return likeness.argmax(axis=1)


def _scaling_mistake(got: np.ndarray, raw: np.ndarray, series: np.ndarray, cut: int) -> str | None:
    past, future = series[:cut], series[cut:]
    fitted_on = [
        (None, past, past),
        ("forecast-scaled-by-all", series, series),
        ("forecast-scaled-by-all", past, series),
        ("forecast-scaled-by-all", series, past),
        ("forecast-scaled-by-future", future, future),
        ("forecast-columns-mixed", past.ravel(), past.ravel()),
    ]
    for (mistake, for_mean, for_std), ddof in product(fitted_on, (0, 1)):
        if criteria.close(got, (raw - for_mean.mean(0)) / for_std.std(0, ddof=ddof), 1e-3):
            return mistake
    return "forecast-unscaled" if criteria.close(got, raw) else "forecast-scale"


def _judge_targets(
    got: np.ndarray, inputs: np.ndarray, series: np.ndarray, starts: np.ndarray
) -> Iterator[Finding]:
    """Each target is read on the scale of its own window, so a wrong scale costs nothing twice."""
    length, column = inputs.shape[1], series[:, 0]
    raw, scaled = sliding_window_view(column, length)[starts], inputs[:, :, 0]
    following, last = (column.take(starts + length - back, mode="clip") for back in (0, 1))

    def on_scale(values: np.ndarray) -> np.ndarray:
        return (values - raw.mean(1)) / raw.std(1) * scaled.std(1) + scaled.mean(1)

    suspects = {"right": on_scale(following), "early": on_scale(last)}
    found = criteria.identify(got, suspects | {"right, raw": following, "early, raw": last}, 1e-3)
    if found is None:
        yield Finding("content", "forecast-targets")
        return
    if found.startswith("early"):
        yield Finding("content", "forecast-target-in-window")
    if found.endswith("raw"):
        yield Finding("range", "forecast-targets-unscaled")


# reader_shards(shards, epoch, rank, world_size, worker, num_workers)


_EPOCHS = (0, 1, 2, 1)


def _shard_cases(random: np.random.Generator) -> Iterator[Case]:
    many = 6 * int(random.integers(8, 11)) + 5
    for count, world_size, num_workers in ((many, 2, 3), (many - 3, 3, 2)):
        numbers = np.sort(random.permutation(900)[:count])
        shards = [f"part-{number:03}.csv" for number in numbers]
        yield {"shards": shards, "world_size": world_size, "num_workers": num_workers}


def _readers(case: Case) -> list[tuple[int, int]]:
    return list(product(range(case["world_size"]), range(case["num_workers"])))


def _shard_probe(answer: Any, case: Case) -> Record:
    states = iter(np.random.randint(2**31, size=len(_EPOCHS) * len(_readers(case))).tolist())
    changed: set[str] = set()

    def share(epoch: int, rank: int, worker: int) -> Record:
        # Each reader is a process of its own, with its own state of the global generators.
        seed_globally(next(states))
        shards = list(case["shards"])
        seen = probes.read_out(
            answer(shards, epoch, rank, case["world_size"], worker, case["num_workers"])
        )
        changed.update(["shards"] if shards != case["shards"] else [])
        return seen

    def refuses(count: int) -> bool:
        try:
            probes.read_out(
                answer(case["shards"][:count], 0, 0, case["world_size"], 0, case["num_workers"])
            )
        except ValueError:
            return True
        return False

    readers = _readers(case)
    epochs = [[share(epoch, *reader) for reader in readers] for epoch in _EPOCHS]
    limit = {"refuses too few": refuses(len(readers) - 1), "refuses enough": refuses(len(readers))}
    return {"epochs": epochs, "changed": sorted(changed)} | limit


@judges("reader_shards", _shard_cases, _shard_probe, content=1, behaviour=1)
def _shard_judge(case: Case, record: Record) -> Iterator[Finding]:
    shards, readers = case["shards"], _readers(case)
    *epochs, again = ([_names(seen, shards) for seen in epoch] for epoch in record["epochs"])
    yield from criteria.untouched(record)
    if record["refuses enough"]:
        yield Finding("behaviour", "shards-enough", {"count": len(readers)})
    elif not record["refuses too few"]:
        told = {"count": len(readers) - 1, "readers": len(readers)}
        yield Finding("behaviour", "shards-too-few", told)
    if again != epochs[1]:
        yield Finding("behaviour", "shards-unseeded").fatal()
    for shares in epochs:
        if finding := _sharing_mistake(shares, shards, readers):
            yield finding
            break
    # A shuffle keeps about one pair of neighbours, and half of them far less than once in 10⁹.
    neighbours = [set(chain(*map(pairwise, shares))) for shares in epochs]
    groups = [set(map(frozenset, shares)) for shares in epochs]
    if any(2 * len(ours & theirs) > len(ours) for ours, theirs in pairwise(neighbours)):
        is_sorted = all(share == sorted(share) for share in epochs[0])
        yield Finding("behaviour", "shards-unshuffled" if is_sorted else "shards-same-order")
    elif groups[0] == groups[1]:
        yield Finding("behaviour", "shards-dealt-first")


def _names(seen: Record, shards: list[str]) -> list[str]:
    for item in criteria.members(seen, "shard names"):
        if item.get("text") not in shards:
            raise Unjudgeable(Finding("content", "shards-not-names", {"got": item["type"]}))
    return [item["text"] for item in seen["items"]]


def _sharing_mistake(
    shares: list[list[str]], shards: list[str], readers: list[tuple[int, int]]
) -> Finding | None:
    sizes, distinct = [len(share) for share in shares], len(set(chain(*shares)))
    told = {"count": len(shards), "got": sum(sizes), "distinct": distinct, "sizes": sizes}
    if not distinct:
        return Finding("content", "shards-lost", told).fatal()
    twins = [
        {"first": list(one), "second": list(other)}
        for (one, ours), (other, theirs) in combinations(zip(readers, shares, strict=True), 2)
        if ours and set(ours) == set(theirs)
    ]
    if twins:
        return Finding("content", "shards-same-share", twins[0]).fatal()
    if distinct < sum(sizes):
        key = "shards-overlap" if distinct == len(shards) else "shards-overlap-and-lost"
        return Finding("content", key, told)
    if distinct < len(shards):
        return Finding("content", "shards-lost", told)
    return Finding("content", "shards-uneven", told) if max(sizes) > min(sizes) + 1 else None


# ResumableSampler(count, batch_size)


# In the first epoch, in a later one, and just after the last of an epoch's seven batches.
_STOPS = ({"epoch": 0, "done": 3}, {"epoch": 2, "done": 2}, {"epoch": 1, "done": 7})


def _resume_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(4, 7))
    for count in (6 * size + 2, 7 * size):
        yield {"count": count, "batch_size": size}


def _resume_probe(answer: Any, case: Case) -> Record:
    return {"stops": [_stop_and_resume(answer, case | stop) for stop in _STOPS]}


def _stop_and_resume(answer: Any, case: Case) -> Record:
    def read(batches: Any, most: int = MOST_YIELDED) -> list[Record]:
        return [record_indices(batch) for batch in islice(batches, most)]

    def restarted(state: Any) -> Any:
        seed_globally(np.random.randint(2**31))
        sampler = answer(case["count"], case["batch_size"])
        sampler.load_state_dict(copy.deepcopy(state))
        return sampler

    sampler = answer(case["count"], case["batch_size"])
    epochs = [read(sampler) for _ in range(case["epoch"])]
    batches = iter(sampler)
    before, given = read(batches, case["done"]), sampler.state_dict()
    if given is None:
        return {"state": "none"}
    try:
        state = copy.deepcopy(given)  # As saving it to a file would.
    except TypeError:
        return {"state": "unsavable"}
    as_given = probes.snapshot(given)
    epochs += [before + read(batches), read(sampler), read(sampler)]

    resumed = restarted(state)
    record: Record = {"epochs": epochs, "resumed": [read(resumed) for _ in range(2)]}
    record["state changed"] = not same(as_given, probes.snapshot(given))
    resumed = restarted(state)
    batches = iter(resumed)  # It is kept, since closing a generator may run the answer's code.
    read(batches, 1)
    return record | {"resumed twice": read(restarted(resumed.state_dict()))}


def _index_batches(epoch: list[Record]) -> list[list[int]]:
    if any(batch["kind"] == "number" for batch in epoch):
        raise Unjudgeable(Finding("shape", "sampler-not-batched"))
    return [whole_numbers(batch).tolist() for batch in epoch]


@judges("ResumableSampler", _resume_cases, _resume_probe, content=1, behaviour=2)
def _resume_judge(case: Case, record: Record) -> Iterator[Finding]:
    for stop, seen in zip(_STOPS, record["stops"], strict=True):
        for finding in _judge_stop(case | stop, seen):
            yield finding
            if finding.criterion == "behaviour":
                return  # At the next stop, the same mistake would look like another.


def _judge_stop(case: Case, record: Record) -> Iterator[Finding]:
    if "state" in record:
        yield Finding("behaviour", f"resume-state-{record['state']}").fatal()
    count, size, done = case["count"], case["batch_size"], case["done"]
    epochs = [_index_batches(epoch) for epoch in record["epochs"]]
    for number, batches in enumerate(epochs):
        indices, sizes = list(chain(*batches)), [len(batch) for batch in batches]
        told = case | {"got": len(indices), "distinct": len(set(indices)), "sizes": sizes[:12]}
        if number and not indices:
            yield Finding("content", "sampler-used-up").fatal()
        if len(batches) >= MOST_YIELDED:
            yield Finding("content", "sampler-endless").fatal()
        if sorted(indices) != list(range(count)):
            yield Finding("content", "sampler-not-once", told).fatal()
        if sizes != [min(size, count - start) for start in range(0, count, size)]:
            yield Finding("shape", "sampler-batch-sizes", told).fatal()
    yield from are_not_tuples(record["epochs"][0])
    if any(first == second for first, second in combinations(epochs, 2)):
        is_sorted = list(chain(*epochs[0])) == list(range(count))
        yield Finding("content", "sampler-unshuffled" if is_sorted else "sampler-same-order")

    current, following, _ = epochs[case["epoch"] :]
    rest, then = (_index_batches(epoch) for epoch in record["resumed"])
    want = current[done:]
    told = case | {"got": len(rest), "want": len(want)}
    if not want:  # The finished epoch has nothing left, so going straight on is right too.
        if (rest or then) != following:
            yield Finding("behaviour", "resume-at-end")
    elif rest != want:
        mistakes = {len(current): "resume-from-start", len(want): "resume-other-order"}
        mistake = mistakes.get(len(rest), "resume-other-place")
        if rest == current[done - 1 :]:
            mistake = "resume-repeats-batch"
        elif rest == current[done + 1 :]:
            mistake = "resume-skips-batch"
        elif case["epoch"] and rest == epochs[0][done:]:
            mistake = "resume-epoch-lost"
        yield Finding("behaviour", mistake, told)
    elif len(then) != len(following):
        told |= {"got": len(then), "want": len(following)}
        yield Finding("behaviour", "resume-next-epoch-short", told)
    elif then != following:
        yield Finding("behaviour", "resume-next-epoch")
    elif _index_batches(record["resumed twice"]) != want[1:]:
        yield Finding("behaviour", "resume-twice")
    elif record["state changed"]:
        yield Finding("behaviour", "resume-state-changes")
