"""Find work that may have been copied. It is a lead for the instructor, and changes no mark.

Right answers to a short exercise look alike, so likeness alone says nothing. What counts is text
that two students share and that is not in the lesson, the model answer, or many classmates' work.
Text is compared as sets of n-grams of tokens, with variables' names left out.
"""

import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from nbformat import NotebookNode

from autograde.chapters import all_chapters
from autograde.course.folder import Course
from autograde.course.masters import read_masters, secret_markers
from autograde.course.papers import is_practical, key_path
from autograde.course.submissions import SubmissionFolder, entries_in
from autograde.editions import edition
from autograde.i18n import LANGUAGES
from autograde.notebooks import grade_id, is_as_given, read_cells, role
from solutions import DataError

#: What stands for a cell's name where a student added the cell.
ADDED_CELLS = "+"

_CODE_NGRAM, _PROSE_NGRAM = 8, 4
# Two answers are the same if this share of the longer one's n-grams is in both.
_SAME_SHARE = 0.85
# The n-grams that two right answers to one exercise may share by chance: about three lines.
_CHANCE = 40
# The shared n-grams beyond chance that make a lead. An n-gram of prose counts three times.
_LEAD, _PROSE_WEIGHT = 50, 3
_MAX_CHARACTERS = 200_000
_TOKEN = re.compile(r"[^\W\u3400-\u9fff]+|\S")
_COMMENT = re.compile(r"#(.*)")

_Ngrams = set[int]


@dataclass
class Leads:
    """What an instructor may want to look at in one chapter."""

    #: The students whose notebook has the markers that only the instructor's source has.
    from_source: list[str] = field(default_factory=list)
    #: Students with the same answers, and the cells in which they are the same.
    alike: list[tuple[list[str], list[str]]] = field(default_factory=list)


@dataclass
class _Answer:
    code: _Ngrams = field(default_factory=set)
    prose: _Ngrams = field(default_factory=set)  # Comments and Markdown

    def add(self, cell: NotebookNode, *, comments: bool = True) -> None:
        text = cell.source[:_MAX_CHARACTERS]
        if cell.cell_type == "code":
            self.code |= _ngrams(_code_tokens(_COMMENT.sub("", text)), _CODE_NGRAM)
            text = " ".join(_COMMENT.findall(text)) if comments else ""
        words = [token for token in _TOKEN.findall(text.casefold()) if token.isalnum()]
        self.prose |= _ngrams(words, _PROSE_NGRAM)


def find_leads(course: Course, chapter: str) -> Leads:
    """Compare the work that is in ``submitted/``. It need not be graded."""
    masters = read_masters(course, chapter)
    released = [cell for master in masters.values() for cell in master.released.cells]
    if is_practical(course, chapter):  # A fix is mostly a copy of the given pipeline.
        keys = _cells_in(key_path(course, chapter, student) for student in course.students())
        released += [cell for cell in keys if (grade_id(cell) or "").startswith("pipeline_")]
    lessons = [path for item in all_chapters() if item.name == chapter for path in item.notebooks]
    editions = [edition(path, language) for path in lessons for language in LANGUAGES]
    sources = _cells_in(course.folder("source", chapter).glob("*.ipynb"))
    given = _Answer()
    for cell in released + sources + [cell for notebook in editions for cell in notebook.cells]:
        given.add(cell)
    # The spaces for hints and trials. An earlier Loaderlab had other comments in them.
    spaces = {cell.get("id") for cell in released if not grade_id(cell)} - {None}
    markers = [
        marker
        for marker in secret_markers(course.config)
        if not any(marker in cell.source for cell in released)
    ]

    leads, groups = Leads(), {}
    known_cells = {name for master in masters.values() for name in master.cells}
    given_texts = {cell.source for cell in released}
    answers: dict[str, dict[str, _Answer]] = defaultdict(lambda: defaultdict(_Answer))
    for student in course.students():
        folder = SubmissionFolder(course, chapter, student)
        groups[student] = folder.origin.group
        # From a workspace the lesson comes too, so the chapter's own names go first.
        paths = [path for path in entries_in(folder.path) if path.suffix == ".ipynb"]
        cells = _cells_in([path for path in paths if path.stem in masters] or paths)
        if any(marker in cell.source for cell in cells for marker in markers):
            leads.from_source.append(student)
        for cell in cells:
            if role(cell).get("locked") and is_as_given(cell):  # Perhaps of another edition.
                given.add(cell)
            elif cell.source not in given_texts:
                name = grade_id(cell) or ""
                answer = answers[name if name in known_cells else ADDED_CELLS][student]
                answer.add(cell, comments=str(cell.get("id")) not in spaces)

    evidence: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for name, by_student in answers.items():
        for pair, amount in _shared_beyond_chance(by_student, given, groups).items():
            evidence[pair][name] = amount
    pairs = {pair: set(cells) for pair, cells in evidence.items() if sum(cells.values()) >= _LEAD}
    leads.alike = _clusters(pairs)
    return leads


