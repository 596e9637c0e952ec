"""Every ``loaderlab`` command in the docs is a real one, and those in blocks run if they can."""

import os
import re
import shlex
from contextlib import nullcontext

import pytest
import typer

from autograde.cli import main
from autograde.cli.app import app

COMMANDS = typer.main.get_command(app)
START = re.compile(r"!?(?:loaderlab|python -m autograde|python3? run\.py(?: --cpu)?)(?: +|$)")
# These start kernels, which the commands' own tests do, or need a full data set.
ONLY_PARSED = re.compile(r"check|demo|class grade|data (fetch|add)|.*path/to")


def arguments_in(line):
    """What a line of shell hands to ``loaderlab``, or None."""
    if not (start := START.match(line)):
        return None
    words = shlex.split(line[start.end() :], comments=True)
    return None if "run.py" in start[0] and words[:1] == ["test"] else words


def shell_lines(page):
    return [line.strip() for block in page.blocks for line in block.code.splitlines()]


def find(words):
    """The command that the first words name, and the other words."""
    command, words = COMMANDS, list(words)
    while hasattr(command, "commands") and words and re.fullmatch("[a-z][a-z-]*", words[0]):
        assert words[0] in command.commands, f'There is no command "{words[0]}".'
        command = command.commands[words.pop(0)]
    return command, words


def flags_of(command):
    names = (name for option in command.params for name in (*option.opts, *option.secondary_opts))
    return {name for name in names if name.startswith("--")}


def check_syntax(page):
    """A line in a block must parse whole. In prose, a command may lack its arguments."""
    in_prose = [re.sub("^class (?=[a-z]+( |$))", "loaderlab class ", span) for span in page.spans]
    for lines, whole in ((shell_lines(page), True), (in_prose, False)):
        for words in filter(None, map(arguments_in, lines)):
            command, rest = find(words)
            flags = {word.partition("=")[0] for word in rest if word.startswith("--")}
            assert flags <= flags_of(command) | {"--help"}, f"{words} has an unknown flag."
            if whole and "--help" not in rest:
                command.make_context(command.name, rest)


def run(page, find_course=None, fewer_chapters=nullcontext):
    """Follow the page's lines in order. One that makes no course is read as inside one."""
    course = None
    for line in shell_lines(page):
        if line == "cd my-course":
            os.chdir("my-course")
        words = arguments_in(line)
        if not words or ONLY_PARSED.match(" ".join(words)):
            continue
        if words[0] == "class" and not course:
            course = find_course()
            os.chdir(course.parent if words[1] == "init" else course)
        lessons = nullcontext() if words[0] == "doctor" else fewer_chapters()
        with lessons, pytest.raises(SystemExit) as ending:
            main([*words, "--no-launch"] if words[0] == "start" else words)
        assert ending.value.code == 0, line


def test_commands_and_flags_exist(page):
    check_syntax(page)


@pytest.mark.usefixtures("readers_folder")
def test_the_commands_run(page, request, chapter_one_alone):
    run(page, lambda: request.getfixturevalue("my_course"), chapter_one_alone)


def test_every_command_is_in_the_docs_and_every_flag_has_its_help(pages):
    def undocumented(name, command):
        if not any(name in page.text for page in pages):
            yield name
        for option in command.params:
            if option.opts[0].startswith("--") and not option.help:
                yield f"{name} {option.opts[0]}"
        for word, inner in getattr(command, "commands", {}).items():
            yield from undocumented(f"{name} {word}", inner)

    assert not list(undocumented("loaderlab", COMMANDS))


@pytest.mark.parametrize(
    "text",
    [
        "`loaderlab begin`",
        "`class mark 1`",
        "`loaderlab class grade --job 2`",
        "`python run.py start --language zh`",
        "```\nloaderlab class grade\n```",
        "```sh\nloaderlab class export --format excel\n```",
    ],
)
def test_a_false_command_fails(made_up_page, text):
    with pytest.raises(Exception, match=r"no command|unknown flag|Missing|'excel' is not"):
        check_syntax(made_up_page(text))


@pytest.mark.usefixtures("readers_folder")
def test_a_command_that_parses_but_cannot_run_fails(made_up_page):
    with pytest.raises(AssertionError, match="--target cost"):
        run(made_up_page("```\nloaderlab doctor houses.csv --target cost\n```"))
