"""Plant each bug, and expect exactly its findings."""

import json
import random
import sys
import threading
from collections import namedtuple
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils import data
from torch.utils.data import DataLoader, Subset, TensorDataset
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import autograde
from autograde.doctor.bug_bank import BUGS
from autograde.doctor.loaders import diagnose
from autograde.i18n import catalogue
from solutions import workers
from solutions.loaders import LoaderOptions, make_loader
from solutions.samplers import Shard, ShuffledSampler

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
DRAW = torch.Generator().manual_seed(0)
X, Y = torch.randn(240, 5, generator=DRAW), torch.arange(240) % 4
PIXELS = torch.randint(256, (240, 3, 8, 8), generator=DRAW) / 255
LETTERS = torch.randint(1, 7, (240, 9), generator=DRAW)
ROWS = TensorDataset(X, Y)
OFFSETS = 10 * torch.arange(5)
TREND = torch.column_stack([X, torch.arange(240) / 100])
WINDOWS = torch.randn(240, 6, 2, generator=DRAW)


def found(*loaders, **options):
    diagnosis = diagnose(*loaders, **options)
    json.dumps(diagnosis.as_dict(), allow_nan=False)  # It words every finding.
    return sorted(
        f"{each.severity} {each.id.removeprefix('loader-')}" for each in diagnosis.findings
    )


def train(x=X, y=Y, **options):
    options = {"batch_size": 16, "shuffle": "sampler" not in options} | options
    return DataLoader(TensorDataset(x[:192], y[:192]), **options)


def valid(x=X, y=Y, **options):
    return DataLoader(TensorDataset(x[192:], y[192:]), batch_size=16, **options)


def mixed(dataset, **options):
    if options.get("num_workers"):
        # A spawned worker takes seconds, and the bug bank's tests start them in the default way.
        method = "fork" if sys.platform == "linux" else None
        options.setdefault("multiprocessing_context", workers.context(method))
    is_stream = isinstance(dataset, data.IterableDataset)
    return DataLoader(dataset, **{"batch_size": 16, "shuffle": not is_stream} | options)


def changed(values, place, value):
    values = values.clone()
    values[place] = value
    return values


class Noisy(data.Dataset):
    def __init__(self, generator=None, start=0, stop=192):
        self.generator, self.rows = generator, range(start, stop)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        row = self.rows[index]
        return X[row] + 0.01 * float((self.generator or np.random).random()), Y[row]


class Stream(data.IterableDataset):
    def __init__(self, *, sharded=True, shuffled=True, noise=0.0):
        self.sharded, self.shuffled, self.noise = sharded, shuffled, noise

    def __iter__(self):
        worker, rows = data.get_worker_info(), list(range(192))
        if worker and self.sharded:
            rows = rows[worker.id :: worker.num_workers]
        if self.shuffled:
            random.shuffle(rows)
        return ((X[row] + self.noise * random.random(), Y[row]) for row in rows)


class Endless(data.IterableDataset):
    def __iter__(self):
        return ((torch.randn(5), number % 4) for number in count())


class Wrapped(data.IterableDataset):
    def __init__(self):
        self.samples = iter(list(zip(X, Y, strict=True)))

    def __iter__(self):
        return self.samples


class Failing(Noisy):
    def __getitem__(self, index):
        if index == 100:
            raise OSError("image file is truncated")
        return super().__getitem__(index)


class Buffered(Noisy):
    buffer = torch.zeros(5)

    def __getitem__(self, index):
        return self.buffer.copy_(X[index]), Y[index]


class Appending(Noisy):
    def __init__(self):
        super().__init__()
        self.sentences = LETTERS.tolist()

    def __getitem__(self, index):
        self.sentences[index].append(7)
        return self.sentences[index]


def last_tokens(sentences):
    return torch.tensor([sentence[-9:] for sentence in sentences])


class Erasing(Noisy):
    def __init__(self):
        super().__init__()
        self.images = PIXELS.repeat(1, 1, 4, 4)
        self.erase = v2.RandomErasing(0.5, scale=(0.02, 0.05), inplace=True)

    def __getitem__(self, index):
        return self.erase(self.images[index]), Y[index]


def locked():
    dataset = TensorDataset(X, Y)
    dataset.lock = threading.Lock()
    return dataset


