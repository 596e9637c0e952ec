"""Papers as they are drawn, and the three judges on right, wrong and idle answers."""

import string
from collections import Counter
from functools import cache

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

import autograde
from autograde.checking import exercise
from autograde.checking.evaluation import draw_cases, judge_outcomes
from autograde.doctor.bug_bank import BUGS
from autograde.doctor.bug_bank.pipelines import PIPELINES
from autograde.i18n import catalogue, speaking
from autograde.notebooks import is_test, student_copy
from autograde.practical import paper
from autograde.practical.draws import Variant, draw_paper, draw_practice, pipelines_for
from solutions import DataError

ALL = pipelines_for(range(1, 8))
TABLE = PIPELINES["table-1"]
THREE = ("not-shuffled", "scaled-before-the-split", "splits-overlap")
every_pipeline = pytest.mark.parametrize("pipeline", ALL, ids=lambda pipeline: pipeline.id)


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(exercise, "_REGISTERED", {})


@cache
def classes():
    """200 papers, in ten classes."""
    return [[draw_paper(ALL, f"secret {i}", f"s{j}") for j in range(20)] for i in range(10)]


def variants_of(pipeline):
    return [problems[ALL.index(pipeline)] for papers in classes() for problems in papers]


def run(notebook):
    names = {"__name__": "__main__"}
    for cell in notebook.cells:
        if cell.cell_type == "code" and not is_test(cell):
            exec(cell.source, names)
    return names


def key_of(variant):
    return paper.key("exam", [variant], "s1", "0" * 8)


def table_key(bugs):
    return run(key_of(Variant(TABLE, bugs, "secret")))


def score(name, answer, seed=0):
    return autograde.evaluate(name, answer, seed).score


def on_one_case(answer, seed=0):
    """The report on a fix, without the watch for `solutions`, which is most of a check's time."""
    fix = exercise.find("fixed_1")
    case = draw_cases(fix, seed)[0][0]
    outcome = {"record": fix.probe(answer, case), "error": None, "printed": "", "reference": None}
    return judge_outcomes(fix, [(case, outcome)])


@every_pipeline
@pytest.mark.thorough
def test_in_200_papers_each_bug_is_caught_and_each_key_earns_full_marks(pipeline):
    distinct = {variant.bugs: variant for variant in variants_of(pipeline)}
    assert {bug for bugs in distinct for bug in bugs} == pipeline.bugs.keys()
    for seed, (bugs, variant) in enumerate(distinct.items()):
        names = run(key_of(variant))
        given = on_one_case(names["pipeline_1"], seed)
        # Each bug fails its own criterion and no other, so fixing one earns its share.
        assert {found.criterion for found in given.findings} == {pipeline.bugs[b] for b in bugs}
        assert given.score == (not bugs)
        assert all(found.id in catalogue()["findings"] for found in given.findings)
        assert score("bugs_1", names["bugs_1"]) == on_one_case(names["fixed_1"], seed).score == 1
    # The test, and the pipelines that it is tried on, are the same in every paper.
    assert score("test_1", names["test_1"]) == 1
    for name in ("bugs_1", "fixed_1", "test_1"):
        assert score(f"{name}_runs", names[name]) == 1


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore:Length of IterableDataset")
@every_pipeline
def test_every_way_to_write_a_line_is_judged_rightly(pipeline):
    names = run(key_of(Variant(pipeline, (), "secret")))
    for place, slot in pipeline.slots.items():
        for bug, way in ((bug, way) for bug, ways in slot.items() for way in ways):
            chosen = {place: way}
            body = pipeline.body([bug], lambda at, ways, chosen=chosen: chosen.get(at, ways[-1]))
            exec(paper.as_function("written", pipeline.arguments, body), names)
            findings = on_one_case(names["written"]).findings
            assert {found.criterion for found in findings} == {pipeline.bugs.get(bug)} - {None}, way
            if findings:
                with pytest.raises((AssertionError, IndexError)):
                    names["test_1"](names["written"])
            else:
                names["test_1"](names["written"])


