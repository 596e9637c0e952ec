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
    """Make an nbgrader course with every chapter, or add what an existing one lacks.

    It replaces no file that you changed. Run it again to add students, or the chapters that a newer
    Loaderlab brings. A student's id depends on the roster:

    - **Your own:** the column id (or student_id, username, student, 学号, 用户名), with its leading
      zeros. Optional columns: first_name (名), last_name (姓) or name (姓名), email, canvas_id.
    - **Canvas's gradebook export:** Canvas's ID.
    - **Moodle's participants list** (English or Chinese): the username; else the ID number if
      everyone has one; else the email address. Its grading worksheet serves too, in any language.

    An id is made of letters, digits, spaces and . _ - @ '.
    """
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
        typer.Option(metavar="PERCENT", help="Of the marks earned, for each 24 hours begun."),
    ] = None,
    extension: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STUDENT=TIME",
            help="A student's own due date, or none. By itself it hands out nothing anew.",
        ),
    ] = None,
) -> None:
    """Test a chapter's model answers, make the students' copy, and put it in the exchange.

    If the source is not fit to hand out, it says where, and leaves the last release as it was.

    A due date lasts to the end of its minute, or of its day if it has no time. A zone is a name
    such as Europe/Paris, UTC, or an offset such as +08:00. A time without one is in the zone last
    given to this chapter's --due, or else in this computer's. 01/02/2027 and CST have two meanings,
    and are refused.

    --late-penalty names a plugin in nbgrader_config.json, so that nbgrader autograde gives the same
    penalties. It is refused if nbgrader_config.py sets a late penalty of its own.
    """
    from autograde.course import release
    from autograde.course.late import set_late_policy
    from autograde.course.papers import is_practical, paper_path

    course, chapter = find(chapter)
    extensions = read_pairs(extension, '--extension "s017=2027-01-18 23:59"')
    for_class = due is not None or late_penalty is not None
    # First, so that a mistyped date hands out nothing.
    if for_class or extensions:
        set_late_policy(course, chapter, due=due, late_penalty=late_penalty, extensions=extensions)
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
    _tell_policy(course, chapter)


def _tell_regrading(course: "Course", chapter: str) -> None:
    from autograde.course import marks

    if count := sum(mark.status == "not graded" for mark in marks(course, chapter)):
        say(f"Submissions to grade against it: {count}. Run: loaderlab class grade {chapter}")


def _tell_policy(course: "Course", chapter: str) -> None:
    from autograde.course.late import due_date, late_policy
    from autograde.course.times import show_time

    if not (due := due_date(course, chapter)):
        return
    policy = late_policy(course, chapter)
    say(f"Due {show_time(due, policy.zone)} ({policy.zone or 'the time zone of this computer'})")
    if policy.percent:
        say(f"  Each day begun after that costs {policy.percent:g}% of the marks earned.")
    for student, until in sorted(policy.extensions.items()):
        say(f"  {student} has until {show_time(datetime.fromisoformat(until), policy.zone)}")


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
            metavar="WHAT=STUDENT", help="Say whose an upload is. A group: 7=s01,s02. Repeatable."
        ),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let work that looks older replace newer work.")
    ] = False,
) -> None:
    """Bring in students' work, from the exchange, a folder or a zip.

    **Whose it is.** Canvas's files go by user id, and Moodle's by the worksheet's row; else by
    name, if only one student has it. A plain file, zip or folder is named by an id, an address or a
    name: s017.ipynb, s017_lab.ipynb, s017/. Among other words, an id counts if it has five or more
    characters, not all letters, or if the student's name is beside it. A --match is remembered for
    a Canvas user, and within the chapter for a Moodle participant. For a plain name, give it each
    time.

    **Which files.** The chapter's notebook is known by its cells, whatever its name. Two different
    ones are left for you to choose between. The files in its folder and below come too, except
    other notebooks, hidden files, links, timestamp.txt and names that Windows forbids. A student's
    own zip is opened, and Canvas's helper-1.py becomes helper.py again.

    **Which version.** Work that looks older is left behind. The first of these that applies
    decides: Canvas's upload number, the time handed in, having been replaced before, the files' own
    dates.

    **Times.** A table's rows are like "s017,2027-01-16 09:30", with an id, an address or a Canvas
    user id. Moodle's worksheet may have its dates in numbers, or in English, Catalan, Dutch,
    French, German, Italian, Polish, Portuguese, Russian, Spanish or Turkish.

    **Limits.** A zip may have 100,000 files and no password, and unpack to 2 GB or 100 times its
    size. A student may have 200 notebooks (100 MB each, 300 MB in all), 20 zips (300 MB), and 200
    other files (50 MB), of which the nearest are taken, Python files first.
    """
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
    say(f"{chapter}: {found.summary}", style="bold")
    for heading, students in (("New", found.new), ("Replaced", found.replaced)):
        for student in students:
            stranger = " (not in the class before)" if known and student not in known else ""
            source = f", from {found.origins[student]}" if student in found.origins else ""
            say(printable(f"  {heading}: {student}{stranger}{source}"))
    for problem in found.problems:
        say(printable(f"  {problem}"), style="yellow")
    _tell_lateness(course, chapter, [*found.new, *found.replaced, *found.unchanged])
    _tell_leads(course, chapter)


