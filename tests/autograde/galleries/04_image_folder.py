"""Answers to chapter 4: right ones unlike the model's, and wrong ones with their findings."""

import copy
import os
import random
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from sklearn.model_selection import train_test_split
from torch.nn.functional import interpolate
from torch.utils.data import (
    DataLoader,
    Dataset,
    RandomSampler,
    Sampler,
    Subset,
    TensorDataset,
    WeightedRandomSampler,
    random_split,
)
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.io import decode_image
from torchvision.transforms import v2


def visible(name):
    return not name.startswith(".")


def classes_in(root):
    return sorted(name for name in next(os.walk(root))[1] if visible(name) and name != "__MACOSX")


def deleting_junk(root):
    for name in (".ipynb_checkpoints", ".git", "__MACOSX"):
        shutil.rmtree(root / name)
    return classes_in(root)


def is_image(name):
    return visible(name) and name.lower().endswith((".jpg", ".jpeg", ".png"))


def samples(keep=is_image, write=str, number=int, pick=lambda root, classes: classes):
    def answer(root, classes):
        return [
            (write(root / name / file), number(label))
            for label, name in enumerate(pick(root, classes))
            if (root / name).is_dir()
            for file in sorted(next(os.walk(root / name))[2])
            if keep(file)
        ]

    return answer


def by_glob(root, classes):
    paths = [path for path in root.glob("*/*") if is_image(path.name)]
    found = sorted((classes.index(p.parent.name), p) for p in paths if p.parent.name in classes)
    return tuple([path, label] for label, path in found)


def to_eight_bits(image, scale=lambda values: values >> 8):
    if image.mode != "I;16":
        return image
    return Image.fromarray(scale(np.array(image)).astype(np.uint8))


def as_rgb(image):
    return image.convert("RGB")


def opened(turn=ImageOps.exif_transpose, depth=to_eight_bits, colour=as_rgb):
    def answer(path):
        with Image.open(path) as image:
            return colour(depth(turn(image))).copy()

    return answer


def turned(angles):
    return lambda image: image.rotate(angles.get(image.getexif().get(274), 0), expand=True)


def first_three_channels(image):
    if len(image.getbands()) < 3:
        return image.convert("RGB")
    return Image.fromarray(np.array(image)[..., :3])


def read_bgr(path):
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)


class TidyFolder(ImageFolder):
    def __init__(self, root, transform, classes=None, **options):
        self.given_classes = classes

        def is_valid_file(path):
            return visible(Path(path).name)

        options = {"is_valid_file": is_valid_file, "allow_empty": True} | options
        super().__init__(root, transform, **options)

    def find_classes(self, directory):
        classes = self.given_classes or classes_in(directory)
        return classes, {name: label for label, name in enumerate(classes)}


class Files(Dataset):
    def __init__(self, root, read, classes=None, label=int):
        self.read, self.label, self.classes = read, label, classes or classes_in(root)
        self.paths = [p for p in root.glob("[!.]*/[!.]*") if p.is_file()]

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        path = self.paths[index]
        return self.read(path), self.label(self.classes.index(path.parent.name))


def plain(size):
    return [v1.Resize((size, size)), v1.ToTensor()]


def tidy(steps=plain, after=lambda image: image, folder=TidyFolder, **options):
    def answer(root, size, batch_size):
        dataset = folder(root, v1.Compose([*steps(size), after]))
        return DataLoader(dataset, **{"batch_size": batch_size} | options)

    return answer


def by_hand(read, classes=classes_in, **options):
    def answer(root, size, batch_size):
        dataset = Files(root, lambda path: read(path, size), classes(root), **options)
        return DataLoader(dataset, batch_size)

    return answer


def with_opencv(method=cv2.INTER_NEAREST, order=-1, move=lambda array: array.transpose(2, 0, 1)):
    def read(path, size):
        array = cv2.resize(read_bgr(path), (size, size), interpolation=method)[..., ::order]
        return np.ascontiguousarray(move(array), np.float32) / 255

    return read


