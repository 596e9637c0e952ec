import multiprocessing
import pickle
import random
import shutil
import threading

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

from solutions import DataError, batch_transforms, data, image_folder
from solutions.fast import images as fast_images
from solutions.image_dataset import RandomCropAndFlip
from solutions.image_files import strict_pillow

LEVEL = 1 / 255


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Forty images: enough for a batch of several parts, and a short last one."""
    root = tmp_path_factory.mktemp("few")
    for path in sorted(data.locate("flowers-starter").glob("*/*.jpg"))[::4][:40]:
        (root / path.parent.name).mkdir(exist_ok=True)
        shutil.copyfile(path, root / path.parent.name / path.name)
    return root


@pytest.fixture(scope="module")
def thumbnails(root, tmp_path_factory):
    """The same, small: a user's own steps work on the whole image."""
    small = tmp_path_factory.mktemp("small")
    for path in root.glob("*/*.jpg"):
        (small / path.parent.name).mkdir(exist_ok=True)
        with Image.open(path) as image:
            image.reduce(6).save(small / path.relative_to(root))
    return small


def load(root, size=24, **options):
    return image_folder.load(root, size, **{"batch_size": 20} | options)


def epoch(loader):
    return tuple(map(torch.cat, zip(*list(loader), strict=True)))


def same(one, other):
    return all(map(torch.equal, epoch(one), epoch(other)))


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("loaderlab")]


def test_the_recipe_gives_the_same_crops_as_the_plain_path(root):
    fast, plain = (epoch(load(root, 64, fast=on).train) for on in (True, False))
    torch.testing.assert_close(fast, plain, atol=0, rtol=0)


def test_the_recipe_draws_its_crops_as_torchvision_does():
    ours, theirs = RandomCropAndFlip((8, 8)), v2.RandomResizedCrop(8)
    for shape in ((300, 400), (500, 20)):
        torch.manual_seed(0)
        wanted = [theirs.make_params([torch.empty(3, *shape)]) for _ in range(1000)]
        wanted = [[box[name] for name in ("top", "left", "height", "width")] for box in wanted]
        boxes, flips = zip(*(ours.draw(random.Random(n), *shape) for n in range(1000)), strict=True)
        for summary in (np.mean, np.std):
            assert summary(boxes, 0) == pytest.approx(summary(wanted, 0), rel=0.12, abs=1)
        assert 450 < sum(flips) < 550


def test_reduced_decoding_stays_close_and_never_has_too_few_pixels(
    real_file, tmp_path, monkeypatch
):
    shutil.copytree(real_file("exif"), tmp_path / "train/exif", copy_function=shutil.copyfile)
    (tmp_path / "train/roses").mkdir()
    for path in sorted(real_file("flowers/roses").glob("*.jpg"))[:12]:
        with Image.open(path) as image:
            image.resize((1301, 977)).save(tmp_path / "train/roses" / path.name)
    sides, resize = [], fast_images.interpolate
    monkeypatch.setattr(
        fast_images,
        "interpolate",
        lambda cut, size, **how: sides.append(min(cut.shape[2:])) or resize(cut, size, **how),
    )
    loader = load(tmp_path, 76, normalize=False).train
    expected = epoch(load(tmp_path, 76, normalize=False, fast=False).train)[0]
    assert (epoch(loader)[0] - expected).abs().mean() < 3 * LEVEL
    for _ in range(12):
        epoch(loader)
    assert min(sides) >= 76
    assert max(sides) < 977 / 2


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(
    "options",
    [
        {"threads": 1, "cache_megabytes": 0},
        {"threads": 5, "cache_megabytes": 0.2, "verify": False},
        {"num_workers": 2, "batch_size": 3},
    ],
)
def test_threads_workers_and_the_cache_change_no_batch(root, options):
    usual, other = load(root), load(root, **options)
    for _ in range(2):
        assert same(usual.train, other.train)
        assert same(usual.test, other.test)


@pytest.mark.parametrize("normalize", ["imagenet", False, True])
def test_evaluation_is_exactly_the_plain_version_and_the_preparation(root, normalize):
    fast, plain = (load(root, normalize=normalize, augment=False, fast=on) for on in (True, False))
    assert fast.preparation == plain.preparation
    assert same(fast.train, plain.train)
    assert torch.equal(epoch(fast.valid)[0], fast.preparation(fast.valid.dataset.paths))


