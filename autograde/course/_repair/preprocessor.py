"""The repair as a step of nbgrader's."""

from typing import Any

from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import NbGraderPreprocessor

from autograde.course._repair.master import Master, read_master
from autograde.course._repair.mending import repair
from autograde.course._repair.recognising import likeness


class RepairCells(NbGraderPreprocessor):
    """Mend copied, deleted, moved and edited cells. It goes first among the sanitisers.

    In ``nbgrader_config.py``::

        c.Autograde.sanitize_preprocessors.prepend(["autograde.course.RepairCells"])
    """

    def preprocess(
        self, notebook: NotebookNode, resources: dict[str, Any]
    ) -> tuple[NotebookNode, dict[str, Any]]:
        place = resources["nbgrader"]
        master = self._master(place)
        if not likeness(notebook, master).known:
            return notebook, resources
        notebook, place["repairs"] = repair(notebook, master)
        if place["repairs"]:
            self.log.warning("Repaired: %s", ", ".join(place["repairs"]))
        return notebook, resources

    def _master(self, place: dict[str, str]) -> Master:
        directory = CourseDirectory(parent=self)
        with Gradebook(place["db_url"], directory.course_id) as gradebook:
            entry = gradebook.find_notebook(place["notebook"], place["assignment"])
            return read_master(entry, directory)
