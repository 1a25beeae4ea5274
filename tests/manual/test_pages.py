"""Every link, command, option, setting and file that the manual names must exist."""

import re
import shlex
import textwrap

import pytest
import tomlkit
from pydantic import BaseModel
from typer.testing import CliRunner

from edge_runtime.base.reasons import Reason
from edge_runtime.settings.schema import Config
from nightgate.app import app
from nightgate.examples import EXAMPLES
from tests.support import manual
from tests.support.manual import PAGES, ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
SECTIONS = {name: section for name, section in Config() if isinstance(section, BaseModel)}
FILE_ENDINGS = ("py", "md", "toml", "json", "html", "key", "secret", "local", "backup", "pem")


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", manual.prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", manual.prose(page))
    return [target for target in targets if "://" not in target]


def check_command(words):
    command, name, rest = manual.resolve(words)
    options = {"--help"} | {x for each in command.params for x in each.opts + each.secondary_opts}
    given = {word.partition("=")[0] for word in rest if re.match(r"--\w", word)}
    assert given <= options, f"nightgate {name} has no {given - options}"
    if hasattr(command, "commands") and rest:
        assert not re.fullmatch(r"[a-z-]+", rest[0].lstrip(".")) or rest[0].startswith("--"), words


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    linked = {(ROOT / link.partition("#")[0]).resolve() for link in links(PAGES[0])}
    assert set(PAGES[1:]) <= linked


@each_page
def test_commands_and_their_options_exist(page):
    for words in manual.shell_commands(page):
        check_command(words)
    for span in manual.code_spans(page):
        if span.startswith("nightgate ") and not span.startswith("nightgate backup 1"):
            check_command(span.split()[1:])


@each_page
def test_settings_exist_and_examples_of_them_are_valid(page):
    for block in manual.blocks(page, "toml"):
        Config.model_validate(tomlkit.parse(textwrap.dedent(block)).unwrap())
    for span in manual.code_spans(page):
        named = re.match(r"([a-z_]+)\.([a-z_0-9]+)(?![\w(.])", span)
        if named and named[1] in SECTIONS and named[2] not in FILE_ENDINGS:
            assert named[2] in type(SECTIONS[named[1]]).model_fields, span


@each_page
def test_files_make_targets_and_modules_exist(page):
    makefile = (ROOT / "Makefile").read_text()
    text = page.read_text()
    code = "\n".join(manual.blocks(page, "sh") + manual.code_spans(page))
    for target in re.findall(r"^make ([a-z][a-z-]+)", code, re.MULTILINE):
        assert re.search(rf"^{target}:", makefile, re.MULTILINE), target
    for module in re.findall(r"python -m ((?:benchmarks|scripts)\.\w+)", text):
        assert (ROOT / module.replace(".", "/")).with_suffix(".py").exists(), module
    for span in manual.code_spans(page):
        if re.fullmatch(r"(edge_runtime|calibration|train|benchmarks|scripts|tests)/[\w./]+", span):
            assert (ROOT / span).exists(), span


def test_the_manual_explains_every_reason_and_names_every_command():
    text = "\n".join(page.read_text() for page in PAGES)
    assert [reason for reason in Reason if f"`{reason}`" not in text] == []
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in manual.CLI.commands if f"`{name}`" not in reference] == []


@pytest.mark.parametrize("name", list(manual.every_command()))
def test_help_has_an_example_and_cuts_no_line(name):
    shown = CliRunner().invoke(app, [*name.split(), "--help"], prog_name="nightgate").output
    assert f"nightgate {name} {EXAMPLES[name]}".rstrip() in shown
    assert not re.search(r"[a-z]\.\.\.$", shown, re.MULTILINE)
    check_command([*name.split(), *shlex.split(EXAMPLES[name])])


def test_help_groups_the_commands_and_has_no_stray_example():
    shown = CliRunner().invoke(app, ["--help"]).output
    headings = re.findall(r"^(\w+):$", shown, re.MULTILINE)
    assert headings == ["Options", "Door", "People", "Site", "Workstation"]
    assert set(EXAMPLES) == set(manual.every_command())
