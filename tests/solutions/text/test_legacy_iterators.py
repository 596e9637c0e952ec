import random
from itertools import islice

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from solutions.text import legacy
from solutions.text.legacy import BucketIterator, Iterator

LENGTHS = st.lists(st.integers(1, 6), min_size=1, max_size=30)
CHOICE = st.sampled_from([None, True, False])


def sentences(lengths, data=legacy):
    text = data.Field(use_vocab=False, pad_token=0, include_lengths=True)
    fields = [("text", text), ("unused", None), ("number", data.LabelField(use_vocab=False))]
    rows = [[[1] * length, None, number] for number, length in enumerate(lengths)]
    return data.Dataset([data.Example.fromlist(row, fields) for row in rows], fields)


def numbers(batches):
    return [batch.number.tolist() for batch in batches]


def length(example):
    return len(example.text)


def count_tokens(example, count, size):
    return size + length(example)


@settings(max_examples=300)
@given(
    lengths=LENGTHS,
    kind=st.sampled_from(["Iterator", "BucketIterator"]),
    batch_size=st.integers(6, 12),
    batch_size_fn=st.sampled_from([None, count_tokens]),
    train=st.booleans(),
    shuffle=CHOICE,
    sort=CHOICE,
    sort_within_batch=CHOICE,
)
def test_batches_come_in_torchtexts_order(peer, lengths, kind, **options):
    random.seed(0)
    ours, theirs = (
        getattr(data, kind)(sentences(lengths, data), sort_key=length, **options)
        for data in (legacy, peer("torchtext").data)
    )
    assume(kind == "Iterator" or ours.sort or not ours.shuffle)
    for _ in range(2):
        assert numbers(ours) == numbers(theirs)
        assert ours.iterations == theirs.iterations


def test_unshuffled_pools_end_where_torchtexts_do(peer):
    lengths = random.Random(0).choices(range(1, 9), k=450)
    ours, theirs = (
        data.BucketIterator(
            sentences(lengths, data), 2, length, shuffle=False, sort_within_batch=True
        )
        for data in (legacy, peer("torchtext").data)
    )
    assert numbers(ours) == numbers(theirs)


@given(lengths=LENGTHS, batch_size=st.integers(1, 8), train=st.booleans(), within=CHOICE)
def test_buckets_hold_each_example_once_and_do_not_overlap(lengths, batch_size, train, within):
    iterator = BucketIterator(sentences(lengths), batch_size, train=train, sort_within_batch=within)
    batches = list(iterator)
    assert len(batches) == len(iterator)
    assert sorted(n for batch in numbers(batches) for n in batch) == list(range(len(lengths)))
    buckets = [batch.text[1].tolist() for batch in batches]
    assert [n for bucket in sorted(map(sorted, buckets)) for n in bucket] == sorted(lengths)
    if iterator.sort_within_batch:
        assert all(bucket == sorted(bucket, reverse=True) for bucket in buckets)


def test_buckets_change_each_epoch_and_follow_the_seed():
    def two_epochs(seed):
        random.seed(seed)
        iterator = BucketIterator(sentences([1, 2] * 50), 5)
        return numbers(iterator), numbers(iterator)

    first, second = two_epochs(1)
    assert set(map(frozenset, first)) != set(map(frozenset, second))
    assert two_epochs(1) == (first, second) != two_epochs(2)


def test_splits_trains_on_the_first_alone():
    datasets = [sentences([3, 1, 2])] * 3
    iterators = BucketIterator.splits(datasets, batch_sizes=(3, 1, 2), device=-1)
    assert [(each.train, len(each)) for each in iterators] == [(True, 1), (False, 3), (False, 2)]
    assert numbers(iterators[1]) == [[1], [2], [0]]
    assert [each.batch_size for each in Iterator.splits(datasets, batch_size=2)] == [2, 2, 2]


def test_repeat_goes_on_and_counts_epochs():
    iterator = Iterator(sentences([1] * 3), 2, repeat=True, shuffle=False)
    assert numbers(islice(iterator, 5)) == [[0, 1], [2], [0, 1], [2], [0, 1]]
    assert (iterator.iterations, iterator.epoch) == (5, 2)
    assert list(Iterator(sentences([]), 2, repeat=True)) == []


def test_a_checkpoint_resumes_in_the_middle_of_an_epoch():
    first, second = (BucketIterator(sentences([1, 2] * 10), 4, repeat=True) for _ in range(2))
    running = iter(first)
    list(islice(running, 7))
    second.load_state_dict(first.state_dict())
    assert numbers(islice(second, 9)) == numbers(islice(running, 9))


def test_a_subclass_makes_its_own_batches():
    class ByTokens(Iterator):
        def create_batches(self):
            examples = sorted(self.data(), key=self.sort_key)
            parts = legacy.batch(examples, self.batch_size, self.batch_size_fn)
            self.batches = self.random_shuffler(list(parts))

    batches = list(ByTokens(sentences([9, 2, 2, 3]), 4, batch_size_fn=count_tokens))
    assert sorted(map(sorted, numbers(batches))) == [[0], [1, 2], [3]]


@given(st.integers(0, 2**16 - 1), st.integers(0, 2**16 - 1))
def test_interleaved_keys_equal_torchtexts(peer, a, b):
    assert legacy.interleave_keys(a, b) == peer("torchtext").data.interleave_keys(a, b)


def test_a_batch_unpacks_and_describes_itself():
    batch = next(iter(Iterator(sentences([1, 3]), 2, shuffle=False)))
    (ids, lengths), number = batch
    assert ids.tolist() == [[1, 1], [0, 1], [0, 1]]
    assert (lengths.tolist(), number.tolist(), len(batch), batch.batch_size) == (
        [1, 3],
        [0, 1],
        2,
        2,
    )
    assert repr(batch).startswith("<Batch of 2: {text: (int64 [3, 2] from ")


def test_batches_go_to_the_device():
    batch = next(iter(Iterator(sentences([1]), 1, device=torch.device("meta"))))
    assert {tensor.device.type for tensor in (*batch.text, batch.number)} == {"meta"}
    with pytest.warns(UserWarning, match='device="cuda:0"'):
        assert Iterator(sentences([1]), 1, device=0).device.type == "cpu"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda dataset: Iterator(dataset, 1, device="cuda:99"), 'device="auto"'),
        (lambda dataset: Iterator(dataset, 0), "1 or more"),
        (lambda dataset: Iterator.splits([dataset], batch_size=(1, 2)), "batch_sizes="),
        (lambda dataset: Iterator.splits([dataset] * 3, (1, 2)), "each of 3"),
        (lambda dataset: Iterator.splits([dataset]), "either batch_size"),
        (lambda dataset: Iterator.splits(dataset, batch_size=1), "tuple of datasets"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(sentences([1]))
