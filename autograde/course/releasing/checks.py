"""What ``release`` refuses to hand out: wrong points, a leaked answer, or a test that fails."""

import ast
import copy
import difflib
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.converters import Autograde
from nbgrader.utils import determine_grade

from autograde.course.code_analysis import defined, used
from autograde.course.folder import RECORDS_FOLDER, Course
from autograde.course.grading.session import (
    limits_digest,
    model_notebook,
    new_runner,
    why_unconfined,
)
from autograde.course.masters import Master, named_cells, secret_markers
from autograde.course.nbgrader_internals import import_steps, is_step
from autograde.course.repair import repair
from autograde.course.results import digest
from autograde.course.submissions import file_digest
from autograde.notebooks import grade_id, is_test, role
from autograde.records import read_record, write_record
from autograde.runner import GraderFault, in_one_line
from solutions import DataError

_CHECKS = ("check", "expect")
_MARKER_ENDS = ("BEGIN", "START", "END")
_MARKER_SUBJECTS = ("SOLUTION", "HIDDEN", "TESTS", "SCHEME")
_MARKER_WORDS = (*_MARKER_ENDS, *_MARKER_SUBJECTS, "MARK", "MARKING", "OF")
# A shorter answer, such as `return len(self.rows)`, turns up in other cells by chance.
_SHORTEST_SECRET = 60
# A larger file is data, and no copy of a notebook.
_MAX_SEARCHED_BYTES = 20_000_000


# 1. The points of a test cell.


def refuse_mismatched_points(notebook: NotebookNode, path: Path) -> None:
    """Raise ``DataError`` for a test cell whose points are not those of its checks."""
    code = [(cell, _parse(cell, path)) for cell in notebook.cells if cell.cell_type == "code"]
    names = _names_of_checks([node for _, nodes in code for node in nodes])
    for cell, nodes in code:
        if not is_test(cell):
            continue
        worth = float(cell.metadata.nbgrader.points)
        for node in nodes:
            if not isinstance(node, ast.Call) or ast.unparse(node.func) not in names:
                continue
            given = {keyword.arg: keyword.value for keyword in node.keywords}
            points = given.get("points", ast.Constant(1))
            if not isinstance(points, ast.Constant) or points.value != worth:
                raise DataError(
                    f'{path}, test cell "{grade_id(cell)}", line {node.lineno}: the cell is worth '
                    f"{worth:g}, but its check marks out of {ast.unparse(points)}, so part marks "
                    f"would be wrong.\nWrite points={worth:g} in every check of that cell."
                )


def _parse(cell: NotebookNode, path: Path) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(TransformerManager().transform_cell(cell.source))))
    except SyntaxError as error:
        if not is_test(cell):
            return []  # It may be broken on purpose, for the student to fix.
        raise DataError(
            f'{path}, test cell "{grade_id(cell)}", line {error.lineno}: {error.msg}.\n'
            "Correct it, or no answer can pass."
        ) from error


def _names_of_checks(nodes: list[ast.AST]) -> set[str]:
    modules, names = {"autograde"}, set()
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {item.asname or item.name for item in node.names if item.name == "autograde"}
        elif isinstance(node, ast.ImportFrom) and node.module == "autograde":
            names |= {item.asname or item.name for item in node.names if item.name in _CHECKS}
    return names | {f"{module}.{check}" for module in modules for check in _CHECKS}


# 2. The markers around answers, hidden tests and mark schemes.


