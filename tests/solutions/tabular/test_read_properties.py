"""Tables written in many forms come back the same, however large they are."""

import csv
import gzip
import io
from contextlib import suppress
from itertools import product

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from solutions import DataError
from solutions.fast import tables as fast_tables
from solutions.tables import ReadOptions, scan_table
from solutions.tabular import read_table

WORDS = ["red", "New York", "a,b", "x;y", 'say "hi"', "two\nlines", "北京", "上海市", "p|q"]
FLOATS = st.floats(-1e7, 1e7).map(lambda value: round(value, 2))
CELLS = [st.integers(-(10**9), 10**9), FLOATS, st.sampled_from(WORDS)]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("forms") / "table.csv"


@st.composite
def tables(draw):
    length = draw(st.integers(1, 8))
    kinds = [FLOATS, *draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))]
    columns = [draw(st.lists(kind, min_size=length, max_size=length)) for kind in kinds]
    return pd.DataFrame({f"col {number}": cells for number, cells in enumerate(columns)})


@settings(max_examples=150)
@given(
    table=tables(),
    sep=st.sampled_from(",;\t|"),
    marks=st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0")]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030"]),
    title=st.sampled_from([[], [["Yearly report"], []]]),
    stray=st.sampled_from([[], [""]]),
    header=st.booleans(),
)
def test_every_form(path, table, sep, marks, line_end, quoting, encoding, title, stray, header):
    def spell(cell):
        if not isinstance(cell, float):
            return cell
        return f"{cell:,.2f}".translate({ord("."): marks[0], ord(","): marks[1]})

    rows = [list(table.columns)] if header else []
    rows += [list(map(spell, row)) for row in table.itertuples(index=False)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator=line_end, quoting=quoting)
    writer.writerows(title + [row + stray for row in rows])
    path.write_bytes(text.getvalue().encode(encoding))
    expected = table if header else table.set_axis(range(table.shape[1]), axis="columns")
    assert_frame_equal(read_table(path), expected, check_exact=True)


ODD_CELLS = [
    *("7", "-3", "+4", "1.5", "1,5", "1.234", "1,234", "1.000", "007", "00.5", "1e5", " 8 ", "NA"),
    *("", "-", "x", "True", "inf", "−2", "9007199254740993", "99999999999999999999", "1 000"),
    *("0.000000000000000000012345", "1_0", "0x1F", "NaN ", '"5"', "5.", "1e", "-07", "\t07"),
]


def outcome(path, rows, sep):
    path.write_bytes("".join(sep.join(row) + "\n" for row in rows).encode())
    with suppress(DataError):
        return read_table(path, header=True)
    return pd.DataFrame()


@settings(max_examples=60)
@given(
    start=st.tuples(*[st.sampled_from(["1", "0.5", "0,5", "1.234", "", "x"])] * 2),
    rest=st.lists(st.tuples(*[st.sampled_from(ODD_CELLS)] * 2), min_size=1, max_size=2),
    sep=st.sampled_from(";\t"),
)
def test_a_cell_far_down_a_large_file_means_what_it_means_in_a_small_one(path, start, rest, sep):
    head, start, rest = ("a", "b", "c"), (*start, "z" * 1000), [(*row, "z") for row in rest]
    small = outcome(path, [head, start, *rest], sep)
    large = outcome(path, [head, *[start] * 300, *rest], sep)
    assert_frame_equal(large[299:].reset_index(drop=True), small, check_exact=True)


@settings(max_examples=300)
@given(text=st.text('ab01,;.\t"# \n\r|-', max_size=40))
@example(text='0\r;"\r"')
def test_any_text_is_read_or_refused_clearly(path, text):
    path.write_bytes(text.encode())
    try:
        assert len(read_table(path))
    except DataError as error:
        assert str(error).startswith("table.csv")


