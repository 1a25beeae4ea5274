"""People, their photos, and rosters."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Form, HTTPException, Query, Response, UploadFile

from edge_runtime.base.errors import NotFound
from edge_runtime.console.api.body import Body
from edge_runtime.console.guard import UPLOAD, Caller, Calling, router
from edge_runtime.enrolment import roster
from edge_runtime.enrolment.enrol import Enrolment
from edge_runtime.enrolment.portrait import ENOUGH_PX
from edge_runtime.faces.photos import read_ahead, read_photo
from edge_runtime.gallery.identify import Identification
from edge_runtime.gallery.people import UnknownPerson
from edge_runtime.gallery.person import Person

viewer, admin = router("viewer", tags=["people"]), router("admin", tags=["people"])


class Edit(Body):
    """Only the fields that are sent change. Empty text clears one. Dates are YYYY-MM-DD."""

    name: str = ""
    enabled: bool = True
    groups: list[str] | str = ""
    valid_from: str = ""
    valid_until: str = ""
    consent_date: str = ""
    employee_id: str = ""
    facility_code: int | str = ""
    card_number: int | str = ""


@dataclass(frozen=True)
class Listing:
    total: int
    people: list[Person]


@dataclass(frozen=True)
class RosterPlan:
    applied: bool
    digest: str
    changes: list[roster.Change]


def _shown(person: Person, caller: Caller) -> Person:
    """A card's number is enough to copy the card, so viewers do not get it."""
    hidden = {} if caller.admin else {"facility_code": None, "card_number": None}
    return replace(person, profile=person.profile.model_copy(update=hidden))


@viewer.get("/people")
def list_people(
    caller: Calling,
    search: str = "",
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Listing:
    """In name order."""
    with caller.console.directory() as directory:
        found = directory.sorted(search)
    return Listing(len(found), [_shown(each, caller) for each in found[offset : offset + limit]])


@viewer.get("/people/{person_id}")
def get_person(person_id: str, caller: Calling) -> Person:
    if not (person := caller.site.people.get(person_id)):
        raise UnknownPerson(person_id)
    return _shown(person, caller)


@admin.patch("/people/{person_id}")
def edit_person(person_id: str, edit: Edit, caller: Calling) -> Person:
    people, fields = caller.site.people, edit.model_dump(exclude_unset=True)
    enabled, name = fields.pop("enabled", None), fields.pop("name", None)
    with people.database.transaction():
        if fields or name is not None:
            people.update(person_id, fields, name)
        if enabled is not None:
            people.set_enabled(person_id, enabled)
    return get_person(person_id, caller)


@admin.delete("/people/{person_id}", status_code=204)
def delete_person(person_id: str, caller: Calling) -> None:
    """Erases their name, photos and templates, at every door."""
    caller.site.people.delete(person_id)


@admin.get("/people/{person_id}/photos")
def list_photos(person_id: str, caller: Calling) -> list[str]:
    return list(caller.site.people.photos(person_id))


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
    name: Annotated[str, Form()],
    photo: UploadFile,
    caller: Calling,
    groups: Annotated[str, Form()] = "",
    valid_until: Annotated[str, Form()] = "",
    consent_date: Annotated[str, Form()] = "",
) -> Enrolment:
    """Adds a photo, and the person if the name is new. A refusal is a result, not an error."""
    given = {"groups": groups, "valid_until": valid_until, "consent_date": consent_date}
    profile = {key: value for key, value in given.items() if value}
    [read] = read_ahead([photo.file], ENOUGH_PX)  # while another request has the models
    with caller.console.with_models(caller.author) as site:
        result = site.enroller().enrol(name, photo.file, profile, read=read)
    return replace(result, file=photo.filename)


@admin.post("/identifications", openapi_extra=UPLOAD)
def identify(image: UploadFile, caller: Calling) -> list[Identification]:
    """Every face, largest first. It opens no door."""
    picture = read_photo(image.file)
    with caller.console.with_models(caller.author) as site:
        return site.identify(picture)


@admin.post("/roster", openapi_extra=UPLOAD)
def import_roster(
    file: UploadFile,
    caller: Calling,
    disable_leavers: Annotated[bool, Form()] = False,
    digest: Annotated[str, Form()] = "",
) -> RosterPlan:
    """Gives a plan. Send the same again with the plan's `digest` to apply it; then enrol photos."""
    data, people = file.file.read(), caller.site.people
    with caller.console.directory() as directory, people.database.transaction(bool(digest)):
        name = file.filename or "The roster"
        changes = roster.plan(name, data, directory.refreshed(), disable_leavers)
        if digest and digest != roster.digest(changes):
            raise HTTPException(409, "The people or the roster have changed. Preview it again.")
        if digest:
            roster.apply(changes, people)
    return RosterPlan(bool(digest), roster.digest(changes), changes)
