"""From a sentence to its ids, and back. Nothing is downloaded.

    "Go on."  →  ["Go", "on", "."]  →  [2, 7, 5, 4, 3]  →  [2, 7, 5, 4, 3, 1, 1]
              tokenizer             Vocab                pad

Id 2 marks the start, 3 marks the end, and 1 is padding.
A ``Language`` holds the tokenizer and the vocabulary of one dataset.
On a first reading, see ``tokenize_english``, ``Vocab``, ``Language`` and ``pad``.
"""

import functools
import re
import sys
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any, NoReturn, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from solutions.errors import DataError, check_count, check_switch, warn

Tokenizer = Callable[[str], Iterable[str]]


# English.

# A full stop after one of these ends no sentence. nltk's downloadable model has its own list.
_ABBREVIATIONS = """
    mr mrs ms messrs dr prof st mt jr sr rev gen col lt sgt capt gov sen rep
    a.m p.m b.c a.d e.g i.e etc vs ph.d u.s u.s.a u.k u.n d.c l.a n.y
    inc co corp ltd bros dept ave ft jan feb aug sept sep oct nov dec
""".split()
_SENTENCE_OPENERS = "he she it we they the there this that but however".split()
# Only words, commas and a closing mark: here nltk treats each word alone.
_PLAIN_SENTENCE = re.compile(r"(?:[A-Za-z0-9]++(?:['-][A-Za-z]++)?,?(?: |[.?!]?\Z))+")
_WORD_OR_MARK = re.compile(r"[^ ,.?!]+|[,.?!]")
# The only words that nltk cuts in two, each after its third letter: "can", "not".
JOINED_WORDS = {"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"}


def tokenize_english(text: str) -> list[str]:
    """Cut text as ``nltk.word_tokenize`` does, but without its download.

    The word rules are those of the installed nltk, so note its version with a trained model.
    ``"`` becomes two backticks or ``''``, and a curly apostrophe is a token of its own.

    The download is a model that finds the ends of sentences. Here a list of about 50 abbreviations
    does that, so the two can differ at a full stop inside the text: "approx. ten" gives
    ``approx`` and ``.``, while "at 6 p.m. Tom left" and "So do I. Tom too" keep ``p.m.`` and
    ``I.`` whole.

    Args:
        text: English, or another language that has spaces between its words.

    Returns:
        Its words and punctuation marks.

    >>> tokenize_english("Mr. Li isn't here. Call him!")
    ['Mr.', 'Li', 'is', "n't", 'here', '.', 'Call', 'him', '!']
    """
    if _PLAIN_SENTENCE.fullmatch(text):  # A short cut, which gives the same tokens sooner.
        return [token for word in _WORD_OR_MARK.findall(text) for token in _cut_word(word)]
    return _cut_with_nltk(text)


def _cut_with_nltk(text: str) -> list[str]:
    """nltk cuts only the last full stop from its word, so the sentences are found first."""
    sentences, words = _nltk()
    return [token for sentence in sentences.tokenize(text) for token in words.tokenize(sentence)]


@functools.lru_cache(maxsize=2**16)
def _cut_word(word: str) -> tuple[str, ...]:
    if word.isalnum() and word.lower() not in JOINED_WORDS:
        return (word,)
    return tuple(_nltk()[1].tokenize(word))


@functools.cache
def _nltk() -> tuple[Any, Any]:
    from nltk.tokenize import NLTKWordTokenizer
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS)
    parameters.sent_starters = set(_SENTENCE_OPENERS)
    return PunktSentenceTokenizer(parameters), NLTKWordTokenizer()


# Chinese, and single characters.

_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"  # Chinese and Japanese
_NEEDLESS_SPACE = re.compile(f"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")


def tokenize_chinese(text: str) -> list[str]:
    """Cut text as ``jieba.cut`` does, but leave out the spaces.

    Words that you load with ``jieba.load_userdict`` do not reach it. To use them, give ``load`` a
    function of your own.

    Args:
        text: Chinese, which may have Latin words in it.

    Returns:
        Its words and punctuation marks.

    >>> tokenize_chinese("我喜欢 PyTorch。")
    ['我', '喜欢', 'PyTorch', '。']
    """
    return [token for token in _jieba().cut(text) if not token.isspace()]


