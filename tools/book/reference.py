"""The API reference: a page for each public module, which autodoc fills from the docstrings."""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import solutions.loaders

# The rest of autograde is reached through the command line, which the manual describes.
_AUTOGRADE = ("autograde", "autograde.criteria", "autograde.probes", "autograde.widgets")
_FOR_LOAD_ALONE = "of, features_of, targets_of, read, read_options, state, from_state"


def reference_pages() -> dict[str, str]:
    """The reStructuredText of each page, by the name of its module."""
    modules = [*_public_modules("solutions"), solutions.loaders, *map(import_module, _AUTOGRADE)]
    pages, described = {}, set()
    for module in modules:
        # A package repeats some names of its parts.
        members = {name: it for name, it in _members(module).items() if id(it) not in described}
        described |= set(map(id, filter(callable, members.values())))
        if members:
            pages[module.__name__] = _page(module.__name__, members)
    return pages


def _public_modules(name: str) -> Iterator[ModuleType]:
    if hasattr(module := import_module(name), "__all__"):
        yield module
        for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
            yield from _public_modules(f"{name}.{inner.name}")


def _members(module: ModuleType) -> dict[str, Any]:
    """A module's public names with what they stand for: ``load`` first, then by the alphabet."""
    names = getattr(module, "__all__", None) or _defined_in(module)
    if module is solutions.loaders:
        names = ["Loaders"]  # What every `load` returns, although nobody needs to import it.
    names = sorted(names, key=lambda name: (not name.startswith("load"), name.lower()))
    return {name: it for name in names if not inspect.ismodule(it := getattr(module, name))}


def _page(module: str, members: dict[str, Any]) -> str:
    parts = [f"{module}\n{'=' * len(module)}", f".. automodule:: {module}"]
    parts += [_directive(name, thing) for name, thing in members.items()]
    return "\n\n".join(parts) + "\n"


def _defined_in(module: ModuleType) -> list[str]:
    return [
        name
        for name, thing in vars(module).items()
        if getattr(thing, "__module__", None) == module.__name__ and not name.startswith("_")
    ]


def _directive(name: str, thing: Any) -> str:
    if inspect.isclass(thing):
        # The others would inherit hundreds of methods from torch.
        options = f"\n   :inherited-members:\n   :exclude-members: {_FOR_LOAD_ALONE}"
        inherited = options * name.endswith("Preparation")
        return f".. autoclass:: {name}\n   :members:\n   :special-members: __call__{inherited}"
    if callable(thing):
        return f".. autofunction:: {name}"
    value = repr(thing)
    return f".. py:data:: {name}" + f"\n   :value: {value}" * (len(value) < 200)
