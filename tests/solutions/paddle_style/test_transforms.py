"""The transforms against real Paddle, bit for bit, and on their own."""

import inspect
import itertools
import pickle
import random

import numpy as np
import pytest
import torch
from PIL import Image

from solutions.paddle_style import transforms as ours

SIZES = [(1, 1), (1, 7), (2, 3), (3, 3), (17, 5), (64, 64), (128, 64), (99, 131), (333, 250)]
INTERPOLATIONS = ["nearest", "bilinear", "area", "bicubic", "lanczos"]


def pictures(channels=((3,), (), (1,), (4,))):
    generator = np.random.default_rng(0)
    for size, channel in itertools.product(SIZES, channels):
        picture = generator.integers(256, size=(*size, *channel), dtype=np.uint8)
        picture.flags.writeable = False
        yield picture


def assert_same(mine, theirs):
    np.testing.assert_array_equal(mine, theirs, strict=True)


@pytest.fixture(scope="module")
def theirs(paddle):
    return paddle.vision.transforms


@pytest.mark.parametrize("name", ours.__all__)
def test_names_arguments_and_defaults_are_paddles(theirs, name):
    def arguments(thing):
        function = thing.__init__ if isinstance(thing, type) else thing
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert arguments(getattr(ours, name)) == arguments(getattr(theirs, name))


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_resize_matches(theirs, interpolation):
    sizes = [(128, 64), [1, 1], (33, 47), (99, 131), 1, 3, 50, 64]
    for picture, size in itertools.product(pictures(), sizes):
        arguments = (picture, size, interpolation)
        assert_same(ours.resize(*arguments), theirs.resize(*arguments))


@pytest.mark.parametrize("name", ["adjust_brightness", "adjust_contrast"])
def test_every_grey_level_matches_under_many_factors(theirs, name):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    for factor in [0, 1, 2, 300, *(np.arange(301) / 100).tolist(), np.float32(1.1).item()]:
        assert_same(getattr(ours, name)(levels, factor), getattr(theirs, name)(levels, factor))


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
@pytest.mark.parametrize("expand", [False, True])
def test_rotate_matches(theirs, interpolation, expand):
    draw = random.Random(0)
    for picture in pictures():
        angles = [0, 90, -90, 180, 30, 45, 60, draw.uniform(-15, 15), draw.uniform(-400, 400)]
        for angle in draw.sample(angles, 2):
            center = draw.choice([None, None, (0, 0), [3, 2], (draw.uniform(0, 50), 7.25)])
            fill = draw.choice([0, 200, (10, 20, 30), [255, 0, 9]])
            arguments = (picture, angle, interpolation, expand, center, fill)
            assert_same(ours.rotate(*arguments), theirs.rotate(*arguments))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize(
    ("mean", "std"), [(127.5, 127.5), (0, 255), ([123.675, 116.28, 103.53], (58.4, 57.12, 57.375))]
)
def test_normalize_matches(theirs, dtype, mean, std):
    for picture in pictures([(3,), (1,)]):
        last = picture.astype(dtype)
        for image, layout, to_rgb in [
            (last.transpose(2, 0, 1), "CHW", False),
            (last[..., 0], "CHW", False),
            (last, "HWC", False),
            (last, "HWC", True),
        ]:
            arguments = (mean, std, layout, to_rgb)
            assert_same(ours.normalize(image, *arguments), theirs.normalize(image, *arguments))
            assert_same(ours.Normalize(*arguments)(image), theirs.Normalize(*arguments)(image))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *itertools.product(["BrightnessTransform", "ContrastTransform"], [[0], [0.2], [1], [2.5]]),
        ("BrightnessTransform", [(0.5, 0.9)]),
        ("BrightnessTransform", [[1, 1]]),
        *[("RandomHorizontalFlip", prob) for prob in ([], [0], [0.2], [1])],
        *[("RandomRotation", [degrees]) for degrees in (0, 15, 180.5, (10, 20), [5, -5])],
        ("RandomRotation", [40, "bilinear", True, (2, 3), (1, 2, 3)]),
        ("Resize", [20]),
        ("Resize", [(9, 30), "area", ["image"]]),
        ("Transpose", []),
        ("Transpose", [(1, 0, 2)]),
    ],
)
def test_one_seed_gives_one_result_and_leaves_random_in_one_state(theirs, name, arguments):
    for seed, picture in enumerate(pictures()):
        results, states = [], []
        for library in (ours, theirs):
            random.seed(seed)
            results.append(getattr(library, name)(*arguments)(picture))
            states.append(random.getstate())
        assert_same(*results)
        assert states[0] == states[1]


