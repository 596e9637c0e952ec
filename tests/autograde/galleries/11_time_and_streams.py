"""Answers to chapter 11: right ones unlike the model's, and wrong ones with their findings."""

import random

import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader, Dataset, Subset, TensorDataset, random_split


def windows(
    count=lambda days, length, horizon: max(0, days - length - horizon + 1),
    inputs=lambda series, start, end: series[start:end],
    targets=lambda series, end, horizon: series[end : end + horizon, 0],
):
    class Windows(Dataset):
        def __init__(self, series, length, horizon):
            self.series, self.length, self.horizon = series, length, horizon

        def __len__(self):
            return count(len(self.series), self.length, self.horizon)

        def __getitem__(self, index):
            end = index + self.length
            return inputs(self.series, index, end), targets(self.series, end, self.horizon)

    return Windows


def unfolded(series, length, horizon):
    if len(series) < length + horizon:
        return []
    both = series.unfold(0, length + horizon, 1).transpose(1, 2)
    return TensorDataset(both[:, :length], both[:, length:, 0])


def listed_windows(series, length, horizon):
    ends = range(length, len(series) - horizon + 1)
    return [[series[end - length : end].clone(), series[end:, 0][:horizon]] for end in ends]


def split(gap=lambda length, horizon: length + horizon - 1, kind=list):
    def answer(count, size, length, horizon):
        rows, step = np.arange(count), size + gap(length, horizon)
        parts = rows[: -2 * step], rows[-size - step : -step], rows[-size:]
        return [kind(part) for part in parts]

    return answer


def gap_out_of_validation(count, size, length, horizon):
    gap, start = length + horizon - 1, count - 2 * size
    return range(start - gap), range(start, start + size - gap), range(count - size, count)


def splits_at_random(count, size, *_):
    order = torch.randperm(count)
    return order[2 * size :], order[:size], order[size : 2 * size]


def means(start=lambda day, days: max(0, day + 1 - days), end=1, reduce=lambda x, _: x.mean()):
    return lambda values, days: torch.stack(
        [reduce(values[start(day, days) : day + end], days) for day in range(len(values))]
    )


def rolling(dtype=torch.float32, **options):
    return lambda values, days: torch.tensor(
        pd.Series(values.numpy()).rolling(days, **options).mean().to_numpy(), dtype=dtype
    )


def by_running_sums(values, days):
    sums = torch.cat([torch.zeros(days), values.cumsum(0)])
    return (sums[days:] - sums[:-days]) / torch.arange(1, len(values) + 1).clamp(max=days)


def overwrites_the_values(values, days):
    for day in range(len(values)):
        values[day] = values[max(0, day + 1 - days) : day + 1].mean()
    return values


def standardize(series, fitted):
    return (series - fitted.mean(0)) / fitted.std(0)


def cut_days(make, scaled, cut, length):
    return make(scaled[:cut]), make(scaled[cut:])


def cut_windows(gap):
    def parts(make, scaled, cut, length):
        every = make(scaled)
        return Subset(every, range(cut - gap * length)), Subset(every, range(cut, len(every)))

    return parts


def cut_at_random(make, scaled, cut, length):
    return random_split(make(scaled), [0.7, 0.3])


def forecast(
    scale=lambda series, cut: standardize(series, series[:cut]),
    parts=cut_days,
    ahead=0,
    spare=0,
    shuffle=(True, False),
):
    def answer(series, cut, length, size):
        def make(days):
            starts = range(len(days) - length - spare)
            return [(days[i : i + length], days[i + length + ahead, 0]) for i in starts]

        datasets = parts(make, scale(series, cut), cut, length)
        return [DataLoader(*each) for each in zip(datasets, (size, size), shuffle, strict=True)]

    return answer


def scaled_in_numpy(series, cut):
    past = series.numpy()[:cut]
    return torch.tensor((series.numpy() - past.mean(0)) / (past.std(0) + 1e-6))


def scaled_apart(series, cut):
    return torch.cat([standardize(part, part) for part in (series[:cut], series[cut:])])


def shuffled(items, seed):
    return random.Random(seed).sample(list(items), len(items))


