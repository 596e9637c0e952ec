"""Everything that Loaderlab relies on in nbgrader beyond its documented API.

``tests/autograde/cli/test_nbgrader_internals.py`` fails when a new nbgrader moves one of these.
"""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.converters import BaseConverter, NbGraderException
from nbgrader.preprocessors import Execute
from traitlets import HasTraits
from traitlets.utils.importstring import import_item


class RaisingConverter(BaseConverter):
    """Put before a converter's class, makes it raise the error that nbgrader would only log."""

    cause: Exception | None = None

    def start(self) -> None:
        try:
            super().start()
        except NbGraderException as error:
            raise error.__context__ or self.cause or error from None

    def init_assignment(self, assignment_id: str, student_id: str) -> None:
        with self._keeping_cause():
            super().init_assignment(assignment_id, student_id)

    def convert_single_notebook(self, notebook_filename: str) -> None:
        with self._keeping_cause():
            super().convert_single_notebook(notebook_filename)

    @contextlib.contextmanager
    def _keeping_cause(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.cause = error
            raise


def import_steps(steps: Iterable[Any]) -> list[Any]:
    """A configured list of preprocessors, with each dotted name imported."""
    return [import_item(step) if isinstance(step, str) else step for step in steps]


def build_step(step: Any, exporter: Exporter) -> Any:
    """Make a preprocessor ready to call, as ``exporter`` would, but without registering it."""
    if not isinstance(step, type):
        return step
    return step(parent=exporter) if issubclass(step, HasTraits) else step()


def converter_of(step: Any) -> Any:
    """The converter whose exporter is the parent of ``step``."""
    return step.parent.parent


def kill_kernel(step: Execute) -> None:
    """End the kernel of a running step, from any thread."""
    with contextlib.suppress(AttributeError, OSError):  # It has not started, or has ended.
        step.km.provisioner.process.kill()


def is_step(step: object, kind: type) -> bool:
    return isinstance(step, type) and issubclass(step, kind)
