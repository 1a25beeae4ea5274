"""Brings the list of people into line with a roster: first a plan, then the changes."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.names import name_key, tidy_name
from edge_runtime.base.tables import Row, parse_table
from edge_runtime.enrolment.entries import NAME_HEADS, PHOTO_HEADS, profile_cells
from edge_runtime.gallery.directory import Directory
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import NO_PROFILE


@dataclass(frozen=True)
class Change:
    action: Literal["add", "update", "keep", "disable", "fault"]
    person: str
    person_id: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)  # of the profile, where they differ
    photos: list[str] = field(default_factory=list)  # as the roster spells them
    message: str | None = None


def plan(name: str, data: bytes, directory: Directory, disable_leavers: bool) -> list[Change]:
    """`name` is the file's. Nobody is enabled again by being listed."""
    by_name: dict[str, list[Row]] = {}
    for row in parse_table(name, data, NAME_HEADS):
        by_name.setdefault(name_key(row.cells["name"]), []).append(row)
    if not any(by_name):
        raise NightgateError(f"{name} lists nobody.")
    # An employee id carries a person over a change of name, if it is theirs alone.
    absent = [x for x in directory.sorted() if name_key(x.name) not in by_name]
    ids = Counter(x.profile.employee_id for x in absent)
    renamed = {x.profile.employee_id: x for x in absent if ids[x.profile.employee_id] == 1}
    renamed.pop(None, None)

    changes = []
    for key, rows in by_name.items():
        employee_id = profile_cells(rows[0]).get("employee_id")
        changes.append(_change(rows, directory.named(key) or renamed.pop(employee_id, None)))
    listed = {change.person_id for change in changes}
    leavers = [x for x in absent if x.enabled and x.id not in listed and disable_leavers]
    return changes + [Change("disable", x.name, x.id, message="not in the roster") for x in leavers]


def _change(rows: list[Row], person: Person | None) -> Change:
    name, person_id = rows[0].cells["name"], person.id if person else None
    old, fields = person.profile if person else NO_PROFILE, dict[str, Any]()
    try:
        for row in rows:
            if row.fault:
                raise NightgateError(row.fault)
            cells = profile_cells(row)
            for key, value in NO_PROFILE.changed(cells).model_dump(mode="json").items():
                if key in cells and fields.setdefault(key, value) != value:
                    raise NightgateError(f"line {row.line} gives them another {key}")
        name = tidy_name(name)
        if not person and name_key(re.sub(r"\W", "", name)) in ("", "total", "totals"):
            raise NightgateError(f"line {rows[0].line} does not look like a person")
    except NightgateError as error:
        return Change("fault", name, person_id, message=str(error))
    had = old.model_dump(mode="json")
    fields = {key: value for key, value in fields.items() if had[key] != value}
    photos = [x for row in rows if (x := next(filter(None, map(row.cells.get, PHOTO_HEADS)), ""))]
    if person is None:
        return Change("add", name, None, fields, photos)
    if name_key(name) != name_key(person.name):
        return Change("update", name, person_id, fields, photos, f"was {person.name}")
    message = None if person.enabled else "stays disabled"
    return Change("update" if fields else "keep", person.name, person_id, fields, photos, message)


def digest(changes: list[Change]) -> str:
    """So that what is applied is what was shown."""
    return hashlib.sha256(ascii(changes).encode()).hexdigest()[:32]


def apply(changes: Iterable[Change], people: People) -> None:
    """Photos are the caller's to enrol afterwards, so nobody enters before their limits hold."""
    with people.database.transaction():
        for change in changes:
            if change.action == "add":
                people.add(change.person, NO_PROFILE.changed(change.fields))
            elif change.action == "update" and change.person_id:
                people.update(change.person_id, change.fields, change.person)
            elif change.action == "disable" and change.person_id:
                people.set_enabled(change.person_id, False)
