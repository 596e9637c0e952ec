"""An instructor's course: an ordinary nbgrader folder, and the steps from release to marks.

In the order of a term: ``creation``, ``releasing`` or ``practicals``, ``collecting`` or
``exchange``, ``grading``, ``pages`` and ``export``. ``formgrader`` gives these steps to its
buttons, and the other modules are what they share.
"""

from autograde.course.collecting.collect import collect_folder
from autograde.course.creation import create
from autograde.course.exchange import ReleaseAssignment, ReleaseFeedback, collect_exchange
from autograde.course.export import marks_as_csv
from autograde.course.folder import Course
from autograde.course.grading.chapter import grade
from autograde.course.grading.steps import RepairCells
from autograde.course.pages.feedback import FeedbackPage
from autograde.course.releasing.releases import release
from autograde.course.scores import Mark, marks
from autograde.course.submissions import Collected

__all__ = [
    "Collected",
    "Course",
    "FeedbackPage",
    "Mark",
    "ReleaseAssignment",
    "ReleaseFeedback",
    "RepairCells",
    "collect_exchange",
    "collect_folder",
    "create",
    "grade",
    "marks",
    "marks_as_csv",
    "release",
]
