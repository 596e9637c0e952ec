import io
import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
from PIL import Image, ImageFile

from solutions import DataError
from solutions.images import EXTENSIONS, read_image

pytestmark = pytest.mark.filterwarnings("error")

FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF"]
COLOURS = np.uint8([[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [9, 99, 199], [255] * 3]])
BLOCKS = COLOURS.repeat(16, axis=0).repeat(16, axis=1)
NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8)
DEEP, SCALED = np.uint16([[0, 1000, 40000, 65535]]), np.array([[0, 4, 156, 255]])
WHITE = [255, 255, 255]


def encode(picture, kind, **options):
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    if kind != "TIFF":
        options = {"lossless": True, "quality": 100, "subsampling": 0} | options
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def png(width, height, depth, colour_type, row, transparent=()):
    """A PNG of one row, of the kinds that Pillow cannot write."""
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)]
    if transparent:
        chunks.append(b"tRNS" + np.array(transparent, ">u2").tobytes())
    chunks += [b"IDAT" + zlib.compress(b"\0" + row), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def tiff(width, bits, strips, *, photometric=1, samples=1, sample_format=1, deflate=False):
    """A TIFF of one row. Several strips are one plane each."""
    strips = [zlib.compress(strip) for strip in strips] if deflate else strips
    tags = {
        256: [width],
        257: [1],
        258: [bits] * samples,
        259: [8 if deflate else 1],
        262: [photometric],
        273: [8 + sum(map(len, strips[:number])) for number in range(len(strips))],
        277: [samples],
        278: [1],
        279: [len(strip) for strip in strips],
        284: [1 if len(strips) == 1 else 2],
        339: [sample_format] * samples,
    }
    body, table = b"".join(strips), struct.pack("<H", len(tags))
    for tag, values in tags.items():
        packed = np.array(values, "<u2").tobytes()
        if len(packed) > 4:
            body, packed = body + packed, struct.pack("<I", 8 + len(body))
        table += struct.pack("<HHI4s", tag, 3, len(values), packed)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + table + bytes(4)


@pytest.fixture
def read(tmp_path):
    """Write bytes to a file, and give what `read_image` makes of it as integers [H, W, 3]."""

    def call(content, name="picture.jpg"):
        (tmp_path / name).write_bytes(content)
        picture = read_image(tmp_path / name)
        assert (type(picture), picture.dtype, len(picture)) == (torch.Tensor, torch.uint8, 3)
        return picture.permute(1, 2, 0).numpy().astype(int)

    return call


def assert_close(found, wanted, tolerance=0):
    wanted = np.dstack([wanted] * 3) if np.ndim(wanted) == 2 else np.asarray(wanted)
    assert found.shape == wanted.shape
    assert np.abs(found - wanted).max() <= tolerance


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("name", ["a.jpg", "b.PNG", "no extension", "玫瑰 #1 [é] 100%.txt"])
def test_content_decides_the_format(read, kind, name):
    assert_close(read(encode(BLOCKS, kind), name), BLOCKS, 2 if kind == "JPEG" else 0)


def test_extensions_are_those_of_the_six_formats():
    assert {Image.registered_extensions()[suffix] for suffix in EXTENSIONS} == set(FORMATS)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[("L", kind) for kind in FORMATS],
        *[(mode, kind) for mode in "1P" for kind in ("PNG", "BMP", "TIFF", "GIF")],
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
    ],
)
def test_modes(read, mode, kind):
    wanted = {"L": BLOCKS[..., 2], "1": (BLOCKS[..., 2] > 0) * np.uint8(255)}.get(mode, BLOCKS)
    picture = Image.fromarray(wanted).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert_close(read(encode(picture, kind)), wanted, 2 if kind == "JPEG" else 0)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_alpha_lies_on_white(read, kind):
    colour = np.uint8([[[255, 0, 0, 255], [0, 0, 0, 0], [0, 0, 255, 51]]])
    assert_close(read(encode(colour, kind)), [[[255, 0, 0], WHITE, [204, 204, 255]]])
    grey = np.uint8([[[7, 255], [0, 0], [0, 51]]])
    assert_close(read(encode(grey, kind)), [[7, 255, 204]])


