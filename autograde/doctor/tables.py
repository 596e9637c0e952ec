"""Audit a table: how it was read, its columns, its rows and its target.

The checks for leaks are in ``table_leaks.py``.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autograde.doctor.report import Diagnosis, OnProgress, Report, Severity, first_few
from autograde.doctor.table_leaks import Codes, Profile, check_leaking_features, find_related_rows
from autograde.i18n import say
from solutions import DataError
from solutions.columns import (
    FLOAT32_MAX,
    Column,
    counts_rows,
    fit_target,
    infer_task,
    mostly_unique,
    why_no_feature,
)
from solutions.table_layout import NO_SEPARATOR
from solutions.tables import ReadOptions, Table, open_table

_FEWEST_FOR_CONSTANT = 5
_IMBALANCE = 3
# One word with a digit or an @, as in "S-17" or an e-mail address, but not "17.jpg".
_CODE = re.compile(r"[!-~]+@[!-~]+|(?!.*\.[A-Za-z]\w{2,3}$)[!-~]*\d[!-~]*")


def audit_table(
    source: Path | pd.DataFrame,
    *,
    target: str | int | None,
    on_progress: OnProgress,
    **read_options: Any,
) -> Diagnosis:
    """Examine a file or a DataFrame, read as ``tabular.load`` reads it."""
    table = open_table(source, ReadOptions.of(read_options, list_marks=True), _say("frame"))
    columns = _profile_columns(table, on_progress)
    by_name = {column.name: column for column in columns}
    kinds = {column.name: column.kind for column in columns}
    report = Report(facts={"rows": len(table.frame), "columns": kinds, "target": None})
    report.summarize("tables-size", rows=len(table.frame), columns=len(table.names))

    predicted = None
    if target is None:
        report.skip("tables-unchecked-no-target")
    else:
        name = table.name_of(-1 if target == "-1" else target)  # The command line gives only text.
        # A DataFrame's named index may be the target too.
        wanted = Column.of(table, name, "to use as the target")
        predicted = by_name.get(name) or Profile.of(wanted)
    others = [column for column in columns if column is not predicted]
    row_codes = _row_codes(columns)
    distinct_rows = np.unique(row_codes, return_index=True)[1]

    check_one_column(report, table, columns)
    check_numbers(report, columns)
    check_spellings(report, columns)
    useless = check_useless_columns(report, others, distinct_rows)
    check_missing_values(report, table, others)
    check_repeated_rows(report, table, row_codes)
    if predicted and (task := check_target(report, predicted)):
        has_classes = task == "classification"
        ids = useless["table-id"] + useless["table-groups"]
        inputs = [column for column in others if column not in ids]
        honest = check_leaking_features(report, inputs, predicted, has_classes)
        check_conflicting_rows(report, honest, predicted, has_classes)
        if not useless["table-groups"]:
            related = find_related_rows(honest, inputs, predicted, has_classes, distinct_rows)
            report.problems += [related] if related else []

    report.skip("tables-unchecked-values")
    if skipped := [name for name in table.names if name not in by_name]:
        report.skip("tables-unchecked-columns", names=_named(skipped))
    _tell_how_read(report, table)
    on_progress(1.0)
    return report.finish(source if isinstance(source, Path) else table.title, "table")


# Columns.


def check_one_column(report: Report, table: Table, columns: list[Profile]) -> None:
    """Lines of text that no separator splits are probably no table."""
    if table.layout and table.layout.sep == NO_SEPARATOR and columns[0].kind != "numbers":
        report.add_general("warning", "table-one-column")


def check_numbers(report: Report, columns: list[Profile]) -> None:
    """Words among numbers, and numbers that float32 cannot hold."""
    for column in columns:
        if column.kind == "mixed":
            _add_cells(report, "warning", "table-mixed", column, column.column.non_number_rows())
        elif column.numbers is not None:
            rows = np.flatnonzero(np.abs(column.numbers) > FLOAT32_MAX).tolist()
            _add_cells(report, "error", "table-infinite", column, rows)


def check_spellings(report: Report, columns: list[Profile]) -> None:
    """Categories that differ from a commoner one only in case, width, spacing or a full stop."""
    for column in columns:
        if column.kind != "text" or mostly_unique(column.distinct, column.present.sum()):
            continue
        usual, texts = column.column.usual_spellings(), column.texts
        if rows := [row for row, text in enumerate(texts) if usual[text] != text]:
            meant = _shortened(usual[texts[rows[0]]])
            _add_cells(report, "warning", "table-spellings", column, rows, usual=meant)


def check_missing_values(report: Report, table: Table, columns: list[Profile]) -> None:
    """Missing values among the features."""
    counts = Counter({column.name: int((~column.present).sum()) for column in columns})
    if counts := +counts:
        rows = np.flatnonzero(~np.logical_and.reduce([column.present for column in columns]))
        names = _named(name for name, _ in counts.most_common())
        report.add("note", "table-missing", _places(table, rows), names=names, columns=dict(counts))


def check_useless_columns(
    report: Report, columns: list[Profile], distinct_rows: Codes
) -> dict[str, list[Profile]]:
    """Constants, ids, dates and free text. Returns these columns, under their findings' ids."""
    found = defaultdict(list)
    for column in columns:
        once = column.column.take(distinct_rows)  # A repeated row repeats its id too.
        reason = why_no_feature(once)
        # One value among missing ones is a tick in a box, which does tell rows apart.
        if len(column.codes) >= _FEWEST_FOR_CONSTANT and (column.codes == column.codes[0]).all():
            found["table-constant"].append(column)
        elif column.kind == "dates":
            found["table-dates"].append(column)
        elif reason == "repeating id":
            found["table-groups"].append(column)
        elif reason == "id" or (column.kind == "numbers" and counts_rows(once)):
            found["table-id"].append(column)
        elif column.kind == "text" and mostly_unique(column.distinct, (~once.missing).sum()):
            found["table-id" if _holds_codes(column) else "table-free-text"].append(column)
    for id, some in found.items():
        names = [column.name for column in some]
        severity: Severity = "note" if id in ("table-dates", "table-free-text") else "warning"
        report.add_general(severity, id, names=_named(names), columns=names)
    return found


