import re
from functools import partial

import pytest

from solutions import data


@pytest.fixture
def run(tmp_path, monkeypatch, loaderlab):
    """Run `loaderlab data` on a computer with no full set."""
    monkeypatch.setenv("LOADERLAB_CACHE", str(tmp_path / "缓存"))
    monkeypatch.setenv("LOADERLAB_SYSTEM_DATA", "")
    monkeypatch.setenv("LOADERLAB_MIRROR", "no-address")
    return partial(loaderlab, "data")


def test_list_shows_what_add_has_added(run, debian_fashion_mnist):
    before = run("list")
    assert re.search(r"^boston +built in", before, re.MULTILINE)
    assert re.search(r"^fashion-mnist +not here", before, re.MULTILINE)
    assert "is ready at" in run("add", "fashion-mnist", str(debian_fashion_mnist))
    assert re.search(r"^fashion-mnist +here", run("list"), re.MULTILINE)


def test_fetch_shows_the_path_on_one_line(run):
    (line,) = run("fetch", "fashion-mnist-starter").splitlines()
    assert line.endswith(data.locate("fashion-mnist-starter").name)


def test_a_mirror_that_is_no_address_is_named(run, monkeypatch):
    monkeypatch.setattr("solutions.data.downloads.RETRIES", 0)  # Each one waits for a second.
    assert re.search("no-address/mnist/.* cannot be read", run("fetch", "mnist", status=2))
