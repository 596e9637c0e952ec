"""Samplers: the order of each epoch, a seed for each sample, and each process's part of a split.

Order and augmentation follow from the seed and the epoch, whatever the number of workers.
Each worker process has its own random numbers, and any worker may get any sample.
So the sampler hands out a seed with each index, and the dataset augments under that seed.

On a first reading, skip ``Shard`` and ``asking_trainer``: they are for several GPUs, and for
libraries that run the training loop for you.
"""

import inspect
import math
import random
import traceback
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.utils.data import DistributedSampler, Sampler, SequentialSampler

from solutions.errors import check_count, check_switch


@dataclass(frozen=True)
class Shard:
    """One process's part of a split: all processes draw the same order, and take turns in it.

    Args:
        rank: The number of this process, from 0.
        count: How many processes there are.

    >>> Shard(rank=1, count=2).part_of(np.arange(5))
    tensor([1, 3])
    """

    rank: int = 0
    count: int = 1

    def part_of(self, values: NDArray[Any]) -> Tensor:
        """This process's turns in ``values``, as int64."""
        if self.count > 1 and asking_trainer() == "Accelerate":
            raise ValueError(
                "distributed=True gives each process its part of the data, and Accelerate would "
                "share out that part again, so most samples would be lost. Leave out distributed=."
            )
        return torch.from_numpy(values[self.rank :: self.count].astype(np.int64))


WHOLE = Shard()


class ShuffledSampler(Sampler[int]):
    """Every index once an epoch, in a new order each time. It counts the epochs by itself.

    Args:
        count: The number of samples.
        seed: With the epoch, it fixes the order.
        shard: This process's part, in a distributed run.

    >>> sorted(ShuffledSampler(4, seed=0))
    [0, 1, 2, 3]
    """

    def __init__(self, count: int, seed: int, shard: Shard = WHOLE) -> None:
        self.count = count
        self.seed = int(seed)
        self.shard = shard
        self.epoch = 0
        self.trainer: str | None = None  # Accelerate or Fabric, once it has taken an epoch.
        self._trainers_epoch = 0  # As `epoch`, but counting only that trainer's loops.

    def __len__(self) -> int:
        return math.ceil(self.count / self.shard.count)

    def __iter__(self) -> Iterator[int]:
        indices, seeds = self.next_epoch()
        yield from map(SeededIndex.of, indices.tolist(), seeds.tolist())

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass that of ``epoch``, counted from 0: to resume, or to keep in step."""
        check_count("epoch", epoch, least=0)
        if not asking_trainer():
            self._trainers_epoch = int(epoch)
        self.epoch = self._trainers_epoch

    def next_epoch(self) -> tuple[Tensor, Tensor]:
        """This process's indices in their order, and a seed for each: both int64 ``[n]``."""
        if trainer := asking_trainer():  # Other loops do not count: they may differ by process.
            self.trainer, self.epoch = trainer, self._trainers_epoch
            self._trainers_epoch += 1
        generator = np.random.default_rng([self.seed, self.epoch])
        self.epoch += 1
        order = self.evened(self.draw_order(generator))
        seeds = generator.integers(2**32, size=len(order), dtype=np.int64)
        return self.shard.part_of(order), self.shard.part_of(seeds)

    def draw_order(self, generator: np.random.Generator) -> NDArray[np.int64]:
        """The indices of an epoch, for all processes together."""
        return generator.permutation(self.count)

    def evened(self, order: NDArray[np.int64]) -> NDArray[np.int64]:
        """Repeat a few indices so that all processes get equal parts. If not, one never ends."""
        return np.resize(order, len(self) * self.shard.count)


class BalancedSampler(ShuffledSampler):
    """Draws with replacement, so that every class is equally likely however few samples it has.

    Args:
        labels: The class of each sample, from 0. An epoch has as many draws as there are labels.
        seed: With the epoch, it fixes the draws.
        shard: This process's part, in a distributed run.

    >>> labels = [0] * 990 + [1] * 10
    >>> 400 < sum(labels[index] for index in BalancedSampler(labels, seed=0)) < 600
    True
    """

    def __init__(self, labels: Sequence[int], seed: int, shard: Shard = WHOLE) -> None:
        super().__init__(len(labels), seed, shard)
        targets = np.asarray(labels)
        self.weights = 1 / np.bincount(targets)[targets]

    def draw_order(self, generator: np.random.Generator) -> NDArray[np.int64]:
        return generator.choice(self.count, self.count, p=self.weights / self.weights.sum())


class OrderedSampler(SequentialSampler):
    """Every index once, in the dataset's order: for validation and testing.

    Args:
        dataset: Anything with a length.
        shard: This process's part, in a distributed run. Parts may differ in length by one.

    >>> list(OrderedSampler("abcde", Shard(rank=1, count=2)))
    [1, 3]
    """

    def __init__(self, dataset: Any, shard: Shard = WHOLE) -> None:
        super().__init__(dataset)
        self.shard = shard

    def __len__(self) -> int:
        return len(range(self.shard.rank, len(self.data_source), self.shard.count))

    def __iter__(self) -> Iterator[int]:
        return (SeededIndex.of(row, 0) for row in self.next_epoch()[0].tolist())

    def next_epoch(self) -> tuple[Tensor, Tensor]:
        """The indices, and a seed of 0 for each: nothing is random here."""
        indices = self.shard.part_of(np.arange(len(self.data_source)))
        return indices, torch.zeros_like(indices)


