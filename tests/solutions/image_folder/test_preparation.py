import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

from solutions import DataError, image_folder, images, load_preparation

VERSION_1 = Path(__file__).with_name("preparation_v1.json")


@pytest.mark.parametrize("normalize", ["imagenet", True, False])
def test_a_saved_preparation_treats_any_form_as_the_test_split(normalize, starter, tmp_path):
    loaders = image_folder.load(starter, np.int64(16), normalize=normalize)
    loaders.preparation.save(tmp_path / "saved.json")
    preparation = load_preparation(tmp_path / "saved.json")
    assert preparation == loaders.preparation
    expected, paths = next(iter(loaders.test))[0], loaders.test.dataset.paths
    for form in (Path, str, Image.open, images.read_image):
        assert torch.equal(preparation([form(path) for path in paths]), expected)
        assert torch.equal(preparation(form(paths[0])), expected[:1])
    assert torch.equal(preparation(images.read_image(paths[0])[None]), expected[:1])


def test_version_1_still_opens_and_means_the_same():
    preparation = load_preparation(VERSION_1)
    assert preparation.classes == ["2", "10", "玫瑰"]
    picture = torch.zeros(3, 16, 16, dtype=torch.uint8)
    picture[:, 1:-1, 1:-1] = 255  # The centre crop takes off just the black frame.
    expected = torch.tensor([1.0, 3.0, 8.0]).reshape(1, 3, 1, 1).expand(1, 3, 14, 14)
    assert torch.equal(preparation(picture), expected)


def test_a_transform_must_be_handed_back(tmp_path):
    grey, red = v2.Grayscale(3), Image.new("RGB", (9, 9), "red")
    original = image_folder.Preparation(["a"], 8, transform=grey)
    original.save(tmp_path / "saved.json")
    preparation = load_preparation(tmp_path / "saved.json")
    with pytest.raises(DataError, match=r"(?s)Grayscale.*with_transform"):
        preparation(red)
    assert torch.equal(preparation.with_transform(grey)(red), original(red))
    with pytest.raises(ValueError, match="differently"):
        load_preparation(VERSION_1).with_transform(grey)


@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        (torch.rand(3, 9, 9), "unscaled"),
        (torch.zeros(9, 9, 3, dtype=torch.uint8), "channels first"),
        (np.zeros((9, 9, 3), np.uint8), "RGB or BGR"),
        ("absent.jpg", "no such file"),
        ([], "no images"),
    ],
)
def test_what_would_be_misread_is_refused(pictures, cause):
    with pytest.raises(DataError, match=cause):
        load_preparation(VERSION_1)(pictures)


@pytest.mark.parametrize("damage", [{"size": "big"}, {"std": [0, 0, 0]}, {"mean": None}])
def test_a_damaged_file_is_refused(damage, tmp_path):
    saved = json.loads(VERSION_1.read_bytes())
    saved["state"] |= damage
    (tmp_path / "saved.json").write_text(json.dumps(saved), encoding="utf-8")
    with pytest.raises(DataError, match="damaged"):
        load_preparation(tmp_path / "saved.json")
