import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import ImageFolder

from autograde import audit
from solutions import DataError, data

CLASSES = [f"{name}/{number}.jpg" for name in ("cat", "dog") for number in range(3)]
SPLITS = [f"{split}/{name}" for split in ("train", "val") for name in CLASSES]


@pytest.mark.parametrize("names", [CLASSES, SPLITS, ["1.jpg", "2.png"]])
def test_a_clean_folder_has_no_finding(tmp_path, plant, found, names):
    plant(*names)
    plant("LICENSE.txt", "README.md", "labels.csv", content=b"text")
    diagnosis = audit(str(tmp_path))
    assert found(diagnosis) == {}
    assert diagnosis.facts["readable"] == len(names)
    assert diagnosis.facts["largest"] == [160, 120]


def test_no_false_alarm_on_the_starter_whose_crops_overlap(found):
    assert found(audit(data.locate("flowers-starter"))) == {}


def test_no_false_alarm_on_real_flowers(real_file, found):
    assert found(audit(real_file("flowers"))) == {}


def test_the_three_real_pairs(real_file, found):
    problems = found(audit(real_file("flowers_duplicates")))
    severity, ((rose, tulip),) = problems["pictures-copies-across-classes"]
    assert (severity, rose[:6], tulip[:7]) == ("error", "roses/", "tulips/")
    severity, pairs = problems["pictures-copies"]
    assert (severity, [len(pair) for pair in pairs]) == ("note", [2, 2])


def test_every_unreadable_file_is_named(tmp_path, plant, image, found):
    plant(*CLASSES)
    large = image("large").resize((1200, 900))
    for name in ("cat/half.jpg", "cat/half.png"):
        path = plant(name, content=large)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    plant("dog/empty.jpg", content=b"")
    plant("dog/page.jpg", content=b"<html>Not found")
    diagnosis = audit(tmp_path)
    names = ["cat/half.jpg", "cat/half.png", "dog/empty.jpg", "dog/page.jpg"]
    assert found(diagnosis) == {"pictures-unreadable": ("error", [[name] for name in names])}
    assert "web page" in diagnosis.findings[0].parameters["causes"]["dog/page.jpg"]


def test_other_formats_are_not_called_damaged(tmp_path, plant, found):
    plant(*CLASSES, "cat/a.ppm", "cat/b.tga", "dog/c.jfif")
    diagnosis = audit(tmp_path)
    assert found(diagnosis) == {
        "pictures-other-format": ("warning", [["cat/a.ppm"], ["cat/b.tga"]]),
        "folder-passed-over": ("note", [["cat/b.tga"], ["dog/c.jfif"]]),
    }


def test_odd_modes_and_orientations_are_notes(tmp_path, plant, image, found):
    plant(*CLASSES)
    odd = {"cat/l.jpg": "L", "cat/p.png": "P", "dog/a.png": "RGBA", "dog/k.jpg": "CMYK"}
    for name, mode in odd.items():
        plant(name, content=image(name).convert(mode))
    deep = np.asarray(image("deep").convert("L")).astype(np.uint16) * 257
    plant("cat/deep.png", content=Image.fromarray(deep))
    exif = Image.Exif()
    exif[274] = 6
    plant("dog/side.jpg", content=image("side").resize((800, 600)), exif=exif)
    diagnosis = audit(tmp_path)
    assert found(diagnosis) == {
        "pictures-odd-mode": ("note", [[name] for name in odd]),
        "pictures-sixteen-bits": ("note", [["cat/deep.png"]]),
        "pictures-turned": ("note", [["dog/side.jpg"]]),
    }
    assert diagnosis.passed
    assert diagnosis.facts["largest"] == [600, 800]


def test_images_that_fill_ten_of_their_sixteen_bits_are_not_blank(tmp_path, plant, image, found):
    for name in ("a.png", "b.png"):
        plant(name, content=Image.fromarray(np.asarray(image(name).convert("L"), np.uint16) * 4))
    assert found(audit(tmp_path)).keys() == {"pictures-sixteen-bits"}


def test_junk_is_told_apart_as_image_folder_would(tmp_path, plant, found):
    plant(*CLASSES, ".ipynb_checkpoints/1.jpg", "cat/.ipynb_checkpoints/1.jpg")
    plant("dog/._1.jpg", ".DS_Store", "dog/Thumbs.db", "dog/notes.txt", content=b"\0\5")
    assert found(audit(tmp_path)) == {
        "folder-litter-class": ("error", [[".ipynb_checkpoints"]]),
        "folder-litter-sample": ("error", [["cat/.ipynb_checkpoints/1.jpg"], ["dog/._1.jpg"]]),
        "folder-litter": ("note", [[".DS_Store"], ["dog/Thumbs.db"], ["dog/notes.txt"]]),
    }
    folder = ImageFolder(tmp_path)
    assert folder.classes == [".ipynb_checkpoints", "cat", "dog"]
    assert len(folder) - folder.targets.count(0) == len(CLASSES) + 2


def test_junk_beside_the_splits_becomes_no_class(tmp_path, plant, found):
    plant(*SPLITS)
    plant("__MACOSX/._1.jpg", "val/__MACOSX/._1.jpg", "annotations/a.xml", content=b"\0")
    assert found(audit(tmp_path)) == {
        "folder-litter-class": ("error", [["val/__MACOSX"]]),
        "folder-litter": ("note", [["__MACOSX"]]),
    }


def test_class_names_that_differ_between_splits(tmp_path, plant, found):
    plant("train/cat/1.jpg", "train/dog/1.jpg", "train/owl/1.jpg")
    plant("val/Cats/1.jpg", "val/dog/1.jpg", "val/zebra/1.jpg")
    diagnosis = audit(tmp_path)
    assert found(diagnosis) == {
        "folder-class-misspelt": ("error", [["val/Cats"]]),
        "folder-class-unknown": ("error", [["val/zebra"]]),
        "folder-class-lacking": ("warning", [["train/owl"]]),
    }
    assert "`val/Cats` to `val/cat`" in diagnosis.findings[0].remedy


