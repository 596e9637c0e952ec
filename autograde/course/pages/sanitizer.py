"""Make what students wrote safe to show in a browser."""

import html
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import mistune
import nh3
from mistune.util import striptags
from nbformat import NotebookNode, from_dict
from nbgrader.preprocessors import NbGraderPreprocessor

from autograde.notebooks import is_as_given

#: A longer text, not counting its images, is shown as it was typed: parsing it could take long.
MAX_MARKUP = 30_000
#: The same for a whole notebook, so that one submission cannot hold up the class.
MAX_NOTEBOOK_TEXT = 300_000

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_IMAGE = re.compile(rf"data:(?:{'|'.join(map(re.escape, _IMAGE_TYPES))});base64,[\w+/=]+")
_FILE_OR_SITE = re.compile(r"https://.+|\w[\w-]*(/\w[\w-]*)*\.(?i:png|jpe?g|gif|webp|svg)")
# With no class, id or style, such text cannot pass for a part of the page around it.
_TAGS = set(
    "a b blockquote br code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img kbd li ol p pre "
    "s small span strong sub summary sup table tbody td tfoot th thead tr u ul".split()
)
_ATTRIBUTES = {
    "*": set(),
    "a": {"href"},
    "details": {"open"},
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}


class _Renderer(mistune.HTMLRenderer):
    """Leaves images' addresses to ``clean_html``, and formulas as they were typed."""

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f'<img src="{html.escape(url)}" alt="{striptags(text)}">'

    def inline_math(self, text: str) -> str:
        return f"${html.escape(text)}$"

    def block_math(self, text: str) -> str:
        return f"<p>$${html.escape(text)}$$</p>"


_MARKDOWN = mistune.create_markdown(
    renderer=_Renderer(escape=False), plugins=["table", "strikethrough", "math"]
)


def image_address(bundle: Any) -> str | None:
    """The image of an output or an attachment, as an address that holds it.

    >>> image_address({"image/png": "AAAA"}), image_address({"image/png": '"><script>'})
    ('data:image/png;base64,AAAA', None)
    """
    for kind in _IMAGE_TYPES:
        content = bundle.get(kind) if isinstance(bundle, Mapping) else None
        if isinstance(content, str) and _BASE64.fullmatch(packed := "".join(content.split())):
            return f"data:{kind};base64,{packed}"
    return None


def markdown_as_html(source: str, attachments: Any = None, *, offline: bool = True) -> str:
    """A Markdown cell as harmless HTML.

    >>> markdown_as_html("*a* <script>alert(1)</script>")
    '<p><em>a</em> </p>\\n'
    """
    if text_length(source) > MAX_MARKUP:
        return as_typed(source)
    try:
        return clean_html(str(_MARKDOWN(source)), attachments, offline=offline)
    except RecursionError:
        return as_typed(source)


def clean_html(markup: str, attachments: Any = None, *, offline: bool = True) -> str:
    """Only text, tables, links to the web and images: if ``offline``, those that it holds."""
    if text_length(markup) > 4 * MAX_MARKUP:
        return as_typed(markup)
    unused = dict(attachments) if isinstance(attachments, Mapping) else {}

    def allowed(tag: str, attribute: str, value: str) -> str | None:
        # A relative link leads to the student's own files, which formgrader would serve as pages.
        if attribute == "href":
            return value if value.startswith(("https://", "http://")) else None
        if attribute != "src" or _IMAGE.fullmatch(value):
            return value
        if value.startswith("attachment:"):
            # Each is shown once, or a short text could repeat one until memory is full.
            return image_address(unused.pop(unquote(value.removeprefix("attachment:")), None))
        return value if not offline and _FILE_OR_SITE.fullmatch(value) else None

    return nh3.clean(
        markup.encode("utf-8", "replace").decode("utf-8"),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=allowed,
        url_schemes={"http", "https", "data", "attachment"},
    )


