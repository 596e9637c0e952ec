"""Formgrader's buttons in a Loaderlab course. The server extension puts them in place.

Formgrader reads a course's settings only as its server starts, if at all. Without them, Generate
Feedback would write nbgrader's page, which shows the hidden tests. Here each request reads them.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nbgrader.apps import NbGraderAPI
from nbgrader.coursedir import CourseDirectory

from autograde.course.exchange import collect_exchange, hand_out
from autograde.course.folder import COURSE_FILE, Course, joined
from autograde.course.grading.chapter import grade
from autograde.course.releasing.releases import generate
from solutions import DataError

_Log = Callable[[str], None]
_Result = dict[str, Any]


def api_for(coursedir: CourseDirectory, authenticator: Any, **options: Any) -> NbGraderAPI:
    """Takes the place of ``NbGraderAPI`` in formgrader. Any other course still gets that."""
    if not Path(coursedir.root, COURSE_FILE).is_file():
        return NbGraderAPI(coursedir, authenticator, **options)
    course = Course(Path(coursedir.root))
    api = _CourseAPI(course.directory, authenticator, config=course.config, **options)
    api.course = course
    return api


class _CourseAPI(NbGraderAPI):
    """Generate, Release, Collect and Autograde do what ``loaderlab class`` does."""

    course: Course

    def generate_assignment(self, assignment_id: str, *_: Any) -> _Result:
        return _result(
            lambda log: generate(self.course, assignment_id, run_answers=True, on_notice=log)
        )

    def release_assignment(self, assignment_id: str) -> _Result:
        def release(log: _Log) -> None:
            if not hand_out(self.course, assignment_id, log):
                raise DataError("It was not put in the exchange.")

        return _result(release)

    def collect(self, assignment_id: str, *_: Any) -> _Result:
        def collect(log: _Log) -> None:
            found = collect_exchange(self.course, assignment_id)
            log("\n".join([found.summary, *found.problems]))

        return _result(collect)

    def autograde(self, assignment_id: str, student_id: str, *_: Any) -> _Result:
        def autograde(log: _Log) -> None:
            others = set(self.course.students()) - {student_id}
            self.course.directory.student_id_exclude = ",".join(others)
            rows = grade(self.course, assignment_id, force=True, on_notice=log)
            for mark in (row for row in rows if row.student == student_id):
                if mark.score is None:
                    raise DataError(joined(mark.status, mark.note))
                log(joined(mark.status, mark.note))

        return _result(autograde)


def _result(action: Callable[[_Log], None]) -> _Result:
    """Run ``action``, and tell how it went in the form that formgrader's dialog shows."""
    lines: list[str] = []
    try:
        action(lines.append)
    except (DataError, OSError) as error:
        return {"success": False, "log": "\n".join(lines), "error": str(error)}
    return {"success": True, "log": "\n".join(lines)}
