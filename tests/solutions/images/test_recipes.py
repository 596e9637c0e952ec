"""`augment`, `transform` and `normalize` take what people have, alike in every loader."""

import random
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import transforms as v1
from torchvision.models import ResNet18_Weights
from torchvision.transforms import v2

from solutions import DataError, batch_transforms, image_folder, images, load_preparation, vision
from solutions.paddle_style import transforms as arrays

MEAN, STD = (0.5, 0.4, 0.3), (0.2, 0.25, 0.5)
LEVEL = 1 / 255
WHOLE = v2.Resize((32, 32))  # Every loader then passes the images on as they are.
# What a step gets differs only for list files. And vision's images, being small, are quick to try.
both_forms = pytest.mark.parametrize("load", ["vision", "paddle_style"], indirect=True)
in_memory = pytest.mark.parametrize("load", ["vision"], indirect=True)
from_files = pytest.mark.parametrize("load", ["image_folder"], indirect=True)


@pytest.fixture
def albumentations(peer, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    return peer("albumentations")


def epoch(loader):
    return torch.cat([batch for batch, _ in loader])


def assert_among(batch, expected, tolerance=1e-5):
    """Every image of the batch is one of those expected."""
    expected = torch.stack(list(expected))
    assert batch.shape[1:] == expected.shape[1:]
    assert (batch[:, None] - expected).abs().amax((2, 3, 4)).amin(1).max() <= tolerance


def floats(pixels):
    return torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255


def assert_flips_training_and_normalises_all(load, pixels, recipe):
    loaders = load(augment=recipe, transform=WHOLE)
    normalised = v2.Normalize(MEAN, STD)(floats(pixels))
    assert_among(epoch(loaders.train), normalised.flip(-1))
    assert_among(epoch(loaders.valid), normalised)
    assert loaders.preparation.mean == pytest.approx(MEAN)


@pytest.mark.parametrize(
    "recipe",
    [
        v1.Compose([v1.RandomHorizontalFlip(1), v1.ToTensor(), v1.Normalize(MEAN, STD)]),
        v1.Compose([ImageOps.mirror, v1.ToTensor(), v1.Normalize(MEAN, STD)]),
        v1.Compose([v1.ToTensor(), v1.Normalize(MEAN, STD), v1.RandomHorizontalFlip(1)]),
        v2.Compose(
            [
                v2.ToImage(),
                v2.RandomHorizontalFlip(1),
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize(MEAN, STD),
            ]
        ),
        torch.nn.Sequential(v2.RandomHorizontalFlip(1), v2.Normalize(MEAN, STD)),
        arrays.Compose(
            [
                arrays.RandomHorizontalFlip(1),
                arrays.Transpose(),
                arrays.Normalize(np.multiply(MEAN, 255), np.multiply(STD, 255), to_rgb=True),
            ]
        ),
        batch_transforms.Compose(
            [batch_transforms.RandomHorizontalFlip(1), batch_transforms.Normalize(MEAN, STD)]
        ),
    ],
    ids=["v1", "PIL", "after Normalize", "v2", "Sequential", "Paddle's", "batch"],
)
@both_forms
def test_a_whole_recipe_augments_training_and_normalises_every_split(load, pixels, recipe):
    assert_flips_training_and_normalises_all(load, pixels, recipe)


@both_forms
def test_so_does_one_of_albumentations(load, pixels, albumentations):
    steps = [albumentations.HorizontalFlip(p=1), albumentations.Normalize(MEAN, STD)]
    recipe = albumentations.Compose([*steps, albumentations.ToTensorV2()])
    assert_flips_training_and_normalises_all(load, pixels, recipe)


@both_forms
def test_and_one_of_paddle_itself(load, pixels, peer):
    theirs = peer("paddle").vision.transforms
    steps = [theirs.RandomHorizontalFlip(1), theirs.ToTensor(), theirs.Normalize(MEAN, STD)]
    assert_flips_training_and_normalises_all(load, pixels, theirs.Compose(steps))


@pytest.mark.parametrize("is_wrapped", [False, True])
@from_files
def test_the_seed_reaches_albumentations(load, albumentations, is_wrapped):
    recipe = albumentations.OneOf([albumentations.RandomBrightnessContrast(p=1)], p=1)
    jitter = (lambda image: recipe(image=np.array(image))["image"]) if is_wrapped else recipe
    one, other = (load(augment=jitter, transform=WHOLE, fast=on).train for on in (True, False))
    first = epoch(one)
    assert first.equal(epoch(other))
    assert first.sum() != pytest.approx(epoch(one).sum())


@pytest.mark.parametrize(
    "invert",
    [
        ImageOps.invert,
        lambda image: 255 - image,
        lambda image: image.bitwise_not(),
        lambda image: v2.RandomInvert(1)(image),
        lambda image: 1 - image.float() / 255,
    ],
    ids=["PIL", "0 to 255", "uint8", "v2 in a function", "scaling"],
)
@both_forms
def test_a_function_gets_the_form_that_it_was_written_for(load, pixels, invert):
    loaders = load(augment=invert, transform=WHOLE, normalize=False)
    assert_among(epoch(loaders.train), 1 - floats(pixels))
    assert_among(epoch(loaders.valid), floats(pixels))


@pytest.mark.parametrize(
    "mirror",
    [
        np.fliplr,
        lambda image: np.array(image)[:, ::-1].astype(np.uint8),
        lambda image: np.array(image)[:, ::-1] / 255,
        lambda image: np.clip(np.array(image, np.float32)[:, ::-1], 0, 1),
        lambda image: torch.tensor(np.array(image)).permute(2, 0, 1).flip(2),
        lambda image: image.numpy()[:, :, ::-1],
        v1.Compose([np.array, lambda image: image[:, range(31, -1, -1)], v1.ToTensor()]),
        v1.Compose([np.fliplr, v1.ToPILImage(), v1.ToTensor()]),
    ],
    ids=["plain", "uint8", "scaling", "0 to 1", "to torch", "from torch", "after", "before"],
)
@in_memory
def test_a_function_of_numpy_finds_the_axes_and_the_scale_that_it_expects(load, pixels, mirror):
    assert_among(epoch(load(augment=mirror).train), floats(pixels).flip(-1))


def squaring(is_blurred=False):
    if is_blurred:
        blur = v2.GaussianBlur(3)
    return lambda image: (blur(image) if is_blurred else image) ** 2


@pytest.mark.parametrize(
    "square",
    [
        squaring(),
        v1.Compose([lambda image: image**2, v2.ToImage()]),
        v1.Compose([lambda image: v2.functional.to_pil_image(image**2), v1.functional.to_tensor]),
        v1.Compose([torch.Tensor.numpy, np.square, torch.from_numpy]),
    ],
    ids=["closure", "before a conversion", "to PIL", "through NumPy"],
)
@in_memory
def test_steps_for_float_tensors_still_get_those(load, pixels, square):
    assert_among(epoch(load(transform=square).valid), floats(pixels) ** 2, 1.01 * LEVEL)


@in_memory
def test_a_function_of_numpy_may_act_only_now_and_then(load, pixels):
    loader = load(augment=lambda image: np.fliplr(image) if random.random() < 0.5 else image).train
    batch = torch.cat([epoch(loader) for _ in range(4)])
    assert_among(batch, [*floats(pixels), *floats(pixels).flip(-1)])


def test_a_function_may_turn_a_grey_array_into_a_tensor():
    name, to_tensor = "fashion-mnist-starter", v1.ToTensor()
    loaders = vision.load(name, transform=lambda image: to_tensor(np.array(image)))
    assert next(iter(loaders.test))[0].equal(vision.tensors(name)[0][:64])
    to_bgr = vision.load(name, transform=lambda image: np.array(image)[:, :, ::-1])
    torch.testing.assert_close(next(iter(to_bgr.test))[0], vision.tensors(name)[0][:64])


@from_files
def test_albumentations_may_be_wrapped_as_for_torchvisions_datasets(load, pixels, albumentations):
    steps = [albumentations.Resize(32, 32), albumentations.HorizontalFlip(p=1)]
    steps += [albumentations.Normalize(MEAN, STD), albumentations.ToTensorV2()]
    recipe = albumentations.Compose(steps)
    loaders = load(transform=lambda image: recipe(image=np.array(image))["image"])
    assert_among(epoch(loaders.valid), v2.Normalize(MEAN, STD)(floats(pixels)).flip(-1))


@pytest.mark.parametrize("step", [v1.TrivialAugmentWide(), v1.RandomRotation((45, 45), fill=255)])
@in_memory
def test_a_step_for_uint8_gets_uint8(load, step):
    loader = load(augment=step, transform=WHOLE, normalize=False).train
    batch = torch.cat([epoch(loader) for _ in range(8)])
    assert 0 <= batch.min() < batch.max() <= 1


def pad_to_square(image):
    height, width = v2.functional.get_size(image)
    return v2.functional.pad(image, [0, 0, max(height - width, 0), max(width - height, 0)], 114)


@pytest.mark.parametrize(
    ("step", "fill"),
    [
        (v1.RandomCrop(40, pad_if_needed=True, fill=255), 1),
        (v2.RandomCrop(40, pad_if_needed=True, fill={"others": (20, 20, 20)}), 20 / 255),
        (v2.RandomApply([v2.RandomCrop(40, pad_if_needed=True, fill=114)], 1), 114 / 255),
        (v2.RandomCrop(40, pad_if_needed=True, fill=1), 1),
        (v1.RandomCrop(40, pad_if_needed=True, fill=(124, 116, 104)), 124 / 255),
        (pad_to_square, 114 / 255),
    ],
)
def test_a_fill_keeps_its_scale_in_a_step_that_pads_only_some_images(tmp_path, step, fill):
    (tmp_path / "a").mkdir()
    Image.new("RGB", (40, 10)).save(tmp_path / "a/0.png")
    loaders = image_folder.load(tmp_path, 40, augment=step, normalize=False, valid=0, test=0)
    assert epoch(loaders.train).max() == pytest.approx(fill)


@pytest.mark.parametrize(("side", "normalization"), [(40, "standard"), (224, "min_max")])
def test_a_letterbox_gives_what_it_gives_alone(load, pixels, albumentations, side, normalization):
    steps = [albumentations.Resize(20, 32), albumentations.PadIfNeeded(side, side, fill=114)]
    steps += [albumentations.Normalize(normalization=normalization), albumentations.ToTensorV2()]
    recipe = albumentations.Compose(steps)
    loaders = load(transform=recipe)
    expected = [recipe(image=each)["image"] for each in pixels]
    assert_among(epoch(loaders.valid), expected)
    assert_among(loaders.preparation(Image.fromarray(pixels[0])), expected[:1])


@from_files
def test_a_preparation_rounds_as_the_loader_does(load, albumentations):
    loaders = load(transform=albumentations.Resize(24, 24))
    assert loaders.preparation(loaders.valid.dataset.paths).equal(epoch(loaders.valid))


@pytest.mark.parametrize("load", ["paddle_style"], indirect=True)
def test_the_loaders_resize_keeps_a_transforms_own_scale(load, pixels):
    loaders = load(
        size=32,
        transform=v2.Compose(
            [v2.Resize((64, 64)), v2.ToDtype(torch.float32, True), lambda x: 2 * x - 1]
        ),
    )
    assert_among(epoch(loaders.valid), 2 * floats(pixels) - 1, tolerance=0.12)


def assert_used_as_a_pair(load, pixels, training, evaluation):
    """`training` must draw nothing that matters. Each recipe then gives what it gives alone."""
    loaders = load(augment=training, transform=evaluation)
    photos = list(map(Image.fromarray, pixels))
    assert_among(epoch(loaders.train), map(training, photos))
    assert_among(epoch(loaders.valid), map(evaluation, photos))
    return loaders


def test_a_pair_of_recipes_does_nothing_twice(load, pixels, tmp_path):
    def recipe(*steps):
        invert = v1.Lambda(lambda image: ImageOps.invert(image))
        return v1.Compose([*steps, invert, v1.ToTensor(), v1.Normalize(MEAN, STD)])

    training = recipe(v1.RandomResizedCrop(24, (1, 1), (1, 1)), v1.RandomVerticalFlip(1))
    evaluation = recipe(v1.Resize(28), v1.CenterCrop(24))
    assert_used_as_a_pair(load, pixels, training, evaluation).preparation.save(tmp_path / "p.json")
    preparation = load_preparation(tmp_path / "p.json").with_transform(evaluation)
    photo = Image.fromarray(pixels[0])
    torch.testing.assert_close(preparation(photo)[0], evaluation(photo))


@in_memory
def test_in_a_pair_training_is_not_padded_as_evaluation_is(load, pixels):
    end = [v1.ToTensor(), v1.Normalize(MEAN, STD)]
    training = v1.Compose([v1.RandomResizedCrop(24, (1, 1), (1, 1)), *end])
    assert_used_as_a_pair(load, pixels, training, v1.Compose([v1.Resize(16), v1.Pad(4), *end]))


@in_memory
@pytest.mark.parametrize("wrap", [v1.Lambda, v2.Lambda, partial, lambda function: function])
def test_in_a_pair_one_function_is_not_taken_for_another(load, pixels, wrap):
    def recipe(*functions):
        return v1.Compose([v1.ToTensor(), *map(wrap, functions)])

    def over(divisor):
        return lambda image: image / divisor

    quarter = over(4)
    for other in (lambda image: image.flip(-1), over(2)):
        with pytest.raises(ValueError, match="each have a function"):
            load(augment=recipe(other), transform=recipe(quarter))
    loaders = load(augment=recipe(torch.flipud, quarter), transform=recipe(quarter))
    assert_among(epoch(loaders.train), floats(pixels).flip(1) / 4)


@from_files
def test_timms_recipes(load, pixels, peer):
    create = peer("timm").data.create_transform
    certain = {"scale": (1, 1), "ratio": (1, 1), "hflip": 1, "color_jitter": None}
    assert_used_as_a_pair(load, pixels, create(24, is_training=True, **certain), create(24))
    strong = create(24, is_training=True, auto_augment="rand-m9-mstd0.5", re_prob=1)
    loaders = load(augment=strong)
    training, validation = epoch(loaders.train), epoch(loaders.valid)
    assert training.shape[1:] == validation.shape[1:] == (3, 24, 24)
    assert (training == 0).flatten(1).any(1).all()  # Erased after Normalize, to the mean colour.
    assert -2.2 < min(training.min(), validation.min()) < -1


@from_files
def test_our_own_recipes_and_those_of_pretrained_weights(load, pixels):
    photos = list(map(Image.fromarray, pixels))
    weights = ResNet18_Weights.DEFAULT.transforms(crop_size=24, resize_size=28)
    for evaluation in (images.eval_transform(24), weights):
        loaders = load(augment=images.train_transform(24), transform=evaluation)
        assert_among(epoch(loaders.valid), map(evaluation, photos), 2 * LEVEL / 0.22)
        assert epoch(loaders.train).equal(epoch(load(augment=images.train_transform(24)).train))


def test_a_recipe_for_colour_works_on_grey():
    loaders = vision.load("fashion-mnist-starter", augment=images.train_transform(20))
    for loader in (loaders.train, loaders.test):
        batch, _ = next(iter(loader))
        assert batch.shape == (64, 3, 20, 20)
        assert batch.amin((0, 2, 3)).tolist() == pytest.approx(
            [-2.1179, -2.0357, -1.8044], abs=1e-4
        )


@from_files
def test_a_step_that_needs_colour_works_on_grey(load, peer):
    strong = peer("timm").data.rand_augment_transform("rand-m9-n4", {"img_mean": (124, 116, 104)})
    recipe = v1.Compose([strong, v1.ToTensor()])
    assert epoch(load(size=16, channels=1, augment=recipe).train).shape == (6, 1, 16, 16)
    loaders = load(channels=1, transform=v1.Pad(96, fill=(0, 60, 240)), normalize=False)
    assert epoch(loaders.valid)[:, 0, 0, 0].tolist() == pytest.approx([100 / 255] * 2)


@pytest.mark.parametrize("argument", ["augment", "transform"])
def test_a_resize_sets_the_size_of_every_split_and_nothing_is_cropped(load, pixels, argument):
    resize = v2.Resize((16, 48))
    loaders = load(normalize=False, **{argument: resize})
    for loader in (loaders.train, loaders.valid):
        assert_among(epoch(loader), resize(floats(pixels)), tolerance=0.2)
    assert loaders.preparation(Image.fromarray(pixels[0])).shape == (1, 3, 16, 48)
    assert epoch(load(augment=True, transform=resize).train).shape[1:] == (3, 16, 48)


def test_a_size_that_is_given_holds_without_a_crop(load_files, pixels, tmp_path):
    (tmp_path / "a").mkdir()
    Image.fromarray(pixels[0]).save(tmp_path / "a/0.png")
    options = {"valid": 0, "test": 0, "augment": False, "normalize": False}
    loaders = load_files(tmp_path, size=32, transform=v2.Resize((64, 64)), **options)
    assert_among(epoch(loaders.train), floats(pixels), tolerance=0.06)
    with pytest.raises(ValueError, match="Leave out size="):
        load_files(tmp_path, size=32, transform=v2.Resize((16, 64)))


@pytest.mark.parametrize("normalize", ["imagenet", (MEAN, STD), (0.5, 0.25), True, False])
def test_normalize_means_the_same_everywhere(load, pixels, normalize):
    loaders = load(transform=WHOLE, normalize=normalize)
    training = epoch(loaders.train)
    mean, std = loaders.preparation.mean or [0], loaders.preparation.std or [1]
    assert_among(images.undo_normalize(epoch(loaders.valid), mean, std), floats(pixels))
    if normalize is True:
        assert (training.mean(), training.std()) == pytest.approx((0, 1), abs=1e-3)
    else:
        known = {"imagenet": (images.IMAGENET_MEAN, images.IMAGENET_STD), False: (0, 1)}
        assert np.allclose(np.hstack([mean, std]), np.hstack(known.get(normalize, normalize)))


@both_forms
def test_a_transform_that_scales_in_its_own_way_is_not_normalised_again(load, pixels):
    loaders = load(
        transform=v2.Compose([WHOLE, v2.ToDtype(torch.float32, True), lambda x: 2 * x - 1])
    )
    for loader in (loaders.train, loaders.valid):
        assert_among(epoch(loader), 2 * floats(pixels) - 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"augment": v2.Normalize(MEAN, STD), "normalize": "imagenet"}, "one scale"),
        ({"augment": v2.Normalize(MEAN, STD), "transform": v2.Normalize(STD, MEAN)}, "one scale"),
        ({"augment": lambda image: images.train_transform(8)(image)}, "pass the Compose itself"),
        ({"transform": lambda image: image.float() * 2 - 1, "normalize": "imagenet"}, "twice"),
        ({"transform": images.train_transform(8)}, "as augment="),
        ({"augment": v2.Grayscale(), "normalize": False}, "from augment= to transform="),
        ({"augment": lambda image: None}, "<lambda> failed"),
    ],
)
@in_memory
def test_what_would_give_two_scales_or_random_scores_is_refused(load, options, cause):
    with pytest.raises(ValueError, match=cause):
        load(**options)


