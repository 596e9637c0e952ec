"""Use a Hugging Face tokenizer with its own ids, so that a pretrained model takes the batch.

Nothing here imports ``transformers``: the user brings the tokenizer.
"""

import copy
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from solutions.errors import DataError, warn
from solutions.text.tokenizers import Language, UnsavedTokenizer, Vocab, is_hugging_face

# A tokenizer without a limit reports a model_max_length of about 10**30.
_NO_LIMIT = 10**9
# Its ids show the settings that the vocabulary does not: lower-casing, a language's mark and so on.
_PROBE = "Café, 你好 World!"


@dataclass(frozen=True)
class PretrainedLanguage(Language):
    """A ``Language`` with nothing to fit. Its "tokens" are already ids, the special ones too."""

    tokenizer: Any
    is_target: bool = False  # Some translation tokenizers cut the target differently.
    checksum: int = 0  # To recognise the tokenizer when it is handed back.

    @classmethod
    def of(cls, tokenizer: Any, max_length: int | None, is_target: bool = False) -> Self:
        """From a tokenizer of ``transformers``, or a ``tokenizers.Tokenizer``."""
        tokens = {id_: token for token, id_ in tokenizer.get_vocab().items()}
        itos = [tokens.get(id_, f"<unused {id_}>") for id_ in range(max(tokens) + 1)]
        vocab = Vocab(Counter(), specials=itos)
        vocab.unk_index = getattr(tokenizer, "unk_token_id", vocab.unk_index)
        pad_id = _pad_id(tokenizer)
        if callable(tokenizer):
            side = tokenizer.padding_side
        else:  # This kind has no options for one call, so a copy gets the settings.
            side = (tokenizer.padding or {}).get("direction", "right")
            tokenizer = copy.deepcopy(tokenizer)
            tokenizer.no_padding()
            if max_length:
                direction = (tokenizer.truncation or {}).get("direction", "right")
                tokenizer.enable_truncation(max_length, direction=direction)
        language = cls(tokenizer, False, vocab, max_length, pad_id, side, is_target=is_target)
        probe = language.tokenize_all([_PROBE])
        return replace(language, checksum=zlib.crc32(ascii([itos, probe]).encode()))

    @property
    def _limit(self) -> int | None:
        """The most ids for a text: what the user said, or else what the model takes."""
        limit = self.max_length or getattr(self.tokenizer, "model_max_length", _NO_LIMIT)
        return limit if limit < _NO_LIMIT else None

    def tokenize_all(self, sentences: Iterable[str]) -> dict[str, tuple[Any, ...]]:
        if isinstance(self.tokenizer, UnsavedTokenizer):
            raise self.tokenizer.error()
        distinct = list(dict.fromkeys(sentences))
        if callable(self.tokenizer):
            texts = {"text_target" if self.is_target else "text": distinct}
            encoded = self.tokenizer(**texts, truncation=bool(self._limit), max_length=self._limit)
            rows = encoded["input_ids"]
        else:
            rows = [each.ids for each in self.tokenizer.encode_batch(distinct)]
        return dict(zip(distinct, map(tuple, rows), strict=True))

    def fitted(
        self, sentences: Iterable[Sequence[str]], min_freq: int, max_size: int | None
    ) -> Self:
        lengths, limit = list(map(len, sentences)), self._limit
        if not self.max_length and limit in lengths:
            warn(
                f"{lengths.count(limit):,} of {len(lengths):,} training texts reach the {limit} "
                f"tokens that this tokenizer's model takes, and are cut there. Pass "
                f"max_length={limit} to confirm that."
            )
        return self

    def encode(self, tokens: Sequence[Any]) -> list[int]:
        return list(tokens)

    def decode(self, ids: list[int]) -> str:
        # What a model writes after its end token is no part of the sentence. Some start with it.
        marks = self.tokenize_all([""])[""]
        end: Any = getattr(self.tokenizer, "eos_token_id", None)
        end = marks[-1] if end is None and len(marks) > 1 else end
        if end in ids[1:]:
            ids = ids[: ids.index(end, 1)]
        ids = [id_ for id_ in ids if id_ != -100]  # The padding of labels, which the loss ignores.
        return str(self.tokenizer.decode(ids, skip_special_tokens=True))

    def state(self) -> dict[str, Any]:
        tokenizer = self.tokenizer
        name = getattr(tokenizer, "name_or_path", "") or type(tokenizer).__name__
        return {
            "hugging_face": getattr(tokenizer, "description", name),
            "checksum": self.checksum,
            "max_length": self.max_length,
            "is_target": self.is_target,
            "pad_id": self.pad_id,
            "padding_side": self.padding_side,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        settings = dict(state)
        tokenizer = UnsavedTokenizer(settings.pop("hugging_face"))
        return cls(tokenizer, lower=False, vocab=Vocab(Counter(), specials=[]), **settings)

    def with_tokenizer(self, tokenizer: Any, argument: str) -> Self:
        if tokenizer is None:
            return self
        if is_hugging_face(tokenizer):
            given = self.of(tokenizer, self.max_length, self.is_target)
            if given.checksum == self.checksum:
                return replace(self, tokenizer=given.tokenizer, vocab=given.vocab)
        raise DataError(
            f"{argument}= does not have the vocabulary and the settings that were used in "
            f"training, so it would give other ids.\nPass the tokenizer of "
            f"{self.state()['hugging_face']}, loaded as it was then."
        )


def language_from_state(state: dict[str, Any]) -> Language:
    """Rebuild either kind of ``Language`` from what its ``state`` returned."""
    return (PretrainedLanguage if "hugging_face" in state else Language).from_state(state)


def _pad_id(tokenizer: Any) -> int:
    if callable(tokenizer):
        found = tokenizer.pad_token_id
        remedy = "tokenizer.pad_token = tokenizer.eos_token"
    else:
        usual = (tokenizer.token_to_id(token) for token in ("[PAD]", "<pad>"))
        known = [(tokenizer.padding or {}).get("pad_id"), *usual]
        found = next((id_ for id_ in known if id_ is not None), None)
        remedy = 'tokenizer.add_special_tokens(["[PAD]"])'
    if found is None:
        raise ValueError(f"This tokenizer has no padding token. Give it one first: {remedy}")
    return int(found)
