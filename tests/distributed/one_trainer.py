"""What torchrun starts to try Accelerate and Lightning. Each rank saves the batches that it got."""

import sys
from functools import partial
from pathlib import Path

import lightning
import pandas as pd
import torch
from accelerate import Accelerator
from lightning.pytorch.callbacks import ModelCheckpoint

sys.path.append(str(Path(__file__).resolve().parents[1] / "cuda"))

from made_up import KINDS, MadeUp, inputs_and_targets

from solutions import text

TWO_CPUS = {"accelerator": "cpu", "devices": 2, "strategy": "ddp"}


def samples_of(batch):
    if isinstance(batch, dict):
        rows = zip(batch["input_ids"], batch["attention_mask"], strict=True)
        inputs = [ids[mask.bool()] for ids, mask in rows]
    elif isinstance(batch, text.PairBatch):
        inputs = [ids[:length] for ids, length in zip(batch.src[0].T, batch.src[1], strict=True)]
    else:
        inputs = inputs_and_targets(batch)[0]
    return [sample.numpy().tobytes() for sample in inputs]


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen = {"train": [[], []], "valid": [[], []]}

    def training_step(self, batch):
        self.seen["train"][self.current_epoch] += samples_of(batch)
        return self.weight.square()

    def validation_step(self, batch):
        self.seen["valid"][self.current_epoch] += samples_of(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def two_epochs(train, valid):
    return {
        name: [[each for batch in loader for each in samples_of(batch)] for _ in range(2)]
        for name, loader in (("train", train), ("valid", valid))
    }


def main(folder):
    accelerator, data, seen = Accelerator(cpu=True), MadeUp(folder), {}
    options = {"batch_size": 4, "valid": 0.2, "test": 0}
    reviews = pd.DataFrame({"text": ["a " * count for count in range(1, 41)], "label": [0, 1] * 20})

    def load(kind, **more):
        if kind == "classification":
            return text.load_classification(reviews, tokenizer=str.split, **options, **more)
        return data.load(kind, augment=False, **options, **more)

    def in_lightning(loaders, start=None, saving=None):
        off = dict.fromkeys(["logger", "enable_progress_bar", "num_sanity_val_steps"], False)
        trainer = lightning.Trainer(
            max_epochs=2, **TWO_CPUS, **off, callbacks=saving, enable_checkpointing=bool(saving)
        )
        trainer.fit(recorder := Recorder(), loaders.train, loaders.valid, ckpt_path=start)
        return recorder.seen

    def resumed(distributed):
        """For each trainer: this rank's samples of the second epoch, whole and after resuming."""
        fresh = partial(load, "tabular", distributed=distributed)
        steps = -(-len(fresh().train.dataset) // 8) + 2  # Two steps into the second epoch.
        saving = ModelCheckpoint(Path(folder, str(distributed)), every_n_train_steps=steps)
        whole = in_lightning(fresh(), saving=saving)["train"]
        rest = in_lightning(fresh(), start=saving.best_model_path)["train"]
        found = {"lightning": (whole[1][2 * 4 :], rest[1])}
        fabric = lightning.Fabric(**TWO_CPUS)
        fabric.launch()
        trainers = {"fabric": fabric.setup_dataloaders, "accelerate": accelerator.prepare}
        for name, prepare in trainers.items():
            (later := fresh().train).sampler.set_epoch(1)
            try:
                found[name] = (
                    two_epochs(prepare(fresh().train), [])["train"][1],
                    two_epochs(prepare(later), [])["train"][0],
                )
            except ValueError as error:
                found[name] = str(error)
        return found

    for kind in [*KINDS, "classification"]:
        alone, prepared = load(kind), load(kind)
        seen[kind] = {
            "alone": two_epochs(alone.train, alone.valid),
            "accelerate": two_epochs(*accelerator.prepare(prepared.train, prepared.valid)),
            "lightning": in_lightning(load(kind)),
            "lightning, distributed=True": in_lightning(load(kind, distributed=True)),
        }
    seen["resumed"] = {distributed: resumed(distributed) for distributed in (False, True)}
    torch.save(seen, Path(folder, f"rank_{accelerator.process_index}.pt"))


if __name__ == "__main__":
    main(sys.argv[1])
