"""Forked and confined kernels, on Linux alone.

Landlock decides what a kernel may open. Namespaces, where a user may make them, add what it lacks:
no network of any kind, no sight of other processes, and file systems that are read-only throughout.
"""

import contextlib
import ctypes
import gc
import multiprocessing
import os
import resource
import signal
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

import psutil
from py_landlock import AccessFs, LandlockError, abi, landlock_sys

import autograde
import solutions
from autograde.chapters import LESSONS
from autograde.runner.kernel import serve
from autograde.runner.launcher import Launched, Scratch, kill_below, preload
from autograde.runner.limits import Settings
from autograde.runner.messages import GraderFault, in_one_line
from solutions.data import search_folders

# ipykernel imports these only as it starts, or on a first error.
_LATE_IMPORTS = (
    "ipykernel.debugger IPython.core.completerlib IPython.extensions.storemagic "
    "IPython.core.magics.namespace IPython.terminal.debugger stack_data"
).split()


class ForkServer:
    """A process that has done the imports and knows no secret, from which kernels are forked."""

    is_warm = True

    def __init__(self, settings: Settings, close: Sequence[int]) -> None:
        preload(_LATE_IMPORTS)
        gc.freeze()  # A collection in a fork would touch, and so copy, every page.
        is_isolated = settings.namespaces and _succeeds(lambda: isolate(Path.cwd(), 1))
        self.unprotected = left_open(is_isolated)
        self._pipe, theirs = multiprocessing.Pipe()

        def server() -> None:
            self._pipe.close()
            for descriptor in close:
                os.close(descriptor)
            _serve_forks(theirs, settings, is_isolated)

        self._id = _fork(server)
        theirs.close()

    def preload(self, names: Iterable[str]) -> None:
        self._pipe.send(list(names))

    @contextlib.contextmanager
    def launch(self, scratch: Scratch) -> Iterator[Launched]:
        self._pipe.send(scratch)
        started = self._pipe.recv()
        if isinstance(started, str):
            raise GraderFault(f"the kernel could not be confined: {started}")
        try:
            kernel, supervisor, own = started
            yield Launched(psutil.Process(kernel), psutil.Process(supervisor), frozenset(own))
        finally:
            self._pipe.send(None)
            self._pipe.recv()

    def close(self) -> None:
        self._pipe.close()
        os.waitpid(self._id, 0)


def _serve_forks(pipe: Connection, settings: Settings, is_isolated: bool) -> None:
    while True:
        request = pipe.recv()
        if isinstance(request, list):
            preload(request)
            gc.freeze()
        elif request is not None:
            readable = readable_paths(settings)
            _succeeds(lambda: _supervise(pipe, request, settings, readable, is_isolated))  # noqa: B023
            pipe.send("it ended")


