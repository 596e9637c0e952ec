"""The checks of chapter 2: vision datasets."""

import struct
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from autograde import criteria, probes
from autograde.checking.exercise import Case, Record
from autograde.checking.findings import Finding, Unjudgeable
from autograde.exercises import judges
from autograde.exercises.image_files import folder_of
from autograde.exercises.images import dimmed, draw_images

# images_to_batch(images) and colour_to_batch(images)


def _batch_cases(random: np.random.Generator, channels: int, side: int) -> Iterator[Case]:
    count, height, width = (int(random.integers(*span)) for span in ((4, 9), (16, 24), (33, 40)))
    yield {"images": draw_images(random, count, channels, side, side)}
    yield {"images": dimmed(draw_images(random, count + 2, channels, height, width))}
    yield {"images": draw_images(random, 1, channels, width, height)}


def _grey_cases(random: np.random.Generator) -> Iterator[Case]:
    return _batch_cases(random, channels=1, side=28)


def _colour_cases(random: np.random.Generator) -> Iterator[Case]:
    return _batch_cases(random, channels=3, side=32)


def _grey_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"images": torch.tensor(case["images"][:, 0])})


def _colour_probe(answer: Any, case: Case) -> Record:
    return probes.call(answer, {"images": case["images"].transpose(0, 2, 3, 1).copy()})


@judges("images_to_batch", _grey_cases, _grey_probe, shape=1, dtype=1, range=1, content=1)
@judges("colour_to_batch", _colour_cases, _colour_probe, shape=1, dtype=1, range=1, content=1)
def _batch_judge(case: Case, record: Record) -> Iterator[Finding]:
    source, seen = case["images"], record["result"]
    got = criteria.values_of(seen, "images")
    as_given = source[:, 0], source.transpose(0, 2, 3, 1)
    if got.dtype == np.uint8 and any(np.array_equal(got, given) for given in as_given):
        yield Finding("content", "unchanged", {"what": "images"}).fatal()
    yield from criteria.laid_out(seen, "images", source.shape)
    yield from criteria.pixels(got, source, "images")
    yield from criteria.untouched(record)


# PictureDataset(images, labels, transform=None)


class _Shift:
    """A transform that can be changed between reads, as a random one changes by itself."""

    amount = 1000.0
    given: tuple[int, ...] = ()  # The shape of the last image, if it was ever called.
    brightest = 0.0

    def __call__(self, image: Any) -> Any:
        self.given, self.brightest = tuple(image.shape), float(image.max())
        return image + self.amount


def _dataset_cases(random: np.random.Generator) -> Iterator[Case]:
    for height, width in ((28, 28), (20, 34)):
        images = draw_images(random, int(random.integers(6, 12)), 1, height, width)
        labels = random.permutation(12)[: len(images)]
        yield {"images": images if height == width else dimmed(images), "labels": labels}


def _dataset_probe(answer: Any, case: Case) -> Record:
    def use(images: torch.Tensor, labels: torch.Tensor) -> dict[str, Any]:
        plain = answer(images, labels)
        length = len(plain)
        epochs = [[probes.snapshot(plain[i]) for i in range(len(labels))] for _ in range(2)]
        shift = _Shift()
        transformed = answer(images, labels, shift)
        reads = []
        for amount in (10.0, 20.0):
            shift.amount = amount
            reads.append(probes.snapshot(transformed[1]))
        given = {"given": [*shift.given], "brightest": shift.brightest}
        return {"length": length, "epochs": epochs, "transformed": reads, **given}

    images = torch.tensor(case["images"][:, 0])
    labels = torch.tensor(case["labels"], dtype=torch.int64)
    return probes.call(use, {"images": images, "labels": labels}, observe=dict)


