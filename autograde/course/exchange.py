"""Hand out, collect and send feedback through nbgrader's exchange, or a plugin such as ngshare.

``c.ExchangeFactory`` names the class of each step. Those classes do all the talking to the
exchange. This module sees to it that they lose no work.
"""

import contextlib
import logging
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from nbgrader.auth import Authenticator
from nbgrader.exchange import ExchangeCollect, ExchangeError, ExchangeFactory, default
from traitlets.config import Application

from autograde.course.config import CONFIG_FILE
from autograde.course.folder import RECORDS_FOLDER, STUDENT_ID_RULE, Course, is_student_id
from autograde.course.late import update_penalties
from autograde.course.papers import is_practical
from autograde.course.roster import Accounts, why_removed
from autograde.course.submissions import (
    STAMP_FILES,
    TIMESTAMP_FILE,
    Collected,
    Origin,
    SubmissionFolder,
    draft_folder,
    entries_in,
    read_timestamp,
)
from autograde.records import write_record
from solutions import DataError

_OWN_PAPERS = "Give each student their own paper. The exchange would show them all to everyone."
_NOT_ON_WINDOWS = "nbgrader's exchange does not run on Windows"


def hand_out(
    course: Course, chapter: str, on_notice: Callable[[str], None] = lambda sentence: None
) -> Path | None:
    """Put ``release/CHAPTER`` into the exchange, and return its place there.

    Where it is not put there, ``on_notice`` is told why, and the result is ``None``.
    """
    write_record(_release_record(course, chapter), "release")
    if is_practical(course, chapter):
        on_notice(_OWN_PAPERS)
        return None
    if _lacks_exchange(course):
        on_notice(f"Hand it out yourself: {_NOT_ON_WINDOWS}.")
        return None
    try:
        if not _has_plugin(course):
            return _release(course, chapter, replace=True)
        with contextlib.suppress(ExchangeError):  # It is there already.
            return _release(course, chapter, replace=False)
        # ngshare replaces an assignment by deleting it, with all that was handed in for it.
        with _fetch(course, chapter, Collected()) as drafts:
            has_submissions = bool(drafts)
        if has_submissions:
            on_notice(
                "The exchange keeps the copy that it has: replacing that could delete the work "
                "handed in there. To replace it anyway, collect, send the feedback, and run: "
                f"nbgrader release_assignment {chapter} --force"
            )
            return None
        return _release(course, chapter, replace=True)
    except ExchangeError as error:
        raise DataError(
            f"The exchange refused {chapter}: {error}\nCheck the exchange's settings in "
            f"{CONFIG_FILE}, or hand out {course.folder('release', chapter)} yourself."
        ) from error


def was_handed_out(course: Course, chapter: str) -> bool:
    """Whether ``class release`` ran for a chapter, or nbgrader's exchange has it."""
    if _release_record(course, chapter).exists():
        return True
    root = course.config.Exchange.get("root")
    return isinstance(root, str) and Path(root, course.course_id, "outbound", chapter).is_dir()


def _release_record(course: Course, chapter: str) -> Path:
    return course.root / RECORDS_FOLDER / "handed_out" / f"{chapter}.json"


def _release(course: Course, chapter: str, *, replace: bool) -> Path:
    kind = ExchangeFactory(config=course.config).release_assignment
    step, log = _step(course, kind, chapter, force=replace)
    step.start()
    if log.errors:  # ngshare raises nothing when its server refuses.
        raise ExchangeError(log.errors[0])
    return Path(getattr(step, "dest_path", chapter))


