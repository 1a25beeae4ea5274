"""The options that every command shares, and its two ways of printing."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

SiteOption = Annotated[Path, typer.Option("--site", help="The site's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
SOURCE_HELP = "A video file, /dev/videoN, rtsp://..., http://... or csi://N. Default: site.toml's."
SourceOption = Annotated[str | None, typer.Option(help=SOURCE_HELP)]
HERE = Path()
_UNWRAPPED = 10_000


def listing_by_default(group: typer.Typer, listing: Callable[[Path, bool], None]) -> None:
    """With no subcommand, the group lists. Options before a subcommand count as if after it."""

    @group.callback(invoke_without_command=True)
    def _group(
        context: typer.Context, site: SiteOption = HERE, as_json: JsonOption = False
    ) -> None:
        if context.invoked_subcommand is None:
            listing(site, as_json)
        else:
            context.default_map = {context.invoked_subcommand: {"site": site, "as_json": as_json}}


def secret(prompt: str, file: Path | None, twice: bool = True) -> str:
    if file:
        return file.read_text(encoding="utf-8-sig", errors="replace").rstrip("\r\n")
    return typer.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True)


def printable(text: object) -> str:
    """File names and the like, with nothing that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def report(as_json: bool, fields: Mapping[str, Any], text: str) -> None:
    print(json.dumps(fields, default=str) if as_json else printable(text), flush=True)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def scores(score: float | None, threshold: float | None) -> str:
    if score is None:
        return ""
    return f" (score {score:.2f}" + (f", needs {threshold:.2f})" if threshold else ")")


def show_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(x, overflow="fold") for x in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    # Cells hold users' text, which must stay text. Only a terminal has an edge to wrap at.
    width = None if sys.stdout.isatty() else _UNWRAPPED
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(printable(title), table, "", sep="\n")
