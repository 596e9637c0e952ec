"""Turn the outcomes of probes into a report. Nothing here runs an answer."""

from collections.abc import Iterable, Iterator

from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.checking.report import Report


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
        for finding in _findings(exercise, case, outcome):
            # A fault is told once, though it shows in every case.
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


def _findings(exercise: Exercise, case: Case, outcome: Record) -> Iterator[Finding]:
    error = outcome["error"]
    if outcome["reference"]:
        yield Finding("behaviour", "uses-reference", {"module": outcome["reference"]}).fatal()
    elif error and error["is_placeholder"]:
        yield Finding("behaviour", "not-attempted").fatal()
    elif error:
        yield Finding("behaviour", "error-at-line" if error["code"] else "error", error)
    else:
        try:
            yield from exercise.judge(case, outcome["record"])
        except Unjudgeable as stop:
            yield stop.finding
