"""From a file of sentence pairs to padded batches: read, split, fit, Dataset, loaders.

Start with :func:`load`, and read on. Two other files help: ``pair_files.py`` reads the file, and
``tokenizers.py`` cuts a sentence into tokens and turns the tokens into ids.

    sentence    tokens          ids             padded to the longest of its batch
    "Go on"  →  ["Go", "on"]  →  [2, 4, 5, 3]  →  [2, 4, 5, 3, 1, 1]

2 and 3 mark the start and the end, 1 is padding, and 0 is a token that training did not have. The
*source* is the sentence that the model gets, and the *target* is its translation.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from solutions.errors import check_switch
from solutions.loaders import BatchDataset, LoaderOptions, Loaders, make_loaders, stream_loader
from solutions.preparation import BasePreparation
from solutions.samplers import WHOLE, Shard, ShuffledSampler
from solutions.splits import Integers, SplitPlan, join_groups, split_texts
from solutions.text.hugging_face import PretrainedLanguage, language_from_state
from solutions.text.pair_files import Pair, PairSource, gather_pairs, read_sources
from solutions.text.tokenizers import (
    PAD,
    Language,
    Vocab,
    as_sentences,
    check_language_options,
    choose_tokenizer,
    is_hugging_face,
    number_texts,
    pad,
    padding_mask,
)

IdPair = tuple[list[int], list[int]]

# A target with more sources than this is a common reply, such as "Yes.". It is like a class, so its
# pairs need not stay together. In Tatoeba's English–Chinese file, no target has more than 8.
_MOST_PARAPHRASES = 20


def load(
    path: PairSource,
    *,
    batch_size: int = 64,
    valid: float | PairSource = 0.1,
    test: float | PairSource = 0.1,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    distributed: bool = False,
    drop_last: bool = False,
    fast: bool = True,
    folds: int | None = None,
    fold: int | None = None,
    source_tokenizer: Any = None,
    target_tokenizer: Any = None,
    batch_first: bool = False,
    max_length: int | None = None,
    min_freq: int = 1,
    max_size: int | None = None,
    lower: bool = False,
    encoding: str | None = None,
    header: bool | None = None,
    quoted: bool | None = None,
) -> "PairLoaders":
    """Make training, validation and test loaders from sentence pairs.

    Args:
        path: A text file whose lines are a source sentence, a tab and its target. Or two files
            ``(sources, targets)`` with a sentence on each line, a list of pairs, or a DataFrame
            that has two columns, or columns named ``source`` and ``target``.
        batch_size: Pairs in a batch.
        valid: The fraction for validation. Pairs that share a source stay together, and count as
            one. So do those that share a target, unless it is a common reply with over 20 sources.
            Or pairs of your own, in any form that ``path`` takes.
        test: Likewise, for testing.
        seed: Fixes the splits, whatever the order of the lines, and the order of each epoch.
        device, num_workers, distributed, drop_last, fast: See ``solutions.loaders.LoaderOptions``.
            Workers only slow this loader down, since every sentence is encoded here, once.
        folds, fold: For cross-validation: validate on part ``fold`` (from 0) of ``folds`` parts.
        source_tokenizer: ``"english"``, ``"chinese"``, ``"characters"``, your function from a
            sentence to a list of strings, or a Hugging Face tokenizer. By default ``"english"``,
            but ``"chinese"`` if a tenth of the text is Chinese, and ``"characters"`` for Thai, Lao,
            Tibetan, Burmese and Khmer.
        target_tokenizer: The same. By default ``"chinese"``, but ``"english"`` for text that is
            neither Chinese nor plain ASCII, such as French.
        batch_first: Give ids as ``[B, T]``.
        max_length: The most ids for a source or a target, special ones included. A longer one
            loses its end.
        min_freq: A token gets an id if the training split has it this many times.
        max_size: The most tokens in each vocabulary, not counting the four special ones.
        lower: Turn each token into lower case.
        encoding, header, quoted: How to read the file. See ``read_pairs``.

    Returns:
        ``.train``, ``.valid`` and ``.test``, which give :class:`PairBatch`: int64 ids ``[T, B]``
        for each side, where T is its longest sentence and B the batch size. Also ``.preparation``,
        ``.source_vocab`` and ``.target_vocab``. Validation and test keep the order of
        ``loader.dataset.pairs``, or with ``distributed=True`` of ``pairs[rank::world_size]``.

    >>> from solutions import data
    >>> loaders = load(data.locate("tatoeba-starter"), batch_size=8)
    >>> ids, lengths = next(iter(loaders.train)).src
    >>> ids[0].tolist(), loaders.source_vocab.itos[:4]
    ([2, 2, 2, 2, 2, 2, 2, 2], ['<unk>', '<pad>', '<SOS>', '<EOS>'])
    """
    options = LoaderOptions(batch_size, seed, device, num_workers, distributed, drop_last, fast)
    plan = SplitPlan(valid, test, seed, folds, fold)
    tokenizers = {"source_tokenizer": source_tokenizer, "target_tokenizer": target_tokenizer}
    check_language_options(min_freq, max_size, lower, max_length, **tokenizers)
    check_switch("batch_first", batch_first)

    # 1. Read the pairs. `own` is empty, unless valid= or test= gave pairs instead of a fraction.
    reading: dict[str, Any] = {"encoding": encoding, "header": header, "quoted": quoted}
    pairs = gather_pairs(path, **reading)
    own = {name: gather_pairs(given, **reading) for name, given in plan.own.items()}

    # Cut each sentence into tokens. A Language is a tokenizer and, after step 3, a vocabulary.
    source_language = _choose_language("source", source_tokenizer, pairs, lower, max_length)
    target_language = _choose_language("target", target_tokenizer, pairs, lower, max_length)
    sources, targets = zip(*chain(pairs, *own.values()), strict=True)
    tokens_of_source = source_language.tokenize_all(sources)  # A dict, by sentence.
    tokens_of_target = target_language.tokenize_all(targets)

    # 2. Split. Pairs with the same source stay together, so that no test sentence was trained on.
    # So do those with the same target: to learn "I am home." is to learn "I'm home." too.
    # Give equal sentences the same number, ignoring case. These are not token ids.
    source_numbers = number_texts(sources)
    target_numbers = _number_targets(targets, source_numbers)
    groups = join_groups(source_numbers[: len(pairs)], target_numbers[: len(pairs)])
    keys = [source_numbers, target_numbers]  # To drop `own` pairs that an earlier split has.
    train_pairs, valid_pairs, test_pairs = split_texts(pairs, own, plan, groups, keys)

    # 3. Fit the vocabularies, on the training split only. A vocabulary gives each token its id.
    source_language = source_language.fitted(
        (tokens_of_source[source] for source, _ in train_pairs), min_freq, max_size
    )
    target_language = target_language.fitted(
        (tokens_of_target[target] for _, target in train_pairs), min_freq, max_size
    )

    # 4. Make a Dataset of ids for each split.
    def dataset(split: list[Pair]) -> PairDataset:
        return PairDataset(
            split,
            [source_language.encode(tokens_of_source[source]) for source, _ in split],
            [target_language.encode(tokens_of_target[target]) for _, target in split],
        )

    def longest_first(pair: Pair) -> tuple[int, int]:
        """Evaluation is not shuffled, so sorting it once keeps the padding small."""
        return -len(tokens_of_source[pair[0]]), -len(tokens_of_target[pair[1]])

    train_set = dataset(train_pairs)
    valid_set = dataset(sorted(valid_pairs, key=longest_first))
    test_set = dataset(sorted(test_pairs, key=longest_first))

    # Only for several GPUs: every process must have the same sentences and vocabularies.
    for each in (train_set, valid_set, test_set):
        options.check_processes_agree("the sentences", each.lengths())
    options.check_processes_agree(
        "the vocabularies", [len(source_language.vocab), len(target_language.vocab)]
    )

    # 5. Make the loaders. The sampler chooses the pairs of a batch, and `collate` pads them.
    # That is with fast=False. By default, `padded_batches` gives the same batches faster.
    # `partial(f, x=1)` is the function f with its argument x filled in.
    layout: dict[str, Any] = {
        "pad_ids": (source_language.pad_id, target_language.pad_id),
        "batch_first": batch_first,
    }
    sampler = BucketSampler(*train_set.lengths(), options.batch_size, seed, options.shard)
    fast_text = options.import_fast("text")
    loaders = make_loaders(
        [train_set, valid_set, test_set],
        options,
        collate=partial(collate, **layout),
        sampler=sampler,
        fast=partial(fast_text.padded_batches, **layout) if fast_text else None,
    )
    preparation = Preparation(source_language, target_language, bool(batch_first), reading)
    return PairLoaders(*loaders, preparation)


def _choose_language(
    side: str, choice: Any, pairs: list[Pair], lower: bool, max_length: int | None
) -> Language:
    """The Language of the ``"source"`` or the ``"target"``, with the tokenizer that suits it."""
    if is_hugging_face(choice):
        return PretrainedLanguage.of(choice, max_length, is_target=side == "target")
    column, default = (0, "english") if side == "source" else (1, "chinese")
    sentences = [pair[column] for pair in pairs]
    tokenizer = choose_tokenizer(choice, sentences, f"{side}_tokenizer", default)
    return Language(tokenizer, bool(lower), max_length=max_length, nfc=True)


def _number_targets(targets: Sequence[str], source_numbers: Integers) -> Integers:
    """Equal targets get one number. A common reply gets its source's, so it joins no pairs."""
    numbers = len(targets) + number_texts(targets)  # No source has so high a number.
    # How many different sources each target has.
    source_counts = np.bincount(np.unique([source_numbers, numbers], axis=1)[1])
    return np.where(source_counts[numbers] > _MOST_PARAPHRASES, source_numbers, numbers)


