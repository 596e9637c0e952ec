"""The user's next epochs are what they would have been."""

import gc
import multiprocessing
import random
import sqlite3
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils import data
from torch.utils.data import DataLoader

import solutions.data
from autograde.doctor.loaders import diagnose
from solutions import image_folder, tabular, text, workers

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
NOTEBOOK = {}


class Drawing(data.Dataset):
    """Draws from every kind of generator, counts its calls, and spoils its data."""

    def __init__(self):
        NOTEBOOK["generator"] = np.random.default_rng(1)
        hidden = np.random.RandomState(2)
        self.draws = [np.random.default_rng(3).random, random.Random(4).random]
        self.closure = lambda: hidden.rand()
        self.calls, self.values = 0, torch.ones(40)

    def __len__(self):
        return 40

    def __getitem__(self, index):
        self.calls += 1
        self.values[index] /= 2
        own = [self.closure(), NOTEBOOK["generator"].random(), *(draw() for draw in self.draws)]
        shared = [random.random(), np.random.rand(), torch.rand(()).item()]
        return torch.tensor([index, self.calls, self.values[index], *own, *shared])


class Wrapped(data.IterableDataset):
    def __init__(self, samples):
        self.samples = samples

    def __iter__(self):
        return (torch.tensor(float(sample)) for sample in self.samples)


class InPlace(data.Sampler):
    def __init__(self):
        self.order = np.arange(40)

    def __iter__(self):
        np.random.shuffle(self.order)
        return iter(self.order.tolist())


def distributed():
    sampler = data.DistributedSampler(range(40), 2, 0)
    sampler.set_epoch(7)
    return DataLoader(Drawing(), 8, sampler=sampler)


def starter(name):
    return solutions.data.locate(f"{name}-starter")


LOADERS = {
    "plain": lambda: DataLoader(Drawing(), 8, shuffle=True),
    "generator": lambda: DataLoader(Drawing(), 8, True, generator=torch.Generator().manual_seed(1)),
    "distributed": distributed,
    "in place": lambda: DataLoader(Drawing(), 8, sampler=InPlace()),
    "persistent": lambda: DataLoader(
        Drawing(),
        8,
        shuffle=True,
        num_workers=2,
        persistent_workers=True,
        multiprocessing_context=workers.context("fork" if sys.platform == "linux" else None),
    ),
    "table": lambda: tabular.load("iris", batch_size=16).train,
    "table, workers": lambda: tabular.load("iris", batch_size=16, fast=False, num_workers=1).train,
    "folder": lambda: image_folder.load(starter("flowers"), 16, balance=True).train,
    "text": lambda: text.load(starter("tatoeba"), target_tokenizer="characters").train,
}


@pytest.mark.parametrize("name", LOADERS)
def test_later_epochs_are_unchanged(name):
    def run(look):
        torch.manual_seed(0)
        np.random.seed(0)
        random.seed(0)
        loader, seen = LOADERS[name](), []
        for _ in range(2):
            children = set(multiprocessing.active_children())
            look(loader)
            assert set(multiprocessing.active_children()) <= children
            for batch in loader:
                seen.append(batch)
                if len(seen) == 1:
                    look(loader)  # In the middle of an epoch, too.
        return seen, torch.rand(1), np.random.rand(), random.random()

    diagnosed = run(lambda loader: diagnose(loader, batches=3))
    torch.testing.assert_close(diagnosed, run(lambda loader: None), rtol=0, atol=0)


def test_a_datasets_generator_is_not_used_up():
    loader = DataLoader(Wrapped(number for number in range(99)), 8)
    assert diagnose(loader, batches=3).findings[0].id == "loader-stored-generator"
    assert torch.cat(list(loader)).tolist() == list(range(99))


def test_images_that_were_opened_but_not_read_still_load():
    images = [Image.open(path) for path in sorted(starter("flowers").rglob("*.jpg"))[:2]]
    loader = DataLoader(images, collate_fn=lambda batch: np.array(batch[0])[None])
    diagnose(loader)
    assert [batch.shape[2] for batch in loader] == [image.width for image in images]


def test_an_open_file_is_wound_back(tmp_path):
    (tmp_path / "numbers.txt").write_text("1\n2\n3\n", encoding="utf-8")
    with (tmp_path / "numbers.txt").open(encoding="utf-8") as file:
        loader = DataLoader(Wrapped(file), 2)
        assert diagnose(loader).findings[0].id == "loader-used-up"
        assert torch.cat(list(loader)).tolist() == [1, 2, 3]


@pytest.mark.parametrize("make", [iter, lambda loader: (batch for batch in loader)])
def test_a_one_shot_iterator_is_refused_untouched(make):
    batches = make(DataLoader(range(6), 2))
    with pytest.raises(TypeError, match="would use it up"):
        diagnose(batches)
    assert len(list(batches)) == 3


def test_an_interrupt_leaves_the_state_as_it_was():
    def interrupt(batch):
        raise KeyboardInterrupt

    loader, before = DataLoader(Drawing(), 8, True, collate_fn=interrupt), torch.get_rng_state()
    with pytest.raises(KeyboardInterrupt):
        diagnose(loader)
    assert loader.dataset.calls == 0
    assert torch.equal(torch.get_rng_state(), before)


def test_a_loader_that_fails_leaves_no_worker():
    others = set(multiprocessing.active_children())
    uneven = [torch.ones(length) for length in range(1, 9)]
    assert "stack expects" in repr(diagnose(DataLoader(uneven, batch_size=4, num_workers=1)))
    assert set(multiprocessing.active_children()) <= others


def test_spawned_workers_leave_the_users_tensors_alone():
    """Torch moves a tensor to shared memory as it sends it, and frees the memory that it had."""
    x, y = torch.randn(150, 4), torch.arange(150) % 3
    rows, address, values = data.TensorDataset(x[:130], y[:130]), x.data_ptr(), x.clone()
    options = {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"}
    loader = DataLoader(rows, 64, shuffle=True, **options)
    assert diagnose(loader).findings == []
    assert (x.data_ptr(), x.is_shared()) == (address, False)
    assert torch.equal(x, values)


def test_a_dataset_that_closes_its_file_when_deleted_keeps_it_open(tmp_path):
    class Closing(Wrapped):
        def __del__(self):
            self.samples.close()

    (tmp_path / "numbers.txt").write_text("1\n2\n3\n", encoding="utf-8")
    loader = DataLoader(Closing((tmp_path / "numbers.txt").open(encoding="utf-8")), 2)
    diagnose(loader)
    gc.collect()
    assert torch.cat(list(loader)).tolist() == [1, 2, 3]


def test_a_database_cursor_still_answers():
    class Query(data.Dataset):
        def __init__(self):
            self.cursor = sqlite3.connect(":memory:").cursor()

        def __len__(self):
            return 40

        def __getitem__(self, index):
            return torch.tensor(self.cursor.execute("select ?", [index]).fetchone())

    loader = DataLoader(Query(), 8, shuffle=True)
    assert diagnose(loader).passed
    loader.dataset.cursor.connection.close()


def test_a_worker_init_fn_still_reaches_the_dataset_that_it_names():
    class Opened(data.Dataset):
        def __len__(self):
            return 40

        def __getitem__(self, index):
            return self.rows[index]

    def open_rows(worker):
        dataset.rows = torch.eye(40)

    dataset, options = Opened(), {"num_workers": 1, "multiprocessing_context": workers.context()}
    assert diagnose(DataLoader(dataset, 8, True, worker_init_fn=open_rows, **options)).passed
