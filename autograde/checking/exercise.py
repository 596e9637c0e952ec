"""An exercise: its cases, its probe and its judge."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from autograde.checking.findings import CRITERIA, Criterion, Finding

#: Cases and records hold only dicts, lists, strings, numbers, None and NumPy arrays.
#: A case's ``about``, a key of ``[causes]``, says what is special in it if the answer raises.
Case = dict[str, Any]
Record = dict[str, Any]
Cases = Callable[[np.random.Generator], Iterable[Case]]
Probe = Callable[[Any, Case], Record]
Judge = Callable[[Case, Record], Iterable[Finding]]


@dataclass(frozen=True)
class Exercise:
    """What :func:`autograde.check` needs to know about one exercise.

    Args:
        id: Its name in a call of ``check``.
        cases: ``cases(random)`` draws inputs from a NumPy generator.
        probe: ``probe(answer, case)`` runs the answer, and records what it did.
        judge: ``judge(case, record)`` yields findings, and touches nothing else.
        weights: Each criterion's share of the credit, such as ``{"content": 2, "dtype": 1}``. One
            left out earns nothing, and costs 1 if it fails. By default all five count alike.
        hints: Staged hints. The course's own exercises keep theirs in ``autograde/i18n``.
    """

    id: str
    cases: Cases
    probe: Probe
    judge: Judge
    weights: Mapping[Criterion, float] = field(default_factory=lambda: dict.fromkeys(CRITERIA, 1))
    hints: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.weights or self.weights.keys() - CRITERIA or min(self.weights.values()) <= 0:
            raise ValueError(
                f"{self.id}: weights must give positive numbers to some of {CRITERIA}."
            )


_REGISTERED: dict[str, Exercise] = {}


def register(exercise: Exercise) -> Exercise:
    """Make an exercise of your own known by its id. Registering it again replaces it.

    Args:
        exercise: Its id must not be that of one of the course's exercises.

    Returns:
        The same exercise.

    >>> register(Exercise("anything", lambda random: [{}], lambda *_: {}, lambda *_: [])).id
    'anything'
    """
    if exercise.id in built_in():
        raise ValueError(f'The course already has an exercise "{exercise.id}". Choose another id.')
    _REGISTERED[exercise.id] = exercise
    return exercise


def built_in() -> dict[str, Exercise]:
    """The course's own exercises, by id."""
    return import_module("autograde.exercises").EXERCISES


def find(exercise: str | Exercise) -> Exercise:
    """The exercise with this id."""
    if isinstance(exercise, Exercise):
        return exercise
    if not isinstance(exercise, str):
        raise TypeError('Name the exercise first, in quotes: check("standardize", standardize).')
    known = built_in() | _REGISTERED
    if exercise in known:
        return known[exercise]
    close = difflib.get_close_matches(exercise, known, n=1)
    remedy = f'Did you mean "{close[0]}"?' if close else f"There are: {', '.join(known)}."
    raise ValueError(f'There is no exercise "{exercise}". {remedy}')
