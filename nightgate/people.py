"""Commands that list, change, export and delete people."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_runtime.base.words import counted
from nightgate.door_text import confirmation_text
from nightgate.enrolling import FromOption, GroupsOption, UntilOption, sync
from nightgate.output import HERE, JsonOption, SiteOption, listing_by_default, note, report, secret

if TYPE_CHECKING:
    from edge_runtime.gallery.person import Person
    from edge_runtime.gallery.site_store import SiteStore

app = typer.Typer(help="List, change, disable, enable or delete people, or follow a roster.")
app.command()(sync)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A name, employee id or id.")]
DayOption = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")]


@app.command("list")
def list_people(site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """List who is enrolled."""
    from edge_runtime.store import hold

    with _opened(site) as store:
        for person in store.people.all():
            state = "enabled " if person.enabled else "disabled"
            text = f"{person.id}  {state}  photos: {person.photos}  {person.name}"
            if details := _details(person):
                text += f"  ({details})"
            fields = {"person": person.name, **vars(person), "profile": vars(person.profile)}
            report(as_json, fields, text)
        if held := hold.current(store.database):
            note(f"{held.text} Review it, and run `nightgate confirm`.")


listing_by_default(app, list_people)


@app.command("set")
def set_profile(
    name: NameArgument,
    groups: GroupsOption = None,
    valid_from: FromOption = None,
    valid_until: UntilOption = None,
    consent_date: DayOption = None,
    learning_consent_date: DayOption = None,
    employee_id: str | None = None,
    facility_code: str | None = None,
    card_number: str | None = None,
    new_name: Annotated[str | None, typer.Option("--name", help="Rename them.")] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Set a person's groups, dates or card. An empty value clears one."""
    given = {
        "groups": groups,
        "valid_from": valid_from,
        "valid_until": valid_until,
        "consent_date": consent_date,
        "learning_consent_date": learning_consent_date,
        "employee_id": employee_id,
        "facility_code": facility_code,
        "card_number": card_number,
    }
    changes = {key: value for key, value in given.items() if value is not None}
    with _opened(site) as store:
        person_id = store.people.find(name).id
        store.people.update(person_id, changes, new_name)
        _report_profile(store, person_id, as_json)
        for sentence in _doors_behind(store):
            note(sentence)
        person = store.people.require(person_id)
        if learning_consent_date is not None and not store.people.may_learn(person):
            if day := person.profile.learning_consent_date:
                note(f"The door learns nothing of them before {day}.")
            for sentence in _trained_on(store):
                note(sentence)


