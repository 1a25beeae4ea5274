"""Commands for a site with many doors."""

from pathlib import Path
from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report

app = typer.Typer(help="List, add or remove doors, set their hours, or join a hub.")
DoorArgument = Annotated[str, typer.Argument(metavar="DOOR", help="A name or an id.")]


@app.command("list")
def list_doors(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List the doors, with their health, bundle, lag and hours."""
    from edge_runtime import Site

    with Site(site) as opened:
        for door in opened.doors.with_status():
            status, settings = door.status or {}, door.settings
            words = [status["state"], status["bundle"]] if status.get("online") else ["unreachable"]
            words += [f"{status['changes_behind']} behind"] if status.get("changes_behind") else []
            words += ["lockdown"] * settings.lockdown + ["awaited"] * (door.standing == "awaited")
            report(
                as_json, vars(door.summary()), f"{door.name}: {', '.join(words)}; {settings.hours}"
            )


listing_by_default(app, list_doors)


@app.command()
def broker(
    host: Annotated[str, typer.Argument(help="The name or address that doors reach it by.")],
    out: Annotated[Path, typer.Option(help="A new folder for Mosquitto's files.")],
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8883,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Make this site a hub, and write its broker's configuration."""
    from edge_runtime import Site
    from edge_runtime.fleet.admin import set_broker

    with Site(site) as opened:
        set_broker(opened.store, host, port, out)
    config = out.resolve() / "mosquitto.conf"
    text = f"Start `mosquitto -c {config}`, and then start or restart `nightgate serve`."
    report(as_json, {"config": config}, text)


@app.command()
def add(
    name: str,
    out: Annotated[Path, typer.Option(help="A new file.")] = Path("credential.door"),
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Issue a new door's keys and credential, in one secret file."""
    from edge_runtime import NightgateError, Site
    from edge_runtime.base.files import write_atomically
    from edge_runtime.fleet.admin import add_door

    if out.exists():
        raise NightgateError(f"{out} exists. Choose another --out.")
    with Site(site) as opened, opened.database.transaction():
        credential = add_door(opened.store, name)
        write_atomically(out, credential.model_dump_json(indent=2).encode(), mode=0o600)
        hours = opened.doors.find(credential.door).settings.hours
    fields = {"id": credential.door, "name": credential.name, "file": out}
    report(as_json, fields, f"Added {credential.name}, with this site's own hours: {hours}")
    note(f"At that door, run `nightgate doors join {out.name}`. Then delete the file.")


@app.command()
def join(file: Path, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """At a new door: take people and hours from the hub that issued this file."""
    from edge_runtime import Site
    from edge_runtime.fleet import membership

    with Site(site) as opened:
        credential = membership.join(opened.store, file)
    fields = {"id": credential.door, "name": credential.name}
    report(as_json, fields, f"This is now {credential.name}. `nightgate run` connects it.")


@app.command()
def hours(
    door: DoorArgument,
    windows: Annotated[
        list[str], typer.Argument(metavar="GROUP=HOURS...", help='As "staff=mon-fri 07:00-19:00".')
    ],
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Replace a door's hours. A group that is left out never enters it."""
    from edge_runtime import Site

    schedules: dict[str, tuple[str, ...]] = {}
    for group, _, window in (text.rpartition("=") for text in windows):
        if not group.strip():
            raise typer.BadParameter("Write each as GROUP=HOURS.")
        schedules[group.strip()] = (*schedules.get(group.strip(), ()), window)
    with Site(site) as opened:
        opened.doors.set_hours(door, schedules)
        changed = opened.doors.find(door)
    fields = {"id": changed.id, "schedules": schedules}
    report(as_json, fields, f"{changed.name}: {changed.settings.hours}")


@app.command()
def remove(door: DoorArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Cut a door off. It erases its people as soon as it hears of it."""
    from edge_runtime import Site
    from edge_runtime.fleet.admin import remove_door

    with Site(site) as opened:
        remove_door(opened.store, door)
    report(as_json, {"door": door}, f"Removed {door}.")
