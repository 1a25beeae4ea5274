"""People: finding them, changing them, and their PINs, cards and photos."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import Form, HTTPException, Query, Response, UploadFile

from edge_runtime.access.admission import Admission
from edge_runtime.base.errors import NotFound
from edge_runtime.base.names import group_key
from edge_runtime.base.reasons import Reason
from edge_runtime.console.api.body import Body
from edge_runtime.console.guard import UPLOAD, Caller, Calling, router
from edge_runtime.enrolment.enrol import Enrolment
from edge_runtime.enrolment.portrait import read_portraits
from edge_runtime.enrolment.presented_card import enrol_presented_card
from edge_runtime.faces.photos import read_photo
from edge_runtime.gallery.identify import Identification
from edge_runtime.gallery.people import People
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.person_export import export_person

viewer = router("viewer", tags=["people"])
admin = router("admin", tags=["people"])

Text = Annotated[str, Form()]
Flag = Annotated[bool, Form()]
Sort = Literal["name", "employee_id", "valid_until"]

_CARD_WAIT_SEC = 20
_ID_WIDTH = 24  # ids are padded to this, so that 9 sorts before 10
_SORT_KEYS: dict[str, Callable[[Person], Any]] = {
    "employee_id": lambda person: (person.profile.employee_id or "~" * 99).lower().rjust(_ID_WIDTH),
    "valid_until": lambda person: str(person.profile.valid_until or "~"),
}
_FORM_KINDS = ("updated", "enabled", "disabled")  # the changes that an older form could undo


class Edit(Body):
    """Only the fields that are sent change. Empty text clears one.

    Dates are YYYY-MM-DD, and `valid_from` and `valid_until` may add HH:MM. With `based_on`, the
    person's `revision` when the form was opened, the edit is refused if they have changed since.
    """

    name: str = ""
    enabled: bool = True
    groups: list[str] | str = ""
    valid_from: str = ""
    valid_until: str = ""
    consent_date: str = ""
    learning_consent_date: str = ""
    employee_id: str = ""
    facility_code: int | str = ""
    card_number: int | str = ""
    based_on: int | None = None


class NewPin(Body):
    pin: str


@dataclass(frozen=True)
class ShownPerson(Person):
    can_enter: bool = False  # now, by the door's own rules
    why_not: Reason | None = None


@dataclass(frozen=True)
class Listing:
    total: int
    people: list[ShownPerson]


@dataclass(frozen=True)
class Group:
    name: str
    people: int


def _shown(person: Person, caller: Caller, why_not: Reason | None) -> ShownPerson:
    """A card's number is enough to copy the card, so only administrators get it."""
    hidden = {} if caller.admin else {"facility_code": None, "card_number": None}
    fields: dict[str, Any] = vars(person) | {"profile": person.profile.model_copy(update=hidden)}
    return ShownPerson(**fields, can_enter=why_not is None, why_not=why_not)


@viewer.get("/people")
def list_people(
    caller: Calling,
    search: Annotated[str, Query(max_length=200)] = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    group: str = "",
    can_enter: bool | None = None,
    door: str | None = None,
    sort: Sort = "name",
    descending: bool = False,
) -> Listing:
    """`search` finds any words of a name, an employee id or a group, in any order.

    `can_enter` is judged at `door`, or else at any door.
    """
    with caller.console.directory() as directory:
        found = directory.search(search)
    if wanted := group_key(group):
        found = [person for person in found if wanted in person.profile.groups]
    door_id = caller.site.doors.find(door).id if door else None
    refusal = Admission(caller.site.store).refusal
    if can_enter is not None:
        found = [person for person in found if (refusal(person, door_id) is None) == can_enter]
    if sort in _SORT_KEYS:
        found.sort(key=_SORT_KEYS[sort])
    if descending:
        found.reverse()
    page = found[offset : offset + limit]
    return Listing(len(found), [_shown(each, caller, refusal(each, door_id)) for each in page])


@viewer.get("/groups")
def list_groups(caller: Calling) -> list[Group]:
    """Every group that someone is in."""
    with caller.console.directory() as directory:
        return [Group(name, people) for name, people in directory.groups().items()]


@viewer.get("/people/{person_id}")
def get_person(person_id: str, caller: Calling) -> ShownPerson:
    person = caller.site.people.require(person_id)
    return _shown(person, caller, Admission(caller.site.store).refusal(person))


@admin.patch("/people/{person_id}")
def edit_person(person_id: str, edit: Edit, caller: Calling) -> ShownPerson:
    people = caller.site.people
    fields = edit.model_dump(exclude_unset=True, exclude={"name", "enabled", "based_on"})
    with people.database.transaction():
        person = people.require(person_id)
        if edit.based_on is not None:
            _refuse_stale(people, person_id, edit.based_on)
        people.update(person_id, fields, edit.name if "name" in edit.model_fields_set else None)
        if "enabled" in edit.model_fields_set and edit.enabled != person.enabled:
            people.set_enabled(person_id, edit.enabled)
    return get_person(person_id, caller)


