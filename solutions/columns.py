"""What the columns of a table hold: numbers, categories, classes or ids.

A ``Column`` gives its cells as numbers or as text, whatever dtype pandas chose. ``fit_target``
lists a column's classes, ``why_no_feature`` knows ids and free text, and ``find_equal_rows``
compares the rows. Tables, texts with labels and the labels of images all use these.
"""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from solutions.errors import DataError
from solutions.splits import Integers
from solutions.table_layout import COMMA, MISSING_IN_TEXT, POINT, is_missing, looks_numeric
from solutions.tables import Table, quote_names

Names = str | int | Iterable[str | int] | None
Numbers = NDArray[np.float64]
Task = Literal["classification", "regression"]
Label = str | int | float | bool

FLOAT32_MAX = float(np.finfo(np.float32).max)
GROUP_OR_DROP = (
    'Pass groups="{0}" to keep each in one split, or drop=["{0}"] if that does not matter.'
)
FEW_VALUES = 20  # Up to this many, different values are plausible as categories or classes.

# float() alone would also take "1_2" and "nan".
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.ASCII)
_OR_MORE = re.compile(r"\d+ ?(\+|(or )?more|及?以上)|more")
_TRUTH = {"false": 0.0, "true": 1.0}
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d[-.]\d\d[-.]\d\d|(19|20)\d\d[-/年](0?[1-9]|1[0-2])月?|{_MONTH}[- ](19|20)\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
    r"|(19|20)\d{6}(?=[ T]))([ T]\d.*)?"
)
_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, pd.Period)


