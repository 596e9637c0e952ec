"""Audit a table: how it was read, its columns, its rows and its target.

Each ``check_…`` function yields the problems of one kind. The checks for leaks are in
``table_leaks.py``.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autograde.doctor import table_leaks
from autograde.doctor.report import Diagnosis, OnProgress, Problem, Severity, each_alone, first_few
from autograde.doctor.table_leaks import Codes, Profile
from autograde.i18n import say
from solutions import DataError, features
from solutions.columns import FLOAT32_MAX, Column, counts_rows, mostly_unique, why_no_feature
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
    wanted = None
    if target is not None:
        name = table.name_of(-1 if target == "-1" else target)  # The command line gives only text.
        wanted = Column.of(table, name, "to use as the target")
    subject = str(source) if isinstance(source, Path) else table.title
    return _examine(table, subject, wanted, on_progress)


def _examine(
    table: Table, subject: str, wanted: Column | None, on_progress: OnProgress
) -> Diagnosis:
    columns = _profile_columns(table, on_progress)
    by_name = {column.name: column for column in columns}
    target = None
    if wanted is not None:  # A DataFrame's named index may be the target too.
        target = by_name.get(wanted.name) or Profile.of(wanted)
    others = [column for column in columns if column is not target]
    row_codes = _row_codes(columns)
    distinct_rows = np.unique(row_codes, return_index=True)[1]
    useless = _useless_columns(others, distinct_rows)

    findings = [
        *check_one_column(table, columns),
        *check_mixed_columns(columns),
        *check_infinite_values(columns),
        *check_spellings(columns),
        *check_useless_columns(useless),
        *check_missing_values(table, others),
        *check_repeated_rows(table, row_codes),
    ]
    kinds = {column.name: column.kind for column in columns}
    facts: dict[str, Any] = {"rows": len(table.frame), "columns": kinds, "target": None}
    summary = [_say("size", rows=len(table.frame), columns=len(table.names))]
    not_checked = [_say("unchecked-no-target")] if wanted is None else []

    if target:
        task, counts = _task_and_class_sizes(target)
        facts |= {"target": target.name, "task": task, "classes": counts}
        findings += [*check_missing_targets(target), *check_usable_target(target, task)]
        not_checked.append(_say("unchecked-leaks" if task else "unchecked-bad-target"))
        if task:
            summary.append(_say(task, target=target.name, count=len(counts)))
            ids = useless["table-id"] + useless["table-groups"]
            inputs = [column for column in others if column not in ids]
            findings += [*check_class_sizes(target, counts), *check_class_numbers(target, counts)]
            leaks = list(table_leaks.check_leaking_features(inputs, target, bool(counts)))
            leaking = [leak.parameters["column"] for leak in leaks if leak.severity != "note"]
            honest = [column for column in inputs if column.name not in leaking]
            findings += [*leaks, *check_conflicting_rows(honest, target, bool(counts))]
            if not useless["table-groups"]:
                findings += table_leaks.check_related_rows(
                    honest, inputs, target, bool(counts), distinct_rows
                )

    not_checked.append(_say("unchecked-values"))
    if skipped := [name for name in table.names if name not in by_name]:
        not_checked.append(_say("unchecked-columns", names=_named(skipped)))
    read_facts, read_sentences = _how_read(table)
    on_progress(1.0)
    return Diagnosis(
        subject,
        "table",
        findings=findings,
        facts=facts | read_facts,
        summary=summary + read_sentences,
        not_checked=not_checked,
    )


# Columns.


def check_one_column(table: Table, columns: list[Profile]) -> Iterator[Problem]:
    """Lines of text that no separator splits are probably no table."""
    if table.layout and table.layout.sep == NO_SEPARATOR and columns[0].kind != "numbers":
        yield Problem("warning", "table-one-column")


def check_mixed_columns(columns: list[Profile]) -> Iterator[Problem]:
    """Words among numbers."""
    for column in columns:
        if column.kind == "mixed":
            yield _about_cells("warning", "table-mixed", column, column.column.non_number_rows())


def check_infinite_values(columns: list[Profile]) -> Iterator[Problem]:
    """Numbers that float32 cannot hold."""
    for column in columns:
        if column.numbers is not None:
            rows = np.flatnonzero(np.abs(column.numbers) > FLOAT32_MAX).tolist()
            if rows:
                yield _about_cells("error", "table-infinite", column, rows)


def check_spellings(columns: list[Profile]) -> Iterator[Problem]:
    """Categories that differ from a commoner one only in case, width, spacing or a full stop."""
    for column in columns:
        if column.kind != "text" or mostly_unique(column.distinct, column.present.sum()):
            continue
        usual, texts = column.column.usual_spellings(), column.texts
        if rows := [row for row, text in enumerate(texts) if usual[text] != text]:
            problem = _about_cells("warning", "table-spellings", column, rows)
            problem.parameters["usual"] = _shortened(usual[texts[rows[0]]])
            yield problem


def check_useless_columns(useless: dict[str, list[Profile]]) -> Iterator[Problem]:
    """Constants, ids, dates and free text, which are no features as they stand."""
    for problem, columns in useless.items():
        names = [column.name for column in columns]
        severity: Severity = "note" if problem in ("table-dates", "table-free-text") else "warning"
        yield Problem(severity, problem, {"names": _named(names), "columns": names})


def check_missing_values(table: Table, columns: list[Profile]) -> Iterator[Problem]:
    """Missing values among the features."""
    counts = Counter({column.name: int((~column.present).sum()) for column in columns})
    if counts := +counts:
        rows = np.flatnonzero(~np.logical_and.reduce([column.present for column in columns]))
        names = _named(name for name, _ in counts.most_common())
        parameters = {"count": len(rows), "names": names, "columns": dict(counts)}
        yield Problem("note", "table-missing", parameters, each_alone(_places(table, rows)))


def _useless_columns(columns: list[Profile], distinct_rows: Codes) -> dict[str, list[Profile]]:
    """The columns that are no features, under the id of each one's problem."""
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
    return found


