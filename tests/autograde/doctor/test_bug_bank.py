"""Each bug of the bank is real, and is named; its healthy twin gets no finding at all."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch

from autograde.doctor.bug_bank import BUGS
from autograde.doctor.bug_bank.__main__ import diagnose_both

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
CAUSES = {
    "label-lookup": "`.iloc[i]`",
    "unequal-sizes": "sets only the shorter side",
    "grey-among-rgb": "greyscale",
    "imread-returns-none": "`cv2.imread` returned `None`",
    "truncated-file": "a file is damaged",
}


@pytest.mark.parametrize("name", BUGS)
def test_the_bug_is_named_and_its_twin_is_clean(name):
    bug = BUGS[name]
    broken, healthy = diagnose_both(bug)
    json.dumps(broken.as_dict(), allow_nan=False)  # It words every finding.
    messages = {finding.id: finding.message for finding in broken.findings}
    assert bug.description and healthy.findings == []
    assert (bug.finding in messages) if bug.finding else not messages
    if bug.finding == "loader-raises":
        assert CAUSES[name] in messages[bug.finding]


@pytest.mark.parametrize("name", [name for name, bug in BUGS.items() if bug.finding is None])
def test_a_bug_that_diagnose_cannot_see_still_changes_the_batches(name):
    def two_epochs(make):
        torch.manual_seed(0)
        np.random.seed(0)
        return [list(loader) for loader in make() for _ in range(2)]

    bug = BUGS[name]
    torch.testing.assert_close(two_epochs(bug.healthy), two_epochs(bug.healthy))
    with pytest.raises(AssertionError):
        torch.testing.assert_close(two_epochs(bug.broken), two_epochs(bug.healthy))


def test_the_docs_state_the_banks_recall_and_list_what_is_missed():
    page = (Path(__file__).parents[3] / "docs" / "doctor.md").read_text(encoding="utf-8")
    named = [bug for bug in BUGS.values() if bug.finding]
    assert f"names {len(named)} of the {len(BUGS)}" in page
    assert BUGS.keys() - {bug.id for bug in named} <= set(re.findall(r"`([\w-]+)`", page))
