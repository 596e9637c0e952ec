"""What the doctor and ``diagnose`` give back: problems, facts, and what was not looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from autograde.chapters import all_chapters
from autograde.wording import catalogue, fill

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Problem:
    """One thing that was found. ``autograde/wording`` words it, under ``[problems.ID]``.

    An error breaks training or its scores, a warning probably does, and a note is worth knowing.
    """

    severity: Severity
    id: str
    parameters: dict[str, Any] = field(default_factory=dict)
    #: All the files, rows or samples concerned, in groups that belong together, such as copies.
    places: Sequence[Sequence[str]] = ()
    #: For the first groups, the same pictures: files, or uint8 arrays ``[H, W, C]``.
    pictures: Sequence[Sequence[Path | Any]] = field(default=(), compare=False, repr=False)

    @property
    def message(self) -> str:
        """What was found."""
        return self._worded("message")

    @property
    def why(self) -> str:
        """Why it matters."""
        return self._worded("why")

    @property
    def remedy(self) -> str:
        """What to do about it."""
        return self._worded("remedy")

    @property
    def lesson(self) -> str:
        """The notebook that teaches it, as a student's workspace has it."""
        chapter = all_chapters()[catalogue()["problems"][self.id]["chapter"] - 1]
        return f"{chapter.name}/{chapter.lesson.name}"

    def _worded(self, part: str) -> str:
        return fill(catalogue()["problems"][self.id][part], self.parameters)


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Shows itself in a notebook, prints as text, and turns into JSON with :meth:`as_dict`."""

    #: The path that was audited, or "loaders".
    subject: str
    #: "image folder", "list file", "table", "sentence pairs" or "loaders".
    kind: str
    #: The gravest first.
    findings: list[Problem]
    #: What was measured, as plain data.
    facts: dict[str, Any] = field(default_factory=dict)
    #: The facts that a reader wants, as sentences.
    summary: list[str] = field(default_factory=list)
    #: What was not looked at, as sentences.
    not_checked: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.findings.sort(key=lambda problem: SEVERITIES.index(problem.severity))

    @property
    def passed(self) -> bool:
        """Whether there is nothing graver than a note."""
        return all(problem.severity == "note" for problem in self.findings)

    def as_dict(self) -> dict[str, Any]:
        """Everything but the pictures, ready for ``json.dumps``."""
        told = ("severity", "id", "message", "why", "remedy", "lesson", "parameters")
        return {
            "format": "loaderlab-diagnosis",
            "version": FORMAT_VERSION,
            "subject": self.subject,
            "kind": self.kind,
            "passed": self.passed,
            "findings": [
                {name: getattr(problem, name) for name in told}
                | {"places": [list(group) for group in problem.places]}
                for problem in self.findings
            ],
            "facts": self.facts,
            "summary": self.summary,
            "not_checked": self.not_checked,
        }

    def __repr__(self) -> str:
        from autograde.doctor._showing import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from autograde.doctor._showing import as_html

        return as_html(self)
