"""Answers to chapter 9: right ones unlike the model's, and wrong ones with their findings."""

from collections import Counter

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import recall_score
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from torch.nn.utils.rnn import pad_sequence

SPECIALS = ["[UNK]", "[CLS]", "[SEP]", "[PAD]"]


def by_label_sets(reviews):
    labels = {}
    for text, label in reviews:
        labels.setdefault(text, set()).add(label)
    return [[text, *found] for text, found in labels.items() if len(found) == 1]


def by_pandas(reviews):
    table = pd.DataFrame(reviews).drop_duplicates().drop_duplicates(0, keep=False)
    return list(table.itertuples(index=False))


def only_single_rows(reviews):
    counts = Counter(text for text, _ in reviews)
    return [review for review in reviews if counts[review[0]] == 1]


def deletes_at_a_conflict(reviews):
    kept = {}
    for text, label in reviews:
        if kept.setdefault(text, label) != label:
            del kept[text]
    return list(kept.items())


def template(cls, sep):
    return processors.TemplateProcessing("[CLS] $A [SEP]", special_tokens=[cls, sep])


def bpe(specials=SPECIALS, unknown="[UNK]", cut=pre_tokenizers.Whitespace, post=template, **given):
    def answer(texts, vocab_size):
        tokenizer = Tokenizer(models.BPE(unk_token=unknown) if unknown else models.BPE())
        if cut:
            tokenizer.pre_tokenizer = cut()
        options = {"vocab_size": vocab_size, "special_tokens": specials, "show_progress": False}
        tokenizer.train_from_iterator(texts, trainers.BpeTrainer(**options | given))
        if post:
            ends = [(token, tokenizer.token_to_id(token)) for token in ("[CLS]", "[SEP]")]
            tokenizer.post_processor = post(*ends)
        return tokenizer

    return answer


def cuts_in_place(ids, max_length):
    del ids[max_length - 1 : -1]
    return ids


def collator(mask=lambda ids, pad_id: (ids != pad_id).long(), labels=torch.tensor, **options):
    def answer(samples, pad_id):
        rows = [torch.tensor(sample["input_ids"]) for sample in samples]
        ids = pad_sequence(rows, **{"batch_first": True, "padding_value": pad_id} | options)
        targets = labels([sample["labels"] for sample in samples])
        return {"labels": targets, "input_ids": ids, "attention_mask": mask(ids, pad_id)}

    return answer


def from_lists(samples, pad_id, width=None):
    width = width or max(len(sample["input_ids"]) for sample in samples)
    batch = {"input_ids": [], "attention_mask": [], "labels": []}
    for sample in samples:
        ids = sample["input_ids"][:width]
        batch["input_ids"].append(ids + [pad_id] * (width - len(ids)))
        batch["attention_mask"].append([1] * len(ids) + [0] * (width - len(ids)))
        batch["labels"].append(sample["labels"])
    return {key: torch.LongTensor(values) for key, values in batch.items()}


def by_length(samples, pad_id):
    return from_lists(sorted(samples, key=lambda sample: -len(sample["input_ids"])), pad_id)


def by_the_tokenizer(**options):
    def answer(texts, labels, tokenizer, max_length):
        tokenizer.enable_truncation(max_length)
        tokenizer.enable_padding(**{"pad_id": tokenizer.token_to_id("[PAD]")} | options)
        encodings = tokenizer.encode_batch(texts)
        return {
            "input_ids": torch.tensor([each.ids for each in encodings]),
            "attention_mask": torch.tensor([each.attention_mask for each in encodings]),
            "labels": torch.tensor(labels),
        }

    return answer


def by_hand(cut=lambda ids, limit: ids[:-1][: limit - 1] + ids[-1:], collate=from_lists):
    def answer(texts, labels, tokenizer, max_length):
        rows = [cut(tokenizer.encode(text).ids, max_length) for text in texts]
        samples = [{"input_ids": ids, "labels": y} for ids, y in zip(rows, labels, strict=True)]
        return collate(samples, tokenizer.token_to_id("[PAD]"))

    return answer


def sums(vectors, mask):
    return torch.einsum("btd,bt->bd", vectors, mask.float())


def row_by_row(vectors, mask, real=1):
    return torch.stack([row[m == real].mean(0) for row, m in zip(vectors, mask, strict=True)])


def hits(predictions, labels, count):
    return torch.bincount(labels[predictions == labels], minlength=count)


def by_sklearn(predictions, labels, count):
    return recall_score(labels, predictions, average=None)


