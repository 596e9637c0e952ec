"""Read a user's file as text, and write a file whole or not at all."""

import codecs
import io
import math
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from solutions.errors import DataError, warn

MAX_BYTES = 2**30
BLOCK_SIZE = 2**20  # Characters that are read at once, where a file is not read whole.

# A byte order mark identifies the first two, and NUL bytes can only be UTF-16 without one.
_ENCODINGS = ["utf_16", "utf_32", "utf_8", "gb18030", "cp1252"]
_WITH_NULS = [*_ENCODINGS, "utf_16_le", "utf_16_be"]
_USUAL_NAMES = {"gb18030": "GBK", "cp1252": "Windows-1252"}
_MOST_CHAOS = 0.2  # charset-normalizer's own limit for text that makes sense.

# In a stream, Python reports a bad byte without its line. As a NUL, it can be found in the text.
codecs.register_error("loaderlab-nul", lambda error: ("\0", error.end))


def read_text(path: str | Path, *, encoding: str | None = None) -> str:
    r"""Read a text file.

    Args:
        path: A file of up to 1 GiB, in UTF-8, UTF-16, GBK or Windows-1252.
        encoding: The name of its encoding. Any other than those needs it.

    Returns:
        The text, with every line end turned into ``\n``. Split it with ``.split("\n")``:
        ``splitlines`` also breaks at characters that can stand inside a sentence.

    >>> from solutions import data
    >>> read_text(data.locate("penguins"))[:14]
    'species,island'
    """
    text = decode(read_bytes(path), name=Path(path).name, encoding=encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: str | Path) -> bytes:
    """Read a whole file of up to 1 GiB."""
    with open_file(path) as file:
        check_size(os.fstat(file.fileno()).st_size, name=Path(path).name)
        return file.read()


@contextmanager
def open_file(path: str | Path) -> Iterator[IO[bytes]]:
    """Open a user's file for ``with``, or say why it cannot be read."""
    file = Path(os.path.expanduser(path))
    try:
        if file.is_dir():
            raise DataError(f"{path}: this is a folder.\nGive the path of a file in it.")
        with file.open("rb") as opened:
            yield opened
    except FileNotFoundError:
        raise DataError(
            f"{path}: no such file (looked in {file.absolute().parent}).\n"
            "Check the spelling, or give the full path."
        ) from None
    except OSError as error:
        raise DataError(
            f"{path}: the file cannot be opened ({error.strerror}).\n"
            "Check the path and your permissions, and close any program that holds the file."
        ) from error


def check_size(size: int, *, name: str) -> None:
    """Refuse what is too large to hold in memory several times over."""
    if size > MAX_BYTES:
        raise DataError(
            f"{name}: the contents exceed the limit of {MAX_BYTES:,} bytes.\n"
            "Split the file, or read it in pieces with another tool."
        )


def decode(data: bytes, *, name: str, encoding: str | None = None) -> str:
    """Turn the bytes of the file ``name`` into text, keeping its line ends as they are."""
    encoding = encoding or detect_encoding(data, name)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise DataError(
            f'{name}: Python knows no text encoding "{encoding}".\n'
            'Pass a name such as encoding="utf-8" or encoding="gb18030".'
        ) from None
    except UnicodeDecodeError as error:
        line = _last_line(data[: error.start].decode(encoding, "replace"))
        raise DataError(
            f"{name}, line {line}: byte 0x{data[error.start]:02X} is not valid {encoding}: "
            "the file is damaged, cut short or partly in another encoding.\n"
            "Fix the line and save the file as UTF-8, or pass the right encoding=."
        ) from None
    if "\0" in text:
        line = _last_line(text[: text.index("\0")])
        raise DataError(
            f"{name}, line {line}: a NUL byte, so the file is binary or damaged.\n"
            "Save it as UTF-8 text, or pass the right encoding=."
        )
    # Joining files leaves their byte order marks in the middle too.
    return text.replace("\ufeff", "")


def detect_encoding(data: bytes, name: str, training: str | None = None) -> str:
    """The encoding of the file ``name``. Where that is a guess, a warning shows a line.

    No guess is needed for new data that is not Unicode: it is like the ``training`` file.
    """
    is_legacy = training and not training.lower().startswith("utf")
    if training and is_legacy and b"\0" not in data and "\ufffd" in data.decode("utf-8", "replace"):
        return training
    from charset_normalizer import from_bytes  # Slow to import.

    among = _WITH_NULS if b"\0" in data else _ENCODINGS
    readings = from_bytes(data, cp_isolation=among, threshold=math.inf, preemptive_behaviour=False)
    # UTF-8 wins if it is among the readings: by the score alone, "créée" would be Chinese.
    if among is _ENCODINGS and any("utf_8" in each.could_be_from_charset for each in readings):
        return "utf-8"
    best = readings.best()
    if best is None or (best.chaos > _MOST_CHAOS and not best.bom):
        raise DataError(
            f"{name}: this is a binary or damaged file, or text whose encoding is unclear.\n"
            'Save it as UTF-8 text, or name its encoding: encoding="gb18030" for simplified '
            'Chinese, "big5" for traditional, or "cp1252" for Western Europe.'
        )
    if not best.bom and best.encoding != "utf_8":
        lines = enumerate(str(best).splitlines(), 1)
        number, line = next((each for each in lines if not each[1].isascii()), (1, ""))
        usual = _USUAL_NAMES.get(best.encoding, best.encoding)
        warn(
            f"{name} is not UTF-8, so it was read as {usual}. "
            f"Line {number} reads: {line[:80]}\n"
            f'If that is right, pass encoding="{best.encoding}". If not, pass the encoding= that '
            "it was written in, or save it as UTF-8."
        )
    return best.encoding.replace("_", "-")


def _last_line(text: str) -> int:
    return 1 + text.count("\n") + text.count("\r") - text.count("\r\n")


def read_blocks(file: IO[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """The text of a file of any size, in blocks of whole lines with their line ends."""
    lines_above, remedy = 0, "Save it as UTF-8 text, or pass the right encoding=."
    try:
        with io.TextIOWrapper(file, encoding, "loaderlab-nul", newline="") as text:
            while lines := text.readlines(BLOCK_SIZE):
                if "\0" in (block := "".join(lines)):
                    line = lines_above + _last_line(block[: block.index("\0")])
                    raise DataError(
                        f"{name}, line {line}: a byte is NUL, or cannot be read as {encoding}.\n"
                        f"{remedy}"
                    )
                yield block.replace("\ufeff", "")
                lines_above += len(lines)
    except (UnicodeError, LookupError) as error:
        raise DataError(f"{name}: it cannot be read as {encoding} ({error}).\n{remedy}") from None


def encoding_of_large_file(file: IO[bytes], name: str, training: str | None) -> str:
    """``detect_encoding``, on the first block that can show it: a file may start as plain ASCII."""
    with io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="") as text:
        while block := "".join(text.readlines(BLOCK_SIZE)):
            if re.search("[\0\udc80-\udcff]", block):
                data = block.encode("utf-8", "surrogateescape")
                # In UTF-16, the last character may have been cut in two.
                data += bytes(len(data) % 2 if b"\0" in data else 0)
                return detect_encoding(data, name, training)
    return "utf-8"


def write_whole(path: Path, content: str | bytes) -> None:
    """Put ``content`` (text as UTF-8) at ``path``. If interrupted, the old file stays whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
