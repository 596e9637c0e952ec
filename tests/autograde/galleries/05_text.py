"""Answers to chapter 5: right ones unlike the model's, and wrong ones with their findings."""

import csv
import random
import re
from collections import Counter, OrderedDict, defaultdict
from itertools import chain, zip_longest

import numpy as np
import torch
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import BatchSampler

SPECIALS = ["<unk>", "<pad>", "<SOS>", "<EOS>"]


def columns(text, *limit):
    return [line.split("\t", *limit) for line in text.splitlines() if line.strip()]


def by_csv(text, **options):
    return [row[:2] for row in csv.reader(text.splitlines(), delimiter="\t", **options) if row]


def by_count(counts):
    return sorted(sorted(counts), key=counts.get, reverse=True)


def vocabulary(order=by_count, keep=int.__ge__, specials=SPECIALS, tokens=list, kind=dict):
    def answer(sentences, min_freq):
        counts = Counter(chain.from_iterable(map(tokens, sentences)))
        kept = [token for token in order(counts) if keep(counts[token], min_freq)]
        return kind(zip(specials + kept, range(999), strict=False))

    return answer


def by_numpy(sentences, min_freq):
    tokens, counts = np.unique(np.concatenate(sentences), return_counts=True)
    order = [row for row in np.argsort(-counts, kind="stable") if counts[row] >= min_freq]
    return dict(zip([*SPECIALS, *tokens[order]], np.arange(len(order) + 4), strict=True))


def numbered_from_zero(sentences, min_freq):
    return vocabulary(specials=[])(sentences, min_freq) | vocabulary()([], 1)


def adds_to_the_specials(sentences, min_freq, tokens=SPECIALS.copy()):  # noqa: B008
    tokens += list(vocabulary()(sentences, min_freq))[4:]
    return {token: number for number, token in enumerate(tokens)}


def encoder(wrap=lambda ids: [2, *ids, 3], unknown=0, convert=torch.LongTensor):
    return lambda tokens, vocab: convert(wrap([vocab.get(token, unknown) for token in tokens]))


def grows_the_vocabulary(tokens, vocab):
    return torch.tensor([2, *(vocab.setdefault(token, 0) for token in tokens), 3])


def padder(change=lambda ids: ids, measure=len, order=list, **options):
    def answer(sequences, pad_id):
        tensors = [torch.tensor(sequence) for sequence in order(sequences)]
        ids = pad_sequence(tensors, **({"padding_value": pad_id} | options))
        return change(ids), torch.tensor([measure(tensor) for tensor in tensors])

    return answer


def zipped(sequences, pad_id):
    rows = list(zip_longest(*sequences, fillvalue=pad_id))
    return [torch.tensor(rows), torch.LongTensor(list(map(len, sequences)))]


def padded_in_place(sequences, pad_id):
    lengths = torch.tensor([len(sequence) for sequence in sequences])
    for sequence in sequences:
        sequence += [pad_id] * (lengths.max().item() - len(sequence))
    return torch.tensor(sequences).T, lengths


def valid_batch(pad=zipped, pad_id=1, source=lambda train, valid: train, build=None):
    def answer(train, valid):
        vocab = (build or vocabulary())(source(train, valid), 1)
        return vocab, pad([encoder(convert=list)(tokens, vocab) for tokens in valid], pad_id)[0]

    return answer


def grows_while_encoding(train, valid):
    vocab = defaultdict(int, vocabulary()(train, 1))
    return vocab, zipped([[2, *(vocab[token] for token in tokens), 3] for tokens in valid], 1)[0]


def by_groups(pairs, fraction, seed):
    splitter = GroupShuffleSplit(1, test_size=fraction, random_state=seed)
    parts = next(splitter.split(pairs, groups=[source for source, _ in pairs]))
    return [[pairs[row] for row in rows] for rows in parts]


def by_translations(pairs, fraction, seed):
    groups = defaultdict(list)
    for source, target in pairs:
        groups[source].append([source, target])
    groups = list(groups.values())
    random.seed(seed)
    random.shuffle(groups)
    cut = int(fraction * len(groups))
    return [*chain(*groups[cut:])], [*chain(*groups[:cut])]


def by_sources(different):
    def answer(pairs, fraction, seed):
        sources = list(different([source for source, _ in pairs]))
        held_out = set(random.Random(seed).sample(sources, round(fraction * len(sources))))
        return [[pair for pair in pairs if (pair[0] in held_out) == side] for side in (False, True)]

    return answer


def shuffles_the_pairs(pairs, fraction, seed):
    random.Random(seed).shuffle(pairs)
    return by_groups(pairs, fraction, seed)


