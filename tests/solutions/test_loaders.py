import json
import pickle
import random

import numpy as np
import pytest
import torch

import solutions
from solutions.loaders import LoaderOptions
from solutions.samplers import ShuffledSampler, seeded_by


def draws():
    return torch.rand(1).item(), np.random.rand(), random.random()


def test_a_visit_has_its_own_random_numbers_and_leaves_the_callers_alone():
    first, second = ShuffledSampler(2, seed=0)
    state = torch.get_rng_state()
    seen = []
    for index in (first, pickle.loads(pickle.dumps(first)), second):
        with seeded_by(index):
            seen.append(draws())
    assert seen[0] == seen[1]
    assert not set(seen[0]) & set(seen[2])
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 0, "cpu", 0), "batch_size=0"),
        ((8, 0, "cpu", -1), "num_workers=-1"),
        ((8, 0, "gpu", 0), "not a device"),
        ((8, 0, "cuda:99", 0), 'device="auto"'),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(ValueError, match=message):
        LoaderOptions(*arguments)


SAVED = {"format": "loaderlab-preparation", "kind": "tabular", "version": 1, "state": {}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no such file"),
        ('{"format": "loaderlab-prep', "cut short"),
        ("[1]", "not a saved preparation"),
        (json.dumps(SAVED | {"version": 99}), "newer Loaderlab"),
        (json.dumps(SAVED | {"kind": "os"}), "newer Loaderlab"),
        (json.dumps(SAVED | {"version": "1"}), "damaged"),
        (json.dumps(SAVED), "damaged"),
    ],
)
def test_a_preparation_that_cannot_be_opened_says_why(tmp_path, text, message):
    path = tmp_path / "saved.json"
    if text:
        path.write_text(text)
    with pytest.raises(solutions.DataError, match=f"saved.json: .*{message}"):
        solutions.load_preparation(path)