@dataclass(frozen=True, eq=False)
class Column:
    """The ``cells`` of one column. Its ``table`` gives their places, for messages."""

    table: Table
    name: str
    cells: pd.Series

    @classmethod
    def of(cls, table: Table, name: str, purpose: str = "") -> "Column":
        """Find a column, or a named index. An error says for what ``purpose`` it was wanted."""
        found = table.indices.get(name, [])
        if not found and name in table.frame.index.names:
            return cls(table, name, pd.Series(table.frame.index.get_level_values(name)))
        if not found:
            by_lower_case = {known.lower(): known for known in table.names}
            close = get_close_matches(name.lower(), by_lower_case, n=1)
            guess = f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""
            raise DataError(
                f'{table.title}: there is no column "{name}"{purpose and " "}{purpose}.{guess}\n'
                f"The columns are {quote_names(table.names)}."
            )
        if len(found) > 1:
            raise DataError(
                f'{table.title}: {len(found)} columns are called "{name}".\n'
                "Give each column a name of its own."
            )
        return cls(table, name, table.frame.iloc[:, found[0]])

    def take(self, rows: NDArray[Any]) -> "Column":
        """Some of the rows, for their values: a message would give the wrong place."""
        return Column(self.table, self.name, self.cells.iloc[rows])

    def error(self, problem: str, row: int | None = None) -> DataError:
        """An error about this column, or about its cell in ``row``."""
        place = self.table.title if row is None else self.table.place(int(row))
        return DataError(f'{place}, column "{self.name}": {problem}')

    def refuse(self, wrong: NDArray[np.bool_], problem: str) -> None:
        """Raise an error if a row is ``wrong``. It quotes the cell, and then the ``problem``."""
        if wrong.any():
            raise self.error(f'"{self.text(row := int(wrong.argmax()))}" {problem}', row)

    def check_filled(self, what: str) -> None:
        """Refuse a missing value in a column that decides the splits."""
        if self.missing.any():
            raise self.error(
                f"the {what} is missing, so the row could belong to any split.\n"
                "Fill it in, or leave the row out.",
                int(self.missing.argmax()),
            )

    # As text.

    @cached_property
    def _factorized(self) -> tuple[Integers, list[str]]:
        if self.cells.dtype == object and pd.api.types.infer_dtype(self.cells) != "string":
            for row, cell in enumerate(self.cells):
                if not pd.api.types.is_scalar(cell):
                    raise self.error(
                        f"the cell holds a {type(cell).__name__}, not one value.\n"
                        "Spread it over several columns, or leave the column out with drop=.",
                        row,
                    )
        codes, distinct = pd.factorize(self.cells)
        # A missing value has the code −1, which picks the last entry.
        texts = [*map(_as_text, distinct.array), *[""] * bool((codes < 0).any())]
        merged, values = pd.factorize(np.array(texts, dtype=object))
        return merged[codes], values.tolist()

    @property
    def values(self) -> list[str]:
        """The different values as text, where 1, 1.0 and ``" 1"`` are one. ``""`` is missing."""
        return self._factorized[1]

    @property
    def codes(self) -> Integers:
        """Each cell's index in ``values``."""
        return self._factorized[0]

    def text(self, row: int) -> str:
        """One cell as text."""
        return self.values[self.codes[row]]

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """Which cells pass a test of their text. Each different value is tested only once."""
        return np.array([bool(test(text)) for text in self.values], dtype=bool)[self.codes]

    def usual_spellings(self) -> dict[str, str]:
        """The commonest spelling of each value: ``low`` for ``Low`` and ``low.``."""
        counts = np.bincount(self.codes, minlength=len(self.values))
        by_count = [text for _, text in sorted(zip(-counts, self.values, strict=True))]
        has_case = _case_matters(self.values)
        usual: dict[str, str] = {}
        return {text: usual.setdefault(_tidied(text, has_case), text) for text in by_count}

    def group_names(self) -> NDArray[np.object_]:
        """Each row's group, spelt one way: ``ann`` for ``Ann`` and ``ANN.``. All must have one."""
        self.check_filled("group")
        return np.array([_tidied(text, has_case=False) for text in self.values], object)[self.codes]

    def indices_in(self, known: Sequence[Any]) -> Integers:
        """Where each cell stands among the ``known`` values, or −1.

        New data may say 7 for "007", True for "TRUE", or "Male" for "male". So a cell with no exact
        match takes the known value that means the same, provided there is only one.
        """
        exact = {_as_text(value): index for index, value in enumerate(known)}
        has_case = bool(differ_by_case(list(exact)))
        alike: dict[Decimal | str, int] = {}
        for text, index in exact.items():
            meaning = _meaning(text, has_case)
            alike[meaning] = -1 if meaning in alike else index
        # A category that is spelt "NA" is no missing value. But pandas' read_csv makes "None" one
        # and read_table does not, so whichever of the two is known stands for both.
        alike[""] = exact.get("", exact.get("None", -1))
        alike.setdefault(_meaning("None", has_case), alike[""])
        found = [exact.get(text, alike.get(_meaning(text, has_case), -1)) for text in self.values]
        return np.array(found, dtype=np.int64)[self.codes]

    # As numbers.

    @property
    def parsed(self) -> Numbers:
        """Each cell's number, or NaN. True is 1 and False is 0."""
        if self.cells.dtype.kind in "biuf":
            return self.cells.to_numpy(dtype=np.float64, na_value=np.nan)
        return self._parsed_values[self.codes]

    @cached_property
    def _parsed_values(self) -> Numbers:
        return np.array([_as_number(text) for text in self.values], dtype=np.float64)

    @property
    def missing(self) -> NDArray[np.bool_]:
        """Which cells are missing or blank."""
        if self.cells.dtype.kind in "biuf":
            return self.cells.isna().to_numpy(dtype=bool)
        return self.where(lambda text: not text)

    def numbers(self) -> Numbers:
        """``parsed``, but a word is refused, unless it is a usual mark for a missing value."""
        values = self.parsed
        if self.cells.dtype.kind not in "biuf" and np.isnan(values).any():
            self.refuse(
                np.isnan(values) & ~self.where(is_missing),
                "is not a number, and this column needs numbers.\n"
                "Correct the cell, or empty it if the value is missing.",
            )
        self.check_range(values)
        return values

    def check_range(self, values: Numbers, when: str = "") -> None:
        """Refuse ``values``, one for each row, that float32 cannot hold."""
        if (beyond := (values > FLOAT32_MAX) | (values < -FLOAT32_MAX)).any():
            row = int(beyond.argmax())
            raise self.error(
                f"{self.cells.iloc[row]} is beyond float32's range of ±3.4e38{when}.\n"
                "Correct the cell, empty it if the value is missing, or use a larger unit.",
                row,
            )

    # What does it hold?

    def holds_numbers(self) -> bool:
        """Numbers (True) or categories (False)? A column that is neither is refused."""
        if isinstance(self.cells.dtype, pd.CategoricalDtype):
            return False
        if self.cells.dtype.kind in "biuf" or np.array_equal(np.isnan(self.parsed), self.missing):
            return not self.has_leading_zeros()
        if self.holds_dates():
            raise self.error(
                f'it holds dates or times, such as "{self.text(int(self.missing.argmin()))}".\n'
                f'If the model is to predict the future, pass time="{self.name}" to test on the '
                "latest rows. Otherwise turn them into numbers (the year, the weekday), "
                f'or leave the column out with drop=["{self.name}"].'
            )
        if rows := self.non_number_rows():
            raise self.error(
                f'"{self.text(rows[0])}" is not a plain number, but the column is mostly numeric.'
                "\nWrite a plain number. If it means a missing value, name it in na_values=. "
                f'If the column holds categories, pass categorical=["{self.name}"].',
                rows[0],
            )
        return False

    def is_text(self) -> bool:
        """Whether the cells are stored as text. A pandas ``category`` may hold numbers."""
        return getattr(self.cells.dtype, "categories", self.cells).dtype.kind == "O"

    def has_leading_zeros(self) -> bool:
        """A leading zero marks a code, such as a postcode, and not a quantity."""
        return self.is_text() and any(re.fullmatch(r"0\d+", text) for text in self.values)

    def has_units(self) -> bool:
        """Whether most values are like ``12 kg``, with more numbers than sizes like 34B have."""
        numbers = [found[1] for text in self.values if (found := _WITH_UNIT.fullmatch(text))]
        return len(set(numbers)) > FEW_VALUES and len(numbers) > len(self.values) / 2

    def holds_dates(self) -> bool:
        """Whether these are dates or times, as objects or as text."""
        texts = [text for text in self.values if text]
        dates = sum(bool(_DATE.fullmatch(text)) for text in texts)
        first = self.cells.iloc[int(self.missing.argmin())]
        return isinstance(first, _TIME_TYPES) or dates > len(texts) / 2

    def non_number_rows(self) -> list[int]:
        """The rows that keep a mostly numeric column from being numbers."""
        if len(self.values) <= FEW_VALUES and any(map(_OR_MORE.fullmatch, self.values)):
            return []  # 0, 1, 2 and 3+ are categories.
        counts = np.bincount(self.codes)
        present = np.array([not is_missing(text) for text in self.values])
        numeric = np.array([looks_numeric(text) for text in self.values])
        has_many = numeric.sum() > max(FEW_VALUES, 0.9 * present.sum())  # If most say "unknown".
        if counts[numeric].sum() <= counts[present].sum() / 2 and not has_many:
            return []
        readings = [np.array(list(map(each.fits, self.values))) for each in (POINT, COMMA)]
        wrong = present & ~max(readings, key=lambda fits: counts[fits].sum())
        if not wrong.any():  # "1,5" and "?" are fine in a file, but a DataFrame must be read.
            return np.flatnonzero(np.isnan(self.parsed) & ~self.missing).tolist()
        return np.flatnonzero(wrong[self.codes]).tolist()


