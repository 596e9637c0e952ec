"""Grade one submission: find its notebooks, and take each through nbgrader's steps."""

import shutil
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, v4
from nbgrader.converters import Autograde

from autograde.course.grading.session import GradingSession
from autograde.course.grading.steps import with_our_steps
from autograde.course.manual_marks import GradedWork
from autograde.course.masters import Master
from autograde.course.nbgrader_internals import RaisingConverter, build_step
from autograde.course.pages.sanitizer import SanitizeCells
from autograde.course.papers import Paper, is_practical
from autograde.course.repair import likeness, repair
from autograde.course.results import STAMP
from autograde.course.submissions import TIMESTAMP_FILE, SubmissionFolder, entries_in, is_plain_file
from autograde.notebooks import read_cells
from autograde.runner import GraderFault, code_digest
from solutions import DataError


class Unreadable(Exception):
    """The submission cannot be graded as it is. The message is for the instructor."""


class _Autograde(Autograde):
    """nbgrader's converter, for one student. ``start`` calls the methods in this order."""

    session: GradingSession

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.status = "graded"
        self.notes: list[str] = []
        self.code_digest = ""
        self._found: dict[str, NotebookNode] = {}
        self._paper: Paper | None = None

    def init_notebooks(self) -> None:
        folder = self._folder("submitted")
        if folder.parent.is_symlink() and folder.parent.name == self.coursedir.student_id:
            raise Unreadable(f"link not followed ({folder.parent.name})")
        self._found, self.notes = find_notebooks(folder, self.session.masters)
        self.assignments = {str(folder): [str(folder / f"{name}.ipynb") for name in self._found]}
        if is_practical(self.session.course, self.session.chapter):
            self._paper = self._own_paper()

    def init_assignment(self, assignment_id: str, student_id: str) -> None:
        self._copy_supporting_files()
        work = GradedWork(self.coursedir, assignment_id, student_id, self._editable_files())
        notebooks = dict.fromkeys(self.session.masters, v4.new_notebook()) | self._found
        with self.session.transaction() as gradebook:
            if self.create_student:
                gradebook.update_or_create_student(student_id)
            submission = gradebook.update_or_create_submission(
                assignment_id, student_id, timestamp=self._time()
            )
            for entry in submission.notebooks:
                work.archive_changed(entry, notebooks[entry.name], self.session.masters[entry.name])
                if entry.name not in self._found:
                    entry.late_submission_penalty = None
                    for grade in entry.grades:
                        grade.needs_manual_grade &= grade.auto_score is not None
                        grade.auto_score = 0
        for name, notebook in notebooks.items():
            work.record(name, notebook)

    def convert_single_notebook(self, notebook_filename: str) -> None:
        # Unlike nbgrader, this writes nothing between sanitising and running, and validates once.
        resources = self.init_single_notebook_resources(notebook_filename)
        name = resources["unique_key"]
        resources["metadata"] = {"name": name, "path": str(self._folder("autograded"))}
        # Before the repair, so that correcting one test does not draw new cases for the others.
        self.code_digest = code_digest(self._found[name], self._folder("submitted"))
        master = self.session.masters[name]
        master = self._paper.master(master) if self._paper else master
        notebook, repairs = repair(self._found[name], master)
        if repairs:
            self.notes.append(f"repaired: {', '.join(repairs)}")
        steps = [*self.sanitize_preprocessors, SanitizeCells, *self.autograde_preprocessors]
        for step in with_our_steps(steps, confined=name not in self.session.unconfined):
            notebook, resources = build_step(step, self.exporter)(notebook, resources)
        notebook.metadata[STAMP] = {"version": 1}
        output, resources = self.exporter.from_notebook_node(notebook, resources)
        # A student can print half a surrogate pair, which no file can hold.
        self.write_single_notebook(output.encode("utf-8", "replace").decode("utf-8"), resources)

    def model(self, name: str) -> NotebookNode:
        """The notebook with the model answers. In a practical, they are this student's own."""
        model = self.session.models[name]
        return self._paper.model(model) if self._paper else model

    def report(self, status: str, note: str) -> None:
        """Note how a notebook ran. The first that did not finish sets the status."""
        if self.status == "graded":
            self.status = status
        if note:
            self.notes.insert(0, note)

    def _own_paper(self) -> Paper:
        """The paper that the student was given, whichever they handed in."""
        try:
            paper = Paper(self.session.course, self.session.chapter, self.coursedir.student_id)
        except DataError as error:
            raise GraderFault(str(error).partition("\n")[0]) from error
        try:
            self.notes += [note for work in self._found.values() for note in paper.notes_on(work)]
        except DataError as error:
            raise Unreadable(str(error).partition("\n")[0]) from error
        return paper

    def _editable_files(self) -> list[str]:
        return self.exclude_overwriting.get(self.session.chapter, [])

    def _copy_supporting_files(self) -> None:
        """Copy the instructor's files, and those of the student's that are not in their way."""
        session, target = self.session, self._folder("autograded")
        target.mkdir(parents=True, exist_ok=True)
        editable = set(map(Path, self._editable_files()))
        own = session.course.supporting_files(
            "submitted", session.chapter, self.coursedir.student_id
        )
        files = [item for item in session.supporting_files.items() if Path(item[0]) not in editable]
        files += [(name, path) for name, path in own.items() if is_plain_file(path)]
        for name, path in files:
            copy = target / name
            if not copy.exists() and not any(map(Path.is_file, copy.parents)):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy)

    def _time(self) -> datetime | None:
        """Work without a time has none: nbgrader would keep that of the work that it replaced."""
        session = self.session
        try:
            return SubmissionFolder(session.course, session.chapter, self.coursedir.student_id).time
        except DataError:
            raise Unreadable(f"{TIMESTAMP_FILE} holds no date; correct it or delete it") from None

    def _folder(self, step: str) -> Path:
        return self.session.course.folder(step, self.session.chapter, self.coursedir.student_id)


