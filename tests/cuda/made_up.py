"""Made-up data for all five loaders. It needs no download, no cache folder and no tokenizer."""

from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
from PIL import Image

KINDS = ("tabular", "vision", "image_folder", "paddle_style", "text")


def table(rows, columns=13):
    values = np.random.default_rng(0).normal(size=(rows, columns + 1))
    return pd.DataFrame(values, columns=[*(f"x{number}" for number in range(columns)), "y"])


def load_images(count, shape=(1, 28, 28), **options):
    """``vision.load`` on a set of ``count`` random images, one of them in the test split."""
    from solutions import vision

    def read_split(name, *, train, download):
        size = count - 1 if train else 1
        generator = torch.Generator().manual_seed(size)
        images = torch.randint(256, (size, *shape), dtype=torch.uint8, generator=generator)
        return images, torch.arange(size) % 3, ["a", "b", "c"]

    with mock.patch("solutions.vision.read_split", read_split):
        return vision.load("made-up", **options)


class MadeUp:
    """``count`` samples of each kind, no two alike. ``write`` puts the files in ``folder``."""

    def __init__(self, folder, count=41):
        self.folder, self.count = Path(folder), count

    def write(self, height=40, width=48):
        random = np.random.default_rng(0)
        listed = []
        for number in range(self.count):
            name = f"pictures/{number % 3}/{number}.jpg"
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            patches = Image.fromarray(random.integers(256, size=(6, 8, 3), dtype=np.uint8))
            patches.resize((width, height)).save(self.folder / name)
            listed.append(f"{name} {number % 3}\n")
        (self.folder / "list.txt").write_text("".join(listed), encoding="utf-8")
        return self.write_pairs()

    def write_pairs(self):
        random, pairs = np.random.default_rng(0), []
        for number in range(self.count):
            source, target = (" ".join("w" * random.integers(1, 20)) for _ in range(2))
            digits = " ".join(str(number))  # Unlike a whole number, a digit is in the vocabulary.
            pairs.append(f"{source} {digits}\t{target} {digits}\n")
        self.folder.mkdir(exist_ok=True)
        (self.folder / "pairs.txt").write_text("".join(pairs), encoding="utf-8")
        return self

    def load(self, kind, *, augment=True, **options):
        from solutions import batch_transforms, image_folder, paddle_style, tabular, text

        if kind == "tabular":
            return tabular.load(table(self.count), "y", standardize=True, **options)
        if kind == "vision":
            crop = batch_transforms.RandomCrop(28, padding=4)
            steps = batch_transforms.Compose([crop, batch_transforms.RandomHorizontalFlip()])
            return load_images(
                self.count, normalize=True, augment=steps if augment else None, **options
            )
        if kind == "image_folder":
            options = {"size": 32} | options
            return image_folder.load(self.folder / "pictures", augment=augment, **options)
        if kind == "paddle_style":
            return paddle_style.load(self.folder / "list.txt", augment=augment, **options)
        tokenizers = {"source_tokenizer": str.split, "target_tokenizer": str.split}
        return text.load(self.folder / "pairs.txt", **tokenizers, **options)


def inputs_and_targets(batch):
    """The two tensors of any loader's batch that belong on the device."""
    return (batch.src[0], batch.trg) if hasattr(batch, "src") else tuple(batch)
