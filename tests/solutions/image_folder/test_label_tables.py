"""`labels=`: a flat folder whose classes stand in a table."""

import pandas as pd
import pytest
from PIL import Image

from solutions import DataError, image_folder

CLASS_OF = {f"00{number}": ["dog", "cat"][number % 2] for number in range(6)}
FRAME = pd.DataFrame(CLASS_OF.items(), columns=["id", "kind"])


def load(root, labels, **options):
    return image_folder.load(root, 8, labels=labels, **{"valid": 0, "test": 0} | options)


def classes_in(loaders, split="train"):
    dataset = getattr(loaders, split).dataset
    names = loaders.preparation.decode(dataset.targets)
    return {path.stem: name for path, name in zip(dataset.paths, names, strict=True)}


@pytest.fixture
def root(tree):
    return tree(*(f"train/{name}.png" for name in CLASS_OF))


@pytest.fixture
def table(tmp_path):
    def write(line="{},{}", heading="id,kind", rows=CLASS_OF, encoding="utf-8"):
        lines = [heading, *(line.format(*row) for row in rows.items())]
        (tmp_path / "labels.csv").write_text("\n".join(filter(None, lines)), encoding=encoding)
        return tmp_path / "labels.csv"

    return write


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"heading": ""},
        {"line": "{}.png;{} ", "heading": "文件;类别", "encoding": "utf-16"},
        {"line": "/kaggle/input/train/{}.png,{}"},
        {"line": "{1},7,train\\{0}", "heading": "Our pets,,\n,,\nlabel,age,file"},
    ],
)
def test_a_file_as_people_save_it(root, table, options):
    for folder in (root, root / "train"):
        loaders = load(folder, table(**options))
        assert (loaders.classes, classes_in(loaders)) == (["cat", "dog"], CLASS_OF)


def test_a_dataframe_and_classes_that_are_numbers(root):
    assert classes_in(load(root, FRAME.set_index("id"))) == CLASS_OF
    assert load(root, FRAME.assign(kind=[10.0, 2, 1] * 2)).classes == ["1", "2", "10"]
    assert load(root, FRAME.assign(kind=[*"aA"] * 3)).classes == ["A", "a"]


def test_row_numbers_are_not_taken_for_names(tree, tmp_path):
    root = tree("0.png", "1.png", "2.png")
    pd.DataFrame({"id": [2, 0, 1], "kind": [*"abb"]}).to_csv(tmp_path / "labels.csv")
    assert classes_in(load(root, tmp_path / "labels.csv")) == {"2": "a", "0": "b", "1": "b"}


@pytest.mark.parametrize(
    ("options", "name", "cause"),
    [
        ({"rows": CLASS_OF | {"gone": "cat"}}, "gone", "line 8 names this image"),
        ({"rows": {"gone": "cat"} | CLASS_OF, "heading": ""}, "gone", "line 1 names this image"),
        ({"rows": dict(list(CLASS_OF.items())[1:])}, "000.png", "no row in the table"),
        ({"rows": CLASS_OF | {"002": ""}}, "002.png", "line 4 gives this image no class"),
    ],
)
def test_nothing_is_dropped_in_silence(root, table, options, name, cause):
    with pytest.raises(DataError, match=f"(?s){cause}.*skip_bad=True"):
        load(root, table(**options))
    with pytest.warns(UserWarning, match=cause):
        assert [path.name for path in load(root, table(**options), skip_bad=True).skipped] == [name]


def test_a_row_never_labels_the_test_image_of_the_same_name(root, tree):
    tree(*(f"test/{name}.png" for name in CLASS_OF))
    with pytest.warns(UserWarning, match="no labels"):
        loaders = image_folder.load(root, 8, labels=FRAME)
    splits = (loaders.train, loaders.valid, loaders.test)
    assert {path.parent.name for loader in splits for path in loader.dataset.paths} == {"train"}
    (root / "train/003.png").unlink()
    with pytest.raises(DataError, match="row 3 names this image, but it is not there"):
        load(root, FRAME)