class PairLoaders(Loaders["Preparation"]):
    """``.train``, ``.valid``, ``.test``, ``.preparation`` and the two vocabularies."""

    @property
    def source_vocab(self) -> Vocab:
        """Short for ``preparation.source_vocab``."""
        return self.preparation.source_vocab

    @property
    def target_vocab(self) -> Vocab:
        """The same for the target."""
        return self.preparation.target_vocab


class PairDataset(BatchDataset[IdPair]):
    """``dataset[i]`` is the source ids and the target ids of the sentences ``dataset.pairs[i]``.

    It holds no tokenizer, so workers never need one.

    >>> PairDataset([("Go", "走")], [[2, 4, 3]], [[2, 7, 3]])[0]
    ([2, 4, 3], [2, 7, 3])
    """

    def __init__(
        self, pairs: list[Pair], source_ids: list[list[int]], target_ids: list[list[int]]
    ) -> None:
        self.pairs = pairs
        # As tuples, which cannot change: the fast path keeps a copy of them.
        self.source_ids = tuple(map(tuple, source_ids))
        self.target_ids = tuple(map(tuple, target_ids))

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: int) -> IdPair:
        return list(self.source_ids[index]), list(self.target_ids[index])

    def lengths(self) -> tuple[list[int], list[int]]:
        """The number of ids in each source, and in each target."""
        return list(map(len, self.source_ids)), list(map(len, self.target_ids))


