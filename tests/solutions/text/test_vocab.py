import copy
import pickle
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from solutions.text import Vocab

TOKENS = st.sampled_from(["a", "b", "B", "é", "我", "们", "10", "9", "<unk>", "<pad>", "<SOS>"])


@given(
    counts=st.dictionaries(TOKENS, st.integers(0, 4)),
    max_size=st.none() | st.integers(0, 6),
    min_freq=st.integers(0, 3),
    specials=st.lists(TOKENS, unique=True, max_size=3),
    specials_first=st.booleans(),
)
def test_ids_equal_torchtexts(peer, counts, **options):
    ours = Vocab(Counter(counts), **options)
    theirs = peer("torchtext").vocab.Vocab(Counter(counts), **options)
    assert ours.itos == theirs.itos
    assert ours.stoi == theirs.stoi
    assert ours.freqs == theirs.freqs
    assert (len(ours), ours.unk_index) == (len(theirs), theirs.unk_index)


def test_an_unknown_token_is_unk_and_is_not_added():
    vocab = Vocab(Counter("aab"), specials=["<pad>", "<unk>"])
    assert (vocab.stoi["z"], vocab["z"]) == (1, 1)
    assert "z" not in vocab and "a" in vocab
    assert list(vocab) == list(vocab.stoi) == ["<pad>", "<unk>", "a", "b"]


def test_without_unk_an_unknown_token_is_an_error():
    with pytest.raises(KeyError, match="z"):
        Vocab(Counter("a"), specials=[])["z"]


def test_extend_keeps_the_ids_there_are():
    vocab = Vocab(Counter("b"))
    vocab.extend(Vocab(Counter("zzab")))
    assert vocab.itos == ["<unk>", "<pad>", "b", "z", "a"]
    assert vocab["a"] == 4


def test_a_copy_still_knows_its_unknown_id(tmp_path):
    vocab = Vocab(Counter("aab"), specials_first=False)
    torch.save(vocab, tmp_path / "vocab.pt")
    copies = torch.load(tmp_path / "vocab.pt"), pickle.loads(pickle.dumps(vocab))
    for other in (*copies, copy.deepcopy(vocab)):
        assert other == vocab != Vocab(Counter("aab"))
        assert (other["b"], other.stoi["z"], len(other.stoi)) == (1, 2, 4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"vectors": "glove.6B.100d"}, NotImplementedError, "from_pretrained"),
        ({"unk_init": torch.Tensor.normal_}, NotImplementedError, "Pretrained vectors"),
        ({"max_size": -1}, ValueError, "negative"),
        ({"specials": "<unk>"}, TypeError, "list of tokens"),
    ],
)
def test_bad_options_are_explained(options, error, message):
    with pytest.raises(error, match=message):
        Vocab(Counter("a"), **options)
