"""What the reports of the checks and of the doctor have in common, in HTML and on a console."""

import html
import re
import sys

from autograde.i18n import say

# Mid tones and see-through backgrounds read on both the light and the dark theme.
GREEN, AMBER, RED, BLUE, GREY = "46,160,67", "210,140,20", "229,83,75", "68,147,248", "140,140,140"

_IN_ASCII = {"…": "...", "−": "-", "–": "-", "×": "x", "±": "+/-", "÷": "/", "’": "'"}


def box(colour: str, content: str) -> str:
    """A tinted block. Without its classes, two dollar signs would be set as a formula."""
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:4px solid rgb({colour});'
        f"background-color:rgba({colour},0.1);padding:8px 12px;margin:4px 0;line-height:1.5;"
        f'overflow-wrap:anywhere">{content}</div>'
    )


def with_code(text: str) -> str:
    """Plain text as HTML, in which backticks mark code.

    >>> with_code("`a < b`")
    '<code>a &lt; b</code>'
    """
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))


def labelled(label: str, text: str) -> str:
    """``label: text``, punctuated as the reader's language does it."""
    return say("report", "labelled", label=label, text=text)


def in_console(text: str, errors: str = "replace") -> str:
    """``text`` in the characters that standard output can take. ``errors`` is for the rest."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for character, plain in _IN_ASCII.items():
        if not character.encode(encoding, "ignore"):
            text = text.replace(character, plain)
    return text.encode(encoding, errors).decode(encoding)
