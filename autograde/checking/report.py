"""From findings to a score, and a report as text and as HTML."""

import base64
import html
import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image

from autograde.checking.display import BLUE, GREEN, GREY, RED, box, in_console, labelled, with_code
from autograde.checking.findings import CRITERIA, ERRORS, Criterion, Finding
from autograde.i18n import say


@dataclass(frozen=True, repr=False)
class Report:
    """How an answer did. A criterion is earned when it holds in every case."""

    exercise: str
    findings: list[Finding]
    weights: Mapping[Criterion, float]
    hidden: bool = False
    #: The share of cases that ran without an exception. The score is scaled by it.
    completed: float = 1.0
    #: The end of what the answer printed.
    printed: str = ""
    #: Whether to say that ``autograde.solution`` now shows the model answer.
    has_solution: bool = False

    @property
    def passed(self) -> bool:
        return not self.findings

    @property
    def status(self) -> Literal["passed", "failed", "not attempted"]:
        if any(finding.id == "not-attempted" for finding in self.findings):
            return "not attempted"
        return "passed" if self.passed else "failed"

    @property
    def criteria(self) -> dict[Criterion, bool | None]:
        """Each criterion that counts: met (True), failed (False) or not judged (None)."""
        failed = {finding.criterion for finding in self.findings}
        spoiled = {criterion for finding in self.findings for criterion in finding.spoils}
        return {
            criterion: False if criterion in failed else None if criterion in spoiled else True
            for criterion in CRITERIA
            if criterion in failed or criterion in self.weights
        }

    @property
    def score(self) -> float:
        """From 0 to 1, and 1 only when there are no findings."""
        earned = sum(self.weights[criterion] for criterion, met in self.criteria.items() if met)
        forfeited = len(self.criteria.keys() - self.weights.keys())
        return round(max(earned - forfeited, 0) / sum(self.weights.values()) * self.completed, 4)

    def __repr__(self) -> str:
        return in_console(as_text(self))

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        """For a notebook. `loaderlab check` and the feedback pages read the metadata."""
        summary = {
            "exercise": self.exercise,
            "status": self.status,
            "score": self.score,
            "hidden": self.hidden,
            "findings": [_summary_of(finding) for finding in self.findings],
        }
        bundle = {"text/plain": as_text(self), "text/html": as_html(self)}
        return bundle, {"loaderlab": summary}


_COLOURS = {"passed": GREEN, "failed": RED, "not attempted": GREY}
_SIGNS = {True: ("✓", "passed"), False: ("✗", "failed"), None: ("–", "not attempted")}
_IMAGE_HEIGHT = 112


def _summary_of(finding: Finding) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "id": finding.id,
        "criterion": finding.criterion,
        "message": finding.message,
        # For a feedback page, where the answer may have seen hidden tests.
        "without text": finding.censored(numbers=True),
        "without values": finding.censored(numbers=False),
    }
    if finding.id in ERRORS:
        summary |= {key: str(finding.parameters.get(key)) for key in ("error", "code", "cause")}
    return summary


def as_text(report: Report) -> str:
    lines = [_heading(report)]
    for finding in report.findings:
        label, told = say("terms", finding.criterion), finding.message
        lines.append(f"  {told if finding.is_fatal else labelled(label, told)}")
    if report.has_solution:
        lines.append(f"  {say('solution', 'offer', exercise=report.exercise)}")
    return "\n".join(lines)


def as_html(report: Report) -> str:
    parts = [f"<strong>{html.escape(_heading(report))}</strong>"]
    if not any(finding.is_fatal for finding in report.findings):
        signs = " &emsp;".join(_sign(name, met) for name, met in report.criteria.items())
        parts.append(f'<div style="margin-top:4px">{signs}</div>')
    for finding in report.findings:
        told = with_code(finding.message)
        if not finding.is_fatal:
            told = labelled(f"<strong>{say('terms', finding.criterion)}</strong>", told)
        parts.append(f'<div style="margin-top:8px">{told}</div>')
        if finding.images is not None:
            parts.append(_side_by_side(*finding.images))
    if report.has_solution:
        offer = with_code(say("solution", "offer", exercise=report.exercise))
        parts.append(f'<div style="margin-top:8px">{offer}</div>')
    # What an answer prints may be the hidden cases themselves.
    if report.printed and not report.hidden:
        parts.append(
            f'<details style="margin-top:8px"><summary>{say("report", "printed")}</summary>'
            f"<pre>{html.escape(report.printed)}</pre></details>"
        )
    return box(_COLOURS[report.status], "".join(parts))


def hint_as_html(heading: str, text: str) -> str:
    first = f"<strong>{html.escape(heading)}</strong>"
    return box(BLUE, say("report", "in turn", first=first, second=with_code(text)))


def _heading(report: Report) -> str:
    name = say("report", "hidden", exercise=report.exercise) if report.hidden else report.exercise
    return say("report", report.status, exercise=name, score=report.score)


def _sign(criterion: str, met: bool | None) -> str:
    sign, status = _SIGNS[met]
    name = say("terms", criterion)
    label = say("report", "not judged", criterion=name) if met is None else name
    return f'<strong style="color:rgb({_COLOURS[status]})">{sign}</strong> {label}'


def _side_by_side(got: np.ndarray, wanted: np.ndarray) -> str:
    """Both images on the wanted one's scale, so that a wrong range shows as well."""
    low, high = min(wanted.min(), 0), max(wanted.max(), 1)
    figures = []
    for caption, values in (("yours", got), ("wanted", wanted)):
        levels = np.clip((np.nan_to_num(values) - low) / (high - low), 0, 1)
        pixels = (levels * 255).round().astype(np.uint8).transpose(1, 2, 0)
        image = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[:, :, 0])
        width = max(1, round(image.width * _IMAGE_HEIGHT / image.height))
        png = io.BytesIO()
        image.resize((width, _IMAGE_HEIGHT), Image.Resampling.NEAREST).save(png, "PNG")
        label, source = say("report", caption), base64.b64encode(png.getvalue()).decode()
        figures.append(
            '<div style="display:inline-block;margin:6px 12px 0 0;text-align:center">'
            f'<img alt="{label}" src="data:image/png;base64,{source}"><br>{label}</div>'
        )
    return "".join(figures)
