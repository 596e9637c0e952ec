"""Find a dataset on this computer, download it, or copy it into the cache.

A dataset appears in the cache whole or not at all, however many processes ask at once.
"""

import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from solutions.data.archives import is_archive, unpack
from solutions.data.catalogue import STARTER_FOLDER, ClassFolders, DatasetInfo, look_up, md5_of
from solutions.errors import DataError

LAYOUT_VERSION = "v1"
_MAX_DEPTH = 5


def locate(name: str) -> Path:
    """Find a dataset that is on this computer. Never downloads.

    Args:
        name: A name that ``loaderlab data list`` shows.

    Returns:
        A table's CSV file, the text file of sentence pairs, or the ``root`` that torchvision's
        class opens (for flowers, the folder of the class folders).

    >>> sorted(path.name for path in locate("fashion-mnist-starter").iterdir())
    ['FashionMNIST']
    """
    dataset = look_up(name)
    root, rejections = _search(dataset)
    if root is None:
        lines = [f'"{name}" is not on this computer.', *rejections]
        if dataset.downloads:
            lines.append(f"Download it with: loaderlab data fetch {name}")
        raise DataError("\n".join([*lines, _other_ways(dataset)]))
    return dataset.contents.located(root)


def available(name: str) -> bool:
    """Check whether a dataset is on this computer.

    Args:
        name: As in :func:`locate`.

    Returns:
        Whether ``locate`` would find a whole, true copy.

    >>> available("boston")
    True
    """
    return _search(look_up(name))[0] is not None


def choose(name: str) -> str:
    """Take a full dataset if it is here, and otherwise a smaller one. Prints which it is.

    Args:
        name: The full dataset's name.

    Returns:
        ``name``, or the name of its sample or its starter.

    >>> choose("fashion-mnist")  # doctest: +ELLIPSIS
    Using "fashion-mnist...
    'fashion-mnist...'
    """
    dataset = look_up(name)
    stand_ins = (other for other in (dataset.sample, dataset.starter) if other)
    chosen = look_up(next(filter(available, (name, *stand_ins)), name))
    path, summary = locate(chosen.name), chosen.summary
    if chosen.is_sample and isinstance(chosen.contents, ClassFolders):
        summary = f"{len(chosen.contents.images_in(path)):,} images of your own copy"
    is_full = chosen.downloads and chosen.starter
    line = f'Using "{chosen.name}"{", the full set" if is_full else ""}: {summary}.'
    if chosen.name != name and not dataset.is_sample:
        line += f" For the full set, run: loaderlab data fetch {name}"
    print(line)
    return chosen.name


def fetch(name: str) -> Path:
    """Download a dataset into the cache, unless it is on this computer already.

    Each of its sites is tried three times, and then the next. A try ends after 5 seconds without
    a connection, or 15 of silence. ``HTTP_PROXY`` and ``HTTPS_PROXY`` are honoured. If
    ``LOADERLAB_MIRROR`` is set, files come from ``MIRROR/NAME/FILE`` and nowhere else.

    Args:
        name: As in :func:`locate`.

    Returns:
        The path that ``locate`` gives.

    >>> fetch("penguins") == locate("penguins")
    True
    """
    dataset = look_up(name)
    if available(name) or dataset.is_sample:
        return locate(name)
    from solutions.data.downloads import download  # Slow to import.

    try:
        root = _store(dataset, lambda scratch: download(dataset, scratch), cache_folder())
    except DataError as error:
        addresses = "".join(f"\n  {dataset.sites[0]}{file}" for file in dataset.downloads)
        raise DataError(
            f'Could not download "{name}": {error}.\nIt is published at:{addresses}\n'
            f"Try again later, or set LOADERLAB_MIRROR.\n{_other_ways(dataset)}"
        ) from None
    except OSError as error:
        raise _cannot_store(dataset, error) from error
    return dataset.contents.located(root)


