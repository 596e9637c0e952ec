"""From a file of sentence pairs to padded batches: read, split, fit, Dataset, loaders.

Start with :func:`load`, and read on. Three other files help: ``pair_files.py`` reads the file,
``tokenizers.py`` cuts a sentence into tokens, and ``vocab.py`` turns tokens into ids.

    sentence    tokens          ids             padded to the longest of its batch
    "Go on"  →  ["Go", "on"]  →  [2, 4, 5, 3]  →  [2, 4, 5, 3, 1, 1]

2 and 3 mark the start and the end, 1 is padding, and 0 is a token that training did not have. The
*source* is the sentence that the model gets, and the *target* is its translation.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils.data import DataLoader

from solutions.errors import check_switch
from solutions.loaders import BatchDataset, LoaderOptions, Loaders, make_loaders, stream_loader
from solutions.preparation import BasePreparation
from solutions.samplers import WHOLE, Shard, ShuffledSampler
from solutions.splits import Integers, SplitPlan, split_texts
from solutions.text.hugging_face import PretrainedLanguage, language_from_state
from solutions.text.pair_files import Pair, PairSource, gather_pairs, read_sources
from solutions.text.tokenizers import choose_tokenizer, is_hugging_face, number_texts
from solutions.text.vocab import (
    PAD,
    Language,
    Vocab,
    as_sentences,
    check_language_options,
    pad,
    padding_mask,
)

IdPair = tuple[list[int], list[int]]

# More sources than this with one target are not paraphrases: the target is a stock reply, such as
# "Yes.", which is like a class. In Tatoeba's English–Chinese file, no target has more than 8.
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
        valid: The fraction for validation. Pairs that share a source or a target stay together,
            and count as one. Or pairs of your own, in any form that ``path`` takes.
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
        max_length: The most ids for a sentence, special ones included. The end of a longer one is
            cut, on either side.
        min_freq: A token gets an id if the training split has it this many times.
        max_size: The most tokens in each vocabulary, not counting the four special ones.
        lower: Turn each token into lower case.
        encoding, header, quoted: How to read the file. See ``read_pairs``.

    Returns:
        ``.train``, ``.valid`` and ``.test``, which give :class:`PairBatch`: int64 ids ``[T, B]``
        for each side, where T is its longest sentence and B the batch size. Also ``.preparation``,
        ``.source_vocab`` and ``.target_vocab``. Validation and test batches follow their
        ``loader.dataset.pairs``; with ``distributed=True``, ``pairs[rank::world_size]``.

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

    # 1. Read the pairs, and those of the user's own splits.
    read = partial(gather_pairs, encoding=encoding, header=header, quoted=quoted)
    pairs = read(path)
    own = {name: read(given) for name, given in plan.own.items()}

    # Cut each sentence into tokens. A Language is a tokenizer and, after step 3, a vocabulary.
    source_language = _choose_language("source", source_tokenizer, pairs, lower, max_length)
    target_language = _choose_language("target", target_tokenizer, pairs, lower, max_length)
    sources, targets = zip(*chain(pairs, *own.values()), strict=True)
    tokens_of_source = source_language.tokenize_all(sources)  # A dict, by sentence.
    tokens_of_target = target_language.tokenize_all(targets)

    # 2. Split. Pairs with the same source stay together, so that no test sentence was trained on.
    # So do those with the same target: to learn "I am home." is to learn "I'm home." too.
    source_numbers = number_texts(sources)
    target_numbers = _number_targets(targets, source_numbers)
    train_pairs, valid_pairs, test_pairs = split_texts(
        pairs, own, plan, source_numbers, target_numbers
    )

    # 3. Fit the vocabularies, on the training split only. A vocabulary gives each token its id.
    source_language = source_language.fitted(
        (tokens_of_source[source] for source, _ in train_pairs), min_freq, max_size
    )
    target_language = target_language.fitted(
        (tokens_of_target[target] for _, target in train_pairs), min_freq, max_size
    )

    # 4. Make a Dataset of ids for each split.
    def dataset(pairs: list[Pair]) -> PairDataset:
        return PairDataset(
            pairs,
            [source_language.encode(tokens_of_source[source]) for source, _ in pairs],
            [target_language.encode(tokens_of_target[target]) for _, target in pairs],
        )

    def longest_first(pair: Pair) -> tuple[int, int]:
        """Evaluation is not shuffled, so sorting it once keeps the padding small."""
        return -len(tokens_of_source[pair[0]]), -len(tokens_of_target[pair[1]])

    train_set = dataset(train_pairs)
    valid_set = dataset(sorted(valid_pairs, key=longest_first))
    test_set = dataset(sorted(test_pairs, key=longest_first))

    # Only for several GPUs: every process must have got the same so far.
    for each in (train_set, valid_set, test_set):
        options.check_processes_agree("the sentences", each.lengths())
    options.check_processes_agree(
        "the vocabularies", [len(source_language.vocab), len(target_language.vocab)]
    )

    # 5. Make the loaders. The sampler chooses the pairs of a batch, and `collate` pads them.
    # That is with fast=False. By default, `padded_batches` gives the same batches sooner.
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
    return PairLoaders(*loaders, Preparation(source_language, target_language, bool(batch_first)))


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
    """A number for each target, above those of the sources. A stock reply takes its source's."""
    numbers = len(targets) + number_texts(targets)
    source_counts = np.bincount(np.unique([source_numbers, numbers], axis=1)[1])
    return np.where(source_counts[numbers] > _MOST_PARAPHRASES, source_numbers, numbers)


