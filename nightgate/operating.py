"""Commands for a site in service."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report, secret

DoorOption = Annotated[str | None, typer.Option(help="A door's name or id.")]
PassphraseFile = Annotated[
    Path | None, typer.Option(help="Read the passphrase from here, not a prompt.")
]


def status(
    preview: Annotated[
        Path | None, typer.Option(help="Save what the camera sees, as JPEG.")
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Ask the running door how it is. Exits 1 unless it is ok."""
    import base64

    from edge_runtime.service.control import ask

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
    from edge_runtime.service.control import ask

    report(as_json, ask(site, "reload"), "Reloaded.")


def backup(
    file: Path,
    passphrase_file: PassphraseFile = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Write the whole site, master key included, to one encrypted file."""
    from edge_runtime import Site
    from edge_runtime.install.backup import back_up

    with Site(site) as opened:
        back_up(opened, file, secret("Passphrase", passphrase_file))
    report(as_json, {"file": file}, f"Wrote {file}.")


def restore(
    file: Path,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    passphrase_file: PassphraseFile = None,
    as_json: JsonOption = False,
) -> None:
    """Make a site from a backup."""
    from edge_runtime.install.backup import restore as unpack

    unpack(file, folder, secret("Passphrase", passphrase_file, twice=False))
    report(as_json, {"site": folder}, f"Restored {folder}.")
    note("Check `people`: only other doors can tell who was disabled or deleted since the backup.")
    note("Console users need new passwords and tokens.")
