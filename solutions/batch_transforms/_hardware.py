"""What differs between a CPU, which likes work that fits its cache, and a GPU, which likes it all
at once and must never be waited for."""

from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

_VALUES_IN_CACHE = 2**17  # Half a megabyte as float32.


def suits_loops(images: Tensor) -> bool:
    """Whether to work through the batch bit by bit. Autograd wants it whole, as a GPU does."""
    return images.device.type == "cpu" and not images.requires_grad


def working_dtype(images: Tensor) -> torch.dtype:
    return torch.float64 if images.dtype == torch.float64 else torch.float32


def send(values: NDArray[Any], images: Tensor) -> Tensor:
    """Put parameters where ``images`` are, without waiting for the work queued there."""
    tensor = torch.from_numpy(values)
    if tensor.is_floating_point():
        tensor = tensor.to(working_dtype(images))
    if images.is_cuda:
        return tensor.pin_memory().to(images.device, non_blocking=True)
    return tensor.to(images.device)


def in_pieces(work: Callable[..., Tensor], result: Tensor, images: Tensor, *each: Tensor) -> Tensor:
    """Fill ``result`` with ``work(images, *each)``, on a CPU a few pictures at a time.

    So the values in between stay in the cache, and their memory is used again and again.
    """
    if len(images) == 0:
        return result
    if not suits_loops(images):
        return work(images, *each).to(result.dtype).contiguous()
    largest = max(images.numel(), result.numel()) // len(images)
    count = max(1, _VALUES_IN_CACHE // largest) * torch.get_num_threads()
    for part, *arguments in zip(*(t.split(count) for t in (result, images, *each)), strict=True):
        part.copy_(work(*arguments))
    return result
