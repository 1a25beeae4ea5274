"""What each door has confirmed, what it has yet to, and how it is now."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from edge_runtime.base.control import DOOR, HUB, NotAnswering, ask
from edge_runtime.base.errors import NightgateError
from edge_runtime.store.database import Database
from edge_runtime.store.door_settings import Mark
from edge_runtime.store.door_table import DoorRow
from edge_runtime.store.hours import StoredHours

Awaiting = Literal["people", "hours", "lockdown", "approval", "removal"]
LockdownState = Literal["on", "off", "locking", "lifting"]
Status = dict[str, Any]

_UNRESPONSIVE: Status = {"online": False, "state": "unresponsive"}


@dataclass(frozen=True)
class Confirmation:
    """A site's own door reads the database at every decision, so it never waits for anything."""

    waiting_for: tuple[Awaiting, ...] = ()
    since: float | None = None  # when it confirmed, or the time of the oldest change it lacks
    lease_ends: float | None = None  # at the latest. It admits nobody after, unless it gets through
    local_lockdown: bool = False  # set at the door itself, as it last reported

    @property
    def may_admit(self) -> bool:
        """Of a joined door."""
        return self.lease_ends is not None and time.time() < self.lease_ends


def last_change(database: Database) -> Mark:
    """To any person."""
    rows = database.execute("SELECT sequence, time FROM changes ORDER BY sequence DESC LIMIT 1")
    return Mark(sequence=rows[0][0], time=rows[0][1]) if rows else Mark()


def confirmation_of(database: Database, door: DoorRow, site: StoredHours) -> Confirmation:
    report = door.report
    lease_ends = None
    if report.lease_renewed is not None:
        held_hours = report.policy.max_offline_hours if report.policy else site.max_offline_hours
        lease_ends = report.lease_renewed + 3600 * held_hours
    if door.membership == "removed":
        return Confirmation(("removal",) if lease_ends else (), None, lease_ends)

    lacking = _lacking(database, door, site)
    since = report.since
    if lacking:
        since = min(filter(None, lacking.values()), default=None)
    return Confirmation(tuple(lacking), since, lease_ends, report.local_lockdown.on)


def _lacking(database: Database, door: DoorRow, site: StoredHours) -> dict[Awaiting, float | None]:
    """Each with the time of the change, where that is known."""
    lacking: dict[Awaiting, float | None] = {}
    report = door.report
    if door.membership in ("awaited", "unapproved"):
        lacking["approval"] = None
    if report.people != last_change(database):
        lacking["people"] = _first_change_after(database, report.people)

    held = report.policy
    asked = door.settings
    held_hours = held and (held.settings.schedules, held.settings.hours_set)
    if not held or held_hours != (asked.schedules, asked.hours_set):
        lacking["hours"] = asked.hours_set.time
    elif held.calendar_time != site.calendar_time:
        lacking["hours"] = site.calendar_time

    if held:
        held_lockdown = held.settings.lockdown, held.settings.lockdown_set
        if held_lockdown != (asked.lockdown, asked.lockdown_set):
            lacking["lockdown"] = asked.lockdown_set.time
    elif asked.lockdown:
        lacking["lockdown"] = asked.lockdown_set.time
    return lacking


def _first_change_after(database: Database, mark: Mark | None) -> float | None:
    if not mark or not mark.sequence:
        return None
    query = "SELECT time FROM changes WHERE sequence > ? ORDER BY sequence LIMIT 1"
    rows = database.execute(query, (mark.sequence,))
    return rows[0][0] if rows else None


def lockdown_state(asked: bool, confirmation: Confirmation, status: Status | None) -> LockdownState:
    if "lockdown" in confirmation.waiting_for:
        return "locking" if asked else "lifting"
    at_the_door = bool(status and status["online"] and status.get("lockdown"))
    return "on" if asked or at_the_door else "off"


def live_statuses(folder: Path, site_id: str, timeout_sec: float) -> dict[str, Status]:
    """By door, from the running door and the running hub. One that hangs delays no other."""
    with ThreadPoolExecutor(1) as pool:
        others = pool.submit(joined_statuses, folder, timeout_sec)
        own = _ask(folder, "health", DOOR, timeout_sec)
    statuses = others.result()
    if own:
        statuses[site_id] = {"online": True} | own
    return statuses


def joined_statuses(folder: Path, timeout_sec: float) -> dict[str, Status]:
    statuses = _ask(folder, "status", HUB, timeout_sec)
    return {} if statuses is None or statuses is _UNRESPONSIVE else statuses


def _ask(folder: Path, command: str, name: str, timeout_sec: float) -> Status | None:
    try:
        return ask(folder, command, name, timeout_sec=timeout_sec)
    except NotAnswering:
        return _UNRESPONSIVE
    except (NightgateError, OSError):
        return None
