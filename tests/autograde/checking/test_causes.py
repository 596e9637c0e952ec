"""Causes named in checks. ``tools/book/mistakes.toml`` holds each rule to a real error."""

from collections import Counter

import pytest
import torch
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision.transforms import v2

import autograde
from autograde.checking.causes import RULES
from autograde.checking.evaluation import draw_cases, judge_outcomes
from autograde.checking.exercise import find
from autograde.checking.probing import run_probe
from autograde.i18n import catalogue


def test_each_rule_has_a_sentence():
    assert {rule.cause for rule in RULES} <= catalogue()["causes"].keys()


def told(exercise, answer):
    return " ".join(finding.message for finding in autograde.evaluate(exercise, answer).findings)


def tensors(X, y):
    return torch.tensor(X).float(), torch.tensor(y).float()


@pytest.mark.parametrize(
    ("exercise", "answer", "words"),
    [
        ("images_to_batch", lambda: 0, "Keep the `def` line"),
        ("images_to_batch", lambda images: images.unsqeeze(1), "Did you mean `unsqueeze`?"),
        ("images_to_batch", lambda images: images.permute(1, 0), "`images` is `Tensor uint8 ["),
        ("images_to_batch", lambda images: (images[:, None] / 255).float, "not `x.float`"),
        ("images_to_batch", lambda images: print(images), "`print` only shows"),
        ("images_to_batch", lambda images: list(images[:, None] / 255), "`torch.stack`"),
        ("images_to_batch", lambda images: (image / 255 for image in images), "an iterator"),
        ("images_to_batch", lambda images: torch.Tensor, "the class itself"),
        ("regression_loader", lambda X, y, size: TensorDataset(*tensors(X, y)), "is a dataset"),
        ("regression_loader", lambda X, y, size: iter(DataLoader(X)), "without `iter`"),
        ("regression_loader", lambda X, y, size: DataLoader(tensors(X, y)), "TensorDataset(X, y)"),
    ],
)
def test_a_wrong_kind_of_result_is_explained(exercise, answer, words):
    assert words in told(exercise, answer)


example_images = torch.zeros(2, 5, 5)


class SharedRows(Dataset):
    rows = []  # noqa: RUF012

    def __init__(self, rows):
        self.rows += rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return torch.tensor(self.rows[index][:-1]), int(self.rows[index][-1])


def by_characters(text):
    return [(line.split("\t")[0], line.split("\t")[1]) for line in text]


def pads_to_largest(sequences, pad_id):
    longest = len(max(sequences))
    return torch.tensor([row + [pad_id] * (longest - len(row)) for row in sequences])


def without_zip(samples):
    features, labels = samples
    return features, labels


@pytest.mark.parametrize(
    ("exercise", "answer", "words"),
    [
        ("images_to_batch", lambda images: example_images[:, None], "reads `example_images`"),
        ("RowDataset", SharedRows, "`rows` belongs to the class"),
        ("rows_to_tensors", lambda rows: rows[:, :-1], "`[rows, columns]`"),
        ("parse_pairs", by_characters, "one character at a time"),
        ("pad_batch", pads_to_largest, "not their lengths"),
        ("collate_labels", without_zip, "zip(*pairs)"),
        ("random_crop", lambda image, h, w: v2.RandomCrop(h, w)(image), "is the padding"),
        ("build_vocab", lambda sentences, _: Counter("".join(sentences[0])), "single characters"),
        (
            "gather_batches",
            lambda x, y, order, n: [(x[i] / 255, y[i]) for i in order.chunk(n)],
            "`n` pieces",
        ),
    ],
)
def test_a_mistake_far_from_its_symptom_is_named(exercise, answer, words):
    assert words in told(exercise, answer)


def test_a_right_answer_may_read_the_notebook():
    def answer(images):
        return images[:, None] / 255 + example_images.sum()

    assert autograde.evaluate("images_to_batch", answer).passed


@pytest.mark.parametrize("drop_last", [False, True])
def test_drop_last_is_blamed_only_where_it_is_set(drop_last):
    def answer(X, y, size):
        kept = len(X) if drop_last else len(X) // size * size or len(X)
        rows = TensorDataset(*tensors(X[:kept], y[:kept]))
        return DataLoader(rows, size, shuffle=True, drop_last=drop_last)

    assert ("drop_last" in told("regression_loader", answer)) == drop_last


def test_an_error_does_not_describe_a_hidden_case():
    exercise = find("images_to_batch")
    case, seed = draw_cases(exercise, 1)[0]
    trial = (
        case | {"about": "file-not-found"},
        run_probe(exercise, lambda images: images.permute(1, 0), case, seed),
    )
    (visible,), (hidden,) = (judge_outcomes(exercise, [trial], hidden=h).findings for h in (0, 1))
    for clue in ("uint8", "Nothing exists"):
        assert clue in visible.message
        assert clue not in hidden.message + visible.censored(numbers=True)
