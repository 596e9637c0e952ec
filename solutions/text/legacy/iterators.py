"""torchtext's batches and iterators: the order in which examples become tensors."""

import math
from collections import abc
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from solutions.summaries import summarize
from solutions.text.legacy.datasets import Example, Shuffler
from solutions.text.legacy.fields import Device, choose_legacy_device


class Batch:
    """One attribute for each field, holding what its ``process`` gave.

    It unpacks as ``inputs, targets``, by each field's ``is_target``. Either is a tuple if there
    are several such fields, and ``None`` if there is none.

    Args:
        data: The examples.
        dataset: Their dataset, which has the fields.
        device: Where the tensors go.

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
        """Make a batch of ready tensors.

        Args:
            dataset, batch_size: Their dataset, and their number of examples.
            train: Has no effect.
            **kwargs: The tensors, by their fields' names.

        Returns:
            The batch.
        """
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

    def __iter__(self) -> abc.Iterator[Any]:
        for names in (self.input_fields, self.target_fields):
            values = tuple(getattr(self, name) for name in names)
            yield values[0] if len(values) == 1 else values or None

    def __repr__(self) -> str:
        held = vars(self)
        parts = {name: held[name] for name in held.get("fields", []) if name in held}
        return f"<Batch of {held.get('batch_size', 0)}: {summarize(parts)}>"


SizeFunction = Callable[[Any, int, Any], Any]

_BATCHES_IN_A_POOL = 100


@dataclass(eq=False, repr=False)
class Iterator:
    """Run through a dataset in batches. Call ``random.seed`` first to fix the shuffling.

    Args:
        dataset: The examples and their fields.
        batch_size, batch_size_fn: See :func:`batch`.
        sort_key: By default the dataset's, or else the lengths of the sequential fields.
        device: Where batches arrive, or ``"auto"``. A number means the CPU, as in torchtext 0.6.
        train: Sets the defaults: a training iterator shuffles, and any other one sorts.
        repeat: Go on for ever.
        shuffle, sort: Overrule what ``train`` sets.
        sort_within_batch: Put the largest key first in each batch. By default, on when ``sort`` is.

    >>> from solutions.text.legacy import Dataset, Example, RawField
    >>> fields = [("word", RawField())]
    >>> dataset = Dataset([Example.fromlist([word], fields) for word in "abc"], fields)
    >>> [batch.word for batch in Iterator(dataset, batch_size=2, shuffle=False)]
    [['a', 'b'], ['c']]
    """

    dataset: Any
    batch_size: int
    sort_key: Any = None
    device: Device = None
    batch_size_fn: SizeFunction | None = None
    train: bool = True
    repeat: bool = False
    shuffle: bool | None = None
    sort: bool | None = None
    sort_within_batch: bool | None = None

    def __post_init__(self) -> None:
        if isinstance(self.batch_size, Sequence) or self.batch_size < 1:
            raise ValueError(
                f"batch_size={self.batch_size!r} must be one number, 1 or more. "
                "For a size for each dataset, pass batch_sizes= to splits."
            )
        self.sort_key = self.sort_key or _default_key(self.dataset)
        self.device = choose_legacy_device(self.device)
        self.shuffle = self.train if self.shuffle is None else self.shuffle
        self.sort = not self.train if self.sort is None else self.sort
        if self.sort_within_batch is None:
            self.sort_within_batch = self.sort
        self.random_shuffler = Shuffler()
        self.iterations = 0
        self._served_this_epoch = 0
        self._state_at_epoch_start = self.random_shuffler.generator.getstate()
        self._resuming = False

    @classmethod
    def splits(
        cls, datasets: Sequence[Any], batch_sizes: Sequence[int] | None = None, **kwargs: Any
    ) -> tuple[Self, ...]:
        """Make an iterator for each dataset.

        Args:
            datasets: Only the first is for training.
            batch_sizes: One for each. Or give ``batch_size`` for all of them.
            **kwargs: Those of the class.

        Returns:
            The iterators, in the same order.
        """
        if hasattr(datasets, "fields"):
            raise TypeError(f"splits takes a tuple of datasets. For one, call {cls.__name__}(…).")
        if (batch_sizes is None) == ("batch_size" not in kwargs):
            raise TypeError("splits needs either batch_size= or batch_sizes=.")
        if batch_sizes is None:
            batch_sizes = [kwargs.pop("batch_size")] * len(datasets)
        if isinstance(batch_sizes, int) or len(batch_sizes) < len(datasets):
            raise ValueError(
                f"batch_sizes={batch_sizes!r} needs a size for each of {len(datasets)} datasets."
            )
        return tuple(
            cls(dataset, batch_size=batch_sizes[index], train=index == 0, **kwargs)
            for index, dataset in enumerate(datasets)
        )

    def data(self) -> list[Any]:
        """The examples in this epoch's order: sorted, shuffled or as they are."""
        examples = [self.dataset[index] for index in range(len(self.dataset))]
        if self.sort:
            return sorted(examples, key=self.sort_key)
        return self.random_shuffler(examples) if self.shuffle else examples

    def create_batches(self) -> None:
        """Set ``batches`` to this epoch's lists of examples. Subclasses override it."""
        self.batches: Iterable[list[Any]] = batch(self.data(), self.batch_size, self.batch_size_fn)

    def init_epoch(self) -> None:
        """Start an epoch, or go back into the one that ``load_state_dict`` was given."""
        if self._resuming:
            self.random_shuffler.generator.setstate(self._state_at_epoch_start)
        else:
            self._state_at_epoch_start = self.random_shuffler.generator.getstate()
            self._served_this_epoch = 0
            if not self.repeat:
                self.iterations = 0
        self._resuming = False
        self.create_batches()

    @property
    def epoch(self) -> int:
        """The number of whole epochs in ``iterations``, which only ``repeat`` lets run on."""
        return self.iterations // len(self)

    def state_dict(self) -> dict[str, Any]:
        """The place reached, for a checkpoint."""
        return {
            "iterations": self.iterations,
            "iterations_this_epoch": self._served_this_epoch,
            "random_state_this_epoch": self._state_at_epoch_start,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Make the next loop go on from a recorded place.

        Args:
            state_dict: What the method ``state_dict`` gave.
        """
        self.iterations = state_dict["iterations"]
        self._served_this_epoch = state_dict["iterations_this_epoch"]
        self._state_at_epoch_start = state_dict["random_state_this_epoch"]
        self._resuming = True

    def __len__(self) -> int:
        if self.batch_size_fn is not None:
            # list() and progress bars take a TypeError to mean that there is no length.
            raise TypeError("With batch_size_fn, the number of batches is not known beforehand.")
        return math.ceil(len(self.dataset) / self.batch_size)

    def __iter__(self) -> abc.Iterator[Batch]:
        while True:
            self.init_epoch()
            for examples in islice(self.batches, self._served_this_epoch, None):
                self.iterations += 1
                self._served_this_epoch += 1
                yield Batch(self._arranged(examples), self.dataset, self.device)
            if not self.repeat or len(self.dataset) == 0:
                return

    def _arranged(self, examples: list[Any]) -> list[Any]:
        if not self.sort_within_batch:
            return examples
        # The two ways order equal keys differently, and old code got each in its case.
        return examples[::-1] if self.sort else sorted(examples, key=self.sort_key, reverse=True)


class BucketIterator(Iterator):
    """An ``Iterator`` whose shuffled batches hold examples of like ``sort_key``, to save padding.

    With ``shuffle``, ``sort`` and ``sort_within_batch`` all off, the dataset's order is kept, so
    that predictions line up with the file.

    Args:
        dataset, batch_size, sort_key, device, batch_size_fn: As in ``Iterator``.
        train, repeat, shuffle, sort, sort_within_batch: Likewise.

    >>> from solutions.text.legacy import Dataset, Example, Field
    >>> fields = [("ids", Field(use_vocab=False, pad_token=0))]
    >>> dataset = Dataset([Example.fromlist([[1] * n], fields) for n in [1, 9, 1, 9]], fields)
    >>> sorted(len(batch.ids) for batch in BucketIterator(dataset, batch_size=2))
    [1, 9]
    """

    def create_batches(self) -> None:
        """Set ``batches`` to this epoch's lists of examples."""
        examples = self.data()
        cut = partial(batch, batch_size=self.batch_size, batch_size_fn=self.batch_size_fn)
        if self.sort or not (self.shuffle or self.sort_within_batch):
            self.batches = cut(examples)
        elif self.shuffle:
            # The sort is stable, so examples of equal key meet in a new order each epoch.
            self.batches = self.random_shuffler(list(cut(sorted(examples, key=self.sort_key))))
        else:
            pools = batch(examples, self.batch_size * _BATCHES_IN_A_POOL, self.batch_size_fn)
            self.batches = [part for pool in pools for part in cut(sorted(pool, key=self.sort_key))]


def batch(
    data: Iterable[Any], batch_size: int, batch_size_fn: SizeFunction | None = None
) -> abc.Iterator[list[Any]]:
    """Cut examples into batches.

    Args:
        data: The examples.
        batch_size: The greatest size of a batch. An example that is too large goes alone.
        batch_size_fn: ``f(new_example, count, size_so_far)`` gives a batch's size with one more
            example, in tokens say. By default that is ``count``.

    Returns:
        An iterator over lists of examples.

    >>> list(batch(["to", "be", "or", "not"], 4, lambda word, count, size: size + len(word)))
    [['to', 'be'], ['or'], ['not']]
    """
    measure = batch_size_fn or (lambda example, count, size: count)
    held: list[Any] = []
    size = 0
    for example in data:
        size = measure(example, len(held) + 1, size)
        if size > batch_size and held:
            yield held
            held, size = [example], measure(example, 1, 0)
            continue
        held.append(example)
        if size >= batch_size:
            yield held
            held, size = [], 0
    if held:
        yield held


def interleave_keys(a: int, b: int) -> int:
    """Make one sort key of two lengths, so that both count alike.

    Args:
        a, b: Whole numbers, 0 or more.

    Returns:
        The number whose bits are those of ``a`` and ``b`` in turn.

    >>> bin(interleave_keys(0b111, 0b001))
    '0b101011'
    """
    # Reading binary digits in base 4 leaves a free bit beside each.
    return 2 * int(f"{a:b}", 4) + int(f"{b:b}", 4)


def _default_key(dataset: Any) -> Any:
    fields = getattr(dataset, "fields", {})
    names = [name for name, field in fields.items() if getattr(field, "sequential", False)]
    # pack_padded_sequence wants falling lengths, so a field that gives its lengths leads.
    names.sort(key=lambda name: not getattr(fields[name], "include_lengths", False))
    return getattr(dataset, "sort_key", None) or partial(_lengths, names)


def _lengths(names: list[str], example: Any) -> list[int]:
    return [len(getattr(example, name)) for name in names]
