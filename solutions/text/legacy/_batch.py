"""Several examples as tensors."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import torch

from solutions.text.legacy._arguments import Device
from solutions.text.legacy._example import Example


class Batch:
    """One attribute for each field, holding what its ``process`` gave.

    It unpacks as ``inputs, targets``, by each field's ``is_target``. Either is a tuple if there
    are several such fields, and ``None`` if there is none.

    >>> from solutions.text.legacy import Dataset, LabelField, RawField
    >>> fields = [("text", RawField()), ("label", LabelField(use_vocab=False))]
    >>> dataset = Dataset([Example.fromlist(["Fine.", "4"], fields)], fields)
    >>> text, label = Batch(dataset.examples, dataset)
    >>> text, label
    (['Fine.'], tensor([4]))
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self, data: Sequence[Example] | None = None, dataset: Any = None, device: Device = None
    ) -> None:
        if data is None:
            return
        self._describe(dataset, len(data))
        for name, field in dataset.fields.items():
            if field is not None:
                values = [getattr(example, name) for example in data]
                setattr(self, name, field.process(values, device=device))

    @classmethod
    def fromvars(cls, dataset: Any, batch_size: int, train: Any = None, **kwargs: Any) -> Self:
        """Make a batch of ready tensors, given by their fields' names."""
        batch = cls()
        batch._describe(dataset, batch_size)
        vars(batch).update(kwargs)
        return batch

    def _describe(self, dataset: Any, batch_size: int) -> None:
        self.batch_size = batch_size
        self.dataset = dataset
        self.fields = list(dataset.fields)
        used = {name: field for name, field in dataset.fields.items() if field is not None}
        self.input_fields = [name for name, field in used.items() if not field.is_target]
        self.target_fields = [name for name, field in used.items() if field.is_target]

    def __len__(self) -> int:
        return self.batch_size

    def __iter__(self) -> Iterator[Any]:
        for names in (self.input_fields, self.target_fields):
            values = tuple(getattr(self, name) for name in names)
            yield values[0] if len(values) == 1 else values or None

    def __repr__(self) -> str:
        held = vars(self)
        parts = [
            f"{name}={_summary(held[name])}" for name in held.get("fields", []) if name in held
        ]
        return f"<Batch of {held.get('batch_size', 0)}: {', '.join(parts)}>"


def _summary(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"{str(value.dtype).removeprefix('torch.')} {list(value.shape)}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_summary, value))})"
    return type(value).__name__
