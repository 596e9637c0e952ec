"""Answers to chapter 6: right ones unlike the model's, and wrong ones with their findings."""

import os
import random
import re
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision.io import decode_image
from torchvision.transforms import v2


def parsed(labels=lambda words: [*map(int, words)], path=str, split=str.split):
    return lambda line: (path(split(line)[0]), labels(split(line)[1:]))


def by_pattern(line):
    name, labels = re.fullmatch(r"(.+?)((?:\s+\d+)+)\s*", line).groups()
    return name, [int(label) for label in labels.split()]


def reader(encoding="utf-8-sig", slash="/", join=Path.joinpath, parse=by_pattern, lines=list):
    def answer(list_file):
        with list_file.open(encoding=encoding) as file:
            entries = [parse(line) for line in lines(file) if line.strip()]
        return [(join(list_file.parent, x.replace("\\", slash)), labels) for x, labels in entries]

    return answer


def first_word(line):
    return line.split()[0], by_pattern(line)[1]


def scaled(image):
    return image.astype(np.float32) / 127.5 - 1


def channels_first(image):
    return image.transpose(2, 0, 1)


def to_input(image):
    return scaled(channels_first(image[:, :, ::-1]))


def still_bgr(image):
    return scaled(channels_first(image))


def to_rgb_bug(image):
    return scaled(channels_first(image)[..., ::-1])


def reshaped(image):
    return scaled(image[:, :, ::-1].reshape(3, *image.shape[:2]))


def unit_range(image):
    return (to_input(image) + 1) / 2


def scaled_twice(image):
    return to_input(image / 255)


def flip(image, chance=0.5):
    return image[:, ::-1] if random.random() < chance else image


def flips_channels(image):
    return image[:, :, ::-1] if random.random() < 0.5 else image


def paddle_recipe(image):
    image = np.clip((image - 74.0) * random.uniform(0.8, 1.2) + 74, 0, 255)
    image = flip(np.clip(image * random.uniform(0.8, 1.2), 0, 255)).astype(np.uint8)
    turn = cv2.getRotationMatrix2D((32, 64), random.uniform(-15, 15), 1)
    return cv2.warpAffine(image, turn, (64, 128), flags=cv2.INTER_NEAREST)


def noisy(image):
    return np.clip(image + np.random.normal(0, 30, (128, 64, 1)), 0, 255)


def int64(labels):
    return np.array(labels, dtype=np.int64)


def dataset(
    convert=to_input,
    augment=flip,
    *,
    train_convert=None,
    size=(64, 128),
    interpolation=cv2.INTER_LINEAR,
    label=int64,
    augments=lambda mode: mode == "train",
    folder=lambda list_file: list_file.parent,
    lines=list,
):
    class Answer:
        def __init__(self, list_file, mode="test"):
            self.folder, self.mode = folder(list_file), mode
            self.lines = lines(Path(list_file).read_text(encoding="utf-8").splitlines())

        def __len__(self):
            return len(self.lines)

        def __getitem__(self, index):
            name, labels = by_pattern(self.lines[index])
            image = cv2.imread(str(Path(self.folder, name)))
            image = cv2.resize(image, size, interpolation=interpolation)
            if augments(self.mode):
                return (train_convert or convert)(augment(image)), label(labels)
            return convert(image), label(labels)

    return Answer


def with_torchvision(*steps, read=Image.open, resize=None):
    class Answer(torch.utils.data.Dataset):
        def __init__(self, list_file, mode):
            self.folder = list_file.parent
            self.rows = [line.split() for line in list_file.read_text("utf-8").splitlines()]
            self.transform = v2.Compose(
                [
                    resize or v2.Resize((128, 64)),
                    *(steps if mode == "train" else ()),
                    v2.ToImage(),
                    v2.ToDtype(torch.float32, scale=True),
                    v2.Normalize([0.5] * 3, [0.5] * 3),
                ]
            )

        def __len__(self):
            return len(self.rows)

        def __getitem__(self, index):
            name, *labels = self.rows[index]
            return self.transform(read(self.folder / name)), torch.tensor([*map(int, labels)])

    return Answer


class KeepsAGenerator(dataset(augments=lambda mode: False, interpolation=cv2.INTER_CUBIC)):
    def __init__(self, list_file, mode):
        super().__init__(list_file, mode)
        self.generator = np.random.default_rng(0)

    def __getitem__(self, index):
        image, labels = super().__getitem__(index)
        if self.mode == "train":
            top = self.generator.integers(64)
            image[:, top : top + 64] = 0
        return image, labels


def read_ahead(answer):
    return lambda *arguments: list(answer(*arguments))


def shuffled(lines):
    return random.sample(lines, len(lines))


def labels_moved(lines):
    names, labels = zip(*(line.split(maxsplit=1) for line in lines), strict=True)
    return [f"{name} {row}" for name, row in zip(names, labels[1:] + labels[:1], strict=True)]


def noise(_):
    return np.random.uniform(-1, 1, (3, 128, 64)).astype(np.float32)


