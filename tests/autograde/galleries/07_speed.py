"""Answers to chapter 7: right ones unlike the model's, and wrong ones with their findings."""

import multiprocessing
import random
import weakref
from itertools import islice

import numpy as np
import torch
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    Dataset,
    DistributedSampler,
    IterableDataset,
    RandomSampler,
    TensorDataset,
    default_collate,
    get_worker_info,
)
from torchvision.transforms import v2

from solutions import workers


def collate(labels=torch.tensor, features=torch.stack):
    return lambda samples: (features([x for x, _ in samples]), labels([y for _, y in samples]))


def collates_then_stacks(axis):
    def answer(samples):
        features, columns = default_collate(samples)
        return features, torch.stack(columns, axis)

    return answer


def empties_the_samples(samples):
    batch = collate()(samples)
    samples.clear()
    return batch


def cut(order, size):
    return [order[start : start + size] for start in range(0, len(order), size)]


def joined(order=lambda count: random.sample(range(count), count), when=lambda left, _: left == 1):
    def answer(count, size):
        *batches, last = cut(order(count), size)
        if batches and when(len(last), size):
            return [*batches[:-1], batches[-1] + last]
        return [*batches, last]

    return answer


def as_a_tensor(count):
    """The last index is never 0, which would change nothing when it is added."""
    return torch.cat([torch.randperm(count - 1), torch.tensor([count - 1])])


def borrows_a_row(count, size):
    starts = list(range(size, count, size))
    if count % size == 1:
        starts[-1] -= 1
    yield from np.split(np.random.default_rng().permutation(count), starts)


def sampled(drop_last):
    return lambda count, size: BatchSampler(
        RandomSampler(range(count)), size, drop_last(count, size)
    )


def repeats_a_row(count, size):
    batches = cut(random.sample(range(count), count), size)
    return [batch * 2 if len(batch) == 1 else batch for batch in batches]


def joins_by(join):
    def answer(count, size):
        batches = cut(random.sample(range(count), count), size)
        if len(batches[-1]) == 1:
            join(batches)
        return batches

    return answer


def pops_while_adding(count, size):
    batches = cut(random.sample(range(count), count), size)
    if len(batches[-1]) == 1:
        batches[-2] += batches.pop()
    return batches


def flips_by_mask(images, flips):
    images[flips] = images[flips].flip(3)
    return images


def flips_axis(axis):
    return lambda images, flips: torch.where(flips.view(-1, 1, 1, 1), images.flip(axis), images)


def gather(pictures=lambda images, rows: images[rows] / 255, targets=None, pieces=torch.split):
    def answer(images, labels, order, size):
        return [
            (pictures(images, rows), targets(labels, rows) if targets else labels[rows])
            for rows in pieces(order, size)
        ]

    return answer


def gathers_in_a_loader(images, labels, order, size):
    return DataLoader(
        TensorDataset(images, labels),
        batch_size=None,
        sampler=BatchSampler(order.tolist(), size, drop_last=False),
        collate_fn=lambda batch: (v2.functional.to_dtype(batch[0], scale=True), batch[1]),
    )


def gathers_in_numpy(images, labels, order, size):
    images, labels = images.numpy()[order.numpy()], labels[order]
    for start in range(0, len(order), size):
        rows = slice(start, start + size)
        yield torch.from_numpy(images[rows].astype(np.float32) / 255), labels[rows]


def loads_arrays(images, labels, order, size):
    pieces = [rows.numpy() for rows in order.split(size)]
    batches = [(images.numpy()[rows] / np.float32(255), labels.numpy()[rows]) for rows in pieces]
    return DataLoader(batches, batch_size=None)


def floats(images):
    return images.numpy().astype(np.float32) / 255


def stacks_in_numpy(images, rows):
    return torch.from_numpy(np.stack([images.numpy()[row] for row in rows.tolist()])) / 255


