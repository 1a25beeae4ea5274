"""Commands that change who may enter."""

import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report

if TYPE_CHECKING:
    from edge_runtime import Site
    from edge_runtime.enrolment.enrol import Enrolment

_CAMERA_SEC = 3

app = typer.Typer(help="List, change, disable, enable or delete people, or follow a roster.")
NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A name or an id.")]


def enroll(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    photos: Annotated[list[Path] | None, typer.Argument(metavar="[PHOTO]...")] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", help="A folder with a subfolder per person, or a CSV roster."),
    ] = None,
    camera: Annotated[
        bool,
        typer.Option("--camera", help="Add a picture from the door's camera, once you confirm it."),
    ] = False,
    camera_source: Annotated[str | None, typer.Option("--source", help="For --camera.")] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Enrol a person from photos or the camera, or many from a folder or a roster."""
    if bool(source) + bool(photos) + camera != 1 or (name is None) != bool(source):
        raise typer.BadParameter("Give NAME and PHOTO..., or NAME --camera, or only --from.")
    from edge_runtime import Site
    from edge_runtime.faces.photos import files_under

    with Site(site) as opened:
        files = (file for path in photos or () for file in files_under(path))
        singly = (opened.enroll(name or "", file) for file in files)
        results = [_from_camera(opened, name or "", camera_source)] if camera else singly
        failed = _tell(opened.enroll_from(source) if source else results, as_json)
    raise typer.Exit(int(failed))


def _tell(results: "Iterable[Enrolment]", as_json: bool) -> bool:
    """Whether any photo was rejected, or there was none."""
    counts: Counter[str] = Counter()
    for result in results:
        cause = f": {result.message}" if result.message else ""
        text = f"{result.status} {result.person} from {result.file or 'the camera'}{cause}"
        report(as_json, asdict(result), text)
        counts[result.status] += 1
    note(f"Photos: {counts['enrolled']} enrolled, {counts['rejected']} rejected.")
    return counts["rejected"] > 0 or not counts


def _from_camera(site: "Site", name: str, source: str | None) -> "Enrolment":
    from PIL import Image

    from edge_runtime import NightgateError
    from edge_runtime.door.watch import one_face

    person = site.people.find(name)
    note(f"{person.name} should now face the camera, alone.")
    best = max(
        one_face(site.store, site.models, source, _CAMERA_SEC),
        key=lambda seen: seen[1].score,
        default=None,
    )
    if best is None:
        raise NightgateError("No frame showed exactly one usable face.")
    with tempfile.NamedTemporaryFile(suffix=".png") as preview:
        Image.fromarray(rgb := best[0].rgb()).save(preview.name)
        note(f"Look at {preview.name}. Whoever is in it will be admitted as {person.name}.")
        typer.confirm("Is it them?", abort=True, err=True)
    return site.enroller().enrol(person.name, rgb, vouched=True)


@app.command("list")
def list_people(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List who is enrolled."""
    from edge_runtime import Site

    with Site(site) as opened:
        for person in opened.people.all():
            state = "enabled " if person.enabled else "disabled"
            text = f"{person.id}  {state}  photos: {person.photos}  {person.name}"
            report(
                as_json,
                {"person": person.name, **vars(person), "profile": dict(person.profile)},
                text,
            )


listing_by_default(app, list_people)


@app.command()
def sync(
    file: Annotated[Path, typer.Argument(metavar="ROSTER", exists=True, dir_okay=False)],
    disable_leavers: Annotated[
        bool, typer.Option("--disable-leavers", help="Disable everyone who is not in it.")
    ] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Make the changes.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Show what a roster would change. With --apply, change it, and enrol its photos."""
    from edge_runtime import Site
    from edge_runtime.base.tables import read_bounded
    from edge_runtime.enrolment import roster
    from edge_runtime.enrolment.entries import Entry, photo_path
    from edge_runtime.gallery.directory import Directory

    with Site(site) as opened:
        with opened.database.transaction(write=apply):
            directory = Directory(opened.people).refreshed()
            changes = roster.plan(str(file), read_bounded(file), directory, disable_leavers)
            roster.apply(changes if apply else (), opened.people)
        for each in changes:
            details = [each.message, *(f"{key} {value}" for key, value in each.fields.items())]
            text = ", ".join(filter(None, [each.person, *details]))
            report(as_json, asdict(each), f"{each.action} {text}")
        photos = [Entry(x.person, photo_path(file, y)) for x in changes for y in x.photos]
        rejected = apply and photos and _tell(opened.enroller().enrol_all(photos), as_json)
    note("Applied." if apply else "Nothing has changed. Add --apply to make these changes.")
    raise typer.Exit(int(bool(rejected) or any(each.action == "fault" for each in changes)))


@app.command("set")
def set_profile(
    name: NameArgument,
    groups: Annotated[str | None, typer.Option(help="With commas between.")] = None,
    valid_from: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
    valid_until: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day.")
    ] = None,
    consent_date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
    employee_id: str | None = None,
    facility_code: str | None = None,
    card_number: str | None = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Set a person's groups, dates or card. An empty value clears one."""
    from edge_runtime import Site

    given = {
        "groups": groups,
        "valid_from": valid_from,
        "valid_until": valid_until,
        "consent_date": consent_date,
        "employee_id": employee_id,
        "facility_code": facility_code,
        "card_number": card_number,
    }
    with Site(site) as opened:
        person_id = opened.people.find(name).id
        opened.people.update(person_id, {key: x for key, x in given.items() if x is not None})
        person = opened.people.find(person_id)
    text = f"{person.name}: {person.profile.model_dump_json(exclude_defaults=True)}"
    report(as_json, {"person": person.name, "id": person.id, **dict(person.profile)}, text)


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
