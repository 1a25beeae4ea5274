"""The pages. Each shows what the API's own functions give."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode
from zoneinfo import available_timezones

from fastapi import Query, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.base.reasons import Reason
from edge_runtime.console import plots
from edge_runtime.console.api import accounts, doors, events, people
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.reports import local_time
from edge_runtime.faces import quality
from edge_runtime.fleet.broker import BROKER_FACT
from edge_runtime.store.accounts import MIN_PASSWORD
from edge_runtime.store.events import DECISIONS

_OPTIONS: dict[str, Any] = {"include_in_schema": False, "default_response_class": HTMLResponse}
anyone = router("anyone", **_OPTIONS)
viewer, admin = router("viewer", **_OPTIONS), router("admin", **_OPTIONS)

_PAGE_ROWS = 100
_OUTCOMES = ("Granted", "Denied", "Unlocked", "Alarm", "Locked down", "Reopened")
_STATES = {
    "ok": "Working",
    "starting": "Starting",
    "offline": "No picture from the camera",
    "frozen": "The picture is frozen",
    "dark": "The picture is dark",
    "covered": "The lens is covered",
    "storage": "Cannot write events, so admits nobody",
    "clock": "The clock is wrong",
    "out_of_date": "Out of date, so admits nobody",
    "other_recogniser": "Needs a bundle with the hub's recogniser",
}
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "outcomes": dict(zip(DECISIONS, _OUTCOMES, strict=True)),
    "states": _STATES,
    "min_password": MIN_PASSWORD,
    "plots": plots,
    "quality": quality,
    "local_time": local_time,
}


def render(page: str, caller: Caller | None, **values: Any) -> str:
    every_door = caller.site.doors.all() if caller else []
    locked = [door.name for door in every_door if door.settings.lockdown]
    common = {"page": page, "caller": caller, "every_door": every_door, "locked": locked}
    return _templates.get_template(f"{page}.html").render(**common, **values)


def _recent(caller: Caller, **wanted: Any) -> list[events.EventRow]:
    return events.list_events(events.WantedPage(limit=10, **wanted), caller).events


@anyone.get("/login")
def login_page() -> str:
    return render("login", None)


@viewer.get("/")
def live_page(caller: Calling, door: str = "") -> str:
    shown = doors.get_door(door or caller.site.id, caller)
    return render("live", caller, door=shown, events=_recent(caller, door=shown.id))


@viewer.get("/people")
def people_page(
    caller: Calling, search: str = "", offset: Annotated[int, Query(ge=0, le=10**9)] = 0
) -> str:
    listing = people.list_people(caller, search, offset, _PAGE_ROWS)
    return render("people", caller, listing=listing, search=search, offset=offset, rows=_PAGE_ROWS)


@viewer.get("/people/{person_id}")
def person_page(person_id: str, caller: Calling) -> str:
    person = people.get_person(person_id, caller)
    photos = people.list_photos(person_id, caller) if caller.admin else []
    recent = _recent(caller, person=person_id)
    return render("person", caller, person=person, photos=photos, events=recent)


@admin.get("/roster")
def roster_page(caller: Calling) -> str:
    return render("roster", caller)


@viewer.get("/events")
def events_page(
    wanted: Annotated[events.WantedPage, Query()], caller: Calling, request: Request
) -> str:
    asked = {k: x for k, x in request.query_params.items() if x and k not in ("before", "limit")}
    try:
        found, fault = events.list_events(wanted, caller), None
    except NotFound as error:
        found, fault = events.EventPage([], None), str(error)
    values = {"found": found, "fault": fault, "asked": asked, "query": urlencode(asked)}
    return render("events", caller, reasons=list(Reason), **values)


@viewer.get("/doors")
def doors_page(caller: Calling) -> str:
    has_broker = bool(caller.site.database.fact(BROKER_FACT))
    return render("doors", caller, doors=doors.list_doors(caller), has_broker=has_broker)


@viewer.get("/doors/{door}")
def door_page(door: str, caller: Calling) -> str:
    shown, spans, drawn = doors.get_door(door, caller), [], {}
    with suppress(NightgateError):
        spans = doors.timings(door, caller).spans
    if len(spans) > 1:
        times = [span.time for span in spans]
        work = {
            "median": [x.median_ms for x in spans],
            "99th percentile": [x.p99_ms for x in spans],
        }
        drawn["Milliseconds a frame"] = plots.plot(times, work)
        drawn["Frames a second"] = plots.plot(times, {"rate": [x.fps for x in spans]})
    site_doors = caller.site.doors
    zones = {"zone": site_doors.zone, "zones": sorted(available_timezones())}
    return render("door", caller, door=shown, spans=spans, drawn=drawn, **zones)


@viewer.get("/users")
def users_page(caller: Calling) -> str:
    known, zone = caller.console.accounts, caller.site.doors.zone
    users, tokens = (known.users(), known.tokens()) if caller.admin else ([], [])
    return render("users", caller, users=users, tokens=tokens, zone=zone)


@admin.get("/audit")
def audit_page(caller: Calling, before: float | None = None) -> str:
    entries = accounts.audit_log(caller, before, _PAGE_ROWS)
    return render("audit", caller, entries=entries, rows=_PAGE_ROWS, zone=caller.site.doors.zone)
