"""The ``class`` commands, in the order in which an instructor needs them."""

import typer

from autograde.cli._collect import collect
from autograde.cli._export import export
from autograde.cli._grade import grade
from autograde.cli._report import report
from autograde.cli._setting_up import init, release

app = typer.Typer(help="Teach a class: release, collect, grade, export.", no_args_is_help=True)
for command in (init, release, collect, grade, report, export):
    app.command()(command)
