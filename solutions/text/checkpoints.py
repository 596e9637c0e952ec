"""Let ``torch.load`` and ``pickle`` read our objects, whichever release saved them.

A pickle names the module of each class and function in it, so a name that a release used must
go on leading to the same thing.
"""

import sys
from typing import Any

import torch

from solutions.text import pairs, tokenizers
from solutions.text.legacy import datasets, fields, iterators

_EARLIER_MODULES = {
    "_batches": pairs,
    "_language": tokenizers,
    "_preparation": pairs,
    "_tokenizers": tokenizers,
    "_vocab": tokenizers,
    "legacy._arguments": fields,
    "legacy._batch": iterators,
    "legacy._dataset": datasets,
    "legacy._example": datasets,
    "legacy._fields": fields,
    "legacy._tabular": datasets,
}
# What `torch.load` may build with weights_only=True, which is its default.
_SAFE: dict[str, list[Any]] = {
    "_vocab": [tokenizers.Vocab],
    "legacy._arguments": [fields.basic_english, fields.split_on_spaces],
    "legacy._example": [datasets.Example],
    "legacy._fields": [fields.Field, fields.LabelField, fields.RawField],
}


def register() -> None:
    """Make the earlier names known to pickle, and both names known to torch."""
    for earlier, module in _EARLIER_MODULES.items():
        sys.modules[f"solutions.text.{earlier}"] = module
    for earlier, objects in _SAFE.items():
        for each in objects:
            earlier_name = f"solutions.text.{earlier}.{each.__name__}"
            torch.serialization.add_safe_globals([each, (each, earlier_name)])
