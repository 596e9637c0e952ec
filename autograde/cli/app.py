"""Put the commands together, and turn expected errors into plain messages."""

import io
import os
import sys
import sysconfig
import warnings
from collections.abc import Sequence
from pathlib import Path

import typer

from autograde.cli import data, doctor, instructor, practicals, student
from autograde.cli.console import complain, refuse_unknown_language
from autograde.start_up import skip_slow_imports
from solutions import DataError

app = typer.Typer(
    help="A course on getting data into PyTorch. New here? Type: loaderlab start",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
)
for command in (
    student.start,
    student.check,
    student.reset,
    practicals.practice,
    doctor.doctor,
    instructor.demo,
):
    app.command()(command)
app.add_typer(data.app, name="data")

class_app = typer.Typer(
    help="Teach a class: release, collect, grade, export.", no_args_is_help=True
)
class_app.command()(instructor.init)
class_app.command()(instructor.release)
class_app.command()(practicals.practical)
class_app.command()(instructor.collect)
class_app.command()(instructor.grade)
class_app.command()(instructor.report)
class_app.command()(instructor.export)
class_app.command()(instructor.remove)
app.add_typer(class_app, name="class")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit; with 2 if it could not run."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A GBK or ASCII console lacks some characters.
    _prefer_this_environment()
    skip_slow_imports()
    try:
        refuse_unknown_language()
        with warnings.catch_warnings():
            # Python's own form adds a file and a line of our code, which tell a user nothing.
            warnings.showwarning = lambda message, *_, **__: typer.echo(
                f"Note: {message}", err=True
            )
            app(arguments, prog_name="loaderlab")
    except DataError as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        complain(
            f"{place}{error.strerror or error}.\nCheck the path, that you may write there, that "
            "the disk has room, and that no other program holds the file."
        )
        sys.exit(2)


def _prefer_this_environment() -> None:
    """Have the kernel "python3", and ``loaderlab`` in a terminal, be those installed with us."""
    for variable, folder in (
        ("JUPYTER_PATH", str(Path(sys.prefix, "share", "jupyter"))),
        ("PATH", sysconfig.get_path("scripts")),
    ):
        os.environ[variable] = os.pathsep.join(filter(None, (folder, os.environ.get(variable))))
