"""A messy set holds just what it says was planted, and the doctor finds it."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from torchvision.datasets import FashionMNIST, ImageFolder

import autograde
from autograde.capstone import messy_set
from solutions import DataError, data
from solutions.images import read_image


@pytest.fixture(scope="module", params=["number", "text"])
def messy(request, seven, tmp_path_factory):
    is_number = request.param == "number"
    return seven if is_number else messy_set("学生 42", tmp_path_factory.mktemp("messy"))


@pytest.fixture(scope="module")
def seven(tmp_path_factory):
    return messy_set(7, tmp_path_factory.mktemp("seven") / "new" / "folder")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def pixels(path):
    return read_image(path)[0].numpy().astype(int)


@pytest.mark.parametrize("messy", ["text"], indirect=True)
def test_the_doctor_finds_what_was_planted_and_nothing_else(messy):
    found = {
        problem.id: {frozenset(messy.root / place for place in group) for group in problem.places}
        for problem in autograde.audit(messy.root).findings
    }

    def files(*ids):
        return {path for id in ids for group in found.pop(id) for path in group}

    for fault, id in {
        "exact copy": "pictures-copies-across-splits",
        "re-saved copy": "pictures-near-copies-across-splits",
        "copy in another class": "pictures-copies-across-classes",
    }.items():
        pairs = {frozenset((copy, messy.originals[copy])) for copy in messy.planted[fault]}
        assert found.pop(id) == pairs
    assert files("pictures-unreadable") == set(messy.planted["truncated"])
    assert files("pictures-turned") == set(messy.planted["rotated"])
    assert files("pictures-odd-mode", "pictures-sixteen-bits") == set(messy.planted["odd mode"])
    assert files("folder-class-misspelt") == set(messy.planted["misspelt class"])
    assert [path.name for path in files("folder-class-lacking")] == [
        path.name for path in messy.planted["missing class"]
    ]
    litter = files("folder-litter-class", "folder-litter-sample", "folder-litter")
    assert all(litter & {path, path.parent} for path in messy.planted["litter"])
    assert found == {}


def test_image_folder_gets_most_validation_labels_wrong(messy):
    train, valid = (ImageFolder(messy.root / split).classes for split in ("train", "valid"))
    assert len(valid) == 9
    assert sum(ours == theirs.lower() for ours, theirs in zip(train, valid, strict=False)) <= 2


def test_each_fault_is_what_it_is_called(seven):
    planted = seven.planted
    for path in planted["truncated"]:
        with pytest.raises(DataError):
            read_image(path)
    modes, orientations = set(), set()
    for path in planted["odd mode"] + planted["rotated"]:
        with Image.open(path) as picture:
            modes.add(picture.mode)
            orientations.add(picture.getexif().get(ExifTags.Base.Orientation))
    assert modes == {"L", "I;16", "RGBA", "P"}
    assert orientations == {None, 3, 6, 8}
    for copy in planted["re-saved copy"]:
        assert 0 < np.abs(pixels(copy) - pixels(seven.originals[copy])).mean() < 4
    assert not planted["missing class"][0].exists()


def test_read_with_care_each_picture_is_a_different_starter_picture_of_its_class(seven):
    starter = FashionMNIST(data.locate("fashion-mnist-starter"))
    unused = {
        image.numpy().tobytes(): starter.classes[label]
        for image, label in zip(starter.data, starter.targets, strict=True)
    }
    others = {*seven.originals, *seven.planted["litter"], *seven.planted["truncated"]}
    for path in set(seven.root.parent.rglob("*.png")) - others:
        name = unused.pop(pixels(path).astype(np.uint8).tobytes())
        assert name.lower()[:5].replace("-", "_") == path.parent.name.lower()[:5].replace(" ", "_")
    assert [len(list(folder.iterdir())) for folder in seven.test.iterdir()] == [70] * 10


def test_a_seed_gives_the_same_set_on_every_system(seven):
    # Names and pixels, since the bytes of a PNG depend on the zlib that Pillow was built with.
    digest = hashlib.sha256("\n".join(sorted(contents(seven.root.parent))).encode())
    for path in sorted(seven.planted["exact copy"], key=Path.as_posix):
        digest.update(pixels(path).astype(np.uint8).tobytes())
    assert digest.hexdigest()[:16] == "439622c9c117a398"


def test_text_is_the_same_seed_as_its_number_and_the_folder_outlives_the_result(seven):
    root = messy_set("7").root
    assert root != seven.root
    assert contents(root) == contents(seven.root)


@pytest.mark.parametrize("messy", ["text"], indirect=True)
def test_seeds_differ(seven, messy):
    for fault in ("truncated", "rotated", "exact copy"):
        names = [{path.name for path in each.planted[fault]} for each in (seven, messy)]
        assert names[0] != names[1]


def test_a_folder_is_used_again_only_for_its_own_set(seven):
    home = seven.root.parent
    before = contents(home)
    assert messy_set(7, str(home)) == seven
    with pytest.raises(FileExistsError, match="new or empty folder"):
        messy_set(8, home)
    assert contents(home) == before


def test_a_users_file_is_never_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    for folder in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(FileExistsError, match="nothing is overwritten"):
            messy_set(7, folder)
    assert contents(tmp_path) == {"notes.txt": b"mine"}


@pytest.mark.parametrize("seed", [None, 1.5, b"ada"])
def test_other_seeds_are_refused(seed):
    with pytest.raises(TypeError, match="whole number, or a text"):
        messy_set(seed)


def test_printing_a_set_gives_nothing_away(seven):
    assert ".png" not in repr(seven)
