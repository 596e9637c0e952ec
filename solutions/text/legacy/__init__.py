"""Stand-ins for the classes that torchtext removed, under the same names and arguments.

>>> TEXT = Field(lower=True, eos_token="<eos>")
>>> fields = [("text", TEXT)]
>>> dataset = Dataset([Example.fromlist([line], fields) for line in ["Go on", "Go"]], fields)
>>> TEXT.build_vocab(dataset)
>>> next(iter(Iterator(dataset, batch_size=2, shuffle=False))).text
tensor([[3, 3],
        [4, 2],
        [2, 1]])
"""

from solutions.text.legacy.datasets import Dataset, Example, TabularDataset
from solutions.text.legacy.fields import Field, LabelField, RawField
from solutions.text.legacy.iterators import Batch, BucketIterator, Iterator, batch, interleave_keys
from solutions.text.tokenizers import Vocab

__all__ = [
    "Batch",
    "BucketIterator",
    "Dataset",
    "Example",
    "Field",
    "Iterator",
    "LabelField",
    "RawField",
    "TabularDataset",
    "Vocab",
    "batch",
    "interleave_keys",
]
