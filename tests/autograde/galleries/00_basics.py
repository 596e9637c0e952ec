"""Answers to chapter 0: right ones unlike the model's, and wrong ones with their findings."""

import random

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, default_collate


def columns(features=lambda table: table[:, :-1], labels=lambda table: table[:, -1].long()):
    return lambda rows: (features(torch.tensor(rows)), labels(torch.tensor(rows)))


def by_comprehension(rows):
    return torch.Tensor([row[:-1] for row in rows]), torch.tensor([row[-1] for row in rows])


def popped(rows):
    labels = [row.pop() for row in rows]
    return torch.tensor(rows), torch.tensor(labels)


def dataset(sample=lambda row: (torch.tensor(row[:-1]), row[-1]), length=len):
    class Rows:
        def __init__(self, rows):
            self.rows = rows

        def __len__(self):
            return length(self.rows)

        def __getitem__(self, index):
            return sample(self.rows[index])

    return Rows


def shuffled(count, shuffle):
    return random.sample(range(count), count) if shuffle else list(range(count))


def stacked(samples, join=torch.stack):
    features, labels = zip(*samples, strict=True)
    return join(features), torch.stack(labels)


def batches(order=shuffled, starts=lambda count, size: range(0, count, size), collate=stacked):
    def answer(dataset, size, shuffle):
        indices = order(len(dataset), shuffle)
        for start in starts(len(dataset), size):
            yield collate([dataset[index] for index in indices[start : start + size]])

    return answer


def shuffled_within_batches(dataset, size, shuffle):
    for features, labels in batches()(dataset, size, False):
        order = shuffled(len(labels), shuffle)
        yield features[order], labels[order]


def indexes_by_list(dataset, size, shuffle):
    order = shuffled(len(dataset), shuffle)
    return [dataset[order[start : start + size]] for start in range(0, len(order), size)]


def predictor(choose=lambda logits: logits.argmax(1), join=torch.cat, mode=False, gradients=False):
    def answer(model, loader):
        model.train(mode)
        with torch.set_grad_enabled(gradients):
            return join([choose(model(features)) for features, _ in loader])

    return answer


@torch.inference_mode()
def one_by_one(model, loader):
    return torch.tensor([int(model.eval()(features).argmax()) for features, _ in loader.dataset])


def epoch(steps="zero backward step", mean=np.average, mode=True):
    def answer(model, loader, optimizer):
        model.train(mode)
        losses, sizes = [], []
        for features, labels in loader:
            loss = cross_entropy(model(features), labels)
            calls = {"zero": model.zero_grad, "backward": loss.backward, "step": optimizer.step}
            for name in steps.split():
                calls[name]()
            losses.append(loss.item())
            sizes.append(len(labels))
        return mean(losses, 0, sizes)

    return answer


def first_batch_only(model, loader, optimizer):
    return epoch()(model, [next(iter(loader))], optimizer)


def training_mode_too_late(model, loader, optimizer):
    def late(batches):
        for batch in batches:
            yield batch
            model.train()

    return epoch(mode=False)(model, late(loader), optimizer)


def step_after_the_loop(model, loader, optimizer):
    loss = epoch("zero backward")(model, loader, optimizer)
    optimizer.step()
    return loss


def unzipped(rows):
    *features, labels = zip(*rows, strict=True)
    return torch.tensor(features), torch.tensor(labels)


def pops_the_label(row):
    label = row.pop()
    return torch.tensor(row), label


def only_if_shuffled(dataset, size, shuffle):
    return list(batches()(dataset, size, shuffle)) if shuffle else []


def shuffles_only_features(dataset, size, shuffle):
    pairs = zip(batches()(dataset, size, shuffle), batches()(dataset, size, False), strict=True)
    return [(features, labels) for (features, _), (_, labels) in pairs]


def scored(score):
    return lambda model, loader: score(predictor()(model, loader), loader.dataset.tensors[1])


def one_step(model, loader, optimizer):
    loss = epoch("backward")(model, loader, optimizer)
    optimizer.step()
    return loss


