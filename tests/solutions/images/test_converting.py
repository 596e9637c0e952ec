import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from solutions import images

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("shape", [(3, 5, 7), (3, 3, 3), (3, 1, 1)])
def test_conversions_agree_with_each_librarys_own_reading(tmp_path, shape):
    picture = torch.arange(np.prod(shape), dtype=torch.uint8).reshape(shape)
    path = tmp_path / "picture.png"
    images.to_pil(picture).save(path)
    assert images.read_image(path).equal(picture)
    with Image.open(path) as image:
        assert list(image.getpixel((0, 0))) == picture[:, 0, 0].tolist()
        assert images.from_pil(image).equal(picture)
    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    assert images.from_bgr(bgr).equal(picture)
    assert np.array_equal(images.to_bgr(picture), bgr)


def test_results_are_contiguous_copies():
    bgr = np.zeros((4, 6, 3), np.uint8)
    picture = images.from_bgr(bgr)
    assert picture.is_contiguous()
    picture += 1
    cv2.rectangle(images.to_bgr(picture), (0, 0), (3, 3), (9, 9, 9))
    assert bgr.max() == 0
    assert picture.max() == 1


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBA", "RGBX", "YCbCr", "HSV", "LAB"])
def test_any_mode_gives_rgb_and_is_left_alone(mode):
    image = Image.new("RGB", (3, 2), "white").convert(mode)
    before = image.tobytes()
    picture = images.from_pil(image)
    assert picture.shape == (3, 2, 3)
    assert picture.min() >= 253
    assert (image.mode, image.tobytes()) == (mode, before)


@pytest.mark.parametrize(
    ("convert", "value", "remedy"),
    [
        (images.from_bgr, None, "cv2.imread returns"),
        (images.from_bgr, np.zeros((4, 4), np.uint8), "without flags"),
        (images.from_bgr, np.zeros((4, 4, 4), np.uint8), "without flags"),
        (images.from_bgr, np.zeros((4, 4, 3), np.uint16), "without flags"),
        (images.from_pil, "cat.jpg", "Image.open"),
        (images.from_pil, Image.new("F", (2, 2)), "Scale them"),
        (images.to_pil, torch.zeros(3, 4, 4), "unscaled"),
        (images.to_bgr, torch.zeros(4, 4, 3, dtype=torch.uint8), "channels first"),
    ],
)
def test_refusals(convert, value, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy):
        convert(value)
