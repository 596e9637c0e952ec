"""The fast paths of an ``ImageDataset``: for images in memory, and for image files.

Each reads the dataset anew every epoch, so that a change to it counts as it would otherwise.
"""

import math
import random
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count, islice
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate
from torch.utils.data import default_collate, get_worker_info

from solutions import batch_transforms
from solutions.batch_transforms import functional
from solutions.batch_transforms.base import BatchTransform
from solutions.errors import DataError
from solutions.fast.decoding import Decoded, ImageCache, Pixels, decode, reduction_within
from solutions.fast.disk_cache import DiskCache, WorkerCache
from solutions.fast.prefetch import Recycler, choose_threads, prefetched, stop_if_closed, uploaded
from solutions.fast.tensors import chunk_length, gather_chunks, in_batches
from solutions.folders import find_unreadable
from solutions.image_dataset import (
    ImageDataset,
    Pipeline,
    RandomCropAndFlip,
    ResizeToSize,
    Step,
    convert,
    errors_name_file,
    seed_for_step,
)
from solutions.image_files import FileReader, channels_first, to_grey
from solutions.paddle_style import transforms as paddle_steps
from solutions.paddle_style.loading import RANDOM_STEPS
from solutions.samplers import seeded

Batches = Generator[list[Tensor], None, None]


def stored_batches(
    dataset: ImageDataset, indices: Tensor, seeds: Tensor, batch_size: int, device: torch.device
) -> Iterator[list[Tensor]] | None:
    """The ``FastPath`` of ``vision``. The images stay uint8 until they are on the device."""
    pipeline = dataset.transform
    stored: Any = [getattr(dataset.samples, name, None) for name in ("images", "labels")]
    if not isinstance(pipeline, Pipeline) or dataset.read is not torch.clone:
        return None
    if not all(isinstance(step.function, BatchTransform) for step in pipeline.steps):
        return None  # Any other transform would treat all of a batch alike, or refuse it.
    if not all(isinstance(part, Tensor) and part.is_cpu for part in stored):
        return None
    channels, *size = stored[0].shape[1:]
    most_bytes = 4 * channels * max(math.prod(size), math.prod(pipeline.size))
    length, pipeline = chunk_length(most_bytes, batch_size, device), _on_device(pipeline, device)
    chunks = zip(gather_chunks(stored, indices, length, device), seeds.split(length), strict=False)
    finished = ([pipeline(images, own), labels.long()] for (images, labels), own in chunks)
    return in_batches(finished, batch_size)


def _on_device(pipeline: Pipeline, device: torch.device) -> Pipeline:
    """Send mean and std ahead: making a tensor of Python numbers on a GPU makes the host wait."""
    if pipeline.mean is None:
        return pipeline
    both = [torch.tensor(each, dtype=torch.float32) for each in (pipeline.mean, pipeline.std)]
    [(mean, std)] = uploaded([both], device)
    return replace(pipeline, mean=mean, std=std)


_FILES_A_TASK = 8
_PIXELS_A_TASK = 16 * 224 * 224  # Enough to share a task's cost, and few enough to share a batch.
_MOST_IMAGES_A_TASK = 64
_BATCHES_AHEAD = 2
_VALUES_A_LOOK_UP = 2**18 - 1  # For more, OpenCV starts threads of its own.


