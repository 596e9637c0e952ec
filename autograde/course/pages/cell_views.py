"""A graded notebook's cells as the student sees them, with the hidden tests left out.

An answer runs in the same kernel as the hidden tests. It can keep their code and their cases, and
print them later in any disguise. So from the first such test on, nothing that it printed is shown.
"""

import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import lru_cache

from markupsafe import Markup
from nbformat import NotebookNode
from traitlets.config import Config

from autograde.checking.findings import ERRORS
from autograde.course.masters import Master, secret_markers
from autograde.course.pages import content
from autograde.course.pages.sanitizer import (
    MAX_NOTEBOOK_TEXT,
    clean_html,
    image_address,
    markdown_as_html,
    text_length,
)
from autograde.i18n import catalogue, say
from autograde.notebooks import grade_id

# A shorter line, such as `else:`, gives nothing away and turns up in output by chance.
_SHORTEST_SECRET = 8


class HiddenLines:
    """Knows the hidden lines among an instructor's ``sources``.

    >>> test = "assert f(1)\\n### BEGIN HIDDEN TESTS\\nassert f(7)\\n### END HIDDEN TESTS"
    >>> hidden_lines = HiddenLines(Config(), [test])
    >>> hidden_lines.split(test)
    (['assert f(1)'], ['assert f(7)'])
    >>> hidden_lines.scrub("I saw assert f(7)")
    'I saw (a line of a hidden test)'
    """

    def __init__(self, config: Config, sources: Iterable[str]) -> None:
        _answers, *hidden_parts = secret_markers(config).items()
        self._ends = dict(hidden_parts)
        parts = [self.split(source) for source in sources]
        shown = "\n".join(line for lines, _ in parts for line in lines)
        hidden = {line.strip() for _, lines in parts for line in lines}
        secrets = (line for line in hidden if len(line) >= _SHORTEST_SECRET and line not in shown)
        self._hidden = sorted(secrets, key=lambda line: (-len(line), line))

    def split(self, source: str) -> tuple[list[str], list[str]]:
        """The lines that students see, and the others. A part with no end goes on to the last."""
        shown: list[str] = []
        hidden: list[str] = []
        awaited: set[str] = set()
        for line in source.split("\n"):
            if begun := {end for begin, end in self._ends.items() if begin in line}:
                awaited |= begun
            elif ended := {end for end in awaited if end in line}:
                awaited -= ended
            else:
                (hidden if awaited else shown).append(line)
        return shown, hidden

    def scrub(self, text: str) -> str:
        """``text`` without any hidden line that it quotes."""
        for line in self._hidden:
            if line in text:
                text = text.replace(line, say("page", "hidden line"))
        return text


class Exposure(IntEnum):
    """The most that a notebook's answers can have seen by some cell."""

    NOTHING = 0
    #: The cases of a hidden ``autograde.check``, which are drawn for this submission alone.
    OWN_CASES = 1
    #: Hidden code as well, such as an instructor's own judge.
    CODE = 2
    #: Hidden cases that are the same for the whole class, such as those of an ``assert``.
    SHARED_CASES = 3


_PLAIN_CHECK = re.compile(r"""(autograde\.)?check\(['"\w, ]+hidden=True(, points=[\d.]+)?\)""")


def exposure_by(shown: list[str], hidden: list[str]) -> Exposure:
    """What running a cell with these visible and hidden lines lets an answer see.

    >>> exposure_by([], ['autograde.check("f", f, hidden=True)']).name
    'OWN_CASES'
    >>> exposure_by([], ["assert f(7) == 14"]).name
    'SHARED_CASES'
    """
    lines = [line.strip() for line in hidden if line.strip()]
    others = [line for line in lines if not _PLAIN_CHECK.fullmatch(line)]
    if others:
        only_checks = others != lines and not any("assert" in line for line in others)
        return Exposure.CODE if only_checks else Exposure.SHARED_CASES
    draws_cases = lines or re.search(r"\bhidden *= *True", "\n".join(shown))
    return Exposure.OWN_CASES if draws_cases else Exposure.NOTHING


MAX_CELLS = 500
MAX_OUTPUTS = 20
MAX_PRINTED = 5_000
MAX_SOURCE = 100_000
_HINT_SPACE = re.compile(r"#.*\n# autograde\.hint\(.*(\n#.*){0,3}")
_LIBRARY_ERRORS = (
    "DataError",
    "PicklingError",
    "StdinNotImplementedError",
    "UnidentifiedImageError",
)


@dataclass(frozen=True)
class OutputView:
    """One output. Its kind is "text", "html", "image", "error" or "remark" (the page's own)."""

    kind: str
    content: str
    lines: list[str] = field(default_factory=list)


