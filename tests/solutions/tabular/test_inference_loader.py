"""`preparation.loader` gives what `preparation(source)` gives, however the file is cut."""

import gzip
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch

from solutions import DataError, table_pieces, tabular

COUNT = 400
ROWS = pd.DataFrame(
    {
        "size": [None if row % 50 == 7 else row / 8 for row in range(COUNT)],
        "code": ["1.10"] * 300 + ["x1", "None"] * 50,
        "city": ["Oslo"] * 350 + ["北京市海淀区", 'a "b",\nc\n\nd'] * 25,
    }
)
CSV = ROWS.to_csv(index=False, lineterminator="\n")
RECORDS = [{key: it for key, it in row.items() if it == it} for row in ROWS.to_dict("records")]
FILES = {
    "plain": CSV.encode(),
    "title and notes": f"Houses\n\n{CSV}\nSource: made up\n".encode(),
    "total": ("code,city,size\n" + "x1,Oslo,1.5\n" * COUNT + "Total,,600\n* note\n").encode(),
    "semicolons": ROWS.to_csv(sep=";", decimal=",").encode("utf-8-sig"),
    "utf-16": ROWS.to_csv(sep="\t", index=False, lineterminator="\r\n").encode("utf-16"),
    "gbk, late": CSV.encode("gbk"),
    "gzip": gzip.compress(CSV.encode()),
    "a late 0,5": ("size;code;city\n" + "1.234;x1;Oslo\n" * COUNT + "0,5;x1;Oslo\n").encode(),
    "json lines": "\n".join(map(json.dumps, [{"size": 1}] * COUNT + RECORDS)).encode(),
    "parquet": ROWS.to_parquet(),
}


@pytest.fixture(scope="module")
def preparation():
    frame = ROWS.assign(y=0.5)
    return tabular.load(frame, "y", categorical="code", standardize=True).preparation


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("solutions.files.BLOCK_SIZE", 1000)
    monkeypatch.setattr(table_pieces, "PIECE_CELLS", 500)
    return tmp_path / "new.csv"


@pytest.mark.parametrize("form", [*FILES, "DataFrame"])
def test_pieces_give_the_same_as_the_whole(preparation, path, form):
    path.write_bytes(FILES.get(form, b""))
    source = path if form in FILES else ROWS[::-1]
    loader, expected = preparation.loader(source, batch_size=48), preparation(source)
    batches = list(loader)
    features, positions = map(torch.cat, zip(*batches, strict=True))
    assert torch.equal(features, expected)
    assert torch.equal(positions, torch.arange(len(expected)))
    assert len(loader) == len(batches) == -(-len(expected) // 48)
    assert torch.equal(next(iter(loader))[0], expected[:48])


@pytest.mark.parametrize("count", [1, 60], ids=["whole", "in pieces"])
@pytest.mark.parametrize("sep", [",", "\t"])
def test_positions_find_the_rows_in_what_pandas_reads(preparation, path, count, sep):
    part = 'size,code,city\n,,\n{}.5,x1,"Os\nlo"\n\n  \n"","",""\n{}.25,x1,Oslo\n'.replace(",", sep)
    parts = [part.format(number, number) for number in range(count + 1)]
    path.write_bytes("".join([*parts, f"{sep * 2}\n" * 900, parts[0]]).encode())
    features, positions = map(torch.cat, zip(*preparation.loader(path), strict=True))
    assert len(positions) == 2 * count + 4
    assert torch.equal(features, preparation(path))
    assert torch.equal(features, preparation(pd.read_csv(path, sep=sep).iloc[positions.numpy()]))


def test_positions_count_the_empty_rows_of_a_workbook(preparation, tmp_path):
    ROWS[:4].reindex([-1, 0, 1, -1, -1, 2]).to_excel(path := tmp_path / "new.xlsx", index=False)
    [(features, positions)] = preparation.loader(path)
    assert positions.tolist() == [1, 2, 5]
    assert torch.equal(features, preparation(pd.read_excel(path, dtype=str).iloc[[1, 2, 5]]))


@pytest.mark.parametrize("change", [(b"600", b"500"), (b"Total", b""), (b"Total", b"Totaal")])
def test_a_last_row_that_may_be_a_total_is_asked_about_at_once(preparation, path, change):
    path.write_bytes(FILES["total"].replace(*change))
    with pytest.raises(DataError, match=r"line 402.*looks like a summary"):
        preparation.loader(path)
    assert len(preparation.loader(path, skip_footer=2).dataset) == COUNT


def test_a_file_without_a_header_keeps_every_row(path):
    np.savetxt(path, values := np.random.default_rng(0).random((COUNT, 3)).round(3), "%.3f")
    loader = tabular.load(path, -1).preparation.loader(path, batch_size=COUNT)
    assert torch.equal(next(iter(loader))[0], torch.tensor(values[:, :2]).float())


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        (b"big,x1,Oslo\n", 'line 477, column "size": "big" is not a number'),
        (b"1,x1\n", "line 477: 2 cells where the header has 3"),
        (b'"0,5",x1,Oslo\n', "line 477|decimal mark"),
        (b"1,x1,\xff\n", "cannot be read as utf-8"),
    ],
)
def test_a_mistake_in_a_late_piece_is_placed(preparation, path, ending, words):
    path.write_bytes(CSV.encode() + ending)
    with pytest.raises(DataError, match=words):
        list(preparation.loader(path, encoding="utf-8"))


@pytest.mark.usefixtures("path")
def test_a_mistake_in_a_dataframe_is_placed_and_a_missing_column_is_told_at_once(preparation):
    with pytest.raises(DataError, match='row 399, column "size": inf'):
        list(preparation.loader(ROWS.replace(399 / 8, np.inf)))
    with pytest.raises(DataError, match='no column "city"'):
        preparation.loader(ROWS.drop(columns="city"))


def test_batches_arrive_on_the_device_and_no_rows_give_none(preparation):
    batch = next(iter(preparation.loader(ROWS, device="meta")))
    assert [part.device.type for part in batch] == ["meta", "meta"]
    assert list(preparation.loader(ROWS[:0])) == []


def test_memory_does_not_grow_with_the_file(preparation, path, monkeypatch):
    monkeypatch.setattr("solutions.files.BLOCK_SIZE", 50_000)
    path.write_text("size,code,city,note\n" + f"1.5,x1,Oslo,{'z' * 5000}\n" * 400, "utf-8")
    tracemalloc.start()
    count = sum(len(positions) for _, positions in preparation.loader(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 400 and peak < path.stat().st_size / 2
