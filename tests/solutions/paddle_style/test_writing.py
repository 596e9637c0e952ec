"""Written lists come back through the reader, and replace nothing unasked."""

import os
import shutil
from collections import Counter

import pytest

from solutions import DataError
from solutions.paddle_style import read_label_map, read_list, write_lists


def classes_by_path(lists):
    names = read_label_map(lists.label_map)
    lines = [line for file in lists[:3] if file for line in read_list(file)]
    return sorted((path.resolve(), names[label]) for path, (label,) in lines)


@pytest.mark.parametrize("destination", [None, "lists", "."])
def test_every_image_comes_back_once_with_its_class(pets, tmp_path, destination):
    expected = sorted((path, path.parent.name) for path in pets.parent.glob("*/*.png"))
    (pets.parent / ".ipynb_checkpoints").mkdir()
    (pets.parent / "cat" / "._00.png").touch()
    lists = write_lists(pets.parent, destination and tmp_path / destination, valid=0.2)
    assert classes_by_path(lists) == expected
    assert Counter(label for _, (label,) in read_list(lists.valid)) == {0: 4, 1: 2, 2: 2}


def test_the_files_are_what_paddles_tools_read(pets):
    lists = write_lists(pets.parent, valid=0, test=0)
    assert (lists.valid, lists.test) == (None, None)
    assert lists.train.read_bytes().startswith(b"cat/00.png 0\ncat/01.png 0\n")
    assert lists.label_map.read_bytes() == b"0 cat\n1 dog\n2 fish\n"


def test_lists_beside_the_images_move_with_them(pets, tmp_path):
    write_lists(pets.parent, tmp_path / "lists")
    (tmp_path / "moved").mkdir()
    for name in ("pets", "lists"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    assert len(read_list(tmp_path / "moved" / "lists" / "train_list.txt")) == 32


def test_awkward_names_come_back(tmp_path):
    classes = ["7", "7 up, lime", " lead", "'quoted' word", ",comma,", "猫", "train", "a.jpg b"]
    classes += ['say "hi"', '"both"', ":colon", "trail "] if os.name != "nt" else []
    expected = []
    for name in classes:
        (tmp_path / name).mkdir()
        for file in ("img 2.jpg", "1,2.png", "scan", "scan 2"):
            (tmp_path / name / file).write_bytes(b"\x89PNG" + (name + file).encode())
            expected.append((tmp_path / name / file, name))
    assert classes_by_path(write_lists(tmp_path)) == sorted(expected)


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
@pytest.mark.parametrize("name", ["a\\b.png", "a\nb.png"])
def test_a_name_that_would_not_come_back_is_refused(pets, name):
    (pets.parent / "cat" / name).touch()
    with pytest.raises(DataError, match="Rename it"):
        write_lists(pets.parent)
    assert list(pets.parent.glob("*_list.txt")) == []


def test_nothing_is_overwritten_unasked_and_no_stale_list_stays(pets):
    mine = pets.parent / "test_list.txt"
    mine.write_bytes(b"mine")
    with pytest.raises(FileExistsError, match=r"test_list\.txt.*\n.*overwrite=True"):
        write_lists(pets.parent, test=0)
    assert [path.read_bytes() for path in pets.parent.glob("*_list.txt")] == [b"mine"]
    assert len(classes_by_path(write_lists(pets.parent, test=0, overwrite=True))) == 40
    assert not mine.exists()


def test_split_folders_are_not_taken_for_classes(pets):
    (pets.parent / "cat").rename(pets.parent / "train")
    (pets.parent / "dog").rename(pets.parent / "val")
    with pytest.raises(DataError, match="splits, not classes"):
        write_lists(pets.parent)


def test_a_destination_among_the_classes_is_refused(pets):
    with pytest.raises(ValueError, match="taken for a class"):
        write_lists(pets.parent, pets.parent / "lists")


def names_by_split(lists):
    return [{path.stem for path, _ in read_list(file)} for file in lists[:3]]


def test_identical_images_stay_in_one_split(pets):
    for path in list(pets.parent.glob("*/*.png")):
        shutil.copy(path, path.with_stem(f"{path.stem} - Copy"))
    for names in names_by_split(write_lists(pets.parent)):
        assert len(names) == 2 * len({name[:2] for name in names}) > 0


def test_a_new_image_moves_at_most_two_others(pets):
    options = {"valid": 0.2, "test": 0.2, "overwrite": True}
    before = names_by_split(write_lists(pets.parent, **options))
    for number in range(6):
        (pets.parent / "cat" / f"0 new {number}.png").write_bytes(b"\x89PNG%d" % number)
        after = names_by_split(write_lists(pets.parent, **options))
        assert sum(len(old - new) for old, new in zip(before, after, strict=True)) <= 2
        before = after
