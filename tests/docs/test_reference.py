"""No public name or argument of ``solutions`` lacks its place in the reference."""

import ast
import contextlib
import inspect
import pkgutil
import re
from importlib import import_module

import pytest

LOADS = {
    "tabular": "tabular.md",
    "vision": "vision.md",
    "image_folder": "image-folders.md",
    "text": "text.md",
    "paddle_style": "list-files.md",
}
# Their arguments are torchtext's and Paddle's, and their own tests hold them to that.
STAND_INS = ("from-torchtext.md", "from-paddle.md")


def public_names(name="solutions"):
    module = import_module(name)
    for attribute in getattr(module, "__all__", []):  # The package's own parts have none.
        if not inspect.ismodule(getattr(module, attribute)):
            yield name, attribute
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if inner.name != "fast":
            yield from public_names(f"{name}.{inner.name}")


def index_of(text):
    """From the table of names: where each (module, name) is said to be documented."""
    return {
        (module, name): address
        for modules, links in re.findall(r"^\| (`solutions.*?) \| (.*) \|$", text, re.M)
        for module in re.findall("`(.*?)`", modules)
        for names, address in re.findall(r"\[(.*?)\]\((.*?)\)", links)
        for name in re.findall("`(.*?)`", names)
    }


def unmentioned(names, text):
    code = " ".join(re.findall("`+([^`]+)`+", text))
    return [name for name in names if not re.search(rf"\b{name}\b", code)]


def arguments_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {it.name: it.default for it in parameters if it.kind is not it.VAR_KEYWORD}


def errors_in_options(function, text):
    """Options without a row, rows without an option, and defaults that are not the code's."""
    arguments, listed = arguments_of(function), set()
    tables = "".join(re.findall(r"^\| \w+ \| Default \|.*?\n\n", f"{text}\n\n", re.M | re.S))
    for names, default in re.findall(r"^\| (`.*?) \| ?(.*?) ?\|", tables, re.M):
        for name in re.findall("`(.*?)`", names):
            listed.add(name)
            with contextlib.suppress(SyntaxError, ValueError):  # Some defaults are in words.
                if name not in arguments or arguments[name] != ast.literal_eval(default.strip("`")):
                    yield name
    options = inspect.signature(function).parameters.values()
    yield from (it.name for it in options if it.kind is it.KEYWORD_ONLY and it.name not in listed)


@pytest.fixture(scope="module")
def index(read_page):
    return index_of(read_page("docs/loaders.md").sections["every-public-name"])


def test_the_table_has_every_public_name_and_no_other(index):
    assert set(index) == set(public_names())


def test_each_name_and_its_arguments_stand_where_the_table_points(index, read_page):
    lacking = {}
    for (module, name), address in index.items():
        file, _, anchor = address.partition("#")
        page = read_page(f"docs/{file or 'solutions.md'}")
        thing, names = getattr(import_module(module), name), [name]
        is_called = inspect.isfunction(thing) or name == "ListDataset" or "transforms" in module
        if is_called and file not in STAND_INS and name != "load":
            names += arguments_of(thing)
        if missing := unmentioned(names, page.sections[anchor] if anchor else page.text):
            lacking[f"{module}.{name}"] = missing
    assert not lacking


@pytest.mark.parametrize("module", LOADS)
def test_each_option_of_load_has_a_row_with_its_default(module, read_page):
    load = import_module(f"solutions.{module}").load
    shared = read_page("docs/loaders.md").sections["what-every-load-takes"]
    own = read_page(f"docs/{LOADS[module]}").sections["load"]
    assert not list(errors_in_options(load, f"{shared}\n\n{own}"))
    assert not unmentioned(arguments_of(load), f"{shared}\n\n{own}")


def test_omissions_in_a_reference_are_found():
    def load(path, *, seed=0, size=224, fast=True): ...

    table = "| Option | Default | |\n|-|-|-|\n| `seed` | 0 | |\n| `size` | 256 | |\n| `old` | 1 | |"
    assert list(errors_in_options(load, table)) == ["size", "old", "fast"]
    assert unmentioned(["path", "size"], "The size of `load(path, sizes)`.") == ["size"]
