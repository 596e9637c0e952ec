import gzip
import json
from math import nan

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from solutions import DataError
from solutions.tables import ReadOptions, scan_table
from solutions.tabular import read_table

CLEAN = "name,age,score\nAnn Lee,31,1.5\nBo,45,-2.25\nCy,28,1200.5\n"
EXPECTED = {"name": ["Ann Lee", "Bo", "Cy"], "age": [31, 45, 28], "score": [1.5, -2.25, 1200.5]}
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "markdown": "|name|age|score|\n|---|--:|---|\n|Ann Lee|31|1.5|\n|Bo|45|-2.25|\n|Cy|28|1200.5|",
    "spaces": 'name age  score\n "Ann Lee" 31 1.5\n  Bo\t45 -2.25 \nCy 28 1200.5',
    "numpy header": '# name age score\n"Ann Lee" 31 1.5\nBo 45 -2.25\nCy 28 1200.5',
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "no-break spaces": SEMICOLONS.replace("1200", "1\u202f200").replace("31", "\xa031"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "unicode minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("31", "３１"),
    "old mac": CLEAN.replace("\n", "\r"),
    "excel hint": "sep=;\r\n" + SEMICOLONS,
    "title": "Scores\n\n" + CLEAN,
    "padded title": "Scores,,\n,,\n" + CLEAN,
    "title with a comma": "Scores, spring term\n" + CLEAN,
    "export details": "Report\nBy:,me,\nOn:,2024-01-02,\nRows:,3,\nPage:,1,\n\n" + CLEAN,
    "comments": "# one, two, three, four\n# more\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("\nBo", '\n\n  \n,,\n"","",""\nBo') + ",,\n\n",
    "spaces round cells": CLEAN.replace(",", " , ").replace("Ann Lee", ' "Ann Lee"'),
    "separator after each row": CLEAN.replace("\n", ",\n"),
    "separator before each row": "," + CLEAN.replace("\n", "\n,"),
    "separator after the header": CLEAN.replace("score", "score,"),
    "separator after the data": CLEAN.replace("5\n", "5,\n"),
    "separators after one row": CLEAN.replace("25\n", "25,,\n"),
    "repeated header": CLEAN.replace("Cy", "\ufeffname,age,score\nCy"),
    "total": CLEAN + "Total,104,1199.75\n",
    "source": CLEAN + "\nSource: made up,,\n* provisional\n",
    "pandas index": ",name,age,score\n0,Ann Lee,31,1.5\n1,Bo,45,-2.25\n2,Cy,28,1200.5\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_same_as_the_clean_file(write, form):
    assert_frame_equal(read_table(write(SAME_AS_CLEAN[form])), pd.DataFrame(EXPECTED))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2,3,,,\na,b,c,d,e\n1,2,3,4,5\n", {"a": [1], "b": [2], "c": [3], "d": [4], "e": [5]}),
        ("1,2,3\n4,5,6\n", {0: [1, 4], 1: [2, 5], 2: [3, 6]}),
        ("1,5;2,5\n3,5;4,5\n", {0: [1.5, 3.5], 1: [2.5, 4.5]}),
        ("1,5 2,5\n3,5 4,5\n", {0: [1.5, 3.5], 1: [2.5, 4.5]}),
        ("Readings\n1,2,3\n4,5,6\n", {0: [1, 4], 1: [2, 5], 2: [3, 6]}),
        ("1,,\n4,5,6\n7,8,9\n", {0: [1, 4, 7], 1: [nan, 5, 8], 2: [nan, 6, 9]}),
        ("5.1,rose\n4.9,lily\n", {0: [5.1, 4.9], 1: ["rose", "lily"]}),
        ("?,1\n2,3\n", {0: [nan, 2], 1: [1, 3]}),
        ("1999,a\n2004,b\n", {0: [1999, 2004], 1: ["a", "b"]}),
        ("low,big\nlow,small\nhigh,big\n", {0: ["low", "low", "high"], 1: ["big", "small", "big"]}),
        ("city,land\nRome,Italy\n", {"city": ["Rome"], "land": ["Italy"]}),
        ("land,2019,2020\nPeru,1.5,2\n", {"land": ["Peru"], "2019": [1.5], "2020": [2]}),
        ("0,1\n0.5,1.5\n", {"0": [0.5], "1": [1.5]}),
        ("0,1,y\n3,4,5\n", {"0": [3], "1": [4], "y": [5]}),
        ("x\n1\n2\n", {"x": [1, 2]}),
        ('x\n1\n""\n2\n', {"x": [1, nan, 2]}),
        ("1.5\n2\n", {0: [1.5, 2]}),
        ("room\nRoom 1\nRoom 2\n", {"room": ["Room 1", "Room 2"]}),
        ("name\nAnn Lee\nBo Ray\n", {"name": ["Ann Lee", "Bo Ray"]}),
        ('text\n"Yes, do"\nNo\n', {"text": ["Yes, do", "No"]}),
        ("id,tags\n1,a|b\n2,c|d\n", {"id": [1, 2], "tags": ["a|b", "c|d"]}),
        ("a,,c\n1,2,3\n", {"a": [1], "column_2": [2], "c": [3]}),
        ("zip,n\n08123,1\n10001,2\n", {"zip": ["08123", "10001"], "n": [1, 2]}),
        ("id,n\n9007199254740993,1\n", {"id": [9007199254740993], "n": [1]}),
        ("id,n\n9007199254740993,1\n,2\n", {"id": ["9007199254740993", nan], "n": [1, 2]}),
        ("id,n\n12345678901234567890,1\n", {"id": ["12345678901234567890"], "n": [1]}),
        ("a,b\nNone,None\nbig,2\nNA,-\n", {"a": ["None", "big", nan], "b": [nan, 2, nan]}),
        ("land,n\nNA,1\nZA,NA\nDE,3\n", {"land": ["NA", "ZA", "DE"], "n": [1, nan, 3]}),
        ("a,b\n1,TRUE\n2,false\n", {"a": [1, 2], "b": [True, False]}),
        ("a,b\n1,2\nx,NA\n3,4\n", {"a": ["1", "x", "3"], "b": [2, nan, 4]}),
        ("a;b\n1,234;0,5\n", {"a": [1.234], "b": [0.5]}),
        ("a;b\n1.234;0,5\n", {"a": [1234], "b": [0.5]}),
        ('a,b\n"1,234",2\n', {"a": [1234], "b": [2]}),
        ("a,b\n1.234,2\n", {"a": [1.234], "b": [2]}),
        ('a\tb\n"Hi," I said\t5" nail\n', {"a": ['"Hi," I said'], "b": ['5" nail']}),
        ("a,b\ne\u0301,1\n\xe9,2\n", {"a": ["é", "é"], "b": [1, 2]}),
        ("a,b\nx\u2028y,1\n", {"a": ["x\u2028y"], "b": [1]}),
        ("tag,n\nplain,1\n#fun,\n", {"tag": ["plain", "#fun"], "n": [1, nan]}),
    ],
)
def test_reads(write, text, expected):
    assert_frame_equal(read_table(write(text)), pd.DataFrame(expected), check_column_type=False)


