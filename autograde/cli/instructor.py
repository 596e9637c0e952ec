"""An instructor's commands, in the order of a term, and ``demo``."""

import enum
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Column, Table

from autograde.cli.console import (
    CHAPTER_HELP,
    Chapter,
    LanguageOption,
    find,
    notice,
    progress,
    read_pairs,
    say,
    short,
)
from solutions import DataError
from solutions.files import write_whole

if TYPE_CHECKING:
    from autograde.course import Course

_JOBS_HELP = "How many notebooks run at once. By default one a core, as far as memory allows."


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the course goes.")],
    roster: Annotated[
        Path | None,
        typer.Option(help='A class list (CSV or xlsx) from Canvas, Moodle, or with a column "id".'),
    ] = None,
    lang: LanguageOption = None,
) -> None:
    """Make an nbgrader course with every chapter, or add what an existing one lacks."""
    from autograde.course import create
    from autograde.course.creation import in_other_language

    course, generated = create(folder, roster=roster, language=lang.value if lang else None)
    say(f"Your course is {course.root}", style="bold")
    say(f"  Generated {', '.join(generated)}" if generated else "  It has every chapter already.")
    for chapter in in_other_language(course) if lang else ():
        say(
            f"  Kept your {chapter} in its language, as it differs from the course's. For the "
            f"other edition, move {short(course.folder('source', chapter))} away and repeat this.",
            style="yellow",
        )
    say(f"  Students: {len(course.students())}")
    say("Keep the folder private: it holds the answers and the seed of the hidden tests.")
    say(f"Next, inside it: loaderlab class release {course.chapters()[0]}")


def release(
    chapter: Chapter,
    due: Annotated[
        str | None,
        typer.Option(metavar="TIME", help='Such as "2027-01-15 23:59 Europe/Paris", or none.'),
    ] = None,
    late_penalty: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Of the marks earned, for each day begun."),
    ] = None,
    extension: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STUDENT=TIME",
            help="A student's own due date, or none. By itself it hands out nothing anew.",
        ),
    ] = None,
) -> None:
    """Test a chapter's model answers, make the students' copy, and put it in the exchange."""
    from autograde.course import release
    from autograde.course.late import set_terms
    from autograde.course.papers import is_practical, paper_path

    course, chapter = find(chapter)
    extensions = read_pairs(extension, '--extension "s017=2027-01-18 23:59"')
    for_class = due is not None or late_penalty is not None
    # First, so that a mistyped date hands out nothing.
    if for_class or extensions:
        set_terms(course, chapter, due=due, late_penalty=late_penalty, extensions=extensions)
    if for_class or not extensions:
        notices: list[str] = []
        with progress(f"Testing the model answers of {chapter}"):
            in_exchange = release(course, chapter, on_notice=notices.append)
        if is_practical(course, chapter):
            say(f"The papers are in {short(paper_path(course, chapter, 'STUDENT').parent)}")
        else:
            say(f"The students' copy is in {short(course.folder('release', chapter))}")
        if in_exchange:
            say(f"It is also in the exchange: {short(in_exchange)}")
        for sentence in notices:
            notice(sentence)
        _tell_regrading(course, chapter)
    _tell_terms(course, chapter)


def _tell_regrading(course: "Course", chapter: str) -> None:
    from autograde.course import marks

    if count := sum(mark.status == "not graded" for mark in marks(course, chapter)):
        say(f"Submissions to grade against it: {count}. Run: loaderlab class grade {chapter}")


def _tell_terms(course: "Course", chapter: str) -> None:
    from autograde.course.late import due_date, terms_of
    from autograde.course.times import show_time

    if not (due := due_date(course, chapter)):
        return
    terms = terms_of(course, chapter)
    say(f"Due {show_time(due, terms.zone)} ({terms.zone or 'the time zone of this computer'})")
    if terms.percent:
        say(f"  Each day begun after that costs {terms.percent:g}% of the marks earned.")
    for student, until in sorted(terms.extensions.items()):
        say(f"  {student} has until {show_time(datetime.fromisoformat(until), terms.zone)}")


if TYPE_CHECKING:
    from autograde.course import Course


