"""The audit log: by page, and as CSV."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from edge_runtime.base.errors import NightgateError
from edge_runtime.console.api.searching import Period, csv_download, people_matching
from edge_runtime.console.audit_wording import change_lines
from edge_runtime.console.guard import Caller, Calling, router
from edge_runtime.console.reports import csv_text, local_time
from edge_runtime.gallery.audit_log import AuditFilter, AuditLog, Entry

admin = router("admin", tags=["audit"])
_CSV_COLUMNS = ("time", "author", "kind", "person", "person_id", "subject", "changes")


class Wanted(Period):
    search: str = Field(default="", description="In people's names, subjects and authors.")
    author: str | None = None
    kind: str | None = None

    def filter(self, caller: Caller) -> AuditFilter:
        since, until = self.unix_range(caller.site.doors.zone)
        try:
            person_ids = people_matching(self.search, caller) if self.search else None
        except NightgateError as error:
            raise NightgateError(str(error), field="search") from error
        return AuditFilter(
            author=self.author,
            kind=self.kind,
            person_ids=person_ids,
            text=self.search,
            since=since,
            until=until,
        )


class WantedPage(Wanted):
    limit: int = Field(default=100, ge=1, le=1000)
    before: str | None = Field(default=None, description="An entry's `cursor`, or Unix time.")


@admin.get("/audit")
def audit_log(wanted: Annotated[WantedPage, Query()], caller: Calling) -> list[Entry]:
    """Newest first."""
    before = wanted.before
    if before and "_" not in before:
        before += "_0_0"  # a time alone: the place before every entry of that time
    return AuditLog(caller.site.store).search(wanted.filter(caller), wanted.limit, before)


@admin.get(
    "/audit.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}}
)
def export_audit(wanted: Annotated[Wanted, Query()], caller: Calling) -> StreamingResponse:
    entries = AuditLog(caller.site.store).every(wanted.filter(caller))
    zone = caller.site.doors.zone

    def rows() -> Iterator[dict[str, Any]]:
        for entry in entries:
            changes = "; ".join(change_lines(entry.changes))
            yield asdict(entry) | {"time": local_time(entry.time, zone), "changes": changes}

    return csv_download(csv_text(rows(), _CSV_COLUMNS), "audit.csv")
