"""Answers to chapter 8: right ones unlike the model's, and wrong ones with their findings."""

import hashlib
import os
import random
import re
from collections import Counter, defaultdict
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import ExifTags, Image, ImageFile, ImageOps
from sklearn.model_selection import train_test_split
from torch.nn.functional import interpolate
from torch.utils.data import DataLoader, Dataset, TensorDataset, random_split
from torchvision.datasets import ImageFolder

import autograde

SUFFIXES = (".jpg", ".jpeg", ".png")


def is_junk(name):
    return name.startswith(".") or name == "__MACOSX"


def passes(test, path):
    try:
        with Image.open(path) as image:
            test(image)
    except (OSError, SyntaxError):
        return False
    return True


def usable(
    root,
    test=np.array,
    names=lambda path, root: path.relative_to(root).parts,
    is_image=lambda path: path.suffix.lower() in SUFFIXES,
):
    paths = [path for path in root.rglob("*") if is_image(path)]
    return [p for p in paths if not any(map(is_junk, names(p, root))) and passes(test, p)]


def usable_by_walking(root):
    found = []
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not is_junk(name)]
        named = [name for name in files if name.lower().endswith(SUFFIXES) and not is_junk(name)]
        found += [f"{folder}{os.sep}{name}" for name in named]
    return tuple(path for path in found if passes(lambda image: image.convert("RGB"), path))


def only_rgb(image):
    if image.mode != "RGB":
        raise OSError
    image.load()


def tolerating_truncation(root):
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    return usable(root)


def deleting_the_rest(root):
    kept = usable(root)
    for path in set(root.rglob("*.*g")) - set(kept):
        path.unlink()
    return kept


def plain(name):
    return re.sub(r"[\s_-]", "", name.casefold())


def class_folders(root, splits=("train", "valid"), skip=is_junk):
    entries = [entry for split in splits for entry in (root / split).iterdir()]
    return [entry.name for entry in entries if entry.is_dir() and not skip(entry.name)]


def labels_of(root, form=plain, start=0, **how):
    names = class_folders(root, **how)
    classes = {key: label for label, key in enumerate(sorted(set(map(form, names))), start)}
    return {name: classes[form(name)] for name in names}


def labels_by_numpy(root):
    names = class_folders(root)
    labels = np.unique([plain(name) for name in names], return_inverse=True)[1]
    return dict(zip(names, labels, strict=True))


def labels_from_training(root, form=plain):
    classes = sorted(set(map(form, class_folders(root, splits=["train"]))))
    return {name: classes.index(form(name)) for name in class_folders(root)}


def labels_by_spelling(root, key=None):
    classes = list(dict.fromkeys(map(plain, sorted(class_folders(root), key=key))))
    return {name: classes.index(plain(name)) for name in class_folders(root)}


def opened(path, mode="RGB", turn=ImageOps.exif_transpose):
    with Image.open(path) as image:
        return turn(image).convert(mode)


def rotated_only(image):
    angle = {3: 180, 6: 270, 8: 90}.get(image.getexif().get(ExifTags.Base.Orientation), 0)
    return image.rotate(angle, expand=True)


def digest(path, **how):
    pixels = np.array(opened(path, **how))
    return pixels.shape, hashlib.sha256(pixels).hexdigest()


def groups_by(paths, key=digest, least=2):
    groups = defaultdict(set)
    for path in paths:
        groups[key(path)].add(str(path))
    return [group for group in groups.values() if len(group) >= least]


def groups_by_all_pairs(paths):
    pixels = {path: np.array(opened(path)) for path in paths}
    groups = {tuple(b for b in paths if np.array_equal(pixels[a], pixels[b])) for a in paths}
    return [group for group in groups if len(group) > 1]


def kept(train, valid, key=digest, across=True, within=True, agreed=True):
    keys = {path: key(path) for path, _ in train + valid}
    votes = Counter(key for key, _ in {(keys[path], label) for path, label in train + valid})
    result, earlier = [], set()
    for samples in (train, valid):
        result.append([])
        seen = set()
        for path, label in samples:
            is_copy = (across and keys[path] in earlier) or (within and keys[path] in seen)
            if not is_copy and (votes[keys[path]] == 1 or not agreed):
                result[-1].append([str(path), label])
            seen.add(keys[path])
        earlier = seen
    return result


def kept_by_pandas(train, valid):
    table = pd.DataFrame(train + valid, columns=["path", "label"])
    table["key"] = [opened(path).tobytes().hex() for path in table.path]
    table = table[table.groupby("key").label.transform("nunique") == 1].drop_duplicates("key")
    parts = table[table.index < len(train)], table[table.index >= len(train)]
    return tuple(list(zip(part.path, part.label.to_numpy(), strict=True)) for part in parts)