class PairLoaders(Loaders["Preparation"]):
    """``.train``, ``.valid``, ``.test``, ``.preparation`` and the two vocabularies."""

    @property
    def source_vocab(self) -> Vocab:
        """The source tokens of the training split, after ``<unk> <pad> <SOS> <EOS>``."""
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
    kind = BatchFirst if batch_first else PairBatch
    return kind((source_ids, source_lengths), target_ids, target_lengths)


class PairBatch(NamedTuple):
    """A batch of pairs. Each sentence runs from ``<SOS>`` to ``<EOS>``, and is padded at the end.

    Lengths count those two. They stay on the CPU wherever the ids go, because
    ``pack_padded_sequence`` needs them there.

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
        longest = ids.shape[1] if isinstance(self, BatchFirst) else ids.shape[0]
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


class BatchFirst(PairBatch):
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

    Each epoch it shuffles the pairs, sorts them by length, cuts them into batches and shuffles
    the batches. In a batch the longest source comes first, as ``pack_padded_sequence`` expects.

    >>> lengths = [3, 9, 4, 8]
    >>> list(BucketSampler(lengths, lengths, batch_size=2, seed=0)) in ([1, 3, 2, 0], [2, 0, 1, 3])
    True
    """

    def __init__(
        self,
        source_lengths: ArrayLike,
        target_lengths: ArrayLike,
        batch_size: int,
        seed: int,
        shard: Shard = WHOLE,
    ) -> None:
        sources, targets = np.asarray(source_lengths), np.asarray(target_lengths)
        super().__init__(len(sources), seed, shard)
        self.batch_size = batch_size
        # The sort key: longest source first, then by target. Targets rise through one source length
        # and fall through the next, so a batch that spans both still has targets of similar length:
        #     source  9 9 9  8 8 8
        #     target  7 8 9  9 8 6
        rising = np.unique(sources, return_inverse=True)[1] % 2
        keys = np.where(rising, targets, -targets) - sources * (2 * targets.max() + 1)
        ranks = np.unique(keys, return_inverse=True)[1]
        self.sort_keys = ranks.astype(np.min_scalar_type(ranks.max()))  # Small types sort faster.

    def next_epoch(self) -> tuple[Tensor, Tensor]:
        """This process's indices in their order, and a seed of 0 for each: int64 ``[n]``."""
        random, shard, size = self._begin_epoch(), self.shard, self.batch_size

        # Shuffle. In a distributed run a few pairs come twice, so that all processes get as many.
        order = np.resize(random.permutation(self.count), len(self) * shard.count)
        # A stable sort leaves equal lengths in their shuffled order. Each process takes its part
        # after the sort, so that all have similar lengths at each step and none waits for another.
        order = order[self.sort_keys[order].argsort(kind="stable")][shard.rank :: shard.count]

        # Take out the short batch at a random place, which shifts the batches after it.
        full_batches, left_over = divmod(len(order), size)
        start = size * random.integers(full_batches + 1)
        short = slice(start, start + left_over)
        batches = random.permutation(np.delete(order, short).reshape(full_batches, size))

        indices = torch.from_numpy(np.concatenate([batches.ravel(), order[short]])).long()
        return indices, torch.zeros_like(indices)


class Preparation(BasePreparation):
    """The fitted tokenizers and vocabularies: from new sentences to ids, and from ids to text.

    Args:
        source, target: The tokenizer and the vocabulary of each side, as ``load`` fitted them.
        batch_first: Whether ids are ``[B, T]``.

    >>> from solutions import data
    >>> preparation = load(data.locate("tatoeba-starter")).preparation
    >>> ids, lengths = preparation(["I like you.", "I like xylophones too."])
    >>> lengths.tolist(), preparation.decode_source(ids)
    ([6, 7], ['I like you.', 'I like <unk> too.'])
    """

    kind: ClassVar[str] = "text"
    version: ClassVar[int] = 2  # Version 1 lacks batch_first, max_length, nfc and Hugging Face.
    batch_first = False  # For a pickled preparation of version 1.

    def __init__(self, source: Language, target: Language, batch_first: bool = False) -> None:
        self._source = source
        self._target = target
        self.batch_first = batch_first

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
        *,
        batch_size: int = 64,
        device: str | torch.device = "cpu",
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
            encoding, header, quoted: How to read the file. See ``read_pairs``.

        Returns:
            A DataLoader of ((ids, lengths), the sentences' int64 indices ``[B]``), in order.
        """
        if isinstance(source, str | Path):
            sentences = read_sources(source, encoding=encoding, header=header, quoted=quoted)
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
        )

    def state(self) -> dict[str, Any]:
        sides = {"source": self._source.state(), "target": self._target.state()}
        return sides | {"batch_first": self.batch_first}

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        source, target = (language_from_state(state[side]) for side in ("source", "target"))
        return cls(source, target, bool(state.get("batch_first")))
