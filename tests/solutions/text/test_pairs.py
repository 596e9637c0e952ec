import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solutions import DataError
from solutions.text import read_pairs, scan_pairs

PAIRS = [
    ("Hello, Ann.", "你好，小安。"),
    ('"Sit down," she said.', "她说：“请坐。”"),
    ('"An open quotation', "一句没有说完的话"),
    ('He is 6" taller.', "他高六英寸。"),
    ('"Thank you."', "“谢谢你。”"),
    ("NA", "没有"),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "pairs.txt"

    def write_and_read(text, saved_as="utf-8", **options):
        path.write_bytes(text.encode(saved_as))
        return read_pairs(str(path), **options)

    return write_and_read


def lines(pairs, ending="\n"):
    return "".join("\t".join(pair) + ending for pair in pairs)


def as_csv(pairs, **options):
    csv.writer(text := io.StringIO(), **{"delimiter": "\t"} | options).writerows(pairs)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gb18030"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\tCC0\n", "\t\t\n", "\n\n \t\n"])
def test_every_usual_form_gives_the_same_pairs(read, encoding, ending):
    assert read(lines(PAIRS, ending), encoding) == PAIRS


def test_a_named_encoding_and_no_last_line_end(read):
    assert read("Thanks.\t謝謝。", "big5", encoding="big5") == [("Thanks.", "謝謝。")]


def test_credits_on_some_lines_only(read):
    assert read("a\tb\nc\td\tCC-BY 2.0\ne\tf\n") == [("a", "b"), ("c", "d"), ("e", "f")]


sentences = st.text("ab 你,;\"'\\#\u2028\u2029\x85\x0b\x0c\x1c\xa0😀", min_size=1).filter(str.strip)
corpora = st.lists(st.tuples(sentences, sentences), max_size=8)


@given(corpora)
def test_no_sentence_is_altered_or_lost(read, pairs):
    assert read(lines(pairs + PAIRS), header=False) == pairs + PAIRS


@given(corpora, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_the_quoting_of_a_spreadsheet_is_undone(read, pairs, quoting):
    pairs = [*pairs, *PAIRS, ("Two\nlines", "两\t行")]
    assert read(as_csv(pairs, quoting=quoting), "utf-16", header=False) == pairs


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Thank you."', "谢谢。"), ("Go.", "走。")],
        [('"Open', "开"), ("Middle", "中"), ('closed"', "关")],
        [('"Yes?" "No."', '"是?" "不。"')],
    ],
)
def test_marks_that_no_spreadsheet_would_add_are_kept(read, pairs):
    assert read(lines(pairs)) == pairs


@pytest.mark.parametrize("text", ['Go.\t走\n"Hi, Ann."\t你好\n', '\n"Hi, Ann."\t"你好"\n'])
def test_marks_that_may_be_either_are_asked_about(read, text):
    with pytest.raises(DataError, match=r"(?s)line 2: .*quoted=True.*quoted=False"):
        read(text)
    assert read(text, quoted=True)[-1] == ("Hi, Ann.", "你好")
    assert read(text, quoted=False)[-1][0] == '"Hi, Ann."'


def test_two_speeches_side_by_side_are_not_taken_for_a_doubled_mark(read):
    with pytest.raises(DataError, match="quoted=False"):
        read('Yes? No.\t"是？""不。"\n')


def test_a_file_with_every_cell_wrapped_is_unwrapped(read):
    pairs = [("Go.", "走。"), ("Hi.", "嗨。"), ("No.", "不。")]
    assert read(as_csv(pairs, quoting=csv.QUOTE_ALL)) == pairs


def test_lines_are_counted_through_wrapped_cells(read):
    with pytest.raises(DataError, match="line 3: a quotation mark is left open"):
        read('"a\nb"\tc\n"d\te\n', quoted=True)
    with pytest.raises(DataError, match="line 3: no tab"):
        read('"a\nb"\tc\nd\n', quoted=True)


@pytest.mark.parametrize(
    "names", ["source\ttarget", "English\tChinese\tNote", "英文\t中文", "text_en\ttext_zh"]
)
def test_a_header_is_recognised(read, names):
    assert read(f"\n{names}\n{lines(PAIRS)}") == PAIRS


@pytest.mark.parametrize("names", ["Left\tRight", "Anglais\tChinois", "0\t1", "English\t中文"])
def test_a_first_line_that_may_be_a_header_is_asked_about(read, names):
    with pytest.raises(DataError, match=r"(?s)line 1: .*header=True.*header=False"):
        read(f"{names}\n{lines(PAIRS)}")
    assert read(f"{names}\n{lines(PAIRS)}", header=True) == PAIRS
    assert len(read(f"{names}\n{lines(PAIRS)}", header=False)) == len(PAIRS) + 1


@pytest.mark.parametrize(
    "pairs",
    [
        [("Hello", "你好"), *PAIRS],
        [("Tom", "Tom"), *PAIRS],
        [("cat", "chat"), ("dog", "chien"), ("tea", "thé"), ("bread", "pain")],
        [(f"question {number}", f"answer {number}") for number in range(1, 6)],
    ],
)
def test_a_short_first_pair_is_kept(read, pairs):
    assert read(lines(pairs)) == pairs


