import pickle
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import torch

from solutions import DataError, load_preparation, text

VERSION_1 = Path(__file__).with_name("preparation_v1.json")


@pytest.fixture
def fit(tmp_path):
    path = tmp_path / "pairs.txt"
    path.write_text("I like cats.\t我喜欢猫。\nI like tea.\t我喜欢茶。\n", encoding="utf-8")
    return lambda **options: text.load(path, valid=0, test=0, **options).preparation


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(preparation):
        preparation.save(tmp_path / "saved.json")
        return load_preparation(tmp_path / "saved.json")

    return save_and_load


def test_version_1_still_opens(fit):
    preparation = load_preparation(VERSION_1)
    assert preparation.source_vocab == fit(lower=True).source_vocab
    ids, lengths = preparation(["Tea", "I like DOGS."])
    assert ids.T.tolist() == [[2, 8, 3, 1, 1, 1], [2, 5, 6, 0, 4, 3]]
    assert lengths.tolist() == [3, 6]
    assert preparation.encode_target("我喜欢茶。")[0].T.tolist() == [[2, 6, 5, 8, 4, 3]]


@pytest.mark.parametrize("tokenizer", ["english", "characters", text.tokenize_english])
def test_built_in_tokenizers_survive_saving_and_pickling(fit, reloaded, tokenizer):
    preparation = fit(source_tokenizer=tokenizer, max_size=20, max_length=np.int64(20))
    for copy in (reloaded(preparation), pickle.loads(pickle.dumps(preparation))):
        assert copy.source_vocab.itos == preparation.source_vocab.itos
        assert copy.decode_source(copy("I like tea.")) == ["I like tea."]
        assert copy.decode_target(copy.encode_target("我喜欢猫。")) == ["我喜欢猫。"]


@pytest.mark.parametrize("tokenizer", ["english", "chinese", "characters", str.split])
@pytest.mark.filterwarnings("ignore:.*for another language")
def test_an_accent_is_the_same_as_one_character_or_two(reloaded, tokenizer):
    forms = ["Thé 한국", unicodedata.normalize("NFD", "Thé 한국")]
    options = {"source_tokenizer": tokenizer, "target_tokenizer": "english", "valid": 0, "test": 0}
    composed, decomposed = (text.load([(form, form)], **options).preparation for form in forms)
    assert composed.state() == decomposed.state()
    first, second = reloaded(decomposed).with_tokenizers(source=tokenizer)(forms)[0].T.tolist()
    assert first == second and 0 not in first


def test_version_1_keeps_the_decomposed_accents_that_it_was_fitted_on(tmp_path, reloaded):
    saved = VERSION_1.read_text("utf-8").replace('"tea"', '"the\u0301"')
    (tmp_path / "old.json").write_text(saved, "utf-8")
    preparation = reloaded(load_preparation(tmp_path / "old.json"))
    assert preparation("the\u0301")[0].ravel().tolist() == [2, 8, 3]


def test_a_tokenizer_of_your_own_must_be_passed_again(fit, reloaded):
    original = fit(source_tokenizer=str.split)
    preparation = reloaded(reloaded(original))
    assert preparation.decode_source([4, 5]) == "I like"
    with pytest.raises(DataError, match=r"(?s)tokenizer split, .*with_tokenizers"):
        preparation("I like tea.")
    whole = preparation.with_tokenizers(source=str.split)
    assert torch.equal(whole("I like tea.")[0], original("I like tea.")[0])
    with pytest.raises(ValueError, match='built-in "chinese"'):
        preparation.with_tokenizers(target=str.split)


def test_decoding_stops_at_the_first_end_and_shows_unknown_words():
    preparation = load_preparation(VERSION_1)
    assert preparation.decode_target(torch.tensor([2, 6, 1, 0, 3, 7, 3])) == "我<unk>"
    assert preparation.decode_target([6, 5]) == "我喜欢"
    assert preparation.decode_target([]) == ""


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ([9], "no id 9"),
        ([-1], "no id -1"),
        (torch.zeros(2, 9), "argmax"),
        ([[4]], "one sentence"),
        (([4], [5]), "one sentence"),
        ([torch.tensor([4, 5])], "one sentence"),
    ],
)
def test_what_is_not_ids_is_refused(ids, cause):
    with pytest.raises(ValueError, match=cause):
        load_preparation(VERSION_1).decode_source(ids)


@pytest.mark.parametrize("sentences", [[], None, b"tea", ["tea", float("nan")], [["i", "like"]]])
def test_what_is_not_sentences_is_refused(sentences):
    with pytest.raises(DataError, match="list of strings"):
        load_preparation(VERSION_1)(sentences)


@pytest.mark.parametrize(("old", "new"), [('"tea"', '"cats"'), ('"english"', '"latin"')])
def test_a_damaged_file_is_refused(tmp_path, old, new):
    (tmp_path / "damaged.json").write_text(VERSION_1.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(DataError, match="damaged"):
        load_preparation(tmp_path / "damaged.json")


@pytest.fixture(params=["24195be", "f5bae74"])
def saved(request):
    """Files that this released commit wrote. ``checkpoint.pt`` has the tensors that it gave."""
    return Path(__file__).parent / "saved" / request.param


def test_a_released_preparation_gives_the_same_tensors(saved):
    expected = torch.load(saved / "checkpoint.pt")
    pickled = torch.load(saved / "objects.pt", weights_only=False)["preparation"]
    for preparation in (load_preparation(saved / "preparation.json"), pickled):
        source = preparation(["I like tea.", "Mr. Li doesn't like dogs!"])
        target = preparation.encode_target(["我喜欢茶。", "李先生不喜欢狗！"])
        torch.testing.assert_close((source, target), (expected["source"], expected["target"]))
        assert preparation.source_vocab == expected["vocab"]


def test_a_released_checkpoint_opens_with_weights_only(saved):
    checkpoint = torch.load(saved / "checkpoint.pt", weights_only=True)
    vocab, field, example = checkpoint["vocab"], checkpoint["text"], checkpoint["example"]
    assert type(vocab) is text.Vocab and (vocab["I"], vocab["unseen"]) == (5, 0)
    assert field.process([example.text, field.preprocess("on it")]).T.tolist() == [[2, 3], [3, 0]]
    assert checkpoint["label"].process([example.label]).tolist() == [0]
    assert checkpoint["basic"].preprocess("Go!") == ["go", "!"]


def test_released_pickles_open_without_an_import_first():
    code = (
        "import sys, torch\n"
        "for saved in (torch.load(path, weights_only=False) for path in sys.argv[1:]):\n"
        "    print(saved['stoi']['unseen'], len(saved['dataset']), saved['batch'].trg.shape[1])"
    )
    command = [sys.executable, "-c", code, *Path(__file__).parent.glob("saved/*/objects.pt")]
    assert subprocess.check_output(command, text=True).split() == ["0", "3", "3"] * 2