@judges("PictureDataset", _dataset_cases, _dataset_probe)
def _dataset_judge(case: Case, record: Record) -> Iterator[Finding]:
    source, used = case["images"], record["result"]
    images, labels = [], []
    for item in used["epochs"][0] + used["epochs"][1]:
        image, label = criteria.parts(item, 2, "item")
        images.append(criteria.values_of(image, "images"))
        labels.append(criteria.values_of(label, "labels"))
        if images[-1].size == 1 and labels[-1].size == source[0].size:
            yield Finding("shape", "pair-swapped", {"what": "item"}).fatal()
        if images[-1].size == source.size or labels[-1].size == len(source):
            what = "images" if images[-1].size == source.size else "labels"
            yield Finding("shape", "sample-holds-all", {"what": what}).fatal()
        yield from criteria.laid_out(image, "images", source.shape[1:])
        yield from criteria.laid_out(label, "labels", (), "int64")

    first, second = np.stack([p.ravel() for p in images]).reshape(2, len(source), -1)
    yield from criteria.pixels(first, source, "images")
    got_labels = np.concatenate([label.ravel() for label in labels])
    yield from criteria.labelled(got_labels, np.tile(case["labels"], 2), "labels")
    if used["length"] != len(source):
        yield Finding("content", "dataset-length", {"got": used["length"], "want": len(source)})
    if not np.array_equal(first, second):
        yield Finding("behaviour", "changes-when-read")
    elif mistake := _transform_mistake(used["transformed"], first[1].astype(float)):
        if mistake == "transform-ignored" and used["given"]:
            mistake = "transform-result-unused"
        elif mistake == "transform-result-changed" and 2 < used["brightest"] <= 255:
            mistake = "transform-before-scaling"
        yield Finding("behaviour", mistake)
    elif used["given"] != [*images[0].shape]:
        told = {"got": used["given"], "want": [*source.shape[1:]]}
        yield Finding("behaviour", "transform-given-other", told)
    yield from criteria.untouched(record)


def _transform_mistake(items: list[Record], plain: np.ndarray) -> str | None:
    got = np.concatenate(
        [criteria.values_of(criteria.parts(i, 2, "item")[0], "images").ravel() for i in items]
    )
    shifts = {
        "right": (10, 20),
        "transform-ignored": (0, 0),
        "transform-applied-once": (_Shift.amount, _Shift.amount),
        "transform-cached": (10, 10),
        "transform-piles-up": (10, 30),
        "transform-before-scaling": (10 / 255, 20 / 255),
    }
    suspects = {name: plain + np.array(amounts)[:, None] for name, amounts in shifts.items()}
    mistake = criteria.identify(got, suspects, 1e-4) or "transform-result-changed"
    return None if mistake == "right" else mistake


# A small dataset in FashionMNIST's file format, for the next two exercises.


def _draw_dataset(random: np.random.Generator, *, train_batches: int = 6) -> Case:
    """Both splits, and a batch size that leaves each a short batch after its full ones."""
    size = int(random.integers(9, 14))
    case: Case = {"batch_size": size}
    for split, batches in (("train", train_batches), ("test", 2)):
        count = batches * size + int(random.integers(1, size))
        images = draw_images(random, count, 1, 28, 28)
        images[::2] = dimmed(images[::2])
        case[split] = {"images": images, "labels": random.permutation(count) % 10}
    return case


def _call_with_root(answer: Any, case: Case, **arguments: Any) -> Record:
    """Write the case's files, and run the loaders that ``answer(root, …)`` makes from them."""
    files = [
        _idx_file(f"FashionMNIST/raw/{prefix}-{name}-idx{values.ndim}-ubyte", values)
        for split, prefix in ((case["train"], "train"), (case["test"], "t10k"))
        for name, values in (("images", split["images"][:, 0]), ("labels", split["labels"]))
    ]
    with folder_of(files) as root:
        return probes.call(answer, {"root": root, **arguments}, observe=probes.run_loaders)


def _idx_file(path: str, values: np.ndarray) -> Case:
    header = struct.pack(f">4B{values.ndim}I", 0, 0, 8, values.ndim, *values.shape)
    content = header + values.astype(np.uint8).tobytes()
    return {"path": path, "bytes": np.frombuffer(content, np.uint8)}


# fashion_loader(root, train, batch_size)

_NAMES = {
    "train": ("training samples", "training pictures", "labels"),
    "test": ("test samples", "test pictures", "labels"),
}


def _loader_cases(random: np.random.Generator) -> Iterator[Case]:
    for split in _NAMES:
        yield _draw_dataset(random, train_batches=3) | {"split": split}


def _loader_probe(answer: Any, case: Case) -> Record:
    is_train = case["split"] == "train"
    return _call_with_root(answer, case, train=is_train, batch_size=case["batch_size"])


@judges("fashion_loader", _loader_cases, _loader_probe)
def _loader_judge(case: Case, record: Record) -> Iterator[Finding]:
    yield from _judge_split(case, case["split"], record["result"])