def tokenize_characters(text: str) -> list[str]:
    """Cut text into single characters.

    Args:
        text: Any language.

    Returns:
        Its characters. A space is a token only between two words, and never beside Chinese.

    >>> tokenize_characters("我爱 AI。"), tokenize_characters("I  am")
    (['我', '爱', 'A', 'I', '。'], ['I', ' ', 'a', 'm'])
    """
    return list(tidy_spaces(text))


def tidy_spaces(text: str) -> str:
    """Leave one space between words, and none beside a Chinese character or at either end."""
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))


@functools.cache
def _jieba() -> Any:
    """A tokenizer of our own, so that words which others add to jieba's do not reach it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # jieba's source is older than some rules of Python.
        import jieba

    # Left to start itself, jieba logs to stderr, and keeps a file in the shared temporary folder
    # that a second user cannot replace.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


# Choosing a tokenizer.

_BUILT_IN: dict[str, Tokenizer] = {
    "english": tokenize_english,
    "chinese": tokenize_chinese,
    "characters": tokenize_characters,
}
_CHINESE = re.compile("[\u4e00-\u9fff]")
# Thai, Lao, Tibetan, Burmese and Khmer have no spaces between words, and jieba does not know them.
_OTHER_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff]")


def is_hugging_face(tokenizer: Any) -> bool:
    """Whether it is a tokenizer of ``transformers``, or a ``tokenizers.Tokenizer``."""
    return hasattr(tokenizer, "get_vocab")


def _check_tokenizer(argument: str, choice: str | Tokenizer | None) -> None:
    """Refuse anything but a built-in tokenizer's name, a tokenizer of your own or None."""
    is_own = callable(choice) or is_hugging_face(choice)
    if not (choice is None or is_own or (isinstance(choice, str) and choice in _BUILT_IN)):
        raise ValueError(
            f'{argument}={choice!r}: give "english", "chinese", "characters", a function from a '
            "sentence to its tokens, such as str.split, or a Hugging Face tokenizer."
        )


def choose_tokenizer(
    choice: str | Tokenizer | None, sentences: Sequence[str], argument: str, default: str
) -> Tokenizer:
    """Find the tokenizer for one side of a dataset.

    Args:
        choice: What the user gave: a name, a function or None.
        sentences: That side's sentences.
        argument: The option that gave it, for the warning about a name that does not suit them.
        default: The name to use for None, if it suits them.

    Returns:
        A function from a sentence to its tokens.

    >>> choose_tokenizer(None, ["你好。"], "tokenizer", default="english").__name__
    'tokenize_chinese'
    """
    if callable(choice):
        return choice
    suited = _suited(choice or default, sentences)
    if choice and choice != suited:
        warn(
            f'{argument}="{choice}" is for another language than many of these sentences, '
            f'and may cut them badly. Pass {argument}="{suited}", or leave it out.'
        )
    return _BUILT_IN[choice or suited]


