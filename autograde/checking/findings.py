"""A finding: one thing that is wrong with an answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, Self, get_args

import numpy as np

from autograde.i18n import catalogue, say

Criterion = Literal["shape", "dtype", "range", "content", "behaviour"]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
#: The findings that report an exception of the answer's.
ERRORS = ("error", "error-at-line")

# Parameters that a judge chooses. Any other may come from the answer.
_FROM_THE_JUDGE = ("what", "cause", "want", "low", "high")
_TYPE_NAME = re.compile(
    r"(torch\.)?(bool|b?float|u?int)(8|16|32|64)?|Tensor|ndarray|Image|DataFrame|Series"
    r"|list|tuple|dict|set|str|generator|NoneType"
)
_FEW_NUMBERS = re.compile(r"[-+\d.e, ()\[\]]{1,24}")


def _joined(how: str, texts: list[str]) -> str:
    return reduce(lambda first, second: say("report", how, first=first, second=second), texts)


class _LeftOut:
    def __format__(self, specification: str) -> str:
        return "…"


@dataclass(frozen=True)
class Finding:
    """An id with parameters, which ``autograde/i18n`` turns into a sentence.

    An id that has no wording is itself the sentence, so your own check can simply say:

    >>> Finding("content", "Row {row} is missing.", {"row": 7}).message
    'Row 7 is missing.'
    """

    criterion: Criterion
    id: str
    parameters: dict[str, Any] = field(default_factory=dict)
    #: Other criteria that this mistake makes impossible to judge, and so to earn.
    spoils: tuple[Criterion, ...] = ()
    #: The answer's image and the wanted one, each ``[C, H, W]``.
    images: tuple[np.ndarray, np.ndarray] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.criterion not in CRITERIA:
            raise ValueError(f"{self.criterion!r} is not a criterion. Use one of {CRITERIA}.")

    @property
    def is_own_sentence(self) -> bool:
        """Whether the id has no wording. With any parameter, it is then a format string."""
        return self.id not in catalogue()["findings"]

    @property
    def message(self) -> str:
        """What was expected, what came, and the cause if the record shows it."""
        if self.is_own_sentence:
            return self.id.format(**self.parameters) if self.parameters else self.id
        sentences = [say("findings", self.id, **self.parameters)]
        if cause := self.parameters.get("cause"):
            sentences.append(say("causes", cause))
        if self.id in ERRORS:
            sentences += self._clues()
        for kind in ("notebook variable", "class variable"):
            if isinstance(name := self.parameters.get(kind), str):
                sentences.append(say("report", kind, name=name))
        return _joined("in turn", sentences)

    def _clues(self) -> Iterator[str]:
        """What the case and the answer's variables showed. :meth:`censored` leaves these out."""
        about = self.parameters.get("about")
        if isinstance(about, str) and about in catalogue()["causes"]:
            yield say("causes", about)
        if isinstance(name := self.parameters.get("suggestion"), str):
            yield say("report", "similar name", name=name)
        if (variables := self.parameters.get("variables")) and isinstance(variables, dict):
            each = [say("report", "variable", name=k, value=v) for k, v in variables.items()]
            yield say("report", "variables", variables=_joined("listed", each))

    def censored(self, *, numbers: bool) -> str:
        """The message without any text that the answer chose. ``numbers`` keeps its numbers.

        >>> finding = Finding("shape", "Got {got} of {kind}.", {"got": [3], "kind": "a secret"})
        >>> finding.censored(numbers=True), finding.censored(numbers=False)
        ('Got [3] of ….', 'Got … of ….')
        """

        def is_harmless(name: str, text: str) -> bool:
            is_number = numbers and _FEW_NUMBERS.fullmatch(text)
            return bool(name in _FROM_THE_JUDGE or _TYPE_NAME.fullmatch(text) or is_number)

        kept = {
            name: value if is_harmless(name, str(value)) else _LeftOut()
            for name, value in self.parameters.items()
        }
        try:
            return replace(self, parameters=kept).message
        except (AttributeError, TypeError):  # An instructor's sentence may look inside a value.
            return self.id

    @property
    def is_fatal(self) -> bool:
        return self.spoils == CRITERIA

    def because(self, cause: str | None) -> Self:
        """The same finding, followed by this entry of ``[causes]``, or by none."""
        return replace(self, parameters=self.parameters | {"cause": cause})

    def fatal(self) -> Self:
        """The same finding, for an answer that earns nothing. It ends the judging."""
        return replace(self, spoils=CRITERIA)


class Unjudgeable(Exception):
    """Raised by a criterion that can make nothing of an answer. It becomes a fatal finding."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding.fatal()
