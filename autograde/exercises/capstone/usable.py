"""``usable_pictures(root)``"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograde.checking.exercise import Case, Exercise, Record
from autograde.checking.findings import Finding
from autograde.exercises.capstone import planting
from autograde.exercises.capstone.planting import picture_file, text_file, truncated
from autograde.exercises.image_folder import folders
from autograde.exercises.pictures import draw_pictures

_ODD_MODES = [(".jpg", "L"), (".jpg", "CMYK"), (".png", "RGBA"), (".png", "P")]


def cases(random: np.random.Generator) -> Iterator[Case]:
    """A messy set; then a small one that itself lies in a hidden folder, as a cache does."""
    classes, numbers = folders.draw_classes(random, 3), planting.file_numbers(random)
    (pixels,) = draw_pictures(random, 1, 3, 32, 40)

    def name(ending: str, start: str = "") -> str:
        home = f"{random.choice(['train', 'valid'])}/{random.choice(classes)}"
        return f"{home}/{start}{next(numbers)}{ending}"

    plain = [name(ending) for ending in (".png", ".png", ".jpg", ".jpg", ".png", ".jpg")]
    awkward = [name(ending) for ending in (".JPG", ".jpeg", ".PNG", ".v2.png")]
    awkward += [name(".png", "more/"), f"{next(numbers)}.png"]
    hidden = [name(".png", "."), name("-checkpoint.png", ".ipynb_checkpoints/")]
    hidden += [f"__MACOSX/{name('.png')}", f"train/.old/bee/{next(numbers)}.jpg"]
    # Each file under the finding that it earns if it is treated wrongly.
    planted = {
        "usable-missing": [picture_file(path, pixels) for path in plain + awkward],
        "underscore-missing": [picture_file(name(".png", start), pixels) for start in ("_", "__/")],
        "odd-mode-missing": [
            picture_file(name(end), pixels, mode=mode) for end, mode in _ODD_MODES
        ],
        "litter-taken": [picture_file(path, pixels) for path in hidden]
        + [text_file(name(".jpg", "._")), text_file(".DS_Store")],
        "other-file-listed": [picture_file(name(".png.bak"), pixels), text_file(name(".txt"))],
        "unopenable-taken": [text_file(name(".png"), ""), text_file(name(".jpg"), "<html>404")],
        "truncated-taken": [truncated(picture_file(name(end), pixels)) for end in (".jpg", ".png")],
    }
    files = [file | {"if wrong": finding} for finding in planted for file in planted[finding]]
    yield {"files": files}
    yield {"files": files[:3], "root": ".cache/set"}


def probe(answer: Any, case: Case) -> Record:
    return planting.call_on_files(answer, case, lambda root: {"root": root})


def judge(case: Case, record: Record) -> Iterator[Finding]:
    got = [planting.path_of(item, case) for item in planting.members(record["result"], "usable")]
    if not got:
        if "root" in case:
            yield Finding("content", "root-taken-for-hidden")
            return
        yield Finding("content", "listing-empty", {"what": "usable"}).fatal()
    wanted = {file["path"] for file in case["files"] if file["if wrong"].endswith("-missing")}
    # Listing next to nothing avoids the broken files too, but shows no test of them.
    is_sparse = len(wanted.intersection(got)) < len(wanted) / 3
    for file in case["files"]:
        if (file["path"] in got) != (file["path"] in wanted):
            mistake, told = file["if wrong"], {"path": file["path"]}
            if mistake in ("unopenable-taken", "truncated-taken"):
                yield Finding("behaviour", mistake, told)
            else:
                yield Finding("content", mistake, told, ("behaviour",) if is_sparse else ())
    if len(set(got)) < len(got):
        yield Finding("content", "listed-twice", {"path": max(got, key=got.count)})
    yield from folders.left_alone(record)


USABLE_PICTURES = Exercise("usable_pictures", cases, probe, judge, {"content": 1, "behaviour": 1})