def _supervise(
    pipe: Connection, scratch: Scratch, settings: Settings, readable: list[Path], is_isolated: bool
) -> None:
    """Start a kernel, and leave nothing of it once the worker says so, or is gone."""

    def kernel() -> None:
        pipe.close()
        try:
            _confine(scratch, settings, readable, is_isolated)
        except Exception as error:
            scratch.progress.write_text(in_one_line(error), encoding="utf-8")
            raise
        serve(scratch)

    def first_process() -> None:
        pipe.close()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Orphans come here, and need no reaping.
        while True:
            signal.pause()

    adopt_orphans()
    own = []
    if is_isolated:
        isolate(scratch.root, settings.memory_megabytes)
        own.append(_fork(first_process))  # When it dies, so does its whole namespace, at once.
    kernel_id = _fork(kernel)
    try:
        pipe.send((kernel_id, os.getpid(), own))
        pipe.recv()
    finally:
        for process in own:
            os.kill(process, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.killpg(kernel_id, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while True:
                if not is_isolated:
                    kill_below(psutil.Process())
                os.wait()


def _confine(scratch: Scratch, settings: Settings, readable: list[Path], is_isolated: bool) -> None:
    os.setsid()
    nothing = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nothing, 2)
    os.close(nothing)
    has_own_proc = is_isolated and mount_own_proc()
    link_packages(scratch.root / "packages")
    set_limits(settings, is_isolated)
    drop_privileges()
    processes = Path("/proc" if has_own_proc else "/proc/self")
    apply_landlock([*readable, processes], listable_folders(settings), scratch.root)


def _fork(work: Callable[[], object]) -> int:
    if child := os.fork():
        return child
    status = 1
    try:
        work()
        status = 0
    finally:
        os._exit(status)


def _succeeds(work: Callable[[], object]) -> bool:
    return os.waitpid(_fork(work), 0)[1] == 0


# What a confined kernel may read: the system's libraries, Python, our code and the data.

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
    private = [*settings.private, LESSONS]
    python = [Path(top, part) for top in {sys.prefix, sys.base_prefix} for part in _IN_A_PYTHON]
    named = [*map(Path, _SYSTEM), *python, *_PACKAGES, *search_folders(), *settings.readable]
    found = [part for path in _resolved(named) for part in _without(path, private)]
    found += [part for entry in _libraries(settings) for part in _without(entry, private)]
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


def _without(path: Path, private: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a private one is allowed piece by piece."""
    if not any(item.is_relative_to(path) for item in private):
        yield path
    elif path not in private:
        with contextlib.suppress(OSError):
            for part in path.iterdir():
                if not part.is_symlink():
                    yield from _without(part, private)


# Landlock, and what this machine's version of it leaves open.

# py-landlock has no name yet for the right to connect to a socket in the file system.
_CONNECT, _CONNECT_SINCE = 1 << 16, 9
_READ = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
_WRITE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_OF_FILES = _WRITE | AccessFs.EXECUTE
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# A DataLoader's workers need shared memory. It cannot be listed, and its names are random.
_SHARED_MEMORY = _WRITE | AccessFs.MAKE_REG | AccessFs.REMOVE_FILE


def landlock_version() -> int:
    """The kernel's Landlock version; 0 without it."""
    try:
        return landlock_sys.get_abi_version()
    except LandlockError:
        return 0


def left_open(is_isolated: bool) -> list[str]:
    """What a submission can still do, with or without namespaces."""
    level = landlock_version()
    closed_since = {
        "read all your files (the answers, the seed and the gradebook among them)": 1,
        "connect to your programs' Unix sockets": _CONNECT_SINCE,
    }
    if not is_isolated:
        closed_since |= {
            "change your files": 1,
            "empty your files": 3,
            "open TCP connections": 4,
            "end your other programs": 6,
        }
    always = ["send UDP packets", "change your files' modes and times", "leave files in /dev/shm"]
    found = [what for what, since in closed_since.items() if level < since]
    return found if is_isolated else found + always


def apply_landlock(readable: Iterable[Path], listable: Iterable[Path], scratch: Path) -> None:
    """From now on read only ``readable``, write only in ``scratch``, and signal no outsider."""
    if not (level := abi.ABIVersion(landlock_version())):
        return
    governed = int(abi.get_supported_fs(level)) | (_CONNECT if level >= _CONNECT_SINCE else 0)
    rights = {path: int(AccessFs.READ_DIR) for path in listable}
    rights |= {path: int(_READ) for path in readable} | {Path(name): _WRITE for name in _DEVICES}
    rights |= {Path("/dev/shm"): _SHARED_MEMORY, scratch: governed}
    ruleset = landlock_sys.create_ruleset(
        landlock_sys.RulesetAttr(
            governed, abi.get_supported_net(level), abi.get_supported_scope(level)
        )
    )
    for path, wanted in rights.items():
        try:
            descriptor = os.open(path, os.O_PATH)
        except OSError:
            continue
        allowed = int(wanted) & governed & (governed if path.is_dir() else int(_OF_FILES))
        landlock_sys.add_rule(ruleset, landlock_sys.PathBeneathAttr(allowed, descriptor))
        os.close(descriptor)
    landlock_sys.restrict_self(ruleset, None)
    os.close(ruleset)


# The system calls that Python 3.11 has no names for: namespaces, mounts and capabilities.

_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_IDS, _NEW_NETWORK = (1 << n for n in (17, 27, 28, 29, 30))
_NO_SUID_DEVICES_OR_EXEC, _NO_SUID_OR_DEVICES = 0b1110, 0b110
_BIND, _RECURSIVE, _PRIVATE = 1 << 12, 1 << 14, 1 << 18
_MOUNT_SETATTR, _FROM_HERE, _ALL_BELOW, _READ_ONLY = 442, -100, 0x8000, 1
_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVILEGES = 36, 38
_CAPABILITIES_V3 = 0x20080522
# Address space that is reserved but hardly used: threads' stacks, and malloc's arenas.
_RESERVED_BYTES = 10**9
_THREADS_IN_A_PROCESS = 16


def isolate(scratch: Path, shared_megabytes: int) -> None:
    """Leave the network and the other processes, and make all but ``scratch`` read-only.

    The next child of this process is the first of its namespace.
    """
    user, group = os.getuid(), os.getgid()
    _call("unshare", _NEW_USER | _NEW_MOUNTS | _NEW_IPC | _NEW_IDS | _NEW_NETWORK)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text, encoding="ascii")
    folder = os.fsencode(scratch)
    _call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    _call("mount", folder, folder, None, _BIND, None)
    # Landlock does not govern a file's mode, owner or times. A read-only mount does.
    _set_mount(b"/", _ALL_BELOW, add=_READ_ONLY)
    _set_mount(folder, 0, remove=_READ_ONLY)
    size = f"size={shared_megabytes}m".encode()
    _call("mount", b"tmpfs", b"/dev/shm", b"tmpfs", _NO_SUID_OR_DEVICES, size)


def mount_own_proc() -> bool:
    """Show the namespace's processes in ``/proc``. Some containers forbid it."""
    try:
        _call("mount", b"proc", b"/proc", b"proc", _NO_SUID_DEVICES_OR_EXEC, None)
    except OSError:
        return False
    return True


def adopt_orphans() -> None:
    """Keep every descendant below this process, even one whose parent has gone."""
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def set_limits(settings: Settings, is_isolated: bool) -> None:
    """Make a huge allocation or file an ordinary error. The worker watches the totals."""
    held = psutil.Process(int(Path("/proc/self").readlink().name)).memory_info().data
    limits = {
        resource.RLIMIT_DATA: held + _RESERVED_BYTES + settings.memory_megabytes * 10**6,
        resource.RLIMIT_FSIZE: settings.disk_megabytes * 10**6,
        resource.RLIMIT_CORE: 0,
    }
    if is_isolated:  # Elsewhere, all the instructor's processes would count.
        limits[resource.RLIMIT_NPROC] = (settings.processes + 1) * _THREADS_IN_A_PROCESS
    for kind, most in limits.items():
        present = resource.getrlimit(kind)[1]
        most = most if present == resource.RLIM_INFINITY else min(most, present)
        resource.setrlimit(kind, (most, most))


def drop_privileges() -> None:
    """Give up root's powers, and those that come with a new namespace, for good."""
    _call("prctl", _SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITIES_V3, 0))
    _call("capset", header, bytes(24))


def _set_mount(path: bytes, flags: int, *, add: int = 0, remove: int = 0) -> None:
    change = struct.pack("4Q", add, remove, 0, 0)
    _call("syscall", _MOUNT_SETATTR, _FROM_HERE, path, flags, change, len(change))


def _call(name: str, *arguments: object) -> None:
    words = (ctypes.c_long(item) if isinstance(item, int) else item for item in arguments)
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*words) < 0:
        raise OSError(number := ctypes.get_errno(), f"{name}: {os.strerror(number)}")
