"""Due dates, extensions and late penalties, kept where nbgrader keeps them.

nbgrader has no place for a rate, nor for an extension before the work is graded, and it works out a
penalty only while it grades. So those two are in a record, and ``update_penalties`` brings the
gradebook up to date.
"""

import contextlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from nbgrader.api import Assignment, SubmittedAssignment
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from nbgrader.plugins import LateSubmissionPlugin
from nbgrader.preprocessors import AssignLatePenalties

from autograde.course.config import CONFIG_FILE
from autograde.course.folder import RECORDS_FOLDER, Course
from autograde.course.nbgrader_internals import import_steps
from autograde.course.roster import find_student
from autograde.course.submissions import SubmissionFolder
from autograde.course.times import read_time, show_time, split_zone
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole

# nbgrader reads this file beside nbgrader_config.py, which is the instructor's to write.
_HOOK_FILE = "nbgrader_config.json"
_HOOK = "autograde.course._lateness.DailyPenalty"  # Courses hold this name: it must stay valid.
_NONE = "none"
AWAITS_TIME = "Canvas marks it LATE, and its score waits for its time (collect with --times)"


@dataclass
class LatePolicy:
    """What applies to late work in one chapter, apart from the gradebook's due date."""

    zone: str = ""
    percent: float = 0.0
    extensions: dict[str, str] = field(default_factory=dict)  # Until when, in UTC.

    def extension(self, student: str, due: datetime | None) -> timedelta | None:
        if not due or student not in self.extensions:
            return None
        return max(datetime.fromisoformat(self.extensions[student]) - due, timedelta())


class DailyPenalty(LateSubmissionPlugin):
    """nbgrader's hook: each day begun costs the chapter's percentage of the marks earned."""

    def late_submission_penalty(
        self, student_id: str, score: float, total_seconds_late: float
    ) -> float | None:
        step: Any = self.parent
        policy = _read_policy(Path(CourseDirectory(config=self.config).root), step.assignment_id)
        if not policy.percent:
            return super().late_submission_penalty(student_id, score, total_seconds_late)
        submission = step.gradebook.find_submission(step.assignment_id, student_id)
        if extension := policy.extension(student_id, submission.assignment.duedate):
            submission.extension = extension  # nbgrader commits it with the penalty.
            total_seconds_late = submission.total_seconds_late
        days = math.ceil(total_seconds_late / 86_400)
        return score * min(days * policy.percent / 100, 1)


def late_policy(course: Course, chapter: str) -> LatePolicy:
    """A chapter's policy; an empty one if none was set."""
    return _read_policy(course.root, chapter)


def due_date(course: Course, chapter: str) -> datetime | None:
    """When the chapter is due for the class, in UTC."""
    with course.gradebook() as gradebook:
        return next((item.duedate for item in gradebook.assignments if item.name == chapter), None)


def set_late_policy(
    course: Course,
    chapter: str,
    *,
    due: str | None = None,
    late_penalty: float | None = None,
    extensions: Mapping[str, str] | None = None,
) -> None:
    """Change what is given, or on an error nothing. The time "none" takes a date away."""
    policy, deadline = late_policy(course, chapter), due_date(course, chapter)
    had_zone = bool(policy.zone)
    if due is not None and due.casefold() == _NONE:
        deadline = None
    elif due is not None:
        policy.zone = split_zone(due)[1] or policy.zone
        deadline = read_time(due, zone=policy.zone, deadline=True)
    if (late_penalty or extensions) and not deadline:
        raise DataError(f'{chapter} has no due date.\nGive one too: --due "2027-01-15 23:59"')
    if late_penalty is not None:
        if not 0 <= late_penalty <= 100:
            raise DataError(f"{late_penalty} is no percentage.\nGive one from 0 to 100.")
        policy.percent = late_penalty
    ended = set()
    for name, text in (extensions or {}).items():
        student = find_student(course, name)
        if text.casefold() == _NONE:
            policy.extensions.pop(student, None)
            ended.add(student)
            continue
        until = read_time(text, zone=policy.zone, deadline=True)
        if deadline and until < deadline:
            raise DataError(
                f'"{text}" is before the due date, {show_time(deadline, policy.zone)}.\n'
                f"Give {student} a later time."
            )
        policy.extensions[student] = until.isoformat()
    if late_penalty:
        _install_hook(course)

    if policy.zone and not had_zone:
        _reread_times(course, chapter, policy.zone)
    write_record(_policy_path(course.root, chapter), "terms", **asdict(policy))
    with course.gradebook() as gradebook:
        assignment = gradebook.update_or_create_assignment(chapter, duedate=deadline)
        for submission in assignment.submissions:
            # nbgrader fails on an extension of no date.
            if not deadline or submission.student.id in ended:
                submission.extension = None
        gradebook.db.commit()
    update_penalties(course, chapter)


