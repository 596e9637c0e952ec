"""Nothing graver than a note on the reference loaders and on the classic recipes."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_iris
from torch.nn.utils.rnn import pack_sequence
from torch.utils.data import (
    DataLoader,
    DistributedSampler,
    Subset,
    SubsetRandomSampler,
    TensorDataset,
    WeightedRandomSampler,
    random_split,
)
from torchvision import datasets, transforms
from torchvision.transforms import v2

from autograde.doctor.bug_bank import images
from autograde.doctor.bug_bank import text as sentences
from autograde.doctor.bug_bank.entry import Samples
from autograde.doctor.bug_bank.entry import loaders as usual_loaders
from autograde.doctor.bug_bank.loading import wine_splits
from autograde.doctor.bug_bank.masks_and_boxes import segmented
from autograde.doctor.loaders import diagnose
from solutions import batch_transforms, data, image_folder, paddle_style, tabular, text, vision

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
SEEDS = range(2)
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
    variants = [{"fast": False, "num_workers": 1, "test": 0}, {"device": "meta"}]
    diagnosis = assert_all_sound(tabular.load, "iris", variants)
    assert any("no plain numbers" in line for line in diagnosis.not_checked)


def test_image_sets():
    variants = [
        {"normalize": True, "augment": batch_transforms.RandomResizedCrop(28)},
        {"augment": v2.RandomErasing(1, value="random"), "batch_size": 16},
        {"augment": v2.GaussianNoise(sigma=0.2, clip=False), "batch_size": 16},
    ]
    assert_all_sound(vision.load, "fashion-mnist-starter", variants, batches=8)


def test_starter_folder():
    assert_all_sound(image_folder.load, data.locate("flowers-starter"), FOLDERS[1:], batches=4)


def test_real_folder(real_file):
    assert_all_sound(image_folder.load, real_file("flowers"), FOLDERS[:1], batches=2)


def test_list_files(tmp_path):
    lists = paddle_style.write_lists(data.locate("flowers-starter"), tmp_path)
    variants = [{"fast": False}, {"valid": lists.valid, "label_map": lists.label_map}]
    assert_all_sound(paddle_style.load, lists.train, [each | {"size": 32} for each in variants])


def test_starter_text():
    variants = [{"batch_size": 8, "min_freq": 3}, {"max_size": 5, "batch_size": 1}]
    variants = [variant | CHARACTERS for variant in (*variants, {"batch_size": 8, "fast": False})]
    facts = assert_all_sound(text.load, data.locate("tatoeba-starter"), variants).facts["train"]
    assert (facts["label"], facts["fields"]["trg"]["shape"]) == (None, [None, 8])


def test_real_text(real_file):
    assert_all_sound(text.load, text.read_pairs(real_file("tatoeba/cmn.txt"))[::8], [CHARACTERS])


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
    assert_sound(DataLoader(training, 64, True), DataLoader(held_out, 64))


def test_the_fashion_recipe():
    root = data.locate("fashion-mnist-starter")
    sets = [datasets.FashionMNIST(root, each, transforms.ToTensor()) for each in (True, False)]
    loaders = DataLoader(sets[0], 64, True), DataLoader(sets[1], 64)
    facts = assert_sound(*loaders, classes=10, batches=5).facts["train"]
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
        batches=(3, 30)[seed],
    )


def two(samples, **options):
    cut = len(samples) * 4 // 5
    return usual_loaders(samples[:cut], samples[cut:], **options)


def hide_tokens(rows):
    """What Hugging Face's collator for masked language models does."""
    ids = sentences.pad(rows)
    chosen = (torch.rand(ids.shape) < 0.15) & (ids > sentences.END)
    hidden = ids.masked_fill(chosen & (torch.rand(ids.shape) < 0.8), 5000)
    mask = (ids != sentences.PAD).long()
    return {"input_ids": hidden, "attention_mask": mask, "labels": ids.where(chosen, -100)}


def pad_on_the_left(rows):
    """For a causal language model, which shifts its labels by itself."""
    ids = sentences.pad(row[::-1] for row in rows).flip(1)
    return {"input_ids": ids, "attention_mask": ids != 0, "labels": ids.where(ids != 0, -100)}


def contrastive(rows):
    return sentences.pad(rows), torch.arange(len(rows))


class Varying(Samples):
    """Gives other values each time and keeps a cache and a count, but changes no stored data."""

    def __init__(self, inputs, targets):
        super().__init__(inputs, targets)
        self.cache, self.calls = torch.zeros_like(inputs), 0

    def __getitem__(self, index):
        self.calls += 1
        self.cache[index] = self.inputs[index]
        return self.cache[index] + np.random.default_rng().normal(0, 0.01), self.targets[index]


def inpainting(images):
    return torch.stack(images), (torch.rand(len(images), 1, 48, 64) < 0.3).float()


def forecasting():
    """Validation's first windows look back into training, and the series is a random walk."""
    series = torch.randn(3000).cumsum(0).sin()
    parts = series[:2400].unfold(0, 49, 1), series[2400 - 48 :].unfold(0, 49, 1)
    return usual_loaders(*(TensorDataset(part[:, :-1], part[:, -1]) for part in parts))


def long_tail():
    y = torch.cat([torch.zeros(1982), torch.arange(18) % 9 + 1]).long()
    sampler = WeightedRandomSampler(1 / y.bincount()[y], len(y))
    return [DataLoader(TensorDataset(torch.randn(2000, 4), y), 50, sampler=sampler)]


