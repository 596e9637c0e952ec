"""Answers to chapter 3: right ones unlike the model's, and wrong ones with their findings."""

import random

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def chw(array):
    return torch.tensor(array.copy()).permute(2, 0, 1) / 255


def undone(formula):
    def answer(image, mean, std):
        return formula(image, torch.tensor(mean)[:, None, None], torch.tensor(std)[:, None, None])

    return answer


def by_inverse(image, mean, std):
    inverse = v1.Normalize([-m / s for m, s in zip(mean, std, strict=True)], [1 / s for s in std])
    return inverse(image).clamp(0, 1)


def pipeline(geometry, convert=v1.ToTensor(), normalize=v1.Normalize):  # noqa: B008
    return lambda size, mean, std: v1.Compose([*geometry(size), convert, normalize(mean, std)])


def tensor_first(geometry):
    """Crop and resize last, on the normalised floats."""
    return lambda size, mean, std: v2.Compose(
        [v1.ToTensor(), v2.Normalize(mean, std), *geometry(size)]
    )


def central(size):
    return [v1.Resize(size), v1.CenterCrop(size)]


def recipe(size, flip=0.5, **options):
    return [v1.RandomResizedCrop(size, **options), v1.RandomHorizontalFlip(flip)]


def whole(size):
    return [v1.Resize((size, size)), v1.RandomHorizontalFlip()]


def cropped_by_opencv(size, centred=False):
    def step(image):
        top, left, height, width = v1.RandomResizedCrop.get_params(image, (0.08, 1), (0.75, 4 / 3))
        if centred:
            top, left = (image.height - height) // 2, (image.width - width) // 2
        array = cv2.resize(np.array(image)[top : top + height, left : left + width], (size, size))
        return array[:, ::-1].copy() if random.random() < 0.5 else array

    return [step]


def resized_only_if_flipped(size):
    return [v1.RandomApply([v1.Resize(size), v1.RandomHorizontalFlip(p=1)])]


def seeded(image):
    torch.manual_seed(0)
    return image


def unchanged(*_):
    return lambda image: image


def value_mistakes(geometry):
    """Bugs that any of the three pipelines can have."""
    return [
        (pipeline(geometry, normalize=unchanged), "not-normalised"),
        (pipeline(geometry, normalize=lambda *_: v1.Normalize(*IMAGENET)), "constants-imagenet"),
        (pipeline(geometry, normalize=lambda m, s: v1.Normalize(s, m)), "mean-and-std-swapped"),
        (pipeline(geometry, lambda p: v1.ToTensor()(p) / 255), "scaled-twice"),
        (pipeline(geometry, lambda p: v1.PILToTensor()(p).float()), "normalised-bytes"),
        (pipeline(geometry, lambda p: v1.ToTensor()(p).flip(0)), "channels-reversed"),
        (pipeline(geometry, lambda p: v1.ToTensor()(p).double()), "dtype"),
        (pipeline(geometry, lambda p: v1.ToTensor()(p).transpose(1, 2)), "turned"),
        (pipeline(geometry, lambda p: v1.ToTensor()(p).flip(1)), "flipped-vertically"),
        (
            pipeline(geometry, lambda p: torch.tensor(np.array(p)).view(3, *p.size) / 255),
            "flat-not-flat",
        ),
        (pipeline(geometry, v1.PILToTensor()), "error"),
        (pipeline(lambda size: geometry(48)), "shape"),
        (pipeline(lambda size: [*geometry(size), v1.ColorJitter(0.4, 0.4)]), "colours-changed"),
        (pipeline(lambda size: [*geometry(size), v1.RandomRotation(15)]), "flat-not-flat"),
        (lambda size, *_: geometry(size), "not-transform"),
        (lambda size, *_: lambda image: torch.zeros(3, size, size), "untraceable"),
    ]


def crop_at(draw):
    def answer(image, height, width):
        top, left = draw(image.shape[1] - height, image.shape[2] - width)
        return image[..., top : top + height, left : left + width]

    return answer


def anywhere(*room):
    return [random.randint(0, spare) for spare in room]


