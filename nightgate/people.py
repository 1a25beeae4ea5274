"""Commands that change who may enter."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, note, report

app = typer.Typer(help="List, disable, enable or delete people.")
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A name or an id.")]


def enroll(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    photos: Annotated[list[Path] | None, typer.Argument(metavar="[PHOTO]...")] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", help="A folder with a subfolder per person, or a CSV roster."),
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Enrol a person from photos, or many from a folder or a roster."""
    if (name is not None) if source else not photos:
        raise typer.BadParameter("Give NAME and at least one PHOTO, or only --from.")
    from edge_runtime import Site
    from edge_runtime.faces.photos import files_under

    counts: Counter[str] = Counter()
    with Site(site) as opened:
        files = (file for path in photos or () for file in files_under(path))
        singly = (opened.enroll(name or "", file) for file in files)
        for result in opened.enroll_from(source) if source else singly:
            cause = f": {result.message}" if result.message else ""
            text = f"{result.status} {result.person} from {result.file}{cause}"
            report(as_json, asdict(result), text)
            counts[result.status] += 1
    note(f"Photos: {counts['enrolled']} enrolled, {counts['rejected']} rejected.")
    raise typer.Exit(int(counts["rejected"] > 0 or not counts))


@app.callback(invoke_without_command=True)
def _people(context: typer.Context, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand is None:
        list_people(site, as_json)
    else:  # options before the subcommand count as if they came after it
        context.default_map = {context.invoked_subcommand: {"site": site, "as_json": as_json}}


@app.command("list")
def list_people(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List who is enrolled."""
    from edge_runtime import Site

    with Site(site) as opened:
        for person in opened.people.all():
            state = "enabled " if person.enabled else "disabled"
            text = f"{person.id}  {state}  photos: {person.photos}  {person.name}"
            report(as_json, {"person": person.name, **asdict(person)}, text)


@app.command()
def disable(name: NameArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Refuse a person at the door, and keep their photos."""
    _change(name, "disabled", site, as_json)


@app.command()
def enable(name: NameArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Admit a disabled person again."""
    _change(name, "enabled", site, as_json)


@app.command()
def delete(name: NameArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Erase a person's name, photos and templates from the disk."""
    _change(name, "deleted", site, as_json)


def _change(name: str, status: str, site: Path, as_json: bool) -> None:
    from edge_runtime import Site

    with Site(site) as opened:
        person = opened.people.find(name)
        if status == "deleted":
            opened.people.delete(person.id)
        else:
            opened.people.set_enabled(person.id, status == "enabled")
    fields = {"person": person.name, "id": person.id, "status": status}
    report(as_json, fields, f"{status} {person.name}")