def _holds_codes(column: Profile) -> bool:
    """Sentences and files' names are unique too, and yet they are what a model learns from."""
    sample = column.texts[column.present][:1000]
    return sum(bool(_CODE.fullmatch(text)) for text in sample) > len(sample) / 2


# Rows.


def check_repeated_rows(table: Table, row_codes: Codes) -> Iterator[Problem]:
    """Rows that are equal in every column."""
    if groups := _equal_rows(row_codes):
        count = sum(len(group) - 1 for group in groups)
        places = [_places(table, group) for group in groups]
        yield Problem("note", "table-repeats", {"count": count}, places)


def check_conflicting_rows(
    inputs: list[Profile], target: Profile, has_classes: bool
) -> Iterator[Problem]:
    """The same features with another target. That is usual if they are coarse, or in regression."""
    if not inputs:
        return
    codes = _row_codes(inputs)
    labelled = (group[target.present[group]] for group in _equal_rows(codes))
    groups = [group for group in labelled if len(set(target.codes[group].tolist())) > 1]
    if not groups:
        return
    are_copies = _are_copies(inputs, codes, [group[0] for group in groups]) & has_classes
    kinds: list[tuple[Severity, str, Any]] = [
        ("warning", "table-conflicts", are_copies),
        ("note", "table-ambiguous", ~are_copies),
    ]
    for severity, problem, chosen in kinds:
        if places := [_places(target.column.table, groups[at]) for at in np.flatnonzero(chosen)]:
            yield Problem(severity, problem, {"count": len(places), "target": target.name}, places)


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


def check_missing_targets(target: Profile) -> Iterator[Problem]:
    """Rows without a target."""
    if len(rows := np.flatnonzero(~target.present)):
        places = each_alone(_places(target.column.table, rows))
        parameters = {"target": target.name, "count": len(rows)}
        yield Problem("warning", "table-no-target", parameters, places)


def check_usable_target(target: Profile, task: str | None) -> Iterator[Problem]:
    """A target with one value, or with a value for each row. Words among numbers go by cell."""
    if target.distinct < 2:
        yield Problem("error", "table-constant-target", {"target": target.name})
    elif task is None and target.kind in ("text", "dates"):
        example = _shortened(str(target.column.cells.iloc[target.present.argmax()]))
        parameters = {"target": target.name, "count": target.distinct, "example": example}
        yield Problem("warning", "table-odd-target", parameters)