def totalled(divide):
    return epoch(mean=lambda losses, _, sizes: divide(np.dot(losses, sizes), sizes))


RIGHT = {
    "rows_to_tensors": [by_comprehension, lambda rows: popped([[*row] for row in rows])],
    "row_fractions": [
        lambda table: (table.T / table.sum(1)).T,
        lambda table: torch.stack([row / sum(row) for row in table]),
        lambda table: table / (table.sum(-1, keepdim=True) + 1e-8),
    ],
    "RowDataset": [dataset(), dataset(lambda row: (torch.Tensor(row[:-1]), torch.tensor(row[-1])))],
    "make_batches": [batches(), batches(collate=default_collate)],
    "predict_labels": [one_by_one, predictor(lambda logits: logits.softmax(1).max(1).indices)],
    "mended_epoch": [epoch(), epoch("backward step zero")],
}

WRONG = {
    "rows_to_tensors": [
        (columns(labels=lambda table: table[:, -1]), "dtype"),
        (columns(labels=lambda table: table[:, -1:].long()), "shape"),
        (columns(labels=lambda table: table[-1].long()), "labels-not-last-column"),
        (columns(lambda table: table.long()[:, :-1].float()), "decimals-lost"),
        (columns(lambda table: table), "label-in-features"),
        (columns(lambda table: table[:-1]), "last-row-cut"),
        (columns(lambda table: table[:, 1:]), "first-column-cut"),
        (columns(lambda table: table[:, :-1][:, :2]), "columns-left-out"),
        (lambda rows: by_comprehension(rows[:1]), "first-row-only"),
        (lambda rows: by_comprehension(rows)[::-1], "pair-swapped"),
        (popped, "argument-changed"),
        (unzipped, "columns-transposed shape"),
        (lambda rows: (*by_comprehension(rows), len(rows)), "tuple-length"),
        (lambda rows: print(by_comprehension(rows)), "nothing-returned"),
        (columns(labels=lambda table: table[:, -1].long), "not-numbers"),
    ],
    "row_fractions": [
        (lambda table: table / table.sum(1), "sums-along-columns"),
        (lambda table: table / table.sum(0), "divided-by-column-sums"),
        (lambda table: table / table.sum(0)[:, None], "column-sums-down-rows"),
        (lambda table: table / table.sum(), "divided-by-total"),
        (lambda table: table / table.mean(1, keepdim=True), "divided-by-row-means"),
        (lambda table: table // table.sum(1, keepdim=True), "fractions-floored"),
        (lambda table: table.softmax(1), "other-fractions"),
        (lambda table: table.div_(table.sum(1, keepdim=True)), "argument-changed"),
        (lambda table: table, "unchanged"),
        (lambda table: table.sum(1, keepdim=True), "only-row-sums"),
    ],
    "RowDataset": [
        (dataset(lambda row: (row[:-1], row[-1])), "not-tensor"),
        (dataset(lambda row: (torch.tensor(row[:-1]), torch.tensor(row)[-1])), "dtype"),
        (dataset(lambda row: (torch.tensor(row[:-1]), row[-1:])), "label-not-one-number"),
        (dataset(lambda row: (torch.tensor(row), row[-1])), "label-in-features"),
        (dataset(torch.tensor), "not-tuple"),
        (dataset(length=lambda rows: len(rows[0])), "wrong-length"),
        (lambda rows: [by_comprehension(rows)] * len(rows), "index-ignored"),
        (
            dataset(lambda row: (torch.tensor(row[:-1]), torch.LongTensor(int(row[-1])))),
            "label-as-length",
        ),
        (dataset(pops_the_label), "sample-changes argument-changed"),
    ],
    "make_batches": [
        (batches(lambda count, _: shuffled(count, False)), "order-kept"),
        (batches(lambda count, _: shuffled(count, True)), "shuffled-unasked"),
        (
            batches(lambda count, back: [*range(count)][:: -1 if back else 1]),
            "same-order-each-call",
        ),
        (batches(lambda count, _: random.choices(range(count), k=count)), "samples-twice"),
        (batches(starts=lambda count, size: range(0, count - size + 1, size)), "short-batch-lost"),
        (batches(starts=lambda count, size: [0]), "one-batch-only"),
        (batches(collate=lambda samples: samples[0]), "samples-for-batches"),
        (lambda dataset, size, _: [dataset[start:size] for start in (0, size)], "empty-batch"),
        (batches(collate=list), "not-collated"),
        (batches(collate=lambda samples: stacked(samples, list)), "not-stacked"),
        (batches(collate=lambda samples: stacked(samples, torch.cat)), "joined-end-to-end shape"),
        (lambda dataset, _, shuffle: batches()(dataset, 4, shuffle), "wrong-batch-sizes"),
        (shuffled_within_batches, "same-batch-members"),
        (DataLoader, "dataloader-used"),
        (lambda *given: list(DataLoader(*given)), "dataloader-used"),
        (indexes_by_list, "error-at-line"),
        (
            lambda *given: [part for batch in batches()(*given) for part in batch],
            "not-pairs-in-list",
        ),
        (only_if_shuffled, "list-without-batches"),
        (shuffles_only_features, "labels-of-other-samples"),
        (batches(starts=lambda count, size: range(1, count, size)), "samples-lost"),
    ],
    "predict_labels": [
        (predictor(mode=True), "inference-in-training-mode"),
        (predictor(gradients=True), "inference-with-gradients"),
        (predictor(lambda logits: logits), "logits-returned"),
        (predictor(lambda logits: logits.amax(1)), "largest-logit-returned"),
        (predictor(lambda logits: logits.argmax(0)), "argmax-down-rows"),
        (predictor(torch.argmax, torch.stack), "argmax-of-whole-batch"),
        (lambda model, loader: [model(batch) for batch in loader], "model-given-other"),
        (predictor(join=list), "batches-not-joined"),
        (predictor(join=lambda parts: parts[0]), "first-batch-predicted"),
        (predictor(join=lambda parts: parts[-1]), "last-batch-predicted"),
        (lambda model, loader: loader.dataset.tensors[1], "model-not-called"),
        (scored(torch.eq), "compared-with-labels"),
        (scored(lambda guesses, labels: (guesses == labels).float().mean()), "accuracy-returned"),
        (scored(lambda guesses, labels: labels), "true-labels-returned"),
        (predictor(lambda logits: logits.amax(1).long()), "other-predictions"),
    ],
    "mended_epoch": [
        (epoch("backward step"), "gradients-add-up"),
        (epoch("backward zero step"), "weights-unchanged"),
        (epoch("zero backward step step"), "other-weights"),
        (epoch(mode=False), "trained-in-evaluation-mode"),
        (epoch(mean=lambda losses, *_: np.mean(losses)), "mean-of-batch-means"),
        (epoch(mean=lambda losses, _, sizes: sum(losses) / sum(sizes)), "loss-divided-twice"),
        (epoch(mean=lambda losses, *_: losses[-1]), "loss-of-last-batch"),
        (epoch(mean=lambda *given: torch.tensor(np.average(*given))), "loss-not-float"),
        (training_mode_too_late, "trained-in-evaluation-mode"),
        (first_batch_only, "first-step-only"),
        (step_after_the_loop, "last-step-only"),
        (one_step, "one-step-for-all"),
        (epoch(mean=lambda losses, *_: losses), "loss-not-one-number"),
        (totalled(lambda total, sizes: total / len(sizes)), "loss-per-batch"),
        (totalled(lambda total, sizes: total / sizes[-1]), "loss-per-last-batch"),
        (totalled(lambda total, sizes: total), "loss-not-divided"),
        (
            epoch(mean=lambda losses, _, sizes: sum(losses) * sizes[0] / sum(sizes)),
            "short-batch-as-full",
        ),
        (epoch(mean=lambda losses, *_: sum(losses)), "other-loss"),
    ],
}