def kept_without_any_copy(train, valid):
    copies = {path for group in groups_by(path for path, _ in train + valid) for path in group}
    return [[s for s in samples if str(s[0]) not in copies] for samples in (train, valid)]


def kept_by_majority(train, valid):
    votes = defaultdict(list)
    for path, label in train + valid:
        votes[digest(path)].append(label)

    def wins(path, label):
        labels = votes[digest(path)]
        return labels.count(label) > len(labels) / 2

    return kept(*([sample for sample in part if wins(*sample)] for part in (train, valid)))


def kept_in_place(train, valid):
    train[:], valid[:] = kept(train, valid)
    return train, valid


def share_guessed(column, target):
    best = defaultdict(int)
    for (value, _), count in Counter(zip(column, target, strict=True)).items():
        best[value] = max(best[value], count)
    return sum(best.values()) / len(column)


def verdicts(table, target, share=share_guessed, least=0.95, most=20, id_kinds="iO", skip=True):
    found = {}
    for name in table.columns.drop([target] if skip else []):
        column = table[name]
        if len(set(column)) == 1:
            found[name] = "constant"
        elif column.is_unique and column.to_numpy().dtype.kind in id_kinds:
            found[name] = "id"
        elif len(set(column)) <= most and share(column, table[target]) >= least:
            found[name] = "giveaway"
    return found


def share_by_codes(column, target):
    values, labels = pd.factorize(column)[0], pd.factorize(target)[0]
    return sum(np.bincount(labels[values == value]).max() for value in set(values)) / len(column)


def share_or_pure_value(column, target):
    has_pure_value = pd.crosstab(column, target, normalize="index").to_numpy().max() == 1
    return 1 if has_pure_value else share_guessed(column, target)


def share_by_mean_value(column, target):
    return pd.crosstab(column, target, normalize="index").max(axis=1).mean()


def share_by_errors(column, target):
    pairs = Counter(zip(column, target, strict=True))
    guesses = dict(sorted(pairs, key=pairs.get))
    return 1 - (column.map(guesses) != target).mean()


def giveaways_first(table, target):
    found = verdicts(table, target, id_kinds="")
    return verdicts(table, target) | found


def pipeline(images, codes, batch_size, split=None, label=None, scale=255, shuffle=(True, False)):
    rows = list({image.tobytes(): row for row, image in enumerate(images)}.values())
    label = label or (lambda code: sorted(set(codes)).index(code))
    parts = split(rows) if split else train_test_split(rows, test_size=0.2, stratify=codes[rows])
    images = torch.from_numpy(images).unsqueeze(1) / scale
    return [
        DataLoader([(images[row], label(codes[row])) for row in part], batch_size, shuffle=mix)
        for part, mix in zip(parts, shuffle, strict=True)
    ]


def pipeline_in_torch(images, codes, batch_size):
    images, groups = torch.tensor(images).unique(dim=0, return_inverse=True)
    labels = torch.zeros(len(images), dtype=torch.int64)
    labels[groups] = torch.tensor(codes).unique(return_inverse=True)[1]
    train, valid = random_split(TensorDataset(images[:, None] / 255, labels), [0.8, 0.2])
    return DataLoader(train, batch_size, shuffle=True), DataLoader(valid, batch_size)


def sorted_and_cut(images, codes, batch_size):
    rows = np.unique(images, axis=0, return_index=True)[1]
    return pipeline(images, codes, batch_size, split=lambda _: (rows[9:], rows[:9]))


def unique_images_only(images, codes, batch_size):
    return pipeline(np.unique(images, axis=0), codes, batch_size, split=partial(cut_at, 9))


def numbered_as_met(images, codes, batch_size):
    return pipeline(images, codes, batch_size, label=list(dict.fromkeys(codes)).index)


def asking_the_doctor(images, codes, batch_size):
    train, valid = pipeline(images, codes, batch_size)
    autograde.diagnose(train, valid)
    return train, valid


def cut_at(count, rows):
    rows = random.sample(rows, len(rows))
    return rows[count:], rows[:count]


class Files(Dataset):
    def __init__(self, samples, read):
        self.samples, self.read = samples, read

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        path, label = self.samples[index]
        return self.read(path), label


def by_pillow(path, size, **how):
    pixels = np.array(opened(path, **how).resize((size, size), Image.Resampling.LANCZOS))
    return torch.tensor(pixels).permute(2, 0, 1) / 255


def by_nearest(path, size):
    return interpolate(torch.tensor(np.array(opened(path))).permute(2, 0, 1)[None] / 255, size)[0]


def loaders(root, size, batch_size, read=by_pillow, keep=kept, labels=None, find=usable, **train):
    def samples(split):
        label = labels(root, splits=[split]) if labels else labels_of(root)
        return [(path, label.get(path.parent.name, 0)) for path in find(root / split)]

    sets = [
        Files(part, partial(read, size=size)) for part in keep(*map(samples, ("train", "valid")))
    ]
    return DataLoader(sets[0], batch_size, **{"shuffle": True} | train), DataLoader(
        sets[1], batch_size
    )


