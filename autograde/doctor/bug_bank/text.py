"""Bugs in loading text. The data is the English side of the starter sentence pairs."""

import random
import re
from collections import Counter
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from autograde.doctor.bug_bank.entry import Pair, bug, loaders

TRAIN, VALID = slice(0, 560), slice(560, None)
PAD, UNKNOWN, START, END = range(4)
IGNORED = -100
MAX_LENGTH = 10


def sentences(vocabulary_from: slice = TRAIN) -> list[list[int]]:
    """Each sentence's ids, between ``START`` and ``END``, in shuffled order."""
    from solutions.data import locate

    lines = locate("tatoeba-starter").read_text(encoding="utf-8").splitlines()
    english = sorted({line.partition("\t")[0].lower() for line in lines})
    random.Random(0).shuffle(english)
    tokens = [re.findall(r"\w+|[^\w\s]", sentence) for sentence in english]
    counts = Counter(token for sentence in tokens[vocabulary_from] for token in sentence)
    ids = {token: number for number, (token, _) in enumerate(counts.most_common(), END + 1)}
    return [[START, *(ids.get(token, UNKNOWN) for token in each), END] for each in tokens]


def pad(rows: Any, value: int = PAD) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, value)


def with_labels(rows: list[list[int]]) -> list[tuple[list[int], int]]:
    """The class is 1 for a sentence with an odd number of tokens."""
    return [(row, len(row) % 2) for row in rows]


def collate(samples: list[Any], padding: int = PAD, masked: int = PAD) -> dict[str, Tensor]:
    rows, labels = zip(*samples, strict=True)
    ids = pad(rows, padding)
    return {
        "input_ids": ids,
        "attention_mask": (ids != masked).long(),
        "labels": torch.tensor(labels),
    }


def text_loaders(samples: list[Any], collate_fn: Any = collate) -> Pair:
    return loaders(samples[TRAIN], samples[VALID], collate_fn=collate_fn)


@bug(finding=None, classes=2)
def vocabulary_before_the_split(broken: bool) -> Pair:
    """The vocabulary holds validation's words too, so validation has no unknown token."""
    return text_loaders(with_labels(sentences(slice(None) if broken else TRAIN)))


@bug(finding="loader-splits-overlap", classes=2)
def repeated_sentences(broken: bool) -> Pair:
    """Some sentences are in the file twice, and a random split puts one copy on each side."""
    rows = sentences()
    return text_loaders(with_labels(rows + rows[:30] if broken else rows))


@bug(finding=None, classes=2)
def padded_with_unknown(broken: bool) -> Pair:
    """The padding has the id of the unknown token, so unknown words are masked out too."""
    padding = UNKNOWN if broken else PAD
    return text_loaders(with_labels(sentences()), partial(collate, padding=padding, masked=padding))


@bug(
    finding="loader-padding-attended",
    classes=2,
    report="https://github.com/OpenGVLab/InternVL/issues/967",
)
def padding_not_masked(broken: bool) -> Pair:
    """The mask is made by comparing with the wrong padding id, so it is 1 everywhere."""
    return text_loaders(with_labels(sentences()), partial(collate, masked=-1 if broken else PAD))


@bug(
    finding="loader-start-token-twice",
    classes=2,
    report="https://github.com/marin-community/levanter/issues/574",
)
def two_start_tokens(broken: bool) -> Pair:
    """The start token is added by hand, after the tokenizer has added it."""
    samples = with_labels(sentences())
    return text_loaders([([START, *row] if broken else row, label) for row, label in samples])


def _longest_first(samples: list[Any], *, labels_too: bool) -> tuple[Tensor, Tensor]:
    in_order = sorted(samples, key=lambda sample: -len(sample[0]))
    labels = [label for _, label in (in_order if labels_too else samples)]
    return pad(row for row, _ in in_order), torch.tensor(labels)


@bug(
    finding="loader-labels-change",
    classes=2,
    report="https://github.com/asappresearch/slue-toolkit/issues/37",
)
def sorted_without_labels(broken: bool) -> Pair:
    """collate_fn sorts the sentences by length, and leaves the labels in their old order."""
    return text_loaders(with_labels(sentences()), partial(_longest_first, labels_too=not broken))


def _next_tokens(rows: list[list[int]], *, shift: int) -> tuple[Tensor, Tensor]:
    return pad(row[:-1] for row in rows), pad(row[shift:][: len(row) - 1] for row in rows)


@bug(
    finding="loader-targets-not-shifted",
    report="https://github.com/ayaka14732/bart-base-jax/pull/6",
)
def targets_not_shifted(broken: bool) -> Pair:
    """The target at each position is that same token, not the next, so the model learns to copy."""
    return text_loaders(sentences(), partial(_next_tokens, shift=0 if broken else 1))


def _prompts_and_answers(samples: list[Any], *, keep: slice) -> dict[str, Tensor]:
    ids = [(prompt + answer)[keep] for prompt, answer in samples]
    labels = [([IGNORED] * len(prompt) + answer)[keep] for prompt, answer in samples]
    return {"input_ids": pad(ids), "labels": pad(labels, IGNORED)}


@bug(
    finding="loader-all-labels-ignored",
    report="https://github.com/meta-llama/llama-cookbook/issues/133",
)
def answers_truncated(broken: bool) -> Pair:
    """A long prompt fills the whole maximum length, which leaves only labels of −100."""
    rows = sentences()
    samples = [(prompt, answer[1:5]) for prompt, answer in zip(rows, rows[::-1], strict=True)]
    keep = slice(None, 12) if broken else slice(-12, None)
    return text_loaders(samples, partial(_prompts_and_answers, keep=keep))


def _with_padding_mask(samples: list[Any]) -> dict[str, Tensor]:
    batch = collate(samples)
    return batch | {"attention_mask": 1 - batch["attention_mask"]}


@bug(finding="loader-attention-mask-inverted", classes=2)
def attention_mask_inverted(broken: bool) -> Pair:
    """A padding mask, which is 1 at the padding, is passed as the attention mask."""
    return text_loaders(with_labels(sentences()), _with_padding_mask if broken else collate)


@bug(finding="loader-end-token-cut", classes=2)
def end_token_cut(broken: bool) -> Pair:
    """The ids are sliced to the maximum length after the end token has been added."""

    def truncate(row: list[int]) -> list[int]:
        return row[:MAX_LENGTH] if broken else [*row[:-1][: MAX_LENGTH - 1], END]

    return text_loaders([(truncate(row), label) for row, label in with_labels(sentences())])
