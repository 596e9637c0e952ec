"""Chapter 6: Paddle-style list files."""

from autograde.exercises.paddle_style import arrays, dataset, lines, reading, writing

EXERCISES = [
    lines.PARSE_LINE,
    reading.READ_LIST_FILE,
    arrays.BGR_TO_INPUT,
    dataset.LIST_DATASET,
    dataset.MENDED_TEST_SET,
    writing.WRITE_LIST_FILE,
]
