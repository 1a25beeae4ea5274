"""Commands for a site with many doors."""

from pathlib import Path
from typing import Annotated

import typer

from nightgate.door_text import confirmation_text, door_text
from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report

app = typer.Typer(help="List, add or remove doors, set hours and holidays, or join a hub.")
DoorArgument = Annotated[str, typer.Argument(metavar="DOOR", help="A name or an id.")]


@app.command("list")
def list_doors(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List the doors, with their health, their hours and what each has confirmed."""
    from edge_runtime import Site
    from edge_runtime.store import hold

    with Site(site) as opened:
        if held := hold.current(opened.database):
            note(held.text)
        for door in opened.doors.with_status(timeout_sec=5):
            report(as_json, vars(door.summary()), door_text(door))
            for notice in door.notices:
                note(notice)
        for door in opened.doors.leaving():
            note(f"{door.name}: {confirmation_text(door)}")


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
    text = f"The hub knows this door as {credential.name}. `nightgate run` connects it."
    report(as_json, fields, text)


@app.command()
def hours(
    door: Annotated[str | None, typer.Argument(help="A name or an id.")] = None,
    windows: Annotated[
        list[str] | None,
        typer.Argument(metavar="GROUP=HOURS...", help='As "staff=mon-fri 07:00-19:00".'),
    ] = None,
    time_zone: Annotated[str | None, typer.Option(help="The whole site's.")] = None,
    from_file: Annotated[
        bool, typer.Option("--from-file", help="Take the site's own hours from site.toml again.")
    ] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Replace a door's hours. A group that is left out never enters it."""
    from edge_runtime import Site

    if from_file and (door or time_zone):
        raise typer.BadParameter("--from-file takes no door, hours or time zone.")
    if not from_file and not (door and windows):
        raise typer.BadParameter(
            'Give a door and all its hours, as in "Main door" "staff=mon-fri 07:00-19:00", '
            "or --from-file."
        )
    schedules: dict[str, tuple[str, ...]] = {}
    for group, _, window in (text.rpartition("=") for text in windows or ()):
        if not group.strip():
            raise typer.BadParameter(
                'Write each as GROUP=HOURS, in quotes: "staff=mon-fri 07:00-19:00".'
            )
        schedules[group.strip()] = (*schedules.get(group.strip(), ()), window)
    with Site(site) as opened:
        doors = opened.doors
        if door:
            doors.set_hours(door, schedules, time_zone)
        else:
            doors.require_hub()
            doors.hours.follow_file(opened.store.author)
        changed_id = doors.find(door or opened.id).id
        [changed] = doors.await_confirmation([changed_id])
    fields = {
        "id": changed.id,
        "schedules": changed.settings.schedules,
        "confirmed": not changed.confirmation.waiting_for,
    }
    report(as_json, fields, f"{changed.name}: {changed.settings.hours}")
    if changed.confirmation.waiting_for:
        note(f"{changed.name}: {confirmation_text(changed)}")


@app.command()
def calendar(
    holidays: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help='Whose public holidays: "US", "GB-ENG", or "none".'),
    ] = None,
    close: Annotated[
        list[str] | None,
        typer.Option(metavar="DAY", help="Add 2027-12-24, or 2027-12-27..2027-12-31."),
    ] = None,
    reopen: Annotated[
        list[str] | None, typer.Option(metavar="DAY", help="Undo a --close, as it was given.")
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """List the coming year's closed days, or change them, for every door."""
    from edge_runtime import NightgateError, Site

    with Site(site) as opened:
        doors = opened.doors
        if holidays or close or reopen:
            old = doors.calendar()
            if unknown := [day for day in reopen or () if day not in old.closed_days]:
                closed = ", ".join(old.closed_days) or "none"
                raise NightgateError(f"{unknown[0]} is not among the site's own days: {closed}.")
            codes = [code for code in holidays or old.holidays if code.lower() != "none"]
            kept = [day for day in old.closed_days if day not in (reopen or ())]
            doors.set_calendar(codes, kept + (close or []), old.revision)
        coming = doors.calendar().coming
        entries = doors.await_confirmation()
    for closed_day in coming:
        report(as_json, vars(closed_day), f"{closed_day.day:%Y-%m-%d %a}  {closed_day.name}")
    if not coming:
        note("No day is closed in the coming year.")
    for door in entries:
        if coming:
            note(f"On those days {door.name} admits {door.holiday_hours}.")
        if door.confirmation.waiting_for:
            note(f"{door.name}: {confirmation_text(door)}")


@app.command()
def approve(
    names: Annotated[list[str], typer.Argument(metavar="DOOR...", help="Names or ids.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """After a restore: let doors that have reported take the hub's people again."""
    from edge_runtime import Site
    from edge_runtime.fleet.admin import approve_door
    from edge_runtime.store import hold

    with Site(site) as opened:
        doors = [opened.doors.find(name) for name in names]
        if held := hold.current(opened.database):
            note(held.text)
        if not yes:
            note("A change that reached no door is lost. Make any such revocation again.")
            typer.confirm("Do these doors all still belong to this site?", abort=True, err=True)
        with opened.database.transaction():
            for door in doors:
                approve_door(opened.store, door.id)
    for door in doors:
        report(as_json, {"id": door.id, "name": door.name}, f"Approved {door.name}.")


@app.command()
def remove(door: DoorArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Cut a door off. It erases its people and its credential as soon as it hears of it."""
    from edge_runtime import Site
    from edge_runtime.fleet.admin import remove_door

    with Site(site) as opened:
        door_id = opened.doors.find(door).id
        remove_door(opened.store, door_id)
        [removed] = opened.doors.await_confirmation([door_id])
    fields = {"door": door, "confirmed": not removed.confirmation.waiting_for}
    report(as_json, fields, f"Removed {door}.")
    if removed.confirmation.waiting_for:
        note(f"{removed.name}: {confirmation_text(removed)}")