def _tell_lateness(course: "Course", chapter: str, students: list[str]) -> None:
    from autograde.course.late import due_date, late_policy, lateness_note
    from autograde.course.submissions import SubmissionFolder
    from autograde.course.times import show_time

    due, policy = due_date(course, chapter), late_policy(course, chapter)
    untimed: dict[str, list[str]] = {}
    for student in sorted(students):
        if note := lateness_note(course, chapter, student):
            untimed.setdefault(note, []).append(student)
        if due and (time := SubmissionFolder(course, chapter, student).time) and time > due:
            extension = policy.extension(student, due)
            excuse = ", within the extension" if extension and time <= due + extension else ""
            say(f"  After the due date: {student}, {show_time(time, policy.zone)}{excuse}")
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
    """Grade new and changed work in submitted/, and write feedback pages.

    It runs the work whose mark could have changed: work that is new, changed or without a score;
    all work, after you release changed tests, points or read-only code, or change a limit or a file
    in source/CHAPTER/; and work that nbgrader autograde or an older Loaderlab graded. It always
    works out every late penalty and writes every page anew.

    You may stop it at any time. Finished work keeps its marks, and the next run goes on with the
    rest. It exits with 1 after a grader fault.

    A notebook may have 100 MB. Of a cell's output, 100,000 characters and 100 outputs are kept, as
    text, PNG or JPEG, and of a notebook's 20 MB. A feedback page shows 5,000 characters of an
    output, 20 outputs of a cell, and 500 cells.
    """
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
    """Write a page with the spread of marks, each exercise's pass rate and common mistakes.

    Scores are after late penalties, and work without a score is in no statistic. "Passed" means
    full marks, manual marks included. The 15 commonest mistakes are shown, each counted once for a
    student. An exercise that was not attempted, or that you gave full marks by hand, adds no
    mistake.

    Two answers are a sign of copying if they are 85% the same, whatever their variables are called,
    and share about 90 tokens of code or 35 words of text. Text does not count if it is in the
    lesson or the model answers, or if more than five students and a quarter of the class have it. A
    group's members are not compared.
    """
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
    """Print the marks as CSV. Work that is missing or could not be graded has an empty score.

    - **csv:** student, assignment, status, score, max_score, note, late_penalty, and each
      exercise's points before the penalty.
    - **totals:** student, name, each assignment's score, total, max_total, note.
    - **canvas:** import it in the gradebook. A column goes to the assignment with its title, or
      makes one. A student without a Canvas id is tried by SIS id, login and name.
    - **moodle:** import it in the gradebook as a CSV file. Map the address or the id, and map each
      column to a grade item whose maximum is the chapter's max_score: nothing is scaled. An import
      by address stops at a student who has none.

    Text that a spreadsheet would run as a formula gets a ' in front.
    """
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
    """Take a student out of the class. Their work and marks are kept in removed/.

    To bring them back, run class init with a roster that lists them, move removed/ID/1/submitted to
    submitted/ID, and grade. Enter any manual marks again from removed/ID/1/gradebook.json.
    """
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
