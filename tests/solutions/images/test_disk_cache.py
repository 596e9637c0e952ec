"""`cache_dir=` changes no batch, and a second run decodes nothing."""

import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from PIL import Image

from solutions import image_folder
from solutions.fast import decoding, disk_cache
from solutions.fast.disk_cache import DiskCache


@pytest.fixture
def root(tmp_path, pixels):
    for number, each in enumerate(pixels):
        (folder := tmp_path / "root" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(each).save(folder / f"{number}.{'png' if number < 4 else 'jpg'}")
    return tmp_path / "root"


@pytest.fixture
def run(load_files, root):
    def epochs(**options):
        loaders = load_files(root, size=(6, 4), valid=0.25, test=0, **options)
        return [list(loaders.train), list(loaders.valid)]

    return epochs


def assert_same(one, other):
    torch.testing.assert_close(one, other, rtol=0, atol=0)


def packs(cache):
    return sorted(cache.glob("*.pack"))


def size_of(cache):
    return sum(path.stat().st_size for path in cache.iterdir())


@pytest.mark.parametrize("options", [{}, {"transform": lambda image: image}])
def test_a_second_run_opens_no_image_and_writes_nothing(run, tmp_path, monkeypatch, options):
    expected, cache = run(**options), tmp_path / "cache"
    options = options | {"cache_dir": cache, "cache_megabytes": 0}
    assert_same(run(**options), expected)
    before = packs(cache)
    monkeypatch.setattr(Image, "open", None)
    assert_same(run(**options), expected)
    assert packs(cache) == before


def test_a_changed_file_or_size_is_read_again(run, load_files, root, tmp_path):
    run(cache_dir=(cache := tmp_path / "cache"))
    shutil.copy2(root / "b/1.png", root / "a/0.png")
    assert_same(run(cache_dir=cache), run())
    batch, _ = next(iter(load_files(root, size=5, cache_dir=cache, augment=False).train))
    assert batch.shape[1:] == (3, 5, 5)


@pytest.mark.parametrize("cache_dir", [None, ".cache"])
def test_so_is_a_bitmap_copied_over_its_twin_on_windows(tmp_path, monkeypatch, cache_dir):
    def stat(path):
        real = os.stat(path)  # noqa: PTH116
        return Mock(st_mtime_ns=0, st_ctime_ns=0, st_size=real.st_size, st_ino=real.st_ino)

    monkeypatch.setattr(decoding, "os", SimpleNamespace(stat=stat))
    monkeypatch.setattr(decoding, "KNOWN_BY_CONTENT", (".bmp",))
    (path := tmp_path / "a" / "1.BMP").parent.mkdir()
    Image.new("RGB", (200, 200), "white").save(path)
    options = {"valid": 0, "test": 0, "cache_dir": cache_dir and tmp_path / cache_dir}
    loader = image_folder.load(tmp_path, 4, normalize=False, **options).train
    assert next(iter(loader))[0].min() == 1
    Image.new("RGB", (200, 200)).save(path)
    assert next(iter(loader))[0].max() == 0


def test_a_loop_that_stops_at_the_last_batch_has_filled_the_cache(root, tmp_path, monkeypatch):
    def only_batch():
        options = {"valid": 0, "test": 0, "verify": False, "bits": 16}
        loader = image_folder.load(root, 1, cache_dir=tmp_path / "cache", **options).train
        return next(iter(pickle.loads(pickle.dumps(loader))))

    expected = only_batch()
    monkeypatch.setattr(Image, "open", None)
    assert_same(only_batch(), expected)


def test_a_full_disk_costs_only_speed(run, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.warns(UserWarning, match="No space left") as warnings:
        assert_same(run(cache_dir=tmp_path / "cache"), run())
    assert (len(warnings), size_of(tmp_path / "cache")) == (1, 0)


def test_a_folder_that_cannot_be_a_cache_is_refused(root):
    for folder, cause in ((root / "cache", "taken for a class"), (Path(__file__), "cannot be")):
        with pytest.raises(ValueError, match=cause):
            image_folder.load(root, cache_dir=folder)


# The packs. Here an "image" is a file's own bytes.


@pytest.fixture
def files(tmp_path):
    for number in range(10):
        (tmp_path / str(number)).write_bytes(bytes([number]) * 5000)
    return [tmp_path / str(number) for number in range(10)]


def fill(cache, files):
    """Check what the cache gives for each file, and count those that it had to read."""
    read = []
    for file in files:
        kept = cache.get(file, "", lambda _, it=file: read.append(it) or np.fromfile(it, np.uint8))
        assert kept.tobytes() == file.read_bytes()
    cache.save()
    return len(read)


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-99], lambda old: old[3:], lambda old: bytes(999)]
)
def test_a_damaged_pack_and_the_draft_of_a_killed_run_are_replaced(files, tmp_path, damage):
    fill(DiskCache(folder := tmp_path / "cache"), files)
    [pack], size = packs(folder), size_of(folder)
    pack.with_suffix(".part").write_bytes(pack.read_bytes())
    pack.write_bytes(damage(pack.read_bytes()))
    (folder / "mine.pack").touch()
    assert [fill(DiskCache(folder), files) for _ in range(2)] == [10, 0]
    assert size_of(folder) == size and (folder / "mine.pack").exists()


def test_files_that_change_or_go_and_older_versions_leave_nothing_behind(
    files, tmp_path, monkeypatch
):
    cache = DiskCache(folder := tmp_path / "cache")
    fill(cache, files)
    for turn in range(1, 13):
        for file in files[turn % 3 :: 3]:
            file.write_bytes(bytes([turn]) * (5000 + turn))
        cache = cache if turn < 6 else DiskCache(folder)
        assert fill(cache, files) == len(files[turn % 3 :: 3])
        assert size_of(folder) < 2 * 53_000
    for file in files[1:]:
        file.unlink()
    files[0].write_bytes(b"new")
    del cache
    fill(DiskCache(folder), files[:1])
    assert size_of(folder) < 1000
    monkeypatch.setattr(disk_cache, "_MADE_BY", "a later version")
    assert (fill(DiskCache(folder), files[:1]), len(packs(folder))) == (1, 1)


def test_small_packs_are_merged_under_a_reader(files, tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "MOST_SMALL_PACKS", 3)
    fill(DiskCache(folder := tmp_path / "cache"), files[:1])
    reader = DiskCache(folder)
    for file in files[1:]:
        fill(DiskCache(folder), [file])
    assert len(packs(folder)) <= 4
    fill(reader, files)
    assert fill(DiskCache(folder), files) == 0 and size_of(folder) < 53_000


def test_a_pack_that_cannot_be_deleted_yet_goes_later(files, tmp_path, monkeypatch):
    """As on Windows, while another process has it mapped."""
    fill(DiskCache(folder := tmp_path / "cache"), files)
    [old] = packs(folder)
    for file in files[:6]:
        file.write_bytes(b"new")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", Mock(side_effect=PermissionError))
        assert [fill(DiskCache(folder), files) for _ in range(2)] == [6, 0]
    assert old.exists()
    files[0].write_bytes(b"newer")
    assert fill(DiskCache(folder), files) == 1 and not old.exists()


def test_writers_at_once_store_each_image_once(files, tmp_path, monkeypatch):
    """They share nothing but the folder, as processes would."""
    monkeypatch.setattr(disk_cache, "PACK_BYTES", 15_000)
    folder = tmp_path / "cache"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fill, [DiskCache(folder) for _ in range(3)], [files, files, files[::-1]]))
    assert len(packs(folder)) >= 4 and size_of(folder) < 53_000
    assert fill(DiskCache(folder), files) == 0
