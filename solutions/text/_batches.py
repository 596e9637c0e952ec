"""From pairs of id lists to a padded batch: the plain version, one sentence at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from solutions.text._language import PAD


class PairBatch(NamedTuple):
    """``src`` is (int64 ids ``[T, B]``, int64 lengths ``[B]``), and ``trg`` is ids alone.

    Lengths count ``<SOS>`` and ``<EOS>``. They stay on the CPU wherever the ids go, since
    ``pack_padded_sequence`` takes them nowhere else.

    >>> batch = collate([([2, 7, 3], [2, 3]), ([2, 3], [2, 3])])
    >>> batch.src[1].tolist(), batch.src_padding_mask.tolist()
    ([3, 2], [[False, False, False], [False, False, True]])
    """

    src: tuple[Tensor, Tensor]
    trg: Tensor
    trg_lengths: Tensor

    @property
    def src_padding_mask(self) -> Tensor:
        """bool ``[B, T]``, True at padding: what ``nn.Transformer`` calls a key padding mask."""
        return (self.src[0] == PAD).T.contiguous()

    @property
    def trg_padding_mask(self) -> Tensor:
        """The same for the target."""
        return (self.trg == PAD).T.contiguous()

    def to(self, device: torch.device | str, *, non_blocking: bool = False) -> "PairBatch":
        """A batch with its ids, and so its masks, on ``device``."""
        ids, lengths = self.src
        return self._replace(
            src=(ids.to(device, non_blocking=non_blocking), lengths),
            trg=self.trg.to(device, non_blocking=non_blocking),
        )


def pad(sentences: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """Turn lists of ids into int64 ``[T, B]``, padded at the end, and their lengths ``[B]``."""
    ids = pad_sequence([torch.tensor(sentence) for sentence in sentences], padding_value=PAD)
    return ids, torch.tensor([len(sentence) for sentence in sentences])


def collate(pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> PairBatch:
    """Pad each side to its own longest sentence."""
    sources, targets = zip(*pairs, strict=True)
    return PairBatch(pad(sources), *pad(targets))
