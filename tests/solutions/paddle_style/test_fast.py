"""The fast path against the plain one."""

import pickle
import random
import threading

import numpy as np
import pytest
import torch

from solutions import DataError, batch_transforms
from solutions.batch_transforms import kernels
from solutions.fast import images as fast_images
from solutions.paddle_style import load, read_list, transforms, write_lists
from solutions.samplers import Shard

BATCH_STEPS = batch_transforms.Compose(
    [batch_transforms.RandomCrop((128, 64), padding=4), batch_transforms.RandomBrightness(0.3)]
)


def epochs(loader, count=2):
    images, labels = zip(*(batch for _ in range(count) for batch in loader), strict=True)
    return torch.cat(images), torch.cat(labels)


def noisy(picture):
    """Uses all three global generators, and changes its argument."""
    picture[0] = np.random.randint(256), random.randrange(256), int(torch.randint(256, ()))
    return picture[:, ::-1]


@pytest.fixture
def reads(monkeypatch):
    """The paths that have been decoded."""
    paths, read = [], fast_images.decode
    monkeypatch.setattr(
        fast_images, "decode", lambda path, *more: paths.append(path) or read(path, *more)
    )
    return paths


@pytest.mark.parametrize(
    "options", [{"augment": False}, {"augment": noisy, "size": (1, 5)}, {"augment": BATCH_STEPS}]
)
def test_all_but_the_recipes_random_steps_is_exactly_the_same(pets, options):
    fast, plain = (load(pets, batch_size=7, fast=fast, **options) for fast in (True, False))
    for split in ("train", "valid", "test"):
        pairs = [(getattr(fast, split), getattr(plain, split))] * 2
        for ours, theirs in (batches for pair in pairs for batches in zip(*pair, strict=True)):
            torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_stride=True)
            assert type(ours) is type(theirs)


def assert_recipes_agree(list_file, **options):
    (fast, labels), (plain, plain_labels) = (
        epochs(load(list_file, fast=fast, **options).train) for fast in (True, False)
    )
    assert labels.equal(plain_labels)
    assert (fast != plain).any(dim=1).float().mean() < 0.002
    assert -1 <= fast.min() < fast.max() <= 1


@pytest.mark.parametrize("size", [(128, 64), (33, 47)])
@pytest.mark.parametrize("loops", [True, False], ids=["as on a CPU", "as on a GPU"])
def test_the_recipe_differs_in_under_two_pixels_of_a_thousand(pets, size, loops, monkeypatch):
    monkeypatch.setattr(kernels, "suits_loops", lambda images: loops)
    assert_recipes_agree(pets, size=size)


def test_the_recipe_on_images(real_file, tmp_path):
    assert_recipes_agree(write_lists(real_file("flowers"), tmp_path).test)


@pytest.mark.parametrize("augment", [True, noisy])
def test_threads_batch_size_and_cache_change_nothing(pets, augment):
    before = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    expected = epochs(load(pets, augment=augment, threads=1).train)[0]
    for options in ({"threads": 3, "batch_size": 5}, {"cache_megabytes": 0.2}):
        assert epochs(load(pets, augment=augment, **options).train)[0].equal(expected)
    assert torch.get_rng_state().equal(before[0])
    assert (np.random.get_state()[1] == before[1]).all()
    assert random.getstate() == before[2]


@pytest.mark.parametrize(
    ("augment", "megabytes", "again"), [(noisy, 1000, 0), (True, 0.26, 22), (True, 0, 32)]
)
def test_only_what_does_not_fit_is_decoded_again(pets, reads, augment, megabytes, again):
    epochs(load(pets, augment=augment, cache_megabytes=megabytes).train)
    assert len(reads) == 32 + again


def test_batch_transforms_augment(pets):
    augmented, resized = (epochs(load(pets, augment=how).train)[0] for how in (BATCH_STEPS, False))
    assert (augmented != resized).flatten(1).any(dim=1).all()


def test_each_process_of_a_distributed_run_gets_its_part(pets, monkeypatch):
    whole = load(pets, augment=noisy)
    monkeypatch.setattr(
        "solutions.loaders.choose_shard", lambda wanted: Shard(1, 2) if wanted else Shard()
    )
    monkeypatch.setattr("solutions.loaders.check_ranks_agree", lambda *arguments: None)
    part = load(pets, augment=noisy, distributed=True)
    assert epochs(part.train)[0].equal(epochs(whole.train)[0][1::2])
    assert epochs(part.test)[0].equal(epochs(whole.test)[0][1::2])


def test_a_pickled_loader_still_augments_whole_batches(pets, monkeypatch):
    loader = load(pets).train
    copy = pickle.loads(pickle.dumps(loader))
    monkeypatch.setattr(transforms, "rotate", None)
    assert epochs(copy)[0].equal(epochs(loader)[0])


def test_changing_a_batch_harms_no_later_one(pets):
    loader = load(pets, batch_size=1).test
    expected = epochs(loader)
    for images, labels in loader:
        images.zero_(), labels.fill_(9)
    torch.testing.assert_close(epochs(loader), expected, rtol=0, atol=0)


def test_a_transform_changed_after_loading_is_followed(pets):
    loaders = load(pets)
    list(loaders.test)
    loaders.test.dataset.transform = transforms.Resize((2, 5))
    assert next(iter(loaders.test))[0].shape[1:] == (2, 5, 3)


@pytest.mark.parametrize("options", [{}, {"augment": noisy}, {"device": "meta"}])
def test_no_thread_outlives_a_break_or_an_error(pets, options):
    before = set(threading.enumerate())
    for _ in load(pets, batch_size=2, **options).train:
        assert set(threading.enumerate()) - before
        break
    assert not set(threading.enumerate()) - before

    picture = read_list(pets)[2][0]
    picture.write_bytes(picture.read_bytes()[:200])
    with pytest.raises(DataError, match=r"all\.txt, line 3: .*02\.png"):
        list(load(pets, batch_size=2, valid=0, test=0, **options).train)
    assert not set(threading.enumerate()) - before


@pytest.mark.parametrize(
    "option", [{"threads": 0}, {"cache_megabytes": -1}, {"fast": "no"}, {"distributed": True}]
)
def test_a_wrong_option_is_named_before_any_file_is_read(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}="):
        load("missing.txt", **option)


def test_a_subclass_of_resize_is_not_taken_for_resize_by_the_disk_cache(pets, tmp_path):
    class Darker(transforms.Resize):
        def __call__(self, image):
            return super().__call__(image) // divisor

    options = {"transform": Darker((8, 8)), "augment": False}
    for divisor in (1, 4):  # noqa: B007
        cached = load(pets, cache_dir=tmp_path / "cache", **options).train
        torch.testing.assert_close(epochs(cached), epochs(load(pets, fast=False, **options).train))