@pytest.mark.parametrize(("kind", "transparency"), [("GIF", 1), ("PNG", 1), ("PNG", b"\xff\0\x33")])
def test_a_palettes_transparency(read, kind, transparency):
    picture = Image.frombytes("P", (3, 1), bytes([0, 1, 2]))
    picture.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 255])
    last = [0, 0, 255] if transparency == 1 else [204, 204, 255]
    assert_close(
        read(encode(picture, kind, transparency=transparency)), [[[255, 0, 0], WHITE, last]]
    )


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "transparent", "wanted"),
    [
        (1, 0, b"\x40", [0], [255, 255]),
        (2, 0, b"\x60", [1], [255, 170]),
        (4, 0, b"\x12", [1], [255, 34]),
        (8, 0, b"\x01\x02", [1], [255, 2]),
        (16, 0, b"\x10\x20\x10\x21", [0x1020], [255, 16]),
        (8, 2, b"\1\1\1\2\2\2", [1] * 3, [255, 2]),
        (16, 2, b"\x10\x20" * 3 + b"\x20\x20" * 3, [0x1020] * 3, [255, 32]),
    ],
)
def test_a_pngs_one_transparent_colour(read, depth, colour_type, row, transparent, wanted):
    assert_close(read(png(2, 1, depth, colour_type, row, transparent)), [wanted])


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_sixteen_bits_are_scaled_not_clipped(read, suffix):
    assert_close(read(cv2.imencode(suffix, DEEP)[1].tobytes()), SCALED)
    bgr = np.dstack([DEEP * 0, DEEP[:, ::-1], DEEP])
    wanted = np.dstack([SCALED, SCALED[:, ::-1], SCALED * 0])
    assert_close(read(cv2.imencode(suffix, bgr)[1].tobytes()), wanted, 1)


def test_sixteen_bits_with_alpha_or_big_end_first(read):
    assert_close(read(png(2, 1, 16, 4, b"\x80\x80\xff\xff\0\0\0\0")), [[128, 255]])
    assert_close(read(encode(DEEP.astype(">u2"), "TIFF")), SCALED)


@pytest.mark.parametrize("deflate", [False, True])
def test_unusual_tiffs(read, deflate):
    assert_close(read(tiff(2, 12, [b"\xff\xf8\x00"], deflate=deflate)), [[255, 128]])
    assert_close(read(tiff(4, 16, [DEEP.tobytes()], photometric=0, deflate=deflate)), 255 - SCALED)
    assert_close(read(tiff(2, 8, [b"\0\x10"], photometric=0, deflate=deflate)), [[255, 239]])
    planes = [b"\1\2", b"\3\4", b"\5\6"]
    content = tiff(2, 8, planes, photometric=2, samples=3, deflate=deflate)
    assert_close(read(content), [[[1, 3, 5], [2, 4, 6]]])


def test_sixteen_bit_planes_are_read_or_refused(read):
    planes = [DEEP.tobytes()] * 3
    assert_close(read(tiff(4, 16, planes, photometric=2, samples=3, deflate=True)), SCALED, 1)
    with pytest.raises(DataError, match=r"picture\.jpg: .*plane"):
        read(tiff(4, 16, planes, photometric=2, samples=3))


def test_ycbcr_is_read_or_refused(read):
    picture = Image.fromarray(BLOCKS).convert("YCbCr")
    assert_close(read(encode(picture, "TIFF", compression="tiff_lzw")), BLOCKS, 3)
    with pytest.raises(DataError, match="YCbCr"):
        read(encode(picture, "TIFF") + bytes(5000))


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize(("bits", "kind"), [(32, 3), (64, 3), (32, 1), (32, 2), (16, 2), (8, 2)])
def test_numbers_without_a_white_are_refused(read, bits, kind, samples):
    row, colour = bytes(bits * samples // 8), 2 if samples == 3 else 1
    with pytest.raises(DataError, match=r"picture\.jpg: .*float"):
        read(tiff(1, bits, [row], sample_format=kind, samples=samples, photometric=colour))


STORED = {
    1: BLOCKS,
    2: BLOCKS[:, ::-1],
    3: BLOCKS[::-1, ::-1],
    4: BLOCKS[::-1],
    5: BLOCKS.swapaxes(0, 1),
    6: np.rot90(BLOCKS),
    7: BLOCKS[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(BLOCKS, -1),
    0: BLOCKS,  # Some cameras write this for "unknown".
}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "TIFF tiff_lzw"])
@pytest.mark.parametrize("channels", [slice(None), 2], ids=["colour", "grey"])
def test_orientation(read, kind, orientation, channels):
    kind, _, compression = kind.partition(" ")
    if compression and orientation == 0:
        orientation = 1  # libtiff will not write 0.
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = STORED[orientation][..., channels]
    content = encode(stored, kind, exif=exif, compression=compression or None)
    assert_close(read(content), BLOCKS[..., channels], 2)


