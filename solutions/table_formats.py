"""Tables that are not plain text files: arrays, packed files, Parquet and JSON Lines.

``tables.py`` comes here only when it meets one. Excel's files are in ``workbooks.py``.
"""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import length_hint
from typing import IO, Any, cast

import numpy as np
import pandas as pd

from solutions import files
from solutions.errors import DataError

# How files of each format begin. An xlsx workbook is a zip archive.
GZIP, ZIP, XLS, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
JSON_LINES = re.compile(r'(\s*(#|//|```).*\n)*+\s*\{\s*"')  # Perhaps below comments.
# A folder, or what macOS and Windows add to an archive.
_JUNK = re.compile(r"(^|/)(\.[^/]*|Thumbs\.db|desktop\.ini)?$")

# In memory.


def to_frame(source: Any) -> pd.DataFrame:
    """Make a DataFrame of data that is in memory.

    Args:
        source: An array or tensor ``[N, F]``, a list of rows, a dict of columns, or one row as a
            dict or a Series.

    Returns:
        A DataFrame. Columns that have no names are numbered from 0.

    >>> to_frame({"age": 30, "city": "Oslo"}).shape, to_frame(np.zeros((5, 3))).shape
    ((1, 2), (5, 3))
    """
    if hasattr(source, "to_pandas"):  # Polars, Arrow or Hugging Face.
        source = source.to_pandas()
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, Mapping | pd.Series):
        cells = dict(source)
        is_one_row = any(map(pd.api.types.is_scalar, cells.values()))
        return pd.DataFrame([cells] if is_one_row else cells)
    if not isinstance(source, list) and not hasattr(source, "__array__"):
        raise TypeError(
            "Expected a file's path, a DataFrame, an array or a dict, "
            f"not {type(source).__name__}. Convert it to a DataFrame."
        )
    rows = _without_torch(source)
    is_list = isinstance(rows, list)
    if is_list and all(isinstance(row, Mapping) for row in rows):
        return pd.DataFrame(rows)
    shape = [len(rows), *np.array(rows[0], object).shape] if is_list else list(np.shape(rows))
    if len(shape) != 2:
        raise DataError(
            f"The array has the shape {shape}, but a table is [rows, columns].\n"
            "Use .reshape(1, -1) for one row, or .reshape(len(array), -1) for several. "
            "Features and targets go in round brackets: (X, y)."
        )
    if is_list and set(map(length_hint, rows)) != {shape[1]}:
        raise DataError("The rows of the list differ in length.\nPut None for a missing value.")
    return pd.DataFrame(rows)


def join_arrays(
    pair: tuple[Any, ...], names: list[str] | None = None
) -> tuple[pd.DataFrame, str | list[str]]:
    """Put features and targets side by side, matching their rows by position.

    Args:
        pair: ``(X, y)``. ``X`` is ``[N, F]``, and ``y`` is ``[N]`` or ``[N, K]``.
        names: Names for the columns of ``y``, unless it has several names of its own.

    Returns:
        One DataFrame, and the name of its target column, or a list of K names.

    >>> frame, target = join_arrays((np.zeros((3, 2)), ["a", "b", "a"]))
    >>> list(frame.columns), target
    ([0, 1, 'target'], 'target')
    """
    if len(pair) != 2:
        raise TypeError(f"Expected a pair (X, y), not a tuple of {len(pair)}.")
    features = to_frame(pair[0].to_frame() if isinstance(pair[0], pd.Series) else pair[0])
    targets = _without_torch(pair[1])
    if np.ndim(targets) not in (1, 2) or len(targets) != len(features):
        raise DataError(
            f"X has {len(features):,} rows, but y has the shape {list(np.shape(targets))}.\n"
            "Give y one value, or one row of values, for each row of X."
        )
    # After one of the two was shuffled or sorted, every row would get another row's target.
    index, are_indexed = features.index, all(hasattr(each, "loc") for each in pair)
    if are_indexed and not index.equals(targets.index) and {*index} == {*targets.index}:
        raise DataError(
            "X and y have the same index in different orders, so their rows can be matched in two "
            "ways.\nPass y.loc[X.index] to match by index, or y.to_numpy() to match by position."
        )
    is_one = np.ndim(targets) == 1
    targets = pd.DataFrame(targets)
    if list(targets.columns) == list(range(targets.shape[1])) or (names and is_one):
        usual = ["target"] if is_one else [f"target_{number}" for number in targets.columns]
        targets = targets.set_axis(names if names and len(names) == len(usual) else usual, axis=1)
    frame = pd.concat([features.reset_index(drop=True), targets.reset_index(drop=True)], axis=1)
    frame.index = index  # It may hold the groups or the times.
    names = [str(name) for name in targets.columns]
    return frame, names[0] if is_one else names


