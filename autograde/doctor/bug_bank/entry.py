"""What an entry of the bug bank is, and the parts that entries are built from.

A spawned worker imports the whole bank, so the entries import slow libraries only when they run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch.utils.data import DataLoader, Dataset

#: The training loader and the validation loader.
Pair = tuple[DataLoader[Any], DataLoader[Any]]


@dataclass(frozen=True)
class Bug:
    """One kind of bug. The broken loaders and the healthy ones differ in nothing else."""

    id: str
    description: str
    #: The id of the finding that names it, or ``None`` if ``diagnose`` cannot see it.
    finding: str | None
    #: What to pass to ``diagnose`` as ``classes``.
    classes: int | None
    #: A public report of this kind of bug, for the kinds that no lesson began with.
    report: str | None
    make: Callable[[bool], Pair]

    def broken(self) -> Pair:
        """New loaders with the bug."""
        return self.make(True)

    def healthy(self) -> Pair:
        """New loaders without it."""
        return self.make(False)


def bug(
    *, finding: str | None, classes: int | None = None, report: str | None = None
) -> Callable[[Callable[[bool], Pair]], Bug]:
    """Make a ``Bug`` of a function of ``broken``, whose name and docstring it takes."""

    def entry(make: Callable[[bool], Pair]) -> Bug:
        description = " ".join((make.__doc__ or "").split())
        identifier = make.__name__.replace("_", "-")
        return Bug(identifier, description, finding, classes, report, make)

    return entry


class Samples(Dataset[Any]):
    """Inputs and targets, with an optional ``transform`` for each input."""

    def __init__(
        self, inputs: Any, targets: Any, transform: Callable[[Any], Any] | None = None
    ) -> None:
        self.inputs, self.targets, self.transform = inputs, targets, transform

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        item = self.inputs[index]
        return self.transform(item) if self.transform else item, self.targets[index]


def loaders(train: Any, valid: Any, **options: Any) -> Pair:
    """The usual two loaders of two datasets: only training is shuffled."""
    return DataLoader(train, 16, shuffle=True, **options), DataLoader(valid, 16, **options)