def collate(
    samples: Sequence[IdPair], pad_ids: tuple[int, int] = (PAD, PAD), batch_first: bool = False
) -> "PairBatch":
    """Join samples into a batch, padding each side to its own longest sentence.

    Args:
        samples: The source ids and the target ids of each pair.
        pad_ids: The id that fills a short source, and a short target.
        batch_first: Give a row for each pair.

    Returns:
        A :class:`PairBatch` with, by default, a column for each pair.

    >>> collate([([2, 7, 3], [2, 3]), ([2, 3], [2, 3])]).src[0].tolist()
    [[2, 2], [7, 3], [3, 1]]
    """
    source_ids, source_lengths = pad([source for source, _ in samples], pad_ids[0], batch_first)
    target_ids, target_lengths = pad([target for _, target in samples], pad_ids[1], batch_first)
    batch_class = BatchFirstPairBatch if batch_first else PairBatch
    return batch_class((source_ids, source_lengths), target_ids, target_lengths)


class PairBatch(NamedTuple):
    """A batch of pairs. Each sentence runs from ``<SOS>`` to ``<EOS>``, and is padded at the end.

    Lengths count both marks. They stay on the CPU wherever the ids go, because
    ``pack_padded_sequence``, which packs a batch for an RNN, needs them there.

    Args:
        src: The sources: int64 ids ``[T, B]`` and int64 lengths ``[B]``, longest first.
        trg: The targets: int64 ids ``[T, B]``, with a T of their own.
        trg_lengths: int64 ``[B]``. They are not sorted, so pack with ``enforce_sorted=False``.

    >>> batch = collate([([2, 7, 3], [2, 3]), ([2, 3], [2, 3])])
    >>> batch.src[1].tolist(), batch.src_padding_mask.tolist()
    ([3, 2], [[False, False, False], [False, False, True]])
    """

    src: tuple[Tensor, Tensor]
    trg: Tensor
    trg_lengths: Tensor

    @property
    def src_padding_mask(self) -> Tensor:
        """bool ``[B, T]``, True at padding: what ``nn.Transformer`` calls a key padding mask."""
        return self._mask(*self.src)

    @property
    def trg_padding_mask(self) -> Tensor:
        """The same for the target."""
        return self._mask(self.trg, self.trg_lengths)

    def _mask(self, ids: Tensor, lengths: Tensor) -> Tensor:
        # From the lengths, because some tokenizers pad with an id that also ends each sentence.
        longest = ids.shape[1] if isinstance(self, BatchFirstPairBatch) else ids.shape[0]
        return padding_mask(lengths.to(ids.device, non_blocking=True), longest)

    def to(self, device: torch.device | str, *, non_blocking: bool = False) -> "PairBatch":
        """Move the ids, and so the masks.

        Args:
            device, non_blocking: As in ``Tensor.to``.

        Returns:
            A new batch, whose lengths are still on the CPU.
        """
        ids, lengths = self.src
        return self._replace(
            src=(ids.to(device, non_blocking=non_blocking), lengths),
            trg=self.trg.to(device, non_blocking=non_blocking),
        )


