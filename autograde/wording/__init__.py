"""Every sentence that a check says, kept in TOML files so that it can be translated.

``en/common.toml`` serves all chapters, and each chapter adds a file of its own.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    """The sections of all the files, merged: findings, terms, causes, hints and report."""
    merged: dict[str, dict[str, Any]] = {}
    for path in sorted((Path(__file__).parent / "en").glob("*.toml")):
        for section, entries in tomllib.loads(path.read_text(encoding="utf-8")).items():
            if twice := entries.keys() & merged.setdefault(section, {}).keys():
                raise ValueError(f"{path.name} words {sorted(twice)} a second time.")
            merged[section].update(entries)
    return merged


def say(section: str, key: str, /, **parameters: Any) -> str:
    """One entry with its parameters filled in. The parameter ``what`` names a term.

    >>> say("findings", "argument-changed", name="X")[:26]
    'Your code changed `X`, whi'
    """
    return fill(catalogue()[section][key], parameters)


def fill(entry: str, parameters: dict[str, Any]) -> str:
    """The same for an entry that has been looked up."""
    if "what" in parameters:
        what = catalogue()["terms"].get(parameters["what"], parameters["what"])
        parameters = parameters | {"what": what, "What": what[:1].upper() + what[1:]}
    return " ".join(entry.split()).format(**parameters)
