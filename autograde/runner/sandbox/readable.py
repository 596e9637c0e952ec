"""What a confined kernel may read: the system's libraries, Python, our code and the data."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import autograde
import solutions
from autograde.chapters import LESSONS
from autograde.runner._settings import Settings
from solutions.data._finding import _search_folders

_SYSTEM = (
    "/bin /lib /lib32 /lib64 /usr/bin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share "
    "/usr/local/bin /usr/local/lib /nix/store /etc/alternatives /etc/fonts /etc/group "
    "/etc/ld.so.cache /etc/localtime /etc/mime.types /etc/nsswitch.conf /etc/os-release "
    "/etc/passwd /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system /sys/fs/cgroup "
    "/sys/kernel/mm"
).split()
_IN_A_PYTHON = ("bin", "lib", "lib64", "pyvenv.cfg")
_PACKAGES = [Path(package.__path__[0]).resolve() for package in (autograde, solutions)]
_IS_CHECKOUT = LESSONS.parent not in _PACKAGES


def readable_paths(settings: Settings) -> list[Path]:
    """Files and folders, none of which holds a private folder or the lessons."""
    shut = [*settings.private, LESSONS]
    python = [Path(top, part) for top in {sys.prefix, sys.base_prefix} for part in _IN_A_PYTHON]
    named = [*map(Path, _SYSTEM), *python, *_PACKAGES, *_search_folders(), *settings.readable]
    found = [part for path in _resolved(named) for part in _without(path, shut)]
    found += [part for entry in _libraries(settings) for part in _without(entry, shut)]
    return list(dict.fromkeys(found))


def listable_folders(settings: Settings) -> list[Path]:
    """Libraries that hold the installed lessons. Python must list them to import anything."""
    return [entry for entry in _libraries(settings) if LESSONS.is_relative_to(entry)]


def link_packages(folder: Path) -> None:
    """Let a spawned worker import our code, though it may not list the folder that holds it."""
    folder.mkdir()
    for package in _PACKAGES:
        (folder / package.name).symlink_to(package)
    sys.path.append(str(folder))


def _libraries(settings: Settings) -> list[Path]:
    """An entry of ``sys.path`` that holds the course, the home folder or a checkout is none."""
    foreign = [*settings.private, Path.home().resolve(), *[LESSONS] * _IS_CHECKOUT]
    entries = _resolved([Path(entry) for entry in sys.path if entry])
    return [entry for entry in entries if not any(path.is_relative_to(entry) for path in foreign)]


def _resolved(paths: list[Path]) -> list[Path]:
    return [path.resolve() for path in paths]


def _without(path: Path, shut: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a shut one is allowed piece by piece."""
    if not any(item.is_relative_to(path) for item in shut):
        yield path
    elif path not in shut:
        with contextlib.suppress(OSError):
            for part in path.iterdir():
                if not part.is_symlink():
                    yield from _without(part, shut)
