"""What `--help` prints."""

import re

import pytest
import typer.main
from typer.testing import CliRunner

from mtqa.cli.app import app


def commands(command, words=()):
    yield words, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, word))


COMMANDS = dict(commands(typer.main.get_command(app)))


@pytest.mark.parametrize("group", [(), ("ratings",)])
def test_no_commands_line_is_cut_off_at_80_columns(group):
    # On a terminal of 80 columns, the help leaves two of them free.
    printed = CliRunner().invoke(app, [*group, "--help"], terminal_width=78).stdout
    lines = printed.partition("Commands:\n")[2].splitlines()
    assert len(lines) == len(COMMANDS[group].commands)
    assert [line for line in lines if line.endswith("...") or not line.endswith(".")] == []


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_flag_and_argument_has_a_help_text_that_is_a_sentence(words):
    texts = {parameter.name: parameter.help or "" for parameter in COMMANDS[words].params}
    assert [name for name, text in texts.items() if not re.fullmatch(r"[A-Z]\S*( \S+){2,}\.", text)] == []