def recipe(library, to_rgb):
    return library.Compose(
        [
            library.Resize((128, 64), "nearest"),
            library.ContrastTransform(0.2),
            library.BrightnessTransform(0.2),
            library.RandomHorizontalFlip(0.5),
            library.RandomRotation(15),
            library.Transpose(),
            library.Normalize(mean=127.5, std=127.5, data_format="CHW", to_rgb=to_rgb),
        ]
    )


def test_the_recipe_matches_and_only_paddles_to_rgb_mirrors(theirs):
    def run(library, to_rgb):
        random.seed(7)
        return np.stack([recipe(library, to_rgb)(picture) for picture in [*pictures([(3,)])] * 10])

    plain = run(theirs, False)
    assert_same(run(ours, False), plain)
    assert_same(run(ours, True), plain[:, ::-1])
    assert_same(run(theirs, True), plain[..., ::-1])


def test_to_rgb_swaps_channels_before_the_means_are_taken():
    blue_then_red = np.array([[[255, 0, 0], [0, 0, 255]]], np.uint8)
    result = ours.normalize(blue_then_red.transpose(2, 0, 1), [1, 2, 3], 1, to_rgb=True)
    assert result.tolist() == [[[-1, 254]], [[-2, -2]], [[252, -3]]]


def test_nearest_takes_the_source_pixel_rounded_down():
    row = np.arange(10, dtype=np.uint8).reshape(1, 10)
    assert ours.resize(row, (1, 4), "nearest").tolist() == [[0, 2, 5, 7]]


@pytest.mark.parametrize("step", recipe(ours, True).transforms[1:5], ids=repr)
def test_a_call_is_a_draw_and_an_application_that_draws_nothing(step):
    picture = list(pictures([(3,)]))[-1]
    random.seed(1)
    parameter, state = step.draw(), random.getstate()
    applied = pickle.loads(pickle.dumps(step)).apply(picture, parameter)
    assert random.getstate() == state
    assert not np.array_equal(applied, picture)
    random.seed(1)
    assert_same(step(picture), applied)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ours.Resize(0), "size=0"),
        (lambda: ours.Resize((1, 2, 3)), r"\(height, width\)"),
        (lambda: ours.Resize((2.5, 4)), "whole pixels"),
        (lambda: ours.Resize(4, "hamming"), "choose from nearest"),
        (lambda: ours.Resize(4, keys=("image", "mask")), "no boxes or masks"),
        (lambda: ours.BrightnessTransform(-0.1), "0 or more"),
        (lambda: ours.ContrastTransform((2, 1)), "low <= high"),
        (lambda: ours.RandomHorizontalFlip(50), "prob=50"),
        (lambda: ours.RandomRotation(float("nan")), "degrees=nan"),
        (lambda: ours.RandomRotation(5, center=3), "center=3"),
        (lambda: ours.RandomRotation(5, fill="red"), "fill='red'"),
        (lambda: ours.Transpose((0, 1)), "order="),
        (lambda: ours.Normalize(0, [1, 0, 1]), "cannot be 0"),
        (lambda: ours.Normalize("0.5"), "mean="),
        (lambda: ours.Normalize(data_format="chw"), "CHW, HWC"),
        (lambda: ours.Compose([ours.Transpose]), "brackets"),
    ],
)
def test_a_bad_argument_is_refused_at_construction(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@pytest.mark.parametrize(
    ("step", "picture", "message"),
    [
        (ours.Resize(4), None, "cv2.imread"),
        (ours.Resize(4), Image.new("RGB", (8, 8)), "np.asarray"),
        (ours.Transpose(), torch.zeros(8, 8, 3), "not a Tensor"),
        (ours.Transpose(), np.zeros((2, 8, 8, 3)), "not one image"),
        (ours.Resize(4), np.zeros((3, 8, 8), np.uint8), "before Transpose"),
        (ours.RandomHorizontalFlip(0), np.zeros((3, 8, 8), np.uint8), "before Transpose"),
        (ours.BrightnessTransform(0.2), np.zeros((8, 8, 3), np.float32), "before Normalize"),
        (ours.Normalize(), np.zeros((8, 8, 3)), '"HWC" before it'),
        (ours.Normalize([0] * 4, [1] * 4, to_rgb=True), np.zeros((4, 8, 8)), "needs a BGR"),
    ],
)
def test_a_wrong_image_is_refused(step, picture, message):
    with pytest.raises((ValueError, TypeError), match=message):
        step(picture)