class Autograder(RaisingConverter, _Autograde):
    """After ``start``, ``status`` and ``notes`` say how it went."""


def find_notebooks(
    folder: Path, masters: Mapping[str, Master]
) -> tuple[dict[str, NotebookNode], list[str]]:
    """The student's notebook for each master that has one, and remarks on how they were found."""
    entries = entries_in(folder)
    links = [path.name for path in entries if path.is_symlink()]
    remarks = [f"link not followed ({', '.join(links[:3])})"] if links else []
    paths = [path for path in entries if _may_be_notebook(path)]
    # In a whole workspace, `reset` may have left older copies beside the chapter's folder.
    paths = [path for path in paths if "_old_" not in path.relative_to(folder).parent.name] or paths
    problems: dict[Path, str] = {}
    found = {}
    for name, master in masters.items():
        named = folder / f"{name}.ipynb"
        others = [path for path in paths if path.parent != folder or path.stem not in masters]
        choice = _choose([named] if named in paths else [], others, master, problems)
        if choice:
            path, found[name] = choice
            problems.pop(path, None)
            paths.remove(path)
            if path != named:
                remarks.append(f"graded {path.relative_to(folder).as_posix()}")
    lacking = [f"{name}.ipynb" for name in masters if name not in found]
    reasons = [problems[path] for path in paths if path in problems]
    if lacking and (reasons or not found):
        raise Unreadable("; ".join([*(reasons[:3] or [f"no {lacking[0]}"]), *remarks]))
    return found, remarks + [f"no marks for {name}, which was not handed in" for name in lacking]


def _may_be_notebook(path: Path) -> bool:
    # A browser or a mail program may have added ".json" or ".txt".
    return ".ipynb" in path.name.lower() and not path.is_symlink()


def _choose(
    named: list[Path], others: list[Path], master: Master, problems: dict[Path, str]
) -> tuple[Path, NotebookNode] | None:
    """The file of the right name, unless it holds no work and another does."""
    blank = chosen = None
    any_damaged = False
    for path in named + others:
        try:
            notebook = read_cells(path)
        except (DataError, OSError) as error:
            problems[path] = str(error).partition("\n")[0].replace(str(path), path.name).rstrip(".")
            any_damaged = True
            continue
        share, answered = likeness(notebook, master, has_its_name=path in named)
        if not share:
            problems[path] = f"{path.name} has none of this chapter's answer and test cells"
        elif not answered:
            blank = blank or (path, notebook)
        elif path in named:
            return path, notebook
        elif not chosen:
            chosen = path, notebook
        elif _texts(chosen[1]) != _texts(notebook):
            raise Unreadable(f"{chosen[0].name} and {path.name} hold different answers; keep one")
    # The work may be in a damaged file, and the blank one would earn a zero.
    return chosen or (None if any_damaged else blank)


def _texts(notebook: NotebookNode) -> list[str]:
    return [cell.source for cell in notebook.cells]
