"""Checks of workers: that they can start, and that each has its own samples and random numbers."""

import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from autograde.doctor.loaders.batches import Layout, Pass, read
from autograde.doctor.loaders.splits import Remark, Split, altered, begin_epoch, is_stream, sentence
from autograde.doctor.report import Problem, Severity
from autograde.probes.loaders import NoticingPickler
from solutions import workers
from solutions.loaders import DeviceLoader

_TRIALS = 32
# In a trial a worker loads one small batch twice. If it gets a and then b, a worker with numbers of
# its own gets just those with a chance of P(a)·P(b) ≤ 1/4: in 12 trials, once in 16 million runs.
_ENOUGH_TRIALS = 12
_FEWEST_SAMPLES = 100


def spawn_problem(name: str, loader: Any) -> Problem | None:
    """Why the loader cannot be sent to a spawned worker, as Windows and macOS start them.

    It is an error if its workers cannot start here, a warning if not there, and otherwise a note.
    """
    if not isinstance(loader, DataLoader):
        return None
    context = loader.multiprocessing_context
    sends_code = type(context) is type(workers.context()) or isinstance(loader, DeviceLoader)
    nowhere: Any = SimpleNamespace(write=lambda data: None)
    pickler = _ByValue(nowhere, _is_script()) if sends_code else _ByName(nowhere)
    sent = loader.dataset, loader.collate_fn, loader.worker_init_fn
    try:
        pickler.dump(sent)
    except Exception:
        obstacle = pickler.latest
    else:
        return None
    severity: Severity = "note"
    if loader.num_workers:
        is_forked = (context or workers.context()).get_start_method() == "fork"
        severity = "warning" if is_forked else "error"
    if isinstance(obstacle, type | FunctionType):
        return Problem(
            severity, "loader-spawn-code", {"split": name, "name": obstacle.__qualname__}
        )
    kind = type(obstacle).__name__
    place = workers.find_place(sent, obstacle) or kind
    return Problem(severity, "loader-spawn-value", {"split": name, "name": place, "kind": kind})


def without_workers(loader: Any) -> Any:
    return altered(loader, num_workers=0, timeout=0, persistent_workers=False)


class _ByName(NoticingPickler):
    latest: Any = None

    def reducer_override(self, value: Any) -> Any:
        self.latest = value
        if _is_skipped(value):
            return tuple, ()
        self.met_own_code = False
        super().reducer_override(value)
        if self.met_own_code and not (_is_script() and workers.is_named_in_main(value)):
            raise pickle.PicklingError
        return NotImplemented


