"""A practical from setting it to its marks.

``old_practical.zip`` holds a practical on chapters 1 to 7 as the first Loaderlab with practicals
wrote it, with its course's secret. Never make it again: it stands for papers that are out there.
"""

import re
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbgrader.converters import Autograde
from nbgrader.exchange import ExchangeError

from autograde.course import Course, ReleaseAssignment, marks
from autograde.course.nbgrader_internals import RaisingConverter
from autograde.course.pages.copying import Leads, find_leads
from autograde.notebooks import is_test
from autograde.records import write_record
from autograde.runner import GraderFault

STORED = Path(__file__).with_name("old_practical.zip")
STUDENTS = ("ann", "bob", "cat")


def enrol(*students):
    with Course(Path.cwd()).gradebook() as gradebook:
        for student in students:
            gradebook.update_or_create_student(student)


def cells_of(path):
    return {cell.id: cell.source for cell in nbformat.read(path, as_version=4).cells}


def answers_of(student):
    cells = cells_of(f"keys/exam/{student}.ipynb")
    return {
        name: re.sub(r"(?m)^( *### |problem_).*\n?", "", source)
        for name, source in cells.items()
        if re.fullmatch(r"(bugs|fixed|test)_\d", name)
    }


def paper_of(student):
    return Path("papers/exam", student, "exam.ipynb")


class RaisingAutograde(RaisingConverter, Autograde):
    pass


def ran(notebook, resources):
    """A step that stands for running the notebook, which takes seconds."""
    for cell in filter(is_test, notebook.cells):
        cell.execution_count = 1
    return notebook, resources


@pytest.fixture
def exam(assignment):
    write_record(Path("loaderlab_course.json"), "course", secret_seed=4)  # It gives three bugs.
    enrol(*STUDENTS)
    return assignment("exam", "exam")


@pytest.mark.thorough
def test_papers_that_were_handed_out_still_grade(exam, loaderlab, edit):
    with zipfile.ZipFile(STORED) as stored:
        stored.extractall()
    Path("release/exam").rename("handed-out")
    loaderlab("class", "practical", "exam")  # The gradebook is not stored.

    for student in ("ann", "cat"):
        to = Path("download", f"{student}.ipynb")
        edit(Path("handed-out/ann/exam.ipynb"), to=to, **answers_of("ann"))
    loaderlab("class", "collect", "exam", "--from", "download")
    assert {name: (row.status, row.score, row.note) for name, row in exam.grade().items()} == {
        "ann": ("graded", 24, ""),
        "bob": ("missing", None, ""),
        "cat": ("unreadable", None, "this is the paper of ann"),
    }
    assert "paper of ann" not in exam.page("cat")
    assert "ann,exam,graded,24" in loaderlab("class", "export", "exam")
    loaderlab("class", "report", "exam")
    assert "this is the paper of ann" in Path("reports/exam.html").read_text(encoding="utf-8")

    Path("keys/exam/cat.ipynb").write_bytes(Path("keys/exam/ann.ipynb").read_bytes())
    assert marks(exam.course, "exam")[2].status == "not graded"
    Path("keys/exam/cat.ipynb").unlink()
    assert "loaderlab class practical exam" in exam.grade()["cat"].note


def test_a_student_changes_neither_their_bugs_nor_their_pipeline(exam, loaderlab, edit):
    loaderlab("class", "practical", "exam", "--chapters", "1")
    right = answers_of("bob")
    edit(
        paper_of("bob"),
        to=exam.submitted("bob"),
        pipeline_1=right["fixed_1"].replace("fixed_1", "pipeline_1"),
        bugs_1="def bugs_1(): return []\nproblem_1.set_key([])",
        fixed_1="fixed_1 = pipeline_1",
        test_1=right["test_1"],
    )
    mark, page = exam.grade()["bob"], exam.page("bob")
    assert mark.exercises == {"bugs_1": 0, "fixed_1": 0, "test_1": 2}
    assert "mentions set_key" in mark.note and "mentions" not in page
    assert re.search(r"# paper-\w+", cells_of(paper_of("bob"))["pipeline_1"])[0] in page
    assert re.search('"(.*?)"', right["bugs_1"])[1] + "</code>, and you did not name it" in page


