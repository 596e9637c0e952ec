"""The checks of chapter 5: sentence pairs, vocabularies, padding and buckets."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import chain
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges
from autograde.exercises.indices import are_not_tuples, batches_of, record_batches

# Made-up sentences, and reading an answer's strings back from its record


_SPECIALS = ["<unk>", "<pad>", "<SOS>", "<EOS>"]
_UNKNOWN, _PAD, _START, _END = range(4)

# Capitals, punctuation and Chinese, so that code-point order is no dictionary's order.
_ENGLISH = "I You Zoe a boat cat eats green is kite may not old red sees tea the we . ? 's".split()
_CHINESE = "我 你 猫 茶 船 风筝 看见 喜欢 不 是 很 绿色 。 ？".split()


def _draw_sentences(random: np.random.Generator, words: list[str], count: int) -> list[list[str]]:
    """Token lists in which the words come 1, 2, 3… up to 5 times, so that many counts tie."""
    tokens = np.repeat(random.permutation(words), np.arange(len(words)) % 5 + 1)
    cuts = np.sort(random.choice(np.arange(1, len(tokens)), count - 1, replace=False))
    return [sentence.tolist() for sentence in np.split(random.permutation(tokens), cuts)]


def _plain(seen: Record) -> Any:
    """A snapshot as Python values, with tuples for sequences; None for anything else."""
    if seen["kind"] == "sequence":
        return tuple(map(_plain, seen["items"]))
    if "values" in seen:
        values = seen["values"]
        return values.item() if values.ndim == 0 else tuple(values.ravel().tolist())
    return seen.get("text")


def _listed(seen: Record, what: str) -> tuple[Any, ...]:
    """The members of a list. Anything else ends the judging."""
    return tuple(map(_plain, criteria.members(seen, what)))


def _as_vocabulary(seen: Record) -> dict[Any, Any]:
    """The entries of a dict. Anything else ends the judging."""
    if seen["kind"] != "mapping":
        raise criteria.wrong_kind(seen, "not-dict")
    return dict(zip(map(_plain, seen["keys"]), map(_plain, seen["items"]), strict=True))


def _numbered(tokens: list[str]) -> dict[str, int]:
    return {token: number for number, token in enumerate(_SPECIALS + tokens)}


# parse_pairs(text)


def _draw_pair(random: np.random.Generator, number: int) -> list[str]:
    """The number makes each side unlike any other."""
    english, chinese = (random.choice(words[:-3], 3).tolist() for words in (_ENGLISH, _CHINESE))
    return [f"{' '.join(english)}, {number}.", f"{''.join(chinese)}{number}。"]


def _parse_cases(random: np.random.Generator) -> Iterator[Case]:
    for has_extras in (False, True):
        pairs = [_draw_pair(random, number) for number in range(int(random.integers(8, 11)))]
        pairs[2][0] = f'"Look," we say. {pairs[2][0]}'
        pairs[5][0] = pairs[4][0]
        pairs[6] = pairs[1].copy()
        lines = ["\t".join([*pair, f"made up, line {n}"]) for n, pair in enumerate(pairs, 1)]
        if has_extras:
            lines[3] = "\t".join(pairs[3])
            lines = [*lines[:2], "", *lines[2:], ""]
        about = "text-has-empty-lines" if has_extras else "text-has-credits"
        yield {"text": "\n".join(lines), "pairs": pairs, "about": about}


def _parse_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"text": case["text"]})


@judges("parse_pairs", _parse_cases, _parse_probe, shape=1, content=2)
def _parse_judge(case: Case, record: Record) -> Iterator[Finding]:
    rows, want = _listed(record["result"], "sentence pairs"), list(map(tuple, case["pairs"]))
    got = [row for row in rows if isinstance(row, tuple) and any(row)]
    if not set(got) & set(want) and not {cell for row in got for cell in row} & {want[0][0]}:
        told: dict[str, Any] = {"got": repr(rows[0])[:120] if rows else "[]", "want": want[0]}
        told["cause"] = "pairs-flat" if rows[:2] == want[0] else None
        yield Finding("content", "not-sentence-pairs", told).fatal()
    if len(got) < len(rows):
        yield Finding("shape", "blank-line-kept")
    if any(len(row) != 2 for row in got):
        yield Finding("shape", "not-two-sentences", {"got": next(r for r in got if len(r) != 2)})
    got = [row[:2] for row in got]
    if len(got) != len(want):
        told = {"got": len(got), "want": len(want)}
        if got == [*dict(want).items()]:
            yield Finding("content", "translation-lost", told)
        else:
            yield Finding("content", "pair-count", told | {"cause": _lost_lines(got, want)})
    elif (first := next((i for i, row in enumerate(got) if row != want[i]), None)) is not None:
        row, right = got[first], want[first]
        mistakes = {
            "credit-in-target": "made up" in str(row[-1]),
            "quotes-eaten": row == (right[0].replace('"', ""), right[1]),
        }
        mistake = next((name for name, shows in mistakes.items() if shows), "pair-changed")
        yield Finding("content", mistake, {"got": row, "want": right})


def _lost_lines(got: list[Any], want: list[Any]) -> str | None:
    """What the missing pairs have in common. ``_parse_cases`` has what each line is."""
    if len(got) == 1:
        return "only-one-entry"
    if got == want[:2]:
        return "stopped-at-empty-line"
    causes = {0: "first-line-lost", 1: "repeat-lost", 3: "short-line-lost", -1: "last-line-lost"}
    lost = Counter(want) - Counter(got)
    return next((cause for row, cause in causes.items() if lost == Counter([want[row]])), None)


# build_vocab(sentences, min_freq)


def _vocab_cases(random: np.random.Generator) -> Iterator[Case]:
    for words, min_freq in ((_ENGLISH, 2), (_ENGLISH + _CHINESE, 1), (_CHINESE + _ENGLISH, 3)):
        yield {"sentences": _draw_sentences(random, words, 6), "min_freq": min_freq}


def _vocab_probe(answer: Any, case: Case) -> Record:
    again = deepcopy(case)
    return probes.call(answer, case) | {"again": probes.call(answer, again)["result"]}


@judges("build_vocab", _vocab_cases, _vocab_probe, range=1, content=1, behaviour=1)
def _vocab_judge(case: Case, record: Record) -> Iterator[Finding]:
    vocab = _as_vocabulary(record["result"])
    counts = Counter(chain.from_iterable(case["sentences"]))
    if vocab and all(isinstance(token, str) for token in vocab.values()):
        yield Finding("content", "vocab-backwards").fatal()
    if not counts.keys() & vocab.keys() or len(vocab.keys() - counts.keys()) > len(vocab) * 0.7:
        if strangers := [key for key in vocab if key not in (*counts, *_SPECIALS)]:
            are_letters = all(isinstance(key, str) and len(key) == 1 for key in strangers)
            cause = "keys-are-characters" if are_letters else None
            stranger = {"got": repr(strangers[0])[:120], "cause": cause}
            yield Finding("content", "key-not-token", stranger).fatal()
        raise criteria.untraceable("tokens")
    if not all(isinstance(number, int) for number in vocab.values()):
        yield Finding("dtype", "ids-not-whole").fatal()
    if all(vocab[token] == counts[token] for token in counts.keys() & vocab.keys()):
        yield Finding("content", "counts-for-ids").fatal()
    if vocab != _as_vocabulary(record["again"]):
        yield Finding("behaviour", "vocab-differs-again", spoils=("range",))
        return

    tokens = [token for token in sorted(vocab, key=vocab.__getitem__) if token not in _SPECIALS]
    specials = [vocab.get(token) for token in _SPECIALS]
    if specials != [0, 1, 2, 3]:
        yield Finding("range", "specials-misnumbered", {"got": specials})
        # A misspelt special token is that one mistake, and not also a word that was let in.
        misspelt = [token for token in tokens if token not in counts][: specials.count(None)]
        tokens = [token for token in tokens if token not in misspelt]
    elif sorted(vocab.values()) != list(range(len(vocab))):
        told = {"count": len(vocab), "last": len(vocab) - 1, "distinct": len(set(vocab.values()))}
        yield Finding("range", "ids-not-consecutive", told | {"most": max(vocab.values())})

    wanted = {token for token, count in counts.items() if count >= case["min_freq"]}
    if odd := wanted.symmetric_difference(tokens):
        token = min(odd, key=str)
        told = {"token": token, "count": counts[token], "min_freq": case["min_freq"]}
        exclusive = set(tokens) == {one for one in wanted if counts[one] > case["min_freq"]}
        mistake = "token-left-out" if token in wanted else "token-let-in"
        yield Finding("content", "min-freq-exclusive" if exclusive else mistake, told)
    yield from _ordered([token for token in tokens if token in counts], counts)
    yield from criteria.untouched(record)


def _ordered(tokens: list[str], counts: Counter[str]) -> Iterator[Finding]:
    want = sorted(tokens, key=lambda token: (-counts[token], token))
    is_by_count = [counts[one] for one in tokens] == [counts[one] for one in want]
    for got, right in zip(tokens, want, strict=True):
        if got != right and (is_by_count or counts[got] != counts[right]):
            told = {"first": got, "second": right, "few": counts[got], "many": counts[right]}
            yield Finding("behaviour", "ties-out-of-order" if is_by_count else "not-by-count", told)
            return


# encode_sentence(tokens, vocab)


def _encode_cases(random: np.random.Generator) -> Iterator[Case]:
    for words in (_ENGLISH, _CHINESE):
        shuffled = random.permutation(words).tolist()
        known, unknown = ["Kit", *shuffled[2:]], shuffled[:2]
        tokens = random.permutation([*known[:5], known[0], *unknown]).tolist()
        yield {"tokens": tokens, "vocab": _numbered(known), "about": "sentence-has-unknowns"}


def _encode_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"tokens": case["tokens"], "vocab": case["vocab"]})


@judges("encode_sentence", _encode_cases, _encode_probe, shape=1, dtype=1, content=2)
def _encode_judge(case: Case, record: Record) -> Iterator[Finding]:
    ids = [case["vocab"].get(token, _UNKNOWN) for token in case["tokens"]]
    want = [_START, *ids, _END]
    got = criteria.values_of(record["result"], "ids")
    lowered = [case["vocab"].get(token.lower(), _UNKNOWN) for token in case["tokens"]]
    suspects = {
        "right": want,
        "ends-not-marked": ids,
        "end-not-marked": want[:-1],
        "start-not-marked": want[1:],
        "tokens-lowered": [_START, *lowered, _END],
        "unknown-dropped": [number for number in want if number != _UNKNOWN],
        "unknown-as-padding": [number or _PAD for number in want],
    }
    mistake = criteria.identify(got, suspects)
    if not mistake and not np.isin([number for number in ids if number], got).all():
        raise criteria.untraceable("ids")
    yield from criteria.array(record["result"], "ids", shape=[got.size], dtype="torch.int64")
    if mistake != "right":
        told = {"got": got.ravel()[:20].tolist(), "want": want}
        yield Finding("content", mistake or "other-ids", told)
    yield from criteria.untouched(record)


# pad_batch(sequences, pad_id)


def _pad_cases(random: np.random.Generator) -> Iterator[Case]:
    longest = int(random.integers(7, 12))
    # Neither sorted nor square, so that sorting and transposing both show.
    for lengths, pad_id in (([3, longest, 1, 5], 1), ([2, 4, longest - 1], 7), ([longest], 0)):
        ids = 10 + random.choice(900, sum(lengths), replace=False)
        ids[1] = 0 if pad_id else 1  # A low id that is not padding, as <unk> is not.
        sequences = [part.tolist() for part in np.split(ids, np.cumsum(lengths)[:-1])]
        yield {"sequences": sequences, "pad_id": pad_id}


def _padded(sequences: list[list[int]], pad_id: int, *, in_front: bool = False) -> np.ndarray:
    """The sequences as columns, ``[T, B]``."""
    longest = max(map(len, sequences))
    rows = []
    for sequence in sequences:
        padding = [pad_id] * (longest - len(sequence))
        rows.append(padding + sequence if in_front else sequence + padding)
    return np.array(rows).T


def _judge_padded(seen: Record, sequences: list[list[int]], pad_id: int) -> Iterator[Finding]:
    """The snapshot is int64 ``[T, B]`` of these sequences, padded at the end."""
    got, want = criteria.values_of(seen, "padded ids"), _padded(sequences, pad_id)
    suspects = {
        "right": want,
        "padded-with-zero": _padded(sequences, 0),
        "padded-with-one": _padded(sequences, 1),
        "padded-in-front": _padded(sequences, pad_id, in_front=True),
        "sequences-sorted": _padded(sorted(sequences, key=len, reverse=True), pad_id),
        "padding-reshaped": want.T,
        "unknown-id-changed": np.where(want == _UNKNOWN, pad_id, want),
    }
    is_batch_first = got.shape == want.shape[::-1] != want.shape
    mistake = criteria.identify(got.T if is_batch_first else got, suspects)
    if not mistake and np.isin(np.setdiff1d(want, [0, 1, pad_id]), got).mean() < 0.3:
        raise criteria.untraceable("padded ids")
    for finding in criteria.array(seen, "padded ids", shape=want.shape, dtype="torch.int64"):
        if is_batch_first and finding.id == "shape":
            finding = Finding("shape", "batch-first", finding.parameters | {"cause": None})
        yield finding
    if mistake != "right":
        yield Finding("content", mistake or "other-padding", {"pad_id": pad_id})


@judges("pad_batch", _pad_cases, probes.call, shape=1, dtype=1, content=2)
def _pad_judge(case: Case, record: Record) -> Iterator[Finding]:
    sequences = case["sequences"]
    seen_ids, seen_lengths = criteria.parts(record["result"], 2, "ids and lengths")
    want = np.array([len(sequence) for sequence in sequences])
    if criteria.close(criteria.values_of(seen_ids, "padded ids"), want):
        yield Finding("content", "pair-swapped", {"what": "ids and lengths"}).fatal()
    findings = [*_judge_padded(seen_ids, sequences, case["pad_id"])]
    yield from findings
    yield from criteria.array(seen_lengths, "lengths", shape=want.shape, dtype="torch.int64")
    got = criteria.values_of(seen_lengths, "lengths")
    if not criteria.close(got, want) and "sequences-sorted" not in [one.id for one in findings]:
        mistake = "lengths-after-padding" if (got == want.max()).all() else "other-lengths"
        yield Finding("content", mistake, {"got": got.ravel()[:9].tolist(), "want": want.tolist()})
    yield from criteria.untouched(record)


# mended_valid_batch(train, valid)


def _valid_batch_cases(random: np.random.Generator) -> Iterator[Case]:
    words = random.permutation(_ENGLISH).tolist()
    known, new = words[3:], words[:3]
    valid = [[new[0], *known[:2]], [*known[2:8], new[1]], [known[8]], [known[9], new[2], known[0]]]
    yield {"train": _draw_sentences(random, known, 8), "valid": valid}


@judges(
    "mended_valid_batch", _valid_batch_cases, probes.call, shape=1, dtype=1, content=1, behaviour=1
)
def _valid_batch_judge(case: Case, record: Record) -> Iterator[Finding]:
    seen_vocab, seen_batch = criteria.parts(record["result"], 2, "vocab and batch")
    vocab = _as_vocabulary(seen_vocab)
    train, valid = (set(chain.from_iterable(case[split])) for split in ("train", "valid"))
    ids = [number for token, number in vocab.items() if token not in valid - train or number]
    is_numbered = all(isinstance(one, int) for one in ids) and sorted(ids) == [*range(len(ids))]
    if not (is_numbered and train <= vocab.keys() <= train | valid | {*_SPECIALS}):
        yield Finding("content", "not-training-vocab").fatal()
    if (specials := [vocab.get(token) for token in _SPECIALS]) != [0, 1, 2, 3]:
        yield Finding("range", "specials-misnumbered", {"got": specials}).fatal()

    sequences = [
        [_START, *(vocab.get(token, _UNKNOWN) for token in sentence), _END]
        for sentence in case["valid"]
    ]
    yield from _judge_padded(seen_batch, sequences, _PAD)
    if leaked := (valid - train) & vocab.keys():
        yield Finding("behaviour", "vocab-before-split", {"token": min(leaked)})
    yield from criteria.untouched(record)


# split_pairs(pairs, valid_fraction, seed)


def _split_cases(random: np.random.Generator) -> Iterator[Case]:
    for fraction, seed in ((0.2, 0), (0.35, int(random.integers(1, 10_000)))):
        pairs = [_draw_pair(random, number) for number in range(int(random.integers(80, 90)))]
        # Twenty sources have three translations each, lying far apart in the list. Two seeds
        # choose the same 8 of 40 sources once in 10⁷ runs or less.
        for number in range(20, 60):
            pairs[number][0] = pairs[number % 20][0]
        pairs.append(pairs[0].copy())
        yield {"pairs": pairs, "fraction": fraction, "seeds": [seed, seed, seed + 1]}


class _Rehashed(str):
    """A string as Python would hash it after a restart."""

    def __hash__(self) -> int:
        return hash((super().__hash__(), "restarted"))


def _split_probe(answer: Any, case: Case) -> Record:
    def call(seed: int, kind: type[str] = str) -> Record:
        pairs = [(kind(source), target) for source, target in case["pairs"]]
        return probes.call(answer, {"pairs": pairs, "share": case["fraction"], "seed": seed})

    record: Record = {"calls": [call(seed) for seed in case["seeds"]], "restarted": None}
    with suppress(Exception):  # An answer is owed plain strings, so an error here is no mistake.
        record["restarted"] = call(case["seeds"][0], _Rehashed)
    return record


@judges("split_pairs", _split_cases, _split_probe, content=3, behaviour=1)
def _split_judge(case: Case, record: Record) -> Iterator[Finding]:
    for call in record["calls"]:
        yield from _shared_out(case, call)
    first, again, other = map(_held_out, record["calls"])
    if first != again:
        yield Finding("behaviour", "seed-not-used")
    elif first == other:
        yield Finding("behaviour", "sources-not-shuffled")
    elif _is_sound(case, record["restarted"]) and first != _held_out(record["restarted"]):
        yield Finding("behaviour", "split-follows-set-order")


def _shared_out(case: Case, call: Record) -> Iterator[Finding]:
    given = Counter(map(tuple, case["pairs"]))
    count = len({source for source, _ in given})
    train, valid = _splits(call)
    if strangers := [entry for entry in train + valid if entry not in given]:
        raise Unjudgeable(Finding("content", "not-given-pairs", {"got": repr(strangers[0])[:120]}))
    if not (train and valid):
        raise Unjudgeable(
            Finding("content", "pairs-empty", {"name": "valid" if train else "train"})
        )
    sources = {source for source, _ in valid}
    if Counter(train + valid) != given:
        told = {"got": len(train + valid), "want": given.total()}
        yield Finding("content", "pairs-not-shared-out", told)
    if shared := sources & {source for source, _ in train}:
        yield Finding("content", "source-in-both", {"count": len(shared), "one": min(shared)})
    elif abs(len(sources) - case["fraction"] * count) > 1:
        told = {"got": len(sources), "count": count, "want": case["fraction"] * count}
        counts = {
            "fraction-of-pairs": case["fraction"] * given.total(),
            "sets-exchanged": (1 - case["fraction"]) * count,
        }
        causes = [cause for cause, near in counts.items() if abs(len(sources) - near) <= 1]
        yield Finding("shape", "valid-sources", told | {"cause": causes[0] if causes else None})
    yield from criteria.untouched(call)


def _is_sound(case: Case, call: Record | None) -> bool:
    """A right answer that copies its strings, as NumPy does, cannot find rehashed ones again."""
    with suppress(Unjudgeable):
        return call is not None and not any(_shared_out(case, call))
    return False


def _splits(call: Record) -> list[tuple[Any, ...]]:
    seen = criteria.parts(call["result"], 2, "train and valid pairs")
    return [_listed(part, "sentence pairs") for part in seen]


def _held_out(call: Record) -> set[str]:
    return {source for source, _ in _splits(call)[1]}


# bucket_batches(lengths, batch_size)


# Random batches are some 45% padding here; a full sort 2%, and two sorted pools 5%.
_MOST_PADDING = 0.15


def _bucket_cases(random: np.random.Generator) -> Iterator[Case]:
    size = int(random.integers(7, 10))
    count = 50 * size + int(random.integers(1, size - 2))
    yield {"lengths": random.integers(3, 41, count).tolist(), "batch_size": size}


def _bucket_probe(answer: Any, case: Case) -> Record:
    # Not probes.call, whose snapshots of each number would be nearly all the check's work.
    def epoch() -> Record:
        lengths = case["lengths"].copy()
        batches = record_batches(answer(lengths, case["batch_size"]))
        return {"result": batches, "changed": [] if lengths == case["lengths"] else ["lengths"]}

    return {"epochs": [epoch() for _ in range(3)]}


@judges("bucket_batches", _bucket_cases, _bucket_probe, content=1, behaviour=1)
def _bucket_judge(case: Case, record: Record) -> Iterator[Finding]:
    lengths, size = np.array(case["lengths"]), case["batch_size"]
    longest = []
    told: dict[str, Any]
    for call in record["epochs"]:
        seen = batches_of(call["result"])
        if any(map(_holds_pairs, seen)):
            yield Finding("shape", "buckets-of-pairs").fatal()
        batches = [criteria.values_of(batch, "indices").ravel() for batch in seen]
        rows = np.concatenate([np.zeros(0, int), *batches])
        are_indices = rows.dtype.kind in "iu" and np.isin(rows, np.arange(len(lengths))).all()
        if not (are_indices and len(np.unique(rows)) > len(lengths) / 2 and all(map(len, batches))):
            finding = Finding("content", "buckets-not-indices", {"last": len(lengths) - 1})
            yield finding.because(_instead_of_indices(batches, case["lengths"])).fatal()

        sizes = [len(batch) for batch in batches]
        if max(sizes) > size or sum(one != size for one in sizes) > 1:
            odd = max(sizes, key=lambda one: (one != size, sizes.count(one)))
            finding = Finding("shape", "bucket-size", {"got": odd, "want": size})
            yield finding.fatal() if max(sizes) == 1 else finding
        longest.append([lengths[batch].max() for batch in batches])
        padding = 1 - lengths[rows].sum() / np.dot(longest[-1], sizes)
        if padding > _MOST_PADDING:
            yield Finding("content", "not-bucketed", {"share": padding}).fatal()
        if len(np.unique(rows)) != len(lengths) or len(rows) != len(lengths):
            told = {"got": len(rows), "distinct": len(np.unique(rows)), "want": len(lengths)}
            is_short_lost = len(np.unique(rows)) == len(rows) == len(lengths) // size * size
            told["cause"] = "short-batch-lost" if is_short_lost else None
            yield Finding("content", "buckets-not-once", told)
        yield from are_not_tuples(seen)
        yield from criteria.untouched(call)

    # Fifty batches with over twenty different lengths: chance repeats an order once in 10³⁰ runs.
    if any(map(_runs_by_length, longest)):
        yield Finding("behaviour", "buckets-in-length-order")
    elif longest[0] == longest[1] or longest[1] == longest[2]:
        yield Finding("behaviour", "buckets-repeat")


def _holds_pairs(batch: Record) -> bool:
    return any(len(member.get("items", ())) == 2 for member in batch.get("items", ()))


def _instead_of_indices(batches: list[np.ndarray], lengths: list[int]) -> str | None:
    held = {number for batch in batches for number in batch.tolist()}
    mistakes = {
        "lengths-for-indices": held == set(lengths),
        "first-index-of-length": held == set(map(lengths.index, lengths)),
        "bucket-empty": not all(map(len, batches)),
    }
    return next((name for name, shows in mistakes.items() if shows), None)


def _runs_by_length(longest: list[int]) -> bool:
    """Sorted either way, though perhaps begun in the middle."""
    steps = np.diff(longest, append=longest[0])
    return bool(min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) <= 1)
