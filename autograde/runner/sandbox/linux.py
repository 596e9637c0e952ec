"""The system calls that Python 3.11 has no names for: namespaces, mounts and capabilities."""

import ctypes
import os
import resource
import struct
from pathlib import Path

import psutil

from autograde.runner._settings import Settings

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
