"""``audit``: work out what a path or a DataFrame holds, and run the checks for that kind."""

import os
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from autograde.doctor.report import Diagnosis, OnProgress
from autograde.i18n import say
from solutions import DataError
from solutions.files import decode
from solutions.images import EXTENSIONS
from solutions.paddle_style.list_files import names_an_image
from solutions.text.pair_files import CREDIT

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["folder", "list", "table", "pairs"]


def audit(
    path: "str | Path | pd.DataFrame",
    *,
    target: str | int | None = None,
    kind: Kind | None = None,
    on_progress: OnProgress | None = None,
    **read_options: Any,
) -> Diagnosis:
    """Look for problems in an image folder, a list file, a table or sentence pairs.

    Args:
        path: A folder, a file or a DataFrame. No file is changed. If it cannot be read at all,
            ``DataError`` is raised.
        target: The column of a table that is to be predicted. It makes a file a table. Without a
            header, columns are numbered from 0. -1 is the last.
        kind: What ``path`` holds. By default a file is a "list" if most lines name an image
            (unless it is a ``.csv`` or ``.tsv`` with a header), "pairs" if most lines have two
            tab-separated cells of varied text, and otherwise a "table".
        on_progress: Is called with the fraction done, in 0…1.
        read_options: Those of ``read_table``, ``read_pairs`` or ``read_list``. For a folder,
            ``labels=`` is a file or DataFrame of file names and classes, with ``groups=`` as
            in ``image_folder.load``.

    Returns:
        A ``Diagnosis``, which shows itself in a notebook and prints as text.

    >>> import pandas as pd
    >>> homes = pd.DataFrame({"price": range(100, 400, 7)}).assign(tax=lambda f: f.price / 50)
    >>> audit(homes, target="price").findings[0].id
    'table-leak-monotonic'
    """
    if kind is not None and kind not in get_args(Kind):
        raise ValueError(f"kind must be one of {get_args(Kind)} or None, not {kind!r}.")
    progress = on_progress or (lambda share: None)
    source: Any = path
    if isinstance(path, str | os.PathLike):
        source = Path(os.path.expanduser(path))
        # An empty text would stand for the current folder, and a pipe cannot be read twice.
        if path == "" or not (source.is_file() or source.is_dir()):
            folder = source.absolute().parent
            raise DataError(f"{path}: {say('doctor', 'audit-no-path', folder=folder)}")
        kind = kind or _recognise(source, target, read_options.get("encoding"))
        if target is not None and kind != "table":
            raise DataError(f"{source}: {say('doctor', 'audit-needless-target')}")
        if (kind == "folder") != source.is_dir():
            raise DataError(f"{source}: {say('doctor', 'audit-wrong-kind')}")
    elif not hasattr(path, "columns") or kind not in (None, "table"):
        raise TypeError(
            f"audit takes a path, or a table as a DataFrame, not this {type(path).__name__}. "
            "For loaders, call autograde.diagnose."
        )

    if kind in (None, "table"):
        from autograde.doctor.tables import audit_table

        return audit_table(source, target=target, on_progress=progress, **read_options)
    if kind == "pairs":
        from autograde.doctor.pairs import audit_pairs

        return audit_pairs(source, on_progress=progress, **read_options)
    from autograde.doctor.images import audit_folder, audit_list

    audit_images = audit_folder if kind == "folder" else audit_list
    return audit_images(source, on_progress=progress, **read_options)


def _recognise(path: Path, target: object, encoding: str | None) -> Kind:
    if path.is_dir():
        return "folder"
    if target is not None:
        return "table"
    if path.suffix.lower() in EXTENSIONS:
        raise DataError(f"{path}: {say('doctor', 'audit-one-image')}")
    try:
        lines = _first_lines(path, encoding)
    except DataError:
        return "table"  # A workbook or an archive. For anything else, read_table names the cause.
    if _is_list(lines[:100], path):
        return "list"
    return "pairs" if _are_pairs(lines) else "table"


def _first_lines(path: Path, encoding: str | None) -> list[str]:
    with path.open("rb") as file:
        data = file.read(2**18)
        if b"\0" not in data:  # Not UTF-16, so this may have ended in the middle of a character.
            data += file.readline(2**18)
    with warnings.catch_warnings(action="ignore"):  # The reader will warn of a guessed encoding.
        lines = re.split("[\r\n]+", decode(data, name=path.name, encoding=encoding))
    return [line[:2000].rstrip() for line in lines[:2000] if line.strip()]


def _is_list(lines: list[str], path: Path) -> bool:
    named = [names_an_image(line.strip(), path.parent) for line in lines]
    # A list file has no header, so "image,label" above the images makes a table.
    has_header = path.suffix.lower() in (".csv", ".tsv") and named[:1] == [False]
    return sum(named) > len(named) / 2 and not has_header


def _are_pairs(lines: list[str]) -> bool:
    """Two columns of varied text, and perhaps a credit. Labels, ids and numbers make a table."""
    all_rows = [[cell.strip() for cell in line.split("\t")] for line in dict.fromkeys(lines)]
    rows = [cells for cells in all_rows if len(cells) in (2, 3)]
    if not rows or len(rows) < len(all_rows) / 2:
        return False
    for side in ([cells[0] for cells in rows], [cells[1] for cells in rows]):
        if sum(map(_is_text, side)) <= len(side) / 2 or len(set(side)) <= len(side) / 4:
            return False
    third = [cells[2] for cells in rows if len(cells) == 3]
    labels = [cell for cell in third if len(cell.split()) <= 2 and not CREDIT.search(cell)]
    return len(labels) <= len(rows) / 2


def _is_text(cell: str) -> bool:
    """Not a number such as "12 kg", nor a code such as "user17" or "2024-01-05T10:00"."""
    is_code = re.fullmatch(r"[!-~]*\d[!-~]*", cell)
    return sum(map(str.isalpha, cell)) > sum(map(str.isdigit, cell)) and not is_code
