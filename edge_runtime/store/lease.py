"""Whether a door may trust what it holds. Read before every grant."""

import time

from edge_runtime.store import hold
from edge_runtime.store.clock import boot_id
from edge_runtime.store.database import Database
from edge_runtime.store.door_settings import HubPolicy
from edge_runtime.store.door_table import any_awaited

MEMBER_FACT = "member"  # set at a door that has joined a hub, and still set once it is removed
POLICY_FACT = "hub terms"
CONFIRMED_FACT = "hub confirmed"


def uptime_sec() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def hub_policy(database: Database) -> HubPolicy | None:
    """What this door's hub last told it."""
    stored = database.fact(POLICY_FACT)
    return HubPolicy.model_validate(stored) if stored else None


def renew(database: Database, asked_sec: float) -> None:
    """Notes that this door held all that the hub did, at that uptime."""
    when = time.time() - (uptime_sec() - asked_sec)
    database.set_fact(CONFIRMED_FACT, {"boot": boot_id(), "uptime": asked_sec, "time": when})


def end(database: Database) -> None:
    database.set_fact(CONFIRMED_FACT, None)


def up_to_date(database: Database, now: float | None) -> bool:
    """`now` is Unix time, or None if the clock cannot be trusted."""
    if hold.current(database):
        return False
    if not database.fact(MEMBER_FACT):
        return not any_awaited(database)
    policy = hub_policy(database)
    renewed = database.fact(CONFIRMED_FACT)
    if not policy or not renewed:
        return False
    if renewed["boot"] == boot_id():
        age_sec = uptime_sec() - renewed["uptime"]
    elif now is None:
        return False
    else:
        age_sec = now - renewed["time"]
    return 0 <= age_sec <= 3600 * policy.max_offline_hours