def sharing(
    order=lambda shards, epoch, reader: shuffled(shards, epoch),
    number=lambda rank, worker, workers: rank * workers + worker,
    take=lambda order, reader, readers: order[reader::readers],
    refuses=True,
):
    def answer(shards, epoch, rank, world_size, worker, workers):
        if refuses and len(shards) < world_size * workers:
            raise ValueError("too few shards")
        reader = number(rank, worker, workers)
        return take(order(shards, epoch, reader), reader, world_size * workers)

    return answer


def shares_in_two_steps(shards, epoch, rank, world_size, worker, workers):
    if len(shards) < world_size * workers:
        raise ValueError("too few shards")
    torch.manual_seed(epoch)
    for index in torch.randperm(len(shards))[rank::world_size][worker::workers]:
        yield shards[index]


def shuffles_in_place(shards, epoch, reader):
    random.Random(epoch).shuffle(shards)
    return shards


def equal_blocks(order, reader, readers):
    size = len(order) // readers
    return order[reader * size : (reader + 1) * size]


class Sampler:
    """Counts batches. Each wrong sampler below changes one thing."""

    def __init__(self, count, size):
        self.count, self.size, self.epoch, self.done = count, size, 0, 0

    def order(self):
        return np.random.default_rng(self.epoch).permutation(self.count).tolist()

    def batches(self):
        order = self.order()
        return [order[start : start + self.size] for start in range(0, self.count, self.size)]

    def __iter__(self):
        for batch in self.batches()[self.done :]:
            self.done += 1
            yield batch
        self.finish()

    def finish(self):
        self.epoch, self.done = self.epoch + 1, 0

    def state_dict(self):
        return {"epoch": self.epoch, "done": self.done}

    def load_state_dict(self, state):
        vars(self).update(state)


def sampler(**methods):
    return type("Changed", (Sampler,), methods)


class SavesWhatIsLeft:
    def __init__(self, count, size):
        self.count, self.size, self.left, self.generator = count, size, [], random.Random()

    def __iter__(self):
        if not self.left:
            self.left = self.generator.sample(range(self.count), self.count)
        while self.left:
            batch, self.left = self.left[: self.size], self.left[self.size :]
            yield batch

    def state_dict(self):
        return {"left": self.left, "generator": self.generator.getstate()}

    def load_state_dict(self, state):
        self.left = state["left"]
        self.generator.setstate(state["generator"])


def counts_after_yield(self):
    for batch in self.batches()[self.done :]:
        yield batch
        self.done += 1
    self.finish()


def starts_at_zero(self):
    self.done = 0
    return Sampler.__iter__(self)


def always_skips(self):
    self.done = getattr(self, "skip", 0)
    return Sampler.__iter__(self)


def counts_from_the_resume(self):
    skip, self.done = self.done, 0
    for batch in self.batches()[skip:]:
        self.done += 1
        yield batch
    self.finish()


def keeps_the_first_days(values, days):
    return torch.cat([values[: days - 1], values.unfold(0, days, 1).mean(1)])


def with_raw_targets(series, cut, length, size):
    scaled, raw = (
        forecast(scale)(series, cut, length, size) for scale in (scaled_in_numpy, lambda x, _: x)
    )
    return [
        DataLoader([(x, y) for (x, _), (_, y) in zip(a.dataset, b.dataset, strict=True)], size, mix)
        for a, b, mix in zip(scaled, raw, (True, False), strict=True)
    ]


def refuses_one_each(shards, epoch, rank, world_size, worker, workers):
    if len(shards) <= world_size * workers:
        raise ValueError("too few shards")
    return sharing()(shards, epoch, rank, world_size, worker, workers)


def deals_then_shuffles(shards, epoch, *reader):
    return shuffled(sharing(lambda shards, *_: shards)(shards, epoch, *reader), epoch)


def last_takes_the_rest(order, reader, readers):
    size = len(order) // readers
    return order[reader * size : None if reader == readers - 1 else (reader + 1) * size]


def pads_the_shares(order, reader, readers):
    return (order + order[: -len(order) % readers])[reader::readers]


def never_stops(self):
    while True:
        yield from Sampler.__iter__(self)