def reuses_a_buffer(images, labels, order, size):
    buffer = torch.empty(size, *images.shape[1:])
    for rows in order.split(size):
        yield buffer[: len(rows)].copy_(images[rows]).div_(255), labels[rows]


def runs_past_the_order(images, labels, order, size):
    pieces = [order[start : start + size] for start in range(0, len(images), size)]
    return [(images[rows] / 255, labels[rows]) for rows in pieces]


def plain_loader(images, labels, order, size):
    for pictures, targets in DataLoader(TensorDataset(images, labels), size, sampler=order):
        yield pictures / 255, targets


def place():
    info = get_worker_info()
    return (info.id, info.num_workers) if info else (0, 1)


def stream(share=lambda lines, at, count: lines[at::count], item=int, where=place):
    class Answer(IterableDataset):
        def __init__(self, path):
            self.lines = path.read_text(encoding="utf-8").splitlines()

        def __iter__(self):
            return map(item, share(self.lines, *where()))

    return Answer


class Lazy(IterableDataset):
    def __init__(self, path):
        self.path = path

    def __iter__(self):
        at, count = place()
        with self.path.open(encoding="utf-8") as file:
            yield from (torch.tensor(int(line)) for line in islice(file, at, None, count))


class AsksTooEarly(stream()):
    def __init__(self, path):
        super().__init__(path)
        at, count = place()
        self.lines = self.lines[at::count]

    def __iter__(self):
        return map(int, self.lines)


class OpensTooEarly(IterableDataset):
    def __init__(self, path):
        self.file = path.open(encoding="utf-8")
        weakref.finalize(self, self.file.close)

    def __iter__(self):
        at, count = place()
        return map(int, islice(self.file, at, None, count))


class ReturnsAList(Lazy):
    def __iter__(self):
        return list(super().__iter__())


class ShrinksEachEpoch(stream()):
    def __iter__(self):
        at, count = place()
        self.lines = self.lines[at::count]
        return map(int, self.lines)


def blocks(length):
    def share(lines, at, count):
        size = length(len(lines), count)
        return lines[at * size : (at + 1) * size]

    return share


def noisy(noise=lambda _, std, __: std * torch.randn(8), label=np.array, **options):
    """``noise`` is given the dataset, the standard deviation and the index."""

    def answer(features, labels, batch_size, std):
        class Rows(Dataset):
            generator = None

            def __len__(self):
                return len(labels)

            def __getitem__(self, index):
                added = torch.as_tensor(noise(self, std, index), dtype=torch.float32)
                return features[index] + added, label(labels[index])

        usual = {"shuffle": True, "num_workers": 2, "multiprocessing_context": workers.context()}
        dataset = Rows()
        if noise is kept:
            dataset.generator = np.random.default_rng()
        return DataLoader(dataset, batch_size, **usual | options)

    return answer


def kept(dataset, std, _):
    return dataset.generator.normal(0, std, 8)


def reseeds(seed):
    def start(_):
        info = get_worker_info()
        info.dataset.generator = np.random.default_rng(seed(info))

    return start


def noise_when_collating(features, labels, batch_size, std):
    def add_noise(samples):
        rows, targets = default_collate(samples)
        return torch.normal(rows, std), targets

    return DataLoader(
        TensorDataset(features, torch.tensor(labels)),
        batch_size,
        shuffle=True,
        collate_fn=add_noise,
        num_workers=2,
        persistent_workers=True,
        multiprocessing_context=workers.context(),
    )


def generator_in_a_closure(*arguments):
    generator = np.random.default_rng(0)
    return noisy(lambda _, std, __: generator.normal(0, std, 8))(*arguments)


def distributed(sets_epoch=True, **options):
    def answer(count, rank, world_size, seed, epoch):
        sampler = DistributedSampler(range(count), world_size, rank, seed=seed, **options)
        sampler.set_epoch(epoch if sets_epoch else 0)
        return sampler

    return answer


