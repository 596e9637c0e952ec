"""``parse_line(line)``"""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding, Unjudgeable


def draw_labels(random: np.random.Generator, count: int) -> list[int]:
    """Different numbers in no order. The first has two digits, and is never the smallest."""
    return [int(random.integers(40, 100)), *random.permutation(12)[: count - 1].tolist()]


def cases(random: np.random.Generator) -> Iterator[Case]:
    for count, gap, end in ((1, " ", "\n"), (3, " ", ""), (2, "\t", "\n"), (4, "  ", " \r\n")):
        path = f"{random.choice(['Cats', 'Dogs', 'Birds'])}/{random.integers(100, 1000)}.jpg"
        labels = draw_labels(random, count)
        yield {"line": gap.join([path, *map(str, labels)]) + end, "path": path, "labels": labels}


def probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"line": case["line"]})


def judge(case: Case, record: Record) -> Iterator[Finding]:
    path, labels = criteria.parts(record["result"], 2, "path and labels")
    if path["kind"] != "text":
        is_swapped = labels["kind"] == "text"
        told = {"what": "path and labels", "got": path["type"]}
        raise Unjudgeable(Finding("dtype", "pair-swapped" if is_swapped else "path-not-str", told))
    if PurePosixPath(case["path"]).stem not in path["text"]:
        raise Unjudgeable(Finding("content", "untraceable", {"what": "paths"}))
    if len(path["text"].split()) > 1:
        raise Unjudgeable(Finding("content", "line-not-split", {"line": repr(case["line"])}))
    if path["text"] != case["path"]:
        told = {"got": repr(path["text"]), "want": repr(case["path"])}
        yield Finding("content", "path-changed", told)
    yield from list_of_labels(labels, case["labels"])


def list_of_labels(seen: Record, want: list[int]) -> Iterator[Finding]:
    """The snapshot is a flat list of these whole numbers."""
    if seen["kind"] == "array" and seen["values"].ndim == 1:
        items = [probes.snapshot(value) for value in seen["values"]]
    elif seen["kind"] == "sequence":
        items = seen["items"]
    elif seen["kind"] in ("number", "text"):
        items = [seen]
        yield Finding("shape", "labels-not-in-list", {"got": seen["type"]})
    else:
        raise Unjudgeable(Finding("shape", "labels-not-in-list", {"got": seen["type"]}))

    for item in items:
        if item["kind"] != "number" or item["values"].dtype.kind not in "iu":
            yield Finding("dtype", "label-not-int", {"got": item["type"]})
    yield from same_labels([_number(item) for item in items], want)


def same_labels(got: Sequence[Any], want: list[int]) -> Iterator[Finding]:
    """The labels are those of their line, all of them and in its order."""
    told = {"got": str(list(got)), "want": str(want)}
    if list(got) != want:
        is_first = list(got) == want[:1]
        yield Finding("content", "first-label-only" if is_first else "not-the-lines-labels", told)


def _number(item: Record) -> Any:
    """A label of the wrong type is read all the same, so that the fault counts once."""
    if item["kind"] == "text":
        return int(item["text"]) if item["text"].strip().isdecimal() else item["text"]
    return item["values"].tolist() if "values" in item else None


PARSE_LINE = Exercise("parse_line", cases, probe, judge, {"shape": 1, "dtype": 1, "content": 1})
