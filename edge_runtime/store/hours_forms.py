"""Checks the hours and closed days that an operator gives, and words each refusal."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from pydantic import ValidationError

from edge_runtime.base.errors import NightgateError, explain
from edge_runtime.base.names import group_key
from edge_runtime.settings.policy import Hours, PolicyConfig
from edge_runtime.store.door_entry import revision_of
from edge_runtime.store.door_settings import Stamp

_COMING_DAYS = 366


class StaleForm(NightgateError):
    def __init__(self, what: str, stamps: Iterable[Stamp], hours: Hours, now: str) -> None:
        last = max(stamps, key=lambda stamp: stamp.time)
        by = f" by {last.author} at {hours.local_time(last.time):%H:%M}" if last.author else ""
        super().__init__(
            f"{what} were changed{by}, after this form was opened, so it was not saved. "
            f"They are now: {now}.",
            field="based_on",
        )


@dataclass(frozen=True)
class ClosedDay:
    day: date
    name: str


@dataclass(frozen=True)
class Calendar:
    """The same at every door of a site."""

    holidays: tuple[str, ...]
    closed_days: tuple[str, ...]
    revision: str
    coming: list[ClosedDay]  # in the year from today

    @classmethod
    def of(cls, hours: Hours, now: float) -> "Calendar":
        today = hours.local_time(now).date()
        days = (today + timedelta(ahead) for ahead in range(_COMING_DAYS))
        coming = [ClosedDay(day, name) for day in days if (name := hours.why_closed(day))]
        revision = revision_of(hours.holidays, hours.closed_days)
        return cls(hours.holidays, hours.closed_days, revision, coming)

    @property
    def text(self) -> str:
        holidays = ", ".join(self.holidays) or "no country"
        return f"the holidays of {holidays}; closed {', '.join(self.closed_days) or 'no other day'}"


def checked(**values: Any) -> PolicyConfig:
    """Takes fields of `Hours`."""
    try:
        policy = PolicyConfig(**values)
    except ValidationError as error:
        raise NightgateError(explain(error), field=str(error.errors()[0]["loc"][0])) from error
    seen: dict[str, str] = {}
    for name in policy.schedules:
        key = group_key(name)
        if not key:
            raise NightgateError("Some hours have no group. Name it.", field="schedules")
        if key in seen:
            raise NightgateError(
                f"{seen[key]!r} and {name!r} are the same group. Give its hours once.",
                field="schedules",
            )
        seen[key] = name
    return policy
