"""Audit a file of sentence pairs. Each check is one function, listed in ``audit_pairs``."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograde.doctor.report import Diagnosis, OnProgress, Problem, Severity, each_alone
from autograde.i18n import say
from solutions.files import detect_encoding, read_bytes
from solutions.text.pair_files import PairScan, scan_pairs

Pairs = dict[int, tuple[str, str]]  # By the number of the line.

_WIDE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Japanese, Chinese and Korean.
_WIDE_CHARACTER = re.compile(f"[{_WIDE}]")
_NOT_LATIN = re.compile(r"[^\W\d_\x00-\u036f\u1e00-\u1eff]")


def audit_pairs(
    path: Path,
    *,
    on_progress: OnProgress,
    encoding: str | None = None,
    header: bool | None = None,
    quoted: bool | None = None,
) -> Diagnosis:
    """Malformed lines are all reported, and the other checks run on the rest."""
    encoding = encoding or detect_encoding(read_bytes(path), path.name)
    scan = scan_pairs(path, encoding=encoding, header=header, quoted=quoted)
    pairs = {
        line: (source.strip(), target.strip()) for line, (source, target) in scan.pairs.items()
    }

    findings = list(check_lines(scan, path.name))
    checks = (
        check_long,
        check_lopsided,
        check_alignment,
        check_swapped,
        check_untranslated,
        check_repeats,
        check_shared_sources,
    )
    for done, check in enumerate(checks, 1):
        findings += check(pairs) if pairs else []
        on_progress(done / len(checks))

    facts: dict[str, Any] = {
        "encoding": encoding,
        "header_line": scan.header_line,
        "pairs": len(pairs),
        "malformed": sum(problem.kind != "column" for problem in scan.problems),
    }
    summary = [say("doctor", "pairs-size", **facts)]
    if scan.header_line:
        summary.append(say("doctor", "pairs-header", **facts))
    unchecked = [say("doctor", "pairs-unchecked")]
    return Diagnosis(str(path), "sentence pairs", findings, facts, summary, unchecked)


# What `text.load` refuses.


def check_lines(scan: PairScan, name: str) -> Iterator[Problem]:
    """Malformed lines, and a whole column of numbers or of question marks."""
    lines = defaultdict(list)
    for line, kind, message in scan.problems:
        if kind == "column":
            yield Problem("error", "pairs-refused", {"reason": f"{name}, line {line}: {message}"})
        else:
            lines[kind].append(line)
    for kind in lines:
        yield _about("error", f"pairs-{kind}", lines[kind])


# Lengths.

_LONG = 400
_TIMES_THE_MEDIAN = 10
_LOPSIDED = 4
_SLACK = 10  # Added to both lengths: "Hi." for "你好吗？" is not lopsided.


def check_long(pairs: Pairs) -> Iterator[Problem]:
    """A side so long that padding a batch to it could use up the memory."""
    if (is_long := _is_long(_lengths(pairs))).any():
        yield _about("warning", "pairs-long", np.array(list(pairs))[is_long])


def check_lopsided(pairs: Pairs) -> Iterator[Problem]:
    """One side far too long for the other."""
    lengths = _lengths(pairs)
    ratios = np.log((lengths[:, 0] + _SLACK) / (lengths[:, 1] + _SLACK))
    distances = np.abs(ratios - np.median(ratios))
    # Answers vary more than translations. Nine median distances are 6σ: two in a thousand million.
    limit = max(math.log(_LOPSIDED), 9 * float(np.median(distances)))
    if (is_lopsided := (distances > limit) & ~_is_long(lengths)).any():
        yield _about("warning", "pairs-lopsided", np.array(list(pairs))[is_lopsided])


def _lengths(pairs: Pairs) -> NDArray[np.int64]:
    return np.array([[_length(side) for side in pair] for pair in pairs.values()])


def _length(text: str) -> int:
    """In letters. A Chinese, Japanese or Korean character says about as much as three."""
    return len(text) if text.isascii() else len(text) + 2 * len(_WIDE_CHARACTER.findall(text))


def _is_long(lengths: NDArray[np.int64]) -> NDArray[np.bool_]:
    return (lengths > np.maximum(_LONG, _TIMES_THE_MEDIAN * np.median(lengths, axis=0))).any(1)


# Alignment. A source should fit its own target better than the targets above and below it.

_WORD = re.compile(rf"[{_WIDE}]|[^\W{_WIDE}]+|[?!]")
_PLAIN_MARKS = str.maketrans("？！", "?!")
_CHANCE = 0.15  # A mean vote below this is no better than chance. Translations give 0.4 to 2.
_ENOUGH = 20  # How far the votes of a stretch must fall short in all, to rule out bad luck.
_NEARBY = 5  # Lines this close are often variants of one sentence, and so prove nothing.


def check_alignment(pairs: Pairs) -> Iterator[Problem]:
    """A stretch of lines, or the whole file, whose targets belong to other sources."""
    sources, targets = (
        [set(_WORD.findall(side.casefold().translate(_PLAIN_MARKS))) for side in sides]
        for sides in zip(*pairs.values(), strict=True)
    )
    votes = _alignment_votes(sources, targets, _lengths(pairs))
    decided = votes.any(axis=1)
    lines, totals = np.array(list(pairs))[decided], votes.sum(axis=1)[decided]
    if not len(totals):
        return
    # The worst stretch is the one where the running sum of the shortfall rises the most.
    shortfall = np.cumsum([0, *(max(_CHANCE, totals.mean() / 2) - totals)])
    rise = shortfall - np.minimum.accumulate(shortfall)
    end = int(rise.argmax())
    start = int(shortfall[: end + 1].argmin())
    if rise[end] < _ENOUGH or totals[start:end].mean() > _CHANCE:
        return

    def is_aligned(part: NDArray[np.float64]) -> bool:
        """Random votes seldom add up to more than three times the root of their number."""
        return part.sum() > max(_ENOUGH, 3 * math.sqrt(len(part)))

    first = int(lines[start]) if is_aligned(totals[:start]) else min(pairs)
    last = int(lines[end - 1]) if is_aligned(totals[end:]) else max(pairs)
    is_whole = (first, last) == (min(pairs), max(pairs))
    known = set().union(*sources)
    if is_whole and np.mean([word in known for words in targets for word in words]) > 0.5:
        return  # The sides share a language, so the targets are replies, and need match nothing.
    problem = "pairs-unrelated" if is_whole else "pairs-misaligned"
    yield Problem("warning", problem, {"first": first, "last": last}, [_named([first, last])])


def _alignment_votes(
    sources: list[set[str]], targets: list[set[str]], lengths: NDArray[np.int64]
) -> NDArray[np.float64]:
    """``[N, 3]``: for each sign, 1 if a line's own target beats both neighbours, down to -1.

    Lengths alone would not do: many files are sorted by length, so a shift leaves them matching.
    """
    counts = Counter(word for words in targets for word in words)
    rarity = {word: math.log(len(targets) / count) for word, count in counts.items()}
    sizes = np.log(lengths / np.median(lengths, axis=0)).tolist()
    similar = _earlier_similar_lines(sources)

    def fit(source: int, target: int) -> tuple[float, float, float]:
        words, earlier = targets[target], similar[source]
        return (
            # Long sentences have long translations.
            -abs(sizes[source][0] - sizes[target][1]),
            # Numbers, names and question marks are copied.
            math.fsum(rarity[word] for word in words & sources[source]),
            # Sources that share a rare word have targets that share its translation.
            0 if earlier is None else math.fsum(rarity[word] for word in words & targets[earlier]),
        )

    votes = np.zeros((len(sources), 3))
    rows = range(1, len(sources) - 1)
    if rows:
        above, own, below = (
            np.array([fit(row, row + step) for row in rows]) for step in (-1, 0, 1)
        )
        votes[1:-1] = (np.sign(own - above) + np.sign(own - below)) / 2
    return votes


def _earlier_similar_lines(sources: list[set[str]]) -> list[int | None]:
    """For each source, the latest earlier one that shares its rarest shared word."""
    counts = Counter(word for words in sources for word in words)
    latest: dict[str, int] = {}
    similar = []
    for row, words in enumerate(sources):
        if row > _NEARBY:
            latest |= dict.fromkeys(sources[row - _NEARBY - 1], row - _NEARBY - 1)
        shared = [(counts[word], latest[word]) for word in words if word in latest]
        similar.append(min(shared)[1] if shared else None)
    return similar


# Scripts.

_LONGEST_NAME = 20


def check_swapped(pairs: Pairs) -> Iterator[Problem]:
    """Lines whose two scripts are the other way round from most."""
    if swapped := min(_lines_by_direction(pairs), key=len, default=None):
        yield _about("warning", "pairs-swapped", swapped)


def check_untranslated(pairs: Pairs) -> Iterator[Problem]:
    """Lines whose target is a copy of the source."""
    if same := [line for line, (source, target) in pairs.items() if source == target]:
        # A name stays as it is, and so may a whole sentence when both sides share a language.
        is_sentence = any(_length(pairs[line][0]) > _LONGEST_NAME for line in same)
        is_bug = is_sentence and _lines_by_direction(pairs)
        yield _about("warning" if is_bug else "note", "pairs-identical", same)


def _lines_by_direction(pairs: Pairs) -> list[list[int]]:
    """The lines from another script to Latin, and the reverse. Empty if the file has one script."""
    lines = defaultdict(list)
    for line, pair in pairs.items():
        lines[tuple(bool(_NOT_LATIN.search(side)) for side in pair)].append(line)
    directions = [lines[True, False], lines[False, True]]
    return directions if sum(map(len, directions)) > len(pairs) / 2 else []


# Repeats.


def check_repeats(pairs: Pairs) -> Iterator[Problem]:
    """Pairs that come more than once."""
    lines = defaultdict(list)
    for line, pair in pairs.items():
        lines[pair].append(line)
    return _about_groups("pairs-repeats", lines.values())


def check_shared_sources(pairs: Pairs) -> Iterator[Problem]:
    """Sources with several different translations."""
    first_lines: dict[str, dict[str, int]] = defaultdict(dict)
    for line, (source, target) in pairs.items():
        first_lines[source].setdefault(target, line)
    groups = (list(lines.values()) for lines in first_lines.values())
    return _about_groups("pairs-shared-source", groups)


def _about_groups(problem: str, groups: Iterable[list[int]]) -> Iterator[Problem]:
    if places := [_named(lines) for lines in groups if len(lines) > 1]:
        yield Problem("note", problem, {"count": len(places)}, places)


def _about(severity: Severity, problem: str, lines: Iterable[int]) -> Problem:
    places = each_alone(_named(lines))
    return Problem(severity, problem, {"count": len(places)}, places)


def _named(lines: Iterable[int]) -> list[str]:
    return [say("doctor", "pairs-line", number=line) for line in lines]
