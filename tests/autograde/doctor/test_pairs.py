import random
from itertools import pairwise

import pytest

from autograde import audit
from solutions import data, text

SOUND = [f"I have {count} pears.\t我有{count}个梨。" for count in range(40)]


def places(diagnosis):
    assert diagnosis.kind == "sentence pairs"
    return {one["id"]: one["places"] for one in diagnosis.as_dict()["findings"]}


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("No tab here. 没有。", "no-tab"),
        ("A\ttab.\t制表符。", "tabs"),
        ("One\ttwo\tthree\tfour", "tabs"),
        ("\t没有原文。", "empty"),
        ("No target.\t ", "empty"),
        ("#NAME?\t减一。", "formula"),
        ("And so on. " * 50 + "\t" + "等等。" * 50, "long"),
        ("Yes, and then we all went down to the river together. " * 2 + "\t是。", "lopsided"),
        ("我有一个梨。\tI have a pear.", "swapped"),
        ("Nobody translated this one.\tNobody translated this one.", "identical"),
    ],
)
def test_every_bad_line_is_found(tmp_path, line, problem):
    path = tmp_path / "pairs.txt"
    lines = ["source\ttarget", "", line, *SOUND, line]
    path.write_bytes("\r\n".join(lines).encode("gbk"))
    diagnosis = audit(path)
    findings = places(diagnosis)
    findings.pop("pairs-repeats", None)
    assert findings == {f"pairs-{problem}": [["line 3"], ["line 44"]]}
    assert not diagnosis.passed


def test_repeats_and_names_are_notes(tmp_path):
    lines = [*SOUND, SOUND[0], "I have 1 pears.\t我有一个梨。", "Tom\tTom"]
    (path := tmp_path / "pairs.tsv").write_text("\n".join(lines), encoding="utf-16")
    assert places(audit(path)) == {
        "pairs-repeats": [["line 1", "line 41"]],
        "pairs-shared-source": [["line 2", "line 42"]],
        "pairs-identical": [["line 43"]],
    }
    assert audit(path).passed


def test_a_side_lost_to_the_wrong_encoding(tmp_path):
    (path := tmp_path / "pairs.txt").write_bytes("\n".join(SOUND).encode("ascii", "replace"))
    assert "question marks" in audit(path, kind="pairs").findings[0].message


def test_no_alarm_on_the_starter_pairs():
    assert places(audit(data.locate("tatoeba-starter"))).keys() == {"pairs-shared-source"}


def test_no_alarm_on_the_real_pairs(real_file):
    diagnosis = audit(real_file("tatoeba/cmn.txt"))
    assert diagnosis.passed and diagnosis.facts["pairs"] == 22_075


def alignment(tmp_path, sources, targets):
    lines = (f"{source}\t{target}\n" for source, target in zip(sources, targets, strict=False))
    (path := tmp_path / "pairs.txt").write_text("".join(lines), encoding="utf-8")
    wanted = ("pairs-misaligned", "pairs-unrelated")
    return {one.id: one.parameters for one in audit(path).findings if one.id in wanted}


@pytest.fixture(scope="module", params=["starter", "real, from Chinese"])
def sides(request, real_file):
    """Both files are sorted by length, so a shift leaves the lengths matching."""
    if request.param == "starter":
        return list(zip(*text.read_pairs(data.locate("tatoeba-starter")), strict=True))
    return list(zip(*text.read_pairs(real_file("tatoeba/cmn.txt"))[9000:10000], strict=True))[::-1]


def test_a_whole_file_out_of_alignment(tmp_path, sides):
    sources, targets = sides
    assert alignment(tmp_path, sources, targets) == {}
    for wrong in (targets[1:], sorted(targets), random.Random(0).sample(targets, len(targets))):
        assert alignment(tmp_path, sources, wrong).keys() == {"pairs-unrelated"}


def test_a_missing_sentence_is_located(tmp_path, sides):
    sources, targets = sides
    found = alignment(tmp_path, sources, targets[:400] + targets[401:])["pairs-misaligned"]
    assert abs(found["first"] - 401) < 30 and found["last"] == len(targets) - 1


def test_replies_in_the_same_language_need_not_match(tmp_path, sides):
    for side in sides:
        assert alignment(tmp_path, side[::2], random.Random(0).sample(side[1::2], 350)) == {}


def test_corrections_that_are_all_shifted_differ_from_a_conversation(tmp_path):
    turns = sorted({source for source, _ in text.read_pairs(data.locate("tatoeba-starter"))})
    random.Random(0).shuffle(turns)
    assert alignment(tmp_path, turns, turns[1:]) == {}
    with_history = [f"{first} {second}" for first, second in pairwise(turns)]
    assert alignment(tmp_path, with_history, turns[2:]) == {}
    user, bot = ([f"{speaker}: {turn}" for turn in turns] for speaker in ("User", "Bot"))
    assert alignment(tmp_path, user, bot[1:]) == {}
    misspelt = [f"x{turn}" for turn in turns]
    assert alignment(tmp_path, misspelt, turns) == {}
    for shifted in ((misspelt, turns[1:]), (misspelt[2:], turns)):
        assert alignment(tmp_path, *shifted).keys() == {"pairs-unrelated"}


def test_a_word_list_gives_no_sign_and_no_alarm(tmp_path):
    words = [chr(0x4E00 + number) for number in range(1000)]
    assert alignment(tmp_path, [f"w{number}th word" for number in range(1000)], words) == {}
