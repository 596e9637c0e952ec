"""An empty computer, a tiny dataset in FashionMNIST's layout, and a server on loopback."""

import gzip
import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from solutions.data import downloads
from solutions.data.catalogue import CATALOGUE, DatasetInfo, File, Files


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path)
        failure = self.server.failures.get(self.path)
        if failure == "cut off once":
            del self.server.failures[self.path]
        if failure == "silent":
            self.server.closing.wait()
        elif failure == "browsers only" and not self.headers["User-Agent"].startswith("Mozilla/"):
            self.send_error(406)
        elif content is None:
            self.send_error(404)
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            is_cut = failure not in (None, "browsers only")
            self.wfile.write(content[: len(content) // 2] if is_cut else content)
            if failure == "stalled":
                self.server.closing.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.failures, server.asked = {}, {}, []
        server.closing = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch, server):
    """No full set is anywhere, and no download can leave this computer."""
    monkeypatch.setenv("LOADERLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LOADERLAB_SYSTEM_DATA", str(tmp_path / "system"))
    monkeypatch.setenv("LOADERLAB_MIRROR", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "RETRIES", 0)  # Each one waits for a second or more.
    return tmp_path / "cache"


@pytest.fixture
def tiny(monkeypatch, server):
    """The files of a set called "tiny", which the server publishes under /site/."""
    files = {"train-images": b"images" * 5000, "train-labels": b"labels" * 50}
    checksums = {}
    for name, content in files.items():
        packed = server.files[f"/site/{name}.gz"] = gzip.compress(content)
        checksums[f"{name}.gz"] = f"md5:{hashlib.md5(packed).hexdigest()}"
    sites = (f"{server.url}/site/", f"{server.url}/spare/")
    known = [File(name, len(data), hashlib.md5(data).hexdigest()) for name, data in files.items()]
    contents = Files("Tiny/raw", tuple(known))
    entry = DatasetInfo("tiny", "", contents, None, checksums, sites, "fashion-mnist-starter")
    monkeypatch.setitem(CATALOGUE, "tiny", entry)
    return files


@pytest.fixture
def write():
    """`write(path, {name: content})` makes a zip, a .tgz or a folder, as the suffix says."""

    def write(path, files):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
        elif path.suffix == ".tgz":
            with tarfile.open(path, "w:gz") as archive:
                for name, content in files.items():
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
        else:
            for name, content in files.items():
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(content)
        return path

    return write


@pytest.fixture
def files_in():
    """`files_in(folder)`: every file below it but locks, as {relative name: content}."""
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }
