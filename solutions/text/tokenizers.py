"""Cut a sentence into tokens, compare sentences, and join tokens again. Nothing is downloaded."""

import functools
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solutions.errors import DataError, warn

Tokenizer = Callable[[str], Iterable[str]]


# English.

# A full stop after one of these ends no sentence. nltk's downloadable model has its own list.
_ABBREVIATIONS = """
    mr mrs ms messrs dr prof st mt jr sr rev gen col lt sgt capt gov sen rep
    a.m p.m b.c a.d e.g i.e etc vs ph.d u.s u.s.a u.k u.n d.c l.a n.y
    inc co corp ltd bros dept ave ft jan feb aug sept sep oct nov dec
""".split()
_SENTENCE_OPENERS = "he she it we they the there this that but however".split()
# Only words, commas and a closing mark: here no rule of nltk's looks past a space.
_PLAIN_SENTENCE = re.compile(r"(?:[A-Za-z0-9]++(?:['-][A-Za-z]++)?,?(?: |[.?!]?\Z))+")
_WORD_OR_MARK = re.compile(r"[^ ,.?!]+|[,.?!]")
# The only runs of letters that nltk cuts, each after its third.
JOINED_WORDS = {"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"}


def tokenize_english(text: str) -> list[str]:
    """Cut text as ``nltk.word_tokenize`` does, but without its download.

    The word rules are those of the installed nltk, so keep its release with a trained model.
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

BUILT_IN: dict[str, Tokenizer] = {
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


def check_tokenizer(argument: str, choice: str | Tokenizer | None) -> None:
    """Refuse anything but a built-in tokenizer's name, a tokenizer of your own or None."""
    is_own = callable(choice) or is_hugging_face(choice)
    if not (choice is None or is_own or (isinstance(choice, str) and choice in BUILT_IN)):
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
    return BUILT_IN[choice or suited]


def _suited(name: str, sentences: Sequence[str]) -> str:
    """``name``, or a better one. The wrong tokenizer raises no error: it makes useless tokens."""
    sample = sentences[:: 1 + len(sentences) // 1000]

    def share(script: re.Pattern[str]) -> float:
        return sum(bool(script.search(sentence)) for sentence in sample) / len(sample)

    if share(_OTHER_UNSPACED) > 0.5:
        return "characters"
    # In a mix, jieba cuts English passably, while nltk makes one token of a Chinese sentence.
    if name == "english" and share(_CHINESE) >= 0.1:
        return "chinese"
    # jieba keeps ASCII words whole, but cuts "thé" into "th" and "é".
    if name == "chinese" and share(_CHINESE) < 0.1 and not all(map(str.isascii, sample)):
        return "english"
    return name


# A tokenizer of the user's own.


@dataclass(frozen=True)
class UnsavedTokenizer:
    """Holds the place of a tokenizer that JSON could only name, so that no other is used."""

    description: str

    def __call__(self, sentence: str) -> list[str]:
        raise self.error()

    def error(self) -> DataError:
        return DataError(
            f"This preparation was saved with the tokenizer {self.description}, and JSON cannot "
            "hold code.\nPass it again: load_preparation(path).with_tokenizers(source=f), "
            "or target=f, or both. For text classification: .with_tokenizer(f)."
        )


def checked_tokens(result: Any, sentence: str) -> list[str]:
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
