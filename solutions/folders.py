"""Find the images in class folders and give each a label, in the same way on every system.

``scan_folder`` returns the samples and a list of problems. A loader passes these on to
``usable_samples``, which stops at a problem or skips it. ``autograde.audit`` reports them all.
"""

import difflib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from solutions.errors import DataError, warn
from solutions.image_files import EXTENSIONS, Map, read_image

SPLIT_NAMED = {
    **dict.fromkeys(("train", "training", "训练集", "訓練集"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "验证集", "驗證集"), "valid"),
    **dict.fromkeys(("test", "testing", "测试集", "測試集"), "test"),
}
# Within a longer name, such as dev_set or eval_list.txt, two more words point to a split.
SPLIT_WORDS = SPLIT_NAMED | {"dev": "valid", "eval": "valid"}
# read_image refuses these formats, except HEIC where pillow-heif is installed. They are listed all
# the same, so that none is silently dropped.
OTHER_EXTENSIONS = (
    *(".avif", ".heic", ".heif", ".jp2", ".jxl", ".ico", ".psd", ".svg", ".tga", ".exr", ".hdr"),
    *(".pbm", ".pgm", ".pnm", ".ppm", ".dcm", ".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf"),
    *(".raf", ".rw2"),
)

_UNLABELLED_TEST = (
    "these images have no labels, so they are in no split.\n"
    "Predict them with loaders.preparation.loader(folder). Pass test=0 to stop this warning."
)

Sample = tuple[Path, int]


class Problem(NamedTuple):
    """Something that is wrong with one file or folder."""

    #: A loader cannot skip "layout" or "no-classes", and only warns of a "doubt".
    kind: Literal[
        "layout", "no-classes", "doubt", "unlabelled", "empty", "stray", "outside-splits",
        "unknown-class",
    ]  # fmt: skip
    path: Path
    #: The cause and, on a second line, the remedy.
    message: str
    #: The images that have no label because of it.
    images: Sequence[Path] = ()
    #: The split in which it lies, if any.
    split: str | None = None

    def is_in(self, split: str) -> bool:
        """Whether it lies in that split, or is a folder of that name beside the class folders."""
        named = _split_of(self.path.name) if self.kind == "unlabelled" else None
        return split == (self.split or named)


class FolderScan(NamedTuple):
    """What :func:`scan_folder` found."""

    classes: list[str]
    samples: dict[str, list[Sample]]
    problems: list[Problem]
    #: For each split, the folder that holds its class folders.
    folders: dict[str, Path]
    has_splits: bool
    #: For each image, its group in a table of labels.
    groups: dict[Path, str] | None = None

    def without(self, split: str) -> "FolderScan":
        """A copy without one split's samples and problems."""
        samples = {name: part for name, part in self.samples.items() if name != split}
        problems = [problem for problem in self.problems if not problem.is_in(split)]
        return self._replace(samples=samples, problems=problems)


def scan_folder(root: str | Path, *, own: Mapping[str, Any] | None = None) -> FolderScan:
    """List and label the images below ``root``, without opening them.

    Args:
        root: A folder with images as ``cats/1.jpg``, ``train/cats/1.jpg`` or ``cats/train/1.jpg``.
            If it cannot be listed, or holds no image, ``DataError`` is raised.
        own: For ``"valid"`` or ``"test"``: another folder of class folders, inside ``root`` or not.

    Returns:
        ``.classes``, ``.problems``, ``.has_splits``, and ``.samples``: for each split on disk, a
        list of ``(path, label)``. Without split folders, every sample is in ``"train"``.

    >>> from solutions import data
    >>> scan = scan_folder(data.locate("flowers-starter"))
    >>> path, label = scan.samples["train"][0]
    >>> path.parent.name, label, scan.classes[:2], scan.problems
    ('astronaut', 0, ['astronaut', 'cat'], [])
    """
    given = {split: _read_own_split(split, path) for split, path in (own or {}).items()}
    top = _read_folder(Path(os.path.expanduser(root)))
    for folder in given.values():
        top = top.without(folder.path)  # Or it would count as a class.
    if not top.all_images():
        raise DataError(f"{top.path}: holds no images.\n{_GIVE_CLASS_FOLDERS}")
    problems: list[Problem] = []
    splits = _find_splits(top, problems)
    has_splits = {split: folder.path for split, folder in splits.items()} != {"train": top.path}
    if has_splits:
        inside = {path for folder in splits.values() for path in folder.all_images()}
        inside |= {path for problem in problems for path in problem.images}
        outside = (path for path in top.all_images() if path not in inside)
        problems += [Problem("outside-splits", path, _OUTSIDE, [path]) for path in outside]
    splits |= given

    training = splits.get("train") or next(iter(splits.values()))
    classes = list(dict.fromkeys(normalized_name(folder.name) for folder in training.filled()))
    samples = {}
    for split, folder in splits.items():
        samples[split], unknown = _label_images(folder, classes)
        found = [*unknown, *_problems_of_split(folder, is_training=folder is training)]
        problems += [problem._replace(split=split) for problem in found]

    folders = {split: folder.path for split, folder in splits.items()}
    return FolderScan(classes, samples, problems, folders, has_splits)