def by_one_draw(*room):
    share = random.random()
    return [int(share * (spare + 1)) for spare in room]


def each_channel_apart(image, height, width):
    return torch.cat([v1.RandomCrop((height, width))(channel[None]) for channel in image])


def swaps_views(image):
    x = chw(image)
    x[0], x[2] = x[2], x[0]
    return x


def sliced(slices):
    def answer(image, height, width):
        top, left = anywhere(image.shape[1] - height, image.shape[2] - width)
        return image[slices(top, left, height, width)]

    return answer


RIGHT = {
    "bgr_to_tensor": [
        lambda image: v1.ToTensor()(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)),
        lambda image: chw(image[..., [2, 1, 0]]),
    ],
    "undo_normalize": [by_inverse, undone(lambda x, mean, std: torch.addcmul(mean, x, std))],
    "eval_transform": [
        pipeline(lambda size: [lambda p: ImageOps.fit(p, (size, size), Image.Resampling.LANCZOS)]),
        tensor_first(lambda s: [v2.Resize(s, InterpolationMode.NEAREST), v2.CenterCrop(s)]),
    ],
    "train_transform": [
        pipeline(cropped_by_opencv),
        tensor_first(lambda size: recipe(size, interpolation=InterpolationMode.NEAREST)[::-1]),
    ],
    "mended_transform": [
        pipeline(whole),
        tensor_first(lambda s: [v1.RandomHorizontalFlip(), v1.Resize([s, s], antialias=False)]),
    ],
    "random_crop": [
        crop_at(anywhere),
        crop_at(lambda *room: np.random.default_rng().integers(0, room, endpoint=True)),
        lambda image, height, width: v1.RandomCrop((height, width))(image),
    ],
}