def _refuse_stale(people: People, person_id: str, revision: int) -> None:
    history = people.history(person_id, after=min(max(revision, 0), 2**62))
    if changes := [f"{x.author} {x.in_words()}." for x in history if x.kind in _FORM_KINDS]:
        raise HTTPException(
            409, f"This person has changed since the form was opened. {' '.join(changes[-5:])}"
        )


@admin.delete("/people/{person_id}", status_code=204)
def delete_person(
    person_id: str, caller: Calling, note: Annotated[str, Query(max_length=200)] = ""
) -> None:
    """Erases their name, photos and templates, at every door. `note` stays in the audit log."""
    caller.site.people.delete(person_id, note)


@admin.put("/people/{person_id}/pin", status_code=204)
def set_pin(person_id: str, body: NewPin, caller: Calling) -> None:
    """4 to 12 digits. It cannot be read back."""
    caller.site.people.set_pin(person_id, body.pin)


@admin.delete("/people/{person_id}/pin", status_code=204)
def clear_pin(person_id: str, caller: Calling) -> None:
    caller.site.people.clear_pin(person_id)


@admin.post("/people/{person_id}/card")
def present_card(person_id: str, caller: Calling) -> ShownPerson:
    """Gives them the next card that is held to this site's own door, within 20 s."""
    enrol_presented_card(caller.site.store, person_id, _CARD_WAIT_SEC)
    return get_person(person_id, caller)


@admin.get(
    "/people/{person_id}/export",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
)
def export(person_id: str, caller: Calling) -> Response:
    """All that the site holds on them."""
    person = caller.site.people.require(person_id)
    packed = io.BytesIO()
    export_person(caller.site.store, person.id, packed)
    headers = {"content-disposition": f'attachment; filename="person-{person.id[:8]}.zip"'}
    return Response(packed.getvalue(), media_type="application/zip", headers=headers)


@admin.get("/people/{person_id}/photos")
def list_photos(person_id: str, caller: Calling) -> list[str]:
    return list(caller.site.people.photos(person_id))


@admin.post("/people/{person_id}/photos", openapi_extra=UPLOAD)
def add_photo(
    person_id: str,
    photo: UploadFile,
    caller: Calling,
    different_person: Flag = False,
    from_roster: Flag = False,
) -> Enrolment:
    """A refusal is a result, not an error. With `from_roster`, an erased photo is refused."""
    [read] = read_portraits([photo.file])  # while another request has the models
    with caller.console.with_models(caller.author) as site:
        result = site.enroller().add_photo(
            person_id,
            photo.file,
            different_person=different_person,
            from_roster=from_roster,
            read=read,
        )
    return replace(result, file=photo.filename)


@admin.get(
    "/people/{person_id}/photos/{photo_id}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def get_photo(person_id: str, photo_id: str, caller: Calling) -> Response:
    if not (jpeg := caller.site.people.photos(person_id).get(photo_id)):
        raise NotFound("This person has no such photo.")
    return Response(jpeg, media_type="image/jpeg")


@admin.delete("/people/{person_id}/photos/{photo_id}", status_code=204)
def delete_photo(person_id: str, photo_id: str, caller: Calling) -> None:
    caller.site.people.remove_photo(person_id, photo_id)


@admin.post("/enrolments", openapi_extra=UPLOAD)
def enrol(
    name: Text,
    photo: UploadFile,
    caller: Calling,
    groups: Text = "",
    valid_from: Text = "",
    valid_until: Text = "",
    consent_date: Text = "",
    employee_id: Text = "",
    new: Flag = False,
    different_person: Flag = False,
) -> Enrolment:
    """Adds a photo, and the person if the name is new. A refusal is a result, not an error.

    It never changes the groups or dates of someone who is enrolled, and with `new` it refuses
    their name. `different_person` enrols a look-alike who was refused as a duplicate.
    """
    given = {
        "groups": groups,
        "valid_from": valid_from,
        "valid_until": valid_until,
        "consent_date": consent_date,
        "employee_id": employee_id,
    }
    profile = {key: value for key, value in given.items() if value}
    [read] = read_portraits([photo.file])  # while another request has the models
    with caller.console.with_models(caller.author) as site:
        result = site.enroller().enrol(
            name, photo.file, profile, new=new, different_person=different_person, read=read
        )
    return replace(result, file=photo.filename)


@admin.post("/identifications", openapi_extra=UPLOAD)
def identify(image: UploadFile, caller: Calling) -> list[Identification]:
    """Every face, largest first. It opens no door."""
    picture = read_photo(image.file)
    with caller.console.with_models(caller.author) as site:
        return site.identify(picture)
