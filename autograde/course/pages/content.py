"""What both pages are made of: the findings in a graded notebook's outputs, and templates."""

import html
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
import mistune
import pygments
from markupsafe import Markup, escape
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from autograde.checking.display import with_code
from autograde.course.pages.sanitizer import clean_html
from autograde.i18n import LANGUAGES, catalogue, say
from autograde.runner.outputs import STOPS


def exercise_name(cell: str, graded: Container[str]) -> str:
    """What a graded cell is called on a page.

    >>> exercise_name("double_check", {"double_check"}), exercise_name("a_check", {"a", "a_check"})
    ('double', 'a_check')
    """
    short = cell.removesuffix("_check")
    return cell if short in graded or not short else short


# 1. The findings and errors in a graded notebook's outputs.

_MAX_FINDINGS = 40
_MAX_MESSAGE = 2_000
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ARROWED = re.compile(r"-*> *\d+ (.*)")
# Python's own tracebacks, and IPython's for a SyntaxError, have the code under such a heading.
_HEADING = re.compile(r" +(File|Cell) .*(, line \d+|:\d+$)")
_IMAGE = re.compile(r'<img alt="([^"<>]{0,40})" src="(data:image/png;base64,[A-Za-z0-9+/=]+)">')
_DETAILS = ("without text", "without values", "error", "code", "cause")


@dataclass
class SavedFinding:
    """A finding of a check. Each image is a caption and an address that holds it."""

    id: str
    criterion: str
    message: str
    hidden: bool
    #: The other texts of its summary, from which a censored message is made.
    details: dict[str, str]
    images: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class SavedError:
    """An error, with the line that each frame of its traceback was at, outermost first."""

    name: str
    message: str
    lines: list[str]

    @property
    def is_from_grader(self) -> bool:
        """Whether it is in the runner's own words. Anyone can name an exception TimedOut."""
        # The course may have changed its language since this was graded.
        return self.name in STOPS and any(
            _stop_sentences(language).fullmatch(self.message) for language in LANGUAGES
        )


def without_colours(text: str) -> str:
    return _COLOUR_CODE.sub("", text)


def is_report(output: NotebookNode) -> bool:
    return "loaderlab" in output.get("metadata", {})


def findings_in(cell: NotebookNode) -> list[SavedFinding]:
    """What a test cell's checks found, less what hidden cases only found again."""
    found: list[SavedFinding] = []
    for output in filter(is_report, cell.get("outputs", [])):
        known = {(item.id, item.criterion) for item in found}
        found += [
            item
            for item in _findings_of(output)
            if not (item.hidden and (item.id, item.criterion) in known)
        ]
        if len(found) >= _MAX_FINDINGS:
            break
    return found


def errors_in(cell: NotebookNode) -> Iterator[SavedError]:
    for output in cell.get("outputs", []):
        if output.output_type == "error":
            yield saved_error(output)


def saved_error(output: NotebookNode) -> SavedError:
    lines = without_colours("\n".join(output.traceback)).splitlines()
    quoted = []
    for above, line in zip(["", *lines], lines, strict=False):
        if arrowed := _ARROWED.match(line):
            quoted.append(arrowed[1].strip())
        elif _HEADING.match(above) and not _HEADING.match(line):
            quoted.append(line.strip())
    name = output.ename if re.fullmatch(r"[\w.]{1,60}", output.ename) else "Exception"
    return SavedError(name, without_colours(output.evalue), quoted)


def is_attempted(cell: NotebookNode) -> bool:
    """Whether the answer that a test cell tried was more than the placeholder."""
    return not (
        any(item.id == "not-attempted" for item in findings_in(cell))
        or any(item.name == "NotImplementedError" and not item.message for item in errors_in(cell))
    )


@cache
def _stop_sentences(language: str) -> re.Pattern[str]:
    sentences = (
        r"[\d.e+]{1,12}".join(map(re.escape, re.split(r"\{.*?\}", " ".join(words))))
        for text in catalogue(language)["stopped"].values()
        for words in [text.replace("{why}", "").split()]
    )
    return re.compile(f"(?:(?:{'|'.join(sentences)}) ?){{1,2}}")


def _findings_of(output: NotebookNode) -> list[SavedFinding]:
    report = output.metadata.loaderlab
    if not isinstance(report, dict) or not isinstance(report.get("findings"), list):
        return []
    found = [
        SavedFinding(
            str(item.get("id"))[:80],
            str(item.get("criterion")),
            str(item.get("message"))[:_MAX_MESSAGE],
            bool(report.get("hidden")),
            {key: str(item[key])[:_MAX_MESSAGE] for key in _DETAILS if key in item},
        )
        for item in report["findings"][:_MAX_FINDINGS]
        if isinstance(item, dict)
    ]
    # Only the report's HTML has the images, each after the message that it belongs to.
    page = re.sub("</?code>|`", "", str(output.get("data", {}).get("text/html", "")))
    end = len(page)
    for item in reversed(found):
        start = page.rfind(html.escape(item.message.replace("`", "")), 0, end)
        if start >= 0:
            item.images, end = _IMAGE.findall(page, start, end)[:2], start
    return found


# 2. The templates.

_MAX_HIGHLIGHTED = 20_000
_LEXER, _FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)
# A comment is typed into a plain box: its line breaks count, and "<unk>" is text, not HTML.
_COMMENTS = mistune.create_markdown(escape=True, hard_wrap=True, plugins=["table", "strikethrough"])


def render(template: str, /, **values: Any) -> bytes:
    """A whole page. A notebook may hold half a surrogate pair, which UTF-8 cannot."""
    return _environment().get_template(template).render(values).encode("utf-8", "replace")


def number(value: float) -> str:
    """A mark as the pages show it.

    >>> number(7.0), number(2 / 3)
    ('7', '0.67')
    """
    return f"{round(value, 2) + 0:g}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["say"] = say
    environment.filters.update(
        number=number,
        with_code=lambda message: Markup(with_code(message)),
        comment=lambda text: Markup(clean_html(str(_COMMENTS(text)))),
        python=lambda code: _highlighted(code) if len(code) <= _MAX_HIGHLIGHTED else escape(code),
    )
    return environment


@lru_cache(maxsize=256)  # Most cells are the same for the whole class.
def _highlighted(code: str) -> Markup:
    return Markup(pygments.highlight(code, _LEXER, _FORMATTER))