def list_images(folder: str | Path) -> list[Path]:
    """Every image below a folder, at any depth, without junk files.

    Args:
        folder: If it cannot be listed, or holds no image, ``DataError`` is raised.

    Returns:
        The paths: a folder's own images in the order of their names, and then its subfolders'.

    >>> from solutions import data
    >>> len(list_images(data.locate("flowers-starter") / "cat"))
    36
    """
    if images := _read_folder(Path(os.path.expanduser(folder))).all_images():
        return images
    raise DataError(f"{folder}: holds no images.\nCheck the path, and unpack an archive first.")


def find_unreadable(
    paths: list[Path], read: Callable[[Path], object] = read_image, map: Map = map
) -> dict[Path, str]:
    """Decode each file with ``read``, and give the reason for each one that fails."""

    def reason(path: Path) -> str | None:
        try:
            read(path)  # All of it: a file that is cut short still has a good header.
        except DataError as error:
            return str(error).removeprefix(f"{path}: ")
        return None

    return {path: why for path, why in zip(paths, map(reason, paths), strict=True) if why}


def usable_samples(
    scan: FolderScan,
    *,
    skip_bad: bool = False,
    verify: bool = True,
    check: Callable[[list[Path]], dict[Path, str]] = find_unreadable,
) -> tuple[dict[str, list[Sample]], dict[Path, str]]:
    """Check that the images can be read, and raise ``DataError`` if the scan has any problem.

    A test folder without labels, as competitions give it, is left out with only a warning.

    Args:
        scan: The result of :func:`scan_folder`.
        skip_bad: Leave out, with a warning, what cannot be read or has no label.
        verify: Decode every image. If False, decode only those with an unusual extension.
        check: Gives the reason for each of some files that cannot be read.

    Returns:
        The ``(path, label)`` of each split, and the reason for each path that was skipped.

    >>> from solutions import data
    >>> samples, skipped = usable_samples(scan_folder(data.locate("flowers-starter")))
    >>> len(samples["train"]), skipped
    (150, {})
    """
    skipped, unlabelled_test = {}, {}
    for problem in scan.problems:
        kind, path, message, images, _ = problem
        if kind in ("layout", "no-classes"):
            raise DataError(f"{path}: {message}")
        if kind == "doubt":
            warn(f"{path}: {message}")
        elif kind == "unlabelled" and images and problem.is_in("test"):
            unlabelled_test[path] = _UNLABELLED_TEST
        else:
            skipped[path] = message

    if skip_bad or not skipped:  # Otherwise the error below need not wait for the decoding.
        paths = [path for samples in scan.samples.values() for path, _ in samples]
        unusual = (path for path in paths if path.suffix.lower() not in EXTENSIONS)
        skipped |= check(paths if verify else list(unusual))
    if skipped and not skip_bad:
        which = "it" if len(skipped) == 1 else f"these {len(skipped):,}"
        remedy = f"To load the rest without {which}, pass skip_bad=True."
        raise DataError(f"{_first_ten(skipped)}\n{remedy}")

    kept = {
        split: [sample for sample in samples if not skipped or sample[0] not in skipped]
        for split, samples in scan.samples.items()
    }
    trained = {label for _, label in kept["train"]}
    for path, label in scan.samples["train"]:
        if label not in trained:
            raise DataError(
                f'No image of the class "{scan.classes[label]}" can be read. Fix them, or move '
                f"the class away. The first:\n{path}: {skipped[path]}"
            )
    if skipped:
        causes = {path: reason.partition("\n")[0] for path, reason in skipped.items()}
        heading = f"Skipped {len(skipped):,} of the files and folders (see .skipped):"
        warn(f"{heading}\n{_first_ten(causes)}")
    if unlabelled_test:
        warn(_first_ten(unlabelled_test))
        if not kept.get("test"):
            kept.pop("test", None)  # A fraction may take its place.
    return kept, skipped | unlabelled_test