@app.command()
def pin(
    name: NameArgument,
    pin_file: Annotated[
        Path | None, typer.Option(help="Read the PIN from this file, and do not ask for it.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove their PIN.")] = False,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Give a person a PIN, which confirms their face at the door."""
    if clear and pin_file:
        raise typer.BadParameter("Give --pin-file or --clear, and not both.")
    with _opened(site) as store:
        person = store.people.find(name)
        if clear:
            store.people.clear_pin(person.id)
        else:
            store.people.set_pin(person.id, secret(f"PIN for {person.name}", pin_file).strip())
    fields = {"person": person.name, "id": person.id, "has_pin": not clear}
    report(as_json, fields, f"{person.name} has {'no' if clear else 'a new'} PIN")


@app.command()
def card(
    name: NameArgument,
    wait_sec: Annotated[float, typer.Option("--wait", min=0, help="In seconds.")] = 60,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Give a person the next card that is held to the running door's reader."""
    from edge_runtime.enrolment.presented_card import enrol_presented_card

    with _opened(site) as store:
        person = store.people.find(name)
        note(f"Hold {person.name}'s card to the door's reader.")
        enrol_presented_card(store, person.id, wait_sec)
        _report_profile(store, person.id, as_json)


@app.command()
def export(
    name: NameArgument,
    out: Annotated[
        Path | None, typer.Option(help="A new zip to write. Default: person-ID.zip, here.")
    ] = None,
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Write all that the site holds on one person, as a page that they can read."""
    from edge_runtime.base.files import private_file, require_new
    from edge_runtime.gallery.person_export import export_person

    with _opened(site) as store:
        person = store.people.find(name)
        out = out or Path(f"person-{person.id[:8]}.zip")
        require_new(out)
        with private_file(out) as file:
            data = export_person(store, person.id, file)
    del data["templates"]  # they stay in the private file
    text = (
        f"Wrote {out}: {person.name}'s details, {counted(len(data['pictures']), 'picture')} and "
        f"{counted(len(data['events']), 'event')}. Unzip it, and open index.html."
    )
    report(as_json, {"person": person.name, "id": person.id, "file": str(out), **data}, text)


@app.command()
def disable(name: NameArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Refuse a person at the door, and keep their photos."""
    _set_enabled(name, False, site, as_json)


@app.command()
def enable(name: NameArgument, site: SiteOption = HERE, as_json: JsonOption = False) -> None:
    """Admit a disabled person again."""
    _set_enabled(name, True, site, as_json)


@app.command()
def delete(
    name: NameArgument,
    why: Annotated[
        str, typer.Option("--note", help="Kept in the audit log, which loses their name.")
    ] = "",
    site: SiteOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Erase a person's name, photos and templates from the disk."""
    from edge_runtime.gallery.erasure import not_erased

    with _opened(site) as store:
        person = store.people.find(name)
        store.people.delete(person.id, why)
        left = [
            *not_erased(store),
            "Keyed hashes of their names, employee id and photo files stay, so that an old roster "
            "cannot enrol them again.",
            *_trained_on(store),
        ]
        behind = _doors_behind(store)
    fields = {"person": person.name, "id": person.id, "status": "deleted", "not_erased": left}
    report(as_json, fields, f"deleted {person.name}")
    if not as_json:
        for sentence in left:
            note(sentence)
    for sentence in behind:
        note(sentence)


def _opened(site: Path) -> "SiteStore":
    """People need only the database, so a typo in site.toml holds up no revocation."""
    from edge_runtime.gallery.site_store import SiteStore

    return SiteStore.for_revocation(site)


def _set_enabled(name: str, enabled: bool, site: Path, as_json: bool) -> None:
    with _opened(site) as store:
        person = store.people.find(name)
        store.people.set_enabled(person.id, enabled)
        behind = _doors_behind(store)
    status = "enabled" if enabled else "disabled"
    fields = {"person": person.name, "id": person.id, "status": status}
    report(as_json, fields, f"{status} {person.name}")
    for sentence in behind:
        note(sentence)


def _doors_behind(store: "SiteStore") -> list[str]:
    """A sentence for each other door that has not confirmed a change, and still admits people."""
    return [
        f"{door.name}: {confirmation_text(door)}"
        for door in store.doors.await_confirmation()
        if door.confirmation.waiting_for and door.confirmation.may_admit
    ]


def _report_profile(store: "SiteStore", person_id: str, as_json: bool) -> None:
    from edge_runtime.access.admission import Admission
    from edge_runtime.enrolment.enrol import entry_warnings

    person = store.people.require(person_id)
    text = f"{person.name}: {_details(person) or 'no groups, dates or card'}"
    report(as_json, {"person": person.name, "id": person.id, **vars(person.profile)}, text)
    if store.config_fault:  # the site's hours and time zone may be unknown
        return
    warn = Admission(store).warnings
    if warnings := entry_warnings(warn, person.profile, person.enabled, person.photos > 0):
        note(f"Cannot enter. {' '.join(warnings)}")


def _details(person: "Person") -> str:
    """Such as "groups staff, night; valid until 2027-12-31; has a PIN"."""
    from edge_runtime.gallery.person import in_words

    profile = person.profile.model_dump(mode="json", exclude_defaults=True)
    details = [f"{key.replace('_', ' ')} {in_words(value)}" for key, value in profile.items()]
    if person.has_pin:
        details.append("has a PIN")
    return "; ".join(details)


def _trained_on(store: "SiteStore") -> list[str]:
    from edge_runtime.gallery.learning.trained_on import marked_bundles

    return [
        f"The {role} bundle was trained on {counted(count, 'person', 'people')} whose consent "
        "has since ended. Train it again."
        for role, count in marked_bundles(store).items()
    ]
