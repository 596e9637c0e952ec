"""Pipelines for images: from an array, from class folders, and from list files."""

import numpy as np

from autograde.checking.exercise import Record
from autograde.checking.findings import Criterion
from autograde.doctor.bug_bank.pipelines.pipeline import (
    RIGHT,
    TRAINING,
    Data,
    Epoch,
    Expected,
    Pipeline,
    draw_count,
    loader_slot,
)


def _draw_images(random: np.random.Generator, count: int) -> np.ndarray:
    return random.integers(256, size=(count, 6, 10, 3), dtype=np.uint8)


def _prepared(image: np.ndarray) -> np.ndarray:
    rgb = image if image.ndim == 3 else np.stack([image] * 3, axis=2)
    return ((rgb.transpose(2, 0, 1) / 255 - 0.5) / 0.25).astype("float32")


def _standardised(x: np.ndarray) -> np.ndarray:
    x = x.astype(float)
    return (x - x.mean()) / (x.std() or 1)


def _same_layout(x: np.ndarray, wanted: np.ndarray) -> bool:
    return bool(abs(_standardised(x) - _standardised(wanted)).max() < 0.02)


class _Images(Pipeline):
    """An image is known by its sorted pixels, which no change of scale or layout disguises."""

    def signature(self, x: np.ndarray, y: float, expected: Expected) -> np.ndarray:
        return np.sort(_standardised(x), axis=None)

    def compare(self, x: np.ndarray, wanted: np.ndarray) -> list[tuple[Criterion, str]]:
        broken: list[tuple[Criterion, str]] = []
        if abs(x - wanted).max() <= 0.002:
            return broken
        if abs(np.sort(x, axis=None) - np.sort(wanted, axis=None)).max() > 0.002:
            broken.append(("range", "values"))
        if not _same_layout(x, wanted):
            broken.append(("content", "layout"))
        return broken


