"""Commands for a site in service."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.door_text import LOCAL_LOCKDOWN, confirmation_text, health_text
from nightgate.output import HERE, JsonOption, SiteOption, note, report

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
    from edge_runtime.base.files import write_private

    health = ask(site, "health", timeout_sec=10)
    report(as_json, health, health_text(health))
    for sentence in (health["text"], *health["warnings"]):
        note(sentence)
    if preview:
        write_private(preview, base64.b64decode(ask(site, "preview")["image"]))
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
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore.for_revocation(site) as store:
        store.doors.set_lockdown(state == "on", door)
        doors = store.doors.await_confirmation([store.doors.find(door).id] if door else ())
    waiting = [each for each in doors if "lockdown" in each.confirmation.waiting_for]
    still_locked = [each for each in doors if state == "off" and each.confirmation.local_lockdown]
    confirmed = [each.name for each in doors if each not in waiting + still_locked]
    fields = {
        "lockdown": state == "on",
        "confirmed": confirmed,
        "waiting": [each.name for each in waiting],
        "still_locked": [each.name for each in still_locked],
    }
    where = f" at {len(confirmed)} of {len(doors)} doors" if len(confirmed) < len(doors) else ""
    report(as_json, fields, f"Lockdown is {state}{where}.")
    for each in waiting:
        note(f"{each.name}: {confirmation_text(each)}")
    for each in still_locked:
        note(f"{each.name}: {LOCAL_LOCKDOWN}")


def reload(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Have the running door read its settings, thresholds and bundle again."""
    from edge_runtime.base.control import ask

    report(as_json, ask(site, "reload"), "Reloaded.")
