"""nbgrader's exchange, and a plugin that behaves as ngshare does. Every student is made up."""

import errno
import getpass
import logging
import shutil
import sys
from pathlib import Path

import pytest
from nbgrader.exchange import ExchangeError, ExchangeFactory

from autograde.course import Course, collect_exchange
from autograde.course.exchange import hand_out
from solutions import DataError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="no exchange on Windows")

CHAPTER, NAME = "01_sums", "sums_exercises.ipynb"
# Like ngshare, it keeps no secret beside the work, only logs a refusal, and deletes what was
# handed in when an assignment is replaced.
PLUGIN = """
from pathlib import Path
from nbgrader.exchange import abc

server = {"releases": 0, "work": {}, "feedback": [], "down": False}

class Release(abc.ExchangeReleaseAssignment):
    def start(self):
        if server["down"]:
            return self.log.error("no answer from the server")
        if server["releases"] and not self.force:
            self.fail("it exists already")
        server["work"].clear()
        server["releases"] += 1

class Collect(abc.ExchangeCollect):
    def start(self):
        if server.get("unlisted"):
            return self.log.error("no list of submissions")
        place = self.coursedir
        for student, files in server["work"].items():
            folder = Path(place.format_path(place.submitted_directory, student, "01_sums"))
            folder.mkdir(parents=True)
            for name, content in files.items():
                (folder / name).write_bytes(content)

class Feedback(abc.ExchangeReleaseFeedback):
    def start(self):
        students = {path.name for path in Path(self.coursedir.root, "feedback").iterdir()}
        server["feedback"] += students - set(self.coursedir.student_id_exclude.split(","))
"""
PLUGIN_SETTINGS = """
c = get_config()
c.ExchangeFactory.release_assignment = "made_up_exchange.Release"
c.ExchangeFactory.collect = "made_up_exchange.Collect"
c.ExchangeFactory.release_feedback = "made_up_exchange.Feedback"
"""


@pytest.fixture
def course(tiny_lessons, tiny_course, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tiny_course, "my course"))
    course = Course(Path.cwd())
    hand_out(course, CHAPTER)
    return course


@pytest.fixture
def server(course, tmp_path, monkeypatch):
    """The plugin's state. The server's settings name it, as a hub's administrator would."""
    (tmp_path / "made_up_exchange.py").write_text(PLUGIN, encoding="utf-8")
    (tmp_path / "nbgrader_config.py").write_text(PLUGIN_SETTINGS, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path))
    yield __import__("made_up_exchange").server
    del sys.modules["made_up_exchange"]


def submit(student, day, *, stamp=None):
    time = f"2027-01-{day} 12:00:00.000000 UTC"
    folder = Path("exchange/my-course/inbound", f"{student}+{CHAPTER}+{time}+x")
    folder.mkdir()
    (folder / NAME).write_text(f"the work of day {day}", encoding="utf-8")
    (folder / "timestamp.txt").write_text(stamp or time, encoding="utf-8")
    return folder


def stored():
    paths = Path("submitted").glob(f"*/{CHAPTER}/{NAME}")
    return {path.parts[1]: path.read_text(encoding="utf-8")[-2:] for path in paths}


def send_feedback():
    course = Course(Path.cwd())
    kind = ExchangeFactory(config=course.config).release_feedback
    course.tool(kind, CHAPTER, log=logging.getLogger()).start()


def test_the_exchange_keeps_what_it_replaces(course):
    for day, outcome in ((15, "new"), (16, "replaced")):
        submit("s1", day)
        assert getattr(collect_exchange(course, CHAPTER), outcome) == ["s1"]
    assert stored() == {"s1": "16"}
    assert Path("replaced/s1", CHAPTER, "1", NAME).read_bytes().endswith(b"15")


