"""The live view, the doors, and the forms for their hours and the calendar."""

from contextlib import suppress
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from fastapi import Query
from pydantic import ValidationError

from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.base.names import group_key
from edge_runtime.console import plots
from edge_runtime.console.api import doors, screens
from edge_runtime.console.door_tags import is_online
from edge_runtime.console.editing import Edited, Input
from edge_runtime.console.faults import FieldFault
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.pages.logs import event_links, recent_events
from edge_runtime.console.pages.render import page_router, render
from edge_runtime.console.wording import sentence
from edge_runtime.fleet.broker import BROKER_FACT
from edge_runtime.settings.policy import STARTING_SCHEDULES
from edge_runtime.settings.schedule import parse_window
from edge_runtime.store import hold
from edge_runtime.store.door_entry import DoorEntry, DoorSummary
from edge_runtime.store.hours_forms import Calendar

viewer = page_router("viewer")
viewer_forms, admin_forms = router("viewer", prefix="/forms"), router("admin", prefix="/forms")
_BLANK_ROWS = 2


def door_shown(name_or_id: str, caller: Caller) -> DoorSummary:
    for door in caller.console.doors():
        if door.id == name_or_id:
            return door
    try:
        found = caller.site.doors.find(name_or_id)
    except NotFound as error:
        raise NotFound("There is no such door. It may have been removed.") from error
    return next((x for x in caller.console.doors() if x.id == found.id), found.summary())


@viewer.get("/")
def live_page(caller: Calling, door: str = "") -> str:
    shown = door_shown(door or caller.site.id, caller)
    events = recent_events(caller, door=shown.id)
    return render("live", caller, door=shown, events=events, links=event_links(caller, events))


@viewer_forms.get("/doors/{door}/preview")
def shared_preview(
    door: str, caller: Calling, camera: Annotated[int | None, Query(ge=0, lt=8)] = None
) -> doors.Preview:
    """Unlike the API's own, it never keeps a browser's connection waiting on a door."""
    shown = door_shown(door, caller)
    if shown.membership != "own" and not is_online(shown):
        raise NightgateError("The door is offline.")
    own_camera = camera if shown.membership == "own" else None
    try:
        return doors.Preview.model_validate(caller.console.ask(shown.id, "preview", own_camera))
    except ValidationError:
        raise NightgateError("The door's answer makes no sense.") from None


@viewer.get("/doors")
def doors_page(caller: Calling) -> str:
    site = caller.site
    calendar = site.doors.calendar()
    return render(
        "doors",
        caller,
        leaving=[door.summary() for door in site.doors.leaving()],
        has_broker=bool(site.database.fact(BROKER_FACT)),
        has_zone=bool(site.doors.time_zone),
        clock_in_doubt=site.store.clock.now() is None,
        held=hold.current(site.database),
        calendar=_calendar_inputs(calendar),
        coming=calendar.coming,
    )


@viewer.get("/doors/{door}")
def door_page(door: str, caller: Calling) -> str:
    shown = door_shown(door, caller)
    spans = []
    if is_online(shown):
        with suppress(NightgateError, ValidationError):
            spans = doors.Timings.model_validate(caller.console.ask(shown.id, "timings")).spans
    drawn = {}
    if len(spans) > 1:
        times = [span.time for span in spans]
        work = {
            "median": [span.median_ms for span in spans],
            "99th percentile": [span.p99_ms for span in spans],
        }
        drawn["Milliseconds a frame"] = plots.plot(times, work)
        drawn["Frames a second"] = plots.plot(times, {"rate": [span.fps for span in spans]})
    hours = _hours_inputs(caller.site.doors.find(shown.id), caller)
    listed = screens.list_screens(caller) if caller.admin else []
    return render("door", caller, door=shown, spans=spans, drawn=drawn, hours=hours, screens=listed)


