"""Measure the mean and standard deviation of each channel, as ``normalize=True`` asks."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor

from solutions.image_dataset import ChannelStatistics, ImageDataset
from solutions.loaders import FastPath, LoaderOptions, make_loader
from solutions.samplers import OrderedSampler

_VALUES_AT_ONCE = 2**20  # 8 MB as float64.
_LEAST_STD = 1e-6


def measure(
    dataset: ImageDataset, options: LoaderOptions, fast: FastPath | None
) -> ChannelStatistics:
    """The statistics of a whole dataset. In a distributed run, every process gets the same."""
    on_the_cpu = LoaderOptions(num_workers=options.num_workers)
    in_order = make_loader(dataset, OrderedSampler(dataset), on_the_cpu, fast=fast)
    mean, std = channel_statistics(in_order)
    # Dividing a constant channel by its deviation would give NaN, or turn rounding into noise.
    return ChannelStatistics(mean, tuple(value if value > _LEAST_STD else 1.0 for value in std))


def channel_statistics(images: Tensor | Iterable[Any]) -> ChannelStatistics:
    """The mean and standard deviation of each channel, over every pixel of every image.

    Args:
        images: A tensor ``[N, C, H, W]``, or a loader of such tensors or of ``(images, labels)``.
            uint8 counts as 0…1. Batches may differ in size, and only one is held at a time.

    Returns:
        ``.mean`` and ``.std``, each a tuple of ``C`` floats. The variance divides by the number
        of pixels, not by one less.

    >>> channel_statistics(torch.tensor([0.0, 1.0]).reshape(2, 1, 1, 1))
    ChannelStatistics(mean=(0.5,), std=(0.5,))
    """
    count, mean, squares = 0, torch.zeros(()), torch.zeros(())
    for piece in _pieces(images):
        if count and piece.shape[1] != len(mean):
            raise ValueError(
                f"One batch has {len(mean)} channels and a later one {piece.shape[1]}. "
                "Convert all the images to the same mode first."
            )
        # Merging deviations (Chan's rule) keeps the digits that mean(x²) − mean(x)² loses.
        variance, centre = torch.var_mean(piece, dim=(0, 2, 3), correction=0)
        added = piece[:, 0].numel()
        share, distance = added / (count + added), centre - mean
        squares = squares + variance * added + distance**2 * count * share
        mean = mean + distance * share
        count += added
    if count == 0:
        raise ValueError("There are no images to measure. Give at least one.")
    if not mean.isfinite().all():
        raise ValueError("The images hold NaN or infinity. Fix or drop those images first.")
    return ChannelStatistics(tuple(mean.tolist()), tuple((squares / count).sqrt().tolist()))


def _pieces(images: Tensor | Iterable[Any]) -> Iterator[Tensor]:
    """The images as float64 on the CPU, a few at a time."""
    for batch in [images] if isinstance(images, Tensor) else images:
        if isinstance(batch, tuple | list):
            batch = batch[0]
        if not isinstance(batch, Tensor) or batch.ndim != 4:
            found = list(batch.shape) if isinstance(batch, Tensor) else type(batch).__name__
            raise ValueError(
                f"Expected a tensor [N, C, H, W], or a loader of them, but met {found}. "
                "Grey images [N, H, W] need .unsqueeze(1), and a dataset needs a DataLoader."
            )
        if batch.shape[1] > 4 and batch.shape[3] in (1, 3, 4):
            raise ValueError(
                f"Images of shape {list(batch.shape)} seem to have their channels last. "
                "Move them with .permute(0, 3, 1, 2)."
            )
        if batch.numel():
            for piece in batch.detach().split(max(1, _VALUES_AT_ONCE // batch[0].numel())):
                values = piece.cpu().double()
                yield values / 255 if piece.dtype == torch.uint8 else values
