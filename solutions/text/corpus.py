"""What the two text loaders share: choosing a language, splitting texts, and serving new ones."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils.data import DataLoader

from solutions.errors import check_count, check_switch, warn
from solutions.loaders import NumberedStream, stream_loader
from solutions.splits import Integers, SplitPlan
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
# "Yes.". The largest set of paraphrases in Tatoeba's English–Chinese file has 8.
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
    return Language(tokenizer, bool(lower), max_length=max_length)


def language_from_state(state: dict[str, Any]) -> Language:
    """Rebuild either kind of ``Language`` from what its ``state`` returned."""
    return (PretrainedLanguage if "hugging_face" in state else Language).from_state(state)


# Splitting.


def split_texts(
    samples: list[Sample],
    own: dict[str, list[Sample]],
    plan: SplitPlan,
    groups_of: Callable[[list[Sample]], Integers],
    labels: ArrayLike | None = None,
) -> list[list[Sample]]:
    """Split samples so that the model is never tested on a text that it has seen.

    Args:
        samples: The samples to split.
        own: The samples of each split that the user gave.
        plan: The fractions, the seed and the folds.
        groups_of: Gives one number to all the samples that must stay together.
        labels: The class of each of ``samples``, for a stratified split.

    Returns:
        The training, validation and test samples. A split in ``own`` loses those that belong with
        an earlier one, with a warning.

    >>> samples = [("Go", 0), ("Hi", 1), ("go", 0)]
    >>> split_texts(samples, {}, SplitPlan(valid=0.5, test=0, seed=0), group_copies)
    [[('Go', 0), ('go', 0)], [('Hi', 1)], []]
    """
    split = plan.split_rows(len(samples), labels=labels, groups=groups_of(samples))
    splits = {name: [samples[row] for row in rows] for name, rows in split._asdict().items()}
    for name, given in own.items():
        groups = groups_of(samples + given)
        is_seen = np.isin(groups[len(samples) :], groups[: len(samples)])
        if is_seen.any():
            warn(
                f"{is_seen.sum():,} of the {len(given):,} samples in {name}= repeat a text of an "
                f"earlier split, such as {given[is_seen.argmax()][0]!r:.60}. They are left out, "
                "as they would make the score too good."
            )
        splits[name] = [sample for sample, seen in zip(given, is_seen, strict=True) if not seen]
        samples = samples + given
    return list(splits.values())


def group_copies(samples: list[Sample], side: int = 0) -> Integers:
    """A number for each sample's text. Texts that differ only in case or spacing get the same.

    >>> group_copies([("Hi", 1), ("Go on", 0), ("go  on", 0)]).tolist()
    [1, 0, 0]
    """
    # NFC, because "é" can be written as one character or as two.
    texts = [unicodedata.normalize("NFC", sample[side].casefold()) for sample in samples]
    return np.unique(np.array(list(map(tidy_spaces, texts)), object), return_inverse=True)[1]


def group_translations(pairs: list[Sample]) -> Integers:
    """A number for each pair. Pairs that share their source or their target get the same.

    A model that has learnt "I am home." has the answer to "I'm home." too.

    >>> group_translations([("I'm home.", "我在家。"), ("Go.", "走。"), ("I am home.", "我在家。")])
    array([1, 0, 1])
    """
    from scipy.sparse import coo_array  # type: ignore[import-untyped]
    from scipy.sparse.csgraph import connected_components  # type: ignore[import-untyped]

    # In a graph of all sentences, each pair links its source to its target.
    count = len(pairs)
    sources, targets = group_copies(pairs), count + group_copies(pairs, side=1)
    distinct = np.unique([sources, targets], axis=1)
    is_stock = np.bincount(distinct[1])[targets] > _MOST_PARAPHRASES
    targets = np.where(is_stock, sources, targets)  # A stock reply links nothing.
    links = coo_array((np.ones(count), (sources, targets)), shape=(2 * count, 2 * count))
    component = connected_components(links, directed=False)[1]
    # Each set of linked sentences takes the number of its first source.
    first = np.unique(component, return_index=True)[1][component]
    source_count = np.bincount(first[np.unique(sources)])
    return np.where(source_count[first[sources]] > _MOST_PARAPHRASES, sources, first[sources])


# Inference.


def inference_loader(
    texts: NumberedStream[str], prepare: Callable[[list[str]], Any], batch_size: int, device: Any
) -> DataLoader[Any]:
    """Batches of ``prepare(texts)``, with those texts' int64 indices ``[B]``, in order."""
    return stream_loader(texts, batch_size, device, partial(_collate, prepare))


def _collate(
    prepare: Callable[[list[str]], Any], samples: list[tuple[str, int]]
) -> tuple[Any, Tensor]:
    texts, indices = zip(*samples, strict=True)
    return prepare(list(texts)), torch.tensor(indices)
