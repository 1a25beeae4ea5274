"""Commands that back a site up, restore it, and confirm it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report, secret

if TYPE_CHECKING:
    from edge_runtime.gallery.site_store import SiteStore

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
    from edge_runtime.gallery.site_store import SiteStore
    from edge_runtime.install.backup import back_up

    with SiteStore.for_revocation(site) as store:
        back_up(store, file, secret("Passphrase", passphrase_file))
    report(as_json, {"file": file}, f"Wrote {file}.")


def restore(
    file: Path,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    passphrase_file: PassphraseFile = None,
    as_json: JsonOption = False,
) -> None:
    """Make a site from a backup. It admits nobody until it is confirmed."""
    from edge_runtime.gallery.site_store import SiteStore
    from edge_runtime.install.backup import restore as unpack
    from edge_runtime.store import hold

    unpack(file, folder, secret("Passphrase", passphrase_file, twice=False))
    with SiteStore.for_revocation(folder) as store:
        held = hold.current(store.database)
    assert held
    report(as_json, {"site": folder, "backup_time": held.since}, f"Restored {folder}.")
    note(held.text)
    note(f"Repeat any that came later, and then run: nightgate confirm --site {folder}")
    note("Console users need new passwords and tokens.")


def confirm(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Vouch for a site that was restored or altered, or whose clock is in doubt."""
    from edge_runtime.gallery.site_store import SiteStore
    from edge_runtime.store import hold

    with SiteStore(site) as store:
        held = hold.current(store.database)
        faults = hold.faults(store.database)
        clock_doubted = store.clock.now() is None
        if not (held or faults or clock_doubted):
            report(as_json, {"confirmed": False}, "There is nothing to confirm.")
            return
        if held:
            note(held.text)
        for fault in faults:
            note(f"Found: {fault}.")
        if held or faults:
            _describe(store)
            if not yes:
                typer.confirm("Is the site right as it stands?", abort=True, err=True)
            hold.confirm(store.database, store.author)
        if clock_doubted:
            _confirm_clock(store, yes)
        for door in store.doors.all():
            if door.membership == "awaited":
                note(f"{door.name} has yet to report, and this door admits nobody until it has.")
            elif door.membership == "unapproved":
                note(f"{door.name} gets no people until you run `nightgate doors approve`.")
    report(as_json, {"confirmed": True}, "Confirmed.")


def _describe(store: "SiteStore") -> None:
    people = store.people.all()
    enabled = sum(person.enabled for person in people)
    lockdown = "on" if store.lockdown else "off"
    note(f"Enabled people: {enabled} of {len(people)}. Lockdown: {lockdown}.")
    for door in store.doors.all():
        note(f"Hours of {door.name}: {door.settings.hours}.")
    note("Check `nightgate people` before you confirm.")


def _confirm_clock(store: "SiteStore", yes: bool) -> None:
    from datetime import datetime

    note(f"The clock is in doubt. It reads {datetime.now().astimezone():%A %Y-%m-%d %H:%M %Z}.")
    if not yes:
        typer.confirm("Is that right?", abort=True, err=True)
    store.clock.confirm(store.author)
