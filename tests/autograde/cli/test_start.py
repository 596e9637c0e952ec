import json
from pathlib import Path

import nbformat
import pytest

import autograde

EXERCISES = Path("workspace/01_sums/sums_exercises.ipynb")
FIRST_PAGE = Path("workspace/00_start_here.ipynb")
MANIFEST = Path("workspace/.loaderlab_workspace.json")


@pytest.fixture(autouse=True)
def _workspace(tiny_lessons, loaderlab):
    loaderlab("start", "--no-launch")


def text(path):
    return path.read_text(encoding="utf-8")


def save_results(path, **statuses):
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if cell.id.endswith("_check"):
            report = {"loaderlab": {"status": statuses[cell.id.removesuffix("_check")]}}
            cell.outputs = [nbformat.v4.new_output("display_data", {}, metadata=report)]
    nbformat.write(notebook, path)


def test_the_first_page_lists_each_chapter():
    assert "[Chapter 2: signs](02_signs/signs.ipynb)** | All about signs. |" in text(FIRST_PAGE)
    assert "[2&nbsp;exercises](01_sums/sums_exercises.ipynb)" in text(FIRST_PAGE)


def test_the_first_page_shows_the_progress_as_saved_even_after_it_was_run(loaderlab):
    def shown():
        return nbformat.read(FIRST_PAGE, as_version=4).cells[1].outputs[0].data["text/markdown"]

    assert shown().startswith("**0 of 3 exercises passed.** Next: read [chapter 1](01_sums/")
    page = nbformat.read(FIRST_PAGE, as_version=4)
    page.cells[1].outputs[0].data["text/markdown"] = "as it was last run"
    nbformat.write(page, FIRST_PAGE)
    save_results(EXERCISES, double="passed", triple="failed")
    assert "00_start_here" not in loaderlab("start", "--no-launch")
    assert shown().startswith("**1 of 3 exercises passed.** Next: [triple](")
    assert "| Passed | 1/2 | 0/1 |" in shown()


def test_progress_follows_a_renamed_notebook_and_skips_a_damaged_one(edit, capsys, monkeypatch):
    renamed = edit(EXERCISES, to=EXERCISES.with_name("my sums.ipynb"), double="mine")
    save_results(renamed, double="passed", triple="passed")
    Path("workspace/02_signs/signs_exercises.ipynb").write_bytes(b"{")
    autograde.progress()
    assert "no workspace" in capsys.readouterr().out
    monkeypatch.chdir(EXERCISES.parent)
    autograde.progress()
    assert (
        "2 of 3 exercises passed. Next: read chapter 2, then try negate." in capsys.readouterr().out
    )


def test_pages_are_handed_out_at_the_top(tiny_lessons, loaderlab):
    (tiny_lessons / "words.md").write_text("# Words\n", encoding="utf-8")
    assert "Added words.md" in loaderlab("start", "--no-launch")
    assert text(Path("workspace/words.md")) == "# Words\n"


def test_from_inside_it_makes_no_second_workspace(loaderlab, monkeypatch):
    monkeypatch.chdir(EXERCISES.parent)
    assert "Added" not in loaderlab("start", "--no-launch")
    assert not Path("workspace").exists()


def test_untouched_files_are_updated_and_changed_ones_kept(tiny_lessons, loaderlab, edit):
    mine = edit(EXERCISES, double="my work").read_bytes()
    assert "Kept" not in loaderlab("start", "--no-launch")
    for source in tiny_lessons.glob("*/*_exercises.ipynb"):
        edit(source, first="newer = True")
    for _ in range(2):
        assert "loaderlab reset 01_sums" in loaderlab("start", "--no-launch")
        assert EXERCISES.read_bytes() == mine
    assert "newer = True" in text(Path("workspace/02_signs/signs_exercises.ipynb"))


def test_a_page_that_was_only_opened_and_saved_gains_a_new_chapter(third_chapter, loaderlab):
    page = nbformat.read(FIRST_PAGE, as_version=4)
    page.metadata.language_info = {"name": "python", "version": "3.12.1"}
    nbformat.write(page, FIRST_PAGE)
    third_chapter()
    assert "Added 03_tens/tens.ipynb" in loaderlab("start", "--no-launch")
    assert "Chapter 3: tens" in text(FIRST_PAGE)


@pytest.mark.parametrize("manifest", ["", "[]", '{"format": "loaderlab-workspace", "version": 1}'])
def test_a_damaged_manifest_costs_no_work(loaderlab, edit, manifest):
    edit(EXERCISES, double="my work")
    MANIFEST.write_text(manifest, encoding="utf-8")
    loaderlab("start", "--no-launch")
    assert "my work" in text(EXERCISES)


def test_a_newer_workspace_is_left_alone(loaderlab):
    MANIFEST.write_text(json.dumps(json.loads(text(MANIFEST)) | {"version": 2}), encoding="utf-8")
    assert "Update Loaderlab" in loaderlab("start", "--no-launch", status=2)
    assert "Update Loaderlab" in loaderlab("reset", "1", status=2)
    assert EXERCISES.exists()


def test_reset_keeps_every_old_copy(loaderlab, edit):
    fresh = EXERCISES.read_bytes()
    spellings = ["1", "01", "sums", "01_sums/"]
    for spelling in spellings:
        edit(EXERCISES, double=f"my work <{spelling}>")
        loaderlab("reset", spelling)
        assert EXERCISES.read_bytes() == fresh
    for number, spelling in enumerate(spellings, start=1):
        assert f"<{spelling}>" in text(Path(f"workspace/01_sums_old_{number}", EXERCISES.name))


def test_reset_moves_nothing_if_one_file_is_held_open_as_on_windows(loaderlab, edit, monkeypatch):
    edit(EXERCISES, double="my work").with_name("table.csv").touch()
    before, rename = sorted(Path().rglob("*")), Path.rename

    def refusing(path, target):
        if path.name == "table.csv":
            raise PermissionError(13, "It is being used by another process", str(path))
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", refusing)
    assert "table.csv" in loaderlab("reset", "1", status=2)
    assert sorted(Path().rglob("*")) == before


def test_reset_works_from_inside_the_chapter(loaderlab, edit, monkeypatch):
    edit(EXERCISES, double="my work")
    monkeypatch.chdir(EXERCISES.parent)
    loaderlab("reset", "1")
    assert "my work" not in text(Path(EXERCISES.name))


@pytest.mark.parametrize("chapter", ["9", "0", "", "sum"])
def test_an_unknown_chapter_lists_the_known(loaderlab, chapter):
    assert "01_sums, 02_signs" in loaderlab("reset", chapter, status=2)


def test_a_workspace_of_any_name_is_found_unless_there_are_two(loaderlab):
    Path("workspace").rename("mine")
    assert "mine" in loaderlab("start", "--no-launch") and not Path("workspace").exists()
    assert "mine" in loaderlab("reset", "2")
    loaderlab("start", "yours", "--no-launch")
    assert "mine, yours" in loaderlab("reset", "2", status=2)
