"""One real kernel in which workers are spawned, as on Windows and macOS."""

import multiprocessing
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from solutions import workers

CELLS = {
    "imports": """
import functools, multiprocessing, threading
from collections import namedtuple
from dataclasses import dataclass
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, get_worker_info
import autograde
from solutions import vision, workers
multiprocessing.set_start_method("spawn")
def helped(dataset, **options):
    return DataLoader(dataset, num_workers=1, multiprocessing_context=workers.context(), **options)
SCALE = 10
class Base(Dataset):
    def __len__(self): return 2
    def __getitem__(self, index): return index * SCALE
""",
    "plain": "list(DataLoader(Base(), num_workers=1))",
    "definitions": """
Item = namedtuple("Item", "value offset")
class Odd(Exception): pass
@dataclass
class Batch:
    items: list
    def scale(self): return SCALE
@functools.cache
def double(value): return 2 * value
def start(worker):
    global OFFSET
    OFFSET = 7 + get_worker_info().id
class Rows(Base):
    def __init__(self):
        self.reads, self.lock = torch.zeros(1).share_memory_(), multiprocessing.Lock()
    @functools.cached_property
    def one(self): return 1
    def __getitem__(self, index):
        with self.lock:
            self.reads += self.one
        if self.reads == 5: raise Odd("the fifth read")
        if self.reads == 7: return {"lazy": (row for row in ())}
        return Item(double(super().__getitem__(index)), OFFSET)
rows = Rows()
""",
    "ours": """
loader = helped(rows, batch_size=2, collate_fn=lambda items: Batch(items), worker_init_fn=start,
                persistent_workers=True)
(batch,) = loader
SCALE = 3
print(batch, type(batch) is Batch, type(batch.items[0]) is Item, batch.scale(), rows.reads.item())
""",
    "redefined": "class Batch: pass\nprint(*loader)",
    "error": "try: list(loader)\nexcept Odd: print('caught')",
    "bad batch": "rows.reads.fill_(6); list(loader)",
    "attribute": "rows.guard = threading.Lock(); list(helped(rows))",
    "variable": "GUARD = threading.Lock(); list(helped([1], collate_fn=lambda items: GUARD))",
    "solutions": """
train = vision.load("fashion-mnist-starter", num_workers=1, transform=lambda x: x * 0 + SCALE).train
print(next(iter(train))[0].unique().tolist())
del train, loader
""",
    "check": """
class Stream(IterableDataset):
    def __init__(self, X, y, size, sharded):
        self.X, self.y = torch.tensor(X).float(), torch.tensor(y).float()
        self.size, self.sharded = size, sharded
    def __iter__(self):
        worker = get_worker_info()
        order = torch.Generator().manual_seed(worker.seed - worker.id)
        batches = torch.randperm(len(self.X), generator=order).split(self.size)
        for batch in batches[worker.id :: worker.num_workers] if self.sharded else batches:
            yield self.X[batch], self.y[batch]
for sharded, context in ((True, None), (True, workers.context()), (False, None)):
    report = autograde.evaluate("regression_loader", lambda X, y, size: DataLoader(
        Stream(X, y, size, sharded), None, num_workers=4, multiprocessing_context=context))
    print(report.passed, "repeated" in [finding.id for finding in report.findings])
""",
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    folder = {"metadata": {"path": tmp_path_factory.mktemp("notebook")}}
    NotebookClient(notebook, allow_errors=True, timeout=120, resources=folder).execute()
    return {
        name: "".join(output.get("text") or output.get("evalue", "") for output in cell.outputs)
        for name, cell in zip(CELLS, notebook.cells, strict=True)
    }


BATCH = "Batch(items=[Item(value=0, offset=7), Item(value=20, offset=7)])"


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("plain", "exited unexpectedly"),
        ("ours", f"{BATCH} True True 3 2.0"),
        ("redefined", BATCH),
        ("error", "caught"),
        ("bad batch", "Batch.items[0]['lazy'] is a generator"),
        ("attribute", "Rows.guard is a lock"),
        ("variable", "The variable GUARD, used by <lambda>, is a lock"),
        ("solutions", "[3.0]"),
        ("check", "True False\nTrue False\nFalse True\n"),
    ],
)
@pytest.mark.thorough
def test_in_a_kernel(shown, cell, wanted):
    assert wanted in shown[cell]


SCRIPT = """
import sys, threading
from solutions import workers
GUARD = threading.Lock()
def work(queue, make):
    with GUARD:
        queue.put(make())
if __name__ == "__main__":
    context = workers.context(sys.argv[1])
    queue = context.Queue()
    context.Process(target=work, args=(queue, lambda: 42)).start()
    print(queue.get(timeout=60))
"""


@pytest.mark.parametrize(
    "method", [name for name in multiprocessing.get_all_start_methods() if "loky" not in name]
)
def test_a_script_still_makes_its_own_globals(tmp_path, method):
    (tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    command = [sys.executable, tmp_path / "script.py", method]
    assert subprocess.check_output(command, text=True).strip() == "42"


def test_an_unknown_start_method_is_refused():
    with pytest.raises(ValueError, match=r"start_method='threads'.*spawn"):
        workers.context("threads")