def one_dataset_two_samplers():
    rows, order = TensorDataset(torch.randn(200, 4), torch.arange(200) % 2), torch.randperm(200)
    parts = order[:80].tolist(), order[80:].tolist()
    return [DataLoader(rows, 16, sampler=SubsetRandomSampler(part)) for part in parts]


def distributed():
    train, valid = wine_splits()
    return [
        DataLoader(each, 16, sampler=DistributedSampler(each, 2, 0, shuffle=each is train))
        for each in (train, valid)
    ]


def augmented(*steps):
    finish = images.normalize
    start = images.compose(images.to_tensor, *steps)
    return images.flower_loaders(
        images.compose(start, finish), images.compose(images.to_tensor, finish)
    )


def bags(samples):
    """For nn.EmbeddingBag, as torchtext's tutorial has it: labels, all the ids, and offsets."""
    rows, labels = zip(*samples, strict=True)
    offsets = torch.tensor([0, *map(len, rows[:-1])]).cumsum(0)
    return torch.tensor(labels), torch.tensor([i for row in rows for i in row]), offsets


def packed(samples):
    rows, labels = zip(*samples, strict=True)
    return pack_sequence([*map(torch.tensor, rows)], enforce_sorted=False), torch.tensor(labels)


def with_lengths(samples):
    rows, labels = zip(*samples, strict=True)
    ids = sentences.pad((row + [0] * 50)[:50] for row in rows)
    return ids, torch.tensor([*map(len, rows)]), torch.tensor(labels)


@pytest.mark.parametrize(("collate", "label"), [(bags, "0"), (packed, "1"), (with_lengths, "2")])
@pytest.mark.parametrize("classes", [None, 2])
def test_labels_are_told_from_offsets_and_lengths(collate, label, classes):
    loaders = two(sentences.with_labels(sentences.sentences()), collate_fn=collate)
    diagnosis = diagnose(*loaders, classes=classes)
    assert diagnosis.findings == []
    assert [facts["label"] for facts in diagnosis.facts.values()] == [label, label]


def test_a_loader_for_inference_has_no_labels():
    loaders, new = tabular.load("iris", test=0), tabular.table("iris").iloc[:, :4] + 0.01
    dummies = [(x, torch.full_like(keys, -1)) for x, keys in loaders.preparation.loader(new)]
    for test in (loaders.preparation.loader(new), dummies):
        assert assert_sound(loaders.train, None, test, classes=3).facts["test"]["label"] is None


def test_tokens_without_a_tag_may_be_marked_with_minus_one():
    def tagged(rows):
        return sentences.pad(rows), sentences.pad(([i % 5 for i in row] for row in rows), -1)

    diagnosis = assert_sound(*two(sentences.sentences(), collate_fn=tagged), classes=5)
    assert any("`ignore_index=-1`" in sentence for sentence in diagnosis.not_checked)


RECIPES = {
    "masked language model": lambda: two(sentences.sentences(), collate_fn=hide_tokens),
    "causal language model": lambda: two(sentences.sentences(), collate_fn=pad_on_the_left),
    "contrastive": lambda: two(sentences.sentences(), collate_fn=contrastive)[:1],
    "cache and unseeded noise": lambda: [DataLoader(Varying(*wine_splits()[0].tensors), 16, True)],
    "inpainting": lambda: two(list(segmented()[0]), collate_fn=inpainting)[:1],
    "autoencoder": lambda: two([(images.to_tensor(x)[:1],) * 2 for x in images.flowers()[0]]),
    "mean subtracted from bytes": lambda: images.flower_loaders(
        lambda pixels: images.to_tensor(pixels) * 255 - 110
    ),
    "TrivialAugment and erasing": lambda: augmented(v2.TrivialAugmentWide(), v2.RandomErasing()),
    "strong noise": lambda: augmented(v2.GaussianNoise(sigma=0.2, clip=False)),
    "tiny crops": lambda: augmented(v2.RandomResizedCrop(32, scale=(0.02, 1))),
    "forecasting": forecasting,
    "long tail, balanced": long_tail,
    "one dataset, two samplers": one_dataset_two_samplers,
    "distributed": distributed,
}


@pytest.mark.parametrize("name", RECIPES)
def test_other_common_recipes(name):
    torch.manual_seed(0)
    assert_sound(*RECIPES[name]())


def test_albumentations(peer):
    library = peer("albumentations")
    augment = library.Compose([library.HorizontalFlip(), library.Affine(rotate=(-20, 20))])

    class Segmentation(Samples):
        def __getitem__(self, index):
            out = augment(image=self.inputs[index], mask=self.targets[index])
            return images.to_tensor(out["image"]), torch.tensor(out["mask"]).long()

    x, masks = segmented()
    arrays = (x * 255).byte().permute(0, 2, 3, 1).numpy(), masks[:, 0].byte().numpy()
    assert_sound(DataLoader(Segmentation(*arrays), 16, True), classes=4)


def test_loaders_prepared_by_accelerate(peer):
    prepared = peer("accelerate").Accelerator(cpu=True).prepare(*usual_loaders(*wine_splits()))
    assert diagnose(*prepared, classes=3).findings == []
    assert [loader.iteration for loader in prepared] == [0, 0]
