"""The course's exercises: a subpackage for each chapter.

Checks work out what they expect by themselves. None asks ``solutions``, so that a fault in one
shows up in the other.
"""

from autograde.exercises import tabular, vision

EXERCISES = {
    exercise.id: exercise for chapter in (tabular, vision) for exercise in chapter.EXERCISES
}