@pytest.mark.parametrize(
    ("text", "index"),
    [
        (",a\n7,1.5\n3,2.5\n", [7, 3]),
        ("Unnamed: 0,a\n7,1.5\n3,2.5\n", [7, 3]),
        ('"","a"\n"x",1.5\n"y",2.5\n', ["x", "y"]),
    ],
)
def test_a_saved_index_is_not_a_column(write, text, index):
    assert_frame_equal(read_table(write(text)), pd.DataFrame({"a": [1.5, 2.5]}, index=index))


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("a;b\n1,234;2\n", "line 2.*1234 or 1.234", {"decimal": ","}, {"a": [1.234], "b": [2]}),
        ("a;b\n1.234;2\n", "line 2.*1.234 or 1234", {"decimal": ","}, {"a": [1234], "b": [2]}),
        ("a\tb\n1,234\t2\n", "line 2", {"decimal": "."}, {"a": [1234], "b": [2]}),
        ("a;b\n1.5;2,5\n", "decimal mark", {"decimal": ","}, {"a": ["1.5"], "b": [2.5]}),
        ("x\n1,5\n2,5\n", "one number or several", {"sep": ";"}, {"x": [1.5, 2.5]}),
        (
            "Hi.\tA.\nGo!\tB.\n",
            "or a row of data",
            {"header": False},
            {0: ["Hi.", "Go!"], 1: ["A.", "B."]},
        ),
        ("a.jpg\nb.jpg\n", "or a row of data", {"header": False}, {0: ["a.jpg", "b.jpg"]}),
        ("my tags\na|b\nc|d\n", "only column", {"sep": "\t"}, {"my tags": ["a|b", "c|d"]}),
        ("a b\nNo\nc; d\ne; f\n", "only column", {"sep": "\t"}, {"a b": ["No", "c; d", "e; f"]}),
        ("at\nRue, 1\nWay, 2\n", "only column", {"sep": "\t"}, {"at": ["Rue, 1", "Way, 2"]}),
        ("Title\na;b\nx;y\n", "only column", {"sep": ";"}, {"a": ["x"], "b": ["y"]}),
        ("x\n1 500\n2 500\n", "one number or several", {"sep": ";"}, {"x": [1500, 2500]}),
        ("a b\nc d\n", "2 columns or one", {"sep": " "}, {"a": ["c"], "b": ["d"]}),
        ("a,2020\nx,1.5\n", "line 1.*names or", {"header": True}, {"a": ["x"], "2020": [1.5]}),
        ("1,x\n2,3\n", "line 1.*names or", {"header": False}, {0: [1, 2], 1: ["x", "3"]}),
        ("a,\nb,5\n", "line 1.*names or", {"header": False}, {0: ["a", "b"], 1: [nan, 5]}),
        ("a,a\n1,2\n", 'line 1.*named "a"', {"names": ["a", "b"]}, {"a": [1], "b": [2]}),
        ("a,b\n1,2\n3", "line 3.*cut short", {"skip_footer": 1}, {"a": [1], "b": [2]}),
        ("a,b\nx,1\nMean,1\n", "line 3.*summary", {"skip_footer": 1}, {"a": ["x"], "b": [1]}),
        (
            "G,H\na,b\n1,2\n3,4\n",
            "line 2.*second header",
            {"skip_rows": 1},
            {"a": [1, 3], "b": [2, 4]},
        ),
        (
            "Who,,Values\nname,city,kg\nAnn,Rome,1\nBen,Oslo,2\n",
            "line 2.*second header",
            {"skip_rows": 1},
            {"name": ["Ann", "Ben"], "city": ["Rome", "Oslo"], "kg": [1, 2]},
        ),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(write, text, message, options, expected):
    with pytest.raises(DataError, match=f"(?s)table.csv.*{message}.*{next(iter(options))}="):
        read_table(write(text))
    frame = read_table(write(text), **options)
    assert_frame_equal(frame, pd.DataFrame(expected), check_column_type=False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("Bo", "Bo, Jr"), "line 3: 4 cells where the header has 3"),
        (CLEAN.replace("45,", ""), "line 3: 2 cells where the header has 3"),
        (CLEAN.replace("31,", ""), "line 2: 2 cells where the header has 3"),
        (CLEAN.replace("\n", ",\n").replace("Bo", "Bo, Jr"), "line 3: 5 cells"),
        ("a,b\n1,2,5\n2,4,5\n", "line 2: 3 cells where the header has 2"),
        ("a,b\nx,2,5\ny,4,5\n", "line 2: 3 cells where the header has 2"),
        ("1,2\n3,4,5\n6,7,8\n", "line 2: 3 cells where the first row has 2"),
        ("city n\nRome 1\nNew York 2\nOslo 3\n", "line 3: 3 cells"),
        (CLEAN.replace("Bo", '"Bo'), "line 3.*never closed"),
        (CLEAN.replace("Bo", '"Bo').replace("Cy", '"Cy"'), "line 3.*never closed"),
        (CLEAN.replace("Ann", ",-,-\nAnn"), "line 2.*row of units"),
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n,kg\nx,1\ny,2\nz,3\n", "a row of units"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "locked with a password"),
    ],
)
def test_refuses(write, content, message):
    with pytest.raises(DataError, match=f"table.csv.*{message}"):
        read_table(write(content))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\n1,2\n", {"header": None}, {0: ["a", "1"], 1: ["b", "2"]}),
        ("1,2\n", {"names": ["a", "b"]}, {"a": [1], "b": [2]}),
        ("a:b\n1_200:2\n", {"sep": ":", "thousands": "_"}, {"a": [1200], "b": [2]}),
        (
            "a,b\nNA,NA\nx,-9.0\ny,1\n",
            {"na_values": [-9, "x"]},
            {"a": ["NA", nan, "y"], "b": [nan, nan, 1]},
        ),
        ("a,b\n1.50,NA\n,2\n", {"dtype": {"a": str}}, {"a": ["1.50", ""], "b": [nan, 2]}),
        ("a;b\n007;0,5\n", {"dtype": float}, {"a": [7.0], "b": [0.5]}),
        ("a,b\n1,\n2,3\n", {"dtype": {"b": "Int64"}}, {"a": [1, 2], "b": pd.array([None, 3])}),
        ("a,b\n3,1\n,2\n", {"dtype": {"a": "Int64"}}, {"a": pd.array([3, None]), "b": [1, 2]}),
        ("a,b\nx,1\nTotal,1\n", {"skip_footer": 0}, {"a": ["x", "Total"], "b": [1, 1]}),
        ('"odd title\n\na,b\n1,2\n', {"skip_rows": 2}, {"a": [1], "b": [2]}),
    ],
)
def test_options(write, text, options, expected):
    frame = read_table(write(text), **options)
    assert_frame_equal(frame, pd.DataFrame(expected), check_column_type=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header": 0}, "header must be"),
        ({"sep": "::"}, "sep must be"),
        ({"decimal": ";"}, "decimal must be"),
        ({"decimal": ",", "thousands": ","}, "thousands must be"),
        ({"skip_rows": -1}, "skip_rows must be"),
        ({"na_values": {"age": 0}}, "na_values must be"),
        ({"names": ["a"]}, "3 columns, but names= has 1"),
        ({"sheet": "A"}, "not a workbook"),
        ({"dtype": {"Age": int}}, "'Age', which is not there"),
        ({"dtype": {"score": int}}, 'line 2, column "score": "1.5" does not fit int'),
        ({"dtype": {"age": bool}}, '"31" does not fit bool'),
        ({"dtype": float}, 'line 2, column "name"'),
    ],
)
def test_wrong_options(write, options, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(CLEAN), **options)