def collect(
    chapter: Chapter,
    origin: Annotated[
        Path | None,
        typer.Option(
            "--from",
            help="Canvas's or Moodle's download, or a folder or zip of STUDENT.ipynb files "
            "or STUDENT/ folders.",
        ),
    ] = None,
    times: Annotated[
        Path | None,
        typer.Option(help='Moodle\'s grading worksheet, or a table headed "id" and "submitted".'),
    ] = None,
    match: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT=STUDENT", help="Say whose something left behind is. A group: 7=s01,s02."
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let work that looks older replace newer work.")
    ] = False,
) -> None:
    """Bring in students' work, from the exchange, a folder or a zip."""
    from autograde.course import collect_exchange, collect_folder
    from autograde.course.folder import printable

    course, chapter = find(chapter)
    known = course.students()
    matches = read_pairs(match, '--match "4711=s017"')
    if origin:
        found = collect_folder(course, chapter, origin, times=times, matches=matches, force=force)
    elif times or match or force:
        raise DataError("--times, --match and --force are about a download.\nName it with --from.")
    else:
        found = collect_exchange(course, chapter)
    say(
        f"{chapter}: {len(found.new)} new, {len(found.replaced)} replaced, "
        f"{len(found.unchanged)} unchanged, {len(found.left)} left behind",
        style="bold",
    )
    for heading, students in (("New", found.new), ("Replaced", found.replaced)):
        for student in students:
            stranger = " (not in the class before)" if known and student not in known else ""
            source = f", from {found.origins[student]}" if student in found.origins else ""
            say(printable(f"  {heading}: {student}{stranger}{source}"))
    for remark in found.remarks:
        say(printable(f"  Note: {remark}"), style="yellow")
    for name, reason in found.left.items():
        say(printable(f"  Left behind: {name}: {reason}"), style="yellow")
    _tell_lateness(course, chapter, [*found.new, *found.replaced, *found.unchanged])
    _tell_leads(course, chapter)


def _tell_lateness(course: "Course", chapter: str, students: list[str]) -> None:
    from autograde.course.late import due_date, lateness_note, terms_of
    from autograde.course.submissions import SubmissionFolder
    from autograde.course.times import show_time

    due, terms = due_date(course, chapter), terms_of(course, chapter)
    untimed: dict[str, list[str]] = {}
    for student in sorted(students):
        if note := lateness_note(course, chapter, student, due):
            untimed.setdefault(note, []).append(student)
        if due and (time := SubmissionFolder(course, chapter, student).time) and time > due:
            extension = terms.extension(student, due)
            excuse = ", within the extension" if extension and time <= due + extension else ""
            say(f"  After the due date: {student}, {show_time(time, terms.zone)}{excuse}")
    for note, names in untimed.items():
        say(f"  {note[0].upper()}{note[1:]}: {', '.join(names)}", style="yellow")
    if untimed:
        say("  To give times, collect again with --times FILE.")


def _tell_leads(course: "Course", chapter: str) -> None:
    from autograde.course.folder import printable
    from autograde.course.pages.copying import find_leads

    leads = find_leads(course, chapter)
    found = [("the source notebook", leads.from_source)] if leads.from_source else []
    found += [("the same long answers", students) for students, _ in leads.alike]
    for what, students in found:
        say(printable(f"  Possible copying, {what}: {', '.join(students)}"), style="yellow")
    if found:
        say(f"  That changes no mark. For details: loaderlab class report {chapter}")


def grade(
    chapter: Chapter,
    jobs: Annotated[int | None, typer.Option(min=1, help=_JOBS_HELP)] = None,
    force: Annotated[bool, typer.Option("--force", help="Grade unchanged work again.")] = False,
) -> None:
    """Grade new and changed work in submitted/, and write feedback pages."""
    _grade_and_tell(*find(chapter), jobs=jobs, force=force)


def _grade_and_tell(
    course: "Course", chapter: str, *, jobs: int | None = None, force: bool = False
) -> None:
    """Grade behind a progress bar, then print the marks and say where the pages are."""
    from autograde.course import grade
    from autograde.course.exchange import can_be_released
    from autograde.course.folder import joined
    from autograde.course.manual_marks import ARCHIVE_FILE

    try:
        with progress(f"Grading {chapter}", counted=True) as advance:
            marks = grade(
                course, chapter, jobs=jobs, force=force, on_progress=advance, on_notice=notice
            )
    except KeyboardInterrupt:
        say(f"Stopped. What was graded is kept. To go on: loaderlab class grade {chapter}")
        raise typer.Exit(130) from None
    if all(mark.status == "missing" for mark in marks):
        say(f"Nothing to grade in {short(course.folder('submitted', chapter, 'STUDENT'))}")
        say(f"Bring the work in with: loaderlab class collect {chapter}")
        return
    table = Table(
        Column("Student", overflow="fold"),
        Column("Status", no_wrap=True),
        Column("Mark", justify="right", no_wrap=True),
        Column("Note", overflow="fold"),
        title=chapter,
        box=box.SIMPLE_HEAD,
    )
    for mark in marks:
        score = "" if mark.score is None else f"{round(mark.score, 2):g} / {mark.max_score:g}"
        late = f"{mark.late_penalty:g} off for lateness" if mark.late_penalty else ""
        style = None if mark.status == "graded" else "yellow"
        table.add_row(mark.student, mark.status, score, joined(mark.note, late), style=style)
    say(table)
    if any("look again" in mark.note for mark in marks):
        say("To look again, open the work in formgrader and enter a mark, even the same one.")
        say(f"  Marks for earlier answers are in replaced/STUDENT/{chapter}/{ARCHIVE_FILE}")
    say(f"Feedback pages are in {short(course.folder('feedback', chapter, 'STUDENT'))}")
    if any(can_be_released(course, chapter, mark.student) for mark in marks):
        say(f"To send them through the exchange: nbgrader release_feedback {chapter}")
    if any(mark.status == "grader fault" for mark in marks):
        raise typer.Exit(1)


