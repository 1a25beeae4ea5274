"""A site's doors, its own and any others, as the console, the API and the commands change them."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from edge_runtime.base.control import HUB, NotRunning, ask
from edge_runtime.base.errors import NightgateError, NotFound, explain
from edge_runtime.base.layout import CONFIG
from edge_runtime.base.names import name_key
from edge_runtime.base.reasons import Reason
from edge_runtime.settings.file import read_config, write_policy
from edge_runtime.settings.policy import PolicyConfig, Schedules
from edge_runtime.store import audit, lease
from edge_runtime.store.database import Database
from edge_runtime.store.events import EventLog
from edge_runtime.store.lease import MEMBER_FACT
from edge_runtime.store.terms import Mark, Settings

Standing = Literal["own", "new", "joined", "awaited", "removed"]


@dataclass(frozen=True)
class DoorSummary:
    id: str
    name: str
    standing: Standing
    schedules: Schedules
    lockdown: bool
    status: dict[str, Any] | None


@dataclass(frozen=True)
class DoorEntry:
    id: str
    name: str
    standing: Standing
    settings: Settings
    stored: Mark | None = None  # another door's last event that the hub holds
    status: dict[str, Any] | None = None  # None if nothing has been heard from it

    def summary(self) -> DoorSummary:
        hours, lockdown = self.settings.schedules, self.settings.lockdown
        return DoorSummary(self.id, self.name, self.standing, hours, lockdown, self.status)


def other_doors(database: Database, only: str | None = None) -> list[DoorEntry]:
    """Removed ones too: their events keep their names."""
    rows = database.execute("SELECT * FROM doors WHERE id = coalesce(?, id) ORDER BY name", (only,))
    return [
        DoorEntry(door, name, now, Settings.model_validate_json(text), Mark(sequence=n, time=when))
        for door, name, text, now, n, when in rows
    ]


class Doors:
    def __init__(
        self, folder: Path, site_id: str, database: Database, events: EventLog, author: str
    ) -> None:
        self._folder = folder
        self._site_id = site_id
        self._database = database
        self._events = events
        self._author = author

    def all(self, removed: bool = False) -> list[DoorEntry]:
        config = read_config(self._folder / CONFIG)
        policy = lease.policy_in_force(self._database, config.policy)
        settings = Settings(
            schedules=policy.schedules, lockdown=lease.locked_down(self._database), changed=0
        )
        others = [x for x in other_doors(self._database) if removed or x.standing != "removed"]
        return [DoorEntry(self._site_id, config.door.name, "own", settings), *others]

    def with_status(self) -> list[DoorEntry]:
        doors, heard = self.all(), {}
        with suppress(NightgateError):
            heard = ask(self._folder, "status", HUB) if len(doors) > 1 else {}
        with suppress(NightgateError):
            heard[self._site_id] = ask(self._folder, "health") | {"online": True}
        return [replace(door, status=heard.get(door.id)) for door in doors]

    def find(self, name_or_id: str, removed: bool = False) -> DoorEntry:
        for door in sorted(self.all(removed), key=lambda each: each.standing == "removed"):
            if name_key(name_or_id) in (door.id, name_key(door.name)):
                return door
        raise NotFound(f"There is no door called {name_or_id!r}. See `nightgate doors`.")

    @property
    def time_zone(self) -> str:
        own = read_config(self._folder / CONFIG).policy
        return lease.policy_in_force(self._database, own).time_zone

    @property
    def zone(self) -> ZoneInfo | None:
        """None for the system's."""
        return ZoneInfo(name) if (name := self.time_zone) else None

    def set_hours(
        self, name_or_id: str, schedules: Schedules, time_zone: str | None = None
    ) -> None:
        """`time_zone` is the whole site's."""
        self.require_hub()
        with self._database.transaction():
            own, door = self.all()[0], self.find(name_or_id)
            try:
                policy = PolicyConfig(schedules=schedules, time_zone=time_zone or self.time_zone)
            except ValidationError as error:
                raise NightgateError(explain(error)) from error
            in_file = door.id == own.id or policy.time_zone != self.time_zone
            hours = door.settings.model_copy(update={"schedules": policy.schedules}).hours
            self._audit("hours_set", f"{door.name}: {hours} {policy.time_zone}")
            if door.id != own.id:
                self._change(door, schedules=policy.schedules)
            if in_file:
                kept = policy.schedules if door.id == own.id else own.settings.schedules
                write_policy(self._folder / CONFIG, policy.time_zone, kept)
        if in_file:
            with suppress(NotRunning):
                ask(self._folder, "policy")

    def set_lockdown(self, on: bool, name_or_id: str | None = None) -> None:
        """At one door, or at all."""
        with self._database.transaction():
            doors = [self.find(name_or_id)] if name_or_id else self.all()
            for door in doors:
                if door.standing != "own":
                    self._change(door, lockdown=on)
                    continue
                self._database.set_fact(lease.LOCKDOWN_FACT, on)
                if not on and lease.locked_down(self._database):
                    raise NightgateError("The hub has locked this door down. Lift it there.")
                details = {"author": self._author}
                decision = "lockdown" if on else "reopen"
                self._events.append(decision, Reason.OPERATOR.value, None, details)
            self._audit(
                "lockdown" if on else "reopen", doors[0].name if name_or_id else "all doors"
            )

    def unlock(self, name_or_id: str) -> dict[str, Any]:
        """One pulse, in a lockdown too. Returns the door's health."""
        door = self.find(name_or_id)
        self._audit("unlock_asked", door.name)
        return self.ask(door.id, "unlock")

    def ask(self, door_id: str, command: str) -> dict[str, Any]:
        if door_id == self._site_id:
            return ask(self._folder, command, author=self._author)
        return ask(self._folder, command, HUB, door=self.find(door_id).id, author=self._author)

    def _change(self, door: DoorEntry, **changes: Any) -> None:
        changed = max(time.time(), door.settings.changed + 0.001)
        settings = door.settings.model_copy(update=changes | {"changed": changed})
        query = "UPDATE doors SET settings = ? WHERE id = ?"
        self._database.execute(query, (settings.model_dump_json(), door.id))

    def require_hub(self) -> None:
        if self._database.fact(MEMBER_FACT):
            raise NightgateError("This door belongs to a hub. Make the change there.")

    def _audit(self, kind: str, subject: str) -> None:
        audit.record(self._database, self._author, kind, subject)
