"""What ``audit`` and ``diagnose`` return, and how it is shown as text and as HTML."""

import base64
import html
import io
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import quote

import numpy as np
from PIL import Image

from autograde.chapters import find_chapter
from autograde.checking import display
from autograde.checking.display import box, labelled
from autograde.i18n import catalogue, fill, say
from solutions import DataError

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
FORMAT_VERSION = 1
#: Is called with the fraction done, in 0…1.
OnProgress = Callable[[float], object]


@dataclass(frozen=True)
class Problem:
    """One finding. Its sentences are in ``autograde/i18n``, under ``[problems.ID]``.

    An error breaks training or its scores, a warning probably does, and a note is worth knowing.
    """

    severity: Severity
    id: str
    parameters: dict[str, Any] = field(default_factory=dict)
    #: All the files, rows or samples concerned, in groups that belong together, such as copies.
    places: Sequence[Sequence[str]] = ()
    #: The image files of those groups, if they are images.
    images: Sequence[Sequence[Path]] = field(default=(), compare=False, repr=False)

    @property
    def message(self) -> str:
        """What was found."""
        return self._sentence("message")

    @property
    def why(self) -> str:
        """Why it matters."""
        return self._sentence("why")

    @property
    def remedy(self) -> str:
        """How to fix it."""
        return self._sentence("remedy")

    @property
    def lesson(self) -> str:
        """The notebook that teaches it, as a path in a student's workspace."""
        chapter = find_chapter(catalogue()["problems"][self.id]["chapter"])
        return f"{chapter.name}/{chapter.lesson.name}"

    def _sentence(self, part: str) -> str:
        return fill(catalogue()["problems"][self.id][part], self.parameters)


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Shows itself in a notebook, prints as text, and turns into JSON with :meth:`as_dict`."""

    #: The path that was audited, or "loaders".
    subject: str
    #: "image folder", "list file", "table", "sentence pairs" or "loaders".
    kind: str
    #: The most serious first.
    findings: list[Problem]
    #: What was measured, as plain data.
    facts: dict[str, Any] = field(default_factory=dict)
    #: The facts that a reader wants, as sentences, the most important first.
    summary: list[str] = field(default_factory=list)
    #: What was not looked at, as sentences.
    not_checked: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.findings.sort(key=lambda problem: SEVERITIES.index(problem.severity))

    @property
    def passed(self) -> bool:
        """Whether there is no error and no warning."""
        return all(problem.severity == "note" for problem in self.findings)

    def as_dict(self) -> dict[str, Any]:
        """Everything but the images, ready for ``json.dumps``. Users store this format."""
        names = ("severity", "id", "message", "why", "remedy", "lesson", "parameters")
        return {
            "format": "loaderlab-diagnosis",
            "version": FORMAT_VERSION,
            "subject": self.subject,
            "kind": self.kind,
            "passed": self.passed,
            "findings": [
                {name: getattr(problem, name) for name in names}
                | {"places": [list(group) for group in problem.places]}
                for problem in self.findings
            ],
            "facts": self.facts,
            "summary": self.summary,
            "not_checked": self.not_checked,
        }

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


@dataclass
class Report:
    """What the checks of ``audit`` have found so far. ``values`` fill in a sentence."""

    problems: list[Problem] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    def add_general(self, severity: Severity, id: str, /, **values: Any) -> None:
        """Add a finding that has no places."""
        self.problems.append(Problem(severity, id, values))

    def add(self, severity: Severity, id: str, places: Iterable[str], /, **values: Any) -> None:
        """Add a finding, unless ``places`` is empty."""
        self.add_groups(severity, id, [[place] for place in places], **values)

    def add_groups(
        self,
        severity: Severity,
        id: str,
        places: list[list[str]],
        images: Any = (),
        /,
        **values: Any,
    ) -> None:
        """The same for groups of places that belong together, and perhaps their image files."""
        if places:
            values = {"count": len(places), **values}
            self.problems.append(Problem(severity, id, values, places, images))

    def add_causes(self, id: str, causes: dict[str, str]) -> None:
        """Add an error that has a cause of its own at each place."""
        if causes:
            first, cause = next(iter(causes.items()))
            self.add("error", id, causes, first=first, cause=cause, causes=causes)

    def summarize(self, key: str, /, **values: Any) -> None:
        self.summary.append(say("doctor", key, **values))

    def skip(self, key: str, /, **values: Any) -> None:
        self.not_checked.append(say("doctor", key, **values))

    def finish(self, subject: object, kind: str) -> Diagnosis:
        parts = self.problems, self.facts, self.summary, self.not_checked
        return Diagnosis(str(subject), kind, *parts)


def first_few(items: Sequence[object], most: int) -> str:
    """Up to ``most`` of them, and a sign if there are more.

    >>> first_few(range(2), 3), first_few(range(9), 3)
    ('0, 1', '0, 1, 2, …')
    """
    shown = ", ".join(map(str, items[:most]))
    return f"{shown}, …" if len(items) > most else shown


def one_line(error: object) -> str:
    """An error's cause and remedy, which it gives on two lines, on the same line."""
    return str(error).replace("\n", " ")


