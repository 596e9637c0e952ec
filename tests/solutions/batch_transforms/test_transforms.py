"""How parameters are drawn, how transforms are called, and what they refuse."""

import pickle

import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp
from torchvision.transforms import v2

from solutions.batch_transforms import (
    Compose,
    Normalize,
    RandomBrightness,
    RandomContrast,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    functional,
)

RECIPE = Compose(
    [
        RandomResizedCrop((20, 12)),
        Compose([RandomCrop(10, padding=1), RandomHorizontalFlip()]),
        RandomRotation(15),
        RandomBrightness(0.2),
        RandomContrast(0.2),
        Normalize(0.5, 0.5),
    ]
)
IMAGES = torch.randint(256, (9, 3, 30, 40), generator=torch.Generator().manual_seed(0)).byte()
BOX = ["top", "left", "height", "width"]


def draws(transform, count, size=(30, 40)):
    return transform.draw(torch.arange(count), torch.tensor(size).expand(count, 2))


@pytest.mark.parametrize(
    ("ours", "theirs", "names", "size"),
    [
        (RandomResizedCrop(8), v2.RandomResizedCrop(8), BOX, (333, 500)),
        (RandomResizedCrop(8), v2.RandomResizedCrop(8), BOX, (4, 3)),
        (RandomResizedCrop(8), v2.RandomResizedCrop(8), BOX, (50, 400)),
        (RandomResizedCrop(8), v2.RandomResizedCrop(8), BOX, (400, 50)),
        (RandomCrop((8, 5), padding=2), v2.RandomCrop((8, 5), padding=2), BOX[:2], (8, 12)),
        (RandomRotation(15), v2.RandomRotation(15), ["angle"], (8, 8)),
        (RandomBrightness(1.5), v2.ColorJitter(brightness=1.5), ["brightness_factor"], (8, 8)),
        (RandomContrast((1, 3)), v2.ColorJitter(contrast=(1, 3)), ["contrast_factor"], (8, 8)),
    ],
)
def test_parameters_are_distributed_as_torchvisions(ours, theirs, names, size):
    image = torch.empty(3, *size)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        plain = [theirs.make_params([image]) for _ in range(2000)]
    expected = np.array([[parameters[name] for name in names] for parameters in plain])
    drawn = draws(ours, 20_000, size).reshape(20_000, -1).numpy()
    assert ks_2samp(drawn, expected, method="asymp").pvalue.min() > 1e-3
    np.testing.assert_allclose(np.corrcoef(drawn.T), np.corrcoef(expected.T), atol=0.07)


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (900, 1), (7, 5)])
def test_every_box_lies_in_its_image(size):
    boxes = draws(RandomResizedCrop(8, ratio=(0.1, 0.3)), 500, size)
    assert (boxes >= torch.tensor([0, 0, 1, 1])).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= torch.tensor(size)).all()


@pytest.mark.parametrize("p", [0, 0.2, 0.5, 1])
def test_flips_come_as_often_as_asked(p):
    assert draws(RandomHorizontalFlip(p), 40_000).float().mean() == pytest.approx(p, abs=0.01)


def test_steps_and_neighbouring_seeds_are_independent():
    steps = [RandomResizedCrop(8), RandomCrop(8), RandomHorizontalFlip(), RandomRotation(9)]
    steps += [RandomBrightness(0.2), RandomContrast(0.2)]
    columns = [draws(step, 20_000).reshape(20_000, -1)[:, -1] for step in steps]
    columns += [*draws(Compose([RandomRotation(9)] * 2), 20_000), columns[-1].roll(1)]
    correlations = torch.stack([column.double() for column in columns]).corrcoef()
    assert (correlations - torch.eye(len(columns))).abs().max() < 0.03


def test_a_image_depends_on_its_own_seed_and_size_alone():
    seeds = torch.tensor([0, 1, 2, 3, 2**32 - 1, 2**32, 2**63 - 1, -1, 5])
    whole = RECIPE(IMAGES, seeds)
    for image, seed, expected in zip(IMAGES, seeds, whole, strict=True):
        torch.testing.assert_close(RECIPE(image, seed), expected, rtol=0, atol=0.02)
    sizes = [(30, 400), (500, 333), (1, 1)]
    alone = [RandomResizedCrop(8).draw([seed], [size]) for seed, size in enumerate(sizes)]
    assert RandomResizedCrop(8).draw(range(3), sizes).equal(torch.cat(alone))