def writer(
    written=lambda path, root, folder: path.relative_to(folder).as_posix(),
    order=sorted,
    pattern=r"[^.].*\.(?i:jpe?g|png)",
    first=0,
    result=list,
    gap=" ",
    **opening,
):
    def answer(root, list_file):
        classes = order(entry.name for entry in root.glob("[!.]*") if entry.is_dir())
        with list_file.open(**{"mode": "w", "encoding": "utf-8"} | opening) as file:
            for path in root.glob("*/*"):
                if path.parent.name in classes and re.fullmatch(pattern, path.name):
                    label = classes.index(path.parent.name) + first
                    print(written(path, root, list_file.parent), label, sep=gap, file=file)
        return result(classes)

    return answer


def gamma_after_scaling(image):
    return to_input(image) ** random.uniform(0.8, 1.2)


def rewritten(change):
    def answer(root, list_file):
        classes = writer()(root, list_file)
        lines = list_file.read_text("utf-8").splitlines(keepends=True)
        list_file.write_text("".join(change(lines, classes)), "utf-8")
        return classes

    return answer


def with_names(lines, classes):
    return [f"{path} {classes[int(label)]}\n" for path, label in map(str.split, lines)]


RIGHT = {
    "parse_line": [by_pattern, lambda line: [line.split()[0], [*map(int, line.split()[1:])]]],
    "read_list_file": [reader(), reader(slash=os.sep, join=os.path.join)],
    "bgr_to_input": [
        to_input,
        lambda image: v1.ToTensor()(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)) * 2 - 1,
        lambda image: scaled(np.stack(cv2.split(image)[::-1])),
    ],
    "ListDataset": [
        dataset(augment=paddle_recipe, interpolation=cv2.INTER_NEAREST),
        dataset(augment=lambda image: flip(image, 0.1), lines=shuffled),
        dataset(augment=noisy, folder=lambda text: text.removesuffix("list.txt")),
        KeepsAGenerator,
        dataset(augment=lambda image: image[:, :, np.random.permutation(3)]),
        dataset(augment=lambda image: random.choice([image, 255 - image])),
        with_torchvision(v2.RandomResizedCrop((128, 64)), v2.ColorJitter(0.4, 0.4, 0.4, 0.4)),
    ],
    "mended_test_set": [
        dataset(interpolation=cv2.INTER_LANCZOS4),
        lambda list_file: with_torchvision(read=decode_image)(list_file, "test"),
    ],
    "write_list_file": [
        writer(newline="\r\n", gap="\t"),
        writer(lambda path, _, folder: os.path.relpath(path, folder).replace(os.sep, "/")),
    ],
}

