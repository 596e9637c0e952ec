"""Sphinx's settings. ``tools/build_book.py`` adds the language, and writes the pages to be read."""

from importlib import metadata
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from autograde.i18n import catalogue, known
from tools.book.search import SearchChinese

project = html_title = "Loaderlab"
release = metadata.version("loaderlab")
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
templates_path = ["templates"]

highlight_language = "none"  # A block without a language holds commands.
nb_execution_mode = "off"  # The notebooks come with their outputs.
nb_merge_streams = True
myst_heading_anchors = 4

autodoc_typehints = "none"  # The docstrings give shapes and dtypes, which say more.
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_use_ivar = True
napoleon_custom_sections = ["Returns", "Yields"]  # Or what precedes a colon is taken for a type.
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_theme_options = {
    "top_of_page_buttons": [],
    "light_css_variables": {"color-brand-primary": "#005f96", "color-brand-content": "#005f96"},
    "dark_css_variables": {"color-brand-primary": "#6dbdf0", "color-brand-content": "#6dbdf0"},
}
pygments_style = "a11y-light"
pygments_dark_style = "github-dark"
html_static_path = ["static"]
html_favicon = "static/icon.svg"
html_css_files = ["book.css", "slides.css"]
html_js_files = ["search.js", "slides.js", "errors.js"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False
copybutton_selector = ".cell_input .highlight pre, section > div > .highlight pre"


def setup(app: Sphinx) -> None:
    app.add_search_language(SearchChinese)
    app.add_config_value("editions", [], "html")
    app.connect("html-page-context", _add_context)


def _add_context(app: Sphinx, page: str, _: str, context: dict[str, Any], tree: object) -> None:
    """What the templates need: the book's own words, and this page in the other languages."""
    language = known(app.config.language)
    # The manual and the reference are in English alone.
    twin = "index" if Path(page).parts[0] in ("manual", "api") else page
    context["words"] = catalogue(language)["book"]
    context["twins"] = {
        other: (catalogue(other)["book"]["language"], f"../{other}/{twin}.html")
        for other in app.config.editions
        if other != language
    }
