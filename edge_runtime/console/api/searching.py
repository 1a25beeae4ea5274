"""What searches of the events and of the audit log have in common."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Any

from fastapi.responses import StreamingResponse
from pydantic import Field, model_validator

from edge_runtime.base.errors import NightgateError
from edge_runtime.console.api.body import Body
from edge_runtime.console.guard import Caller

MAX_PEOPLE = 2000
_DAY, _MINUTE = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


class Period(Body):
    since: datetime | None = Field(default=None, description="With no offset, in the site's zone.")
    until: datetime | None = Field(
        default=None, description="A day or a minute with no seconds is included whole."
    )

    @model_validator(mode="before")
    @classmethod
    def _as_a_form_sends_it(cls, given: Any) -> Any:
        fields = {key: value for key, value in given.items() if value != ""}
        until = str(fields.get("until", ""))
        if _DAY.fullmatch(until):
            fields["until"] = f"{until}T23:59:59.999999"
        elif _MINUTE.fullmatch(until):
            fields["until"] = f"{until}:59.999999"
        return fields

    def unix_range(self, zone: tzinfo | None) -> tuple[float, float]:
        since = _unix(self.since, zone) if self.since else -math.inf
        until = _unix(self.until, zone) if self.until else math.inf
        if until < since:
            raise NightgateError("Until is earlier than From. Swap the two.", field="until")
        return since, until


def people_matching(text: str, caller: Caller) -> tuple[str, ...]:
    """The one person with that id or whole name, or else everyone whom a search finds."""
    with caller.console.directory() as directory:
        person = directory.by_id.get(text) or directory.named(text)
        found = [person] if person else directory.search(text)
    if len(found) > MAX_PEOPLE:
        problem = f"“{text}” matches {len(found):,} people, and the most is {MAX_PEOPLE:,}."
        raise NightgateError(f"{problem} Type more of the name.", field="person")
    return tuple(each.id for each in found)


def csv_download(text: Iterator[str], name: str) -> StreamingResponse:
    saved = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(text, headers=saved, media_type="text/csv")


def _unix(moment: datetime, zone: tzinfo | None) -> float:
    if moment.year < 1971 or moment.year > 9000:  # the platform's own conversion would overflow
        return math.copysign(math.inf, moment.year - 2000)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
