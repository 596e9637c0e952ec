"""Turn text that anyone may have written into HTML that can do nothing but be read."""

import html
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import mistune
import nh3
from mistune.util import striptags

#: A longer text, not counting its pictures, is shown as it was typed: parsing it could take long.
MAX_MARKUP = 30_000
#: The same for a whole notebook, so that one submission cannot hold up the class.
MAX_NOTEBOOK_TEXT = 300_000

_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_PICTURE = re.compile(rf"data:(?:{'|'.join(map(re.escape, _PICTURE_TYPES))});base64,[\w+/=]+")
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
    """Leaves pictures' addresses to ``clean_html``, and formulas as they were typed."""

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f'<img src="{html.escape(url)}" alt="{striptags(text)}">'

    def inline_math(self, text: str) -> str:
        return f"${html.escape(text)}$"

    def block_math(self, text: str) -> str:
        return f"<p>$${html.escape(text)}$$</p>"


_MARKDOWN = mistune.create_markdown(
    renderer=_Renderer(escape=False), plugins=["table", "strikethrough", "math"]
)


def picture_address(bundle: Any) -> str | None:
    """The picture of an output or an attachment, as an address that holds it.

    >>> picture_address({"image/png": "AAAA"}), picture_address({"image/png": '"><script>'})
    ('data:image/png;base64,AAAA', None)
    """
    for kind in _PICTURE_TYPES:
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
    """Only text, tables, links to the web and pictures: if ``offline``, those that it holds."""
    if text_length(markup) > 4 * MAX_MARKUP:
        return as_typed(markup)
    unused = dict(attachments) if isinstance(attachments, Mapping) else {}

    def allowed(tag: str, attribute: str, value: str) -> str | None:
        # A relative link leads to the student's own files, which formgrader would serve as pages.
        if attribute == "href":
            return value if value.startswith(("https://", "http://")) else None
        if attribute != "src" or _PICTURE.fullmatch(value):
            return value
        if value.startswith("attachment:"):
            # Each is shown once, or a short text could repeat one until memory is full.
            return picture_address(unused.pop(unquote(value.removeprefix("attachment:")), None))
        return value if not offline and _FILE_OR_SITE.fullmatch(value) else None

    return nh3.clean(
        markup.encode("utf-8", "replace").decode("utf-8"),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=allowed,
        url_schemes={"http", "https", "data", "attachment"},
    )


def text_length(markup: str) -> int:
    """The length without the pictures that it holds, which cost little to parse."""
    return len(_PICTURE.sub("", markup))


def as_typed(text: str) -> str:
    return f"<pre>{html.escape(text)}</pre>"
