"""Find the seed that hidden tests draw their cases from."""

import json
from pathlib import Path

COURSE_FILE = "loaderlab_course.json"
# Outside a course, hidden tests still run, and on other cases than the visible ones.
_WITHOUT_COURSE = 2**40


def hidden_seed(folder: Path) -> int:
    """The secret seed of the course that ``folder`` lies in."""
    # The outermost file wins: one further in may have come with a submission.
    for parent in reversed([folder, *folder.parents]):
        if (parent / COURSE_FILE).is_file():
            return int(json.loads((parent / COURSE_FILE).read_bytes())["secret_seed"])
    return _WITHOUT_COURSE
