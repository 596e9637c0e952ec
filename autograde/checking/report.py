"""From findings to a score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from autograde.checking import rendering
from autograde.checking.findings import CRITERIA, Criterion, Finding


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
        return rendering.for_console(rendering.as_text(self))

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        """For a notebook. `loaderlab check` reads the metadata."""
        summary = {
            "exercise": self.exercise,
            "status": self.status,
            "score": self.score,
            "hidden": self.hidden,
            "findings": [
                {"id": finding.id, "criterion": finding.criterion, "message": finding.message}
                for finding in self.findings
            ],
        }
        bundle = {"text/plain": rendering.as_text(self), "text/html": rendering.as_html(self)}
        return bundle, {"loaderlab": summary}
