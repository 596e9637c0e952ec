"""A Jupyter server extension that gives nbgrader's buttons Loaderlab's behaviour.

Validate runs ``loaderlab check``: nbgrader's own validator overlooks a deleted check, and cannot
read a split or copied cell. Installing Loaderlab enables this, so it works on JupyterHub too.
"""

import html
import re
from pathlib import Path
from typing import Any

from nbgrader import validator
from nbgrader.server_extensions.formgrader import base
from nbgrader.server_extensions.validate_assignment import handlers

from autograde.chapters import all_chapters
from autograde.course.formgrader import api_for
from autograde.i18n import say
from autograde.i18n.language import language_of, speaking
from autograde.workspace.checking import check_notebook
from solutions import DataError

_SECONDS_PER_CELL = 120  # A first import of torch can take long.
_USES_AUTOGRADE = re.compile(rb"(import|from) autograde\b|\bautograde\.check\(")


class Validator(validator.Validator):
    """Checks students' notebooks of Loaderlab, and leaves all others to nbgrader."""

    def validate(self, filename: str) -> dict[str, Any]:
        """The exercises that did not pass, in the form that nbgrader's dialog shows."""
        path = Path(filename)
        content, chapters = path.read_bytes(), [chapter.name for chapter in all_chapters()]
        is_ours = path.parent.name in chapters or _USES_AUTOGRADE.search(content)
        # In an instructor's source, the repair would undo their changes to our tests.
        if not is_ours or b"### BEGIN SOLUTION" in content:
            return super().validate(filename)
        # The browser can show any language, whatever the encoding of the server's own output.
        with speaking(language_of(path.parent, path.name)):
            failed = [_dialog_entry(name, lines) for name, lines in _failures(path).items()]
        return {"failed": failed} if failed else {}


def _failures(path: Path) -> dict[str, list[str]]:
    """The lines to show for each exercise that did not pass. The first also has the notes."""
    try:
        result = check_notebook(path, timeout=_SECONDS_PER_CELL)
    except DataError as error:
        return {path.name: [str(error)]}
    failures = {
        exercise.name: [f"{exercise.name}: {say('student', exercise.status)}", *exercise.findings]
        for exercise in result.exercises
        if exercise.status != "passed"
    }
    if failures:
        next(iter(failures.values())).extend(say("student", "note", note=n) for n in result.notes)
    return failures


def _dialog_entry(name: str, lines: list[str]) -> dict[str, str]:
    text = "\n".join(lines)
    wrapped = f'<span style="white-space:pre-wrap">{html.escape(text)}</span>'
    return {"source": name, "error": wrapped, "raw_error": text}


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: object) -> None:
    handlers.Validator, base.NbGraderAPI = Validator, api_for  # nbgrader has no setting for these.
