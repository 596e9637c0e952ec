"""The batch transforms on a real GPU. These need only torch and torchvision."""

import pytest
import torch
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as theirs

from solutions import batch_transforms as ours

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA GPU"),
]

PAIRS = [
    (ours.RandomResizedCrop(24), lambda image, box: theirs.resized_crop(image, *box, [24, 24])),
    (ours.RandomResizedCrop(99), lambda image, box: theirs.resized_crop(image, *box, [99, 99])),
    (
        ours.RandomCrop(60, padding=4),
        lambda image, corner: theirs.crop(theirs.pad(image, [4]), *corner, 60, 60),
    ),
    (ours.RandomHorizontalFlip(), lambda image, flip: image.flip(2) if flip else image),
    (ours.RandomRotation(45), theirs.rotate),
    (
        ours.RandomRotation(45, interpolation="bilinear"),
        lambda image, angle: theirs.rotate(image, angle, InterpolationMode.BILINEAR),
    ),
    (ours.RandomBrightness(0.5), theirs.adjust_brightness),
    (ours.RandomContrast(0.5), theirs.adjust_contrast),
]


@pytest.fixture(params=["uint8", "float32"])
def images(request):
    generator = torch.Generator().manual_seed(0)
    pixels = torch.randint(256, (16, 3, 64, 80), dtype=torch.uint8, generator=generator)
    return pixels if request.param == "uint8" else pixels / 255


@pytest.mark.parametrize(("transform", "plain"), PAIRS, ids=[repr(pair[0]) for pair in PAIRS])
def test_the_gpu_gives_what_torchvision_gives_on_the_cpu(images, transform, plain):
    parameters = transform.draw(torch.arange(16), [(64, 80)] * 16)
    expected = torch.stack(list(map(plain, images, parameters.tolist())))
    on_gpu = images.cuda()
    with torch.autocast("cuda"):
        result = transform.apply(on_gpu, parameters)
    assert (result.is_cuda, result.dtype, result.shape) == (True, images.dtype, expected.shape)
    assert on_gpu.cpu().equal(images)
    tolerance = 1 if images.dtype == torch.uint8 else 0.01 / 255
    ties = 1e-4 if getattr(transform, "interpolation", None) == "nearest" else 0
    assert ((result.cpu().double() - expected.double()).abs() > tolerance).double().mean() <= ties


def test_normalize(images):
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    expected = theirs.normalize(theirs.to_dtype(images, torch.float32, scale=True), mean, std)
    result = ours.Normalize(mean, std)(images.cuda())
    torch.testing.assert_close(result, expected.cuda(), rtol=0, atol=1e-6)


def test_the_host_never_waits(images):
    recipe = ours.Compose([*(pair[0] for pair in PAIRS), ours.Normalize(0.5, 0.5)])
    on_gpu = images.cuda()
    recipe(on_gpu)
    torch.cuda.set_sync_debug_mode("error")
    try:
        result = recipe(on_gpu)
        with pytest.raises(RuntimeError, match="synchroniz"):
            result.sum().item()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert result.shape == (16, 3, 60, 60)
