"""Sentence pairs and labelled texts as padded batches, and stand-ins for torchtext's classes.

To see how a file becomes batches, read ``load`` in ``pairs.py``, or ``classification.py``.

>>> from solutions import data
>>> batch = next(iter(load(data.locate("tatoeba-starter")).train))
>>> ids, lengths = batch.src
>>> ids.shape[1], lengths.shape, batch.trg.dtype
(64, torch.Size([64]), torch.int64)
"""

from solutions.text import checkpoints
from solutions.text.classification import ClassificationPreparation, load_classification
from solutions.text.legacy import (
    Batch,
    BucketIterator,
    Dataset,
    Example,
    Field,
    Iterator,
    LabelField,
    RawField,
    TabularDataset,
    batch,
    interleave_keys,
)
from solutions.text.pair_files import read_pairs, scan_pairs
from solutions.text.pairs import PairBatch, Preparation, load
from solutions.text.tokenizers import Vocab, tokenize_characters, tokenize_chinese, tokenize_english

__all__ = [
    "Batch",
    "BucketIterator",
    "ClassificationPreparation",
    "Dataset",
    "Example",
    "Field",
    "Iterator",
    "LabelField",
    "PairBatch",
    "Preparation",
    "RawField",
    "TabularDataset",
    "Vocab",
    "batch",
    "interleave_keys",
    "load",
    "load_classification",
    "read_pairs",
    "scan_pairs",
    "tokenize_characters",
    "tokenize_chinese",
    "tokenize_english",
]

checkpoints.register()