@pytest.mark.parametrize("transform", [None, v2.Compose([v2.Resize(256), v2.CenterCrop(224)])])
def test_a_thin_image_is_never_enlarged_whole(tmp_path, monkeypatch, transform):
    line = Image.new("RGB", (20_000, 1))
    line.paste("white", (9_990, 0, 10_010, 1))
    interpolate, largest = torch.nn.functional.interpolate, []

    def watched(image, size, **options):
        assert np.prod(size) < 3e6
        largest.append(size)
        return interpolate(image, size, **options)

    monkeypatch.setattr(v2.functional._geometry, "interpolate", watched)
    prepare = image_folder.Preparation(["a"], mean=None, std=None, transform=transform)
    for image in (prepare(line), images.eval_transform(mean=[0], std=[1])(line)):
        assert image.min() == pytest.approx(1)
    assert largest


@pytest.mark.parametrize("fast", [True, False])
def test_a_thin_image_that_a_recipe_must_enlarge_whole_is_named(tmp_path, fast):
    (tmp_path / "a").mkdir()
    Image.new("RGB", (20_000, 1)).save(tmp_path / "a/line.png")
    recipe = v1.Compose([v1.Resize(128), v1.RandomCrop(112), v1.ToTensor()])
    with pytest.raises(DataError, match=r"(?s)128 × 2,560,000 pixels.*line\.png"):
        epoch(image_folder.load(tmp_path, augment=recipe, valid=0, test=0, fast=fast).train)
