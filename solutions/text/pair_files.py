"""Read sentence pairs exactly, or say which line is wrong.

:func:`scan_pairs` finds the pairs and the problems, and :func:`read_pairs` stops at any problem.
"""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from solutions import files
from solutions.errors import DataError, check_switch

Pair = tuple[str, str]
#: A file of pairs, two aligned files, a list of pairs or a DataFrame.
PairSource = str | Path | Iterable[Any]
Row = tuple[int, list[str]]  # The number of a line, and the cells that begin on it.

CREDIT = re.compile(r"CC[- ]?(BY|0)|attribution|credit|licen[cs]e|tatoeba|https?:|©", re.I)
_LAYOUT = "Each line needs a source, a tab and a target; a third column is ignored."
_SAY_IF_QUOTED = "Pass quoted=True to take such marks off, or quoted=False to keep them."


class PairProblem(NamedTuple):
    """A reason why ``read_pairs`` refuses a file. ``message`` gives the cause and the remedy.

    ``kind`` is ``"no-tab"``, ``"tabs"``, ``"empty"`` or ``"formula"`` for one line, and
    ``"column"`` for a whole column that does not hold sentences.
    """

    line: int
    kind: str
    message: str


class PairScan(NamedTuple):
    """What :func:`scan_pairs` found. Lines are counted from 1."""

    pairs: dict[int, Pair]
    problems: list[PairProblem]
    header_line: int | None


def read_pairs(
    path: str | Path,
    *,
    encoding: str | None = None,
    header: bool | None = None,
    quoted: bool | None = None,
) -> list[Pair]:
    r"""Read lines of a source, a tab and a target. A third column, the credit, is left out.

    Tatoeba's own export, which has an id before each sentence, is read too.

    Sentences keep their quotation marks, their spaces, and characters such as U+2028. Blank lines
    are skipped. Any other line that is not a pair raises a ``DataError`` with its number.

    Args:
        path: A text file of up to 1 GiB, which is read whole.
        encoding: The name of its encoding. Like the next two, it is detected unless you give it.
        header: Whether the first line names the columns. Usual names, such as ``source`` and
            ``target`` or ``英文`` and ``中文``, are recognised, and their repeats further down are
            skipped too. A header that puts the target first, or starts with ``id``, is followed.
        quoted: Whether a spreadsheet wrapped cells in quotation marks. Doubled marks show that it
            did, and so do marks round every cell. One mark that no program would leave shows
            that it did not.

    Returns:
        The (source, target) strings of each line, unchanged and in the file's order.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "pairs.txt")
    ...     _ = path.write_text('"Go," I said.\t我说：“走。”\tCC0\n', encoding="utf-8")
    ...     read_pairs(path)
    [('"Go," I said.', '我说：“走。”')]
    """
    scan = scan_pairs(path, encoding=encoding, header=header, quoted=quoted)
    if scan.problems:
        first, *others = scan.problems
        message = f"{Path(path).name}, line {first.line}: {first.message}"
        if lines := [str(problem.line) for problem in others if problem.kind != "column"]:
            shown = ", ".join(lines[:10]) + (", ..." if len(lines) > 10 else "")
            message += f"\nOther lines with errors ({len(lines):,}): {shown}"
        raise DataError(message)
    return list(scan.pairs.values())


