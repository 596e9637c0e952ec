"""Segmentation lists give masks with their own numbers, moved exactly as their images."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

from solutions import DataError, load_preparation, paddle_style, segmentation
from solutions.images import read_image

CLASSES = np.array([0, 3, 9, 255], np.uint8)


@pytest.fixture
def listed(tmp_path):
    """Twenty images whose red channel is their mask. Every other mask has a palette."""
    random = np.random.default_rng(0)
    for i in range(20):
        numbers = np.kron(random.choice(CLASSES, (3, 4)), np.ones((4, 4), np.uint8))
        Image.fromarray(np.dstack([numbers, 0 * numbers + i, numbers])).save(tmp_path / f"{i}.png")
        mask = Image.fromarray(numbers)
        if i % 2:
            mask.putpalette(random.bytes(768))
        mask.save(tmp_path / f"m{i}.png")
    (tmp_path / "all.txt").write_text("".join(f"{i}.png m{i}.png\n" for i in range(20)))
    return tmp_path / "all.txt"


def whole(loader):
    return [torch.cat(part) for part in zip(*loader, strict=True)]


@pytest.mark.parametrize(
    "augment", [True, v2.Compose([v2.RandomVerticalFlip(), v2.RandomCrop((12, 16), padding=2)])]
)
def test_a_mask_moves_with_its_image_and_only_in_training(listed, augment):
    loaders, plain = (segmentation.load(listed, (12, 16), augment=a) for a in (augment, False))
    images, masks = whole(loaders.train)
    assert (images.dtype, masks.dtype) == (torch.float32, torch.int64)
    assert torch.equal((images[:, 0] * 255).round().long(), masks)
    assert not torch.equal(masks, whole(plain.train)[1])
    torch.testing.assert_close(whole(loaders.valid), whole(plain.valid))


def test_resizing_and_normalizing_leave_the_classes_alone(listed, tmp_path):
    loaders = segmentation.load(listed, 21, normalize="imagenet")
    assert whole(loaders.train)[1].unique().tolist() == CLASSES.tolist()

    loaders.preparation.save(tmp_path / "saved.json")
    paths = [image for image, _ in loaders.test.dataset.pairs]
    images = whole(loaders.test)[0]
    assert images.min() < -1
    torch.testing.assert_close(load_preparation(tmp_path / "saved.json")(paths), images)


def test_twelve_bit_images_fill_the_range(listed):
    for i in range(20):
        Image.new("I;16", (16, 12), 4095 - i).save(listed.with_name(f"{i}.png"))
    loaders = segmentation.load(listed, 4)
    assert whole(loaders.train)[0].min() > 0.99
    assert loaders.preparation(listed.with_name("0.png")).min() == 1


def test_masks_of_only_black_and_white_are_two_classes(listed):
    for i in range(20):
        mask = Image.new("L" if i else "1", (16, 12))
        mask.paste(255, (0, 0, 16, i % 7 + 1))
        mask.save(listed.with_name(f"m{i}.png"))
    pad = v2.Pad([0, 0, 0, 4], fill={tv_tensors.Mask: 255, "others": 0})
    loaders = segmentation.load(listed, (16, 16), augment=pad)
    masks = whole(loaders.train)[1]
    assert (masks[:, :12].unique().tolist(), masks[:, 12:].unique().tolist()) == ([0, 1], [255])
    assert whole(loaders.test)[1].unique().tolist() == [0, 1]


def test_swapped_columns_are_found_among_grey_images(listed, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(20, 12, 16), dtype=np.uint8)
    for i, pixels in enumerate(noise):
        Image.fromarray(pixels).save(tmp_path / f"{i}.png")
    assert whole(segmentation.load(listed, 8).train)[1].unique().tolist() == CLASSES.tolist()
    listed.write_text("".join(f"m{i}.png {i}.png\n" for i in range(20)))
    with pytest.raises(DataError, match=r'swapped: "m0\.png" looks like a mask'):
        segmentation.load(listed)


def test_each_pair_is_in_one_fold(listed):
    folds = [segmentation.load(listed, test=0, folds=4, fold=fold) for fold in range(4)]
    held_out = [pair for each in folds for pair in each.valid.dataset.pairs]
    assert sorted(held_out) == sorted(segmentation.read_list(listed))
    assert not {*folds[0].train.dataset.pairs} & {*folds[0].valid.dataset.pairs}


def test_workers_give_the_same_batches(listed):
    epochs = [whole(segmentation.load(listed, 8, num_workers=count).train) for count in (0, 1)]
    torch.testing.assert_close(*epochs)


def test_copies_stay_in_one_split(listed, tmp_path):
    for i in range(20):
        shutil.copy(tmp_path / f"{i}.png", tmp_path / f"copy{i}.png")
    listed.write_text(listed.read_text() + "".join(f"copy{i}.png m{i}.png\n" for i in range(20)))
    loaders = segmentation.load(listed, valid=0.25, test=0.25)
    splits = loaders.train, loaders.valid, loaders.test
    assert [len(each.dataset) for each in splits] == [20, 10, 10]
    assert [len({mask for _, mask in each.dataset.pairs}) for each in splits] == [10, 5, 5]


def test_an_own_validation_list_loses_the_training_images(listed, tmp_path):
    (tmp_path / "train.txt").write_text("0.png m0.png")
    with pytest.warns(UserWarning, match="Left 1 images out"):
        loaders = segmentation.load(tmp_path / "train.txt", valid=listed, test=0)
    assert (len(loaders.valid.dataset), list(loaders.skipped)) == (19, [tmp_path / "0.png"])


@pytest.mark.parametrize(
    "line",
    [
        "a/my 猫.jpg a/my 猫.PNG",
        "\ufeff a\\my 猫.jpg\ta\\my 猫.PNG \r\n\r\n",
        '"a/my 猫.jpg","a/my 猫.PNG",,',
        '"a/my 猫.jpg a/my 猫.PNG"',
    ],
)
def test_a_line_as_people_save_it(tmp_path, line):
    (tmp_path / "a").mkdir()
    pair = tmp_path / "a/my 猫.jpg", tmp_path / "a/my 猫.PNG"
    for path in pair:
        path.touch()
    (tmp_path / "list.txt").write_bytes(line.encode())
    assert segmentation.read_list(tmp_path / "list.txt") == [pair]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the list is empty"),
        ("image mask\n0.png m0.png", "line 1: .* is not two paths"),
        ("0.png m0.png\n1.png", "line 2: .* is not two paths"),
        ("0.png 3", "is not two paths"),
        ("0.png m0.png m1.png", "is not two paths"),
        ("0.png gone.png", 'line 1: no file "gone.png"'),
        ("gone.png m0.png", 'line 1: no file "gone.png"'),
    ],
)
def test_a_bad_line_is_named(listed, text, message):
    listed.write_text(text)
    with pytest.raises(DataError, match=message):
        segmentation.load(listed)


@pytest.mark.parametrize(
    ("mode", "colour", "number"),
    [("1", 1, 1), ("I;16", 300, 300), ("LA", (7, 255), 7), ("RGB", (7, 7, 7), 7)],
)
def test_other_modes_of_mask(tmp_path, mode, colour, number):
    Image.new(mode, (2, 1), colour).save(tmp_path / "mask.png")
    assert segmentation.read_mask(tmp_path / "mask.png").tolist() == [[number, number]]


@pytest.mark.parametrize(
    ("mask", "kind", "message"),
    [
        (Image.new("L", (16, 12)), "JPEG", "a JPEG cannot be a mask"),
        (Image.new("RGB", (16, 12), "red"), "PNG", "holds colours"),
        (Image.new("L", (12, 16)), "PNG", r"\[16, 12\], but those of 0.png"),
    ],
)
def test_a_file_that_is_no_mask_of_its_image_is_refused(listed, mask, kind, message):
    mask.save(listed.with_name("m0.png"), kind)
    with pytest.raises(DataError, match=f"m0.png: .*{message}"):
        list(segmentation.load(listed, 8, valid=0, test=0).train)


def test_a_transform_of_one_image_is_refused(listed):
    with pytest.raises(ValueError, match="together with its mask"):
        segmentation.load(listed, augment=v1.RandomHorizontalFlip())


def test_training_is_never_normalized_alone(listed):
    recipe = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.5])])
    with pytest.raises(ValueError, match="pass normalize="):
        whole(segmentation.load(listed, augment=recipe).train)


def test_the_classification_loader_points_here(listed):
    with pytest.raises(DataError, match=r"solutions\.segmentation\.load"):
        paddle_style.load(listed)


def test_scenes_have_exact_boxes_and_follow_their_seed():
    scenes = segmentation.scenes(30)
    for _, target in scenes:
        covered = torch.zeros(48, 64, dtype=torch.bool)
        for (x1, y1, x2, y2), label in zip(target["boxes"].int(), target["labels"], strict=True):
            inside = target["mask"][y1:y2, x1:x2] == label
            assert all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))
            covered[y1:y2, x1:x2] |= inside
        assert torch.equal(covered, target["mask"] > 0)
    torch.testing.assert_close(segmentation.scenes(2), scenes[:2])
    assert not torch.equal(segmentation.scenes(1, seed=1)[0][0], scenes[0][0])


@pytest.mark.parametrize(("grey", "masks"), [(1, [0]), (1, [19]), (254, [7]), (230, range(20))])
def test_greys_do_not_turn_white_into_ignore(listed, grey, masks):
    for i in range(20):
        numbers = np.kron(np.array([[0, 255, 0, 0]] * 3, np.uint8), np.ones((4, 4), np.uint8))
        numbers[0, 4] = grey if i in masks else 255
        Image.fromarray(numbers).save(listed.parent / f"m{i}.png")
    with pytest.raises(DataError, match=rf"(?s)greys such as {grey}\..*binary=True.*binary=False"):
        segmentation.load(listed, valid=0.3, test=0.3)
    for binary, classes in ((True, {0, 1}), (False, {0, grey, 255})):
        loaders = segmentation.load(listed, (12, 16), valid=0, test=0, binary=binary)
        assert set(whole(loaders.train)[1].unique().tolist()) == classes


def test_binary_refuses_a_mask_that_it_would_empty(listed):
    for i in range(20):
        Image.new("L", (16, 12), 1 if i == 7 else 255 * (i % 2)).save(listed.parent / f"m{i}.png")
    with pytest.raises(DataError, match=r"(?s)m7.png: .*highest is 1\..*binary=False"):
        segmentation.load(listed, binary=True)


@pytest.mark.parametrize(("value", "label"), [(1, 1), (2, 2), (255, 1)])
def test_training_masks_may_all_be_empty(listed, value, label):
    for i in range(20):
        Image.new("L", (16, 12), value * (i >= 15)).save(listed.parent / f"m{i}.png")
    lines, held_out = listed.read_text().splitlines(), listed.with_name("test.txt")
    listed.write_text("\n".join(lines[:15]))
    held_out.write_text("\n".join(lines[15:]))
    loaders = segmentation.load(listed, 4, valid=0, test=held_out)
    assert whole(loaders.test)[1].unique().tolist() == [label]


def test_a_rare_class_among_empty_masks_keeps_its_number(listed):
    for i in range(20):
        Image.new("L", (16, 12), 2 * (i % 7 == 0)).save(listed.parent / f"m{i}.png")
    loaders = segmentation.load(listed, 4, valid=0, test=0)
    assert (whole(loaders.train)[1].unique().tolist(), loaders.classes) == ([0, 2], None)


def test_a_mask_is_set_upright_as_its_image_is(tmp_path):
    # The orientation is 6, and the resolution is a text where a number should be.
    tags = "49492a00 08000000 0200 12010300 01000000 06000000 1a010200 03000000 37320000 00000000"
    Image.frombytes("L", (2, 1), b"\1\2").save(path := tmp_path / "m.png", exif=bytes.fromhex(tags))
    assert segmentation.read_mask(path).tolist() == read_image(path)[0].tolist() == [[1], [2]]
