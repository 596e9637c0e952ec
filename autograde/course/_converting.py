"""Run one of nbgrader's converters, and learn why it failed."""

import contextlib
from collections.abc import Iterator
from typing import Any

from nbgrader.converters import NbGraderException


def convert(converter: Any) -> None:
    """Start ``converter``. On failure raise the first cause, which nbgrader would only log."""
    try:
        converter.start()
    except NbGraderException as error:
        raise error.__context__ or getattr(converter, "cause", error) from None


class KeepsCause:
    """Mixed into a converter, remembers the exception that an assignment or a notebook raised."""

    def init_assignment(self, assignment_id: str, student_id: str) -> None:
        with self._keeping_cause():
            super().init_assignment(assignment_id, student_id)  # type: ignore[misc]

    def convert_single_notebook(self, notebook_filename: str) -> None:
        with self._keeping_cause():
            super().convert_single_notebook(notebook_filename)  # type: ignore[misc]

    @contextlib.contextmanager
    def _keeping_cause(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.cause = error
            raise
