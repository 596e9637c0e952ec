"""The fast path behind tabular.load and vision.load, held against the plain one."""

import multiprocessing
import pickle

import pytest
import torch
from torch.utils.data import DataLoader, Subset
from torchvision.transforms import v2

from solutions import batch_transforms, data, tabular, text, vision
from solutions.fast import tensors
from solutions.images import ImageDataset
from solutions.loaders import LoaderOptions
from solutions.samplers import BalancedSampler, Shard, ShuffledSampler

AUGMENT = batch_transforms.Compose(
    [
        batch_transforms.RandomResizedCrop(12),
        batch_transforms.RandomHorizontalFlip(),
        batch_transforms.RandomContrast(0.3),
    ]
)


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    """So that a small set has several runs, of several batches each."""
    monkeypatch.setattr(tensors, "_CPU_CHUNK_BYTES", 2**13)


@pytest.fixture
def pictures(monkeypatch):
    generator = torch.Generator().manual_seed(0)
    images = torch.randint(256, (70, 3, 8, 8), dtype=torch.uint8, generator=generator)
    split = images, torch.arange(70) % 3, ["a", "b", "c"]
    monkeypatch.setattr(vision, "read_split", lambda name, **options: split)
    return lambda **options: vision.load("made-up", **{"batch_size": 4} | options)


@pytest.fixture(params=["table", "pictures"])
def load(request, pictures):
    if request.param == "pictures":
        return pictures
    return lambda **options: tabular.load("wine", **{"batch_size": 4} | options)


def assert_same(actual, expected, tolerance=0):
    torch.testing.assert_close(list(actual), list(expected), rtol=0, atol=tolerance)


def assert_agree(fast, plain, tolerance=0):
    for split in ("train", "train", "valid", "test"):
        assert_same(getattr(fast, split), getattr(plain, split), tolerance)


@pytest.mark.parametrize("batch_size", [1, 4, 1000])
def test_the_fast_path_equals_the_plain_one_bit_for_bit(load, batch_size):
    assert_agree(load(batch_size=batch_size), load(batch_size=batch_size, fast=False))


def test_so_does_that_of_text():
    options = {"source_tokenizer": str.split, "target_tokenizer": "characters"}
    path = data.locate("tatoeba-starter")
    assert_agree(text.load(path, **options), text.load(path, fast=False, **options))


def test_batch_transforms_agree_with_one_image_at_a_time(pictures):
    options = {"augment": AUGMENT, "transform": batch_transforms.Normalize(0.5, 0.5)}
    state = torch.get_rng_state()
    fast, plain = (pictures(normalize=True, fast=fast, **options) for fast in (True, False))
    assert_agree(fast, plain, tolerance=1e-5)
    assert torch.equal(state, torch.get_rng_state())


def test_the_fast_path_asks_for_no_single_sample_and_starts_no_worker(pictures, monkeypatch):
    monkeypatch.setattr(ImageDataset, "__getitem__", None)
    children = set(multiprocessing.active_children())
    helped = pictures(augment=AUGMENT, num_workers=1).train
    assert_same(helped, pictures(augment=AUGMENT).train)
    assert set(multiprocessing.active_children()) <= children


def test_another_transform_takes_the_plain_path_through_the_same_epochs(pictures):
    options = {"augment": AUGMENT, "transform": v2.CenterCrop(6)}
    assert_agree(pictures(**options), pictures(fast=False, **options))


def test_a_dataset_read_without_seeds_stays_random(pictures):
    dataset = pictures(augment=lambda image: image + torch.rand(())).train.dataset
    first, second = DataLoader(Subset(dataset, [0, 0]))
    assert not torch.equal(first[0], second[0])


def test_changing_a_batch_harms_no_other_and_no_later_epoch(load):
    loader, untouched = load().train, load(fast=False).train
    for _ in range(2):
        for batch, expected in zip(list(loader), untouched, strict=True):
            assert_same(batch, expected)
            for part in batch:
                part.zero_()


def test_autograd_sees_batches_as_separate_tensors(load):
    (first, _), (second, _), *_ = load().train
    weight = torch.ones((), requires_grad=True)
    loss = (first * weight).sum()
    second += weight
    loss.backward()
    torch.testing.assert_close(weight.grad, first.sum())


def test_a_loader_keeps_the_ways_of_a_dataloader(load):
    loader = load().train
    batches = iter(loader)
    assert len(batches) == len(loader) == len(list(batches))
    assert type(next(iter(loader))) is list
    assert_same(pickle.loads(pickle.dumps(loader)), loader)
    loader.collate_fn = len
    assert next(iter(loader)) == 4


def test_changes_to_the_dataset_count(pictures):
    loader = tabular.load("wine").valid
    list(loader)
    loader.dataset.tensors = (loader.dataset.tensors[0] * 0,)
    assert [part.count_nonzero() for part in next(iter(loader))] == [0]

    loader = pictures().train
    loader.dataset.transform = torch.zeros_like
    assert next(iter(loader))[0].count_nonzero() == 0


def test_set_epoch_resumes_a_run(load):
    loader, resumed = load().train, load().train
    list(loader)
    resumed.sampler.set_epoch(1)
    assert_same(resumed, loader)
    with pytest.raises(ValueError, match="epoch=-1"):
        resumed.sampler.set_epoch(-1)


@pytest.mark.parametrize(("count", "ranks"), [(1, 3), (7, 3), (9, 3)])
def test_ranks_get_equal_parts_of_one_order_and_seeds_of_their_own(count, ranks):
    for kind, source in ((ShuffledSampler, count), (BalancedSampler, [0] * count)):
        parts = [kind(source, 5, Shard(rank, ranks)).next_epoch() for rank in range(ranks)]
        rows, seeds = (torch.stack(part, dim=1).flatten() for part in zip(*parts, strict=True))
        assert rows[:count].tolist() == list(kind(source, 5))
        assert len(seeds.unique()) == len(rows) < count + ranks


def test_bad_switches_are_refused(load):
    with pytest.raises(ValueError, match="fast='no'"):
        load(fast="no")
    with pytest.raises(ValueError, match="Start it with torchrun"):
        LoaderOptions(4, 0, "cpu", 0, True)
