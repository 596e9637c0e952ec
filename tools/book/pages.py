"""Write one language's pages into a folder, as the notebooks and Markdown that Sphinx reads."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import write_mo
from nbformat import NotebookNode

from autograde.chapters import LESSONS, Chapter, all_chapters, all_pages
from autograde.editions import edition, edition_bytes
from autograde.i18n import ENGLISH, catalogue
from autograde.notebooks import notebook_bytes, student_copy
from solutions import DataError
from solutions.files import write_whole
from tools.book.execution import ROOT, with_outputs
from tools.book.mistakes import error_index
from tools.book.reference import reference_pages

_LOOK_UP = ("cheat_sheet", "errors", "glossary", "recipes")
# Any other page of docs/ follows these.
_MANUAL_ORDER = """installing students instructors teaching protection loaders tables images text
recipes doctor performance development""".split()
_ALSO_IN_MANUAL = {"credits.md": "solutions/data/starter/CREDITS.md", "changes.md": "CHANGELOG.md"}

_CODE_OR_LINK = re.compile(
    r"^```.*?^```|`[^`]+`|"
    r"(?P<image>!?)\[(?P<text>(?:[^\[\]`]|`[^`]+`)*)\]\((?P<to>[^\s):#]+)(?P<anchor>#.*?)?\)",
    re.MULTILINE | re.DOTALL,
)
_SECTION = re.compile(r"sections? (\d+)|第 (\d+) [节和]")
_CHOICES = re.compile(r"<details>.*</details>", re.DOTALL)


class Edition:
    """The pages of ``chapters`` in one of the ``languages`` that the site has."""

    def __init__(self, language: str, languages: Sequence[str], chapters: Sequence[Chapter]):
        self.language, self.chapters = language, chapters
        self.words = catalogue(language)["book"]
        self.has_english = ENGLISH in languages
        pages = all_pages()
        pages += [path for chapter in chapters for path in (*chapter.notebooks, *chapter.diagrams)]
        #: Where each of the repository's files goes.
        self.places = {path: path.relative_to(LESSONS).as_posix() for path in pages}
        if language == ENGLISH:
            self.places |= {path: f"manual/{name}" for name, path in _manual().items()}
            self.places |= {path: f"manual/{path.name}" for path in ROOT.glob("docs/pictures/*")}

    def write(self, folder: Path) -> None:
        files = {place: self._content(source) for source, place in self.places.items()}
        texts = {"index.md": self._home(), "errors.md": error_index(self.language)}
        if self.language == ENGLISH:
            pages = reference_pages()
            texts |= {f"api/{name}.rst": text for name, text in pages.items()}
            contents = _toctree(pages, "maxdepth: 1")
            texts["api/index.md"] = (
                f"# {self.words['api']}\n\n{self.words['api intro']}\n{contents}"
            )
        for name, content in (
            files | {name: text.encode() for name, text in texts.items()}
        ).items():
            write_whole(folder / name, content)

    def write_theme_words(self, path: Path) -> None:
        """The theme has no translations of its own, so give Sphinx a catalogue of them."""
        messages = Catalog()
        for key, english in catalogue(ENGLISH)["book-theme"].items():
            messages.add(english, catalogue(self.language)["book-theme"][key])
        path.parent.mkdir(parents=True)
        with path.open("wb") as file:
            write_mo(file, messages)

    def _content(self, source: Path) -> bytes:
        if source.suffix == ".ipynb":
            return notebook_bytes(self._notebook(source))
        content = edition_bytes(source, self.language)
        if source.suffix != ".md":
            return content
        text = content.decode().replace("\r\n", "\n")
        if source.name == "glossary.md":  # Its last column is a chapter's number.
            for number, chapter in enumerate(all_chapters()):
                lesson = chapter.lesson.relative_to(LESSONS).as_posix()
                text = text.replace(f"| {number} |\n", f"| [{number}]({lesson}) |\n")
        return self._linked(text, source).encode()

    def _notebook(self, source: Path) -> NotebookNode:
        chapter = Chapter(source.parent.name)
        if source == chapter.exercises:
            notebook = student_copy(edition(source, self.language))
            # The cells for trying things out have nothing to read.
            notebook.cells = [cell for cell in notebook.cells if not cell.id.endswith("_hint")]
            note = f'<p class="note">{self.words["exercises note"]}</p>'
        else:
            notebook = with_outputs(source, self.language)
            note = f'<p><a id="show-slides" href="?slides">{self.words["slides"]}</a></p>'
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                text = self._linked(cell.source, source)
                cell.source = _CHOICES.sub(lambda match: _choices(match[0]), text)
            elif cell.metadata.get("jupyter", {}).get("source_hidden"):
                _fold(cell)
        if source != chapter.further:
            notebook.cells[0].source = notebook.cells[0].source.replace("\n", f"\n\n{note}\n", 1)
        if source == chapter.lesson:
            titles = {chapter.exercises: "exercises", chapter.further: "further"}
            entries = (f"{self.words[key]} <{path.stem}>" for path, key in titles.items() if path)
            notebook.cells[0].source += _toctree(entries, "hidden:")
        notebook.metadata.language_info.pygments_lexer = "python"
        return notebook

    def _linked(self, text: str, source: Path) -> str:
        """Point each link at its target's place here. One that has no place keeps only its text."""

        def relink(link: re.Match[str]) -> str:
            if not link["to"]:
                return link[0]
            target = (source.parent / link["to"]).resolve()
            is_home = target.name == "00_start_here.ipynb" or target == ROOT / "README.md"
            if not (place := "index.md" if is_home else self.places.get(target)):
                return link["text"]
            anchor = "" if is_home else link["anchor"] or ""
            if target.suffix == ".ipynb" and (section := _SECTION.search(link["text"])):
                anchor = self._anchor(target, section[1] or section[2])
            address = posixpath.relpath(place, posixpath.dirname(self.places[source]) or ".")
            return f"{link['image']}[{link['text']}]({address}{anchor})"

        return _CODE_OR_LINK.sub(relink, text)

    def _anchor(self, notebook: Path, section: str) -> str:
        """That of a numbered section, by GitHub's rule, which MyST follows."""
        text = "\n".join(cell.source for cell in edition(notebook, self.language).cells)
        if not (titles := re.findall(rf"^## ({section}\. .*)", text, re.MULTILINE)):
            raise DataError(
                f"{notebook} has no section {section}.\nCorrect the link that names it."
            )
        return "#" + re.sub(r"[^\w\- ]", "", titles[0].lower()).replace(" ", "-")

    def _home(self) -> str:
        words = self.words
        lessons = [self.places[chapter.lesson] for chapter in self.chapters]
        entries = (
            words["entry"].format(
                title=words[name], page=f"{name}.md", about=words[f"about {name}"]
            )
            for name in _LOOK_UP
        )
        parts = [
            f"# {words['title']}",
            f"{words['welcome']}\n\n{words['how to read']}",
            f"## {words['chapters']}",
            _div("cards", "\n\n".join(map(self._card, self.chapters))),
            f"## {words['run it']}",
            f"{words['run it intro']}\n\n```text\n{words['command']}\n```",
            f"## {words['look up']}",
            "\n".join(f"- {entry}" for entry in entries),
            _toctree(lessons, "hidden:", f"caption: {words['chapters']}"),
            _toctree(
                (f"{words[name]} <{name}>" for name in _LOOK_UP),
                "hidden:",
                f"caption: {words['look up']}",
            ),
        ]
        manual = [f"manual/{name}" for name in _manual()]
        if self.language == ENGLISH:
            parts += [
                f"## {words['manual']}\n\n{words['manual intro']}",
                _toctree([*manual, "api/index"], "maxdepth: 1", f"caption: {words['manual']}"),
            ]
        elif self.has_english:
            parts += [f"## {words['manual']}\n\n{words['manual intro']}"]
            parts += [
                f'<ul><li><a href="../en/manual/installing.html">{words["manual"]}</a></li>'
                f'<li><a href="../en/api/index.html">{words["api"]}</a></li></ul>'
            ]
        return "\n\n".join([*parts, f"<p class='note'>{words['authorship']}</p>"])

    def _card(self, chapter: Chapter) -> str:
        summary = edition(chapter.lesson, self.language).cells[0].source.split("\n\n")[1]
        onward = {chapter.exercises: "exercises", chapter.further: "further"}
        links = (
            f"[{self.words[key]}]({self.places[path]})" for path, key in onward.items() if path
        )
        title = f"**[]({self.places[chapter.lesson]})**"
        return _div("card", f"{title}\n\n{summary}\n\n{' · '.join(links)}")


