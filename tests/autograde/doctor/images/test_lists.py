import re

import pytest

from autograde import audit
from solutions import DataError, data
from solutions.paddle_style import write_lists

CLEAN = ["a.jpg 0", "b.jpg 1", "my c 2.jpg\t2"]


@pytest.fixture
def write(plant):
    plant("a.jpg", "b.jpg", "my c 2.jpg", "d.jpg", "e.jpg", "f.jpg")

    def write(name, *lines):
        return plant(name, content="\r\n".join(lines).encode("utf-8-sig"))

    return write


@pytest.fixture
def lines(found):
    """Each problem's severity, and its places as line numbers."""
    return lambda path: {
        id: (severity, [int(re.search(r"line (\d+)", place)[1]) for g in groups for place in g])
        for id, (severity, groups) in found(audit(path, kind="list")).items()
    }


def test_no_false_alarm_on_written_lists(tmp_path, found):
    lists = write_lists(data.locate("flowers-starter"), tmp_path)
    diagnosis = audit(lists.valid)
    assert found(diagnosis) == {}
    assert diagnosis.facts["siblings"] == ["test_list.txt", "train_list.txt"]
    assert any("`train_list.txt`" in sentence for sentence in diagnosis.summary)


def test_every_bad_line_is_named(write, plant, lines):
    plant("broken.jpg", content=b"\xff\xd8\xff")
    bad = ["", "d.jpg", "gone.jpg 1", "d.jpg cat", "e.jpg 1 0", "gone.png 0", "f.jpg 1.5"]
    assert lines(write("all.txt", "path label", *CLEAN, *bad, "broken.jpg 2")) == {
        "list-malformed": ("error", [1, 6, 8, 11]),
        "list-missing": ("error", [7, 10]),
        "list-label-count": ("error", [9]),
        "pictures-unreadable": ("error", [12]),
    }


@pytest.mark.parametrize(
    ("labels", "outside"), [((1, 2, 3), [3]), ((0, -1, 1), [2]), ((99, 0, 1), [1])]
)
def test_labels_that_do_not_count_from_zero(write, lines, labels, outside):
    path = write("train.txt", *map("{}.jpg {}".format, "abd", labels))
    assert lines(path) == {"list-label-outside": ("warning", outside)}


def test_the_label_map_says_how_many_classes_there_are(write, lines):
    write("label_list.txt", "0 cat", "1 dog", "2 owl", "3 fox")
    path = write("train.txt", "a.jpg 0", "b.jpg 3", "d.jpg 4")
    assert lines(path) == {"list-label-outside-map": ("error", [3])}


def test_a_held_out_list_may_lack_a_class_but_not_add_one(write, lines):
    path = write("val.txt", "d.jpg 0", "e.jpg 2")
    assert lines(path) == {"list-label-outside": ("note", [2])}
    write("train.txt", *CLEAN)
    assert lines(path) == {}
    assert lines(write("val.txt", "d.jpg 3")) == {"list-label-untrained": ("warning", [1])}


def test_several_labels_are_not_taken_for_class_numbers(write, found):
    diagnosis = audit(write("train.txt", "a.jpg -1 1", "b.jpg 1 7"))
    assert found(diagnosis) == {}
    assert any("a line has 2" in sentence for sentence in diagnosis.not_checked)


def test_repeats_and_imbalance_in_one_list(write, found):
    path = write("train.txt", *CLEAN, "./a.jpg 0", "b.jpg 0")
    assert found(audit(path)) == {
        "pictures-copies-across-classes": (
            "error",
            [["train.txt, line 2: b.jpg 1", "train.txt, line 5: b.jpg 0"]],
        ),
        "pictures-copies": (
            "note",
            [["train.txt, line 1: a.jpg 0", "train.txt, line 4: ./a.jpg 0"]],
        ),
        "pictures-imbalance": ("note", [["2"], ["1"]]),
    }


def test_overlap_with_the_other_splits_lists(write, plant, image, lines):
    plant("small.jpg", content=image("b.jpg").resize((100, 75)))
    write("val_list.txt", "d.jpg 0", "a.jpg 0", "gone.jpg 0")
    write("test_list.txt", "d.jpg 0", "e.jpg 0", "small.jpg 1")
    for unrelated in ("trainval_list.txt", "train_val_list.txt", "val_list_old.txt"):
        write(unrelated, *CLEAN)
    assert lines(write("train_list.txt", *CLEAN)) == {
        "pictures-copies-across-splits": ("error", [1, 2]),
        "pictures-near-copies-across-splits": ("warning", [2, 3]),
    }


def test_neighbours_that_cannot_be_read_are_mentioned(write, found):
    write("test.txt", "")
    write("labels.txt", *CLEAN)
    diagnosis = audit(write("train.txt", *CLEAN))
    assert found(diagnosis) == {}
    assert sum("could not be read" in sentence for sentence in diagnosis.not_checked) == 2


def test_paths_that_count_from_the_folder_above(tmp_path, write, found):
    diagnosis = audit(write("lists/train.txt", *CLEAN))
    assert found(diagnosis) == {"list-root": ("note", [["train.txt"]])}
    assert diagnosis.facts["root"] == str(tmp_path)


def test_a_list_of_which_no_image_is_there(write, lines):
    assert lines(write("train.txt", "x.jpg 0", "y.jpg 1")) == {"list-missing": ("error", [1, 2])}


@pytest.mark.parametrize(
    ("content", "cause"), [([""], "is empty"), (["a.jpg b.jpg"], "segmentation list")]
)
def test_what_is_no_list_file_is_refused(write, content, cause):
    with pytest.raises(DataError, match=cause):
        audit(write("train.txt", *content), kind="list")


def test_the_root_and_the_encoding_can_be_given(tmp_path, plant, found):
    plant("far/away/кот.jpg")
    file = plant("train.txt", content="кот.jpg 0".encode("cp1251"))
    diagnosis = audit(file, root=tmp_path / "far/away", encoding="cp1251")
    assert (diagnosis.kind, diagnosis.facts["readable"], found(diagnosis)) == ("list file", 1, {})
