"""The command that fits a bundle to one site."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.data_options import parse_settings
from nightgate.output import HERE, JsonOption, SiteOption, report


def adapt(
    door: Annotated[
        str | None, typer.Argument(metavar="[SITE_OR_USER@HOST]", help="Default: --site.")
    ] = None,
    out: Annotated[
        Path, typer.Option(help="Gets the report and any bundle. The same command resumes.")
    ] = Path("adapted"),
    presets: Annotated[
        str, typer.Option(help="encoder, csgan or both. Default: both on a GPU, else encoder.")
    ] = "",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a training setting."),
    ] = None,
    precision: Literal["fp32", "fp16", "int8"] = "fp32",
    base: Annotated[
        Path | None, typer.Option(help="An FP32 bundle to train from, if the door's is not one.")
    ] = None,
    ssh_config: Annotated[Path | None, typer.Option(help="In place of ~/.ssh/config.")] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Train on the views that a door has kept, and export a bundle if it surely does better."""
    from export.adapt.command import adapt as adapt_to
    from export.deploy import Host

    source: Path | Host = Path(door) if door else site
    if door and "@" in door and not Path(door).is_dir():
        source = Host(door, ssh_config)
    names = presets.replace(",", " ").split()
    outcome = adapt_to(source, out, names, parse_settings(changes), precision, base)
    if as_json:
        report(True, asdict(outcome), "")
    else:
        for sentence in outcome.sentences():
            report(False, {}, sentence)
