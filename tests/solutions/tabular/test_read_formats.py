"""Parquet, JSON Lines and zipped files."""

import zipfile

import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

from solutions import DataError, tabular
from solutions.tabular import read_table

WRITERS = {
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_batches(tmp_path, name):
    WRITERS[name](tabular.table("penguins"), tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / "no ending")
    loaders, expected = tabular.load(path, "species"), tabular.load("penguins")
    torch.testing.assert_close(list(loaders.train), list(expected.train), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl"])
def test_options_apply_to_a_typed_file_or_are_refused(tmp_path, name):
    WRITERS[name](pd.DataFrame({"a": [1, -999], "b": [7, 8], "c": [[1], [2]]}), tmp_path / name)
    frame = read_table(tmp_path / name, na_values=-999, dtype={"b": str})
    assert_frame_equal(frame[["a", "b"]], pd.DataFrame({"a": [1, None], "b": ["7", "8"]}))
    with pytest.raises(TypeError, match='"skip_rows": it applies only to a text file'):
        read_table(tmp_path / name, skip_rows=1)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    WRITERS[name](tabular.table("penguins"), path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DataError, match=r"cut short|line 344: .* not one whole JSON object"):
        read_table(path)


def test_a_cell_of_json_lines_is_placed_by_its_line(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_bytes('\ufeff{"x": 1, "y": "a\u2028b"}\r\n\r\n{"x": 2}\r\n'.encode())
    with pytest.raises(DataError, match=r't\.jsonl, line 3, column "y": the target is missing'):
        tabular.load(path, "y")


def test_json_lines_below_a_fence_or_a_comment_are_not_taken_for_csv(tmp_path):
    (path := tmp_path / "t.jsonl").write_bytes(b'```json\n{"a": 1, "b": 2}\n```\n')
    assert read_table(path).to_dict("list") == {"a": [1], "b": [2]}
    path.write_bytes(b'// Exported today\n{"a": 1, "b": 2}\n')
    with pytest.raises(DataError, match="line 1: // Exported today is not one whole JSON object"):
        read_table(path)


def test_a_zip_archive_must_hold_one_file_beside_junk(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        for name in ("data/", "__MACOSX/data/._a.csv", "data/.DS_Store"):
            archive.writestr(name, "")
        archive.writestr("data/a.csv", "a;b\n1,5;2\n")
    assert read_table(path).to_dict("list") == {"a": [1.5], "b": [2]}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "a\n1\n")
    with pytest.raises(DataError, match=r"holds 2 files.*b\.csv"):
        read_table(path)


@pytest.mark.parametrize("orient", ["columns", "split"])
def test_a_whole_table_of_json_on_one_line_is_not_one_row(tmp_path, orient):
    tabular.table("penguins").to_json(path := tmp_path / "t.json", orient=orient)
    with pytest.raises(DataError, match=r"pd\.read_json"):
        read_table(path)


def test_long_ids_in_json_lines_keep_their_digits_beside_a_null(tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text('{"id": 9007199254740993, "x": 1e20}\n{"id": null, "x": 1}\n')
    table = read_table(path)
    assert table["id"].fillna("").tolist() == ["9007199254740993", ""]
    assert table["x"].tolist() == [1e20, 1]


def test_a_last_value_that_is_the_sum_by_chance_is_data(tmp_path):
    scores = [3, -2, 5, -4, 1, 0, -3, 4, -1, -1, 2]
    pd.DataFrame({"text": list("abcdefghijk"), "score": scores}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert read_table(tmp_path / "t.csv")["score"].tolist() == scores


def test_a_new_file_may_use_the_names_that_training_gave(tmp_path):
    rows = "".join(f"{row}.5,{row + 100}.5,{row % 2}\n" for row in range(20))
    (tmp_path / "train.csv").write_text(f"a,b,c\n{rows}")
    (tmp_path / "new.csv").write_text("b,a\n0.5,100.5\n")
    preparation = tabular.load(tmp_path / "train.csv", "y", names=["b", "a", "y"]).preparation
    assert preparation(tmp_path / "new.csv").tolist() == [[0.5, 100.5]]