def test_a_misspelt_class_is_no_conflict_of_labels(tmp_path, plant, image, found):
    plant("train/t_shirt/1.jpg", "val/T shirt/1.jpg", content=image("same"))
    assert set(found(audit(tmp_path))) == {
        "folder-class-misspelt",
        "pictures-copies-across-splits",
    }


def test_in_a_grey_set_colour_is_the_odd_mode(tmp_path, plant, image, found):
    for name in CLASSES:
        plant(name, content=image(name).convert("L"))
    plant("cat/colour.jpg")
    assert found(audit(tmp_path)) == {"pictures-odd-mode": ("note", [["cat/colour.jpg"]])}


def test_imbalance_and_numbered_classes_are_notes(tmp_path, plant, found):
    plant("2/a.jpg", "2/b.jpg", "2/c.jpg", "10/a.jpg")
    assert found(audit(tmp_path)) == {
        "pictures-imbalance": ("note", [["10"]]),
        "folder-class-order": ("note", [["2"], ["10"]]),
    }


def test_images_without_a_place(tmp_path, plant, found):
    plant(*SPLITS, "cover.jpg", "train/loose.jpg", "test/1.jpg")
    (tmp_path / "train/owl").mkdir()
    assert found(audit(tmp_path)) == {
        "folder-stray": ("warning", [["train/loose.jpg"]]),
        "folder-outside-splits": ("warning", [["cover.jpg"]]),
        "folder-empty": ("warning", [["train/owl"]]),
        "folder-unlabelled": ("note", [["test"]]),
    }


@pytest.mark.parametrize(
    "splits", [("seg_train", "seg_test"), ("pets/train", "pets/val"), ("val", "test")]
)
def test_a_doubtful_layout_is_still_audited(tmp_path, plant, image, found, splits):
    plant(*(f"{split}/{name}" for split in splits for name in CLASSES))
    copies = sorted(f"{split}/cat/same.jpg" for split in splits)
    plant(*copies, content=image("same"))
    problems = found(audit(tmp_path))
    assert problems.keys() == {"folder-layout", "pictures-copies-across-splits"}
    assert problems["pictures-copies-across-splits"] == ("error", [copies])


@pytest.mark.parametrize(
    ("copy", "ending", "exact", "near"),
    [
        ("train/cat/copy.jpg", "", "note", "note"),
        ("train/dog/copy.jpg", "-across-classes", "error", "warning"),
        ("val/cat/copy.jpg", "-across-splits", "error", "warning"),
    ],
)
def test_copies(tmp_path, plant, image, found, copy, ending, exact, near):
    original = "train/cat/0.jpg"
    plant(*SPLITS)
    shutil.copy(tmp_path / original, tmp_path / copy)
    diagnosis = audit(tmp_path)
    assert found(diagnosis) == {f"pictures-copies{ending}": (exact, [[original, copy]])}
    assert diagnosis.findings[0].images == [[tmp_path / original, tmp_path / copy]]
    plant(copy, content=image(original).resize((96, 96)), quality=60)
    assert found(audit(tmp_path)) == {f"pictures-near-copies{ending}": (near, [[original, copy]])}


def test_it_changes_nothing_and_reports_progress(tmp_path, plant):
    plant(*(f"cat/{number}.jpg" for number in range(40)))

    def state():
        return {path: path.stat().st_mtime_ns for path in [tmp_path, *tmp_path.rglob("*")]}

    before, shares = state(), []
    audit(tmp_path, on_progress=shares.append)
    assert state() == before
    assert shares == sorted(set(shares))
    assert (shares[0], shares[-1], len(shares) > 3) == (0, 1, True)


def test_what_cannot_be_audited(tmp_path):
    with pytest.raises(DataError, match="holds no images"):
        audit(tmp_path)
    with pytest.raises(DataError, match="no such file or folder"):
        audit(tmp_path / "nowhere")


def test_splits_inside_the_class_folders_are_compared(tmp_path, plant, image, found):
    plant(*(f"{name}/{split}/1.jpg" for name in ("cat", "dog") for split in ("train", "test")))
    plant("cat/train/same.jpg", "cat/test/same.jpg", content=image("same"))
    assert found(audit(tmp_path)) == {
        "pictures-copies-across-splits": ("error", [["cat/test/same.jpg", "cat/train/same.jpg"]])
    }


def test_the_json_has_all_that_version_1_had(tmp_path, plant, image, monkeypatch):
    """The stored file is what an earlier release printed for this folder."""
    plant("train/cat/1.png", "train/dog/1.png", "train/loose.png", "val/Cats/1.png")
    plant("train/dog/same.png", "val/dog/same.png", content=image("same"))
    monkeypatch.chdir(tmp_path)

    def without_sentences(report):
        for finding in report["findings"]:
            finding |= {part: type(finding[part]) for part in ("message", "why", "remedy")}
        return report | {part: type(report[part]) for part in ("summary", "not_checked")}

    stored = json.loads(Path(__file__).with_name("diagnosis_v1.json").read_bytes())
    now = json.loads(json.dumps(audit(".").as_dict()))
    assert without_sentences(now) == without_sentences(stored)


def test_an_empty_class_outside_training(tmp_path, plant, found):
    plant("train/cat/1.jpg", "train/dog/1.jpg", "val/cat/1.jpg", "val/dog/1.jpg")
    (tmp_path / "val/owl").mkdir()
    assert found(audit(tmp_path)) == {"folder-empty": ("warning", [["val/owl"]])}