def test_the_same_course_and_student_give_the_same_problems(exam, loaderlab):
    with zipfile.ZipFile(STORED) as stored:
        stored.extract("loaderlab_course.json")
        stored.extractall("stored")
    loaderlab("class", "practical", "exam", "--chapters", "1-7")
    for student in STUDENTS:
        old, new = (
            cells_of(f"stored/release/exam/{student}/exam.ipynb"),
            cells_of(paper_of(student)),
        )
        assert all(old[name] == new[name] for name in old if name.startswith("pipeline_"))


def test_setting_or_releasing_it_again_replaces_no_paper(exam, loaderlab):
    assert "3 new" in loaderlab("class", "practical", "exam", "--chapters", "1,5")
    before = paper_of("ann").read_bytes()
    enrol("dan")
    assert "1 new" in loaderlab("class", "practical", "exam")
    assert "their own paper" in loaderlab("class", "release", "exam", "--due", "2027-01-15")
    assert paper_of("ann").read_bytes() == before != paper_of("dan").read_bytes()
    assert not list(Path("exchange").rglob("*.ipynb"))
    assert "other chapters" in loaderlab("class", "practical", "exam", "--chapters", "1", status=2)


def test_a_correction_reaches_each_paper_but_one_that_was_worked_in(exam, loaderlab, edit):
    loaderlab("class", "practical", "exam", "--chapters", "1")
    mine = edit(paper_of("ann"), bugs_1="def bugs_1(): return []").read_bytes()
    edit(exam.source, rules="You have one hour.")
    exam.source.with_name("allowed.txt").write_text("The lessons", encoding="utf-8")
    printed = loaderlab("class", "release", "exam")
    assert "left as they are: ann." in printed and str(paper_of("STUDENT").parent) in printed
    assert paper_of("ann").read_bytes() == mine
    assert cells_of(paper_of("bob"))["rules"] == "You have one hour."
    assert paper_of("bob").with_name("allowed.txt").is_file()

    Path("keys").rename("elsewhere")
    assert "no keys" in loaderlab("class", "release", "exam", status=2)
    assert paper_of("bob").is_file()


@pytest.mark.filterwarnings("ignore:::nbgrader")
def test_nbgraders_own_commands_give_no_mark_and_can_publish_no_paper(exam, loaderlab, edit):
    loaderlab("class", "practical", "exam", "--chapters", "1")
    # This is all that any exchange is given, whichever settings it reads.
    assert [path for path in Path("release/exam").rglob("*") if path.is_file()] == [exam.released]
    assert "def pipeline" not in exam.released.read_text(encoding="utf-8")
    with pytest.raises(ExchangeError, match="their own paper"):  # Some courses' settings name it.
        exam.course.tool(ReleaseAssignment, "exam").start()

    edit(paper_of("ann"), to=exam.submitted("ann"))
    converter = exam.course.tool(RaisingAutograde, "exam")
    with pytest.raises(GraderFault, match="loaderlab class grade exam"):
        converter.start()
    # As it leaves the work where it has not read the course's settings.
    steps = ["nbgrader.preprocessors.OverwriteCells"]
    exam.course.tool(
        Autograde, "exam", force=True, sanitize_preprocessors=steps, autograde_preprocessors=[ran]
    ).start()
    assert marks(exam.course, "exam")[0].status == "not graded"


def test_the_given_pipelines_are_no_sign_of_copying(exam, loaderlab):
    loaderlab("class", "practical", "exam", "--chapters", "1-7")
    for student in ("ann", "bob"):  # They got the same paper, and their editor drops metadata.
        notebook = nbformat.read(paper_of("ann"), as_version=4)
        for cell in notebook.cells:
            cell.metadata = {}
        exam.submitted(student).parent.mkdir(parents=True)
        nbformat.write(notebook, exam.submitted(student))
    assert find_leads(exam.course, "exam") == Leads()


