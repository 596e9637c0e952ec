"""A CPU likes work that fits its cache. A GPU likes it all at once, and must not be waited for."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

_VALUES_IN_CACHE = 2**18  # A megabyte as float32.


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
        return tensor.contiguous().pin_memory().to(images.device, non_blocking=True)
    return tensor.to(images.device)


def in_pieces(
    work: Callable[..., Tensor], shape: tuple[int, ...], images: Tensor, *each: Tensor
) -> Tensor:
    """``work(images, *each)``, whose result has ``shape``, in the dtype of ``images``."""
    if len(images) and not suits_loops(images):
        return work(images, *each).to(images.dtype).contiguous()
    result = images.new_empty(shape)
    for place, *arguments in pieces(result, images, *each):
        store(work(*arguments), place)
    return result


def pieces(result: Tensor, images: Tensor, *each: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """A few pictures at a time, so that the values in between stay in the CPU's cache."""
    largest = max(images.shape[1:].numel(), result.shape[1:].numel())
    count = max(1, _VALUES_IN_CACHE // largest) * torch.get_num_threads()
    if len(images):
        yield from zip(*(whole.split(count) for whole in (result, images, *each)), strict=True)


def store(values: Tensor, place: Tensor) -> None:
    """``place.copy_(values)``. To uint8, torch gets there several times sooner through int16."""
    narrows = values.is_floating_point() and place.dtype == torch.uint8
    place.copy_(values.to(torch.int16) if narrows else values)
