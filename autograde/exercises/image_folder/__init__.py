"""Chapter 4: image folders."""

from autograde.exercises.image_folder import balancing, listing, loaders, opening, splitting

EXERCISES = [
    listing.FIND_CLASSES,
    listing.LIST_SAMPLES,
    opening.OPEN_PICTURE,
    loaders.FOLDER_LOADER,
    loaders.MENDED_FOLDER_LOADERS,
    splitting.SPLIT_FOLDER,
    balancing.BALANCED_LOADER,
]
