"""The course's exercises: a module for each chapter, and a few for the data that chapters share.

Checks work out what they expect by themselves. None asks ``solutions``, so that a bug in one
shows up in the other.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any

from autograde.checking.exercise import Cases, Exercise, Judge, Probe
from autograde.checking.findings import CRITERIA

#: Every exercise by its id. Notebooks and gradebooks store the ids.
EXERCISES: dict[str, Exercise] = {}


def judges(id: str, cases: Cases, probe: Probe, **weights: float) -> Callable[[Judge], Judge]:
    """Make an exercise of the function below. Without ``weights``, all criteria count alike.

    The broken code of a ``mended_…`` exercise has one bug under each weight, so that it earns
    nothing as it stands.
    """

    def add(judge: Judge) -> Judge:
        shares: Any = weights or dict.fromkeys(CRITERIA, 1)
        EXERCISES[id] = Exercise(id, cases, probe, judge, shares)
        return judge

    return add


for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
