"""Chapter 8: the capstone."""

from autograde.exercises.capstone import classes, columns, copies, leaks, loaders, repair, usable

EXERCISES = [
    usable.USABLE_PICTURES,
    classes.CLASS_LABELS,
    copies.DUPLICATE_GROUPS,
    leaks.WITHOUT_LEAKS,
    columns.LEAKY_COLUMNS,
    repair.MENDED_PIPELINE,
    loaders.CLEAN_LOADERS,
]