class Arrays(_Images):
    id = "images-1"
    chapters = (2, 3)
    arguments = ("images", "labels")
    code = """\
class Images(Dataset):
    def __init__(self, rows, training):
        self.rows, self.training = rows, training

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        row = self.rows[index]
        pixels = torch.tensor(images[row])
        $layout
        $scale
        $coin
        $flip
            image = image.flip(2)
        $normalise
        $label
        return image, label

cut = len(images) * 3 // 4
train_loader = DataLoader(Images(range(cut), True), 8, shuffle=True)
valid_loader = DataLoader(Images(range(cut, len(images)), False), 8)
return train_loader, valid_loader
"""
    slots = {
        "layout": {
            RIGHT: [
                "image = pixels.permute(2, 0, 1)",
                "image = pixels.movedim(-1, 0).contiguous()",
                "image = pixels.reshape(-1, 3).T.reshape(3, *pixels.shape[:2])",
            ],
            "reshape-for-permute": [
                "image = pixels.reshape(3, *pixels.shape[:2])",
                "image = pixels.view(3, len(pixels), -1)",
            ],
        },
        "scale": {
            RIGHT: [
                "image = image / 255",
                "image = image.to(torch.float32).div(255)",
                "image = image.float() / torch.iinfo(pixels.dtype).max",
            ],
            "pixels-not-scaled": [
                "image = image.to(torch.float32)",
                "image = image.float().clamp(0, 255)",
            ],
        },
        "coin": {
            RIGHT: [
                "coin = torch.rand(1).item()",
                "coin = np.random.default_rng(np.random.randint(10**9)).random()",
                "coin = np.random.random()",
            ],
            "augmented-once": [
                "coin = np.random.default_rng(row).random()",
                "coin = np.random.RandomState(index).rand()",
            ],
        },
        "flip": {
            RIGHT: ["if self.training and coin < 0.5:", "if coin < (0.5 if self.training else 0):"],
            "shared-transform": [
                "if self.training is not None and coin < 0.5:",
                "if self.rows and coin < 0.5:",
            ],
        },
        "normalise": {
            RIGHT: [
                "mean, std = 0.5, 0.25\nimage = (image - mean) / std",
                "stats = {True: (0.5, 0.25), False: (0.5, 0.25)}[self.training]\n"
                "image = (image - stats[0]) / stats[1]",
                "if image.is_floating_point():\n    image = (image - 0.5) / 0.25",
            ],
            "validation-not-normalised": [
                "mean, std = (0.5, 0.25) if self.training else (0, 1)\n"
                "image = (image - mean) / std",
                "if self.training:\n    image = (image - 0.5) / 0.25",
            ],
        },
        "label": {
            RIGHT: [
                "label = int(labels[row])",
                "label = int(labels[self.rows][index])",
                "label = torch.tensor(labels[row]).long()",
            ],
            "labels-in-another-order": [
                "label = int(labels[index])",
                "label = torch.tensor(labels[index]).long()",
            ],
        },
    }
    bugs = {
        "pixels-not-scaled": "range",
        "validation-not-normalised": "range",
        "reshape-for-permute": "content",
        "labels-in-another-order": "content",
        "augmented-once": "behaviour",
        "shared-transform": "behaviour",
    }
    test_start = """
cut = len($images) * 3 // 4
plain = (torch.tensor($images).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
inputs, targets = torch.cat([plain, plain.flip(3)]), torch.tensor($labels).long()
"""
    test_end = "assert set(first) != set(second)  # Other images are mirrored.\n"

    def draw(self, random: np.random.Generator) -> Data:
        count = draw_count(random)
        return {"images": _draw_images(random, count), "labels": random.integers(10, size=count)}

    def expect(self, data: Data) -> Expected:
        inputs = list(map(_prepared, data["images"]))
        return Expected(inputs, data["labels"].astype("int64"), len(inputs) * 3 // 4)

    def compare(self, x: np.ndarray, wanted: np.ndarray) -> list[tuple[Criterion, str]]:
        return super().compare(x[..., ::-1] if _same_layout(x[..., ::-1], wanted) else x, wanted)

    def own_rules(
        self, what: str, loader: Record, epochs: list[Epoch], expected: Expected
    ) -> list[tuple[Criterion, str]]:
        samples, first = [sample for epoch in epochs for sample in epoch], dict(epochs[0])
        changes = any(not _same_layout(x, first.get(index, x)) for index, x in samples)
        mirrored = sum(_same_layout(x[..., ::-1], expected.inputs[index]) for index, x in samples)
        if what != TRAINING:
            return [("behaviour", "augmented")] if changes or mirrored else []
        plain = sum(_same_layout(x, expected.inputs[index]) for index, x in samples)
        is_about_half = abs(mirrored - plain) <= 0.6 * len(samples)
        return [] if changes and is_about_half else [("behaviour", "not-augmented")]


class Folders(_Images):
    id = "folders-1"
    chapters = (4,)
    arguments = ("root",)
    imports = ("from PIL import Image",)
    code = """\
def read(path):
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))

def classes_in(folder):
    names = [path.name for path in folder.iterdir() if path.is_dir()]
    $classes

def to_dataset(split):
    paths = sorted((root / split).glob("*/*.png"))
    $pixels
    $numbering
    numbers = [classes.index(path.parent.name) for path in paths]
    $labels
    return TensorDataset(images, labels)

train_set, valid_set = to_dataset("train"), to_dataset("valid")
$train_loader
return train_loader, DataLoader(valid_set, 8)
"""
    slots = {
        "classes": {
            RIGHT: [
                'return sorted(name for name in names if not name.startswith("."))',
                'return sorted(name for name in names if name[0] != ".")',
            ],
            "junk-class": [
                'return sorted(name for name in names if not name.endswith("."))',
                'return sorted(name for name in names if name != ".")',
            ],
        },
        "pixels": {
            kind: [
                f"arrays = np.stack([{read} for path in paths])\n"
                f"images = torch.tensor(arrays).permute(0, 3, 1, 2){convert}\n"
                f"images = {normalise}"
                for read, convert, normalise in ways
            ]
            for kind, ways in {
                RIGHT: [
                    ("read(path)", ".float() / 255", "(images - 0.5) / 0.25"),
                    ("read(path) / 255", ".float()", "images.sub(0.5).div(0.25)"),
                    ("(read(path) / 255 - 0.5) / 0.25", ".float()", "images.contiguous()"),
                ],
                "pixels-scaled-twice": [
                    ("read(path) / 255", ".float() / 255", "(images - 0.5) / 0.25"),
                    ("read(path) / 255", ".float()", "(images / 255 - 0.5) / 0.25"),
                ],
                "normalised-twice": [
                    ("(read(path) / 255 - 0.5) / 0.25", ".float()", "(images - 0.5) / 0.25"),
                ],
            }.items()
        },
        "numbering": {
            RIGHT: [
                'classes = classes_in(root / "train")',
                'classes = classes_in(paths[0].parents[2] / "train")',
            ],
            "classes-numbered-for-each-split": [
                "classes = classes_in(root / split)",
                "classes = classes_in(paths[0].parent.parent)",
            ],
        },
        "labels": {
            RIGHT: [
                "labels = torch.tensor(numbers, dtype=torch.long)",
                'labels = torch.from_numpy(np.array(numbers, "int64"))',
                "labels = torch.tensor(numbers)",
            ],
            "int32-labels": [
                "labels = torch.tensor(numbers, dtype=torch.int)",
                "labels = torch.tensor(numbers).int()",
            ],
        },
        "train_loader": loader_slot("not-shuffled"),
    }
    bugs = {
        "int32-labels": "dtype",
        "pixels-scaled-twice": "range",
        "normalised-twice": "range",
        "junk-class": "content",
        "classes-numbered-for-each-split": "content",
        "not-shuffled": "behaviour",
    }
    test_start = """
paths = sorted($root.glob("*/*/*.png"))
cut = len(list($root.glob("train/*/*.png")))
classes = sorted({path.parent.name for path in paths[:cut]})
arrays = np.stack([Image.open(path).convert("RGB") for path in paths])
inputs = (torch.tensor(arrays).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
targets = torch.tensor([classes.index(path.parent.name) for path in paths])
"""

    def draw(self, random: np.random.Generator) -> Data:
        count = draw_count(random)
        names = ["daisy", "iris", "lily", "poppy", "rose", "tulip"]
        classes = sorted(random.choice(names, 4, replace=False))
        in_valid = np.delete(classes, random.integers(2))
        files: Data = {"train/.ipynb_checkpoints/notes.txt": ""}
        for index, image in enumerate(_draw_images(random, count)):
            split, folders = ("train", classes) if index < count * 3 // 4 else ("valid", in_valid)
            path = f"{split}/{folders[index % len(folders)]}/{index:02}.png"
            files[path] = image if index % 9 else image[:, :, 0]
        return {"root": {"files": files}}

    def expect(self, data: Data) -> Expected:
        files = data["root"]["files"]
        paths = sorted(path for path in files if path.endswith(".png"))
        labels = np.unique([path.split("/")[1] for path in paths], return_inverse=True)[1]
        cut = sum(path.startswith("train") for path in paths)
        return Expected([_prepared(files[path]) for path in paths], labels.astype("int64"), cut)


class ListFiles(_Images):
    id = "lists-1"
    chapters = (6,)
    arguments = ("root",)
    imports = ("import cv2",)
    code = """\
class ListDataset(Dataset):
    def __init__(self, name):
        lines = (root / name).read_text(encoding="utf-8").splitlines()
        self.samples = [line.rsplit(maxsplit=1) for line in lines if line.strip()]

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        path, number = self.samples[index]
        image = cv2.imdecode(np.fromfile(root / path, np.uint8), cv2.IMREAD_COLOR)
        $channels
        $scale
        $normalise
        $label
        return torch.from_numpy(image.copy()), label

train_set, valid_set = ListDataset("train.txt"), ListDataset("valid.txt")
$train_loader
return train_loader, DataLoader(valid_set, 8)
"""
    slots = {
        "channels": {
            RIGHT: [
                "image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB).transpose(2, 0, 1)",
                "image = image[:, :, ::-1].transpose(2, 0, 1)",
                "image = image.transpose(2, 0, 1)[[2, 1, 0]]",
            ],
            "bgr-for-rgb": [
                "image = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR).transpose(2, 0, 1)",
                "image = image[:, :, :3].transpose(2, 0, 1)",
            ],
        },
        "scale": {
            RIGHT: [
                "pixels = image.astype(np.float32)\nimage = pixels / 255",
                "pixels = image / 255\nimage = pixels.astype(np.float32)",
                "pixels = image.astype(np.float32).clip(0, 255)\nimage = pixels * (1 / 255)",
            ],
            "pixels-not-scaled": ["pixels = image.astype(np.float32)\nimage = pixels.clip(0, 255)"],
            "pixels-scaled-twice": [
                "pixels = image / 255\nimage = pixels.astype(np.float32) * (1 / 255)"
            ],
        },
        "normalise": {
            RIGHT: [
                "image = (image - 0.5) / 0.25",
                "image = (image - np.full((3, 1, 1), 0.5, np.float32)) / 0.25",
                "image = (image - np.float32(0.5)) / 0.25",
            ],
            "float64-features": [
                "image = (image - np.full((3, 1, 1), 0.5)) / 0.25",
                "image = (image.astype(float) - 0.5) / 0.25",
            ],
        },
        "label": {
            RIGHT: ["label = int(number) - 1", "label = torch.tensor(int(number) - 1)"],
            "labels-from-one": ["label = int(number.strip())", "label = torch.tensor(int(number))"],
        },
        "train_loader": loader_slot("shuffled-once"),
    }
    bugs = {
        "float64-features": "dtype",
        "pixels-not-scaled": "range",
        "pixels-scaled-twice": "range",
        "bgr-for-rgb": "content",
        "labels-from-one": "content",
        "shuffled-once": "behaviour",
    }
    test_start = """
from PIL import Image

train, valid = (
    [line.rsplit(maxsplit=1) for line in path.read_text(encoding="utf-8").splitlines() if line]
    for path in ($root / "train.txt", $root / "valid.txt")
)
cut = len(train)
arrays = np.stack([Image.open($root / path) for path, _ in train + valid])
inputs = (torch.tensor(arrays).permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
targets = torch.tensor([int(number) - 1 for _, number in train + valid])
"""

    def draw(self, random: np.random.Generator) -> Data:
        count = draw_count(random)
        paths = [f"images/leaf {number}.png" for number in random.permutation(count)]
        lines = [f"{path} {random.integers(1, 5)}\n" for path in paths]
        files: Data = dict(zip(paths, _draw_images(random, count), strict=True))
        cut = count * 3 // 4
        lists = {"train.txt": "".join(lines[:cut]) + "\n", "valid.txt": "".join(lines[cut:])}
        return {"root": {"files": files | lists}}

    def expect(self, data: Data) -> Expected:
        files = data["root"]["files"]
        train, valid = (files[name].strip().splitlines() for name in ("train.txt", "valid.txt"))
        samples = [line.rpartition(" ") for line in train + valid]
        labels = np.array([int(number) - 1 for _, _, number in samples], "int64")
        return Expected([_prepared(files[path]) for path, _, _ in samples], labels, len(train))