def test_a_call_is_a_draw_and_then_each_step():
    parameters, expected = draws(RECIPE, 9), IMAGES
    for step, own in zip(RECIPE.transforms, parameters, strict=True):
        expected = step.apply(expected, own)
    assert pickle.loads(pickle.dumps(RECIPE))(IMAGES, np.arange(9)).equal(expected)


def test_the_global_generator_is_used_only_without_seeds():
    copies = IMAGES[:1].expand(9, -1, -1, -1)
    with torch.random.fork_rng(devices=[]):
        state = torch.manual_seed(0).get_state()
        RECIPE(copies, range(9))
        assert torch.get_rng_state().equal(state)
        first, second = RECIPE(copies), RECIPE(copies)
        torch.manual_seed(0)
        assert RECIPE(copies).equal(first)
    assert len(torch.cat([first, second]).unique(dim=0)) == 18


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_nothing_is_read_back_from_a_device(dtype):
    result = RECIPE(IMAGES.to("meta", dtype))  # Reading a value from "meta" is an error.
    assert (result.is_meta, result.shape, result.dtype) == (True, (9, 3, 10, 10), torch.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RECIPE([IMAGES, IMAGES]), "without their labels"),
        (lambda: RECIPE(IMAGES.numpy()), "not a ndarray"),
        (lambda: RECIPE(IMAGES.long()), "torch.int64. Give uint8"),
        (lambda: RECIPE(IMAGES[0, 0]), r"shape is \[30, 40\]"),
        (lambda: RECIPE(IMAGES.movedim(1, 3)), "channels last"),
        (lambda: RECIPE(IMAGES[:, 0]), r"9 channels.*unsqueeze\(1\)"),
        (lambda: RECIPE(IMAGES, 3), r"seeds has the shape \[\], expected \[9\]"),
        (lambda: RECIPE(IMAGES, torch.rand(9)), "seeds must hold whole numbers"),
        (lambda: RECIPE(IMAGES, torch.arange(9, device="meta")), "Keep it on the CPU"),
        (lambda: RECIPE.draw([1, 2], (30, 40)), r"sizes has the shape \[2\], expected \[2, 2\]"),
        (lambda: RECIPE.draw([1], [(0, 40)]), "above 0"),
        (lambda: RECIPE.apply(IMAGES, [None]), "each of the 6 steps"),
        (lambda: RandomCrop(33, padding=1)(IMAGES), "does not fit an image 30 high"),
        (lambda: RandomCrop(8, padding=(1, 2)), "a whole number"),
        (lambda: RandomResizedCrop(0.5), "whole pixels"),
        (lambda: RandomResizedCrop(8, scale=(1, 0.5)), "low <= high"),
        (lambda: RandomResizedCrop(8, ratio=(0, 1)), "above 0"),
        (lambda: RandomHorizontalFlip(50), "from 0 to 1"),
        (lambda: RandomRotation(-5), "0 or more"),
        (lambda: RandomRotation(5, interpolation="cubic"), '"nearest" or "bilinear"'),
        (lambda: RandomBrightness((-1, 1)), "0 <= low"),
        (lambda: RandomContrast(0.2)(IMAGES[:, :2]), "2 channels"),
        (lambda: Normalize(0.5, 0), "above 0"),
        (lambda: Normalize([0.5] * 2, 1)(IMAGES), "one number for each channel"),
        (lambda: Normalize(127.5, 127.5)(IMAGES), "by 255"),
        (lambda: Compose([RandomHorizontalFlip]), "with its brackets"),
        (lambda: Compose([v2.RandomHorizontalFlip()]), "this package's transforms"),
        (lambda: Compose([RECIPE, RandomContrast(0.2)]), "before Normalize"),
        (lambda: functional.resized_crop(IMAGES[:1], [(5, 0, 26, 9)], 8), "Image 0: .* within"),
        (lambda: functional.crop(IMAGES[:2], [(0, 0), (-1, 0)], 8), "Image 1"),
        (lambda: functional.horizontal_flip(IMAGES[:1], [0.3]), "True or False"),
        (lambda: functional.rotate(IMAGES[:1], [float("nan")]), "finite"),
        (lambda: functional.adjust_brightness(IMAGES[:1], [-1]), "0 or more"),
        (lambda: functional.adjust_contrast(IMAGES[:1] / 255, [1], pivot=74), "from 0 to 1"),
    ],
)
def test_wrong_input_is_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
