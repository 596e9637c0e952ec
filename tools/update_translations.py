"""Bring the catalogues in step with the English, and list what a translator must still do.

Run ``python tools/update_translations.py``. docs/development.md has the rest.
"""

import io
import re
import string
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from babel.messages import Catalog, Message
from babel.messages.pofile import read_po, write_po

from autograde.chapters import all_chapters, all_pages
from autograde.editions import catalogue_name, file_texts, notebook_texts
from autograde.i18n import ENGLISH, LANGUAGES
from autograde.i18n.translating import FOLDER, map_texts
from autograde.notebooks import read_notebook
from autograde.workspace.layout import TEMPLATE

Units = dict[str, str]

_FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
_INLINE = re.compile(r"`[^`]+`")
# A comment, a string of several words, or a string that is printed or labels a figure.
_WORDS_IN_CODE = re.compile(
    r"""(^|\s)# (?!noqa|type:|BEGIN|END|[\w.]+[(\[]|[\w, ]+ = )[A-Za-z]|"""
    r""""[^"]*[a-z]{2},? [a-z]{2}[^"]*"|"""
    r"""(print\(|title[(=]|label[(=])f?"[^"{]*[A-Za-z]{3}"""
)


def english_units() -> dict[str, Units]:
    """For each catalogue's name, the English texts by their keys."""
    units = {catalogue_name(path): file_texts(path) for path in (TEMPLATE, *all_pages())}
    for chapter in all_chapters():
        for path in chapter.notebooks:
            units[catalogue_name(path)] = notebook_texts(read_notebook(path))
        for path in chapter.diagrams:
            units.setdefault(catalogue_name(path), {}).update(file_texts(path))
    for path in sorted((FOLDER / ENGLISH).glob("*.toml")):
        texts: Units = {}
        map_texts(tomllib.loads(path.read_text(encoding="utf-8")), texts.setdefault)
        units[path.stem] = {key: text for key, text in texts.items() if text}
    return units


def must_translate(key: str, english: str) -> bool:
    """Most lines of code, and names in diagrams, stay as they are unless a translator adds them."""
    if " line " in key:
        return bool(_WORDS_IN_CODE.search(english))
    if " block " in key:  # But not the line under a table's header, a slot to fill in, or code.
        return not re.fullmatch(r"[-|: ]+|\{\w+\}|```(?s:.*)", english)
    return " label " not in key or bool(re.search("[a-z]{2} [a-z]{2}", english))


def problems(folder: Path, units: dict[str, Units]) -> Iterator[str]:
    """Where the catalogues in ``folder`` do not fit the English, each with its remedy."""
    for path in sorted(folder.glob("*.po")):
        if path.stem not in units:
            yield f"{path.name}: no English file has this name. Rename it or delete it."
    for name, texts in units.items():
        entries = _entries(folder / f"{name}.po")
        for key in sorted(entries.keys() - texts.keys()):
            yield f"{name}.po, {key}: left over, as the English has gone."
        for key, english in texts.items():
            entry = entries.get(key)
            if entry is None and not must_translate(key, english):
                continue
            if entry is None or not entry.string:
                yield f"{name}.po, {key}: not translated. Fill in its msgstr."
            elif entry.id != english or entry.fuzzy:
                yield f"{name}.po, {key}: the English changed. Revise msgstr, and drop `#, fuzzy`."
            else:
                for difference in differences(key, english, str(entry.string)):
                    yield f"{name}.po, {key}: {difference} Make msgstr agree with msgid."


def differences(key: str, english: str, translation: str) -> Iterator[str]:
    """What a translation must keep as it is, and has not."""
    if " line " in key:  # tests/lessons checks that each edition's code does the same.
        return
    kept: dict[str, Callable[[str], Any]] = {
        "code blocks": lambda text: Counter(_FENCED.findall(text)),
        "inline code": lambda text: set(_INLINE.findall(_FENCED.sub("", text))),
        "link targets": lambda text: Counter(re.findall(r"\]\(([^)]*)\)", _prose(text))),
        "HTML tags": lambda text: Counter(re.findall(r"</?[a-z]+\b[^<>]*>", _prose(text))),
        "table rows, by their number of bars": _table_rows,
        # Only a TOML file's keys have a slash, and only its texts are format strings.
        "placeholders": _placeholders if "/" in key else lambda text: _slots(_prose(text)),
    }
    for what, find in kept.items():
        wanted, got = Counter(find(english)), Counter(find(translation))
        if wanted != got:
            yield f"{what} differ: lacks {list(wanted - got)}, adds {list(got - wanted)}."


def refresh(path: Path, texts: Units) -> None:
    """Add new texts, drop those that have gone, and mark changed ones as fuzzy."""
    entries, catalogue = _entries(path), Catalog()
    # A text that has only moved to another key keeps its translation.
    by_text = {entry.id: entry for entry in entries.values() if entry.string}
    for key, english in texts.items():
        old = entries.get(key)
        if old is None or old.id != english:
            if not must_translate(key, english) and english not in by_text:
                continue
            old = by_text.get(english) or old or Message(english)
        new = catalogue.add(english, old.string, context=key, user_comments=old.user_comments)
        new.flags = {"fuzzy"} if old.string and (old.fuzzy or old.id != english) else set()
    body = io.BytesIO()
    write_po(body, catalogue, width=0, omit_header=True)
    header = b'msgid ""\nmsgstr "Content-Type: text/plain; charset=utf-8\\n"'
    if path.is_file():
        header = path.read_bytes().replace(b"\r\n", b"\n").partition(b"\n\n")[0]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(header + b"\n\n" + body.getvalue())


def _entries(path: Path) -> dict[str, Message]:
    if not path.is_file():
        return {}
    with path.open("rb") as file:
        return {
            str(entry.context): entry for entry in read_po(file, abort_invalid=True) if entry.id
        }


def _prose(text: str) -> str:
    return _INLINE.sub("", _FENCED.sub("", text))


def _table_rows(text: str) -> list[int]:
    rows = (line for line in _prose(text).splitlines() if line.lstrip().startswith("|"))
    return [row.replace(r"\|", "").count("|") for row in rows]


def _slots(text: str) -> set[str]:
    return set(re.findall(r"\{\w+\}", text))


def _placeholders(text: str) -> set[str]:
    try:
        fields = [field[1:] for field in string.Formatter().parse(text) if field[1] is not None]
    except ValueError:
        return {"an unmatched brace"}
    return {
        ("what" if name == "What" else f"{name}") + f"!{how}" * bool(how) + f":{spec}" * bool(spec)
        for name, spec, how in fields
    }


def main() -> int:
    units, left = english_units(), []
    for language in sorted(set(LANGUAGES) - {ENGLISH}):
        for name, texts in units.items():
            refresh(FOLDER / language / f"{name}.po", texts)
        left += [f"{language}/{problem}" for problem in problems(FOLDER / language, units)]
    report = "\n".join(left) or "Every translation is current."
    encoding = sys.stdout.encoding or "utf-8"
    print(report.encode(encoding, "backslashreplace").decode(encoding))
    return 1 if left else 0


if __name__ == "__main__":
    sys.exit(main())
