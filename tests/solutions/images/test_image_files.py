"""What folders and list files have in common: copies, stable splits, 16 bits, changed files."""

import os
import shutil

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from solutions import DataError, image_folder, images, load_preparation, paddle_style

PLAIN = {"size": 8, "augment": False, "normalize": False}
WHOLE = PLAIN | {"valid": 0, "test": 0}


def write(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(9, 9, 3), dtype=np.uint8)).save(
        path
    )


def split_of_each(loaders):
    splits = ("train", "valid", "test")
    return {p.name: split for split in splits for p in getattr(loaders, split).dataset.paths}


def test_copies_stay_in_one_split_whatever_their_name_format_or_tags(load_files, tmp_path):
    for number in range(30):
        folder = tmp_path / "ab"[number % 2]
        write(folder / f"{number}_.png", number)
        shutil.copy(folder / f"{number}_.png", tmp_path / "a" / f"{number}_ - Copy.png")
        Image.open(folder / f"{number}_.png").save(folder / f"{number}_.bmp")
        write(jpeg := folder / f"j{number}_.jpg", 100 + number)
        tagged = jpeg.read_bytes().replace(b"\xff\xd8", b"\xff\xd8\xff\xfe\0\5new", 1)
        jpeg.with_stem(f"j{number}_tagged").write_bytes(tagged)
        Image.open(jpeg).save(jpeg.with_stem(f"j{number}_is_a_png"), "PNG")
    splits = split_of_each(load_files(tmp_path, valid=0.3, test=0.3, **PLAIN))
    assert len(splits) == 180
    assert len({(name.split("_")[0], split) for name, split in splits.items()}) == 60


@pytest.mark.parametrize("load_files", ["image_folder"], indirect=True)
def test_one_image_more_or_less_moves_at_most_two_and_the_root_none(load_files, tmp_path):
    root = tmp_path / "root"
    for number in range(60):
        write(root / "ab"[number % 2] / f"{number}.png", number)
    before = split_of_each(load_files(root, **PLAIN))
    assert (
        split_of_each(load_files(shutil.copytree(root, tmp_path / "moved"), fast=False, **PLAIN))
        == before
    )
    for number in range(6):
        if number % 3:
            write(root / "a" / f"00 new {number}.png", 100 + number)
        else:
            (root / "ab"[number % 2] / f"{number}.png").unlink()
        after = split_of_each(load_files(root, **PLAIN))
        assert sum(after.get(name, split) != split for name, split in before.items()) <= 2
        before = after


@pytest.mark.parametrize("load_files", ["image_folder"], indirect=True)
def test_a_new_class_moves_no_image_of_another(load_files, tmp_path):
    root = tmp_path / "root"
    for number in range(90):
        write(root / "bcdefg"[number % 6] / f"{number}.png", number)
    before = split_of_each(load_files(root, **PLAIN))
    write(root / "a" / "new.png", 100)  # Every other class now has another label.
    assert before.items() < split_of_each(load_files(root, **PLAIN)).items()


def test_a_copy_in_a_given_split_is_left_out_and_listed(tmp_path):
    for name, seed in {"train/a/1": 1, "train/b/2": 2, "val/a/3": 3, "val/b/copy": 2}.items():
        write(tmp_path / f"{name}.png", seed)
    (tmp_path / "train.txt").write_bytes(b"train/a/1.png 0\ntrain/b/2.png 1")
    (tmp_path / "val.txt").write_bytes(b"val/a/3.png 0\nval/b/copy.png 1")
    for load in (
        lambda: image_folder.load(tmp_path),
        lambda: paddle_style.load(tmp_path / "train.txt", valid=tmp_path / "val.txt", test=0),
    ):
        with pytest.warns(UserWarning, match=r"(?s)earlier split.*copy\.png.*2\.png"):
            loaders = load()
        assert [path.name for path in loaders.valid.dataset.paths] == ["3.png"]
        assert (len(loaders.train.dataset), list(loaders.skipped)) == (
            2,
            [tmp_path / "val/b/copy.png"],
        )


@pytest.mark.parametrize("options", [{}, {"augment": True}, {"transform": lambda image: image}])
def test_a_replaced_file_is_read_again(load_files, tmp_path, options):
    write(path := tmp_path / "a" / "1.bmp", 0)
    loader, status = load_files(tmp_path, **WHOLE | options).train, path.stat()
    assert next(iter(loader))[0].max() > 0.5
    Image.new("RGB", (9, 9)).save(tmp_path / "new.bmp")
    (tmp_path / "new.bmp").replace(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert next(iter(loader))[0].max() < 0.1
    path.unlink()
    with pytest.raises(DataError, match="no such file"):
        next(iter(loader))


def write_deep(root, values, suffix=".png", channels=1):
    """A flat 16-bit image for each name and value."""
    for name, value in values.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        _, content = cv2.imencode(suffix, np.full((9, 9, channels), value, np.uint16))
        (root / f"{name}{suffix}").write_bytes(content.tobytes())


def levels(loader):
    return sorted((255 * torch.cat([x for x, _ in loader]).mean((1, 2, 3))).round().tolist())


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_twelve_bit_data_fills_the_range_and_dark_stays_dark(
    load_files, tmp_path, suffix, channels, fast
):
    write_deep(tmp_path, {"a/dark": 200, "a/grey": 2048, "b/bright": 4095}, suffix, channels)
    loaders = load_files(tmp_path, fast=fast, **WHOLE)
    assert levels(loaders.train) == [12, 128, 255]
    loaders.preparation.save(tmp_path / "saved.json")
    dark = load_preparation(tmp_path / "saved.json")(tmp_path / f"a/dark{suffix}")
    assert dark.mean().item() == pytest.approx(12 / 255)


def test_dark_files_among_full_ones_ask_for_bits(load_files, tmp_path):
    write_deep(tmp_path, {"a/black": 0, "a/grey": 32768, "b/white": 65535})
    assert levels(load_files(tmp_path, **WHOLE).train) == [0, 128, 255]
    write_deep(tmp_path, {"a/dark": 4000})
    with pytest.raises(DataError, match=r"(?s)dark\.png: .*bits=16.*bits=12"):
        load_files(tmp_path, **WHOLE)
    assert levels(load_files(tmp_path, bits=16, **WHOLE).train) == [0, 16, 128, 255]


def test_bits_are_fitted_on_training_and_nothing_is_clipped(tmp_path):
    write_deep(tmp_path, {"train/a/1": 1000, "test/a/2": 3000})
    with pytest.raises(DataError, match=r"(?s)2\.png: .*10 bits.*bits=12"):
        image_folder.load(tmp_path)
    assert levels(image_folder.load(tmp_path, bits=12, **PLAIN).test) == [187]


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_one_dark_sixteen_bit_file_is_ambiguous(tmp_path, channels):
    values = np.dstack(
        [np.uint16([[0, 255, 4095]])] * min(channels, 3)
        + [np.full((1, 3), 65535, np.uint16)] * (channels == 4)
    )
    (path := tmp_path / "scan.png").write_bytes(cv2.imencode(".png", values)[1].tobytes())
    with pytest.raises(DataError, match=r"(?s)scan\.png: .*4,095.*bits=12"):
        images.read_image(path)
    assert images.read_image(path, bits=12)[0].tolist() == [[0, 16, 255]]
    assert images.read_image(path, bits=16).max() in (15, 16)
    with pytest.raises(DataError, match="does not fit in the 10 bits"):
        images.read_image(path, bits=10)
