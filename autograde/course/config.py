"""A course's ``nbgrader_config.py``: write it, read it, and add what an older one lacks."""

import re
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config, JSONFileConfigLoader, PyFileConfigLoader

from solutions import DataError
from solutions.files import write_whole

CONFIG_FILE = "nbgrader_config.py"

_NEW_CONFIG = """\
# nbgrader's settings for this course. `loaderlab class` and nbgrader's own commands both read them.
from pathlib import Path

c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "{course_id}"
c.CourseDirectory.root = str(Path(__file__).resolve().parent)

# On a shared server, name a folder that students can reach, outside this one.
c.Exchange.root = str(Path(__file__).resolve().parent / "exchange")

# Seconds for each cell. Importing torch on a busy machine can take longer than nbgrader's 30.
c.Execute.timeout = 120

# The limits of `loaderlab class grade`, for each submission. Remove a # to change one.
# c.Loaderlab.check_seconds = 30  # for one check, or 20 times the model answer's if that is more.
#     Only on Linux: elsewhere a check has the cell's time.
# c.Loaderlab.submission_seconds = 600  # after this, the cells that a student added are left out
# c.Loaderlab.memory_megabytes = 2000  # for the kernel and its children together
# c.Loaderlab.processes = 64
# c.Loaderlab.disk_megabytes = 1000
# c.Loaderlab.readable = []  # more files and folders that a submission may read
# c.Loaderlab.environment = []  # the names of more environment variables that it may see
# c.Loaderlab.warm = True  # False starts each kernel afresh, and UNCONFINED, as on Windows
# c.Loaderlab.namespaces = True  # False confines with Landlock alone
"""
# `insert`, because an instructor may have set a plain list above, which has no `prepend`.
_REPAIR = b"""
# With this, a copied or deleted cell does not stop `nbgrader autograde` either.
c.Autograde.sanitize_preprocessors.insert(0, "autograde.course.RepairCells")
"""
_FEEDBACK_PAGE = b"""
# `nbgrader generate_feedback` then writes Loaderlab's page. nbgrader's own shows hidden tests.
c.GenerateFeedback.exporter_class = "autograde.course.FeedbackPage"
"""
_RELEASE_FEEDBACK = b"""
# `nbgrader release_feedback` then skips work that did not come through the exchange.
c.ExchangeFactory.release_feedback = "autograde.course.ReleaseFeedback"
"""


def write_config(root: Path) -> None:
    """Write the settings of a new course."""
    course_id = re.sub(r"[^\w-]+", "-", root.name).strip("-") or "loaderlab"
    write_whole(root / CONFIG_FILE, _NEW_CONFIG.format(course_id=course_id))


def open_config(root: Path) -> Config:
    """Read a course's settings, after adding those of Loaderlab's hooks that they lack.

    The hooks go at the end of the file, because nbgrader's own commands must find them too. No
    line is changed, and a hook is left out where the instructor has chosen a class of their own.
    """
    config, path = _read_config(root), (root / CONFIG_FILE).resolve()
    if not path.is_file():
        raise DataError(
            f"{path}: the course's settings are missing.\n"
            f'Restore the file, or write new ones with: loaderlab class init "{root}"'
        )
    content, mode, lacking = path.read_bytes(), path.stat().st_mode, b""
    if b"RepairCells" not in content:
        lacking += _REPAIR
    if "exporter_class" not in config.GenerateFeedback:
        lacking += _FEEDBACK_PAGE
    if "release_feedback" not in config.ExchangeFactory:
        lacking += _RELEASE_FEEDBACK
    if not lacking:
        return config
    write_whole(path, content + (lacking.replace(b"\n", b"\r\n") if b"\r" in content else lacking))
    path.chmod(mode)
    return _read_config(root)


def _read_config(root: Path) -> Config:
    """Read the same files as nbgrader's own commands, in the same order."""
    config = Config()
    for folder in (*map(Path, reversed(jupyter_config_path())), root):
        for suffix, loader in ((".py", PyFileConfigLoader), (".json", JSONFileConfigLoader)):
            if (path := (folder / CONFIG_FILE).with_suffix(suffix)).is_file():
                try:
                    config.merge(loader(path.name, path=str(folder)).load_config())
                except Exception as error:
                    raise DataError(
                        f"{path}: {type(error).__name__}: {error}.\nCorrect the file."
                    ) from error
    config.CourseDirectory.root = str(root)
    return config