def test_a_held_out_split_as_a_table_or_a_folder(root, tree):
    assert classes_in(load(root, FRAME[:4], valid=FRAME[4:5], test=FRAME[5:]), "test") == {
        "005": "cat"
    }
    labels = pd.concat([FRAME, pd.DataFrame({"id": ["new"], "kind": ["dog"]})])
    loaders = load(root, labels, valid=tree("new.png", root="elsewhere"))
    assert (classes_in(loaders), classes_in(loaders, "valid")) == (CLASS_OF, {"new": "dog"})
    loaders = image_folder.load(tree("val/new.png"), 8, labels=labels)
    assert (classes_in(loaders, "valid"), loaders.test) == ({"new": "dog"}, None)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (FRAME.assign(id=range(6)), "no column names the images"),
        (FRAME[:0], "no column names the images"),
        (FRAME[["id"]], "unclear which column"),
        (FRAME.assign(kind=["train", "test"] * 3), "unclear which column"),
        (FRAME.assign(age=3), "unclear which column"),
        (FRAME.assign(kind=["cat", "Cat."] * 3), "Spell them alike"),
        (FRAME.assign(label_source=["web", "lab"] * 3), "unclear which column"),
        (FRAME.assign(kind=["1 2", "3"] * 3), "several classes"),
        (FRAME.assign(kind=["cat", "dog", "cat dog"] * 2), "several classes"),
        (FRAME.assign(kind=[["cat", "dog"], ["cat"]] * 3), "several classes"),
        (FRAME.assign(is_valid=[False, True] * 3), "seems to give the splits"),
        (FRAME.assign(kind=2.5), "measurement"),
        (pd.concat([FRAME, FRAME[:1].assign(kind="cat")]), "one class"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(root, labels, cause):
    with pytest.raises(DataError, match=cause):
        load(root, labels)


def test_a_name_that_fits_two_files_is_refused(root, tree):
    with pytest.raises(DataError, match="could mean"):
        load(tree("train/000.jpg"), FRAME)


def test_a_row_counter_and_a_labeler_are_not_taken_for_names_and_classes(tmp_path):
    for number in range(1, 7):
        Image.new("RGB", (4, 4), (number, 0, 0)).save(tmp_path / f"{number}.png")
    table = pd.DataFrame(
        {"序号": range(1, 7), "image_id": [4, 5, 6, 1, 2, 3], "label": [*"aaabbb"], "labeler": "Bo"}
    )
    dataset = image_folder.load(tmp_path, 4, labels=table, valid=0, test=0).train.dataset
    assert {path.stem for path, label in dataset.samples if label == 0} == {"4", "5", "6"}
    with pytest.raises(DataError, match="could each hold the file names"):
        image_folder.load(tmp_path, 4, labels=table.rename(columns={"序号": "id"}))


def test_a_column_of_splits_is_followed(root):
    labels = FRAME.assign(part=["train", "Train", "train", "val", "test", "test"])
    loaders = image_folder.load(root, 8, labels=labels)
    found = [[*classes_in(loaders, split)] for split in ("train", "valid", "test")]
    assert found == [["000", "001", "002"], ["003"], ["004", "005"]]


def test_other_formats_and_names_in_the_index(root, tmp_path):
    FRAME.set_index("id").to_parquet(tmp_path / "labels.parquet")
    FRAME.to_json(tmp_path / "labels.jsonl", orient="records", lines=True)
    indexed = FRAME.set_index(FRAME["id"] + ".png")[["kind"]].rename_axis(None)
    indexed.rename(columns={"kind": "Class ID"}).assign(age=3).to_csv(tmp_path / "labels.csv")
    for labels in (*tmp_path.glob("labels.*"), indexed, FRAME.set_index("id", drop=False)):
        assert classes_in(load(root, labels)) == CLASS_OF


def test_a_held_out_folder_counts_once_however_its_path_is_spelt(root, tree):
    held_out = tree("held/new.png") / "held"
    labels = pd.concat([FRAME, pd.DataFrame({"id": ["new"], "kind": ["dog"]})])
    loaders = load(root / "train/..", labels, valid=held_out)
    assert (classes_in(loaders), classes_in(loaders, "valid")) == (CLASS_OF, {"new": "dog"})


def test_the_row_of_a_lost_file_does_not_claim_another_of_its_name(tree):
    paths = [f"{person}/scan/1.png" for person in ("ann", "bo", "cy")]
    labels = pd.DataFrame({"path": paths, "kind": [*"abb"]})
    with pytest.warns(UserWarning, match="it is not there"):
        dataset = load(tree(*paths[:2]), labels, skip_bad=True).train.dataset
    assert [(path.parts[-3], label) for path, label in dataset.samples] == [("ann", 0), ("bo", 1)]


def test_a_column_of_splits_with_blanks_or_other_words_is_not_ignored(root):
    labels = FRAME.rename(columns={"kind": "label"})
    loaders = image_folder.load(root, 8, labels=labels.assign(split=[""] * 4 + ["test"] * 2))
    assert [*classes_in(loaders, "test")] == ["004", "005"]
    for heading, words in (("set", ["train", "dev"]), ("Usage", ["Training", "PublicTest"])):
        with pytest.raises(DataError, match="seems to give the splits"):
            load(root, labels.assign(**{heading: words * 3}))


# Ids that repeat.

VISITS = pd.DataFrame(
    {
        "image": [f"{number:02}" for number in range(24)],
        "lesion_id": [f"L{number // 2}" for number in range(24)],
        "Patient ID": [f"p{number // 4}" for number in range(24)],
        "target": [0, 0, 1, 1] * 6,
    }
)


@pytest.fixture
def clinic(tree):
    return tree(*(VISITS["image"] + ".png"))


def patients(loader):
    return {int(path.stem) // 4 for path in loader.dataset.paths}


def test_an_id_that_repeats_asks_for_the_coarsest_groups(clinic, tmp_path):
    VISITS.to_csv(tmp_path / "labels.csv")
    for labels in (tmp_path / "labels.csv", VISITS.set_index("Patient ID")):
        for groups in (None, "lesion_id"):
            with pytest.raises(DataError, match=r'(?s)is in 4 rows.*groups="Patient ID"'):
                load(clinic, labels, groups=groups)


def test_a_class_and_an_id_that_describes_it_or_one_image_are_no_groups(clinic):
    table = VISITS[["image", "target"]]
    for labels in (
        table.rename(columns={"target": "whale_id"}),
        table.rename(columns={"target": "class_id"}).assign(age=3),
        table.assign(genus_id=table["target"] + 7),
        pd.concat([table.assign(scan_id=["NA"] * 4 + [*range(20)])] * 2),
    ):
        assert load(clinic, labels).classes == ["0", "1"]


def test_groups_stay_in_one_split_or_fold_with_those_who_share_an_image(clinic, tmp_path):
    (clinic / "04.png").write_bytes((clinic / "00.png").read_bytes())
    labels = VISITS.drop(columns="lesion_id").rename(columns={"target": "dx"})
    labels.loc[9, "Patient ID"] = " P2"
    labels.to_csv(tmp_path / "labels.csv", index=False)
    options = {"groups": "Patient ID", "test": 0.2, "folds": 4}
    folds = [load(clinic, tmp_path / "labels.csv", fold=fold, **options) for fold in range(4)]
    parts = sorted(map(sorted, map(patients, [folds[0].test, *(each.valid for each in folds)])))
    assert parts == [[0, 1], [2], [3], [4], [5]]
    for each in folds:
        assert not patients(each.train) & (patients(each.valid) | patients(each.test))


def test_a_patient_who_is_once_in_each_of_two_tables_asks_for_groups(clinic):
    table = VISITS[["image", "target"]].assign(patient_id=[*range(12)] * 2)
    with pytest.raises(DataError, match='groups="patient_id"'):
        load(clinic, table[:12], test=table[12:])


def test_your_own_splits_may_share_no_group(clinic):
    loaders = load(clinic, VISITS[:20], test=VISITS[20:], valid=0.2, groups="Patient ID")
    assert (patients(loaders.test), len(loaders.valid.dataset)) == ({5}, 4)
    with_column = VISITS.assign(split=["train"] * 22 + ["test"] * 2)
    for labels, test in ((VISITS[:22], VISITS[22:]), (with_column, 0.1)):
        with pytest.raises(DataError, match='"p5" is in the train split too'):
            load(clinic, labels, test=test, groups="Patient ID")


@pytest.mark.parametrize(
    ("labels", "groups", "cause"),
    [
        (VISITS, "patient_id", 'Did you mean "Patient ID"'),
        (VISITS.replace("p3", None), "Patient ID", 'row 12, column "Patient ID": .* missing'),
        (None, "Patient ID", "labels="),
    ],
)
def test_groups_that_cannot_be_followed_are_refused(clinic, labels, groups, cause):
    with pytest.raises(ValueError, match=cause):
        load(clinic, labels, groups=groups)
