"""Write a student's feedback pages, where nbgrader's ``release_feedback`` finds them.

Every mark and verdict on a page comes from the gradebook, never from the notebook's outputs.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbformat import v4
from nbgrader.api import Gradebook
from traitlets import default

from autograde.course.folder import Course
from autograde.course.late import AWAITS_TIME, awaits_time, update_penalties
from autograde.course.masters import Master, read_masters
from autograde.course.pages.cell_views import CellViewer, HiddenLines
from autograde.course.pages.content import exercise_name, render
from autograde.course.papers import Paper, is_practical, without_leads
from autograde.course.results import WITH_MARKS, Outcomes
from autograde.course.scores import read_scores
from autograde.course.submissions import STAMP_FILES, is_plain_file
from autograde.i18n import speaking
from autograde.notebooks import read_notebook
from solutions import DataError
from solutions.files import write_whole

_MAX_OTHER_NOTEBOOKS = 20


def write_feedback(
    course: Course,
    chapter: str,
    student: str,
    gradebook: Gradebook,
    masters: Mapping[str, Master],
    status: str = "graded",
    note: str = "",
) -> None:
    """Write ``feedback/STUDENT/CHAPTER``. Work without a score gets a short page that says why."""
    if status in WITH_MARKS and awaits_time(course, chapter, student):
        status, note = "not graded", AWAITS_TIME
    note = without_leads(note)
    if status not in WITH_MARKS:
        # The note of a grader fault is an exception's text, which may hold the course's secrets.
        note = "" if status == "grader fault" else note
        page = render("notice.html", chapter=chapter, student=student, status=status, note=note)
        _publish(course, chapter, student, dict.fromkeys(masters, page))
        return
    if not (sheet := read_scores(gradebook, chapter, student).get(student)):
        raise DataError(
            f"The gradebook has no marks for {student} in {chapter}.\n"
            f"Run: loaderlab class grade {chapter}"
        )
    graded = course.folder("autograded", chapter, student)
    if not any((graded / f"{name}.ipynb").is_file() for name in masters):
        raise DataError(
            f"{graded}: there is no graded notebook.\nRun: loaderlab class grade {chapter} --force"
        )
    if is_practical(course, chapter):
        masters = {**masters, chapter: Paper(course, chapter, student).master(masters[chapter])}
    sources = [cell.source for master in masters.values() for cell in master.cells.values()]
    hidden_lines = HiddenLines(course.config, sources)
    pages = {}
    for name, master in masters.items():
        path, scores = graded / f"{name}.ipynb", sheet.scores.get(name, {})
        notebook = read_notebook(path) if path.is_file() else v4.new_notebook()
        cells, left_out = CellViewer(notebook, master, hidden_lines).views()
        attempted = {cell.name for cell in cells if cell.attempted}
        pages[name] = render(
            "feedback.html",
            chapter=chapter,
            student=student,
            notebook=name if len(masters) > 1 else None,
            status=status,
            note=hidden_lines.scrub(note),
            sheet=sheet,
            earned=sum(score.earned for score in sheet.every_score),
            total=sheet.total,
            points=sum(score.points for score in sheet.every_score),
            waiting=any(score.is_waiting for score in sheet.every_score),
            scores={cell: scores[cell] for cell in master.cells if cell in scores},
            verdicts={cell: scores[cell].verdict(attempted=cell in attempted) for cell in scores},
            labels={cell: exercise_name(cell, scores) for cell in scores},
            comments=sheet.comments.get(name, {}),
            cells=cells,
            left_out=left_out,
        )
    _publish(course, chapter, student, pages, graded)


def _publish(
    course: Course,
    chapter: str,
    student: str,
    pages: Mapping[str, bytes],
    graded: Path | None = None,
) -> None:
    folder = course.folder("feedback", chapter, student)
    submitted = course.folder("submitted", chapter, student)
    origins = [*filter(None, [graded]), submitted]
    # The exchange knows by the stamps which submission a page answers. They go first,
    # because one page without them stops the release for the whole class.
    for name in STAMP_FILES:
        stamps, copy = (item / name for item in origins), folder / name
        if not (stamp := next(filter(is_plain_file, stamps), None)):
            copy.unlink(missing_ok=True)
        elif not copy.is_file() or copy.read_bytes() != stamp.read_bytes():  # It may be read-only.
            write_whole(copy, stamp.read_bytes())
    # As nbgrader does. The exchange's copy keeps the mode, and the student must read that.
    mode = 0o664 if course.config.CourseDirectory.get("groupshared") else 0o644

    def write(name: str, page: bytes) -> None:
        write_whole(folder / f"{name}.html", page)
        (folder / f"{name}.html").chmod(mode)

    # The Assignment List offers feedback only when every notebook that was sent has a page, and
    # from a workspace the lesson is sent too.
    if pages and all((folder / name).is_file() for name in STAMP_FILES):
        others = sorted(path.stem for path in submitted.glob("*.ipynb") if path.stem not in pages)
        for name in others[:_MAX_OTHER_NOTEBOOKS]:
            with contextlib.suppress(OSError):  # The student chose the name.
                write(name, next(iter(pages.values())))
    for name, page in pages.items():
        write(name, page)


class FeedbackPage(Exporter):
    """The page of ``class grade`` in place of nbgrader's, whose tracebacks quote hidden tests.

    In ``nbgrader_config.py``::

        c.GenerateFeedback.exporter_class = "autograde.course.FeedbackPage"
    """

    @default("file_extension")
    def _web_page(self) -> str:
        return ".html"

    def from_filename(
        self, filename: str, resources: dict[str, Any] | None = None, **_: Any
    ) -> tuple[Any, dict[str, Any]]:
        resources = {**(resources or {}), "output_extension": self.file_extension}
        place, course = resources["nbgrader"], Course(Path.cwd())  # nbgrader has gone there.
        chapter, student = place["assignment"], place["student"]
        update_penalties(course, chapter, student)  # A mark given by hand changes the late penalty.
        with speaking(course.language), course.gradebook() as book:
            status, note, *_rest = Outcomes(course, book.find_assignment(chapter)).status(student)
            masters = read_masters(course, chapter)
            write_feedback(course, chapter, student, book, masters, status, note)
        page = course.folder("feedback", chapter, student) / f"{place['notebook']}.html"
        return page.read_text(encoding="utf-8"), resources
