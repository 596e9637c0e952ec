"""torchtext's fields. How one column becomes a tensor: text → tokens → padded tokens → ids."""

import dataclasses
import re
from collections import Counter, abc
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any

import torch

from solutions.errors import DataError, warn
from solutions.loaders import choose_device
from solutions.text.legacy.datasets import Dataset
from solutions.text.tokenizers import Tokenizer, Vocab

Device = str | int | torch.device | None

_BASIC_TOKEN = re.compile(r"['.,()!?]|[^\s'.,()!?;:]+")


class RawField:
    """A column that stays as it is: a batch of it is a plain list.

    Args:
        preprocessing: Called on each value.
        postprocessing: Called on each batch.
        is_target: Whether a batch unpacks this column as a target, and not as an input.

    >>> RawField(postprocessing=sorted).process(["b", "a"])
    ['a', 'b']
    """

    def __init__(
        self,
        preprocessing: Callable[[Any], Any] | None = None,
        postprocessing: Callable[..., Any] | None = None,
        is_target: bool = False,
    ) -> None:
        self.preprocessing = preprocessing
        self.postprocessing = postprocessing
        self.is_target = is_target

    def preprocess(self, x: Any) -> Any:
        """Turn one raw value into what an example stores."""
        return x if self.preprocessing is None else self.preprocessing(x)

    def process(self, batch: Any, *args: Any, **kwargs: Any) -> Any:
        """Turn the stored values of several examples into what a batch holds."""
        return batch if self.postprocessing is None else self.postprocessing(batch)