def add(name: str, path: str | Path) -> Path:
    """Check a copy that you got elsewhere, and copy it into the cache. Yours stays as it is.

    Args:
        name: As in :func:`locate`.
        path: A zip or tar archive, or a folder with the files, gzipped or not, in any layout down
            to five folders deep. An archive is refused if it holds a link, a device, a path
            outside its folder, more than 200,000 files or more than 4 GiB.

    Returns:
        The path of the cache's copy.

    >>> add("mnist", "nowhere")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    solutions.DataError: ...nowhere: no such file or folder...
    """
    dataset, path = look_up(name), Path(os.path.expanduser(path)).absolute()
    if dataset.bundled:
        raise DataError(f'"{name}" comes with Loaderlab, so there is nothing to add.')
    remedy = _what_to_add(dataset)
    if not path.exists():
        raise DataError(f"{path}: no such file or folder.\n{remedy}")
    sources = _parts_in(path, dataset) if path.is_dir() else [path]
    root = _root_in(cache_folder(), dataset)
    try:
        if dataset.contents.is_at(root) and not dataset.is_sample:
            # Nothing will be stored, but a wrong copy must still be refused.
            with tempfile.TemporaryDirectory() as scratch:
                _assemble(dataset, sources, Path(scratch), Path(scratch, "root"))
        elif any(source.resolve().is_relative_to(root.resolve()) for source in sources):
            raise DataError(f"it lies in {root}, which would be replaced; move it out first")
        _store(dataset, lambda _: sources, cache_folder(), replace=dataset.is_sample)
    except DataError as error:
        raise DataError(f'{path} cannot be added as "{name}": {error}.\n{remedy}') from None
    except OSError as error:
        raise _cannot_store(dataset, error) from error
    return dataset.contents.located(root)


def cache_folder() -> Path:
    """Where downloaded and unpacked datasets are kept.

    Returns:
        ``LOADERLAB_CACHE``, or else ``~/.cache/loaderlab`` (``~/Library/Caches/loaderlab`` on
        macOS, ``%LOCALAPPDATA%/loaderlab/Cache`` on Windows). It may not exist yet. If it cannot
        be written, datasets are unpacked into a temporary folder until Python exits.

    >>> cache_folder().is_absolute()
    True
    """
    chosen = os.environ.get("LOADERLAB_CACHE")
    folder = chosen or platformdirs.user_cache_dir("loaderlab", appauthor=False)
    return Path(os.path.expanduser(folder)).absolute()


def search_folders() -> list[Path]:
    """Where :func:`locate` looks.

    A torchvision root, or someone else's cache, is used where it lies. Published files, loose or
    in a subfolder with the dataset's name (or ``flower_photos``, ``cmn-eng``), are unpacked into
    the cache on first use.

    Returns:
        In order: the folders in ``LOADERLAB_DATA``, divided as in ``PATH``; the cache; and
        ``LOADERLAB_SYSTEM_DATA``, which is by default Debian's ``/usr/share/datasets``.

    >>> cache_folder() in search_folders()
    True
    """
    listed = os.environ.get("LOADERLAB_DATA", "").split(os.pathsep)
    system = os.environ.get("LOADERLAB_SYSTEM_DATA", "/usr/share/datasets")
    names = [*listed, str(cache_folder()), system]
    return [Path(os.path.expanduser(name)).absolute() for name in names if name]


# Searching.


def _search(dataset: DatasetInfo) -> tuple[Path | None, list[str]]:
    """The dataset's root, or None; and a line on each copy that was rejected."""
    if dataset.bundled:
        return _starter_root(dataset, STARTER_FOLDER / dataset.bundled), []
    folders, names = search_folders(), (dataset.name, *dataset.folder_names)
    for folder in folders:
        for root in (folder, *(folder / name for name in names), _root_in(folder, dataset)):
            with suppress(OSError):  # A folder that we may not read holds nothing for us.
                if dataset.contents.is_at(root):
                    return root, []
    # No copy can be opened where it lies, but one may only need unpacking.
    rejections = []
    for folder in folders:
        depths = {folder / name: _MAX_DEPTH for name in names}
        depths.setdefault(folder / dataset.contents.folder, 1)
        depths.setdefault(folder, 0)
        for place, depth in depths.items():
            if sources := _parts_in(place, dataset, depth):
                try:
                    return _store_somewhere(dataset, sources), []
                except DataError as error:
                    rejections.append(f"Passed over {place}: {str(error).rstrip('.')}.")
    return None, rejections


def _starter_root(dataset: DatasetInfo, file: Path) -> Path:
    if file.is_file() and is_archive(file):
        return _store_somewhere(dataset, [file])
    if not dataset.contents.is_at(file.parent):
        raise DataError(
            f"{file} is missing or has been changed.\nRestore it, or install Loaderlab again."
        )
    return file.parent


