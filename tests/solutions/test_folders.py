"""How folders are read as classes and splits, and what is a problem."""

import os
import sys
import unicodedata

import pytest
from PIL import Image
from torchvision.datasets import ImageFolder

from solutions import DataError, data
from solutions.folders import scan_folder, usable_samples


@pytest.fixture
def tree(tmp_path):
    """`tree("cats/1.png", "empty/", …)` makes small images and folders, and gives their root."""

    def make(*names, root="root"):
        for name in names:
            path = tmp_path / root / name
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                Image.new("RGB", (12, 9)).save(path, "PNG")
        return tmp_path / root

    return make


def labelled(root):
    """{split: {file name: label}}, as a loader gets it."""
    samples, _ = usable_samples(scan_folder(root))
    return {split: {path.name: label for path, label in part} for split, part in samples.items()}


def test_the_starter_is_labelled_as_torchvision_labels_it():
    root = data.locate("flowers-starter")
    ours, theirs = scan_folder(root), ImageFolder(root)
    assert (ours.classes, ours.has_splits, ours.problems) == (theirs.classes, False, [])
    assert [(str(path), label) for path, label in ours.samples["train"]] == theirs.samples


@pytest.mark.parametrize(
    "names",
    [
        ["0", "1", "2", "10"],
        ["class_2", "class_10", "other"],
        ["01", "1", "002"],
        ["Zebra", "a b", "a-1", "a1", "a_b", "ant", "玫瑰"],
        ["ant", "bee", "bullet train", "cat", "test tube"],
        ["Car", "SteamTrain", "TestTube"],
        ["休息", "比赛", "训练"],
        ["intestine", "strain_A"],
        ["medieval_castle", "train_station"],
    ],
)
def test_classes_sort_as_text_with_numbers_by_value(names, tree):
    scan = scan_folder(tree(*(f"{name}/x.png" for name in reversed(names))))
    assert (scan.classes, scan.problems) == (names, [])


def test_splits_may_have_chinese_names(tree):
    root = tree("训练集/狗/1.png", "训练集/猫/2.png", "验证集/猫/3.png", "测试集/狗/4.png")
    expected = {"train": {"1.png": 0, "2.png": 1}, "valid": {"3.png": 1}, "test": {"4.png": 0}}
    assert labelled(root) == expected


def test_junk_is_skipped_at_every_level(tree):
    root = tree(
        *("a/1.png", "b/deep/er/2.JPG", ".ipynb_checkpoints/3.png", "__MACOSX/a/._1.png"),
        *("a/.ipynb_checkpoints/1-checkpoint.png", "a/._1.png", "$RECYCLE.BIN/3.png"),
        *("b/Thumbs.db", "b/@eaDir/2.jpg", "System Volume Information/"),
    )
    for name in ("LICENSE.txt", ".DS_Store", "a/desktop.ini", "a/1.xml", "a/1.png.txt"):
        (root / name).write_bytes(b"BMW, no image")
    assert labelled(root) == {"train": {"1.png": 0, "2.JPG": 1}}


def test_an_image_without_its_extension_is_found(tree):
    assert labelled(tree("a/download", "b/x.php")) == {"train": {"download": 0, "x.php": 1}}


@pytest.mark.parametrize(
    "layout", ["{split}/{name}/{file}", "{name}/{split}/{file}", "{name}/2024/{split}/{file}"]
)
@pytest.mark.parametrize(
    "splits",
    [("train", "val", "test"), ("Train", "VALID", "Test"), ("training", "validation", "testing")],
)
def test_split_folders_share_the_training_labels(layout, splits, tree):
    train, valid, test = splits
    places = [(train, "a"), (train, "b"), (train, "c"), (valid, "a"), (valid, "c"), (test, "c")]
    names = [layout.format(split=s, name=c, file=f"{n}.png") for n, (s, c) in enumerate(places)]
    root = tree(*names, layout.format(split=test, name="b", file=""))
    assert scan_folder(root).has_splits
    assert labelled(root) == {
        "train": {"0.png": 0, "1.png": 1, "2.png": 2},
        "valid": {"3.png": 0, "4.png": 2},
        "test": {"5.png": 2},
    }


def test_a_name_from_macos_is_the_same_class(tree):
    root = tree("train/café/1.png", "train/b/1.png", unicodedata.normalize("NFD", "val/café/2.png"))
    assert labelled(root)["valid"] == {"2.png": 1}


CLASSES = ("cats/1.png", "dogs/1.png")
SPLIT = ("train/cats/1.png", "train/dogs/1.png", "val/cats/2.png")
INSIDE = ("cats/train/1.png", "dogs/train/1.png", "cats/val/2.png")