LAST_LINES = [
    *(["1,2.5,a"], ["007,2.5,a"], ["1,oops,a"], ["1,NuLL,NA"], ["1,2.5,"], ['1,"2,500.5",a']),
    *(["1,2.5"], ["1,2.5,a,b"], ["1,2.5,a,b", "1,2.5"], ["1,2.5,a,"], ["", "1,2.5,a"], [",,"]),
    *(['"","",""'], ["id,x,note"], ["\ufeff1,2.5,a"], ["1,2.5,é"], ["1,2.5,a\r2,3.5,b"]),
    *(['1,2.5,"a,b"'], ['1,2.5,"a\nb"'], ['1,2.5,"a', '2,3.5,"b"'], ['1,2.5,"Hi" I said']),
    *(
        ["1,2.5, a"],
        ["1,2.5,a b"],
        ["1,2.5,e\u0301"],
        ["1,2.5,?"],
        ["1, 007,a"],
        ["1,2.5,第01号"],
    ),
    *(["Total,150,"], ["Mean,0.5,"], ["Source: us,,"], ["1,2.5,\0"], ["", ""]),
]
TOPS = ["id,x,note\n", '\ufeffA "title\n\nid,x,note\r\n', ""]


@pytest.mark.parametrize(
    ("top", "lines"),
    [*product(TOPS[:1], LAST_LINES), *product(TOPS[1:], LAST_LINES[::6])],
    ids=repr,
)
def test_pandas_reads_a_large_file_from_the_disk_as_it_would_be_read_unpacked(path, top, lines):
    def scan(content):
        path.write_bytes(content)
        try:
            table = scan_table(path, ReadOptions(list_marks=True))
        except DataError as error:
            return str(error)
        facts = table.layout, list(table.lines), table.skipped_lines, table.missing_marks
        return table.frame.to_csv(), table.frame.dtypes.tolist(), facts

    data = (top + f"12,0.5,{'z' * 1000}\n" * 300 + "\n".join(lines)).encode()
    assert scan(data) == scan(gzip.compress(data, 1))


@pytest.mark.parametrize("sep", [",", ";", "\t"], ids=repr)
@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=repr)
@pytest.mark.parametrize("city", ["Oslo", "New York", "2024年01月", '"a,b;c"', ""])
def test_a_tidy_file_is_read_by_the_fast_path(path, monkeypatch, sep, end, city):
    monkeypatch.setattr(fast_tables, "_BLOCK_BYTES", 0)  # Now a few rows make a block.
    rows = [["n", "city", "zip"], *([str(n), city, str(n * 100)] for n in range(150))]
    rows += [["1", "Rome", "02134"]]
    path.write_bytes((end.join(map(sep.join, rows)) + 2 * end).encode())
    frame = fast_tables.read_tidy_file(path, ReadOptions()).frame
    assert_frame_equal(frame, read_table(path))
    assert frame.iloc[-1].tolist() == [1, "Rome", "02134"]


@pytest.mark.parametrize("cell", ["007", " 007", '"007"'])
@pytest.mark.parametrize("column", [0, 1, 2])
def test_the_fast_path_keeps_leading_zeros_wherever_they_stand(path, monkeypatch, column, cell):
    monkeypatch.setattr(fast_tables, "_BLOCK_BYTES", 0)
    for row in range(120, 130):  # In one of these, the cell opens a block.
        rows = [["12" if at == column else "0.5" for at in range(3)] for _ in range(140)]
        rows[row][column] = cell
        path.write_text("\n".join(map(",".join, ["abc", *rows])))
        cells = fast_tables.read_tidy_file(path, ReadOptions()).frame.iloc[:, column]
        assert (cells[0], cells[row]) == ("12", "007")


def test_mistakes_far_down_a_long_table(path):
    start = "id,x\n" + "12,0.5\n" * 3000
    path.write_bytes(f"{start}007,oops\n".encode())
    assert read_table(path).iloc[[0, -1]].to_numpy().tolist() == [["12", "0.5"], ["007", "oops"]]
    path.write_bytes((start + "1\n" + "1,2.5\n" * 10).encode())
    with pytest.raises(DataError, match="line 3002: 1 cell where"):
        read_table(path)


def test_a_column_of_text_keeps_a_long_run_of_digits_as_written(path):
    """pandas takes a file of this size in parts, on several threads, and types each by itself."""
    path.write_bytes(b"code,flag,n\nA1,yes,1\n" + b"007,TRUE,1234567890123\n" * 300_000)
    assert read_table(path).iloc[[0, -1], :2].to_numpy().tolist() == [
        ["A1", "yes"],
        ["007", "TRUE"],
    ]
