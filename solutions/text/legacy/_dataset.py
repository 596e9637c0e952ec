"""Examples with their fields, and the ways to split them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Self

import torch.utils.data

from solutions.text.legacy._arguments import Shuffler
from solutions.text.legacy._example import Example, named_fields


class Dataset(torch.utils.data.Dataset[Example]):
    """The ``examples`` that pass ``filter_pred``, and their ``fields`` by name.

    A field's name is an attribute too, which runs through that column.

    >>> from solutions.text.legacy import Field
    >>> fields = [("text", Field())]
    >>> dataset = Dataset([Example.fromlist([line], fields) for line in ["a b", "c"]], fields)
    >>> list(dataset.text)
    [['a', 'b'], ['c']]
    """

    sort_key: Callable[[Any], Any] | None = None

    def __init__(
        self,
        examples: Iterable[Example],
        fields: Any,
        filter_pred: Callable[[Example], bool] | None = None,
    ) -> None:
        self.examples = list(examples if filter_pred is None else filter(filter_pred, examples))
        entries = fields.items() if isinstance(fields, Mapping) else fields
        self.fields = dict(pair for entry in entries for pair in named_fields(entry))

    @classmethod
    def splits(
        cls,
        path: str | Path | None = None,
        root: str | Path = ".data",
        train: str | Path | None = None,
        validation: str | Path | None = None,
        test: str | Path | None = None,
        **kwargs: Any,
    ) -> tuple[Self, ...]:
        """Read the files named, from the folder ``path``, in the order train, validation, test.

        ``root`` was where downloads went, and has no effect.
        """
        names = [name for name in (train, validation, test) if name is not None]
        if not names:
            raise ValueError('splits needs a file to read, such as train="train.csv".')
        read: Callable[..., Self] = cls
        return tuple(read(str(Path(path or "", name)), **kwargs) for name in names)

    def split(
        self,
        split_ratio: float | Sequence[float] = 0.7,
        stratified: bool = False,
        strata_field: str = "label",
        random_state: int | tuple[Any, ...] | None = None,
    ) -> tuple["Dataset", ...]:
        """Split at random. **Ratios are train, test, valid; the result is train, valid, test.**

        One number is the training share. An empty part is left out of the result. ``stratified``
        splits the examples of each value of ``strata_field`` on their own. ``random_state`` is a
        seed or ``random.getstate()``; without one, ``random.seed`` fixes the split.

        >>> [len(part) for part in Dataset([Example()] * 10, []).split([0.6, 0.3, 0.1])]
        [6, 1, 3]
        """
        train_share, test_share, valid_share = _shares(split_ratio)
        shuffled = Shuffler(random_state)
        train, valid, test = [], [], []
        for group in self._strata(strata_field) if stratified else [self.examples]:
            examples, size = shuffled(group), len(group)
            train_end = round(train_share * size)
            test_end = train_end + round(test_share * size) if valid_share else size
            train += examples[:train_end]
            test += examples[train_end:test_end]
            valid += examples[test_end:]

        parts = tuple(Dataset(part, self.fields) for part in (train, valid, test) if part)
        for part in parts:
            part.sort_key = self.sort_key
        return parts

    def _strata(self, name: str) -> list[list[Example]]:
        if self.fields.get(name) is None:
            raise ValueError(f"strata_field={name!r} is not one of the fields {self._names()}.")
        groups = defaultdict(list)
        for example in self.examples:
            value = getattr(example, name)
            groups[tuple(value) if isinstance(value, list) else value].append(example)
        return list(groups.values())

    def _names(self) -> list[str]:
        # Through vars, since unpickling looks for attributes before there are any fields.
        return [name for name, field in vars(self).get("fields", {}).items() if field is not None]

    def __getitem__(self, i: Any) -> Any:
        return self.examples[i]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __getattr__(self, attr: str) -> Iterator[Any]:
        if attr not in self._names():
            raise AttributeError(f"The dataset has no {attr!r}. Its fields are {self._names()}.")
        return (getattr(example, attr) for example in self.examples)


def _shares(split_ratio: Any) -> list[float]:
    """The shares of train, test and valid, which add up to 1."""
    if isinstance(split_ratio, Real):
        share = float(split_ratio)
        if 0 < share < 1:
            return [share, 1 - share, 0]
    elif len(split_ratio) in (2, 3) and min(split_ratio) >= 0 and (total := sum(split_ratio)) > 0:
        return [*(ratio / total for ratio in split_ratio), 0][:3]
    raise ValueError(
        f"split_ratio={split_ratio!r} cannot be used. Give the training share, between 0 and 1, "
        "or a list of two or three sizes: [train, test] or [train, test, valid]."
    )