@dataclass
class CellView:
    """A cell as a student sees it. ``role`` is the key of its label in the i18n catalogue."""

    name: str | None
    role: str
    code: str = ""
    text: Markup = field(default_factory=Markup)
    outputs: list[OutputView] = field(default_factory=list)
    findings: list[content.SavedFinding] = field(default_factory=list)
    attempted: bool = True


class CellViewer:
    """Views of a graded notebook's cells. Their roles and tests are taken from the ``master``."""

    def __init__(self, notebook: NotebookNode, master: Master, hidden_lines: HiddenLines) -> None:
        self._master, self._hidden_lines = master, hidden_lines
        self._cells = list(self._named(notebook))
        self._exposure = Exposure.NOTHING  # It grows as the views are made, from top to bottom.
        # A traceback may quote these lines and no others.
        self._quotable = {
            line.strip() for name, cell in self._cells for line in self._split(name, cell)[0]
        }

    def views(self) -> tuple[list[CellView], int]:
        """The views, and how many cells were too many to show."""
        kept, length = [], 0
        for place, (name, cell) in enumerate(self._cells):
            length += min(text_length(cell.source), MAX_SOURCE)
            if name or (place < MAX_CELLS and length <= MAX_NOTEBOOK_TEXT):
                kept.append((name, cell))
        views = [self._view(name, cell) for name, cell in kept if self._says_something(name, cell)]
        return views, len(self._cells) - len(kept)

    def _named(self, notebook: NotebookNode) -> Iterator[tuple[str | None, NotebookNode]]:
        unseen = set(self._master.cells)
        for cell in notebook.cells:
            name = grade_id(cell)
            yield (name if name in unseen else None), cell
            unseen.discard(name or "")

    def _split(self, name: str | None, cell: NotebookNode) -> tuple[list[str], list[str]]:
        if name is None:
            return cell.source.split("\n"), []
        # nbgrader puts a deleted answer cell back with its mark scheme, if it has one.
        trusted = cell if self._master.is_answer(name) else self._master.cells[name]
        return self._hidden_lines.split(trusted.source)

    def _says_something(self, name: str | None, cell: NotebookNode) -> bool:
        if name or cell.get("outputs"):
            return True
        # The space for hints has other comments in another edition.
        is_given = cell.source in self._master.texts or _HINT_SPACE.fullmatch(cell.source)
        untouched = cell.cell_type == "code" and is_given
        return bool(cell.source.strip()) and not untouched

    def _view(self, name: str | None, cell: NotebookNode) -> CellView:
        shown, hidden = self._split(name, cell)
        source, is_code = "\n".join(shown), cell.cell_type == "code"
        if name and self._master.is_answer(name):
            view = CellView(name, "answer", attempted=source != self._master.cells[name].source)
        elif name or source in self._master.texts:
            view = CellView(name, "given" if is_code else "instructions")
        else:
            view = CellView(name, "own code" if is_code else "own text")
        if cell.cell_type == "markdown":
            given = view.role == "instructions" and not cell.get("attachments")
            images = cell.get("attachments")
            view.text = _given_text(source) if given else Markup(markdown_as_html(source, images))
        else:
            view.code = _cut(source, MAX_SOURCE)
        if not is_code:
            return view
        outputs = cell.get("outputs", [])
        if name:
            # The test that ran may be older than the gradebook's.
            ran = exposure_by(*self._hidden_lines.split(cell.source))
            self._exposure = max(self._exposure, ran, exposure_by(shown, hidden))
        if name and self._master.is_test(name):
            view.role = "test with hidden part" if hidden else "test"
            view.attempted = content.is_attempted(cell)
            view.findings = [self._finding(found) for found in content.findings_in(cell)]
            outputs = [item for item in outputs if not _is_marking(item)]
        if self._exposure:
            view.outputs = self._errors_alone(outputs, name, shown, hidden)
        else:
            view.outputs = self._all_outputs(outputs)
        return view

    def _finding(self, found: content.SavedFinding) -> content.SavedFinding:
        """A judge's words are safe, but not the parts of them that come from the answer."""
        message, images = found.message, found.images
        if self._exposure and found.id in ERRORS:
            message = self._error_finding(found.details)
        elif self._exposure >= Exposure.CODE:
            key = "without text" if self._exposure == Exposure.CODE else "without values"
            message, images = found.details.get(key, say("page", "finding left out")), []
        return replace(found, message=self._hidden_lines.scrub(message), images=images)

    def _error_finding(self, details: dict[str, str]) -> str:
        error, code = _known_error(details.get("error", "").partition(":")[0]), details.get("code")
        key = "raised at" if code and code in self._quotable else "raised"
        told = say("page", key, error=error, code=code)
        if (cause := details.get("cause", "")) in catalogue()["causes"]:
            told = _in_turn(told, say("causes", cause))
        return _in_turn(told, say("page", "message left out"))

    def _all_outputs(self, outputs: list[NotebookNode]) -> list[OutputView]:
        first = [
            item
            for place, item in enumerate(outputs)
            if place < MAX_OUTPUTS or (item.output_type == "error" and place == len(outputs) - 1)
        ]
        views = [
            self._error(content.saved_error(item))
            if item.output_type == "error"
            else self._output(item)
            for item in first
        ]
        if more := len(outputs) - len(first):
            views.append(OutputView("remark", say("page", "more outputs", count=more)))
        return [view for view in views if view.content]

    def _errors_alone(
        self, outputs: list[NotebookNode], name: str | None, shown: list[str], hidden: list[str]
    ) -> list[OutputView]:
        errors = [content.saved_error(item) for item in outputs if item.output_type == "error"]
        stops = [error for error in errors if error.is_from_grader]
        # Even a choice of errors could spell something out, so each of the chapter's cells has one.
        raised = [error for error in errors if name and not error.is_from_grader][:1]
        views = [self._censored_error(error, name, shown, hidden) for error in raised]
        views += [self._error(stop) for stop in stops[:MAX_OUTPUTS]]
        if len(views) < len(outputs):
            views.append(OutputView("remark", say("page", "hidden output")))
        return views

    def _error(self, error: content.SavedError) -> OutputView:
        if error.is_from_grader:
            return OutputView("error", error.message)
        message = _cut(self._hidden_lines.scrub(error.message.strip()), MAX_PRINTED)
        return OutputView(
            "error", f"{error.name}: {message}".removesuffix(": "), self._quoted(error)[-6:]
        )

    def _censored_error(
        self, error: content.SavedError, name: str | None, shown: list[str], hidden: list[str]
    ) -> OutputView:
        kind, lines = _known_error(error.name), self._quoted(error)
        lines = lines[:1] + lines[1:][-1:]
        visible = {line.strip() for line in shown} - {line.strip() for line in hidden}
        if hidden and (not error.lines or error.lines[0] not in visible):
            return OutputView("error", say("page", "hidden error", error=kind), lines)
        visible_test = "\n".join(shown) if name and not self._master.is_answer(name) else ""
        if not error.message or any(f"{q}{error.message}{q}" in visible_test for q in "'\""):
            return OutputView("error", f"{kind}: {error.message}".removesuffix(": "), lines)
        told = _in_turn(say("page", "cell raised", error=kind), say("page", "message left out"))
        return OutputView("error", told, lines)

    def _quoted(self, error: content.SavedError) -> list[str]:
        lines = (line for line in error.lines if line and line in self._quotable)
        return [_cut(line, 300) for line in dict.fromkeys(lines)]

    def _output(self, output: NotebookNode) -> OutputView:
        bundle = output.get("data", {})
        if address := image_address(bundle):
            return OutputView("image", address)
        text = str(output.get("text", bundle.get("text/plain", "")))
        if re.fullmatch(r"(<[\w.]+ object>)?", text):
            for kind, convert in (("text/html", clean_html), ("text/markdown", markdown_as_html)):
                if isinstance(bundle.get(kind), str):
                    markup = self._hidden_lines.scrub(_cut(bundle[kind], MAX_SOURCE))
                    return OutputView("html", Markup(convert(markup)))
        text = self._hidden_lines.scrub(content.without_colours(text))
        return OutputView("text", _cut(text.rstrip(), MAX_PRINTED))


def _known_error(name: str) -> str:
    """An answer can give an exception any name, so only well-known ones are shown."""
    is_built_in = isinstance(getattr(builtins, name, None), type)
    return name if is_built_in or name in _LIBRARY_ERRORS else "Exception"


def _in_turn(first: str, second: str) -> str:
    return say("report", "in turn", first=first, second=second)


def _is_marking(output: NotebookNode) -> bool:
    """A check's report, or the number that hands nbgrader a part mark. The page has its own."""
    text = str(output.get("data", {}).get("text/plain", ""))
    is_number = output.output_type == "execute_result" and re.fullmatch(r"[\d.e-]+", text)
    return content.is_report(output) or bool(is_number)


@lru_cache(maxsize=128)
def _given_text(source: str) -> Markup:
    return Markup(markdown_as_html(source))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[:limit] + say("page", "cut", count=len(text) - limit)