@dataclasses.dataclass(eq=False, repr=False)
class Field(RawField):
    """A column that becomes a tensor. Each text is tokenized once, and padded for each batch.

    Args:
        sequential: True gives ``[T, B]``. False gives ``[B]``, one value for each example.
        use_vocab: Look tokens up in ``vocab``. Turn it off if they are numbers already.
        init_token, eos_token: Added before and after each sequence.
        fix_length: Cut and pad to this length, which counts those two, and not to the longest.
        dtype: The tensor's dtype.
        preprocessing: Called on each example's tokens, after ``lower`` and ``stop_words``.
        postprocessing: Called as ``postprocessing(ids, vocab)`` on each batch's lists.
        lower: Turn tokens into lower case.
        tokenize, tokenizer_language: A function, ``"basic_english"``, ``"toktok"`` or, if spaCy is
            installed, ``"spacy"``. By default, cut at spaces.
        include_lengths: Give ``(ids, lengths)``. Lengths count the two added tokens, and have the
            field's dtype and device: ``pack_padded_sequence`` wants ``lengths.cpu()``.
        batch_first: Give ``[B, T]``.
        pad_token, unk_token: The tokens for padding and for unknown words.
        pad_first, truncate_first: Pad, or cut, at the start and not at the end.
        stop_words: Tokens to leave out.
        is_target: Whether a batch unpacks this column as a target, and not as an input.

    >>> field = Field(init_token="<SOS>", include_lengths=True, batch_first=True)
    >>> field.build_vocab([["go", "on"], ["go"]])
    >>> ids, lengths = field.process([field.preprocess("go away"), field.preprocess("on")])
    >>> ids.tolist(), lengths.tolist()
    ([[2, 3, 0], [2, 4, 1]], [3, 2])
    """

    vocab_cls = Vocab
    vocab: Vocab = dataclasses.field(init=False)  # Only build_vocab sets it.

    sequential: bool = True
    use_vocab: bool = True
    init_token: Any = None
    eos_token: Any = None
    fix_length: int | None = None
    dtype: torch.dtype = torch.int64
    preprocessing: Callable[[Any], Any] | None = None
    postprocessing: Callable[..., Any] | None = None
    lower: bool = False
    tokenize: Any = None
    tokenizer_language: str = "en"
    include_lengths: bool = False
    batch_first: bool = False
    pad_token: Any = "<pad>"
    unk_token: Any = "<unk>"
    pad_first: bool = False
    truncate_first: bool = False
    stop_words: Iterable[str] | None = None
    is_target: bool = False

    def __post_init__(self) -> None:
        self.tokenize = _find_tokenizer(self.tokenize, self.tokenizer_language)
        if not self.sequential:
            self.pad_token = None
        if self.stop_words is not None:
            self.stop_words = set(self.stop_words)

    def preprocess(self, x: Any) -> Any:
        """Tokenize one value.

        Args:
            x: A text. A list is taken to be tokens already.

        Returns:
            What an example stores: its tokens, if the field is sequential.
        """
        if self.sequential and isinstance(x, str):
            x = self.tokenize(x.rstrip("\n"))
        if isinstance(x, abc.Iterator):
            # jieba.cut gives a generator, which would be empty after build_vocab.
            x = list(x)
        if self.lower:
            x = _lowered(x)
        if self.sequential and self.use_vocab and self.stop_words is not None:
            x = [token for token in _as_tokens(x) if token not in self.stop_words]
        return super().preprocess(x)

    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        """Count the tokens, and set ``vocab``.

        Args:
            *args: Datasets, which give each column that uses this field, or iterables of values.
            **kwargs: Those of ``Vocab``. ``specials`` follow the field's own special tokens.
        """
        columns = [column for source in args for column in self._columns_of(source)]
        if args and not columns:
            raise ValueError(
                "build_vocab: no column of these datasets uses this field.\n"
                "Call it on the same Field object that is in the dataset's fields."
            )
        counts: Counter[Any] = Counter()
        for value in chain(*columns):
            tokens = _as_tokens(value) if self.sequential else [value]
            counts.update(chain(*tokens) if tokens and isinstance(tokens[0], list) else tokens)
        if not self.sequential:
            _warn_of_stray_spaces(counts)

        own = [self.unk_token, self.pad_token, self.init_token, self.eos_token]
        extra = kwargs.pop("specials", [])
        if isinstance(extra, str):
            raise TypeError(f"specials is a list of tokens. Write specials=[{extra!r}].")
        specials = [token for token in [*own, *extra] if token is not None]
        self.vocab = self.vocab_cls(counts, specials=specials, **kwargs)
        if self.unk_token is not None and self.vocab.unk_index is None:
            self.vocab.unk_index = self.vocab.stoi[self.unk_token]

    def process(self, batch: Any, device: Device = None) -> Any:
        """``pad``, then ``numericalize``.

        Args:
            batch: The stored values of several examples.
            device: Where the tensors go.

        Returns:
            What ``numericalize`` gives.
        """
        return self.numericalize(self.pad(batch), device=device)

    def pad(self, minibatch: Iterable[Any]) -> Any:
        """Make token lists equally long.

        Args:
            minibatch: The tokens of each example.

        Returns:
            The padded lists; with ``include_lengths``, (lists, lengths).
        """
        if not self.sequential:
            return list(minibatch)
        start = [] if self.init_token is None else [self.init_token]
        end = [] if self.eos_token is None else [self.eos_token]
        rows = [start + self._cut(_as_tokens(row), len(start + end)) + end for row in minibatch]
        lengths = [len(row) for row in rows]
        width = max(lengths, default=0) if self.fix_length is None else self.fix_length
        for row in rows:
            place = 0 if self.pad_first else len(row)
            row[place:place] = [self.pad_token] * (width - len(row))
        return (rows, lengths) if self.include_lengths else rows

    def numericalize(self, arr: Any, device: Device = None) -> Any:
        """Turn tokens into ids.

        Args:
            arr: What ``pad`` gave.
            device: Where the tensors go.

        Returns:
            Ids ``[T, B]``, ``[B, T]`` or ``[B]``; with ``include_lengths``, (ids, lengths).
        """
        lengths = None
        if isinstance(arr, tuple):
            arr, lengths = arr
        elif self.include_lengths:
            raise ValueError(
                "include_lengths=True needs a sequential field, and numericalize then takes "
                "(tokens, lengths), as pad gives them."
            )
        numbers = self._look_up(arr) if self.use_vocab else self._parse(arr)
        if self.postprocessing is not None:
            numbers = self.postprocessing(numbers, self.vocab if self.use_vocab else None)

        device = choose_legacy_device(device)
        try:
            tensor = torch.tensor(numbers, dtype=self.dtype, device=device)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"This batch does not make a tensor ({error}): {str(numbers)[:80]}\n"
                "With use_vocab=False, the tokens and pad_token must be numbers; with "
                "sequential=False, every example must hold equally many."
            ) from error
        if self.sequential and not self.batch_first:
            tensor = tensor.t().contiguous()
        if self.include_lengths:
            return tensor, torch.tensor(lengths, dtype=self.dtype, device=device)
        return tensor

    def _columns_of(self, source: Any) -> list[Any]:
        if not isinstance(source, Dataset):
            return [source]
        names = [name for name, field in source.fields.items() if field is self]
        return [[getattr(example, name) for example in source] for name in names]

    def _cut(self, tokens: list[Any], added: int) -> list[Any]:
        if self.fix_length is None:
            return tokens
        room = self.fix_length - added
        if room < 0:
            raise ValueError(
                f"fix_length={self.fix_length} is too small: it counts init_token and eos_token. "
                f"Use more than {added}."
            )
        return tokens[max(len(tokens) - room, 0) :] if self.truncate_first else tokens[:room]

    def _look_up(self, values: Any) -> list[Any]:
        if not hasattr(self, "vocab"):
            raise AttributeError(
                "This field has no vocab yet. Call its build_vocab(train) first, "
                "or pass use_vocab=False if the column holds numbers."
            )
        ids = self.vocab.stoi
        try:
            if self.sequential:
                return [[ids[token] for token in row] for row in values]
            return [ids[value] for value in values]
        except KeyError as error:
            raise DataError(
                f"{error} is not in the vocabulary, and this field has no unk_token.\n"
                "If it is a label, pass build_vocab every split that has one of its own."
            ) from None

    def _parse(self, values: Any) -> list[Any]:
        if self.sequential:
            return list(values)
        number = float if self.dtype.is_floating_point else int
        try:
            return [number(value) if isinstance(value, str) else value for value in values]
        except ValueError as error:
            raise DataError(
                f"A field with use_vocab=False and dtype={self.dtype} needs numbers ({error}).\n"
                "Pass skip_header=True if that is a column's name, dtype=torch.float for "
                "fractions, or use_vocab=True for words."
            ) from None


