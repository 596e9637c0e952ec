"""Every kind's loader is an ordinary DataLoader, in your own loop and in the usual trainers."""

import itertools
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

from solutions import data, image_folder, paddle_style, tabular, text, vision

KINDS = ["tabular", "vision", "image_folder", "text", "paddle_style"]


@pytest.fixture(scope="module")
def loads(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("pets"), np.random.default_rng(0)
    for name, number in itertools.product("ab", range(15)):
        (root / name).mkdir(exist_ok=True)
        pixels = random.integers(0, 256, (20, 24, 3), "uint8")
        Image.fromarray(pixels).save(root / name / f"{number}.png")
    lists = paddle_style.write_lists(root, tmp_path_factory.mktemp("lists"), valid=0, test=0)
    pairs = data.locate("tatoeba-starter")
    split = {"source_tokenizer": str.split, "target_tokenizer": "characters"}
    return {
        "tabular": partial(tabular.load, "iris", batch_size=7),
        "vision": partial(vision.load, "fashion-mnist-starter", batch_size=7, valid=0.99, test=0),
        "image_folder": partial(image_folder.load, root, 16, batch_size=7),
        "text": partial(text.load, pairs, batch_size=50, **split),
        "paddle_style": partial(paddle_style.load, lists.train, batch_size=7),
    }


@pytest.fixture(params=KINDS)
def load(request, loads):
    return loads[request.param]


def assert_same(actual, expected):
    torch.testing.assert_close(list(actual), list(expected), rtol=0, atol=0)


def rebuilt(loader, **options):
    parts = {"batch_sampler": loader.batch_sampler, "collate_fn": loader.collate_fn}
    return DataLoader(loader.dataset, **parts | options)


@pytest.mark.parametrize("fast", [True, False])
def test_its_three_parts_give_its_batches(load, fast):
    assert_same(rebuilt(load(fast=fast).train), load(fast=fast).train)


def test_a_collate_fn_of_your_own_gets_a_list_of_samples(load):
    def last_two(samples):
        samples.reverse()
        return pickle.loads(pickle.dumps(samples))[:2]

    loader = load().valid
    first = next(iter(loader.batch_sampler))
    expected = [loader.dataset[index] for index in first[::-1][:2]]
    assert_same(next(iter(rebuilt(loader, collate_fn=last_two))), expected)


def test_accelerate_gives_the_same_batches_and_still_reads_no_single_sample(
    load, peer, monkeypatch
):
    ours = load().train
    prepared = peer("accelerate").Accelerator(cpu=True).prepare(load().train)
    monkeypatch.setattr(type(ours.dataset), "__getitem__", None)
    for _ in range(2):
        assert_same(prepared, ours)


def test_accelerate_keeps_the_cache_of_decoded_images(loads, peer, monkeypatch):
    prepared = peer("accelerate").Accelerator(cpu=True).prepare(loads["image_folder"]().valid)
    first = list(prepared)
    monkeypatch.setattr(Image, "open", None)
    assert_same(prepared, first)


@pytest.mark.parametrize("fast", [True, False])
def test_drop_last_is_for_training_and_the_length_agrees(load, fast):
    whole, cut = load(fast=fast), load(fast=fast, drop_last=True)
    assert len(cut.train) == len(whole.train) - 1
    assert_same(cut.train, list(whole.train)[:-1])
    assert len(cut.valid) == len(whole.valid) == len(list(cut.valid))
    whole.train.batch_sampler.drop_last = True
    assert len(whole.train) == len(list(whole.train)) == len(cut.train)


def test_drop_last_may_not_leave_nothing():
    with pytest.raises(ValueError, match=r"no batch: there are 120 .* batch_size=121"):
        tabular.load("iris", batch_size=121, drop_last=True)


def test_two_iterators_with_workers_are_independent():
    loader = tabular.load("iris", batch_size=40, fast=False, num_workers=1).train
    reference = tabular.load("iris", batch_size=40).train
    first, second = iter(loader), iter(loader)
    seen = [(next(first), next(second)) for _ in range(3)]
    assert list(first) == list(second) == []
    for epoch in zip(*seen, strict=True):
        assert_same(epoch, reference)
    assert_same(loader, reference)


def test_two_iterators_without_workers_are_too(load):
    loader, reference = load().train, load().train
    for epoch in zip(*zip(loader, loader, strict=True), strict=True):
        assert_same(epoch, reference)


def test_set_epoch_counts_until_the_first_batch(load):
    early, late = load().train, load().train
    early.sampler.set_epoch(2)
    batches = iter(late)
    late.sampler.set_epoch(2)
    assert_same(batches, early)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["tabular", "text", "image_folder"])
def test_a_run_resumed_in_lightning_goes_on_with_the_right_epoch(loads, kind, peer, tmp_path):
    lightning, seen = peer("lightning"), []

    class Recorder(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))

        def training_step(self, batch):
            seen.append(batch)
            return self.weight.square()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    for epochs, start in ((2, None), (3, tmp_path / "last.ckpt")):
        trainer = lightning.Trainer(max_epochs=epochs, accelerator="cpu", **quiet)
        trainer.fit(Recorder(), loads[kind]().train, ckpt_path=start)
        trainer.save_checkpoint(tmp_path / "last.ckpt")
    loader = loads[kind]().train
    assert_same(seen, [batch for _ in range(3) for batch in loader])