@pytest.mark.parametrize("count", [3, 12, 50_000])
def test_a_total_without_a_label_is_not_taken_for_data(write, count):
    path = write("id,n,x\n" + "7,2,0.5\n" * count + f",{2 * count},{count / 2}\n")
    with pytest.raises(DataError, match=f"line {count + 2}: this row looks like a summary"):
        read_table(path)
    assert [len(read_table(path, skip_footer=rows)) for rows in (0, 1)] == [count + 1, count]


@pytest.mark.parametrize("last", [",,1460,,", "All,2024,1460,2.6,9", ",,,,30"])
def test_nor_is_one_beside_a_year_and_an_average(write, last):
    rows = "a,2024,310,2.5,50\nb,2024,450,3.5,-30\nc,2024,120,1.5,20\nd,2024,580,2.9,-10\n"
    with pytest.raises(DataError, match="line 6: this row looks like a summary"):
        read_table(write(f"shop,year,sold,price,profit\n{rows}{last}\n"))


@pytest.mark.parametrize(
    "rows",
    [
        ["0,0"] * 12 + ["1,0", "1,0"],
        ["1,10", "2,20", "3,30"],
        ["1,5", "2,6", "3,7", "6,8"],
        ["1,1", "-1,1", "1,1", "-1,1", "1,1", "1,1"],
        ["1" + ",2" * 20] * 4 + ["4" + ",2" * 20],
    ],
)
def test_a_last_row_that_adds_up_by_chance_is_no_total(write, rows):
    assert len(read_table(write("\n".join(rows)), header=False)) == len(rows)


