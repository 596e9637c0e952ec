"""``encode_labels(labels)``"""

from collections.abc import Iterator

import numpy as np

from autograde import criteria, probes
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding


def cases(random: np.random.Generator) -> Iterator[Case]:
    start = int(random.integers(3, 6))
    with_gaps = start + np.cumsum(random.integers(2, 5, size=5))
    for classes in (with_gaps, np.arange(start, start + 6), np.array([-1, start, 100 + start])):
        # The largest class comes first, so that the order of appearance is never the sorted one.
        yield {"labels": np.r_[classes[-1], random.permutation(np.repeat(classes, 4))]}


def judge(case: Case, record: Record) -> Iterator[Finding]:
    labels = case["labels"]
    seen_codes, seen_classes = criteria.parts(record["result"], 2, "codes and classes")
    codes = criteria.values_of(seen_codes, "codes")
    classes = criteria.values_of(seen_classes, "classes")
    want_classes, first_seen, want = np.unique(labels, return_index=True, return_inverse=True)

    if criteria.close(classes, want) and criteria.close(codes, want_classes):
        yield Finding("content", "pair-swapped", {"what": "codes and classes"})
        return
    if criteria.close(codes, labels):
        yield Finding("range", "labels-not-encoded").fatal()
    # Any numbering at all gives one code to each class, and one class to each code.
    pairs = set(zip(codes.ravel().tolist(), labels.tolist(), strict=False))
    if codes.size != labels.size or not len(pairs) == len(want_classes) == len(np.unique(codes)):
        yield Finding("content", "untraceable", {"what": "codes"}).fatal()

    yield from criteria.array(seen_codes, "codes", shape=labels.shape, dtype="torch.int64")
    if not criteria.close(np.unique(codes), np.arange(len(want_classes))):
        told = {"least": codes.min().item(), "most": codes.max().item(), "count": len(want_classes)}
        finding = "codes-from-one" if criteria.close(codes, want + 1) else "codes-with-gaps"
        yield Finding("range", finding, told | {"last": len(want_classes) - 1})
    elif not criteria.close(codes, want):
        by_appearance = criteria.close(codes, first_seen.argsort().argsort()[want])
        yield Finding("content", "codes-by-appearance" if by_appearance else "codes-unsorted")
        return
    if classes.ndim != 1 or not criteria.close(classes, want_classes):
        told = {"got": classes.ravel()[:12].tolist(), "want": want_classes.tolist()}
        yield Finding("content", "wrong-classes", told)
    yield from criteria.untouched(record)


ENCODE_LABELS = Exercise(
    "encode_labels", cases, probes.call, judge, {"shape": 1, "dtype": 1, "range": 2, "content": 2}
)
