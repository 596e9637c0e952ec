"""Try a user's transforms before the first epoch, where a fault is still easy to explain."""

from collections.abc import Callable

import torch
from torch import Tensor

from solutions._seeding import SeededIndex, seeded_by
from solutions.show import describe

Transform = Callable[[Tensor], Tensor]

_TRIALS = 32


def check_augment(augment: Transform, shape: tuple[int, ...]) -> None:
    """Refuse an ``augment`` that does not turn one float picture into another."""
    _try("augment", augment, shape, seed=0)


def check_transform(transform: Transform, shape: tuple[int, ...]) -> None:
    """The same for ``transform``, which must also give the same result every time."""
    first, *others = (_try("transform", transform, shape, seed) for seed in range(_TRIALS))
    if not all(torch.equal(first, other) for other in others):
        raise ValueError(
            "transform= gave two results for one picture, so validation and test scores would "
            "change from run to run. Pass its random steps as augment=, which only training gets."
        )


def _try(argument: str, step: Transform, shape: tuple[int, ...], seed: int) -> Tensor:
    if not callable(step) or isinstance(step, type):
        raise TypeError(
            f"{argument}={step!r}: give one transform, such as v2.CenterCrop(24). "
            "Join several with v2.Compose([...])."
        )
    contract = (
        f"It gets a float32 tensor {list(shape)} in 0 to 1 and must return a float32 tensor "
        "[C, H, W]. Leave out ToTensor: that step is already done."
    )
    picture = torch.rand(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    index = SeededIndex()
    index.seed = seed
    try:
        with seeded_by(index):
            result = step(picture)
    except Exception as error:
        raise ValueError(f"{argument}= failed with {error!r}.\n{contract}") from error
    is_picture = isinstance(result, Tensor) and result.ndim == 3 and result.dtype == torch.float32
    if not is_picture or not result.isfinite().all():
        raise ValueError(f"{argument}= returned {describe(result)}.\n{contract}")
    return result
