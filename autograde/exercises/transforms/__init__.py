"""Chapter 3: transforms."""

from autograde.exercises.transforms import conversions, cropping, pipelines

EXERCISES = [
    conversions.BGR_TO_TENSOR,
    conversions.UNDO_NORMALIZE,
    pipelines.EVAL_TRANSFORM,
    pipelines.TRAIN_TRANSFORM,
    pipelines.MENDED_TRANSFORM,
    cropping.RANDOM_CROP,
]
