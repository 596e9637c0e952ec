"""Grade submissions of one notebook, and make sure that a lost mark is the student's doing."""

import copy
import sys
from functools import cached_property

from nbformat import NotebookNode

from autograde.runner._jobs import GraderFault, Job, Run
from autograde.runner._launching import Launcher
from autograde.runner._model import Tried, try_model, uses_checks
from autograde.runner._settings import Settings
from autograde.runner._submission import Submission
from autograde.runner._warming import libraries_for

_MOST_NOTES = 3


class Assignment:
    """What a worker learns of a notebook once, for all the students who hand it in."""

    def __init__(self, job: Job, launcher: Launcher, settings: Settings, seed: int) -> None:
        self._model, self._files = job.model, job.model_folder
        self._launcher, self._settings, self._seed = launcher, settings, seed

    def grade(self, job: Job) -> Run:
        """Raise :class:`GraderFault` rather than give a mark that cannot be trusted."""
        self._launcher.preload(libraries_for(job.notebook))
        submission = Submission(self._launcher, self._settings, job.folder, self._tests)
        submission.run(job.notebook)
        notices = [self._doubt(name) for name in submission.failed if name in self._rehearsal]
        if gaps := self._launcher.gaps:
            notices.append(
                f"Not protected on this machine: a submission can {'; '.join(gaps)}. "
                "For more, grade in a container or an account that holds nothing else."
            )
        notes = list(dict.fromkeys(note.rstrip(".") for _, note in submission.incidents))
        note = "; ".join(notes[:_MOST_NOTES] + ["…"] * (len(notes) > _MOST_NOTES))
        status = submission.incidents[0][0] if submission.incidents else "graded"
        return Run(job.notebook, status, note, notices)

    @property
    def _tests(self) -> dict[str, Tried]:
        tests = self._unconfined if uses_checks(self._model) else {}
        for name, tried in tests.items():
            if tried.is_unknown:
                raise GraderFault(
                    f"the test cell {name} fails in source/ itself ({tried.error}); "
                    "correct it, and release again"
                )
        return tests

    @cached_property
    def _unconfined(self) -> dict[str, Tried]:
        before = set(sys.modules)
        tests = try_model(self._model, self._files, self._seed, self._settings.cell_seconds)
        self._launcher.preload(name for name in list(sys.modules) if name not in before)
        return tests

    @cached_property
    def _rehearsal(self) -> dict[str, NotebookNode]:
        """The test cells that the model answers fail when they run as a student's do."""
        submission = Submission(self._launcher, self._settings, self._files, self._tests)
        submission.run(copy.deepcopy(self._model))
        return submission.failed

    def _doubt(self, name: str) -> str:
        if not self._unconfined[name].passed:
            return f"The model answer does not pass the test cell {name}. Is the test right?"
        errors = [item for item in self._rehearsal[name].outputs if item.output_type == "error"]
        cause = f" ({errors[0].ename}: {errors[0].evalue[:120]})" if errors else ""
        raise GraderFault(
            f"even the model answer fails {name} when confined{cause}; give it what it needs "
            "with c.Loaderlab in nbgrader_config.py"
        )