def find_names(data: Table, given: Names, purpose: str) -> list[str]:
    """One name or several, as a list. An error says for what ``purpose`` they were wanted."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    names = list(dict.fromkeys(data.name_of(name) for name in several if name is not None))
    for name in names:
        if name not in data.indices:
            Column.of(data, name, purpose)  # Raises, with the closest name.
    return names


def other_columns(table: Table, used: Collection[str]) -> list[Column]:
    """The columns and named indexes that are not ``used``, but for two that have one name."""
    names = [*table.names, *(name for name in table.frame.index.names if isinstance(name, str))]
    return [Column.of(table, it) for it in names if it not in used and table.names.count(it) < 2]


def mostly_unique(distinct: int, rows: int) -> bool:
    """Whether there are too many different values for them to be categories."""
    return distinct > max(FEW_VALUES, rows / 2)


def is_too_varied(column: Column) -> bool:
    """Text that is mostly unique, or numbers with units, cannot be categories or classes."""
    return mostly_unique(len(column.values), len(column.cells)) or column.has_units()


def float32_offset(values: Numbers, *, is_target: bool = False) -> float:
    """What to subtract from values that lie so far from 0 that float32 merges some; or else 0."""
    # Only those near the middle count: among timestamps, a 0 may stand for "never".
    sample = np.unique(values[:: len(values) // 10_000 + 1])
    middle = float(sample[len(sample) // 2])
    if np.mean(np.abs(sample - middle) < abs(middle) / 3) < 0.9:
        return 0.0
    near = values[np.abs(values - middle) < abs(middle) / 3]
    rounded = near.astype(np.float32)
    is_blurred = np.ptp(near) > 0 and np.abs(rounded - near).max() > near.std() / 1000
    # Above 2**24, float32 lacks even some of the whole numbers. A target can bear that.
    merges = abs(middle) > 2**24 and len(np.unique(rounded)) < len(np.unique(near))
    return middle if is_blurred or (merges and not is_target) else 0.0


def _as_text(cell: object) -> str:
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return str(cell).strip()


def _as_number(text: str) -> float:
    return float(text) if _NUMBER.fullmatch(text) else _TRUTH.get(text.lower(), np.nan)


def _tidied(text: str, has_case: bool) -> str:
    """Without the differences that typing makes: width, spacing, a full stop, and perhaps case."""
    plain = " ".join(unicodedata.normalize("NFKC", text).split())
    plain = re.sub(r"(?<=[^.。])[.。]$", "", plain)
    return plain if has_case else plain.casefold()


def _meaning(text: str, has_case: bool) -> Decimal | str:
    # Decimal, because float would make two long codes equal.
    if np.isfinite(number := _as_number(text)):
        return Decimal(number) if text.lower() in _TRUTH or number == 0 else Decimal(text)
    # A date has a time of day in a DataFrame, and none in the file that it was saved to.
    return "" if text in MISSING_IN_TEXT else _tidied(text.removesuffix(" 00:00:00"), has_case)


def differ_by_case(texts: list[str]) -> list[list[str]]:
    """The sets of texts that differ only by case, such as ``Low`` and ``low``."""
    sets = defaultdict(set)
    for text in texts:
        sets[_tidied(text, False)].add(_tidied(text, True))
    return [sorted(spellings) for spellings in sets.values() if len(spellings) > 1]


def _case_matters(texts: list[str]) -> bool:
    """``yes``, ``Yes`` and ``YES`` are one word. In letters and genotypes, case has a meaning."""
    if max(map(len, texts), default=0) < 3:
        return True
    return any(
        text not in (text.lower(), text.upper(), text.title(), text.capitalize()) or len(text) == 1
        for spellings in differ_by_case(texts)
        for text in spellings
    )


# The target.

_CLASS_NAME = re.compile(r"(?i)(.*[\W_])?(labels?|class|category)([\W_]?id)?|类别|标签|類別|標籤")


@dataclass(frozen=True)
class Target:
    """A column's name, and its classes in the order of their labels (``None`` in regression)."""

    name: str
    classes: list[Label] | None

    def encode(self, column: Column) -> NDArray[Any]:
        """int64 labels 0…C−1, or float32 values in regression: ``[N]``."""
        if self.classes is None:
            _refuse_missing(column, np.isnan(values := column.numbers()))
            return values.astype(np.float32)
        _refuse_missing(column, column.missing)
        labels = column.indices_in(self.classes)
        column.refuse(
            labels < 0,
            "was not a class in training.\n"
            f"Correct it or leave the row out. The classes are {quote_names(self.classes)}.",
        )
        return labels