def seed_by_id(worker):
    np.random.seed(worker)


def with_lambda(**options):
    return train(collate_fn=lambda batch: data.default_collate(batch), **options)


def forked():
    if "fork" not in torch.multiprocessing.get_all_start_methods():
        pytest.skip("workers cannot be forked here")
    return {"num_workers": 1, "multiprocessing_context": "fork"}


CASES = {
    "none": (lambda: [train(), valid()], []),
    "none in images": (lambda: [train(PIXELS), valid(PIXELS)], []),
    "float64": (lambda: [train(X.double())], ["warning float64"]),
    "int32 labels": (lambda: [train(y=Y.int())], ["warning narrow-labels"]),
    "int32 ids": (lambda: [train((X * 99).int().abs())], ["note int32"]),
    "nan": (lambda: [train(changed(X, (7, 1), torch.nan))], ["error not-finite"]),
    "inf": (lambda: [train(), valid(changed(X, (200, 1), torch.inf))], ["error not-finite"]),
    "unscaled": (lambda: [train(PIXELS * 255)], ["warning pixels-unscaled"]),
    "normalised bytes": (
        lambda: [train((PIXELS * 255 - 0.45) / 0.22)],
        ["warning pixels-unscaled"],
    ),
    "bytes": (lambda: [train((PIXELS * 255).byte())], ["note pixels-bytes"]),
    "twice": (lambda: [train(PIXELS / 255)], ["warning pixels-scaled-twice"]),
    "twice, normalised": (lambda: [train(PIXELS / 127.5 - 1)], ["warning pixels-scaled-twice"]),
    "normalised twice": (lambda: [train(PIXELS * 4 - 3)], ["warning pixels-normalised-twice"]),
    "valid raw": (lambda: [train(PIXELS * 2 - 1), valid(PIXELS)], ["warning scales-differ"]),
    "train raw": (lambda: [train(PIXELS), valid(PIXELS * 4.4 - 2)], ["warning scales-differ"]),
    "table raw": (lambda: [train(), valid(X * 2 + 5)], ["warning scales-differ"]),
    "table shrunk": (lambda: [train(X * 500), valid()], ["warning scales-differ"]),
    "columns swapped": (
        lambda: [train(X + OFFSETS), valid((X + OFFSETS)[:, [1, 0, 2, 3, 4]])],
        ["warning columns-differ"],
    ),
    "a trend in one column": (
        lambda: [train(TREND), valid(TREND)],
        ["note columns-differ"],
    ),
    "grey validation": (
        lambda: [train(PIXELS), valid(PIXELS[:, :1])],
        ["warning shapes-differ"],
    ),
    "continuous target in a window": (
        lambda: [train(WINDOWS, WINDOWS[:, -1, 0] * 3 + 1)],
        ["warning target-in-inputs"],
    ),
    "one dummy label": (lambda: [train(y=Y * 0)], ["note one-class"]),
    "normalised twice, one channel": (
        lambda: [train(((PIXELS[:, :1] - 0.13) / 0.3 - 0.13) / 0.3)],
        ["warning pixels-normalised-twice"],
    ),
    "one buffer for all samples": (lambda: [mixed(Buffered())], ["error inputs-equal"]),
    "a list that grows": (
        lambda: [mixed(Appending(), collate_fn=last_tokens)],
        ["error data-changes"],
    ),
    "erased in place": (lambda: [mixed(Erasing())], ["error data-changes"]),
    "erased in place, in a worker": (
        lambda: [
            DataLoader(
                Erasing(),
                16,
                True,
                num_workers=1,
                persistent_workers=True,
                multiprocessing_context=workers.context(),
            )
        ],
        ["error data-changes"],
    ),
    "token ids as lists": (
        lambda: [
            mixed([{"ids": row * 3, "y": y} for row, y in zip(LETTERS.tolist(), Y, strict=True)])
        ],
        ["warning list-transposed"],
    ),
    "valid stream drops": (
        lambda: [train(-X), mixed(Stream(shuffled=False), batch_size=50, drop_last=True)],
        ["warning samples-skipped"],
    ),
    "valid sampler stops short": (
        lambda: [train(), valid(sampler=range(47))],
        ["warning samples-skipped"],
    ),
    "from one": (lambda: [train(y=Y + 1)], ["warning labels-not-from-zero"]),
    "imbalance": (lambda: [train(y=(torch.arange(240) % 10 == 0).long())], ["note imbalance"]),
    "valid lacks": (lambda: [train(y=Y % 2), valid(y=Y * 0)], ["warning classes-missing"]),
    "train lacks": (lambda: [train(y=Y % 2), valid(y=Y % 3)], ["warning classes-missing"]),
    "not shuffled": (lambda: [train(shuffle=False)], ["warning not-shuffled"]),
    "augmented, not shuffled": (lambda: [mixed(Noisy(), shuffle=False)], ["warning not-shuffled"]),
    "shuffled once": (lambda: [train(sampler=range(191, -1, -1))], ["warning shuffled-once"]),
    "stream not shuffled": (lambda: [mixed(Stream(shuffled=False))], ["warning not-shuffled"]),
    "valid shuffled": (lambda: [train(), valid(shuffle=True)], ["note evaluation-shuffled"]),
    "valid resampled": (
        lambda: [train(), valid(sampler=data.WeightedRandomSampler([1] * 48, 48))],
        ["warning evaluation-resampled"],
    ),
    "valid augmented": (
        lambda: [train(), mixed(Noisy(start=192, stop=240), shuffle=False)],
        ["warning evaluation-random"],
    ),
    "valid augmented and shuffled": (
        lambda: [train(), mixed(Noisy(start=192, stop=240))],
        ["note evaluation-shuffled", "warning evaluation-random"],
    ),
    "subsets overlap": (
        lambda: [mixed(Subset(ROWS, range(192))), DataLoader(Subset(ROWS, range(191, 240)), 16)],
        ["error splits-share"],
    ),
    "samplers overlap": (
        lambda: [
            DataLoader(ROWS, 16, sampler=data.SubsetRandomSampler(range(192))),
            DataLoader(data.ConcatDataset([ROWS]), 16, sampler=range(180, 240)),
        ],
        ["error splits-share"],
    ),
    "copies": (
        lambda: [train(), valid(changed(X, slice(192, 212), X[:20]))],
        ["warning splits-overlap"],
    ),
    "a few images, all copies": (
        lambda: [mixed(TensorDataset(PIXELS[:16], Y[:16]), batch_size=4), [(PIXELS[:8], Y[:8])]],
        ["warning splits-overlap"],
    ),
    "one equal image": (
        lambda: [train(PIXELS), valid(changed(PIXELS, 200, PIXELS[0]))],
        ["note splits-have-equals"],
    ),
    "one equal row": (lambda: [train(), valid(changed(X, 200, X[0]))], ["note splits-have-equals"]),
    "last of one": (lambda: [train(batch_size=191)], ["note last-batch-of-one"]),
    "empty": (lambda: [train(batch_size=500, drop_last=True)], ["error empty"]),
    "used up": (lambda: [mixed(Wrapped())], ["error used-up"]),
    "raises": (lambda: [mixed(Failing(), shuffle=False)], ["error raises"]),
    "fixed worker seeds": (
        lambda: [mixed(Noisy(), num_workers=2, worker_init_fn=seed_by_id)],
        ["warning epochs-repeat-numbers"],
    ),
    "unsharded and augmented": (
        lambda: [mixed(Stream(sharded=False, noise=0.01), num_workers=2)],
        ["note workers-lengthen-epoch"],
    ),
    "endless": (lambda: [mixed(Endless())], []),
    "lambda, no workers": (lambda: [with_lambda()], ["note spawn-code"]),
    "lambda, forked": (lambda: [with_lambda(**forked())], ["warning spawn-code"]),
    "lambda, spawned": (
        lambda: [with_lambda(num_workers=1, multiprocessing_context="spawn")],
        ["error spawn-code"],
    ),
    "lock": (lambda: [DataLoader(locked(), 16, True, **forked())], ["warning spawn-value"]),
    "distributed": (lambda: [train(sampler=data.DistributedSampler(range(192), 2, 0))], []),
    "weighted": (lambda: [train(sampler=data.WeightedRandomSampler([1] * 192, 192)), valid()], []),
    "batch sampler": (
        lambda: [DataLoader(ROWS, batch_sampler=data.BatchSampler(data.RandomSampler(X), 9, True))],
        [],
    ),
    "list": (lambda: [list(train()), list(valid())], []),
    "one batch": (lambda: [train(batch_size=192, shuffle=False)], []),
    "regression": (lambda: [train(y=X.sum(1) * 50), valid(y=X.sum(1) * 50)], []),
    "ages": (lambda: [train(y=torch.arange(240) % 60 + 18), valid(y=Y + 90)], []),
    "next letter": (lambda: [train(LETTERS[:, :-1], LETTERS[:, -1])], []),
    "images with one channel or three": (
        lambda: [[([PIXELS[i, : 1 + 2 * (i % 2)] for i in range(k, k + 20)],)] for k in (0, 21)],
        [],
    ),
    "one blank image, boolean labels": (
        lambda: [train(changed(PIXELS, 3, 0), Y > 1)],
        ["note blank-images"],
    ),
    "empty masks before the images": (
        lambda: [mixed([{"mask": (x[:1] > 0.99).float(), "image": x} for x in PIXELS])],
        [],
    ),
    "one-hot": (lambda: [train(torch.eye(240)), valid(torch.eye(240))], []),
    "few kinds of row": (lambda: [train(X.sign()), valid(X.sign())], ["note splits-have-equals"]),
    "spectrograms": (lambda: [train((X[:, :1, None, None] * PIXELS[:, :1] * 9).abs() + 40)], []),
}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    np.random.seed(0)
    random.seed(0)


