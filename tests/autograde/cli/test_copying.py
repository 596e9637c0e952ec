"""Leads on copying, among answers to the real chapters. Every student here is made up."""

import ast
import os
import re
import shutil
import sysconfig
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

from autograde.chapters import all_chapters
from autograde.course import Course, collect_folder, create
from autograde.course.pages.copying import Leads, find_leads

GALLERIES = Path(__file__).parents[1] / "galleries"
TABULAR, NAME = "01_tabular", "tabular_exercises.ipynb"
ESSAY = (
    "The scaler must be fitted on the training rows alone, since otherwise the test rows would "
    "move the mean, and the score that I report at the end would be a little better than the "
    "one that new penguins get."
)


@pytest.fixture(scope="module")
def real_course(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        return create(tmp_path_factory.mktemp("real") / "course")[0].root


@pytest.fixture
def course(real_course, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(real_course, tmp_path / "course"))
    return Course(Path.cwd())


def right_answers(chapter):
    """For each exercise, its gallery's right answers, each with the helpers that it needs.

    Some answers are one long function called with different arguments. Those are not independent,
    so only the first of them is taken.
    """
    text = (GALLERIES / f"{chapter}.py").read_text(encoding="utf-8")
    definitions = {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            definitions[node.name] = node
        elif isinstance(node, ast.Assign):
            definitions[ast.unparse(node.targets[0])] = node

    def with_helpers(answer):
        nodes = [answer]
        for node in nodes:
            names = (item.id for item in ast.walk(node) if isinstance(item, ast.Name))
            needed = dict.fromkeys(definitions[name] for name in names if name in definitions)
            nodes += [item for item in needed if item not in nodes]
        return [ast.unparse(node) for node in reversed(nodes)]

    def independent(listed):
        taken = set()
        for parts in map(with_helpers, listed):
            if taken.isdisjoint(parts):
                taken.update(part for part in parts if len(part) > 200)
                yield "\n".join(parts)

    gallery = definitions.pop("RIGHT").value
    answers = {}
    for key, listed in zip(gallery.keys, gallery.values, strict=True):
        if isinstance(listed, ast.Call) and ast.unparse(listed.func) in definitions:
            listed = definitions[ast.unparse(listed.func)].body[-1].value
        if key and isinstance(listed, ast.List):
            answers[key.value] = list(independent(listed.elts))
    return answers


def hand_in(student, answers, chapter=TABULAR, *, to=None):
    """The model answers without their markers, and `answers` in place of some."""
    (source,) = Path("source", chapter).glob("*.ipynb")
    models = {cell.id: cell.source for cell in nbformat.read(source, 4).cells}
    notebook = nbformat.read(Path("release", chapter, source.name), 4)
    for cell in notebook.cells:
        role = cell.metadata.get("nbgrader", {})
        if role.get("solution"):
            model = re.sub(r".*### (BEGIN|END) SOLUTION\n?", "", models[cell.id])
            cell.source = answers.get(role["grade_id"], model)
    if "essay" in answers:
        notebook.cells.append(nbformat.v4.new_markdown_cell(answers["essay"]))
    path = to or Path("submitted", student, chapter, source.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def nth_answers(number, chapter=TABULAR):
    answers = right_answers(chapter)
    return {name: own[number] for name, own in answers.items() if number < len(own)}


@pytest.mark.parametrize(
    "chapter",
    [
        pytest.param(chapter.name, marks=[] if chapter.name == TABULAR else pytest.mark.thorough)
        for chapter in all_chapters()
    ],
)
def test_independent_right_answers_are_no_lead_but_a_copy_of_them_is(course, chapter):
    for number in range(6):
        hand_in(f"s{number}", nth_answers(number, chapter), chapter)
    for student in ("model", "model too"):
        hand_in(student, {}, chapter)
    assert find_leads(course, chapter) == Leads()

    hand_in("copier", nth_answers(0, chapter), chapter)
    assert [students for students, _ in find_leads(course, chapter).alike] == [["copier", "s0"]]


def test_the_same_short_answers_are_no_lead(course):
    short = {
        "table_to_tensors": "def table_to_tensors(frame, target):\n    # split off the target\n"
        "    X = frame.drop(target, axis=1).values\n    y = frame[target].values\n"
        "    return torch.FloatTensor(X), torch.FloatTensor(y)",
        "regression_loader": "def regression_loader(X, y, batch_size):\n"
        "    X = torch.tensor(X, dtype=torch.float32)\n"
        "    y = torch.tensor(y, dtype=torch.float32)\n"
        "    return DataLoader(TensorDataset(X, y), batch_size, True)",
        "standardize": "def standardize(train, test):\n    mean = train.mean(0)\n"
        "    std = train.std(0)\n    std[std == 0] = 1\n"
        "    return (train - mean) / std, (test - mean) / std",
    }
    for student in ("s1", "s2"):
        hand_in(student, short)
        shutil.copytree(Path("release", TABULAR), Path("submitted", f"blank {student}", TABULAR))
    assert find_leads(course, TABULAR) == Leads()


def test_new_names_and_comments_do_not_hide_a_copy(course):
    answers = nth_answers(0)
    hand_in("s1", answers)
    disguised = {
        name: "# my own work\n" + re.sub(r"(?<!\.)\b(rows|frame|labels)\b", r"my_\1", text)
        for name, text in answers.items()
    }
    assert disguised["stratified_split"].count("my_labels") > 1
    hand_in("s2", disguised)
    hand_in("s3", answers)
    ((students, cells),) = find_leads(course, TABULAR).alike
    assert students == ["s1", "s2", "s3"]
    assert "stratified_split" in cells


def test_the_same_paragraph_is_a_lead_unless_the_class_has_it(course):
    for student in ("s1", "s2"):
        hand_in(student, {"essay": ESSAY})
    assert find_leads(course, TABULAR).alike == [(["s1", "s2"], ["+"])]
    for number in range(3, 9):
        hand_in(f"s{number}", {"essay": ESSAY})
    assert find_leads(course, TABULAR) == Leads()


def test_a_group_does_not_copy_from_itself(course):
    hand_in(None, nth_answers(0), to=Path("in/team.ipynb"))
    collect_folder(course, TABULAR, Path("in"), matches={"team.ipynb": "s1,s2"})
    assert course.students() == ["s1", "s2"]
    assert find_leads(course, TABULAR) == Leads()


def test_the_source_notebook_is_noted_and_keeps_its_mark(
    tiny_lessons, tiny_course, monkeypatch, loaderlab
):
    monkeypatch.chdir(shutil.copytree(tiny_course, "my course"))
    Path("roster.csv").write_text("id,name\ns1,Ann Madeup\n", encoding="utf-8")
    loaderlab("class", "init", ".", "--roster", "roster.csv")
    shutil.copytree("source/01_sums", "in/s1")
    assert "source notebook: s1" in loaderlab("class", "collect", "1", "--from", "in")
    assert "2 / 2" in loaderlab("class", "grade", "1")
    loaderlab("class", "report", "1")
    page = BeautifulSoup(Path("reports/01_sums.html").read_bytes(), "html.parser")
    assert "s1 Ann Madeup" in " ".join(page.select_one(".leads").text.split())
