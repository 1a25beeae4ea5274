"""Commands for a site in service."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.output import HERE, JsonOption, SiteOption, report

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


def unlock(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Pulse the running door's relay once. This works in a lockdown too."""
    from edge_runtime.service.control import ask
    from edge_runtime.site import current_user

    report(as_json, ask(site, "unlock", author=current_user()), "Unlocked.")


def lockdown(
    state: Annotated[Literal["on", "off"], typer.Argument()],
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Refuse every face until it is turned off. The exit button still works."""
    from edge_runtime import Site

    with Site(site) as opened:
        opened.set_lockdown(state == "on")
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
        back_up(opened, file, _passphrase(passphrase_file, twice=True))
    report(as_json, {"file": file}, f"Wrote {file}.")


def restore(
    file: Path,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    passphrase_file: PassphraseFile = None,
    as_json: JsonOption = False,
) -> None:
    """Make a site from a backup."""
    from edge_runtime.install.backup import restore as unpack

    unpack(file, folder, _passphrase(passphrase_file, twice=False))
    text = (
        f"Restored {folder}. Anyone disabled or deleted since the backup is back: check `people`."
    )
    report(as_json, {"site": folder}, text)


def _passphrase(file: Path | None, twice: bool) -> str:
    if file:
        return file.read_text(encoding="utf-8-sig", errors="replace").rstrip("\r\n")
    return typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True)