# A seed for each sample


class SeededIndex(int):
    """An ordinary index that also carries the seed for augmenting its sample in this epoch."""

    seed: int

    @classmethod
    def of(cls, row: int, seed: int) -> Self:
        """The index ``row``, carrying ``seed``."""
        index = cls(row)
        index.seed = seed
        return index

    @classmethod
    def seed_of(cls, index: int) -> int:
        """The seed that ``index`` carries, or a random one for a plain ``int``."""
        return index.seed if isinstance(index, cls) else int(torch.randint(2**32, ()))


def seeded_by(index: int) -> AbstractContextManager[None]:
    """Make the random numbers inside ``with`` follow from the seed that an index carries.

    Args:
        index: What ``__getitem__`` was given. A plain ``int`` has no seed and changes nothing, so
            ``dataset[3]`` is as random as in any other dataset.

    Returns:
        A context manager.

    >>> with seeded_by(SeededIndex.of(3, seed=0)):
    ...     round(random.random(), 3)
    0.844
    """
    return seeded(index.seed) if isinstance(index, SeededIndex) else nullcontext()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch, NumPy and ``random`` inside ``with``, and restore their state afterwards."""
    with random_state_restored():
        torch.default_generator.manual_seed(seed)
        np.random.seed(seed)
        random.seed(seed)
        yield


_state_is_saved = ContextVar("state_is_saved", default=False)


@contextmanager
def random_state_restored() -> Iterator[None]:
    """Restore the random state of torch, NumPy and ``random`` after ``with``.

    Saving costs several times more than seeding, so only the outermost of these does it.
    """
    if _state_is_saved.get():
        yield
        return
    before = torch.get_rng_state(), np.random.get_state(), random.getstate()
    token = _state_is_saved.set(True)
    try:
        yield
    finally:
        _state_is_saved.reset(token)
        torch.set_rng_state(before[0])
        np.random.set_state(before[1])
        random.setstate(before[2])


# Trainers, and distributed runs

_TRAINERS = {
    "accelerate.data_loader": "Accelerate",
    "lightning.fabric.wrappers": "Fabric",
    "lightning_fabric.wrappers": "Fabric",
}


def asking_trainer() -> str | None:
    """``"Accelerate"`` or ``"Fabric"``, if its loader is asking for a batch just now.

    Before each epoch, these two call ``set_epoch`` with a count that starts at 0 in every run, even
    a resumed one. We check who calls, so that their count does not replace your epoch.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        trainer = _TRAINERS.get(frame.f_globals.get("__name__", ""))
        # With use_stateful_dataloader=True, Accelerate starts the first epoch as it makes a loader.
        if trainer and frame.f_code.co_name in ("__iter__", "__init__"):
            return trainer
    return None


class AlreadyDistributed(DistributedSampler[int]):
    """Stands for ``sampler`` with ``distributed=True``.

    Lightning shares out any other class of sampler again, which would leave out most of the data.
    """

    def __init__(self, sampler: ShuffledSampler | OrderedSampler) -> None:
        self.sampler = sampler
        self.rank, self.num_replicas = sampler.shard.rank, sampler.shard.count
        self.shuffle = isinstance(sampler, ShuffledSampler)

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[int]:
        return iter(self.sampler)

    def set_epoch(self, epoch: int) -> None:
        if isinstance(self.sampler, ShuffledSampler):
            self.sampler.set_epoch(epoch)


def unwrapped(sampler: Any) -> Any:
    """The sampler that an ``AlreadyDistributed`` stands for. Any other is returned as it is."""
    return sampler.sampler if isinstance(sampler, AlreadyDistributed) else sampler


def choose_shard(distributed: bool) -> Shard:
    """This process's part if ``distributed``, and otherwise the whole."""
    check_switch("distributed", distributed)
    if not distributed:
        return WHOLE
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        raise ValueError(
            "distributed=True, but this process is in no process group. Start it with torchrun, "
            "and call torch.distributed.init_process_group() before load()."
        )
    return Shard(torch.distributed.get_rank(), torch.distributed.get_world_size())


def check_ranks_agree(what: str, values: ArrayLike, device: torch.device) -> None:
    """Raise in every process unless all hold the same numbers. All must call this together."""
    place = torch.device("cpu")
    if "gloo" not in torch.distributed.get_backend_config():  # NCCL sends only from a GPU.
        accelerator = torch.accelerator.current_accelerator() or place
        place = device if device.type == accelerator.type else torch.device(accelerator.type)
    own = torch.tensor([zlib.crc32(np.asarray(values).tobytes())], device=place)
    gathered = [torch.empty_like(own) for _ in range(torch.distributed.get_world_size())]
    torch.distributed.all_gather(gathered, own)
    checksums = torch.cat(gathered).tolist()
    for rank, checksum in enumerate(checksums):
        if checksum != checksums[0]:
            raise ValueError(
                f"distributed=True, but ranks 0 and {rank} differ in {what}, so their parts would "
                "not fit together. Give every process the whole of the same data and the same "
                "arguments: load() gives each its own part and its own augmentation."
            )