# As text.

_MOST_GROUPS = 5
_MOST_IN_GROUP = 4
# Control characters, those that reorder a line, and the halves left by an undecodable file name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def as_text(diagnosis: Diagnosis) -> str:
    """The whole report, in characters that standard output can take."""
    lines = [_title(diagnosis), _verdict(diagnosis), *(f"  {one}" for one in diagnosis.summary)]
    for problem in diagnosis.findings:
        lines += ["", labelled(_word(problem.severity), one_line(problem.message))]
        lines += [f"    {_joined(group)}" for group in problem.places[:_MOST_GROUPS]]
        if (more := len(problem.places) - _MOST_GROUPS) > 0:
            lines.append(f"    {_word('more-groups', count=more)}")
        for part in ("why", "remedy", "lesson"):
            lines.append(f"  {labelled(_word(part), one_line(getattr(problem, part)))}")
    if diagnosis.not_checked:
        lines += ["", labelled(_word("not-checked"), "").rstrip()]
        lines += [f"  {sentence}" for sentence in diagnosis.not_checked]
    if diagnosis.findings:  # In a terminal, the top may have scrolled away.
        lines += ["", _verdict(diagnosis)]
    return for_console("\n".join(map(printable, lines)))


def printable(line: str) -> str:
    r"""One line, with whatever could steer a terminal spelt out, and cut if it is very long.

    >>> print(printable("a\x1b[2Jb\n"))
    a\x1b[2Jb\n
    """
    if len(line) > 2000:
        line = f"{line[:1000]} … {line[-1000:]}"
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], line)


def for_console(text: str) -> str:
    """Spell out the characters that a GBK or ASCII console lacks."""
    return display.in_console(text, "backslashreplace")


def _word(key: str, **parameters: object) -> str:
    return say("doctor", f"showing-{key}", **parameters)


def _title(diagnosis: Diagnosis) -> str:
    return _word(diagnosis.kind.replace(" ", "-"), subject=diagnosis.subject)


def _verdict(diagnosis: Diagnosis) -> str:
    counts: Counter[str] = Counter(problem.severity for problem in diagnosis.findings)
    key = "failed" if not diagnosis.passed else "only-notes" if counts else "clean"
    return _word(key, **{severity: counts[severity] for severity in SEVERITIES})


def _first_names(group: Sequence[str]) -> list[str]:
    *names, last = group[:_MOST_IN_GROUP] or [""]
    more = len(group) - _MOST_IN_GROUP
    return [*names, _word("more-in-group", shown=last, count=more) if more > 0 else last]


def _joined(group: Sequence[str]) -> str:
    return reduce(lambda a, b: say("report", "listed", first=a, second=b), _first_names(group))


# As HTML. JupyterLab keeps only inline styles in outputs, and <details> folds without a script.

_COLOURS = {"error": display.RED, "warning": display.AMBER, "note": display.BLUE}
_MOST_THUMBNAILS = 60
_THUMBNAIL_BOX = (144, 96)


