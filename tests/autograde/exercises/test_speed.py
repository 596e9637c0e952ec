"""What chapter 7's gallery cannot show: marks for each repair, and the same ones under spawn."""

import multiprocessing

import nbformat
import pytest

import autograde
from autograde.chapters import Chapter

REPAIRS = {
    "labels-transposed": ("self.labels[index]\n", "torch.tensor(self.labels[index])\n"),
    "last-batch-dropped": ("drop_last=True", "drop_last=False"),
    "generator-copied": ("self.generator.normal", "np.random.normal"),
}
NO_CONTEXT = ("multiprocessing_context=workers.context(),", "")


@pytest.fixture(params=["fork", "spawn"])
def start_method(request, monkeypatch):
    if request.param not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform cannot {request.param}")
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda allow_none=False: request.param)


def report_after(*edits):
    notebook = nbformat.read(Chapter("07_speed").exercises, as_version=4)
    cells = {cell.id: cell.source for cell in notebook.cells}
    source = cells["mended_noisy_loader_broken"]
    for old, new in edits:
        assert source.count(old) == 1
        source = source.replace(old, new)
    scope = {"__name__": "__main__"}
    exec(f"{cells['imports']}\n{source}", scope)
    scope["scratch"].cleanup()
    return autograde.evaluate("mended_noisy_loader", scope["broken_noisy_loader"])


@pytest.mark.usefixtures("start_method")
def test_each_repair_earns_a_third():
    for fault, edit in REPAIRS.items():
        report = report_after(edit)
        assert {finding.id for finding in report.findings} == REPAIRS.keys() - {fault}
        assert report.score == pytest.approx(1 / 3, abs=1e-3)
    assert report_after(*REPAIRS.values()).passed


@pytest.mark.usefixtures("start_method")
def test_workers_that_could_not_start_on_windows_are_named_everywhere():
    report = report_after(*REPAIRS.values(), NO_CONTEXT)
    assert [finding.id for finding in report.findings] == ["code-not-sent"]