def check_class_sizes(target: Profile, counts: dict[str, int]) -> Iterator[Problem]:
    """One class several times the size of another."""
    if counts and max(counts.values()) >= _IMBALANCE * min(counts.values()):
        large, small = (pick(counts, key=counts.__getitem__) for pick in (max, min))
        names = {"target": target.name, "large": _shortened(large), "small": _shortened(small)}
        sizes = {"most": counts[large], "fewest": counts[small]}
        yield Problem("note", "table-imbalance", names | sizes)


def check_class_numbers(target: Profile, counts: dict[str, int]) -> Iterator[Problem]:
    """Classes with numbers other than 0…C−1."""
    numbers = [] if target.numbers is None else np.unique(target.numbers[target.present]).tolist()
    if counts and numbers and numbers != list(range(len(counts))):
        parameters = {"target": target.name, "labels": _named(counts), "last": len(counts) - 1}
        yield Problem("note", "table-labels", parameters)


def _task_and_class_sizes(target: Profile) -> tuple[str | None, dict[str, int]]:
    """The task that ``tabular.load`` would infer, or ``None`` for a target that is of no use."""
    column = target.column.take(target.present)
    is_odd = target.kind == "text" and mostly_unique(target.distinct, len(column.cells))
    if target.distinct < 2 or target.kind in ("mixed", "dates") or is_odd:
        return None, {}
    try:
        # Where load would ask, the checks for regression are the ones that assume less.
        if target.kind == "numbers" and features.infer_task(column) != "classification":
            return "regression", {}
        classes = features.fit_target(column, categorical=True).classes or []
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


def _how_read(table: Table) -> tuple[dict[str, Any], list[str]]:
    """The facts about a file, and the same as sentences, so that a wrong guess is seen."""
    if not (layout := table.layout):
        return {}, []
    facts: dict[str, Any] = {
        "encoding": layout.encoding,
        "separator": None if layout.sep == NO_SEPARATOR or layout.sheet else layout.sep,
        "header_line": table.header_line,
        "skipped_lines": list(table.skipped_lines),
        "decimal": layout.decimal or ".",
        "missing_marks": list(table.missing_marks),
    }
    if layout.sheet:
        told = {"workbook": {"origin": f'{table.title}, sheet "{layout.sheet}"'}}
    else:
        special = {"\t": "tabs", " ": "spaces", NO_SEPARATOR: "no-separator"}
        told = {special.get(layout.sep, "separator"): facts}
    told["no-header" if table.header_line is None else "header"] = facts
    if "" in layout.names:
        told["index"] = {}
    if table.skipped_lines:
        told["skipped"] = {"lines": first_few(table.skipped_lines, 10)}
    if "" in table.missing_marks:
        told["empty-cells"] = {}
    if any(table.missing_marks):
        told["marks"] = {"marks": _named(filter(None, table.missing_marks))}
    return facts, [_say(key, **values) for key, values in told.items()]


def _places(table: Table, rows: Iterable[int]) -> list[str]:
    """The rows as the user sees them, in the file or in a notebook."""
    if table.layout:
        unit = "row" if table.layout.sheet else "line"
        return [_say(unit, number=table.lines[row]) for row in rows]
    if table.frame.index.is_unique:
        return [_say("label", label=table.frame.index[row]) for row in rows]
    return [_say("position", number=row) for row in rows]


def _about_cells(severity: Severity, problem: str, column: Profile, rows: list[int]) -> Problem:
    example = _shortened(str(column.column.cells.iloc[rows[0]]))
    parameters = {"column": column.name, "count": len(rows), "example": example}
    return Problem(severity, problem, parameters, each_alone(_places(column.column.table, rows)))


def _shortened(text: str) -> str:
    text = text.replace("`", "'")  # A backtick would end the message's own.
    return text if len(text) <= 40 else f"{text[:39]}…"


def _named(names: Iterable[object]) -> str:
    return first_few([f"`{_shortened(str(name))}`" for name in names], 6)


def _say(key: str, **parameters: Any) -> str:
    return say("doctor", f"tables-{key}", **parameters)
