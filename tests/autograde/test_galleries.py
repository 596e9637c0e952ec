"""Every exercise against its model answer, its starter, and its gallery of other answers.

A gallery is ``galleries/CHAPTER.py``. ``RIGHT`` maps an exercise to right answers, and ``WRONG``
to pairs of a wrong answer and the ids of all the findings that it must get. An id may be
followed by a colon and the cause that the finding must give.
"""

import runpy
from functools import cache
from pathlib import Path

import nbformat
import numpy as np
import pytest
import torch
from nbgrader.preprocessors import ClearSolutions
from torch.utils.data import DataLoader

import autograde
from autograde import criteria, probes
from autograde.chapters import all_chapters
from autograde.checking.evaluation import draw_cases, judge_outcomes
from autograde.checking.exercise import built_in
from autograde.checking.probing import run_probe
from autograde.i18n import catalogue
from autograde.runner.messages import from_frames, to_frames

GALLERIES = [
    runpy.run_path(str(path)) for path in sorted(Path(__file__).parent.glob("galleries/*.py"))
]
RIGHT = {name: answers for gallery in GALLERIES for name, answers in gallery["RIGHT"].items()}
WRONG = {name: answers for gallery in GALLERIES for name, answers in gallery["WRONG"].items()}
EARN_NOTHING = {"untraceable", "unchanged"}
every_exercise = pytest.mark.parametrize("exercise", built_in())


def first_then_thorough(name, count, *, quick):
    """Give a test the first `quick` of `range(count)`, and a thorough twin the rest."""
    rest = pytest.param(range(quick, count), id="rest", marks=pytest.mark.thorough)
    return pytest.mark.parametrize(name, [pytest.param(range(quick), id="first"), rest])


def numbered(gallery):
    return [
        pytest.param(name, answer, id=f"{name}-{number}")
        for name, answers in gallery.items()
        for number, answer in enumerate(answers)
    ]


def ids_in(findings):
    return {finding.partition(":")[0] for finding in findings.split()}


@cache
def notebook_names(released):
    """What the exercises notebooks define, with their answers or as a student gets them."""
    names = {}
    for chapter in all_chapters():
        notebook = nbformat.read(chapter.exercises, as_version=4)
        if released:
            notebook, _ = ClearSolutions().preprocess(notebook, {})
        scope = {"__name__": "__main__"}
        for cell in notebook.cells:
            if cell.cell_type == "code" and not cell.metadata.get("nbgrader", {}).get("grade"):
                exec(compile(cell.source, f"<{cell.id}>", "exec"), scope)
        names |= scope
    return names


@every_exercise
def test_gallery_and_hints_are_complete(exercise):
    assert len(RIGHT[exercise]) >= 2
    assert len({findings for _, findings in WRONG[exercise]}) >= 4
    assert len(catalogue()["hints"][exercise]) >= 3


def test_every_finding_of_an_exercise_is_given_to_some_answer():
    given = {id for entries in WRONG.values() for _, findings in entries for id in ids_in(findings)}
    for answer in (torch.ones(2), notebook_names(released=True)["standardize"]):
        given.add(autograde.evaluate("standardize", answer).findings[0].id)
    for values in ([], [np.nan], [2.0]):  # Only `expect` and an instructor's judge ask for a range.
        given.add(next(criteria.array(probes.snapshot(values), "values", range=(0, 1))).id)
    unseen = catalogue()["findings"].keys() - given
    assert [id for id in unseen if not id.startswith("practical-")] == []


@first_then_thorough("seeds", 50, quick=1)
@pytest.mark.parametrize(
    ("exercise", "answer"), numbered({name: [None, *RIGHT[name]] for name in RIGHT})
)
def test_right_answer_passes(exercise, answer, seeds):
    answer = answer or notebook_names(released=False)[exercise]
    for seed in seeds:
        report = autograde.evaluate(exercise, answer, seed=seed)
        assert (report.passed, report.score, report.findings) == (True, 1, []), f"seed {seed}"


@first_then_thorough("seeds", 3, quick=1)
@pytest.mark.parametrize(("exercise", "entry"), numbered(WRONG))
def test_wrong_answer_gets_its_own_findings(exercise, entry, seeds):
    answer, findings = entry
    for seed in seeds:
        report = autograde.evaluate(exercise, answer, seed=seed)
        assert {finding.id for finding in report.findings} == ids_in(findings), report
        caused = {f"{finding.id}:{finding.parameters.get('cause')}" for finding in report.findings}
        assert {finding for finding in findings.split() if ":" in finding} <= caused, report
        assert report.status == "failed"
        assert report.score == 0 if findings in EARN_NOTHING else report.score < 1
        assert all(finding.id in catalogue()["findings"] for finding in report.findings)
        assert "not right yet" in report._repr_mimebundle_()[0]["text/html"]


@every_exercise
def test_starter_is_not_attempted(exercise):
    report = autograde.evaluate(exercise, notebook_names(released=True)[exercise])
    assert (report.status, report.score) == ("not attempted", 0)


@first_then_thorough("seeds", 10, quick=1)
@pytest.mark.parametrize("exercise", [name for name in built_in() if name.startswith("mended_")])
def test_broken_code_earns_nothing_until_it_is_mended(exercise, seeds):
    broken = notebook_names(released=True)[exercise.replace("mended_", "broken_")]
    for seed in seeds:
        report = autograde.evaluate(exercise, broken, seed=seed)
        assert report.score == 0
        assert sorted(f.criterion for f in report.findings) == sorted(built_in()[exercise].weights)


@first_then_thorough("shares", 13, quick=1)
@every_exercise
def test_nonsense_earns_nothing_and_breaks_no_judge(exercise, shares):
    values = [None, 1, "text", [], {}, object(), np.zeros(0), torch.tensor(0.0), torch.ones(4, 3)]
    values += [torch.full((40, 1, 28, 28), torch.nan), np.array([None]), [[1], [2, 3]]]
    results = values + [(value, value) for value in values]
    for value in results.copy():
        loader = DataLoader([value] * 3, batch_size=None, collate_fn=lambda batch: batch)
        results += [loader, (loader, loader)]
    for result in (result for share in shares for result in results[share::13]):
        report = autograde.evaluate(exercise, lambda *_, result=result: result)
        assert (report.status, report.score) == ("failed", 0), result
        assert repr(report)


def sent(value):
    return from_frames(to_frames(value))


@every_exercise
def test_cases_and_records_cross_as_plain_data_to_a_pure_judge(exercise):
    definition = built_in()[exercise]
    for answer, findings in ((RIGHT[exercise][0], ""), WRONG[exercise][1]):
        trials = [
            [case, sent(run_probe(definition, answer, sent(case), seed))]
            for case, seed in draw_cases(definition, 1)
        ]
        before = to_frames({"trials": trials})
        report = judge_outcomes(definition, trials)
        assert {finding.id for finding in report.findings} == ids_in(findings)
        assert to_frames({"trials": trials}) == before
