import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from torchvision import datasets
from torchvision.transforms import v2

from solutions import DataError, load_preparation, vision

VERSION_1 = Path(__file__).with_name("preparation_v1.json")
GREY = vision.Preparation(["a"], (1, 5, 8))


def reloaded(preparation, folder):
    preparation.save(folder / "preparation.json")
    return load_preparation(folder / "preparation.json")


@pytest.mark.parametrize(
    ("name", "reader"), [("mnist", datasets.MNIST), ("cifar-10", datasets.CIFAR10)]
)
def test_raw_images_in_any_form_come_out_as_the_loader_gives_them(small_sets, name, reader):
    loaders = vision.load(name, normalize=True, augment=v2.RandomRotation(90))
    preparation = reloaded(loaders.preparation, small_sets)
    assert preparation == loaders.preparation
    expected, _ = next(iter(loaders.test))

    stored = reader(small_sets, train=False)
    pictures = [picture for picture, _ in stored]
    channels_first = torch.stack([v2.functional.pil_to_tensor(picture) for picture in pictures])
    opaque = [picture.convert("RGBA") for picture in pictures]
    channels_last = channels_first.permute(0, 2, 3, 1).numpy()
    for batch in (stored.data, pictures, opaque, channels_first, channels_last):
        assert torch.equal(preparation(batch), expected)
        assert torch.equal(preparation(batch[3]), expected[3:4])


def test_an_image_is_set_upright(tmp_path):
    upright, exif = Image.linear_gradient("L").resize((8, 5)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    assert torch.equal(GREY(tmp_path / "turned.png"), GREY(upright))


def test_a_version_1_file_still_opens():
    preparation = load_preparation(VERSION_1)
    assert preparation.classes == ["cat", "狗"]
    white_then_black = np.array([[[255] * 3, [0] * 3]], np.uint8)
    assert preparation(white_then_black).tolist() == [[[[1, -1]], [[3, -1]], [[0.5, 0]]]]


@pytest.mark.parametrize(
    ("transform", "description"),
    [(v2.Compose([v2.Resize(8)]), "Resize"), (lambda image: 1 - image, "<lambda>")],
)
def test_a_transform_must_be_handed_back_after_loading(small_sets, transform, description):
    original = vision.load("mnist", transform=transform, normalize=True).preparation
    raw = datasets.MNIST(small_sets).data
    # Saving a loaded copy must not lose the record of the transform either.
    loaded = reloaded(reloaded(original, small_sets), small_sets)
    with pytest.raises(DataError, match=f"(?s){description}.*with_transform"):
        loaded(raw)
    assert torch.equal(loaded.with_transform(transform)(raw), original(raw))
    with pytest.raises(ValueError, match="differently"):
        loaded.with_transform(None)


def test_a_transform_cannot_be_added_where_training_had_none():
    with pytest.raises(ValueError, match="differently"):
        GREY.with_transform(v2.Resize(4))


def test_the_result_stays_on_the_images_device():
    pictures = torch.zeros(4, 3, 1, 2, dtype=torch.uint8, device="meta")
    assert load_preparation(VERSION_1)(pictures).is_meta


@pytest.mark.parametrize(
    ("pictures", "message"),
    [
        (torch.rand(5, 8), "before any scaling"),
        ("boot.png", "no such file"),
        (b"boot", "PIL images"),
        ([], "PIL images"),
        (np.zeros((8, 5), np.uint8), "grey, 8 wide and 5 high"),
        (np.zeros((5, 8, 3), np.uint8), "grey, 8 wide and 5 high"),
        (torch.zeros(2, 3, 5, 8, dtype=torch.uint8), "grey, 8 wide and 5 high"),
        (Image.new("I;16", (8, 5), 1000), "more than 8 bits"),
        (Image.new("RGBA", (8, 5)), "transparent"),
    ],
)
def test_images_that_would_be_misread_are_refused(pictures, message):
    with pytest.raises(DataError, match=message):
        GREY(pictures)


@pytest.mark.parametrize(
    "damage",
    [
        {"std": None},
        {"std": [0, 1, 1]},
        {"mean": ["a", "b", "c"]},
        {"shape": [1]},
        {"classes": 3},
        {"size": "big"},
    ],
)
def test_a_damaged_file_is_refused_when_opened(tmp_path, damage):
    saved = json.loads(VERSION_1.read_bytes())
    saved["state"] |= damage
    (tmp_path / "damaged.json").write_text(json.dumps(saved), encoding="utf-8")
    with pytest.raises(DataError, match=r"damaged\.json: its contents are damaged"):
        load_preparation(tmp_path / "damaged.json")
