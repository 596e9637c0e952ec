"""The chapters that exist, found in the ``lessons`` folder."""

from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the lessons inside this package; a checkout has them beside it.
LESSONS = _PACKAGE / "lessons" if (_PACKAGE / "lessons").is_dir() else _PACKAGE.parent / "lessons"


@dataclass(frozen=True)
class Chapter:
    """A folder such as ``01_tabular``, with ``tabular.ipynb`` and ``tabular_exercises.ipynb``."""

    name: str

    @property
    def topic(self) -> str:
        return self.name.partition("_")[2]

    @property
    def lesson(self) -> Path:
        return LESSONS / self.name / f"{self.topic}.ipynb"

    @property
    def exercises(self) -> Path:
        return LESSONS / self.name / f"{self.topic}_exercises.ipynb"


def all_chapters() -> list[Chapter]:
    """Every chapter, in teaching order."""
    return [Chapter(folder.name) for folder in sorted(LESSONS.glob("[0-9][0-9]_*"))]
