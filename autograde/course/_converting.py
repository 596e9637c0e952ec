"""Run one of nbgrader's converters, and learn why it failed."""

from typing import Any

from nbgrader.converters import NbGraderException


def convert(converter: Any) -> None:
    """Start ``converter``. On failure raise the first cause, which nbgrader would only log."""
    try:
        converter.start()
    except NbGraderException as error:
        raise error.__context__ or getattr(converter, "cause", error) from None


class KeepsCause:
    """Mixed into a converter, remembers the exception that a notebook raised."""

    def convert_single_notebook(self, notebook_filename: str) -> None:
        try:
            super().convert_single_notebook(notebook_filename)  # type: ignore[misc]
        except Exception as error:
            self.cause = error
            raise