def refuse_bad_markers(course: Course, notebook: NotebookNode, path: Path) -> None:
    """Raise ``DataError`` for a marker that nbgrader would pass over, leaving its part in."""
    markers = secret_markers(course.config)
    spellings = [*markers, *markers.values()]
    for number, cell in enumerate(notebook.cells, start=1):
        awaited = set()
        for line_number, line in enumerate(cell.source.split("\n"), start=1):
            place = f"{path}, {_cell_name(cell, number)}, line {line_number}"
            for begin, end in markers.items():
                if begin in line:
                    awaited.add(end)
                elif end in line and end not in awaited:
                    raise DataError(
                        f'{place}: "{end}" has no "{begin}" above it, so nothing would be taken '
                        "out of the students' copy.\nAdd that line, or correct its spelling."
                    )
                elif end in line:
                    awaited.remove(end)
            is_marker = any(spelling in line for spelling in spellings)
            if not (is_marker or awaited) and _looks_like_marker(line, cell, spellings):
                meant = difflib.get_close_matches(line.upper(), spellings, n=1, cutoff=0)[0]
                raise DataError(
                    f'{place}: nbgrader does not know the marker "{line.strip()}", so its part '
                    f'could stay in the students\' copy.\nWrite "{meant}", or reword the line.'
                )


def _looks_like_marker(line: str, cell: NotebookNode, spellings: list[str]) -> bool:
    """True for "### BEGIN HIDEN TESTS" or "# end of solution", but not for "# Hidden tests"."""
    if len(line) > 100 or (
        cell.cell_type == "code" and not line.lstrip().startswith(("#", "%", "/"))
    ):
        return False
    words = re.findall(r"[^\W_]+", line.upper())
    if "".join(words) in {re.sub(r"[\W_]", "", spelling.upper()) for spelling in spellings}:
        return True
    meant = [difflib.get_close_matches(word, _MARKER_WORDS, n=1, cutoff=0.65) for word in words]
    found = {match[0] for match in meant if match}
    return all(meant) and not (found.isdisjoint(_MARKER_ENDS) or found.isdisjoint(_MARKER_SUBJECTS))


def _cell_name(cell: NotebookNode, number: int) -> str:
    return f'cell "{grade_id(cell)}"' if grade_id(cell) else f"cell {number}"


# 3. Copies of the secret parts, in the students' notebook or in a file beside it.


def refuse_leaks(
    course: Course, chapter: str, sources: Mapping[str, NotebookNode], masters: Mapping[str, Master]
) -> None:
    """Raise ``DataError`` if ``release/CHAPTER`` holds a whole answer or hidden test."""
    markers, folder = secret_markers(course.config), course.folder("source", chapter)
    secrets = {
        part: _cell_name(cell, number)
        for source in sources.values()
        for number, cell in enumerate(source.cells, start=1)
        for part in map(_packed, _secret_parts(cell, markers))
        if len(part) >= _SHORTEST_SECRET
    }
    texts = {
        f"{folder / name}.ipynb, {_cell_name(cell, number)}": cell.source
        for name, master in masters.items()
        for number, cell in enumerate(master.released.cells, start=1)
    }
    for name, path in course.supporting_files("release", chapter).items():
        if path.stat().st_size <= _MAX_SEARCHED_BYTES:
            texts[str(folder / name)] = text = path.read_text(encoding="utf-8", errors="replace")
            if marker := next((m for m, end in markers.items() if m in text and end in text), None):
                raise DataError(
                    f'{folder / name}: it holds a part marked "{marker}", and would be handed out '
                    "as it is.\nMove it out of source/."
                )
    for place, text in texts.items():
        packed = _packed(text)
        if owner := next((owner for part, owner in secrets.items() if part in packed), None):
            raise DataError(
                f"{place}: it holds the answer or hidden test of {owner}, and students would get "
                "it.\nTake that copy out, or write one of the two in another way."
            )


def _secret_parts(cell: NotebookNode, markers: Mapping[str, str]) -> list[str]:
    parts = [
        part
        for begin, end in markers.items()
        for part in re.findall(
            rf"{re.escape(begin)}[^\n]*\n(.*?)[^\n]*{re.escape(end)}", cell.source, re.DOTALL
        )
    ]
    # nbgrader takes out the whole of an answer cell that has no markers.
    return [cell.source] if role(cell).get("solution") and not parts else parts


def _packed(text: str) -> str:
    return "".join(text.split())


# 4. The model answers must pass, and the untouched notebook must not.