def _reread_times(course: Course, chapter: str, zone: str) -> None:
    """Times that were collected before the chapter had a zone were taken for this computer's."""
    for student in course.students():
        folder = SubmissionFolder(course, chapter, student)
        origin = folder.origin
        with contextlib.suppress(DataError):  # Grading reports a damaged timestamp.txt.
            if origin.stated_time and folder.time == read_time(origin.stated_time):
                time = read_time(origin.stated_time, zone=zone)
                inherited = str(time) if folder.has_inherited_time else ""
                folder.update(time, origin._replace(inherited_time=inherited))


def update_penalties(course: Course, chapter: str, student: str | None = None) -> None:
    """Work out the gradebook's penalties anew, for one student or all.

    An instructor who has replaced nbgrader's ``AssignLatePenalties`` is left to their own step.
    """
    if "autograde_preprocessors" in course.config.Autograde:
        steps = import_steps(course.tool(Autograde, chapter).autograde_preprocessors)
        if AssignLatePenalties not in steps:
            return
    policy, step = late_policy(course, chapter), _penalty_step(course)
    with course.gradebook() as gradebook:
        step.gradebook, step.assignment_id = gradebook, chapter
        found = gradebook.db.query(SubmittedAssignment).join(Assignment)
        found = found.filter(Assignment.name == chapter)
        for work in found.filter(SubmittedAssignment.student_id == student) if student else found:
            _update_penalty(course, work, policy, step.plugin_inst)
        gradebook.db.commit()


def _update_penalty(course: Course, submission: Any, policy: LatePolicy, plugin: Any) -> None:
    student, assignment = submission.student_id, submission.assignment
    # Stock nbgrader leaves the time of replaced work in place when the new work has none.
    try:
        submission.timestamp = SubmissionFolder(course, assignment.name, student).time
    except DataError:  # Grading reports a damaged timestamp.txt.
        submission.timestamp = None
    if student in policy.extensions:
        submission.extension = policy.extension(student, assignment.duedate)
    seconds = submission.total_seconds_late
    for notebook in submission.notebooks:
        try:
            penalty = seconds and plugin.late_submission_penalty(student, notebook.score, seconds)
        except Exception as error:
            raise DataError(
                f"The late penalty plugin failed for {student}: {error!r}.\n"
                f"Correct it: {CONFIG_FILE} names it."
            ) from error
        notebook.late_submission_penalty = min(max(penalty, 0), notebook.score) if penalty else None


def lateness_note(course: Course, chapter: str, student: str) -> str:
    """What to say of work whose own time is unknown. With ``AWAITS_TIME`` it has no score."""
    folder = SubmissionFolder(course, chapter, student)
    try:
        if folder.is_empty or (folder.time and not folder.has_inherited_time):
            return ""
    except DataError:  # Grading reports a damaged timestamp.txt.
        return ""
    due = due_date(course, chapter)
    if folder.origin.late:
        if due and (late_policy(course, chapter).percent or _has_own_penalty(course)):
            return AWAITS_TIME
        return "Canvas marks it LATE, but no late penalty is set"
    inherited = "counted as that of the work that it replaced" if folder.time else ""
    return f"time unknown: {inherited or 'not counted as late'}" if due else ""


def awaits_time(course: Course, chapter: str, student: str) -> bool:
    """Whether work is known to be late but not how late, so that any score would be a guess."""
    is_late = SubmissionFolder(course, chapter, student).origin.late
    return is_late and lateness_note(course, chapter, student) == AWAITS_TIME


def _penalty_step(course: Course) -> Any:
    """nbgrader's own step, with whichever plugin its commands would use."""
    step = AssignLatePenalties(config=course.config)
    step.init_plugin()
    return step


def _has_own_penalty(course: Course) -> bool:
    plugin = _penalty_step(course).plugin_inst
    is_own_class = type(plugin) not in (DailyPenalty, LateSubmissionPlugin)
    return is_own_class or plugin.penalty_method != "none"


def _install_hook(course: Course) -> None:
    if isinstance(_penalty_step(course).plugin_inst, DailyPenalty):
        return
    if _has_own_penalty(course):
        raise DataError(
            f"{course.root / CONFIG_FILE} sets a late penalty of its own.\n"
            "Leave out --late-penalty to use that one, or take it out of the file."
        )
    path = course.root / _HOOK_FILE
    settings: Any = json.loads(path.read_bytes()) if path.exists() else {"version": 1}
    settings.setdefault("AssignLatePenalties", {})["plugin_class"] = _HOOK
    write_whole(path, json.dumps(settings, indent=1) + "\n")
    course.config.AssignLatePenalties.plugin_class = _HOOK


def _read_policy(root: Path, chapter: str) -> LatePolicy:
    path = _policy_path(root, chapter)
    if record := read_record(path, "terms"):
        return LatePolicy(record["zone"], record["percent"], record["extensions"])
    if path.exists():
        raise DataError(
            f"{path}: the file is damaged.\n"
            "Delete it, then give the chapter's late penalty and extensions again."
        )
    return LatePolicy()


def _policy_path(root: Path, chapter: str) -> Path:
    return root / RECORDS_FOLDER / "terms" / f"{chapter}.json"