def with_pillow(resize):
    return lambda path, size: v1.ToTensor()(resize(as_rgb(Image.open(path)), (size, size)))


def with_torch(path, size):
    image = decode_image(str(path), mode="RGB")[None] / 255
    return interpolate(image, size, mode="bicubic", align_corners=True)[0]


def read_ahead_and_reversed(root, size, batch_size):
    steps = [v2.ToImage(), v2.Resize((size, size), 0), v2.ToDtype(torch.float32, scale=True)]
    images, labels = zip(*TidyFolder(root, v2.Compose(steps)), strict=True)
    dataset = TensorDataset(torch.stack(images).flip(0), torch.tensor(labels).flip(0))
    return DataLoader(dataset, batch_size)


def counts_hidden_class(root, transform):
    return TidyFolder(root, transform, sorted(next(os.walk(root))[1]))


def reads_hidden_images(root, transform):
    return TidyFolder(root, transform, is_valid_file=lambda path: os.stat(path).st_size > 100)  # noqa: PTH116


def jpegs_only(root, transform):
    return TidyFolder(root, transform, is_valid_file=lambda path: Path(path).match("[!.]*.jpg"))


def folder_pair(valid_steps=plain, valid_folder="valid", one_map=True, shuffle=(True, False)):
    def answer(root, size, batch_size):
        train = ImageFolder(root / "train", v1.Compose(plain(size)))
        classes = train.classes if one_map else None
        valid = TidyFolder(root / valid_folder, v1.Compose(valid_steps(size)), classes)
        return DataLoader(train, batch_size, shuffle[0]), DataLoader(valid, batch_size, shuffle[1])

    return answer


def pair_by_hand(root, size, batch_size):
    classes, read = classes_in(root / "train"), with_opencv(cv2.INTER_AREA)
    return [
        DataLoader(Files(root / name, lambda path: read(path, size), classes), batch_size, shuffle)
        for name, shuffle in (("train", True), ("valid", False))
    ]


def relabelled(attribute):
    def answer(root, size, batch_size):
        train, valid = folder_pair(one_map=False)(root, size, batch_size)
        numbers = train.dataset.class_to_idx
        paired = [(path, numbers[Path(path).parent.name]) for path, _ in valid.dataset.samples]
        setattr(valid.dataset, attribute, paired if attribute == "samples" else numbers)
        return train, valid

    return answer


def stratified(targets):
    return train_test_split(range(len(targets)), test_size=0.2, stratify=targets)


