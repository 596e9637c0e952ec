"""``duplicate_groups(paths)``"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.capstone import planting
from autograde.exercises.image_folder import folders
from autograde.exercises.pictures import draw_pictures


def cases(random: np.random.Generator) -> Iterator[Case]:
    """Copies and lookalikes of every kind; then a set with no copies.

    Files of one ``family`` come from one picture. They are either copies or mere lookalikes.
    """
    numbers = planting.file_numbers(random)
    pictures = list(draw_pictures(random, 11, 3, 20, 24))
    grey = draw_pictures(random, 1, 1, 20, 24)[0].repeat(3, axis=0)
    touched = planting.touched(random, pictures[5])
    refolded = pictures[6].transpose(1, 2, 0).reshape(24, 20, 3).transpose(2, 0, 1)

    def file(pixels: np.ndarray, ending: str = ".png", **how: Any) -> Case:
        return planting.picture_file(
            f"{random.choice(['a', 'b'])}/{next(numbers)}{ending}", pixels, **how
        )

    # Each family under the finding that it earns if it is treated wrongly.
    copies = [
        ("copy-missed", [file(pictures[0]) for _ in range(3)]),
        ("copy-missed", [file(pictures[1], ".jpg") for _ in range(2)]),
        ("copy-in-other-bytes", [file(pictures[2], note=note) for note in ("", "saved again")]),
        ("copy-in-other-mode", [file(pictures[3], mode=mode) for mode in ("RGB", "RGBA")]),
        ("copy-in-other-mode", [file(grey, mode=mode) for mode in ("L", "RGB", "P")]),
        ("copy-turned", [file(pictures[4], orientation=number) for number in range(1, 9)]),
    ]
    namesakes = [file(pictures[8]) | {"path": "a/1.png"}, file(pictures[9]) | {"path": "b/1.png"}]
    lookalikes = [
        ("near-copy-grouped", [file(pictures[5]), file(touched)]),
        ("other-size-grouped", [file(pictures[6]), file(refolded)]),
        ("near-copy-grouped", [file(pictures[7]), file(pictures[7][..., ::-1])]),
        ("namesakes-grouped", namesakes),
        ("", [file(pictures[10])]),
    ]
    files = [
        member | {"family": number, "is copy": number < len(copies), "if wrong": finding}
        for number, (finding, family) in enumerate(copies + lookalikes)
        for member in family
    ]
    files = [files[position] for position in random.permutation(len(files))]
    yield {"files": files}
    yield {"files": list({file["family"]: file for file in files}.values())[:4]}


def probe(answer: Any, case: Case) -> Record:
    return planting.call_on_files(
        answer, case, lambda root: {"paths": [root / file["path"] for file in case["files"]]}
    )


def judge(case: Case, record: Record) -> Iterator[Finding]:
    groups = [
        [planting.path_of(item, case) for item in planting.members(group, "paths of a group")]
        for group in planting.members(record["result"], "groups of copies")
    ]
    together = {frozenset(pair) for group in groups for pair in combinations(set(group), 2)}
    found, missed = 0, []
    for first, second in combinations(case["files"], 2):
        told = {"first": first["path"], "second": second["path"]}
        is_together = frozenset(told.values()) in together
        if first["family"] != second["family"]:
            if is_together:
                yield Finding("behaviour", "strangers-grouped", told).fatal()
        elif not first["is copy"]:
            if is_together:
                yield Finding("behaviour", first["if wrong"], told)
        elif is_together:
            found += 1
        else:
            missed.append(Finding("content", first["if wrong"], told))
    if missed and not found:
        yield next(finding for finding in missed if finding.id == "copy-missed").fatal()
    yield from missed

    paths = [path for group in groups for path in group]
    if any(len(group) < 2 for group in groups):
        yield Finding("shape", "group-of-one")
    if len(set(paths)) < len(paths):
        yield Finding("shape", "grouped-twice", {"path": max(paths, key=paths.count)})
    yield from folders.left_alone(record)


DUPLICATE_GROUPS = Exercise("duplicate_groups", cases, probe, judge, {"content": 2, "behaviour": 1})
