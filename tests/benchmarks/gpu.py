"""Time all five loaders on a GPU against their plain versions, then augmentation against kornia.

Run ``python tests/benchmarks/gpu.py``, or add ``--device cpu`` where there is no GPU. It makes up
its data, and runs from a checkout that was never installed. kornia is left out if it is missing.
"""

import argparse
import os
import runpy
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import torch

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parents[1]), str(HERE.parent / "cuda")]

from made_up import MadeUp, inputs_and_targets, load_images, table  # noqa: E402

from solutions import tabular  # noqa: E402
from solutions.loaders import choose_device  # noqa: E402

LATER_EPOCHS = 3


def workloads(folder, scale):
    def scaled(count):
        return max(12, round(count * scale))

    images = MadeUp(folder / "images", scaled(600)).write(height=333, width=500)
    sentences = MadeUp(folder / "sentences", scaled(10_000)).write_pairs()
    return {
        "table, 13 columns": partial(tabular.load, table(scaled(100_000)), "y"),
        "28 x 28 images": partial(load_images, scaled(60_000)),
        "the same, augmented": partial(MadeUp(folder, scaled(6000)).load, "vision"),
        "folder, 224 recipe": partial(images.load, "image_folder", size=224),
        "list file, Paddle recipe": partial(images.load, "paddle_style"),
        "sentence pairs": partial(sentences.load, "text"),
    }


def epoch_seconds(loader, device):
    start = time.perf_counter()
    for batch in loader:
        assert inputs_and_targets(batch)[0].device.type == device.type
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return time.perf_counter() - start


def first_and_later(load, device, **options):
    loader = load(device=device, valid=0, test=0, **options).train
    first, *later = (epoch_seconds(loader, device) for _ in range(1 + LATER_EPOCHS))
    return len(loader.dataset), first, statistics.median(later)


def time_loaders(device, scale, worker_counts):
    print("Seconds an epoch at batch 64. The plain version has its best number of workers.")
    heads = ("samples", "first", "plain", "ratio", "later", "plain", "ratio", "workers")
    print(f"{'':26}" + "".join(f"{head:>9}" for head in heads))
    with tempfile.TemporaryDirectory() as folder:
        for name, load in workloads(Path(folder), scale).items():
            # Another loader's epoch pays for the GPU's start and for loading its kernels.
            epoch_seconds(load(device=device).train, device)
            samples, first, later = first_and_later(load, device)
            plain = {
                count: first_and_later(load, device, fast=False, num_workers=count)
                for count in worker_counts
            }
            plain_first = min(times[1] for times in plain.values())
            plain_later, workers = min((times[2], count) for count, times in plain.items())
            cells = (
                f"{ours:9.4f}{theirs:9.3f}{theirs / ours:8.1f}x"
                for ours, theirs in ((first, plain_first), (later, plain_later))
            )
            print(f"{name:26}{samples:9,}{''.join(cells)}{workers:9}", flush=True)


def time_augmentation(device, seconds):
    try:
        import kornia  # noqa: F401
    except ImportError as error:
        print(f"Without kornia ({error}), only our own times follow.")
        sys.modules["kornia"] = None  # It may be there without a library that it needs.
    script = str(HERE / "batch_transforms.py")
    sys.argv = [script, f"--device={device}", f"--seconds={seconds}"]
    runpy.run_path(script, run_name="__main__")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--scale", type=float, default=1, help="of the data and of each timing")
    parser.add_argument(
        "--workers",
        type=int,
        nargs="+",
        default=[0, min(os.cpu_count() or 1, 8)],
        help="the numbers of workers that the plain version tries",
    )
    options = parser.parse_args()
    try:
        device = choose_device(options.device)
    except ValueError:
        parser.error(f"torch sees no device {options.device!r}. Try --device cpu.")
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{name}, {os.cpu_count()} cores, torch {torch.__version__}")
    time_loaders(device, options.scale, options.workers)
    print()
    time_augmentation(device, seconds=options.scale / 2)


if __name__ == "__main__":
    main()
