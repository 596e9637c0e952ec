import random
from collections import Counter, UserDict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils.data import BatchSampler, DataLoader

from solutions import text
from solutions.text.pairs import BucketSampler, collate

SPACES = {"source_tokenizer": str.split, "target_tokenizer": str.split}
WHOLE = {"valid": 0, "test": 0}


def made_up(count):
    """Each source has two translations, and each sentence a word that no other source's has."""
    draw = random.Random(0)
    sources = [f"s{number}" + " a" * draw.randrange(8) for number in range(count // 2)]
    return [
        (source, f"t{number}" + f" {word}" * draw.randrange(1, 5))
        for word in "xy"
        for number, source in enumerate(sources)
    ]


PAIRS = made_up(600)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "pairs.txt"

    def write_and_load(pairs=PAIRS, **options):
        path.write_text("".join(f"{a}\t{b}\n" for a, b in pairs), encoding="utf-8")
        return text.load(path, header=False, **SPACES | options)

    return write_and_load


def as_lists(batches):
    return [[part.tolist() for part in (*b.src, b.trg, b.trg_lengths)] for b in batches]


def decoded(loaders, batch):
    sources = loaders.preparation.decode_source(batch.src)
    return list(zip(sources, loaders.preparation.decode_target(batch.trg), strict=True))


sentences = st.lists(st.sampled_from(["a", "b", "C", "é", "."]), min_size=1).map(" ".join)
corpora = st.lists(st.tuples(sentences, sentences), min_size=1, max_size=30)
batch_sizes, seeds = st.integers(1, 12), st.integers(0, 2**32 - 1)


@given(corpora, batch_sizes, seeds)
def test_each_epoch_decodes_to_each_pair_once(load, pairs, batch_size, seed):
    loaders = load(pairs, batch_size=batch_size, seed=seed, **WHOLE)
    for _ in range(2):
        batches = [decoded(loaders, batch) for batch in loaders.train]
        assert len(batches) == len(loaders.train)
        assert all(len(batch) == batch_size for batch in batches[:-1])
        assert Counter(pair for batch in batches for pair in batch) == Counter(pairs)


@given(corpora, batch_sizes)
def test_padding_lengths_and_masks_agree(load, pairs, batch_size):
    for batch in load(pairs, batch_size=batch_size, **WHOLE).train:
        sides = [
            (*batch.src, batch.src_padding_mask),
            (batch.trg, batch.trg_lengths, batch.trg_padding_mask),
        ]
        for ids, lengths, mask in sides:
            assert (ids.dtype, lengths.dtype, mask.dtype) == (torch.int64, torch.int64, torch.bool)
            assert len(ids) == lengths.max() and ids.is_contiguous()
            assert torch.equal(mask, torch.arange(len(ids)) >= lengths[:, None])
            for column, length in zip(ids.T.tolist(), lengths.tolist(), strict=True):
                assert (column[0], column[length - 1]) == (2, 3)
                assert set(column[length:]) <= {1} and min(column[1 : length - 1]) > 3
        assert len(pack_padded_sequence(*batch.src).data) == batch.src[1].sum()


@given(corpora, st.data())
def test_the_fast_path_equals_the_plain_one(load, pairs, data):
    loaders = load(pairs, min_freq=2, **WHOLE)
    dataset, preparation = loaders.train.dataset, loaders.preparation
    rows = data.draw(st.lists(st.integers(0, len(pairs) - 1), min_size=1))
    sources, targets = zip(*(pairs[row] for row in rows), strict=True)
    from_text = text.PairBatch(preparation(sources), *preparation.encode_target(targets))
    fast = loaders.train.collate_fn(dataset.__getitems__(rows))
    plain = collate([dataset[row] for row in rows])
    assert as_lists([fast]) == as_lists([plain]) == as_lists([from_text])


def test_translations_of_one_source_stay_together(load):
    pairs = PAIRS + [(f" {source.upper()} !", "z") for source, _ in PAIRS[:300]]
    loaders = load(pairs, valid=0.2, test=0.1)
    splits = [loader.dataset.pairs for loader in (loaders.train, loaders.valid, loaders.test)]
    assert [len(split) for split in splits] == [630, 180, 90]
    assert sorted(pair for split in splits for pair in split) == sorted(pairs)
    assert sum(len({source.lower().split()[0] for source, _ in split}) for split in splits) == 300


def test_sources_that_share_a_translation_stay_together(load):
    # "b" shares a translation with "a", and another with "c".
    pairs = [(f"{s}{n}", f"{t}{n}") for n in range(50) for s, t in ("ax", "bx", "bY", "cy")]
    loaders = load(pairs, valid=0.2, test=0.2)
    splits = [loader.dataset.pairs for loader in (loaders.train, loaders.valid, loaders.test)]
    assert [len(split) for split in splits] == [120, 40, 40]
    assert [len({source[1:] for source, _ in split}) for split in splits] == [30, 10, 10]
    assert sorted(load(pairs[::-1], valid=0.2, test=0.2).test.dataset.pairs) == sorted(splits[2])


def test_a_stock_reply_does_not_join_its_sources(load):
    loaders = load([(f"question {n}", "yes" if n % 2 else "no") for n in range(100)])
    assert [len(loader.dataset) for loader in (loaders.valid, loaders.test)] == [10, 10]


def test_a_long_chain_of_paraphrases_stays_together_and_a_giant_one_trains(load):
    def chain(name, length):
        return [(f"s{name}-{n}", f"t{name}-{n + step}") for n in range(length) for step in (0, 1)]

    pairs = chain("giant", 300) + [pair for name in range(9) for pair in chain(name, 25)]
    for options in [{"seed": seed} for seed in range(5)] + [{"folds": 2, "fold": 1}]:
        loaders = load(pairs, **options)
        train, valid, test = (
            Counter(source.split("-")[0] for source, _ in loader.dataset.pairs)
            for loader in (loaders.train, loaders.valid, loaders.test)
        )
        assert train.pop("sgiant") == 600
        assert {*train.values()} == {*valid.values()} == {*test.values()} == {50}


def test_the_split_follows_the_seed_alone(load):
    def held_out(pairs=PAIRS, **options):
        return sorted(
            {source.split()[0] for source, _ in load(pairs, **options).test.dataset.pairs}
        )

    assert held_out() == held_out(PAIRS[::-1], lower=True, valid=0.3) != held_out(seed=1)
    assert held_out(test=0.01) == ["s109", "s268", "s286"]


def test_vocabularies_come_from_training_alone(load):
    loaders = load()
    for side, vocab in enumerate((loaders.source_vocab, loaders.target_vocab)):
        counts = Counter(
            word for pair in loaders.train.dataset.pairs for word in pair[side].split()
        )
        by_count = sorted(counts, key=lambda word: (-counts[word], word))
        assert vocab.itos == ["<unk>", "<pad>", "<SOS>", "<EOS>", *by_count]
    assert all((batch.src[0][1] == 0).all() for batch in loaders.valid)


def test_min_freq_max_size_and_lower(load):
    pairs = [("b B a a a c", "x")]
    assert load(pairs, min_freq=2, **WHOLE).source_vocab.itos[4:] == ["a"]
    assert load(pairs, max_size=2, **WHOLE).source_vocab.itos[4:] == ["a", "B"]
    assert load(pairs, min_freq=2, lower=True, **WHOLE).source_vocab.itos[4:] == ["a", "b"]


def test_a_special_token_written_in_a_sentence_is_an_unknown_word(load):
    (batch,) = load([("<pad> a <EOS> <SOS> <unk>", "b <pad>")], **WHOLE).train
    assert batch.src[0].ravel().tolist() == [2, 0, 4, 0, 0, 0, 3]
    assert not batch.src_padding_mask.any() and not batch.trg_padding_mask.any()


def test_training_has_a_new_order_and_new_members_each_epoch(load):
    loaders = load(batch_size=16)
    first, second = ([decoded(loaders, batch) for batch in loaders.train] for _ in range(2))
    assert len(set(map(frozenset, first)) & set(map(frozenset, second))) < len(first) / 4
    longest = [[len(batch[0][0].split()) for batch in epoch] for epoch in (first, second)]
    assert longest[0] != longest[1] and longest[0] != sorted(longest[0], reverse=True)


def test_batches_change_even_where_no_two_lengths_are_equal():
    lengths = np.arange(3, 33)
    sampler = BucketSampler(lengths, lengths, batch_size=4, seed=0)
    assert (
        len({frozenset(tuple(rows) for rows in BatchSampler(sampler, 4, False)) for _ in range(10)})
        > 3
    )


def test_evaluation_follows_its_pairs_every_time(load):
    loaders = load(batch_size=16)
    for loader in (loaders.valid, loaders.test):
        assert isinstance(loader, DataLoader) and len(loader) == 4
        assert as_lists(loader) == as_lists(loader)
        sources = [source for source, _ in loader.dataset.pairs]
        for batch, start in zip(loader, range(0, 60, 16), strict=True):
            assert torch.equal(batch.src[0], loaders.preparation(sources[start : start + 16])[0])
            assert len(pack_padded_sequence(*batch.src).data) == batch.src[1].sum()


def test_the_seed_fixes_the_batches(load):
    first, again, other = (as_lists(load(seed=seed, **WHOLE).train) for seed in (5, 5, 6))
    assert first == again != other


def test_global_generators_are_left_alone(load):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before = states()
    list(load().train)
    assert states() == before


def test_changing_a_batch_changes_no_later_one(load):
    loader = load().valid
    before = as_lists(loader)
    for batch in loader:
        for part in (*batch.src, batch.trg, batch.trg_lengths):
            part.zero_()
    assert as_lists(loader) == before


def test_ids_and_masks_go_to_the_device_and_lengths_stay(load):
    loaders = load(device="meta")
    for loader in (loaders.train, loaders.valid, loaders.test):
        batch = next(iter(loader))
        moved = batch.src[0], batch.trg, batch.src_padding_mask, batch.trg_padding_mask
        assert all(part.is_meta for part in moved)
        assert batch.src[1].is_cpu and batch.trg_lengths.is_cpu


def test_a_single_source_gives_a_warning_and_no_held_out_splits(load):
    with pytest.warns(UserWarning, match="too few"):
        loaders = load([("a", "b"), ("a", "c")])
    assert (len(loaders.train.dataset), loaders.valid, loaders.test) == (2, None, None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("pair", "source", "target"),
    [
        (("I do.", "我喜欢。"), "I do .", "我 喜欢 。"),
        (("我喜欢。", "I do."), "我 喜欢 。", "I do ."),
        (("Tea.", "Du thé."), "Tea .", "Du thé ."),
        (("Чай.", "ชา"), "Чай .", "ช า"),
    ],
)
def test_the_default_tokenizers_suit_the_languages(load, pair, source, target):
    loaders = load([pair], source_tokenizer=None, target_tokenizer=None, **WHOLE)
    assert set(loaders.source_vocab.itos[4:]) == set(source.split())
    assert set(loaders.target_vocab.itos[4:]) == set(target.split())
    assert decoded(loaders, next(iter(loaders.train))) == [pair]


@pytest.mark.parametrize(
    ("pair", "advice"),
    [
        (("你好。", "你好。"), 'Pass source_tokenizer="chinese"'),
        (("Tea", "Thé"), 'Pass target_tokenizer="english"'),
    ],
)
def test_a_named_tokenizer_for_another_language_is_pointed_out(load, pair, advice):
    with pytest.warns(UserWarning, match=advice):
        load([pair], source_tokenizer="english", target_tokenizer="chinese", **WHOLE)


@pytest.mark.parametrize(
    "option", [{"min_freq": 0}, {"max_size": 1.5}, {"source_tokenizer": "spacy"}, {"valid": 1}]
)
def test_bad_options_are_refused_before_reading(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))}="):
        text.load("not there.txt", **option)


@pytest.mark.parametrize(
    "tokenizer",
    [
        str.lower,
        str.encode,
        len,
        set,
        lambda line: None,
        lambda line: [1, 2],
        lambda line: [line.split()],
        lambda line: {"input_ids": [1, 2]},
        lambda line: UserDict(input_ids=[1, 2]),  # As Hugging Face's tokenizers return.
    ],
)
def test_a_tokenizer_must_return_strings(load, tokenizer):
    with pytest.raises(TypeError, match="list of strings"):
        load(target_tokenizer=tokenizer)


@pytest.mark.parametrize("container", [tuple, iter, np.array])
def test_strings_may_come_in_any_ordered_container(load, container):
    loaders = load(target_tokenizer=lambda line: container(line.split()))
    assert as_lists(loaders.valid) == as_lists(load().valid)


def test_paraphrases_stay_together_beside_a_stock_reply(load):
    pairs = [(f"ok {n}", target) for n in range(40) for target in ("yes", f"long {n}")]
    loaders = load([*pairs, *((f"fine {n}", f"long {n}") for n in range(40))], test=0.3)
    train, test = ({pair[1] for pair in it.dataset.pairs} for it in (loaders.train, loaders.test))
    assert train & test == {"yes"}
