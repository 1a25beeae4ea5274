"""Commands for a site in service."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.output import HERE, JsonOption, SiteOption, report

DoorOption = Annotated[str | None, typer.Option(help="A door's name or id.")]


def status(
    preview: Annotated[
        Path | None, typer.Option(help="Save what the camera sees, as JPEG.")
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Ask the running door how it is. Exits 1 unless it is ok."""
    import base64

    from edge_runtime.base.control import ask

    health = ask(site, "health")
    if preview:
        preview.write_bytes(base64.b64decode(ask(site, "preview")["image"]))
    text = ", ".join(f"{key} {value}" for key, value in health.items() if value is not None)
    report(as_json, health, text)
    raise typer.Exit(int(health["state"] != "ok"))


def unlock(door: DoorOption = None, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Pulse a running door's relay once: the site's own by default. It works in a lockdown too."""
    from edge_runtime import Site

    with Site(site) as opened:
        report(as_json, opened.doors.unlock(door or opened.id), "Unlocked.")


def lockdown(
    state: Annotated[Literal["on", "off"], typer.Argument()],
    door: DoorOption = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Refuse every face, at every door by default, until it is off. The exit button still works."""
    from edge_runtime import Site

    with Site(site) as opened:
        opened.doors.set_lockdown(state == "on", door)
    report(as_json, {"lockdown": state == "on"}, f"Lockdown is {state}.")


def reload(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Have the running door read its policy, thresholds and bundle again."""
    from edge_runtime.base.control import ask

    report(as_json, ask(site, "reload"), "Reloaded.")
