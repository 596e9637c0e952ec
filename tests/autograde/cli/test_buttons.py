"""Formgrader's buttons, where its server has not read the course's settings."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from nbgrader.apps import NbGraderAPI
from nbgrader.auth import Authenticator
from nbgrader.coursedir import CourseDirectory

from autograde.course.formgrader import api_for

pytestmark = pytest.mark.filterwarnings("ignore:::nbgrader")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs the exchange and confinement")
def test_the_buttons_take_a_chapter_from_its_source_to_its_feedback(sums, edit, right):
    def press(button, *arguments):
        api = api_for(CourseDirectory(root=str(Path.cwd())), Authenticator())
        return getattr(api, button)(sums.chapter, *arguments)

    source = sums.source.read_bytes()
    edit(sums.source, double_check="### BEGIN HIDEN TESTS\nassert 1\n### END HIDEN TESTS")
    assert "does not know the marker" in press("generate_assignment")["error"]
    sums.source.write_bytes(source)
    assert press("generate_assignment")["success"] and press("release_assignment")["success"]

    reads = f"def triple(x): return open({str(sums.source.resolve())!r}) and 3 * x"
    for student in ("ann", "mailed"):
        time = "2027-01-15 12:00:00.000000 UTC"
        folder = Path("exchange/my-course/inbound", f"{student}+{sums.chapter}+{time}+x")
        edit(
            sums.released,
            to=folder / sums.released.name,
            double="double = lambda x: 2",
            triple=reads,
        )
        (folder / "timestamp.txt").write_text(time, encoding="utf-8")
        (folder / "submission_secret.txt").write_text(student, encoding="utf-8")
    mailed = edit(sums.released, to=sums.submitted("mailed"), **right).read_bytes()
    assert "1 new, 0 replaced, 0 unchanged, 1 left behind" in press("collect")["log"]
    assert sums.submitted("mailed").read_bytes() == mailed

    assert press("autograde", "ann")["success"] and not Path("autograded/mailed").exists()
    assert "PermissionError" in Path("autograded/ann", *sums.released.parts[1:]).read_text("utf-8")
    shutil.rmtree("feedback")
    assert press("generate_feedback", "ann")["success"]
    text = re.sub("<.*?>", "", sums.page("ann"))
    assert "double(1)" in text and "double(7)" not in text
    assert press("release_feedback")["success"]
    (sent,) = Path("exchange/my-course/feedback").iterdir()
    assert sent.read_text(encoding="utf-8") == sums.page("ann")


def test_another_course_keeps_nbgraders_buttons(tmp_path):
    assert type(api_for(CourseDirectory(root=str(tmp_path)), Authenticator())) is NbGraderAPI
