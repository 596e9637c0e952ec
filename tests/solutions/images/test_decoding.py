import warnings

import numpy as np
import pytest
from PIL import Image, ImageFile

from solutions import DataError
from solutions.fast.decoding import decode
from solutions.image_files import read_image, strict_pillow

COLOURS = np.random.default_rng(0).integers(0, 256, (3, 5, 3), dtype=np.uint8)
PICTURE = Image.fromarray(COLOURS).resize((160, 96), Image.Resampling.BILINEAR)


def check(path):
    expected = read_image(path).permute(1, 2, 0).numpy()
    assert np.array_equal(decode(path).pixels, expected)
    for most, reduction in ((3.9, 2), (4, 4), (50, 8)):
        small = decode(path, lambda *_, most=most: most)
        assert (small.height, small.width, small.reduction) == (*expected.shape[:2], reduction)
        averaged = np.asarray(Image.fromarray(expected).reduce(reduction), float)
        assert small.pixels.shape == averaged.shape
        assert np.abs(small.pixels - averaged).mean() < 6


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_it_is_upright_at_every_size(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PICTURE.save(tmp_path / "picture", kind, exif=exif)
    check(tmp_path / "picture")


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "L", {}),
        ("JPEG", "CMYK", {}),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("PNG", "P", {"transparency": 0}),
        ("PNG", "I;16", {}),
        ("WEBP", "RGBA", {}),
        ("GIF", "P", {}),
    ],
)
def test_odd_modes_are_read_as_read_image_reads_them(tmp_path, kind, mode, options):
    deep = Image.fromarray(np.asarray(PICTURE)[..., 0].astype(np.uint16) * 257)
    (deep if mode == "I;16" else PICTURE.convert(mode)).save(tmp_path / "picture", kind, **options)
    check(tmp_path / "picture")


@pytest.mark.parametrize("most", [1, 8])
@pytest.mark.parametrize("padded", [False, True])
def test_a_truncated_file_is_refused_by_name(tmp_path, monkeypatch, most, padded):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    PICTURE.save(path := tmp_path / "half.jpg")
    content = path.read_bytes()
    for length in range(1, len(content) - 1, 150):
        path.write_bytes(content[:length].ljust(len(content) * padded, b"\0"))
        with pytest.raises(DataError, match=r"half\.jpg: "):
            decode(path, lambda *_: most)


def test_what_a_loop_sets_while_a_thread_reads_is_kept(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5)
    before = list(warnings.filters)
    with strict_pillow:
        warnings.filterwarnings("error", "the loop's own")
        Image.MAX_IMAGE_PIXELS = None
    assert warnings.filters[1:] == before
    assert Image.MAX_IMAGE_PIXELS is None


@pytest.mark.parametrize(
    "options", [{"progressive": True}, {"keep_rgb": True}, {"subsampling": 0}, {"subsampling": 1}]
)
def test_opencv_gives_the_pixels_of_read_image(tmp_path, options):
    PICTURE.resize((161, 97)).save(path := tmp_path / "猫.jpg", **options)
    assert np.array_equal(decode(path).pixels, read_image(path).permute(1, 2, 0).numpy())