def fit_target(column: Column, task: Task | None = None, *, categorical: bool = False) -> Target:
    """Settle the task, and list the classes.

    Args:
        column: The column to predict.
        task: ``"classification"`` or ``"regression"``, if it is known.
        categorical: Take the values for classes, whatever they are and as they are spelt.

    Returns:
        A ``Target`` with the classes in sorted order, or with ``None`` for regression.

    >>> grades = Column.of(Table(pd.DataFrame({"y": ["low", "high", "low."]}), "example"), "y")
    >>> fit_target(grades).classes
    ['high', 'low']
    """
    if task is not None and task not in get_args(Task):
        raise ValueError(f'task={task!r}: give "classification" or "regression", or leave it out.')
    _refuse_missing(column, column.missing)
    if task != "regression" and not categorical and column.holds_numbers():
        task = task or infer_task(column)
        if task is None:
            raise column.error(
                f"the target has {len(column.values):,} different whole numbers, which could be "
                'classes or quantities.\nPass task="classification" or task="regression".'
            )
    if task == "regression":
        if offset := float32_offset(column.numbers(), is_target=True):
            raise column.error(
                "its values are too large for float32 to tell apart.\n"
                f"Subtract a constant, such as {offset:,.15g}, from the target."
            )
        return Target(column.name, None)

    if categorical:
        return Target(column.name, _sorted_classes(column, column.values))

    # In a file, "?" is a missing value. In a DataFrame, it must not silently become a class.
    are_countries = all(re.fullmatch("[A-Z]{2}", text) for text in column.values)  # NA is Namibia.
    if not (column.table.layout or are_countries):
        column.refuse(
            column.where(lambda text: text in MISSING_IN_TEXT),
            "looks like a missing target, and a target is never guessed.\n"
            f'Leave out such rows, or pass categorical=["{column.name}"] if it is a class.',
        )
    spellings = sorted(set(column.usual_spellings().values()))
    if alike := differ_by_case(spellings):
        raise column.error(
            f'"{alike[0][0]}" and "{alike[0][1]}" could be one class or two.\nGive them one '
            f'spelling, or pass categorical=["{column.name}"] to keep them apart.'
        )
    if task is None and is_too_varied(column):
        raise column.error(
            f"the target has {len(spellings):,} different values in {len(column.cells):,} rows, "
            f'such as "{spellings[-1]}".\nIf they are numbers, remove their units. '
            'If they really are classes, pass task="classification".'
        )
    return Target(column.name, _sorted_classes(column, spellings))


