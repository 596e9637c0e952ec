"""The last step of every ``load``: from three datasets to three DataLoaders.

For each batch, a DataLoader does this:

    indices = next(batch_sampler)                     # which samples
    samples = [dataset[index] for index in indices]   # read and transform each one
    batch = collate_fn(samples)                       # stack them into tensors

With ``fast=False``, that is all that happens: the *plain path*. By default a *fast path*, other
code in ``solutions/fast/``, makes whole batches of the same samples without ``__getitem__``.

On a first reading, stop after ``make_loader``, and take ``DeviceLoader`` to be a DataLoader.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from typing import Any, Generic, TypeVar

import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, IterableDataset, default_collate, get_worker_info

from solutions import workers
from solutions.errors import check_count, check_seed, check_switch
from solutions.samplers import (
    AlreadyDistributed,
    OrderedSampler,
    SeededIndex,
    ShuffledSampler,
    check_ranks_agree,
    choose_shard,
    random_state_restored,
    unwrapped,
)

PreparationT = TypeVar("PreparationT")
SampleT = TypeVar("SampleT")

#: ``fast(dataset, indices, seeds, batch_size, device)`` gives the batches, or ``None`` if it
#: cannot. ``indices`` is int64 ``[N]``, in the order wanted, and ``seeds`` has a seed for each.
FastPath = Callable[[Any, Tensor, Tensor, int, torch.device], Iterator[Any] | None]


@dataclass(frozen=True, repr=False)
class Loaders(Generic[PreparationT]):
    """A loader for each split (``None`` if it was left out), and what was fitted on the first."""

    train: DataLoader[Any]
    valid: DataLoader[Any] | None
    test: DataLoader[Any] | None
    preparation: PreparationT

    def __repr__(self) -> str:
        splits: dict[str, Any] = {"train": self.train, "valid": self.valid, "test": self.test}
        sizes = ", ".join(
            f"{name}: {'none' if loader is None else format(len(loader.dataset), ',')}"
            for name, loader in splits.items()
        )
        return f"<{type(self).__name__} {sizes}>"


class LoaderOptions:
    """The options that every ``load`` shares, checked before any data is read.

    Args:
        batch_size: Samples in a batch.
        seed: Fixes the order and the augmentation of each epoch.
        device: Where batches arrive: ``"cpu"``, ``"cuda"``, ``"mps"`` or ``"auto"``.
        num_workers: Processes that prepare samples, where no fast path applies.
        distributed: Give each ``torch.distributed`` process its own part of every split.
        drop_last: Leave out the short last batch, in training only.
        fast: Use ``solutions.fast``, which gives the same samples, in the same order, faster.
    """

    def __init__(
        self,
        batch_size: int = 64,
        seed: int = 0,
        device: str | torch.device | None = "cpu",
        num_workers: int = 0,
        distributed: bool = False,
        drop_last: bool = False,
        fast: bool = True,
    ) -> None:
        check_count("batch_size", batch_size)
        check_count("num_workers", num_workers, least=0)
        check_seed(seed)
        check_switch("drop_last", drop_last)
        check_switch("fast", fast)
        self.batch_size = int(batch_size)
        self.seed = int(seed)
        self.device = choose_device(device)
        self.num_workers = int(num_workers)
        self.shard = choose_shard(distributed)
        self.drop_last = drop_last
        self.fast = fast
        self.check_processes_agree("seed=", self.seed)
        self.check_processes_agree("batch_size=", self.batch_size)
        self.check_processes_agree("drop_last=", self.drop_last)

    def check_processes_agree(self, what: str, values: ArrayLike) -> None:
        """Only for training on several GPUs: stop unless every process has these numbers."""
        if self.shard.count > 1:
            check_ranks_agree(what, values, self.device)

    def import_fast(self, name: str) -> Any:
        """The module ``solutions.fast.NAME``, or ``None`` if the plain path is to be used."""
        if self.fast and find_spec("solutions.fast"):
            return import_module(f"solutions.fast.{name}")
        return None


def make_loaders(
    datasets: Sequence["BatchDataset[Any] | None"],
    options: LoaderOptions,
    *,
    collate: Callable[[Any], Any] = default_collate,
    sampler: ShuffledSampler | None = None,
    fast: FastPath | None = None,
) -> tuple[DataLoader[Any], DataLoader[Any] | None, DataLoader[Any] | None]:
    """Make the training, validation and test loaders. Only the first one shuffles.

    Args:
        datasets: The three splits, in that order.
        options: The batch size, the device and so on.
        collate: Joins a list of samples into a batch.
        sampler: Chooses the training order, if a plain shuffle is not wanted.
        fast: A quicker way to the same batches.

    Returns:
        Three DataLoaders. A missing or empty validation or test split gives ``None``.

    >>> class Squares(BatchDataset):
    ...     def __len__(self):
    ...         return 3
    ...     def __getitem__(self, index):
    ...         return index * index
    >>> train, valid, test = make_loaders([Squares(), Squares(), None], LoaderOptions(batch_size=2))
    >>> list(valid), test
    ([tensor([0, 1]), tensor([4])], None)
    """
    train, valid, test = datasets
    sizes = [0 if dataset is None else len(dataset) for dataset in datasets]
    options.check_processes_agree("the sizes of the splits", sizes)
    if sampler is None:
        sampler = ShuffledSampler(sizes[0], options.seed, options.shard)
    if options.drop_last and len(sampler) < options.batch_size:
        raise ValueError(
            f"drop_last=True leaves no batch: there are {len(sampler)} training samples, and "
            f"batch_size={options.batch_size}. Pass a smaller batch_size, or drop_last=False."
        )
    make: Any = partial(make_loader, options=options, collate=collate, fast=fast)
    return (
        make(train, sampler, drop_last=options.drop_last),
        make(valid, OrderedSampler(valid, options.shard)) if sizes[1] > 0 else None,
        make(test, OrderedSampler(test, options.shard)) if sizes[2] > 0 else None,
    )


def make_loader(
    dataset: "BatchDataset[Any]",
    sampler: ShuffledSampler | OrderedSampler,
    options: LoaderOptions,
    collate: Callable[[Any], Any] = default_collate,
    fast: FastPath | None = None,
    drop_last: bool = False,
) -> DataLoader[Any]:
    """Make one loader.

    Args:
        dataset: The samples.
        sampler: Their order.
        options: The batch size, the device and so on.
        collate: Joins a list of samples into a batch.
        fast: A quicker way to the same batches.
        drop_last: Leave out the short last batch.

    Returns:
        A DataLoader whose batches arrive on ``options.device``.
    """
    settings: dict[str, Any] = {
        "batch_size": options.batch_size,
        "sampler": sampler if sampler.shard.count == 1 else AlreadyDistributed(sampler),
        "drop_last": drop_last,
        "collate_fn": collate,
        "device": options.device,
        "pin_memory": options.device.type == "cuda",
        "num_workers": options.num_workers,
        "persistent_workers": options.num_workers > 0,
        "multiprocessing_context": workers.context() if options.num_workers else None,
        # Without this, each epoch would change the random numbers of the rest of your program.
        "generator": torch.Generator().manual_seed(options.seed),
    }
    if fast is None:
        return DeviceLoader(dataset, **settings)  # A DataLoader that also moves its batches.
    return options.import_fast("loader").fast_loader(dataset, fast, **settings)


class BatchDataset(Dataset[SampleT]):
    """A Dataset that a fast path can serve. Subclasses write ``__len__`` and ``__getitem__``."""

    # solutions/fast/loader.py sets these two.
    fast: FastPath | None = None
    lazy_samples: Callable[[Any, Sequence[int]], Any]

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitems__(self, indices: Sequence[int]) -> Any:
        """A DataLoader calls this once for each batch, and hands the result to ``collate_fn``."""
        if self.fast is None:
            return self.read_samples(indices)
        return self.lazy_samples(self, indices)

    def read_samples(self, indices: Sequence[int]) -> list[SampleT]:
        """``[dataset[i] for i in indices]``, saving the random state once and not for each."""
        # Plain indices have no seed. Do not reset the random numbers, or they would repeat.
        if not all(isinstance(index, SeededIndex) for index in indices):
            return [self[index] for index in indices]
        with random_state_restored():
            return [self[index] for index in indices]


def stream_loader(
    samples: Any, batch_size: int, device: Any, prepare: Callable[[Any], Any] = default_collate
) -> DataLoader[Any]:
    """Make a loader for inference, which reads its samples in order, as they are needed.

    Args:
        samples: Anything with a length that each ``for`` loop can read (sample, index) from.
        batch_size, device: See ``LoaderOptions``.
        prepare: Turns a list of samples into the model's inputs.

    Returns:
        A DataLoader of (inputs, int64 indices ``[B]``).

    >>> list(stream_loader([("a", 0), ("b", 2)], 64, "cpu", "".join))
    [['ab', tensor([0, 2])]]
    """
    options = LoaderOptions(batch_size, device=device)
    return DeviceLoader(
        _Stream(samples),
        options.batch_size,
        collate_fn=partial(_collate_with_indices, prepare),
        device=options.device,
        generator=torch.Generator(),  # For the reason given in make_loader.
    )


class _Stream(IterableDataset[Any]):
    def __init__(self, samples: Any) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Any]:
        if worker := get_worker_info():  # Workers take turns, or else each would give every sample.
            return islice(self.samples, worker.id, None, worker.num_workers)
        return iter(self.samples)


def _collate_with_indices(prepare: Callable[[Any], Any], batch: list[tuple[Any, int]]) -> list[Any]:
    samples, indices = zip(*batch, strict=True)
    return [prepare(list(samples)), torch.tensor(indices)]


class DeviceLoader(DataLoader[Any]):
    """A DataLoader whose batches arrive on ``device``, and whose iterators are independent."""

    def __init__(self, *args: Any, device: torch.device | str = "cpu", **options: Any) -> None:
        super().__init__(*args, **options)
        self.device = torch.device(device)
        self._workers_are_busy = False
        self._may_keep_workers = False
        self._last_batch: tuple[int, int] | None = None  # Its epoch, and its number from 1.
        self._resume_after: dict[int, int] = {}  # An epoch, and how many of its batches to skip.

    @property
    def persistent_workers(self) -> bool:
        """False except while we start a pass, though this loader does keep its workers.

        Persistent workers serve one iterator: a second one would restart the first. We prevent
        that. Accelerate's copy of this loader cannot, so it must see False.
        """
        return self._may_keep_workers and vars(self)["persistent_workers"]

    @persistent_workers.setter
    def persistent_workers(self, keep: bool) -> None:
        vars(self)["persistent_workers"] = keep

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        return _Epoch(self._batches(), len(self))

    def epoch(self) -> Iterator[Any]:
        """The batches of the next epoch."""
        if self._workers_are_busy:
            yield from self._on_device(super().__iter__())  # This one gets workers of its own.
            return
        self._workers_are_busy = True
        try:
            yield from self._on_device(self._with_kept_workers())
        finally:
            self._workers_are_busy = False

    def _batches(self) -> Generator[Any, None, None]:
        # Nothing happens before the first `next`: Lightning calls `set_epoch` after `iter`.
        sampler = self._sampler_with_epochs()
        if sampler is None:
            yield from self.epoch()
            return
        epoch, stopped_at_first = sampler.epoch, True
        before = self._last_batch, self._resume_after
        skipped, self._resume_after = self._resume_after.get(epoch, 0), {}
        try:
            for number, batch in enumerate(islice(self.epoch(), skipped, None), skipped + 1):
                self.__dict__["_last_batch"] = epoch, number  # DataLoader's setattr is slow.
                yield batch
                stopped_at_first = False
            self._last_batch, stopped_at_first = None, False
        finally:
            if stopped_at_first:  # A look at one batch must not change what `state_dict` gives.
                self._last_batch, self._resume_after = before

    def state_dict(self) -> dict[str, int]:
        """The epoch, and its batches so far. Lightning's Trainer saves this in each checkpoint.

        A loader that does not shuffle has no epochs, and always starts from its first batch.
        """
        sampler = self._sampler_with_epochs()
        if trainer := getattr(sampler, "trainer", None):
            raise RuntimeError(
                f"state_dict cannot count the batches that {trainer} takes. Save the epoch's "
                "number instead, and resume with loaders.train.sampler.set_epoch(epoch)."
            )
        epoch, batches = self._last_batch or (getattr(sampler, "epoch", 0), 0)
        return {"epoch": epoch, "batches": batches}

    def load_state_dict(self, state: dict[str, int]) -> None:
        """Make the next loop give the rest of that epoch, unless ``set_epoch`` names another."""
        if (sampler := self._sampler_with_epochs()) is not None:
            sampler.set_epoch(state["epoch"])
            self._last_batch = state["epoch"], state["batches"]
            self._resume_after = {state["epoch"]: state["batches"]}

    def _sampler_with_epochs(self) -> Any:
        sampler = unwrapped(self.sampler)
        return sampler if hasattr(sampler, "epoch") and hasattr(sampler, "set_epoch") else None

    def _with_kept_workers(self) -> Iterator[Any]:
        self._may_keep_workers = True
        try:
            return super().__iter__()
        finally:
            self._may_keep_workers = False

    def _on_device(self, batches: Iterator[Any]) -> Iterator[Any]:
        if self.device.type == "cpu":
            return batches
        return (to_device(batch, self.device) for batch in batches)


class _Epoch(Iterator[Any]):
    """Batches with a length, as a DataLoader's own iterator has."""

    def __init__(self, batches: Generator[Any, None, None], length: int) -> None:
        self.batches = batches
        self.length = length

    def __next__(self) -> Any:
        return next(self.batches)

    def __len__(self) -> int:
        return self.length

    def close(self) -> None:
        """Stop early. Dropping the iterator does the same."""
        self.batches.close()