def every_class(choose):
    def cut(targets):
        members = [[i for i, t in enumerate(targets) if t == label] for label in set(targets)]
        valid = [index for indexes in members for index in choose(indexes, len(indexes) // 5)]
        return sorted(set(range(len(targets))) - set(valid)), valid

    return cut


def split(cut=stratified, wrap=Subset):
    def answer(root, train_transform, valid_transform):
        train = ImageFolder(root, train_transform)
        valid = copy.copy(train)
        valid.transform = valid_transform
        train_indexes, valid_indexes = cut(train.targets)
        return wrap(train, train_indexes), wrap(valid, valid_indexes)

    return answer


def shares_a_dataset(set_afterwards):
    def answer(root, train_transform, valid_transform):
        dataset = ImageFolder(root, train_transform)
        train, valid = (Subset(dataset, indexes) for indexes in stratified(dataset.targets))
        if set_afterwards:
            valid.dataset.transform = valid_transform
        else:
            valid.transform = valid_transform
        return train, valid

    return answer


class Remembering(Dataset):
    def __init__(self, dataset, indexes):
        self.indexes, self.read = indexes, cache(dataset.__getitem__)

    def __len__(self):
        return len(self.indexes)

    def __getitem__(self, index):
        return self.read(self.indexes[index])


class Transformed(Dataset):
    def __init__(self, dataset, indexes, transform):
        self.subset, self.transform = Subset(dataset, indexes), transform

    def __len__(self):
        return len(self.subset)

    def __getitem__(self, index):
        image, label = self.subset[index]
        return self.transform(image), torch.tensor(label)


def wrapped(has_own_transform=False):
    def answer(root, *transforms):
        dataset = ImageFolder(root, transforms[1] if has_own_transform else None)
        halves = every_class(random.sample)(dataset.targets)
        return [Transformed(dataset, *pair) for pair in zip(halves, transforms, strict=True)]

    return answer


def sampled(weigh=lambda size: 1 / size, length=len, **options):
    def answer(dataset, batch_size):
        sizes = Counter(dataset.targets)
        weights = [weigh(sizes[label]) for label in dataset.targets]
        sampler = WeightedRandomSampler(weights, length(dataset), **options)
        return DataLoader(dataset, batch_size, sampler=sampler)

    return answer


class EqualShares(Sampler):
    def __init__(self, targets, mix, most):
        self.members = [np.flatnonzero(np.equal(targets, t))[:most] for t in set(targets)]
        self.share, self.mix = len(targets) // len(self.members), mix

    def __iter__(self):
        drawn = [np.resize(np.random.permutation(m), self.share) for m in self.members]
        return iter(self.mix(np.concatenate(drawn)).tolist())


def equal_shares(mix=np.random.permutation, most=None):
    return lambda data, size: DataLoader(data, size, sampler=EqualShares(data.targets, mix, most))


def weighted_by_class(dataset, batch_size):
    sampler = WeightedRandomSampler(1 / np.bincount(dataset.targets), len(dataset))
    return DataLoader(dataset, batch_size, sampler=sampler)


def drawn_once(dataset, batch_size):
    drawn = Subset(dataset, list(sampled()(dataset, batch_size).sampler))
    return DataLoader(drawn, batch_size, shuffle=True)


def undersampled_once(dataset, batch_size):
    kept = np.concatenate(EqualShares(dataset.targets, None, most=15).members)
    sampler = RandomSampler(kept, replacement=True, num_samples=len(dataset))
    return DataLoader(Subset(dataset, kept), batch_size, sampler=sampler)


RIGHT = {
    "find_classes": [
        classes_in,
        lambda root: sorted({p.parent.name for p in root.glob("[!.]*/*")} - {"__MACOSX"}),
    ],
    "list_samples": [samples(), samples(write=os.path.realpath, number=np.int64), by_glob],
    "open_picture": [opened(), lambda path: Image.fromarray(read_bgr(path)[..., ::-1])],
    "folder_loader": [
        tidy(lambda n: [v1.Resize((n, n), v1.InterpolationMode.LANCZOS), v1.ToTensor()]),
        by_hand(with_opencv()),
        by_hand(with_torch),
        read_ahead_and_reversed,
    ],
    "mended_folder_loaders": [pair_by_hand, relabelled("samples")],
    "split_folder": [
        split(every_class(random.sample), lambda *given: copy.deepcopy(Subset(*given))),
        wrapped(),
    ],
    "balanced_loader": [sampled(lambda size: 300 / size), equal_shares()],
}

WRONG = {
    "find_classes": [
        (lambda root: sorted(os.listdir(root)), "litter-as-class file-as-class"),  # noqa: PTH208
        (lambda root: ImageFolder.find_classes(None, root)[0], "litter-as-class"),
        (lambda root: sorted(p.name for p in root.glob("[!.]*/")), "litter-as-class"),
        (lambda root: [name for name in classes_in(root) if "." not in name], "class-missing"),
        (lambda root: classes_in(root)[::-1], "classes-unsorted"),
        (lambda root: sorted(classes_in(root), key=lambda n: n.zfill(9)), "classes-unsorted"),
        (lambda root: [root / name for name in classes_in(root)], "class-not-text"),
        (lambda root: [str(root / name) for name in classes_in(root)], "class-is-path"),
        (lambda root: set(classes_in(root)), "not-list"),
        (lambda root: ["daisy", "rose"], "untraceable"),
        (deleting_junk, "folder-altered"),
        (
            lambda root: [name for name in classes_in(root) if Path(name).is_dir()],
            "listing-empty:perhaps-bare-name",
        ),
    ],
    "list_samples": [
        (samples(keep=visible), "other-file-listed"),
        (samples(keep=lambda name: is_image(name.lstrip("."))), "hidden-file-read"),
        (samples(keep=lambda name: is_image(name) and name.islower()), "suffix-missed"),
        (samples(keep=lambda name: is_image(name) and " " not in name), "sample-missing"),
        (samples(pick=lambda root, classes: classes[:1]), "only-one-class"),
        (samples(keep=lambda name: Path(name).suffix in ("jpg", "png")), "listing-empty"),
        (samples(write=lambda path: path.name), "sample-not-a-file"),
        (samples(number=str), "class-number-type"),
        (samples(pick=lambda root, classes: sorted(classes)), "label-not-position"),
        (samples(pick=lambda root, classes: [*classes, "unsorted"]), "other-class-listed"),
        (lambda *given: samples()(*given)[::-1], "samples-unsorted"),
        (lambda *given: [pair[::-1] for pair in samples()(*given)], "pair-swapped"),
        (lambda *given: [s for s in samples()(*given) for _ in range(2)], "listed-twice"),
        (lambda *given: iter(samples()(*given)), "not-list"),
    ],
    "open_picture": [
        (opened(turn=Image.Image.copy), "exif-ignored"),
        (opened(turn=turned({3: 180, 6: 270, 8: 90})), "exif-ignored"),
        (opened(turn=turned({3: 180, 6: 90, 8: 270})), "exif-ignored turned-wrongly"),
        (opened(depth=Image.Image.copy), "sixteen-bits-clipped"),
        (opened(depth=lambda image: to_eight_bits(image, np.copy)), "sixteen-bits-misread"),
        (
            opened(depth=lambda image: to_eight_bits(image, lambda v: v / v.max() * 255)),
            "sixteen-bits-misread",
        ),
        (
            opened(depth=lambda image: to_eight_bits(image, lambda v: v // 255)),
            "sixteen-bits-misread",
        ),
        (opened(colour=Image.Image.copy), "mode-not-rgb"),
        (opened(colour=first_three_channels), "colours-misread"),
        (opened(colour=lambda image: as_rgb(image).resize((32, 32))), "picture-resized"),
        (lambda path: Image.fromarray(read_bgr(path)), "channels-reversed"),
        (read_bgr, "not-pil-image"),
        (Image.open, "mode-not-rgb sixteen-bits-clipped exif-ignored"),
    ],
    "folder_loader": [
        (by_hand(with_opencv(order=1)), "channels-reversed"),
        (tidy(after=v1.RandomHorizontalFlip(p=1)), "mirrored"),
        (tidy(after=v1.RandomVerticalFlip(p=1)), "upside-down"),
        (tidy(after=v1.RandomHorizontalFlip()), "mirrored-unasked"),
        (by_hand(with_opencv(move=lambda a: a.reshape(3, *a.shape[:2]))), "reshaped"),
        (by_hand(with_opencv(move=np.transpose)), "transposed"),
        (by_hand(with_opencv(move=np.copy)), "shape"),
        (
            by_hand(with_opencv(order=1, move=lambda a: a.transpose(2, 0, 1)[..., ::-1])),
            "mirrored channels-reversed",
        ),
        (tidy(lambda n: [v1.Resize(n), v1.CenterCrop(n), v1.ToTensor()]), "cropped-not-resized"),
        (tidy(lambda n: [v1.CenterCrop(n), v1.ToTensor()]), "cropped-not-resized"),
        (tidy(lambda n: [*plain(n * 8 // 7), v1.CenterCrop(n)]), "cropped-not-resized"),
        (tidy(after=v1.ColorJitter(brightness=0.02)), "changed-at-random"),
        (by_hand(with_pillow(ImageOps.pad)), "padded-not-resized"),
        (tidy(lambda n: [v1.RandomResizedCrop(n), v1.ToTensor()]), "changed-at-random"),
        (tidy(lambda n: [v1.Resize(n), v1.ToTensor()]), "error"),
        (tidy(lambda n: plain(64)), "shape"),
        (tidy(after=v1.Grayscale(3)), "colour-lost"),
        (tidy(after=lambda image: image * 255), "unscaled"),
        (tidy(after=lambda image: image / 255), "scaled-twice"),
        (tidy(lambda n: [v1.Resize((n, n)), v1.PILToTensor(), lambda x: x / 256]), "by-256"),
        (tidy(folder=jpegs_only), "suffix-missed"),
        (tidy(after=lambda image: image / image.max()), "stretched"),
        (tidy(after=v1.Normalize([0.485, 0.456, 0.406], [0.2] * 3)), "normalised-unasked"),
        (tidy(after=torch.Tensor.double), "dtype"),
        (tidy(after=torch.zeros_like), "untraceable"),
        (tidy(after=torch.rand_like), "changed-at-random"),
        (by_hand(lambda path, n: v1.Compose(plain(n))(Image.open(path))), "error"),
        (by_hand(with_torch, label=float), "dtype"),
        (by_hand(with_torch, label=lambda label: 0), "labels-not-classes"),
        (by_hand(with_torch, lambda root: classes_in(root)[::-1]), "labels-unsorted"),
        (tidy(folder=counts_hidden_class), "hidden-file-read labels-shifted"),
        (tidy(folder=reads_hidden_images), "hidden-file-read"),
        (tidy(folder=ImageFolder), "hidden-file-read labels-shifted error"),
        (tidy(shuffle=True), "evaluation-shuffled"),
        (tidy(drop_last=True), "last-batch-dropped"),
        (tidy(batch_size=1), "batch-size"),
    ],
    "mended_folder_loaders": [
        (folder_pair(one_map=False), "own-class-map"),
        (relabelled("class_to_idx"), "own-class-map"),
        (folder_pair(shuffle=(False, False)), "class-by-class"),
        (folder_pair(shuffle=(True, True)), "evaluation-shuffled"),
        (folder_pair(lambda n: [*plain(n), lambda image: image * 255]), "unscaled"),
        (folder_pair(lambda n: [v1.RandomHorizontalFlip(), *plain(n)]), "mirrored-unasked"),
        (folder_pair(valid_folder="train"), "other-folder-read"),
    ],
    "split_folder": [
        (shares_a_dataset(set_afterwards=False), "both-sets-augmented"),
        (shares_a_dataset(set_afterwards=True), "neither-set-augmented"),
        (wrapped(has_own_transform=True), "set-transform-wrong"),
        (split(lambda targets: random_split(range(len(targets)), [0.8, 0.2])), "class-not-a-fifth"),
        (split(every_class(lambda indexes, count: indexes[:count])), "valid-from-one-end"),
        (split(every_class(lambda indexes, _: indexes[2::5])), "valid-every-fifth"),
        (split(wrap=Remembering), "transform-cached"),
        (split(lambda t: (stratified(t)[0], stratified(t)[1])), "picture-in-both-sets"),
        (split(wrap=lambda data, indexes: [data[i] for i in indexes]), "transform-applied-once"),
        (split(wrap=lambda data, indexes: DataLoader(Subset(data, indexes))), "set-not-dataset"),
        (lambda *given: split()(*given)[::-1], "pair-swapped"),
        (split(every_class(lambda indexes, _: indexes[: int(0.2) * len(indexes)])), "set-empty"),
    ],
    "balanced_loader": [
        (lambda data, size: DataLoader(data, size, shuffle=True), "drawn-without-replacement"),
        (sampled(replacement=False), "drawn-without-replacement"),
        (sampled(lambda size: size), "classes-unbalanced"),
        (sampled(lambda size: 1 - size / 300), "classes-unbalanced"),
        (sampled(length=lambda dataset: len(dataset.classes)), "balanced-epoch-length"),
        (weighted_by_class, "weight-per-class"),
        (drawn_once, "drawn-once"),
        (equal_shares(most=15), "drawn-once"),
        (equal_shares(mix=np.sort), "balanced-but-unmixed"),
        (undersampled_once, "drawn-once"),
    ],
}