def infer_task(column: Column) -> Task | None:
    """The task for a target of numbers, or ``None`` if it could be either."""
    values = column.numbers()
    if (values % 1).any():
        return "regression"
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > max(2, len(values) // 2):
        return "regression"
    if len(distinct) <= FEW_VALUES or _CLASS_NAME.fullmatch(column.name):
        return "classification"
    # Numbered classes leave out few numbers. So do ages, but those are more, or rare at one end.
    is_dense = len(distinct) >= 0.9 * (distinct[-1] - distinct[0] + 1)
    has_tail = min(np.median(counts[:5]), np.median(counts[-5:])) < counts.mean() / 2
    is_balanced = counts.max() <= 1.5 * counts.min() and counts.min() >= 5
    may_be_codes = is_balanced or re.search(r"(?i)(type|code)$|[\W_]id$", column.name)
    is_numbered = is_dense and (distinct[0] in (0, 1) or (len(distinct) <= 40 and not has_tail))
    return None if may_be_codes or is_numbered else "regression"


def _sorted_classes(column: Column, texts: list[str]) -> list[Label]:
    """Numbers stay numbers, so that 10 sorts after 9. Anything else goes by its text."""
    kind = pd.api.types.infer_dtype(column.cells.drop_duplicates().tolist())
    if kind == "boolean":
        return sorted(text == "True" for text in texts)
    if kind in ("integer", "floating", "mixed-integer-float"):
        column.numbers()  # Refuses infinities.
        return sorted(int(text) if text.lstrip("-").isdigit() else float(text) for text in texts)
    are_digits = all(text.isdecimal() for text in texts)
    return [*sorted(sorted(texts), key=int if are_digits else str)]


def _refuse_missing(column: Column, missing: NDArray[np.bool_]) -> None:
    if len(rows := np.flatnonzero(missing)):
        label = np.asarray(column.cells.name).tolist()  # 13, not "13" or np.int64(13).
        raise column.error(
            f"the target is missing (in {len(rows):,} of {len(column.cells):,} rows), "
            "and a target is never guessed.\nFill it in, or get the table as a DataFrame and pass "
            f"frame.dropna(subset=[{label!r}]).",
            rows[0],
        )


# Columns that are not features: they name a row, or whose row it is, and do not describe it.

_WHO = "user|patient|customer|client|participant|person|student|employee|member|account|device"
_WHAT = "serial|invoice|receipt|transaction|ticket|booking|case|claim|contract|encounter|card|phone"
ID_NAME = re.compile(
    rf"(?i:(.*[\W_])?(u?id|uuid|guid|mrn)|id[\W_].*|({_WHO})"
    rf"|({_WHO}|subject|passenger|session|sample|record|order|row)[\W_]?(id|no\.?|nr|nbr|number|#))"
    r"|.*[a-z](Id|ID)|.*[\u4e00-\u9fff](?i:id)|.*(编号|学号|工号|单号|編號|學號|單號)"
)
# These may also be features, as a school subject is. They are ids if unique, or many codes.
_OWNER_NAME = re.compile(
    r"(?i)subject|speaker|case|sample|(p|e|emp|cust)id|(emp|cust)no|seqn|\w\w_id_.*"
    rf"|({_WHO}|policy|loan|order|roll|sample[\W_]?code)[\W_]?(no\.?|num|number)"
    rf"|({_WHAT})[\W_]?(no\.?|nr|nbr|number|id)|(item|product|movie)id"
    r"|.*(客户|用户|会员|员工|患者|病人|住院|门诊|病案|病历|样本|流水|考|证|账|卡)(号|号码|编码)"
)
# So may these, as a seat's row is. They are ids if they are mostly unique, or count upwards.
_COUNTER_NAME = re.compile(
    r"(?i)index|idx|row|row[\W_]?num|rownames|(s|sl|sr|serial)?\.?[\W_]?(no|nr)\.?|number|#|serial|key|pk|udi"
    r"|obs|record|instant|order|unnamed: \d+(\.\d+)?|column_1|level_0|序号|序號"
)
# And these, but only if no value comes twice.
_CODE_NAME = re.compile(r"(?i:ssn|.*[\W_](no\.?|nr|nbr|key|code))|.*[a-z](No|Nr|Key|Code)")
# What R, Excel and Spark call a first column that has no name.
_UNNAMED = {"X", "X1", "V1", "...1", "Column1", "_c0"}
_NO_IDS = {"", "yes", "no", "true", "false"}  # A column "student" may say whether this is one.
_WITH_UNIT = re.compile(r"([+-]?\d+([.,]\d+)*) ?[^\d\s]{1,8}")
_CODE = re.compile(r"[^\W\d].*\d.*")  # Such as the ticket "PC 17599".


def why_no_feature(column: Column) -> Literal["id", "repeating id", "free text"] | None:
    """Why a model should not see this column, or ``None`` if it may.

    Args:
        column: Any column but the target.

    Returns:
        ``"id"`` or ``"repeating id"`` for an identifier, known by its name or as a row counter
        that has none. ``"free text"`` for any other text that is mostly unique.

    >>> table = Table(pd.DataFrame({"user_id": [7, 7, 8], "age": [30, 31, 52]}), "example")
    >>> [why_no_feature(Column.of(table, name)) for name in table.names]
    ['repeating id', None]
    """
    is_numeric = column.cells.dtype.kind in "iuf"
    if reason := _id_by_name(column, is_numeric):
        return reason
    if is_numeric:  # By its values alone, a counter cannot be told from a feature such as "day".
        names = column.table.names
        is_unnamed = column.name == names[0] and column.name in _UNNAMED and len(names) > 3
        return "id" if (is_unnamed or not column.table.has_header) and counts_rows(column) else None
    if column.cells.dtype.kind != "O" or not mostly_unique(len(column.values), len(column.cells)):
        return None
    words = [text for text in column.values if text and not looks_numeric(text)]
    if not words:
        return "id" if column.has_leading_zeros() else None
    # A few words among numbers are mistakes, unless they are codes themselves.
    are_codes = sum(bool(_CODE.fullmatch(text)) for text in words)
    if column.non_number_rows() and are_codes < max(3, len(column.values) / 20):
        return None
    return None if column.holds_dates() or column.has_units() else "free text"


def _id_by_name(column: Column, is_numeric: bool) -> Literal["id", "repeating id"] | None:
    is_named, is_owner = ID_NAME.fullmatch(column.name), _OWNER_NAME.fullmatch(column.name)
    is_code = not (is_named or is_owner or _COUNTER_NAME.fullmatch(column.name))
    if is_code and not _CODE_NAME.fullmatch(column.name):
        return None
    present = column.cells[~column.missing]
    if len(present) <= 1 or (is_numeric and (present % 1).any()):
        return None
    words = [] if is_numeric else [text for text in column.values if text.lower() not in _NO_IDS]
    distinct = present.nunique() if is_numeric else len(words)
    if is_code:
        return "id" if distinct == len(present) > FEW_VALUES else None
    if distinct == len(present) and (is_named or distinct >= 5):
        return "id"
    if is_named and distinct > (3 if re.fullmatch(_WHO, column.name.lower()) else 1):
        return "repeating id"  # But "device" may say phone, tablet or desktop.
    if distinct <= FEW_VALUES:
        return None
    if is_owner:
        return "repeating id" if all(re.search(r"\d", word) for word in words) else None
    counts = is_numeric and (
        distinct > len(present) / 2 or present.diff().isin([0, 1]).mean() > 0.9
    )
    return "repeating id" if counts else None


def counts_rows(column: Column) -> bool:
    """Whether these numbers count the rows. Prices are whole too, but do not fill their range."""
    values = column.parsed[~column.missing]
    if len(values) < 5 or not np.isfinite(values).all() or (values % 1).any():
        return False
    if values[0] in (0, 1) and (np.diff(values) == 1).all():
        return True
    # Honest draws repeat: of 20 from 22 values, 19 or more differ 4 times in 100,000.
    distinct, span = len(np.unique(values)), np.ptp(values) + 1
    is_dense = span <= 1.1 * distinct and distinct >= 0.95 * len(values)
    # With more values, nearly half may have been deleted. 0, 2, 4… is no counter.
    is_dense |= distinct == len(values) and span <= min(1.9 * distinct, distinct**2 / 20)
    are_years = values.min() >= 1800 and values.max() <= 2100
    return bool(is_dense and len(values) >= FEW_VALUES and not are_years)


def _has_reason(column: Column, reason: str) -> bool:
    """Whether ``why_no_feature`` gives this ``reason``, for a column that no model will see."""
    with suppress(DataError):  # A column of lists, say, is no id.
        return why_no_feature(column) == reason
    return False


def check_no_shared_owner(columns: Iterable[Column], own: Table, remedy: str) -> None:
    """Refuse an id such as ``patient_id`` that is unique in its table, but is in ``own`` too.

    Only ids of people count, as a plain ``id`` may start again from 1 in each table.
    """
    for column in columns:
        is_person = re.match(f"(?i){_WHO}|subject|mrn|pid|emp|cust", column.name)
        is_in_own = column.name in [*own.names, *own.frame.index.names]
        if is_person and is_in_own and _has_reason(column, "id"):
            theirs = Column.of(own, column.name)
            theirs.refuse(
                (theirs.indices_in(column.values) >= 0) & ~theirs.missing,
                f"is in {column.table.title} too, and a model that has met this id scores too well."
                f"\nJoin the tables. {remedy.format(column.name)}",
            )


def check_ids(columns: Iterable[Column], groups: Any, remedy: str, labels: Any = None) -> None:
    """Refuse an id that repeats, since a random split would part its rows.

    Args:
        columns: Those to look through.
        groups: Each row's group. An id may repeat within one, as those rows stay together anyway.
        remedy: What to do, with ``{0}`` for the column's name.
        labels: Each row's class. An id that only describes the class may repeat too.
    """
    ids = [column for column in columns if _has_reason(column, "repeating id")]
    for column in sorted(ids, key=lambda column: len(column.values)):  # A patient before a visit.
        rows = pd.DataFrame({"id": column.codes, "group": groups, "label": labels})[~column.missing]
        names_class = labels is not None and rows.groupby("label")["id"].nunique().max() == 1
        if rows.groupby("id")["group"].nunique().max() > 1 and not names_class:
            counts = np.bincount(rows["id"])
            raise column.error(
                f'this looks like an id, and "{column.values[counts.argmax()]}" is in '
                f"{counts.max():,} rows. A model that meets one id in training and again in "
                f"testing scores too well.\n{remedy.format(column.name)}"
            )


# Equal rows.


def find_equal_rows(features: list[Column]) -> Integers | None:
    """For each row, the first row that has the same features. ``None`` if all rows differ."""
    columns = comparable_cells(features)
    count = len(columns[0])
    # In most tables all differ, and sorting the hashes of a few columns shows that soonest.
    few = pd.DataFrame(dict(enumerate(columns[:4])), copy=False)
    hashes = np.sort(pd.util.hash_pandas_object(few, index=False))
    rows = np.arange(0 if np.diff(hashes).all() else count)
    kinds = np.zeros(len(rows), np.int64)  # Rows that are equal so far share a number.
    for cells in columns:  # Each column leaves fewer rows.
        codes = pd.factorize(cells[rows])[0] + 1  # A missing value has the code −1.
        kinds = pd.factorize(kinds * (count + 1) + codes)[0]
        repeats = np.bincount(kinds)[kinds] > 1
        rows, kinds = rows[repeats], kinds[repeats]
    if not len(rows):
        return None
    first = np.arange(count)
    first[rows] = pd.Series(rows).groupby(kinds).transform("min")
    return first


def comparable_cells(features: list[Column]) -> list[NDArray[Any]]:
    """An array for each column. The floats come first, as they tell rows apart soonest."""
    columns = [each.codes if each.is_text() else each.cells.to_numpy() for each in features]
    return sorted(columns, key=lambda cells: cells.dtype.kind != "f")
