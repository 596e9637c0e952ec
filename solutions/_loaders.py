"""What every ``load`` returns: three DataLoaders and the preparation."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Generic, TypeVar

import torch
from torch.utils.data import DataLoader

from solutions import workers
from solutions._devices import choose_device, to_device
from solutions._seeding import ShuffledSampler
from solutions._splitting import check_seed

PreparationT = TypeVar("PreparationT")


class DeviceLoader(DataLoader[Any]):
    """A DataLoader whose batches arrive on ``device``."""

    def __init__(self, *args: Any, device: torch.device | str = "cpu", **options: Any) -> None:
        super().__init__(*args, **options)
        self.device = torch.device(device)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        batches = super().__iter__()
        if self.device.type == "cpu":
            return batches
        return (to_device(batch, self.device) for batch in batches)


@dataclass(frozen=True, repr=False)
class Loaders(Generic[PreparationT]):
    """The three splits, and what was learnt from the first. A split left out is ``None``."""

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


class Batching:
    """The options that every ``load`` shares, checked before any data is read."""

    def __init__(
        self, batch_size: int, seed: int, device: str | torch.device | None, num_workers: int
    ) -> None:
        for name, value, least in (("batch_size", batch_size, 1), ("num_workers", num_workers, 0)):
            if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
                raise ValueError(f"{name}={value!r}: give a whole number, {least} or more.")
        check_seed(seed)
        self.batch_size = int(batch_size)
        self.seed = int(seed)
        self.device = choose_device(device)
        self.num_workers = int(num_workers)
        self.context = workers.context() if num_workers else None

    def training(self, dataset: Any) -> DeviceLoader:
        """A loader with a new order each epoch."""
        sampler = ShuffledSampler(len(dataset), self.seed)
        return self.loader(dataset, batch_size=self.batch_size, sampler=sampler)

    def evaluation(self, dataset: Any) -> DeviceLoader | None:
        """A loader that keeps the dataset's order, or ``None`` for a missing or empty one."""
        if dataset is None or len(dataset) == 0:
            return None
        return self.loader(dataset, batch_size=self.batch_size)

    def loader(self, dataset: Any, **options: Any) -> DeviceLoader:
        """A loader on the chosen device and workers, with DataLoader's other ``options``."""
        return DeviceLoader(
            dataset,
            device=self.device,
            num_workers=self.num_workers,
            multiprocessing_context=self.context,
            persistent_workers=self.num_workers > 0,
            pin_memory=self.device.type == "cuda",
            # Without a generator of its own, starting an epoch would move the global one.
            generator=torch.Generator().manual_seed(self.seed),
            **options,
        )