def report(
    chapter: Annotated[str | None, typer.Argument(help=f"{CHAPTER_HELP} By default all.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default reports/CHAPTER.html in the course."),
    ] = None,
) -> None:
    """Write a page with the spread of marks, each exercise's pass rate and common mistakes."""
    from autograde.course import Course
    from autograde.course.export import is_released
    from autograde.course.pages.report import class_report

    course = Course.around(Path.cwd())
    if output and (output.is_dir() or output.suffix.lower() not in (".html", ".htm")):
        raise DataError(f"{output}: the report is a web page.\nName a file that ends in .html.")
    if chapter:
        chapters = [course.chapter(chapter)]
    else:
        known = course.chapters()
        chapters = [name for name in known if is_released(course, name)] or known
    output = output or course.root / "reports" / f"{chapters[0] if chapter else 'all'}.html"
    write_whole(output, class_report(course, chapters))
    say(f"Open the report in a browser: {output.resolve().as_uri()}")


class Form(enum.StrEnum):
    csv = "csv"
    totals = "totals"
    canvas = "canvas"
    moodle = "moodle"


def export(
    chapter: Annotated[str | None, typer.Argument(help=f"{CHAPTER_HELP} By default all.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write to this file, in a form that Excel opens.")
    ] = None,
    form: Annotated[
        Form,
        typer.Option(
            "--format",
            help="csv has every detail, and totals a row for each student. Canvas and Moodle "
            "import the others.",
        ),
    ] = Form.csv,
) -> None:
    """Print the marks as CSV. Work that is missing or could not be graded has an empty score."""
    from autograde.course import Course
    from autograde.course.export import export

    course = Course.around(Path.cwd())
    table = export(course, [course.chapter(chapter)] if chapter else course.chapters(), form=form)
    if output:
        write_whole(output, table.text.encode("utf-8-sig"))
        say(f"The marks are in {short(output)}")
    elif sys.stdout.isatty():
        say(table.text.rstrip("\n"))
    else:
        # Bytes, so that no student's id is lost to the console's encoding.
        typer.echo(table.text.encode("utf-8"), nl=False)
    for warning in table.warnings:
        typer.echo(f"Note: {warning}", err=True)


def remove(student: Annotated[str, typer.Argument(help="The student's id.")]) -> None:
    """Take a student out of the class. Their work and marks are kept in removed/."""
    from autograde.course import Course
    from autograde.course.roster import remove_student

    archive = remove_student(Course.around(Path.cwd()), student)
    say(f"{student} is no longer in the class. Their work and marks are in {short(archive)}")


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the class goes.")] = Path(
        "demo-class"
    ),
) -> None:
    """Build a small made-up class, grade it for real, and show the marks."""
    from autograde.course.pages.report import class_report
    from autograde.demo import build_class, sit_practical

    say("Making up a class and grading it. One student's answer never ends, and is stopped.")
    course, chapter = build_class(folder)
    _grade_and_tell(course, chapter)
    say("Now four of them sit a practical, in which each student has a different paper.")
    _grade_and_tell(course, practical := sit_practical(course))
    page = next(course.folder("feedback", chapter, "demo-careless").glob("*.html"), None)
    if page:
        say(f"Open this one in a browser: {page.as_uri()}")
    report = course.root / "reports" / f"{chapter}.html"
    write_whole(report, class_report(course, [chapter, practical]))
    say(f"And the report on the class: {report.as_uri()}")
    say(f"Then try, inside {short(course.root)}: loaderlab class export")