def choose_device(device: str | torch.device | None) -> torch.device:
    """Check that a device is on this machine.

    Args:
        device: ``"cpu"``, ``"cuda"``, ``"cuda:1"``, ``"mps"``, or ``"auto"`` for the best one.

    Returns:
        That ``torch.device``.

    >>> choose_device("cpu")
    device(type='cpu')
    """
    if device == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        chosen = torch.device("cpu" if device is None else device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(
            f'device={device!r} is not a device. Use "cpu", "cuda", "mps" or "auto".'
        ) from error
    if chosen.type not in ("cpu", "meta"):
        backend = getattr(torch, chosen.type, None)
        present = backend.device_count() if backend and backend.is_available() else 0
        if (chosen.index or 0) >= present:
            raise ValueError(
                f'device="{chosen}": torch sees {present} {chosen.type} devices on this machine. '
                'Use device="auto" to take the best one there is.'
            )
    return chosen


def to_device(batch: Any, device: torch.device) -> Any:
    """Move a batch to a device.

    Args:
        batch: A tensor, anything else with a ``to`` method, or a list, tuple or dict of them.
        device: Where it goes.

    Returns:
        A batch of the same form.

    >>> to_device([torch.ones(2)], torch.device("meta"))[0].device.type
    'meta'
    """
    if hasattr(batch, "to"):
        # Only a copy to CUDA is safe to leave running: its stream orders it before later work.
        return batch.to(device, non_blocking=device.type == "cuda")
    if type(batch) in (list, tuple):
        return type(batch)(to_device(part, device) for part in batch)
    if isinstance(batch, dict):
        return {name: to_device(part, device) for name, part in batch.items()}
    return batch
