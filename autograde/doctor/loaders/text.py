"""Checks of token ids, and of the masks and labels that belong to them."""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np

from autograde.doctor.loaders.batches import Field, Pass
from autograde.doctor.loaders.splits import Remark, Split

IGNORED = -100  # The label that cross_entropy skips.
_SMALLEST_VOCABULARY = 20
_FEWEST_SAMPLES = 8


def _sequences(seen: Pass) -> list[Field]:
    """The fields with a row of whole numbers for each sample."""
    return [
        field
        for field in seen.fields.values()
        if not field.is_float and len(field.shape) == 2 and len(field.rows) == len(seen.sizes)
    ]


def _tokens(seen: Pass) -> list[Field]:
    return [field for field in _sequences(seen) if field.high >= _SMALLEST_VOCABULARY]


def _flat(field: Field) -> np.ndarray:
    return np.concatenate([rows.ravel() for rows in field.rows])


def _commonest(values: np.ndarray) -> tuple[int, int]:
    """The commonest value, and how often it comes."""
    distinct, counts = np.unique(values, return_counts=True)
    return (int(distinct[counts.argmax()]), int(counts.max())) if len(values) else (0, 0)


def masked_language_fields(seen: Pass) -> tuple[str, ...]:
    """The ids and labels of a masked language model: where a label counts, one id stands in."""
    for ids, labels in permutations(_sequences(seen), 2):
        if ids.shapes == labels.shapes and labels.low == IGNORED and ids.high > 1:
            answers = _flat(labels)
            hidden, answers = _flat(ids)[answers != IGNORED], answers[answers != IGNORED]
            if 2 * _commonest(hidden[hidden != answers])[1] > len(answers) > 0:
                return ids.name, labels.name
    return ()


def _masked(seen: Pass) -> Iterator[tuple[Field, Field]]:
    """Each ``input_ids`` with its ``attention_mask``."""
    fields = {field.name: field for field in _sequences(seen)}
    for name, mask in fields.items():
        ids = fields.get(name.replace("attention_mask", "input_ids"), mask)
        if ids is not mask and ids.shapes == mask.shapes:
            yield ids, mask


def check_padding_masked(split: Split) -> Iterator[Remark]:
    """The attention mask is 0 over the padding, which shows as a run of one id at either end."""
    for ids, mask in _masked(split.seen):
        name, tokens, is_read = mask.name, _flat(ids), _flat(mask) != 0
        read = np.unique(tokens[is_read])
        if len(read) == 1 and len(np.unique(tokens[~is_read])) >= _SMALLEST_VOCABULARY:
            yield split.problem("error", "attention-mask-inverted", field=name, token=int(read[0]))
            continue
        for end in (slice(-3, None), slice(3)):
            runs = [
                int(row[0])
                for rows, attended in zip(ids.rows, mask.rows, strict=True)
                for row in rows[attended[:, end].all(axis=1), end]
                if len(row) == 3 and row.min() == row.max()
            ]
            padding, count = _commonest(np.array(runs))
            if count >= max(_FEWEST_SAMPLES, 0.2 * split.seen.count):
                yield split.problem("warning", "padding-attended", field=name, token=padding)
                break


def check_end_token_kept(split: Split) -> Iterator[Remark]:
    """If all the shorter texts of a classifier end with one id, the longest ones do too."""
    if any(field.name.endswith("labels") for field in _sequences(split.seen)):
        return  # A language model should not learn that a text ends where it was cut.
    for ids, mask in _masked(split.seen):
        texts = [
            row[attended != 0]
            for rows, masks in zip(ids.rows, mask.rows, strict=True)
            for row, attended in zip(rows, masks, strict=True)
            if attended.any()
        ]
        longest = max(map(len, texts), default=0)
        ends = [int(text[-1]) for text in texts if len(text) < longest]
        if len(ends) < _FEWEST_SAMPLES or len(set(ends)) > 1:
            continue
        count = sum(text[-1] != ends[0] for text in texts)
        # An id that also comes inside the texts may be a full stop.
        if count > 1 and not any(ends[0] in text[:-1] for text in texts):
            yield split.problem(
                "note", "end-token-cut", field=ids.name, token=ends[0], count=int(count)
            )


def check_one_start_token(split: Split) -> Iterator[Remark]:
    """The sequences do not all begin with the same id twice."""
    for field in _tokens(split.seen):
        if split.seen.count >= _FEWEST_SAMPLES and all(rows.shape[1] >= 3 for rows in field.rows):
            starts = np.concatenate([rows[:, :3] for rows in field.rows])
            token = int(starts[0, 0])
            # A longer run is padding on the left, and one of 0 may be two unused columns.
            if token > 0 and (starts[:, :2] == token).all() and (starts[:, 2] != token).all():
                yield split.problem("warning", "start-token-twice", field=field.name, token=token)


def check_targets_shifted(split: Split) -> Iterator[Remark]:
    """The target tokens are not the input tokens. Models that take ``labels`` shift them inside."""
    for inputs, targets in combinations(_tokens(split.seen) if split.is_training else (), 2):
        is_shifted_later = any(field.name.endswith("labels") for field in (inputs, targets))
        if inputs.fingerprints == targets.fingerprints and not is_shifted_later:
            yield split.problem(
                "note", "targets-not-shifted", field=targets.name, inputs=inputs.name
            )


def check_some_labels_count(split: Split) -> Iterator[Remark]:
    """Each sequence has a label that is not ignored."""
    if masked_language_fields(split.seen):
        return  # A short sentence may have no token hidden.
    for field in _sequences(split.seen):
        if field.low == IGNORED:
            batches = [(rows == IGNORED).all(axis=1) for rows in field.rows]
            if count := int(np.concatenate(batches).sum()):
                is_grave = count > 0.05 * split.seen.count or any(each.all() for each in batches)
                details = {"field": field.name, "count": count, "samples": split.seen.count}
                yield split.problem(
                    "warning" if is_grave else "note", "all-labels-ignored", **details
                )
