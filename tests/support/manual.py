"""Reads the manual's pages: their code, their links and their commands."""

import re
import shlex
from pathlib import Path

import typer.main

from nightgate.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CLI = typer.main.get_command(app)
_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_SHELL_WORDS = {"|", "&", "&&", ";", "<", ">", ">>"}


def blocks(page, language):
    return [code for kind, code in _FENCED.findall(page.read_text()) if kind == language]


def prose(page):
    return _FENCED.sub("", page.read_text())


def code_spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def shell_commands(page):
    """The words after `nightgate`, of each line that calls it in the page's shell blocks."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.strip().startswith("nightgate "):
                words = shlex.split(line, comments=True)[1:]
                ends = [place for place, word in enumerate(words) if word in _SHELL_WORDS]
                yield words[: min(ends, default=len(words))]


def resolve(words):
    """The command that the words name, its name, and the words that are left for it."""
    command, names = CLI, []
    while words and words[0] in getattr(command, "commands", ()):
        names.append(words[0])
        command, words = command.commands[words[0]], words[1:]
    return command, " ".join(names), words


def every_command(command=CLI, names=()):
    for name, each in getattr(command, "commands", {}).items():
        if not each.hidden:
            yield " ".join((*names, name))
            yield from every_command(each, (*names, name))