class LabelField(Field):
    """A target with one label an example. Ids start at 0 for the commonest; none is unknown.

    Args:
        **kwargs: Those of ``Field``.

    >>> field = LabelField()
    >>> field.build_vocab(["pos", "neg", "pos"])
    >>> field.process(["neg", "pos"])
    tensor([1, 0])
    """

    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(sequential=False, unk_token=None, is_target=True)
        super().__init__(**kwargs)


def _warn_of_stray_spaces(labels: Counter[Any]) -> None:
    for label in labels:
        if isinstance(label, str) and label != label.strip() and label.strip() in labels:
            warn(
                f"{label!r} and {label.strip()!r} get different ids. "
                "If they are one label, give the field preprocessing=str.strip."
            )
            return


def _lowered(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_lowered(part) for part in value]
    return value.lower() if isinstance(value, str) else value


def _as_tokens(value: Any) -> list[Any]:
    if isinstance(value, abc.Mapping):  # list() would give its keys.
        raise TypeError(
            f"A sequential field was given {value!r:.80}, but it needs a list of tokens.\n"
            "For a Hugging Face tokenizer, pass tokenize=tokenizer.tokenize."
        )
    try:
        return list(value)
    except TypeError:
        raise DataError(
            f"A sequential field was given {value!r}, which is neither a text nor tokens.\n"
            "Drop the rows that lack their text, or pass sequential=False for single values."
        ) from None


# What old code passes as tokenize= and device=.


def _find_tokenizer(tokenize: Tokenizer | str | None, language: str) -> Tokenizer:
    """Turn a tokenizer's name into a function that can be pickled."""
    if callable(tokenize):
        return tokenize
    if tokenize is None:
        return split_on_spaces
    if tokenize == "basic_english":
        if language != "en":
            raise ValueError('tokenize="basic_english" needs tokenizer_language="en".')
        return basic_english
    if tokenize == "toktok":
        from nltk.tokenize.toktok import ToktokTokenizer

        return ToktokTokenizer().tokenize
    if tokenize == "spacy":
        return partial(_spacy_tokens, _spacy_tokenizer(language))
    raise ValueError(
        f"tokenize={tokenize!r} is not supported. Pass a function from a text to its tokens, such "
        'as solutions.text.tokenize_english, or "basic_english", "toktok" or "spacy".'
    )


def split_on_spaces(text: str) -> list[str]:
    return text.split()


def basic_english(text: str) -> list[str]:
    """Lower the case, set ``'.,()!?`` apart, and drop ``";:`` and HTML line breaks.

    >>> basic_english('Note: "it\\'s" late!')
    ['note', 'it', "'", 's', 'late', '!']
    """
    return _BASIC_TOKEN.findall(text.lower().replace('"', "").replace("<br />", " "))


def _spacy_tokenizer(language: str) -> Any:
    try:
        import spacy  # type: ignore[import-not-found, unused-ignore]
    except ImportError:
        raise ImportError(
            'tokenize="spacy" needs spaCy, which is missing.\n'
            "Run pip install spacy, or pass tokenize=solutions.text.tokenize_english."
        ) from None
    # spaCy 3 no longer takes "en" as short for a model, but has each language's rules built in.
    return (spacy.blank(language) if len(language) == 2 else spacy.load(language)).tokenizer


def _spacy_tokens(tokenizer: Any, text: str) -> list[str]:
    return [token.text for token in tokenizer(text)]


def choose_legacy_device(device: Device) -> torch.device:
    """As ``choose_device``, but any number means the CPU, as it did in torchtext 0.6."""
    if not isinstance(device, int):
        return choose_device(device)
    if device >= 0:
        warn(
            f"device={device} is a number, so the batches stay on the CPU. "
            f'For that GPU, write device="cuda:{device}".'
        )
    return torch.device("cpu")