@admin_forms.put("/doors/{door}/hours", status_code=204)
def save_hours(door: str, form: Edited, caller: Calling) -> None:
    with caller.console.editing:
        stored = caller.site.doors.find(door)
        inputs = _hours_inputs(stored, caller)
        values = {each.name: each.value for each in inputs} | form.changes(inputs)
        hours = doors.Hours(
            schedules=_schedules(values),
            time_zone=values["time_zone"],
            based_on=stored.hours_revision,
            admit_ungrouped=values.get("admit_ungrouped") == "true",
        )
        doors.set_hours(stored.id, hours, caller)


@admin_forms.put("/calendar", status_code=204)
def save_calendar(form: Edited, caller: Calling) -> None:
    with caller.console.editing:
        stored = caller.site.doors.calendar()
        inputs = _calendar_inputs(stored)
        values = {each.name: each.value for each in inputs} | form.changes(inputs)
        regions = values["holidays"].replace(",", " ").split()
        days = [line.strip() for line in values["closed_days"].splitlines() if line.strip()]
        caller.site.doors.set_calendar(regions, days, stored.revision)


@admin_forms.post("/confirmation", status_code=204)
def confirm_site(caller: Calling) -> None:
    hold.confirm(caller.site.database, caller.author)


@admin_forms.post("/clock", status_code=204)
def confirm_clock(caller: Calling) -> None:
    caller.site.store.clock.confirm(caller.author)


def _time_zone_input(caller: Caller) -> Input:
    zone = caller.site.doors.time_zone
    # A zone that has been chosen can be changed, but the API has no way to unset it.
    choices = _zones() if zone else {"": "The same as this machine's"} | _zones()
    return Input("time_zone", "Time zone, of every door", zone, "select", choices=choices)


@cache
def _zones() -> dict[str, str]:
    return {name: name.replace("_", " ") for name in sorted(available_timezones())}


def _hours_inputs(door: DoorEntry, caller: Caller) -> list[Input]:
    """A stored row is named by its group, so that typed text stays with it if rows are added."""
    schedules = door.settings.schedules
    rows = [(f"of {group}", group, "; ".join(hours)) for group, hours in schedules.items()]
    rows += [(f"new {number}", "", "") for number in range(_BLANK_ROWS if caller.admin else 0)]
    inputs = []
    for key, group, windows in rows:
        inputs.append(Input(f"group {key}", "Group", group))
        inputs.append(Input(f"hours {key}", f"Hours of {group}" if group else "Hours", windows))
    inputs.append(_time_zone_input(caller))
    if schedules == STARTING_SCHEDULES:
        label = "Go on admitting people who are in no group, at all hours"
        hint = "Needed only if you add a group and keep the first row."
        inputs.append(Input("admit_ungrouped", label, "false", "checkbox", hint))
    return inputs


def _schedules(values: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """From the rows. One that is wholly empty is left out."""
    schedules: dict[str, tuple[str, ...]] = {}
    faults = {}
    for row in [name.removeprefix("group ") for name in values if name.startswith("group ")]:
        group = values[f"group {row}"].strip()
        windows = tuple(x.strip() for x in values[f"hours {row}"].split(";") if x.strip())
        if windows and not group:
            faults[f"group {row}"] = "Name the group that these hours are for, or clear them."
        elif group_key(group) in map(group_key, schedules):
            faults[f"group {row}"] = "This group has a row already. Put all its hours there."
        elif group:
            schedules[group] = windows
        for window in windows:
            try:
                parse_window(window)
            except ValueError as error:
                faults[f"hours {row}"] = sentence(str(error))
    if faults:
        raise FieldFault(faults)
    return schedules


def _calendar_inputs(calendar: Calendar) -> list[Input]:
    regions_hint = "A country's code, or a country and its region, such as DE, GB-ENG or US-CA."
    days_hint = "One on each line, such as 2030-12-24, or 2030-12-27..2030-12-31 for several."
    days = "\n".join(calendar.closed_days)
    return [
        Input("holidays", "Public holidays of", ", ".join(calendar.holidays), hint=regions_hint),
        Input("closed_days", "Your own closed days", days, "textarea", days_hint),
    ]