@pytest.mark.parametrize("name", CASES)
def test_each_bug_gets_exactly_its_findings(name):
    make, expected = CASES[name]
    assert found(*make()) == expected


def test_classes_bound_the_labels():
    assert found(train(), classes=4) == []
    assert found(train(y=changed(Y, 3, -100)), classes=4) == []
    assert found(train(y=Y.float()), classes=4) == ["warning float-labels"]
    assert found(train(), classes=5) == ["note classes-missing"]
    [problem] = diagnose(train(y=changed(Y, [3, 4], torch.tensor([4, -1]))), classes=4).findings
    assert (problem.severity, problem.message[-20:]) == ("error", " outside 0…3: -1, 4.")


def test_a_sample_proves_only_what_it_can():
    y = torch.arange(4).repeat_interleave(500)
    x = torch.randn(2000, 3) + 10 * y[:, None]
    training = mixed(TensorDataset(x, y))
    by_class = DataLoader(TensorDataset(x + 0.001, y), batch_size=8)
    diagnosis = diagnose(training, by_class, batches=12)
    assert diagnosis.findings == []
    assert diagnosis.facts["valid"]["fields"]["1"]["max"] == 3
    assert any("beyond the 96 samples" in line for line in diagnosis.not_checked)
    assert found(training, DataLoader(TensorDataset(x[:2] + 0.001, y[:2]))) == [
        "note classes-missing"
    ]


