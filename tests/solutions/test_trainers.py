"""Every kind's loader is an ordinary DataLoader, in your own loop and in the usual trainers."""

import copy
import gc
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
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


@pytest.fixture
def accelerator(peer):
    return peer("accelerate").Accelerator(cpu=True)


def epochs_of(loader, count):
    return [list(loader) for _ in range(count)]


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
    load, accelerator, monkeypatch
):
    ours = load().train
    prepared = accelerator.prepare(load().train)
    monkeypatch.setattr(type(ours.dataset), "__getitem__", None)
    for _ in range(2):
        assert_same(prepared, ours)


def test_accelerate_keeps_the_cache_of_decoded_images(loads, accelerator, monkeypatch):
    prepared = accelerator.prepare(loads["image_folder"]().valid)
    first = list(prepared)
    monkeypatch.setattr(Image, "open", None)
    assert_same(prepared, first)


def with_no_way_to_decode(loader):
    """Its next workers cannot open an image, however they start."""

    def break_pillow(worker):
        from PIL import Image

        Image.open = None

    loader.base_dataloader.worker_init_fn = break_pillow
    return loader


@pytest.mark.parametrize(
    ("kind", "options"),
    [("image_folder", {}), ("image_folder", {"verify": False}), ("paddle_style", {})],
)
def test_the_cache_outlasts_accelerate_s_workers(loads, kind, options, accelerator):
    ours = loads[kind](**options).train
    prepared = accelerator.prepare(loads[kind](num_workers=2, **options).train)
    assert_same(prepared, ours)
    assert_same(with_no_way_to_decode(prepared), ours)


def test_the_workers_cache_keeps_to_its_limit_and_goes_with_the_loaders(
    loads, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path))
        loader = loads["paddle_style"](num_workers=1, size=64, cache_megabytes=0.1).train
    context = loader.multiprocessing_context
    assert_same(
        rebuilt(loader, num_workers=1, multiprocessing_context=context),
        loads["paddle_style"](size=64).train,
    )
    assert 80_000 < sum(file.stat().st_size for file in tmp_path.rglob("*.pack")) < 105_000

    twin = rebuilt(copy.deepcopy(loader), num_workers=1, multiprocessing_context=context)
    del loader
    gc.collect()
    assert len(list(twin)) == len(twin)
    assert not list(tmp_path.glob("loaderlab-*"))


END_IN_THE_MIDDLE = """
from accelerate import Accelerator
from solutions import data, image_folder
loaders = image_folder.load(data.locate("flowers-starter"), num_workers=2, verify=False)
batches = iter(Accelerator(cpu=True).prepare(loaders.train))
next(batches)
"""


@pytest.mark.thorough
def test_a_program_that_ends_in_an_epoch_leaves_no_cache(tmp_path, peer):
    peer("accelerate")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", END_IN_THE_MIDDLE], env=environment, check=True)
    assert not list(tmp_path.glob("loaderlab-*"))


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


def test_a_peek_does_not_disturb_an_epoch_under_accelerate(accelerator):
    prepared = accelerator.prepare(tabular.load("iris", batch_size=20, num_workers=1).train)
    batches = iter(prepared)
    first = list(itertools.islice(batches, 3))
    next(iter(prepared))
    assert_same([*first, *batches], tabular.load("iris", batch_size=20).train)


def test_workers_are_kept_between_epochs():
    loader = tabular.load("iris", num_workers=1).train
    loader.collate_fn = lambda samples: os.getpid()
    [worker] = {*loader, next(iter(loader)), *loader}
    assert worker != os.getpid()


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


@pytest.mark.parametrize("is_before_prepare", [True, False])
@pytest.mark.parametrize("kind", ["tabular", "image_folder"])
def test_set_epoch_resumes_under_accelerate(loads, kind, is_before_prepare, accelerator):
    loader, expected = loads[kind]().train, epochs_of(loads[kind]().train, 4)
    if is_before_prepare:
        loader.sampler.set_epoch(2)
    prepared = accelerator.prepare(loader)
    if not is_before_prepare:
        loader.sampler.set_epoch(2)
    assert_same(epochs_of(prepared, 2), expected[2:])
    loader.sampler.set_epoch(0)
    assert_same(prepared, expected[0])


