"""Put tokens back together as text. Cutting loses the spacing, so this is a good guess at it."""

import re

from solutions.text._tokenizers import JOINED_WORDS, tidy_spaces

_OPENING_QUOTE, _CLOSING_QUOTE = "``", "''"  # nltk's spellings of "
_NO_SPACE_AFTER = {_OPENING_QUOTE, *"([{$#“‘«"}
_NO_SPACE_BEFORE = re.compile(r"[.,;:?!%)\]}”’»]+|''?|n't|'(s|m|d|ll|re|ve|n|ye)", re.IGNORECASE)
_ENDINGS = {"s", "t", "m", "d", "ll", "re", "ve"}
_LATIN_GAP = re.compile(r"[A-Za-z0-9][A-Za-z0-9]")


def join_english(tokens: list[str]) -> str:
    """Undo ``tokenize_english``.

    >>> join_english(["``", "I", "ca", "n't", ",", "''", "he", "said", "."])
    '"I can\\'t," he said.'
    """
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


def join_chinese(tokens: list[str]) -> str:
    """Undo ``tokenize_chinese``, with a space only between two Latin words or numbers.

    >>> join_chinese(["我", "在", "New", "York", "。"])
    '我在New York。'
    """
    return "".join(
        f" {token}" if _LATIN_GAP.fullmatch(before[-1:] + token[:1]) else token
        for before, token in zip(["", *tokens], tokens, strict=False)
    )


def join_any(tokens: list[str]) -> str:
    """For a tokenizer that we know nothing of: spaces, except beside Chinese."""
    return tidy_spaces(" ".join(tokens))