class FastFiles:
    """The ``FastPath`` of image files: threads decode ahead, and a cache serves later epochs."""

    def __init__(
        self,
        threads: int | None = None,
        cache_megabytes: float = 1000,
        cache_dir: str | Path | None = None,
        num_workers: int = 0,
    ) -> None:
        self.threads = choose_threads(threads)
        self.cache: ImageCache | DiskCache = ImageCache(cache_megabytes)
        if cache_dir is not None:
            self.cache = DiskCache(cache_dir)
        self.has_workers = num_workers > 0
        self.workers_folder: Path | None = None
        if self.has_workers and cache_dir is None:
            self.workers_folder = Path(tempfile.mkdtemp(prefix="loaderlab-"))
            # Unlike weakref.finalize, this runs in no forked child, and after the workers end.
            Finalize(self, shutil.rmtree, (self.workers_folder, True), exitpriority=-1)

    def map(self, function: Callable[[Path], Any], paths: Sequence[Path]) -> list[Any]:
        """``list(map(function, paths))`` on the threads, where only the file decides the result."""
        cache, form = self.cache, function.__name__
        if not isinstance(cache, DiskCache):
            return self._map_on_threads(function, paths)
        # Looking up is too quick for threads: they would only wait for each other.
        results = {path: cache.find(path, form) for path in paths}
        new = [path for path, result in results.items() if result is None]
        found = self._map_on_threads(
            lambda path: cache.get(path, form, lambda _: function(path)), new
        )
        results.update(zip(new, found, strict=True))
        cache.save()
        return [results[path] for path in paths]

    def find_unreadable(
        self, paths: list[Path], read: FileReader, pipeline: Pipeline
    ) -> dict[Path, str]:
        """Decodes each file as ``pipeline`` will need it, so that verifying fills the cache."""
        source, cache = self._source(pipeline, read), self.cache
        if self._leaves_to_workers(source):
            return find_unreadable(paths, read, self._map_on_threads)
        if isinstance(cache, DiskCache):
            paths = [path for path in paths if cache.find(path, source.form) is None]
        reasons = find_unreadable(paths, source.read, self._map_on_threads)
        self._save_cache()
        return reasons

    def __call__(
        self, dataset: Any, indices: Tensor, seeds: Tensor, batch_size: int, device: torch.device
    ) -> Batches | None:
        if not isinstance(dataset.transform, Pipeline) or not isinstance(dataset.read, FileReader):
            return None  # The user has put in their own, which only the plain path can follow.
        if get_worker_info() and isinstance(self.cache, ImageCache):
            folder = self.workers_folder  # A copy of the dataset may outlive it.
            if folder and folder.is_dir():
                self.cache = WorkerCache(folder, self.cache)
        source = self._source(dataset.transform, dataset.read)
        if self._leaves_to_workers(source):
            return None
        samples = [dataset.samples[index] for index in indices.tolist()]
        return self._epoch(source, samples, seeds, batch_size, device)

    def _epoch(
        self, source: "_Source", samples: list[Any], seeds: Tensor, size: int, device: torch.device
    ) -> Batches:
        names: Any = tuple(label for _, label in samples if isinstance(label, str))
        if names:  # From preparation.loader. Text cannot go to a device, so it joins in later.
            samples = [(path, 0) for path, _ in samples]
        if source.is_batched:
            batches = self._whole_batches(source, samples, seeds, size, device)
        else:
            batches = uploaded(self._one_by_one(source, samples, seeds, size), device)
        with closing(batches):
            for start, (images, labels) in zip(count(0, size), batches):
                if start + size >= len(samples):
                    self._save_cache()  # Now, because a loop need not ask again after the last.
                yield [images, names[start : start + size] if names else labels]

    def _save_cache(self) -> None:
        if isinstance(self.cache, DiskCache):
            self.cache.save()

    def _map_on_threads(self, function: Callable[[Path], Any], paths: Sequence[Path]) -> list[Any]:
        def call(start: int) -> list[Any]:
            results = []
            for path in paths[start : start + _FILES_A_TASK]:
                stop_if_closed()
                results.append(function(path))
            return results

        starts = range(0, len(paths), _FILES_A_TASK)
        done = prefetched(call, starts, threads=self.threads, ahead=4 * self.threads)
        with closing(done):
            return [result for results in done for result in results]

    def _source(self, pipeline: Pipeline, reader: FileReader) -> "_Source":
        first = pipeline.steps[0]
        is_crop = type(first.function) in (RandomCropAndFlip, batch_transforms.RandomResizedCrop)
        kind = _Resized if _is_resize(first) else _Source
        if is_crop and getattr(first, "statistics", None) is None:
            kind = _RandomCrops
        return kind(pipeline, reader, self.cache)

    def _leaves_to_workers(self, source: "_Source") -> bool:
        """Workers can run a user's steps side by side, which threads cannot."""
        return self.has_workers and not source.is_batched

    def _whole_batches(
        self, source: "_Source", samples: list[Any], seeds: Tensor, size: int, device: torch.device
    ) -> Batches:
        """Threads write each image into its batch: finished, or as uint8 for a GPU to finish."""
        pipeline, is_cpu = _on_device(source.pipeline, device), device.type == "cpu"
        # What each of the 256 levels becomes, in each channel. Looking that up takes one pass.
        every_level = torch.arange(256, dtype=torch.uint8).repeat(source.reader.channels, 1, 1)
        levels = source.pipeline.finish(every_level).numpy()

        def fill(places: Tensor, paths: list[Path], seeds: Tensor) -> None:
            shape = len(paths), source.reader.channels, *source.size
            pixels = np.empty(shape, np.uint8) if is_cpu else places.numpy()
            _stack(source.images(paths, seeds), pixels)
            if not is_cpu:
                return
            images = source.run_later_steps(torch.from_numpy(pixels), seeds)
            if images.is_floating_point():
                places.copy_(pipeline.finish(images))
            else:
                _look_up(levels, images.numpy(), places.numpy())

        sides = pipeline.size if is_cpu else source.size
        shape = (min(size, len(samples)), source.reader.channels, *sides)
        recycler = Recycler(shape, np.float32 if is_cpu else np.uint8)
        filled = self._filled(fill, recycler, samples, seeds, size)
        with closing(uploaded(filled, device)) as batches:
            for (images, labels), own_seeds in zip(batches, seeds.split(size), strict=False):
                if not is_cpu:
                    images = pipeline.finish(source.run_later_steps(images, own_seeds))
                yield [images, labels]

    def _filled(
        self, fill: Any, recycler: Recycler, samples: list[Any], seeds: Tensor, batch_size: int
    ) -> Batches:
        """Cut each batch into tasks, and have the threads ``fill`` them."""
        length = min(max(1, _PIXELS_A_TASK // math.prod(recycler.shape[2:])), _MOST_IMAGES_A_TASK)

        def tasks() -> Iterator[tuple[Any, ...]]:
            for start in range(0, len(samples), batch_size):
                paths, labels = zip(*samples[start : start + batch_size], strict=True)
                batch = [recycler.take(len(paths)), _collated(labels)]
                own_seeds = seeds[start : start + batch_size]
                for first in range(0, len(paths), length):
                    part = slice(first, first + length)
                    # Tasks arrive in order, so the last one of a batch gives that batch.
                    result = batch if part.stop >= len(paths) else None
                    yield result, batch[0][part], paths[part], own_seeds[part]

        def run(task: tuple[Any, ...]) -> Any:
            fill(*task[1:])
            return task[0]

        ahead = max(2 * self.threads, _BATCHES_AHEAD * math.ceil(batch_size / length))
        with closing(prefetched(run, tasks(), threads=self.threads, ahead=ahead)) as done:
            yield from filter(None, done)

    def _one_by_one(
        self, source: "_Source", samples: list[Any], seeds: Tensor, batch_size: int
    ) -> Batches:
        """Threads decode, and a user's steps run on the loop's thread, as on the plain path.

        They draw from the global generators and may keep state, so they cannot run side by side.
        """
        pipeline, start = source.pipeline, source.steps_done

        def read(index: int) -> Tensor:
            [image] = source.images([samples[index][0]], seeds[index : index + 1])
            return torch.from_numpy(image.copy())

        def prepare(image: Tensor, sample: tuple[Path, Any], seed: int) -> tuple[Tensor, Any]:
            with seeded(seed), errors_name_file(sample[0], image):
                return pipeline.finish(pipeline.run(image, seed, start)), sample[1]

        # Few ahead: these may be whole images, of 36 MB each from a phone.
        images = prefetched(read, range(len(samples)), threads=self.threads, ahead=2 * self.threads)
        with closing(images):
            prepared = map(prepare, images, samples, seeds.tolist())
            while batch := list(islice(prepared, batch_size)):
                yield default_collate(batch)


def _collated(labels: Sequence[Any]) -> Any:
    """``default_collate`` makes a tensor of each array, and waits for the GIL each time."""
    if all(isinstance(label, np.ndarray) for label in labels):
        return torch.from_numpy(np.array(labels))
    return default_collate(list(labels))


def _is_resize(step: Step) -> bool:
    """Whether a step is a resize of ours to one size, whose result can be cached."""
    if type(step.function) is paddle_steps.Resize:
        return isinstance(step.function.size, tuple) and step.input_type == "array"
    return isinstance(step.function, ResizeToSize)


def _paddles_recipe(images: Tensor, seeds: Tensor) -> Tensor:
    """The recipe's four steps on uint8, with the parameters that the plain path would draw."""
    steps: Any = RANDOM_STEPS.transforms
    drawn = [[step.draw(source) for step in steps] for source in map(random.Random, seeds.tolist())]
    contrasts, brightnesses, flips, angles = zip(*drawn, strict=True)
    images = functional.adjust_contrast(images, contrasts, pivot=paddle_steps.CONTRAST_PIVOT)
    images = functional.adjust_brightness(images, brightnesses)
    images = functional.horizontal_flip(images, flips)
    # OpenCV counts from the middle of the first pixel, so its (W / 2, H / 2) is half a pixel on.
    height, width = images.shape[2:]
    return functional.rotate(images, angles, center=((width + 1) / 2, (height + 1) / 2))


# What the threads read. No result depends on the cache: an entry is just what would be decoded.


@dataclass
class _Source:
    """Whole images, for steps that only their author understands."""

    pipeline: Pipeline
    reader: FileReader
    cache: ImageCache | DiskCache

    steps_done = 0  # How many of the pipeline's steps `images` has done.

    @property
    def is_batched(self) -> bool:
        """Whether the images have one size, and every later step can take a whole batch."""
        later = [step.function for step in self.pipeline.steps[self.steps_done :]]
        return self.steps_done > 0 and all(
            isinstance(function, BatchTransform) or function == RANDOM_STEPS for function in later
        )

    def run_later_steps(self, images: Tensor, seeds: Tensor) -> Tensor:
        for index, step in enumerate(self.pipeline.steps[self.steps_done :], self.steps_done):
            if isinstance(step.function, BatchTransform):
                images = step(images, seed_for_step(seeds, index))
            else:
                images = _paddles_recipe(images, seeds)
        return images

    @cached_property
    def size(self) -> tuple[int, ...]:
        """The height and width after those steps."""
        return tuple(np.broadcast_to(self.pipeline.steps[0].function.size, 2).tolist())  # type: ignore[attr-defined]

    def images(self, paths: Sequence[Path], seeds: Tensor) -> Iterator[Pixels]:
        """uint8 ``[C, H, W]`` for each path."""
        return (self.read(path).pixels.transpose(2, 0, 1) for path in paths)

    @cached_property
    def form(self) -> str:
        """All that decides what ``read`` makes of a file."""
        first_step = self.pipeline.steps[0] if self.steps_done else None
        return repr((first_step, self.reader.bits or 16, self.reader.channels))

    def read(self, path: Path) -> Any:
        stop_if_closed()
        return self.cache.get(path, self.form, partial(self._load, path))

    def _load(self, path: Path, cached: object) -> Any:
        """Verifying, which reads 16 bits, may have left the whole image in the cache."""
        if isinstance(cached, Decoded) and cached.reduction == 1 and self.reader.bits in (None, 16):
            return cached
        return self._decode(path)

    def _decode(self, path: Path, most_reduction: Any = None) -> Decoded:
        try:
            image = decode(path, most_reduction, self.reader.bits)
        except DataError:
            self.reader(path)  # The dataset's own error may say more, such as the line of a list.
            raise
        if self.reader.channels == 1:
            grey = to_grey(channels_first(image.pixels))
            return replace(image, pixels=grey.permute(1, 2, 0).numpy())
        return image


class _Resized(_Source):
    """Images after the loader's own resize. They are decoded in full, to match the preparation."""

    steps_done = 1

    def images(self, paths: Sequence[Path], seeds: Tensor) -> Iterator[Pixels]:
        return map(self.read, paths)

    def _load(self, path: Path, cached: object) -> Pixels:
        resized = self.pipeline.steps[0](super()._load(path, cached).pixels)
        # A copy, or the cache would hold on to the margins of a crop too.
        return convert(resized, "tensor").numpy().copy()


class _RandomCrops(_Source):
    """A random resized crop, and the flip if one follows it."""

    @property
    def steps_done(self) -> int:  # type: ignore[override]
        kinds = [type(step.function) for step in self.pipeline.steps[:2]]
        both = [batch_transforms.RandomResizedCrop, batch_transforms.RandomHorizontalFlip]
        return 2 if kinds == both else 1

    def images(self, paths: Sequence[Path], seeds: Tensor) -> Iterator[Pixels]:
        decoded, size = [self.read(path) for path in paths], self.size
        for path, image, (box, flip) in zip(
            paths, decoded, self._draw(decoded, seeds), strict=True
        ):
            crop: Any = _resized(self._cut(path, image, size, *box), size)
            if flip:  # OpenCV turns three-byte pixels round far sooner than NumPy.
                crop = cv2.flip(crop, 1).reshape(crop.shape)
            yield crop.transpose(2, 0, 1)

    def _load(self, path: Path, cached: object) -> Decoded:
        """The image, as small as leaves enough pixels to the smallest square crop."""
        crop: Any = self.pipeline.steps[0].function

        def most_reduction(height: int, width: int) -> float:
            return min(math.sqrt(height * width * crop.scale[0]), height, width) / np.max(crop.size)

        return self._decode(path, most_reduction)

    def _draw(self, images: list[Decoded], seeds: Tensor) -> list[Any]:
        """Each image's box and flip, as the plain path draws them."""
        sizes = [(image.height, image.width) for image in images]
        crop, *flip = (step.function for step in self.pipeline.steps[: self.steps_done])
        if isinstance(crop, RandomCropAndFlip):
            sources = map(random.Random, seeds.tolist())
            return [crop.draw(source, *size) for source, size in zip(sources, sizes, strict=True)]
        steps: list[Any] = [crop, *(flip or [batch_transforms.RandomHorizontalFlip(0)])]
        drawn = [step.draw(seed_for_step(seeds, n), sizes).tolist() for n, step in enumerate(steps)]
        return list(zip(*drawn, strict=True))

    def _cut(self, path: Path, image: Decoded, size: Sequence[int], *box: int) -> Pixels:
        top, left, height, width = box
        if image.reduction == 1:
            return image.pixels[top : top + height, left : left + width]
        most = min(height / size[0], width / size[1])
        if reduction_within(most) < image.reduction:  # Seldom: a crop that is small and narrow.
            stop_if_closed()
            image = self._decode(path, lambda *_: most)
        rows = _shrunk(top, height, image.height, image.pixels.shape[0])
        columns = _shrunk(left, width, image.width, image.pixels.shape[1])
        return image.pixels[rows, columns]


def _shrunk(start: int, length: int, full: int, reduced: int) -> slice:
    """The reduced pixels that come nearest to a stretch of the full image."""
    count = round(length * reduced / full)
    first = min(round(start * reduced / full), reduced - count)
    return slice(first, first + count)


def _resized(pixels: Pixels, size: Sequence[int]) -> Pixels:
    """From ``[H, W, C]`` to the same, of another size."""
    # With the channels last in memory, resizing is three times as quick. NumPy makes the views,
    # because every call of torch's hands the GIL to another thread.
    batch = torch.from_numpy(pixels.copy().reshape(1, *pixels.shape).transpose(0, 3, 1, 2))
    return interpolate(batch, size, mode="bilinear", antialias=True).numpy()[0].transpose(1, 2, 0)


def _stack(images: Iterator[Pixels], result: Pixels) -> None:
    """``np.stack(images, out=result)``. OpenCV takes three-byte pixels apart far sooner."""
    for image, place in zip(images, result, strict=True):
        if image.flags.c_contiguous:
            place[:] = image
        else:
            cv2.split(image.transpose(1, 2, 0), list(place))


def _look_up(levels: np.ndarray, images: Pixels, result: np.ndarray) -> None:
    """Fill ``result`` with ``levels[channel, 0, value]`` for each value of ``images``."""
    values, places = (each.reshape(*images.shape[:2], -1) for each in (images, result))
    # Few calls, because after each one a thread may have to wait for the GIL.
    length = max(1, _VALUES_A_LOOK_UP // values.shape[2])
    for start in range(0, len(images), length):
        for channel, table in enumerate(levels):
            part = slice(start, start + length), channel
            cv2.LUT(values[part], table, places[part])
