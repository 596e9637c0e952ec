"""Every dataset that has a name, and how to recognise a true copy of each.

Adding a dataset takes one ``DatasetInfo`` below. Its contents are ``Files``, each known by its
checksum or else by its size and how it starts, or ``ClassFolders``, known by their sizes.
A starter also needs a maker in ``tools/make_starter_data.py``, and a credit in
``starter/CREDITS.md``. All the starter data together stays within 10 MB. The starter's sentence
pairs have no maker: after editing them, update their checksum here.
"""

import difflib
import functools
import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from solutions.data.archives import copy_decompressed
from solutions.errors import DataError

STARTER_FOLDER = Path(__file__).parent / "starter"


def md5_of(path: Path) -> str:
    """A file's checksum, worked out again only when the file has changed."""
    status = path.stat()
    return _md5(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(maxsize=256)
def _md5(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


@dataclass(frozen=True)
class File:
    """One unpacked file, known by whatever can be pinned of it."""

    name: str
    size: int | None = None
    md5: str | None = None
    # For a file with no known checksum: those of its look-alikes, and how it must be built.
    not_md5: tuple[str, ...] = ()
    starts_with: bytes = b""  # A regular expression.
    min_size: int = 0

    def goes_by(self, name: str) -> bool:
        """Copies in circulation are gzipped or not, and swap dots for dashes."""

        def plain(spelling: str) -> str:
            return spelling.lower().removesuffix(".gz").replace(".", "-")

        return plain(name) == plain(self.name)

    def problem(self, path: Path) -> str | None:
        """Why ``path`` is not this file, or None if it is."""
        if not path.is_file():
            return "is missing"
        size = path.stat().st_size
        if self.size not in (None, size) or size < self.min_size:
            wanted = f"{self.size:,}" if self.size else f"{self.min_size:,} or more"
            return f"holds {size:,} bytes, expected {wanted}: it is cut short, or of another set"
        if self.md5 not in (None, md5_of(path)) or md5_of(path) in self.not_md5:
            return "has the wrong checksum: it is damaged, or of another set with such file names"
        with path.open("rb") as file:
            if not re.match(self.starts_with, file.read(65536)):
                return "does not start as it should: it is some other kind of file"
        return None


@dataclass(frozen=True)
class Files:
    """A fixed list of files, which lie in ``folder`` below the set's root."""

    folder: str
    files: tuple[File, ...]

    @property
    def pinned(self) -> bool:
        """Whether every byte is covered by a checksum."""
        return all(file.md5 for file in self.files)

    def wants(self, path: Path) -> bool:
        return any(file.goes_by(path.name) for file in self.files)

    def located(self, root: Path) -> Path:
        """What a reader opens: the file itself if there is just one, else the root."""
        return root / self.folder / self.files[0].name if len(self.files) == 1 else root

    def is_at(self, root: Path) -> bool:
        return not any(file.problem(root / self.folder / file.name) for file in self.files)

    def assemble(self, sources: Sequence[Path], root: Path) -> None:
        """Copy the right files of ``sources`` into ``root``, or raise a DataError."""
        (root / self.folder).mkdir(parents=True, exist_ok=True)
        for file in self.files:
            target = root / self.folder / file.name
            problem = f"there is no {file.name}"
            # One folder often holds MNIST and FashionMNIST, whose files have the same names.
            for source in (path for path in sources if file.goes_by(path.name)):
                try:
                    copy_decompressed(source, target)
                except DataError as error:
                    problem = str(error)
                    continue
                if not (cause := file.problem(target)):
                    break
                problem = f"{source.name} {cause}"
            else:
                raise DataError(problem)


@dataclass(frozen=True)
class ClassFolders:
    """Images in a folder for each class, straight below the set's root."""

    counts: Mapping[str, int]
    or_more: bool = False
    credits: str | None = None  # A file beside the class folders, which is copied with them.
    folder = ""
    pinned = False

    def wants(self, path: Path) -> bool:
        if path.name == self.credits:
            return all((path.parent / name).is_dir() for name in self.counts)
        is_image = path.suffix.lower() in (".jpg", ".jpeg", ".png")
        return is_image and path.parent.name in self.counts and not path.name.startswith(".")

    def located(self, root: Path) -> Path:
        return root

    def images_in(self, folder: Path) -> list[Path]:
        """The images in the class folders of ``folder``."""
        paths = (path for name in self.counts for path in (folder / name).glob("*"))
        return list(filter(self.wants, paths))

    def is_at(self, root: Path) -> bool:
        return not self._problem(self.images_in(root))

    def assemble(self, sources: Sequence[Path], root: Path) -> None:
        """Copy the right files of ``sources`` into ``root``, or raise a DataError."""
        copies = {}
        for source in filter(self.wants, sources):
            folder = "" if source.name == self.credits else source.parent.name
            copies[Path(folder, source.name)] = source
        if problem := self._problem(copies):
            raise DataError(problem)
        for name in self.counts:
            (root / name).mkdir(parents=True)
        for target, source in copies.items():
            shutil.copyfile(source, root / target)

    def _problem(self, images: Iterable[Path]) -> str | None:
        found = Counter(path.parent.name for path in images)
        for name, wanted in self.counts.items():
            if found[name] < wanted or (found[name] > wanted and not self.or_more):
                expected = f"{wanted:,} or more" if self.or_more else f"{wanted:,}"
                return f'class "{name}" has {found[name]:,} images, expected {expected}'
        return None


@dataclass(frozen=True)
class DatasetInfo:
    """A set comes ``bundled`` (a file in ``STARTER_FOLDER``), as ``downloads``, or from the user.

    The last is a sample: any part of a full set, which names it as its ``sample``.
    """

    name: str
    summary: str
    contents: Files | ClassFolders
    bundled: str | None = None
    # Each published file's "md5:…" or "sha256:…", or None if it changes with each release.
    downloads: Mapping[str, str | None] = field(default_factory=dict)
    sites: tuple[str, ...] = ()  # Each has all the downloads. They are tried in order.
    starter: str | None = None
    sample: str | None = None
    folder_names: tuple[str, ...] = ()  # What else than ``name`` a copy's folder may be called.

    @property
    def is_sample(self) -> bool:
        return not self.bundled and not self.downloads


# MNIST and its two successors share these names and their format. Checksums follow this order.
_IDX_NAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_FASHION_MNIST_MD5S = (
    "f4a8712d7a061bf5bd6d2ca38dc4d50a",
    "9018921c3c673c538a1fc5bad174d6f9",
    "8181f5470baa50b63fa0f6fddb340f0a",
    "15d484375f8d13e6eb1aabb0c3f46965",
)
_MNIST_MD5S = (
    "6bbc9ace898e44ae57da46a324031adb",
    "a25bea736e30d166cdddb491f175f624",
    "2646ac647ad5339dbf082846283269ea",
    "27ae3e4e09519cfbb04c329615203637",
)
_PADDLE = "https://dataset.bj.bcebos.com"  # Paddle's copies, on a server in China.
_FLOWER_COUNTS = {"daisy": 633, "dandelion": 898, "roses": 641, "sunflowers": 699, "tulips": 799}
# A hundred lines of English, a tab, and text with a Chinese character, as UTF-8 spells one.
_ENGLISH_CHINESE = rb"(?:[^\t\n]+\t(?=[^\t\n]*[\xe4-\xe9][\x80-\xbf]{2})[^\n]+\n){100}"


def _idx_files(
    torchvision_class: str, md5s: Sequence[str] | None, *, train: int = 60_000, test: int = 10_000
) -> Files:
    sizes = (16 + train * 28 * 28, 8 + train, 16 + test * 28 * 28, 8 + test)
    files = []
    for index, (name, size) in enumerate(zip(_IDX_NAMES, sizes, strict=True)):
        file = File(name, size, starts_with=rb"\x00\x00\x08[\x01\x03]")
        look_alikes = (_FASHION_MNIST_MD5S[index], _MNIST_MD5S[index])
        files.append(replace(file, md5=md5s[index]) if md5s else replace(file, not_md5=look_alikes))
    return Files(f"{torchvision_class}/raw", tuple(files))


def _idx_downloads(*md5s: str) -> dict[str, str]:
    return {f"{name}.gz": f"md5:{md5}" for name, md5 in zip(_IDX_NAMES, md5s, strict=True)}


def _bundled_file(file: str, summary: str, md5: str) -> DatasetInfo:
    return DatasetInfo(Path(file).stem, summary, Files("", (File(file, md5=md5),)), bundled=file)


_DATASETS = (
    _bundled_file(
        "boston.csv",
        "506 Boston districts and their house prices",
        "6454dba73c425c66b50d5206ed45f1a0",
    ),
    _bundled_file(
        "penguins.csv", "344 penguins of three species", "a06a0210251465a86fb970018292304d"
    ),
    _bundled_file(
        "reviews.csv",
        "2,559 Chinese reviews of hotels and laptops, positive or negative",
        "377b8b686556121939cdb91444c3106f",
    ),
    _bundled_file(
        "weather.csv",
        "1,461 days of weather in Seattle, from 2012 to 2015",
        "0c53271f5864c528f9898eedaa82245b",
    ),
    DatasetInfo(
        "fashion-mnist-starter",
        "6,000 + 1,000 images of clothes",
        _idx_files(
            "FashionMNIST",
            (
                "cae7193a8e3dd75966f4b1f38d78ca94",
                "1641b7f3205a263b146be7f1df295e66",
                "c5442ce2f064c32bf3ec2983a505322f",
                "a00963b89d54a5ab6dc42b2b2c57c0e7",
            ),
            train=6_000,
            test=1_000,
        ),
        bundled="fashion-mnist-starter.tar.gz",
    ),
    DatasetInfo(
        "fashion-mnist",
        "60,000 + 10,000 images of clothes",
        _idx_files("FashionMNIST", _FASHION_MNIST_MD5S),
        downloads=_idx_downloads(
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
        sites=(
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
            f"{_PADDLE}/fashion_mnist/",
            "https://storage.googleapis.com/tensorflow/tf-keras-datasets/",
        ),
        starter="fashion-mnist-starter",
    ),
    DatasetInfo(
        "mnist",
        "60,000 + 10,000 handwritten digits",
        _idx_files("MNIST", _MNIST_MD5S),
        downloads=_idx_downloads(
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
        sites=(
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            f"{_PADDLE}/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ),
    ),
    DatasetInfo(
        "kmnist",
        "60,000 + 10,000 cursive Japanese characters",
        _idx_files("KMNIST", None),  # torchvision gives checksums of the .gz files alone.
        downloads=_idx_downloads(
            "bdb82020997e1d708af4cf47b453dcf7",
            "e144d726b3acfaa3e44228e80efcd344",
            "5c965bf0a639b31b8f53240b1b52f4d7",
            "7320c461ea6c1c855c0b718fb2a4b134",
        ),
        # One host, with no known mirror. Users report that HTTP times out, and that some Pythons do
        # not trust its certificate.
        sites=(
            "https://codh.rois.ac.jp/kmnist/dataset/kmnist/",
            "http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
        ),
    ),
    DatasetInfo(
        "cifar-10",
        "50,000 + 10,000 small colour images",
        Files(
            "cifar-10-batches-py",
            (
                File("data_batch_1", md5="c99cafc152244af753f735de768cd75f"),
                File("data_batch_2", md5="d4bba439e000b95fd0a9bffe97cbabec"),
                File("data_batch_3", md5="54ebc095f3ab1f0389bbae665268c751"),
                File("data_batch_4", md5="634d18415352ddfa80567beed471001a"),
                File("data_batch_5", md5="482c414d41f54cd18b22e5b47cb7c3cb"),
                File("test_batch", md5="40351d587109b95175f43aff81a1287e"),
                File("batches.meta", md5="5ff9c542aee3614f3951f8cda6e48888"),
            ),
        ),
        downloads={"cifar-10-python.tar.gz": "md5:c58f30108f718f92721af3b95e74349a"},
        sites=("https://www.cs.toronto.edu/~kriz/", f"{_PADDLE}/cifar/"),
    ),
    DatasetInfo(
        "flowers-starter",
        "150 crops of five photos, none of a flower",
        ClassFolders({"astronaut": 26, "cat": 36, "coffee": 26, "galaxies": 30, "rocket": 32}),
        bundled="flowers-starter.tar.gz",
    ),
    DatasetInfo(
        "flowers-sample",
        'a part of "flowers" that you supply',
        ClassFolders(dict.fromkeys(_FLOWER_COUNTS, 20), or_more=True, credits="LICENSE.txt"),
        starter="flowers-starter",
        folder_names=("flowers", "flower_photos"),
    ),
    DatasetInfo(
        "flowers",
        "3,670 images of five kinds of flower",
        ClassFolders(_FLOWER_COUNTS, credits="LICENSE.txt"),
        downloads={  # The checksum is TensorFlow Datasets'.
            "flower_photos.tgz": (
                "sha256:4c54ace7911aaffe13a365c34f650e71dd5bf1be0a58b464e5a7183e3e595d9c"
            )
        },
        sites=(
            "https://storage.googleapis.com/download.tensorflow.org/example_images/",
            "http://download.tensorflow.org/example_images/",
        ),
        starter="flowers-starter",
        sample="flowers-sample",
        folder_names=("flower_photos",),
    ),
    _bundled_file(
        "tatoeba-starter.txt",
        "705 model-written English and Chinese sentence pairs",
        "c05ea89196792069393f7339802aa8fc",
    ),
    DatasetInfo(
        "tatoeba",
        "English and Chinese sentence pairs from tatoeba.org",
        Files("", (File("cmn.txt", starts_with=_ENGLISH_CHINESE, min_size=1_000_000),)),
        downloads={"cmn-eng.zip": None},
        sites=("https://www.manythings.org/anki/",),
        starter="tatoeba-starter",
        folder_names=("cmn-eng",),
    ),
)

CATALOGUE = {dataset.name: dataset for dataset in _DATASETS}


def look_up(name: str) -> DatasetInfo:
    """The entry called ``name``, or a DataError that lists the names."""
    if name in CATALOGUE:
        return CATALOGUE[name]
    close = difflib.get_close_matches(str(name).lower(), CATALOGUE, n=1)
    guess = f' Did you mean "{close[0]}"?' if close else ""
    raise DataError(f'No dataset is called "{name}".{guess}\nThe names: {", ".join(CATALOGUE)}.')
