"""The pages of people, and the form that edits one."""

import math
import time
from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Query

from edge_runtime.access.admission import Admission
from edge_runtime.base.reasons import Reason
from edge_runtime.console.api import people
from edge_runtime.console.editing import Edited, Input
from edge_runtime.console.faults import FieldFault
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.pages.logs import event_links, recent_events
from edge_runtime.console.pages.render import PAGE_ROWS, page_router, render
from edge_runtime.console.wording import sentence
from edge_runtime.gallery.person import Person
from edge_runtime.store import door_table

viewer, admin = page_router("viewer"), page_router("admin")
forms = router("admin", prefix="/forms")

_SORTS = {
    "name": "Name",
    "-name": "Name, Z to A",
    "employee_id": "Employee id",
    "valid_until": "Last day",
}
_REFUSALS = {
    "disabled": "Access revoked",
    "no_photo": "No photo",
    "out_of_hours": "Outside their hours",
    "closed_day": "Closed today",
    "lockdown": "Locked down",
    "no_card": "No card",
    "needs_second_factor": "Lacks a card or PIN",
    "clock": "Clock in doubt",
    "out_of_date": "Door out of date",
}
_UNCONFIRMED = "waiting", "Can enter once a door confirms it"
_MOMENTS = {
    "valid_from": ("First day", "From the time"),
    "valid_until": ("Last day", "Until the time"),
}


def entry_tag(person: Person, why_not: Reason | None, now: datetime) -> tuple[str, str]:
    """A tone, and whether they can enter now or why not."""
    if why_not is None:
        return "good", "Can enter now"
    if why_not is Reason.NOT_VALID:
        return "bad", "Not yet valid" if now < person.profile.starts else "Expired"
    passing = why_not.value in ("out_of_hours", "closed_day")
    words = _REFUSALS.get(why_not.value) or sentence(why_not.text).rstrip(".")
    return "waiting" if passing else "bad", words


def entry_tags(listed: Sequence[people.ShownPerson], caller: Caller) -> list[tuple[str, str]]:
    """A refusal is marked for as long as a joined door may still admit them."""
    now = _local_now(caller)
    admitting = {door.id for door in caller.console.doors() if (door.lease_ends or 0) > time.time()}
    held = [
        row.report.people for row in door_table.rows(caller.site.database) if row.id in admitting
    ]
    confirmed = min((mark.sequence if mark else 0 for mark in held), default=math.inf)
    admission = Admission(caller.site.store)
    tags = []
    for person in listed:
        tone, words = entry_tag(person, person.why_not, now)
        if person.why_not and person.revision > confirmed:
            tone, words = "waiting", f"{words}, not confirmed by every door"
        elif not person.why_not and not _surely_enters(person, admission, caller):
            tone, words = _UNCONFIRMED
        tags.append((tone, words))
    return tags


def _surely_enters(person: Person, admission: Admission, caller: Caller) -> bool:
    stored = caller.site.people.get(person.id)  # with the card, which only administrators see
    return stored is not None and admission.surely_admits(stored)


@viewer.get("/people")
def people_page(
    caller: Calling,
    search: str = "",
    group: str = "",
    can_enter: Literal["", "yes", "no"] = "",
    sort: Literal["name", "-name", "employee_id", "valid_until"] = "name",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> str:
    listing = people.list_people(
        caller,
        search,
        offset,
        PAGE_ROWS,
        group=group,
        can_enter=can_enter == "yes" if can_enter else None,
        sort="name" if sort == "-name" else sort,
        descending=sort == "-name",
    )
    asked = {"search": search, "group": group, "can_enter": can_enter, "sort": sort}
    return render(
        "people",
        caller,
        listing=listing,
        tags=entry_tags(listing.people, caller),
        asked=asked,
        query=urlencode(asked),
        offset=offset,
        groups={each.name: each.name for each in people.list_groups(caller)},
        sorts=_SORTS,
    )


@viewer.get("/people/{person_id}")
def person_page(person_id: str, caller: Calling) -> str:
    site = caller.site
    person = people.get_person(person_id, caller)
    stored = site.people.require(person_id)  # with the card, which a door's rules can ask for
    admission = Admission(site.store)
    now = _local_now(caller)
    at_doors = []
    for door in caller.console.doors():
        why_not = admission.refusal(stored, door.id)
        known = why_not or door.confirmed
        at_doors.append((door, entry_tag(person, why_not, now) if known else _UNCONFIRMED))
    events = recent_events(caller, person=person_id)
    return render(
        "person",
        caller,
        person=person,
        tag=entry_tags([person], caller)[0],
        at_doors=at_doors,
        warnings=admission.warnings(person.profile),
        inputs=_person_inputs(person, caller),
        look_alikes=[site.people.get(other) for other in person.look_alikes],
        photos=people.list_photos(person_id, caller) if caller.admin else [],
        events=events,
        links=event_links(caller, events),
    )


@admin.get("/enrol")
def enrol_page(caller: Calling) -> str:
    return render("enrol", caller)


@admin.get("/roster")
def roster_page(caller: Calling) -> str:
    return render("roster", caller)


@forms.put("/people/{person_id}", status_code=204)
def save_person(person_id: str, form: Edited, caller: Calling) -> None:
    person = people.get_person(person_id, caller)
    changes = form.changes(_person_inputs(person, caller))
    for key in _MOMENTS:
        if key in changes or f"{key}_time" in changes:
            day, hour = form.now.get(key, ""), form.now.get(f"{key}_time", "")
            if hour and not day:
                raise FieldFault({key: "A time needs its day."})
            changes.pop(f"{key}_time", None)
            changes[key] = f"{day} {hour}".strip()
    edit = people.Edit.model_validate({**changes, "based_on": person.revision})
    people.edit_person(person_id, edit, caller)


def _person_inputs(person: Person, caller: Caller) -> list[Input]:
    profile = person.profile
    groups_hint = "With commas between. No group counts as “ungrouped”."
    inputs = [
        Input("name", "Name", person.name),
        Input("employee_id", "Employee id", _text(profile.employee_id)),
        Input("groups", "Groups", ", ".join(profile.groups), hint=groups_hint),
        Input("consent_date", "Consent given on", _text(profile.consent_date), "date"),
    ]
    for key, (day_label, time_label) in _MOMENTS.items():
        day, _, hour = _text(getattr(profile, key)).partition(" ")
        inputs.append(Input(key, day_label, day, "date"))
        inputs.append(Input(f"{key}_time", time_label, hour[:5], "time", "Empty for all day."))
    learning = _text(profile.learning_consent_date)
    hint = "Lets the door learn their face, from that day on."
    if learning and not caller.site.people.may_learn(person):
        hint = f"The door learns nothing of them before {learning}."
    inputs.append(
        Input("learning_consent_date", "Consent to learning given on", learning, "date", hint)
    )
    if caller.admin:
        inputs.append(Input("facility_code", "Facility code", _text(profile.facility_code)))
        inputs.append(Input("card_number", "Card number", _text(profile.card_number)))
    return inputs


def _text(value: str | int | date | None) -> str:
    return "" if value is None else str(value)


def _local_now(caller: Caller) -> datetime:
    return datetime.now(caller.site.doors.zone).replace(tzinfo=None)
