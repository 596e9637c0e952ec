"""A check gives part marks out of its ``points=``, so that must be what its cell is worth."""

import ast
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from autograde.notebooks import grade_id, is_test
from solutions import DataError

_CHECKS = ("check", "expect")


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
            return []  # It may be broken on purpose, for the student to mend.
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
