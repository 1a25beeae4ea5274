"""Commands that back a site up and restore it."""

from pathlib import Path
from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report, secret

PassphraseFile = Annotated[
    Path | None, typer.Option(help="Read the passphrase from here, not a prompt.")
]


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