@pytest.mark.parametrize(
    "options",
    [
        {"augment": v2.ColorJitter(0.5)},
        {"transform": v2.Grayscale(3)},
        {"augment": lambda picture: picture.mul_(np.random.rand())},
        {"augment": batch_transforms.RandomRotation(20)},
    ],
)
def test_your_own_steps_give_exactly_the_plain_version(thumbnails, options):
    fast, plain = load(thumbnails, **options), load(thumbnails, fast=False, **options)
    for _ in range(2):
        assert same(fast.train, plain.train)
    assert same(fast.test, plain.test)


def test_batch_transforms_after_a_resized_crop_run_on_the_batch(root):
    steps = [batch_transforms.RandomResizedCrop(96), batch_transforms.RandomHorizontalFlip()]
    augment = batch_transforms.Compose([*steps, batch_transforms.RandomBrightness((0.2, 0.8))])
    usual = epoch(load(root, 96, normalize=False, augment=batch_transforms.Compose(steps)).train)[0]
    darker = epoch(load(root, 96, normalize=False, augment=augment).train)[0]
    factors = (darker.sum((1, 2, 3)) / usual.sum((1, 2, 3))).view(-1, 1, 1, 1)
    torch.testing.assert_close(darker, usual * factors, atol=8 * LEVEL, rtol=0)
    assert factors.min() < 0.35 and 0.65 < factors.max() < 0.8
    plain = epoch(load(root, 96, normalize=False, augment=augment, fast=False).train)[0]
    torch.testing.assert_close(darker, plain, atol=2.01 * LEVEL, rtol=0)
    one, other = (
        load(root, 96, augment=augment),
        load(root, 96, augment=augment, batch_size=7, threads=1),
    )
    assert same(one.train, other.train)
    batch, _ = next(iter(load(root, 96, augment=augment, device="meta").train))
    assert (batch.device.type, batch.dtype, len(batch)) == ("meta", torch.float32, 20)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_cuda_agrees_with_the_cpu(root):
    here, there = load(root), load(root, device="cuda")
    for split in ("train", "test"):
        found = epoch(getattr(there, split))
        assert all(part.is_cuda for part in found)
        torch.testing.assert_close(found, epoch(getattr(here, split)), check_device=False)


@pytest.mark.parametrize("options", [{}, {"augment": False}, {"transform": v2.Grayscale(3)}])
def test_verifying_fills_the_cache_and_a_changed_batch_spoils_nothing(root, monkeypatch, options):
    loaders, untouched = load(root, 96, **options), load(root, 96, **options)
    monkeypatch.setattr(Image, "open", None)
    for split in ("train", "valid", "test"):
        for batch, labels in getattr(loaders, split):
            batch.zero_(), labels.zero_()
        epoch(getattr(untouched, split))
        assert same(getattr(loaders, split), getattr(untouched, split))


@pytest.mark.parametrize("options", [{}, {"device": "meta"}, {"transform": v2.Grayscale(3)}])
def test_leaving_early_or_by_an_error_leaves_no_thread(root, tmp_path, options):
    copy = shutil.copytree(root, tmp_path / "copy")
    loader = load(copy, batch_size=2, cache_megabytes=0, **options).train
    for _ in loader:
        assert our_threads()
        break
    assert not our_threads()
    loader.dataset.paths[5].write_bytes(loader.dataset.paths[5].read_bytes()[:900])
    with pytest.raises(DataError, match=loader.dataset.paths[5].name):
        list(loader)
    assert not our_threads()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_child_forked_while_an_image_is_read_can_load(root):
    loader = load(root, verify=False).train
    child = multiprocessing.get_context("fork").Process(target=lambda: list(loader))
    with strict_pillow:
        child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_a_loader_pickles_without_its_cache(root):
    loader = load(root, 64).train
    pickled = pickle.dumps(loader)
    assert len(pickled) < 100_000
    assert same(pickle.loads(pickled), loader)


@pytest.mark.parametrize("option", ["fast", "threads", "cache_megabytes", "distributed"])
def test_bad_options_are_refused_before_the_folder_is_read(option):
    with pytest.raises(ValueError, match=f"{option}='no'"):
        load("nowhere", **{option: "no"})
