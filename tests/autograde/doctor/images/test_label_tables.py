"""Flat folders whose classes stand in a table."""

import pandas as pd
import pytest

import autograde
from solutions import DataError

ROWS = [(f"img{number}", ["cat", "dog"][number % 2]) for number in range(6)]


@pytest.fixture
def table(plant):
    def write(name, rows, line="{},{}", heading="id,breed", encoding="utf-8"):
        lines = [heading, *(line.format(*row) for row in rows)]
        return plant(name, content="\r\n".join(filter(None, lines)).encode(encoding))

    return write


@pytest.mark.parametrize(
    ("folder", "audited", "line"),
    [
        ("", "", "{},{}"),
        ("", "", "{}.jpg,{}"),
        ("images/", "", "{}.jpg,{}"),
        ("train/", "", "train\\{}.jpg,{}"),
        ("train/", "train", "{},{}"),
    ],
)
def test_rows_without_files_and_files_without_rows(
    tmp_path, plant, table, found, folder, audited, line
):
    plant(*(f"{folder}{name}.jpg" for name, _ in ROWS))
    table("labels.csv", ROWS, line)
    clean = autograde.audit(tmp_path / audited)
    assert (found(clean), clean.facts["classes"]) == ({}, {"cat": 3, "dog": 3})

    table("labels.csv", [("gone", "cat"), *ROWS[1:]], line)
    gone = line.format("gone", "").rstrip(",")
    assert found(autograde.audit(tmp_path / audited)) == {
        "folder-row-without-file": ("error", [[f"labels.csv, line 2: {gone}"]]),
        "folder-file-without-row": ("warning", [[f"{'' if audited else folder}img0.jpg"]]),
    }


@pytest.mark.parametrize(
    "options",
    [
        {"heading": ""},
        {"line": "{};{}", "heading": "id;breed", "encoding": "utf-8-sig"},
        {"line": "{}\t{}", "heading": "文件\t类别", "encoding": "utf-16"},
        {"line": '"{1}", "{0}"', "heading": "kind, file"},
        {"line": "7,{},x,{},,", "heading": "Our pets, all\r\n,,\r\nage,file,owner,label,,"},
    ],
)
def test_tables_as_people_save_them(tmp_path, plant, table, found, options):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    table("pets.csv", ROWS, **options)
    diagnosis = autograde.audit(tmp_path)
    assert (found(diagnosis), diagnosis.facts["classes"]) == ({}, {"cat": 3, "dog": 3})


@pytest.mark.parametrize("folders", [("train", "test"), ("train_images", "test_images")])
def test_a_competition_whose_splits_use_the_same_numbers(tmp_path, plant, table, found, folders):
    train, test = folders
    plant(*(f"{train}/{n}.png" for n in range(6)), *(f"{test}/{n}.png" for n in range(9)))
    table("trainLabels.csv", [(n, n % 2) for n in range(6)], heading="id,label")
    diagnosis = autograde.audit(tmp_path)
    assert (found(diagnosis), diagnosis.facts["classes"]) == ({}, {"0": 3, "1": 3})
    assert any(f"`{test}`" in sentence for sentence in diagnosis.not_checked)

    table("sample_submission.csv", [(n, 0) for n in range(9)], heading="id,label")
    plant(f"{test}/8.png", content=(tmp_path / train / "1.png").read_bytes())
    assert found(autograde.audit(tmp_path)) == {
        "pictures-copies-across-splits": ("error", [[f"{test}/8.png", f"{train}/1.png"]])
    }


def test_an_image_in_the_tables_of_two_splits(tmp_path, plant, table, found):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    table("train.csv", ROWS[:4])
    table("val.csv", ROWS[4:])
    table("metadata.csv", ROWS)
    assert found(autograde.audit(tmp_path)) == {}
    table("val.csv", ROWS[3:])
    assert list(found(autograde.audit(tmp_path))) == ["pictures-copies-across-splits"]


def test_a_table_is_found_even_if_most_of_its_files_are_missing(tmp_path, plant, table, found):
    plant("img0.jpg", "img1.jpg")
    table("labels.csv", ROWS)
    assert len(found(autograde.audit(tmp_path))["folder-row-without-file"][1]) == 4


def test_a_given_table_is_used_or_refused(tmp_path, plant, table, found):
    plant(*(f"pets/part{number // 3}/{name}.jpg" for number, (name, _) in enumerate(ROWS)))
    for labels in (table("a.txt", ROWS), pd.DataFrame(ROWS, columns=["id", "breed"])):
        diagnosis = autograde.audit(tmp_path / "pets", labels=labels)
        assert (found(diagnosis), diagnosis.facts["classes"]) == ({}, {"cat": 3, "dog": 3})
    with pytest.raises(DataError, match="no column names the images"):
        autograde.audit(tmp_path / "pets", labels=table("b.csv", [("other", "cat")]))


