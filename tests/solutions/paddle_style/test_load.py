"""The dataset, the loaders and the preparation."""

import random
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from solutions import DataError, load_preparation
from solutions.images import read_image
from solutions.paddle_style import (
    ListDataset,
    Preparation,
    load,
    read_list,
    write_lists,
)
from solutions.paddle_style import transforms as T


def epoch(loader):
    images, labels = zip(*loader, strict=True)
    return torch.cat(images), torch.cat(labels)


def places(loader):
    return ((epoch(loader)[0][:, 0, 0, 0] + 1) * 127.5).round().int().tolist()


def rewritten(pets, name, lines):
    (pets.parent / name).write_text("\n".join(lines), encoding="utf-8")
    return pets.parent / name


@pytest.fixture
def lines(pets):
    return pets.read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("mode", ["test", "val", "eval"])
def test_any_other_mode_only_resizes(tmp_path, write, mode):
    Image.fromarray(np.array([[[255, 0, 0], [0, 0, 255]]], np.uint8)).save(tmp_path / "猫.png")
    image, labels = ListDataset(write("猫.png 4 0 2"), mode)[0]
    expected = np.full((3, 128, 64), -1, np.float32)
    expected[0, :, :32] = expected[2, :, 32:] = 1
    np.testing.assert_array_equal(image, expected, strict=True)
    np.testing.assert_array_equal(labels, np.array([4, 0, 2], np.int64), strict=True)


def test_training_items_differ_at_each_visit(pets):
    dataset = ListDataset(pets)
    images = np.stack([dataset[0][0] for _ in range(5)])
    assert len({image.tobytes() for image in images}) == 5
    assert (images.shape, images.dtype) == ((5, 3, 128, 64), np.float32)
    assert -1 <= images.min() < images.max() <= 1


def test_a_training_item_is_paddles_recipe_in_rgb(pets, paddle):
    theirs = paddle.vision.transforms
    recipe = theirs.Compose(
        [
            theirs.Resize((128, 64), "nearest"),
            theirs.ContrastTransform(0.2),
            theirs.BrightnessTransform(0.2),
            theirs.RandomHorizontalFlip(0.5),
            theirs.RandomRotation(15),
            theirs.Normalize(127.5, 127.5, "HWC", to_rgb=True),
            theirs.Transpose(),
        ]
    )
    random.seed(0)
    expected = [recipe(cv2.imread(str(path))) for path, _ in read_list(pets)]
    random.seed(0)
    np.testing.assert_array_equal([image for image, _ in ListDataset(pets)], expected, strict=True)


def test_a_size_or_a_transform_of_your_own(pets):
    assert ListDataset(pets, size=(8, 6))[0][0].shape == (3, 8, 6)
    assert ListDataset(pets, size=8)[0][0].shape == (3, 8, 8)
    images, _ = next(iter(DataLoader(ListDataset(pets, transform=np.fliplr))))
    assert images[0].equal(read_image(read_list(pets)[0][0]).flip(2).permute(1, 2, 0))
    with pytest.raises(ValueError, match="put a Resize in it"):
        ListDataset(pets, size=8, transform=np.fliplr)


def test_a_step_that_would_pass_over_an_array_is_refused(pets):
    flip = v2.RandomVerticalFlip(1)
    for recipe in (flip, T.Compose([T.Resize(8), v2.Compose([flip]), T.Transpose()])):
        with pytest.raises(ValueError, match=r"v2\.ToImage\(\) before"):
            ListDataset(pets, transform=recipe)
    image, _ = ListDataset(pets, transform=v2.Compose([v2.ToImage(), flip]))[0]
    assert image.equal(read_image(read_list(pets)[0][0]).flip(1))


def test_a_damaged_image_gives_its_name_and_line(pets):
    picture = read_list(pets)[2][0]
    picture.write_bytes(picture.read_bytes()[:200])
    with pytest.raises(DataError, match=r"all\.txt, line 3: .*02\.png"):
        ListDataset(pets)[2]


def test_one_dataset_feeds_both_frameworks(pets, lines, paddle):
    dataset = ListDataset(rewritten(pets, "two.txt", [f"{line} 7" for line in lines]), "test")
    loaders = DataLoader(dataset, batch_size=16), paddle.io.DataLoader(dataset, batch_size=16)
    shapes = []
    for ours, theirs in zip(*loaders, strict=True):
        shapes.append(theirs[1].shape)
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(mine.numpy(), other.numpy(), strict=True)
    assert shapes == [[16, 2], [16, 2], [8, 2]]