def scan_pairs(
    path: str | Path,
    *,
    encoding: str | None = None,
    header: bool | None = None,
    quoted: bool | None = None,
) -> PairScan:
    """Read as :func:`read_pairs` does, but list the bad lines and go on.

    Args:
        path, encoding, header, quoted: As in ``read_pairs``.

    Returns:
        ``.pairs``, the good pairs by line number; ``.problems``, each with a ``.line``, a ``.kind``
        and a ``.message``; and ``.header_line``. A file that is empty, not tab-separated or
        ambiguous still raises ``DataError``.

    >>> from solutions import data
    >>> scan = scan_pairs(data.locate("tatoeba-starter"))
    >>> len(scan.pairs), scan.problems
    (705, [])
    """
    check_switch("header", header or False)
    check_switch("quoted", quoted or False)
    text, name = files.read_text(path, encoding=encoding), Path(path).name
    _check_separator(text.split("\n", 100)[:100], name)

    quoted = is_quoted(text, name, _SAY_IF_QUOTED) if quoted is None else quoted
    remedy = "If the marks belong to the sentences, leave out quoted=True."
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    rows = read_rows(text, name, remedy, delimiter="\t", quoting=quoting)
    for _, cells in rows:
        while len(cells) > 2 and not cells[-1].strip():  # Spreadsheets add empty cells.
            cells.pop()

    # Tatoeba's export has an id, a source, an id and a target.
    if all(len(cells) == 4 and (cells[0] + cells[2]).isdigit() for _, cells in rows[:100]):
        rows = [(line, cells[1::2] if len(cells) == 4 else cells[:1]) for line, cells in rows]

    header_line, names = None, list[str]()
    if rows and (_has_header(rows, name) if header is None else header):
        header_line, names = rows[0]
        # Joining files leaves their headers in the middle too.
        rows = _source_first([row for row in rows if row[1] != names], names)
    if not rows:
        raise DataError(f"{name}: there are no sentence pairs in it.\n{_LAYOUT}")

    problems = list(_bad_lines(rows))
    bad = {problem.line for problem in problems}
    rows = [(line, cells) for line, cells in rows if line not in bad]
    pairs = {line: (cells[0], cells[1]) for line, cells in rows}
    columns = _bad_columns(rows, are_named=_named_sides(names) is not None)
    return PairScan(pairs, [*columns, *problems], header_line)


# Pairs in other forms than one file.


def gather_pairs(source: Any, **options: Any) -> list[Pair]:
    """The pairs of any ``PairSource``. ``options`` are those of :func:`read_pairs`.

    >>> gather_pairs([["Go.", "走。"]])
    [('Go.', '走。')]
    """
    if isinstance(source, str | Path):
        return read_pairs(source, **options)
    if not isinstance(source, Iterable):
        raise TypeError(f"{source!r:.60} is not a file, two files, a list of pairs or a DataFrame.")
    if hasattr(source, "columns"):
        source = _frame_rows(source)
    rows = list(source.tolist() if hasattr(source, "tolist") else source)
    if len(rows) == 2 and all(isinstance(each, str | Path) for each in rows):
        rows = _read_aligned(*(_Lines(path, **options) for path in rows))
    if not rows:
        raise DataError("There are no sentence pairs.\nGive at least one (source, target).")
    for index, row in enumerate(rows):
        is_pair = isinstance(row, tuple | list) and len(row) == 2
        if not is_pair or not all(isinstance(side, str) and side.strip() for side in row):
            raise DataError(
                f"Pair {index} is {row!r:.80}, and not two sentences.\n"
                "Correct it, or leave it out. To pair up two lists, pass zip(sources, targets)."
            )
    return [(source, target) for source, target in rows]


def _frame_rows(frame: Any) -> list[Any]:
    names = [str(name) for name in frame.columns]
    are_two = len(names) == 2 and not _starts_with_ids(frame[:500].map(str).to_numpy().tolist())
    columns = _named_sides(names) or ([0, 1] if are_two else None)
    if columns is None:
        raise DataError(
            f"The DataFrame has the columns {names}, and it is not clear which hold the pairs.\n"
            "Give those two, the source first, as in frame[[source, target]]."
        )
    return list(frame.iloc[:, columns].itertuples(index=False, name=None))


def _read_aligned(*both: "_Lines") -> list[Pair]:
    """Two files, in which line N of the second translates line N of the first."""
    for file in both:
        if file.has_columns:
            raise DataError(
                f"{file.path.name}: most lines have a tab, so it has several columns.\n"
                "Keep only the sentences, without ids. Or give a single file of pairs."
            )
    names = [file.path.name for file in both]
    sides = [[line for line, _ in file] for file in both]
    for lines in sides:
        while lines and not lines[-1].strip():
            lines.pop()
    if len(sides[0]) != len(sides[1]):
        raise DataError(
            f"{names[0]} has {len(sides[0]):,} lines and {names[1]} has {len(sides[1]):,}, so they "
            "are not aligned.\nLook for a line that was lost or broken in two."
        )
    pairs = []
    for line, (source, target) in enumerate(zip(*sides, strict=True), 1 + both[0].first):
        if source.strip() and target.strip():
            pairs.append((source, target))
        elif source.strip() or target.strip():
            raise DataError(
                f"{names[bool(source.strip())]}, line {line}: it is empty, but the other file has "
                "a sentence there.\nFill it in, or delete this line from both files."
            )
    return pairs


