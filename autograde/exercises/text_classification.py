"""The checks of chapter 9: from labelled reviews to dict batches, and recall for each class."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges

_SPECIALS = ("[UNK]", "[CLS]", "[SEP]", "[PAD]")
_SUBJECTS = ("房间", "早餐", "服务", "位置", "屏幕", "键盘", "电池", "外观")
_OPINIONS = ("不错", "很好", "太差", "一般", "满意", "失望")
_UNSEEN = "猫"  # A character that is in none of those.


def _texts(random: np.random.Generator, count: int) -> list[str]:
    """Different made-up reviews, each of two phrases."""
    phrases = [subject + opinion for subject in _SUBJECTS for opinion in _OPINIONS]
    starts = random.permutation(phrases)[:count]
    return [f"{start}, {random.choice(phrases)}!" for start in starts]


# clean_reviews(reviews)


def _clean_cases(random: np.random.Generator) -> Iterator[Case]:
    # The labels that each text comes with: alone, repeated, and in conflict.
    agreeing = [[0], [1], [1], [0, 0], [1, 1], [1, 1], [1, 1, 1], [0, 0, 0, 0]]
    for groups in ([*agreeing, [0, 1], [1, 1, 0], [0, 0, 1], [0, 1, 0, 1]], agreeing):
        texts = _texts(random, len(groups))
        rows = [[text, label] for text, group in zip(texts, groups, strict=True) for label in group]
        rows = [rows[index] for index in random.permutation(len(rows))]
        # A label that comes back after a conflict must not bring its text back.
        late = [[texts[-1], label] for label in groups[-1][:1]]
        yield {"reviews": rows + late}


def _clean_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"reviews": [tuple(row) for row in case["reviews"]]})


def _reviews_in(seen: Record) -> list[tuple[str, Any]]:
    reviews = []
    for entry in criteria.members(seen, "labelled reviews"):
        kinds = [item["kind"] for item in entry.get("items", [entry])]
        if entry["kind"] != "sequence" or kinds != ["text", "number"]:
            causes = {
                ("text",): "review-text-alone",
                ("number", "text"): "review-label-first",
                ("text", "sequence"): "review-labels-collected",
                ("text", "other"): "review-labels-collected",
            }
            told = {"cause": causes.get(tuple(kinds))}
            raise Unjudgeable(Finding("shape", "not-labelled-review", told))
        reviews.append((entry["items"][0]["text"], entry["items"][1]["values"].item()))
    return reviews


@judges("clean_reviews", _clean_cases, _clean_probe, content=1, behaviour=1)
def _clean_judge(case: Case, record: Record) -> Iterator[Finding]:
    given = Counter((text, label) for text, label in case["reviews"])
    got = Counter(_reviews_in(record["result"]))
    if not got:
        yield Finding("content", "no-reviews-left").fatal()
    if not got.keys() <= given.keys():
        has_the_texts = {text for text, _ in got} <= {text for text, _ in given}
        yield Finding(
            "content", "review-label-changed" if has_the_texts else "review-changed"
        ).fatal()
    wanted = {(text, label) for text, label in given if (text, 1 - label) not in given}
    if got == given and wanted != given.keys():
        yield Finding("content", "unchanged", {"what": "reviews"}).fatal()

    if max(got.values()) > 1:
        yield Finding("content", "reviews-still-repeated", {"got": max(got.values())})
    if lost := wanted - got.keys():
        repeated = {review for review in wanted if given[review] > 1}
        causes = {"repeated-reviews-lost": repeated, "single-reviews-lost": wanted - repeated}
        cause = next((name for name, reviews in causes.items() if reviews == lost), None)
        cause = "only-one-entry" if len(got) == 1 else cause
        yield Finding("content", "reviews-lost", {"count": len(lost), "cause": cause})
    if conflicts := got.keys() - wanted:
        has_both = any((text, 1 - label) in got for text, label in conflicts)
        yield Finding("behaviour", "both-labels-kept" if has_both else "one-label-chosen")
    yield from criteria.untouched(record)


# train_tokenizer(texts, vocab_size)


def _tokenizer_cases(random: np.random.Generator) -> Iterator[Case]:
    texts = _texts(random, 40)
    alphabet = set("".join(texts)) - {" "}
    size = len(alphabet) + int(random.integers(26, 36))
    yield {"texts": texts, "vocab_size": size, "about": "tokenizer-steps"}


def _tokenizer_probe(answer: Any, case: Case) -> Record:
    from tokenizers import Tokenizer

    def observe(tokenizer: Any) -> Record:
        if not isinstance(tokenizer, Tokenizer):
            return probes.snapshot(tokenizer)
        vocab = tokenizer.get_vocab()
        model = type(tokenizer.model).__name__
        seen: Record = {"kind": "tokenizer", "model": model, "vocab": vocab}
        if set(_SPECIALS) <= vocab.keys():
            seen["unknown"] = getattr(tokenizer.model, "unk_token", None)
            seen["ids"] = tokenizer.encode(text).ids
            seen["bare"] = tokenizer.encode(text, add_special_tokens=False).ids
        return seen

    text = case["texts"][0]
    arguments = {"texts": case["texts"], "vocab_size": case["vocab_size"]}
    return probes.call(answer, arguments, observe=observe)


@judges("train_tokenizer", _tokenizer_cases, _tokenizer_probe, shape=1, content=2, behaviour=1)
def _tokenizer_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = record["result"]
    if seen["kind"] != "tokenizer":
        raise criteria.wrong_kind(seen, "not-tokenizer")
    vocab = seen["vocab"]
    learned = vocab.keys() - _SPECIALS
    if seen["model"] != "BPE":
        yield Finding("content", "tokenizer-not-bpe", {"got": seen["model"]}).fatal()
    if not learned:
        yield Finding("content", "tokenizer-untrained").fatal()
    if missing := [token for token in _SPECIALS if token not in vocab]:
        yield Finding("content", "special-tokens-missing", {"want": " ".join(missing)}).fatal()
    if not set("".join(case["texts"])) - {" "} <= learned:
        yield Finding("content", "tokenizer-other-texts").fatal()

    if len(vocab) != case["vocab_size"]:
        cause = "vocab-size-to-trainer" if len(vocab) > case["vocab_size"] else None
        cause = "no-subwords" if max(map(len, learned)) == 1 else cause
        told = {"got": len(vocab), "want": case["vocab_size"], "cause": cause}
        yield Finding("shape", "tokenizer-size", told)
    if any(" " in token or (len(token) > 1 and {*token} & {*",!"}) for token in learned):
        yield Finding("content", "no-pre-tokenizer")
    if seen["unknown"] != "[UNK]":
        yield Finding("content", "unknown-token-unset")
    ids, bare = seen["ids"], seen["bare"]
    if ids == bare:
        yield Finding("behaviour", "no-cls-and-sep")
    elif ids[1:-1] != bare:
        yield Finding("behaviour", "other-template")
    elif (ends := [ids[0], ids[-1]]) != (wanted := [vocab["[CLS]"], vocab["[SEP]"]]):
        yield Finding("behaviour", "template-ids", {"got": ends, "want": wanted})
    yield from criteria.untouched(record)


# truncate_ids(ids, max_length)


def _truncate_cases(random: np.random.Generator) -> Iterator[Case]:
    limit = int(random.integers(7, 12))
    for length in (2 * limit, limit + 1, limit, limit - 1, 4):
        words = random.choice(np.arange(200, 900), length - 2, replace=False).tolist()
        start, end = random.choice(np.arange(3, 100), 2, replace=False).tolist()
        yield {"ids": [start, *words, end], "max_length": limit}


@judges("truncate_ids", _truncate_cases, probes.call, shape=1, content=2, behaviour=1)
def _truncate_judge(case: Case, record: Record) -> Iterator[Finding]:
    ids, limit = case["ids"], case["max_length"]
    seen = record["result"]
    if seen["kind"] == "none" and len(ids) <= limit:
        yield Finding("content", "short-review-none")
        return
    if any(item["kind"] == "text" for item in seen.get("items", ())):
        yield Finding("dtype", "token-for-id").fatal()
    values = criteria.values_of(seen, "ids")
    if values.ndim != 1:
        yield criteria.wrong_shape("ids", values.shape, [min(len(ids), limit)]).fatal()
    got = values.tolist()
    if len(set(got) & set(ids[1:-1])) < 2 and got[:2] != ids[:2]:
        raise criteria.untraceable("ids")
    if seen["kind"] != "sequence":
        yield Finding("dtype", "not-list", {"what": "ids", "got": seen["type"]})
    yield from criteria.untouched(record)

    told = {"got": len(got), "want": min(len(ids), limit), "length": len(ids), "limit": limit}
    if len(ids) <= limit:
        if got != ids:
            cause = "short-review-padded" if got[: len(ids)] == ids else None
            cause = "sep-twice" if got == [*ids, ids[-1]] else cause
            yield Finding("behaviour", "short-review-changed", told | {"cause": cause})
        return
    if got == ids and len(ids) > limit + 1:
        yield Finding("content", "unchanged", {"what": "ids"}).fatal()
    if len(got) != limit:
        yield Finding("shape", "truncated-length", told)
    if got[0] != ids[0]:
        yield Finding("content", "cls-lost")
    elif got[:-1] != ids[: len(got) - 1]:
        yield Finding("content", "beginning-not-kept")
    elif got[-1] != ids[-1]:
        yield Finding("content", "sep-lost" if got[-1] in ids else "other-sep", {"got": got[-1]})


# collate_reviews(samples, pad_id), and mended_review_batch(texts, labels, tokenizer, max_length)

_KEYS = ["input_ids", "attention_mask", "labels"]
_Rows = Sequence[Sequence[int]]


def _fields(seen: Record) -> list[Record]:
    if seen["kind"] != "mapping":
        raise criteria.wrong_kind(seen, "not-dict-batch")
    keys = [key.get("text") for key in seen["keys"]]
    if Counter(keys) != Counter(_KEYS):
        raise Unjudgeable(Finding("shape", "batch-keys", {"got": keys, "want": _KEYS}))
    return [seen["items"][keys.index(key)] for key in _KEYS]


def _find_rows(ids: np.ndarray, suspects: list[tuple[str, _Rows]]) -> tuple[str, bool, np.ndarray]:
    """The first suspect that ``ids`` holds, whether it is padded on the left, and where it lies."""
    for name, rows in suspects:
        real = np.arange(ids.shape[1]) < np.array([[len(row)] for row in rows])
        for left in (False, True):
            if np.array_equal(ids[placed := real[:, ::-1] if left else real], np.concatenate(rows)):
                return name, left, placed
    raise criteria.untraceable("input ids")


def _dict_batch(
    seen: Record, rows: _Rows, labels: list[int], pad_id: int, mistakes: dict[str, _Rows]
) -> Iterator[Finding]:
    """The batch holds ``rows``. ``mistakes`` maps a finding to the rows that show it."""
    fields = dict(zip(("input ids", "attention mask", "labels"), _fields(seen), strict=True))
    ids, mask, got_labels = (criteria.values_of(field, what) for what, field in fields.items())
    for what, field in fields.items():
        if field["kind"] == "tensor" and field["dtype"] == "bool":
            yield Finding("dtype", "bool-for-int64", {"what": what})
        else:
            yield from criteria.array(field, what, dtype="torch.int64")

    shape = (len(rows), max(map(len, rows)))
    if ids.ndim == 2 and len(ids) != len(rows) == ids.shape[1]:
        yield Finding("shape", "reviews-in-columns", {"got": list(ids.shape)})
        ids, mask = ids.T, mask.T if mask.shape == ids.shape else mask
    if ids.ndim != 2 or len(ids) != len(rows) or ids.shape[1] < 2:
        yield criteria.wrong_shape("input ids", ids.shape, shape).fatal()
    suspects = [
        ("", rows),
        *mistakes.items(),
        ("reviews-sorted", sorted(rows, key=len)),
        ("reviews-sorted", sorted(rows, key=len, reverse=True)),
        ("batch-too-narrow", [row[: ids.shape[1]] for row in rows]),
    ]
    mistake, left, real = _find_rows(ids, suspects)
    told = {"got": ids.shape[1], "want": shape[1]}
    if mistake:
        yield Finding("content", mistake, told)
    elif ids.shape[1] > shape[1]:
        yield Finding("shape", "batch-too-wide", told)
    if left:
        yield Finding("content", "padding-on-the-left")
    filler = next((id_ for id_ in ids[~real].tolist() if id_ != pad_id), pad_id)
    if filler != pad_id:
        yield Finding("content", "other-pad-id", {"got": filler, "want": pad_id})

    if mask.shape != ids.shape:
        yield criteria.wrong_shape("attention mask", mask.shape, ids.shape)
    elif not np.array_equal(mask, real) and not np.array_equal(mask, ids != filler):
        yield _wrong_mask(mask, ids, real, filler)
    yield from criteria.array(fields["labels"], "labels", shape=(len(rows),))
    if got_labels.ravel().tolist() != labels and mistake != "reviews-sorted":
        yield Finding("content", "other-batch-labels")


def _wrong_mask(mask: np.ndarray, ids: np.ndarray, real: np.ndarray, filler: int) -> Finding:
    suspects = {
        "attention-mask-inverted": [~real, ids == filler],
        "attention-mask-from-zero": [ids != 0, ids == 0],
        "attention-mask-all-ones": [np.ones_like(real)],
    }
    for name, masks in suspects.items():
        if any(np.array_equal(mask, suspect) for suspect in masks):
            return Finding("behaviour", name)
    row = int((mask != real).any(axis=1).argmax())
    told = {"row": row, "got": mask[row].tolist(), "want": real[row].astype(int).tolist()}
    return Finding("behaviour", "other-attention-mask", told)


def _labels(random: np.random.Generator, count: int) -> list[int]:
    """Neither sorted nor all equal."""
    return [1, 0, 1, *random.integers(0, 2, count).tolist()][:count]


def _collate_cases(random: np.random.Generator) -> Iterator[Case]:
    longest = int(random.integers(8, 12))
    for lengths, pad_id in (
        ([5, longest, 3, 6], int(random.integers(3, 9))),
        ([4, 3, 6], 0),
        ([7], 3),
    ):
        rows = [[101, *random.integers(200, 900, length - 2).tolist(), 102] for length in lengths]
        rows[0][2] = 0 if pad_id else 3  # In another tokenizer, this id is an ordinary token.
        samples = zip(rows, _labels(random, len(rows)), strict=True)
        yield {
            "samples": [{"input_ids": row, "labels": label} for row, label in samples],
            "pad_id": pad_id,
        }


@judges("collate_reviews", _collate_cases, probes.call, shape=1, dtype=1, content=1, behaviour=1)
def _collate_judge(case: Case, record: Record) -> Iterator[Finding]:
    rows, labels = ([sample[key] for sample in case["samples"]] for key in ("input_ids", "labels"))
    yield from _dict_batch(record["result"], rows, labels, case["pad_id"], {})
    yield from criteria.untouched(record)


def _review_batch_cases(random: np.random.Generator) -> Iterator[Case]:
    """A tokenizer with a token for each character, and a pad id that is neither 0 nor 3."""
    characters = sorted(set("".join(_SUBJECTS + _OPINIONS)))
    for lengths in ([4, 14, 1, 5], [3, 2, 5]):
        tokens = ["[UNK]", *random.permutation(["[CLS]", "[SEP]", "[MASK]"]).tolist()]
        tokens += random.permutation(["[PAD]", *characters]).tolist()
        texts = ["".join(random.choice(characters, length)) for length in lengths]
        texts[0] = texts[0][0] + _UNSEEN + texts[0][2:]
        labels, limit = _labels(random, len(texts)), int(random.integers(9, 13))
        case = {"texts": texts, "labels": labels, "tokens": tokens, "max_length": limit}
        yield case | {"about": "tokenizer-methods"}


def _review_batch_probe(answer: Any, case: Case) -> Record:
    from tokenizers import Tokenizer, models, processors

    vocab = {token: number for number, token in enumerate(case["tokens"])}
    tokenizer = Tokenizer(models.BPE(vocab, [], unk_token="[UNK]"))
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[(name, vocab[name]) for name in ("[CLS]", "[SEP]")]
    )
    arguments = {"texts": case["texts"], "labels": case["labels"], "tokenizer": tokenizer}
    return probes.call(answer, arguments | {"max_length": case["max_length"]})


@judges(
    "mended_review_batch",
    _review_batch_cases,
    _review_batch_probe,
    shape=1,
    dtype=1,
    content=1,
    behaviour=1,
)
def _review_batch_judge(case: Case, record: Record) -> Iterator[Finding]:
    vocab = {token: number for number, token in enumerate(case["tokens"])}
    start, end, limit = vocab["[CLS]"], vocab["[SEP]"], case["max_length"]
    bare = [[vocab.get(character, 0) for character in text] for text in case["texts"]]
    whole = [[start, *row, end] for row in bare]
    rows = [[start, *row[: limit - 2], end] for row in bare]
    mistakes: dict[str, _Rows] = {
        "reviews-not-truncated": whole,
        "sep-lost": [row[:limit] for row in whole],
        "cls-and-sep-twice": [[start, *row, end] for row in rows],
    }
    yield from _dict_batch(record["result"], rows, case["labels"], vocab["[PAD]"], mistakes)
    yield from criteria.untouched(record)


# masked_mean(vectors, attention_mask)


def _mean_cases(random: np.random.Generator) -> Iterator[Case]:
    for lengths in ([3, 7, 2, 5], [6]):
        mask = np.arange(max(lengths)) < random.permutation(lengths)[:, None]
        vectors = random.normal(1, 2, (*mask.shape, 3)).astype(np.float32)
        yield {"vectors": vectors, "attention_mask": mask.astype(np.int64)}


@judges("masked_mean", _mean_cases, probes.call_with_tensors, shape=1, content=3)
def _mean_judge(case: Case, record: Record) -> Iterator[Finding]:
    vectors, mask = case["vectors"], case["attention_mask"][:, :, None]
    got = criteria.values_of(record["result"], "review means")
    sums, counts = (vectors * mask).sum(axis=1), mask.sum(axis=1)
    if got.size != sums.size:
        causes = {mask.shape[:2]: "mean-over-features", vectors.shape[1:]: "mean-over-reviews"}
        told = {"got": list(got.shape), "want": list(sums.shape), "cause": causes.get(got.shape)}
        yield Finding("shape", "means-shape", told).fatal()
    padding = (vectors * (1 - mask)).sum(axis=1)
    with np.errstate(all="ignore"):
        of_padding = padding / (1 - mask).sum(axis=1)
    suspects = {
        "right": sums / counts,
        "mean-with-padding": vectors.mean(axis=1),
        "divided-by-width": sums / mask.shape[1],
        "sum-not-divided": sums,
        "padding-in-the-sum": vectors.sum(axis=1) / counts,
        "divided-by-all-tokens": sums / counts.sum(),
        "divided-by-batch-size": sums / len(sums),
        "mean-of-padding": np.nan_to_num(of_padding),
        "mask-as-indices": np.take_along_axis(vectors, mask, axis=1).mean(axis=1),
        "divided-twice": sums / counts / mask.shape[1],
    }
    mistake = criteria.identify(np.nan_to_num(got), suspects, 1e-4)
    # One review cannot tell this mistake from dividing by the batch size. The other case does.
    if mistake != "right" and (mistake, len(sums)) != ("sum-not-divided", 1):
        finding = Finding("content", mistake or "other-means")
        yield finding.fatal() if mistake in (None, "mean-with-padding") else finding
    yield from criteria.array(
        record["result"], "review means", shape=sums.shape, dtype="torch.float32"
    )
    yield from criteria.untouched(record)


# class_recalls(predictions, labels, num_classes)


def _recall_cases(random: np.random.Generator) -> Iterator[Case]:
    """In each table, row ``c`` counts what the samples of class ``c`` are predicted as."""
    more = int(random.integers(0, 5))
    tables = {
        None: [[4, 5], [2, 29 + more]],
        "three-classes": [[19 + more, 1, 3], [5, 2, 0], [1, 4, 6]],
        "class-never-predicted": [[17 + more, 2, 0], [3, 4, 0], [4, 1, 0]],
    }
    for about, table in tables.items():
        cells = random.permutation(np.repeat(np.arange(np.size(table)), np.ravel(table)))
        labels, predictions = np.divmod(cells.astype(np.int64), len(table))
        case = {"predictions": predictions, "labels": labels, "num_classes": len(table)}
        yield case | {"about": about}


@judges("class_recalls", _recall_cases, probes.call_with_tensors, dtype=1, content=3)
def _recall_judge(case: Case, record: Record) -> Iterator[Finding]:
    count = case["num_classes"]
    table = np.zeros((count, count))
    np.add.at(table, (case["labels"], case["predictions"]), 1)
    right, actual, predicted = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
    got = criteria.values_of(record["result"], "recalls")
    recalls = right / actual
    if got.size != count:
        causes = {
            "accuracy-for-recalls": right.sum() / table.sum(),
            "mean-of-recalls": recalls.mean(),
            "only-one-entry": recalls[:1],
            "two-classes-only" if predicted.all() else "last-class-missing": recalls[:2],
        }
        cause = criteria.identify(got, causes)
        told = {"got": list(got.shape), "want": [count], "cause": cause}
        yield Finding("shape", "recalls-shape", told).fatal()
    suspects = {
        "precision-for-recall": right / np.maximum(predicted, 1),
        "recall-over-all-samples": right / table.sum(),
        "recall-not-divided": right,
        "recall-in-percent": 100 * recalls,
        "recall-counts-predictions": predicted / actual,
        "recall-counts-other-classes": 1 - (actual + predicted - 2 * right) / table.sum(),
        "recall-of-class-one": table[:, 1] / actual,
        "recalls-rounded": np.zeros(count),
        "recalls-are-accuracy": np.full(count, right.sum() / table.sum()),
    }
    if not criteria.close(got, recalls, 1e-4):
        mistake = criteria.identify(np.nan_to_num(got), suspects, 1e-4) or "other-recalls"
        told = {"got": got.ravel().astype(float).round(3).tolist()}
        finding = Finding("content", mistake, told | {"want": recalls.round(3).tolist()})
        yield finding.fatal() if mistake in ("other-recalls", "recalls-rounded") else finding
    yield from criteria.array(record["result"], "recalls", shape=(count,), dtype="torch.float32")
    yield from criteria.untouched(record)