class _ByValue(workers.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (tuple, ()) if _is_skipped(value) else super().reducer_override(value)


def _is_script() -> bool:
    """A worker imports a script again, which it cannot do with a notebook."""
    return hasattr(sys.modules["__main__"], "__file__")


def _is_skipped(value: Any) -> bool:
    """Data, which is slow to pickle, and what can be pickled only as a worker starts."""
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return isinstance(value, torch.Tensor) or type(value).__module__.startswith("multiprocessing")


def check_random_numbers(split: Split) -> Iterator[Remark]:
    """Given the same samples, two workers augment them differently, and so do two epochs."""
    if not (count := min(2, split.num_workers)):
        yield sentence("no-workers")
        return
    if not split.is_training:
        return
    if split.plans is None:
        yield split.not_checked("random-numbers")
        return
    if split.has_same_samples and not split.has_fixed_plan:
        return  # Each sample was the same in another place, so nothing is random.
    plan = split.plans[0]
    trials = [plan.steps[number % len(plan.steps)] for number in range(_TRIALS)]
    steps = [step[:2] if plan.has_batches else step for step in trials for _ in range(2 * count)]
    collate = partial(_as_arrays, split.loader.collate_fn)
    loader = altered(split.loader, steps=steps, num_workers=count, collate_fn=collate)

    def batches_of(epoch: int) -> list[list[bytes]]:
        begin_epoch(loader, epoch)
        result = read(loader, replace(split.limits, batches=len(steps)), None)
        batches = result.by_batch(result.fingerprints)
        return batches[: len(batches) // (2 * count) * (2 * count)]

    # Torch hands out the batches in turn, so every nth is the first worker's.
    batches = batches_of(0)
    own, last = batches[::count], batches[count - 1 :: count]
    changes = sum(once != again for once, again in zip(own[::2], own[1::2], strict=True))
    if not batches:
        yield split.not_checked("random-numbers")
    elif changes:
        workers_repeat = count > 1 and own == last
        if not workers_repeat and own != batches_of(1)[::count]:
            return
        key = "workers-repeat-numbers" if workers_repeat else "epochs-repeat-numbers"
        if changes >= _ENOUGH_TRIALS:
            yield split.problem("warning", key, workers=split.num_workers)
        else:
            yield split.not_checked("random-numbers")


def _as_arrays(collate: Callable[[Any], Any], samples: Any) -> dict[str, Any]:
    """A worker sends each tensor through shared memory of its own, which is slow for tiny ones."""
    parts = Layout(None).take_apart(collate(samples)).items()
    return {name: part.values.reshape(1, -1) for name, part in parts if part.values is not None}


def check_stream_sharded(split: Split) -> Iterator[Remark]:
    """A stream is shared out among the workers. One worker alone shows what it really holds."""
    together, count = split.first, split.num_workers
    if count < 2 or not is_stream(split.loader):
        return
    alone = split.read_with(num_workers=1)
    repeats = split.problem("error", "workers-repeat-samples", workers=count)
    if alone.error or not alone.count:
        yield split.not_checked("sharding")
    elif together.is_complete and alone.is_complete:
        if together.count < 1.5 * alone.count:
            yield from _lost_samples(split, alone)
            return
        copies = Counter(together.fingerprints).values()
        has_length = hasattr(split.loader.dataset, "__len__")
        # A stream that generates its samples may rightly make as many in every worker.
        if has_length or (copies and min(copies) >= count) or _repeats_more(together, alone):
            yield repeats
        else:
            counts = {"workers": count, "samples": together.count, "alone": alone.count}
            yield split.problem("note", "workers-lengthen-epoch", **counts)
    elif _repeats_more(together, alone) or _repeats_batches(together, alone):
        yield repeats
    else:
        yield split.not_checked("sharding")


def _lost_samples(split: Split, alone: Pass) -> Iterator[Remark]:
    ours, all_samples = set(split.first.fingerprints), set(alone.fingerprints)
    lost = len(all_samples) - len(ours)
    # Each worker may drop a short last batch. And a stream that gives any sample which one worker
    # does not is random, or packs its samples, or is one rank's share: it cannot be compared.
    if ours < all_samples and lost >= split.num_workers * max(alone.sizes) and not split.is_sharded:
        counts = {"workers": split.num_workers, "count": lost, "samples": len(all_samples)}
        yield split.problem("warning", "workers-lose-samples", **counts)


def _repeats_more(together: Pass, alone: Pass) -> bool:
    # The count of distinct values among n draws has a variance of n/4 at most. So from n = 100 on,
    # 0.35·n is five deviations of the difference of two. Two unsharded workers lose 0.5·n.
    count = min(len(together.fingerprints), len(alone.fingerprints))
    distinct, natural = (len(set(each.fingerprints[:count])) for each in (together, alone))
    return count >= _FEWEST_SAMPLES and natural - distinct > 0.35 * count


def _repeats_batches(together: Pass, alone: Pass) -> bool:
    ours, natural = (each.by_batch(each.fingerprints)[:2] for each in (together, alone))
    is_enough = len(ours) == len(natural) == 2 and len(set(ours[0])) >= 8
    return is_enough and ours[0] == ours[1] and natural[0] != natural[1]
