"""The limits of the findings on gaps between splits, and on shards that no worker reads."""

import sys

import pandas as pd
import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset, Subset, TensorDataset, get_worker_info

from autograde.doctor.bug_bank.entry import loaders
from autograde.doctor.loaders import diagnose
from solutions import data, workers

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


@pytest.mark.parametrize(("gap", "overlap"), [(0, True), (6, False), (34, False)])
def test_real_weather_needs_a_gap_of_one_window_less_than_the_horizon(gap, overlap):
    table = pd.read_csv(data.locate("weather"))[["temp_max", "temp_min"]]
    both = torch.tensor(table.to_numpy()).float().unfold(0, 35, 1).transpose(1, 2) / 10
    windows = TensorDataset(both[:, :28], both[:, 28:, 0])
    pair = loaders(Subset(windows, range(731 - gap)), Subset(windows, range(731, 1096)))
    found = [each.id for each in diagnose(*pair).findings if each.severity != "note"]
    assert found == ["loader-targets-overlap"] * overlap


class Blocks(IterableDataset):
    """Each worker takes an equal number of whole shards, and none takes a leftover one."""

    def __init__(self, rows, shards):
        self.shards = torch.arange(float(rows)).reshape(shards, -1, 1)

    def __iter__(self):
        info = get_worker_info()
        size = len(self.shards) // info.num_workers
        yield from self.shards[info.id * size : (info.id + 1) * size].flatten(0, 1)


@pytest.mark.parametrize(("rows", "shards", "loses"), [(120, 3, True), (124, 4, False)])
def test_a_leftover_shard_is_found_but_dropped_last_batches_are_not(rows, shards, loses):
    context = workers.context("fork" if sys.platform == "linux" else None)  # Spawning is slow.
    options = {"num_workers": 2, "multiprocessing_context": context, "drop_last": True}
    findings = diagnose(DataLoader(Blocks(rows, shards), 8, **options)).findings
    assert ("loader-workers-lose-samples" in [each.id for each in findings]) == loses
