"""Doors: their health, view, hours, lock and lockdown."""

from typing import Any

from pydantic import Field, ValidationError

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.message import Message
from edge_runtime.console.api.body import Body
from edge_runtime.console.guard import Calling, router
from edge_runtime.fleet import admin as fleet_admin
from edge_runtime.fleet.membership import Credential
from edge_runtime.settings.policy import Schedules
from edge_runtime.store.doors import DoorSummary

viewer, admin = router("viewer", tags=["doors"]), router("admin", tags=["doors"])


class NewDoor(Body):
    name: str


class Hours(Body):
    schedules: Schedules = Field(examples=[{"staff": ["mon-fri 07:00-19:00"]}])
    time_zone: str = Field(default="", description="The whole site's. Empty leaves it.")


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


@admin.put("/doors/{door}/hours", status_code=204)
def set_hours(door: str, hours: Hours, caller: Calling) -> None:
    """By group. A group that is left out never enters this door."""
    caller.site.doors.set_hours(door, hours.schedules, hours.time_zone)


@admin.post("/doors/{door}/unlock", status_code=204)
def unlock(door: str, caller: Calling) -> None:
    """One pulse, in a lockdown too."""
    caller.site.doors.unlock(door)


@admin.put("/doors/{door}/lockdown", status_code=204)
def lock_door_down(door: str, body: Lockdown, caller: Calling) -> None:
    caller.site.doors.set_lockdown(body.on, door)


@admin.put("/lockdown", status_code=204)
def lock_all_down(body: Lockdown, caller: Calling) -> None:
    caller.site.doors.set_lockdown(body.on)
