"""Pairs from other sources than one file, and in other layouts than torchtext's."""

import pandas as pd
import pytest
import torch

from solutions import DataError, load_preparation, text

PAIRS = [("go", "走"), ("a very good film", "好"), ("go on", "不 走 不 好")]
PLAIN = {"valid": 0, "test": 0, "source_tokenizer": "english", "target_tokenizer": "characters"}


@pytest.fixture
def aligned(tmp_path):
    def write(sources, targets):
        (tmp_path / "a.en").write_bytes(sources.encode())
        (tmp_path / "a.zh").write_bytes(targets.encode("utf-16"))
        return tmp_path / "a.en", str(tmp_path / "a.zh")

    return write


def test_files_lists_and_dataframes_give_the_same_pairs(aligned):
    frame = pd.DataFrame(PAIRS, columns=["source", "target"], index=[9, 8, 7])
    for source in (
        aligned("go\r\n\r\na very good film\r\ngo on\r\n\r\n", "走\n\n好\n不 走 不 好"),
        PAIRS,
        iter(PAIRS),
        frame.to_numpy(),
        frame.set_axis(["en", "zh"], axis=1),
        frame.assign(id=1)[["id", "target", "source"]],
    ):
        assert text.load(source, **PLAIN).train.dataset.pairs == PAIRS


def test_a_stray_carriage_return_does_not_shift_aligned_lines(aligned):
    files = aligned("en\ngo\ron\ngo\nstop\n", "zh\r\n继续\r\n走\r\n停\r下\r\n")
    pairs = text.load(files, header=True, **PLAIN).train.dataset.pairs
    assert pairs == [("go\ron", "继续"), ("go", "走"), ("stop", "停\r下")]
    assert len(text.load(aligned("go\rstop\r", "走\r停\r"), **PLAIN).train.dataset) == 2


def test_sides_that_do_not_match_are_refused(aligned):
    with pytest.raises(DataError, match=r"a\.en has 2 lines and a\.zh has 1"):
        text.load(aligned("go\ngo on\n", "走\n"))
    with pytest.raises(DataError, match=r"a\.zh, line 1: it is empty"):
        text.load(aligned("go\ngo on\n", "\n走\n"))
    with pytest.raises(DataError, match=r"a\.en: most lines have a tab"):
        text.load(aligned("1\tgo\n", "1\t走\n"))
    with pytest.raises(DataError, match="not clear which"):
        text.load(pd.DataFrame({"key": ["s1", "s2"], "text": ["go", "go on"]}))
    with pytest.raises(DataError, match="Pair 1 is"):
        text.load(pd.DataFrame([("go", "走"), ("go on", None)]))
    with pytest.raises(DataError, match="not clear which"):
        text.load(pd.DataFrame({"id": [1], "en": ["go"], "zh": ["走"]}))
    with pytest.raises(DataError, match="not clear which"):
        text.load(pd.DataFrame({"english": ["go"], "translation": ["走"], "source": ["web"]}))


def test_your_own_splits_are_kept_apart_from_training():
    own = {"valid": [("Hi", "嗨"), ("Go", "去"), ("Walk", "走")], "test": [("Bye", "再见")]}
    with pytest.warns(UserWarning, match="2 of the 3 samples in valid="):
        loaders = text.load(PAIRS, **PLAIN | own)
    assert loaders.train.dataset.pairs == PAIRS and "Hi" not in loaders.source_vocab
    assert [each.dataset.pairs for each in (loaders.valid, loaders.test)] == [
        [("Hi", "嗨")],
        [("Bye", "再见")],
    ]


def test_each_source_is_validated_in_one_fold():
    folds = [text.load(PAIRS, **PLAIN, folds=3, fold=fold) for fold in range(3)]
    assert sorted(pair for each in folds for pair in each.valid.dataset.pairs) == sorted(PAIRS)


@pytest.mark.parametrize("fast", [True, False])
def test_batch_first_turns_the_ids_and_nothing_else(fast, tmp_path):
    [usual] = text.load(PAIRS, **PLAIN).train
    loaders = text.load(PAIRS, **PLAIN, batch_first=True, fast=fast)
    [batch] = loaders.train
    assert torch.equal(batch.src[0], usual.src[0].T) and torch.equal(batch.trg, usual.trg.T)
    assert batch.trg.is_contiguous()
    assert torch.equal(batch.to("cpu").trg_padding_mask, usual.trg_padding_mask)

    loaders.preparation.save(tmp_path / "saved.json")
    preparation = load_preparation(tmp_path / "saved.json")
    assert preparation(["go", "go on"])[0].shape == (2, 4)
    assert preparation.decode_source(batch.src) == ["a very good film", "go on", "go"]


def test_max_length_counts_and_keeps_the_marks():
    loaders = text.load(PAIRS, **PLAIN, max_length=4)
    [batch] = loaders.train
    assert len(batch.src[0]) == len(batch.trg) == 4 and batch.src[0][-1].tolist() == [3, 3, 1]
    assert "film" not in loaders.source_vocab


@pytest.mark.parametrize("fast", [True, False])
def test_a_hugging_face_tokenizer_keeps_its_ids(wrap, fast):
    tokenizer = wrap(pad_token="[SEP]")
    options = PLAIN | {"source_tokenizer": tokenizer, "batch_first": True, "fast": fast}
    loaders = text.load(PAIRS, **options)
    [batch] = loaders.train
    sentences = ["a very good film", "go on", "go"]
    wanted = tokenizer(sentences, padding=True, return_tensors="pt")
    assert torch.equal(batch.src[0], wanted["input_ids"])
    assert torch.equal(batch.src_padding_mask, wanted["attention_mask"] == 0)
    assert loaders.preparation.decode_source(batch.src) == sentences
    assert loaders.preparation.decode_source([1, 9, 2, 3, 5]) == "go"  # 2 ends it.
    assert loaders.preparation.decode_source([1, 9, -100]) == "go"
    assert loaders.preparation.decode_target(batch.trg) == ["好", "不走不好", "走"]