def ranked(
    key=lambda seed, epoch, rank: [seed, epoch],
    extra=lambda count, ranks: -count % ranks,
    share=lambda order, rank, ranks: np.array_split(order, ranks)[rank],
):
    def answer(count, rank, world_size, seed, epoch):
        order = np.random.default_rng(key(seed, epoch, rank)).permutation(count)
        return share(np.resize(order, count + extra(count, world_size)), rank, world_size)

    return answer


def seeds_the_global_generator(count, rank, world_size, seed, epoch):
    random.seed(f"{seed} {epoch}")
    order = random.sample(range(count), count)
    return (order + random.sample(order, -count % world_size))[rank::world_size]


def pads_with_one_index(count, rank, world_size, seed, epoch):
    order = random.Random(seed + epoch).sample(range(count), count)
    return (order + order[:1] * (-count % world_size))[rank::world_size]


def rotates(order):
    def answer(count, rank, world_size, seed, epoch):
        rotated = np.roll(order(count), seed % 20 + epoch + 3 * bool(seed))
        return np.resize(rotated, count + -count % world_size)[rank::world_size]

    return answer


def shares_then_shuffles(count, rank, world_size, seed, epoch):
    share = list(DistributedSampler(range(count), world_size, rank, shuffle=False))
    return random.Random(seed + epoch).sample(share, len(share))