def _first_ten(reasons: dict[Path, str]) -> str:
    lines = [f"{path}: {reason}" for path, reason in reasons.items()]
    if len(lines) > 10:
        lines[10:] = [f"... and {len(lines) - 10:,} more."]
    return "\n".join(lines)


# Step 1: list the files.

_JUNK = {
    *("__macosx", "__pycache__", "$recycle.bin", "system volume information"),
    *("thumbs.db", "desktop.ini", "@eadir", "lost+found"),
}
_IMAGE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0{4}|II\*\0|MM\0\*|....ftyp(hei|mif|avif)",
    re.DOTALL,
)


class _Folder(NamedTuple):
    """A folder, with the images that lie directly in it."""

    path: Path
    images: list[Path]
    subfolders: list["_Folder"]

    @property
    def name(self) -> str:
        return self.path.name

    def all_images(self) -> list[Path]:
        """Its images at any depth."""
        return self.images + [path for folder in self.subfolders for path in folder.all_images()]

    def filled(self) -> list["_Folder"]:
        """Its subfolders that hold an image."""
        return [folder for folder in self.subfolders if folder.images or folder.filled()]

    def without(self, path: Path) -> "_Folder":
        """A copy without that folder, if it lies below this one."""
        kept = [each.without(path) for each in self.subfolders if not each.path.samefile(path)]
        return self._replace(subfolders=kept)


def _read_own_split(split: str, folder: Any) -> _Folder:
    if not isinstance(folder, str | os.PathLike):
        raise TypeError(
            f"{split}= takes a fraction or a folder, not a {type(folder).__name__}. "
            "For a table, the training images need one too: pass labels=."
        )
    return _read_folder(Path(os.path.expanduser(folder)).absolute())


def _read_folder(path: Path, above: tuple[Path, ...] = ()) -> _Folder:
    try:
        with os.scandir(path) as entries:
            is_folder = {entry.name: entry.is_dir() for entry in entries if not is_junk(entry.name)}
    except FileNotFoundError:
        raise DataError(f"{path.absolute()}: there is no such folder.\nCheck the path.") from None
    except NotADirectoryError:
        raise DataError(
            f"{path}: this is a file.\nGive the folder that holds the class folders, and unpack "
            "an archive first."
        ) from None
    except OSError as error:
        raise DataError(
            f"{path}: cannot be listed ({error.strerror}).\nCheck that you may read it."
        ) from error
    if (real := path.resolve()) in above:
        raise DataError(f"{path}: this link leads back to a folder above it.\nRemove the link.")

    # Sort names, not paths: Windows compares paths without regard to case.
    names = sorted(is_folder, key=lambda name: (normalized_name(name), name))
    files = [path / name for name in names if not is_folder[name]]
    folders = sorted((name for name in names if is_folder[name]), key=class_order)
    subfolders = [_read_folder(path / name, (*above, real)) for name in folders]
    return _Folder(path, [file for file in files if may_be_image(file)], subfolders)


def may_be_image(path: Path) -> bool:
    """By its extension or, since downloads often lose that, by its first bytes."""
    if path.name.lower().endswith(EXTENSIONS + OTHER_EXTENSIONS):
        return True
    if not path.is_file():
        return not path.exists()  # A broken link may have led to an image, or to a whole class.
    try:
        with path.open("rb") as file:
            return bool(_IMAGE_START.match(file.read(16)))
    except OSError:
        return True  # Reading it will say what is wrong.


