"""Audit a file of sentence pairs. Each check is one function, listed in ``audit_pairs``."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autograde.doctor.report import Diagnosis, OnProgress, Problem, Report
from autograde.i18n import say
from solutions.files import detect_encoding, open_file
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
    with open_file(path) as file:
        encoding = encoding or detect_encoding(file, path.name)
    scan = scan_pairs(path, encoding=encoding, header=header, quoted=quoted)
    pairs = {
        line: (source.strip(), target.strip()) for line, (source, target) in scan.pairs.items()
    }

    malformed = sum(problem.kind != "column" for problem in scan.problems)
    report = Report(facts={"encoding": encoding, "header_line": scan.header_line})
    report.facts |= {"pairs": len(pairs), "malformed": malformed}
    report.summarize("pairs-size", **report.facts)
    if scan.header_line:
        report.summarize("pairs-header", **report.facts)
    report.skip("pairs-unchecked")

    check_lines(report, scan, path.name)
    checks = (check_lengths, check_alignment, check_scripts, check_repeats) if pairs else ()
    for done, check in enumerate(checks, 1):
        check(report, pairs)
        on_progress(done / len(checks))
    return report.finish(path, "sentence pairs")


# What `text.load` refuses.


def check_lines(report: Report, scan: PairScan, name: str) -> None:
    """Malformed lines, and a whole column of numbers or of question marks."""
    lines = defaultdict(list)
    for line, kind, message in scan.problems:
        if kind == "column":
            report.add_general("error", "pairs-refused", reason=f"{name}, line {line}: {message}")
        else:
            lines[kind].append(line)
    for kind in lines:
        report.add("error", f"pairs-{kind}", _named(lines[kind]))


# Lengths.

_LONG = 400
_TIMES_THE_MEDIAN = 10
_LOPSIDED = 4
_SLACK = 10  # Added to both lengths: "Hi." for "你好吗？" is not lopsided.


def check_lengths(report: Report, pairs: Pairs) -> None:
    """A side so long that padding could use up the memory, or far too long for the other side."""
    lines, lengths = np.array(list(pairs)), _lengths(pairs)
    is_long = (lengths > np.maximum(_LONG, _TIMES_THE_MEDIAN * np.median(lengths, axis=0))).any(1)
    report.add("warning", "pairs-long", _named(lines[is_long]))

    ratios = np.log((lengths[:, 0] + _SLACK) / (lengths[:, 1] + _SLACK))
    distances = np.abs(ratios - np.median(ratios))
    # Answers vary more than translations. Nine median distances are 6σ: two in a thousand million.
    limit = max(math.log(_LOPSIDED), 9 * float(np.median(distances)))
    report.add("warning", "pairs-lopsided", _named(lines[(distances > limit) & ~is_long]))


def _lengths(pairs: Pairs) -> NDArray[np.int64]:
    return np.array([[_length(side) for side in pair] for pair in pairs.values()])


def _length(text: str) -> int:
    """In letters. A Chinese, Japanese or Korean character says about as much as three."""
    return len(text) if text.isascii() else len(text) + 2 * len(_WIDE_CHARACTER.findall(text))


# Alignment. A source should fit its own target better than the targets above and below it.

_WORD = re.compile(rf"[{_WIDE}]|[^\W{_WIDE}]+|[?!]")
_PLAIN_MARKS = str.maketrans("？！", "?!")
_CHANCE = 0.15  # A mean vote below this is no better than chance. Translations give 0.4 to 2.
_ENOUGH = 20  # How far the votes of a stretch must fall short in all, to rule out bad luck.
_NEARBY = 5  # Lines this close are often variants of one sentence, and so prove nothing.


def check_alignment(report: Report, pairs: Pairs) -> None:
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
    is_one_language = np.mean([word in known for words in targets for word in words]) > 0.5
    if is_whole and is_one_language and not _rewrite_nearby_sources(sources, targets):
        return  # The targets may be replies, which need match nothing.
    problem = "pairs-unrelated" if is_whole else "pairs-misaligned"
    ends = {"first": first, "last": last}
    report.problems.append(Problem("warning", problem, ends, [_named(ends.values())]))


def _rewrite_nearby_sources(sources: list[set[str]], targets: list[set[str]]) -> bool:
    """Whether most targets take most of their words from the source a few lines away."""
    tags = set.intersection(*sources) | set.intersection(*targets)  # On every line, as "User:" is.
    for step in (1, -1, 2, -2, 3, -3):
        others = sources[step:] + sources[:step]
        votes = [
            len((target - own) & other) > len(target - own) / 2
            for target, own, other in zip(targets, sources, others, strict=True)
            # In a conversation, a reply is rightly the next source, or a part of it.
            if not (target - tags <= other or other - tags <= target)
        ]
        if sum(votes) > max(_ENOUGH, len(votes) / 2):
            return True
    return False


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


def check_scripts(report: Report, pairs: Pairs) -> None:
    """Lines whose scripts are the other way round from most, or whose target copies the source."""
    lines = defaultdict(list)
    for line, pair in pairs.items():
        lines[tuple(bool(_NOT_LATIN.search(side)) for side in pair)].append(line)
    to_latin, from_latin = lines[True, False], lines[False, True]
    has_two_scripts = len(to_latin) + len(from_latin) > len(pairs) / 2
    if has_two_scripts:
        rarer = min(to_latin, from_latin, key=len)
        report.add("warning", "pairs-swapped", _named(rarer))

    same = [line for line, (source, target) in pairs.items() if source == target]
    # A name stays as it is, and so may a whole sentence when both sides share a language.
    is_bug = has_two_scripts and any(_length(pairs[line][0]) > _LONGEST_NAME for line in same)
    report.add("warning" if is_bug else "note", "pairs-identical", _named(same))


# Repeats.


def check_repeats(report: Report, pairs: Pairs) -> None:
    """Pairs that come more than once, and sources with several different translations."""
    of_pair, of_source = defaultdict(list), defaultdict(list)
    for line, pair in pairs.items():
        if pair not in of_pair:
            of_source[pair[0]].append(line)
        of_pair[pair].append(line)
    for id, groups in (("repeats", of_pair.values()), ("shared-source", of_source.values())):
        report.add_groups("note", f"pairs-{id}", [_named(one) for one in groups if len(one) > 1])


def _named(lines: Iterable[int]) -> list[str]:
    return [say("doctor", "pairs-line", number=line) for line in lines]