def test_the_loader_for_inference_keeps_each_line_in_its_place(tmp_path):
    preparation = text.load(PAIRS, **PLAIN).preparation
    (tmp_path / "new.txt").write_text("go\n\ngo\ton\n", encoding="utf-8")
    batches = list(preparation.loader(tmp_path / "new.txt", batch_size=2))
    assert [rows.tolist() for _, rows in batches] == [[0, 1], [2]]
    assert [preparation.decode_source(src) for src, _ in batches] == [["go", ""], ["go on"]]
    (tmp_path / "new.txt").write_text("Left\tRight\ngo\t走\n", encoding="utf-8")
    [(src, _)] = preparation.loader(tmp_path / "new.txt", header=True)
    assert preparation.decode_source(src) == ["go"]
    (tmp_path / "new.txt").write_text("Go.\t我们今天一起去学校上课。\n" * 2, encoding="gbk")
    with pytest.warns(UserWarning, match="read as GBK") as caught:
        assert len(preparation.loader(tmp_path / "new.txt").dataset) == 2 and len(caught) == 1
    [((ids, lengths), _)] = preparation.loader(["go"], device="meta")
    assert (ids.device.type, lengths.device.type) == ("meta", "cpu")


@pytest.mark.parametrize(
    ("name", "content", "encoding", "cause"),
    [
        ("a.txt", b"7\tgo\n8\tgo on\n", None, "line 1: the first column holds ids"),
        ("a.txt", b"\n" + b"go,va\n" * 3, None, "line 2: .* separated by commas"),
        ("a.csv", b",text\n0,go\n", None, "this is a table"),
        ("a.txt", b'"a ""go"""\n"go\non"\n', None, "line 2: a quotation mark is left open"),
        ("a.txt", b"go\r\n" * 99 + b"g\xffo\n", "utf-8", "line 100: a byte"),
        ("a.txt", b"go\ngo\0\n", "utf-8", "line 2: a byte"),
        ("a.txt", "go\ngo\ngo".encode("utf-16")[:-1], "utf-16", "line 3: a byte"),
    ],
    ids=range(7),
)
def test_a_bad_file_for_inference_is_refused(tmp_path, monkeypatch, name, content, encoding, cause):
    monkeypatch.setattr("solutions.files.BLOCK_SIZE", 200)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=cause):
        text.load(PAIRS, **PLAIN).preparation.loader(tmp_path / name, encoding=encoding)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["big5", "utf-8", "utf-16"])
def test_a_new_file_has_the_encoding_of_training_unless_it_is_unicode(tmp_path, encoding):
    sentences = ["謝謝, 你", "走, 走", "好, 好"]  # Commas in a sentence separate no columns.
    (tmp_path / "pairs.txt").write_text("謝謝\t走\n", encoding="big5")
    options = PLAIN | {"source_tokenizer": "characters", "encoding": "big5"}
    text.load(tmp_path / "pairs.txt", **options).preparation.save(tmp_path / "saved.json")
    (tmp_path / "new.txt").write_text("\n".join(sentences), encoding=encoding)
    served = load_preparation(tmp_path / "saved.json").loader(tmp_path / "new.txt").dataset
    assert [sentence for sentence, _ in served] == sentences


def test_a_new_file_of_pairs_is_read_with_the_options_of_training(tmp_path):
    pairs, plain = tmp_path / "pairs.txt", tmp_path / "plain.txt"
    pairs.write_text('mine\tyours\n"go"\t走\n', encoding="utf-8")
    plain.write_text('"go"\n', encoding="utf-8")
    text.load(pairs, header=True, quoted=True, **PLAIN).preparation.save(tmp_path / "saved.json")
    loader = load_preparation(tmp_path / "saved.json").loader
    assert list(loader(pairs).dataset) == list(loader(plain).dataset) == [("go", 0)]
    assert list(loader(pairs, header=False, quoted=False).dataset) == [("mine", 0), ('"go"', 1)]


def test_a_column_of_sentences_loses_the_marks_that_a_spreadsheet_added(aligned):
    files = aligned('"go, go"\n"a ""good"" film"\n', '"走"，走\n好\n')
    loaders = text.load(files, **PLAIN)
    assert loaders.train.dataset.pairs == [("go, go", '"走"，走'), ('a "good" film', "好")]
    served = loaders.preparation.loader(files[0]).dataset
    assert list(served) == [("go, go", 0), ('a "good" film', 1)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_file_of_sentences_is_served_block_by_block(tmp_path, monkeypatch, end, encoding):
    lines = ["Heading", *["go on", ""] * 99, *["我们今天一起去学校上课。"] * 99, "go"]
    lines[51] = "go on" if end == "\r" else "go" + " " * 300 + "\ron"  # A stray one.
    (tmp_path / "new.txt").write_bytes(end.join(lines).encode(encoding))
    preparation = text.load(PAIRS, **PLAIN).preparation
    expected = list(preparation.loader(lines[1:]))
    monkeypatch.setattr("solutions.files.BLOCK_SIZE", 200)
    monkeypatch.setattr("solutions.files.MAX_BYTES", 200)  # Reading it whole would fail.
    loader = preparation.loader(tmp_path / "new.txt", header=True)
    assert len(loader.dataset) == len(lines) - 1
    for _ in range(2):
        torch.testing.assert_close(list(loader), expected)