def read_sources(
    path: str | Path, training: Mapping[str, Any], **options: Any
) -> Iterable[tuple[str, int]]:
    """For inference: each line of a file, or each source in a file of pairs, with its index.

    ``training`` has the options that ``load`` got. They fill in for those that are None here.
    """
    if options["quoted"] is None:
        options["quoted"] = training.get("quoted")
    lines = _Lines(path, training.get("encoding"), **options)
    if not lines.has_columns:
        _check_separator(lines.start, lines.path.name, "\nOr, if these are sentences, pass a list.")
        return lines
    if options["header"] is None:  # Only now: a plain list of sentences seldom has a header.
        options["header"] = training.get("header")
    options["encoding"] = lines.encoding  # So that it is not guessed, with a warning, twice.
    return [(source, index) for index, (source, _) in enumerate(read_pairs(path, **options))]


class _Lines:
    """A sentence on each line, with its index. Each ``for`` loop reads them anew, in blocks."""

    def __init__(
        self,
        path: str | Path,
        training_encoding: str | None = None,
        *,
        encoding: str | None,
        header: bool | None,
        quoted: bool | None,
    ) -> None:
        check_switch("header", header or False)
        check_switch("quoted", quoted or False)
        self.path = Path(os.path.expanduser(path)).absolute()
        self.first = 1 if header else 0
        name = self.path.name
        with files.open_file(self.path) as file:
            self.encoding = encoding or files.detect_encoding(file, name, training_encoding)

        # Look at the start of the file, with any quotation marks still on.
        self.quoted = False
        self.start = [""] * self.first + [line for line, _ in islice(self, 10_000)]
        self.has_columns = sum(1 if "\t" in line else -1 for line in self.start if line) > 0
        if self.has_columns:
            return
        if self.path.suffix.lower() in (".csv", ".json", ".jsonl"):
            raise DataError(
                f"{name}: this is a table, and not a sentence on each line.\n"
                'Read it with pandas, and pass its column of sentences, such as frame["text"].'
            )
        if quoted is None:
            quoted = is_quoted("\n".join(self.start), name, _SAY_IF_QUOTED)
        self.quoted = quoted
        self.count = sum(1 for _ in self)
        if not self.count:
            raise DataError(f"{path}: it has no sentences.\nGive a sentence on each line.")

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[str, int]]:
        with files.open_file(self.path) as file:
            lines = _cut_into_lines(files.read_blocks(file, self.path.name, self.encoding))
            for index, line in enumerate(islice(lines, self.first, None)):
                if self.quoted and line.startswith('"'):
                    if line.count('"') % 2 or not line.endswith('"'):
                        raise DataError(
                            f"{self.path.name}, line {1 + self.first + index}: a quotation mark "
                            "is left open.\nPut each sentence on one line, or pass quoted=False."
                        )
                    line = line[1:-1].replace('""', '"')
                yield line, index


