"""Confine this process with Landlock, and tell what this machine's version of it leaves open."""

import os
from collections.abc import Iterable
from pathlib import Path

from py_landlock import AccessFs, LandlockError, abi, landlock_sys

# py-landlock has no name yet for the right to connect to a socket in the file system.
_CONNECT, _CONNECT_SINCE = 1 << 16, 9
_READ = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
_WRITE = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_OF_FILES = _WRITE | AccessFs.EXECUTE
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# A DataLoader's workers need shared memory. It cannot be listed, and its names are random.
_SHARED_MEMORY = _WRITE | AccessFs.MAKE_REG | AccessFs.REMOVE_FILE


def version() -> int:
    """The kernel's Landlock version; 0 without it."""
    try:
        return landlock_sys.get_abi_version()
    except LandlockError:
        return 0


def gaps(is_isolated: bool) -> list[str]:
    """What a submission can still do, with or without namespaces."""
    level = version()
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
    found = [gap for gap, since in closed_since.items() if level < since]
    return found if is_isolated else found + always


def confine(readable: Iterable[Path], listable: Iterable[Path], scratch: Path) -> None:
    """From now on read only ``readable``, write only in ``scratch``, and signal no outsider."""
    if not (level := abi.ABIVersion(version())):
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
