"""ruff stops a private import from the other package. This stops one from any other module."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("solutions", "autograde")


def private_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith(PACKAGES)):
            names = [*(node.module or "").split("."), *(each.name for each in node.names)]
            yield from (name for name in names if name.startswith("_") and not name.endswith("__"))


def test_no_module_imports_a_private_name_of_another():
    assert list(private_imports("from solutions.text._a import _b, c")) == ["_a", "_b"]
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    assert files
    assert [(file, name) for file in files for name in private_imports(file.read_bytes())] == []
