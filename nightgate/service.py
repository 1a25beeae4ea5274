"""Commands that run a site as a service, from boot."""

from pathlib import Path
from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report

app = typer.Typer(help="Start the door and the console at boot.", no_args_is_help=True)


@app.command()
def install(
    door: Annotated[bool, typer.Option(help="Run the door. A hub may have none.")] = True,
    console: Annotated[bool, typer.Option(help="Run the console.")] = True,
    host: Annotated[str, typer.Option(help="The console's address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The console's port.")] = 8480,
    certificate: Annotated[
        Path | None, typer.Option(exists=True, resolve_path=True, help="For its TLS, as PEM.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(exists=True, resolve_path=True, help="If not in that file.")
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Write systemd units for this user, and start them now and at every boot."""
    from edge_runtime.install.service import install_services
    from edge_runtime.install.units import CONSOLE, DOOR

    units = [unit for unit, wanted in ((DOOR, door), (CONSOLE, console)) if wanted]
    if not units:
        raise typer.BadParameter("--no-door and --no-console leave nothing to install.")
    options = ["--host", host, "--port", str(port)]
    if certificate:
        options += ["--certificate", str(certificate)]
    if key:
        options += ["--key", str(key)]
    for path in install_services(site, units, options):
        fields = {"unit": path.name, "file": path, "status": "running"}
        report(as_json, fields, f"{path.name} is running, and starts at boot.")
    note("For the logs, and a new site's set-up link, run: journalctl --user -u 'nightgate*'")


@app.command()
def remove(
    site: Annotated[Path | None, typer.Option(help="Remove only this site's units.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Stop the units and delete them. The site is left as it is."""
    from edge_runtime.install.service import remove_services

    removed = remove_services(site)
    for path in removed:
        report(as_json, {"unit": path.name, "status": "removed"}, f"Removed {path.name}.")
    if not removed:
        note("No service was installed.")
