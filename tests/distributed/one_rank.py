"""What torchrun starts for test_torchrun.py. Each rank saves what its loaders gave it."""

import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed, nn

sys.path.append(str(Path(__file__).resolve().parents[1] / "cuda"))

from made_up import KINDS, MadeUp, inputs_and_targets, table

from solutions import tabular, text


def epoch(loader):
    """Each batch as a list of its samples' bytes."""
    batches = []
    for batch in loader:
        inputs = inputs_and_targets(batch)[0]
        if isinstance(batch, text.PairBatch):
            inputs = [ids[:length] for ids, length in zip(inputs.T, batch.src[1], strict=True)]
        batches.append([sample.numpy().tobytes() for sample in inputs])
    assert len(batches) == len(loader)
    return batches


def observe(data, kind, **options):
    # 33 training samples, cut in two without padding, would make three steps and two.
    # With this seed, the classes of the image files round their shares to 7 and 1 too.
    options |= {"batch_size": 8, "augment": False, "valid": 0.17, "test": 0.01, "seed": 1}
    loaders = data.load(kind, **options)
    return {
        "train": [epoch(loaders.train), epoch(loaders.train)],
        "valid": epoch(loaders.valid),
        "test": epoch(loaders.test),
        "preparation": loaders.preparation.state(),
    }


def train(data):
    torch.manual_seed(0)
    model = nn.parallel.DistributedDataParallel(nn.Linear(13, 1))
    before = model.module.weight.tolist()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for features, targets in data.load("tabular", batch_size=8, distributed=True).train:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(features)[:, 0], targets).backward()
        optimizer.step()
    return before, model.module.weight.tolist()


def refusal(load, *arguments, **options):
    try:
        load(*arguments, distributed=True, **options)
    except ValueError as error:
        return str(error)
    return "accepted"


def main(folder):
    distributed.init_process_group("gloo", timeout=timedelta(seconds=120))
    rank, data = distributed.get_rank(), MadeUp(folder)
    seen = {
        "whole": {kind: observe(data, kind) for kind in KINDS},
        "fast": {kind: observe(data, kind, distributed=True) for kind in KINDS},
        "plain": {kind: observe(data, kind, distributed=True, fast=False) for kind in KINDS},
        "whole plain": {kind: observe(data, kind, fast=False) for kind in KINDS},
        "weights": train(data),
        "other seeds": [refusal(data.load, kind, seed=rank) for kind in KINDS],
        "other shares": [refusal(data.load, kind, valid=0.1 + rank / 5) for kind in KINDS],
        "other rows": refusal(tabular.load, table(40)[rank::2], "y"),
    }
    torch.save(seen, Path(folder, f"rank_{rank}.pt"))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])
