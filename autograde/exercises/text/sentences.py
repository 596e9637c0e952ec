"""Made-up sentences for cases, and reading an answer's strings back from its record."""

from typing import Any

import numpy as np

from autograde import criteria
from autograde.checking.exercise import Record

SPECIALS = ["<unk>", "<pad>", "<SOS>", "<EOS>"]
UNKNOWN, PAD, START, END = range(4)

# Capitals, punctuation and Chinese, so that code-point order is no dictionary's order.
ENGLISH = "I You Zoe a boat cat eats green is kite may not old red sees tea the we . ? 's".split()
CHINESE = "我 你 猫 茶 船 风筝 看见 喜欢 不 是 很 绿色 。 ？".split()


def draw_sentences(random: np.random.Generator, words: list[str], count: int) -> list[list[str]]:
    """Token lists in which the words come 1, 2, 3… up to 5 times, so that many counts tie."""
    tokens = np.repeat(random.permutation(words), np.arange(len(words)) % 5 + 1)
    cuts = np.sort(random.choice(np.arange(1, len(tokens)), count - 1, replace=False))
    return [sentence.tolist() for sentence in np.split(random.permutation(tokens), cuts)]


def plain(seen: Record) -> Any:
    """A snapshot as Python values, with tuples for sequences; None for anything else."""
    if seen["kind"] == "sequence":
        return tuple(map(plain, seen["items"]))
    if "values" in seen:
        values = seen["values"]
        return values.item() if values.ndim == 0 else tuple(values.ravel().tolist())
    return seen.get("text")


def listed(seen: Record, what: str) -> tuple[Any, ...]:
    """The members of a list. Anything else ends the judging."""
    if seen["kind"] != "sequence":
        raise criteria.wrong_kind(seen, "not-list", what=what)
    return plain(seen)


def as_vocabulary(seen: Record) -> dict[Any, Any]:
    """The entries of a dict. Anything else ends the judging."""
    if seen["kind"] != "mapping":
        raise criteria.wrong_kind(seen, "not-dict")
    return dict(zip(map(plain, seen["keys"]), map(plain, seen["items"]), strict=True))


def numbered(tokens: list[str]) -> dict[str, int]:
    return {token: number for number, token in enumerate(SPECIALS + tokens)}
