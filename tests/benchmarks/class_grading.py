"""`loaderlab class grade` beside `nbgrader autograde`, on the same class of different submissions.

python tests/benchmarks/class_grading.py [CHAPTER ...] [--count 60] [--sample N]
python tests/benchmarks/class_grading.py 1 --count 600 --flat

The first compares the time and every mark. With `--sample`, nbgrader gets only the first N, and its
start is left out of its time. The second runs only `class grade`, and shows the time
for a submission and the grader's memory as the class goes by.
"""

import argparse
import ast
import copy
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import psutil

from autograde.chapters import all_chapters, full_name
from autograde.course import Course, create, grade, marks
from autograde.notebooks import grade_id, notebook_bytes, read_notebook

GALLERIES = Path(__file__).parents[1] / "autograde" / "galleries"
SHARES = {"model": 40, "RIGHT": 25, "WRONG": 30, "untouched": 5}


def names_bound(statement):
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(item.asname or item.name).partition(".")[0] for item in statement.names}
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return names_in(statement, ast.Store)


def names_in(tree, context=ast.Load):
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def as_cell(exercise, expression, body):
    """An answer of a gallery, with only the imports and helpers that it needs."""
    needed, words = [], names_in(ast.parse(expression))
    while more := [item for item in body if item not in needed and names_bound(item) & words]:
        needed += more
        words = words.union(*map(names_in, more))
    lines = [ast.unparse(item) for item in body if item in needed]
    return "\n\n".join([*lines, f"{exercise} = {expression}"])


def gallery_cells(chapter):
    """`cells["RIGHT"][exercise]` lists the texts of answer cells."""
    body = ast.parse((GALLERIES / f"{chapter.name}.py").read_bytes()).body
    cells = {"RIGHT": {}, "WRONG": {}}
    for statement in body:
        for kind in names_bound(statement) & cells.keys():
            for key, listed in zip(statement.value.keys, statement.value.values, strict=True):
                items = listed.elts if isinstance(listed, ast.List) else [ast.Starred(listed)]
                cells[kind][key.value] = [
                    as_cell(key.value, expression_of(item, kind), body) for item in items
                ]
    return cells


def expression_of(item, kind):
    if isinstance(item, ast.Starred):
        return f"list({ast.unparse(item.value)})[0]" + "[0]" * (kind == "WRONG")
    if kind == "RIGHT":
        return ast.unparse(item)
    return ast.unparse(item.elts[0]) if isinstance(item, ast.Tuple) else f"{ast.unparse(item)}[0]"


def hand_in(course, chapter, count):
    """Write `count` submissions, no two with the same answers."""
    released = read_notebook(course.folder("release", chapter.name) / chapter.exercises.name)
    cells = gallery_cells(chapter)
    cells["model"] = {grade_id(c): [c.source] for c in read_notebook(chapter.exercises).cells}
    cells["untouched"] = {grade_id(cell): [cell.source] for cell in released.cells}
    draw, seen = random.Random(0), set()
    while len(seen) < count:
        notebook = copy.deepcopy(released)
        for cell in notebook.cells:
            if (name := grade_id(cell)) in cells["RIGHT"]:
                (kind,) = draw.choices(list(SHARES), list(SHARES.values()))
                cell.source = draw.choice(cells[kind][name])
        if (answers := hash(tuple(cell.source for cell in notebook.cells))) not in seen:
            seen.add(answers)
            folder = course.folder("submitted", chapter.name, f"s{len(seen):04}")
            folder.mkdir(parents=True)
            (folder / chapter.exercises.name).write_bytes(notebook_bytes(notebook))


def timed(course, *command):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", *command], cwd=course.root, capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr).decode()[-3000:]}")
    return time.perf_counter() - started


def compare(course, chapter, count, jobs, sample=None):
    """Print one line of times, and one for each mark that differs. Return how many do."""
    stock = Course(shutil.copytree(course.root, course.root.with_name(f"stock-{chapter.name}")))
    with (stock.root / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write("del c.Autograde['sanitize_preprocessors']\n")  # Nothing of ours.
    for folder in sorted(stock.folder("submitted").iterdir())[sample or count :]:
        shutil.rmtree(folder)
    options = ["--jobs", str(jobs)] if jobs else []
    ours = timed(course, "autograde", "class", "grade", chapter.name, *options)
    theirs = timed(stock, "nbgrader", "autograde", chapter.name)
    if sample:  # A second run finds nothing to do.
        theirs = (theirs - timed(stock, "nbgrader", "autograde", chapter.name)) * count / sample
    rows = {mark.student: mark for mark in marks(course, chapter.name) if mark.status != "missing"}
    pairs = [(rows[it.student], it) for it in marks(stock, chapter.name) if it.status != "missing"]
    differences = [
        f"  {our.student} {name}: {points} ({our.status}) and {their.exercises[name]} from nbgrader"
        for our, their in pairs
        for name, points in our.exercises.items()
        if points is None or points != their.exercises[name]
    ]
    print(
        f"{chapter.name:<18}{ours / count:6.2f} s beside {theirs / count:6.2f} s a submission:"
        f"{theirs / ours:5.1f} times as fast; {len(differences)} of "
        f"{sum(len(our.exercises) for our, _ in pairs)} marks differ; "
        f"mean mark {sum(our.score or 0 for our in rows.values()) / count:.2f}; "
        f"{dict(Counter(our.status for our in rows.values()))}",
        *differences,
        sep="\n",
        flush=True,
    )
    return len(differences)


def follow(course, chapter, count, jobs):
    """Print the cost of each tenth of the class. Return how many submissions have no mark."""
    grader, step = psutil.Process(), max(1, count // 10)
    last = [0, time.perf_counter(), time.process_time()]
    print("submissions   s each   grader's CPU s each   grader MB   workers MB")

    def note(share):
        now = [round(share * count), time.perf_counter(), time.process_time()]
        if now[0] % step == 0:
            done, wall, cpu = (new - old for new, old in zip(now, last, strict=True))
            workers = sum(child.memory_info().rss for child in grader.children())
            print(
                f"{now[0]:11}{wall / done:9.2f}{cpu / done:22.3f}"
                f"{grader.memory_info().rss / 1e6:12.0f}{workers / 1e6:13.0f}",
                flush=True,
            )
            last[:] = now

    rows = grade(course, chapter.name, jobs=jobs, on_progress=note, on_notice=print)
    return sum(row.score is None for row in rows if row.status != "missing")


def main():
    chapters = {chapter.name: chapter for chapter in all_chapters()}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("chapters", nargs="*", default=list(chapters))
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--sample", type=int)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--flat", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, and to leave")
    options = parser.parse_args()
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        course, _ = create((options.keep or Path(folder)) / "course")
        for text in options.chapters:
            chapter = chapters[full_name(text, list(chapters))]
            hand_in(course, chapter, options.count)
            measure = follow if options.flat else partial(compare, sample=options.sample)
            failures += measure(course, chapter, options.count, options.jobs)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
