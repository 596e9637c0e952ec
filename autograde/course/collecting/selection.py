"""Pick, from all that a student uploaded, the chapter's notebooks and the files beside them."""

import io
import json
import re
from dataclasses import dataclass, field, replace

from nbformat import from_dict

from autograde.course.collecting.downloads import MAX_FILE_MEGABYTES, File, files_of_zip
from autograde.course.folder import DEVICE_NAME
from autograde.course.masters import Master
from autograde.course.repair import likeness
from autograde.course.submissions import STAMP_FILES
from autograde.notebooks import MAX_MEGABYTES
from solutions import DataError

_MAX_ZIPS, _MAX_NOTEBOOKS = 20, 200
_MAX_SUPPORTING_FILES, _MAX_SUPPORTING_MEGABYTES = 200, 50
# What would leave the folder, or cannot be a name on Windows.
_UNSAFE = re.compile(
    rf'.*[\x00-\x1f\\:*?"<>|\ud800-\udfff].*|.*[. ]|{DEVICE_NAME}',
    re.IGNORECASE | re.DOTALL,
)


@dataclass
class Work:
    """What goes into a student's folder, and what is to be said about the rest."""

    files: dict[str, bytes] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def open_zips(files: list[File], work: Work) -> list[File]:
    """``files`` and, as if unpacked beside them, what the zips among them hold."""
    zips = [file for file in files if file.suffix == ".zip"]
    if len(zips) > _MAX_ZIPS or sum(file.size for file in zips) > MAX_FILE_MEGABYTES * 1e6:
        work.remarks.append(f"zips not opened: over {_MAX_ZIPS}, or over {MAX_FILE_MEGABYTES} MB")
        return files
    members = []
    for file in zips:
        try:
            inside = files_of_zip(io.BytesIO(file.read()))
        except DataError as error:
            work.remarks.append(f"{file.path}: {error}")
        else:
            members += [replace(member, parts=file.parts + member.parts) for member in inside]
    return files + members


def select(files: list[File], masters: dict[str, Master], work: Work) -> None:
    """Fill ``work``. Raise ``DataError`` if no notebook fits ``masters``, or two fit one."""
    notebooks = _read_notebooks(files, work)
    masters = {f"{name}.ipynb": master for name, master in masters.items()}
    found: dict[str, list[tuple[File, bytes]]] = {name: [] for name in masters}
    for file, content in notebooks:
        shares = _shares(content, masters)
        if shares and any(shares.values()):
            best = max(shares, key=lambda name: (shares[name] > 0, name == file.name, shares[name]))
            found[best].append((file, content))
        elif file.name in masters and (shares is None or len(notebooks) == 1):
            found[file.name].append((file, content))
        elif shares is None and len(notebooks) == 1:
            # A student whose only file is damaged did hand in: "unreadable", not "missing".
            found[next(iter(masters))].append((file, content))
    homes = set()
    for name, versions in found.items():
        # In a whole workspace, `reset` may have left older copies beside the chapter's folder.
        current = [pair for pair in versions if "_old_" not in "".join(pair[0].parts[-2:-1])]
        versions = current or versions
        if len({content for _, content in versions}) > 1:
            paths = ", ".join(file.path for file, _ in versions[:5])
            raise DataError(
                f"{len(versions)} different notebooks could be {name} ({paths}); "
                "keep one, in an unpacked copy"
            )
        if versions:
            work.files[name] = versions[0][1]
            homes.add(versions[0][0].parts[:-1])
    if not work.files:
        raise DataError("; ".join(["no notebook with this chapter's exercises", *work.remarks[:3]]))
    _add_supporting(files, min(homes), work)


def _read_notebooks(files: list[File], work: Work) -> list[tuple[File, bytes]]:
    candidates = []
    for file in (file for file in files if file.is_notebook):
        if file.size > MAX_MEGABYTES * 1e6:
            work.remarks.append(f"{file.path}: it is over {MAX_MEGABYTES} MB")
        else:
            candidates.append(file)
    size = sum(file.size for file in candidates)
    if len(candidates) > _MAX_NOTEBOOKS or size > MAX_FILE_MEGABYTES * 1e6:
        raise DataError(
            f"over {_MAX_NOTEBOOKS} notebooks, or over {MAX_FILE_MEGABYTES} MB of them; "
            "ask for this chapter's alone"
        )
    notebooks = []
    for file in candidates:
        try:
            notebooks.append((file, file.read()))
        except DataError as error:
            work.remarks.append(f"{file.path}: {error}")
    return notebooks


def _shares(content: bytes, masters: dict[str, Master]) -> dict[str, float] | None:
    """How much of each master a file has; ``None`` for what is no notebook."""
    try:
        notebook = from_dict(json.loads(content))
        for cell in notebook.cells:
            cell.update(source="".join(cell.source), metadata=cell.get("metadata") or {})
        return {name: likeness(notebook, master).share for name, master in masters.items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _add_supporting(files: list[File], home: tuple[str, ...], work: Work) -> None:
    depth = len(home)
    beside = [
        replace(file, parts=file.parts[depth:])
        for file in files
        if file.parts[:depth] == home and len(file.parts) > depth
    ]
    wanted = [
        file
        for file in beside
        if not file.is_notebook and not any(p.lower().endswith(".zip") for p in file.parts[:-1])
    ]
    wanted.sort(key=lambda file: (len(file.parts), file.suffix != ".py", file.size))
    # The student must not say when the work came in.
    taken = {name.casefold() for name in (*work.files, *STAMP_FILES)}
    room, places, skipped = _MAX_SUPPORTING_MEGABYTES * 1e6, _MAX_SUPPORTING_FILES, []
    for file in wanted:
        folders = {"/".join(file.parts[:end]).casefold() for end in range(1, len(file.parts) + 1)}
        try:
            if file.size > room or not places:
                raise DataError(
                    f"over {_MAX_SUPPORTING_FILES} files or {_MAX_SUPPORTING_MEGABYTES} MB in all"
                )
            too_long = len(file.path.encode("utf-8", "replace")) > 200
            if too_long or folders & taken or any(map(_UNSAFE.fullmatch, file.parts)):
                raise DataError("its name cannot be used")
            room, places = room - file.size, places - 1
            work.files[file.path] = file.read()
            taken.add(file.path.casefold())
        except DataError as error:
            skipped.append(f"{file.path} not taken: {error}")
    work.remarks += skipped[:3] + [f"{len(skipped) - 3} more not taken"] * (len(skipped) > 3)
