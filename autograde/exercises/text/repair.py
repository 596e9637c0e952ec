"""``mended_valid_batch(train, valid)``"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.text.padding import judge_padded
from autograde.exercises.text.sentences import (
    END,
    ENGLISH,
    PAD,
    SPECIALS,
    START,
    UNKNOWN,
    as_vocabulary,
    draw_sentences,
)


def cases(random: np.random.Generator) -> Iterator[Case]:
    words = random.permutation(ENGLISH).tolist()
    known, new = words[3:], words[:3]
    valid = [[new[0], *known[:2]], [*known[2:8], new[1]], [known[8]], [known[9], new[2], known[0]]]
    yield {"train": draw_sentences(random, known, 8), "valid": valid}


def judge(case: Case, record: Record) -> Iterator[Finding]:
    seen_vocab, seen_batch = criteria.parts(record["result"], 2, "vocab and batch")
    vocab = as_vocabulary(seen_vocab)
    train, valid = (set(chain.from_iterable(case[split])) for split in ("train", "valid"))
    ids = [number for token, number in vocab.items() if token not in valid - train or number]
    is_numbered = all(isinstance(one, int) for one in ids) and sorted(ids) == [*range(len(ids))]
    if not (is_numbered and train <= vocab.keys() <= train | valid | {*SPECIALS}):
        yield Finding("content", "not-training-vocab").fatal()
    if (specials := [vocab.get(token) for token in SPECIALS]) != [0, 1, 2, 3]:
        yield Finding("range", "specials-misnumbered", {"got": specials}).fatal()

    sequences = [
        [START, *(vocab.get(token, UNKNOWN) for token in sentence), END]
        for sentence in case["valid"]
    ]
    yield from judge_padded(seen_batch, sequences, PAD)
    if leaked := (valid - train) & vocab.keys():
        yield Finding("behaviour", "vocab-before-split", {"token": min(leaked)})
    yield from criteria.untouched(record)


# The broken version has one fault under each of these, so it earns nothing as it stands.
MENDED_VALID_BATCH = Exercise(
    "mended_valid_batch",
    cases,
    probes.call,
    judge,
    {"shape": 1, "dtype": 1, "content": 1, "behaviour": 1},
)