class BatchFirstPairBatch(PairBatch):
    """A ``PairBatch`` whose ids are ``[B, T]``."""

    __slots__ = ()


class Sources(NamedTuple):
    """What ``batch.src`` holds, for inference. Its lengths stay on the CPU too."""

    ids: Tensor
    lengths: Tensor

    def to(self, device: torch.device | str, *, non_blocking: bool = False) -> "Sources":
        """The same with the ids on ``device``."""
        return self._replace(ids=self.ids.to(device, non_blocking=non_blocking))


class BucketSampler(ShuffledSampler):
    """An order in which each batch holds pairs of similar length, so that little is padding.

    A *bucket* is all the pairs with one source length and one target length. The sampler gives one
    flat list of indices, which the DataLoader cuts into batches. In each batch the longest source
    comes first, as ``pack_padded_sequence`` expects.

    >>> lengths = [3, 9, 4, 8]
    >>> list(BucketSampler(lengths, lengths, batch_size=2, seed=0)) in ([1, 3, 2, 0], [2, 0, 1, 3])
    True
    """

    def __init__(
        self,
        source_lengths: Sequence[int],
        target_lengths: Sequence[int],
        batch_size: int,
        seed: int,
        shard: Shard = WHOLE,
    ) -> None:
        super().__init__(len(source_lengths), seed, shard)
        # With several GPUs we make one large batch for each step, and every process takes a part.
        self.step_size = batch_size * shard.count

        # Sort the buckets: longest source first. Targets rise for every second source length and
        # fall for the others, so a batch that spans two still has targets of similar length:
        #     source  9 9 9  8 8 8
        #     target  7 8 9  9 8 6
        rising = set(sorted(set(source_lengths))[1::2])
        keys = [
            (-source, target if source in rising else -target)
            for source, target in zip(source_lengths, target_lengths, strict=True)
        ]
        number_of = {key: number for number, key in enumerate(sorted(set(keys)))}
        small_type = np.min_scalar_type(len(number_of))  # NumPy sorts small types much faster.
        self.bucket_of_pair = np.array([number_of[key] for key in keys], small_type)

    def draw_order(self, generator: np.random.Generator) -> Integers:
        # Shuffle, and sort by bucket. A stable sort leaves each bucket in its shuffled order.
        order = self.evened(generator.permutation(self.count))
        order = order[self.bucket_of_pair[order].argsort(kind="stable")]

        # Take out the short batch at a random place, or the same pairs would meet in every epoch.
        full_batches, left_over = divmod(len(order), self.step_size)
        start = self.step_size * generator.integers(full_batches + 1)
        short = slice(start, start + left_over)
        batches = np.delete(order, short).reshape(full_batches, self.step_size)

        # Shuffle the batches. The short one comes last, so that the DataLoader cuts where we did.
        return np.concatenate([generator.permutation(batches).ravel(), order[short]])