def _cut_into_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Large corpora have stray carriage returns. Cutting there would shift all the lines below."""
    end, rest = "", ""
    for block in blocks:
        end = end or ("\n" if "\n" in block else "\r")
        *lines, rest = (rest + block).split(end)
        yield from (line.rstrip("\r") for line in lines)
    if rest := rest.rstrip("\r"):
        yield rest


# From text to cells. The stand-ins for torchtext use the two public functions too.

# After a sentence's end, two marks may instead close one speech and open the next.
_MARK_INSIDE_A_SENTENCE = re.compile('[^"]*(?<![.?!…。？！])"')


def read_rows(text: str, name: str, remedy: str, /, **options: Any) -> list[Row]:
    r"""Cut text into cells with ``csv.reader``, leaving out blank rows.

    Args:
        text: The whole file.
        name: The file's name, for errors.
        remedy: What an error about quotation marks tells the user to do.
        options: Those of ``csv.reader``.

    Returns:
        For each row, the number of its first line and its cells.

    >>> read_rows('"Hi,\nAnn",1\n\nGo,2\n', "rows.csv", "")
    [(1, ['Hi,\nAnn', '1']), (4, ['Go', '2'])]
    """
    reader = csv.reader(io.StringIO(text), **{"strict": True, **options})
    rows, line = [], 1
    # The limit is shared by the whole process, and its default is less than a long document.
    usual_limit = csv.field_size_limit(files.MAX_BYTES)
    try:
        for cells in reader:
            if any(str(cell).strip() for cell in cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{name}, line {line}: a quotation mark is left open, or stands alone inside a cell "
            f"({error}).\n{remedy}"
        ) from None
    finally:
        csv.field_size_limit(usual_limit)
    return rows


def is_quoted(text: str, name: str, remedy: str) -> bool:
    r"""Whether a spreadsheet added the quotation marks of tab-separated text, or its writer did.

    Args:
        text, name: The whole file, and its name.
        remedy: What the ``DataError`` tells the user to do, if it could be either.

    Returns:
        True if the cells are to be unwrapped.

    >>> is_quoted('"Say ""hi""."\t1', "a.tsv", ""), is_quoted('"Hi," I said.\t1', "b.tsv", "")
    (True, False)
    """
    try:
        rows = read_rows(text, name, remedy, delimiter="\t") if '"' in text else []
    except DataError:
        return False

    lines, wrapped, sides, wrapped_sides = text.split("\n"), [], 0, 0
    for line, cells in rows:
        as_written = "\n".join(lines[line - 1 : line + "".join(cells).count("\n")])
        for column, cell in enumerate(cells):
            is_wrapped = '\t"' + cell.replace('"', '""') + '"\t' in f"\t{as_written}\t"
            if '"' in cell and not is_wrapped:
                return False  # No program leaves a mark bare.
            if "\t" in cell and "\n" in cell:
                return False  # Two marks of the text, with whole pairs between them.
            if is_wrapped:
                wrapped.append((line, cell))
            if column < 2 and cell.strip():
                sides, wrapped_sides = sides + 1, wrapped_sides + is_wrapped

    # Some programs wrap every cell, and three whole pairs like that are no coincidence.
    all_wrapped = wrapped_sides == sides
    if any(_MARK_INSIDE_A_SENTENCE.match(cell) for _, cell in wrapped):
        return True
    if all_wrapped and sides >= 6:
        return True
    as_excel_would = all(re.search('[",;\n\t]', cell) for _, cell in wrapped)
    if wrapped_sides and (all_wrapped or as_excel_would):
        line, cell = wrapped[0]
        raise DataError(
            f'{name}, line {line}: the marks round "{cell:.60}" may belong to the sentence, or may '
            f"have been added when a spreadsheet saved the file.\n{remedy}"
        )
    return False


# In a sentence, a space follows a comma or a semicolon.
_SEPARATORS = {"semicolons": r";\S", "bars": r"\|", "commas": r",\S"}


def _check_separator(lines: list[str], name: str, or_else: str = "") -> None:
    """Refuse a file whose first ``lines`` have no tab, but all have another separator."""
    filled = [line for line in lines if line.strip()]
    if len(filled) < 3 or any("\t" in line for line in filled):
        return
    for called, pattern in _SEPARATORS.items():
        if all(re.search(pattern, line) for line in filled):
            raise DataError(
                f"{name}, line {1 + lines.index(filled[0])}: there is no tab: the columns seem to "
                f"be separated by {called}.\n"
                f'Save the file with tabs between them (in Excel, as "Unicode Text").{or_else}'
            )


# The header.

_SOURCE = re.compile("source|src|input|original|question|原文|源语言", re.I)
_TARGET = re.compile("target|trg|tgt|output|translation|answer|译文|譯文|目标语言", re.I)
_ROW_NUMBER = re.compile("|id|idx|index|no|unnamed: 0|编号|序号", re.I)
_WORD = (
    f"{_SOURCE.pattern}|{_TARGET.pattern}|sentence|text|english|eng|en|chinese|mandarin|cmn|zho|chi"
    "|zh|cn|french|fra|fr|german|deu|de|spanish|spa|es|japanese|jpn|ja|英文|英语|英語|中文|汉语|漢語"
)
_USUAL_NAME = re.compile(f"({_WORD})([ _-]?({_WORD}|lang|language|tw|us|[12]))?", re.I)
_WORDS = re.compile(r"[\w ()-]+")
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f\u1e00-\u1eff]")


def _has_header(rows: list[Row], name: str) -> bool:
    """Whether the first row names the columns. If it could also be a pair, ask."""
    line, first = rows[0]
    others = [_sides(cells) for _, cells in rows[1:1001] if cells != first]
    names = _sides(first[1:] if _is_numbered(first) else first)
    if len(set(names)) != 2:
        return False

    def are_usual_names(sides: list[str]) -> bool:
        return all(map(_USUAL_NAME.fullmatch, sides))

    def like_names(sides: list[str]) -> bool:
        """In one script, with no punctuation. "English" beside "英语" may be a translation."""
        in_one_script = len({bool(_NOT_LATIN.search(side)) for side in sides}) == 1
        return in_one_script and all(map(_WORDS.fullmatch, sides))

    if are_usual_names(names) and others and are_usual_names(others[0]):
        return False  # As in "question 1", "question 2" and so on.
    if are_usual_names(names) and like_names(names):
        return True
    are_short = all(len(each.split()) <= 3 for each in names)
    stand_out = are_short and like_names(names) and sum(map(like_names, others)) <= len(others) / 50
    if len(others) >= 3 and (stand_out or are_usual_names(names)):
        raise DataError(
            f"{name}, line {line}: {names[0]!r} and {names[1]!r} may name the columns, or may be "
            "the first pair.\nPass header=True to skip this line, or header=False to keep it."
        )
    return False


def _sides(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells[:2]]


def _is_numbered(names: list[str]) -> bool:
    """Whether a header starts with a column of row numbers, as pandas writes one."""
    return len(names) > 2 and bool(_ROW_NUMBER.fullmatch(names[0].strip()))


def _named_sides(names: list[str]) -> list[int] | None:
    """The columns of the source and the target, if their names say which they are."""
    names = [name.strip().lower() for name in names]
    sources = [column for column, name in enumerate(names) if _SOURCE.match(name)]
    targets = [column for column, name in enumerate(names) if _TARGET.match(name)]
    usual = list(filter(_USUAL_NAME.fullmatch, names))
    # Beside "english" and "translation", a column "source" may say where a pair is from.
    if "source" in names and "target" not in names and len(usual) > 2:
        return None
    return sources + targets if len(sources) == len(targets) == 1 else None


def _source_first(rows: list[Row], names: list[str]) -> list[Row]:
    """Put the two columns in the order source, target, if the header says that they are not."""
    columns = _named_sides(names) or ([1, 2] if _is_numbered(names) else [0, 1])
    if columns == [0, 1]:
        return rows
    # A row that lacks one of the two stays as one cell, and is reported as a line without a tab.
    return [
        (line, [cells[column] for column in columns] + cells[len(names) :])
        if len(cells) > max(columns)
        else (line, [" ".join(cells)])
        for line, cells in rows
    ]


# The problems.

_TATOEBA_CREDIT = re.compile(r"CC-BY \d\.\d .*Attribution: ")
_SPREADSHEET_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#N/A", "#ERROR!", "#DIV/0!"}
_NUMBER_OR_ID = re.compile(r"[A-Za-z_#-]*\d[!-~]*")  # Such as "17", "0.5" or "s-0017".


def _bad_lines(rows: list[Row]) -> Iterator[PairProblem]:
    mostly_two_columns = sum(len(cells) == 2 for _, cells in rows) > len(rows) / 2
    for line, cells in rows:
        if len(cells) == 1:
            kind, message = "no-tab", f"no tab and target follow {cells[0]!r:.60}.\n{_LAYOUT}"
        elif len(cells) > 3:
            kind, message = "tabs", f"there are {len(cells)} columns, which is too many.\n{_LAYOUT}"
        elif not cells[0].strip():
            kind, message = "empty", "the source is empty.\nFill it in, or delete the line."
        elif _TATOEBA_CREDIT.match(cells[0]):
            kind, message = "empty", f"the credit stands in the source's place.\n{_LAYOUT}"
        elif not cells[1].strip() or _TATOEBA_CREDIT.match(cells[1]):
            kind, message = "empty", "the target is empty.\nFill it in, or delete the line."
        elif len(cells) == 3 and mostly_two_columns and not CREDIT.search(cells[2]):
            kind = "tabs"
            message = (
                f"a third column, {cells[2]!r:.60}, where most lines have two: a sentence may "
                "hold a tab.\nTake out that tab, or the third column."
            )
        elif lost := _SPREADSHEET_ERRORS.intersection(cells[:2]):
            kind = "formula"
            message = (
                f"{min(lost)} stands where a spreadsheet took a sentence for a formula.\n"
                "Format the column as text, and enter the sentence again."
            )
        else:
            continue
        yield PairProblem(line, kind, message)


def _bad_columns(rows: list[Row], are_named: bool) -> Iterator[PairProblem]:
    """Only a third column may hold ids or labels, unless the header calls them the sources."""
    narrow = [cells for _, cells in rows if len(cells) == 2]
    wide = [cells for _, cells in rows if len(cells) == 3]
    if len(narrow) > len(wide) and not are_named and _starts_with_ids(narrow[:500]):
        message = (
            f"the first column holds ids or labels, such as {narrow[0][0]!r:.60}.\nDelete that "
            'column. If they really are the sources, add a first line: "source", a tab, "target".'
        )
        yield PairProblem(rows[0][0], "column", message)

    mostly_wide = len(wide) > 0.75 * len(rows)
    third_is_text = mostly_wide and _variety(wide, 2) > 0.5 and not CREDIT.search(wide[0][2])
    for column, side in enumerate(("source", "target")):
        numbers = sum(bool(_NUMBER_OR_ID.fullmatch(cells[column].strip())) for cells in wide)
        if numbers > 0.75 * len(rows) or (third_is_text and _variety(wide, column) <= 0.1):
            message = (
                f"the {side} column holds only numbers, ids or labels, and a third column follows."
                f"\nDelete that column, or move it to the end. {_LAYOUT}"
            )
            yield PairProblem(rows[0][0], "column", message)
        lost = [line for line, cells in rows if "??" in cells[column] and cells[column].isascii()]
        if len(lost) > max(1, len(rows) / 2):
            message = (
                f"most {side} sentences have turned into question marks: the file was saved in "
                "an encoding that lacks their characters.\n"
                'Save the original again as UTF-8 (in Excel, as "Unicode Text").'
            )
            yield PairProblem(lost[0], "column", message)


def _starts_with_ids(rows: list[list[str]]) -> bool:
    """Whether ids such as "s-17", or labels such as "eng", stand before sentences."""
    words = [cells[0] for cells in rows if re.fullmatch(r"[\w#.-]+", cells[0].strip(), re.ASCII)]
    if len(words) <= 0.75 * len(rows) or _variety(rows, 1) <= 0.1:
        return False
    ids = [sum(bool(_NUMBER_OR_ID.fullmatch(row[at].strip())) for row in rows) for at in (0, 1)]
    return ids[0] - ids[1] > len(rows) / 2 or _variety(rows, 0) <= 0.1


def _variety(rows: list[list[str]], column: int) -> float:
    """The fraction of different cells, digits aside. Near 0 for labels, ids and credits."""
    return len({re.sub(r"\d", "", cells[column]) for cells in rows[:500]}) / len(rows[:500])
