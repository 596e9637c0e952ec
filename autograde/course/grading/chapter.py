"""Grade a chapter: decide whose work must run, and run it, one submission to a thread."""

import contextlib
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from autograde.course.folder import (
    STUDENT_ID_RULE,
    Course,
    is_student_id,
    joined,
    printable,
    require_released,
)
from autograde.course.grading.autograder import Autograder, Unreadable
from autograde.course.grading.session import GradingSession, as_nbgrader, new_runner
from autograde.course.late import update_penalties
from autograde.course.manual_marks import follow_points, record_older_results
from autograde.course.masters import remember_release, unreleased_changes
from autograde.course.pages.feedback import write_feedback
from autograde.course.scores import Mark, marks
from autograde.course.submissions import SubmissionFolder
from autograde.i18n import speaking
from autograde.runner import in_one_line
from solutions import DataError

# Beyond one for each worker: while these write, the workers have their next notebooks.
_SPARE_THREADS = 2
_NO_PAGE = "no feedback page: "


def grade(
    course: Course,
    chapter: str,
    *,
    jobs: int | None = None,
    force: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
    on_notice: Callable[[str], None] = lambda sentence: None,
) -> list[Mark]:
    """Grade what is new or changed, and write every feedback page anew: ``class grade``.

    Args:
        course: The course.
        chapter: The full name, which ``course.chapter("1")`` gives.
        jobs: How many notebooks run at once. By default one a core, as far as memory allows.
        force: Run unchanged work again too.
        on_progress: Gets the share that is done, in 0…1, after each submission.
        on_notice: Gets each note for the instructor, such as what is not protected.

    Returns:
        A mark for each student.
    """
    require_released(course, chapter)
    with (
        course.locked(),
        as_nbgrader(course),
        speaking(course.language),
        course.gradebook() as gradebook,
    ):
        record_older_results(course, chapter)
        session = GradingSession(course, chapter, gradebook, jobs)
        _compare_with_release(session, on_notice)
        to_run = _students_to_grade(session, force)
        if count := sum(to_run.values()):
            for name, why in session.unconfined.items():
                on_notice(
                    f"{name}.ipynb is not protected, because {why}. Submissions run "
                    "as you, with no limit on memory, and can forge their marks."
                )
            if session.unconfined.keys() != session.masters.keys():
                session.runner = new_runner(course, min(session.jobs, count))
        with session.runner or contextlib.nullcontext():
            _grade_all(session, to_run, on_progress, on_notice)
        return marks(course, chapter)


def _compare_with_release(session: GradingSession, on_notice: Callable[[str], None]) -> None:
    """Catch up with a release that nbgrader's own commands made, and say what is not released."""
    course, chapter = session.course, session.chapter
    released = {name: master.released for name, master in session.masters.items()}
    remember_release(course.directory, chapter, released)
    with session.transaction() as gradebook:
        rescaled = follow_points(course.directory, gradebook.find_assignment(chapter))
    if rescaled:
        on_notice(
            f"The points of {', '.join(rescaled)} were changed without `loaderlab class release`. "
            "Their manual marks are rescaled now, so check any that you entered since."
        )
    if changes := unreleased_changes(course, chapter, session.masters):
        on_notice(
            f"source/{chapter} differs from the release in {', '.join(changes)}. Grading uses the "
            "released cells and the files in source/. To release the changes: "
            f"loaderlab class release {chapter}"
        )


def _students_to_grade(session: GradingSession, force: bool) -> dict[str, bool]:
    """Each student who handed in, and whether their work must be run."""
    excluded = session.course.directory.student_id_exclude.split(",")
    with session.transaction() as gradebook:
        submissions = gradebook.find_assignment(session.chapter).submissions
        entered = {submission.student_id for submission in submissions}
    to_run = {}
    for student in session.course.students():
        found = session.outcomes.status(student)
        if student not in excluded and found.status != "missing":
            is_current = found.has_marks and found.limits == session.limits and student in entered
            to_run[student] = force or not is_current
    return to_run


def _grade_all(
    session: GradingSession,
    to_run: dict[str, bool],
    on_progress: Callable[[float], None],
    on_notice: Callable[[str], None],
) -> None:
    told = done = 0
    pool = ThreadPoolExecutor(session.jobs + _SPARE_THREADS)
    try:
        # Those to be run go first, so that no worker waits for the others' pages.
        order = sorted(to_run, key=to_run.__getitem__, reverse=True)
        waiting = {pool.submit(_grade_student, session, name, run=to_run[name]) for name in order}
        while waiting:
            # On Windows, Ctrl-C does not end a wait that has no limit.
            finished, waiting = wait(waiting, timeout=0.5, return_when=FIRST_COMPLETED)
            for notice in session.runner.notices[told:] if session.runner else ():
                told += 1
                on_notice(notice)
            for task in finished:
                task.result()
                done += 1
                on_progress(done / len(order))
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        session.stop()
        raise
    finally:
        pool.shutdown()


def _grade_student(session: GradingSession, student: str, *, run: bool) -> None:
    """Without ``run``, the points stand, and only the late penalty and the page are renewed."""
    course, chapter, outcomes = session.course, session.chapter, session.outcomes
    with session.lock:
        session.raise_if_stopped()
        graded = outcomes.fingerprint(student)
        if run:
            status, note = _autograde(session, student)
        else:
            status, note, has_marks, _ = outcomes.status(student)
            if not has_marks:
                return  # It was replaced while the others were being graded.
            note = note.partition(_NO_PAGE)[0].rstrip("; ")
        try:
            update_penalties(course, chapter, student)
        except DataError as error:
            status, note = "grader fault", str(error).partition("\n")[0]
        note = printable(note)
        outcomes.record(student, status, note, graded=graded, limits=session.limits)
        try:
            if is_student_id(student):
                with session.transaction() as book:
                    write_feedback(course, chapter, student, book, session.masters, status, note)
        except Exception as error:
            note = joined(note, _NO_PAGE + printable(in_one_line(error)))
            outcomes.record(student, status, note, graded=graded, limits=session.limits)


def _autograde(session: GradingSession, student: str) -> tuple[str, str]:
    """The submission's status, and a note that explains it."""
    SubmissionFolder(session.course, session.chapter, student).discard_results()
    if not is_student_id(student):
        return "unreadable", f"rename the folder: {STUDENT_ID_RULE}"
    try:
        autograder = session.course.tool(
            Autograder, session.chapter, student, session=session, force=True
        )
        autograder.start()
    except Unreadable as error:
        return "unreadable", str(error)
    except Exception as error:  # One submission must never stop the others.
        session.raise_if_stopped()
        return "grader fault", in_one_line(error)
    return autograder.status, joined(*autograder.notes)
