"""Commands for the screen at the door."""

import sys
from dataclasses import asdict
from typing import Annotated
from urllib.parse import urlsplit

import typer

from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report

app = typer.Typer(help="List, add or revoke the screens that prompt people at this door.")


@app.command("list")
def list_screens(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List the door screens."""
    from edge_runtime.console.door_screen.credentials import Screens
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore(site) as store:
        for screen in Screens(store.database, store.author).all():
            report(as_json, asdict(screen), f"{screen.id}  {screen.label}")


listing_by_default(app, list_screens)


@app.command()
def add(
    label: Annotated[str, typer.Argument(help="What to call it.")] = "Door screen",
    console: Annotated[
        str, typer.Option(help="The address of `nightgate serve`, as the screen reaches it.")
    ] = "http://127.0.0.1:8480",
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Print the secret link that a screen's browser opens."""
    import segno

    from edge_runtime.settings.links import LOOPBACK

    address = urlsplit(console)
    on_this_machine = address.scheme == "http" and address.hostname in LOOPBACK
    if not (on_this_machine or (address.scheme == "https" and address.hostname)):
        raise typer.BadParameter(
            "--console is like https://door.local:8480. Only loopback is served without TLS."
        )

    from edge_runtime.console.door_screen.credentials import Screens
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore(site) as store:
        screen = Screens(store.database, store.author).add(label, console)
    report(as_json, asdict(screen), screen.link)
    if sys.stderr.isatty():
        segno.make_qr(screen.link).terminal(sys.stderr, compact=True)
    note(f"It is not shown again. To end it: nightgate screens revoke {screen.id}")


@app.command()
def revoke(screen_id: str, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Revoke a screen's link. The screen stops at once."""
    from edge_runtime.console.door_screen.credentials import Screens
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore.for_revocation(site) as store:
        screen = Screens(store.database, store.author).revoke(screen_id)
    report(as_json, asdict(screen), f"Revoked {screen.label}.")
