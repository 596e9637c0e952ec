import logging
import multiprocessing
import os
import random
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset

import autograde
import solutions
from autograde import criteria, probes


def ids(report):
    return [finding.id for finding in report.findings]


def to_batch(images):
    return images[:, None] / 255


def tensors(X, y):
    return TensorDataset(torch.tensor(X).float(), torch.tensor(y).float())


@pytest.mark.parametrize(
    "options",
    [
        {"num_workers": 4, "pin_memory": True},
        {"num_workers": 1, "persistent_workers": True, "prefetch_factor": 4},
        {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
)
def test_workers_pass_quietly_even_with_a_class_that_cannot_be_pickled(options, capfd):
    class Local(TensorDataset):
        pass

    def answer(X, y, batch_size):
        return DataLoader(Local(*tensors(X, y).tensors), batch_size, True, **options)

    assert autograde.evaluate("regression_loader", answer).passed
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="workers are run only where they fork")
def test_workers_that_each_yield_everything_are_found_out():
    class Stream(IterableDataset):
        def __init__(self, rows):
            self.rows = rows

        def __iter__(self):
            return (self.rows[i] for i in torch.randperm(len(self.rows)))

    def answer(X, y, size):
        return DataLoader(
            Stream(tensors(X, y)), size, num_workers=2, multiprocessing_context="fork"
        )

    assert "repeated" in ids(autograde.evaluate("regression_loader", answer))


@pytest.mark.parametrize("workers", [0, 1])
def test_an_exception_is_placed_at_the_students_line(workers):
    class Broken(Dataset):
        def __len__(self):
            return 30

        def __getitem__(self, index):
            return torch.stack([torch.ones(1), torch.ones(2)])

    others = set(multiprocessing.active_children())
    report = autograde.evaluate(
        "regression_loader", lambda *_: DataLoader(Broken(), num_workers=workers)
    )
    assert set(multiprocessing.active_children()) <= others
    (finding,) = report.findings
    assert finding.parameters["line"] == Broken.__getitem__.__code__.co_firstlineno + 1
    assert "`return torch.stack([torch.ones(1), torch.ones(2)])`" in finding.message
    assert "needs tensors of one shape" in finding.message
    assert report.score == 0


def test_an_exception_in_one_case_leaves_part_of_the_marks():
    report = autograde.evaluate(
        "images_to_batch", lambda images: to_batch(images) if len(images) > 1 else sys.exit()
    )
    assert ids(report) == ["error-at-line"]
    assert report.score == 0.5


def test_torchs_own_not_implemented_error_is_an_attempt():
    report = autograde.evaluate("images_to_batch", lambda images: images.to(torch.uint16).neg())
    assert report.status == "failed"


def test_noise_is_kept_out_of_the_streams_and_prints_are_reported(capfd):
    log = logging.getLogger("noisy answer")
    log.addHandler(logging.StreamHandler(sys.stderr))

    def answer(images):
        warnings.warn("careful", stacklevel=1)
        log.error("logged")
        os.write(2, b"from C")
        print("x" * 100_000, "<b>the end")
        return to_batch(images)

    report = autograde.evaluate("images_to_batch", answer)
    log.handlers.clear()
    assert report.passed
    assert capfd.readouterr() == ("", "")
    html = report._repr_mimebundle_()[0]["text/html"]
    assert "&lt;b&gt;the end" in html
    assert len(html) < 5000


def test_the_callers_random_numbers_do_not_move():
    def draws(between):
        torch.manual_seed(1), np.random.seed(1), random.seed(1)
        between()
        return torch.rand(1).item(), np.random.rand(), random.random()

    def answer(images):
        torch.manual_seed(7), np.random.rand(), random.random()
        return to_batch(images)

    assert draws(lambda: autograde.evaluate("images_to_batch", answer)) == draws(lambda: None)


def test_calling_the_reference_earns_nothing():
    def answer(X, y, batch_size):
        from solutions import tabular

        frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
        return tabular.load(frame, target="y", batch_size=batch_size, valid=0, test=0).train

    report = autograde.evaluate("regression_loader", answer)
    assert (ids(report), report.score) == (["uses-reference"], 0)
    assert "solutions.tabular" in report.findings[0].message


def test_forking_a_worker_is_no_call_into_what_has_been_imported():
    for name in solutions.__all__:
        getattr(solutions, name)

    def answer(X, y, batch_size):
        rows = TensorDataset(torch.tensor(X).float(), torch.tensor(y).float())
        return DataLoader(rows, batch_size, shuffle=True, num_workers=1)

    assert autograde.evaluate("regression_loader", answer).passed


def test_data_show_and_a_mere_import_are_allowed():
    def answer(images):
        from solutions import data, show, vision  # noqa: F401

        print(show.describe(images), data.locate("fashion-mnist-starter"))
        return to_batch(images)

    assert autograde.evaluate("images_to_batch", answer).passed


def test_a_reference_loader_that_is_collected_meanwhile_is_no_call():
    from solutions import tabular

    half_read = [iter(tabular.load("iris").train)]
    next(half_read[0])

    def answer(images):
        half_read.clear()  # As the garbage collector may do at any moment.
        return to_batch(images)

    assert autograde.evaluate("images_to_batch", answer).passed


def test_an_unknown_exercise_suggests_the_nearest():
    with pytest.raises(ValueError, match='Did you mean "standardize"'):
        autograde.evaluate("standardise", to_batch)


def doubling(probe=probes.call):
    def judge(case, record):
        yield from criteria.array(record["result"], "the doubles", shape=[5], dtype="float64")
        if not criteria.close(criteria.values_of(record["result"], "the doubles"), 2 * case["x"]):
            yield autograde.Finding("content", "The values are not doubled.")

    return autograde.Exercise(
        "double", lambda random: [{"x": random.random(5)}], probe, judge, {"dtype": 1, "content": 3}
    )


def test_an_instructors_own_exercise():
    autograde.register(doubling())
    assert autograde.evaluate("double", lambda x: x + x).passed
    report = autograde.evaluate("double", lambda x: x + 2)
    assert (report.score, report.findings[0].message) == (0.25, "The values are not doubled.")
    assert autograde.evaluate("double", lambda x: 2 * x[None]).score == 0.75


def test_a_record_that_is_not_plain_is_the_checks_fault_and_no_mark():
    with pytest.raises(TypeError, match="Tensor in the record of double"):
        autograde.evaluate(doubling(lambda answer, case: {"result": torch.ones(1)}), abs)


# On Python 3.14, joblib adds start methods of its own to the list.
@pytest.mark.parametrize(
    "method", [name for name in multiprocessing.get_all_start_methods() if "loky" not in name]
)
def test_the_reference_is_noticed_in_a_worker_that_the_answer_runs_itself(method):
    import solutions.text
    from solutions import workers

    def answer(images):
        def collate(batch):
            return solutions.text.tokenize_characters("a")

        context = workers.context(method)
        options = {"num_workers": 1, "collate_fn": collate, "multiprocessing_context": context}
        list(torch.utils.data.DataLoader([0], **options))
        return images[:, None] / 255

    report = autograde.evaluate("images_to_batch", answer)
    assert [finding.id for finding in report.findings] == ["uses-reference"]


NOTEBOOK = {"rows": [1.0]}
exec("def reads_a_variable(x): return rows", NOTEBOOK)


@pytest.mark.parametrize("answer", [NOTEBOOK["reads_a_variable"], abs])
def test_an_instructors_sentence_may_hold_braces(answer):
    sentence = "Expected a dict such as {'a': 1}."
    exercise = replace(doubling(), judge=lambda *_: [autograde.Finding("content", sentence)])
    assert autograde.evaluate(exercise, answer).findings[0].message == sentence