def text_length(markup: str) -> int:
    """The length without the images that it holds, which cost little to parse."""
    return len(_IMAGE.sub("", markup))


def as_typed(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"


_NAME = re.compile(r"[\w .+()-]{1,200}")
_CELL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
# Without these, Markdown has no HTML, link, formula command, code block or heading (with its id).
_MARKUP = re.compile(r"[<\[\\&#]|```|~~~|[-=]\s*$", re.MULTILINE)
# The commands by which a formula makes a link, styles the page or defines other commands.
_TEX_COMMANDS = re.compile(
    r"\\(?=(?:href|style|class|cssId|bbox|require|unicode|mmlToken|[gex]?def|let"
    r"|(?:re)?new(?:command|environment))(?![A-Za-z]))"
)


class SanitizeCells(NbGraderPreprocessor):
    """Take out of a notebook's text and metadata whatever a browser could run.

    It must follow the repair, which gives each cell the checksum of the instructor's own.
    Code is left as it is, and outputs are the runner's concern.
    """

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        nb.metadata = from_dict(
            {
                part: _plain_values(nb.metadata[part])
                for part in ("kernelspec", "language_info")
                if isinstance(nb.metadata.get(part), dict)
            }
        )
        for part, required in (
            ("kernelspec", ("name", "display_name")),
            ("language_info", ("name",)),
        ):
            for key in required if part in nb.metadata else ():
                nb.metadata[part].setdefault(key, "python3")
        length = 0
        for number, cell in enumerate(nb.cells):
            if "id" in cell and not _CELL_ID.fullmatch(str(cell.id)):
                cell.id = f"renamed-{number}"
            _sanitize_metadata(cell)
            length += text_length(cell.source) if cell.cell_type == "markdown" else 0
            _sanitize_text(cell, parse=length <= MAX_NOTEBOOK_TEXT)
        return nb, resources


def _sanitize_metadata(cell: NotebookNode) -> None:
    given = cell.metadata
    kept = {key: given[key] for key in ("deletable", "editable") if type(given.get(key)) is bool}
    if isinstance(given.get("tags"), list):
        kept["tags"] = [tag for tag in given["tags"] if _CELL_ID.fullmatch(str(tag))]
    if isinstance(given.get("nbgrader"), dict):
        kept["nbgrader"] = _plain_values(given["nbgrader"])
    cell.metadata = from_dict(kept)


def _sanitize_text(cell: NotebookNode, *, parse: bool) -> None:
    attachments = cell.pop("attachments", None)
    if cell.cell_type == "code":
        return
    if is_as_given(cell):
        if names := re.findall(r"\(attachment:([^)\s]+)", cell.source):
            cell.attachments = from_dict({name: _image(attachments, name) for name in names})
    elif cell.cell_type != "markdown":
        cell.source = _without_tex_commands(html.escape(cell.source, quote=False))
    elif _MARKUP.search(cell.source):
        source = cell.source
        page = markdown_as_html(source, attachments, offline=False) if parse else as_typed(source)
        page = _without_tex_commands(page)
        # One line that starts with <div> is HTML to every Markdown reader, so none reads it anew.
        cell.source = "<div>" + re.sub(r"\r\n?|\n", "&#10;", page.strip()) + "</div>"


def _image(attachments: Any, name: str) -> dict[str, str]:
    """An attachment's image, or an empty one: formgrader fails on a cell that lacks any."""
    bundle = attachments.get(unquote(name)) if isinstance(attachments, dict) else None
    address = image_address(bundle) or "data:image/png;base64,"
    kind, _, content = address.removeprefix("data:").partition(";base64,")
    return {kind: content}


def _without_tex_commands(text: str) -> str:
    return _TEX_COMMANDS.sub("\\\\\N{ZERO WIDTH SPACE}", text)


def _plain_values(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in settings.items()
        if isinstance(value, int | float) or (isinstance(value, str) and _NAME.fullmatch(value))
    }
