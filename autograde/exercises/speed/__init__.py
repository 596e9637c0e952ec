"""Chapter 7: fast loaders. No check reads a clock."""

from autograde.exercises.speed import (
    batching,
    collating,
    flipping,
    gathering,
    ranks,
    repair,
    streaming,
)

EXERCISES = [
    collating.COLLATE_LABELS,
    batching.TRAINING_BATCHES,
    flipping.FLIP_SOME,
    gathering.GATHER_BATCHES,
    streaming.SHARDED_STREAM,
    repair.MENDED_NOISY_LOADER,
    ranks.RANK_INDICES,
]
