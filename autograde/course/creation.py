"""Make a course, or add to one what it lacks."""

import secrets
from pathlib import Path

import sqlalchemy
from nbformat import NotebookNode
from nbgrader.dbutil import ALEMBIC_DIR

from autograde.chapters import Chapter, all_chapters
from autograde.course.config import CONFIG_FILE, write_config
from autograde.course.folder import COURSE_FILE, Course, refuse_pattern_characters
from autograde.course.releasing.releases import generate
from autograde.course.roster import add_students, read_roster
from autograde.editions import edition, edition_bytes
from autograde.i18n import ENGLISH, NOTEBOOK_KEY, known
from autograde.notebooks import read_notebook
from autograde.records import read_record, write_record
from solutions import DataError
from solutions.files import write_whole


def create(
    root: Path, *, roster: Path | None = None, language: str | None = None
) -> tuple[Course, list[str]]:
    """Make a course, or add to one what it lacks: ``class init``. No changed file is replaced.

    Args:
        root: The course's folder. Only its owner may open it.
        roster: A class list, as CSV or xlsx.
        language: "en" or "zh". The course remembers it, and unchanged sources are put into it.

    Returns:
        The course, and the chapters whose students' copies were generated.
    """
    root = root.resolve()
    refuse_pattern_characters(root)
    if root.exists() and not root.is_dir():
        raise DataError(f"{root} is a file.\nName a folder for the course.")
    students = read_roster(roster) if roster else {}
    root.mkdir(0o700, parents=True, exist_ok=True)
    if not (root / CONFIG_FILE).exists():
        write_config(root)
        (root / "exchange").mkdir(exist_ok=True)
    if not (root / COURSE_FILE).exists():
        write_record(root / COURSE_FILE, "course", secret_seed=secrets.randbits(63))
    course = Course(root)
    if language and language != course.language:
        record = read_record(root / COURSE_FILE, "course")
        write_record(root / COURSE_FILE, "course", **record | {"language": language})
        course = Course(root)
    course.folder("submitted").mkdir(exist_ok=True)
    _stamp_new_gradebook(course)
    add_students(course, students)

    generated, entered = [], course.chapters()
    to_switch = in_other_language(course) if language else []
    for chapter in all_chapters():
        source = course.folder("source", chapter.name)
        path = source / chapter.exercises.name
        is_new = not any(source.glob("*.ipynb"))
        is_switched = chapter.name in to_switch and _is_unchanged(path, chapter)
        if is_new or is_switched:
            write_whole(path, edition_bytes(chapter.exercises, course.language))
        is_ready = chapter.name in entered and course.folder("release", chapter.name).exists()
        if not is_ready or is_switched or (is_new and language):
            generate(course, chapter.name)
            generated.append(chapter.name)
    return course, generated


def in_other_language(course: Course) -> list[str]:
    """The chapters whose source is not in the course's language."""
    return [
        chapter.name
        for chapter in all_chapters()
        if (path := course.folder("source", chapter.name) / chapter.exercises.name).is_file()
        and _language(read_notebook(path)) != course.language
    ]


def _stamp_new_gradebook(course: Course) -> None:
    """nbgrader would learn its schema's version from the ``alembic`` command, in five seconds."""
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory

    engine = sqlalchemy.create_engine(course.directory.db_url)
    try:
        with engine.begin() as connection:
            if not sqlalchemy.inspect(connection).get_table_names():
                MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
    finally:
        engine.dispose()


def _language(notebook: NotebookNode) -> str:
    return known(notebook.metadata.get(NOTEBOOK_KEY)) or ENGLISH


def _is_unchanged(path: Path, chapter: Chapter) -> bool:
    notebook = read_notebook(path)
    return notebook == edition(chapter.exercises, _language(notebook))