def by_image_folder(root, size, batch_size):
    return [DataLoader(ImageFolder(root / split), batch_size) for split in ("train", "valid")]


def as_stored(image):
    return image


def constant_by_deviation(table, target):
    numbers = table.select_dtypes("number")
    found = verdicts(table, target).items()
    return {name: kind for name, kind in found if kind != "constant" or name in numbers}


RIGHT = {
    "usable_pictures": [usable, usable_by_walking],
    "class_labels": [labels_of, labels_by_numpy, labels_from_training],
    "duplicate_groups": [groups_by, groups_by_all_pairs],
    "without_leaks": [kept, kept_by_pandas],
    "leaky_columns": [
        verdicts,
        partial(verdicts, share=share_by_codes),
        partial(verdicts, share=share_by_errors),
    ],
    "mended_pipeline": [pipeline, pipeline_in_torch],
    "clean_loaders": [loaders, partial(loaders, read=by_nearest)],
}

WRONG = {
    "usable_pictures": [
        (partial(usable, test=as_stored), "truncated-taken"),
        (partial(usable, test=lambda image: image.verify()), "truncated-taken"),
        (tolerating_truncation, "truncated-taken"),
        (partial(usable, test=only_rgb), "odd-mode-missing"),
        (partial(usable, names=lambda path, _: [path.name]), "litter-taken"),
        (partial(usable, names=lambda path, _: path.parts), "root-taken-for-hidden"),
        (partial(usable, is_image=lambda path: path.suffix in SUFFIXES), "suffix-missed"),
        (lambda root: [path for path in usable(root) if path.parent == root], "depth-missed"),
        (lambda root: [path for path in usable(root) if ".v2" not in path.name], "usable-missing"),
        (partial(usable, is_image=Path.is_file), "other-file-listed"),
        (
            lambda root: [path for path in root.rglob("*") if path.suffix.lower() in SUFFIXES],
            "litter-taken unopenable-taken truncated-taken",
        ),
        (lambda root: [path.name for path in usable(root)], "path-leads-nowhere"),
        (
            partial(
                usable,
                is_image=lambda path: path.suffix.lower() in SUFFIXES and path.name[0] != "_",
            ),
            "underscore-missing",
        ),
        (deleting_the_rest, "folder-altered"),
        (lambda root: autograde.audit(root) and usable(root), "uses-reference"),
        (lambda root: [opened(path) for path in usable(root)], "not-a-path"),
    ],
    "class_labels": [
        (partial(labels_of, form=str), "one-class-two-labels"),
        (partial(labels_of, form=str.lower), "one-class-two-labels"),
        (partial(labels_from_training, form=str.lower), "one-class-two-labels error-at-line"),
        (partial(labels_of, form=lambda name: plain(name)[:4]), "two-classes-one-label"),
        (partial(labels_of, splits=["train"]), "folder-without-label"),
        (partial(labels_of, skip=lambda name: name.startswith(".")), "litter-as-class"),
        (partial(labels_of, start=1), "classes-misnumbered"),
        (partial(labels_by_spelling, key=str.lower), "classes-misnumbered"),
        (
            partial(labels_of, form=lambda name: re.sub("[^a-z]", "", name.lower())),
            "two-classes-one-label",
        ),
        (labels_by_spelling, "classes-misnumbered"),
        (lambda root: {plain(name): n for name, n in labels_of(root).items()}, "key-not-folder"),
        (class_folders, "not-class-map"),
        (lambda root: labels_of(root) | labels_of(root, splits=["valid"]), "valid-numbered-alone"),
    ],
    "duplicate_groups": [
        (
            partial(groups_by, key=Path.read_bytes),
            "copy-in-other-bytes copy-in-other-mode copy-turned",
        ),
        (partial(groups_by, key=partial(digest, turn=as_stored)), "copy-turned"),
        (partial(groups_by, key=partial(digest, mode=None)), "copy-in-other-mode"),
        (partial(groups_by, key=lambda path: opened(path).tobytes()), "other-size-grouped"),
        (
            partial(groups_by, key=lambda path: tuple(opened(path).histogram())),
            "near-copy-grouped other-size-grouped",
        ),
        (partial(groups_by, key=lambda path: path.name), "namesakes-grouped copy-missed"),
        (partial(groups_by, key=partial(digest, turn=rotated_only)), "copy-turned"),
        (partial(groups_by, least=1), "group-of-one"),
        (lambda paths: [p for g in groups_by(paths) for p in combinations(g, 2)], "grouped-twice"),
        (partial(groups_by, key=lambda path: opened(path).size), "strangers-grouped"),
    ],
    "without_leaks": [
        (partial(kept, key=Path.read_bytes), "nothing-dropped"),
        (partial(kept, across=False), "leak-kept"),
        (partial(kept, within=False), "repeat-kept"),
        (partial(kept, agreed=False), "contradiction-kept"),
        (lambda train, valid: kept(valid, train)[::-1], "later-copy-kept"),
        (lambda train, valid: kept(train, valid)[::-1], "sample-moved"),
        (lambda train, valid: [sorted(part) for part in kept(train, valid)], "kept-reordered"),
        (kept_without_any_copy, "good-picture-dropped"),
        (partial(kept, key=lambda path: tuple(opened(path).histogram())), "good-picture-dropped"),
        (kept_by_majority, "contradiction-kept"),
        (kept_in_place, "argument-changed"),
    ],
    "leaky_columns": [
        (partial(verdicts, least=1), "giveaway-column-missed"),
        (partial(verdicts, least=0.5), "useful-column-reported"),
        (partial(verdicts, id_kinds="i"), "id-column-missed"),
        (partial(verdicts, id_kinds="ifO"), "measurement-reported"),
        (
            partial(verdicts, id_kinds="", most=1000),
            "measurement-reported repeats-reported other-verdict",
        ),
        (partial(verdicts, share=share_or_pure_value), "rare-values-reported"),
        (partial(verdicts, share=share_by_mean_value), "rare-values-reported"),
        (partial(verdicts, least=0.9), "useful-column-reported"),
        (partial(verdicts, least=0.98), "giveaway-column-missed"),
        (partial(verdicts, least=np.nextafter(0.95, 1)), "giveaway-column-missed"),
        (partial(verdicts, share=lambda x, y: share_guessed(y, x)), "giveaway-column-missed"),
        (partial(verdicts, most=19), "giveaway-column-missed"),
        (partial(verdicts, most=21), "repeats-reported"),
        (giveaways_first, "other-verdict"),
        (partial(verdicts, skip=False), "target-reported"),
        (lambda table, target: list(verdicts(table, target)), "not-verdicts"),
        (lambda table, target: dict.fromkeys(verdicts(table, target), True), "verdict-unknown"),
        (lambda table, target: {}, "no-leaky-column-found"),
        (constant_by_deviation, "constant-column-missed"),
        (partial(verdicts, least=95), "giveaway-column-missed:no-giveaway-found"),
    ],
    "mended_pipeline": [
        (partial(pipeline, label=int), "code-mislabelled"),
        (partial(pipeline, scale=1), "unscaled"),
        (partial(pipeline, shuffle=(False, False)), "one-order-for-ever"),
        (partial(pipeline, shuffle=(True, True)), "evaluation-shuffled"),
        (partial(pipeline, split=lambda rows: (rows[9:], rows[:9])), "fifth-from-one-end"),
        (numbered_as_met, "code-mislabelled"),
        (unique_images_only, "codes-mispaired"),
        (asking_the_doctor, "uses-reference"),
        (sorted_and_cut, "fifth-from-one-end"),
        (partial(pipeline, split=lambda rows: (rows, rows[::5])), "copies-across-splits"),
        (partial(pipeline, split=partial(cut_at, 22)), "not-a-fifth"),
        (partial(pipeline, split=lambda rows: cut_at(9, rows[5:])), "lost"),
        (
            partial(pipeline, split=lambda rows: [2 * part for part in cut_at(9, rows)]),
            "copies-within-split",
        ),
    ],
    "clean_loaders": [
        (partial(loaders, keep=lambda *both: both), "no-duplicate-dropped"),
        (partial(loaders, keep=partial(kept, across=False)), "leak-kept"),
        (partial(loaders, keep=partial(kept, key=partial(digest, turn=as_stored))), "leak-kept"),
        (partial(loaders, keep=partial(kept, agreed=False)), "contradiction-kept"),
        (partial(loaders, read=partial(by_pillow, turn=as_stored)), "exif-ignored"),
        (partial(loaders, read=lambda path, size: by_pillow(path, size) * 255), "unscaled"),
        (partial(loaders, find=partial(usable, names=lambda path, _: [path.name])), "litter-taken"),
        (partial(loaders, shuffle=False), "one-order-for-ever"),
        (partial(loaders, drop_last=True), "good-picture-dropped"),
        (
            partial(loaders, labels=labels_of, keep=lambda *both: both),
            "no-duplicate-dropped picture-mislabelled",
        ),
        (partial(loaders, keep=kept_by_majority), "contradiction-kept"),
        (
            partial(
                loaders, keep=partial(kept, key=lambda p: opened(p).resize((28, 28)).tobytes())
            ),
            "good-picture-dropped",
        ),
        (by_image_folder, "error"),
        (
            partial(loaders, keep=kept_without_any_copy),
            "good-picture-dropped:duplicates-of-one-class",
        ),
    ],
}