@pytest.mark.parametrize(
    ("names", "stray", "cause"),
    [
        ((*CLASSES, "loose.png"), "loose.png", "in no class folder"),
        ((*CLASSES, "birds/"), "birds", "holds no image"),
        ((*CLASSES, "val/1.png"), "val", "named like a split"),
        ((*SPLIT[:2], "val/1.png", "val/2.png"), "val", "images, but no class folders"),
        ((*SPLIT, "test/"), "test", "holds no image"),
        ((*SPLIT, "val/Dogs/1.png"), "val/Dogs", 'no label. Is it "dogs"'),
        ((*SPLIT, "test/unknown/1.png"), "test/unknown", "no images in"),
        ((*SPLIT, "val/loose.png"), "val/loose.png", "in no class folder"),
        ((*SPLIT, "train/birds/"), "train/birds", "holds no image"),
        ((*SPLIT, "extra/1.png"), "extra", "in no split"),
        ((*SPLIT, "cover.png"), "cover.png", "in no split"),
        ((*INSIDE, "dogs/3.png"), "dogs/3.png", "in no split"),
    ],
)
def test_what_has_no_label_stops_the_load_or_is_skipped(names, stray, cause, tree):
    root = tree(*names)
    scan = scan_folder(root)
    with pytest.raises(DataError, match=f"(?s){cause}.*skip_bad=True") as caught:
        usable_samples(scan)
    assert str(caught.value).startswith(f"{root / stray}: ")
    with pytest.warns(UserWarning, match=cause):
        samples, skipped = usable_samples(scan, skip_bad=True)
    assert list(skipped) == [root / stray]
    assert (scan.classes, len(samples["train"]), samples.get("test", [])) == (
        ["cats", "dogs"],
        2,
        [],
    )


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a/"], "holds no images"),
        (["cat.1.png", "dog.1.png"], "images, but no class folders"),
        (["train/cat.1.png", "test/1.png"], "train: holds images, but no class"),
        (["photos/a/1.png", "photos/b/1.png"], "lie deeper: give .*photos"),
        (["seg_train/a/1.png", "seg_test/a/1.png"], "look like splits"),
        (["train/cat.1.png", "test1/1.png"], "look like splits"),
        (["trn/a/1.png", "tst/a/1.png"], "look like splits"),
        (["trainset/a/1.png", "testset/a/1.png"], "look like splits"),
        (["MyTrainingData/a/1.png", "MyValData/a/1.png"], "look like splits"),
        (["训练图片/1.png", "测试图片/1.png"], "look like splits"),
        (["train_set/a/1.png", "dev_set/a/1.png", "extra/1.png"], "look like splits"),
        (["train_images/1.png", "test_images/2.png"], "look like splits"),
        (["train/a/1.png", "val/a/1.png", "valid/a/1.png"], '"val" and "valid" are the same'),
        (["val/a/1.png", "test/a/1.png"], 'no "train" folder'),
        (["a/1.png", "a/test/2.png", "b/1.png"], 'none called "train"'),
        (["train/a/1.png", "holdout/a/1.png"], "may be a split, or a class"),
    ],
)
def test_layouts_that_would_be_misread_are_refused_even_when_skipping(names, cause, tree):
    with pytest.raises(DataError, match=cause):
        usable_samples(scan_folder(tree(*names)), skip_bad=True)


@pytest.mark.parametrize("classes", [["car", "train"], ["invalid", "valid"]])
def test_a_class_may_have_a_splits_name(classes, tree):
    root = tree(f"{classes[0]}/0.png", f"{classes[1]}/1.png")
    with pytest.warns(UserWarning, match="named like a split") as caught:
        assert labelled(root) == {"train": {"0.png": 0, "1.png": 1}}
    assert caught[0].filename == __file__


def test_unreadable_images_are_found(tree):
    root = tree("a/1.png", "a/2.png", "b/1.png")
    (root / "a/2.png").write_bytes(b"")
    assert usable_samples(scan_folder(root), verify=False)[1] == {}
    with pytest.warns(UserWarning, match="is empty"):
        samples, skipped = usable_samples(scan_folder(root), skip_bad=True)
    assert (len(samples["train"]), list(skipped)) == (2, [root / "a/2.png"])
    (root / "b/1.png").write_bytes(b"")
    with pytest.raises(DataError, match='No image of the class "b"'):
        usable_samples(scan_folder(root), skip_bad=True)


def test_a_wrong_root_is_explained(tree):
    root = tree("a/1.png", "loose.png")
    for path, cause in ((root / "b", "no such folder"), (root / "loose.png", "this is a file")):
        with pytest.raises(DataError, match=cause):
            scan_folder(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs links and names that are not text")
def test_links_are_followed_and_broken_names_are_explained(tree):
    root = tree("a/1.png")
    (root / "b").symlink_to(tree("2.png", root="elsewhere"))
    assert labelled(root) == {"train": {"1.png": 0, "2.png": 1}}
    (root / "c").symlink_to(root / "gone")
    with pytest.raises(DataError, match="c: this image is in no class folder"):
        labelled(root)
    (root / "a/up").symlink_to(root)
    with pytest.raises(DataError, match="leads back"):
        labelled(root)
    with pytest.raises(DataError, match="garbled"):
        labelled(tree("a/1.png", os.fsdecode("玫瑰/1.png".encode("gbk")), root="zip"))