RIGHT = {
    "collate_labels": [
        collates_then_stacks(1),
        lambda samples: default_collate([(x, np.array(y, np.int64)) for x, y in samples]),
    ],
    "training_batches": [
        joined(),
        lambda *given: (np.array(batch) for batch in joined()(*given)),
        joins_by(lambda batches: batches[0].extend(batches.pop())),
    ],
    "flip_some": [
        lambda images, flips: flips_by_mask(images.clone(), flips),
        lambda images, flips: torch.stack(
            [v2.functional.hflip(x) if flip else x for x, flip in zip(images, flips, strict=True)]
        ),
        lambda images, flips: images.lerp(images.flip(3), flips.float().view(-1, 1, 1, 1)),
    ],
    "gather_batches": [
        gather(lambda images, rows: images.index_select(0, rows).float().div_(255)),
        gathers_in_a_loader,
        gathers_in_numpy,
        gather(lambda x, rows: torch.from_numpy(np.array(x)[rows.numpy()]) / 255),
        loads_arrays,
    ],
    "ShardedStream": [Lazy, stream(blocks(lambda lines, count: -(-lines // count)), np.int64)],
    "mended_noisy_loader": [
        noise_when_collating,
        noisy(lambda _, std, __: np.random.normal(0, std, 8)),
    ],
    "rank_indices": [distributed(), ranked(), seeds_the_global_generator],
}

WRONG = {
    "collate_labels": [
        (default_collate, "labels-transposed"),
        (collates_then_stacks(0), "shape labels-by-column"),
        (collate(lambda rows: torch.tensor(rows).T.reshape(len(rows), -1)), "labels-by-column"),
        (collate(torch.Tensor), "dtype"),
        (collate(list), "not-tensor"),
        (collate(features=torch.cat), "features-end-to-end"),
        (collate(lambda rows: torch.tensor(rows).squeeze()), "shape"),
        (collate(lambda rows: torch.tensor(rows)[:, :1]), "shape other-label-rows"),
        (lambda samples: collate()(samples)[::-1], "pair-swapped"),
        (lambda samples: collate()(samples[::-1]), "untraceable"),
        (empties_the_samples, "argument-changed"),
    ],
    "training_batches": [
        (sampled(lambda *_: False), "batch-of-one"),
        (sampled(lambda *_: True), "leftover-dropped no-batches"),
        (sampled(lambda count, size: count % size == 1), "leftover-dropped"),
        (pops_while_adding, "batch-replaced error-at-line"),
        (repeats_a_row, "indices-not-once"),
        (borrows_a_row, "other-batch-sizes"),
        (lambda *given: [tuple(batch) for batch in joined()(*given)], "batch-is-tuple"),
        (joined(when=lambda left, size: left < size), "other-batch-sizes"),
        (joined(lambda count: list(range(count))), "batches-of-neighbours"),
        (joined(lambda count: random.Random(0).sample(range(count), count)), "batches-repeat"),
        (joined(lambda count: random.choices(range(count), k=count)), "indices-not-once"),
        (lambda count, size: torch.randperm(count).tolist(), "indices-not-batched"),
        (lambda count, size: torch.randperm(count).float().split(size), "not-indices"),
        (joins_by(lambda batches: batches[-2].extend(batches[-1])), "leftover-twice"),
        (joins_by(lambda batches: batches[0].append(batches.pop())), "indices-nested"),
        (joined(as_a_tensor), "indices-not-once:perhaps-added"),
    ],
    "flip_some": [
        (flips_by_mask, "argument-changed"),
        (lambda images, flips: images.flip(-1) if flips.any() else images, "all-flipped"),
        (lambda images, flips: images, "unchanged"),
        (lambda images, flips: flips_axis(3)(images, ~flips), "others-flipped"),
        (flips_axis(2), "flipped-on-other-axis"),
        (flips_axis(0), "flipped-on-batch"),
        (flips_axis(1), "flipped-on-channels"),
        (lambda images, flips: torch.where(flips, images.flip(-1), images), "flips-along-width"),
        (lambda images, flips: images[flips].flip(-1), "only-flipped-returned"),
        (lambda x, flips: torch.cat([x[~flips], x[flips].flip(-1)]), "flipped-regrouped"),
        (lambda images, flips: flips_axis(3)(images, flips.roll(1)), "flips-ignored"),
        (lambda images, flips: torch.rand_like(images), "untraceable"),
    ],
    "gather_batches": [
        (plain_loader, "sample-by-sample"),
        (gather(lambda x, rows: torch.stack([x[row] for row in rows]) / 255), "sample-by-sample"),
        (gather(lambda images, rows: (images / 255)[rows]), "whole-set-as-floats"),
        (gather(lambda x, rows: torch.tensor(floats(x)[rows.numpy()])), "whole-set-as-floats"),
        (gather(stacks_in_numpy), "sample-by-sample"),
        (
            gather(
                lambda x, rows: (
                    torch.tensor(np.stack([np.array(x)[row] for row in rows.tolist()])) / 255
                )
            ),
            "sample-by-sample",
        ),
        (
            gather(lambda x, rows: torch.tensor(np.asarray(x, "float32")[rows.numpy()]) / 255),
            "whole-set-as-floats",
        ),
        (gather(pieces=lambda order, size: order.split(size)[:1]), "only-first-batch"),
        (gather(pieces=lambda order, size: order.split(size)[-1:]), "only-last-batch"),
        (gather(lambda images, rows: images[rows].float()), "unscaled"),
        (gather(lambda images, rows: images[rows].double() / 255), "dtype"),
        (gather(targets=lambda labels, rows: labels[: len(rows)]), "labels-not-gathered"),
        (gather(pieces=lambda order, size: order.split(size)[:-1]), "short-batch-missing"),
        (gather(pieces=lambda order, size: order.sort()[0].split(size)), "order-not-followed"),
        (gather(pieces=torch.tensor_split), "gathered-sizes"),
        (lambda *arguments: gather()(*arguments)[0], "batch-not-pair"),
        (lambda *arguments: dict(gather()(*arguments)), "not-batches"),
        (lambda *_: [], "nothing-gathered"),
        (gather(pieces=lambda order, _: order), "samples-not-batched"),
        (reuses_a_buffer, "buffer-reused"),
        (runs_past_the_order, "gathered-empty"),
    ],
    "ShardedStream": [
        (stream(lambda lines, *_: lines), "stream-not-sharded"),
        (AsksTooEarly, "stream-not-sharded"),
        (stream(lambda lines, at, count: lines[at :: min(count, 2)]), "stream-overlaps"),
        (stream(lambda lines, at, _: lines[at::2]), "stream-overlaps stream-incomplete-alone"),
        (stream(blocks(lambda lines, count: lines // count)), "stream-rest-lost"),
        (OpensTooEarly, "stream-file-shared stream-used-up"),
        (stream(lambda lines, at, count: lines[at :: 2 * count - 1]), "stream-gaps"),
        (stream(lambda lines, at, _: [] if at else lines), "stream-workers-idle"),
        (stream(lambda lines, at, count: sorted(lines)[at::count]), "stream-reordered"),
        (
            stream(where=lambda: (get_worker_info().id, get_worker_info().num_workers)),
            "stream-needs-workers",
        ),
        (stream(item=str), "stream-item-type"),
        (stream(lambda lines, at, count: range(at, len(lines), count)), "stream-line-numbers"),
        (ReturnsAList, "stream-not-iterator"),
        (stream(lambda *_: []), "stream-empty"),
        (ShrinksEachEpoch, "stream-used-up"),
        (lambda path: list(Lazy(path)), "not-iterable-dataset"),
    ],
    "mended_noisy_loader": [
        (noisy(kept), "generator-copied"),
        (noisy(label=list), "labels-transposed"),
        (generator_in_a_closure, "generator-copied"),
        (noisy(kept, persistent_workers=True), "workers-draw-alike"),
        (noisy(kept, worker_init_fn=reseeds(lambda info: info.id)), "noise-every-epoch"),
        (noisy(kept, num_workers=0, multiprocessing_context=None), "workers-removed"),
        (noisy(multiprocessing_context=None), "code-not-sent"),
        (noisy(drop_last=True), "last-batch-dropped"),
        (noisy(shuffle=False), "not-shuffled"),
        (noisy(lambda *_: 0), "noise-missing"),
        (noisy(lambda _, std, __: random.gauss(0, std)), "noise-one-per-row"),
        (noisy(lambda _, std, __: std * torch.rand(8)), "noise-uniform"),
        (noisy(lambda _, std, __: 2 * std * torch.randn(8)), "noise-size"),
        (noisy(lambda *_: torch.randn(8)), "noise-unscaled"),
        (noisy(lambda *_: 100 * torch.randn(8)), "noisy-rows-untraceable"),
    ],
    "rank_indices": [
        (distributed(sets_epoch=False), "epoch-ignored"),
        (distributed(drop_last=True), "ranks-lose-samples"),
        (distributed(shuffle=False), "ranks-unshuffled"),
        (ranked(key=lambda *_: None), "ranks-unseeded"),
        (ranked(key=lambda *parts: parts), "ranks-disagree"),
        (ranked(key=lambda seed, epoch, _: seed * epoch), "rank-seed-cancelled"),
        (ranked(key=lambda seed, epoch, _: seed * (epoch + 1)), "rank-epoch-cancelled"),
        (ranked(key=lambda seed, epoch, _: epoch), "rank-seed-ignored"),
        (pads_with_one_index, "one-sample-pads"),
        (ranked(extra=lambda *_: 0), "shares-uneven"),
        (ranked(extra=lambda count, ranks: ranks - count % ranks), "shares-too-long"),
        (ranked(share=lambda order, *_: order), "ranks-alike"),
        (ranked(share=lambda order, rank, ranks: order[rank::ranks] + 1), "index-out-of-range"),
        (rotates(lambda count: random.Random(0).sample(range(count), count)), "ranks-rotated"),
        (rotates(lambda count: list(range(count))), "ranks-unshuffled"),
        (lambda count, rank, *rest: sorted(ranked()(count, rank, *rest))[::-1], "ranks-unshuffled"),
        (shares_then_shuffles, "shares-fixed"),
    ],
}

if "fork" in multiprocessing.get_all_start_methods():
    forking = noisy(multiprocessing_context=workers.context("fork"))
    WRONG["mended_noisy_loader"].append((forking, "fork-demanded"))
