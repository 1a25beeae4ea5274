"""Commands that make a bundle and take it to doors."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.output import JsonOption, report, show_table


def export(
    source: Annotated[Path, typer.Argument(help="A run, a checkpoint, a bundle or a site.")],
    out: Annotated[Path, typer.Option(help="The new bundle's folder.")] = Path("exported"),
    translator: Annotated[
        Literal["auto", "student", "full", "none"],
        typer.Option(help="auto keeps one only if it surely helps on real validation people."),
    ] = "auto",
    precision: Annotated[Literal["fp32", "fp16", "int8"], typer.Option()] = "fp32",
    calibration: Annotated[
        Path | None, typer.Option(help="NIR frames or video; a subfolder per person is best.")
    ] = None,
    check: Annotated[
        Path | None, typer.Option(help="Other frames, for the gate. Default: a third of those.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a signed bundle, if it passes the accuracy gate."""
    from export import api

    results = api.export(
        source,
        out,
        translator=translator,
        precision=precision,
        calibration=calibration,
        check=check,
    )
    if not as_json:
        rows = [[c["name"], f"{c['value']:.4g}", f"{c['limit']:g}"] for c in results["checks"]]
        title = f"Accuracy gate, on {results['faces']} faces of {results['night']}"
        show_table(title, ["", "Measured", "Limit"], rows)
    text = f"Wrote {out} in {precision}. Translator: {results['translator'] or 'none'}."
    report(as_json, {"bundle": out} | results, f"{text} {results['why']}")


def deploy(
    hosts: Annotated[list[str], typer.Argument(metavar="USER@HOST...")],
    bundle: Annotated[Path, typer.Option(help="A bundle from `export`.")] = Path("exported"),
    config: Annotated[
        Path | None, typer.Option(help="The door's site.toml, or a folder of HOST.toml files.")
    ] = None,
    wheels: Annotated[
        Path | None,
        typer.Option(help="Install from this folder alone, for doors with no internet."),
    ] = None,
    ssh_config: Annotated[Path | None, typer.Option(help="In place of ~/.ssh/config.")] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back one bundle.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and change nothing.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Install or upgrade doors, one by one. Stops at the first that fails."""
    if rollback and dry_run:
        raise typer.BadParameter("--rollback has no --dry-run.")
    from export.deploy import Deployment, Host, roll_back

    doors = [Host(address, ssh_config) for address in hosts]
    with tempfile.TemporaryDirectory() as scratch:
        deployment = None if rollback else Deployment(bundle, wheels, config, Path(scratch))
        if deployment:  # a mistake in the last door's settings shows before the first is touched
            for door in doors:
                deployment.settings_for(door)
        for door in doors:
            result = deployment.to(door, dry_run) if deployment else roll_back(door)
            report(as_json, result, f"{door.address}: {result['status']}")