def collect_exchange(course: Course, chapter: str) -> Collected:
    """Take each student's latest submission from the exchange, whole or not at all.

    Work whose time is unknown is never replaced. A submission that holds a link or has no time is
    left behind, and one that another account made is noted.

    Args:
        course: The course.
        chapter: The full name, which ``course.chapter("1")`` gives.

    Returns:
        Whose work came in, and what was left behind.
    """
    remedy = f"collect from a folder: loaderlab class collect {chapter} --from FOLDER"
    if _lacks_exchange(course):
        raise DataError(f"{_NOT_ON_WINDOWS}.\nInstead, {remedy}")
    collected, known = Collected(), course.students()
    try:
        with _fetch(course, chapter, collected) as drafts:
            for student, draft in drafts.items():
                if student not in known and (reason := why_removed(course, student)):
                    collected.left[student] = reason
                    continue
                try:
                    _take(course, chapter, student, draft, collected)
                except (DataError, OSError) as error:
                    collected.left[student] = str(error).replace("\n", " ")
    except DataError:
        raise
    except (ExchangeError, RuntimeError, ValueError) as error:
        raise DataError(
            f"Collecting from the exchange failed. {error}\n"
            f"Run `loaderlab class release {chapter}` first, or {remedy}"
        ) from error
    if newcomers := set(collected.new) - set(known):
        accounts = Accounts(course)
        accounts.added |= newcomers
        accounts.save()
    update_penalties(course, chapter)
    return collected


@contextlib.contextmanager
def _fetch(course: Course, chapter: str, collected: Collected) -> Iterator[dict[str, Path | str]]:
    """Let the exchange collect into a draft folder.

    Yields the folder of each student who handed in or, if the copy failed, the reason.
    """
    kind = ExchangeFactory(config=course.config).collect
    failures: dict[str, str] = {}
    step, log = _step(course, type(kind.__name__, (_CopiesWhole, kind), {}), chapter)
    step.failures = failures
    with draft_folder(course) as drafts:
        # The prefix keeps a name such as ".." inside the draft folder.
        step.coursedir.directory_structure = str(Path("{nbgrader_step}", "of-{student_id}", "work"))
        step.coursedir.submitted_directory = str(drafts)
        step.start()
        if log.errors and not any(drafts.iterdir()):  # That does not mean that nobody handed in.
            raise ExchangeError(log.errors[0])
        collected.remarks += log.messages
        yield {
            place.name.removeprefix("of-"): place / "work"
            if (place / "work").is_dir()
            else failures.get(place.name, "the exchange sent no files")
            for place in sorted(drafts.iterdir())
        }


class _CopiesWhole:
    """Mixed into a collecting step, so that one failed copy leaves nothing and stops nobody."""

    failures: dict[str, str]

    def do_copy(self, source: Any, target: str, *more: Any, **options: Any) -> None:
        try:
            # nbgrader would follow it with the instructor's rights. Its own `submit` makes none.
            if isinstance(source, str) and any(map(Path.is_symlink, entries_in(Path(source)))):
                raise OSError("it holds a link")
            super().do_copy(source, target, *more, **options)  # type: ignore[misc]
        except (OSError, RuntimeError) as error:
            shutil.rmtree(target, ignore_errors=True)
            # shutil lists each file that failed as (source, target, reason).
            reason = error.args[0][0][2] if isinstance(error, shutil.Error) else error
            self.failures[Path(target).parent.name] = str(reason)


def _take(
    course: Course, chapter: str, student: str, draft: Path | str, collected: Collected
) -> None:
    if isinstance(draft, str):
        raise DataError(f"it could not be copied ({draft}); nothing was changed")
    if not is_student_id(student):
        raise DataError(STUDENT_ID_RULE)
    try:
        time = read_timestamp(draft)
    except DataError:
        time = None
    if not time:  # nbgrader's `submit` writes the time last.
        raise DataError("it has no time, so it may be incomplete; ask the student to submit again")

    folder = SubmissionFolder(course, chapter, student)
    if folder.is_empty:
        outcome = collected.new
    elif _is_cut_copy(folder.path, draft):
        outcome = collected.replaced
    elif not (known := folder.time) or (folder.has_inherited_time and time > known):
        raise DataError(f"{folder.path} came another way; move it away to take this one")
    elif time > known or (time < known and ExchangeCollect(config=course.config).before_duedate):
        outcome = collected.replaced
    else:
        collected.unchanged.append(student)
        return
    folder.move_in(draft, Origin())
    outcome.append(student)


def _is_cut_copy(copy: Path, original: Path) -> bool:
    """Whether ``copy`` is what a full disk leaves of ``original``, as ``nbgrader collect`` can."""
    whole = {path.relative_to(original): path for path in entries_in(original)}
    parts = {path.relative_to(copy): path for path in entries_in(copy)}
    if not parts.keys() <= whole.keys() or any(map(Path.is_symlink, parts.values())):
        return False
    # A file that is only absent may have been deleted on purpose.
    is_short = Path(TIMESTAMP_FILE) not in parts or any(
        path.stat().st_size < whole[name].stat().st_size for name, path in parts.items()
    )
    return is_short and all(
        whole[name].read_bytes().startswith(path.read_bytes()) for name, path in parts.items()
    )


def can_be_released(course: Course, chapter: str, student: str) -> bool:
    """Whether a student's feedback pages answer work that came through the exchange."""
    pages = course.folder("feedback", chapter, student)
    if not _has_plugin(course):
        return all((pages / name).is_file() for name in STAMP_FILES)
    was_downloaded = SubmissionFolder(course, chapter, student).origin.dated
    return (pages / TIMESTAMP_FILE).is_file() and not was_downloaded


class ReleaseAssignment(default.ExchangeReleaseAssignment):
    """nbgrader's own step, but for a practical.

    It is named in the settings of courses that once had their papers in ``release/``.
    """

    def start(self) -> None:
        directory: Any = self.coursedir
        course = Course(Path(directory.root))
        if is_practical(course, directory.assignment_id):
            self.fail(_OWN_PAPERS)
        if _has_plugin(course):
            self.fail(f"An exchange plugin is in use. Delete ReleaseAssignment from {CONFIG_FILE}.")
        super().start()


class ReleaseFeedback(default.ExchangeReleaseFeedback):
    """Skip work that did not come through the exchange, at which the exchange's own step stops.

    In ``nbgrader_config.py``::

        c.ExchangeFactory.release_feedback = "autograde.course.ReleaseFeedback"
    """

    def start(self) -> None:
        directory: Any = self.coursedir
        course, chapter = Course(Path(directory.root)), directory.assignment_id
        others = [
            student
            for student in course.students()
            if directory.student_id in ("", "*", student)
            and course.folder("feedback", chapter, student).is_dir()
            and not can_be_released(course, chapter, student)
        ]
        if others:
            self.log.warning(
                "Send these students their pages yourself, as their work did not come through "
                "the exchange: %s",
                ", ".join(others),
            )
        step = self._servers_step(course)(
            coursedir=directory, authenticator=self.authenticator, config=self.config, log=self.log
        )
        excluded = directory.student_id_exclude
        directory.student_id_exclude = ",".join([excluded, *others])
        try:
            step.start()
        finally:
            directory.student_id_exclude = excluded  # Formgrader keeps it for the next request.

    def _servers_step(self, course: Course) -> Any:
        """The class that would send the feedback if the course did not name this one."""
        server = Application(log=self.log)
        server.load_config_file(CONFIG_FILE, path=jupyter_config_path())
        kind = ExchangeFactory(config=server.config).release_feedback
        if issubclass(kind, ReleaseFeedback):
            kind = default.ExchangeReleaseFeedback
        if _has_plugin(course) and issubclass(kind, default.Exchange):
            self.fail(
                f"{course.root / CONFIG_FILE} names an exchange plugin, but not for feedback. "
                "Move the plugin's lines to the end of that file."
            )
        return kind


def _has_plugin(course: Course) -> bool:
    """Whether the exchange is something other than nbgrader's shared folder."""
    return not issubclass(ExchangeFactory(config=course.config).collect, default.Exchange)


def _lacks_exchange(course: Course) -> bool:
    return sys.platform == "win32" and not _has_plugin(course)


class _Log(logging.Logger):
    """Keeps a step's warnings, such as that work was handed in under someone else's name."""

    def __init__(self) -> None:
        super().__init__("exchange", level=logging.WARNING)
        self.messages: list[str] = []
        self.errors: list[str] = []

    def handle(self, record: logging.LogRecord) -> None:
        self.messages.append(" ".join(record.getMessage().split()))
        if record.levelno >= logging.ERROR:
            self.errors.append(self.messages[-1])


def _step(course: Course, kind: type, chapter: str, **options: Any) -> tuple[Any, _Log]:
    log, authenticator = _Log(), Authenticator(config=course.config)
    return course.tool(kind, chapter, log=log, authenticator=authenticator, **options), log