@pytest.mark.parametrize("fast", [True, False])
def test_a_peek_at_the_original_does_not_shift_the_epochs_of_accelerate(loads, fast, accelerator):
    """Only one of several processes may take it, and they must still share out one order."""
    loader, expected = loads["tabular"](fast=fast).train, epochs_of(loads["tabular"]().train, 2)
    next(iter(loader))
    prepared = accelerator.prepare(loader)
    for epoch in expected:
        assert_same(prepared, epoch)
        next(iter(loader))


def test_a_pass_left_early_is_not_repeated_under_accelerate(loads, accelerator):
    loader = loads["tabular"]().train
    prepared = accelerator.prepare(loads["tabular"]().train)
    for steps in (3, 3, None, None):
        assert_same(itertools.islice(prepared, steps), itertools.islice(loader, steps))


def test_accelerate_resumes_in_the_middle_of_an_epoch(loads, accelerator, tmp_path):
    loader, expected = loads["tabular"]().train, epochs_of(loads["tabular"]().train, 4)
    prepared = accelerator.prepare(loader)
    accelerator.load_state(accelerator.save_state(tmp_path))
    loader.sampler.set_epoch(2)
    assert_same(accelerator.skip_first_batches(prepared, 5), expected[2][5:])
    assert_same(prepared, expected[3])


def test_accelerate_s_own_set_epoch_works_too_and_the_latest_call_counts(loads, accelerator):
    loader, expected = loads["tabular"]().train, epochs_of(loads["tabular"]().train, 4)
    prepared = accelerator.prepare(loader)
    prepared.set_epoch(2)
    assert_same(epochs_of(prepared, 2), expected[2:])
    for earlier, later in itertools.permutations([prepared, loader.sampler]):
        earlier.set_epoch(3)
        later.set_epoch(1)
        assert_same(epochs_of(prepared, 2), expected[1:3])


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("kind", ["tabular", "image_folder"])
def test_set_epoch_resumes_under_fabric(loads, kind, fast, peer):
    load = partial(loads[kind], fast=fast)
    loader, expected = load().train, epochs_of(load().train, 4)
    loader.sampler.set_epoch(2)
    prepared = peer("lightning").Fabric(accelerator="cpu").setup_dataloaders(loader)
    assert_same(epochs_of(prepared, 2), expected[2:])
    loader.sampler.set_epoch(1)
    assert_same(epochs_of(prepared, 2), expected[1:3])


def test_fabric_skips_no_epoch_where_the_fast_path_declines(loads, peer):
    loader = loads["tabular"]().train
    loader.dataset.fast = lambda *arguments: None
    prepared = peer("lightning").Fabric(accelerator="cpu").setup_dataloaders(loader)
    assert_same(epochs_of(prepared, 2), epochs_of(loads["tabular"]().train, 2))


@pytest.mark.parametrize("fast", [True, False])
def test_a_saved_state_resumes_in_an_epoch_or_after_it(load, fast):
    loader, expected = load(fast=fast).train, epochs_of(load(fast=fast).train, 2)
    batches = iter(loader)
    next(batches), next(batches)
    in_the_middle = loader.state_dict()
    list(batches)
    for state, rest in ((in_the_middle, expected[0][2:]), (loader.state_dict(), [])):
        resumed = load(fast=fast).train
        resumed.load_state_dict(state)
        assert resumed.state_dict() == state
        assert_same([*resumed, *(resumed if rest else [])], rest + expected[1])


def test_a_peek_leaves_the_saved_state_alone(loads):
    loader = loads["tabular"]().train
    batches = iter(loader)
    next(batches), next(batches), next(iter(loader))
    assert loader.state_dict() == {"epoch": 0, "batches": 2}