def test_one_process_s_part_of_our_own_loader_is_a_fair_sample():
    dataset = TensorDataset(torch.randn(6000, 3), 1 + torch.arange(6000) % 3)
    part = make_loader(dataset, ShuffledSampler(6000, 0, Shard(0, 2)), LoaderOptions(4))
    assert "do not begin at 0" in " ".join(str(diagnose(part)).split())


def test_bugs_beyond_the_sample_are_found_from_the_indices():
    loaders = mixed(Subset(ROWS, range(193))), DataLoader(Subset(ROWS, range(239, 191, -1)), 4)
    diagnosis = diagnose(*loaders, batches=2)
    assert [each.id for each in diagnosis.findings] == [
        "loader-splits-share",
        "loader-last-batch-of-one",
    ]
    assert diagnosis.findings[0].places == [["train.dataset[192]", "valid.dataset[47]"]]


def test_a_long_unsharded_stream_is_found_from_its_beginning():
    loader = mixed(Stream(sharded=False, shuffled=False), num_workers=2)
    assert found(loader, batches=3) == ["error workers-repeat-samples", "note not-shuffled"]


def test_single_samples_are_counted_as_such():
    diagnosis = diagnose(train(PIXELS, batch_size=None))
    assert (diagnosis.facts["train"]["samples"], diagnosis.findings) == (192, [])