@every_pipeline
def test_a_pipeline_has_its_bugs_and_no_tell(pipeline):
    assert pipeline.bugs.keys() <= BUGS.keys() & catalogue()["practical-bugs"].keys()
    variants = variants_of(pipeline)
    bodies = [variant.body() for variant in variants]
    for variant, body in zip(variants, bodies, strict=True):
        assert sorted(pipeline.bugs_in(body)) == list(variant.bugs)
        assert not pipeline.bugs_in(variant.body(fixed=True))
        assert "#" not in body and "broken" not in body
    assert len({body.count("\n") for body in bodies}) == 1
    counts = [len(variant.bugs) for variant in variants]
    assert abs(np.corrcoef(counts, list(map(len, bodies)))[0, 1]) < 0.3


def test_a_classs_papers_differ_and_have_the_same_numbers_of_bugs():
    numbers = set()
    for papers in classes():
        assert len({tuple(variant.bugs for variant in problems) for problems in papers}) == 20
        (counts,) = {tuple(sorted(len(item.bugs) for item in problems)) for problems in papers}
        assert Counter(counts)[0] <= 1
        numbers.add(counts)
    assert len(numbers) > 1
    assert all(draw_paper([TABLE], letter, "s1")[0].bugs for letter in string.ascii_letters)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_two_papers_differ_only_in_their_owner_and_their_pipelines(language):
    with speaking(language):
        first, second = (
            student_copy(paper.key("exam", classes()[0][i], f"s{i}", f"{i:08}")) for i in (0, 1)
        )
    pairs = zip(first.cells, second.cells, strict=True)
    assert [one.id for one, other in pairs if one != other] == [
        "paper",
        *(f"pipeline_{number}" for number in range(1, 7)),
    ]
    assert not any("set_key" in cell.source or "hidden=" in cell.source for cell in first.cells)


@pytest.mark.parametrize("bugs", [(), THREE[:1], THREE])
def test_idle_answers_earn_nothing(bugs):
    blank = run(student_copy(key_of(Variant(TABLE, bugs, "secret"))))
    with pytest.raises(DataError, match="class grade"):
        autograde.evaluate("bugs_1", lambda: [])
    blank["problem_1"].set_key(bugs)
    for name in ("bugs_1", "fixed_1", "test_1"):
        for check in (name, f"{name}_runs"):
            assert autograde.evaluate(check, blank[name]).status == "not attempted"
    assert score("bugs_1", lambda: list(TABLE.bugs)) == 0
    assert score("test_1", lambda pipeline: None) == 0
    assert score("test_1", lambda pipeline: 1 / 0) == 0
    assert score("test_1", lambda pipeline: False) == 0


def test_the_visible_checks_pass_whatever_runs():
    names = table_key(THREE)
    names["Problem"](1, TABLE.id, names["pipeline_1"])  # As in a student's paper, with no key.

    def fails(pipeline):
        raise AssertionError

    assert score("bugs_1_runs", lambda: []) == score("fixed_1_runs", names["pipeline_1"]) == 1
    assert score("test_1_runs", fails) == score("test_1_runs", lambda pipeline: None) == 1
    assert score("bugs_1_runs", lambda: ["not-shufled"]) == score("bugs_1_runs", lambda: None) == 0
    assert score("fixed_1_runs", lambda table: None) == score("test_1_runs", lambda: None) == 0
    assert score("test_1_runs", lambda pipeline: eval("misspelt")) == 0

    def reads_an_empty_epoch(pipeline):
        for batch in ():
            last = batch
        assert last

    assert score("test_1_runs", reads_an_empty_epoch) == 1
    table_key(THREE)  # For the mark, only the hidden check counts.
    assert score("test_1_runs", lambda pipeline: eval("misspelt")) == 1


@pytest.mark.parametrize("bugs", [(), THREE])
def test_an_answer_that_asks_for_help_earns_nothing(bugs):
    from solutions.splits import split_rows

    names = table_key(bugs)
    helps = [
        lambda: autograde.diagnose(*names["fixed_1"](names["table_1"])),
        lambda: split_rows(20, valid=0.2, test=0.2, seed=0),
        lambda: TABLE.body((), lambda slot, ways: ways[0]),
        lambda: autograde.evaluate("fixed_1", names["fixed_1"]),
    ]
    for name in ("bugs_1", "fixed_1", "test_1"):
        for ask in helps:
            report = autograde.evaluate(name, lambda *a, ask=ask, f=names[name]: (ask(), f(*a))[1])
            assert (report.score, report.findings[0].id) == (0, "uses-reference")