def is_junk(name: str) -> bool:
    """Whether a system or a tool left this file or folder behind.

    Args:
        name: Its name, without the folders above it.

    Returns:
        True for hidden names, and for a few others such as ``__MACOSX`` and ``Thumbs.db``.

    >>> is_junk(".ipynb_checkpoints"), is_junk("cats")
    (True, False)
    """
    return name.startswith(".") or name.lower() in _JUNK


def normalized_name(name: str) -> str:
    r"""One spelling for a name, since macOS may store "é" as an "e" and an accent.

    Args:
        name: The name of a file or folder.

    Returns:
        The name in Unicode's NFC form.

    >>> normalized_name("cafe\u0301") == "café"
    True
    """
    return unicodedata.normalize("NFC", name)


def class_order(name: str) -> tuple[str, str]:
    """The key by which classes are sorted: as text, but with numbers by their value.

    Args:
        name: The name of a class.

    Returns:
        A key for ``sorted``.

    >>> sorted(["a10", "10", "a9", "2"], key=class_order)
    ['2', '10', 'a9', 'a10']
    """
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(255), normalized_name(name)), name


# Step 2: decide which folders are splits, and which are classes.

_OUTSIDE = "this is in no split.\nMove it into one, or away. Splits are train, valid and test."


def _find_splits(top: _Folder, problems: list[Problem]) -> dict[str, _Folder]:
    """Each split's folder. After a problem with the layout, go on with its likeliest meaning."""
    named = [folder for folder in top.subfolders if _split_of(folder.name)]
    others = [folder for folder in top.filled() if not _split_of(folder.name)]
    if len(named) > 1 or (named and (named[0].filled() or not others)):
        return _split_folders(top, named, others, problems)

    filled = top.filled()
    if len(filled) == 1 and filled[0].filled():
        message = (
            f'every image would be of the one class "{filled[0].name}".\n'
            f"The class folders seem to lie deeper: give {filled[0].path}."
        )
        problems.append(Problem("layout", top.path, message))
        return _find_splits(filled[0], problems)
    if training := _nearly_named_train(filled):
        message = (
            f'"{training.name}" and its neighbours look like splits, but would be classes.\n'
            'Rename them "train", "valid" and "test".'
        )
        problems.append(Problem("layout", top.path, message))
        return {"train" if folder is training else folder.name: folder for folder in filled}
    if named and named[0].images:
        top = _class_named_like_a_split(top, named[0], problems)
    return _splits_inside_classes(top, problems) or {"train": top}


def _split_of(name: str) -> str | None:
    return SPLIT_NAMED.get(name.lower())


def _split_folders(
    top: _Folder, named: list[_Folder], others: list[_Folder], problems: list[Problem]
) -> dict[str, _Folder]:
    """For ``train/cats/1.jpg``."""
    splits: dict[str, _Folder] = {}
    for folder in named:
        first = splits.setdefault(SPLIT_NAMED[folder.name.lower()], folder)
        if first is not folder:
            message = (
                f'"{first.name}" and "{folder.name}" are the same split.\n'
                "Merge them, or move one away."
            )
            problems.append(Problem("layout", top.path, message))
            splits[str(folder.path)] = folder
    if len(named) == 1 and others:
        message = (
            f'"{named[0].name}" may be a split, or a class like "{others[0].name}".\n'
            f'If it is a class, rename it. If it is a split, move "{others[0].name}" and its like '
            'away or into a "train" folder.'
        )
        problems.append(Problem("layout", top.path, message))
    elif "train" not in splits:
        message = (
            f'there is a "{named[0].name}" folder, but no "train" folder.\n'
            'Put the class folders of the training images into one called "train".'
        )
        problems.append(Problem("layout", top.path, message))
    problems += [Problem("outside-splits", one.path, _OUTSIDE, one.all_images()) for one in others]
    return splits


def _nearly_named_train(folders: list[_Folder]) -> _Folder | None:
    """The first of ``seg_train`` and ``test1``, or of ``mytrainset`` and ``mydevset``."""
    named = {name.removesuffix("集"): split for name, split in SPLIT_WORDS.items()}  # 集 is "set".
    named |= {"trn": "train", "tst": "test"}
    by_word: dict[str | None, _Folder] = {}
    by_rest: dict[str, dict[str | None, _Folder]] = {}  # For names that differ only in that word.
    # Among many class folders, "bullet train" and "test tube" are just classes.
    for folder in (each for each in folders if each.filled() or len(folders) <= 4):
        name = folder.name.lower()
        by_word |= {_split_of(word): folder for word in re.findall("[a-z]+", name)}
        for word in (word for word in named if word in name):
            by_rest.setdefault(name.replace(word, "/"), {})[named[word]] = folder
    for by_split in (by_word, *by_rest.values()):
        if "train" in by_split and by_split.keys() & {"valid", "test"}:
            return by_split["train"]
    return None


