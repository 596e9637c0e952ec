import contextlib
import os

import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

from solutions import DataError, image_folder, images


def epoch(loader):
    return tuple(map(torch.cat, zip(*loader, strict=True)))


def paths(loader):
    return loader.dataset.paths


def test_three_classes_of_one_image_fill_the_recipes_range(tree):
    tree("a/1.png", colour="black")
    tree("b/1.png", colour="white")
    with pytest.warns(UserWarning, match="too few"):
        loaders = image_folder.load(tree("c/1.png"), batch_size=4)
    assert (loaders.train.dataset.targets, loaders.valid, loaders.test) == ([0, 1, 2], None, None)
    ((batch, labels),) = loaders.train
    assert (batch.shape, batch.dtype, labels.dtype) == (
        (3, 3, 224, 224),
        torch.float32,
        torch.int64,
    )
    black, white, red = batch[labels.argsort()].mean((2, 3)).tolist()
    assert black == pytest.approx([-2.1179, -2.0357, -1.8044], abs=1e-4)
    assert white == pytest.approx([2.2489, 2.4286, 2.6400], abs=1e-4)
    assert red == pytest.approx([white[0], *black[1:]])


def test_real_images_are_split_by_class_with_none_lost(real_file):
    root = real_file("flowers")
    loaders = image_folder.load(str(root), 32)
    assert [set(counts.values()) for counts in loaders.counts.values()] == [{64}, {8}, {8}]
    found = paths(loaders.train) + paths(loaders.valid) + paths(loaders.test)
    assert sorted(found) == sorted(root.glob("*/*.jpg"))
    batch, labels = epoch(loaders.test)
    assert [loaders.classes[n] for n in labels] == [p.parent.name for p in paths(loaders.test)]
    expected = [images.eval_transform(32)(images.read_image(p)) for p in paths(loaders.test)]
    assert torch.equal(batch, torch.stack(expected))


def test_a_seed_fixes_the_split_whatever_the_listing_order(starter, monkeypatch):
    def held_out(seed):
        loaders = image_folder.load(starter, seed=seed, valid=0, test=0.03, verify=False)
        return [path.stem for path in paths(loaders.test)]

    first = held_out(0)
    assert first == ["cat_18", "coffee_13", "galaxies_18", "rocket_18"]  # On every system.
    assert held_out(1) != first
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: contextlib.nullcontext([*scandir(path)][::-1]))
    assert held_out(0) == first


def test_only_training_is_shuffled_and_augmented(starter):
    loaders = image_folder.load(starter, 16)
    assert not torch.equal(epoch(loaders.train)[1], epoch(loaders.train)[1])
    assert len({loaders.train.dataset[0][0].sum().item() for _ in range(5)}) > 1
    for loader in (loaders.valid, loaders.test):
        assert torch.equal(epoch(loader)[0], epoch(loader)[0])


@pytest.mark.parametrize("off", [False, None])
def test_augmentation_can_be_turned_off(starter, off):
    loaders = image_folder.load(starter, 16, augment=off)
    assert torch.equal(loaders.train.dataset[0][0], loaders.preparation(paths(loaders.train)[0])[0])


def test_every_split_arrives_on_the_device_and_the_global_generator_is_left_alone(starter):
    before = torch.get_rng_state()
    loaders = image_folder.load(starter, 8, device="meta", normalize=True)
    for loader in (loaders.train, loaders.valid, loaders.test):
        assert [part.device.type for part in next(iter(loader))] == ["meta", "meta"]
    assert torch.equal(torch.get_rng_state(), before)


def test_statistics_are_measured_on_the_training_split_alone(tree):
    tree("train/a/1.png", colour=(0, 51, 77))
    tree("train/b/1.png", colour=(255, 153, 77))
    loaders = image_folder.load(tree("test/a/1.png", colour="white"), 8, normalize=True)
    assert loaders.preparation.mean == pytest.approx((0.5, 0.4, 77 / 255))
    assert loaders.preparation.std == pytest.approx((0.5, 0.2, 1))
    assert epoch(loaders.test)[0].mean((0, 2, 3)).tolist() == pytest.approx([1, 3, 178 / 255])


@pytest.mark.parametrize(
    ("normalize", "red"), [(False, [1, 0, 0]), (([0.5] * 3, torch.full([3], 0.25)), [2, -2, -2])]
)
def test_no_statistics_or_your_own(normalize, red, tree):
    loaders = image_folder.load(tree("train/a/1.png"), 8, normalize=normalize)
    assert epoch(loaders.train)[0].mean((0, 2, 3)).tolist() == red


def test_balance_evens_out_training_alone(tree):
    root = tree(*(f"train/a/{n}.png" for n in range(95)), *(f"train/b/{n}.png" for n in range(5)))
    tree("val/a/1.png", "val/a/2.png", "val/b/1.png")
    loaders = image_folder.load(root, 8, balance=True)
    drawn = torch.cat([epoch(loaders.train)[1] for _ in range(4)])
    assert len(drawn) == 400
    assert 160 < drawn.sum() < 240
    assert epoch(loaders.valid)[1].tolist() == [0, 0, 1]


