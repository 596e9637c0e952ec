"""Make a notebook's random numbers the same in every run, so that its mark is too."""

import os
import random
import sys
from typing import Any


def seed_everything() -> None:
    """Seed the global generators, and those that a notebook makes without giving a seed."""
    entropy = random.Random(0)
    # Each worker process must still draw numbers of its own, as it would from the system.
    if sys.platform != "win32":
        os.register_at_fork(
            after_in_parent=entropy.random,
            after_in_child=lambda: entropy.seed(entropy.getrandbits(128)),
        )
    seed = random.Random.seed

    def seeded(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, entropy.getrandbits(128) if a is None else a, version)

    random.Random.seed = seeded  # type: ignore[method-assign]
    random.seed(0)
    if "numpy" in sys.modules:
        import numpy as np

        np.random.seed(0)
        np.random.bit_generator.randbits = entropy.getrandbits  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)
