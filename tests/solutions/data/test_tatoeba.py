import re

import pytest
import requests

from solutions import DataError, data

ADDRESS = "/tatoeba/cmn-eng.zip"
RELEASE = "\n".join(f"Room {n} is free.\t{n} 号房间空着。\tmade up" for n in range(25_000))


def rows_of(path):
    return [line.split("\t") for line in path.read_bytes().decode("utf-8").split("\n")]


@pytest.fixture
def starter():
    return rows_of(data.locate("tatoeba-starter"))


def test_the_starter_stands_in_and_is_credited(starter, capsys):
    assert data.choose("tatoeba") == "tatoeba-starter"
    assert f": {len(starter)} model-written" in capsys.readouterr().out
    assert len({(source, target) for source, target, _ in starter}) == len(starter) >= 600
    assert all(credit.startswith("Model-written") for *_, credit in starter)


def test_the_starter_has_the_quirks_of_the_real_file(starter):
    sources, targets, _ = zip(*starter, strict=True)
    for pattern in (r'^"', r"Mr\. ", r"\d", r"[a-z]{3}\. [A-Z]"):
        assert sum(bool(re.search(pattern, source)) for source in sources) >= 10, pattern
    for pattern in ("们", "們", " ", "[A-Za-z]", r"\d"):
        assert sum(bool(re.search(pattern, target)) for target in targets) >= 10, pattern
    assert len(sources) - len(set(sources)) >= 50
    assert list(sources) == sorted(sources, key=len)
    assert (len(sources[0].split()), max(len(source.split()) for source in sources)) == (1, 25)


def test_the_real_file_is_used_in_place(real_file, monkeypatch, capsys):
    path = real_file("tatoeba/cmn.txt")
    monkeypatch.setenv("LOADERLAB_DATA", str(path.parents[1]))
    assert data.locate(data.choose("tatoeba")) == path
    assert "the full set" in capsys.readouterr().out


def test_no_starter_pair_is_in_the_real_file(starter, real_file):
    real = {tuple(row[:2]) for row in rows_of(real_file("tatoeba/cmn.txt"))}
    assert [row for row in starter if tuple(row[:2]) in real] == []


def test_it_is_fetched_from_a_site_that_refuses_scripts(server, tmp_path, write):
    files = {"_about.txt": b"terms", "cmn.txt": RELEASE.encode()}
    server.files[ADDRESS] = write(tmp_path / "cmn-eng.zip", files).read_bytes()
    server.failures[ADDRESS] = "browsers only"
    assert requests.get(server.url + ADDRESS, timeout=5).status_code == 406
    assert data.fetch("tatoeba").read_bytes() == files["cmn.txt"]
    assert data.choose("tatoeba") == "tatoeba"


@pytest.mark.parametrize(
    "release",
    [
        RELEASE + "\n",
        "\ufeff" + RELEASE.replace("\n", "\r\n"),
        RELEASE.replace("\tmade up", "") * 2,
    ],
    ids=["last newline", "saved on Windows", "two columns"],
)
def test_other_releases_are_found_in_the_unzipped_folder(release, tmp_path, write, monkeypatch):
    folder = write(tmp_path / "downloads/cmn-eng", {"cmn.txt": release.encode()})
    monkeypatch.setenv("LOADERLAB_DATA", str(folder.parent))
    assert data.locate("tatoeba") == folder / "cmn.txt"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"fra.txt": RELEASE.encode()}, "there is no cmn.txt"),
        ({"cmn.txt": RELEASE.encode()[:50_000]}, "cut short"),
        ({"cmn.txt": RELEASE.replace("号房间空着。", "is nog niet verhuurd.").encode()}, "start"),
        ({"cmn.txt": RELEASE.replace("\t", ",").encode()}, "start"),
        ({"cmn.txt": RELEASE.encode("utf-16")}, "start"),
    ],
    ids=["other name", "short", "other language", "commas", "UTF-16"],
)
def test_an_archive_of_something_else_is_refused(files, cause, tmp_path, write):
    with pytest.raises(DataError, match=cause):
        data.add("tatoeba", write(tmp_path / "cmn-eng.zip", files))
    assert not data.available("tatoeba")


def test_a_login_page_or_half_a_zip_is_not_kept(server, tmp_path, write):
    whole = write(tmp_path / "cmn-eng.zip", {"cmn.txt": RELEASE.encode()}).read_bytes()
    for content in (b"<html>Log in to use this network</html>", whole[: len(whole) // 2]):
        server.files[ADDRESS] = content
        with pytest.raises(DataError, match=r'(?s)cannot be unpacked.*use "tatoeba-starter"'):
            data.fetch("tatoeba")
        assert not data.available("tatoeba")
