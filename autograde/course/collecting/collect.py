"""Store each student's work from a download, unless newer work of theirs is there already."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from autograde.course.collecting.downloads import (
    Upload,
    is_from_lms,
    open_download,
    sort_into_uploads,
)
from autograde.course.collecting.matching import Matcher
from autograde.course.collecting.selection import Work, open_zips, select
from autograde.course.folder import Course
from autograde.course.late import late_policy, update_penalties
from autograde.course.masters import Master, read_masters
from autograde.course.roster import TimeRow, read_times, remove_student
from autograde.course.submissions import Collected, Origin, SubmissionFolder, own_digests
from solutions import DataError


def collect_folder(
    course: Course,
    chapter: str,
    folder: Path,
    *,
    times: Path | None = None,
    matches: Mapping[str, str] | None = None,
    force: bool = False,
) -> Collected:
    """Take the work in a download: ``class collect --from``.

    Each student's work is taken whole, with its time, or not at all.

    Args:
        course: The course.
        chapter: The full name, which ``course.chapter("1")`` gives.
        folder: A folder, a zip or one notebook: Canvas's, Moodle's or named by student.
        times: Moodle's grading worksheet, or a table headed "id" and "submitted".
        matches: Whose an upload is, by its number or file name. A group is "s01,s02".
        force: Let work that looks older replace what is there.

    Returns:
        Whose work came in, and what was left behind.
    """
    masters = read_masters(course, chapter)
    matcher = Matcher(course, chapter, masters.keys(), matches or {})
    time_rows = read_times(times, late_policy(course, chapter).zone) if times else []
    collected = Collected()
    with open_download(folder) as files:
        uploads = sort_into_uploads(files, matcher.is_known, "" if folder.is_dir() else folder.stem)
        uploads = matcher.split_groups(uploads, time_rows)
        if not uploads:
            collected.remarks.append(f"{folder} holds no files")
        if _is_another_worksheet(time_rows, uploads):
            raise DataError(
                f"{times}: none of its participants or groups is in {folder}.\n"
                "Download the worksheet of the same assignment."
            )
        owned = _uploads_by_student(uploads, matcher, collected)
        stated = _times_by_student(time_rows, owned, matcher, collected)
        for student, own in owned.items():
            upload, place = _merged(own), SubmissionFolder(course, chapter, student)
            try:
                work = _work_in(upload, masters, matcher.is_known(student))
                outcome = _store(place, upload, work, stated.get(student), force=force)
            except (DataError, OSError) as error:
                collected.left[upload.label] = str(error).replace("\n", " ")
                continue
            getattr(collected, outcome).append(student)
            collected.origins[student] = upload.label
            collected.remarks += [f"{student}: {remark}" for remark in work.remarks]

    owners = [(upload, student) for student in collected.origins for upload in owned[student]]
    mistaken = {
        former: student
        for upload, student in owners
        for former in matcher.former_owners(upload) - owned.keys()
    }
    matcher.remember(owners)
    matcher.save()
    for former, student in mistaken.items():
        if remark := _take_back(course, chapter, former, student, matcher):
            collected.remarks.append(f"{student}: {remark}")
    update_penalties(course, chapter)
    return collected


def _is_another_worksheet(time_rows: list[TimeRow], uploads: list[Upload]) -> bool:
    from_moodle = [upload for upload in uploads if upload.system == "moodle"]
    is_worksheet = any(time_row.participant for time_row in time_rows)
    return (
        is_worksheet
        and bool(from_moodle)
        and not any(one.time_row or one.group for one in from_moodle)
    )


def _uploads_by_student(
    uploads: list[Upload], matcher: Matcher, collected: Collected
) -> dict[str, list[Upload]]:
    names = Counter(upload.name.casefold() for upload in uploads if upload.system != "plain")
    spellings: dict[str, str] = {}
    owned = defaultdict(list)
    for upload in uploads:
        if _is_stray(upload):
            collected.left[upload.label] = "not a notebook"
            continue
        try:
            student = matcher.identify(upload, has_namesake=names[upload.name.casefold()] > 1)
        except DataError as error:
            collected.left[upload.label] = str(error)
        else:
            owned[spellings.setdefault(student.casefold(), student)].append(upload)
    for student, own in list(owned.items()):
        if len(keys := [upload.key for upload in own if upload.system != "plain"]) > 1:
            collected.left[_merged(owned.pop(student)).label] = (
                f"they cannot all be {student}'s; say whose each is, as in "
                f'--match "{keys[-1]}=STUDENT"'
            )
    return dict(owned)


def _is_stray(upload: Upload) -> bool:
    """Whether it is a loose file that can hold nobody's notebook."""
    first = upload.files[0]
    is_loose = upload.system == "plain" and first.path == upload.key
    return is_loose and first.suffix != ".zip" and not first.is_notebook