def test_a_copy_across_a_column_of_splits_is_a_leak(tmp_path, plant, table, found):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    (tmp_path / "img4.jpg").write_bytes((tmp_path / "img0.jpg").read_bytes())
    rows = [(*row, "train" if number < 4 else "val") for number, row in enumerate(ROWS)]
    table("labels.csv", rows, "{},{},{}", heading="id,breed,split")
    diagnosis = autograde.audit(tmp_path)
    assert list(found(diagnosis)) == ["pictures-copies-across-splits"]
    assert diagnosis.facts["splits"] == {"train": 4, "valid": 2}


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([("img0", "", "train")], "line 2 gives this image no class"),
        ([("img0", "Cat", "train")], '"cat" looks like "Cat"'),
        ([("img0", "cat", "train"), ("img0", "dog", "train")], 'has the class "dog", but "cat"'),
        ([("img0", "owl", "val")], 'no training image has its class "owl"'),
    ],
)
def test_classes_that_the_loader_would_refuse(tmp_path, plant, table, found, rows, words):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    rows = [*rows, *((*row, "train") for row in ROWS[1:5]), (*ROWS[5], "val")]
    table("labels.csv", rows, "{},{},{}", heading="id,breed,split")
    severity, [[cause]] = found(autograde.audit(tmp_path))["folder-table-refused"]
    assert severity == "error" and words in cause


def test_a_patient_must_stay_in_one_split(tmp_path, plant, table):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    for first_valid, passes in ((4, True), (3, False)):
        splits = ["train"] * first_valid + ["val"] * (6 - first_valid)
        rows = [(*row, f"p{number // 2}", splits[number]) for number, row in enumerate(ROWS)]
        table("labels.csv", rows, "{},{},{},{}", heading="id,breed,patient_id,split")
        assert autograde.audit(tmp_path, groups="patient_id").passed == passes
    assert 'groups="patient_id"' in repr(autograde.audit(tmp_path))


def test_tables_for_other_tasks_have_no_errors(tmp_path, plant, table, found):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    ages = [(name, number + 0.5) for number, (name, _) in enumerate(ROWS)]
    boxes, tags = ROWS + [(name, "owl") for name, _ in ROWS], [("img0", "cat dog"), *ROWS[1:]]
    others = [[("img0", f'"{label}"'), *ROWS[1:]] for label in ("3 17", "[1, 2]", "1,5", "1e-3")]
    for rows in (ages, boxes, tags, *others):
        table("labels.csv", rows)
        diagnosis = autograde.audit(tmp_path)
        assert diagnosis.passed and "no single column" in repr(diagnosis)
    table("labels.csv", ROWS, "{0},{1},{1}s", heading="id,label,class")
    assert autograde.audit(tmp_path).passed


@pytest.mark.parametrize("folders", [("train_v2", "val_v2"), ("train-jpg", "test-jpg")])
def test_a_copy_across_folders_that_mention_a_split(tmp_path, plant, table, found, folders):
    paths = [f"{folders[number > 3]}/{name}.jpg" for number, (name, _) in enumerate(ROWS)]
    plant(*paths)
    (tmp_path / paths[4]).write_bytes((tmp_path / paths[0]).read_bytes())
    table("labels.csv", ROWS)
    assert list(found(autograde.audit(tmp_path))) == ["pictures-copies-across-splits"]


def test_two_tables_that_give_one_image_two_classes(tmp_path, plant, table, found):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    table("train.csv", ROWS[:4])
    table("val.csv", [("img0", "dog"), *ROWS[4:]])
    assert "pictures-copies-across-classes" in found(autograde.audit(tmp_path))


def test_groups_need_a_table(tmp_path, plant):
    plant("cat/1.jpg", "dog/1.jpg")
    with pytest.raises(DataError, match='the column "patient"'):
        autograde.audit(tmp_path, groups="patient")


def test_a_test_table_may_have_another_column_in_place_of_classes(tmp_path, plant, table):
    plant(*(f"{name}.jpg" for name, _ in ROWS))
    table("train.csv", ROWS[:4])
    table("test.csv", [(name, "Ann") for name, _ in ROWS[4:]], heading="id,owner")
    assert autograde.audit(tmp_path).passed