@pytest.mark.parametrize(
    ("named", "thirds"),
    [
        ({*THREE}, 3),
        (("Not_Shuffled ", *THREE[1:], *THREE), 3),
        (THREE[:2], 2),
        (THREE[0], 1),
        ([*THREE, "targets-as-a-column"], 2),
        ([THREE[0], "targets-as-a-column"], 0),
        ([], 0),
    ],
)
def test_a_right_name_earns_a_share_and_a_wrong_one_takes_it_back(named, thirds):
    table_key(THREE)
    assert score("bugs_1", lambda: named) == pytest.approx(thirds / 3, abs=1e-3)


def test_a_fix_or_a_test_earns_for_what_it_covers():
    half_fixed = table_key(THREE[:1])["pipeline_1"]
    with_new_bug = table_key(("not-shuffled", "targets-as-a-column"))["pipeline_1"]
    names = table_key(THREE)
    assert score("fixed_1", half_fixed) == pytest.approx(2 / 3, abs=1e-3)
    assert score("fixed_1", with_new_bug) == pytest.approx(1 / 3, abs=1e-3)

    def counts_rows(pipeline):
        valid_loader = pipeline(names["problem_1"].example())[1]
        count = len(names["table_1"])
        assert sum(len(y) for _, y in valid_loader) == count - count * 3 // 4

    assert score("test_1", counts_rows) == pytest.approx(2 / 6, abs=1e-3)

    def returns_a_tensor(pipeline):
        valid_loader = pipeline(names["table_1"])[1]
        return torch.tensor([y.ndim == 1 for _, y in valid_loader]).all()

    assert score("test_1", returns_a_tensor) == pytest.approx(1 / 6, abs=1e-3)


def test_a_fix_written_afresh_earns_full_marks():
    def afresh(table):
        values, cut = table[["area", "rooms", "age"]].to_numpy(), int(0.75 * len(table))
        x = np.nan_to_num((values - np.nanmean(values[:cut], 0)) / np.nanstd(values[:cut], 0))
        x, y = torch.tensor(x).float(), torch.tensor(table.price.values).float()
        generator = torch.Generator().manual_seed(1)
        train = DataLoader(TensorDataset(x[:cut], y[:cut]), 8, True, generator=generator)
        return [train, DataLoader(list(zip(x[cut:], y[cut:], strict=True)), 8)]

    table_key(THREE)
    assert [score("fixed_1", afresh, seed) for seed in range(3)] == [1, 1, 1]


@every_pipeline
def test_nonsense_earns_nothing_and_breaks_no_judge(pipeline):
    names = run(key_of(Variant(pipeline, (), "secret")))
    arguments = [names[f"{name}_1"] for name in pipeline.arguments]
    x, y = next(iter(names["fixed_1"](*arguments)[0]))
    batches = [None, x, (x, y[:1]), (x[:0], y[:0]), (x[:, :0], y), (x * torch.nan, y), (x > 0, y)]
    batches += [(x[0, 0].sum(), y[0]), (x, y)]
    for each in ([], *([batch] for batch in batches)):
        loader = DataLoader(each, batch_size=None, collate_fn=lambda batch: batch)
        assert on_one_case(lambda *_, loader=loader: (loader, loader)).score == 0


def test_a_practice_paper_tells_what_is_wrong():
    seed = next(seed for seed in range(99) if len(draw_practice(TABLE, seed).bugs) == 2)
    key = paper.practice([TABLE], seed)
    answers, own = run(key), run(student_copy(key))
    assert [score(name, answers[name]) for name in ("bugs_1", "fixed_1", "test_1")] == [1, 1, 1]
    missed = autograde.evaluate("bugs_1", lambda: []).findings
    assert [found.parameters["name"] for found in missed] == answers["bugs_1"]()
    assert score("fixed_1", own["pipeline_1"]) == 0