def _without_torch(values: Any) -> Any:
    return values.detach().cpu().numpy() if hasattr(values, "requires_grad") else values


# Files.


def unpack(data: bytes, name: str) -> bytes:
    """The contents of the one file in a gzip or zip file."""
    with unpacked(io.BytesIO(data), name) as file:
        data = file.read(files.MAX_BYTES + 1)
    files.check_size(len(data), name=name)
    return data


@contextmanager
def unpacked(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """Open the one file in a gzip or zip file. Any other, xlsx included, is left as it is."""
    start = file.read(4)
    file.seek(0)
    try:
        if start.startswith(GZIP):
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
        elif start == ZIP:
            with zipfile.ZipFile(file) as archive:
                is_workbook = "[Content_Types].xml" in archive.namelist()
                file.seek(0)
                yield file if is_workbook else _open_only_member(archive, name)
        else:
            yield file
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise DataError(f"{name}: it is damaged or cut short ({error}).\nGet it again.") from error


def _open_only_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    members = [member for member in archive.namelist() if not _JUNK.search(member)]
    if len(members) != 1:
        raise DataError(
            f"{name}: this zip archive holds {len(members)} files, such as {members[:5]}.\n"
            "Unpack it and give the table's own path. If it is a spreadsheet, save it as xlsx."
        )
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # A password, or a kind of compression that Python lacks.
        raise DataError(f"{name}: it cannot be unpacked here ({error}).\nUnpack it.") from error


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    """Say which file pyarrow cannot read."""
    try:
        yield
    except (OSError, ValueError, NotImplementedError) as error:
        raise DataError(
            f"{name}: this Parquet file is damaged or cut short ({error}).\nGet it again."
        ) from error


def read_parquet(data: bytes, name: str) -> pd.DataFrame:
    """The table in the Parquet file ``name``, with the types that it was saved with."""
    with parquet_errors(name):
        return pd.read_parquet(io.BytesIO(data))


def read_json_lines(text: str, name: str, first_line: int = 1) -> tuple[pd.DataFrame, list[int]]:
    """A row for each line such as ``{"age": 30}``, and the number of each row's line."""
    # Line by line, because `pd.read_json` cannot say which line is wrong.
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), first_line):
        if not line.strip() or line.startswith("```"):
            continue
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError):
            records[number] = None
        if not isinstance(records[number], dict):
            raise DataError(
                f"{name}, line {number}: {line.strip()[:60]} is not one whole JSON object.\n"
                "Correct the line. For JSON of another form, use pd.read_json, and pass its result."
            )
    rows = list(records.values())
    if len(rows) == first_line == 1 and all(isinstance(it, dict | list) for it in rows[0].values()):
        raise DataError(
            f"{name}: this JSON has a whole table on one line, not a row on each line.\n"
            "Use pd.read_json, and pass its result."
        )
    frame = pd.DataFrame(rows)
    for name in frame.select_dtypes(float):  # A null makes floats, which round off long ids.
        if frame[name].abs().max() >= 2**53 and not any(type(r.get(name)) is float for r in rows):
            frame[name] = [None if row.get(name) is None else str(row[name]) for row in rows]
    return frame, list(records)
