"""The pages that search the events and the audit log."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from pydantic import ValidationError

from edge_runtime.base.errors import NightgateError
from edge_runtime.console.api import audit, events
from edge_runtime.console.audit_wording import change_lines, kind_text
from edge_runtime.console.faults import fault_of
from edge_runtime.console.guard import Caller, Calling
from edge_runtime.console.pages.render import PAGE_ROWS, page_router, render
from edge_runtime.console.wording import sentence
from edge_runtime.gallery.audit_log import AuditLog
from edge_runtime.gallery.snapshots import Snapshots
from edge_runtime.store.event_search import reasons_logged

viewer, admin = page_router("viewer"), page_router("admin")


def recent_events(caller: Caller, **wanted: Any) -> list[events.EventRow]:
    return events.list_events(events.WantedPage(limit=10, **wanted), caller).events


def event_links(caller: Caller, rows: list[events.EventRow]) -> dict[int, dict[str, str]]:
    """What an administrator can open from each event: addresses by their text."""
    links: dict[int, dict[str, str]] = defaultdict(dict)
    if not caller.admin:
        return links
    site = caller.site
    for event_id in Snapshots(site.store).kept([row.id for row in rows]):
        links[event_id]["See the snapshot"] = f"/api/snapshots/{event_id}"
    for row in rows:
        by_night = row.decision == "grant" and getattr(row, "colour", None) is False
        person = site.people.get(row.person_id) if by_night and row.person_id else None
        if person and site.people.may_learn(person):
            links[row.id]["Confirm this view"] = f"/learning?person={person.id}"
    return links


@viewer.get("/events")
def events_page(caller: Calling, request: Request) -> Response:
    site = caller.site

    def find(asked: dict[str, str]) -> events.EventPage | Response:
        if asked.pop("export", None):
            return events.export_events(events.Wanted.model_validate(asked), caller)
        return events.list_events(events.WantedPage.model_validate(asked), caller)

    doors = {
        door.id: f"{door.name} (removed)" if door.membership == "removed" else door.name
        for door in site.doors.all(removed=True)
    }
    reasons = {x.value: sentence(x.text).rstrip(".") for x in reasons_logged(site.database)}
    values = {"doors": doors, "reasons": reasons, "links": partial(event_links, caller)}
    return _search_page("events", caller, request, find, **values)


@admin.get("/audit")
def audit_page(caller: Calling, request: Request) -> Response:
    log = AuditLog(caller.site.store)

    def find(asked: dict[str, str]) -> Any:
        if asked.pop("export", None):
            return audit.export_audit(audit.Wanted.model_validate(asked), caller)
        return audit.audit_log(
            audit.WantedPage.model_validate(asked | {"limit": PAGE_ROWS}), caller
        )

    kinds = dict(sorted(((x, kind_text(x)) for x in log.kinds()), key=lambda pair: pair[1]))
    authors = {author: author for author in log.authors()}
    wording = {"kind_text": kind_text, "change_lines": change_lines}
    return _search_page("audit", caller, request, find, kinds=kinds, authors=authors, **wording)


def _search_page(
    page: str,
    caller: Caller,
    request: Request,
    find: Callable[[dict[str, str]], Any],
    **values: Any,
) -> Response:
    """Export is a button of the filters' own form, so it gives what they say, or marks them."""
    asked = {key: value for key, value in request.query_params.items() if value}
    found, fault = None, None
    try:
        found = find(dict(asked))
    except (NightgateError, ValidationError) as error:
        fault = fault_of(error, caller.site.folder)
    if isinstance(found, Response):
        return found
    kept = {key: value for key, value in asked.items() if key not in ("before", "export")}
    # A link names a person by id, which means nothing to the reader.
    for key in ("person", "search"):
        if person := caller.site.people.get(asked.get(key, "")):
            asked[key] = person.name
    values |= {"found": found, "fault": fault, "asked": asked, "query": urlencode(kept)}
    return HTMLResponse(render(page, caller, **values))
