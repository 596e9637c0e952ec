"""What people do around the five loaders on a GPU: inference, trainers, checks and the doctor."""

import pandas as pd
import pytest
import torch
from made_up import KINDS, inputs_and_targets
from PIL import Image
from torch import distributed
from torch.utils.data import DataLoader, TensorDataset

from solutions import segmentation, text

pytestmark = pytest.mark.cuda
REVIEWS = pd.DataFrame({"text": ["a " * count for count in range(1, 41)], "label": [0, 1] * 20})


def assert_same_on_gpu(batches, expected, atol=0):
    batches, expected = list(batches), list(expected)
    torch.testing.assert_close(batches, expected, rtol=0, atol=atol, check_device=False)
    first = batches[0]
    assert all(part.is_cuda for part in (first.values() if isinstance(first, dict) else first))


def parts(loader):
    return list(map(inputs_and_targets, loader))


def test_texts_with_labels():
    there, here = (
        text.load_classification(REVIEWS, tokenizer=str.split, batch_size=8, device=device).train
        for device in ("cuda", "cpu")
    )
    assert_same_on_gpu(there, here)


def test_images_with_masks(tmp_path):
    for number in range(12):
        Image.new("RGB", (9, 9), (number, 0, 0)).save(tmp_path / f"{number}.jpg")
        Image.new("L", (9, 9), number % 3).save(tmp_path / f"{number}.png")
    (tmp_path / "all.txt").write_text("".join(f"{n}.jpg {n}.png\n" for n in range(12)))
    there, here = (
        segmentation.load(tmp_path / "all.txt", 8, valid=0, test=0, device=device).train
        for device in ("cuda", "cpu")
    )
    assert_same_on_gpu(there, here)


def test_a_second_run_from_the_disk_cache(data, tmp_path):
    here = parts(data.load("image_folder", cache_dir=tmp_path).train)
    there = parts(data.load("image_folder", cache_dir=tmp_path, device="cuda").train)
    assert_same_on_gpu(there, here, atol=0.018)


@pytest.mark.parametrize("kind", KINDS)
def test_workers_start_after_cuda_has(data, kind):
    torch.zeros(1, device="cuda")
    there = data.load(kind, fast=False, num_workers=2, batch_size=8, device="cuda").train
    here = data.load(kind, fast=False, batch_size=8).train
    for _ in range(2):
        assert_same_on_gpu(parts(there), parts(here))


def test_labels_on_the_gpu_are_decoded(data):
    preparation = data.load("image_folder").preparation
    assert preparation.decode(torch.tensor([2, 0], device="cuda")) == ["2", "0"]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_process_group_of_nccl(data, tmp_path, device):
    from solutions.samplers import check_ranks_agree

    distributed.init_process_group("nccl", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        check_ranks_agree("seed=", 0, torch.device(device))  # One rank alone would skip it.
        there = data.load("tabular", distributed=True, device="cuda").train
        assert_same_on_gpu(there, data.load("tabular").train)
    finally:
        distributed.destroy_process_group()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("kind", KINDS)
def test_accelerate_and_lightning_give_the_same_batches(data, kind, device, peer):
    lightning, seen = peer("lightning"), []

    class Recorder(lightning.LightningModule):
        def validation_step(self, batch):
            seen.append(inputs_and_targets(batch))

    expected = parts(data.load(kind).valid)
    prepared = peer("accelerate").Accelerator().prepare(data.load(kind, device=device).valid)
    assert_same_on_gpu(parts(prepared), expected, atol=0.018)
    trainer = lightning.Trainer(accelerator="gpu", devices=1, barebones=True)
    trainer.validate(Recorder(), data.load(kind, device=device).valid, verbose=False)
    assert_same_on_gpu(seen, expected, atol=0.018)


def test_a_batch_on_the_gpu_is_described_and_drawn(data, tmp_path, peer):
    peer("matplotlib")
    from solutions import show

    images, labels = next(iter(data.load("image_folder", device="cuda").valid))
    assert "on cuda:0" in show.describe(images)
    for name, batch in (("gpu", (images, labels)), ("cpu", (images.cpu(), labels.cpu()))):
        show.grid(*batch, predictions=batch[1].flip(0), path=tmp_path / f"{name}.png")
    assert (tmp_path / "gpu.png").read_bytes() == (tmp_path / "cpu.png").read_bytes()


def test_a_check_judges_an_answer_on_the_gpu_by_its_values(peer):
    evaluate = peer("autograde").evaluate
    assert evaluate("images_to_batch", lambda images: images.cuda()[:, None] / 255).passed
    assert not evaluate("images_to_batch", lambda images: images.cuda()[:, None] / 1).passed


@pytest.mark.parametrize("kind", KINDS)
def test_the_doctor_finds_on_the_gpu_what_it_finds_on_the_cpu(data, kind, peer):
    there, here = (
        peer("autograde").diagnose(loaders.train, loaders.valid)
        for loaders in (data.load(kind, device="cuda"), data.load(kind))
    )
    assert [finding.id for finding in there.findings] == [finding.id for finding in here.findings]


def test_the_doctor_finds_a_leak_in_a_dataset_on_the_gpu(peer):
    features, labels = torch.randn(200, 5), torch.arange(200) % 2
    found = {}
    for device in ("cpu", "cuda"):
        dataset = TensorDataset(features.to(device), labels.to(device))
        report = peer("autograde").diagnose(DataLoader(dataset, 8, True), DataLoader(dataset, 8))
        found[device] = [finding.id for finding in report.findings]
    assert found["cuda"] == found["cpu"] != []
