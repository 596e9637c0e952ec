"""What all submissions share while a chapter is graded: masters, the gradebook and the runner."""

import contextlib
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import psutil
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde
from nbgrader.preprocessors import Execute, IncludeHeaderFooter

from autograde.course.folder import Course
from autograde.course.masters import Master, read_masters
from autograde.course.nbgrader_internals import import_steps
from autograde.course.repair import repair
from autograde.course.results import Outcomes, digest
from autograde.notebooks import read_notebook
from autograde.runner import Runner, Stopped, read_settings

# Where a container, such as a JupyterHub server, finds its own limits.
_CONTROL_GROUP = Path("/sys/fs/cgroup")


class GradingSession:
    """One grading of a chapter. A thread holds ``lock`` throughout, except while its kernel runs.

    So the gradebook has one writer, and an instructor's own steps need not be safe in threads.
    """

    def __init__(
        self, course: Course, chapter: str, gradebook: Gradebook, jobs: int | None
    ) -> None:
        self.course, self.chapter = course, chapter
        self.jobs = jobs or usable_jobs(read_settings(course.config, []).memory_megabytes)
        self.limits = limits_digest(course)
        self.supporting_files = course.supporting_files("source", chapter)
        self.lock = threading.Lock()
        self.runner: Runner | None = None
        self._stopped = False
        self._gradebook = gradebook
        self._kernels = threading.Semaphore(self.jobs)
        self._killers: list[Callable[[], None]] = []
        with self.transaction():
            self.outcomes = Outcomes(course, gradebook.find_assignment(chapter))
        self.masters = read_masters(course, chapter)
        self.models = {
            name: model_notebook(course, chapter, name, master)
            for name, master in self.masters.items()
        }
        #: The notebooks that the runner cannot take, and why.
        self.unconfined = {
            name: why
            for name, master in self.masters.items()
            if (why := why_unconfined(course, master))
        }

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Gradebook]:
        """The gradebook. What is changed in the block is saved whole or not at all."""
        try:
            yield self._gradebook
            self._gradebook.db.commit()
        finally:
            self._gradebook.db.remove()

    @contextlib.contextmanager
    def unlocked(self) -> Iterator[None]:
        """Let other threads write while this one waits for its kernel."""
        self.lock.release()
        try:
            yield
        finally:
            self.lock.acquire()
        self.raise_if_stopped()

    @contextlib.contextmanager
    def own_kernel(self, kill: Callable[[], None]) -> Iterator[None]:
        """Wait for room to run a kernel outside the runner. ``stop`` will call ``kill``."""
        with self._kernels:
            self.raise_if_stopped()
            self._killers.append(kill)
            try:
                yield
            finally:
                self._killers.remove(kill)

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise Stopped

    def stop(self) -> None:
        """End the kernels. What they were running stays "not graded"."""
        self._stopped = True
        if self.runner:
            self.runner.stop()
        for kill in list(self._killers):
            kill()


def model_notebook(course: Course, chapter: str, name: str, master: Master) -> NotebookNode:
    """The source's answers under the released tests. Call it inside ``as_nbgrader``."""
    path = course.folder("source", chapter) / f"{name}.ipynb"
    if not path.is_file():
        return repair(master.released, master)[0]
    source, _ = IncludeHeaderFooter(config=course.config).preprocess(read_notebook(path), {})
    return repair(source, Master(master.released, master.cells))[0]


def why_unconfined(course: Course, master: Master) -> str | None:
    """Why the runner cannot take a notebook, if it cannot."""
    if Execute not in import_steps(course.tool(Autograde, "*").autograde_preprocessors):
        return "c.Autograde.autograde_preprocessors names a step of your own to run it"
    kernel = master.released.metadata.get("kernelspec", {}).get("name")
    kernel = course.config.Execute.get("kernel_name") or kernel or "python3"
    return None if kernel == "python3" else f'its kernel is "{kernel}", and not "python3"'


def limits_digest(course: Course) -> str:
    """Changes with each setting under which the same notebook could earn another mark."""
    return digest([read_settings(course.config, []), course.secret_seed])


def new_runner(course: Course, jobs: int) -> Runner:
    """A runner whose kernels can read nothing of the course."""
    steps = ("source", "release", "submitted", "autograded", "feedback")
    private = [course.root, *map(course.folder, steps)]
    if isinstance(exchange := course.config.Exchange.get("root"), str):
        private.append(Path(exchange))
    if (database := course.directory.db_url).startswith("sqlite:///"):
        private.append(Path(database.removeprefix("sqlite:///")))
    places = list(dict.fromkeys(path.resolve() for path in private))
    outermost = [path for path in places if not any(other in path.parents for other in places)]
    return Runner(course.config, seed=course.secret_seed, private=outermost, jobs=jobs)


@contextlib.contextmanager
def as_nbgrader(course: Course) -> Iterator[None]:
    """nbgrader sets its folder and a variable for each notebook, which threads cannot share."""
    variable = mock.patch.dict(os.environ, NBGRADER_EXECUTION="autograde")
    with contextlib.chdir(course.root), variable, warnings.catch_warnings():
        # nbgrader's own use of SQLAlchemy and nbformat; an instructor can do nothing about it.
        warnings.filterwarnings("ignore", module="nbgrader|nbformat")
        yield


def usable_jobs(megabytes_each: int) -> int:
    """One for each core that we may use, but no more than the free memory bears."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    if len(share := _numbers("cpu.max")) == 2:
        limits.append(math.ceil(share[0] / share[1]))
    memory = min([psutil.virtual_memory().available, *_numbers("memory.max")])
    limits.append(memory // (megabytes_each * 1_000_000))
    return max(1, min(limits))


def _numbers(name: str) -> list[int]:
    try:
        return [int(word) for word in (_CONTROL_GROUP / name).read_text(encoding="ascii").split()]
    except (OSError, ValueError):  # No limit is written as "max".
        return []