def refuse_failing_answers(course: Course, chapter: str, masters: Mapping[str, Master]) -> None:
    """Run each notebook as ``grade`` would, unless it passed before and nothing has changed."""
    models = {name: model_notebook(course, chapter, name, masters[name]) for name in masters}
    files = course.supporting_files("source", chapter)
    contents = {name: file_digest(path) for name, path in files.items()}
    tested = digest([models, contents, limits_digest(course)])
    record = course.root / RECORDS_FOLDER / "tested" / f"{chapter}.json"
    if read_record(record, "tested").get("digest") == tested:
        return
    folder = course.folder("source", chapter)

    def run(name: str, notebook: NotebookNode) -> NotebookNode:
        try:
            if why_unconfined(course, masters[name]):
                return _run_with_nbgrader(course, chapter, name, notebook)
            result = runner.run(notebook, folder=folder, model=models[name], model_folder=folder)
            if result.status == "grader fault":
                raise GraderFault(result.note)
        except Exception as error:
            raise DataError(
                f"{folder / name}.ipynb: the model answers do not run: {in_one_line(error)}.\n"
                "Nothing was released."
            ) from error
        return result.notebook

    with new_runner(course, jobs=1) as runner:
        for name, master in masters.items():
            if any(master.is_test(cell) and master.points(cell) for cell in master.cells):
                path = folder / f"{name}.ipynb"
                _refuse_lost_points(run(name, copy.deepcopy(models[name])), master, path)
                _refuse_free_points(run(name, repair(master.released, master)[0]), master, path)
    write_record(record, "tested", digest=tested)


def _run_with_nbgrader(
    course: Course, chapter: str, name: str, notebook: NotebookNode
) -> NotebookNode:
    steps = import_steps(course.tool(Autograde, chapter).autograde_preprocessors)
    own = [step for step in steps if is_step(step, preprocessors.Execute)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = shutil.copytree(course.folder("source", chapter), Path(temporary, chapter))
        place = {"assignment": chapter, "notebook": name, "student": "."}
        resources = {"metadata": {"path": str(folder)}, "nbgrader": place}
        step = (own or [preprocessors.Execute])[0](config=course.config)
        return step.preprocess(notebook, resources)[0]


def _scores(notebook: NotebookNode, master: Master) -> dict[str, float]:
    """What each test that is worth any points has earned."""
    cells = named_cells(notebook)
    tests = [name for name in master.cells if master.is_test(name) and master.points(name)]
    return {name: determine_grade(cells[name])[0] for name in tests}


def _refuse_lost_points(model: NotebookNode, master: Master, path: Path) -> None:
    for name, score in _scores(model, master).items():
        if score < master.points(name):
            outputs = named_cells(model)[name].outputs
            errors = [f"{item.ename}: {item.evalue}" for item in outputs if "ename" in item]
            reports = [item.data.get("text/plain", "") for item in outputs if "data" in item]
            cause = "\n".join(errors or reports).strip().removesuffix(":")[:1000]
            raise DataError(
                f'{path}, test cell "{name}": the model answer earns {score:g} of '
                f"{master.points(name):g}.\n{cause}\n"
                "Correct the answer or the test. To withdraw the exercise, make it worth 0 points."
            )


def _refuse_free_points(blank: NotebookNode, master: Master, path: Path) -> None:
    """An answer outside the markers shows only in that its tests pass with no work done."""
    scores = _scores(blank, master)
    for number, cell in enumerate(blank.cells, start=1):
        if cell.cell_type != "code" or role(cell).get("locked") or is_test(cell):
            continue
        names = defined(cell.source) - defined(cell.source, only_imports=True)
        tests = [name for name in scores if names & used(master.cells[name].source)]
        if tests and all(scores[name] == master.points(name) for name in tests):
            raise DataError(
                f"{path}, {_cell_name(cell, number)}: as students get it, it already passes "
                f'"{tests[0]}", so it still holds the answer.\nMake it an answer cell with the '
                "answer between the markers. If it is code that you give them, make it read-only."
            )