def _times_by_student(
    time_rows: list[TimeRow], owned: dict[str, list[Upload]], matcher: Matcher, collected: Collected
) -> dict[str, TimeRow]:
    owners = [(upload, student) for student, own in owned.items() for upload in own]
    by_row = {upload.time_row.place: student for upload, student in owners if upload.time_row}
    by_canvas_id = {upload.key: student for upload, student in owners if upload.system == "canvas"}
    newcomers = {student.casefold(): student for student in owned}
    times: dict[str, TimeRow] = {}
    for time_row in time_rows:
        if not time_row.time:
            continue
        options = [
            by_row.get(time_row.place),
            *(matcher.find(text) or newcomers.get(text.casefold()) for text in time_row.ids),
            *map(by_canvas_id.get, time_row.ids),
        ]
        if not (student := next(filter(None, options), None)):
            collected.remarks.append(f"{time_row.place}: this time is of nobody in the class")
        elif times.setdefault(student, time_row).time != time_row.time:
            raise DataError(f"{time_row.place}: a second time for {student}.\nKeep one of them.")
    return times


def _merged(own: list[Upload]) -> Upload:
    """A student's uploads as one."""
    main = max(own, key=lambda upload: upload.system != "plain")
    files = [file for upload in own for file in upload.files]
    return replace(main, label=", ".join(upload.label for upload in own), files=files)


def _work_in(upload: Upload, masters: dict[str, Master], is_known: bool) -> Work:
    work = Work()
    files = open_zips(upload.files, work)
    names = (part for file in files for part in file.parts[:2] if part != upload.key)
    if upload.system == "plain" and not is_known and any(map(is_from_lms, names)):
        raise DataError("it looks like a whole download; name it with --from")
    select(files, masters, work)
    return work


def _store(
    folder: SubmissionFolder, upload: Upload, work: Work, row: TimeRow | None, *, force: bool
) -> Literal["new", "replaced", "unchanged"]:
    """Store ``work``, with the time in ``row``. Older work raises ``DataError``, unless forced."""
    time, text = (row.time, row.text) if row else (None, "")
    own = Origin(
        upload.number, upload.dated, upload.marked_late, group=upload.group, stated_time=text
    )
    if folder.is_empty:
        folder.put(work.files, time, own)
        return "new"

    known = folder.origin
    later = own._replace(
        upload=max(own.upload, known.upload),
        late=own.late if upload.system == "canvas" else known.late,
        stated_time=text or known.stated_time,
    )
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in work.files.items()}
    if own_digests(folder.path) == digests:
        if time and time != folder.time:
            work.remarks.append("the work is the same, but its time is new")
        inherited = "" if time else known.inherited_time
        dated = max(own.dated, known.dated)
        folder.update(time, later._replace(dated=dated, inherited_time=inherited))
        return "unchanged"

    if sign := _why_older(folder, upload, digests, time):
        if not force:
            raise DataError(
                f"older than the work collected before ({sign}); --force takes it anyway"
            )
        folder.put(work.files, time, own)
    elif not time and folder.time:
        # It came in no earlier than the work that it replaces, so that one's penalty stays.
        folder.put(work.files, folder.time, later._replace(inherited_time=str(folder.time)))
    else:
        folder.put(work.files, time, later)
    return "replaced"


def _why_older(
    folder: SubmissionFolder, upload: Upload, digests: dict[str, str], time: datetime | None
) -> str:
    """The sign that these files came before what is in the folder; empty if there is none."""
    known = folder.origin
    # Taking out the newest file leaves only older ones, which is no sign of older work.
    only_drops_files = own_digests(folder.path).items() >= digests.items()
    if upload.number > known.upload > 0:
        return ""
    if 0 < upload.number < known.upload and not only_drops_files:
        return "it was uploaded earlier"
    if time and folder.time and time != folder.time:
        return "it was handed in earlier" if time < folder.time else ""
    if digests in map(own_digests, folder.replaced()):
        return "it was replaced before"
    if upload.dated < known.dated and not only_drops_files:
        return "its files are dated earlier"
    return ""


def _take_back(course: Course, chapter: str, former: str, student: str, matcher: Matcher) -> str:
    """A corrected match must not leave the same work with the student who had it by mistake."""
    copy = SubmissionFolder(course, chapter, former)
    if own_digests(copy.path) != own_digests(course.folder("submitted", chapter, student)):
        return ""
    earlier = copy.replaced()
    copy.set_aside()
    folders = (SubmissionFolder(course, name, former) for name in course.chapters())
    if matcher.is_on_roster(former) or not all(folder.is_empty for folder in folders):
        own = f", and what {former} had before it is in {earlier[-1]}" if earlier else ""
        return f"this work was {former}'s until now; that copy is in replaced/{own}"
    remove_student(course, former)
    return f"this work was {former}'s until now, who has no other work and is now in removed/"