def mixed(batches):
    return random.sample(batches, len(batches))


def rotated(batches):
    start = random.randrange(1, len(batches))
    return batches[start:] + batches[:start]


def buckets(arrange=mixed, order=np.argsort, drop_last=False):
    return lambda lengths, size: arrange([*BatchSampler(order(lengths).tolist(), size, drop_last)])


def in_pools(lengths, size):
    for pool in torch.randperm(len(lengths)).split(20 * size):
        yield from mixed(pool[torch.tensor(lengths)[pool].argsort(descending=True)].split(size))


def fraction_of_the_pairs(pairs, fraction, seed):
    return by_groups(pairs, round(fraction * len(pairs)), seed)


def by_first_index(lengths):
    return np.array([lengths.index(length) for length in sorted(lengths)])


RIGHT = {
    "parse_pairs": [
        lambda text: by_csv(text, quoting=csv.QUOTE_NONE),
        lambda text: re.findall(r"(?m)^([^\t\n]+)\t([^\t\n]+)", text),
    ],
    "build_vocab": [vocabulary(kind=OrderedDict), by_numpy],
    "encode_sentence": [encoder(), encoder(convert=lambda ids: torch.from_numpy(np.int64(ids)))],
    "pad_batch": [padder(), zipped],
    "mended_valid_batch": [valid_batch(), valid_batch(padder(), build=vocabulary(order=list))],
    "split_pairs": [by_groups, by_translations, by_sources(np.unique)],
    "bucket_batches": [buckets(), in_pools],
}