class Preparation(BasePreparation):
    """The fitted tokenizers and vocabularies: from new sentences to ids, and from ids to text.

    Args:
        source, target: The tokenizer and the vocabulary of each side, as ``load`` fitted them.
        batch_first: Whether ids are ``[B, T]``.
        reading: What ``load`` got as ``encoding``, ``header`` and ``quoted``.

    >>> from solutions import data
    >>> preparation = load(data.locate("tatoeba-starter")).preparation
    >>> ids, lengths = preparation(["I like you.", "I like xylophones too."])
    >>> lengths.tolist(), preparation.decode_source(ids)
    ([6, 7], ['I like you.', 'I like <unk> too.'])
    """

    kind: ClassVar[str] = "text"
    version: ClassVar[int] = 2  # Version 1 lacks the next two, max_length, nfc and Hugging Face.
    batch_first: bool = False
    reading: Mapping[str, Any] = {}

    def __init__(
        self, source: Language, target: Language, batch_first: bool, reading: Mapping[str, Any]
    ) -> None:
        self._source = source
        self._target = target
        self.batch_first = batch_first
        self.reading = reading

    def __repr__(self) -> str:
        sizes = len(self.source_vocab), len(self.target_vocab)
        return "<Preparation of {:,} source and {:,} target tokens>".format(*sizes)

    @property
    def source_vocab(self) -> Vocab:
        """The source tokens of the training split, after ``<unk> <pad> <SOS> <EOS>``."""
        return self._source.vocab

    @property
    def target_vocab(self) -> Vocab:
        """The same for the target."""
        return self._target.vocab

    def __call__(self, sentences: str | Iterable[str]) -> tuple[Tensor, Tensor]:
        """Prepare source sentences as the training sentences were prepared.

        Args:
            sentences: One string, or several.

        Returns:
            What ``batch.src`` holds, in the order given: int64 ids ``[T, B]`` and lengths ``[B]``.
            They are on the CPU and not sorted, so pack them with ``enforce_sorted=False``.
        """
        return pad(self._source.encode_all(sentences), self._source.pad_id, self.batch_first)

    def loader(
        self,
        source: str | Path | Iterable[str],
        batch_size: int = 64,
        device: str | torch.device = "cpu",
        *,
        encoding: str | None = None,
        header: bool | None = None,
        quoted: bool | None = None,
    ) -> DataLoader[Any]:
        """Serve source sentences for inference. Each batch is prepared when it is asked for.

        Args:
            source: A list of sentences, or a file of any size with one on each line, where empty
                lines keep their place. Or a file of pairs, which is read as ``load`` reads it.
            batch_size: Sentences in a batch.
            device: Where batches arrive.
            encoding, header, quoted: How to read the file. See ``read_pairs``. By default they are
                as ``load`` got them, but a Unicode file shows its own encoding, and only a file of
                pairs is taken to have a header.

        Returns:
            A DataLoader of ((ids, lengths), the sentences' int64 indices ``[B]``), in order.
        """
        if isinstance(source, str | Path):
            sentences = read_sources(
                source, self.reading, encoding=encoding, header=header, quoted=quoted
            )
        else:
            sentences = [(each, index) for index, each in enumerate(as_sentences(source))]
        return stream_loader(sentences, batch_size, device, self._sources)

    def _sources(self, sentences: list[str]) -> Sources:
        return Sources(*self(sentences))

    def encode_target(self, sentences: str | Iterable[str]) -> tuple[Tensor, Tensor]:
        """Prepare sentences of the target language.

        Args:
            sentences: One string, or several.

        Returns:
            int64 ids ``[T, B]`` and lengths ``[B]``, in the order given.
        """
        return pad(self._target.encode_all(sentences), self._target.pad_id, self.batch_first)

    def decode_source(self, ids: Any) -> Any:
        """Turn source ids back into text, up to the first ``<EOS>``.

        Tokens do not record spacing, so it is guessed: "can not" comes back as "cannot".

        Args:
            ids: Whole numbers ``[T]``, or a batch of them, or all of ``batch.src``.

        Returns:
            A string for ``[T]``, and otherwise a list of B strings.
        """
        return self._source.decode_batch(ids, self.batch_first)

    def decode_target(self, ids: Any) -> Any:
        """Turn target ids back into text, as ``decode_source`` does.

        Args:
            ids: ``batch.trg``, or what a model predicted: whole numbers ``[T]``, or a batch.

        Returns:
            A string for ``[T]``, and otherwise a list of B strings.
        """
        return self._target.decode_batch(ids, self.batch_first)

    def with_tokenizers(self, *, source: Any = None, target: Any = None) -> Self:
        """Give a loaded preparation your own tokenizers, which its JSON file could not hold.

        Args:
            source: The tokenizer that ``load`` got as ``source_tokenizer``, if any.
            target: The same for the target.

        Returns:
            A copy that can prepare sentences.
        """
        return type(self)(
            self._source.with_tokenizer(source, "source"),
            self._target.with_tokenizer(target, "target"),
            self.batch_first,
            self.reading,
        )

    def state(self) -> dict[str, Any]:
        sides = {"source": self._source.state(), "target": self._target.state()}
        return sides | {"batch_first": self.batch_first, "reading": self.reading}

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        source, target = (language_from_state(state[side]) for side in ("source", "target"))
        return cls(source, target, bool(state.get("batch_first")), dict(state.get("reading", {})))
