"""Nothing graver than a note on the reference loaders and on the classic recipes."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_iris
from torch.utils.data import DataLoader, Subset, TensorDataset, random_split
from torchvision import datasets, transforms
from torchvision.transforms import v2

from autograde.doctor.loaders import diagnose
from solutions import batch_transforms, data, image_folder, paddle_style, tabular, text, vision

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
SEEDS = range(3)
CHARACTERS = {"target_tokenizer": "characters"}


def assert_sound(*loaders, **options):
    diagnosis = diagnose(*loaders, **options)
    assert [each.message for each in diagnosis.findings if each.severity != "note"] == []
    assert diagnosis.facts["train"]["samples"]
    return diagnosis


def assert_all_sound(load, source, variants, **options):
    """Each variant has a seed of its own."""
    for seed, variant in enumerate(variants):
        loaders = load(source, seed=seed, **variant)
        classes = len(getattr(loaders, "classes", None) or ()) or None
        told = {"classes": classes if seed % 2 else None} | options
        diagnosis = assert_sound(loaders.train, loaders.valid, loaders.test, **told)
    return diagnosis


TABLES = [{}, {"standardize": True}, {"valid": 0.02, "test": 0.4, "batch_size": 7}, {"fast": False}]
FOLDERS = [
    {"size": 32},
    {"size": 32, "balance": True, "normalize": False, "batch_size": 7},
    {"size": 16, "normalize": True, "augment": v2.ColorJitter(0.4, 0.4), "valid": 0.04},
]


@pytest.mark.parametrize("name", ["iris", "wine", "diabetes", "boston", "penguins"])
def test_starter_tables(name):
    assert_all_sound(tabular.load, name, TABLES)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("housing.data", 13),
        ("winequality-red.csv", "quality"),
        ("penguins-chinese.csv", "企鹅的种类"),
    ],
)
def test_real_tables(real_file, name, target):
    variants = [variant | {"target": target} for variant in TABLES]
    assert_all_sound(tabular.load, real_file(f"tables/{name}"), variants)


def test_workers_and_devices():
    variants = [{"fast": False, "num_workers": 2, "test": 0}, {"device": "meta"}]
    diagnosis = assert_all_sound(tabular.load, "iris", variants)
    assert any("no plain numbers" in line for line in diagnosis.not_checked)


def test_picture_sets():
    variants = [
        {},
        {"normalize": True, "augment": batch_transforms.RandomResizedCrop(28)},
        {"augment": v2.RandomErasing(1, value="random"), "batch_size": 16},
        {"augment": v2.GaussianNoise(sigma=0.2, clip=False), "batch_size": 16},
    ]
    assert_all_sound(vision.load, "fashion-mnist-starter", variants, batches=20)


def test_starter_folder():
    assert_all_sound(image_folder.load, data.locate("flowers-starter"), FOLDERS)


def test_real_folder(real_file):
    assert_all_sound(image_folder.load, real_file("flowers"), FOLDERS[:2], batches=3)


def test_list_files(tmp_path):
    lists = paddle_style.write_lists(data.locate("flowers-starter"), tmp_path)
    variants = [{}, {"valid": lists.valid, "label_map": lists.label_map}, {"fast": False}]
    assert_all_sound(paddle_style.load, lists.train, [each | {"size": 32} for each in variants])


def test_starter_text():
    variants = [{}, {"batch_size": 8, "min_freq": 3}, {"max_size": 5, "batch_size": 1}]
    variants = [variant | CHARACTERS for variant in (*variants, {"batch_size": 8, "fast": False})]
    facts = assert_all_sound(text.load, data.locate("tatoeba-starter"), variants).facts["train"]
    assert (facts["label"], facts["fields"]["trg"]["shape"]) == (None, [None, 8])


def test_real_text(real_file):
    assert_all_sound(text.load, real_file("tatoeba/cmn.txt"), [CHARACTERS])


def test_the_torchtext_recipe():
    source, target = text.Field(include_lengths=True), text.Field(tokenize=list)
    fields = [("src", source), ("trg", target)]
    pairs = text.TabularDataset(data.locate("tatoeba-starter"), "TSV", fields)
    source.build_vocab(pairs)
    target.build_vocab(pairs)
    assert_sound(*text.BucketIterator.splits(pairs.split([0.8, 0.1, 0.1]), batch_sizes=(3, 1, 1)))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_table_recipe(seed):
    torch.manual_seed(seed)
    x, y = load_iris(return_X_y=True)
    rows = TensorDataset(torch.from_numpy(x.astype(np.float32)), torch.from_numpy(y).long())
    training, held_out = random_split(rows, [0.8, 0.2])
    assert_sound(
        DataLoader(training, 64, True, num_workers=int(not seed)), DataLoader(held_out, 64)
    )


def test_the_fashion_recipe():
    root = data.locate("fashion-mnist-starter")
    sets = [datasets.FashionMNIST(root, each, transforms.ToTensor()) for each in (True, False)]
    loaders = DataLoader(sets[0], 64, True, num_workers=2), DataLoader(sets[1], 64)
    facts = assert_sound(*loaders, classes=10, batches=10).facts["train"]
    assert facts["fields"]["0"] == {
        "shape": [64, 1, 28, 28],
        "dtype": "float32",
        "device": "cpu",
        "min": 0,
        "max": 1,
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_the_folder_recipe(seed):
    torch.manual_seed(seed)
    figures = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    steps = [
        [transforms.RandomResizedCrop(32), transforms.RandomHorizontalFlip()],
        [transforms.Resize(36), transforms.CenterCrop(32)],
    ]
    finish = [transforms.ToTensor(), transforms.Normalize(*figures)]
    root, order = data.locate("flowers-starter"), torch.randperm(150)
    training, held_out = (datasets.ImageFolder(root, transforms.Compose(s + finish)) for s in steps)
    assert_sound(
        DataLoader(Subset(training, order[:120]), 4, shuffle=True),
        DataLoader(Subset(held_out, order[120:].sort().values), 4),
        batches=(3, 6, 30)[seed],
    )