def test_the_state_outlasts_a_loop_that_was_interrupted(loads):
    loader = loads["tabular"]().train
    with pytest.raises(KeyboardInterrupt):
        for number, _ in enumerate(loader, 1):
            if number == 3:
                raise KeyboardInterrupt
    assert loader.state_dict() == {"epoch": 0, "batches": 3}


def test_a_peek_does_not_use_up_a_loaded_state(loads):
    loader, expected = loads["tabular"]().train, epochs_of(loads["tabular"]().train, 2)[1]
    loader.load_state_dict({"epoch": 1, "batches": 2})
    next(iter(loader))
    for batches in (expected[2:], expected):
        loader.sampler.set_epoch(1)
        assert_same(loader, batches)


def test_a_loader_that_does_not_shuffle_skips_nothing(loads):
    """Lightning could not tell it that the saved batches were of the epoch before."""
    loader, resumed = loads["tabular"]().valid, loads["tabular"]().valid
    list(itertools.islice(loader, len(loader)))
    resumed.load_state_dict(loader.state_dict())
    assert_same(resumed, loader)


@pytest.mark.parametrize("trainer", ["Accelerate", "Fabric"])
def test_no_state_is_saved_where_a_trainer_takes_the_batches(loads, trainer, accelerator, peer):
    loader, fabric = loads["tabular"]().train, peer("lightning").Fabric(accelerator="cpu")
    next(iter((fabric.setup_dataloaders if trainer == "Fabric" else accelerator.prepare)(loader)))
    with pytest.raises(RuntimeError, match=f"that {trainer} takes.*set_epoch"):
        loader.state_dict()


def test_accelerate_s_stateful_loader_repeats_no_epoch_with_workers(loads, peer):
    accelerate, expected = peer("accelerate"), epochs_of(loads["tabular"]().train, 3)
    stateful = accelerate.DataLoaderConfiguration(use_stateful_dataloader=True)
    accelerator = accelerate.Accelerator(cpu=True, dataloader_config=stateful)
    assert_same(epochs_of(accelerator.prepare(loads["tabular"](num_workers=1).train), 3), expected)


@pytest.fixture
def fit(peer):
    """Train in Lightning, and give the batches that the model got."""
    lightning = peer("lightning")

    class Recorder(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(()))
            self.seen = []

        def training_step(self, batch):
            self.seen.append(batch)
            return self.weight.square()

        def validation_step(self, batch):
            pass

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    def fit(loaders, folder, start=None, every=None, epochs=3):
        saving = lightning.pytorch.callbacks.ModelCheckpoint(
            folder, "{step:03}", save_top_k=-1, every_n_train_steps=every
        )
        quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False)
        trainer = lightning.Trainer(max_epochs=epochs, accelerator="cpu", callbacks=saving, **quiet)
        trainer.fit(model := Recorder(), loaders.train, loaders.valid, ckpt_path=start)
        trainer.save_checkpoint(folder.parent / "last.ckpt")
        return model.seen

    return fit


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["tabular", "text", "image_folder"])
def test_a_finished_run_in_lightning_goes_on_with_the_right_epoch(loads, kind, fit, tmp_path):
    load = partial(loads[kind], valid=0)
    seen = fit(load(), tmp_path / "first", epochs=2)
    seen += fit(load(), tmp_path / "second", start=tmp_path / "last.ckpt")
    assert_same(seen, itertools.chain(*epochs_of(load().train, 3)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("every", [None, 2], ids=["after each epoch", "after every second batch"])
@pytest.mark.parametrize(("kind", "size"), [("tabular", 40), ("text", 150), ("image_folder", 8)])
def test_a_run_resumed_in_lightning_goes_on_with_the_next_batch(
    loads, kind, size, every, fit, tmp_path
):
    load = partial(loads[kind], batch_size=size)
    expected = list(itertools.chain(*epochs_of(load().train, 3)))
    assert_same(fit(load(), tmp_path / "first", every=every), expected)
    for checkpoint in sorted((tmp_path / "first").iterdir())[:3]:
        done = int(checkpoint.stem.removeprefix("step="))
        assert_same(fit(load(), tmp_path / "second", start=checkpoint), expected[done:])