WRONG = {
    "parse_pairs": [
        (by_csv, "quotes-eaten"),
        (columns, "not-two-sentences"),
        (lambda text: columns(text, 1), "credit-in-target"),
        (lambda text: [line.split("\t")[:2] for line in text.split("\n")], "blank-line-kept"),
        (lambda text: [*dict(row[:2] for row in columns(text)).items()], "translation-lost"),
        (lambda text: [row[:2] for row in columns(text)[1:]], "pair-count"),
        (lambda text: [*dict.fromkeys(tuple(row[:2]) for row in columns(text))], "pair-count"),
        (lambda text: [row[1::-1] for row in columns(text)], "pair-changed"),
        (lambda text: [line.split()[:2] for line in text.splitlines()], "not-sentence-pairs"),
        (lambda text: [(source, target) for source, target, _ in columns(text)], "error-at-line"),
        (
            lambda text: [cell for row in columns(text) for cell in row[:2]],
            "not-sentence-pairs:pairs-flat",
        ),
        (lambda text: [columns(text)[0][:2]], "pair-count:only-one-entry"),
        (
            lambda text: [row[:2] for row in columns(text.split("\n\n")[0])],
            "pair-count:stopped-at-empty-line",
        ),
        (
            lambda text: [row[:2] for row in columns(text) if len(row) == 3],
            "pair-count:short-line-lost",
        ),
        (
            lambda text: [row[:2] for row in columns(text.rpartition("\n")[0])],
            "pair-count:last-line-lost",
        ),
    ],
    "build_vocab": [
        (vocabulary(order=lambda counts: [*dict(counts.most_common())]), "ties-out-of-order"),
        (vocabulary(order=lambda c: sorted(c, key=lambda t: (c[t], t))[::-1]), "ties-out-of-order"),
        (vocabulary(order=sorted), "not-by-count"),
        (vocabulary(keep=int.__gt__), "min-freq-exclusive"),
        (vocabulary(keep=lambda count, _: True), "token-let-in"),
        (
            vocabulary(keep=lambda count, least: count >= max(least, 3)),
            "min-freq-exclusive token-left-out",
        ),
        (vocabulary(specials=["<pad>", "<unk>", "<SOS>", "<EOS>"]), "specials-misnumbered"),
        (vocabulary(specials=["<unk>", "<pad>", "<sos>", "<eos>"]), "specials-misnumbered"),
        (vocabulary(specials=[]), "specials-misnumbered"),
        (vocabulary(kind=lambda pairs: {n: token for token, n in pairs}), "vocab-backwards"),
        (vocabulary(kind=list), "not-dict"),
        (lambda sentences, _: Counter(chain(*sentences)), "counts-for-ids"),
        (adds_to_the_specials, "vocab-differs-again"),
        (vocabulary(kind=lambda pairs: {pair: pair[1] for pair in pairs}), "key-not-token"),
        (numbered_from_zero, "ids-not-consecutive"),
        (lambda *_: vocabulary()([], 1), "untraceable"),
        (
            vocabulary(kind=lambda pairs: dict.fromkeys(token for token, _ in pairs)),
            "ids-not-whole",
        ),
    ],
    "encode_sentence": [
        (encoder(wrap=list), "ends-not-marked"),
        (encoder(wrap=lambda ids: [2, *ids]), "end-not-marked"),
        (encoder(wrap=lambda ids: [2, *filter(None, ids), 3]), "unknown-dropped"),
        (lambda tokens, vocab: encoder()(map(str.lower, tokens), vocab), "tokens-lowered"),
        (encoder(unknown=1), "unknown-as-padding"),
        (encoder(wrap=lambda ids: [3, *ids, 2]), "other-ids"),
        (encoder(convert=torch.Tensor), "dtype"),
        (encoder(convert=list), "not-tensor"),
        (encoder(wrap=lambda ids: [2, *[0] * len(ids), 3]), "untraceable"),
        (grows_the_vocabulary, "argument-changed"),
        (encoder(wrap=lambda ids: [*ids, 3]), "start-not-marked"),
    ],
    "pad_batch": [
        (padder(padding_value=0), "padded-with-zero"),
        (padder(padding_value=1), "padded-with-one"),
        (padder(padding_side="left"), "padded-in-front"),
        (padder(batch_first=True), "batch-first"),
        (padder(lambda ids: ids.T.reshape(ids.shape)), "padding-reshaped"),
        (padder(torch.Tensor.float), "dtype"),
        (padder(torch.Tensor.squeeze), "shape"),
        (padder(lambda ids: ids[:-1]), "shape other-padding"),
        (padder(order=lambda rows: sorted(rows, key=len, reverse=True)), "sequences-sorted"),
        (padder(measure=torch.count_nonzero), "other-lengths"),
        (lambda s, pad_id: zipped(zipped(s, pad_id)[0].T.tolist(), 0), "lengths-after-padding"),
        (padder(torch.ones_like), "untraceable"),
        (padded_in_place, "argument-changed"),
    ],
    "mended_valid_batch": [
        (valid_batch(source=lambda train, valid: train + valid), "vocab-before-split"),
        (grows_while_encoding, "vocab-before-split"),
        (valid_batch(padder(lambda ids: ids.clamp(min=1))), "unknown-id-changed"),
        (valid_batch(pad_id=0), "padded-with-zero"),
        (valid_batch(padder(batch_first=True)), "batch-first"),
        (valid_batch(padder(torch.Tensor.float)), "dtype"),
        (valid_batch(source=lambda train, valid: valid), "not-training-vocab"),
    ],
    "split_pairs": [
        (lambda p, f, seed: train_test_split(p, test_size=f, random_state=seed), "source-in-both"),
        (lambda pairs, *rest: by_groups([*dict(pairs).items()], *rest), "pairs-not-shared-out"),
        (lambda *given: by_groups(*given)[::-1], "valid-sources"),
        (lambda pairs, fraction, seed: by_groups(pairs, fraction, None), "seed-not-used"),
        (lambda pairs, fraction, seed: by_groups(pairs, fraction, 1), "sources-not-shuffled"),
        (lambda pairs, *_: (pairs, []), "pairs-empty"),
        (lambda *given: [[*dict(part)] for part in by_groups(*given)], "not-given-pairs"),
        (lambda pairs, *rest: by_groups(sorted(set(pairs)), *rest), "pairs-not-shared-out"),
        (by_sources(set), "split-follows-set-order"),
        (shuffles_the_pairs, "argument-changed"),
        (fraction_of_the_pairs, "valid-sources:fraction-of-pairs"),
    ],
    "bucket_batches": [
        (buckets(arrange=list), "buckets-in-length-order"),
        (buckets(arrange=rotated), "buckets-in-length-order"),
        (buckets(lambda batches: random.Random(0).sample(batches, len(batches))), "buckets-repeat"),
        (buckets(order=lambda lengths: np.random.permutation(len(lengths))), "not-bucketed"),
        (buckets(order=np.sort), "buckets-not-indices"),
        (lambda lengths, size: [buckets()(lengths, size), lengths.sort()][0], "argument-changed"),
        (lambda *given: [*chain(*buckets()(*given))], "indices-not-batched"),
        (lambda *given: [tuple(map(int, batch)) for batch in buckets()(*given)], "batch-is-tuple"),
        (lambda lengths, size: [[*enumerate(lengths)]], "buckets-of-pairs"),
        (buckets(drop_last=True), "buckets-not-once"),
        (lambda lengths, size: buckets()(lengths, 4), "bucket-size"),
        (buckets(lambda batches: mixed([*batches, []])), "buckets-not-indices:bucket-empty"),
        (buckets(order=by_first_index), "buckets-not-indices:first-index-of-length"),
    ],
}
