"""Build the web edition: a static site that loads nothing from the network.

It needs the `book` extra: pip install -e ".[book]". The first build runs every lesson, which takes
minutes. Their outputs are kept in build/book-cache, and a lesson runs again only after its code,
our packages or a library have changed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Template

from autograde.chapters import Chapter, all_chapters, find_chapter
from autograde.i18n import LANGUAGES, catalogue
from autograde.start_up import python_calling, skip_slow_imports
from solutions import DataError

_PARTS = Path(__file__).resolve().with_name("book")
_MARK = ".loaderlab_book"
_LOCALES = {"en": "en", "zh": "zh_CN"}


def build(site: Path, languages: Sequence[str], chapters: Sequence[Chapter]) -> bool:
    """Write ``site/index.html`` and a folder for each language, in place of an earlier build.

    Returns:
        Whether Sphinx had no warnings, such as a dead link or a docstring that it cannot read.
    """
    from tools.book.pages import Edition  # It imports torch, which --help does without.

    _check_folder(site)
    is_clean = True
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, "site")
        for language in languages:
            pages, edition = Path(scratch, language), Edition(language, languages, chapters)
            edition.write(pages)
            edition.write_theme_words(pages / f"locales/{_LOCALES[language]}/LC_MESSAGES/sphinx.mo")
            print(f"Building {site / language}", flush=True)
            is_clean &= _run_sphinx(pages, built / language, language, languages)
        template = Template((_PARTS / "templates" / "languages.html").read_text("utf-8"))
        editions = {language: catalogue(language)["book"] for language in languages}
        (built / "index.html").write_text(template.render(editions=editions), "utf-8")
        (built / _MARK).touch()
        (built / ".nojekyll").touch()  # GitHub Pages would leave out the folder _static.
        for language in LANGUAGES:
            if (site / language).exists():
                shutil.rmtree(site / language)
        by_products = shutil.ignore_patterns("jupyter_execute", "_sources")
        shutil.copytree(built, site, ignore=by_products, dirs_exist_ok=True)
    return is_clean


def _check_folder(site: Path) -> None:
    if site.exists() and not site.is_dir():
        raise DataError(f"{site} is a file.\nName a folder for the site.")
    for name in (*LANGUAGES, "index.html"):
        if (site / name).exists() and not (site / _MARK).exists():
            raise DataError(
                f"{site / name} exists, and is not from an earlier build.\n"
                "Move it away, or name another folder."
            )


def _run_sphinx(pages: Path, output: Path, language: str, languages: Sequence[str]) -> bool:
    # A process for each language, because Sphinx keeps its translations in globals.
    command = [*python_calling("sphinx.cmd.build", "main"), str(pages), str(output)]
    command += ["--quiet", "--conf-dir", str(_PARTS), "--doctree-dir", f"{pages}-doctrees"]
    command += ["-D", f"language={_LOCALES[language]}", "-D", f"editions={','.join(languages)}"]
    complaints = subprocess.run(command, stderr=subprocess.PIPE, errors="replace").stderr
    print(complaints.replace(str(pages), language), end="", file=sys.stderr)
    if not (output / "searchindex.js").is_file():  # Sphinx writes it last.
        raise DataError(f"Sphinx stopped in the {language} edition.\nIts message is above.")
    return not complaints


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, metavar="DIR", help="a build in it is replaced")
    parser.add_argument("--lang", choices=LANGUAGES, help="build this language alone")
    parser.add_argument("--chapters", nargs="+", metavar="N", help="build these chapters alone")
    options = parser.parse_args(arguments)
    if not all(map(find_spec, ("myst_nb", "furo", "sphinx_copybutton"))):
        parser.exit(
            1, f'The book needs Sphinx.\nRun: {sys.executable} -m pip install -e ".[book]"\n'
        )
    try:
        chosen = list(map(find_chapter, options.chapters or []))
        chapters = [chapter for chapter in all_chapters() if chapter in chosen or not chosen]
        site = options.site.expanduser()
        is_clean = build(site, [options.lang] if options.lang else LANGUAGES, chapters)
    except (DataError, OSError) as error:
        parser.exit(1, f"{error}\n")
    print(f"Open {site / 'index.html'}" + ", and fix the warnings above." * (not is_clean))
    return 0 if is_clean else 1


if __name__ == "__main__":
    skip_slow_imports()
    sys.exit(main())
