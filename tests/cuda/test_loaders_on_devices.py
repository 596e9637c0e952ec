"""All five loaders on a device. The cases for "cpu" and "meta" run on every machine."""

from contextlib import contextmanager

import pytest
import torch
from made_up import KINDS, inputs_and_targets, table

from solutions.fast.prefetch import _copying_stream, uploaded

CUDA = pytest.param("cuda", marks=pytest.mark.cuda)
# One grey level of a normalised image: a GPU may round a uint8 result the other way.
TOLERANCE = {"tabular": 0, "text": 0, "vision": 1e-5, "image_folder": 0.018, "paddle_style": 0.008}


def splits(loaders):
    return loaders.train, loaders.valid, loaders.test


def layout(batch):
    return [(part.shape, part.dtype) for part in inputs_and_targets(batch)]


@contextmanager
def no_waiting_for_the_gpu():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("device", ["meta", CUDA])
@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_every_batch_arrives_on_the_device(data, kind, fast, device):
    """Reading a value from "meta" raises, so there it also shows that no path reads one back."""
    here, there = (
        data.load(kind, batch_size=16, fast=fast, device=name) for name in ("cpu", device)
    )
    for expected, loader in zip(splits(here), splits(there), strict=True):
        batches = list(loader)
        assert list(map(layout, batches)) == list(map(layout, expected))
        places = {part.device.type for batch in batches for part in inputs_and_targets(batch)}
        assert places == {device}
        if kind == "text":
            assert batches[0].src[1].is_cpu and batches[0].trg_lengths.is_cpu


@pytest.mark.parametrize("kind", KINDS)
def test_an_absent_device_is_a_clear_error(data, kind):
    with pytest.raises(ValueError, match=r'torch sees \d+ cuda devices.*device="auto"'):
        data.load(kind, device="cuda:99")


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("kind", KINDS)
def test_batches_equal_the_cpus_even_after_others_were_overwritten(data, kind, device):
    here, there = (data.load(kind, batch_size=8, device=name) for name in ("cpu", device))
    for expected, loader in zip(splits(here), splits(there), strict=True):
        for _ in range(2):
            for wanted, batch in zip(expected, list(loader), strict=True):
                parts = inputs_and_targets(batch)
                torch.testing.assert_close(
                    [part.cpu() for part in parts],
                    inputs_and_targets(wanted),
                    rtol=0,
                    atol=TOLERANCE[kind],
                )
                for part in parts:
                    part.zero_()


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("kind", KINDS)
def test_inference(data, kind, device):
    source = {
        "tabular": table(9),
        "vision": torch.arange(9 * 28 * 28).byte().view(9, 1, 28, 28),
        "text": ["w w 1", "w 2"],
    }.get(kind, data.folder / "pictures")
    preparation = data.load(kind).preparation
    there, here = (
        [inputs[0] if kind == "text" else inputs for inputs, _ in loader]
        for loader in (preparation.loader(source, 4, device), preparation.loader(source, 4))
    )
    assert {batch.device.type for batch in there} == {device}
    # A GPU divides by 255 in another way, which changes the last digit.
    torch.testing.assert_close(there, here, rtol=0, atol=1e-6, check_device=False)


@pytest.mark.cuda
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("kind", KINDS)
def test_an_epoch_never_waits_for_the_gpu(data, kind):
    for loader in splits(data.load(kind, batch_size=8, device="cuda")):
        list(loader)  # Allocating for the first time may wait for the GPU.
        with no_waiting_for_the_gpu():
            batches = list(loader)
            with pytest.raises(RuntimeError, match="synchronizing"):
                inputs_and_targets(batches[0])[0].sum().item()
        assert len(batches) == len(loader)


@pytest.mark.cuda
@pytest.mark.parametrize("kind", ["vision", "image_folder", "paddle_style"])
def test_images_travel_pinned_as_uint8_on_a_stream_of_their_own(data, kind, monkeypatch):
    loader = data.load(kind, batch_size=8, device="cuda").train
    working, move, seen = torch.cuda.current_stream(), torch.Tensor.to, set()

    def is_images(tensor):
        return tensor.ndim == 4 and tensor[0].numel() >= 28 * 28

    def watched(tensor, *arguments, **options):
        moved = move(tensor, *arguments, **options)
        if tensor.is_cpu and moved.is_cuda and is_images(tensor):
            seen.add((tensor.dtype, tensor.is_pinned(), torch.cuda.current_stream() != working))
        return moved

    monkeypatch.setattr(torch.Tensor, "to", watched)
    list(loader)
    assert seen == {(torch.uint8, True, True)}


def keep_the_gpu_busy():
    torch.cuda._sleep(2 * 10**9)  # Clock cycles: about a second.


@pytest.mark.cuda
def test_a_copy_finishes_while_the_gpu_is_still_computing():
    device = torch.device("cuda")
    batches = [[torch.full((2**20,), number, dtype=torch.uint8)] for number in range(3)]
    list(uploaded(batches, device))  # Allocating for the first time may wait for the GPU.
    torch.cuda.synchronize()
    keep_the_gpu_busy()
    [first] = next(uploaded(batches[1:], device))
    _copying_stream(first.device.index).synchronize()
    assert not torch.cuda.current_stream().query()
    assert first.unique().tolist() == [1]


@pytest.mark.cuda
def test_later_copies_spare_a_batch_that_the_gpu_has_yet_to_read():
    batches = ([torch.full((2**18,), number)] for number in range(50))
    keep_the_gpu_busy()
    means = [part.double().mean() for [part] in uploaded(batches, torch.device("cuda"))]
    assert torch.stack(means).tolist() == list(range(50))


@pytest.mark.parametrize("device", ["cpu", "meta", CUDA])
def test_uploading_raises_in_place_and_closes_its_source(device):
    closed = []

    def source():
        try:
            yield from ([torch.ones(length)] for length in (1, 2))
            raise OSError("a bad file")
        finally:
            closed.append(True)

    batches = uploaded(source(), torch.device(device))
    assert [len(next(batches)[0]) for _ in range(2)] == [1, 2]
    with pytest.raises(OSError, match="a bad file"):
        next(batches)

    held = source()
    batches = uploaded(held, torch.device(device))
    next(batches)
    batches.close()
    assert closed == [True, True]


@pytest.mark.cuda
def test_the_gpu_follows_a_change_to_the_dataset(data):
    loader = data.load("tabular", device="cuda").valid
    before = next(iter(loader))[0]
    loader.dataset.tensors[0].numpy()[:] += 1
    torch.testing.assert_close(next(iter(loader))[0], before + 1)
