"""Read a user's file as text, and write a file whole or not at all."""

import codecs
import io
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, filterfalse
from pathlib import Path
from typing import IO

from solutions.errors import DataError, warn

MAX_BYTES = 2**30
BLOCK_SIZE = 2**20  # Characters that are read at once, where a file is not read whole.

_UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_READ = {"cp1252": "Windows-1252", "gb18030": "GBK"}
# These are never read on a guess: chardet takes some short GBK and Windows-1252 files for them.
_REFUSED = {"big5hkscs": "Big5", "cp932": "Shift-JIS", "euc_jis_2004": "EUC-JP", "cp949": "Korean"}
_REFUSED |= {"cp1250": "Central European", "cp1251": "Cyrillic", "cp1254": "Turkish"}
# Punctuation becomes spaces. Digits become 0, and stay: in GB18030, one can be part of a character.
_ONLY_WORDS = b" " * ord("0") + b"0" * 10 + b" " * 6 + bytes(range(ord("@"), 256))
_ASCII = bytes(range(128))
_ENOUGH_WORDS = 2000
# "女" in GBK is "Ů" in UTF-8. A real word, such as "café", would have English letters too.
_MAY_BE_GBK = re.compile("[^A-Za-z\u0800-\U0010ffff]+")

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
    encoding = encoding or detect_encoding(io.BytesIO(data), name)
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


def detect_encoding(file: IO[bytes], name: str, training: str | None = None) -> str:
    """Find the encoding of the file ``name``. If that is a guess, warn and show a line.

    ``training`` is the training file's encoding. New data that is not Unicode probably has it too.
    """
    import chardet  # Slow to import.

    sample = sample_of(file)
    guesses = chardet.detect_all(
        sample,
        include_encodings=[*_UNICODE, *_READ, *_REFUSED],
        ignore_threshold=True,
        compat_names=False,
    )
    fit = {each["encoding"]: each["confidence"] for each in guesses}
    best = guesses[0]["encoding"]
    as_utf8 = sample.decode("utf-8", "ignore")
    trained = codecs.lookup(training or "utf-8").name
    if best == "utf-8" and trained.startswith("gb") and _MAY_BE_GBK.fullmatch(as_utf8):
        raise DataError(
            f'{name}: "{sample.decode(trained, "replace")[:20].strip()}" in GBK has the same bytes '
            f'as "{as_utf8[:20].strip()}" in UTF-8.\n'
            f'Pass encoding="{trained}", as for the training file, or encoding="utf-8".'
        )
    if best in _UNICODE:
        return best
    # Mostly valid UTF-8 is a damaged UTF-8 file. Reading it as UTF-8 will name the bad line.
    intact = as_utf8.encode()
    if len(intact.translate(None, _ASCII)) > 3 * (len(sample) - len(intact)):
        return "utf-8"
    if best is None:
        raise DataError(
            f"{name}: this is a binary or damaged file.\n"
            "Save it as UTF-8 text, or pass the encoding= that it was written in."
        )

    def fits_far_better(one: str | None, other: str) -> bool:
        is_enough = len(sample.translate(None, _ASCII)) > 6  # A few letters fit any encoding.
        return is_enough and fit.get(one, 0) > 6 * fit.get(other, 0)

    encoding = max(_READ, key=lambda each: fit.get(each, 0))
    if encoding == trained or not (trained in _READ or trained.startswith("utf")):
        return trained
    if trained in _READ and not fits_far_better(encoding, trained):
        encoding = trained
    elif fits_far_better(best, encoding):
        encoding = best
    file.seek(0)
    with io.TextIOWrapper(file, encoding, "replace") as lines:
        number, line = next((it for it in enumerate(lines, 1) if not it[1].isascii()), (1, ""))
    reading = (
        f"Line {number} reads: {line.strip()[:80]}\n"
        f'If that is right, pass encoding="{encoding}". If not, save it as UTF-8, or pass its '
        'encoding=, such as "gb18030" for Chinese or "cp1252" for Western Europe.'
    )
    if encoding in _REFUSED:
        raise DataError(f"{name}: it is not UTF-8, and may be {_REFUSED[encoding]}. {reading}")
    warn(f"{name} is not UTF-8, so it was read as {_READ[encoding]}. {reading}")
    return encoding


def sample_of(file: IO[bytes]) -> bytes:
    """The part of a file that can show its encoding: each word that is not ASCII, once.

    chardet is made for prose. In a table or a list, digits, paths and repeated labels mislead it.
    """
    start = file.read(4096)
    if b"\0" in start:  # UTF-16 has NUL bytes between its letters, so it cannot be cut into words.
        return start
    words: dict[bytes, bytes] = {}  # A key has no ASCII, so "猫1" and "猫_b" count once.
    rest = b""  # A word that goes on in the next block.
    for block in chain([start], iter(partial(file.read, BLOCK_SIZE), b""), [b" "]):
        text, _, rest = (rest + block).translate(_ONLY_WORDS).rpartition(b" ")
        if not text.isascii():
            found = dict.fromkeys(filterfalse(bytes.isascii, text.split()))
            words |= {word.translate(None, _ASCII): word for word in found}
        if len(words) > _ENOUGH_WORDS:
            break
    return b"".join(word + b" " for word in words.values())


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


def write_whole(path: Path, content: str | bytes) -> None:
    """Put ``content`` (text as UTF-8) at ``path``. If interrupted, the old file stays whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