def test_r_leaves_the_row_names_out_of_the_header(write):
    frame = read_table(write('"a" "b"\n"1" 1.5 3\n"2" 2.5 4\n'))
    assert_frame_equal(frame, pd.DataFrame({"a": [1.5, 2.5], "b": [3, 4]}, index=[1, 2]))


def test_places_count_the_lines_of_the_file(write):
    table = scan_table(write('Title\n\na,b\n"x\ny",1\n\nz,2\n'), ReadOptions())
    assert [table.place(0), table.place(1)] == ["table.csv, line 4", "table.csv, line 7"]


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("housing.data", (506, 14), {"sep": r"\s+", "header": None}),
        ("winequality-red.csv", (1599, 12), {"sep": ";"}),
        ("penguins-chinese.csv", (344, 8), {"encoding": "gbk"}),
    ],
)
def test_real_tables(real_file, name, shape, options):
    path = real_file(f"tables/{name}")
    frame = read_table(path)
    assert frame.shape == shape
    assert_frame_equal(frame, pd.read_csv(path, **options))


def test_csv_spectrum(real_file):
    folder = real_file("csv_spectrum")
    paths = sorted(folder.glob("csvs/*.csv"))
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((folder / "json" / f"{path.stem}.json").read_bytes())
        assert read_table(path, dtype=str).to_dict("records") == expected, path.name