def _parts_in(folder: Path, dataset: DatasetInfo, depth: int = _MAX_DEPTH) -> list[Path]:
    """The dataset's files and archives in ``folder``, and down to ``depth`` folders below it."""
    parts = []
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                if depth and not path.name.startswith("."):
                    parts += _parts_in(path, dataset, depth - 1)
            elif dataset.contents.wants(path) or path.name in dataset.downloads:
                parts.append(path)
    return parts


# Storing.


def _root_in(cache: Path, dataset: DatasetInfo) -> Path:
    """Where the dataset's copy lies. Releases with different starters can share one cache."""
    edition = f"-{md5_of(STARTER_FOLDER / dataset.bundled)[:8]}" if dataset.bundled else ""
    return cache / LAYOUT_VERSION / f"{dataset.name}{edition}"


def _store(
    dataset: DatasetInfo,
    obtain: Callable[[Path], Sequence[Path]],
    cache: Path,
    replace: bool = False,
) -> Path:
    """Put the dataset in ``cache``, unless it is there and not to be replaced. Return its root.

    ``obtain(scratch)`` lists the files to make it from, and may write them into ``scratch``.
    """
    from filelock import FileLock  # Slow to import, and most runs store nothing.

    root = _root_in(cache, dataset)
    if not replace and dataset.contents.is_at(root):
        return root
    # All beside the root: a kernel confined by Landlock 1 cannot rename into another folder.
    scratch, new, old = (Path(f"{root}.{suffix}") for suffix in ("part", "new", "old"))

    def clean_up() -> None:
        for folder in (scratch, new, old):
            shutil.rmtree(folder, ignore_errors=True)

    root.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{root}.lock"):
        if not replace and dataset.contents.is_at(root):  # Another process was first.
            return root
        clean_up()  # After a process that was killed.
        try:
            scratch.mkdir()
            _assemble(dataset, obtain(scratch), scratch, new)
            if root.exists():
                root.rename(old)
            new.rename(root)
        finally:
            clean_up()
    return root


def _store_somewhere(dataset: DatasetInfo, sources: Sequence[Path]) -> Path:
    """If the cache cannot be written, use a temporary folder until Python exits."""
    with suppress(OSError):
        return _store(dataset, lambda _: sources, cache_folder())
    try:
        return _store(dataset, lambda _: sources, Path(_temporary_cache().name))
    except OSError as error:
        raise _cannot_store(dataset, error) from error


@functools.cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="loaderlab-", ignore_cleanup_errors=True)


def _assemble(dataset: DatasetInfo, sources: Sequence[Path], scratch: Path, root: Path) -> None:
    """Build ``root`` from loose files and from archives, which are unpacked in ``scratch``."""
    wants = dataset.contents.wants
    files = list(filter(wants, sources))
    for index, source in enumerate(sources):
        if not wants(source) and is_archive(source):
            unpacked = unpack(source, scratch / f"unpacked-{index}")
            files += unpacked
            for inner in unpacked:  # Download sites wrap the published archive in a zip.
                if inner.name in dataset.downloads and not wants(inner):
                    files += unpack(inner, inner.with_name(f"{inner.name}.unpacked"))
    dataset.contents.assemble(files, root)


# Remedies.


def _other_ways(dataset: DatasetInfo) -> str:
    starter = dataset.starter or "fashion-mnist-starter"
    return (
        f"If you have a copy from elsewhere: loaderlab data add {dataset.name} PATH\n"
        f'To work offline, use "{starter}", which comes with Loaderlab.'
    )


def _what_to_add(dataset: DatasetInfo) -> str:
    if dataset.is_sample and isinstance(dataset.contents, ClassFolders):
        wanted = f"the folders {', '.join(dataset.contents.counts)}"
    else:
        wanted = ", ".join(dataset.downloads)
    remedy = f"Give a folder or an archive that holds, packed or unpacked: {wanted}."
    if dataset.sample:
        remedy += f"\nFor a part of the dataset: loaderlab data add {dataset.sample} PATH"
    return remedy


def _cannot_store(dataset: DatasetInfo, error: OSError) -> DataError:
    return DataError(
        f'Could not copy "{dataset.name}" into {cache_folder()}: {error}.\n'
        "If that folder is full or read-only, set LOADERLAB_CACHE to another."
    )
