"""Draw the cases, run the probe on each, and judge the outcomes."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autograde.checking.exercise import Case, Exercise, Record, find
from autograde.checking.findings import Finding, Unjudgeable
from autograde.checking.probing import require_plain, run_probe
from autograde.checking.report import Report
from autograde.checking.shared_state import shared_state


def evaluate(exercise: str | Exercise, answer: Any, seed: int = 0) -> Report:
    """Check an answer without showing anything.

    Args:
        exercise: An exercise, or its id.
        answer: The function or class to check.
        seed: Chooses the cases.

    Returns:
        A report with ``passed``, a ``score`` in 0…1, a ``status``, the ``criteria`` that were met,
        and ``findings``, each with its ``criterion``, ``id``, ``parameters`` and ``message``.

    >>> evaluate("images_to_batch", lambda images: images[:, None] / 255, seed=3).passed
    True
    """
    exercise = find(exercise)
    if not callable(answer):
        return not_callable(exercise, type(answer).__name__)
    trials = (
        (case, run_probe(exercise, answer, case, case_seed))
        for case, case_seed in draw_cases(exercise, seed)
    )
    report = judge_outcomes(exercise, trials)
    is_test = exercise.id.startswith("test_")  # A practical's test does read its notebook's data.
    if report.status == "failed" and not is_test and (shared := shared_state(answer)):
        first, *others = report.findings
        if not first.is_own_sentence:
            first = replace(first, parameters=first.parameters | shared)
        return replace(report, findings=[first, *others])
    return report


def draw_cases(exercise: Exercise, seed: int) -> list[tuple[Case, int]]:
    """The cases for this seed, each with a seed for the answer's own random numbers."""
    random = np.random.default_rng([seed, zlib.crc32(exercise.id.encode())])
    cases = list(exercise.cases(random))
    require_plain(cases, f"the cases of {exercise.id}")
    return [(case, int(random.integers(2**32))) for case in cases]


def judge_outcomes(
    exercise: Exercise, trials: Iterable[tuple[Case, Record]], *, hidden: bool = False
) -> Report:
    """Judge each case with its outcome, up to the first finding that leaves nothing to earn."""
    findings: dict[tuple[str, str], Finding] = {}
    ran: list[bool] = []
    printed = ""
    for case, outcome in trials:
        ran.append(outcome["error"] is None)
        printed = printed or outcome["printed"]
        for finding in _findings(exercise, case, outcome, hidden):
            # A mistake is told once, though it shows in every case.
            key = finding.id, str(finding.parameters.get("what", finding.parameters.get("name")))
            if key not in findings or finding.is_fatal:
                findings[key] = finding
            if finding.is_fatal:
                return Report(
                    exercise.id, [*findings.values()], exercise.weights, hidden, 0, printed
                )
    if not ran:
        raise ValueError(f"{exercise.id} has no cases, so nothing could fail it.")
    told = [finding if any(ran) else finding.fatal() for finding in findings.values()]
    return Report(exercise.id, told, exercise.weights, hidden, sum(ran) / len(ran), printed)


def not_callable(exercise: Exercise, kind: str, *, hidden: bool = False) -> Report:
    """The report on an answer that is a value of the type ``kind``, where a function was due."""
    finding = Finding("behaviour", "not-callable", {"got": kind})
    return Report(exercise.id, [finding.fatal()], exercise.weights, hidden)


def _findings(exercise: Exercise, case: Case, outcome: Record, hidden: bool) -> Iterator[Finding]:
    error = outcome["error"]
    if outcome["reference"]:
        yield Finding("behaviour", "uses-reference", {"module": outcome["reference"]}).fatal()
    elif error and error["is_placeholder"]:
        yield Finding("behaviour", "not-attempted").fatal()
    elif error:
        # Both clues describe the case, so a hidden one has neither.
        error = error | ({"variables": None} if hidden else {"about": case.get("about")})
        yield Finding("behaviour", "error-at-line" if error["code"] else "error", error)
    else:
        loaders = None
        for finding in _judged(exercise, case, outcome["record"]):
            loaders = list(_loaders(outcome["record"])) if loaders is None else loaders
            yield _with_evidence(finding, loaders, outcome["printed"])


def _judged(exercise: Exercise, case: Case, record: Record) -> Iterator[Finding]:
    try:
        yield from exercise.judge(case, record)
    except Unjudgeable as stop:
        yield stop.finding


def _with_evidence(finding: Finding, loaders: list[Record], printed: str) -> Finding:
    """A judge's finding, with the cause that the rest of the outcome shows or rules out."""
    cause = None
    if finding.id == "nothing-returned" and printed:
        cause = "printed-not-returned"
    elif finding.id in ("last-batch-dropped", "lost", "loader-empty"):
        settings = [loader["drop_last"] for loader in loaders]
        if finding.id != "last-batch-dropped":
            cause = "drop-last-set" if any(settings) else None
        elif settings and not any(settings):  # The numbers fit a dropped batch only by chance.
            return replace(finding, id="lost")
    elif any(loader.get("is_of_pair") for loader in loaders):
        cause = "pair-for-dataset"
    return finding.because(cause) if cause and not finding.is_own_sentence else finding


def _loaders(record: Any) -> Iterator[Record]:
    """The recorded loaders, wherever the probe has put them."""
    if isinstance(record, dict) and "drop_last" in record and "epochs" in record:
        yield record
    elif isinstance(record, dict | list):
        for part in record.values() if isinstance(record, dict) else record:
            yield from _loaders(part)
