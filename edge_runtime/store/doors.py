"""A site's doors, its own and any others, as the console, the API and the commands change them."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from edge_runtime.base.control import HUB, ask
from edge_runtime.base.errors import NightgateError, NotFound
from edge_runtime.base.names import name_key
from edge_runtime.settings.policy import Schedules, describe
from edge_runtime.store import audit, door_table, lockdown
from edge_runtime.store.database import Database
from edge_runtime.store.door_entry import DoorEntry
from edge_runtime.store.door_settings import DoorSettings
from edge_runtime.store.door_status import confirmation_of, joined_statuses, live_statuses
from edge_runtime.store.events import EventLog
from edge_runtime.store.hours import HoursStore
from edge_runtime.store.hours_forms import Calendar, StaleForm, checked
from edge_runtime.store.hours_sources import Values
from edge_runtime.store.lease import MEMBER_FACT

_CONFIRM_SEC = 3


class Doors:
    def __init__(
        self, folder: Path, site_id: str, database: Database, events: EventLog, author: str
    ) -> None:
        self._folder = folder
        self._site_id = site_id
        self._database = database
        self._events = events
        self._author = author
        self.hours = HoursStore(folder, database)

    def all(self, removed: bool = False) -> list[DoorEntry]:
        """The site's own comes first."""
        stored = self.hours.stored()
        own_hours = self.hours.in_force(stored)
        settings = DoorSettings(
            schedules=own_hours.schedules,
            hours_set=stored.stamp("schedules"),
            lockdown=lockdown.is_on(self._database),
            lockdown_set=lockdown.stamp(self._database),
        )
        doors = [DoorEntry(self._site_id, stored.door_name, "own", settings, own_hours)]
        for row in door_table.rows(self._database):
            if removed or row.membership != "removed":
                hours = own_hours.model_copy(update={"schedules": row.settings.schedules})
                confirmation = confirmation_of(self._database, row, stored)
                doors.append(
                    DoorEntry(row.id, row.name, row.membership, row.settings, hours, confirmation)
                )
        return doors

    def with_status(self, timeout_sec: float = 1) -> list[DoorEntry]:
        statuses = live_statuses(self._folder, self._site_id, timeout_sec)
        doors = [replace(door, status=statuses.get(door.id)) for door in self.all()]
        doors[0] = replace(doors[0], notices=tuple(self.hours.notices()))
        return doors

    def await_confirmation(self, door_ids: Sequence[str] = ()) -> list[DoorEntry]:
        """Those doors, or all, once each that is online has had a moment to confirm."""
        deadline_sec = time.monotonic() + _CONFIRM_SEC
        while True:
            doors = self.all(removed=bool(door_ids))
            doors = [door for door in doors if not door_ids or door.id in door_ids]
            waiting = [door.id for door in doors if door.confirmation.waiting_for]
            statuses = joined_statuses(self._folder, timeout_sec=1) if waiting else {}
            any_online = any(statuses[door]["online"] for door in waiting if door in statuses)
            if not any_online or time.monotonic() > deadline_sec:
                return doors
            time.sleep(0.05)

    def leaving(self) -> list[DoorEntry]:
        """Removed doors that have not heard of it, and admit people until their lease ends."""
        removed = (door for door in self.all(removed=True) if door.membership == "removed")
        return [door for door in removed if door.confirmation.may_admit]

    def find(self, name_or_id: str, removed: bool = False) -> DoorEntry:
        for door in sorted(self.all(removed), key=lambda each: each.membership == "removed"):
            if name_key(name_or_id) in (door.id, name_key(door.name)):
                return door
        raise NotFound(f"There is no door called {name_or_id!r}. See `nightgate doors`.")

    @property
    def time_zone(self) -> str:
        return self.hours.in_force().time_zone

    @property
    def zone(self) -> ZoneInfo | None:
        """None for the system's."""
        return self.hours.in_force().zone

    def set_hours(
        self,
        name_or_id: str,
        schedules: Schedules,
        time_zone: str | None = None,
        based_on: str | None = None,
    ) -> None:
        """`time_zone` is the whole site's. `based_on` is a form's `hours_revision`."""
        self.require_hub()
        given = checked(schedules=schedules, time_zone=time_zone or "")
        chosen: dict[str, Any] = {}
        with self._database.transaction():
            door = self.find(name_or_id)
            if based_on and based_on != door.hours_revision:
                stamps = door.settings.hours_set, self.hours.stored().stamp("time_zone")
                now = f"{door.settings.hours}, in {door.hours.time_zone or 'the system time zone'}"
                raise StaleForm(f"The hours of {door.name}", stamps, door.hours, now)
            if given.time_zone and given.time_zone != door.hours.time_zone:
                chosen["time_zone"] = given.time_zone
            if door.membership == "own":
                chosen["schedules"] = given.schedules
            else:
                stamp = door.settings.hours_set.next(self._author)
                self._change(door, schedules=given.schedules, hours_set=stamp)
            self.hours.choose(chosen, self._author)
            before = {"hours": door.settings.hours, "time_zone": door.hours.time_zone}
            after = {
                "hours": describe(given.schedules),
                "time_zone": given.time_zone or door.hours.time_zone,
            }
            self._audit("hours_set", door.name, before, after)
        self.hours.tidy_file(*chosen)

    def calendar(self) -> Calendar:
        return Calendar.of(self.hours.in_force(), time.time())

    def set_calendar(
        self, holidays: Sequence[str], closed_days: Sequence[str], based_on: str | None = None
    ) -> None:
        """For every door. `based_on` is the calendar's `revision` that a form showed."""
        self.require_hub()
        given = checked(holidays=holidays, closed_days=closed_days)
        chosen = {
            "holidays": sorted(set(given.holidays)),
            "closed_days": sorted(set(given.closed_days)),
        }
        with self._database.transaction():
            present = self.calendar()
            if based_on and based_on != present.revision:
                stamps = map(self.hours.stored().stamp, chosen)
                raise StaleForm("The closed days", stamps, self.hours.in_force(), present.text)
            self.hours.choose(chosen, self._author)
            before = {key: list(getattr(present, key)) for key in chosen}
            self._audit("calendar_set", "all doors", before, chosen)
        self.hours.tidy_file(*chosen)

    def set_lockdown(self, on: bool, name_or_id: str | None = None) -> None:
        """At one door, or at all."""
        with self._database.transaction():
            doors = [self.find(name_or_id)] if name_or_id else self.all()
            for door in doors:
                stamp = door.settings.lockdown_set.next(self._author)
                if door.membership != "own":
                    self._change(door, lockdown=on, lockdown_set=stamp)
                elif not on and lockdown.by_hub(self._database):
                    raise NightgateError("The hub has locked this door down. Lift it there.")
                else:
                    lockdown.switch(self._database, self._events, on, stamp)
            subject = doors[0].name if name_or_id else "all doors"
            self._audit("lockdown" if on else "reopen", subject)

    def unlock(self, name_or_id: str) -> dict[str, Any]:
        """One pulse, in a lockdown too. Returns the door's health."""
        door = self.find(name_or_id)
        self._audit("unlock_asked", door.name)
        return self.ask(door.id, "unlock")

    def ask(self, door_id: str, command: str) -> dict[str, Any]:
        if door_id == self._site_id:
            return ask(self._folder, command, author=self._author)
        return ask(self._folder, command, HUB, door=self.find(door_id).id, author=self._author)

    def require_hub(self) -> None:
        if self._database.fact(MEMBER_FACT):
            raise NightgateError("This door belongs to a hub. Make the change there.")

    def _change(self, door: DoorEntry, **changes: Any) -> None:
        door_table.set_settings(self._database, door.id, door.settings.model_copy(update=changes))

    def _audit(
        self, kind: str, subject: str, before: Values | None = None, after: Values | None = None
    ) -> None:
        audit.record(self._database, self._author, kind, subject, before=before, after=after)
