"""Events: by page, as CSV, and as they happen."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from edge_runtime.base.errors import NotFound
from edge_runtime.base.reasons import Reason
from edge_runtime.console.api.searching import Period, csv_download, people_matching
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.reports import csv_text, rows
from edge_runtime.store.event_search import Filter, every, search
from edge_runtime.store.events import Outcome

viewer = router("viewer", tags=["events"])
_POLL_SEC = 0.2
_QUIET_SEC = 15


class Wanted(Period):
    door: str | None = Field(default=None, description="An id or a name.")
    person: str | None = Field(default=None, description="An id, a name, or words of names.")
    decision: Outcome | None = None
    reason: Reason | None = None

    def filter(self, caller: Caller) -> Filter:
        doors = caller.site.doors
        person_ids = people_matching(self.person, caller) if self.person else ()
        if self.person and not person_ids:
            raise NotFound(f"Nobody who is enrolled matches “{self.person}”.", field="person")
        since, until = self.unix_range(doors.zone)
        return Filter(
            door=doors.find(self.door, removed=True).id if self.door else None,
            person_ids=person_ids,
            decision=self.decision,
            reason=self.reason.value if self.reason else None,
            since=since,
            until=until,
        )


class WantedPage(Wanted):
    limit: int = Field(default=50, ge=1, le=1000)
    before: str | None = Field(
        default=None,
        pattern=r"^[0-9]{1,12}\.[0-9]{1,20}_[0-9]{1,18}$",
        description="The `next` of the page before.",
    )


class EventRow(BaseModel):
    """An attempt also has `score`, `threshold`, `liveness`, `replay` and `shadow`."""

    model_config = ConfigDict(extra="allow")
    id: int
    door: str
    door_name: str | None
    sequence: int
    time: str
    decision: str
    reason: str
    explanation: str
    person: str | None
    person_id: str | None


@dataclass(frozen=True)
class EventPage:
    events: list[EventRow]
    next: str | None


@viewer.get("/events")
def list_events(wanted: Annotated[WantedPage, Query()], caller: Calling) -> EventPage:
    """Newest first."""
    site, (when, _, event_id) = caller.site, (wanted.before or "").partition("_")
    before = (float(when), int(event_id)) if when else None
    found = search(site.database, wanted.filter(caller), wanted.limit + 1, before)
    shown = found[: wanted.limit]
    following = f"{shown[-1].time:.17f}_{shown[-1].id}" if len(found) > len(shown) else None
    return EventPage([EventRow(**row) for row in rows(site.store, shown)], following)


@viewer.get(
    "/events.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}}
)
def export_events(wanted: Annotated[Wanted, Query()], caller: Calling) -> StreamingResponse:
    text = csv_text(rows(caller.site.store, every(caller.site.database, wanted.filter(caller))))
    return csv_download(text, "events.csv")


@viewer.get(
    "/events/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def stream_events(
    caller: Calling,
    request: Request,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**53)] = None,
    seconds: Annotated[int, Query(ge=0, le=86400, description="It then ends.")] = 86400,
) -> StreamingResponse:
    """Server-sent events as they are stored, a door's backlog included, so check each `time`."""
    site, console = caller.site, caller.console
    newest = site.events.last_id()
    # An id from the future is from before a restore.
    last = newest if last_event_id is None else min(last_event_id, newest)

    def fresh(after: int) -> list[dict[str, Any]] | None:
        """None once the token has been revoked."""
        if not console.accounts.holder(caller.secret):
            return None
        return list(rows(site.store, events)) if (events := site.events.after(after)) else []

    async def lines(after: int) -> AsyncIterator[str]:
        ends, spoke = time.monotonic() + seconds, time.monotonic()
        yield f"id: {after}\n\n"
        while (found := await run_in_threadpool(fresh, after)) is not None:
            now, after = time.monotonic(), found[-1]["id"] if found else after
            if found or now - spoke > _QUIET_SEC:
                spoke = now
                yield "".join(f"id: {x['id']}\ndata: {json.dumps(x)}\n\n" for x in found) or ":\n\n"
            if not found and (now >= ends or request.app.state.stopping()):
                return
            await asyncio.sleep(0 if found else _POLL_SEC)

    return StreamingResponse(lines(last), media_type="text/event-stream")