def test_your_own_steps_get_the_whole_image_and_are_cropped_only_if_need_be(starter):
    def first(split, **options):
        loader = getattr(image_folder.load(starter, 16, normalize=False, **options), split)
        return loader.dataset[0][0], images.read_image(paths(loader)[0]) / 255

    whole, usual = v2.Resize((16, 16)), v2.Compose([v2.Resize(18), v2.CenterCrop(16)])
    flip = v2.RandomVerticalFlip(1)
    for split, options, expected in (
        ("test", {"transform": whole, "augment": flip}, whole),
        ("train", {"transform": whole, "augment": flip}, v2.Compose([flip, whole])),
        ("train", {"augment": flip}, v2.Compose([flip, usual])),
        ("test", {"transform": v2.Grayscale(3)}, v2.Compose([v2.Grayscale(3), usual])),
    ):
        image, picture = first(split, **options)
        torch.testing.assert_close(image, expected(picture))


@pytest.mark.parametrize(
    "noise", [v2.GaussianNoise(clip=False), v2.RandomErasing(1, value="random")]
)
def test_noise_is_not_taken_for_normalising(noise, tree):
    loaders = image_folder.load(tree("train/a/1.png"), 8, augment=noise)
    assert epoch(loaders.train)[0].shape == (1, 3, 8, 8)


def test_a_step_that_fails_on_one_image_names_it(tree):
    loaders = image_folder.load(tree("train/a/small.png"), 16, augment=v2.RandomCrop(16))
    with pytest.raises(ValueError, match=r"small\.png, of shape \[3, 9, 12\]"):
        epoch(loaders.train)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 0}, "size=0"),
        ({"size": (8, 8, 8)}, "height, width"),
        ({"bits": 17}, "bits=17"),
        ({"valid": 1}, "valid=1"),
        ({"normalize": "yes"}, "normalize='yes'"),
        ({"normalize": ([127.5] * 3, [127.5] * 3)}, "by 255"),
        ({"transform": v2.RandomHorizontalFlip()}, "as augment="),
        ({"transform": v2.Grayscale()}, "three channels"),
    ],
)
def test_bad_options_are_refused_before_the_folder_is_read(options, cause):
    with pytest.raises(ValueError, match=cause):
        image_folder.load("nowhere", **{"size": 8} | options)


@pytest.fixture
def spoilt(tree, starter):
    root = tree("train/a/1.png", "train/b/1.png", "test/b/1.png")
    photograph = (starter / "cat/cat_01.jpg").read_bytes()
    (root / "test/b/half.jpg").write_bytes(photograph[: len(photograph) // 2])
    (root / "train/a/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    return root


def test_bad_images_stop_the_load_by_name(spoilt):
    with pytest.raises(DataError, match=r"(?s)half\.jpg: .*cut short.*phone\.HEIC: this is HEIC"):
        image_folder.load(spoilt)


def test_bad_images_are_skipped_and_reported_on_request(spoilt):
    with pytest.warns(UserWarning, match=r"(?s)Skipped 2.*half\.jpg.*phone\.HEIC") as caught:
        loaders = image_folder.load(spoilt, 8, skip_bad=True)
    assert caught[0].filename == __file__
    assert [path.name for path in loaders.skipped] == ["half.jpg", "phone.HEIC"]
    assert (len(epoch(loaders.train)[1]), len(epoch(loaders.test)[1])) == (2, 1)


def test_without_verifying_other_formats_still_show_at_once_and_damage_later(spoilt):
    with pytest.raises(DataError, match=r"phone\.HEIC"):
        image_folder.load(spoilt, verify=False)
    (spoilt / "train/a/phone.HEIC").unlink()
    loaders = image_folder.load(spoilt, verify=False)
    with pytest.raises(DataError, match=r"half\.jpg"):
        epoch(loaders.test)


def test_skipping_never_removes_a_class(spoilt):
    (spoilt / "train/a/1.png").unlink()
    with pytest.raises(DataError, match='No image of the class "a"'):
        image_folder.load(spoilt, skip_bad=True)


def test_a_long_list_of_errors_is_cut_short(tree):
    root = tree("a/1.png", "b/1.png")
    for number in range(70):
        (root / f"a/{number}.jpg").touch()
    with pytest.raises(DataError, match=r"and 60 more\.\n.*these 70"):
        image_folder.load(root)


def test_mixed_modes_make_one_batch(tree):
    root = tree("train/a/", "test/a/")
    for mode in ("1", "L", "P", "RGBA", "CMYK"):
        Image.new("RGB", (9, 30), "white").convert(mode).save(root / f"train/a/{mode}.tif")
    Image.new("I;16", (9, 9), 51 * 257).save(root / "test/a/deep.png")
    loaders = image_folder.load(root, 8, normalize=False)
    assert torch.equal(epoch(loaders.train)[0], torch.ones(5, 3, 8, 8))
    assert epoch(loaders.test)[0].unique().tolist() == pytest.approx([0.2])


def test_a_relative_root_survives_a_change_of_folder(tree, monkeypatch):
    root = tree("train/a/1.png")
    monkeypatch.chdir(root)
    loaders = image_folder.load(".", 8)
    monkeypatch.chdir(root / "train")
    assert epoch(loaders.train)[1].tolist() == [0]