def _shared_beyond_chance(
    answers: dict[str, _Answer], given: _Answer, groups: dict[str, str]
) -> dict[tuple[str, str], int]:
    """For each pair with the same answer to one exercise, how much of that is unexplained."""
    # A group's members hand in one file, so they count as one author.
    authors = {(groups[s] or s, bool(groups[s])): answer for s, answer in answers.items()}
    uses = Counter(ngram for item in authors.values() for ngram in item.code | item.prose)
    usual = {ngram for ngram, count in uses.items() if count > max(5, len(authors) / 4)}
    usual |= given.code | given.prose
    own = {
        student: _Answer(answer.code - usual, answer.prose - usual)
        for student, answer in answers.items()
    }
    candidates = [
        student for student, item in own.items() if len(item.code) > _CHANCE or item.prose
    ]
    shared = {}
    for first, second in combinations(candidates, 2):
        if groups[first] and groups[first] == groups[second]:
            continue
        amount = 0
        if _are_same(answers[first].code, answers[second].code):
            amount += max(len(own[first].code & own[second].code) - _CHANCE, 0)
        if _are_same(own[first].prose, own[second].prose):
            amount += max(len(own[first].prose & own[second].prose) * _PROSE_WEIGHT - _CHANCE, 0)
        if amount:
            shared[first, second] = amount
    return shared


def _are_same(first: _Ngrams, second: _Ngrams) -> bool:
    needed = _SAME_SHARE * max(len(first), len(second))
    return min(len(first), len(second)) >= needed and len(first & second) >= needed


def _clusters(pairs: dict[tuple[str, str], set[str]]) -> list[tuple[list[str], list[str]]]:
    """Join pairs that have a student in common."""
    clusters: list[tuple[set[str], set[str]]] = []
    for pair, cells in pairs.items():
        touched = [cluster for cluster in clusters if cluster[0].intersection(pair)]
        clusters = [cluster for cluster in clusters if cluster not in touched]
        students = set(pair).union(*(cluster[0] for cluster in touched))
        clusters.append((students, cells.union(*(cluster[1] for cluster in touched))))
    return sorted((sorted(students), sorted(cells)) for students, cells in clusters)


def _cells_in(paths: Iterable[Path]) -> list[NotebookNode]:
    cells: list[NotebookNode] = []
    for path in paths:
        try:
            cells += [] if path.is_symlink() else read_cells(path).cells
        except (DataError, OSError):  # Grading reports a damaged notebook.
            continue
    return cells


def _code_tokens(code: str) -> list[str]:
    """The tokens, with one name for all variables: renaming those is the usual disguise.

    >>> " ".join(_code_tokens("total = len(rows.index) + 1"))
    'x = len ( x . index ) + 1'
    """
    tokens = _TOKEN.findall(code)
    return [
        "x"
        if token.isidentifier() and not (keyword.iskeyword(token) or before == "." or after == "(")
        else token
        for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
    ]


def _ngrams(tokens: list[str], length: int) -> _Ngrams:
    starts = range(len(tokens) - length + 1)
    return {hash(tuple(tokens[start : start + length])) for start in starts}