def as_html(diagnosis: Diagnosis) -> str:
    """A short summary, and then one line for each finding, which unfolds to its details."""
    top = f"<strong>{_escaped(_title(diagnosis))}</strong>"
    top += "".join(f"<div>{_with_code(sentence)}</div>" for sentence in diagnosis.summary[:1])
    hint = f" {_word('unfold')}" if diagnosis.findings else ""
    top += f"<div><strong>{_verdict(diagnosis)}</strong>{hint}</div>"
    colour = display.GREEN if diagnosis.passed else _COLOURS[diagnosis.findings[0].severity]
    boxes = [box(colour, top)]

    shown: list[Path] = []
    for problem in diagnosis.findings:
        details = _examples(problem, shown) + "".join(
            f"<div>{_labelled(part, text)}</div>"
            for part, text in (
                ("why", _with_code(problem.why)),
                ("remedy", _with_code(problem.remedy)),
                ("lesson", _link_to(problem.lesson)),
            )
        )
        line = _labelled(problem.severity, _with_code(problem.message))
        boxes.append(_folded(_COLOURS[problem.severity], line, details))

    for key, sentences in ("facts", diagnosis.summary[1:]), ("not-checked", diagnosis.not_checked):
        if items := "".join(f"<li>{_with_code(sentence)}</li>" for sentence in sentences):
            heading = f"<strong>{_word(key)}</strong>"
            boxes.append(_folded(display.GREY, heading, f'<ul style="margin:0">{items}</ul>'))
    return "".join(boxes)


def _folded(colour: str, line: str, details: str) -> str:
    summary = f'<summary style="display:list-item;cursor:pointer">{line}</summary>'
    return box(
        colour, f'<details>{summary}<div style="margin:6px 0 0 16px">{details}</div></details>'
    )


def _link_to(lesson: str) -> str:
    """A relative link if this notebook lies in a workspace, and otherwise only the name."""
    # The kernel started in the notebook's folder, but may have moved since.
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    here = Path(getattr(shell, "starting_dir", None) or Path.cwd())
    for steps, folder in enumerate((here, *here.parents)):
        if os.path.isfile(folder / lesson):  # noqa: PTH113 (Path.is_file raises without permission)
            return f'<a href="{"../" * steps}{quote(lesson)}">{_escaped(lesson)}</a>'
    return _escaped(lesson)


def _examples(problem: Problem, shown: list[Path]) -> str:
    """A few groups of places, each under its images. ``shown`` has the report's images so far."""
    if problem.images:
        chosen = _varied(problem.images, shown)
    else:
        chosen = list(range(min(len(problem.places), _MOST_GROUPS)))
    parts = []
    for index in chosen:
        names = problem.places[index]
        images = problem.images[index][:_MOST_IN_GROUP] if problem.images else ()
        if images and len(shown) + len(images) <= _MOST_THUMBNAILS:
            shown += images
            caption = "<br>".join(map(_escaped, _first_names(names)))
            style = "display:inline-block;vertical-align:top;margin:0 24px 4px 0"
            parts.append(
                f'<div style="{style}">{"".join(map(_thumbnail, images))}<br>{caption}</div>'
            )
        else:
            parts.append(f"<div>{_escaped(_joined(names))}</div>")
    if (more := len(problem.places) - len(chosen)) > 0:
        parts.append(f"<div>{_word('more-groups', count=more)}</div>")
    style = "margin-bottom:4px;font-family:monospace;font-size:0.9em"
    return f'<div style="{style}">{"".join(parts)}</div>'


def _varied(groups: Sequence[Sequence[Path]], shown: list[Path]) -> list[int]:
    """One group from each fifth of them, since neighbours look alike; a new one where possible."""
    seen, chosen = set(shown), []
    for part in np.array_split(np.arange(len(groups)), min(len(groups), _MOST_GROUPS)):
        new = (index for index in part if seen.isdisjoint(groups[index]))
        chosen.append(int(next(new, part[0])))
        seen.update(groups[chosen[-1]])
    return chosen


def _thumbnail(path: Path) -> str:
    """The tag for an image file; nothing if it cannot be read."""
    from solutions.image_files import opened, to_upright_rgb  # This imports torch.

    try:
        with opened(path) as file:
            file.draft(None, (288, 288))  # A JPEG is then decoded small.
            image = to_upright_rgb(file).copy()
    except DataError:
        return ""
    scale = min(_THUMBNAIL_BOX[0] / image.width, _THUMBNAIL_BOX[1] / image.height)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    image = image.resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BICUBIC)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    address = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    return f'<img alt="{_word("thumbnail")}" src="{address}" style="margin:2px 4px 2px 0">'


def _labelled(key: str, text: str) -> str:
    return labelled(f"<strong>{_word(key)}</strong>", text)


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _with_code(text: str) -> str:
    return display.with_code(printable(one_line(text)))