def test_reading_is_bounded_in_bytes():
    facts = diagnose(train(PIXELS), megabytes=0.02).facts["train"]
    assert (facts["batches"], facts["whole_epoch"]) == (2, False)
    assert facts["samples_per_second"] > 0


@pytest.mark.parametrize("count", [0, 1])
def test_an_error_is_told_in_its_own_words(count):
    [problem] = diagnose(mixed(Failing(), shuffle=False, num_workers=count)).findings
    assert (
        "6): OSError: image file is truncated. Likely cause: a file is damaged" in problem.message
    )
    [[place]] = problem.places
    assert place.endswith('raise OSError("image file is truncated")')


@pytest.mark.parametrize(
    ("load", "words"),
    [
        (lambda index: None, "returned `None`"),
        (lambda index: cv2.imread("absent.png").astype(float), "`cv2.imread` returned"),
        (lambda index: torch.ones(index + 1), "differ in length"),
        (lambda index: Image.new("RGB", (8, 8)), "gives PIL images"),
        (lambda index: Image.open("absent.png"), "a listed file is missing"),
        (lambda index: X[index + 240], "counts more samples"),
        (lambda index: torch.from_numpy(np.ones(3)[::-1]), "reversed view"),
        (lambda index: v2.Normalize([0], [1])(Image.new("L", (8, 8))), "Put it after"),
        (lambda index: 1 / 0, "not one of the common errors"),
    ],
)
def test_the_likely_cause_is_named(load, words):
    class Loading(Noisy):
        def __getitem__(self, index):
            return load(index)

    assert words in diagnose(mixed(Loading())).findings[0].message


@pytest.mark.parametrize("batches", [4, 200])
def test_labels_left_behind_by_a_sort_are_found_in_a_part_of_an_epoch(batches):
    training, _ = BUGS["sorted-without-labels"].broken()
    assert found(training, batches=batches) == ["warning labels-change"]


def test_channels_first_reshaped_to_channels_last():
    training, _ = BUGS["reshape-for-permute"].healthy()
    assert found([(x.permute(0, 2, 3, 1), y) for x, y in training]) == []
    assert found([(x.reshape(-1, 32, 32, 3), y) for x, y in training]) == ["error pixels-scrambled"]


def test_image_folders(tmp_path):
    for number, folder in enumerate(["train/a", "train/b", "train/c", "val/a", "val/c"] * 4):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        pixels = (PIXELS[number] * 255).byte().permute(1, 2, 0).numpy()
        Image.fromarray(pixels).save(tmp_path / folder / f"{number}.png")
    plain = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    augmented = ImageFolder(tmp_path / "train", v2.Compose([v2.GaussianBlur(3), plain]))
    training = mixed(augmented, batch_size=4)
    assert found(training, DataLoader(ImageFolder(tmp_path / "val", plain))) == [
        "error class-numbers",
        "note classes-missing",
    ]
    again = DataLoader(Subset(ImageFolder(tmp_path / "train", plain), [0, 4, 8]))
    [problem] = diagnose(training, again).findings
    assert problem.places == [[augmented.samples[row][0]] for row in (0, 4, 8)]


Pair = namedtuple("Pair", "image label")


@dataclass
class Record:
    image: torch.Tensor
    target: torch.Tensor


@pytest.mark.parametrize(
    ("arrange", "names", "label"),
    [
        (lambda x, y: x, ["batch"], None),
        (lambda x, y: (x.numpy(), y.tolist()), ["0", "1"], "1"),
        (lambda x, y: {"id": y + 9, "x": x, "digit": y}, ["id", "x", "digit"], "digit"),
        (
            lambda x, y: ((x, x), {"y": y, "file": ["a"] * 16}),
            ["0.0", "0.1", "1.y", "1.file"],
            "1.y",
        ),
        (lambda x, y: Pair(x, y), ["image", "label"], "label"),
        (lambda x, y: Record(x, y), ["image", "target"], "target"),
        (lambda x, y: (x.bfloat16(), y, None), ["0", "1", "2"], "1"),
        (lambda x, y: (x.to("meta"), y.to("meta")), ["0", "1"], "1"),
        (lambda x, y: (x.to_sparse(), y), ["0", "1"], "1"),
        (lambda x, y: (y, x), ["0", "1"], "0"),
        (lambda x, y: (list(x), [{"boxes": x[:n]} for n in y]), ["0.*", "1.*.boxes"], None),
        (lambda x, y: ((x * 99).long().abs().T, y + 2, y), ["0", "1", "2"], "2"),
    ],
)
def test_batches_of_any_make(arrange, names, label):
    class Loader:
        batch_size = 16

        def __iter__(self):
            for rows in torch.arange(192).view(-1, 16)[torch.randperm(12)]:
                yield arrange(X[rows], Y[rows])

    diagnosis = diagnose(Loader())
    facts = diagnosis.facts["train"]
    assert (list(facts["fields"]), facts["label"], facts["samples"]) == (names, label, 192)
    assert diagnosis.findings == []