def _holds_codes(column: Profile) -> bool:
    """Sentences and files' names are unique too, and yet they are what a model learns from."""
    sample = column.texts[column.present][:1000]
    return sum(bool(_CODE.fullmatch(text)) for text in sample) > len(sample) / 2


# Rows.


def check_repeated_rows(report: Report, table: Table, row_codes: Codes) -> None:
    """Rows that are equal in every column."""
    places = [_places(table, group) for group in _equal_rows(row_codes)]
    report.add_groups("note", "table-repeats", places, count=sum(len(one) - 1 for one in places))


def check_conflicting_rows(
    report: Report, inputs: list[Profile], target: Profile, has_classes: bool
) -> None:
    """The same features with another target. That is usual if they are coarse, or in regression."""
    if not inputs:
        return
    codes = _row_codes(inputs)
    labelled = (group[target.present[group]] for group in _equal_rows(codes))
    if groups := [group for group in labelled if len(set(target.codes[group].tolist())) > 1]:
        are_copies = _are_copies(inputs, codes, [group[0] for group in groups]) & has_classes
        places = [_places(target.column.table, group) for group in groups]
        copies, others = list(compress(places, are_copies)), list(compress(places, ~are_copies))
        report.add_groups("warning", "table-conflicts", copies, target=target.name)
        report.add_groups("note", "table-ambiguous", others, target=target.name)


def _row_codes(columns: list[Profile]) -> Codes:
    """A code for each row, the same for rows that agree in all these columns."""
    codes = np.zeros(len(columns[0].codes), dtype=np.int64)
    for column in columns:
        codes, distinct = pd.factorize(codes * (column.distinct + 1) + column.codes + 1)
        if len(distinct) == len(codes):
            break
    return codes


def _equal_rows(codes: Codes) -> list[Codes]:
    """The indices of each code that comes more than once."""
    rows = np.flatnonzero(np.bincount(codes)[codes] > 1)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1) if len(rows) else []


def _are_copies(inputs: list[Profile], codes: Codes, rows: list[int]) -> np.ndarray:
    # Another row has this row's values with the product p of their frequencies, so n rows would
    # hold n²p/2 such pairs by chance. Columns that depend on each other make p too small: so
    # only the four rarest values count, and a table whose rows often coincide is let off.
    distinct = np.unique(codes, return_index=True)[1]
    count = len(distinct)
    if count < 0.75 * len(codes):
        return np.zeros(len(rows), dtype=bool)
    frequencies = [np.bincount(one.codes[distinct] + 1)[one.codes[rows] + 1] for one in inputs]
    # Values go missing together, so two empty rows are no sign of a copy.
    shares = np.where([one.present[rows] for one in inputs], np.divide(frequencies, count), 1)
    chance = np.sort(shares, axis=0)[:4].prod(axis=0)
    return count**2 * chance / 2 < 0.01


# The target.


def check_target(report: Report, target: Profile) -> str | None:
    """Rows without a target, and a target that is of no use. Returns the task, if it has one."""
    task, counts = _task_and_class_sizes(target)
    report.facts |= {"target": target.name, "task": task, "classes": counts}
    report.skip("tables-unchecked-leaks" if task else "tables-unchecked-bad-target")
    places = _places(target.column.table, np.flatnonzero(~target.present))
    report.add("warning", "table-no-target", places, target=target.name)
    if target.distinct < 2:
        report.add_general("error", "table-constant-target", target=target.name)
    elif task:
        report.summarize(f"tables-{task}", target=target.name, count=len(counts))
    elif target.kind in ("text", "dates"):  # Words among numbers are reported cell by cell.
        example = _shortened(str(target.column.cells.iloc[target.present.argmax()]))
        values = {"target": target.name, "count": target.distinct, "example": example}
        report.add_general("warning", "table-odd-target", **values)
    if counts:
        check_classes(report, target, counts)
    return task