def _suited(name: str, sentences: Sequence[str]) -> str:
    """``name``, or a better one. The wrong tokenizer raises no error: it makes useless tokens."""
    sample = sentences[:: 1 + len(sentences) // 1000]

    def share(script: re.Pattern[str]) -> float:
        return sum(bool(script.search(sentence)) for sentence in sample) / len(sample)

    if share(_OTHER_UNSPACED) > 0.5:
        return "characters"
    # In a mix, jieba cuts English well enough, but nltk makes one token of a Chinese sentence.
    if name == "english" and share(_CHINESE) >= 0.1:
        return "chinese"
    # jieba keeps ASCII words whole, but cuts "thé" into "th" and "é".
    if name == "chinese" and share(_CHINESE) < 0.1 and not all(map(str.isascii, sample)):
        return "english"
    return name


# A tokenizer of the user's own.


@dataclass(frozen=True)
class UnsavedTokenizer:
    """Replaces a tokenizer that could not be saved. Calling it raises an error."""

    description: str

    def __call__(self, sentence: str) -> list[str]:
        raise self.error()

    def error(self) -> DataError:
        return DataError(
            f"This preparation was saved with the tokenizer {self.description}, and JSON cannot "
            "hold code.\nPass it again: load_preparation(path).with_tokenizers(source=f), "
            "or target=f, or both. For text classification: .with_tokenizer(f)."
        )


def _checked_tokens(result: Any, sentence: str) -> list[str]:
    """What a user's tokenizer made of ``sentence``, as a list. Only strings are accepted."""
    # Looping over a dict would give its keys, a string its letters, and a set any order.
    is_list_like = isinstance(result, Iterable) and not isinstance(result, str | Mapping | Set)
    tokens = list(result) if is_list_like else []
    if not is_list_like or not all(isinstance(token, str) for token in tokens):
        raise TypeError(
            f"The tokenizer turned {sentence!r:.60} into {result!r:.80}, but it must return a list "
            "of strings.\nFor a Hugging Face tokenizer, pass the tokenizer itself."
        )
    return [str(token) for token in tokens]  # NumPy's strings, say, become Python's.


# The vocabulary.

# An unknown token, padding, the start of a sentence and its end.
SPECIALS = ["<unk>", "<pad>", "<SOS>", "<EOS>"]
UNK, PAD, SOS, EOS = range(4)


class Vocab:
    """Gives ids to the ``specials``, then to the tokens: most frequent first, and ties sorted.

    ``itos`` lists the tokens by id, ``stoi`` maps them to ids, and ``freqs`` holds every count.
    An unknown token gets the id of ``<unk>`` and is not added. Without ``<unk>``, it is a KeyError.

    Args:
        counter: How often each token occurs.
        max_size: The most tokens to keep, not counting the specials.
        min_freq: A token needs this count to get an id.
        specials: Tokens that get an id whatever their count.
        vectors, unk_init, vectors_cache: torchtext's pretrained vectors, which are refused.
        specials_first: If False, the specials get the last ids.

    >>> vocab = Vocab(Counter("to be or not to be".split()), min_freq=2)
    >>> vocab.itos
    ['<unk>', '<pad>', 'be', 'to']
    >>> vocab.stoi["to"], vocab.stoi["question"], "question" in vocab.stoi
    (3, 0, False)
    """

    UNK = "<unk>"
    vectors = None

    def __init__(
        self,
        counter: Mapping[Any, int],
        max_size: int | None = None,
        min_freq: int = 1,
        specials: Iterable[Any] = ("<unk>", "<pad>"),
        vectors: None = None,
        unk_init: None = None,
        vectors_cache: None = None,
        specials_first: bool = True,
    ) -> None:
        if any(option is not None for option in (vectors, unk_init, vectors_cache)):
            self.load_vectors()
        if max_size is not None and max_size < 0:
            raise ValueError(f"max_size={max_size} is negative. Use None for no limit.")
        if isinstance(specials, str):
            raise TypeError(f"specials is a list of tokens. Write specials=[{specials!r}].")

        self.freqs = counter if isinstance(counter, Counter) else Counter(counter)
        reserved = dict.fromkeys(specials)
        least = max(min_freq, 1)
        tokens = sorted(
            (token for token, count in counter.items() if count >= least and token not in reserved),
            key=lambda token: (-counter[token], token),
        )
        if max_size is not None and max_size < len(tokens):
            tokens = tokens[: int(max_size)]
        self.itos: list[Any] = [*reserved, *tokens] if specials_first else [*tokens, *reserved]
        self.stoi = _Ids((token, index) for index, token in enumerate(self.itos))
        self.unk_index = self.stoi[self.UNK] if self.UNK in reserved else None

    @property
    def unk_index(self) -> int | None:
        """The id that unknown tokens get, or ``None`` if they are an error."""
        return getattr(self.stoi, "unknown", None)

    @unk_index.setter
    def unk_index(self, index: int | None) -> None:
        self.stoi = _Ids(self.stoi)
        self.stoi.unknown = index

    def extend(self, v: "Vocab", sort: bool = False) -> None:
        """Append another vocabulary's new tokens. No id changes.

        Args:
            v: The other vocabulary.
            sort: Append them sorted, and not in its order.
        """
        for token in sorted(v.itos) if sort else v.itos:
            if token not in self.stoi:
                self.stoi[token] = len(self.itos)
                self.itos.append(token)

    def load_vectors(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refuse pretrained vectors, and say what to do instead."""
        raise NotImplementedError(
            "Pretrained vectors (vectors=, unk_init=, vectors_cache=, load_vectors, set_vectors) "
            "are not supported.\nLeave them out to learn an embedding from scratch, or stack one "
            "vector for each token of vocab.itos and pass that to nn.Embedding.from_pretrained."
        )

    set_vectors = load_vectors

    def __getitem__(self, token: Any) -> int:
        return self.stoi[token]

    def __contains__(self, token: Any) -> bool:
        return token in self.stoi

    def __iter__(self) -> Iterator[Any]:
        # Python would otherwise call __getitem__ with 0, 1, 2… and be given <unk> for ever.
        return iter(self.itos)

    def __len__(self) -> int:
        return len(self.itos)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vocab):
            return NotImplemented
        return self.__getstate__() == other.__getstate__()

    def __repr__(self) -> str:
        return f"<Vocab of {len(self)} tokens>"

    def __getstate__(self) -> dict[str, Any]:
        # Plain containers are all that torch.load accepts by default.
        return {**vars(self), "stoi": dict(self.stoi), "unk_index": self.unk_index}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.unk_index = vars(self).pop("unk_index")


class _Ids(dict[Any, int]):
    """A dict with an answer for missing keys that, unlike a defaultdict, does not store them."""

    unknown: int | None = None

    def __missing__(self, token: Any) -> int:
        if self.unknown is None:
            raise KeyError(token)
        return self.unknown


# A language: a tokenizer and its vocabulary.


@dataclass(frozen=True)
class Language:
    """A tokenizer and a vocabulary: the whole way from a sentence to its ids, and back.

    >>> english = Language(str.split, lower=True).fitted([["go", "on"]], min_freq=1, max_size=None)
    >>> english.encode(english.tokenize("Go away"))
    [2, 4, 0, 3]
    """

    tokenizer: Tokenizer
    lower: bool
    vocab: Vocab = field(default_factory=lambda: Vocab(Counter(), specials=SPECIALS))
    max_length: int | None = None  # The most ids for a sentence, with <SOS> and <EOS>.
    pad_id: int = PAD
    padding_side: str = "right"
    # "é" can be written as one character or as two, and NFC makes it one. Vocabularies from before
    # release 0.3 were fitted without that, so they must be used without it.
    nfc: bool = False

    def tokenize(self, sentence: str) -> list[str]:
        """Cut first and lower the case afterwards, because capitals show where sentences begin."""
        sentence = unicodedata.normalize("NFC", sentence) if self.nfc else sentence
        result: Any = self.tokenizer(sentence)
        tokens = result if self.built_in else _checked_tokens(result, sentence)
        if self.max_length:
            tokens = tokens[: self.max_length - 2]
        return [token.lower() for token in tokens] if self.lower else tokens

    def tokenize_all(self, sentences: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """The tokens of each different sentence."""
        # With `intern`, all copies of a token are one string in memory.
        distinct = dict.fromkeys(sentences)
        return {text: tuple(map(sys.intern, self.tokenize(text))) for text in distinct}

    def fitted(
        self, sentences: Iterable[Sequence[str]], min_freq: int, max_size: int | None
    ) -> Self:
        """A copy with the vocabulary of these lists of tokens."""
        counts = Counter(chain.from_iterable(sentences))
        for special in SPECIALS:
            del counts[special]
        vocab = Vocab(counts, max_size=max_size, min_freq=min_freq, specials=SPECIALS)
        return replace(self, vocab=vocab)

    def encode(self, tokens: Sequence[str]) -> list[int]:
        """The tokens' ids between ``<SOS>`` and ``<EOS>``."""
        return [SOS, *map(self._ids.get, tokens, repeat(UNK)), EOS]

    @functools.cached_property
    def _ids(self) -> dict[str, int]:
        # Without the specials, so that a "<pad>" written in a sentence is only an unknown word.
        return {token: id_ for id_, token in enumerate(self.vocab.itos) if id_ > EOS}

    def encode_all(self, sentences: str | Iterable[str]) -> list[list[int]]:
        """Tokenize and encode a user's sentence, or several."""
        sentences = as_sentences(sentences)
        tokens = self.tokenize_all(sentences)
        return [self.encode(tokens[sentence]) for sentence in sentences]

    def decode(self, ids: list[int]) -> str:
        """The text up to the first ``<EOS>``, without ``<SOS>`` and ``<pad>``."""
        known = self.vocab.itos
        tokens = []
        for id_ in ids[: ids.index(EOS)] if EOS in ids else ids:
            if not 0 <= id_ < len(known):
                raise ValueError(
                    f"There is no id {id_} in a vocabulary of {len(known):,} tokens. "
                    "Do these ids belong to the other side, or to another preparation?"
                )
            if id_ not in (PAD, SOS):
                tokens.append(known[id_])
        return join_tokens(tokens, self.tokenizer)

    def decode_batch(self, ids: Any, batch_first: bool = False) -> str | list[str]:
        """Decode a user's ids: ``[T]`` gives a sentence, and a batch a list of sentences."""
        layout = "[B, T]" if batch_first else "[T, B]"
        if isinstance(ids, tuple) and len(ids) == 2 and getattr(ids[0], "ndim", 0) == 2:
            ids = ids[0]  # The whole of batch.src.
        elif isinstance(ids, list | tuple) and ids and torch.as_tensor(ids[0]).ndim:
            # The inner lists may be sentences or time steps, and a wrong guess would scramble them.
            raise ValueError(f"Give a tensor {layout}, or decode one sentence at a time.")
        ids = torch.as_tensor(ids)
        if ids.ndim not in (1, 2) or (ids.numel() and ids.is_floating_point()):
            raise ValueError(
                f"Ids are whole numbers [T] or {layout}, and these are {ids.dtype} "
                f"{list(ids.shape)}. To turn a model's logits into ids, use logits.argmax(-1)."
            )
        if ids.ndim == 1:
            return self.decode(ids.tolist())
        return [self.decode(each) for each in (ids if batch_first else ids.T).tolist()]

    # Saving and loading.

    @functools.cached_property
    def built_in(self) -> str | None:
        """The tokenizer's name, unless it is the user's own."""
        return next((name for name, ours in _BUILT_IN.items() if ours is self.tokenizer), None)

    def state(self) -> dict[str, Any]:
        """As JSON values: the tokens that have ids. Of a user's tokenizer, only its name."""
        own: Any = self.tokenizer
        if isinstance(own, UnsavedTokenizer):
            description = own.description
        else:
            description = getattr(own, "__name__", type(own).__name__)
        words = self.vocab.itos[len(SPECIALS) :]
        return {
            "tokenizer": self.built_in or {"own": description},
            "lower": self.lower,
            "max_length": self.max_length,
            "nfc": self.nfc,
            "counts": [[word, self.vocab.freqs[word]] for word in words],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild from what ``state`` returned."""
        saved = state["tokenizer"]
        tokenizer = _BUILT_IN[saved] if isinstance(saved, str) else UnsavedTokenizer(saved["own"])
        vocab = Vocab(Counter(dict(state["counts"])), specials=SPECIALS)
        if vocab.itos != SPECIALS + [word for word, _ in state["counts"]]:
            raise ValueError("the tokens are repeated, or out of order")
        lower, nfc = bool(state["lower"]), bool(state.get("nfc"))
        return cls(tokenizer, lower, vocab, state.get("max_length"), nfc=nfc)

    def with_tokenizer(self, tokenizer: str | Tokenizer | None, argument: str) -> Self:
        """A copy with the user's own tokenizer, which ``state`` could only describe."""
        _check_tokenizer(argument, tokenizer)
        chosen = _BUILT_IN[tokenizer] if isinstance(tokenizer, str) else tokenizer or self.tokenizer
        if self.built_in and chosen is not self.tokenizer:
            raise ValueError(
                f'This vocabulary was made with the built-in "{self.built_in}" tokenizer, '
                f"and another would cut new sentences differently. Leave out {argument}=."
            )
        return replace(self, tokenizer=chosen)


def check_language_options(
    min_freq: int, max_size: int | None, lower: bool, max_length: int | None, **tokenizers: Any
) -> None:
    """Refuse bad values, and options that would have no effect on these tokenizers."""
    for argument, choice in tokenizers.items():
        _check_tokenizer(argument, choice)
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


def as_sentences(sentences: str | Iterable[str]) -> list[str]:
    """A user's sentence, or several, as a list. Anything else is a ``DataError``."""
    is_several = isinstance(sentences, Iterable) and not isinstance(sentences, str | bytes)
    listed: list[Any] = list(sentences) if is_several else [sentences]
    remedy = "Give whole sentences: a string, or a list of strings."
    if hasattr(sentences, "columns"):  # Looping over a DataFrame gives its columns' names.
        raise DataError(f"This is a whole DataFrame, and not its column of texts.\n{remedy}")
    if not listed:
        raise DataError(f"There are no sentences to prepare.\n{remedy}")
    for index, sentence in enumerate(listed):
        if not isinstance(sentence, str):
            raise DataError(f"Sentence {index} is {sentence!r:.60}, not text.\n{remedy}")
    return listed


# Padding.


def pad(
    sentences: Sequence[Sequence[int]],
    pad_id: int = PAD,
    batch_first: bool = False,
    side: str = "right",
) -> tuple[Tensor, Tensor]:
    """Make sentences equally long by adding ``<pad>``.

    Args:
        sentences: B lists of ids.
        pad_id: The id to add.
        batch_first: Give a row for each sentence, and not a column.
        side: Add it on the ``"right"`` or the ``"left"``.

    Returns:
        int64 ids ``[T, B]`` or ``[B, T]``, where T is the longest length; int64 lengths ``[B]``.

    >>> ids, lengths = pad([[2, 7, 3], [2, 3]])
    >>> ids.T.tolist(), lengths.tolist()
    ([[2, 7, 3], [2, 3, 1]], [3, 2])
    """
    tensors = [torch.tensor(sentence, dtype=torch.int64) for sentence in sentences]
    ids = pad_sequence(tensors, batch_first, pad_id, side)
    return ids, torch.tensor([len(sentence) for sentence in sentences])


def padding_mask(lengths: Tensor, longest: int) -> Tensor:
    """bool ``[B, longest]``, True after the end of each sentence.

    >>> padding_mask(torch.tensor([3, 2]), 3).tolist()
    [[False, False, False], [False, False, True]]
    """
    return torch.arange(longest, device=lengths.device) >= lengths[:, None]


# Texts that count as the same.


def number_texts(texts: Iterable[str]) -> NDArray[np.int64]:
    """A number for each text, in sorted order. Case, spacing and final punctuation do not count.

    >>> number_texts(["Run.", "Go.", "run !"]).tolist()
    [1, 0, 1]
    """
    # NFC, because "é" can be written as one character or as two.
    plain = [tidy_spaces(unicodedata.normalize("NFC", text.casefold())) for text in texts]
    stems = {text: text.rstrip(" .!?…。．！？") or text for text in sorted(set(plain))}
    numbers = {stem: number for number, stem in enumerate(dict.fromkeys(stems.values()))}
    return np.array([numbers[stems[text]] for text in plain])


# Joining tokens again. Cutting loses the spaces, so this is a good guess at them.

_OPENING_QUOTE, _CLOSING_QUOTE = "``", "''"  # nltk's spellings of "
_NO_SPACE_AFTER = {_OPENING_QUOTE, *"([{$#“‘«"}
_NO_SPACE_BEFORE = re.compile(r"[.,;:?!%)\]}”’»]+|''?|n't|'(s|m|d|ll|re|ve|n|ye)", re.IGNORECASE)
_ENDINGS = {"s", "t", "m", "d", "ll", "re", "ve"}
_NEEDS_A_SPACE = re.compile(r"[A-Za-z0-9][A-Za-z0-9]|[.,;?!][A-Za-z]")


def join_tokens(tokens: list[str], tokenizer: Tokenizer) -> str:
    """Put tokens back together as text.

    Args:
        tokens: What ``tokenizer`` gave.
        tokenizer: If it is your own, the tokens are joined with spaces, except beside Chinese.

    Returns:
        The sentence.

    >>> join_tokens(["I", "ca", "n't", "."], tokenize_english)
    "I can't."
    >>> join_tokens(["我", "在", "New", "York", "。"], tokenize_chinese)
    '我在New York。'
    """
    if tokenizer is tokenize_english:
        return _join_english(tokens)
    if tokenizer is tokenize_chinese:
        return _join_chinese(tokens)
    if tokenizer is tokenize_characters:
        return "".join(tokens)
    return tidy_spaces(" ".join(tokens))


def _join_english(tokens: list[str]) -> str:
    pieces = []
    for before, token in zip(["", *tokens], tokens, strict=False):
        attached = (
            before in _NO_SPACE_AFTER
            or _NO_SPACE_BEFORE.fullmatch(token)
            or (before == "’" and token in _ENDINGS)
            or (len(before) == 3 and (before + token).lower() in JOINED_WORDS)
        )
        if before and not attached:
            pieces.append(" ")
        pieces.append('"' if token in (_OPENING_QUOTE, _CLOSING_QUOTE) else token)
    return "".join(pieces)


def _join_chinese(tokens: list[str]) -> str:
    return "".join(
        f" {token}" if _NEEDS_A_SPACE.fullmatch(before[-1:] + token[:1]) else token
        for before, token in zip(["", *tokens], tokens, strict=False)
    )
