"""``without_leaks(train, valid)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde import criteria
from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises.capstone import planting
from autograde.exercises.image_folder import folders
from autograde.exercises.pictures import draw_pictures

_SPLITS = ("train", "valid")
# Where each picture's copies lie. A capital letter is a copy with another label.
_PLAN = "t t t t t v v v v tt vv tv tv ttv tvv tT tV vV ttV".split()
# These two validation pictures look like the first two training pictures, but are no copies.
_MIRRORED, _TOUCHED = 5, 6


def cases(random: np.random.Generator) -> Iterator[Case]:
    numbers = planting.file_numbers(random)
    files = []
    pictures = list(draw_pictures(random, len(_PLAN), 3, 12, 12))
    pictures[_MIRRORED] = pictures[0][..., ::-1]
    pictures[_TOUCHED] = planting.touched(random, pictures[1])
    for picture, pixels in enumerate(pictures):
        usual, other = random.permutation(4)[:2].tolist()
        for place in _PLAN[picture]:
            split = "train" if place in "tT" else "valid"
            path = f"{split}/{next(numbers)}.png"
            sample = {"split": split, "label": usual if place.islower() else other}
            files.append(planting.picture_file(path, pixels, note=path) | sample | {"of": picture})
    files = [files[position] for position in random.permutation(len(files))]
    yield {"files": sorted(files, key=lambda file: file["split"])}


def probe(answer: Any, case: Case) -> Record:
    return planting.call_on_files(
        answer,
        case,
        lambda root: {
            split: [(root / file["path"], file["label"]) for file in _of(split, case)]
            for split in _SPLITS
        },
    )


def judge(case: Case, record: Record) -> Iterator[Finding]:
    seen = criteria.parts(record["result"], 2, "train and valid lists")
    got = [_paths(part, split, case) for part, split in zip(seen, _SPLITS, strict=True)]
    kept = got[0] + got[1]
    given = [file["path"] for file in case["files"]]
    if kept == given:
        yield Finding("content", "nothing-dropped").fatal()

    families = [[file for file in case["files"] if file["of"] == of] for of in range(len(_PLAN))]
    findings = [finding for family in families for finding in _family(family, kept)]
    # Throwing most pictures away leaves no leak either, but shows no search for one.
    if sum(finding.id == "good-picture-dropped" for finding in findings) > len(_PLAN) / 2:
        yield next(f for f in findings if f.id == "good-picture-dropped").fatal()
    yield from findings
    if len(set(kept)) < len(kept):
        yield Finding("content", "listed-twice", {"path": max(kept, key=kept.count)})
    elif kept != sorted(kept, key=given.index):
        yield Finding("content", "kept-reordered")
    yield from folders.left_alone(record)


def _of(split: str, case: Case) -> list[Case]:
    return [file for file in case["files"] if file["split"] == split]


def _paths(seen: Record, split: str, case: Case) -> list[str]:
    labels = {file["path"]: file["label"] for file in _of(split, case)}
    paths = []
    for sample in planting.members(seen, "folder samples"):
        first, second = criteria.parts(sample, 2, "path and label")
        path = planting.path_of(first, case)
        if labels.get(path) != planting.label_of(second):
            raise Unjudgeable(Finding("content", "sample-moved", {"path": path}))
        paths.append(path)
    if not paths:
        raise Unjudgeable(Finding("content", "listing-empty", {"what": "folder samples"}))
    return paths


def _family(copies: list[Case], kept: list[str]) -> Iterator[Finding]:
    """Of one picture's copies the first is left, or none if their labels disagree."""
    left = [file for file in copies if file["path"] in kept]
    first = copies[0]["path"]
    told = {"first": first, "path": left[-1]["path"] if left else first}
    if len({file["label"] for file in copies}) > 1:
        if left:
            yield Finding("content", "contradiction-kept", told)
    elif not left:
        cause = "perhaps-lookalike" if copies[0]["of"] in (0, 1, _MIRRORED, _TOUCHED) else None
        yield Finding("content", "good-picture-dropped", told | {"cause": cause})
    elif len({file["split"] for file in left}) > 1:
        yield Finding("behaviour", "leak-kept", told)
    elif len(left) > 1:
        yield Finding("content", "repeat-kept", told | {"first": left[0]["path"]})
    elif told["path"] != first:
        yield Finding("content", "later-copy-kept", told)


WITHOUT_LEAKS = Exercise("without_leaks", cases, probe, judge, {"content": 1, "behaviour": 1})