def word_piece(texts, vocab_size):
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    trainer = trainers.WordPieceTrainer(vocab_size=vocab_size, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def without_sep(cls, sep):
    return processors.TemplateProcessing("[CLS] $A", special_tokens=[cls, sep])


def wraps_again(ids, limit):
    return [ids[0], *ids[:-1][: limit - 1], ids[-1], ids[-1]]


def by_class(share):
    return lambda p, y, count: torch.stack([share(p, y, c).float().mean() for c in range(count)])


RIGHT = {
    "clean_reviews": [by_label_sets, by_pandas],
    "train_tokenizer": [
        bpe(SPECIALS[::-1]),
        bpe(post=lambda cls, sep: processors.BertProcessing(sep, cls)),
    ],
    "truncate_ids": [
        lambda ids, limit: ids[:-1][: limit - 1] + ids[-1:],
        lambda ids, limit: cuts_in_place(ids.copy(), limit),
    ],
    "collate_reviews": [from_lists, collator(lambda ids, pad: torch.where(ids == pad, 0, 1))],
    "mended_review_batch": [by_the_tokenizer(), by_hand()],
    "masked_mean": [
        row_by_row,
        lambda vectors, mask: sums(vectors, mask) / (mask.sum(1, keepdim=True) + 1e-9),
    ],
    "class_recalls": [
        lambda predictions, labels, count: hits(predictions, labels, count) / labels.bincount(),
        lambda *given: torch.tensor(by_sklearn(*given), dtype=torch.float32),
    ],
}

WRONG = {
    "clean_reviews": [
        (list, "unchanged"),
        (lambda reviews: list(set(reviews)), "both-labels-kept"),
        (lambda reviews: list(dict(reviews).items()), "one-label-chosen"),
        (deletes_at_a_conflict, "one-label-chosen"),
        (only_single_rows, "reviews-lost"),
        (lambda reviews: by_label_sets(reviews) * 2, "reviews-still-repeated"),
        (lambda reviews: [text for text, _ in by_label_sets(reviews)], "not-labelled-review"),
        (
            lambda rows: [(t, y) for t, y in rows if (t, 1 - y) not in rows],
            "reviews-still-repeated",
        ),
        (set, "not-list"),
        (lambda rows: [row for row in set(rows) if row not in rows], "no-reviews-left"),
        (lambda rows: list(Counter(text for text, _ in rows).items()), "review-label-changed"),
        (lambda rows: [("".join(t.split()), y) for t, y in by_label_sets(rows)], "review-changed"),
        (
            lambda rows: [(t, {y}) for t, y in by_label_sets(rows)],
            "not-labelled-review:review-labels-collected",
        ),
        (
            lambda rows: [row[::-1] for row in by_label_sets(rows)],
            "not-labelled-review:review-label-first",
        ),
        (
            lambda rows: [row for row in by_label_sets(rows) if rows.count(tuple(row)) > 1],
            "reviews-lost:single-reviews-lost",
        ),
    ],
    "train_tokenizer": [
        (bpe(unknown=None), "unknown-token-unset"),
        (bpe(post=None), "no-cls-and-sep"),
        (bpe(cut=None), "no-pre-tokenizer"),
        (bpe(SPECIALS[:3]), "special-tokens-missing"),
        (bpe(vocab_size=30_000), "tokenizer-size"),
        (lambda texts, size: bpe()(" ".join(texts), size), "tokenizer-size"),
        (bpe(post=lambda *_: template(("[CLS]", 101), ("[SEP]", 102))), "template-ids"),
        (lambda texts, size: bpe()(["good room"], size), "tokenizer-other-texts"),
        (lambda *_: Tokenizer(models.BPE()), "tokenizer-untrained"),
        (lambda *given: bpe()(*given).get_vocab(), "not-tokenizer"),
        (word_piece, "tokenizer-not-bpe"),
        (bpe(post=without_sep), "other-template"),
    ],
    "truncate_ids": [
        (lambda ids, limit: ids[:limit], "sep-lost"),
        (lambda ids, limit: ids[-limit:], "cls-lost"),
        (lambda ids, limit: ids[: limit - 1] + ids[-1:], "short-review-changed"),
        (lambda ids, limit: ids[:-1][:limit] + ids[-1:], "truncated-length"),
        (lambda ids, limit: ids if len(ids) <= limit else [*ids[: limit - 1], 2], "other-sep"),
        (lambda ids, limit: ids[:1] + ids[1:][1 - limit :], "beginning-not-kept"),
        (lambda ids, limit: [*ids[: limit - 1], "[SEP]"], "token-for-id"),
        (lambda ids, limit: ids, "unchanged"),
        (cuts_in_place, "argument-changed"),
        (lambda ids, n: ids[: n - 1] + ids[-1:] if len(ids) > n else None, "short-review-none"),
        (
            lambda ids, n: cuts_in_place(ids + [0] * (n - len(ids)), n),
            "short-review-changed:short-review-padded",
        ),
    ],
    "collate_reviews": [
        (collator(batch_first=False), "reviews-in-columns"),
        (
            collator(lambda ids, _: (ids != 0).long(), padding_value=0),
            "other-pad-id attention-mask-from-zero",
        ),
        (collator(lambda ids, pad_id: (ids == pad_id).long()), "attention-mask-inverted"),
        (collator(lambda ids, _: (ids > 0).long()), "attention-mask-from-zero"),
        (collator(lambda ids, _: torch.ones_like(ids)), "attention-mask-all-ones"),
        (collator(torch.ne), "bool-for-int64"),
        (collator(labels=list), "not-tensor"),
        (collator(padding_side="left"), "padding-on-the-left"),
        (lambda *given: from_lists(*given, width=64), "batch-too-wide"),
        (lambda *given: from_lists(*given, width=5), "batch-too-narrow"),
        (by_length, "reviews-sorted"),
        (lambda *given: tuple(from_lists(*given).values()), "not-dict-batch"),
        (lambda samples, _: {"input_ids": samples}, "batch-keys"),
        (
            collator(lambda ids, pad_id: (ids > pad_id).long()),
            "other-attention-mask attention-mask-from-zero",
        ),
        (
            collator(labels=lambda labels: torch.tensor(labels[-1:] * len(labels))),
            "other-batch-labels",
        ),
    ],
    "mended_review_batch": [
        (by_the_tokenizer(pad_id=0), "other-pad-id"),
        (by_the_tokenizer(pad_id=3), "other-pad-id"),
        (by_the_tokenizer(length=20), "batch-too-wide"),
        (by_hand(lambda ids, limit: ids[:limit]), "sep-lost"),
        (by_hand(lambda ids, limit: ids), "reviews-not-truncated"),
        (by_hand(collate=collator(labels=torch.Tensor)), "dtype"),
        (by_hand(wraps_again), "cls-and-sep-twice"),
    ],
    "masked_mean": [
        (lambda vectors, mask: vectors.mean(1), "mean-with-padding"),
        (lambda vectors, mask: (vectors * mask[..., None]).mean(1), "divided-by-width"),
        (sums, "sum-not-divided"),
        (lambda v, mask: v[torch.arange(len(v))[:, None], mask].mean(1), "mask-as-indices"),
        (lambda vectors, mask: vectors.sum(1) / mask.sum(1, keepdim=True), "padding-in-the-sum"),
        (lambda vectors, mask: sums(vectors, mask) / mask.sum(), "divided-by-all-tokens"),
        (lambda *given: row_by_row(*given, real=0), "mean-of-padding"),
        (lambda vectors, mask: vectors[mask == 1].mean(0), "means-shape"),
        (lambda v, mask: row_by_row(v.mul_(mask[..., None]), mask), "argument-changed"),
        (lambda vectors, mask: sums(vectors, mask) / len(mask), "divided-by-batch-size"),
        (lambda v, mask: (v * mask[..., None]).mean(1) / mask.sum(1)[:, None], "divided-twice"),
        (lambda vectors, mask: vectors.mean(1) / mask.sum(1, keepdim=True), "other-means"),
        (lambda v, mask: (v * mask[..., None]).mean(-1), "means-shape:mean-over-features"),
        (lambda v, mask: (v * mask[..., None]).mean(0), "means-shape:mean-over-reviews"),
    ],
    "class_recalls": [
        (lambda p, y, n: hits(p, y, n) / p.bincount(minlength=n), "precision-for-recall"),
        (lambda p, y, n: hits(p, y, n) / len(y), "recall-over-all-samples"),
        (lambda p, y, n: p.bincount(minlength=n) / y.bincount(), "recall-counts-predictions"),
        (lambda p, y, n: 100 * hits(p, y, n) / y.bincount(), "recall-in-percent"),
        (lambda p, y, n: hits(p, y, n) // y.bincount(), "recalls-rounded"),
        (lambda p, y, n: (p == y).float().mean(), "recalls-shape"),
        (lambda p, y, n: (hits(p, y, n) / y.bincount())[:2], "recalls-shape"),
        (lambda *given: torch.tensor(by_sklearn(*given)), "dtype"),
        (lambda *given: by_sklearn(*given).astype(np.float32).tolist(), "not-tensor"),
        (lambda p, y, n: hits(p, y, n).float(), "recall-not-divided"),
        (by_class(lambda p, y, c: p[y == c] == 1), "recall-of-class-one"),
        (by_class(lambda p, y, c: (p == c) == (y == c)), "recall-counts-other-classes"),
        (by_class(lambda p, y, c: p == y), "recall-counts-other-classes recalls-are-accuracy"),
        (by_class(lambda p, y, c: y == c), "other-recalls"),
        (lambda p, y, n: recall_score(y, p, average="macro"), "recalls-shape:mean-of-recalls"),
        (
            lambda p, y, n: (hits(p, y, n) / y.bincount())[p.unique()],
            "recalls-shape:last-class-missing",
        ),
    ],
}