def test_splits_are_stratified_and_keep_each_label_with_its_image(pets):
    loaders = load(pets, valid=0.2, augment=False)
    held_out = places(loaders.valid) + places(loaders.test)
    assert sorted(places(loaders.train) + held_out) == list(range(40))
    labels = epoch(loaders.valid)[1]
    assert (labels.shape, labels.dtype) == ((8, 1), torch.int64)
    assert labels[:, 0].tolist() == [max(place // 10 - 1, 0) for place in places(loaders.valid)]
    assert Counter(labels[:, 0].tolist()) == {0: 4, 1: 2, 2: 2}


def test_a_seed_fixes_the_splits_for_good(pets):
    assert places(load(pets).test) == [1, 18, 20, 36]
    assert places(load(pets, seed=1).test) != places(load(pets).test)


def test_only_training_changes_and_the_seed_decides_how(pets):
    state = random.getstate()
    loaders = load(pets)
    first, second = epoch(loaders.train)[0], epoch(loaders.train)[0]
    assert not {image.numpy().tobytes() for image in first} & {i.numpy().tobytes() for i in second}
    assert epoch(load(pets).train)[0].equal(first)
    assert epoch(loaders.valid)[0].equal(epoch(loaders.valid)[0])
    assert random.getstate() == state


@pytest.mark.parametrize("more", ["", " 1"], ids=["one label", "two labels"])
def test_an_image_listed_twice_stays_in_one_split(pets, lines, more):
    again = [f"..\\pets\\{line}" for line in lines]
    file = rewritten(pets, "twice.txt", [line + more for line in lines + again])
    loaders = load(file, valid=0.25, test=0.25, augment=False)
    splits = [Counter(places(split)) for split in (loaders.train, loaders.valid, loaders.test)]
    assert sum(map(len, splits)) == 40 and all(9 <= len(split) <= 11 for split in splits[1:])
    assert {count for split in splits for count in split.values()} == {2}


def test_a_separate_list_is_used_as_it_is(pets, lines):
    training = rewritten(pets, "train.txt", lines[:30])
    loaders = load(training, valid=0, test=str(rewritten(pets, "test.txt", lines[:29:-1])))
    assert (len(loaders.train.dataset), loaders.valid) == (30, None)
    assert places(loaders.test) == list(range(39, 29, -1))


def test_separate_lists_must_go_together(pets, lines):
    training = rewritten(pets, "train.txt", lines[:30])
    with pytest.warns(UserWarning, match=r"29\.png: the train split has it"):
        loaders = load(training, valid=rewritten(pets, "val.txt", lines[29:]))
    assert places(loaders.valid) == list(range(30, 40))
    with pytest.raises(DataError, match="line 1: the number of labels is 2"):
        load(training, valid=rewritten(pets, "val.txt", [lines[35] + " 1"]))


def test_a_label_map_names_the_classes_and_must_fit(pets):
    def classes(*names):
        return load(pets, label_map=rewritten(pets, "map.txt", names)).classes

    assert load(pets).classes is None
    assert classes("1 dog", "0 cat", "2 fish") == ["cat", "dog", "fish"]
    with pytest.raises(DataError, match=r"all\.txt, line 31: label 2 is not in map\.txt"):
        classes("0 cat", "1 dog")
    with pytest.raises(DataError, match="no class has the number 0"):
        classes("1 cat", "2 dog", "3 fish")


def test_your_own_augmentation_reaches_training_alone(pets):
    loaders = load(pets, augment=np.zeros_like, size=8)
    assert set(places(loaders.train)) == {0}
    assert places(loaders.test) == places(load(pets).test)


def test_batches_arrive_on_the_device(pets):
    loaders = load(pets, device="meta")
    for loader in (loaders.train, loaders.valid, loaders.test):
        assert [part.device.type for part in next(iter(loader))] == ["meta", "meta"]


def test_a_saved_preparation_prepares_as_the_test_split_was(pets, tmp_path):
    loaders = load(pets, size=(10, 6))
    loaders.preparation.save(tmp_path / "saved.json")
    preparation = load_preparation(tmp_path / "saved.json")
    paths = [read_list(pets)[place][0] for place in places(loaders.test)]
    with Image.open(paths[2]) as opened:
        batch = preparation([paths[0], str(paths[1]), opened, read_image(paths[3])])
    assert preparation == loaders.preparation
    assert batch.equal(epoch(loaders.test)[0])
    assert preparation(read_image(paths[0])[None]).equal(batch[:1])
    with pytest.raises(ValueError, match="RGB or BGR"):
        preparation(np.zeros((8, 8, 3), np.uint8))


def test_a_preparation_of_squares_can_be_saved(tmp_path):
    Preparation(size=8).save(tmp_path / "saved.json")
    assert load_preparation(tmp_path / "saved.json")(Image.new("L", (3, 5))).shape == (1, 3, 8, 8)


def test_version_1_still_opens():
    preparation = load_preparation(Path(__file__).with_name("preparation_v1.json"))
    assert (preparation.classes, preparation.label_count) == (["cat", "狗"], 1)
    assert preparation(Image.new("L", (9, 9), "white")).equal(torch.ones(1, 3, 4, 2))


def test_real_images(real_file, tmp_path):
    lists = write_lists(real_file("flowers"), tmp_path)
    loaders = load(lists.train, valid=lists.valid, test=lists.test, label_map=lists.label_map)
    images, labels = epoch(loaders.test)
    assert loaders.classes == ["daisy", "dandelion", "roses", "sunflowers", "tulips"]
    assert labels[:, 0].bincount().tolist() == [8] * 5
    red, _, blue = images[labels[:, 0] == 3].mean(dim=(0, 2, 3))
    assert red > blue + 0.2