@pytest.mark.parametrize(
    ("names", "form"),
    [
        ("target\tsource", "{1}\t{0}"),
        ("译文\t原文\t备注", "{1}\t{0}\tnone"),
        ("english\ttranslation\tsource", "{0}\t{1}\tweb"),
        ("text\tquestion\tanswer", "Once\t{0}\t{1}"),
        ("\ten\tzh", "7\t{0}\t{1}"),
        ("id\tsource\ttarget\tscore", "s7\t{0}\t{1}\t0.9"),
    ],
)
def test_the_header_says_which_column_is_the_source(read, names, form):
    assert read("\n".join([names, *(form.format(*pair) for pair in PAIRS)])) == PAIRS


def test_tatoebas_export_loses_its_ids(read):
    assert read(lines(("77", source, "5", target) for source, target in PAIRS)) == PAIRS


@pytest.mark.parametrize(
    ("names", "pairs"),
    [("source\ttarget\n", [("1", "one"), ("2", "two")]), ("", [("1+2", "3"), ("2-1", "1")])],
)
def test_numbers_can_be_the_sources(read, names, pairs):
    assert read(names + lines(pairs)) == pairs


def test_joined_files_lose_every_header(read):
    assert read(f"en\tzh\n{lines(PAIRS)}" * 2) == PAIRS * 2


def test_a_scan_lists_the_problems_and_keeps_the_rest(tmp_path):
    (path := tmp_path / "pairs.txt").write_text("src\ttrg\nGo.\tVa.\nHi.\n\tNon.\nYes.\tOui.\n")
    pairs, problems, header_line = scan_pairs(path)
    assert (pairs, header_line) == ({2: ("Go.", "Va."), 5: ("Yes.", "Oui.")}, 1)
    assert [problem[:2] for problem in problems] == [(3, "no-tab"), (4, "empty")]


def test_a_header_can_be_stated_or_denied(read):
    assert read("Left\tRight\n" + lines(PAIRS), header=True) == PAIRS
    assert read("question\tanswer\n", header=False) == [("question", "answer")]
    assert read("Chinese\t中文\n") == [("Chinese", "中文")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Hello. 你好。", "no tab"),
        ("Hello.\t", "the target is empty"),
        ("\t你好。", "the source is empty"),
        ("Hello.\t \tCC0", "the target is empty"),
        ("Hello.\tCC-BY 2.0 (Nowhere) Attribution: nobody", "the target is empty"),
        ("CC-BY 2.0 (Nowhere) Attribution: nobody\t你好。", "the credit stands"),
        ("1\tHello.\t2\t你好。", "there are 4 columns"),
        ("Hello,\tAnn.\t你好。", "a third column"),
        ("#NAME?\t你好。", "#NAME. stands where"),
    ],
)
def test_a_malformed_line_is_reported_by_number(read, line, cause):
    with pytest.raises(DataError, match=f"pairs.txt, line 8: {cause}"):
        read(f"{lines(PAIRS)}\n{line}\n{lines(PAIRS)}")


def test_the_other_malformed_lines_are_listed(read):
    with pytest.raises(DataError, match=r"(?s)line 2: .*with errors \(2\): 4, 5$"):
        read("a\u2028a\tb\nc\nd\te\nf\n\tg\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_csv(PAIRS, delimiter=","), "separated by commas"),
        (as_csv(PAIRS, delimiter=";"), "separated by semicolons"),
        ("", "no sentence pairs"),
        ("source\ttarget\n\n", "no sentence pairs"),
        ("0\tGo.\t走。\n1\tHi.\t嗨。\n", "the source column holds only numbers"),
        ("s-01\tGo.\t走。\ns-02\tHi.\t嗨。\n", "the source column holds only numbers, ids"),
        (lines(("news", "a" * n, "b" * n) for n in range(1, 20)), "source column .* labels"),
        (lines(("a" * n, f"By me #{n}", "b" * n) for n in range(1, 20)), "target column"),
        ("0\tGo.\n1\tHi.\n", "line 1: the first column holds ids"),
        ("\ttext\n0\tGo.\n1\tHi.\n", "the first column holds ids"),
        ("LJ001-01\tGo.\nLJ001-02\tHi.\n", "the first column holds ids"),
        (lines(("eng", "a" * n) for n in range(1, 20)), "first column .* labels, such as 'eng'"),
        ("77\teng\tGo.\n78\teng\tHi.\n", "the source column holds only numbers"),
        ("Go.\t??\nHello.\t???\n", "question marks"),
    ],
)
def test_a_file_of_another_kind_is_named(read, text, cause):
    with pytest.raises(DataError, match=cause):
        read(text)


def test_the_real_file_is_read_exactly(real_file, read):
    path = real_file("tatoeba/cmn.txt")
    rows = [line.split("\t") for line in path.read_text("utf-8").strip("\n").split("\n")]
    expected = [(source, target) for source, target, _ in rows]
    assert read_pairs(path) == expected
    assert read(as_csv(rows), "utf-16") == expected
