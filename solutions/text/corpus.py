"""What the two text loaders share: choosing a language, and splitting texts."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from solutions.errors import check_count, check_switch, warn
from solutions.splits import Integers, SplitPlan, join_groups
from solutions.text.hugging_face import PretrainedLanguage
from solutions.text.tokenizers import (
    check_tokenizer,
    choose_tokenizer,
    is_hugging_face,
    tidy_spaces,
)
from solutions.text.vocab import Language

Sample = tuple[str, Any]  # A text, with its translation or its label.

# More sources than this with one target are not paraphrases: the target is a stock reply, such as
# "Yes.", which is like a class. In Tatoeba's English–Chinese file, no target has more than 8.
_MOST_PARAPHRASES = 20


# Languages.


def check_language_options(
    min_freq: int, max_size: int | None, lower: bool, max_length: int | None, **tokenizers: Any
) -> None:
    """Refuse bad values, and options that would have no effect on these tokenizers."""
    for argument, choice in tokenizers.items():
        check_tokenizer(argument, choice)
    check_count("min_freq", min_freq)
    check_switch("lower", lower)
    if max_size is not None:
        check_count("max_size", max_size)
    if max_length is not None:
        check_count("max_length", max_length, least=3)  # <SOS>, a token and <EOS>.
    if all(map(is_hugging_face, tokenizers.values())) and (min_freq > 1 or max_size or lower):
        raise ValueError(
            "A Hugging Face tokenizer brings its own vocabulary: leave out min_freq=, max_size= "
            "and lower=."
        )


def make_language(
    argument: str, choice: Any, sentences: Sequence[str], lower: bool, max_length: int | None
) -> Language:
    """The ``Language`` for ``sentences``, with the tokenizer that ``argument`` chose."""
    is_target = argument == "target_tokenizer"
    if is_hugging_face(choice):
        return PretrainedLanguage.of(choice, max_length, is_target)
    tokenizer = choose_tokenizer(choice, sentences, argument, "chinese" if is_target else "english")
    return Language(tokenizer, bool(lower), max_length=max_length, nfc=True)


def language_from_state(state: dict[str, Any]) -> Language:
    """Rebuild either kind of ``Language`` from what its ``state`` returned."""
    return (PretrainedLanguage if "hugging_face" in state else Language).from_state(state)


# Splitting.


def split_texts(
    samples: list[Sample],
    own: dict[str, list[Sample]],
    plan: SplitPlan,
    labels: ArrayLike | None = None,
    owners: Sequence[str] = (),
) -> list[list[Sample]]:
    """Split samples so that the model is never tested on a text that it has seen.

    Args:
        samples: The samples to split. The copies of a text stay together.
        own: The samples of each split that the user gave.
        plan: The fractions, the seed and the folds.
        labels: The class of each of ``samples``, for a stratified split. Without them the samples
            are pairs, and those that share a target stay together too: a model that has learned
            "I am home." has the answer to "I'm home.".
        owners: Whose each sample is, those of ``own`` too. One owner's samples stay together.

    Returns:
        The training, validation and test samples. A split in ``own`` loses those that repeat an
        earlier one, with a warning.

    >>> pairs = [("I'm home.", "我在家。"), ("Go.", "走。"), ("I am home.", "我在家。")]
    >>> split_texts(pairs, {}, SplitPlan(valid=0.5, test=0, seed=0))
    [[('Go.', '走。')], [("I'm home.", '我在家。'), ('I am home.', '我在家。')], []]
    """
    count, everything = len(samples), list(chain(samples, *own.values()))
    sources = _number_texts(source for source, _ in everything)
    if labels is None:
        links = _number_targets(everything, sources)
    else:
        links = _number_texts(owners) if owners else sources
    groups = join_groups(sources[:count], links[:count])

    # Stratify by size too: groups of 1 to 9 samples, of 10 to 99, and so on. The only group of its
    # size always trains, so a giant one cannot take over a held-out split.
    sizes = np.digitize(np.bincount(groups)[groups], 10 ** np.arange(1, 10))
    strata = sizes if labels is None else 10 * np.asarray(labels) + sizes
    split = plan.split_rows(count, labels=strata, groups=groups)
    splits = {name: [samples[row] for row in rows] for name, rows in split._asdict().items()}

    for name, given in own.items():
        earlier, rows = slice(count), slice(count, count + len(given))
        seen = np.isin(sources[rows], sources[earlier]) | np.isin(links[rows], links[earlier])
        if seen.any():
            warn(
                f"{seen.sum():,} of the {len(given):,} samples in {name}= repeat a text or a "
                f"group of an earlier split, such as {given[seen.argmax()]!r:.80}. They are left "
                "out, as they would make the score too good."
            )
        splits[name] = list(compress(given, ~seen))
        count += len(given)
    return list(splits.values())


def _number_texts(texts: Iterable[str]) -> Integers:
    """A number for each text, in sorted order. "Run." and "run !" get the same."""
    # NFC, because "é" can be written as one character or as two.
    plain = [tidy_spaces(unicodedata.normalize("NFC", text.casefold())) for text in texts]
    stems = {text: text.rstrip(" .!?…。．！？") or text for text in sorted(set(plain))}
    numbers = {stem: number for number, stem in enumerate(dict.fromkeys(stems.values()))}
    return np.array([numbers[stems[text]] for text in plain])


def _number_targets(pairs: list[Sample], sources: Integers) -> Integers:
    """A number for each target, above those of the sources. A stock reply takes its source's."""
    targets = len(pairs) + _number_texts(target for _, target in pairs)
    source_counts = np.bincount(np.unique([sources, targets], axis=1)[1])
    return np.where(source_counts[targets] > _MOST_PARAPHRASES, sources, targets)
