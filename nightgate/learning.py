"""Commands for what the door learns of the people who agreed to it."""

import sys
from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report

app = typer.Typer(help="List, confirm or erase the views that the door has kept, with consent.")
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A name or an id.")]


@app.command("list")
def list_people(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List the people of whom the door holds views."""
    from edge_runtime.gallery.learning.views import DoorViews
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore(site) as store:
        views = DoorViews(store.people)
        people = [store.people.find(each) for each in views.people_with_views()]
        if not people:
            note("The door holds no views. It keeps them only of people who agreed to learning.")
        for person in sorted(people, key=lambda person: person.name.casefold()):
            held = views.of(person.id)
            day = sum(view.colour for view in held)
            night = len(held) - day
            in_template = sum(view.in_template for view in held)
            fields = {"night": night, "day": day, "in_template": in_template}
            text = f"{person.name}: {night} night, {day} day, {in_template} in the night template"
            report(as_json, {"person": person.name, "id": person.id, **fields}, text)


listing_by_default(app, list_people)


@app.command("views")
def list_views(name: NameArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List one person's views, oldest first."""
    from edge_runtime.console.reports import local_time
    from edge_runtime.gallery.learning.views import DoorViews
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore(site) as store:
        person = store.people.find(name)
        views = DoorViews(store.people).of(person.id)
        if not views:
            note(f"The door holds no views of {person.name}.")
        for view in views:
            time = local_time(view.time, store.doors.zone)
            fields = {"colour": view.colour, "in_template": view.in_template}
            text = f"{view.id}  {time}  {'day' if view.colour else 'night'}"
            if view.in_template:
                text += ", in the night template"
            report(as_json, {"id": view.id, "time": time, **fields}, text)


@app.command()
def confirm(
    name: NameArgument,
    view_id: Annotated[str, typer.Argument(metavar="VIEW", help="From `learning views`.")],
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Vouch that a night view shows this person, and add it to their template."""
    from edge_runtime import Site
    from edge_runtime.gallery.learning.night_template import confirm_view
    from edge_runtime.gallery.learning.views import DoorViews

    with Site(site) as opened:
        person = opened.people.find(name)
        view = DoorViews(opened.people).find(person.id, view_id)
        confirm_view(opened.people, opened.matcher, view)
    report(as_json, {"id": view_id}, f"The view is now in {person.name}'s night template.")


@app.command()
def forget(
    name: NameArgument,
    view_id: Annotated[str | None, typer.Argument(metavar="[VIEW]", help="Default: all.")] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Erase a person's views, and take them out of their template."""
    from edge_runtime.gallery.learning.night_template import forget_views
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore.for_revocation(site) as store:
        person = store.people.find(name)
        count = forget_views(store.people, person.id, view_id)
    report(as_json, {"erased": count}, f"Erased {count} of {person.name}'s views.")


@app.command()
def reset(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """After a change of camera: forget the measured scores, and any threshold that they raised."""
    from edge_runtime.gallery.learning.raising import start_afresh
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore(site) as store:
        start_afresh(store.database, store.author)
    report(as_json, {"reset": True}, "The door starts measuring afresh.")
    note("A running door keeps its threshold until `nightgate reload`.")


@app.command(hidden=True)
def pairs(site: SiteOption = HERE) -> None:
    """Write the consenting people's pictures to stdout, as `adapt` reads them."""
    from edge_runtime.gallery.learning.pairs import write_pairs
    from edge_runtime.gallery.site_store import SiteStore

    with SiteStore(site) as store:
        write_pairs(store, sys.stdout.buffer)
