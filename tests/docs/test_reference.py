"""The docstrings are the reference: none leaves out an argument, or names one that is gone."""

import inspect
import pkgutil
import re
from importlib import import_module

import pytest


def public_names(name="solutions"):
    module = import_module(name)
    for attribute in getattr(module, "__all__", []):  # The package's own parts have none.
        if callable(getattr(module, attribute)):
            yield f"{name}:{attribute}"
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if inner.name != "fast":
            yield from public_names(f"{name}.{inner.name}")


def described_arguments(docstring):
    """The names in ``Args:``. One entry may have several, as in ``mean, std: …``."""
    section = "".join(re.findall(r"^Args:\n((?:    .*\n?)+)", docstring, re.M))
    entries = re.findall(r"^    ([\w*][\w*, ]*):", section, re.M)
    return set(re.findall(r"\w+", " ".join(entries)))


def errors_in_docstring(function):
    signature, docstring = inspect.signature(function), inspect.getdoc(function) or ""
    arguments, described = set(signature.parameters), described_arguments(docstring)
    errors = [f"lacks {name}" for name in sorted(arguments - described)]
    if not any(it.kind is it.VAR_KEYWORD for it in signature.parameters.values()):
        errors += [f"has no {name}" for name in sorted(described - arguments)]
    returns = inspect.isfunction(function) and signature.return_annotation not in (None, "None")
    return errors + ["lacks Returns:"] * (returns and "Returns:" not in docstring)


def test_each_public_docstring_has_the_arguments_and_the_result():
    things = {name: pkgutil.resolve_name(name) for name in public_names()}
    # People get these from `load`, or catch them. They do not call them.
    results = re.compile(r"(Preparation|Loaders|Batch|Error)$")
    errors = {
        name: errors_in_docstring(it) for name, it in things.items() if not results.search(name)
    }
    assert len(errors) > 50
    assert not {name: found for name, found in errors.items() if found}


@pytest.mark.parametrize(
    ("docstring", "errors"),
    [
        ("Load.\n\nArgs:\n    path, size: Both.\n\nReturns:\n    One.", []),
        ("Load a size.\n\nArgs:\n    path: A\n        size: no.", ["lacks size", "lacks Returns:"]),
        ("Load.\n\nArgs:\n    path, size, old: All.\n\nReturns:\n    One.", ["has no old"]),
    ],
)
def test_errors_in_a_docstring_are_found(docstring, errors):
    def load(path, *, size=224) -> int: ...

    load.__doc__ = docstring
    assert errors_in_docstring(load) == errors