def test_a_full_disk_leaves_no_cut_file_and_no_student(course, monkeypatch):
    def until_full(source, target, **options):
        Path(target).write_bytes(Path(source).read_bytes()[:5])
        raise OSError(errno.ENOSPC, "No space left on device")

    submit("s1", 15)
    collect_exchange(course, CHAPTER)
    submit("s1", 16)
    submit("s2", 16)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", until_full)
        assert "No space left" in collect_exchange(course, CHAPTER).left["s1"]
    assert stored() == {"s1": "15"}
    assert [path.name for path in Path("submitted").iterdir()] == ["s1"]
    collect_exchange(course, CHAPTER)
    assert stored() == {"s1": "16", "s2": "16"}


def test_a_cut_copy_is_made_whole_but_a_correction_by_hand_stays(course):
    for student, content in (("cut", b"the work"), ("corrected", b"mine")):
        copy = shutil.copytree(submit(student, 15), Path("submitted", student, CHAPTER))
        (copy / NAME).write_bytes(content)
    shutil.copytree(original := submit("tidied", 15), Path("submitted/tidied", CHAPTER))
    (original / "deleted here.ipynb").write_bytes(b"{}")
    found = collect_exchange(course, CHAPTER)
    assert (found.replaced, found.unchanged) == (["cut"], ["corrected", "tidied"])
    assert stored() == {"cut": "15", "corrected": "ne", "tidied": "15"}


def test_one_bad_submission_stops_nobody_else(course):
    submit("damaged", 15, stamp="soon")
    (submit("linked", 15) / "answers").symlink_to(Path("source").resolve())
    submit("s1", 15)
    found = collect_exchange(course, CHAPTER)
    assert stored() == {"s1": "15"}
    assert "submit again" in found.left["damaged"]
    assert "link" in found.left["linked"]


def test_work_under_another_persons_name_is_noted(course):
    submit(getpass.getuser(), 15)
    assert not collect_exchange(course, CHAPTER).remarks
    submit("s1", 15)
    (remark,) = collect_exchange(course, CHAPTER).remarks
    assert f"submitted by s1 but is owned by {getpass.getuser()}" in remark


def test_a_removed_student_stays_removed(course, loaderlab):
    submit("s1", 15)
    collect_exchange(course, CHAPTER)
    loaderlab("class", "remove", "s1")
    assert "was removed" in collect_exchange(course, CHAPTER).left["s1"]
    assert course.students() == []


def test_a_plugin_hands_out_collects_and_sends_feedback(server, loaderlab, edit, right):
    course, notices = Course(Path.cwd()), []
    assert hand_out(course, CHAPTER) and hand_out(course, CHAPTER)
    assert server["releases"] == 2

    mailed = edit(Path("release", CHAPTER, NAME), to=Path("mail/s2.ipynb"), **right)
    server["work"]["s1"] = {NAME: mailed.read_bytes(), "timestamp.txt": b"2027-01-15 12:00 UTC"}
    assert hand_out(course, CHAPTER, notices.append) is None
    assert "keeps the copy" in notices[0]

    assert "1 new" in loaderlab("class", "collect", "1")
    Path("times.csv").write_text("id,submitted\ns2,2027-01-15\n", encoding="utf-8")
    loaderlab("class", "collect", "1", "--from", "mail", "--times", "times.csv")
    assert loaderlab("class", "grade", "1").count("2 / 2") == 2
    send_feedback()
    assert server["feedback"] == ["s1"]


def test_a_refusal_that_a_plugin_only_logs_is_an_error(server):
    server["down"] = True
    with pytest.raises(DataError, match="no answer from the server"):
        hand_out(Course(Path.cwd()), CHAPTER)


def test_a_plugin_that_cannot_list_the_work_is_not_taken_to_have_none(server):
    hand_out(Course(Path.cwd()), CHAPTER)
    server.update(work={"s1": {NAME: b"{}"}}, unlisted=True)
    with pytest.raises(DataError, match="no list of submissions"):
        hand_out(Course(Path.cwd()), CHAPTER)
    assert server["work"]


def test_feedback_never_goes_to_another_exchange_than_the_plugins(server, tmp_path):
    (tmp_path / "nbgrader_config.py").unlink()
    settings = Path("nbgrader_config.py")
    settings.write_bytes(PLUGIN_SETTINGS.encode() + settings.read_bytes())
    with pytest.raises(ExchangeError, match="to the end of that file"):
        send_feedback()