def test_a_sentence_is_known_under_other_padding():
    ids = torch.randint(4, 99, (6, 64), generator=DRAW)
    padded = torch.cat([ids, torch.ones(3, 64, dtype=torch.int64)])
    training = [(part, Y[:16]) for part in ids.split(16, dim=1)]
    assert found(training, [(padded[:, :32], Y[:32])]) == ["warning splits-overlap"]


def test_the_label_can_be_named():
    batches = [{"x": X, "group": Y, "grade": Y + 3}]
    assert found(batches, classes=4) == []
    assert diagnose(batches).facts["train"]["label"] is None
    for label in ("grade", 2, -1):
        assert "error labels-outside" in found(batches, classes=4, label=label)
    with pytest.raises(ValueError, match=r"no such field.*'group', 'grade'"):
        diagnose(batches, label="y")


@pytest.mark.parametrize(
    ("given", "options", "words"),
    [
        (ROWS, {}, "Give DataLoader"),
        (None, {}, "not a loader"),
        ("data/flowers", {}, "autograde.audit"),
        ({"train": []}, {}, "each split's"),
        ((train(), valid()), {}, "each split's"),
        ([X], {"classes": ["a", "b"]}, "whole number"),
        ([X], {"batches": 0}, "whole number"),
        ([X], {"megabytes": float("nan")}, "above 0"),
        ([X], {"label": 1.5}, "position or key"),
    ],
)
def test_bad_arguments(given, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        autograde.diagnose(given, **options)


def test_every_problem_is_planted_here_or_in_the_bug_bank():
    text = Path(__file__).read_text(encoding="utf-8")
    ids = [
        name.removeprefix("loader-")
        for name in catalogue()["problems"]
        if name.startswith("loader-")
    ]
    banked = {bug.finding for bug in BUGS.values()}
    assert [
        name for name in ids if f' {name}"' not in text and f"loader-{name}" not in banked
    ] == []


def test_a_long_shuffled_stream_is_only_a_note_in_evaluation():
    assert "note evaluation-varies" in found(train(), mixed(Stream(noise=0.01)), batches=3)


def halves(inputs, targets, held_out_targets=None, start=200, **options):
    held_out_targets = targets[start:] if held_out_targets is None else held_out_targets
    train = DataLoader(TensorDataset(inputs[:200], targets[:200]), 20, shuffle=True, **options)
    return train, DataLoader(TensorDataset(inputs[start:], held_out_targets), 20, **options)


def test_wrong_labels_are_not_taken_for_keys_or_marks():
    for labels in (torch.arange(40), torch.full((40,), -1)):
        assert "error labels-outside" in found(*halves(X, Y, labels), classes=4)
    train, test = halves(X, torch.arange(240) % 40, torch.arange(1, 41))
    assert "error labels-outside" in found(train, None, test, classes=40)
    assert "error labels-outside" in found(*halves(X, X.sign().long()), classes=5)
    assert "error labels-outside" in found(*halves(X, (X > 0) * 255), classes=2)


def test_an_overlap_beside_boxes_that_are_joined_for_the_batch():
    def collate(samples):
        boxes = torch.rand(2 * len(samples) + 1, 4)
        return {"img": data.default_collate(samples)[0], "cls": boxes[:, :1], "bboxes": boxes}

    assert "warning splits-overlap" in found(*halves(PIXELS, Y, start=180, collate_fn=collate))
