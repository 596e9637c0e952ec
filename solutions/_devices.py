"""Choose a device, and move batches to it."""

from typing import Any

import torch


def choose_device(device: str | torch.device | None) -> torch.device:
    """Turn ``"auto"``, ``"cpu"``, ``"cuda"``, ``"cuda:1"`` or ``"mps"`` into a device that is here.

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
    """Move a tensor, anything else with a ``to`` method, or a list, tuple or dict of them."""
    if hasattr(batch, "to"):
        # Only a copy to CUDA is safe to leave running: its stream orders it before later work.
        return batch.to(device, non_blocking=device.type == "cuda")
    if type(batch) in (list, tuple):
        return type(batch)(to_device(part, device) for part in batch)
    if isinstance(batch, dict):
        return {name: to_device(part, device) for name, part in batch.items()}
    return batch