def check_classes(report: Report, target: Profile, counts: dict[str, int]) -> None:
    """One class several times the size of another, and classes with numbers other than 0…C−1."""
    large, small = (pick(counts, key=counts.__getitem__) for pick in (max, min))
    if counts[large] >= _IMBALANCE * counts[small]:
        names = {"target": target.name, "large": _shortened(large), "small": _shortened(small)}
        report.add_general(
            "note", "table-imbalance", **names, most=counts[large], fewest=counts[small]
        )
    numbers = [] if target.numbers is None else np.unique(target.numbers[target.present]).tolist()
    if numbers and numbers != list(range(len(counts))):
        values = {"target": target.name, "labels": _named(counts), "last": len(counts) - 1}
        report.add_general("note", "table-labels", **values)


def _task_and_class_sizes(target: Profile) -> tuple[str | None, dict[str, int]]:
    """The task that ``tabular.load`` would infer, or ``None`` for a target that is of no use."""
    column = target.column.take(target.present)
    is_odd = target.kind == "text" and mostly_unique(target.distinct, len(column.cells))
    if target.distinct < 2 or target.kind in ("mixed", "dates") or is_odd:
        return None, {}
    try:
        # Where load would ask, the checks for regression are the ones that assume less.
        if target.kind == "numbers" and infer_task(column) != "classification":
            return "regression", {}
        classes = fit_target(column, categorical=True).classes or []
    except DataError:
        return None, {}
    sizes = np.bincount(column.indices_in(classes), minlength=len(classes)).tolist()
    return "classification", dict(zip(map(str, classes), sizes, strict=True))


# What the checks look at, and how they name it.


def _profile_columns(table: Table, on_progress: OnProgress) -> list[Profile]:
    profiles = []
    for done, name in enumerate(table.names if len(table.frame) else [], 1):
        if found := Profile.of(Column.of(table, name)):
            profiles.append(found)
        on_progress(0.3 + 0.4 * done / len(table.names))
    if not profiles:
        raise DataError(f"{table.title}: {_say('empty')}")
    return profiles


def _tell_how_read(report: Report, table: Table) -> None:
    """The facts about a file, and the same as sentences, so that a wrong guess is seen."""
    if not (layout := table.layout):
        return
    report.facts |= {
        "encoding": layout.encoding,
        "separator": None if layout.sep == NO_SEPARATOR or layout.sheet else layout.sep,
        "header_line": table.header_line,
        "skipped_lines": list(table.skipped_lines),
        "decimal": layout.decimal or ".",
        "missing_marks": list(table.missing_marks),
    }
    if layout.sheet:
        report.summarize("tables-workbook", origin=f'{table.title}, sheet "{layout.sheet}"')
    else:
        special = {"\t": "tabs", " ": "spaces", NO_SEPARATOR: "no-separator"}
        report.summarize(f"tables-{special.get(layout.sep, 'separator')}", **report.facts)
    report.summarize("tables-header" if table.header_line else "tables-no-header", **report.facts)
    if "" in layout.names:
        report.summarize("tables-index")
    if table.skipped_lines:
        report.summarize("tables-skipped", lines=first_few(table.skipped_lines, 10))
    if "" in table.missing_marks:
        report.summarize("tables-empty-cells")
    if any(table.missing_marks):
        report.summarize("tables-marks", marks=_named(filter(None, table.missing_marks)))


def _places(table: Table, rows: Iterable[int]) -> list[str]:
    """The rows as the user sees them, in the file or in a notebook."""
    if table.layout:
        unit = "row" if table.layout.sheet else "line"
        return [_say(unit, number=table.lines[row]) for row in rows]
    if table.frame.index.is_unique:
        return [_say("label", label=table.frame.index[row]) for row in rows]
    return [_say("position", number=row) for row in rows]


def _add_cells(
    report: Report, severity: Severity, id: str, column: Profile, rows: list[int], **values: Any
) -> None:
    if rows:
        values["example"] = _shortened(str(column.column.cells.iloc[rows[0]]))
        report.add(severity, id, _places(column.column.table, rows), column=column.name, **values)


def _shortened(text: str) -> str:
    text = text.replace("`", "'")  # A backtick would end the message's own.
    return text if len(text) <= 40 else f"{text[:39]}…"


def _named(names: Iterable[object]) -> str:
    return first_few([f"`{_shortened(str(name))}`" for name in names], 6)


def _say(key: str, **parameters: Any) -> str:
    return say("doctor", f"tables-{key}", **parameters)
