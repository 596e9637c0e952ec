"""From a table of texts and labels to dict batches, as Hugging Face's models take them.

:func:`load_classification` is the whole recipe: read, split, fit, Dataset, loaders.

A text is cut into tokens, such as words, and the vocabulary gives each a number, its id. With the
built-in tokenizers, 2 and 3 mark the start and the end, so "Good" has three ids. Padding fills
each text to T, the longest length in its batch. A Language is a tokenizer and a vocabulary.

On a first reading, skip ``own`` (the user's own ``valid=`` or ``test=``), ``groups`` and ``drop``.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils.data import DataLoader

from solutions.columns import (
    GROUP_OR_DROP,
    Column,
    Label,
    Target,
    check_ids,
    check_no_shared_owner,
    find_names,
    fit_target,
    mostly_unique,
    other_columns,
)
from solutions.errors import DataError, is_integer
from solutions.loaders import BatchDataset, LoaderOptions, Loaders, make_loaders, stream_loader
from solutions.preparation import BasePreparation, decode_labels
from solutions.splits import Integers, SplitPlan, split_texts
from solutions.table_layout import Layout
from solutions.table_pieces import RowDataset, TablePieces
from solutions.tables import ReadOptions, Table, open_table
from solutions.text.hugging_face import PretrainedLanguage, language_from_state
from solutions.text.tokenizers import (
    Language,
    Vocab,
    as_sentences,
    check_language_options,
    choose_tokenizer,
    is_hugging_face,
    number_texts,
    pad,
    padding_mask,
)

Source: TypeAlias = str | Path | pd.DataFrame


def load_classification(
    source: Source,
    text: str | int = "text",
    target: str | int = "label",
    tokenizer: Any = None,
    *,
    batch_size: int = 64,
    valid: float | Source = 0.1,
    test: float | Source = 0.1,
    seed: int = 0,
    device: str | torch.device = "cpu",
    num_workers: int = 0,
    distributed: bool = False,
    drop_last: bool = False,
    fast: bool = True,
    folds: int | None = None,
    fold: int | None = None,
    groups: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    max_length: int | None = None,
    min_freq: int = 1,
    max_size: int | None = None,
    lower: bool = False,
    **read_options: Any,
) -> "ClassificationLoaders":
    """Make training, validation and test loaders from a table of texts and their classes.

    Args:
        source: A DataFrame, or a file that ``tabular.read_table`` reads.
        text: The column of texts. Without a header, columns are numbered from 0. -1 is the last.
        target: Likewise, the column of classes.
        tokenizer: ``"english"``, ``"chinese"``, ``"characters"``, your function from a text to a
            list of strings, or a Hugging Face tokenizer. By default, the one that suits the texts.
        batch_size: Texts in a batch.
        valid: The fraction of the distinct texts for validation, or a table of your own.
        test: Likewise, for testing.
        seed: Fixes the splits, and the order of each epoch.
        device, num_workers, distributed, drop_last, fast: See ``solutions.loaders.LoaderOptions``.
            Here ``fast`` only reads a large file faster.
        folds, fold: For cross-validation: validate on part ``fold`` (from 0) of ``folds`` parts.
        groups: A column that says whose text this is, such as ``"patient_id"``. No group is then in
            two splits, and the fractions count groups. A validation or test text that an earlier
            split has too is left out, with a warning.
        drop: Id columns, such as ``"user_id"``, to ignore when splitting. An id that repeats is an
            error, unless it is named here or in ``groups``.
        max_length: The most ids for a text, special ones included. The end of a longer one is cut.
        min_freq: A token gets an id if the training split has it this many times.
        max_size: The most tokens in the vocabulary, not counting the four special ones.
        lower: Turn each token into lower case.
        **read_options: For files, the options of ``tabular.read_table``.

    Returns:
        ``.train``, ``.valid`` and ``.test`` give dicts: int64 ``input_ids`` ``[B, T]``, int64
        ``attention_mask`` ``[B, T]`` (1 at a token, 0 at padding) and int64 ``labels`` ``[B]``.
        Also ``.classes``, ``.vocab`` and ``.preparation``. ``loader.dataset.texts`` lists a
        split's texts.

    >>> reviews = pd.DataFrame({"text": ["Good", "Very bad"], "label": ["up", "down"]})
    >>> loaders = load_classification(reviews, valid=0, test=0)
    >>> loaders.classes, loaders.preparation(["Good", "Very good"])["attention_mask"].tolist()
    (['down', 'up'], [[1, 1, 1, 0], [1, 1, 1, 1]])
    """
    options = LoaderOptions(batch_size, seed, device, num_workers, distributed, drop_last, fast)
    plan = SplitPlan(valid, test, seed, folds, fold)
    check_language_options(min_freq, max_size, lower, max_length, tokenizer=tokenizer)
    for argument, column in (("text", text), ("target", target)):
        if not (isinstance(column, str) or is_integer(column)):
            raise ValueError(f"{argument}={column!r}: give the name or the number of one column.")

    # 1. Read the texts and their labels. In the column of texts, "None" and "007" stay as written.
    reading = ReadOptions.of(read_options, text_columns=[str(text)], fast=fast)
    table = open_table(source, reading)
    if table.name_of(text) != str(text):  # For -1: only now do we know which column that is.
        text = table.name_of(text)
        table = open_table(source, reading := replace(reading, text_columns=[text]))
    fitted_target = _fit_classes(table, target)
    samples = _samples_in(table, text, fitted_target)
    texts, labels = zip(*samples, strict=True)

    like_training = replace(reading, like=table.layout)
    own_tables = {name: open_table(given, like_training) for name, given in plan.own.items()}
    own = {name: _samples_in(each, text, fitted_target) for name, each in own_tables.items()}
    all_texts = [sentence for sentence, _ in chain(samples, *own.values())]

    # Cut each text into tokens.
    if is_hugging_face(tokenizer):
        language: Language = PretrainedLanguage.of(tokenizer, max_length)
    else:
        tokenizer = choose_tokenizer(tokenizer, texts, "tokenizer", default="english")
        language = Language(tokenizer, bool(lower), max_length=max_length, nfc=True)
    tokens_of = language.tokenize_all(all_texts)  # A dict, by text.

    # 2. Split. Each class keeps its share. Equal texts stay together, or else each group does.
    # Give equal texts the same number, ignoring case. These are not token ids.
    text_numbers = group_numbers = number_texts(all_texts)
    if groups is not None:
        group_numbers = _number_groups([table, *own_tables.values()], groups)
    allowed = [str(text), fitted_target.name, *find_names(table, drop, "to drop")]
    together = group_numbers[: len(samples)]
    others = other_columns(table, allowed)  # Stop if one, such as patient_id, would leak.
    check_ids(others, together, GROUP_OR_DROP, labels)
    for each in own_tables.values() if groups is None else ():
        check_no_shared_owner(others, each, GROUP_OR_DROP)
    splits = split_texts(samples, own, plan, together, [text_numbers, group_numbers], labels)

    # 3. Fit the vocabulary, on the training split only.
    train, _, _ = splits
    language = language.fitted((tokens_of[sentence] for sentence, _ in train), min_freq, max_size)
    # Only for several GPUs.
    options.check_processes_agree("the texts", list(map(len, tokens_of.values())))
    options.check_processes_agree("the labels", labels)

    # 4. Make a Dataset of ids for each split.
    datasets = [
        TextDataset(
            [sentence for sentence, _ in split],
            [language.encode(tokens_of[sentence]) for sentence, _ in split],
            [label for _, label in split],
        )
        for split in splits
    ]

    # 5. Make the loaders. We do not batch texts by length: length often depends on the class
    # (spam is long), so each batch would hold mostly one class.
    padding = partial(collate, pad_id=language.pad_id, side=language.padding_side)
    preparation = ClassificationPreparation(
        language, fitted_target.classes or [], text, table.layout
    )
    return ClassificationLoaders(*make_loaders(datasets, options, collate=padding), preparation)


def _fit_classes(table: Table, target: str | int) -> Target:
    column = Column.of(table, table.name_of(target), "for the classes (target=)")
    if mostly_unique(len(column.values), len(column.cells)):
        raise column.error(
            f"{len(column.values):,} different values in {len(column.cells):,} rows cannot be "
            "classes.\nName the column of classes with target=."
        )
    is_category = isinstance(column.cells.dtype, pd.CategoricalDtype)
    try:
        return fit_target(column, "classification", categorical=is_category)
    except DataError as error:  # Its remedy is categorical=, which only tabular.load has.
        remedy = f'dtype={{"{column.name}": "category"}}'
        raise DataError(str(error).replace(f'categorical=["{column.name}"]', remedy)) from None


def _samples_in(table: Table, text: str | int, target: Target) -> list[tuple[str, int]]:
    """The text and the label of each row."""
    labels = Column.of(table, target.name, "for the classes (target=)")
    if table.frame.empty:
        raise labels.error("there are no rows.\nGive a table with a text and a class in each row.")
    return list(zip(_texts_in(table, text), target.encode(labels).tolist(), strict=True))


def _number_groups(tables: list[Table], groups: str | int) -> Integers:
    """A number for the group of each row, through all the tables."""
    columns = [Column.of(table, table.name_of(groups), "for groups=") for table in tables]
    return pd.factorize(np.concatenate([each.group_names() for each in columns]), sort=True)[0]


def _texts_in(table: Table, text: str | int, *, may_be_empty: bool = False) -> list[str]:
    column = Column.of(table, str(text), "for the texts (text=)")
    texts = column.cells.astype(object).mask(column.cells.isna(), "").tolist()
    for row, cell in enumerate(texts):
        if not isinstance(cell, str | Number):
            raise column.error(f"{cell!r:.60} is not text.\nGive each text as one string.", row)
    if not may_be_empty and column.missing.any():
        raise column.error(
            f"the text is missing (in {column.missing.sum():,} of {len(texts):,} rows).\n"
            "Fill it in, or delete the row.",
            int(column.missing.argmax()),
        )
    return list(map(str, texts))


class TextDataset(BatchDataset[dict[str, Any]]):
    """``dataset[i]`` has the ``input_ids`` and the label of the text ``dataset.texts[i]``."""

    def __init__(self, texts: list[str], ids: list[list[int]], targets: list[int]) -> None:
        self.texts = texts
        self.ids = ids
        self.targets = targets

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"input_ids": list(self.ids[index]), "labels": self.targets[index]}


def collate(samples: Sequence[dict[str, Any]], pad_id: int, side: str) -> dict[str, Tensor]:
    """Join samples into a batch, padding to its longest text.

    Args:
        samples: Each has ``input_ids`` and, unless it is for inference, ``labels``.
        pad_id: The id that fills a short text.
        side: Where it goes: ``"right"`` or ``"left"``.

    Returns:
        int64 ``input_ids`` and ``attention_mask`` ``[B, T]``, and int64 ``labels`` ``[B]``.

    >>> batch = collate([{"input_ids": [2, 7, 3]}, {"input_ids": [2, 3]}], 1, "right")
    >>> batch["input_ids"].tolist(), batch["attention_mask"].tolist()
    ([[2, 7, 3], [2, 3, 1]], [[1, 1, 1], [1, 1, 0]])
    """
    rows = [sample["input_ids"] for sample in samples]
    ids, lengths = pad(rows, pad_id, batch_first=True, side=side)
    # From the lengths, because some tokenizers pad with an id that also ends each text.
    mask = (~padding_mask(lengths, ids.shape[1])).long()
    batch = {"input_ids": ids, "attention_mask": mask.flip(1) if side == "left" else mask}
    if "labels" in samples[0]:
        batch["labels"] = torch.tensor([sample["labels"] for sample in samples])
    return batch


class ClassificationLoaders(Loaders["ClassificationPreparation"]):
    """``.train``, ``.valid``, ``.test``, ``.preparation``, the classes and the vocabulary."""

    @property
    def classes(self) -> list[Label]:
        """Label ``n`` stands for ``classes[n]``."""
        return self.preparation.classes

    @property
    def vocab(self) -> Vocab:
        """The tokens by id. Its length is the size that ``nn.Embedding`` needs."""
        return self.preparation.language.vocab


@dataclass(frozen=True, repr=False)
class ClassificationPreparation(BasePreparation):
    """Prepares new texts as the training texts were prepared, and names predicted labels.

    Args:
        language: The tokenizer and the vocabulary, as ``load_classification`` fitted them.
        classes: Label ``n`` stands for ``classes[n]``.
        text: The column that held the texts.
        layout: How the training file was read, if there was one.
    """

    kind: ClassVar[str] = "text_classification"
    version: ClassVar[int] = 1

    language: Language
    classes: list[Label]
    text: str | int
    layout: Layout | None = None

    def __repr__(self) -> str:
        sizes = len(self.language.vocab), len(self.classes)
        return "<ClassificationPreparation of {:,} tokens and {:,} classes>".format(*sizes)

    def __call__(self, texts: str | Iterable[str]) -> dict[str, Tensor]:
        """Prepare one text or several.

        Args:
            texts: A string, or a list or column of strings.

        Returns:
            int64 ``input_ids`` and ``attention_mask``, each ``[B, T]``, in the order given.
        """
        samples = [{"input_ids": ids} for ids in self.language.encode_all(texts)]
        return collate(samples, self.language.pad_id, self.language.padding_side)

    def loader(
        self,
        source: Source | Iterable[str],
        batch_size: int = 64,
        device: str | torch.device = "cpu",
        **read_options: Any,
    ) -> DataLoader[Any]:
        """Serve texts without labels, for inference. A large file is read piece by piece.

        Args:
            source: A file or DataFrame with the training table's column of texts, or a list.
            batch_size: Texts in a batch.
            device: Where batches arrive.
            **read_options: For a file, the options of ``tabular.read_table``. Where it leaves
                something in doubt, such as its header, it is read as the training file was.

        Returns:
            A DataLoader of (the dict that calling the preparation gives, int64 row indices
            ``[B]``), in order. A missing text is served as an empty one. A row that is all empty
            is skipped, but counted, so the indices suit ``pd.read_csv(source).iloc``.
        """
        texts: Iterable[tuple[str, int]]
        if isinstance(source, str | Path | pd.DataFrame):
            reading = ReadOptions.of(read_options, like=self.layout, text_columns=[str(self.text)])
            pieces = TablePieces(source, reading)
            texts = RowDataset(pieces, partial(_texts_in, text=self.text, may_be_empty=True))
        else:
            texts = [(each, index) for index, each in enumerate(as_sentences(source))]
        return stream_loader(texts, batch_size, device, self)

    def decode(self, labels: ArrayLike | Tensor) -> list[Label]:
        """Turn labels back into classes.

        Args:
            labels: Whole numbers ``[B]``, such as ``logits.argmax(dim=1)``.

        Returns:
            The class of each.
        """
        return decode_labels(labels, self.classes)

    def with_tokenizer(self, tokenizer: Any) -> Self:
        """Give a loaded preparation the tokenizer that its JSON file could not hold.

        Args:
            tokenizer: The function or Hugging Face tokenizer that ``load_classification`` got.

        Returns:
            A copy that can prepare texts.
        """
        return replace(self, language=self.language.with_tokenizer(tokenizer, "tokenizer"))

    def state(self) -> dict[str, Any]:
        return {
            "language": self.language.state(),
            "classes": self.classes,
            "text": self.text,
            "layout": self.layout and asdict(self.layout),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        language = language_from_state(state["language"])
        layout = Layout(**state["layout"]) if state["layout"] else None
        return cls(language, state["classes"], state["text"], layout)