WRONG = {
    "parse_line": [
        (parsed(labels=list), "label-not-int"),
        (parsed(labels=lambda words: [*map(float, words)]), "label-not-int"),
        (parsed(labels=lambda words: [int(words[0])]), "first-label-only"),
        (parsed(labels=lambda words: int(words[0])), "labels-not-in-list first-label-only"),
        (parsed(labels=lambda words: [*map(int, "".join(words))]), "not-the-lines-labels"),
        (parsed(labels=lambda words: sorted(map(int, words))), "not-the-lines-labels"),
        (parsed(split=lambda line: line.split(" ")), "line-not-split"),
        (parsed(path=str.lower), "path-changed"),
        (parsed(path=Path), "path-not-str"),
        (lambda line: by_pattern(line)[::-1], "pair-swapped"),
        (lambda line: ("cats/007.jpg", [12, 3]), "untraceable"),
    ],
    "read_list_file": [
        (reader(encoding="utf-8"), "byte-order-mark-kept"),
        (reader(encoding="latin-1"), "path-misdecoded"),
        (reader(join=lambda folder, name: Path(name)), "folder-not-joined"),
        (reader(join=lambda folder, name: folder / "train.txt" / name), "joined-to-the-list"),
        (reader(parse=first_word), "path-cut-at-space"),
        (
            reader(parse=lambda line: (line.rsplit(maxsplit=1)[0], by_pattern(line)[1])),
            "label-in-path",
        ),
        (reader(parse=parsed()), "error-at-line"),
        (
            reader(parse=lambda line: (by_pattern(line)[0], line.split()[-1:])),
            "label-not-int not-the-lines-labels",
        ),
        (reader(lines=lambda file: list(file)[1:]), "entry-count"),
        (reader(lines=lambda file: list(file)[::-1]), "entries-reordered"),
        (lambda list_file: dict(reader()(list_file)), "not-list"),
        (lambda list_file: [(list_file.parent / "cat.jpg", [1])], "untraceable"),
        # On Windows a backslash that is kept does no harm, and the check cannot see it.
        *[(reader(slash="\\"), "backslash-kept")] * (os.sep == "/"),
    ],
    "bgr_to_input": [
        (still_bgr, "channels-reversed"),
        (to_rgb_bug, "wrong-axis-reversed"),
        (reshaped, "reshaped"),
        (unit_range, "not-normalised"),
        (lambda image: np.float32(channels_first(image)[::-1] - 127) / 127.5, "uint8-wrapped"),
        (scaled_twice, "scaled-twice"),
        (lambda image: scaled(image[:, :, ::-1]), "shape"),
        (lambda image: scaled(image[:, :, ::-1].T), "shape"),
        (lambda image: (channels_first(image)[::-1] - 127.5) / 127.5, "dtype"),
        (
            lambda image: still_bgr(cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)),
            "argument-changed",
        ),
        (lambda image: image, "unchanged"),
        (lambda image: to_input(image) * 0, "untraceable"),
        (lambda image: channels_first(image[:, :, ::-1]).astype(np.float32), "unscaled-and-raw"),
    ],
    "ListDataset": [
        (dataset(to_rgb_bug, paddle_recipe), "wrong-axis-reversed"),
        (dataset(size=(64, 64)), "shape"),
        (dataset(unit_range), "not-normalised"),
        (dataset(augments=lambda mode: False), "never-augmented"),
        (dataset(augment=paddle_recipe, augments=lambda mode: mode != "test"), "always-augmented"),
        (read_ahead(dataset(augment=paddle_recipe)), "augmented-once"),
        (dataset(augment=lambda image: flip(image, 1)), "augmented-once"),
        (dataset(lambda image: still_bgr(image)[::-1]), "reversed-view"),
        (dataset(train_convert=lambda image: flip(to_input(image))), "reversed-view"),
        (dataset(label=lambda labels: int64(labels[:1])), "shape first-label-only"),
        (dataset(label=lambda labels: np.array(labels, dtype=str)), "label-not-int"),
        (dataset(lines=labels_moved), "not-the-lines-labels"),
        (dataset(lines=lambda lines: [*lines, ""]), "list-length"),
        (dataset(lines=lambda lines: lines[:1] * len(lines)), "line-repeated"),
        (dataset(folder=lambda list_file: ""), "paths-from-working-folder"),
        (dataset(augment=paddle_recipe, train_convert=to_rgb_bug), "augmented-bgr"),
        (dataset(augment=flips_channels), "sometimes-bgr"),
        (dataset(augment=lambda image: flips_channels(paddle_recipe(image))), "sometimes-bgr"),
        (dataset(train_convert=reshaped), "reshaped"),
        (dataset(train_convert=unit_range), "augmented-other-scale"),
        (dataset(train_convert=lambda image: to_input(image) / 2), "augmented-other-scale"),
        (
            dataset(train_convert=lambda image: unit_range(image) * 255),
            "augmented-out-of-range",
        ),
        (dataset(train_convert=noise), "not-from-the-files"),
        (dataset(noise), "untraceable"),
        (dataset(lambda image: to_input(image) * 0), "untraceable"),
        (dataset(train_convert=gamma_after_scaling), "augmented-not-finite"),
    ],
    "mended_test_set": [
        (dataset(to_rgb_bug), "wrong-axis-reversed"),
        (dataset(still_bgr), "channels-reversed"),
        (dataset(scaled_twice), "scaled-twice"),
        (dataset(size=(128, 64)), "height-and-width-swapped"),
        (dataset(label=list), "labels-in-list"),
        (dataset(augments=lambda mode: True), "always-augmented"),
        (dataset(lambda image: to_input(image[:, ::-1])), "mirrored"),
        (dataset(reshaped), "reshaped"),
        (dataset(lambda image: to_input(image).swapaxes(1, 2), size=(128, 64)), "transposed"),
        (dataset(lambda image: scaled(image[:, :, ::-1])), "shape"),
        (dataset(lambda image: to_input(image).astype(float)), "dtype"),
        (dataset(label=lambda labels: np.array(labels, dtype=np.int32)), "dtype"),
        (dataset(label=lambda labels: int64(labels).squeeze()), "shape"),
    ],
    "write_list_file": [
        (writer(lambda path, root, folder: path), "absolute-path-listed"),
        (
            writer(lambda path, root, folder: path.relative_to(root).as_posix()),
            "path-from-elsewhere",
        ),
        (
            writer(lambda path, _, folder: "\\".join(path.relative_to(folder).parts)),
            "backslash-listed",
        ),
        (writer(encoding="gbk"), "list-not-utf8"),
        (writer(mode="a"), "list-appended"),
        (writer(gap=","), "not-a-list-line"),
        (writer(first=1), "listed-label"),
        (writer(order=lambda names: sorted(names)[::-1]), "listed-label class-names"),
        (writer(pattern=r".*"), "junk-listed"),
        (writer(pattern=r"[^.].*\.(jpg|png)"), "image-not-listed"),
        (writer(result=len), "classes-not-names"),
        (writer(result=lambda classes: None), "classes-not-returned"),
        (lambda root, list_file: ["daisy", "rose"], "list-not-written"),
        (lambda root, list_file: list_file.write_text("cat.jpg 0", "utf-8"), "untraceable"),
        # On Windows, the patterns `*.jpg` and `*.JPG` both match every JPEG.
        (rewritten(lambda lines, _: lines * 2), "image-listed-twice"),
        (rewritten(lambda lines, _: map(str.strip, lines)), "not-a-list-line:no-line-endings"),
        (rewritten(with_names), "not-a-list-line:name-for-label"),
        (rewritten(lambda lines, _: lines[-1:]), "image-not-listed:one-class-listed"),
    ],
}
