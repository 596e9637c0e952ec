import socket

import pytest
import requests
from torchvision import datasets

from solutions import DataError, data
from solutions.data import downloads
from solutions.data.catalogue import CATALOGUE, ClassFolders, DatasetInfo, File, Files

LABELS = "/site/train-labels.gz"  # The second file, so that a failure comes half-way.


@pytest.fixture
def published(tiny, monkeypatch):
    """The set "tiny", fetched from its own sites, which are on loopback."""
    monkeypatch.delenv("LOADERLAB_MIRROR")
    return tiny


def test_a_download_shows_progress_and_happens_once(published, server, cache, files_in, capsys):
    root = data.fetch("tiny")
    assert files_in(root / "Tiny/raw") == published
    assert len(files_in(cache)) == 2
    output = capsys.readouterr()
    assert "100%" in output.err and ".part" not in output.err
    assert output.out == ""
    assert data.fetch("tiny") == data.locate("tiny") == root
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("corrupt", "wrong checksum"),
        ("missing", "answered 404"),
        ("cut off", "broke off"),
        ("stalled", "stopped answering"),
        ("silent", "stopped answering"),
    ],
)
def test_a_failure_is_named_and_leaves_nothing(
    failure, cause, published, server, cache, files_in, monkeypatch
):
    good = server.files[LABELS]
    with monkeypatch.context() as patch:
        if cause == "stopped answering":
            patch.setattr(downloads, "TIMEOUT_SECONDS", 0.5)
        patch.setitem(server.failures, LABELS, None if failure == "corrupt" else failure)
        patch.setitem(
            server.files, LABELS, {"corrupt": b"Log in", "missing": None}.get(failure, good)
        )
        with pytest.raises(DataError, match=rf"(?s){cause}.*data add tiny.*fashion-mnist-starter"):
            data.fetch("tiny")
    assert files_in(cache) == {}
    assert files_in(data.fetch("tiny") / "Tiny/raw") == published


def test_offline_names_the_starter_and_data_add(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LOADERLAB_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(DataError, match=r"(?s)offline.*data add fashion-mnist.*-starter"):
            data.fetch("fashion-mnist")


def test_ctrl_c_leaves_nothing(published, cache, files_in, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(requests.Response, "iter_content", interrupt)
    with pytest.raises(KeyboardInterrupt):
        data.fetch("tiny")
    assert files_in(cache) == {}


def test_a_broken_download_is_tried_again(published, server, files_in, monkeypatch):
    monkeypatch.setattr(downloads, "RETRIES", 1)
    server.failures[LABELS] = "cut off once"
    assert files_in(data.fetch("tiny") / "Tiny/raw") == published
    assert server.asked.count(LABELS) == 2


def test_the_next_site_is_tried(published, server, files_in):
    server.files["/spare/train-labels.gz"] = server.files.pop(LABELS)
    assert files_in(data.fetch("tiny") / "Tiny/raw") == published
    assert "/spare/train-images.gz" not in server.asked


@pytest.mark.parametrize("first", [None, b"Log in"], ids=["gone", "wrong"])
def test_a_site_that_failed_is_not_waited_for_again(first, published, server, files_in):
    for name in published:
        server.files[f"/spare/{name}.gz"] = server.files[f"/site/{name}.gz"]
    server.files["/site/train-images.gz"] = first
    assert files_in(data.fetch("tiny") / "Tiny/raw") == published
    assert LABELS not in server.asked


def test_a_mirror_may_hold_debians_files_but_not_another_set(server, debian_fashion_mnist):
    for path in debian_fashion_mnist.iterdir():
        for name in ("fashion-mnist", "mnist", "kmnist"):
            server.files[f"/{name}/{path.name}"] = path.read_bytes()
    assert len(datasets.FashionMNIST(data.fetch("fashion-mnist"), train=False)) == 10_000
    for name in ("mnist", "kmnist"):
        with pytest.raises(DataError, match="wrong checksum"):
            data.fetch(name)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("fashion-mnist", datasets.FashionMNIST),
        ("mnist", datasets.MNIST),
        ("kmnist", datasets.KMNIST),
    ],
)
def test_addresses_and_checksums_are_torchvisions(name, peer):
    entry = CATALOGUE[name]
    assert entry.downloads == {file: f"md5:{md5}" for file, md5 in peer.resources}
    assert set(entry.sites) & set(peer.mirrors)
    assert entry.contents.folder == f"{peer.__name__}/raw"


@pytest.mark.filterwarnings("ignore:No ccache")
def test_paddles_sites_have_the_same_files(peer):
    theirs = peer("paddle").vision.datasets
    for name, url, md5 in [
        ("mnist", theirs.MNIST.TRAIN_IMAGE_URL, theirs.MNIST.TRAIN_IMAGE_MD5),
        ("fashion-mnist", theirs.FashionMNIST.TEST_LABEL_URL, theirs.FashionMNIST.TEST_LABEL_MD5),
        ("cifar-10", theirs.cifar.CIFAR10_URL, theirs.cifar.CIFAR10_MD5),
    ]:
        site, _, file = url.rpartition("/")
        assert f"{site}/" in CATALOGUE[name].sites
        assert CATALOGUE[name].downloads[file] == f"md5:{md5}"


def test_cifar_10_is_torchvisions():
    entry, peer = CATALOGUE["cifar-10"], datasets.CIFAR10
    assert entry.downloads == {peer.filename: f"md5:{peer.tgz_md5}"}
    assert entry.sites[0] + peer.filename == peer.url
    files = [*peer.train_list, *peer.test_list, [peer.meta["filename"], peer.meta["md5"]]]
    assert [[file.name, file.md5] for file in entry.contents.files] == files
    assert entry.contents.folder == peer.base_folder


def catalogue(monkeypatch, server, contents, archive):
    entry = DatasetInfo("new", "", contents, None, {archive.name: None}, (f"{server.url}/new/",))
    monkeypatch.setitem(CATALOGUE, "new", entry)
    server.files[f"/new/{archive.name}"] = archive.read_bytes()


def test_class_folders_take_one_entry(server, tmp_path, write, files_in, monkeypatch):
    contents = ClassFolders({"rose": 2, "iris": 1})
    images = {"rose/1.jpg": b"a", "rose/2.jpg": b"b", "iris/1.jpg": b"c"}
    junk = {"LICENSE.txt": b"", "__MACOSX/rose/._1.jpg": b""}
    archive = write(tmp_path / "photos.tgz", images | junk)
    catalogue(monkeypatch, server, contents, archive)
    assert files_in(data.fetch("new")) == images
    assert data.add("new", write(tmp_path / "wrapped.zip", {archive.name: archive.read_bytes()}))
    with pytest.raises(DataError, match='class "rose" has 1 images, expected 2'):
        data.add("new", write(tmp_path / "few", {"rose/1.jpg": b"a"}))


def test_a_zip_without_a_checksum_is_checked_by_structure(server, tmp_path, write, monkeypatch):
    contents = Files("", (File("pairs.txt", starts_with=rb"[^\t\n]+\t[^\t\n]+\n", min_size=20),))
    for text, cause in ((b"no tabs in this line\n", "does not start"), (b"a\tb\n", "20 or more")):
        catalogue(monkeypatch, server, contents, write(tmp_path / "a.zip", {"pairs.txt": text}))
        with pytest.raises(DataError, match=cause):
            data.fetch("new")
    text = b"one\tun\n" * 3
    catalogue(monkeypatch, server, contents, write(tmp_path / "a.zip", {"pairs.txt": text}))
    assert data.fetch("new").read_bytes() == text