def keeps_its_generator(self):
    self.running = Sampler.__iter__(self)
    return self.running


def loading(place):
    return sampler(
        load_state_dict=lambda self, state: vars(self).update(
            state, done=place(self, state["done"])
        )
    )


class SavesOneOrder(SavesWhatIsLeft):
    def load_state_dict(self, state):
        self.left = state["left"]


RIGHT = {
    "WindowDataset": [unfolded, listed_windows],
    "split_in_time": [split(), split(kind=torch.tensor)],
    "past_mean": [rolling(min_periods=1), by_running_sums],
    "mended_forecast_loaders": [forecast(parts=cut_windows(gap=1)), forecast(scaled_in_numpy)],
    "reader_shards": [
        shares_in_two_steps,
        sharing(take=lambda order, reader, readers: np.array_split(order, readers)[reader]),
        sharing(take=lambda order, reader, readers: sorted(order[reader::readers])),
    ],
    "ResumableSampler": [Sampler, SavesWhatIsLeft],
}

WRONG = {
    "WindowDataset": [
        (windows(lambda days, length, horizon: max(0, days - length - horizon)), "windows-too-few"),
        (windows(lambda days, length, _: max(0, days - length)), "windows-too-many"),
        (windows(lambda days, length, horizon: days - length - horizon + 1), "windows-none-fit"),
        (
            windows(lambda days, n, ahead: days - n - ahead + 1 if days >= n else 0),
            "windows-none-fit",
        ),
        (windows(targets=lambda x, end, n: x[end - 1 : end - 1 + n, 0]), "window-target-early"),
        (windows(targets=lambda x, end, n: x[end : end + n]), "window-columns shape"),
        (windows(targets=lambda x, end, n: x[end : end + n, -1]), "window-columns"),
        (windows(targets=lambda x, end, n: x[end : end + n, :1]), "shape"),
        (windows(targets=lambda x, end, n: x[end : end + n, 0].mean()), "window-mean shape"),
        (windows(inputs=lambda x, start, end: x[start : end + 1]), "window-days"),
        (windows(inputs=lambda x, start, end: x[start:end].flip(0)), "window-order"),
        (windows(inputs=lambda x, start, end: x[start:end] / 2), "window-values"),
    ],
    "split_in_time": [
        (split(lambda length, horizon: 0), "gap-too-small"),
        (split(lambda length, horizon: length + horizon), "gap-too-large"),
        (gap_out_of_validation, "time-split-sizes"),
        (splits_at_random, "time-split-scattered"),
        (lambda *arguments: split()(*arguments)[::-1], "time-split-order"),
        (lambda count, *others: split()(count - 1, *others), "time-split-ends"),
        (lambda count, *others: split()(count + 1, *others), "index-out-of-range"),
    ],
    "past_mean": [
        (rolling(min_periods=1, center=True), "mean-sees-future"),
        (rolling(), "mean-first-days-nan"),
        (rolling(torch.float64, min_periods=1), "dtype"),
        (means(start=lambda day, days: day + 1 - days), "mean-first-days-nan"),
        (means(start=lambda day, days: max(0, day - days)), "mean-day-too-many"),
        (means(start=lambda day, days: max(0, day - days), end=0), "mean-without-today"),
        (means(start=lambda day, days: 0), "mean-of-all-days"),
        (means(reduce=lambda x, days: x.sum() / days), "mean-first-days-divided"),
        (means(reduce=lambda x, days: x.sum()), "mean-is-sum"),
        (lambda values, days: values.unfold(0, days, 1).mean(1), "mean-first-days-lost"),
        (overwrites_the_values, "argument-changed mean-wrong"),
        (lambda values, days: values, "unchanged"),
        (keeps_the_first_days, "mean-first-days"),
    ],
    "mended_forecast_loaders": [
        (forecast(lambda series, cut: standardize(series, series)), "forecast-scaled-by-all"),
        (forecast(scaled_apart), "forecast-scaled-by-future"),
        (forecast(lambda x, cut: standardize(x, x[:cut].ravel())), "forecast-columns-mixed"),
        (forecast(lambda series, cut: series), "forecast-unscaled"),
        (forecast(lambda series, cut: series / 100), "forecast-scale"),
        (forecast(ahead=-1), "forecast-target-in-window"),
        (forecast(ahead=-1, spare=-1), "forecast-target-in-window"),
        (forecast(ahead=-2), "forecast-targets"),
        (forecast(spare=1), "forecast-window-count"),
        (forecast(parts=cut_at_random), "forecast-splits-mixed"),
        (forecast(parts=cut_windows(gap=0)), "forecast-cut-crossed"),
        (forecast(parts=lambda make, days, *_: [make(days)] * 2), "forecast-same-windows"),
        (forecast(shuffle=(False, False)), "not-shuffled"),
        (forecast(shuffle=(True, True)), "evaluation-shuffled"),
        (
            forecast(lambda x, cut: scaled_in_numpy(x, cut)[torch.randperm(len(x))]),
            "forecast-not-windows",
        ),
        (with_raw_targets, "forecast-targets-unscaled"),
    ],
    "reader_shards": [
        (sharing(lambda shards, *_: shards), "shards-unshuffled"),
        (sharing(lambda shards, *_: shuffled(shards, 0)), "shards-same-order"),
        (sharing(lambda shards, *_: random.sample(shards, len(shards))), "shards-unseeded"),
        (sharing(lambda x, epoch, reader: shuffled(x, epoch + reader)), "shards-overlap-and-lost"),
        (sharing(shuffles_in_place), "argument-changed"),
        (sharing(number=lambda rank, worker, _: rank + worker), "shards-same-share"),
        (sharing(take=equal_blocks), "shards-lost"),
        (sharing(take=lambda order, reader, readers: order[reader]), "not-list"),
        (sharing(refuses=False), "shards-too-few"),
        (sharing(lambda shards, epoch, _: shuffled(range(len(shards)), epoch)), "shards-not-names"),
        (refuses_one_each, "shards-enough"),
        (sharing(take=pads_the_shares), "shards-overlap"),
        (sharing(take=last_takes_the_rest), "shards-uneven"),
        (deals_then_shuffles, "shards-dealt-first"),
    ],
    "ResumableSampler": [
        (sampler(__iter__=counts_after_yield), "resume-repeats-batch"),
        (sampler(__iter__=starts_at_zero), "resume-from-start"),
        (sampler(__iter__=counts_from_the_resume), "resume-twice"),
        (sampler(state_dict=lambda self: {"done": self.done}), "resume-epoch-lost"),
        (sampler(state_dict=lambda self: vars(self)), "resume-state-changes"),
        (sampler(state_dict=lambda self: None), "resume-state-none"),
        (sampler(order=lambda self: shuffled(range(self.count), None)), "resume-other-order"),
        (sampler(order=lambda self: shuffled(range(self.count), 0)), "sampler-same-order"),
        (sampler(order=lambda self: list(range(self.count))), "sampler-unshuffled"),
        (sampler(finish=lambda self: None), "sampler-used-up"),
        (sampler(batches=Sampler.order), "sampler-not-batched"),
        (sampler(batches=lambda self: [*map(tuple, Sampler.batches(self))]), "batch-is-tuple"),
        (
            sampler(
                __iter__=always_skips,
                load_state_dict=lambda self, state: vars(self).update(state, skip=state["done"]),
            ),
            "resume-next-epoch-short",
        ),
        (sampler(__iter__=never_stops), "sampler-endless"),
        (
            sampler(batches=lambda self: Sampler.batches(self)[: self.count // self.size]),
            "sampler-not-once",
        ),
        (
            sampler(batches=lambda self: np.array_split(self.order(), self.size)),
            "sampler-batch-sizes",
        ),
        (
            sampler(__iter__=keeps_its_generator, state_dict=lambda self: dict(vars(self))),
            "resume-state-unsavable",
        ),
        (loading(lambda self, done: done + 1), "resume-skips-batch"),
        (loading(lambda self, done: done * self.size), "resume-other-place"),
        (loading(lambda self, done: done % len(self.batches())), "resume-at-end"),
        (SavesOneOrder, "resume-next-epoch"),
    ],
}