def test_a_resit_counts_once_and_another_practicals_paper_gets_no_mark(exam, loaderlab, edit):
    def export(*arguments, status=0):
        return loaderlab("class", "export", *arguments, status=status).splitlines()

    for name in ("exam", "resit"):
        loaderlab("class", "practical", name, "--chapters", "1")
    assert "exam" not in export("--format", "totals")[0]
    resit = type(exam)("resit", "resit")
    edit(Path("papers/resit/ann/resit.ipynb"), to=exam.submitted("ann"))
    names = re.findall('"(.*?)"', answers_of("bob")["bugs_1"])
    typo = f"def bugs_1(): return {[*names, 'not-shufled']}"
    of_cat = cells_of(paper_of("cat"))["pipeline_1"]
    edit(paper_of("bob"), to=exam.submitted("bob"), bugs_1=typo, first=of_cat)
    rows = exam.grade()
    assert (rows["ann"].score, rows["ann"].note) == (None, "this paper fits no key in keys/exam")
    assert (rows["bob"].score, rows["bob"].note) == (0.6667, "has cells from the paper of cat")
    assert "paper of cat" not in exam.page("bob")

    # Ann does better at the resit, Bob does worse, and Cat sits neither. It is out of 8.
    shutil.rmtree("submitted/ann")
    with resit.editing() as cells:
        cells["test_1_check"].source = cells["test_1_check"].source.replace("points=2", "points=6")
    resit.set_points(test_1_check=6)
    loaderlab("class", "practical", "resit")
    for student in ("ann", "bob"):
        edit(Path("papers/resit", student, "resit.ipynb"), to=resit.submitted(student))
    assert "--resit-of exam" in export("--format", "totals", status=2)[1]
    loaderlab("class", "practical", "resit", "--resit-of", "none")
    assert export("--format", "totals")[3].startswith("cat,,,,0.0,12.0")
    loaderlab("class", "practical", "resit", "--resit-of", "exam")
    assert "cannot be" in loaderlab("class", "practical", "exam", "--resit-of", "resit", status=2)
    assert export("--format", "totals")[2].startswith("bob,,0.6667,,,4.0")
    assert "Left out, as they have no score: ann, bob" in export("exam", "--format", "moodle")[1]
    resit.grade()
    resit.mark("ann", "test_1_check", 6)
    assert export("--format", "totals") == [
        "student,name,exam,resit,total,max_total,note",
        "ann,,,6.0,3.0,4.0,",
        "bob,,0.6667,0.0,0.6667,4.0,",
        "cat,,,,0.0,4.0,exam: missing",
    ]
    for name in ("exam", "resit"):
        assert export(name, "--format", "moodle")[:3] == [
            "Student id,Email address,exam",
            "ann,no address for ann,3.0",
            "bob,no address for bob,0.6667",
        ]
    loaderlab("class", "practical", "third", "--resit-of", "resit")
    assert "fixed_1" in cells_of("papers/third/ann/third.ipynb")
    loaderlab("class", "report", "resit")
    assert "<bdi>cat" not in Path("reports/resit.html").read_text(encoding="utf-8")


def test_what_cannot_be_set_says_why(assignment, loaderlab):
    assert "no students" in loaderlab("class", "practical", "exam", "--chapters", "1", status=2)
    enrol("ann")
    for arguments, told in (
        (["exam"], "needs chapters"),
        (["exam", "--chapters", "8"], "no problem for chapter 8"),
        (["exam", "--chapters", "3-1"], "not a list of chapters"),
        (["../exam", "--chapters", "1"], "cannot name a practical"),
        (["01_SUMS", "--chapters", "1"], "already has an assignment"),
        (["1", "--chapters", "1"], 'already has an assignment "1": 01_sums'),
        (["exam", "--resit-of", "01_sums"], "cannot be a resit"),
    ):
        assert told in loaderlab("class", "practical", *arguments, status=2)
    assert not Path("keys").exists()


def test_practice_gives_a_new_paper_each_time(tiny_lessons, loaderlab):
    loaderlab("practice")
    assert "practice_2_key.ipynb" in loaderlab("practice")
    first, second = (cells_of(f"practice/practice_{number}.ipynb") for number in (1, 2))
    assert first["example_1"] != second["example_1"]
    assert "NotImplementedError" in first["fixed_2"]
    assert "return" in cells_of("practice/practice_1_key.ipynb")["fixed_2"]
