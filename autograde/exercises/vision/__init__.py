"""Chapter 2: vision data sets."""

from autograde.exercises.vision import batches, dataset, loader, repair, statistics

EXERCISES = [
    batches.IMAGES_TO_BATCH,
    batches.COLOUR_TO_BATCH,
    dataset.PICTURE_DATASET,
    loader.FASHION_LOADER,
    repair.MENDED_IMAGE_LOADERS,
    statistics.CHANNEL_STATISTICS,
]
