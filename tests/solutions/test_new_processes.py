"""What only a new process shows: what reaches a worker, and what is imported or printed.

Importing torch takes seconds, so on Linux these processes are forked from one server that has
imported it, and nothing of ours. Like spawned ones, they are sent everything by pickle.
workers/test_context.py spawns them for real.
"""

import multiprocessing
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import solutions
from solutions import data, image_folder, paddle_style, tabular, text, vision, workers

METHOD = "forkserver" if sys.platform == "linux" else "spawn"


@pytest.fixture(scope="module")
def context():
    context = multiprocessing.get_context(METHOD)
    if METHOD == "forkserver":
        context.set_forkserver_preload(["torch", "torchvision", "pandas", "scipy.sparse.csgraph"])
    return context


@pytest.fixture(scope="module")
def list_file(tmp_path_factory):
    """A list of twenty images of noise, which lie beside it in class folders."""
    folder = tmp_path_factory.mktemp("set") / "images"
    for number, pixels in enumerate(np.random.default_rng(0).integers(256, size=(20, 30, 40, 3))):
        (folder / str(number % 3)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number % 3}/{number}.png")
    return paddle_style.write_lists(folder, folder.parent, valid=0, test=0).train


def load(kind, list_file, num_workers):
    """A training loader of a few batches, which has work for workers."""
    call, source, options = {
        "tabular": (tabular.load, "penguins", {"fast": False}),
        "vision": (
            vision.load,
            "fashion-mnist-starter",
            {"valid": 0.97, "normalize": True, "augment": v2.RandomCrop(28, padding=4)},
        ),
        "image_folder": (
            image_folder.load,
            list_file.with_name("images"),
            {"size": 16, "batch_size": 4, "balance": True, "transform": v2.Grayscale(3)},
        ),
        "paddle_style": (paddle_style.load, list_file, {"batch_size": 4, "fast": False}),
        "text": (
            text.load,
            data.locate("tatoeba-starter"),
            {
                "source_tokenizer": lambda line: line.split(),
                "target_tokenizer": "characters",
                "fast": False,
            },
        ),
    }[kind]
    return call(source, num_workers=num_workers, **options).train


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(
    ("kind", "pickling"),
    [
        ("tabular", "ours"),
        *[(kind, "Python's") for kind in ("vision", "image_folder", "paddle_style", "text")],
    ],
)
def test_two_workers_give_the_same_epochs_as_none(context, list_file, kind, pickling):
    alone, helped = load(kind, list_file, 0), load(kind, list_file, 2)
    helped.multiprocessing_context = workers.context(METHOD) if pickling == "ours" else context
    before = set(multiprocessing.active_children())
    torch.testing.assert_close(next(iter(helped)), next(iter(alone)), rtol=0, atol=0)
    for _ in range(2):
        torch.testing.assert_close(list(helped), list(alone), rtol=0, atol=0)
    assert len(set(multiprocessing.active_children()) - before) == 2


SETTLE_IN = """
import os, sys, tempfile
os.chdir(folder)
os.environ["LOADERLAB_CACHE"], tempfile.tempdir = "cache", folder
with open("output", "wb") as output:
    for stream in (1, 2):
        os.dup2(output.fileno(), stream)
assert "solutions" not in sys.modules
"""


@pytest.fixture
def run(context, tmp_path):
    """`run(code, name=value)`: all that a new process prints, with tmp_path for its files."""

    def call(code, **variables):
        variables["folder"] = str(tmp_path)
        process = context.Process(target=exec, args=(SETTLE_IN + code, variables))
        process.start()
        process.join()
        output = (tmp_path / "output").read_text(encoding="utf-8")
        assert process.exitcode == 0, output
        return output

    return call


@pytest.mark.parametrize(
    ("code", "libraries"),
    [
        ("from solutions import images", {"cv2", "matplotlib"}),
        ("from solutions import vision", {"matplotlib"}),
        ("from solutions import text", {"nltk", "jieba"}),
        ("from solutions.paddle_style import load; list(load(list_file).train)", {"paddle"}),
    ],
)
def test_a_library_is_not_imported_until_it_is_needed(run, list_file, code, libraries):
    imported = set(run(f"{code}; print(*sys.modules)", list_file=list_file).split())
    assert "solutions" in imported
    assert not imported & libraries


WATCH_A_PLAIN_LOAD = """
from solutions import data, image_folder, paddle_style, tabular, text, vision
sys.modules["solutions.tables"]._LARGE_BYTES *= 0  # Even a small file is one for the fast reader.
files = set()
sys.setprofile(lambda frame, *_: files.add(frame.f_globals.get("__name__", "")))
next(iter(eval(load).train))
sys.setprofile(None)
assert not [name for name in sys.modules if name.startswith("solutions.fast")]
print(*(name for name in files if name.startswith("solutions.") and ".data" not in name))
"""


@pytest.mark.parametrize(
    ("most", "load"),
    [
        (10, "image_folder.load(list_file.with_name('images'), 8, fast=False)"),
        (10, "paddle_style.load(list_file, fast=False)"),
        (10, "vision.load('fashion-mnist-starter', fast=False)"),
        (10, "tabular.load(data.locate('penguins'), 'species', fast=False)"),
        (8, "text.load(data.locate('tatoeba-starter'), target_tokenizer='characters', fast=False)"),
        (10, "text.load_classification(list_file, 0, 1, sep=' ', fast=False)"),
    ],
)
def test_a_plain_load_runs_through_few_files_and_imports_no_fast_path(run, list_file, most, load):
    files = run(WATCH_A_PLAIN_LOAD, load=load, list_file=list_file).split()
    assert "solutions.loaders" in files and len(files) <= most, files


WITHOUT_FAST = """
import shutil, torch
shutil.copytree(source, "solutions", ignore=shutil.ignore_patterns("fast"))
sys.path.insert(0, folder)
from solutions import data, image_folder, paddle_style, tabular, text, vision
assert data.__file__.startswith(folder)
torch.save([[*next(iter(eval(load).train))] for load in loads], "batches.pt")
"""


def test_without_the_folder_fast_each_load_gives_the_same_batch(run, list_file, tmp_path):
    loads = [
        "image_folder.load(list_file.with_name('images'), 8)",
        "paddle_style.load(list_file, augment=False)",
        "vision.load('fashion-mnist-starter')",
        "tabular.load('penguins')",
        "text.load(data.locate('tatoeba-starter'), target_tokenizer='characters')",
    ]
    run(WITHOUT_FAST, source=solutions.__path__[0], loads=loads, list_file=list_file)
    names = globals() | {"list_file": list_file}
    expected = [[*next(iter(eval(load, names).train))] for load in loads]
    torch.testing.assert_close(torch.load(tmp_path / "batches.pt"), expected, rtol=0, atol=0)


START_JIEBA = """
from solutions.text import tokenize_chinese

assert tokenize_chinese("我喜欢北京") == ["我", "喜欢", "北京"]
assert not sys.modules["jieba"].dt.initialized
"""


def test_jieba_is_quiet_and_writes_no_file(run, tmp_path):
    assert run(START_JIEBA) == ""
    assert not list(tmp_path.rglob("jieba*"))
