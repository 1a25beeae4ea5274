"""A site's doors, its own and any others, as the console, the API and the commands change them."""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from edge_runtime.config import PolicyConfig, Schedules
from edge_runtime.config_file import read_config, write_policy
from edge_runtime.errors import NightgateError, NotFound, explain
from edge_runtime.fleet import standing
from edge_runtime.fleet.messages import Mark, Settings
from edge_runtime.gallery import audit
from edge_runtime.gallery.database import Database
from edge_runtime.gallery.people import MEMBER_FACT
from edge_runtime.gallery.person import name_key, tidy_name
from edge_runtime.layout import CONFIG
from edge_runtime.reasons import Reason
from edge_runtime.service.control import HUB, NotRunning, ask

if TYPE_CHECKING:
    from edge_runtime.fleet.membership import Credential
    from edge_runtime.site import Site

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
    def __init__(self, site: "Site") -> None:
        self._site, self._database, self._author = site, site.database, site.people.author

    def all(self, removed: bool = False) -> list[DoorEntry]:
        config = read_config(self._site.folder / CONFIG)
        policy = standing.policy_in_force(self._database, config.policy)
        settings = Settings(schedules=policy.schedules, lockdown=self._site.lockdown, changed=0)
        others = [x for x in other_doors(self._database) if removed or x.standing != "removed"]
        return [DoorEntry(self._site.id, config.door.name, "own", settings), *others]

    def with_status(self) -> list[DoorEntry]:
        doors, heard = self.all(), {}
        with suppress(NightgateError):
            heard = ask(self._site.folder, "status", HUB) if len(doors) > 1 else {}
        with suppress(NightgateError):
            heard[self._site.id] = ask(self._site.folder, "health") | {"online": True}
        return [replace(door, status=heard.get(door.id)) for door in doors]

    def find(self, name_or_id: str, removed: bool = False) -> DoorEntry:
        for door in sorted(self.all(removed), key=lambda each: each.standing == "removed"):
            if name_key(name_or_id) in (door.id, name_key(door.name)):
                return door
        raise NotFound(f"There is no door called {name_or_id!r}. See `nightgate doors`.")

    @property
    def time_zone(self) -> str:
        own = read_config(self._site.folder / CONFIG).policy
        return standing.policy_in_force(self._database, own).time_zone

    @property
    def zone(self) -> ZoneInfo | None:
        """None for the system's."""
        return ZoneInfo(name) if (name := self.time_zone) else None

    def set_broker(self, host: str, port: int, folder: Path) -> None:
        from edge_runtime.fleet.broker import BROKER_FACT, write_broker
        from edge_runtime.site import current_user

        self._require_hub()
        write_broker(folder, self._site.key, host, port, current_user())
        with self._database.transaction():
            self._database.set_fact(BROKER_FACT, {"host": host, "port": port})
            self._audit("broker_set", f"{host}:{port}")

    def add(self, name: str) -> "Credential":
        """The new door starts with the hours and the lockdown of the site's own."""
        from edge_runtime.fleet.broker import Pass
        from edge_runtime.fleet.membership import Credential
        from edge_runtime.fleet.sealing import HubSeal

        self._require_hub()
        name, door, seal = tidy_name(name), str(uuid.uuid4()), HubSeal(self._site.key)
        broker = Pass.issue(self._database, self._site.key, door)
        if not self.time_zone:
            raise NightgateError("Set policy.time_zone first, so that every door keeps one time.")
        with self._database.transaction():
            doors = self.all()
            if name_key(name) in (name_key(each.name) for each in doors):
                raise NightgateError(f"There is a door called {name} already.")
            settings = doors[0].settings.model_copy(update={"changed": time.time()})
            self._database.execute(
                "INSERT INTO doors (id, name, settings, standing) VALUES (?, ?, ?, 'new')",
                (door, name, settings.model_dump_json()),
            )
            self._site.events.begin(door)
            self._audit("door_added", name)
        secret = seal.secret_of(door)
        return Credential(door=door, name=name, broker=broker, secret=secret, hub=seal.public)

    def remove(self, name_or_id: str) -> None:
        """It erases its people when it next hears from the hub, and gets nothing more."""
        with self._database.transaction():
            if (door := self.find(name_or_id)).standing == "own":
                raise NightgateError("A site cannot remove its own door.")
            query = "UPDATE doors SET standing = 'removed' WHERE id = ?"
            self._database.execute(query, (door.id,))
            self._audit("door_removed", door.name)

    def set_hours(
        self, name_or_id: str, schedules: Schedules, time_zone: str | None = None
    ) -> None:
        """`time_zone` is the whole site's."""
        self._require_hub()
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
                write_policy(self._site.folder / CONFIG, policy.time_zone, kept)
        if in_file:
            with suppress(NotRunning):
                ask(self._site.folder, "policy")

    def set_lockdown(self, on: bool, name_or_id: str | None = None) -> None:
        """At one door, or at all."""
        with self._database.transaction():
            doors = [self.find(name_or_id)] if name_or_id else self.all()
            for door in doors:
                if door.standing != "own":
                    self._change(door, lockdown=on)
                    continue
                self._database.set_fact(standing.LOCKDOWN_FACT, on)
                if not on and self._site.lockdown:
                    raise NightgateError("The hub has locked this door down. Lift it there.")
                details = {"author": self._author}
                decision = "lockdown" if on else "reopen"
                self._site.events.append(decision, Reason.OPERATOR.value, None, details)
            self._audit(
                "lockdown" if on else "reopen", doors[0].name if name_or_id else "all doors"
            )

    def unlock(self, name_or_id: str) -> dict[str, Any]:
        """One pulse, in a lockdown too. Returns the door's health."""
        door = self.find(name_or_id)
        self._audit("unlock_asked", door.name)
        return self.ask(door.id, "unlock")

    def ask(self, door_id: str, command: str) -> dict[str, Any]:
        if door_id == self._site.id:
            return ask(self._site.folder, command, author=self._author)
        return ask(self._site.folder, command, HUB, door=self.find(door_id).id, author=self._author)

    def _change(self, door: DoorEntry, **changes: Any) -> None:
        changed = max(time.time(), door.settings.changed + 0.001)
        settings = door.settings.model_copy(update=changes | {"changed": changed})
        query = "UPDATE doors SET settings = ? WHERE id = ?"
        self._database.execute(query, (settings.model_dump_json(), door.id))

    def _require_hub(self) -> None:
        if self._database.fact(MEMBER_FACT):
            raise NightgateError("This door belongs to a hub. Make the change there.")

    def _audit(self, kind: str, subject: str) -> None:
        audit.record(self._database, self._author, kind, subject)
