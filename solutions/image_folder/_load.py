"""From a folder to three DataLoaders: the plain version, one file at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor
from torch.utils.data import Dataset

from solutions._loaders import Batching, Loaders
from solutions._seeding import ShuffledSampler, seeded_by
from solutions._splitting import check_fractions, split_rows
from solutions._user_transforms import Transform
from solutions.image_folder._balancing import BalancedSampler
from solutions.image_folder._layout import read_layout
from solutions.image_folder._preparation import Preparation
from solutions.image_folder._screening import screen
from solutions.image_folder._statistics import given_statistics, measure
from solutions.images import read_image


class PictureFiles(Dataset[tuple[Tensor, int]]):
    """Keeps ``paths`` and their ``targets``, and reads and prepares a picture when asked."""

    def __init__(
        self, labels: dict[Path, int], preparation: Preparation, augment: Transform | bool = False
    ) -> None:
        self.paths = list(labels)
        self.targets = list(labels.values())
        self.preparation = preparation
        self.steps = preparation._steps(augment)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        picture = read_image(self.paths[index])
        try:
            with seeded_by(index):
                image = self.steps(picture)
        except Exception as error:
            error.add_note(f"The picture was {self.paths[index]}, of shape {list(picture.shape)}.")
            raise
        return self.preparation._normalize(image), self.targets[index]


@dataclass(frozen=True, repr=False)
class FolderLoaders(Loaders[Preparation]):
    """The three loaders, with ``counts[split][class name]`` and the reason for each ``skipped``."""

    counts: dict[str, dict[str, int]]
    skipped: dict[Path, str]

    @property
    def classes(self) -> list[str]:
        """The name of each label."""
        return self.preparation.classes


def load(
    root: str | Path,
    size: int = 224,
    *,
    batch_size: int = 64,
    valid: float = 0.1,
    test: float = 0.1,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    normalize: Literal["imagenet"] | bool | tuple[Sequence[float], Sequence[float]] = "imagenet",
    transform: Transform | None = None,
    augment: Transform | bool | None = True,
    balance: bool = False,
    skip_bad: bool = False,
    verify: bool = True,
) -> FolderLoaders:
    """Loaders of normalised float32 ``[B, 3, size, size]``, with int64 labels ``[B]``.

    ``root`` holds class folders, which are split class by class. Or it holds train, valid and test
    folders, which override the fractions. Classes sort as text, but numbers by value: 1, 2, 10.

    A picture meets, in this order: ``augment`` (training only; ``True`` is a random crop and flip),
    ``transform`` (the same for every split), a resize and centre crop unless those set the size,
    and ``normalize``: ``"imagenet"``, ``(mean, std)``, ``True`` to measure the training split, or
    ``False``. With ``balance``, training draws every class equally often.

    Every picture is decoded once now, unless ``verify=False``. Whatever cannot be read or labelled
    raises ``DataError``; with ``skip_bad`` it is left out, with a warning, and put in ``.skipped``.

    >>> from solutions import data
    >>> loaders = load(data.locate("flowers-starter"), size=64)
    >>> loaders, loaders.classes[1], loaders.counts["train"]["cat"]
    (<FolderLoaders train: 120, valid: 15, test: 15>, 'cat', 28)
    """
    batching = Batching(batch_size, seed, device, num_workers)
    check_fractions(valid, test)
    mean, std = given_statistics(normalize)
    preparation = Preparation([], size, mean, std, transform)
    augment = False if augment is None else augment
    preparation._steps(augment)  # A faulty transform shows now, not after a long scan.

    layout = read_layout(Path(root).expanduser().absolute())
    classes, labels, skipped = screen(layout, verify=verify, skip_bad=skip_bad)
    if "all" in labels:
        pairs, targets = list(labels["all"].items()), list(labels["all"].values())
        split = split_rows(len(pairs), valid=valid, test=test, seed=seed, labels=targets)
        labels = {name: dict(pairs[row] for row in rows) for name, rows in split._asdict().items()}

    preparation = replace(preparation, classes=classes)
    if normalize is True:
        mean, std = measure(PictureFiles(labels["train"], preparation), batching)
        preparation = replace(preparation, mean=mean, std=std)

    training = PictureFiles(labels["train"], preparation, augment)
    sampler = (
        BalancedSampler(training.targets, seed) if balance else ShuffledSampler(len(training), seed)
    )
    return FolderLoaders(
        train=batching.loader(training, batch_size=batching.batch_size, sampler=sampler),
        valid=batching.evaluation(PictureFiles(labels.get("valid", {}), preparation)),
        test=batching.evaluation(PictureFiles(labels.get("test", {}), preparation)),
        preparation=preparation,
        counts={name: _count(part, classes) for name, part in labels.items() if part},
        skipped=skipped,
    )


def _count(labels: dict[Path, int], classes: list[str]) -> dict[str, int]:
    counts = Counter(labels.values())
    return {name: counts[label] for label, name in enumerate(classes)}