def _judge_split(
    case: Case, split: str, seen: Record, *, mean: float = 0, std: float = 1, flips: bool = False
) -> Iterator[Finding]:
    """Judge the loader of one split, which mirrors its images at random if it ``flips``."""
    batches = criteria.Batches(seen, _NAMES[split])
    what = batches.inputs_name
    own, other = case[split]["images"], case["test" if split == "train" else "train"]["images"]
    fits = all(epoch[0].size == own[0].size for epoch in batches.inputs)
    for finding in batches.laid_out(case["batch_size"], own.shape[1:], "torch.int64"):
        yield finding if fits else finding.fatal()

    served = np.concatenate([epoch.reshape(len(epoch), -1) for epoch in batches.inputs])
    try:
        found = criteria.trace_pictures(served, _both_ways(own), what)
    except Unjudgeable:
        mistake = _why_not_in_split(served, own, other, what)
        yield Finding("content", mistake, {"what": what}, spoils=("behaviour", "range"))
        return

    epochs = batches.by_epoch(found)
    orders, mirrored, is_by_batch = [], [], True
    for epoch, images, labels in zip(epochs, batches.inputs, batches.targets, strict=True):
        is_mirrored, order = np.divmod(epoch, len(own))
        upright = images.reshape(own[order].shape)
        upright = np.where(is_mirrored[:, None, None, None], upright[..., ::-1], upright)
        yield from criteria.pixels(upright, own[order], what, mean=mean, std=std)
        yield from criteria.each_once(order, len(own), case["batch_size"], batches.what)
        yield from criteria.labelled(labels, case[split]["labels"][order], "labels")
        orders.append(order)
        mirrored.append(is_mirrored[order.argsort()])
        in_batches = np.split(is_mirrored, range(0, len(order), case["batch_size"])[1:])
        is_by_batch &= all(len(set(batch)) == 1 for batch in in_batches)

    if split == "train":
        yield from criteria.shuffled(orders, batches.what)
    elif any((np.diff(order) < 0).any() for order in orders):
        yield Finding("behaviour", "evaluation-shuffled", {"what": batches.what})
    yield from _mirroring(mirrored, what, is_wanted=flips, is_by_batch=is_by_batch)


def _both_ways(images: np.ndarray) -> np.ndarray:
    return np.concatenate([images, images[..., ::-1]])


def _why_not_in_split(served: np.ndarray, own: np.ndarray, other: np.ndarray, what: str) -> str:
    """Why some images are not the split's own, mirrored or not. Or else the judging ends."""
    candidates = np.concatenate([_both_ways(own), _both_ways(own[:, :, ::-1]), _both_ways(other)])
    found = criteria.trace_pictures(served, candidates, what)
    return "wrong-split" if found.max() >= 4 * len(own) else "upside-down"


def _mirroring(
    epochs: list[np.ndarray], what: str, *, is_wanted: bool, is_by_batch: bool
) -> Iterator[Finding]:
    share = float(np.concatenate(epochs).mean())
    told = {"what": what, "share": share}
    # Over at least 165 fair flips, the share strays 0.26 from a half less than once in 10¹⁰ runs.
    # One flip for each whole batch makes only 21, which are all alike once in 2²⁰ runs.
    leeway = 0.5 if is_by_batch else 0.26
    if not is_wanted:
        if share:
            yield Finding("behaviour", "mirrored-unasked", told)
    elif abs(share - 0.5) >= leeway:
        yield Finding("behaviour", "mirrored-share", told)
    elif all(np.array_equal(epochs[0], epoch) for epoch in epochs[1:]):
        yield Finding("behaviour", "mirrored-once", told)


# mended_image_loaders(root, batch_size, mean, std)


def _mended_cases(random: np.random.Generator) -> Iterator[Case]:
    mean, std = round(random.uniform(0.4, 0.48), 2), round(random.uniform(0.2, 0.3), 2)
    yield _draw_dataset(random) | {"mean": float(mean), "std": float(std)}


def _mended_probe(answer: Any, case: Case) -> Record:
    return _call_with_root(
        answer, case, **{key: case[key] for key in ("batch_size", "mean", "std")}
    )


@judges("mended_image_loaders", _mended_cases, _mended_probe, range=1, content=1, behaviour=1)
def _mended_judge(case: Case, record: Record) -> Iterator[Finding]:
    train, test = criteria.parts(record["result"], 2, "train and test loaders")
    findings = chain(
        _judge_split(case, "train", train, mean=case["mean"], std=case["std"], flips=True),
        _judge_split(case, "test", test, mean=case["mean"], std=case["std"]),
    )
    for finding in findings:
        yield finding.because("loaders-order") if finding.id == "wrong-split" else finding


