"""Doors: their health, view, hours, lock and lockdown."""

from typing import Any

from fastapi import HTTPException
from pydantic import Field, ValidationError

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.message import Message
from edge_runtime.console.api.body import Body
from edge_runtime.console.guard import Calling, router
from edge_runtime.fleet import admin as fleet_admin
from edge_runtime.fleet.membership import Credential
from edge_runtime.settings.calendar import regions
from edge_runtime.settings.policy import STARTING_SCHEDULES, Schedules, keeps_starting_hours
from edge_runtime.store.door_entry import DoorSummary
from edge_runtime.store.hours_forms import Calendar

viewer = router("viewer", tags=["doors"])
guard = router("guard", tags=["doors"])
admin = router("admin", tags=["doors"])

_BASED_ON = "The revision that the form was filled from. If it is old, nothing is saved."


class NewDoor(Body):
    name: str


class Hours(Body):
    schedules: Schedules = Field(examples=[{"staff": ["mon-fri 07:00-19:00"]}])
    time_zone: str = Field(default="", description="The whole site's. Empty leaves it.")
    based_on: str = Field(default="", description=_BASED_ON)
    admit_ungrouped: bool = Field(
        default=False,
        description="Needed to keep a new site's hours for people with no group beside others.",
    )


class ClosedDays(Body):
    holidays: list[str] = Field(examples=[["GB-ENG"]])
    closed_days: list[str] = Field(examples=[["2027-12-24", "2027-12-27..2027-12-31"]])
    based_on: str = Field(default="", description=_BASED_ON)


class Lockdown(Body):
    on: bool


class Aim(Message):
    width_px: int
    exposure: int
    sharpness: float
    flaw: str | None


class Preview(Message):
    frame: int
    image: str = Field(description="A JPEG with boxes and decisions, in base64.")
    faces: list[Aim]


class Span(Message):
    time: float = Field(ge=0, le=2.5e11)
    fps: float
    median_ms: float
    p99_ms: float


class Timings(Message):
    spans: list[Span]


def _ask(caller: Calling, door: str, command: str, shape: type[Message]) -> Any:
    doors = caller.site.doors
    try:
        return shape.model_validate(doors.ask(doors.find(door).id, command))
    except ValidationError as error:
        raise NightgateError("That door's answer makes no sense.") from error


@viewer.get("/doors")
def list_doors(caller: Calling) -> list[DoorSummary]:
    """The site's own comes first. Wherever a path takes a door, its id or its name will do."""
    return [door.summary() for door in caller.site.doors.with_status()]


@viewer.get("/leaving-doors")
def list_leaving_doors(caller: Calling) -> list[DoorSummary]:
    """Removed doors that have not heard of it. Each admits people until its lease ends."""
    return [door.summary() for door in caller.site.doors.leaving()]


@viewer.get("/doors/{door}")
def get_door(door: str, caller: Calling) -> DoorSummary:
    wanted = caller.site.doors.find(door).id
    return next(each for each in list_doors(caller) if each.id == wanted)


@viewer.get("/doors/{door}/preview")
def preview(door: str, caller: Calling) -> Preview:
    return _ask(caller, door, "preview", Preview)


@viewer.get("/doors/{door}/timings")
def timings(door: str, caller: Calling) -> Timings:
    """The work on a frame, for each ten seconds of the last hour."""
    return _ask(caller, door, "timings", Timings)


@admin.post("/doors", status_code=201)
def add_door(body: NewDoor, caller: Calling) -> Credential:
    """Save the reply as a file, for `nightgate doors join`. It is a secret."""
    return fleet_admin.add_door(caller.site.store, body.name)


@admin.delete("/doors/{door}", status_code=204)
def remove_door(door: str, caller: Calling) -> None:
    fleet_admin.remove_door(caller.site.store, door)


@admin.post("/doors/{door}/approval", status_code=204)
def approve_door(door: str, caller: Calling) -> None:
    """After a restore, for a door that has reported: it gets the hub's people again."""
    fleet_admin.approve_door(caller.site.store, door)


@admin.put("/doors/{door}/hours", status_code=204)
def set_hours(door: str, hours: Hours, caller: Calling) -> None:
    """By group. A group that is left out never enters this door."""
    doors = caller.site.doors
    carried_over = doors.find(door).settings.schedules == STARTING_SCHEDULES
    if carried_over and keeps_starting_hours(hours.schedules) and not hours.admit_ungrouped:
        raise NightgateError(
            "These hours would still let anyone with no group enter at any time. "
            "Remove the hours of “ungrouped”, or confirm that you want them.",
            field="admit_ungrouped",
        )
    doors.set_hours(door, hours.schedules, hours.time_zone, hours.based_on)


@viewer.get("/calendar")
def get_calendar(caller: Calling) -> Calendar:
    """On a closed day, only hours such as "holiday 09:00-13:00" count."""
    return caller.site.doors.calendar()


@admin.put("/calendar", status_code=204)
def set_calendar(body: ClosedDays, caller: Calling) -> None:
    """For every door."""
    caller.site.doors.set_calendar(body.holidays, body.closed_days, body.based_on)


@viewer.get("/calendar/regions")
def list_regions() -> dict[str, list[str]]:
    """Each country's regions. `holidays` takes "GB" or "GB-ENG"."""
    return regions()


@guard.post("/doors/{door}/unlock", status_code=204)
def unlock(door: str, caller: Calling) -> None:
    """One pulse, in a lockdown too."""
    caller.site.doors.unlock(door)


@guard.put("/doors/{door}/lockdown", status_code=204)
def lock_door_down(door: str, body: Lockdown, caller: Calling) -> None:
    """It is in force at a joined door once that door's `lockdown_state` is "on"."""
    _set_lockdown(caller, body.on, door)


@guard.put("/lockdown", status_code=204)
def lock_all_down(body: Lockdown, caller: Calling) -> None:
    _set_lockdown(caller, body.on, None)


def _set_lockdown(caller: Calling, on: bool, door: str | None) -> None:
    if not on and not caller.admin:
        raise HTTPException(403, "Only an administrator may lift a lockdown.")
    caller.site.doors.set_lockdown(on, door)