def _manual() -> dict[str, Path]:
    found = {path.name: path for path in sorted(ROOT.glob("docs/*.md"))}
    first = {f"{name}.md": found[f"{name}.md"] for name in _MANUAL_ORDER}
    return first | found | {name: ROOT / path for name, path in _ALSO_IN_MANUAL.items()}


def _fold(cell: NotebookNode) -> None:
    """Show a cell's first comment in place of its code, as JupyterLab does."""
    about = cell.source.partition("\n")[0].removeprefix("# ").replace("`", "")
    about = about.replace("{", "{{").replace("}", "}}")
    cell.metadata.tags = ["hide-input"]
    cell.metadata.mystnb = {"code_prompt_show": about, "code_prompt_hide": about}


def _choices(html: str) -> str:
    """Mark a prediction's answers as right or wrong, for the colour that they get when opened."""
    if "✓" not in html:
        return html
    marked = (
        f'<details class="{"right" if "✓" in answer else "wrong"}">{answer}'
        for answer in html.split("<details>")[1:]
    )
    return _div("choices", "".join(marked))


def _div(name: str, markdown: str) -> str:
    return f'<div class="{name}">\n\n{markdown}\n\n</div>'


def _toctree(entries: Iterable[str], *options: str) -> str:
    lines = [*(f":{option}" for option in options), "", *entries]
    return "\n\n```{toctree}\n" + "\n".join(lines) + "\n```\n"