# channel_statistics(loader)

# With over 2,000 pixels a channel, the two definitions of the deviation lie closer than this.
_TOLERANCE = 5e-4


def _statistics_cases(random: np.random.Generator) -> Iterator[Case]:
    for channels in (3, 1):
        size = int(random.integers(5, 9))
        count = 3 * size + 2
        # Each image is brighter than the last, so no batch can stand for the whole.
        brightness = np.linspace(0.05, 0.7, count)[:, None, None, None]
        images = brightness + random.uniform(0, 0.3, (count, channels, 10, 14))
        images *= random.permutation([1, 0.8, 0.6])[:channels, None, None]
        yield {"images": images.astype(np.float32), "batch_size": size}


def _statistics_probe(answer: Any, case: Case) -> Record:
    images = torch.from_numpy(case["images"])
    dataset = TensorDataset(images, torch.arange(len(images)) % 10)
    return probes.call(answer, {"loader": DataLoader(dataset, batch_size=case["batch_size"])})


@judges("channel_statistics", _statistics_cases, _statistics_probe, shape=1, dtype=1, content=4)
def _statistics_judge(case: Case, record: Record) -> Iterator[Finding]:
    images, size = case["images"].astype(float), case["batch_size"]
    seen_mean, seen_std = criteria.parts(record["result"], 2, "mean and std")
    mean, std = criteria.values_of(seen_mean, "means"), criteria.values_of(seen_std, "deviations")
    batches = [images[start : start + size] for start in range(0, len(images), size)]
    means, stds = _suspects(np.mean, images, batches), _suspects(np.std, images, batches)
    want_mean, want_std = means["right"], stds["right"]
    means |= {
        "counted-all-channels": want_mean / images.shape[1],
        "counted-images": want_mean * images[0, 0].size,
        "scaled-again": want_mean / 255,
    }
    stds["mean-not-subtracted"] = np.hypot(want_mean, want_std)
    mean_mistake = criteria.identify(mean, means, _TOLERANCE)
    std_mistake = criteria.identify(std, stds, _TOLERANCE) or criteria.identify(
        std, stds | {"variance-returned": want_std**2}, 4 * _TOLERANCE
    )
    all_at_once = images.reshape(images.shape[1], -1).mean(axis=1)
    if not mean_mistake and criteria.close(mean, all_at_once, _TOLERANCE):
        mean_mistake = "channels-mixed"
    if criteria.close(mean, want_std, _TOLERANCE):
        yield Finding("content", "pair-swapped", {"what": "mean and std"})
        return
    if not mean_mistake and not std_mistake and mean.size == want_mean.size:
        yield _statistic("other-mean", "means", mean, want_mean).fatal()

    for seen, got, what in ((seen_mean, mean, "means"), (seen_std, std, "deviations")):
        cause = "one-for-each-channel" if got.size != want_mean.size else None
        is_known = mean_mistake or std_mistake  # Or else a wrong size ends the judging.
        judge = criteria.array if is_known else criteria.laid_out
        yield from judge(seen, what, shape=want_mean.shape, dtype="torch.float32", cause=cause)
    if mean_mistake != "right":
        yield _statistic(mean_mistake or "other-mean", "means", mean, want_mean)
    elif std_mistake != "right":
        yield _statistic(std_mistake or "other-deviation", "deviations", std, want_std)


def _suspects(
    statistic: Any, images: np.ndarray, batches: list[np.ndarray]
) -> dict[str, np.ndarray]:
    of_batches = np.array([statistic(batch, axis=(0, 2, 3)) for batch in batches])
    rows = np.hstack([batch.reshape(images.shape[1], -1) for batch in batches])
    return {
        "right": statistic(images, axis=(0, 2, 3)),
        "averaged-over-batches": of_batches.mean(axis=0),
        "spread-within-batches": np.average(of_batches, axis=0, weights=[*map(len, batches)]),
        "spread-within-images": statistic(images, axis=(2, 3)).mean(axis=0),
        "first-batch-only": of_batches[0],
        "last-batch-only": of_batches[-1],
        "channels-pooled": np.array(statistic(images)),
        "channels-mixed": statistic(rows, axis=1),
    }


def _statistic(mistake: str, what: str, got: np.ndarray, want: np.ndarray) -> Finding:
    shown = [np.round(values.astype(float).ravel()[:6], 4).tolist() for values in (got, want)]
    return Finding("content", mistake, {"what": what, "got": shown[0], "want": shown[1]})