def _class_named_like_a_split(top: _Folder, folder: _Folder, problems: list[Problem]) -> _Folder:
    """``train`` beside ``car`` is a class, and so is ``valid`` beside ``invalid``. No other is."""
    name = folder.name.lower()
    if name == "train" or sum(name in each.name.lower() for each in top.subfolders) > 1:
        message = "this is named like a split, but counts as a class.\nIf it is none, move it away."
        problems.append(Problem("doubt", folder.path, message))
        return top
    message = "this is named like a split, but has no class folders.\nIf it is a class, rename it."
    problems.append(Problem("unlabelled", folder.path, message, folder.images))
    return top._replace(subfolders=[each for each in top.subfolders if each is not folder])


def _splits_inside_classes(top: _Folder, problems: list[Problem]) -> dict[str, _Folder]:
    """For ``cats/train/1.jpg``: each split as if it were a folder of class folders."""
    splits: dict[str, _Folder] = {}
    for folder in top.subfolders:
        for split, part in _split_folders_below(folder):
            splits.setdefault(split, _Folder(top.path, [], []))
            splits[split].subfolders.append(part._replace(path=folder.path))
    if not splits.keys() - {"train"}:
        return {}
    if "train" not in splits:
        message = (
            'the class folders hold folders named like splits, but none called "train".\n'
            "Rename those, or put the training images into folders such as cats/train."
        )
        problems.append(Problem("layout", top.path, message))
        return {}
    return splits


def _split_folders_below(folder: _Folder) -> Iterator[tuple[str, _Folder]]:
    for part in folder.filled():
        if split := _split_of(part.name):
            yield split, part
        else:
            yield from _split_folders_below(part)


# Step 3: label the images of one split.

_GIVE_CLASS_FOLDERS = (
    "Give a folder with one subfolder for each class, as in cats/1.jpg and dogs/1.jpg."
)


def _label_images(split: _Folder, classes: Sequence[str]) -> tuple[list[Sample], list[Problem]]:
    """Every split uses the same labels. It may lack a class, but it may not add one."""
    label_of = {name: label for label, name in enumerate(classes)}
    samples, problems = [], []
    for folder in split.filled():
        label = label_of.get(normalized_name(folder.name))
        if label is not None:
            samples += [(path, label) for path in folder.all_images()]
            continue
        close = difflib.get_close_matches(folder.name, classes, n=1)
        guess = f' Is it "{close[0]}"?' if close else ""
        message = (
            f"this class has no images in the training split, so it has no label.{guess}\n"
            "Rename it, give it training images, or move it away."
        )
        problems.append(Problem("unknown-class", folder.path, message, folder.all_images()))
    return samples, problems


def _problems_of_split(split: _Folder, *, is_training: bool) -> Iterator[Problem]:
    if not split.filled():
        found = "images, but no class folders" if split.images else "no images"
        if is_training:
            message = f"holds {found}.\n{_GIVE_CLASS_FOLDERS}"
            yield Problem("no-classes", split.path, message, split.images)
        else:
            message = f"this split holds {found}.\nGive it class folders, or move it away."
            yield Problem("unlabelled", split.path, message, split.images)
        return
    for path in split.images:
        message = (
            "this image is in no class folder, so it has no label.\nMove it into one, or away."
        )
        yield Problem("stray", path, message, [path])
    for folder in split.subfolders if is_training else []:
        if not folder.images and not folder.filled():
            message = "this class folder holds no image.\nFill it, or remove it."
            yield Problem("empty", folder.path, message)
        elif re.search(r"[\ud800-\udfff]", folder.name):  # Python's marks for undecodable bytes.
            message = (
                f"the class name {folder.name!a} is garbled, as when a zip from another system is "
                "unpacked with the wrong encoding.\nRename the folder."
            )
            yield Problem("layout", split.path, message)
