"""torchtext's examples and datasets: a row, a list of rows, and a list read from a file."""

import csv
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from pathlib import Path
from statistics import multimode
from typing import TYPE_CHECKING, Any, Self

import torch
import torch.utils.data

from solutions.errors import DataError, warn
from solutions.files import read_text
from solutions.text.pair_files import Row, is_quoted, read_rows

_ONE_OBJECT = 'Give one whole object on each line, as to_json(orient="records", lines=True) does.'


class Example:
    """A row, with one attribute for each field, holding what its ``preprocess`` gave.

    >>> from solutions.text.legacy import Field
    >>> vars(Example.fromlist([7, "Go on"], [("id", None), ("text", Field(lower=True))]))
    {'text': ['go', 'on']}
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @classmethod
    def fromlist(cls, data: Iterable[Any], fields: Iterable[Any]) -> Self:
        """Pair values with fields by position.

        Args:
            data: The values of a row.
            fields: A ``(name, field)`` for each. A field of ``None`` skips its value.

        Returns:
            The example.
        """
        example = cls()
        for value, entry in zip(data, fields, strict=False):
            example._store(value.rstrip("\n") if isinstance(value, str) else value, entry)
        return example

    @classmethod
    def fromdict(cls, data: Mapping[str, Any], fields: Mapping[str, Any]) -> Self:
        """Pair values with fields by key.

        Args:
            data: The values of a row.
            fields: ``{key: (name, field)}``, or a list of such pairs for a key.

        Returns:
            The example.
        """
        example = cls()
        for key, entry in fields.items():
            if entry is not None:
                example._store(_value_at(data, key), entry)
        return example

    @classmethod
    def fromJSON(cls, data: str, fields: Mapping[str, Any]) -> Self:
        """Read one JSON object.

        Args:
            data: Its text.
            fields: As in ``fromdict``. The key ``"a.b"`` reaches into nested objects.

        Returns:
            The example.
        """
        if not isinstance(record := json.loads(data), dict):
            raise DataError(f"this is not a JSON object.\n{_ONE_OBJECT}")
        values = {key: _nested_value(record, key) for key in fields if fields[key] is not None}
        return cls.fromdict(values, fields)

    @classmethod
    def fromCSV(
        cls, data: Sequence[str], fields: Any, field_to_index: Mapping[str, int] | None = None
    ) -> Self:
        """Read one row of cells.

        Args:
            data, fields: As in ``fromlist``.
            field_to_index: Each key's column, if ``fields`` is as in ``fromdict``.

        Returns:
            The example.
        """
        if field_to_index is None:
            return cls.fromlist(data, fields)
        return cls.fromdict({key: data[index] for key, index in field_to_index.items()}, fields)

    def _store(self, value: Any, entry: Any) -> None:
        for name, field in _named_fields(entry):
            if field is not None:
                setattr(self, name, field.preprocess(value))

    def __repr__(self) -> str:
        return f"<Example {vars(self)}>"


def _named_fields(entry: Any) -> list[tuple[str, Any]]:
    """List the ``(name, field)`` pairs that one column feeds, however they were written.

    >>> _named_fields((("words", "letters"), (None, None)))
    [('words', None), ('letters', None)]
    """
    match entry:
        case None:
            return []
        case [str() | None as name, field] if field is None or hasattr(field, "preprocess"):
            return [(name, field)]  # type: ignore[list-item]
        case [[str(), *_] as names, [first, *_] as fields] if not isinstance(first, str):
            return list(zip(names, fields, strict=True))
        case [*entries]:
            return [pair for inner in entries for pair in _named_fields(inner)]
    raise TypeError(
        f"fields holds {entry!r} where a (name, field) pair belongs.\n"
        'Write fields=[("text", TEXT), ("id", None)] or fields={"column": ("text", TEXT)}.'
    )


def _nested_value(record: Any, key: str) -> Any:
    """Follow a dotted key through objects, and through each member of a list.

    >>> _nested_value({"words": [{"tag": "N"}, {"tag": "V"}]}, "words.tag")
    ['N', 'V']
    """
    if isinstance(record, list):
        return [_nested_value(member, key) for member in record]
    first, dot, rest = key.partition(".")
    if dot and isinstance(record, dict) and key not in record:
        return _nested_value(_value_at(record, first), rest)
    return _value_at(record if isinstance(record, dict) else {}, key)


def _value_at(record: Mapping[str, Any], key: str) -> Any:
    if key not in record:
        raise DataError(
            f"no key {key!r} among {list(record.keys())}.\n"
            "Add it to the record, or correct the key in fields."
        )
    return record[key]


class Dataset(torch.utils.data.Dataset[Example]):
    """The ``examples`` that pass ``filter_pred``, and their ``fields`` by name.

    A field's name is an attribute too, which runs through that column.

    Args:
        examples: The rows.
        fields: A list of ``(name, field)``, or a dict of fields by name.
        filter_pred: Keep only the examples for which it gives True.

    >>> from solutions.text.legacy import Field
    >>> fields = [("text", Field())]
    >>> dataset = Dataset([Example.fromlist([line], fields) for line in ["a b", "c"]], fields)
    >>> list(dataset.text)
    [['a', 'b'], ['c']]
    """

    sort_key: Callable[[Any], Any] | None = None

    def __init__(
        self,
        examples: Iterable[Example],
        fields: Any,
        filter_pred: Callable[[Example], bool] | None = None,
    ) -> None:
        self.examples = list(examples if filter_pred is None else filter(filter_pred, examples))
        entries = fields.items() if isinstance(fields, Mapping) else fields
        self.fields = dict(pair for entry in entries for pair in _named_fields(entry))

    @classmethod
    def splits(
        cls,
        path: str | Path | None = None,
        root: str | Path = ".data",
        train: str | Path | None = None,
        validation: str | Path | None = None,
        test: str | Path | None = None,
        **kwargs: Any,
    ) -> tuple[Self, ...]:
        """Read a file for each split.

        Args:
            path: Their folder.
            root: Was where downloads went, and has no effect.
            train, validation, test: Their names.
            **kwargs: Those of the class, such as ``format`` and ``fields``.

        Returns:
            A dataset for each file named, in the order train, validation, test.
        """
        names = [name for name in (train, validation, test) if name is not None]
        if not names:
            raise ValueError('splits needs a file to read, such as train="train.csv".')
        read: Callable[..., Self] = cls
        return tuple(read(str(Path(path or "", name)), **kwargs) for name in names)

    def split(
        self,
        split_ratio: float | Sequence[float] = 0.7,
        stratified: bool = False,
        strata_field: str = "label",
        random_state: int | tuple[Any, ...] | None = None,
    ) -> tuple["Dataset", ...]:
        """Split at random.

        Args:
            split_ratio: The training share, or the sizes of **train, test, valid**.
            stratified, strata_field: Split the examples of each value of this field on their own.
            random_state: A seed or ``random.getstate()``. Without one, ``random.seed`` fixes it.

        Returns:
            The datasets **train, valid, test**. An empty one is left out.

        >>> [len(part) for part in Dataset([Example()] * 10, []).split([0.6, 0.3, 0.1])]
        [6, 1, 3]
        """
        train_share, test_share, valid_share = _shares(split_ratio)
        shuffled = Shuffler(random_state)
        train, valid, test = [], [], []
        for group in self._strata(strata_field) if stratified else [self.examples]:
            examples, size = shuffled(group), len(group)
            train_end = round(train_share * size)
            test_end = train_end + round(test_share * size) if valid_share else size
            train += examples[:train_end]
            test += examples[train_end:test_end]
            valid += examples[test_end:]

        parts = tuple(Dataset(part, self.fields) for part in (train, valid, test) if part)
        for part in parts:
            part.sort_key = self.sort_key
        return parts

    def _strata(self, name: str) -> list[list[Example]]:
        if self.fields.get(name) is None:
            raise ValueError(f"strata_field={name!r} is not one of the fields {self._names()}.")
        groups = defaultdict(list)
        for example in self.examples:
            value = getattr(example, name)
            groups[tuple(value) if isinstance(value, list) else value].append(example)
        return list(groups.values())

    def _names(self) -> list[str]:
        # Through vars, since unpickling looks for attributes before there are any fields.
        return [name for name, field in vars(self).get("fields", {}).items() if field is not None]

    def __getitem__(self, i: Any) -> Any:
        return self.examples[i]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __getattr__(self, attr: str) -> Iterator[Any]:
        if attr not in self._names():
            raise AttributeError(f"The dataset has no {attr!r}. Its fields are {self._names()}.")
        return (getattr(example, attr) for example in self.examples)


def _shares(split_ratio: Any) -> list[float]:
    """The shares of train, test and valid, which add up to 1."""
    if isinstance(split_ratio, Real):
        share = float(split_ratio)
        if 0 < share < 1:
            return [share, 1 - share, 0]
    elif len(split_ratio) in (2, 3) and min(split_ratio) >= 0 and (total := sum(split_ratio)) > 0:
        return [*(ratio / total for ratio in split_ratio), 0][:3]
    raise ValueError(
        f"split_ratio={split_ratio!r} cannot be used. Give the training share, between 0 and 1, "
        "or a list of two or three sizes: [train, test] or [train, test, valid]."
    )


class Shuffler:
    """Called on a list, gives a shuffled copy.

    It starts from ``state``: a seed, a result of ``random.getstate()``, or ``None`` for the
    present state of ``random``, which it leaves alone.

    >>> Shuffler(1)([1, 2, 3, 4])
    [2, 3, 1, 4]
    """

    def __init__(self, state: int | tuple[Any, ...] | None = None) -> None:
        self.generator = random.Random()
        if isinstance(state, int):
            self.generator.seed(state)
        elif isinstance(state, tuple | None):
            self.generator.setstate(state or random.getstate())
        else:
            raise TypeError("random_state must be an int, or the result of random.getstate().")

    def __call__(self, items: Any) -> list[Any]:
        # sample rather than shuffle: only it gives the splits that old code got from this state.
        return self.generator.sample(list(items), len(items))


class TabularDataset(Dataset):
    r"""Read a dataset from a file. A row that does not fit is a ``DataError`` that gives its line.

    Blank rows are skipped. As in torchtext, spaces around a cell are kept, and columns beyond a
    list of fields are ignored.

    Args:
        path: A text file of up to 1 GiB.
        format: ``"csv"``, ``"tsv"`` or ``"json"`` (an object on each line).
        fields: A list of ``(name, field)`` in the columns' order, with ``None`` as the field of one
            to skip. Or ``{key: (name, field)}``, which picks columns by the header or by JSON key.
        skip_header: Leave out the first line.
        csv_reader_params: For ``csv.reader``. In TSV, quotes are text unless a program added them.
        encoding: The name of the file's encoding. It is detected unless you give it.
        **kwargs: ``filter_pred``, as in ``Dataset``.

    >>> import tempfile
    >>> from solutions.text.legacy import Field
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "pairs.txt")
    ...     _ = path.write_text("Go on\tContinue\tcredit\n", encoding="utf-8")
    ...     dataset = TabularDataset(path, "tsv", [("src", Field()), ("trg", Field())])
    >>> vars(dataset[0])
    {'src': ['Go', 'on'], 'trg': ['Continue']}
    """

    def __init__(
        self,
        path: str | Path,
        format: str,
        fields: Any,
        skip_header: bool = False,
        csv_reader_params: Mapping[str, Any] | None = None,
        *,
        encoding: str | None = None,
        **kwargs: Any,
    ) -> None:
        format, by_key = format.lower(), isinstance(fields, Mapping)
        if format not in ("csv", "tsv", "json"):
            raise ValueError(f'format="{format}" is not supported. Use "csv", "tsv" or "json".')
        if format == "json" and not by_key:
            raise ValueError('JSON needs its fields by key: fields={"key": ("text", TEXT)}.')
        if format != "json" and by_key and skip_header:
            raise ValueError("A dict of fields finds its columns by the header. Drop skip_header.")
        entries = list(fields.values() if by_key else fields)
        named = [pair for entry in entries for pair in _named_fields(entry)]

        text, name = read_text(path, encoding=encoding), Path(path).name
        if format == "json":
            examples = list(_json_examples(text, name, fields, skip_header))
        else:
            rows = _delimited_rows(text, name, format, csv_reader_params or {})
            if by_key and rows:
                entries = _in_header_order(rows[0], name, fields)
            rows = rows[1:] if by_key or skip_header else rows
            _check_widths(rows, name, entries)
            examples = [Example.fromlist(cells, entries) for _, cells in rows]
        if not examples:
            raise DataError(f"{name}: the file holds no examples.\nCheck that it is the right one.")
        super().__init__(examples, named, **kwargs)


def _json_examples(
    text: str, name: str, fields: Mapping[str, Any], skip_header: bool
) -> Iterator[Example]:
    """An example for each line that is not blank."""
    for line, content in enumerate(text.split("\n"), 1):
        if not content.strip() or (skip_header and line == 1):
            continue
        try:
            yield Example.fromJSON(content, fields)
        except json.JSONDecodeError as error:
            problem = f"bad JSON at column {error.colno} ({error.msg}).\n{_ONE_OBJECT}"
            raise DataError(f"{name}, line {line}: {problem}") from None
        except DataError as error:
            raise DataError(f"{name}, line {line}: {error}") from None


def _in_header_order(header: Row, name: str, fields: Mapping[str, Any]) -> list[Any]:
    """Turn fields by key into fields by position."""
    line, titles = header
    titles = [title if title in fields else str(title).strip() for title in titles]
    for key, entry in fields.items():
        if entry is not None and titles.count(key) != 1:
            raise DataError(
                f"{name}, line {line}: {titles.count(key) or 'no'} columns are named {key!r} in "
                f"the header {titles}.\nCorrect the header or the key in fields, and check that "
                "format= (or the delimiter in csv_reader_params) matches the file's separator."
            )
    return [fields.get(title) for title in titles]


def _check_widths(rows: list[Row], name: str, entries: list[Any]) -> None:
    """Refuse a row that lacks a column in use, or in which a stray separator has made one more."""
    in_use = [any(field is not None for _, field in _named_fields(entry)) for entry in entries]
    least = max((place for place, used in enumerate(in_use, 1) if used), default=0)
    usual = min(multimode(len(cells) for _, cells in rows), default=0)
    most = max(len(entries), usual)
    for line, cells in rows:
        if len(cells) < least:
            raise DataError(
                f"{name}, line {line}: the fields need {least} columns, but the row has "
                f"{len(cells)}: {str(cells)[:80]}\nFix the row, or check that format= matches the "
                'separator; for another one, pass csv_reader_params={"delimiter": ";"}.'
            )
        if any(str(cell).strip() for cell in cells[most:]):
            raise DataError(
                f"{name}, line {line}: the row has {len(cells)} columns, not {most}, so a text may "
                f"hold the separator: {str(cells)[:80]}\nFix the row. If the columns are right, "
                'add ("unused", None) to a list of fields for each extra one.'
            )
    # Only a warning, since a pair that lacks its credit looks like one that lacks its target.
    if short := [line for line, cells in rows if len(cells) < usual]:
        warn(
            f"{name}, line {short[0]}: the row has fewer than the usual {usual} columns (such "
            f"rows: {len(short)}). Check that what it lacks is at its end, where no field reads."
        )


def _delimited_rows(text: str, name: str, format: str, options: Mapping[str, Any]) -> list[Row]:
    """Cut text into cells. ``options`` are those of ``csv.reader``."""
    keep = 'csv_reader_params={"quoting": csv.QUOTE_NONE}'
    options = {"delimiter": "\t", **options} if format == "tsv" else dict(options)
    if format == "tsv" and not options.keys() & {"quoting", "quotechar", "dialect"}:
        remedy = f"Pass {keep} to keep such marks, or csv.QUOTE_MINIMAL to take them off."
        quoted = options["delimiter"] == "\t" and is_quoted(text, name, remedy)
        options["quoting"] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    remedy = (
        'Put quotes around the whole cell and double those inside it (""). '
        f"If quotes are just text in this file, pass {keep}."
    )
    return read_rows(text, name, remedy, **options)
