import inspect
import pickle
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from solutions import DataError
from solutions.text import legacy
from solutions.text.legacy import Dataset, Example, Field, LabelField

WORDS = ["a", "A", "the", "The", "cat", "É", "我们", "<pad>", "<eos>", "."]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join), min_size=1, max_size=5)
OPTIONS = st.fixed_dictionaries(
    {
        "sequential": st.sampled_from([True, True, True, False]),
        "init_token": st.sampled_from([None, "<sos>"]),
        "eos_token": st.sampled_from([None, "<eos>"]),
        "fix_length": st.none() | st.integers(3, 8),
        "dtype": st.sampled_from([torch.int64, torch.int32, torch.float32]),
        "preprocessing": st.sampled_from([None, lambda value: value[::-1]]),
        "postprocessing": st.sampled_from([None, lambda ids, vocab: ids[::-1][: len(vocab)]]),
        "tokenize": st.sampled_from([None, list, "basic_english"]),
        "pad_token": st.sampled_from(["<pad>", "[PAD]", "<eos>"]),
        "stop_words": st.sampled_from([None, ["the", "."]]),
    }
    | dict.fromkeys(
        ["lower", "include_lengths", "batch_first", "pad_first", "truncate_first"], st.booleans()
    )
)
VOCAB_OPTIONS = st.fixed_dictionaries(
    {
        "min_freq": st.integers(1, 3),
        "max_size": st.none() | st.integers(0, 5),
        "specials": st.sampled_from([[], ["<mask>", "<eos>"]]),
        "specials_first": st.booleans(),
    }
)


@pytest.fixture(scope="module")
def old(peer):
    return peer("torchtext").data


@pytest.mark.parametrize("name", sorted(set(legacy.__all__) - {"Vocab"}))
def test_arguments_have_their_old_names_and_order(old, name):
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]

    ours, theirs = getattr(legacy, name), getattr(old, name)
    assert positional(ours) == positional(theirs)
    for method in vars(theirs).keys() - {"fromtree", "download", "filter_examples"}:
        if not method.startswith("_") and inspect.isroutine(getattr(theirs, method)):
            assert positional(getattr(ours, method)) == positional(getattr(theirs, method))


@pytest.mark.filterwarnings("ignore:.*get different ids")
@settings(max_examples=150)
@given(options=OPTIONS, vocab_options=VOCAB_OPTIONS, known=TEXTS, new=TEXTS)
def test_any_options_give_torchtexts_tensors(old, options, vocab_options, known, new):
    options["include_lengths"] &= options["sequential"]

    def run(data):
        field = data.Field(**options)
        field.build_vocab([field.preprocess(text) for text in known], **vocab_options)
        tokens = [field.preprocess(text + "\n") for text in new] + [field.preprocess(known[0])]
        return (field.vocab.itos, field.vocab.freqs, field.pad(tokens)), field.process(tokens)

    (our_steps, ours), (their_steps, theirs) = run(legacy), run(old)
    assert our_steps == their_steps
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ({"sequential": False}, ["3", 4, " -1"]),
        ({"sequential": False, "dtype": torch.float}, ["0.5", "1e3", 2]),
        ({"sequential": False, "dtype": torch.float}, [[0, 1, 1], [1, 0, 0]]),
        ({"pad_token": 0, "init_token": 101, "eos_token": 0}, [[7, 8], [9]]),
        ({"pad_token": 0, "include_lengths": True, "batch_first": True}, [[7, 8], []]),
    ],
)
def test_numbers_need_no_vocabulary(old, options, values):
    ours, theirs = (data.Field(use_vocab=False, **options) for data in (legacy, old))
    torch.testing.assert_close(ours.process(values), theirs.process(values), rtol=0, atol=0)


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*"aZ1 \t'\".,()!?;:-É", "<br />", "<BR />"])).map("".join))
def test_named_tokenizers_give_the_old_tokens(old, text):
    for name in ("basic_english", "toktok"):
        assert Field(tokenize=name).preprocess(text) == old.Field(tokenize=name).preprocess(text)


def test_one_field_counts_all_its_columns_and_sources():
    shared, other = Field(), Field()
    fields = [("first", shared), ("second", shared), ("third", other)]
    dataset = Dataset([Example.fromlist(["a", "b", "c"], fields)], fields)
    shared.build_vocab(dataset, dataset.second, [["d"]])
    assert shared.vocab.freqs == {"a": 1, "b": 2, "d": 1}
    with pytest.raises(ValueError, match="no column"):
        Field().build_vocab(dataset)


def test_a_tokenizer_may_give_a_generator():
    assert Field(tokenize=iter).preprocess("我们") == ["我", "们"]


def test_an_unk_token_of_another_name_stands_for_unknown_words():
    field = Field(unk_token="[UNK]")
    field.build_vocab([["a"]], specials_first=False)
    assert field.process([["z", "a"]]).tolist() == [[1], [0]]


def test_labels_have_no_specials_and_a_new_one_is_named():
    field = LabelField(dtype=torch.float)
    field.build_vocab(["pos", "neg", "pos"])
    assert field.vocab.stoi == {"pos": 0, "neg": 1}
    with pytest.raises(DataError, match="'neutral' is not in the vocabulary"):
        field.process(["neutral"])


def test_labels_that_differ_by_a_space_are_pointed_out():
    with pytest.warns(UserWarning, match="' pos' and 'pos'"):
        LabelField().build_vocab(["pos", " pos"])


@pytest.mark.parametrize("tokenize", [None, "basic_english"])
def test_a_saved_field_gives_the_same_ids(tmp_path, tokenize):
    field = Field(tokenize=tokenize, eos_token="<eos>", stop_words=["the"], dtype=torch.int32)
    field.build_vocab([["go"]])
    torch.save(field, tmp_path / "field.pt")
    for other in (torch.load(tmp_path / "field.pt"), pickle.loads(pickle.dumps(field))):
        ids = other.process([other.preprocess("go the way")])
        assert (ids.tolist(), ids.dtype) == ([[3], [0], [2]], torch.int32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Field(tokenize="moses"), ValueError, "tokenize_english"),
        (lambda: Field().build_vocab([], vectors="glove"), NotImplementedError, "Pretrained"),
        (lambda: Field().process([["a"]]), AttributeError, "build_vocab"),
        (lambda: Field().build_vocab([None]), DataError, "neither a text nor tokens"),
        (lambda: Field(fix_length=1, init_token=1, eos_token=2).pad([[]]), ValueError, "small"),
        (lambda: Field(use_vocab=False).process([[1], []]), DataError, "pad_token"),
        (lambda: LabelField(use_vocab=False).process(["label"]), DataError, "skip_header"),
    ],
)
def test_mistakes_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_missing_spacy_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(ImportError, match="pip install spacy"):
        Field(tokenize="spacy")


def test_a_tokenizer_that_returns_a_dict_is_refused():
    field = Field(tokenize=lambda line: {"input_ids": [1, 2]})
    with pytest.raises(TypeError, match="list of tokens"):
        field.build_vocab([field.preprocess("Go on")])