WRONG = {
    "bgr_to_tensor": [
        (chw, "channels-reversed"),
        (lambda image: chw(image).flip(2), "wrong-axis-reversed"),
        (lambda image: chw(image[::-1]), "height-for-channels"),
        (lambda image: chw(image[..., ::-1]) * 255, "unscaled"),
        (lambda image: chw(image[..., ::-1]).permute(1, 2, 0), "shape"),
        (lambda x: torch.tensor(x[..., ::-1].copy()).view(3, *x.shape[:2]) / 255, "reshaped"),
        (lambda image: torch.from_numpy(image[..., ::-1]), "error-at-line"),
        (lambda image: image, "unchanged"),
        (lambda image: torch.zeros(3, *image.shape[:2]), "untraceable"),
        (swaps_views, "channel-overwritten"),
    ],
    "undo_normalize": [
        (undone(lambda x, mean, std: (x + mean) * std), "undone-out-of-order"),
        (undone(lambda x, mean, std: (x - mean) / std), "normalised-again"),
        (undone(lambda x, mean, std: (x * std).clamp(0, 1)), "mean-not-restored"),
        (undone(lambda x, mean, std: x + mean), "std-not-restored"),
        (undone(lambda x, mean, std: x * std - mean), "mean-subtracted"),
        (undone(lambda x, mean, std: x / std + mean), "divided-by-std"),
        (undone(lambda x, mean, std: x * mean + std), "undone-swapped"),
        (lambda x, mean, std: by_inverse(x, *IMAGENET), "undone-with-imagenet"),
        (undone(lambda x, mean, std: x * std[0] + mean[0]), "undone-with-first-channel"),
        (undone(lambda x, mean, std: x.clamp(0, 1)), "undone-by-clipping"),
        (undone(lambda x, mean, std: x * 0.5 + 0.5), "undone-otherwise"),
        (undone(lambda x, mean, std: (x * std + mean) * 255), "unscaled"),
        (undone(lambda x, mean, std: x.mul_(std).add_(mean)), "argument-changed"),
        (undone(lambda x, mean, std: x), "unchanged"),
        (undone(lambda x, mean, std: torch.zeros_like(x)), "untraceable"),
    ],
    "eval_transform": [
        *value_mistakes(central),
        (pipeline(lambda size: [v1.Resize((size, size))]), "squashed"),
        (pipeline(lambda size: [v1.Resize(size)]), "shape not-cropped"),
        (pipeline(lambda size: [v1.CenterCrop(size)]), "not-central-square"),
        (pipeline(lambda s: [v1.Resize(s * 8 // 7), v1.CenterCrop(s)]), "not-central-square"),
        (pipeline(lambda size: [v1.Resize(size), v1.RandomCrop(size)]), "evaluation-random"),
        (pipeline(lambda size: [*central(size), v1.RandomHorizontalFlip()]), "evaluation-random"),
        (
            lambda *given: pipeline(central)(*given)(Image.new("RGB", (9, 9))),
            "not-transform:image-for-transform",
        ),
    ],
    "train_transform": [
        (pipeline(recipe, normalize=unchanged), "not-normalised"),
        (pipeline(lambda size: [*recipe(size), v1.RandomVerticalFlip()]), "flipped-vertically"),
        (pipeline(lambda size: recipe(size, flip=0)), "flip-not-random"),
        (pipeline(lambda size: recipe(size, flip=1)), "flip-not-random"),
        (pipeline(lambda size: recipe(size, flip=0.2)), "flip-share"),
        (pipeline(lambda size: recipe(size, scale=(0.2, 1))), "crop-area"),
        (pipeline(lambda size: recipe(size, scale=(0.08, 0.5))), "crop-area"),
        (pipeline(lambda size: recipe(size, ratio=(1, 1))), "crop-ratio"),
        (pipeline(lambda size: [v1.CenterCrop(196), *recipe(size)]), "crop-edges-missed"),
        (pipeline(lambda size: [*recipe(size), v1.GaussianBlur(3)]), "blurred"),
        (pipeline(lambda size: [v1.Resize(size), *recipe(size)]), "blurred"),
        (pipeline(whole), "crop-not-random"),
        (pipeline(lambda size: [v1.RandomCrop(size), *whole(size)]), "crop-size-fixed"),
        (pipeline(lambda size: cropped_by_opencv(size, centred=True)), "crop-place-fixed"),
        (pipeline(lambda size: [seeded, *recipe(size)]), "crop-not-random flip-not-random"),
    ],
    "mended_transform": [
        (pipeline(lambda size: [v1.Resize(size), v1.RandomHorizontalFlip()]), "shape"),
        (pipeline(lambda size: whole(size)[:1]), "flip-not-random"),
        (pipeline(resized_only_if_flipped), "shape shape-varies"),
        (pipeline(lambda size: [*central(size), v1.RandomHorizontalFlip()]), "not-whole-image"),
        (
            pipeline(whole, normalize=lambda m, s: v1.Normalize(m, np.square(s))),
            "normalised-by-variance",
        ),
    ],
    "random_crop": [
        (crop_at(lambda *room: [random.randrange(max(n, 1)) for n in room]), "last-place-missed"),
        (
            crop_at(lambda *room: [random.randrange(n) for n in room]),
            "last-place-missed error-at-line",
        ),
        (crop_at(lambda *room: [spare // 2 for spare in room]), "crop-always-same"),
        (crop_at(lambda *room: anywhere(min(room)) * 2), "places-missed"),
        (crop_at(by_one_draw), "places-missed"),
        (crop_at(lambda *room: [min(random.randint(0, 5), n) for n in room]), "places-uneven"),
        (crop_at(lambda *room: [random.randint(0, n + 1) for n in room]), "shape:crop-past-edge"),
        (crop_at(lambda *room: [round(random.random() * n) for n in room]), "places-uneven"),
        (each_channel_apart, "not-a-window"),
        (lambda image, height, width: image, "unchanged"),
        (lambda image, height, width: torch.rand(3, height, width), "untraceable"),
        (sliced(lambda y, x, h, w: np.s_[:, y:h, x:w]), "shape:crop-end-fixed"),
        (sliced(lambda y, x, h, w: np.s_[y : y + h, x : x + w]), "shape:width-not-cropped"),
        (sliced(lambda y, x, h, w: np.s_[:, x : x + w, y : y + h]), "shape:crop-sides-swapped"),
    ],
}
