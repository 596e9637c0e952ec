"""``loaderlab data``: show, download and register datasets."""

from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from autograde.cli.console import say
from solutions import data
from solutions.data import CATALOGUE, cache_folder

app = typer.Typer(help="Show, download or register a full dataset.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="A name that `loaderlab data list` shows.")]


@app.command("list")
def list_sets() -> None:
    """Show every dataset, and whether it is on this computer."""
    table = Table(box=None, pad_edge=False)
    for heading in ("Name", "State", "What it is"):
        table.add_column(heading, overflow="fold")
    for name, dataset in CATALOGUE.items():
        state = "built in" if dataset.bundled else "here" if data.available(name) else "not here"
        table.add_row(name, state, dataset.summary)
    say(table)
    say("\nGet a set with `loaderlab data fetch NAME` or `loaderlab data add NAME PATH`.")
    say(f"The cache is at {cache_folder()}")


@app.command()
def fetch(name: Name) -> None:
    """Download a dataset, unless it is here already, and show where it is."""
    say(f'"{name}" is ready at {data.fetch(name)}')


@app.command()
def add(
    name: Name,
    path: Annotated[Path, typer.Argument(help="An archive, or a folder with the set's files.")],
) -> None:
    """Check a copy that you got elsewhere, and copy it into the cache. Yours stays as it is."""
    say(f'"{name}" is ready at {data.add(name, path)}')