def test_real_images_come_out_upright(real_file):
    upright = read_image(real_file("exif/Landscape_1.jpg")).float()
    for orientation in range(2, 9):
        picture = read_image(real_file(f"exif/Landscape_{orientation}.jpg"))
        assert (picture - upright).abs().mean() < 5
    assert (picture.flip(2) - upright).abs().mean() > 20


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"nonsense", b"II*\0\x08\0\0\0\x09\0\x12\x01", b"MM\0*"])
def test_broken_exif_costs_neither_the_image_nor_a_warning(read, kind, exif):
    assert_close(read(encode(BLOCKS, kind, exif=b"Exif\0\0" + exif)), BLOCKS, 2)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "TIFF", "MPO"])
def test_the_first_frame_is_read(read, kind):
    content = encode(BLOCKS, kind, save_all=True, append_images=[Image.fromarray(255 - BLOCKS)])
    assert_close(read(content), BLOCKS, 2)


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *[(kind, {}) for kind in FORMATS],
        ("JPEG", {"progressive": True}),
        ("WEBP", {"lossless": False}),
        ("TIFF", {"compression": "tiff_lzw"}),
    ],
)
def test_a_truncated_file_is_refused(read, monkeypatch, kind, options, lenient):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    content = encode(NOISE, kind, **options)
    for length in np.linspace(1, len(content) - 30, 25, dtype=int):
        with pytest.raises(DataError, match=r"picture\.jpg: "):
            read(content[:length])
    assert ImageFile.LOAD_TRUNCATED_IMAGES is lenient


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF"])
def test_an_unfinished_download_padded_with_zeros_is_refused(read, kind):
    content = encode(NOISE, kind, comment=b"a thumbnail ends as a JPEG does: \xff\xd9")
    with pytest.raises(DataError, match="cut short or damaged"):
        read(content[: len(content) // 2].ljust(len(content), b"\0"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF"])
@pytest.mark.parametrize("trailer", [bytes(5000), b"\0\0\0\x18ftypmp42 a motion photo's video"])
def test_bytes_after_the_image_do_no_harm(read, kind, trailer):
    assert_close(read(encode(BLOCKS, kind) + trailer), BLOCKS, 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><title>404</title>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC"),
        (b"\0\5\x16\7\0\2\0\0Mac OS X", "no JPEG"),
        (encode(BLOCKS, "PPM"), "no JPEG"),
    ],
    ids=range(6),
)
def test_a_false_image_says_what_it_is(read, content, cause):
    with pytest.raises(DataError, match=rf"(?s)picture\.jpg: .*{cause}"):
        read(content)


@pytest.mark.parametrize("pillows_limit", [None, 10, Image.MAX_IMAGE_PIXELS])
def test_the_pixel_limit_is_ours_whatever_pillows_is(read, monkeypatch, pillows_limit):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", pillows_limit)
    assert_close(read(encode(BLOCKS, "PNG")), BLOCKS)
    for side in (15_812, 100_000):
        with pytest.raises(DataError, match=r"picture\.jpg: .*250,000,000 pixels"):
            read(png(side, side, 1, 0, b""))
    assert pillows_limit == Image.MAX_IMAGE_PIXELS


def test_paths(tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(encode(BLOCKS, "PNG"))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert read_image("~/a.png").equal(read_image("a.png"))
    (tmp_path / "a.png").rename("~draft.png")
    assert read_image("~draft.png").shape == (3, 32, 48)
    with pytest.raises(DataError, match=r"b\.png: there is no such file"):
        read_image("b.png")
    with pytest.raises(DataError, match="cannot be opened"):
        read_image(tmp_path)


def test_threads_are_all_strict_and_leave_the_settings_as_they_were(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    (tmp_path / "half.jpg").write_bytes(encode(NOISE, "JPEG")[:5000])
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        readings = [pool.submit(read_image, tmp_path / "half.jpg") for _ in range(300)]
    assert {type(reading.exception()) for reading in readings} == {DataError}
    assert ImageFile.LOAD_TRUNCATED_IMAGES is True
    assert warnings.filters == filters
