"""One page on how a class did. Submissions are read one at a time, and only counts are kept."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from autograde.course.folder import Course
from autograde.course.late import update_penalties
from autograde.course.masters import Master, named_cells, read_masters
from autograde.course.pages import content
from autograde.course.pages.content import exercise_name, render
from autograde.course.pages.copying import ADDED_CELLS, Leads, find_leads
from autograde.course.papers import original_of
from autograde.course.roster import full_names
from autograde.course.scores import Mark, Score, marks, read_scores
from autograde.i18n import say, speaking
from autograde.notebooks import read_notebook
from solutions import DataError

MISTAKES_SHOWN = 15
_URGENCY = ("grader fault", "unreadable", "not graded", "crashed", "timed out", "missing")


@dataclass
class ExerciseTally:
    points: float = 0.0
    earned: float = 0.0
    verdicts: Counter[str] = field(default_factory=Counter)

    @property
    def marked(self) -> int:
        return self.verdicts.total() - self.verdicts["waiting"]


@dataclass
class MistakeTally:
    label: str
    example: str
    students: int = 0
    exercises: Counter[str] = field(default_factory=Counter)


class ChapterTally:
    """How a class did in one chapter."""

    def __init__(self, name: str) -> None:
        self.name, self.students, self.points = name, 0, 0.0
        self.scores: list[float] = []
        self.leads = Leads()
        self.exercises: dict[str, ExerciseTally] = defaultdict(ExerciseTally)
        self.mistakes: dict[tuple[str, ...], MistakeTally] = {}
        #: Under each heading, the students and their notes.
        self.attention: dict[str, dict[str, str]] = defaultdict(
            dict, {say("statuses", status): {} for status in _URGENCY}
        )

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores)

    @property
    def median(self) -> float:
        return statistics.median(self.scores)

    @property
    def bands(self) -> list[int]:
        """How many have each tenth of the points. The eleventh band is for full marks."""
        shares = (score / self.points if self.points else 1 for score in self.scores)
        counts = Counter(min(10, int(share * 10 + 1e-9)) for share in shares)
        return [counts[band] for band in range(11)]

    @property
    def commonest(self) -> list[MistakeTally]:
        ranked = sorted(self.mistakes.values(), key=lambda item: (-item.students, item.label))
        return ranked[:MISTAKES_SHOWN]

    def add_mark(self, mark: Mark) -> None:
        self.students, self.points = self.students + 1, mark.max_score
        if mark.status != "graded":
            self.attention[say("statuses", mark.status)][mark.student] = mark.note
        if mark.score is not None:
            self.scores.append(mark.score)

    def add_work(
        self, student: str, work: Iterable[tuple[str, Score, NotebookNode | None, str]]
    ) -> None:
        """Count each exercise, given as its name, its score, its cell and that cell's original."""
        made: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for name, score, cell, original in work:
            verdict = score.verdict(attempted=cell is None or content.is_attempted(cell))
            exercise = self.exercises[name]
            exercise.points, exercise.earned = score.points, exercise.earned + score.earned
            exercise.verdicts[verdict] += 1
            if verdict == "waiting":
                self.attention[say("class-report", "waiting")][student] = ""
            elif cell is not None and verdict in ("partly", "failed"):
                for key, example in _mistakes(name, cell, original):
                    self.mistakes.setdefault(key, MistakeTally(key[0], example))
                    made[key].add(name)
        for key, names in made.items():
            self.mistakes[key].students += 1
            self.mistakes[key].exercises.update(sorted(names))


def class_report(course: Course, chapters: Iterable[str]) -> bytes:
    """A self-contained HTML page, with a section for each of ``chapters``."""
    with speaking(course.language):
        tallies = [_tally(course, chapter) for chapter in chapters]
        return render(
            "report.html",
            course=course.course_id,
            chapters=tallies,
            names=full_names(course),
            added=ADDED_CELLS,
        )


def _tally(course: Course, chapter: str) -> ChapterTally:
    update_penalties(course, chapter)
    tally, rows = ChapterTally(chapter), marks(course, chapter)
    if original_of(course, chapter) != chapter:  # Few students need a resit.
        rows = [mark for mark in rows if mark.status != "missing"]
    tally.leads = find_leads(course, chapter)
    masters = read_masters(course, chapter)
    with course.gradebook() as gradebook:
        sheets = read_scores(gradebook, chapter)
    for mark in rows:
        tally.add_mark(mark)
        if mark.score is None:
            continue
        sheet, work = sheets[mark.student], []
        for name, master in masters.items():
            path = course.folder("autograded", chapter, mark.student) / f"{name}.ipynb"
            try:
                tests = _tests_in(path, master)
            except (DataError, OSError):
                tally.attention[say("class-report", "not opened")][mark.student] = path.name
                tests = {}
            prefix, scores = f"{name}/" * (len(masters) > 1), sheet.scores.get(name, {})
            for cell in filter(scores.__contains__, master.cells):
                title, source = prefix + exercise_name(cell, scores), master.cells[cell].source
                work.append((title, scores[cell], tests.get(cell), source))
        tally.add_work(mark.student, work)
        if mark.note and not any(mark.student in group for group in tally.attention.values()):
            tally.attention[say("class-report", "noted")][mark.student] = mark.note
    return tally


def _tests_in(path: Path, master: Master) -> dict[str, NotebookNode]:
    cells = named_cells(read_notebook(path)) if path.exists() else {}
    return {name: cells[name] for name in filter(master.is_test, master.cells) if name in cells}


def _mistakes(
    exercise: str, cell: NotebookNode, original: str
) -> Iterator[tuple[tuple[str, ...], str]]:
    """What makes each mistake the same as a classmate's, and a message for it."""
    findings = content.findings_in(cell)
    for finding in findings:
        yield (finding.id,), finding.message
    for error in content.errors_in(cell):
        line = next((line for line in error.lines if line in original), "")
        if error.is_from_grader:
            yield (error.name,), error.message
        elif line or not findings:
            told = [f"`{line}`"] * bool(line) + error.message[:300].strip().splitlines()[:1]
            yield (error.name, exercise, line), " — ".join(told)
