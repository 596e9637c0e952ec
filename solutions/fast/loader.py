"""Connect a fast path to a DataLoader, so that whole batches are made without ``__getitem__``.

There are two ways in. A loader of ours asks its fast path for a whole epoch, which can then work
ahead of the training loop. A trainer such as Accelerate builds a new DataLoader from our
``dataset``, ``batch_sampler`` and ``collate_fn``, and those ask for one batch at a time.
"""

from collections import UserList
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch.utils.data import BatchSampler

from solutions.loaders import BatchDataset, DeviceLoader, FastPath
from solutions.samplers import OrderedSampler, SeededIndex, ShuffledSampler, unwrapped


def fast_loader(dataset: BatchDataset[Any], fast: FastPath, **options: Any) -> DeviceLoader:
    """A loader of ``dataset`` with these ``options``, whose batches come from ``fast``."""
    dataset.fast, dataset.lazy_samples = fast, LazySamples.of
    options["collate_fn"] = Collate(options["collate_fn"])
    return FastLoader(dataset, **options)


class FastLoader(DeviceLoader):
    """Takes each epoch from the fast path, unless its user has changed one of its parts."""

    def epoch(self) -> Iterator[Any]:
        fast, batching = getattr(self.dataset, "fast", None), self.batch_sampler
        is_changed = not isinstance(self.collate_fn, Collate) or self.worker_init_fn
        if fast is None or is_changed or type(batching) is not BatchSampler:
            return super().epoch()
        sampler = unwrapped(batching.sampler)
        if not isinstance(sampler, ShuffledSampler | OrderedSampler):
            return super().epoch()
        before = vars(sampler).copy()
        indices, seeds = sampler.next_epoch()
        end = len(batching) * batching.batch_size  # With drop_last, this cuts off the short batch.
        batches = fast(self.dataset, indices[:end], seeds[:end], batching.batch_size, self.device)
        if batches is not None:
            return batches
        vars(sampler).update(before)  # The plain path will draw this epoch again.
        return super().epoch()


class LazySamples(UserList[Any]):
    """A list of samples that are read only if someone looks at them, as most ``collate_fn`` do."""

    dataset: BatchDataset[Any]
    indices: Sequence[int]

    @classmethod
    def of(cls, dataset: BatchDataset[Any], indices: Sequence[int]) -> "LazySamples":
        samples = cls.__new__(cls)
        samples.dataset, samples.indices = dataset, indices
        return samples

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        return self.dataset.read_samples(self.indices)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.data,)  # A worker must not send the whole dataset back.


@dataclass(frozen=True)
class Collate:
    """Our ``collate_fn``: the fast path's batch if there is one, and else ``plain(samples)``."""

    plain: Callable[[Any], Any]

    def __call__(self, samples: Any) -> Any:
        is_unread = isinstance(samples, LazySamples) and "data" not in vars(samples)
        if is_unread and (fast := samples.dataset.fast):
            dataset, size = samples.dataset, len(samples.indices)
            indices = [range(len(dataset))[index] for index in samples.indices]  # -1 is the last.
            seeds = [SeededIndex.seed_of(index) for index in samples.indices]
            batches = fast(dataset, *torch.tensor([indices, seeds]), size, torch.device("cpu"))
            if batches is not None:
                [batch] = batches
                return batch
        return self.plain(list(samples))
